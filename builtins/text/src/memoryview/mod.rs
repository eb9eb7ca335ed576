//! The methods of `memoryview`.

mod item;
mod subscript;

use item::{Format, is_bytes};
use scoria_object::MemoryView;
use scoria_object::buffer::{Dimension, ForeignExport, Order, View, request};
use scoria_object::builtin::mixins::self_iterator;

use scoria_object::prelude::*;
use subscript::{assign_slice, positions, read, simple_position, sliced};

const MAX_DIMENSIONS: usize = 64;

fn shape_of(view: &View) -> impl Iterator<Item = usize> {
    view.dimensions().iter().map(|dimension| dimension.length)
}

fn dimensions_as_tuple(vm: &Vm, memory: &MemoryView, pick: fn(&Dimension) -> Value) -> PyResult<Ref<Tuple>> {
    memory.with_view(vm, |view| Tuple::from_vec(view.dimensions().iter().map(pick).collect()))
}

fn nested_lists(vm: &Vm, view: &View, format: Format, positions: &mut Vec<usize>) -> PyResult {
    let Some(length) = shape_of(view).nth(positions.len()) else { return format.unpack(vm, view.item(positions)) };
    let list = List::new();
    list.reserve(vm, length)?;
    if shape_of(view).count() == 1 && view.is_contiguous(Order::C) {
        for item in view.bytes(Order::C).chunks_exact(format.size) {
            vm.check_signals()?;
            list.push(format.unpack(vm, item)?);
        }
        return Ok(list.into());
    }
    for index in 0..length {
        vm.check_signals()?;
        positions.push(index);
        list.push(nested_lists(vm, view, format, positions)?);
        positions.pop();
    }
    Ok(list.into())
}

fn have_equal_items(vm: &Vm, left: &View, right: &View) -> PyResult<bool> {
    if !shape_of(left).eq(shape_of(right)) {
        return Ok(false);
    }
    let format = Format::parse(left.format());
    if format == Format::parse(right.format()) && format.is_some_and(Format::compares_by_bytes) {
        return Ok(left.try_bytes(vm, Order::C)? == right.try_bytes(vm, Order::C)?);
    }
    let unpack = |view: &View, item: &[u8]| match Format::parse(view.format()) {
        Some(format) => format.unpack(vm, item).map(Some),
        None => item::unpack_with_struct(vm, view.format(), item).catch(vm, &exc::Exception),
    };
    // Copies, since unpacking can run Python. An item may have no bytes at all.
    vm.ensure_room(left.size_in_bytes() + right.size_in_bytes())?;
    let [left_items, right_items] = [left, right].map(|view| view.bytes(Order::C).into_owned());
    let item = |view: &View, items: &[u8], index| unpack(view, &items[index * view.item_size()..][..view.item_size()]);
    for index in 0..shape_of(left).product::<usize>() {
        match (item(left, &left_items, index)?, item(right, &right_items, index)?) {
            (Some(first), Some(second)) if vm.compare_bool(&first, &second, CompareOp::Eq)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn parse_shape(vm: &Vm, shape: &Value) -> PyResult<Vec<usize>> {
    if !shape.is_a::<List>() && !shape.is_a::<Tuple>() {
        return raise!(vm, TypeError, "shape must be a list or a tuple");
    }
    let lengths = vm.collect(shape)?;
    if lengths.len() > MAX_DIMENSIONS {
        return raise!(vm, ValueError, "memoryview: number of dimensions must not exceed {MAX_DIMENSIONS}");
    }
    let convert =
        |length: &Value| match length.is_a::<Int>().then(|| vm.to_integer::<isize>(length, "ssize_t")).transpose()? {
            Some(length @ 1..) => Ok(length as usize),
            Some(_) => raise!(vm, ValueError, "memoryview.cast(): elements of shape must be integers > 0"),
            None => raise!(vm, TypeError, "memoryview.cast(): elements of shape must be integers"),
        };
    lengths.iter().map(convert).collect()
}

/// The length of a view that must be one-dimensional.
fn flat_length(vm: &Vm, memory: &MemoryView) -> PyResult<usize> {
    memory.with_view(vm, |view| match view.dimensions() {
        [] => raise!(vm, TypeError, "invalid indexing of 0-dim memory"),
        [only] => Ok(only.length),
        _ => raise!(vm, NotImplementedError, "multi-dimensional sub-views are not implemented"),
    })?
}

#[class(name = "memory_iterator", methods(memory_iterator, self_iterator))]
struct MemoryIterator {
    head: Object,
    memory: OptField<Ref<MemoryView>>,
    index: Cell<usize>,
    length: usize,
}

#[methods]
mod memory_iterator {
    #[slot]
    fn __next__(vm: &Vm, iterator: &MemoryIterator) -> PyResult<Option<Value>> {
        let Some(memory) = iterator.memory.get().filter(|_| iterator.index.get() < iterator.length) else {
            iterator.memory.clear();
            return Ok(None);
        };
        read(vm, &memory, &[iterator.index.replace(iterator.index.get() + 1)]).map(Some)
    }
}

#[methods]
pub mod memory {
    #[new("(object)")]
    fn new(vm: &Vm, _: &Type, object: &Value) -> PyResult<Ref<MemoryView>> {
        MemoryView::of(vm, object)
    }

    /// Return a memoryview of `object`, asked for with `flags`.
    #[classmethod("(object, flags)")]
    fn _from_flags(vm: &Vm, _: &Type, object: &Value, flags: i32) -> PyResult<Ref<MemoryView>> {
        MemoryView::with_flags(vm, object, flags)
    }

    #[slot]
    fn __len__(vm: &Vm, memory: &MemoryView) -> PyResult<usize> {
        memory
            .with_view(vm, |view| shape_of(view).next())?
            .ok_or_else(|| vm.error(&exc::TypeError, "0-dim memory has no length"))
    }

    #[slot]
    fn __getitem__(vm: &Vm, memory: &MemoryView, key: &Value) -> PyResult {
        match (simple_position(vm, memory, key)?, key.downcast_exact::<Slice>()) {
            (Some(index), _) => read(vm, memory, &[index]),
            (_, Some(slice)) => Ok(MemoryView::new(sliced(vm, memory, slice)?).into()),
            _ if key.is(&Value::ellipsis()) && ndim(vm, memory)? == 0 => Ok(memory.to_value()),
            _ => read(vm, memory, &positions(vm, memory, key)?),
        }
    }

    #[slot]
    fn __setitem__(vm: &Vm, memory: &MemoryView, key: &Value, value: &Value) -> PyResult<()> {
        if readonly(vm, memory)? {
            memory.with_view(vm, |view| Format::of(vm, view))??;
            return raise!(vm, TypeError, "cannot modify read-only memory");
        }
        let write = |positions: &[usize]| {
            let format = memory.with_view(vm, |view| Format::of(vm, view))??;
            let item = format.pack(vm, value)?;
            memory.with_view(vm, |view| view.set_item(positions, &item[..format.size]))
        };
        match (simple_position(vm, memory, key)?, key.downcast_exact::<Slice>()) {
            (Some(index), _) => write(&[index]),
            (_, Some(slice)) => assign_slice(vm, memory, slice, value),
            _ => write(&positions(vm, memory, key)?),
        }
    }

    #[slot]
    fn __delitem__(vm: &Vm, memory: &MemoryView, _key: &Value) -> PyResult<()> {
        raise!(vm, TypeError, "cannot {} memory", if readonly(vm, memory)? { "modify read-only" } else { "delete" })
    }

    #[slot]
    fn __iter__(vm: &Vm, memory: &MemoryView) -> PyResult<Ref<MemoryIterator>> {
        let (length, memory) = (flat_length(vm, memory)?, OptField::new(memory.to_ref()));
        Ok(MemoryIterator { head: Object::NEW, memory, index: Cell::new(0), length }.create())
    }

    #[slot]
    fn compare(vm: &Vm, memory: &MemoryView, other: &Value, op: CompareOp) -> PyResult {
        if !op.is_equality() {
            return Ok(Value::not_implemented());
        }
        let equal = if memory.is_released() || other.downcast().is_some_and(MemoryView::is_released) {
            other.is(&memory.as_value())
        } else {
            let other = other.is_buffer().then(|| View::acquire(vm, other, request::FULL_READONLY)).transpose();
            let Some(other) = other.catch(vm, &exc::Exception)?.flatten() else { return Ok(Value::not_implemented()) };
            memory.with_view(vm, |view| have_equal_items(vm, view, &other))??
        };
        Ok(Value::bool(equal == (op == CompareOp::Eq)))
    }

    #[slot]
    fn __hash__(vm: &Vm, memory: &MemoryView) -> PyResult<i64> {
        if memory.hash.get() == -1 {
            memory.hash.set(memory.with_view(vm, |view| {
                if !view.is_readonly() {
                    return raise!(vm, ValueError, "cannot hash writable memoryview object");
                } else if !is_bytes(view.format()) {
                    return raise!(vm, ValueError, "memoryview: hashing is restricted to formats 'B', 'b' or 'c'");
                }
                vm.hash(view.owner())?;
                Ok(scoria_object::builtin::string::hash_bytes(&view.try_bytes(vm, Order::C)?))
            })??);
        }
        Ok(memory.hash.get())
    }

    #[slot]
    fn __repr__(memory: &MemoryView) -> String {
        format!("<{}memory at {:#x}>", if memory.is_released() { "released " } else { "" }, memory.address())
    }

    #[method]
    fn __enter__(vm: &Vm, memory: &MemoryView) -> PyResult {
        memory.with_view(vm, |_| memory.to_value())
    }

    #[method("(*exc_info)")]
    fn __exit__(vm: &Vm, memory: &MemoryView, _: &[Value]) -> PyResult<()> {
        memory.release(vm)
    }

    /// Let go of the underlying memory.
    #[method]
    fn release(vm: &Vm, memory: &MemoryView) -> PyResult<()> {
        memory.release(vm)
    }

    /// Return the items as bytes, in C order, in Fortran order ('F'), or as they lie ('A').
    #[method("(order='C')")]
    fn tobytes(vm: &Vm, memory: &MemoryView, order: Option<Option<&str>>) -> PyResult<Ref<Bytes>> {
        memory.with_view(vm, |view| {
            let order = match order.flatten() {
                Some("A") if view.is_contiguous(Order::Fortran) => Order::Fortran,
                Some("F") => Order::Fortran,
                None | Some("C" | "A") => Order::C,
                _ => return raise!(vm, ValueError, "order must be 'C', 'F' or 'A'"),
            };
            Bytes::try_new(vm, &view.try_bytes(vm, order)?)
        })?
    }

    /// Return two hexadecimal digits for each byte, grouped as `bytes.hex` does.
    #[method("(sep=<unrepresentable>, bytes_per_sep=1)")]
    fn hex(vm: &Vm, memory: &MemoryView, separator: Option<&Value>, group: i32) -> PyResult<TextBuf> {
        memory.with_view(vm, |view| crate::binary::to_hex(vm, &view.try_bytes(vm, Order::C)?, separator, group))?
    }

    /// Return the items as a list, nested once for each further dimension.
    #[method]
    fn tolist(vm: &Vm, memory: &MemoryView) -> PyResult {
        memory.with_view(vm, |view| nested_lists(vm, view, Format::of(vm, view)?, &mut Vec::new()))?
    }

    /// Return a view of the same memory that cannot be written through.
    #[method]
    fn toreadonly(vm: &Vm, memory: &MemoryView) -> PyResult<Ref<MemoryView>> {
        Ok(MemoryView::new(memory.view(vm)?.into_readonly()))
    }

    /// Return a view of the same memory with another item format or shape.
    #[method("(format, shape=<unrepresentable>)")]
    fn cast(vm: &Vm, memory: &MemoryView, format: &str, shape: Option<&Value>) -> PyResult<Ref<MemoryView>> {
        let view = memory.view(vm)?;
        let (size, is_flat) = (view.size_in_bytes(), view.dimensions().len() == 1);
        if !view.is_contiguous(Order::C) {
            return raise!(vm, TypeError, "memoryview: casts are restricted to C-contiguous views");
        } else if view.dimensions().iter().any(|dimension| dimension.length == 0) && (shape.is_some() || !is_flat) {
            return raise!(vm, TypeError, "memoryview: cannot cast view with zeros in shape or strides");
        }
        let shape = shape.map(|shape| parse_shape(vm, shape)).transpose()?;
        let Some(item) = Format::parse(format) else {
            return raise!(
                vm,
                ValueError,
                "memoryview: destination format must be a native single character format prefixed with an optional '@'"
            );
        };
        let problem = match shape.unwrap_or_else(|| vec![size / item.size]) {
            shape if !is_flat && shape.len() != 1 => "cast must be 1D -> ND or ND -> 1D",
            _ if !is_bytes(view.format()) && !is_bytes(format) => "cannot cast between two non-byte formats",
            _ if !size.is_multiple_of(item.size) => "length is not a multiple of itemsize",
            shape => match view.cast(format.to_owned(), item.size, &shape) {
                Some(cast) => return Ok(MemoryView::new(cast)),
                None => "product(shape) * itemsize != buffer size",
            },
        };
        raise!(vm, TypeError, "memoryview: {problem}")
    }

    /// Return the number of items equal to `value`.
    #[method("(value, /)")]
    fn count(vm: &Vm, memory: &MemoryView, value: &Value) -> PyResult<usize> {
        (0..flat_length(vm, memory)?)
            .map(|index| vm.is_or_equals(&read(vm, memory, &[index])?, value).map(usize::from))
            .sum()
    }

    /// Return the position of the first item equal to `value` within `[start:stop]`.
    #[method("(value, start=0, stop=sys.maxsize, /)")]
    fn index(
        vm: &Vm,
        memory: &MemoryView,
        value: &Value,
        start: Option<Value>,
        stop: Option<Value>,
    ) -> PyResult<usize> {
        let bounds = Slice::new(start.unwrap_or_default(), stop.unwrap_or_default(), Value::none()).bounds(vm)?;
        for index in bounds.clamp(flat_length(vm, memory)?).positions() {
            if vm.is_or_equals(&read(vm, memory, &[index])?, value)? {
                return Ok(index);
            }
        }
        raise!(vm, ValueError, "memoryview.index(x): x not found")
    }

    /// The object whose memory this is.
    #[getter]
    fn obj(vm: &Vm, memory: &MemoryView) -> PyResult<Option<Value>> {
        memory.with_view(vm, |view| Some(view.owner()).filter(|owner| !owner.is_exactly::<ForeignExport>()).cloned())
    }

    /// The size of all the items together.
    #[getter]
    fn nbytes(vm: &Vm, memory: &MemoryView) -> PyResult<usize> {
        memory.with_view(vm, View::size_in_bytes)
    }

    #[getter]
    fn readonly(vm: &Vm, memory: &MemoryView) -> PyResult<bool> {
        memory.with_view(vm, View::is_readonly)
    }

    #[getter]
    fn itemsize(vm: &Vm, memory: &MemoryView) -> PyResult<usize> {
        memory.with_view(vm, View::item_size)
    }

    /// The format of an item, as the `struct` module writes it.
    #[getter]
    fn format(vm: &Vm, memory: &MemoryView) -> PyResult<Ref<Str>> {
        memory.with_view(vm, |view| Str::new(view.format()))
    }

    #[getter]
    fn ndim(vm: &Vm, memory: &MemoryView) -> PyResult<usize> {
        memory.with_view(vm, |view| view.dimensions().len())
    }

    #[getter]
    fn shape(vm: &Vm, memory: &MemoryView) -> PyResult<Ref<Tuple>> {
        dimensions_as_tuple(vm, memory, |dimension| dimension.length.into_value())
    }

    #[getter]
    fn strides(vm: &Vm, memory: &MemoryView) -> PyResult<Ref<Tuple>> {
        dimensions_as_tuple(vm, memory, |dimension| dimension.stride.into_value())
    }

    #[getter]
    fn suboffsets(vm: &Vm, memory: &MemoryView) -> PyResult<Ref<Tuple>> {
        match memory.with_view(vm, View::has_suboffsets)? {
            true => dimensions_as_tuple(vm, memory, |dimension| dimension.suboffset.into_value()),
            false => Ok(Tuple::empty()),
        }
    }

    #[getter]
    fn c_contiguous(vm: &Vm, memory: &MemoryView) -> PyResult<bool> {
        memory.with_view(vm, |view| view.is_contiguous(Order::C))
    }

    #[getter]
    fn f_contiguous(vm: &Vm, memory: &MemoryView) -> PyResult<bool> {
        memory.with_view(vm, |view| view.is_contiguous(Order::Fortran))
    }

    #[getter]
    fn contiguous(vm: &Vm, memory: &MemoryView) -> PyResult<bool> {
        Ok(c_contiguous(vm, memory)? || f_contiguous(vm, memory)?)
    }
}
