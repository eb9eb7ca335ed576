//! Checks a tree that Python code built, so that later stages can rely on what the parser would have guaranteed.

use crate::ast::*;
use crate::{Error, ErrorKind, Result};

pub fn validate(tree: &Mod) -> Result<()> {
    children(tree, Context::Load)
}

fn require(condition: bool, message: impl std::fmt::Display) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::new(ErrorKind::Value, message.to_string())) }
}

fn filled<T>(items: &[T], field: &str, owner: &str) -> Result<()> {
    require(!items.is_empty(), format_args!("empty {field} on {owner}"))
}

fn range(Position { line, end_line, column, end_column }: Position) -> Result<()> {
    require(
        line <= end_line && (line >= 0 || line == end_line),
        format_args!("AST node line range ({line}, {end_line}) is not valid"),
    )?;
    let problem =
        format_args!("AST node column range ({column}, {end_column}) for line range ({line}, {end_line}) is not valid");
    require(column >= 0 || column == end_column, problem)?;
    require(
        line != end_line || column <= end_column,
        format_args!("line {line}, column {column}-{end_column} is not a valid range"),
    )
}

pub(crate) fn identifier(name: &Name) -> Result<()> {
    require(
        !matches!(&**name, "None" | "True" | "False"),
        format_args!("identifier field can't represent '{name}' constant"),
    )
}

/// Checks nodes whose expressions must have the given context.
fn children(nodes: &dyn Walk, context: Context) -> Result<()> {
    nodes.walk(&mut |node| match node {
        Node::Stmt(node) => range(node.position).and_then(|()| statement(&node.kind)),
        Node::Expr(node) => range(node.position).and_then(|()| expression(&node.kind, context)),
        Node::Pattern(node) => pattern(node, false),
        Node::Handler(node) => {
            let HandlerKind::ExceptHandler { name, body, .. } = &node.kind;
            name.iter().try_for_each(identifier)?;
            range(node.position)?;
            filled(body, "body", "ExceptHandler").and_then(|()| loads(&[&node.kind]))
        }
        Node::TypeParam(node) => {
            range(node.position)?;
            identifier(node.name_and_default().0).and_then(|()| loads(&[&node.kind]))
        }
    })
}

fn loads(parts: &[&dyn Walk]) -> Result<()> {
    parts.iter().try_for_each(|part| children(*part, Context::Load))
}

fn parameters(args: &Arguments) -> Result<()> {
    args.in_frame_order().try_for_each(|arg| range(arg.position).and(identifier(&arg.arg)))?;
    // The annotations come first, and are checked again with the rest of the node.
    args.in_frame_order()
        .filter(|_| args.kw_defaults.len() != args.kwonlyargs.len())
        .try_for_each(|arg| loads(&[arg]))?;
    require(
        args.defaults.len() <= args.posonlyargs.len() + args.args.len(),
        "more positional defaults than args on arguments",
    )?;
    require(
        args.kw_defaults.len() == args.kwonlyargs.len(),
        "length of kwonlyargs is not the same as kw_defaults on arguments",
    )
}

fn statement(kind: &StmtKind) -> Result<()> {
    use StmtKind::*;
    let store = |target: &dyn Walk| children(target, Context::Store);
    let is_async = matches!(kind, AsyncFunctionDef { .. } | AsyncFor { .. } | AsyncWith { .. });
    let owner = |name: &str| format!("{}{name}", if is_async { "Async" } else { "" });
    let require_name = |target: &crate::ast::Expr, message| {
        target.as_name().map(drop).ok_or_else(|| Error::new(ErrorKind::Type, message))
    };
    match kind {
        FunctionDef { name, .. } | AsyncFunctionDef { name, .. } | ClassDef { name, .. } => identifier(name)?,
        Import { names } | ImportFrom { names, .. } => {
            names.iter().try_for_each(|alias| identifier(alias.asname.as_ref().unwrap_or(&alias.name)))?
        }
        _ => {}
    }
    match kind {
        FunctionDef { args, body, .. } | AsyncFunctionDef { args, body, .. } => {
            filled(body, "body", &owner("FunctionDef"))?;
            parameters(args)?;
        }
        ClassDef { body, .. } => filled(body, "body", "ClassDef")?,
        Delete { targets } => {
            return filled(targets, "targets", "Delete").and_then(|()| children(targets, Context::Del));
        }
        Assign { targets, value, .. } => {
            return filled(targets, "targets", "Assign").and(store(targets)).and(loads(&[value]));
        }
        AugAssign { target, value, .. } => return store(target).and(loads(&[value])),
        AnnAssign { target, annotation, value, simple } => {
            if *simple != 0 {
                require_name(target, "AnnAssign with simple non-Name target")?;
            }
            return store(target).and(loads(&[value, annotation]));
        }
        TypeAlias { name, type_params, value } => {
            return require_name(name, "TypeAlias with non-Name name")
                .and(store(name))
                .and(loads(&[type_params, value]));
        }
        For { target, iter, body, orelse, .. } | AsyncFor { target, iter, body, orelse, .. } => {
            return store(target)
                .and(loads(&[iter]))
                .and(filled(body, "body", &owner("For")))
                .and(loads(&[body, orelse]));
        }
        While { body, .. } => filled(body, "body", "While")?,
        If { body, .. } => filled(body, "body", "If")?,
        With { items, body, .. } | AsyncWith { items, body, .. } => {
            filled(items, "items", &owner("With"))?;
            items.iter().try_for_each(|item| loads(&[&item.context_expr]).and(store(&item.optional_vars)))?;
            return filled(body, "body", &owner("With")).and(loads(&[body]));
        }
        Match { cases, .. } => {
            filled(cases, "cases", "Match")?;
            cases.iter().try_for_each(|case| filled(&case.body, "body", "match_case"))?;
        }
        Raise { exc, cause } => require(exc.is_some() || cause.is_none(), "Raise with cause but no exception")?,
        Try { body, handlers, orelse, finalbody } | TryStar { body, handlers, orelse, finalbody } => {
            let name = if matches!(kind, Try { .. }) { "Try" } else { "TryStar" };
            filled(body, "body", name)?;
            loads(&[body])?;
            require(
                !handlers.is_empty() || !finalbody.is_empty(),
                format_args!("{name} has neither except handlers nor finalbody"),
            )?;
            require(
                !handlers.is_empty() || orelse.is_empty(),
                format_args!("{name} has orelse but no except handlers"),
            )?;
            return loads(&[handlers, finalbody, orelse]);
        }
        Import { names } => filled(names, "names", "Import")?,
        ImportFrom { names, level, .. } => {
            require(level.unwrap_or(0) >= 0, "Negative ImportFrom level").and(filled(names, "names", "ImportFrom"))?
        }
        Global { names } => filled(names, "names", "Global")?,
        Nonlocal { names } => filled(names, "names", "Nonlocal")?,
        _ => {}
    }
    loads(&[kind])
}

fn comprehension(clauses: &[Comprehension], results: &[&dyn Walk]) -> Result<()> {
    require(!clauses.is_empty(), "comprehension with no generators")?;
    clauses
        .iter()
        .try_for_each(|clause| children(&clause.target, Context::Store).and(loads(&[&clause.iter, &clause.ifs])))?;
    loads(results)
}

fn expression(kind: &ExprKind, context: Context) -> Result<()> {
    use ExprKind::*;
    if let Name { id, .. } = kind {
        identifier(id)?;
    }
    match kind {
        Attribute { ctx, .. }
        | Subscript { ctx, .. }
        | Starred { ctx, .. }
        | Name { ctx, .. }
        | List { ctx, .. }
        | Tuple { ctx, .. } => {
            require(*ctx == context, format_args!("expression must have {context:?} context but has {ctx:?} instead"))?;
        }
        _ => require(
            context == Context::Load,
            format_args!("expression which can't be assigned to in {context:?} context"),
        )?,
    }
    match kind {
        Starred { .. } | List { .. } | Tuple { .. } => return children(kind, context),
        BoolOp { values, .. } => require(values.len() >= 2, "BoolOp with less than 2 values")?,
        Lambda { args, .. } => parameters(args)?,
        Dict { keys, values } => {
            require(keys.len() == values.len(), "Dict doesn't have the same number of keys as values")?
        }
        ListComp { elt, generators } | SetComp { elt, generators } | GeneratorExp { elt, generators } => {
            return comprehension(generators, &[elt]);
        }
        DictComp { key, value, generators } => return comprehension(generators, &[key, value]),
        Compare { ops, comparators, .. } => {
            require(!comparators.is_empty(), "Compare with no comparators")?;
            require(ops.len() == comparators.len(), "Compare has a different number of comparators and operands")?;
        }
        NamedExpr { target, value } => {
            target.as_name().ok_or_else(|| Error::new(ErrorKind::Type, "NamedExpr target must be a Name"))?;
            return children(target, Context::Store).and(loads(&[value]));
        }
        _ => {}
    }
    loads(&[kind])
}

fn capture(name: &Option<Name>) -> Result<()> {
    name.iter().try_for_each(|name| require(&**name != "_", "can't capture name '_' in patterns").and(identifier(name)))
}

fn matched_value(value: &Expr) -> Result<()> {
    loads(&[value])?;
    match &value.kind {
        ExprKind::Constant { value, .. } => {
            let is_literal = matches!(value.type_name(), "int" | "float" | "complex" | "str" | "bytes");
            require(is_literal, "unexpected constant inside of a literal pattern")
        }
        ExprKind::Attribute { .. } | ExprKind::JoinedStr { .. } | ExprKind::TemplateStr { .. } => Ok(()),
        _ => require(
            crate::prepare::signed_number(value)
                .is_some_and(|number| matches!(number.type_name(), "int" | "float" | "complex")),
            "patterns may only match literals and attribute lookups",
        ),
    }
}

fn pattern(node: &Pattern, may_be_star: bool) -> Result<()> {
    let is_singleton = |value: &Constant| matches!(value, Constant::None | Constant::Bool(_));
    range(node.position)?;
    match &node.kind {
        PatternKind::MatchValue { value } => matched_value(value)?,
        PatternKind::MatchSingleton { value } => {
            require(is_singleton(value), "MatchSingleton can only contain None, True and False")?
        }
        PatternKind::MatchSequence { patterns } => {
            return patterns.iter().try_for_each(|inner| crate::recurse(|| pattern(inner, true)));
        }
        PatternKind::MatchMapping { keys, patterns, rest } => {
            require(keys.len() == patterns.len(), "MatchMapping doesn't have the same number of keys as patterns")?;
            capture(rest)?;
            keys.iter().filter(|key| !key.as_constant().is_some_and(is_singleton)).try_for_each(matched_value)?;
        }
        PatternKind::MatchClass { cls, kwd_attrs, kwd_patterns, .. } => {
            require(
                kwd_attrs.len() == kwd_patterns.len(),
                "MatchClass doesn't have the same number of keyword attributes as patterns",
            )?;
            let owners = std::iter::successors(Some(cls), |name| {
                if let ExprKind::Attribute { value, .. } = &name.kind { Some(value) } else { None }
            });
            require(
                owners.last().is_some_and(|root| root.as_name().is_some()),
                "MatchClass cls field can only contain Name or Attribute nodes.",
            )?;
            kwd_attrs.iter().try_for_each(identifier)?;
        }
        PatternKind::MatchStar { name } => require(may_be_star, "can't use MatchStar here").and(capture(name))?,
        PatternKind::MatchAs { pattern, name } => {
            capture(name)?;
            require(pattern.is_none() || name.is_some(), "MatchAs must specify a target name if a pattern is given")?;
        }
        PatternKind::MatchOr { patterns } => require(patterns.len() >= 2, "MatchOr requires at least 2 patterns")?,
    }
    loads(&[&node.kind])
}
