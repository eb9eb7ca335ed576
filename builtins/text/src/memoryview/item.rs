//! The items of a memoryview, in the native formats of the `struct` module.

use scoria_object::buffer::View;
use scoria_object::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Bool,
    Char,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    kind: Kind,
    pub size: usize,
    letter: char,
}

/// The format without the mark for native items.
pub fn bare(format: &str) -> &str {
    format.strip_prefix('@').unwrap_or(format)
}

pub fn is_bytes(format: &str) -> bool {
    matches!(bare(format), "B" | "b" | "c")
}

impl Format {
    #[inline]
    pub fn parse(format: &str) -> Option<Self> {
        let &[letter] = bare(format).as_bytes() else { return None };
        let integer = if letter.is_ascii_uppercase() { Kind::Unsigned } else { Kind::Signed };
        let (kind, size) = match letter {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'i' | b'I' => (integer, 4),
            b'l' | b'L' | b'q' | b'Q' | b'n' | b'N' | b'P' => (integer, 8),
            b'e' => (Kind::Float, 2),
            b'f' => (Kind::Float, 4),
            b'd' => (Kind::Float, 8),
            b'?' => (Kind::Bool, 1),
            b'c' => (Kind::Char, 1),
            _ => return None,
        };
        Some(Self { kind, size, letter: letter.into() })
    }

    #[inline]
    pub fn of(vm: &Vm, view: &View) -> PyResult<Self> {
        match Self::parse(view.format()).filter(|format| format.size == view.item_size()) {
            Some(format) => Ok(format),
            None if bare(view.format()).len() == 1 => {
                raise!(vm, NotImplementedError, "memoryview: format {} not supported", view.format())
            }
            None => raise!(vm, NotImplementedError, "memoryview: unsupported format {}", view.format()),
        }
    }

    /// Whether items are equal exactly when their bytes are.
    pub fn compares_by_bytes(self) -> bool {
        !matches!(self.kind, Kind::Float | Kind::Bool)
    }

    #[inline]
    pub fn unpack(self, vm: &Vm, item: &[u8]) -> PyResult {
        let bits = item.iter().rfold(0_u64, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.size;
        Ok(match (self.kind, self.size) {
            (Kind::Unsigned, _) => bits.into_value(),
            (Kind::Signed, _) => ((bits << unused) as i64 >> unused).into_value(),
            (Kind::Float, 8) => f64::from_bits(bits).into_value(),
            (Kind::Float, 4) => f64::from(f32::from_bits(bits as u32)).into_value(),
            (Kind::Float, _) => return unpack_with_struct(vm, "e", item),
            (Kind::Bool, _) => Value::bool(bits != 0),
            (Kind::Char, _) => item.into_value(),
        })
    }

    /// The item in the first `size` bytes.
    #[inline]
    pub fn pack(self, vm: &Vm, value: &Value) -> PyResult<[u8; 8]> {
        match self.bits(vm, value) {
            Ok(Some(bits)) => Ok(bits.to_le_bytes()),
            Err(_) if vm.error_is(&exc::TypeError) => {
                raise!(vm, TypeError, "memoryview: invalid type for format '{}'", self.letter)
            }
            Err(raised) if !vm.error_is(&exc::OverflowError) && !vm.error_is(&exc::ValueError) => Err(raised),
            _ => raise!(vm, ValueError, "memoryview: invalid value for format '{}'", self.letter),
        }
    }

    /// `None` if the value is out of range.
    #[inline]
    fn bits(self, vm: &Vm, value: &Value) -> PyResult<Option<u64>> {
        let from_bytes = |bytes: &Value| match bytes.downcast::<Bytes>() {
            Some(bytes) => {
                Ok((bytes.len() == self.size).then(|| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))))
            }
            None => raise!(vm, TypeError, "expected bytes"),
        };
        Ok(match (self.kind, self.size) {
            (Kind::Signed | Kind::Unsigned, size) => {
                let int =
                    value.as_small_int().map_or_else(|| vm.to_integer::<i128>(value, "long"), |int| Ok(int.into()))?;
                let least = if self.kind == Kind::Signed { -1 << (8 * size - 1) } else { 0 };
                (least..least + (1 << (8 * size))).contains(&int).then_some(int as u64)
            }
            (Kind::Float, 8) => Some(vm.to_f64(value)?.to_bits()),
            (Kind::Float, 4) => Some((vm.to_f64(value)? as f32).to_bits().into()),
            (Kind::Float, _) => from_bytes(&vm.call_native("_struct", "pack", &tuple!["e", vm.to_f64(value)?])?)?,
            (Kind::Bool, _) => Some(vm.truth(value)?.into()),
            (Kind::Char, _) => from_bytes(value)?,
        })
    }
}

/// An item of any format that `struct` knows: its one value, or a tuple of several.
pub fn unpack_with_struct(vm: &Vm, format: &str, item: &[u8]) -> PyResult {
    let values = vm.call_native("_struct", "unpack", &tuple![format, item])?;
    Ok(if let Some([only]) = values.downcast::<Tuple>().map(Tuple::as_slice) { only.clone() } else { values })
}
