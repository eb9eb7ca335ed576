//! Advice for the common mistakes that make a token unexpected.

use super::*;

/// What an operand in a longer construct can follow.
const BOUNDARIES: &[&str] =
    &[",", ":", "=", ":=", "if", "elif", "else", "while", "for", "return", "yield", "assert", "lambda", "as", "with"];
const BLOCK_KEYWORDS: &[&str] = &["if", "elif", "while", "for", "with", "class", "except", "match", "case"];
const STATEMENT_KEYWORDS: &[&str] =
    &["pass", "break", "continue", "return", "raise", "del", "import", "from", "assert", "global", "nonlocal", "yield"];
const OTHER_KEYWORDS: &[&str] = &[
    "and", "as", "async", "class", "def", "elif", "else", "except", "finally", "for", "if", "in", "is", "or", "try",
    "while", "with",
];

impl Reading<'_> {
    pub(super) fn hint(&self, at: usize) -> Found {
        let bracket = self.enclosing_bracket(at);
        let rules = [
            Self::in_field,
            Self::after_as,
            Self::in_parameters,
            Self::misplaced_keyword,
            Self::missing_value,
            Self::juxtaposed,
            Self::stray_equals,
            Self::unfinished,
        ];
        rules.into_iter().find_map(|rule| rule(self, at, bracket))
    }

    fn is_identifier(&self, index: usize) -> bool {
        self.kind(index) == Kind::Name
            && ![STATEMENT_KEYWORDS, OTHER_KEYWORDS].iter().any(|keywords| keywords.contains(&self.word(index)))
    }

    fn starts_expression(&self, index: usize) -> bool {
        self.is_identifier(index)
            || matches!(self.kind(index), Kind::Number | Kind::String)
            || self.nesting(index) > 0
            || matches!(self.word(index), "..." | "~")
    }

    fn ends_expression(&self, index: usize) -> bool {
        self.is_identifier(index) && !matches!(self.word(index), "not" | "lambda" | "await")
            || matches!(self.kind(index), Kind::Number | Kind::String)
            || self.nesting(index) < 0
            || self.word(index) == "..."
    }

    /// The keyword or first token of the statement that a token is in.
    fn statement(&self, at: usize) -> usize {
        let outermost = std::iter::successors(Some(at), |&index| self.enclosing_bracket(index)).last().unwrap_or(at);
        let first = self.start_after(outermost, &[]);
        first + usize::from(self.word(first) == "async")
    }

    fn in_field(&self, at: usize, bracket: Option<usize>) -> Found {
        let open = bracket.filter(|&open| self.word(open) == "{")?;
        let in_spec = |outer: usize| {
            self.leftward(open).any(|index| self.word(index) == ":").then(|| self.enclosing_bracket(outer)).flatten()
        };
        let letter = self
            .enclosing_bracket(open)
            .into_iter()
            .flat_map(|outer| [Some(outer), in_spec(outer)])
            .flatten()
            .find_map(|outer| match self.kind(outer) {
                Kind::FStringStart => Some('f'),
                Kind::TStringStart => Some('t'),
                _ => None,
            })?;
        let seen = |word: &str| self.leftward(at).any(|index| self.word(index) == word);
        let message = match self.word(at) {
            _ if (seen("lambda") || self.word(at) == "lambda") && !matches!(self.word(open + 1), "+" | "-" | "~") => {
                let lambda = self.start_after(at, &["lambda"]) - usize::from(self.word(at) != "lambda");
                return Some(self.error(
                    lambda,
                    self.rightward(lambda, &[":"]),
                    format!("{letter}-string: lambda expressions are not allowed without parentheses"),
                ));
            }
            word @ ("=" | "!" | ":" | "}") if at == open + 1 => format!("valid expression required before '{word}'"),
            ":" | "}" if self.before(at) == "!" => "missing conversion character".into(),
            _ if self.before(at) == "!"
                && self.tokens[at - 1].end != self.tokens[at].start
                && self.kind(at) == Kind::Name =>
            {
                return Some(self.error(
                    at - 1,
                    at,
                    format!("{letter}-string: conversion type must come right after the exclamation mark"),
                ));
            }
            word if self.before(at) == "!" && self.kind(at) == Kind::Name => {
                format!("invalid conversion character '{word}': expected 's', 'r', or 'a'")
            }
            _ if self.before(at) == "!" => "invalid conversion character".into(),
            _ if seen(":") && !seen("lambda") => "expecting '}', or format specs".into(),
            _ if seen("!") => "expecting ':' or '}'".into(),
            _ if seen("=") => "expecting '!', or ':', or '}'".into(),
            _ if seen("lambda") || !(open + 1..at).any(|index| self.ends_expression(index)) => {
                return Some(self.error(
                    open + 1,
                    open + 1,
                    format!("{letter}-string: expecting a valid expression after '{{'"),
                ));
            }
            _ if self.starts_expression(at) => return None,
            _ => "expecting '=', or '!', or ':', or '}'".into(),
        };
        Some(self.error(at, at, format!("{letter}-string: {message}")))
    }

    /// Only a name can follow `as`, except in a `with` statement.
    fn after_as(&self, at: usize, _: Option<usize>) -> Found {
        let target = [at, at.wrapping_sub(1)].into_iter().find(|&index| self.before(index) == "as")?;
        let statement = self.statement(at);
        let star = if self.word(statement + 1) == "*" { "*" } else { "" };
        let (before, after) = match self.word(statement) {
            "import" | "from" => (String::new(), " as import target"),
            "case" => (String::new(), " as pattern target"),
            "except" => (format!("except{star} statement with "), ""),
            _ => return None,
        };
        self.about_expression(target, &[",", ":"], |what| format!("cannot use {before}{what}{after}")).filter(|error| {
            !["name", "None", "True", "False", "await"]
                .iter()
                .any(|word| error.message.split(' ').any(|used| used == *word))
        })
    }

    fn in_parameters(&self, at: usize, bracket: Option<usize>) -> Found {
        let statement = self.statement(at);
        let in_lambda = self.before(self.start_after(at, &[":", "lambda"])) == "lambda";
        let in_definition = self.word(statement) == "def"
            && bracket.is_some_and(|open| self.word(open) == "(" && self.enclosing_bracket(open).is_none());
        match (self.before(at), self.word(at)) {
            (_, ":")
                if let Some(stars @ ("*" | "**")) = bracket
                    .filter(|&open| open == statement + 2 && self.word(open) == "[")
                    .map(|_| self.before(at - 1)) =>
            {
                let what = if self.word(at + 1) == "(" { "constraints" } else { "bound" };
                let kind = if stars == "*" { "TypeVarTuple" } else { "ParamSpec" };
                Some(self.error(at, self.rightward(at, &[","]) - 1, format!("cannot use {what} with {kind}")))
            }
            ("]", _)
                if self.word(statement) == "def"
                    && self.word(statement + 2) == "["
                    && self.rightward(statement + 3, &[]) + 1 == at =>
            {
                Some(self.error(at, at, "expected '('"))
            }
            (_, word) if self.word(statement) == "def" && at == statement + 2 && word != "[" => {
                Some(self.error(at, at, "expected '('"))
            }
            _ if !in_lambda && !in_definition => None,
            ("(" | "," | "lambda", "(") => {
                let subject = if in_lambda { "Lambda expression" } else { "Function" };
                Some(self.error(
                    at,
                    self.rightward(at + 1, &[]),
                    format!("{subject} parameters cannot be parenthesized"),
                ))
            }
            ("/", "*") => Some(self.error(at, at, "expected comma between / and *")),
            ("=", "," | ")") => Some(self.error(at - 1, at - 1, "expected default value expression")),
            _ => Some(self.invalid(at)),
        }
    }

    fn misplaced_keyword(&self, at: usize, bracket: Option<usize>) -> Found {
        let statement = self.statement(at);
        match self.word(at) {
            "from" if self.word(statement) == "import" && bracket.is_none() => Some(self.error(
                statement,
                self.rightward(at, &["as"]) - 1,
                "Did you mean to use 'from ... import ...' instead?",
            )),
            "pass" | "break" | "continue" if self.word(at + 1) == "if" && at != statement => {
                Some(self.error(at, at, "expected expression before 'if', but statement is given"))
            }
            word if self.before(at) == "else"
                && at != statement + 1
                && (STATEMENT_KEYWORDS.contains(&word) || self.kind(at) == Kind::Newline) =>
            {
                Some(self.error(at, at, "expected expression after 'else', but statement is given"))
            }
            "elif" if at == statement => {
                let column = |index| self.source.position(self.range(index, index)).column;
                let previous = (0..at).rfind(|&index| {
                    self.kind(index) == Kind::Name
                        && column(index) <= column(at)
                        && self.start_after(index, &[]) == index
                })?;
                (self.word(previous) == "else").then(|| self.error(at, at, "'elif' block follows an 'else' block"))
            }
            "for"
                if bracket.is_some_and(|open| self.word(open) != "(")
                    && self.leftward(at).any(|index| self.word(index) == ",") =>
            {
                let is_display = !self.ends_expression(bracket?.wrapping_sub(1))
                    && !self.leftward(at).any(|index| self.word(index) == ":");
                is_display.then(|| {
                    self.error(
                        self.start_after(at, &[]),
                        at - 1,
                        "did you forget parentheses around the comprehension target?",
                    )
                })
            }
            "for"
                if bracket.is_some_and(|open| self.word(open) == "(")
                    && self.word(self.start_after(at, &[","]) + 1) == "=" =>
            {
                let name = self.start_after(at, &[","]);
                Some(self.error(name, name + 1, "invalid syntax. Maybe you meant '==' or ':=' instead of '='?"))
            }
            "<>" => Some(self.error(at, at, "invalid syntax.  Maybe you meant '!=' instead of '<>'?")),
            "**" if self.before(at) == "(" && self.word(self.rightward(at, &["for"])) == ")" => {
                Some(self.error(at, at, "cannot use double starred expression here"))
            }
            "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" | "**=" | "//=" | "@="
                if bracket.is_none() =>
            {
                self.with_expression(statement, at, |target, place| {
                    target.is_tuple_expr().then(|| {
                        self.source
                            .error(place(target.range()), "'tuple' is an illegal expression for augmented assignment")
                    })
                })
            }
            _ => None,
        }
    }

    fn missing_value(&self, at: usize, bracket: Option<usize>) -> Found {
        let (open, item) = (self.word(bracket?), self.start_after(at, &[","]));
        let has = |word: &str| self.leftward(at).any(|index| self.word(index) == word);
        match (self.before(at), self.word(at)) {
            ("=", "," | ")") if open == "(" && item + 2 == at => {
                Some(self.error(item, at - 1, "expected argument value expression"))
            }
            (":", "," | "}") if open == "{" => {
                Some(self.error(at - 1, at - 1, "expression expected after dictionary key and ':'"))
            }
            ("*", word) if word != "=" && item + 1 == at && open != "{" => {
                Some(self.error(at, at, "Invalid star expression"))
            }
            (_, "," | "}")
                if open == "{" && has(":") && !has("for") && item < at && self.rightward(item, &[":", ","]) == at =>
            {
                let end = self.source.text.floor_char_boundary(self.tokens[at - 1].end - 1);
                Some(Box::new(Error {
                    end_offset: 0,
                    ..*self.source.error(span(end, end), "':' expected after dictionary key")
                }))
            }
            _ if has("for")
                && !self
                    .leftward(at)
                    .take_while(|&index| self.word(index) != "for")
                    .any(|index| self.word(index) == "in") =>
            {
                let stop = self.rightward(self.start_after(at, &["for"]), &["if"]).min(at);
                Some(self.error(stop, stop, "'in' expected after for-loop variables"))
            }
            _ => None,
        }
    }

    /// Two expressions with nothing between them.
    fn juxtaposed(&self, at: usize, bracket: Option<usize>) -> Found {
        if !self.starts_expression(at) || !self.ends_expression(at.checked_sub(1)?) {
            return None;
        }
        let (first, end) = (self.start_after(at, BOUNDARIES), self.rightward(at, &[",", ":", "=", "for"]));
        if self.kind(at - 1) == Kind::String
            && let Some(next) = (at..end).find(|&index| self.kind(index) == Kind::String).filter(|&next| next > at)
        {
            return Some(self.error(at, next - 1, "invalid syntax. Is this intended to be part of the string?"));
        }
        let message = match self.word(first) {
            name @ ("print" | "exec") if first + 1 == at => {
                format!("Missing parentheses in call to '{name}'. Did you mean {name}(...)?")
            }
            "match" | "case" | "type" | "_" => return None,
            _ if bracket.is_none() || self.kind(first) == Kind::Name && self.kind(first + 1) == Kind::String => {
                return None;
            }
            _ if matches!(self.word(self.statement(at)), "from" | "case") => return None,
            _ if self.leftward(at).any(|index| self.word(index) == "for") => return None,
            _ => "invalid syntax. Perhaps you forgot a comma?".to_owned(),
        };
        let start = self.range(first, first).start();
        self.with_expression(at, end, |second, place| {
            Some(self.source.error(TextRange::new(start, place(second.range()).end()), message))
        })
    }

    fn stray_equals(&self, at: usize, bracket: Option<usize>) -> Found {
        let is_condition = matches!(self.word(self.statement(at)), "if" | "elif" | "while");
        if self.word(at) != "=" || bracket.is_none() && !is_condition {
            return None;
        }
        let (first, end) =
            (self.start_after(at, BOUNDARIES), self.rightward(at + 1, &[",", ":", "=", "for", "and", "or", "if"]));
        if self.word(end) == "="
            || !self.starts_expression(at + 1) && !matches!(self.word(at + 1), "-" | "+" | "(" | "[")
        {
            return None;
        }
        match self.word(first) {
            "*" => Some(self.error(first, end - 1, "cannot assign to iterable argument unpacking")),
            "**" => Some(self.error(first, end - 1, "cannot assign to keyword argument unpacking")),
            _ => self.with_expression(first, at, |target, place| match reasons::describe(target) {
                "name" => {
                    Some(self.error(first, end - 1, "invalid syntax. Maybe you meant '==' or ':=' instead of '='?"))
                }
                what if reasons::could_be_compared(what) && !target.is_bool_op_expr() => Some(self.source.error(
                    place(target.range()),
                    format!("cannot assign to {what} here. Maybe you meant '==' instead of '='?"),
                )),
                _ => None,
            }),
        }
    }

    /// A conditional expression without its `else`, or a header without its colon.
    fn unfinished(&self, at: usize, bracket: Option<usize>) -> Found {
        let (statement, is_complete) = (self.statement(at), self.ends_expression(at.checked_sub(1)?));
        let condition = self
            .start_after(at, BOUNDARIES)
            .checked_sub(1)
            .filter(|&keyword| self.word(keyword) == "if" && keyword != statement);
        if let Some(keyword) =
            condition.filter(|&keyword| is_complete && self.word(at) != ":" && self.ends_expression(keyword - 1))
            && !self.leftward(keyword).any(|index| {
                matches!(self.word(index), "for" | "case") && index != statement || self.word(index) == "case"
            })
        {
            return Some(self.error(
                self.start_after(keyword, BOUNDARIES),
                at - 1,
                "expected 'else' after 'if' expression",
            ));
        }
        let has_colon = self.leftward(at).any(|index| self.word(index) == ":");
        let lacks_colon = match self.word(statement) {
            _ if bracket.is_some() || has_colon => false,
            "try" | "else" | "finally" => at == statement + 1,
            "def" => is_complete && at > statement + 2,
            "for" if !self.leftward(at).any(|index| self.word(index) == "in") => false,
            keyword => {
                BLOCK_KEYWORDS.contains(&keyword)
                    && self.kind(at) == Kind::Newline
                    && (is_complete || self.before(at) == "except")
            }
        };
        lacks_colon.then(|| self.error(at, at, "expected ':'"))
    }
}
