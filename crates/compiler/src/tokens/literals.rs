//! Numbers and strings.

use super::*;

const MAX_NESTED_STRINGS: usize = 149;
const MAX_NESTED_FIELDS: usize = 3;

impl Tokenizer {
    /// Reads digits with single underscores between them.
    fn digits(&mut self, radix: u32, what: &str) -> Scanned<()> {
        let is_digit = |byte: u8| char::from(byte).is_digit(radix);
        loop {
            let start = self.at;
            self.skip_while(is_digit);
            if self.peek().is_ascii_digit() {
                return self
                    .malformed(self.at, format!("invalid digit '{}' in {what} literal", char::from(self.peek())));
            }
            if self.at == start {
                return self.malformed(self.at - 1, format!("invalid {what} literal"));
            }
            if !self.eat(b"_") {
                return Ok(());
            }
        }
    }

    pub(super) fn number(&mut self) -> Scanned {
        let radix = match self.rest() {
            [b'0', b'x' | b'X', ..] => Some((16, "hexadecimal")),
            [b'0', b'o' | b'O', ..] => Some((8, "octal")),
            [b'0', b'b' | b'B', ..] => Some((2, "binary")),
            _ => None,
        };
        if let Some((radix, what)) = radix {
            self.at += 2;
            self.eat(b"_");
            return self.digits(radix, what).and_then(|()| self.end_number(what));
        }
        if self.peek() != b'.' {
            self.digits(10, "decimal")?;
        }
        let integer_end = self.at;
        if self.eat(b".") && self.peek().is_ascii_digit() {
            self.digits(10, "decimal")?;
        }
        if let [b'e' | b'E', next @ (b'+' | b'-' | b'0'..=b'9'), ..] = *self.rest() {
            self.at += if next.is_ascii_digit() { 1 } else { 2 };
            self.digits(10, "decimal")?;
        }
        if self.eat(b"j") || self.eat(b"J") {
            return self.end_number("imaginary");
        }
        let significant = self.text[self.start..self.at].trim_start_matches(['0', '_']).len();
        if self.at == integer_end && !self.is_lenient && (1..self.at - self.start).contains(&significant) {
            let message =
                "leading zeros in decimal integer literals are not permitted; use an 0o prefix for octal integers"
                    .into();
            return Err(Fault { problem: Problem::Malformed, message, start: self.start, end: self.at - significant });
        }
        self.end_number("decimal")
    }

    fn end_number(&mut self, what: &str) -> Scanned {
        if self.is_lenient || !self.peek().is_ascii() || !is_name_byte(self.peek()) {
            return Ok(Kind::Number);
        }
        let word = self.rest().split(|&byte| !is_name_byte(byte)).next().unwrap_or_default();
        let is_keyword = matches!(word, b"and" | b"else" | b"for" | b"or" | b"not" | [b'i', b'f' | b'n' | b's', ..]);
        let fault = Fault {
            problem: Problem::Malformed,
            message: format!("invalid {what} literal"),
            start: self.at - 1,
            end: self.at - 1,
        };
        if !is_keyword {
            return Err(fault);
        }
        self.warnings.push(fault);
        Ok(Kind::Number)
    }

    pub(super) fn string(&mut self, prefix: &str, read_line: ReadLine) -> Scanned {
        let conflicts = [('u', 'b'), ('u', 'r'), ('u', 'f'), ('u', 't'), ('b', 'f'), ('b', 't'), ('f', 't')];
        if let Some((first, second)) =
            conflicts.into_iter().find(|&(first, second)| prefix.contains(first) && prefix.contains(second))
        {
            let message = format!("'{first}' and '{second}' prefixes are incompatible");
            return Err(Fault { problem: Problem::Malformed, message, start: self.start, end: self.at });
        }
        let quotes: [&[u8]; 4] = [b"'''", b"\"\"\"", b"'", b"\""];
        let quote = quotes.into_iter().find(|quote| self.eat(quote)).expect("called at a quote");
        if let Some(letter) = prefix.chars().find(|letter| matches!(letter, 'f' | 't')) {
            if self.strings.len() >= MAX_NESTED_STRINGS {
                return self.fault(Problem::TooDeep, self.at - 1, "too many nested f-strings or t-strings");
            }
            self.strings.push(Interpolated {
                start: self.start,
                quote,
                is_raw: prefix.contains('r'),
                letter,
                fields: Vec::new(),
                in_text: true,
            });
            return Ok(if letter == 'f' { Kind::FStringStart } else { Kind::TStringStart });
        }
        let mut has_escaped_quote = false;
        loop {
            self.skip_while(|byte| byte != quote[0] && !matches!(byte, b'\\' | b'\n'));
            if self.eat(quote) {
                return Ok(Kind::String);
            }
            if self.rest().is_empty() && read_line(&mut self.text) {
                continue;
            }
            if self.rest().is_empty() || quote.len() == 1 && self.peek() == b'\n' {
                if let Some(outer) = self.strings.last().filter(|outer| outer.quote == quote) {
                    return self.malformed(self.start, format!("{}-string: expecting '}}'", outer.letter));
                }
                let hint =
                    if has_escaped_quote && quote.len() == 1 { "; perhaps you escaped the end quote?" } else { "" };
                return self.unterminated(self.start, quote, "string", hint);
            }
            if self.eat(b"\\") {
                has_escaped_quote |= self.peek() == quote[0];
                self.eat(b"\r");
            }
            self.at += 1;
        }
    }

    fn unterminated<T>(&self, start: usize, quote: &[u8], what: &str, hint: &str) -> Scanned<T> {
        let (style, line) =
            (if quote.len() == 3 { "triple-quoted " } else { "" }, self.line_of(self.at.min(self.text.len() - 1)));
        let problem = if self.rest().is_empty() { Problem::OpenString } else { Problem::Malformed };
        self.fault(problem, start, format!("unterminated {style}{what} literal (detected at line {line}){hint}"))
    }

    /// Reads the text of a formatted string. Returns nothing at the brace that opens a field.
    pub(super) fn interpolated_text(&mut self, read_line: ReadLine) -> Scanned<Option<Token>> {
        let string = self.strings.last().expect("called inside a string");
        let (&Interpolated { start: opening, quote, is_raw, letter, .. }, in_spec) =
            (string, !string.fields.is_empty());
        let (middle, end) = if letter == 'f' {
            (Kind::FStringMiddle, Kind::FStringEnd)
        } else {
            (Kind::TStringMiddle, Kind::TStringEnd)
        };
        let start = self.at;
        let token = |kind, end| Ok(Some(Token { kind, start, end }));
        if self.eat(quote) {
            self.strings.pop();
            return token(end, self.at);
        }
        let mut in_character_name = false;
        while self.has_more(read_line) && !self.rest().starts_with(quote) {
            match *self.rest() {
                [b'\n', ..] if quote.len() == 1 && in_spec => {
                    return self.malformed(self.at, format!("{letter}-string: newlines are not allowed in format specifiers for single quoted {letter}-strings"));
                }
                [b'\n', ..] if quote.len() == 1 => break,
                [b'{', b'{', ..] | [b'}', b'}', ..] if !in_spec && !in_character_name => {
                    self.at += 2;
                    return token(middle, self.at - 1);
                }
                [b'}', ..] if in_character_name => {
                    self.at += 1;
                    return token(middle, self.at);
                }
                [b'}', ..] if !in_spec => {
                    return self.malformed(self.at, format!("{letter}-string: single '}}' is not allowed"));
                }
                [b'{', ..] if self.at > start => return token(middle, self.at),
                [brace @ (b'{' | b'}'), ..] => {
                    let string = self.strings.last_mut().expect("called inside a string");
                    string.in_text = false;
                    if brace == b'}' {
                        return token(middle, self.at);
                    }
                    string.fields.push(self.brackets.len());
                    if string.fields.len() > MAX_NESTED_FIELDS {
                        return self.malformed(self.at - 1, format!("{letter}-string: expressions nested too deeply"));
                    }
                    return Ok(None);
                }
                [b'\\', b'N', b'{', ..] if !is_raw => (in_character_name, self.at) = (true, self.at + 3),
                [b'\\', b'\r', b'\n', ..] => self.at += 3,
                [b'\\', next, ..] if !matches!(next, b'{' | b'}') => self.at += 2,
                _ => self.at += 1,
            }
        }
        if self.rest().starts_with(quote) {
            token(middle, self.at)
        } else {
            self.unterminated(opening, quote, &format!("{letter}-string"), "")
        }
    }
}
