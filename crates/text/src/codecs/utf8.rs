//! UTF-8.

use super::{Decoder, Encoder, Fault, fault, fault_run};
use crate::unicode::is_surrogate;
use crate::{Text, TextBuf, Unit, with_units};

pub struct Utf8;

/// How many bytes at the start of `input` are ASCII.
#[inline]
pub(super) fn ascii_prefix(input: &[u8]) -> usize {
    let whole = input.chunks_exact(16).take_while(|chunk| chunk.is_ascii()).count() * 16;
    whole + input[whole..].iter().take_while(|byte| byte.is_ascii()).count()
}

/// Encodes any code point, surrogates too.
#[inline]
pub(super) fn push_utf8(out: &mut Vec<u8>, code: u32) {
    let tail = |shift: u32| 0x80 | (code >> shift) as u8 & 0x3f;
    match code {
        ..0x80 => out.push(code as u8),
        0x80..0x800 => out.extend([0xc0 | (code >> 6) as u8, tail(0)]),
        0x800..0x1_0000 => out.extend([0xe0 | (code >> 12) as u8, tail(6), tail(0)]),
        _ => out.extend([0xf0 | (code >> 18) as u8, tail(12), tail(6), tail(0)]),
    }
}

impl Decoder for Utf8 {
    fn name(&self) -> &'static str {
        "utf-8"
    }

    fn decode(&mut self, input: &[u8], start: usize, last: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        let ascii = start + ascii_prefix(&input[start..]);
        out.push_text(Text::Latin1(&input[start..ascii]));
        let Some(chunk) = input[ascii..].utf8_chunks().next() else { return Ok(ascii) };
        out.push_str(chunk.valid());
        let bad = ascii + chunk.valid().len();
        let range = bad..bad + chunk.invalid().len();
        match input[bad..] {
            [] => Ok(bad),
            [..0xc2 | 0xf5.., ..] => fault(range, "invalid start byte"),
            // The rest of a surrogate may yet arrive, for `surrogatepass` to accept.
            [0xed, 0xa0..=0xbf] if !last => Ok(bad),
            _ if range.end < input.len() => fault(range, "invalid continuation byte"),
            _ if last => fault(range, "unexpected end of data"),
            _ => Ok(bad),
        }
    }
}

impl Encoder for Utf8 {
    fn name(&self) -> &'static str {
        "utf-8"
    }

    fn encode(&self, text: Text, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        with_units!(text, units => for (index, unit) in units.iter().enumerate().skip(start) {
            if is_surrogate(unit.code()) {
                return fault_run(text, index, is_surrogate, "surrogates not allowed");
            }
            push_utf8(out, unit.code());
        });
        Ok(())
    }

    fn encode_replacement(&self, text: Text, out: &mut Vec<u8>) -> bool {
        text.is_ascii() && self.encode(text, 0, out).is_ok()
    }
}
