//! The builtin functions, and the methods of objects, types, descriptors and exceptions.

#![deny(unsafe_code)]

pub mod alias;
mod build_class;
mod class;
mod console;
mod descriptor;
pub mod exception;
mod function;
mod functions;
mod module;
mod native;
mod object;
mod reduce;
mod singleton;
mod super_object;
pub mod union;
pub mod weakref;

use scoria_object::builtin::descriptor::{ClassMethod, Property, StaticMethod, Super};
use scoria_object::prelude::*;

/// Adds this crate's methods to the core's classes.
pub fn install() {
    Type::object().extend(&object::object_methods::TABLE);
    Type::object().extend(&reduce::reduce_methods::TABLE);
    Module::class().extend(&module::module_methods::TABLE);
    Super::class().extend(&super_object::super_object_methods::TABLE);
    class::install();
    singleton::install();
    function::install();
    native::install();
    descriptor::install();
    weakref::install();
    exception::install();
    scoria_object::HOOKS.generic_alias.install(|origin, item| alias::GenericAlias::new(origin, item).into());
}

pub fn populate(vm: &Vm, builtins: &Module) {
    static DEFINITION: ModuleDef = ModuleDef {
        name: "builtins",
        doc: "The functions, types and exceptions that every module can use without an import.",
        tables: &[
            &functions::scope_functions::TABLE,
            &build_class::functions::TABLE,
            &console::functions::TABLE,
            &scoria_interp::generator::builtin_functions::TABLE,
        ],
        classes: &[Type::object, Type::class, Property::class, ClassMethod::class, StaticMethod::class, Super::class],
        initialize: exception::populate,
    };
    builtins.add("None", ());
    builtins.add("Ellipsis", Value::ellipsis());
    builtins.add("NotImplemented", Value::not_implemented());
    builtins.add("False", false);
    builtins.add("True", true);
    DEFINITION.execute(vm, builtins).expect("the builtin classes are well formed");
}

/// The answer of a class that has equality and no order.
pub fn equality(op: CompareOp, equal: impl FnOnce() -> PyResult<bool>) -> PyResult {
    if op.is_equality() { Ok(Value::bool(equal()? == (op == CompareOp::Eq))) } else { Ok(Value::not_implemented()) }
}

/// Whether `object` has a true attribute called `name`.
pub fn has_true_attribute(vm: &Vm, object: &Value, name: &Str) -> PyResult<bool> {
    vm.lookup_attr(object, name)?.map_or(Ok(false), |flag| vm.truth(&flag))
}

/// `object.__getattribute__`.
pub fn plain_attribute(vm: &Vm, object: &Value, name: &Str) -> PyResult {
    vm.generic_get_attr(object, name)?.ok_or_else(|| vm.no_attribute(object, name))
}

/// Literal text for [`TextBuf::concat`], which keeps the lone surrogates that `format!` would lose.
const fn ascii(text: &str) -> Text<'_> {
    Text::Latin1(text.as_bytes())
}
