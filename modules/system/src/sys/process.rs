//! Calls on processes: their identity, their limits, their children and the machine that they see.
//!
//! The environment has no lock. It is changed under the GIL, which is all that CPython does too.

use std::ffi::{CStr, c_char};
use std::io::Result;
use std::ptr::{null, null_mut};

use libc::{rlimit, rusage, sched_param, timespec};
use scoria_object::prelude::*;

use super::{Plain, Status, check};

calls! {
    fn getpid() -> i32;
    fn getppid() -> i32;
    fn getpgrp() -> i32;
    fn getpgid(pid: i32) -> Result<i32>;
    fn getsid(pid: i32) -> Result<i32>;
    fn setpgid(pid: i32, group: i32) -> Status;
    fn setsid() -> Status;
    fn getuid() -> u32;
    fn geteuid() -> u32;
    fn getgid() -> u32;
    fn getegid() -> u32;
    fn getresuid(real: &mut u32, effective: &mut u32, saved: &mut u32) -> Status;
    fn getresgid(real: &mut u32, effective: &mut u32, saved: &mut u32) -> Status;
    fn setuid(id: u32) -> Status;
    fn seteuid(id: u32) -> Status;
    fn setgid(id: u32) -> Status;
    fn setegid(id: u32) -> Status;
    fn setreuid(real: u32, effective: u32) -> Status;
    fn setregid(real: u32, effective: u32) -> Status;
    fn setresuid(real: u32, effective: u32, saved: u32) -> Status;
    fn setresgid(real: u32, effective: u32, saved: u32) -> Status;
    fn getgroups(room: &mut [u32]) -> Result<i32> as (room.len() as i32, room.as_mut_ptr());
    fn setgroups(groups: &[u32]) -> Status as (groups.len(), groups.as_ptr());
    fn getgrouplist(user: &CStr, group: u32, room: &mut [u32]) -> Result<i32>
        as (user.as_ptr(), group, room.as_mut_ptr(), &mut (room.len() as i32));
    fn initgroups(user: &CStr, group: u32) -> Status;
    fn getlogin() -> Option<Ref<Str>>;
    fn umask(mask: u32) -> u32;
    fn unshare(flags: i32) -> Status;
    fn setns(fd: i32, kind: i32) -> Status;
    fn setenv(name: &CStr, value: &CStr, replaces: i32) -> Status;
    fn unsetenv(name: &CStr) -> Status;

    fn nice(increment: i32) -> i32;
    fn getpriority(which: u32, who: u32) -> i32;
    fn setpriority(which: u32, who: u32, priority: i32) -> Status;
    fn sched_yield() -> Status;
    fn sched_getscheduler(pid: i32) -> Result<i32>;
    fn sched_setscheduler(pid: i32, policy: i32, parameters: &sched_param) -> Status;
    fn sched_getparam(pid: i32, parameters: &mut sched_param) -> Status;
    fn sched_setparam(pid: i32, parameters: &sched_param) -> Status;
    fn sched_get_priority_max(policy: i32) -> Result<i32>;
    fn sched_get_priority_min(policy: i32) -> Result<i32>;
    fn sched_rr_get_interval(pid: i32, slice: &mut timespec) -> Status;
    fn sched_getaffinity(pid: i32, mask: &mut [u64]) -> Status as (pid, size_of_val(mask), mask.as_mut_ptr().cast());
    fn sched_setaffinity(pid: i32, mask: &[u64]) -> Status as (pid, size_of_val(mask), mask.as_ptr().cast());
    fn prlimit(pid: i32, resource: u32, new: Option<&rlimit>, old: &mut rlimit) -> Status;
    fn getrusage(who: i32, usage: &mut rusage) -> Status;
    fn times(used: &mut libc::tms) -> Result<i64>;

    fn fork() -> Result<i32>;
    fn forkpty(terminal: &mut i32) -> Result<i32> as (terminal, null_mut(), null(), null());
    fn system(command: &CStr) -> i32;
    fn kill(pid: i32, signal: i32) -> Status;
    fn killpg(group: i32, signal: i32) -> Status;
    fn waitpid(pid: i32, status: &mut i32, options: i32) -> Result<i32>;
    fn wait4(pid: i32, status: &mut i32, options: i32, usage: &mut rusage) -> Result<i32>;
    fn sigaddset(set: &mut libc::sigset_t, signal: i32) -> Status;

    fn uname(names: &mut libc::utsname) -> Status;
    fn sysconf(key: i32) -> i64;
    fn confstr(key: i32, room: &mut [c_char]) -> usize as (key, room.as_mut_ptr(), room.len());
    fn getloadavg(loads: &mut [f64; 3]) -> Status as (loads.as_mut_ptr(), 3);
    fn strerror(code: i32) -> Option<Ref<Str>>;
}

/// Ends the process with no clean-up.
pub fn exit(status: i32) -> ! {
    // SAFETY: the call takes a plain number.
    unsafe { libc::_exit(status) }
}

pub fn pidfd_open(pid: i32, flags: u32) -> Result<i64> {
    // SAFETY: the call takes plain numbers.
    check(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, flags) })
}

pub fn restore_default_action(signal: i32) {
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

pub struct ChildEvent {
    pub pid: i32,
    pub user: u32,
    pub signal: i32,
    pub status: i32,
    pub code: i32,
}

/// `None` if no child has changed state, and the options say not to wait.
pub fn waitid(kind: u32, id: u32, options: i32) -> Result<Option<ChildEvent>> {
    let mut info = libc::siginfo_t::zeroed();
    // SAFETY: `waitid` fills in the fields of a child's signal, or leaves zeros.
    let (pid, user, status) = unsafe {
        check(libc::waitid(kind, id, &mut info, options))?;
        (info.si_pid(), info.si_uid(), info.si_status())
    };
    Ok((pid != 0).then_some(ChildEvent { pid, user, signal: info.si_signo, status, code: info.si_code }))
}

/// The function that a GUI toolkit's extension has stored in `PyOS_InputHook`.
pub fn input_hook() -> Option<extern "C" fn() -> i32> {
    // SAFETY: the symbol, if there is one, is a variable that holds null or such a function.
    unsafe { *libc::dlsym(libc::RTLD_DEFAULT, c"PyOS_InputHook".as_ptr()).cast::<Option<_>>().as_ref()? }
}
