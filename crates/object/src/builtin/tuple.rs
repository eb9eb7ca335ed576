//! Tuples.

use std::cell::{Cell, OnceCell};

use crate::{
    Class, Global, Object, PyResult, Ref, Trace, Type, Value, Visitor, Vm, assert_offsets, class, flags, heap,
};

/// A tuple of anything that converts to a value: `tuple![1, "two", &three]`.
#[macro_export]
macro_rules! tuple {
    ($($item:expr),* $(,)?) => {
        $crate::Tuple::new([$($crate::IntoValue::into_value($item)),*])
    };
}

/// An immutable sequence.
#[class(name = "tuple", subclassable, manual_trace, item_size = 8, flags = flags::TUPLE_SUBCLASS | flags::SEQUENCE | flags::MATCH_SELF)]
pub struct Tuple {
    head: Object,
    /// The number of items that follow the struct.
    pub(super) length: Cell<usize>,
    /// -1 until it has been computed.
    pub hash: Cell<i64>,
}

assert_offsets!(Tuple: length @ 16, hash @ 24);

static EMPTY: Global<OnceCell<&Tuple>> = Global::new(OnceCell::new());

impl Tuple {
    pub const LENGTH_OFFSET: i32 = 16;
    pub const ITEMS_OFFSET: i32 = 32;

    #[inline(always)]
    pub(super) fn unfilled() -> Self {
        let head = Object::NEW;
        head.bits.set(Object::MAY_HOLD_IMMEDIATES);
        Self { head, length: Cell::new(0), hash: Cell::new(-1) }
    }

    #[inline]
    pub fn empty() -> Ref<Self> {
        EMPTY
            .get_or_init(|| {
                let empty = Self::unfilled().create();
                // SAFETY: a tuple has a collector word.
                unsafe { heap::tracking::untrack(empty.header()) };
                empty.leak()
            })
            .to_ref()
    }

    /// Takes up to `capacity` items. The iterator must run no Python code.
    #[inline(always)]
    fn try_fill(class: &Type, capacity: usize, items: impl Iterator<Item = Value>) -> Option<Ref<Self>> {
        if capacity == 0 && class.is(Self::class()) {
            return Some(Self::empty());
        }
        let tuple = heap::try_create_with_tail(Self::unfilled(), class, capacity.checked_mul(8)?)?;
        let mut length = 0;
        for item in items.take(capacity) {
            // SAFETY: the tail has room for `capacity` items.
            unsafe { tuple.items_pointer().add(length).write(item) };
            length += 1;
        }
        tuple.length.set(length);
        Some(tuple)
    }

    /// A tuple of `length` items from an iterator that runs no Python code.
    #[inline(always)]
    pub fn from_exact_iter(length: usize, items: impl Iterator<Item = Value>) -> Ref<Self> {
        Self::try_fill(Self::class(), length, items).unwrap_or_else(|| heap::alloc::out_of_memory())
    }

    /// As [`Tuple::from_exact_iter`], for a length that the program chose.
    pub fn try_from_exact_iter(vm: &Vm, length: usize, items: impl Iterator<Item = Value>) -> PyResult<Ref<Self>> {
        Self::try_fill(Self::class(), length, items).ok_or_else(|| vm.memory_error())
    }

    #[inline(always)]
    pub fn new<const N: usize>(items: [Value; N]) -> Ref<Self> {
        if N == 0 {
            return Self::empty();
        }
        let tuple = heap::create_with_tail(Self::unfilled(), Self::class(), 8 * N);
        // SAFETY: the tail has room for the items.
        unsafe { tuple.items_pointer().cast::<[Value; N]>().write(items) };
        tuple.length.set(N);
        tuple
    }

    /// An exposed tuple of null items.
    ///
    /// # Safety
    /// The caller fills it before Python code sees it.
    #[inline]
    pub unsafe fn of_nulls(length: usize) -> Option<Ref<Self>> {
        let tuple = Self::try_fill(Self::class(), length, std::iter::empty())?;
        tuple.head.bits.update(|bits| bits & !Object::MAY_HOLD_IMMEDIATES);
        tuple.items_pointer().write_bytes(0, length);
        tuple.length.set(length);
        Some(tuple)
    }

    pub fn from_slice(items: &[Value]) -> Ref<Self> {
        Self::from_exact_iter(items.len(), items.iter().cloned())
    }

    pub fn from_vec(items: Vec<Value>) -> Ref<Self> {
        Self::from_exact_iter(items.len(), items.into_iter())
    }

    /// An instance of `tuple` or a subclass.
    pub fn new_as(class: &Type, items: &[Value]) -> Ref<Self> {
        Self::try_fill(class, items.len(), items.iter().cloned()).unwrap_or_else(|| heap::alloc::out_of_memory())
    }

    /// `tuple(iterable)`.
    pub fn from_iterable(vm: &Vm, iterable: &Value) -> PyResult<Ref<Self>> {
        if let Some(tuple) = iterable.downcast_exact::<Self>() {
            Ok(tuple.to_ref())
        } else if let Some(list) = iterable.downcast_exact::<crate::List>() {
            vm.ensure_room(8 * list.len()).map(|()| list.to_tuple())
        } else {
            vm.collect(iterable).and_then(|items| Self::try_from_exact_iter(vm, items.len(), items.into_iter()))
        }
    }

    #[inline(always)]
    pub fn items_pointer(&self) -> *mut Value {
        (self.address() + size_of::<Self>()) as *mut Value
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[Value] {
        // SAFETY: `length` items follow the struct.
        unsafe { std::slice::from_raw_parts(self.items_pointer(), self.length.get()) }
    }

    /// Overwrites an item of a tuple that nothing else refers to, and returns the old item, so that an
    /// iterator can hand out the same tuple again. Gives `item` back as the error if the tuple is shared.
    #[inline]
    pub fn replace_if_unique(tuple: &Ref<Self>, index: usize, item: Value) -> Result<Value, Value> {
        if !tuple.head.is_unique() || tuple.head.is_exposed() || index >= tuple.len() {
            return Err(item);
        }
        tuple.hash.set(-1);
        // SAFETY: the index is in range, and the only reference to the tuple is the caller's.
        Ok(unsafe { tuple.items_pointer().add(index).replace(item) })
    }
}

impl Tuple {
    /// Stands in for a tuple that must be referred to before its items exist, as one that contains itself must.
    pub fn promise(vm: &Vm, length: usize) -> PyResult<TuplePromise> {
        Self::try_from_exact_iter(vm, length, std::iter::repeat_with(Value::none)).map(TuplePromise)
    }
}

/// A tuple whose items are all `None` so far.
pub struct TuplePromise(Ref<Tuple>);

impl TuplePromise {
    pub fn tuple(&self) -> &Ref<Tuple> {
        &self.0
    }

    /// # Safety
    /// Nothing has the tuple's items borrowed.
    pub unsafe fn fulfil(self, items: Vec<Value>) -> Ref<Tuple> {
        self.0.hash.set(-1);
        (0..self.0.len()).zip(items).for_each(|(index, item)| drop(self.0.items_pointer().add(index).replace(item)));
        self.0
    }
}

impl std::ops::Deref for Tuple {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        self.as_slice()
    }
}

impl Trace for Tuple {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        visitor.visit_items(self.items_pointer(), self.length.get());
    }
}

impl Drop for Tuple {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the tuple is not used again.
        unsafe { heap::release_items(&self.head, self.items_pointer(), self.length.get()) };
    }
}
