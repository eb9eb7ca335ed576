//! The functions that start, configure and end a runtime, as they act in one that is already running.
//!
//! Only an extension can call them. Settings that `sys` shows take effect there, those that count only at start-up do
//! nothing, and a second interpreter is refused.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use scoria_builtins_text::codecs::{fs_decode, fs_encode};
use scoria_object::RUNTIME;

use super::strings::exported::PyUnicode_FromWideChar;
use super::system::fatal;
use crate::prelude::*;

fn wide(vm: &Vm, text: *const u32) -> PyResult<Ref<Str>> {
    // SAFETY: each caller was given a wide C string.
    unsafe { PyUnicode_FromWideChar(vm, text, -1) }
}

fn warning_options(vm: &Vm, method: &Str, arguments: &[Value]) -> PyResult<Void> {
    vm.call_method(&vm.import_from("sys", "warnoptions")?, method, arguments).map(|_| Void)
}

#[exports]
mod exported {
    pub fn Py_IsInitialized() -> bool {
        !Py_IsFinalizing()
    }

    #[alias(_Py_IsFinalizing)]
    pub fn Py_IsFinalizing() -> bool {
        RUNTIME.finalizing.get()
    }

    #[alias(Py_InitializeEx, Py_SetPath, Py_SetProgramName, Py_SetPythonHome)]
    pub fn Py_Initialize() {}

    pub fn Py_AtExit(function: usize) -> c_int {
        libc::atexit(std::mem::transmute::<usize, extern "C" fn()>(function))
    }

    /// Does what has to precede `exit`. The runtime stays, since the caller's callers are running in it.
    #[alias(Py_Finalize)]
    pub fn Py_FinalizeEx(vm: &Vm) -> c_int {
        let succeeds = |step: &dyn Fn() -> PyResult| vm.run_aside(step).is_ok();
        let flush = |name: &Str| {
            let stream = vm.sys_attribute(name).filter(|stream| !stream.is_none());
            stream.is_none_or(|stream| succeeds(&|| vm.call_method(&stream, intern!("flush"), &[])))
        };
        succeeds(&|| call_in(vm, "atexit", "_run_exitfuncs", &[]));
        if flush(intern!("stdout")) & flush(intern!("stderr")) { 0 } else { -1 }
    }

    pub fn Py_Exit(vm: &Vm, status: c_int) {
        const FLUSH_FAILED: c_int = 120;
        std::process::exit(if Py_FinalizeEx(vm) == 0 { status } else { FLUSH_FAILED });
    }

    #[alias(Py_BytesMain)]
    pub fn Py_Main() -> c_int {
        eprintln!("Py_Main: this process is already running Python's command line");
        1
    }

    /// Null is the documented failure, with no exception set.
    #[alias(PyInterpreterState_New)]
    pub fn Py_NewInterpreter() -> *const Vm {
        null()
    }

    #[alias(PyInterpreterState_Clear, PyInterpreterState_Delete)]
    pub fn Py_EndInterpreter() {
        fatal("the only interpreter cannot be ended while it runs");
    }

    pub fn PyImport_AppendInittab() {
        fatal("PyImport_AppendInittab: the runtime has already started");
    }

    pub fn _PyThreadState_Init() {
        fatal("_PyThreadState_Init: a thread state is whole when it is made");
    }

    pub fn Py_GetArgcArgv(vm: &Vm, count: &mut c_int, arguments: &mut *const *mut u32) -> PyResult<Void> {
        static COPIES: Global<std::cell::OnceCell<Vec<*mut u32>>> = Global::new(std::cell::OnceCell::new());
        let given = vm.collect(&vm.import_from("sys", "orig_argv")?)?;
        let copies = COPIES.get_or_init(|| {
            let texts = given.iter().filter_map(|argument| argument.downcast::<Str>());
            texts.map(|text| crate::api::legacy::raw_copy(text.text().chars())).chain([null_mut()]).collect()
        });
        (*count, *arguments) = (copies.len() as c_int - 1, copies.as_ptr());
        Ok(Void)
    }

    pub fn PySys_SetArgvEx(vm: &Vm, count: c_int, given: *const *const u32, updates_path: bool) -> PyResult<Void> {
        let decoded = items(given, count.max(0) as usize).iter().map(|&text| wide(vm, text).map(Value::from));
        let mut arguments = decoded.collect::<PyResult<Vec<_>>>()?;
        arguments.resize_with(arguments.len().max(1), || "".into_value());
        if updates_path {
            let script = fs_encode(vm, &*vm.str(&arguments[0])?)?.to_vec();
            let script = std::fs::canonicalize(OsString::from_vec(script)).unwrap_or_default();
            let directory = script.parent().map_or(&[][..], |parent| parent.as_os_str().as_encoded_bytes());
            let directory = fs_decode(directory);
            vm.call_method(&vm.import_from("sys", "path")?, intern!("insert"), &tuple![0, directory])?;
        }
        RUNTIME.sys().define("argv", arguments);
        Ok(Void)
    }

    pub fn PySys_SetArgv(vm: &Vm, count: c_int, arguments: *const *const u32) -> PyResult<Void> {
        let is_isolated = vm.truth(&vm.get_attr(&vm.import_from("sys", "flags")?, intern!("isolated"))?)?;
        PySys_SetArgvEx(vm, count, arguments, !is_isolated)
    }

    pub fn PySys_SetPath(vm: &Vm, path: *const u32) -> PyResult<Void> {
        RUNTIME.sys().define("path", method_of(vm, &*wide(vm, path)?, intern!("split"), &tuple![":"])?);
        Ok(Void)
    }

    pub fn PySys_AddXOption(vm: &Vm, option: *const u32) -> PyResult<Void> {
        let parts = vm.collect(&method_of(vm, &*wide(vm, option)?, intern!("split"), &tuple!["=", 1])?)?;
        let options = vm.import_from("sys", "_xoptions")?;
        vm.set_item(&options, &parts[0], parts.get(1).unwrap_or(&Value::bool(true))).map(|()| Void)
    }

    pub fn PySys_AddWarnOptionUnicode(vm: &Vm, option: Obj) -> PyResult<Void> {
        warning_options(vm, intern!("append"), &tuple![option])
    }

    pub fn PySys_AddWarnOption(vm: &Vm, option: *const u32) -> PyResult<Void> {
        warning_options(vm, intern!("append"), &tuple![wide(vm, option)?])
    }

    pub fn PySys_ResetWarnOptions(vm: &Vm) -> PyResult<Void> {
        warning_options(vm, intern!("clear"), &[])
    }

    pub fn PySys_HasWarnOptions(vm: &Vm) -> PyResult<bool> {
        vm.truth(&vm.import_from("sys", "warnoptions")?)
    }
}
