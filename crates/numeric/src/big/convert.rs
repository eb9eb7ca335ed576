//! Conversions between big integers and machine integers, floats and bytes.

use super::{Big, BigRef, DIGIT_BITS, DIGIT_MASK, Digits, check_size, magnitude, zeroed};
use crate::{Error, Result, UNINTERRUPTED, float};
use std::cmp::Ordering;

impl From<u128> for Big {
    #[inline]
    fn from(value: u128) -> Big {
        let digits = std::array::from_fn(|index| value.unbounded_shr(index as u32 * DIGIT_BITS) as u32 & DIGIT_MASK);
        let length = (u128::BITS - value.leading_zeros()).div_ceil(DIGIT_BITS);
        Big { negative: false, digits: Digits::from_buf_and_len(digits, length as usize) }
    }
}

impl From<i128> for Big {
    #[inline]
    fn from(value: i128) -> Big {
        Big { negative: value < 0, ..Big::from(value.unsigned_abs()) }
    }
}

impl From<u64> for Big {
    #[inline]
    fn from(value: u64) -> Big {
        Big::from(u128::from(value))
    }
}

impl From<i64> for Big {
    #[inline]
    fn from(value: i64) -> Big {
        Big { negative: value < 0, ..Big::from(value.unsigned_abs()) }
    }
}

impl Big {
    /// `int(value)`, which truncates.
    pub fn from_f64(value: f64) -> Result<Big> {
        if value.is_nan() {
            return Err(Error::value("cannot convert float NaN to integer"));
        }
        if value.is_infinite() {
            return Err(Error::Overflow("cannot convert float infinity to integer"));
        }
        let (mantissa, exponent) = float::decompose(value);
        let magnitude = match u64::try_from(exponent) {
            Ok(count) => Big::from(mantissa).view().shift_left(count)?,
            Err(_) => Big::from(mantissa.unbounded_shr(exponent.unsigned_abs())),
        };
        Ok(magnitude.with_sign(value < 0.0))
    }

    pub fn from_bytes(bytes: &[u8], little_endian: bool, signed: bool) -> Big {
        let top = if little_endian { bytes.last() } else { bytes.first() };
        let negative = signed && top.is_some_and(|&byte| byte >= 0x80);
        let mut digits = zeroed(4 * bytes.len().div_ceil(15));
        let (groups, flip) = (digits.as_chunks_mut().0.iter_mut(), if negative { u128::MAX } else { 0 });
        // Fifteen bytes make four digits.
        let split = |bits: u128| [0, 1, 2, 3].map(|place| ((bits ^ flip) >> (place * DIGIT_BITS)) as u32 & DIGIT_MASK);
        let shift_in = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
        for (group, done) in groups.zip((0..).step_by(15)) {
            let rest = if little_endian { &bytes[done..] } else { &bytes[..bytes.len() - done] };
            *group = split(match (rest.first_chunk(), rest.last_chunk()) {
                (Some(&first), _) if little_endian => u128::from_le_bytes(first),
                (_, Some(&last)) => u128::from_be_bytes(last),
                _ if little_endian => rest.iter().rfold(flip, shift_in),
                _ => rest.iter().fold(flip, shift_in),
            });
        }
        if negative {
            magnitude::increment(&mut digits);
        }
        Big::new(negative, digits)
    }
}

impl BigRef<'_> {
    #[inline]
    pub fn magnitude_u128(self) -> Option<u128> {
        let fits = self.digits.len() < 5 || self.digits.len() == 5 && self.digits[4] < 1 << (128 - 4 * DIGIT_BITS);
        fits.then(|| magnitude::to_u128(self.digits))
    }

    #[inline]
    pub fn to_i128(self) -> Option<i128> {
        let magnitude = self.magnitude_u128()?;
        if self.negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
    }

    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        self.to_i128()?.try_into().ok()
    }

    #[inline]
    pub fn to_u64(self) -> Option<u64> {
        self.to_i128()?.try_into().ok()
    }

    /// The value modulo 2^64.
    #[inline]
    pub fn wrapping_u64(self) -> u64 {
        let low = magnitude::to_u128(&self.digits[..self.digits.len().min(3)]) as u64;
        if self.negative { low.wrapping_neg() } else { low }
    }

    /// Fills `out` with the low bytes in two's complement, and tells whether they hold the whole value.
    pub fn to_bytes(self, out: &mut [u8], little_endian: bool, signed: bool) -> bool {
        out.fill(0);
        let mut chunks = out.chunks_mut(8);
        magnitude::to_pieces(self.digits, 64, |word| {
            if let Some(chunk) = chunks.next() {
                chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
            }
        });
        if self.negative
            && let Some(lowest) = out.iter().position(|&byte| byte != 0)
        {
            out[lowest] -= 1;
            out[lowest..].iter_mut().for_each(|byte| *byte = !*byte);
        }
        if !little_endian {
            out.reverse();
        }
        // The least number of each size is the one whose magnitude needs the sign's bit.
        let sign_bits = u64::from(signed && !(self.negative && self.bit_count() == 1));
        self.is_zero() || (signed || !self.negative) && self.bit_length() + sign_bits <= out.len() as u64 * 8
    }

    /// The magnitude's top 64 bits, the lowest of them set if any lower one is, and how many bits were dropped.
    fn leading_bits(self) -> (u64, u64) {
        let dropped = self.bit_length().saturating_sub(64);
        (self.bits_from(dropped) | u64::from(self.has_bits_below(dropped)), dropped)
    }

    /// The nearest float, with ties to even.
    pub fn to_f64(self) -> Result<f64> {
        let (bits, dropped) = self.leading_bits();
        let magnitude =
            float::compose(bits, dropped as i64).ok_or(Error::Overflow("int too large to convert to float"))?;
        Ok(if self.negative { -magnitude } else { magnitude })
    }

    /// A fraction in [0.5, 1] and an exponent whose product is nearest to the magnitude; for logarithms.
    pub fn frexp(self) -> (f64, u64) {
        let (bits, dropped) = self.leading_bits();
        let length = self.bit_length();
        (bits as f64 / (1u128 << (length - dropped)) as f64, length)
    }

    /// `self / divisor`, correctly rounded.
    pub fn true_div(self, divisor: BigRef) -> Result<f64> {
        const TOO_LARGE: Error = Error::Overflow("integer division result too large for a float");
        if divisor.is_zero() {
            return Err(Error::DIVISION_BY_ZERO);
        }
        let scale = self.bit_length() as i64 - divisor.bit_length() as i64;
        let magnitude = if self.is_zero() || scale < -1100 {
            0.0
        } else if scale > 1100 {
            return Err(TOO_LARGE);
        } else {
            check_size(self.bit_length())?;
            // A quotient of 58 or 59 bits, and a sticky bit for the rest, decide the rounding.
            let exponent = scale - 58;
            let (dividend, lost_bits) = match u64::try_from(exponent) {
                Ok(count) => (self.abs().shift_right(count), self.has_bits_below(count)),
                Err(_) => (self.abs().shift_left(exponent.unsigned_abs())?, false),
            };
            let (quotient, remainder) = dividend.view().div_mod(divisor.abs(), UNINTERRUPTED)?;
            let inexact = lost_bits || !remainder.view().is_zero();
            float::compose(quotient.view().wrapping_u64() | u64::from(inexact), exponent).ok_or(TOO_LARGE)?
        };
        Ok(if self.negative != divisor.negative { -magnitude } else { magnitude })
    }

    /// Compares exactly; `None` for NaN.
    pub fn compare_f64(self, other: f64) -> Option<Ordering> {
        match Big::from_f64(other) {
            Ok(whole) => Some(self.cmp(&whole.view()).then(0.0.partial_cmp(&other.fract())?)),
            Err(_) => 0.0.partial_cmp(&other),
        }
    }
}
