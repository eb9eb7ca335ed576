//! The objects that `type` statements make.

use scoria_builtins_core::alias::GenericAlias;
use scoria_builtins_core::union::operand;
use scoria_object::prelude::*;

use super::deferred::Deferred;
use super::variable::Variable;
use super::{calling_module, no_default, unpacked, with_tuples_unpacked};

/// A name for a type, whose value is evaluated when it is first used.
#[class(name = "typing.TypeAliasType", methods(type_alias, operand))]
pub struct TypeAlias {
    head: Object,
    #[member(readonly, name = "__name__")]
    name: Value,
    #[member(readonly, name = "__type_params__")]
    parameters: Ref<Tuple>,
    value: Deferred,
    #[member(readonly, name = "__module__")]
    module: Value,
}

impl TypeAlias {
    pub fn new(name: &Value, parameters: Ref<Tuple>, value: Deferred, module: Value) -> Ref<Self> {
        Self { head: Object::NEW, name: name.clone(), parameters, value, module }.create()
    }
}

#[methods]
mod type_alias {
    #[new("(name, value, *, type_params=())")]
    fn new(vm: &Vm, _: &Type, name: &Str, value: Value, parameters: Option<Value>) -> PyResult<Ref<TypeAlias>> {
        let parameters = parameters.map_or_else(|| Ok(Tuple::empty()), Value::into_ref);
        let (parameters, mut after_default) =
            (parameters.or_else(|_| raise!(vm, TypeError, "type_params must be a tuple"))?, false);
        for parameter in parameters.iter() {
            let Some(variable) = parameter.downcast::<Variable>() else {
                return raise!(vm, TypeError, "Expected a type param, got {}", vm.repr(parameter)?);
            };
            let has_default = variable.default.differs_from(&no_default());
            if std::mem::replace(&mut after_default, has_default) && !has_default {
                return raise!(
                    vm,
                    TypeError,
                    "non-default type parameter '{}' follows default type parameter",
                    vm.repr(parameter)?
                );
            }
        }
        Ok(TypeAlias::new(&name.as_value(), parameters, Deferred::known(Some(value)), calling_module(vm)))
    }

    #[getter]
    fn __value__(vm: &Vm, this: &TypeAlias) -> PyResult<Option<Value>> {
        this.value.get(vm)
    }

    #[getter]
    fn evaluate_value(this: &TypeAlias) -> Option<Value> {
        this.value.evaluator()
    }

    #[getter]
    fn __parameters__(vm: &Vm, this: &TypeAlias) -> PyResult<Ref<Tuple>> {
        with_tuples_unpacked(vm, &this.parameters)
    }

    #[slot]
    #[method(name = "__reduce__")]
    fn __repr__(this: &TypeAlias) -> &Value {
        &this.name
    }

    #[slot]
    fn __getitem__(vm: &Vm, this: &TypeAlias, item: &Value) -> PyResult<Ref<GenericAlias>> {
        if this.parameters.is_empty() {
            return raise!(vm, TypeError, "Only generic type aliases are subscriptable");
        }
        Ok(GenericAlias::new(&this.as_value(), item))
    }

    #[slot]
    fn __iter__(vm: &Vm, this: &Value) -> PyResult {
        vm.iter(tuple![unpacked(vm, this)?].value())
    }
}
