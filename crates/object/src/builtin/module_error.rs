//! Exception classes that belong to native modules.

use std::cell::OnceCell;
use std::fmt::Display;

use crate::types::new_exception_class;
use crate::{Global, PyResult, Type, Vm};

/// An exception class that is made on first use, and lasts.
pub struct ModuleError {
    name: &'static str,
    base: &'static Type,
    class: Global<OnceCell<&'static Type>>,
}

impl ModuleError {
    /// `name` includes the module.
    pub const fn new(name: &'static str, base: &'static Type) -> Self {
        Self { name, base, class: Global::new(OnceCell::new()) }
    }

    pub fn class(&self, vm: &Vm) -> PyResult<&'static Type> {
        if let Some(class) = self.class.get() {
            return Ok(class);
        }
        let class = new_exception_class(vm, self.name, &[self.base])?;
        Ok(self.class.get_or_init(|| class.leak()))
    }

    #[cold]
    pub fn raise<T>(&self, vm: &Vm, message: impl Display) -> PyResult<T> {
        Err(vm.error(self.class(vm)?, message))
    }
}
