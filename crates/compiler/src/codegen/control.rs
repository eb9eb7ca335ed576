//! Branches, loops, `try` and `with`, and the ways out of them.

use super::*;
use crate::error::fail;

const MAX_NESTING: usize = 21;

/// A construct that `return`, `break` and `continue` must clean up after.
#[derive(Clone, Copy)]
pub(super) enum Nesting<'a> {
    Loop {
        next: Label,
        exit: Label,
        has_iterator: bool,
    },
    TryBody,
    /// The body of a `try` with this `finally` block.
    Protected(&'a [Stmt]),
    /// A `finally` block running for an exception.
    Finally,
    With {
        position: Position,
        is_async: bool,
    },
    Handlers,
    GroupHandlers,
    /// The body of an `except` clause that binds this name.
    Handler(Option<&'a Name>),
    /// The value of a `return` waits on the stack.
    PendingReturn,
    GeneratorBody,
    AsyncComprehension,
}

impl<'a> Generator<'a> {
    pub(super) fn compound(&mut self, statement: &'a Stmt) -> Result<()> {
        let position = statement.position;
        match &statement.kind {
            StmtKind::If { test, body, orelse } => {
                let [otherwise, end] = self.labels();
                self.jump_if(test, false, if orelse.is_empty() { end } else { otherwise })?;
                self.statements(body)?;
                if !orelse.is_empty() {
                    self.emit(NOWHERE, JUMP_NO_INTERRUPT, end);
                    self.place(otherwise);
                    self.statements(orelse)?;
                }
                self.place(end);
                Ok(())
            }
            StmtKind::While { test, body, orelse } => {
                let [next, done, exit] = self.labels();
                self.place(next);
                self.jump_if(test, false, done)?;
                self.within(position, Nesting::Loop { next, exit, has_iterator: false }, |this| this.statements(body))?;
                self.emit(NOWHERE, JUMP, next);
                self.place(done);
                self.statements(orelse).map(|()| self.place(exit))
            }
            StmtKind::For { target, iter, body, orelse, .. } => {
                let [next, done, exit] = self.labels();
                self.expression(iter)?;
                self.emit(iter.position, GET_ITER, 0);
                self.place(next);
                self.emit(iter.position, FOR_ITER, done);
                self.emit(target.position, NOP, 0);
                self.loop_body(position, target, body, next, exit)?;
                self.end_for(done);
                self.statements(orelse).map(|()| self.place(exit))
            }
            StmtKind::AsyncFor { target, iter, body, orelse, .. } => {
                let [next, done, exit] = self.labels();
                self.expression(iter)?;
                self.emit(iter.position, GET_AITER, 0);
                self.place(next);
                let send = self.async_next(position, done);
                self.emit(position, NOT_TAKEN, 0);
                self.loop_body(position, target, body, next, exit)?;
                self.place(done);
                self.emit(iter.position, END_ASYNC_FOR, send);
                self.statements(orelse).map(|()| self.place(exit))
            }
            StmtKind::With { items, body, .. } => self.with(items, body, false),
            StmtKind::AsyncWith { items, body, .. } => self.with(items, body, true),
            StmtKind::Try { body, handlers, orelse, finalbody } => {
                self.try_finally(position, finalbody, |this| match handlers[..] {
                    [] => this.statements(body),
                    _ => this.try_except(position, body, handlers, orelse),
                })
            }
            StmtKind::TryStar { body, handlers, orelse, finalbody } => {
                self.try_finally(position, finalbody, |this| match handlers[..] {
                    [] => this.statements(body),
                    _ => this.try_except_star(position, body, handlers, orelse),
                })
            }
            StmtKind::Match { subject, cases } => self.match_statement(subject, cases),
            _ => unreachable!("called for compound statements"),
        }
    }

    pub(super) fn within(
        &mut self,
        position: Position,
        nesting: Nesting<'a>,
        inside: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.unit.nesting.len() >= MAX_NESTING {
            return fail(position, "too many statically nested blocks");
        }
        self.unit.nesting.push(nesting);
        inside(self)?;
        self.unit.nesting.pop();
        Ok(())
    }

    fn loop_body(
        &mut self,
        position: Position,
        target: &'a Expr,
        body: &'a [Stmt],
        next: Label,
        exit: Label,
    ) -> Result<()> {
        self.expression(target)?;
        self.within(position, Nesting::Loop { next, exit, has_iterator: true }, |this| this.statements(body))?;
        self.emit(NOWHERE, JUMP, next);
        Ok(())
    }

    pub(super) fn end_for(&mut self, done: Label) {
        self.place(done);
        self.emit_all(NOWHERE, &[(END_FOR, 0), (POP_ITER, 0)]);
    }

    /// Awaits an asynchronous iterator's next item, and returns the operand for the loop's `END_ASYNC_FOR`.
    pub(super) fn async_next(&mut self, position: Position, done: Label) -> Label {
        self.emit_all(position, &[(SETUP_FINALLY, done), (GET_ANEXT, 0)]);
        let send = self.delegate(position, true);
        self.emit(position, POP_BLOCK, 0);
        send
    }

    /// Runs the iterator on top of the stack to its end, passing on what it yields. Returns the label of the `SEND`.
    pub(super) fn delegate(&mut self, position: Position, is_await: bool) -> Label {
        let [send, thrown, done] = self.labels();
        self.constant(position, Constant::None);
        self.place(send);
        self.emit_all(position, &[(SEND, done), (SETUP_FINALLY, thrown), (YIELD_VALUE, 1)]);
        self.emit(NOWHERE, POP_BLOCK, 0);
        self.emit_all(position, &[(RESUME, if is_await { 3 } else { 2 }), (JUMP_NO_INTERRUPT, send)]);
        self.place(thrown);
        self.emit(position, CLEANUP_THROW, 0);
        self.place(done);
        self.emit(position, END_SEND, 0);
        send
    }

    /// `origin` tells the error message where the awaitable came from: 1 for `__aenter__`, 2 for `__aexit__`.
    pub(super) fn await_top(&mut self, position: Position, origin: u32) {
        self.emit(position, GET_AWAITABLE, origin);
        self.delegate(position, true);
    }

    /// Where an exception in a handler goes: restores the one handled before, and carries on unwinding.
    fn handler_failure(&mut self, label: Label) {
        self.place(label);
        self.emit_all(NOWHERE, &[(COPY, 3), (POP_EXCEPT, 0), (RERAISE, 1)]);
    }

    fn with(&mut self, items: &'a [WithItem], body: &'a [Stmt], is_async: bool) -> Result<()> {
        let [item, rest @ ..] = items else { return self.statements(body) };
        let position = item.context_expr.position;
        let [raised, suppress, failure, suppressed, exit] = self.labels();
        let (enter_method, exit_method) =
            if is_async { (special::AENTER, special::AEXIT) } else { (special::ENTER, special::EXIT) };
        self.expression(&item.context_expr)?;
        self.emit_all(
            position,
            &[(COPY, 1), (LOAD_SPECIAL, exit_method), (SWAP, 2), (SWAP, 3), (LOAD_SPECIAL, enter_method), (CALL, 0)],
        );
        if is_async {
            self.await_top(position, 1);
        }
        self.emit(position, SETUP_WITH, raised);
        self.within(position, Nesting::With { position, is_async }, |this| {
            match &item.optional_vars {
                Some(target) => this.expression(target)?,
                None => this.emit(position, POP_TOP, 0),
            }
            this.with(rest, body, is_async)
        })?;
        self.emit(if is_async { position } else { NOWHERE }, POP_BLOCK, 0);
        self.exit_context(position, is_async);
        self.emit(position, JUMP, exit);

        self.place(raised);
        self.emit_all(position, &[(SETUP_CLEANUP, failure), (PUSH_EXC_INFO, 0), (WITH_EXCEPT_START, 0)]);
        if is_async {
            self.await_top(position, 2);
        }
        self.emit_all(NOWHERE, &[(TO_BOOL, 0), (POP_JUMP_IF_TRUE, suppress), (RERAISE, 2), (LABEL, suppress)]);
        self.emit_all(NOWHERE, &[POP_TOP, POP_BLOCK, POP_EXCEPT, POP_TOP, POP_TOP, POP_TOP].map(|op| (op, 0)));
        self.emit(NOWHERE, JUMP_NO_INTERRUPT, suppressed);
        self.handler_failure(failure);
        self.place(suppressed);
        self.place(exit);
        Ok(())
    }

    fn exit_context(&mut self, position: Position, is_async: bool) {
        (0..3).for_each(|_| self.constant(position, Constant::None));
        self.emit(position, CALL, 3);
        if is_async {
            self.await_top(position, 2);
        }
        self.emit(position, POP_TOP, 0);
    }

    fn repeat_statements(&mut self, body: &'a [Stmt]) -> Result<()> {
        let outer = std::mem::replace(&mut self.is_repeating, true);
        self.statements(body)?;
        self.is_repeating = outer;
        Ok(())
    }

    fn try_finally(
        &mut self,
        position: Position,
        finalbody: &'a [Stmt],
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if finalbody.is_empty() {
            return body(self);
        }
        let [raised, failure, exit] = self.labels();
        self.emit(position, SETUP_FINALLY, raised);
        self.within(position, Nesting::Protected(finalbody), body)?;
        self.emit(NOWHERE, POP_BLOCK, 0);
        self.statements(finalbody)?;
        self.emit_all(
            NOWHERE,
            &[(JUMP_NO_INTERRUPT, exit), (LABEL, raised), (SETUP_CLEANUP, failure), (PUSH_EXC_INFO, 0)],
        );
        self.within(position, Nesting::Finally, |this| this.repeat_statements(finalbody))?;
        self.emit(NOWHERE, RERAISE, 0);
        self.handler_failure(failure);
        self.place(exit);
        Ok(())
    }

    fn try_body(&mut self, position: Position, body: &'a [Stmt], raised: Label) -> Result<()> {
        self.emit(position, SETUP_FINALLY, raised);
        self.within(position, Nesting::TryBody, |this| this.statements(body))?;
        self.emit(NOWHERE, POP_BLOCK, 0);
        Ok(())
    }

    /// Unbinds the name of an `except` clause, which its body may have deleted already.
    fn unbind(&mut self, position: Position, name: Option<&Name>) {
        if let Some(name) = name {
            self.constant(position, Constant::None);
            self.variable(position, name, Context::Store);
            self.variable(position, name, Context::Del);
        }
    }

    pub(super) fn bind_or_drop(&mut self, position: Position, name: Option<&Name>) {
        match name {
            Some(name) => self.variable(position, name, Context::Store),
            None => self.emit(position, POP_TOP, 0),
        }
    }

    fn try_except(
        &mut self,
        position: Position,
        body: &'a [Stmt],
        handlers: &'a [Handler],
        orelse: &'a [Stmt],
    ) -> Result<()> {
        let [raised, failure, end] = self.labels();
        self.try_body(position, body, raised)?;
        self.statements(orelse)?;
        self.emit_all(
            NOWHERE,
            &[(JUMP_NO_INTERRUPT, end), (LABEL, raised), (SETUP_CLEANUP, failure), (PUSH_EXC_INFO, 0)],
        );
        self.within(position, Nesting::Handlers, |this| {
            handlers
                .iter()
                .enumerate()
                .try_for_each(|(index, handler)| this.except_clause(handler, index + 1 == handlers.len(), end))
        })?;
        self.emit(NOWHERE, RERAISE, 0);
        self.handler_failure(failure);
        self.place(end);
        Ok(())
    }

    fn except_clause(&mut self, handler: &'a Handler, is_last: bool, end: Label) -> Result<()> {
        let &Handler { kind: HandlerKind::ExceptHandler { ref r#type, ref name, ref body }, position } = handler;
        let ([no_match, raised], name) = (self.labels(), name.as_ref());
        if let Some(class) = r#type {
            self.expression(class)?;
            self.emit_all(position, &[(CHECK_EXC_MATCH, 0), (POP_JUMP_IF_FALSE, no_match)]);
        } else if !is_last {
            return fail(position, "default 'except:' must be last");
        }
        self.bind_or_drop(position, name);
        if name.is_some() {
            self.emit(position, SETUP_CLEANUP, raised);
        }
        self.within(position, Nesting::Handler(name), |this| this.statements(body))?;
        self.leave_handler(NOWHERE, name, false);
        self.emit(NOWHERE, JUMP_NO_INTERRUPT, end);
        if name.is_some() {
            self.place(raised);
            self.unbind(NOWHERE, name);
            self.emit(NOWHERE, RERAISE, 1);
        }
        self.place(no_match);
        Ok(())
    }

    fn leave_handler(&mut self, position: Position, name: Option<&Name>, keep_top: bool) {
        if name.is_some() {
            self.emit(position, POP_BLOCK, 0);
        }
        self.sink(position, 1 + u32::from(keep_top));
        self.emit_all(position, &[(POP_BLOCK, 0), (POP_EXCEPT, 0)]);
        self.unbind(position, name);
    }

    /// The stack holds the original exception, a list of those raised by the clauses, and what is left unmatched.
    fn try_except_star(
        &mut self,
        position: Position,
        body: &'a [Stmt],
        handlers: &'a [Handler],
        orelse: &'a [Stmt],
    ) -> Result<()> {
        let [raised, failure, combine, reraise, otherwise, end] = self.labels();
        self.try_body(position, body, raised)?;
        self.emit_all(
            NOWHERE,
            &[(JUMP_NO_INTERRUPT, otherwise), (LABEL, raised), (SETUP_CLEANUP, failure), (PUSH_EXC_INFO, 0)],
        );
        self.emit_all(handlers[0].position, &[(BUILD_LIST, 0), (COPY, 2)]);
        self.within(position, Nesting::GroupHandlers, |this| {
            handlers.iter().try_for_each(|handler| this.except_star_clause(handler))
        })?;
        self.emit_all(NOWHERE, &[(LIST_APPEND, 1), (JUMP_NO_INTERRUPT, combine), (LABEL, combine)]);
        self.emit_all(
            NOWHERE,
            &[(CALL_INTRINSIC_2, intrinsic2::PREP_RERAISE_STAR), (COPY, 1), (POP_JUMP_IF_NOT_NONE, reraise)],
        );
        self.emit_all(NOWHERE, &[(POP_TOP, 0), (POP_BLOCK, 0), (POP_EXCEPT, 0), (JUMP_NO_INTERRUPT, end)]);
        self.emit_all(NOWHERE, &[(LABEL, reraise), (POP_BLOCK, 0), (SWAP, 2), (POP_EXCEPT, 0), (RERAISE, 0)]);
        self.handler_failure(failure);
        self.place(otherwise);
        self.statements(orelse).map(|()| self.place(end))
    }

    fn except_star_clause(&mut self, handler: &'a Handler) -> Result<()> {
        let &Handler { kind: HandlerKind::ExceptHandler { ref r#type, ref name, ref body }, position } = handler;
        let ([no_match, raised, handled, next], name) = (self.labels(), name.as_ref());
        let Some(class) = r#type else { return fail(position, "expected one or more exception types") };
        self.expression(class)?;
        self.emit_all(position, &[(CHECK_EG_MATCH, 0), (COPY, 1), (POP_JUMP_IF_NONE, no_match)]);
        self.bind_or_drop(position, name);
        self.emit(position, SETUP_CLEANUP, raised);
        self.within(position, Nesting::Handler(name), |this| this.statements(body))?;
        self.emit(NOWHERE, POP_BLOCK, 0);
        self.unbind(NOWHERE, name);
        self.emit_all(NOWHERE, &[(JUMP_NO_INTERRUPT, handled), (LABEL, raised)]);
        self.unbind(NOWHERE, name);
        self.emit_all(NOWHERE, &[(LIST_APPEND, 3), (POP_TOP, 0), (JUMP_NO_INTERRUPT, next)]);
        self.emit_all(NOWHERE, &[(LABEL, handled), (NOP, 0), (JUMP_NO_INTERRUPT, next), (LABEL, no_match)]);
        self.emit(position, POP_TOP, 0);
        self.place(next);
        Ok(())
    }

    /// Emits the clean-up of the constructs being left, down to the innermost loop if `to_loop`, which it returns.
    fn unwind(&mut self, position: &mut Position, keep_top: bool, to_loop: bool) -> Result<Option<Nesting<'a>>> {
        if self
            .unit
            .nesting
            .iter()
            .rev()
            .take_while(|nesting| !(to_loop && matches!(nesting, Nesting::Loop { .. })))
            .any(|nesting| matches!(nesting, Nesting::GroupHandlers))
        {
            return fail(*position, "'break', 'continue' and 'return' cannot appear in an except* block");
        }
        let saved = self.unit.nesting.clone();
        let mut innermost_loop = None;
        while let Some(nesting) = self.unit.nesting.pop() {
            if to_loop && matches!(nesting, Nesting::Loop { .. }) {
                innermost_loop = Some(nesting);
                break;
            }
            self.clean_up(nesting, position, keep_top)?;
        }
        self.unit.nesting = saved;
        Ok(innermost_loop)
    }

    fn clean_up(&mut self, nesting: Nesting<'a>, position: &mut Position, keep_top: bool) -> Result<()> {
        let below_top = 1 + u32::from(keep_top);
        match nesting {
            Nesting::Loop { has_iterator: true, .. } | Nesting::PendingReturn => {
                self.sink(*position, below_top);
                self.emit(*position, POP_TOP, 0);
            }
            Nesting::TryBody => self.emit(*position, POP_BLOCK, 0),
            Nesting::Protected(finalbody) => {
                self.emit(*position, POP_BLOCK, 0);
                match keep_top {
                    true => self.within(*position, Nesting::PendingReturn, |this| this.repeat_statements(finalbody))?,
                    false => self.repeat_statements(finalbody)?,
                }
                *position = NOWHERE;
            }
            Nesting::Finally => {
                self.sink(*position, below_top);
                self.emit(*position, POP_TOP, 0);
                self.leave_handler(*position, None, keep_top);
            }
            Nesting::With { position: manager, is_async } => {
                self.emit(manager, POP_BLOCK, 0);
                if keep_top {
                    self.sink(manager, 3);
                }
                self.exit_context(manager, is_async);
                *position = NOWHERE;
            }
            Nesting::Handler(name) => self.leave_handler(*position, name, keep_top),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn leave_iteration(&mut self, statement: Position, is_break: bool) -> Result<()> {
        let mut position = statement;
        self.emit(position, NOP, 0);
        let Some(innermost @ Nesting::Loop { next, exit, .. }) = self.unwind(&mut position, false, true)? else {
            return fail(statement, if is_break { "'break' outside loop" } else { "'continue' not properly in loop" });
        };
        if is_break {
            self.clean_up(innermost, &mut position, false)?;
        }
        self.emit(position, JUMP, if is_break { exit } else { next });
        Ok(())
    }

    pub(super) fn return_statement(&mut self, mut position: Position, value: Option<&'a Expr>) -> Result<()> {
        let block = self.unit.block;
        if !block.is_function_like() {
            return fail(position, "'return' outside function");
        }
        if value.is_some() && block.is_coroutine && block.is_generator {
            return fail(position, "'return' with value in async generator");
        }
        // A constant is loaded after the clean-up, which then has nothing to step around.
        let constant = value.map_or(Some(&Constant::None), Expr::as_constant);
        let same_line = value.filter(|value| value.position.line == position.line);
        if let (Some(value), None) = (value, constant) {
            self.expression(value)?;
        } else if let Some(value) = same_line {
            position = value.position;
        }
        if constant.is_some() || same_line.is_none() {
            self.emit(position, NOP, 0);
        }
        self.unwind(&mut position, constant.is_none(), false)?;
        if let Some(constant) = constant {
            self.constant(position, constant.clone());
        }
        self.emit(position, RETURN_VALUE, 0);
        Ok(())
    }
}
