//! Importing.

use scoria_object::{HOOKS, RUNTIME};

use crate::prelude::*;

#[exports]
mod exported {
    pub fn PyImport_Import(vm: &Vm, name: &Str) -> PyResult {
        HOOKS.import.get()(vm, &name.interned())
    }

    #[alias(PyImport_ImportModuleNoBlock)]
    pub fn PyImport_ImportModule(vm: &Vm, name: &str) -> PyResult {
        vm.import(name)
    }

    pub fn PyImport_ImportModuleAttrString(vm: &Vm, module: &str, name: &str) -> PyResult {
        vm.import_from(module, name)
    }

    pub fn PyImport_ImportModuleAttr(vm: &Vm, module: &Str, name: &Str) -> PyResult {
        vm.get_attr(&PyImport_Import(vm, module)?, name)
    }

    pub fn PyImport_ImportModuleLevelObject(
        vm: &Vm,
        name: &Str,
        globals: Option<Obj>,
        locals: Option<Obj>,
        names: Option<Obj>,
        level: c_int,
    ) -> PyResult {
        let globals = globals.and_then(|globals| globals.to_value().into_ref().ok()).unwrap_or_else(Dict::new);
        HOOKS.import_name.get()(vm, name, &globals, &locals.into_value(), &names.into_value(), &level.into_value())
    }

    pub fn PyImport_ImportModuleLevel(
        vm: &Vm,
        name: &str,
        globals: Option<Obj>,
        locals: Option<Obj>,
        names: Option<Obj>,
        level: c_int,
    ) -> PyResult {
        PyImport_ImportModuleLevelObject(vm, &Str::intern(name), globals, locals, names, level)
    }

    pub fn PyImport_ReloadModule(vm: &Vm, module: Obj) -> PyResult {
        call_in(vm, "importlib", "reload", &tuple![module])
    }

    pub fn PyImport_GetModuleDict() -> Ptr {
        lend(RUNTIME.modules())
    }

    pub fn PyImport_GetModule(vm: &Vm, name: Obj) -> PyResult<Option<Value>> {
        RUNTIME.modules().get(vm, &name)
    }

    /// The module is borrowed from `sys.modules`.
    pub fn PyImport_AddModuleObject(name: &Str) -> Ptr {
        let module = RUNTIME
            .modules()
            .get_str(name)
            .and_then(|module| module.into_ref().ok())
            .unwrap_or_else(|| Module::new(name));
        RUNTIME.modules().set_str(name, module.clone());
        lend(&*module)
    }

    pub fn PyImport_AddModule(name: &str) -> Ptr {
        PyImport_AddModuleObject(&Str::intern(name))
    }

    pub fn PyImport_AddModuleRef(name: &str) -> Value {
        (*PyImport_AddModule(name)).to_value()
    }

    pub fn PyImport_ExecCodeModuleObject(
        vm: &Vm,
        name: &Str,
        code: &scoria_object::Code,
        path: Option<Obj>,
        cached: Option<Obj>,
    ) -> PyResult {
        let globals = (*PyImport_AddModuleObject(name).cast::<Module>()).dict().to_ref();
        let path = path.map_or_else(|| code.filename().into(), Obj::to_value);
        call_in(vm, "_frozen_importlib_external", "_fix_up_module", &tuple![&globals, name, path, cached])?;
        call_in(vm, "builtins", "exec", &tuple![code, globals])
            .inspect_err(|_| drop(RUNTIME.modules().remove_str(name)))?;
        PyImport_Import(vm, name)
    }

    #[alias(PyImport_ExecCodeModuleWithPathnames)]
    pub fn PyImport_ExecCodeModuleEx(vm: &Vm, name: &str, code: &scoria_object::Code, path: Option<&str>) -> PyResult {
        let path = path.map(Str::new);
        PyImport_ExecCodeModuleObject(
            vm,
            &Str::intern(name),
            code,
            path.as_ref().map(|path| Obj::from_word(path.value().word())),
            None,
        )
    }

    pub fn PyImport_ExecCodeModule(vm: &Vm, name: &str, code: &scoria_object::Code) -> PyResult {
        PyImport_ExecCodeModuleEx(vm, name, code, None)
    }

    /// The answer is 0 if there is no such frozen module.
    pub fn PyImport_ImportFrozenModuleObject(vm: &Vm, name: &Str) -> PyResult<bool> {
        if !vm.truth(&call_in(vm, "_imp", "is_frozen", &tuple![name])?)? {
            return Ok(false);
        }
        let importer = vm.import_from("_frozen_importlib", "FrozenImporter")?;
        let specification = vm.call_method(&importer, intern!("find_spec"), &tuple![name])?;
        call_in(vm, "_frozen_importlib", "_exec", &tuple![specification, &*PyImport_AddModuleObject(name)])
            .map(|_| true)
    }

    pub fn PyImport_ImportFrozenModule(vm: &Vm, name: &str) -> PyResult<bool> {
        PyImport_ImportFrozenModuleObject(vm, &Str::intern(name))
    }

    pub fn PyImport_GetImporter(vm: &Vm, path: Obj) -> PyResult {
        call_in(vm, "pkgutil", "get_importer", &tuple![path])
    }

    pub fn PyImport_GetMagicNumber(vm: &Vm) -> PyResult<i64> {
        vm.to_integer(&vm.import_from("_imp", "pyc_magic_number_token")?, "long")
    }

    pub fn PyMarshal_WriteObjectToString(vm: &Vm, object: Obj, version: c_int) -> PyResult {
        call_in(vm, "marshal", "dumps", &tuple![object, version])
    }

    pub fn PyMarshal_ReadObjectFromString(vm: &Vm, data: *const u8, length: usize) -> PyResult {
        call_in(vm, "marshal", "loads", &tuple![items(data, length)])
    }
}
