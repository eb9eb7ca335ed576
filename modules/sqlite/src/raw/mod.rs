//! Safe handles over SQLite's C interface.
//!
//! Every statement, blob and running call shares ownership of its [`Database`], so closing a connection from a
//! callback or another thread frees nothing that is in use.

#![expect(unsafe_code)]

mod callbacks;
mod database;
mod handles;
mod math;

use std::ffi::{CStr, c_char};

pub use callbacks::{Hook, REPORTS_ERRORS, Routine};
pub use database::Database;
pub use handles::{BlobHandle, Statement};
use libsqlite3_sys as ffi;
use scoria_object::Buffer;
use scoria_object::prelude::*;

/// A Python value as one of SQLite's storage classes.
pub enum Datum<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a str),
    Blob(Buffer),
}

impl<'a> Datum<'a> {
    /// Empty if SQLite has no such type.
    pub fn new(vm: &Vm, value: &'a Value) -> PyResult<Option<Self>> {
        Ok(Some(if value.is_none() {
            Self::Null
        } else if value.as_int().is_some() {
            let Some(int) = value.as_i64() else {
                return raise!(vm, OverflowError, "Python int too large to convert to SQLite INTEGER");
            };
            Self::Integer(int)
        } else if let Some(text) = value.downcast::<Str>() {
            Self::Text(text.to_str(vm)?)
        } else if value.is_a::<Float>() {
            Self::Real(vm.to_f64(value)?)
        } else {
            return Ok(Buffer::try_new(vm, value)?.map(Self::Blob));
        }))
    }
}

pub fn decode(vm: &Vm, bytes: &[u8]) -> PyResult {
    match str::from_utf8(bytes) {
        Ok(text) => text.try_into_value(vm),
        Err(_) => scoria_builtins_text::codecs::decode(vm, bytes, "utf-8", None).map(Into::into),
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn owned_text(text: *const c_char) -> Option<String> {
    (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
}

/// # Safety
/// `start` is null, or points to `length` bytes that outlive the result.
unsafe fn bytes_at<'a, T>(start: *const T, length: i64) -> &'a [u8] {
    if start.is_null() { &[] } else { std::slice::from_raw_parts(start.cast(), length as usize) }
}

/// # Safety
/// `value` is protected, and stays as it is while the result is in use.
unsafe fn text_of<'a>(vm: &Vm, value: *mut ffi::sqlite3_value) -> PyResult<&'a [u8]> {
    // Even empty text has an address, so null means that SQLite had no room to add the terminator.
    let start =
        Some(ffi::sqlite3_value_text(value)).filter(|start| !start.is_null()).ok_or_else(|| vm.memory_error())?;
    Ok(bytes_at(start, ffi::sqlite3_value_bytes(value).into()))
}

/// # Safety
/// As for [`text_of`].
unsafe fn blob_of<'a>(vm: &Vm, value: *mut ffi::sqlite3_value) -> PyResult<&'a [u8]> {
    // The length comes first, because a `zeroblob` that there is no room to expand turns into NULL.
    let (length, start) = (ffi::sqlite3_value_bytes(value), ffi::sqlite3_value_blob(value));
    if start.is_null() && length > 0 {
        return Err(vm.memory_error());
    }
    Ok(bytes_at(start, ffi::sqlite3_value_bytes(value).into()))
}

pub fn version() -> Option<String> {
    // SAFETY: the version is a static C string.
    unsafe { owned_text(ffi::sqlite3_libversion()) }
}

pub fn is_complete(sql: &CStr) -> bool {
    // SAFETY: it only reads the C string.
    unsafe { ffi::sqlite3_complete(sql.as_ptr()) != 0 }
}

fn raise_plain<T>(vm: &Vm, code: i32) -> PyResult<T> {
    // SAFETY: every code has a static description.
    crate::errors::raise_code(vm, code, &unsafe { owned_text(ffi::sqlite3_errstr(code)) }.unwrap_or_default())
}
