//! Finding the items that a key names.

use scoria_object::MemoryView;
use scoria_object::buffer::{Order, View, request};
use scoria_object::builtin::slice::wrap_index;
use scoria_object::prelude::*;

use super::item::{Format, bare};
use super::shape_of;

fn is_index(key: &Value) -> bool {
    key.as_small_int().is_some() || key.class().slot(slots::INDEX).is_some()
}

#[inline]
fn position(vm: &Vm, view: &View, dimension: usize, index: isize) -> PyResult<usize> {
    wrap_index(index, view.dimensions()[dimension].length)
        .ok_or_else(|| vm.error(&exc::IndexError, format_args!("index out of bounds on dimension {}", dimension + 1)))
}

/// The item that a key other than a slice names. Converting the key may release `memory`.
pub fn positions(vm: &Vm, memory: &MemoryView, key: &Value) -> PyResult<Vec<usize>> {
    let count = memory.with_view(vm, |view| view.dimensions().len())?;
    let keys = key.downcast::<Tuple>().map_or(std::slice::from_ref(key), Tuple::as_slice);
    match keys.len() {
        _ if count == 0 && key.is(&Value::ellipsis()) => return Ok(Vec::new()),
        1.. if count == 0 => return raise!(vm, TypeError, "invalid indexing of 0-dim memory"),
        1.. if keys.iter().all(Value::is_a::<Slice>) => {
            return raise!(vm, NotImplementedError, "multi-dimensional slicing is not implemented");
        }
        _ if !keys.iter().all(is_index) => return raise!(vm, TypeError, "memoryview: invalid slice key"),
        _ if count > 1 && is_index(key) => {
            return raise!(vm, NotImplementedError, "multi-dimensional sub-views are not implemented");
        }
        given if given < count => return raise!(vm, NotImplementedError, "sub-views are not implemented"),
        given if given > count => {
            return raise!(vm, TypeError, "cannot index {count}-dimension view with {given}-element tuple");
        }
        _ => {}
    }
    let convert = |(dimension, key)| {
        let index = vm.to_index(key, &exc::IndexError)?;
        memory.with_view(vm, |view| position(vm, view, dimension, index))?
    };
    keys.iter().enumerate().map(convert).collect()
}

#[inline]
pub fn read(vm: &Vm, memory: &MemoryView, positions: &[usize]) -> PyResult {
    memory.with_view(vm, |view| Format::of(vm, view)?.unpack(vm, view.item(positions)))?
}

/// The position for an int key of a one-dimensional view, which is the usual case.
#[inline]
pub fn simple_position(vm: &Vm, memory: &MemoryView, key: &Value) -> PyResult<Option<usize>> {
    memory.with_view(vm, |view| match view.dimensions() {
        [only] => wrap_index(key.as_small_int()? as isize, only.length),
        _ => None,
    })
}

pub fn sliced(vm: &Vm, memory: &MemoryView, slice: &Slice) -> PyResult<View> {
    let view = memory.view(vm)?;
    let Some(first) = shape_of(&view).next() else { return raise!(vm, TypeError, "invalid indexing of 0-dim memory") };
    Ok(view.slice(slice.bounds(vm)?.clamp(first)))
}

pub fn assign_slice(vm: &Vm, memory: &MemoryView, slice: &Slice, source: &Value) -> PyResult<()> {
    if memory.with_view(vm, |view| view.dimensions().len() > 1)? {
        return raise!(vm, NotImplementedError, "memoryview slice assignments are currently restricted to ndim = 1");
    }
    let (source, target) = (View::acquire(vm, source, request::FULL_READONLY)?, sliced(vm, memory, slice)?);
    memory.with_view(vm, |_| ())?;
    let same_items = bare(source.format()) == bare(target.format()) && source.item_size() == target.item_size();
    if !same_items || !shape_of(&source).eq(shape_of(&target)) {
        return raise!(vm, ValueError, "memoryview assignment: lvalue and rvalue have different structures");
    }
    let is_direct = source.is_contiguous(Order::C) && target.is_contiguous(Order::C);
    vm.ensure_room(if is_direct { 0 } else { source.size_in_bytes() })?;
    target.copy_from(&source);
    Ok(())
}
