//! Running a pattern over a subject, and the matches that result.

use scoria_object::builtin::mixins::{generic, self_iterator};
use scoria_object::prelude::*;
use scoria_regex::{MatchError, Mode, Request, State};

use crate::pattern::{Pattern, immutable};
use crate::subject::{Span, Subject};
use crate::template::Template;

/// The working memory of the last search, kept for the next.
static SPARE_STATE: Global<Cell<Option<Box<State>>>> = Global::new(Cell::new(None));

/// A pass over a subject that finds one match after another.
#[derive(Trace)]
pub struct Search {
    pub pattern: Ref<Pattern>,
    pub subject: Subject,
    bounds: Span,
    next_start: usize,
    must_advance: bool,
    #[untraced]
    state: Option<Box<State>>,
}

impl Search {
    #[inline(always)]
    pub fn new(vm: &Vm, pattern: &Pattern, subject: &Value, start: isize, end: isize) -> PyResult<Self> {
        let subject = Subject::new(vm, subject)?;
        match (pattern.is_bytes, subject.is_bytes()) {
            (Some(false), true) => return raise!(vm, TypeError, "cannot use a string pattern on a bytes-like object"),
            (Some(true), false) => return raise!(vm, TypeError, "cannot use a bytes pattern on a string-like object"),
            _ => {}
        }
        let clamp = |bound: isize| subject.text().len().min(bound.max(0) as usize);
        let bounds = (clamp(start), clamp(end));
        Ok(Self {
            pattern: pattern.to_ref(),
            subject,
            bounds,
            next_start: bounds.0,
            must_advance: false,
            state: SPARE_STATE.take(),
        })
    }

    /// The span of the next match. After the first `None` there are no more.
    #[inline(always)]
    pub fn advance(&mut self, vm: &Vm, mode: Mode) -> PyResult<Option<Span>> {
        let text = self.subject.part((0, self.bounds.1));
        let (request, state) = (
            Request { mode, start: self.next_start, must_advance: self.must_advance },
            self.state.get_or_insert_default(),
        );
        let span = match self.pattern.regex.run(text, request, state, &mut || vm.check_signals().is_ok()) {
            Ok(found) => found.then(|| state.span(0)).flatten(),
            Err(MatchError::Interrupted) => return Err(Raised),
            Err(MatchError::Memory) => return Err(vm.memory_error()),
        };
        (self.next_start, self.must_advance) = span.map_or((usize::MAX, false), |(start, end)| (end, start == end));
        Ok(span)
    }

    /// The span of a group in the current match.
    #[inline]
    pub fn span(&self, group: usize) -> Option<Span> {
        self.state.as_ref()?.span(group)
    }

    /// The object for the current match.
    pub fn to_match(&self) -> Ref<Match> {
        Match {
            head: Object::NEW,
            re: self.pattern.clone(),
            string: self.subject.object.clone(),
            pos: self.bounds.0,
            endpos: self.bounds.1,
            lastindex: self.state.as_ref().and_then(|state| state.last_group()),
            spans: (0..self.pattern.groups + 1)
                .map(|group| self.span(group).map_or((-1, -1), |(start, end)| (start as isize, end as isize)))
                .collect(),
        }
        .create()
    }

    #[inline(always)]
    pub fn next_match(&mut self, vm: &Vm, mode: Mode) -> PyResult<Option<Ref<Match>>> {
        Ok(self.advance(vm, mode)?.map(|_| self.to_match()))
    }
}

impl Drop for Search {
    #[inline]
    fn drop(&mut self) {
        SPARE_STATE.set(self.state.take().filter(|state| !state.is_large()));
    }
}

#[class(name = "_sre.SRE_Scanner", methods(scanner))]
pub struct Scanner {
    head: Object,
    #[member(readonly)]
    pattern: Ref<Pattern>,
    search: RefCell<Option<Search>>,
}

impl Scanner {
    pub fn new(search: Search) -> Self {
        Self { head: Object::NEW, pattern: search.pattern.clone(), search: RefCell::new(Some(search)) }
    }

    fn next_match(&self, vm: &Vm, mode: Mode) -> PyResult<Option<Ref<Match>>> {
        let Ok(mut search) = self.search.try_borrow_mut() else {
            return raise!(vm, ValueError, "regular expression scanner already executing");
        };
        let found = search.as_mut().map_or(Ok(None), |search| search.next_match(vm, mode))?;
        // Ending the search lets a mutable subject be resized again.
        let finished = search.take_if(|_| found.is_none());
        drop((search, finished));
        Ok(found)
    }
}

#[methods]
mod scanner {
    #[method]
    fn r#match(vm: &Vm, scanner: &Scanner) -> PyResult<Option<Ref<Match>>> {
        scanner.next_match(vm, Mode::Match)
    }

    #[method]
    fn search(vm: &Vm, scanner: &Scanner) -> PyResult<Option<Ref<Match>>> {
        scanner.next_match(vm, Mode::Search)
    }
}

#[class(name = "callable_iterator", namesake, methods(match_iterator, self_iterator))]
pub struct MatchIterator(pub Scanner);

#[methods]
mod match_iterator {
    #[slot]
    fn __next__(vm: &Vm, iterator: &MatchIterator) -> PyResult<Option<Value>> {
        Ok(iterator.0.next_match(vm, Mode::Search)?.map(Value::from))
    }
}

/// Where a pattern and each of its groups matched.
#[class(name = "re.Match", flags = flags::KEYED_ONLY, methods(match_methods, immutable, generic))]
pub struct Match {
    head: Object,
    #[member(readonly)]
    re: Ref<Pattern>,
    #[member(readonly)]
    string: Value,
    #[member(readonly)]
    pos: usize,
    #[member(readonly)]
    endpos: usize,
    #[member(readonly)]
    lastindex: Option<usize>,
    /// Both ends are -1 for a group that took no part.
    #[untraced]
    spans: Box<[(isize, isize)]>,
}

impl Match {
    /// The number of a group given by number or by name.
    #[inline(always)]
    fn number(&self, vm: &Vm, group: Option<&Value>) -> PyResult<usize> {
        let Some(group) = group else { return Ok(0) };
        let number = match group.as_small_int() {
            None if group.class().slot(slots::INDEX).is_some() => Some(vm.to_saturated_index(group)? as i64),
            None if !self.re.numbers.is_empty() => self.re.numbers.get(vm, group)?.and_then(|number| number.as_i64()),
            number => number,
        };
        number
            .map(|number| number as usize)
            .filter(|&number| number < self.spans.len())
            .ok_or_else(|| vm.error(&exc::IndexError, "no such group"))
    }

    fn span(&self, group: usize) -> Option<Span> {
        let (start, end) = self.spans[group];
        (start >= 0).then_some((start as usize, end as usize))
    }

    #[inline]
    fn text(&self, vm: &Vm, group: Option<&Value>) -> PyResult<Option<Value>> {
        let Some((start, end)) = self.span(self.number(vm, group)?) else { return Ok(None) };
        Ok(Some(match self.string.downcast::<Str>() {
            Some(string) => string.try_substring(vm, start..end)?.into(),
            None => Subject::new(vm, &self.string)?.slice(vm, (start, end))?,
        }))
    }
}

#[methods]
mod match_methods {
    /// Return the text of the whole match, of one group, or of several as a tuple. An unmatched group gives None.
    #[method("(*groups)")]
    fn group(vm: &Vm, found: &Match, groups: &[Value]) -> PyResult<Option<Value>> {
        if groups.len() <= 1 {
            return found.text(vm, groups.first());
        }
        let mut texts = Vec::new();
        for group in groups {
            texts.try_push(vm, found.text(vm, Some(group))?.unwrap_or_default())?;
        }
        Ok(Some(Tuple::try_from_exact_iter(vm, texts.len(), texts.into_iter())?.into()))
    }

    #[slot]
    fn __getitem__(vm: &Vm, found: &Match, group: &Value) -> PyResult<Option<Value>> {
        found.text(vm, Some(group))
    }

    /// Return a tuple of the text of every group, with `default` for those that did not match.
    #[method("(default=None)")]
    fn groups(vm: &Vm, found: &Match, default: Option<Value>) -> PyResult<Ref<Tuple>> {
        Subject::new(vm, &found.string)?.groups(
            vm,
            found.re.groups,
            |group| found.span(group),
            &default.unwrap_or_default(),
        )
    }

    /// Return a dict of the text of every named group, with `default` for those that did not match.
    #[method("(default=None)")]
    fn groupdict(vm: &Vm, found: &Match, default: Option<Value>) -> PyResult<Ref<Dict>> {
        let (texts, default) = (Dict::with_capacity(found.re.numbers.len()), default.unwrap_or_default());
        found.re.numbers.try_for_each(|name, number| {
            texts.set_hashed(vm, name, found.text(vm, Some(&number))?.unwrap_or_else(|| default.clone()))
        })?;
        Ok(texts)
    }

    /// Return the start and the end of a group, or (-1, -1) if it did not match.
    #[method("(group=0, /)")]
    fn span(vm: &Vm, found: &Match, group: Option<&Value>) -> PyResult<(isize, isize)> {
        Ok(found.spans[found.number(vm, group)?])
    }

    /// Return where a group starts, or -1 if it did not match.
    #[method("(group=0, /)")]
    fn start(vm: &Vm, found: &Match, group: Option<&Value>) -> PyResult<isize> {
        Ok(span(vm, found, group)?.0)
    }

    /// Return where a group ends, or -1 if it did not match.
    #[method("(group=0, /)")]
    fn end(vm: &Vm, found: &Match, group: Option<&Value>) -> PyResult<isize> {
        Ok(span(vm, found, group)?.1)
    }

    /// Return the template with its group references filled in, as `sub` would.
    #[method("(template)")]
    fn expand(vm: &Vm, found: &Match, template: &Value) -> PyResult {
        let (template, subject, mut out) =
            (Template::parse(vm, &found.re, template)?, Subject::new(vm, &found.string)?, TextBuf::default());
        template.expand(vm, &mut out, &subject, found.re.groups, |group| found.span(group))?;
        subject.like(vm, &out)
    }

    /// The name of the group that closed last.
    #[getter]
    fn lastgroup(found: &Match) -> Option<Value> {
        found.re.names.get(found.lastindex?).cloned()
    }

    /// The spans of the match and of every group.
    #[getter]
    fn regs(found: &Match) -> Ref<Tuple> {
        Tuple::from_vec(found.spans.iter().map(|span| span.into_value()).collect())
    }

    #[slot]
    fn __repr__(vm: &Vm, found: &Match) -> PyResult<String> {
        let (shown, (start, end)) = (vm.repr(&found.text(vm, None)?.unwrap_or_default())?, found.spans[0]);
        Ok(format!("<re.Match object; span=({start}, {end}), match={}>", shown.text().slice(0..shown.len().min(50))))
    }
}
