//! Ints.

use scoria_builtins_number::int;
use scoria_numeric::{Big, BigRef};

use super::family;
use crate::prelude::*;

/// The value as a `T`, through `__index__`.
#[inline]
pub fn to_integer<T: TryFrom<i128> + TryFrom<i64>>(vm: &Vm, value: &Value, c_name: &str) -> PyResult<T> {
    value.as_i64().and_then(|int| T::try_from(int).ok()).map_or_else(|| vm.to_integer(value, c_name), Ok)
}

/// As [`to_integer`], for the functions that take nothing but an int.
#[inline]
fn of_int<T: TryFrom<i128> + TryFrom<i64>>(vm: &Vm, value: &Value, c_name: &str) -> PyResult<T> {
    if value.is_a::<Int>() { to_integer(vm, value, c_name) } else { raise!(vm, TypeError, "an integer is required") }
}

pub fn wrapping(vm: &Vm, value: &Value) -> PyResult<u64> {
    Ok(int::digits(&vm.index(value)?).view().wrapping_u64())
}

macro_rules! conversions {
    ($($ty:ty: $($from:ident)* / $($to:ident = $convert:ident($c_name:literal))* / $($stored:ident)?;)*) => {$(
        family! { (int: $ty) -> Value, |convert| Ok(convert(int)); $($from = IntoValue::into_value),* }
        family! { (vm: &Vm, object: Obj) -> $ty, |convert| convert(vm, &object); $($to = |vm, object| $convert(vm, object, $c_name)),* }
        family! { (vm: &Vm, object: Obj, result: &mut $ty) -> (), |c_name| to_integer(vm, &object, c_name).map(|int| *result = int); $($stored = stringify!($ty))? }
    )*};
}

conversions! {
    i32: PyLong_FromInt32 / PyLong_AsInt = to_integer("int") / PyLong_AsInt32;
    u32: PyLong_FromUInt32 / / PyLong_AsUInt32;
    i64: PyLong_FromLong PyLong_FromLongLong PyLong_FromInt64
        / PyLong_AsLong = to_integer("long") PyLong_AsLongLong = to_integer("long long") / PyLong_AsInt64;
    u64: PyLong_FromUnsignedLong PyLong_FromUnsignedLongLong PyLong_FromUInt64
        / PyLong_AsUnsignedLong = of_int("unsigned long") PyLong_AsUnsignedLongLong = of_int("unsigned long long")
        / PyLong_AsUInt64;
    isize: PyLong_FromSsize_t / PyLong_AsSsize_t = of_int("ssize_t") /;
    usize: PyLong_FromSize_t PyLong_FromVoidPtr / PyLong_AsSize_t = of_int("size_t") /;
}

/// `PyLongExport`.
#[repr(C)]
pub struct Export {
    value: i64,
    negative: bool,
    length: usize,
    digits: *const u32,
    owner: Option<Value>,
}

/// `PyLongWriter`.
pub struct Writer(bool, Vec<u32>);

/// The flags of the functions on native bytes. -1 stands for the defaults.
const LITTLE_ENDIAN: c_int = 3;
const UNSIGNED_BUFFER: c_int = 4;
const REJECT_NEGATIVE: c_int = 8;
const ALLOW_INDEX: c_int = 16;

#[exports]
mod exported {
    #[alias(PyLong_AsUnsignedLongMask)]
    pub fn PyLong_AsUnsignedLongLongMask(vm: &Vm, object: Obj) -> PyResult<u64> {
        wrapping(vm, &object)
    }

    #[alias(PyLong_AsLongAndOverflow)]
    pub fn PyLong_AsLongLongAndOverflow(vm: &Vm, object: Obj, overflow: &mut c_int) -> PyResult<i64> {
        *overflow = 0;
        let int = vm.index(&object.unboxed())?;
        Ok(int.as_i64().unwrap_or_else(|| {
            *overflow = if int::digits(&int).view().negative { -1 } else { 1 };
            -1
        }))
    }

    pub fn PyLong_AsVoidPtr(vm: &Vm, object: Obj) -> PyResult<*const c_void> {
        Ok(object.as_i64().map_or_else(|| of_int(vm, &object, "pointer"), |int| Ok(int as u64))? as _)
    }

    pub fn PyLong_AsDouble(vm: &Vm, int: &Int) -> PyResult<f64> {
        int.view().to_f64().or_raise(vm)
    }

    pub fn PyLong_FromDouble(vm: &Vm, float: f64) -> PyResult {
        int::from_f64(vm, float)
    }

    pub fn PyLong_FromString(vm: &Vm, text: &CStr, end: Option<&mut *const c_char>, base: c_int) -> PyResult {
        end.into_iter().for_each(|end| *end = text.as_ptr().add(text.count_bytes()));
        vm.call(&Int::class().as_value(), &tuple![utf8(text.to_bytes())?, base])
    }

    pub fn PyLong_FromUnicodeObject(vm: &Vm, text: Obj, base: c_int) -> PyResult {
        vm.call(&Int::class().as_value(), &tuple![text, base])
    }

    pub fn _PyLong_FromByteArray(data: *const u8, length: usize, little_endian: bool, signed: bool) -> Value {
        Big::from_bytes(items(data, length), little_endian, signed).into_value()
    }

    pub fn PyLong_FromNativeBytes(data: *const u8, length: usize, mode: c_int) -> Value {
        _PyLong_FromByteArray(data, length, mode & LITTLE_ENDIAN != 0, mode == -1 || mode & UNSIGNED_BUFFER == 0)
    }

    pub fn PyLong_FromUnsignedNativeBytes(data: *const u8, length: usize, mode: c_int) -> Value {
        _PyLong_FromByteArray(data, length, mode & LITTLE_ENDIAN != 0, false)
    }

    pub fn _PyLong_AsByteArray(
        vm: &Vm,
        int: &Int,
        data: *mut u8,
        length: usize,
        little_endian: bool,
        signed: bool,
        raises: bool,
    ) -> PyResult<c_int> {
        match int.view().to_bytes(std::slice::from_raw_parts_mut(data, length), little_endian, signed) {
            true => Ok(0),
            false if !raises => Ok(-1),
            false if int.view().negative && !signed => {
                raise!(vm, OverflowError, "can't convert negative int to unsigned")
            }
            false => raise!(vm, OverflowError, "int too big to convert"),
        }
    }

    /// Writes the low bytes, and returns how many the whole int needs.
    pub fn PyLong_AsNativeBytes(vm: &Vm, object: Obj, data: *mut u8, length: usize, mode: c_int) -> PyResult<usize> {
        if !object.is_a::<Int>() && (mode == -1 || mode & ALLOW_INDEX == 0) {
            return raise!(vm, TypeError, "expect int, got {}", object.type_name());
        }
        let int = vm.index(&object)?;
        let digits = int::digits(&int);
        let (int, bits) = (digits.view(), digits.view().bit_length() as usize);
        if int.negative && mode != -1 && mode & REJECT_NEGATIVE != 0 {
            return raise!(vm, ValueError, "Cannot convert negative int");
        }
        let mut bytes = vec![0; length.max(bits / 8 + 1)];
        int.to_bytes(&mut bytes, true, true);
        bytes.truncate(length);
        if mode & LITTLE_ENDIAN == 0 {
            bytes.reverse();
        }
        bytes.iter().enumerate().for_each(|(index, &byte)| data.add(index).write(byte));
        let needs_sign = if int.negative { int.bit_count() != 1 } else { mode & UNSIGNED_BUFFER == 0 };
        Ok((bits + usize::from(needs_sign)).div_ceil(8).max(1))
    }

    pub fn _PyLong_NumBits(int: &Int) -> u64 {
        int.view().bit_length()
    }

    pub fn _PyLong_Sign(int: &Int) -> c_int {
        if int.view().negative { -1 } else { (!int.view().is_zero()).into() }
    }

    pub fn PyLong_GetSign(int: &Int, sign: &mut c_int) -> c_int {
        *sign = _PyLong_Sign(int);
        0
    }

    pub fn PyLong_IsZero(int: &Int) -> bool {
        int.view().is_zero()
    }

    pub fn PyLong_IsNegative(int: &Int) -> bool {
        int.view().negative
    }

    pub fn PyLong_IsPositive(int: &Int) -> bool {
        _PyLong_Sign(int) > 0
    }

    /// Always a new object, since Cython changes its sign.
    pub fn _PyLong_Copy(int: &Int) -> Ref<Int> {
        Int::new_as(Int::class(), int.view())
    }

    pub fn PyLong_GetInfo(vm: &Vm) -> PyResult {
        vm.import_from("sys", "int_info")
    }

    /// The bits and the bytes of a digit, and the order of digits and of their bytes: least first.
    pub fn PyLong_GetNativeLayout() -> *const [i8; 4] {
        &[30, 4, -1, -1]
    }

    pub fn PyLong_Export(int: &Int, export: *mut Export) -> c_int {
        let BigRef { negative, digits } = int.view();
        export.write(match int.to_i64() {
            Some(value) => Export { value, negative: false, length: 0, digits: null(), owner: None },
            None => Export {
                value: 0,
                negative,
                length: digits.len(),
                digits: digits.as_ptr(),
                owner: Some(int.to_value()),
            },
        });
        0
    }

    pub fn PyLong_FreeExport(export: &mut Export) {
        export.owner = None;
    }

    pub fn PyLongWriter_Create(vm: &Vm, negative: bool, length: isize, digits: &mut *mut u32) -> PyResult<*mut Writer> {
        let mut writer = Box::new(Writer(negative, vec![0; size(vm, length)?]));
        *digits = writer.1.as_mut_ptr();
        Ok(Box::into_raw(writer))
    }

    pub fn PyLongWriter_Finish(writer: *mut Writer) -> Value {
        let Writer(negative, digits) = *Box::from_raw(writer);
        let digits = &digits[..digits.iter().rposition(|&digit| digit != 0).map_or(0, |last| last + 1)];
        Int::from_big(BigRef { negative: negative && !digits.is_empty(), digits })
    }

    pub fn PyLongWriter_Discard(writer: *mut Writer) {
        drop((!writer.is_null()).then(|| Box::from_raw(writer)));
    }
}
