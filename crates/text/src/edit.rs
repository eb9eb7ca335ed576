//! Replacement and padding, whose results can be far longer than their inputs.

use crate::{Text, TextBuf, search, short};

/// A result whose length does not fit an index.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLong;

/// Below this length, guessing the size of a result costs less than computing it.
const MODEST: usize = 1 << 16;

#[inline]
fn buffer(len: Option<usize>) -> Result<TextBuf, TooLong> {
    len.filter(|&len| isize::try_from(len).is_ok()).map(TextBuf::with_capacity).ok_or(TooLong)
}

/// Replaces the first `limit` matches. `None` means that nothing matched.
#[inline]
pub fn replace(text: Text, old: Text, new: Text, limit: usize) -> Result<Option<TextBuf>, TooLong> {
    search::find(text, old).filter(|_| limit > 0).map(|first| replace_from(first, text, old, new, limit)).transpose()
}

fn replace_from(first: usize, text: Text, old: Text, new: Text, limit: usize) -> Result<TextBuf, TooLong> {
    if let (Text::Latin1(units), Text::Latin1(&[old]), Text::Latin1(&[new])) = (text, old, new)
        && limit >= units.len()
    {
        let swap = |unit: &mut u8| *unit = if *unit == old { new } else { *unit };
        return Ok(TextBuf::edited(units, |copy| copy.iter_mut().for_each(swap)));
    }
    let rest = text.slice_from(first);
    if let (Text::Latin1(units), Text::Latin1(new)) = (text, new)
        && new.len() == old.len()
    {
        return Ok(TextBuf::edited(units, |copy| {
            search::for_each_match(rest, old, limit, |found| short::copy(&mut copy[first + found..], new));
        }));
    }
    let growth = match new.len().saturating_sub(old.len()) {
        0 => Some(0),
        // Growing costs less than counting.
        each if each.saturating_mul(rest.len()) < MODEST => Some(4 * each + rest.len() / 2),
        each => each.checked_mul(search::count(rest, old).min(limit)),
    };
    let mut buf = buffer(growth.and_then(|growth| growth.checked_add(text.len())))?;
    let mut copied = 0;
    search::for_each_match(rest, old, limit, |found| {
        buf.push_text(text.slice(copied..first + found));
        buf.push_text(new);
        copied = first + found + old.len();
    });
    buf.push_text(text.slice_from(copied));
    Ok(buf)
}

#[inline]
pub fn pad(text: Text, left: usize, right: usize, fill: u32) -> Result<TextBuf, TooLong> {
    let mut buf = buffer(text.len().checked_add(left).and_then(|len| len.checked_add(right)))?;
    buf.push_repeated(fill, left);
    buf.push_text(text);
    buf.push_repeated(fill, right);
    Ok(buf)
}

/// Pads with zeros, after any sign.
#[inline]
pub fn zero_fill(text: Text, width: usize) -> Result<TextBuf, TooLong> {
    let mut buf = buffer(Some(width))?;
    let sign = usize::from(matches!(text.try_get(0), Some(0x2b | 0x2d)));
    buf.push_text(text.slice(0..sign));
    buf.push_repeated('0'.into(), width.saturating_sub(text.len()));
    buf.push_text(text.slice_from(sign));
    Ok(buf)
}

/// The text between tabs, each piece with the number of spaces that follow it.
fn tab_stops(mut text: Text, tab_size: usize) -> impl Iterator<Item = (Text, usize)> {
    std::iter::from_fn(move || {
        let Some(tab) = search::find_char(text, b'\t'.into()) else {
            return Some((std::mem::replace(&mut text, Text::EMPTY), 0)).filter(|(rest, _)| !rest.is_empty());
        };
        let (piece, after) = (text.slice(0..tab), |end: u8| search::rfind(text.slice(0..tab), Text::Latin1(&[end])));
        // Each piece starts at a tab stop.
        let column = tab - after(b'\n').max(after(b'\r')).map_or(0, |end| end + 1);
        text = text.slice_from(tab + 1);
        Some((piece, column.checked_rem(tab_size).map_or(0, |past| tab_size - past)))
    })
}

pub fn expand_tabs(text: Text, tab_size: usize) -> Result<TextBuf, TooLong> {
    let mut buf = buffer(match search::count(text, Text::Latin1(b"\t")).saturating_mul(tab_size) {
        most @ ..MODEST => Some(text.len() + most),
        _ => tab_stops(text, tab_size).try_fold(0usize, |len, (piece, spaces)| len.checked_add(piece.len() + spaces)),
    })?;
    for (piece, spaces) in tab_stops(text, tab_size) {
        buf.push_text(piece);
        buf.push_repeated(b' '.into(), spaces);
    }
    Ok(buf)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_pattern_matches_between_characters() {
        let replaced = replace(Text::Latin1(b"abc"), Text::EMPTY, Text::Ucs2(&[0x20ac]), 3);
        assert_eq!(replaced.unwrap().unwrap().as_text(), "€a€b€c");
    }

    #[test]
    fn padding() {
        assert_eq!(zero_fill(Text::Latin1(b"-1"), 4).unwrap().as_text(), "-001");
        assert_eq!(expand_tabs(Text::Latin1(b"a\tb\n\tc"), 4).unwrap().as_text(), "a   b\n    c");
        assert_eq!(pad(Text::Latin1(b"a"), isize::MAX as usize, 0, 32).err(), Some(TooLong));
    }
}
