//! Replacing, padding, changing case and formatting.

use scoria_object::prelude::*;
use scoria_text::case::{self, Case};
use scoria_text::{Flavor, edit};

use super::{Subject, limit};

#[inline(never)]
pub fn replaced(vm: &Vm, subject: &Subject, old: Text, new: Text, count: isize) -> PyResult {
    subject.ensure_search(vm, old)?;
    match edit::replace(subject.text(), old, new, limit(count)).transpose() {
        Some(built) => subject.make_or_raise(vm, built),
        None => subject.whole(vm),
    }
}

fn fill_character(vm: &Vm, subject: &Subject, fill: &Value, method: &str) -> PyResult<u32> {
    let given = Subject::of(vm, fill)?.filter(|given| given.flavor() == subject.flavor());
    let text = given.as_ref().map(Subject::text);
    if let Some(text) = text.filter(|text| text.len() == 1) {
        return Ok(text.get(0));
    }
    let found = if fill.is_none() && subject.flavor() == Flavor::Bytes { "None".into() } else { fill.type_name() };
    match (subject.flavor(), text) {
        (Flavor::Str, Some(_)) => raise!(vm, TypeError, "The fill character must be exactly one character long"),
        (Flavor::Str, None) => raise!(vm, TypeError, "The fill character must be a unicode character, not {found}"),
        (_, Some(text)) => raise!(
            vm,
            TypeError,
            "{method}(): argument 2 must be a byte string of length 1, not a {found} object of length {}",
            text.len()
        ),
        (_, None) => raise!(vm, TypeError, "{method}() argument 2 must be a byte string of length 1, not {found}"),
    }
}

/// `left_share` says how much of the missing width goes on the left.
fn padded(
    vm: &Vm,
    subject: &Subject,
    width: isize,
    fill: Option<&Value>,
    method: &str,
    left_share: impl Fn(usize) -> usize,
) -> PyResult {
    let fill = fill.map_or(Ok(b' '.into()), |fill| fill_character(vm, subject, fill, method))?;
    match (width.max(0) as usize).saturating_sub(subject.text().len()) {
        0 => subject.whole(vm),
        missing => {
            let left = left_share(missing);

            subject.make_or_raise(vm, edit::pad(subject.text(), left, missing - left, fill))
        }
    }
}

#[inline(always)]
fn in_case(vm: &Vm, subject: &Subject, case: Case) -> PyResult {
    if let (Some((string, ascii)), Case::Lower | Case::Upper) = (subject.as_ascii(), case) {
        let convert =
            |byte: u8| if case == Case::Lower { byte.to_ascii_lowercase() } else { byte.to_ascii_uppercase() };
        if ascii.len() <= 64 && ascii.iter().all(|&byte| convert(byte) == byte) {
            // The same object keeps its hash, for the lookup that tends to follow.
            return Ok(string.to_exact().into());
        }
        if let Some(converted) = string.map_ascii(convert) {
            return Ok(converted.into());
        }
    }
    converted(vm, subject, case)
}

fn converted(vm: &Vm, subject: &Subject, case: Case) -> PyResult {
    subject.make(vm, &case::convert(subject.text(), case, subject.flavor()))
}

#[methods]
pub mod table {
    #[slot]
    fn __mod__(vm: &Vm, template: Subject, arguments: &Value) -> PyResult {
        template.make(vm, &crate::percent::format(vm, &template, arguments)?)
    }

    /// Return a copy centred in `width` characters.
    #[method("(width, fillchar=' ', /)")]
    fn center(vm: &Vm, subject: Subject, width: isize, fill: Option<&Value>) -> PyResult {
        padded(vm, &subject, width, fill, "center", |missing| missing / 2 + (missing & width as usize & 1))
    }

    /// Return a copy padded on the right to `width` characters.
    #[method("(width, fillchar=' ', /)")]
    fn ljust(vm: &Vm, subject: Subject, width: isize, fill: Option<&Value>) -> PyResult {
        padded(vm, &subject, width, fill, "ljust", |_| 0)
    }

    /// Return a copy padded on the left to `width` characters.
    #[method("(width, fillchar=' ', /)")]
    fn rjust(vm: &Vm, subject: Subject, width: isize, fill: Option<&Value>) -> PyResult {
        padded(vm, &subject, width, fill, "rjust", |missing| missing)
    }

    /// Return a copy padded to `width` characters with zeros, after any sign.
    #[method("(width, /)")]
    fn zfill(vm: &Vm, subject: Subject, width: isize) -> PyResult {
        if width <= subject.text().len() as isize {
            return subject.whole(vm);
        }

        subject.make_or_raise(vm, edit::zero_fill(subject.text(), width as usize))
    }

    /// Return a copy with spaces in place of tabs, up to the next multiple of `tabsize` columns.
    #[method("(tabsize=8)")]
    fn expandtabs(vm: &Vm, subject: Subject, tab_size: i32) -> PyResult {
        if scoria_text::search::find_char(subject.text(), b'\t'.into()).is_none() {
            return subject.whole(vm);
        }
        subject.make_or_raise(vm, edit::expand_tabs(subject.text(), tab_size.max(0) as usize))
    }

    /// Return a copy in lowercase.
    #[method]
    fn lower(vm: &Vm, subject: Subject) -> PyResult {
        in_case(vm, &subject, Case::Lower)
    }

    /// Return a copy in uppercase.
    #[method]
    fn upper(vm: &Vm, subject: Subject) -> PyResult {
        in_case(vm, &subject, Case::Upper)
    }

    /// Return a copy with lowercase and uppercase exchanged.
    #[method]
    fn swapcase(vm: &Vm, subject: Subject) -> PyResult {
        in_case(vm, &subject, Case::Swap)
    }

    /// Return a copy that starts with a capital and goes on in lowercase.
    #[method]
    fn capitalize(vm: &Vm, subject: Subject) -> PyResult {
        in_case(vm, &subject, Case::Capitalize)
    }

    /// Return a copy in which each word starts with a capital and goes on in lowercase.
    #[method]
    fn title(vm: &Vm, subject: Subject) -> PyResult {
        in_case(vm, &subject, Case::Title)
    }
}
