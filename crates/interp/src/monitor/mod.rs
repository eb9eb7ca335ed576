//! Tracing, profiling and `sys.monitoring`.
//!
//! A monitored thread runs a second copy of the dispatch loop, which calls [`step`] before each instruction,
//! and enters no compiled code. Events are defined on bytecode, so a step walks the bytecode that lies between
//! the previous instruction and this one. Other threads pay one test after each call of native code.
//!
//! Rejected: a second translation with instructions for the events. Every running frame and suspended
//! generator would have to be moved between the two, at instructions that do not correspond.

mod jump;
mod legacy;
mod plan;
mod tools;

pub(crate) use jump::jump_to_line;
pub use legacy::TABLE as SYS_FUNCTIONS;
pub(crate) use plan::Plan;
use scoria_compiler::{opcode as op, tables};
use scoria_object::prelude::*;
use scoria_object::thread::threads;
use scoria_object::{Method, RUNTIME};
pub use tools::MODULE;

use crate::activation::{EMPTY, Running};
use crate::code::{Instruction, Op, own, seen};
use crate::run::Flow;
use crate::{Frame, frames};

/// In the order of their bits in `sys.monitoring.events`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    Start,
    Resume,
    Return,
    Yield,
    Call,
    Line,
    Instruction,
    Jump,
    BranchLeft,
    BranchRight,
    StopIteration,
    Raise,
    Handled,
    Unwind,
    Throw,
    Reraise,
    NativeReturn,
    NativeRaise,
}

/// How a frame is about to reach its next instruction.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Arrival {
    #[default]
    Starting,
    /// From the instruction that it ran last.
    Stepping,
    Resuming,
    Throwing,
    /// By going straight to the bytecode with this index.
    Landing(u32),
}

/// How far monitoring has followed a frame.
#[derive(Default)]
pub(crate) struct Progress {
    arrival: Cell<Arrival>,
    /// The last instruction run, and the last bytecode passed.
    instruction: Cell<u32>,
    bytecode: Cell<u32>,
    /// While a callback runs: its event, and the offset that the frame shows.
    pub current: Cell<Option<(Event, u32)>>,
    /// The bytecode to which a trace function has sent the frame.
    jump: Cell<Option<u32>>,
    /// Whether the last instruction called something other than a Python function.
    in_native_call: Cell<bool>,
}

fn is_wanted(vm: &Vm) -> bool {
    vm.trace_function.is_set() || vm.profile_function.is_set() || RUNTIME.monitors_all_threads.get()
}

/// Starts or stops monitoring a thread, to match what has been asked for.
fn update(thread: &Vm) {
    if is_wanted(thread) {
        // With a frame object, a call is interpreted and returns by a path that notices the change.
        for frame in std::iter::successors(frames::frame_at(thread, 0), |frame| frame.back()) {
            if !thread.is_monitored() && !thread.in_monitor_callback.get() {
                let instruction = frame.instruction();
                frame.progress.arrival.set(Arrival::Stepping);
                frame.progress.instruction.set(frame.record().index_of(instruction) as u32);
                frame.progress.bytecode.set(frame.record().plan().index_at(instruction.offset) as u32);
                frame.progress.in_native_call.set(false);
            }
        }
    }
    thread.set_monitored(is_wanted(thread) && !thread.in_monitor_callback.get());
}

fn update_all() {
    threads().for_each(update);
}

/// Runs `work` with monitoring paused or, inside a callback, going again.
fn with_pause<T>(vm: &Vm, paused: bool, work: impl FnOnce() -> T) -> T {
    let set = |paused: bool| {
        vm.set_monitored(!paused && is_wanted(vm));
        vm.in_monitor_callback.replace(paused)
    };
    let before = set(paused);
    let result = work();
    set(before);
    result
}

/// A frame that is being monitored.
struct Watched<'a> {
    vm: &'a Vm,
    running: Running,
    frame: &'a Frame,
    plan: &'a Plan,
}

impl Watched<'_> {
    /// # Safety
    /// The interpreter owns the activation.
    unsafe fn with<T>(vm: &Vm, running: Running, work: impl FnOnce(&Watched<'_>) -> T) -> T {
        let frame = frames::frame_of(running);
        work(&Watched { vm, running, frame: &frame, plan: frame.record().plan() })
    }

    fn position(&self) -> usize {
        self.frame.progress.bytecode.get() as usize
    }

    /// Reports an event at the last bytecode passed.
    fn fire(&self, event: Event, details: &[Value]) -> PyResult<()> {
        let bytecode = &self.plan.bytecodes[self.position()];
        let (tools, is_traced) = (tools::listeners(self.plan, bytecode, event), legacy::listens(self, event));
        if tools == 0 && !is_traced {
            return Ok(());
        }
        self.frame.progress.current.set(Some((event, bytecode.offset)));
        let outcome = with_pause(self.vm, true, || {
            if is_traced {
                legacy::report(self, event, details)?;
            }
            tools::report(self, bytecode, tools, event, details)
        });
        self.frame.progress.current.set(None);
        outcome
    }

    fn has_jumped(&self) -> bool {
        self.frame.progress.jump.get().is_some()
    }

    /// Moves on to a bytecode, and reports what reaching it means.
    fn pass(&self, index: usize) -> PyResult<()> {
        let (previous, bytecode) = (&self.plan.bytecodes[self.position()], &self.plan.bytecodes[index]);
        // An `async for` branches where its `await` ends.
        if let (op::NOT_TAKEN, op::END_SEND, Some(next)) =
            (bytecode.op, previous.op, self.plan.bytecodes.get(index + 1))
        {
            self.fire(Event::BranchLeft, &[next.offset.into_value()])?;
        } else if let (Some(source), Some(next)) = (bytecode.loop_start, self.plan.bytecodes.get(index + 1)) {
            self.frame.progress.bytecode.set(self.plan.index_at(source) as u32);
            self.fire(Event::BranchRight, &[next.offset.into_value()])?;
        }
        self.frame.progress.bytecode.set(index as u32);
        if bytecode.starts_line
            && bytecode.line.is_some()
            && (bytecode.line != previous.line || previous.op == op::RESUME)
        {
            self.fire(Event::Line, &[])?;
        }
        if self.has_jumped() || bytecode.op == op::RESUME { Ok(()) } else { self.fire(Event::Instruction, &[]) }
    }

    fn pass_until(&self, is_end: impl Fn(&plan::Bytecode) -> bool) -> PyResult<()> {
        while !self.has_jumped()
            && !is_end(&self.plan.bytecodes[self.position()])
            && self.position() + 1 < self.plan.bytecodes.len()
        {
            self.pass(self.position() + 1)?;
        }
        Ok(())
    }

    /// Follows the jump that `previous` has or has not taken.
    fn follow_jump(&self, previous: &Instruction, at: &Instruction) -> PyResult<()> {
        self.pass_until(|bytecode| bytecode.target.is_some())?;
        let source = &self.plan.bytecodes[self.position()];
        let (Some(target), false) = (source.target, self.has_jumped()) else { return Ok(()) };
        let is_conditional = !matches!(previous.op.get(), Op::Jump | Op::Loop);
        let taken = std::ptr::eq(at, previous.target())
            && (!is_conditional || previous.has_seen(seen::TAKEN) || !std::ptr::eq(at, previous.next()));
        let next = if taken { target as usize } else { self.plan.index_at(source.offset + 1) };
        let skipped = usize::from(
            matches!(self.plan.bytecodes[next].op, op::NOT_TAKEN | op::POP_ITER)
                && taken == (source.op == op::FOR_ITER),
        );
        let destination = self.plan.bytecodes.get(next + skipped).map_or(0, |bytecode| bytecode.offset).into_value();
        match source.op {
            op::SEND | op::JUMP_BACKWARD_NO_INTERRUPT => {}
            _ if !is_conditional => self.fire(Event::Jump, &[destination])?,
            _ => self.fire(if taken { Event::BranchRight } else { Event::BranchLeft }, &[destination])?,
        }
        if taken && !self.has_jumped() { self.pass(next) } else { Ok(()) }
    }

    /// The callable and the first argument of the call at `at`, as the program would name them.
    unsafe fn callee(&self, at: &Instruction) -> Option<[Value; 2]> {
        let operand = |operand| {
            Some(self.running.borrow_operand(operand)).filter(|value| value.word() != EMPTY).map(Borrowed::to_value)
        };
        let (callable, first) = match at.op.get() {
            Op::Call => (self.running.get(at.b).to_value(), at.arguments().0.iter().find_map(operand)),
            Op::Helper if std::ptr::eq(at.helper(), &crate::helpers::functions::CALL_UNPACKED) => {
                let positional =
                    operand(&at.operands()[2]).and_then(|positional| positional.downcast::<Tuple>()?.first().cloned());
                (operand(&at.operands()[0])?, positional)
            }
            _ => return None,
        };
        Some(match callable.downcast_exact::<Method>().filter(|_| at.op.get() == Op::Call) {
            Some(method) => [method.function.clone(), method.receiver.clone()],
            None => [callable, first.unwrap_or_else(tools::missing)],
        })
    }

    fn end_native_call(&self, event: Event) -> PyResult<()> {
        let call = self.frame.native_call.take().filter(|_| self.frame.progress.in_native_call.take());
        call.map_or(Ok(()), |call| self.fire(event, &call))
    }

    /// Reports everything between the previous instruction and `at`.
    fn arrive(&self, at: &Instruction) -> PyResult<()> {
        let progress = &self.frame.progress;
        let previous = &self.frame.record().instructions[progress.instruction.get() as usize];
        match progress.arrival.replace(Arrival::Stepping) {
            Arrival::Resuming | Arrival::Throwing if previous.op.get() != Op::Start => {
                progress.bytecode.set(self.plan.index_at(previous.offset + 1) as u32);
                self.fire(Event::Resume, &[])?;
                if previous.has(Instruction::DELEGATING) {
                    progress.bytecode.set(self.plan.index_at(at.offset) as u32);
                }
            }
            Arrival::Stepping => {
                self.end_native_call(Event::NativeReturn)?;
                if previous.op.get().jumps() {
                    self.follow_jump(previous, at)?;
                }
            }
            Arrival::Landing(index) => self.pass(index as usize)?,
            _ => {
                progress.bytecode.set(self.plan.start() as u32);
                self.fire(Event::Start, &[])?;
            }
        }
        self.pass_until(|bytecode| bytecode.offset >= at.offset)
    }

    /// Reports what `at` is about to do.
    unsafe fn announce(&self, at: &Instruction) -> PyResult<()> {
        self.frame.progress.instruction.set(self.frame.record().index_of(at) as u32);
        let value = || if at.own & own::CONSTANT != 0 { at.constant() } else { self.running.get(at.b) }.to_value();
        match at.op.get() {
            Op::Return => self.fire(Event::Return, &[value()]),
            Op::Yield => self.fire(Event::Yield, &[value()]),
            // Only the feedback can then tell which way it went.
            op if op.jumps() && std::ptr::eq(at.target(), at.next()) => {
                at.seen.set(at.seen.get() & !seen::TAKEN);
                Ok(())
            }
            _ => self.callee(at).map_or(Ok(()), |call| {
                self.fire(Event::Call, &call)?;
                let is_native = !call[0].is_exactly::<Function>() && !call[0].is_exactly::<Method>();
                self.frame.progress.in_native_call.set(is_native);
                self.frame.native_call.set(is_native.then(|| Tuple::new(call)));
                Ok(())
            }),
        }
    }

    /// Reports an event about an exception, and returns the one to go on with, which a callback may replace.
    fn fire_exception(&self, event: Event, exception: Ref<BaseException>) -> Ref<BaseException> {
        self.fire(event, std::slice::from_ref(exception.value())).map_or_else(|_| self.vm.take_error(), |()| exception)
    }
}

/// Runs before each instruction of a monitored thread. `None` lets the instruction run.
#[inline(never)]
pub(crate) unsafe fn step(vm: &Vm, running: Running, at: &Instruction) -> Option<Flow> {
    Watched::with(vm, running, |watched| {
        let outcome =
            watched.arrive(at).and_then(|()| if watched.has_jumped() { Ok(()) } else { watched.announce(at) });
        match (outcome, watched.frame.progress.jump.take()) {
            (Err(Raised), _) => Some(Flow::Raised),
            (Ok(()), target) => target.map(|target| jump::land(watched, target)),
        }
    })
}

/// Notes that a generator is being entered at its site.
#[cold]
pub(crate) unsafe fn entering(running: Running, arrival: Arrival) {
    let frame = frames::frame_of(running);
    frame.progress.arrival.set(arrival);
    frame.progress.instruction.set(frame.record().index_of(running.instruction()) as u32);
    frame.progress.bytecode.set(frame.record().plan().index_at(running.instruction().offset) as u32);
}

/// Reports that the activation's site has raised, or raised again.
#[cold]
pub(crate) unsafe fn raised(
    vm: &Vm,
    running: Running,
    event: Event,
    mut exception: Ref<BaseException>,
) -> Ref<BaseException> {
    Watched::with(vm, running, |watched| {
        if watched.frame.progress.arrival.replace(Arrival::Stepping) == Arrival::Throwing {
            exception = watched.fire_exception(Event::Throw, exception);
        }
        let exception = watched.end_native_call(Event::NativeRaise).map_or_else(|_| vm.take_error(), |()| exception);
        watched.fire_exception(event, exception)
    })
}

/// Reports that an exception goes to the handler of the activation's site, or leaves the activation at `origin`.
#[cold]
pub(crate) unsafe fn unwinding(
    vm: &Vm,
    running: Running,
    origin: &Instruction,
    exception: Ref<BaseException>,
) -> Ref<BaseException> {
    Watched::with(vm, running, |watched| {
        let (progress, plan) = (&watched.frame.progress, watched.plan);
        let handler =
            tables::handler_at(&running.record().code().body().exception_table, running.instruction().offset as usize);
        let Some(target) = handler.map(|handler| plan.index_at(handler.target as u32) as u32) else {
            if !std::ptr::eq(origin, running.instruction()) {
                progress.bytecode.set(plan.index_at(origin.offset) as u32);
            }
            return watched.fire_exception(Event::Unwind, exception);
        };
        progress.arrival.set(Arrival::Landing(target));
        let source = progress.bytecode.replace(target);
        let exception = watched.fire_exception(Event::Handled, exception);
        progress.bytecode.set(source);
        exception
    })
}

/// Reports that the generator which a loop or an `await` was running has returned `value`.
#[cold]
pub(crate) unsafe fn finished(vm: &Vm, running: Running, value: &Value) -> PyResult<()> {
    let arguments = value.non_none().map_or(&[][..], std::slice::from_ref);
    let stop = vm.new_exception(&exc::StopIteration, arguments)?;
    Watched::with(vm, running, |watched| watched.fire(Event::StopIteration, &[stop.into()]))
}
