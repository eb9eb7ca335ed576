//! Path arguments.

use std::ffi::CString;

use scoria_builtins_text::codecs::{fs_c_string, fs_decode, try_fspath};
use scoria_object::FromArg;
use scoria_object::native::Mismatch;
use scoria_object::prelude::*;

use crate::arguments::Descriptor;

pub struct Path {
    /// What errors name.
    pub object: Value,
    pub name: CString,
    /// Set if the argument was a file descriptor, in which case `name` is empty.
    pub fd: Option<i32>,
}

impl Path {
    /// `role` is the function and the parameter, as in "stat: path".
    pub fn new(vm: &Vm, value: &Value, role: &str) -> PyResult<Self> {
        Self::convert(vm, value, role, "string, bytes or os.PathLike")
    }

    pub fn or_fd(vm: &Vm, value: &Value, role: &str) -> PyResult<Self> {
        Self::descriptor(vm, value)?
            .map_or_else(|| Self::convert(vm, value, role, "string, bytes, os.PathLike or integer"), Ok)
    }

    /// As [`Path::or_fd`], with the current directory for no argument.
    pub fn or_current(vm: &Vm, value: Option<&Value>, role: &str) -> PyResult<Self> {
        let Some(value) = value else { return Ok(Self { object: Value::none(), name: c".".into(), fd: None }) };
        Self::descriptor(vm, value)?
            .map_or_else(|| Self::convert(vm, value, role, "string, bytes, os.PathLike, integer or None"), Ok)
    }

    fn descriptor(vm: &Vm, value: &Value) -> PyResult<Option<Self>> {
        if value.class().slot(slots::INDEX).is_none() {
            return Ok(None);
        }
        Ok(Some(Self { object: value.clone(), name: CString::default(), fd: Some(to_fd(vm, value)?) }))
    }

    fn convert(vm: &Vm, value: &Value, role: &str, accepted: &str) -> PyResult<Self> {
        let Some(object) = try_fspath(vm, value)? else {
            return raise!(vm, TypeError, "{role} should be {accepted}, not {}", value.type_name());
        };
        match fs_c_string(vm, &object) {
            Ok(name) => Ok(Self { object, name, fd: None }),
            Err(raised) if vm.error_is(&exc::UnicodeError) || !vm.error_is(&exc::ValueError) => Err(raised),
            Err(_) => raise!(vm, ValueError, "{}", role.replace(": ", ": embedded null character in ")),
        }
    }

    /// A name that the system gave, as bytes if this path was and otherwise as a string.
    pub fn like(&self, name: &[u8]) -> Value {
        if self.object.is_a::<Bytes>() { name.into_value() } else { fs_decode(name).into() }
    }

    /// The flags of an `*at` call, after refusing the options that make no sense with a descriptor.
    pub fn at_flags(
        &self,
        vm: &Vm,
        function: &str,
        directory: Option<Directory>,
        follow_symlinks: bool,
    ) -> PyResult<i32> {
        match self.fd {
            Some(_) if directory.is_some() => raise!(vm, ValueError, "{function}: can't specify both dir_fd and fd"),
            Some(_) if !follow_symlinks => {
                raise!(vm, ValueError, "{function}: cannot use fd and follow_symlinks together")
            }
            _ => Ok(if follow_symlinks { 0 } else { libc::AT_SYMLINK_NOFOLLOW }),
        }
    }
}

fn to_fd(vm: &Vm, value: &Value) -> PyResult<i32> {
    if value.as_bool().is_some() {
        return Descriptor::of(vm, value);
    }
    let fd = vm.to_saturated_index(value)?;
    fd.try_into().or_else(|_| {
        raise!(vm, OverflowError, "fd is {}", if fd < 0 { "less than minimum" } else { "greater than maximum" })
    })
}

/// A `dir_fd` argument.
#[derive(Clone, Copy)]
pub struct Directory(pub i32);

impl FromArg<'_> for Directory {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        if value.class().slot(slots::INDEX).is_none() {
            let found = value.type_name();
            return Err(vm
                .error(&exc::TypeError, format_args!("argument should be integer or None, not {found}"))
                .into());
        }
        Ok(Self(to_fd(vm, value)?))
    }
}

/// The directory that a relative path starts from.
pub fn at(directory: Option<Directory>) -> i32 {
    directory.map_or(libc::AT_FDCWD, |directory| directory.0)
}

/// A `dir_fd` as auditing events give it.
pub fn audited(directory: Option<Directory>) -> i32 {
    directory.map_or(-1, |directory| directory.0)
}
