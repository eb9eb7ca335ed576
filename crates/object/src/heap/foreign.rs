//! Freeing and tracing objects whose type has a part from C.
//!
//! Such a type works as in CPython: its `tp_dealloc`, `tp_traverse` and `tp_clear` handle its own fields and then call
//! its base's. These are the versions for the Python classes above it and for the native class below it.

use std::ffi::{c_int, c_void};

use super::{Visitor, dealloc, tracking};
use crate::builtin::weakref;
use crate::types::attributes::Attributes;
use crate::types::offsets;
use crate::{Class, Object, Trace, Type, Value, flags, slots};

pub type Visit = unsafe extern "C" fn(*const Object, *mut c_void) -> c_int;
type Traverse = unsafe extern "C" fn(&Object, Visit, *mut c_void) -> c_int;
type Clear = unsafe extern "C" fn(&Object) -> c_int;

unsafe fn function<F>(class: &Type, offset: usize) -> Option<F> {
    std::mem::transmute_copy(&class.c_field(offset).get())
}

/// The nearest class, starting with the object's own, that has something other than `generic` at `offset`.
unsafe fn first_with_own(object: &Object, offset: usize, generic: usize) -> &Type {
    let mut chain = std::iter::successors(Some(object.class()), |class| class.base());
    chain.find(|class| class.c_field(offset).get() != generic).unwrap_or(Type::object())
}

fn adds(object: &Object, base: &Type, flag: u64) -> bool {
    object.class().has_flag(flag) && !base.has_flag(flag)
}

/// # Safety
/// `object` has a foreign layout.
pub(super) unsafe fn trace(object: &Object, visitor: &mut Visitor<'_>) {
    unsafe extern "C" fn visit(child: *const Object, visitor: *mut c_void) -> c_int {
        child.as_ref().inspect(|child| ((*visitor.cast::<Visitor<'_>>()).0)(child));
        0
    }
    function::<Traverse>(object.class(), offsets::TRAVERSE)
        .map(|traverse| traverse(object, visit, std::ptr::from_mut(visitor).cast()));
}

/// # Safety
/// `object` has a foreign layout.
pub(super) unsafe fn break_cycles(object: &Object) {
    function::<Clear>(object.class(), offsets::CLEAR).map(|clear| clear(object));
}

/// Runs `trace` with C's visitor, which is not called again once it has answered anything but zero.
///
/// # Safety
/// `visit` accepts `argument`.
pub unsafe fn with_c_visitor(visit: Visit, argument: *mut c_void, trace: impl FnOnce(&mut Visitor<'_>)) -> c_int {
    let mut answer = 0;
    trace(&mut Visitor::new(&mut |child| answer = if answer == 0 { visit(child, argument) } else { answer }));
    answer
}

/// # Safety
/// `object` is whole.
pub unsafe fn trace_managed_dict(object: &Object, visitor: &mut Visitor<'_>) {
    if object.class().has_flag(flags::MANAGED_DICT) {
        Attributes::of(object).trace(visitor);
    }
}

pub fn clear_managed_dict(object: &Object) {
    if object.class().has_flag(flags::MANAGED_DICT) {
        // SAFETY: the flag was just checked.
        unsafe { Attributes::of(object) }.clear();
    }
}

/// The `tp_traverse` of Python classes.
///
/// # Safety
/// The contract of that slot.
pub unsafe extern "C" fn traverse_subtype(object: &Object, visit: Visit, argument: *mut c_void) -> c_int {
    let (class, base) =
        (object.class(), first_with_own(object, offsets::TRAVERSE, traverse_subtype as *const () as usize));
    let inherited = function::<Traverse>(base, offsets::TRAVERSE);
    let answer = with_c_visitor(visit, argument, |visitor| {
        class.member_slots(object).for_each(|slot| slot.trace(visitor));
        if adds(object, base, flags::MANAGED_DICT) {
            trace_managed_dict(object, visitor);
        }
        if inherited.is_none() || !base.is_heap_type() {
            (visitor.0)(class.header());
        }
    });
    inherited.filter(|_| answer == 0).map_or(answer, |traverse| traverse(object, visit, argument))
}

/// The `tp_traverse` of native classes.
///
/// # Safety
/// The contract of that slot.
pub unsafe extern "C" fn traverse_native(object: &Object, visit: Visit, argument: *mut c_void) -> c_int {
    with_c_visitor(visit, argument, |visitor| {
        if object.class().builtin_base().has_flag(flags::MANAGED_DICT) {
            trace_managed_dict(object, visitor);
        }
        object.class().data().layout.trace.inspect(|trace| trace(object, visitor));
    })
}

/// The `tp_clear` of Python classes.
///
/// # Safety
/// The contract of that slot.
pub unsafe extern "C" fn clear_subtype(object: &Object) -> c_int {
    object.class().to_ref().member_slots(object).for_each(Trace::break_cycles);
    clear_managed_dict(object);
    function::<Clear>(first_with_own(object, offsets::CLEAR, clear_subtype as *const () as usize), offsets::CLEAR)
        .map_or(0, |clear| clear(object))
}

/// The `tp_clear` of native classes.
///
/// # Safety
/// The contract of that slot.
pub unsafe extern "C" fn clear_native(object: &Object) -> c_int {
    clear_managed_dict(object);
    object.class().data().layout.break_cycles.inspect(|break_cycles| break_cycles(object));
    0
}

/// The `tp_dealloc` of a heap type that has a foreign layout and no deallocator of its own.
///
/// # Safety
/// The contract of that slot.
pub unsafe extern "C" fn dealloc_subtype(pointer: *mut Object) {
    let object = &*pointer;
    if object.class().slot(slots::DEL).is_some() && dealloc::resurrected_by_finalizer(object) {
        return;
    }
    let (class, base) =
        (object.class(), first_with_own(object, offsets::DEALLOC, dealloc_subtype as *const () as usize));
    if class.weak_list_offset.get() != base.weak_list_offset.get() {
        weakref::clear_and_notify(object);
    }
    class.member_slots(object).for_each(crate::OptField::clear);
    if adds(object, base, flags::MANAGED_DICT) {
        clear_managed_dict(object);
    } else if class.dict_offset.get() > 0 && base.dict_offset.get() == 0 {
        object.at::<crate::OptField>(class.dict_offset.get()).clear();
    }
    if base.has_flag(flags::HAVE_GC) && base.is_foreign() && object.collector_word().is_some() {
        // Some deallocators from C insist on finding it tracked.
        tracking::track(object);
    }
    // A heap type's own deallocator releases the type.
    let releases_class = class.is_heap_type() && !base.is_heap_type();
    base.dealloc.get()(pointer);
    if releases_class {
        drop(Value::from_word(class.address() as u64));
    }
}

/// What a native class's `tp_dealloc` does when it is reached from a subclass with a foreign layout.
#[cold]
pub(super) unsafe fn dealloc_native_part(pointer: *mut Object) {
    let (object, class) = (&*pointer, (*pointer).class());
    object.stop_tracking();
    if object.weak_list().is_some_and(|list| !list.get().is_null()) {
        weakref::clear_and_notify(object);
    }
    clear_managed_dict(object);
    class.data().layout.drop.inspect(|drop_fields| drop_fields(pointer));
    function::<unsafe extern "C" fn(*mut Object)>(class, offsets::FREE).expect("a ready type has `tp_free`")(pointer);
}

/// A zeroed instance of `class` with room for `items`, not yet tracked.
pub fn allocate_zeroed(class: &Type, items: usize) -> Option<*mut Object> {
    let tail = items.checked_mul(class.item_size())?;
    let object = super::try_allocate_instance(class, tail)?;
    // What lies between the native part and the tail is zero already, and for most C types that is everything.
    if tail > 0 || class.data().layout.size > size_of::<Object>() {
        // SAFETY: the object is new, and has its type's size and then the tail.
        unsafe { object.add(1).cast::<u8>().write_bytes(0, class.basic_size() - size_of::<Object>() + tail) };
    }
    Some(object)
}
