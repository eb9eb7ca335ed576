//! Mutable references inside objects and statics.
//!
//! Reading gives an owned reference, since any call may replace the field. Writing releases the old
//! value last, so a finalizer sees the field already updated.

use std::cell::Cell;
use std::ops::Deref;

use crate::{Borrowed, Class, Ref, Trace, Value, Visitor};

/// A field that always holds a value. Its default is `None`.
#[derive(Default)]
#[repr(transparent)]
pub struct Field(Cell<Value>);

impl Field {
    #[inline]
    pub fn new(value: impl Into<Value>) -> Self {
        Self(Cell::new(value.into()))
    }

    #[inline]
    pub fn get(&self) -> Value {
        // SAFETY: counting runs no other code.
        unsafe { self.peek() }.to_value()
    }

    #[inline]
    pub fn set(&self, value: impl Into<Value>) {
        drop(self.replace(value));
    }

    #[inline]
    pub fn replace(&self, value: impl Into<Value>) -> Value {
        self.0.replace(value.into())
    }

    #[inline]
    pub fn is_none(&self) -> bool {
        // SAFETY: only the word is compared.
        unsafe { self.peek() }.is_none()
    }

    /// # Safety
    /// The field is not written while the result is in use.
    #[inline(always)]
    pub unsafe fn peek(&self) -> Borrowed<'_> {
        (*self.0.as_ptr()).borrow()
    }
}

impl Trace for Field {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        // SAFETY: visitors write no fields.
        visitor.visit(&*unsafe { self.peek() });
    }

    fn break_cycles(&self) {
        self.set(Value::none());
    }
}

/// `Value` or `Ref<T>`.
pub trait Handle: Clone + Into<Value> + Trace {}

impl Handle for Value {}
impl<T: Class> Handle for Ref<T> {}

/// A field that may be empty, in which case it is a null pointer.
#[repr(transparent)]
pub struct OptField<H: Handle = Value>(Cell<Option<H>>);

impl<H: Handle> OptField<H> {
    pub const fn empty() -> Self {
        Self(Cell::new(None))
    }

    #[inline]
    pub fn new(handle: impl Into<Option<H>>) -> Self {
        Self(Cell::new(handle.into()))
    }

    #[inline]
    pub fn get(&self) -> Option<H> {
        // SAFETY: counting runs no other code.
        unsafe { self.peek() }.cloned()
    }

    #[inline]
    pub fn set(&self, handle: impl Into<Option<H>>) {
        drop(self.replace(handle));
    }

    #[inline]
    pub fn replace(&self, handle: impl Into<Option<H>>) -> Option<H> {
        self.0.replace(handle.into())
    }

    #[inline]
    pub fn take(&self) -> Option<H> {
        self.0.take()
    }

    #[inline]
    pub fn clear(&self) {
        drop(self.take());
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        // SAFETY: the reference ends here.
        unsafe { self.peek() }.is_some()
    }

    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> H) -> H {
        self.get().unwrap_or_else(|| {
            let made = make();
            self.set(made.clone());
            made
        })
    }

    /// The value, or Python's `None` if the field is empty.
    #[inline]
    pub fn get_or_none(&self) -> Value {
        self.get().map_or_else(Value::none, Into::into)
    }

    /// # Safety
    /// The field is not written while the result is in use.
    #[inline(always)]
    pub unsafe fn peek(&self) -> Option<&H> {
        (*self.0.as_ptr()).as_ref()
    }
}

impl<H: Handle> Default for OptField<H> {
    fn default() -> Self {
        Self::empty()
    }
}

impl<H: Handle> Trace for OptField<H> {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        // SAFETY: visitors write no fields.
        if let Some(handle) = unsafe { self.peek() } {
            handle.trace(visitor);
        }
    }

    fn break_cycles(&self) {
        self.clear();
    }
}

/// A static that only the thread holding the GIL may touch.
#[repr(transparent)]
pub struct Global<T>(T);

// SAFETY: there is one runtime in a process, and its code runs only under the GIL.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for Global<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}
