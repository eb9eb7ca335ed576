//! Substring search, in linear time at every width.

use std::borrow::Cow;

use bytemuck::{NoUninit, cast_slice};
use memchr::memmem;

use crate::{Text, Unit, short, with_units, words};

/// Below this many units, a plain scan beats a call to a vector search.
const SHORT: usize = 16;
/// Matches within this many bytes are found sooner without a vector search.
const NEAR: usize = 128;
/// A longer needle is never simply compared at each likely place, which could take quadratic time.
const SHORT_NEEDLE: usize = 32;

/// `needle` at the haystack's width, or `None` if it holds a character that the haystack cannot.
#[inline]
fn at_width<U: Unit>(needle: Text<'_>) -> Option<Cow<'_, [U]>> {
    match U::units(needle) {
        Some(units) => Some(Cow::Borrowed(units)),
        None if needle.width() > size_of::<U>() && needle.char_bound() > U::MAX_CHAR => None,
        None => Some(with_units!(needle, units => units.iter().map(|unit| U::truncate(unit.code())).collect())),
    }
}

/// The bytes that a search allocates for its copy of `needle`.
pub fn room_needed(haystack: Text, needle: Text) -> usize {
    if needle.width() == haystack.width() || needle.len() > haystack.len() {
        0
    } else {
        needle.len() * haystack.width()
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

#[inline(always)]
fn find_unit<U: Unit + NoUninit>(haystack: &[U], unit: U) -> Option<usize> {
    let (lanes, bytes) = (words::BYTES / size_of::<U>(), cast_slice(haystack));
    let Some(last) = haystack.len().checked_sub(lanes) else { return haystack.iter().position(|&other| other == unit) };
    let mut done = 0;
    while done < SHORT {
        // The final word overlaps the one before it. A word's first mark is never a false one.
        let at = done.min(last);
        let marks = words::below::<U>(words::load(bytes, at * size_of::<U>()) ^ words::spread::<U>(unit.code()), 1);
        if marks != 0 {
            return Some(at + marks.trailing_zeros() as usize / (8 * size_of::<U>()));
        }
        if at == last {
            return None;
        }
        done += lanes;
    }
    find_distant_unit(&haystack[SHORT..], unit).map(|index| SHORT + index)
}

fn find_distant_unit<U: Unit + NoUninit>(haystack: &[U], unit: U) -> Option<usize> {
    if size_of::<U>() == 1 {
        return memchr::memchr(unit.code() as u8, cast_slice(haystack));
    }
    let misses = |chunk: &&[U]| !chunk.iter().fold(false, |found, &other| found | (other == unit));
    let start = haystack.chunks_exact(SHORT).take_while(misses).count() * SHORT;
    haystack[start..].iter().position(|&other| other == unit).map(|index| start + index)
}

/// Offers the matches of a short needle that fits in the haystack, from the first or from the last, until one `is_final`.
/// It is compared only where both its ends are.
#[inline(always)]
fn find_by_ends<U: Unit + NoUninit, const LAST: bool>(
    haystack: &[U],
    needle: &[U],
    mut is_final: impl FnMut(usize) -> bool,
) -> Option<usize> {
    let (size, far) = (size_of::<U>(), needle.len() - 1);
    let (lanes, places) = (words::BYTES / size, haystack.len() - far);
    let mut is_at = |&at: &usize| short::same(cast_slice(&haystack[at..=at + far]), cast_slice(needle)) && is_final(at);
    if places < lanes {
        return if LAST { (0..places).rfind(is_at) } else { (0..places).find(is_at) };
    }
    let (heads, tails) = (cast_slice(&haystack[..places]), cast_slice(&haystack[far..]));
    let (head, tail) = (words::spread::<U>(needle[0].code()), words::spread::<U>(needle[far].code()));
    let mut done = 0;
    while done < places {
        // The final word overlaps the one before it, whose matches are offered again.
        let offset = done.min(places - lanes);
        let at = if LAST { places - lanes - offset } else { offset };
        let differences = (words::load(heads, at * size) ^ head) | (words::load(tails, at * size) ^ tail);
        let mut marks = words::below::<U>(differences, 1);
        while marks != 0 {
            let bit = if LAST { marks.ilog2() } else { marks.trailing_zeros() };
            let place = at + bit as usize / (8 * size);
            if is_at(&place) {
                return Some(place);
            }
            marks ^= 1 << bit;
        }
        done += lanes;
    }
    None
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

    #[inline(always)]
    fn find(&mut self, haystack: &[U]) -> Option<usize> {
        let needle = self.needle;
        match needle.len() {
            1 => return find_unit(haystack, needle[0]),
            len if len > haystack.len() => return None,
            len if len > SHORT_NEEDLE => return self.find_distant(haystack),
            _ => {}
        }
        let near = NEAR / size_of::<U>();
        let end = if haystack.len() <= 2 * near + needle.len() { haystack.len() } else { near + needle.len() - 1 };
        let found = find_by_ends::<U, false>(&haystack[..end], needle, |_| true);
        if found.is_some() || end == haystack.len() {
            return found;
        }
        self.find_distant(&haystack[near..]).map(|index| near + index)
    }

    #[inline(never)]
    fn find_distant(&mut self, haystack: &[U]) -> Option<usize> {
        let needle = self.needle;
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
        [unit] if size_of::<U>() == 1 && haystack.len() > SHORT => {
            memchr::memrchr(unit.code() as u8, cast_slice(haystack))
        }
        _ if needle.len() <= SHORT_NEEDLE => find_by_ends::<U, true>(haystack, needle, |_| true),
        _ => match memmem::rfind(cast_slice(haystack), cast_slice(needle))? {
            offset if offset.is_multiple_of(size_of::<U>()) => Some(offset / size_of::<U>()),
            _ => find_by_automaton(haystack.iter().rev().copied(), needle.iter().rev().copied().collect())
                .map(|after| haystack.len() - after - needle.len()),
        },
    }
}

#[inline]
pub fn find_char(haystack: Text, code: u32) -> Option<usize> {
    #[inline(always)]
    fn find<U: Unit + NoUninit>(haystack: &[U], code: u32) -> Option<usize> {
        if code <= U::MAX_CHAR { find_unit(haystack, U::truncate(code)) } else { None }
    }
    with_units!(haystack, units => find(units, code))
}

#[inline]
pub fn find(haystack: Text, needle: Text) -> Option<usize> {
    fn find_several(haystack: Text, needle: Text) -> Option<usize> {
        with_units!(haystack, units => Searcher::new(&at_width(needle)?).find(units))
    }
    match needle.len() {
        0 => Some(0),
        1 => find_char(haystack, needle.get(0)),
        len if len > haystack.len() => None,
        _ => find_several(haystack, needle),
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
pub fn for_each_match(haystack: Text, needle: Text, limit: usize, visit: impl FnMut(usize)) {
    fn scan<U: Unit + NoUninit>(haystack: &[U], needle: Text, limit: usize, mut visit: impl FnMut(usize)) {
        let Some(needle) = at_width(needle) else { return };
        let (mut searcher, mut start) = (Searcher::new(&needle), 0);
        let (mut left, mut is_dense) = (limit, needle.len() <= SHORT_NEEDLE);
        while left > 0 && haystack.len() - start >= needle.len() {
            if !is_dense {
                let Some(found) = searcher.find_distant(&haystack[start..]) else { return };
                visit(start + found);
                (start, left) = (start + found + needle.len(), left - 1);
                is_dense = found < SHORT && needle.len() <= SHORT_NEEDLE;
                continue;
            }
            let (base, end, before) = (start, haystack.len().min(start + NEAR + needle.len() - 1), left);
            find_by_ends::<U, false>(&haystack[base..end], &needle, |found| {
                if base + found >= start {
                    visit(base + found);
                    (start, left) = (base + found + needle.len(), left - 1);
                }
                left == 0
            });
            (start, is_dense) = (start.max(end + 1 - needle.len()), before - left > 2);
        }
    }
    #[inline(always)]
    fn scan_for_char<U: Unit + NoUninit>(haystack: &[U], code: u32, limit: usize, mut visit: impl FnMut(usize)) {
        let (mut start, mut left) = (0, if code <= U::MAX_CHAR { limit } else { 0 });
        while left > 0
            && let Some(found) = find_unit(&haystack[start..], U::truncate(code))
        {
            visit(start + found);
            (start, left) = (start + found + 1, left - 1);
        }
    }
    match needle.len() {
        0 => (0..=haystack.len()).take(limit).for_each(visit),
        1 => with_units!(haystack, units => scan_for_char(units, needle.get(0), limit, visit)),
        _ => with_units!(haystack, units => scan(units, needle, limit, visit)),
    }
}

fn count_char<U: Unit>(haystack: &[U], code: u32) -> usize {
    // Narrow sums keep many units in each vector.
    let count = |chunk: &[U]| chunk.iter().fold(0_u16, |count, &unit| count + u16::from(unit == U::truncate(code)));
    if code <= U::MAX_CHAR { haystack.chunks(1 << 15).map(|chunk| usize::from(count(chunk))).sum() } else { 0 }
}

pub fn count(haystack: Text, needle: Text) -> usize {
    match (haystack, needle) {
        (Text::Latin1(units), Text::Latin1(&[unit])) => memchr::memchr_iter(unit, units).count(),
        _ if needle.len() == 1 => with_units!(haystack, units => count_char(units, needle.get(0))),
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
    fn a_match_is_found_at_any_distance() {
        fn check<U: Unit>(low: u32) {
            let [filler, head, tail] = [low, low + 1, low + 2].map(U::truncate);
            for (length, size) in [3, 9, 20, 70, 250].into_iter().flat_map(|n| [1, 2, 3, 9, 40].map(|size| (n, size))) {
                let mut needle = vec![head; size];
                needle[size - 1] = tail;
                assert_eq!(find(U::text(&vec![head; length]), U::text(&needle)), None);
                for at in 0..(length + 1usize).saturating_sub(size) {
                    let mut haystack = vec![filler; length];
                    haystack[at..at + size].copy_from_slice(&needle);
                    let (haystack, needle) = (U::text(&haystack), U::text(&needle));
                    assert_eq!((find(haystack, needle), rfind(haystack, needle)), (Some(at), Some(at)));
                    assert_eq!(count(haystack, needle), 1);
                }
            }
        }
        check::<u8>(0);
        check::<u8>(0xfd);
        check::<u16>(0x7fff);
        check::<u32>(0x1_0000);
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
