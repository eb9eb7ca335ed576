//! The thread state, the GIL, polls, and what all threads share.

mod fiber;
pub mod frame;
mod gil;
pub mod poll;
mod runtime;
pub mod stress;

use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::ptr::{null, null_mut};

pub use fiber::{Fiber, stacks};
pub use gil::{
    after_fork_in_child, discard_thread, enter_thread, leave_thread, on_fork_in_child, run_thread, set_switch_interval,
    stop_other_threads, switch_interval, this_thread, threads, with_gil,
};
pub use runtime::{HOOKS, Hook, Moment, RUNTIME};

use self::frame::Activation;
use crate::{BaseException, Class, Dict, Global, OptField, PyResult, Ref, Value, raise};

/// The exception that a thread or a generator is handling. A running generator links its own on top.
#[derive(crate::Trace)]
#[repr(C)]
pub struct Handling {
    pub exception: OptField<Ref<BaseException>>,
    pub previous: Cell<*const Handling>,
}

impl Default for Handling {
    #[inline]
    fn default() -> Self {
        Self { exception: OptField::empty(), previous: Cell::new(null()) }
    }
}

/// The state of one thread. Having a `&Vm` means holding the GIL. C reads the fields asserted below.
#[repr(C)]
pub struct Vm {
    /// The innermost shadow frame.
    pub top_frame: Cell<*mut Activation>,
    /// Python calls left before `RecursionError`.
    pub calls_left: Cell<isize>,
    c_interpreter: &'static Interpreter,
    /// Native recursion below this address raises `RecursionError`.
    stack_limit: Cell<usize>,
    c_status: usize,
    /// Below this address calls stay in the interpreter, which needs no native stack for them.
    pub compiled_stack_limit: Cell<usize>,
    /// The free part of the interpreter's current chunk of activations.
    pub data_top: Cell<*mut u64>,
    pub data_limit: Cell<*mut u64>,
    /// The `pthread_t`, which `threading.get_ident` reports.
    pub ident: Cell<u64>,
    c_reserved_72: [usize; 5],
    /// The exception that is being raised.
    pub error: OptField<Ref<BaseException>>,
    pub handling: Cell<*const Handling>,
    /// What `PyThreadState_GetDict` returns.
    pub c_dict: OptField<Ref<Dict>>,
    /// How many times C has asked for this state and not yet released it. The runtime's own use counts as one.
    pub c_entries: Cell<i32>,
    c_reserved_144: [usize; 6],
    pub async_gen_first_iter: OptField,
    pub async_gen_finalizer: OptField,
    /// The current `contextvars.Context`.
    pub context: OptField,
    /// Per-thread data of native modules, dropped when the thread ends.
    pub locals: Ref<Dict>,
    pub trace_function: OptField,
    pub profile_function: OptField,
    pub coroutine_origin_depth: Cell<usize>,
    pub data_chunks: RefCell<frame::Chunks>,
    /// Whether a trace function or a monitoring callback is running, and so events are not reported.
    pub in_monitor_callback: Cell<bool>,
    monitored: Cell<bool>,
    /// What `compiled_stack_limit` is while the thread is not traced.
    usual_compiled_stack_limit: Cell<usize>,
    /// Where the native stack stood when the thread became a Python thread, and when it last gave up the GIL.
    stack_base: Cell<usize>,
    parked_at: Cell<usize>,
    /// The thread's trashcan while it does not hold the GIL.
    parked_trashcan: Cell<Option<crate::heap::Trashcan>>,
    /// Whether C started the thread, and may end it without telling.
    pub is_from_c: Cell<bool>,
    /// The class of an exception that another thread has asked this one to raise at its next poll.
    pub requested_error: OptField<Ref<crate::Type>>,
    own_handling: Handling,
    /// The containers whose `repr` is in progress.
    in_repr: RefCell<Vec<u64>>,
}

const _: () = assert!(offset_of!(Vm, c_interpreter) == 16 && offset_of!(Vm, c_status) == 32);
const _: () = assert!(offset_of!(Vm, error) == 112 && offset_of!(Vm, handling) == 120);
const _: () = assert!(offset_of!(Vm, async_gen_first_iter) == 192 && offset_of!(Vm, async_gen_finalizer) == 200);

/// What C takes for the one interpreter's state. It reads nothing there.
pub type Interpreter = [usize; 128];
pub static INTERPRETER: Interpreter = [0; _];

static CURRENT: Global<Cell<*const Vm>> = Global::new(Cell::new(null()));
static INTERRUPTIONS: Global<Cell<u64>> = Global::new(Cell::new(0));

/// How often code has run that the current function did not call: finalizers, signal handlers, other threads.
#[inline]
pub fn interruptions() -> u64 {
    INTERRUPTIONS.get()
}

/// Says that such code may be about to run.
#[inline(always)]
pub fn note_interruption() {
    crate::stats::count(&INTERRUPTIONS);
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let marker = 0_u8;
    &raw const marker as usize
}

/// For the runtime's own threads. Signals are for Python's, whose system calls they interrupt.
pub fn block_signals() {
    // SAFETY: the set is filled before it is read.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, null_mut());
    }
}

/// The lowest address and the size of this thread's stack.
fn stack_bounds(is_main: bool) -> (usize, usize) {
    // SAFETY: each call gets valid places for its answers, and `attributes` is initialized before it is read.
    unsafe {
        if is_main {
            // `pthread_getattr_np` would parse /proc/self/maps. The kernel puts the program's path at the very top.
            let mut limit = std::mem::zeroed();
            libc::getrlimit(libc::RLIMIT_STACK, &raw mut limit);
            let size = (limit.rlim_cur as usize).min(1 << 30);
            return (libc::getauxval(libc::AT_EXECFN) as usize - size + (8 << 10), size);
        }
        let (mut attributes, mut low, mut size) = (std::mem::zeroed(), null_mut(), 0);
        libc::pthread_getattr_np(libc::pthread_self(), &raw mut attributes);
        libc::pthread_attr_getstack(&raw const attributes, &raw mut low, &raw mut size);
        libc::pthread_attr_destroy(&raw mut attributes);
        (low as usize, size)
    }
}

impl Vm {
    /// The state for the calling thread, which holds the GIL.
    fn for_this_thread() -> Box<Self> {
        // SAFETY: these calls take no arguments and cannot fail.
        let (ident, is_main) = unsafe { (libc::pthread_self(), libc::gettid() == libc::getpid()) };
        let (low, size) = stack_bounds(is_main);
        let vm = Box::new(Self {
            top_frame: Cell::new(null_mut()),
            calls_left: Cell::new(RUNTIME.recursion_limit() as isize),
            c_interpreter: &INTERPRETER,
            stack_limit: Cell::new(0),
            c_status: 0,
            compiled_stack_limit: Cell::new(low + size / 2),
            data_top: Cell::new(null_mut()),
            data_limit: Cell::new(null_mut()),
            ident: Cell::new(ident),
            c_reserved_72: [0; 5],
            error: OptField::empty(),
            handling: Cell::new(null()),
            c_dict: OptField::empty(),
            c_entries: Cell::new(1),
            c_reserved_144: [0; 6],
            async_gen_first_iter: OptField::empty(),
            async_gen_finalizer: OptField::empty(),
            context: OptField::empty(),
            locals: Dict::new(),
            trace_function: OptField::empty(),
            profile_function: OptField::empty(),
            coroutine_origin_depth: Cell::new(0),
            data_chunks: RefCell::default(),
            in_monitor_callback: Cell::new(false),
            monitored: Cell::new(RUNTIME.monitors_all_threads.get()),
            usual_compiled_stack_limit: Cell::new(0),
            stack_base: Cell::new(0),
            parked_at: Cell::new(0),
            parked_trashcan: Cell::new(None),
            is_from_c: Cell::new(false),
            requested_error: OptField::empty(),
            own_handling: Handling::default(),
            in_repr: RefCell::default(),
        });
        vm.set_stack(low, size);
        vm.handling.set(&raw const vm.own_handling);
        vm
    }

    fn set_stack(&self, low: usize, size: usize) {
        self.stack_limit.set(low + (size / 4).min(192 << 10));
        self.usual_compiled_stack_limit.set(low + size / 2);
    }

    /// The state of the thread that holds the GIL, for code that is given none, such as `Drop`.
    #[inline(always)]
    pub fn current<'a>() -> &'a Self {
        // SAFETY: runtime code runs only inside `run_thread`, which keeps its state alive and current.
        unsafe { &*CURRENT.get() }
    }

    /// Every native function that can recurse through Python objects passes here.
    #[inline(always)]
    pub fn check_stack(&self, activity: &'static str) -> PyResult<()> {
        if stack_pointer() < self.stack_limit.get() { self.recursion_error(activity) } else { Ok(()) }
    }

    pub(crate) fn has_used_half_of_stack(&self) -> bool {
        stack_pointer() < self.usual_compiled_stack_limit.get()
    }

    #[cold]
    pub fn recursion_error<T>(&self, activity: &str) -> PyResult<T> {
        raise!(self, RecursionError, "maximum recursion depth exceeded{activity}")
    }

    /// Whether the thread reports events as it runs.
    #[inline(always)]
    pub fn is_monitored(&self) -> bool {
        self.monitored.get()
    }

    /// Whether it looks for them at every instruction. No stack then has room for compiled code.
    #[inline(always)]
    pub fn is_traced(&self) -> bool {
        self.compiled_stack_limit.get() == usize::MAX
    }

    pub fn set_monitored(&self, monitored: bool, traced: bool) {
        self.monitored.set(monitored || traced);
        self.compiled_stack_limit.set(if traced { usize::MAX } else { self.usual_compiled_stack_limit.get() });
    }

    /// The words of the thread's native stack that belong to calls which the runtime made.
    pub fn native_stack(&self) -> impl Iterator<Item = usize> + use<> {
        let innermost = if std::ptr::eq(self, Self::current()) { stack_pointer() } else { self.parked_at.get() };
        // A thread from C with no calls in progress may have ended, and its stack with it.
        let innermost =
            if self.is_from_c.get() && self.top_frame.get().is_null() { self.stack_base.get() } else { innermost };
        // SAFETY: the range is part of a live stack, whose thread is this one or is waiting for the GIL below it.
        (innermost.next_multiple_of(8)..self.stack_base.get())
            .step_by(8)
            .map(|address| unsafe { (address as *const usize).read_volatile() })
    }

    /// The number of Python calls in progress.
    pub fn call_depth(&self) -> usize {
        (RUNTIME.recursion_limit() as isize - self.calls_left.get()) as usize
    }

    #[inline(always)]
    pub fn innermost_handling(&self) -> &Handling {
        // SAFETY: it is the thread's own, or that of a generator which is running and so alive.
        unsafe { &*self.handling.get() }
    }

    /// What `sys.exception()` returns.
    #[inline]
    pub fn handled_exception(&self) -> Option<Ref<BaseException>> {
        // SAFETY: each link is to the thread's own item or to a running generator's.
        let chain =
            std::iter::successors(Some(self.innermost_handling()), |item| unsafe { item.previous.get().as_ref() });
        // Cython's generators store `None` there for no exception.
        chain.into_iter().find_map(|item| item.exception.get().filter(|exception| !exception.value().is_none()))
    }

    /// Runs code that the current function did not ask for, such as a finalizer, with any exception in
    /// flight put aside.
    pub fn run_aside<R>(&self, run: impl FnOnce() -> R) -> R {
        crate::stats::count(&INTERRUPTIONS);
        let in_flight = self.error.take();
        let result = run();
        self.error.set(in_flight);
        result
    }

    /// Runs `describe`, unless `container` is already being described further up, which gives `None`.
    pub fn guard_repr<T>(&self, container: &impl Class, describe: impl FnOnce() -> PyResult<T>) -> PyResult<Option<T>> {
        let word = container.address() as u64;
        if self.in_repr.borrow().iter().rev().any(|&other| other == word) {
            return Ok(None);
        }
        self.in_repr.borrow_mut().push(word);
        let result = describe();
        self.in_repr.borrow_mut().pop();
        result.map(Some)
    }

    /// Imports a module by its absolute, possibly dotted, name, and returns that module.
    pub fn import(&self, name: &str) -> PyResult {
        HOOKS.import.get()(self, &crate::Str::intern(name))
    }

    /// `from module import name`.
    pub fn import_from(&self, module: &str, name: &str) -> PyResult {
        self.get_attr(&self.import(module)?, &crate::Str::intern(name))
    }

    /// Calls a native module's function without importing it, so that import hooks, patches and exit make no difference.
    pub fn call_native(&self, module: &str, name: &str, arguments: &[Value]) -> PyResult {
        let tables = HOOKS.find_native.get()(module).into_iter().flat_map(|module| module.tables);
        match tables.flat_map(|table| table.functions).find(|function| function.name == name) {
            Some(function) => {
                self.call(&crate::BuiltinFunction::new(function, Value::none(), Value::none()).into(), arguments)
            }
            None => crate::raise!(self, SystemError, "there is no native function {module}.{name}"),
        }
    }

    /// An attribute of `sys`.
    pub fn sys_attribute(&self, name: &crate::Str) -> Option<Value> {
        RUNTIME.sys().get_str(name)
    }

    /// Drops the thread's references while it can still run their finalizers.
    fn clear(&self) {
        self.locals.clear();
        self.c_dict.clear();
        let fields = [&self.async_gen_first_iter, &self.async_gen_finalizer, &self.context];
        fields.into_iter().chain([&self.trace_function, &self.profile_function]).for_each(OptField::clear);
        self.own_handling.exception.clear();
        self.error.clear();
    }
}
