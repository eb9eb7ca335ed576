//! The path from source text to a running program: code objects, `compile` and `exec`, `import`, and `sys`.

#![deny(unsafe_code)]

mod ast;
pub mod atexit;
mod code;
pub mod config;
pub mod eval;
pub mod import;
mod marshal;
mod opcode;
pub mod report;
pub mod source;
mod suggestions;
mod symtable;
pub mod sys;
mod text;
mod tokenize;

use scoria_object::prelude::*;
use scoria_object::{BuiltinFunction, Code, HOOKS};

pub use text::os_str;

pub static MODULES: &[&ModuleDef] = &[
    &ast::MODULE,
    &atexit::MODULE,
    &import::IMP,
    &marshal::MODULE,
    &opcode::MODULE,
    &suggestions::MODULE,
    &symtable::MODULE,
    &tokenize::MODULE,
];

pub fn install() {
    Code::class().extend(&code::METHODS);
    import::install();
    HOOKS.report_unraisable.install(report::unraisable);
}

pub fn populate(_: &Vm, builtins: &Module) {
    for definition in [&eval::BUILTINS, &import::BUILTINS].into_iter().flat_map(|table| table.functions) {
        let function = BuiltinFunction::new(definition, builtins.to_value(), intern!("builtins").to_value());
        builtins.add(definition.name, function);
    }
    import::remember_builtin_import();
}
