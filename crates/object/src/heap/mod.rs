//! The life of an object: allocation, deallocation and cycle collection.
//!
//! A type's flags say which words precede the header of its instances:
//!
//! | Offset | Present with | Holds |
//! |---|---|---|
//! | -24 | a managed dict or weak list | the first weak reference |
//! | -16 | a managed dict or weak list | the shape, or the `__dict__` |
//! | -8 | `HAVE_GC` | the collector's word |

pub mod alloc;
pub mod collector;
mod dealloc;
pub mod expose;
pub mod foreign;
mod trace;
pub mod tracking;

pub use dealloc::{
    MAX_DEPTH, dealloc, dealloc_general, dealloc_plain, deposit, empty_trashcan, finalize_once,
    resurrected_by_finalizer,
};
pub(crate) use dealloc::{Trashcan, dealloc_after_readying, dealloc_instance, dealloc_managed};
pub(crate) use trace::release_items;
pub use trace::{Trace, Visitor};

use crate::types::attributes::Attributes;
use crate::{Class, Object, OrRaise, PyResult, Ref, Type, Value, Vm, flags};

pub const WEAK_LIST_OFFSET: isize = -24;
pub const ATTRIBUTES_OFFSET: isize = -16;
pub const COLLECTOR_OFFSET: isize = -8;

/// The number of bytes before the header.
#[inline(always)]
pub const fn prefix_size(type_flags: u64) -> usize {
    // C counts on its objects being aligned to 16.
    let padding = if type_flags & flags::FOREIGN_LAYOUT != 0 { 8 } else { 0 };
    if type_flags & flags::MANAGED != 0 {
        24 + padding
    } else if type_flags & flags::HAVE_GC != 0 {
        8 + padding
    } else {
        0
    }
}

/// Allocates an object of `size` bytes with its header set and its prefix zeroed. It is not yet tracked.
#[inline(always)]
pub(crate) fn try_allocate_object(class: &Type, type_flags: u64, size: usize) -> Option<*mut Object> {
    let prefix = prefix_size(type_flags);
    let size = if type_flags & flags::FOREIGN_LAYOUT != 0 { size.checked_next_multiple_of(16)? } else { size };
    let block = alloc::try_allocate(size.checked_add(prefix)?)?.as_ptr();
    // SAFETY: the block has room for the prefix and a header.
    unsafe {
        let object = block.add(prefix).cast::<Object>();
        match prefix {
            24.. => object.cast::<[u64; 3]>().sub(1).write([0; 3]),
            8.. => object.cast::<u64>().sub(1).write(0),
            _ => {}
        }
        object.write(Object::NEW);
        (*object).class.set(class);
        Some(object)
    }
}

/// Fills a new object with `payload`, keeping its type, and shows it to the collector.
#[inline(always)]
unsafe fn initialize<T: Class>(object: *mut Object, payload: T, class: &Type, type_flags: u64) -> Ref<T> {
    object.cast::<T>().write(payload);
    (*object).class.set(class);
    if type_flags & flags::HAVE_GC != 0 {
        tracking::track(&*object);
    }
    Ref::from_value(Value::from_word(object as u64))
}

#[inline(always)]
pub(crate) fn create<T: Class>(payload: T) -> Ref<T> {
    let object = try_allocate_object(T::class(), T::FLAGS, size_of::<T>()).unwrap_or_else(|| alloc::out_of_memory());
    // SAFETY: the object is new and has room for a `T`.
    unsafe { initialize(object, payload, T::class(), T::FLAGS) }
}

/// Allocates an instance of any class, with `tail` bytes of items after its fixed part. Its `__slots__`
/// are empty, and its native fields are left for the caller to write.
pub(crate) fn try_allocate_instance(class: &Type, tail: usize) -> Option<*mut Object> {
    let (data, fixed) = (class.data(), class.basic_size());
    let capacity = data.shapes.capacity_for_new_instance(class);
    let object = try_allocate_object(class, class.flags(), (fixed + capacity * 8).checked_add(tail)?)?;
    class.header().retain();
    // SAFETY: the object has `fixed` bytes, and the attribute word if it has room for attributes.
    unsafe {
        let native = data.layout.size;
        if fixed > native {
            object.cast::<u8>().add(native).write_bytes(0, fixed - native);
        }
        if capacity > 0 {
            Attributes::of(&*object).initialize(capacity);
        }
    }
    Some(object)
}

/// Moves `payload` to the heap as an instance of `class`, with `tail` bytes of room after it.
pub fn create_instance<T: Class>(payload: T, class: &Type, tail: usize) -> Ref<T> {
    assert!(class.has_layout_of::<T>(), "`{}` instances have another layout", class.name());
    let object = try_allocate_instance(class, tail).unwrap_or_else(|| alloc::out_of_memory());
    // SAFETY: the object is new, and its native part is a `T`.
    unsafe { initialize(object, payload, class, class.flags()) }
}

/// Visits every reference that `object` owns.
pub fn trace_object(object: &Object, visitor: &mut Visitor<'_>) {
    let class = object.class();
    let layout = class.data().layout;
    // SAFETY: the layout, the slots and the attribute word are those of the object's own type.
    unsafe {
        if class.has_flag(flags::FOREIGN_LAYOUT) {
            return foreign::trace(object, visitor);
        }
        if class.has_flag(flags::MANAGED_DICT) {
            Attributes::of(object).trace(visitor);
        }
        if class.is_heap_type() {
            class.member_slots(object).for_each(|slot| slot.trace(visitor));
            (visitor.0)(class.header());
        }
        if let Some(trace) = layout.trace {
            trace(object, visitor);
        }
    }
}

/// The values that `object` refers to, as `gc.get_referents` gives them.
pub fn referents(vm: &Vm, object: &Object) -> PyResult<Vec<Value>> {
    let visit_all = |visit: &dyn Fn(&Value)| {
        trace_object(object, &mut Visitor(&mut |child| visit(&child.as_value()), Some(&mut |value| visit(value))))
    };
    let (count, found) = (std::cell::Cell::new(0), std::cell::RefCell::new(Vec::new()));
    visit_all(&|_| count.update(|count| count + 1));
    found.borrow_mut().try_reserve_exact(count.get()).or_raise(vm)?;
    visit_all(&|value| found.borrow_mut().push(value.clone()));
    Ok(found.into_inner())
}

/// Drops the references that `object` can do without.
fn break_cycles(object: &Object) {
    let class = object.class().to_ref();
    // SAFETY: the layout, the slots and the attribute word are those of the object's own type.
    unsafe {
        if class.has_flag(flags::FOREIGN_LAYOUT) {
            return foreign::break_cycles(object);
        }
        class.member_slots(object).for_each(Trace::break_cycles);
        if class.has_flag(flags::MANAGED_DICT) {
            Attributes::of(object).clear();
        }
        if let Some(break_cycles) = class.data().layout.break_cycles {
            break_cycles(object);
        }
    }
}

/// Moves `payload` to the heap with `tail` bytes of room after it, or gives `None` if they cannot be had.
#[inline(always)]
pub fn try_create_with_tail<T: Class>(payload: T, class: &Type, tail: usize) -> Option<Ref<T>> {
    let (object, type_flags) = if class.is(T::class()) {
        (try_allocate_object(class, T::FLAGS, size_of::<T>().saturating_add(tail)), T::FLAGS)
    } else {
        assert!(class.has_layout_of::<T>(), "`{}` instances have another layout", class.name());
        (try_allocate_instance(class, tail), class.flags())
    };
    let Some(object) = object else {
        // Its `Drop` would read the tail.
        std::mem::forget(payload);
        return None;
    };
    // SAFETY: the object is new, and its native part is a `T`.
    Some(unsafe { initialize(object, payload, class, type_flags) })
}

#[inline(always)]
pub fn create_with_tail<T: Class>(payload: T, class: &Type, tail: usize) -> Ref<T> {
    try_create_with_tail(payload, class, tail).unwrap_or_else(|| alloc::out_of_memory())
}
