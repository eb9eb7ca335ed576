//! The bridge to `dashu`, whose 64-bit limbs and subquadratic algorithms pay off on large operands.

use super::{Big, Digits, magnitude};
use dashu_int::{UBig, Word};
use smallvec::SmallVec;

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

pub fn multiply(left: &[u32], right: &[u32]) -> Digits {
    unpack(&if std::ptr::eq(left, right) { pack(left).sqr() } else { pack(left) * pack(right) })
}
