//! Deprecated functions that the stable ABI keeps, and private ones that wheels still use.

use scoria_builtins_text::codecs::{fs_decode, fs_encode};
use scoria_object::thread::with_gil;
use scoria_object::{Buffer, WritableBuffer};

use super::family;
use crate::prelude::*;

/// `_Py_Identifier`: a literal, and a word for the runtime that starts at -1.
#[repr(C)]
pub struct Identifier(*const c_char, isize);

/// A copy from the system's allocator, with a zero after it.
pub unsafe fn raw_copy<T: Copy + Default>(units: impl Iterator<Item = T>) -> *mut T {
    let units: Vec<_> = units.chain([T::default()]).collect();
    let copy = libc::malloc(size_of_val(&*units)).cast::<T>();
    copy.as_mut().map_or(copy, |_| libc::memcpy(copy.cast(), units.as_ptr().cast(), size_of_val(&*units)).cast())
}

fn sys_text(vm: &Vm, name: &str) -> PyResult<Ref<Str>> {
    let value = vm.import_from("sys", name)?;
    vm.str(&if value.is_a::<List>() { vm.call_method(&":".into_value(), intern!("join"), &[value])? } else { value })
}

family! { (vm: &Vm) -> *mut u32, |name| Ok(raw_copy(sys_text(vm, name)?.text().chars()));
    Py_GetPrefix = "base_prefix", Py_GetExecPrefix = "base_exec_prefix", Py_GetPythonHome = "base_prefix",
    Py_GetProgramName = "executable", Py_GetProgramFullPath = "executable", Py_GetPath = "path",
}

// The parts of `sys.version` in parentheses and in brackets.
family! { (vm: &Vm) -> *const c_char, |marks| Ok(leak_string(sys_text(vm, "version")?.to_string().split(marks).nth(1).unwrap_or_default()));
    Py_GetBuildInfo = ['(', ')'], Py_GetCompiler = ['[', ']'],
}

#[exports]
mod exported {
    pub fn _PyUnicode_FromId(identifier: &mut Identifier) -> PyResult<*const Str> {
        if identifier.1 == -1 {
            identifier.1 = Str::intern(<&str>::from_c(identifier.0)?).leak().address() as isize;
        }
        Ok(identifier.1 as _)
    }

    pub fn _PyObject_GetAttrId(vm: &Vm, object: Obj, name: &mut Identifier) -> PyResult {
        vm.get_attr(&object, &*_PyUnicode_FromId(name)?)
    }

    #[alias(PyObject_AsCharBuffer)]
    pub fn PyObject_AsReadBuffer(vm: &Vm, object: Obj, data: &mut *const u8, length: &mut usize) -> PyResult<()> {
        Buffer::new(vm, &object).map(|buffer| (*data, *length) = (buffer.as_ptr(), buffer.len()))
    }

    pub fn PyObject_AsWriteBuffer(vm: &Vm, object: Obj, data: &mut *const u8, length: &mut usize) -> PyResult<()> {
        WritableBuffer::new(vm, &object).map(|buffer| (*data, *length) = (buffer.as_ptr(), buffer.len()))
    }

    pub fn PyObject_CheckReadBuffer(vm: &Vm, object: Obj) -> bool {
        vm.run_aside(|| Buffer::new(vm, &object).is_ok())
    }

    pub fn Py_DecodeLocale(text: &CStr, length: Option<&mut usize>) -> *mut u32 {
        with_gil(|_| {
            let decoded = fs_decode(text.to_bytes());
            length.into_iter().for_each(|length| *length = decoded.len());
            raw_copy(decoded.text().chars())
        })
    }

    /// `PyMem_Free` takes blocks from the system's allocator too.
    pub fn Py_EncodeLocale(vm: &Vm, text: *const u32) -> *mut u8 {
        let encode = || -> PyResult<_> {
            Ok(raw_copy(
                fs_encode(vm, &*crate::api::strings::exported::PyUnicode_FromWideChar(vm, text, -1)?)?.iter().copied(),
            ))
        };
        vm.run_aside(encode).unwrap_or(null_mut())
    }

    pub fn PyImport_GetMagicTag(vm: &Vm) -> PyResult<*const c_char> {
        Ok(leak_string(
            vm.str(&vm.get_attr(&vm.import_from("sys", "implementation")?, intern!("cache_tag"))?)?.to_string(),
        ))
    }

    pub fn PyEval_ThreadsInitialized() -> bool {
        true
    }

    pub fn PyOS_InterruptOccurred(vm: &Vm) -> bool {
        vm.run_aside(|| vm.check_signals().is_err())
    }

    pub fn PyThread_create_key() -> c_int {
        let mut key = 0;
        if libc::pthread_key_create(&raw mut key, None) == 0 { key as c_int } else { -1 }
    }

    pub fn PyThread_delete_key(key: u32) {
        libc::pthread_key_delete(key);
    }

    pub fn PyThread_get_key_value(key: u32) -> *mut c_void {
        libc::pthread_getspecific(key)
    }

    pub fn PyThread_set_key_value(key: u32, value: *const c_void) -> c_int {
        -c_int::from(libc::pthread_setspecific(key, value) != 0)
    }

    pub fn PyThread_delete_key_value(key: u32) {
        PyThread_set_key_value(key, null());
    }

    /// Keys survive a fork as they are.
    pub fn PyThread_ReInitTLS() {}

    pub fn PyThread_set_stacksize(vm: &Vm, size: usize) -> c_int {
        vm.run_aside(|| call_in(vm, "_thread", "stack_size", &tuple![size]).map_or(-1, |_| 0))
    }

    pub fn PyThread_get_stacksize(vm: &Vm) -> PyResult<usize> {
        // Asking resets it.
        let size = vm.to_integer(&call_in(vm, "_thread", "stack_size", &[])?, "size_t")?;
        PyThread_set_stacksize(vm, size);
        Ok(size)
    }
}
