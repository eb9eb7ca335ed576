//! `faulthandler`: Python tracebacks on a crash, a signal or a timeout.
//!
//! The dump after a crash reads frames without the GIL and allocates, as a last effort. The others wait for
//! the GIL or for a poll, since the program goes on afterwards. A timeout stops waiting if the GIL's holder is stuck in
//! one native operation, during which no frame changes.

mod native;
mod stacks;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::mpsc::{self, RecvTimeoutError};

use native::{crash, write_all};
use scoria_object::prelude::*;
use stacks::{describe, describe_extensions, describe_from_outside};

use crate::signal::system::{action, change_action, raise};
use crate::signal::{functions::getsignal as handler, set_handler};

const FATAL: [(i32, &str); 5] = [
    (libc::SIGBUS, "Bus error"),
    (libc::SIGILL, "Illegal instruction"),
    (libc::SIGFPE, "Floating-point exception"),
    (libc::SIGABRT, "Aborted"),
    (libc::SIGSEGV, "Segmentation fault"),
];

/// Where a crash is reported. Negative while that is off.
static CRASH_FD: AtomicI32 = AtomicI32::new(-1);
static CRASH_SHOWS_ALL: AtomicBool = AtomicBool::new(false);
static CRASH_SHOWS_NATIVE: AtomicBool = AtomicBool::new(false);
/// Keeps the file of `CRASH_FD` open.
static CRASH_FILE: Global<OptField> = Global::new(OptField::empty());
static PREVIOUS_ACTIONS: Global<RefCell<Vec<(i32, libc::sigaction)>>> = Global::new(RefCell::new(Vec::new()));
/// A timer, which dropping the sender cancels, and the file that it writes to.
type Watchdog = (mpsc::Sender<()>, Value);
static WATCHDOG: Global<Cell<Option<Watchdog>>> = Global::new(Cell::new(None));

pub static MODULE: ModuleDef = ModuleDef {
    name: "faulthandler",
    doc: "Python tracebacks on a crash, a signal or a timeout.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

extern "C" fn report_crash(signal: i32) {
    let (descriptor, name) =
        (CRASH_FD.load(Relaxed), FATAL.iter().find(|fatal| fatal.0 == signal).map_or("", |fatal| fatal.1));
    functions::restore_actions();
    ["Fatal Python error: ", name, "\n\n"].into_iter().for_each(|part| write_all(descriptor, part));
    write_all(descriptor, &describe(CRASH_SHOWS_ALL.load(Relaxed)));
    if CRASH_SHOWS_NATIVE.load(Relaxed) {
        ["\n", &native::describe_stack()].into_iter().for_each(|part| write_all(descriptor, part));
    }
    write_all(descriptor, &describe_extensions());
    // The previous action is back in place, and now handles the signal.
    _ = raise(signal);
}

/// Uses up to `pages` pages of the native stack.
fn descend(pages: usize) -> u8 {
    let page = std::hint::black_box([0_u8; 4096]);
    if pages == 0 { 0 } else { descend(pages - 1) ^ std::hint::black_box(&page)[0] }
}

/// The descriptor to write to, and the file that keeps it open.
fn destination(vm: &Vm, file: Option<Value>) -> PyResult<(i32, Value)> {
    let file = file.or_else(|| vm.sys_attribute(intern!("stderr"))).filter(|file| !file.is_none());
    let Some(file) = file else { return raise!(vm, RuntimeError, "sys.stderr is None") };
    if file.is_a::<Int>() {
        let descriptor = vm.to_integer(&file, "int")?;
        return if descriptor < 0 {
            raise!(vm, ValueError, "file is not a valid file descriptor")
        } else {
            Ok((descriptor, file))
        };
    }
    let Some(descriptor @ 0..=0x7fff_ffff) = vm.call_method(&file, intern!("fileno"), &[])?.as_i64() else {
        return raise!(vm, RuntimeError, "file.fileno() is not a valid file descriptor");
    };
    vm.call_method(&file, intern!("flush"), &[]).catch(vm, &exc::Exception)?;
    Ok((descriptor as i32, file))
}

/// A signal handler that dumps the traceback.
#[class(name = "faulthandler._Dumper", methods(dumper))]
struct Dumper {
    head: Object,
    file: Value,
    all_threads: bool,
    previous: Value,
    chain: bool,
}

#[methods]
mod dumper {
    #[call("(signalnum, frame, /)")]
    fn call(vm: &Vm, this: &Dumper, args: Args<'_>) -> PyResult<()> {
        functions::dump_traceback(vm, Some(this.file.clone()), this.all_threads)?;
        match args.first().and_then(Value::as_i64) {
            _ if !this.chain => Ok(()),
            Some(signal) if !this.previous.is_callable() => {
                set_handler(vm, signal as i32, this.previous.clone())?;
                _ = raise(signal as i32);
                set_handler(vm, signal as i32, this.to_value())
            }
            _ => vm.call_with(&this.previous, args).map(drop),
        }
    }
}

#[methods]
mod functions {
    pub fn restore_actions() {
        for (signal, previous) in PREVIOUS_ACTIONS.take() {
            change_action(signal, |current| *current = previous).expect("the action was this signal's before");
        }
    }

    /// Dump the traceback when the process crashes.
    #[function("(file=None, all_threads=True, *, c_stack=True)")]
    fn enable(vm: &Vm, file: Option<Value>, all_threads: bool, c_stack: bool) -> PyResult<()> {
        let (descriptor, file) = destination(vm, file)?;
        disable();
        CRASH_FILE.set(file);
        CRASH_FD.store(descriptor, Relaxed);
        CRASH_SHOWS_ALL.store(all_threads, Relaxed);
        CRASH_SHOWS_NATIVE.store(c_stack, Relaxed);
        native::install_alternate_stack();
        for (signal, _) in FATAL {
            PREVIOUS_ACTIONS.borrow_mut().push((signal, action(signal).or_raise(vm)?));
            let handler = (report_crash as *const () as usize, libc::SA_NODEFER | libc::SA_ONSTACK);
            change_action(signal, |current| (current.sa_sigaction, current.sa_flags) = handler).or_raise(vm)?;
        }
        Ok(())
    }

    /// Stop dumping the traceback on a crash, and say whether that was on.
    #[function]
    fn disable() -> bool {
        restore_actions();
        CRASH_FILE.clear();
        CRASH_FD.swap(-1, Relaxed) >= 0
    }

    /// Say whether a crash dumps the traceback.
    #[function]
    fn is_enabled() -> bool {
        CRASH_FD.load(Relaxed) >= 0
    }

    /// Write the traceback of this thread, or of all, to a file.
    #[function("(file=None, all_threads=True)")]
    pub fn dump_traceback(vm: &Vm, file: Option<Value>, all_threads: bool) -> PyResult<()> {
        destination(vm, file).map(|(descriptor, _file)| write_all(descriptor, &describe(all_threads)))
    }

    /// Write the native stack of this thread to a file.
    #[function("(file=None)")]
    fn dump_c_stack(vm: &Vm, file: Option<Value>) -> PyResult<()> {
        destination(vm, file).map(|(descriptor, _file)| write_all(descriptor, &native::describe_stack()))
    }

    /// Crash with SIGSEGV, to try out a handler.
    #[function("(release_gil=False, /)")]
    fn _sigsegv(vm: &Vm, release_gil: bool) {
        if release_gil { vm.allow_threads(|| crash(Some(libc::SIGSEGV))) } else { crash(Some(libc::SIGSEGV)) }
    }

    /// Crash with SIGABRT.
    #[function]
    fn _sigabrt() {
        crash(Some(libc::SIGABRT));
    }

    /// Crash with SIGFPE.
    #[function]
    fn _sigfpe() {
        crash(Some(libc::SIGFPE));
    }

    /// Crash by overflowing the native stack.
    #[function]
    fn _stack_overflow(vm: &Vm) -> PyResult<()> {
        crash(None);
        std::hint::black_box(descend(25_000));
        raise!(vm, RuntimeError, "unable to raise a stack overflow")
    }

    /// Dump every thread's traceback after a timeout, repeatedly or once, and perhaps exit.
    #[function("(timeout, repeat=False, file=None, exit=False)")]
    fn dump_traceback_later(vm: &Vm, seconds: f64, repeat: bool, file: Option<Value>, exit: bool) -> PyResult<()> {
        let Some(timeout) = crate::thread::lock::to_timeout(vm, seconds)?.filter(|timeout| !timeout.is_zero()) else {
            return raise!(vm, ValueError, "timeout must be greater than 0");
        };
        let ((descriptor, file), (sender, cancelled)) = (destination(vm, file)?, mpsc::channel());
        let (whole, micros) = (timeout.as_secs(), timeout.subsec_micros());
        let fraction = if micros == 0 { String::new() } else { format!(".{micros:06}") };
        let title = format!("Timeout ({}:{:02}:{:02}{fraction})!\n", whole / 3600, whole / 60 % 60, whole % 60);
        let watch = move || {
            while cancelled.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
                write_all(descriptor, &title);
                write_all(descriptor, &describe_from_outside());
                if exit {
                    native::exit(1);
                }
                if !repeat {
                    break;
                }
            }
        };
        std::thread::Builder::new().spawn(watch).or_raise(vm)?;
        WATCHDOG.set(Some((sender, file)));
        Ok(())
    }

    /// Cancel `dump_traceback_later`.
    #[function]
    fn cancel_dump_traceback_later() {
        WATCHDOG.take();
    }

    /// Dump the traceback whenever a signal arrives.
    #[function("(signum, file=None, all_threads=True, chain=False)")]
    fn register(vm: &Vm, signal: i32, file: Option<Value>, all_threads: bool, chain: bool) -> PyResult<()> {
        if FATAL.iter().any(|fatal| fatal.0 == signal) {
            return raise!(vm, RuntimeError, "signal {signal} cannot be registered, use enable() instead");
        }
        let (_, file) = destination(vm, file)?;
        unregister(vm, signal)?;
        let previous = handler(vm, signal)?.unwrap_or(Value::int(0));
        set_handler(vm, signal, Dumper { head: Object::NEW, file, all_threads, previous, chain }.create().into())
    }

    /// Undo `register`, and say whether the signal was registered.
    #[function("(signum, /)")]
    fn unregister(vm: &Vm, signal: i32) -> PyResult<bool> {
        let Some(Ok(dumper)) = handler(vm, signal)?.map(Value::into_ref::<Dumper>) else { return Ok(false) };
        set_handler(vm, signal, dumper.previous.clone()).map(|()| true)
    }
}
