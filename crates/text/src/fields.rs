//! The template language of `str.format`. Errors are the messages of `ValueError`s.

use crate::{Text, Unit, unicode, with_units};

pub type Parsed<T> = Result<T, &'static str>;

/// Literal text, and the replacement field after it.
pub struct Piece<'a> {
    pub literal: Text<'a>,
    pub field: Option<Field<'a>>,
}

pub struct Field<'a> {
    pub name: Text<'a>,
    pub conversion: Option<u32>,
    pub spec: Text<'a>,
    /// Whether `spec` is itself a template.
    pub nested: bool,
}

/// The part of a template that is still to be parsed.
pub struct Template<'a>(pub Text<'a>);

#[inline]
fn find_either(text: Text, first: u8, second: u8) -> Option<usize> {
    with_units!(text, units => units.iter().position(|unit| unit.code() == first.into() || unit.code() == second.into()))
}

/// The character at `index`, with everything outside Latin-1 alike.
#[inline]
fn byte_at(text: Text, index: usize) -> Option<u8> {
    text.try_get(index).map(|code| code.min(0xff) as u8)
}

impl<'a> Template<'a> {
    #[inline(always)]
    pub fn next_piece(&mut self) -> Parsed<Option<Piece<'a>>> {
        let text = self.0;
        let Some(brace) = find_either(text, b'{', b'}') else {
            self.0 = Text::EMPTY;
            return Ok((!text.is_empty()).then_some(Piece { literal: text, field: None }));
        };
        match (byte_at(text, brace), byte_at(text, brace + 1)) {
            (first, second) if first == second => {
                self.0 = text.slice_from(brace + 2);
                Ok(Some(Piece { literal: text.slice(0..brace + 1), field: None }))
            }
            (Some(b'}'), _) => Err("Single '}' encountered in format string"),
            (_, None) => Err("Single '{' encountered in format string"),
            _ => {
                Ok(Some(Piece { literal: text.slice(0..brace), field: Some(self.field(text.slice_from(brace + 1))?) }))
            }
        }
    }

    #[inline(always)]
    fn field(&mut self, text: Text<'a>) -> Parsed<Field<'a>> {
        let (mut at, mut in_brackets) = (0, false);
        loop {
            match byte_at(text, at).ok_or("expected '}' before end of string")? {
                b']' => in_brackets = false,
                _ if in_brackets => {}
                b'[' => in_brackets = true,
                b'{' => return Err("unexpected '{' in field name"),
                b'}' | b':' | b'!' => break,
                _ => {}
            }
            at += 1;
        }
        let mut field = Field { name: text.slice(0..at), conversion: None, spec: Text::EMPTY, nested: false };
        if byte_at(text, at) == Some(b'!') {
            let conversion = text.try_get(at + 1).ok_or("end of string while looking for conversion specifier")?;
            field.conversion = Some(conversion).filter(|&code| code != 0);
            at += 2;
            if !matches!(byte_at(text, at), None | Some(b'}' | b':')) {
                return Err("expected ':' after conversion specifier");
            }
        }
        if byte_at(text, at) != Some(b'}') {
            let (start, mut depth) = (at + 1, 1);
            while depth > 0 {
                at += 1;
                match byte_at(text, at).ok_or("unmatched '{' in format spec")? {
                    b'{' => (field.nested, depth) = (true, depth + 1),
                    b'}' => depth -= 1,
                    _ => {}
                }
            }
            field.spec = text.slice(start..at);
        }
        self.0 = text.slice_from(at + 1);
        Ok(field)
    }
}

#[derive(Debug, PartialEq)]
pub enum Key<'a> {
    Index(usize),
    Name(Text<'a>),
}

impl<'a> Key<'a> {
    #[inline(always)]
    fn parse(text: Text<'a>) -> Parsed<Self> {
        let mut index = 0isize;
        for code in text.chars() {
            let Some(digit) = unicode::decimal_value(code) else { return Ok(Key::Name(text)) };
            let next = index.checked_mul(10).and_then(|index| index.checked_add(digit as isize));
            index = next.ok_or("Too many decimal digits in format string")?;
        }
        Ok(if text.is_empty() { Key::Name(text) } else { Key::Index(index as usize) })
    }
}

#[derive(Debug, PartialEq)]
pub enum Accessor<'a> {
    Attribute(Text<'a>),
    Item(Key<'a>),
}

/// The `.name` and `[key]` parts of a field name that are still to be parsed.
pub struct Accessors<'a>(pub Text<'a>);

/// Separates the argument from what is looked up in it. An empty name asks for the next positional argument.
#[inline(always)]
pub fn split_field_name(name: Text<'_>) -> Parsed<(Key<'_>, Accessors<'_>)> {
    let end = find_either(name, b'.', b'[').unwrap_or(name.len());
    Ok((Key::parse(name.slice(0..end))?, Accessors(name.slice_from(end))))
}

impl<'a> Accessors<'a> {
    #[inline]
    pub fn next_accessor(&mut self) -> Parsed<Option<Accessor<'a>>> {
        let Some(opener) = byte_at(self.0, 0) else { return Ok(None) };
        let text = self.0.slice_from(1);
        let (end, closer_len) = match opener {
            b'.' => (find_either(text, b'.', b'[').unwrap_or(text.len()), 0),
            b'[' => (find_either(text, b']', b']').ok_or("Missing ']' in format string")?, 1),
            _ => return Err("Only '.' or '[' may follow ']' in format field specifier"),
        };
        self.0 = text.slice_from(end + closer_len);
        match text.slice(0..end) {
            name if name.is_empty() => Err("Empty attribute in format string"),
            name if opener == b'.' => Ok(Some(Accessor::Attribute(name))),
            key => Ok(Some(Accessor::Item(Key::parse(key)?))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_nest_and_brackets_quote() {
        let mut template = Template(Text::Latin1(b"a{{{0[}].x!r:>{w}}}"));
        assert_eq!(template.next_piece().unwrap().unwrap().literal, "a{");
        let field = template.next_piece().unwrap().unwrap().field.unwrap();
        assert_eq!((field.spec.to_string().as_str(), field.conversion, field.nested), (">{w}", Some(0x72), true));
        let (first, mut rest) = split_field_name(field.name).unwrap();
        assert_eq!(first, Key::Index(0));
        assert_eq!(rest.next_accessor(), Ok(Some(Accessor::Item(Key::Name(Text::Latin1(b"}"))))));
        assert_eq!(rest.next_accessor(), Ok(Some(Accessor::Attribute(Text::Latin1(b"x")))));
        assert_eq!(template.next_piece().err(), Some("Single '}' encountered in format string"));
    }
}
