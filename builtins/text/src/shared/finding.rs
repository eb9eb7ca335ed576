//! Searching and testing.

use scoria_object::native::Mismatch;
use scoria_object::prelude::*;
use scoria_object::{FromArg, slots};
use scoria_text::{Flavor, case, search, unicode};

use super::Subject;
use crate::binary::byte_value;

/// A `start` or `end` argument.
struct Bound(isize);

impl FromArg<'_> for Bound {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(Self(Slice::index(vm, value)?.unwrap_or(0)))
    }
}

/// The part of `text` between two bounds, and where it starts. Nothing, not even "", is found past the end.
#[inline(always)]
fn window(text: Text<'_>, start: Option<Bound>, end: Option<Bound>) -> Option<(usize, Text<'_>)> {
    if start.is_none() && end.is_none() {
        return Some((0, text));
    }
    let place = |Bound(index)| if index < 0 { text.len().saturating_add_signed(index) } else { index as usize };
    let (start, end) = (start.map_or(0, place), end.map_or(usize::MAX, place).min(text.len()));
    (start <= end).then(|| (start, text.slice(start..end)))
}

/// Passes on what to look for, which in bytes may be an int.
#[inline(always)]
fn with_needle<R>(
    vm: &Vm,
    subject: &Subject,
    needle: &Value,
    complaint: &str,
    look: impl FnOnce(Text) -> R,
) -> PyResult<R> {
    if subject.flavor() == Flavor::Bytes && !needle.is_buffer() {
        if needle.class().slot(slots::INDEX).is_none() {
            return raise!(
                vm,
                TypeError,
                "argument should be integer or bytes-like object, not '{}'",
                needle.type_name()
            );
        }
        return Ok(look(Text::Latin1(&[byte_value(vm, needle)?])));
    }
    Ok(look(subject.needle(vm, needle, complaint)?.text()))
}

type Bounds = (Option<Bound>, Option<Bound>);

#[inline(always)]
fn locate(
    vm: &Vm,
    subject: &Subject,
    needle: &Value,
    (start, end): Bounds,
    complaint: &str,
    find: fn(Text, Text) -> Option<usize>,
) -> PyResult<Option<usize>> {
    with_needle(vm, subject, needle, complaint, |needle| {
        let (start, haystack) = window(subject.text(), start, end)?;
        Some(start + find(haystack, needle)?)
    })
}

fn require(vm: &Vm, subject: &Subject, found: Option<usize>) -> PyResult<usize> {
    let part = if subject.flavor() == Flavor::Str { "substring" } else { "subsection" };
    found.ok_or_else(|| vm.error(&exc::ValueError, format_args!("{part} not found")))
}

#[inline(always)]
fn has_affix(
    vm: &Vm,
    subject: &Subject,
    affix: &Value,
    (start, end): Bounds,
    name: &str,
    test: impl Fn(Text, Text) -> bool,
) -> PyResult<bool> {
    let text = window(subject.text(), start, end);
    let choices = affix.downcast::<Tuple>();
    for choice in choices.map_or(std::slice::from_ref(affix), Tuple::as_slice) {
        match (subject.flavor(), choices) {
            (Flavor::Str, _) if choice.is_a::<Str>() => {}
            (Flavor::Bytes, _) if choices.is_some() || choice.is_buffer() => {}
            (_, Some(_)) => {
                return raise!(vm, TypeError, "tuple for {name} must only contain str, not {}", choice.type_name());
            }
            (flavor, None) => {
                let kind = if flavor == Flavor::Str { "str" } else { "bytes" };
                return raise!(
                    vm,
                    TypeError,
                    "{name} first arg must be {kind} or a tuple of {kind}, not {}",
                    choice.type_name()
                );
            }
        }
        let choice = subject.operand(vm, choice, "")?;
        if text.is_some_and(|(_, text)| test(text, choice.text())) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[methods]
pub mod table {
    #[slot]
    fn __contains__(vm: &Vm, subject: Subject, needle: &Value) -> PyResult<bool> {
        if subject.flavor() == Flavor::Bytes && needle.class().slot(slots::INDEX).is_some() {
            return Ok(search::find_char(subject.text(), byte_value(vm, needle)?.into()).is_some());
        }
        let needle = subject.needle(vm, needle, "'in <string>' requires string as left operand, not {}")?;
        Ok(search::find(subject.text(), needle.text()).is_some())
    }

    /// Return the first index of `sub` within `[start:end]`, or -1.
    #[method("(sub, start=None, end=None, /)")]
    fn find(vm: &Vm, subject: Subject, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<isize> {
        let found = locate(vm, &subject, sub, (start, end), "find() argument 1 must be str, not {}", search::find)?;
        Ok(found.map_or(-1, usize::cast_signed))
    }

    /// Return the last index of `sub` within `[start:end]`, or -1.
    #[method("(sub, start=None, end=None, /)")]
    fn rfind(vm: &Vm, subject: Subject, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<isize> {
        let found = locate(vm, &subject, sub, (start, end), "rfind() argument 1 must be str, not {}", search::rfind)?;
        Ok(found.map_or(-1, usize::cast_signed))
    }

    /// Like `find`, but raise ValueError if `sub` is absent.
    #[method("(sub, start=None, end=None, /)")]
    fn index(vm: &Vm, subject: Subject, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<usize> {
        let found = locate(vm, &subject, sub, (start, end), "index() argument 1 must be str, not {}", search::find)?;
        require(vm, &subject, found)
    }

    /// Like `rfind`, but raise ValueError if `sub` is absent.
    #[method("(sub, start=None, end=None, /)")]
    fn rindex(vm: &Vm, subject: Subject, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<usize> {
        let found = locate(vm, &subject, sub, (start, end), "rindex() argument 1 must be str, not {}", search::rfind)?;
        require(vm, &subject, found)
    }

    /// Return how often `sub` occurs within `[start:end]`, without overlaps.
    #[method("(sub, start=None, end=None, /)")]
    fn count(vm: &Vm, subject: Subject, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<usize> {
        with_needle(vm, &subject, sub, "count() argument 1 must be str, not {}", |needle| {
            window(subject.text(), start, end).map_or(0, |(_, haystack)| search::count(haystack, needle))
        })
    }

    /// Return whether `[start:end]` begins with `prefix`, or with any of a tuple of them.
    #[method("(prefix, start=None, end=None, /)")]
    fn startswith(
        vm: &Vm,
        subject: Subject,
        prefix: &Value,
        start: Option<Bound>,
        end: Option<Bound>,
    ) -> PyResult<bool> {
        has_affix(vm, &subject, prefix, (start, end), "startswith", search::starts_with)
    }

    /// Return whether `[start:end]` finishes with `suffix`, or with any of a tuple of them.
    #[method("(suffix, start=None, end=None, /)")]
    fn endswith(vm: &Vm, subject: Subject, suffix: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<bool> {
        has_affix(vm, &subject, suffix, (start, end), "endswith", search::ends_with)
    }

    /// Return whether there is at least one character, and all are letters or numerals.
    #[method]
    fn isalnum(subject: Subject) -> bool {
        subject.flavor().all(subject.text(), unicode::is_alnum)
    }

    /// Return whether there is at least one character, and all are letters.
    #[method]
    fn isalpha(subject: Subject) -> bool {
        subject.flavor().all(subject.text(), unicode::is_alpha)
    }

    /// Return whether no character is outside ASCII.
    #[method]
    fn isascii(subject: Subject) -> bool {
        if let Subject::Str(string) = subject { string.is_ascii() } else { subject.text().is_ascii() }
    }

    /// Return whether there is at least one character, and all are digits.
    #[method]
    fn isdigit(subject: Subject) -> bool {
        subject.flavor().all(subject.text(), unicode::is_digit)
    }

    /// Return whether there is at least one character, and all are whitespace.
    #[method]
    fn isspace(subject: Subject) -> bool {
        subject.flavor().all(subject.text(), |code| subject.flavor().is_space(code))
    }

    /// Return whether there are cased characters, and all of them are lowercase.
    #[method]
    fn islower(subject: Subject) -> bool {
        case::all_cased(subject.text(), subject.flavor(), unicode::is_lower)
    }

    /// Return whether there are cased characters, and all of them are uppercase.
    #[method]
    fn isupper(subject: Subject) -> bool {
        case::all_cased(subject.text(), subject.flavor(), unicode::is_upper)
    }

    /// Return whether there are words, and each has a capital at its start and nowhere else.
    #[method]
    fn istitle(subject: Subject) -> bool {
        case::is_title(subject.text(), subject.flavor())
    }
}
