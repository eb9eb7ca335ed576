//! `deque`, on a ring buffer. Items are released only after the buffer's borrow has ended.

use std::collections::VecDeque;

use scoria_object::builtin::mixins::{generic, self_iterator};
use scoria_object::builtin::slice::wrap_index;
use scoria_object::prelude::*;

/// A sequence that grows and shrinks quickly at both ends. With `maxlen`, adding at one end drops from the other.
#[class(name = "collections.deque", subclassable, weakref, flags = flags::SEQUENCE, methods(deque_methods, generic))]
#[derive(Default)]
pub struct Deque {
    head: Object,
    items: RefCell<VecDeque<Value>>,
    #[member(readonly)]
    maxlen: Cell<Option<usize>>,
    /// Counts the changes that would invalidate an iterator.
    changes: Cell<usize>,
}

impl Deque {
    #[inline]
    fn len(&self) -> usize {
        self.items.borrow().len()
    }

    #[inline]
    fn get(&self, index: usize) -> Option<Value> {
        self.items.borrow().get(index).cloned()
    }

    /// `change` must release nothing, but hand back whatever it removes.
    #[inline(always)]
    fn change<R>(&self, change: impl FnOnce(&mut VecDeque<Value>) -> R) -> R {
        self.changes.set(self.changes.get().wrapping_add(1));
        change(&mut self.items.borrow_mut())
    }

    #[inline(always)]
    fn push(&self, vm: &Vm, item: Value, at_front: bool) -> PyResult<()> {
        let mut items = self.items.borrow_mut();
        if items.len() >= items.capacity() || self.maxlen.get().is_some_and(|limit| items.len() >= limit) {
            drop(items);
            return self.push_when_full(vm, item, at_front);
        }
        self.changes.update(|changes| changes.wrapping_add(1));
        if at_front {
            items.push_front(item)
        } else {
            items.push_back(item)
        }
        Ok(())
    }

    #[inline(never)]
    fn push_when_full(&self, vm: &Vm, item: Value, at_front: bool) -> PyResult<()> {
        self.reserve(vm, 1)?;
        drop(self.change(|items| {
            if at_front {
                items.push_front(item)
            } else {
                items.push_back(item)
            }
            self.maxlen.get().filter(|&limit| items.len() > limit)?;
            if at_front { items.pop_back() } else { items.pop_front() }
        }));
        Ok(())
    }

    #[inline(always)]
    fn pop(&self, vm: &Vm, take: impl FnOnce(&mut VecDeque<Value>) -> Option<Value>) -> PyResult {
        if self.len() == 0 {
            return raise!(vm, IndexError, "pop from an empty deque");
        }
        Ok(self.change(|items| {
            if items.capacity() > 1024 && items.len() < items.capacity() / 8 {
                items.shrink_to(items.capacity() / 4);
            }
            take(items).unwrap_or_default()
        }))
    }

    fn extend(&self, vm: &Vm, iterable: &Value, at_front: bool) -> PyResult<()> {
        if let Some(list) = iterable.downcast_exact::<List>().filter(|_| !at_front && self.maxlen.get().is_none()) {
            self.reserve(vm, list.len())?;
            if !list.is_empty() {
                self.change(|items| list.with_items(|added| items.extend(added.iter().cloned())));
            }
            return Ok(());
        }
        let snapshot = iterable.is(&self.as_value()).then(|| self.snapshot(vm)).transpose()?;
        vm.iterate(snapshot.as_ref().unwrap_or(iterable))?.try_for_each(|item| self.push(vm, item?, at_front))
    }

    fn snapshot(&self, vm: &Vm) -> PyResult {
        Tuple::try_from_exact_iter(vm, self.len(), self.items.borrow().iter().cloned()).map(Value::from)
    }

    fn reserve(&self, vm: &Vm, additional: usize) -> PyResult<()> {
        let reserved = self.items.borrow_mut().try_reserve(additional);
        reserved.or_raise(vm)
    }

    fn check_unchanged(&self, vm: &Vm, changes: usize, error: &Type) -> PyResult<()> {
        if self.changes.get() == changes { Ok(()) } else { Err(vm.error(error, "deque mutated during iteration")) }
    }

    /// The first position in `range` whose item equals `wanted`. A change meanwhile raises `error`.
    fn position(
        &self,
        vm: &Vm,
        wanted: &Value,
        range: std::ops::Range<usize>,
        error: &Type,
    ) -> PyResult<Option<usize>> {
        let changes = self.changes.get();
        for (index, item) in range.map_while(|index| Some((index, self.get(index)?))) {
            let equal = vm.is_or_equals(&item, wanted)?;
            self.check_unchanged(vm, changes, error)?;
            if equal {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    #[inline]
    fn subscript(&self, vm: &Vm, key: &Value) -> PyResult<usize> {
        if key.as_small_int().is_none() && key.class().slot(slots::INDEX).is_none() {
            return raise!(vm, TypeError, "sequence index must be integer, not '{}'", key.type_name());
        }
        wrap_index(vm.to_index(key, &exc::IndexError)?, self.len())
            .ok_or_else(|| vm.error(&exc::IndexError, "deque index out of range"))
    }

    /// The position that an index names, moved into the deque if it is outside.
    fn clamp(&self, index: isize) -> usize {
        if index < 0 { self.len().saturating_add_signed(index) } else { self.len().min(index as usize) }
    }
}

#[methods]
mod deque_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Deque> {
        Deque::default().create_as(class)
    }

    #[init("(iterable=(), maxlen=None)")]
    fn init(vm: &Vm, deque: &Deque, iterable: Option<&Value>, limit: Option<isize>) -> PyResult<()> {
        deque.maxlen.set(
            limit
                .map(usize::try_from)
                .transpose()
                .or_else(|_| raise!(vm, ValueError, "maxlen must be non-negative"))?,
        );
        clear(deque);
        iterable.map_or(Ok(()), |iterable| deque.extend(vm, iterable, false))
    }

    /// Add an item at the right end.
    #[method("(item, /)")]
    fn append(vm: &Vm, deque: &Deque, item: Value) -> PyResult<()> {
        deque.push(vm, item, false)
    }

    /// Add an item at the left end.
    #[method("(item, /)")]
    fn appendleft(vm: &Vm, deque: &Deque, item: Value) -> PyResult<()> {
        deque.push(vm, item, true)
    }

    /// Take out the rightmost item and return it.
    #[method]
    fn pop(vm: &Vm, deque: &Deque) -> PyResult {
        deque.pop(vm, VecDeque::pop_back)
    }

    /// Take out the leftmost item and return it.
    #[method]
    fn popleft(vm: &Vm, deque: &Deque) -> PyResult {
        deque.pop(vm, VecDeque::pop_front)
    }

    /// Add each item of an iterable at the right end.
    #[method("(iterable, /)")]
    fn extend(vm: &Vm, deque: &Deque, iterable: &Value) -> PyResult<()> {
        deque.extend(vm, iterable, false)
    }

    /// Add each item of an iterable at the left end, which reverses them.
    #[method("(iterable, /)")]
    fn extendleft(vm: &Vm, deque: &Deque, iterable: &Value) -> PyResult<()> {
        deque.extend(vm, iterable, true)
    }

    /// Make the deque empty.
    #[method]
    fn clear(deque: &Deque) {
        if deque.len() > 0 {
            drop(deque.change(std::mem::take));
        }
    }

    /// Return a deque with the same items and limit.
    #[method]
    #[method(name = "__copy__")]
    fn copy(vm: &Vm, deque: &Deque) -> PyResult<Ref<Deque>> {
        if deque.is_exact() {
            vm.ensure_room(8 * deque.items.borrow().len())?;
            return Ok(Deque { items: deque.items.clone(), maxlen: deque.maxlen.clone(), ..Deque::default() }.create());
        }
        let arguments: Vec<_> =
            std::iter::once(deque.to_value()).chain(deque.maxlen.get().map(usize::into_value)).collect();
        let copy = vm.call(&deque.head.class().to_value(), &arguments)?;
        copy.into_ref().or_else(|other| {
            raise!(vm, TypeError, "{}() must return a deque, not {}", deque.head.class().name(), other.type_name())
        })
    }

    /// Move the last n items to the left end. A negative n goes the other way.
    #[method("(n=1, /)")]
    fn rotate(deque: &Deque, steps: isize) {
        if deque.len() > 1 {
            deque.change(|items| items.rotate_right(steps.rem_euclid(items.len() as isize) as usize));
        }
    }

    /// Put the items in the opposite order.
    #[method]
    fn reverse(deque: &Deque) {
        deque.change(|items| items.make_contiguous().reverse());
    }

    /// Add an item in front of the one at `index`.
    #[method("(index, value, /)")]
    fn insert(vm: &Vm, deque: &Deque, index: isize, item: Value) -> PyResult<()> {
        if deque.maxlen.get() == Some(deque.len()) {
            return raise!(vm, IndexError, "deque already at its maximum size");
        }
        deque.reserve(vm, 1)?;
        let index = deque.clamp(index);
        deque.change(|items| items.insert(index, item));
        Ok(())
    }

    /// Take out the first item equal to `value`, or raise ValueError.
    #[method("(value, /)")]
    fn remove(vm: &Vm, deque: &Deque, value: &Value) -> PyResult<()> {
        let index = deque.position(vm, value, 0..usize::MAX, &exc::IndexError)?;
        index
            .map(|index| drop(deque.change(|items| items.remove(index))))
            .ok_or_else(|| vm.error(&exc::ValueError, "deque.remove(x): x not in deque"))
    }

    /// Return the position of the first item equal to `value`, or raise ValueError.
    #[method("(value, start=0, stop=sys.maxsize, /)")]
    fn index(vm: &Vm, deque: &Deque, value: &Value, start: Option<&Value>, stop: Option<&Value>) -> PyResult<usize> {
        let bound = |bound: Option<&Value>, default| bound.map_or(Ok(default), |bound| vm.to_saturated_index(bound));
        let (start, stop) = (bound(start, 0)?, bound(stop, isize::MAX)?);
        let index = deque.position(vm, value, deque.clamp(start)..deque.clamp(stop), &exc::RuntimeError)?;
        index.ok_or_else(|| vm.error(&exc::ValueError, "deque.index(x): x not in deque"))
    }

    /// Return the number of items equal to `value`.
    #[method("(value, /)")]
    fn count(vm: &Vm, deque: &Deque, value: &Value) -> PyResult<usize> {
        let (mut count, mut start) = (0, 0);
        while let Some(index) = deque.position(vm, value, start..usize::MAX, &exc::RuntimeError)? {
            (count, start) = (count + 1, index + 1);
        }
        Ok(count)
    }

    #[slot]
    fn __contains__(vm: &Vm, deque: &Deque, item: &Value) -> PyResult<bool> {
        Ok(deque.position(vm, item, 0..usize::MAX, &exc::RuntimeError)?.is_some())
    }

    #[slot]
    fn __len__(deque: &Deque) -> usize {
        deque.len()
    }

    #[slot]
    fn __getitem__(vm: &Vm, deque: &Deque, key: &Value) -> PyResult<Option<Value>> {
        Ok(deque.get(deque.subscript(vm, key)?))
    }

    #[slot]
    fn __setitem__(vm: &Vm, deque: &Deque, key: &Value, value: &Value) -> PyResult<()> {
        let index = deque.subscript(vm, key)?;
        let old = std::mem::replace(&mut deque.items.borrow_mut()[index], value.clone());
        drop(old);
        Ok(())
    }

    #[slot]
    fn __delitem__(vm: &Vm, deque: &Deque, key: &Value) -> PyResult<()> {
        deque.subscript(vm, key).map(|index| drop(deque.change(|items| items.remove(index))))
    }

    #[slot]
    fn __iter__(deque: &Deque) -> Ref<DequeIterator> {
        DequeIterator::skipping(deque, 0)
    }

    /// Return an iterator that runs from right to left.
    #[method]
    fn __reversed__(deque: &Deque) -> Ref<ReverseDequeIterator> {
        ReverseDequeIterator::skipping(deque, 0)
    }

    #[slot]
    fn compare(vm: &Vm, left: &Deque, right: &Deque, op: CompareOp) -> PyResult {
        if op.is_equality() && left.len() != right.len() {
            return Ok(Value::bool(op == CompareOp::Ne));
        }
        if std::ptr::eq(left, right) {
            return Ok(Value::bool(op.holds(std::cmp::Ordering::Equal)));
        }
        let changes = [left.changes.get(), right.changes.get()];
        for (first, second) in (0..).map_while(|index| left.get(index).zip(right.get(index))) {
            if !vm.is_or_equals(&first, &second)? {
                return Ok(Value::bool(if op.is_equality() {
                    op == CompareOp::Ne
                } else {
                    vm.compare_bool(&first, &second, op)?
                }));
            }
            left.check_unchanged(vm, changes[0], &exc::RuntimeError)?;
            right.check_unchanged(vm, changes[1], &exc::RuntimeError)?;
        }
        Ok(Value::bool(op.holds(left.len().cmp(&right.len()))))
    }

    #[slot]
    fn concat(vm: &Vm, left: &Deque, right: &Value) -> PyResult<Ref<Deque>> {
        if !right.is_a::<Deque>() {
            return raise!(vm, TypeError, "can only concatenate deque (not \"{}\") to deque", right.type_name());
        }
        inplace_concat(vm, copy(vm, left)?, right)
    }

    #[slot]
    fn inplace_concat(vm: &Vm, deque: Ref<Deque>, iterable: &Value) -> PyResult<Ref<Deque>> {
        deque.extend(vm, iterable, false).map(|()| deque)
    }

    #[slot]
    fn repeat(vm: &Vm, deque: &Deque, count: isize) -> PyResult<Ref<Deque>> {
        inplace_repeat(vm, copy(vm, deque)?, count)
    }

    #[slot]
    fn inplace_repeat(vm: &Vm, deque: Ref<Deque>, count: isize) -> PyResult<Ref<Deque>> {
        let Some(total) = (deque.len() as isize).checked_mul(count.max(0)) else { return Err(vm.memory_error()) };
        let (length, mut repeated) = (deque.maxlen.get().unwrap_or(usize::MAX).min(total as usize), VecDeque::new());
        repeated.try_reserve(length).or_raise(vm)?;
        deque.items.borrow().iter().rev().cycle().take(length).for_each(|item| repeated.push_front(item.clone()));
        drop(deque.change(|items| std::mem::replace(items, repeated)));
        Ok(deque)
    }

    #[slot]
    fn __repr__(vm: &Vm, deque: &Deque) -> PyResult<TextBuf> {
        let close = deque.maxlen.get().map_or_else(|| "])".to_owned(), |limit| format!("], maxlen={limit})"));
        let describe =
            || vm.repr_items(&format!("{}([", deque.head.class().short_name()), vm.collect(&deque.as_value())?, &close);
        Ok(vm.guard_repr(deque, describe)?.unwrap_or_else(|| "[...]".into()))
    }

    #[method]
    fn __reduce__(vm: &Vm, deque: &Deque) -> PyResult<Ref<Tuple>> {
        let arguments = deque.maxlen.get().map_or_else(Tuple::empty, |limit| tuple![Tuple::empty(), limit]);
        let (state, items) = (vm.state_of(&deque.as_value())?, vm.iter(&deque.as_value())?);
        Ok(tuple![deque.head.class(), arguments, state, items])
    }

    /// Return the number of bytes that the deque occupies.
    #[method]
    fn __sizeof__(deque: &Deque) -> usize {
        deque.head.class().basic_size() + deque.items.borrow().capacity() * size_of::<Value>()
    }
}

macro_rules! iterator {
    ($class:ident, $name:literal, $table:ident, $backwards:literal) => {
        #[class(name = $name, methods($table, self_iterator))]
        pub struct $class {
            head: Object,
            deque: Ref<Deque>,
            changes: usize,
            remaining: Cell<usize>,
        }

        impl $class {
            fn skipping(deque: &Deque, count: usize) -> Ref<Self> {
                let remaining = Cell::new(deque.len().saturating_sub(count));
                Self { head: Object::NEW, deque: deque.to_ref(), changes: deque.changes.get(), remaining }.create()
            }
        }

        #[methods]
        mod $table {
            #[new("(deque, index=0, /)")]
            fn new(_: &Type, deque: &Deque, index: isize) -> Ref<$class> {
                $class::skipping(deque, index.max(0) as usize)
            }

            #[slot]
            fn __next__(vm: &Vm, iterator: &$class) -> PyResult<Option<Value>> {
                let remaining = iterator.remaining.replace(0);
                if remaining > 0 || !$backwards {
                    iterator.deque.check_unchanged(vm, iterator.changes, &exc::RuntimeError)?;
                }
                let Some(after) = remaining.checked_sub(1) else { return Ok(None) };
                iterator.remaining.set(after);
                Ok(iterator.deque.get(if $backwards { after } else { iterator.deque.len().wrapping_sub(remaining) }))
            }

            #[method]
            fn __length_hint__(iterator: &$class) -> usize {
                iterator.remaining.get()
            }

            #[method]
            fn __reduce__(iterator: &$class) -> Ref<Tuple> {
                tuple![
                    $class::class(),
                    (&iterator.deque, iterator.deque.len().saturating_sub(iterator.remaining.get()))
                ]
            }
        }
    };
}

iterator!(DequeIterator, "collections._deque_iterator", forward_iterator, false);
iterator!(ReverseDequeIterator, "collections._deque_reverse_iterator", reverse_iterator, true);
