//! Simple statements, and the dispatch to the compound ones.

use super::*;
use crate::error::fail;

impl<'a> Generator<'a> {
    pub(super) fn statements(&mut self, body: &'a [Stmt]) -> Result<()> {
        body.iter().try_for_each(|statement| crate::recurse(|| self.statement(statement)))
    }

    fn statement(&mut self, statement: &'a Stmt) -> Result<()> {
        use StmtKind::*;
        let position = statement.position;
        match &statement.kind {
            FunctionDef { .. } | AsyncFunctionDef { .. } => self.function(statement)?,
            ClassDef { .. } => self.class(statement)?,
            TypeAlias { name, type_params, value } => self.type_alias(statement, name, type_params, value)?,
            Return { value } => self.return_statement(position, value.as_deref())?,
            Delete { targets } => self.expressions(targets)?,
            Assign { targets, value, .. } => {
                self.expression(value)?;
                for (index, target) in targets.iter().enumerate() {
                    if index + 1 < targets.len() {
                        self.emit(position, COPY, 1);
                    }
                    self.expression(target)?;
                }
            }
            AugAssign { target, op, value } => self.augmented_assignment(position, target, *op, value)?,
            AnnAssign { target, annotation, value, simple } => {
                self.annotated_assignment(position, target, annotation, value.as_deref(), *simple != 0)?
            }
            Raise { exc, cause } => {
                let operands = || exc.iter().chain(cause.iter().filter(|_| exc.is_some()));
                operands().try_for_each(|operand| self.expression(operand))?;
                self.emit(position, RAISE_VARARGS, operands().count() as u32);
            }
            Assert { test, msg } => self.assertion(position, test, msg.as_deref())?,
            Import { names } => names.iter().for_each(|alias| self.import(position, alias)),
            ImportFrom { module, names, level } => {
                self.import_from(position, &module.clone().unwrap_or_default(), names, level.unwrap_or(0))
            }
            Global { .. } | Nonlocal { .. } => {}
            Expr { value } if self.is_interactive && self.outer.is_empty() => {
                self.expression(value)?;
                self.emit(position, CALL_INTRINSIC_1, intrinsic1::PRINT);
                self.emit(NOWHERE, POP_TOP, 0);
            }
            Expr { value } if value.as_constant().is_none() => {
                self.expression(value).map(|()| self.emit(NOWHERE, POP_TOP, 0))?
            }
            Expr { .. } | Pass {} => self.emit(position, NOP, 0),
            Break {} => self.leave_iteration(position, true)?,
            Continue {} => self.leave_iteration(position, false)?,
            _ => {
                self.unit.conditional_depth += 1;
                self.compound(statement)?;
                self.unit.conditional_depth -= 1;
            }
        }
        Ok(())
    }

    fn augmented_assignment(
        &mut self,
        position: Position,
        target: &'a Expr,
        op: Operator,
        operand: &'a Expr,
    ) -> Result<()> {
        let operate = |this: &mut Self| {
            this.expression(operand).map(|()| this.emit(position, BINARY_OP, binary_operand(op) + binary::INPLACE_ADD))
        };
        let at = target.position;
        match &target.kind {
            ExprKind::Name { id, .. } => {
                self.variable(at, id, Context::Load);
                operate(self)?;
                self.variable(at, id, Context::Store);
            }
            ExprKind::Attribute { value, attr, .. } => {
                self.expression(value)?;
                self.emit(at, COPY, 1);
                let (at, index) = (calls::at_attribute(at, target), self.name_index(attr));
                self.emit(at, LOAD_ATTR, index << 1);
                operate(self)?;
                self.emit_all(at, &[(SWAP, 2), (STORE_ATTR, index)]);
            }
            ExprKind::Subscript { value, slice, .. } => {
                self.expression(value)?;
                let (count, load, store) = match self.index(slice)? {
                    true => (3, (BINARY_SLICE, 0), STORE_SLICE),
                    false => (2, (BINARY_OP, binary::SUBSCR), STORE_SUBSCR),
                };
                (0..count).for_each(|_| self.emit(at, COPY, count));
                self.emit_all(at, &[load]);
                operate(self)?;
                self.sink(at, count + 1);
                self.emit(at, store, 0);
            }
            _ => return fail(at, "illegal expression for augmented assignment"),
        }
        Ok(())
    }

    /// Moves the top of the stack down to the given depth, keeping the order of the rest.
    pub(super) fn sink(&mut self, position: Position, depth: u32) {
        (2..=depth).rev().for_each(|depth| self.emit(position, SWAP, depth));
    }

    fn assertion(&mut self, position: Position, test: &'a Expr, message: Option<&'a Expr>) -> Result<()> {
        self.lint_assertion(position, test);
        if self.options.optimize > 0 {
            return Ok(());
        }
        let [end] = self.labels();
        self.jump_if(test, true, end)?;
        self.emit(position, LOAD_COMMON_CONSTANT, common_constant::ASSERTION_ERROR);
        if let Some(message) = message {
            self.expression(message)?;
            self.emit(position, CALL, 0);
        }
        self.emit(test.position, RAISE_VARARGS, 1);
        self.place(end);
        Ok(())
    }

    fn import(&mut self, position: Position, alias: &Alias) {
        self.integer(position, 0);
        self.constant(position, Constant::None);
        self.named(position, IMPORT_NAME, &alias.name);
        let mut parts = alias.name.split('.');
        let package = parts.next().unwrap_or_default();
        let Some(asname) = &alias.asname else { return self.store(position, package) };
        for (index, part) in parts.enumerate() {
            if index > 0 {
                self.emit_all(position, &[(SWAP, 2), (POP_TOP, 0)]);
            }
            self.named(position, IMPORT_FROM, &part.into());
        }
        self.variable(position, asname, Context::Store);
        if alias.name.contains('.') {
            self.emit(position, POP_TOP, 0);
        }
    }

    fn import_from(&mut self, position: Position, module: &Name, names: &[Alias], level: i32) {
        self.constant(position, Constant::Int(level.into()));
        self.constant(position, Constant::names(names.iter().map(|alias| &alias.name)));
        self.named(position, IMPORT_NAME, module);
        if names.first().is_some_and(|alias| &*alias.name == "*") {
            self.emit(position, CALL_INTRINSIC_1, intrinsic1::IMPORT_STAR);
            return self.emit(NOWHERE, POP_TOP, 0);
        }
        for alias in names {
            self.named(position, IMPORT_FROM, &alias.name);
            self.variable(position, alias.asname.as_ref().unwrap_or(&alias.name), Context::Store);
        }
        self.emit(position, POP_TOP, 0);
    }
}
