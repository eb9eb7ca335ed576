//! The global interpreter lock, and the threads that share it.
//!
//! Waiters queue by ticket. One that has waited for a switch interval asks the holder to hand over at
//! its next poll, and the holder then goes to the back of the queue.

use std::cell::RefCell;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::poll::{self, Request};
use super::{CURRENT, INTERRUPTIONS, RUNTIME, Vm};
use crate::heap::Trashcan;
use crate::{Global, stats};

#[derive(Default)]
struct Queue {
    next_ticket: u64,
    serving: u64,
}

#[derive(Default)]
struct Gil {
    queue: Mutex<Queue>,
    turn_changed: Condvar,
}

static FIRST_GIL: Gil = Gil { queue: Mutex::new(Queue { next_ticket: 0, serving: 0 }), turn_changed: Condvar::new() };
/// Replaced after a fork, when a thread that no longer exists may have left the mutex locked.
static GIL: AtomicPtr<Gil> = AtomicPtr::new((&raw const FIRST_GIL).cast_mut());
static SWITCH_MICROS: AtomicU64 = AtomicU64::new(5000);
/// During finalization, the only thread that may still run.
static LAST_THREAD: AtomicU64 = AtomicU64::new(0);
static THREADS: Global<RefCell<Vec<*const Vm>>> = Global::new(RefCell::new(Vec::new()));

impl Gil {
    fn get() -> &'static Self {
        // SAFETY: it points to a static or to a leaked box.
        unsafe { &*GIL.load(Ordering::Acquire) }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("a panic aborts, so nothing is poisoned")
    }

    fn acquire(&self) {
        let mut queue = self.queue();
        let ticket = queue.next_ticket;
        queue.next_ticket += 1;
        while queue.serving != ticket {
            let holder = queue.serving;
            queue = self.turn_changed.wait_timeout(queue, switch_interval()).expect("nothing is poisoned").0;
            if queue.serving == holder {
                poll::request(Request::HandOver);
            }
        }
        drop(queue);
        poll::take(Request::HandOver);
        // SAFETY: `pthread_self` has no preconditions.
        if ![0, unsafe { libc::pthread_self() }].contains(&LAST_THREAD.load(Ordering::Relaxed)) {
            self.release();
            loop {
                std::thread::park();
            }
        }
    }

    fn release(&self) {
        let mut queue = self.queue();
        queue.serving += 1;
        if queue.serving != queue.next_ticket {
            self.turn_changed.notify_all();
        }
    }
}

pub fn switch_interval() -> Duration {
    Duration::from_micros(SWITCH_MICROS.load(Ordering::Relaxed))
}

pub fn set_switch_interval(interval: Duration) {
    SWITCH_MICROS.store((interval.as_micros() as u64).max(1), Ordering::Relaxed);
}

/// Makes the calling thread a Python thread for the length of `body`. The first is the main thread.
///
/// Objects are not `Send`: a new thread is handed its references in a wrapper that it opens inside `body`.
pub fn run_thread<R>(body: impl FnOnce(&Vm) -> R) -> R {
    Gil::get().acquire();
    Trashcan::default().install();
    stats::count(&INTERRUPTIONS);
    let is_first = RUNTIME.main_thread.get() == 0;
    if is_first {
        crate::builtin::string::initialize();
    }
    let vm = Vm::for_this_thread();
    if is_first {
        RUNTIME.main_thread.set(vm.ident.get());
    }
    vm.stack_base.set(super::stack_pointer());
    CURRENT.set(&raw const *vm);
    THREADS.borrow_mut().push(&raw const *vm);
    let result = body(&vm);
    vm.clear();
    THREADS.borrow_mut().retain(|&other| !std::ptr::eq(other, &raw const *vm));
    drop(vm);
    Gil::get().release();
    result
}

/// The state of every Python thread. Use them before the GIL is next released.
pub fn threads<'a>() -> impl Iterator<Item = &'a Vm> {
    // SAFETY: a thread takes itself off the list, under the GIL, before its state is freed.
    THREADS.borrow().clone().into_iter().map(|vm| unsafe { &*vm })
}

/// From now on, any other thread that asks for the GIL sleeps for good.
pub fn stop_other_threads(vm: &Vm) {
    LAST_THREAD.store(vm.ident.get(), Ordering::Relaxed);
}

/// Forgets the threads that did not survive a fork, and makes the caller the main thread.
pub fn after_fork_in_child(vm: &Vm) {
    GIL.store(Box::leak(Box::default()), Ordering::Release);
    Gil::get().acquire();
    THREADS.borrow_mut().retain(|&other| std::ptr::eq(other, vm));
    RUNTIME.main_thread.set(vm.ident.get());
    FORK_REPAIRS.borrow().clone().into_iter().for_each(|repair| repair(vm));
}

type Repair = fn(&Vm);

static FORK_REPAIRS: crate::Global<std::cell::RefCell<Vec<Repair>>> =
    crate::Global::new(std::cell::RefCell::new(Vec::new()));

/// Has `repair` run in the child after every fork, before any Python code: for state that other threads may hold.
pub fn on_fork_in_child(repair: Repair) {
    FORK_REPAIRS.borrow_mut().push(repair);
}

impl Vm {
    /// Runs a blocking call without the GIL. `Send` keeps objects out of it.
    pub fn allow_threads<R>(&self, blocking: impl FnOnce() -> R + Send) -> R {
        let trashcan = Trashcan::default().install();
        self.parked_at.set(super::stack_pointer());
        Gil::get().release();
        let result = blocking();
        Gil::get().acquire();
        CURRENT.set(self);
        trashcan.install();
        stats::count(&INTERRUPTIONS);
        if self.is_main_thread() {
            poll::resume_signals();
        }
        result
    }

    /// Runs a system call without the GIL, again after each `EINTR` unless a signal handler raises.
    pub fn blocking_call<R>(
        &self,
        mut call: impl FnMut() -> std::io::Result<R> + Send,
    ) -> crate::PyResult<std::io::Result<R>> {
        loop {
            match self.allow_threads(&mut call) {
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => self.check_signals()?,
                result => return Ok(result),
            }
        }
    }

    pub(super) fn hand_over_gil(&self) {
        stats::count(&stats::STATS.gil_handovers);
        self.allow_threads(|| ());
    }
}
