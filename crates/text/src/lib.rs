//! Python's text algorithms, character properties and codecs, with no heap objects.
//!
//! A string is a sequence of code points, lone surrogates included, stored at one, two or four bytes each.
//! Bytes pass through the same algorithms as [`Text::Latin1`], with [`Flavor::Bytes`] where the two differ.

#![forbid(unsafe_code)]

mod buf;
pub mod case;
pub mod codecs;
pub mod edit;
pub mod fields;
mod flavor;
pub mod percent;
pub mod repr;
pub mod search;
pub mod short;
pub mod split;
mod text;
pub mod unicode;
mod words;

pub use buf::TextBuf;
pub use flavor::Flavor;
pub use text::{Chars, Text, Unit};
