//! `_symtable`: the compiler's symbol tables, for the `symtable` module.

use scoria_compiler::Mode;
use scoria_compiler::symbols::{self, BlockKind, Scope, SymbolTable, usage};
use scoria_object::prelude::*;

use crate::{eval, source};

const SCOPE_SHIFT: u16 = 12;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_symtable",
    doc: "The compiler's symbol tables.",
    tables: &[&functions::TABLE],
    initialize: |_, module| {
        use usage::*;
        let uses = [
            ("USE", USE),
            ("DEF_GLOBAL", GLOBAL),
            ("DEF_NONLOCAL", NONLOCAL),
            ("DEF_LOCAL", LOCAL),
            ("DEF_PARAM", PARAM),
            ("DEF_TYPE_PARAM", TYPE_PARAM),
            ("DEF_FREE_CLASS", FREE_CLASS),
            ("DEF_IMPORT", IMPORT),
            ("DEF_BOUND", BOUND),
            ("DEF_ANNOT", ANNOTATED),
            ("DEF_COMP_ITER", COMPREHENSION_TARGET),
            ("DEF_COMP_CELL", COMPREHENSION_CELL),
            ("SCOPE_OFF", SCOPE_SHIFT),
            ("SCOPE_MASK", 15),
        ];
        uses.into_iter().for_each(|(name, value)| module.add(name, value));
        let kinds = "FUNCTION CLASS MODULE ANNOTATION TYPE_ALIAS TYPE_PARAMETERS TYPE_VARIABLE".split(' ');
        kinds.zip(BlockKind::Function as u8..).for_each(|(name, value)| module.add(&format!("TYPE_{name}"), value));
        let scopes = "LOCAL GLOBAL_EXPLICIT GLOBAL_IMPLICIT FREE CELL".split(' ');
        scopes.zip(Scope::Local as u8..).for_each(|(name, value)| module.add(name, value));
        Ok(())
    },
    ..ModuleDef::EMPTY
};

/// The names of one block.
#[class(name = "symtable entry", methods(entry))]
struct Entry {
    head: Object,
    #[member(readonly)]
    id: usize,
    #[member(readonly)]
    name: Ref<Str>,
    #[member(readonly, name = "type")]
    kind: i32,
    #[member(readonly)]
    lineno: i32,
    #[member(readonly)]
    nested: i32,
    #[member(readonly)]
    symbols: Ref<Dict>,
    #[member(readonly)]
    varnames: Ref<List>,
    #[member(readonly)]
    children: Ref<List>,
}

fn export(table: &SymbolTable, id: usize) -> Value {
    let (block, symbols) = (&table.blocks[id], Dict::new());
    block
        .symbols
        .iter()
        .for_each(|(name, symbol)| symbols.define(name, symbol.usage | (symbol.scope as u16) << SCOPE_SHIFT));
    let entry = Entry {
        head: Object::NEW,
        id: id + 1,
        name: Str::new(&block.name),
        kind: block.kind as i32,
        lineno: block.line,
        nested: block.is_nested.into(),
        symbols,
        varnames: List::from_vec(block.parameters.iter().map(|name| name.into_value()).collect()),
        children: List::from_vec(
            block.children.iter().map(|&child| scoria_compiler::recurse(|| export(table, child))).collect(),
        ),
    };
    entry.create().into()
}

#[methods]
mod entry {
    #[slot]
    fn __repr__(entry: &Entry) -> String {
        format!("<symtable entry {}({}), line {}>", entry.name, entry.id, entry.lineno)
    }
}

#[methods]
mod functions {
    /// Return the symbol table of a module, an expression or an interactive statement.
    #[function("(source, filename, startstr, /)")]
    fn symtable(vm: &Vm, source: &Value, filename: &Value, mode: &str) -> PyResult {
        let filename = eval::file_name(vm, filename)?;
        let options = match mode {
            "exec" => eval::options(Mode::Exec, 0),
            "eval" => eval::options(Mode::Eval, 0),
            "single" => eval::options(Mode::Single, 0),
            _ => return raise!(vm, ValueError, "symtable() arg 3 must be 'exec' or 'eval' or 'single'"),
        };
        let build = |text: &str| {
            source::ensure_room_to_compile(vm, text)?;
            source::report(vm, &filename, |warnings| {
                let mut tree = scoria_compiler::parse(text, &options, warnings)?;
                let table = scoria_compiler::prepare(&mut tree, &options, false, warnings)
                    .and_then(|flags| symbols::build(&tree, flags));
                scoria_compiler::discard(tree);
                table
            })
        };
        Ok(export(&eval::with_text(vm, source, &filename, "symtable", build)?, 0))
    }
}
