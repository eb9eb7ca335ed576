//! Running a task's coroutine from one `await` to the next.

use scoria_interp::generator::{Generator, Step, send_to};
use scoria_object::BuiltinFunction;
use scoria_object::prelude::*;

use super::future::{Future, State};
use super::running::{Running, loop_of};
use super::task::{Task, ask_to_cancel};
use super::{CANCELLED_ERROR, call_in_context, invalid_state};
use crate::context::Context;

type Thrown = Option<Ref<BaseException>>;

/// The callback that runs a task's next step.
#[class(name = "_asyncio.TaskStepMethWrapper", methods(next_step_methods))]
struct NextStep {
    head: Object,
    #[member(readonly, name = "__self__")]
    task: Ref<Task>,
    thrown: Thrown,
}

#[methods]
mod next_step_methods {
    #[call("()")]
    fn run(vm: &Vm, next: &NextStep) -> PyResult<()> {
        next.task.step(vm, next.thrown.clone())
    }
}

#[methods]
mod waking {
    /// Run the next step, now that the awaited future is done.
    #[method("(future, /)")]
    fn task_wakeup(vm: &Vm, task: &Task, awaited: &Value) -> PyResult<()> {
        awaited.downcast::<Future>().map_or(Ok(()), |future| future.discard_waiter(vm, &task.as_value()))?;
        let result = match plain_future(awaited) {
            Some(future) => future.result(vm),
            None => vm.call_method(awaited, intern!("result"), &[]),
        };
        task.step(vm, result.err().map(|Raised| vm.take_error()))
    }
}

/// A future whose methods no subclass has overridden.
fn plain_future(value: &Value) -> Option<&Future> {
    value.downcast_exact::<Future>().or_else(|| Some(&value.downcast_exact::<Task>()?.future))
}

impl Task {
    pub fn schedule_step(&self, vm: &Vm, thrown: Thrown) -> PyResult<()> {
        let next = NextStep { head: Object::NEW, task: self.to_ref(), thrown }.create();
        call_in_context(vm, &self.future.event_loop(vm)?, intern!("call_soon"), &[next.into(), self.context.get()])
    }

    /// Runs the first step at once, inside whatever task is creating this one.
    pub fn start_eagerly(&self, vm: &Vm) -> PyResult<()> {
        let (running, context) = (Running::with_loop(vm, &self.future.event_loop(vm)?)?, self.context.get());
        let Some(context) = context.downcast::<Context>() else {
            return raise!(vm, TypeError, "an instance of Context was expected");
        };
        let creator = running.swap(vm, Some(self.to_value()));
        self.register();
        let outcome = context.enter(vm, || self.advance(vm, None));
        running.swap(vm, creator);
        if self.future.is_done() {
            self.coroutine.set(Value::none());
        }
        outcome
    }

    fn step(&self, vm: &Vm, thrown: Thrown) -> PyResult<()> {
        let running = Running::with_loop(vm, &self.future.event_loop(vm)?)?;
        running.enter(vm, &self.as_value())?;
        let outcome = self.advance(vm, thrown);
        running.swap(vm, None);
        outcome
    }

    fn advance(&self, vm: &Vm, mut thrown: Thrown) -> PyResult<()> {
        if self.future.is_done() {
            let (task, thrown) = (vm.repr(&self.as_value())?, vm.repr(&thrown.into_value())?);
            return invalid_state(vm, format_args!("__step(): already done: {task} {thrown}"));
        }
        if self.must_cancel.replace(false) {
            let cancelled = CANCELLED_ERROR.class(vm)?;
            if !thrown.as_ref().is_some_and(|thrown| thrown.header().class().is_subtype_of(cancelled)) {
                thrown = Some(self.future.cancellation(vm)?);
            }
        }
        self.awaited.set(Value::none());
        let coroutine = self.coroutine.get();
        let outcome = match thrown {
            None => send_to(vm, &coroutine, Value::none()),
            Some(thrown) => vm.call_method(&coroutine, intern!("throw"), &[thrown.into()]).map(Step::Yielded),
        };
        match outcome {
            Ok(Step::Yielded(awaited)) if awaited.is_none() => self.schedule_step(vm, None),
            Ok(Step::Yielded(awaited)) => match self.wait_for(vm, &awaited)? {
                None => Ok(()),
                Some(complaint) => {
                    self.schedule_step(vm, Some(vm.new_exception(&exc::RuntimeError, &[complaint.into_value()])?))
                }
            },
            Ok(Step::Returned(result)) => self.succeed(vm, result),
            Err(Raised) => self.end_with(vm, vm.take_error()),
        }
    }

    fn succeed(&self, vm: &Vm, result: Value) -> PyResult<()> {
        self.unregister();
        if self.must_cancel.replace(false) {
            self.future.cancel(vm, self.future.cancel_message()).map(drop)
        } else {
            self.future.settle(vm, State::Returned, result)
        }
    }

    fn end_with(&self, vm: &Vm, exception: Ref<BaseException>) -> PyResult<()> {
        if let Some(stop) = exception.value().downcast::<exc::Stop>() {
            return self.succeed(vm, stop.value.get());
        }
        self.unregister();
        let class = exception.header().class();
        if class.is_subtype_of(CANCELLED_ERROR.class(vm)?) {
            self.future.details().cancellation.set(exception);
            return self.future.cancel(vm, Value::none()).map(drop);
        }
        let stops_the_loop = class.is_subtype_of(&exc::KeyboardInterrupt) || class.is_subtype_of(&exc::SystemExit);
        self.future.fail(vm, exception.clone())?;
        if stops_the_loop { Err(vm.restore_error(exception)) } else { Ok(()) }
    }

    /// Has `awaited` wake this task. If it cannot, returns what to tell the coroutine.
    fn wait_for(&self, vm: &Vm, awaited: &Value) -> PyResult<Option<String>> {
        let (plain, this, flag) = (plain_future(awaited), self.as_value(), intern!("_asyncio_future_blocking"));
        let (is_blocking, its_loop) = match plain {
            Some(future) => (future.is_blocking.get(), future.event_loop(vm)?),
            None => match vm.lookup_attr(awaited, flag)?.filter(|flag| !flag.is_none()) {
                Some(flag) => (vm.truth(&flag)?, loop_of(vm, awaited)?),
                None if awaited.is_a::<Generator>() => {
                    let (task, generator) = (vm.repr(&this)?, vm.repr(awaited)?);
                    return Ok(Some(format!(
                        "yield was used instead of yield from for generator in task {task} with {generator}"
                    )));
                }
                None => return Ok(Some(format!("Task got bad yield: {}", vm.repr(awaited)?))),
            },
        };
        if !its_loop.is(&self.future.event_loop(vm)?) {
            return Ok(Some(format!(
                "Task {} got Future {} attached to a different loop",
                vm.repr(&this)?,
                vm.repr(awaited)?
            )));
        }
        if !is_blocking {
            return Ok(Some(format!(
                "yield was used instead of yield from in task {} with {}",
                vm.repr(&this)?,
                vm.repr(awaited)?
            )));
        }
        if awaited.is(&this) {
            return Ok(Some(format!("Task cannot await on itself: {}", vm.repr(&this)?)));
        }

        awaited.downcast::<Future>().map_or(Ok(()), |future| future.add_waiter(vm, &this))?;
        let wakeup = BuiltinFunction::new(&waking::TABLE.functions[0], self.to_value(), Value::none()).into();
        if let Some(future) = plain {
            future.is_blocking.set(false);
            future.when_done(vm, wakeup, self.context.get())?;
        } else {
            vm.set_attr(awaited, flag, &Value::bool(false))?;
            call_in_context(vm, awaited, intern!("add_done_callback"), &[wakeup, self.context.get()])?;
        }
        self.awaited.set(awaited.clone());
        if self.must_cancel.get() && ask_to_cancel(vm, awaited, self.future.cancel_message())? {
            self.must_cancel.set(false);
        }
        Ok(None)
    }
}
