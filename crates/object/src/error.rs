//! Raising and catching. The exception lives in the thread state, so a `PyResult` is one word.

use std::fmt::{Display, Write};

use crate::{BaseException, Class, Ref, Str, TextBuf, Tuple, Type, Value, Vm, exc};

/// Proof that an exception has been set in the thread state.
#[derive(Debug)]
#[must_use]
pub struct Raised;

pub type PyResult<T = Value> = Result<T, Raised>;

const _: () = assert!(size_of::<PyResult>() == 8);

/// `Err` of a new exception: `return raise!(vm, TypeError, "cannot add {name}")`.
#[macro_export]
macro_rules! raise {
    ($vm:expr, $class:ident, $($message:tt)*) => {
        Err($vm.error(&$crate::exc::$class, format_args!($($message)*)))
    };
}

impl Vm {
    /// Raises `class(message)`.
    #[cold]
    pub fn error(&self, class: &Type, message: impl Display) -> Raised {
        self.spell(message).map_or_else(|raised| raised, |message| self.error_with(class, &[message.into()]))
    }

    /// The text of a message, which may quote a string of any length.
    fn spell(&self, message: impl Display) -> PyResult<Ref<Str>> {
        let mut text = TextBuf::with_capacity(64);
        _ = write!(text, "{message}");
        Str::try_from_buf(self, &text)
    }

    /// Raises `class(*arguments)`.
    #[cold]
    pub fn error_with(&self, class: &Type, arguments: &[Value]) -> Raised {
        match self.new_exception(class, arguments) {
            Ok(exception) => self.throw(exception),
            Err(raised) => raised,
        }
    }

    pub fn new_exception(&self, class: &Type, arguments: &[Value]) -> PyResult<Ref<BaseException>> {
        self.error.clear();
        // Without a call, so that running out of stack can itself be reported.
        if class.spec().is_some() && class.has_layout_of::<BaseException>() {
            return Ok(BaseException::with_args(Tuple::from_slice(arguments)).create_as(class));
        }
        self.call(&class.as_value(), arguments)?.into_ref().or_else(|other| {
            let (class, other) = (class.name(), other.type_name());
            raise!(
                self,
                TypeError,
                "calling <class '{class}'> should have returned an instance of BaseException, not <class '{other}'>"
            )
        })
    }

    /// Raises an exception object, with the exception being handled as its context.
    pub fn throw(&self, exception: Ref<BaseException>) -> Raised {
        if let Some(handled) = self.handled_exception() {
            exception.set_context_without_cycle(handled);
        }
        self.restore_error(exception)
    }

    /// Raises an exception as it is, typically one from [`Vm::take_error`].
    #[inline]
    pub fn restore_error(&self, exception: Ref<BaseException>) -> Raised {
        self.error.set(exception);
        Raised
    }

    /// Catches the current exception.
    #[inline]
    pub fn take_error(&self) -> Ref<BaseException> {
        self.error.take().expect("an error was returned with no exception set")
    }

    #[inline]
    pub fn has_error(&self) -> bool {
        self.error.is_set()
    }

    #[inline]
    pub fn clear_error(&self) {
        self.error.clear();
    }

    #[inline]
    pub fn error_is(&self, class: &Type) -> bool {
        self.error.get().is_some_and(|exception| exception.header().class().is_subtype_of(class))
    }

    /// Replaces the current exception with `class(message)`, which has it as its cause.
    #[cold]
    pub fn error_from_cause(&self, class: &Type, message: impl Display) -> Raised {
        let cause = self.take_error();
        let Raised = self.error(class, message);
        let exception = self.take_error();
        exception.context.set(cause.clone());
        exception.cause.set(cause);
        exception.suppress_context.set(true);
        self.restore_error(exception)
    }

    #[cold]
    pub fn memory_error(&self) -> Raised {
        self.error_with(&exc::MemoryError, &[])
    }

    /// Raises `MemoryError` unless there are `bytes` to spare. It goes before work that copies an object of any size with
    /// allocations that cannot fail. Smaller amounts fit in the room that a growing heap keeps ahead of itself.
    #[inline(always)]
    pub fn ensure_room(&self, bytes: usize) -> PyResult<()> {
        if bytes < 2 << 20 || crate::heap::alloc::has_room_for(bytes) { Ok(()) } else { Err(self.memory_error()) }
    }

    #[cold]
    pub fn key_error(&self, key: &Value) -> Raised {
        self.error_with(&exc::KeyError, std::slice::from_ref(key))
    }

    /// Raises the `StopIteration` that carries a generator's result.
    pub fn stop_iteration(&self, value: Value) -> Raised {
        let args = if value.is_none() { Tuple::empty() } else { crate::tuple![&value] };
        let exception = exc::Stop { base: BaseException::with_args(args), value: crate::Field::new(value) }.create();
        self.throw(exception.base.to_ref())
    }

    /// Raises the subclass of `OSError` for a failed system call, about up to two paths.
    #[cold]
    pub fn os_error(&self, error: &std::io::Error, paths: &[&Value]) -> Raised {
        let Some(code) = error.raw_os_error() else { return self.error(&exc::OSError, error) };
        let text = error.to_string();
        let text = text.rsplit_once(" (os error").map_or(&*text, |(text, _)| text);
        let mut arguments = vec![Value::int(code.into()), Str::new(text).into()];
        arguments.extend(paths.first().copied().cloned());
        arguments.extend(paths.get(1).into_iter().flat_map(|&second| [Value::none(), second.clone()]));
        self.error_with(&exc::OSError, &arguments)
    }

    /// Raises `AttributeError(message)` with its `name` and `obj` set.
    #[cold]
    pub fn attribute_error(&self, owner: &Value, name: &Str, message: impl Display) -> Raised {
        let Ok(message) = self.spell(message) else { return Raised };
        let base = BaseException::with_args(crate::tuple![message]);
        let (name, obj) = (crate::Field::new(name.to_value()), crate::Field::new(owner.clone()));
        self.throw(exc::MissingAttribute { base, name, obj }.create().base.to_ref())
    }

    /// Raises `NameError(message)` with its `name` set.
    #[cold]
    pub fn name_error(&self, name: &Str, message: impl Display) -> Raised {
        let Ok(message) = self.spell(message) else { return Raised };
        let base = BaseException::with_args(crate::tuple![message]);
        self.throw(exc::MissingName { base, name: crate::Field::new(name.to_value()) }.create().base.to_ref())
    }

    /// Catches the current exception and passes it to `sys.unraisablehook`. The message is followed by
    /// the `repr` of `subject`.
    #[cold]
    pub fn report_unraisable(&self, message: &str, subject: Option<&Value>) {
        crate::HOOKS.report_unraisable.get()(self, self.take_error(), message, subject);
    }

    /// Issues a warning, attributed to the frame `stack_level` calls up.
    #[cold]
    pub fn warn(&self, category: &Type, message: impl Display, stack_level: usize) -> PyResult<()> {
        crate::HOOKS.warn.get()(self, category, &message.to_string(), stack_level, None)
    }

    /// Issues a `ResourceWarning` that shows `source` after `prefix`, and from which `tracemalloc` can tell its origin.
    pub fn warn_unclosed(&self, prefix: &str, source: &Value) -> PyResult<()> {
        let message = format!("{prefix} {}", self.repr(source)?);
        crate::HOOKS.warn.get()(self, &exc::ResourceWarning, &message, 1, Some(source))
    }
}

pub trait Catch<T> {
    /// Turns an exception of `class` into `None`.
    fn catch(self, vm: &Vm, class: &Type) -> PyResult<Option<T>>;
}

impl<T> Catch<T> for PyResult<T> {
    #[inline]
    fn catch(self, vm: &Vm, class: &Type) -> PyResult<Option<T>> {
        match self {
            Ok(value) => Ok(Some(value)),
            Err(Raised) if vm.error_is(class) => {
                vm.clear_error();
                Ok(None)
            }
            Err(raised) => Err(raised),
        }
    }
}

/// Turns a Rust error into the Python exception for it.
pub trait OrRaise<T> {
    fn or_raise(self, vm: &Vm) -> PyResult<T>;
}

impl<T> OrRaise<T> for std::io::Result<T> {
    #[inline]
    fn or_raise(self, vm: &Vm) -> PyResult<T> {
        self.map_err(|error| vm.os_error(&error, &[]))
    }
}

impl<T> OrRaise<T> for Result<T, std::collections::TryReserveError> {
    #[inline]
    fn or_raise(self, vm: &Vm) -> PyResult<T> {
        self.map_err(|_| vm.memory_error())
    }
}

impl<T> OrRaise<T> for scoria_numeric::Result<T> {
    #[inline]
    fn or_raise(self, vm: &Vm) -> PyResult<T> {
        self.map_err(|error| numeric_error(vm, error))
    }
}

#[cold]
fn numeric_error(vm: &Vm, error: scoria_numeric::Error) -> Raised {
    use scoria_numeric::Error;
    match error {
        Error::Value(message) => vm.error(&exc::ValueError, message),
        Error::Overflow(message) => vm.error(&exc::OverflowError, message),
        Error::ZeroDivision(message) => vm.error(&exc::ZeroDivisionError, message),
        Error::OutOfRange => {
            let arguments = [Value::int(libc::ERANGE.into()), Str::new("Numerical result out of range").into()];
            vm.error_with(&exc::OverflowError, &arguments)
        }
        Error::Memory => vm.memory_error(),
        Error::Interrupted => Raised,
    }
}
