//! `_tokenize`: the tokenizer behind the `tokenize` module.

use scoria_compiler::tokens::{Fault, Kind, OPERATORS, Problem, Token, Tokenizer};
use scoria_compiler::{Error, ErrorKind};
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_tokenize",
    doc: "The tokenizer behind the tokenize module.",
    classes: &[TokenIterator::class],
    ..ModuleDef::EMPTY
};

/// Iterate over the tokens of the lines that `readline` returns.
#[class(name = "_tokenize.TokenizerIter", methods(iterator))]
struct TokenIterator {
    head: Object,
    read_line: Value,
    encoding: Option<Value>,
    is_lenient: bool,
    /// Empty at the end, and while a token is being read.
    #[untraced]
    state: Cell<Option<Box<State>>>,
}

#[derive(Default)]
struct State {
    tokenizer: Tokenizer,
    line_starts: Vec<usize>,
    /// The last line had no line break, and was given one.
    is_padded: bool,
    is_exhausted: bool,
    /// The last offset turned into a column, and that column, so that a long line is counted once.
    counted: (usize, usize),
    /// The text of the last token's lines, by its range.
    shown: Option<((usize, usize), Value)>,
}

impl TokenIterator {
    fn next_line(&self, vm: &Vm) -> PyResult<String> {
        let Some(line) = vm.call(&self.read_line, &[]).catch(vm, &exc::StopIteration)? else {
            return Ok(String::new());
        };
        let line = match &self.encoding {
            Some(encoding) if line.is_a::<Bytes>() => {
                vm.call_method(&line, intern!("decode"), &[encoding.clone(), "replace".into_value()])?
            }
            Some(_) => return raise!(vm, TypeError, "readline() returned a non-bytes object"),
            None => line,
        };
        let Some(line) = line.downcast::<Str>() else {
            return raise!(vm, TypeError, "readline() returned a non-string object");
        };
        let line = line.to_str(vm)?;
        // The tokenizer's text may double to take it, and a token copies both itself and its lines.
        vm.ensure_room(8 * line.len()).map(|()| line.to_owned())
    }

    fn next_token(&self, vm: &Vm, state: &mut State) -> PyResult<Token> {
        let mut outcome = Ok(());
        let token = state.tokenizer.next(&mut |text| {
            let line = if state.is_exhausted {
                String::new()
            } else {
                self.next_line(vm).map_err(|raised| outcome = Err(raised)).unwrap_or_default()
            };
            let is_kept = text.try_reserve(line.len() + 1).or_raise(vm).map_err(|raised| outcome = Err(raised)).is_ok();
            state.is_exhausted = line.is_empty() || !is_kept;
            if !state.is_exhausted {
                state.line_starts.push(text.len());
                state.is_padded = !line.ends_with('\n');
                text.extend([&*line, if state.is_padded { "\n" } else { "" }]);
            }
            !state.is_exhausted
        });
        outcome?;
        token.map_err(|fault| {
            let Error { kind, message, line, offset, text, .. } = state.error(fault);
            let place = tuple!["<string>", line, offset, text, (), ()];
            vm.error_with(crate::source::class_of(kind), &tuple![message, place])
        })
    }
}

impl State {
    fn line_index(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset).saturating_sub(1)
    }

    /// The line, from 1, and the column of an offset that belongs to the line of `anchor`.
    fn locate(&mut self, anchor: usize, offset: usize) -> (i32, i32) {
        let index = self.line_index(anchor);
        let start = self.line_starts.get(index).copied().unwrap_or(0);
        let (from, column) = if (start + 1..=offset).contains(&self.counted.0) { self.counted } else { (start, 0) };
        self.counted = (
            offset,
            column + self.tokenizer.text.as_bytes()[from..offset].iter().filter(|&&byte| byte & 0xc0 != 0x80).count(),
        );
        (index as i32 + 1, self.counted.1 as i32)
    }

    fn error(&mut self, fault: Fault) -> Error {
        let (kind, message) = match fault.problem {
            Problem::OpenBracket | Problem::OpenLine => {
                (ErrorKind::Syntax, "unexpected EOF in multi-line statement".into())
            }
            Problem::Indentation => (ErrorKind::Indentation, fault.message),
            Problem::Tabs => (ErrorKind::Tab, fault.message),
            _ => (ErrorKind::Syntax, fault.message),
        };
        let (line, column) = match fault.problem {
            Problem::OpenBracket | Problem::OpenLine => (self.line_starts.len() as i32, -1),
            _ => self.locate(fault.start, fault.start),
        };
        let text = self.tokenizer.text[self.line_starts[line as usize - 1]..].lines().next().map(str::to_owned);
        Error { kind, message, line, offset: column + 1, end_line: line, end_offset: column + 1, text }
    }

    fn describe(&mut self, Token { kind, start, mut end }: Token, is_lenient: bool) -> Value {
        let length = self.tokenizer.text.len();
        if start == length {
            let place = if is_lenient { (self.line_starts.len() + 1, 0) } else { (self.line_starts.len(), -1) };
            return tuple![kind as u8, "", place, place, ""].into();
        }
        let written = length - usize::from(self.is_padded);
        if kind == Kind::Newline && !is_lenient {
            end = start;
        }
        let last = if end > start { end - 1 } else { end };
        let mut places = [self.locate(start, start), self.locate(last, end)];
        if kind == Kind::FStringMiddle || kind == Kind::TStringMiddle {
            places[1] = self.locate(end, end);
        }
        if !is_lenient && matches!(kind, Kind::Indent | Kind::Dedent) {
            (end, places) = (start, places.map(|(line, _)| (line, -1)));
        }
        let range = (
            self.line_starts[places[0].0 as usize - 1],
            self.line_starts.get(places[1].0 as usize).copied().unwrap_or(written),
        );
        let text = &self.tokenizer.text;
        let lines = self
            .shown
            .take()
            .filter(|shown| shown.0 == range)
            .map_or_else(|| text[range.0..range.1].into_value(), |shown| shown.1);
        self.shown = Some((range, lines.clone()));
        let text = &text[start.min(written)..end.min(written)];
        let exact = || {
            OPERATORS
                .split(' ')
                .position(|operator| operator == if text == "<>" { "!=" } else { text })
                .map(|index| index + 7)
        };
        let number = (kind == Kind::Operator && !is_lenient).then(exact).flatten().unwrap_or(kind as usize);
        tuple![number, text, places[0], places[1], lines].into()
    }
}

#[methods]
mod iterator {
    #[new("(readline, /, *, extra_tokens, encoding=None)")]
    fn new(_class: &Type, read_line: Value, is_lenient: bool, encoding: Option<&Str>) -> Ref<TokenIterator> {
        let state = Box::new(State { tokenizer: Tokenizer::new(String::new(), is_lenient), ..State::default() });
        TokenIterator {
            head: Object::NEW,
            read_line,
            encoding: encoding.map(Str::to_value),
            is_lenient,
            state: Cell::new(Some(state)),
        }
        .create()
    }

    #[slot]
    fn __iter__(iterator: &Value) -> Value {
        iterator.clone()
    }

    #[slot]
    fn __next__(vm: &Vm, iterator: &TokenIterator) -> PyResult<Option<Value>> {
        let Some(mut state) = iterator.state.take() else { return Ok(None) };
        let token = iterator.next_token(vm, &mut state)?;
        vm.ensure_room(8 * (token.end - token.start))?;
        let described = state.describe(token, iterator.is_lenient);
        iterator.state.set(Some(state).filter(|_| token.kind != Kind::End));
        Ok(Some(described))
    }
}
