//! Writing strings and bytes as literals.

use crate::{Flavor, Text, TextBuf, search, unicode, with_units, words};

/// Appends `\xhh`, `\uhhhh` or `\Uhhhhhhhh`, whichever is shortest.
pub fn push_hex_escape(out: &mut TextBuf, code: u32) {
    let (prefix, digits) = match code {
        ..=0xff => ("\\x", 2),
        0x100..=0xffff => ("\\u", 4),
        _ => ("\\U", 8),
    };
    out.push_str(prefix);
    out.extend((0..digits).rev().map(|digit| b"0123456789abcdef"[(code >> (4 * digit)) as usize & 15].into()));
}

/// Appends the inside of a literal, escaping backslashes, `quote` and whatever is not printable.
pub fn push_escaped(out: &mut TextBuf, mut text: Text, quote: Option<u8>, flavor: Flavor) {
    let quote = u32::from(quote.unwrap_or(b'\\'));
    let special = |code| code == quote || code == 0x5c || !flavor.test(code, unicode::is_printable);
    let suspects = |word| words::unusual(word) | words::equal(word, quote as u8) | words::equal(word, 0x5c);
    while let Some(index) = with_units!(text, units => words::position(units, suspects, special)) {
        out.push_text(text.slice(0..index));
        match text.get(index) {
            0x09 => out.push_str("\\t"),
            0x0a => out.push_str("\\n"),
            0x0d => out.push_str("\\r"),
            code @ 0x20..0x7f => out.extend([0x5c, code]),
            code => push_hex_escape(out, code),
        }
        text = text.slice_from(index + 1);
    }
    out.push_text(text);
}

/// Single quotes, unless double ones avoid all escaping of quotes.
pub fn choose_quote(text: Text) -> u8 {
    let has = |quote: u8| search::find_char(text, quote.into()).is_some();
    if has(b'\'') && !has(b'"') { b'"' } else { b'\'' }
}

/// Appends the `repr` of a `str` or of a `bytes`.
pub fn push_repr(out: &mut TextBuf, text: Text, flavor: Flavor) {
    let quote = choose_quote(text);
    if flavor == Flavor::Bytes {
        out.push(b'b'.into());
    }
    out.push(quote.into());
    push_escaped(out, text, Some(quote), flavor);
    out.push(quote.into());
}

pub fn repr(text: Text, flavor: Flavor) -> TextBuf {
    let mut out = TextBuf::with_capacity(text.len() + text.len() / 8 + 8);
    push_repr(&mut out, text, flavor);
    out
}

/// Escapes every code point above `limit`. With 0x7f, this turns a `repr` into an `ascii`.
pub fn escape_above(text: Text, limit: u32) -> TextBuf {
    let mut out = TextBuf::with_capacity(text.len());
    text.chars().for_each(|code| if code <= limit { out.push(code) } else { push_hex_escape(&mut out, code) });
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals() {
        assert_eq!(repr(Text::Ucs2(&[0x27, 0xe9, 0xd800, 0x0a]), Flavor::Str).as_text(), r#""'é\ud800\n""#);
        assert_eq!(repr(Text::Latin1(b"'\"\xe9\\"), Flavor::Bytes).as_text(), r#"b'\'"\xe9\\'"#);
        assert_eq!(escape_above(Text::Ucs4(&[0x1f600]), 0x7f).as_text(), r"\U0001f600");
    }
}
