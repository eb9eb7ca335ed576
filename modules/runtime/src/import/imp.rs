//! `_imp`: what `importlib` needs from the runtime.

use std::cell::OnceCell;
use std::hash::Hasher;

use scoria_object::prelude::*;
use scoria_object::{Buffer, Code, RUNTIME};

use super::library;
use crate::config::Config;

/// That of CPython 3.14, whose bytecode this is.
pub const MAGIC_NUMBER: u32 = u32::from_le_bytes(*b"+\x0e\r\n");

pub static IMP: ModuleDef = ModuleDef {
    name: "_imp",
    doc: "The runtime's side of the import system.",
    tables: &[&functions::TABLE],
    initialize: |_, module| {
        module.add("pyc_magic_number_token", MAGIC_NUMBER);
        module.add("check_hash_based_pycs", Config::get().check_hash_pycs);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

type Families = &'static [&'static [&'static ModuleDef]];
static BUILTIN_MODULES: Global<OnceCell<Families>> = Global::new(OnceCell::new());

pub fn register_builtin_modules(families: Families) {
    BUILTIN_MODULES.get_or_init(|| families);
}

fn builtin_modules() -> impl Iterator<Item = &'static ModuleDef> {
    BUILTIN_MODULES.get().into_iter().copied().flatten().copied().flatten().copied()
}

pub(super) fn find_native(name: &str) -> Option<&'static ModuleDef> {
    builtin_modules().find(|definition| definition.name == name)
}

pub fn builtin_module_names() -> impl Iterator<Item = &'static str> {
    builtin_modules().map(|definition| definition.name).chain(PERMANENT)
}

/// Made once at start-up, over dicts that the runtime holds.
const PERMANENT: [&str; 2] = ["builtins", "sys"];

/// Each is a name and the library module that it runs.
const ESSENTIAL: [(&str, &str); 4] = [
    ("_frozen_importlib", "importlib._bootstrap"),
    ("_frozen_importlib_external", "importlib._bootstrap_external"),
    ("zipimport", "zipimport"),
    ("_scoria_importer", "_scoria_importer"),
];

/// Found before anything on `sys.path`: those that CPython freezes, and `encodings`, which it imports at start-up.
const FROZEN: [&str; 18] = [
    "abc",
    "codecs",
    "encodings",
    "io",
    "_collections_abc",
    "_sitebuiltins",
    "genericpath",
    "ntpath",
    "posixpath",
    "os",
    "site",
    "stat",
    "importlib.util",
    "importlib.machinery",
    "runpy",
    "__hello__",
    "__phello__",
    "__phello__.spam",
];

/// Positive or negative when a test has turned the optional frozen modules on or off.
static FROZEN_OVERRIDE: Global<Cell<i32>> = Global::new(Cell::new(0));

struct Frozen {
    original: &'static str,
    is_package: bool,
    code: scoria_stdlib::Code,
}

impl Frozen {
    fn names() -> impl Iterator<Item = (&'static str, &'static str)> {
        let enabled = FROZEN_OVERRIDE.get() > 0 || FROZEN_OVERRIDE.get() == 0 && Config::get().use_frozen_modules;
        ESSENTIAL.into_iter().chain(FROZEN.into_iter().filter(move |_| enabled).map(|name| (name, name)))
    }

    fn find(name: &Str) -> Option<Frozen> {
        let (_, original) = Frozen::names().find(|(frozen, _)| name == *frozen)?;
        let (file, is_package) = library::find_module(&original.replace('.', "/"))?;
        Some(Frozen { original, is_package, code: file.code()? })
    }

    fn require(vm: &Vm, name: &Str) -> PyResult<Frozen> {
        let missing = || {
            Err(import_error(
                vm,
                format!("No such frozen object named {}", vm.repr(&name.as_value())?),
                name.to_value(),
                Value::none(),
            ))
        };
        Frozen::find(name).map_or_else(missing, Ok)
    }

    fn code(&self) -> Ref<Code> {
        crate::code::from_library(self.code, &Str::new(&format!("<frozen {}>", self.original)))
    }
}

fn import_error(vm: &Vm, message: String, name: Value, path: Value) -> Raised {
    let Raised = vm.error(&exc::ImportError, message);
    let exception = vm.take_error();
    if let Some(failure) = exception.value().downcast::<exc::ImportFailure>() {
        failure.name.set(name);
        failure.path.set(path);
    }
    vm.restore_error(exception)
}

/// Imports a frozen module without `importlib`.
pub(super) fn run_frozen(vm: &Vm, name: &Str) -> PyResult<Ref<Module>> {
    let (frozen, module) = (Frozen::require(vm, name)?, Module::new(name));
    module.add("__origname__", frozen.original);
    module.add("__builtins__", RUNTIME.builtins());
    RUNTIME.modules().set_str(name, module.clone());
    scoria_interp::run_code(vm, &frozen.code(), module.dict(), Some(&module.dict().as_value()), None)?;
    Ok(module)
}

/// The thread that holds the import lock, and how many times it took it. The GIL guards both.
static LOCK: Global<Cell<(u64, usize)>> = Global::new(Cell::new((0, 0)));

/// In a child process, only the forking thread can still hold the lock.
pub fn reset_lock_after_fork(vm: &Vm) {
    if LOCK.get().0 != vm.ident.get() {
        LOCK.set((0, 0));
    }
}

fn rename_file(code: &Code, old: &Str, new: &Str) {
    if *code.filename() == *old {
        code.set_filename(new.to_ref());
        let nested = code.body().constants.iter().filter_map(Value::downcast::<Code>);
        nested.for_each(|nested| scoria_compiler::recurse(|| rename_file(nested, old, new)));
    }
}

#[methods]
mod functions {
    #[function("()")]
    fn acquire_lock(vm: &Vm) {
        while LOCK.get().1 > 0 && LOCK.get().0 != vm.ident.get() {
            // It is held only while a finder looks for a module, so waits are rare and short.
            vm.allow_threads(|| std::thread::sleep(std::time::Duration::from_micros(100)));
        }
        LOCK.set((vm.ident.get(), LOCK.get().1 + 1));
    }

    #[function("()")]
    fn release_lock(vm: &Vm) -> PyResult<()> {
        match LOCK.get() {
            (owner, count @ 1..) if owner == vm.ident.get() => LOCK.set((owner, count - 1)),
            _ => return raise!(vm, RuntimeError, "not holding the import lock"),
        }
        Ok(())
    }

    #[function("()")]
    fn lock_held() -> bool {
        LOCK.get().1 > 0
    }

    /// Return 1 for a native module, -1 if it cannot be made again, and 0 for any other name.
    #[function("(name, /)")]
    fn is_builtin(name: &Str) -> i32 {
        if PERMANENT.iter().any(|permanent| name == *permanent) {
            -1
        } else {
            name.as_ascii().and_then(find_native).is_some().into()
        }
    }

    #[function("(spec, /)")]
    fn create_builtin(vm: &Vm, spec: &Value) -> PyResult<Option<Ref<Module>>> {
        let name = vm.get_attr(spec, intern!("name"))?;
        let Some(name) = name.downcast::<Str>() else {
            return raise!(vm, TypeError, "name must be string, not {}", name.type_name());
        };
        Ok(match name.as_ascii() {
            Some("sys") => Some(Module::with_dict(Module::class(), RUNTIME.sys().to_ref())),
            Some("builtins") => Some(Module::with_dict(Module::class(), RUNTIME.builtins().to_ref())),
            _ => (is_builtin(name) != 0).then(|| Module::new(name)),
        })
    }

    #[function("(mod, /)")]
    fn exec_builtin(vm: &Vm, module: &Value) -> PyResult<i32> {
        // A module that is reloaded has its docstring already, and keeps its state.
        if let Some(module) = module
            .downcast::<Module>()
            .filter(|module| module.dict().get_str(intern!("__doc__")).is_none_or(|doc| doc.is_none()))
            && let Some(name) = module.dict().get_str(intern!("__name__")).and_then(|name| name.into_ref::<Str>().ok())
            && let Some(definition) = name.as_ascii().and_then(find_native)
        {
            definition.execute(vm, module)?;
        }
        Ok(0)
    }

    #[function("()")]
    fn extension_suffixes() -> Vec<Value> {
        [&format!(".cpython-314-{}.so", crate::sys::multiarch()), ".abi3.so", ".so"].map(IntoValue::into_value).into()
    }

    #[function("(spec, file=None, /)")]
    fn create_dynamic(vm: &Vm, spec: &Value, _file: Option<&Value>) -> PyResult {
        scoria_object::HOOKS.create_extension.get()(vm, spec)
    }

    #[function("(mod, /)")]
    fn exec_dynamic(vm: &Vm, module: &Value) -> PyResult<i32> {
        scoria_object::HOOKS.run_extension.get()(vm, module).map(|()| 0)
    }

    #[function("(name, /)")]
    fn is_frozen(name: &Str) -> bool {
        Frozen::find(name).is_some()
    }

    #[function("(name, /)")]
    fn is_frozen_package(vm: &Vm, name: &Str) -> PyResult<bool> {
        Ok(Frozen::require(vm, name)?.is_package)
    }

    /// Return `(None, is_package, original_name)`, or `None` if the module is not frozen.
    #[function("(name, /, *, withdata=False)")]
    fn find_frozen(name: &Str, _with_data: bool) -> Option<((), bool, &'static str)> {
        Frozen::find(name).map(|frozen| ((), frozen.is_package, frozen.original))
    }

    #[function("(name, data=None, /)")]
    fn get_frozen_object(vm: &Vm, name: &Str, data: Option<&Value>) -> PyResult {
        match data {
            Some(data) => crate::marshal::loads(vm, &Buffer::new(vm, data)?).or_else(|Raised| {
                vm.clear_error();
                raise!(vm, ImportError, "Frozen object named {} is invalid", vm.repr(&name.as_value())?)
            }),
            None => Ok(Frozen::require(vm, name)?.code().into()),
        }
    }

    #[function("(name, /)")]
    fn init_frozen(vm: &Vm, name: &Str) -> PyResult<Option<Ref<Module>>> {
        is_frozen(name).then(|| run_frozen(vm, name)).transpose()
    }

    #[function("()")]
    fn _frozen_module_names() -> Vec<Value> {
        Frozen::names().map(|(name, _)| name.into_value()).collect()
    }

    #[function("(override, /)")]
    fn _override_frozen_modules_for_tests(setting: i32) {
        FROZEN_OVERRIDE.set(setting);
    }

    #[function("(code, path, /)")]
    fn _fix_co_filename(code: &Code, path: &Str) {
        if *code.filename() != *path {
            rename_file(code, &code.filename(), path);
        }
    }

    #[function("(key, source)")]
    fn source_hash(vm: &Vm, key: i64, source: &Value) -> PyResult<Vec<u8>> {
        let mut hasher = siphasher::sip::SipHasher13::new_with_keys(key as u64, 0);
        hasher.write(&Buffer::new(vm, source)?);
        Ok(hasher.finish().to_le_bytes().into())
    }

    /// Whether the path is a directory of the embedded library.
    #[function("(path, /)")]
    fn _is_library_directory(path: &Value) -> bool {
        path.downcast()
            .and_then(library::relative_path)
            .is_some_and(|path| path.is_empty() || scoria_stdlib::File::any_in(&path))
    }

    /// Whether the embedded module at this path, without its suffix, is a package, or `None` if there is none.
    #[function("(stem, /)")]
    fn _is_library_package(stem: &Str) -> Option<bool> {
        library::find_module(&library::relative_path(stem)?).map(|(_, is_package)| is_package)
    }

    /// The code of an embedded module, or `None`.
    #[function("(path, /)")]
    fn _library_code(path: &Str) -> Option<Ref<Code>> {
        Some(crate::code::from_library(library::file(path)?.code()?, path))
    }

    /// The contents of an embedded file, or `None`.
    #[function("(path, /)")]
    fn _library_data(path: &Str) -> Option<Vec<u8>> {
        library::contents(path)
    }
}
