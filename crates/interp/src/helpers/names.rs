//! Deleting and importing names, and the lookups of class and annotation scopes.

use std::cell::OnceCell;

use scoria_object::builtin::code::local_kinds;
use scoria_object::prelude::*;
use scoria_object::{CellObject, HOOKS, RUNTIME};

use super::{argument, helpers, operand};
use crate::cache::{load_global, store_name, undefined};
use crate::code::{Record, Register};

/// Raises the error for reading a local or a cell that has no value.
#[cold]
pub fn unbound<T>(vm: &Vm, record: &Record, register: Register) -> PyResult<T> {
    let body = record.code().body();
    let name = operand::<Str>(vm, &body.local_names[usize::from(register)])?;
    if body.local_kinds.get(usize::from(register)).is_some_and(|kind| kind & local_kinds::FREE != 0) {
        let problem = format_args!(
            "cannot access free variable '{name}' where it is not associated with a value in enclosing scope"
        );
        return Err(vm.name_error(name, problem));
    }
    raise!(vm, UnboundLocalError, "cannot access local variable '{name}' where it is not associated with a value")
}

/// The word of the `all` or `any` that the runtime started with, which inlined generator expressions check for.
pub fn original_builtin(is_all: bool) -> u64 {
    static ORIGINALS: Global<OnceCell<[Value; 2]>> = Global::new(OnceCell::new());
    let original = |name: &Str| {
        let is_native = |found: &Value| {
            found.downcast_exact::<scoria_object::BuiltinFunction>().is_some_and(|found| name == found.definition.name)
        };
        RUNTIME.builtins().get_str(name).filter(is_native).unwrap_or_else(|| Tuple::new([Value::none()]).into())
    };
    ORIGINALS.get_or_init(|| [intern!("any"), intern!("all")].map(original))[usize::from(is_all)].word()
}

/// The names that `from module import *` takes.
fn public_names(vm: &Vm, module: &Value) -> PyResult<Vec<Ref<Str>>> {
    let (names, is_listed) = match vm.lookup_attr(module, intern!("__all__"))? {
        Some(names) => (names, true),
        None => match vm.lookup_attr(module, intern!("__dict__"))? {
            Some(dict) => (vm.call_method(&dict, intern!("keys"), &[])?, false),
            None => return raise!(vm, ImportError, "from-import-* object has no __dict__ and no __all__"),
        },
    };
    let mut public = Vec::new();
    for name in vm.collect(&names)? {
        match name.into_ref::<Str>() {
            Ok(name) => public.extend((is_listed || name.text().try_get(0) != Some('_'.into())).then_some(name)),
            Err(other) => {
                let module_name = vm.get_attr(module, intern!("__name__"))?;
                let Some(module_name) = module_name.downcast::<Str>() else {
                    return raise!(vm, TypeError, "module __name__ must be a string, not {}", module_name.type_name());
                };
                let (part, place) = if is_listed { ("Item", "__all__") } else { ("Key", "__dict__") };
                return raise!(vm, TypeError, "{part} in {module_name}.{place} must be str, not {}", other.type_name());
            }
        }
    }
    Ok(public)
}

helpers! {
    DELETE_ATTRIBUTE(vm, _, [object, name]) {
        vm.store_attr(object, operand(vm, name)?, None)
    }

    DELETE_NAME(vm, function, [name, namespace @ ..]) {
        let deleted = match namespace.first() {
            Some(namespace) => vm.del_item(namespace, name).catch(vm, &exc::KeyError)?,
            None => function.globals.remove(vm, name)?.map(drop),
        };
        deleted.map_or_else(|| Err(undefined(vm, operand(vm, name)?)), Ok)
    }

    DELETE_CELL(vm, function, [cell, register]) {
        match operand::<CellObject>(vm, cell)?.contents.take() {
            Some(_) => Ok(()),
            None => unbound(vm, Record::of(vm, function.code())?, argument(register) as Register),
        }
    }

    LOAD_FROM_MAPPING_OR_CELL(vm, function, [mapping, cell, register]) {
        let (record, register) = (Record::of(vm, function.code())?, argument(register) as Register);
        let name = record.code().body().local_names.get(usize::from(register)).ok_or_else(|| super::malformed(vm))?;
        let found = vm.lookup_item(mapping, name)?.or(operand::<CellObject>(vm, cell)?.contents.get());
        found.map_or_else(|| unbound(vm, record, register), Ok)
    }

    LOAD_FROM_MAPPING_OR_GLOBALS(vm, function, [mapping, name]) {
        vm.lookup_item(mapping, name)?.map_or_else(|| load_global(vm, function, operand(vm, name)?), Ok)
    }

    SET_UP_ANNOTATIONS(vm, _, [namespace]) {
        let name = intern!("__annotations__").as_value();
        if vm.lookup_item(namespace, &name)?.is_none() { vm.set_item(namespace, &name, Dict::new().value()) } else { Ok(()) }
    }

    BUILD_CLASS(vm, function, []) {
        let found = vm.lookup_item(&function.builtins, &intern!("__build_class__").as_value())?;
        found.map_or_else(|| raise!(vm, NameError, "__build_class__ not found"), Ok)
    }

    IMPORT(vm, function, [level, from_list, name, locals]) {
        HOOKS.import_name.get()(vm, operand(vm, name)?, &function.globals, locals, from_list, level)
    }

    IMPORT_FROM(vm, _, [module, name]) {
        HOOKS.import_from.get()(vm, module, operand(vm, name)?)
    }

    IMPORT_STAR(vm, function, [module, namespace]) {
        let import = |name: &Ref<Str>| store_name(vm, function, Some(namespace), name, vm.get_attr(module, name)?);
        public_names(vm, module)?.iter().try_for_each(import)
    }

    /// Shows the value of an expression statement at the prompt.
    DISPLAY(vm, _, [value]) {
        let hook = vm.sys_attribute(intern!("displayhook"));
        hook.map_or_else(|| raise!(vm, RuntimeError, "lost sys.displayhook"), |hook| vm.call_one(&hook, value))
    }
}
