//! The exposure barrier: what must happen to a value before C sees it.
//!
//! C reads the items of lists and tuples as pointers, so the first exposure boxes their immediates in
//! place, through any depth, and clears [`Object::MAY_HOLD_IMMEDIATES`]. It is permanent: whatever is
//! stored in an exposed container afterwards is exposed in turn.

use std::cell::Cell;

use smallvec::{SmallVec, smallvec};

use crate::foreign::BRIDGE;
use crate::{
    BaseException, BuiltinFunction, Class, Float, Function, Global, Int, List, Method, Object, Slice, Tuple, Value,
    exc, flags,
};

/// The form of `value` that C may see: a pointer, to an object that shows only pointers.
#[inline]
pub fn expose(value: Value) -> Value {
    match value.as_object() {
        Some(object) => object.expose(),
        None => return boxed(&value),
    }
    value
}

static HAS_BOXED_NUMBERS: Global<Cell<bool>> = Global::new(Cell::new(false));

/// Until this is true, no number has two forms, and `is` compares words.
#[inline(always)]
pub fn has_boxed_numbers() -> &'static Cell<bool> {
    &HAS_BOXED_NUMBERS
}

#[inline]
fn boxed(immediate: &Value) -> Value {
    HAS_BOXED_NUMBERS.set(true);
    match (immediate.as_small_int(), immediate.as_small_float()) {
        (Some(int), _) => Int::boxed(int).into(),
        (_, float) => Float::boxed(float.expect("an immediate is an int or a float")).into(),
    }
}

type Pending = SmallVec<[*const Object; 8]>;

/// # Safety
/// `place` is a field that holds a value or null. Boxing releases nothing, and leaves the Python value the same.
#[inline(always)]
unsafe fn expose_field(place: *const Value, pending: &mut Pending) {
    match (*place.cast::<Option<Value>>()).as_ref().map(Value::as_object) {
        Some(Some(object)) if object.needs_exposure() => pending.push(object),
        Some(None) => place.cast_mut().write(boxed(&*place)),
        _ => {}
    }
}

/// A slice has no mark of its own, and one that is a constant is shown to C again and again.
#[inline(never)]
fn expose_object(object: &Object) {
    let is_shown = |field: &Value| field.as_object().is_some_and(|field| !field.needs_exposure());
    let is_ready =
        |slice: &Slice| object.is_exposed() && is_shown(&slice.start) && is_shown(&slice.stop) && is_shown(&slice.step);
    if !object.as_value().downcast_exact().is_some_and(is_ready) {
        expose_reachable(object);
    }
}

#[inline(never)]
fn expose_reachable(first: &Object) {
    let mut pending: Pending = smallvec![std::ptr::from_ref(first)];
    while let Some(object) = pending.pop() {
        // SAFETY: `first` keeps each object alive, since no other code runs, and each place is one of its fields.
        unsafe {
            let (object, value) = (&*object, (*object).as_value());
            object.class().data();
            let mut fields =
                |first: *const Value, count| (0..count).for_each(|at| expose_field(first.add(at), &mut pending));
            if !object.is_exposed() {
                object.bits.set(object.bits.get() & !Object::MAY_HOLD_IMMEDIATES);
                value.downcast::<List>().inspect(|list| fields(list.items_pointer(), list.len()));
                value.downcast::<Tuple>().inspect(|tuple| fields(tuple.items_pointer(), tuple.len()));
            } else if let Some(slice) = value.downcast_exact::<Slice>() {
                fields(&raw const slice.start, 3);
            } else if let Some(exception) = value.downcast::<BaseException>() {
                fields((&raw const exception.args).cast(), 1);
                value.downcast::<exc::Stop>().inspect(|stop| fields((&raw const stop.value).cast(), 1));
            } else if object.class().has_flag(flags::SHOWS_FIELDS) {
                value.downcast_exact::<Method>().inspect(|method| fields(&raw const method.function, 2));
                value.downcast_exact::<BuiltinFunction>().inspect(|function| fields(&raw const function.receiver, 1));
                if value.is_exactly::<Function>() {
                    fields(object.at(Function::DEFAULTS_OFFSET as isize), 1);
                }
                BRIDGE.get().inspect(|bridge| (bridge.prepare)(object));
            }
        }
    }
}

/// Exposes the value in a field where it stands, so that C can borrow it.
///
/// # Safety
/// `place` is a field that holds a value or null, and whatever reads it accepts a boxed number.
#[inline]
pub unsafe fn expose_in_place(place: *const Value) -> *const Object {
    match (*place.cast::<Option<Value>>()).as_ref().map(Value::as_object) {
        Some(Some(object)) => object.expose(),
        Some(None) => place.cast_mut().write(boxed(&*place)),
        None => {}
    }
    *place.cast()
}

impl Object {
    #[inline(always)]
    fn needs_exposure(&self) -> bool {
        !self.is_exposed() || self.class().flags() & (flags::READY | flags::SHOWS_FIELDS) != flags::READY
    }

    #[inline(always)]
    pub fn expose(&self) {
        if self.needs_exposure() {
            expose_object(self);
        }
    }

    /// The barrier on a store into this container.
    #[inline(always)]
    pub fn admit(&self, value: Value) -> Value {
        #[inline(never)]
        fn admit_exposed(value: Value) -> Value {
            expose(value)
        }
        if self.is_exposed() { admit_exposed(value) } else { value }
    }

    #[inline(always)]
    pub fn is_exposed(&self) -> bool {
        self.bits.get() & Self::MAY_HOLD_IMMEDIATES == 0
    }
}

impl Value {
    /// The immediate for a boxed number that can be one, and otherwise the same word.
    #[inline]
    pub fn unboxed(&self) -> crate::Borrowed<'_> {
        // SAFETY: `id` is the value's own word, or an immediate.
        unsafe { crate::Borrowed::from_word(self.id()) }
    }
}
