//! Loading, storing and deleting variables, and capturing them in closures.

use super::*;
use crate::symbols::CLASS_CELLS;

impl Generator<'_> {
    pub(super) fn mangle(&self, name: &Name) -> Name {
        self.unit.block.mangle(self.unit.class.as_ref(), name)
    }

    pub(super) fn scope(&self, name: &str) -> Scope {
        self.unit.overrides.get(name).copied().unwrap_or_else(|| self.unit.block.scope(name))
    }

    /// The mangled name's index in `co_names`.
    pub(super) fn name_index(&mut self, name: &Name) -> u32 {
        let name = self.mangle(name);
        self.unit.routine.names.insert_full(name).0 as u32
    }

    pub(super) fn named(&mut self, position: Position, op: u8, name: &Name) {
        let index = self.name_index(name);
        self.emit(position, op, index);
    }

    pub(super) fn local(&mut self, position: Position, op: u8, name: Name) {
        let index = self.unit.routine.locals.insert_full(name).0;
        self.emit(position, op, index as u32);
    }

    /// Emits an instruction on a cell. Until assembly, its operand counts the cells and then the free variables.
    pub(super) fn cell(&mut self, position: Position, op: u8, name: Name, scope: Scope) {
        let routine = &mut self.unit.routine;
        let own = routine.cells.get_index_of(&name).filter(|_| scope == Scope::Cell);
        let index = own.unwrap_or_else(|| routine.cells.len() + routine.frees.insert_full(name).0);
        self.emit(position, op, index as u32);
    }

    pub(super) fn load(&mut self, position: Position, name: &str) {
        self.variable(position, &name.into(), Context::Load);
    }

    pub(super) fn store(&mut self, position: Position, name: &str) {
        self.variable(position, &name.into(), Context::Store);
    }

    pub(super) fn variable(&mut self, position: Position, name: &Name, context: Context) {
        let mangled = self.mangle(name);
        let (block, scope) = (self.unit.block, self.scope(&mangled));
        let pick = |ops: [u8; 3]| ops[context as usize];
        let (in_class, is_inlined) = (block.kind == BlockKind::Class, self.unit.inlined_depth > 0);
        let checks_class_first = context == Context::Load && block.sees_class_scope;
        match scope {
            Scope::Cell | Scope::Free => {
                let mut op = LOAD_FROM_DICT_OR_DEREF;
                if context == Context::Load && in_class && !is_inlined {
                    self.emit(position, LOAD_LOCALS, 0);
                } else if checks_class_first {
                    self.cell(position, LOAD_DEREF, "__classdict__".into(), Scope::Free);
                } else {
                    op = pick([LOAD_DEREF, STORE_DEREF, DELETE_DEREF]);
                }
                self.cell(position, op, mangled, scope);
            }
            Scope::Local if block.is_function_like() || self.unit.hidden_now.contains(&mangled) => {
                self.local(position, pick([LOAD_FAST, STORE_FAST, DELETE_FAST]), mangled);
            }
            Scope::GlobalImplicit if checks_class_first => {
                self.cell(position, LOAD_DEREF, "__classdict__".into(), Scope::Free);
                self.named(position, LOAD_FROM_DICT_OR_GLOBALS, name);
            }
            _ => {
                let is_global = scope == Scope::GlobalExplicit
                    || scope == Scope::GlobalImplicit && block.is_function_like()
                    || context == Context::Load && in_class && is_inlined;
                let op = pick(if is_global {
                    [LOAD_GLOBAL, STORE_GLOBAL, DELETE_GLOBAL]
                } else {
                    [LOAD_NAME, STORE_NAME, DELETE_NAME]
                });
                let index = self.unit.routine.names.insert_full(mangled).0 as u32;
                self.emit(position, op, if op == LOAD_GLOBAL { index << 1 } else { index });
            }
        }
    }

    /// Makes a function of `code`. The values of `attributes` are on the stack, lowest bit deepest.
    pub(super) fn make_function(&mut self, position: Position, code: Code, attributes: u32) {
        use function_attribute::*;
        let kinds = code.localsplus_names.iter().zip(&code.localsplus_kinds);
        let mut count = 0;
        for (name, _) in kinds.filter(|&(_, kind)| kind & crate::local_kind::FREE != 0) {
            let is_class_cell = self.unit.block.kind == BlockKind::Class && CLASS_CELLS.contains(&&**name);
            let scope = if is_class_cell { Scope::Cell } else { self.scope(name) };
            self.cell(position, LOAD_CLOSURE, name.clone(), scope);
            count += 1;
        }
        if count > 0 {
            self.emit(position, BUILD_TUPLE, count);
        }
        self.constant(position, Constant::Code(code.into()));
        self.emit(position, MAKE_FUNCTION, 0);
        let attributes = attributes | if count > 0 { CLOSURE } else { 0 };
        for attribute in [CLOSURE, ANNOTATE, KWDEFAULTS, DEFAULTS].into_iter().filter(|bit| attributes & bit != 0) {
            self.emit(position, SET_FUNCTION_ATTRIBUTE, attribute);
        }
    }
}
