//! The life of the `scoria` command, from its arguments to its exit.

use scoria_object::thread;

use crate::{Exit, arguments, embedding, parts, program, shutdown, startup};

/// Does what the `scoria` command does with this process's arguments, and ends the process.
///
/// # Safety
/// The process has no other thread, since this sets the locale and may set an environment variable.
pub unsafe fn run_command_line() -> ! {
    embedding::claim_process().expect("a process has one runtime");
    let invocation =
        arguments::parse(std::env::args_os().collect()).unwrap_or_else(|status| std::process::exit(status));
    let config = invocation.config.install();
    parts::install(config, invocation.jit);
    // A failed write then raises an exception instead.
    libc::signal(libc::SIGPIPE, libc::SIG_IGN);
    libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    let vm = thread::enter_thread();
    let exit = match startup::start(vm, config) {
        Ok(main) => program::run(vm, config, &main, &invocation.program),
        Err(_) => startup::report_failure(vm),
    };
    std::process::exit(match shutdown::finish(vm, exit) {
        Exit::Status(status) => status,
        Exit::Interrupted => {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::raise(libc::SIGINT);
            128 + libc::SIGINT
        }
    })
}
