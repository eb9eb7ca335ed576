//! The methods of str, bytes, bytearray and memoryview, and the codec registry.

#![forbid(unsafe_code)]

pub mod binary;
pub mod codecs;
mod functions;
mod iterators;
mod memoryview;
mod percent;
mod shared;
mod string;

use scoria_object::prelude::*;
use scoria_object::{ByteArray, MemoryView};
pub use string::or_value_error;

/// Whether `-b` asked for warnings where bytes are mixed up with strings.
pub static BYTES_WARNING: Global<Cell<bool>> = Global::new(Cell::new(false));

fn warn_about_bytes(vm: &Vm, message: &str) -> PyResult<()> {
    if BYTES_WARNING.get() { vm.warn(&exc::BytesWarning, message, 1) } else { Ok(()) }
}

pub fn install() {
    for class in [Str::class(), Bytes::class(), ByteArray::class()] {
        shared::TABLES.iter().for_each(|table| class.extend(table));
    }
    Str::class().extend(&string::str_methods::TABLE);
    Bytes::class().extend(&binary::common::TABLE);
    Bytes::class().extend(&binary::bytes::bytes_methods::TABLE);
    ByteArray::class().extend(&binary::common::TABLE);
    ByteArray::class().extend(&binary::bytearray::bytearray_methods::TABLE);
    MemoryView::class().extend(&memoryview::memory::TABLE);
    MemoryView::class().extend(&scoria_object::builtin::mixins::generic::TABLE);
    codecs::install();
}

pub fn populate(_: &Vm, builtins: &Module) {
    for class in [Str::class(), Bytes::class(), ByteArray::class(), MemoryView::class()] {
        builtins.add_class(class);
    }
    builtins.add_functions("builtins", &functions::builtin_functions::TABLE);
}
