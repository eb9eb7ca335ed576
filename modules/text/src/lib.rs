//! The native modules for text.

pub static MODULES: &[&scoria_object::ModuleDef] = &[];
