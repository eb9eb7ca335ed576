//! The format specification mini-language, and the rendering of numbers under it.
//!
//! Output is appended to a byte vector as UTF-8. A fill or `c` character may be a surrogate, which takes the usual
//! three-byte form; nothing else makes the output invalid. `%` formatting builds a [`Spec`] by hand.

mod decimal;
mod layout;
mod number;
mod spec;
#[cfg(test)]
mod tests;

pub use decimal::{float_repr, write_float_repr};
pub use layout::Locale;
pub use number::complex_repr;
pub use spec::{Align, Sign, Spec};
