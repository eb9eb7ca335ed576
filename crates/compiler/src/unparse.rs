//! Expressions as text, for `from __future__ import annotations`.

use crate::ast::*;
use crate::constant::code_points;

/// How tightly an expression binds. The binary operators from `|` to `*` lie between `OPERAND` and `UNARY`.
type Binding = u8;
const TUPLE: Binding = 0;
const TEST: Binding = 1;
const OR: Binding = 2;
const AND: Binding = 3;
const NOT: Binding = 4;
const COMPARISON: Binding = 5;
const OPERAND: Binding = 6;
const UNARY: Binding = 12;
const POWER: Binding = 13;
const AWAIT: Binding = 14;
const ATOM: Binding = 15;

pub fn unparse(expression: &Expr) -> String {
    text(expression, TEST)
}

/// The text of an expression in a place that needs it to bind at least as tightly as `needed`.
fn text(expression: &Expr, needed: Binding) -> String {
    let (text, binding) = crate::recurse(|| bare(expression));
    if binding < needed { format!("({text})") } else { text }
}

fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().collect::<Vec<_>>().join(separator)
}

fn list(items: &[Expr]) -> String {
    join(items.iter().map(unparse), ", ")
}

fn operator(op: Operator) -> (&'static str, Binding) {
    match op {
        Operator::BitOr => ("|", OPERAND),
        Operator::BitXor => ("^", OPERAND + 1),
        Operator::BitAnd => ("&", OPERAND + 2),
        Operator::LShift => ("<<", OPERAND + 3),
        Operator::RShift => (">>", OPERAND + 3),
        Operator::Add => ("+", OPERAND + 4),
        Operator::Sub => ("-", OPERAND + 4),
        Operator::Mult => ("*", OPERAND + 5),
        Operator::MatMult => ("@", OPERAND + 5),
        Operator::Div => ("/", OPERAND + 5),
        Operator::Mod => ("%", OPERAND + 5),
        Operator::FloorDiv => ("//", OPERAND + 5),
        Operator::Pow => ("**", POWER),
    }
}

fn bare(expression: &Expr) -> (String, Binding) {
    use ExprKind::*;
    let atom = match &expression.kind {
        BoolOp { op, values } => {
            let (word, binding) = if *op == BoolOperator::And { (" and ", AND) } else { (" or ", OR) };
            return (join(values.iter().map(|value| text(value, binding + 1)), word), binding);
        }
        NamedExpr { target, value } => return (format!("{} := {}", text(target, ATOM), text(value, ATOM)), TUPLE),
        BinOp { left, op, right } => {
            let ((symbol, binding), to_right) = (operator(*op), Binding::from(*op == Operator::Pow));
            return (
                format!("{} {symbol} {}", text(left, binding + to_right), text(right, binding + 1 - to_right)),
                binding,
            );
        }
        UnaryOp { op, operand } => {
            let binding = if *op == UnaryOperator::Not { NOT } else { UNARY };
            return (["~", "not ", "+", "-"][*op as usize].to_owned() + &text(operand, binding), binding);
        }
        Lambda { args, body } => {
            let space = if args.posonlyargs.is_empty() && args.args.is_empty() { "" } else { " " };
            return (format!("lambda{space}{}: {}", parameters(args), unparse(body)), TEST);
        }
        IfExp { test, body, orelse } => {
            return (format!("{} if {} else {}", text(body, OR), text(test, OR), unparse(orelse)), TEST);
        }
        Compare { left, ops, comparators } => {
            const SYMBOLS: [&str; 10] = ["==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in"];
            let rest = ops
                .iter()
                .zip(comparators)
                .map(|(op, right)| format!(" {} {}", SYMBOLS[*op as usize], text(right, OPERAND)));
            return (text(left, OPERAND) + &join(rest, ""), COMPARISON);
        }
        Await { value } => return (format!("await {}", text(value, ATOM)), AWAIT),
        Tuple { elts, .. } if elts.is_empty() => "()".into(),
        Tuple { elts, .. } => return (list(elts) + if elts.len() == 1 { "," } else { "" }, TUPLE),
        Dict { keys, values } => {
            let entry = |(key, value): (&Option<Expr>, _)| match key {
                Some(key) => format!("{}: {}", unparse(key), unparse(value)),
                None => format!("**{}", text(value, OPERAND)),
            };
            format!("{{{}}}", join(keys.iter().zip(values).map(entry), ", "))
        }
        Set { elts } if elts.is_empty() => "{*()}".into(),
        Set { elts } => format!("{{{}}}", list(elts)),
        List { elts, .. } => format!("[{}]", list(elts)),
        ListComp { elt, generators } => format!("[{}{}]", unparse(elt), clauses(generators)),
        SetComp { elt, generators } => format!("{{{}{}}}", unparse(elt), clauses(generators)),
        DictComp { key, value, generators } => {
            format!("{{{}: {}{}}}", unparse(key), unparse(value), clauses(generators))
        }
        GeneratorExp { elt, generators } => format!("({}{})", unparse(elt), clauses(generators)),
        Yield { value } => value.as_ref().map_or("(yield)".into(), |value| format!("(yield {})", unparse(value))),
        YieldFrom { value } => format!("(yield from {})", unparse(value)),
        Call { func, args, keywords } => match (&args[..], &keywords[..]) {
            ([generator @ Expr { kind: GeneratorExp { .. }, .. }], []) => text(func, ATOM) + &unparse(generator),
            _ => {
                let prefix = |keyword: &Keyword| keyword.arg.as_ref().map_or("**".into(), |name| format!("{name}="));
                let keywords = keywords.iter().map(|keyword| prefix(keyword) + &unparse(&keyword.value));
                format!("{}({})", text(func, ATOM), join(args.iter().map(unparse).chain(keywords), ", "))
            }
        },
        FormattedValue { .. } | Interpolation { .. } => String::from_utf8_lossy(&string_body(expression)).into_owned(),
        JoinedStr { .. } => format!("f{}", quoted(&string_body(expression), false)),
        TemplateStr { .. } => format!("t{}", quoted(&string_body(expression), false)),
        Constant { value: crate::Constant::Ellipsis, .. } => "...".into(),
        Constant { value: value @ (crate::Constant::Float(_) | crate::Constant::Complex(..)), .. } => {
            repr(value).replace("inf", "1e309")
        }
        Constant { value, kind } => kind.clone().unwrap_or_default() + &repr(value),
        Attribute { value, attr, .. } => {
            let is_integer = matches!(value.as_constant(), Some(crate::Constant::Int(_) | crate::Constant::BigInt(_)));
            format!("{}{}.{attr}", text(value, ATOM), if is_integer { " " } else { "" })
        }
        Subscript { value, slice, .. } => format!("{}[{}]", text(value, ATOM), text(slice, TUPLE)),
        Starred { value, .. } => format!("*{}", text(value, OPERAND)),
        Name { id, .. } => id.to_string(),
        Slice { lower, upper, step } => {
            let bounds = [lower, upper].into_iter().chain(step.as_ref().map(|_| step));
            join(bounds.map(|bound| bound.as_deref().map(unparse).unwrap_or_default()), ":")
        }
    };
    (atom, ATOM)
}

fn clauses(clauses: &[Comprehension]) -> String {
    let clause = |clause: &Comprehension| {
        let keyword = if clause.is_async != 0 { "async for" } else { "for" };
        let conditions = join(clause.ifs.iter().map(|condition| format!(" if {}", text(condition, OR))), "");
        format!(" {keyword} {} in {}{conditions}", text(&clause.target, TUPLE), text(&clause.iter, OR))
    };
    join(clauses.iter().map(clause), "")
}

fn parameters(args: &Arguments) -> String {
    let parameter = |(arg, default): (&Arg, Option<&Expr>)| {
        default.map_or(arg.arg.to_string(), |default| format!("{}={}", arg.arg, unparse(default)))
    };
    let required = (args.posonlyargs.len() + args.args.len()).saturating_sub(args.defaults.len());
    let defaults = std::iter::repeat_n(None, required).chain(args.defaults.iter().map(Some));
    let mut parts: Vec<_> = args.posonlyargs.iter().chain(&args.args).zip(defaults).map(parameter).collect();
    if !args.posonlyargs.is_empty() {
        parts.insert(args.posonlyargs.len(), "/".into());
    }
    if args.vararg.is_some() || !args.kwonlyargs.is_empty() {
        parts.push(format!("*{}", args.vararg.as_ref().map_or("", |arg| &arg.arg)));
    }
    parts.extend(args.kwonlyargs.iter().zip(args.kw_defaults.iter().map(Option::as_ref)).map(parameter));
    parts.extend(args.kwarg.iter().map(|arg| format!("**{}", arg.arg)));
    parts.join(", ")
}

/// What stands between the quotes of a formatted or template string.
fn string_body(part: &Expr) -> Vec<u8> {
    let field = |expression: Vec<u8>, conversion: i32, spec: &Option<Box<Expr>>| {
        let mut field = [if expression.starts_with(b"{") { b"{ ".as_slice() } else { b"{" }, &expression].concat();
        field.extend(u8::try_from(conversion).into_iter().flat_map(|conversion| [b'!', conversion]));
        field.extend(spec.iter().flat_map(|spec| [vec![b':'], string_body(spec)]).flatten());
        field.push(b'}');
        field
    };
    crate::recurse(|| match &part.kind {
        ExprKind::JoinedStr { values } | ExprKind::TemplateStr { values } => {
            values.iter().flat_map(string_body).collect()
        }
        ExprKind::Constant { value: Constant::Str(text), .. } => {
            text.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(b"{}".contains(&byte)))).collect()
        }
        ExprKind::Interpolation { str: Constant::Str(source), conversion, format_spec, .. } => {
            field(source.to_vec(), *conversion, format_spec)
        }
        ExprKind::FormattedValue { value, conversion, format_spec }
        | ExprKind::Interpolation { value, conversion, format_spec, .. } => {
            field(text(value, OR).into_bytes(), *conversion, format_spec)
        }
        _ => unparse(part).into_bytes(),
    })
}

/// Python's `repr` of a literal.
pub fn repr(value: &Constant) -> String {
    match value {
        Constant::None => "None".into(),
        Constant::Ellipsis => "Ellipsis".into(),
        Constant::Bool(value) => if *value { "True" } else { "False" }.into(),
        Constant::Int(value) => value.to_string(),
        Constant::BigInt(value) => value.to_string(),
        Constant::Float(value) => float(*value),
        Constant::Complex(real, imaginary) => {
            let [real, imaginary] = [*real, *imaginary].map(|part| float(part).trim_end_matches(".0").to_owned());
            let sign = if imaginary.starts_with('-') { "" } else { "+" };
            if real == "0" { format!("{imaginary}j") } else { format!("({real}{sign}{imaginary}j)") }
        }
        Constant::Str(text) => quoted(text, false),
        Constant::Bytes(bytes) => format!("b{}", quoted(bytes, true)),
        Constant::Tuple(items) => {
            format!("({}{})", join(items.iter().map(repr), ", "), if items.len() == 1 { "," } else { "" })
        }
        Constant::FrozenSet(items) if items.is_empty() => "frozenset()".into(),
        Constant::FrozenSet(items) => format!("frozenset({{{}}})", join(items.iter().map(repr), ", ")),
        Constant::Slice(bounds) => format!("slice({})", join(bounds.iter().map(repr), ", ")),
        Constant::Code(code) => format!("<code object {}>", code.name),
    }
}

/// Rust switches to an exponent at the same magnitudes as Python, but writes it differently.
fn float(value: f64) -> String {
    let text = format!("{value:?}").to_lowercase();
    let split = text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)));
    split.map_or(text.clone(), |(digits, exponent)| format!("{digits}e{exponent:+03}"))
}

/// Rust and Python agree on this, except for quotes, backslashes and a combining mark at the start of a string.
pub fn is_printable(character: char) -> bool {
    matches!(character, ' '..='~') || format!(" {character}").escape_debug().count() == 2
}

fn quoted(text: &[u8], is_bytes: bool) -> String {
    let quote = if text.contains(&b'\'') && !text.contains(&b'"') { '"' } else { '\'' };
    let escape = |point: u32| match char::from_u32(point) {
        Some(character) if character == quote || matches!(character, '\\' | '\n' | '\r' | '\t') => {
            character.escape_default().to_string()
        }
        Some(character) if is_printable(character) && (character.is_ascii() || !is_bytes) => character.to_string(),
        _ if point <= 0xff => format!("\\x{point:02x}"),
        _ if point <= 0xffff => format!("\\u{point:04x}"),
        _ => format!("\\U{point:08x}"),
    };
    let body: String = if is_bytes {
        text.iter().map(|&byte| escape(byte.into())).collect()
    } else {
        code_points(text).map(escape).collect()
    };
    format!("{quote}{body}{quote}")
}
