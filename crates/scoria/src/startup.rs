//! Builds the modules and streams that every program finds ready.

use std::ffi::CStr;

use scoria_modules_runtime::config::Config;
use scoria_modules_runtime::{import, report, sys};
use scoria_object::RUNTIME;
use scoria_object::prelude::*;

use crate::Exit;

/// Returns the `__main__` module.
pub fn start(vm: &Vm, config: &Config) -> PyResult<Ref<Module>> {
    let builtins = Module::with_dict(Module::class(), RUNTIME.builtins().to_ref());
    builtins.set_up(intern!("builtins"), "The functions, classes and constants that are always in scope.".into_value());
    crate::parts::populate(vm, &builtins);
    builtins.add("__debug__", config.optimize == 0);
    let sys = sys::create(vm)?;
    RUNTIME.modules().set_str(intern!("builtins"), builtins.clone());
    if config.verbose > 0 {
        // The import system writes to it from the start.
        sys.add("stderr", scoria_modules_io::standard_stream(vm, 2, "utf-8", "backslashreplace", true)?);
    }
    import::start(vm, &sys)?;

    vm.import("_signal")?;
    builtins.add("open", vm.import_from("_io", "open")?);
    open_streams(vm, config, &sys)?;

    let main = Module::new(intern!("__main__"));
    main.add("__loader__", vm.import_from("_frozen_importlib", "BuiltinImporter")?);
    main.add("__builtins__", builtins);
    RUNTIME.modules().set_str(intern!("__main__"), main.clone());
    if config.fault_handler
        && let Some(enable) = vm.import_from("faulthandler", "enable").catch(vm, &exc::ImportError)?
    {
        vm.call(&enable, &[])?;
    }
    if config.tracemalloc > 0 {
        vm.call_one(&vm.import_from("_tracemalloc", "start")?, &config.tracemalloc.into_value())?;
    }
    if !config.warning_options.is_empty() {
        vm.import("warnings")?;
    }
    if !config.no_site {
        vm.import("site")?;
    }
    import::library::program_has_started();
    Ok(main)
}

pub fn report_failure(vm: &Vm) -> Exit {
    let exception = vm.take_error();
    report::write_error(vm, "Fatal Python error: failed to start\n");
    report::display(vm, exception.value());
    Exit::Status(1)
}

/// The encoding and error handler of standard input and output.
fn stream_encoding(config: &Config) -> (String, String) {
    // SAFETY: both calls return C strings, which are copied before the locale can change.
    let [locale, character_set] = unsafe {
        [libc::setlocale(libc::LC_CTYPE, std::ptr::null()), libc::nl_langinfo(libc::CODESET)]
            .map(|name| CStr::from_ptr(name).to_string_lossy().into_owned())
    };
    let setting = config.variable("PYTHONIOENCODING").unwrap_or_default().to_string_lossy().into_owned();
    let (encoding, errors) = setting.split_once(':').unwrap_or((&setting, ""));
    let is_lenient =
        encoding.is_empty() && (config.utf8_mode || matches!(&*locale, "C" | "POSIX" | "C.UTF-8" | "C.utf8" | "UTF-8"));
    let or = |given: &str, default: &str| if given.is_empty() { default } else { given }.to_owned();
    (
        or(encoding, if config.utf8_mode { "utf-8" } else { &character_set }),
        or(errors, if is_lenient { "surrogateescape" } else { "strict" }),
    )
}

fn open_streams(vm: &Vm, config: &Config, sys: &Module) -> PyResult<()> {
    let (encoding, errors) = stream_encoding(config);
    let encoding = if encoding.eq_ignore_ascii_case("utf-8") {
        Str::new("utf-8")
    } else {
        let codec = vm.call_native("_codecs", "lookup", &[encoding.into_value()])?;
        vm.str(&vm.get_attr(&codec, intern!("name"))?)?
    };
    for (descriptor, name, errors) in
        [(0, "stdin", &*errors), (1, "stdout", &errors), (2, "stderr", "backslashreplace")]
    {
        let stream =
            scoria_modules_io::standard_stream(vm, descriptor, encoding.to_str(vm)?, errors, config.unbuffered)?;
        sys.add(&format!("__{name}__"), &stream);
        sys.add(name, stream);
    }
    Ok(())
}
