//! Python's tokens as the `tokenize` module shows them, and its lexical errors in its own words.
//!
//! The parser has a lexer of its own, but it reads whole files, recovers from errors and accepts a little too much.

mod literals;

const MAX_BRACKETS: usize = 200;
const MAX_INDENTS: usize = 100;

/// The values are those of the `token` module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    End = 0,
    Name = 1,
    Number = 2,
    String = 3,
    Newline = 4,
    Indent = 5,
    Dedent = 6,
    Operator = 55,
    FStringStart = 59,
    FStringMiddle = 60,
    FStringEnd = 61,
    TStringStart = 62,
    TStringMiddle = 63,
    TStringEnd = 64,
    Comment = 65,
    /// A line break that ends no statement.
    Continuation = 66,
}

/// In the order of their numbers in the `token` module, which start at 7.
pub const OPERATORS: &str = "( ) [ ] : , ; + - * / | & < > = . % { } == != <= >= ~ ^ << >> ** += -= *= /= %= &= |= ^= <<= >>= **= // //= @ @= -> ... := !";

/// The offsets are in [`Tokenizer::text`].
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    Malformed,
    /// A string that more input could still close.
    OpenString,
    /// The input ended inside the bracket at the fault's offset.
    OpenBracket,
    /// The input ended after a backslash.
    OpenLine,
    BadContinuation,
    Indentation,
    Tabs,
    TooDeep,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub problem: Problem,
    pub message: String,
    pub start: usize,
    pub end: usize,
}

type Scanned<T = Kind> = Result<T, Fault>;

/// A formatted or template string that is being read.
struct Interpolated {
    start: usize,
    quote: &'static [u8],
    is_raw: bool,
    letter: char,
    /// How many brackets were open outside each replacement field that is open now.
    fields: Vec<usize>,
    /// Reading text or a format specification, not an expression.
    in_text: bool,
}

#[derive(Default)]
pub struct Tokenizer {
    /// All that has been read.
    pub text: String,
    /// Reports comments and line breaks, and lets pass much of what is not Python.
    is_lenient: bool,
    start: usize,
    at: usize,
    within_line: bool,
    line_is_blank: bool,
    /// Each is a width with tabs of eight columns, and with tabs of one.
    indents: Vec<(usize, usize)>,
    pending_dedents: usize,
    brackets: Vec<usize>,
    strings: Vec<Interpolated>,
    /// Numbers that run into a keyword, which is deprecated.
    pub warnings: Vec<Fault>,
}

/// Appends the next line to the text, with its line break, and says whether there was one.
pub type ReadLine<'a> = &'a mut dyn FnMut(&mut String) -> bool;

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

impl Tokenizer {
    /// `text` is empty or ends with a line break.
    pub fn new(text: String, is_lenient: bool) -> Self {
        Tokenizer { text, is_lenient, ..Tokenizer::default() }
    }

    pub fn is_in_interpolated_string(&self) -> bool {
        !self.strings.is_empty()
    }

    pub fn next(&mut self, read_line: ReadLine) -> Result<Token, Fault> {
        if self.strings.last().is_some_and(|string| string.in_text) {
            self.start = self.at;
            if let Some(token) = self.interpolated_text(read_line)? {
                return Ok(token);
            }
        }
        self.scan(read_line).map(|kind| Token { kind, start: self.start, end: self.at })
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte of this line, or a line break.
    fn peek(&self) -> u8 {
        self.rest().first().copied().unwrap_or(b'\n')
    }

    fn eat(&mut self, expected: &[u8]) -> bool {
        let found = self.rest().starts_with(expected);
        self.at += if found { expected.len() } else { 0 };
        found
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }

    fn eat_line_break(&mut self) -> bool {
        self.eat(b"\n") || self.eat(b"\r\n")
    }

    fn has_more(&mut self, read_line: ReadLine) -> bool {
        self.at < self.text.len() || read_line(&mut self.text)
    }

    fn line_of(&self, offset: usize) -> usize {
        self.text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1
    }

    fn fault<T>(&self, problem: Problem, at: usize, message: impl Into<String>) -> Scanned<T> {
        Err(Fault { problem, message: message.into(), start: at, end: at })
    }

    fn malformed<T>(&self, at: usize, message: impl Into<String>) -> Scanned<T> {
        self.fault(Problem::Malformed, at, message)
    }

    fn continue_line(&mut self, read_line: ReadLine) -> Scanned<()> {
        if !self.eat_line_break() {
            return self.fault(
                Problem::BadContinuation,
                self.at,
                "unexpected character after line continuation character",
            );
        }
        if self.has_more(read_line) {
            Ok(())
        } else {
            self.end_of_input().and(self.fault(Problem::OpenLine, self.at - 1, "unexpected EOF while parsing"))
        }
    }

    fn end_of_input(&self) -> Scanned {
        let Some(&open) = self.brackets.last() else { return Ok(Kind::End) };
        self.fault(Problem::OpenBracket, open, format!("'{}' was never closed", &self.text[open..=open]))
    }

    /// Reads the start of a line. Returns whether it is indented further than the last.
    fn indentation(&mut self, read_line: ReadLine) -> Scanned<bool> {
        let (mut width, mut narrow, mut before_backslash) = (0, 0, 0);
        while self.has_more(read_line) && matches!(self.peek(), b' ' | b'\t' | b'\x0c' | b'\\') {
            self.at += 1;
            match self.text.as_bytes()[self.at - 1] {
                b' ' => (width, narrow) = (width + 1, narrow + 1),
                b'\t' => (width, narrow) = (width / 8 * 8 + 8, narrow + 1),
                b'\x0c' => (width, narrow) = (0, 0),
                _ => {
                    before_backslash = if before_backslash == 0 { width } else { before_backslash };
                    self.continue_line(read_line)?;
                    self.start = self.at;
                }
            }
        }
        self.line_is_blank = matches!(self.rest().first(), Some(b'#' | b'\n' | b'\r'));
        if self.line_is_blank || !self.brackets.is_empty() {
            return Ok(false);
        }
        let (width, narrow) =
            if before_backslash == 0 { (width, narrow) } else { (before_backslash, before_backslash) };
        self.pending_dedents = self.indents.iter().rev().take_while(|indent| indent.0 > width).count();
        self.indents.truncate(self.indents.len() - self.pending_dedents);
        let outer = self.indents.last().copied().unwrap_or_default();
        if width > outer.0 && self.pending_dedents > 0 {
            self.skip_while(|byte| byte != b'\n');
            return self.fault(Problem::Indentation, self.at, "unindent does not match any outer indentation level");
        }
        if width.cmp(&outer.0) != narrow.cmp(&outer.1) {
            return self.fault(Problem::Tabs, self.start, "inconsistent use of tabs and spaces in indentation");
        }
        self.indents.extend((width > outer.0).then_some((width, narrow)));
        if self.indents.len() >= MAX_INDENTS {
            return self.fault(Problem::Indentation, self.start, "too many levels of indentation");
        }
        Ok(width > outer.0)
    }

    fn scan(&mut self, read_line: ReadLine) -> Scanned {
        loop {
            self.start = self.at;
            if !std::mem::replace(&mut self.within_line, true) && self.indentation(read_line)? {
                return Ok(Kind::Indent);
            }
            self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\x0c'));
            self.start = self.at;
            if self.pending_dedents > 0 {
                self.pending_dedents -= 1;
                return Ok(Kind::Dedent);
            }
            let kind = match self.rest() {
                [] => return self.end_of_input(),
                [b'\\', ..] => {
                    self.at += 1;
                    self.continue_line(read_line)?;
                    continue;
                }
                [b'#', ..] => {
                    self.skip_while(|byte| !matches!(byte, b'\n' | b'\r'));
                    Kind::Comment
                }
                [b'\n', ..] | [b'\r', b'\n', ..] => {
                    self.within_line = !self.eat_line_break();
                    if self.line_is_blank || !self.brackets.is_empty() { Kind::Continuation } else { Kind::Newline }
                }
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number()?,
                [first, ..] if is_name_byte(*first) || matches!(first, b'"' | b'\'') => {
                    self.name_or_string(read_line)?
                }
                _ => self.operator()?,
            };
            if self.is_lenient || !matches!(kind, Kind::Comment | Kind::Continuation) {
                return Ok(kind);
            }
        }
    }

    fn name_or_string(&mut self, read_line: ReadLine) -> Scanned {
        self.skip_while(is_name_byte);
        let word = &self.text[self.start..self.at];
        if matches!(self.peek(), b'"' | b'\'') && word.len() <= 5 {
            let prefix = word.to_ascii_lowercase();
            if "bfrtu".chars().filter(|&letter| prefix.contains(letter)).count() == prefix.len() {
                return self.string(&prefix, read_line);
            }
        }
        let is_allowed = |offset, character| match offset {
            0 => character == '_' || unicode_ident::is_xid_start(character),
            _ => unicode_ident::is_xid_continue(character),
        };
        if !self.is_lenient
            && !word.is_ascii()
            && let Some((offset, character)) =
                word.char_indices().find(|&(offset, character)| !is_allowed(offset, character))
        {
            return self.invalid_character(self.start + offset, character);
        }
        Ok(Kind::Name)
    }

    fn invalid_character(&self, at: usize, character: char) -> Scanned {
        match (crate::unparse::is_printable(character), u32::from(character)) {
            (true, code) => self.malformed(at, format!("invalid character '{character}' (U+{code:04X})")),
            (false, code) => self.malformed(at, format!("invalid non-printable character U+{code:04X}")),
        }
    }

    fn operator(&mut self) -> Scanned {
        let first = self.peek();
        let depth = self.brackets.len();
        if let Some(string) = self
            .strings
            .last_mut()
            .filter(|string| first == b':' && string.fields.last().is_some_and(|outside| outside + 1 == depth))
        {
            string.in_text = true;
            self.at += 1;
            return Ok(Kind::Operator);
        }
        self.at += match self.rest() {
            [b'*', b'*', b'=', ..]
            | [b'/', b'/', b'=', ..]
            | [b'<', b'<', b'=', ..]
            | [b'>', b'>', b'=', ..]
            | [b'.', b'.', b'.', ..] => 3,
            [b'*', b'*', ..] | [b'/', b'/', ..] | [b'<', b'<', ..] | [b'>' | b'-', b'>', ..] => 2,
            [b'<', b'>', ..] if !self.is_lenient => 2,
            [first, b'=', ..] if b"=!<>+-*/%&|^@:".contains(first) => 2,
            _ => 1,
        };
        match first {
            b'(' | b'[' | b'{' if depth >= MAX_BRACKETS => {
                return self.fault(Problem::TooDeep, self.start, "too many nested parentheses");
            }
            b'(' | b'[' | b'{' => self.brackets.push(self.start),
            b')' | b']' | b'}' => self.close_bracket(first.into())?,
            _ if !first.is_ascii_graphic() => return self.invalid_character(self.start, first.into()),
            _ => {}
        }
        Ok(Kind::Operator)
    }

    fn close_bracket(&mut self, closing: char) -> Scanned<()> {
        let open = self.brackets.pop();
        if let Some(string) =
            self.strings.last_mut().filter(|string| string.fields.last() == Some(&self.brackets.len()))
        {
            let letter = string.letter;
            string.fields.pop();
            string.in_text = true;
            return if closing == '}' {
                Ok(())
            } else {
                self.malformed(self.start, format!("{letter}-string: unmatched '{closing}'"))
            };
        }
        match open.map(|open| (open, char::from(self.text.as_bytes()[open]))) {
            _ if self.is_lenient => Ok(()),
            None => self.malformed(self.start, format!("unmatched '{closing}'")),
            Some((_, opening)) if matches!((opening, closing), ('(', ')') | ('[', ']') | ('{', '}')) => Ok(()),
            Some((open, opening)) => {
                let place = if self.text[open..self.start].contains('\n') {
                    format!(" on line {}", self.line_of(open))
                } else {
                    String::new()
                };
                self.malformed(
                    self.start,
                    format!("closing parenthesis '{closing}' does not match opening parenthesis '{opening}'{place}"),
                )
            }
        }
    }
}
