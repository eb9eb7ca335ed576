//! The character classes on which `str` and `bytes` disagree.

use crate::{Text, unicode, with_units};

/// Whether units are Unicode characters, or bytes of which only ASCII has a meaning.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Flavor {
    Str,
    Bytes,
}

impl Flavor {
    #[inline(always)]
    pub fn is_space(self, code: u32) -> bool {
        match code {
            0x21..0x85 => false,
            0x20 | 0x09..=0x0d => true,
            _ => self == Flavor::Str && unicode::is_space(code),
        }
    }

    #[inline(always)]
    pub fn is_line_break(self, code: u32) -> bool {
        match self {
            Flavor::Str => unicode::is_line_break(code),
            Flavor::Bytes => matches!(code, 0x0a | 0x0d),
        }
    }

    /// Applies a Unicode predicate, which no byte above ASCII satisfies.
    #[inline(always)]
    pub fn test(self, code: u32, predicate: impl Fn(u32) -> bool) -> bool {
        (code < 0x80 || self == Flavor::Str) && predicate(code)
    }

    /// Whether `text` is non-empty and satisfies `predicate` throughout, as `isalpha` and its kin ask.
    #[inline]
    pub fn all(self, text: Text, predicate: impl Fn(u32) -> bool) -> bool {
        use crate::Unit;
        !text.is_empty() && with_units!(text, units => units.iter().all(|unit| self.test(unit.code(), &predicate)))
    }
}
