//! What compiled code calls.
//!
//! These functions have no callers but machine code, which passes what their types say, so their safety
//! contracts are not spelled out one by one.
#![allow(clippy::missing_safety_doc)]

pub mod deoptimize;
pub mod leaves;
pub mod operations;
pub mod slow_paths;

use std::cell::Cell;

use scoria_object::Vm;
use scoria_object::thread::frame::Activation;

/// The part of the native stack that compiled code shares with the runtime. The scratch words follow it, and
/// then the values that snapshots need.
#[repr(C)]
pub struct NativeFrame {
    /// Code that has taken over an interpreter's activation leaves that linked instead, and uses only the site.
    pub activation: Activation,
    /// All ones until the frame is deoptimized, and then zero. Compiled code masks each call's result with it, so one
    /// test finds that or an exception.
    pub in_charge: Cell<u64>,
    pub vm: *const Vm,
    /// Written when the frame is deoptimized.
    pub deoptimized: Cell<*mut deoptimize::Deoptimized>,
}

impl NativeFrame {
    pub fn is_deoptimized(&self) -> bool {
        self.in_charge.get() == 0
    }
}
