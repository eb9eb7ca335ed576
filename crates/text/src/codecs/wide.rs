//! UTF-16 and UTF-32.

use super::{Decoder, Encoder, Fault, fault};
use crate::unicode::{MAX_CHAR, is_surrogate};
use crate::{Text, TextBuf, Unit, with_units};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ByteOrder {
    Little,
    Big,
}

const NATIVE: ByteOrder = if cfg!(target_endian = "big") { ByteOrder::Big } else { ByteOrder::Little };
const MARK: u32 = 0xfeff;

/// UTF-16 or UTF-32. With no `order`, decoding takes it from a byte order mark, and the default is the machine's.
#[derive(Clone, Copy)]
pub struct Wide {
    size: usize,
    pub order: Option<ByteOrder>,
}

pub(super) fn join_surrogates(high: u32, low: u32) -> u32 {
    0x1_0000 + ((high & 0x3ff) << 10 | low & 0x3ff)
}

/// The one or two UTF-16 units of a code point.
pub(super) fn utf16_units(code: u32) -> impl Iterator<Item = u32> {
    let pair = code.checked_sub(0x1_0000).map(|above| (0xd800 | above >> 10, 0xdc00 | above & 0x3ff));
    [Some(pair.map_or(code, |pair| pair.0)), pair.map(|pair| pair.1)].into_iter().flatten()
}

impl Wide {
    pub const fn utf16(order: Option<ByteOrder>) -> Self {
        Self { size: 2, order }
    }

    pub const fn utf32(order: Option<ByteOrder>) -> Self {
        Self { size: 4, order }
    }

    /// Starts an encoded text, with a byte order mark if the order was left open.
    pub fn begin(self, out: &mut Vec<u8>) {
        if self.order.is_none() {
            self.write(out, MARK);
        }
    }

    #[inline]
    pub(super) fn read(self, input: &[u8], at: usize) -> Option<u32> {
        let bytes = input.get(at..at + self.size)?.iter();
        let shift_in = |unit: u32, &byte: &u8| unit << 8 | u32::from(byte);
        Some(if self.order.unwrap_or(NATIVE) == ByteOrder::Big {
            bytes.fold(0, shift_in)
        } else {
            bytes.rfold(0, shift_in)
        })
    }

    #[inline]
    pub(super) fn write(self, out: &mut Vec<u8>, unit: u32) {
        match (self.size, self.order.unwrap_or(NATIVE)) {
            (2, ByteOrder::Little) => out.extend((unit as u16).to_le_bytes()),
            (2, ByteOrder::Big) => out.extend((unit as u16).to_be_bytes()),
            (_, ByteOrder::Little) => out.extend(unit.to_le_bytes()),
            (_, ByteOrder::Big) => out.extend(unit.to_be_bytes()),
        }
    }

    /// Encodes the leading characters that take one unit each, and returns their number.
    fn write_singles<U: Unit>(self, out: &mut Vec<u8>, units: &[U]) -> usize {
        let limit = if self.size == 2 { 0xffff } else { MAX_CHAR };
        let is_single = |unit: &U| !is_surrogate(unit.code()) & (unit.code() <= limit);
        let chunks =
            units.chunks_exact(16).take_while(|chunk| chunk.iter().fold(true, |all, unit| all & is_single(unit)));
        let whole = chunks.count() * 16;
        let count = whole + units[whole..].iter().take_while(|unit| is_single(unit)).count();
        let codes = units[..count].iter().map(|unit| unit.code());
        match (self.size, self.order.unwrap_or(NATIVE)) {
            (2, NATIVE) if let Some(same) = u16::units(U::text(&units[..count])) => {
                out.extend_from_slice(bytemuck::cast_slice(same))
            }
            (2, ByteOrder::Little) => out.extend(codes.flat_map(|code| (code as u16).to_le_bytes())),
            (2, ByteOrder::Big) => out.extend(codes.flat_map(|code| (code as u16).to_be_bytes())),
            (_, ByteOrder::Little) => out.extend(codes.flat_map(u32::to_le_bytes)),
            (_, ByteOrder::Big) => out.extend(codes.flat_map(u32::to_be_bytes)),
        }
        count
    }

    /// Decodes leading blocks of UTF-16 that have no surrogates, and returns their length in bytes.
    fn read_blocks(self, input: &[u8], out: &mut TextBuf) -> usize {
        const BLOCK: usize = 64;
        let is_swapped = self.order.is_some_and(|order| order != NATIVE);
        if !is_swapped && let Ok(units) = bytemuck::try_cast_slice::<u8, u16>(&input[..input.len() & !1]) {
            let is_plain = |block: &&[u16]| !block.iter().fold(false, |any, &unit| any | (unit & 0xf800 == 0xd800));
            let count = units.chunks(BLOCK).take_while(is_plain).map(<[u16]>::len).sum();
            out.push_text(Text::Ucs2(&units[..count]));
            return 2 * count;
        }
        let blocks =
            input.as_chunks::<2>().0.as_chunks::<BLOCK>().0.iter().map(|block| {
                block.map(u16::from_ne_bytes).map(|unit| if is_swapped { unit.swap_bytes() } else { unit })
            });
        let plain = blocks.take_while(|units| !units.iter().fold(false, |any, &unit| any | is_surrogate(unit.into())));
        plain.inspect(|units| out.push_text(Text::Ucs2(units))).count() * 2 * BLOCK
    }

    fn name_with(self, order: Option<ByteOrder>) -> &'static str {
        let names = [["utf-16", "utf-16-le", "utf-16-be"], ["utf-32", "utf-32-le", "utf-32-be"]];
        names[self.size / 4][order.map_or(0, |order| order as usize + 1)]
    }
}

impl Decoder for Wide {
    fn name(&self) -> &'static str {
        self.name_with(self.order.or(Some(NATIVE)))
    }

    fn decode(&mut self, input: &[u8], mut at: usize, last: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        if at == 0 && self.order.is_none() {
            let marked = |order: &ByteOrder| Wide { order: Some(*order), ..*self }.read(input, 0) == Some(MARK);
            self.order = [ByteOrder::Little, ByteOrder::Big].into_iter().find(marked);
            at = self.order.map_or(0, |_| self.size);
        }
        // After a block with a surrogate, a stretch is decoded singly before blocks are tried again.
        let mut next_attempt = if self.size == 2 { at } else { usize::MAX };
        loop {
            if at >= next_attempt {
                at += self.read_blocks(input.get(at..).unwrap_or_default(), out);
                next_attempt = at + 256;
            }
            let Some(mut code) = self.read(input, at) else { break };
            let mut end = at + self.size;
            match (self.size, code) {
                (2, 0xd800..0xdc00) => match self.read(input, end) {
                    Some(low @ 0xdc00..0xe000) => (code, end) = (join_surrogates(code, low), end + 2),
                    Some(_) => return fault(at..end, "illegal UTF-16 surrogate"),
                    None if last => return fault(at..input.len(), "unexpected end of data"),
                    None => return Ok(at),
                },
                (2, 0xdc00..0xe000) => return fault(at..end, "illegal encoding"),
                (_, 0xd800..0xe000) => {
                    return fault(at..end, "code point in surrogate code point range(0xd800, 0xe000)");
                }
                _ if code > MAX_CHAR => return fault(at..end, "code point not in range(0x110000)"),
                _ => {}
            }
            out.push(code);
            at = end;
        }
        if last && at < input.len() { fault(at..input.len(), "truncated data") } else { Ok(at) }
    }
}

impl Encoder for Wide {
    fn name(&self) -> &'static str {
        self.name_with(self.order)
    }

    fn encode(&self, text: Text, mut at: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        loop {
            at += with_units!(text, units => self.write_singles(out, &units[at..]));
            match text.try_get(at) {
                None => return Ok(()),
                Some(code) if is_surrogate(code) => return fault(at..at + 1, "surrogates not allowed"),
                Some(code) => utf16_units(code).for_each(|unit| self.write(out, unit)),
            }
            at += 1;
        }
    }

    fn encode_replacement(&self, text: Text, out: &mut Vec<u8>) -> bool {
        text.is_ascii() && self.encode(text, 0, out).is_ok()
    }

    fn most_bytes_per_char(&self, width: usize) -> usize {
        self.size.max(width)
    }

    fn unit_size(&self) -> usize {
        self.size
    }
}
