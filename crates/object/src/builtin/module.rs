//! Modules, and the declarations of native ones.

use std::cell::Cell;

use crate::native::MethodTable;
use crate::{BuiltinFunction, Class, Dict, IntoValue, Object, PyResult, Ref, Str, Type, Value, Vm, class, intern};

/// A namespace, usually made by importing a file.
#[class(name = "module", subclassable, weakref)]
pub struct Module {
    head: Object,
    #[member(readonly, name = "__dict__")]
    dict: Ref<Dict>,
    /// The `PyModuleDef` and the state of an extension module, or null.
    pub c_definition: Cell<usize>,
    pub c_state: Cell<usize>,
}

/// A native module. Start from [`ModuleDef::EMPTY`].
pub struct ModuleDef {
    pub name: &'static str,
    pub doc: &'static str,
    pub tables: &'static [&'static MethodTable],
    /// Each is added under its short name.
    pub classes: &'static [fn() -> &'static Type],
    /// Adds everything else.
    pub initialize: fn(&Vm, &Module) -> PyResult<()>,
}

impl ModuleDef {
    pub const EMPTY: Self = Self { name: "", doc: "", tables: &[], classes: &[], initialize: |_, _| Ok(()) };

    /// Fills `module` with what this declares.
    pub fn execute(&self, vm: &Vm, module: &Module) -> PyResult<()> {
        module.add("__doc__", self.doc);
        self.tables.iter().for_each(|table| module.add_functions(self.name, table));
        self.classes.iter().for_each(|class| module.add_class(class()));
        (self.initialize)(vm, module)
    }
}

impl Module {
    pub(crate) const DICT_OFFSET: isize = 16;

    pub fn new(name: &Str) -> Ref<Self> {
        let module = Self::with_dict(Self::class(), Dict::new());
        module.set_up(name, Value::none());
        module
    }

    /// An instance of `module` or a subclass, over a dict that is left as it is.
    pub fn with_dict(class: &Type, dict: Ref<Dict>) -> Ref<Self> {
        Self { head: Object::NEW, dict, c_definition: Cell::new(0), c_state: Cell::new(0) }.create_as(class)
    }

    /// Sets the attributes that every module starts with.
    pub fn set_up(&self, name: &Str, doc: Value) {
        self.dict.set_str(intern!("__name__"), name.to_value());
        self.dict.set_str(intern!("__doc__"), doc);
        for unset in [intern!("__package__"), intern!("__loader__"), intern!("__spec__")] {
            self.dict.set_str(unset, Value::none());
        }
    }

    #[inline(always)]
    pub fn dict(&self) -> &Dict {
        &self.dict
    }

    pub fn add(&self, name: &str, value: impl IntoValue) {
        self.dict.define(name, value);
    }

    /// Adds a table's functions, with `name` as their `__module__`.
    pub fn add_functions(&self, name: &str, table: &'static MethodTable) {
        let name = Str::intern(name);
        for definition in table.functions {
            self.add(definition.name, BuiltinFunction::new(definition, self.to_value(), name.to_value()));
        }
    }

    pub fn add_class(&self, class: &Type) {
        self.dict.set_str(&class.short_name(), class.to_value());
    }
}
