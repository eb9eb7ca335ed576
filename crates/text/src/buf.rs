//! A growable string.
//!
//! A program can make text of any length, and checking every append would clutter each algorithm. So a buffer that
//! cannot grow becomes *exhausted*: it drops its contents and ignores what follows, and [`TextBuf::try_text`] says so
//! once at the end.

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
    Exhausted,
}

macro_rules! with_vec {
    ($storage:expr, $units:ident => $body:expr, else $exhausted:expr) => {
        match $storage {
            Storage::Latin1($units) => $body,
            Storage::Ucs2($units) => $body,
            Storage::Ucs4($units) => $body,
            Storage::Exhausted => $exhausted,
        }
    };
}

/// Evaluates `$append` once there is room for `$count` more units.
macro_rules! with_room {
    ($buf:ident, $count:expr, $units:ident => $append:expr) => {
        with_vec!(
            &mut $buf.0,
            $units => if has_room($units, $count) || grow($units, $count) { $append } else { $buf.exhaust() },
            else ()
        )
    };
}

#[inline(always)]
fn has_room<U>(units: &Vec<U>, count: usize) -> bool {
    count <= units.capacity() - units.len()
}

#[cold]
fn grow<U>(units: &mut Vec<U>, count: usize) -> bool {
    units.try_reserve(count).is_ok()
}

#[inline]
fn allocate<U>(capacity: usize) -> Option<Vec<U>> {
    const MODEST: usize = 1 << 16;
    if capacity < MODEST {
        return Some(Vec::with_capacity(capacity));
    }
    let mut units = Vec::new();
    grow(&mut units, capacity).then_some(units)
}

#[inline]
fn append<U: Unit>(target: &mut Vec<U>, text: Text) {
    match U::units(text) {
        Some(units) => target.extend_from_slice(units),
        None => with_units!(text, units => target.extend(units.iter().map(|unit| U::truncate(unit.code())))),
    }
}

#[cold]
fn out_of_memory() -> ! {
    panic!("out of memory for text")
}

impl TextBuf {
    #[inline]
    pub const fn new() -> Self {
        Self(Storage::Latin1(Vec::new()))
    }

    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Self(allocate(capacity).map_or(Storage::Exhausted, Storage::Latin1))
    }

    #[inline]
    pub fn from_latin1(units: Vec<u8>) -> Self {
        Self(Storage::Latin1(units))
    }

    /// A copy of `units` that `edit` has changed in place.
    #[inline]
    pub fn edited(units: &[u8], edit: impl FnOnce(&mut [u8])) -> Self {
        let mut buf = Self::from(Text::Latin1(units));
        if let Storage::Latin1(copy) = &mut buf.0 {
            edit(copy);
        }
        buf
    }

    /// The parts in a row.
    pub fn concat<const N: usize>(parts: [Text; N]) -> Self {
        let mut buf = Self::with_capacity(parts.iter().map(|part| part.len()).sum());
        parts.into_iter().for_each(|part| buf.push_text(part));
        buf
    }

    /// The contents as bytes, unless the buffer is exhausted or has been widened.
    #[inline]
    pub fn try_into_latin1(self) -> Option<Vec<u8>> {
        if let Storage::Latin1(units) = self.0 { Some(units) } else { None }
    }

    /// The low byte of each code point, for a buffer of modest size.
    #[inline]
    pub fn into_latin1(self) -> Vec<u8> {
        match self.0 {
            Storage::Latin1(units) => units,
            _ => self.as_text().chars().map(|code| code as u8).collect(),
        }
    }

    /// The contents, unless the buffer is exhausted.
    #[inline]
    pub fn try_text(&self) -> Option<Text<'_>> {
        with_vec!(&self.0, units => Some(Unit::text(units)), else None)
    }

    /// The contents of a buffer that is of modest size, or has only been filled within [`TextBuf::try_reserve`].
    #[inline]
    pub fn as_text(&self) -> Text<'_> {
        self.try_text().unwrap_or_else(|| out_of_memory())
    }

    /// That of an exhausted buffer is more than any memory holds, so that it cannot pass for a short one.
    #[inline]
    pub fn len(&self) -> usize {
        with_vec!(&self.0, units => units.len(), else 1 << 56)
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
        with_vec!(&mut self.0, units => units.truncate(len), else ())
    }

    /// Writes `text` from `start`, which is at most the length, over what is there and on past the end.
    pub fn overwrite(&mut self, start: usize, text: Text) {
        let inside = text.slice(0..text.len().min(self.len() - start));
        if !inside.is_empty() {
            self.widen_for(inside.char_bound());
            with_vec!(&mut self.0, units => inside.copy_to(&mut units[start..start + inside.len()]), else ());
        }
        self.push_text(text.slice_from(inside.len()));
    }

    /// Makes room for `additional` code points of the present width. A failure leaves the buffer as it was.
    #[inline]
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), std::collections::TryReserveError> {
        with_vec!(&mut self.0, units => units.try_reserve(additional), else Vec::<u8>::new().try_reserve(usize::MAX))
    }

    #[cold]
    fn exhaust(&mut self) {
        self.0 = Storage::Exhausted;
    }

    #[inline]
    fn widen_for(&mut self, code: u32) {
        if code > 0xff && matches!((&self.0, code), (Storage::Latin1(_), _) | (Storage::Ucs2(_), 0x1_0000..)) {
            self.widen(code);
        }
    }

    #[cold]
    fn widen(&mut self, code: u32) {
        let capacity = with_vec!(&self.0, units => units.capacity(), else 0);
        let wide = match code {
            ..=0xffff => allocate(capacity).map(Storage::Ucs2),
            _ => allocate(capacity).map(Storage::Ucs4),
        };
        let mut wide = wide.unwrap_or(Storage::Exhausted);
        with_vec!(&mut wide, units => append(units, self.as_text()), else ());
        self.0 = wide;
    }

    #[inline]
    pub fn push(&mut self, code: u32) {
        self.widen_for(code);
        with_room!(self, 1, units => units.push(Unit::truncate(code)))
    }

    #[inline]
    pub fn push_repeated(&mut self, code: u32, count: usize) {
        if count > 0 {
            self.widen_for(code);
            with_room!(self, count, units => units.resize(units.len() + count, Unit::truncate(code)))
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
            (Storage::Latin1(target), Text::Latin1(units)) if has_room(target, units.len()) => match *units {
                [] => {}
                [unit] => target.push(unit),
                [first, second] => target.extend([first, second]),
                _ => target.extend_from_slice(units),
            },
            (Storage::Ucs2(target), Text::Ucs2(units)) if has_room(target, units.len()) => {
                target.extend_from_slice(units)
            }
            _ => self.push_any(text),
        }
    }

    /// Appends units that are all below 256.
    #[inline]
    pub(crate) fn push_narrow<U: Unit>(&mut self, units: &[U]) {
        with_room!(self, units.len(), target => append(target, U::text(units)))
    }

    fn push_any(&mut self, text: Text) {
        if self.try_text().is_some_and(|own| text.width() > own.width()) {
            self.widen_for(text.char_bound());
        }
        with_room!(self, text.len(), units => append(units, text))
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

    #[test]
    fn exhaustion_lasts() {
        let mut buf = TextBuf::from("a");
        buf.push_repeated(0x20ac, usize::MAX / 4);
        buf.push_str("b😀");
        assert!(buf.try_text().is_none() && buf.try_reserve(0).is_err());
    }
}
