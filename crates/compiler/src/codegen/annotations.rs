//! Annotations, and the other expressions that are evaluated on demand by a function of a `format`.

use super::*;
use crate::symbols::Role;
use crate::unparse::unparse;

/// An annotated variable of a module or class.
pub(super) struct Deferred<'a> {
    name: &'a Name,
    annotation: &'a Expr,
    position: Position,
    /// What the statement adds to `__conditional_annotations__` when it runs, unless it always runs.
    ticket: Option<usize>,
}

/// The highest member of `annotationlib.Format` that compiled functions support.
const VALUE_WITH_FAKE_GLOBALS: usize = 2;

impl<'a> Generator<'a> {
    pub(super) fn annotations_are_strings(&self) -> bool {
        self.options.flags & flags::FUTURE_ANNOTATIONS != 0
    }

    fn enter_lazy(&mut self, block: &'a Block, name: Name, position: Position) {
        self.enter(block, name, position.line);
        (self.unit.routine.argcount, self.unit.routine.posonlyargcount) = (1, 1);
        let [supported] = self.labels();
        self.emit(position, LOAD_FAST, 0);
        self.integer(position, VALUE_WITH_FAKE_GLOBALS);
        self.compare(position, CompareOperator::Gt);
        self.emit(position, POP_JUMP_IF_FALSE, supported);
        self.emit_all(position, &[(LOAD_COMMON_CONSTANT, common_constant::NOT_IMPLEMENTED_ERROR), (RAISE_VARARGS, 1)]);
        self.place(supported);
    }

    fn leave_annotate(&mut self, position: Position) {
        self.emit(position, RETURN_VALUE, 0);
        let mut code = self.leave();
        // The parameter had an unspellable name so that an annotation can mention a variable called `format`.
        code.localsplus_names[0] = "format".into();
        self.make_function(position, code, 0);
    }

    /// Pushes a function that evaluates a bound, a default or the value of a type alias.
    pub(super) fn lazy_value(
        &mut self,
        block: &'a Block,
        name: &Name,
        value: &'a Expr,
        position: Position,
    ) -> Result<()> {
        self.constant(position, Constant::Tuple([Constant::Int(1)].into()));
        self.enter_lazy(block, name.clone(), position);
        self.maybe_unpacked(value, position)?;
        self.emit(position, RETURN_VALUE, 0);
        let code = self.leave();
        self.make_function(position, code, function_attribute::DEFAULTS);
        Ok(())
    }

    /// `*Ts` stands for the only item of `Ts`.
    fn maybe_unpacked(&mut self, value: &'a Expr, position: Position) -> Result<()> {
        self.expression(value.as_starred().unwrap_or(value))?;
        if value.is_starred() {
            self.emit(position, UNPACK_SEQUENCE, 1);
        }
        Ok(())
    }

    fn annotation_text(&mut self, annotation: &Expr) {
        self.constant(annotation.position, Constant::str(&unparse(annotation)));
    }

    /// Pushes a function's `__annotate__`, if it needs one, and returns the attribute to set.
    pub(super) fn signature(
        &mut self,
        function: &'a Stmt,
        args: &'a Arguments,
        returns: Option<&'a Expr>,
    ) -> Result<u32> {
        let parameters =
            args.args.iter().chain(&args.posonlyargs).chain(&args.vararg).chain(&args.kwonlyargs).chain(&args.kwarg);
        let mut annotated: Vec<_> =
            parameters.filter_map(|arg| Some((self.mangle(&arg.arg), arg.annotation.as_deref()?))).collect();
        annotated.extend(returns.map(|annotation| ("return".into(), annotation)));
        if annotated.is_empty() {
            return Ok(0);
        }
        let position = function.position;
        self.enter_lazy(self.table.block_of(function, Role::Signature), "__annotate__".into(), position);
        for (name, annotation) in &annotated {
            self.constant(position, name.into());
            match self.annotations_are_strings() {
                true => self.annotation_text(annotation),
                false => self.maybe_unpacked(annotation, position)?,
            }
        }
        self.emit(position, BUILD_MAP, annotated.len() as u32);
        self.leave_annotate(position);
        Ok(function_attribute::ANNOTATE)
    }

    pub(super) fn annotated_assignment(
        &mut self,
        position: Position,
        target: &'a Expr,
        annotation: &'a Expr,
        value: Option<&'a Expr>,
        simple: bool,
    ) -> Result<()> {
        if let Some(value) = value {
            self.expression(value)?;
            self.expression(target)?;
        }
        match &target.kind {
            ExprKind::Name { id, .. } if simple && !self.unit.block.is_function_like() => {
                self.record_annotation(position, id, annotation)
            }
            ExprKind::Attribute { value: owner, .. } if value.is_none() => self.evaluate_and_drop(owner)?,
            ExprKind::Subscript { value: owner, slice, .. } if value.is_none() => {
                self.evaluate_and_drop(owner)?;
                self.evaluate_index_and_drop(slice)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn evaluate_and_drop(&mut self, expression: &'a Expr) -> Result<()> {
        self.expression(expression).map(|()| self.emit(expression.position, POP_TOP, 0))
    }

    fn evaluate_index_and_drop(&mut self, index: &'a Expr) -> Result<()> {
        match &index.kind {
            ExprKind::Slice { lower, upper, step } => {
                [lower, upper, step].into_iter().flatten().try_for_each(|bound| self.evaluate_and_drop(bound))
            }
            ExprKind::Tuple { elts, .. } => {
                elts.iter().try_for_each(|item| crate::recurse(|| self.evaluate_index_and_drop(item)))
            }
            _ => self.evaluate_and_drop(index),
        }
    }

    fn record_annotation(&mut self, position: Position, name: &'a Name, annotation: &'a Expr) {
        if self.annotations_are_strings() {
            self.annotation_text(annotation);
            self.named(position, LOAD_NAME, &"__annotations__".into());
            self.constant(position, (&self.mangle(name)).into());
            return self.emit(position, STORE_SUBSCR, 0);
        }
        let in_module = self.outer.is_empty();
        let next_ticket =
            || self.unit.annotations.iter().rev().find_map(|earlier| earlier.ticket).map_or(0, |last| last + 1);
        let ticket = (in_module || self.unit.conditional_depth > 0).then(next_ticket);
        self.unit.annotations.push(Deferred { name, annotation, position, ticket });
        if let Some(ticket) = ticket {
            match in_module {
                true => self.named(position, LOAD_NAME, &"__conditional_annotations__".into()),
                false => self.cell(position, LOAD_DEREF, "__conditional_annotations__".into(), Scope::Cell),
            }
            self.integer(position, ticket);
            self.emit_all(position, &[(SET_ADD, 1), (POP_TOP, 0)]);
        }
    }

    /// Defines the `__annotate__` of the module or class whose body was just compiled.
    pub(super) fn deferred_annotations(&mut self, position: Position) -> Result<()> {
        let annotations = std::mem::take(&mut self.unit.annotations);
        let Some(block) = self.unit.block.annotation_block.filter(|_| !annotations.is_empty()) else { return Ok(()) };
        let (in_module, start) = (self.outer.is_empty(), self.unit.routine.instructions.len());
        self.enter_lazy(&self.table.blocks[block], "__annotate__".into(), position);
        self.emit(position, BUILD_MAP, 0);
        for Deferred { name, annotation, position: statement, ticket } in annotations {
            let [skip] = self.labels();
            if let Some(ticket) = ticket {
                self.integer(statement, ticket);
                let tickets = "__conditional_annotations__".into();
                if in_module {
                    let index = self.name_index(&tickets);
                    self.emit(statement, LOAD_GLOBAL, index << 1);
                } else {
                    self.cell(statement, LOAD_DEREF, tickets, Scope::Free);
                }
                self.emit_all(statement, &[(CONTAINS_OP, 0), (POP_JUMP_IF_FALSE, skip)]);
            }
            self.expression(annotation)?;
            self.emit(statement, COPY, 2);
            self.constant(statement, (&self.mangle(name)).into());
            self.emit(position, STORE_SUBSCR, 0);
            self.place(skip);
        }
        self.leave_annotate(position);
        self.store(position, if in_module { "__annotate__" } else { "__annotate_func__" });
        if in_module {
            // A module can be asked for its annotations while it runs, so this moves up to just after `RESUME`.
            let body = &mut self.unit.routine.instructions[1..];
            body.rotate_left(start - 1);
        }
        Ok(())
    }
}
