//! Named semaphores.

use std::ffi::CStr;
use std::io::{Error, Result};

use super::{Status, ToC, check};

calls! {
    fn sem_unlink(name: &CStr) -> Status;
}

/// One opening of a semaphore. The C library gives all openings of a name the same address, and counts them.
pub struct Semaphore(*mut libc::sem_t);

// SAFETY: a semaphore exists to be used by several threads at once.
unsafe impl Sync for Semaphore {}

macro_rules! operations {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) as $function:ident;)*) => {$(
        pub fn $name(&self, $($parameter: $ty),*) -> Status {
            // SAFETY: the semaphore is open, and any other pointer is from a reference.
            check(unsafe { libc::$function(self.0, $($parameter.to_c()),*) }).map(drop)
        }
    )*};
}

impl Semaphore {
    /// With an `initial` value, it must not exist yet.
    pub fn open(name: &CStr, initial: Option<i32>) -> Result<Self> {
        let flags = initial.map_or(0, |_| libc::O_CREAT | libc::O_EXCL);
        // SAFETY: the name is a C string, and the two numbers are those that `O_CREAT` asks for.
        let semaphore = unsafe { libc::sem_open(name.as_ptr(), flags, 0o600, initial.unwrap_or(0)) };
        if semaphore == libc::SEM_FAILED { Err(Error::last_os_error()) } else { Ok(Self(semaphore)) }
    }

    pub fn address(&self) -> usize {
        self.0.addr()
    }

    operations! {
        fn try_wait() as sem_trywait;
        fn wait() as sem_wait;
        fn wait_until(end: &libc::timespec) as sem_timedwait;
        fn post() as sem_post;
        fn read(value: &mut i32) as sem_getvalue;
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: it undoes this value's own opening.
        unsafe { libc::sem_close(self.0) };
    }
}
