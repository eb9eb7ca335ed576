//! Python source or syntax trees to CPython 3.14 bytecode. This crate knows no heap objects.
//!
//! `parse` gives an [`ast::Mod`]; `prepare` reads its `__future__` imports and simplifies it; `symbols` resolves
//! names; `codegen` emits labelled instructions; `flow` optimizes and assembles them into a [`Code`].

pub mod ast;
mod code;
mod codegen;
mod constant;
mod error;
mod flow;
mod fold;
pub mod opcode;
mod parse;
mod prepare;
pub mod symbols;
pub mod tables;
pub mod tokens;
mod unparse;
mod validate;

pub use code::{Code, flags, local_kind};
pub use constant::{Constant, Name, looks_like_name};
pub use error::{Error, ErrorKind, Result, Warning};
pub use parse::parse;
pub use prepare::prepare;
pub use validate::validate;

/// The deepest syntax tree that is compiled.
pub const MAX_DEPTH: usize = 6000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Exec,
    Eval,
    Single,
    FuncType,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub mode: Mode,
    /// 1 drops assertions, 2 also docstrings.
    pub optimize: u8,
    /// The `flags` of `compile()`: see [`flags`].
    pub flags: u32,
    /// The newest minor version whose syntax is accepted.
    pub feature_version: u8,
    /// The longest decimal literal accepted, or 0 for no limit.
    pub max_int_digits: usize,
}

impl Default for Options {
    fn default() -> Self {
        Options { mode: Mode::Exec, optimize: 0, flags: 0, feature_version: 14, max_int_digits: 4300 }
    }
}

/// Compiles source text. Warnings are collected even when it fails.
pub fn compile(source: &str, options: &Options, warnings: &mut Vec<Warning>) -> Result<Code> {
    compile_tree(parse(source, options, warnings)?, options, warnings)
}

/// Compiles a tree that passes [`validate()`] and is no deeper than [`MAX_DEPTH`].
pub fn compile_tree(mut tree: ast::Mod, options: &Options, warnings: &mut Vec<Warning>) -> Result<Code> {
    let code = prepare(&mut tree, options, true, warnings).and_then(|flags| {
        let table = symbols::build(&tree, flags)?;
        codegen::generate(&tree, &table, &Options { flags, ..*options }, warnings)
    });
    discard(tree);
    code
}

/// Runs one level of a recursive walk, on a new stack segment if this one is nearly full.
pub fn recurse<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(96 << 10, 1 << 20, level)
}

/// Drops a value that may be [`MAX_DEPTH`] deep.
pub fn discard<T>(tree: T) {
    stacker::maybe_grow(MAX_DEPTH * 256, MAX_DEPTH * 512, || drop(tree));
}
