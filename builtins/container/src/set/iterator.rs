//! Iterating over a set.

use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;

use super::table_of;

#[class(name = "set_iterator", methods(set_iterator, self_iterator))]
pub struct SetIterator {
    head: Object,
    set: OptField,
    position: Cell<usize>,
    /// The set's length at the start, or `usize::MAX` once it has been seen to change.
    length: Cell<usize>,
    remaining: Cell<usize>,
}

impl SetIterator {
    pub fn new(set: Value) -> Ref<Self> {
        let length = Cell::new(table_of(&set).len());
        Self { head: Object::NEW, set: OptField::new(set), position: Cell::new(0), remaining: length.clone(), length }
            .create()
    }
}

#[methods]
mod set_iterator {
    #[slot]
    fn __next__(vm: &Vm, iterator: &SetIterator) -> PyResult<Option<Value>> {
        let Some(set) = iterator.set.get() else { return Ok(None) };
        let (table, mut position) = (table_of(&set), iterator.position.get());
        if table.len() != iterator.length.get() {
            iterator.length.set(usize::MAX);
            return raise!(vm, RuntimeError, "Set changed size during iteration");
        }
        let entry = table.next_entry(&mut position);
        iterator.position.set(position);
        iterator.remaining.set(iterator.remaining.get().saturating_sub(1));
        if entry.is_none() {
            iterator.set.clear();
        }
        Ok(entry.map(|(key, _)| key))
    }

    #[method]
    fn __length_hint__(iterator: &SetIterator) -> usize {
        iterator
            .set
            .get()
            .filter(|set| table_of(set).len() == iterator.length.get())
            .map_or(0, |_| iterator.remaining.get())
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &SetIterator) -> PyResult<Ref<Tuple>> {
        let (set, mut position) = (iterator.set.get(), iterator.position.get());
        crate::reduce_to_list(vm, std::iter::from_fn(|| Some(table_of(set.as_ref()?).next_entry(&mut position)?.0)))
    }
}
