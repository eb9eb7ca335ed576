//! The native modules over the operating system.

#![deny(unsafe_code)]

#[macro_use]
mod constants;

mod accounts;
mod arguments;
mod errno;
mod fcntl;
mod locale;
mod mmap;
mod multiprocessing;
mod path;
mod posix;
mod resource;
mod select;
mod socket;
mod stat;
mod subprocess;
mod sys;
mod syslog;
mod termios;
mod time;
mod waiting;

use scoria_object::{HOOKS, ModuleDef};

pub fn install() {
    HOOKS.before_fork.install(posix::process::before_fork);
    HOOKS.after_fork.install(posix::process::after_fork);
}

pub static MODULES: &[&ModuleDef] = &[
    &accounts::GRP,
    &accounts::PWD,
    &errno::MODULE,
    &fcntl::MODULE,
    &locale::MODULE,
    &mmap::MODULE,
    &multiprocessing::SEMAPHORES,
    &multiprocessing::SHARED_MEMORY,
    &posix::MODULE,
    &resource::MODULE,
    &select::MODULE,
    &socket::MODULE,
    &stat::MODULE,
    &subprocess::MODULE,
    &syslog::MODULE,
    &termios::MODULE,
    &time::MODULE,
];
