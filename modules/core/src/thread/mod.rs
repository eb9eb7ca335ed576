//! `_thread`.

mod futex;
mod handle;
pub mod identity;
mod local;
pub mod lock;

pub use handle::forget_other_threads;
use handle::{Handle, RUNNING_COUNT, STACK_SIZE};
use identity::{NAME_LIMIT, current_ident};
use lock::Lock;
use scoria_object::prelude::*;
use scoria_object::{RUNTIME, StructSequence, struct_sequence};

const MIN_STACK_SIZE: usize = 32 << 10;

static HOOK_ARGUMENTS: StructSequence = struct_sequence!(
    c"_thread._ExceptHookArgs",
    "What `threading.excepthook` is given.",
    ["exc_type", "exc_value", "exc_traceback", "thread"]
);

pub static MODULE: ModuleDef = ModuleDef {
    name: "_thread",
    doc: "Threads and locks, on which `threading` is built.",
    tables: &[&functions::TABLE],
    classes: &[Handle::class, Lock::class, lock::RLock::class, local::Local::class, || HOOK_ARGUMENTS.class()],
    initialize: |_, module| {
        module.add("LockType", Lock::class());
        module.add("error", &exc::RuntimeError);
        module.add("TIMEOUT_MAX", lock::TIMEOUT_MAX);
        module.add("_NAME_MAXLEN", NAME_LIMIT);
        Ok(())
    },
};

#[methods]
mod functions {
    /// Call a function in a new thread, and return the thread's identifier.
    #[function("(function, args, kwargs={}, /)")]
    #[function("(function, args, kwargs={}, /)", name = "start_new")]
    fn start_new_thread(vm: &Vm, function: Value, positional: Value, keywords: Option<Value>) -> PyResult<u64> {
        vm.audit("_thread.start_new_thread", || tuple![&function, &positional, keywords.clone()])?;
        if !function.is_callable() {
            return raise!(vm, TypeError, "first arg must be callable");
        }
        let positional = positional.into_ref().or_else(|_| raise!(vm, TypeError, "2nd arg must be a tuple"))?;
        let keywords = keywords
            .map(Value::into_ref)
            .transpose()
            .or_else(|_| raise!(vm, TypeError, "optional 3rd arg must be a dictionary"))?;
        let handle = Handle::default().create();
        handle.start(vm, function, positional, keywords, true).map(|()| handle.ident.get())
    }

    /// Call a function in a new thread, and return a handle that waits for it.
    #[function("(function, handle=None, daemon=True)")]
    fn start_joinable_thread(vm: &Vm, function: Value, handle: Option<Value>, daemon: bool) -> PyResult<Ref<Handle>> {
        vm.audit("_thread.start_joinable_thread", || tuple![&function, u8::from(daemon), handle.clone()])?;
        if !function.is_callable() {
            return raise!(vm, TypeError, "thread function must be callable");
        }
        let handle = handle.map_or_else(|| Ok(Handle::default().create()), Value::into_ref);
        let handle = handle.or_else(|_| raise!(vm, TypeError, "'handle' must be a _ThreadHandle"))?;
        handle.start(vm, function, Tuple::empty(), None, daemon).map(|()| handle)
    }

    /// Return a handle for a thread that is running already.
    #[function("(ident, /)")]
    fn _make_thread_handle(ident: u64) -> Ref<Handle> {
        let handle = Handle::default().create();
        handle.attach(ident);
        handle
    }

    /// Wait for every other thread that is not a daemon.
    #[function]
    fn _shutdown(vm: &Vm) {
        if handle::join_all(vm).is_err() {
            vm.report_unraisable("Exception ignored while joining a thread in _thread._shutdown()", None);
        }
    }

    /// Print the exception that ended a thread.
    #[function("(args, /)")]
    fn _excepthook(vm: &Vm, args: &Value) -> PyResult<()> {
        let ([class, exception, traceback, thread], true) =
            (StructSequence::all_fields(args), args.class().is(HOOK_ARGUMENTS.class()))
        else {
            return raise!(vm, TypeError, "_thread.excepthook argument type must be ExceptHookArgs");
        };
        let file = match vm.sys_attribute(intern!("stderr")).filter(|file| !file.is_none()) {
            None if !thread.is_none() => vm.get_attr(thread, intern!("_stderr"))?,
            file => file.unwrap_or_default(),
        };
        if file.is_none() || class.downcast::<Type>().is_some_and(|class| class.is_subtype_of(&exc::SystemExit)) {
            return Ok(());
        }
        let name = vm.lookup_attr(thread, intern!("name"))?.unwrap_or_else(|| vm.ident.get().into_value());
        vm.call_method(&file, intern!("write"), &tuple![format!("Exception in thread {}:\n", vm.str(&name)?)])?;
        vm.call(&vm.import_from("traceback", "print_exception")?, &tuple![class, exception, traceback, (), &file])?;
        vm.call_method(&file, intern!("flush"), &[]).map(drop)
    }

    /// Return a new lock.
    #[function]
    #[function(name = "allocate")]
    fn allocate_lock() -> Ref<Lock> {
        Lock::default().create()
    }

    /// End the calling thread, by raising SystemExit.
    #[function]
    #[function(name = "exit_thread")]
    fn exit(vm: &Vm) -> PyResult {
        Err(vm.error_with(&exc::SystemExit, &[]))
    }

    /// Run a signal's Python handler in the main thread, as if the signal had arrived.
    #[function("(signum=signal.SIGINT, /)")]
    fn interrupt_main(vm: &Vm, signal: Option<i32>) -> PyResult<()> {
        crate::signal::simulate(vm, signal.unwrap_or(libc::SIGINT))
    }

    /// Return a number that no other running thread has.
    #[function]
    fn get_ident(vm: &Vm) -> u64 {
        vm.ident.get()
    }

    /// Return the kernel's number for the calling thread.
    #[function]
    fn get_native_id() -> i32 {
        identity::native_id()
    }

    #[function]
    fn _get_main_thread_ident() -> u64 {
        RUNTIME.main_thread.get()
    }

    /// Return the number of running threads that this module started.
    #[function]
    fn _count() -> usize {
        RUNNING_COUNT.get()
    }

    /// Always true, since a process has one interpreter.
    #[function]
    #[function(name = "_is_main_interpreter")]
    fn daemon_threads_allowed() -> bool {
        true
    }

    /// Set the stack size of new threads, with zero for the default, and return the previous size.
    #[function("(size=0, /)")]
    fn stack_size(vm: &Vm, size: isize) -> PyResult<usize> {
        match usize::try_from(size) {
            Err(_) => raise!(vm, ValueError, "size must be 0 or a positive value"),
            Ok(1..MIN_STACK_SIZE) => raise!(vm, ValueError, "size not valid: {size} bytes"),
            Ok(size) => Ok(STACK_SIZE.replace(size)),
        }
    }

    /// Give the calling thread the name that the system shows for it.
    #[function("(name)")]
    fn set_name(name: &Str) {
        let name: String =
            name.text().chars().take(NAME_LIMIT).map(|code| char::from_u32(code).unwrap_or('?')).collect();
        identity::set_name(&name);
    }

    #[function]
    fn _get_name(vm: &Vm) -> PyResult {
        vm.call_method(&identity::name_of(vm).into_value(), intern!("decode"), &tuple!["utf-8", "surrogateescape"])
    }
}
