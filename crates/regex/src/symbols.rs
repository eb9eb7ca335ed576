//! Sets over a small alphabet that stands for "what is at this position".

use crate::Unit;
use std::ops::{BitAnd, BitOr};

/// Stands for every code point past Latin-1. Those below are their own symbols.
pub const HIGH: usize = 256;
pub const END: usize = 257;
pub const COUNT: usize = 258;

#[inline(always)]
pub(crate) fn symbol_at<U: Unit>(text: &[U], position: usize) -> usize {
    text.get(position).map_or(END, |&unit| symbol_of(unit.into()))
}

#[inline(always)]
pub fn symbol_of(code: u32) -> usize {
    (code as usize).min(HIGH)
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Symbols([u64; 5]);

impl Symbols {
    pub const NONE: Symbols = Symbols([0; 5]);
    pub const ALL: Symbols = Symbols([!0, !0, !0, !0, 0b11]);
    pub const CHARACTERS: Symbols = Symbols([!0, !0, !0, !0, 0b01]);

    pub fn of(symbols: impl IntoIterator<Item = usize>) -> Symbols {
        let mut set = Symbols::NONE;
        symbols.into_iter().for_each(|symbol| set.0[symbol / 64] |= 1 << (symbol % 64));
        set
    }

    #[inline(always)]
    pub fn contains(&self, symbol: usize) -> bool {
        self.0[symbol / 64] >> (symbol % 64) & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(index, word)| {
            let remainders = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            remainders.take_while(|&rest| rest != 0).map(move |rest| index * 64 + rest.trailing_zeros() as usize)
        })
    }
}

impl BitOr for Symbols {
    type Output = Symbols;

    fn bitor(self, other: Symbols) -> Symbols {
        Symbols(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitAnd for Symbols {
    type Output = Symbols;

    fn bitand(self, other: Symbols) -> Symbols {
        Symbols(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}
