//! Lists, tuples, slices, and sequences in general.

use scoria_object::builtin::slice::Bounds;

use crate::prelude::*;
use crate::slots::from_c::{CSlot, wrapped};
use crate::slots::table;

fn clamped(length: usize, start: isize, stop: isize) -> std::ops::Range<usize> {
    let start = start.clamp(0, length as isize);
    start as usize..stop.clamp(start, length as isize) as usize
}

fn between(start: isize, stop: isize) -> Value {
    Slice::new(start.into_value(), stop.into_value(), Value::none()).into()
}

/// One of the C slots of a sequence, which tell it from a mapping as the runtime's own do not.
fn sequence_slot(vm: &Vm, place: usize, object: &Value, complaint: &str) -> PyResult<CSlot> {
    crate::activate();
    match CSlot::of(place, object) {
        CSlot(0) if object.class().slot(slots::GETITEM).is_some() && !object.is_sequence() => {
            raise!(vm, TypeError, "{} is not a sequence", object.type_name())
        }
        CSlot(0) => Err(vm.error(&exc::TypeError, complaint.replace("{}", &object.type_name()))),
        slot => Ok(slot),
    }
}

unsafe fn lend_item(vm: &Vm, items: *const Value, length: usize, index: usize, kind: &str) -> PyResult<Ptr> {
    if index < length {
        Ok(scoria_object::heap::expose::expose_in_place(items.add(index)))
    } else {
        raise!(vm, IndexError, "{kind} index out of range")
    }
}

unsafe fn put_item(
    vm: &Vm,
    items: *mut Value,
    length: usize,
    index: usize,
    item: Option<Value>,
    kind: &str,
) -> PyResult<()> {
    if index >= length {
        return raise!(vm, IndexError, "{kind} assignment index out of range");
    }
    drop(items.cast::<Option<Value>>().add(index).replace(item));
    Ok(())
}

#[exports]
mod exported {
    pub fn PyTuple_New(vm: &Vm, length: isize) -> PyResult<Ref<Tuple>> {
        Tuple::of_nulls(size(vm, length)?).ok_or_else(|| vm.memory_error())
    }

    pub fn PyTuple_Size(tuple: &Tuple) -> usize {
        tuple.len()
    }

    pub fn PyTuple_GetItem(vm: &Vm, tuple: &Tuple, index: usize) -> PyResult<Ptr> {
        lend_item(vm, tuple.items_pointer(), tuple.len(), index, "tuple")
    }

    pub fn PyTuple_SetItem(vm: &Vm, tuple: &Tuple, index: usize, item: Option<Value>) -> PyResult<()> {
        put_item(vm, tuple.items_pointer(), tuple.len(), index, item, "tuple")
    }

    pub fn PyTuple_GetSlice(tuple: &Tuple, start: isize, stop: isize) -> Ref<Tuple> {
        Tuple::from_slice(&tuple[clamped(tuple.len(), start, stop)])
    }

    pub fn _PyTuple_Resize(vm: &Vm, place: &mut Option<Ref<Tuple>>, length: isize) -> PyResult<()> {
        let (old, new) = (place.take().map_or_else(|| bad_call(vm), Ok)?, PyTuple_New(vm, length)?);
        std::ptr::swap_nonoverlapping(
            old.items_pointer().cast::<Ptr>(),
            new.items_pointer().cast(),
            old.len().min(new.len()),
        );
        *place = Some(new);
        Ok(())
    }

    pub fn PyList_New(vm: &Vm, length: isize) -> PyResult<Ref<List>> {
        List::unfilled(size(vm, length)?).ok_or_else(|| vm.memory_error())
    }

    pub fn PyList_Size(list: &List) -> usize {
        list.len()
    }

    pub fn PyList_GetItem(vm: &Vm, list: &List, index: usize) -> PyResult<Ptr> {
        lend_item(vm, list.items_pointer(), list.len(), index, "list")
    }

    pub fn PyList_GetItemRef(vm: &Vm, list: &List, index: usize) -> PyResult {
        list.get(index).ok_or_else(|| vm.error(&exc::IndexError, "list index out of range"))
    }

    pub fn PyList_SetItem(vm: &Vm, list: &List, index: usize, item: Option<Value>) -> PyResult<()> {
        put_item(vm, list.items_pointer(), list.len(), index, item, "list")
    }

    pub fn PyList_Append(vm: &Vm, list: &List, item: Obj) -> PyResult<()> {
        list.append(vm, item.to_value())
    }

    pub fn PyList_Insert(vm: &Vm, list: &List, index: isize, item: Obj) -> PyResult<()> {
        let index = if index < 0 { index + list.len() as isize } else { index };
        list.insert(vm, index.clamp(0, list.len() as isize) as usize, item.to_value())
    }

    pub fn PyList_Extend(vm: &Vm, list: &List, iterable: Obj) -> PyResult<()> {
        list.extend(vm, &iterable)
    }

    pub fn PyList_Clear(_vm: &Vm, list: &List) -> c_int {
        list.clear();
        0
    }

    pub fn PyList_GetSlice(list: &List, start: isize, stop: isize) -> Ref<List> {
        list.with_items(|items| List::from_slice(&items[clamped(items.len(), start, stop)]))
    }

    pub fn PyList_SetSlice(vm: &Vm, list: &List, start: isize, stop: isize, source: Option<Obj>) -> PyResult<()> {
        let new = source.map_or(Ok(Vec::new()), |source| vm.collect(&source))?;
        let range = clamped(list.len(), start, stop);
        // C cuts off the items that it has not filled in.
        range
            .clone()
            .for_each(|index| _ = (*list.items_pointer().cast::<Option<Value>>().add(index)).get_or_insert_default());
        list.splice(vm, range, &new)
    }

    pub fn PyList_Sort(vm: &Vm, list: &List) -> PyResult<()> {
        method_of(vm, list, intern!("sort"), &[]).map(drop)
    }

    pub fn PyList_Reverse(_vm: &Vm, list: &List) -> c_int {
        list.permute(<[Value]>::reverse);
        0
    }

    pub fn PyList_AsTuple(list: &List) -> Ref<Tuple> {
        list.to_tuple()
    }

    pub fn PySlice_New(start: Option<Obj>, stop: Option<Obj>, step: Option<Obj>) -> Ref<Slice> {
        Slice::new(start.into_value(), stop.into_value(), step.into_value())
    }

    pub fn PySlice_Unpack(
        vm: &Vm,
        slice: &Slice,
        start: &mut isize,
        stop: &mut isize,
        step: &mut isize,
    ) -> PyResult<()> {
        slice.bounds(vm).map(|bounds| (*start, *stop, *step) = (bounds.start, bounds.stop, bounds.step))
    }

    pub fn PySlice_AdjustIndices(length: usize, start: &mut isize, stop: &mut isize, step: isize) -> usize {
        let selection = Bounds { start: *start, stop: *stop, step }.clamp(length);
        (*start, *stop) = (selection.start, selection.stop);
        selection.length
    }

    pub fn PySlice_GetIndicesEx(
        vm: &Vm,
        slice: &Slice,
        length: usize,
        start: &mut isize,
        stop: &mut isize,
        step: &mut isize,
        count: &mut usize,
    ) -> PyResult<()> {
        PySlice_Unpack(vm, slice, start, stop, step)
            .map(|()| *count = PySlice_AdjustIndices(length, start, stop, *step))
    }

    pub fn PySlice_GetIndices(
        vm: &Vm,
        slice: &Slice,
        length: usize,
        start: &mut isize,
        stop: &mut isize,
        step: &mut isize,
    ) -> PyResult<()> {
        PySlice_GetIndicesEx(vm, slice, length, start, stop, step, &mut 0)
    }

    pub fn _PyEval_SliceIndex(vm: &Vm, index: Obj, result: &mut isize) -> PyResult<Converted> {
        *result = Slice::index(vm, &index)?.unwrap_or(*result);
        SUCCESS
    }

    pub fn PySequence_Check(object: Obj) -> bool {
        crate::activate();
        CSlot::of(table::ITEM, &object).0 != 0 && !object.is_a::<Dict>()
    }

    #[alias(PySequence_Length)]
    pub fn PySequence_Size(vm: &Vm, object: Obj) -> PyResult<usize> {
        sequence_slot(vm, table::SEQUENCE, &object, "object of type '{}' has no len()")?.length(vm, &object)
    }

    pub fn PySequence_GetItem(vm: &Vm, object: Obj, index: isize) -> PyResult {
        let listed = object.downcast_exact::<List>().and_then(|list| list.get(index as usize));
        if let Some(item) = listed.or_else(|| object.downcast_exact::<Tuple>()?.get(index as usize).cloned()) {
            return Ok(item);
        }
        sequence_slot(vm, table::ITEM, &object, "'{}' object does not support indexing")?.with_index(
            vm,
            &object,
            wrapped(vm, &object, index)?,
        )
    }

    pub fn PySequence_SetItem(vm: &Vm, object: Obj, index: isize, item: Option<Obj>) -> PyResult<()> {
        let slot = sequence_slot(vm, table::STORE_ITEM, &object, "'{}' object does not support item assignment")?;
        slot.store_item(vm, &object, wrapped(vm, &object, index)?, item.as_deref())
    }

    pub fn PySequence_DelItem(vm: &Vm, object: Obj, index: isize) -> PyResult<()> {
        PySequence_SetItem(vm, object, index, None)
    }

    pub fn PySequence_GetSlice(vm: &Vm, object: Obj, start: isize, stop: isize) -> PyResult {
        vm.get_item(&object, &between(start, stop))
    }

    pub fn PySequence_SetSlice(vm: &Vm, object: Obj, start: isize, stop: isize, source: Obj) -> PyResult<()> {
        vm.set_item(&object, &between(start, stop), &source)
    }

    pub fn PySequence_DelSlice(vm: &Vm, object: Obj, start: isize, stop: isize) -> PyResult<()> {
        vm.del_item(&object, &between(start, stop))
    }

    pub fn PySequence_Concat(vm: &Vm, left: Obj, right: Obj) -> PyResult {
        match left.class().slot(slots::CONCAT) {
            Some(concat) => concat(vm, &left, &right),
            None if PySequence_Check(left) && PySequence_Check(right) => vm.binary(&left, &right, BinaryOp::Add),
            None => raise!(vm, TypeError, "'{}' object can't be concatenated", left.type_name()),
        }
    }

    pub fn PySequence_InPlaceConcat(vm: &Vm, left: Obj, right: Obj) -> PyResult {
        left.class()
            .slot(slots::INPLACE_CONCAT)
            .map_or_else(|| PySequence_Concat(vm, left, right), |concat| concat(vm, &left, &right))
    }

    pub fn PySequence_Repeat(vm: &Vm, object: Obj, count: isize) -> PyResult {
        match object.class().slot(slots::REPEAT) {
            Some(repeat) => repeat(vm, &object, count),
            None if PySequence_Check(object) => vm.binary(&object, &count.into_value(), BinaryOp::Mul),
            None => raise!(vm, TypeError, "'{}' object can't be repeated", object.type_name()),
        }
    }

    pub fn PySequence_InPlaceRepeat(vm: &Vm, object: Obj, count: isize) -> PyResult {
        object
            .class()
            .slot(slots::INPLACE_REPEAT)
            .map_or_else(|| PySequence_Repeat(vm, object, count), |repeat| repeat(vm, &object, count))
    }

    #[alias(PySequence_In)]
    pub fn PySequence_Contains(vm: &Vm, container: Obj, item: Obj) -> PyResult<bool> {
        vm.contains(&container, &item.unboxed())
    }

    pub fn PySequence_Count(vm: &Vm, sequence: Obj, item: Obj) -> PyResult<isize> {
        vm.to_index(&call_in(vm, "_operator", "countOf", Obj::as_values(&[sequence, item]))?, &exc::OverflowError)
    }

    pub fn PySequence_Index(vm: &Vm, sequence: Obj, item: Obj) -> PyResult<isize> {
        vm.to_index(&call_in(vm, "_operator", "indexOf", Obj::as_values(&[sequence, item]))?, &exc::OverflowError)
    }

    pub fn PySequence_List(vm: &Vm, iterable: Obj) -> PyResult<Ref<List>> {
        List::from_iterable(vm, &iterable)
    }

    pub fn PySequence_Tuple(vm: &Vm, iterable: Obj) -> PyResult<Ref<Tuple>> {
        Tuple::from_iterable(vm, &iterable)
    }

    pub fn PySequence_Fast(vm: &Vm, iterable: Obj, complaint: *const c_char) -> PyResult {
        if iterable.is_exactly::<List>() || iterable.is_exactly::<Tuple>() {
            return Ok(iterable.to_value());
        }
        match vm.iter(&iterable).catch(vm, &exc::TypeError)? {
            Some(iterator) => List::from_iterable(vm, &iterator).map(Value::from),
            None => Err(vm.error(&exc::TypeError, <&str>::from_c(complaint)?)),
        }
    }
}
