//! The iterators that compiled code steps without a call.

use super::mixins::self_iterator;
use crate::prelude::*;

/// Declares an iterator class over `$sequence`, given the item at an index, and the empty sequence that a finished
/// iterator pickles as.
#[macro_export]
macro_rules! index_iterator {
    ($class:ident, $table:ident, $name:literal, $sequence:ty, $item:expr, $empty:expr) => {
        #[class(name = $name, methods($table, self_iterator))]
        pub struct $class {
            head: Object,
            pub index: Cell<usize>,
            /// Empty once it is exhausted.
            pub sequence: OptField<Ref<$sequence>>,
        }

        impl $class {
            #[inline]
            pub fn new(sequence: Ref<$sequence>) -> Ref<Self> {
                Self { head: Object::NEW, index: Cell::new(0), sequence: OptField::new(sequence) }.create()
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
                let length = iterator.sequence.get().map_or(0, |sequence| sequence.len());
                iterator.index.set(length.min(index.max(0) as usize));
            }
        }
    };
}

#[inline]
fn tuple_item(tuple: &Tuple, index: usize) -> Option<Value> {
    tuple.get(index).cloned()
}

index_iterator!(ListIterator, list_iterator, "list_iterator", List, List::get, List::new());
index_iterator!(TupleIterator, tuple_iterator, "tuple_iterator", Tuple, tuple_item, Tuple::empty());

/// Iterates over a range whose ints, and the one after its last, fit in machine words.
#[class(name = "range_iterator", methods(self_iterator))]
pub struct RangeIterator {
    pub head: Object,
    pub next: Cell<i64>,
    pub step: i64,
    pub remaining: Cell<i64>,
}
