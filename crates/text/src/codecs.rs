//! The cores of the built-in codecs.
//!
//! A codec runs until it meets a [`Fault`] and returns it. The caller consults an error handler, which may run Python
//! and even swap the input, and then resumes the codec wherever the handler says.

use std::ops::Range;

use crate::{Text, TextBuf};

mod escape;
mod handlers;
mod narrow;
mod utf7;
mod utf8;
mod wide;

pub use escape::{BadEscape, UnicodeEscape, decode_bytes_escapes};
pub use handlers::{Handler, Replacement};
pub use narrow::{Ascii, Charmap, Latin1, ReverseCharmap};
pub use utf7::Utf7;
pub use utf8::Utf8;
pub(crate) use utf8::push_well_formed;
pub use wide::{ByteOrder, Wide};

/// A part of the input that cannot be converted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub range: Range<usize>,
    pub reason: &'static str,
}

fn fault<T>(range: Range<usize>, reason: &'static str) -> Result<T, Fault> {
    Err(Fault { range, reason })
}

/// The fault that covers the whole run of `bad` characters from `start`.
fn fault_run(text: Text, start: usize, bad: impl Fn(u32) -> bool, reason: &'static str) -> Result<(), Fault> {
    fault(start..start + text.slice_from(start).chars().take_while(|&code| bad(code)).count(), reason)
}

pub trait Decoder {
    /// The encoding's name in error messages.
    fn name(&self) -> &'static str;

    /// Decodes from `start` and returns where it stopped. Unless the input is the `last`, an unfinished sequence
    /// at its end is left for the next call.
    fn decode(&mut self, input: &[u8], start: usize, last: bool, out: &mut TextBuf) -> Result<usize, Fault>;

    /// Decodes all of `input`, applying the handler, or returns false if it has no faster way than reporting each fault.
    fn decode_handling(&self, _input: &[u8], _handler: Handler, _out: &mut TextBuf) -> bool {
        false
    }
}

pub trait Encoder {
    fn name(&self) -> &'static str;

    fn encode(&self, text: Text, start: usize, out: &mut Vec<u8>) -> Result<(), Fault>;

    /// Encodes an error handler's text, or returns false if that cannot stand in for the fault.
    fn encode_replacement(&self, text: Text, out: &mut Vec<u8>) -> bool {
        self.encode(text, 0, out).is_ok()
    }

    /// Encodes all of `text`, applying the handler, or returns false if it has no faster way than reporting each fault.
    fn encode_handling(&self, _text: Text, _handler: Handler, _out: &mut Vec<u8>) -> bool {
        false
    }

    /// An upper bound on the bytes for each character, on average, of a text of that `width`. With that much room
    /// reserved, encoding allocates nothing.
    fn most_bytes_per_char(&self, width: usize) -> usize {
        4 * width
    }

    /// The size of which an error handler's bytes must be a multiple.
    fn unit_size(&self) -> usize {
        1
    }
}

/// Decodes all of `input` with a built-in handler.
pub fn decode(decoder: &mut dyn Decoder, input: &[u8], handler: Handler) -> Result<TextBuf, Fault> {
    let (mut out, mut start) = (TextBuf::with_capacity(input.len()), 0);
    while let Err(fault) = decoder.decode(input, start, true, &mut out) {
        start = handler.repair_decoding(decoder.name(), input, fault.range.clone(), &mut out).ok_or(fault)?;
    }
    Ok(out)
}

/// Encodes all of `text` with a built-in handler.
pub fn encode(encoder: &dyn Encoder, text: Text, handler: Handler) -> Result<Vec<u8>, Fault> {
    let (mut out, mut start) = (Vec::with_capacity(text.len()), 0);
    while let Err(fault) = encoder.encode(text, start, &mut out) {
        start = fault.range.end;
        match handler.repair_encoding(encoder.name(), text.slice(fault.range.clone())) {
            Some(replacement) if replacement.write(encoder, &mut out) => {}
            _ => return Err(fault),
        }
    }
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(decoder: &mut dyn Decoder, input: &[u8]) -> String {
        decode(decoder, input, Handler::Replace).unwrap().to_string()
    }

    #[test]
    fn utf8_faults_cover_maximal_prefixes() {
        assert_eq!(replaced(&mut Utf8, b"\xe2\x82a\xed\xa0\x80\xc3\xa9\xf0\x9f"), "�a���é�");
        assert_eq!(Utf8.decode(b"a\xf0\x9f", 0, false, &mut TextBuf::new()), Ok(1));
    }

    #[test]
    fn surrogates_round_trip() {
        for (handler, bytes) in
            [(Handler::SurrogateEscape, &b"a\xff\xfe"[..]), (Handler::SurrogatePass, b"\xed\xa0\x80")]
        {
            let text = decode(&mut Utf8, bytes, handler).unwrap();
            assert_eq!(encode(&Utf8, text.as_text(), handler).unwrap(), bytes);
            assert_eq!(encode(&Utf8, text.as_text(), Handler::Strict).unwrap_err().reason, "surrogates not allowed");
        }
    }

    #[test]
    fn utf16_follows_its_mark() {
        assert_eq!(replaced(&mut Wide::utf16(None), b"\xfe\xff\xd8\x3d\xde\x00\xdc\x00\x00"), "😀��");
    }

    #[test]
    fn utf7_round_trips() {
        let text = TextBuf::from("A≢Α. 1+😀a");
        let encoded = encode(&Utf7, text.as_text(), Handler::Strict).unwrap();
        assert_eq!(encoded, b"A+ImIDkQ. 1+-+2D3eAA-a");
        assert_eq!(replaced(&mut Utf7, &encoded), text.to_string());
    }

    #[test]
    fn escapes() {
        let mut codec = UnicodeEscape::new(|name| (name == "DOT").then_some(0x2e));
        assert_eq!(replaced(&mut codec, br"\101\x4g\N{DOT}\u20ac\q"), "A�g.€\\q");
        assert_eq!(codec.first_bad, Some(BadEscape::Unknown(b'q')));
        assert_eq!(replaced(&mut UnicodeEscape::raw(), br"\\u20ac\u20ac\n"), r"\\u20ac€\n");
    }
}
