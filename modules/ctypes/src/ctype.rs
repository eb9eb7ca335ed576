//! What a `ctypes` class knows about its C type.

use std::cell::OnceCell;
use std::collections::HashMap;

use libffi_sys::{ffi_type, ffi_type_pointer};
use scoria_object::builtin::weakref::WeakRef;
use scoria_object::prelude::*;

use crate::aggregate::ByValue;
use crate::classes;
use crate::data::Data;
use crate::field::CField;
use crate::function::Prototype;
use crate::memory::Place;
use crate::scalar::Scalar;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Simple(Scalar),
    Array,
    Pointer,
    Structure,
    Union,
    Function,
}

/// The C type of a class, which keeps it in its namespace.
#[class(name = "_ctypes.CType")]
pub struct CType {
    head: Object,
    pub class: Ref<Type>,
    #[untraced]
    pub kind: Kind,
    pub size: Cell<usize>,
    pub alignment: Cell<usize>,
    /// Of an array.
    pub length: Cell<usize>,
    /// What an array holds or a pointer points to.
    pub item: OptField<Ref<CType>>,
    /// Of a structure or union, those of its bases first.
    pub fields: RefCell<Vec<Ref<CField>>>,
    pub prototype: Prototype,
    /// Whether reading one gives a plain Python value, as for `c_int` but not its subclasses.
    pub is_fundamental: Cell<bool>,
    /// Whether something relies on the size, so that fields can no longer be given.
    pub is_final: Cell<bool>,
    pub holds_pointers: Cell<bool>,
    /// Of one element, for the buffer protocol.
    pub format: RefCell<String>,
    pub pointer_type: OptField,
    #[untraced]
    array_types: RefCell<HashMap<usize, Ref<WeakRef>>>,
    #[untraced]
    by_value: OnceCell<Box<ByValue>>,
}

impl CType {
    /// Describes `class`, with the size of its scalar or of a pointer. `attach` completes the job.
    pub fn new(class: &Type, kind: Kind) -> Ref<Self> {
        let (size, alignment, holds_pointers, format) = match kind {
            Kind::Simple(scalar) => (scalar.size(), scalar.part().size(), scalar.is_pointer(), scalar.format()),
            Kind::Pointer => (8, 8, true, "B".into()),
            Kind::Function => (8, 8, true, "X{}".into()),
            _ => (0, 0, false, "B".into()),
        };
        Self {
            head: Object::NEW,
            class: class.to_ref(),
            kind,
            size: size.into(),
            alignment: alignment.into(),
            length: 0.into(),
            item: OptField::empty(),
            fields: RefCell::default(),
            prototype: Prototype::default(),
            is_fundamental: false.into(),
            is_final: false.into(),
            holds_pointers: holds_pointers.into(),
            format: format.into(),
            pointer_type: OptField::empty(),
            array_types: RefCell::default(),
            by_value: OnceCell::new(),
        }
        .create()
    }

    pub fn attach(&self) {
        self.class.dict().set_str(intern!("__ctype__"), self.to_ref());
    }

    pub fn of(class: &Type) -> Option<Ref<Self>> {
        let found = class.dict().get_str(intern!("__ctype__"))?.into_ref::<Self>().ok()?;
        // A copied namespace brings another class's.
        found.class.is(class).then_some(found)
    }

    pub fn of_value(class: &Value) -> Option<Ref<Self>> {
        Self::of(class.downcast()?)
    }

    pub fn concrete(vm: &Vm, class: &Type) -> PyResult<Ref<Self>> {
        Self::of(class).ok_or_else(|| vm.error(&exc::TypeError, "abstract class"))
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Kind::Simple(scalar) = self.kind { Some(scalar) } else { None }
    }

    pub fn code(&self) -> Option<u8> {
        self.scalar().map(|scalar| scalar.code)
    }

    /// The code of the scalars that an array holds or a pointer points to.
    pub fn item_code(&self) -> Option<u8> {
        self.item.get()?.code()
    }

    /// The lengths of nested arrays, and the type of their elements.
    pub fn shape(&self) -> (Vec<usize>, Ref<Self>) {
        let (mut lengths, mut element) = (Vec::new(), self.to_ref());
        while let (Kind::Array, Some(item)) = (element.kind, element.item.get()) {
            lengths.push(element.length.get());
            element = item;
        }
        (lengths, element)
    }

    /// How a value travels to or from a function. The result lives as long as this type.
    pub fn ffi_type(&self) -> *mut ffi_type {
        match self.kind {
            Kind::Simple(scalar) => scalar.ffi_type(),
            Kind::Structure | Kind::Union => self.by_value.get_or_init(|| ByValue::of(self)).ffi_type(),
            _ => &raw mut ffi_type_pointer,
        }
    }

    /// `self * length`, which is the same class for as long as that lives.
    pub fn array_of(&self, vm: &Vm, length: usize) -> PyResult {
        if let Some(class) = self.array_types.borrow().get(&length).and_then(|weak| weak.get()) {
            return Ok(class);
        }
        let namespace = Dict::new();
        namespace.define("_length_", length);
        namespace.define("_type_", &self.class);
        let arguments =
            tuple![format!("{}_Array_{length}", self.class.short_name()), tuple![&classes::ARRAY], namespace];
        let class = vm.call(&classes::ARRAY_META.as_value(), &arguments)?;
        let (weak, mut known) = (WeakRef::new(vm, WeakRef::class(), &class, None)?, self.array_types.borrow_mut());
        if known.len() == known.capacity() {
            known.retain(|_, weak| weak.get().is_some());
            let living = known.len();
            known.reserve(living);
        }
        known.insert(length, weak);
        Ok(class)
    }

    /// The value at `place`, which is part `index` of `whole`. An object shares the memory.
    #[inline]
    pub fn load(&self, vm: &Vm, place: Place, whole: &Data, index: usize) -> PyResult {
        match self.kind {
            Kind::Simple(scalar) if self.is_fundamental.get() => scalar.load(vm, place),
            _ => Data::at(vm, self, place, Some((whole, index))).map(Value::from),
        }
    }

    /// The value at `place`, which an object copies.
    pub fn load_copy(&self, vm: &Vm, place: Place) -> PyResult {
        if let (Kind::Simple(scalar), true) = (self.kind, self.is_fundamental.get()) {
            return scalar.load(vm, place);
        }
        let copy = Data::zeroed(vm, self)?;
        // An array travels as its address.
        copy.place().copy_from(if self.kind == Kind::Array { place.read() } else { place }, self.size.get());
        Ok(copy.into())
    }

    /// Returns what the stored pointers need kept alive, or `None`.
    pub fn store(&self, vm: &Vm, place: Place, value: &Value) -> PyResult {
        let Some(source) = value.downcast::<Data>() else {
            return match (self.kind, value.downcast::<Tuple>()) {
                (Kind::Simple(scalar), _) => scalar.store(vm, place, value),
                (_, Some(parts)) => {
                    vm.check_stack(" while converting a tuple")?;
                    let whole = vm.call(self.class.value(), parts);
                    let whole = whole.map_err(|_| reword(vm, &exc::RuntimeError, format!("({}) ", self.class.name())));
                    self.store(vm, place, &whole?)
                }
                (Kind::Pointer, _) if value.is_none() => Scalar::new(b'P').store(vm, place, value),
                _ => raise!(vm, TypeError, "expected {} instance, got {}", self.class.name(), value.type_name()),
            };
        };
        let given = source.ctype();
        if vm.is_instance(value, self.class.value())? {
            place.copy_from(source.place(), self.size.get().min(source.size()));
            Ok(source.kept_objects())
        } else if (self.kind, given.kind) == (Kind::Pointer, Kind::Array) && self.has_items_of(&given) {
            place.write(source.place());
            Ok((source.kept_objects(), value).into_value())
        } else {
            raise!(
                vm,
                TypeError,
                "incompatible types, {} instance instead of {} instance",
                value.type_name(),
                self.class.name()
            )
        }
    }

    fn has_items_of(&self, other: &Self) -> bool {
        self.item.get().zip(other.item.get()).is_some_and(|(own, other)| own.is(&other))
    }
}

/// Replaces the current exception with a `class` that tells of it after `prefix`.
pub fn reword(vm: &Vm, class: &Type, prefix: String) -> Raised {
    let error = Value::from(vm.take_error());
    match vm.str(&error) {
        Ok(message) => vm.error(class, format_args!("{prefix}{}: {message}", error.class().short_name())),
        Err(raised) => raised,
    }
}
