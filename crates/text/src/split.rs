//! Cutting text into pieces. Pieces are ranges, so the caller copies each just once.

use std::ops::Range;

use crate::{Flavor, Text, Unit, search, with_units, words};

/// Splits at most `limit` times from the left, at a non-empty separator or else at runs of whitespace.
#[inline]
pub fn split(text: Text, separator: Option<Text>, limit: usize, flavor: Flavor, mut emit: impl FnMut(Range<usize>)) {
    let Some(separator) = separator else {
        return with_units!(text, units => split_words(units.len(), |index| units[index].code(), limit, flavor, emit));
    };
    let mut start = 0;
    search::for_each_match(text, separator, limit, |found| {
        emit(start..found);
        start = found + separator.len();
    });
    emit(start..text.len());
}

/// Like [`split`] from the right; the last piece is emitted first.
pub fn rsplit(text: Text, separator: Option<Text>, limit: usize, flavor: Flavor, mut emit: impl FnMut(Range<usize>)) {
    let len = text.len();
    let Some(separator) = separator else {
        let mirror = |word: Range<usize>| emit(len - word.end..len - word.start);
        return split_words(len, |index| text.get(len - 1 - index), limit, flavor, mirror);
    };
    let mut end = len;
    for _ in 0..limit {
        let Some(found) = search::rfind(text.slice(0..end), separator) else { break };
        emit(found + separator.len()..end);
        end = found;
    }
    emit(0..end);
}

fn split_words(
    len: usize,
    at: impl Fn(usize) -> u32,
    limit: usize,
    flavor: Flavor,
    mut emit: impl FnMut(Range<usize>),
) {
    let (mut end, mut splits) = (0, 0);
    while let Some(start) = (end..len).find(|&index| !flavor.is_space(at(index))) {
        end = if splits == limit { len } else { (start..len).find(|&index| flavor.is_space(at(index))).unwrap_or(len) };
        emit(start..end);
        splits += 1;
    }
}

#[inline]
pub fn split_lines(text: Text, keep_ends: bool, flavor: Flavor, emit: impl FnMut(Range<usize>)) {
    #[inline(always)]
    fn cut<U: Unit>(units: &[U], keep_ends: bool, flavor: Flavor, mut emit: impl FnMut(Range<usize>)) {
        let (mut start, is_at) = (0, |index: usize, code| units.get(index).is_some_and(|unit| unit.code() == code));
        while start < units.len() {
            let found =
                words::position(&units[start..], words::unusual, |code| code == 0x0a || flavor.is_line_break(code));
            let end = found.map_or(units.len(), |len| start + len);
            let next = units.len().min(end + 1 + usize::from(is_at(end, 0x0d) && is_at(end + 1, 0x0a)));
            emit(start..if keep_ends { next } else { end });
            start = next;
        }
    }
    with_units!(text, units => cut(units, keep_ends, flavor, emit));
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
    Both,
}

/// What is left after removing `set`'s characters, or else whitespace, from `side`.
#[inline]
pub fn strip(text: Text, set: Option<Text>, side: Side, flavor: Flavor) -> Range<usize> {
    fn trim<U: Unit>(units: &[U], side: Side, strips: impl Fn(u32) -> bool) -> Range<usize> {
        let kept = |unit: &U| !strips(unit.code());
        let start = if side == Side::Right { 0 } else { units.iter().position(kept).unwrap_or(units.len()) };
        match side {
            Side::Left => start..units.len(),
            _ => start..units[start..].iter().rposition(kept).map_or(start, |last| start + last + 1),
        }
    }
    match set {
        None => with_units!(text, units => trim(units, side, |code| flavor.is_space(code))),
        Some(set) => with_units!(text, units => trim(units, side, |code| search::find_char(set, code).is_some())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(source: &str, cut: impl Fn(Text, &mut dyn FnMut(Range<usize>))) -> Vec<&str> {
        let mut pieces = Vec::new();
        cut(Text::Latin1(source.as_bytes()), &mut |range| pieces.push(&source[range]));
        pieces
    }

    #[test]
    fn limits_keep_the_remainder_whole() {
        assert_eq!(pieces(" a b  c ", |text, emit| split(text, None, 1, Flavor::Str, emit)), ["a", "b  c "]);
        assert_eq!(pieces(" a b  c ", |text, emit| rsplit(text, None, 1, Flavor::Str, emit)), ["c", " a b"]);
        let comma = Some(Text::Latin1(b","));
        assert_eq!(pieces(",a,,", |text, emit| split(text, comma, 2, Flavor::Str, emit)), ["", "a", ","]);
    }

    #[test]
    fn bytes_know_fewer_line_breaks() {
        assert_eq!(pieces("a\r\nb\x0cc", |text, emit| split_lines(text, false, Flavor::Str, emit)), ["a", "b", "c"]);
        assert_eq!(pieces("a\r\nb\x0c", |text, emit| split_lines(text, true, Flavor::Bytes, emit)), ["a\r\n", "b\x0c"]);
    }
}
