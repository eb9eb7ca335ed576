//! Making instances, and not making those that never escape.
//!
//! An instance whose attributes need no counting stays unallocated while only inlined code uses it. It is an `Instance`
//! node whose arguments are its attributes, and storing one replaces the node everywhere.

use scoria_interp::cache::{Access, Receiver, Store, resolve_load, resolve_store};
use scoria_interp::code::Source;
use scoria_object::types::attributes::Attributes;
use scoria_object::types::shape::ShapeId;
use scoria_object::{Class, Object, Str, Type, flags, slots};
use smallvec::SmallVec;

use super::kinds::Kind;
use super::ownership::Held;
use super::{Builder, Path};
use crate::ir::{Id, Node, Op, Region, Rep, Template, Width};

/// More attributes than this would crowd the snapshots.
const MAX_UNALLOCATED: usize = 8;

/// The slots that a new instance gets, and its size with them.
pub fn room_for(class: &Type) -> (usize, usize) {
    let capacity =
        if class.has_flag(flags::MANAGED_DICT) { class.data().shapes.capacity_for_compiled_code() } else { 0 };
    (capacity, class.basic_size() + 8 * capacity)
}

impl<'a> Builder<'a> {
    /// An instance whose first slots have `attributes`, which are words that carry a count each.
    pub(super) fn allocate_instance(&mut self, class: &Type, shape: ShapeId, attributes: &[Id]) -> Id {
        let (capacity, size) = room_for(class);
        let (instance, class_word, zero) = (self.allocate(class, size, 0), self.word(class.address()), self.word(0));
        self.retain(class_word);
        class.data().member_offsets.iter().for_each(|&offset| self.store(Region::Slot, instance, offset, zero));
        if capacity > 0 {
            for (offset, value) in
                [(Attributes::SHAPE_OFFSET, shape.0 as usize), (Attributes::CAPACITY_OFFSET, capacity)]
            {
                let value = self.word(value);
                self.store_as(Width::U32, Region::Shape, instance, offset as i64, value);
            }
        }
        for (&attribute, offset) in attributes.iter().zip((class.basic_size() as i64..).step_by(8)) {
            self.store(Region::Slot, instance, offset, attribute);
        }
        instance
    }

    /// A new instance that is not allocated, if nothing could tell.
    pub(super) fn unallocated_instance(&mut self, class: &Type) -> Option<Id> {
        let is_plain = class.basic_size() == size_of::<Object>() && class.slot(slots::DEL).is_none();
        if !is_plain || !(1..=MAX_UNALLOCATED).contains(&room_for(class).0) {
            return None;
        }
        // The instance holds no count of its class, so a global that is being watched must.
        let (globals, name) = (self.context().globals, class.short_name());
        globals.get_str(&name).filter(|global| global.word() == class.address() as u64)?;
        let global = self.watched_value(globals, &name)?;
        self.graph.constant_of(global).map(|_| self.instance_node(class, ShapeId::EMPTY, &[]))
    }

    fn instance_node(&mut self, class: &Type, shape: ShapeId, attributes: &[Id]) -> Id {
        // A template of its own keeps it apart from any other instance with the same attributes.
        self.graph.templates.push(Template { class: class.address(), shape });
        let id = self
            .emit(Node::new(Op::Instance, Rep::Word, attributes).with_number(self.graph.templates.len() as i64 - 1));
        self.typed(id, Kind::Instance(class))
    }

    /// The class and the shape of an unallocated instance.
    pub(super) fn template_of(&self, id: Id) -> Option<(&'a Type, ShapeId)> {
        let template =
            (self.graph[id].op == Op::Instance).then(|| self.graph.templates[self.graph[id].number as usize])?;
        Some((self.class_of(id)?, template.shape))
    }

    fn receiver_of(&self, id: Id) -> Option<(&'a Type, Receiver)> {
        self.template_of(id).map(|(class, shape)| (class, Receiver { version: class.version(), form: shape.0 }))
    }

    /// Loads an attribute of an unallocated instance, if that needs no address.
    pub(super) fn load_unallocated(&mut self, source: Source, name: &Str, is_method: bool) -> Option<Path> {
        let instance = self.value(source);
        let (class, receiver) = self.receiver_of(instance)?;
        match resolve_load(class, receiver, name) {
            Access::Slot(offset) => {
                let attribute = self.graph[instance].arguments[(offset as usize - class.basic_size()) / 8];
                Some(self.produce_attribute(source, is_method, Held::borrowed(attribute), None))
            }
            access @ (Access::Entry(_) | Access::Constant(_)) => {
                Some(self.load_resolved(source, instance, access, 0, is_method))
            }
            access @ Access::Method(_) if is_method => Some(self.load_resolved(source, instance, access, 0, is_method)),
            access @ Access::Property(_) if !is_method => {
                Some(self.load_resolved(source, instance, access, 0, is_method))
            }
            _ => None,
        }
    }

    /// Stores an attribute of an unallocated instance, if it can stay so.
    pub(super) fn store_unallocated(&mut self, source: Source, name: &Str, value: Source) -> Option<Path> {
        let (instance, attribute) = (self.value(source), self.value(value));
        let (class, receiver) = self.receiver_of(instance).filter(|_| self.needs_no_holder(attribute))?;
        let mut attributes: SmallVec<[Id; MAX_UNALLOCATED]> = self.graph[instance].arguments.iter().copied().collect();
        let shape = match resolve_store(class, receiver, name) {
            Store::Slot(offset) => {
                attributes[(offset as usize - class.basic_size()) / 8] = attribute;
                ShapeId(receiver.form)
            }
            Store::Append(_, shape) if shape.slot_count() <= MAX_UNALLOCATED => {
                attributes.push(attribute);
                shape
            }
            _ => return None,
        };
        let changed = self.instance_node(class, shape, &attributes);
        self.state.holders().filter(|held| held.id == instance).for_each(|held| held.id = changed);
        self.consume(&[value, source]);
        Some(self.finish())
    }
}
