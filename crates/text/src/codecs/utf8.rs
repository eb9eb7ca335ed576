//! UTF-8.

use super::{Decoder, Encoder, Fault, Handler, fault, fault_run};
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
/// What bytes that are to be left out decode to.
const NOTHING: u32 = u32::MAX;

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
        0x80..0x800 => write(&((0x80c0 | code >> 6 | (code & 0x3f) << 8) as u16).to_le_bytes()),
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
    push_while(out, input, read_utf8)
}

/// Decodes for as long as `read` gives characters, and returns how many bytes that is.
#[inline(always)]
fn push_while(out: &mut TextBuf, input: &[u8], read: impl Fn(&[u8]) -> Option<(u32, usize)>) -> usize {
    let (mut rest, mut block) = (input, [0; BLOCK]);
    loop {
        let (ascii, after) = rest.split_at(ascii_prefix(rest));
        out.push_text(Text::Latin1(ascii));
        rest = after;
        let mut count = 0;
        while count < BLOCK
            && let Some((code, len)) = read(rest)
        {
            (block[count], count, rest) = (code, count + usize::from(code != NOTHING), &rest[len..]);
        }
        if count > 0 {
            out.push_text(Text::Ucs4(&block[..count]));
        }
        if count < BLOCK {
            return input.len() - rest.len();
        }
    }
}

/// [`Decoder::decode_handling`] for an encoding that agrees with ASCII.
#[inline(always)]
pub(super) fn push_handling(
    out: &mut TextBuf,
    input: &[u8],
    handler: Handler,
    read: impl Fn(&[u8]) -> Option<(u32, usize)>,
    fault_length: impl Fn(&[u8]) -> Option<usize>,
) -> bool {
    let repair = |rest: &[u8]| match handler {
        Handler::Ignore => Some((NOTHING, fault_length(rest)?)),
        Handler::Replace => Some((0xfffd, fault_length(rest)?)),
        _ => Some((0xdc00 + u32::from(*rest.first()?), 1)),
    };
    let applies = matches!(handler, Handler::Ignore | Handler::Replace | Handler::SurrogateEscape);
    if applies {
        push_while(out, input, |rest| read(rest).or_else(|| repair(rest)));
    }
    applies
}

/// The length of the malformed or unfinished sequence that `input` starts with.
#[inline(always)]
fn fault_length(input: &[u8]) -> Option<usize> {
    match input {
        [_, 0x80..0xc0, ..] => input.utf8_chunks().next().map(|chunk| chunk.invalid().len()),
        [_, ..] => Some(1),
        [] => None,
    }
}

/// Encodes characters below U+0800 with no branch on their lengths, which alphabets with spaces make hard to predict.
#[inline(always)]
fn write_alphabetic<U: Unit>(block: &mut [u8; 4 * BLOCK + 4], chunk: &[U; BLOCK]) -> usize {
    let (mut pairs, mut len) = ([0_u16; BLOCK], 0);
    for (pair, code) in pairs.iter_mut().zip(chunk.iter().map(|unit| unit.code() as u16)) {
        *pair = if code < 0x80 { code } else { 0x80c0 | code >> 6 | (code & 0x3f) << 8 };
    }
    for pair in pairs {
        block[len % (4 * BLOCK)..][..2].copy_from_slice(&pair.to_le_bytes());
        len += 1 + usize::from(pair >> 15);
    }
    len
}

/// Encodes up to the first surrogate, and returns its index.
fn encode_units<U: Unit>(units: &[U], out: &mut Vec<u8>) -> Option<usize> {
    let mut block = [0; 4 * BLOCK + 4];
    for (number, chunk) in units.chunks(BLOCK).enumerate() {
        let bits = chunk.iter().fold(U::default(), |bits, &unit| bits | unit).code();
        if bits < 0x80 {
            out.extend(chunk.iter().map(|unit| unit.code() as u8));
            continue;
        }
        let has_surrogate = bits >= 0xd800 && chunk.iter().fold(false, |found, unit| found | is_surrogate(unit.code()));
        let surrogate = has_surrogate.then(|| chunk.iter().position(|unit| is_surrogate(unit.code()))).flatten();
        let (chunk, mut len) = (&chunk[..surrogate.unwrap_or(chunk.len())], 0);
        match chunk.first_chunk() {
            Some(whole) if bits < 0x800 => len = write_alphabetic(&mut block, whole),
            // The remainder changes nothing, but proves that there is room.
            _ => chunk.iter().for_each(|unit| len += write_utf8(&mut block[len % (4 * BLOCK)..][..4], unit.code())),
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
        let Some(range) = fault_length(&input[bad..]).map(|len| bad..bad + len) else { return Ok(bad) };
        match input[bad..] {
            [..0xc2 | 0xf5.., ..] => fault(range, "invalid start byte"),
            // The rest of a surrogate may yet arrive, for `surrogatepass` to accept.
            [0xed, 0xa0..=0xbf] if !last => Ok(bad),
            _ if range.end < input.len() => fault(range, "invalid continuation byte"),
            _ if last => fault(range, "unexpected end of data"),
            _ => Ok(bad),
        }
    }

    fn decode_handling(&self, input: &[u8], handler: Handler, out: &mut TextBuf) -> bool {
        push_handling(out, input, handler, read_utf8, fault_length)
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

    fn most_bytes_per_char(&self, width: usize) -> usize {
        (width + 1).min(4)
    }

    fn encode_replacement(&self, text: Text, out: &mut Vec<u8>) -> bool {
        text.is_ascii() && self.encode(text, 0, out).is_ok()
    }
}
