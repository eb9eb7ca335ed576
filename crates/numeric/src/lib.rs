//! Python's numbers as plain data: arithmetic, hashing, parsing and printing.
//!
//! Nothing here knows about heap objects. Integers are borrowed as digit slices, so the runtime computes
//! straight from an `int` object's own storage.
#![deny(unsafe_code)]

pub mod big;
pub mod complex;
pub mod float;
pub mod format;
pub mod hash;
pub mod math;

pub use big::{Big, BigRef};
pub use complex::Complex;

use std::borrow::Cow;

/// A failure, named after the Python exception that reports it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    Value(Cow<'static, str>),
    Overflow(&'static str),
    ZeroDivision(&'static str),
    /// `OverflowError(ERANGE, strerror(ERANGE))`.
    OutOfRange,
    Memory,
    /// A [`Poll`] has asked to stop.
    Interrupted,
}

/// Asked between the steps of a long computation, which stops if it gives an error.
pub type Poll<'a> = &'a dyn Fn() -> Result<()>;

/// For operands that are known to be small.
pub const UNINTERRUPTED: Poll = &|| Ok(());

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub const DIVISION_BY_ZERO: Error = Error::ZeroDivision("division by zero");

    pub(crate) fn value(message: impl Into<Cow<'static, str>>) -> Error {
        Error::Value(message.into())
    }
}

/// Strips the ASCII whitespace that number literals may be surrounded by.
pub(crate) fn trim(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t'..=b'\r', rest @ ..] | [rest @ .., b' ' | b'\t'..=b'\r'] = text {
        text = rest;
    }
    text
}

/// Splits off a leading sign, and tells whether it was a minus.
pub(crate) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// Removes underscores, each of which must stand between two bytes that satisfy `is_digit`.
pub(crate) fn without_underscores(text: &[u8], is_digit: fn(&u8) -> bool) -> Option<Cow<'_, [u8]>> {
    if !text.contains(&b'_') {
        return Some(Cow::Borrowed(text));
    }
    let digit_at = |index: usize| text.get(index).is_some_and(is_digit);
    let well_placed = (0..text.len()).all(|at| text[at] != b'_' || digit_at(at.wrapping_sub(1)) && digit_at(at + 1));
    well_placed.then(|| text.iter().copied().filter(|&byte| byte != b'_').collect())
}
