//! Floor division and rounding.

use super::magnitude::{self, to_u128};
use super::{Big, BigRef, DIGIT_BITS, DIGIT_MASK, Digits, check_size, wide, zeroed};
use crate::{Error, Poll, Result};
use std::cmp::Ordering;

impl BigRef<'_> {
    /// `divmod(self, divisor)`: the quotient rounds down, and the remainder has the divisor's sign.
    pub fn div_mod(self, divisor: BigRef, poll: Poll) -> Result<(Big, Big)> {
        if divisor.is_zero() {
            return Err(Error::DIVISION_BY_ZERO);
        }
        let (mut quotient, remainder) = divide(self.digits, divisor.digits, poll)?;
        let mut remainder = Big::new(self.negative, remainder);
        let negative = self.negative != divisor.negative;
        if negative && !remainder.digits.is_empty() {
            magnitude::increment(&mut quotient);
            remainder = remainder.view() + divisor;
        }
        Ok((Big::new(negative, quotient), remainder))
    }

    pub fn floor_div(self, divisor: BigRef, poll: Poll) -> Result<Big> {
        match short_quotient(self.digits, divisor.digits) {
            Some(quotient) if self.negative == divisor.negative => Ok(Big::from(quotient)),
            Some(quotient) => Ok(Big::from(quotient + 1).with_sign(true)),
            None => Ok(self.div_mod(divisor, poll)?.0),
        }
    }

    pub fn modulo(self, divisor: BigRef, poll: Poll) -> Result<Big> {
        Ok(self.div_mod(divisor, poll)?.1)
    }

    /// The quotient rounded half to even, and the matching remainder.
    pub fn div_mod_nearest(self, divisor: BigRef, poll: Poll) -> Result<(Big, Big)> {
        let (quotient, remainder) = self.div_mod(divisor, poll)?;
        let twice = remainder.view() + remainder.view();
        let round_up = match magnitude::compare(&twice.digits, divisor.digits) {
            Ordering::Equal => quotient.view().is_odd(),
            order => order.is_gt(),
        };
        Ok(if round_up { (quotient.view() + BigRef::ONE, remainder.view() - divisor) } else { (quotient, remainder) })
    }

    /// `round(self, -places)`.
    pub fn round_to_power_of_ten(self, places: u64, poll: Poll) -> Result<Big> {
        if places > self.bit_length() / 3 + 1 {
            return Ok(Big::default());
        }
        let unit = BigRef { negative: false, digits: &[10] }.pow(Big::from(places).view(), poll)?;
        Ok(self - self.div_mod_nearest(unit.view(), poll)?.1.view())
    }
}

/// The truncated quotient, when the leading digits alone prove both it and that the division is inexact.
fn short_quotient(dividend: &[u32], divisor: &[u32]) -> Option<u128> {
    let dropped = dividend.len().checked_sub(4)?;
    if !(dropped + 2..=dividend.len()).contains(&divisor.len()) {
        return None;
    }
    let (top, divisor_top) = (to_u128(&dividend[dropped..]), to_u128(&divisor[dropped..]));
    let quotient = top / divisor_top;
    // The dropped digits move the remainder up by less than 1 and down by at most the quotient.
    (top - quotient * divisor_top > quotient).then_some(quotient)
}

/// Truncating division of magnitudes by a nonzero divisor.
fn divide(dividend: &[u32], divisor: &[u32], poll: Poll) -> Result<(Digits, Digits)> {
    check_size(dividend.len().max(divisor.len()) as u64 * u64::from(DIGIT_BITS))?;
    if dividend.len() < divisor.len() {
        return Ok((Digits::new(), Digits::from_slice(dividend)));
    }
    if divisor.len() <= 2 {
        let mut quotient = Digits::from_slice(dividend);
        let remainder = divide_in_place(&mut quotient, to_u128(divisor) as u64);
        return Ok((quotient, Big::from(remainder).digits));
    }
    let steps = dividend.len() - divisor.len() + 1;
    if steps > 4 && steps * divisor.len() > 100 {
        let (quotient, remainder) = wide::divide(wide::pack(dividend), &wide::pack(divisor), poll)?;
        return Ok((wide::unpack(&quotient), wide::unpack(&remainder)));
    }
    Ok(long_division(dividend, divisor, steps))
}

/// Divides by a value of at most two digits, two digits a step, and returns the remainder.
#[inline(always)]
fn divide_in_place(digits: &mut [u32], divisor: u64) -> u64 {
    if digits.len() <= 4 {
        return divide_pairs(digits, divisor, |value| (value / u128::from(divisor)) as u64);
    }
    let reciprocal = Reciprocal::of(divisor);
    divide_pairs(digits, divisor, |value| reciprocal.divide(value))
}

#[inline(always)]
fn divide_pairs(digits: &mut [u32], divisor: u64, quotient_of: impl Fn(u128) -> u64) -> u64 {
    let (pairs, odd) = digits.as_chunks_mut::<2>();
    let mut remainder = 0;
    if let [top] = odd {
        (*top, remainder) = ((u64::from(*top) / divisor) as u32, u64::from(*top) % divisor);
    }
    for pair in pairs.iter_mut().rev() {
        let value = u128::from(remainder) << (2 * DIGIT_BITS) | to_u128(pair);
        let quotient = quotient_of(value);
        remainder = (value as u64).wrapping_sub(quotient.wrapping_mul(divisor));
        *pair = [quotient as u32 & DIGIT_MASK, (quotient >> DIGIT_BITS) as u32];
    }
    remainder
}

/// Division by multiplication, for quotients and divisors of at most two digits.
struct Reciprocal {
    divisor: u64,
    /// The divisor's bits, less one.
    shift: u32,
    /// Just under 2^(64 + shift) / divisor.
    factor: u64,
}

impl Reciprocal {
    #[inline(always)]
    fn of(divisor: u64) -> Self {
        let shift = divisor.ilog2();
        Self { divisor, shift, factor: (((1u128 << (64 + shift)) - 1) / u128::from(divisor)) as u64 }
    }

    /// The dropped bits and the factor's error put the estimate at most two too low.
    #[inline(always)]
    fn divide(&self, value: u128) -> u64 {
        let estimate = ((u128::from((value >> (self.shift % 64)) as u64) * u128::from(self.factor)) >> 64) as u64;
        let remainder = (value as u64).wrapping_sub(estimate.wrapping_mul(self.divisor));
        estimate + u64::from(remainder >= self.divisor) + u64::from(remainder >= 2 * self.divisor)
    }
}

/// Appends a nonzero magnitude in decimal. It takes quadratic time.
pub(super) fn write_decimal(out: &mut String, digits: &[u32]) {
    const PLACES: usize = 18;
    let (mut rest, mut groups) = (Digits::from_slice(digits), Vec::with_capacity(digits.len() / 2 + 2));
    while !rest.is_empty() {
        groups.push(divide_in_place(&mut rest, 10u64.pow(PLACES as u32)));
        rest.truncate(rest.iter().rposition(|&digit| digit != 0).map_or(0, |top| top + 1));
    }
    out.reserve(groups.len() * PLACES);
    let mut buffer = itoa::Buffer::new();
    out.extend(groups.pop().map(|top| buffer.format(top)));
    for group in groups.into_iter().rev() {
        // A leading one keeps the group's zeros.
        out.push_str(&buffer.format(group + 10u64.pow(PLACES as u32))[1..]);
    }
}

/// Schoolbook division. Each guess uses three digits of the divisor, which makes it exact or one too large
/// with no need to scale the operands first.
fn long_division(dividend: &[u32], divisor: &[u32], steps: usize) -> (Digits, Digits) {
    let length = divisor.len();
    let divisor_top = to_u128(&divisor[length - 3..]);
    let (mut quotient, mut remainder) = (zeroed(steps), zeroed(dividend.len() + 1));
    remainder[..dividend.len()].copy_from_slice(dividend);
    for (step, out) in quotient.iter_mut().enumerate().rev() {
        let window = &mut remainder[step..=step + length];
        let mut guess = (to_u128(&window[length - 3..]) / divisor_top) as i64;
        if guess != 0 && add_multiple(window, divisor, -guess) < 0 {
            add_multiple(window, divisor, 1);
            guess -= 1;
        }
        *out = guess as u32;
    }
    (quotient, remainder)
}

/// Adds `divisor * factor` to a window that is one digit longer, and returns the window's signed top digit.
#[inline]
fn add_multiple(window: &mut [u32], divisor: &[u32], factor: i64) -> i32 {
    let mut carry = 0;
    for (out, &digit) in window.iter_mut().zip(divisor) {
        carry += i64::from(*out) + i64::from(digit) * factor;
        *out = carry as u32 & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
    let top = window[divisor.len()] as i32 + carry as i32;
    window[divisor.len()] = top as u32;
    top
}
