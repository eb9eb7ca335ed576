//! Instances: a piece of memory, and the objects that the pointers in it need.

use std::fmt::Write;

use scoria_object::buffer::{Exports, View};
use scoria_object::prelude::*;
use scoria_object::{Buffer, MemoryView};

use crate::ctype::{CType, Kind};
use crate::function::Prototype;
use crate::memory::{Block, Place};

/// The base of all C data.
#[class(name = "_ctypes._CData", subclassable, methods(data_methods))]
pub struct Data {
    head: Object,
    place: Cell<Place>,
    size: Cell<usize>,
    ctype: Ref<CType>,
    /// The object whose part this is, and which part.
    whole: Option<Ref<Data>>,
    index: usize,
    /// Kept by the outermost object only: one object for a scalar, otherwise a table of them by part.
    kept: OptField,
    keeps_table: Cell<bool>,
    /// The exporter of the memory, or the object that this points to or was cast from.
    pub source: OptField,
    /// The memory, if it fits.
    small: Cell<[u64; 2]>,
    #[untraced]
    block: RefCell<Option<Box<Block>>>,
    /// A function's own types, which override its class's.
    pub prototype: std::cell::OnceCell<Box<Prototype>>,
    owns_memory: Cell<bool>,
    exports: Exports,
}

impl Data {
    /// An instance over memory that is not its own.
    pub fn at(vm: &Vm, ctype: &CType, place: Place, part_of: Option<(&Self, usize)>) -> PyResult<Ref<Self>> {
        if !ctype.class.has_layout_of::<Self>() {
            return raise!(vm, TypeError, "'{}' is not a subclass of a C data type", ctype.class.name());
        }
        ctype.is_final.set(true);
        Ok(Self {
            head: Object::NEW,
            place: Cell::new(place),
            size: ctype.size.clone(),
            ctype: ctype.to_ref(),
            whole: part_of.map(|(whole, _)| whole.to_ref()),
            index: part_of.map_or(0, |(_, index)| index),
            kept: OptField::empty(),
            keeps_table: Cell::new(ctype.scalar().is_none()),
            source: OptField::empty(),
            small: Cell::default(),
            block: RefCell::default(),
            prototype: Default::default(),
            owns_memory: Cell::new(false),
            exports: Exports::default(),
        }
        .create_as(&ctype.class))
    }

    pub fn zeroed(vm: &Vm, ctype: &CType) -> PyResult<Ref<Self>> {
        let data = Self::at(vm, ctype, Place::NULL, None)?;
        data.owns_memory.set(true);
        data.place.set(Place::of(data.small.as_ptr()));
        if data.size() > size_of_val(&data.small) || ctype.alignment.get() > align_of_val(&data.small) {
            let block = Block::new(vm, data.size(), ctype.alignment.get())?;
            data.place.set(block.start);
            data.block.replace(Some(block));
        }
        Ok(data)
    }

    pub fn place(&self) -> Place {
        self.place.get()
    }

    pub fn size(&self) -> usize {
        self.size.get()
    }

    /// Follows an assignment to `__class__`, if the memory allows.
    #[inline]
    pub fn ctype(&self) -> Ref<CType> {
        let assigned = || CType::of(self.head.class()).filter(|other| other.size.get() <= self.size());
        (!self.ctype.class.is(self.head.class())).then(assigned).flatten().unwrap_or_else(|| self.ctype.clone())
    }

    /// Checks that the object is of the kind that a method was written for.
    #[inline]
    pub fn expect(&self, vm: &Vm, kind: Kind) -> PyResult<Ref<CType>> {
        Some(self.ctype()).filter(|ctype| ctype.kind == kind).ok_or_else(|| self.wrong_kind(vm))
    }

    pub fn wrong_kind(&self, vm: &Vm) -> Raised {
        vm.error(&exc::TypeError, format_args!("'{}' is another kind of C data", self.head.class().name()))
    }

    /// This object and those that it is part of.
    fn enclosing(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |part| part.whole.as_deref())
    }

    fn outermost(&self) -> &Self {
        self.enclosing().last().unwrap_or(self)
    }

    fn table(&self) -> Option<Ref<Dict>> {
        self.keeps_table.get().then(|| self.kept.get_or_init(|| Dict::new().into()).into_ref().ok()).flatten()
    }

    /// What the pointers in this memory need, now and after later stores.
    pub fn kept_objects(&self) -> Value {
        let root = self.outermost();
        root.table().map_or_else(|| root.kept.get_or_none(), Value::from)
    }

    /// Keeps `object` alive until part `index` is given another.
    #[inline]
    pub fn keep(&self, index: usize, object: Value) {
        if !object.is_none() {
            self.keep_object(index, object);
        }
    }

    fn keep_object(&self, index: usize, object: Value) {
        let Some(table) = self.outermost().table() else { return self.outermost().kept.set(object) };
        let mut path = format!("{:x}", index as u32);
        for part in self.enclosing().filter(|part| part.whole.is_some()) {
            write!(path, ":{:x}", part.index as u32).expect("a string takes any text");
        }
        table.set_str(&Str::new(&path), object);
    }

    /// Makes this pointer keep `origin` alive, and lets `origin` keep what is stored through this pointer.
    pub fn share_keeping(&self, vm: &Vm, origin: &Value) -> PyResult<()> {
        let data = origin.downcast::<Self>();
        let Some(table) = data.and_then(|data| data.outermost().table()) else {
            self.source.set((origin, data.map(Self::kept_objects)).into_value());
            return Ok(());
        };
        table.set(vm, &origin.id().into_value(), origin.clone())?;
        self.keeps_table.set(true);
        self.kept.set(Value::from(table));
        Ok(())
    }

    pub fn resize(&self, vm: &Vm, size: isize) -> PyResult<()> {
        let Some(size) = usize::try_from(size).ok().filter(|&size| size >= self.ctype().size.get()) else {
            return raise!(vm, ValueError, "minimum size is {}", self.ctype().size.get());
        };
        if !self.owns_memory.get() {
            return raise!(vm, ValueError, "Memory cannot be resized because this object doesn't own it");
        }
        let capacity = self.block.borrow().as_ref().map_or(size_of_val(&self.small), |block| block.capacity());
        if size > capacity {
            let mut block = Block::new(vm, size.max(2 * capacity), self.ctype.alignment.get())?;
            block.start.copy_from(self.place.replace(block.start), self.size());
            block.outgrown = self.block.take();
            self.block.replace(Some(block));
        }
        self.size.set(size);
        Ok(())
    }

    /// An instance over the memory of a writable buffer.
    pub fn over(vm: &Vm, ctype: &CType, exporter: &Value, offset: isize) -> PyResult<Ref<Self>> {
        let holder = Value::from(MemoryView::of(vm, exporter)?);
        if vm.truth(&vm.get_attr(&holder, intern!("readonly"))?)? {
            return raise!(vm, TypeError, "underlying buffer is not writable");
        }
        if !vm.truth(&vm.get_attr(&holder, intern!("c_contiguous"))?)? {
            return raise!(vm, TypeError, "underlying buffer is not C contiguous");
        }
        let data = Self::at(vm, ctype, place_in(vm, ctype, &Buffer::new(vm, &holder)?, offset)?, None)?;
        data.keep(usize::MAX, holder.clone());
        data.source.set(holder);
        Ok(data)
    }
}

/// Where a value of `ctype` starts, `offset` bytes into a buffer that must have room for it.
pub fn place_in(vm: &Vm, ctype: &CType, buffer: &[u8], offset: isize) -> PyResult<Place> {
    let Ok(offset) = usize::try_from(offset) else { return raise!(vm, ValueError, "offset cannot be negative") };
    let (size, needed) = (buffer.len(), offset + ctype.size.get());
    if size < needed {
        return raise!(vm, ValueError, "Buffer size too small ({size} instead of at least {needed} bytes)");
    }
    vm.audit("ctypes.cdata/buffer", || tuple![Place::of(buffer).0, size, offset])?;
    Ok(Place::of(buffer).plus(offset))
}

#[methods]
pub mod constructor {
    #[new("(*args, **kwargs)")]
    fn new(vm: &Vm, class: &Type, _: Args<'_>) -> PyResult<Ref<Data>> {
        Data::zeroed(vm, &*CType::concrete(vm, class)?)
    }
}

#[methods]
mod data_methods {
    #[slot]
    #[expect(unsafe_code)]
    fn __buffer__(data: &Data, _: i32) -> View {
        // SAFETY: an object's memory, even what it has outgrown, lasts as long as the object.
        let bytes = unsafe { View::new(data, Some(&data.exports), data.place().pointer(), data.size()) };
        let (shape, element) = data.ctype().shape();
        let format = element.format.borrow().clone();
        bytes.clone().cast(format, element.size.get(), &shape).unwrap_or(bytes)
    }

    #[slot]
    fn __hash__(vm: &Vm, _: &Data) -> PyResult<i64> {
        raise!(vm, TypeError, "unhashable type")
    }

    /// Return what a caller gets for this object as an output parameter.
    #[method]
    fn __ctypes_from_outparam__(vm: &Vm, data: &Data) -> PyResult {
        let ctype = data.ctype();
        if ctype.is_fundamental.get() { ctype.load_copy(vm, data.place()) } else { Ok(data.to_value()) }
    }

    #[method]
    fn __reduce__(vm: &Vm, data: &Data) -> PyResult<(Value, Value)> {
        if data.ctype().holds_pointers.get() {
            return raise!(vm, ValueError, "ctypes objects containing pointers cannot be pickled");
        }
        let state =
            (vm.get_attr(&data.as_value(), intern!("__dict__"))?, Bytes::try_new(vm, data.place().bytes(data.size()))?);
        let arguments = (data.head.class(), state).into_value();
        Ok((vm.import_from("_ctypes", "_unpickle")?, arguments))
    }

    #[method("(dict, data, /)")]
    fn __setstate__(vm: &Vm, data: &Data, attributes: &Dict, contents: Buffer) -> PyResult<()> {
        data.place().copy_from(Place::of(&*contents), contents.len().min(data.size()));
        let own = vm.get_attr(&data.as_value(), intern!("__dict__"))?;
        let Some(own) = own.downcast::<Dict>() else {
            return raise!(
                vm,
                TypeError,
                "{}.__dict__ must be a dictionary, not {}",
                data.head.class().name(),
                own.type_name()
            );
        };
        own.update_from_dict(vm, attributes)
    }

    /// The object whose memory this is part of.
    #[getter]
    fn _b_base_(data: &Data) -> Option<Ref<Data>> {
        data.whole.clone()
    }

    /// Whether the memory is this object's own.
    #[getter]
    fn _b_needsfree_(data: &Data) -> i32 {
        data.owns_memory.get().into()
    }

    /// What is kept alive for the sake of the pointers in this memory.
    #[getter]
    fn _objects(data: &Data) -> Value {
        data.kept.get_or_none()
    }
}

#[methods]
pub mod simple_methods {
    #[init("(value=<unrepresentable>, /, **kwargs)")]
    fn init(vm: &Vm, data: &Data, value: Option<&Value>, _: Kwargs<'_>) -> PyResult<()> {
        if value.is_some() { set_value(vm, data, value) } else { Ok(()) }
    }

    #[getter]
    fn value(vm: &Vm, data: &Data) -> PyResult {
        data.ctype().scalar().ok_or_else(|| data.wrong_kind(vm))?.load(vm, data.place())
    }

    #[setter]
    fn set_value(vm: &Vm, data: &Data, value: Option<&Value>) -> PyResult<()> {
        let Some(value) = value else { return raise!(vm, TypeError, "can't delete attribute") };
        let scalar = data.ctype().scalar().ok_or_else(|| data.wrong_kind(vm))?;
        scalar.store(vm, data.place(), value).map(|kept| data.keep(0, kept))
    }

    #[slot]
    fn __repr__(vm: &Vm, data: &Data) -> PyResult<String> {
        let name = data.head.class().name();
        if data.ctype().is_fundamental.get() {
            Ok(format!("{name}({})", vm.repr(&value(vm, data)?)?))
        } else {
            Ok(format!("<{name} object at {:#x}>", data.address()))
        }
    }
}

#[methods]
pub mod truth {
    #[slot]
    fn __bool__(data: &Data) -> bool {
        data.place().bytes(data.size()).iter().any(|&byte| byte != 0)
    }
}
