//! Expressions other than calls and comprehensions.

use super::*;
use crate::error::fail;

/// The operand of `BINARY_OP`.
pub(crate) fn binary_operand(op: Operator) -> u32 {
    match op {
        Operator::Add => binary::ADD,
        Operator::Sub => binary::SUBTRACT,
        Operator::Mult => binary::MULTIPLY,
        Operator::MatMult => binary::MATRIX_MULTIPLY,
        Operator::Div => binary::TRUE_DIVIDE,
        Operator::Mod => binary::REMAINDER,
        Operator::Pow => binary::POWER,
        Operator::LShift => binary::LSHIFT,
        Operator::RShift => binary::RSHIFT,
        Operator::BitOr => binary::OR,
        Operator::BitXor => binary::XOR,
        Operator::BitAnd => binary::AND,
        Operator::FloorDiv => binary::FLOOR_DIVIDE,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Display {
    Tuple,
    List,
    Set,
}

fn constant_slice(bounds: [&Option<Box<Expr>>; 3]) -> Option<Constant> {
    let bounds = bounds
        .into_iter()
        .map(|bound| bound.as_ref().map_or(Some(Constant::None), |bound| bound.as_constant().cloned()));
    bounds.collect::<Option<_>>().map(Constant::Slice)
}

fn literal(item: &Expr) -> Option<Constant> {
    match &item.kind {
        ExprKind::UnaryOp { op, operand } => crate::fold::unary(*op, operand.as_constant()?),
        ExprKind::Tuple { elts, .. } => {
            crate::recurse(|| elts.iter().map(literal).collect::<Option<_>>().map(Constant::Tuple))
        }
        _ => item.as_constant().cloned(),
    }
}

/// The operand of `CONVERT_VALUE`, or 0 for no conversion.
fn conversion_operand(conversion: i32) -> Result<u32> {
    match u8::try_from(conversion) {
        _ if conversion == -1 => Ok(0),
        Ok(b's') => Ok(1),
        Ok(b'r') => Ok(2),
        Ok(b'a') => Ok(3),
        _ => Err(Error::new(ErrorKind::System, format!("Unrecognized conversion character {conversion}"))),
    }
}

impl<'a> Generator<'a> {
    pub(super) fn expressions(&mut self, expressions: &'a [Expr]) -> Result<()> {
        expressions.iter().try_for_each(|expression| self.expression(expression))
    }

    pub(super) fn expression(&mut self, expression: &'a Expr) -> Result<()> {
        crate::recurse(|| self.expression_here(expression))
    }

    fn expression_here(&mut self, expression: &'a Expr) -> Result<()> {
        use ExprKind::*;
        let position = expression.position;
        match &expression.kind {
            Constant { value, .. } => self.constant(position, value.clone()),
            Name { id, ctx } => self.variable(position, id, *ctx),
            BoolOp { op, values } => {
                let [end] = self.labels();
                for (index, value) in values.iter().enumerate() {
                    if index > 0 {
                        let jump = if *op == BoolOperator::And { JUMP_IF_FALSE } else { JUMP_IF_TRUE };
                        self.emit_all(position, &[(jump, end), (POP_TOP, 0)]);
                    }
                    self.expression(value)?;
                }
                self.place(end);
            }
            NamedExpr { target, value } => {
                self.expression(value)?;
                self.emit(position, COPY, 1);
                self.expression(target)?;
            }
            BinOp { left, op, right } => {
                self.expression(left)?;
                self.expression(right)?;
                self.emit(position, BINARY_OP, binary_operand(*op));
            }
            UnaryOp { op, operand } => {
                self.expression(operand)?;
                match op {
                    UnaryOperator::Not => self.emit_all(position, &[(TO_BOOL, 0), (UNARY_NOT, 0)]),
                    UnaryOperator::UAdd => self.emit(position, CALL_INTRINSIC_1, intrinsic1::UNARY_POSITIVE),
                    UnaryOperator::USub => self.emit(position, UNARY_NEGATIVE, 0),
                    UnaryOperator::Invert => self.emit(position, UNARY_INVERT, 0),
                }
            }
            Lambda { args, body } => self.lambda(expression, args, body)?,
            IfExp { test, body, orelse } => self.choose(test, body, orelse, Self::expression)?,
            Dict { keys, values } => self.dictionary(position, keys, values)?,
            Set { elts } => self.display(position, Display::Set, 0, elts, None)?,
            List { elts, ctx: Context::Load } => self.display(position, Display::List, 0, elts, None)?,
            Tuple { elts, ctx: Context::Load } => self.display(position, Display::Tuple, 0, elts, None)?,
            List { elts, ctx } | Tuple { elts, ctx } => {
                if *ctx == Context::Store {
                    self.unpack(position, &elts.iter().map(Expr::is_starred).collect::<Vec<_>>(), "assignment")?;
                }
                elts.iter().try_for_each(|target| {
                    self.expression(target.as_starred().filter(|_| *ctx == Context::Store).unwrap_or(target))
                })?;
            }
            ListComp { .. } | SetComp { .. } | DictComp { .. } | GeneratorExp { .. } => {
                self.comprehension(expression)?
            }
            Await { value } => self.expression(value).map(|()| self.await_top(position, 0))?,
            Yield { .. } if !self.unit.block.is_function_like() => return fail(position, "'yield' outside function"),
            Yield { value } => self.or_none(position, value).map(|()| self.yield_top(position))?,
            YieldFrom { .. } if !self.unit.block.is_function_like() => {
                return fail(position, "'yield from' outside function");
            }
            YieldFrom { .. } if self.unit.block.is_coroutine => {
                return fail(position, "'yield from' inside async function");
            }
            YieldFrom { value } => {
                self.expression(value)?;
                self.emit(position, GET_YIELD_FROM_ITER, 0);
                self.delegate(position, false);
            }
            Compare { left, ops, comparators } => {
                let [failed, end] = self.labels();
                self.comparisons(
                    position,
                    left,
                    ops,
                    comparators,
                    &[(COPY, 1), (TO_BOOL, 0), (POP_JUMP_IF_FALSE, failed), (POP_TOP, 0)],
                )?;
                if ops.len() > 1 {
                    self.emit_all(NOWHERE, &[(JUMP_NO_INTERRUPT, end), (LABEL, failed)]);
                    self.emit_all(position, &[(SWAP, 2), (POP_TOP, 0), (LABEL, end)]);
                }
            }
            Call { func, args, keywords } => self.call(position, func, args, keywords)?,
            FormattedValue { value, conversion, format_spec } => {
                self.expression(value)?;
                if *conversion != -1 {
                    self.emit(position, CONVERT_VALUE, conversion_operand(*conversion)?);
                }
                format_spec.iter().try_for_each(|spec| self.expression(spec))?;
                self.emit(position, if format_spec.is_some() { FORMAT_WITH_SPEC } else { FORMAT_SIMPLE }, 0);
            }
            Interpolation { value, str, conversion, format_spec } => {
                self.expression(value)?;
                self.constant(position, str.clone());
                format_spec.iter().try_for_each(|spec| self.expression(spec))?;
                self.emit(
                    position,
                    BUILD_INTERPOLATION,
                    conversion_operand(*conversion)? << 2 | 2 | u32::from(format_spec.is_some()),
                );
            }
            JoinedStr { values } => self.joined_string(position, values)?,
            TemplateStr { values } => self.template(position, values)?,
            Attribute { value, attr, ctx } => self.attribute(expression, value, attr, *ctx)?,
            Subscript { value, slice, ctx } => {
                if *ctx == Context::Load {
                    self.lint_subscript(value, slice);
                }
                self.expression(value)?;
                match ctx {
                    Context::Del => self.expression(slice).map(|()| self.emit(position, DELETE_SUBSCR, 0))?,
                    Context::Store => self
                        .index(slice)
                        .map(|bounds| self.emit(position, if bounds { STORE_SLICE } else { STORE_SUBSCR }, 0))?,
                    Context::Load => match self.index(slice)? {
                        true => self.emit(position, BINARY_SLICE, 0),
                        false => self.emit(position, BINARY_OP, binary::SUBSCR),
                    },
                }
            }
            Starred { ctx: Context::Store, .. } => {
                return fail(position, "starred assignment target must be in a list or tuple");
            }
            Starred { .. } => return fail(position, "can't use starred expression here"),
            Slice { lower, upper, step } => match constant_slice([lower, upper, step]) {
                Some(slice) => self.constant(position, slice),
                None => {
                    self.or_none(position, lower)?;
                    self.or_none(position, upper)?;
                    step.iter().try_for_each(|step| self.expression(step))?;
                    self.emit(position, BUILD_SLICE, 2 + u32::from(step.is_some()));
                }
            },
        }
        Ok(())
    }

    fn or_none(&mut self, position: Position, value: &'a Option<Box<Expr>>) -> Result<()> {
        match value {
            Some(value) => self.expression(value)?,
            None => self.constant(position, Constant::None),
        }
        Ok(())
    }

    /// Pushes a subscript. Returns `true` if it pushed the two bounds of a slice instead.
    pub(super) fn index(&mut self, index: &'a Expr) -> Result<bool> {
        match &index.kind {
            ExprKind::Slice { lower, upper, step: None } if constant_slice([lower, upper, &None]).is_none() => {
                self.or_none(index.position, lower)?;
                self.or_none(index.position, upper).map(|()| true)
            }
            _ => self.expression(index).map(|()| false),
        }
    }

    pub(super) fn yield_top(&mut self, position: Position) {
        if self.unit.block.is_coroutine {
            self.emit(position, CALL_INTRINSIC_1, intrinsic1::ASYNC_GEN_WRAP);
        }
        self.emit_all(position, &[(YIELD_VALUE, 0), (RESUME, 1)]);
    }

    fn attribute(&mut self, whole: &'a Expr, owner: &'a Expr, name: &Name, context: Context) -> Result<()> {
        if context == Context::Load {
            return self.load_attribute(whole, owner, name, false);
        }
        if context == Context::Store
            && owner.as_name().is_some_and(|owner| &**owner == "self")
            && let Some(class) = self.outer.iter_mut().rfind(|unit| unit.block.kind == BlockKind::Class)
        {
            class.static_attributes.insert(name.clone());
        }
        self.expression(owner)?;
        self.named(
            calls::at_attribute(whole.position, whole),
            if context == Context::Store { STORE_ATTR } else { DELETE_ATTR },
            name,
        );
        Ok(())
    }

    /// Spreads the top of the stack over targets, of which one may be starred.
    pub(super) fn unpack(&mut self, position: Position, starred: &[bool], place: &str) -> Result<()> {
        match starred.iter().position(|&starred| starred) {
            None => self.emit(position, UNPACK_SEQUENCE, starred.len() as u32),
            Some(before) => {
                let after = &starred[before + 1..];
                if before >= 1 << 8 || after.len() >= 1 << 23 {
                    return fail(position, format!("too many expressions in star-unpacking {place}"));
                }
                if after.contains(&true) {
                    return fail(position, format!("multiple starred expressions in {place}"));
                }
                self.emit(position, UNPACK_EX, (before | after.len() << 8) as u32);
            }
        }
        Ok(())
    }

    /// Builds a collection of `pushed` values on the stack, then `items`, then the variable `last`.
    pub(super) fn display(
        &mut self,
        position: Position,
        kind: Display,
        pushed: u32,
        items: &'a [Expr],
        last: Option<&str>,
    ) -> Result<()> {
        let (build, add, extend) = if kind == Display::Set {
            (BUILD_SET, SET_ADD, SET_UPDATE)
        } else {
            (BUILD_LIST, LIST_APPEND, LIST_EXTEND)
        };
        let total = pushed as usize + items.len() + last.iter().len();
        let first_star = items.iter().position(Expr::is_starred);
        let Some(direct) = (if total > MAX_OPERANDS { Some(0) } else { first_star }) else {
            self.expressions(items)?;
            last.into_iter().for_each(|name| self.load(position, name));
            self.emit(position, if kind == Display::Tuple { BUILD_TUPLE } else { build }, total as u32);
            return Ok(());
        };
        self.expressions(&items[..direct])?;
        self.emit(position, build, pushed + direct as u32);
        // A long table of literals is one constant, not two instructions for each item.
        let literals: Vec<_> = items.iter().filter(|_| kind == Display::List).map_while(literal).collect();
        let direct = if literals.len() > MAX_OPERANDS {
            let count = literals.len();
            self.constant(position, Constant::Tuple(literals.into()));
            self.emit(position, extend, 1);
            count
        } else {
            direct
        };
        for item in &items[direct..] {
            self.expression(item.as_starred().unwrap_or(item))?;
            self.emit(position, if item.is_starred() { extend } else { add }, 1);
        }
        if let Some(name) = last {
            self.load(position, name);
            self.emit(position, add, 1);
        }
        if kind == Display::Tuple {
            self.emit(position, CALL_INTRINSIC_1, intrinsic1::LIST_TO_TUPLE);
        }
        Ok(())
    }

    fn dictionary(&mut self, position: Position, keys: &'a [Option<Expr>], values: &'a [Expr]) -> Result<()> {
        let entries: Vec<_> = keys.iter().zip(values).collect();
        let runs = entries.chunk_by(|(first, _), (second, _)| first.is_some() && second.is_some());
        let mut is_started = false;
        for run in runs.flat_map(|run| run.chunks(MAX_OPERANDS / 2 + 2)) {
            if let [(None, mapping)] = run {
                if !std::mem::replace(&mut is_started, true) {
                    self.emit(position, BUILD_MAP, 0);
                }
                self.expression(mapping)?;
            } else {
                self.build_map(position, position, run, |this, (key, value)| {
                    key.iter().chain([*value]).try_for_each(|part| this.expression(part))
                })?;
            }
            if std::mem::replace(&mut is_started, true) {
                self.emit(position, DICT_UPDATE, 1);
            }
        }
        if !is_started {
            self.emit(position, BUILD_MAP, 0);
        }
        Ok(())
    }

    /// Builds a dictionary of the pairs that `push` pushes. One that is too long gets the position `stepwise`.
    pub(super) fn build_map<'e, T>(
        &mut self,
        position: Position,
        stepwise: Position,
        entries: &'e [T],
        push: impl Fn(&mut Self, &'e T) -> Result<()>,
    ) -> Result<()> {
        if entries.len() * 2 <= MAX_OPERANDS {
            entries.iter().try_for_each(|entry| push(self, entry))?;
            self.emit(position, BUILD_MAP, entries.len() as u32);
            return Ok(());
        }
        self.emit(stepwise, BUILD_MAP, 0);
        entries.iter().try_for_each(|entry| push(self, entry).map(|()| self.emit(stepwise, MAP_ADD, 1)))
    }

    fn joined_string(&mut self, position: Position, values: &'a [Expr]) -> Result<()> {
        if values.len() > MAX_OPERANDS {
            self.constant(position, Constant::str(""));
            let join = self.name_index(&"join".into());
            self.emit(position, LOAD_ATTR, join << 1 | 1);
            self.display(position, Display::List, 0, values, None)?;
            self.emit(position, CALL, 1);
            return Ok(());
        }
        self.expressions(values)?;
        match values.len() {
            0 => self.constant(position, Constant::str("")),
            1 => {}
            count => self.emit(position, BUILD_STRING, count as u32),
        }
        Ok(())
    }

    /// Pushes the strings, with empty ones so that every interpolation has one on both sides, then the interpolations.
    fn template(&mut self, position: Position, values: &'a [Expr]) -> Result<()> {
        let is_interpolation = |value: &Expr| matches!(value.kind, ExprKind::Interpolation { .. });
        let mut count = 0;
        for strings in values.split(is_interpolation) {
            if strings.is_empty() {
                self.constant(position, Constant::str(""));
            }
            self.expressions(strings)?;
            count += strings.len().max(1);
        }
        self.emit(position, BUILD_TUPLE, count as u32);
        let interpolations = || values.iter().filter(|value| is_interpolation(value));
        interpolations().try_for_each(|value| self.expression(value))?;
        self.emit_all(position, &[(BUILD_TUPLE, interpolations().count() as u32), (BUILD_TEMPLATE, 0)]);
        Ok(())
    }

    pub(super) fn compare(&mut self, position: Position, op: CompareOperator) {
        // The low bits say which outcomes make it true: unordered, less, greater, equal.
        let rich = |comparison: u32, outcomes: u32| (COMPARE_OP, comparison << 5 | outcomes);
        let (op, arg) = match op {
            CompareOperator::Lt => rich(compare::LT, 0b0010),
            CompareOperator::LtE => rich(compare::LE, 0b1010),
            CompareOperator::Eq => rich(compare::EQ, 0b1000),
            CompareOperator::NotEq => rich(compare::NE, 0b0111),
            CompareOperator::Gt => rich(compare::GT, 0b0100),
            CompareOperator::GtE => rich(compare::GE, 0b1100),
            CompareOperator::Is | CompareOperator::IsNot => (IS_OP, u32::from(op == CompareOperator::IsNot)),
            CompareOperator::In | CompareOperator::NotIn => (CONTAINS_OP, u32::from(op == CompareOperator::NotIn)),
        };
        self.emit(position, op, arg);
    }

    /// A chain of comparisons. Each but the last keeps its right operand below its result, and is followed by `check`.
    fn comparisons(
        &mut self,
        position: Position,
        left: &'a Expr,
        ops: &[CompareOperator],
        rights: &'a [Expr],
        check: &[(u8, u32)],
    ) -> Result<()> {
        self.lint_identity(position, left, ops, rights);
        self.expression(left)?;
        for (index, (&op, right)) in ops.iter().zip(rights).enumerate() {
            self.expression(right)?;
            if index + 1 < ops.len() {
                self.emit_all(position, &[(SWAP, 2), (COPY, 2)]);
                self.compare(position, op);
                self.emit_all(position, check);
            } else {
                self.compare(position, op);
            }
        }
        Ok(())
    }

    fn choose(
        &mut self,
        test: &'a Expr,
        body: &'a Expr,
        orelse: &'a Expr,
        branch: impl Fn(&mut Self, &'a Expr) -> Result<()>,
    ) -> Result<()> {
        let [otherwise, end] = self.labels();
        self.jump_if(test, false, otherwise)?;
        branch(self, body)?;
        self.emit_all(NOWHERE, &[(JUMP_NO_INTERRUPT, end), (LABEL, otherwise)]);
        branch(self, orelse).map(|()| self.place(end))
    }

    /// Jumps to `target` if the truth of `test` is `wanted`.
    pub(super) fn jump_if(&mut self, test: &'a Expr, wanted: bool, target: Label) -> Result<()> {
        let position = test.position;
        let decide = [(TO_BOOL, 0), (if wanted { POP_JUMP_IF_TRUE } else { POP_JUMP_IF_FALSE }, target)];
        crate::recurse(|| match &test.kind {
            ExprKind::UnaryOp { op: UnaryOperator::Not, operand } => self.jump_if(operand, !wanted, target),
            ExprKind::BoolOp { op, values } => {
                let ([end], decisive) = (self.labels(), *op == BoolOperator::Or);
                let (last, others) = values.split_last().expect("a boolean operation has operands");
                others.iter().try_for_each(|value| {
                    self.jump_if(value, decisive, if decisive == wanted { target } else { end })
                })?;
                self.jump_if(last, wanted, target).map(|()| self.place(end))
            }
            ExprKind::IfExp { test, body, orelse } => {
                self.choose(test, body, orelse, |this, branch| this.jump_if(branch, wanted, target))
            }
            ExprKind::Compare { left, ops, comparators } if ops.len() > 1 => {
                let [failed, end] = self.labels();
                self.comparisons(position, left, ops, comparators, &[(TO_BOOL, 0), (POP_JUMP_IF_FALSE, failed)])?;
                self.emit_all(position, &decide);
                self.emit_all(NOWHERE, &[(JUMP_NO_INTERRUPT, end), (LABEL, failed)]);
                self.emit(position, POP_TOP, 0);
                if !wanted {
                    self.emit(NOWHERE, JUMP, target);
                }
                self.place(end);
                Ok(())
            }
            _ => self.expression(test).map(|()| self.emit_all(position, &decide)),
        })
    }
}
