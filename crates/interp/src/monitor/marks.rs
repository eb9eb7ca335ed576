//! Marking the instructions at which `sys.monitoring` has to step.
//!
//! Events lie on the ways between instructions, and each way is marked at the instruction that it leaves. A step
//! there notes where the frame is, and a step at the next instruction reports the events. A branch that never goes
//! one way therefore keeps that way marked, while compiled code takes the other at full speed.
//!
//! Invariant: no event is wanted on an unmarked way. When tools ask for more, every instruction of the code is
//! marked, and the first step works out the real marks.

use scoria_object::RUNTIME;
use scoria_object::prelude::*;
use scoria_object::thread::threads;

use super::walk::{self, Walk};
use super::{Event, Plan, follow_calls, switch, tools};
use crate::code::{Instruction, Op, Record, mark};
use crate::tier;

/// What is kept beside an instruction's marks.
#[derive(Default)]
pub struct Marking {
    /// The plan's count of disabled events as of which the marks hold.
    revision: Cell<u32>,
    /// How many marked instructions lead here.
    sources: Cell<u32>,
}

/// A walk that only finds out whether a tool is listening.
struct Probe<'a> {
    plan: &'a Plan,
    cursor: Cell<u32>,
    is_heard: Cell<bool>,
}

impl Walk for Probe<'_> {
    fn plan(&self) -> &Plan {
        self.plan
    }

    fn cursor(&self) -> &Cell<u32> {
        &self.cursor
    }

    fn fire(&self, event: Event, _: &[Value]) -> PyResult<()> {
        let is_heard = tools::listeners(self.plan, &self.plan.bytecodes[self.position()], event) != 0;
        self.is_heard.update(|before| before || is_heard);
        Ok(())
    }

    fn has_jumped(&self) -> bool {
        self.is_heard.get()
    }
}

fn wanted_marks(record: &Record, at: &Instruction) -> u8 {
    let (plan, first) = (record.plan(), &record.instructions[0]);
    let position = plan.index_at(at.offset) as u32;
    let hears = |walk: &dyn Fn(&Probe<'_>) -> PyResult<()>| {
        let probe = Probe { plan, cursor: Cell::new(position), is_heard: Cell::new(false) };
        walk(&probe).is_ok() && probe.is_heard.get()
    };
    let hears_event = |event| hears(&|probe| probe.fire(event, &[]));
    let is_entry_heard = || !record.is_generator && hears(&|probe| probe.start(first));
    let op = at.op.get();
    let is_call_heard = walk::calls(at) && hears_event(Event::Call);
    let next = is_call_heard
        || walk::successors(at).last().is_some_and(|next| match op {
            Op::Start | Op::Yield => hears(&|probe| probe.resume(at, next)),
            _ => hears(&|probe| probe.advance(at, next, false)),
        });
    // A jump to the first instruction must not pass for the start of a call.
    let taken = op.jumps()
        && (hears(&|probe| probe.advance(at, at.target(), true))
            || std::ptr::eq(at.target(), first) && is_entry_heard());
    let own = match op {
        Op::Return => hears_event(Event::Return),
        Op::Yield => hears_event(Event::Yield),
        Op::ForIter | Op::ForIterPair | Op::Send => hears_event(Event::StopIteration),
        Op::Loop => taken,
        _ => is_call_heard || walk::is_ambiguous(at) && (next || taken),
    };
    let entry = std::ptr::eq(at, first) && is_entry_heard();
    [(own, mark::OWN), (next, mark::NEXT), (taken, mark::TAKEN), (entry, mark::ENTRY)]
        .into_iter()
        .fold(0, |marks, (is_wanted, bit)| if is_wanted { marks | bit } else { marks })
}

fn set_marks(record: &Record, at: &Instruction) {
    let (plan, was_armed) = (record.plan(), at.is_marked(mark::ARMED));
    plan.markings[record.index_of(at)].revision.set(plan.revision.get());
    let wanted = wanted_marks(record, at);
    at.marks.update(|marks| marks & !mark::ARMED | wanted);
    if at.is_marked(mark::ARMED) == was_armed {
        return;
    }
    for next in walk::successors(at).chain(at.op.get().jumps().then(|| at.target())) {
        let sources = &plan.markings[record.index_of(next)].sources;
        sources.update(|count| if was_armed { count - 1 } else { count + 1 });
        next.marks.update(|marks| if sources.get() == 0 { marks & !mark::FOLLOWS } else { marks | mark::FOLLOWS });
    }
}

/// Drops the marks of an instruction for events that have been disabled since they were set.
#[inline]
pub fn review(record: &Record, at: &Instruction) {
    let plan = record.plan();
    if at.is_marked(mark::ARMED) && plan.markings[record.index_of(at)].revision.get() != plan.revision.get() {
        set_marks(record, at);
    }
}

/// Makes sure of a step at an instruction that a frame is about to be sent to.
pub fn expect_landing(at: &Instruction) {
    at.marks.update(|marks| marks | mark::FOLLOWS);
}

fn reset(record: &Record, is_stale: bool) {
    let bits = if is_stale { mark::ARMED } else { 0 };
    record.instructions.iter().for_each(|at| at.marks.update(|marks| marks & mark::TARGET | bits));
    record.has_stale_marks.set(is_stale);
    if let Some(plan) = record.existing_plan() {
        plan.markings.iter().for_each(|marking| marking.sources.set(0));
        plan.is_noisy.set(false);
    }
}

#[inline]
pub fn refresh_if_stale(record: &Record) {
    if record.has_stale_marks.get() {
        reset(record, false);
        if tools::wants_local_events(record.plan()) {
            record.instructions.iter().for_each(|at| set_marks(record, at));
        }
    }
}

/// For code that is about to run for the first time.
pub fn adopt(record: &Record) {
    if RUNTIME.monitors_all_threads.get() {
        reset(record, true);
    }
}

/// Tools may want more events than before, from one code object or from all.
pub fn widen(only: Option<&Record>) {
    if only.is_none_or(|record| record.is_in_compiled_code.get()) {
        tier::discard_code();
    }
    let make_stale = |record: &Record| {
        if !record.has_stale_marks.get() {
            reset(record, true);
        }
    };
    only.map_or_else(|| Record::for_each(make_stale), make_stale);
    for thread in threads() {
        let is_starting = !thread.is_monitored() && !thread.in_monitor_callback.get();
        follow_calls(thread, |record| is_starting || only.is_none_or(|only| std::ptr::eq(only, record)));
        switch(thread);
    }
}

/// Tools want fewer events than before. Marks that are left over only cost time.
pub fn narrow(only: Option<&Record>) {
    let forget = |record: &Record| match record.existing_plan() {
        _ if !RUNTIME.monitors_all_threads.get() => reset(record, false),
        Some(plan) => {
            plan.revision.update(|revision| revision.wrapping_add(1));
            plan.is_noisy.set(false);
        }
        None => {}
    };
    only.filter(|_| RUNTIME.monitors_all_threads.get()).map_or_else(|| Record::for_each(forget), forget);
    threads().for_each(switch);
}
