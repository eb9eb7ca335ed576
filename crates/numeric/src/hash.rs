//! The numeric hash: a number's value modulo the prime 2^61 - 1, so that equal numbers of any type hash alike.

use crate::big::DIGIT_BITS;
use crate::{BigRef, float};

pub const BITS: u32 = 61;
pub const MODULUS: u64 = (1 << BITS) - 1;
pub const INFINITY: i64 = 314_159;
pub const IMAGINARY: i64 = 1_000_003;

/// Multiplying by a power of two modulo a Mersenne prime is a rotation.
#[inline]
fn times_power_of_two(residue: u64, exponent: u32) -> u64 {
    ((residue << exponent) & MODULUS) | (residue >> (BITS - exponent))
}

#[inline]
fn signed(residue: u64, negative: bool) -> i64 {
    avoid_error_code(if negative { -(residue as i64) } else { residue as i64 })
}

#[inline]
fn avoid_error_code(hash: i64) -> i64 {
    if hash == -1 { -2 } else { hash }
}

#[inline]
pub fn of_i64(value: i64) -> i64 {
    let magnitude = value.unsigned_abs();
    signed(if magnitude < MODULUS { magnitude } else { magnitude % MODULUS }, value < 0)
}

pub fn of_big(value: BigRef) -> i64 {
    let residue = value.digits.iter().rev().fold(0, |residue, &digit| {
        let sum = times_power_of_two(residue, DIGIT_BITS) + u64::from(digit);
        if sum >= MODULUS { sum - MODULUS } else { sum }
    });
    signed(residue, value.negative)
}

/// `None` for NaN, which hashes by the identity of its object.
#[inline]
pub fn of_f64(value: f64) -> Option<i64> {
    if !value.is_finite() {
        return (!value.is_nan()).then_some(if value > 0.0 { INFINITY } else { -INFINITY });
    }
    let (mantissa, exponent) = float::decompose(value);
    Some(signed(times_power_of_two(mantissa, exponent.rem_euclid(BITS as i32) as u32), value < 0.0))
}

/// Combines the hashes of a complex number's parts.
pub fn of_complex_parts(real: i64, imaginary: i64) -> i64 {
    avoid_error_code(real.wrapping_add(imaginary.wrapping_mul(IMAGINARY)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Big;

    #[test]
    fn equal_numbers_hash_alike() {
        for value in [0, 1, -1, 1 << 61, -(3 << 60), i64::MIN] {
            assert_eq!(of_big(Big::from(value).view()), of_i64(value));
            assert_eq!(of_f64(value as f64), Some(of_i64(value)));
        }
        assert_eq!((of_i64(-1), of_f64(0.5), of_f64(f64::NAN)), (-2, Some(1 << 60), None));
    }
}
