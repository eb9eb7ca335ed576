//! A Python value is one 64-bit word.
//!
//! | Low bits | Meaning |
//! |---|---|
//! | `1` | a 63-bit int, shifted left by one |
//! | `10` | a float, offset and rotated so that two exponent bits become the tag |
//! | `00` | a pointer to an [`Object`] |
//!
//! The first two are *immediates*: they need no allocation and no counting. The floats that fit are
//! those from 2^-127 to 2^129, the tiny ones around zero and the huge ones up to infinity. NaN never
//! does, because containers find it by identity. Any number may also occur boxed, since C reads
//! numbers through pointers.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::ops::Deref;

use crate::builtin::singleton::{ELLIPSIS, FALSE, NONE, NOT_IMPLEMENTED, TRUE};
use crate::{Class, Float, Int, Object, Ref, Type, heap};

/// An owned reference to a Python object. Cloning counts it and dropping releases it.
#[repr(transparent)]
pub struct Value(NonZeroU64, PhantomData<*const Object>);

pub const TAG_MASK: u64 = 0b11;
pub const INT_TAG: u64 = 0b1;
pub const FLOAT_TAG: u64 = 0b10;
/// Added to a float's bits. It centres the exponent on 1.0 and turns the two tag bits into `10`.
pub const FLOAT_OFFSET: u64 = 0x2800_0000_0000_0000;
pub const FLOAT_ROTATION: u32 = 4;
pub const SMALL_INT_MIN: i64 = i64::MIN >> 1;
pub const SMALL_INT_MAX: i64 = i64::MAX >> 1;

/// The word of an immediate float, if `float` can be one.
#[inline(always)]
pub const fn encode_float(float: f64) -> Option<u64> {
    let word = float.to_bits().wrapping_add(FLOAT_OFFSET).rotate_left(FLOAT_ROTATION);
    if word & TAG_MASK == FLOAT_TAG && !float.is_nan() { Some(word) } else { None }
}

#[inline(always)]
pub const fn decode_float(word: u64) -> f64 {
    f64::from_bits(word.rotate_right(FLOAT_ROTATION).wrapping_sub(FLOAT_OFFSET))
}

impl Value {
    /// Takes over the reference that `word` stands for.
    ///
    /// # Safety
    /// `word` is an immediate, or points to a live object and carries one count.
    #[inline(always)]
    pub const unsafe fn from_word(word: u64) -> Self {
        Self(NonZeroU64::new_unchecked(word), PhantomData)
    }

    /// Gives up the reference without releasing it.
    #[inline(always)]
    pub fn into_word(self) -> u64 {
        ManuallyDrop::new(self).word()
    }

    #[inline(always)]
    pub const fn word(&self) -> u64 {
        self.0.get()
    }

    /// Immortal objects are handed out uncounted: see [`Object::IMMORTAL`].
    #[inline(always)]
    fn immortal<T>(object: &'static T) -> Self {
        // SAFETY: only this file's singletons are passed, and they are never freed.
        unsafe { Self::from_word(std::ptr::from_ref(object) as u64) }
    }

    #[inline(always)]
    pub fn none() -> Self {
        Self::immortal(&NONE)
    }

    #[inline(always)]
    pub fn not_implemented() -> Self {
        Self::immortal(&NOT_IMPLEMENTED)
    }

    pub fn ellipsis() -> Self {
        Self::immortal(&ELLIPSIS)
    }

    #[inline(always)]
    pub fn bool(truth: bool) -> Self {
        Self::immortal(if truth { &TRUE } else { &FALSE })
    }

    #[inline(always)]
    pub fn int(int: i64) -> Self {
        match int.checked_mul(2) {
            // SAFETY: an odd word is an immediate.
            Some(shifted) => unsafe { Self::from_word(shifted as u64 | INT_TAG) },
            None => Int::from_i128(int.into()),
        }
    }

    #[inline(always)]
    pub fn float(float: f64) -> Self {
        match encode_float(float) {
            // SAFETY: the word has the float tag.
            Some(word) => unsafe { Self::from_word(word) },
            None => Float::boxed(float).into(),
        }
    }

    #[inline(always)]
    pub fn is_immediate(&self) -> bool {
        self.word() & TAG_MASK != 0
    }

    /// The int, if it is an immediate. [`Value::as_i64`] accepts every form.
    #[inline(always)]
    pub fn as_small_int(&self) -> Option<i64> {
        (self.word() & INT_TAG != 0).then(|| self.word() as i64 >> 1)
    }

    /// The float, if it is an immediate. [`Value::as_f64`] accepts every form.
    #[inline(always)]
    pub fn as_small_float(&self) -> Option<f64> {
        (self.word() & TAG_MASK == FLOAT_TAG).then(|| decode_float(self.word()))
    }

    #[inline(always)]
    pub fn as_object(&self) -> Option<&Object> {
        // SAFETY: an untagged word points to an object, which `self` keeps alive.
        (!self.is_immediate()).then(|| unsafe { &*(self.word() as *const Object) })
    }

    #[inline(always)]
    pub fn is_none(&self) -> bool {
        self.word() == &raw const NONE as u64
    }

    #[inline(always)]
    pub fn is_not_implemented(&self) -> bool {
        self.word() == &raw const NOT_IMPLEMENTED as u64
    }

    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        if self.word() == &raw const TRUE as u64 {
            Some(true)
        } else {
            (self.word() == &raw const FALSE as u64).then_some(false)
        }
    }

    /// `Some(self)`, unless this is Python's `None`.
    #[inline]
    pub fn non_none(&self) -> Option<&Self> {
        (!self.is_none()).then_some(self)
    }

    /// Python's `is`. A boxed number is identical to the immediate of the same value.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        self.word() == other.word() || heap::expose::has_boxed_numbers().get() && self.id() == other.id()
    }

    /// Python's `id`. An immediate's is its word, which no aligned address equals.
    #[inline]
    pub fn id(&self) -> u64 {
        if let Some(int) = self.downcast_exact::<Int>() {
            let small = int.to_i64().filter(|int| (SMALL_INT_MIN..=SMALL_INT_MAX).contains(int));
            small.map_or(self.word(), |int| (int << 1) as u64 | INT_TAG)
        } else if let Some(float) = self.downcast_exact::<Float>() {
            encode_float(float.value).unwrap_or(self.word())
        } else {
            self.word()
        }
    }

    /// Python's `type(self)`. Do not keep it across a call: `__class__` can be assigned.
    #[inline(always)]
    pub fn class(&self) -> &Type {
        match self.as_object() {
            Some(object) => object.class(),
            None if self.word() & INT_TAG != 0 => Int::class(),
            None => Float::class(),
        }
    }

    /// The name of the value's type, as error messages give it.
    pub fn type_name(&self) -> String {
        self.class().name().into_owned()
    }

    /// Whether the value's type is `T` or a subclass. Immediates count as `Int` and `Float`.
    #[inline(always)]
    pub fn is_a<T: Class>(&self) -> bool {
        self.class().extends::<T>()
    }

    #[inline(always)]
    pub fn is_exactly<T: Class>(&self) -> bool {
        self.class().is(T::class())
    }

    /// The heap object, if its type is `T` or a subclass. Immediates have no heap object.
    #[inline(always)]
    pub fn downcast<T: Class>(&self) -> Option<&T> {
        // SAFETY: an instance of a subclass starts with its base's layout.
        self.as_object().filter(|object| object.class().extends::<T>()).map(|object| unsafe { object.cast() })
    }

    #[inline(always)]
    pub fn downcast_exact<T: Class>(&self) -> Option<&T> {
        // SAFETY: `T` is the layout of its type's instances.
        self.as_object().filter(|object| object.class().is(T::class())).map(|object| unsafe { object.cast() })
    }

    /// The owned form of [`Value::downcast`].
    #[inline]
    pub fn into_ref<T: Class>(self) -> Result<Ref<T>, Self> {
        // SAFETY: the type was just checked.
        if self.downcast::<T>().is_some() { Ok(unsafe { Ref::from_value(self) }) } else { Err(self) }
    }

    #[inline(always)]
    pub fn borrow(&self) -> Borrowed<'_> {
        // SAFETY: `self` holds a count for as long as the borrow lasts.
        unsafe { Borrowed::from_word(self.word()) }
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        if let Some(object) = self.as_object() {
            object.retain();
        }
        Self(self.0, PhantomData)
    }
}

impl Drop for Value {
    #[inline(always)]
    fn drop(&mut self) {
        if self.as_object().is_some_and(Object::release_is_last) {
            // SAFETY: that was the last reference.
            unsafe { heap::dealloc(self.word() as *mut Object) }
        }
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::none()
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "<{} {:#x}>", self.type_name(), self.word())
    }
}

/// An uncounted copy of a value that something else keeps alive. It is passed in a register.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Borrowed<'a>(NonZeroU64, PhantomData<&'a Value>);

impl Borrowed<'_> {
    /// # Safety
    /// `word` is a value that stays alive for the lifetime.
    #[inline(always)]
    pub unsafe fn from_word(word: u64) -> Self {
        Self(NonZeroU64::new_unchecked(word), PhantomData)
    }

    #[inline(always)]
    pub fn to_value(self) -> Value {
        (*self).clone()
    }

    #[inline(always)]
    pub fn as_values(borrowed: &[Self]) -> &[Value] {
        // SAFETY: both types wrap one word, and nothing can be moved out of a shared slice.
        unsafe { std::slice::from_raw_parts(borrowed.as_ptr().cast(), borrowed.len()) }
    }
}

impl Deref for Borrowed<'_> {
    type Target = Value;

    #[inline(always)]
    fn deref(&self) -> &Value {
        // SAFETY: both types wrap one word, and a shared reference cannot release it.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }
}
