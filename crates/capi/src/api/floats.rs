//! Floats and complex numbers.

use scoria_builtins_number::complex::to_complex;
use scoria_object::Complex;

use super::family;
use super::memory::exported::PyMem_Malloc;
use crate::prelude::*;

/// The format of the `struct` module for a float of some size.
fn packed_format(code: char, little_endian: bool) -> String {
    format!("{}{code}", if little_endian { '<' } else { '>' })
}

unsafe fn pack(vm: &Vm, float: f64, data: *mut u8, little_endian: bool, code: char) -> PyResult<()> {
    let bytes = call_in(vm, "_struct", "pack", &tuple![packed_format(code, little_endian), float])?;
    bytes.downcast::<Bytes>().inspect(|bytes| data.copy_from(bytes.as_ptr(), bytes.len()));
    Ok(())
}

unsafe fn ordered<const N: usize>(mut bytes: [u8; N], little_endian: bool) -> [u8; N] {
    if !little_endian {
        bytes.reverse();
    }
    bytes
}

family! { (vm: &Vm, object: Obj) -> f64, |part| to_complex(vm, &object).map(part);
    PyComplex_RealAsDouble = |number: scoria_numeric::Complex| number.re,
    PyComplex_ImagAsDouble = |number: scoria_numeric::Complex| number.im,
}

const ALWAYS_SIGNED: c_int = 1;
const ADD_POINT_ZERO: c_int = 2;
const ALTERNATE: c_int = 4;
const NO_NEGATIVE_ZERO: c_int = 8;

#[exports]
mod exported {
    pub fn PyFloat_FromDouble(float: f64) -> Ref<Float> {
        scoria_object::heap::expose::has_boxed_numbers().set(true);
        Float::boxed(float)
    }

    pub fn PyFloat_AsDouble(vm: &Vm, object: Obj) -> PyResult<f64> {
        vm.to_f64(&object.unboxed())
    }

    pub fn PyFloat_GetMax() -> f64 {
        f64::MAX
    }

    pub fn PyFloat_GetMin() -> f64 {
        f64::MIN_POSITIVE
    }

    pub fn PyFloat_GetInfo(vm: &Vm) -> PyResult {
        vm.import_from("sys", "float_info")
    }

    pub fn PyFloat_Pack2(vm: &Vm, float: f64, data: *mut u8, little_endian: bool) -> PyResult<()> {
        pack(vm, float, data, little_endian, 'e')
    }

    pub fn PyFloat_Pack4(vm: &Vm, float: f64, data: &mut [u8; 4], little_endian: bool) -> PyResult<()> {
        *data = ordered((float as f32).to_le_bytes(), little_endian);
        if float.is_finite() && (float as f32).is_infinite() {
            raise!(vm, OverflowError, "float too large to pack with f format")
        } else {
            Ok(())
        }
    }

    pub fn PyFloat_Pack8(float: f64, data: &mut [u8; 8], little_endian: bool) -> c_int {
        *data = ordered(float.to_le_bytes(), little_endian);
        0
    }

    pub fn PyFloat_Unpack2(vm: &Vm, data: *const u8, little_endian: bool) -> PyResult<f64> {
        let unpacked = call_in(vm, "_struct", "unpack", &tuple![packed_format('e', little_endian), items(data, 2)])?;
        vm.to_f64(&vm.get_item(&unpacked, &Value::int(0))?)
    }

    pub fn PyFloat_Unpack4(data: *const [u8; 4], little_endian: bool) -> f64 {
        f32::from_le_bytes(ordered(*data, little_endian)).into()
    }

    pub fn PyFloat_Unpack8(data: *const [u8; 8], little_endian: bool) -> f64 {
        f64::from_le_bytes(ordered(*data, little_endian))
    }

    pub fn _Py_HashDouble(object: usize, float: f64) -> i64 {
        scoria_numeric::hash::of_f64(float).unwrap_or_else(|| crate::api::object::exported::Py_HashPointer(object))
    }

    pub fn PyOS_string_to_double(
        vm: &Vm,
        text: *const c_char,
        end: Option<&mut *const c_char>,
        overflow: Option<&Type>,
    ) -> PyResult<f64> {
        // The text may be the rest of a large buffer, so only what a number can be made of is looked at.
        let is_part = |&index: &usize| matches!(*text.add(index) as u8, b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'+' | b'-' | b'.');
        let (float, length) =
            scoria_numeric::float::parse_prefix(items(text.cast(), (0..).take_while(is_part).count()))
                .unwrap_or((-1.0, 0));
        let is_whole = end.map(|end| *end = text.add(length)).is_some() || *text.add(length) == 0;
        let shown = || CStr::from_ptr(text).to_string_lossy();
        match overflow {
            _ if length == 0 || !is_whole => {
                raise!(vm, ValueError, "could not convert string to float: '{:.200}'", shown())
            }
            Some(overflow)
                if float.is_infinite() && items(text.cast::<u8>(), length).iter().any(u8::is_ascii_digit) =>
            {
                Err(vm.error(overflow, format_args!("value too large to convert to float: '{:.200}'", shown())))
            }
            _ => Ok(float),
        }
    }

    pub fn PyOS_double_to_string(
        vm: &Vm,
        float: f64,
        code: u8,
        precision: c_int,
        mode: c_int,
        kind: Option<&mut c_int>,
    ) -> PyResult<*mut u8> {
        let flag = |flag, text| if mode & flag != 0 { text } else { "" };
        let notation = if code == b'r' { String::new() } else { format!(".{precision}{}", char::from(code)) };
        let spec = [flag(ALWAYS_SIGNED, "+"), flag(NO_NEGATIVE_ZERO, "z"), flag(ALTERNATE, "#"), &notation].concat();
        let text = vm.format(&Value::float(float), &Str::new(&spec))?.to_string();
        let text = if code == b'r' { text.strip_suffix(".0").unwrap_or(&text) } else { &text };
        let looks_whole = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-'));
        let text = [text, if looks_whole { flag(ADD_POINT_ZERO, ".0") } else { "" }, "\0"].concat();
        kind.into_iter().for_each(|kind| *kind = if float.is_nan() { 2 } else { float.is_infinite().into() });
        let copy = PyMem_Malloc(text.len()).as_mut().ok_or_else(|| vm.memory_error())?;
        Ok(libc::memcpy(std::ptr::from_mut(copy).cast(), text.as_ptr().cast(), text.len()).cast())
    }

    pub fn PyComplex_FromDoubles(re: f64, im: f64) -> Ref<Complex> {
        Complex::new(scoria_numeric::Complex { re, im })
    }

    pub fn PyComplex_FromCComplex(number: RawComplex) -> Ref<Complex> {
        PyComplex_FromDoubles(number.0, number.1)
    }

    /// It reports by `errno`, and raises nothing.
    pub fn _Py_c_pow(base: RawComplex, exponent: RawComplex) -> RawComplex {
        let [base, exponent] = [base, exponent].map(|RawComplex(re, im)| scoria_numeric::Complex { re, im });
        let (code, fallback) = match base.pow(exponent) {
            Ok(power) => return RawComplex(power.re, power.im),
            Err(scoria_numeric::Error::ZeroDivision(_)) => (libc::EDOM, 0.0),
            Err(_) => (libc::ERANGE, f64::INFINITY),
        };
        *libc::__errno_location() = code;
        RawComplex(fallback, fallback)
    }

    pub fn PyComplex_AsCComplex(vm: &Vm, object: Obj) -> PyResult<RawComplex> {
        to_complex(vm, &object).map(|number| RawComplex(number.re, number.im))
    }
}
