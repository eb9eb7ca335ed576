//! The `import` statement. Modules that are loaded already are found here; the rest is `importlib`'s work.

mod errors;
mod imp;
pub mod library;

use std::time::{Duration, Instant};

pub use builtins::TABLE as BUILTINS;
pub use imp::{IMP, MAGIC_NUMBER, builtin_module_names, register_builtin_modules};
use scoria_interp::frames;
use scoria_object::prelude::*;
use scoria_object::{HOOKS, RUNTIME};

use crate::config::Config;

static IMPORTLIB: Global<OptField> = Global::new(OptField::empty());
static BUILTIN_IMPORT: Global<OptField> = Global::new(OptField::empty());

/// Work that is put off until the module of that name is imported.
type Deferred = (&'static str, Box<dyn FnOnce(&Vm, &Value) -> PyResult<()>>);
static DEFERRED: Global<RefCell<Vec<Deferred>>> = Global::new(RefCell::new(Vec::new()));

pub(crate) fn install() {
    HOOKS.import.install(import);
    HOOKS.find_native.install(imp::find_native);
    HOOKS.import_name.install(import_statement);
    HOOKS.import_from.install(import_from);
    HOOKS.path_used.install(library::unpack_if_needed_for);
    scoria_object::thread::on_fork_in_child(imp::reset_lock_after_fork);
}

pub(crate) fn remember_builtin_import() {
    BUILTIN_IMPORT.set(RUNTIME.builtins().get_str(intern!("__import__")));
}

/// Starts `importlib`, with the importers for native, frozen, embedded, zipped and ordinary modules.
pub fn start(vm: &Vm, sys: &Module) -> PyResult<()> {
    let importlib = imp::run_frozen(vm, intern!("_frozen_importlib"))?;
    IMPORTLIB.set(importlib.to_value());
    let imp = Module::new(intern!("_imp"));
    IMP.execute(vm, &imp)?;
    RUNTIME.modules().set_str(intern!("_imp"), imp.clone());
    call_importlib(vm, intern!("_install"), &[sys.to_value(), imp.into()])?;
    call_importlib(vm, intern!("_install_external_importers"), &[])?;
    vm.call_method(&vm.import("_scoria_importer")?, intern!("install"), &[]).map(drop)
}

/// Calls `work` with the module once something imports it, which may have happened already.
pub fn when_imported(
    vm: &Vm,
    name: &'static str,
    work: impl FnOnce(&Vm, &Value) -> PyResult<()> + 'static,
) -> PyResult<()> {
    match RUNTIME.modules().get_str(&Str::new(name)) {
        Some(module) => work(vm, &module)?,
        None => DEFERRED.borrow_mut().push((name, Box::new(work))),
    }
    Ok(())
}

fn call_importlib(vm: &Vm, function: &Str, arguments: &[Value]) -> PyResult {
    let Some(importlib) = IMPORTLIB.get() else { return raise!(vm, ImportError, "the import system has not started") };
    vm.call(&vm.get_attr(&importlib, function)?, arguments)
}

/// Calls the `__import__` of the running code's builtins.
fn import_statement(vm: &Vm, name: &Str, globals: &Dict, locals: &Value, from: &Value, level: &Value) -> PyResult {
    let Some(function) = vm.lookup_item(&frames::builtins(vm), &intern!("__import__").as_value())? else {
        return raise!(vm, ImportError, "__import__ not found");
    };
    match level.as_small_int().filter(|_| BUILTIN_IMPORT.get().is_some_and(|builtin| builtin.is(&function))) {
        Some(level) => import_at_level(vm, name, Some(&globals.as_value()), from, level),
        None => vm.call(&function, &[name.to_value(), globals.to_value(), locals.clone(), from.clone(), level.clone()]),
    }
}

/// The module of this absolute name, and not its top package.
fn import(vm: &Vm, name: &Str) -> PyResult {
    load(vm, name).inspect_err(|_| errors::hide_importlib_frames(vm))
}

fn attribute(vm: &Vm, object: &Value, name: &Str) -> PyResult<Option<Value>> {
    match object.downcast_exact::<Module>().and_then(|module| module.dict().get_str(name)) {
        Some(found) => Ok(Some(found)),
        None => vm.lookup_attr(object, name),
    }
}

fn is_initializing(vm: &Vm, spec: Option<&Value>) -> PyResult<bool> {
    let flag = spec.map(|spec| vm.lookup_attr(spec, intern!("_initializing"))).transpose()?.flatten();
    flag.map_or(Ok(false), |flag| vm.truth(&flag))
}

fn load(vm: &Vm, name: &Str) -> PyResult {
    if let Some(module) = RUNTIME.modules().get(vm, &name.as_value())?.filter(|module| !module.is_none()) {
        if !is_initializing(vm, attribute(vm, &module, intern!("__spec__"))?.as_ref())? {
            if Config::get().import_time == 2 {
                eprintln!("import time: cached    | cached     | {}{}", "  ".repeat(nesting().0), printable(name));
            }
            return Ok(module);
        }
        // Another thread may be running it, and may yet fail.
        call_importlib(vm, intern!("_lock_unlock_module"), &[name.to_value()])?;
        if let Some(module) = RUNTIME.modules().get(vm, &name.as_value())?.filter(|module| !module.is_none()) {
            return Ok(module);
        }
    }
    vm.audit("import", || {
        let state =
            ["path", "meta_path", "path_hooks"].map(|name| vm.sys_attribute(&Str::new(name)).unwrap_or_default());
        tuple![name, (), &state[0], &state[1], &state[2]]
    })?;
    // A module's lock keeps other threads out while it runs, and the standard library starts none as it is imported.
    let is_standard = |name: &str| {
        builtin_module_names().any(|native| native == name) || library::find_module(&name.replace('.', "/")).is_some()
    };
    let needs_lock = scoria_object::thread::threads().nth(1).is_some()
        || RUNTIME.modules().get_str(name).is_some()
        || !name.as_ascii().filter(|name| name.len() < library::MAX_PATH).is_some_and(is_standard);
    let function = if needs_lock { intern!("_find_and_load") } else { intern!("_find_and_load_unlocked") };
    let find = || call_importlib(vm, function, &[name.to_value(), BUILTIN_IMPORT.get_or_none()]);
    let module = if Config::get().import_time > 0 { timed(name, find) } else { find() }?;
    let due: Vec<_> = DEFERRED.borrow_mut().extract_if(.., |(awaited, _)| name == *awaited).collect();
    due.into_iter().try_for_each(|(_, work)| work(vm, &module))?;
    Ok(module)
}

/// How many imports are in progress, and how long the finished ones inside the innermost have taken.
static NESTED: Global<Cell<Option<(usize, Duration)>>> = Global::new(Cell::new(None));

fn nesting() -> (usize, Duration) {
    NESTED.get().unwrap_or_else(|| {
        eprintln!("import time: self [us] | cumulative | imported package");
        NESTED.set(Some(Default::default()));
        Default::default()
    })
}

fn printable(name: &Str) -> String {
    name.text()
        .chars()
        .map(|code| char::from_u32(code).map_or_else(|| format!("\\u{code:04x}"), String::from))
        .collect()
}

/// Reports how long an import takes, for `-X importtime`.
fn timed(name: &Str, load: impl FnOnce() -> PyResult) -> PyResult {
    let (depth, siblings) = nesting();
    NESTED.set(Some((depth + 1, Duration::ZERO)));
    let start = Instant::now();
    let module = load();
    let total = start.elapsed();
    let children = NESTED.replace(Some((depth, siblings + total))).unwrap_or_default().1;
    eprintln!(
        "import time: {:9} | {:10} | {}{}",
        total.saturating_sub(children).as_micros(),
        total.as_micros(),
        "  ".repeat(depth),
        printable(name)
    );
    module
}

fn last_dot(name: &Str) -> Option<usize> {
    (0..name.len()).rfind(|&index| name.text().get(index) == '.'.into())
}

fn import_at_level(vm: &Vm, name: &Str, globals: Option<&Value>, from: &Value, level: i64) -> PyResult {
    let absolute = match level {
        ..0 => return raise!(vm, ValueError, "level must be >= 0"),
        0 if name.is_empty() => return raise!(vm, ValueError, "Empty module name"),
        0 => name.to_ref(),
        _ => resolve(vm, name, globals, level)?,
    };
    let module = import(vm, &absolute)?;
    if vm.truth(from)? {
        return import_submodules(vm, module, from).inspect_err(|_| errors::hide_importlib_frames(vm));
    }
    match name.text().chars().position(|character| character == '.'.into()) {
        Some(dot) => import(vm, &absolute.substring(0..absolute.len() - name.len() + dot)),
        None => Ok(module),
    }
}

fn import_submodules(vm: &Vm, module: Value, from: &Value) -> PyResult {
    let is_complete =
        module.downcast_exact::<Module>().zip(from.downcast_exact::<Tuple>()).is_some_and(|(module, names)| {
            let has = |name: &Str| module.dict().get_str(name).is_some();
            // A module's `__getattr__` is asked for `__path__`, which coverage tools can see.
            names.iter().all(|name| name.downcast_exact().is_some_and(has)) && !has(intern!("__getattr__"))
        });
    if is_complete || attribute(vm, &module, intern!("__path__"))?.is_none() {
        return Ok(module);
    }
    call_importlib(vm, intern!("_handle_fromlist"), &[module, from.clone(), BUILTIN_IMPORT.get_or_none()])
}

/// The package that relative imports in these globals start from.
fn package_of(vm: &Vm, globals: &Dict) -> PyResult<Ref<Str>> {
    let entry = |name| globals.get_str(name).filter(|value| !value.is_none());
    let string = |value: Value, what: &str| {
        value.into_ref::<Str>().or_else(|_| raise!(vm, TypeError, "{what} must be a string"))
    };
    let parent = entry(intern!("__spec__")).map(|spec| vm.get_attr(&spec, intern!("parent"))).transpose()?;
    match (entry(intern!("__package__")), parent) {
        (Some(package), parent) => {
            let package = string(package, "package")?;
            if let Some(parent) = parent
                && !vm.is_or_equals(package.value(), &parent)?
            {
                vm.warn(&exc::DeprecationWarning, "__package__ != __spec__.parent", 1)?;
            }
            Ok(package)
        }
        (None, Some(parent)) => string(parent, "__spec__.parent"),
        (None, None) => {
            let message = "can't resolve package from __spec__ or __package__, falling back on __name__ and __path__";
            vm.warn(&exc::ImportWarning, message, 1)?;
            let Some(name) = globals.get_str(intern!("__name__")) else {
                return raise!(vm, KeyError, "'__name__' not in globals");
            };
            let name = string(name, "__name__")?;
            Ok(if globals.get_str(intern!("__path__")).is_some() {
                name
            } else {
                name.substring(0..last_dot(&name).unwrap_or(0))
            })
        }
    }
}

fn resolve(vm: &Vm, name: &Str, globals: Option<&Value>, level: i64) -> PyResult<Ref<Str>> {
    let Some(globals) = globals else { return raise!(vm, KeyError, "'__name__' not in globals") };
    let Some(globals) = globals.downcast::<Dict>() else { return raise!(vm, TypeError, "globals must be a dict") };
    let mut package = package_of(vm, globals)?;
    if package.is_empty() {
        return raise!(vm, ImportError, "attempted relative import with no known parent package");
    }
    for _ in 1..level {
        let Some(dot) = last_dot(&package) else {
            return raise!(vm, ImportError, "attempted relative import beyond top-level package");
        };
        package = package.substring(0..dot);
    }
    if name.is_empty() { Ok(package) } else { Str::concat(vm, [&*package, intern!("."), name].into_iter()) }
}

fn import_from(vm: &Vm, module: &Value, name: &Str) -> PyResult {
    if let Some(found) = vm.lookup_attr(module, name)? {
        return Ok(found);
    }
    // In a circular import, a submodule is in `sys.modules` before it is an attribute of its package.
    let package = vm.lookup_attr(module, intern!("__name__"))?.and_then(|name| name.into_ref::<Str>().ok());
    if let Some(package) = &package
        && let Some(found) = RUNTIME.modules().get_str(&*Str::concat(vm, [&**package, intern!("."), name].into_iter())?)
    {
        return Ok(found);
    }
    errors::cannot_import(vm, module, package, name)
}

#[methods]
mod builtins {
    /// Import a module as the `import` statement does. Programs should use `importlib.import_module`.
    #[function("(name, globals=None, locals=None, fromlist=(), level=0)")]
    fn __import__(
        vm: &Vm,
        name: &Value,
        globals: Option<&Value>,
        _locals: Option<&Value>,
        from: Option<&Value>,
        level: i32,
    ) -> PyResult {
        let Some(name) = name.downcast::<Str>() else { return raise!(vm, TypeError, "module name must be a string") };
        import_at_level(vm, name, globals, &from.cloned().unwrap_or_default(), level.into())
    }
}
