//! `array`.

mod items;
mod pickling;

use scoria_object::Buffer;
use scoria_object::builtin::array::Array;
use scoria_object::builtin::mixins::{generic, self_iterator};
use scoria_object::builtin::slice::{Selection, wrap_index};
use scoria_object::prelude::*;

use items::{append_bytes, byte_range, holds_text};

pub static MODULE: ModuleDef = ModuleDef {
    name: "array",
    doc: "Compact sequences of numbers or characters.",
    tables: &[&pickling::functions::TABLE],
    classes: &[Array::class],
    initialize: |vm, module| {
        module.add("ArrayType", Array::class());
        module.add("typecodes", "bBuwhHiIlLqQfd");
        vm.call_method(
            &vm.import_from("_collections_abc", "MutableSequence")?,
            intern!("register"),
            &[Array::class().to_value()],
        )
        .map(drop)
    },
};

pub fn install() {
    for table in [&array_methods::TABLE, &pickling::array_methods::TABLE, &generic::TABLE] {
        Array::class().extend(table);
    }
}

fn empty(vm: &Vm, class: &Type, typecode: &Str) -> PyResult<Ref<Array>> {
    if typecode.len() != 1 {
        return raise!(
            vm,
            TypeError,
            "array() argument 1 must be a unicode character, not a string of length {}",
            typecode.len()
        );
    }
    let array = u8::try_from(typecode.text().get(0)).ok().and_then(|code| Array::new_as(class, code));
    array.ok_or_else(|| vm.error(&exc::ValueError, "bad typecode (must be b, B, u, w, h, H, i, I, l, L, q, Q, f or d)"))
}

fn empty_like(array: &Array) -> Ref<Array> {
    Array::new_as(Array::class(), array.typecode).expect("the type code is in use")
}

/// Lends the bytes of `source` to `change`, which may resize `target`. Only an array that is both is copied.
fn with_source(vm: &Vm, source: &Array, target: &Array, change: impl FnOnce(&[u8]) -> PyResult<()>) -> PyResult<()> {
    if std::ptr::eq(source, target) { change(&array_methods::tobytes(vm, source)?) } else { source.with_bytes(change) }
}

fn append_each(vm: &Vm, array: &Array, iterable: &Value) -> PyResult<()> {
    vm.iterate(iterable)?.try_for_each(|item| array_methods::append(vm, array, &item?))
}

fn same_kind<'a>(vm: &Vm, array: &Array, other: &'a Value, complaint: impl Fn(&str) -> String) -> PyResult<&'a Array> {
    match other.downcast::<Array>() {
        Some(other) if other.typecode == array.typecode => Ok(other),
        Some(_) => raise!(vm, TypeError, "bad argument type for built-in operation"),
        None => raise!(vm, TypeError, "{}", complaint(&other.type_name())),
    }
}

/// The index, or else the slice, that a subscript gives.
#[inline]
fn subscript(vm: &Vm, array: &Array, key: &Value) -> PyResult<Result<isize, Selection>> {
    match key.downcast_exact::<Slice>() {
        Some(slice) => Ok(Err(slice.bounds(vm)?.clamp(array.len()))),
        None if key.class().slot(slots::INDEX).is_some() => vm.to_index(key, &exc::IndexError).map(Ok),
        None => raise!(vm, TypeError, "array indices must be integers"),
    }
}

#[inline]
fn assigned_position(vm: &Vm, array: &Array, index: isize) -> PyResult<usize> {
    wrap_index(index, array.len()).ok_or_else(|| vm.error(&exc::IndexError, "array assignment index out of range"))
}

fn clamp(array: &Array, index: isize) -> usize {
    if index < 0 { array.len().saturating_add_signed(index) } else { index as usize }
}

fn position(vm: &Vm, array: &Array, wanted: &Value, range: std::ops::Range<usize>) -> PyResult<Option<usize>> {
    for (index, item) in range.map_while(|index| Some((index, items::get(vm, array, index)?))) {
        if vm.is_or_equals(&item?, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

fn require_text(vm: &Vm, array: &Array, method: &str) -> PyResult<()> {
    if holds_text(array.typecode) {
        Ok(())
    } else {
        raise!(vm, ValueError, "{method}() may only be called on unicode type arrays ('u' or 'w')")
    }
}

#[methods]
mod array_methods {
    #[new("(typecode, initializer=<unrepresentable>, /, **kwargs)")]
    fn new(vm: &Vm, class: &Type, typecode: &Str, source: Option<&Value>, keywords: Kwargs) -> PyResult<Ref<Array>> {
        keywords.reject_in_new::<Array>(vm, class)?;
        vm.audit("array.__new__", || tuple![typecode, source])?;
        if typecode == "u" {
            vm.warn(&exc::DeprecationWarning, "The 'u' type code is deprecated and will be removed in Python 3.16", 1)?;
        }
        let array = empty(vm, class, typecode)?;
        let Some(source) = source else { return Ok(array) };
        match (source.downcast::<Str>(), source.downcast::<Array>()) {
            (Some(text), _) if holds_text(array.typecode) => fromunicode(vm, &array, text),
            (Some(_), _) => raise!(vm, TypeError, "cannot use a str to initialize an array with typecode '{typecode}'"),
            (_, Some(other)) if other.typecode == array.typecode => {
                other.with_bytes(|bytes| append_bytes(vm, &array, bytes))
            }
            (_, Some(other)) if holds_text(other.typecode) && !holds_text(array.typecode) => {
                raise!(vm, TypeError, "cannot use a unicode array to initialize an array with typecode '{typecode}'")
            }
            _ if source.is_a::<Bytes>() || source.is_a::<scoria_object::ByteArray>() => {
                append_bytes(vm, &array, &Buffer::new(vm, source)?)
            }
            _ => append_each(vm, &array, source),
        }
        .map(|()| array)
    }

    /// The character that names the items' C type.
    #[getter]
    fn typecode(array: &Array) -> Ref<Str> {
        Str::from_char(array.typecode.into())
    }

    /// The number of bytes in an item.
    #[getter]
    fn itemsize(array: &Array) -> u8 {
        array.item_size
    }

    #[slot]
    fn __len__(array: &Array) -> usize {
        array.len()
    }

    #[slot]
    fn __getitem__(vm: &Vm, array: &Array, key: &Value) -> PyResult {
        let selection = match subscript(vm, array, key)? {
            Ok(index) => {
                let item = wrap_index(index, array.len()).and_then(|index| items::get(vm, array, index));
                return item.unwrap_or_else(|| raise!(vm, IndexError, "array index out of range"));
            }
            Err(selection) => selection,
        };
        let part = empty_like(array);
        array.with_bytes(|bytes| match selection.as_range() {
            Some(range) => append_bytes(vm, &part, &bytes[byte_range(array, range)]),
            None => {
                part.resize(vm, selection.length)?;
                let chosen = selection.positions().map(|index| &bytes[byte_range(array, index..index + 1)]);
                part.with_bytes_mut(|out| {
                    out.chunks_mut(array.item_size.into())
                        .zip(chosen)
                        .for_each(|(place, item)| place.copy_from_slice(item))
                });
                Ok(())
            }
        })?;
        Ok(part.into())
    }

    #[slot]
    fn __setitem__(vm: &Vm, array: &Array, key: &Value, value: &Value) -> PyResult<()> {
        let selection = match subscript(vm, array, key)? {
            Ok(index) => {
                assigned_position(vm, array, index)?;
                let bits = items::encode(vm, array, value)?;
                return assigned_position(vm, array, index).map(|index| items::store(array, index, bits));
            }
            Err(selection) => selection,
        };
        let source =
            same_kind(vm, array, value, |found| format!("can only assign array (not \"{found}\") to array slice"))?;
        let (given, wanted) = (source.len(), selection.length);
        match selection.as_range() {
            Some(range) => with_source(vm, source, array, |source| items::splice(vm, array, range, source)),
            None if given == 0 => __delitem__(vm, array, key),
            None if given != wanted => {
                raise!(vm, ValueError, "attempt to assign array of size {given} to extended slice of size {wanted}")
            }
            None => with_source(vm, source, array, |source| {
                let places = selection.positions().zip(source.chunks(array.item_size.into()));
                array.with_bytes_mut(|bytes| {
                    places.for_each(|(index, item)| bytes[byte_range(array, index..index + 1)].copy_from_slice(item))
                });
                Ok(())
            }),
        }
    }

    #[slot]
    fn __delitem__(vm: &Vm, array: &Array, key: &Value) -> PyResult<()> {
        let selection = match subscript(vm, array, key)? {
            Ok(index) => {
                return assigned_position(vm, array, index)
                    .and_then(|index| items::splice(vm, array, index..index + 1, &[]));
            }
            Err(selection) => selection,
        };
        let Some((first, last)) = selection.positions().min().zip(selection.positions().max()) else { return Ok(()) };
        let (step, mut end) = (selection.step.unsigned_abs(), first);
        array.check_resizable(vm)?;
        // The items between those that go close up, and the gap that this leaves is then removed.
        array.with_bytes_mut(|bytes| {
            for removed in (first..last).step_by(step).filter(|_| step > 1) {
                bytes.copy_within(byte_range(array, removed + 1..removed + step), byte_range(array, 0..end).end);
                end += step - 1;
            }
        });
        items::splice(vm, array, end..last + 1, &[])
    }

    #[slot]
    fn __contains__(vm: &Vm, array: &Array, item: &Value) -> PyResult<bool> {
        Ok(position(vm, array, item, 0..usize::MAX)?.is_some())
    }

    #[slot]
    fn __iter__(array: Ref<Array>) -> Ref<ArrayIterator> {
        ArrayIterator { head: Object::NEW, array: OptField::new(array), index: Cell::new(0) }.create()
    }

    #[slot]
    fn compare(vm: &Vm, left: &Array, right: &Array, op: CompareOp) -> PyResult<bool> {
        if op.is_equality()
            && (left.len() != right.len() || left.typecode == right.typecode && !matches!(left.typecode, b'f' | b'd'))
        {
            let equal = left.len() == right.len() && left.with_bytes(|left| right.with_bytes(|right| left == right));
            return Ok(equal == (op == CompareOp::Eq));
        }
        for (first, second) in items::all(vm, left).zip(items::all(vm, right)) {
            let (first, second) = (first?, second?);
            if !vm.is_or_equals(&first, &second)? {
                return vm.compare_bool(&first, &second, op);
            }
        }
        Ok(op.holds(left.len().cmp(&right.len())))
    }

    #[slot]
    fn concat(vm: &Vm, left: &Array, right: &Value) -> PyResult<Ref<Array>> {
        let (right, joined) = (
            same_kind(vm, left, right, |found| format!("can only append array (not \"{found}\") to array"))?,
            __copy__(vm, left)?,
        );
        right.with_bytes(|bytes| append_bytes(vm, &joined, bytes)).map(|()| joined)
    }

    #[slot]
    fn inplace_concat(vm: &Vm, array: Ref<Array>, other: &Value) -> PyResult<Ref<Array>> {
        if !other.is_a::<Array>() {
            return raise!(vm, TypeError, "can only extend array with array (not \"{}\")", other.type_name());
        }
        extend(vm, &array, other).map(|()| array)
    }

    #[slot]
    fn repeat(vm: &Vm, array: &Array, count: isize) -> PyResult<Ref<Array>> {
        inplace_repeat(vm, __copy__(vm, array)?, count)
    }

    #[slot]
    fn inplace_repeat(vm: &Vm, array: Ref<Array>, count: isize) -> PyResult<Ref<Array>> {
        let mut filled = byte_range(&array, 0..array.len()).end;
        array.resize(vm, array.len().saturating_mul(count.max(0) as usize))?;
        array.with_bytes_mut(|bytes| {
            while filled < bytes.len() {
                bytes.copy_within(..filled.min(bytes.len() - filled), filled);
                filled *= 2;
            }
        });
        Ok(array)
    }

    #[slot]
    fn __repr__(vm: &Vm, array: &Array) -> PyResult<TextBuf> {
        let items = if holds_text(array.typecode) {
            tounicode(vm, array)?.try_into_value(vm)?
        } else {
            tolist(vm, array)?.into_value()
        };
        let arguments = std::iter::once(typecode(array).into()).chain((!array.is_empty()).then_some(items));
        vm.repr_items(&format!("{}(", array.header().class().short_name()), arguments, ")")
    }

    /// Add one item at the end.
    #[method("(v, /)")]
    pub fn append(vm: &Vm, array: &Array, item: &Value) -> PyResult<()> {
        let bits = items::encode(vm, array, item)?;
        array.resize(vm, array.len() + 1).map(|()| items::store(array, array.len() - 1, bits))
    }

    /// Add the items of an iterable, or of an array of the same type, at the end.
    #[method("(bb, /)")]
    fn extend(vm: &Vm, array: &Array, iterable: &Value) -> PyResult<()> {
        match iterable.downcast::<Array>() {
            Some(other) if other.typecode == array.typecode => {
                with_source(vm, other, array, |bytes| append_bytes(vm, array, bytes))
            }
            Some(_) => raise!(vm, TypeError, "can only extend with array of same kind"),
            None => append_each(vm, array, iterable),
        }
    }

    /// Add an item in front of the one at position i.
    #[method("(i, v, /)")]
    fn insert(vm: &Vm, array: &Array, index: isize, item: &Value) -> PyResult<()> {
        let bits = items::encode(vm, array, item)?;
        let index = clamp(array, index).min(array.len());
        items::splice(vm, array, index..index, &[0; 8][..array.item_size.into()])
            .map(|()| items::store(array, index, bits))
    }

    /// Take out the item at position i and return it.
    #[method("(i=-1, /)")]
    fn pop(vm: &Vm, array: &Array, index: isize) -> PyResult {
        match wrap_index(index, array.len()).and_then(|index| Some((index, items::get(vm, array, index)?))) {
            Some((index, item)) => item.and_then(|item| items::splice(vm, array, index..index + 1, &[]).map(|()| item)),
            None if array.is_empty() => raise!(vm, IndexError, "pop from empty array"),
            None => raise!(vm, IndexError, "pop index out of range"),
        }
    }

    /// Take out the first item equal to v, or raise ValueError.
    #[method("(v, /)")]
    fn remove(vm: &Vm, array: &Array, item: &Value) -> PyResult<()> {
        let Some(index) = position(vm, array, item, 0..usize::MAX)? else {
            return raise!(vm, ValueError, "array.remove(x): x not in array");
        };
        items::splice(vm, array, index.min(array.len())..array.len().min(index + 1), &[])
    }

    /// Return the position of the first item equal to v, or raise ValueError.
    #[method("(v, start=0, stop=sys.maxsize, /)")]
    fn index(vm: &Vm, array: &Array, item: &Value, start: Option<&Value>, stop: Option<&Value>) -> PyResult<usize> {
        let bound = |bound: Option<&Value>, default| {
            bound.map_or(Ok(default), |bound| Ok(clamp(array, vm.to_saturated_index(bound)?)))
        };
        position(vm, array, item, bound(start, 0)?..bound(stop, usize::MAX)?)?
            .ok_or_else(|| vm.error(&exc::ValueError, "array.index(x): x not in array"))
    }

    /// Return the number of items equal to v.
    #[method("(v, /)")]
    fn count(vm: &Vm, array: &Array, wanted: &Value) -> PyResult<usize> {
        items::all(vm, array).map(|item| vm.is_or_equals(&item?, wanted).map(usize::from)).sum()
    }

    /// Make the array empty.
    #[method]
    fn clear(vm: &Vm, array: &Array) -> PyResult<()> {
        array.resize(vm, 0)
    }

    /// Put the items in the opposite order.
    #[method]
    fn reverse(array: &Array) {
        array.with_bytes_mut(<[u8]>::reverse);
        byteswap(array);
    }

    /// Reverse the bytes within each item.
    #[method]
    fn byteswap(array: &Array) {
        array.with_bytes_mut(|bytes| bytes.chunks_exact_mut(array.item_size.into()).for_each(<[u8]>::reverse));
    }

    /// Return the address of the items and their number.
    #[method]
    fn buffer_info(array: &Array) -> (usize, usize) {
        (array.data_address(), array.len())
    }

    /// Add items from their machine form.
    #[method("(buffer, /)")]
    fn frombytes(vm: &Vm, array: &Array, source: &Value) -> PyResult<()> {
        let view = scoria_object::buffer::View::acquire(vm, source, 0)?;
        if view.item_size() != 1 {
            return raise!(vm, TypeError, "a bytes-like object is required");
        }
        append_bytes(vm, array, &view.into_buffer(vm)?)
    }

    /// Return the items in their machine form.
    #[method]
    pub fn tobytes(vm: &Vm, array: &Array) -> PyResult<Ref<Bytes>> {
        array.with_bytes(|bytes| Bytes::try_new(vm, bytes))
    }

    /// Add the items of a list, or none of them if one does not fit.
    #[method("(list, /)")]
    fn fromlist(vm: &Vm, array: &Array, list: &Value) -> PyResult<()> {
        let Some(length) = list.downcast::<List>().map(List::len) else {
            return raise!(vm, TypeError, "arg must be list");
        };
        let converted = empty_like(array);
        append_each(vm, &converted, list)?;
        if vm.len(list)? != length {
            return raise!(vm, RuntimeError, "list changed size during iteration");
        }
        converted.with_bytes(|bytes| append_bytes(vm, array, bytes))
    }

    /// Return a list of the items.
    #[method]
    pub fn tolist(vm: &Vm, array: &Array) -> PyResult<Ref<List>> {
        let list = List::new();
        list.reserve(vm, array.len())?;
        for item in items::all(vm, array) {
            list.append(vm, item?)?;
            vm.check_signals()?;
        }
        Ok(list)
    }

    /// Add the characters of a string.
    #[method("(ustr, /)")]
    fn fromunicode(vm: &Vm, array: &Array, text: &Str) -> PyResult<()> {
        require_text(vm, array, "fromunicode")?;
        let start = array.len();
        array.resize(vm, start + text.len())?;
        (start..).zip(text.text().chars()).for_each(|(index, code)| items::store(array, index, code.into()));
        Ok(())
    }

    /// Return the characters as a string.
    #[method]
    fn tounicode(vm: &Vm, array: &Array) -> PyResult<TextBuf> {
        require_text(vm, array, "tounicode")?;
        let mut text = TextBuf::with_capacity(array.len());
        array.with_bytes(|bytes| {
            for &code in bytes.as_chunks().0 {
                text.push(items::check_character(vm, u32::from_ne_bytes(code).into())?);
            }
            Ok(text)
        })
    }

    /// Add n items read from a binary file. If there are fewer, add those and raise EOFError.
    #[method("(f, n, /)")]
    fn fromfile(vm: &Vm, array: &Array, file: &Value, count: isize) -> PyResult<()> {
        if count < 0 {
            return raise!(vm, ValueError, "negative count");
        }
        let size = count.checked_mul(array.item_size.into()).ok_or_else(|| vm.memory_error())?;
        let Ok(bytes) = vm.call_method(file, intern!("read"), &[size.into_value()])?.into_ref::<Bytes>() else {
            return raise!(vm, TypeError, "read() didn't return bytes");
        };
        append_bytes(vm, array, &bytes)?;
        if bytes.len() == size as usize { Ok(()) } else { raise!(vm, EOFError, "read() didn't return enough bytes") }
    }

    /// Write the items to a binary file in their machine form.
    #[method("(f, /)")]
    fn tofile(vm: &Vm, array: &Array, file: &Value) -> PyResult<()> {
        const BLOCK: usize = 1 << 16;
        let blocks = (0..).map_while(|index| array.with_bytes(|bytes| bytes.chunks(BLOCK).nth(index).map(Bytes::new)));
        blocks.into_iter().try_for_each(|block| vm.call_method(file, intern!("write"), &[block.into()]).map(drop))
    }

    #[method]
    fn __copy__(vm: &Vm, array: &Array) -> PyResult<Ref<Array>> {
        let copy = empty_like(array);
        array.with_bytes(|bytes| append_bytes(vm, &copy, bytes)).map(|()| copy)
    }

    #[method("(memo, /)")]
    fn __deepcopy__(vm: &Vm, array: &Array, _: &Value) -> PyResult<Ref<Array>> {
        __copy__(vm, array)
    }

    /// Return the number of bytes that the array occupies.
    #[method]
    fn __sizeof__(array: &Array) -> usize {
        array.header().class().basic_size() + byte_range(array, 0..array.capacity()).end
    }
}

#[class(name = "array.arrayiterator", methods(array_iterator, self_iterator))]
struct ArrayIterator {
    head: Object,
    array: OptField<Ref<Array>>,
    index: Cell<usize>,
}

#[methods]
mod array_iterator {
    #[slot]
    fn __next__(vm: &Vm, iterator: &ArrayIterator) -> PyResult<Option<Value>> {
        let item = iterator.array.get().and_then(|array| items::get(vm, &array, iterator.index.get()));
        match item {
            Some(_) => iterator.index.update(|index| index + 1),
            None => iterator.array.clear(),
        }
        item.transpose()
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &ArrayIterator) -> PyResult<Ref<Tuple>> {
        let iter = vm.builtin(intern!("iter"))?;
        Ok(match iterator.array.get() {
            Some(array) => tuple![iter, tuple![array], iterator.index.get()],
            None => tuple![iter, tuple![Tuple::empty()]],
        })
    }

    #[method("(index, /)")]
    fn __setstate__(iterator: &ArrayIterator, index: isize) {
        iterator.index.set(iterator.array.get().map_or(0, |array| array.len()).min(index.max(0) as usize));
    }
}
