//! The compiler's result: the fields of a code object, without its file name.

use crate::{Constant, Name};
pub use scoria_codeflags::{flags, local_kind};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Code {
    pub name: Name,
    pub qualname: Name,
    pub first_line: i32,
    pub flags: u32,
    /// Includes the positional-only parameters.
    pub argcount: u32,
    pub posonlyargcount: u32,
    pub kwonlyargcount: u32,
    pub stacksize: u32,
    pub bytecode: Vec<u8>,
    pub consts: Vec<Constant>,
    pub names: Vec<Name>,
    /// Locals, then cells that are not locals, then free variables.
    pub localsplus_names: Vec<Name>,
    pub localsplus_kinds: Vec<u8>,
    pub linetable: Vec<u8>,
    pub exceptiontable: Vec<u8>,
}
