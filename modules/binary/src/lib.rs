//! Packed binary data.

#![forbid(unsafe_code)]

mod array;
mod binascii;
mod scalar;
mod structs;
mod uuid;

use scoria_object::ModuleDef;

pub use array::install;

pub static MODULES: &[&ModuleDef] = &[&array::MODULE, &binascii::MODULE, &structs::MODULE, &uuid::MODULE];
