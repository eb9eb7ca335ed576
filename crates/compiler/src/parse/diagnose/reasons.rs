//! The errors that Ruff and Python both recognize.

use super::*;
use ruff::Expr;
use ruff_python_parser::{
    LexicalErrorType as Lexical, ParseErrorType::*, UnsupportedSyntaxError, UnsupportedSyntaxErrorKind as Newer,
};

/// How messages refer to an expression.
pub fn describe(expression: &Expr) -> &'static str {
    match expression {
        Expr::Attribute(_) => "attribute",
        Expr::Subscript(_) => "subscript",
        Expr::Starred(_) => "starred",
        Expr::Name(_) => "name",
        Expr::List(_) => "list",
        Expr::Tuple(_) => "tuple",
        Expr::Lambda(_) => "lambda",
        Expr::Call(_) => "function call",
        Expr::Generator(_) => "generator expression",
        Expr::Yield(_) | Expr::YieldFrom(_) => "yield expression",
        Expr::Await(_) => "await expression",
        Expr::ListComp(_) => "list comprehension",
        Expr::SetComp(_) => "set comprehension",
        Expr::DictComp(_) => "dict comprehension",
        Expr::Dict(_) => "dict literal",
        Expr::Set(_) => "set display",
        Expr::FString(_) => "f-string expression",
        Expr::TString(_) => "t-string expression",
        Expr::NoneLiteral(_) => "None",
        Expr::BooleanLiteral(literal) => {
            if literal.value {
                "True"
            } else {
                "False"
            }
        }
        Expr::EllipsisLiteral(_) => "ellipsis",
        Expr::StringLiteral(_) | Expr::BytesLiteral(_) | Expr::NumberLiteral(_) => "literal",
        Expr::Compare(_) => "comparison",
        Expr::If(_) => "conditional expression",
        Expr::Named(_) => "named expression",
        _ => "expression",
    }
}

/// Whether `expression = value` could be a mistyped comparison.
pub fn could_be_compared(description: &str) -> bool {
    !matches!(
        description,
        "list"
            | "tuple"
            | "generator expression"
            | "None"
            | "True"
            | "False"
            | "comparison"
            | "lambda"
            | "conditional expression"
            | "starred"
    )
}

/// The start of a message of Ruff's, and Python's message for the same range.
const TRANSLATIONS: &[(&str, &str)] = &[
    ("'/' parameter must appear before", "/ must be ahead of *"),
    ("Only one '/'", "/ may appear only once"),
    ("Only one '**'", "arguments cannot follow var-keyword argument"),
    ("Only single target (not list)", "only single target (not list) can be annotated"),
    ("Only single target (not tuple)", "only single target (not tuple) can be annotated"),
    ("Positional patterns cannot", "positional patterns follow keyword patterns"),
    ("Unparenthesized generator", "Generator expression must be parenthesized"),
    ("Parameter cannot follow var-keyword", "arguments cannot follow var-keyword argument"),
    ("Parameter without a default", "parameter without a default follows parameter with a default"),
    ("Expected one or more keyword parameter", "named arguments must follow bare *"),
    ("Expected one or more exception types", "expected one or more exception types"),
    ("Expected a real number", "real number required in complex literal"),
    ("Expected an imaginary number", "imaginary number required in complex literal"),
    ("Invalid annotated assignment target", "illegal target for annotation"),
    ("Iterable unpacking cannot be used in", "iterable unpacking cannot be used in comprehension"),
    ("Type parameter list cannot be empty", "Type parameter list cannot be empty"),
    ("cannot use '_' as a target", "cannot use '_' as a target"),
    ("Bytes literal cannot be mixed", "cannot mix bytes and nonbytes literals"),
    ("Cannot mix t-string", "cannot mix t-string literals with string or bytes literals"),
];

impl Reading<'_> {
    pub(super) fn reason(&self, error: &ParseError, at: usize) -> Found {
        let (text, end) = (error.error.to_string(), self.index_at(error.end().to_usize()));
        let starts = |start: &str| text.starts_with(start);
        let here = |message: &str| Some(self.error(at, at, message));
        let about = |message: &dyn Fn(&str) -> String| {
            self.with_expression(at, end, |target, _| Some(self.source.error(error, message(describe(target)))))
        };
        let in_line = self.kind(at) != Kind::Newline;
        match &error.error {
            InvalidAssignmentTarget if self.before(at) == "for" && !matches!(self.word(end), "in" | ",") => {
                self.hint(end).or_else(|| Some(self.invalid(at + 1)))
            }
            InvalidAssignmentTarget => self.assignment_target(at, end),
            InvalidDeleteTarget if self.word(at) == "*" => Some(self.source.error(error, "cannot delete starred")),
            InvalidDeleteTarget => about(&|what| format!("cannot delete {what}")),
            InvalidAugmentedAssignmentTarget => {
                about(&|what| format!("'{what}' is an illegal expression for augmented assignment"))
            }
            InvalidNamedAssignmentTarget => about(&|what| format!("cannot use assignment expressions with {what}")),

            _ if self.word(at) == "*" && self.word(end) == "=" && self.enclosing_bracket(at).is_some() => {
                self.hint(end)
            }
            InvalidYieldExpressionUsage if self.word(end) == "=" => self.assignment_target(at, end),
            ExpectedKeywordParam if !matches!(self.word(at + 1), ")" | "," | ":" | "**") && self.word(at) == "*" => {
                Some(self.invalid(at + 1))
            }
            InvalidStarredExpressionUsage => match (self.before(at), self.word(end)) {
                ("del", _) => Some(self.source.error(error, "cannot delete starred")),
                (_, "for" | "async") => {
                    Some(self.source.error(error, "iterable unpacking cannot be used in comprehension"))
                }
                ("(", ")") => Some(self.source.error(error, "cannot use starred expression here")),
                (":", _) if self.enclosing_bracket(at).is_some_and(|open| self.word(open) == "{") => {
                    Some(self.source.error(error, "cannot use a starred expression in a dictionary value"))
                }
                ("[", following) => {
                    let colon = self.rightward(at + 1 + usize::from(self.word(at + 1) == "("), &[":"]);
                    match following {
                        ":" if end > at + 1 && self.word(at + 1) != "(" => Some(self.invalid(end)),
                        _ => (self.word(colon) == ":").then(|| self.error(colon, colon, "Invalid star expression")),
                    }
                }
                _ => None,
            },
            InvalidArgumentUnpackingOrder => {
                Some(self.error(at - 1, end - 1, "iterable argument unpacking follows keyword argument unpacking"))
            }
            PositionalAfterKeywordArgument | PositionalAfterKeywordUnpacking => {
                let (close, detail) = (
                    self.rightward(at, &[]),
                    if error.error == PositionalAfterKeywordArgument { "" } else { " unpacking" },
                );
                Some(self.error(close, close, format!("positional argument follows keyword argument{detail}")))
            }
            VarParameterWithDefault => {
                let is_keyword = self.word(self.start_after(at, &[",", "lambda"])) == "**";
                here(&format!(
                    "var-{} argument cannot have default value",
                    if is_keyword { "keyword" } else { "positional" }
                ))
            }
            EmptyImportNames if !in_line => here("Expected one or more names after 'import'")
                .map(|error| Box::new(Error { end_offset: error.offset, ..*error })),
            Lexical(Lexical::UnicodeError | Lexical::MissingUnicodeLbrace | Lexical::MissingUnicodeRbrace) => {
                self.bad_escape(error.start().to_usize())
            }
            _ if starts("Expected an indented block")
                || starts("Expected `case` block") && self.kind(at - 1) == Kind::Newline =>
            {
                self.missing_block(at)
            }
            _ if starts("cannot use '_'") && self.before(at) == "**" => Some(self.invalid(at)),
            _ if starts("Unparenthesized generator")
                && self.enclosing_bracket(at).is_some_and(|open| self.before(open.wrapping_sub(1)) == "class") =>
            {
                Some(self.invalid(self.rightward(at, &["for"])))
            }
            _ if starts("Invalid value for a class pattern") && self.before(end - 1) == "as" => self.hint(end),
            _ if self.before(at) == "raise" && self.word(self.rightward(at, &[","])) == "," => {
                Some(self.invalid(self.rightward(at, &[","])))
            }
            _ if starts("Expected `except` or `finally`") => here("expected 'except' or 'finally' block"),
            Lexical(Lexical::InvalidByteLiteral) => here("bytes can only contain ASCII literal characters"),
            _ if starts("Cannot have both") => Some(self.error(
                at,
                at + usize::from(self.word(at + 1) == "*"),
                "cannot have both 'except' and 'except*' on the same 'try'",
            )),
            _ if starts("Only one '*'") => here("* argument may appear only once"),
            _ if starts("Position-only parameter separator") => {
                here(match self.leftward(at).any(|index| self.word(index) == "*") {
                    true => "/ must be ahead of *",
                    false if self.word(at + 1) == "," => "at least one argument must precede /",
                    false => INVALID,
                })
            }
            _ if starts("Multiple exception types") => {
                Some(self.error(at, end + 1, "multiple exception types must be parenthesized when using 'as'"))
            }
            _ if starts("Trailing comma") && self.word(self.start_after(at, &[":"])) == "from" => {
                Some(self.error(at + 1, at + 1, "trailing comma not allowed without surrounding parentheses"))
            }
            _ if starts("Trailing comma") => Some(self.invalid(at + 1)),
            _ if starts("Boolean 'not'")
                && !matches!(
                    self.before(at),
                    "==" | "!=" | "<" | ">" | "<=" | ">=" | "in" | "is" | "|" | "&" | "^"
                ) =>
            {
                Some(self.source.error(error, "'not' after an operator must be parenthesized"))
            }
            _ if starts("Expected a parameter name") && self.word(end) == "=" => {
                self.with_expression(at, end, |name, _| {
                    Some(self.error(
                        at,
                        end,
                        match describe(name) {
                            constant @ ("None" | "True" | "False") => format!("cannot assign to {constant}"),
                            _ => "expression cannot contain assignment, perhaps you meant \"==\"?".to_owned(),
                        },
                    ))
                })
            }
            _ => TRANSLATIONS
                .iter()
                .find(|(start, _)| starts(start))
                .map(|(_, message)| self.source.error(error, *message)),
        }
    }

    fn assignment_target(&self, at: usize, end: usize) -> Found {
        self.with_expression(at, end, |target, place| {
            let is_operand =
                !matches!(target, Expr::BoolOp(_) | Expr::UnaryOp(ruff::ExprUnaryOp { op: ruff::UnaryOp::Not, .. }));
            let parentheses =
                (0..).take_while(|&depth| self.before(at - depth) == "(" && self.word(end + depth) == ")").count();
            let (what, equals) = (describe(target), end + parentheses);
            let is_only_target = self.word(equals) == "="
                && self.before(at - parentheses) != "="
                && self.word(self.rightward(equals + 1, &["=", ","])) != "=";
            let message = match what {
                "yield expression" if parentheses == 0 => "assignment to yield expression not possible".to_owned(),
                _ if is_only_target && (is_operand && could_be_compared(what) || parentheses > 0) => {
                    format!("cannot assign to {what} here. Maybe you meant '==' instead of '='?")
                }
                _ => format!("cannot assign to {what}"),
            };
            Some(self.source.error(place(target.range()), message))
        })
    }

    fn missing_block(&self, at: usize) -> Found {
        let newline = (0..=at).rfind(|&index| self.kind(index) == Kind::Newline)?;
        let first = self.start_after(newline, &[]);
        let first = first + usize::from(self.word(first) == "async");
        let construct = match (self.word(first), self.word(first + 1)) {
            ("def", _) => "function definition".to_owned(),
            ("class", _) => "class definition".to_owned(),
            ("except", "*") => "'except*' statement".to_owned(),
            (keyword, _) => format!("'{keyword}' statement"),
        };
        let line = self.source.position(self.range(first, first)).line;
        Some(
            self.indentation_error(newline + 1, format!("expected an indented block after {construct} on line {line}")),
        )
    }

    fn bad_escape(&self, near: usize) -> Found {
        let escape = self.source.text[..self.source.text.ceil_char_boundary(near + 1)].rfind('\\')?;
        let index = self.index_at(escape);
        let (token, text) = (self.tokens[index], self.source.text);
        let literal = &text[token.start..token.end];
        let (prefix, quotes) = match literal.find(['"', '\'']).filter(|_| token.kind == Kind::String) {
            Some(quote) => (
                &literal[..quote],
                if literal[quote..].starts_with("'''") || literal[quote..].starts_with("\"\"\"") { 3 } else { 1 },
            ),
            None => ("", 0),
        };
        let (start, rest) =
            (escape.checked_sub(token.start + prefix.len() + quotes)?, text.get(escape + 1..token.end - quotes)?);
        let digits = |most: usize| rest.bytes().skip(1).take(most).take_while(u8::is_ascii_hexdigit).count();
        let (length, problem) = match rest.as_bytes() {
            _ if prefix.contains(['b', 'B']) => {
                return Some(self.error(index, index, format!("(value error) invalid \\x escape at position {start}")));
            }
            [b'x', ..] => (digits(2), "truncated \\xXX escape"),
            [b'u', ..] => (digits(4), "truncated \\uXXXX escape"),
            [b'U', ..] if digits(8) == 8 => (8, "illegal Unicode character"),
            [b'U', ..] => (digits(8), "truncated \\UXXXXXXXX escape"),
            [b'N', b'{', ..] => match rest.find('}') {
                Some(close @ 3..) => (close, "unknown Unicode character name"),
                close => (close.unwrap_or(rest.len()) - 1, "malformed \\N character escape"),
            },
            _ => (0, "malformed \\N character escape"),
        };
        let end = start + 1 + length;
        Some(self.error(
            index,
            index,
            format!("(unicode error) 'unicodeescape' codec can't decode bytes in position {start}-{end}: {problem}"),
        ))
    }

    pub(super) fn unsupported(&self, error: &UnsupportedSyntaxError) -> Box<Error> {
        let at = self.index_at(error.start().to_usize());
        let (feature, version) = match error.kind {
            Newer::UnpackingInComprehension(_) if self.word(at) == "**" => {
                return self.error(at, at, "dict unpacking cannot be used in dict comprehension");
            }
            Newer::UnpackingInComprehension(_) => {
                return self.source.error(error, "iterable unpacking cannot be used in comprehension");
            }
            Newer::ParenthesizedKeywordArgumentName => {
                let message = "expression cannot contain assignment, perhaps you meant \"==\"?";
                return self.error(at + 1, self.rightward(at, &["="]), message);
            }
            Newer::Match => ("Pattern matching is", 10),
            Newer::Walrus => ("Assignment expressions are", 8),
            Newer::ExceptStar => ("Except* expressions are", 11),
            Newer::PositionalOnlyParameter => ("Positional-only parameters are", 8),
            Newer::TypeParameterList => ("Type parameter lists are", 12),
            Newer::TypeAliasStatement => ("Type statement is", 12),
            Newer::TypeParamDefault => ("Type parameter defaults are", 13),
            Newer::UnparenthesizedExceptionTypes => ("except expressions without parentheses are", 14),
            Newer::TemplateStrings => ("t-strings are", 14),
            _ => return self.invalid(at + 1),
        };
        self.source.error(error, format!("{feature} only supported in Python 3.{version} and greater"))
    }
}

/// Whether Python checks for this syntax when it is asked to accept only an older version's.
pub fn is_enforced(error: &UnsupportedSyntaxError) -> bool {
    matches!(
        error.kind,
        Newer::UnpackingInComprehension(_)
            | Newer::LazyImportStatement
            | Newer::Match
            | Newer::Walrus
            | Newer::ExceptStar
            | Newer::PositionalOnlyParameter
            | Newer::TypeParameterList
            | Newer::TypeAliasStatement
            | Newer::TypeParamDefault
            | Newer::UnparenthesizedExceptionTypes
            | Newer::TemplateStrings
            | Newer::ParenthesizedKeywordArgumentName
    )
}

/// Some errors cover a construct that Ruff had to read first, and an error inside it takes precedence.
pub fn noticed_at(error: &ParseError) -> (ruff_text_size::TextSize, bool) {
    let is_about_construct = match &error.error {
        OtherError(message) => message.starts_with("Only single target"),
        InvalidAssignmentTarget | InvalidAnnotatedAssignmentTarget | InvalidDeleteTarget => true,
        PositionalAfterKeywordArgument | InvalidArgumentUnpackingOrder | NonDefaultParamAfterDefaultParam => true,
        _ => false,
    };
    (if is_about_construct { error.end() } else { error.start() }, is_about_construct)
}
