//! Byte strings.

use std::cell::{Cell, OnceCell};

use scoria_text::short;

use crate::buffer::View;
use crate::{
    Class, Global, MemoryView, Object, PyResult, Ref, Type, Vm, assert_offsets, class, flags, heap, methods, raise,
};

/// bytes(source) is an immutable sequence of bytes: from ints, a buffer, a number of zeros, or an encoded string.
#[class(name = "bytes", subclassable, item_size = 1, flags = flags::BYTES_SUBCLASS | flags::MATCH_SELF, methods(bytes_buffer))]
pub struct Bytes {
    head: Object,
    /// The number of bytes that follow the struct, before a NUL.
    length: usize,
    hash: Cell<i64>,
}

assert_offsets!(Bytes: length @ 16, hash @ 24);

impl Bytes {
    pub const LENGTH_OFFSET: i32 = 16;
    pub const DATA_OFFSET: i32 = 32;

    /// Allocates `length` bytes, which `write` must initialize.
    #[inline(always)]
    fn allocate(class: &Type, length: usize, write: impl FnOnce(*mut u8)) -> Option<Ref<Self>> {
        let payload = Self { head: Object::NEW, length, hash: Cell::new(-1) };
        let bytes = heap::try_create_with_tail(payload, class, length.checked_add(1)?)?;
        write(bytes.data());
        // SAFETY: the tail has one byte more than the length.
        unsafe { bytes.data().add(length).write(0) };
        Some(bytes)
    }

    #[inline]
    pub fn new(contents: &[u8]) -> Ref<Self> {
        /// Each single byte, and then no byte.
        static SHORT: Global<[OnceCell<&Bytes>; 257]> = Global::new([const { OnceCell::new() }; 257]);
        let shared = match *contents {
            [] => &SHORT[256],
            [only] => &SHORT[usize::from(only)],
            _ => return Self::copy_of(Self::class(), contents),
        };
        shared.get_or_init(|| Self::new_as(Self::class(), contents).leak()).to_ref()
    }

    /// An instance of `bytes` or a subclass.
    pub fn new_as(class: &Type, contents: &[u8]) -> Ref<Self> {
        Self::copy_of(class, contents)
    }

    #[inline(always)]
    fn copy_of(class: &Type, contents: &[u8]) -> Ref<Self> {
        // SAFETY: the new object has room for the contents, and nothing else refers to it yet.
        let copy = |data| short::copy(unsafe { std::slice::from_raw_parts_mut(data, contents.len()) }, contents);
        Self::allocate(class, contents.len(), copy).unwrap_or_else(|| heap::alloc::out_of_memory())
    }

    #[inline]
    pub fn concat(vm: &Vm, left: &[u8], right: &[u8]) -> PyResult<Ref<Self>> {
        let length = left.len() + right.len();
        let write = |data| {
            // SAFETY: the new object has room for both parts, and nothing else refers to it yet.
            let target = unsafe { std::slice::from_raw_parts_mut(data, length) };
            short::copy(target, left);
            short::copy(&mut target[left.len()..], right);
        };
        Self::allocate(Self::class(), length, write).ok_or_else(|| vm.memory_error())
    }

    /// `length` zeros, which `fill` may overwrite.
    pub fn build(vm: &Vm, length: usize, fill: impl FnOnce(&mut [u8])) -> PyResult<Ref<Self>> {
        // SAFETY: the new object has room for `length` bytes, and nothing else refers to it yet.
        let write = |data: *mut u8| unsafe {
            data.write_bytes(0, length);
            fill(std::slice::from_raw_parts_mut(data, length));
        };
        Self::allocate(Self::class(), length, write).ok_or_else(|| vm.memory_error())
    }

    /// # Safety
    /// The caller writes the contents before anything reads them.
    pub unsafe fn unfilled(length: usize) -> Option<Ref<Self>> {
        Self::allocate(Self::class(), length, |_| {})
    }

    #[inline(always)]
    fn data(&self) -> *mut u8 {
        (self.address() + size_of::<Self>()) as *mut u8
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u8] {
        // SAFETY: `length` bytes follow the struct.
        unsafe { std::slice::from_raw_parts(self.data(), self.length) }
    }

    #[inline]
    pub fn hash(&self) -> i64 {
        if self.hash.get() == -1 {
            self.hash.set(super::string::hash_bytes(self));
        }
        self.hash.get()
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.as_slice()
    }
}

#[methods]
mod bytes_buffer {
    #[slot]
    fn buffer(bytes: &Bytes, _flags: i32) -> View {
        View::of_bytes(bytes)
    }

    /// Return a memoryview of these bytes.
    #[method("(flags, /)")]
    fn __buffer__(vm: &Vm, bytes: &Bytes, flags: i32) -> PyResult<Ref<MemoryView>> {
        if flags & crate::buffer::request::WRITABLE != 0 {
            return raise!(vm, BufferError, "Object is not writable.");
        }
        Ok(MemoryView::new(View::of_bytes(bytes)))
    }
}
