//! The interpreter's side of the JIT: when code counts as hot, and what the JIT provides.

use std::cell::Cell;

use scoria_object::thread::frame::Activation;
use scoria_object::{Dict, Function, Global, PyResult, Vm};

use crate::code::{Instruction, Record};

/// Runs a whole call. It takes over one value for each parameter, and borrows the function.
pub type FunctionEntry = unsafe extern "C" fn(&Vm, &Function, *const u64) -> PyResult;

/// Continues the thread's innermost activation from its site, and leaves the thread's innermost activation
/// at the instruction that the interpreter is to run next, or that has raised.
pub type ResumeEntry = unsafe extern "C" fn(&Vm, &Activation) -> PyResult<()>;

/// Receives each call that a compiled activation stands for, innermost first.
pub type InlinedCalls<'a> = &'a mut dyn FnMut(&Record, &Instruction, &Dict);

pub type SampledCalls<'a> = &'a mut dyn FnMut(&Record, &Instruction);

/// The link that points to an activation: the thread's top, or the `previous` of its callee.
pub type Link = Cell<*mut Activation>;

#[derive(Clone, Copy)]
pub struct Tier {
    /// Calls before a function is compiled.
    pub call_threshold: u32,
    /// Iterations or resumptions before a running activation is compiled.
    pub resume_threshold: u32,
    pub compile_function: fn(&Function),
    /// Compiles an entry at the activation's site.
    pub compile_resume: unsafe fn(&Activation),
    /// Replaces a compiled activation, in its link, by an interpreter's activation for each call that it stands for.
    pub deoptimize: unsafe fn(&Link),
    /// Deoptimizes every compiled activation, and forgets all compiled code.
    pub discard_code: fn(),
    pub describe: unsafe fn(&Activation, InlinedCalls<'_>),
    /// Describes a sample of a record's compiled activation from its site word and the program counter, neither of which
    /// is trusted. Returns whether the program counter was in its machine code.
    pub describe_sample: fn(&Record, usize, usize, SampledCalls<'_>) -> bool,
}

/// Empty when the JIT is off.
pub static TIER: Global<Cell<Option<Tier>>> = Global::new(Cell::new(None));

static IS_PAUSED: Global<Cell<bool>> = Global::new(Cell::new(false));

/// Keeps all code in the interpreter, or lets it be compiled again.
pub fn set_paused(paused: bool) {
    if !IS_PAUSED.replace(paused) && paused {
        discard_code();
    }
}

pub fn is_paused() -> bool {
    IS_PAUSED.get()
}

pub(crate) fn discard_code() {
    TIER.get().inspect(|tier| (tier.discard_code)());
    Record::for_each(|record| record.is_in_compiled_code.set(false));
}

pub(crate) fn installed() -> Tier {
    TIER.get().expect("only the JIT makes compiled activations")
}

pub fn call_threshold() -> u32 {
    TIER.get().map_or(u32::MAX, |tier| tier.call_threshold)
}

pub fn resume_threshold() -> u32 {
    TIER.get().map_or(u32::MAX, |tier| tier.resume_threshold)
}

/// Counts an execution, and says whether it was the one that made the code hot.
#[inline(always)]
pub(crate) fn count_down(countdown: &Cell<u32>) -> bool {
    countdown.set(countdown.get().wrapping_sub(1));
    countdown.get() == 0
}
