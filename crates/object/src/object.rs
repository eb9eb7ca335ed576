//! The header of every heap object, and typed handles to objects.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::ops::Deref;

use crate::native::ClassSpec;
use crate::{Borrowed, Trace, Type, Value, Visitor, flags, heap};

/// CPython's object header. Objects never move, and are shared, so their mutable fields are `Cell`s.
#[repr(C)]
pub struct Object {
    pub(crate) count: Cell<u32>,
    /// Zero in every mortal object that C can see, because some wheels count with all 64 bits.
    pub(crate) bits: Cell<u32>,
    pub(crate) class: Cell<*const Type>,
}

const _: () = assert!(size_of::<Object>() == 16 && offset_of!(Object, count) == 0 && offset_of!(Object, class) == 8);

impl Object {
    /// The header to put in a struct that [`Class::create`] is about to move to the heap.
    pub const NEW: Self = Self { count: Cell::new(1), bits: Cell::new(0), class: Cell::new(std::ptr::null()) };
    pub const CLASS_OFFSET: i32 = 8;
    pub const BITS_OFFSET: i32 = 4;
    /// A container that C has not seen, and that may therefore hold immediates.
    pub const MAY_HOLD_IMMEDIATES: u32 = 1;
    /// Never freed. The runtime counts immortals without testing for them, and may skip an increment,
    /// so the count drifts; if it ever reaches zero, deallocation sees this bit and starts it again.
    pub const IMMORTAL: u32 = 1 << 16;
    /// Immortal and not allocated, so it has no words before its header.
    pub const STATIC: u32 = 1 << 18;
    pub const IMMORTAL_COUNT: u32 = 3 << 30;

    pub const fn new_static(class: *const Type) -> Self {
        let bits = Cell::new(Self::IMMORTAL | Self::STATIC);
        Self { count: Cell::new(Self::IMMORTAL_COUNT), bits, class: Cell::new(class) }
    }

    #[inline(always)]
    pub fn class(&self) -> &Type {
        // SAFETY: an object holds a reference to its type.
        unsafe { &*self.class.get() }
    }

    /// The reference count, as `sys.getrefcount` reports it.
    #[inline]
    pub fn count(&self) -> u32 {
        if self.is_immortal() { Self::IMMORTAL_COUNT } else { self.count.get() }
    }

    #[inline(always)]
    pub fn is_unique(&self) -> bool {
        self.count.get() == 1 && !self.is_immortal()
    }

    #[inline(always)]
    pub fn is_immortal(&self) -> bool {
        self.bits.get() & Self::IMMORTAL != 0
    }

    pub fn make_immortal(&self) {
        self.count.set(Self::IMMORTAL_COUNT);
        self.bits.set(self.bits.get() | Self::IMMORTAL);
    }

    #[inline(always)]
    pub fn retain(&self) {
        self.count.set(self.count.get().wrapping_add(1));
    }

    /// Takes one from the count, and says whether the object must now be deallocated.
    #[inline(always)]
    pub fn release_is_last(&self) -> bool {
        self.count.set(self.count.get().wrapping_sub(1));
        self.count.get() == 0
    }

    /// # Safety
    /// The object has `T`'s layout.
    #[inline(always)]
    pub unsafe fn cast<T>(&self) -> &T {
        &*(self.address() as *const T)
    }

    /// The cell at a byte offset from the header, before or after it.
    ///
    /// # Safety
    /// The object's type puts a `T` there.
    #[inline(always)]
    pub unsafe fn at<T>(&self, offset: isize) -> &T {
        &*(self.address().wrapping_add_signed(offset) as *const T)
    }
}

/// The Rust layout of a Python class. Implemented by `#[class]`.
///
/// # Safety
/// The struct is `repr(C)` and starts with an [`Object`], and instances of `class()` start with the struct.
pub unsafe trait Class: Trace + Sized + 'static {
    const FLAGS: u64;
    /// The type flag that marks this class's subclasses, or zero if it has none.
    const FAST_SUBCLASS: u64;

    fn class() -> &'static Type;

    /// Moves the struct to the heap, as an instance of its own class.
    #[inline]
    fn create(self) -> Ref<Self> {
        heap::create(self)
    }

    /// Moves the struct to the heap, as an instance of `class`, whose native layout must be `Self`.
    #[inline]
    fn create_as(self, class: &Type) -> Ref<Self> {
        if class.is(Self::class()) { self.create() } else { heap::create_instance(self, class, 0) }
    }

    #[inline(always)]
    fn header(&self) -> &Object {
        // SAFETY: the struct starts with a header.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    #[inline(always)]
    fn as_value(&self) -> Borrowed<'_> {
        // SAFETY: a shared reference to an object is backed by a count.
        unsafe { Borrowed::from_word(self.address() as u64) }
    }

    #[inline(always)]
    fn to_value(&self) -> Value {
        self.as_value().to_value()
    }

    #[inline(always)]
    fn to_ref(&self) -> Ref<Self> {
        Ref(self.to_value(), PhantomData)
    }

    /// Whether the object's type is `Self` itself and not a subclass.
    #[inline(always)]
    fn is_exact(&self) -> bool {
        self.header().class().is(Self::class())
    }
}

impl Trace for Object {
    const HOLDS_REFERENCES: bool = false;
    fn trace(&self, _: &mut Visitor<'_>) {}
}

impl Default for Object {
    fn default() -> Self {
        Self::NEW
    }
}

static OBJECT_SPEC: ClassSpec =
    ClassSpec { name: c"object", doc: "The base of every class.", base: None, tables: &[], members: &[] };
#[unsafe(export_name = "PyBaseObject_Type")]
static OBJECT_CLASS: Type = Type::native::<Object>(&OBJECT_SPEC, flags::BASETYPE, 0);

// SAFETY: every object starts with a header.
unsafe impl Class for Object {
    const FLAGS: u64 = flags::BASETYPE;
    const FAST_SUBCLASS: u64 = 0;

    #[inline(always)]
    fn class() -> &'static Type {
        &OBJECT_CLASS
    }
}

/// An owned reference to an object whose layout is `T`.
#[repr(transparent)]
pub struct Ref<T: Class>(Value, PhantomData<T>);

impl<T: Class> Ref<T> {
    /// # Safety
    /// `value` points to an object with `T`'s layout.
    #[inline(always)]
    pub unsafe fn from_value(value: Value) -> Self {
        Self(value, PhantomData)
    }

    #[inline(always)]
    pub fn value(&self) -> &Value {
        &self.0
    }

    /// Makes the object immortal.
    pub fn leak(self) -> &'static T {
        self.header().make_immortal();
        // SAFETY: an immortal object is never freed.
        unsafe { &*(self.0.into_word() as *const T) }
    }
}

impl<T: Class> Deref for Ref<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the invariant of `from_value`.
        unsafe { &*(self.0.word() as *const T) }
    }
}

impl<T: Class> Clone for Ref<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.header().retain();
        // SAFETY: the count was just taken.
        unsafe { Self::from_value(Value::from_word(self.0.word())) }
    }
}

impl<T: Class> From<Ref<T>> for Value {
    #[inline(always)]
    fn from(reference: Ref<T>) -> Self {
        reference.0
    }
}

impl<T: Class + std::fmt::Display> std::fmt::Display for Ref<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(formatter)
    }
}
