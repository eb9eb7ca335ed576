//! Gives every symbol its scope: first from the enclosing blocks, then from what the nested ones capture.

use super::{Block, BlockId, BlockKind, CLASS_CELLS, Scope, Symbol, usage};
use crate::ast::Position;
use crate::error::fail;
use crate::{Name, Result};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

type Names = IndexSet<Name, FxBuildHasher>;

pub fn resolve(blocks: &mut [Block]) -> Result<()> {
    classify_all(blocks, 0)?;
    capture(blocks, 0);
    Ok(())
}

fn classify_all(blocks: &mut [Block], id: BlockId) -> Result<()> {
    for index in 0..blocks[id].symbols.len() {
        let (name, symbol) = blocks[id].symbols.get_index(index).expect("the index is in range");
        blocks[id].symbols[index].scope = classify(blocks, id, name, symbol.usage)?;
    }
    blocks[id].children.clone().into_iter().try_for_each(|child| crate::recurse(|| classify_all(blocks, child)))
}

fn ancestors(blocks: &[Block], id: BlockId) -> impl Iterator<Item = &Block> {
    std::iter::successors(blocks[id].parent, |&id| blocks[id].parent).map(|id| &blocks[id])
}

/// How the nearest enclosing function binds `name`, if one does.
fn enclosing_binding(blocks: &[Block], id: BlockId, name: &str) -> Option<u16> {
    for block in ancestors(blocks, id) {
        if block.kind == BlockKind::Class && CLASS_CELLS.contains(&name) {
            return Some(usage::LOCAL);
        }
        match block.symbols.get(name).filter(|_| block.is_function_like()) {
            Some(Symbol { scope: Scope::Local, usage }) => return Some(*usage),
            Some(Symbol { scope: Scope::GlobalExplicit, .. }) => return None,
            _ => {}
        }
    }
    None
}

fn classify(blocks: &[Block], id: BlockId, name: &str, how: u16) -> Result<Scope> {
    let block = &blocks[id];
    let reject = |message: String| {
        let declaration = block.declarations.iter().find(|(declared, _)| &**declared == name);
        fail(declaration.map_or(Position::NONE, |&(_, position)| position), message)
    };
    if how & usage::NONLOCAL != 0 {
        return match enclosing_binding(blocks, id, name) {
            _ if how & usage::GLOBAL != 0 => reject(format!("name '{name}' is nonlocal and global")),
            _ if block.parent.is_none() => reject("nonlocal declaration not allowed at module level".into()),
            None => reject(format!("no binding for nonlocal '{name}' found")),
            Some(outer) if outer & usage::TYPE_PARAM != 0 => {
                reject(format!("nonlocal binding not allowed for type parameter '{name}'"))
            }
            Some(_) => Ok(Scope::Free),
        };
    }
    if how & usage::GLOBAL != 0 {
        return Ok(Scope::GlobalExplicit);
    }
    if how & usage::BOUND != 0 {
        return Ok(Scope::Local);
    }
    if block.sees_class_scope
        && let Some(class) = ancestors(blocks, id).find(|block| block.kind == BlockKind::Class)
    {
        // What the class binds hides the enclosing functions, even before it is assigned.
        match class.scope(name) {
            Scope::GlobalExplicit => return Ok(Scope::GlobalExplicit),
            Scope::Local if !CLASS_CELLS[1..].contains(&name) => return Ok(Scope::GlobalImplicit),
            _ => {}
        }
    }
    Ok(if enclosing_binding(blocks, id, name).is_some() { Scope::Free } else { Scope::GlobalImplicit })
}

/// Makes cells of the locals that nested blocks use, and returns the names that this block needs from outside.
fn capture(blocks: &mut [Block], id: BlockId) -> Names {
    let own_free = blocks[id].symbols.iter().filter(|(_, symbol)| symbol.scope == Scope::Free);
    let mut free: Names = own_free.map(|(name, _)| name.clone()).collect();
    let (mut wanted, mut children) = (Names::default(), Vec::new());
    for child in std::mem::take(&mut blocks[id].children) {
        let mut child_free = crate::recurse(|| capture(blocks, child));
        if blocks[child].comprehension.is_some() && !blocks[child].is_generator && !blocks[id].sees_class_scope {
            inline_comprehension(blocks, id, child, &mut child_free);
            children.extend(&blocks[child].children);
        } else {
            children.push(child);
        }
        wanted.extend(child_free);
    }
    let block = &mut blocks[id];
    block.children = children;
    if block.is_function_like() {
        for (name, symbol) in
            block.symbols.iter_mut().filter(|(_, symbol)| matches!(symbol.scope, Scope::Local | Scope::Cell))
        {
            let is_captured = symbol.scope == Scope::Local && wanted.swap_remove(name);
            if is_captured || symbol.usage & usage::COMPREHENSION_CELL != 0 {
                symbol.scope = Scope::Cell;
            }
        }
    } else if block.kind == BlockKind::Class {
        let [class, classdict, conditional] = CLASS_CELLS.map(|name| wanted.swap_remove(name));
        (block.needs_class_cell, block.needs_classdict_cell) = (class, classdict);
        block.has_conditional_annotations |= conditional;
    }
    let passes_through = block.kind == BlockKind::Class || block.sees_class_scope;
    for name in wanted {
        let entry = block.symbols.entry(name.clone());
        let entry = entry.and_modify(|symbol| symbol.usage |= if passes_through { usage::FREE_CLASS } else { 0 });
        entry.or_insert(Symbol { usage: 0, scope: Scope::Free });
        free.insert(name);
    }
    free
}

/// Moves a comprehension's variables into the block whose frame will hold them.
fn inline_comprehension(blocks: &mut [Block], host: BlockId, comprehension: BlockId, free: &mut Names) {
    blocks[comprehension].is_inlined = true;
    let in_class = blocks[host].kind == BlockKind::Class;
    for (name, mut symbol) in blocks[comprehension].symbols.clone() {
        if symbol.usage & usage::PARAM != 0 {
            continue;
        }
        let is_captured = blocks[comprehension].children.iter().any(|&child| blocks[child].scope(&name) == Scope::Free);
        if in_class && symbol.scope == Scope::Free && CLASS_CELLS.contains(&&*name) {
            // The class's cells are for its methods; the body itself finds globals of those names.
            symbol.scope = Scope::GlobalImplicit;
            blocks[comprehension].symbols.shift_remove(&name);
            if !is_captured {
                free.swap_remove(&name);
            }
        }
        if blocks[host].usage(&name) & usage::BOUND != 0 && !is_captured && !in_class {
            free.swap_remove(&name);
        }
        let merged = blocks[host].symbols.entry(name).or_insert(symbol);
        if symbol.scope == Scope::Cell || symbol.usage & usage::COMPREHENSION_CELL != 0 {
            merged.usage |= usage::COMPREHENSION_CELL;
        }
    }
}
