//! The table of objects that the cycle collector knows.
//!
//! Every container is in one array, oldest first, and records its index in the word before its header.
//! Tracking is a push and untracking leaves a hole, so neither touches another object, and a generation
//! is just a range of indices. Holes are squeezed out whenever a window of new entries has filled.
//!
//! Rejected: CPython's doubly linked lists. They take as much memory, write to two neighbours on each
//! allocation and free, and make the collector chase pointers.

use std::cell::Cell;
use std::ptr::null;

use super::{COLLECTOR_OFFSET, alloc, collector};
use crate::{Global, Object, flags};

/// New entries between two squeezes. It fits the first-level cache.
const WINDOW: usize = 1024;

/// The word before a container's header.
#[repr(C)]
pub struct CollectorWord {
    /// Flags in the low three bits, and the collector's working count above them.
    pub(super) state: Cell<u32>,
    /// The position in the table. Untracked objects have 0, an entry that nothing reads.
    pub(super) index: Cell<u32>,
}

impl CollectorWord {
    pub(super) const FINALIZED: u32 = 1;
    pub(super) const FLAG_BITS: u32 = 3;
    pub const INDEX_OFFSET: isize = COLLECTOR_OFFSET + 4;
}

#[repr(C)]
pub struct Table {
    pub entries: Cell<*mut *const Object>,
    pub top: Cell<usize>,
    /// Reaching it means that the window is full.
    pub limit: Cell<usize>,
    capacity: Cell<usize>,
    window_start: Cell<usize>,
    pub(super) young_start: Cell<usize>,
    /// Entries below it were frozen by `gc.freeze`.
    pub(super) old_start: Cell<usize>,
}

static UNTRACKED_ENTRY: Global<Cell<*const Object>> = Global::new(Cell::new(null()));

pub static TABLE: Global<Table> = Global::new(Table {
    entries: Cell::new((&raw const UNTRACKED_ENTRY).cast_mut().cast()),
    top: Cell::new(1),
    limit: Cell::new(1),
    capacity: Cell::new(0),
    window_start: Cell::new(1),
    young_start: Cell::new(1),
    old_start: Cell::new(1),
});

impl Object {
    #[inline(always)]
    pub(super) fn collector_word(&self) -> Option<&CollectorWord> {
        let present = self.class().has_flag(flags::HAVE_GC) && self.bits.get() & Self::STATIC == 0;
        // SAFETY: allocated instances of such types have the word.
        present.then(|| unsafe { self.at(COLLECTOR_OFFSET) })
    }

    #[inline]
    pub fn is_tracked(&self) -> bool {
        self.collector_word().is_some_and(|word| word.index.get() != 0)
    }

    /// Shows the object to the collector, if it can be shown and is not already. It must be whole.
    #[inline]
    pub fn start_tracking(&self) {
        if self.collector_word().is_some_and(|word| word.index.get() == 0) {
            // SAFETY: both conditions were just checked.
            unsafe { track(self) };
        }
    }

    #[inline]
    pub fn stop_tracking(&self) {
        // SAFETY: it has the word.
        self.collector_word().inspect(|_| unsafe { untrack(self) });
    }

    pub fn is_finalized(&self) -> bool {
        self.collector_word().is_some_and(|word| word.state.get() & CollectorWord::FINALIZED != 0)
    }
}

/// # Safety
/// `object` has a collector word, is not tracked, and is whole before the next poll.
#[inline(always)]
pub unsafe fn track(object: &Object) {
    if TABLE.top.get() == TABLE.limit.get() {
        make_room();
    }
    let index = TABLE.top.get();
    TABLE.entries.get().add(index).write(object);
    object.at::<CollectorWord>(COLLECTOR_OFFSET).index.set(index as u32);
    TABLE.top.set(index + 1);
}

/// # Safety
/// `object` has a collector word.
#[inline(always)]
pub unsafe fn untrack(object: &Object) {
    let index = object.at::<CollectorWord>(COLLECTOR_OFFSET).index.replace(0);
    TABLE.entries.get().add(index as usize).write(null());
}

/// Opens a new window, and asks for a collection if enough objects have outlived theirs.
#[cold]
#[inline(never)]
pub extern "C" fn make_room() {
    TABLE.squeeze(TABLE.window_start.get());
    if TABLE.top.get() + WINDOW > TABLE.capacity.get() {
        TABLE.squeeze(1);
        TABLE.grow_to(2 * (TABLE.top.get() + 4 * WINDOW));
    }
    TABLE.limit.set(TABLE.top.get() + WINDOW);
    collector::consider_collection();
}

/// The objects tracked since the last squeeze. Tracking another invalidates the slice.
pub(crate) fn close_window() -> &'static [*const Object] {
    let start = TABLE.window_start.get();
    TABLE.squeeze(start);
    TABLE.from(start)
}

impl Table {
    /// The entries from `start` on. Tracking an object invalidates the slice.
    pub(super) fn from(&self, start: usize) -> &[*const Object] {
        // SAFETY: entries below `top` are initialized.
        unsafe { std::slice::from_raw_parts(self.entries.get().add(start), self.top.get() - start) }
    }

    /// Removes the holes from `start` on, keeping the order and the generations.
    pub(super) fn squeeze(&self, start: usize) {
        let (mut read, mut kept) = (start, start);
        for boundary in [&self.old_start, &self.young_start, &self.top] {
            if boundary.get() < start {
                continue;
            }
            let mut indices = read..boundary.get();
            while let Some(index) = indices.next() {
                // Most objects die young, so holes come in runs.
                if self.from(index)[..indices.len() + 1]
                    .first_chunk::<8>()
                    .is_some_and(|run| run.iter().fold(0, |bits, &entry| bits | entry as usize) == 0)
                {
                    indices.start += 7;
                    continue;
                }
                // SAFETY: `kept <= index < top`, and a non-null entry is a live, tracked object.
                unsafe {
                    let Some(object) = self.entries.get().add(index).read().as_ref() else { continue };
                    if kept != index {
                        self.entries.get().add(kept).write(object);
                        object.at::<CollectorWord>(COLLECTOR_OFFSET).index.set(kept as u32);
                    }
                }
                kept += 1;
            }
            read = boundary.replace(kept);
        }
        self.window_start.set(kept);
        self.limit.set(self.limit.get().min(kept + WINDOW));
    }

    fn grow_to(&self, capacity: usize) {
        if capacity <= self.capacity.get() {
            return;
        }
        let old = if self.capacity.get() == 0 { std::ptr::null_mut() } else { self.entries.get() };
        // SAFETY: `old` is null or the previous result of this call.
        let entries = unsafe { libc::realloc(old.cast(), capacity * 8) };
        if entries.is_null() || u32::try_from(capacity).is_err() {
            alloc::out_of_memory();
        }
        self.entries.set(entries.cast());
        self.capacity.set(capacity);
    }
}
