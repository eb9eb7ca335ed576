//! Lists. Any call into Python can resize one, so items are handed out owned, by index.

use std::cell::Cell;
use std::ops::Range;
use std::ptr::{NonNull, null_mut};

use smallvec::SmallVec;

use crate::heap::{alloc, expose::expose};
use crate::{Class, Object, PyResult, Ref, Trace, Tuple, Type, Value, Visitor, Vm, assert_offsets, class, flags};

/// A mutable sequence.
#[class(name = "list", subclassable, manual_trace, flags = flags::LIST_SUBCLASS | flags::SEQUENCE | flags::MATCH_SELF)]
pub struct List {
    head: Object,
    length: Cell<usize>,
    /// Null while the capacity is zero.
    items: Cell<*mut Value>,
    capacity: Cell<usize>,
}

assert_offsets!(List: length @ 16, items @ 24, capacity @ 32);

impl List {
    pub const LENGTH_OFFSET: i32 = 16;
    pub const ITEMS_OFFSET: i32 = 24;
    pub const CAPACITY_OFFSET: i32 = 32;

    #[inline(always)]
    fn detached() -> Self {
        let head = Object::NEW;
        head.bits.set(Object::MAY_HOLD_IMMEDIATES);
        Self { head, length: Cell::new(0), items: Cell::new(null_mut()), capacity: Cell::new(0) }
    }

    #[inline]
    pub fn new() -> Ref<Self> {
        Self::detached().create()
    }

    pub fn new_as(class: &Type) -> Ref<Self> {
        Self::detached().create_as(class)
    }

    /// A list of `length` items from an iterator that runs no Python code.
    #[inline]
    pub fn from_exact_iter(length: usize, items: impl Iterator<Item = Value>) -> Ref<Self> {
        let list = Self::new();
        if length > 0 {
            list.set_capacity(length).unwrap_or_else(|| alloc::out_of_memory());
            list.fill_spare_capacity(items);
        }
        list
    }

    /// An exposed list of null items.
    ///
    /// # Safety
    /// The caller fills it before Python code sees it.
    #[inline]
    pub unsafe fn unfilled(length: usize) -> Option<Ref<Self>> {
        let list = Self::new();
        list.head.bits.set(0);
        if length > 0 {
            list.set_capacity(length)?;
            list.items.get().write_bytes(0, length);
            list.length.set(length);
        }
        Some(list)
    }

    pub fn from_slice(items: &[Value]) -> Ref<Self> {
        Self::from_exact_iter(items.len(), items.iter().cloned())
    }

    pub fn from_vec(items: Vec<Value>) -> Ref<Self> {
        Self::from_exact_iter(items.len(), items.into_iter())
    }

    /// `list(iterable)`.
    pub fn from_iterable(vm: &Vm, iterable: &Value) -> PyResult<Ref<Self>> {
        let list = Self::new();
        list.extend(vm, iterable)?;
        Ok(list)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.capacity.get()
    }

    #[inline(always)]
    pub fn items_pointer(&self) -> *mut Value {
        NonNull::new(self.items.get()).unwrap_or(NonNull::dangling()).as_ptr()
    }

    /// Lends the items to `read`, which must run no Python code, release nothing and leave this list alone.
    #[inline(always)]
    pub fn with_items<R>(&self, read: impl FnOnce(&[Value]) -> R) -> R {
        // SAFETY: the first `length` items are initialized, and `read` does not change them.
        read(unsafe { std::slice::from_raw_parts(self.items_pointer(), self.len()) })
    }

    /// Lends the items to `reorder`, which may only move them, under the rules of [`List::with_items`].
    #[inline]
    pub fn permute(&self, reorder: impl FnOnce(&mut [Value])) {
        // SAFETY: the first `length` items are initialized, and nothing else looks at them meanwhile.
        reorder(unsafe { std::slice::from_raw_parts_mut(self.items_pointer(), self.len()) });
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Value> {
        // SAFETY: the index is in range.
        (index < self.len()).then(|| unsafe { (*self.items.get().add(index)).clone() })
    }

    /// Replaces an item and returns the old one, or `None` if the index is out of range.
    #[inline(always)]
    pub fn replace(&self, index: usize, item: Value) -> Option<Value> {
        // SAFETY: the index is in range, and admitting a value resizes nothing.
        (index < self.len()).then(|| unsafe { self.items.get().add(index).replace(self.head.admit(item)) })
    }

    /// The items, read one at a time, so the loop's body may change the list.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..).map_while(|index| self.get(index))
    }

    pub fn to_vec(&self) -> Vec<Value> {
        self.with_items(<[Value]>::to_vec)
    }

    pub fn to_tuple(&self) -> Ref<Tuple> {
        self.with_items(Tuple::from_slice)
    }

    #[inline]
    fn set_capacity(&self, capacity: usize) -> Option<()> {
        let items = match (self.items.get(), capacity.checked_mul(8)?) {
            (items, size) if items.is_null() => alloc::try_allocate(size),
            // SAFETY: the buffer came from the allocator.
            (items, size) => unsafe { alloc::reallocate(items.cast(), size) },
        }?;
        self.items.set(items.as_ptr().cast());
        self.capacity.set(capacity);
        Some(())
    }

    #[inline(never)]
    fn grow(&self, additional: usize) -> Option<()> {
        let (needed, capacity) = (self.len().checked_add(additional)?, self.capacity());
        // Large buffers grow gently, since `realloc` remaps them without copying.
        self.set_capacity(needed.max(if capacity < 64 { (2 * capacity).max(4) } else { capacity + capacity / 4 }))
    }

    #[inline]
    pub fn reserve(&self, vm: &Vm, additional: usize) -> PyResult<()> {
        if additional <= self.capacity() - self.len() {
            Ok(())
        } else {
            self.grow(additional).ok_or_else(|| vm.memory_error())
        }
    }

    #[inline(always)]
    pub fn push(&self, item: impl Into<Value>) {
        self.try_push(item.into()).unwrap_or_else(|| alloc::out_of_memory());
    }

    #[inline(always)]
    fn try_push(&self, item: Value) -> Option<()> {
        let (item, length) = (self.head.admit(item), self.len());
        if length == self.capacity() {
            self.grow(1)?;
        }
        // SAFETY: there is room after the last item.
        unsafe { self.items.get().add(length).write(item) };
        self.length.set(length + 1);
        Some(())
    }

    /// As [`List::push`], but raises `MemoryError` if the list cannot grow.
    #[inline(always)]
    pub fn append(&self, vm: &Vm, item: Value) -> PyResult<()> {
        self.try_push(item).ok_or_else(|| vm.memory_error())
    }

    /// Appends as many of `items` as fit without growing. The iterator must run no Python code.
    #[inline]
    pub fn fill_spare_capacity(&self, items: impl Iterator<Item = Value>) {
        let (start, mut length, buffer) = (self.len(), self.len(), self.items.get());
        for item in items.take(self.capacity() - start) {
            // SAFETY: `length` stays below the capacity.
            unsafe { buffer.add(length).write(item) };
            length += 1;
        }
        self.length.set(length);
        self.expose_if_needed(start..length);
    }

    #[inline]
    fn expose_if_needed(&self, range: Range<usize>) {
        if self.head.is_exposed() {
            range.for_each(|index| drop(self.get(index).map(|item| self.replace(index, expose(item)))));
        }
    }

    pub fn extend_with_keys(&self, vm: &Vm, dict: &crate::Dict) -> PyResult<()> {
        self.reserve(vm, dict.len())?;
        self.fill_spare_capacity(dict.entries().iter().filter_map(crate::builtin::dict::Entry::key));
        Ok(())
    }

    pub fn extend(&self, vm: &Vm, iterable: &Value) -> PyResult<()> {
        if let Some(other) = iterable.downcast::<Self>().filter(|other| other.is_exact() || std::ptr::eq(*other, self))
        {
            self.reserve(vm, other.len())?;
            other.with_items(|items| self.fill_spare_capacity(items.iter().cloned()));
        } else if let Some(tuple) = iterable.downcast_exact::<Tuple>() {
            self.reserve(vm, tuple.len())?;
            self.fill_spare_capacity(tuple.iter().cloned());
        } else if let Some(dict) = iterable.downcast_exact::<crate::Dict>() {
            self.extend_with_keys(vm, dict)?;
        } else if let Some(range) = iterable.downcast_exact::<crate::Range>()
            && let [Some(start), Some(_), Some(step), Some(length)] =
                [&range.start, &range.stop, &range.step, &range.length].map(Value::as_small_int)
        {
            self.reserve(vm, length as usize)?;
            self.fill_spare_capacity((0..length).map(|index| Value::int(start + index * step)));
        } else {
            let mut items = vm.iterate(iterable)?;
            let hint = vm.length_hint(iterable, 0)?;
            if self.len().checked_add(hint).is_some_and(|total| total <= isize::MAX as usize) {
                self.reserve(vm, hint)?;
            }
            items.try_for_each(|item| self.append(vm, item?))?;
        }
        Ok(())
    }

    #[inline]
    pub fn pop(&self) -> Option<Value> {
        self.length.set(self.len().checked_sub(1)?);
        // SAFETY: that was the last item, and is no longer counted.
        let item = unsafe { self.items.get().add(self.len()).read() };
        self.shrink_if_sparse();
        Some(item)
    }

    #[inline]
    fn shrink_if_sparse(&self) {
        if self.capacity() > 256 && self.len() < self.capacity() / 4 {
            self.set_capacity(self.capacity() / 2);
        }
    }

    /// Inserts before `index`, which must be at most the length.
    #[inline]
    pub fn insert(&self, vm: &Vm, index: usize, item: Value) -> PyResult<()> {
        assert!(index <= self.len());
        self.reserve(vm, 1)?;
        // SAFETY: there is room for one more item, and the gap is filled at once.
        unsafe {
            let (item, place) = (self.head.admit(item), self.items.get().add(index));
            place.copy_to(place.add(1), self.len() - index);
            place.write(item);
        }
        self.length.set(self.len() + 1);
        Ok(())
    }

    #[inline]
    pub fn remove(&self, index: usize) -> Option<Value> {
        let after = self.len().checked_sub(index)?.checked_sub(1)?;
        self.length.set(self.len() - 1);
        // SAFETY: the item is moved out and the gap is closed at once.
        let item = unsafe {
            let place = self.items.get().add(index);
            let item = place.read();
            place.copy_from(place.add(1), after);
            item
        };
        self.shrink_if_sparse();
        Some(item)
    }

    /// `self[range] = items`, where `items` is not borrowed from this list. The old items are released last.
    pub fn splice(&self, vm: &Vm, range: Range<usize>, items: &[Value]) -> PyResult<()> {
        assert!(range.start <= range.end && range.end <= self.len());
        self.reserve(vm, items.len().saturating_sub(range.len()))?;
        vm.ensure_room(8 * range.len())?;
        vm.ensure_room(8 * range.len().next_power_of_two())?;
        // SAFETY: the range is moved out, the rest is shifted within the capacity, and the gap is filled.
        let removed: SmallVec<[Value; 16]> = unsafe {
            let start = self.items_pointer().add(range.start);
            let removed = (0..range.len()).map(|index| start.add(index).read()).collect();
            if items.len() != range.len() {
                start.add(range.len()).copy_to(start.add(items.len()), self.len() - range.end);
            }
            items.iter().enumerate().for_each(|(index, item)| start.add(index).write(item.clone()));
            removed
        };
        self.length.set(self.len() - range.len() + items.len());
        self.expose_if_needed(range.start..range.start + items.len());
        self.shrink_if_sparse();
        removed.into_iter().rev().for_each(drop);
        Ok(())
    }

    /// `self[range] = source`, if that keeps the length and releases nothing. Says whether it did.
    #[inline]
    pub fn overwrite_immediates(&self, range: Range<usize>, source: &Self) -> bool {
        let releases_nothing = || self.with_items(|items| items[range.clone()].iter().all(Value::is_immediate));
        let applies =
            range.len() == source.len() && !std::ptr::eq(self, source) && !self.head.is_exposed() && releases_nothing();
        if applies {
            // SAFETY: the range is in bounds, and what it held needs no release.
            let write = |(index, item): (usize, &Value)| unsafe { self.items.get().add(index).write(item.clone()) };
            source.with_items(|items| range.zip(items).for_each(write));
        }
        applies
    }

    /// Exchanges the contents of two lists without touching the items.
    pub fn swap_contents(&self, other: &Self) {
        self.length.swap(&other.length);
        self.items.swap(&other.items);
        self.capacity.swap(&other.capacity);
        self.expose_if_needed(0..self.len());
        other.expose_if_needed(0..other.len());
    }

    #[inline]
    pub fn clear(&self) {
        let (items, length) = (self.items.replace(null_mut()), self.length.replace(0));
        self.capacity.set(0);
        if !items.is_null() {
            // SAFETY: the buffer has been detached, so finalizers cannot reach it.
            unsafe {
                crate::heap::release_items(&self.head, items, length);
                alloc::free(items.cast());
            }
        }
    }
}

impl Trace for List {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        visitor.visit_items(self.items_pointer(), self.len());
    }

    fn break_cycles(&self) {
        self.clear();
    }
}

impl Drop for List {
    #[inline]
    fn drop(&mut self) {
        self.clear();
    }
}
