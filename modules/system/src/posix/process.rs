//! Forking, signalling and waiting.

use std::io;

use scoria_object::prelude::*;
use scoria_object::{RUNTIME, StructSequence, struct_sequence, thread};

use crate::arguments::{Encoded, Id};
use crate::resource::to_usage;
use crate::sys::{self, Plain};
use crate::waiting::blocking;

pub static TIMES: StructSequence = struct_sequence!(
    c"posix.times_result",
    "Processor and elapsed times, in seconds.",
    ["user", "system", "children_user", "children_system", "elapsed"]
);

pub static WAITID: StructSequence = struct_sequence!(
    c"posix.waitid_result",
    "What happened to a child.",
    ["si_pid", "si_uid", "si_signo", "si_status", "si_code"]
);

type Callbacks = Global<RefCell<Vec<Value>>>;

static BEFORE: Callbacks = Global::new(RefCell::new(Vec::new()));
static IN_PARENT: Callbacks = Global::new(RefCell::new(Vec::new()));
static IN_CHILD: Callbacks = Global::new(RefCell::new(Vec::new()));

fn run_callbacks(vm: &Vm, callbacks: &Callbacks) {
    let mut functions = callbacks.borrow().clone();
    if std::ptr::eq(callbacks, &BEFORE) {
        functions.reverse();
    }
    for function in functions {
        if vm.call(&function, &[]).is_err() {
            vm.report_unraisable("Exception ignored in atfork callback", Some(&function));
        }
    }
}

/// Forks by way of `fork`, leaving both processes fit to run Python.
pub fn fork_with(vm: &Vm, fork: impl FnOnce() -> io::Result<i32>) -> PyResult<i32> {
    if RUNTIME.finalizing.get() {
        return raise!(vm, PythonFinalizationError, "can't fork at interpreter shutdown");
    }
    before_fork(vm)?;
    let pid = fork();
    after_fork(vm, matches!(pid, Ok(0)))?;
    pid.or_raise(vm)
}

pub fn before_fork(vm: &Vm) -> PyResult<()> {
    run_callbacks(vm, &BEFORE);
    vm.call_native("_imp", "acquire_lock", &[]).map(drop)
}

pub fn after_fork(vm: &Vm, is_child: bool) -> PyResult<()> {
    if is_child {
        thread::after_fork_in_child(vm);
    }
    vm.call_native("_imp", "release_lock", &[]).catch(vm, &exc::RuntimeError)?;
    run_callbacks(vm, if is_child { &IN_CHILD } else { &IN_PARENT });
    Ok(())
}

fn fork_and_warn(vm: &Vm, name: &str, fork: impl FnOnce() -> io::Result<i32>) -> PyResult<i32> {
    vm.audit(&format!("os.{name}"), Tuple::empty)?;
    let pid = fork_with(vm, fork)?;
    if pid != 0 && thread::threads().count() > 1 {
        let own = std::process::id();
        let message =
            format!("This process (pid={own}) is multi-threaded, use of {name}() may lead to deadlocks in the child.");
        vm.warn(&exc::DeprecationWarning, message, 1).catch(vm, &exc::Exception)?;
    }
    Ok(pid)
}

#[methods]
#[allow(non_snake_case)]
pub mod functions {
    /// Copy this process. Return 0 in the child, and the child's id in the parent.
    #[function]
    fn fork(vm: &Vm) -> PyResult<i32> {
        fork_and_warn(vm, "fork", sys::fork)
    }

    /// Like `fork`, with a new pseudo-terminal for the child. Also return the terminal's main end.
    #[function]
    fn forkpty(vm: &Vm) -> PyResult<(i32, i32)> {
        let mut terminal = -1;
        let pid = fork_and_warn(vm, "forkpty", || sys::forkpty(&mut terminal))?;
        Ok((pid, terminal))
    }

    /// Register functions to call around every fork. Those for `before` run last first.
    #[function("(*, before=<unrepresentable>, after_in_child=<unrepresentable>, after_in_parent=<unrepresentable>)")]
    fn register_at_fork(
        vm: &Vm,
        before: Option<&Value>,
        in_child: Option<&Value>,
        in_parent: Option<&Value>,
    ) -> PyResult<()> {
        let given = [
            ("before", before, &BEFORE),
            ("after_in_child", in_child, &IN_CHILD),
            ("after_in_parent", in_parent, &IN_PARENT),
        ];
        if before.or(in_child).or(in_parent).is_none() {
            return raise!(vm, TypeError, "At least one argument is required.");
        }
        if let Some((name, Some(other), _)) =
            given.iter().find(|given| given.1.is_some_and(|function| !function.is_callable()))
        {
            return raise!(vm, TypeError, "'{name}' must be callable, not {}", other.type_name());
        }
        given.into_iter().for_each(|(_, function, callbacks)| callbacks.borrow_mut().extend(function.cloned()));
        Ok(())
    }

    /// End the process at once, with no clean-up.
    #[function("(status)")]
    fn _exit(status: i32) {
        sys::exit(status)
    }

    /// End the process with SIGABRT.
    #[function]
    fn abort() {
        std::process::abort()
    }

    /// Run a shell command, and return its wait status.
    #[function("(command)")]
    fn system(vm: &Vm, command: Encoded) -> PyResult<i32> {
        vm.audit("os.system", || tuple![command.to_bytes()])?;
        Ok(vm.allow_threads(|| sys::system(&command)))
    }

    /// Send a signal to a process.
    #[function("(pid, signal, /)")]
    fn kill(vm: &Vm, pid: i32, signal: i32) -> PyResult<()> {
        vm.audit("os.kill", || tuple![pid, signal])?;
        sys::kill(pid, signal).or_raise(vm)?;
        vm.check_signals()
    }

    /// Send a signal to a process group.
    #[function("(pgid, signal, /)")]
    fn killpg(vm: &Vm, group: i32, signal: i32) -> PyResult<()> {
        vm.audit("os.killpg", || tuple![group, signal])?;
        sys::killpg(group, signal).or_raise(vm)
    }

    /// Return a descriptor that stands for a process.
    #[function("(pid, flags=0)")]
    fn pidfd_open(vm: &Vm, pid: i32, flags: u32) -> PyResult<i64> {
        sys::pidfd_open(pid, flags).or_raise(vm)
    }

    /// Wait for any child, and return its id and its status.
    #[function]
    fn wait(vm: &Vm) -> PyResult<(i32, i32)> {
        waitpid(vm, -1, 0)
    }

    /// Wait for a child, and return its id and its status.
    #[function("(pid, options, /)")]
    fn waitpid(vm: &Vm, pid: i32, options: i32) -> PyResult<(i32, i32)> {
        let mut status = 0;
        Ok((blocking(vm, || sys::waitpid(pid, &mut status, options))?, status))
    }

    /// Like `wait`, and also return the resources that the child used.
    #[function("(options)")]
    fn wait3(vm: &Vm, options: i32) -> PyResult<(i32, i32, Value)> {
        wait4(vm, -1, options)
    }

    /// Like `waitpid`, and also return the resources that the child used.
    #[function("(pid, options)")]
    fn wait4(vm: &Vm, pid: i32, options: i32) -> PyResult<(i32, i32, Value)> {
        let (mut status, mut usage) = (0, libc::rusage::zeroed());
        Ok((blocking(vm, || sys::wait4(pid, &mut status, options, &mut usage))?, status, to_usage(&usage)))
    }

    /// Wait for a child to change state. Return None if WNOHANG was given and none has.
    #[function("(idtype, id, options, /)")]
    fn waitid(vm: &Vm, kind: u32, id: i32, options: i32) -> PyResult<Option<Value>> {
        let event = blocking(vm, || sys::waitid(kind, id as u32, options))?;
        Ok(event.map(|sys::ChildEvent { pid, user, signal, status, code }| {
            WAITID.create(tuple![pid, Id(user), signal, status, code].to_vec())
        }))
    }

    /// Return a child's exit code, or minus the signal that ended it.
    #[function("(status)")]
    fn waitstatus_to_exitcode(vm: &Vm, status: i32) -> PyResult<i32> {
        match status {
            _ if WIFEXITED(status) => Ok(WEXITSTATUS(status)),
            _ if WIFSIGNALED(status) => Ok(-WTERMSIG(status)),
            _ if WIFSTOPPED(status) => {
                raise!(vm, ValueError, "process stopped by delivery of signal {}", WSTOPSIG(status))
            }
            _ => raise!(vm, ValueError, "unknown wait status: {status}"),
        }
    }

    /// Return whether the process ended by exiting.
    #[function("(status)")]
    fn WIFEXITED(status: i32) -> bool {
        libc::WIFEXITED(status)
    }

    /// Return whether a signal ended the process.
    #[function("(status)")]
    fn WIFSIGNALED(status: i32) -> bool {
        libc::WIFSIGNALED(status)
    }

    /// Return whether the process was stopped.
    #[function("(status)")]
    fn WIFSTOPPED(status: i32) -> bool {
        libc::WIFSTOPPED(status)
    }

    /// Return whether the process was resumed.
    #[function("(status)")]
    fn WIFCONTINUED(status: i32) -> bool {
        libc::WIFCONTINUED(status)
    }

    /// Return whether the process dumped core.
    #[function("(status, /)")]
    fn WCOREDUMP(status: i32) -> bool {
        libc::WCOREDUMP(status)
    }

    /// Return the exit code.
    #[function("(status)")]
    fn WEXITSTATUS(status: i32) -> i32 {
        libc::WEXITSTATUS(status)
    }

    /// Return the signal that ended the process.
    #[function("(status)")]
    fn WTERMSIG(status: i32) -> i32 {
        libc::WTERMSIG(status)
    }

    /// Return the signal that stopped the process.
    #[function("(status)")]
    fn WSTOPSIG(status: i32) -> i32 {
        libc::WSTOPSIG(status)
    }

    /// Return the processor times of this process and its children, and the time since a fixed moment.
    #[function]
    fn times(vm: &Vm) -> PyResult {
        let (mut used, per_second) = (libc::tms::zeroed(), sys::sysconf(libc::_SC_CLK_TCK) as f64);
        let elapsed = sys::times(&mut used).or_raise(vm)?;
        let ticks = [used.tms_utime, used.tms_stime, used.tms_cutime, used.tms_cstime, elapsed];
        Ok(TIMES.create(ticks.map(|ticks| Value::float(ticks as f64 / per_second))))
    }
}
