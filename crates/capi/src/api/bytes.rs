//! `bytes` and `bytearray`.

use scoria_object::heap::alloc;
use scoria_object::{Buffer, ByteArray};

use crate::prelude::*;

#[exports]
mod exported {
    pub fn PyBytes_FromStringAndSize(vm: &Vm, data: *const u8, length: isize) -> PyResult<Ref<Bytes>> {
        let bytes = Bytes::unfilled(size(vm, length)?).ok_or_else(|| vm.memory_error())?;
        if !data.is_null() {
            PyBytes_AsString(&bytes).copy_from_nonoverlapping(data, length as usize);
        }
        Ok(bytes)
    }

    pub fn PyBytes_FromString(text: &CStr) -> Ref<Bytes> {
        Bytes::new(text.to_bytes())
    }

    pub fn PyBytes_FromObject(vm: &Vm, object: Obj) -> PyResult {
        match Buffer::try_new(vm, &object) {
            _ if object.is_exactly::<Bytes>() => Ok(object.to_value()),
            Ok(Some(buffer)) => Ok(Bytes::new(&buffer).into()),
            _ => PyObject_Bytes(vm, object),
        }
    }

    pub fn PyObject_Bytes(vm: &Vm, object: Obj) -> PyResult {
        vm.clear_error();
        let has_method = object.class().lookup(intern!("__bytes__")).is_some();
        if !has_method && !object.is_buffer() && (object.is_a::<Str>() || !object.is_iterable()) {
            return raise!(vm, TypeError, "cannot convert '{}' object to bytes", object.type_name());
        }
        // An array of one int would count as a length.
        let source = if object.is_buffer() && !has_method {
            scoria_object::MemoryView::of(vm, &object)?.into()
        } else {
            object.to_value()
        };
        vm.call_one(&Bytes::class().as_value(), &source)
    }

    pub fn PyBytes_Size(bytes: &Bytes) -> usize {
        bytes.len()
    }

    pub fn PyBytes_AsString(bytes: &Bytes) -> *mut u8 {
        (bytes.address() + Bytes::DATA_OFFSET as usize) as _
    }

    pub fn PyBytes_AsStringAndSize(
        vm: &Vm,
        bytes: &Bytes,
        data: &mut *mut u8,
        length: Option<&mut usize>,
    ) -> PyResult<()> {
        *data = PyBytes_AsString(bytes);
        match length {
            Some(length) => *length = bytes.len(),
            None if bytes.contains(&0) => return raise!(vm, ValueError, "embedded null byte"),
            None => {}
        }
        Ok(())
    }

    pub fn _PyBytes_Resize(vm: &Vm, place: &mut Option<Ref<Bytes>>, length: isize) -> PyResult<()> {
        let (old, length) = (place.take().map_or_else(|| bad_call(vm), Ok)?, size(vm, length)?);
        if !old.header().is_unique() || !old.is_exact() {
            let kept = &old[..old.len().min(length)];
            *place = Some(Bytes::build(vm, length, |new| new[..kept.len()].copy_from_slice(kept))?);
            return Ok(());
        }
        let block = alloc::reallocate(old.address() as _, Bytes::DATA_OFFSET as usize + length + 1)
            .ok_or_else(|| vm.memory_error())?
            .as_ptr();
        std::mem::forget(old);
        block.add(Bytes::LENGTH_OFFSET as usize).cast::<[isize; 2]>().write([length as isize, -1]);
        block.add(Bytes::DATA_OFFSET as usize + length).write(0);
        *place = Some(Ref::from_value(Value::from_word(block as u64)));
        Ok(())
    }

    pub fn PyBytes_Concat(vm: &Vm, place: &mut Option<Value>, tail: Option<Obj>) {
        *place = place.take().zip(tail).and_then(|(head, tail)| vm.binary(&head, &tail, BinaryOp::Add).ok());
    }

    pub fn PyBytes_ConcatAndDel(vm: &Vm, place: &mut Option<Value>, tail: Option<Value>) {
        PyBytes_Concat(vm, place, tail.as_ref().map(|tail| Obj::from_word(tail.word())));
    }

    pub fn PyBytes_Join(vm: &Vm, separator: &Bytes, parts: Obj) -> PyResult {
        method_of(vm, separator, intern!("join"), &[parts.to_value()])
    }

    pub fn PyBytes_Repr(vm: &Vm, bytes: &Bytes) -> PyResult {
        method_of(vm, bytes, intern!("__repr__"), &[])
    }

    pub fn PyBytes_DecodeEscape(vm: &Vm, data: *const u8, length: usize, errors: Option<&str>) -> PyResult {
        vm.get_item(&call_in(vm, "_codecs", "escape_decode", &tuple![items(data, length), errors])?, &Value::int(0))
    }

    pub fn _PyBytes_Find(
        data: *const u8,
        length: usize,
        needle: *const u8,
        needle_length: usize,
        offset: isize,
    ) -> isize {
        let found = libc::memmem(data.cast(), length, needle.cast(), needle_length);
        if found.is_null() { -1 } else { found as isize - data as isize + offset }
    }

    pub fn PyByteArray_FromStringAndSize(vm: &Vm, data: *const u8, length: isize) -> PyResult<Ref<ByteArray>> {
        let (array, length) = (ByteArray::new(&[]), size(vm, length)?);
        if data.is_null() { array.resize(vm, length) } else { array.extend(vm, items(data, length)) }.map(|()| array)
    }

    pub fn PyByteArray_FromObject(vm: &Vm, source: Obj) -> PyResult {
        vm.call_one(&ByteArray::class().as_value(), &source)
    }

    pub fn PyByteArray_Concat(vm: &Vm, left: Obj, right: Obj) -> PyResult<Ref<ByteArray>> {
        let array = ByteArray::new(&Buffer::new(vm, &left)?);
        array.extend(vm, &Buffer::new(vm, &right)?).map(|()| array)
    }

    pub fn PyByteArray_Size(array: &ByteArray) -> usize {
        array.len()
    }

    pub fn PyByteArray_AsString(array: &ByteArray) -> *const u8 {
        array.with_bytes(<[u8]>::as_ptr)
    }

    pub fn PyByteArray_Resize(vm: &Vm, array: &ByteArray, length: isize) -> PyResult<()> {
        array.resize(vm, size(vm, length)?)
    }
}
