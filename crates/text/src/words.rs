//! Tests on eight bytes at once. They need no setting up, so they beat vector searches over short distances.
//!
//! A test sets the top bit of each lane that passes. It may also set that of a later lane, but never misses one.

use crate::Unit;

pub const BYTES: usize = 8;

#[inline(always)]
pub fn load(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + BYTES].try_into().expect("the range has that length"))
}

/// `code` in every lane.
#[inline(always)]
pub fn spread<U: Unit>(code: u32) -> u64 {
    u64::from(code) * (u64::MAX / (u64::MAX >> (64 - 8 * size_of::<U>())))
}

/// The lanes below `limit`, which is at most half of a lane's range.
#[inline(always)]
pub fn below<U: Unit>(word: u64, limit: u32) -> u64 {
    word.wrapping_sub(spread::<U>(limit)) & !word & spread::<U>(1 << (8 * size_of::<U>() - 1))
}

#[inline(always)]
pub fn equal(word: u64, byte: u8) -> u64 {
    below::<u8>(word ^ spread::<u8>(byte.into()), 1)
}

/// The bytes that are neither visible ASCII nor a space.
#[inline(always)]
pub fn unusual(word: u64) -> u64 {
    below::<u8>(word, 0x20) | word & spread::<u8>(0x80) | equal(word, 0x7f)
}

/// The first unit that is `wanted`. Among bytes, it is one of those that `suspects` marks.
#[inline(always)]
pub fn position<U: Unit>(units: &[U], suspects: impl Fn(u64) -> u64, wanted: impl Fn(u32) -> bool) -> Option<usize> {
    let mut at = 0;
    if let Some(bytes) = u8::units(U::text(units)) {
        while at + BYTES <= bytes.len() {
            let marks = suspects(load(bytes, at));
            if marks == 0 {
                at += BYTES;
                continue;
            }
            at += marks.trailing_zeros() as usize / 8;
            if wanted(bytes[at].into()) {
                return Some(at);
            }
            at += 1;
        }
    }
    units[at..].iter().position(|unit| wanted(unit.code())).map(|index| at + index)
}
