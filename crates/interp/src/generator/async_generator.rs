//! Async generators, and the awaitables that step them.
//!
//! The generator's own `yield`s are wrapped in [`Yielded`], which tells them from what its `await`s pass up.

use scoria_object::prelude::*;
use scoria_object::{Code, heap};

use super::methods::{check_thrown, introspection, shared_methods};
use super::{Resumable, Step, awaitable_iterator, send_to};
use crate::Frame;

/// A call of an `async def` function that contains `yield`.
#[class(name = "async_generator", weakref, item_size = 8, methods(shared_methods, async_generator_methods))]
pub struct AsyncGenerator {
    pub(super) head: Object,
    pub core: Resumable,
}

#[class(name = "async_generator_wrapped_value")]
pub struct Yielded(Object, Value);

impl Yielded {
    pub fn new(value: Value) -> Ref<Self> {
        Self(Object::NEW, value).create()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Send,
    Throw,
    Close,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Fresh,
    Started,
    Done,
}

/// The awaitable that `asend` and `__anext__` return.
#[class(name = "async_generator_asend", methods(step_methods))]
pub struct AsyncStep {
    head: Object,
    generator: Ref<AsyncGenerator>,
    /// The value to send, or the tuple of arguments to throw.
    payload: Value,
    #[untraced]
    action: Action,
    progress: Cell<Progress>,
}

/// The awaitable that `athrow` and `aclose` return.
#[class(name = "async_generator_athrow", methods(step_methods))]
pub struct AsyncThrow(AsyncStep);

pub(super) fn install() {
    /// Only a step that was never awaited has anything to say.
    unsafe extern "C" fn dealloc(object: *mut Object) {
        let is_fresh = (*object.cast::<AsyncStep>()).progress.get() == Progress::Fresh;
        if is_fresh { heap::dealloc_general(object) } else { heap::dealloc_plain::<AsyncStep>(object) }
    }
    // SAFETY: `dealloc` only skips the finalizer when that would do nothing.
    unsafe { AsyncStep::class().replace_dealloc(dealloc) };
}

/// The generator that one of its awaitables resumes.
pub(super) fn stepped_by(awaitable: &Value) -> Option<&AsyncGenerator> {
    let awaitable = awaitable.downcast_exact::<Defaulted>().map_or(awaitable, |defaulted| &defaulted.awaitable);
    let throwing = || Some(&awaitable.downcast_exact::<AsyncThrow>()?.0);
    Some(&awaitable.downcast_exact::<AsyncStep>().or_else(throwing)?.generator)
}

impl AsyncGenerator {
    fn step(&self, vm: &Vm, action: Action, payload: Value) -> PyResult<AsyncStep> {
        if !self.core.has_hooks.replace(true) {
            self.core.hook.set(vm.async_gen_finalizer.get());
            vm.async_gen_first_iter.get().map(|hook| vm.call_one(&hook, &self.as_value())).transpose()?;
        }
        Ok(AsyncStep {
            head: Object::NEW,
            generator: self.to_ref(),
            payload,
            action,
            progress: Cell::new(Progress::Fresh),
        })
    }
}

impl AsyncStep {
    fn method_name(&self) -> &'static str {
        match self.action {
            Action::Send => "asend",
            Action::Throw => "athrow",
            Action::Close => "aclose",
        }
    }

    /// Claims the generator, and says whether this is the first step.
    fn begin(&self, vm: &Vm) -> PyResult<bool> {
        let (core, sends) = (&self.generator.core, self.action == Action::Send);
        match self.progress.get() {
            Progress::Done => raise!(
                vm,
                RuntimeError,
                "cannot reuse already awaited {}",
                if sends { "__anext__()/asend()" } else { "aclose()/athrow()" }
            ),
            Progress::Fresh if core.is_awaited.get() => {
                self.progress.set(Progress::Done);
                let method = if sends { "anext" } else { self.method_name() };
                raise!(vm, RuntimeError, "{method}(): asynchronous generator is already running")
            }
            _ => {
                core.is_awaited.set(true);
                Ok(self.progress.replace(Progress::Started) == Progress::Fresh)
            }
        }
    }

    fn end(&self) {
        self.progress.set(Progress::Done);
        self.generator.core.is_awaited.set(false);
    }

    /// Turns a step of the generator into a step of this awaitable.
    fn unwrap(&self, vm: &Vm, outcome: PyResult<Step>) -> PyResult<Step> {
        let outcome = match outcome {
            Ok(Step::Yielded(value)) => match value.downcast_exact::<Yielded>() {
                None => return Ok(Step::Yielded(value)),
                Some(_) if self.action == Action::Close => {
                    raise!(vm, RuntimeError, "async generator ignored GeneratorExit")
                }
                Some(yielded) => Ok(Step::Returned(yielded.1.clone())),
            },
            Ok(Step::Returned(_)) => Err(vm.error_with(&exc::StopAsyncIteration, &[])),
            Err(raised) => Err(raised),
        };
        self.end();
        if outcome.is_err() && (vm.error_is(&exc::StopAsyncIteration) || vm.error_is(&exc::GeneratorExit)) {
            self.generator.core.is_closed.set(true);
            if self.action == Action::Close {
                vm.clear_error();
                return Ok(Step::Returned(Value::none()));
            }
        }
        outcome
    }

    pub(super) fn send(&self, vm: &Vm, value: Value) -> PyResult<Step> {
        let core = &self.generator.core;
        if self.action != Action::Send && self.progress.get() != Progress::Done && core.is_finished() {
            self.progress.set(Progress::Done);
            return Ok(Step::Returned(Value::none()));
        }
        let outcome = match (self.begin(vm)?, self.action) {
            (false, _) => core.send(vm, value),
            (true, Action::Send) => core.send(vm, if value.is_none() { self.payload.clone() } else { value }),
            (true, _) if core.is_closed.get() => {
                self.end();
                return Err(vm.error_with(&exc::StopAsyncIteration, &[]));
            }
            (true, _) if !value.is_none() => {
                self.end();
                self.progress.set(Progress::Fresh);
                return raise!(vm, RuntimeError, "can't send non-None value to a just-started coroutine");
            }
            (true, action) => {
                core.is_closed.set(action == Action::Close);
                core.throw(vm, self.payload.downcast::<Tuple>().expect("a throw holds its arguments"), false)
            }
        };
        self.unwrap(vm, outcome)
    }

    fn throw(&self, vm: &Vm, arguments: &[Value]) -> PyResult<Step> {
        self.begin(vm)?;
        self.unwrap(vm, self.generator.core.throw(vm, arguments, true))
    }
}

introspection! { async_generator_methods: ag_code ag_frame ag_suspended ag_await;
    #[getter]
    fn ag_running(generator: &Resumable) -> bool {
        generator.is_awaited.get()
    }

    #[slot]
    fn __aiter__(generator: Value) -> Value {
        generator
    }

    #[slot]
    fn __anext__(vm: &Vm, generator: &AsyncGenerator) -> PyResult<Ref<AsyncStep>> {
        asend(vm, generator, Value::none())
    }

    /// An awaitable that resumes the generator with `value`.
    #[method("(value, /)")]
    fn asend(vm: &Vm, generator: &AsyncGenerator, value: Value) -> PyResult<Ref<AsyncStep>> {
        Ok(generator.step(vm, Action::Send, value)?.create())
    }

    /// An awaitable that raises an exception in the generator.
    #[method("(*arguments)")]
    fn athrow(vm: &Vm, generator: &AsyncGenerator, arguments: &[Value]) -> PyResult<Ref<AsyncThrow>> {
        check_thrown(vm, "athrow", arguments)?;
        Ok(AsyncThrow(generator.step(vm, Action::Throw, Tuple::from_slice(arguments).into())?).create())
    }

    /// An awaitable that raises `GeneratorExit` in the generator.
    #[method]
    fn aclose(vm: &Vm, generator: &AsyncGenerator) -> PyResult<Ref<AsyncThrow>> {
        Ok(AsyncThrow(generator.step(vm, Action::Close, tuple![&exc::GeneratorExit].into())?).create())
    }
}

#[methods]
mod step_methods {
    #[slot]
    fn __await__(step: Value) -> Value {
        step
    }

    #[slot]
    fn __iter__(step: Value) -> Value {
        step
    }

    #[slot]
    fn __next__(vm: &Vm, step: &AsyncStep) -> PyResult<Option<Value>> {
        step.send(vm, Value::none())?.into_item(vm)
    }

    #[method("(value, /)")]
    fn send(vm: &Vm, step: &AsyncStep, value: Value) -> PyResult {
        step.send(vm, value)?.or_stop(vm)
    }

    #[method("(*arguments)")]
    fn throw(vm: &Vm, step: &AsyncStep, arguments: &[Value]) -> PyResult {
        check_thrown(vm, "throw", arguments)?;
        step.throw(vm, arguments)?.or_stop(vm)
    }

    #[method]
    fn close(vm: &Vm, step: &AsyncStep) -> PyResult<()> {
        if step.progress.get() == Progress::Done {
            return Ok(());
        }
        let outcome = step.throw(vm, &[exc::GeneratorExit.to_value()]);
        match outcome.catch(vm, &exc::GeneratorExit).catch(vm, &exc::StopAsyncIteration)?.flatten() {
            Some(Step::Yielded(_)) => raise!(vm, RuntimeError, "coroutine ignored GeneratorExit"),
            _ => Ok(()),
        }
    }

    #[slot]
    fn __del__(vm: &Vm, step: &AsyncStep) -> PyResult<()> {
        if step.progress.get() != Progress::Fresh {
            return Ok(());
        }
        let (method, generator) = (step.method_name(), step.generator.core.qualname());
        vm.warn(&exc::RuntimeWarning, format_args!("coroutine method '{method}' of '{generator}' was never awaited"), 1)
    }
}

/// The awaitable of `anext(iterator, default)`.
#[class(name = "anext_awaitable", methods(defaulted_methods))]
pub struct Defaulted {
    head: Object,
    awaitable: Value,
    iterator: OptField,
    default: Value,
}

impl Defaulted {
    /// Takes a step of the wrapped awaitable. The end of the iteration makes the default the result.
    fn step(&self, vm: &Vm, take: impl FnOnce(&Value) -> PyResult) -> PyResult {
        let iterator = self.iterator.get().map_or_else(|| awaitable_iterator(vm, &self.awaitable), Ok)?;
        self.iterator.set(iterator.clone());
        take(&iterator).catch(vm, &exc::StopAsyncIteration)?.ok_or_else(|| vm.stop_iteration(self.default.clone()))
    }
}

#[methods]
mod defaulted_methods {
    #[slot]
    fn __await__(awaitable: Value) -> Value {
        awaitable
    }

    #[slot]
    fn __iter__(awaitable: Value) -> Value {
        awaitable
    }

    #[slot]
    fn __next__(vm: &Vm, awaitable: &Defaulted) -> PyResult<Option<Value>> {
        send(vm, awaitable, Value::none()).map(Some)
    }

    #[method("(value, /)")]
    fn send(vm: &Vm, awaitable: &Defaulted, value: Value) -> PyResult {
        awaitable.step(vm, |iterator| send_to(vm, iterator, value)?.or_stop(vm))
    }

    #[method("(*arguments)")]
    fn throw(vm: &Vm, awaitable: &Defaulted, arguments: &[Value]) -> PyResult {
        awaitable.step(vm, |iterator| vm.call_method(iterator, intern!("throw"), arguments))
    }

    #[method]
    fn close(vm: &Vm, awaitable: &Defaulted) -> PyResult {
        awaitable.step(vm, |iterator| vm.call_method(iterator, intern!("close"), &[]))
    }
}

#[methods]
pub mod builtin_functions {
    /// The async iterator of an async iterable.
    #[function("(async_iterable, /)")]
    fn aiter(vm: &Vm, iterable: &Value) -> PyResult {
        let Some(method) = iterable.class().slot(slots::AITER) else {
            return raise!(vm, TypeError, "'{}' object is not an async iterable", iterable.type_name());
        };
        match method(vm, iterable)? {
            iterator if iterator.class().slot(slots::ANEXT).is_some() => Ok(iterator),
            other => raise!(vm, TypeError, "aiter() returned not an async iterator of type '{}'", other.type_name()),
        }
    }

    /// An awaitable of the next item of an async iterator, or of `default` if there is none.
    #[function("(aiterator, default=<unrepresentable>, /)")]
    fn anext(vm: &Vm, iterator: &Value, default: Option<Value>) -> PyResult {
        let Some(method) = iterator.class().slot(slots::ANEXT) else {
            return raise!(vm, TypeError, "'{}' object is not an async iterator", iterator.type_name());
        };
        let awaitable = method(vm, iterator)?;
        let Some(default) = default else { return Ok(awaitable) };
        Ok(Defaulted { head: Object::NEW, awaitable, iterator: OptField::empty(), default }.create().into())
    }
}
