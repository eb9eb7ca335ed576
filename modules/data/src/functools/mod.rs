//! `_functools`.

mod lru_cache;
mod partial;

use scoria_object::Method;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_functools",
    doc: "Tools for functions.",
    tables: &[&functions::TABLE],
    classes: &[partial::Partial::class, partial::Placeholder::class, lru_cache::LruCache::class],
    initialize: |_, module| {
        module.add("Placeholder", partial::placeholder());
        Ok(())
    },
};

/// For callables that become bound methods, as functions do.
#[methods]
mod binds {
    #[slot]
    fn __get__(callable: Value, instance: Option<&Value>, _: &Value) -> Value {
        match instance.and_then(Value::non_none) {
            Some(instance) => Method::new(callable, instance.clone()).into(),
            None => callable,
        }
    }
}

#[class(name = "functools.KeyWrapper", methods(key_wrapper))]
struct KeyWrapper {
    head: Object,
    function: Value,
    #[member]
    obj: OptField,
}

#[methods]
mod key_wrapper {
    #[call("(obj)")]
    fn call(key: &KeyWrapper, object: Value) -> Ref<KeyWrapper> {
        KeyWrapper { head: Object::NEW, function: key.function.clone(), obj: OptField::new(object) }.create()
    }

    #[slot]
    fn compare(vm: &Vm, left: &KeyWrapper, right: &Value, op: CompareOp) -> PyResult {
        let Some(right) = right.downcast::<KeyWrapper>() else {
            return raise!(vm, TypeError, "other argument must be K instance");
        };
        let Some((first, second)) = left.obj.get().zip(right.obj.get()) else {
            return raise!(vm, AttributeError, "object");
        };
        let verdict = vm.call(&left.function, &[first, second])?;
        match verdict.as_small_int() {
            Some(verdict) => Ok(Value::bool(op.holds(verdict.cmp(&0)))),
            None => vm.compare(&verdict, &Value::int(0), op),
        }
    }

    #[getter]
    fn __text_signature__(_: &Value) -> &'static str {
        "(obj)"
    }
}

#[methods]
mod functions {
    /// Combine the items from left to right with a function of two arguments, starting from `initial` if given.
    #[function("(function, iterable, /, initial=<unrepresentable>)")]
    fn reduce(vm: &Vm, function: &Value, iterable: &Value, initial: Option<Value>) -> PyResult {
        let Some(mut items) = vm.iterate(iterable).catch(vm, &exc::TypeError)? else {
            return raise!(vm, TypeError, "reduce() arg 2 must support iteration");
        };
        let Some(first) = initial.map(Ok).or_else(|| items.next()) else {
            return raise!(vm, TypeError, "reduce() of empty iterable with no initial value");
        };
        items.try_fold(first?, |total, item| vm.call(function, &[total, item?]))
    }

    /// Make a sort key from a function that gives a negative, zero or positive number for two items.
    #[function("(mycmp)")]
    fn cmp_to_key(function: Value) -> Ref<KeyWrapper> {
        KeyWrapper { head: Object::NEW, function, obj: OptField::empty() }.create()
    }
}
