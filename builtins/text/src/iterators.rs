//! Iterators over strings and bytes.

use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;
use scoria_object::{ByteArray, index_iterator};

#[inline]
fn character(string: &Str, index: usize) -> Option<Ref<Str>> {
    string.text().try_get(index).map(Str::from_char)
}

#[inline]
fn byte(bytes: &Bytes, index: usize) -> Option<u8> {
    bytes.get(index).copied()
}

index_iterator!(StrIterator, wide, "str_iterator", Str, character, "");
index_iterator!(AsciiIterator, ascii, "str_ascii_iterator", Str, character, "");
index_iterator!(BytesIterator, bytes, "bytes_iterator", Bytes, byte, Tuple::empty());
index_iterator!(ByteArrayIterator, bytearray, "bytearray_iterator", ByteArray, ByteArray::get, Tuple::empty());
