//! Compression. The algorithms come from libraries, and run without the GIL.

#![deny(unsafe_code)]

mod bz2;
mod lzma;
mod streaming;
mod zlib;
mod zstd;

use scoria_object::ModuleDef;

pub static MODULES: &[&ModuleDef] = &[&bz2::MODULE, &lzma::MODULE, &zlib::MODULE, &zstd::MODULE];
