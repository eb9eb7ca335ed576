//! Substring search, in linear time at every width.

use std::borrow::Cow;

use bytemuck::{NoUninit, cast_slice};
use memchr::memmem;

use crate::{Text, Unit, with_units};

/// Below this many units, a plain scan beats setting up a searcher.
const SHORT: usize = 16;

/// `needle` at the haystack's width, or `None` if it holds a character that the haystack cannot.
#[inline]
fn at_width<U: Unit>(needle: Text<'_>) -> Option<Cow<'_, [U]>> {
    match U::units(needle) {
        Some(units) => Some(Cow::Borrowed(units)),
        None => needle.chars().map(|code| (code <= U::MAX_CHAR).then(|| U::truncate(code))).collect(),
    }
}

/// Knuth-Morris-Pratt: how many haystack units precede the first match.
#[cold]
fn find_by_automaton<U: Unit>(haystack: impl Iterator<Item = U>, needle: Vec<U>) -> Option<usize> {
    let mut borders = vec![0; needle.len()];
    let advance = |borders: &[usize], mut matched: usize, unit: U| {
        while matched > 0 && needle[matched] != unit {
            matched = borders[matched - 1];
        }
        matched + usize::from(needle[matched] == unit)
    };
    for index in 1..needle.len() {
        borders[index] = advance(&borders, borders[index - 1], needle[index]);
    }
    let mut matched = 0;
    let mut states = haystack.map(|unit| {
        matched = advance(&borders, matched, unit);
        matched
    });
    states.position(|matched| matched == needle.len()).map(|last| last + 1 - needle.len())
}

#[inline]
fn find_unit<U: Unit + NoUninit>(haystack: &[U], unit: U) -> Option<usize> {
    let mut start = 0;
    if haystack.len() >= SHORT {
        if size_of::<U>() == 1 {
            return memchr::memchr(unit.code() as u8, cast_slice(haystack));
        }
        let misses = |chunk: &&[U]| !chunk.iter().fold(false, |found, &other| found | (other == unit));
        start = haystack.chunks_exact(SHORT).take_while(misses).count() * SHORT;
    }
    haystack[start..].iter().position(|&other| other == unit).map(|index| start + index)
}

/// A non-empty needle, prepared on first need for repeated searches.
struct Searcher<'a, U> {
    needle: &'a [U],
    finder: Option<memmem::Finder<'a>>,
}

impl<'a, U: Unit + NoUninit> Searcher<'a, U> {
    fn new(needle: &'a [U]) -> Self {
        Self { needle, finder: None }
    }

    #[inline]
    fn find(&mut self, haystack: &[U]) -> Option<usize> {
        let needle = self.needle;
        if let &[unit] = needle {
            return find_unit(haystack, unit);
        }
        if haystack.len() < needle.len() + 4 * SHORT && self.finder.is_none() && needle.len() <= SHORT {
            return haystack.windows(needle.len()).position(|window| window.iter().zip(needle).all(|(a, b)| a == b));
        }
        let finder = self.finder.get_or_insert_with(|| memmem::Finder::new(cast_slice::<U, u8>(needle)));
        let offset = finder.find(cast_slice(haystack))?;
        let index = offset / size_of::<U>();
        if offset.is_multiple_of(size_of::<U>()) {
            return Some(index);
        }
        // The bytes matched across unit boundaries. Retrying after each such match would be quadratic.
        find_by_automaton(haystack[index..].iter().copied(), needle.to_vec()).map(|found| index + found)
    }
}

fn rfind_units<U: Unit + NoUninit>(haystack: &[U], needle: &[U]) -> Option<usize> {
    match needle {
        [] => Some(haystack.len()),
        [unit] if size_of::<U>() == 1 => memchr::memrchr(unit.code() as u8, cast_slice(haystack)),
        [unit] => haystack.iter().rposition(|other| other == unit),
        _ => match memmem::rfind(cast_slice(haystack), cast_slice(needle))? {
            offset if offset.is_multiple_of(size_of::<U>()) => Some(offset / size_of::<U>()),
            _ => find_by_automaton(haystack.iter().rev().copied(), needle.iter().rev().copied().collect())
                .map(|after| haystack.len() - after - needle.len()),
        },
    }
}

#[inline]
pub fn find_char(haystack: Text, code: u32) -> Option<usize> {
    fn find<U: Unit + NoUninit>(haystack: &[U], code: u32) -> Option<usize> {
        if code <= U::MAX_CHAR { find_unit(haystack, U::truncate(code)) } else { None }
    }
    with_units!(haystack, units => find(units, code))
}

pub fn find(haystack: Text, needle: Text) -> Option<usize> {
    match needle.len() {
        0 => Some(0),
        1 => find_char(haystack, needle.get(0)),
        len if len > haystack.len() => None,
        _ => with_units!(haystack, units => Searcher::new(&at_width(needle)?).find(units)),
    }
}

pub fn rfind(haystack: Text, needle: Text) -> Option<usize> {
    if needle.len() > haystack.len() {
        return None;
    }
    with_units!(haystack, units => rfind_units(units, &at_width(needle)?))
}

/// Visits the starts of the first `limit` non-overlapping matches. An empty needle matches at every boundary.
#[inline]
pub fn for_each_match(haystack: Text, needle: Text, limit: usize, mut visit: impl FnMut(usize)) {
    fn scan<U: Unit + NoUninit>(haystack: &[U], needle: Text, limit: usize, visit: &mut dyn FnMut(usize)) {
        let Some(needle) = at_width(needle) else { return };
        let (mut searcher, mut start) = (Searcher::new(&needle), 0);
        for _ in 0..limit {
            let Some(found) = searcher.find(&haystack[start..]) else { return };
            visit(start + found);
            start += found + needle.len();
        }
    }
    if needle.is_empty() {
        (0..=haystack.len()).take(limit).for_each(visit);
    } else {
        with_units!(haystack, units => scan(units, needle, limit, &mut visit));
    }
}

pub fn count(haystack: Text, needle: Text) -> usize {
    match (haystack, needle) {
        (Text::Latin1(units), Text::Latin1(&[unit])) => memchr::memchr_iter(unit, units).count(),
        _ => {
            let mut matches = 0;
            for_each_match(haystack, needle, usize::MAX, |_| matches += 1);
            matches
        }
    }
}

#[inline]
pub fn starts_with(text: Text, prefix: Text) -> bool {
    prefix.len() <= text.len() && text.slice(0..prefix.len()) == prefix
}

#[inline]
pub fn ends_with(text: Text, suffix: Text) -> bool {
    text.len().checked_sub(suffix.len()).is_some_and(|start| text.slice_from(start) == suffix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widths_may_differ() {
        assert_eq!(find(Text::Ucs2(&[0x100, 97, 98]), Text::Latin1(b"ab")), Some(1));
        assert_eq!(find(Text::Latin1(b"\0\0"), Text::Ucs2(&[0x100, 0x100])), None);
        assert_eq!(count(Text::Latin1(b"aaaaa"), Text::Latin1(b"aa")), 2);
        assert_eq!(count(Text::Latin1(b"abc"), Text::EMPTY), 4);
    }

    #[test]
    fn matches_across_unit_boundaries_do_not_count() {
        let mut haystack = vec![0x100; 200];
        assert_eq!(find(Text::Ucs2(&haystack), Text::Ucs2(&[1, 1])), None);
        haystack[100..103].fill(1);
        assert_eq!(find(Text::Ucs2(&haystack), Text::Ucs2(&[1, 1])), Some(100));
        assert_eq!(rfind(Text::Ucs2(&haystack), Text::Ucs2(&[1, 1])), Some(101));
    }
}
