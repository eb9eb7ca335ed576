//! Encodings with one byte per character.

use super::utf8::{ascii_prefix, push_handling};
use super::{Decoder, Encoder, Fault, Handler, fault, fault_run};
use crate::{Text, TextBuf, Unit, with_units};

pub struct Ascii;
pub struct Latin1;

const UNDEFINED: &str = "character maps to <undefined>";

/// Characters are converted this many at a time, in a buffer on the stack.
const BLOCK: usize = 64;

pub trait Narrow {
    const NAME: &str;
    const REASON: &str;
    /// Whether each byte is the code of its character.
    const KEEPS_CODES: bool = true;

    fn byte_for(&self, code: u32) -> Option<u8>;
}

/// Appends the bytes for the leading units that have one, and returns their number.
fn encode_prefix<U: Unit>(codec: &impl Narrow, units: &[U], out: &mut Vec<u8>) -> usize {
    let (before, mut block) = (out.len(), [0; BLOCK]);
    for chunk in units.chunks(BLOCK) {
        let bytes = chunk.iter().map_while(|unit| codec.byte_for(unit.code()));
        let count = block.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
        out.extend_from_slice(&block[..count]);
        if count < chunk.len() {
            break;
        }
    }
    out.len() - before
}

impl<T: Narrow> Encoder for T {
    fn name(&self) -> &'static str {
        T::NAME
    }

    fn encode(&self, text: Text, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        match start + with_units!(text, units => encode_prefix(self, &units[start..], out)) {
            end if end == text.len() => Ok(()),
            bad => fault_run(text, bad, |code| self.byte_for(code).is_none(), T::REASON),
        }
    }

    fn most_bytes_per_char(&self, _: usize) -> usize {
        1
    }

    fn encode_handling(&self, text: Text, handler: Handler, out: &mut Vec<u8>) -> bool {
        with_units!(text, units => encode_all(self, units, handler, out))
    }
}

fn encode_all<T: Narrow, U: Unit>(codec: &T, units: &[U], handler: Handler, out: &mut Vec<u8>) -> bool {
    let byte_for = |unit: &U| codec.byte_for(unit.code());
    match handler {
        Handler::Ignore => out.extend(units.iter().filter_map(byte_for)),
        Handler::Replace if let Some(mark) = codec.byte_for(b'?'.into()) => {
            out.extend(units.iter().map(|unit| byte_for(unit).unwrap_or(mark)));
        }
        // A character takes up to ten bytes.
        Handler::BackslashReplace | Handler::XmlCharRefReplace
            if T::KEEPS_CODES && out.try_reserve(10 * units.len()).is_ok() =>
        {
            let (mut text, mut rest) = (TextBuf::from_latin1(std::mem::take(out)), units);
            while let Some(bad) = rest.iter().position(|unit| byte_for(unit).is_none()) {
                text.push_narrow(&rest[..bad]);
                handler.push_escape(&mut text, rest[bad].code());
                rest = &rest[bad + 1..];
            }
            text.push_narrow(rest);
            *out = text.into_latin1();
        }
        _ => return false,
    }
    true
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

    fn decode_handling(&self, input: &[u8], handler: Handler, out: &mut TextBuf) -> bool {
        if handler == Handler::Ignore {
            push_only_ascii(out, input);
            return true;
        }
        let read = |rest: &[u8]| rest.first().filter(|byte| byte.is_ascii()).map(|&byte| (byte.into(), 1));
        push_handling(out, input, handler, read, |rest| rest.first().map(|_| 1))
    }
}

/// With no branch on each byte, since those to leave out come at no regular places.
fn push_only_ascii(out: &mut TextBuf, input: &[u8]) {
    let mut block = [0; 256];
    for chunk in input.chunks(block.len() - 1) {
        let mut kept = 0_u8;
        for &byte in chunk {
            block[usize::from(kept)] = byte;
            kept += 1 - (byte >> 7);
        }
        out.push_text(Text::Latin1(&block[..kept.into()]));
    }
}

impl Narrow for Ascii {
    const NAME: &str = "ascii";
    const REASON: &str = "ordinal not in range(128)";

    #[inline(always)]
    fn byte_for(&self, code: u32) -> Option<u8> {
        (code < 0x80).then_some(code as u8)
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

impl Narrow for Latin1 {
    const NAME: &str = "latin-1";
    const REASON: &str = "ordinal not in range(256)";

    #[inline(always)]
    fn byte_for(&self, code: u32) -> Option<u8> {
        code.try_into().ok()
    }
}

/// A table of the character for each byte, where U+FFFE marks an undefined byte.
pub struct Charmap<'a>(pub Text<'a>);

impl Decoder for Charmap<'_> {
    fn name(&self) -> &'static str {
        "charmap"
    }

    fn decode(&mut self, input: &[u8], start: usize, _: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        let start = start + with_units!(self.0, table => decode_blocks(table, &input[start..], out));
        for (index, &byte) in input.iter().enumerate().skip(start) {
            match self.0.try_get(byte.into()) {
                None | Some(0xfffe) => return fault(index..index + 1, UNDEFINED),
                Some(code) => out.push(code),
            }
        }
        Ok(input.len())
    }
}

/// Decodes leading blocks whose bytes are all defined in a full table, and returns their length.
fn decode_blocks<U: Unit>(table: &[U], input: &[u8], out: &mut TextBuf) -> usize {
    let Some(table) = table.first_chunk::<256>() else { return 0 };
    let (mut done, mut block) = (0, [U::default(); 2 * BLOCK]);
    for chunk in input.chunks(block.len()) {
        let units = &mut block[..chunk.len()];
        units.iter_mut().zip(chunk).for_each(|(unit, &byte)| *unit = table[usize::from(byte)]);
        if units.iter().fold(false, |any, unit| any | (unit.code() == 0xfffe)) {
            break;
        }
        out.push_text(U::text(units));
        done += chunk.len();
    }
    done
}

/// The inverse of a [`Charmap`], in pages of 256 characters. Of several bytes for one character, the last counts.
pub struct ReverseCharmap {
    /// The place of each page in `pages`, whose first has no characters.
    places: Vec<u16>,
    pages: Vec<[Option<u8>; 256]>,
}

impl ReverseCharmap {
    pub fn new(table: Text) -> Self {
        let (mut places, mut pages) = (vec![0; table.max_char() as usize / 256 + 1], vec![[None; 256]]);
        for (code, byte) in table.chars().zip(0..=u8::MAX).filter(|&(code, _)| code != 0xfffe) {
            let place = &mut places[code as usize / 256];
            if *place == 0 {
                *place = pages.len() as u16;
                pages.push([None; 256]);
            }
            pages[usize::from(*place)][code as usize % 256] = Some(byte);
        }
        Self { places, pages }
    }

    pub fn size_in_bytes(&self) -> usize {
        size_of_val(self.places.as_slice()) + size_of_val(self.pages.as_slice())
    }
}

impl Narrow for ReverseCharmap {
    const NAME: &str = "charmap";
    const REASON: &str = UNDEFINED;
    const KEEPS_CODES: bool = false;

    #[inline(always)]
    fn byte_for(&self, code: u32) -> Option<u8> {
        self.pages[usize::from(*self.places.get(code as usize / 256)?)][code as usize % 256]
    }
}
