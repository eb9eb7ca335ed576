//! A reference to a Python object that any thread may hold.

use std::fmt;
use std::mem::ManuallyDrop;

use scoria_object::native::OwnedArgs;
use scoria_object::{IntoValue, PyResult, Str, Value, Vm};

use super::{Arguments, FromPython, IntoPython, Result, enter};

/// A counted reference to a Python object. Once the runtime has finished, its operations fail.
pub struct Object(ManuallyDrop<Value>);

// SAFETY: the value is reached only by `value`, which asks for proof of the GIL, and by `clone` and `drop`, which take it.
unsafe impl Send for Object {}
unsafe impl Sync for Object {}

impl Object {
    pub(super) fn wrap(value: impl IntoValue) -> Self {
        Self(ManuallyDrop::new(value.into_value()))
    }

    pub(super) fn value(&self, _: &Vm) -> &Value {
        &self.0
    }

    fn derive(&self, operation: impl FnOnce(&Vm, &Value) -> PyResult) -> Result<Self> {
        enter(|vm| operation(vm, self.value(vm)).map(Self::wrap))
    }

    /// The Python equivalent of a Rust value.
    pub fn new(value: impl IntoPython) -> Result<Self> {
        enter(|_| Ok(value.into_python()))?
    }

    /// The Rust equivalent of this object.
    pub fn extract<T: FromPython>(&self) -> Result<T> {
        enter(|_| Ok(T::from_python(self)))?
    }

    /// `getattr(self, name)`.
    pub fn get(&self, name: &str) -> Result<Self> {
        self.derive(|vm, object| vm.get_attr(object, &Str::intern(name)))
    }

    /// `setattr(self, name, value)`.
    pub fn set(&self, name: &str, value: impl IntoPython) -> Result<()> {
        let value = Self::new(value)?;
        enter(|vm| vm.set_attr(self.value(vm), &Str::intern(name), value.value(vm)))
    }

    /// `self[key]`.
    pub fn get_item(&self, key: impl IntoPython) -> Result<Self> {
        let key = Self::new(key)?;
        self.derive(|vm, container| vm.get_item(container, key.value(vm)))
    }

    /// `self[key] = value`.
    pub fn set_item(&self, key: impl IntoPython, value: impl IntoPython) -> Result<()> {
        let (key, value) = (Self::new(key)?, Self::new(value)?);
        enter(|vm| vm.set_item(self.value(vm), key.value(vm), value.value(vm)))
    }

    /// `self(*arguments)`, where the arguments are a Rust tuple: `()`, `(1,)`, `(1, "two")`.
    pub fn call(&self, arguments: impl Arguments) -> Result<Self> {
        self.call_with_keywords(arguments, &[])
    }

    /// `self(*arguments, **keywords)`. Of two keywords with one name, the later counts.
    pub fn call_with_keywords(&self, arguments: impl Arguments, keywords: &[(&str, Self)]) -> Result<Self> {
        enter(|vm| {
            let arguments = arguments.into_objects().map_err(|error| error.raise(vm))?;
            let positional: Vec<_> = arguments.iter().map(|argument| argument.value(vm).clone()).collect();
            if keywords.is_empty() {
                return vm.call(self.value(vm), &positional).map(Self::wrap);
            }
            let named = scoria_object::Dict::new();
            keywords.iter().for_each(|(name, value)| named.define(name, value.value(vm)));
            vm.call_with(self.value(vm), OwnedArgs::from_dict(vm, &positional, &named)?.as_args()).map(Self::wrap)
        })
    }

    /// `self.name(*arguments)`.
    pub fn call_method(&self, name: &str, arguments: impl Arguments) -> Result<Self> {
        self.get(name)?.call(arguments)
    }

    /// `iter(self)`, as a Rust iterator.
    pub fn iter(&self) -> Result<impl Iterator<Item = Result<Self>> + use<>> {
        let iterator = self.derive(|vm, iterable| vm.iter(iterable))?;
        Ok(std::iter::from_fn(move || enter(|vm| Ok(vm.next(iterator.value(vm))?.map(Self::wrap))).transpose()))
    }

    /// `self is None`.
    pub fn is_none(&self) -> bool {
        enter(|vm| Ok(self.value(vm).is_none())).unwrap_or(false)
    }

    fn describe(&self, output: &mut fmt::Formatter<'_>, text: fn(&Vm, &Value) -> PyResult<String>) -> fmt::Result {
        output.pad(enter(|vm| text(vm, self.value(vm))).as_deref().unwrap_or("<unprintable object>"))
    }
}

impl Clone for Object {
    fn clone(&self) -> Self {
        // After the runtime has finished nothing looks at the value, so any will do.
        self.derive(|_, value| Ok(value.clone())).unwrap_or_else(|_| Self::wrap(0))
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if !self.0.is_immediate() {
            // After the runtime has finished this fails, and the value is left alone.
            _ = enter(|_| {
                // SAFETY: the value is not used again.
                unsafe { ManuallyDrop::drop(&mut self.0) };
                Ok(())
            });
        }
    }
}

/// As `str` gives it.
impl fmt::Display for Object {
    fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe(output, |vm, value| Ok(vm.str(value)?.to_string()))
    }
}

/// As `repr` gives it.
impl fmt::Debug for Object {
    fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe(output, |vm, value| Ok(vm.repr(value)?.to_string()))
    }
}
