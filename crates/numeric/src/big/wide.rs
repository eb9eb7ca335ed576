//! The bridge to `dashu`, whose 64-bit limbs and subquadratic algorithms pay off on large operands.
//!
//! Its operations cannot be stopped, so those that would take more than about half a second are made of smaller ones,
//! with a poll before each.

use super::{Big, Digits, check_size, magnitude};
use crate::{Poll, Result};
use dashu_int::ops::{BitTest, DivRem, SquareRoot};
use dashu_int::{IBig, UBig, Word};
use smallvec::SmallVec;

/// The most bits of a product that is computed at once. The tests take steps of a size that they can check.
const PRODUCT_AT_ONCE: usize = if cfg!(test) { 1 << 11 } else { 1 << 27 };
/// Likewise for a dividend, or for a number whose root is taken.
const DIVIDEND_AT_ONCE: usize = if cfg!(test) { 1 << 10 } else { 1 << 25 };
/// An operand of fewer bits makes a product or a quotient take linear time.
const SLIGHT: usize = if cfg!(test) { 1 << 8 } else { 1 << 12 };

pub fn pack(digits: &[u32]) -> UBig {
    let mut words = SmallVec::<[Word; 32]>::with_capacity(digits.len() / 2 + 1);
    magnitude::to_pieces(digits, Word::BITS, |word| words.push(word));
    UBig::from_words(&words)
}

pub fn unpack(value: &UBig) -> Digits {
    magnitude::from_pieces(value.as_words().iter().copied(), Word::BITS)
}

pub fn to_big(value: &UBig) -> Big {
    Big::new(false, unpack(value))
}

/// Refuses work on `bits` bits if there is no room for the transforms that the library multiplies by.
fn check_scratch(bits: usize) -> Result<()> {
    check_size(4 * bits.min(PRODUCT_AT_ONCE) as u64)
}

pub fn multiply(left: &UBig, right: &UBig, poll: Poll) -> Result<UBig> {
    let (long, short) = if left.bit_len() >= right.bit_len() { (left, right) } else { (right, left) };
    if long.bit_len() + short.bit_len() <= PRODUCT_AT_ONCE || short.bit_len() < SLIGHT {
        check_scratch(2 * short.bit_len())?;
        return Ok(if std::ptr::eq(left, right) { left.sqr() } else { left * right });
    }
    let multiply = |left: &UBig, right: &UBig| poll().and_then(|()| multiply(left, right, poll));
    let half = long.bit_len() / 2;
    let (long_low, long_high) = long.clone().split_bits(half);
    if short.bit_len() <= half + half / 2 {
        return Ok((multiply(&long_high, short)? << half) + multiply(&long_low, short)?);
    }
    // Karatsuba's three products.
    let (short_low, short_high) = short.clone().split_bits(half);
    let (low, high) = (multiply(&long_low, &short_low)?, multiply(&long_high, &short_high)?);
    let middle = multiply(&(long_low + long_high), &(short_low + short_high))? - &low - &high;
    Ok((((high << half) + middle) << half) + low)
}

pub fn multiply_signed(left: &IBig, right: &IBig, poll: Poll) -> Result<IBig> {
    if left.bit_len() + right.bit_len() <= PRODUCT_AT_ONCE {
        return Ok(left * right);
    }
    let [(left_sign, left), (right_sign, right)] = [left, right].map(|factor| factor.clone().into_parts());
    Ok(IBig::from_parts(left_sign * right_sign, multiply(&left, &right, poll)?))
}

/// The quotient and the remainder, for a divisor that is not zero.
pub fn divide(dividend: UBig, divisor: &UBig, poll: Poll) -> Result<(UBig, UBig)> {
    let quotient_bits = dividend.bit_len().saturating_sub(divisor.bit_len());
    if dividend.bit_len() <= DIVIDEND_AT_ONCE || quotient_bits.min(divisor.bit_len()) < SLIGHT {
        check_scratch(2 * quotient_bits.min(divisor.bit_len()))?;
        return Ok(dividend.div_rem(divisor));
    }
    poll()?;
    if quotient_bits + 128 >= divisor.bit_len() {
        // Long division, with two digits in the quotient.
        let half = quotient_bits / 2;
        let (low, high) = dividend.split_bits(half);
        let (upper, rest) = divide(high, divisor, poll)?;
        let (lower, remainder) = divide((rest << half) + low, divisor, poll)?;
        return Ok(((upper << half) + lower, remainder));
    }
    // The leading bits give the quotient, or one more.
    let dropped = divisor.bit_len() - quotient_bits - 64;
    let (quotient, _) = divide(&dividend >> dropped, &(divisor >> dropped), poll)?;
    poll()?;
    Ok(match multiply(&quotient, divisor, poll)? {
        product if product > dividend => (quotient - 1u8, dividend + divisor - product),
        product => (quotient, dividend - product),
    })
}

/// The floor of the square root.
pub fn square_root(value: &UBig, poll: Poll) -> Result<UBig> {
    if value.bit_len() <= DIVIDEND_AT_ONCE {
        return check_scratch(value.bit_len()).map(|()| value.sqrt());
    }
    // From the upper half of the root, one of Newton's steps gives all of it, or one more.
    let missing = value.bit_len() / 4 - 2;
    let estimate = (square_root(&(value >> (2 * missing)), poll)? + 1u8) << missing;
    let root = (divide(value.clone(), &estimate, poll)?.0 + estimate) >> 1;
    poll()?;
    Ok(if multiply(&root, &root, poll)? > *value { root - 1u8 } else { root })
}
