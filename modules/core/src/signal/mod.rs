//! `_signal`. The real handler only notes the signal, and the main thread runs Python's at its next poll.

pub mod system;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};

use scoria_object::prelude::*;
use scoria_object::thread::poll::{self, Request};

pub const SIGNAL_COUNT: i32 = 65;

/// One bit for each signal that has arrived, starting with number 1.
static PENDING: AtomicU64 = AtomicU64::new(0);
static WAKEUP_FD: AtomicI32 = AtomicI32::new(-1);
static WARN_IF_FULL: AtomicBool = AtomicBool::new(true);
/// The `errno` of a failed write to the wakeup descriptor, still to be reported.
static WAKEUP_ERROR: AtomicI32 = AtomicI32::new(0);
/// Empty where Python has not set one.
static HANDLERS: Global<[OptField; SIGNAL_COUNT as usize]> = Global::new([const { OptField::empty() }; _]);

pub static MODULE: ModuleDef = ModuleDef {
    name: "_signal",
    doc: "Signal handlers, masks and timers.",
    tables: &[&functions::TABLE, &system::functions::TABLE],
    classes: &[|| system::SIGNAL_INFO.class()],
    initialize,
};

fn initialize(vm: &Vm, module: &Module) -> PyResult<()> {
    macro_rules! constants {
        ($($name:ident)*) => { [$((stringify!($name), libc::$name)),*] };
    }
    let constants = constants!(
        SIG_BLOCK SIG_UNBLOCK SIG_SETMASK SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGIOT SIGABRT SIGFPE SIGKILL SIGBUS SIGSEGV
        SIGSYS SIGPIPE SIGALRM SIGTERM SIGUSR1 SIGUSR2 SIGCHLD SIGPWR SIGIO SIGURG SIGWINCH SIGPOLL SIGSTOP SIGTSTP SIGCONT
        SIGTTIN SIGTTOU SIGVTALRM SIGPROF SIGXCPU SIGXFSZ SIGSTKFLT ITIMER_REAL ITIMER_VIRTUAL ITIMER_PROF
    );
    let others = [
        ("SIGCLD", libc::SIGCHLD),
        ("SIGRTMIN", libc::SIGRTMIN()),
        ("SIGRTMAX", libc::SIGRTMAX()),
        ("NSIG", SIGNAL_COUNT),
    ];
    constants.into_iter().chain(others).for_each(|(name, number)| module.add(name, number));
    module.add("SIG_DFL", libc::SIG_DFL);
    module.add("SIG_IGN", libc::SIG_IGN);
    module.add_class(&*scoria_object::new_exception_class(vm, "signal.ItimerError", &[&exc::OSError])?);
    if !HANDLERS[libc::SIGINT as usize].is_set()
        && system::action(libc::SIGINT).or_raise(vm)?.sa_sigaction == libc::SIG_DFL
    {
        set_handler(vm, libc::SIGINT, module.dict().get_str(intern!("default_int_handler")).unwrap_or_default())?;
    }
    Ok(())
}

extern "C" fn note_arrival(signal: i32) {
    PENDING.fetch_or(1 << (signal - 1), Relaxed);
    let descriptor = WAKEUP_FD.load(Relaxed);
    poll::request(Request::Signals);
    if descriptor >= 0
        && let Err(error) = system::write_from_handler(descriptor, signal as u8)
        && (error != libc::EAGAIN || WARN_IF_FULL.load(Relaxed))
    {
        WAKEUP_ERROR.store(error, Relaxed);
        poll::request(Request::Signals);
    }
}

pub fn forget_pending() {
    PENDING.store(0, Relaxed);
}

pub fn run_handlers(vm: &Vm) -> PyResult<()> {
    if let error @ 1.. = WAKEUP_ERROR.swap(0, Relaxed) {
        let Raised = vm.os_error(&std::io::Error::from_raw_os_error(error), &[]);
        vm.report_unraisable("Exception ignored while trying to write to the signal wakeup fd", None);
    }
    for signal in 1..SIGNAL_COUNT {
        let bit = 1 << (signal - 1);
        if PENDING.load(Relaxed) & bit != 0
            && PENDING.fetch_and(!bit, Relaxed) & bit != 0
            && let Some(handler) = HANDLERS[signal as usize].get().filter(Value::is_callable)
        {
            // If it raises, the signals that are left wait for the next poll.
            vm.call(&handler, &tuple![signal, scoria_interp::frames::frame_at(vm, 0)])
                .inspect_err(|_| poll::request(Request::Signals))?;
        }
    }
    Ok(())
}

/// Gives each signal that has a Python handler its default action, and lets go of the handler.
pub fn remove_handlers(vm: &Vm) -> PyResult<()> {
    (1..SIGNAL_COUNT)
        .filter(|&signal| HANDLERS[signal as usize].get().is_some_and(|handler| handler.is_callable()))
        .try_for_each(|signal| set_handler(vm, signal, libc::SIG_DFL.into_value()))
}

fn check_number(vm: &Vm, signal: i32) -> PyResult<()> {
    if (1..SIGNAL_COUNT).contains(&signal) { Ok(()) } else { raise!(vm, ValueError, "signal number out of range") }
}

fn require_main_thread(vm: &Vm, function: &str) -> PyResult<()> {
    if vm.is_main_thread() {
        Ok(())
    } else {
        raise!(vm, ValueError, "{function} only works in main thread of the main interpreter")
    }
}

/// Acts as if a signal that has a Python handler had arrived.
pub fn simulate(vm: &Vm, signal: i32) -> PyResult<()> {
    check_number(vm, signal)?;
    if HANDLERS[signal as usize].get().is_some_and(|handler| handler.is_callable()) {
        note_arrival(signal);
    }
    vm.check_signals()
}

pub fn set_handler(vm: &Vm, signal: i32, handler: Value) -> PyResult<()> {
    let action = match handler.as_i64() {
        _ if handler.is_callable() => note_arrival as *const () as usize,
        Some(builtin @ 0..=1) if handler.is_exactly::<Int>() => builtin as usize,
        _ => {
            return raise!(
                vm,
                TypeError,
                "signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object"
            );
        }
    };
    system::change_action(signal, |current| (current.sa_sigaction, current.sa_flags) = (action, libc::SA_ONSTACK))
        .or_raise(vm)?;
    HANDLERS[signal as usize].set(handler);
    Ok(())
}

#[methods]
pub mod functions {
    /// Raise KeyboardInterrupt. It is the first handler of SIGINT.
    #[function("(signalnum, frame, /)")]
    fn default_int_handler(vm: &Vm, _: i32, _: &Value) -> PyResult {
        Err(vm.error_with(&exc::KeyboardInterrupt, &[]))
    }

    /// Set the handler of a signal, and return the previous one.
    #[function("(signalnum, handler, /)")]
    fn signal(vm: &Vm, signal: i32, handler: Value) -> PyResult<Option<Value>> {
        require_main_thread(vm, "signal")?;
        vm.check_signals()?;
        let previous = getsignal(vm, signal)?;
        set_handler(vm, signal, handler).map(|()| previous)
    }

    /// Return the handler of a signal, or None if it was not set from Python.
    #[function("(signalnum, /)")]
    pub fn getsignal(vm: &Vm, signal: i32) -> PyResult<Option<Value>> {
        check_number(vm, signal)?;
        let inherited =
            || system::action(signal).ok().map(|action| action.sa_sigaction).filter(|&action| action <= libc::SIG_IGN);
        Ok(HANDLERS[signal as usize].get().or_else(|| inherited().map(IntoValue::into_value)))
    }

    /// Have the number of each signal written to a descriptor, and return the previous descriptor.
    #[function("(fd, /, *, warn_on_full_buffer=True)")]
    fn set_wakeup_fd(vm: &Vm, descriptor: i32, warn_if_full: bool) -> PyResult<i32> {
        require_main_thread(vm, "set_wakeup_fd")?;
        if descriptor != -1 && system::is_blocking(descriptor).or_raise(vm)? {
            return raise!(vm, ValueError, "the fd {descriptor} must be in non-blocking mode");
        }
        WARN_IF_FULL.store(warn_if_full, Relaxed);
        Ok(WAKEUP_FD.swap(descriptor, Relaxed))
    }

    /// Choose whether a signal interrupts system calls or lets them resume.
    #[function("(signalnum, flag, /)")]
    fn siginterrupt(vm: &Vm, signal: i32, interrupt: i32) -> PyResult<()> {
        check_number(vm, signal)?;
        let restart = if interrupt == 0 { libc::SA_RESTART } else { 0 };
        system::change_action(signal, |action| action.sa_flags = action.sa_flags & !libc::SA_RESTART | restart)
            .or_raise(vm)
    }
}
