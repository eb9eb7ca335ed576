//! Interrupting the thread that holds the GIL, and copying its stack where it stands.
//!
//! A sample taken at the next poll would be charged to the wrong line, and never to a native function. So a signal
//! handler takes it, and the same thread interprets it at that poll, or before it changes task or gives up the GIL.

#![expect(unsafe_code)]

use std::cell::UnsafeCell;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr};
use std::time::Duration;

use scoria_interp::frames::sample::{SampledActivation, sample};
use scoria_object::heap::collector::COLLECTOR;
use scoria_object::prelude::*;
use scoria_object::thread::poll::{self, Request};

/// It is ignored by default, so one that arrives after the profile has ended, or after `exec`, does no harm.
const SIGNAL: i32 = libc::SIGURG;
/// The outer part of a deeper stack is left out.
pub const MAX_DEPTH: usize = 512;

pub struct Sample {
    activations: [SampledActivation; MAX_DEPTH],
    depth: usize,
    pub program_counter: usize,
    pub is_collecting: bool,
}

impl Sample {
    pub fn empty() -> Self {
        Self { activations: [SampledActivation::default(); _], depth: 0, program_counter: 0, is_collecting: false }
    }

    pub fn take(&mut self, vm: &Vm, program_counter: usize) {
        self.depth = sample(vm, &mut self.activations);
        self.program_counter = program_counter;
        self.is_collecting = program_counter != 0 && COLLECTOR.running.get();
    }

    /// Innermost first.
    pub fn activations(&self) -> &[SampledActivation] {
        &self.activations[..self.depth]
    }
}

/// The id of the thread that holds the GIL, or zero. Only that thread writes these.
static HOLDER: AtomicI32 = AtomicI32::new(0);
static BUFFER: AtomicPtr<Sample> = AtomicPtr::new(null_mut());
static IS_FULL: AtomicBool = AtomicBool::new(false);

fn this_thread() -> i32 {
    // SAFETY: it takes no arguments and cannot fail.
    unsafe { libc::gettid() }
}

pub fn set_holding(is_holding: bool) {
    HOLDER.store(if is_holding { this_thread() } else { 0 }, SeqCst);
}

extern "C" fn on_signal(_: i32, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
    if HOLDER.load(SeqCst) != this_thread() || IS_FULL.load(SeqCst) {
        return;
    }
    // SAFETY: there is a holder only while there is a buffer, which nothing reads until it is full. The kernel supplies
    // the context.
    unsafe {
        let program_counter = (*context).uc_mcontext.gregs[libc::REG_RIP as usize];
        (*BUFFER.load(SeqCst)).take(Vm::current(), program_counter as usize);
    }
    IS_FULL.store(true, SeqCst);
    poll::request(Request::Sample);
}

/// Interruptions go on for as long as this exists.
pub struct Interrupter {
    buffer: Box<UnsafeCell<Sample>>,
    is_wanted: Arc<AtomicBool>,
    previous_action: libc::sigaction,
}

impl Interrupter {
    pub fn start(interval: Duration) -> std::io::Result<Self> {
        let is_wanted = Arc::new(AtomicBool::new(true));
        let flag = is_wanted.clone();
        std::thread::Builder::new().name("scoria-sampler".into()).spawn(move || tick(interval, &flag))?;
        let buffer = Box::new(UnsafeCell::new(Sample::empty()));
        BUFFER.store(buffer.get(), SeqCst);
        IS_FULL.store(false, SeqCst);
        // SAFETY: zeroes are a valid action, and the handler has the signature that `SA_SIGINFO` asks for.
        let previous_action = unsafe {
            let (mut action, mut previous): (libc::sigaction, _) = std::mem::zeroed();
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(SIGNAL, &raw const action, &raw mut previous);
            previous
        };
        set_holding(true);
        Ok(Self { buffer, is_wanted, previous_action })
    }

    /// Passes on the sample that has been taken, if one has, and makes room for the next.
    pub fn drain(&self, consume: impl FnOnce(&Sample)) {
        if IS_FULL.load(SeqCst) {
            // SAFETY: the handler leaves a full buffer alone.
            consume(unsafe { &*self.buffer.get() });
            IS_FULL.store(false, SeqCst);
        }
    }
}

impl Drop for Interrupter {
    fn drop(&mut self) {
        set_holding(false);
        self.is_wanted.store(false, SeqCst);
        // SAFETY: the action is one that `sigaction` returned.
        unsafe { libc::sigaction(SIGNAL, &raw const self.previous_action, null_mut()) };
    }
}

fn tick(interval: Duration, is_wanted: &AtomicBool) {
    scoria_object::thread::block_signals();
    while is_wanted.load(SeqCst) {
        let holder = HOLDER.load(SeqCst);
        if holder != 0 && !IS_FULL.load(SeqCst) {
            // SAFETY: it takes plain numbers, and reaches only a thread of this process.
            unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), holder, SIGNAL) };
        }
        std::thread::sleep(interval);
    }
}
