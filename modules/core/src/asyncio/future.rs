//! Futures, and the iterator that awaiting one goes through.

use scoria_interp::generator::thrown_exception;
use scoria_object::builtin::mixins::{generic, self_iterator};
use scoria_object::prelude::*;
use scoria_object::{FrozenSet, RUNTIME, Traceback};

use super::running::functions::get_event_loop;
use super::{CANCELLED_ERROR, call_in_context, call_library, invalid_state};
use crate::context::Context;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    #[default]
    Pending,
    Cancelled,
    Returned,
    Failed,
}

/// What few futures have.
#[class(name = "_asyncio.FutureDetails")]
#[derive(Default)]
pub struct Details {
    head: Object,
    /// The exception's traceback when it was set, which each raise starts from.
    traceback: OptField<Ref<Traceback>>,
    source_traceback: OptField,
    cancel_message: Field,
    /// What the coroutine of a cancelled task raised, until it is raised again.
    pub cancellation: OptField<Ref<BaseException>>,
    /// Each callback after the first, with its context.
    later_callbacks: RefCell<Vec<(Value, Value)>>,
}

/// A result that is not there yet.
#[class(name = "_asyncio.Future", subclassable, weakref, dict, methods(future_methods, generic))]
#[derive(Default)]
pub struct Future {
    head: Object,
    /// Empty before `__init__`.
    event_loop: OptField,
    /// The result or the exception.
    outcome: Field,
    first_callback: OptField,
    first_context: Field,
    /// One future, or a dict whose keys are several, in the order in which they began to wait.
    awaited_by: OptField,
    details: OptField<Ref<Details>>,
    pub state: Cell<State>,
    /// Whether `await` has just yielded it.
    pub is_blocking: Cell<bool>,
    /// Whether it has an exception that nobody has asked for.
    pub is_unheeded: Cell<bool>,
}

impl Future {
    pub fn initialize(&self, vm: &Vm, event_loop: Option<Value>) -> PyResult<()> {
        let event_loop = event_loop.map_or_else(|| get_event_loop(vm), Ok)?;
        if self.event_loop.replace(event_loop.clone()).is_some() {
            self.state.take();
            self.is_blocking.take();
            self.is_unheeded.take();
            drop((
                self.outcome.replace(Value::none()),
                self.first_callback.take(),
                self.awaited_by.take(),
                self.details.take(),
            ));
        }
        if vm.truth(&vm.call_method(&event_loop, intern!("get_debug"), &[])?)? && !RUNTIME.finalizing.get() {
            self.details().source_traceback.set(call_library(vm, "traceback", "extract_stack", &[])?);
        }
        Ok(())
    }

    pub fn details(&self) -> Ref<Details> {
        self.details.get_or_init(|| Details::default().create())
    }

    #[inline]
    pub fn event_loop(&self, vm: &Vm) -> PyResult {
        self.event_loop.get().ok_or_else(|| vm.error(&exc::RuntimeError, "Future object is not initialized."))
    }

    pub fn is_done(&self) -> bool {
        self.state.get() != State::Pending
    }

    pub fn cancel_message(&self) -> Value {
        self.details.get().map_or_else(Value::none, |details| details.cancel_message.get())
    }

    pub fn set_cancel_message(&self, message: Value) {
        if !message.is_none() || self.details.is_set() {
            self.details().cancel_message.set(message);
        }
    }

    fn callbacks(&self) -> Vec<(Value, Value)> {
        let first = self.first_callback.get().map(|callback| (callback, self.first_context.get()));
        first
            .into_iter()
            .chain(self.details.get().iter().flat_map(|details| details.later_callbacks.borrow().clone()))
            .collect()
    }

    fn take_callbacks(&self) -> impl Iterator<Item = (Value, Value)> + use<> {
        let first = self.first_callback.take().map(|callback| (callback, self.first_context.replace(Value::none())));
        first.into_iter().chain(self.details.get().map(|details| details.later_callbacks.take()).unwrap_or_default())
    }

    fn push_callback(&self, callback: Value, context: Value) {
        if self.first_callback.is_set() {
            self.details().later_callbacks.borrow_mut().push((callback, context));
        } else {
            self.first_callback.set(callback);
            self.first_context.set(context);
        }
    }

    fn schedule(&self, vm: &Vm, callback: Value, context: Value) -> PyResult<()> {
        call_in_context(vm, &self.event_loop(vm)?, intern!("call_soon"), &[callback, self.to_value(), context])
    }

    pub fn when_done(&self, vm: &Vm, callback: Value, context: Value) -> PyResult<()> {
        if self.is_done() {
            return self.schedule(vm, callback, context);
        }
        self.push_callback(callback, context);
        Ok(())
    }

    /// Ends the wait, and has the loop call the callbacks.
    pub fn settle(&self, vm: &Vm, state: State, outcome: Value) -> PyResult<()> {
        self.event_loop(vm)?;
        if self.is_done() {
            return invalid_state(vm, "invalid state");
        }
        self.state.set(state);
        self.is_unheeded.set(state == State::Failed);
        self.outcome.set(outcome);
        self.take_callbacks().try_for_each(|(callback, context)| self.schedule(vm, callback, context))
    }

    pub fn fail(&self, vm: &Vm, mut exception: Ref<BaseException>) -> PyResult<()> {
        if exception.header().class().is_subtype_of(&exc::StopIteration) {
            let message = "StopIteration interacts badly with generators and cannot be raised into a Future";
            let replacement = vm.new_exception(&exc::RuntimeError, &[message.into_value()])?;
            replacement.cause.set(exception.clone());
            replacement.suppress_context.set(true);
            replacement.context.set(exception);
            exception = replacement;
        }
        if !self.is_done() {
            self.details().traceback.set(exception.traceback.get());
        }
        self.settle(vm, State::Failed, exception.into())
    }

    /// Returns false if it is already done.
    pub fn cancel(&self, vm: &Vm, message: Value) -> PyResult<bool> {
        self.is_unheeded.set(false);
        if self.is_done() {
            return Ok(false);
        }
        self.set_cancel_message(message);
        self.settle(vm, State::Cancelled, Value::none()).map(|()| true)
    }

    pub fn cancellation(&self, vm: &Vm) -> PyResult<Ref<BaseException>> {
        match self.details.get().and_then(|details| details.cancellation.take()) {
            Some(exception) => Ok(exception),
            None => vm.new_exception(CANCELLED_ERROR.class(vm)?, self.cancel_message().non_none().cloned().as_slice()),
        }
    }

    pub fn result(&self, vm: &Vm) -> PyResult {
        match self.state.get() {
            State::Returned => Ok(self.outcome.get()),
            State::Cancelled => Err(vm.throw(self.cancellation(vm)?)),
            State::Pending if !self.event_loop.is_set() => invalid_state(vm, "Future object is not initialized."),
            State::Pending => invalid_state(vm, "Result is not set."),
            State::Failed => {
                self.is_unheeded.set(false);
                let exception = scoria_object::native::receiver::<Ref<BaseException>>(vm, &self.outcome.get())?;
                exception.traceback.set(self.details().traceback.get());
                Err(vm.throw(exception))
            }
        }
    }

    pub fn add_waiter(&self, vm: &Vm, waiter: &Value) -> PyResult<()> {
        let Some(known) = self.awaited_by.get() else {
            self.awaited_by.set(waiter.clone());
            return Ok(());
        };
        let waiters = known.into_ref::<Dict>().or_else(|one| {
            let waiters = Dict::new();
            waiters.set(vm, &one, Value::none()).map(|()| waiters)
        })?;
        self.awaited_by.set(waiters.to_value());
        waiters.set(vm, waiter, Value::none())
    }

    /// Of those that still wait, the one that began first.
    pub fn first_waiter(&self) -> Option<Value> {
        self.awaited_by.get()?.into_ref::<Dict>().map_or_else(Some, |waiters| waiters.keys().next())
    }

    pub fn discard_waiter(&self, vm: &Vm, waiter: &Value) -> PyResult<()> {
        match self.awaited_by.get().map(Value::into_ref::<Dict>) {
            Some(Ok(waiters)) => drop(waiters.remove(vm, waiter)?),
            Some(Err(one)) if one.is(waiter) => self.awaited_by.clear(),
            _ => {}
        }
        Ok(())
    }

    /// Tells the loop's exception handler about this future, which is being freed.
    pub fn report(&self, vm: &Vm, message: String, facts: &[(&str, Value)]) -> PyResult<()> {
        let report = Dict::new();
        report.define("message", message);
        facts.iter().for_each(|(name, fact)| report.define(name, fact));
        if let Some(source) = self.details.get().and_then(|details| details.source_traceback.get()) {
            report.define("source_traceback", source);
        }
        vm.call_method(&self.event_loop(vm)?, intern!("call_exception_handler"), &[report.into()]).map(drop)
    }
}

#[methods]
pub mod future_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args<'_>) -> Ref<Future> {
        Future::default().create_as(class)
    }

    #[init("(*, loop=None)")]
    fn init(vm: &Vm, future: &Future, event_loop: Option<Value>) -> PyResult<()> {
        future.initialize(vm, event_loop)
    }

    #[slot]
    pub fn __del__(vm: &Vm, future: &Future) -> PyResult<()> {
        if !future.is_unheeded.replace(false) {
            return Ok(());
        }
        let message = format!("{} exception was never retrieved", future.head.class().short_name());
        future.report(vm, message, &[("exception", future.outcome.get()), ("future", future.to_value())])
    }

    #[slot]
    fn __repr__(vm: &Vm, future: &Future) -> PyResult {
        future.event_loop(vm)?;
        call_library(vm, "asyncio.base_futures", "_future_repr", &[future.to_value()])
    }

    #[slot]
    fn __await__(vm: &Vm, future: &Future) -> PyResult<Ref<Awaiting>> {
        future.event_loop(vm)?;
        Ok(Awaiting { head: Object::NEW, future: OptField::new(future.to_ref()) }.create())
    }

    #[slot]
    fn __iter__(vm: &Vm, future: &Future) -> PyResult<Ref<Awaiting>> {
        __await__(vm, future)
    }

    /// Return the result, or raise the exception.
    #[method]
    fn result(vm: &Vm, future: &Future) -> PyResult {
        future.result(vm)
    }

    /// Return the exception, or None if there is a result.
    #[method]
    fn exception(vm: &Vm, future: &Future) -> PyResult {
        match future.state.get() {
            State::Pending if future.event_loop.is_set() => invalid_state(vm, "Exception is not set."),
            State::Failed => {
                future.is_unheeded.set(false);
                Ok(future.outcome.get())
            }
            _ => future.result(vm).map(|_| Value::none()),
        }
    }

    /// Finish with a result.
    #[method("(result, /)")]
    fn set_result(vm: &Vm, future: &Future, result: Value) -> PyResult<()> {
        future.settle(vm, State::Returned, result)
    }

    /// Finish with an exception.
    #[method("(exception, /)")]
    fn set_exception(vm: &Vm, future: &Future, given: Value) -> PyResult<()> {
        future.event_loop(vm)?;
        if future.is_done() {
            return invalid_state(vm, "invalid state");
        }
        let is_class = given.downcast::<Type>().is_some_and(|class| class.has_flag(flags::BASE_EXC_SUBCLASS));
        let exception = if is_class { vm.call(&given, &[])? } else { given };
        future.fail(vm, exception.into_ref().or_else(|_| raise!(vm, TypeError, "invalid exception object"))?)
    }

    /// Have the loop call `fn` with this future once it is done.
    #[method("(fn, /, *, context=None)")]
    fn add_done_callback(vm: &Vm, future: &Future, callback: Value, context: Option<Value>) -> PyResult<()> {
        future.event_loop(vm)?;
        future.when_done(vm, callback, context.unwrap_or_else(|| Context::copy_of_current(vm).into()))
    }

    /// Forget every callback equal to `fn`, and return how many there were.
    #[method("(fn, /)")]
    fn remove_done_callback(vm: &Vm, future: &Future, unwanted: &Value) -> PyResult<usize> {
        future.event_loop(vm)?;
        // A comparison may change the callbacks, so all are made first.
        let mut matches = std::collections::HashSet::new();
        let compared = future.callbacks();
        for (callback, _) in &compared {
            if vm.is_or_equals(callback, unwanted)? {
                matches.insert(callback.word());
            }
        }
        let (removed, kept): (Vec<_>, Vec<_>) =
            future.take_callbacks().partition(|(callback, _)| matches.contains(&callback.word()));
        kept.into_iter().for_each(|(callback, context)| future.push_callback(callback, context));
        Ok(removed.len())
    }

    /// Cancel the future, and return whether it was still pending.
    #[method("(msg=None)")]
    fn cancel(vm: &Vm, future: &Future, message: Option<Value>) -> PyResult<bool> {
        future.event_loop(vm)?;
        future.cancel(vm, message.unwrap_or_default())
    }

    /// Return whether the future was cancelled.
    #[method]
    fn cancelled(future: &Future) -> bool {
        future.state.get() == State::Cancelled
    }

    /// Return whether the future has a result or an exception, or was cancelled.
    #[method]
    fn done(future: &Future) -> bool {
        future.is_done()
    }

    /// Return the future's event loop.
    #[method]
    fn get_loop(vm: &Vm, future: &Future) -> PyResult {
        future.event_loop(vm)
    }

    /// Return the `CancelledError` to raise for this future.
    #[method]
    fn _make_cancelled_error(vm: &Vm, future: &Future) -> PyResult<Ref<BaseException>> {
        future.cancellation(vm)
    }

    #[getter]
    fn _state(vm: &Vm, future: &Future) -> PyResult<&'static Str> {
        future.event_loop(vm).map(|_| match future.state.get() {
            State::Pending => intern!("PENDING"),
            State::Cancelled => intern!("CANCELLED"),
            _ => intern!("FINISHED"),
        })
    }

    #[getter]
    fn _loop(future: &Future) -> Option<Value> {
        future.event_loop.get()
    }

    #[getter]
    fn _callbacks(vm: &Vm, future: &Future) -> PyResult<Option<Vec<Value>>> {
        future.event_loop(vm)?;
        Ok(future.first_callback.is_set().then(|| future.callbacks().into_iter().map(IntoValue::into_value).collect()))
    }

    #[getter]
    fn _result(vm: &Vm, future: &Future) -> PyResult<Option<Value>> {
        future.event_loop(vm).map(|_| (future.state.get() == State::Returned).then(|| future.outcome.get()))
    }

    #[getter]
    fn _exception(vm: &Vm, future: &Future) -> PyResult<Option<Value>> {
        future.event_loop(vm).map(|_| (future.state.get() == State::Failed).then(|| future.outcome.get()))
    }

    #[getter]
    fn _source_traceback(future: &Future) -> Option<Value> {
        future.details.get()?.source_traceback.get()
    }

    #[getter]
    fn _cancel_message(future: &Future) -> Value {
        future.cancel_message()
    }

    #[setter]
    fn set__cancel_message(vm: &Vm, future: &Future, message: Option<&Value>) -> PyResult<()> {
        undeletable(vm, message).map(|message| future.set_cancel_message(message.clone()))
    }

    #[getter]
    fn _asyncio_future_blocking(future: &Future) -> bool {
        future.is_blocking.get()
    }

    #[setter]
    fn set__asyncio_future_blocking(vm: &Vm, future: &Future, value: Option<&Value>) -> PyResult<()> {
        future.event_loop(vm)?;
        vm.truth(undeletable(vm, value)?).map(|truth| future.is_blocking.set(truth))
    }

    #[getter]
    fn _log_traceback(vm: &Vm, future: &Future) -> PyResult<bool> {
        future.event_loop(vm).map(|_| future.is_unheeded.get())
    }

    #[setter]
    fn set__log_traceback(vm: &Vm, future: &Future, value: Option<&Value>) -> PyResult<()> {
        if vm.truth(undeletable(vm, value)?)? {
            return raise!(vm, ValueError, "_log_traceback can only be set to False");
        }
        future.is_unheeded.set(false);
        Ok(())
    }

    #[getter]
    fn _asyncio_awaited_by(vm: &Vm, future: &Future) -> PyResult<Option<Ref<FrozenSet>>> {
        let waiters =
            future.awaited_by.get().map(|known| if known.is_a::<Dict>() { known } else { tuple![known].into() });
        waiters.map(|waiters| FrozenSet::from_iterable(vm, &waiters)).transpose()
    }
}

pub fn undeletable<'a>(vm: &Vm, value: Option<&'a Value>) -> PyResult<&'a Value> {
    value.ok_or_else(|| vm.error(&exc::AttributeError, "cannot delete attribute"))
}

/// Yields a pending future to its task, and then returns its result.
#[class(name = "_asyncio.FutureIter", methods(awaiting_methods, self_iterator))]
pub struct Awaiting {
    head: Object,
    future: OptField<Ref<Future>>,
}

#[methods]
mod awaiting_methods {
    #[slot]
    fn __next__(vm: &Vm, awaiting: &Awaiting) -> PyResult<Option<Value>> {
        let Some(future) = awaiting.future.get() else { return Ok(None) };
        if future.is_done() {
            let result = future.result(vm)?;
            return if result.is_none() { Ok(None) } else { Err(vm.stop_iteration(result)) };
        }
        if future.is_blocking.replace(true) {
            return raise!(vm, RuntimeError, "await wasn't used with future");
        }
        Ok(Some(future.into()))
    }

    /// Like `next`. The value is ignored.
    #[method("(value, /)")]
    fn send(vm: &Vm, awaiting: &Awaiting, _: &Value) -> PyResult {
        __next__(vm, awaiting)?.ok_or_else(|| vm.stop_iteration(Value::none()))
    }

    /// Stop waiting, and raise an exception.
    #[method("(exception, /, *legacy)")]
    fn throw(vm: &Vm, awaiting: &Awaiting, exception: &Value, legacy: &[Value]) -> PyResult {
        if legacy.len() > 2 {
            return raise!(vm, TypeError, "throw expected at most 3 arguments, got {}", legacy.len() + 1);
        }
        if !legacy.is_empty() {
            let advice =
                "the (type, exc, tb) signature of throw() is deprecated, use the single-arg signature instead.";
            vm.warn(&exc::DeprecationWarning, advice, 1)?;
        }
        let exception = Args::new(legacy).prepend(std::slice::from_ref(exception), |all| thrown_exception(vm, &all))?;
        awaiting.future.clear();
        Err(vm.restore_error(exception))
    }

    /// Stop waiting.
    #[method]
    fn close(awaiting: &Awaiting) {
        awaiting.future.clear();
    }
}

#[methods]
pub mod functions {
    /// Record that `waiter` awaits `fut`, for the call graph.
    #[function("(fut, waiter, /)")]
    fn future_add_to_awaited_by(vm: &Vm, future: &Value, waiter: &Value) -> PyResult<()> {
        future
            .downcast::<Future>()
            .filter(|_| waiter.is_a::<Future>())
            .map_or(Ok(()), |future| future.add_waiter(vm, waiter))
    }

    /// Undo `future_add_to_awaited_by`.
    #[function("(fut, waiter, /)")]
    fn future_discard_from_awaited_by(vm: &Vm, future: &Value, waiter: &Value) -> PyResult<()> {
        future
            .downcast::<Future>()
            .filter(|_| waiter.is_a::<Future>())
            .map_or(Ok(()), |future| future.discard_waiter(vm, waiter))
    }
}
