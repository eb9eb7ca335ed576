//! `_weakref`.

use scoria_builtins_core::weakref::{CALLABLE_PROXY, PROXY};
use scoria_object::builtin::weakref::WeakRef;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_weakref",
    doc: "References that do not keep their objects alive.",
    tables: &[&functions::TABLE],
    classes: &[WeakRef::class, || &PROXY, || &CALLABLE_PROXY],
    initialize: |_, module| {
        module.add("ref", WeakRef::class());
        Ok(())
    },
};

#[methods]
mod functions {
    /// Return the weak references and proxies to an object.
    #[function("(object, /)")]
    fn getweakrefs(object: &Value) -> Vec<Value> {
        object.as_object().into_iter().flat_map(Object::weak_references).map(Value::from).collect()
    }

    /// Return the number of weak references and proxies to an object.
    #[function("(object, /)")]
    fn getweakrefcount(object: &Value) -> usize {
        getweakrefs(object).len()
    }

    /// Return an object that acts as the given one without keeping it alive.
    #[function("(object, callback=None, /)")]
    fn proxy(vm: &Vm, object: &Value, callback: Option<Value>) -> PyResult<Ref<WeakRef>> {
        WeakRef::new(vm, if object.is_callable() { &CALLABLE_PROXY } else { &PROXY }, object, callback)
    }

    /// Remove a key from a dict if its value is a dead reference.
    #[function("(dct, key, /)")]
    fn _remove_dead_weakref(vm: &Vm, dict: &Dict, key: &Value) -> PyResult<()> {
        let Some(value) = dict.get(vm, key)? else { return Ok(()) };
        match WeakRef::of(&value) {
            Some(reference) if reference.get().is_some() => Ok(()),
            Some(_) => dict.remove(vm, key).map(drop),
            None => raise!(vm, TypeError, "not a weakref"),
        }
    }
}
