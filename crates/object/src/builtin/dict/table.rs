//! A dict's storage: entries in insertion order, and a hash index into them, in one block.
//!
//! ```text
//! [ index, growing downwards ][ Table ][ entries ]
//! ```
//!
//! An index slot is zero or an entry's position plus one. Removing a key only empties its entry, so
//! probe sequences stay whole. Invariant: fewer slots are ever used than exist, so every probe ends.

use std::cell::Cell;

use crate::heap::alloc;
use crate::{Borrowed, Global, OptField, Value};

#[repr(C)]
pub struct Entry {
    /// The hash without its top two bits, above two flags.
    tagged_hash: Cell<u64>,
    /// Both are empty in an entry that was removed.
    pub(super) key: OptField,
    pub(super) value: OptField,
}

impl Entry {
    /// Something has cached the value, so a store must take the slow path.
    pub const WATCHED: u64 = 1;
    /// The value has been replaced before, so it is not worth treating as a constant.
    const REBOUND: u64 = 2;
    pub const VALUE_OFFSET: i32 = 16;

    /// The part of the hash that the table uses.
    #[inline(always)]
    pub(super) fn hash(&self) -> u64 {
        self.tagged_hash.get() >> 2
    }

    #[inline(always)]
    pub fn key_word(&self) -> u64 {
        // SAFETY: only the word is read.
        unsafe { self.key.peek() }.map_or(0, Value::word)
    }

    #[inline(always)]
    pub fn is_live(&self) -> bool {
        self.key_word() != 0
    }

    /// # Safety
    /// The entry is live, and is not written while the result is in use.
    #[inline(always)]
    pub unsafe fn peek_value(&self) -> Borrowed<'_> {
        self.value.peek().unwrap_unchecked().borrow()
    }

    /// `None` if the entry was removed.
    #[inline(always)]
    pub fn key(&self) -> Option<Value> {
        self.key.get()
    }

    #[inline(always)]
    pub fn value(&self) -> Value {
        self.value.get().unwrap_or_default()
    }

    /// The key, exposed where it stands, for C to borrow.
    #[inline]
    pub fn lend_key(&self) -> *const crate::Object {
        // SAFETY: the field is an optional value, and lookups compare numbers by value.
        unsafe { crate::heap::expose::expose_in_place((&raw const self.key).cast()) }
    }

    #[inline]
    pub fn lend_value(&self) -> *const crate::Object {
        // SAFETY: the field is an optional value, and whoever has cached an immediate from it still has an equal one.
        unsafe { crate::heap::expose::expose_in_place((&raw const self.value).cast()) }
    }

    #[inline(always)]
    pub fn is_watched(&self) -> bool {
        self.tagged_hash.get() & Self::WATCHED != 0
    }

    pub fn is_rebound(&self) -> bool {
        self.tagged_hash.get() & Self::REBOUND != 0
    }

    pub fn mark_rebound(&self) {
        self.tagged_hash.set(self.tagged_hash.get() | Self::REBOUND);
    }

    pub(crate) fn watch(&self) -> *const Self {
        self.tagged_hash.set(self.tagged_hash.get() | Self::WATCHED);
        self
    }

    pub(super) fn unwatch(&self) {
        self.tagged_hash.set(self.tagged_hash.get() & !Self::WATCHED);
    }
}

/// The part of a full hash that tables use.
#[inline(always)]
pub(super) fn shorten(hash: i64) -> u64 {
    hash as u64 & u64::MAX >> 2
}

#[repr(C, align(8))]
pub struct Table {
    /// The number of index slots, less one.
    mask: u32,
    /// The number of entries written, removed ones included.
    pub(super) filled: Cell<u32>,
    /// How many more insertions there is room for.
    pub(super) room: Cell<u32>,
    /// No entry before this one is live, which keeps a dict that is used as a queue fast.
    pub(super) first: Cell<u32>,
}

#[repr(C)]
struct EmptyTable([u32; 2], Table);

static EMPTY: Global<EmptyTable> =
    Global::new(EmptyTable([0; 2], Table { mask: 0, filled: Cell::new(0), room: Cell::new(0), first: Cell::new(0) }));

/// The index slots to try for a hash. Its high bits come in gradually, so that patterned ints spread out.
pub(super) struct Probe {
    slot: usize,
    perturbation: u64,
}

impl Probe {
    #[inline(always)]
    pub(super) fn new(hash: u64) -> Self {
        Self { slot: hash as usize, perturbation: hash }
    }

    #[inline(always)]
    fn advance<'a>(&mut self, table: &'a Table) -> &'a Cell<u32> {
        let slot = self.slot & table.mask as usize;
        self.perturbation >>= 5;
        self.slot = (slot * 5 + 1).wrapping_add(self.perturbation as usize);
        // SAFETY: `mask + 1` slots lie just below the struct.
        unsafe { &*(table.address() as *const Cell<u32>).sub(slot + 1) }
    }

    /// The next entry that may hold the key, or `None` if the key is absent.
    #[inline(always)]
    pub(super) fn next<'a>(&mut self, table: &'a Table) -> Option<&'a Entry> {
        let position = self.advance(table).get().checked_sub(1)?;
        // SAFETY: the index only holds positions that have been written.
        Some(unsafe { &*table.first_entry().add(position as usize) })
    }
}

impl Table {
    #[inline(always)]
    pub(super) fn empty() -> *const Self {
        &raw const EMPTY.1
    }

    #[inline(always)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// A table with room for at least `count` entries.
    #[inline]
    pub(super) fn allocate(count: usize) -> Option<*const Self> {
        let slots = (count.checked_mul(3)?.div_ceil(2)).checked_next_power_of_two()?.max(8);
        let (mask, room) = (u32::try_from(slots - 1).ok()?, slots * 2 / 3);
        let block = alloc::try_allocate(4 * slots + size_of::<Self>() + room * size_of::<Entry>())?.as_ptr();
        // SAFETY: the block has room for the index and the struct.
        unsafe {
            if slots == 8 {
                block.cast::<[u64; 4]>().write([0; 4])
            } else {
                block.write_bytes(0, 4 * slots)
            }
            let table = block.add(4 * slots).cast::<Self>();
            table.write(Self { mask, filled: Cell::new(0), room: Cell::new(room as u32), first: Cell::new(0) });
            Some(table)
        }
    }

    /// A table of the same size with the same entries, none of them watched.
    pub(super) fn duplicate(&self) -> Option<*const Self> {
        let slots = self.mask as usize + 1;
        let block = alloc::try_allocate(self.size_in_bytes())?.as_ptr();
        // SAFETY: the block is as large as this table's, and each copied entry takes its own references.
        unsafe {
            block.copy_from_nonoverlapping((self.address() - 4 * slots) as *const u8, 4 * slots + size_of::<Self>());
            let table = block.add(4 * slots).cast::<Self>();
            for (position, entry) in self.entries().iter().enumerate() {
                let (key, value) = (OptField::new(entry.key.get()), OptField::new(entry.value.get()));
                (*table).first_entry().add(position).write(Entry {
                    tagged_hash: Cell::new(entry.hash() << 2),
                    key,
                    value,
                });
            }
            Some(table)
        }
    }

    /// Whether the table is at least a third full, and no entry was ever removed from it.
    pub(super) fn is_compact(&self, length: usize) -> bool {
        length + self.room.get() as usize == (self.mask as usize + 1) * 2 / 3
            && self.room.get() as usize <= 2 * length + 2
    }

    /// Frees the block without releasing the entries.
    ///
    /// # Safety
    /// The table is not used again.
    #[inline]
    pub(super) unsafe fn free(table: *const Self) {
        if table != Self::empty() {
            alloc::free(table.cast::<u32>().sub((*table).mask as usize + 1).cast_mut().cast());
        }
    }

    pub(super) fn size_in_bytes(&self) -> usize {
        let slots = self.mask as usize + 1;
        if slots == 1 { 0 } else { 4 * slots + size_of::<Self>() + slots * 2 / 3 * size_of::<Entry>() }
    }

    #[inline(always)]
    fn first_entry(&self) -> *mut Entry {
        (self.address() + size_of::<Self>()) as *mut Entry
    }

    #[inline(always)]
    pub(super) fn entries(&self) -> &[Entry] {
        // SAFETY: `filled` entries have been written after the struct.
        unsafe { std::slice::from_raw_parts(self.first_entry(), self.filled.get() as usize) }
    }

    /// Appends an entry for a key that is not in the table.
    #[inline]
    pub(super) fn push(&self, hash: u64, key: Value, value: Value) {
        self.push_entry::<true>(Entry {
            tagged_hash: Cell::new(hash << 2),
            key: OptField::new(key),
            value: OptField::new(value),
        });
    }

    #[inline(always)]
    pub(super) fn push_entry<const REUSE: bool>(&self, entry: Entry) {
        let slot = self.claim_slot::<REUSE>(entry.hash());
        // SAFETY: there was room, so the position is inside the block.
        unsafe { self.first_entry().add(self.filled.get() as usize).write(entry) };
        self.filled.set(self.filled.get() + 1);
        slot.set(self.filled.get());
    }

    /// Uses up one insertion's room, and gives a free index slot for a hash. With `REUSE`, that may be the slot of
    /// a removed entry; otherwise, removing and adding one key over and over would lengthen its probe each time.
    #[inline(always)]
    fn claim_slot<const REUSE: bool>(&self, hash: u64) -> &Cell<u32> {
        self.room.set(self.room.get().checked_sub(1).expect("the caller made room"));
        let mut probe = Probe::new(hash);
        let mut slot = probe.advance(self);
        let is_live = |position: u32| self.entries().get(position as usize - 1).is_some_and(Entry::is_live);
        while slot.get() != 0 && (!REUSE || is_live(slot.get())) {
            slot = probe.advance(self);
        }
        slot
    }

    /// Starts an empty table with `count` removed entries, for [`Table::push_front`] to fill.
    pub(super) fn leave_gap(&self, count: u32) {
        assert!(self.filled.get() == 0);
        self.room.set(self.room.get().checked_sub(count).expect("the caller made room"));
        // SAFETY: there was room for these entries, and all zeros is a removed one.
        unsafe { self.first_entry().write_bytes(0, count as usize) };
        self.filled.set(count);
        self.first.set(count);
    }

    /// Puts a key that is not in the table into the removed entry just before the first.
    pub(super) fn push_front(&self, hash: u64, key: Value, value: Value) {
        self.claim_slot::<true>(hash).set(self.first.get());
        self.first.set(self.first.get() - 1);
        let entry = &self.entries()[self.first.get() as usize];
        entry.tagged_hash.set(hash << 2);
        entry.key.set(key);
        entry.value.set(value);
    }
}
