//! Attribute sites past their first guess: a short list for each site, then one table for all of them.

use scoria_object::builtin::descriptor::Super;
use scoria_object::prelude::*;
use scoria_object::protocol::BoundMethod;
use scoria_object::types::attributes::Attributes;
use scoria_object::types::shape::ShapeId;
use scoria_object::{Method, OptField};

use super::access::{Access, Receiver, Store};
use super::{AttributeSite, MAX_RECEIVERS, Resolved, shared};
use crate::activation::{EMPTY, Running};
use crate::code::{Instruction, Op, own, seen};
use crate::run::{Flow, calls};

impl AttributeSite {
    /// What to do for an object that the site has met before.
    #[inline(always)]
    fn known_for(&self, receiver: Receiver) -> Option<Resolved> {
        self.known.borrow().iter().find(|(known, _)| known.bits() == receiver.bits()).map(|&(_, resolved)| resolved)
    }

    #[inline(never)]
    fn learn(&self, receiver: Receiver, resolve: impl FnOnce() -> Resolved) -> Option<Resolved> {
        let resolved = (receiver.version != 0).then(resolve)?;
        let mut known = self.known.borrow_mut();
        // A module that gains a name, or a class that changes, is not a new kind of receiver.
        known.retain(|(old, _)| {
            if old.form == Receiver::MODULE {
                receiver.form != old.form
            } else {
                Type::with_version(old.version).is_some()
            }
        });
        if known.len() == MAX_RECEIVERS {
            self.is_megamorphic.set(true);
        } else {
            known.reserve_exact(1);
            known.push((receiver, resolved));
        }
        Some(resolved)
    }

    /// What the site has resolved for the shaped instance in `word`, if it is one that it has met.
    #[inline(always)]
    unsafe fn known_for_shaped(&self, word: u64) -> Option<Access> {
        let value = Borrowed::from_word(word);
        let object = value.as_object()?;
        // Only a type whose instances have the shape word can match a receiver that has a shape.
        let matches = |known: Receiver| {
            known.version == object.class().version()
                && known.shape().is_some()
                && known.form == *object.at::<u32>(Attributes::SHAPE_OFFSET)
        };
        match (*self.known.as_ptr()).iter().find(|(known, _)| matches(*known))? {
            (_, Resolved::Load(access)) => Some(*access),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn slot_of_shaped<'a>(&self, word: u64) -> Option<&'a OptField> {
        let Access::Slot(offset) = self.known_for_shaped(word)? else { return None };
        Some(&*((word + u64::from(offset)) as *const OptField))
    }

    #[inline(always)]
    pub(crate) unsafe fn method_of_shaped(&self, word: u64) -> Option<u64> {
        if let Access::Method(method) = self.known_for_shaped(word)? { Some(method) } else { None }
    }

    #[inline(always)]
    fn access(&self, object: &Value) -> (Receiver, Access) {
        let receiver = Receiver::of(object);
        if self.is_megamorphic.get() {
            return (receiver, shared::access(object, receiver, &self.name));
        }
        let learn = || self.learn(receiver, || Resolved::Load(shared::resolve_load_on(object, receiver, &self.name)));
        match self.known_for(receiver).or_else(learn) {
            Some(Resolved::Load(access)) => (receiver, access),
            _ => (receiver, Access::Generic),
        }
    }

    #[inline(always)]
    fn store(&self, object: &Value) -> (Receiver, Store) {
        let receiver = Receiver::of(object);
        if self.is_megamorphic.get() {
            return (receiver, shared::store(object, receiver, &self.name));
        }
        let learn = || self.learn(receiver, || Resolved::Store(shared::resolve_store_on(object, receiver, &self.name)));
        match self.known_for(receiver).or_else(learn) {
            Some(Resolved::Store(store)) => (receiver, store),
            _ => (receiver, Store::Generic),
        }
    }
}

/// The field at an offset that was resolved for this object's type and shape.
#[inline(always)]
unsafe fn field(object: &Value, offset: u32) -> &OptField {
    &*((object.word() + u64::from(offset)) as *const OptField)
}

/// The attribute, if `access` leads straight to it and no code has to run.
///
/// # Safety
/// `access` has just been resolved for `object`.
#[inline(always)]
unsafe fn stored(object: &Value, name: &Str, access: Access) -> Option<Value> {
    let own_attribute = || object.as_object().and_then(|object| object.own_attribute(name));
    match access {
        Access::Slot(offset) | Access::Member(offset) => field(object, offset).get(),
        Access::Entry(entry) => Some((*entry).value()),
        Access::Constant(word) => Some(Borrowed::from_word(word).to_value()),
        Access::Item(index) => object.downcast::<Tuple>().and_then(|tuple| tuple.get(index as usize)).cloned(),
        Access::InDict => own_attribute(),
        Access::EntryUnlessInDict(entry) => own_attribute().or_else(|| Some((*entry).value())),
        _ => None,
    }
}

/// # Safety
/// `access` has just been resolved for `object`.
#[inline(always)]
unsafe fn load(vm: &Vm, object: &Value, name: &Str, access: Access) -> PyResult {
    stored(object, name, access).map_or_else(|| compute(vm, object, name, access), Ok)
}

/// The attribute that [`stored`] did not find.
#[inline(never)]
unsafe fn compute(vm: &Vm, object: &Value, name: &Str, access: Access) -> PyResult {
    match access {
        Access::Method(word) | Access::Descriptor(word) => {
            let bound = vm.bind(Borrowed::from_word(word).to_value(), Some(object), object.class());
            bound.or_else(|raised| vm.attribute_not_found(object, name, Err(raised)))
        }
        Access::ClassMethod(word) => Ok(Method::new(Borrowed::from_word(word).to_value(), class_for(object)).into()),
        Access::Property(word) => vm.call_one(&Borrowed::from_word(word).to_value(), object),
        Access::Getter(definition) => ((*definition).get)(vm, object),
        Access::Missing => vm.attribute_not_found(object, name, Ok(())),
        _ => vm.get_attr(object, name),
    }
}

/// `getattr(object, name)`, for an interned name.
pub fn get_attribute(vm: &Vm, object: &Value, name: &Str) -> PyResult {
    // SAFETY: the access is resolved here, for this object.
    unsafe { stored(object, name, shared::access(object, Receiver::of(object), name)) }
        .map_or_else(|| vm.get_attr(object, name), Ok)
}

/// `getattr(object, name, None)` with Rust's `None`, for an interned name.
pub fn look_up_attribute(vm: &Vm, object: &Value, name: &Str) -> PyResult<Option<Value>> {
    match shared::access(object, Receiver::of(object), name) {
        Access::Missing if object.class().slot(slots::GETATTR).is_none() => Ok(None),
        // SAFETY: the access was resolved just now, for this object.
        access => unsafe { stored(object, name, access) }
            .map_or_else(|| vm.lookup_attr(object, name), |found| Ok(Some(found))),
    }
}

/// What a class method that is looked up on `object` is bound to.
fn class_for(object: &Value) -> Value {
    if object.is_a::<Type>() { object.clone() } else { object.class().to_value() }
}

/// The callable, and its first argument if it is not bound.
#[inline(always)]
unsafe fn method(vm: &Vm, object: &Value, name: &Str, access: Access) -> PyResult<(Value, Option<Value>)> {
    let unbound = |word, receiver| Ok((Borrowed::from_word(word).to_value(), Some(receiver)));
    match access {
        Access::Method(word) => unbound(word, object.clone()),
        Access::ClassMethod(word) => unbound(word, class_for(object)),
        Access::MethodUnlessInDict(word) => match object.as_object().and_then(|object| object.own_attribute(name)) {
            Some(own) => Ok((own, None)),
            None => unbound(word, object.clone()),
        },
        Access::Generic => Ok(match vm.get_method(object, name)? {
            BoundMethod::Unbound(function) => (function, Some(object.clone())),
            BoundMethod::Callable(callable) => (callable, None),
        }),
        _ => Ok((load(vm, object, name, access)?, None)),
    }
}

/// # Safety
/// `store` has just been resolved for `object`.
#[inline(always)]
unsafe fn store(vm: &Vm, object: &Value, name: &Str, store: Store, value: Value) -> PyResult<()> {
    match (store, object.as_object()) {
        (Store::Slot(offset) | Store::Member(offset), _) => field(object, offset).set(value),
        (Store::Append(offset, shape), Some(instance)) if has_room(instance, shape) => {
            append(instance, offset, shape, value)
        }
        (Store::Property(word), _) => drop(vm.call(&Borrowed::from_word(word).to_value(), &[object.clone(), value])?),
        (Store::InDict, Some(instance)) if let Some(dict) = instance.existing_dict() => dict.set_str(name, value),
        _ => vm.set_attr(object, name, &value)?,
    }
    Ok(())
}

/// Whether a shaped instance has the slots for `shape`.
#[inline(always)]
pub(crate) unsafe fn has_room(instance: &Object, shape: ShapeId) -> bool {
    shape.slot_count() <= *instance.at::<u32>(Attributes::CAPACITY_OFFSET) as usize
}

#[inline(always)]
pub(crate) unsafe fn append(instance: &Object, offset: u32, shape: ShapeId, value: Value) {
    ((instance.address() + offset as usize) as *mut Value).write(value);
    instance.at::<Cell<u32>>(Attributes::SHAPE_OFFSET).set(shape.0);
}

pub fn load_attribute(vm: &Vm, site: &AttributeSite, object: &Value) -> PyResult {
    // SAFETY: the access is resolved here, for this object.
    unsafe { load(vm, object, &site.name, site.access(object).1) }
}

pub fn load_method(vm: &Vm, site: &AttributeSite, object: &Value) -> PyResult<(Value, Option<Value>)> {
    // SAFETY: the access is resolved here, for this object.
    unsafe { method(vm, object, &site.name, site.access(object).1) }
}

pub fn store_attribute(vm: &Vm, site: &AttributeSite, object: &Value, value: Value) -> PyResult<()> {
    // SAFETY: the store is resolved here, for this object.
    unsafe { store(vm, object, &site.name, site.store(object).1, value) }
}

/// `callable(class, instance).name`, with its first argument if `as_method` and it is not bound.
pub fn load_super_attribute(
    vm: &Vm,
    instruction: &Instruction,
    [callable, class, instance]: [&Value; 3],
) -> PyResult<(Value, Option<Value>)> {
    // SAFETY: the instruction is a `LoadSuperAttr`.
    let (site, as_method) = (unsafe { instruction.attribute_site() }, instruction.has(Instruction::METHOD));
    let is_real = callable.word() == Super::class().address() as u64;
    if let Some(after) = class
        .downcast::<Type>()
        .filter(|after| as_method && is_real && !instance.is_a::<Type>() && instance.class().is_subtype_of(after))
    {
        let key = Receiver { version: instance.class().ensure_version(), form: after.ensure_version() };
        let known = site.known.borrow().iter().find(|(known, _)| *known == key).map(|&(_, resolved)| resolved);
        if let Some(Resolved::Load(Access::Method(word))) = known {
            // SAFETY: the method is in a class of the instance's MRO, which still has the same version.
            return Ok((unsafe { Borrowed::from_word(word) }.to_value(), Some(instance.clone())));
        }
        let found = instance.class().lookup_after(after, &site.name);
        if let Some(method) = found.filter(|found| found.class().has_flag(flags::METHOD_DESCRIPTOR)) {
            let mut known = site.known.borrow_mut();
            if known.len() == MAX_RECEIVERS {
                site.is_megamorphic.set(true);
                known.remove(0);
            }
            known.extend(
                (key.version != 0 && key.form != 0).then_some((key, Resolved::Load(Access::Method(method.word())))),
            );
            return Ok((method, Some(instance.clone())));
        }
    }
    instruction.note(seen::OTHER);
    let arguments = [class.borrow(), instance.borrow()];
    let count = if instruction.has(Instruction::ZERO_ARGUMENTS) && !is_real { 0 } else { 2 };
    Ok((vm.get_attr(&vm.call(callable, &Borrowed::as_values(&arguments)[..count])?, &site.name)?, None))
}

/// Makes `receiver` the one that the instruction checks for itself.
fn specialize(instruction: &Instruction, op: Op, receiver: Receiver) {
    instruction.op.set(op);
    instruction.feedback.set(receiver.version);
    instruction.x.set(receiver.form as i32);
}

#[inline(always)]
fn specialize_at(instruction: &Instruction, op: Op, receiver: Receiver, offset: u32) {
    if let Ok(offset) = u16::try_from(offset) {
        instruction.c.set(offset);
        specialize(instruction, op, receiver);
    }
}

#[inline(never)]
pub(crate) unsafe fn load_attr_slowly(vm: &Vm, frame: Running, instruction: &Instruction) -> Flow {
    let (site, object) = (instruction.attribute_site(), frame.get(instruction.b));
    let (receiver, access) = site.access(&object);
    match access {
        Access::Slot(offset) => specialize_at(instruction, Op::LoadAttrSlot, receiver, offset),
        Access::Member(offset) if !receiver.is_class() => {
            specialize_at(instruction, Op::LoadAttrMember, receiver, offset)
        }
        Access::Entry(entry) if receiver.form == Receiver::MODULE => {
            site.data.set(entry as u64);
            specialize(instruction, Op::LoadAttrModule, receiver);
        }
        Access::Entry(entry) if receiver.shape().is_some() => {
            site.data.set(entry as u64);
            specialize(instruction, Op::LoadAttrInherited, receiver);
        }
        Access::Entry(entry) if object.is_exactly::<Type>() => {
            site.data.set(entry as u64);
            specialize(instruction, Op::LoadAttrOfClass, receiver);
        }
        Access::InDict if object.class().has_flag(flags::MANAGED_DICT) => {
            specialize(instruction, Op::LoadAttrInDict, receiver)
        }
        Access::Property(getter) => {
            return calls::call_for_operands(vm, frame, instruction, &(*(getter as *const Function)).to_ref(), &[]);
        }
        _ => {}
    }
    let Ok(value) = load(vm, &object, &site.name, access) else { return Flow::Raised };
    frame.release_first(instruction);
    frame.set(instruction.a, value);
    frame.go_to(instruction.next());
    Flow::Resume
}

#[inline(never)]
pub(crate) unsafe fn load_method_slowly(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (site, object) = (instruction.attribute_site(), frame.get(instruction.b));
    let (receiver, access) = site.access(&object);
    if let Access::Method(word) = access {
        site.data.set(word);
        specialize(
            instruction,
            if receiver.shape().is_some() { Op::LoadMethodShaped } else { Op::LoadMethodFixed },
            receiver,
        );
    }
    let (callable, first) = method(vm, &object, &site.name, access)?;
    instruction.note(if first.is_some() { seen::WITH_SELF } else { seen::WITHOUT_SELF });
    frame.set_word(instruction.c.get(), first.map_or(EMPTY, Value::into_word));
    frame.set(instruction.a, callable);
    Ok(())
}

#[inline(never)]
pub(crate) unsafe fn store_attr_slowly(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (site, object) = (instruction.attribute_site(), frame.get(instruction.b));
    let value = frame.acquire(instruction, instruction.a, own::A);
    let (receiver, resolved) = site.store(&object);
    match resolved {
        Store::Slot(offset) => specialize_at(instruction, Op::StoreAttrSlot, receiver, offset),
        Store::Member(offset) => specialize_at(instruction, Op::StoreAttrMember, receiver, offset),
        Store::Append(offset, shape) if u16::try_from(offset).is_ok() => {
            site.data.set(shape.0.into());
            specialize_at(instruction, Op::StoreAttrAppend, receiver, offset);
        }
        _ => {}
    }
    store(vm, &object, &site.name, resolved, value)?;
    frame.release_first(instruction);
    Ok(())
}

#[inline(never)]
pub(crate) unsafe fn load_super_slowly(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let operands = [instruction.a, instruction.c.get(), instruction.b].map(|register| frame.get(register));
    if operands[2].word() == EMPTY {
        return raise!(vm, RuntimeError, "super(): arg[0] deleted");
    }
    let (attribute, first) = load_super_attribute(vm, instruction, operands.each_ref().map(|operand| &**operand))?;
    frame.release_first(instruction);
    frame.set_word(instruction.c.get(), first.map_or(EMPTY, Value::into_word));
    frame.set(instruction.a, attribute);
    Ok(())
}
