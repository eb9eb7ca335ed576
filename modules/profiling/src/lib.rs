//! Native modules that measure where a program spends time and memory.

#![deny(unsafe_code)]

mod calls;
mod memory;
mod sampler;

use scoria_object::ModuleDef;

pub static MODULES: &[&ModuleDef] = &[&calls::MODULE, &memory::MODULE, &sampler::MODULE];
