//! `faulthandler`: Python tracebacks on a crash, a signal or a timeout.
//!
//! The dump after a crash reads frames without the GIL and allocates, as a last effort. The others wait for
//! the GIL or for a poll, since the program goes on afterwards.

use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::mpsc::{self, RecvTimeoutError};

use scoria_interp::frames::call_stack;
use scoria_object::prelude::*;
use scoria_object::thread::{run_thread, threads};

use crate::signal::system::{action, change_action};

const FATAL: [(i32, &str); 5] = [
    (libc::SIGBUS, "Bus error"),
    (libc::SIGILL, "Illegal instruction"),
    (libc::SIGFPE, "Floating-point exception"),
    (libc::SIGABRT, "Aborted"),
    (libc::SIGSEGV, "Segmentation fault"),
];
const MAX_FRAMES: usize = 100;

/// Where a crash is reported. Negative while that is off.
static CRASH_FD: AtomicI32 = AtomicI32::new(-1);
static CRASH_SHOWS_ALL: AtomicBool = AtomicBool::new(false);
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

fn write_all(descriptor: i32, text: &str) {
    let mut rest = text.as_bytes();
    // SAFETY: the bytes are live, and a bad descriptor only makes the call fail.
    while let written @ 1.. = unsafe { libc::write(descriptor, rest.as_ptr().cast(), rest.len()) } {
        rest = &rest[written as usize..];
    }
}

fn describe_stack(text: &mut String, title: &str, thread: &Vm) -> std::fmt::Result {
    writeln!(text, "{title} (most recent call first):")?;
    let sites: Vec<_> = call_stack(thread).take(MAX_FRAMES + 1).collect();
    for site in sites.iter().take(MAX_FRAMES) {
        writeln!(text, "  File \"{}\", line {} in {}", site.code.filename(), site.line(), site.code.name)?;
    }
    match sites.len() {
        0 => writeln!(text, "  <no Python frame>"),
        1..=MAX_FRAMES => Ok(()),
        _ => writeln!(text, "  ..."),
    }
}

fn describe(current: &Vm, all_threads: bool) -> String {
    let mut text = String::new();
    let shown: Vec<_> = threads()
        .filter(|thread| std::ptr::eq(*thread, current) || all_threads && !thread.top_frame.get().is_null())
        .collect();
    for thread in shown.into_iter().rev() {
        let kind = if std::ptr::eq(thread, current) { "Current thread" } else { "Thread" };
        let title = if all_threads { format!("{kind} {:#018x}", thread.ident.get()) } else { "Stack".to_owned() };
        text += if text.is_empty() { "" } else { "\n" };
        describe_stack(&mut text, &title, thread).expect("writing to a string succeeds");
    }
    text
}

extern "C" fn report_crash(signal: i32) {
    let (descriptor, name) =
        (CRASH_FD.load(Relaxed), FATAL.iter().find(|fatal| fatal.0 == signal).map_or("", |fatal| fatal.1));
    functions::restore_actions();
    ["Fatal Python error: ", name, "\n\n"].into_iter().for_each(|part| write_all(descriptor, part));
    write_all(descriptor, &describe(Vm::current(), CRASH_SHOWS_ALL.load(Relaxed)));
    // SAFETY: the previous action is back in place, and now handles the signal.
    unsafe { libc::raise(signal) };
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

fn call_signal(vm: &Vm, function: &str, arguments: &[Value]) -> PyResult {
    vm.call(&vm.import_from("_signal", function)?, arguments)
}

#[methods]
mod dumper {
    #[call("(signalnum, frame, /)")]
    fn call(vm: &Vm, this: &Dumper, args: Args<'_>) -> PyResult<()> {
        functions::dump_traceback(vm, Some(this.file.clone()), this.all_threads)?;
        if this.chain && this.previous.is_callable() { vm.call_with(&this.previous, args).map(drop) } else { Ok(()) }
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
    fn enable(vm: &Vm, file: Option<Value>, all_threads: bool, _: bool) -> PyResult<()> {
        let (descriptor, file) = destination(vm, file)?;
        disable();
        CRASH_FILE.set(file);
        CRASH_FD.store(descriptor, Relaxed);
        CRASH_SHOWS_ALL.store(all_threads, Relaxed);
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
        destination(vm, file).map(|(descriptor, _file)| write_all(descriptor, &describe(vm, all_threads)))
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
                run_thread(|watcher| {
                    write_all(descriptor, describe(watcher, true).split_once("\n\n").map_or("", |(_, others)| others))
                });
                if exit {
                    // SAFETY: `_exit` has no preconditions.
                    unsafe { libc::_exit(1) };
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
        let previous = call_signal(vm, "getsignal", &tuple![signal])?;
        call_signal(
            vm,
            "signal",
            &tuple![signal, Dumper { head: Object::NEW, file, all_threads, previous, chain }.create()],
        )
        .map(drop)
    }

    /// Undo `register`, and say whether the signal was registered.
    #[function("(signum, /)")]
    fn unregister(vm: &Vm, signal: i32) -> PyResult<bool> {
        let Ok(dumper) = call_signal(vm, "getsignal", &tuple![signal])?.into_ref::<Dumper>() else { return Ok(false) };
        call_signal(vm, "signal", &tuple![signal, dumper.previous.non_none().cloned().unwrap_or(Value::int(0))])
            .map(|_| true)
    }
}
