//! The lock that keeps a buffered stream whole while its owner waits for the raw stream.
//!
//! It is taken and released under the GIL, so without contention it is two plain stores.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use scoria_object::prelude::*;
use scoria_object::{RUNTIME, thread};

#[derive(Default, Trace)]
pub struct Lock {
    /// A thread's ident, or zero.
    owner: Cell<u64>,
    /// Made by the first thread that has to wait.
    #[untraced]
    releases: std::cell::OnceCell<Box<(Mutex<u64>, Condvar)>>,
}

pub struct Guard<'a>(&'a Lock);

impl Lock {
    #[inline]
    pub fn is_free(&self) -> bool {
        self.owner.get() == 0
    }

    pub fn acquire(&self, vm: &Vm, stream: &Value) -> PyResult<Guard<'_>> {
        if self.owner.get() == vm.ident.get() {
            return raise!(vm, RuntimeError, "reentrant call inside {}", vm.repr(stream)?);
        }
        // An owner that did not survive a fork, or that was stopped at exit, will never release it.
        let owner_runs =
            || !RUNTIME.finalizing.get() && thread::threads().any(|other| other.ident.get() == self.owner.get());
        while !self.is_free() && owner_runs() {
            let (count, released) = &**self.releases.get_or_init(Box::default);
            let current = || count.lock().unwrap_or_else(PoisonError::into_inner);
            let seen = *current();
            vm.allow_threads(|| {
                drop(released.wait_timeout_while(current(), Duration::from_millis(5), |count| *count == seen))
            });
        }
        self.owner.set(vm.ident.get());
        Ok(Guard(self))
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.owner.set(0);
        if let Some((count, released)) = self.0.releases.get().map(|releases| &**releases) {
            // After a fork, a thread that is gone may hold the mutex. A waiter that misses this wakes by its timeout.
            if let Ok(mut count) = count.try_lock() {
                *count += 1;
            }
            released.notify_all();
        }
    }
}
