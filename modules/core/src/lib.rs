//! Native modules close to the runtime.

mod abc;
mod context;
mod gc;
mod signal;
mod thread;
mod types;
pub mod warnings;
mod weakref;

use scoria_object::{HOOKS, ModuleDef};

pub static MODULES: &[&ModuleDef] = &[
    &abc::MODULE,
    &context::MODULE,
    &gc::MODULE,
    &signal::MODULE,
    &thread::MODULE,
    &types::MODULE,
    &warnings::MODULE,
    &weakref::MODULE,
];

pub fn install() {
    HOOKS.warn.install(warnings::warn_from_runtime);
    HOOKS.run_signal_handlers.install(signal::run_handlers);
    // SAFETY: the handler only stores to flags and counters, which is allowed after a fork.
    unsafe { libc::pthread_atfork(None, None, Some(after_fork_in_child)) };
}

extern "C" fn after_fork_in_child() {
    thread::forget_other_threads();
    signal::forget_pending();
    warnings::release_after_fork();
}
