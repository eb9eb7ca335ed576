//! Splitting and stripping.

use std::ops::Range;

use scoria_object::prelude::*;
use scoria_text::split::{self, Side};
use scoria_text::{Flavor, search};

use super::{LONG, Subject, limit};

#[inline(always)]
fn separator<'a>(vm: &Vm, subject: &Subject, value: &'a Value, complaint: &str) -> PyResult<Subject<'a>> {
    let separator = subject.needle(vm, value, complaint)?;
    if separator.text().is_empty() { raise!(vm, ValueError, "empty separator") } else { Ok(separator) }
}

type Emit<'a> = &'a mut dyn FnMut(Range<usize>);

/// The list of the pieces that `cut` emits, with a check of the memory for each.
#[inline(never)]
fn pieces_of_long(vm: &Vm, subject: &Subject, cut: &dyn Fn(Emit)) -> PyResult<Ref<List>> {
    let (list, mut outcome) = (List::new(), Ok(()));
    cut(&mut |range| {
        if outcome.is_ok() {
            outcome = vm.check_signals().and_then(|()| list.append(vm, subject.try_piece(vm, range)?));
        }
    });
    outcome.map(|()| list)
}

#[inline(always)]
fn pieces(vm: &Vm, subject: &Subject, at: Option<&Value>, count: isize, from: Side) -> PyResult<Ref<List>> {
    let at = at.map(|at| separator(vm, subject, at, "must be str or None, not {}")).transpose()?;
    if subject.text().len() > LONG {
        let (text, at, count, flavor) =
            (subject.text(), at.as_ref().map(Subject::text), limit(count), subject.flavor());
        return pieces_of_long(vm, subject, &|emit| match from {
            Side::Left => split::split(text, at, count, flavor, emit),
            _ => split::rsplit(text, at, count, flavor, emit),
        });
    }
    let list = List::new();
    list.reserve(vm, limit(count).min(subject.text().len() / 4).min(11) + 1)?;
    let (text, at, emit) = (subject.text(), at.as_ref().map(Subject::text), |range| list.push(subject.piece(range)));
    if let Some((string, ascii)) = subject.as_ascii().filter(|_| from == Side::Left) {
        // The commonest case gets loops of its own, which ask nothing about the subject.
        split::split(Text::Latin1(ascii), at, limit(count), Flavor::Str, |range| list.push(string.substring(range)));
    } else if from == Side::Left {
        split::split(text, at, limit(count), subject.flavor(), emit);
    } else {
        split::rsplit(text, at, limit(count), subject.flavor(), emit);
    }
    Ok(list)
}

#[inline(always)]
fn three_parts(vm: &Vm, subject: &Subject, at: &Value, side: Side) -> PyResult<Ref<Tuple>> {
    let (at, text) = (separator(vm, subject, at, "must be str, not {}")?, subject.text());
    let (found, edge) = if side == Side::Left {
        (search::find(text, at.text()), text.len())
    } else {
        (search::rfind(text, at.text()), 0)
    };
    let (start, end) = found.map_or((edge, edge), |start| (start, start + at.text().len()));
    let middle = match at {
        Subject::Str(at) if found.is_some() => at.try_exact(vm)?.into(),
        _ => subject.try_piece(vm, start..end)?,
    };
    Ok(Tuple::new([subject.try_piece(vm, 0..start)?, middle, subject.try_piece(vm, end..text.len())?]))
}

#[inline(always)]
fn stripped(vm: &Vm, subject: &Subject, set: Option<&Value>, side: Side, complaint: &str) -> PyResult {
    let set = set.map(|set| subject.operand(vm, set, complaint)).transpose()?;
    subject.try_piece(vm, split::strip(subject.text(), set.as_ref().map(Subject::text), side, subject.flavor()))
}

#[methods]
pub mod table {
    /// Return the pieces between occurrences of `sep`, or between runs of whitespace, cutting from the left.
    #[method("(sep=None, maxsplit=-1)")]
    fn split(vm: &Vm, subject: Subject, sep: Option<&Value>, maxsplit: isize) -> PyResult<Ref<List>> {
        pieces(vm, &subject, sep, maxsplit, Side::Left)
    }

    /// Return the pieces between occurrences of `sep`, or between runs of whitespace, cutting from the right.
    #[method("(sep=None, maxsplit=-1)")]
    fn rsplit(vm: &Vm, subject: Subject, sep: Option<&Value>, maxsplit: isize) -> PyResult<Ref<List>> {
        pieces(vm, &subject, sep, maxsplit, Side::Right).inspect(|list| list.permute(<[Value]>::reverse))
    }

    /// Return the lines, with their endings if `keepends` is true.
    #[method("(keepends=False)")]
    fn splitlines(vm: &Vm, subject: Subject, keepends: bool) -> PyResult<Ref<List>> {
        if subject.text().len() > LONG {
            return pieces_of_long(vm, &subject, &|emit| {
                split::split_lines(subject.text(), keepends, subject.flavor(), emit)
            });
        }
        let list = List::new();
        split::split_lines(subject.text(), keepends, subject.flavor(), |range| list.push(subject.piece(range)));
        Ok(list)
    }

    /// Return what is before the first `sep`, `sep` itself, and what is after it.
    #[method("(sep, /)")]
    fn partition(vm: &Vm, subject: Subject, sep: &Value) -> PyResult<Ref<Tuple>> {
        three_parts(vm, &subject, sep, Side::Left)
    }

    /// Return what is before the last `sep`, `sep` itself, and what is after it.
    #[method("(sep, /)")]
    fn rpartition(vm: &Vm, subject: Subject, sep: &Value) -> PyResult<Ref<Tuple>> {
        three_parts(vm, &subject, sep, Side::Right)
    }

    /// Return a copy without any of `chars`, or without whitespace, at either end.
    #[method("(chars=None, /)")]
    fn strip(vm: &Vm, subject: Subject, chars: Option<&Value>) -> PyResult {
        stripped(vm, &subject, chars, Side::Both, "strip arg must be None or str")
    }

    /// Return a copy without any of `chars`, or without whitespace, at the start.
    #[method("(chars=None, /)")]
    fn lstrip(vm: &Vm, subject: Subject, chars: Option<&Value>) -> PyResult {
        stripped(vm, &subject, chars, Side::Left, "lstrip arg must be None or str")
    }

    /// Return a copy without any of `chars`, or without whitespace, at the end.
    #[method("(chars=None, /)")]
    fn rstrip(vm: &Vm, subject: Subject, chars: Option<&Value>) -> PyResult {
        stripped(vm, &subject, chars, Side::Right, "rstrip arg must be None or str")
    }

    /// Return a copy without `prefix` at the start, if it is there.
    #[method("(prefix, /)")]
    fn removeprefix(vm: &Vm, subject: Subject, prefix: &Value) -> PyResult {
        let (text, prefix) =
            (subject.text(), subject.operand(vm, prefix, "removeprefix() argument must be str, not {}")?);
        let cut = if search::starts_with(text, prefix.text()) { prefix.text().len() } else { 0 };
        subject.try_piece(vm, cut..text.len())
    }

    /// Return a copy without `suffix` at the end, if it is there.
    #[method("(suffix, /)")]
    fn removesuffix(vm: &Vm, subject: Subject, suffix: &Value) -> PyResult {
        let (text, suffix) =
            (subject.text(), subject.operand(vm, suffix, "removesuffix() argument must be str, not {}")?);
        let cut = if search::ends_with(text, suffix.text()) { suffix.text().len() } else { 0 };
        subject.try_piece(vm, 0..text.len() - cut)
    }
}
