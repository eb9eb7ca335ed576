//! The optimizing compiler.
//!
//! ```text
//! register code + feedback --build--> SSA --passes--> SSA --lower--> machine code
//!        (the Python thread)                        (the compiler's thread)
//! ```
//!
//! Compiled code guesses, and leaves to the interpreter when a guess fails: see [`runtime::deoptimize`].

mod background;
mod build;
mod counters;
mod history;
mod ir;
mod lower;
mod module;
mod passes;
mod reclaim;
mod report;
mod runtime;
mod unit;

use std::cell::Cell;

pub use module::MODULES;
pub use report::print as print_report;
use scoria_interp::tier::{TIER, Tier};
use scoria_object::Global;
use scoria_object::thread::{on_fork_in_child, poll};

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Compile at once, and after a few executions, so that tests reach compiled code.
    pub is_eager: bool,
    /// Name compiled functions in `/tmp/perf-PID.map`.
    pub writes_perf_map: bool,
    /// Print each function's IR, and each recompilation's reason, to standard error.
    pub dumps: bool,
    /// Gather what [`print_report`] prints.
    pub reports: bool,
}

static OPTIONS: Global<Cell<Options>> =
    Global::new(Cell::new(Options { is_eager: false, writes_perf_map: false, dumps: false, reports: false }));

/// Turns the JIT on. It must be called before any Python code runs.
pub fn install(options: Options) {
    OPTIONS.set(options);
    // Measured on whole programs: sooner, building the graphs costs more than the code saves.
    let (call_threshold, resume_threshold) = if options.is_eager { (4, 6) } else { (500, 500) };
    TIER.set(Some(Tier {
        call_threshold,
        resume_threshold,
        compile_function: unit::compile_function,
        compile_resume: unit::compile_resume,
        deoptimize: runtime::deoptimize::on_request,
        discard_code: unit::discard_all,
        describe: runtime::deoptimize::describe,
        describe_sample: runtime::deoptimize::describe_sample,
    }));
    poll::INSTALL_CODE.install(background::install_finished);
    lower::guard_forks();
    on_fork_in_child(|_| background::forget_worker());
}
