//! Starting the runtime, running code in it, and ending it.

use std::ffi::OsString;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering;

use scoria_compiler::Mode;
use scoria_modules_runtime::config::Config;
use scoria_modules_runtime::eval;
use scoria_object::prelude::{Class, Module, Raised, Ref, Str, Value, Vm, intern, tuple};
use scoria_object::{PyResult, RUNTIME, thread};

use super::{Error, IS_RUNNING, Object, Result, claim_process, enter};
use crate::{Exit, arguments, environment, location, parts, shutdown, startup};

/// The settings of a runtime that has not started.
#[derive(Default)]
#[must_use]
pub struct Builder {
    options: Vec<OsString>,
    search_path: Vec<PathBuf>,
    virtual_environment: Option<PathBuf>,
}

impl Builder {
    /// Adds options of the `scoria` command, such as `["-I", "-X", "jit=off"]`.
    pub fn options(mut self, options: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.options.extend(options.into_iter().map(Into::into));
        self
    }

    /// Adds a directory to `sys.path`, before the standard library.
    pub fn search_path(mut self, directory: impl Into<PathBuf>) -> Self {
        self.search_path.push(directory.into());
        self
    }

    /// Uses the packages of a virtual environment, whose `python` becomes `sys.executable`.
    pub fn virtual_environment(mut self, directory: impl Into<PathBuf>) -> Self {
        self.virtual_environment = Some(directory.into());
        self
    }

    /// Starts the runtime, with the calling thread as Python's main thread. A process can do so once.
    pub fn start(self) -> Result<Runtime> {
        let invalid = |problem: String| Error::new("ValueError", problem);
        let executable = match self.virtual_environment {
            Some(directory) if directory.join("pyvenv.cfg").is_file() => directory.join("bin/python"),
            Some(directory) => return Err(invalid(format!("{} is not a virtual environment", directory.display()))),
            None => std::env::current_exe()?,
        };
        let mut config = arguments::parse_options(executable.into(), self.options).map_err(invalid)?;
        // The locale belongs to the host, so text is UTF-8 whatever it is.
        let jit = environment::complete(&mut config, true).map_err(invalid)?;
        config.search_path.splice(0..0, self.search_path.iter().map(|directory| location::absolute(directory)));
        config.refuses_remote_scripts = true;

        claim_process()?;
        let config = config.install();
        parts::install(config, jit);
        let vm = thread::enter_thread();
        // The host may end this thread without finishing the runtime.
        vm.is_from_c.set(true);
        IS_RUNNING.store(true, Ordering::Release);
        let main = start(vm, config).map(Object::wrap).map_err(|Raised| Error::catch(vm));
        // SAFETY: the thread has just taken the GIL, and from here reaches objects only through `enter`.
        unsafe { vm.give_up_gil() };
        Ok(Runtime { main: main?, thread: PhantomData })
    }
}

fn start(vm: &Vm, config: &Config) -> PyResult<Ref<Module>> {
    let main = startup::start(vm, config)?;
    // Ctrl-C stays the host's: Python's handler would only note it until the next call.
    let signal = |name: &str| vm.import_from("_signal", name);
    let interrupt = Value::int(libc::SIGINT.into());
    if vm.call_one(&signal("getsignal")?, &interrupt)?.is(&signal("default_int_handler")?) {
        vm.call(&signal("signal")?, &tuple![interrupt, signal("SIG_DFL")?])?;
    }
    Ok(main)
}

/// The running Python. Other threads may borrow it, but it ends on the thread that started it.
pub struct Runtime {
    main: Object,
    thread: PhantomData<MutexGuard<'static, ()>>,
}

impl Runtime {
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Starts the runtime with the default settings.
    pub fn start() -> Result<Self> {
        Self::builder().start()
    }

    /// The `__main__` module, whose attributes are the globals of [`run`](Self::run) and [`eval`](Self::eval).
    pub fn main(&self) -> &Object {
        &self.main
    }

    /// Runs statements.
    pub fn run(&self, source: &str) -> Result<()> {
        self.execute(source, Mode::Exec).map(drop)
    }

    /// Evaluates an expression.
    pub fn eval(&self, expression: &str) -> Result<Object> {
        self.execute(expression.trim_start_matches([' ', '\t']), Mode::Eval)
    }

    fn execute(&self, source: &str, mode: Mode) -> Result<Object> {
        enter(|vm| {
            let globals = scoria_object::native::receiver::<&Module>(vm, self.main.value(vm))?.dict();
            let code = eval::compile_text(vm, source, intern!("<string>"), &eval::options(mode, 0))?;
            vm.audit("exec", || tuple![&code])?;
            scoria_interp::run_code(vm, &code, globals, Some(&globals.as_value()), None).map(Object::wrap)
        })
    }

    /// Imports a module by its full, possibly dotted, name.
    pub fn import(&self, name: &str) -> Result<Object> {
        enter(|vm| vm.import(name).map(Object::wrap))
    }

    /// Makes an empty module that Python code can import. [`Object::define`] and [`Object::set`] fill it.
    pub fn add_module(&self, name: &str) -> Result<Object> {
        enter(|vm| {
            let module = Module::new(&Str::intern(name));
            let specification = vm.import_from("_frozen_importlib", "ModuleSpec")?;
            module.add("__spec__", vm.call(&specification, &tuple![name, ()])?);
            RUNTIME.modules().define(name, &module);
            Ok(Object::wrap(module))
        })
    }

    /// Takes the GIL once for all that `work` does. On another thread, Python's thread-local data lasts as long.
    pub fn with_gil<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        enter(|_| Ok(work()))?
    }

    /// Ends Python as the command does: waits for its threads, runs `atexit` and finalizers, and flushes output.
    /// Dropping the runtime does the same, but cannot report that output was lost.
    pub fn finish(self) -> Result<()> {
        finish()
    }
}

fn finish() -> Result<()> {
    let exit = enter(|vm| {
        let exit = shutdown::finish(vm, Exit::Status(0));
        IS_RUNNING.store(false, Ordering::Release);
        Ok(exit)
    })?;
    if matches!(exit, Exit::Status(0)) { Ok(()) } else { Err(Error::new("OSError", "output could not be flushed")) }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        finish().ok();
    }
}
