//! Python's text algorithms, character properties and codecs, with no heap objects.
//!
//! A string is a sequence of code points, lone surrogates included, stored at one, two or four bytes each.

#![forbid(unsafe_code)]

mod buf;
mod text;
pub mod unicode;

pub use buf::TextBuf;
pub use text::{Chars, Text, Unit};
