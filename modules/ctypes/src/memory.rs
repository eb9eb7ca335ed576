//! Raw memory.
//!
//! `ctypes` exists to read and write the addresses that a program names, so no check can make it safe. Every access
//! goes through [`Place`], on the program's word that the address is good, which is all the argument that there is.

#![expect(unsafe_code)]

use std::alloc::Layout;
use std::ffi::CStr;

use scoria_object::heap::expose::expose;
use scoria_object::prelude::*;

/// An address.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Place(pub usize);

impl Place {
    pub const NULL: Self = Self(0);

    pub fn of<T: ?Sized>(value: *const T) -> Self {
        Self(value.cast::<u8>() as usize)
    }

    pub fn pointer<T>(self) -> *mut T {
        self.0 as *mut T
    }

    pub fn non_null(self) -> Option<Self> {
        (self != Self::NULL).then_some(self)
    }

    pub fn plus(self, offset: usize) -> Self {
        Self(self.0.wrapping_add(offset))
    }

    /// `T` is plain data.
    #[inline]
    pub fn read<T: Copy>(self) -> T {
        // SAFETY: see the module's documentation.
        unsafe { self.pointer::<T>().read_unaligned() }
    }

    #[inline]
    pub fn write<T: Copy>(self, value: T) {
        // SAFETY: see the module's documentation.
        unsafe { self.pointer::<T>().write_unaligned(value) }
    }

    pub fn copy_from(self, source: Self, size: usize) {
        if size > 0 {
            // SAFETY: see the module's documentation. The copy allows overlap.
            unsafe { self.pointer::<u8>().copy_from(source.pointer(), size) }
        }
    }

    /// Use the result before anything else can write there.
    pub fn bytes<'a>(self, size: usize) -> &'a [u8] {
        // SAFETY: see the module's documentation.
        if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.pointer(), size) } }
    }

    pub fn c_string<'a>(self) -> &'a [u8] {
        // SAFETY: see the module's documentation.
        unsafe { CStr::from_ptr(self.pointer()) }.to_bytes()
    }

    /// The `wchar_t`s from here on.
    pub fn wide_units(self) -> impl Iterator<Item = u32> {
        (0..).map(move |index| self.plus(4 * index).read())
    }

    /// A new reference to the `PyObject` at this address.
    pub fn object(self) -> Value {
        // SAFETY: see the module's documentation.
        unsafe { Borrowed::from_word(self.0 as u64) }.to_value()
    }

    /// Takes over a reference to the `PyObject` at this address.
    pub fn into_object(self) -> Value {
        // SAFETY: see the module's documentation.
        unsafe { Value::from_word(self.0 as u64) }
    }

    /// A new reference, for C.
    pub fn from_object(value: Value) -> Self {
        Self(expose(value).into_word() as usize)
    }

    pub fn read_long_double(self) -> f64 {
        let mut double = 0.0;
        // SAFETY: see the module's documentation. The x87 stack is left empty.
        unsafe {
            std::arch::asm!("fld tbyte ptr [{}]", "fstp qword ptr [{}]", in(reg) self.0, in(reg) &raw mut double, clobber_abi("C"));
        }
        double
    }

    pub fn write_long_double(self, double: f64) {
        self.write(0_u128);
        // SAFETY: see the module's documentation. The x87 stack is left empty.
        unsafe {
            std::arch::asm!("fld qword ptr [{}]", "fstp tbyte ptr [{}]", in(reg) &raw const double, in(reg) self.0, clobber_abi("C"));
        }
    }
}

/// Zeroed memory of our own.
pub struct Block {
    pub start: Place,
    layout: Layout,
    /// What this replaced when its owner grew, to which pointers may remain.
    pub outgrown: Option<Box<Block>>,
}

impl Block {
    pub fn new(vm: &Vm, size: usize, alignment: usize) -> PyResult<Box<Self>> {
        let layout = Layout::from_size_align(size.max(1), alignment.max(16).next_power_of_two());
        // SAFETY: the size is not zero.
        let allocate = |layout| Some((Place::of(unsafe { std::alloc::alloc_zeroed(layout) }).non_null()?, layout));
        let (start, layout) = layout.ok().and_then(allocate).ok_or_else(|| vm.memory_error())?;
        Ok(Box::new(Self { start, layout, outgrown: None }))
    }

    pub fn capacity(&self) -> usize {
        self.layout.size()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { std::alloc::dealloc(self.start.pointer(), self.layout) }
    }
}

/// Room for any scalar, or for a structure that travels in registers.
#[derive(Clone, Default)]
#[repr(C)]
pub struct Room(Cell<[u128; 2]>);

impl Room {
    pub fn place(&self) -> Place {
        Place::of(self.0.as_ptr())
    }
}
