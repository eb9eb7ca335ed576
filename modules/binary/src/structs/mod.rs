//! `_struct`.

mod layout;

use std::cell::OnceCell;
use std::rc::Rc;

use scoria_object::builtin::mixins::self_iterator;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::native::assigned;
use scoria_object::prelude::*;
use scoria_object::{Buffer, WritableBuffer};

use layout::Layout;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_struct",
    doc: "Conversion between Python values and C structs held in bytes.",
    tables: &[&functions::TABLE],
    classes: &[Struct::class],
    initialize: |vm, module| ERROR.class(vm).map(|class| module.add("error", class)),
};

static ERROR: ModuleError = ModuleError::new("struct.error", &exc::Exception);

/// A compiled format.
#[class(name = "_struct.Struct", subclassable, weakref, methods(struct_methods))]
#[derive(Default)]
struct Struct {
    head: Object,
    /// The size and the number of fields, where extensions such as CPython's `_testbuffer` read them.
    c_summary: Cell<[usize; 2]>,
    /// Shared with the operations in progress, since `__init__` can replace it.
    #[untraced]
    layout: RefCell<Option<Rc<Layout>>>,
}

impl Struct {
    fn set_format(&self, vm: &Vm, format: &Value) -> PyResult<()> {
        let layout = Layout::parse(vm, format)?;
        self.c_summary.set([layout.size, layout.fields]);
        self.layout.replace(Some(Rc::new(layout)));
        Ok(())
    }

    #[inline]
    fn layout(&self, vm: &Vm) -> PyResult<Rc<Layout>> {
        self.layout.borrow().clone().ok_or_else(|| vm.error(&exc::RuntimeError, "Struct object is not initialized"))
    }
}

/// Formats in bytes have their own, since comparing one with a string can warn.
fn cache(is_bytes: bool) -> &'static Dict {
    static CACHES: Global<[OnceCell<&Dict>; 2]> = Global::new([OnceCell::new(), OnceCell::new()]);
    CACHES[usize::from(is_bytes)].get_or_init(|| Dict::new().leak())
}

fn cached(vm: &Vm, format: &Value) -> PyResult<Ref<Struct>> {
    const CAPACITY: usize = 256;
    let cache = cache(format.is_a::<Bytes>());
    if let Some(Ok(known)) = cache.get(vm, format)?.map(Value::into_ref) {
        return Ok(known);
    }
    let compiled = Struct::default().create();
    compiled.set_format(vm, format)?;
    if cache.len() >= CAPACITY {
        cache.pop_first();
    }
    cache.set(vm, format, compiled.to_value()).map(|()| compiled)
}

fn packed(vm: &Vm, layout: &Layout, function: &str, values: &[Value]) -> PyResult<Ref<Bytes>> {
    if values.len() != layout.fields {
        return ERROR
            .raise(vm, format_args!("{function} expected {} items for packing (got {})", layout.fields, values.len()));
    }
    let mut outcome = Ok(());
    let bytes = Bytes::build(vm, layout.size, |out| outcome = layout.pack(vm, values, out))?;
    outcome.map(|()| bytes)
}

/// Where `size` bytes at a possibly negative `offset` start, in a buffer of `length` bytes.
fn locate(vm: &Vm, offset: isize, size: usize, length: usize, packing: bool) -> PyResult<usize> {
    let (verb, function, lack) =
        if packing { ("pack", "pack_into", "no space") } else { ("unpack", "unpack_from", "not enough data") };
    if offset < 0 && size > offset.unsigned_abs() {
        return ERROR.raise(vm, format_args!("{lack} to {verb} {size} bytes at offset {offset}"));
    }
    let Some(start) = (if offset < 0 { length } else { 0 }).checked_add_signed(offset) else {
        return ERROR.raise(vm, format_args!("offset {offset} out of range for {length}-byte buffer"));
    };
    if start + size > length {
        let needs = format!("{function} requires a buffer of at least {} bytes", start + size);
        return ERROR.raise(
            vm,
            format_args!("{needs} for {verb}ing {size} bytes at offset {start} (actual buffer size is {length})"),
        );
    }
    Ok(start)
}

#[methods]
mod struct_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Struct> {
        Struct::default().create_as(class)
    }

    #[init("(format)")]
    fn init(vm: &Vm, this: &Struct, format: &Value) -> PyResult<()> {
        this.set_format(vm, format)
    }

    /// Return the values laid out as bytes.
    #[method("(*values)")]
    pub fn pack(vm: &Vm, this: &Struct, values: &[Value]) -> PyResult<Ref<Bytes>> {
        packed(vm, &*this.layout(vm)?, "pack", values)
    }

    /// Lay the values out in a writable buffer, from `offset` on.
    #[method("(*args)")]
    pub fn pack_into(vm: &Vm, this: &Struct, arguments: &[Value]) -> PyResult<()> {
        let [buffer, offset, values @ ..] = arguments else {
            return ERROR.raise(
                vm,
                format_args!("pack_into expected {} argument", if arguments.is_empty() { "buffer" } else { "offset" }),
            );
        };
        let (layout, mut buffer) = (this.layout(vm)?, assigned::<WritableBuffer>(vm, "argument", Some(buffer))?);
        let start = locate(vm, vm.to_index(offset, &exc::IndexError)?, layout.size, buffer.len(), true)?;
        packed(vm, &layout, "pack_into", values)
            .map(|bytes| buffer.bytes_mut()[start..][..layout.size].copy_from_slice(&bytes))
    }

    /// Return a tuple of the values in a buffer of exactly the right size.
    #[method("(buffer, /)")]
    pub fn unpack(vm: &Vm, this: &Struct, buffer: Buffer) -> PyResult<Ref<Tuple>> {
        let layout = this.layout(vm)?;
        if buffer.len() != layout.size {
            return ERROR.raise(vm, format_args!("unpack requires a buffer of {} bytes", layout.size));
        }
        layout.unpack(vm, &buffer)
    }

    /// Return a tuple of the values in a buffer, from `offset` on.
    #[method("(buffer, offset=0)")]
    pub fn unpack_from(vm: &Vm, this: &Struct, buffer: Buffer, offset: isize) -> PyResult<Ref<Tuple>> {
        let layout = this.layout(vm)?;
        layout.unpack(vm, &buffer[locate(vm, offset, layout.size, buffer.len(), false)?..])
    }

    /// Return an iterator that unpacks one record after another from a buffer.
    #[method("(buffer, /)")]
    pub fn iter_unpack(vm: &Vm, this: &Struct, buffer: Buffer) -> PyResult<Ref<UnpackIterator>> {
        let layout = this.layout(vm)?;
        match buffer.len().checked_rem(layout.size) {
            None => ERROR.raise(vm, "cannot iteratively unpack with a struct of length 0"),
            Some(1..) => ERROR.raise(
                vm,
                format_args!("iterative unpacking requires a buffer of a multiple of {} bytes", layout.size),
            ),
            Some(0) => Ok(UnpackIterator {
                head: Object::NEW,
                layout,
                remaining: Cell::new(buffer.len()),
                buffer: RefCell::new(Some(buffer)),
            }
            .create()),
        }
    }

    /// Return the number of bytes that the object occupies.
    #[method]
    fn __sizeof__(vm: &Vm, this: &Struct) -> PyResult<usize> {
        Ok(this.head.class().basic_size() + this.layout(vm)?.size_in_memory())
    }

    /// The format string.
    #[getter]
    fn format(vm: &Vm, this: &Struct) -> PyResult<String> {
        this.layout(vm).map(|layout| layout.format.clone())
    }

    /// The number of bytes in a record.
    #[getter]
    pub fn size(this: &Struct) -> isize {
        this.layout.borrow().as_ref().map_or(-1, |layout| layout.size as isize)
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Struct) -> PyResult<TextBuf> {
        vm.repr_items(
            &format!("{}(", this.head.class().short_name()),
            [this.layout(vm)?.format.as_str().into_value()],
            ")",
        )
    }
}

#[class(name = "_struct.unpack_iterator", methods(unpack_iterator, self_iterator))]
struct UnpackIterator {
    head: Object,
    #[untraced]
    layout: Rc<Layout>,
    buffer: RefCell<Option<Buffer>>,
    /// In bytes.
    remaining: Cell<usize>,
}

#[methods]
mod unpack_iterator {
    #[slot]
    fn __next__(vm: &Vm, iterator: &UnpackIterator) -> PyResult<Option<Value>> {
        let Some(after) = iterator.remaining.get().checked_sub(iterator.layout.size) else {
            iterator.buffer.take();
            return Ok(None);
        };
        let (remaining, buffer) = (iterator.remaining.replace(after), iterator.buffer.borrow());
        buffer
            .as_ref()
            .map(|buffer| iterator.layout.unpack(vm, &buffer[buffer.len() - remaining..]).map(Value::from))
            .transpose()
    }

    #[method]
    fn __length_hint__(iterator: &UnpackIterator) -> usize {
        iterator.remaining.get() / iterator.layout.size
    }
}

#[methods]
mod functions {
    /// Return the number of bytes that a format describes.
    #[function("(format, /)")]
    fn calcsize(vm: &Vm, format: &Value) -> PyResult<isize> {
        Ok(struct_methods::size(&*cached(vm, format)?))
    }

    /// Return the values laid out as bytes.
    #[function("(format, /, *values)")]
    fn pack(vm: &Vm, format: &Value, values: &[Value]) -> PyResult<Ref<Bytes>> {
        struct_methods::pack(vm, &*cached(vm, format)?, values)
    }

    /// Lay the values out in a writable buffer, from an offset on.
    #[function("(format, /, *args)")]
    fn pack_into(vm: &Vm, format: &Value, arguments: &[Value]) -> PyResult<()> {
        struct_methods::pack_into(vm, &*cached(vm, format)?, arguments)
    }

    /// Return a tuple of the values in a buffer of exactly the right size.
    #[function("(format, buffer, /)")]
    fn unpack(vm: &Vm, format: &Value, buffer: Buffer) -> PyResult<Ref<Tuple>> {
        struct_methods::unpack(vm, &*cached(vm, format)?, buffer)
    }

    /// Return a tuple of the values in a buffer, from `offset` on.
    #[function("(format, /, buffer, offset=0)")]
    fn unpack_from(vm: &Vm, format: &Value, buffer: Buffer, offset: isize) -> PyResult<Ref<Tuple>> {
        struct_methods::unpack_from(vm, &*cached(vm, format)?, buffer, offset)
    }

    /// Return an iterator that unpacks one record after another from a buffer.
    #[function("(format, buffer, /)")]
    fn iter_unpack(vm: &Vm, format: &Value, buffer: Buffer) -> PyResult<Ref<UnpackIterator>> {
        struct_methods::iter_unpack(vm, &*cached(vm, format)?, buffer)
    }

    /// Forget the compiled formats.
    #[function]
    fn _clearcache() {
        [false, true].into_iter().for_each(|is_bytes| cache(is_bytes).clear());
    }
}
