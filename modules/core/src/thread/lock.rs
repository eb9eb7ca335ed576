//! Locks and reentrant locks.

use std::time::Duration;

use scoria_object::prelude::*;

use super::futex::Futex;

/// The most seconds that fit in 63 bits of nanoseconds.
pub const TIMEOUT_MAX: f64 = 9_223_372_036.0;

/// A timeout in seconds. A negative one is for ever.
pub fn to_timeout(vm: &Vm, seconds: f64) -> PyResult<Option<Duration>> {
    if seconds.is_nan() {
        return raise!(vm, ValueError, "Invalid value NaN (not a number)");
    }
    if seconds.abs() > TIMEOUT_MAX {
        return raise!(vm, OverflowError, "timestamp out of range for platform time_t");
    }
    Ok(Duration::try_from_secs_f64(seconds).ok())
}

#[inline]
fn patience(vm: &Vm, blocking: bool, seconds: Option<f64>) -> PyResult<Option<Duration>> {
    match seconds.filter(|&seconds| seconds != -1.0) {
        None => Ok((!blocking).then_some(Duration::ZERO)),
        Some(_) if !blocking => raise!(vm, ValueError, "can't specify a timeout for a non-blocking call"),
        Some(seconds) if seconds < 0.0 => raise!(vm, ValueError, "timeout value must be a non-negative number"),
        Some(seconds) => to_timeout(vm, seconds),
    }
}

fn state(futex: &Futex) -> &'static str {
    if futex.is_held() { "locked" } else { "unlocked" }
}

/// A lock that one thread holds at a time, and that any thread may release.
#[class(name = "_thread.lock", weakref, methods(plain))]
#[derive(Default)]
pub struct Lock {
    head: Object,
    #[untraced]
    futex: Futex,
}

#[methods]
mod plain {
    #[new("()")]
    fn new(_: &Type) -> Ref<Lock> {
        Lock::default().create()
    }

    /// Take the lock, waiting as the arguments allow, and say whether that succeeded.
    #[method("(blocking=True, timeout=-1)")]
    #[method("(blocking=True, timeout=-1)", name = "acquire_lock")]
    fn acquire(vm: &Vm, lock: &Lock, blocking: bool, timeout: Option<f64>) -> PyResult<bool> {
        let patience = patience(vm, blocking, timeout)?;
        if lock.futex.try_acquire() {
            return Ok(true);
        }
        let acquired = lock.futex.acquire(vm, patience)?;
        // Left to the next poll, a signal that came with the end of the wait would break the caller's `finally` instead.
        let outcome = vm.check_signals();
        if acquired && outcome.is_err() {
            lock.futex.release();
        }
        outcome.map(|()| acquired)
    }

    /// Take the lock.
    #[method("(blocking=True, timeout=-1)")]
    fn __enter__(vm: &Vm, lock: &Lock, blocking: bool, timeout: Option<f64>) -> PyResult<bool> {
        lock.futex.acquire(vm, patience(vm, blocking, timeout)?)
    }

    /// Release the lock.
    #[method]
    #[method(name = "release_lock")]
    fn release(vm: &Vm, lock: &Lock) -> PyResult<()> {
        if lock.futex.release() { Ok(()) } else { raise!(vm, RuntimeError, "release unlocked lock") }
    }

    /// Release the lock.
    #[method("(exc_type, exc_value, exc_tb, /)")]
    fn __exit__(vm: &Vm, lock: &Lock, _: Args<'_>) -> PyResult<()> {
        release(vm, lock)
    }

    /// Say whether the lock is held.
    #[method]
    #[method(name = "locked_lock")]
    fn locked(lock: &Lock) -> bool {
        lock.futex.is_held()
    }

    #[method]
    fn _at_fork_reinit(lock: &Lock) {
        lock.futex.release();
    }

    #[slot]
    fn __repr__(lock: &Lock) -> String {
        format!("<{} _thread.lock object at {:#x}>", state(&lock.futex), lock.address())
    }
}

#[derive(Default)]
pub struct Reentrant {
    futex: Futex,
    /// Both are zero while it is free.
    owner: Cell<u64>,
    count: Cell<usize>,
}

impl Reentrant {
    pub const fn new() -> Self {
        Self { futex: Futex::new(), owner: Cell::new(0), count: Cell::new(0) }
    }

    pub fn is_owned(&self, vm: &Vm) -> bool {
        self.owner.get() == vm.ident.get()
    }

    fn enter(&self, vm: &Vm) {
        self.owner.set(vm.ident.get());
        self.count.set(self.count.get().saturating_add(1));
    }

    pub fn acquire_uninterrupted(&self, vm: &Vm) {
        if !self.is_owned(vm) && !self.futex.try_acquire() {
            let futex = &self.futex;
            vm.allow_threads(|| while futex.wait(None).is_none() {});
        }
        self.enter(vm);
    }

    /// False if this thread does not hold it.
    pub fn release(&self, vm: &Vm) -> bool {
        let is_owned = self.is_owned(vm);
        match self.count.get() {
            _ if !is_owned => {}
            ..=1 => drop(self.release_wholly()),
            count => self.count.set(count - 1),
        }
        is_owned
    }

    fn release_wholly(&self) -> (usize, u64) {
        let state = (self.count.take(), self.owner.take());
        self.futex.release();
        state
    }

    /// For the child of a fork, in which only the calling thread is left.
    pub fn release_if_held_elsewhere(&self) {
        if self.owner.get() != super::current_ident() {
            self.release_wholly();
        }
    }
}

/// A lock that the thread which holds it may take again.
#[class(name = "_thread.RLock", subclassable, weakref, methods(reentrant))]
#[derive(Default)]
pub struct RLock {
    head: Object,
    #[untraced]
    inner: Reentrant,
}

#[methods]
mod reentrant {
    #[new("()")]
    fn new(class: &Type, _: Args<'_>) -> Ref<RLock> {
        RLock::default().create_as(class)
    }

    /// Take the lock, waiting as the arguments allow, and say whether that succeeded.
    #[method("(blocking=True, timeout=-1)")]
    #[method("(blocking=True, timeout=-1)", name = "__enter__")]
    fn acquire(vm: &Vm, lock: &RLock, blocking: bool, timeout: Option<f64>) -> PyResult<bool> {
        let timeout = patience(vm, blocking, timeout)?;
        let acquired = lock.inner.is_owned(vm) || lock.inner.futex.acquire(vm, timeout)?;
        Ok(acquired.then(|| lock.inner.enter(vm)).is_some())
    }

    /// Undo one `acquire`.
    #[method]
    fn release(vm: &Vm, lock: &RLock) -> PyResult<()> {
        if lock.inner.release(vm) { Ok(()) } else { raise!(vm, RuntimeError, "cannot release un-acquired lock") }
    }

    /// Undo one `acquire`.
    #[method("(exc_type, exc_value, exc_tb, /)")]
    fn __exit__(vm: &Vm, lock: &RLock, _: Args<'_>) -> PyResult<()> {
        release(vm, lock)
    }

    /// Say whether any thread holds the lock.
    #[method]
    fn locked(lock: &RLock) -> bool {
        lock.inner.futex.is_held()
    }

    #[method]
    fn _is_owned(vm: &Vm, lock: &RLock) -> bool {
        lock.inner.is_owned(vm)
    }

    #[method]
    fn _recursion_count(vm: &Vm, lock: &RLock) -> usize {
        if lock.inner.is_owned(vm) { lock.inner.count.get() } else { 0 }
    }

    #[method]
    fn _release_save(vm: &Vm, lock: &RLock) -> PyResult<(usize, u64)> {
        if lock.inner.is_owned(vm) {
            Ok(lock.inner.release_wholly())
        } else {
            raise!(vm, RuntimeError, "cannot release un-acquired lock")
        }
    }

    #[method("(state, /)")]
    fn _acquire_restore(vm: &Vm, lock: &RLock, state: &Tuple) -> PyResult<()> {
        let [count, owner] = state.as_slice() else {
            return raise!(vm, TypeError, "the state must be a count and an owner");
        };
        let (count, owner) = (vm.to_integer(count, "size_t")?, vm.to_integer(owner, "unsigned long")?);
        lock.inner.acquire_uninterrupted(vm);
        lock.inner.count.set(count);
        lock.inner.owner.set(owner);
        Ok(())
    }

    #[method]
    fn _at_fork_reinit(lock: &RLock) {
        lock.inner.release_wholly();
    }

    #[slot]
    fn __repr__(lock: &RLock) -> String {
        let (Reentrant { futex, owner, count }, class) = (&lock.inner, lock.head.class().name());
        format!(
            "<{} {class} object owner={} count={} at {:#x}>",
            state(futex),
            owner.get(),
            count.get(),
            lock.address()
        )
    }
}
