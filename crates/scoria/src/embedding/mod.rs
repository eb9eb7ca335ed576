//! The API for Rust programs.
//!
//! Every operation takes the GIL for itself, so nothing here has a lifetime or a token, and an [`Object`] may go
//! to any thread. A thread that holds the GIL already, inside a native function or [`Runtime::with_gil`], only checks so.

mod convert;
mod error;
mod function;
mod object;
mod runtime;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

pub use convert::{Arguments, Bytes, FromPython, IntoPython};
pub use error::{Error, Result};
pub use object::Object;
pub use runtime::{Builder, Runtime};
use scoria_object::{PyResult, Raised, Vm, thread};

static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
static IS_RUNNING: AtomicBool = AtomicBool::new(false);

/// Types and free lists are statics, so a process gets one runtime, once.
pub fn claim_process() -> Result<()> {
    let is_taken = IS_CLAIMED.swap(true, Ordering::Relaxed);
    if is_taken { Err(Error::new("RuntimeError", "a process can start only one runtime")) } else { Ok(()) }
}

/// Carries on with a panic that was held back until `scope` had given up the GIL, or taken it back.
fn completing<R>(scope: impl FnOnce() -> std::thread::Result<R>) -> R {
    scope().unwrap_or_else(|panic| resume_unwind(panic))
}

/// Runs `body` with the GIL, and turns what it raises into an [`Error`].
fn enter<R>(body: impl FnOnce(&Vm) -> PyResult<R>) -> Result<R> {
    if !IS_RUNNING.load(Ordering::Acquire) {
        return Err(Error::new("RuntimeError", "the runtime is not running"));
    }
    let run = |vm: &Vm| body(vm).map_err(|Raised| Error::catch(vm));
    completing(|| thread::with_gil(|vm| vm.run_aside(|| catch_unwind(AssertUnwindSafe(|| run(vm))))))
}

/// Lets other Python threads run while a native function computes or waits.
pub fn without_gil<R>(work: impl FnOnce() -> R + Send) -> R {
    match thread::this_thread().filter(|vm| vm.holds_gil()) {
        Some(vm) => completing(|| vm.allow_threads(|| catch_unwind(AssertUnwindSafe(work)))),
        None => work(),
    }
}
