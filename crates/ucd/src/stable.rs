//! Stable characters: the starters that a normal form keeps, and composes with nothing before them. Most text is made of
//! these, and only the runs between them need to be normalized.

use std::ops::Range;
use std::sync::OnceLock;

use scoria_text::{Text, Unit, with_units};
use unicode_normalization::{self as normalization, IsNormalized};

use crate::Form;

/// Later characters are rare, and all count as unstable.
const PAGES: usize = 0x200;

/// A bit for each of 256 characters, set if it is stable, for each page and form that has been needed.
static STABLE: [[OnceLock<[u64; 4]>; PAGES]; 4] = [const { [const { OnceLock::new() }; PAGES] }; 4];

#[inline(never)]
pub fn passes_quick_check(characters: impl Iterator<Item = char>, form: Form) -> bool {
    let answer = match form {
        Form::Nfc => normalization::is_nfc_quick(characters),
        Form::Nfd => normalization::is_nfd_quick(characters),
        Form::Nfkc => normalization::is_nfkc_quick(characters),
        Form::Nfkd => normalization::is_nfkd_quick(characters),
    };
    answer == IsNormalized::Yes
}

#[cold]
fn survey(page: u32, form: Form) -> [u64; 4] {
    let mut bits = [0; 4];
    for (place, character) in (0..256).filter_map(|place| Some((place, char::from_u32(256 * page + place)?))) {
        let is_starter = normalization::char::canonical_combining_class(character) == 0;
        let is_stable = is_starter && passes_quick_check(std::iter::once(character), form);
        bits[place as usize / 64] |= u64::from(is_stable) << (place % 64);
    }
    bits
}

#[inline(always)]
fn is_stable(code: u32, form: Form) -> bool {
    code < 0xa0
        || STABLE[form as usize].get(code as usize / 256).is_some_and(|page| {
            page.get_or_init(|| survey(code / 256, form))[code as usize / 64 % 4] >> (code % 64) & 1 != 0
        })
}

pub fn unstable_runs(text: Text<'_>, form: Form) -> impl Iterator<Item = Range<usize>> {
    fn next_run<U: Unit>(units: &[U], from: usize, form: Form) -> Option<Range<usize>> {
        let start = from + units[from..].iter().position(|unit| !is_stable(unit.code(), form))?;
        let length = units[start + 1..].iter().position(|unit| is_stable(unit.code(), form));
        Some(start..length.map_or(units.len(), |length| start + 1 + length))
    }
    let mut done = 0;
    std::iter::from_fn(move || with_units!(text, units => next_run(units, done, form)).inspect(|run| done = run.end))
}
