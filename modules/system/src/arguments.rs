//! Arguments that several modules take: descriptors, ids, strings for C, and lists of any of them.

use std::ffi::{CStr, CString};

use scoria_builtins_text::codecs::fs_c_string;
use scoria_object::FromArg;
use scoria_object::native::Mismatch;
use scoria_object::prelude::*;

use crate::sys::CStrings;

/// A file descriptor, or an object with a `fileno` method.
#[derive(Clone, Copy)]
pub struct Descriptor(pub i32);

impl Descriptor {
    pub fn of(vm: &Vm, value: &Value) -> PyResult<i32> {
        if value.as_bool().is_some() {
            vm.warn(&exc::RuntimeWarning, "bool is used as a file descriptor", 1)?;
        }
        let number = match if value.is_a::<Int>() { None } else { Some(vm.lookup_attr(value, intern!("fileno"))?) } {
            None => value.clone(),
            Some(Some(fileno)) => vm.call(&fileno, &[])?,
            Some(None) => return raise!(vm, TypeError, "argument must be an int, or have a fileno() method."),
        };
        if !number.is_a::<Int>() {
            return raise!(vm, TypeError, "fileno() returned a non-integer");
        }
        match vm.to_integer(&number, "int")? {
            fd @ ..0 => raise!(vm, ValueError, "file descriptor cannot be a negative integer ({fd})"),
            fd => Ok(fd),
        }
    }
}

impl FromArg<'_> for Descriptor {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(Self(Self::of(vm, value)?))
    }
}

/// A user or group id, where -1 means "no change".
#[derive(Clone, Copy)]
pub struct Id(pub u32);

impl FromArg<'_> for Id {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        match vm.to_saturated_index(value)? {
            id @ -1..0xffff_ffff => Ok(Self(id as u32)),
            ..-1 => Err(vm.error(&exc::OverflowError, "id is less than minimum").into()),
            _ => Err(vm.error(&exc::OverflowError, "id is greater than maximum").into()),
        }
    }
}

impl IntoValue for Id {
    fn into_value(self) -> Value {
        Value::int(if self.0 == u32::MAX { -1 } else { self.0.into() })
    }
}

/// A str, bytes or path-like argument that is no path.
pub struct Encoded(CString);

impl FromArg<'_> for Encoded {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(Self(fs_c_string(vm, value)?))
    }
}

impl std::ops::Deref for Encoded {
    type Target = CStr;

    fn deref(&self) -> &CStr {
        &self.0
    }
}

/// Encodes each item of an iterable.
pub fn encode_all(vm: &Vm, items: &Value) -> PyResult<CStrings> {
    let items = vm.collect(items)?;
    vm.ensure_room(items.len() * C_STRING_OVERHEAD)?;
    items.iter().map(|item| fs_c_string(vm, item)).collect()
}

/// The smallest block, and the vectors that point to it while they grow.
pub const C_STRING_OVERHEAD: usize = 128;

/// An int for an unsigned C type, for which a negative one is a `ValueError`.
pub struct Unsigned<T>(pub T);

impl<T: TryFrom<i128>> FromArg<'_> for Unsigned<T> {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        let index = vm.index(value)?;
        if vm.to_saturated_index(&index)? < 0 {
            return Err(vm.error(&exc::ValueError, "Cannot convert negative int").into());
        }
        let too_large = |_| {
            vm.error(&exc::OverflowError, format_args!("Python int too large for C uint{}_t", 8 * size_of::<T>()))
                .into()
        };
        i128::from_arg(vm, &index)?.try_into().map(Self).map_err(too_large)
    }
}

/// Converts each item of an iterable.
pub fn convert_all<T: for<'a> FromArg<'a>>(vm: &Vm, items: &Value) -> PyResult<Vec<T>> {
    let (items, mut converted) = (vm.collect(items)?, Vec::new());
    converted.try_reserve_exact(items.len()).or_raise(vm)?;
    items.iter().try_for_each(|item| convert(vm, item).map(|item| converted.push(item)))?;
    Ok(converted)
}

pub fn convert<'a, T: FromArg<'a>>(vm: &Vm, value: &'a Value) -> PyResult<T> {
    T::from_arg(vm, value).map_err(|mismatch| mismatch.raise(vm, format_args!("argument"), value))
}
