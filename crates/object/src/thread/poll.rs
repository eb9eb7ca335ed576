//! Polls: the only places where signal handlers run, the GIL changes hands and cycles are collected.
//!
//! Running code polls at function entry and on back edges, by testing one word.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{HOOKS, Moment, RUNTIME, Vm};
use crate::PyResult;
use crate::heap::collector;

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Request {
    Signals = 1,
    HandOver = 2,
    Collect = 4,
    /// The background compiler has finished something.
    InstallCode = 8,
    /// The running thread has a `requested_error`.
    Raise = 1 << 16,
    /// The heap is about to reach a limit.
    LowMemory = 16,
    /// The profiler has sampled the running thread.
    Sample = 32,
    /// A stress mode is on. It is never taken.
    Stress = 1 << 17,
}

/// The requests that the next poll will answer.
pub static PENDING: AtomicU32 = AtomicU32::new(0);
/// Signals that arrived while another thread than the main one was running.
static SIGNALS_WAITING: AtomicU32 = AtomicU32::new(0);
static STEPS_WAITED: crate::Global<Cell<u32>> = crate::Global::new(Cell::new(0));
pub static INSTALL_CODE: crate::Global<super::Hook<fn()>> = crate::Global::new(super::Hook::unset());

/// May be called from any thread, and from a signal handler.
pub fn request(request: Request) {
    PENDING.fetch_or(request as u32, Relaxed);
}

#[inline(always)]
pub fn is_pending() -> bool {
    PENDING.load(Relaxed) != 0
}

pub fn has_signals() -> bool {
    PENDING.load(Relaxed) & Request::Signals as u32 != 0
}

pub(super) fn take(request: Request) -> bool {
    PENDING.load(Relaxed) & request as u32 != 0 && PENDING.fetch_and(!(request as u32), Relaxed) & request as u32 != 0
}

/// Called when the main thread has taken the GIL.
pub(super) fn resume_signals() {
    PENDING.fetch_or(SIGNALS_WAITING.swap(0, Relaxed), Relaxed);
}

impl Vm {
    #[inline(always)]
    pub fn poll(&self) -> PyResult<()> {
        if is_pending() { self.answer_requests() } else { Ok(()) }
    }

    /// Lets the profiler interpret a sample that it has taken, while what that refers to is still so.
    #[inline]
    pub fn settle_sample(&self) {
        if take(Request::Sample) {
            self.announce(Moment::Polled);
        }
    }

    #[cold]
    fn answer_requests(&self) -> PyResult<()> {
        self.settle_sample();
        if take(Request::InstallCode) {
            INSTALL_CODE.get()();
        }
        if super::stress::acts_at_polls() {
            super::stress::at_poll(self);
        }
        if take(Request::Collect) {
            collector::collect_when_due(self);
            self.settle_sample();
        }
        if take(Request::HandOver) {
            self.hand_over_gil();
        }
        if take(Request::Raise)
            && let Some(class) = self.requested_error.take()
        {
            return Err(self.error_with(&class, &[]));
        }
        self.check_signals()
    }

    /// The poll for long loops in builtins. It keeps the GIL, so `list(d)` stays atomic between threads.
    #[inline]
    pub fn check_signals(&self) -> PyResult<()> {
        if !is_pending() {
            return Ok(());
        }
        self.settle_sample();
        STEPS_WAITED.set(0);
        if take(Request::LowMemory) {
            return Err(self.memory_error());
        }
        if !take(Request::Signals) {
            return Ok(());
        }
        if !self.is_main_thread() {
            SIGNALS_WAITING.store(Request::Signals as u32, Relaxed);
            return Ok(());
        }
        crate::stats::count(&super::INTERRUPTIONS);
        HOOKS.run_signal_handlers.get()(self)?;
        HOOKS.run_pending_calls.try_get().map_or(Ok(()), |run| run(self))
    }

    /// A step of native work that can recurse or repeat without bound, such as a comparison. Signals are answered only
    /// once they have waited for many steps, so that short operations stay atomic for their handlers.
    #[inline(always)]
    pub fn take_step(&self, activity: &'static str) -> PyResult<()> {
        self.check_stack(activity)?;
        if is_pending() { self.check_overdue_signals() } else { Ok(()) }
    }

    #[cold]
    fn check_overdue_signals(&self) -> PyResult<()> {
        const PATIENCE: u32 = 100;
        if PENDING.load(Relaxed) & (Request::Signals as u32 | Request::LowMemory as u32) == 0 {
            return Ok(());
        }
        STEPS_WAITED.update(|steps| steps + 1);
        if STEPS_WAITED.get() < PATIENCE { Ok(()) } else { self.check_signals() }
    }

    /// [`Vm::check_signals`], for long arithmetic.
    pub fn numeric_poll(&self) -> impl Fn() -> scoria_numeric::Result<()> {
        || self.check_signals().map_err(|_| scoria_numeric::Error::Interrupted)
    }

    pub fn is_main_thread(&self) -> bool {
        self.ident.get() == RUNTIME.main_thread.get()
    }
}
