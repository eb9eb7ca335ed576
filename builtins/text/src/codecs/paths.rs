//! File names, in the encoding of the file system.

use std::borrow::Cow;

use scoria_object::prelude::*;
use scoria_text::codecs::{Handler, Utf8};

use super::Everyday;

/// `os.fsencode`: UTF-8, with escaped surrogates turned back into their bytes.
pub fn fs_encode<'a>(vm: &Vm, string: &'a Str) -> PyResult<Cow<'a, [u8]>> {
    Everyday::Utf8.encode(vm, string, Some("surrogateescape"))
}

/// `os.fsdecode`.
pub fn fs_decode(bytes: &[u8]) -> Ref<Str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Str::new(text);
    }
    let decoded = scoria_text::codecs::decode(&mut Utf8, bytes, Handler::SurrogateEscape);
    Str::from_text(decoded.expect("invalid UTF-8 starts with a byte that can be escaped").as_text())
}

/// `os.fspath`, or `None` if `path` is not a str, a bytes or a path-like object.
pub fn try_fspath(vm: &Vm, path: &Value) -> PyResult<Option<Value>> {
    let is_plain = |path: &Value| path.is_a::<Str>() || path.is_a::<Bytes>();
    if is_plain(path) {
        return Ok(Some(path.clone()));
    }
    let method = vm.lookup_special(path, intern!("__fspath__"))?.filter(|method| !method.is_none());
    match method.map(|method| vm.call(&method, &[])).transpose()? {
        Some(other) if !is_plain(&other) => {
            raise!(
                vm,
                TypeError,
                "expected {}.__fspath__() to return str or bytes, not {}",
                path.type_name(),
                other.type_name()
            )
        }
        plain => Ok(plain),
    }
}

/// `os.fspath`.
pub fn fspath(vm: &Vm, path: &Value) -> PyResult {
    try_fspath(vm, path)?.ok_or_else(|| {
        vm.error(&exc::TypeError, format_args!("expected str, bytes or os.PathLike object, not {}", path.type_name()))
    })
}

fn with_room_for_nul(vm: &Vm, bytes: &[u8]) -> PyResult<Vec<u8>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.len() + 1).or_raise(vm)?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}

/// A copy of text or bytes, for a C library.
pub fn c_string(vm: &Vm, text: impl AsRef<[u8]>) -> PyResult<std::ffi::CString> {
    let copy = with_room_for_nul(vm, text.as_ref())?;
    std::ffi::CString::new(copy).or_else(|_| raise!(vm, ValueError, "embedded null character"))
}

/// `os.fsencode(path)`, for the operating system.
pub fn fs_c_string(vm: &Vm, path: &Value) -> PyResult<std::ffi::CString> {
    let path = fspath(vm, path)?;
    let bytes = match path.downcast::<Str>() {
        Some(string) => with_room_for_nul(vm, &fs_encode(vm, string)?)?,
        None => with_room_for_nul(vm, &scoria_object::Buffer::new(vm, &path)?)?,
    };
    scoria_object::HOOKS.path_used.get()(&bytes);
    std::ffi::CString::new(bytes).or_else(|_| raise!(vm, ValueError, "embedded null byte"))
}
