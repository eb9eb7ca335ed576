//! What lists and tuples have in common.

use scoria_object::builtin::slice::Bounds;
use scoria_object::prelude::*;

pub enum Subscript {
    Index(isize),
    Slice(Bounds),
}

impl Subscript {
    #[inline(always)]
    pub fn parse(vm: &Vm, key: &Value, container: &str) -> PyResult<Self> {
        if let Some(index) = key.as_small_int() {
            Ok(Self::Index(index as isize))
        } else if let Some(slice) = key.downcast_exact::<Slice>() {
            slice.bounds(vm).map(Self::Slice)
        } else if key.class().slot(slots::INDEX).is_some() {
            vm.to_index(key, &exc::IndexError).map(Self::Index)
        } else {
            raise!(vm, TypeError, "{container} indices must be integers or slices, not {}", key.type_name())
        }
    }
}

/// The positions that `index(value, start, stop)` searches. The length is read after the bounds, which may change it.
pub fn search_range(
    vm: &Vm,
    bounds: [Option<&Value>; 2],
    length: impl Fn() -> usize,
) -> PyResult<std::ops::Range<usize>> {
    let read = |bound: Option<&Value>, default| match bound {
        None => Ok(default),
        Some(bound) if bound.class().slot(slots::INDEX).is_some() => vm.to_saturated_index(bound),
        Some(_) => raise!(vm, TypeError, "slice indices must be integers or have an __index__ method"),
    };
    let bounds = [read(bounds[0], 0)?, read(bounds[1], isize::MAX)?];
    let [start, stop] =
        bounds.map(|bound| if bound < 0 { length().saturating_add_signed(bound) } else { bound as usize });
    Ok(start..stop)
}

/// The length of `count` copies of a sequence.
pub fn repeated_length(vm: &Vm, length: usize, count: isize) -> PyResult<usize> {
    length
        .checked_mul(count.max(0) as usize)
        .filter(|&total| total <= isize::MAX as usize / 8)
        .ok_or_else(|| vm.memory_error())
}

/// Whether a scan for `wanted` can pass over an item without running anything.
#[inline(always)]
pub fn plainly_differ(item: &Value, wanted: &Value) -> bool {
    match (item.downcast_exact::<Str>(), wanted.downcast_exact::<Str>()) {
        (Some(item), Some(wanted)) => item != wanted,
        _ if let Some((item, wanted)) = item.as_small_float().zip(wanted.as_small_float()) => item != wanted,
        _ => item.plainly_equals(wanted) == Some(false),
    }
}
