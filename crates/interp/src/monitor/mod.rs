//! Tracing, profiling and `sys.monitoring`.
//!
//! A monitored thread runs a second copy of the dispatch loop, which calls [`step`] before an instruction. Events
//! are defined on bytecode, so a step walks the bytecode that lies between the previous instruction and this one.
//! Other threads pay one test after each call of native code.
//!
//! A thread with a trace or profile function steps at every instruction, and enters no compiled code. For
//! `sys.monitoring` it steps only at the instructions that [`marks`] has picked, and compiled code leaves those
//! to the interpreter, so events that a tool has disabled cost nothing.
//!
//! Rejected: a second translation with instructions for the events. Every running frame and suspended
//! generator would have to be moved between the two, at instructions that do not correspond.

mod jump;
mod legacy;
mod marks;
mod plan;
mod tools;
mod walk;

pub(crate) use jump::jump_to_line;
pub use legacy::TABLE as SYS_FUNCTIONS;
pub(crate) use marks::adopt;
pub(crate) use plan::Plan;
use scoria_compiler::tables;
use scoria_object::prelude::*;
use scoria_object::{Method, RUNTIME};
pub use tools::MODULE;
use walk::Walk;

use crate::activation::{EMPTY, Running};
use crate::code::{Instruction, Op, mark, own, seen};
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

impl Event {
    const fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// How a frame is about to reach its next instruction.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Arrival {
    /// From the start of the call if this is its first instruction, and otherwise by a way that has no events.
    #[default]
    Unseen,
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

/// Whether the thread is to report the events that `bits` mark at `instruction`.
#[inline(always)]
pub(crate) fn watches(vm: &Vm, instruction: &Instruction, bits: u8) -> bool {
    vm.is_monitored() && (instruction.is_marked(bits) || vm.is_traced())
}

/// Whether the activation has just left `point` by a way that has events to report.
#[cold]
pub(crate) unsafe fn is_on_the_way(running: Running, point: &Instruction) -> bool {
    running.frame_object().is_some_and(|frame| {
        frame.progress.arrival.get() != Arrival::Unseen
            && frame.progress.instruction.get() as usize == frame.record().index_of(point)
    })
}

/// Has the next step of a frame start from its site.
unsafe fn follow_from_site(running: Running, arrival: Arrival) {
    let (frame, site) = (frames::frame_of(running), running.instruction());
    frame.progress.arrival.set(arrival);
    frame.progress.instruction.set(frame.record().index_of(site) as u32);
    frame.progress.bytecode.set(frame.record().plan().index_at(site.offset) as u32);
}

/// Takes up an activation that compiled code has left during or after its site.
///
/// # Safety
/// The interpreter owns the activation.
pub unsafe fn take_up(running: Running) {
    if running.instruction().is_marked(mark::NEXT | mark::TAKEN) {
        follow_from_site(running, Arrival::Stepping);
    }
}

/// Starts to follow those of a thread's calls that `is_affected` picks and that are not being followed already.
/// With a frame object, a call is interpreted and returns by a path that notices the change.
fn follow_calls(thread: &Vm, is_affected: impl Fn(&crate::code::Record) -> bool) {
    let mut link = &thread.top_frame;
    // SAFETY: each link is the thread's own or a linked activation's, and `interpreted` makes that the interpreter's.
    unsafe {
        while !link.get().is_null() {
            if is_affected(Running(link.get()).record())
                && let Some(running) = frames::interpreted(link)
            {
                let frame = frames::frame_of(running);
                let progress = &frame.progress;
                let is_followed = progress.arrival.get() != Arrival::Unseen
                    && progress.instruction.get() as usize == frame.record().index_of(running.instruction());
                if progress.current.get().is_none()
                    && !(is_followed && (thread.is_monitored() || thread.in_monitor_callback.get()))
                {
                    follow_from_site(running, Arrival::Stepping);
                    progress.in_native_call.set(false);
                }
            }
            link = &(*link.get()).shadow.previous;
        }
    }
}

fn has_legacy_function(vm: &Vm) -> bool {
    vm.trace_function.is_set() || vm.profile_function.is_set()
}

/// Starts or stops monitoring a thread, to match what has been asked for.
fn switch(thread: &Vm) {
    let is_active = !thread.in_monitor_callback.get();
    thread.set_monitored(is_active && RUNTIME.monitors_all_threads.get(), is_active && has_legacy_function(thread));
}

/// For a thread whose trace or profile function has changed.
fn update(thread: &Vm) {
    if has_legacy_function(thread) && !thread.is_traced() {
        follow_calls(thread, |_| true);
    }
    switch(thread);
}

/// Runs `work` with monitoring paused or, inside a callback, going again.
fn with_pause<T>(vm: &Vm, paused: bool, work: impl FnOnce() -> T) -> T {
    let before = vm.in_monitor_callback.replace(paused);
    switch(vm);
    let result = work();
    vm.in_monitor_callback.set(before);
    switch(vm);
    result
}

/// Runs `work` without reporting its events.
pub fn unseen<T>(vm: &Vm, work: impl FnOnce() -> T) -> T {
    with_pause(vm, true, work)
}

/// A frame that is being monitored.
struct Watched<'a> {
    vm: &'a Vm,
    running: Running,
    frame: &'a Frame,
    plan: &'a Plan,
    /// A bit for each event that anything may want from it. Only a callback can change that.
    wanted: Cell<u32>,
}

impl Walk for Watched<'_> {
    fn plan(&self) -> &Plan {
        self.plan
    }

    fn cursor(&self) -> &Cell<u32> {
        &self.frame.progress.bytecode
    }

    #[inline(always)]
    fn fire(&self, event: Event, details: &[Value]) -> PyResult<()> {
        if self.wanted.get() & event.bit() == 0 { Ok(()) } else { self.report(event, details) }
    }

    fn has_jumped(&self) -> bool {
        self.frame.progress.jump.get().is_some()
    }
}

impl Watched<'_> {
    /// # Safety
    /// The interpreter owns the activation.
    unsafe fn with<T>(vm: &Vm, running: Running, work: impl FnOnce(&Watched<'_>) -> T) -> T {
        let frame = frames::frame_of(running);
        let watched = Watched { vm, running, frame: &frame, plan: frame.record().plan(), wanted: Cell::new(0) };
        watched.note_wanted();
        work(&watched)
    }

    fn note_wanted(&self) {
        self.wanted.set(legacy::wanted_events(self.vm, self.frame) | tools::wanted_events(self.plan));
    }

    fn report(&self, event: Event, details: &[Value]) -> PyResult<()> {
        let bytecode = &self.plan.bytecodes[self.position()];
        let (tools, is_traced) = (
            tools::listeners(self.plan, bytecode, event),
            legacy::wanted_events(self.vm, self.frame) & event.bit() != 0,
        );
        if tools == 0 && !is_traced {
            return Ok(());
        }
        self.frame.progress.current.set(Some((event, bytecode.offset)));
        let outcome = with_pause(self.vm, true, || {
            if is_traced {
                legacy::report(self, event, details)?;
            }
            if tools == 0 { Ok(()) } else { tools::report(self, bytecode, tools, event, details) }
        });
        self.frame.progress.current.set(None);
        self.note_wanted();
        outcome
    }

    /// The callable and the first argument of the call at `at`, as the program would name them.
    unsafe fn callee(&self, at: &Instruction) -> Option<[Value; 2]> {
        let operand = |operand| {
            Some(self.running.borrow_operand(operand)).filter(|value| value.word() != EMPTY).map(Borrowed::to_value)
        };
        let (callable, first) = match at.op.get() {
            Op::Call => (self.running.get(at.b).to_value(), at.arguments().0.iter().find_map(operand)),
            Op::Helper if walk::calls(at) => {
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
        let call = self.frame.progress.in_native_call.take().then(|| self.frame.native_call.take()).flatten();
        call.map_or(Ok(()), |call| self.fire(event, &call))
    }

    fn previous(&self) -> &Instruction {
        &self.frame.record().instructions[self.frame.progress.instruction.get() as usize]
    }

    /// Reports everything between the previous instruction and `at`.
    fn arrive(&self, at: &Instruction) -> PyResult<()> {
        let (previous, record) = (self.previous(), self.frame.record());
        // Tracing that began in a finalizer or a signal handler is noticed a few instructions late.
        let is_catching_up = || self.vm.is_traced() && !previous.op.get().jumps() && previous.offset < at.offset;
        match self.frame.progress.arrival.replace(Arrival::Stepping) {
            Arrival::Resuming | Arrival::Throwing => self.resume(previous, at),
            Arrival::Stepping if walk::leads_to(previous, at) || is_catching_up() => {
                self.end_native_call(Event::NativeReturn)?;
                let is_taken = previous.op.get().jumps()
                    && std::ptr::eq(at, previous.target())
                    && (!walk::is_ambiguous(previous) || previous.has_seen(seen::TAKEN));
                self.advance(previous, at, is_taken)
            }
            Arrival::Landing(index) => self.pass(index as usize).and_then(|()| self.reach(at)),
            Arrival::Unseen if record.index_of(at) == 0 && watches(self.vm, at, mark::ENTRY) => self.start(at),
            _ => {
                self.cursor().set(self.plan.places[record.index_of(at)].bytecode);
                Ok(())
            }
        }
    }

    /// Reports what `at` is about to do.
    unsafe fn announce(&self, at: &Instruction) -> PyResult<()> {
        self.frame.progress.instruction.set(self.frame.record().index_of(at) as u32);
        let value = || if at.own & own::CONSTANT != 0 { at.constant() } else { self.running.get(at.b) }.to_value();
        match at.op.get() {
            Op::Return => self.fire(Event::Return, &[value()]),
            Op::Yield => self.fire(Event::Yield, &[value()]),
            // Only the feedback can then tell which way it went.
            _ if walk::is_ambiguous(at) => {
                self.plan.is_noisy.update(|is_noisy| is_noisy || at.is_marked(mark::OWN) && at.seen.get() != 0);
                at.seen.set(at.seen.get() & !seen::TAKEN);
                Ok(())
            }
            _ if self.wanted.get() & Event::Call.bit() == 0 => Ok(()),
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

/// Moves a traced frame on to `at` if there is plainly nothing to report, as at most instructions.
#[inline(always)]
fn passes_quietly(vm: &Vm, frame: &Frame, at: &Instruction) -> bool {
    let (progress, record, wanted) = (&frame.progress, frame.record(), legacy::wanted_events(vm, frame));
    let (index, Some(plan)) = (record.index_of(at), record.existing_plan()) else { return false };
    let is_on_same_line = || {
        plan.places[index].continues_line
            && progress.instruction.get() as usize + 1 == index
            && !at.previous().op.get().jumps()
    };
    let is_quiet = progress.arrival.get() == Arrival::Stepping
        && !progress.in_native_call.get()
        && wanted & Event::Instruction.bit() == 0
        && (wanted & Event::Line.bit() == 0 || is_on_same_line())
        && match at.op.get() {
            Op::Return | Op::Yield => wanted & Event::Return.bit() == 0,
            Op::Call | Op::Helper => wanted & Event::Call.bit() == 0,
            _ => !walk::is_ambiguous(at),
        };
    if is_quiet {
        progress.instruction.set(index as u32);
        progress.bytecode.set(plan.places[index].bytecode);
    }
    is_quiet
}

/// Runs before an instruction of a monitored thread. `None` lets the instruction run.
#[inline(never)]
pub(crate) unsafe fn step(vm: &Vm, running: Running, at: &Instruction) -> Option<Flow> {
    let is_quiet = |frame| !RUNTIME.monitors_all_threads.get() && passes_quietly(vm, frame, at);
    if running.frame_object().is_some_and(is_quiet) { None } else { step_and_report(vm, running, at) }
}

#[inline(never)]
unsafe fn step_and_report(vm: &Vm, running: Running, at: &Instruction) -> Option<Flow> {
    marks::refresh_if_stale(running.record());
    if !watches(vm, at, mark::ARMED) && running.frame_object().is_none() {
        return None;
    }
    Watched::with(vm, running, |watched| {
        let (progress, previous) = (&watched.frame.progress, watched.previous());
        let outcome =
            watched.arrive(at).and_then(|()| if watched.has_jumped() { Ok(()) } else { watched.announce(at) });
        marks::refresh_if_stale(running.record());
        [previous, at].into_iter().for_each(|instruction| marks::review(running.record(), instruction));
        match (outcome, progress.jump.take()) {
            (Err(Raised), _) => Some(Flow::Raised),
            (Ok(()), Some(target)) => Some(jump::land(watched, target)),
            (Ok(()), None) => {
                if !watches(vm, at, mark::ARMED) {
                    progress.arrival.set(Arrival::Unseen);
                }
                None
            }
        }
    })
}

/// Notes that a generator is being entered at its site.
#[cold]
pub(crate) unsafe fn entering(running: Running, arrival: Arrival) {
    follow_from_site(running, arrival);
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
        let progress = &watched.frame.progress;
        let is_elsewhere = !vm.is_traced() && !std::ptr::eq(watched.previous(), running.instruction());
        if is_elsewhere || progress.arrival.get() == Arrival::Unseen {
            follow_from_site(running, Arrival::Stepping);
        }
        if progress.arrival.replace(Arrival::Stepping) == Arrival::Throwing {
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
        let record = running.record();
        marks::refresh_if_stale(record);
        if let Some(handler) = record.handler_for(running.instruction()) {
            marks::expect_landing(&record.instructions[handler.target as usize]);
        }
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
