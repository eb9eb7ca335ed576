//! The Python side of generators and coroutines.

use scoria_object::builtin::code::code_flags;
use scoria_object::heap;
use scoria_object::native::Mismatch;
use scoria_object::prelude::*;
use scoria_object::{Code, FromArg};

use super::{AsyncGenerator, Resumable, State, Step};
use crate::Frame;

/// A function that has been suspended at a `yield`.
#[class(name = "generator", weakref, item_size = 8, methods(shared_methods, stepping_methods, generator_methods))]
pub struct Generator {
    pub(super) head: Object,
    pub core: Resumable,
}

/// A call of an `async def` function.
#[class(name = "coroutine", weakref, item_size = 8, methods(shared_methods, stepping_methods, coroutine_methods))]
pub struct Coroutine {
    pub(super) head: Object,
    pub core: Resumable,
}

/// The iterator that a coroutine's `__await__` returns.
#[class(name = "coroutine_wrapper", methods(stepping_methods, wrapper_methods))]
pub struct CoroutineWrapper {
    head: Object,
    pub(super) coroutine: Ref<Coroutine>,
}

impl<'a> FromArg<'a> for &'a Resumable {
    #[inline]
    fn from_arg(_: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        let wrapped = || Some(&value.downcast_exact::<CoroutineWrapper>()?.coroutine.core);
        Resumable::of(value).or_else(wrapped).ok_or(Mismatch::Expected("a generator"))
    }
}

pub(super) fn install() {
    // SAFETY: `dealloc` only skips the finalizer when that would do nothing.
    unsafe {
        Generator::class().replace_dealloc(dealloc::<Generator>);
        Coroutine::class().replace_dealloc(dealloc::<Coroutine>);
        AsyncGenerator::class().replace_dealloc(dealloc_async);
    }
}

/// Most generators die with nothing to clean up and no weak references, and need none of the general path.
unsafe extern "C" fn dealloc<T: Class>(object: *mut Object) {
    let core = &*object.add(1).cast::<Resumable>();
    let needs_no_finalizer = core.is_finished()
        || core.state.get() == State::Suspended && core.has_no_cleanup() && !Vm::current().is_monitored();
    if !needs_no_finalizer || (*object).weak_list().is_some_and(|list| !list.get().is_null()) {
        return heap::dealloc_general(object);
    }
    heap::dealloc_plain::<T>(object);
}

unsafe extern "C" fn dealloc_async(object: *mut Object) {
    // An unfinished one has a hook to call even if it has nothing to clean up.
    if (*object.cast::<AsyncGenerator>()).core.is_finished() {
        dealloc::<AsyncGenerator>(object)
    } else {
        heap::dealloc_general(object)
    }
}

fn is_coroutine(value: &Value) -> bool {
    let is_marked = |generator: &Generator| generator.core.code.has_flag(code_flags::ITERABLE_COROUTINE);
    value.is_exactly::<Coroutine>() || value.downcast_exact().is_some_and(is_marked)
}

/// The iterator that `await` delegates to.
#[inline]
pub fn awaitable_iterator(vm: &Vm, awaited: &Value) -> PyResult {
    if is_coroutine(awaited) {
        return Ok(awaited.clone());
    }
    let Some(method) = awaited.class().slot(slots::AWAIT) else {
        return raise!(vm, TypeError, "'{}' object can't be awaited", awaited.type_name());
    };
    match method(vm, awaited)? {
        iterator if is_coroutine(&iterator) => raise!(vm, TypeError, "__await__() returned a coroutine"),
        iterator if iterator.is_iterator() => Ok(iterator),
        other => raise!(vm, TypeError, "__await__() returned non-iterator of type '{}'", other.type_name()),
    }
}

impl Step {
    /// As `send` reports it.
    #[inline]
    pub(super) fn or_stop(self, vm: &Vm) -> PyResult {
        match self {
            Self::Yielded(value) => Ok(value),
            Self::Returned(value) => Err(vm.stop_iteration(value)),
        }
    }

    /// As the `next` slot reports it.
    #[inline]
    pub(super) fn into_item(self, vm: &Vm) -> PyResult<Option<Value>> {
        match self {
            Self::Returned(value) if value.is_none() => Ok(None),
            step => step.or_stop(vm).map(Some),
        }
    }
}

/// Checks the arguments of `throw` or `athrow`.
pub(super) fn check_thrown(vm: &Vm, method: &str, arguments: &[Value]) -> PyResult<()> {
    match arguments.len() {
        0 => raise!(vm, TypeError, "{method} expected at least 1 argument, got 0"),
        1 => Ok(()),
        2 | 3 => {
            let advice = format_args!(
                "the (type, exc, tb) signature of {method}() is deprecated, use the single-arg signature instead."
            );
            vm.warn(&exc::DeprecationWarning, advice, 1)
        }
        count => raise!(vm, TypeError, "{method} expected at most 3 arguments, got {count}"),
    }
}

fn warn_never_awaited(vm: &Vm, coroutine: &Resumable) -> PyResult<()> {
    let warn = || vm.call_one(&vm.import_from("warnings", "_warn_unawaited_coroutine")?, &coroutine.owner());
    if !scoria_object::RUNTIME.finalizing.get() {
        match warn().catch(vm, &exc::AttributeError) {
            Ok(Some(_)) => return Ok(()),
            Err(raised) if vm.error_is(&exc::RuntimeWarning) => return Err(raised),
            Err(Raised) => {
                vm.report_unraisable("Exception ignored while finalizing coroutine", Some(&coroutine.owner()))
            }
            Ok(None) => {}
        }
    }
    vm.warn(&exc::RuntimeWarning, format_args!("coroutine '{}' was never awaited", coroutine.qualname()), 1)
}

#[methods]
pub(super) mod shared_methods {
    #[getter]
    fn __name__(generator: &Resumable) -> Ref<Str> {
        generator.name()
    }

    #[setter]
    fn set___name__(vm: &Vm, generator: &Resumable, name: Option<&Value>) -> PyResult<()> {
        set_name(vm, &generator.name, "__name__", name)
    }

    #[getter]
    fn __qualname__(generator: &Resumable) -> Ref<Str> {
        generator.qualname()
    }

    #[setter]
    fn set___qualname__(vm: &Vm, generator: &Resumable, name: Option<&Value>) -> PyResult<()> {
        set_name(vm, &generator.qualname, "__qualname__", name)
    }

    fn set_name(vm: &Vm, field: &OptField<Ref<Str>>, attribute: &str, name: Option<&Value>) -> PyResult<()> {
        let name = name.and_then(Value::downcast::<Str>);
        name.map(|name| field.set(name.to_ref()))
            .map_or_else(|| raise!(vm, TypeError, "{attribute} must be set to a string object"), Ok)
    }

    #[slot]
    fn __repr__(generator: &Resumable) -> String {
        let owner = generator.owner();
        format!("<{} object {} at {:#x}>", owner.type_name(), generator.qualname(), owner.word())
    }

    #[slot]
    fn __del__(vm: &Vm, generator: &Resumable) {
        if !generator.is_waiting() {
            return;
        }
        let owner = generator.owner();
        let (outcome, activity) = match generator.hook.get() {
            Some(hook) if owner.is_exactly::<AsyncGenerator>() && !generator.is_closed.get() => {
                (vm.call_one(&hook, &owner).map(drop), "finalizing generator")
            }
            _ if owner.is_exactly::<Coroutine>() && generator.state.get() == State::Created => {
                (warn_never_awaited(vm, generator), "finalizing coroutine")
            }
            _ => (generator.close(vm).map(drop), "closing generator"),
        };
        if outcome.is_err() {
            vm.report_unraisable(&format!("Exception ignored while {activity}"), Some(&owner));
        }
    }

    #[classmethod("(item, /)")]
    fn __class_getitem__(class: &Value, item: &Value) -> Value {
        scoria_object::HOOKS.generic_alias.get()(class, item)
    }
}

#[methods]
mod stepping_methods {
    /// Resume with `value` as the result of the current yield, and return the next one.
    #[method("(value, /)")]
    fn send(vm: &Vm, generator: &Resumable, value: Value) -> PyResult {
        generator.send(vm, value)?.or_stop(vm)
    }

    /// Raise an exception at the current yield, and return the next one.
    #[method("(*arguments)")]
    fn throw(vm: &Vm, generator: &Resumable, arguments: &[Value]) -> PyResult {
        check_thrown(vm, "throw", arguments)?;
        generator.throw(vm, arguments, true)?.or_stop(vm)
    }

    /// Raise `GeneratorExit` at the current yield.
    #[method]
    fn close(vm: &Vm, generator: &Resumable) -> PyResult {
        generator.close(vm)
    }
}

/// The getters that each class has under a prefix of its own.
macro_rules! introspection {
    ($module:ident: $code:ident $frame:ident $suspended:ident $delegate:ident; $($item:item)*) => {
        #[methods]
        pub(super) mod $module {
            #[getter]
            fn $code(vm: &Vm, generator: &Resumable) -> PyResult<Ref<Code>> {
                vm.audit("object.__getattr__", || tuple![generator.owner(), stringify!($code)])?;
                Ok(generator.code.clone())
            }

            #[getter]
            fn $frame(vm: &Vm, generator: &Resumable) -> PyResult<Option<Ref<Frame>>> {
                vm.audit("object.__getattr__", || tuple![generator.owner(), stringify!($frame)])?;
                Ok(generator.frame())
            }

            #[getter]
            fn $suspended(generator: &Resumable) -> bool {
                generator.is_suspended()
            }

            #[getter]
            fn $delegate(generator: &Resumable) -> Option<Value> {
                generator.delegate()
            }

            $($item)*
        }
    };
}

pub(super) use introspection;

introspection! { generator_methods: gi_code gi_frame gi_suspended gi_yieldfrom;
    #[getter]
    fn gi_running(generator: &Resumable) -> bool {
        generator.state.get() == State::Running
    }

    #[slot]
    fn __iter__(generator: Value) -> Value {
        generator
    }

    #[slot]
    fn __next__(vm: &Vm, generator: &Generator) -> PyResult<Option<Value>> {
        generator.core.send(vm, Value::none())?.into_item(vm)
    }
}

introspection! { coroutine_methods: cr_code cr_frame cr_suspended cr_await;
    #[getter]
    fn cr_running(coroutine: &Resumable) -> bool {
        coroutine.state.get() == State::Running
    }

    #[getter]
    fn cr_origin(coroutine: &Resumable) -> Option<Value> {
        coroutine.hook.get()
    }

    #[slot]
    fn __await__(coroutine: Ref<Coroutine>) -> Ref<CoroutineWrapper> {
        CoroutineWrapper { head: Object::NEW, coroutine }.create()
    }
}

#[methods]
mod wrapper_methods {
    #[slot]
    fn __iter__(wrapper: Value) -> Value {
        wrapper
    }

    #[slot]
    fn __next__(vm: &Vm, coroutine: &Resumable) -> PyResult<Option<Value>> {
        coroutine.send(vm, Value::none())?.into_item(vm)
    }
}
