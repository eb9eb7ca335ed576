//! The methods of the builtin containers, and the builtin iterators.
