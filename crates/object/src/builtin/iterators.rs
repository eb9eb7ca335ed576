//! The iterators that compiled code steps without a call.

use std::cell::Cell;

use super::mixins::self_iterator;
use crate::{Class, List, Object, OptField, Ref, Tuple, class};

macro_rules! sequence_iterator {
    ($class:ident, $name:literal, $sequence:ident) => {
        #[class(name = $name, methods(self_iterator))]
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
    };
}

sequence_iterator!(ListIterator, "list_iterator", List);
sequence_iterator!(TupleIterator, "tuple_iterator", Tuple);

/// Iterates over a range whose ints, and the one after its last, fit in machine words.
#[class(name = "range_iterator", methods(self_iterator))]
pub struct RangeIterator {
    pub head: Object,
    pub next: Cell<i64>,
    pub step: i64,
    pub remaining: Cell<i64>,
}
