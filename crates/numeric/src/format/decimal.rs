//! The decimal digits of a float, in each notation.

use crate::{Error, Result, float};
use std::fmt::Write;
use std::iter::repeat_n;

/// No float has a nonzero digit further than this from its point or its first digit.
const MAX_EXACT_PLACES: usize = 1100;

/// How to write a magnitude.
#[derive(Clone, Copy)]
pub struct Style {
    pub notation: Notation,
    /// Always write the point, and in general notation keep trailing zeros.
    pub alternate: bool,
    /// Write `1.0` for `1`.
    pub point_zero: bool,
}

#[derive(Clone, Copy)]
pub enum Notation {
    Shortest,
    Fixed(usize),
    Scientific(usize),
    General(usize),
}

pub fn float_repr(value: f64) -> String {
    let mut text = String::with_capacity(24);
    write_float_repr(&mut text, value);
    text
}

pub fn write_float_repr(out: &mut String, value: f64) {
    if (1e-4..1e16).contains(&value.abs()) {
        // In this range the library's notation is Python's.
        return out.push_str(zmij::Buffer::new().format_finite(value));
    }
    if value.is_sign_negative() && !value.is_nan() {
        out.push('-');
    }
    Style { notation: Notation::Shortest, alternate: false, point_zero: true }.write_unchecked(out, value.abs());
}

/// Reduces decimal text to its digits, with no zeros at either end, and the power of ten of the first.
fn significant_digits(text: &str) -> (String, i32) {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = [whole, fraction].concat();
    let Some(leading) = digits.find(|digit| digit != '0') else { return ("0".into(), 0) };
    digits.truncate(digits.trim_end_matches('0').len());
    digits.drain(..leading);
    (digits, exponent.parse().unwrap_or(0) + whole.len() as i32 - 1 - leading as i32)
}

fn rounded_digits(magnitude: f64, count: usize) -> (String, i32) {
    significant_digits(&format!("{magnitude:.*e}", (count - 1).min(MAX_EXACT_PLACES)))
}

impl Style {
    pub fn write(self, out: &mut String, magnitude: f64) -> Result<()> {
        if let (Notation::Fixed(places) | Notation::Scientific(places), _) | (Notation::General(places), true) =
            (self.notation, self.alternate)
        {
            // A long text has room for every digit before the point too, so that it never has to double.
            out.try_reserve(places + if places < 32 { 24 } else { 320 }).map_err(|_| Error::Memory)?;
        }
        self.write_unchecked(out, magnitude);
        Ok(())
    }

    fn write_unchecked(self, out: &mut String, magnitude: f64) {
        if !magnitude.is_finite() {
            return out.push_str(if magnitude.is_nan() { "nan" } else { "inf" });
        }
        let ((digits, exponent), scientific_from, min_digits) = match self.notation {
            Notation::Fixed(places) => return self.write_fixed(out, magnitude, places),
            Notation::Shortest => (significant_digits(zmij::Buffer::new().format_finite(magnitude)), 16, 0),
            Notation::Scientific(places) => (rounded_digits(magnitude, places + 1), i64::MIN, places + 1),
            Notation::General(count) => {
                let count = count.max(1);
                let limit = count as i64 - i64::from(self.point_zero);
                (rounded_digits(magnitude, count), limit, if self.alternate { count } else { 0 })
            }
        };
        let length = digits.len().max(min_digits) as i64;
        if (-4..scientific_from).contains(&exponent.into()) {
            let places = (length - 1 - i64::from(exponent)).max(self.point_zero.into());
            self.write_positional(out, &digits, exponent + 1, places as usize);
        } else {
            self.write_positional(out, &digits, 1, length as usize - 1);
            // Writing to a `String` cannot fail.
            let _ = write!(out, "e{exponent:+03}");
        }
    }

    fn write_fixed(self, out: &mut String, magnitude: f64, places: usize) {
        if let Some(scaled) = float::scaled_by_power_of_ten(magnitude, places) {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(scaled);
            self.write_positional(out, digits, digits.len() as i32 - places as i32, places);
        } else {
            let (digits, exponent) = significant_digits(&format!("{magnitude:.*}", places.min(MAX_EXACT_PLACES)));
            self.write_positional(out, &digits, exponent + 1, places);
        }
    }

    /// Writes `digits` with the point after `point` of them, and zeros to fill `places` places after it.
    fn write_positional(self, out: &mut String, digits: &str, point: i32, places: usize) {
        let whole_length = point.max(0) as usize;
        let (whole, fraction) = digits.split_at(whole_length.min(digits.len()));
        out.push_str(whole);
        out.extend(repeat_n('0', whole_length.max(1) - whole.len()));
        if places > 0 || self.alternate {
            let leading_zeros = (-point).max(0) as usize;
            out.push('.');
            out.extend(repeat_n('0', leading_zeros));
            out.push_str(fraction);
            out.extend(repeat_n('0', places - leading_zeros - fraction.len()));
        }
    }
}
