//! The numbers and names of threads, as the system knows them.

#![expect(unsafe_code)]

use std::ffi::CStr;

use scoria_object::Vm;

/// The kernel's limit, without the terminator.
pub const NAME_LIMIT: usize = 15;

pub fn current_ident() -> u64 {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() }
}

pub fn native_id() -> i32 {
    // SAFETY: `gettid` has no preconditions.
    unsafe { libc::gettid() }
}

/// Keeps as much of the name as fits.
pub fn set_name(name: &str) {
    let mut buffer = [0_u8; NAME_LIMIT + 1];
    buffer[..NAME_LIMIT].iter_mut().zip(name.bytes()).for_each(|(place, byte)| *place = byte);
    // SAFETY: the buffer ends in a NUL.
    unsafe { libc::pthread_setname_np(current_ident(), buffer.as_ptr().cast()) };
}

pub fn name_of(thread: &Vm) -> Vec<u8> {
    let mut buffer = [0_u8; NAME_LIMIT + 1];
    // SAFETY: a thread is alive while it has a state, and the call is told the buffer's length.
    unsafe { libc::pthread_getname_np(thread.ident.get(), buffer.as_mut_ptr().cast(), buffer.len()) };
    CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_bytes().to_vec()
}
