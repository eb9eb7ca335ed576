//! The layouts of the builtin types and their hot operations. Their Python methods live in higher crates.

pub mod array;
pub mod bytearray;
pub mod bytes;
pub mod code;
pub mod descriptor;
pub mod dict;
pub mod enumerate;
pub mod exceptions;
pub mod function;
pub mod iterators;
pub mod list;
pub mod mapping_proxy;
pub mod mixins;
pub mod module;
pub mod module_error;
pub mod namespace;
pub mod number;
pub mod set;
pub mod singleton;
pub mod slice;
pub mod string;
pub mod struct_sequence;
pub mod template;
pub mod tuple;
pub mod tuple_getter;
pub mod weakref;

/// Checks at compile time that fields are where C extensions read them.
#[macro_export]
macro_rules! assert_offsets {
    ($class:ty: $($field:ident @ $offset:literal),*) => {
        $(const _: () = assert!(std::mem::offset_of!($class, $field) == $offset);)*
    };
}
