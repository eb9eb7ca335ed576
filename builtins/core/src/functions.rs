//! The builtin functions that ask about objects and scopes.

use scoria_interp::{cache, frames};
use scoria_object::prelude::*;

#[methods]
pub mod scope_functions {
    /// Return the named attribute, or the default if there is one and the attribute is missing.
    #[function("(object, name, default=<unrepresentable>, /)")]
    fn getattr(vm: &Vm, object: &Value, name: &Value, default: Option<&Value>) -> PyResult {
        let name = vm.attribute_name(name)?;
        match default {
            Some(default) => Ok(cache::look_up_attribute(vm, object, &name)?.unwrap_or_else(|| default.clone())),
            None => cache::get_attribute(vm, object, &name),
        }
    }

    /// Say whether getting the named attribute succeeds.
    #[function("(obj, name, /)")]
    fn hasattr(vm: &Vm, object: &Value, name: &Value) -> PyResult<bool> {
        Ok(cache::look_up_attribute(vm, object, &*vm.attribute_name(name)?)?.is_some())
    }

    /// Assign to the named attribute.
    #[function("(obj, name, value, /)")]
    fn setattr(vm: &Vm, object: &Value, name: &Value, value: &Value) -> PyResult<()> {
        vm.set_attr(object, &*vm.attribute_name(name)?, value)
    }

    /// Delete the named attribute.
    #[function("(obj, name, /)")]
    fn delattr(vm: &Vm, object: &Value, name: &Value) -> PyResult<()> {
        vm.store_attr(object, &*vm.attribute_name(name)?, None)
    }

    /// Say whether an object is an instance of a class, or of any in a tuple or a union.
    #[function("(obj, class_or_tuple, /)")]
    fn isinstance(vm: &Vm, object: &Value, classes: &Value) -> PyResult<bool> {
        vm.is_instance(object, classes)
    }

    /// Say whether a class is or derives from another, or any in a tuple or a union.
    #[function("(cls, class_or_tuple, /)")]
    fn issubclass(vm: &Vm, class: &Value, classes: &Value) -> PyResult<bool> {
        vm.is_subclass(class, classes)
    }

    /// Say whether the object can be called.
    #[function("(obj, /)")]
    fn callable(object: &Value) -> bool {
        object.is_callable()
    }

    /// Return the object's hash, which is the same for objects that are equal.
    #[function("(obj, /)")]
    fn hash(vm: &Vm, object: &Value) -> PyResult<i64> {
        vm.hash(object)
    }

    /// Return a number that no other living object has.
    #[function("(obj, /)")]
    fn id(vm: &Vm, object: &Value) -> PyResult<u64> {
        vm.audit("builtins.id", || tuple![object.id()]).map(|()| object.id())
    }

    /// Return a string that describes the object to a programmer.
    #[function("(obj, /)")]
    fn repr(vm: &Vm, object: &Value) -> PyResult<Ref<Str>> {
        vm.repr(object)
    }

    /// Return the sorted names of an object's attributes, or of the current scope.
    #[function("(object=<unrepresentable>, /)")]
    fn dir(vm: &Vm, object: Option<&Value>) -> PyResult<Ref<List>> {
        let names = match object {
            Some(object) => vm.call_special(object, intern!("__dir__"), &[])?,
            None => Some(vm.call_method(&locals(vm)?, intern!("keys"), &[])?),
        };
        let names = List::from_iterable(
            vm,
            &names.ok_or_else(|| vm.error(&exc::TypeError, "object does not provide __dir__"))?,
        )?;
        vm.call_method(names.value(), intern!("sort"), &[])?;
        Ok(names)
    }

    /// Return the object's `__dict__`, or the variables of the current scope.
    #[function("(object=<unrepresentable>, /)")]
    fn vars(vm: &Vm, object: Option<&Value>) -> PyResult {
        let Some(object) = object else { return locals(vm) };
        vm.lookup_attr(object, intern!("__dict__"))?
            .ok_or_else(|| vm.error(&exc::TypeError, "vars() argument must have __dict__ attribute"))
    }

    /// Return the dict of the current global variables.
    #[function]
    fn globals(vm: &Vm) -> Option<Ref<Dict>> {
        frames::globals(vm)
    }

    /// Return the variables of the current scope. In a function they are a snapshot.
    #[function]
    fn locals(vm: &Vm) -> PyResult {
        frames::locals(vm)
    }

    /// Enter the debugger, by calling `sys.breakpointhook`.
    #[function("(*args, **kws)")]
    fn breakpoint(vm: &Vm, args: Args<'_>) -> PyResult {
        let hook = crate::console::required_from_sys(vm, intern!("breakpointhook"))?;
        vm.audit("builtins.breakpoint", || tuple![&hook])?;
        vm.call_with(&hook, args)
    }
}
