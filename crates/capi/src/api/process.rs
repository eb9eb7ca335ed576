//! Signals and forking.

use scoria_object::HOOKS;

use crate::prelude::*;

#[exports]
mod exported {
    pub fn PyErr_SetInterruptEx(signal: c_int) -> c_int {
        scoria_object::thread::with_gil(|vm| {
            vm.run_aside(|| call_in(vm, "_thread", "interrupt_main", &tuple![signal]).map_or(-1, |_| 0))
        })
    }

    pub fn PyErr_SetInterrupt() {
        PyErr_SetInterruptEx(libc::SIGINT);
    }

    pub fn PyOS_getsig(signal: c_int) -> usize {
        let mut current: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(signal, null(), &raw mut current) == 0 { current.sa_sigaction } else { libc::SIG_ERR }
    }

    pub fn PyOS_setsig(signal: c_int, handler: usize) -> usize {
        let (previous, action) = (
            PyOS_getsig(signal),
            libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_ONSTACK, ..std::mem::zeroed() },
        );
        if libc::sigaction(signal, &raw const action, null_mut()) == 0 { previous } else { libc::SIG_ERR }
    }

    pub fn PyOS_BeforeFork(vm: &Vm) -> PyResult<Void> {
        HOOKS.before_fork.get()(vm).map(|()| Void)
    }

    pub fn PyOS_AfterFork_Parent(vm: &Vm) -> PyResult<Void> {
        HOOKS.after_fork.get()(vm, false).map(|()| Void)
    }

    #[alias(PyOS_AfterFork)]
    pub fn PyOS_AfterFork_Child(vm: &Vm) -> PyResult<Void> {
        HOOKS.after_fork.get()(vm, true).map(|()| Void)
    }
}
