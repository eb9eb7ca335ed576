//! Lowering of expressions.

use super::Lowering;
use crate::Result;
use crate::ast::*;
use num_bigint::BigInt;
use ruff_python_ast as ruff;
use ruff_text_size::{Ranged, TextRange, TextSize};

macro_rules! same_variant {
    ($value:expr, $from:ident => $to:ident: $($variant:ident)*) => {
        match $value { $(ruff::$from::$variant => $to::$variant),* }
    };
}

pub(super) fn operator(op: ruff::Operator) -> Operator {
    same_variant!(op, Operator => Operator: Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv)
}

fn compare_operator(op: &ruff::CmpOp) -> CompareOperator {
    same_variant!(op, CmpOp => CompareOperator: Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn)
}

fn context(ctx: ruff::ExprContext) -> Context {
    match ctx {
        ruff::ExprContext::Store => Context::Store,
        ruff::ExprContext::Del => Context::Del,
        ruff::ExprContext::Load | ruff::ExprContext::Invalid => Context::Load,
    }
}

impl Lowering<'_> {
    pub(super) fn expression(&mut self, expression: &ruff::Expr) -> Result<Expr> {
        let kind = self.nested(|this| this.expression_kind(expression))?;
        Ok(Expr { kind, position: self.source.position(expression) })
    }

    pub(super) fn boxed(&mut self, expression: &ruff::Expr) -> Result<Box<Expr>> {
        self.expression(expression).map(Box::new)
    }

    pub(super) fn optional(&mut self, expression: &Option<Box<ruff::Expr>>) -> Result<Option<Box<Expr>>> {
        expression.as_ref().map(|expression| self.boxed(expression)).transpose()
    }

    pub(super) fn expressions(&mut self, expressions: &[ruff::Expr]) -> Result<Vec<Expr>> {
        self.each(expressions, Self::expression)
    }

    fn expression_kind(&mut self, expression: &ruff::Expr) -> Result<ExprKind> {
        use ExprKind as To;
        use ruff::Expr as From;
        let constant = |value| To::Constant { value, kind: None };
        Ok(match expression {
            From::BoolOp(node) => To::BoolOp {
                op: same_variant!(node.op, BoolOp => BoolOperator: And Or),
                values: self.expressions(&node.values)?,
            },
            From::Named(node) => To::NamedExpr { target: self.boxed(&node.target)?, value: self.boxed(&node.value)? },
            From::BinOp(node) => {
                To::BinOp { left: self.boxed(&node.left)?, op: operator(node.op), right: self.boxed(&node.right)? }
            }
            From::UnaryOp(node) => To::UnaryOp {
                op: same_variant!(node.op, UnaryOp => UnaryOperator: Invert Not UAdd USub),
                operand: self.boxed(&node.operand)?,
            },
            From::Lambda(node) => To::Lambda {
                args: self.parameters(node.parameters.as_deref().unwrap_or(&ruff::Parameters::default()))?,
                body: self.boxed(&node.body)?,
            },
            From::If(node) => To::IfExp {
                body: self.boxed(&node.body)?,
                test: self.boxed(&node.test)?,
                orelse: self.boxed(&node.orelse)?,
            },
            From::Dict(node) => To::Dict {
                keys: self
                    .each(&node.items, |this, item| item.key.as_ref().map(|key| this.expression(key)).transpose())?,
                values: self.each(&node.items, |this, item| this.expression(&item.value))?,
            },
            From::Set(node) => To::Set { elts: self.expressions(&node.elts)? },
            From::ListComp(node) => {
                To::ListComp { elt: self.boxed(&node.elt)?, generators: self.generators(&node.generators)? }
            }
            From::SetComp(node) => {
                To::SetComp { elt: self.boxed(&node.elt)?, generators: self.generators(&node.generators)? }
            }
            From::DictComp(ruff::ExprDictComp { key: Some(key), value, generators, .. }) => To::DictComp {
                key: self.boxed(key)?,
                value: self.boxed(value)?,
                generators: self.generators(generators)?,
            },
            From::Generator(node) => {
                To::GeneratorExp { elt: self.boxed(&node.elt)?, generators: self.generators(&node.generators)? }
            }
            From::Await(node) => To::Await { value: self.boxed(&node.value)? },
            From::Yield(node) => To::Yield { value: self.optional(&node.value)? },
            From::YieldFrom(node) => To::YieldFrom { value: self.boxed(&node.value)? },
            From::Compare(node) => To::Compare {
                left: self.boxed(&node.left)?,
                ops: node.ops.iter().map(compare_operator).collect(),
                comparators: self.expressions(&node.comparators)?,
            },
            From::Call(node) => {
                let func = self.boxed(&node.func)?;
                let (args, keywords) = self.arguments(&node.arguments)?;
                To::Call { func, args, keywords }
            }
            From::FString(node) => To::JoinedStr { values: self.f_string(&node.value)? },
            From::TString(node) => To::TemplateStr { values: self.t_string(&node.value)? },
            From::StringLiteral(node) => self.string(&node.value),
            From::BytesLiteral(node) => constant(Constant::Bytes(node.value.bytes().collect())),
            From::NumberLiteral(node) => constant(match &node.value {
                ruff::Number::Int(value) => {
                    value.as_i64().map_or_else(|| self.big_int(node.range), |value| Ok(Constant::Int(value)))?
                }
                ruff::Number::Float(value) => Constant::Float(*value),
                ruff::Number::Complex { real, imag } => Constant::Complex(*real, *imag),
            }),
            From::BooleanLiteral(node) => constant(Constant::Bool(node.value)),
            From::NoneLiteral(_) => constant(Constant::None),
            From::EllipsisLiteral(_) => constant(Constant::Ellipsis),
            From::Attribute(node) => {
                To::Attribute { value: self.boxed(&node.value)?, attr: self.name(&node.attr), ctx: context(node.ctx) }
            }
            From::Subscript(node) => To::Subscript {
                value: self.boxed(&node.value)?,
                slice: self.boxed(&node.slice)?,
                ctx: context(node.ctx),
            },
            From::Starred(node) => To::Starred { value: self.boxed(&node.value)?, ctx: context(node.ctx) },
            From::Name(node) => {
                // Normalization can turn an exotic spelling into a keyword.
                let id = self.name(&node.id);
                crate::validate::identifier(&id).map(|()| To::Name { id, ctx: context(node.ctx) })?
            }
            From::List(node) => To::List { elts: self.expressions(&node.elts)?, ctx: context(node.ctx) },
            From::Tuple(node) => To::Tuple { elts: self.expressions(&node.elts)?, ctx: context(node.ctx) },
            From::Slice(node) => To::Slice {
                lower: self.optional(&node.lower)?,
                upper: self.optional(&node.upper)?,
                step: self.optional(&node.step)?,
            },
            From::DictComp(_) | From::IpyEscapeCommand(_) => {
                return Err(self.source.error(expression, "invalid syntax"));
            }
        })
    }

    fn big_int(&self, range: TextRange) -> Result<Constant> {
        let text = self.source.text[range].replace('_', "").to_ascii_lowercase();
        let (radix, digits) = match text.split_at(2) {
            ("0x", digits) => (16, digits),
            ("0o", digits) => (8, digits),
            ("0b", digits) => (2, digits),
            _ => (10, text.as_str()),
        };
        let (limit, count) = (self.options.max_int_digits, digits.len());
        if radix == 10 && limit != 0 && count > limit {
            let message = format!(
                "Exceeds the limit ({limit} digits) for integer string conversion: value has {count} digits; \
                 use sys.set_int_max_str_digits() to increase the limit - \
                 Consider hexadecimal for huge integer literals to avoid decimal conversion limits."
            );
            return Err(self.source.error(range, message));
        }
        let value = BigInt::parse_bytes(digits.as_bytes(), radix);
        value.map(Constant::int).ok_or_else(|| self.source.error(range, "invalid syntax"))
    }

    fn generators(&mut self, generators: &[ruff::Comprehension]) -> Result<Vec<Comprehension>> {
        self.each(generators, |this, node| {
            let (target, iter) = (this.expression(&node.target)?, this.expression(&node.iter)?);
            Ok(Comprehension { target, iter, ifs: this.expressions(&node.ifs)?, is_async: node.is_async.into() })
        })
    }

    pub(super) fn arguments(&mut self, node: &ruff::Arguments) -> Result<(Vec<Expr>, Vec<Keyword>)> {
        let mut args = self.expressions(&node.args)?;
        // A lone generator expression shares the parentheses of the call.
        if let [ruff::Expr::Generator(ruff::ExprGenerator { parenthesized: false, .. })] = &*node.args {
            args[0].position = self.source.position(node.range());
        }
        let keywords = self.each(&node.keywords, |this, keyword| {
            let (arg, value) = (this.optional_name(&keyword.arg), this.expression(&keyword.value)?);
            Ok(Keyword { arg, value, position: this.source.position(keyword) })
        })?;
        Ok((args, keywords))
    }

    fn parameter(&mut self, node: &ruff::Parameter, end: TextSize) -> Result<Arg> {
        let position = self.source.position(TextRange::new(node.name.start(), node.end()));
        Ok(Arg {
            arg: self.name(&node.name),
            annotation: self.optional(&node.annotation)?,
            type_comment: self.type_comment(end, &[ruff::token::TokenKind::Comma]),
            position,
        })
    }

    pub(super) fn parameters(&mut self, node: &ruff::Parameters) -> Result<Box<Arguments>> {
        let plain = |this: &mut Self, node: &ruff::ParameterWithDefault| this.parameter(&node.parameter, node.end());
        let defaults = node.posonlyargs.iter().chain(&node.args).filter_map(|node| node.default.as_ref());
        Ok(Box::new(Arguments {
            posonlyargs: self.each(&node.posonlyargs, plain)?,
            args: self.each(&node.args, plain)?,
            defaults: defaults.map(|default| self.expression(default)).collect::<Result<_>>()?,
            vararg: node.vararg.as_ref().map(|node| self.parameter(node, node.end())).transpose()?,
            kwonlyargs: self.each(&node.kwonlyargs, plain)?,
            kw_defaults: self
                .each(&node.kwonlyargs, |this, node| Ok(this.optional(&node.default)?.map(|default| *default)))?,
            kwarg: node.kwarg.as_ref().map(|node| self.parameter(node, node.end())).transpose()?,
        }))
    }
}
