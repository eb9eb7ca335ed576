//! Digit grouping and padding.

use super::{Align, Sign, Spec};
use crate::{Error, Result};

/// The numeric conventions that the `n` type follows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locale {
    pub decimal_point: String,
    pub thousands_separator: String,
    /// Group sizes from the right, as `localeconv` gives them: the last repeats, and 127 ends the grouping.
    pub grouping: Vec<u8>,
}

pub fn push_code_point(out: &mut Vec<u8>, code_point: u32) {
    match char::from_u32(code_point) {
        Some(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        None => out.extend([0xed, 0x80 | (code_point >> 6 & 0x3f) as u8, 0x80 | (code_point & 0x3f) as u8]),
    }
}

fn count_code_points(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

/// Appends `digits` with separators, and with leading zeros until it has `min_length` characters.
fn write_grouped(out: &mut Vec<u8>, digits: &[u8], separator: &[u8], sizes: &[u8], min_length: usize) {
    let start = out.len();
    let mut sizes = sizes.iter().take_while(|&&size| size != 0);
    let (mut digits, mut length, mut size) = (digits.iter().rev(), 0, usize::MAX);
    loop {
        size = sizes.next().map_or(size, |&size| if size >= 127 { usize::MAX } else { size.into() });
        let count = digits.len().max(min_length.saturating_sub(length)).clamp(1, size);
        out.extend((0..count).map(|_| digits.next().unwrap_or(&b'0')));
        length += count;
        if digits.len() == 0 && length >= min_length {
            break;
        }
        out.extend(separator.iter().rev());
        length += count_code_points(separator);
    }
    out[start..].reverse();
}

impl Spec<'_> {
    pub(super) fn sign_text(&self, negative: bool) -> &'static str {
        match self.sign {
            _ if negative => "-",
            Some(Sign::Plus) => "+",
            Some(Sign::Space) => " ",
            _ => "",
        }
    }

    /// Makes room for the padding, whose size the user chose.
    pub(super) fn reserve(&self, out: &mut Vec<u8>, content: usize) -> Result<()> {
        let bytes_each = if self.fill < 128 { 1 } else { 4 };
        out.try_reserve(self.width.saturating_mul(bytes_each).saturating_add(content)).map_err(|_| Error::Memory)
    }

    /// Pads the content that begins at `start`, and whose first `lead` bytes are its sign and prefix.
    pub(super) fn pad(&self, out: &mut Vec<u8>, start: usize, lead: usize) {
        if self.width == 0 {
            return;
        }
        let (before, after) = self.padding(count_code_points(&out[start..]));
        let fill = |out: &mut Vec<u8>, count: usize| match u8::try_from(self.fill) {
            Ok(byte @ ..128) => out.resize(out.len() + count, byte),
            _ => (0..count).for_each(|_| push_code_point(out, self.fill)),
        };
        let (gap, end) = (start + if self.align == Align::AfterSign { lead } else { 0 }, out.len());
        fill(out, before);
        out[gap..].rotate_left(end - gap);
        fill(out, after);
    }

    /// Writes a whole field. `whole` holds the digits before any point, and `tail` everything after them.
    pub fn write_number(
        &self,
        out: &mut Vec<u8>,
        negative: bool,
        prefix: &str,
        whole: &[u8],
        tail: &[u8],
    ) -> Result<()> {
        let sign = self.sign_text(negative);
        let (start, lead) = (out.len(), sign.len() + prefix.len());
        self.reserve(out, lead + whole.len() + tail.len())?;
        if let (None, None, None, Ok(fill @ ..128)) =
            (self.locale, self.grouping, self.fraction_grouping, self.fill.try_into())
        {
            let (before, after) = self.padding(lead + whole.len() + tail.len());
            // Filling the whole field first leaves only the parts to be placed.
            out.resize(start + before + lead + whole.len() + tail.len() + after, fill);
            let lead_at = if self.align == Align::AfterSign { start } else { start + before };
            let whole_at = start + before + lead;
            let mut place = |at: usize, part: &[u8]| {
                if !part.is_empty() {
                    out[at..at + part.len()].copy_from_slice(part);
                }
            };
            place(lead_at, sign.as_bytes());
            place(lead_at + sign.len(), prefix.as_bytes());
            place(whole_at, whole);
            place(whole_at + whole.len(), tail);
            return Ok(());
        }
        // A locale's separator may take three bytes after every digit, of the zeros that pad too.
        let most_bytes = if self.locale.is_some() { 4 } else { 2 };
        self.reserve(out, self.width.saturating_add(whole.len() + tail.len() + 8).saturating_mul(most_bytes))?;
        out.extend_from_slice(sign.as_bytes());
        out.extend_from_slice(prefix.as_bytes());
        let localized = self.localized_tail(tail)?;
        let tail = localized.as_deref().unwrap_or(tail);
        let groups = match (self.locale, &self.grouping) {
            (Some(locale), _) => Some((locale.thousands_separator.as_bytes(), &locale.grouping[..])),
            (None, Some(separator)) => {
                let sizes: &[u8] = if b"boxX".contains(&self.ascii_kind()) { &[4] } else { &[3] };
                Some((std::slice::from_ref(separator), sizes))
            }
            (None, None) => None,
        };
        match groups {
            Some((separator, sizes)) if !whole.is_empty() => {
                let zero_padded = self.fill == b'0'.into() && self.align == Align::AfterSign;
                let min_length =
                    if zero_padded { self.width.saturating_sub(lead + count_code_points(tail)) } else { 0 };
                write_grouped(out, whole, separator, sizes, min_length);
            }
            _ => out.extend_from_slice(whole),
        }
        out.extend_from_slice(tail);
        self.pad(out, start, lead);
        Ok(())
    }

    /// The tail with the locale's point or with its fraction grouped, if either applies.
    fn localized_tail(&self, tail: &[u8]) -> Result<Option<Vec<u8>>> {
        let applies = self.locale.is_some() || self.fraction_grouping.is_some();
        let Some(fraction) = tail.strip_prefix(b".").filter(|_| applies) else { return Ok(None) };
        let (mut text, (digits, suffix)) = (Vec::new(), split_digits(fraction));
        text.try_reserve(tail.len() + tail.len() / 3 + 4).map_err(|_| Error::Memory)?;
        text.extend(self.locale.map_or(".", |locale| &locale.decimal_point).as_bytes());
        for (index, group) in digits.chunks(3).enumerate() {
            text.extend(self.fraction_grouping.filter(|_| index > 0));
            text.extend(group);
        }
        text.extend(suffix);
        Ok(Some(text))
    }
}

pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}
