//! The symbol table: which scope each name belongs to.
//!
//! `collect` records how each block uses each name; `resolve` turns that into a [`Scope`].

mod collect;
mod resolve;

use crate::ast::{Mod, Position};
use crate::{Name, Result};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::rc::Rc;

/// How a block uses a name. The values are those of the `_symtable` module.
pub mod usage {
    pub const GLOBAL: u16 = 0x1;
    pub const LOCAL: u16 = 0x2;
    pub const PARAM: u16 = 0x4;
    pub const NONLOCAL: u16 = 0x8;
    pub const USE: u16 = 0x10;
    /// A class passes the name through to a nested function, besides having its own.
    pub const FREE_CLASS: u16 = 0x40;
    pub const IMPORT: u16 = 0x80;
    pub const ANNOTATED: u16 = 0x100;
    pub const COMPREHENSION_TARGET: u16 = 0x200;
    pub const TYPE_PARAM: u16 = 0x400;
    /// A cell of an inlined comprehension.
    pub const COMPREHENSION_CELL: u16 = 0x800;
    pub const BOUND: u16 = LOCAL | PARAM | IMPORT;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Unknown,
    Local,
    GlobalExplicit,
    GlobalImplicit,
    Free,
    Cell,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    pub usage: u16,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BlockKind {
    #[default]
    Function,
    Class,
    Module,
    Annotation,
    TypeAlias,
    TypeParameters,
    /// The bound, constraints or default of a type parameter.
    TypeVariable,
}

pub type BlockId = usize;

#[derive(Debug, Default)]
pub struct Block {
    pub kind: BlockKind,
    pub name: Name,
    pub line: i32,
    pub symbols: IndexMap<Name, Symbol, FxBuildHasher>,
    pub parameters: Vec<Name>,
    pub children: Vec<BlockId>,
    pub is_nested: bool,
    pub(crate) parent: Option<BlockId>,
    pub(crate) is_method: bool,
    pub(crate) is_generator: bool,
    pub(crate) is_coroutine: bool,
    /// What to call this block in messages, if it is a comprehension.
    pub(crate) comprehension: Option<&'static str>,
    pub(crate) is_inlined: bool,
    pub(crate) sees_class_scope: bool,
    pub(crate) has_annotations: bool,
    pub(crate) has_conditional_annotations: bool,
    pub(crate) needs_class_cell: bool,
    pub(crate) needs_classdict_cell: bool,
    /// Where the annotations of this block's variables are evaluated.
    pub(crate) annotation_block: Option<BlockId>,
    /// Around a generic class's type parameters and bases, only these names are mangled.
    pub(crate) mangled_names: Option<Rc<FxHashSet<Name>>>,
    /// Where each `global` or `nonlocal` name was declared.
    declarations: Vec<(Name, Position)>,
}

impl Block {
    pub fn is_function_like(&self) -> bool {
        !matches!(self.kind, BlockKind::Class | BlockKind::Module)
    }

    pub fn usage(&self, name: &str) -> u16 {
        self.symbols.get(name).map_or(0, |symbol| symbol.usage)
    }

    pub fn scope(&self, name: &str) -> Scope {
        self.symbols.get(name).map_or(Scope::Unknown, |symbol| symbol.scope)
    }

    /// `name` as this block spells it inside the class called `class`.
    pub(crate) fn mangle(&self, class: Option<&Name>, name: &Name) -> Name {
        let is_private = name.starts_with("__") && !name.ends_with("__") && !name.contains('.');
        match class.filter(|_| is_private).map(|class| class.trim_start_matches('_')) {
            Some(class)
                if !class.is_empty() && self.mangled_names.as_ref().is_none_or(|names| names.contains(name)) =>
            {
                format!("_{class}{name}").into()
            }
            _ => name.clone(),
        }
    }
}

/// One node can open several blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Body,
    Signature,
    TypeParameters,
    TypeVariable,
}

type Key = (usize, Role);

fn key<T>(node: &T, role: Role) -> Key {
    (std::ptr::from_ref(node).addr(), role)
}

#[derive(Debug, Default)]
pub struct SymbolTable {
    /// The module comes first, and every block before its children.
    pub blocks: Vec<Block>,
    by_node: FxHashMap<Key, BlockId>,
}

impl SymbolTable {
    pub(crate) fn block_of<T>(&self, node: &T, role: Role) -> &Block {
        &self.blocks[self.by_node[&key(node, role)]]
    }
}

/// Cells that a class body provides to the blocks inside it.
pub(crate) const CLASS_CELLS: [&str; 3] = ["__class__", "__classdict__", "__conditional_annotations__"];

/// `flags` are those that [`crate::prepare`] returned.
pub fn build(tree: &Mod, flags: u32) -> Result<SymbolTable> {
    let mut table = collect::collect(tree, flags)?;
    resolve::resolve(&mut table.blocks)?;
    Ok(table)
}
