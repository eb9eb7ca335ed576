//! C's numbers, characters and pointers, as Python values.

use libffi_sys::*;
use scoria_object::heap::expose::expose;
use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray, Complex};

use crate::memory::Place;

pub const CODES: &str = "cbBhHiIlLdDFGfuzZqQPOv?g";

/// A type by its code, as in the `struct` module.
#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub code: u8,
    pub is_swapped: bool,
}

/// The low 64 bits of an integer.
#[inline]
pub fn low_bits(vm: &Vm, value: &Value) -> PyResult<u64> {
    match value.as_small_int() {
        Some(int) => Ok(int as u64),
        None => vm.to_integer(&vm.binary(&vm.index(value)?, &u64::MAX.into_value(), BinaryOp::And)?, "long"),
    }
}

pub fn wide_text(vm: &Vm, units: impl Iterator<Item = u32>) -> PyResult {
    let mut text = TextBuf::new();
    for unit in units {
        if unit > 0x10_ffff {
            return raise!(vm, ValueError, "character U+{unit:x} is not in range [U+0000; U+10ffff]");
        }
        text.push(unit);
    }
    text.try_into_value(vm)
}

/// Writes `wchar_t`s, and a NUL if `capacity` leaves room.
pub fn write_wide(place: Place, text: &Str, capacity: usize) {
    text.text()
        .chars()
        .chain([0])
        .take(capacity)
        .enumerate()
        .for_each(|(index, unit)| place.plus(4 * index).write(unit));
}

fn to_complex(vm: &Vm, value: &Value) -> PyResult<(f64, f64)> {
    let converted = if value.is_a::<Complex>() { None } else { vm.call_special(value, intern!("__complex__"), &[])? };
    match converted.as_ref().unwrap_or(value).downcast::<Complex>() {
        Some(complex) => Ok((complex.real, complex.imag)),
        None => Ok((vm.to_f64(value)?, 0.0)),
    }
}

fn to_char(vm: &Vm, value: &Value) -> PyResult<u8> {
    const WANTED: &str = "one character bytes, bytearray, or an integer in range(256) expected";
    let is_bytes = value.is_a::<Bytes>() || value.is_a::<ByteArray>();
    match is_bytes.then(|| Buffer::new(vm, value)).transpose()?.as_deref() {
        Some(&[byte]) => Ok(byte),
        Some(other) => raise!(vm, TypeError, "{WANTED}, not {} of length {}", value.type_name(), other.len()),
        None if value.is_a::<Int>() => {
            let byte = value.as_i64().and_then(|int| int.try_into().ok());
            byte.map_or_else(|| raise!(vm, TypeError, "integer not in range(256)"), Ok)
        }
        None => raise!(vm, TypeError, "{WANTED}, not {}", value.type_name()),
    }
}

impl Scalar {
    pub const fn new(code: u8) -> Self {
        Self { code, is_swapped: false }
    }

    pub fn size(self) -> usize {
        match self.code {
            b'c' | b'b' | b'B' | b'?' => 1,
            b'h' | b'H' | b'v' => 2,
            b'i' | b'I' | b'f' | b'u' => 4,
            b'g' | b'D' => 16,
            b'G' => 32,
            _ => 8,
        }
    }

    /// The type of each half of a complex number, and any other type itself.
    pub fn part(self) -> Self {
        if self.is_complex() { Self { code: self.code.to_ascii_lowercase(), ..self } } else { self }
    }

    fn is_complex(self) -> bool {
        matches!(self.code, b'F' | b'D' | b'G')
    }

    pub fn is_integer(self) -> bool {
        b"bBhHiIlLqQ".contains(&self.code)
    }

    pub fn is_pointer(self) -> bool {
        b"zZPO".contains(&self.code)
    }

    pub fn has_byte_order(self) -> bool {
        self.is_integer() && self.size() > 1 || b"fdFD".contains(&self.code)
    }

    /// For the buffer protocol, where a prefix implies the standard sizes.
    pub fn format(self) -> String {
        let code = match self.code {
            b'l' => 'q',
            b'L' => 'Q',
            code => code.into(),
        };
        format!("{}{code}", if self.is_swapped { '>' } else { '<' })
    }

    pub fn ffi_type(self) -> *mut ffi_type {
        match self.code {
            b'c' | b'b' => &raw mut ffi_type_sint8,
            b'B' | b'?' => &raw mut ffi_type_uint8,
            b'h' | b'v' => &raw mut ffi_type_sint16,
            b'H' => &raw mut ffi_type_uint16,
            b'i' | b'u' => &raw mut ffi_type_sint32,
            b'I' => &raw mut ffi_type_uint32,
            b'l' | b'q' => &raw mut ffi_type_sint64,
            b'L' | b'Q' => &raw mut ffi_type_uint64,
            b'f' => &raw mut ffi_type_float,
            b'd' => &raw mut ffi_type_double,
            b'g' => &raw mut ffi_type_longdouble,
            b'F' => &raw mut ffi_type_complex_float,
            b'D' => &raw mut ffi_type_complex_double,
            b'G' => &raw mut ffi_type_complex_longdouble,
            _ => &raw mut ffi_type_pointer,
        }
    }

    #[inline]
    pub fn load_bits(self, place: Place) -> u64 {
        let bits = match self.size() {
            1 => place.read::<u8>().into(),
            2 => place.read::<u16>().into(),
            4 => place.read::<u32>().into(),
            _ => place.read::<u64>(),
        };
        if self.is_swapped { bits.swap_bytes() >> (64 - 8 * self.size()) } else { bits }
    }

    #[inline]
    pub fn store_bits(self, place: Place, bits: u64) {
        let bits = if self.is_swapped { bits.swap_bytes() >> (64 - 8 * self.size()) } else { bits };
        match self.size() {
            1 => place.write(bits as u8),
            2 => place.write(bits as u16),
            4 => place.write(bits as u32),
            _ => place.write(bits),
        }
    }

    /// The value of the low `width` bits, for an integer or a bool.
    #[inline]
    pub fn integer(self, bits: u64, width: usize) -> Value {
        let (raised, spare) = (bits << (64 - width), 64 - width);
        match self.code {
            b'?' | b'v' => Value::bool(raised != 0),
            b'a'.. => Value::int(raised as i64 >> spare),
            _ => (raised >> spare).into_value(),
        }
    }

    /// The bits that an integer or a bool stores.
    #[inline]
    pub fn to_bits(self, vm: &Vm, value: &Value) -> PyResult<u64> {
        match self.code {
            b'?' => vm.truth(value).map(u64::from),
            b'v' => vm.truth(value).map(|truth| u64::from(truth).wrapping_neg()),
            _ => low_bits(vm, value),
        }
    }

    fn load_real(self, place: Place) -> f64 {
        match self.code {
            b'f' => f32::from_bits(self.load_bits(place) as u32).into(),
            b'd' => f64::from_bits(self.load_bits(place)),
            _ => place.read_long_double(),
        }
    }

    fn store_real(self, place: Place, real: f64) {
        match self.code {
            b'f' => self.store_bits(place, (real as f32).to_bits().into()),
            b'd' => self.store_bits(place, real.to_bits()),
            _ => place.write_long_double(real),
        }
    }

    pub fn load(self, vm: &Vm, place: Place) -> PyResult {
        let target = || place.read::<Place>().non_null();
        Ok(match self.code {
            b'c' => place.bytes(1).into_value(),
            b'u' => wide_text(vm, place.wide_units().take(1))?,
            b'f' | b'd' | b'g' => Value::float(self.load_real(place)),
            b'F' | b'D' | b'G' => {
                let [re, im] = [0, self.size() / 2].map(|offset| self.part().load_real(place.plus(offset)));
                scoria_numeric::Complex::new(re, im).into_value()
            }
            b'P' => target().map(|target| target.0).into_value(),
            b'z' => target().map(Place::c_string).try_into_value(vm)?,
            b'Z' => target()
                .map(|text| wide_text(vm, text.wide_units().take_while(|&unit| unit != 0)))
                .transpose()?
                .into_value(),
            b'O' => target().ok_or_else(|| vm.error(&exc::ValueError, "PyObject is NULL"))?.object(),
            _ => self.integer(self.load_bits(place), 8 * self.size()),
        })
    }

    /// Returns what the stored pointer needs kept alive, or `None`.
    pub fn store(self, vm: &Vm, place: Place, value: &Value) -> PyResult {
        match self.code {
            b'c' => place.write(to_char(vm, value)?),
            b'u' => match value.downcast::<Str>() {
                Some(text) if text.len() == 1 => write_wide(place, text, 1),
                Some(text) => {
                    return raise!(
                        vm,
                        TypeError,
                        "a unicode character expected, not a string of length {}",
                        text.len()
                    );
                }
                None => {
                    return raise!(
                        vm,
                        TypeError,
                        "a unicode character expected, not instance of {}",
                        value.type_name()
                    );
                }
            },
            b'f' | b'd' | b'g' => self.store_real(place, vm.to_f64(value)?),
            b'F' | b'D' | b'G' => {
                let (real, imaginary) = to_complex(vm, value)?;
                self.part().store_real(place, real);
                self.part().store_real(place.plus(self.size() / 2), imaginary);
            }
            b'O' => {
                let exposed = expose(value.clone());
                place.write(exposed.word());
                return Ok(exposed);
            }
            b'P' | b'z' | b'Z' => return self.store_pointer(vm, place, value),
            _ => self.store_bits(place, self.to_bits(vm, value)?),
        }
        Ok(Value::none())
    }

    fn store_pointer(self, vm: &Vm, place: Place, value: &Value) -> PyResult {
        let kept = match (self.code, value.downcast::<Bytes>(), value.downcast::<Str>()) {
            _ if value.is_none() || value.is_a::<Int>() => {
                place.write(value.non_none().map_or(Ok(0), |address| low_bits(vm, address))?);
                return Ok(Value::none());
            }
            (b'z', Some(bytes), _) => bytes.to_ref(),
            (b'Z', _, Some(text)) => {
                Bytes::build(vm, 4 * text.len() + 4, |room| write_wide(Place::of(room.as_mut_ptr()), text, usize::MAX))?
            }
            (b'z' | b'Z', ..) => {
                let wanted = if self.code == b'z' { "bytes" } else { "unicode string" };
                return raise!(
                    vm,
                    TypeError,
                    "{wanted} or integer address expected instead of {} instance",
                    value.type_name()
                );
            }
            _ => return raise!(vm, TypeError, "cannot be converted to pointer"),
        };
        place.write(kept.as_ptr());
        Ok(kept.into())
    }
}
