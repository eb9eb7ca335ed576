//! Attributes: one case for each kind of receiver that the site has met.

use scoria_interp::cache::{Access, AttributeSite, Receiver, Store, resolve_load, resolve_store};
use scoria_interp::code::{Instruction, Op as Bytecode, Source, seen};
use scoria_object::builtin::descriptor::Super;
use scoria_object::builtin::dict::Entry;
use scoria_object::types::attributes::Attributes;
use scoria_object::{Class, Float, Int, Module, Tuple, Type, flags};

use super::emit::address;
use super::{Builder, Held, Kind, Path};
use crate::ir::{Id, Op, Reason, Region, Rep, Width};
use crate::runtime::{leaves, operations};

/// The most instructions between a polymorphic method and its call that each case repeats, so that the call
/// knows its callee.
const MAX_REPEATED: usize = 8;

/// Receivers that are handled in the same way.
struct Case<'a, T> {
    receivers: Vec<(&'a Type, Receiver)>,
    action: T,
}

impl<'a> Builder<'a> {
    fn attribute_site(&self) -> &'a AttributeSite {
        // SAFETY: only the translations of instructions that have a site call this.
        unsafe { self.instruction().attribute_site() }
    }

    /// The cases for the receivers that `object` can be, and whether they are all that have been seen.
    fn cases<T: PartialEq>(
        &mut self,
        object: Id,
        resolve: impl Fn(&Type, Receiver) -> Option<T>,
    ) -> (Vec<Case<'a, T>>, bool) {
        let (site, known_class) = (self.attribute_site(), self.class_of(object));
        let mut receivers = site.receivers();
        let mut is_complete = !site.is_megamorphic.get();
        match (self.constant(object), known_class) {
            (Some(constant), _) => (receivers, is_complete) = (vec![Receiver::of(&constant)], true),
            (_, Some(class))
                if !class.has_flag(flags::MANAGED_DICT | flags::TYPE_SUBCLASS) && !class.is(Module::class()) =>
            {
                (receivers, is_complete) =
                    (vec![Receiver { version: class.ensure_version(), form: Receiver::UNSHAPED }], true);
            }
            (_, Some(class)) => receivers.retain(|receiver| receiver.is_class() || receiver.version == class.version()),
            _ if !is_complete => receivers.clear(),
            _ => {}
        }
        let mut cases: Vec<Case<'a, T>> = Vec::new();
        for receiver in receivers {
            let class =
                (receiver.form != Receiver::MODULE).then(|| self.class_with_version(receiver.version)).flatten();
            let is_usable = |class: &&Type| {
                let is_number = class.is(Int::class()) || class.is(Float::class());
                if receiver.is_class() {
                    self.depend_on(class.header().class())
                } else {
                    !is_number || known_class.is_some()
                }
            };
            let Some((class, action)) =
                class.filter(is_usable).and_then(|class| Some((class, resolve(class, receiver)?)))
            else {
                is_complete = false;
                continue;
            };
            match cases.iter_mut().find(|case| case.action == action) {
                Some(case) => case.receivers.push((class, receiver)),
                None => cases.push(Case { receivers: vec![(class, receiver)], action }),
            }
        }
        (cases, is_complete)
    }

    /// Whether an instance of `class` has the form of `receiver`.
    fn has_form(&mut self, object: Id, class: &Type, receiver: Receiver) -> Id {
        if !class.has_flag(flags::MANAGED_DICT) {
            return self.truth(true);
        }
        let mut shape = self.load_as(Width::U32, Region::Shape, object, Attributes::SHAPE_OFFSET as i64);
        if receiver.shape().is_none() {
            shape = self.op_with(Op::And, shape, 1);
        }
        self.op_with(Op::Equal, shape, receiver.form)
    }

    fn is_any_of(&mut self, object: Id, type_word: Id, receivers: &[(&Type, Receiver)]) -> Id {
        let Some((&(class, receiver), others)) = receivers.split_first() else { return self.truth(false) };
        let matches = if receiver.is_class() {
            self.op_with(Op::Equal, object, class.address())
        } else {
            let has_class = if self.class_of(object).is_some_and(|known| known.is(class)) {
                self.truth(true)
            } else {
                self.op_with(Op::Equal, type_word, class.address())
            };
            if self.graph.constant_of(has_class) == Some(0) || !class.has_flag(flags::MANAGED_DICT) {
                has_class
            } else {
                let instance = self.or_decoy(has_class, object);
                self.has_form(instance, class, receiver)
            }
        };
        let other = self.is_any_of(object, type_word, others);
        self.op(Op::Or, &[matches, other])
    }

    /// Translates each case under its test. Goes on, with `None`, for receivers that no case covers.
    fn dispatch<T>(
        &mut self,
        source: Source,
        cases: Vec<Case<'a, T>>,
        is_complete: bool,
        translate: impl Fn(&mut Self, Id, &T) -> Path,
    ) -> Option<Path> {
        let is_complete = is_complete && if cases.len() == 1 { self.may_speculate() } else { self.may_exit() };
        let object = self.tagged(source);
        if let ([Case { receivers, action }], true) = (&cases[..], is_complete)
            && let [(class, receiver)] = receivers[..]
        {
            let mut object = object;
            if receiver.is_class() {
                self.guard_equal(object, class.address(), Reason::Type);
            } else {
                if self.class_of(object).is_none_or(|known| !known.is(class)) {
                    object = self.expect_class(source, class);
                }
                let has_form = self.has_form(object, class, receiver);
                self.guard(has_form, Reason::Shape);
            }
            return Some(translate(self, object, action));
        }
        if cases.is_empty() {
            return (is_complete && self.attribute_site().receivers().is_empty() && self.may_exit())
                .then(|| self.exit(Reason::Unreached));
        }
        let type_word = self.type_word(object);
        for (position, case) in cases.iter().enumerate() {
            let applies = self.is_any_of(object, type_word, &case.receivers);
            let translate = |builder: &mut Self| {
                if case.receivers.iter().all(|(class, receiver)| class.is(case.receivers[0].0) && !receiver.is_class())
                    && builder.class_of(object).is_none()
                {
                    builder.learn(object, Kind::Object(case.receivers[0].0));
                }
                translate(builder, object, &case.action)
            };
            if is_complete && position + 1 == cases.len() {
                self.guard(applies, Reason::Shape);
                return Some(translate(self));
            }
            if self.case(applies, translate) == Path::Ended {
                return Some(Path::Ended);
            }
        }
        None
    }

    /// The value of a class's dict entry: a constant, unless it has been replaced before.
    fn class_entry(&mut self, entry: *const Entry) -> Id {
        // SAFETY: the entry was resolved for a type that still has its version.
        let entry = unsafe { &*entry };
        if entry.is_rebound() { self.entry_value(entry) } else { self.word(entry.value().word()) }
    }

    pub(super) fn entry_value(&mut self, entry: &Entry) -> Id {
        let entry = self.pointer(entry);
        self.load(Region::Variable, entry, Entry::VALUE_OFFSET)
    }

    /// Ends a load whose result is `value`, which, if it is a method, takes `first` as its first argument.
    pub(super) fn produce_attribute(
        &mut self,
        source: Source,
        is_method: bool,
        value: Held,
        first: Option<Held>,
    ) -> Path {
        self.consume(&[source]);
        if is_method {
            let first = first.unwrap_or_else(|| self.empty());
            self.assign(self.instruction().c.get(), first);
        }
        self.produce(&[], value)
    }

    fn is_function(word: u64) -> bool {
        // SAFETY: the word was resolved for a type that still has its version.
        unsafe { scoria_object::Borrowed::from_word(word) }.is_exactly::<scoria_object::Function>()
    }

    /// The index of the call that takes the current method, if it follows shortly and without jumps.
    fn nearby_call(&self) -> Option<usize> {
        let following =
            self.context().record.instructions.iter().enumerate().skip(self.next_index()).take(MAX_REPEATED);
        let mut straight = following.take_while(|(_, next)| !next.is_target() && !next.op.get().jumps());
        straight
            .find(|(_, next)| next.op.get() == Bytecode::Call)
            .filter(|(_, call)| call.b == self.instruction().a)
            .map(|(index, _)| index)
    }

    pub(super) fn load_attribute(&mut self, source: Source, is_method: bool) -> Path {
        let (name, object) = (&self.attribute_site().name, self.value(source));
        if let Some(module) =
            self.constant(object).and_then(|constant| constant.downcast_exact::<Module>().map(Class::to_ref))
            && Module::class().lookup(name).is_none()
            && self.depend_on(Module::class())
            && let Some(value) = self.watched_value(module.dict(), name)
        {
            return self.produce_attribute(source, is_method, Held::borrowed(value), None);
        }
        if let Some(path) = self.load_unallocated(source, name, is_method) {
            return path;
        }
        let (is_hopeful, may_guard) = (self.may_exit(), self.may_speculate());
        let (cases, is_complete) = self.cases(object, |class, receiver| match resolve_load(class, receiver, name) {
            Access::MethodUnlessInDict(_) | Access::ClassMethod(_) if !is_method => None,
            Access::Method(word) if !is_method && !Self::is_function(word) => None,
            Access::MethodUnlessInDict(_) | Access::Member(_) if !may_guard => None,
            Access::Property(_) | Access::Getter(_) if is_method => None,
            Access::InDict | Access::EntryUnlessInDict(_) | Access::MethodUnlessInDict(_)
                if !class.has_flag(flags::MANAGED_DICT) =>
            {
                None
            }
            Access::InDict if !is_hopeful => None,
            Access::Generic | Access::Descriptor(_) | Access::Missing => None,
            access @ Access::ClassMethod(_) => Some((access, class.address())),
            access => Some((access, 0)),
        });
        let call = self.nearby_call().filter(|_| is_method && (cases.len() > 1 || !is_complete));
        let translated = self.dispatch(source, cases, is_complete, |builder, object, &(access, class)| {
            let path = builder.load_resolved(source, object, access, class, is_method);
            let Some(call) = call.filter(|_| path == Path::Continues) else { return path };
            builder.context_mut().at += 1;
            builder.translate_straight(Some(call));
            Path::Ended
        });
        translated.unwrap_or_else(|| self.load_generically(source, is_method))
    }

    fn load_generically(&mut self, source: Source, is_method: bool) -> Path {
        if !is_method {
            let value = self.fall_back("load_attr", address!(operations::load_attribute), &[source]);
            return self.produce(&[source], Held::owned(value));
        }
        self.note_fallback("load_method");
        let arguments = [self.pointer(self.instruction()), self.tagged(source), self.scratch(1)];
        let method = self.call(address!(operations::load_method), &arguments);
        let first = self.load(Region::Volatile, arguments[2], 0);
        self.produce_attribute(source, true, Held::owned(method), Some(Held::owned(first)))
    }

    /// The attribute in the instance's dict, borrowed, or else `default` or zero.
    fn attribute_in_dict(&mut self, object: Id, default: Option<Id>) -> Id {
        let arguments = [object, self.pointer(&*self.attribute_site().name), default.unwrap_or_else(|| self.word(0))];
        self.call_leaf(address!(leaves::attribute_in_dict), &arguments, Rep::Word, Region::Fixed)
    }

    pub(super) fn load_resolved(
        &mut self,
        source: Source,
        object: Id,
        access: Access,
        class: usize,
        is_method: bool,
    ) -> Path {
        let value = match access {
            Access::Slot(offset) => self.load(Region::Slot, object, offset),
            Access::Member(offset) => {
                let value = self.load(Region::Slot, object, offset);
                self.guard_not_equal(value, 0, Reason::Unbound);
                value
            }
            Access::Entry(entry) => self.class_entry(entry),
            Access::Constant(word) => self.word(word),
            Access::Item(index) => {
                let bounds = [self.word(index), self.load(Region::Fixed, object, Tuple::LENGTH_OFFSET)];
                let is_inside = self.op(Op::Below, &bounds);
                self.guard(is_inside, Reason::Range);
                self.item_at(object, Tuple::class(), bounds[0])
            }
            Access::EntryUnlessInDict(entry) => {
                let inherited = self.class_entry(entry);
                self.attribute_in_dict(object, Some(inherited))
            }
            Access::InDict => {
                let value = self.attribute_in_dict(object, None);
                self.guard_not_equal(value, 0, Reason::Shape);
                value
            }
            Access::Method(function) if !is_method => {
                let arguments = [self.word(function), object];
                let method = self.call_leaf(address!(leaves::new_method), &arguments, Rep::Word, Region::Fixed);
                let method = self.typed(method, Kind::object::<scoria_object::Method>());
                return self.produce(&[source], Held::owned(method));
            }
            Access::Method(word) | Access::MethodUnlessInDict(word) => {
                if access != Access::Method(word) {
                    let shadowing = self.attribute_in_dict(object, None);
                    self.guard_equal(shadowing, 0, Reason::Shape);
                }
                let (method, receiver) = (self.word(word), self.take(source));
                return self.produce_attribute(source, true, Held::borrowed(method), Some(receiver));
            }
            Access::ClassMethod(word) => {
                let (method, class) = (self.word(word), self.word(class));
                return self.produce_attribute(source, true, Held::borrowed(method), Some(Held::borrowed(class)));
            }
            Access::Property(getter) => {
                let getter = self.word(getter);
                return self.call_method(getter, &[source]);
            }
            Access::Getter(definition) => {
                let arguments = [self.pointer(definition), object];
                let value = self.call(address!(operations::call_getter), &arguments);
                return self.produce(&[source], Held::owned(value));
            }
            Access::Generic | Access::Descriptor(_) | Access::Missing => {
                return self.load_generically(source, is_method);
            }
        };
        self.produce_attribute(source, is_method, Held::borrowed(value), None)
    }

    pub(super) fn store_attribute(&mut self, source: Source, value: Source) -> Path {
        let (name, object) = (&self.attribute_site().name, self.value(source));
        if let Some(path) = self.store_unallocated(source, name, value) {
            return path;
        }
        let expects_room = self.may_speculate();
        let resolve = |class: &Type, receiver| match resolve_store(class, receiver, name) {
            Store::Generic | Store::InDict => None,
            Store::Append(..) if !expects_room => None,
            store => Some(store),
        };
        let (cases, is_complete) = self.cases(object, resolve);
        let translated = self.dispatch(source, cases, is_complete, |builder, object, &store| {
            if let Store::Property(setter) = store {
                let setter = builder.word(setter);
                return builder.call_method(setter, &[source, value]);
            }
            let word = builder.tagged(value);
            builder.store_resolved(object, store, value, word);
            builder.consume(&[source]);
            builder.finish()
        });
        translated.unwrap_or_else(|| {
            self.fall_back("store_attr", address!(operations::store_attribute), &[source, value]);
            self.consume(&[value, source]);
            self.finish()
        })
    }

    fn store_resolved(&mut self, object: Id, store: Store, value: Source, word: Id) {
        match store {
            Store::Append(offset, shape) => {
                let capacity = self.load_as(Width::U32, Region::Shape, object, Attributes::CAPACITY_OFFSET as i64);
                let used = self.word(shape.slot_count() - 1);
                let has_room = self.op(Op::Below, &[used, capacity]);
                self.guard(has_room, Reason::Shape);
                let (word, shape) = (self.take_owned(value, word), self.word(shape.0));
                self.store(Region::Slot, object, offset, word);
                self.store_as(Width::U32, Region::Shape, object, Attributes::SHAPE_OFFSET as i64, shape);
            }
            Store::Slot(offset) => {
                let word = self.take_owned(value, word);
                self.overwrite(Region::Slot, object, offset.into(), word);
            }
            Store::Member(offset) => {
                let word = self.take_owned(value, word);
                self.overwrite_optional(Region::Slot, object, offset.into(), word);
            }
            Store::Property(_) | Store::InDict | Store::Generic => unreachable!("these are not stores to a slot"),
        }
    }

    /// As `overwrite`, for a field that may be null.
    pub(super) fn overwrite_optional(&mut self, region: Region, base: Id, offset: i64, word: Id) {
        self.overwrite(region, base, offset, word);
        let old = self.state.finished.pop().expect("`overwrite` has just added it").id;
        let (is_null, zero) = (self.op_with(Op::Equal, old, 0), self.small_int(0));
        let old = self.op(Op::Select, &[is_null, zero, old]);
        self.state.finished.push(Held::owned(old));
    }

    pub(super) fn load_super_attribute(&mut self, instance: Source) -> Path {
        let instruction = self.instruction();
        let (callable, class, is_method) =
            (Source::Consumed(instruction.a), instruction.source_c(), instruction.has(Instruction::METHOD));
        let (site, callee) = (self.attribute_site(), self.value(callable));
        let is_real = self.graph.constant_of(callee) == Some(Super::class().address() as i64);
        let is_predictable = is_real && !instruction.has_seen(seen::OTHER) && self.may_speculate();
        let known = self.value(instance);
        let known = self.class_of(known);
        let resolve = |key: Receiver| {
            let (owner, after) = (self.class_with_version(key.version)?, self.class_with_version(key.form)?);
            let method = owner
                .lookup_after(after, &site.name)
                .filter(|method| method.class().has_flag(flags::METHOD_DESCRIPTOR))?;
            known.is_none_or(|known| known.is(owner)).then(|| (owner, after, method.word()))
        };
        let cases: Vec<_> = site.receivers().into_iter().filter(|_| is_predictable).filter_map(resolve).collect();
        if let Some(&(_, after, method)) =
            cases.first().filter(|first| cases.iter().all(|case| case.1.is(first.1) && case.2 == first.2))
        {
            let (actual_class, object) = (self.tagged(class), self.tagged(instance));
            self.guard_equal(actual_class, after.address(), Reason::Callee);
            let (type_word, mut is_known) = (self.type_word(object), self.truth(false));
            for (owner, ..) in &cases {
                let matches = self.op_with(Op::Equal, type_word, owner.address());
                is_known = self.op(Op::Or, &[is_known, matches]);
            }
            self.guard(is_known, Reason::Type);
            let (method, receiver) = (self.word(method), self.take(instance));
            return self.produce_attribute(class, true, Held::borrowed(method), Some(receiver));
        }
        self.note_fallback("load_super_attr");
        let operands = self.all_tagged(&[callable, class, instance]);
        let arguments = [self.pointer(instruction), self.scratch_with(&operands)];
        let attribute = self.call(address!(operations::load_super_attribute), &arguments);
        let first = self.load(Region::Volatile, arguments[1], 0);
        self.consume(&[instance]);
        self.produce_attribute(class, is_method, Held::owned(attribute), Some(Held::owned(first)))
    }
}
