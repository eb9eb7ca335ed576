//! The small productions of XML, read from text that may end at any point.

use std::borrow::Cow;

use scoria_object::Raised;

use crate::errors::Code;

/// Why a token was not completed.
pub enum Stop {
    /// It continues past the text that has arrived.
    More,
    /// The document is malformed, this many bytes into the token.
    Bad(Code, usize),
    Raised,
}

impl From<Raised> for Stop {
    fn from(_: Raised) -> Self {
        Self::Raised
    }
}

impl From<Code> for Stop {
    fn from(code: Code) -> Self {
        Self::Bad(code, 0)
    }
}

pub type Scan<T = ()> = Result<T, Stop>;

#[inline]
pub fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

#[inline]
pub fn is_char(c: char) -> bool {
    matches!(c, ' '..='\u{FFFD}' | '\t' | '\r' | '\n' | '\u{10000}'..)
}

#[inline]
pub const fn is_name_start(c: char) -> bool {
    matches!(c, 'a'..='z' | 'A'..='Z' | '_' | ':' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}' | '\u{F8}'..='\u{2FF}'
        | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{200C}'..='\u{200D}' | '\u{2070}'..='\u{218F}'
        | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}')
}

#[inline(always)]
pub fn is_name(c: char) -> bool {
    static IN_ASCII: [bool; 128] = {
        let (mut table, mut byte) = ([false; 128], 0);
        while byte < 128 {
            table[byte as usize] = can_continue_name(byte as char);
            byte += 1u8;
        }
        table
    };
    IN_ASCII.get(c as usize).copied().unwrap_or_else(|| can_continue_name(c))
}

const fn can_continue_name(c: char) -> bool {
    is_name_start(c) || matches!(c, '0'..='9' | '-' | '.' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}' | '\u{2040}')
}

pub fn unix_lines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

pub enum Reference<'a> {
    Char(char),
    Entity(&'a str),
}

/// Reads one token, which starts where `text` does.
pub struct Cursor<'a> {
    text: &'a str,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    #[inline(always)]
    pub fn taken(&self) -> &'a str {
        &self.text[..self.at]
    }

    pub fn fail<T>(&self, code: Code) -> Scan<T> {
        Err(if self.rest().is_empty() { Stop::More } else { Stop::Bad(code, self.at) })
    }

    #[inline(always)]
    pub fn peek(&self) -> Scan<char> {
        match self.text.as_bytes().get(self.at) {
            Some(&byte @ ..0x80) => Ok(byte.into()),
            _ => self.rest().chars().next().ok_or(Stop::More),
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, word: &str) -> Scan<bool> {
        let rest = &self.text.as_bytes()[self.at..];
        match rest.get(..word.len()) {
            Some(start) if start == word.as_bytes() => {
                self.at += word.len();
                Ok(true)
            }
            None if word.as_bytes().starts_with(rest) => Err(Stop::More),
            _ => Ok(false),
        }
    }

    #[inline(always)]
    pub fn expect(&mut self, word: &str, code: Code) -> Scan {
        if self.eat(word)? { Ok(()) } else { self.fail(code) }
    }

    #[inline(always)]
    pub fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let mut length = rest.bytes().position(|byte| !byte.is_ascii() || !accepts(byte.into())).unwrap_or(rest.len());
        if rest.as_bytes().get(length).is_some_and(|byte| !byte.is_ascii()) {
            length = rest[length..].find(|c| !accepts(c)).map_or(rest.len(), |more| length + more);
        }
        self.at += length;
        &rest[..length]
    }

    #[inline(always)]
    pub fn space(&mut self) -> bool {
        !self.take_while(is_space).is_empty()
    }

    pub fn need_space(&mut self, code: Code) -> Scan {
        if self.space() { Ok(()) } else { self.fail(code) }
    }

    #[inline]
    pub fn name(&mut self, code: Code) -> Scan<&'a str> {
        if !is_name_start(self.peek()?) {
            return self.fail(code);
        }
        let name = self.take_while(is_name);
        self.peek().map(|_| name)
    }

    /// The characters before `end`, which is consumed too.
    pub fn until(&mut self, end: &str) -> Scan<&'a str> {
        let start = self.at;
        loop {
            self.take_while(|c| is_char(c) && c as u32 != u32::from(end.as_bytes()[0]));
            let found = &self.text[start..self.at];
            if self.eat(end)? {
                return Ok(found);
            }
            self.expect(&end[..1], Code::InvalidToken)?;
        }
    }

    pub fn quoted(&mut self, code: Code) -> Scan<&'a str> {
        let quote = if self.peek()? == '"' { "\"" } else { "'" };
        self.expect(quote, code)?;
        self.until(quote)
    }

    /// `&name;` or `&#number;`.
    pub fn reference(&mut self) -> Scan<Reference<'a>> {
        let start = self.at;
        self.at += 1;
        if !self.eat("#")? {
            let name = self.name(Code::InvalidToken)?;
            self.expect(";", Code::InvalidToken)?;
            return Ok(match name {
                "lt" => Reference::Char('<'),
                "gt" => Reference::Char('>'),
                "amp" => Reference::Char('&'),
                "quot" => Reference::Char('"'),
                "apos" => Reference::Char('\''),
                _ => Reference::Entity(name),
            });
        }
        let radix = if self.eat("x")? { 16 } else { 10 };
        let digits = self.take_while(|c| c.is_digit(radix));
        if digits.is_empty() {
            return self.fail(Code::InvalidToken);
        }
        self.expect(";", Code::InvalidToken)?;
        let found = u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).filter(|&c| is_char(c));
        found.map(Reference::Char).ok_or(Stop::Bad(Code::BadCharRef, start))
    }

    /// ` name="value"` in an XML declaration.
    fn setting(&mut self, name: &str) -> Scan<Option<&'a str>> {
        let start = self.at;
        if !(self.space() && self.eat(name)?) {
            self.at = start;
            return Ok(None);
        }
        self.space();
        self.expect("=", Code::XmlDecl)?;
        self.space();
        let start = self.at + 1;
        let value = self.quoted(Code::XmlDecl)?;
        match value.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)) {
            Some(offset) => Err(Stop::Bad(Code::XmlDecl, start + offset)),
            None if name == "encoding" && !value.starts_with(char::is_alphabetic) => {
                Err(Stop::Bad(Code::XmlDecl, start))
            }
            None => Ok(Some(value)),
        }
    }
}

/// The version, encoding and standalone flag in a whole `<?xml ... ?>`.
pub fn declaration(text: &str, is_entity: bool) -> Scan<(Option<&str>, Option<&str>, i64)> {
    let mut cursor = Cursor { text, at: "<?xml".len() };
    let (version, encoding) = (cursor.setting("version")?, cursor.setting("encoding")?);
    let standalone = match cursor.setting("standalone")? {
        None => -1,
        Some("no") if !is_entity => 0,
        Some("yes") if !is_entity => 1,
        Some(other) => return Err(Stop::Bad(Code::XmlDecl, cursor.at - other.len() - 1)),
    };
    match (is_entity, version, encoding) {
        (true, _, None) => return cursor.fail(Code::TextDecl),
        (false, None, _) => return Err(Stop::Bad(Code::XmlDecl, "<?xml ".len())),
        _ => cursor.space(),
    };
    cursor.expect("?>", Code::XmlDecl)?;
    Ok((version, encoding, standalone))
}
