//! What `Pickler` and `Unpickler` do alike.

use scoria_object::prelude::*;

/// Keeps an object from being run or initialized again by the code that it calls.
#[derive(Default, Trace)]
pub struct Busy(Cell<bool>);

impl Busy {
    pub fn during<T>(&self, vm: &Vm, kind: &str, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        if self.0.replace(true) {
            return raise!(vm, RuntimeError, "{kind} object is already used");
        }
        let outcome = work();
        self.0.set(false);
        outcome
    }
}

/// Attribute lookup on an object whose method `hook_name` can be replaced on the instance.
pub fn get_with_hook(vm: &Vm, object: &Value, name: &Str, hook_name: &str, hook: &OptField) -> PyResult {
    let found = hook
        .get()
        .filter(|_| name == hook_name)
        .map_or_else(|| vm.generic_get_attr(object, name), |hook| Ok(Some(hook)))?;
    found.ok_or_else(|| vm.no_attribute(object, name))
}

pub fn set_with_hook(
    vm: &Vm,
    object: &Value,
    name: &Str,
    value: Option<&Value>,
    hook_name: &str,
    hook: &OptField,
) -> PyResult<()> {
    if name != hook_name {
        return vm.generic_set_attr(object, name, value);
    }
    hook.set(value.cloned());
    Ok(())
}
