//! Resuming, suspending and finishing.
//!
//! A chain of `yield from` or `await` is linked in one loop on the way down and unlinked in one on the way up,
//! with no instruction run in the generators between.

use std::ptr::{null, null_mut};

use scoria_object::prelude::*;

use super::{Resumable, State};
use crate::activation::{Running, link};
use crate::code::{Instruction, Op, mark, own, seen};
use crate::frames;
use crate::monitor::{self, Arrival};
use crate::run::{self, Flow, calls, try_compiled};

/// How a step of a generator ended.
pub enum Step {
    Yielded(Value),
    Returned(Value),
}

impl Resumable {
    #[inline(always)]
    unsafe fn link(&self, vm: &Vm, flags: usize) -> Running {
        let frame = self.running();
        self.state.set(State::Running);
        self.handling.previous.set(vm.handling.replace(&raw const self.handling));
        frame.link.set(link::GENERATOR | flags);
        frame.link_on_top(vm);
        frame
    }

    #[inline(always)]
    unsafe fn unlink(&self, vm: &Vm, state: State) {
        let frame = self.running();
        vm.top_frame.set(frame.shadow.previous.replace(null_mut()));
        vm.calls_left.set(vm.calls_left.get() + 1);
        vm.handling.set(self.handling.previous.replace(null()));
        self.state.set(state);
    }

    /// Whether sending `value` resumes it, rather than raising.
    #[inline(always)]
    fn accepts(&self, value: &Value) -> bool {
        self.is_suspended() || self.state.get() == State::Created && value.is_none()
    }

    /// Runs from `flow` until the generator, which native code entered, stops.
    #[inline(always)]
    unsafe fn drive(&self, vm: &Vm, mut flow: Flow) -> PyResult<Step> {
        // Compiled code stops at the yield or the return, which need no dispatch loop.
        if matches!(flow, Flow::Resume) && !vm.is_monitored() {
            let (frame, site) = (Running::top(vm), Running::top(vm).instruction());
            match site.op.get() {
                Op::Yield => flow = suspend(vm, frame, site),
                Op::Return => flow = calls::return_from(vm, frame, site),
                _ => {}
            }
        }
        let value = match flow {
            Flow::Leave(result) => result?,
            flow => run::run(vm, flow)?,
        };
        Ok(if self.is_finished() { Step::Returned(value) } else { Step::Yielded(value) })
    }

    #[inline]
    pub fn send(&self, vm: &Vm, value: Value) -> PyResult<Step> {
        if !self.accepts(&value) {
            return self.refuse(vm);
        }
        vm.check_stack("")?;
        if vm.calls_left.get() <= 0 {
            return vm.recursion_error("");
        }
        // SAFETY: the generator is waiting, and is entered from native code.
        unsafe { self.drive(vm, enter(vm, self, value, link::ENTRY)) }
    }

    #[cold]
    fn refuse(&self, vm: &Vm) -> PyResult<Step> {
        match (self.state.get(), self.kind()) {
            (State::Finished, "coroutine") => raise!(vm, RuntimeError, "cannot reuse already awaited coroutine"),
            (State::Finished, _) => Ok(Step::Returned(Value::none())),
            (State::Running, kind) => raise!(vm, ValueError, "{kind} already executing"),
            (_, kind) => raise!(vm, TypeError, "can't send non-None value to a just-started {kind}"),
        }
    }

    /// Raises the current exception at the generator's own yield.
    fn raise_inside(&self, vm: &Vm) -> PyResult<Step> {
        if !self.is_waiting() {
            return if self.is_finished() && self.kind() != "coroutine" { Err(Raised) } else { self.refuse(vm) };
        }
        if let Some(handled) = self.handling.exception.get() {
            let exception = vm.take_error();
            exception.set_context_without_cycle(handled);
            let Raised = vm.restore_error(exception);
        }
        // SAFETY: the generator is waiting, and is entered from native code.
        unsafe {
            let frame = self.link(vm, link::ENTRY);
            if vm.is_monitored() {
                monitor::entering(frame, Arrival::Throwing);
            }
            self.drive(vm, Flow::Raised)
        }
    }

    /// Runs `work` on the delegate, with this generator on the stack as if it had resumed it.
    fn while_delegating<T>(&self, vm: &Vm, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        vm.check_stack("")?;
        // SAFETY: the generator is suspended, and nothing runs its activation while it is linked here.
        unsafe {
            self.link(vm, link::ENTRY);
            let result = work();
            self.unlink(vm, State::Suspended);
            result
        }
    }

    /// `throw(*arguments)`. `GeneratorExit` closes a delegate if `closes`, and is otherwise thrown into it.
    pub(super) fn throw(&self, vm: &Vm, arguments: &[Value], closes: bool) -> PyResult<Step> {
        let Some(delegate) = self.delegate() else { return self.throw_here(vm, arguments) };
        let class = arguments[0].downcast::<Type>().unwrap_or(arguments[0].class());
        if closes && class.is_subtype_of(&exc::GeneratorExit) {
            return match self.while_delegating(vm, || close_delegate(vm, &delegate)) {
                Ok(()) => self.throw_here(vm, arguments),
                Err(Raised) => self.raise_inside(vm),
            };
        }
        let outcome = match Self::of_delegate(&delegate) {
            Some(inner) => self.while_delegating(vm, || match inner.throw(vm, arguments, closes)? {
                Step::Yielded(value) => Ok(value),
                Step::Returned(value) => Err(vm.stop_iteration(value)),
            }),
            None => match vm.lookup_attr(&delegate, intern!("throw"))? {
                Some(throw) => self.while_delegating(vm, || vm.call(&throw, arguments)),
                None => return self.throw_here(vm, arguments),
            },
        };
        drop(delegate);
        outcome.map(Step::Yielded).or_else(|_| self.raise_inside(vm))
    }

    fn throw_here(&self, vm: &Vm, arguments: &[Value]) -> PyResult<Step> {
        let Raised = vm.restore_error(thrown_exception(vm, arguments)?);
        self.raise_inside(vm)
    }

    /// Whether closing it would run none of its code.
    #[inline]
    pub(super) fn has_no_cleanup(&self) -> bool {
        // SAFETY: a suspended activation is whole, and at a yield.
        !self.is_suspended()
            || unsafe {
                let (record, site) = (self.running().record(), self.running().instruction());
                !site.has(Instruction::DELEGATING) && !record.is_protected(site)
            }
    }

    /// `close()`, with what the generator returned.
    pub(super) fn close(&self, vm: &Vm) -> PyResult {
        if self.state.get() != State::Running && self.has_no_cleanup() && !(vm.is_monitored() && self.is_suspended()) {
            self.abandon(vm);
            return Ok(Value::none());
        }
        let close = |delegate| self.while_delegating(vm, || close_delegate(vm, &delegate));
        self.close_here(vm, self.delegate().map_or(Ok(()), close), vm.handled_exception())
    }

    /// The rest of `close()`, given the outcome of closing any delegate, and the exception that the caller is handling.
    fn close_here(&self, vm: &Vm, outcome: PyResult<()>, handled: Option<Ref<BaseException>>) -> PyResult {
        if outcome.is_ok() {
            let exit = vm.new_exception(&exc::GeneratorExit, &[]).unwrap_or_else(|_| vm.take_error());
            exit.context.set(handled);
            let Raised = vm.restore_error(exit);
        }
        match self.raise_inside(vm).catch(vm, &exc::GeneratorExit)? {
            Some(Step::Yielded(_)) => raise!(vm, RuntimeError, "{} ignored GeneratorExit", self.kind()),
            Some(Step::Returned(value)) => Ok(value),
            None => Ok(Value::none()),
        }
    }
}

/// Closes a chain of delegates from the innermost outwards, in a loop, since it can be as long as the recursion limit.
pub(super) fn close_delegate(vm: &Vm, delegate: &Value) -> PyResult<()> {
    // Found once, since that looks at every linked generator.
    let handled = vm.handled_exception();
    let (mut chain, mut innermost) = (Vec::new(), delegate.clone());
    while let Some(generator) = Resumable::of_delegate(&innermost)
        && let Some(next) = generator.delegate()
    {
        // SAFETY: the generator is suspended, and nothing runs its activation until it is unlinked below.
        unsafe { generator.link(vm, link::ENTRY) };
        chain.push(std::mem::replace(&mut innermost, next));
    }
    let mut outcome = close_iterator(vm, &innermost);
    drop(innermost);
    for generator in chain.into_iter().rev() {
        let generator = Resumable::of_delegate(&generator).expect("the chain holds generators");
        // SAFETY: it was linked above, and those linked after it have been unlinked.
        unsafe { generator.unlink(vm, State::Suspended) };
        outcome = generator.close_here(vm, outcome, handled.clone()).map(drop);
    }
    outcome
}

fn close_iterator(vm: &Vm, delegate: &Value) -> PyResult<()> {
    if let Some(inner) = Resumable::of_delegate(delegate) {
        return inner.close(vm).map(drop);
    }
    match vm.lookup_attr(delegate, intern!("close")) {
        Ok(Some(close)) => drop(vm.call(&close, &[])?),
        Ok(None) => {}
        Err(Raised) => vm.report_unraisable("Exception ignored while closing generator", Some(delegate)),
    }
    Ok(())
}

/// The exception that `throw(kind, value=None, traceback=None)` stands for.
pub fn thrown_exception(vm: &Vm, arguments: &[Value]) -> PyResult<Ref<BaseException>> {
    let [value, traceback] = [1, 2].map(|index| arguments.get(index).and_then(Value::non_none));
    let traceback = traceback.map(|traceback| traceback.clone().into_ref());
    let traceback = traceback
        .transpose()
        .or_else(|_| raise!(vm, TypeError, "throw() third argument must be a traceback object"))?;
    let class = arguments[0].downcast::<Type>().filter(|class| class.extends::<BaseException>());
    let exception = match (class, value, arguments[0].downcast::<BaseException>()) {
        (Some(class), Some(value), _) if value.class().is_subtype_of(class) => {
            value.clone().into_ref().expect("its class is an exception's")
        }
        (Some(class), _, _) => {
            let arguments = value.map_or(&[][..], |value| {
                value.downcast::<Tuple>().map_or(std::slice::from_ref(value), Tuple::as_slice)
            });
            vm.new_exception(class, arguments).unwrap_or_else(|_| vm.take_error())
        }
        (None, None, Some(instance)) => instance.to_ref(),
        (None, Some(_), Some(_)) => return raise!(vm, TypeError, "instance exception may not have a separate value"),
        (None, _, None) => {
            return raise!(
                vm,
                TypeError,
                "exceptions must be classes or instances deriving from BaseException, not {}",
                arguments[0].type_name()
            );
        }
    };
    if traceback.is_some() {
        exception.traceback.set(traceback);
    }
    Ok(exception)
}

/// Sends `value` to any iterator that `yield from` or `await` delegates to.
#[inline]
pub fn send_to(vm: &Vm, receiver: &Value, value: Value) -> PyResult<Step> {
    if let Some(generator) = Resumable::of_delegate(receiver) {
        return generator.send(vm, value);
    }
    let outcome = match receiver.downcast_exact::<super::async_generator::AsyncStep>() {
        Some(step) => return step.send(vm, value),
        None if value.is_none() && receiver.is_iterator() => vm.next_or_stop(receiver),
        None => vm.call_method(receiver, intern!("send"), &[value]).map(Some),
    };
    match outcome {
        Ok(item) => Ok(item.map_or(Step::Returned(Value::none()), Step::Yielded)),
        Err(Raised) if vm.error_is(&exc::StopIteration) => Ok(Step::Returned(
            vm.take_error().value().downcast::<exc::Stop>().map(|stop| stop.value.get()).unwrap_or_default(),
        )),
        Err(raised) => Err(raised),
    }
}

/// Links a waiting generator, and those that it delegates to, and gives `value` to the innermost.
#[inline]
pub(crate) unsafe fn enter(vm: &Vm, mut generator: &Resumable, value: Value, mut flags: usize) -> Flow {
    loop {
        if vm.calls_left.get() <= 0 {
            return vm.recursion_error("").into();
        }
        let frame = generator.link(vm, flags);
        let site = frame.instruction();
        if monitor::watches(vm, site, mark::ARMED) {
            monitor::entering(frame, Arrival::Resuming);
        }
        if site.has(Instruction::DELEGATING) {
            let send = site.previous();
            frame.go_to(send);
            let inner = Resumable::of_delegate(&*frame.place(send.b).cast::<Value>());
            match inner.filter(|inner| inner.is_suspended() && !vm.is_monitored()) {
                Some(inner) => (generator, flags) = (inner, 0),
                None => {
                    frame.place(send.a).write(value.into_word());
                    return Flow::Resume;
                }
            }
            continue;
        }
        frame.place(site.a).write(value.into_word());
        frame.go_to(site.next());
        return try_compiled(vm, frame, site);
    }
}

/// `Yield`.
#[inline]
pub(crate) unsafe fn suspend(vm: &Vm, mut frame: Running, instruction: &Instruction) -> Flow {
    let value = frame.acquire(instruction, instruction.b, own::B);
    loop {
        Resumable::around(frame).unlink(vm, State::Suspended);
        if frame.has(link::ENTRY) {
            return Flow::Leave(Ok(value));
        }
        frame = Running::top(vm);
        let site = frame.instruction();
        if site.op.get() == Op::ForIter || vm.is_monitored() {
            frame.set(site.a, value);
            frame.go_to(site.next());
            return Flow::Resume;
        }
        site.note(seen::NOT_TAKEN);
        frame.go_to(site.next());
    }
}

/// `Send`.
#[inline(never)]
pub(crate) unsafe fn send(vm: &Vm, frame: Running, instruction: &Instruction) -> Flow {
    let (receiver, value) = (frame.get(instruction.b), frame.take(instruction.a));
    if let Some(generator) = Resumable::of_delegate(&receiver).filter(|generator| generator.accepts(&value)) {
        return enter(vm, generator, value, 0);
    }
    match send_to(vm, &receiver, value) {
        Ok(Step::Yielded(value)) => {
            instruction.note(seen::NOT_TAKEN);
            frame.set(instruction.a, value);
            frame.go_to(instruction.next());
            Flow::Resume
        }
        Ok(Step::Returned(value)) => deliver_result(vm, frame, instruction, value),
        Err(Raised) => Flow::Raised,
    }
}

/// Ends the `ForIter` or `Send` whose generator has returned `value`.
#[inline]
pub(crate) unsafe fn deliver_result(vm: &Vm, frame: Running, instruction: &Instruction, value: Value) -> Flow {
    instruction.note(seen::TAKEN);
    if monitor::watches(vm, instruction, mark::OWN) && monitor::finished(vm, frame, &value).is_err() {
        return Flow::Raised;
    }
    if instruction.op.get() == Op::ForIter {
        drop(value);
        frame.go_to(instruction.target());
        return Flow::Resume;
    }
    frame.set(instruction.a, value);
    frame.go_to(instruction.target());
    try_compiled(vm, frame, instruction)
}

/// Unlinks the innermost activation, a generator's, which has returned or raised.
#[inline]
pub(crate) unsafe fn finish(vm: &Vm, frame: Running) {
    let generator = Resumable::around(frame);
    generator.unlink(vm, State::Finished);
    frames::retire(vm, frame, true);
    generator.handling.exception.clear();
}
