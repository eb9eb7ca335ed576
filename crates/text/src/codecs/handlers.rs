//! The standard error handlers.

use std::ops::Range;

use super::utf8::push_utf8;
use super::{ByteOrder, Encoder, Wide};
use crate::unicode::is_surrogate;
use crate::{Text, TextBuf, repr};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Handler {
    Strict,
    Ignore,
    Replace,
    BackslashReplace,
    XmlCharRefReplace,
    SurrogateEscape,
    SurrogatePass,
}

/// What stands in for characters that cannot be encoded.
pub enum Replacement {
    Text(TextBuf),
    Bytes(Vec<u8>),
}

impl Replacement {
    /// Returns false if the encoding cannot hold this replacement.
    pub fn write(&self, encoder: &dyn Encoder, out: &mut Vec<u8>) -> bool {
        match self {
            Replacement::Text(text) => encoder.encode_replacement(text.as_text(), out),
            Replacement::Bytes(bytes) => {
                out.extend_from_slice(bytes);
                bytes.len().is_multiple_of(encoder.unit_size())
            }
        }
    }
}

/// The encodings in which `surrogatepass` can spell a surrogate.
enum Form {
    Utf8,
    Wide(Wide),
}

impl Form {
    fn named(encoding: &str) -> Option<Form> {
        let name = encoding.to_ascii_lowercase().replace(['-', '_'], "");
        let order = match name.get(5..) {
            _ if name == "utf8" || name == "cp65001" => return Some(Form::Utf8),
            Some("") => None,
            Some("le") => Some(ByteOrder::Little),
            Some("be") => Some(ByteOrder::Big),
            _ => return None,
        };
        match &name[..5] {
            "utf16" => Some(Form::Wide(Wide::utf16(order))),
            "utf32" => Some(Form::Wide(Wide::utf32(order))),
            _ => None,
        }
    }
}

impl Handler {
    pub fn from_name(name: &str) -> Option<Handler> {
        Some(match name {
            "strict" => Handler::Strict,
            "ignore" => Handler::Ignore,
            "replace" => Handler::Replace,
            "backslashreplace" => Handler::BackslashReplace,
            "xmlcharrefreplace" => Handler::XmlCharRefReplace,
            "surrogateescape" => Handler::SurrogateEscape,
            "surrogatepass" => Handler::SurrogatePass,
            _ => return None,
        })
    }

    /// Appends what stands in for the `bad` bytes and returns where to resume, or `None` if the fault stands.
    pub fn repair_decoding(self, encoding: &str, input: &[u8], bad: Range<usize>, out: &mut TextBuf) -> Option<usize> {
        match self {
            Handler::Strict | Handler::XmlCharRefReplace => return None,
            Handler::Ignore => {}
            Handler::Replace => out.push(0xfffd),
            Handler::BackslashReplace => {
                input.get(bad.clone())?.iter().for_each(|&byte| repr::push_hex_escape(out, byte.into()));
            }
            Handler::SurrogateEscape => {
                let high = input.get(bad.clone())?.iter().take(4).take_while(|byte| !byte.is_ascii());
                out.extend(high.clone().map(|&byte| 0xdc00 + u32::from(byte)));
                return Some(bad.start + high.count()).filter(|&end| end > bad.start);
            }
            Handler::SurrogatePass => {
                let (code, len) = match (Form::named(encoding)?, input.get(bad.start..)?) {
                    (Form::Utf8, &[0xed, second @ 0x80..0xc0, third @ 0x80..0xc0, ..]) => {
                        (0xd000 | u32::from(second & 0x3f) << 6 | u32::from(third & 0x3f), 3)
                    }
                    (Form::Utf8, _) => return None,
                    (Form::Wide(wide), rest) => (wide.read(rest, 0)?, wide.unit_size()),
                };
                out.push(Some(code).filter(|&code| is_surrogate(code))?);
                return Some(bad.start + len);
            }
        }
        Some(bad.end)
    }

    /// Appends a character reference if that is what the handler makes, and otherwise a backslash escape.
    #[inline]
    pub(super) fn push_escape(self, out: &mut TextBuf, code: u32) {
        if self != Handler::XmlCharRefReplace {
            return repr::push_hex_escape(out, code);
        }
        out.push_str("&#");
        out.push_int(code.into());
        out.push_str(";");
    }

    /// What stands in for the `bad` characters, or `None` if the fault stands.
    pub fn repair_encoding(self, encoding: &str, bad: Text) -> Option<Replacement> {
        let mut text = TextBuf::new();
        match self {
            Handler::Strict => return None,
            Handler::Ignore => {}
            Handler::Replace => text.push_repeated(b'?'.into(), bad.len()),
            Handler::BackslashReplace | Handler::XmlCharRefReplace => {
                bad.chars().for_each(|code| self.push_escape(&mut text, code))
            }
            Handler::SurrogateEscape => {
                let bytes = bad.chars().map(|code| (0xdc80..=0xdcff).contains(&code).then_some(code as u8));
                return bytes.collect::<Option<_>>().map(Replacement::Bytes);
            }
            Handler::SurrogatePass => {
                let (form, mut bytes) = (Form::named(encoding)?, Vec::new());
                for code in bad.chars() {
                    match form {
                        _ if !is_surrogate(code) => return None,
                        Form::Utf8 => push_utf8(&mut bytes, code),
                        Form::Wide(wide) => wide.write(&mut bytes, code),
                    }
                }
                return Some(Replacement::Bytes(bytes));
            }
        }
        Some(Replacement::Text(text))
    }
}
