//! Calls and attribute loads.

use super::expressions::Display;
use super::*;
use crate::error::fail;

/// Starts `position` at the name of an attribute that is on a later line, so that a chain of calls is traced by line.
pub(super) fn at_attribute(mut position: Position, attribute: &Expr) -> Position {
    let (ExprKind::Attribute { attr, .. }, end) = (&attribute.kind, attribute.position) else { return position };
    if position.line != end.end_line {
        position.line = end.end_line;
        position.column = end.end_column.saturating_sub(attr.chars().count() as i32);
        if position.column < 0 {
            (position.column, position.end_column) = (-1, -1);
        }
        position.end_line = position.end_line.max(position.line);
        if position.line == position.end_line {
            position.end_column = position.end_column.max(position.column);
        }
    }
    position
}

fn has_unpacking(args: &[Expr], keywords: &[Keyword]) -> bool {
    args.iter().any(Expr::is_starred) || keywords.iter().any(|keyword| keyword.arg.is_none())
}

fn check_keywords(keywords: &[Keyword]) -> Result<()> {
    let mut seen = FxHashSet::default();
    for keyword in keywords {
        if let Some(name) = keyword.arg.as_ref().filter(|name| !seen.insert(*name)) {
            return fail(keyword.position, format!("keyword argument repeated: {name}"));
        }
    }
    Ok(())
}

impl<'a> Generator<'a> {
    pub(super) fn load_attribute(
        &mut self,
        whole: &'a Expr,
        owner: &'a Expr,
        name: &Name,
        as_method: bool,
    ) -> Result<()> {
        let at_name = at_attribute(whole.position, whole);
        let Some((function, args)) = self.as_super_call(owner).filter(|_| &**name != "__class__") else {
            self.expression(owner)?;
            let index = self.name_index(name);
            self.emit(at_name, LOAD_ATTR, index << 1 | u32::from(as_method));
            return Ok(());
        };
        self.expression(function)?;
        self.expressions(args)?;
        if args.is_empty() {
            self.load(owner.position, "__class__");
            self.variable(owner.position, &self.unit.routine.locals[0].clone(), Context::Load);
        }
        let index = self.name_index(name);
        self.emit(whole.position, LOAD_SUPER_ATTR, index << 2 | args.len() as u32 | u32::from(as_method));
        self.emit(at_name, NOP, 0);
        Ok(())
    }

    /// The parts of `super()` or `super(a, b)`, where nothing in this module rebinds `super`.
    fn as_super_call(&self, owner: &'a Expr) -> Option<(&'a Expr, &'a [Expr])> {
        let ExprKind::Call { func, args, keywords } = &owner.kind else { return None };
        let is_builtin = &**func.as_name()? == "super"
            && self.scope("super") == Scope::GlobalImplicit
            && self.table.blocks[0].scope("super") == Scope::Unknown;
        let has_operands = match args[..] {
            [] => self.unit.routine.argcount > 0 && self.scope("__class__") == Scope::Free,
            [_, _] => !has_unpacking(args, keywords),
            _ => false,
        };
        (is_builtin && has_operands && keywords.is_empty()).then_some((func, args))
    }

    pub(super) fn call(
        &mut self,
        position: Position,
        function: &'a Expr,
        args: &'a [Expr],
        keywords: &'a [Keyword],
    ) -> Result<()> {
        let is_module =
            |owner: &Expr| owner.as_name().is_some_and(|name| self.table.blocks[0].usage(name) & usage::IMPORT != 0);
        if let ExprKind::Attribute { value, attr, .. } = &function.kind
            && !is_module(value)
            && !has_unpacking(args, keywords)
            && args.len() + keywords.len() + usize::from(!keywords.is_empty()) < MAX_OPERANDS
        {
            check_keywords(keywords)?;
            self.load_attribute(function, value, attr, true)?;
            self.expressions(args)?;
            return self.finish_call(
                at_attribute(function.position, function),
                at_attribute(position, function),
                args.len(),
                keywords,
            );
        }
        self.lint_callee(function);
        self.expression(function)?;
        let [end] = self.labels();
        if let ([generator @ Expr { kind: ExprKind::GeneratorExp { .. }, .. }], []) = (args, keywords) {
            self.inline_consumer(function, generator, end)?;
        }
        self.emit(function.position, PUSH_NULL, 0);
        self.call_with(position, 0, args, None, keywords).map(|()| self.place(end))
    }

    /// Runs the loop of `all`, `any` or `tuple` over a generator expression in place, if the name is the builtin.
    fn inline_consumer(&mut self, function: &Expr, generator: &'a Expr, end: Label) -> Result<()> {
        let builtin = match function.as_name().map(|name| &**name) {
            _ if self.table.block_of(generator, crate::symbols::Role::Body).is_coroutine => return Ok(()),
            Some("all") => common_constant::ALL,
            Some("any") => common_constant::ANY,
            Some("tuple") => common_constant::TUPLE,
            _ => return Ok(()),
        };
        let ([rebound, next, done], position) = (self.labels(), function.position);
        self.emit_all(
            position,
            &[(COPY, 1), (LOAD_COMMON_CONSTANT, builtin), (IS_OP, 0), (POP_JUMP_IF_FALSE, rebound), (POP_TOP, 0)],
        );
        if builtin == common_constant::TUPLE {
            self.emit(position, BUILD_LIST, 0);
        }
        let outer = std::mem::replace(&mut self.is_repeating, true);
        self.expression(generator)?;
        self.is_repeating = outer;
        self.emit_all(position, &[(LABEL, next), (FOR_ITER, done)]);
        if builtin == common_constant::TUPLE {
            self.emit_all(position, &[(LIST_APPEND, 2), (JUMP, next)]);
            self.end_for(done);
            self.emit(position, CALL_INTRINSIC_1, intrinsic1::LIST_TO_TUPLE);
        } else {
            let is_all = builtin == common_constant::ALL;
            self.emit_all(position, &[(TO_BOOL, 0), (if is_all { POP_JUMP_IF_TRUE } else { POP_JUMP_IF_FALSE }, next)]);
            self.emit(NOWHERE, POP_ITER, 0);
            self.constant(position, Constant::Bool(!is_all));
            self.emit(position, JUMP, end);
            self.end_for(done);
            self.constant(position, Constant::Bool(is_all));
        }
        self.emit_all(position, &[(JUMP, end), (LABEL, rebound)]);
        Ok(())
    }

    fn finish_call(
        &mut self,
        names_position: Position,
        position: Position,
        positional: usize,
        keywords: &'a [Keyword],
    ) -> Result<()> {
        keywords.iter().try_for_each(|keyword| self.expression(&keyword.value))?;
        if !keywords.is_empty() {
            self.constant(names_position, Constant::names(keywords.iter().flat_map(|keyword| &keyword.arg)));
        }
        self.emit(position, if keywords.is_empty() { CALL } else { CALL_KW }, (positional + keywords.len()) as u32);
        Ok(())
    }

    /// Calls with `pushed` arguments from the stack, then `args`, then the variable `last`, then `keywords`.
    pub(super) fn call_with(
        &mut self,
        position: Position,
        pushed: u32,
        args: &'a [Expr],
        last: Option<&str>,
        keywords: &'a [Keyword],
    ) -> Result<()> {
        check_keywords(keywords)?;
        if !has_unpacking(args, keywords) && args.len() + keywords.len() * 2 <= MAX_OPERANDS {
            self.expressions(args)?;
            last.into_iter().for_each(|name| self.load(position, name));
            return self.finish_call(position, position, pushed as usize + args.len() + last.iter().len(), keywords);
        }
        match args {
            [Expr { kind: ExprKind::Starred { value, .. }, .. }] if pushed == 0 => self.expression(value)?,
            _ => self.display(position, Display::Tuple, pushed, args, last)?,
        }
        for (index, run) in keywords.chunk_by(|first, second| first.arg.is_some() && second.arg.is_some()).enumerate() {
            if let [Keyword { arg: None, value, .. }] = run {
                if index == 0 {
                    self.emit(position, BUILD_MAP, 0);
                }
                self.expression(value)?;
            } else {
                self.build_map(position, NOWHERE, run, |this, keyword| {
                    keyword.arg.iter().for_each(|name| this.constant(position, name.into()));
                    this.expression(&keyword.value)
                })?;
            }
            if index > 0 || run[0].arg.is_none() {
                self.emit(position, DICT_MERGE, 1);
            }
        }
        if keywords.is_empty() {
            self.emit(position, PUSH_NULL, 0);
        }
        self.emit(position, CALL_FUNCTION_EX, 0);
        Ok(())
    }
}
