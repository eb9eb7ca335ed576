//! Arithmetic on unsigned digit strings. Results may have leading zeros.
//!
//! A digit leaves two bits spare, so the linear loops pass each carry just one place up, without letting it ripple.
//! No iteration then waits for the last one and the compiler vectorizes them. About one digit in 2^30 is left out of
//! range by that, and `settle` makes a serial pass when one is.

use super::{DIGIT_BITS, DIGIT_MASK, Digits, zeroed};
use std::cmp::Ordering;

pub fn compare(left: &[u32], right: &[u32]) -> Ordering {
    left.len().cmp(&right.len()).then_with(|| left.iter().rev().cmp(right.iter().rev()))
}

/// Stores signed column sums as digits, moving carries up by one place.
#[derive(Default)]
struct Carries {
    pending: i32,
    bits_seen: u32,
}

impl Carries {
    #[inline(always)]
    fn store(&mut self, out: &mut [u32], columns: impl Iterator<Item = i32>) {
        let Carries { mut pending, mut bits_seen } = *self;
        for (digit, column) in out.iter_mut().zip(columns) {
            *digit = (column & DIGIT_MASK as i32).wrapping_add(pending) as u32;
            pending = column >> DIGIT_BITS;
            bits_seen |= *digit;
        }
        *self = Carries { pending, bits_seen };
    }

    /// Finishes `out`, whose last digit is still to be written.
    #[inline(always)]
    fn settle(self, out: &mut [u32], last_column: i32) {
        out[out.len() - 1] = (last_column + self.pending) as u32;
        if self.bits_seen > DIGIT_MASK {
            let mut carry = 0;
            for digit in out {
                carry += *digit as i32;
                *digit = carry as u32 & DIGIT_MASK;
                carry >>= DIGIT_BITS;
            }
        }
    }
}

#[inline(always)]
fn combine(long: &[u32], short: &[u32], column: impl Fn(i32, i32) -> i32) -> Digits {
    let mut result = zeroed(long.len() + 1);
    let out = &mut result[..];
    let mut carries = Carries::default();
    carries.store(out, long.iter().zip(short).map(|(&left, &right)| column(left as i32, right as i32)));
    carries.store(&mut out[short.len()..], long[short.len()..].iter().map(|&digit| digit as i32));
    carries.settle(out, 0);
    result
}

pub fn add(long: &[u32], short: &[u32]) -> Digits {
    combine(long, short, i32::wrapping_add)
}

pub fn subtract(larger: &[u32], smaller: &[u32]) -> Digits {
    combine(larger, smaller, i32::wrapping_sub)
}

/// `digits` must not be empty.
pub fn multiply_digit(digits: &[u32], factor: u32) -> Digits {
    let low = |digit: u32| (digit.wrapping_mul(factor) & DIGIT_MASK) as i32;
    // Scaling the factor puts the product's upper digit in its upper word.
    let high = |digit: u32| ((u64::from(digit) * u64::from(factor << (32 - DIGIT_BITS))) >> 32) as i32;
    let mut result = zeroed(digits.len() + 1);
    let out = &mut result[..];
    let mut carries = Carries::default();
    out[0] = low(digits[0]) as u32;
    carries.store(&mut out[1..], digits[1..].iter().zip(digits).map(|(&this, &below)| low(this) + high(below)));
    carries.settle(out, high(digits[digits.len() - 1]));
    result
}

/// Long multiplication, two rows at a time.
pub fn multiply(long: &[u32], short: &[u32]) -> Digits {
    let mut result = zeroed(long.len() + short.len() + 1);
    for (row, factors) in short.chunks(2).enumerate() {
        let (first, second) = (u64::from(factors[0]), factors.get(1).map_or(0, |&factor| u64::from(factor)));
        let (body, top) = result[2 * row..].split_at_mut(long.len());
        let (mut carry, mut below) = (0, 0);
        for (out, &digit) in body.iter_mut().zip(long) {
            carry += u64::from(*out) + u64::from(digit) * first + below * second;
            *out = carry as u32 & DIGIT_MASK;
            (carry, below) = (carry >> DIGIT_BITS, u64::from(digit));
        }
        carry += below * second;
        (top[0], top[1]) = (carry as u32 & DIGIT_MASK, (carry >> DIGIT_BITS) as u32);
    }
    result
}

/// `digits = digits * factor + addend`, for a factor and addend of at most 2^30.
pub fn multiply_add_in_place(digits: &mut Digits, factor: u32, addend: u32) {
    let mut carry = u64::from(addend);
    for digit in digits.iter_mut() {
        carry += u64::from(*digit) * u64::from(factor);
        *digit = carry as u32 & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
    if carry != 0 {
        digits.push(carry as u32);
    }
}

pub fn increment(digits: &mut Digits) {
    for digit in digits.iter_mut() {
        *digit = (*digit + 1) & DIGIT_MASK;
        if *digit != 0 {
            return;
        }
    }
    digits.push(1);
}

/// The value of at most four digits.
#[inline]
pub fn to_u128(digits: &[u32]) -> u128 {
    digits.iter().rev().fold(0, |value, &digit| value << DIGIT_BITS | u128::from(digit))
}

/// Regroups a little-endian bit string from `from`-bit pieces into `to`-bit pieces, each of at most 64 bits.
#[inline(always)]
pub fn regroup(pieces: impl Iterator<Item = u64>, from: u32, to: u32, mut emit: impl FnMut(u64)) {
    let mask = u64::MAX >> (64 - to);
    let (mut buffer, mut held) = (0u128, 0);
    for piece in pieces {
        buffer |= u128::from(piece) << held;
        held += from;
        while held >= to {
            emit(buffer as u64 & mask);
            buffer >>= to;
            held -= to;
        }
    }
    if buffer != 0 {
        emit(buffer as u64);
    }
}

/// Builds digits from little-endian pieces of `width` bits.
#[inline(always)]
pub fn from_pieces(pieces: impl ExactSizeIterator<Item = u64>, width: u32) -> Digits {
    let mut digits = zeroed((pieces.len() * width as usize).div_ceil(DIGIT_BITS as usize));
    let (out, mut next) = (&mut digits[..], 0);
    regroup(pieces, width, DIGIT_BITS, |digit| {
        out[next] = digit as u32;
        next += 1;
    });
    digits
}

/// Cuts digits into little-endian pieces of `width` bits. The last pieces may be zero.
#[inline(always)]
pub fn to_pieces(digits: &[u32], width: u32, emit: impl FnMut(u64)) {
    regroup(digits.chunks(2).map(|pair| to_u128(pair) as u64), 2 * DIGIT_BITS, width, emit);
}
