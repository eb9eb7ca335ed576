//! Arithmetic on unsigned digit strings. Results may have leading zeros.

use super::{DIGIT_BITS, DIGIT_MASK, Digits, zeroed};
use std::cmp::Ordering;

pub fn compare(left: &[u32], right: &[u32]) -> Ordering {
    left.len().cmp(&right.len()).then_with(|| left.iter().rev().cmp(right.iter().rev()))
}

/// Adds or subtracts. Each carry moves just one place up, without rippling, so no digit waits for the one below and the
/// loop vectorizes. That leaves about one digit in 2^30 out of range, and then a serial pass settles them.
#[inline(always)]
fn combine(long: &[u32], short: &[u32], out: &mut [u32], operation: impl Fn(i32, i32) -> i32) {
    let column = |(&left, &right): (&u32, &u32)| operation(left as i32, right as i32);
    let (mut bits_seen, mut carry, mut done) = (0, 0, 0);
    if short.len() > 8 {
        out[0] = column((&long[0], &short[0])) as u32 & DIGIT_MASK;
        let columns = long[1..].iter().zip(&short[1..]).zip(long.iter().zip(short));
        for (digit, (this, below)) in out[1..].iter_mut().zip(columns) {
            *digit = (column(this) & DIGIT_MASK as i32).wrapping_add(column(below) >> DIGIT_BITS) as u32;
            bits_seen |= *digit;
        }
        done = short.len();
        carry = column((&long[done - 1], &short[done - 1])) >> DIGIT_BITS;
    }
    if bits_seen > DIGIT_MASK {
        (carry, done) = (0, 0);
    }
    while done < long.len() && (done < short.len() || carry != 0) {
        carry += column((&long[done], short.get(done).unwrap_or(&0)));
        out[done] = carry as u32 & DIGIT_MASK;
        (carry, done) = (carry >> DIGIT_BITS, done + 1);
    }
    if done < long.len() {
        out[done..long.len()].copy_from_slice(&long[done..]);
    }
    out[long.len()] = carry as u32;
}

/// `out` has one digit more than `long`.
pub fn add(long: &[u32], short: &[u32], out: &mut [u32]) {
    combine(long, short, out, i32::wrapping_add);
}

/// `out` has one digit more than `larger`.
pub fn subtract(larger: &[u32], smaller: &[u32], out: &mut [u32]) {
    combine(larger, smaller, out, i32::wrapping_sub);
}

/// Multiplies by a factor of at most two digits, two digits a step. `out` has an even number of digits, and two to spare.
pub fn multiply_short(digits: &[u32], factor: u64, out: &mut [u32]) {
    const SPARE_BITS: u32 = 64 - 2 * DIGIT_BITS;
    let (out, mut carry) = (out.as_chunks_mut::<2>().0, 0);
    let mut step = |pair: u64| {
        // Scaling the factor splits the product between two words just where the next pair begins.
        let product = u128::from(pair) * u128::from(factor << SPARE_BITS);
        let low = (product as u64 >> SPARE_BITS) + carry;
        carry = (product >> 64) as u64 + (low >> (2 * DIGIT_BITS));
        [low as u32 & DIGIT_MASK, (low >> DIGIT_BITS) as u32 & DIGIT_MASK]
    };
    let (pairs, odd) = digits.as_chunks::<2>();
    let (body, top) = out.split_at_mut(pairs.len());
    for (out, &[low, high]) in body.iter_mut().zip(pairs) {
        *out = step(u64::from(low) | u64::from(high) << DIGIT_BITS);
    }
    for (out, pair) in top.iter_mut().zip([to_u128(odd) as u64, 0]) {
        *out = step(pair);
    }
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
fn regroup(pieces: impl Iterator<Item = u64>, from: u32, to: u32, mut emit: impl FnMut(u64)) {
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
