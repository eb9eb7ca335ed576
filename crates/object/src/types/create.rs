//! Making a class from a name, bases and a namespace.

use super::hierarchy::{best_base, classes, most_derived_metaclass};
use super::special::Special;
use crate::builtin::descriptor::{ClassMethod, GetSet, SlotMember, StaticMethod};
use crate::prelude::*;
use crate::{CellObject, HOOKS};

/// What a class adds to the instances of its base.
#[derive(Default)]
struct Additions {
    slots: Vec<Ref<Str>>,
    flags: u64,
}

impl Type {
    /// Which of a dict and a weak list instances have, as flags.
    fn instance_features(&self) -> u64 {
        self.data();
        let dict = self.has_flag(flags::MANAGED_DICT) || self.dict_offset.get() != 0;
        (u64::from(dict) * flags::MANAGED_DICT) | (u64::from(self.weak_list_offset.get() != 0) * flags::MANAGED_WEAKREF)
    }
}

fn mangle(class: &Str, name: &Str) -> Ref<Str> {
    let (class, text) = (class.to_string(), name.to_string());
    match class.trim_start_matches('_') {
        class if !class.is_empty() && text.starts_with("__") && !text.ends_with("__") => {
            Str::intern(&format!("_{class}{text}"))
        }
        _ => name.interned(),
    }
}

fn additions(vm: &Vm, name: &Str, base: &Type, bases: &[Value], dict: &Dict) -> PyResult<Additions> {
    let possible = !base.instance_features() & if base.item_size() == 0 { flags::MANAGED } else { flags::MANAGED_DICT };
    let Some(declared) = dict.get_str(intern!("__slots__")) else {
        return Ok(Additions { slots: Vec::new(), flags: possible });
    };
    let declared = if declared.is_a::<Str>() { vec![declared] } else { vm.collect(&declared)? };
    if !declared.is_empty() && base.item_size() != 0 {
        return raise!(vm, TypeError, "nonempty __slots__ not supported for subtype of '{}'", base.name());
    }
    let mut added = Additions::default();
    for slot in &declared {
        let Some(slot) = slot.downcast::<Str>() else {
            return raise!(vm, TypeError, "__slots__ items must be strings, not '{}'", slot.type_name());
        };
        if !scoria_text::unicode::is_identifier(slot.text()) {
            return raise!(vm, TypeError, "__slots__ must be identifiers");
        }
        let flag = match slot.as_ascii() {
            Some("__dict__") => flags::MANAGED_DICT,
            Some("__weakref__") => flags::MANAGED_WEAKREF,
            _ => {
                added.slots.push(mangle(name, slot));
                continue;
            }
        };
        if possible & !added.flags & flag == 0 {
            return raise!(vm, TypeError, "{slot} slot disallowed: we already got one");
        }
        added.flags |= flag;
    }
    let is_taken = |slot: &&Ref<Str>| {
        dict.entry_for_str(slot).is_some()
            && !matches!(slot.as_ascii(), Some("__qualname__" | "__classcell__" | "__classdictcell__"))
    };
    if let Some(slot) = added.slots.iter().find(is_taken) {
        return raise!(vm, ValueError, "'{slot}' in __slots__ conflicts with class variable");
    }
    added.slots.sort_by(|left, right| left.text().cmp(&right.text()));
    classes(bases).for_each(|other| added.flags |= other.instance_features() & possible);
    Ok(added)
}

/// Checks the name of a class.
pub fn check_class_name(vm: &Vm, name: &Str) -> PyResult<()> {
    if name.to_str(vm)?.contains('\0') {
        raise!(vm, ValueError, "type name must not contain null characters")
    } else {
        Ok(())
    }
}

/// Supplies what a class body leaves implicit.
fn complete_namespace(vm: &Vm, dict: &Dict) -> PyResult<()> {
    if dict.entry_for_str(intern!("__module__")).is_none()
        && let Some(module) = HOOKS.current_globals.get()(vm).and_then(|globals| globals.get_str(intern!("__name__")))
    {
        dict.set_str(intern!("__module__"), module);
    }
    if let Some(doc) = dict.get_str(intern!("__doc__")).as_ref().and_then(Value::downcast::<Str>) {
        doc.to_str(vm)?;
    }
    let function = |name| dict.get_str(name).filter(Value::is_exactly::<Function>);
    if let Some(new) = function(intern!("__new__")) {
        dict.set_str(intern!("__new__"), StaticMethod::new(new));
    }
    for name in [intern!("__init_subclass__"), intern!("__class_getitem__")] {
        if let Some(method) = function(name) {
            dict.set_str(name, ClassMethod::new(method));
        }
    }
    Ok(())
}

fn fill_cell(vm: &Vm, dict: &Dict, name: &Str, contents: Value) -> PyResult<()> {
    let Some(cell) = dict.remove_str(name) else { return Ok(()) };
    let Some(cell) = cell.downcast::<CellObject>() else {
        return raise!(vm, TypeError, "{name} must be a nonlocal cell, not {}", vm.repr(&cell.class().to_value())?);
    };
    cell.contents.set(contents);
    Ok(())
}

/// What `type.__new__` does once the metaclass is settled. `keywords` go to `__init_subclass__`.
pub fn create_class(
    vm: &Vm,
    metaclass: &Type,
    name: &Str,
    bases: &Tuple,
    namespace: &Dict,
    keywords: Args<'_>,
) -> PyResult<Ref<Type>> {
    let bases = if bases.is_empty() { tuple![Type::object()] } else { bases.to_ref() };
    vm.ensure_room(64 * namespace.len() + 16 * name.len())?;
    let (base, dict) = (best_base(vm, &bases)?, namespace.copy());
    let added = additions(vm, name, base, &bases, &dict)?;
    check_class_name(vm, name)?;
    complete_namespace(vm, &dict)?;
    let qualname = dict.remove_str(intern!("__qualname__")).unwrap_or_else(|| name.to_value());
    let qualname = qualname
        .into_ref()
        .or_else(|other| raise!(vm, TypeError, "type __qualname__ must be a str, not {}", other.type_name()))?;

    let from_c = classes(&bases).chain([metaclass]).fold(0, |all, other| all | other.flags() & flags::FOREIGN_LAYOUT);
    let class =
        Type::allocate_heap_type(metaclass, name.to_ref(), base, dict.clone(), added.slots.len(), added.flags | from_c);
    class.set_qualname(qualname);
    class.set_bases(bases.clone(), base);
    fill_cell(vm, &dict, intern!("__classcell__"), class.to_value())?;
    fill_cell(vm, &dict, intern!("__classdictcell__"), dict.to_value())?;
    let add = |name: &Str, value: Value| {
        if dict.entry_for_str(name).is_none() {
            dict.set_str(name, value);
        }
    };
    for (index, slot) in added.slots.iter().enumerate() {
        add(slot, SlotMember::new(&class, slot.clone(), base.basic_size() + 8 * index).into());
    }
    class.data().slot_names.replace(added.slots);
    class.list_members_for_c(base.basic_size());
    for (definition, flag) in instance::TABLE.properties.iter().zip([flags::MANAGED_DICT, flags::MANAGED_WEAKREF]) {
        if added.flags & flag != 0 {
            let descriptor = GetSet::new(&class, definition);
            add(&descriptor.name, descriptor.to_value());
        }
    }
    add(intern!("__doc__"), Value::none());
    if dict.entry_for_str(intern!("__eq__")).is_some() {
        add(intern!("__hash__"), Value::none());
    }

    let is_made_up = class.refresh_mro(vm)?;
    inherit(&class, base, is_made_up);
    if !dict.keys().all(|key| key.is_a::<Str>()) {
        vm.warn(&exc::RuntimeWarning, format_args!("non-string key in the __dict__ of class {name}"), 1)?;
    }
    announce_names(vm, &class)?;
    if let Some(hook) = class.lookup_after(&class, intern!("__init_subclass__")) {
        vm.call_with(&vm.bind(hook, None, &class)?, keywords)?;
    }
    Ok(class)
}

/// The class starts with the slots of `base`, so only the names that other classes of its MRO define matter.
fn inherit(class: &Type, base: &Type, is_made_up: bool) {
    let (mro, kinds) = (class.mro(), flags::SEQUENCE | flags::MAPPING);
    if let Some(kind) = classes(&mro).skip(1).map(|other| other.flags() & kinds).find(|&kind| kind != 0) {
        class.flags.set(class.flags() & !kinds | kind);
    }
    if is_made_up {
        return class.derive_all_slots();
    }
    for source in classes(&mro).filter(|source| !base.is_subtype_of(source)) {
        let dict = source.dict();
        dict.keys().filter_map(|key| Special::named(key.downcast()?)).for_each(|special| class.derive_slots(special));
    }
}

/// Calls `__set_name__` on the attributes that have it.
fn announce_names(vm: &Vm, class: &Type) -> PyResult<()> {
    let hook = intern!("__set_name__");
    let listeners: Vec<_> =
        class.dict().items().filter(|(_, value)| value.class().lookup_entry(hook).is_some()).collect();
    for (name, value) in listeners {
        if vm.call_special(&value, hook, &[class.to_value(), name.clone()]).is_err() {
            let error = vm.take_error();
            let note = format!(
                "Error calling __set_name__ on '{}' instance {} in '{}'",
                value.type_name(),
                vm.repr(&name)?,
                class.name()
            );
            vm.call_method(error.value(), intern!("add_note"), &[note.into_value()])?;
            return Err(vm.restore_error(error));
        }
    }
    Ok(())
}

/// A Python class called `module.Name`, for a native module. `fill` adds its attributes.
pub fn new_class(vm: &Vm, dotted_name: &str, bases: &[&Type], fill: impl FnOnce(&Dict)) -> PyResult<Ref<Type>> {
    let (module, name) = dotted_name.rsplit_once('.').unwrap_or(("builtins", dotted_name));
    let (namespace, bases) =
        (Dict::new(), Tuple::from_exact_iter(bases.len(), bases.iter().map(|base| base.to_value())));
    namespace.define("__module__", module);
    fill(&namespace);
    create_class(
        vm,
        &*most_derived_metaclass(vm, Type::class(), &bases)?,
        &Str::intern(name),
        &bases,
        &namespace,
        Args::NONE,
    )
}

/// An exception class called `module.Name`.
pub fn new_exception_class(vm: &Vm, dotted_name: &str, bases: &[&Type]) -> PyResult<Ref<Type>> {
    new_class(vm, dotted_name, bases, |_| {})
}

pub use instance::TABLE as INSTANCE_PROPERTIES;

#[methods]
mod instance {
    /// The attributes of the instance.
    #[getter]
    fn __dict__(vm: &Vm, this: &Value) -> PyResult {
        if let Some(descriptor) = Type::class().lookup(intern!("__dict__")).filter(|_| this.is_a::<Type>()) {
            return vm.bind(descriptor, Some(this), this.class());
        }
        let dict = this.as_object().and_then(Object::instance_dict);
        dict.map(Value::from).ok_or_else(|| vm.error(&exc::AttributeError, "This object has no __dict__"))
    }

    #[setter]
    fn set___dict__(vm: &Vm, this: &Value, dict: Option<&Value>) -> PyResult<()> {
        if dict.is_none() && this.is_a::<BaseException>() || dict.is_none() && !this.class().is_heap_type() {
            return raise!(vm, TypeError, "cannot delete __dict__");
        }
        let refuse =
            |other: Value| raise!(vm, TypeError, "__dict__ must be set to a dictionary, not a '{}'", other.type_name());
        let dict = dict.map(|dict| dict.clone().into_ref().or_else(refuse)).transpose()?;
        if this.is_a::<Type>() || !this.as_object().is_some_and(|object| object.set_instance_dict(dict)) {
            return raise!(
                vm,
                AttributeError,
                "attribute '__dict__' of '{}' objects is not writable",
                this.class().native_base().name()
            );
        }
        Ok(())
    }

    /// The first weak reference to the instance.
    #[getter]
    fn __weakref__(this: &Object) -> Option<Ref<crate::builtin::weakref::WeakRef>> {
        this.weak_references().into_iter().next()
    }
}
