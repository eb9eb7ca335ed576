//! The methods that only `bytearray` has.

use scoria_object::builtin::slice::{Selection, wrap_index};
use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray};
use scoria_text::{Flavor, repr};

use super::{Contents, byte_value, collect_bytes, concat_operand, fill_repeating, select, subscript};
use crate::codecs::Name;
use crate::iterators::ByteArrayIterator;
use crate::warn_about_bytes;

#[inline]
fn position(vm: &Vm, array: &ByteArray, index: isize) -> PyResult<usize> {
    wrap_index(index, array.len()).ok_or_else(|| vm.error(&exc::IndexError, "bytearray index out of range"))
}

fn delete_selection(vm: &Vm, array: &ByteArray, selection: Selection) -> PyResult<()> {
    if let Some(range) = selection.as_range() {
        return array.splice(vm, range, &[]);
    }
    array.check_resizable(vm)?;
    let Some(first) = selection.positions().min() else { return Ok(()) };
    let step = selection.step.unsigned_abs();
    array.with_bytes_mut(|bytes| {
        for removed in 0..selection.length {
            let gap = first + removed * step;
            let end = if removed + 1 == selection.length { bytes.len() } else { gap + step };
            bytes.copy_within(gap + 1..end, gap - removed);
        }
    });
    array.resize(vm, array.len() - selection.length)
}

fn assign_slice(vm: &Vm, array: &ByteArray, slice: &Slice, source: &Value) -> PyResult<()> {
    let bounds = slice.bounds(vm)?;
    let class = source.class();
    if source.is_a::<Str>() || [slots::INDEX, slots::INT, slots::FLOAT].iter().any(|&slot| class.slot(slot).is_some()) {
        return raise!(vm, TypeError, "can assign only bytes, buffers, or iterables of ints in range(0, 256)");
    }
    let bytes = match source.downcast_exact::<Bytes>() {
        Some(bytes) => std::borrow::Cow::Borrowed(bytes.as_slice()),
        None => collect_bytes(vm, source, "bytearray")?.into(),
    };
    let selection = bounds.clamp(array.len());
    match selection.as_range() {
        Some(range) => array.splice(vm, range, &bytes),
        None if bytes.is_empty() => delete_selection(vm, array, selection),
        None if bytes.len() == selection.length => {
            array.with_bytes_mut(|target| {
                selection.positions().zip(&*bytes).for_each(|(index, &byte)| target[index] = byte)
            });
            Ok(())
        }
        None => raise!(
            vm,
            ValueError,
            "attempt to assign bytes of size {} to extended slice of size {}",
            bytes.len(),
            selection.length
        ),
    }
}

fn reduce(vm: &Vm, array: &ByteArray, protocol: i32) -> PyResult<Ref<Tuple>> {
    let state = vm.call_method(&array.as_value(), intern!("__getstate__"), &[])?;
    vm.ensure_room(array.len())?;
    let arguments = array.with_bytes(|bytes| match protocol {
        _ if bytes.is_empty() => Tuple::empty(),
        // Python 2 reads these protocols, and had no way to spell bytes.
        ..3 => tuple![Text::Latin1(bytes), "latin-1"],
        _ => tuple![bytes],
    });
    Ok(tuple![array.header().class(), arguments, state])
}

#[methods]
pub mod bytearray_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args) -> Ref<ByteArray> {
        ByteArray::new_as(class)
    }

    #[init("(source=b'', encoding='utf-8', errors='strict')")]
    fn init(
        vm: &Vm,
        array: &ByteArray,
        source: Option<&Value>,
        encoding: Option<Name>,
        errors: Option<Name>,
    ) -> PyResult<()> {
        array.resize(vm, 0)?;
        match Contents::parse(vm, source, encoding, errors)? {
            Contents::Zeros(count) => array.resize(vm, count),
            Contents::Encoded(bytes) => array.extend(vm, &bytes),
            Contents::Of(source) => match source.downcast_exact::<Bytes>() {
                Some(bytes) => array.extend(vm, bytes),
                // An iterator may look at the array as it grows.
                None if source.is_iterator() && !source.is_buffer() => {
                    vm.iterate(source)?.try_for_each(|item| append(vm, array, &item?))
                }
                None => array.extend(vm, &collect_bytes(vm, source, "bytearray")?),
            },
        }
    }

    #[slot]
    fn __len__(array: &ByteArray) -> usize {
        array.len()
    }

    #[slot]
    fn compare(vm: &Vm, left: &ByteArray, right: &Value, op: CompareOp) -> PyResult {
        if op.is_equality() && right.is_a::<Str>() {
            warn_about_bytes(vm, "Comparison between bytearray and string")?;
        }
        Ok(match Buffer::try_new(vm, right).catch(vm, &exc::Exception)?.flatten() {
            Some(right) => Value::bool(left.with_bytes(|left| op.holds(left.cmp(&right)))),
            None => Value::not_implemented(),
        })
    }

    #[slot]
    fn __repr__(array: &ByteArray) -> TextBuf {
        let mut out = TextBuf::from(array.header().class().short_name().text());
        array.with_bytes(|bytes| {
            let quote = repr::choose_quote(Text::Latin1(bytes)).into();
            out.extend([b'('.into(), b'b'.into(), quote]);
            repr::push_escaped(&mut out, Text::Latin1(bytes), Some(b'\''), Flavor::Bytes);
            out.extend([quote, b')'.into()]);
        });
        out
    }

    #[slot]
    fn __str__(vm: &Vm, array: &ByteArray) -> PyResult<TextBuf> {
        warn_about_bytes(vm, "str() on a bytearray instance")?;
        Ok(__repr__(array))
    }

    #[slot]
    fn __iter__(array: &ByteArray) -> Value {
        ByteArrayIterator::new(array.to_ref()).into()
    }

    #[slot]
    fn __getitem__(vm: &Vm, array: &ByteArray, key: &Value) -> PyResult {
        if let Some(slice) = key.downcast_exact::<Slice>() {
            let selection = slice.bounds(vm)?.clamp(array.len());
            return array.with_bytes(|bytes| {
                let picked = select(vm, bytes, selection)?;
                vm.ensure_room(picked.len()).map(|()| ByteArray::new(&picked).into())
            });
        }
        Ok(array.get(position(vm, array, subscript(vm, key, "bytearray")?)?).into_value())
    }

    #[slot]
    fn __setitem__(vm: &Vm, array: &ByteArray, key: &Value, value: &Value) -> PyResult<()> {
        if let Some(slice) = key.downcast_exact::<Slice>() {
            return assign_slice(vm, array, slice, value);
        }
        let (index, byte) = (subscript(vm, key, "bytearray")?, byte_value(vm, value)?);
        array.set(position(vm, array, index)?, byte);
        Ok(())
    }

    #[slot]
    fn __delitem__(vm: &Vm, array: &ByteArray, key: &Value) -> PyResult<()> {
        if let Some(slice) = key.downcast_exact::<Slice>() {
            let bounds = slice.bounds(vm)?;
            return delete_selection(vm, array, bounds.clamp(array.len()));
        }
        let index = position(vm, array, subscript(vm, key, "bytearray")?)?;
        array.splice(vm, index..index + 1, &[])
    }

    #[slot]
    fn inplace_concat(vm: &Vm, array: Ref<ByteArray>, other: &Value) -> PyResult<Ref<ByteArray>> {
        array.extend(vm, &concat_operand(vm, array.header().class(), other)?)?;
        Ok(array)
    }

    #[slot]
    fn inplace_repeat(vm: &Vm, array: Ref<ByteArray>, count: isize) -> PyResult<Ref<ByteArray>> {
        let period = array.len();
        array.resize(vm, period.saturating_mul(count.max(0) as usize))?;
        array.with_bytes_mut(|bytes| fill_repeating(bytes, period));
        Ok(array)
    }

    /// Add one byte at the end.
    #[method("(item, /)")]
    fn append(vm: &Vm, array: &ByteArray, item: &Value) -> PyResult<()> {
        array.extend(vm, &[byte_value(vm, item)?])
    }

    /// Add the bytes of a bytes-like object, or the ints of an iterable, at the end.
    #[method("(iterable_of_ints, /)")]
    fn extend(vm: &Vm, array: &ByteArray, source: &Value) -> PyResult<()> {
        match source.downcast::<Str>() {
            Some(string) if string.is_empty() => Ok(()),
            Some(_) => raise!(vm, TypeError, "expected iterable of integers; got: 'str'"),
            None if source.is(&array.as_value()) => inplace_repeat(vm, array.to_ref(), 2).map(drop),
            None if source.is_buffer() => match (array.len(), Buffer::new(vm, source)) {
                // `__buffer__` may have grown the array.
                (end, Ok(bytes)) if end < array.len() => array.splice(vm, end..end, &bytes),
                (_, Ok(bytes)) => array.extend(vm, &bytes),
                (_, Err(_)) => raise!(vm, TypeError, "can't set bytearray slice from {}", source.type_name()),
            },
            None if source.is_iterable() => {
                vm.length_hint(source, 0)?;
                array.extend(vm, &collect_bytes(vm, source, "bytearray")?)
            }
            None => raise!(vm, TypeError, "can't extend bytearray with {}", source.type_name()),
        }
    }

    /// Add one byte before `index`.
    #[method("(index, item, /)")]
    fn insert(vm: &Vm, array: &ByteArray, index: isize, item: &Value) -> PyResult<()> {
        let byte = byte_value(vm, item)?;
        let index = if index < 0 { array.len().saturating_add_signed(index) } else { array.len().min(index as usize) };
        array.splice(vm, index..index, &[byte])
    }

    /// Remove the byte at `index` and return it.
    #[method("(index=-1, /)")]
    fn pop(vm: &Vm, array: &ByteArray, index: isize) -> PyResult<Option<u8>> {
        let Some(index) = wrap_index(index, array.len()) else {
            return raise!(
                vm,
                IndexError,
                "pop {}",
                if array.is_empty() { "from empty bytearray" } else { "index out of range" }
            );
        };
        let byte = array.get(index);
        array.splice(vm, index..index + 1, &[]).map(|()| byte)
    }

    /// Remove the first byte that equals `value`.
    #[method("(value, /)")]
    fn remove(vm: &Vm, array: &ByteArray, value: &Value) -> PyResult<()> {
        let byte = byte_value(vm, value)?;
        match array.with_bytes(|bytes| scoria_text::search::find_char(Text::Latin1(bytes), byte.into())) {
            Some(index) => array.splice(vm, index..index + 1, &[]),
            None => raise!(vm, ValueError, "value not found in bytearray"),
        }
    }

    /// Reverse the bytes in place.
    #[method]
    fn reverse(array: &ByteArray) {
        array.with_bytes_mut(<[u8]>::reverse);
    }

    /// Remove all the bytes.
    #[method]
    fn clear(vm: &Vm, array: &ByteArray) -> PyResult<()> {
        array.resize(vm, 0)
    }

    /// Return a new bytearray with the same bytes.
    #[method]
    fn copy(vm: &Vm, array: &ByteArray) -> PyResult<Ref<ByteArray>> {
        vm.ensure_room(array.len()).map(|()| array.with_bytes(ByteArray::new))
    }

    /// Cut the array to `size` bytes, or grow it with zeros.
    #[method("(size, /)")]
    fn resize(vm: &Vm, array: &ByteArray, size: isize) -> PyResult<()> {
        if size < 0 {
            return raise!(vm, ValueError, "Can only resize to positive sizes, got {size}");
        }
        array.resize(vm, size as usize)
    }

    /// Return the number of bytes allocated for the contents.
    #[method]
    fn __alloc__(array: &ByteArray) -> usize {
        array.allocated()
    }

    /// Return the size of the array in memory, in bytes.
    #[method]
    fn __sizeof__(array: &ByteArray) -> usize {
        array.header().class().basic_size() + array.allocated()
    }

    #[method]
    fn __reduce__(vm: &Vm, array: &ByteArray) -> PyResult<Ref<Tuple>> {
        reduce(vm, array, 2)
    }

    #[method("(proto=0, /)")]
    fn __reduce_ex__(vm: &Vm, array: &ByteArray, protocol: i32) -> PyResult<Ref<Tuple>> {
        reduce(vm, array, protocol)
    }
}
