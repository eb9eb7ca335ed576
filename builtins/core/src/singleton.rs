//! `None`, `NotImplemented` and `Ellipsis`.

use scoria_object::builtin::singleton::{ELLIPSIS_TYPE, NONE_TYPE, NOT_IMPLEMENTED_TYPE};
use scoria_object::prelude::*;

pub fn install() {
    NONE_TYPE.extend(&none::TABLE);
    NOT_IMPLEMENTED_TYPE.extend(&not_implemented::TABLE);
    ELLIPSIS_TYPE.extend(&ellipsis::TABLE);
}

fn construct(vm: &Vm, name: &str, instance: Value, args: Args<'_>) -> PyResult {
    if args.all().is_empty() { Ok(instance) } else { raise!(vm, TypeError, "{name} takes no arguments") }
}

#[methods]
mod none {
    #[new("()")]
    fn new(vm: &Vm, _: &Type, args: Args<'_>) -> PyResult {
        construct(vm, "NoneType", Value::none(), args)
    }

    #[slot]
    fn __repr__(_: &Value) -> &'static Str {
        intern!("None")
    }

    #[slot]
    fn __bool__(_: &Value) -> bool {
        false
    }

    /// A constant, so that sets that hold `None` have the same order in every run.
    #[slot]
    fn __hash__(_: &Value) -> i64 {
        0xfca8_6420
    }
}

#[methods]
mod not_implemented {
    #[new("()")]
    fn new(vm: &Vm, _: &Type, args: Args<'_>) -> PyResult {
        construct(vm, "NotImplementedType", Value::not_implemented(), args)
    }

    #[slot]
    #[method(name = "__reduce__")]
    fn __repr__(_: &Value) -> &'static str {
        "NotImplemented"
    }

    #[slot]
    fn __bool__(vm: &Vm, _: &Value) -> PyResult<bool> {
        raise!(vm, TypeError, "NotImplemented should not be used in a boolean context")
    }
}

#[methods]
mod ellipsis {
    #[new("()")]
    fn new(vm: &Vm, _: &Type, args: Args<'_>) -> PyResult {
        construct(vm, "EllipsisType", Value::ellipsis(), args)
    }

    #[slot]
    #[method(name = "__reduce__")]
    fn __repr__(_: &Value) -> &'static str {
        "Ellipsis"
    }
}
