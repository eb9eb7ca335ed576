//! Reading and writing the items of an array.

use std::ops::Range;

use scoria_object::builtin::array::Array;
use scoria_object::prelude::*;

use crate::scalar::{self, NATIVE_IS_LITTLE};

pub fn holds_text(typecode: u8) -> bool {
    matches!(typecode, b'u' | b'w')
}

#[inline(always)]
pub fn byte_range(array: &Array, items: Range<usize>) -> Range<usize> {
    items.start * usize::from(array.item_size)..items.end * usize::from(array.item_size)
}

pub fn check_character(vm: &Vm, code: u64) -> PyResult<u32> {
    if code <= 0x10_ffff {
        Ok(code as u32)
    } else {
        raise!(vm, ValueError, "character U+{code:x} is not in range [U+0000; U+10ffff]")
    }
}

#[inline(always)]
pub fn decode(vm: &Vm, typecode: u8, bytes: &[u8], little_endian: bool) -> PyResult {
    let bits = scalar::read_bits(bytes, little_endian);
    Ok(match typecode {
        b'f' | b'd' => Value::float(scalar::float_from_bits(bits, bytes.len())),
        b'u' | b'w' => Str::from_char(check_character(vm, bits)?).into(),
        b'a'.. => Value::int(scalar::sign_extend(bits, bytes.len())),
        _ => bits.into_value(),
    })
}

#[inline]
pub fn get(vm: &Vm, array: &Array, index: usize) -> Option<PyResult> {
    (index < array.len()).then(|| {
        array.with_bytes(|bytes| {
            decode(vm, array.typecode, &bytes[byte_range(array, index..index + 1)], NATIVE_IS_LITTLE)
        })
    })
}

/// The items, read one at a time, so the loop's body may change the array.
pub fn all(vm: &Vm, array: &Array) -> impl Iterator<Item = PyResult> {
    (0..).map_while(move |index| get(vm, array, index))
}

/// The bits that stand for a value. This can run Python code, so find the item's place afterwards.
#[inline]
pub fn encode(vm: &Vm, array: &Array, value: &Value) -> PyResult<u64> {
    match array.typecode {
        b'd' => Ok(vm.to_f64(value)?.to_bits()),
        b'f' => Ok((vm.to_f64(value)? as f32).to_bits().into()),
        b'u' | b'w' => match value.downcast::<Str>() {
            Some(string) if string.len() == 1 => Ok(string.text().get(0).into()),
            Some(string) => {
                raise!(vm, TypeError, "array item must be a unicode character, not a string of length {}", string.len())
            }
            None => raise!(vm, TypeError, "array item must be a unicode character, not {}", value.type_name()),
        },
        code => {
            let int =
                value.as_small_int().map_or_else(|| vm.to_integer(value, "long"), |small| Ok(i128::from(small)))?;
            if scalar::int_range(array.item_size.into(), code.is_ascii_lowercase()).contains(&int) {
                return Ok(int as u64);
            }
            let kind = match code {
                b'b' => "signed char",
                b'B' => "unsigned byte integer",
                b'h' => "signed short integer",
                b'H' => "unsigned short",
                b'i' => "signed integer",
                b'I' => "unsigned int",
                _ => return raise!(vm, OverflowError, "Python int too large to convert to C long"),
            };
            raise!(
                vm,
                OverflowError,
                "{kind} is {}",
                if int < 0 { "less than minimum" } else { "greater than maximum" }
            )
        }
    }
}

#[inline]
pub fn store(array: &Array, index: usize, bits: u64) {
    array.with_bytes_mut(|bytes| {
        scalar::write_bits(&mut bytes[byte_range(array, index..index + 1)], bits, NATIVE_IS_LITTLE)
    });
}

/// Replaces a range of items with the whole items in `bytes`, which are not borrowed from the array.
pub fn splice(vm: &Vm, array: &Array, items: Range<usize>, bytes: &[u8]) -> PyResult<()> {
    let old = array.len();
    let length = old - items.len() + bytes.len() / usize::from(array.item_size);
    if length != old {
        array.check_resizable(vm)?;
    }
    array.resize(vm, length.max(old))?;
    let start = byte_range(array, items.clone()).start;
    array.with_bytes_mut(|all| {
        all.copy_within(byte_range(array, items.end..old), start + bytes.len());
        all[start..][..bytes.len()].copy_from_slice(bytes);
    });
    array.resize(vm, length)
}

pub fn append_bytes(vm: &Vm, array: &Array, bytes: &[u8]) -> PyResult<()> {
    if !bytes.len().is_multiple_of(array.item_size.into()) {
        return raise!(vm, ValueError, "bytes length not a multiple of item size");
    }
    array.append_bytes(vm, bytes)
}
