//! Shifts and bitwise operations, which treat integers as infinite two's-complement bit strings.

use super::{Big, BigRef, DIGIT_BITS, DIGIT_MASK, Digits, check_size, magnitude, zeroed};
use crate::{Error, Result};
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// Splits a bit position into a digit index and a position within that digit.
fn locate(bit: u64) -> (usize, u32) {
    ((bit / u64::from(DIGIT_BITS)) as usize, (bit % u64::from(DIGIT_BITS)) as u32)
}

impl BigRef<'_> {
    #[inline]
    pub fn bit_length(self) -> u64 {
        self.digits
            .split_last()
            .map_or(0, |(top, rest)| rest.len() as u64 * u64::from(DIGIT_BITS) + u64::from(32 - top.leading_zeros()))
    }

    pub fn bit_count(self) -> u64 {
        self.digits.iter().map(|digit| u64::from(digit.count_ones())).sum()
    }

    /// Whether the magnitude has a set bit below position `bit`.
    pub(super) fn has_bits_below(self, bit: u64) -> bool {
        let (whole, part) = locate(bit);
        self.digits.iter().take(whole).any(|&digit| digit != 0)
            || self.digits.get(whole).is_some_and(|digit| digit & ((1 << part) - 1) != 0)
    }

    /// The magnitude shifted right by `bit`, which must leave at most 64 bits.
    pub(super) fn bits_from(self, bit: u64) -> u64 {
        let (whole, part) = locate(bit);
        (magnitude::to_u128(&self.digits[whole..]) >> part) as u64
    }

    /// Pass `u64::MAX` for a count that does not fit.
    pub fn shift_left(self, count: u64) -> Result<Big> {
        let Some(&top) = self.digits.last() else { return Ok(Big::default()) };
        if count > i64::MAX as u64 {
            return Err(Error::Overflow("too many digits in integer"));
        }
        check_size(self.bit_length() + count)?;
        let (whole, part) = locate(count);
        let mut digits = zeroed(whole + self.digits.len() + 1);
        let out = &mut digits[whole..];
        out[0] = (self.digits[0] << part) & DIGIT_MASK;
        for (out, (this, below)) in out[1..].iter_mut().zip(self.digits[1..].iter().zip(self.digits)) {
            *out = (this << part | below >> (DIGIT_BITS - part)) & DIGIT_MASK;
        }
        out[self.digits.len()] = top >> (DIGIT_BITS - part);
        Ok(Big::new(self.negative, digits))
    }

    pub fn shift_right(self, count: u64) -> Big {
        let (whole, part) = locate(count);
        let Some(kept @ [.., top]) = self.digits.get(whole..) else { return Big::from(-i64::from(self.negative)) };
        let mut digits = zeroed(kept.len());
        for (out, (this, above)) in digits.iter_mut().zip(kept.iter().zip(&kept[1..])) {
            *out = (this >> part | above << (DIGIT_BITS - part)) & DIGIT_MASK;
        }
        digits[kept.len() - 1] = top >> part;
        if self.negative && self.has_bits_below(count) {
            magnitude::increment(&mut digits);
        }
        Big::new(self.negative, digits)
    }

    /// The low `length` digits in two's complement.
    fn twos_complement(self, length: usize) -> Digits {
        let mut digits = zeroed(length);
        let copied = length.min(self.digits.len());
        digits[..copied].copy_from_slice(&self.digits[..copied]);
        if self.negative {
            negate(&mut digits);
        }
        digits
    }

    /// `length` digits must be enough for the result, with one for the sign if that is negative.
    #[inline(always)]
    fn bitwise(self, other: BigRef, length: usize, operation: impl Fn(u32, u32) -> u32) -> Big {
        let negative = operation(self.negative.into(), other.negative.into()) != 0;
        let mut digits = self.twos_complement(length);
        let complemented;
        let other_digits = if other.negative {
            complemented = other.twos_complement(length);
            &complemented[..]
        } else {
            &other.digits[..length.min(other.digits.len())]
        };
        let (shared, rest) = digits.split_at_mut(other_digits.len());
        shared.iter_mut().zip(other_digits).for_each(|(out, &digit)| *out = operation(*out, digit));
        rest.iter_mut().for_each(|out| *out = operation(*out, 0));
        if negative {
            negate(&mut digits);
        }
        Big::new(negative, digits)
    }

    fn common_length(self, other: BigRef) -> usize {
        self.digits.len().max(other.digits.len()) + 1
    }
}

fn negate(digits: &mut [u32]) {
    if let Some(lowest) = digits.iter().position(|&digit| digit != 0) {
        digits[lowest] -= 1;
        digits[lowest..].iter_mut().for_each(|digit| *digit ^= DIGIT_MASK);
    }
}

impl BitAnd<BigRef<'_>> for BigRef<'_> {
    type Output = Big;

    fn bitand(self, other: BigRef) -> Big {
        // A non-negative operand bounds the result, so masking a huge number is cheap.
        let bound = |value: BigRef| if value.negative { self.common_length(other) } else { value.digits.len() };
        self.bitwise(other, bound(self).min(bound(other)), u32::bitand)
    }
}

impl BitOr<BigRef<'_>> for BigRef<'_> {
    type Output = Big;

    fn bitor(self, other: BigRef) -> Big {
        self.bitwise(other, self.common_length(other), u32::bitor)
    }
}

impl BitXor<BigRef<'_>> for BigRef<'_> {
    type Output = Big;

    fn bitxor(self, other: BigRef) -> Big {
        self.bitwise(other, self.common_length(other), u32::bitxor)
    }
}

impl Not for BigRef<'_> {
    type Output = Big;

    fn not(self) -> Big {
        -self - BigRef::ONE
    }
}
