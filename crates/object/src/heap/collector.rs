//! The cycle collector.
//!
//! References from C and from running code are invisible, so roots are found by subtraction: an object
//! whose count exceeds the references from the examined objects is referred to from outside.
//!
//! There are two generations. The young one is examined when enough containers have outlived their
//! window, and that threshold doubles while collections find little, up to the size of the old generation if they find
//! next to nothing. Everything is examined when the old generation has doubled, so the total work stays linear in the allocation.

use std::cell::Cell;

use super::tracking::{CollectorWord, TABLE};
use super::{COLLECTOR_OFFSET, Visitor, alloc, break_cycles, finalize_once, trace_object};
use crate::builtin::weakref;
use crate::thread::poll::{self, Request};
use crate::{Class, Global, List, Object, OptField, Ref, Type, Value, Vm, slots};

const MAX_BACKOFF: usize = 32;
/// An old generation that does not grow is still examined once its size has passed through it this many times.
const MAX_TURNOVER: usize = 8;
/// A heap smaller than this is not worth a full collection.
const MIN_OLD_GROWTH: usize = 30_000;
const ONE: u32 = 1 << CollectorWord::FLAG_BITS;
const MAX_COUNT: u32 = u32::MAX >> CollectorWord::FLAG_BITS;

/// Told of a collection: before it with no count, and after it with the number of objects found.
pub type Observer = fn(&Vm, Generation, Option<usize>);

pub struct Collector {
    pub enabled: Cell<bool>,
    /// The number of young containers that starts a collection. Zero means never.
    pub threshold: Cell<usize>,
    pub observer: Cell<Option<Observer>>,
    /// If set, garbage is appended to this list and not freed.
    pub save_garbage: OptField<Ref<List>>,
    backoff: Cell<usize>,
    old_after_full: Cell<usize>,
    promoted_since_full: Cell<usize>,
    pub running: Cell<bool>,
}

pub static COLLECTOR: Global<Collector> = Global::new(Collector {
    enabled: Cell::new(true),
    threshold: Cell::new(2000),
    observer: Cell::new(None),
    save_garbage: OptField::empty(),
    backoff: Cell::new(4),
    old_after_full: Cell::new(0),
    promoted_since_full: Cell::new(0),
    running: Cell::new(false),
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    Young,
    All,
}

/// Entries made since the last collection. Some may have been freed since.
pub fn young_count() -> usize {
    TABLE.top.get() - TABLE.young_start.get()
}

pub(super) fn consider_collection() {
    let threshold = COLLECTOR.threshold.get().saturating_mul(COLLECTOR.backoff.get());
    if COLLECTOR.enabled.get() && threshold != 0 && young_count() > threshold {
        poll::request(Request::Collect);
    }
}

/// Makes the next automatic collection come at the threshold itself, for a program that is steering them.
pub fn reset_pacing() {
    COLLECTOR.backoff.set(1);
}

/// Answers a request from [`consider_collection`].
pub(crate) fn collect_when_due(vm: &Vm) {
    if !COLLECTOR.enabled.get() {
        return;
    }
    let examined = young_count();
    let found = collect(vm, if is_full_collection_due() { Generation::All } else { Generation::Young });
    let (backoff, old) = (COLLECTOR.backoff.get(), TABLE.young_start.get() - TABLE.old_start.get());
    COLLECTOR.backoff.set(match examined / found.max(1) {
        64.. => (backoff * 2).min(MAX_BACKOFF.max(old / COLLECTOR.threshold.get().max(1))),
        8.. => (backoff * 2).min(MAX_BACKOFF),
        _ => (backoff.min(MAX_BACKOFF) / 2).max(2),
    });
}

fn is_full_collection_due() -> bool {
    let (promoted, survivors) = (COLLECTOR.promoted_since_full.get(), COLLECTOR.old_after_full.get());
    let allowance = survivors.max(MIN_OLD_GROWTH);
    // Most of what was promoted may have been freed by counting since.
    let is_large = || {
        let old = &TABLE.from(TABLE.old_start.get())[..TABLE.young_start.get() - TABLE.old_start.get()];
        old.iter().filter(|entry| !entry.is_null()).count() > survivors + allowance
    };
    promoted > allowance && (promoted > MAX_TURNOVER * allowance || is_large())
}

/// Frees unreachable cycles, and returns how many objects they held.
pub fn collect(vm: &Vm, generation: Generation) -> usize {
    if COLLECTOR.running.replace(true) {
        return 0;
    }
    let observer = COLLECTOR.observer.get();
    observer.inspect(|observe| observe(vm, generation, None));

    let boundary = if generation == Generation::All { &TABLE.old_start } else { &TABLE.young_start };
    TABLE.squeeze(boundary.get());
    let start = boundary.get();
    let examined = TABLE.from(start);
    // SAFETY: the table has no holes now, and nothing is tracked or freed during the search.
    let garbage = unsafe { unreachable(examined, 0, |word| word.index.get() as usize >= start) };
    let survivors = examined.len() - garbage.len();
    TABLE.young_start.set(TABLE.top.get());
    let found = dispose(vm, garbage);

    if generation == Generation::All {
        COLLECTOR.old_after_full.set(survivors);
        COLLECTOR.promoted_since_full.set(0);
        if found > MIN_OLD_GROWTH {
            alloc::compact_free_lists();
        }
    } else {
        COLLECTOR.promoted_since_full.set(COLLECTOR.promoted_since_full.get() + survivors);
    }
    observer.inspect(|observe| observe(vm, generation, Some(found)));
    COLLECTOR.running.set(false);
    found
}

/// Lists hold most references, and are read without a dynamic call for each.
#[inline(always)]
fn for_each_child(object: &Object, visit: &mut impl FnMut(&Object)) {
    match object.as_value().downcast_exact::<List>().filter(|_| !object.is_exposed()) {
        Some(list) => list.with_items(|items| items.iter().filter_map(Value::as_object).for_each(visit)),
        None => trace_object(object, &mut Visitor::new(visit)),
    }
}

/// A collection waits mostly for memory, so each pass asks for the objects ahead of it.
fn prefetching(objects: &[*const Object]) -> impl Iterator<Item = *const Object> {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    const DISTANCE: usize = 12;
    objects.iter().enumerate().map(|(index, &object)| {
        let ahead = objects.get(index + DISTANCE).unwrap_or(&object).cast::<i8>();
        for offset in [COLLECTOR_OFFSET, 32] {
            // SAFETY: a prefetch reads nothing, and every x86-64 processor has it.
            unsafe { _mm_prefetch(ahead.wrapping_offset(offset), _MM_HINT_T0) };
        }
        object
    })
}

/// Those of `objects` that nothing outside them reaches, given that the caller itself holds `held`
/// references to each.
///
/// # Safety
/// `objects` are live and tracked, and `is_examined` is true for them and for no other.
unsafe fn unreachable(
    objects: &[*const Object],
    held: u32,
    is_examined: impl Fn(&CollectorWord) -> bool,
) -> Vec<Ref<Object>> {
    let state = |object: *const Object| &(*object).at::<CollectorWord>(COLLECTOR_OFFSET).state;
    for object in prefetching(objects) {
        // The very largest count is the mark of a scanned object, and an immortal one must still be a root.
        let count = ((*object).count() - held).min(MAX_COUNT - 1);
        state(object).set(state(object).get() % ONE + count * ONE);
    }
    let mut subtract = |child: &Object| {
        if let Some(word) = child.collector_word().filter(|word| is_examined(word)) {
            word.state.set(word.state.get() - ONE);
        }
    };
    prefetching(objects).for_each(|object| for_each_child(&*object, &mut subtract));

    // A root's children are reached in turn. Those found on the way are marked, so that the scan skips them.
    const SCANNED: u32 = MAX_COUNT * ONE;
    let mut unproven = prefetching(objects).filter(|&object| state(object).get() < ONE).count();
    let (mut pending, mut has_new_roots) = (Vec::new(), true);
    while std::mem::take(&mut has_new_roots) {
        for root in prefetching(objects) {
            if unproven == 0 {
                return Vec::new();
            }
            let mut next = Some(root).filter(|&root| (ONE..SCANNED).contains(&state(root).get()));
            while let Some(object) = next {
                let mut reach = |child: &Object| {
                    if let Some(word) =
                        child.collector_word().filter(|word| is_examined(word) && word.state.get() < ONE)
                    {
                        // Without memory to remember it, it becomes a root for another scan.
                        let is_queued =
                            pending.try_reserve(1).map(|()| pending.push(std::ptr::from_ref(child))).is_ok();
                        word.state.set(word.state.get() + if is_queued { SCANNED } else { ONE });
                        has_new_roots |= !is_queued;
                        unproven -= 1;
                    }
                };
                for_each_child(&*object, &mut reach);
                next = pending.pop();
            }
        }
    }
    drop(pending);
    let mut garbage = Vec::new();
    // Garbage that there is no memory to list waits for a later collection.
    if garbage.try_reserve_exact(unproven).is_ok() {
        garbage
            .extend(prefetching(objects).filter(|&object| state(object).get() < ONE).map(|object| (*object).to_ref()));
    }
    garbage
}

/// Clears weak references, runs finalizers, and breaks up what they did not bring back to life.
fn dispose(vm: &Vm, mut garbage: Vec<Ref<Object>>) -> usize {
    // Compiled code holds no count of what it took from a class that it watches, until it is invalidated.
    let watched =
        garbage.iter().filter_map(|object| object.value().downcast::<Type>()).filter(|class| class.is_watched());
    if watched.inspect(|class| class.modified()).count() > 0 {
        garbage = still_unreachable(&garbage);
    }
    let mut ran_code = weakref::clear_for_garbage(vm, &garbage);
    for object in garbage.iter().filter(|object| object.header().class().slot(slots::DEL).is_some()) {
        ran_code |= !object.is_finalized();
        finalize_once(object);
    }
    if ran_code {
        garbage = still_unreachable(&garbage);
    }
    if let Some(saved) = COLLECTOR.save_garbage.get() {
        garbage.iter().for_each(|object| saved.push(object.to_value()));
    } else {
        garbage.iter().for_each(|object| break_cycles(object));
    }
    garbage.len()
}

fn still_unreachable(garbage: &[Ref<Object>]) -> Vec<Ref<Object>> {
    const SUSPECT: u32 = 2;
    let words = || garbage.iter().filter_map(|object| object.collector_word());
    let mut objects = Vec::new();
    if objects.try_reserve_exact(garbage.len()).is_err() {
        return Vec::new();
    }
    objects.extend(garbage.iter().map(|object| std::ptr::from_ref::<Object>(object)));
    words().for_each(|word| word.state.set(word.state.get() | SUSPECT));
    // SAFETY: `garbage` keeps the objects alive, and only they carry the flag.
    let remaining = unsafe { unreachable(&objects, 1, |word| word.state.get() & SUSPECT != 0) };
    words().for_each(|word| word.state.set(word.state.get() & !SUSPECT));
    remaining
}

/// Every tracked object that is not frozen, or only the young ones.
pub fn tracked_objects(generation: Generation) -> Vec<Ref<Object>> {
    let start = if generation == Generation::All { &TABLE.old_start } else { &TABLE.young_start };
    // SAFETY: a non-null entry is a live object.
    TABLE.from(start.get()).iter().filter_map(|entry| unsafe { entry.as_ref() }).map(Class::to_ref).collect()
}

/// Exempts every object that exists now from future collections.
pub fn freeze() {
    TABLE.squeeze(1);
    TABLE.young_start.set(TABLE.top.get());
    TABLE.old_start.set(TABLE.top.get());
}

pub fn unfreeze() {
    TABLE.old_start.set(1);
}

pub fn frozen_count() -> usize {
    TABLE.from(1)[..TABLE.old_start.get() - 1].iter().filter(|entry| !entry.is_null()).count()
}
