//! The native modules for text.

#![forbid(unsafe_code)]

mod charmap;
mod codecs;
mod string;
mod unicodedata;

pub static MODULES: &[&scoria_object::ModuleDef] = &[&codecs::MODULE, &string::MODULE, &unicodedata::MODULE];
