//! The compiler's result: the fields of a code object, without its file name.

use crate::{Constant, Name};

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

/// Bits of `co_flags` and of `compile()`'s `flags`.
pub mod flags {
    pub const OPTIMIZED: u32 = 0x1;
    pub const NEWLOCALS: u32 = 0x2;
    pub const VARARGS: u32 = 0x4;
    pub const VARKEYWORDS: u32 = 0x8;
    pub const NESTED: u32 = 0x10;
    pub const GENERATOR: u32 = 0x20;
    pub const COROUTINE: u32 = 0x80;
    pub const ITERABLE_COROUTINE: u32 = 0x100;
    pub const ASYNC_GENERATOR: u32 = 0x200;
    pub const HAS_DOCSTRING: u32 = 0x400_0000;
    pub const METHOD: u32 = 0x800_0000;

    pub const FUTURE_BARRY_AS_BDFL: u32 = 0x40_0000;
    pub const FUTURE_ANNOTATIONS: u32 = 0x100_0000;
    /// Every `__future__` bit: what `compile()` and `exec()` inherit from their caller.
    pub const FUTURE_MASK: u32 = 0x1fe_0000;

    pub const DONT_IMPLY_DEDENT: u32 = 0x200;
    pub const ONLY_AST: u32 = 0x400;
    pub const TYPE_COMMENTS: u32 = 0x1000;
    pub const ALLOW_TOP_LEVEL_AWAIT: u32 = 0x2000;
    pub const ALLOW_INCOMPLETE_INPUT: u32 = 0x4000;
    pub const OPTIMIZED_AST: u32 = 0x8000 | ONLY_AST;
}

/// Bits of [`Code::localsplus_kinds`].
pub mod local_kind {
    pub const ARG_POSITIONAL: u8 = 0x02;
    pub const ARG_KEYWORD: u8 = 0x04;
    pub const ARG_VARIADIC: u8 = 0x08;
    /// Belongs to a comprehension inlined in a module or class body.
    pub const HIDDEN: u8 = 0x10;
    pub const LOCAL: u8 = 0x20;
    pub const CELL: u8 = 0x40;
    pub const FREE: u8 = 0x80;
}
