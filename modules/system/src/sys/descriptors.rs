//! Calls on open files, terminals and sets of descriptors.

use std::ffi::{CStr, c_char};
use std::io::{IoSlice, IoSliceMut, Result};
use std::ptr::{null, null_mut};

use libc::{epoll_event, fd_set, itimerspec, pollfd, termios, timeval, winsize};

use super::{Status, ToC, check};

calls! {
    fn close(fd: i32) -> Status;
    fn dup2(fd: i32, copy: i32) -> Result<i32>;
    fn dup3(fd: i32, copy: i32, flags: i32) -> Result<i32>;
    fn write(fd: i32, data: &[u8]) -> Result<usize> as (fd, data.as_ptr().cast(), data.len());
    fn pwrite(fd: i32, data: &[u8], offset: i64) -> Result<usize> as (fd, data.as_ptr().cast(), data.len(), offset);
    fn preadv2(fd: i32, parts: &mut [IoSliceMut], offset: i64, flags: i32) -> Result<usize>
        as (fd, parts.as_ptr().cast(), parts.len() as i32, offset, flags);
    fn pwritev2(fd: i32, parts: &[IoSlice], offset: i64, flags: i32) -> Result<usize>
        as (fd, parts.as_ptr().cast(), parts.len() as i32, offset, flags);
    fn sendfile(target: i32, source: i32, offset: Option<&mut i64>, count: usize) -> Result<usize>;
    fn copy_file_range(source: i32, from: Option<&mut i64>, target: i32, to: Option<&mut i64>, count: usize, flags: u32)
        -> Result<usize>;
    fn splice(source: i32, from: Option<&mut i64>, target: i32, to: Option<&mut i64>, count: usize, flags: u32)
        -> Result<usize>;
    fn lseek(fd: i32, position: i64, whence: i32) -> Result<i64>;
    fn fsync(fd: i32) -> Status;
    fn fdatasync(fd: i32) -> Status;
    fn sync() -> ();
    fn flock(fd: i32, operation: i32) -> Status;
    fn lockf(fd: i32, command: i32, length: i64) -> Status;
    fn posix_fallocate(fd: i32, offset: i64, length: i64) -> i32;
    fn posix_fadvise(fd: i32, offset: i64, length: i64, advice: i32) -> i32;
    fn pipe2(ends: &mut [i32; 2], flags: i32) -> Status as (ends.as_mut_ptr(), flags);
    fn memfd_create(name: &CStr, flags: u32) -> Result<i32>;
    fn eventfd(initial: u32, flags: i32) -> Result<i32>;
    fn eventfd_read(fd: i32, value: &mut u64) -> Status;
    fn eventfd_write(fd: i32, value: u64) -> Status;
    fn timerfd_create(clock: i32, flags: i32) -> Result<i32>;
    fn timerfd_gettime(fd: i32, timer: &mut itimerspec) -> Status;
    fn timerfd_settime(fd: i32, flags: i32, new: &itimerspec, old: &mut itimerspec) -> Status;

    fn poll(entries: &mut [pollfd], milliseconds: i32) -> Result<i32>
        as (entries.as_mut_ptr(), entries.len() as libc::nfds_t, milliseconds);
    fn epoll_create1(flags: i32) -> Result<i32>;
    fn epoll_ctl(set: i32, operation: i32, fd: i32, event: &mut epoll_event) -> Status;
    fn epoll_wait(set: i32, events: &mut [epoll_event], milliseconds: i32) -> Result<i32>
        as (set, events.as_mut_ptr(), events.len() as i32, milliseconds);
    fn select(end: i32, readers: &mut fd_set, writers: &mut fd_set, others: &mut fd_set, left: Option<&mut timeval>)
        -> Status as (end.min(libc::FD_SETSIZE as i32), readers, writers, others, left.to_c());

    fn isatty(fd: i32) -> i32;
    fn ttyname_r(fd: i32, name: &mut [c_char]) -> i32 as (fd, name.as_mut_ptr(), name.len());
    fn ptsname_r(fd: i32, name: &mut [c_char]) -> i32 as (fd, name.as_mut_ptr(), name.len());
    fn openpty(main: &mut i32, other: &mut i32) -> Status as (main, other, null_mut(), null(), null());
    fn posix_openpt(flags: i32) -> Result<i32>;
    fn grantpt(fd: i32) -> Status;
    fn unlockpt(fd: i32) -> Status;
    fn login_tty(fd: i32) -> Status;
    fn tcgetpgrp(fd: i32) -> Result<i32>;
    fn tcsetpgrp(fd: i32, group: i32) -> Status;
    fn tcgetattr(fd: i32, mode: &mut termios) -> Status;
    fn tcsetattr(fd: i32, when: i32, mode: &termios) -> Status;
    fn cfgetispeed(mode: &termios) -> u32;
    fn cfgetospeed(mode: &termios) -> u32;
    fn cfsetispeed(mode: &mut termios, speed: u32) -> Status;
    fn cfsetospeed(mode: &mut termios, speed: u32) -> Status;
    fn tcsendbreak(fd: i32, duration: i32) -> Status;
    fn tcdrain(fd: i32) -> Status;
    fn tcflush(fd: i32, queue: i32) -> Status;
    fn tcflow(fd: i32, action: i32) -> Status;
}

/// Each row is a use of `fcntl` or `ioctl` whose last argument has the type that its command takes.
macro_rules! commands {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty as $function:ident $arguments:tt;)*) => {$(
        pub fn $name($($parameter: $ty),*) -> $result {
            // SAFETY: the command reads or writes one value of that type, or takes a plain number.
            unsafe { super::FromC::from_c(libc::$function $arguments) }
        }
    )*};
}

commands! {
    fn duplicate(fd: i32, lowest: i32) -> Result<i32> as fcntl(fd, libc::F_DUPFD_CLOEXEC, lowest);
    fn descriptor_flags(fd: i32) -> Result<i32> as fcntl(fd, libc::F_GETFD);
    fn set_inheritable(fd: i32, on: bool) -> Status as fcntl(fd, libc::F_SETFD, if on { 0 } else { libc::FD_CLOEXEC });
    fn status_flags(fd: i32) -> Result<i32> as fcntl(fd, libc::F_GETFL);
    fn set_blocking(fd: i32, on: bool) -> Status as ioctl(fd, libc::FIONBIO, &i32::from(!on));
    fn set_lock(fd: i32, waits: bool, lock: &libc::flock) -> Status
        as fcntl(fd, if waits { libc::F_SETLKW } else { libc::F_SETLK }, lock);
    fn window_size(fd: i32, size: &mut winsize) -> Status as ioctl(fd, libc::TIOCGWINSZ, size);
    fn set_window_size(fd: i32, size: &winsize) -> Status as ioctl(fd, libc::TIOCSWINSZ, size);
}

/// `fcntl` with any command.
///
/// # Safety
/// `argument` is what the command takes, which may be an address that it reads or writes.
pub unsafe fn any_fcntl(fd: i32, command: i32, argument: usize) -> Result<i32> {
    check(libc::fcntl(fd, command, argument))
}

/// `ioctl` with any request.
///
/// # Safety
/// As for [`any_fcntl`].
pub unsafe fn any_ioctl(fd: i32, request: libc::Ioctl, argument: usize) -> Result<i32> {
    check(libc::ioctl(fd, request, argument))
}

/// Closes the descriptors from `first` to `last`. It allocates nothing, so it can run between `fork` and `exec`.
pub fn close_range(first: i32, last: i32) {
    // SAFETY: the call takes plain numbers.
    if first <= last && unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } != 0 {
        let most = super::sysconf(libc::_SC_OPEN_MAX).try_into().unwrap_or(i32::MAX);
        (first..=last.min(most)).for_each(|fd| _ = close(fd));
    }
}

pub fn add_to_set(fd: i32, set: &mut fd_set) {
    // SAFETY: `libc` writes this one in Rust, with a check of the index.
    unsafe { libc::FD_SET(fd, set) }
}

pub fn is_in_set(fd: i32, set: &fd_set) -> bool {
    // SAFETY: `libc` writes this one in Rust, with a check of the index.
    unsafe { libc::FD_ISSET(fd, set) }
}
