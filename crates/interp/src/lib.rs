//! The register interpreter, with frames and generators.
//!
//! At a function's first call its bytecode is translated to private register code, whose instructions
//! carry inline caches and a record of what they have seen. The JIT reads that record, and is reached
//! only through [`tier`].

pub mod activation;
pub mod cache;
pub mod code;
pub mod frames;
pub mod generator;
pub mod helpers;
pub mod monitor;
pub mod run;
pub mod tier;
mod translate;

pub use frames::{Frame, FrameLocalsProxy, traceback_line};
pub use generator::{AsyncGenerator, Coroutine, Generator};
pub use run::calls::run_with_locals;
use scoria_object::prelude::*;
use scoria_object::{Code, HOOKS, Traceback};

pub fn install() {
    HOOKS.call_function.install(run::calls::call_function);
    HOOKS.current_globals.install(frames::globals);
    Traceback::class().extend(&frames::traceback_methods::TABLE);
    generator::install();
}

/// Runs a module's code, or what `exec` and `eval` were given. The locals default to the globals.
pub fn run_code(vm: &Vm, code: &Code, globals: &Dict, locals: Option<&Value>, closure: Option<Ref<Tuple>>) -> PyResult {
    let function = Function::new(code.to_ref(), globals.to_ref());
    function.closure.set(closure);
    run_with_locals(vm, &function, locals.unwrap_or(&globals.as_value()))
}
