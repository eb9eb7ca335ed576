//! The `scoria` command.

#![no_main]

mod allocator;

use std::ffi::{c_char, c_int};

/// The C entry point: Rust's own would reopen closed standard streams and install a `SIGSEGV` handler.
#[unsafe(no_mangle)]
extern "C" fn main(_: c_int, _: *const *const c_char) -> c_int {
    // SAFETY: the process has only just started, so this is its one thread.
    unsafe { scoria::run_command_line() }
}
