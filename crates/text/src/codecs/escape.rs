//! Backslash escapes, as in string and bytes literals.

use super::{Decoder, Encoder, Fault, Handler, fault};
use crate::{Flavor, Text, TextBuf, repr, unicode};

/// An escape that is accepted with a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadEscape {
    Unknown(u8),
    /// An octal escape above 0o377.
    Octal(u32),
}

/// `unicode-escape`, or `raw-unicode-escape`, which knows only `\u` and `\U`.
pub struct UnicodeEscape {
    raw: bool,
    char_named: fn(&str) -> Option<u32>,
    pub first_bad: Option<BadEscape>,
}

impl UnicodeEscape {
    pub fn raw() -> Self {
        Self { raw: true, char_named: |_| None, first_bad: None }
    }

    pub fn new(char_named: fn(&str) -> Option<u32>) -> Self {
        Self { raw: false, char_named, first_bad: None }
    }
}

/// The value and length of the number in the first `limit` bytes of `input`.
fn leading_number(input: &[u8], radix: u32, limit: usize) -> (u32, usize) {
    let digits = input.iter().take(limit).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, len), digit| (value * radix + digit, len + 1))
}

/// Decodes an escape that strings and bytes share, from just after its backslash. Returns the bytes used.
fn common_escape(input: &[u8], mask: u32, out: &mut TextBuf, first_bad: &mut Option<BadEscape>) -> usize {
    let letter = input[0];
    if let (code, len @ 1..) = leading_number(input, 8, 3) {
        if code > 0o377 {
            first_bad.get_or_insert(BadEscape::Octal(code));
        }
        out.push(code & mask);
        return len;
    }
    match memchr::memchr(letter, b"\\'\"abfnrtv") {
        Some(index) => out.push(b"\\'\"\x07\x08\x0c\n\r\t\x0b"[index].into()),
        None if letter == b'\n' => {}
        None => {
            first_bad.get_or_insert(BadEscape::Unknown(letter));
            out.extend([b'\\', letter].map(u32::from));
        }
    }
    1
}

impl Decoder for UnicodeEscape {
    fn name(&self) -> &'static str {
        if self.raw { "rawunicodeescape" } else { "unicodeescape" }
    }

    fn decode(&mut self, input: &[u8], mut at: usize, last: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        while let Some(plain) = memchr::memchr(b'\\', &input[at..]) {
            out.push_text(Text::Latin1(&input[at..at + plain]));
            let start = at + plain;
            let cut_short =
                |end, reason| if end == input.len() && !last { Ok(start) } else { fault(start..end, reason) };
            at = start + 2;
            let (digits, truncated) = match input.get(start + 1) {
                None if self.raw && last => {
                    at = start;
                    break;
                }
                None => return cut_short(input.len(), "\\ at end of string"),
                Some(b'u') => (4, "truncated \\uXXXX escape"),
                Some(b'U') => (8, "truncated \\UXXXXXXXX escape"),
                Some(_) if self.raw => {
                    out.push_text(Text::Latin1(&input[start..at]));
                    continue;
                }
                Some(b'x') => (2, "truncated \\xXX escape"),
                Some(b'N') => {
                    const MALFORMED: &str = "malformed \\N character escape";
                    let Some(rest) = input[at..].strip_prefix(b"{") else { return cut_short(at, MALFORMED) };
                    let name = match memchr::memchr(b'}', rest) {
                        None => return cut_short(input.len(), MALFORMED),
                        Some(0) => return fault(start..at + 1, MALFORMED),
                        Some(len) => &rest[..len],
                    };
                    at += name.len() + 2;
                    match str::from_utf8(name).ok().and_then(self.char_named) {
                        Some(code) => out.push(code),
                        None => return fault(start..at, "unknown Unicode character name"),
                    }
                    continue;
                }
                Some(_) => {
                    at = start + 1 + common_escape(&input[start + 1..], u32::MAX, out, &mut self.first_bad);
                    continue;
                }
            };
            let (code, len) = leading_number(&input[at..], 16, digits);
            at += len;
            if len < digits {
                return cut_short(at, truncated);
            } else if code > unicode::MAX_CHAR {
                return fault(
                    start..at,
                    if self.raw { "\\Uxxxxxxxx out of range" } else { "illegal Unicode character" },
                );
            }
            out.push(code);
        }
        out.push_text(Text::Latin1(&input[at..]));
        Ok(input.len())
    }
}

impl Encoder for UnicodeEscape {
    fn name(&self) -> &'static str {
        Decoder::name(self)
    }

    fn encode(&self, text: Text, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        let mut escaped = TextBuf::from_latin1(std::mem::take(out));
        if self.raw {
            repr::push_escaped_above(&mut escaped, text.slice_from(start), 0xff);
        } else {
            repr::push_escaped(&mut escaped, text.slice_from(start), None, Flavor::Bytes);
        }
        *out = escaped.into_latin1();
        Ok(())
    }
}

/// Decodes the inside of a bytes literal. The error is the message of a `ValueError`.
pub fn decode_bytes_escapes(input: &[u8], errors: &str) -> Result<(TextBuf, Option<BadEscape>), String> {
    let (mut out, mut first_bad, mut rest) = (TextBuf::with_capacity(input.len()), None, input);
    while let Some(plain) = memchr::memchr(b'\\', rest) {
        out.push_text(Text::Latin1(&rest[..plain]));
        rest = &rest[plain + 1..];
        let used = match rest {
            [] => return Err("Trailing \\ in string".into()),
            [b'x', digits @ ..] => {
                let (code, len) = leading_number(digits, 16, 2);
                match Handler::from_name(errors) {
                    _ if len == 2 => out.push(code),
                    Some(Handler::Ignore) => {}
                    Some(Handler::Replace) => out.push(b'?'.into()),
                    Some(Handler::Strict) => {
                        return Err(format!("invalid \\x escape at position {}", input.len() - rest.len() - 1));
                    }
                    _ => return Err(format!("decoding error; unknown error handling code: {errors}")),
                }
                1 + len
            }
            _ => common_escape(rest, 0xff, &mut out, &mut first_bad),
        };
        rest = &rest[used..];
    }
    out.push_text(Text::Latin1(rest));
    Ok((out, first_bad))
}
