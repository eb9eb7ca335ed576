//! Iterators over strings and bytes.

use scoria_object::ByteArray;
use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;

/// Declares an iterator class over `$sequence`, with the item at an index and the empty sequence that a finished one
/// pickles as.
macro_rules! iterator {
    ($class:ident, $table:ident, $name:literal, $sequence:ty, $item:expr, $empty:expr) => {
        #[class(name = $name, methods($table, self_iterator))]
        pub struct $class {
            head: Object,
            /// Empty once it is exhausted.
            sequence: OptField<Ref<$sequence>>,
            index: Cell<usize>,
        }

        impl $class {
            pub fn over(sequence: &$sequence) -> Value {
                Self { head: Object::NEW, sequence: OptField::new(sequence.to_ref()), index: Cell::new(0) }
                    .create()
                    .into()
            }
        }

        #[methods]
        mod $table {
            #[slot]
            fn __next__(iterator: &$class) -> Option<Value> {
                let item = $item(&*iterator.sequence.get()?, iterator.index.get());
                match item {
                    Some(_) => iterator.index.update(|index| index + 1),
                    None => iterator.sequence.clear(),
                }
                item.map(IntoValue::into_value)
            }

            #[method]
            fn __length_hint__(iterator: &$class) -> usize {
                iterator.sequence.get().map_or(0, |sequence| sequence.len().saturating_sub(iterator.index.get()))
            }

            #[method]
            fn __reduce__(vm: &Vm, iterator: &$class) -> PyResult<Ref<Tuple>> {
                let iter = vm.builtin(intern!("iter"))?;
                Ok(match iterator.sequence.get() {
                    Some(sequence) => tuple![iter, tuple![sequence], iterator.index.get()],
                    None => tuple![iter, tuple![$empty]],
                })
            }

            #[method("(index, /)")]
            fn __setstate__(iterator: &$class, index: isize) {
                if let Some(sequence) = iterator.sequence.get() {
                    iterator.index.set(index.clamp(0, sequence.len() as isize) as usize);
                }
            }
        }
    };
}

#[inline]
fn character(string: &Str, index: usize) -> Option<Ref<Str>> {
    string.text().try_get(index).map(Str::from_char)
}

#[inline]
fn byte(bytes: &Bytes, index: usize) -> Option<u8> {
    bytes.get(index).copied()
}

iterator!(StrIterator, wide, "str_iterator", Str, character, "");
iterator!(AsciiIterator, ascii, "str_ascii_iterator", Str, character, "");
iterator!(BytesIterator, bytes, "bytes_iterator", Bytes, byte, Tuple::empty());
iterator!(ByteArrayIterator, bytearray, "bytearray_iterator", ByteArray, ByteArray::get, Tuple::empty());
