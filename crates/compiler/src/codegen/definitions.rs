//! Functions, lambdas, classes, type aliases and their type parameters.

use super::*;
use crate::error::fail;
use crate::symbols::Role;

/// Expands tabs and removes the common indentation, as `__doc__` shows it.
pub(super) fn clean_docstring(text: &[u8]) -> Constant {
    let (mut expanded, mut column) = (Vec::with_capacity(text.len()), 0);
    for &byte in text {
        if byte == b'\t' {
            expanded.extend(std::iter::repeat_n(b' ', 8 - column % 8));
            column = 0;
        } else {
            expanded.push(byte);
            column = if matches!(byte, b'\n' | b'\r') { 0 } else { column + usize::from(byte & 0xc0 != 0x80) };
        }
    }
    let indentation = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
    let lines = || expanded.split_inclusive(|&byte| byte == b'\n');
    let filled = lines().skip(1).filter(|line| line.get(indentation(line)).is_some_and(|&byte| byte != b'\n'));
    let margin = filled.map(indentation).min().unwrap_or(0);
    let mut cleaned = Vec::with_capacity(expanded.len());
    for (index, line) in lines().enumerate() {
        cleaned.extend(&line[if index == 0 { indentation(line) } else { indentation(line).min(margin) }..]);
    }
    Constant::Str(cleaned.into())
}

fn first_line(definition: &Stmt, decorators: &[Expr]) -> i32 {
    decorators.first().map_or(definition.position.line, |decorator| decorator.position.line)
}

impl<'a> Generator<'a> {
    fn defaults(&mut self, position: Position, args: &'a Arguments) -> Result<u32> {
        let mut attributes = 0;
        if !args.defaults.is_empty() {
            self.expressions(&args.defaults)?;
            self.emit(position, BUILD_TUPLE, args.defaults.len() as u32);
            attributes |= function_attribute::DEFAULTS;
        }
        let mut count = 0;
        for (arg, default) in args.kwonlyargs.iter().zip(&args.kw_defaults) {
            let Some(default) = default else { continue };
            self.constant(position, (&self.mangle(&arg.arg)).into());
            self.expression(default)?;
            count += 1;
        }
        if count > 0 {
            self.emit(position, BUILD_MAP, count);
            attributes |= function_attribute::KWDEFAULTS;
        }
        Ok(attributes)
    }

    fn enter_function(&mut self, block: &'a Block, name: Name, line: i32, args: &Arguments) {
        self.enter(block, name, line);
        let routine = &mut self.unit.routine;
        routine.posonlyargcount = args.posonlyargs.len() as u32;
        routine.argcount = routine.posonlyargcount + args.args.len() as u32;
        routine.kwonlyargcount = args.kwonlyargs.len() as u32;
        routine.flags =
            args.vararg.as_ref().map_or(0, |_| flags::VARARGS) | args.kwarg.as_ref().map_or(0, |_| flags::VARKEYWORDS);
    }

    fn decorate_and_bind(&mut self, position: Position, decorators: &[Expr], name: &Name) {
        for decorator in decorators.iter().rev() {
            self.emit(decorator.position, CALL, 0);
        }
        self.variable(position, name, Context::Store);
    }

    /// Ends a generator's body, so that a `StopIteration` that escapes it becomes a `RuntimeError`.
    pub(super) fn guard_stop_iteration(&mut self) {
        let [handler] = self.labels();
        self.unit.routine.instructions.insert(0, Instruction::new(SETUP_CLEANUP, handler, NOWHERE));
        self.return_none();
        self.place(handler);
        self.emit_all(NOWHERE, &[(CALL_INTRINSIC_1, intrinsic1::STOPITERATION_ERROR), (RERAISE, 1)]);
    }

    pub(super) fn function(&mut self, statement: &'a Stmt) -> Result<()> {
        let (StmtKind::FunctionDef { name, args, body, decorator_list, returns, type_params, .. }
        | StmtKind::AsyncFunctionDef { name, args, body, decorator_list, returns, type_params, .. }) = &statement.kind
        else {
            unreachable!("called for function definitions")
        };
        let (position, line) = (statement.position, first_line(statement, decorator_list));
        self.expressions(decorator_list)?;
        let defaults = self.defaults(position, args)?;
        let passed = defaults.count_ones();
        if !type_params.is_empty() {
            if passed == 2 {
                self.emit(position, SWAP, 2);
            }
            self.enter_generic(statement, name, line);
            self.type_params(type_params)?;
            self.unit.routine.argcount = passed;
            (0..passed).for_each(|index| self.emit(position, LOAD_FAST, index));
        }
        let annotate = self.signature(statement, args, returns.as_deref())?;

        let block = self.table.block_of(statement, Role::Body);
        self.enter_function(block, name.clone(), line, args);
        let docstring = docstring(body);
        if let Some((text, _)) = docstring {
            self.unit.routine.consts.insert(clean_docstring(text));
            self.unit.routine.flags |= flags::HAS_DOCSTRING;
        }
        let suspends = block.is_generator || block.is_coroutine;
        if suspends {
            self.unit.nesting.push(Nesting::GeneratorBody);
        }
        self.statements(&body[usize::from(docstring.is_some())..])?;
        if suspends {
            self.guard_stop_iteration()
        } else {
            self.return_none()
        }
        let code = self.leave();
        self.make_function(position, code, defaults | annotate);

        if !type_params.is_empty() {
            self.emit_all(position, &[(SWAP, 2), (CALL_INTRINSIC_2, intrinsic2::SET_FUNCTION_TYPE_PARAMS)]);
            self.leave_generic(position, passed);
        }
        self.decorate_and_bind(position, decorator_list, name);
        Ok(())
    }

    pub(super) fn lambda(&mut self, lambda: &'a Expr, args: &'a Arguments, body: &'a Expr) -> Result<()> {
        let defaults = self.defaults(lambda.position, args)?;
        self.enter_function(self.table.block_of(lambda, Role::Body), "<lambda>".into(), lambda.position.line, args);
        self.expression(body)?;
        self.emit(if self.unit.block.is_generator { NOWHERE } else { body.position }, RETURN_VALUE, 0);
        if !self.unit.block.is_generator {
            self.unit.routine.consts.insert(Constant::None);
        }
        let code = self.leave();
        self.make_function(lambda.position, code, defaults);
        Ok(())
    }

    pub(super) fn class(&mut self, statement: &'a Stmt) -> Result<()> {
        let StmtKind::ClassDef { name, bases, keywords, body, decorator_list, type_params } = &statement.kind else {
            unreachable!("called for class definitions")
        };
        let (position, line, is_generic) =
            (statement.position, first_line(statement, decorator_list), !type_params.is_empty());
        self.expressions(decorator_list)?;
        if is_generic {
            self.enter_generic(statement, name, line);
            self.unit.class = Some(name.clone());
            self.type_params(type_params)?;
            self.store(position, ".type_params");
        }
        self.enter(self.table.block_of(statement, Role::Body), name.clone(), line);
        self.unit.class = Some(name.clone());
        self.class_body(line_start(line), body, is_generic)?;
        let code = self.leave();
        self.emit_all(position, &[(LOAD_BUILD_CLASS, 0), (PUSH_NULL, 0)]);
        self.make_function(position, code, 0);
        self.constant(position, name.into());
        if is_generic {
            self.load(position, ".type_params");
            self.emit(position, CALL_INTRINSIC_1, intrinsic1::SUBSCRIPT_GENERIC);
            self.store(position, ".generic_base");
        }
        self.call_with(position, 2, bases, is_generic.then_some(".generic_base"), keywords)?;
        if is_generic {
            self.leave_generic(position, 0);
        }
        self.decorate_and_bind(position, decorator_list, name);
        Ok(())
    }

    fn class_body(&mut self, start: Position, body: &'a [Stmt], is_generic: bool) -> Result<()> {
        let block = self.unit.block;
        self.load(start, "__name__");
        self.store(start, "__module__");
        self.constant(start, (&self.unit.routine.qualname).into());
        self.store(start, "__qualname__");
        self.constant(start, Constant::Int(start.line.into()));
        self.store(start, "__firstlineno__");
        if is_generic {
            self.load(start, ".type_params");
            self.store(start, "__type_params__");
        }
        if block.needs_classdict_cell {
            self.emit(start, LOAD_LOCALS, 0);
            self.cell(start, STORE_DEREF, "__classdict__".into(), Scope::Cell);
        }
        if block.has_conditional_annotations {
            self.emit(start, BUILD_SET, 0);
            self.cell(start, STORE_DEREF, "__conditional_annotations__".into(), Scope::Cell);
        }
        self.namespace_body(start, body)?;
        self.constant(NOWHERE, Constant::names(&self.unit.static_attributes));
        self.store(NOWHERE, "__static_attributes__");
        if block.needs_classdict_cell {
            self.cell(NOWHERE, LOAD_CLOSURE, "__classdict__".into(), Scope::Cell);
            self.store(NOWHERE, "__classdictcell__");
        }
        if block.needs_class_cell {
            self.cell(NOWHERE, LOAD_CLOSURE, "__class__".into(), Scope::Cell);
            self.emit(NOWHERE, COPY, 1);
            self.store(NOWHERE, "__classcell__");
            self.emit(NOWHERE, RETURN_VALUE, 0);
        } else {
            self.return_none();
        }
        Ok(())
    }

    pub(super) fn type_alias(
        &mut self,
        statement: &'a Stmt,
        target: &Expr,
        params: &'a [TypeParam],
        value: &'a Expr,
    ) -> Result<()> {
        let (position, name) = (statement.position, target.as_name().cloned().unwrap_or_default());
        if !params.is_empty() {
            self.enter_generic(statement, &name, position.line);
        }
        self.constant(position, (&name).into());
        match params {
            [] => self.constant(position, Constant::None),
            _ => self.type_params(params)?,
        }
        self.lazy_value(self.table.block_of(statement, Role::Body), &name, value, position)?;
        self.emit_all(position, &[(BUILD_TUPLE, 3), (CALL_INTRINSIC_1, intrinsic1::TYPEALIAS)]);
        if !params.is_empty() {
            self.leave_generic(position, 0);
        }
        self.variable(position, &name, Context::Store);
        Ok(())
    }

    fn enter_generic(&mut self, definition: &'a Stmt, name: &Name, line: i32) {
        self.enter(
            self.table.block_of(definition, Role::TypeParameters),
            format!("<generic parameters of {name}>").into(),
            line,
        );
    }

    /// Calls the function that holds the type parameters, passing it `passed` values from the stack.
    fn leave_generic(&mut self, position: Position, passed: u32) {
        self.emit(NOWHERE, RETURN_VALUE, 0);
        let code = self.leave();
        self.make_function(position, code, 0);
        match passed {
            0 => self.emit_all(position, &[(PUSH_NULL, 0), (CALL, 0)]),
            _ => self.emit_all(position, &[(SWAP, passed + 1), (CALL, passed - 1)]),
        }
    }

    /// Binds the type parameters and pushes a tuple of them.
    fn type_params(&mut self, params: &'a [TypeParam]) -> Result<()> {
        let mut seen_default = false;
        for param @ &TypeParam { position, .. } in params {
            let (name, default) = param.name_and_default();
            let lazy = |this: &mut Self, value: &'a Expr| {
                this.lazy_value(this.table.block_of(value, Role::TypeVariable), name, value, value.position)
            };
            self.constant(position, name.into());
            let (op, intrinsic) = match &param.kind {
                TypeParamKind::TypeVar { bound: Some(bound), .. } => {
                    lazy(self, bound)?;
                    match bound.kind {
                        ExprKind::Tuple { .. } => (CALL_INTRINSIC_2, intrinsic2::TYPEVAR_WITH_CONSTRAINTS),
                        _ => (CALL_INTRINSIC_2, intrinsic2::TYPEVAR_WITH_BOUND),
                    }
                }
                TypeParamKind::TypeVar { .. } => (CALL_INTRINSIC_1, intrinsic1::TYPEVAR),
                TypeParamKind::ParamSpec { .. } => (CALL_INTRINSIC_1, intrinsic1::PARAMSPEC),
                TypeParamKind::TypeVarTuple { .. } => (CALL_INTRINSIC_1, intrinsic1::TYPEVARTUPLE),
            };
            self.emit(position, op, intrinsic);
            if let Some(default) = default {
                seen_default = true;
                lazy(self, default)?;
                self.emit(position, CALL_INTRINSIC_2, intrinsic2::SET_TYPEPARAM_DEFAULT);
            } else if seen_default {
                return fail(position, format!("non-default type parameter '{name}' follows default type parameter"));
            }
            self.emit(position, COPY, 1);
            self.variable(position, name, Context::Store);
        }
        self.emit(params[0].position, BUILD_TUPLE, params.len() as u32);
        Ok(())
    }
}
