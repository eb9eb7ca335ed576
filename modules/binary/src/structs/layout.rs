//! A parsed format string, and the packing and unpacking of its fields.

use scoria_numeric::Complex;

use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray};

use super::ERROR;
use crate::scalar::{self, NATIVE_IS_LITTLE};

/// A run of fields of one type. A string is one field, as long as its count.
struct Run {
    code: u8,
    offset: usize,
    size: usize,
    count: usize,
}

#[derive(Default)]
pub struct Layout {
    pub format: String,
    runs: Vec<Run>,
    little_endian: bool,
    native: bool,
    pub size: usize,
    pub fields: usize,
    /// About how much memory the objects for the fields take.
    unpacked_size: usize,
}

fn size_of_code(code: u8, native: bool) -> Option<usize> {
    Some(match code {
        b'x' | b'c' | b'b' | b'B' | b'?' | b's' | b'p' => 1,
        b'h' | b'H' | b'e' => 2,
        b'l' | b'L' | b'n' | b'N' | b'P' if native => size_of::<usize>(),
        b'i' | b'I' | b'l' | b'L' | b'f' => 4,
        b'q' | b'Q' | b'd' | b'F' => 8,
        b'D' => 16,
        _ => return None,
    })
}

impl Layout {
    pub fn parse(vm: &Vm, format: &Value) -> PyResult<Self> {
        let encoded = match format.downcast::<Str>() {
            Some(string) if let Some(ascii) = string.as_ascii() => ascii.as_bytes().try_into_value(vm)?,
            Some(_) => vm.call_method(format, intern!("encode"), &["ascii".into_value()])?,
            None => format.clone(),
        };
        let Some(text) = encoded.downcast::<Bytes>().map(Bytes::as_slice) else {
            return raise!(
                vm,
                TypeError,
                "Struct() argument 1 must be a str or bytes object, not {}",
                format.type_name()
            );
        };
        if text.contains(&0) {
            return ERROR.raise(vm, "embedded null character");
        }
        // Each character may be a run, in a vector that doubles.
        vm.ensure_room(text.len() * (1 + 2 * size_of::<Run>()))?;
        let (order, mut rest) = match text {
            [order @ (b'@' | b'=' | b'<' | b'>' | b'!'), rest @ ..] => (*order, rest),
            _ => (b'@', text),
        };
        let little_endian = order == b'<' || NATIVE_IS_LITTLE && matches!(order, b'@' | b'=');
        let mut layout = Self {
            format: String::from_utf8_lossy(text).into(),
            little_endian,
            native: order == b'@',
            ..Self::default()
        };
        while let Some(start) = rest.iter().position(|byte| !matches!(byte, b' ' | b'\t'..=b'\r')) {
            let digits = &rest[start..][..rest[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()];
            let count = if digits.is_empty() { Some(1) } else { String::from_utf8_lossy(digits).parse().ok() };
            let [code, after @ ..] = &rest[start + digits.len()..] else {
                return ERROR.raise(vm, "repeat count given without format specifier");
            };
            let Some(size) = size_of_code(*code, layout.native) else {
                return ERROR.raise(vm, "bad char in struct format");
            };
            if count.and_then(|count| layout.push(*code, size, count)).is_none() {
                return ERROR.raise(vm, "total struct size too long");
            }
            rest = after;
        }
        Ok(layout)
    }

    fn push(&mut self, code: u8, size: usize, count: usize) -> Option<()> {
        let alignment = if matches!(code, b'F' | b'D') { size / 2 } else { size };
        let offset = if self.native { self.size.next_multiple_of(alignment) } else { self.size };
        self.size = offset.checked_add(size.checked_mul(count)?).filter(|&total| total <= isize::MAX as usize)?;
        let (size, count) = match code {
            b'x' => return Some(()),
            b's' | b'p' => (count, 1),
            _ => (size, count),
        };
        self.runs.push(Run { code, offset, size, count });
        self.fields += count;
        if matches!(code, b's' | b'p') || size >= 8 && code != b'd' {
            self.unpacked_size = self.unpacked_size.saturating_add(count.saturating_mul(size_of::<Bytes>() + size));
        }
        Some(())
    }

    pub fn size_in_memory(&self) -> usize {
        size_of::<Self>() + self.format.len() + size_of_val(&self.runs[..])
    }

    /// Each field's code and place.
    #[inline]
    fn places(&self) -> impl Iterator<Item = (u8, std::ops::Range<usize>)> {
        self.runs.iter().flat_map(|run| {
            (0..run.count).map(|index| (run.code, run.offset + index * run.size..run.offset + (index + 1) * run.size))
        })
    }

    /// `bytes` has the layout's size.
    pub fn unpack(&self, vm: &Vm, bytes: &[u8]) -> PyResult<Ref<Tuple>> {
        vm.ensure_room(self.unpacked_size)?;
        Tuple::try_from_exact_iter(
            vm,
            self.fields,
            self.places().map(|(code, place)| self.unpack_field(code, &bytes[place])),
        )
    }

    #[inline]
    fn unpack_field(&self, code: u8, bytes: &[u8]) -> Value {
        let bits = |bytes| scalar::read_bits(bytes, self.little_endian);
        let float = |bytes| scalar::float_from_bits(bits(bytes), bytes.len());
        match code {
            b'c' | b's' => bytes.into_value(),
            b'p' => {
                bytes.split_first().map_or(bytes, |(&length, rest)| &rest[..rest.len().min(length.into())]).into_value()
            }
            b'?' => Value::bool(bytes[0] != 0),
            b'e' | b'f' | b'd' => Value::float(float(bytes)),
            b'F' | b'D' => {
                Complex::new(float(&bytes[..bytes.len() / 2]), float(&bytes[bytes.len() / 2..])).into_value()
            }
            b'a'.. => Value::int(scalar::sign_extend(bits(bytes), bytes.len())),
            _ => bits(bytes).into_value(),
        }
    }

    /// `out` is zeroed and has the layout's size, and there is a value for each field.
    pub fn pack(&self, vm: &Vm, values: &[Value], out: &mut [u8]) -> PyResult<()> {
        self.places()
            .zip(values)
            .try_for_each(|((code, place), value)| self.pack_field(vm, code, value, &mut out[place]))
    }

    #[inline]
    fn pack_field(&self, vm: &Vm, code: u8, value: &Value, out: &mut [u8]) -> PyResult<()> {
        let shown = char::from(code);
        let bits = match code {
            b'c' => match value.downcast::<Bytes>().map(Bytes::as_slice) {
                Some(&[byte]) => byte.into(),
                _ => return ERROR.raise(vm, "char format requires a bytes object of length 1"),
            },
            b's' | b'p' => {
                if !value.is_a::<Bytes>() && !value.is_a::<ByteArray>() {
                    return ERROR.raise(vm, format_args!("argument for '{shown}' must be a bytes object"));
                }
                let bytes = Buffer::new(vm, value)?;
                let (count, body) = out.split_at_mut(out.len().min((code == b'p').into()));
                let length = bytes.len().min(body.len());
                body[..length].copy_from_slice(&bytes[..length]);
                count.fill(length.min(255) as u8);
                return Ok(());
            }
            b'?' => vm.truth(value)?.into(),
            b'e' | b'f' | b'd' => {
                let float = vm.to_f64(value).or_else(|_| ERROR.raise(vm, "required argument is not a float"))?;
                return self.pack_float(vm, float, out).or_else(|raised| match value.as_int() {
                    Some(_) => ERROR.raise(vm, "int too large to convert"),
                    None => Err(raised),
                });
            }
            b'F' | b'D' => {
                let number = vm.call_method(
                    &scoria_object::Complex::class().as_value(),
                    intern!("from_number"),
                    std::slice::from_ref(value),
                );
                let Some(number) = number.ok().and_then(|number| number.into_ref::<scoria_object::Complex>().ok())
                else {
                    return ERROR.raise(vm, "required argument is not a complex");
                };
                let (real, imaginary) = out.split_at_mut(out.len() / 2);
                return self
                    .pack_float(vm, number.real, real)
                    .and_then(|()| self.pack_float(vm, number.imag, imaginary));
            }
            _ => {
                let int = match value.as_small_int() {
                    Some(small) => Some(small.into()),
                    None if value.class().slot(slots::INDEX).is_none() => {
                        return ERROR.raise(vm, "required argument is not an integer");
                    }
                    None => vm.index(value)?.as_int().and_then(|int| int.view().to_i128()),
                };
                let range = scalar::int_range(out.len(), code.is_ascii_lowercase());
                match int.filter(|int| {
                    range.contains(int) || code == b'P' && scalar::int_range(out.len(), true).contains(int)
                }) {
                    Some(int) => int as u64,
                    None if code == b'P' => return ERROR.raise(vm, "int too large to convert"),
                    None => {
                        return ERROR.raise(
                            vm,
                            format_args!("'{shown}' format requires {} <= number <= {}", range.start(), range.end()),
                        );
                    }
                }
            }
        };
        scalar::write_bits(out, bits, self.little_endian);
        Ok(())
    }

    fn pack_float(&self, vm: &Vm, value: f64, out: &mut [u8]) -> PyResult<()> {
        let Some(bits) = scalar::float_to_bits(value, out.len()) else {
            return raise!(
                vm,
                OverflowError,
                "float too large to pack with {} format",
                if out.len() == 2 { 'e' } else { 'f' }
            );
        };
        scalar::write_bits(out, bits, self.little_endian);
        Ok(())
    }
}
