//! Iterating backwards. Each lets go of its sequence when it is exhausted.

pub use scoria_object::builtin::iterators::{ListIterator, TupleIterator};
use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;

/// Steps an iterator over a list or a tuple without a call. `None` for any other iterator, and at the end.
#[inline(always)]
pub fn next_of_list(iterator: &Value) -> Option<Value> {
    if let Some(iterator) = iterator.downcast_exact::<ListIterator>() {
        return iterator
            .sequence
            .get()?
            .get(iterator.index.get())
            .inspect(|_| iterator.index.update(|index| index + 1));
    }
    let iterator = iterator.downcast_exact::<TupleIterator>()?;
    iterator.sequence.get()?.get(iterator.index.get()).cloned().inspect(|_| iterator.index.update(|index| index + 1))
}

#[class(name = "list_reverseiterator", methods(reverse_list_iterator, self_iterator))]
pub struct ReverseListIterator {
    head: Object,
    remaining: Cell<usize>,
    list: OptField<Ref<List>>,
}

impl ReverseListIterator {
    pub fn new(list: Ref<List>) -> Ref<Self> {
        Self { head: Object::NEW, remaining: Cell::new(list.len()), list: OptField::new(list) }.create()
    }

    /// Appends all the remaining items to `target`.
    pub fn drain_into(&self, vm: &Vm, target: &List) -> PyResult<()> {
        let remaining = self.remaining.get();
        let Some(source) = self.list.take().filter(|list| remaining <= list.len()) else { return Ok(()) };
        target.reserve(vm, remaining)?;
        source.with_items(|items| target.fill_spare_capacity(items[..remaining].iter().rev().cloned()));
        Ok(())
    }
}

#[methods]
mod reverse_list_iterator {
    #[slot]
    fn __next__(iterator: &ReverseListIterator) -> Option<Value> {
        let item = iterator.list.get()?.get(iterator.remaining.get().wrapping_sub(1));
        match item {
            Some(_) => iterator.remaining.set(iterator.remaining.get() - 1),
            None => iterator.list.clear(),
        }
        item
    }

    #[method]
    fn __length_hint__(iterator: &ReverseListIterator) -> usize {
        iterator
            .list
            .get()
            .filter(|list| list.len() >= iterator.remaining.get())
            .map_or(0, |_| iterator.remaining.get())
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &ReverseListIterator) -> PyResult<Ref<Tuple>> {
        let reversed = vm.builtin(intern!("reversed"))?;
        Ok(match iterator.list.get() {
            Some(list) => tuple![reversed, tuple![list], iterator.remaining.get() as isize - 1],
            None => tuple![reversed, tuple![List::new()]],
        })
    }

    #[method("(index, /)")]
    fn __setstate__(iterator: &ReverseListIterator, index: isize) {
        iterator
            .remaining
            .set(iterator.list.get().map_or(0, |list| list.len()).min(1usize.saturating_add_signed(index)));
    }
}

/// Iterates over a sequence from its last item to its first.
#[class(name = "reversed", subclassable, methods(reversed, self_iterator))]
pub struct Reversed {
    head: Object,
    remaining: Cell<usize>,
    sequence: OptField,
}

#[methods]
mod reversed {
    #[new("(sequence, /, **kwargs)")]
    fn new(vm: &Vm, class: &Type, sequence: &Value, keywords: Kwargs) -> PyResult {
        keywords.reject_in_new::<Reversed>(vm, class)?;
        match sequence.class().lookup(intern!("__reversed__")) {
            Some(method) if !method.is_none() => vm.call_unbound(&method, sequence, Args::NONE),
            None if sequence.is_sequence() => {
                let (remaining, sequence) = (Cell::new(vm.len(sequence)?), OptField::new(sequence.clone()));
                Ok(Reversed { head: Object::NEW, remaining, sequence }.create_as(class).into())
            }
            _ => raise!(vm, TypeError, "'{}' object is not reversible", sequence.type_name()),
        }
    }

    #[slot]
    fn __next__(vm: &Vm, iterator: &Reversed) -> PyResult<Option<Value>> {
        let item = match iterator.sequence.get().zip(iterator.remaining.get().checked_sub(1)) {
            Some((sequence, index)) => {
                iterator.remaining.set(index);
                let item = vm.get_item(&sequence, &index.into_value());
                item.catch(vm, &exc::IndexError).catch(vm, &exc::StopIteration).map(Option::flatten)
            }
            None => Ok(None),
        };
        if !matches!(item, Ok(Some(_))) {
            iterator.sequence.clear();
        }
        item
    }

    #[method]
    fn __length_hint__(vm: &Vm, iterator: &Reversed) -> PyResult<usize> {
        let length = iterator.sequence.get().map_or(Ok(0), |sequence| vm.len(&sequence))?;
        Ok(if length < iterator.remaining.get() { 0 } else { iterator.remaining.get() })
    }

    #[method]
    fn __reduce__(iterator: &Reversed) -> Ref<Tuple> {
        match iterator.sequence.get() {
            Some(sequence) => tuple![iterator.head.class(), tuple![sequence], iterator.remaining.get() as isize - 1],
            None => tuple![iterator.head.class(), tuple![Tuple::empty()]],
        }
    }

    #[method("(index, /)")]
    fn __setstate__(vm: &Vm, iterator: &Reversed, index: isize) -> PyResult<()> {
        let length = iterator.sequence.get().map_or(Ok(0), |sequence| vm.len(&sequence))?;
        iterator.remaining.set(length.min(1usize.saturating_add_signed(index)));
        Ok(())
    }
}
