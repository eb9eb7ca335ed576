//! The global interpreter lock, and the threads that share it.
//!
//! Waiters queue by ticket. One that has waited for a switch interval asks the holder to hand over at
//! its next poll, and the holder then goes to the back of the queue.

use std::cell::RefCell;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::poll::{self, Request};
use super::{CURRENT, INTERRUPTIONS, Moment, RUNTIME, Vm};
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

thread_local! {
    static THIS_THREAD: std::cell::Cell<*const Vm> = const { std::cell::Cell::new(std::ptr::null()) };
}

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
    let vm = enter_thread();
    let result = body(vm);
    // SAFETY: `body` has returned, and its result cannot borrow the state.
    unsafe { leave_thread(vm) };
    result
}

/// Makes the calling thread a Python thread, which holds the GIL.
#[inline(always)]
pub fn enter_thread<'a>() -> &'a Vm {
    Gil::get().acquire();
    Trashcan::default().install();
    stats::count(&INTERRUPTIONS);
    let is_first = RUNTIME.main_thread.get() == 0;
    if is_first {
        crate::builtin::string::initialize();
    }
    let vm = Box::leak(Vm::for_this_thread());
    if is_first {
        RUNTIME.main_thread.set(vm.ident.get());
    }
    vm.stack_base.set(super::stack_pointer());
    CURRENT.set(vm);
    THIS_THREAD.set(vm);
    THREADS.borrow_mut().push(vm);
    vm.announce(Moment::TookGil);
    vm
}

/// Frees the calling thread's state, and gives up the GIL.
///
/// # Safety
/// `vm` came from [`enter_thread`], holds the GIL, has no calls in progress, and is not used again.
pub unsafe fn leave_thread(vm: &Vm) {
    discard_thread(vm);
    THIS_THREAD.set(std::ptr::null());
    Gil::get().release();
}

/// Frees a thread's state.
///
/// # Safety
/// The caller holds the GIL. `vm` came from [`enter_thread`], has no calls in progress, and is not used again.
pub unsafe fn discard_thread(vm: &Vm) {
    vm.clear();
    if CURRENT.get() == vm {
        vm.announce(Moment::Ending);
    }
    THREADS.borrow_mut().retain(|&other| !std::ptr::eq(other, vm));
    drop(Box::from_raw(std::ptr::from_ref(vm).cast_mut()));
}

/// The calling thread's state, if it is a Python thread, whether or not it holds the GIL.
#[inline]
pub fn this_thread<'a>() -> Option<&'a Vm> {
    // SAFETY: the state lives until this same thread leaves it.
    unsafe { THIS_THREAD.get().as_ref() }
}

/// Runs `body` with the GIL, from a callback that any thread may make, with or without it.
pub fn with_gil<R>(body: impl FnOnce(&Vm) -> R) -> R {
    match this_thread() {
        None => run_thread(body),
        Some(vm) if vm.holds_gil() => body(vm),
        // SAFETY: the state is this thread's, and has given up the GIL, as it has again afterwards.
        Some(vm) => unsafe {
            vm.take_gil();
            let result = body(vm);
            vm.give_up_gil();
            result
        },
    }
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
        // SAFETY: `blocking` touches no object, and the GIL is taken back before anything else does.
        unsafe {
            self.give_up_gil();
            let result = blocking();
            self.take_gil();
            result
        }
    }

    /// Only the state's own thread may ask.
    #[inline]
    pub fn holds_gil(&self) -> bool {
        self.parked_trashcan.get().is_none()
    }

    /// # Safety
    /// The thread holds the GIL, and touches no object until it has taken it again.
    #[inline(never)]
    pub unsafe fn give_up_gil(&self) {
        self.announce(Moment::GivingUpGil);
        self.parked_trashcan.set(Some(Trashcan::default().install()));
        self.parked_at.set(super::stack_pointer());
        Gil::get().release();
    }

    /// # Safety
    /// This is the calling thread's state, and it has given up the GIL.
    #[inline(never)]
    pub unsafe fn take_gil(&self) {
        Gil::get().acquire();
        CURRENT.set(self);
        self.parked_trashcan.take().unwrap_or_default().install();
        // A thread that C started may come back from further out.
        self.stack_base.update(|base| base.max(super::stack_pointer()));
        stats::count(&INTERRUPTIONS);
        self.announce(Moment::TookGil);
        if self.requested_error.is_set() {
            poll::request(Request::Raise);
        }
        if self.is_main_thread() {
            poll::resume_signals();
        }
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
