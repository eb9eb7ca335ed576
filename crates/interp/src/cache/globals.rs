//! Globals, builtins and the names of modules and classes.
//!
//! An instruction caches the dict entry of its name, with the version of the dict's keys. That version is
//! unique to the dict, so code that runs under several globals dicts is told apart.

use scoria_object::builtin::dict::Entry;
use scoria_object::prelude::*;

use crate::activation::Running;
use crate::code::{Instruction, NO_REGISTER, Op, Record, own};

/// The name that a `LoadGlobal`, `LoadName` or `StoreName` is about.
pub fn name_of<'a>(record: &'a Record, instruction: &Instruction) -> &'a Str {
    let index = usize::from(instruction.aux) << 16 | usize::from(instruction.c.get());
    record.code().body().names[index].downcast().expect("the translator checked the name")
}

#[cold]
pub(crate) fn undefined(vm: &Vm, name: &Str) -> Raised {
    vm.name_error(name, format_args!("name '{name}' is not defined"))
}

fn lookup(vm: &Vm, mapping: &Value, name: &Str) -> PyResult<Option<Value>> {
    match mapping.downcast_exact::<Dict>() {
        Some(dict) => dict.get_name(vm, name),
        None => vm.lookup_item(mapping, &name.as_value()),
    }
}

fn load_builtin(vm: &Vm, function: &Function, name: &Str) -> PyResult {
    lookup(vm, &function.builtins, name)?.ok_or_else(|| undefined(vm, name))
}

pub fn load_global(vm: &Vm, function: &Function, name: &Str) -> PyResult {
    lookup(vm, function.globals.value(), name)?.map_or_else(|| load_builtin(vm, function, name), Ok)
}

pub fn load_name(vm: &Vm, function: &Function, namespace: &Value, name: &Str) -> PyResult {
    let found = lookup(vm, namespace, name)?.or_else(|| function.globals.get_str(name));
    found.map_or_else(|| load_builtin(vm, function, name), Ok)
}

/// Stores in the namespace, or with none in the globals.
pub fn store_name(vm: &Vm, function: &Function, namespace: Option<&Value>, name: &Str, value: Value) -> PyResult<()> {
    match namespace.map(|namespace| (namespace, namespace.downcast_exact::<Dict>())) {
        Some((mapping, None)) => return vm.set_item(mapping, &name.as_value(), &value),
        Some((_, Some(dict))) => dict.set_str(name, value),
        None => function.globals.set_str(name, value),
    }
    Ok(())
}

/// The instruction's namespace, unless that is the globals.
unsafe fn separate_namespace<'a>(frame: Running, instruction: &Instruction) -> Option<Borrowed<'a>> {
    let globals = &frame.function().globals;
    let namespace = (instruction.b != NO_REGISTER).then(|| frame.get(instruction.b));
    namespace.filter(|namespace| namespace.word() != globals.address() as u64 || !globals.is_exact())
}

fn cache(instruction: &Instruction, globals: &Dict, entry: &Entry) -> bool {
    instruction.k.set(std::ptr::from_ref(entry) as u64);
    // No dict has this version, so a cache that cannot be filled never matches.
    let version = globals.ensure_keys_version();
    instruction.feedback.set(if version == 0 { u32::MAX } else { version });
    version != 0
}

#[inline(never)]
pub(crate) unsafe fn load_global_slowly(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (function, name) = (frame.function(), name_of(frame.record(), instruction));
    let (globals, is_global) = (&*function.globals, instruction.b == NO_REGISTER);
    let value = match (separate_namespace(frame, instruction), function.builtins.downcast_exact::<Dict>()) {
        (Some(namespace), _) => load_name(vm, function, &namespace, name)?,
        (None, Some(builtins)) if globals.is_exact() => {
            let global = globals.entry_for_str(name);
            let Some(entry) = global.or_else(|| builtins.entry_for_str(name)) else {
                // A key that is not a string may still equal the name.
                return load_global(vm, function, name).map(|value| frame.set(instruction.a, value));
            };
            let builtins_version = if global.is_some() { 0 } else { builtins.ensure_keys_version() };
            if (global.is_some() || builtins_version != 0) && cache(instruction, globals, entry) {
                instruction.x.set(builtins_version as i32);
                if is_global {
                    instruction.op.set(if global.is_some() { Op::LoadGlobalCached } else { Op::LoadBuiltinCached });
                }
            }
            entry.value()
        }
        (None, _) => load_global(vm, function, name)?,
    };
    frame.set(instruction.a, value);
    Ok(())
}

#[inline(never)]
pub(crate) unsafe fn store_name_slowly(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (function, name) = (frame.function(), name_of(frame.record(), instruction));
    let (value, namespace) =
        (frame.acquire(instruction, instruction.a, own::A), separate_namespace(frame, instruction));
    let Some(entry) = function.globals.entry_for_str(name).filter(|_| namespace.is_none()) else {
        return store_name(vm, function, namespace.as_deref(), name, value);
    };
    // A name that one instruction assigns twice, or that a function assigns at all, is a variable.
    if instruction.k.get() != 0 || instruction.b == NO_REGISTER {
        entry.mark_rebound();
    }
    if entry.is_rebound() {
        cache(instruction, &function.globals, entry);
    } else {
        instruction.k.set(1);
        instruction.feedback.set(u32::MAX);
    }
    function.globals.overwrite(entry, value);
    Ok(())
}
