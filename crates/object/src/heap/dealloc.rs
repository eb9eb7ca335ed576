//! The one deallocation path, with the trashcan.
//!
//! Freeing a container frees its items, so a long chain would overflow the stack. At a depth of
//! [`MAX_DEPTH`], a container is instead put, whole and with its count still zero, on a list linked
//! through its collector word. The outermost deallocation drains the list.
//!
//! Invariant: only [`dealloc`] defers, and it does so before the most derived type has begun. No object
//! is ever half freed, and no finalizer runs twice.

use std::cell::Cell;

use super::tracking::{self, CollectorWord};
use super::{COLLECTOR_OFFSET, alloc, prefix_size};
use crate::builtin::weakref;
use crate::types::attributes::Attributes;
use crate::{Class, Global, Object, Value, Vm, flags, slots, stats};

pub const MAX_DEPTH: u32 = 50;

/// A thread's nesting of deallocations, and the objects that it has put off.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trashcan {
    depth: u32,
    deferred: usize,
}

/// The running thread's trashcan. It changes hands with the GIL.
static DEPTH: Global<Cell<u32>> = Global::new(Cell::new(0));
static DEFERRED: Global<Cell<usize>> = Global::new(Cell::new(0));

impl Trashcan {
    /// Installs `self` as the running thread's trashcan, and returns the previous one.
    pub(crate) fn install(self) -> Self {
        Self { depth: DEPTH.replace(self.depth), deferred: DEFERRED.replace(self.deferred) }
    }
}

/// One level of nesting.
struct Level;

impl Level {
    #[inline(always)]
    fn enter() -> Self {
        DEPTH.set(DEPTH.get() + 1);
        Self
    }
}

impl Drop for Level {
    #[inline(always)]
    fn drop(&mut self) {
        if DEFERRED.get() != 0 && DEPTH.get() == 1 {
            drain();
        }
        DEPTH.set(DEPTH.get() - 1);
    }
}

/// Frees an object whose count has reached zero.
///
/// # Safety
/// Nothing refers to `object` any more.
#[inline(never)]
pub unsafe extern "C" fn dealloc(object: *mut Object) {
    if (*object).is_immortal() {
        return (*object).count.set(Object::IMMORTAL_COUNT);
    }
    let class = (*object).class();
    match class.flags() & (flags::HAVE_GC | flags::FOREIGN_LAYOUT) {
        0 => return class.dealloc.get()(object),
        flags::HAVE_GC => {}
        _ => return dealloc_foreign(object),
    }
    tracking::untrack(&*object);
    if DEPTH.get() >= MAX_DEPTH {
        return defer(&*object);
    }
    let _level = Level::enter();
    class.dealloc.get()(object);
}

/// C may keep uncounted pointers that its deallocator clears, so its objects wait only if the stack is half used.
#[inline(never)]
unsafe fn dealloc_foreign(object: *mut Object) {
    (*object).stop_tracking();
    if DEPTH.get() >= MAX_DEPTH && Vm::current().has_used_half_of_stack() {
        return deposit(&*object);
    }
    let _level = Level::enter();
    (*object).class().dealloc.get()(object);
}

/// Holds the place in the list of an object that has no collector word.
#[crate::class(name = "deferred", flags = flags::HAVE_GC)]
struct StandIn(Object, #[untraced] *mut Object);

impl Drop for StandIn {
    fn drop(&mut self) {
        // SAFETY: the object was put off whole and unreferenced.
        unsafe { (*self.1).class().dealloc.get()(self.1) }
    }
}

/// Puts off the deallocation of any object until the outermost one ends.
///
/// # Safety
/// Nothing refers to the object, it is not tracked, and its deallocation has not begun.
#[cold]
pub unsafe fn deposit(object: &Object) {
    if object.collector_word().is_some() {
        return defer(object);
    }
    let stand_in = &*(Value::from(StandIn(Object::NEW, object.address() as _).create()).into_word() as *const Object);
    tracking::untrack(stand_in);
    defer(stand_in);
}

/// Frees what has been put off, unless a deallocation in progress is going to.
pub fn empty_trashcan() {
    drop(Level::enter());
}

/// The link shares the collector word with its flags, which fit below an aligned pointer.
const FLAG_MASK: usize = (1 << CollectorWord::FLAG_BITS) - 1;

#[cold]
unsafe fn defer(object: &Object) {
    let word = object.at::<Cell<usize>>(COLLECTOR_OFFSET);
    word.set(word.get() & FLAG_MASK | DEFERRED.replace(object.address()));
    stats::count(&stats::STATS.trashcan_deferred);
}

#[cold]
fn drain() {
    while DEFERRED.get() != 0 {
        let object = DEFERRED.get() as *mut Object;
        // SAFETY: `defer` put the object here, whole and unreferenced, with the link in its collector word.
        unsafe {
            let word = (*object).at::<Cell<usize>>(COLLECTOR_OFFSET);
            DEFERRED.set(word.replace(word.get() & FLAG_MASK) & !FLAG_MASK);
            (*object).class().dealloc.get()(object);
        }
    }
}

/// Deallocates an exact instance of a native class that has nothing but its own fields.
///
/// # Safety
/// Only a type's deallocator calls this, on the untracked object that it was given.
pub unsafe extern "C" fn dealloc_plain<T: Class>(object: *mut Object) {
    if T::FLAGS & flags::BASETYPE != 0 && (*object).class().has_flag(flags::FOREIGN_LAYOUT) {
        return super::foreign::dealloc_native_part(object);
    }
    object.cast::<T>().drop_in_place();
    alloc::free(object.cast::<u8>().sub(prefix_size(T::FLAGS)));
}

/// Deallocates an instance of any class.
///
/// # Safety
/// Only a type's deallocator calls this, on the untracked object that it was given.
pub unsafe extern "C" fn dealloc_general(pointer: *mut Object) {
    let object = &*pointer;
    if object.class().has_flag(flags::FOREIGN_LAYOUT) {
        return super::foreign::dealloc_native_part(pointer);
    }
    if object.class().slot(slots::DEL).is_some() && resurrected_by_finalizer(object) {
        return;
    }
    if object.weak_list().is_some_and(|list| !list.get().is_null()) {
        weakref::clear_and_notify(object);
    }
    let class = object.class();
    let type_flags = class.flags();
    class.member_slots(object).for_each(crate::OptField::clear);
    if type_flags & flags::MANAGED_DICT != 0 {
        Attributes::of(object).release_all();
    }
    if let Some(drop_fields) = class.data().layout.drop {
        drop_fields(pointer);
    }
    alloc::free(pointer.cast::<u8>().sub(prefix_size(type_flags)));
    if type_flags & flags::HEAPTYPE != 0 {
        drop(Value::from_word(class.address() as u64));
    }
}

/// Deallocates an exact instance of a native class that may have a dict or weak references, and usually has neither.
pub(crate) unsafe extern "C" fn dealloc_managed<T: Class>(object: *mut Object) {
    if *(*object).at::<[usize; 2]>(super::WEAK_LIST_OFFSET) == [0; 2] {
        dealloc_plain::<T>(object)
    } else {
        dealloc_general(object)
    }
}

/// Deallocates an instance of a native class that is not ready, and so does not know yet whether it has a finalizer.
pub(crate) unsafe extern "C" fn dealloc_after_readying(object: *mut Object) {
    (*object).class().data();
    (*object).class().dealloc.get()(object);
}

/// Deallocates an instance of a Python class that has a dict and a weak list, but no `__slots__` or native fields.
pub(crate) unsafe extern "C" fn dealloc_instance(pointer: *mut Object) {
    let (object, class) = (&*pointer, (*pointer).class());
    if class.slot(slots::DEL).is_some()
        || class.has_flag(flags::FOREIGN_LAYOUT)
        || *object.at::<usize>(super::WEAK_LIST_OFFSET) != 0
    {
        return dealloc_general(pointer);
    }
    Attributes::of(object).release_all();
    alloc::free(pointer.cast::<u8>().sub(prefix_size(flags::MANAGED)));
    drop(Value::from_word(class.address() as u64));
}

/// Runs the finalizer on a live, tracked object, as it expects.
///
/// # Safety
/// The object is whole, and its count is zero.
pub unsafe fn resurrected_by_finalizer(object: &Object) -> bool {
    object.count.set(1);
    object.start_tracking();
    finalize_once(object);
    let resurrected = !object.release_is_last();
    if !resurrected {
        object.stop_tracking();
    }
    resurrected
}

/// Runs `__del__`, unless it has run before. Its errors are reported, not raised.
pub fn finalize_once(object: &Object) {
    let Some(finalize) = object.class().slot(slots::DEL) else { return };
    if let Some(word) = object.collector_word()
        && word.state.replace(word.state.get() | CollectorWord::FINALIZED) & CollectorWord::FINALIZED != 0
    {
        return;
    }
    let vm = Vm::current();
    vm.run_aside(|| {
        if finalize(vm, &object.as_value()).is_err() {
            let finalizer = object.class().lookup(crate::intern!("__del__"));
            vm.report_unraisable("Exception ignored while calling deallocator", finalizer.as_ref());
        }
    });
}
