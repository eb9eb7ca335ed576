//! `_pickle`.

mod buffer;
mod common;
mod input;
mod load;
mod opcodes;
mod output;
mod pickler;
mod reduce;
mod save;
mod unpickler;

use std::cell::OnceCell;

use scoria_object::prelude::*;
use scoria_object::{RUNTIME, new_exception_class};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_pickle",
    doc: "Serializing Python objects.",
    tables: &[&pickler::functions::TABLE, &unpickler::functions::TABLE],
    classes: &[pickler::Pickler::class, unpickler::Unpickler::class, buffer::PickleBuffer::class],
    initialize: |vm, module| {
        let shared = Shared::initialize(vm)?;
        for class in [&shared.base_error, &shared.pickling_error, &shared.unpickling_error] {
            module.add_class(class);
        }
        Ok(())
    },
};

const HIGHEST_PROTOCOL: u8 = 5;

/// The module's exceptions, and the registries in `copyreg`.
struct Shared {
    base_error: Ref<Type>,
    pickling_error: Ref<Type>,
    unpickling_error: Ref<Type>,
    dispatch_table: Value,
    extension_codes: Value,
    extension_names: Value,
    extension_cache: Value,
}

static SHARED: Global<OnceCell<Shared>> = Global::new(OnceCell::new());

impl Shared {
    fn initialize(vm: &Vm) -> PyResult<&'static Self> {
        let base = new_exception_class(vm, "_pickle.PickleError", &[&exc::Exception])?;
        let (derived, registry) =
            (|name| new_exception_class(vm, name, &[&base]), |name| vm.import_from("copyreg", name));
        let shared = Self {
            base_error: base.clone(),
            pickling_error: derived("_pickle.PicklingError")?,
            unpickling_error: derived("_pickle.UnpicklingError")?,
            dispatch_table: registry("dispatch_table")?,
            extension_codes: registry("_extension_registry")?,
            extension_names: registry("_inverted_registry")?,
            extension_cache: registry("_extension_cache")?,
        };
        Ok(SHARED.get_or_init(|| shared))
    }

    fn get() -> &'static Self {
        SHARED.get().expect("the module has been imported")
    }
}

#[cold]
fn cannot_pickle<T>(vm: &Vm, message: impl std::fmt::Display) -> PyResult<T> {
    Err(vm.error(&Shared::get().pickling_error, message))
}

#[cold]
fn cannot_unpickle<T>(vm: &Vm, message: impl std::fmt::Display) -> PyResult<T> {
    Err(vm.error(&Shared::get().unpickling_error, message))
}

/// Translates a global's module and name between Python 2 and 3, with a pair of `_compat_pickle` tables.
fn translate(vm: &Vm, prefix: &str, module: Value, name: Value) -> PyResult<(Value, Value)> {
    let table = |table| vm.import_from("_compat_pickle", &format!("{prefix}{table}"));
    let renamed = vm.lookup_item(&table("NAME_MAPPING")?, &(&module, &name).into_value())?;
    match renamed.as_ref().and_then(Value::downcast::<Tuple>).map(Tuple::as_slice) {
        Some([module, name]) => Ok((module.clone(), name.clone())),
        _ => Ok((vm.lookup_item(&table("IMPORT_MAPPING")?, &module)?.unwrap_or(module), name)),
    }
}

fn import(vm: &Vm, name: &Value) -> PyResult {
    let is_ready = |module: &Value| {
        let spec = module.downcast::<Module>().and_then(|module| module.dict().get_str(intern!("__spec__")));
        spec.is_some_and(|spec| {
            spec.as_object()
                .and_then(|spec| spec.own_attribute(intern!("_initializing")))
                .is_none_or(|flag| flag.as_bool() != Some(true))
        })
    };
    match RUNTIME.modules().get(vm, name)?.filter(is_ready) {
        Some(module) => Ok(module),
        None => vm
            .call_one(&vm.builtin(intern!("__import__"))?, name)
            .and_then(|_| vm.get_item(&RUNTIME.modules().as_value(), name)),
    }
}

fn dotted_path(vm: &Vm, name: &Value) -> PyResult<Vec<Value>> {
    match name.downcast::<Str>() {
        Some(plain) if plain.text().chars().all(|code| code != u32::from(b'.')) => Ok(vec![name.clone()]),
        _ => vm.collect(&vm.call_method(name, intern!("split"), &[intern!(".").to_value()])?),
    }
}

fn follow(vm: &Vm, start: Value, path: &[Value]) -> PyResult {
    path.iter().try_fold(start, |owner, name| vm.get_attr(&owner, &*vm.attribute_name(name)?))
}
