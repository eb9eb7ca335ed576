//! The numeric modules.

#![forbid(unsafe_code)]

mod cmath;
mod integer;
mod math;
mod random;
mod statistics;
mod sums;

use scoria_object::ModuleDef;

pub static MODULES: &[&ModuleDef] = &[&math::MODULE, &cmath::MODULE, &random::MODULE, &statistics::MODULE];
