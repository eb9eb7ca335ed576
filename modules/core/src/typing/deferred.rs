//! Bounds, defaults and alias values, which are evaluated when first asked for.

use scoria_builtins_core::alias::{push_type, push_types};
use scoria_object::prelude::*;

/// The `annotationlib` format that asks for source text.
const STRING_FORMAT: i32 = 4;

#[derive(Default, Trace)]
pub struct Deferred {
    value: OptField,
    function: OptField,
}

impl Deferred {
    pub fn known(value: Option<Value>) -> Self {
        Self { value: OptField::new(value), function: OptField::empty() }
    }

    pub fn lazy(function: Value) -> Self {
        Self { value: OptField::empty(), function: OptField::new(function) }
    }

    pub fn postpone(&self, function: Value) {
        self.value.clear();
        self.function.set(function);
    }

    /// Whether there is something other than `placeholder`, without evaluating it.
    pub fn differs_from(&self, placeholder: &Value) -> bool {
        self.function.is_set() || self.value.get().is_some_and(|value| !value.is(placeholder))
    }

    pub fn get(&self, vm: &Vm) -> PyResult<Option<Value>> {
        if let Some(function) = self.function.get().filter(|_| !self.value.is_set()) {
            self.value.set(vm.call(&function, &[])?);
        }
        Ok(self.value.get())
    }

    /// A function that gives the value in a requested format.
    pub fn evaluator(&self) -> Option<Value> {
        self.function
            .get()
            .or_else(|| self.value.get().map(|value| Constant { head: Object::NEW, value }.create().into()))
    }
}

/// Evaluates to a value that is known already.
#[class(name = "_typing._ConstEvaluator", methods(constant))]
struct Constant {
    head: Object,
    value: Value,
}

#[methods]
mod constant {
    #[call("(format, /)")]
    fn call(vm: &Vm, this: &Constant, format: i32) -> PyResult {
        let mut text = TextBuf::new();
        match this.value.downcast::<Tuple>() {
            _ if format != STRING_FORMAT => return Ok(this.value.clone()),
            Some(several) => {
                text.push_str("(");
                push_types(vm, &mut text, several, ", ")?;
                text.push_str(")");
            }
            None => push_type(vm, &mut text, &this.value)?,
        }
        text.try_into_value(vm)
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Constant) -> PyResult<String> {
        Ok(format!("<constevaluator {}>", vm.repr(&this.value)?))
    }
}
