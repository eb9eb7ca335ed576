//! Memory that C exports.

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char, c_int, c_void};

use super::{Dimension, View};
use crate::{Class, Object, Ref, Trace, Value, Visitor, class};

/// `Py_buffer`.
#[repr(C)]
pub struct RawBuffer {
    pub data: *mut u8,
    pub exporter: Option<Value>,
    pub length: isize,
    pub item_size: isize,
    pub readonly: c_int,
    pub rank: c_int,
    pub format: *const c_char,
    pub shape: *const isize,
    pub strides: *const isize,
    pub suboffsets: *const isize,
    pub internal: *mut c_void,
}

const _: () = assert!(size_of::<RawBuffer>() == 80);

impl Default for RawBuffer {
    fn default() -> Self {
        // SAFETY: every field may be zero.
        unsafe { std::mem::zeroed() }
    }
}

impl RawBuffer {
    /// Ends the export, if it has not ended.
    ///
    /// # Safety
    /// The struct was filled in by its exporter.
    pub unsafe fn release(&mut self) {
        const AS_BUFFER: usize = 160;
        type Table = [Option<unsafe extern "C" fn(u64, &mut RawBuffer)>; 2];
        let Some(exporter) = self.exporter.clone() else { return };
        if let Some([_, Some(release)]) = (exporter.class().c_field(AS_BUFFER).get() as *const Table).as_ref() {
            release(exporter.word(), self);
        }
        self.exporter = None;
    }

    /// # Safety
    /// The struct was filled in by its exporter.
    pub unsafe fn dimensions(&self) -> smallvec::SmallVec<[Dimension; 1]> {
        if self.shape.is_null() && self.rank != 0 {
            let length = (self.length / self.item_size.max(1)) as usize;
            return smallvec::smallvec![Dimension::direct(length, self.item_size)];
        }
        let mut dimensions = smallvec::smallvec![Dimension::direct(0, 0); self.rank as usize];
        let mut span = self.item_size;
        for (index, dimension) in dimensions.iter_mut().enumerate().rev() {
            let (length, stride) = (*self.shape.add(index), self.strides.as_ref().map(|_| *self.strides.add(index)));
            let suboffset = self.suboffsets.as_ref().map_or(-1, |_| *self.suboffsets.add(index));
            *dimension = Dimension { length: length as usize, stride: stride.unwrap_or(span), suboffset };
            span *= length;
        }
        dimensions
    }
}

/// One export by a C type. It does not move, since the exporter may point into its struct.
#[class(name = "managedbuffer", manual_trace)]
pub struct ForeignExport {
    head: Object,
    pub raw: UnsafeCell<RawBuffer>,
}

impl ForeignExport {
    pub fn new() -> Ref<Self> {
        Self { head: Object::NEW, raw: UnsafeCell::default() }.create()
    }

    pub(super) fn exporter(&self) -> Option<&Value> {
        // SAFETY: the struct is written only before the first view and after the last.
        unsafe { &*self.raw.get() }.exporter.as_ref()
    }

    /// # Safety
    /// The struct has been filled in, and its memory stays until it is released.
    pub unsafe fn view(&self) -> View {
        let raw = &*self.raw.get();
        let view = View::new(self, None, raw.data, raw.length as usize);
        let view = if raw.readonly != 0 { view.into_readonly() } else { view };
        // Asked for no shape, an exporter gives plain bytes whatever its items are.
        if raw.shape.is_null() && raw.format.is_null() {
            return view;
        }
        let format = match raw.format.as_ref().map(|_| CStr::from_ptr(raw.format).to_bytes()) {
            None | Some(b"B") => "B".into(),
            Some(b"b") => "b".into(),
            Some(other) => String::from_utf8_lossy(other).into_owned().into(),
        };
        view.with_items(format, raw.item_size as usize, raw.dimensions())
    }
}

impl Trace for ForeignExport {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.exporter().inspect(|exporter| visitor.visit(exporter));
    }
}

impl Drop for ForeignExport {
    fn drop(&mut self) {
        // SAFETY: the struct is empty, or was filled in by its exporter.
        unsafe { self.raw.get_mut().release() };
    }
}
