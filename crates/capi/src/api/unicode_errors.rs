//! The fields of the exceptions that codecs raise.

use scoria_object::exc::UnicodeFailure;

use super::family;
use crate::prelude::*;

fn required(vm: &Vm, field: &OptField) -> PyResult {
    field.get().ok_or_else(|| vm.error(&exc::TypeError, "UnicodeError attribute is not set"))
}

/// The start or the end, brought within the object.
fn position(vm: &Vm, error: &UnicodeFailure, is_end: bool) -> PyResult<isize> {
    let length = vm.len(&required(vm, &error.object)?)? as isize;
    Ok(if is_end { error.end.get().max(1).min(length) } else { error.start.get().min(length - 1).max(0) })
}

macro_rules! accessors {
    ($($field:ident: $($getter:ident)*;)*) => {$(
        family! { (vm: &Vm, error: &UnicodeFailure) -> Value, |field| required(vm, field); $($getter = &error.$field),* }
    )*};
}

accessors! {
    encoding: PyUnicodeDecodeError_GetEncoding PyUnicodeEncodeError_GetEncoding;
    object: PyUnicodeDecodeError_GetObject PyUnicodeEncodeError_GetObject PyUnicodeTranslateError_GetObject;
    reason: PyUnicodeDecodeError_GetReason PyUnicodeEncodeError_GetReason PyUnicodeTranslateError_GetReason;
}

family! { (vm: &Vm, error: &UnicodeFailure, result: &mut isize) -> (), |is_end| position(vm, error, is_end).map(|found| *result = found);
    PyUnicodeDecodeError_GetStart = false, PyUnicodeEncodeError_GetStart = false, PyUnicodeTranslateError_GetStart = false,
    PyUnicodeDecodeError_GetEnd = true, PyUnicodeEncodeError_GetEnd = true, PyUnicodeTranslateError_GetEnd = true,
}

#[exports]
mod exported {
    pub fn PyUnicodeDecodeError_Create(
        vm: &Vm,
        encoding: &str,
        data: *const u8,
        length: usize,
        start: isize,
        end: isize,
        reason: &str,
    ) -> PyResult<Ref<BaseException>> {
        vm.new_exception(&exc::UnicodeDecodeError, &tuple![encoding, items(data, length), start, end, reason])
    }

    #[alias(PyUnicodeEncodeError_SetStart, PyUnicodeTranslateError_SetStart)]
    pub fn PyUnicodeDecodeError_SetStart(error: &UnicodeFailure, start: isize) -> c_int {
        error.start.set(start);
        0
    }

    #[alias(PyUnicodeEncodeError_SetEnd, PyUnicodeTranslateError_SetEnd)]
    pub fn PyUnicodeDecodeError_SetEnd(error: &UnicodeFailure, end: isize) -> c_int {
        error.end.set(end);
        0
    }

    #[alias(PyUnicodeEncodeError_SetReason, PyUnicodeTranslateError_SetReason)]
    pub fn PyUnicodeDecodeError_SetReason(error: &UnicodeFailure, reason: &str) -> c_int {
        error.reason.set(reason.into_value());
        0
    }
}
