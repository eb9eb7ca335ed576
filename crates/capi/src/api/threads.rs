//! Thread states and the GIL. A thread has one state, whichever C names.

use std::sync::Mutex;

use scoria_object::thread::poll::{self, Request};
use scoria_object::thread::{INTERPRETER, Interpreter, discard_thread, enter_thread, leave_thread, this_thread};

use crate::calling::{call_c, status};
use crate::prelude::*;

/// The functions that `Py_AddPendingCall` has queued, each with its argument.
static PENDING_CALLS: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

pub fn run_pending_calls(vm: &Vm) -> PyResult<()> {
    let next = || PENDING_CALLS.lock().ok().and_then(|mut queue| (!queue.is_empty()).then(|| queue.remove(0)));
    // SAFETY: each function was queued with the argument that it takes.
    let outcome = std::iter::from_fn(next)
        .try_for_each(|(function, argument)| status(vm, unsafe { call_c!(function; argument => c_int) }).map(drop));
    outcome.inspect_err(|_| poll::request(Request::Signals))
}

/// The calling thread's state, if it holds the GIL.
pub fn attached<'a>() -> Option<&'a Vm> {
    this_thread().filter(|vm| vm.holds_gil())
}

/// Takes the GIL, unless the thread has it, and says whether it had. A new state has no entries yet.
unsafe fn attach<'a>() -> (&'a Vm, bool) {
    let Some(vm) = this_thread() else {
        let vm = enter_thread();
        vm.c_entries.set(0);
        vm.is_from_c.set(true);
        return (vm, false);
    };
    let had_it = vm.holds_gil();
    if !had_it {
        // `errno` is often about the call that has just been made without the GIL.
        let code = *libc::__errno_location();
        vm.take_gil();
        *libc::__errno_location() = code;
    }
    (vm, had_it)
}

/// It unwinds the stack, which must therefore hold no frame of Rust's.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn PyThread_exit_thread() {
    std::arch::naked_asm!("xor edi, edi", "jmp pthread_exit@PLT")
}

#[exports]
mod exported {
    #[alias(_PyThreadState_UncheckedGet)]
    pub fn PyThreadState_GetUnchecked() -> *const Vm {
        attached().map_or(null(), std::ptr::from_ref)
    }

    pub fn PyThreadState_Get() -> *const Vm {
        Vm::current()
    }

    pub fn PyGILState_GetThisThreadState() -> *const Vm {
        this_thread().map_or(null(), std::ptr::from_ref)
    }

    pub fn PyGILState_Check() -> bool {
        attached().is_some()
    }

    #[alias(PyEval_ReleaseThread, PyEval_ReleaseLock)]
    pub fn PyEval_SaveThread() -> *const Vm {
        attached().inspect(|vm| vm.give_up_gil()).map_or(null(), std::ptr::from_ref)
    }

    #[alias(PyEval_AcquireThread, PyEval_AcquireLock)]
    pub fn PyEval_RestoreThread(_thread: *const Vm) {
        attach();
    }

    pub fn PyThreadState_Swap(thread: *const Vm) -> *const Vm {
        if thread.is_null() {
            return PyEval_SaveThread();
        }
        let (vm, had_it) = attach();
        if had_it { vm } else { null() }
    }

    /// The answer is 0 if the thread had the GIL.
    pub fn PyGILState_Ensure() -> bool {
        let (vm, had_it) = attach();
        vm.c_entries.update(|entries| entries + 1);
        !had_it
    }

    pub fn PyGILState_Release(was_without: bool) {
        let vm = Vm::current();
        if vm.c_entries.replace(vm.c_entries.get() - 1) == 1 {
            // Finalizers may ask for the state again while it is being cleared.
            vm.c_entries.set(1);
            leave_thread(vm);
        } else if was_without {
            vm.give_up_gil();
        }
    }

    #[alias(_PyThreadState_Prealloc)]
    pub fn PyThreadState_New(_interpreter: usize) -> *const Vm {
        let (vm, had_it) = attach();
        vm.c_entries.update(|entries| entries + 1);
        if had_it { vm } else { PyEval_SaveThread() }
    }

    pub fn PyThreadState_Clear(thread: *const Vm) {
        (*thread).c_dict.clear();
    }

    pub fn PyThreadState_DeleteCurrent() {
        let vm = Vm::current();
        vm.c_entries.set(1);
        if vm.top_frame.get().is_null() && !vm.is_main_thread() { leave_thread(vm) } else { vm.give_up_gil() }
    }

    pub fn PyThreadState_Delete(thread: *const Vm) {
        if thread != PyGILState_GetThisThreadState() {
            scoria_object::thread::with_gil(|_| discard_thread(&*thread));
        } else if !attach().1 {
            PyThreadState_DeleteCurrent();
        }
    }

    pub fn PyThreadState_GetDict() -> Ptr {
        attached().map_or(null(), |vm| lend(&*vm.c_dict.get_or_init(Dict::new)))
    }

    /// The answer is the number of threads that have this identity.
    pub fn PyThreadState_SetAsyncExc(ident: u64, class: Option<&Type>) -> bool {
        poll::request(Request::Raise);
        let thread = scoria_object::thread::threads().find(|thread| thread.ident.get() == ident);
        thread.inspect(|thread| thread.requested_error.set(class.map(Class::to_ref))).is_some()
    }

    pub fn PyThreadState_GetID(thread: *const Vm) -> u64 {
        (*thread).ident.get()
    }

    #[alias(PyInterpreterState_Main, PyInterpreterState_Head, PyThreadState_GetInterpreter)]
    pub fn PyInterpreterState_Get() -> *const Interpreter {
        &INTERPRETER
    }

    pub fn PyInterpreterState_Next(_interpreter: usize) -> *const Interpreter {
        null()
    }

    pub fn PyInterpreterState_GetID(_interpreter: usize) -> i64 {
        0
    }

    pub fn PyInterpreterState_GetDict(_interpreter: usize) -> Ptr {
        static DICT: Global<OptField<Ref<Dict>>> = Global::new(OptField::empty());
        lend(&*DICT.get_or_init(Dict::new))
    }

    /// The GIL exists from the start.
    #[alias(PyThread_init_thread)]
    pub fn PyEval_InitThreads() {}

    pub fn Py_AddPendingCall(function: usize, argument: usize) -> c_int {
        let outcome = PENDING_CALLS.lock().map_or(-1, |mut queue| {
            queue.push((function, argument));
            0
        });
        poll::request(Request::Signals);
        outcome
    }

    #[alias(Py_MakePendingCalls)]
    pub fn PyErr_CheckSignals(vm: &Vm) -> PyResult<()> {
        vm.check_signals()
    }

    pub fn PyThread_get_thread_ident() -> u64 {
        libc::pthread_self()
    }

    pub fn PyThread_get_thread_native_id() -> u64 {
        libc::gettid() as u64
    }

    pub fn PyThread_start_new_thread(function: usize, argument: usize) -> u64 {
        let (mut thread, entry) =
            (0, std::mem::transmute::<usize, extern "C" fn(*mut c_void) -> *mut c_void>(function));
        let has_started = libc::pthread_create(&raw mut thread, null(), entry, argument as _) == 0;
        if has_started && libc::pthread_detach(thread) == 0 { thread } else { u64::MAX }
    }

    pub fn PyThread_GetInfo(vm: &Vm) -> PyResult {
        vm.import_from("sys", "thread_info")
    }
}
