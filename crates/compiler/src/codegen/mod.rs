//! Turns the tree into labelled instructions, one [`Unit`] for each code object.

mod annotations;
mod calls;
mod comprehensions;
mod control;
mod definitions;
mod expressions;
mod lints;
mod names;
mod patterns;
mod statements;

use crate::ast::*;
use crate::flow::{self, Instruction, Label, Routine, pseudo::*};
use crate::opcode::*;
use crate::symbols::{Block, BlockKind, Scope, SymbolTable, usage};
use crate::{Code, Error, ErrorKind, Options, Result, Warning, flags};
use control::Nesting;
pub(crate) use expressions::binary_operand;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Artificial instructions take the position of the one before them, where there is only one.
const NOWHERE: Position = Position::NONE;

/// Displays and calls with more operands than this are built piece by piece, to keep frames small.
const MAX_OPERANDS: usize = flow::MAX_OPERANDS;

pub fn generate(tree: &Mod, table: &SymbolTable, options: &Options, warnings: &mut Vec<Warning>) -> Result<Code> {
    let unit = Unit::new(&table.blocks[0], "<module>".into(), 1, None);
    let is_interactive = matches!(tree, Mod::Interactive { .. });
    let mut generator =
        Generator { table, options, warnings, is_interactive, is_repeating: false, unit, outer: Vec::new() };
    generator.emit(Position { line: 0, end_line: 1, column: 0, end_column: 0 }, RESUME, 0);
    match tree {
        Mod::Module { body, .. } | Mod::Interactive { body } => generator.module(body)?,
        Mod::Expression { body } => {
            generator.expression(body)?;
            generator.emit(NOWHERE, RETURN_VALUE, 0);
        }
        Mod::FunctionType { .. } => return Err(Error::new(ErrorKind::System, "module kind 4 should not be possible")),
    }
    if matches!(tree, Mod::Module { .. } | Mod::Interactive { .. }) {
        generator.return_none();
    }
    Ok(generator.unit.finish(options))
}

/// A code object in the making.
struct Unit<'a> {
    block: &'a Block,
    routine: Routine,
    /// The class whose private names are in effect.
    class: Option<Name>,
    nesting: Vec<Nesting<'a>>,
    /// Scopes of the variables of the inlined comprehensions being compiled.
    overrides: FxHashMap<Name, Scope>,
    /// In a module or class, the names that those comprehensions hold in frame slots.
    hidden_now: FxHashSet<Name>,
    inlined_depth: usize,
    conditional_depth: usize,
    annotations: Vec<annotations::Deferred<'a>>,
    static_attributes: BTreeSet<Name>,
}

impl<'a> Unit<'a> {
    fn new(block: &'a Block, name: Name, first_line: i32, class: Option<Name>) -> Self {
        let sorted = |scope, how| {
            let symbols = block.symbols.iter().filter(|(_, symbol)| symbol.scope == scope || symbol.usage & how != 0);
            symbols.map(|(name, _)| name.clone()).collect::<BTreeSet<_>>().into_iter().collect()
        };
        let mut routine = Routine {
            qualname: name.clone(),
            name,
            first_line,
            locals: block.parameters.iter().cloned().collect(),
            cells: sorted(Scope::Cell, usage::COMPREHENSION_CELL),
            frees: sorted(Scope::Free, usage::FREE_CLASS),
            ..Routine::default()
        };
        let needed = [block.needs_class_cell, block.needs_classdict_cell, block.has_conditional_annotations];
        let implicit = crate::symbols::CLASS_CELLS.into_iter().zip(needed).filter(|&(_, needed)| needed);
        routine.cells.extend(implicit.map(|(name, _)| Name::from(name)));
        Unit {
            block,
            routine,
            class,
            nesting: Vec::new(),
            overrides: FxHashMap::default(),
            hidden_now: FxHashSet::default(),
            inlined_depth: 0,
            conditional_depth: 0,
            annotations: Vec::new(),
            static_attributes: BTreeSet::new(),
        }
    }

    fn finish(self, options: &Options) -> Code {
        let Unit { block, mut routine, .. } = self;
        let when = |condition: bool, flag: u32| if condition { flag } else { 0 };
        routine.flags |= options.flags & flags::FUTURE_MASK
            | when(
                block.is_function_like(),
                flags::OPTIMIZED | flags::NEWLOCALS | when(block.is_nested, flags::NESTED),
            )
            | when(block.is_method, flags::METHOD)
            | match (block.is_generator && block.is_function_like(), block.is_coroutine) {
                (true, true) => flags::ASYNC_GENERATOR,
                (true, false) => flags::GENERATOR,
                (false, is_coroutine) => when(is_coroutine, flags::COROUTINE),
            };
        flow::assemble(routine)
    }

    fn is_annotation_scope(&self) -> bool {
        !matches!(self.block.kind, BlockKind::Function | BlockKind::Class | BlockKind::Module)
    }
}

struct Generator<'a> {
    table: &'a SymbolTable,
    options: &'a Options,
    warnings: &'a mut Vec<Warning>,
    is_interactive: bool,
    /// Compiling another copy of a `finally` body, whose warnings were given already.
    is_repeating: bool,
    unit: Unit<'a>,
    outer: Vec<Unit<'a>>,
}

impl<'a> Generator<'a> {
    fn emit(&mut self, position: Position, op: u8, arg: u32) {
        self.unit.routine.instructions.push(Instruction::new(op, arg, position));
    }

    fn emit_all(&mut self, position: Position, instructions: &[(u8, u32)]) {
        for &(op, arg) in instructions {
            self.emit(position, op, arg);
        }
    }

    fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| {
            self.unit.routine.label_count += 1;
            self.unit.routine.label_count - 1
        })
    }

    fn place(&mut self, label: Label) {
        self.emit(NOWHERE, LABEL, label);
    }

    fn constant(&mut self, position: Position, value: Constant) {
        let index = self.unit.routine.consts.insert_full(value).0;
        self.emit(position, LOAD_CONST, index as u32);
    }

    fn integer(&mut self, position: Position, value: usize) {
        self.constant(position, Constant::Int(value as i64));
    }

    fn return_none(&mut self) {
        self.constant(NOWHERE, Constant::None);
        self.emit(NOWHERE, RETURN_VALUE, 0);
    }

    fn warn(&mut self, position: Position, message: String) {
        if !self.is_repeating {
            self.warnings.push(Warning::at(position, message));
        }
    }

    fn enter(&mut self, block: &'a Block, name: Name, first_line: i32) {
        let unit = Unit::new(block, name, first_line, self.unit.class.clone());
        self.outer.push(std::mem::replace(&mut self.unit, unit));
        self.unit.routine.qualname = self.qualified_name();
        self.emit(line_start(first_line), RESUME, 0);
    }

    fn leave(&mut self) -> Code {
        let outer = self.outer.pop().expect("a unit was entered");
        std::mem::replace(&mut self.unit, outer).finish(self.options)
    }

    fn qualified_name(&self) -> Name {
        let name = &self.unit.routine.name;
        let skipped = usize::from(self.outer.last().is_some_and(Unit::is_annotation_scope));
        let parent = &self.outer[self.outer.len() - 1 - skipped];
        let is_global = !self.unit.is_annotation_scope()
            && parent.block.scope(&parent.block.mangle(parent.class.as_ref(), name)) == Scope::GlobalExplicit;
        match parent.block.kind {
            _ if is_global => name.clone(),
            BlockKind::Module => name.clone(),
            BlockKind::Function if parent.block.comprehension.is_none() => {
                format!("{}.<locals>.{name}", parent.routine.qualname).into()
            }
            _ => format!("{}.{name}", parent.routine.qualname).into(),
        }
    }

    fn module(&mut self, body: &'a [Stmt]) -> Result<()> {
        let position = body.first().map_or(line_start(1), |first| first.position);
        if self.unit.block.has_conditional_annotations {
            self.emit(position, BUILD_SET, 0);
            self.named(position, STORE_NAME, &"__conditional_annotations__".into());
        }
        self.namespace_body(position, body)
    }

    /// The body of a module or class.
    fn namespace_body(&mut self, position: Position, mut body: &'a [Stmt]) -> Result<()> {
        if self.annotations_are_strings() && self.unit.block.has_annotations {
            self.emit(position, SETUP_ANNOTATIONS, 0);
        }
        if let Some((text, position)) = docstring(body).filter(|_| !(self.is_interactive && self.outer.is_empty())) {
            self.constant(position, definitions::clean_docstring(text));
            self.store(NOWHERE, "__doc__");
            body = &body[1..];
        }
        self.statements(body)?;
        self.deferred_annotations(position)
    }
}

fn line_start(line: i32) -> Position {
    Position { line, end_line: line, column: 0, end_column: 0 }
}
