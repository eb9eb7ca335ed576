//! Pickling arrays as bytes, with a note of their machine format so that another machine can read them.

use scoria_object::builtin::array::Array;
use scoria_object::prelude::*;

use super::items;
use crate::scalar::NATIVE_IS_LITTLE;

/// The type code and size for each pair of format numbers from 2 on. The even one of a pair is little-endian.
/// Formats 0 and 1 are unsigned and signed bytes, and the last two pairs are UTF-16 and UTF-32.
const FORMATS: [(u8, u8); 10] =
    [(b'H', 2), (b'h', 2), (b'I', 4), (b'i', 4), (b'L', 8), (b'l', 8), (b'f', 4), (b'd', 8), (b'w', 2), (b'w', 4)];

fn machine_format(array: &Array) -> usize {
    let code = match array.typecode {
        b'q' => b'l',
        b'Q' => b'L',
        b'u' => b'w',
        code => code,
    };
    let pair = FORMATS.iter().position(|&format| format == (code, array.item_size));
    pair.map_or((code == b'b').into(), |pair| 2 + 2 * pair + usize::from(!NATIVE_IS_LITTLE))
}

#[methods]
pub mod array_methods {
    #[method("(protocol, /)")]
    fn __reduce_ex__(vm: &Vm, array: &Array, protocol: i64) -> PyResult<Ref<Tuple>> {
        let own = vm.lookup_attr(&array.as_value(), intern!("__dict__"))?;
        let (class, typecode) = (array.header().class().to_ref(), Str::from_char(array.typecode.into()));
        if protocol < 3 {
            return Ok(tuple![class, (typecode, crate::array::array_methods::tolist(vm, array)?), own]);
        }
        let arguments =
            tuple![class, typecode, machine_format(array), crate::array::array_methods::tobytes(vm, array)?];
        Ok(tuple![vm.import_from("array", "_array_reconstructor")?, arguments, own])
    }
}

#[methods]
pub mod functions {
    /// Rebuild a pickled array.
    #[function("(arraytype, typecode, mformat_code, items, /)")]
    fn _array_reconstructor(vm: &Vm, class: &Type, typecode: &Str, format: i32, bytes: &Bytes) -> PyResult<Ref<Array>> {
        if !class.has_layout_of::<Array>() {
            return raise!(vm, TypeError, "{} is not a subtype of array.array", class.name());
        }
        let mut array = crate::array::empty(vm, class, typecode)?;
        let (code, size) = match format {
            0 | 1 => (b"Bb"[format as usize], 1),
            2..22 => FORMATS[format as usize / 2 - 1],
            _ => return raise!(vm, ValueError, "third argument must be a valid machine format code."),
        };
        if format as usize == machine_format(&array) {
            return items::append_bytes(vm, &array, bytes).map(|()| array);
        }
        if !bytes.len().is_multiple_of(size.into()) {
            return raise!(vm, ValueError, "string length is not a multiple of itemsize");
        }
        let little_endian = format % 2 == 0;
        if code == b'w' {
            let encoding = format!("utf-{}-{}", 8 * size, if little_endian { "le" } else { "be" });
            let text = vm.call_method(&bytes.as_value(), intern!("decode"), &tuple![encoding, "surrogatepass"])?;
            return crate::array::append_each(vm, &array, &text).map(|()| array);
        }
        if !matches!(code, b'f' | b'd') {
            array = Array::new_as(class, code).unwrap_or(array);
        }
        for item in bytes.chunks(size.into()) {
            crate::array::array_methods::append(vm, &array, &items::decode(vm, code, item, little_endian)?)?;
        }
        Ok(array)
    }
}
