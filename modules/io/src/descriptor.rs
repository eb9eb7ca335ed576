//! The system calls on file descriptors that Rust's `File` does not offer. A stale number only makes them fail.

#![expect(unsafe_code)]

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

fn check<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub fn borrow(fd: i32) -> ManuallyDrop<File> {
    // SAFETY: the file is never dropped, so it closes nothing.
    ManuallyDrop::new(unsafe { File::from_raw_fd(fd) })
}

/// Unlike `File::open`, it reports `EINTR`, so that signal handlers can run.
pub fn open(path: &CStr, flags: i32) -> io::Result<i32> {
    // SAFETY: the path is a C string.
    check(unsafe { libc::open(path.as_ptr(), flags, 0o666) })
}

pub fn close(fd: i32) -> io::Result<()> {
    // SAFETY: it takes a number, which the caller has given up.
    check(unsafe { libc::close(fd) }).map(drop)
}

/// Adds up to `size` bytes to `out`, in room that it already has.
pub fn read_onto(fd: i32, out: &mut Vec<u8>, size: usize) -> io::Result<usize> {
    let room = &mut out.spare_capacity_mut()[..size];
    // SAFETY: the call is told the room's size, and the length grows by only what was written.
    unsafe {
        let count = check(libc::read(fd, room.as_mut_ptr().cast(), size))? as usize;
        out.set_len(out.len() + count);
        Ok(count)
    }
}

pub fn seek(fd: i32, offset: i64, whence: i32) -> io::Result<i64> {
    // SAFETY: it takes only numbers.
    check(unsafe { libc::lseek(fd, offset, whence) })
}

pub fn close_on_exec(fd: i32) -> io::Result<()> {
    // SAFETY: it takes only numbers.
    check(unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) }).map(drop)
}
