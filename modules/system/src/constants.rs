//! Tables of the C library's constants.

use scoria_object::Module;

/// The C library's constants of these names, and others given as `NAME = value`.
macro_rules! constants {
    ($($name:ident $(= $value:literal)?)*) => {
        const { &[$((stringify!($name), constants!(@value $name $($value)?) as i64)),*] }
    };
    (@value $name:ident) => { libc::$name };
    (@value $name:ident $value:literal) => { $value };
}

pub type Constants = &'static [(&'static str, i64)];

pub fn add_constants(module: &Module, constants: Constants) {
    constants.iter().for_each(|&(name, value)| module.add(name, value));
}
