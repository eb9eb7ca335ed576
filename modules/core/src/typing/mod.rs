//! `_typing`: the objects that type parameter syntax makes. Their harder behaviour is in `typing`.

mod alias;
mod deferred;
mod variable;

use std::cell::OnceCell;

use alias::TypeAlias;
use deferred::Deferred;
use scoria_builtins_core::union::Union;
use scoria_object::builtin::descriptor::ClassMethodDescriptor;
use scoria_object::prelude::*;
use variable::{PARAM_SPEC, PARAM_SPEC_ARGS, PARAM_SPEC_KWARGS, TYPE_VAR, TYPE_VAR_TUPLE, Variable};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_typing",
    doc: "The classes of type variables and type aliases.",
    tables: &[&functions::TABLE],
    classes: &[
        || &TYPE_VAR,
        || &TYPE_VAR_TUPLE,
        || &PARAM_SPEC,
        || &PARAM_SPEC_ARGS,
        || &PARAM_SPEC_KWARGS,
        TypeAlias::class,
        Union::class,
    ],
    initialize: |vm, module| {
        module.add("NoDefault", no_default());
        generic_class(vm).map(|generic| module.add_class(generic))
    },
};

/// The type of `NoDefault`.
#[class(name = "NoDefaultType", methods(no_default))]
struct NoDefault(Object);

fn no_default() -> Value {
    static INSTANCE: Global<OptField> = Global::new(OptField::empty());
    INSTANCE.get_or_init(|| NoDefault(Object::NEW).create().into())
}

fn call_typing(vm: &Vm, function: &str, arguments: &[Value]) -> PyResult {
    vm.call(&vm.import_from("typing", function)?, arguments)
}

/// `*value`.
fn unpacked(vm: &Vm, value: &Value) -> PyResult {
    vm.get_item(&vm.import_from("typing", "Unpack")?, value)
}

/// Type parameters as they are written in a subscript.
fn with_tuples_unpacked(vm: &Vm, parameters: &[Value]) -> PyResult<Ref<Tuple>> {
    let convert = |parameter: &Value| {
        if parameter.class().is(&TYPE_VAR_TUPLE) { unpacked(vm, parameter) } else { Ok(parameter.clone()) }
    };
    parameters.iter().map(convert).collect::<PyResult<_>>().map(Tuple::from_vec)
}

fn calling_module(vm: &Vm) -> Value {
    scoria_interp::frames::globals(vm).and_then(|globals| globals.get_str(intern!("__name__"))).unwrap_or_default()
}

/// `Generic`, a class with no layout of its own, so that it mixes with any other base.
fn generic_class(vm: &Vm) -> PyResult<&'static Type> {
    static CLASS: Global<OnceCell<&Type>> = Global::new(OnceCell::new());
    if let Some(class) = CLASS.get() {
        return Ok(class);
    }
    let class = scoria_object::new_class(vm, "typing.Generic", &[], |namespace| {
        namespace.define("__slots__", Tuple::empty());
        namespace.define("__doc__", "The base of classes that have type parameters.");
    })?;
    class.dict().remove_str(intern!("__slots__"));
    generic::TABLE
        .functions
        .iter()
        .for_each(|method| class.dict().define(method.name, ClassMethodDescriptor::new(&class, method)));
    Ok(CLASS.get_or_init(|| class.leak()))
}

/// The bytecode's intrinsic functions for type parameters, by their numbers.
pub fn intrinsic(vm: &Vm, number: u32, operands: &[Value]) -> PyResult {
    let declared = |name: &Value| Variable { infer_variance: true, ..Variable::named(name) };
    let lazy = |function: &Value| Deferred::lazy(function.clone());
    let first = operands.first().and_then(Value::downcast::<Tuple>).map(Tuple::as_slice);
    Ok(match (number, operands, first) {
        (7, [name], _) => declared(name).instantiate(&TYPE_VAR, None),
        (8, [name], _) => declared(name).instantiate(&PARAM_SPEC, None),
        (9, [name], _) => declared(name).instantiate(&TYPE_VAR_TUPLE, None),
        (10, [_], Some(parameters)) => {
            call_typing(vm, "_GenericAlias", &tuple![generic_class(vm)?, with_tuples_unpacked(vm, parameters)?])?
        }
        (11, [_], Some([name, parameters, evaluate])) => {
            let module = evaluate.downcast::<Function>().map_or_else(Value::none, |function| function.module.get());
            TypeAlias::new(
                name,
                parameters.clone().into_ref().unwrap_or_else(|_| Tuple::empty()),
                lazy(evaluate),
                module,
            )
            .into()
        }
        (2, [name, bound], _) => Variable { bound: lazy(bound), ..declared(name) }.instantiate(&TYPE_VAR, None),
        (3, [name, constraints], _) => {
            Variable { constraints: lazy(constraints), ..declared(name) }.instantiate(&TYPE_VAR, None)
        }
        (5, [parameter, default], _) if let Some(variable) = parameter.downcast::<Variable>() => {
            variable.default.postpone(default.clone());
            parameter.clone()
        }
        _ => return raise!(vm, SystemError, "bad operands for intrinsic function {number}"),
    })
}

#[methods]
mod functions {
    /// Return the argument.
    #[function("(x, /)")]
    fn _idfunc(value: Value) -> Value {
        value
    }
}

#[methods]
mod generic {
    /// Apply the class to type arguments.
    #[classmethod("(*args, **kwargs)")]
    fn __class_getitem__(vm: &Vm, class: &Value, args: Args<'_>) -> PyResult {
        vm.call_with_receiver(&vm.import_from("typing", "_generic_class_getitem")?, class, args)
    }

    /// Work out the type parameters of a subclass.
    #[classmethod("(*args, **kwargs)")]
    fn __init_subclass__(vm: &Vm, class: &Value, args: Args<'_>) -> PyResult {
        vm.call_with_receiver(&vm.import_from("typing", "_generic_init_subclass")?, class, args)
    }
}

#[methods]
mod no_default {
    #[new("()")]
    fn new(_: &Type) -> Value {
        super::no_default()
    }

    #[slot]
    fn __repr__(_: &Value) -> &'static str {
        "typing.NoDefault"
    }

    #[method]
    fn __reduce__(_: &Value) -> &'static str {
        "NoDefault"
    }
}
