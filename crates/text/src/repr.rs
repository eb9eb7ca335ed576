//! Writing strings and bytes as literals.

use crate::{Flavor, Text, TextBuf, search, unicode, with_units, words};

const fn hex_digit(code: u32, place: usize) -> u8 {
    b"0123456789abcdef"[(code >> (4 * place)) as usize & 15]
}

/// Appends `\xhh`, `\uhhhh` or `\Uhhhhhhhh`, whichever is shortest.
pub fn push_hex_escape(out: &mut TextBuf, code: u32) {
    #[inline(always)]
    fn push<const N: usize>(out: &mut TextBuf, letter: u8, code: u32) {
        let escape: [u8; N] = std::array::from_fn(|index| match index {
            0 => b'\\',
            1 => letter,
            _ => hex_digit(code, N - 1 - index),
        });
        out.push_text(Text::Latin1(&escape));
    }
    match code {
        ..=0xff => push::<4>(out, b'x', code),
        0x100..=0xffff => push::<6>(out, b'u', code),
        _ => push::<10>(out, b'U', code),
    }
}

/// How each byte is written in a bytes literal, quotes aside, and in how many characters.
static SPELLINGS: [([u8; 4], u8); 256] = {
    let (mut spellings, mut code) = ([([0; 4], 0); 256], 0);
    while code < 256 {
        spellings[code as usize] = match code as u8 {
            b'\t' => (*b"\\t  ", 2),
            b'\n' => (*b"\\n  ", 2),
            b'\r' => (*b"\\r  ", 2),
            b'\\' => ([b'\\'; 4], 2),
            byte @ 0x20..0x7f => ([byte; 4], 1),
            _ => ([b'\\', b'x', hex_digit(code, 1), hex_digit(code, 0)], 4),
        };
        code += 1;
    }
    spellings
};

/// Bytes often need many escapes, so each is looked up and none is searched for.
fn push_spelled(out: &mut TextBuf, bytes: &[u8]) {
    let mut block = [0; 260];
    for chunk in bytes.chunks(63) {
        let mut length = 0_u8;
        for &byte in chunk {
            let (spelling, size) = SPELLINGS[usize::from(byte)];
            block[usize::from(length)..][..4].copy_from_slice(&spelling);
            length += size;
        }
        out.push_text(Text::Latin1(&block[..length.into()]));
    }
}

/// Appends the inside of a literal, escaping backslashes, `quote` and whatever is not printable.
pub fn push_escaped(out: &mut TextBuf, mut text: Text, quote: Option<u8>, flavor: Flavor) {
    if let (Text::Latin1(bytes), Flavor::Bytes) = (text, flavor)
        && quote.is_none_or(|quote| search::find_char(text, quote.into()).is_none())
    {
        return push_spelled(out, bytes);
    }
    let quote = u32::from(quote.unwrap_or(b'\\'));
    let special = |code| code == quote || code == 0x5c || !flavor.test(code, unicode::is_printable);
    let suspects = |word| words::unusual(word) | words::equal(word, quote as u8) | words::equal(word, 0x5c);
    while let Some(index) = with_units!(text, units => words::position(units, suspects, special)) {
        out.push_text(text.slice(0..index));
        match text.get(index) {
            code @ (0x09 | 0x0a | 0x0d) => out.push_text(Text::Latin1(&SPELLINGS[code as usize].0[..2])),
            code @ 0x20..0x7f => out.push_text(Text::Latin1(&[b'\\', code as u8])),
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
pub fn push_escaped_above(out: &mut TextBuf, text: Text, limit: u32) {
    text.chars().for_each(|code| if code <= limit { out.push(code) } else { push_hex_escape(out, code) });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals() {
        assert_eq!(repr(Text::Ucs2(&[0x27, 0xe9, 0xd800, 0x0a]), Flavor::Str).as_text(), r#""'é\ud800\n""#);
        assert_eq!(repr(Text::Latin1(b"'\"\xe9\\"), Flavor::Bytes).as_text(), r#"b'\'"\xe9\\'"#);
        let mut escaped = TextBuf::new();
        push_escaped_above(&mut escaped, Text::Ucs4(&[0x1f600]), 0x7f);
        assert_eq!(escaped.as_text(), r"\U0001f600");
    }
}
