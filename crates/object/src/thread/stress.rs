//! Modes for tests, in which what is normally rare happens all the time.
//!
//! They cost nothing when off: the JIT asks while it compiles, and the rest is a request that no poll ever clears.

use std::cell::Cell;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::poll::{self, Request};
use super::{Hook, Vm, note_interruption};
use crate::heap::collector::{self, COLLECTOR, Generation};
use crate::heap::tracking::TABLE;
use crate::heap::{expose, tracking};
use crate::{Global, Object};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stress {
    /// Every guard fails now and then, though what it tests is true.
    Deopt,
    /// Every poll collects cycles.
    Collect,
    /// Every poll makes frame objects for the running function and its caller.
    Frames,
    /// Every poll exposes the new containers, as if they had been passed to C.
    Expose,
}

/// A bit for each mode. The compiler's thread reads it too.
static MODES: AtomicU8 = AtomicU8::new(0);
pub static MATERIALIZE_FRAMES: Global<Hook<fn(&Vm)>> = Global::new(Hook::unset());

impl Stress {
    pub fn named(name: &str) -> Option<Self> {
        [("deopt", Self::Deopt), ("collect", Self::Collect), ("frames", Self::Frames), ("expose", Self::Expose)]
            .into_iter()
            .find_map(|(known, mode)| (known == name).then_some(mode))
    }

    /// It must be called before any Python code runs.
    pub fn turn_on(self) {
        MODES.fetch_or(1 << self as u8, Relaxed);
        if self == Self::Expose {
            expose::has_boxed_numbers().set(true);
        }
        if self != Self::Deopt {
            poll::request(Request::Stress);
        }
    }

    pub fn is_on(self) -> bool {
        MODES.load(Relaxed) & 1 << self as u8 != 0
    }
}

/// Whether [`Request::Stress`] is pending, as it then always is.
pub fn acts_at_polls() -> bool {
    poll::PENDING.load(Relaxed) & Request::Stress as u32 != 0
}

pub(super) fn at_poll(vm: &Vm) {
    if Stress::Frames.is_on() {
        MATERIALIZE_FRAMES.get()(vm);
    }
    if Stress::Expose.is_on() && !COLLECTOR.running.get() {
        expose_new_containers();
    }
    if Stress::Collect.is_on() && COLLECTOR.enabled.get() && COLLECTOR.threshold.get() != 0 {
        collect(vm);
    }
}

fn expose_new_containers() {
    // SAFETY: the objects are alive, and exposing one neither frees another nor tracks one.
    for object in tracking::close_window().iter().map(|&object| unsafe { &*object as &Object }) {
        if !object.is_exposed() {
            // Compiled code may know that the container holds immediates.
            note_interruption();
        }
        object.expose();
    }
}

/// The old generation is examined too, as often as keeps the work for each poll constant.
fn collect(vm: &Vm) {
    static POLLS: Global<Cell<usize>> = Global::new(Cell::new(0));
    POLLS.update(|polls| polls + 1);
    if POLLS.get() > TABLE.top.get() / 4 {
        POLLS.set(0);
        collector::collect(vm, Generation::All);
    } else if collector::young_count() > 0 {
        collector::collect(vm, Generation::Young);
    }
}
