//! `__format__` for integers, floats and complex numbers. `type_name` is only for error messages.

use super::decimal::{Notation, Style};
use super::layout::{push_code_point, split_digits};
use super::{Align, Sign, Spec};
use crate::{Big, BigRef, Complex, Error, Result};

pub fn complex_repr(value: Complex) -> String {
    let mut text = Vec::with_capacity(32);
    // With no width or precision there is nothing to fail, and the text is ASCII.
    let _ = Spec::default().write_complex(&mut text, value, "complex");
    String::from_utf8(text).unwrap_or_default()
}

impl Spec<'_> {
    pub fn write_i64(&self, out: &mut Vec<u8>, value: i64, type_name: &str) -> Result<()> {
        let (magnitude, mut decimal, mut hexadecimal) = (value.unsigned_abs(), itoa::Buffer::new(), [0; 16]);
        let digits = match self.ascii_kind() {
            b'd' if self.min_digits == 0 => decimal.format(magnitude).as_bytes(),
            kind @ (b'x' | b'X') if self.min_digits == 0 && !self.alternate => {
                let alphabet = if kind == b'x' { b"0123456789abcdef" } else { b"0123456789ABCDEF" };
                let digits = &mut hexadecimal[..(magnitude | 1).ilog2() as usize / 4 + 1];
                for (place, digit) in digits.iter_mut().rev().enumerate() {
                    *digit = alphabet[(magnitude >> (4 * place)) as usize & 15];
                }
                digits
            }
            _ => return self.write_int(out, Big::from(value).view(), type_name, 0),
        };
        self.check_for_int()?;
        self.write_number(out, value < 0, "", digits, b"")
    }

    /// `max_digits` is `sys.get_int_max_str_digits()`.
    pub fn write_int(&self, out: &mut Vec<u8>, value: BigRef, type_name: &str, max_digits: usize) -> Result<()> {
        let (radix, prefix) = match self.ascii_kind() {
            b'd' | b'n' => (10, ""),
            b'b' => (2, "0b"),
            b'o' => (8, "0o"),
            b'x' => (16, "0x"),
            b'X' => (16, "0X"),
            b'c' => return self.write_character(out, value),
            b'e'..=b'g' | b'E'..=b'G' | b'%' => return self.write_float(out, value.to_f64()?, type_name),
            _ => return Err(self.unknown_kind(type_name)),
        };
        self.check_for_int()?;
        let mut digits = if radix == 10 { String::new() } else { value.room_for_digits(radix)? };
        if radix == 10 {
            value.write_decimal_magnitude(&mut digits, max_digits)?;
        } else {
            value.write_magnitude(&mut digits, radix);
        }
        if self.ascii_kind() == b'X' {
            digits.make_ascii_uppercase();
        }
        let mut digits = digits.into_bytes();
        if let Some(zeros @ 1..) = self.min_digits.checked_sub(digits.len()) {
            digits.try_reserve(zeros).map_err(|_| Error::Memory)?;
            digits.resize(self.min_digits, b'0');
            digits.rotate_right(zeros);
        }
        self.write_number(out, value.negative, if self.alternate { prefix } else { "" }, &digits, b"")
    }

    #[inline]
    fn check_for_int(&self) -> Result<()> {
        if self.precision.is_some() {
            Err(Error::value("Precision not allowed in integer format specifier"))
        } else if self.no_negative_zero {
            Err(Error::value("Negative zero coercion (z) not allowed in integer format specifier"))
        } else {
            Ok(())
        }
    }

    fn write_character(&self, out: &mut Vec<u8>, value: BigRef) -> Result<()> {
        self.check_for_int()?;
        if self.sign.is_some() {
            return Err(Error::value("Sign not allowed with integer format specifier 'c'"));
        }
        if self.alternate {
            return Err(Error::value("Alternate form (#) not allowed with integer format specifier 'c'"));
        }
        let code_point = match value.to_i64() {
            Some(code_point @ 0..0x11_0000) => code_point as u32,
            Some(_) => return Err(Error::Overflow("%c arg not in range(0x110000)")),
            None => return Err(Error::Overflow("Python int too large to convert to C long")),
        };
        let start = out.len();
        self.reserve(out, 4)?;
        push_code_point(out, code_point);
        self.pad(out, start, 0);
        Ok(())
    }

    pub fn write_float(&self, out: &mut Vec<u8>, value: f64, type_name: &str) -> Result<()> {
        self.write_real(out, value, self.style(type_name, self.kind == 0)?)
    }

    fn style(&self, type_name: &str, point_zero: bool) -> Result<Style> {
        let precision = self.precision.unwrap_or(6);
        let notation = match self.ascii_kind() {
            0 if self.precision.is_none() => Notation::Shortest,
            0 | b'g' | b'G' | b'n' => Notation::General(precision),
            b'e' | b'E' => Notation::Scientific(precision),
            b'f' | b'F' | b'%' => Notation::Fixed(precision),
            _ => return Err(self.unknown_kind(type_name)),
        };
        // The margin leaves room for the digits before the point.
        if precision > i32::MAX as usize - 1024 {
            return Err(Error::value("precision too big"));
        }
        Ok(Style { notation, alternate: self.alternate, point_zero })
    }

    fn write_real(&self, out: &mut Vec<u8>, value: f64, style: Style) -> Result<()> {
        let mut text = String::with_capacity(56);
        if self.ascii_kind() == b'%' {
            style.write(&mut text, value.abs() * 100.0)?;
            text.push('%');
        } else {
            style.write(&mut text, value.abs())?;
        }
        let shows_zero = || !text.contains(|character| matches!(character, '1'..='9' | 'i'));
        let negative = value.is_sign_negative() && !value.is_nan() && !(self.no_negative_zero && shows_zero());
        if self.ascii_kind().is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        let (whole, tail) = split_digits(text.as_bytes());
        self.write_number(out, negative, "", whole, tail)
    }

    pub fn write_complex(&self, out: &mut Vec<u8>, value: Complex, type_name: &str) -> Result<()> {
        if self.ascii_kind() == b'%' {
            return Err(self.unknown_kind(type_name));
        }
        let style = self.style(type_name, false)?;
        if self.fill == b'0'.into() {
            return Err(Error::value("Zero padding is not allowed in complex format specifier"));
        }
        if self.align == Align::AfterSign {
            return Err(Error::value("'=' alignment flag is not allowed in complex format specifier"));
        }

        let start = out.len();
        let mut part = Spec { width: 0, ..*self };
        let has_real = self.kind != 0 || value.re.to_bits() != 0;
        let bracketed = self.kind == 0 && has_real;
        if has_real {
            out.extend(bracketed.then_some(b'('));
            part.write_real(out, value.re, style)?;
            part.sign = Some(Sign::Plus);
        }
        part.write_real(out, value.im, style)?;
        self.reserve(out, 2)?;
        out.push(b'j');
        out.extend(bracketed.then_some(b')'));
        self.pad(out, start, 0);
        Ok(())
    }
}
