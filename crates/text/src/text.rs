//! A borrowed string of any width.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::ops::{BitOr, Range};

use crate::short;

/// A borrowed run of code points. A slice of a wide string may hold only narrow characters.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    Latin1(&'a [u8]),
    Ucs2(&'a [u16]),
    Ucs4(&'a [u32]),
}

/// Evaluates `$body` with `$units` bound to the slice inside a [`Text`], once for each width.
#[macro_export]
macro_rules! with_units {
    ($text:expr, $units:ident => $body:expr) => {
        match $text {
            $crate::Text::Latin1($units) => $body,
            $crate::Text::Ucs2($units) => $body,
            $crate::Text::Ucs4($units) => $body,
        }
    };
}

/// The storage for one code point.
pub trait Unit: Copy + Ord + Default + BitOr<Output = Self> + 'static {
    const MAX_CHAR: u32;
    fn code(self) -> u32;
    /// Keeps the low bits of `code`.
    fn truncate(code: u32) -> Self;
    fn text(units: &[Self]) -> Text<'_>;
    /// The units of `text`, if it has this width.
    fn units(text: Text<'_>) -> Option<&[Self]>;
}

macro_rules! impl_unit {
    ($unit:ty, $variant:ident, $max:expr) => {
        impl Unit for $unit {
            const MAX_CHAR: u32 = $max;
            #[inline(always)]
            fn code(self) -> u32 {
                self.into()
            }
            #[inline(always)]
            fn truncate(code: u32) -> Self {
                code as Self
            }
            #[inline(always)]
            fn text(units: &[Self]) -> Text<'_> {
                Text::$variant(units)
            }
            #[inline(always)]
            fn units(text: Text<'_>) -> Option<&[Self]> {
                if let Text::$variant(units) = text { Some(units) } else { None }
            }
        }
    };
}
impl_unit!(u8, Latin1, 0xff);
impl_unit!(u16, Ucs2, 0xffff);
impl_unit!(u32, Ucs4, 0x10_ffff);

/// All the bits of `units`, or of enough of them to exceed `limit`.
#[inline]
fn bits_until<U: Unit>(units: &[U], limit: u32) -> u32 {
    let mut bits = units.first().copied().unwrap_or_default();
    if bits.code() > limit {
        return bits.code();
    }
    for chunk in units.chunks(128) {
        bits = chunk.iter().fold(bits, |bits, &unit| bits | unit);
        if bits.code() > limit {
            break;
        }
    }
    bits.code()
}

impl<'a> Text<'a> {
    pub const EMPTY: Text<'static> = Text::Latin1(&[]);

    #[inline]
    pub fn len(self) -> usize {
        with_units!(self, units => units.len())
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Bytes per code point.
    #[inline]
    pub fn width(self) -> usize {
        match self {
            Text::Latin1(_) => 1,
            Text::Ucs2(_) => 2,
            Text::Ucs4(_) => 4,
        }
    }

    /// The code point at `index`, which must be in range.
    #[inline]
    pub fn get(self, index: usize) -> u32 {
        with_units!(self, units => units[index].code())
    }

    #[inline]
    pub fn try_get(self, index: usize) -> Option<u32> {
        with_units!(self, units => units.get(index).map(|unit| unit.code()))
    }

    #[inline]
    pub fn slice(self, range: Range<usize>) -> Text<'a> {
        with_units!(self, units => Unit::text(&units[range]))
    }

    #[inline]
    pub fn slice_from(self, start: usize) -> Text<'a> {
        with_units!(self, units => Unit::text(&units[start..]))
    }

    #[inline]
    pub fn chars(self) -> Chars<'a> {
        Chars { text: self, rest: 0..self.len() }
    }

    /// The largest code point, or 0 for the empty string.
    pub fn max_char(self) -> u32 {
        with_units!(self, units => units.iter().copied().fold(Default::default(), Ord::max).code())
    }

    /// The least of 0x7f, 0xff, 0xffff and 0x10ffff that no code point exceeds.
    #[inline]
    pub fn char_bound(self) -> u32 {
        let bits = match self {
            Text::Latin1(units) => return if short::is_ascii(units) { 0x7f } else { 0xff },
            Text::Ucs2(units) => bits_until(units, 0xff),
            Text::Ucs4(units) => bits_until(units, 0xffff),
        };
        [0x7f, 0xff, 0xffff].into_iter().find(|&bound| bits <= bound).unwrap_or(0x10_ffff)
    }

    #[inline]
    pub fn is_ascii(self) -> bool {
        self.char_bound() == 0x7f
    }

    /// Copies into `target`, which has the same length and is wide enough for every code point.
    #[inline]
    pub fn copy_to<U: Unit>(self, target: &mut [U]) {
        match U::units(self) {
            Some(units) => target.copy_from_slice(units),
            None => with_units!(self, units => {
                target.iter_mut().zip(units).for_each(|(to, from)| *to = U::truncate(from.code()))
            }),
        }
    }
}

/// The code points of a [`Text`].
#[derive(Clone)]
pub struct Chars<'a> {
    text: Text<'a>,
    rest: Range<usize>,
}

impl Iterator for Chars<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        self.rest.next().map(|index| self.text.get(index))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rest.size_hint()
    }
}

impl DoubleEndedIterator for Chars<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<u32> {
        self.rest.next_back().map(|index| self.text.get(index))
    }
}

impl ExactSizeIterator for Chars<'_> {}

impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Text::Latin1(left), Text::Latin1(right)) => short::same(left, right),
            (left, right) => left.equals_wide(right),
        }
    }
}

impl Text<'_> {
    fn equals_wide(self, other: Self) -> bool {
        match (self, other) {
            (Text::Ucs2(left), Text::Ucs2(right)) => left == right,
            (Text::Ucs4(left), Text::Ucs4(right)) => left == right,
            (left, right) => left.len() == right.len() && left.chars().eq(right.chars()),
        }
    }
}

impl Eq for Text<'_> {}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.chars().eq(other.chars().map(u32::from))
    }
}

/// Most strings differ at once, and then need no call.
#[inline(always)]
fn order_of_bytes(left: &[u8], right: &[u8]) -> Ordering {
    left.first().cmp(&right.first()).then_with(|| left.cmp(right))
}

impl Ord for Text<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (*self, *other) {
            (Text::Latin1(left), Text::Latin1(right)) => order_of_bytes(left, right),
            (Text::Ucs2(left), Text::Ucs2(right)) => left.cmp(right),
            (left, right) => left.chars().cmp(right.chars()),
        }
    }
}

impl PartialOrd for Text<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Lone surrogates show as U+FFFD.
impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chars().try_for_each(|code| f.write_char(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparison_ignores_width() {
        assert_eq!(Text::Latin1(b"ab"), Text::Ucs4(&[97, 98]));
        assert!(Text::Latin1(b"\xff") < Text::Ucs2(&[0x100]));
        assert!(Text::Ucs2(&[0xffff]) < Text::Ucs4(&[0x1_0000]));
    }

    #[test]
    fn bounds_follow_content() {
        assert_eq!(Text::Ucs4(&[0x10_0000, 0xf_0000]).char_bound(), 0x10_ffff);
        assert_eq!(Text::Ucs2(&[0xe9, 97]).char_bound(), 0xff);
        assert_eq!(Text::Ucs2(&[0xe9, 97]).max_char(), 0xe9);
    }
}
