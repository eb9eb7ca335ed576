//! A growable string.

use std::collections::TryReserveError;
use std::fmt;

use crate::{Text, Unit, with_units};

/// A growable string. It widens only for a code point that needs it.
#[derive(Clone)]
pub struct TextBuf(Storage);

#[derive(Clone)]
enum Storage {
    Latin1(Vec<u8>),
    Ucs2(Vec<u16>),
    Ucs4(Vec<u32>),
}

macro_rules! with_vec {
    ($storage:expr, $units:ident => $body:expr) => {
        match $storage {
            Storage::Latin1($units) => $body,
            Storage::Ucs2($units) => $body,
            Storage::Ucs4($units) => $body,
        }
    };
}

#[inline]
fn append<U: Unit>(target: &mut Vec<U>, text: Text) {
    match U::units(text) {
        Some(units) => target.extend_from_slice(units),
        None => with_units!(text, units => target.extend(units.iter().map(|unit| U::truncate(unit.code())))),
    }
}

impl TextBuf {
    #[inline]
    pub const fn new() -> Self {
        Self(Storage::Latin1(Vec::new()))
    }

    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Storage::Latin1(Vec::with_capacity(capacity)))
    }

    #[inline]
    pub fn from_latin1(units: Vec<u8>) -> Self {
        Self(Storage::Latin1(units))
    }

    /// The low byte of each code point.
    #[inline]
    pub fn into_latin1(self) -> Vec<u8> {
        match self.0 {
            Storage::Latin1(units) => units,
            _ => self.as_text().chars().map(|code| code as u8).collect(),
        }
    }

    #[inline]
    pub fn as_text(&self) -> Text<'_> {
        with_vec!(&self.0, units => Unit::text(units))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.as_text().len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn clear(&mut self) {
        match &mut self.0 {
            Storage::Latin1(units) => units.clear(),
            _ => *self = Self::new(),
        }
    }

    pub fn truncate(&mut self, len: usize) {
        with_vec!(&mut self.0, units => units.truncate(len))
    }

    /// Writes `text` from `start`, which is at most the length, over what is there and on past the end.
    pub fn overwrite(&mut self, start: usize, text: Text) {
        let inside = text.slice(0..text.len().min(self.len() - start));
        if !inside.is_empty() {
            self.make_room_for(inside.char_bound());
            with_vec!(&mut self.0, units => inside.copy_to(&mut units[start..start + inside.len()]));
        }
        self.push_text(text.slice_from(inside.len()));
    }

    /// Makes room for `additional` code points, for sizes that a Python program chooses.
    #[inline]
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), TryReserveError> {
        with_vec!(&mut self.0, units => units.try_reserve(additional))
    }

    #[inline]
    fn make_room_for(&mut self, code: u32) {
        if code > 0xff && self.as_text().width() < if code > 0xffff { 4 } else { 2 } {
            self.widen(code);
        }
    }

    #[cold]
    fn widen(&mut self, code: u32) {
        let capacity = with_vec!(&self.0, units => units.capacity());
        let mut wide = match code {
            ..=0xffff => Storage::Ucs2(Vec::with_capacity(capacity)),
            _ => Storage::Ucs4(Vec::with_capacity(capacity)),
        };
        with_vec!(&mut wide, units => append(units, self.as_text()));
        self.0 = wide;
    }

    #[inline]
    pub fn push(&mut self, code: u32) {
        self.make_room_for(code);
        with_vec!(&mut self.0, units => units.push(Unit::truncate(code)))
    }

    #[inline]
    pub fn push_repeated(&mut self, code: u32, count: usize) {
        if count > 0 {
            self.make_room_for(code);
            with_vec!(&mut self.0, units => units.resize(units.len() + count, Unit::truncate(code)))
        }
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        if crate::short::is_ascii(text.as_bytes()) {
            self.push_text(Text::Latin1(text.as_bytes()));
        } else {
            crate::codecs::push_well_formed(self, text.as_bytes());
        }
    }

    /// Appends `int` in decimal.
    #[inline]
    pub fn push_int(&mut self, int: i64) {
        self.push_text(Text::Latin1(itoa::Buffer::new().format(int).as_bytes()));
    }

    #[inline(always)]
    pub fn push_text(&mut self, text: Text) {
        match (&mut self.0, text) {
            (Storage::Latin1(_), Text::Latin1([])) => {}
            (Storage::Latin1(target), Text::Latin1(&[unit])) => target.push(unit),
            (Storage::Latin1(target), Text::Latin1(&[first, second])) => target.extend([first, second]),
            (Storage::Latin1(target), Text::Latin1(units)) => target.extend_from_slice(units),
            (Storage::Ucs2(target), Text::Ucs2(units)) => target.extend_from_slice(units),
            _ => self.push_wide(text),
        }
    }

    /// Appends units that are all below 256.
    #[inline]
    pub(crate) fn push_narrow<U: Unit>(&mut self, units: &[U]) {
        with_vec!(&mut self.0, target => append(target, U::text(units)))
    }

    fn push_wide(&mut self, text: Text) {
        if text.width() > self.as_text().width() {
            self.make_room_for(text.char_bound());
        }
        with_vec!(&mut self.0, units => append(units, text))
    }
}

impl Default for TextBuf {
    fn default() -> Self {
        Self::new()
    }
}

impl Extend<u32> for TextBuf {
    fn extend<I: IntoIterator<Item = u32>>(&mut self, codes: I) {
        codes.into_iter().for_each(|code| self.push(code));
    }
}

impl FromIterator<u32> for TextBuf {
    fn from_iter<I: IntoIterator<Item = u32>>(codes: I) -> Self {
        let codes = codes.into_iter();
        let mut buf = Self::with_capacity(codes.size_hint().0);
        buf.extend(codes);
        buf
    }
}

impl From<&str> for TextBuf {
    #[inline]
    fn from(text: &str) -> Self {
        // A short text is mostly the start of a longer one.
        let mut buf = Self::with_capacity(text.len().max(56));
        buf.push_str(text);
        buf
    }
}

impl From<Text<'_>> for TextBuf {
    fn from(text: Text) -> Self {
        let mut buf = Self::with_capacity(text.len());
        buf.push_text(text);
        buf
    }
}

impl fmt::Write for TextBuf {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl fmt::Display for TextBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_text().fmt(f)
    }
}

impl fmt::Debug for TextBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.as_text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widens_only_when_needed() {
        let mut buf = TextBuf::from("é");
        buf.push_text(Text::Ucs4(&[97]));
        assert_eq!(buf.as_text().width(), 1);
        buf.push(0x20ac);
        assert_eq!(buf.as_text().width(), 2);
        buf.push_str("😀");
        assert_eq!(buf.as_text(), "éa€😀");
    }
}
