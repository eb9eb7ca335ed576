//! UTF-8.

use super::{Decoder, Encoder, Fault, fault, fault_run};
use crate::unicode::{MAX_CHAR, is_surrogate};
use crate::{Text, TextBuf, Unit, with_units};

pub struct Utf8;

/// How many bytes at the start of `input` are ASCII.
#[inline]
pub(super) fn ascii_prefix(input: &[u8]) -> usize {
    let whole = input.chunks_exact(16).take_while(|chunk| chunk.is_ascii()).count() * 16;
    whole + input[whole..].iter().take_while(|byte| byte.is_ascii()).count()
}

/// Characters are converted this many at a time, in a buffer on the stack.
const BLOCK: usize = 64;

/// Encodes any code point, surrogates too, and returns the number of bytes.
#[inline(always)]
fn write_utf8(target: &mut [u8], code: u32) -> usize {
    let tail = |shift: u32| 0x80 | (code >> shift) as u8 & 0x3f;
    let mut write = |bytes: &[u8]| {
        target[..bytes.len()].copy_from_slice(bytes);
        bytes.len()
    };
    match code {
        ..0x80 => write(&[code as u8]),
        0x80..0x800 => write(&[0xc0 | (code >> 6) as u8, tail(0)]),
        0x800..0x1_0000 => write(&[0xe0 | (code >> 12) as u8, tail(6), tail(0)]),
        _ => write(&[0xf0 | (code >> 18) as u8, tail(12), tail(6), tail(0)]),
    }
}

pub(super) fn push_utf8(out: &mut Vec<u8>, code: u32) {
    let mut bytes = [0; 4];
    let len = write_utf8(&mut bytes, code);
    out.extend_from_slice(&bytes[..len]);
}

/// The character that `input` starts with and its length, unless that is malformed or unfinished.
#[inline(always)]
fn read_utf8(input: &[u8]) -> Option<(u32, usize)> {
    let join =
        |lead: u8, tails: &[u8]| tails.iter().fold(lead.into(), |code: u32, tail| code << 6 | u32::from(tail & 0x3f));
    match *input {
        [lead @ ..0x80, ..] => Some((lead.into(), 1)),
        [lead @ 0xc2..0xe0, 0x80..0xc0, ..] => Some((join(lead & 0x1f, &input[1..2]), 2)),
        [lead @ 0xe0..0xf0, 0x80..0xc0, 0x80..0xc0, ..] => {
            Some((join(lead & 0xf, &input[1..3]), 3)).filter(|&(code, _)| code >= 0x800 && !is_surrogate(code))
        }
        [lead @ 0xf0..0xf5, 0x80..0xc0, 0x80..0xc0, 0x80..0xc0, ..] => {
            Some((join(lead & 7, &input[1..4]), 4)).filter(|(code, _)| (0x1_0000..=MAX_CHAR).contains(code))
        }
        _ => None,
    }
}

/// Decodes as much of `input` as is well formed, and returns how many bytes that is.
pub(crate) fn push_well_formed(out: &mut TextBuf, input: &[u8]) -> usize {
    let (mut rest, mut block) = (input, [0; BLOCK]);
    loop {
        let (ascii, after) = rest.split_at(ascii_prefix(rest));
        out.push_text(Text::Latin1(ascii));
        rest = after;
        let mut count = 0;
        while count < BLOCK
            && let Some((code, len)) = read_utf8(rest)
        {
            (block[count], count, rest) = (code, count + 1, &rest[len..]);
        }
        if count > 0 {
            out.push_text(Text::Ucs4(&block[..count]));
        }
        if count < BLOCK {
            return input.len() - rest.len();
        }
    }
}

/// Encodes up to the first surrogate, and returns its index.
fn encode_units<U: Unit>(units: &[U], out: &mut Vec<u8>) -> Option<usize> {
    let mut block = [0; 4 * BLOCK + 4];
    for (number, chunk) in units.chunks(BLOCK).enumerate() {
        if chunk.iter().fold(U::default(), |bits, &unit| bits | unit).code() < 0x80 {
            out.extend(chunk.iter().map(|unit| unit.code() as u8));
            continue;
        }
        let has_surrogate = chunk.iter().fold(false, |found, unit| found | is_surrogate(unit.code()));
        let surrogate = has_surrogate.then(|| chunk.iter().position(|unit| is_surrogate(unit.code()))).flatten();
        let mut len = 0;
        for unit in &chunk[..surrogate.unwrap_or(chunk.len())] {
            // The remainder changes nothing, but proves that there is room.
            len += write_utf8(&mut block[len % (4 * BLOCK)..][..4], unit.code());
        }
        out.extend_from_slice(&block[..len]);
        if let Some(index) = surrogate {
            return Some(number * BLOCK + index);
        }
    }
    None
}

impl Decoder for Utf8 {
    fn name(&self) -> &'static str {
        "utf-8"
    }

    fn decode(&mut self, input: &[u8], start: usize, last: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        let bad = start + push_well_formed(out, &input[start..]);
        let Some(chunk) = input[bad..].utf8_chunks().next() else { return Ok(bad) };
        let range = bad..bad + chunk.invalid().len();
        match input[bad..] {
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
        match with_units!(text, units => encode_units(&units[start..], out)) {
            Some(index) => fault_run(text, start + index, is_surrogate, "surrogates not allowed"),
            None => Ok(()),
        }
    }

    fn encode_replacement(&self, text: Text, out: &mut Vec<u8>) -> bool {
        text.is_ascii() && self.encode(text, 0, out).is_ok()
    }
}
