//! From bytes to text, and from text back to positions in the bytes.

use scoria_object::prelude::*;

use crate::errors::Code;
use crate::scan::{Scan, Stop, declaration};

/// Stands for bytes that do not decode. XML forbids it, so the scanner reports the place.
const INVALID: char = '\u{FFFF}';

pub enum Encoding {
    Utf8,
    Utf16 { is_big: bool },
    Table(Vec<char>),
}

impl Encoding {
    fn named(vm: &Vm, name: &str) -> Scan<Self> {
        let bytes: Vec<u8> = (0..=255).collect();
        let arguments = [Str::new(name).into(), Str::new("replace").into()];
        let decoded = vm.call_method(&Bytes::new(&bytes).into(), intern!("decode"), &arguments)?;
        let decoded = vm.str(&decoded)?;
        let table: Vec<_> = decoded.to_str(vm)?.chars().map(|c| if c == '\u{FFFD}' { INVALID } else { c }).collect();
        if table.len() != 256 {
            return Err(vm.error(&exc::ValueError, "multi-byte encodings are not supported").into());
        }
        let is_markup = |c: char| (' '..'\x7F').contains(&c) && !"$@\\^`{}~".contains(c);
        let keeps_markup = ('\0'..).zip(&table).all(|(byte, &c)| byte == c || !is_markup(byte) && !is_markup(c));
        if keeps_markup { Ok(Self::Table(table)) } else { Err(Code::UnknownEncoding.into()) }
    }

    /// Appends the whole characters of `bytes`, and says how many bytes they took.
    fn decode(&self, bytes: &[u8], text: &mut String) -> usize {
        match self {
            Self::Table(table) => {
                text.extend(bytes.iter().map(|&byte| table[usize::from(byte)]));
                bytes.len()
            }
            Self::Utf8 => match str::from_utf8(bytes) {
                Ok(all) => {
                    text.push_str(all);
                    bytes.len()
                }
                Err(error) => {
                    let used = self.decode(&bytes[..error.valid_up_to()], text);
                    text.extend(error.error_len().map(|_| INVALID));
                    error.error_len().map_or(used, |_| bytes.len())
                }
            },
            Self::Utf16 { is_big } => {
                let read = if *is_big { u16::from_be_bytes } else { u16::from_le_bytes };
                let mut units = bytes.as_chunks().0;
                if let [whole @ .., last] = units
                    && (0xD800..0xDC00).contains(&read(*last))
                {
                    units = whole;
                }
                text.extend(char::decode_utf16(units.iter().map(|&unit| read(unit))).map(|c| c.unwrap_or(INVALID)));
                units.len() * 2
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub line_breaks: usize,
    pub column: usize,
    pub byte: usize,
    follows_return: bool,
}

#[derive(Default)]
pub struct Input {
    /// Overrides what the document declares.
    pub forced: Option<String>,
    encoding: Option<Encoding>,
    pub undecoded: Vec<u8>,
    /// How much has been searched for the end of the XML declaration.
    searched: usize,
}

impl Input {
    fn detect(&mut self, vm: &Vm, is_final: bool, is_entity: bool) -> Scan<Encoding> {
        let bytes = self.undecoded.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&self.undecoded);
        match self.undecoded[..] {
            [0xFE, 0xFF, ..] | [0, _, ..] => return Ok(Encoding::Utf16 { is_big: true }),
            [0xFF, 0xFE, ..] | [_, 0, ..] => return Ok(Encoding::Utf16 { is_big: false }),
            [] | [_] | [0xEF, 0xBB] if !is_final => return Err(Stop::More),
            _ => {}
        }
        let mut name = self.forced.as_deref();
        if name.is_none() && bytes.iter().zip(b"<?xml").all(|(found, wanted)| found == wanted) {
            match bytes.iter().skip(self.searched).position(|&byte| byte == b'>') {
                Some(end) => {
                    let text = str::from_utf8(&bytes[..=self.searched + end]).ok();
                    name = text.and_then(|text| declaration(text, is_entity).ok()?.1);
                }
                None if is_final => {}
                None => {
                    self.searched = bytes.len();
                    return Err(Stop::More);
                }
            }
        }
        match name.map(str::to_ascii_lowercase).as_deref() {
            None | Some("utf-8" | "utf8" | "utf_8" | "utf-8-sig" | "utf_8_sig") => Ok(Encoding::Utf8),
            Some("utf-16" | "utf-16le" | "utf-16be") => Err(Code::IncorrectEncoding.into()),
            Some(_) => Encoding::named(vm, name.unwrap_or_default()),
        }
    }

    pub fn decode(&mut self, vm: &Vm, text: &mut String, is_final: bool, is_entity: bool) -> Scan {
        if self.encoding.is_none() {
            self.encoding = Some(self.detect(vm, is_final, is_entity)?);
        }
        // A byte of another encoding takes at most three in UTF-8.
        text.try_reserve(self.undecoded.len() * if self.is_utf8() { 1 } else { 3 } + INVALID.len_utf8())
            .or_raise(vm)?;
        let used = self.encoding.as_ref().map_or(0, |encoding| encoding.decode(&self.undecoded, text));
        self.undecoded.drain(..used);
        Ok(())
    }

    pub fn is_utf8(&self) -> bool {
        matches!(self.encoding, Some(Encoding::Utf8))
    }

    pub fn advance(&self, mut position: Position, text: &str) -> Position {
        let mut last_line = text;
        if text.len() > 64
            && !position.follows_return
            && !text.contains('\r')
            && let Some((earlier, last)) = text.rsplit_once('\n')
        {
            position.line_breaks += 1 + earlier.bytes().filter(|&byte| byte == b'\n').count();
            (position.column, last_line) = (0, last);
        }
        let is_plain = last_line.bytes().fold(true, |plain, byte| plain & (byte as i8 > b'\r' as i8));
        if is_plain && !last_line.is_empty() {
            (position.column, position.follows_return) = (position.column + last_line.len(), false);
        }
        for byte in if is_plain { "" } else { last_line }.bytes() {
            match byte {
                b'\n' if position.follows_return => {}
                b'\n' | b'\r' => (position.line_breaks, position.column) = (position.line_breaks + 1, 0),
                _ => position.column += usize::from(byte & 0xC0 != 0x80),
            }
            position.follows_return = byte == b'\r';
        }
        position.byte += match self.encoding {
            Some(Encoding::Utf16 { .. }) => text.encode_utf16().count() * 2,
            Some(Encoding::Table(_)) => text.chars().count(),
            _ => text.len(),
        };
        position
    }
}
