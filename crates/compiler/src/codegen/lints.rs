//! `SyntaxWarning`s for code that is valid but cannot be what was meant.

use super::*;

/// The type that an expression has, where its form shows it.
fn evident_type(expression: &Expr) -> Option<&'static str> {
    Some(match &expression.kind {
        ExprKind::Constant { value, .. } => value.type_name(),
        ExprKind::Tuple { .. } => "tuple",
        ExprKind::List { .. } | ExprKind::ListComp { .. } => "list",
        ExprKind::Dict { .. } | ExprKind::DictComp { .. } => "dict",
        ExprKind::Set { .. } | ExprKind::SetComp { .. } => "set",
        ExprKind::GeneratorExp { .. } => "generator",
        ExprKind::Lambda { .. } => "function",
        ExprKind::JoinedStr { .. } | ExprKind::FormattedValue { .. } => "str",
        ExprKind::TemplateStr { .. } | ExprKind::Interpolation { .. } => "string.templatelib.Template",
        _ => return None,
    })
}

fn has_no_fixed_identity(expression: &Expr) -> bool {
    match &expression.kind {
        ExprKind::Constant { value, .. } => !matches!(value, Constant::None | Constant::Ellipsis | Constant::Bool(_)),
        ExprKind::Tuple { elts, .. } => elts.iter().all(|item| item.as_constant().is_some()),
        _ => false,
    }
}

const HINT: &str = "perhaps you missed a comma?";

impl Generator<'_> {
    pub(super) fn lint_assertion(&mut self, position: Position, test: &Expr) {
        let is_filled_tuple = match &test.kind {
            ExprKind::Tuple { elts, .. } => !elts.is_empty(),
            _ => matches!(test.as_constant(), Some(Constant::Tuple(items)) if !items.is_empty()),
        };
        if is_filled_tuple {
            self.warn(position, "assertion is always true, perhaps remove parentheses?".into());
        }
    }

    pub(super) fn lint_identity(&mut self, position: Position, first: &Expr, ops: &[CompareOperator], rights: &[Expr]) {
        for ((left, right), op) in std::iter::once(first).chain(rights).zip(rights).zip(ops) {
            let (written, meant) = match op {
                CompareOperator::Is => ("is", "=="),
                CompareOperator::IsNot => ("is not", "!="),
                _ => continue,
            };
            if let Some(literal) =
                [left, right].into_iter().find(|operand| has_no_fixed_identity(operand)).and_then(evident_type)
            {
                return self
                    .warn(position, format!("\"{written}\" with '{literal}' literal. Did you mean \"{meant}\"?"));
            }
        }
    }

    pub(super) fn lint_callee(&mut self, callee: &Expr) {
        if let Some(name) = evident_type(callee).filter(|&name| name != "function") {
            self.warn(callee.position, format!("'{name}' object is not callable; {HINT}"));
        }
    }

    pub(super) fn lint_subscript(&mut self, container: &Expr, index: &Expr) {
        let message = match (evident_type(container), evident_type(index)) {
            (None | Some("dict"), _)
            | (Some("str" | "bytes" | "tuple" | "list"), None | Some("int" | "bool" | "slice")) => return,
            (Some(name @ ("str" | "bytes" | "tuple" | "list")), Some(index)) => {
                format!("{name} indices must be integers or slices, not {index}")
            }
            (Some(name), _) => format!("'{name}' object is not subscriptable"),
        };
        self.warn(container.position, format!("{message}; {HINT}"));
    }
}
