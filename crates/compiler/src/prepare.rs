//! What happens to a tree before names are resolved: `__future__` imports, and the rewrites that `ast.parse` can show.

use crate::ast::*;
use crate::error::fail;
use crate::{Options, Result, Warning, flags, fold};

/// Returns `options.flags` with the tree's own `__future__` features. Without `simplify`, only drops docstrings.
pub fn prepare(tree: &mut Mod, options: &Options, simplify: bool, warnings: &mut Vec<Warning>) -> Result<u32> {
    let flags = options.flags | future_features(tree)?;
    let keep_annotations = flags & flags::FUTURE_ANNOTATIONS != 0;
    let mut pass =
        Rewriter { optimize: options.optimize, simplify, keep_annotations, warnings, escapes: Escapes::default() };
    if let Mod::Module { body, .. } = tree {
        pass.drop_docstring(body);
    }
    pass.visit(tree)?;
    Ok(flags)
}

/// The `from __future__` statements that open a module.
pub(crate) fn future_imports(tree: &Mod) -> impl Iterator<Item = (&Stmt, &[Alias])> {
    let body: &[Stmt] = if let Mod::Module { body, .. } | Mod::Interactive { body } = tree { body } else { &[] };
    body[usize::from(docstring(body).is_some())..]
        .iter()
        .map_while(|statement| Some((statement, future_names(statement)?)))
}

pub(crate) fn future_names(statement: &Stmt) -> Option<&[Alias]> {
    match &statement.kind {
        StmtKind::ImportFrom { module: Some(module), names, level: None | Some(0) } if &**module == "__future__" => {
            Some(names)
        }
        _ => None,
    }
}

fn future_features(tree: &Mod) -> Result<u32> {
    let mut features = 0;
    for alias in future_imports(tree).flat_map(|(_, names)| names) {
        features |= match &*alias.name {
            "nested_scopes" | "generators" | "division" | "absolute_import" | "with_statement" | "print_function"
            | "unicode_literals" | "generator_stop" => 0,
            "barry_as_FLUFL" => flags::FUTURE_BARRY_AS_BDFL,
            "annotations" => flags::FUTURE_ANNOTATIONS,
            "braces" => return fail(alias.position, "not a chance"),
            name => return fail(alias.position, format!("future feature {name} is not defined")),
        };
    }
    Ok(features)
}

/// Which statements would leave a `finally` block here.
#[derive(Clone, Copy, Default)]
struct Escapes {
    by_return: bool,
    by_break: bool,
}

struct Rewriter<'a> {
    optimize: u8,
    simplify: bool,
    /// Annotations become strings, which must show what was written.
    keep_annotations: bool,
    warnings: &'a mut Vec<Warning>,
    escapes: Escapes,
}

impl Rewriter<'_> {
    fn visit(&mut self, nodes: &mut dyn Walk) -> Result<()> {
        nodes.walk_mut(&mut |node| match node {
            NodeMut::Stmt(statement) => self.statement(statement),
            NodeMut::Expr(expression) => self.expression(expression),
            NodeMut::Pattern(pattern) => self.pattern(pattern),
            NodeMut::Handler(handler) => self.visit(&mut handler.kind),
            NodeMut::TypeParam(param) => self.visit(&mut param.kind),
        })
    }

    fn visit_with(&mut self, escapes: Escapes, body: &mut Vec<Stmt>) -> Result<()> {
        let outer = std::mem::replace(&mut self.escapes, escapes);
        self.visit(body)?;
        self.escapes = outer;
        Ok(())
    }

    fn drop_docstring(&self, body: &mut Vec<Stmt>) {
        if self.optimize < 2 || docstring(body).is_none() {
            return;
        }
        let position = body.remove(0).position;
        if body.is_empty() {
            let position = Position { end_line: position.line, end_column: position.column + 4, ..position };
            body.push(Stmt { kind: StmtKind::Pass {}, position });
        }
        // A string that comes first now must not pass for a docstring.
        if docstring(body).is_some()
            && let StmtKind::Expr { value } = &mut body[0].kind
        {
            let text = std::mem::replace(&mut value.kind, ExprKind::JoinedStr { values: Vec::new() });
            value.kind = ExprKind::JoinedStr { values: vec![Expr { kind: text, position: value.position }] };
        }
    }

    fn statement(&mut self, statement: &mut Stmt) -> Result<()> {
        use StmtKind::*;
        let escaping = match statement.kind {
            Return { .. } if self.escapes.by_return => Some("return"),
            Break {} if self.escapes.by_break => Some("break"),
            Continue {} if self.escapes.by_break => Some("continue"),
            _ => None,
        };
        if let Some(keyword) = escaping.filter(|_| self.simplify) {
            self.warnings.push(Warning::at(statement.position, format!("'{keyword}' in a 'finally' block")));
        }
        match &mut statement.kind {
            FunctionDef { args, body, decorator_list, returns, type_params, .. }
            | AsyncFunctionDef { args, body, decorator_list, returns, type_params, .. } => {
                self.drop_docstring(body);
                if self.keep_annotations {
                    self.visit(&mut args.defaults)?;
                    self.visit(&mut args.kw_defaults)?;
                } else {
                    self.visit(args)?;
                    self.visit(returns)?;
                }
                self.visit(decorator_list)?;
                self.visit(type_params)?;
                self.visit_with(Escapes::default(), body)
            }
            ClassDef { body, .. } => {
                self.drop_docstring(body);
                self.visit(&mut statement.kind)
            }
            AnnAssign { target, value, .. } if self.keep_annotations => {
                self.visit(target).and_then(|()| self.visit(value))
            }
            For { target, iter, body, orelse, .. } | AsyncFor { target, iter, body, orelse, .. } => {
                self.visit(target)?;
                self.visit(iter)?;
                self.visit_with(Escapes::default(), body)?;
                self.visit(orelse)
            }
            While { test, body, orelse } => {
                self.visit(test)?;
                self.visit_with(Escapes::default(), body)?;
                self.visit(orelse)
            }
            Try { body, handlers, orelse, finalbody } | TryStar { body, handlers, orelse, finalbody } => {
                self.visit(body)?;
                self.visit(handlers)?;
                self.visit(orelse)?;
                self.visit_with(Escapes { by_return: true, by_break: true }, finalbody)
            }
            kind => self.visit(kind),
        }
    }

    fn expression(&mut self, expression: &mut Expr) -> Result<()> {
        if !self.simplify {
            return Ok(());
        }
        self.visit(&mut expression.kind)?;
        match &mut expression.kind {
            ExprKind::Name { id, ctx: Context::Load } if &**id == "__debug__" => {
                *expression = Expr::constant(Constant::Bool(self.optimize == 0), expression.position);
            }
            ExprKind::BinOp { left, op: Operator::Mod, right } => {
                if let (Some(Constant::Str(format)), ExprKind::Tuple { elts, .. }) =
                    (left.as_constant(), &mut right.kind)
                    && let Some(values) = percent_format_as_f_string(format, elts)
                {
                    expression.kind = ExprKind::JoinedStr { values };
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn pattern(&mut self, pattern: &mut Pattern) -> Result<()> {
        let values = match &mut pattern.kind {
            PatternKind::MatchValue { value } => std::slice::from_mut(&mut **value),
            PatternKind::MatchMapping { keys, .. } => keys,
            _ => &mut [],
        };
        for value in values.iter_mut().filter(|value| self.simplify && value.as_constant().is_none()) {
            if let Some(number) = signed_number(value) {
                *value = Expr::constant(number, value.position);
            }
        }
        self.visit(&mut pattern.kind)
    }
}

/// The value of a literal pattern such as `-1` or `1+2j`.
pub(crate) fn signed_number(expression: &Expr) -> Option<Constant> {
    match &expression.kind {
        ExprKind::Constant { value, .. } => Some(value.clone()),
        ExprKind::UnaryOp { op: UnaryOperator::USub, operand } => {
            fold::unary(UnaryOperator::USub, operand.as_constant()?)
        }
        ExprKind::BinOp { left, op: op @ (Operator::Add | Operator::Sub), right } => {
            fold::binary(crate::codegen::binary_operand(*op), &signed_number(left)?, right.as_constant()?)
        }
        _ => None,
    }
}

/// Turns `"%s %5r" % (a, b)` into the values of `f"{a!s} {b!r:>5}"`, taking the arguments only if it succeeds.
fn percent_format_as_f_string(format: &[u8], arguments: &mut Vec<Expr>) -> Option<Vec<Expr>> {
    let (mut fields, mut text, mut rest) = (Vec::new(), Vec::new(), format);
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' || rest.first() == Some(&b'%') {
            text.push(byte);
            rest = &rest[usize::from(byte == b'%')..];
            continue;
        }
        let flags = rest.split_off(..rest.iter().position(|byte| !b"-+ #0".contains(byte))?)?;
        let number = |rest: &mut &[u8]| {
            let digits =
                rest.split_off(..rest.iter().position(|byte| !byte.is_ascii_digit()).filter(|&count| count < 3)?)?;
            Some(digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0')))
        };
        let mut spec = match number(&mut rest)? {
            0 => String::new(),
            width => format!("{}{width}", if flags.contains(&b'-') { "" } else { ">" }),
        };
        if let Some(precision) = rest.strip_prefix(b".") {
            rest = precision;
            spec += &format!(".{}", number(&mut rest)?);
        }
        let conversion = *rest.split_off_first().filter(|conversion| b"sra".contains(conversion))?;
        fields.push((std::mem::take(&mut text), conversion, spec));
    }
    if fields.len() != arguments.len() || arguments.iter().any(Expr::is_starred) {
        return None;
    }
    let literal =
        |text: Vec<u8>| (!text.is_empty()).then(|| Expr::constant(Constant::Str(text.into()), Position::NONE));
    let mut values = Vec::new();
    for ((before, conversion, spec), value) in fields.into_iter().zip(arguments.drain(..)) {
        values.extend(literal(before));
        let (position, format_spec) = (value.position, literal(spec.into_bytes()).map(Box::new));
        let kind = ExprKind::FormattedValue { value: Box::new(value), conversion: conversion.into(), format_spec };
        values.push(Expr { kind, position });
    }
    values.extend(literal(text));
    Some(values)
}
