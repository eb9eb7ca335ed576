//! Exported memory with its item format and its shape.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use super::{Buffer, Exports, Hold, memoryview, request};
use crate::builtin::slice::Selection;
use crate::{Bytes, Class, PyResult, Trace, Value, Visitor, Vm, intern, raise, slots};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dimension {
    pub length: usize,
    /// Bytes from one item to the next.
    pub stride: isize,
    /// If it is not negative, a pointer stands at each stride, and the next dimension starts this far from its target.
    pub suboffset: isize,
}

impl Dimension {
    pub const fn direct(length: usize, stride: isize) -> Self {
        Self { length, stride, suboffset: -1 }
    }

    /// # Safety
    /// `index` is within the dimension, which starts at `address` in exported memory.
    #[inline]
    pub unsafe fn step(self, address: *mut u8, index: isize) -> *mut u8 {
        let place = address.wrapping_offset(index * self.stride);
        if self.suboffset < 0 {
            place
        } else {
            place.cast::<*mut u8>().read_unaligned().wrapping_offset(self.suboffset)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The last index varies fastest.
    C,
    Fortran,
}

/// What the `buffer` slot returns.
///
/// Invariant: every item that `dimensions` can address lies in memory that `hold` keeps in place.
#[derive(Clone)]
pub struct View {
    hold: Hold,
    data: *mut u8,
    readonly: bool,
    item_size: usize,
    format: Cow<'static, str>,
    dimensions: SmallVec<[Dimension; 1]>,
}

impl Value {
    /// Whether the value's type has the buffer protocol.
    #[inline]
    pub fn is_buffer(&self) -> bool {
        let class = self.class();
        class.slot(slots::BUFFER).is_some() || class.is_heap_type() && class.lookup(intern!("__buffer__")).is_some()
    }
}

impl View {
    /// An export of `len` writable bytes. Follow it with [`View::cast`] for other items, or [`View::into_readonly`].
    ///
    /// # Safety
    /// `owner` keeps `exports` alive, and keeps the bytes at `data` for as long as `exports` is not zero, or for its
    /// whole life if there is no counter. `data` may be null if `len` is zero.
    #[inline]
    pub unsafe fn new(owner: &impl Class, exports: Option<&Exports>, data: *mut u8, len: usize) -> Self {
        let hold = Hold { owner: owner.to_value(), exports: exports.map_or(std::ptr::null(), std::ptr::from_ref) };
        let data = if data.is_null() { std::ptr::dangling_mut() } else { data };
        let dimensions = smallvec![Dimension::direct(len, 1)];
        Self { hold: hold.counted(), data, readonly: false, item_size: 1, format: Cow::Borrowed("B"), dimensions }
    }

    pub fn of_bytes(bytes: &Bytes) -> Self {
        // SAFETY: a `bytes` keeps its contents for life, and the view is made read-only.
        unsafe { Self::new(bytes, None, bytes.as_ptr().cast_mut(), bytes.len()) }.into_readonly()
    }

    /// Asks `value` for its memory, with flags from [`request`].
    pub fn acquire(vm: &Vm, value: &Value, flags: i32) -> PyResult<Self> {
        if value.class().is_heap_type()
            && let Some(view) = memoryview::acquire_from_python(vm, value, flags)?
        {
            return Ok(view);
        }
        Self::acquire_native(vm, value, flags)
    }

    pub(super) fn acquire_native(vm: &Vm, value: &Value, flags: i32) -> PyResult<Self> {
        let Some(export) = value.class().slot(slots::BUFFER) else {
            return raise!(vm, TypeError, "a bytes-like object is required, not '{}'", value.type_name());
        };
        let view = export(vm, value, flags)?;
        if flags & request::WRITABLE != 0 && view.readonly {
            return raise!(vm, BufferError, "Object is not writable.");
        }
        Ok(view)
    }

    /// The same memory, as an export of `owner`.
    ///
    /// # Safety
    /// `owner` keeps this view's export alive, on the terms of [`View::new`].
    pub(super) unsafe fn held_by(mut self, owner: &impl Class, exports: Option<&Exports>) -> Self {
        self.hold = Self::new(owner, exports, self.data, 0).hold;
        self
    }

    pub fn into_readonly(self) -> Self {
        Self { readonly: true, ..self }
    }

    pub fn into_buffer(self, vm: &Vm) -> PyResult<Buffer> {
        if !self.is_contiguous(Order::C) {
            return raise!(vm, BufferError, "memoryview: underlying buffer is not C-contiguous");
        }
        Ok(Buffer { len: self.size_in_bytes(), data: self.data, hold: self.hold })
    }

    /// The same memory with other items.
    ///
    /// # Safety
    /// The export covers every item that `dimensions` can address.
    pub(super) unsafe fn with_items(
        self,
        format: Cow<'static, str>,
        item_size: usize,
        dimensions: SmallVec<[Dimension; 1]>,
    ) -> Self {
        Self { format, item_size, dimensions, ..self }
    }

    /// The object whose memory this is.
    pub fn owner(&self) -> &Value {
        let export = self.hold.owner.downcast_exact::<super::ForeignExport>();
        export.and_then(|export| export.exporter()).unwrap_or(&self.hold.owner)
    }

    /// The first item.
    pub fn data(&self) -> *mut u8 {
        self.data
    }

    #[inline]
    pub fn is_readonly(&self) -> bool {
        self.readonly
    }

    #[inline]
    pub fn item_size(&self) -> usize {
        self.item_size
    }

    /// In the notation of the `struct` module.
    #[inline]
    pub fn format(&self) -> &str {
        &self.format
    }

    #[inline]
    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    #[inline]
    pub fn size_in_bytes(&self) -> usize {
        self.dimensions.iter().map(|dimension| dimension.length).product::<usize>() * self.item_size
    }

    /// The dimensions, from the one that varies fastest.
    fn innermost_first(&self, order: Order) -> impl Iterator<Item = Dimension> {
        let count = self.dimensions.len();
        (0..count).map(move |index| self.dimensions[if order == Order::C { count - 1 - index } else { index }])
    }

    /// Whether pointers lead to the items.
    #[inline]
    pub fn has_suboffsets(&self) -> bool {
        self.dimensions.iter().any(|dimension| dimension.suboffset >= 0)
    }

    #[inline]
    pub fn is_contiguous(&self, order: Order) -> bool {
        let mut span = self.item_size;
        let packed = self.innermost_first(order).all(|Dimension { length, stride, .. }| {
            let fits = length == 1 || stride == span as isize;
            span *= length;
            fits
        });
        (packed || self.dimensions.len() > 1 && self.size_in_bytes() == 0) && !self.has_suboffsets()
    }

    /// The same bytes as other items, or `None` unless they are contiguous and `shape` covers them exactly.
    pub fn cast(self, format: impl Into<Cow<'static, str>>, item_size: usize, shape: &[usize]) -> Option<Self> {
        let mut dimensions: SmallVec<[_; 1]> = shape.iter().map(|&length| Dimension::direct(length, 0)).collect();
        let size = dimensions.iter_mut().try_rfold(item_size, |span, dimension| {
            dimension.stride = span.try_into().ok()?;
            span.checked_mul(dimension.length)
        })?;
        let fits = size == self.size_in_bytes() && self.is_contiguous(Order::C);
        fits.then(|| Self { format: format.into(), item_size, dimensions, ..self })
    }

    /// The part that `selection` picks from the first dimension.
    pub fn slice(mut self, selection: Selection) -> Self {
        let first = &mut self.dimensions[0];
        let mut positions = selection.positions();
        assert!([positions.next(), positions.next_back()].into_iter().flatten().all(|end| end < first.length));
        if selection.length > 0 {
            self.data = self.data.wrapping_offset(selection.start * first.stride);
        }
        *first = Dimension { length: selection.length, stride: first.stride.wrapping_mul(selection.step), ..*first };
        self
    }

    #[inline]
    fn item_address(&self, indices: &[usize]) -> *mut u8 {
        assert!(indices.len() == self.dimensions.len());
        indices.iter().zip(&self.dimensions).fold(self.data, |address, (&index, dimension)| {
            assert!(index < dimension.length);
            // SAFETY: the index has been checked, as were those that led to `address`.
            unsafe { dimension.step(address, index as isize) }
        })
    }

    #[inline]
    pub fn item(&self, indices: &[usize]) -> &[u8] {
        // SAFETY: the indices are checked, so the invariant covers the item.
        unsafe { std::slice::from_raw_parts(self.item_address(indices), self.item_size) }
    }

    #[inline]
    pub fn set_item(&self, indices: &[usize], item: &[u8]) {
        assert!(!self.readonly && item.len() == self.item_size);
        // SAFETY: the indices are checked, so the invariant covers the item, which is writable.
        unsafe { self.item_address(indices).copy_from(item.as_ptr(), item.len()) }
    }

    /// The address of every item.
    fn addresses(&self, order: Order) -> impl Iterator<Item = *mut u8> {
        let mut indices: SmallVec<[usize; 4]> = smallvec![0; self.dimensions.len()];
        (0..self.dimensions.iter().map(|dimension| dimension.length).product()).map(move |_: usize| {
            let (address, rank) = (self.item_address(&indices), indices.len());
            for axis in (0..rank).map(|step| if order == Order::C { rank - 1 - step } else { step }) {
                indices[axis] += 1;
                if indices[axis] < self.dimensions[axis].length {
                    break;
                }
                indices[axis] = 0;
            }
            address
        })
    }

    /// All the items in a row, copied only if they do not already lie so.
    pub fn bytes(&self, order: Order) -> Cow<'_, [u8]> {
        // SAFETY: a contiguous view covers all of its size, and the invariant covers each item of any other.
        unsafe {
            if self.is_contiguous(order) {
                return Cow::Borrowed(std::slice::from_raw_parts(self.data, self.size_in_bytes()));
            }
            let mut bytes = Vec::with_capacity(self.size_in_bytes());
            bytes.extend(self.addresses(order).flat_map(|item| std::slice::from_raw_parts(item, self.item_size)));
            bytes.into()
        }
    }

    /// As [`View::bytes`], for a view of any size.
    #[inline]
    pub fn try_bytes(&self, vm: &Vm, order: Order) -> PyResult<Cow<'_, [u8]>> {
        vm.ensure_room(if self.is_contiguous(order) { 0 } else { self.size_in_bytes() }).map(|()| self.bytes(order))
    }

    /// Overwrites every item with those of a view of the same size, which may overlap this one.
    pub fn copy_from(&self, source: &Self) {
        let size = self.size_in_bytes();
        assert!(!self.readonly && size == source.size_in_bytes());
        // SAFETY: the sizes are equal, and the items are writable. An overlap is either allowed or copied away first.
        unsafe {
            if self.is_contiguous(Order::C) && source.is_contiguous(Order::C) {
                return self.data.copy_from(source.data, size);
            }
            let items = source.bytes(Order::C).into_owned();
            for (address, item) in self.addresses(Order::C).zip(items.chunks_exact(self.item_size.max(1))) {
                address.copy_from(item.as_ptr(), item.len());
            }
        }
    }
}

impl Trace for View {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        visitor.visit(&self.hold.owner);
    }
}
