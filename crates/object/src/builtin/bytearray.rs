//! Mutable byte strings.

use std::ops::Range;

use crate::assert_offsets;
use crate::buffer::{Exports, View, exporter_methods};
use crate::heap::alloc;
use crate::prelude::*;

/// bytearray(source) is a mutable sequence of bytes: from ints, a buffer, a number of zeros, or an encoded string.
#[class(name = "bytearray", subclassable, flags = flags::MATCH_SELF, methods(bytearray_buffer, exporter_methods))]
pub struct ByteArray {
    head: Object,
    length: Cell<usize>,
    /// The size of `block`, which has room for a NUL after the contents. Zero if there is no block.
    allocated: Cell<usize>,
    block: Cell<*mut u8>,
    /// The contents. They start later in the block once bytes have been deleted from the front.
    start: Cell<*mut u8>,
    exports: Exports,
}

assert_offsets!(ByteArray: length @ 16, allocated @ 24, block @ 32, start @ 40, exports @ 48);

impl ByteArray {
    pub const LENGTH_OFFSET: i32 = 16;
    /// The offset of the pointer to the first byte.
    pub const DATA_OFFSET: i32 = 40;

    /// An empty instance of `bytearray` or a subclass.
    pub fn new_as(class: &Type) -> Ref<Self> {
        let (block, start) = (Cell::new(std::ptr::null_mut()), Cell::new(c"".as_ptr().cast_mut().cast()));
        let (length, allocated, exports) = Default::default();
        Self { head: Object::NEW, length, allocated, block, start, exports }.create_as(class)
    }

    pub fn new(contents: &[u8]) -> Ref<Self> {
        let array = Self::new_as(Self::class());
        array.set_length(contents.len()).unwrap_or_else(|| alloc::out_of_memory());
        array.with_bytes_mut(|bytes| bytes.copy_from_slice(contents));
        array
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn allocated(&self) -> usize {
        self.allocated.get()
    }

    pub fn is_exported(&self) -> bool {
        self.exports.count() > 0
    }

    /// Reads the contents, which cannot be resized meanwhile.
    #[inline]
    pub fn with_bytes<R>(&self, read: impl FnOnce(&[u8]) -> R) -> R {
        // SAFETY: `length` bytes follow `start`, and an export keeps them there.
        self.exports.pin(|| read(unsafe { std::slice::from_raw_parts(self.start.get(), self.len()) }))
    }

    /// Changes the contents. `change` must not run Python, nor read this array in another way.
    #[inline]
    pub fn with_bytes_mut<R>(&self, change: impl FnOnce(&mut [u8]) -> R) -> R {
        // SAFETY: `length` bytes follow `start`, and an export keeps them there.
        self.exports.pin(|| change(unsafe { std::slice::from_raw_parts_mut(self.start.get(), self.len()) }))
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<u8> {
        self.with_bytes(|bytes| bytes.get(index).copied())
    }

    /// `None` if the index is out of range.
    #[inline]
    pub fn set(&self, index: usize, byte: u8) -> Option<()> {
        self.with_bytes_mut(|bytes| bytes.get_mut(index).map(|place| *place = byte))
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.with_bytes(<[u8]>::to_vec)
    }

    pub fn view(&self) -> View {
        // SAFETY: every change of size checks `exports`.
        unsafe { View::new(self, Some(&self.exports), self.start.get(), self.len()) }
    }

    #[inline]
    pub fn check_resizable(&self, vm: &Vm) -> PyResult<()> {
        if self.is_exported() {
            return raise!(vm, BufferError, "Existing exports of data: object cannot be re-sized");
        }
        Ok(())
    }

    /// Changes the length, leaving new bytes for the caller to write. There must be no exports.
    #[inline]
    fn set_length(&self, length: usize) -> Option<()> {
        let used = (self.start.get() as usize).wrapping_sub(self.block.get() as usize).saturating_add(length);
        if used >= self.allocated() || length < self.len() && length < self.allocated() / 4 {
            if length == 0 && self.allocated() == 0 {
                return Some(());
            }
            self.reallocate(length)?;
        }
        self.length.set(length);
        // SAFETY: the block now has more than `length` bytes after `start`.
        unsafe { self.start.get().add(length).write(0) };
        Some(())
    }

    #[inline(never)]
    fn reallocate(&self, length: usize) -> Option<()> {
        isize::try_from(length).ok()?;
        // Growth by small steps is likely to go on. One big step is likely the final size.
        let is_gradual = length > self.len() && length / 2 <= self.len();
        let size = length + if is_gradual { length / 4 + 16 } else { 1 };
        // SAFETY: the block is this array's own, nothing borrows it, and what is kept fits in the new one.
        let block = unsafe {
            if self.start.get() == self.block.get() && length > self.len() {
                alloc::reallocate(self.block.get(), size)?.as_ptr()
            } else {
                let block = alloc::try_allocate(size)?.as_ptr();
                block.copy_from_nonoverlapping(self.start.get(), self.len().min(length));
                self.free_block();
                block
            }
        };
        self.block.set(block);
        self.start.set(block);
        self.allocated.set(size);
        Some(())
    }

    /// # Safety
    /// The block is not used again.
    unsafe fn free_block(&self) {
        if !self.block.get().is_null() {
            alloc::free(self.block.get());
        }
    }

    /// Truncates, or grows with zeros.
    pub fn resize(&self, vm: &Vm, length: usize) -> PyResult<()> {
        let old = self.len();
        if length != old {
            self.check_resizable(vm)?;
            self.set_length(length).ok_or_else(|| vm.memory_error())?;
            // SAFETY: the array now has `length` bytes.
            unsafe { self.start.get().add(old.min(length)).write_bytes(0, length.saturating_sub(old)) };
        }
        Ok(())
    }

    #[inline]
    pub fn extend(&self, vm: &Vm, bytes: &[u8]) -> PyResult<()> {
        let old = self.len();
        if !bytes.is_empty() {
            self.check_resizable(vm)?;
            self.set_length(old + bytes.len()).ok_or_else(|| vm.memory_error())?;
            // SAFETY: the array has grown by that much. It has no exports, so `bytes` is other memory.
            unsafe { self.start.get().add(old).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
        Ok(())
    }

    /// `self[range] = bytes`.
    pub fn splice(&self, vm: &Vm, range: Range<usize>, bytes: &[u8]) -> PyResult<()> {
        let old = self.len();
        assert!(range.start <= range.end && range.end <= old);
        let length = old - range.len() + bytes.len();
        if length != old {
            self.check_resizable(vm)?;
        }
        if length > old {
            self.set_length(length).ok_or_else(|| vm.memory_error())?;
        }
        // SAFETY: the block holds both the old and the new length, and the copies allow overlap.
        unsafe {
            let start = self.start.get();
            if length < old && range.start == 0 {
                self.start.set(start.add(old - length));
                self.length.set(length);
            } else if length != old {
                start.add(range.start + bytes.len()).copy_from(start.add(range.end), old - range.end);
            }
            self.start.get().add(range.start).copy_from(bytes.as_ptr(), bytes.len());
        }
        if length < old {
            self.set_length(length).ok_or_else(|| vm.memory_error())?;
        }
        Ok(())
    }
}

impl Drop for ByteArray {
    fn drop(&mut self) {
        // SAFETY: the array is going, and every view of it held a reference.
        unsafe { self.free_block() }
    }
}

#[methods]
mod bytearray_buffer {
    #[slot]
    fn buffer(array: &ByteArray, _flags: i32) -> View {
        array.view()
    }
}
