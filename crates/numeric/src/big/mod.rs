//! Arbitrary-precision integers as a sign and little-endian 30-bit digits, the layout that C extensions read.
//!
//! Invariant: the top digit is never zero, so zero has no digits, and zero is never negative.
//!
//! Linear-time operations work on the digits directly. Superlinear ones on large operands repack into 64-bit
//! limbs (`wide`), where the conversion is soon repaid.

mod bits;
mod convert;
mod divide;
mod euclid;
mod magnitude;
mod power;
mod radix;
#[cfg(test)]
mod tests;
mod wide;

pub use radix::ParseError;

use crate::{Error, Poll, Result};
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::ops::{Add, Neg, Sub};

pub const DIGIT_BITS: u32 = 30;
pub const DIGIT_MASK: u32 = (1 << DIGIT_BITS) - 1;
/// Results longer than this (about 9 GB) are refused before any memory is touched.
const MAX_BITS: u64 = 1 << 36;

type Digits = SmallVec<[u32; 10]>;

/// A borrowed integer. Its digits must be normalized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BigRef<'a> {
    pub negative: bool,
    pub digits: &'a [u32],
}

/// An owned integer. Up to 300 bits need no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Big {
    negative: bool,
    digits: Digits,
}

impl Big {
    #[inline]
    fn new(negative: bool, mut digits: Digits) -> Big {
        digits.truncate(digits.iter().rposition(|&digit| digit != 0).map_or(0, |top| top + 1));
        Big { negative: negative && !digits.is_empty(), digits }
    }

    #[inline]
    fn build(length: usize, write: impl FnOnce(&mut [u32]) -> bool) -> Big {
        let mut digits = zeroed(length);
        Big::new(write(&mut digits), digits)
    }

    #[inline]
    pub fn view(&self) -> BigRef<'_> {
        BigRef { negative: self.negative, digits: &self.digits }
    }

    #[inline]
    pub fn with_sign(mut self, negative: bool) -> Big {
        self.negative = negative && !self.digits.is_empty();
        self
    }
}

impl<'a> BigRef<'a> {
    pub const ONE: BigRef<'static> = BigRef { negative: false, digits: &[1] };

    #[inline]
    pub fn is_zero(self) -> bool {
        self.digits.is_empty()
    }

    #[inline]
    pub fn is_odd(self) -> bool {
        self.digits.first().is_some_and(|digit| digit & 1 == 1)
    }

    #[inline]
    pub fn abs(self) -> BigRef<'a> {
        BigRef { negative: false, ..self }
    }

    pub fn to_big(self) -> Big {
        Big { negative: self.negative, digits: Digits::from_slice(self.digits) }
    }

    /// How many digits [`BigRef::add_into`] writes.
    #[inline]
    pub fn sum_length(self, other: BigRef) -> usize {
        self.digits.len().max(other.digits.len()) + 1
    }

    /// Writes the digits of the sum, perhaps with leading zeros, and returns whether it is negative.
    #[inline]
    pub fn add_into(self, other: BigRef, out: &mut [u32]) -> bool {
        if self.negative == other.negative {
            let (long, short) = longer_first(self.digits, other.digits);
            magnitude::add(long, short, out);
            return self.negative;
        }
        let is_less = magnitude::compare(self.digits, other.digits).is_lt();
        let (larger, smaller) = if is_less { (other, self) } else { (self, other) };
        magnitude::subtract(larger.digits, smaller.digits, out);
        larger.negative
    }

    /// How many digits [`BigRef::multiply_into`] writes, if a factor is short enough for it.
    #[inline]
    pub fn short_product_length(self, other: BigRef) -> Option<usize> {
        let (long, short) = longer_first(self.digits, other.digits);
        (short.len() <= 2).then(|| (long.len() + 2).next_multiple_of(2))
    }

    /// As [`BigRef::add_into`], for the product.
    #[inline]
    pub fn multiply_into(self, other: BigRef, out: &mut [u32]) -> bool {
        let (long, short) = longer_first(self.digits, other.digits);
        magnitude::multiply_short(long, magnitude::to_u128(short) as u64, out);
        self.negative != other.negative
    }

    pub fn times(self, other: BigRef, poll: Poll) -> Result<Big> {
        check_size(self.bit_length() + other.bit_length())?;
        let (long, short) = longer_first(self.digits, other.digits);
        let digits = match short {
            [] => Digits::new(),
            _ if let Some(length) = self.short_product_length(other) => {
                return Ok(Big::build(length, |out| self.multiply_into(other, out)));
            }
            _ if short.len() < 4 || long.len().saturating_mul(short.len()) < 200 => magnitude::multiply(long, short),
            _ => {
                let (packed, other) = (wide::pack(long), (!std::ptr::eq(long, short)).then(|| wide::pack(short)));
                wide::unpack(&wide::multiply(&packed, other.as_ref().unwrap_or(&packed), poll)?)
            }
        };
        Ok(Big::new(self.negative != other.negative, digits))
    }
}

impl<'a> Neg for BigRef<'a> {
    type Output = BigRef<'a>;

    #[inline]
    fn neg(self) -> BigRef<'a> {
        BigRef { negative: !self.negative && !self.is_zero(), ..self }
    }
}

impl Add<BigRef<'_>> for BigRef<'_> {
    type Output = Big;

    fn add(self, other: BigRef) -> Big {
        Big::build(self.sum_length(other), |out| self.add_into(other, out))
    }
}

impl Sub<BigRef<'_>> for BigRef<'_> {
    type Output = Big;

    #[inline]
    fn sub(self, other: BigRef) -> Big {
        self.add(other.neg())
    }
}

impl Ord for BigRef<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.negative, other.negative) {
            (false, false) => magnitude::compare(self.digits, other.digits),
            (true, true) => magnitude::compare(other.digits, self.digits),
            _ => other.negative.cmp(&self.negative),
        }
    }
}

impl PartialOrd for BigRef<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[inline]
fn longer_first<'a>(left: &'a [u32], right: &'a [u32]) -> (&'a [u32], &'a [u32]) {
    if left.len() >= right.len() { (left, right) } else { (right, left) }
}

/// Refuses a result of `bits` bits that could not be computed, since a failed allocation would abort.
#[inline]
pub(crate) fn check_size(bits: u64) -> Result<()> {
    const ALWAYS_FITS: u64 = 1 << 22;
    if bits < ALWAYS_FITS { Ok(()) } else { check_room(bits) }
}

#[cold]
fn check_room(bits: u64) -> Result<()> {
    // Half a byte a bit leaves room for the digits and their copies.
    let mut probe = Vec::<u8>::new();
    let fits = bits <= MAX_BITS && probe.try_reserve(bits as usize / 2).is_ok();
    std::hint::black_box(probe);
    if fits { Ok(()) } else { Err(Error::Memory) }
}

#[inline]
fn zeroed(length: usize) -> Digits {
    const INLINE: [u32; 10] = [0; 10];
    if length <= INLINE.len() {
        return Digits::from_buf_and_len(INLINE, length);
    }
    // Asking the C library for zeroed memory would bypass its per-thread cache.
    let mut digits = Vec::with_capacity(length + 1);
    digits.resize(length, 0);
    Digits::from_vec(digits)
}
