//! Sets and frozen sets, which share one open-addressed table.
//!
//! Programs print sets of numbers and compare the output, so probing, growth and the reuse of vacated slots
//! are chosen to put each key where CPython would. A key's `__eq__` may change the set, so no borrow of the
//! slots is held across a comparison or a release.

use std::cell::{Cell, RefCell};

use super::dict::{Entry, unhashable};
use crate::native::{FromArg, Mismatch};
use crate::{Class, Dict, List, Object, OrRaise, PyResult, Ref, Str, Trace, Type, Value, Visitor, Vm, class, flags};

/// A mutable collection of distinct hashable objects.
#[class(name = "set", subclassable, weakref, flags = flags::MATCH_SELF)]
#[derive(Default)]
pub struct Set {
    head: Object,
    table: SetTable,
}

/// An immutable collection of distinct hashable objects.
#[class(name = "frozenset", subclassable, weakref, flags = flags::MATCH_SELF)]
pub struct FrozenSet {
    head: Object,
    table: SetTable,
    /// -1 until it has been computed.
    pub hash: Cell<i64>,
}

const _: () =
    assert!(std::mem::offset_of!(Set, table.length) == 24 && std::mem::offset_of!(FrozenSet, table.length) == 24);

#[derive(Default)]
#[repr(C)]
pub struct SetTable {
    /// The number of slots that hold a key or once did.
    touched: Cell<usize>,
    length: Cell<usize>,
    /// Where `pop` looks next. It also keeps the length apart from the cell's count of borrows: side by side, the two
    /// are updated as one vector, whose load stalls on the store before it.
    finger: Cell<usize>,
    /// None until the first insertion, and then a power of two.
    slots: RefCell<Box<[Slot]>>,
}

#[derive(Clone, Default)]
struct Slot {
    key: Option<Value>,
    hash: i64,
}

/// The hash of a slot whose key was removed. No object has it.
const VACATED: i64 = -1;
/// A list of up to this many items is added without checking for signals.
const UNINTERRUPTED: usize = 1 << 14;
const MIN_SLOTS: usize = 8;
/// How many neighbours are tried before jumping elsewhere.
const LINEAR_PROBES: usize = 9;

struct Probe {
    index: usize,
    /// The first and the last of the neighbours that are being tried.
    run: (usize, usize),
    perturbation: usize,
    mask: usize,
}

impl Probe {
    #[inline(always)]
    fn new(hash: i64, slots: usize) -> Self {
        let mut probe = Self { index: 0, run: (0, 0), perturbation: hash as usize, mask: slots.wrapping_sub(1) };
        probe.jump(hash as usize);
        probe
    }

    #[inline(always)]
    fn jump(&mut self, place: usize) {
        self.index = place & self.mask;
        self.run = (self.index, if self.mask - self.index >= LINEAR_PROBES { self.index + LINEAR_PROBES } else { 0 });
    }

    #[inline(always)]
    fn advance(&mut self) {
        if self.index < self.run.1 {
            self.index += 1;
        } else {
            self.perturbation >>= 5;
            self.jump((self.run.0 * 5 + 1).wrapping_add(self.perturbation));
        }
    }
}

/// Puts a key into a table that has room, no vacated slots and no equal key.
#[inline(always)]
fn place(slots: &mut [Slot], slot: Slot) {
    let mut probe = Probe::new(slot.hash, slots.len());
    while slots[probe.index].key.is_some() {
        probe.advance();
    }
    // An empty slot has nothing to release.
    std::mem::forget(std::mem::replace(&mut slots[probe.index], slot));
}

/// As [`SetTable::find`], or `None` if that could run code or the table has no slots.
#[inline(always)]
fn find_plainly(slots: &[Slot], key: &Value, hash: i64) -> Option<Result<usize, usize>> {
    #[inline(never)]
    fn find_by_value(slots: &[Slot], key: &Value, hash: i64) -> Option<Result<usize, usize>> {
        find_with(slots, hash, |found| found.plainly_equals(key))
    }
    // Identity mostly decides, and a loop without calls keeps its state in registers.
    find_with(slots, hash, |found| (found.word() == key.word()).then_some(true))
        .or_else(|| find_by_value(slots, key, hash))
}

#[inline(always)]
fn find_with(slots: &[Slot], hash: i64, is_wanted: impl Fn(&Value) -> Option<bool>) -> Option<Result<usize, usize>> {
    let (mut probe, mut vacancy) = (Probe::new(hash, slots.len()), usize::MAX);
    loop {
        let slot = slots.get(probe.index)?;
        match &slot.key {
            None if slot.hash == VACATED => vacancy = probe.index,
            None => return Some(Err(if vacancy == usize::MAX { probe.index } else { vacancy })),
            Some(found) if slot.hash == hash && is_wanted(found)? => return Some(Ok(probe.index)),
            Some(_) => {}
        }
        probe.advance();
    }
}

/// Hashes a value that is to be stored in a set, or looked for in one.
#[inline(always)]
pub fn element_hash(vm: &Vm, key: &Value) -> PyResult<i64> {
    key.plain_hash().map_or_else(|| vm.hash(key).map_err(|_| unhashable(vm, key, "set element")), Ok)
}

impl SetTable {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn size_in_bytes(&self) -> usize {
        size_of_val::<[Slot]>(&self.slots.borrow())
    }

    fn mask(&self) -> usize {
        self.slots.borrow().len().max(MIN_SLOTS) - 1
    }

    /// The slot that holds the key, or else the one that it would go in.
    #[inline(always)]
    fn find(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Result<usize, usize>> {
        let found = if self.touched.get() == 0 {
            Some(Err(hash as usize & self.mask()))
        } else {
            find_plainly(&self.slots.borrow(), key, hash)
        };
        found.map_or_else(|| self.find_by_probing(vm, key, hash), Ok)
    }

    #[inline(never)]
    fn find_by_probing(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Result<usize, usize>> {
        'restart: loop {
            let mut slots = self.slots.borrow();
            let (mut probe, mut vacancy) = (Probe::new(hash, slots.len()), None);
            while let Some(slot) = slots.get(probe.index) {
                match &slot.key {
                    None if slot.hash == VACATED => vacancy = Some(probe.index),
                    None => break,
                    Some(found) if found.word() == key.word() => return Ok(Ok(probe.index)),
                    Some(found) if slot.hash == hash => {
                        let (found, word, buffer) = (found.clone(), found.word(), std::ptr::from_ref::<[Slot]>(&slots));
                        drop(slots);
                        let equal = vm.is_or_equals(&found, key)?;
                        drop(found);
                        slots = self.slots.borrow();
                        let word_at = |index: usize| slots[index].key.as_ref().map(Value::word);
                        if !std::ptr::eq(buffer, &**slots)
                            || word_at(probe.index) != Some(word)
                            || vacancy.and_then(word_at).is_some()
                        {
                            continue 'restart;
                        }
                        if equal {
                            return Ok(Ok(probe.index));
                        }
                    }
                    Some(_) => {}
                }
                probe.advance();
            }
            return Ok(Err(vacancy.unwrap_or(probe.index)));
        }
    }

    #[inline]
    pub fn contains(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        self.contains_hashed(vm, key, element_hash(vm, key)?)
    }

    #[inline]
    pub fn contains_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<bool> {
        Ok(self.find(vm, key, hash)?.is_ok())
    }

    #[inline]
    pub fn add(&self, vm: &Vm, key: &Value) -> PyResult<()> {
        self.add_hashed(vm, key, element_hash(vm, key)?)
    }

    pub fn add_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<()> {
        self.insert(vm, key.clone(), hash)
    }

    #[inline(always)]
    fn insert(&self, vm: &Vm, key: Value, hash: i64) -> PyResult<()> {
        let Err(mut index) = self.find(vm, &key, hash)? else { return Ok(()) };
        let mut size = self.slots.borrow().len();
        if self.touched.get() + 1 >= size {
            // Only a failure to grow leaves a table this full. Every probe must still end at an unused slot.
            if size > 0 {
                return Err(vm.memory_error());
            }
            self.rebuild(vm, 0)?;
            (index, size) = (hash as usize % MIN_SLOTS, MIN_SLOTS);
        }
        let empty = std::mem::replace(&mut self.slots.borrow_mut()[index], Slot { key: Some(key), hash });
        self.length.set(self.len() + 1);
        if std::mem::ManuallyDrop::new(empty).hash == VACATED {
            return Ok(());
        }
        self.touched.set(self.touched.get() + 1);
        if self.touched.get() * 5 >= (size - 1) * 3 { self.rebuild_with_headroom(vm) } else { Ok(()) }
    }

    #[cold]
    fn rebuild_with_headroom(&self, vm: &Vm) -> PyResult<()> {
        self.rebuild(vm, self.len() * if self.len() > 50_000 { 2 } else { 4 })
    }

    /// Moves the keys to a table of more than `count` slots.
    #[inline(never)]
    fn rebuild(&self, vm: &Vm, count: usize) -> PyResult<()> {
        let size = (count + 1).next_power_of_two().max(MIN_SLOTS);
        if size == MIN_SLOTS && self.touched.get() == 0 {
            self.slots.replace(Box::new([const { Slot { key: None, hash: 0 } }; MIN_SLOTS]));
            return Ok(());
        }
        let mut fresh = Vec::new();
        fresh.try_reserve_exact(size).or_raise(vm)?;
        fresh.resize_with(size, Slot::default);
        for slot in self.slots.take() {
            if slot.key.is_some() {
                place(&mut fresh, slot);
            }
        }
        self.slots.replace(fresh.into());
        self.touched.set(self.len());
        Ok(())
    }

    fn reserve(&self, vm: &Vm, additional: usize) -> PyResult<()> {
        let crowded = (self.touched.get() + additional) * 5 >= self.mask() * 3;
        if crowded { self.rebuild(vm, (self.len() + additional) * 2) } else { Ok(()) }
    }

    /// Rebuilds the table if removals have left much of it vacated.
    pub fn tidy(&self, vm: &Vm) -> PyResult<()> {
        if self.touched.get() - self.len() > self.mask() / 4 { self.rebuild_with_headroom(vm) } else { Ok(()) }
    }

    fn vacate(&self, index: usize) -> Option<Value> {
        self.length.set(self.len() - 1);
        std::mem::replace(&mut self.slots.borrow_mut()[index], Slot { key: None, hash: VACATED }).key
    }

    /// Whether the key was there.
    pub fn discard_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<bool> {
        Ok(self.find(vm, key, hash)?.is_ok_and(|index| self.vacate(index).is_some()))
    }

    pub fn pop(&self) -> Option<Value> {
        if self.is_empty() {
            return None;
        }
        let (mask, finger) = (self.mask(), self.finger.get());
        let index = (finger..).map(|index| index & mask).find(|&index| self.slots.borrow()[index].key.is_some())?;
        self.finger.set(index + 1);
        self.vacate(index)
    }

    pub fn clear(&self) {
        self.length.set(0);
        self.touched.set(0);
        drop(self.slots.take());
    }

    pub fn swap_contents(&self, other: &Self) {
        self.length.swap(&other.length);
        self.touched.swap(&other.touched);
        self.slots.swap(&other.slots);
    }

    /// The cursor behind iteration, giving a key and its hash: start `position` at zero.
    #[inline]
    pub fn next_entry(&self, position: &mut usize) -> Option<(Value, i64)> {
        let slots = self.slots.borrow();
        loop {
            let slot = slots.get(*position)?;
            *position += 1;
            if let Some(key) = &slot.key {
                return Some((key.clone(), slot.hash));
            }
        }
    }

    /// Whether every key is in `other`, or `None` if finding out could run code.
    #[inline]
    pub fn is_plainly_within(&self, other: &Self) -> Option<bool> {
        let others = other.slots.borrow();
        for slot in self.slots.borrow().iter() {
            if let Some(key) = &slot.key
                && find_plainly(&others, key, slot.hash)?.is_err()
            {
                return Some(false);
            }
        }
        Some(true)
    }

    /// The keys that are in `other` if `shared`, or else those that are not. `None` if finding them could run code.
    pub fn plainly_filtered(&self, vm: &Vm, other: &Self, shared: bool) -> PyResult<Option<Self>> {
        let (rest, others) = (Self::default(), other.slots.borrow());
        for slot in self.slots.borrow().iter() {
            let Some(key) = &slot.key else { continue };
            match find_plainly(&others, key, slot.hash) {
                Some(found) if found.is_ok() == shared => rest.add_distinct(vm, slot)?,
                Some(_) => {}
                None => return Ok(None),
            }
        }
        Ok(Some(rest))
    }

    /// Adds a key that is not there yet, to a table that has never lost one.
    #[inline(always)]
    fn add_distinct(&self, vm: &Vm, slot: &Slot) -> PyResult<()> {
        if self.is_empty() {
            self.rebuild(vm, 0)?;
        }
        place(&mut self.slots.borrow_mut(), slot.clone());
        self.length.set(self.len() + 1);
        self.touched.set(self.len());
        if self.len() * 5 >= self.mask() * 3 { self.rebuild_with_headroom(vm) } else { Ok(()) }
    }

    /// Appends the keys to a list.
    pub fn append_to(&self, vm: &Vm, list: &List) -> PyResult<()> {
        list.reserve(vm, self.len())?;
        list.fill_spare_capacity(self.slots.borrow().iter().filter_map(|slot| slot.key.clone()));
        Ok(())
    }

    /// Lends the keys to `read`, which must run no Python code.
    #[inline]
    pub fn try_fold_keys<T>(&self, start: T, mut read: impl FnMut(T, &Value) -> Option<T>) -> Option<T> {
        self.slots.borrow().iter().filter_map(|slot| slot.key.as_ref()).try_fold(start, &mut read)
    }

    /// The keys with their hashes, read one at a time, so the loop's body may change the set.
    pub fn entries(&self) -> impl Iterator<Item = (Value, i64)> {
        let mut position = 0;
        std::iter::from_fn(move || self.next_entry(&mut position))
    }

    pub fn iter(&self) -> impl Iterator<Item = Value> {
        self.entries().map(|(key, _)| key)
    }

    pub fn merge(&self, vm: &Vm, other: &Self) -> PyResult<()> {
        if other.is_empty() || std::ptr::eq(self, other) {
            return Ok(());
        }
        let is_dense = other.touched.get() == other.len();
        let crowds_minimum = other.len() * 5 >= self.mask() * 3;
        let mask = if crowds_minimum { (other.len() * 2 + 1).next_power_of_two() - 1 } else { self.mask() };
        if self.touched.get() == 0 && is_dense && mask == other.mask() {
            vm.ensure_room(size_of::<Slot>() * (mask + 1))?;
            self.slots
                .replace(other.slots.borrow().iter().map(|slot| Slot { key: slot.key.clone(), ..*slot }).collect());
        } else {
            self.reserve(vm, other.len())?;
            if self.touched.get() != 0 || self.slots.borrow().is_empty() {
                let mut position = self.merge_plainly(other);
                return std::iter::from_fn(|| other.next_entry(&mut position))
                    .try_for_each(|(key, hash)| self.insert(vm, key, hash));
            }
            let mut slots = self.slots.borrow_mut();
            other
                .slots
                .borrow()
                .iter()
                .filter(|slot| slot.key.is_some())
                .for_each(|slot| place(&mut slots, slot.clone()));
        }
        self.length.set(other.len());
        self.touched.set(other.len());
        Ok(())
    }

    /// Adds the keys of `other`, for which there is room, until finding one could run code. Returns its position.
    fn merge_plainly(&self, other: &Self) -> usize {
        let (mut slots, others) = (self.slots.borrow_mut(), other.slots.borrow());
        for (position, slot) in others.iter().enumerate() {
            let Some(key) = &slot.key else { continue };
            match find_plainly(&slots, key, slot.hash) {
                Some(Ok(_)) => {}
                Some(Err(index)) => {
                    self.touched.set(self.touched.get() + usize::from(slots[index].hash != VACATED));
                    self.length.set(self.len() + 1);
                    slots[index] = slot.clone();
                }
                None => return position,
            }
        }
        others.len()
    }

    pub fn update(&self, vm: &Vm, iterable: &Value) -> PyResult<()> {
        if let Some(other) = iterable.as_set() {
            return self.merge(vm, other);
        }
        if let Some(list) = iterable.downcast_exact::<List>().filter(|list| list.len() <= UNINTERRUPTED) {
            for key in list.iter() {
                let hash = element_hash(vm, &key)?;
                self.insert(vm, key, hash)?;
            }
            return Ok(());
        }
        if let Some(dict) = iterable.downcast_exact::<Dict>() {
            self.reserve(vm, dict.len())?;
            // Only a string keeps its whole hash, which a dict does not.
            if self.touched.get() == 0
                && !self.slots.borrow().is_empty()
                && dict.keys().all(|key| key.is_exactly::<Str>())
            {
                let mut slots = self.slots.borrow_mut();
                for key in dict.entries().iter().filter_map(Entry::key) {
                    place(&mut slots, Slot { hash: vm.hash(&key)?, key: Some(key) });
                }
                self.length.set(dict.len());
                self.touched.set(dict.len());
                return Ok(());
            }
        }
        for key in vm.iterate(iterable)? {
            let key = key?;
            let hash = element_hash(vm, &key)?;
            self.insert(vm, key, hash)?;
        }
        Ok(())
    }

    /// The hash that a frozen set of these keys has. It does not depend on their order.
    pub fn content_hash(&self) -> i64 {
        let scramble = |hash: u64| ((hash ^ 89_869_747) ^ (hash << 16)).wrapping_mul(3_644_798_167);
        let mut hash = (self.slots.borrow().iter())
            .fold(0, |mixed, slot| mixed ^ slot.key.as_ref().map_or(0, |_| scramble(slot.hash as u64)));
        hash ^= (self.len() as u64 + 1).wrapping_mul(1_927_868_237);
        hash ^= (hash >> 11) ^ (hash >> 25);
        match hash.wrapping_mul(69_069).wrapping_add(907_133_923) as i64 {
            -1 => 590_923_713,
            hash => hash,
        }
    }
}

impl Trace for SetTable {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.slots.borrow().iter().for_each(|slot| slot.key.trace(visitor));
    }

    fn break_cycles(&self) {
        self.clear();
    }
}

impl Set {
    pub const LENGTH_OFFSET: i32 = std::mem::offset_of!(Self, table.length) as i32;

    pub fn new() -> Ref<Self> {
        Self::default().create()
    }

    #[inline]
    pub fn new_as(class: &Type, table: SetTable) -> Ref<Self> {
        Self { head: Object::NEW, table }.create_as(class)
    }

    pub fn from_iterable(vm: &Vm, iterable: &Value) -> PyResult<Ref<Self>> {
        let set = Self::new();
        set.update(vm, iterable).map(|()| set)
    }
}

impl FrozenSet {
    #[inline]
    pub fn new_as(class: &Type, table: SetTable) -> Ref<Self> {
        Self { head: Object::NEW, table, hash: Cell::new(-1) }.create_as(class)
    }

    pub fn from_iterable(vm: &Vm, iterable: &Value) -> PyResult<Ref<Self>> {
        let table = SetTable::default();
        table.update(vm, iterable).map(|()| Self::new_as(Self::class(), table))
    }
}

impl std::ops::Deref for Set {
    type Target = SetTable;

    #[inline(always)]
    fn deref(&self) -> &SetTable {
        &self.table
    }
}

impl std::ops::Deref for FrozenSet {
    type Target = SetTable;

    #[inline(always)]
    fn deref(&self) -> &SetTable {
        &self.table
    }
}

impl Value {
    /// The table of a `set`, a `frozenset`, or an instance of a subclass of either.
    #[inline]
    pub fn as_set(&self) -> Option<&SetTable> {
        match (self.downcast_exact::<Set>(), self.downcast_exact::<FrozenSet>()) {
            (Some(set), _) => Some(&set.table),
            (_, Some(set)) => Some(&set.table),
            // No native class derives from either.
            _ if self.class().spec().is_some() => None,
            _ => self
                .downcast::<Set>()
                .map(|set| &set.table)
                .or_else(|| self.downcast::<FrozenSet>().map(|set| &set.table)),
        }
    }
}

impl<'a> FromArg<'a> for &'a SetTable {
    #[inline]
    fn from_arg(_: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        value.as_set().ok_or(Mismatch::Expected("set or frozenset"))
    }
}

impl SetTable {
    /// Whether the key is in the set, or `None` if finding out takes a call.
    #[inline(always)]
    pub fn plainly_contains(&self, key: &Value) -> Option<bool> {
        let (hash, slots) = (key.plain_hash()?, self.slots.borrow());
        let mut probe = Probe::new(hash, slots.len());
        while let Some(slot) = slots.get(probe.index) {
            match &slot.key {
                Some(found) if slot.hash == hash && found.plainly_equals(key)? => return Some(true),
                None if slot.hash != VACATED => break,
                _ => probe.advance(),
            }
        }
        Some(false)
    }
}
