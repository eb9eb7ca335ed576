//! Converting between strings and bytes: the everyday encodings directly, and the rest through the registry.

mod errors;
mod handlers;
mod paths;
mod recovery;
pub mod registry;

use std::borrow::Cow;

pub(crate) use errors::install;
pub use paths::{c_string, fs_c_string, fs_decode, fs_encode, fspath, try_fspath};
pub use recovery::{Recovery, run_decoder, run_encoder};
use scoria_object::FromArg;
use scoria_object::native::Mismatch;
use scoria_object::prelude::*;
use scoria_text::codecs::{Ascii, ByteOrder, Decoder, Encoder, Latin1, Utf8, Wide};

/// The name of an encoding or of an error handler, as an argument.
#[derive(Clone, Copy)]
pub struct Name<'a>(pub &'a str);

impl<'a> FromArg<'a> for Name<'a> {
    #[inline(never)]
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        let name = <&str>::from_arg(vm, value)?;
        if name.bytes().any(|byte| byte == 0) {
            return Err(vm.error(&exc::ValueError, "embedded null character").into());
        }
        // A name is copied to be looked up.
        vm.ensure_room(8 * name.len())?;
        Ok(Self(name))
    }
}

impl<'a> Name<'a> {
    #[inline]
    pub fn or_utf8(encoding: Option<Self>) -> &'a str {
        encoding.map_or("utf-8", |name| name.0)
    }
}

/// The encodings that need no registry. Each is stateless and agrees with ASCII.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Everyday {
    Utf8,
    Ascii,
    Latin1,
}

impl Everyday {
    #[inline]
    pub fn named(encoding: &str) -> Option<Self> {
        if matches!(encoding, "utf-8" | "utf8") {
            return Some(Self::Utf8);
        }
        let mut lower = [0; 10];
        let lower = lower.get_mut(..encoding.len())?;
        for (place, byte) in lower.iter_mut().zip(encoding.bytes()) {
            *place = if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
        }
        match &*lower {
            b"utf-8" | b"utf8" => Some(Self::Utf8),
            b"ascii" | b"us-ascii" => Some(Self::Ascii),
            b"latin-1" | b"latin1" | b"iso-8859-1" | b"iso8859-1" => Some(Self::Latin1),
            _ => None,
        }
    }

    #[inline]
    pub fn encode<'a>(self, vm: &Vm, string: &'a Str, errors: Option<&str>) -> PyResult<Cow<'a, [u8]>> {
        let encoder: &dyn Encoder = match (self, string.text()) {
            (_, Text::Latin1(bytes)) if string.is_ascii() || self == Self::Latin1 => return Ok(bytes.into()),
            (Self::Utf8, _) => &Utf8,
            (Self::Ascii, _) => &Ascii,
            (Self::Latin1, _) => &Latin1,
        };
        run_encoder(vm, encoder, string, errors, Vec::new()).map(Cow::Owned)
    }

    /// Also returns how many bytes were used, which is all of them if the input is the `last`.
    #[inline]
    pub fn decode(self, vm: &Vm, input: &[u8], errors: Option<&str>, last: bool) -> PyResult<(Ref<Str>, usize)> {
        vm.ensure_room(input.len())?;
        let decoder: &mut dyn Decoder = match self {
            Self::Utf8 => &mut Utf8,
            Self::Ascii => &mut Ascii,
            Self::Latin1 => return Ok((Str::from_text(Text::Latin1(input)), input.len())),
        };
        // Making the string looks at every byte anyway, so the start is enough to guess by.
        if scoria_text::short::is_ascii(&input[..input.len().min(256)]) {
            let string = Str::from_text(Text::Latin1(input));
            if string.is_ascii() {
                return Ok((string, input.len()));
            }
        }
        run_decoder(vm, decoder, input, errors, last)
    }
}

/// UTF-16 and UTF-32 by their usual names, which need no registry either.
fn wide_named(encoding: &str) -> Option<Wide> {
    match encoding {
        "utf-16" => Some(Wide::utf16(None)),
        "utf-32" => Some(Wide::utf32(None)),
        "utf-16-le" => Some(Wide::utf16(Some(ByteOrder::Little))),
        "utf-16-be" => Some(Wide::utf16(Some(ByteOrder::Big))),
        _ => None,
    }
}

/// Whether development mode asks for names to be checked even when nothing needs them.
pub static CHECKS_NAMES: Global<Cell<bool>> = Global::new(Cell::new(false));

#[inline]
pub fn check_names(vm: &Vm, encoding: &str, errors: Option<&str>) -> PyResult<()> {
    if !CHECKS_NAMES.get() {
        return Ok(());
    }
    if Everyday::named(encoding).is_none() {
        registry::lookup(vm, encoding)?;
    }
    registry::lookup_error(vm, errors.unwrap_or("strict")).map(drop)
}

/// UTF-16 or UTF-32, after a byte order mark if the codec leaves the order open.
pub fn encode_wide(vm: &Vm, codec: Wide, string: &Str, errors: Option<&str>) -> PyResult<Ref<Bytes>> {
    let mut out = Vec::new();
    out.try_reserve(recovery::room_to_encode(&codec, string.text()) + codec.unit_size()).or_raise(vm)?;
    codec.begin(&mut out);
    Bytes::try_new(vm, &run_encoder(vm, &codec, string, errors, out)?)
}

/// `string.encode(encoding, errors)`.
pub fn encode(vm: &Vm, string: &Str, encoding: &str, errors: Option<&str>) -> PyResult<Ref<Bytes>> {
    check_names(vm, encoding, errors)?;
    if let Some(everyday) = Everyday::named(encoding) {
        let encoded = everyday.encode(vm, string, errors)?;
        return Bytes::try_new(vm, &encoded);
    }
    if let Some(codec) = wide_named(encoding) {
        return encode_wide(vm, codec, string, errors);
    }
    let codec = registry::lookup_text(vm, encoding, Some("codecs.encode()"))?;
    registry::apply(vm, &codec, registry::Direction::Encode, &string.as_value(), encoding, errors)?.into_ref().or_else(|other| {
        let found = other.type_name();
        raise!(vm, TypeError, "'{encoding}' encoder returned '{found}' instead of 'bytes'; use codecs.encode() to encode to arbitrary types")
    })
}

/// `input.decode(encoding, errors)`.
pub fn decode(vm: &Vm, input: &[u8], encoding: &str, errors: Option<&str>) -> PyResult<Ref<Str>> {
    check_names(vm, encoding, errors)?;
    if let Some(everyday) = Everyday::named(encoding).or(input.is_empty().then_some(Everyday::Ascii)) {
        return Ok(everyday.decode(vm, input, errors, true)?.0);
    }
    if let Some(mut codec) = wide_named(encoding) {
        return Ok(run_decoder(vm, &mut codec, input, errors, true)?.0);
    }
    let codec = registry::lookup_text(vm, encoding, Some("codecs.decode()"))?;
    let input = scoria_object::MemoryView::of(vm, &input.try_into_value(vm)?)?;
    registry::apply(vm, &codec, registry::Direction::Decode, input.value(), encoding, errors)?.into_ref().or_else(|other| {
        let found = other.type_name();
        raise!(vm, TypeError, "'{encoding}' decoder returned '{found}' instead of 'str'; use codecs.decode() to decode to arbitrary types")
    })
}
