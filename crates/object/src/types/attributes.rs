//! Where an instance keeps its own attributes.
//!
//! An instance of a Python class starts out *shaped*: its attributes are in slots after its fixed part, and
//! the word at -16 holds the shape and the number of slots. When it outgrows them, or `__dict__` is asked
//! for, the attributes move to a real dict for good, and the word points to that instead.

use std::cell::Cell;

use super::shape::ShapeId;
use crate::heap::ATTRIBUTES_OFFSET;
use crate::{Class, Dict, Field, Object, OptField, Ref, Str, Trace, Value, Visitor, flags, stats};

/// A shape with the slots in use, or else the field for the dict.
type Storage<'a> = Result<(ShapeId, &'a [Field]), &'a OptField<Ref<Dict>>>;

/// The attribute storage of an object whose type has a managed dict.
#[derive(Clone, Copy)]
pub struct Attributes<'a>(&'a Object);

impl<'a> Attributes<'a> {
    pub const SHAPE_OFFSET: isize = ATTRIBUTES_OFFSET;
    pub const CAPACITY_OFFSET: isize = ATTRIBUTES_OFFSET + 4;

    /// # Safety
    /// The object's type has `MANAGED_DICT`.
    #[inline(always)]
    pub unsafe fn of(object: &'a Object) -> Self {
        Self(object)
    }

    /// The shape and the capacity. If the first is even, the word is the dict pointer, or null.
    #[inline(always)]
    fn word(self) -> &'a [Cell<u32>; 2] {
        // SAFETY: the invariant of `of`.
        unsafe { self.0.at(ATTRIBUTES_OFFSET) }
    }

    #[inline(always)]
    pub(crate) fn initialize(self, capacity: usize) {
        self.word()[0].set(ShapeId::EMPTY.0);
        self.word()[1].set(capacity as u32);
    }

    #[inline(always)]
    pub fn shape(self) -> Option<ShapeId> {
        Some(ShapeId(self.word()[0].get())).filter(|shape| shape.0 & 1 != 0)
    }

    #[inline(always)]
    fn storage(self) -> Storage<'a> {
        // SAFETY: a shape counts the initialized slots, and without one the word is an optional dict.
        unsafe {
            match self.shape() {
                Some(shape) => Ok((shape, std::slice::from_raw_parts(self.first_slot(), shape.slot_count()))),
                None => Err(self.0.at(ATTRIBUTES_OFFSET)),
            }
        }
    }

    /// The entry for an interned name, if the attributes are in a dict. Any call into Python may move it.
    #[inline(always)]
    pub fn dict_entry(self, name: &Str) -> Option<&'a crate::builtin::dict::Entry> {
        // SAFETY: looking up a string runs no code.
        unsafe { self.storage().err()?.peek() }?.entry_for_str(name)
    }

    #[inline(always)]
    fn first_slot(self) -> *mut Field {
        (self.0.address() + self.0.class().basic_size()) as *mut Field
    }

    /// Moves the attributes out of their slots, and returns the field for the dict.
    fn dict_field(self) -> &'a OptField<Ref<Dict>> {
        let (shape, slots) = match self.storage() {
            Ok(shaped) => shaped,
            Err(field) => return field,
        };
        stats::count(&stats::STATS.instance_dicts_made);
        let dict = Dict::with_capacity(slots.len());
        let names = self.0.class().data().shapes.names(shape);
        names.iter().zip(slots).for_each(|(name, slot)| dict.set_str(name, slot.replace(Value::none())));
        self.word().iter().for_each(|half| half.set(0));
        let field = self.dict_field();
        field.set(dict);
        field
    }

    /// Appends a slot, if there is room for one. Otherwise gives the value back.
    fn add(self, shape: ShapeId, name: &Str, value: Value) -> Result<(), Value> {
        match self.0.class().data().shapes.with_name(shape, name) {
            Some(next) if next.slot_count() <= self.word()[1].get() as usize => {
                // SAFETY: the slot is within the capacity, and not yet initialized.
                unsafe { self.first_slot().add(shape.slot_count()).write(Field::new(value)) };
                self.word()[0].set(next.0);
                Ok(())
            }
            _ => {
                if self.0.class().data().shapes.has_outgrown_compiled_code() {
                    self.0.class().modified();
                }
                Err(value)
            }
        }
    }

    /// Takes out a slot by closing the gap, if the shape without it can be made.
    fn remove(self, shape: ShapeId, slots: &[Field], index: usize) -> Option<Value> {
        let shapes = &self.0.class().data().shapes;
        let mut names = shapes.names(shape);
        names.remove(index);
        let smaller = names.iter().try_fold(ShapeId::EMPTY, |shape, name| shapes.with_name(shape, name))?;
        self.word()[0].set(smaller.0);
        Some(slots[index..].iter().rev().fold(Value::none(), |carried, slot| slot.replace(carried)))
    }

    #[inline]
    pub(crate) fn trace(self, visitor: &mut Visitor<'_>) {
        match self.storage() {
            Ok((_, slots)) => slots.iter().for_each(|slot| slot.trace(visitor)),
            Err(field) => field.trace(visitor),
        }
    }

    /// Removes every attribute from a live object.
    pub(crate) fn clear(self) {
        match self.storage() {
            Ok((_, slots)) => {
                let values: Vec<_> = slots.iter().map(|slot| slot.replace(Value::none())).collect();
                self.word()[0].set(ShapeId::EMPTY.0);
                drop(values);
            }
            Err(field) => field.clear(),
        }
    }

    /// # Safety
    /// The object is being deallocated, so nothing reads its slots again.
    #[inline]
    pub(crate) unsafe fn release_all(self) {
        match self.storage() {
            Ok((_, slots)) => slots.iter().for_each(|slot| drop(std::ptr::read(slot))),
            Err(field) => field.clear(),
        }
    }
}

impl crate::Type {
    /// A new instance with one of this class's shapes, and an attribute for each of its slots.
    pub fn allocate_shaped(&self, shape: ShapeId, attributes: Vec<Value>) -> Ref<Object> {
        let instance = self.allocate_plain();
        // SAFETY: a class that has shapes has a managed dict.
        let storage = unsafe { Attributes::of(&instance) };
        assert!(attributes.len() == shape.slot_count() && attributes.len() <= storage.word()[1].get() as usize);
        // SAFETY: the slots are within the capacity, and not yet initialized.
        attributes
            .into_iter()
            .enumerate()
            .for_each(|(index, value)| unsafe { storage.first_slot().add(index).write(Field::new(value)) });
        storage.word()[0].set(shape.0);
        instance
    }
}

/// An object's own attributes, wherever its type keeps them. Names must be interned.
impl Object {
    #[inline(always)]
    fn storage(&self) -> Option<Storage<'_>> {
        let class = self.class();
        class.data();
        // SAFETY: the type's flags and offset say where its instances keep their dict.
        unsafe {
            if class.has_flag(flags::MANAGED_DICT) {
                return Some(Attributes::of(self).storage());
            }
            (class.dict_offset.get() > 0).then(|| Err(self.at(class.dict_offset.get())))
        }
    }

    pub fn has_instance_dict(&self) -> bool {
        self.storage().is_some()
    }

    /// The dict, if the attributes are in one already.
    #[inline]
    pub fn existing_dict(&self) -> Option<Ref<Dict>> {
        self.storage()?.err()?.get()
    }

    #[inline]
    pub fn own_attribute(&self, name: &Str) -> Option<Value> {
        match self.storage()? {
            Ok((shape, slots)) => self.class().data().shapes.slot_of(shape, name).map(|index| slots[index].get()),
            // SAFETY: looking up a string runs no code.
            Err(field) => unsafe { field.peek() }?.get_str(name),
        }
    }

    /// False if the object can have no attributes of its own.
    pub fn set_own_attribute(&self, name: &Str, mut value: Value) -> bool {
        if let Some(Ok((shape, slots))) = self.storage() {
            if let Some(index) = self.class().data().shapes.slot_of(shape, name) {
                slots[index].set(value);
                return true;
            }
            match Attributes(self).add(shape, name, value) {
                Ok(()) => return true,
                Err(refused) => value = refused,
            }
        }
        self.instance_dict().map(|dict| dict.set_str(name, value)).is_some()
    }

    pub fn remove_own_attribute(&self, name: &Str) -> Option<Value> {
        if let Ok((shape, slots)) = self.storage()? {
            let index = self.class().data().shapes.slot_of(shape, name)?;
            if let Some(removed) = Attributes(self).remove(shape, slots, index) {
                return Some(removed);
            }
        }
        self.instance_dict()?.remove_str(name)
    }

    /// The field that holds `__dict__`, after moving the attributes out of their slots.
    pub fn dict_field(&self) -> Option<&OptField<Ref<Dict>>> {
        Some(self.storage()?.err().unwrap_or_else(|| Attributes(self).dict_field()))
    }

    /// `__dict__`, made if need be. Prefer [`Object::copy_of_attributes`] for reading: it keeps the object shaped.
    pub fn instance_dict(&self) -> Option<Ref<Dict>> {
        Some(self.dict_field()?.get_or_init(Dict::new))
    }

    /// Assigns or deletes `__dict__`. False if the object can have none, or is a module, whose dict is fixed.
    pub fn set_instance_dict(&self, dict: Option<Ref<Dict>>) -> bool {
        !self.class().extends::<crate::Module>() && self.dict_field().map(|field| field.set(dict)).is_some()
    }

    /// A new dict of the object's own attributes.
    pub fn copy_of_attributes(&self) -> Option<Ref<Dict>> {
        Some(match self.storage()? {
            Ok((shape, slots)) => {
                let dict = Dict::with_capacity(slots.len());
                let names = self.class().data().shapes.names(shape);
                names.iter().zip(slots).for_each(|(name, slot)| dict.set_str(name, slot.get()));
                dict
            }
            Err(field) => field.get().map_or_else(Dict::new, |dict| dict.copy()),
        })
    }
}
