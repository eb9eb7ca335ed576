//! The system calls for signals and interval timers.

#![expect(unsafe_code)]

use std::io;
use std::mem::zeroed;
use std::time::Instant;

use scoria_object::builtin::set::Set;
use scoria_object::prelude::*;
use scoria_object::{StructSequence, struct_sequence};

use super::{SIGNAL_COUNT, check_number};
use crate::thread::lock::to_timeout;

pub static SIGNAL_INFO: StructSequence = struct_sequence!(
    c"signal.struct_siginfo",
    "The details of a signal that was waited for.",
    ["si_signo", "si_code", "si_errno", "si_pid", "si_uid", "si_status", "si_band"]
);

/// Fails with the error's number, and leaves `errno` as the interrupted code had it.
pub fn write_from_handler(descriptor: i32, byte: u8) -> Result<(), i32> {
    // SAFETY: one byte is written from a live array, and the location is this thread's own `errno`.
    unsafe {
        let saved = *libc::__errno_location();
        let failed = libc::write(descriptor, [byte].as_ptr().cast(), 1) < 0;
        let error = libc::__errno_location().replace(saved);
        if failed { Err(error) } else { Ok(()) }
    }
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// For the calls that return their error number.
fn checked_code(code: i32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

pub fn action(signal: i32) -> io::Result<libc::sigaction> {
    // SAFETY: zeros are a valid `sigaction`, which the call overwrites.
    unsafe {
        let mut action = zeroed();
        checked(libc::sigaction(signal, std::ptr::null(), &raw mut action)).map(|_| action)
    }
}

pub fn change_action(signal: i32, change: impl FnOnce(&mut libc::sigaction)) -> io::Result<()> {
    let mut action = action(signal)?;
    change(&mut action);
    // SAFETY: the action is whole, and its handler is the old one or one of this crate's.
    checked(unsafe { libc::sigaction(signal, &raw const action, std::ptr::null_mut()) }).map(drop)
}

pub fn raise(signal: i32) -> io::Result<()> {
    // SAFETY: `raise` rejects a bad number.
    checked(unsafe { libc::raise(signal) }).map(drop)
}

pub fn is_blocking(descriptor: i32) -> io::Result<bool> {
    // SAFETY: reading the flags of any number is harmless.
    checked(unsafe { libc::fcntl(descriptor, libc::F_GETFL) }).map(|flags| flags & libc::O_NONBLOCK == 0)
}

/// A set of signals, which `fill` writes.
fn signal_set(fill: impl FnOnce(&mut libc::sigset_t) -> io::Result<()>) -> io::Result<libc::sigset_t> {
    // SAFETY: zeros are the empty set.
    let mut set = unsafe { zeroed() };
    fill(&mut set).map(|()| set)
}

fn to_set(vm: &Vm, signals: &Value) -> PyResult<libc::sigset_t> {
    let mut set = signal_set(|_| Ok(())).or_raise(vm)?;
    for signal in vm.iterate(signals)? {
        let signal = vm.to_saturated_index(&signal?)?;
        if !(1..SIGNAL_COUNT as isize).contains(&signal) {
            return raise!(vm, ValueError, "signal number {signal} out of range [1; {}]", SIGNAL_COUNT - 1);
        }
        // SAFETY: the set is initialized.
        if unsafe { libc::sigaddset(&raw mut set, signal as i32) } < 0 {
            vm.warn(
                &exc::RuntimeWarning,
                format_args!("invalid signal number {signal}, please use valid_signals()"),
                1,
            )?;
        }
    }
    Ok(set)
}

fn from_set(vm: &Vm, set: io::Result<libc::sigset_t>) -> PyResult<Ref<Set>> {
    let (set, signals) = (set.or_raise(vm)?, Set::new());
    // SAFETY: the set is initialized.
    let mut members = (1..SIGNAL_COUNT).filter(|&signal| unsafe { libc::sigismember(&raw const set, signal) } == 1);
    members.try_for_each(|signal| signals.add(vm, &signal.into_value())).map(|()| signals)
}

/// The details of the next signal in the set, or `None` if the deadline passes first.
fn wait_for(vm: &Vm, signals: &Value, deadline: Option<Instant>) -> PyResult<Option<[i64; 7]>> {
    let set = to_set(vm, signals)?;
    let details = vm.blocking_call(|| {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let left =
            left.map(|left| libc::timespec { tv_sec: left.as_secs() as i64, tv_nsec: left.subsec_nanos().into() });
        // SAFETY: the pointers are to live values, and every member of the zeroed union is plain data.
        unsafe {
            let mut info: libc::siginfo_t = zeroed();
            checked(libc::sigtimedwait(
                &raw const set,
                &raw mut info,
                left.as_ref().map_or(std::ptr::null(), std::ptr::from_ref),
            ))?;
            let [number, code, errno, process, status] =
                [info.si_signo, info.si_code, info.si_errno, info.si_pid(), info.si_status()].map(i64::from);
            // The band shares its place with the address.
            Ok([number, code, errno, process, info.si_uid().into(), status, info.si_addr() as i64])
        }
    })?;
    details
        .map(Some)
        .or_else(|error| if error.kind() == io::ErrorKind::WouldBlock { Ok(None) } else { Err(error) })
        .or_raise(vm)
}

/// Runs a call that reads a timer, and gives the delay and the interval.
fn read_timer(vm: &Vm, call: impl FnOnce(&mut libc::itimerval) -> i32) -> PyResult<(f64, f64)> {
    let zero = libc::timeval { tv_sec: 0, tv_usec: 0 };
    let mut timer = libc::itimerval { it_interval: zero, it_value: zero };
    if checked(call(&mut timer)).or_raise(vm).is_err() {
        let arguments = vm.take_error().args();
        let class = vm.import_from("_signal", "ItimerError")?;
        return Err(vm.error_with(class.downcast().unwrap_or(&exc::OSError), &arguments));
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok((seconds(timer.it_value), seconds(timer.it_interval)))
}

#[methods]
pub mod functions {
    /// Have SIGALRM sent after some seconds, and return what was left of the previous alarm.
    #[function("(seconds, /)")]
    fn alarm(seconds: i32) -> u32 {
        // SAFETY: `alarm` accepts any number.
        unsafe { libc::alarm(seconds as u32) }
    }

    /// Set an interval timer, and return its previous delay and interval.
    #[function("(which, seconds, interval=0.0, /)")]
    fn setitimer(vm: &Vm, which: i32, seconds: f64, interval: f64) -> PyResult<(f64, f64)> {
        let convert = |seconds| {
            let micros = to_timeout(vm, seconds)?.map_or(-1, |time| time.as_nanos().div_ceil(1000) as i64);
            Ok(libc::timeval { tv_sec: micros / 1_000_000, tv_usec: micros % 1_000_000 })
        };
        let timer = libc::itimerval { it_value: convert(seconds)?, it_interval: convert(interval)? };
        // SAFETY: both pointers are to live timers.
        read_timer(vm, |previous| unsafe {
            libc::syscall(libc::SYS_setitimer, which, &raw const timer, std::ptr::from_mut(previous)) as i32
        })
    }

    /// Return the delay and the interval of a timer.
    #[function("(which, /)")]
    fn getitimer(vm: &Vm, which: i32) -> PyResult<(f64, f64)> {
        // SAFETY: the pointer is to a live timer.
        read_timer(vm, |timer| unsafe { libc::syscall(libc::SYS_getitimer, which, std::ptr::from_mut(timer)) as i32 })
    }

    /// Send a signal to this process.
    #[function("(signalnum, /)")]
    fn raise_signal(vm: &Vm, signal: i32) -> PyResult<()> {
        raise(signal).or_raise(vm)?;
        vm.check_signals()
    }

    /// Send a signal to a thread.
    #[function("(thread_id, signalnum, /)")]
    fn pthread_kill(vm: &Vm, thread: u64, signal: i32) -> PyResult<()> {
        vm.audit("signal.pthread_kill", || tuple![thread, signal])?;
        if scoria_object::thread::threads().all(|other| other.ident.get() != thread) {
            return checked_code(libc::ESRCH).or_raise(vm);
        }
        // SAFETY: the thread is alive, and cannot end while this one holds the GIL.
        checked_code(unsafe { libc::pthread_kill(thread, signal) }).or_raise(vm)?;
        vm.check_signals()
    }

    /// Return the system's description of a signal, or None.
    #[function("(signalnum, /)")]
    fn strsignal(vm: &Vm, signal: i32) -> PyResult<Option<String>> {
        check_number(vm, signal)?;
        // SAFETY: glibc returns a C string for any number, which is copied at once.
        let text = unsafe { std::ffi::CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy().into_owned();
        Ok((!text.contains("Unknown signal")).then_some(text))
    }

    /// Sleep until a signal arrives.
    #[function]
    fn pause(vm: &Vm) -> PyResult<()> {
        // SAFETY: `pause` has no preconditions.
        vm.allow_threads(|| unsafe { libc::pause() });
        vm.check_signals()
    }

    /// Change the signals that this thread blocks, and return those it blocked before.
    #[function("(how, mask, /)")]
    fn pthread_sigmask(vm: &Vm, how: i32, mask: &Value) -> PyResult<Ref<Set>> {
        let mask = to_set(vm, mask)?;
        // SAFETY: both pointers are to live sets.
        let previous = from_set(
            vm,
            signal_set(|previous| checked_code(unsafe { libc::pthread_sigmask(how, &raw const mask, previous) })),
        )?;
        vm.check_signals().map(|()| previous)
    }

    /// Return the signals that have been sent and are blocked.
    #[function]
    fn sigpending(vm: &Vm) -> PyResult<Ref<Set>> {
        // SAFETY: the pointer is to a live set.
        from_set(vm, signal_set(|set| checked(unsafe { libc::sigpending(set) }).map(drop)))
    }

    /// Return the numbers of the signals that a program may use.
    #[function]
    fn valid_signals(vm: &Vm) -> PyResult<Ref<Set>> {
        // SAFETY: the pointer is to a live set.
        from_set(vm, signal_set(|set| checked(unsafe { libc::sigfillset(set) }).map(drop)))
    }

    /// Wait for one of the signals, and return its number.
    #[function("(sigset, /)")]
    fn sigwait(vm: &Vm, signals: &Value) -> PyResult<Option<i64>> {
        Ok(wait_for(vm, signals, None)?.map(|details| details[0]))
    }

    /// Wait for one of the signals, and return its details.
    #[function("(sigset, /)")]
    fn sigwaitinfo(vm: &Vm, signals: &Value) -> PyResult<Option<Value>> {
        Ok(wait_for(vm, signals, None)?.map(|details| SIGNAL_INFO.create(details.map(Value::int))))
    }

    /// Wait for one of the signals, and return its details, or None after the timeout.
    #[function("(sigset, timeout, /)")]
    fn sigtimedwait(vm: &Vm, signals: &Value, timeout: f64) -> PyResult<Option<Value>> {
        let Some(timeout) = to_timeout(vm, timeout)? else {
            return raise!(vm, ValueError, "timeout must be non-negative");
        };
        Ok(wait_for(vm, signals, Instant::now().checked_add(timeout))?
            .map(|details| SIGNAL_INFO.create(details.map(Value::int))))
    }
}
