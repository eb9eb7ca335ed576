//! A lock that any thread may release, and whose waits signals interrupt.

#![expect(unsafe_code)]

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use scoria_object::{PyResult, Vm};

const FREE: u32 = 0;
const HELD: u32 = 1;
/// Held, and someone may be asleep waiting for it.
const CONTENDED: u32 = 2;

#[derive(Default)]
pub struct Futex(AtomicU32);

impl Futex {
    pub const fn new() -> Self {
        Self(AtomicU32::new(FREE))
    }

    #[inline]
    pub fn try_acquire(&self) -> bool {
        self.0.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    pub fn is_held(&self) -> bool {
        self.0.load(Relaxed) != FREE
    }

    /// False if it was not held.
    #[inline]
    pub fn release(&self) -> bool {
        let previous = self.0.swap(FREE, Release);
        if previous == CONTENDED {
            // SAFETY: the address is that of a live atomic.
            unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1) };
        }
        previous != FREE
    }

    /// Sleeps until it has the lock or the deadline passes. `None` if a signal came first.
    pub fn wait(&self, deadline: Option<Instant>) -> Option<bool> {
        while self.0.swap(CONTENDED, Acquire) != FREE {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left.is_some_and(|left| left.is_zero()) {
                return Some(false);
            }
            let left =
                left.map(|left| libc::timespec { tv_sec: left.as_secs() as i64, tv_nsec: left.subsec_nanos().into() });
            let (operation, timeout) = (
                libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG,
                left.as_ref().map_or(std::ptr::null(), std::ptr::from_ref),
            );
            // SAFETY: the address is that of a live atomic, and the timeout is null or a live `timespec`.
            let outcome = unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, CONTENDED, timeout) };
            if outcome < 0 && std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted {
                return None;
            }
        }
        Some(true)
    }

    /// Waits for the lock without the GIL, for ever if there is no timeout. Signal handlers run meanwhile.
    #[inline]
    pub fn acquire(&self, vm: &Vm, timeout: Option<Duration>) -> PyResult<bool> {
        if self.try_acquire() {
            return Ok(true);
        }
        if timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Ok(false);
        }
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            vm.check_signals()?;
            if let Some(acquired) = vm.allow_threads(|| self.wait(deadline)) {
                return Ok(acquired);
            }
        }
    }
}
