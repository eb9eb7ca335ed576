//! Tasks, as programs see them.

use scoria_interp::Coroutine;
use scoria_object::builtin::mixins::generic;
use scoria_object::prelude::*;

use super::future::{Future, future_methods, undeletable};
use super::{Imported, call_library};
use crate::context::Context;

static IS_COROUTINE: Imported = Imported::new("asyncio.coroutines", "iscoroutine");
static LAST_NUMBER: Global<Cell<i64>> = Global::new(Cell::new(0));

/// A future whose result comes from running a coroutine.
#[class(name = "_asyncio.Task", subclassable, methods(task_methods, generic))]
#[derive(Default)]
pub struct Task {
    pub future: Future,
    #[member(readonly, name = "_coro")]
    pub coroutine: Field,
    pub context: Field,
    /// A string, or until one is needed the task's number.
    name: Field,
    /// The future that the coroutine is waiting for.
    #[member(readonly, name = "_fut_waiter")]
    pub awaited: Field,
    /// In the list of all tasks.
    pub position: Cell<Option<u32>>,
    cancel_requests: Cell<u32>,
    /// Whether the next step throws `CancelledError`.
    #[member(readonly, name = "_must_cancel")]
    pub must_cancel: Cell<bool>,
    warns_if_abandoned: Cell<bool>,
}

impl Drop for Task {
    fn drop(&mut self) {
        self.unregister();
    }
}

/// `future.cancel(msg=message)`.
pub fn ask_to_cancel(vm: &Vm, future: &Value, message: Value) -> PyResult<bool> {
    vm.truth(&vm.call_method(future, intern!("cancel"), &[message])?)
}

#[methods]
mod task_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args<'_>) -> Ref<Task> {
        Task::default().create_as(class)
    }

    #[init("(coro, *, loop=None, name=None, context=None, eager_start=False)")]
    fn init(
        vm: &Vm,
        task: &Task,
        coroutine: Value,
        event_loop: Option<Value>,
        name: Option<&Value>,
        context: Option<Value>,
        is_eager: bool,
    ) -> PyResult<()> {
        task.future.initialize(vm, event_loop)?;
        task.warns_if_abandoned.set(false);
        if !coroutine.is_exactly::<Coroutine>() && !vm.truth(&vm.call_one(IS_COROUTINE.get(vm)?, &coroutine)?)? {
            return raise!(vm, TypeError, "a coroutine was expected, got {}", vm.repr(&coroutine)?);
        }
        task.context.set(context.unwrap_or_else(|| Context::copy_of_current(vm).into()));
        task.awaited.set(Value::none());
        task.must_cancel.set(false);
        task.cancel_requests.set(0);
        task.coroutine.set(coroutine);
        match name {
            Some(name) => set_name(vm, task, name)?,
            None => {
                LAST_NUMBER.update(|number| number + 1);
                task.name.set(Value::int(LAST_NUMBER.get()));
            }
        }
        task.warns_if_abandoned.set(true);
        if is_eager && vm.truth(&vm.call_method(&task.future.event_loop(vm)?, intern!("is_running"), &[])?)? {
            return task.start_eagerly(vm);
        }
        task.schedule_step(vm, None).map(|()| task.register())
    }

    #[slot]
    fn __del__(vm: &Vm, task: &Task) -> PyResult<()> {
        task.unregister();
        if !task.future.is_done() && task.warns_if_abandoned.get() {
            return task.future.report(
                vm,
                "Task was destroyed but it is pending!".into(),
                &[("task", task.to_value())],
            );
        }
        future_methods::__del__(vm, &task.future)
    }

    #[slot]
    fn __repr__(vm: &Vm, task: &Task) -> PyResult {
        task.future.event_loop(vm)?;
        call_library(vm, "asyncio.base_tasks", "_task_repr", &[task.to_value()])
    }

    /// Ask the task to stop, by throwing `CancelledError` into its coroutine. Return whether it was still pending.
    #[method("(msg=None)")]
    fn cancel(vm: &Vm, task: &Task, message: Option<Value>) -> PyResult<bool> {
        task.future.is_unheeded.set(false);
        if task.future.is_done() {
            return Ok(false);
        }
        task.cancel_requests.update(|count| count.saturating_add(1));
        let (awaited, message) = (task.awaited.get(), message.unwrap_or_default());
        vm.check_stack(" while cancelling a task")?;
        if awaited.is_none() || !ask_to_cancel(vm, &awaited, message.clone())? {
            task.must_cancel.set(true);
            task.future.set_cancel_message(message);
        }
        Ok(true)
    }

    /// Return how many requests to cancel are outstanding.
    #[method]
    fn cancelling(task: &Task) -> u32 {
        task.cancel_requests.get()
    }

    /// Withdraw one request to cancel, and return how many remain.
    #[method]
    fn uncancel(task: &Task) -> u32 {
        if task.cancel_requests.replace(task.cancel_requests.get().saturating_sub(1)) == 1 {
            task.must_cancel.set(false);
        }
        task.cancel_requests.get()
    }

    /// Return the coroutine's frames, or those of its traceback if it failed.
    #[method("(*, limit=None)")]
    fn get_stack(vm: &Vm, task: &Task, limit: Option<Value>) -> PyResult {
        call_library(vm, "asyncio.base_tasks", "_task_get_stack", &tuple![task, limit])
    }

    /// Print what `get_stack` returns.
    #[method("(*, limit=None, file=None)")]
    fn print_stack(vm: &Vm, task: &Task, limit: Option<Value>, file: Option<Value>) -> PyResult {
        call_library(vm, "asyncio.base_tasks", "_task_print_stack", &tuple![task, limit, file])
    }

    /// Raise `RuntimeError`: only the coroutine gives a task its result.
    #[method("(result, /)")]
    fn set_result(vm: &Vm, _: &Task, _: &Value) -> PyResult<()> {
        raise!(vm, RuntimeError, "Task does not support set_result operation")
    }

    /// Raise `RuntimeError`: only the coroutine gives a task its exception.
    #[method("(exception, /)")]
    fn set_exception(vm: &Vm, _: &Task, _: &Value) -> PyResult<()> {
        raise!(vm, RuntimeError, "Task does not support set_exception operation")
    }

    /// Return the coroutine, or None if it finished in its first, eager step.
    #[method]
    fn get_coro(task: &Task) -> Value {
        task.coroutine.get()
    }

    /// Return the context in which the coroutine runs.
    #[method]
    fn get_context(task: &Task) -> Value {
        task.context.get()
    }

    /// Return the task's name.
    #[method]
    fn get_name(task: &Task) -> Value {
        if let Some(number) = task.name.get().as_i64() {
            task.name.set(format!("Task-{number}").into_value());
        }
        task.name.get()
    }

    /// Name the task `str(value)`.
    #[method("(value, /)")]
    fn set_name(vm: &Vm, task: &Task, name: &Value) -> PyResult<()> {
        vm.str(name).map(|name| task.name.set(name))
    }

    #[getter]
    fn _log_destroy_pending(task: &Task) -> bool {
        task.warns_if_abandoned.get()
    }

    #[setter]
    fn set__log_destroy_pending(vm: &Vm, task: &Task, value: Option<&Value>) -> PyResult<()> {
        vm.truth(undeletable(vm, value)?).map(|truth| task.warns_if_abandoned.set(truth))
    }
}
