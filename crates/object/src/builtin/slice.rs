//! Slices and ranges.

use crate::{Class, Object, PyResult, Ref, Value, Vm, assert_offsets, class, flags, raise, slots};

/// The bounds and the step of a subscript such as `[start:stop:step]`.
#[class(name = "slice", flags = flags::SHOWS_FIELDS)]
pub struct Slice {
    head: Object,
    #[member(readonly)]
    pub start: Value,
    #[member(readonly)]
    pub stop: Value,
    #[member(readonly)]
    pub step: Value,
}

assert_offsets!(Slice: start @ 16, stop @ 24, step @ 32);

/// An arithmetic progression of ints. All four fields are exact ints.
#[class(name = "range", flags = flags::SEQUENCE)]
pub struct Range {
    pub head: Object,
    #[member(readonly)]
    #[untraced]
    pub start: Value,
    #[member(readonly)]
    #[untraced]
    pub stop: Value,
    #[member(readonly)]
    #[untraced]
    pub step: Value,
    #[untraced]
    pub length: Value,
}

/// A slice's parts as machine ints. Reading them can run Python code, so a mutable sequence's length is
/// taken afterwards, for [`Bounds::clamp`].
#[derive(Clone, Copy)]
pub struct Bounds {
    pub start: isize,
    pub stop: isize,
    pub step: isize,
}

/// The positions that a slice selects in a sequence.
#[derive(Clone, Copy)]
pub struct Selection {
    pub start: isize,
    pub stop: isize,
    pub step: isize,
    pub length: usize,
}

impl Slice {
    #[inline]
    pub fn new(start: Value, stop: Value, step: Value) -> Ref<Self> {
        Self { head: Object::NEW, start, stop, step }.create()
    }

    /// A slice index: `None`, or an int, which saturates.
    #[inline]
    pub fn index(vm: &Vm, value: &Value) -> PyResult<Option<isize>> {
        if value.is_none() {
            return Ok(None);
        }
        // Once C has seen a slice, its ints are boxed.
        if let Some(small) = value.as_small_int().or_else(|| value.downcast_exact::<crate::Int>()?.to_i64()) {
            return Ok(Some(small as isize));
        }
        if value.class().slot(slots::INDEX).is_none() {
            return raise!(vm, TypeError, "slice indices must be integers or None or have an __index__ method");
        }
        vm.to_saturated_index(value).map(Some)
    }

    #[inline]
    pub fn bounds(&self, vm: &Vm) -> PyResult<Bounds> {
        let step = Self::index(vm, &self.step)?.unwrap_or(1).max(-isize::MAX);
        if step == 0 {
            return raise!(vm, ValueError, "slice step cannot be zero");
        }
        let (first, last) = if step < 0 { (isize::MAX, isize::MIN) } else { (0, isize::MAX) };
        let start = Self::index(vm, &self.start)?.unwrap_or(first);
        Ok(Bounds { start, stop: Self::index(vm, &self.stop)?.unwrap_or(last), step })
    }
}

impl Bounds {
    #[inline]
    pub fn clamp(self, length: usize) -> Selection {
        let (length, backwards) = (length as isize, isize::from(self.step < 0));
        let place =
            |index: isize| if index < 0 { (index + length).max(-backwards) } else { index.min(length - backwards) };
        let (start, stop) = (place(self.start), place(self.stop));
        let span = (if self.step < 0 { start - stop } else { stop - start }).max(0) as usize;
        let length = if self.step.abs() == 1 { span } else { span.div_ceil(self.step.unsigned_abs()) };
        Selection { start, stop, step: self.step, length }
    }
}

impl Selection {
    #[inline]
    pub fn positions(self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone {
        (0..self.length).map(move |index| (self.start + index as isize * self.step) as usize)
    }

    /// The positions as a range, if the step is 1.
    #[inline]
    pub fn as_range(self) -> Option<std::ops::Range<usize>> {
        (self.step == 1).then(|| self.start as usize..self.start as usize + self.length)
    }
}

/// The position that a possibly negative index names in a sequence of `length` items.
#[inline(always)]
pub fn wrap_index(index: isize, length: usize) -> Option<usize> {
    let position = if index < 0 { length.wrapping_add_signed(index) } else { index as usize };
    (position < length).then_some(position)
}
