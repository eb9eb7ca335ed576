//! Module objects.

use scoria_object::foreign::MethodDef;

use crate::loading::{Definition, add_functions};
use crate::prelude::*;

#[exports]
mod exported {
    pub fn PyModule_NewObject(name: &Str) -> Ref<Module> {
        Module::new(name)
    }

    pub fn PyModule_New(name: &str) -> Ref<Module> {
        Module::new(&Str::intern(name))
    }

    pub fn PyModule_GetDict(module: &Module) -> Ptr {
        lend(module.dict())
    }

    pub fn PyModule_GetDef(module: &Module) -> *const Definition {
        module.c_definition.get() as _
    }

    pub fn PyModule_GetState(module: &Module) -> *const c_void {
        module.c_state.get() as _
    }

    fn string_entry(vm: &Vm, module: &Module, key: &Str, complaint: &str) -> PyResult<Ref<Str>> {
        module
            .dict()
            .get_str(key)
            .and_then(|name| name.into_ref().ok())
            .ok_or_else(|| vm.error(&exc::SystemError, complaint))
    }

    pub fn PyModule_GetNameObject(vm: &Vm, module: &Module) -> PyResult<Ref<Str>> {
        string_entry(vm, module, intern!("__name__"), "nameless module")
    }

    pub fn PyModule_GetName(vm: &Vm, module: &Module) -> PyResult<*const u8> {
        Ok(PyModule_GetNameObject(vm, module)?.to_str(vm)?.as_ptr())
    }

    pub fn PyModule_GetFilenameObject(vm: &Vm, module: &Module) -> PyResult<Ref<Str>> {
        string_entry(vm, module, intern!("__file__"), "module filename missing")
    }

    pub fn PyModule_GetFilename(vm: &Vm, module: &Module) -> PyResult<*const u8> {
        Ok(PyModule_GetFilenameObject(vm, module)?.to_str(vm)?.as_ptr())
    }

    pub fn PyModule_AddObjectRef(module: &Module, name: &str, value: Obj) -> c_int {
        module.add(name, value);
        0
    }

    pub fn PyModule_Add(module: &Module, name: &str, value: Value) -> c_int {
        module.add(name, value);
        0
    }

    /// Unlike `PyModule_Add`, it takes the reference only if it succeeds.
    pub fn PyModule_AddObject(module: &Module, name: &str, value: Obj) -> c_int {
        PyModule_Add(module, name, Value::from_word(value.word()))
    }

    pub fn PyModule_AddIntConstant(module: &Module, name: &str, value: i64) -> c_int {
        PyModule_Add(module, name, Value::int(value))
    }

    pub fn PyModule_AddStringConstant(module: &Module, name: &str, value: &str) -> c_int {
        PyModule_Add(module, name, Str::intern(value).into())
    }

    pub fn PyModule_SetDocString(module: &Module, doc: &str) -> c_int {
        PyModule_AddStringConstant(module, "__doc__", doc)
    }

    pub fn PyModule_AddType(vm: &Vm, module: &Module, class: TypePtr) -> PyResult<()> {
        crate::types::ready(vm, &*class).map(|()| module.add_class(&*class))
    }

    pub fn PyModule_AddFunctions(vm: &Vm, module: &Module, methods: *const MethodDef) -> PyResult<()> {
        add_functions(vm, &module.as_value(), &*PyModule_GetNameObject(vm, module)?, methods)
    }
}
