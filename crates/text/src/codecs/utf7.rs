//! UTF-7 (RFC 2152): ASCII, with other characters in runs of base-64 UTF-16 between `+` and `-`.

use super::wide::{join_surrogates, utf16_units};
use super::{Decoder, Encoder, Fault, fault};
use crate::{Text, TextBuf};

pub struct Utf7;

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

fn sextet(byte: u8) -> Option<u32> {
    memchr::memchr(byte, ALPHABET).map(|value| value as u32)
}

fn is_direct(code: u32) -> bool {
    matches!(code, 0x09 | 0x0a | 0x0d | 0x20..0x7e) && !b"+\\".contains(&(code as u8))
}

/// Decodes a run. Returns a high surrogate that is still unpaired, and the value and number of the spare bits.
fn decode_run(run: &[u8], out: &mut TextBuf) -> (Option<u32>, u32, u32) {
    let (mut high, mut bits, mut count) = (None, 0, 0);
    for value in run.iter().filter_map(|&byte| sextet(byte)) {
        (bits, count) = (bits << 6 | value, count + 6);
        if count >= 16 {
            count -= 16;
            let unit = bits >> count;
            bits &= (1 << count) - 1;
            match (high.take(), unit) {
                (Some(high), 0xdc00..0xe000) => out.push(join_surrogates(high, unit)),
                (lone, 0xd800..0xdc00) => {
                    out.extend(lone);
                    high = Some(unit);
                }
                (lone, _) => out.extend(lone.into_iter().chain([unit])),
            }
        }
    }
    (high, bits, count)
}

impl Decoder for Utf7 {
    fn name(&self) -> &'static str {
        "utf7"
    }

    fn decode(&mut self, input: &[u8], mut at: usize, last: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        while let Some(&byte) = input.get(at) {
            if !byte.is_ascii() {
                return fault(at..at + 1, "unexpected special character");
            } else if byte != b'+' {
                out.push(byte.into());
                at += 1;
                continue;
            }
            let end = at + 1 + input[at + 1..].iter().take_while(|&&byte| sextet(byte).is_some()).count();
            let after = input.get(end).copied();
            if after.is_none() && !last {
                return Ok(at);
            }
            match (after, decode_run(&input[at + 1..end], out)) {
                (Some(b'-'), _) if end == at + 1 => out.push(b'+'.into()),
                (Some(_), _) if end == at + 1 => return fault(at..end + 1, "ill-formed sequence"),
                (None, (None, 0, ..6)) => {}
                (None, _) => return fault(at..end, "unterminated shift sequence"),
                (_, (_, _, 6..)) => return fault(at..end + 1, "partial character in shift sequence"),
                (_, (_, 1.., _)) => return fault(at..end + 1, "non-zero padding bits in shift sequence"),
                (Some(after), (high, ..)) => out.extend(high.filter(|_| after.is_ascii())),
            }
            at = end + usize::from(after == Some(b'-'));
        }
        Ok(at)
    }
}

impl Encoder for Utf7 {
    fn name(&self) -> &'static str {
        "utf7"
    }

    fn encode(&self, text: Text, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        let mut chars = text.slice_from(start).chars().peekable();
        while let Some(first) = chars.next() {
            if is_direct(first) {
                out.push(first as u8);
                continue;
            }
            out.push(b'+');
            if first == b'+'.into() {
                out.push(b'-');
                continue;
            }
            let run = [first].into_iter().chain(std::iter::from_fn(|| chars.next_if(|&code| !is_direct(code))));
            let (mut bits, mut count) = (0u32, 0);
            for unit in run.flat_map(utf16_units) {
                (bits, count) = (bits << 16 | unit, count + 16);
                while count >= 6 {
                    count -= 6;
                    out.push(ALPHABET[(bits >> count) as usize & 63]);
                }
            }
            if count > 0 {
                out.push(ALPHABET[(bits << (6 - count)) as usize & 63]);
            }
            if chars.peek().is_none_or(|&next| next == b'-'.into() || sextet(next as u8).is_some()) {
                out.push(b'-');
            }
        }
        Ok(())
    }
}
