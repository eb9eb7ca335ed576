//! Subscripts, and making and taking apart tuples and lists.

use scoria_interp::code::{Source, seen};
use scoria_object::builtin::array::Array;
use scoria_object::builtin::bytearray::ByteArray;
use scoria_object::builtin::string::{CHARACTER_STRIDE, characters_address};
use scoria_object::{Bytes, Class, Dict, List, Object, Set, Str, Tuple, Type, heap, intern};

use super::emit::address;
use super::{Builder, Held, Kind, Path};
use crate::ir::{Id, Node, Op, Reason, Region, Rep, Width};
use crate::runtime::{leaves, operations};

/// Longer displays are built by the runtime.
const MAX_INLINE_ITEMS: usize = 8;

impl Builder<'_> {
    /// Where instances of exactly `class` keep their length, if they keep it in a field.
    fn length_field(class: &Type) -> Option<(Region, i32)> {
        let fields = [
            (List::class(), Region::Header, List::LENGTH_OFFSET),
            (Tuple::class(), Region::Fixed, Tuple::LENGTH_OFFSET),
            (Str::class(), Region::Fixed, Str::LENGTH_OFFSET),
            (Dict::class(), Region::Header, Dict::LENGTH_OFFSET),
            (Set::class(), Region::Header, Set::LENGTH_OFFSET),
            (Bytes::class(), Region::Fixed, Bytes::LENGTH_OFFSET),
            (ByteArray::class(), Region::Header, ByteArray::LENGTH_OFFSET),
            (Array::class(), Region::Header, Array::LENGTH_OFFSET),
        ];
        fields.into_iter().find(|(sized, ..)| sized.is(class)).map(|(_, region, offset)| (region, offset))
    }

    pub(super) fn keeps_length(class: &Type) -> bool {
        Self::length_field(class).is_some()
    }

    /// The length, as a machine int, of an object of exactly `class`.
    pub(super) fn length_of(&mut self, object: Id, class: &Type) -> Option<Id> {
        Self::length_field(class).map(|(region, offset)| self.load(region, object, offset))
    }

    /// The position that an index names, guarded to be in range.
    fn position_in(&mut self, length: Id, index: Id) -> Id {
        let index = self.expect_int(index);
        let mut position = self.op(Op::Untag, &[index]);
        if self.graph.constant_of(position).map_or(self.instruction().has_seen(seen::WIDE), |constant| constant < 0) {
            let sign = self.op_with(Op::ShiftRight, position, 63);
            let wrap = self.op(Op::And, &[sign, length]);
            position = self.op(Op::Add, &[position, wrap]);
        }
        let is_inside = self.op(Op::Below, &[position, length]);
        self.guard(is_inside, Reason::Range);
        position
    }

    /// The base and the offset of an item.
    fn item_address(&mut self, items: Id, first: i32, position: Id, size: u32) -> (Id, i64) {
        if let Some(position) = self.graph.constant_of(position).filter(|position| (0..1 << 20).contains(position)) {
            return (items, i64::from(first) + position * i64::from(size));
        }
        let scaled = self.op_with(Op::ShiftLeft, position, size.trailing_zeros());
        (self.op(Op::Add, &[items, scaled]), first.into())
    }

    /// The item at a position that is in range, borrowed. `class` is `list`, `tuple`, `str`, `bytes` or `bytearray`.
    pub(super) fn item_at(&mut self, container: Id, class: &Type, position: Id) -> Id {
        let (items, first, region) = match class {
            _ if class.is(List::class()) => {
                (self.load(Region::Header, container, List::ITEMS_OFFSET), 0, Region::Items)
            }
            _ if class.is(ByteArray::class()) => {
                (self.load(Region::Header, container, ByteArray::DATA_OFFSET), 0, Region::Items)
            }
            _ if class.is(Str::class()) => (container, Str::ASCII_DATA_OFFSET, Region::Fixed),
            _ if class.is(Bytes::class()) => (container, Bytes::DATA_OFFSET, Region::Fixed),
            _ => (container, Tuple::ITEMS_OFFSET, Region::Fixed),
        };
        if class.is(List::class()) || class.is(Tuple::class()) {
            let (base, offset) = self.item_address(items, first, position, 8);
            return self.load(region, base, offset);
        }
        if class.is(Str::class()) {
            let state = self.load_as(Width::U32, Region::Fixed, container, Str::STATE_OFFSET);
            let form = self.op_with(Op::And, state, Str::COMPACT_ASCII);
            self.guard_equal(form, Str::COMPACT_ASCII, Reason::Type);
        }
        let (base, offset) = self.item_address(items, first, position, 1);
        let byte = self.load_as(Width::U8, region, base, offset);
        if class.is(Str::class()) { self.character(byte) } else { self.op(Op::Tag, &[byte]) }
    }

    /// The static string for a code point below 256.
    pub(super) fn character(&mut self, code: Id) -> Id {
        let scaled = self.op_with(Op::ShiftLeft, code, CHARACTER_STRIDE.trailing_zeros());
        let string = self.op_with(Op::Add, scaled, characters_address());
        self.info(string).is_stable = true;
        self.typed(string, Kind::object::<Str>())
    }

    /// The base and the offset of an item of an array of doubles, and whether the array is one.
    fn array_item(&mut self, array: Id, index: Id) -> (Id, i64, Id) {
        let length = self.load(Region::Header, array, Array::LENGTH_OFFSET);
        let position = self.position_in(length, index);
        let (items, code) = (
            self.load(Region::Header, array, Array::DATA_OFFSET),
            self.load_as(Width::U8, Region::Fixed, array, Array::TYPECODE_OFFSET),
        );
        let (base, offset) = self.item_address(items, 0, position, 8);
        (base, offset, self.op_with(Op::Equal, code, b'd'))
    }

    /// Runs `translate` for each class that a subscript has seen: under a guard if that is all, or else as a case.
    fn for_each_container(
        &mut self,
        source: Source,
        translate: impl Fn(&mut Self, Id, &Type) -> Option<Path>,
    ) -> Option<Path> {
        let (instruction, container) = (self.instruction(), self.value(source));
        let builtin = [(seen::LIST, List::class()), (seen::TUPLE, Tuple::class())]
            .into_iter()
            .filter(|(bit, _)| instruction.has_seen(*bit));
        let other = self.other_class(container);
        let (classes, is_complete): (Vec<_>, _) = match self.class_of(container) {
            Some(known) => (vec![known], true),
            None => (
                builtin.map(|(_, class)| class).chain(other).collect(),
                other.is_some() || !instruction.has_seen(seen::OTHER),
            ),
        };
        if instruction.seen.get() & seen::KINDS == 0 {
            return Some(self.exit(Reason::Unreached));
        }
        if let ([class], true) = (&classes[..], is_complete && self.may_speculate()) {
            let container = self.expect_class(source, class);
            return translate(self, container, class);
        }
        let container = self.tagged(source);
        for class in classes
            .into_iter()
            .filter(|class| class.is(List::class()) || class.is(Tuple::class()))
            .filter(|_| self.has_int_keys())
            .collect::<Vec<_>>()
        {
            let actual = self.type_word(container);
            let applies = self.op_with(Op::Equal, actual, class.address());
            let path = self.case(applies, |builder| {
                builder.learn(container, Kind::Object(class));
                translate(builder, container, class).unwrap_or_else(|| builder.exit(Reason::Type))
            });
            if path == Path::Ended {
                return Some(path);
            }
        }
        None
    }

    fn has_int_keys(&self) -> bool {
        !self.instruction().has_seen(seen::FLOAT) && self.may_speculate()
    }

    pub(super) fn get_item(&mut self, source: Source, key: Source) -> Path {
        let sources = [source, key];
        let (container, index) = (self.value(source), self.value(key));
        let from_pair = self
            .constant(index)
            .and_then(|index| usize::try_from(index.as_small_int()?).ok())
            .filter(|_| self.kind(container) == Kind::Pair);
        if let Some(&item) = from_pair.and_then(|position| self.graph[container].arguments.get(position)) {
            return self.produce(&sources, Held::borrowed(item));
        }
        let translated = self.for_each_container(source, |builder, container, class| {
            let is_sequence = [List::class(), Tuple::class(), Str::class(), Bytes::class(), ByteArray::class()]
                .iter()
                .any(|other| other.is(class));
            if is_sequence && builder.has_int_keys() {
                let length = builder.length_of(container, class)?;
                let position = builder.position_in(length, index);
                if class.is(Str::class()) && builder.instruction().has_seen(seen::IRREGULAR) {
                    let item = builder.call_leaf(
                        address!(leaves::character_at),
                        &[container, position],
                        Rep::Word,
                        Region::Fixed,
                    );
                    let item = builder.typed(item, Kind::Object(class));
                    return Some(builder.produce(&sources, Held::owned(item)));
                }
                let item = builder.item_at(container, class, position);
                return Some(builder.produce(&sources, Held::borrowed(item)));
            }
            if class.is(Array::class()) && builder.has_int_keys() && builder.may_exit() {
                let (base, offset, holds_floats) = builder.array_item(container, index);
                builder.guard(holds_floats, Reason::Type);
                let item = builder.load_as(Width::Float, Region::Items, base, offset);
                return Some(builder.produce(&sources, Held::borrowed(item)));
            }
            if class.is(Dict::class()) {
                return Some(builder.dict_item(sources));
            }
            let method = builder.python_method(class, intern!("__getitem__"))?;
            Some(builder.call_method(method, &sources))
        });
        translated.unwrap_or_else(|| {
            let item = self.fall_back("get_item", address!(operations::get_item), &sources);
            self.produce(&sources, Held::owned(item))
        })
    }

    fn expect_unexposed(&mut self, list: Id) {
        let bits = self.load_as(Width::U32, Region::Header, list, Object::BITS_OFFSET);
        self.guard_not_equal(bits, 0, Reason::Type);
    }

    pub(super) fn set_item(&mut self, source: Source, key: Source, value: Source) -> Path {
        let (sources, index) = ([value, source, key], self.value(key));
        let done = |builder: &mut Self, sources: &[Source]| {
            builder.consume(sources);
            Some(builder.finish())
        };
        let translated = self.for_each_container(source, |builder, container, class| {
            if class.is(List::class()) && builder.has_int_keys() {
                let length = builder.length_of(container, class)?;
                let (position, word) = (builder.position_in(length, index), builder.tagged(value));
                builder.expect_unexposed(container);
                let items = builder.load(Region::Header, container, List::ITEMS_OFFSET);
                let ((base, offset), word) =
                    (builder.item_address(items, 0, position, 8), builder.take_owned(value, word));
                builder.overwrite(Region::Items, base, offset, word);
                return done(builder, &[source, key]);
            }
            if class.is(ByteArray::class()) && builder.has_int_keys() {
                let (length, byte) = (builder.length_of(container, class)?, builder.value(value));
                let (position, byte) = (builder.position_in(length, index), builder.expect_int(byte));
                let byte = builder.op(Op::Untag, &[byte]);
                let fits = builder.op_with(Op::Below, byte, 256);
                builder.guard(fits, Reason::Range);
                let items = builder.load(Region::Header, container, ByteArray::DATA_OFFSET);
                let (base, offset) = builder.item_address(items, 0, position, 1);
                builder.store_as(Width::U8, Region::Items, base, offset, byte);
                return done(builder, &sources);
            }
            if class.is(Array::class()) && builder.has_int_keys() && builder.may_exit() {
                let ((base, offset, holds_floats), float) =
                    (builder.array_item(container, index), builder.value(value));
                builder.guard(holds_floats, Reason::Type);
                let float = builder.expect_float(float, true, true);
                builder.store_as(Width::Float, Region::Items, base, offset, float);
                return done(builder, &sources);
            }
            if class.is(Dict::class()) {
                return builder.store_dict_item(sources);
            }
            let method = builder.python_method(class, intern!("__setitem__"))?;
            Some(builder.call_method(method, &[source, key, value]))
        });
        translated.unwrap_or_else(|| {
            self.fall_back("set_item", address!(operations::set_item), &[source, key, value]);
            self.consume(&sources);
            self.finish()
        })
    }

    /// A new, tracked object of `size` bytes with its header written. `prefix` is what goes before that.
    pub(super) fn allocate(&mut self, class: &Type, size: usize, bits: u32) -> Id {
        let prefix = heap::prefix_size(class.flags());
        let block = self.emit(Node::new(Op::Allocate, Rep::Word, &[]).with_number((prefix + size) as i64));
        let (object, zero) = (self.op_with(Op::Add, block, prefix), self.word(0));
        (0..prefix as i64).step_by(8).for_each(|offset| self.store(Region::Volatile, block, offset, zero));
        let (counts, class_word) = (self.word(u64::from(bits) << 32 | 1), self.word(class.address()));
        self.store(Region::Volatile, object, 0, counts);
        self.store(Region::Fixed, object, Object::CLASS_OFFSET, class_word);
        self.emit(Node::new(Op::Track, Rep::Nothing, &[object]));
        self.typed(object, Kind::Object(class))
    }

    /// A tuple of words that carry a count each.
    pub(super) fn allocate_tuple(&mut self, items: &[Id]) -> Id {
        let tuple =
            self.allocate(Tuple::class(), Tuple::ITEMS_OFFSET as usize + 8 * items.len(), Object::MAY_HOLD_IMMEDIATES);
        let (length, no_hash) = (self.word(items.len()), self.word(-1));
        self.store(Region::Fixed, tuple, Tuple::LENGTH_OFFSET, length);
        self.store(Region::Volatile, tuple, Tuple::LENGTH_OFFSET + 8, no_hash);
        items
            .iter()
            .zip(0..)
            .for_each(|(&item, index)| self.store(Region::Fixed, tuple, Tuple::ITEMS_OFFSET + 8 * index, item));
        tuple
    }

    pub(super) fn take_all_owned(&mut self, sources: &[Source]) -> Vec<Id> {
        let words = self.all_tagged(sources);
        sources.iter().zip(words).map(|(&source, word)| self.take_owned(source, word)).collect()
    }

    /// A tuple of the operands, which it takes.
    pub(super) fn tuple_of(&mut self, sources: &[Source]) -> Held {
        let values: Vec<_> = sources.iter().map(|&source| self.value(source)).collect();
        let is_small = (1..=MAX_INLINE_ITEMS).contains(&values.len());
        if is_small && values.iter().all(|&value| self.needs_no_holder(value)) {
            self.consume(sources);
            return Held::borrowed(self.op(Op::Pair, &values));
        }
        let items = self.take_all_owned(sources);
        if is_small {
            return Held::owned(self.allocate_tuple(&items));
        }
        let arguments = [self.scratch_with(&items), self.word(items.len())];
        let tuple = self.call_leaf(address!(leaves::new_tuple), &arguments, Rep::Word, Region::Fixed);
        Held::owned(self.typed(tuple, Kind::object::<Tuple>()))
    }

    pub(super) fn build_tuple(&mut self, sources: &[Source]) -> Path {
        let tuple = self.tuple_of(sources);
        self.produce(&[], tuple)
    }

    pub(super) fn build_list(&mut self, sources: &[Source]) -> Path {
        let items = self.take_all_owned(sources);
        let list = if items.len() <= MAX_INLINE_ITEMS {
            self.allocate_list(&items)
        } else {
            let arguments = [self.scratch_with(&items), self.word(items.len())];
            self.call_leaf(address!(leaves::new_list), &arguments, Rep::Word, Region::Fixed)
        };
        let list = self.typed(list, Kind::object::<List>());
        self.produce(&[], Held::owned(list))
    }

    /// A list of words that carry a count each.
    fn allocate_list(&mut self, items: &[Id]) -> Id {
        let buffer = if items.is_empty() {
            self.word(0)
        } else {
            self.emit(Node::new(Op::Allocate, Rep::Word, &[]).with_number(8 * items.len() as i64))
        };
        items.iter().zip(0..).for_each(|(&item, index)| self.store(Region::Volatile, buffer, 8 * index, item));
        let (list, length) =
            (self.allocate(List::class(), size_of::<List>(), Object::MAY_HOLD_IMMEDIATES), self.word(items.len()));
        for (offset, value) in
            [(List::LENGTH_OFFSET, length), (List::ITEMS_OFFSET, buffer), (List::CAPACITY_OFFSET, length)]
        {
            self.store(Region::Volatile, list, offset, value);
        }
        list
    }

    /// Appends an operand, which it takes, to a list.
    pub(super) fn append(&mut self, list: Id, item: Source) {
        let word = self.tagged(item);
        self.expect_unexposed(list);
        let (length, capacity) = (
            self.load(Region::Header, list, List::LENGTH_OFFSET),
            self.load(Region::Header, list, List::CAPACITY_OFFSET),
        );
        let has_room = self.op(Op::Below, &[length, capacity]);
        let items = self.either(
            has_room,
            |builder| builder.load(Region::Header, list, List::ITEMS_OFFSET),
            |builder| {
                let items =
                    builder.call_leaf(address!(leaves::grow_list), &[builder.vm, list], Rep::Word, Region::Header);
                builder.guard_not_equal(items, 0, Reason::Range);
                items
            },
        );
        let ((base, offset), word) = (self.item_address(items, 0, length, 8), self.take_owned(item, word));
        self.store(Region::Items, base, offset, word);
        let length = self.op_with(Op::Add, length, 1);
        self.store(Region::Header, list, List::LENGTH_OFFSET, length);
    }

    /// The items, borrowed, of a list or a tuple that is guarded to have `count` of them.
    pub(super) fn exact_items(&mut self, sequence: Id, class: &Type, count: usize) -> Vec<Id> {
        let length = self.length_of(sequence, class).expect("lists and tuples have a length");
        self.guard_equal(length, count, Reason::Range);
        let item = |position| {
            let position = self.word(position);
            self.item_at(sequence, class, position)
        };
        (0..count).map(item).collect()
    }

    pub(super) fn unpack(&mut self, source: Source) -> Path {
        let (targets, sequence) = (self.operands(), self.value(source));
        let seen = if self.may_speculate() { self.instruction().seen.get() & seen::KINDS } else { seen::OTHER };
        let class = match self.class_of(sequence) {
            Some(class) => Some(class)
                .filter(|class| self.may_speculate() && (class.is(List::class()) || class.is(Tuple::class()))),
            None => [(seen::LIST, List::class()), (seen::TUPLE, Tuple::class())]
                .into_iter()
                .find(|(bit, _)| seen == *bit)
                .map(|(_, class)| class),
        };
        let items: Vec<_> = match class {
            _ if self.kind(sequence) == Kind::Pair && self.graph[sequence].arguments.len() == targets.len() => {
                self.graph[sequence].arguments.iter().copied().map(Held::borrowed).collect()
            }
            Some(class) => {
                let sequence = self.expect_class(source, class);
                self.exact_items(sequence, class, targets.len()).into_iter().map(Held::borrowed).collect()
            }
            None => {
                self.note_fallback("unpack");
                let arguments = [self.tagged(source), self.word(targets.len()), self.scratch(targets.len())];
                self.call(address!(operations::unpack), &arguments);
                (0..targets.len() as i64)
                    .map(|index| Held::owned(self.load(Region::Volatile, arguments[2], 8 * index)))
                    .collect()
            }
        };
        let sequence = self.take(source);
        for (target, item) in targets.into_iter().zip(items) {
            if let Source::Borrowed(register) = target {
                self.assign(register, item);
            }
        }
        self.state.finished.push(sequence);
        self.finish()
    }
}
