//! Native modules close to the runtime.

#![deny(unsafe_code)]

mod abc;
mod asyncio;
mod context;
mod fault;
mod gc;
mod signal;
mod thread;
mod types;
mod typing;
pub mod warnings;
mod weakref;

use scoria_object::{HOOKS, ModuleDef};
pub use signal::{remove_handlers as remove_signal_handlers, run_handlers as run_signal_handlers};

pub static MODULES: &[&ModuleDef] = &[
    &abc::MODULE,
    &asyncio::MODULE,
    &context::MODULE,
    &fault::MODULE,
    &gc::MODULE,
    &signal::MODULE,
    &thread::MODULE,
    &types::MODULE,
    &typing::MODULE,
    &warnings::MODULE,
    &weakref::MODULE,
];

pub fn install() {
    HOOKS.warn.install(warnings::warn_from_runtime);
    HOOKS.switch_context.install(context::switch);
    HOOKS.read_context_variable.install(context::read);
    HOOKS.typing_intrinsic.install(typing::intrinsic);
    scoria_object::thread::on_fork_in_child(after_fork_in_child);
}

fn after_fork_in_child(_: &scoria_object::Vm) {
    thread::forget_other_threads();
    signal::forget_pending();
    warnings::release_after_fork();
}
