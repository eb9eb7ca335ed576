//! Strings to and from the byte forms that the compiler and the system use.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use scoria_object::prelude::*;
use scoria_text::codecs::{self, Handler, Utf8};

/// Decodes UTF-8 that may encode surrogates.
pub fn decode(bytes: &[u8]) -> Option<Ref<Str>> {
    if scoria_text::short::is_ascii(bytes) {
        return Some(Str::from_text(Text::Latin1(bytes)));
    }
    match str::from_utf8(bytes) {
        Ok(text) => Some(Str::new(text)),
        Err(_) => {
            codecs::decode(&mut Utf8, bytes, Handler::SurrogatePass).ok().map(|text| Str::from_text(text.as_text()))
        }
    }
}

/// The inverse of [`decode`].
pub fn encode(text: &Str) -> std::borrow::Cow<'_, [u8]> {
    match text.as_ascii() {
        Some(text) => text.as_bytes().into(),
        None => codecs::encode(&Utf8, text.text(), Handler::SurrogatePass).expect("every code point has a form").into(),
    }
}

/// `os.fsdecode`.
pub fn os_str(text: impl AsRef<OsStr>) -> Ref<Str> {
    let decoded = codecs::decode(&mut Utf8, text.as_ref().as_bytes(), Handler::SurrogateEscape);
    Str::from_text(decoded.expect("every byte can be escaped").as_text())
}
