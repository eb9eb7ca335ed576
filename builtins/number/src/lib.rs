//! The methods of int, bool, float and complex.
