//! Comprehensions, which run in the enclosing frame where they can, and generator expressions.

use super::*;
use crate::symbols::Role;

impl<'a> Generator<'a> {
    pub(super) fn comprehension(&mut self, whole: &'a Expr) -> Result<()> {
        let (clauses, name, build) = match &whole.kind {
            ExprKind::ListComp { generators, .. } => (generators, "<listcomp>", Some(BUILD_LIST)),
            ExprKind::SetComp { generators, .. } => (generators, "<setcomp>", Some(BUILD_SET)),
            ExprKind::DictComp { generators, .. } => (generators, "<dictcomp>", Some(BUILD_MAP)),
            ExprKind::GeneratorExp { generators, .. } => (generators, "<genexpr>", None),
            _ => unreachable!("called for comprehensions"),
        };
        let (block, position) = (self.table.block_of(whole, Role::Body), whole.position);
        if let (true, Some(build)) = (block.is_inlined, build) {
            self.iterator(&clauses[0])?;
            return self.with_variables_of(block, position, |this| {
                this.emit_all(position, &[(build, 0), (SWAP, 2)]);
                this.clauses(whole, clauses, 0)
            });
        }
        self.enter(block, name.into(), position.line);
        self.unit.routine.argcount = 1;
        build.into_iter().for_each(|build| self.emit(position, build, 0));
        self.emit(position, LOAD_FAST, 0);
        self.clauses(whole, clauses, 0)?;
        if build.is_some() {
            self.emit(position, RETURN_VALUE, 0)
        } else {
            self.guard_stop_iteration()
        }
        let code = self.leave();
        self.make_function(position, code, 0);
        self.iterator(&clauses[0])?;
        self.emit(position, CALL, 0);
        if block.is_coroutine && build.is_some() {
            self.await_top(position, 0);
        }
        Ok(())
    }

    fn iterator(&mut self, clause: &'a Comprehension) -> Result<()> {
        self.expression(&clause.iter)?;
        self.emit(clause.iter.position, if clause.is_async != 0 { GET_AITER } else { GET_ITER }, 0);
        Ok(())
    }

    /// Runs `inside` with the comprehension's variables in this frame. What they shadow waits below the iterator.
    fn with_variables_of(
        &mut self,
        block: &'a Block,
        position: Position,
        inside: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (overrides, hidden) = (self.unit.overrides.clone(), self.unit.hidden_now.clone());
        let directly_in_class = self.unit.block.kind == BlockKind::Class && self.unit.inlined_depth == 0;
        let mut saved = Vec::new();
        for (name, symbol) in &block.symbols {
            let outer = self.scope(name);
            let reuses_free_cell = symbol.scope == Scope::Cell && outer == Scope::Free;
            if directly_in_class || symbol.scope != Scope::Free && !reuses_free_cell {
                self.unit.overrides.insert(name.clone(), symbol.scope);
            }
            if symbol.usage & (usage::LOCAL | usage::NONLOCAL) != usage::LOCAL {
                continue;
            }
            if !self.unit.block.is_function_like() {
                self.unit.hidden_now.insert(name.clone());
                self.unit.routine.hidden.insert(name.clone());
            }
            self.local(position, LOAD_FAST_AND_CLEAR, name.clone());
            if symbol.scope == Scope::Cell {
                self.cell(position, MAKE_CELL, name.clone(), if reuses_free_cell { Scope::Free } else { Scope::Cell });
            }
            saved.push(name);
        }
        let ([raised, end], depth) = (self.labels(), saved.len() as u32 + 1);
        let restore = |this: &mut Self| {
            this.emit(position, SWAP, depth);
            saved.iter().rev().for_each(|&name| this.local(position, STORE_FAST_MAYBE_NULL, name.clone()));
        };
        if !saved.is_empty() {
            self.emit_all(position, &[(SWAP, depth), (SETUP_FINALLY, raised)]);
        }
        self.unit.inlined_depth += 1;
        inside(self)?;
        self.unit.inlined_depth -= 1;
        if !saved.is_empty() {
            self.emit_all(
                NOWHERE,
                &[(POP_BLOCK, 0), (JUMP_NO_INTERRUPT, end), (LABEL, raised), (SWAP, 2), (POP_TOP, 0)],
            );
            restore(self);
            self.emit_all(NOWHERE, &[(RERAISE, 0), (LABEL, end)]);
            restore(self);
        }
        (self.unit.overrides, self.unit.hidden_now) = (overrides, hidden);
        Ok(())
    }

    /// The loops of `clauses`, inside `depth` others. The outermost one's iterator is on the stack already.
    fn clauses(&mut self, whole: &'a Expr, clauses: &'a [Comprehension], depth: u32) -> Result<()> {
        let [clause, rest @ ..] = clauses else { return self.element(whole, depth) };
        let [next, skip, done] = self.labels();
        let body = |this: &mut Self, depth| {
            this.expression(&clause.target)?;
            clause.ifs.iter().try_for_each(|condition| this.jump_if(condition, false, skip))?;
            crate::recurse(|| this.clauses(whole, rest, depth)).map(|()| this.place(skip))
        };
        if depth > 0 {
            // `for name in [value]` only gives a value a name.
            if let ExprKind::List { elts, .. } | ExprKind::Tuple { elts, .. } = &clause.iter.kind
                && let [value] = &elts[..]
                && !value.is_starred()
                && clause.is_async == 0
            {
                self.expression(value)?;
                return body(self, depth);
            }
            self.iterator(clause)?;
        }
        self.place(next);
        let again = element_position(whole, rest.is_empty());
        if clause.is_async == 0 {
            self.emit(clause.iter.position, FOR_ITER, done);
            body(self, depth + 1)?;
            self.emit(again, JUMP, next);
            self.end_for(done);
        } else {
            let send = self.async_next(whole.position, done);
            self.within(whole.position, Nesting::AsyncComprehension, |this| body(this, depth + 1))?;
            self.emit_all(again, &[(JUMP, next), (LABEL, done)]);
            self.emit(whole.position, END_ASYNC_FOR, send);
        }
        Ok(())
    }

    fn element(&mut self, whole: &'a Expr, depth: u32) -> Result<()> {
        let position = element_position(whole, true);
        match &whole.kind {
            ExprKind::ListComp { elt, .. } => {
                self.expression(elt).map(|()| self.emit(position, LIST_APPEND, depth + 1))
            }
            ExprKind::SetComp { elt, .. } => self.expression(elt).map(|()| self.emit(position, SET_ADD, depth + 1)),
            ExprKind::DictComp { key, value, .. } => {
                self.expression(key)?;
                self.expression(value).map(|()| self.emit(position, MAP_ADD, depth + 1))
            }
            ExprKind::GeneratorExp { elt, .. } => {
                self.expression(elt)?;
                self.yield_top(position);
                self.emit(position, POP_TOP, 0);
                Ok(())
            }
            _ => unreachable!("called for comprehensions"),
        }
    }
}

fn element_position(whole: &Expr, with_value: bool) -> Position {
    match &whole.kind {
        ExprKind::DictComp { key, value, .. } if with_value => {
            Position { line: key.position.line, column: key.position.column, ..value.position }
        }
        ExprKind::DictComp { key: elt, .. }
        | ExprKind::ListComp { elt, .. }
        | ExprKind::SetComp { elt, .. }
        | ExprKind::GeneratorExp { elt, .. } => elt.position,
        _ => whole.position,
    }
}
