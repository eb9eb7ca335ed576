//! Iteration. Exhaustion is `None`, and makes no `StopIteration`.

use std::cell::Cell;

use crate::{
    Catch, Class, Dict, List, Object, OptField, OrRaise, PyResult, Ref, Tuple, Value, Vm, class, exc, methods, raise,
    slots,
};

/// How many items a builtin takes between two checks for signals.
const POLL_INTERVAL: usize = 1024;

enum Source {
    List(Ref<List>),
    Tuple(Ref<Tuple>),
    /// An iterator of a native class, whose `__next__` cannot change.
    Native(Value, slots::Next),
    Iterator(Value),
}

/// The items of an iterable, for a loop in Rust: `for item in vm.iterate(&iterable)? { let item = item?; }`.
/// Ctrl-C interrupts it, however long it is.
pub struct Iter<'vm> {
    vm: &'vm Vm,
    source: Source,
    taken: usize,
}

impl Iterator for Iter<'_> {
    type Item = PyResult;

    #[inline(always)]
    fn next(&mut self) -> Option<PyResult> {
        let index = self.taken;
        self.taken += 1;
        if self.taken.is_multiple_of(POLL_INTERVAL)
            && let Err(raised) = self.vm.check_signals()
        {
            return Some(Err(raised));
        }
        match &self.source {
            Source::List(list) => list.get(index).map(Ok),
            Source::Tuple(tuple) => tuple.get(index).cloned().map(Ok),
            Source::Native(iterator, next) => match next(self.vm, iterator) {
                Ok(item) => item.map(Ok),
                raised => raised.catch(self.vm, &exc::StopIteration).map(Option::flatten).transpose(),
            },
            Source::Iterator(iterator) => self.vm.next(iterator).transpose(),
        }
    }
}

impl Value {
    /// Whether `iter()` would find a way to iterate, by the type alone.
    pub fn is_iterable(&self) -> bool {
        self.class().slot(slots::ITER).is_some() || self.is_sequence()
    }

    pub fn is_sequence(&self) -> bool {
        let class = self.class();
        let is_mapping = self.is_a::<Dict>()
            || class.has_flag(crate::flags::KEYED_ONLY)
            || class.has_flag(crate::flags::FOREIGN_LAYOUT) && !class.has_c_item_slot();
        class.slot(slots::GETITEM).is_some() && !is_mapping
    }

    pub fn is_iterator(&self) -> bool {
        self.class().slot(slots::NEXT).is_some()
    }
}

impl Vm {
    /// `iter(iterable)`.
    pub fn iter(&self, iterable: &Value) -> PyResult {
        let Some(iter) = iterable.class().slot(slots::ITER) else {
            if !iterable.is_sequence() {
                return raise!(self, TypeError, "'{}' object is not iterable", iterable.type_name());
            }
            return Ok(SequenceIterator::over(iterable.clone()).into());
        };
        let iterator = iter(self, iterable)?;
        if !iterator.is_iterator() {
            return raise!(self, TypeError, "iter() returned non-iterator of type '{}'", iterator.type_name());
        }
        Ok(iterator)
    }

    #[inline]
    pub fn next(&self, iterator: &Value) -> PyResult<Option<Value>> {
        self.next_or_stop(iterator).catch(self, &exc::StopIteration).map(Option::flatten)
    }

    /// As [`Vm::next`], but a `StopIteration` that the iterator raised, with its value, stays raised.
    #[inline]
    pub fn next_or_stop(&self, iterator: &Value) -> PyResult<Option<Value>> {
        self.take_step(" while iterating")?;
        match iterator.class().slot(slots::NEXT) {
            Some(next) => next(self, iterator),
            None => raise!(self, TypeError, "'{}' object is not an iterator", iterator.type_name()),
        }
    }

    #[inline]
    pub fn iterate(&self, iterable: &Value) -> PyResult<Iter<'_>> {
        let source = match (iterable.downcast_exact::<List>(), iterable.downcast_exact::<Tuple>()) {
            (Some(list), _) => Source::List(list.to_ref()),
            (_, Some(tuple)) => Source::Tuple(tuple.to_ref()),
            _ => {
                self.check_stack(" while iterating")?;
                let iterator = self.iter(iterable)?;
                match iterator.class().slot(slots::NEXT).filter(|_| !iterator.class().is_heap_type()) {
                    Some(next) => Source::Native(iterator, next),
                    None => Source::Iterator(iterator),
                }
            }
        };
        Ok(Iter { vm: self, source, taken: 0 })
    }

    /// All the items of an iterable.
    pub fn collect(&self, iterable: &Value) -> PyResult<Vec<Value>> {
        if let Some(list) = iterable.downcast_exact::<List>() {
            return self.ensure_room(8 * list.len()).map(|()| list.to_vec());
        }
        let mut items = Vec::new();
        for item in self.iterate(iterable)? {
            items.try_reserve(1).or_raise(self)?;
            items.push(item?);
        }
        Ok(items)
    }

    /// `builtins.name`, read at the time of the call, as pickled iterators need it.
    pub fn builtin(&self, name: &crate::Str) -> PyResult {
        crate::RUNTIME.builtins().get(self, &name.as_value())?.ok_or_else(|| self.error(&exc::AttributeError, name))
    }
}

/// Iterates by subscripting with 0, 1, 2 and so on.
#[class(name = "iterator", methods(sequence_iterator))]
pub struct SequenceIterator {
    head: Object,
    /// Empty once it is exhausted.
    sequence: OptField,
    index: Cell<isize>,
}

impl SequenceIterator {
    pub fn over(sequence: Value) -> Ref<Self> {
        Self { head: Object::NEW, sequence: OptField::new(sequence), index: Cell::new(0) }.create()
    }
}

#[methods]
mod sequence_iterator {
    #[slot]
    fn __iter__(iterator: Value) -> Value {
        iterator
    }

    #[slot]
    fn __next__(vm: &Vm, iterator: &SequenceIterator) -> PyResult<Option<Value>> {
        let Some(sequence) = iterator.sequence.get() else { return Ok(None) };
        let Some(next) = iterator.index.get().checked_add(1) else {
            return raise!(vm, OverflowError, "iter index too large");
        };
        let item = match sequence.class().has_flag(crate::flags::FOREIGN_LAYOUT) {
            true => (crate::foreign::bridge().sequence_item)(vm, &sequence, next - 1),
            false => vm.get_item(&sequence, &Value::int(next as i64 - 1)),
        };
        let item = item.catch(vm, &exc::IndexError).catch(vm, &exc::StopIteration)?.flatten();
        match item {
            Some(_) => iterator.index.set(next),
            None => iterator.sequence.clear(),
        }
        Ok(item)
    }

    #[method]
    fn __length_hint__(vm: &Vm, iterator: &SequenceIterator) -> PyResult {
        match iterator.sequence.get() {
            Some(sequence) if sequence.class().slot(slots::LEN).is_none() => Ok(Value::not_implemented()),
            Some(sequence) => Ok(Value::int((vm.len(&sequence)? as isize - iterator.index.get()).max(0) as i64)),
            None => Ok(Value::int(0)),
        }
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &SequenceIterator) -> PyResult<Ref<Tuple>> {
        let iter = vm.builtin(crate::intern!("iter"))?;
        Ok(match iterator.sequence.get() {
            Some(sequence) => crate::tuple![iter, crate::tuple![sequence], iterator.index.get()],
            None => crate::tuple![iter, crate::tuple![Tuple::empty()]],
        })
    }

    #[method("(index, /)")]
    fn __setstate__(iterator: &SequenceIterator, index: isize) {
        iterator.index.set(index.max(0));
    }
}
