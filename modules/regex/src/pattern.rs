//! Compiled patterns.

use scoria_object::builtin::mapping_proxy::MappingProxy;
use scoria_object::builtin::mixins::generic;
use scoria_object::prelude::*;
use scoria_regex::{Mode, Regex};

use crate::matching::{Match, MatchIterator, Scanner, Search};
use crate::subject::Subject;
use crate::template::Template;

/// A compiled regular expression.
#[class(name = "re.Pattern", weakref, methods(pattern_methods, immutable, generic))]
pub struct Pattern {
    pub head: Object,
    #[member(readonly)]
    pub pattern: Value,
    #[member(readonly)]
    pub flags: i32,
    #[member(readonly)]
    pub groups: usize,
    /// The groups' numbers by name, and their names by number.
    pub numbers: Ref<Dict>,
    pub names: Ref<Tuple>,
    /// None if there is no source, and then any subject will do.
    pub is_bytes: Option<bool>,
    pub code: Box<[u32]>,
    #[untraced]
    pub regex: Regex,
    /// The template that was used last.
    pub template: OptField<Ref<Template>>,
    pub template_source: OptField,
}

impl Pattern {
    /// Whether the character at `start` in a string already rules a match out.
    #[inline(always)]
    fn cannot_match_at(&self, subject: &Value, start: isize, end: isize) -> bool {
        let Some(string) = subject.downcast::<Str>().filter(|_| self.is_bytes == Some(false)) else { return false };
        (0..end).contains(&start) && !self.regex.may_begin_with(string.text().try_get(start as usize))
    }
}

enum Replacement<'a> {
    Function(&'a Value),
    Literal(&'a Value),
    Template(Ref<Template>),
}

const UNICODE_FLAG: i32 = 32;
const FLAG_NAMES: [(&str, i32); 8] = [
    ("IGNORECASE", 2),
    ("LOCALE", 4),
    ("MULTILINE", 8),
    ("DOTALL", 16),
    ("UNICODE", UNICODE_FLAG),
    ("VERBOSE", 64),
    ("DEBUG", 128),
    ("ASCII", 256),
];

/// For objects that serve as their own copies.
#[methods]
pub mod immutable {
    #[method]
    fn __copy__(object: Value) -> Value {
        object
    }

    #[method("(memo, /)")]
    fn __deepcopy__(object: Value, _: &Value) -> Value {
        object
    }
}

#[methods]
mod pattern_methods {
    /// Return the match that begins at `pos`, or None.
    #[method("(string, pos=0, endpos=sys.maxsize)")]
    fn r#match(vm: &Vm, pattern: &Pattern, subject: &Value, start: isize, end: isize) -> PyResult<Option<Ref<Match>>> {
        if pattern.cannot_match_at(subject, start, end) {
            return Ok(None);
        }
        Search::new(vm, pattern, subject, start, end)?.next_match(vm, Mode::Match)
    }

    /// Return the match that covers everything from `pos` to `endpos`, or None.
    #[method("(string, pos=0, endpos=sys.maxsize)")]
    fn fullmatch(
        vm: &Vm,
        pattern: &Pattern,
        subject: &Value,
        start: isize,
        end: isize,
    ) -> PyResult<Option<Ref<Match>>> {
        if pattern.cannot_match_at(subject, start, end) {
            return Ok(None);
        }
        Search::new(vm, pattern, subject, start, end)?.next_match(vm, Mode::FullMatch)
    }

    /// Return the first match anywhere in the string, or None.
    #[method("(string, pos=0, endpos=sys.maxsize)")]
    fn search(vm: &Vm, pattern: &Pattern, subject: &Value, start: isize, end: isize) -> PyResult<Option<Ref<Match>>> {
        Search::new(vm, pattern, subject, start, end)?.next_match(vm, Mode::Search)
    }

    /// Return an iterator over the matches, which do not overlap.
    #[method("(string, pos=0, endpos=sys.maxsize)")]
    fn finditer(vm: &Vm, pattern: &Pattern, subject: &Value, start: isize, end: isize) -> PyResult<Ref<MatchIterator>> {
        Ok(MatchIterator(Scanner::new(Search::new(vm, pattern, subject, start, end)?)).create())
    }

    #[method("(string, pos=0, endpos=sys.maxsize)")]
    fn scanner(vm: &Vm, pattern: &Pattern, subject: &Value, start: isize, end: isize) -> PyResult<Ref<Scanner>> {
        Ok(Scanner::new(Search::new(vm, pattern, subject, start, end)?).create())
    }

    /// Return a list of the text of each match, or of its one group, or of tuples of its several groups.
    #[method("(string, pos=0, endpos=sys.maxsize)")]
    fn findall(vm: &Vm, pattern: &Pattern, subject: &Value, start: isize, end: isize) -> PyResult<Ref<List>> {
        let (mut search, found) = (Search::new(vm, pattern, subject, start, end)?, List::new());
        while search.advance(vm, Mode::Search)?.is_some() {
            let span = |group| Some(search.span(group).unwrap_or_default());
            let item = match pattern.groups {
                group @ (0 | 1) => search.subject.slice(vm, search.span(group).unwrap_or_default())?,
                count => search.subject.groups(vm, count, span, &Value::none())?.into(),
            };
            found.append(vm, item)?;
            vm.check_signals()?;
        }
        Ok(found)
    }

    /// Return a list of the pieces between matches, with the text of any groups between them.
    #[method("(string, maxsplit=0)")]
    fn split(vm: &Vm, pattern: &Pattern, subject: &Value, limit: isize) -> PyResult<Ref<List>> {
        let (mut search, pieces, mut done, mut count) =
            (Search::new(vm, pattern, subject, 0, isize::MAX)?, List::new(), 0, 0);
        while (limit == 0 || count < limit)
            && let Some((start, end)) = search.advance(vm, Mode::Search)?
        {
            pieces.append(vm, search.subject.slice(vm, (done, start))?)?;
            vm.check_signals()?;
            (1..=pattern.groups).try_for_each(|group| {
                pieces.append(vm, search.span(group).map_or(Ok(Value::none()), |span| search.subject.slice(vm, span))?)
            })?;
            (done, count) = (end, count + 1);
        }
        pieces.append(vm, search.subject.slice(vm, (done, search.subject.text().len()))?).map(|()| pieces)
    }

    /// Return the string with matches replaced by a template, or by what a function makes of each.
    #[method("(repl, string, count=0)")]
    fn sub(vm: &Vm, pattern: &Pattern, replacement: &Value, subject: &Value, limit: isize) -> PyResult {
        Ok(subn(vm, pattern, replacement, subject, limit)?.0)
    }

    /// As `sub`, but return the number of replacements too.
    #[method("(repl, string, count=0)")]
    fn subn(
        vm: &Vm,
        pattern: &Pattern,
        replacement: &Value,
        subject: &Value,
        limit: isize,
    ) -> PyResult<(Value, isize)> {
        let replacement = if replacement.is_callable() {
            Replacement::Function(replacement)
        } else if !replacement.is_a::<Str>() && !replacement.is_buffer() {
            return raise!(
                vm,
                TypeError,
                "decoding to str: need a bytes-like object, {} found",
                replacement.type_name()
            );
        } else if scoria_text::search::find_char(Subject::new(vm, replacement)?.text(), b'\\'.into()).is_some() {
            Replacement::Template(Template::parse(vm, pattern, replacement)?)
        } else {
            Replacement::Literal(replacement)
        };
        let (mut search, mut out, mut done, mut count) =
            (Search::new(vm, pattern, subject, 0, isize::MAX)?, TextBuf::default(), 0, 0);
        let length = search.subject.text().len();
        while (limit == 0 || count < limit)
            && let Some((start, end)) = search.advance(vm, Mode::Search)?
        {
            // This also ends the loop once the buffer is exhausted.
            out.try_reserve(if count == 0 { length } else { 0 }).or_raise(vm)?;
            out.push_text(search.subject.part((done, start)));
            match &replacement {
                Replacement::Literal(literal) => search.subject.append(vm, &mut out, literal)?,
                Replacement::Template(template) => {
                    template.expand(vm, &mut out, &search.subject, pattern.groups, |group| search.span(group))?
                }
                Replacement::Function(function) => {
                    let piece = vm.call_one(function, search.to_match().value())?;
                    piece.non_none().map_or(Ok(()), |piece| search.subject.append(vm, &mut out, piece))?;
                }
            }
            (done, count) = (end, count + 1);
            vm.check_signals()?;
        }
        if count == 0 {
            return Ok((search.subject.slice(vm, (0, length))?, 0));
        }
        out.push_text(search.subject.part((done, length)));
        Ok((search.subject.like(vm, &out)?, count))
    }

    /// The numbers of the named groups.
    #[getter]
    fn groupindex(pattern: &Pattern) -> Value {
        if pattern.numbers.is_empty() {
            Dict::new().into()
        } else {
            MappingProxy::new(pattern.numbers.to_value()).into()
        }
    }

    #[slot]
    fn compare(vm: &Vm, left: &Pattern, right: &Pattern, op: CompareOp) -> PyResult {
        if !op.is_equality() {
            return Ok(Value::not_implemented());
        }
        let same_code = (left.flags, left.is_bytes, &left.code) == (right.flags, right.is_bytes, &right.code);
        Ok(Value::bool((same_code && vm.is_or_equals(&left.pattern, &right.pattern)?) == (op == CompareOp::Eq)))
    }

    #[slot]
    fn __hash__(vm: &Vm, pattern: &Pattern) -> PyResult<i64> {
        Ok(vm.hash(&pattern.pattern)? ^ i64::from(pattern.flags))
    }

    #[slot]
    fn __repr__(vm: &Vm, pattern: &Pattern) -> PyResult<String> {
        let flags = if pattern.is_bytes == Some(false) { pattern.flags & !UNICODE_FLAG } else { pattern.flags };
        let unknown = FLAG_NAMES.iter().fold(flags, |rest, (_, flag)| rest & !flag);
        let known = FLAG_NAMES.iter().filter(|(_, flag)| flags & flag != 0).map(|(name, _)| format!("re.{name}"));
        let names: Vec<_> = known.chain((unknown != 0).then(|| format!("{unknown:#x}"))).collect();
        let (source, separator) = (vm.repr(&pattern.pattern)?, if names.is_empty() { "" } else { ", " });
        Ok(format!("re.compile({}{separator}{})", source.text().slice(0..source.len().min(200)), names.join("|")))
    }
}
