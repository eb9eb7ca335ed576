//! Python source or syntax trees to CPython 3.14 bytecode. This crate knows no heap objects.

pub mod opcode;
pub mod tables;
