//! Shared libraries and their symbols.

#![expect(unsafe_code)]

use std::ffi::CStr;

use scoria_builtins_text::codecs::{fs_c_string, fs_decode};
use scoria_object::prelude::*;

use crate::memory::Place;
use crate::scalar::low_bits;

fn last_error() -> Option<Ref<Str>> {
    // SAFETY: the call has no preconditions.
    Place::of(unsafe { libc::dlerror() }).non_null().map(|message| fs_decode(message.c_string()))
}

fn fail<T>(vm: &Vm, class: &Type, fallback: impl std::fmt::Display) -> PyResult<T> {
    Err(last_error().map_or_else(|| vm.error(class, fallback), |message| vm.error_with(class, &[message.into()])))
}

fn find(vm: &Vm, handle: &Value, name: &CStr, error: &Type) -> PyResult<Place> {
    let handle = Place(low_bits(vm, handle)? as usize);
    last_error();
    // SAFETY: the name is a C string, and the handle is the program's word.
    match Place::of(unsafe { libc::dlsym(handle.pointer(), name.as_ptr()) }).non_null() {
        Some(place) => Ok(place),
        None => {
            let what = if error.is(&exc::AttributeError) { "function" } else { "symbol" };
            fail(vm, error, format_args!("{what} '{}' not found", name.to_string_lossy()))
        }
    }
}

/// A symbol of a `CDLL`. Raises `error` if there is none.
pub fn find_in(vm: &Vm, dll: &Value, name: &CStr, error: &Type) -> PyResult<Place> {
    vm.audit("ctypes.dlsym", || tuple![dll, fs_decode(name.to_bytes())])?;
    let handle = vm.get_attr(dll, intern!("_handle"))?;
    if !handle.is_a::<Int>() {
        return raise!(vm, TypeError, "the _handle attribute of the DLL object must be an integer");
    }
    find(vm, &handle, name, error)
}

#[methods]
pub mod functions {
    /// Load a library, or with None the program itself, and return its handle.
    #[function("(name, flag=0, /)")]
    fn dlopen(vm: &Vm, name: &Value, mode: i32) -> PyResult<usize> {
        let path = name.non_none().map(|name| fs_c_string(vm, name)).transpose()?;
        vm.audit("ctypes.dlopen", || tuple![name])?;
        // SAFETY: the path is null or a C string. What the library does as it loads is the program's choice.
        let handle =
            unsafe { libc::dlopen(path.as_deref().map_or(std::ptr::null(), CStr::as_ptr), mode | libc::RTLD_NOW) };
        if handle.is_null() { fail(vm, &exc::OSError, "dlopen() error") } else { Ok(handle as usize) }
    }

    /// Unload a library.
    #[function("(handle, /)")]
    fn dlclose(vm: &Vm, handle: usize) -> PyResult<()> {
        // SAFETY: the handle is the program's word.
        if unsafe { libc::dlclose(Place(handle).pointer()) } == 0 {
            Ok(())
        } else {
            fail(vm, &exc::OSError, "dlclose() error")
        }
    }

    /// Return the address of a symbol.
    #[function("(handle, name, /)")]
    fn dlsym(vm: &Vm, handle: &Value, name: &Value) -> PyResult<usize> {
        vm.audit("ctypes.dlsym/handle", || tuple![handle, name])?;
        find(vm, handle, &fs_c_string(vm, name)?, &exc::OSError).map(|place| place.0)
    }
}
