//! The work at exit, in CPython's order: threads, `atexit`, streams, then the finalizers of what modules hold.

use scoria_interp::generator::Resumable;
use scoria_modules_runtime::atexit;
use scoria_modules_runtime::import::library;
use scoria_object::builtin::weakref::WeakRef;
use scoria_object::heap::collector::{self, Generation};
use scoria_object::prelude::*;
use scoria_object::{RUNTIME, thread};

use crate::{Exit, survivors};

/// The status when output could not be written.
const FLUSH_FAILED: i32 = 120;

/// Library modules that native ones call, and so that finalizers may need. They hold none of a program's objects.
const NATIVE_HELPERS: [&str; 10] = [
    "_compat_pickle",
    "_decimal_support",
    "_frozen_importlib",
    "_pydecimal",
    "asyncio.base_futures",
    "asyncio.base_tasks",
    "numbers",
    "xml.etree.ElementPath",
    "zoneinfo._common",
    "zoneinfo._tzpath",
];

pub fn finish(vm: &Vm, exit: Exit) -> Exit {
    if let Some(threading) = RUNTIME.modules().get_str(intern!("threading")).filter(|module| !module.is_none())
        && vm.call_method(&threading, intern!("_shutdown"), &[]).is_err()
    {
        vm.report_unraisable("Exception ignored on threading shutdown", None);
    }
    atexit::run(vm);
    RUNTIME.finalizing.set(true);
    thread::stop_other_threads(vm);
    let mut flushed = flush_streams(vm);
    let streams = standard_streams(vm);
    if has_pending_finalizers(vm, &streams) {
        vm.run_aside(|| scoria_modules_core::remove_signal_handlers(vm).ok());
        // Start-up puts off loading the default codec, and finalizers cannot import it.
        vm.run_aside(|| vm.call_native("_codecs", "lookup", &["utf-8".into_value()]).ok());
        release_modules(vm);
        // As in CPython, these finalizers run too late to print.
        let output = vm.sys_attribute(intern!("stdout"));
        RUNTIME.sys().define("stdout", ());
        survivors::finalize(vm, &streams);
        RUNTIME.sys().define("stdout", output);
        flushed &= flush_streams(vm);
    }
    scoria_jit::print_report();
    if flushed { exit } else { Exit::Status(FLUSH_FAILED) }
}

fn flush_streams(vm: &Vm) -> bool {
    let mut flushed = true;
    for name in [intern!("stdout"), intern!("stderr")] {
        let Some(file) = vm.sys_attribute(name).filter(|file| !file.is_none()) else { continue };
        let is_closed = vm.run_aside(|| vm.get_attr(&file, intern!("closed")).and_then(|closed| vm.truth(&closed)));
        if !is_closed.unwrap_or(false) && vm.call_method(&file, intern!("flush"), &[]).is_err() {
            flushed = false;
            if name == "stdout" {
                vm.report_unraisable("Exception ignored while flushing sys.stdout", None)
            } else {
                vm.clear_error()
            }
        }
    }
    flushed
}

/// The native layers of the original streams, which need a flush and no more.
fn standard_streams(vm: &Vm) -> Vec<Value> {
    let layers = |name: &str| {
        let below = |layer: &Value| {
            [intern!("buffer"), intern!("raw")]
                .into_iter()
                .find_map(|name| vm.run_aside(|| vm.get_attr(layer, name).ok()))
        };
        std::iter::successors(vm.sys_attribute(&Str::new(name)), below)
            .take(3)
            .filter(|layer| !layer.class().is_heap_type())
    };
    ["__stdin__", "__stdout__", "__stderr__"].into_iter().flat_map(layers).collect()
}

/// Whether a program could tell that its objects were freed. If not, the system reclaims them much faster.
fn has_pending_finalizers(vm: &Vm, flushed: &[Value]) -> bool {
    // The library's callbacks only tidy its weak containers.
    let is_housekeeping = |callback: &Value| {
        callback.downcast::<Function>().is_some_and(|function| library::is_embedded(function.code()))
    };
    let is_pending = |object: &Value| match (object.downcast::<WeakRef>(), Resumable::of(object)) {
        (Some(reference), _) if reference.is_exact() => {
            let callback = vm.run_aside(|| vm.get_attr(object, intern!("__callback__"))).unwrap_or_default();
            !callback.is_none() && !is_housekeeping(&callback)
        }
        (_, Some(generator)) => !generator.is_finished(),
        _ => object.class().slot(slots::DEL).is_some() && !flushed.iter().any(|stream| stream.is(object)),
    };
    collector::frozen_count() > 0
        || collector::tracked_objects(Generation::All).iter().any(|object| is_pending(object.value()))
}

/// Sets a module's globals to `None`, private ones first.
fn clear_globals(globals: &Dict) {
    for private_only in [true, false] {
        for name in globals.keys().filter_map(|name| name.into_ref::<Str>().ok()).collect::<Vec<_>>() {
            let is_private = name.text().try_get(0) == Some('_'.into()) && name.text().try_get(1) != Some('_'.into());
            if (is_private || !private_only) && *name != *"__builtins__" {
                globals.set_str(&name, Value::none());
            }
        }
    }
}

/// Lets go of every module. Finalizers see intact globals, except in modules that something still holds after that.
fn release_modules(vm: &Vm) {
    let (sys, builtins) = (RUNTIME.sys(), RUNTIME.builtins());
    builtins.define("_", ());
    for name in "path argv ps1 ps2 last_exc last_type last_value last_traceback path_hooks path_importer_cache meta_path __interactivehook__".split(' ') {
        sys.define(name, ());
    }
    for name in ["stdin", "stdout", "stderr"] {
        sys.define(name, sys.get_str(&Str::new(&format!("__{name}__"))));
    }
    let modules: Vec<_> = RUNTIME.modules().items().collect();
    let weak = |(_, module): &(Value, Value)| vm.run_aside(|| WeakRef::new(vm, WeakRef::class(), module, None).ok());
    let survivors: Vec<_> = modules.iter().filter_map(weak).collect();
    RUNTIME.modules().clear();
    for (name, module) in modules {
        if let Some(name) = name.downcast::<Str>().filter(|name| NATIVE_HELPERS.iter().any(|helper| *name == *helper)) {
            RUNTIME.modules().set_str(name, module);
        }
    }
    collector::collect(vm, Generation::All);
    for module in survivors.iter().rev().filter_map(|module| module.get()?.into_ref::<Module>().ok()) {
        if ![sys, builtins].iter().any(|kept| kept.address() == module.dict().address()) {
            clear_globals(module.dict());
        }
    }
    for globals in [builtins, sys] {
        if globals.address() == sys.address() {
            // As in CPython, the finalizers of what `sys` holds run too late to report their errors.
            collector::collect(vm, Generation::All);
            sys.define("stderr", ());
        }
        // What programs stored here may have finalizers, which in turn need the streams and the builtins.
        let is_instance = |value: &Value| value.class().is_heap_type() && !value.is_a::<Type>();
        let stored: Vec<_> = globals
            .items()
            .filter(|(_, value)| is_instance(value))
            .filter_map(|(name, _)| name.into_ref::<Str>().ok())
            .collect();
        stored
            .iter()
            .filter(|name| !name.to_string().contains("std"))
            .for_each(|name| globals.set_str(name, Value::none()));
    }
    collector::collect(vm, Generation::All);
}
