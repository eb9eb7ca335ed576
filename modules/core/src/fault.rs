//! `faulthandler`: Python tracebacks on a crash, a signal or a timeout.
//!
//! The dump after a crash reads frames without the GIL and allocates, as a last effort. The others wait for
//! the GIL or for a poll, since the program goes on afterwards. A timeout stops waiting if the GIL's holder is stuck in
//! one native operation, during which no frame changes.

#![expect(unsafe_code)]

use std::ffi::CStr;
use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use scoria_interp::frames::call_stack;
use scoria_object::RUNTIME;
use scoria_object::heap::collector::COLLECTOR;
use scoria_object::prelude::*;
use scoria_object::thread::{run_thread, threads};

use crate::signal::system::{action, change_action};
use crate::signal::{functions::getsignal as handler, set_handler};

const FATAL: [(i32, &str); 5] = [
    (libc::SIGBUS, "Bus error"),
    (libc::SIGILL, "Illegal instruction"),
    (libc::SIGFPE, "Floating-point exception"),
    (libc::SIGABRT, "Aborted"),
    (libc::SIGSEGV, "Segmentation fault"),
];
const MAX_FRAMES: usize = 100;
const MAX_NAME: usize = 500;
/// Python code hands the GIL over much sooner than this.
const GIL_PATIENCE: Duration = Duration::from_millis(500);
const ALTERNATE_STACK_SIZE: usize = 256 << 10;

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

fn write_all(descriptor: i32, text: &str) {
    let mut rest = text.as_bytes();
    // SAFETY: the bytes are live, and a bad descriptor only makes the call fail.
    while let written @ 1.. = unsafe { libc::write(descriptor, rest.as_ptr().cast(), rest.len()) } {
        rest = &rest[written as usize..];
    }
}

/// In ASCII, since the file's encoding is unknown.
fn escaped(name: &Str) -> String {
    let shown = name.text().chars().take(MAX_NAME).map(|code| match code {
        0x20..0x7f => char::from(code as u8).to_string(),
        ..0x100 => format!("\\x{code:02x}"),
        0x100..0x1_0000 => format!("\\u{code:04x}"),
        _ => format!("\\U{code:08x}"),
    });
    shown.collect::<String>() + if name.len() > MAX_NAME { "..." } else { "" }
}

fn describe_stack(text: &mut String, thread: &Vm) -> std::fmt::Result {
    let sites: Vec<_> = call_stack(thread).take(MAX_FRAMES + 1).collect();
    for site in sites.iter().take(MAX_FRAMES) {
        let (file, function) = (escaped(&site.code.filename()), escaped(&site.code.name));
        writeln!(text, "  File \"{file}\", line {} in {function}", site.line())?;
    }
    match sites.len() {
        0 => writeln!(text, "  <no Python frame>"),
        1..=MAX_FRAMES => Ok(()),
        _ => writeln!(text, "  ..."),
    }
}

fn thread_title(thread: &Vm, is_current: bool) -> String {
    let mut name = [0_u8; 32];
    // SAFETY: the thread is alive while it has a state, and the buffer has the length given.
    unsafe { libc::pthread_getname_np(thread.ident.get(), name.as_mut_ptr().cast(), name.len()) };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
    format!("{} {:#018x} [{name}]", if is_current { "Current thread" } else { "Thread" }, thread.ident.get())
}

/// The stack of the calling thread, or those of all that are running Python code.
fn describe(all_threads: bool) -> String {
    // SAFETY: `pthread_self` has no preconditions.
    let (mut text, own) = (String::new(), unsafe { libc::pthread_self() });
    let is_shown = |thread: &&Vm| thread.ident.get() == own || all_threads && !thread.top_frame.get().is_null();
    for thread in threads().filter(is_shown).collect::<Vec<_>>().into_iter().rev() {
        let title = if all_threads { thread_title(thread, thread.ident.get() == own) } else { "Stack".to_owned() };
        text += &format!("{}{title} (most recent call first):\n", if text.is_empty() { "" } else { "\n" });
        if all_threads && COLLECTOR.running.get() && std::ptr::eq(thread, Vm::current()) {
            text += "  Garbage-collecting\n";
        }
        describe_stack(&mut text, thread).expect("writing to a string succeeds");
    }
    text
}

/// Every thread's stack, for a thread that is not a Python one.
fn describe_from_outside() -> String {
    let (sender, receiver) = mpsc::channel();
    let with_gil = move || run_thread(|_| sender.send(describe(true)).is_ok());
    let described =
        std::thread::Builder::new().spawn(with_gil).ok().and_then(|_| receiver.recv_timeout(GIL_PATIENCE).ok());
    // The newest thread comes first, and is the one that was started here.
    described.map_or_else(|| describe(true), |text| text.split_once("\n\n").unwrap_or_default().1.to_owned())
}

fn describe_native_stack() -> String {
    let mut addresses = [std::ptr::null_mut(); 32];
    // SAFETY: the array has the length given.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), addresses.len() as i32) };
    let line = |&address: &*mut libc::c_void| {
        // SAFETY: zeros are a valid `Dl_info`, and a successful `dladdr` leaves null or C strings in it.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address, &raw mut found);
            let [file, symbol] = [found.dli_fname, found.dli_sname]
                .map(|name| name.as_ref().map(|name| CStr::from_ptr(name).to_string_lossy()));
            let base = if symbol.is_some() { found.dli_saddr } else { found.dli_fbase };
            let (file, offset) = (file.unwrap_or("<unknown>".into()), address.addr() - base.addr());
            format!("  Binary file \"{file}\", at {}+{offset:#x} [{address:p}]\n", symbol.unwrap_or_default())
        }
    };
    let lines: String = addresses[..count as usize].iter().map(line).collect();
    format!("Current thread's C stack trace (most recent call first):\n{lines}")
}

/// The native modules that are not Python's own, which are the likeliest cause of a crash.
fn describe_extensions() -> String {
    let standard = RUNTIME.sys().get_str(intern!("stdlib_module_names"));
    let standard = standard.as_ref().and_then(Value::downcast::<scoria_object::FrozenSet>);
    let native =
        RUNTIME.sys().get_str(intern!("builtin_module_names")).and_then(|names| names.into_ref::<Tuple>().ok());
    let extension = |(name, module): (Value, Value)| {
        let (name, file) =
            (name.into_ref::<Str>().ok()?, module.downcast::<Module>()?.dict().get_str(intern!("__file__")));
        let is_named = |other: &Value| other.downcast() == Some(&*name);
        let is_native =
            file.as_ref().and_then(Value::downcast::<Str>).is_some_and(|file| file.to_string().ends_with(".so"))
                || native.as_ref().is_some_and(|native| native.iter().any(is_named));
        (is_native && !standard.is_some_and(|standard| standard.iter().any(|other| is_named(&other))))
            .then(|| escaped(&name))
    };
    match &RUNTIME.modules().items().filter_map(extension).collect::<Vec<_>>()[..] {
        [] => String::new(),
        names => format!("\nExtension modules: {} (total: {})\n", names.join(", "), names.len()),
    }
}

extern "C" fn report_crash(signal: i32) {
    let (descriptor, name) =
        (CRASH_FD.load(Relaxed), FATAL.iter().find(|fatal| fatal.0 == signal).map_or("", |fatal| fatal.1));
    functions::restore_actions();
    ["Fatal Python error: ", name, "\n\n"].into_iter().for_each(|part| write_all(descriptor, part));
    write_all(descriptor, &describe(CRASH_SHOWS_ALL.load(Relaxed)));
    if CRASH_SHOWS_NATIVE.load(Relaxed) {
        ["\n", &describe_native_stack()].into_iter().for_each(|part| write_all(descriptor, part));
    }
    write_all(descriptor, &describe_extensions());
    // SAFETY: the previous action is back in place, and now handles the signal.
    unsafe { libc::raise(signal) };
}

/// Gives the calling thread somewhere to report an overflow of its own stack from.
fn install_alternate_stack() {
    // SAFETY: zeros are a valid `stack_t`, and the new stack is never freed.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        if libc::sigaltstack(std::ptr::null(), &raw mut stack) == 0 && stack.ss_flags & libc::SS_DISABLE != 0 {
            stack =
                libc::stack_t { ss_sp: libc::malloc(ALTERNATE_STACK_SIZE), ss_flags: 0, ss_size: ALTERNATE_STACK_SIZE };
            libc::sigaltstack(&raw const stack, std::ptr::null_mut());
        }
    }
}

/// Ends the process with a signal, and without a core file.
fn crash(signal: Option<i32>) {
    // SAFETY: both calls take plain data.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        signal.map(|signal| libc::raise(signal));
    }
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
                // SAFETY: `raise` takes a plain number.
                unsafe { libc::raise(signal as i32) };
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
        install_alternate_stack();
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
        destination(vm, file).map(|(descriptor, _file)| write_all(descriptor, &describe_native_stack()))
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
