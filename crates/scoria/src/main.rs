//! The `scoria` command.

#![no_main]

mod allocator;
mod arguments;
mod environment;
mod parts;
mod program;
mod shutdown;
mod startup;

use std::ffi::{c_char, c_int};

use scoria_object::thread;

/// How the process ends.
#[derive(Clone, Copy)]
enum Exit {
    Status(i32),
    /// By `SIGINT`, so that a shell running a script of commands stops too.
    Interrupted,
}

/// The C entry point: Rust's own would reopen closed standard streams and install a `SIGSEGV` handler.
#[unsafe(no_mangle)]
extern "C" fn main(_: c_int, _: *const *const c_char) -> c_int {
    let invocation = match arguments::parse(std::env::args_os().collect()) {
        Ok(invocation) => invocation,
        Err(status) => return status,
    };
    let config = invocation.config.install();
    parts::install(config, invocation.jit);
    thread::run_thread(|vm| {
        let exit = match startup::start(vm, config) {
            Ok(main) => program::run(vm, config, &main, &invocation.program),
            Err(_) => startup::report_failure(vm),
        };
        // Exiting from here skips freeing the thread's state, which nothing needs any more.
        match shutdown::finish(vm, exit) {
            Exit::Status(status) => std::process::exit(status),
            // SAFETY: both calls take plain numbers.
            Exit::Interrupted => unsafe {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::raise(libc::SIGINT);
                128 + libc::SIGINT
            },
        }
    })
}
