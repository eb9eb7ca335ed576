//! The algorithms behind `math` and `cmath` that the C library does not supply.

pub mod combinatorics;
pub mod complex;
mod precise;
pub mod real;

pub use precise::{DotProduct, ExactSum, norm};
