//! The methods of the builtin exceptions.

mod fields;
pub mod group;
mod os;

use scoria_object::Traceback;
use scoria_object::prelude::*;

pub fn install() {
    BaseException::class().extend(&base::TABLE);
    BaseException::class().extend(&constructor::TABLE);
    exc::KeyError.extend(&key_error::TABLE);
    fields::install();
    os::install();
    group::install();
}

pub(crate) fn populate(vm: &Vm, builtins: &Module) -> PyResult<()> {
    macro_rules! classes {
        ($($name:ident)*) => { [$(&exc::$name),*] };
    }
    let classes = classes!(
        BaseExceptionType BaseExceptionGroup Exception GeneratorExit KeyboardInterrupt SystemExit ArithmeticError
        AssertionError AttributeError BufferError EOFError ImportError LookupError MemoryError NameError OSError
        ReferenceError RuntimeError StopAsyncIteration StopIteration SyntaxError SystemError TypeError ValueError Warning
        FloatingPointError OverflowError ZeroDivisionError BytesWarning DeprecationWarning EncodingWarning FutureWarning
        ImportWarning PendingDeprecationWarning ResourceWarning RuntimeWarning SyntaxWarning UnicodeWarning UserWarning
        BlockingIOError ChildProcessError ConnectionError FileExistsError FileNotFoundError InterruptedError
        IsADirectoryError NotADirectoryError PermissionError ProcessLookupError TimeoutError IndentationError
        _IncompleteInputError IndexError KeyError ModuleNotFoundError PythonFinalizationError NotImplementedError
        RecursionError UnboundLocalError UnicodeError BrokenPipeError ConnectionAbortedError ConnectionRefusedError
        ConnectionResetError TabError UnicodeDecodeError UnicodeEncodeError UnicodeTranslateError
    );
    classes.into_iter().for_each(|class| builtins.add_class(class));
    builtins.add_class(group::exception_group(vm)?);
    builtins.add("EnvironmentError", &exc::OSError);
    builtins.add("IOError", &exc::OSError);
    Ok(())
}

/// A table of attributes that are plain fields of an exception: `members!(Layout: field, other = "name")`.
macro_rules! members {
    ($layout:ty: $($field:ident $(= $name:literal)?),*) => {{
        use scoria_object::native::{LoadMember, MethodTable, PropertyDef, StoreMember, receiver};
        static TABLE: MethodTable = MethodTable {
            properties: &[$(PropertyDef {
                name: [$($name,)? stringify!($field)][0],
                doc: "",
                is_member: true,
                get: |vm, this| Ok(receiver::<&$layout>(vm, this)?.$field.load()),
                set: Some(|vm, this, value| receiver::<&$layout>(vm, this)?.$field.store(vm, stringify!($field), value)),
            }),*],
            functions: &[],
            slots: &[],
            constructor_signature: "",
        };
        &TABLE
    }};
}
use members;

/// Makes `positional` the arguments, which `__new__` has usually done already.
fn set_arguments(this: &BaseException, positional: &[Value]) {
    if !this.args().iter().map(Value::word).eq(positional.iter().map(Value::word)) {
        this.args.set(Tuple::from_slice(positional));
    }
}

/// `BaseException.__init__`.
pub fn initialize(vm: &Vm, this: &BaseException, args: Args<'_>) -> PyResult<()> {
    if args.has_keywords() {
        return args.reject_keywords(vm, &this.header().class().name());
    }
    set_arguments(this, &args);
    Ok(())
}

fn describe(vm: &Vm, this: &BaseException) -> PyResult<Ref<Str>> {
    let args = this.args();
    match args.as_slice() {
        [] => Ok(Str::empty().to_ref()),
        [only] => vm.str(only),
        _ => vm.str(args.value()),
    }
}

fn reduction(this: &BaseException, args: Ref<Tuple>, state: Option<Ref<Dict>>) -> Ref<Tuple> {
    match state {
        Some(state) => tuple![this.header().class(), args, state],
        None => tuple![this.header().class(), args],
    }
}

fn linked(vm: &Vm, role: &str, value: Option<&Value>) -> PyResult<Option<Ref<BaseException>>> {
    let Some(value) = value else { return raise!(vm, TypeError, "__{role}__ may not be deleted") };
    let refuse = |_| raise!(vm, TypeError, "exception {role} must be None or derive from BaseException");
    value.non_none().map(|value| value.clone().into_ref().or_else(refuse)).transpose()
}

/// One function serves all these layouts, so that `Exception.__new__` is safe for each.
#[methods]
mod constructor {
    #[new("(*args, **kwargs)")]
    fn new(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult {
        vm.ensure_room(size_of_val(args.positional()))?;
        let base = BaseException::with_args(Tuple::from_slice(&args));
        macro_rules! layouts {
            ($($layout:ident)*) => {$(
                if class.has_layout_of::<exc::$layout>() {
                    return Ok(exc::$layout { base, ..Default::default() }.create_as(class).into());
                }
            )*};
        }
        if !class.has_layout_of::<BaseException>() {
            layouts!(Stop Exit MissingAttribute MissingName ImportFailure SyntaxFailure UnicodeFailure);
        }
        Ok(base.create_as(class).into())
    }
}

#[methods]
mod base {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, this: &BaseException, args: Args<'_>) -> PyResult<()> {
        initialize(vm, this, args)
    }

    #[slot]
    fn __str__(vm: &Vm, this: &BaseException) -> PyResult<Ref<Str>> {
        describe(vm, this)
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &BaseException) -> PyResult<TextBuf> {
        let opening = format!("{}(", this.header().class().name().rsplit('.').next().unwrap_or_default());
        vm.repr_items(&opening, this.args().iter().cloned(), ")")
    }

    #[getter]
    fn args(this: &BaseException) -> Ref<Tuple> {
        this.args()
    }

    #[setter]
    fn set_args(vm: &Vm, this: &BaseException, args: Option<&Value>) -> PyResult<()> {
        let Some(args) = args else { return raise!(vm, TypeError, "args may not be deleted") };
        Tuple::from_iterable(vm, args).map(|args| this.args.set(args))
    }

    #[getter]
    fn __traceback__(this: &BaseException) -> Option<Ref<Traceback>> {
        this.traceback.get()
    }

    #[setter]
    fn set___traceback__(vm: &Vm, this: &BaseException, traceback: Option<&Value>) -> PyResult<()> {
        let Some(traceback) = traceback else { return raise!(vm, TypeError, "__traceback__ may not be deleted") };
        let refuse = |_| raise!(vm, TypeError, "__traceback__ must be a traceback or None");
        this.traceback
            .set(traceback.non_none().map(|value| value.clone().into_ref::<Traceback>().or_else(refuse)).transpose()?);
        Ok(())
    }

    /// The exception that was being handled when this one was raised.
    #[getter]
    fn __context__(this: &BaseException) -> Option<Ref<BaseException>> {
        this.context.get()
    }

    #[setter]
    fn set___context__(vm: &Vm, this: &BaseException, context: Option<&Value>) -> PyResult<()> {
        linked(vm, "context", context).map(|context| this.context.set(context))
    }

    /// The exception that this one was raised from.
    #[getter]
    fn __cause__(this: &BaseException) -> Option<Ref<BaseException>> {
        this.cause.get()
    }

    #[setter]
    fn set___cause__(vm: &Vm, this: &BaseException, cause: Option<&Value>) -> PyResult<()> {
        this.cause.set(linked(vm, "cause", cause)?);
        this.suppress_context.set(true);
        Ok(())
    }

    /// Set `__traceback__` and return the exception.
    #[method("(tb, /)")]
    fn with_traceback(vm: &Vm, this: &BaseException, traceback: &Value) -> PyResult {
        set___traceback__(vm, this, Some(traceback)).map(|()| this.to_value())
    }

    /// Append a line to `__notes__`, which tracebacks show after the message.
    #[method("(note, /)")]
    fn add_note(vm: &Vm, this: &Value, note: &Str) -> PyResult<()> {
        let Some(notes) = vm.lookup_attr(this, intern!("__notes__"))? else {
            return vm.set_attr(this, intern!("__notes__"), List::from_slice(&[note.to_value()]).value());
        };
        let Some(notes) = notes.downcast::<List>() else {
            return raise!(vm, TypeError, "Cannot add note: __notes__ is not a list");
        };
        notes.append(vm, note.to_value())
    }

    #[method]
    fn __reduce__(this: &BaseException) -> Ref<Tuple> {
        reduction(this, this.args(), this.header().existing_dict())
    }

    #[method("(state, /)")]
    fn __setstate__(vm: &Vm, this: &Value, state: &Value) -> PyResult<()> {
        match state.downcast::<Dict>() {
            Some(state) => {
                state.items().try_for_each(|(name, value)| vm.set_attr(this, &*vm.attribute_name(&name)?, &value))
            }
            None if state.is_none() => Ok(()),
            None => raise!(vm, TypeError, "state is not a dictionary"),
        }
    }
}

#[methods]
mod key_error {
    #[slot]
    fn __str__(vm: &Vm, this: &BaseException) -> PyResult<Ref<Str>> {
        if let [key] = this.args().as_slice() { vm.repr(key) } else { describe(vm, this) }
    }
}
