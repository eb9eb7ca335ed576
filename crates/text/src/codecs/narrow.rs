//! Encodings with one byte per character.

use super::utf8::ascii_prefix;
use super::{Decoder, Encoder, Fault, fault, fault_run};
use crate::{Text, TextBuf};

pub struct Ascii;
pub struct Latin1;

const UNDEFINED: &str = "character maps to <undefined>";

#[inline]
fn encode_each(
    text: Text,
    start: usize,
    out: &mut Vec<u8>,
    reason: &'static str,
    byte_for: impl Fn(u32) -> Option<u8>,
) -> Result<(), Fault> {
    let before = out.len();
    out.extend(text.slice_from(start).chars().map_while(&byte_for));
    match start + out.len() - before {
        end if end == text.len() => Ok(()),
        bad => fault_run(text, bad, |code| byte_for(code).is_none(), reason),
    }
}

impl Decoder for Ascii {
    fn name(&self) -> &'static str {
        "ascii"
    }

    fn decode(&mut self, input: &[u8], start: usize, _: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        let end = start + ascii_prefix(&input[start..]);
        out.push_text(Text::Latin1(&input[start..end]));
        if end == input.len() { Ok(end) } else { fault(end..end + 1, "ordinal not in range(128)") }
    }
}

impl Encoder for Ascii {
    fn name(&self) -> &'static str {
        "ascii"
    }

    fn encode(&self, text: Text, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        encode_each(text, start, out, "ordinal not in range(128)", |code| (code < 0x80).then_some(code as u8))
    }
}

impl Decoder for Latin1 {
    fn name(&self) -> &'static str {
        "latin-1"
    }

    fn decode(&mut self, input: &[u8], start: usize, _: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        out.push_text(Text::Latin1(&input[start..]));
        Ok(input.len())
    }
}

impl Encoder for Latin1 {
    fn name(&self) -> &'static str {
        "latin-1"
    }

    fn encode(&self, text: Text, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        encode_each(text, start, out, "ordinal not in range(256)", |code| code.try_into().ok())
    }
}

/// A table of the character for each byte, where U+FFFE marks an undefined byte.
pub struct Charmap<'a>(pub Text<'a>);

impl Decoder for Charmap<'_> {
    fn name(&self) -> &'static str {
        "charmap"
    }

    fn decode(&mut self, input: &[u8], start: usize, _: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        for (index, &byte) in input.iter().enumerate().skip(start) {
            match self.0.try_get(byte.into()) {
                None | Some(0xfffe) => return fault(index..index + 1, UNDEFINED),
                Some(code) => out.push(code),
            }
        }
        Ok(input.len())
    }
}

/// The inverse of a [`Charmap`], sorted by character.
pub struct ReverseCharmap(Vec<(u32, u8)>);

impl ReverseCharmap {
    pub fn new(table: Text) -> Self {
        let mut pairs: Vec<_> = table.chars().zip(0..=u8::MAX).filter(|&(code, _)| code != 0xfffe).collect();
        pairs.sort_unstable();
        Self(pairs)
    }

    /// The last byte that decodes to `code`.
    fn byte_for(&self, code: u32) -> Option<u8> {
        let end = self.0.partition_point(|pair| pair.0 <= code);
        self.0[..end].last().filter(|pair| pair.0 == code).map(|pair| pair.1)
    }

    pub fn size_in_bytes(&self) -> usize {
        size_of_val(self.0.as_slice())
    }
}

impl Encoder for ReverseCharmap {
    fn name(&self) -> &'static str {
        "charmap"
    }

    fn encode(&self, text: Text, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        encode_each(text, start, out, UNDEFINED, |code| self.byte_for(code))
    }
}
