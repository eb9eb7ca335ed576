//! The generic operations, as methods of [`crate::Vm`]. Each is the one implementation: the interpreter and
//! the JIT only put fast paths in front of it.

mod attribute;
mod call;
mod compare;
mod container;
mod iterate;
mod number;
mod plain;
mod text;

pub use attribute::BoundMethod;
pub use call::{call_type, construct};
pub use compare::CompareOp;
pub use iterate::{Iter, SequenceIterator};
pub use number::BinaryOp;
