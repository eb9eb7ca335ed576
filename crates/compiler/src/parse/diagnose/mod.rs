//! Syntax errors in Python's words and at Python's positions.
//!
//! Ruff says where the source first goes wrong. Where its reason is one that Python also gives, `reasons` translates
//! it; otherwise `hints` looks at the tokens around that place for a mistake that Python has advice for.

mod escapes;
mod hints;
mod reasons;

use super::source::{Source, span};
use crate::tokens::{Fault, Kind, Problem, Token, Tokenizer};
use crate::{Error, ErrorKind, Mode, Options, Result, Warning, flags};
use ruff_python_ast as ruff;
use ruff_python_parser::{ParseError, Parsed};
use ruff_text_size::{Ranged, TextRange};

type Found = Option<Box<Error>>;

/// The source as Python's tokenizer sees it.
pub struct Reading<'a> {
    source: &'a Source<'a>,
    options: &'a Options,
    /// Up to the fault, if there is one, and then an end token.
    tokens: Vec<Token>,
    fault: Option<Fault>,
    fault_is_in_string: bool,
}

impl<'a> Reading<'a> {
    /// Fails only for nesting so deep that parsing should not be tried.
    pub fn new(source: &'a Source<'a>, options: &'a Options, warnings: &mut Vec<Warning>) -> Result<Self> {
        let text = source.text;
        let mut tokenizer =
            Tokenizer::new([text, if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }].concat(), false);
        let mut tokens = Vec::with_capacity(text.len() / 6);
        let fault = loop {
            match tokenizer.next(&mut |_| false) {
                Ok(Token { kind: Kind::End, .. }) => break None,
                Ok(token) => {
                    tokens.push(Token { start: token.start.min(text.len()), end: token.end.min(text.len()), ..token })
                }
                Err(fault) => break Some(fault),
            }
        };
        tokens.push(Token { kind: Kind::End, start: text.len(), end: text.len() });
        let reading =
            Reading { source, options, tokens, fault, fault_is_in_string: tokenizer.is_in_interpolated_string() };
        warnings.extend(
            tokenizer
                .warnings
                .iter()
                .map(|fault| Warning { message: fault.message.clone(), error: reading.lexical(fault) }),
        );
        warnings.extend(reading.escape_warnings());
        match &reading.fault {
            Some(fault) if fault.problem == Problem::TooDeep => Err(reading.lexical(fault)),
            _ => Ok(reading),
        }
    }

    fn lexical(&self, fault: &Fault) -> Box<Error> {
        let clamp = |offset: usize| self.source.text.floor_char_boundary(offset);
        let mut error = self.source.error(span(clamp(fault.start), clamp(fault.end)), &fault.message);
        (error.kind, error.end_offset) = match fault.problem {
            Problem::Indentation => (ErrorKind::Indentation, -1),
            Problem::Tabs => (ErrorKind::Tab, 0),
            Problem::OpenBracket | Problem::BadContinuation => (ErrorKind::Syntax, 0),
            Problem::OpenLine => (ErrorKind::Syntax, -1),
            Problem::Malformed | Problem::OpenString | Problem::TooDeep => {
                error.text = error.text.map(|text| text.trim_end_matches('\n').to_owned());
                (ErrorKind::Syntax, error.end_offset)
            }
        };
        error
    }

    /// Under `barry_as_FLUFL`, the source with its `<>` spelt as Ruff expects.
    pub fn with_ordinary_inequality(&self) -> Result<Option<String>> {
        let indices = || 0..self.tokens.len();
        let is_imported =
            |index| self.word(index) == "barry_as_FLUFL" && self.word(self.start_after(index, &[]) + 1) == "__future__";
        let is_on = self.options.flags & flags::FUTURE_BARRY_AS_BDFL != 0
            || self.source.text.contains("barry_as_FLUFL") && indices().any(is_imported);
        let mut text = is_on.then(|| self.source.text.to_owned());
        for (index, &Token { start, end, .. }) in self.tokens.iter().enumerate().take_while(|_| is_on) {
            match (self.word(index), &mut text) {
                ("!=", _) => return Err(self.error(index, index, "with Barry as BDFL, use '<>' instead of '!='")),
                ("<>", Some(text)) => text.replace_range(start..end, "!="),
                _ => {}
            }
        }
        Ok(text)
    }

    /// What a prompt gets for input that is right so far.
    fn unless_incomplete(&self, is_incomplete: bool, mut error: Box<Error>) -> Box<Error> {
        if is_incomplete && self.options.flags & flags::ALLOW_INCOMPLETE_INPUT != 0 {
            (error.kind, error.message) = (ErrorKind::IncompleteInput, "incomplete input".into());
        }
        error
    }

    pub fn check(&self, parsed: &Parsed<ruff::Mod>) -> Result<()> {
        let first = parsed.errors().iter().min_by_key(|error| reasons::noticed_at(error));
        let unsupported = parsed
            .unsupported_syntax_errors()
            .iter()
            .find(|newer| reasons::is_enforced(newer))
            .filter(|newer| first.is_none_or(|first| newer.start() <= first.start()));
        let at = first.map(|error| self.index_at(error.start().to_usize()));
        // Ruff's offset cannot tell a dedent from the token after it.
        let at = at.map(|at| (at..self.tokens.len() - 1).find(|&index| self.kind(index) != Kind::Dedent).unwrap_or(at));
        let explain = |error: &ParseError, at| {
            // Python reads the rest of a call before it objects to the order of the arguments.
            let is_inside = |other: &ParseError| {
                other.error != error.error
                    && (at..self.rightward(at, &[])).contains(&self.index_at(other.start().to_usize()))
            };
            if error.error == ruff_python_parser::ParseErrorType::PositionalAfterKeywordArgument
                && parsed.errors().iter().any(is_inside)
            {
                return self.invalid(at);
            }
            self.reason(error, at).or_else(|| self.hint(at)).unwrap_or_else(|| self.invalid(at))
        };
        let explained = unsupported
            .map(|newer| self.unsupported(newer))
            .or_else(|| first.zip(at).map(|(error, at)| explain(error, at)));
        let lacks_block = explained.as_ref().is_some_and(|error| error.message.starts_with("expected an indented"));
        let at = at.map(|at| at + usize::from(lacks_block && self.kind(at) == Kind::Newline));
        let ends_early =
            at.is_some_and(|at| self.tokens[at..].iter().all(|token| token.start == self.source.text.len()));
        let Some(fault) = &self.fault else {
            let has_implied_newline =
                self.options.mode == Mode::Exec && at.is_some_and(|at| self.kind(at) == Kind::Newline);
            return explained.map_or_else(
                || self.check_layout(parsed.syntax()),
                |error| Err(self.unless_incomplete(ends_early && !has_implied_newline, error)),
            );
        };
        let is_last = fault.start >= self.source.text.len();
        let is_open = matches!(fault.problem, Problem::OpenBracket | Problem::OpenString)
            || fault.problem == Problem::OpenLine && !is_last;
        let mut lexical = self.lexical(fault);
        if fault.problem == Problem::OpenLine && is_last && self.options.mode != Mode::Exec {
            lexical.message = "unexpected character after line continuation character".into();
        }
        // A lexical error usually explains the parser's, even an earlier one.
        Err(match explained.filter(|_| !ends_early && at.is_none_or(|at| self.kind(at) != Kind::End)) {
            None => self.unless_incomplete(is_open, lexical),
            Some(error) if self.fault_is_in_string || error.message.starts_with("unexpected ") => error,
            Some(_) if matches!(fault.problem, Problem::Malformed | Problem::OpenString) => lexical,
            Some(error)
                if fault.problem == Problem::OpenBracket
                    && (error.end_line > lexical.line || error.message.starts_with("positional")) =>
            {
                lexical
            }
            Some(error) => error,
        })
    }

    /// What Ruff accepts in any mode, and Python does not.
    fn check_layout(&self, tree: &ruff::Mod) -> Result<()> {
        let last = self.tokens.len() - 1;
        if self.kind(0) == Kind::Indent {
            return Err(self.invalid(0));
        }
        let is_typed_star = |&index: &usize| {
            let gap = || &self.source.text[self.tokens[index + 1].end..self.tokens[index + 2].start];
            self.word(index) == "*"
                && self.word(index + 1) == ","
                && gap().trim_start_matches(' ').starts_with("# type:")
        };
        if let Some(star) = (0..last).take_while(|_| self.options.flags & flags::TYPE_COMMENTS != 0).find(is_typed_star)
        {
            return Err(self.error(star, star + 1, "bare * has associated type comment"));
        }
        let (Mode::Single, ruff::Mod::Module(module)) = (self.options.mode, tree) else { return Ok(()) };
        let Some(first) = module.body.first() else { return Err(self.unless_incomplete(true, self.invalid(last))) };
        let line_end = (self.index_at(first.end().to_usize())..last)
            .find(|&index| self.kind(index) == Kind::Newline)
            .unwrap_or(last);
        let is_compound = super::statements::is_compound(first);
        match (line_end + 1..last).find(|&index| self.kind(index) != Kind::Dedent) {
            Some(next) if is_compound => Err(self.invalid(next)),
            Some(_) => {
                Err(self.error(line_end, line_end, "multiple statements found while compiling a single statement"))
            }
            None if is_compound
                && !self.source.text.ends_with('\n')
                && (line_end + 1 == last || self.options.flags & flags::DONT_IMPLY_DEDENT != 0) =>
            {
                Err(self.unless_incomplete(true, self.invalid(line_end)))
            }
            None => Ok(()),
        }
    }

    /// The token at or after an offset. Where several start there, the first.
    fn index_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.start < offset && token.end <= offset).min(self.tokens.len() - 1)
    }

    fn kind(&self, index: usize) -> Kind {
        self.tokens.get(index).map_or(Kind::End, |token| token.kind)
    }

    /// The text of a name or an operator, or nothing.
    fn word(&self, index: usize) -> &'a str {
        let token = self.tokens.get(index).filter(|token| matches!(token.kind, Kind::Name | Kind::Operator));
        token.map_or("", |token| &self.source.text[token.start..token.end])
    }

    fn before(&self, index: usize) -> &'a str {
        self.word(index.wrapping_sub(1))
    }

    fn range(&self, first: usize, last: usize) -> TextRange {
        let token = |index: usize| self.tokens[index.min(self.tokens.len() - 1)];
        span(token(first).start, token(last.max(first)).end)
    }

    fn error(&self, first: usize, last: usize, message: impl Into<String>) -> Box<Error> {
        if !matches!(self.kind(first), Kind::Newline | Kind::Indent | Kind::Dedent | Kind::End) {
            return self.source.error(self.range(first, last), message);
        }
        // These have no text to underline.
        let (text, offset) = (self.source.text, self.range(first, first).start().to_usize());
        let offset = if offset == text.len() { text.strip_suffix('\n').unwrap_or(text).len() } else { offset };
        let mut error = self.source.error(span(offset, offset), message);
        (error.offset, error.end_offset) = match self.kind(first) {
            Kind::Newline => (error.offset, error.offset + 1),
            Kind::Indent => (self.range(first, first).len().to_u32() as i32, -1),
            _ if self.tokens[first.min(self.tokens.len() - 1)].start < text.len() => (error.offset - 1, -1),
            _ => (error.offset, -1),
        };
        error
    }

    fn indentation_error(&self, at: usize, message: impl Into<String>) -> Box<Error> {
        Box::new(Error { kind: ErrorKind::Indentation, ..*self.error(at, at, message) })
    }

    fn invalid(&self, at: usize) -> Box<Error> {
        match self.kind(at) {
            Kind::Indent => self.indentation_error(at, "unexpected indent"),
            Kind::Dedent => self.indentation_error(at, "unexpected unindent"),
            _ => self.error(at, at, INVALID),
        }
    }

    /// The tokens before `at` in its statement or brackets, nearest first, without the insides of other brackets.
    fn leftward(&self, at: usize) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        let level = (0..at).rev().map(move |index| {
            let outside = depth;
            depth -= self.nesting(index);
            (index, outside.min(depth))
        });
        let same_statement =
            |index| !matches!(self.kind(index), Kind::Newline | Kind::Indent | Kind::Dedent) && self.word(index) != ";";
        level
            .take_while(move |&(index, depth)| depth >= 0 && same_statement(index))
            .filter(|&(_, depth)| depth == 0)
            .map(|(index, _)| index)
    }

    /// The first token from `at` on, outside further brackets, that is one of `stops` or ends the enclosing construct.
    fn rightward(&self, at: usize, stops: &[&str]) -> usize {
        let mut depth = 0;
        let stop = (at..self.tokens.len()).find(|&index| {
            let is_stop = depth == 0
                && (stops.contains(&self.word(index)) || self.word(index) == ";" || self.kind(index) == Kind::Newline);
            depth += self.nesting(index);
            is_stop || depth < 0
        });
        stop.unwrap_or(self.tokens.len() - 1)
    }

    fn nesting(&self, index: usize) -> i32 {
        match (self.kind(index), self.word(index)) {
            (Kind::FStringStart | Kind::TStringStart, _) | (_, "(" | "[" | "{") => 1,
            (Kind::FStringEnd | Kind::TStringEnd, _) | (_, ")" | "]" | "}") => -1,
            _ => 0,
        }
    }

    /// The first token after the nearest of `stops` to the left, or else of the statement or brackets.
    fn start_after(&self, at: usize, stops: &[&str]) -> usize {
        self.leftward(at).take_while(|&index| !stops.contains(&self.word(index))).last().unwrap_or(at)
    }

    fn enclosing_bracket(&self, at: usize) -> Option<usize> {
        self.start_after(at, &[]).checked_sub(1).filter(|&index| self.nesting(index) > 0)
    }

    /// Reads the expression that the tokens in `first..end` start with, and where in the source it lies.
    fn with_expression<T>(
        &self,
        first: usize,
        end: usize,
        read: impl FnOnce(&ruff::Expr, &dyn Fn(TextRange) -> TextRange) -> Option<T>,
    ) -> Option<T> {
        let range = Some(self.range(first, end.checked_sub(1)?)).filter(|_| first < end)?;
        // The parentheses admit `yield`, `:=` and line breaks.
        let parsed = ruff_python_parser::parse_unchecked(
            &format!("({})", &self.source.text[range]),
            ruff_python_parser::Mode::Expression.into(),
        );
        let place = |inner: TextRange| {
            span(inner.start().to_usize().max(1) - 1, (inner.end().to_usize() - 1).min(range.len().to_usize()))
                + range.start()
        };
        let expression = parsed.syntax().as_expression().map(|tree| &*tree.body);
        let is_whole = |expression: &&ruff::Expr| {
            parsed.errors().iter().all(|error| error.start() >= expression.end() && !expression.range().is_empty())
        };
        let result = expression.filter(is_whole).and_then(|expression| read(expression, &place));
        super::release(parsed);
        result
    }

    /// An error about the expression at `first`, whose description goes into the message.
    fn about_expression(&self, first: usize, stops: &[&str], message: impl FnOnce(&str) -> String) -> Found {
        self.with_expression(first, self.rightward(first, stops), |expression, place| {
            Some(self.source.error(place(expression.range()), message(reasons::describe(expression))))
        })
    }
}

const INVALID: &str = "invalid syntax";
