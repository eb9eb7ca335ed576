//! The native modules over the operating system.

#[macro_use]
mod call;

mod errno;
mod locale;
mod path;
mod posix;
mod stat;
mod time;

use scoria_object::ModuleDef;

pub static MODULES: &[&ModuleDef] = &[&errno::MODULE, &locale::MODULE, &posix::MODULE, &stat::MODULE, &time::MODULE];
