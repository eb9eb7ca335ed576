//! What compiled code calls.
//!
//! These functions have no callers but machine code, which passes what their types say, so their safety
//! contracts are not spelled out one by one.
#![allow(clippy::missing_safety_doc)]

pub mod deoptimize;
pub mod operations;
pub mod slow_paths;

use std::cell::Cell;

use scoria_object::thread::frame::Activation;

/// The part of the native stack that compiled code shares with the runtime. The scratch words follow it, and
/// then the values that snapshots need.
#[repr(C)]
pub struct NativeFrame {
    /// Unused by code that has taken over an interpreter's activation, which stays linked instead.
    pub activation: Activation,
    /// Null until the frame is deoptimized. Compiled code checks it after anything that can run Python.
    pub deoptimized: Cell<*mut deoptimize::Deoptimized>,
}
