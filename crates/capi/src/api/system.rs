//! `sys`, fatal errors and the C library's stand-ins.

use scoria_object::RUNTIME;

use super::building::build_values;
use super::family;
use super::formatting::{format, vsnprintf};
use crate::prelude::*;

pub fn fatal(message: &str) -> ! {
    eprintln!("Fatal Python error: {message}");
    std::process::abort()
}

/// Writes to one of `sys`'s streams, or failing that to the process's own.
fn write_to(vm: &Vm, name: &Str, text: &str) {
    let write = |stream: Value| vm.call_method(&stream, intern!("write"), &tuple![text]).ok();
    if vm.run_aside(|| vm.sys_attribute(name).and_then(write)).is_none() {
        if name == "stdout" { print!("{text}") } else { eprint!("{text}") }
    }
}

unsafe fn print_to(vm: &Vm, name: &Str, template: *const c_char, list: *mut VaList) {
    let mut buffer = [0; 1001];
    vsnprintf(buffer.as_mut_ptr(), buffer.len(), template, list);
    write_to(vm, name, &CStr::from_ptr(buffer.as_ptr()).to_string_lossy());
}

unsafe fn format_to(vm: &Vm, name: &Str, template: &CStr, list: &mut VaList) {
    vm.run_aside(|| format(vm, template, list).ok()).inspect(|text| write_to(vm, name, &text.to_string()));
}

// The string stays in `sys` for as long as the program leaves it there.
family! { (vm: &Vm) -> *const u8, |name| vm.str(&vm.import_from("sys", name)?)?.leak().to_str(vm).map(str::as_ptr);
    Py_GetVersion = "version", Py_GetPlatform = "platform", Py_GetCopyright = "copyright",
}

#[exports]
mod exported {
    pub fn Py_FatalError(message: &CStr) {
        fatal(&message.to_string_lossy());
    }

    pub fn _Py_FatalErrorFunc(function: &CStr, message: &CStr) {
        fatal(&format!("{}: {}", function.to_string_lossy(), message.to_string_lossy()));
    }

    /// For debuggers.
    pub fn _PyObject_Dump(vm: &Vm, object: Obj) {
        let text = vm.run_aside(|| vm.repr(&object)).map_or_else(|_| "?".to_owned(), |text| text.to_string());
        eprintln!("{} at {:#x}: {text}", object.type_name(), object.word());
    }

    pub fn Py_GetRecursionLimit() -> c_int {
        RUNTIME.recursion_limit() as c_int
    }

    pub fn Py_SetRecursionLimit(limit: c_int) {
        RUNTIME.set_recursion_limit(limit.max(1) as usize);
    }

    pub fn Py_PACK_FULL_VERSION(major: u8, minor: u8, micro: u8, level: u8, serial: u8) -> u32 {
        u32::from_be_bytes([major, minor, micro, level << 4 | serial & 0xf])
    }

    pub fn Py_PACK_VERSION(major: u8, minor: u8) -> u32 {
        Py_PACK_FULL_VERSION(major, minor, 0, 0, 0)
    }

    pub fn PySys_GetObject(name: &str) -> Ptr {
        RUNTIME.sys().entry_for_str(&Str::new(name)).map_or(null(), |entry| entry.lend_value())
    }

    pub fn PySys_GetXOptions() -> Ptr {
        PySys_GetObject("_xoptions")
    }

    pub fn PySys_SetObject(_vm: &Vm, name: &str, value: Option<Obj>) -> c_int {
        match value {
            Some(value) => RUNTIME.sys().define(name, value),
            None => drop(RUNTIME.sys().remove_str(&Str::new(name))),
        }
        0
    }

    #[variadic(PySys_WriteStdout)]
    pub fn print_to_stdout(vm: &Vm, template: *const c_char, list: *mut VaList) {
        print_to(vm, intern!("stdout"), template, list);
    }

    #[variadic(PySys_WriteStderr)]
    pub fn print_to_stderr(vm: &Vm, template: *const c_char, list: *mut VaList) {
        print_to(vm, intern!("stderr"), template, list);
    }

    #[variadic(PySys_FormatStdout)]
    pub fn format_to_stdout(vm: &Vm, template: &CStr, list: &mut VaList) {
        format_to(vm, intern!("stdout"), template, list);
    }

    #[variadic(PySys_FormatStderr)]
    pub fn format_to_stderr(vm: &Vm, template: &CStr, list: &mut VaList) {
        format_to(vm, intern!("stderr"), template, list);
    }

    pub fn PySys_AuditTuple(vm: &Vm, event: &str, arguments: Option<&Tuple>) -> PyResult<()> {
        vm.audit(event, || arguments.map_or_else(Tuple::empty, Class::to_ref))
    }

    #[variadic(PySys_Audit)]
    pub fn audit(vm: &Vm, event: &str, template: Option<&CStr>, list: &mut VaList) -> PyResult<()> {
        let values = Tuple::from_vec(build_values(vm, template.unwrap_or_default(), list)?);
        PySys_AuditTuple(
            vm,
            event,
            Some(if let [only] = &values[..] { only.downcast().unwrap_or(&values) } else { &values }),
        )
    }

    pub fn PyOS_strtol(text: *const c_char, end: *mut *mut c_char, base: c_int) -> i64 {
        libc::strtol(text, end, base)
    }

    pub fn PyOS_strtoul(text: *const c_char, end: *mut *mut c_char, base: c_int) -> u64 {
        libc::strtoul(text, end, base)
    }

    pub fn PyOS_mystricmp(left: *const c_char, right: *const c_char) -> c_int {
        libc::strcasecmp(left, right)
    }

    pub fn PyOS_mystrnicmp(left: *const c_char, right: *const c_char, most: usize) -> c_int {
        libc::strncasecmp(left, right, most)
    }
}
