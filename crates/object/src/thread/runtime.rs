//! What all threads share, and the services that higher crates install.

use std::cell::{Cell, OnceCell};

use crate::{Args, BaseException, Dict, Function, Global, PyResult, Ref, Str, Type, Value, Vm};

pub struct Runtime {
    modules: OnceCell<&'static Dict>,
    sys: OnceCell<&'static Dict>,
    builtins: OnceCell<&'static Dict>,
    recursion_limit: Cell<usize>,
    /// The `ident` of the thread that runs signal handlers.
    pub main_thread: Cell<u64>,
    pub finalizing: Cell<bool>,
    /// Whether any `sys.monitoring` tool wants events.
    pub monitors_all_threads: Cell<bool>,
    /// `sys.get_int_max_str_digits()`.
    pub int_max_str_digits: Cell<usize>,
}

pub static RUNTIME: Global<Runtime> = Global::new(Runtime {
    modules: OnceCell::new(),
    sys: OnceCell::new(),
    builtins: OnceCell::new(),
    recursion_limit: Cell::new(1000),
    main_thread: Cell::new(0),
    finalizing: Cell::new(false),
    monitors_all_threads: Cell::new(false),
    int_max_str_digits: Cell::new(4300),
});

impl Runtime {
    /// The original `sys.modules`.
    pub fn modules(&self) -> &'static Dict {
        self.modules.get_or_init(|| Dict::new().leak())
    }

    /// The `sys` module's dict.
    pub fn sys(&self) -> &'static Dict {
        self.sys.get_or_init(|| Dict::new().leak())
    }

    /// The `builtins` module's dict.
    #[inline]
    pub fn builtins(&self) -> &'static Dict {
        self.builtins.get_or_init(|| Dict::new().leak())
    }

    pub fn recursion_limit(&self) -> usize {
        self.recursion_limit.get()
    }

    pub fn set_recursion_limit(&self, limit: usize) {
        let change = limit as isize - self.recursion_limit.replace(limit) as isize;
        super::stacks().for_each(|vm| vm.calls_left.set(vm.calls_left.get() + change));
    }
}

/// A function that a higher crate supplies at start-up.
pub struct Hook<F>(Cell<Option<F>>);

impl<F: Copy> Hook<F> {
    pub const fn unset() -> Self {
        Self(Cell::new(None))
    }

    pub fn install(&self, function: F) {
        self.0.set(Some(function));
    }

    #[inline]
    #[track_caller]
    pub fn get(&self) -> F {
        self.0.get().expect("this hook is installed at start-up")
    }

    #[inline]
    pub fn try_get(&self) -> Option<F> {
        self.0.get()
    }
}

/// Calls a function, with the receiver, if any, before the arguments.
type CallFunction = fn(&Vm, &Function, Option<&Value>, Args<'_>) -> PyResult;
type CurrentGlobals = fn(&Vm) -> Option<Ref<Dict>>;
type ReportUnraisable = fn(&Vm, Ref<BaseException>, &str, Option<&Value>);
type Warn = fn(&Vm, &Type, &str, usize, Option<&Value>) -> PyResult<()>;
/// The import statement: the name, the globals, the locals, the from-list and the level.
type ImportName = fn(&Vm, &Str, &Dict, &Value, &Value, &Value) -> PyResult;
type ImportFrom = fn(&Vm, &Value, &Str) -> PyResult;
/// One of the bytecode's intrinsic functions, by its number, with one or two operands.
type Intrinsic = fn(&Vm, u32, &[Value]) -> PyResult;

type SwitchContext = fn(&Vm, &Value, bool) -> PyResult<()>;
type ReadContextVariable = fn(&Vm, &Value, Option<&Value>) -> PyResult<Option<Value>>;
type Audit = fn(&Vm, &str, &[Value]) -> PyResult<()>;

/// What the sampling profiler is told of. The thread holds the GIL at each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Polled,
    TookGil,
    GivingUpGil,
    Ending,
}

impl Vm {
    #[inline]
    pub(super) fn announce(&self, moment: Moment) {
        HOOKS.observe_thread.try_get().inspect(|observe| observe(self, moment));
    }

    /// Raises an auditing event. `arguments` runs only if something listens.
    #[inline]
    pub fn audit(&self, event: &str, arguments: impl FnOnce() -> Ref<crate::Tuple>) -> PyResult<()> {
        HOOKS.audit.try_get().map_or(Ok(()), |audit| audit(self, event, &arguments()))
    }
}

pub struct Hooks {
    /// Unset until the first `sys.addaudithook`.
    pub audit: Hook<Audit>,
    pub call_function: Hook<CallFunction>,
    /// The globals of the innermost Python frame.
    pub current_globals: Hook<CurrentGlobals>,
    pub report_unraisable: Hook<ReportUnraisable>,
    pub warn: Hook<Warn>,
    /// `_imp.create_dynamic`, of a module spec, and `_imp.exec_dynamic`, of what that returned.
    pub create_extension: Hook<fn(&Vm, &Value) -> PyResult>,
    pub run_extension: Hook<fn(&Vm, &Value) -> PyResult<()>>,
    /// Makes `datetime_CAPI` from the `_datetime` module.
    pub datetime_capsule: Hook<fn(&crate::Module) -> Value>,
    /// Makes a `contextvars.Context` the current one, or with `false` goes back to the one before it.
    pub switch_context: Hook<SwitchContext>,
    /// A `ContextVar`'s value, else the given default, else its own.
    pub read_context_variable: Hook<ReadContextVariable>,
    /// What has to happen around a fork. The second is told whether this is the child.
    pub before_fork: Hook<fn(&Vm) -> PyResult<()>>,
    pub after_fork: Hook<fn(&Vm, bool) -> PyResult<()>>,
    /// Runs what C has queued for the main thread. Unset until an extension has loaded.
    pub run_pending_calls: Hook<fn(&Vm) -> PyResult<()>>,
    pub import: Hook<fn(&Vm, &Str) -> PyResult>,
    /// The native module of this name.
    pub find_native: Hook<fn(&str) -> Option<&'static crate::ModuleDef>>,
    pub import_name: Hook<ImportName>,
    pub import_from: Hook<ImportFrom>,
    /// Told each path that goes to the system, so that the embedded library can be unpacked in time.
    pub path_used: Hook<fn(&[u8])>,
    /// `types.GenericAlias(origin, item)`.
    pub generic_alias: Hook<fn(&Value, &Value) -> Value>,
    /// Builds type variables, aliases and `Generic[...]`.
    pub typing_intrinsic: Hook<Intrinsic>,
    /// Unset until the sampling profiler starts. It runs no Python code and frees nothing.
    pub observe_thread: Hook<fn(&Vm, Moment)>,
    /// Runs the Python handlers of the signals that have arrived. Called on the main thread.
    pub run_signal_handlers: Hook<fn(&Vm) -> PyResult<()>>,
}

pub static HOOKS: Global<Hooks> = Global::new(Hooks {
    audit: Hook::unset(),
    observe_thread: Hook::unset(),
    call_function: Hook::unset(),
    current_globals: Hook::unset(),
    report_unraisable: Hook::unset(),
    warn: Hook::unset(),
    create_extension: Hook::unset(),
    run_extension: Hook::unset(),
    datetime_capsule: Hook::unset(),
    switch_context: Hook::unset(),
    read_context_variable: Hook::unset(),
    before_fork: Hook::unset(),
    after_fork: Hook::unset(),
    run_pending_calls: Hook::unset(),
    import: Hook::unset(),
    find_native: Hook::unset(),
    import_name: Hook::unset(),
    import_from: Hook::unset(),
    path_used: Hook::unset(),
    generic_alias: Hook::unset(),
    typing_intrinsic: Hook::unset(),
    run_signal_handlers: Hook::unset(),
});
