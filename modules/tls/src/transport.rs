//! A socket as a BIO that never blocks, and the rule by which OpenSSL runs without the GIL.
//!
//! OpenSSL's connections and contexts have no locks. A call into it therefore never waits for the network: all waiting
//! happens outside, in `poll`. Such a call may give up the GIL while it computes, and whoever needs the same object
//! meanwhile keeps the GIL and waits for that short stretch to end.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::time::Instant;

use scoria_object::prelude::*;

use crate::ffi::*;

/// How many calls are running without the GIL.
static COMPUTING: AtomicUsize = AtomicUsize::new(0);

pub fn forget_other_threads(_: &Vm) {
    COMPUTING.store(0, SeqCst);
}

/// Waits until no connection can be using any context.
pub fn settle_all() {
    while COMPUTING.load(SeqCst) > 0 {
        std::thread::yield_now();
    }
}

#[derive(Default)]
pub struct Transport {
    pub fd: AtomicI32,
    /// The error number of the last failure, other than having to wait.
    error: AtomicI32,
    has_ended: AtomicBool,
    is_computing: AtomicBool,
}

impl Transport {
    /// `self` must outlive the result.
    pub fn new_bio(&self) -> *mut BIO {
        static METHOD: OnceLock<usize> = OnceLock::new();
        let method = *METHOD.get_or_init(|| {
            let method = c!(BIO_meth_new(BIO_TYPE_NONE, c"socket".as_ptr()));
            assert!(!method.is_null(), "out of memory");
            c!(BIO_meth_set_read__fixed_rust(method, Some(receive)));
            c!(BIO_meth_set_write__fixed_rust(method, Some(send)));
            c!(BIO_meth_set_ctrl__fixed_rust(method, Some(control)));
            method as usize
        });
        let bio = c!(BIO_new(method as *const BIO_METHOD));
        assert!(!bio.is_null(), "out of memory");
        c!(BIO_set_data(bio, std::ptr::from_ref(self).cast_mut().cast()));
        c!(BIO_set_init(bio, 1));
        bio
    }

    fn of<'a>(bio: *mut BIO) -> &'a Self {
        c!(&*BIO_get_data(bio).cast())
    }

    pub fn take_error(&self) -> Option<io::Error> {
        Some(self.error.swap(0, SeqCst)).filter(|&code| code != 0).map(io::Error::from_raw_os_error)
    }

    /// Runs a call on this transport's connection without the GIL. It must call no Python code.
    pub fn compute<R>(&self, vm: &Vm, call: impl FnOnce() -> R) -> R {
        COMPUTING.fetch_add(1, SeqCst);
        self.is_computing.store(true, SeqCst);
        let call = WithoutGil(call);
        vm.allow_threads(|| {
            let result = call.run();
            self.is_computing.store(false, SeqCst);
            COMPUTING.fetch_sub(1, SeqCst);
            result
        })
    }

    /// Waits until no other thread is using the connection.
    pub fn settle(&self) {
        while self.is_computing.load(SeqCst) && COMPUTING.load(SeqCst) > 0 {
            std::thread::yield_now();
        }
    }

    /// Returns false if the deadline came first.
    pub fn wait(&self, vm: &Vm, events: i16, deadline: Option<Instant>) -> PyResult<bool> {
        let mut entry = libc::pollfd { fd: self.fd.load(SeqCst), events, revents: 0 };
        let poll = || {
            let left = deadline.map(|end| end.saturating_duration_since(Instant::now()).as_nanos().div_ceil(1_000_000));
            match c!(libc::poll(&mut entry, 1, left.map_or(-1, |left| left.try_into().unwrap_or(i32::MAX)))) {
                -1 => Err(io::Error::last_os_error()),
                ready => Ok(ready > 0),
            }
        };
        vm.blocking_call(poll)?.or_raise(vm)
    }

    fn finish(&self, bio: *mut BIO, count: isize, direction: c_int) -> c_int {
        let error = io::Error::last_os_error();
        c!(BIO_clear_retry_flags(bio));
        match error.kind() {
            _ if count >= 0 => {}
            io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted => {
                c!(BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY));
            }
            _ => self.error.store(error.raw_os_error().unwrap_or(0), SeqCst),
        }
        count as c_int
    }
}

extern "C" fn receive(bio: *mut BIO, room: *mut c_char, size: c_int) -> c_int {
    let transport = Transport::of(bio);
    let count = c!(libc::recv(transport.fd.load(SeqCst), room.cast(), size as usize, libc::MSG_DONTWAIT));
    transport.has_ended.store(count == 0 && size > 0, SeqCst);
    transport.finish(bio, count, BIO_FLAGS_READ)
}

extern "C" fn send(bio: *mut BIO, data: *const c_char, size: c_int) -> c_int {
    let transport = Transport::of(bio);
    let count = c!(libc::send(transport.fd.load(SeqCst), data.cast(), size as usize, libc::MSG_DONTWAIT));
    transport.finish(bio, count, BIO_FLAGS_WRITE)
}

extern "C" fn control(bio: *mut BIO, request: c_int, _: c_long, _: *mut c_void) -> c_long {
    (request == BIO_CTRL_FLUSH || request == BIO_CTRL_EOF && Transport::of(bio).has_ended.load(SeqCst)).into()
}
