//! Compression. The algorithms come from libraries, and run without the GIL.

mod bz2;
mod streaming;
mod zlib;

use scoria_object::ModuleDef;

pub static MODULES: &[&ModuleDef] = &[&bz2::MODULE, &zlib::MODULE];
