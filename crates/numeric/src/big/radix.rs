//! Integers as text.

use super::{Big, BigRef, DIGIT_BITS, Digits, check_size, magnitude, wide};
use crate::{Error, Result, split_sign, trim, without_underscores};
use dashu_int::UBig;
use std::fmt::{self, Write};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParseError {
    Invalid,
    /// The text has this many digits, which is over the caller's limit.
    TooManyDigits(usize),
    NoMemory,
}

fn digit_value(byte: u8) -> u32 {
    char::from(byte).to_digit(36).unwrap_or(u32::MAX)
}

impl Big {
    /// `int(text, base)` for a base of 0 or 2 to 36. Unicode digits and spaces must have been made ASCII.
    /// `max_digits` is `sys.get_int_max_str_digits()`, where zero means no limit.
    pub fn parse(text: &[u8], base: u32, max_digits: usize) -> std::result::Result<Big, ParseError> {
        let (negative, text) = split_sign(trim(text));
        let (radix, text) = match (base, text) {
            (0 | 16, [b'0', b'x' | b'X', rest @ ..]) => (16, rest.strip_prefix(b"_").unwrap_or(rest)),
            (0 | 8, [b'0', b'o' | b'O', rest @ ..]) => (8, rest.strip_prefix(b"_").unwrap_or(rest)),
            (0 | 2, [b'0', b'b' | b'B', rest @ ..]) => (2, rest.strip_prefix(b"_").unwrap_or(rest)),
            (0, [b'0', ..]) if text.iter().any(|byte| !b"0_".contains(byte)) => return Err(ParseError::Invalid),
            (0, _) => (10, text),
            _ => (base, text),
        };
        // Without a branch for each digit, so that refusing a huge number costs next to nothing.
        let is_decimal = || text.iter().fold(true, |all, byte| all & byte.is_ascii_digit());
        if radix == 10 && max_digits != 0 && text.len() > max_digits && is_decimal() {
            return Err(ParseError::TooManyDigits(text.len()));
        }
        let text = without_underscores(text, u8::is_ascii_alphanumeric).ok_or(ParseError::Invalid)?;
        if text.is_empty() || !(2..=36).contains(&radix) || text.iter().any(|&byte| digit_value(byte) >= radix) {
            return Err(ParseError::Invalid);
        }
        let digits = if radix.is_power_of_two() {
            magnitude::from_pieces(text.iter().rev().map(|&byte| digit_value(byte).into()), radix.ilog2())
        } else if max_digits != 0 && text.len() > max_digits {
            return Err(ParseError::TooManyDigits(text.len()));
        } else if text.len() > 200 {
            check_size(4 * text.len() as u64 * u64::from(radix.ilog2() + 1)).or(Err(ParseError::NoMemory))?;
            let value = str::from_utf8(&text).ok().and_then(|text| UBig::from_str_radix(text, radix).ok());
            wide::unpack(&value.ok_or(ParseError::Invalid)?)
        } else {
            let mut digits = Digits::new();
            for chunk in text.chunks(if radix <= 10 { 9 } else { 5 }) {
                let value = chunk.iter().fold(0, |value, &byte| value * radix + digit_value(byte));
                magnitude::multiply_add_in_place(&mut digits, radix.pow(chunk.len() as u32), value);
            }
            digits
        };
        Ok(Big::new(negative, digits))
    }
}

impl BigRef<'_> {
    /// Appends the magnitude in lower case, with no prefix, for a radix from 2 to 36.
    pub(crate) fn write_magnitude(self, out: &mut String, radix: u32) {
        if self.is_zero() {
            out.push('0');
        } else if radix.is_power_of_two() {
            let width = radix.ilog2() as usize;
            out.extend((0..(self.bit_length() as usize).div_ceil(width)).rev().map(|place| {
                let (index, shift) = (place * width / DIGIT_BITS as usize, place * width % DIGIT_BITS as usize);
                let above = self.digits.get(index + 1).map_or(0, |digit| digit << (DIGIT_BITS as usize - shift));
                char::from(
                    b"0123456789abcdefghijklmnopqrstuv"[((self.digits[index] >> shift | above) & (radix - 1)) as usize],
                )
            }));
        } else if let (10, Some(value)) = (radix, self.magnitude_u128()) {
            out.push_str(itoa::Buffer::new().format(value));
        } else if radix == 10 && self.digits.len() <= 40 {
            super::divide::write_decimal(out, self.digits);
        } else {
            // Writing to a `String` cannot fail.
            let _ = write!(out, "{}", wide::pack(self.digits).in_radix(radix as _));
        }
    }

    /// Appends the decimal magnitude, unless it has more than `max_digits` digits (zero means no limit).
    pub(crate) fn write_decimal_magnitude(self, out: &mut String, max_digits: usize) -> Result<()> {
        let start = out.len();
        let over_limit = |digits: usize| max_digits != 0 && digits > max_digits;
        // Three tenths of the bits is a lower bound, which refuses huge values without converting them.
        if !over_limit(self.bit_length() as usize * 3 / 10) {
            check_size(4 * self.bit_length())?;
            self.write_magnitude(out, 10);
            if !over_limit(out.len() - start) {
                return Ok(());
            }
        }
        Err(Error::value(format!(
            "Exceeds the limit ({max_digits} digits) for integer string conversion; \
             use sys.set_int_max_str_digits() to increase the limit"
        )))
    }

    /// `str(self)`.
    pub fn to_decimal(self, max_digits: usize) -> Result<String> {
        let mut text = String::from(if self.negative { "-" } else { "" });
        self.write_decimal_magnitude(&mut text, max_digits)?;
        Ok(text)
    }

    /// `bin`, `oct` or `hex`, for a radix of 2, 8 or 16.
    pub fn to_prefixed(self, radix: u32) -> Result<String> {
        let mut text = self.room_for_digits(radix)?;
        text.push_str(if self.negative { "-0" } else { "0" });
        text.push(match radix {
            2 => 'b',
            8 => 'o',
            _ => 'x',
        });
        self.write_magnitude(&mut text, radix);
        Ok(text)
    }

    /// An empty string that can take a sign, a prefix and the digits in a radix that is a power of two.
    pub(crate) fn room_for_digits(self, radix: u32) -> Result<String> {
        let mut text = String::new();
        text.try_reserve(self.bit_length() as usize / radix.ilog2() as usize + 4).or(Err(Error::Memory))?;
        Ok(text)
    }
}

impl fmt::Display for BigRef<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        self.write_magnitude(&mut text, 10);
        formatter.pad_integral(!self.negative, "", &text)
    }
}
