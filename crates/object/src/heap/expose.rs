//! The exposure barrier: what must happen to a value before C sees it.
//!
//! C reads the items of lists and tuples as pointers, so the first exposure boxes their immediates in
//! place, through any depth, and clears [`Object::MAY_HOLD_IMMEDIATES`]. It is permanent: whatever is
//! stored in an exposed container afterwards is exposed in turn.

use std::cell::Cell;

use crate::{BaseException, Class, Float, Int, List, Method, Object, Slice, Tuple, Value};

/// The form of `value` that C may see: a pointer, to an object that shows only pointers.
#[cold]
pub fn expose(value: Value) -> Value {
    let exposed = Cell::new(value);
    let mut pending = vec![exposed.as_ptr()];
    while let Some(place) = pending.pop() {
        // SAFETY: each place is a field of an object that `exposed` keeps alive, and no other code runs.
        // Replacing an immediate by its box releases nothing and leaves the Python value the same.
        unsafe {
            match (*place).as_object() {
                Some(object) => push_visible_fields(object, &mut pending),
                None => place.write(boxed(&*place)),
            }
        }
    }
    exposed.into_inner()
}

static HAS_BOXED_NUMBERS: crate::Global<Cell<bool>> = crate::Global::new(Cell::new(false));

/// Until this is true, no number has two forms, and `is` compares words.
#[inline(always)]
pub fn has_boxed_numbers() -> &'static Cell<bool> {
    &HAS_BOXED_NUMBERS
}

fn boxed(immediate: &Value) -> Value {
    HAS_BOXED_NUMBERS.set(true);
    match (immediate.as_small_int(), immediate.as_small_float()) {
        (Some(int), _) => Int::boxed(int.into()).into(),
        (_, float) => Float::boxed(float.expect("an immediate is an int or a float")).into(),
    }
}

fn push_visible_fields(object: &Object, pending: &mut Vec<*mut Value>) {
    let value = object.as_value();
    let place = |field: *const Value| field.cast_mut();
    if object.bits.replace(object.bits.get() & !Object::MAY_HOLD_IMMEDIATES) & Object::MAY_HOLD_IMMEDIATES != 0 {
        let (items, length) = match (value.downcast::<List>(), value.downcast::<Tuple>()) {
            (Some(list), _) => (list.items_pointer(), list.len()),
            (_, Some(tuple)) => (tuple.items_pointer(), tuple.len()),
            _ => return,
        };
        pending.extend((0..length).map(|index| items.wrapping_add(index)));
    } else if let Some(slice) = value.downcast::<Slice>() {
        pending.extend([&slice.start, &slice.stop, &slice.step].map(|field| place(field)));
    } else if let Some(method) = value.downcast::<Method>() {
        pending.push(place(&method.receiver));
    } else if let Some(exception) = value.downcast::<BaseException>().filter(|exception| exception.args.is_set()) {
        pending.push(place((&raw const exception.args).cast()));
    }
}

impl Object {
    /// The barrier on a store into this container.
    #[inline(always)]
    pub fn admit(&self, value: Value) -> Value {
        if self.is_exposed() { expose(value) } else { value }
    }

    #[inline(always)]
    pub fn is_exposed(&self) -> bool {
        self.bits.get() & Self::MAY_HOLD_IMMEDIATES == 0
    }
}
