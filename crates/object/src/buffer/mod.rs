//! The buffer protocol: borrowing another object's memory.
//!
//! While a [`View`] or a [`Buffer`] exists, its memory stays where it is. Python code can still write to that memory,
//! so take a slice from the handle afresh after any call that can run Python.

mod foreign;
mod memoryview;
mod view;

use std::cell::Cell;
use std::ops::Deref;

pub use foreign::{ForeignExport, RawBuffer};
pub use memoryview::{MemoryView, exporter_methods};
pub use view::{Dimension, Order, View};

use crate::native::Mismatch;
use crate::{Bytes, FromArg, PyResult, Trace, Value, Visitor, Vm, raise};

/// What a consumer asks of an exporter. The values are those of `inspect.BufferFlags`.
pub mod request {
    pub const SIMPLE: i32 = 0;
    pub const WRITABLE: i32 = 0x1;
    pub const FORMAT: i32 = 0x4;
    pub const SHAPE: i32 = 0x8;
    pub const STRIDES: i32 = 0x18;
    pub const C_CONTIGUOUS: i32 = 0x38;
    pub const F_CONTIGUOUS: i32 = 0x58;
    pub const ANY_CONTIGUOUS: i32 = 0x98;
    pub const INDIRECT: i32 = 0x118;
    pub const FULL_READONLY: i32 = 0x11c;
}

/// A field of a resizable exporter: how many views of it exist. It must not move or free its memory while any does.
#[derive(Default, Trace)]
#[repr(transparent)]
pub struct Exports(Cell<usize>);

impl Exports {
    #[inline]
    pub fn count(&self) -> usize {
        self.0.get()
    }

    /// Counts as an export for the duration of `run`.
    #[inline]
    pub fn pin<R>(&self, run: impl FnOnce() -> R) -> R {
        self.0.set(self.count() + 1);
        let result = run();
        self.0.set(self.count() - 1);
        result
    }
}

/// One export of an object.
struct Hold {
    owner: Value,
    /// Null, or kept alive by `owner`.
    exports: *const Exports,
}

impl Hold {
    #[inline]
    fn counted(self) -> Self {
        self.add(1);
        self
    }

    #[inline]
    fn add(&self, change: isize) {
        // SAFETY: `owner` keeps the counter alive.
        if let Some(exports) = unsafe { self.exports.as_ref() } {
            exports.0.set(exports.count().wrapping_add_signed(change));
        }
    }
}

impl Clone for Hold {
    #[inline]
    fn clone(&self) -> Self {
        Self { owner: self.owner.clone(), exports: self.exports }.counted()
    }
}

impl Drop for Hold {
    #[inline]
    fn drop(&mut self) {
        self.add(-1);
    }
}

/// The contiguous memory of a bytes-like object. Dereferences to `[u8]`.
#[derive(Clone)]
pub struct Buffer {
    hold: Hold,
    data: *mut u8,
    len: usize,
}

impl Buffer {
    /// Raises "a bytes-like object is required" if `value` is none.
    #[inline]
    pub fn new(vm: &Vm, value: &Value) -> PyResult<Self> {
        match value.downcast_exact::<Bytes>() {
            Some(bytes) => {
                let hold = Hold { owner: value.clone(), exports: std::ptr::null() };
                Ok(Self { hold, data: bytes.as_ptr().cast_mut(), len: bytes.len() })
            }
            None => View::acquire(vm, value, request::SIMPLE)?.into_buffer(vm),
        }
    }

    /// `None` if `value` is not bytes-like.
    pub fn try_new(vm: &Vm, value: &Value) -> PyResult<Option<Self>> {
        value.is_buffer().then(|| Self::new(vm, value)).transpose()
    }

    pub fn owner(&self) -> &Value {
        &self.hold.owner
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the export keeps `len` bytes at `data`.
        unsafe { std::slice::from_raw_parts(self.data, self.len) }
    }
}

impl Trace for Buffer {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        visitor.visit(self.owner());
    }
}

impl FromArg<'_> for Buffer {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(Self::new(vm, value)?)
    }
}

/// The contiguous memory of a writable bytes-like object.
pub struct WritableBuffer(Buffer);

impl WritableBuffer {
    pub fn new(vm: &Vm, value: &Value) -> PyResult<Self> {
        Self::from_view(vm, View::acquire(vm, value, request::WRITABLE)?)
    }

    pub fn from_view(vm: &Vm, view: View) -> PyResult<Self> {
        if view.is_readonly() {
            return raise!(vm, BufferError, "Object is not writable.");
        }
        view.into_buffer(vm).map(Self)
    }

    /// Another buffer may be the same memory: copy from one with [`WritableBuffer::write`].
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the export keeps `len` writable bytes at `data`.
        unsafe { std::slice::from_raw_parts_mut(self.0.data, self.0.len) }
    }

    /// Copies `source`, which may overlap this memory, to `offset`.
    pub fn write(&self, offset: usize, source: &Buffer) {
        assert!(offset <= self.len() && source.len <= self.len() - offset);
        // SAFETY: both ranges are exported, and the copy allows overlap.
        unsafe { self.0.data.add(offset).copy_from(source.data, source.len) }
    }
}

impl Deref for WritableBuffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl FromArg<'_> for WritableBuffer {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Self::new(vm, value).map_err(|_| {
            vm.clear_error();
            Mismatch::Expected("read-write bytes-like object")
        })
    }
}
