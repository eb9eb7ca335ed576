//! Locks and thread-local storage for C. None of this needs the GIL.

use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant, SystemTime};

use super::threads::attached;
use crate::prelude::*;

/// `Py_tss_t`.
#[derive(Default)]
#[repr(C)]
pub struct Key {
    is_created: c_int,
    key: libc::pthread_key_t,
}

/// The answers of a wait.
const TIMED_OUT: c_int = 0;
const ACQUIRED: c_int = 1;
const INTERRUPTED: c_int = 2;

#[exports]
mod exported {
    /// A semaphore, since any thread may release it.
    pub fn PyThread_allocate_lock() -> *mut libc::sem_t {
        let lock = Box::into_raw(Box::new(std::mem::zeroed()));
        libc::sem_init(lock, 0, 1);
        lock
    }

    pub fn PyThread_free_lock(lock: *mut libc::sem_t) {
        drop((!lock.is_null()).then(|| Box::from_raw(lock)));
    }

    pub fn PyThread_acquire_lock_timed(lock: *mut libc::sem_t, micros: i64, is_interruptible: bool) -> c_int {
        let deadline = (micros > 0).then(|| {
            let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + Duration::from_micros(micros as u64);
            libc::timespec { tv_sec: time.as_secs() as i64, tv_nsec: time.subsec_nanos().into() }
        });
        loop {
            let outcome = match &deadline {
                Some(deadline) => libc::sem_timedwait(lock, deadline),
                None if micros == 0 => libc::sem_trywait(lock),
                None => libc::sem_wait(lock),
            };
            match (outcome, *libc::__errno_location()) {
                (0, _) => return ACQUIRED,
                (_, libc::EINTR) if is_interruptible => return INTERRUPTED,
                (_, libc::EINTR) => {}
                _ => return TIMED_OUT,
            }
        }
    }

    pub fn PyThread_acquire_lock(lock: *mut libc::sem_t, waits: bool) -> c_int {
        PyThread_acquire_lock_timed(lock, -i64::from(waits), false)
    }

    pub fn PyThread_release_lock(lock: *mut libc::sem_t) {
        libc::sem_post(lock);
    }

    /// The mutex is one byte, which the header's inline functions also set and clear, so a waiter polls it.
    pub fn _PyMutex_LockTimed(mutex: *const AtomicU8, nanos: i64) -> c_int {
        let (mutex, mut pause) = (&*mutex, Duration::from_micros(1));
        let take = || mutex.compare_exchange(0, 1, Ordering::Acquire, Ordering::Relaxed).is_ok();
        if take() {
            return ACQUIRED;
        }
        let deadline = u64::try_from(nanos).ok().map(|nanos| Instant::now() + Duration::from_nanos(nanos));
        let mut wait = || {
            while !take() {
                if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return TIMED_OUT;
                }
                std::thread::sleep(pause);
                pause = (2 * pause).min(Duration::from_millis(1));
            }
            ACQUIRED
        };
        match attached() {
            Some(vm) => vm.allow_threads(wait),
            None => wait(),
        }
    }

    pub fn PyMutex_Lock(mutex: *const AtomicU8) {
        _PyMutex_LockTimed(mutex, -1);
    }

    pub fn PyMutex_Unlock(mutex: *const AtomicU8) {
        (*mutex).store(0, Ordering::Release);
    }

    pub fn PyMutex_IsLocked(mutex: *const AtomicU8) -> bool {
        (*mutex).load(Ordering::Relaxed) != 0
    }

    /// With a GIL, a critical section needs no lock of its own.
    #[alias(
        PyCriticalSection_End,
        PyCriticalSection2_Begin,
        PyCriticalSection2_End,
        PyCriticalSection_BeginMutex,
        PyCriticalSection2_BeginMutex
    )]
    pub fn PyCriticalSection_Begin() {}

    pub fn PyThread_tss_alloc() -> *mut Key {
        Box::into_raw(Box::default())
    }

    pub fn PyThread_tss_free(key: *mut Key) {
        (!key.is_null()).then(|| PyThread_tss_delete(&mut Box::from_raw(key)));
    }

    pub fn PyThread_tss_is_created(key: *const Key) -> c_int {
        (*key).is_created
    }

    pub fn PyThread_tss_create(key: &mut Key) -> c_int {
        if key.is_created == 0 {
            key.is_created = (libc::pthread_key_create(&raw mut key.key, None) == 0).into();
        }
        key.is_created - 1
    }

    pub fn PyThread_tss_delete(key: &mut Key) {
        if std::mem::take(&mut key.is_created) != 0 {
            libc::pthread_key_delete(key.key);
        }
    }

    pub fn PyThread_tss_get(key: *const Key) -> *mut c_void {
        libc::pthread_getspecific((*key).key)
    }

    pub fn PyThread_tss_set(key: *const Key, value: *const c_void) -> c_int {
        -c_int::from(libc::pthread_setspecific((*key).key, value) != 0)
    }
}
