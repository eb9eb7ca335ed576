//! The storage of `array.array`, which compiled code indexes directly. Its methods are in the `array` module.

use std::cell::Cell;
use std::ptr::{NonNull, null_mut};

use crate::buffer::{Exports, View, exporter_methods};
use crate::heap::alloc;
use crate::{Class, Object, PyResult, Ref, Type, Vm, assert_offsets, class, flags, methods, raise};

/// A compact sequence of numbers or characters of one C type.
#[class(name = "array.array", subclassable, weakref, flags = flags::SEQUENCE, methods(array_buffer, exporter_methods))]
pub struct Array {
    head: Object,
    /// In items, as is the capacity.
    length: Cell<usize>,
    /// Null while the capacity is zero. It moves whenever the length changes.
    #[untraced]
    data: Cell<*mut u8>,
    capacity: Cell<usize>,
    /// The ASCII type code, which never changes.
    pub typecode: u8,
    pub item_size: u8,
    exports: Exports,
}

assert_offsets!(Array: length @ 16, data @ 24, capacity @ 32, typecode @ 40);

impl Array {
    pub const LENGTH_OFFSET: i32 = 16;
    pub const DATA_OFFSET: i32 = 24;
    pub const TYPECODE_OFFSET: i32 = 40;

    /// An empty array, or `None` if there is no such type code.
    pub fn new_as(class: &Type, typecode: u8) -> Option<Ref<Self>> {
        let item_size = match typecode {
            b'b' | b'B' => 1,
            b'h' | b'H' => 2,
            b'i' | b'I' | b'f' | b'u' | b'w' => 4,
            b'l' | b'L' | b'q' | b'Q' | b'd' => 8,
            _ => return None,
        };
        let (length, capacity, exports) = Default::default();
        Some(
            Self { head: Object::NEW, length, data: Cell::new(null_mut()), capacity, typecode, item_size, exports }
                .create_as(class),
        )
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn capacity(&self) -> usize {
        self.capacity.get()
    }

    pub fn data_address(&self) -> usize {
        self.data.get() as usize
    }

    #[inline(always)]
    fn bytes(&self) -> *mut [u8] {
        let data = NonNull::new(self.data.get()).unwrap_or(NonNull::dangling());
        std::ptr::slice_from_raw_parts_mut(data.as_ptr(), self.len() * usize::from(self.item_size))
    }

    /// The item at `index`, if there is one and this is an array of doubles.
    #[inline]
    pub fn double_at(&self, index: usize) -> Option<f64> {
        // SAFETY: the index is in range, and such items are `f64`s.
        (self.typecode == b'd' && index < self.len())
            .then(|| unsafe { self.data.get().cast::<f64>().add(index).read_unaligned() })
    }

    /// Lends the contents to `read`, during which the array cannot be resized.
    #[inline(always)]
    pub fn with_bytes<R>(&self, read: impl FnOnce(&[u8]) -> R) -> R {
        // SAFETY: the items are initialized, and the pin keeps them in place.
        self.exports.pin(|| read(unsafe { &*self.bytes() }))
    }

    /// Lends the contents to `change`, which must not reach them in any other way.
    #[inline(always)]
    pub fn with_bytes_mut<R>(&self, change: impl FnOnce(&mut [u8]) -> R) -> R {
        // SAFETY: the items are initialized, the pin keeps them in place, and `change` has the only reference.
        self.exports.pin(|| change(unsafe { &mut *self.bytes() }))
    }

    pub fn check_resizable(&self, vm: &Vm) -> PyResult<()> {
        if self.exports.count() == 0 {
            Ok(())
        } else {
            raise!(vm, BufferError, "cannot resize an array that is exporting buffers")
        }
    }

    /// New items are zero.
    pub fn resize(&self, vm: &Vm, length: usize) -> PyResult<()> {
        // SAFETY: the new bytes are written.
        unsafe { self.resize_with(vm, length, |fresh, count| fresh.write_bytes(0, count)) }
    }

    /// Appends the whole items in `bytes`, which are not this array's own.
    pub fn append_bytes(&self, vm: &Vm, bytes: &[u8]) -> PyResult<()> {
        let length = self.len() + bytes.len() / usize::from(self.item_size);
        // SAFETY: the new bytes are written, and `bytes` has as many. A borrowed array cannot be resized.
        unsafe { self.resize_with(vm, length, |fresh, count| fresh.copy_from_nonoverlapping(bytes.as_ptr(), count)) }
    }

    /// # Safety
    /// `fill` writes the bytes whose address and number it is given.
    unsafe fn resize_with(&self, vm: &Vm, length: usize, fill: impl FnOnce(*mut u8, usize)) -> PyResult<()> {
        let (old, size) = (self.len(), usize::from(self.item_size));
        if length != old {
            self.check_resizable(vm)?;
        }
        if length > self.capacity() || length < self.capacity() / 4 {
            let capacity = if old == 0 || length < old { length } else { length.saturating_add(length / 8 + 4) };
            let bytes = capacity.checked_mul(size).filter(|&bytes| bytes <= isize::MAX as usize);
            // SAFETY: the block is null or came from the allocator, and no view of it exists.
            let block = bytes.and_then(|bytes| unsafe { alloc::reallocate(self.data.get(), bytes.max(1)) });
            self.data.set(block.ok_or_else(|| vm.memory_error())?.as_ptr());
            self.capacity.set(capacity);
        }
        if length > old {
            // SAFETY: the capacity covers the new length.
            fill(unsafe { self.data.get().add(old * size) }, (length - old) * size);
        }
        self.length.set(length);
        Ok(())
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        if !self.data.get().is_null() {
            // SAFETY: the array is going, and every view of it held a reference.
            unsafe { alloc::free(self.data.get()) }
        }
    }
}

#[methods]
mod array_buffer {
    #[slot]
    fn buffer(array: &Array, _flags: i32) -> View {
        let format = char::from(if array.typecode == b'u' { b'w' } else { array.typecode }).to_string();
        // SAFETY: the array keeps its block while it has exports.
        let bytes = unsafe { View::new(array, Some(&array.exports), array.data.get(), array.bytes().len()) };
        bytes.cast(format, array.item_size.into(), &[array.len()]).expect("the items cover the bytes")
    }
}
