//! Working out, once for each kind of receiver, what loading or storing an attribute comes down to.
//!
//! An answer holds for as long as the versions in its [`Receiver`] exist, which also keeps alive what it
//! points to. The interpreter checks them on each use, and the JIT watches them.

use scoria_object::builtin::descriptor::{ClassMethod, GetSet, Property, SlotMember, StaticMethod};
use scoria_object::builtin::dict::Entry;
use scoria_object::builtin::tuple_getter::TupleGetter;
use scoria_object::native::PropertyDef;
use scoria_object::prelude::*;
use scoria_object::types::attributes::Attributes;
use scoria_object::types::is_plain_data;
use scoria_object::types::shape::ShapeId;

/// A kind of receiver.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(C, align(8))]
pub struct Receiver {
    /// The version of its type. For a class it is the class's own, and for a module its dict's.
    pub version: u32,
    /// An odd number is a shape, and the constants below are the rest. A class has its metaclass's version
    /// above the low two bits.
    pub form: u32,
}

impl Receiver {
    /// Its attributes are in a dict, or it has none.
    pub const UNSHAPED: u32 = 0;
    pub const MODULE: u32 = 4;
    const CLASS: u32 = 2;

    /// A version of zero means that nothing can be cached.
    #[inline(always)]
    pub fn of(value: &Value) -> Self {
        let class = value.class();
        if class.flags() & (flags::MANAGED_DICT | flags::TYPE_SUBCLASS) == flags::MANAGED_DICT {
            // SAFETY: the type has a managed dict, which no immediate's has.
            let shape = unsafe { Attributes::of(value.as_object().unwrap_unchecked()) }.shape();
            return Self { version: class.ensure_version(), form: shape.map_or(Self::UNSHAPED, |shape| shape.0) };
        }
        if class.has_flag(flags::TYPE_SUBCLASS)
            && let Some(receiver) = value.downcast::<Type>()
        {
            let metaclass = class.ensure_version();
            let version = if (1..1 << 30).contains(&metaclass) { receiver.ensure_version() } else { 0 };
            return Self { version, form: metaclass << 2 | Self::CLASS };
        }
        if let Some(module) = value.downcast_exact::<Module>() {
            return Self { version: module.dict().ensure_keys_version(), form: Self::MODULE };
        }
        Self { version: class.ensure_version(), form: Self::UNSHAPED }
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        u64::from(self.form) << 32 | u64::from(self.version)
    }

    pub fn shape(self) -> Option<ShapeId> {
        (self.form & 1 != 0).then_some(ShapeId(self.form))
    }

    pub fn is_class(self) -> bool {
        self.form & 3 == Self::CLASS
    }
}

/// How to load an attribute.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Access {
    /// The instance has it at this offset.
    Slot(u32),
    /// One of `__slots__`, which may be empty.
    Member(u32),
    /// It is the value of this entry of a class's or a module's dict.
    Entry(*const Entry),
    /// It is this value, as a static method's function is.
    Constant(u64),
    /// A function or a native method, to be bound to the receiver.
    Method(u64),
    /// A function, to be bound to the receiver's class, or to the receiver if that is a class.
    ClassMethod(u64),
    /// The result of calling this function with the receiver.
    Property(u64),
    Getter(*const PropertyDef),
    /// What this descriptor's `__get__` gives for an instance.
    Descriptor(u64),
    /// The item at this index of a named tuple, if it has one.
    Item(u32),
    /// It is in the instance's dict, unless it is inherited or missing.
    InDict,
    /// `Entry`, unless the instance's dict has the name.
    EntryUnlessInDict(*const Entry),
    /// Neither the instance nor its class has it.
    Missing,
    /// `Method`, unless the instance's dict has the name.
    MethodUnlessInDict(u64),
    Generic,
}

/// How to store an attribute.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Store {
    Slot(u32),
    /// It goes at this offset and gives the instance this shape, if the instance has room.
    Append(u32, ShapeId),
    Member(u32),
    /// The result of calling this function with the receiver and the value.
    Property(u64),
    InDict,
    Generic,
}

fn slot_offset(class: &Type, index: usize) -> u32 {
    (class.basic_size() + 8 * index) as u32
}

fn python_function(value: Option<Value>) -> Option<u64> {
    value.filter(Value::is_exactly::<Function>).map(|function| function.word())
}

/// What a non-data descriptor, or plain data, gives when it is found on a class.
fn class_attribute(entry: &Entry, on_instance: bool) -> Access {
    let attribute = entry.value();
    if is_plain_data(&attribute) {
        Access::Entry(entry)
    } else if attribute.class().has_flag(flags::METHOD_DESCRIPTOR) {
        if on_instance { Access::Method(attribute.word()) } else { Access::Constant(attribute.word()) }
    } else if let Some(method) = attribute.downcast_exact::<StaticMethod>() {
        Access::Constant(method.callable.get().word())
    } else {
        let function = attribute.downcast_exact::<ClassMethod>().map(|method| method.callable.get());
        let is_bound = on_instance && attribute.class().slot(slots::GET).is_some();
        let otherwise = if is_bound { Access::Descriptor(attribute.word()) } else { Access::Generic };
        python_function(function).map_or(otherwise, Access::ClassMethod)
    }
}

fn data_descriptor(class: &Type, descriptor: &Value) -> Access {
    match data_descriptor_alone(class, descriptor) {
        // A failing getter falls back to `__getattr__`.
        Access::Property(_) | Access::Getter(_) | Access::Item(_) if class.slot(slots::GETATTR).is_some() => {
            Access::Descriptor(descriptor.word())
        }
        access => access,
    }
}

fn data_descriptor_alone(class: &Type, descriptor: &Value) -> Access {
    if let Some(member) = descriptor.downcast_exact::<SlotMember>().filter(|member| member.applies_to(class)) {
        Access::Member(member.offset() as u32)
    } else if let Some(member) =
        descriptor.downcast_exact::<SlotMember>().filter(|member| class.is_subtype_of(&member.owner))
    {
        member.native.map_or(Access::Descriptor(descriptor.word()), |definition| Access::Getter(definition))
    } else if let Some(getter) = descriptor.downcast_exact::<TupleGetter>().filter(|_| class.extends::<Tuple>()) {
        u16::try_from(getter.index).map_or(Access::Generic, |index| Access::Item(index.into()))
    } else if let Some(getset) =
        descriptor.downcast_exact::<GetSet>().filter(|getset| class.is_subtype_of(&getset.owner))
    {
        getset.foreign().map_or(Access::Getter(getset.definition), |_| Access::Descriptor(descriptor.word()))
    } else {
        let getter = descriptor.downcast_exact::<Property>().and_then(|property| property.fget.get());
        let has_get = descriptor.class().slot(slots::GET).is_some();
        let otherwise = if has_get { Access::Descriptor(descriptor.word()) } else { Access::Generic };
        python_function(getter).map_or(otherwise, Access::Property)
    }
}

fn is_data_descriptor(attribute: &Value) -> bool {
    attribute.class().slot(slots::SET).is_some()
}

/// `class` is the type that `receiver`'s version belongs to.
pub fn resolve_load(class: &Type, receiver: Receiver, name: &Str) -> Access {
    if receiver.is_class() {
        let metaclass = class.header().class();
        if !metaclass.shares_slot(Type::class(), slots::GETATTRIBUTE) {
            return Access::Generic;
        }
        return match (metaclass.lookup(name), class.lookup_entry(name)) {
            (Some(descriptor), _) if is_data_descriptor(&descriptor) => data_descriptor(metaclass, &descriptor),
            (_, Some(entry)) => class_attribute(entry, false),
            (None, None) => Access::Missing,
            _ => Access::Generic,
        };
    }
    if class.slot(slots::GETATTRIBUTE).is_some() {
        return Access::Generic;
    }
    let inherited = class.lookup_entry(name);
    if let Some(descriptor) = inherited.map(Entry::value).filter(is_data_descriptor) {
        return data_descriptor(class, &descriptor);
    }
    if let Some(index) = receiver.shape().and_then(|shape| class.data().shapes.slot_of(shape, name)) {
        return Access::Slot(slot_offset(class, index));
    }
    let uses_dict = receiver.shape().is_none() && (class.has_flag(flags::MANAGED_DICT) || class.dict_offset.get() > 0);
    match inherited.map(|entry| class_attribute(entry, true)) {
        Some(Access::Method(method)) if uses_dict => Access::MethodUnlessInDict(method),
        Some(Access::Entry(entry)) if uses_dict => Access::EntryUnlessInDict(entry),
        _ if uses_dict => Access::InDict,
        access => access.unwrap_or(Access::Missing),
    }
}

pub(super) fn resolve_in_module(module: &Module, name: &Str) -> Access {
    let shadowed = Module::class().lookup(name).is_some_and(|attribute| is_data_descriptor(&attribute));
    module.dict().entry_for_str(name).filter(|_| !shadowed).map_or(Access::Generic, |entry| Access::Entry(entry))
}

/// `class` is the type that `receiver`'s version belongs to.
pub fn resolve_store(class: &Type, receiver: Receiver, name: &Str) -> Store {
    if receiver.is_class() || class.slot(slots::SETATTR).is_some() {
        return Store::Generic;
    }
    if let Some(descriptor) = class.lookup(name).filter(is_data_descriptor) {
        let setter = descriptor.downcast_exact::<Property>().and_then(|property| property.fset.get());
        return match data_descriptor(class, &descriptor) {
            Access::Member(offset) if !class.has_flag(flags::FOREIGN_LAYOUT) => Store::Member(offset),
            _ => python_function(setter).map_or(Store::Generic, Store::Property),
        };
    }
    let (shapes, Some(shape)) = (&class.data().shapes, receiver.shape()) else { return Store::InDict };
    match shapes.slot_of(shape, name) {
        Some(index) => Store::Slot(slot_offset(class, index)),
        None => (shapes.with_name(shape, name))
            .map_or(Store::Generic, |next| Store::Append(slot_offset(class, shape.slot_count()), next)),
    }
}
