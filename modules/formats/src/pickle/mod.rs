//! `_pickle`.

mod input;
mod load;
mod opcodes;
mod output;
mod pickler;
mod reduce;
mod save;
mod unpickler;

use std::cell::OnceCell;

use scoria_object::buffer::{Order, View, request};
use scoria_object::prelude::*;
use scoria_object::{RUNTIME, new_exception_class};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_pickle",
    doc: "Serializing Python objects.",
    tables: &[&pickler::functions::TABLE, &unpickler::functions::TABLE],
    classes: &[pickler::Pickler::class, unpickler::Unpickler::class, PickleBuffer::class],
    initialize: |vm, module| {
        let shared = Shared::initialize(vm)?;
        shared.errors.iter().for_each(|class| module.add_class(class));
        Ok(())
    },
};

const HIGHEST_PROTOCOL: u8 = 5;

/// The module's exceptions, and the registries in `copyreg`.
struct Shared {
    /// `PickleError`, `PicklingError` and `UnpicklingError`.
    errors: [Ref<Type>; 3],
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
            errors: [base.clone(), derived("_pickle.PicklingError")?, derived("_pickle.UnpicklingError")?],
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
    Err(vm.error(&Shared::get().errors[1], message))
}

#[cold]
fn cannot_unpickle<T>(vm: &Vm, message: impl std::fmt::Display) -> PyResult<T> {
    Err(vm.error(&Shared::get().errors[2], message))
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

/// Wraps a buffer so that protocol 5 can pass it out of band.
#[class(name = "pickle.PickleBuffer", weakref, methods(buffer_methods))]
struct PickleBuffer {
    head: Object,
    view: RefCell<Option<View>>,
}

impl PickleBuffer {
    fn view(&self, vm: &Vm) -> PyResult<View> {
        self.view
            .borrow()
            .clone()
            .ok_or_else(|| vm.error(&exc::ValueError, "operation forbidden on released PickleBuffer object"))
    }
}

fn memory_order(view: &View) -> Option<Order> {
    [Order::C, Order::Fortran].into_iter().find(|&order| view.is_contiguous(order))
}

#[methods]
mod buffer_methods {
    #[new("(buffer, /)")]
    fn new(vm: &Vm, _: &Type, source: &Value) -> PyResult<Ref<PickleBuffer>> {
        Ok(PickleBuffer {
            head: Object::NEW,
            view: RefCell::new(Some(View::acquire(vm, source, request::FULL_READONLY)?)),
        }
        .create())
    }

    #[slot]
    fn buffer(vm: &Vm, this: &PickleBuffer, _flags: i32) -> PyResult<View> {
        this.view(vm)
    }

    /// Return a flat memoryview of the bytes, which must be contiguous.
    #[method]
    fn raw(vm: &Vm, this: &PickleBuffer) -> PyResult {
        let view = this.view(vm)?;
        let size = view.size_in_bytes();
        let Some(flat) = view.cast("B", 1, &[size]) else {
            return raise!(vm, BufferError, "cannot extract raw buffer from non-contiguous buffer");
        };
        let flat = PickleBuffer { head: Object::NEW, view: RefCell::new(Some(flat)) }.create();
        vm.call_one(&scoria_object::MemoryView::class().as_value(), flat.value())
    }

    /// Let go of the buffer.
    #[method]
    fn release(this: &PickleBuffer) {
        this.view.take();
    }
}
