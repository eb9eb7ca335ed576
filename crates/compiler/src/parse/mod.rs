//! Source text to our syntax tree, by way of Ruff's parser.

mod diagnose;
mod expressions;
mod source;
mod statements;
mod strings;
mod type_comments;

use crate::ast::{Mod, Name};
use crate::{Error, ErrorKind, MAX_DEPTH, Mode, Options, Result, Warning};
use ruff_python_ast::{self as ruff, PythonVersion, token::Token};
use ruff_python_parser::{ParseOptions, Parsed, parse_unchecked};
use rustc_hash::FxHashSet;
use source::Source;
use std::borrow::Cow;

/// Parses source text into a tree no deeper than [`MAX_DEPTH`].
pub fn parse(text: &str, options: &Options, warnings: &mut Vec<Warning>) -> Result<Mod> {
    if text.contains('\0') {
        return Err(Error::new(ErrorKind::Syntax, "source code string cannot contain null bytes"));
    }
    if text.len() > i32::MAX as usize {
        return Err(Error::new(ErrorKind::Value, "source code string is too long"));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let text: Cow<str> =
        if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() };
    if options.mode == Mode::FuncType {
        let start = crate::tables::Position { line: 1, end_line: 1, column: 0, end_column: 0 };
        let text = type_comments::signature_as_expression(&text).ok_or_else(|| Error::at(start, "invalid syntax"))?;
        return match parse(&text, &Options { mode: Mode::Eval, ..*options }, warnings)? {
            Mod::Expression { body } => type_comments::expression_as_signature(*body),
            other => Ok(other),
        };
    }
    let source = Source::new(&text);
    let reading = diagnose::Reading::new(&source, options, warnings)?;

    let mode = if options.mode == Mode::Eval {
        ruff_python_parser::Mode::Expression
    } else {
        ruff_python_parser::Mode::Module
    };
    let version = PythonVersion { major: 3, minor: options.feature_version.min(14) };
    let respelt = reading.with_ordinary_inequality()?;
    let parsed =
        parse_unchecked(respelt.as_deref().unwrap_or(&text), ParseOptions::from(mode).with_target_version(version));
    let tree = reading.check(&parsed).and_then(|()| {
        let names = FxHashSet::default();
        Lowering { source: &source, tokens: parsed.tokens(), options, names, depth: 0 }.module(parsed.syntax())
    });
    release(parsed);
    tree.inspect_err(|error| warnings.retain(|warning| warning.error.line <= error.line))
}

/// Ruff's tree has no depth limit and is dropped recursively, but each level takes at least one token.
fn release(parsed: Parsed<ruff::Mod>) {
    let stack = (parsed.tokens().len() + 256) * 256;
    stacker::maybe_grow(stack, stack, || drop(parsed));
}

/// Converts Ruff's tree to ours, and makes the checks that Ruff leaves to its caller.
struct Lowering<'a> {
    source: &'a Source<'a>,
    tokens: &'a [Token],
    options: &'a Options,

    names: FxHashSet<Name>,
    depth: usize,
}

impl Lowering<'_> {
    fn module(&mut self, tree: &ruff::Mod) -> Result<Mod> {
        Ok(match tree {
            ruff::Mod::Expression(tree) => Mod::Expression { body: self.boxed(&tree.body)? },
            ruff::Mod::Module(tree) if self.options.mode == Mode::Single => {
                Mod::Interactive { body: self.body(&tree.body)? }
            }
            ruff::Mod::Module(tree) => Mod::Module { body: self.body(&tree.body)?, type_ignores: self.type_ignores() },
        })
    }

    fn name(&mut self, text: &str) -> Name {
        self.names.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            self.names.insert(name.clone());
            name
        })
    }

    fn optional_name(&mut self, identifier: &Option<ruff::Identifier>) -> Option<Name> {
        identifier.as_ref().map(|identifier| self.name(identifier))
    }

    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::too_deep());
        }
        self.depth += 1;
        let node = crate::recurse(|| lower(self));
        self.depth -= 1;
        node
    }

    fn each<T, U>(&mut self, items: &[T], mut lower: impl FnMut(&mut Self, &T) -> Result<U>) -> Result<Vec<U>> {
        let mut lowered = Vec::with_capacity(items.len());
        for item in items {
            lowered.push(lower(self, item)?);
        }
        Ok(lowered)
    }
}
