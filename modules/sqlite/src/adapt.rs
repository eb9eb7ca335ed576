//! Adapters, converters and the binding of parameters.

use scoria_object::ByteArray;
use scoria_object::prelude::*;

use crate::errors::Kind::ProgrammingError;
use crate::raw::{Datum, Statement};

static ADAPTERS: Global<OptField<Ref<Dict>>> = Global::new(OptField::empty());
static CONVERTERS: Global<OptField<Ref<Dict>>> = Global::new(OptField::empty());
static ADAPTS_PLAIN_TYPES: Global<Cell<bool>> = Global::new(Cell::new(false));

pub fn adapters() -> Ref<Dict> {
    ADAPTERS.get_or_init(Dict::new)
}

pub fn converters() -> Ref<Dict> {
    CONVERTERS.get_or_init(Dict::new)
}

pub fn converter(vm: &Vm, name: &str) -> PyResult<Option<Value>> {
    converters().get(vm, &name.to_uppercase().into_value())
}

/// What `__conform__` is asked to adapt to.
#[class(name = "sqlite3.PrepareProtocol", methods(protocol))]
pub struct Protocol {
    head: Object,
}

#[methods]
mod protocol {
    #[new("(*args, **kwargs)")]
    fn new(_: &Type, _args: Args) -> Ref<Protocol> {
        Protocol { head: Object::NEW }.create()
    }
}

fn is_plain(class: &Type) -> bool {
    [Int::class(), Float::class(), Str::class(), ByteArray::class()].iter().any(|&plain| std::ptr::eq(plain, class))
}

fn try_adapt(vm: &Vm, value: &Value, protocol: &Value) -> PyResult<Option<Value>> {
    if let Some(adapter) = adapters().get(vm, &(value.class(), protocol).into_value())? {
        return vm.call_one(&adapter, value).map(Some);
    }
    for (owner, name, other) in [(protocol, intern!("__adapt__"), value), (value, intern!("__conform__"), protocol)] {
        if let Some(method) = vm.lookup_attr(owner, name)?
            && let Some(adapted) = vm.call_one(&method, other).catch(vm, &exc::TypeError)?
            && !adapted.is_none()
        {
            return Ok(Some(adapted));
        }
    }
    Ok(None)
}

fn bind_one(vm: &Vm, statement: &Statement, position: usize, mut value: Value) -> PyResult<()> {
    if ADAPTS_PLAIN_TYPES.get() || !is_plain(value.class()) {
        value = try_adapt(vm, &value, &Protocol::class().to_value())?.unwrap_or(value);
    }
    let Some(datum) = Datum::new(vm, &value)? else {
        let name = value.type_name();
        return ProgrammingError
            .raise(vm, format!("Error binding parameter {position}: type '{name}' is not supported"));
    };
    statement.bind(vm, position, &datum)
}

pub fn bind(vm: &Vm, statement: &Statement, parameters: &Value) -> PyResult<()> {
    let (names, is_named) = (&statement.parameter_names, parameters.is_a::<Dict>());
    if !is_named {
        if !parameters.is_sequence() {
            return ProgrammingError.raise(vm, "parameters are of unsupported type");
        }
        let (wanted, given) = (names.len(), vm.len(parameters)?);
        if wanted != given {
            let counts = format!("The current statement uses {wanted}, and there are {given} supplied.");
            return ProgrammingError.raise(vm, format!("Incorrect number of bindings supplied. {counts}"));
        }
    }
    for (position, name) in (1..).zip(names) {
        let refuse = |reason: &str| ProgrammingError.raise(vm, format!("Binding {position} {reason}"));
        let value = match name {
            Some(name) if is_named => {
                let key = name.substring(1..name.len());
                let Some(value) = vm.get_item(parameters, key.value()).catch(vm, &exc::LookupError)? else {
                    let message = format!("You did not supply a value for binding parameter :{key}.");
                    return ProgrammingError.raise(vm, message);
                };
                value
            }
            None if is_named => return refuse("has no name, but you supplied a dictionary (which has only names)."),
            Some(name) if !name.to_str(vm)?.starts_with('?') => {
                return refuse(&format!(
                    "('{name}') is a named parameter, but you supplied a sequence which requires nameless (qmark) \
                     placeholders."
                ));
            }
            _ => vm.get_item(parameters, &(position - 1).into_value())?,
        };
        bind_one(vm, statement, position, value)?;
    }
    Ok(())
}

#[methods]
pub mod functions {
    /// Have `adapter` turn instances of `type` into something SQLite can store.
    #[function("(type, adapter, /)")]
    fn register_adapter(vm: &Vm, class: &Value, adapter: Value) -> PyResult<()> {
        if class.downcast::<Type>().is_some_and(is_plain) {
            ADAPTS_PLAIN_TYPES.set(true);
        }
        adapters().set(vm, &(class, Protocol::class()).into_value(), adapter)
    }

    /// Have `converter` turn the bytes of columns of this type into objects.
    #[function("(typename, converter, /)")]
    fn register_converter(vm: &Vm, name: &Str, converter: Value) -> PyResult<()> {
        converters().set(vm, &vm.call_method(&name.to_value(), intern!("upper"), &[])?, converter)
    }

    /// Adapt an object to a protocol, or else return `alt`.
    #[function("(obj, proto=PrepareProtocol, alt=..., /)")]
    fn adapt(vm: &Vm, value: &Value, protocol: Option<Value>, fallback: Option<Value>) -> PyResult {
        let adapted = try_adapt(vm, value, &protocol.unwrap_or_else(|| Protocol::class().to_value()))?;
        adapted.or(fallback).map_or_else(|| ProgrammingError.raise(vm, "can't adapt"), Ok)
    }
}
