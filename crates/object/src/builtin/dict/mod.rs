//! Dicts. A key's `__eq__` may change the dict, so a lookup that has called one checks that its entry is
//! still there, and starts again if not.

mod observe;
mod order;
mod pairs;
mod plain;
mod table;

use std::cell::Cell;
use std::ptr::null;

pub use pairs::for_each_pair;
pub use table::{Entry, Table};
use table::{Probe, shorten};

use crate::heap::alloc;
use crate::{
    Class, Object, PyResult, Raised, Ref, Str, Trace, Type, Value, Visitor, Vm, assert_offsets, class, exc, flags,
};

/// dict(mapping_or_pairs, /, **items) is a mapping that keeps its keys in insertion order.
#[class(name = "dict", subclassable, manual_trace, flags = flags::DICT_SUBCLASS | flags::MAPPING | flags::MATCH_SELF)]
pub struct Dict {
    head: Object,
    length: Cell<usize>,
    table: Cell<*const Table>,
    /// Stands for this dict with this set of keys. Zero until a cache asks for it.
    keys_version: Cell<u32>,
    /// Whether a change of keys has a version to reset, an owner to tell, or watchers.
    observed: Cell<bool>,
    has_watchers: Cell<bool>,
    /// Counts the moves of keys, which an iterator could not tell from the length.
    reorderings: Cell<u16>,
    /// The class whose namespace this is. Not counted.
    owner: Cell<*const Type>,
}

assert_offsets!(Dict: length @ 16, table @ 24);
const _: () = assert!(size_of::<Dict>() <= 48);

/// A key with its hash, to be used with more than one dict without hashing again.
#[derive(Clone, Copy)]
pub struct Hashed<'a> {
    key: &'a Value,
    hash: u64,
}

impl<'a> Hashed<'a> {
    #[inline(always)]
    pub fn new(vm: &Vm, key: &'a Value) -> PyResult<Self> {
        Ok(Self::known(key, vm.hash(key).map_err(|_| unhashable(vm, key, "dict key"))?))
    }

    #[inline(always)]
    pub fn known(key: &'a Value, hash: i64) -> Self {
        Self { key, hash: shorten(hash) }
    }
}

/// Rewords the current exception, if it is a plain `TypeError` from hashing, to say what the value was for.
#[cold]
pub fn unhashable(vm: &Vm, key: &Value, role: &str) -> Raised {
    let error = vm.take_error();
    match error.header().class().is(&exc::TypeError).then(|| vm.str(error.value())) {
        Some(Ok(reason)) => {
            vm.error(&exc::TypeError, format_args!("cannot use '{}' as a {role} ({reason})", key.class().full_name()))
        }
        Some(Err(raised)) => raised,
        None => vm.restore_error(error),
    }
}

impl Default for Dict {
    /// An empty dict, for the first field of a native subclass.
    #[inline(always)]
    fn default() -> Self {
        Self {
            head: Object::NEW,
            length: Cell::new(0),
            table: Cell::new(Table::empty()),
            keys_version: Cell::new(0),
            observed: Cell::new(false),
            has_watchers: Cell::new(false),
            reorderings: Cell::new(0),
            owner: Cell::new(null()),
        }
    }
}

impl Dict {
    pub const LENGTH_OFFSET: i32 = 16;

    #[inline]
    pub fn new() -> Ref<Self> {
        Self::default().create()
    }

    #[inline]
    pub fn with_capacity(capacity: usize) -> Ref<Self> {
        let dict = Self::new();
        if capacity > 0 {
            dict.table.set(Table::allocate(capacity).unwrap_or_else(|| alloc::out_of_memory()));
        }
        dict
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Any insertion or call into Python may free the table.
    #[inline(always)]
    fn table(&self) -> &Table {
        // SAFETY: the dict owns its table.
        unsafe { &*self.table.get() }
    }

    pub fn table_size_in_bytes(&self) -> usize {
        self.table().size_in_bytes()
    }

    #[inline(always)]
    fn find(&self, vm: &Vm, wanted: Hashed<'_>) -> PyResult<Option<&Entry>> {
        match Probe::new(wanted.hash).next(self.table()) {
            Some(entry) if entry.key_word() != wanted.key.word() => self.find_further(vm, wanted),
            found => Ok(found),
        }
    }

    /// Follows the probe for as long as no code has to run.
    #[inline(never)]
    fn find_further(&self, vm: &Vm, wanted: Hashed<'_>) -> PyResult<Option<&Entry>> {
        let (table, mut probe) = (self.table(), Probe::new(wanted.hash));
        while let Some(entry) = probe.next(table) {
            if entry.key_word() == wanted.key.word() {
                return Ok(Some(entry));
            }
            // SAFETY: a plain comparison writes nothing.
            let Some(key) = unsafe { entry.key.peek() }.filter(|_| entry.hash() == wanted.hash) else { continue };
            match key.plainly_equals(wanted.key) {
                Some(true) => return Ok(Some(entry)),
                Some(false) => {}
                None => return self.find_by_equality(vm, wanted),
            }
        }
        Ok(None)
    }

    #[inline(never)]
    fn find_by_equality(&self, vm: &Vm, wanted: Hashed<'_>) -> PyResult<Option<&Entry>> {
        let (mut table, mut probe) = (self.table(), Probe::new(wanted.hash));
        while let Some(entry) = probe.next(table) {
            if entry.key_word() == wanted.key.word() {
                return Ok(Some(entry));
            }
            let Some(key) = (entry.hash() == wanted.hash).then(|| entry.key.get()).flatten() else { continue };
            let position = self.position_of(entry);
            let equal = vm.is_or_equals(&key, wanted.key)?;
            let same_table = std::ptr::eq(table, self.table());
            let unchanged = same_table && self.entry_at(position).is_some_and(|entry| entry.key_word() == key.word());
            if !unchanged {
                drop(key);
                (table, probe) = (self.table(), Probe::new(wanted.hash));
            } else if equal {
                return Ok(self.entry_at(position));
            }
        }
        Ok(None)
    }

    /// The entry whose key is a string equal to `name`, found without running any code.
    /// Any insertion or call into Python may move it.
    #[inline]
    pub fn entry_for_str(&self, name: &Str) -> Option<&Entry> {
        let (table, hash) = (self.table(), shorten(name.hash()));
        let mut probe = Probe::new(hash);
        loop {
            let entry = probe.next(table)?;
            // SAFETY: comparing strings writes nothing.
            let equal = || unsafe { entry.key.peek() }.and_then(Value::downcast::<Str>).is_some_and(|key| key == name);
            if entry.key_word() == name.address() as u64 || entry.hash() == hash && equal() {
                return Some(entry);
            }
        }
    }

    /// The entry at a position in insertion order. It may have been removed.
    #[inline(always)]
    pub fn entry_at(&self, position: usize) -> Option<&Entry> {
        self.table().entries().get(position)
    }

    /// The entries in insertion order, removed ones included. Any insertion or call into Python may move them.
    #[inline(always)]
    pub fn entries(&self) -> &[Entry] {
        self.table().entries()
    }

    #[inline]
    pub fn position_of(&self, entry: &Entry) -> usize {
        (std::ptr::from_ref(entry) as usize - self.table().entries().as_ptr() as usize) / size_of::<Entry>()
    }

    #[inline]
    pub fn get(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        self.get_hashed(vm, Hashed::new(vm, key)?)
    }

    #[inline(always)]
    pub fn get_hashed(&self, vm: &Vm, key: Hashed<'_>) -> PyResult<Option<Value>> {
        Ok(self.find(vm, key)?.map(Entry::value))
    }

    #[inline]
    pub fn get_str(&self, name: &Str) -> Option<Value> {
        self.entry_for_str(name).map(Entry::value)
    }

    /// As [`Dict::get_str`], but a key of another type can match too, by its `__eq__`.
    #[inline]
    pub fn get_name(&self, vm: &Vm, name: &Str) -> PyResult<Option<Value>> {
        self.get_hashed(vm, Hashed::known(&name.as_value(), name.hash()))
    }

    #[inline]
    pub fn contains(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        Ok(self.find(vm, Hashed::new(vm, key)?)?.is_some())
    }

    #[inline]
    pub fn set(&self, vm: &Vm, key: &Value, value: Value) -> PyResult<()> {
        self.set_hashed(vm, Hashed::new(vm, key)?, value)
    }

    #[inline]
    pub fn set_hashed(&self, vm: &Vm, key: Hashed<'_>, value: Value) -> PyResult<()> {
        match self.find(vm, key)? {
            Some(entry) => self.overwrite(entry, value),
            None => self.insert_new(key, value).ok_or_else(|| vm.memory_error())?,
        }
        Ok(())
    }

    pub fn set_str(&self, name: &Str, value: impl Into<Value>) {
        match self.entry_for_str(name) {
            Some(entry) => self.overwrite(entry, value.into()),
            None => (self.insert_new(Hashed::known(&name.as_value(), name.hash()), value.into()))
                .unwrap_or_else(|| alloc::out_of_memory()),
        }
    }

    /// `self[name] = value`, for a name that is a Rust string.
    pub fn define(&self, name: &str, value: impl crate::IntoValue) {
        self.set_str(&Str::intern(name), value.into_value());
    }

    /// The value for `key`, which becomes `default` if it had none.
    pub fn set_default(&self, vm: &Vm, key: &Value, default: &Value) -> PyResult {
        let key = Hashed::new(vm, key)?;
        if let Some(entry) = self.find(vm, key)? {
            return Ok(entry.value());
        }
        self.insert_new(key, default.clone()).ok_or_else(|| vm.memory_error())?;
        Ok(default.clone())
    }

    /// Replaces the value of a live entry of this dict.
    #[inline(always)]
    pub fn overwrite(&self, entry: &Entry, value: Value) {
        if entry.is_watched() {
            self.value_will_change(entry, &value);
        }
        entry.value.set(value);
    }

    #[inline]
    fn insert_new(&self, key: Hashed<'_>, value: Value) -> Option<()> {
        self.key_will_change(key.hash);
        if self.table().room.get() == 0 {
            self.resize(2 * self.len())?;
        }
        self.table().push(key.hash, key.key.clone(), value);
        self.length.set(self.len() + 1);
        Some(())
    }

    /// Makes room in an empty dict for `count` keys, or for some of them if they are many, since they may be repeats.
    #[inline]
    pub fn expect(&self, count: usize) {
        const MOST: usize = 340;
        if count > self.table().room.get() as usize && self.is_empty() {
            self.resize(count.min(MOST));
        }
    }

    fn resize(&self, capacity: usize) -> Option<()> {
        self.resize_with_gap(capacity, 0)
    }

    /// The capacity includes `gap` removed entries, which go before the others.
    #[inline(never)]
    fn resize_with_gap(&self, capacity: usize, gap: usize) -> Option<()> {
        self.layout_will_change();
        let old = self.table.replace(Table::allocate(capacity)?);
        self.table().leave_gap(gap as u32);
        // SAFETY: each live entry is moved once, and the old table is then freed without releasing any.
        unsafe {
            let live = (*old).entries().iter().filter(|entry| entry.is_live());
            live.for_each(|entry| self.table().push_entry::<false>(std::ptr::read(entry)));
            Table::free(old);
        }
        Some(())
    }

    #[inline]
    fn take(&self, entry: &Entry) -> Option<(Value, Value)> {
        self.key_will_change(entry.hash());
        self.length.set(self.len() - 1);
        entry.key.take().zip(entry.value.take())
    }

    pub fn remove(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        self.remove_hashed(vm, Hashed::new(vm, key)?)
    }

    pub fn remove_hashed(&self, vm: &Vm, key: Hashed<'_>) -> PyResult<Option<Value>> {
        Ok(self.find(vm, key)?.and_then(|entry| self.take(entry)).map(|(_, value)| value))
    }

    pub fn remove_str(&self, name: &Str) -> Option<Value> {
        self.take(self.entry_for_str(name)?).map(|(_, value)| value)
    }

    /// Removes the newest item.
    pub fn pop_last(&self) -> Option<(Value, Value)> {
        let table = self.table();
        let position = table.entries().iter().rposition(Entry::is_live)?;
        let item = self.take(&table.entries()[position]);
        // Index slots that still name the dropped positions are harmless: a lookup compares keys.
        table.filled.set(position as u32);
        table.first.set(table.first.get().min(position as u32));
        item
    }

    #[inline]
    pub fn clear(&self) {
        self.all_will_change();
        let table = self.table.replace(Table::empty());
        self.length.set(0);
        // SAFETY: the table has been detached, so finalizers cannot reach it.
        unsafe {
            (*table).entries().iter().for_each(|entry| drop(std::ptr::read(entry)));
            Table::free(table);
        }
    }

    /// An exact dict with the same items.
    pub fn copy(&self) -> Ref<Self> {
        let copy = Self::new();
        copy.fill_empty_from(self);
        copy
    }

    fn fill_empty_from(&self, other: &Self) {
        if other.is_empty() {
            return;
        }
        self.all_will_change();
        if self.table.get() == Table::empty() && other.table().is_compact(other.len()) {
            self.layout_will_change();
            self.table.set(other.table().duplicate().unwrap_or_else(|| alloc::out_of_memory()));
            return self.length.set(other.len());
        }
        self.resize(other.len()).unwrap_or_else(|| alloc::out_of_memory());
        for entry in other.table().entries() {
            if let Some((key, value)) = entry.key.get().zip(entry.value.get()) {
                self.table().push(entry.hash(), key, value);
            }
        }
        self.length.set(other.len());
    }

    /// Stores each of `other`'s items, without hashing the keys again.
    pub fn update_from_dict(&self, vm: &Vm, other: &Self) -> PyResult<()> {
        if self.is_empty() {
            // A table has up to twice the entries that it needs, and their index.
            return vm.ensure_room(64 * other.len()).map(|()| self.fill_empty_from(other));
        }
        let length = other.len();
        other.try_for_each(|key, value| {
            self.set_hashed(vm, key, value)?;
            if other.len() == length { Ok(()) } else { crate::raise!(vm, RuntimeError, "dict mutated during update") }
        })
    }

    /// `self.update(source)`, from a mapping or an iterable of pairs.
    pub fn update(&self, vm: &Vm, source: &Value) -> PyResult<()> {
        match source
            .downcast::<Self>()
            .filter(|dict| dict.header().class().shares_slot(Self::class(), crate::slots::ITER))
        {
            Some(other) if std::ptr::eq(other, self) => Ok(()),
            Some(other) => self.update_from_dict(vm, other),
            None => {
                self.expect(source.downcast_exact::<crate::List>().map_or(0, crate::List::len));
                for_each_pair(vm, source, &mut |key, value| self.set(vm, key, value))
            }
        }
    }

    /// Passes each item to `visit`, which may change the dict.
    pub fn try_for_each<E>(&self, mut visit: impl FnMut(Hashed<'_>, Value) -> Result<(), E>) -> Result<(), E> {
        let mut position = 0;
        while let Some(entry) = self.next_entry(&mut position) {
            let (key, hash) = (entry.key.get().unwrap_or_default(), entry.hash());
            visit(Hashed { key: &key, hash }, entry.value())?;
        }
        Ok(())
    }

    /// The first live entry at or after `position`, which then moves past it.
    #[inline]
    pub fn next_entry(&self, position: &mut usize) -> Option<&Entry> {
        let table = self.table();
        if let Some(entry) = table.entries().get(*position).filter(|entry| entry.is_live()) {
            *position += 1;
            return Some(entry);
        }
        let start = (*position).max(table.first.get() as usize);
        let skipped = table.entries().get(start..)?.iter().position(Entry::is_live)?;
        if *position == 0 {
            table.first.set((start + skipped) as u32);
        }
        *position = start + skipped + 1;
        table.entries().get(start + skipped)
    }

    /// The entry for a key. Any insertion or call into Python may move it.
    #[inline]
    pub fn entry(&self, vm: &Vm, key: &Value) -> PyResult<Option<&Entry>> {
        self.find(vm, Hashed::new(vm, key)?)
    }

    /// The cursor behind iteration: start `position` at zero.
    #[inline]
    pub fn next_item(&self, position: &mut usize) -> Option<(Value, Value)> {
        self.next_entry(position).and_then(|entry| entry.key.get().zip(entry.value.get()))
    }

    #[inline]
    pub fn next_key(&self, position: &mut usize) -> Option<Value> {
        self.next_entry(position)?.key.get()
    }

    #[inline]
    pub fn next_value(&self, position: &mut usize) -> Option<Value> {
        self.next_entry(position)?.value.get()
    }

    /// The cursor behind reverse iteration: start `position` at `usize::MAX`.
    pub fn previous_item(&self, position: &mut usize) -> Option<(Value, Value)> {
        let entries = self.table().entries();
        *position = entries[..entries.len().min(*position)].iter().rposition(Entry::is_live)?;
        entries[*position].key.get().zip(entries[*position].value.get())
    }

    /// The items, read one at a time, so the loop's body may change the dict.
    pub fn items(&self) -> impl Iterator<Item = (Value, Value)> {
        let mut position = 0;
        std::iter::from_fn(move || self.next_item(&mut position))
    }

    pub fn keys(&self) -> impl Iterator<Item = Value> {
        let mut position = 0;
        std::iter::from_fn(move || self.next_key(&mut position))
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        let mut position = 0;
        std::iter::from_fn(move || self.next_value(&mut position))
    }
}

impl<'a> Hashed<'a> {
    pub fn key(self) -> &'a Value {
        self.key
    }
}

impl Trace for Dict {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        for entry in self.table().entries() {
            entry.key.trace(visitor);
            entry.value.trace(visitor);
        }
    }

    fn break_cycles(&self) {
        self.clear();
    }
}

impl Drop for Dict {
    #[inline]
    fn drop(&mut self) {
        self.clear();
    }
}
