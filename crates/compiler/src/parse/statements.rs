//! Lowering of statements and patterns.

use super::Lowering;
use crate::Result;
use crate::ast::*;
use ruff_python_ast as ruff;
use ruff_python_ast::token::TokenKind;
use ruff_text_size::{Ranged, TextRange};

pub(super) fn is_compound(statement: &ruff::Stmt) -> bool {
    use ruff::Stmt::*;
    matches!(statement, FunctionDef(_) | ClassDef(_) | For(_) | While(_) | If(_) | With(_) | Match(_) | Try(_))
}

impl Lowering<'_> {
    pub(super) fn body(&mut self, body: &[ruff::Stmt]) -> Result<Vec<Stmt>> {
        self.each(body, |this, statement| this.nested(|this| this.statement(statement)))
    }

    fn statement(&mut self, statement: &ruff::Stmt) -> Result<Stmt> {
        use StmtKind::*;
        let mut range = statement.range();
        let after_header = [TokenKind::Rpar, TokenKind::Comma, TokenKind::Colon];
        let type_comment = match statement {
            ruff::Stmt::Assign(node) => self.type_comment(node.end(), &[]),
            ruff::Stmt::For(node) => self.type_comment(node.iter.end(), &after_header),
            ruff::Stmt::With(node) => node.items.last().and_then(|item| self.type_comment(item.end(), &after_header)),
            ruff::Stmt::FunctionDef(node) => {
                let end = node.returns.as_ref().map_or(node.parameters.end(), |returns| returns.end());
                self.type_comment(end, &[TokenKind::Colon, TokenKind::Newline, TokenKind::NonLogicalNewline])
            }
            _ => None,
        };
        let kind = match statement {
            ruff::Stmt::FunctionDef(node) => {
                range = self.without_decorators(range, &node.decorator_list);
                let decorator_list = self.decorators(&node.decorator_list)?;
                let (name, type_params) = (self.name(&node.name), self.type_params(&node.type_params)?);
                let (args, returns) = (self.parameters(&node.parameters)?, self.optional(&node.returns)?);
                let body = self.body(&node.body)?;
                match node.is_async {
                    true => AsyncFunctionDef { name, args, body, decorator_list, returns, type_comment, type_params },
                    false => FunctionDef { name, args, body, decorator_list, returns, type_comment, type_params },
                }
            }
            ruff::Stmt::ClassDef(node) => {
                range = self.without_decorators(range, &node.decorator_list);
                let decorator_list = self.decorators(&node.decorator_list)?;
                let (name, type_params) = (self.name(&node.name), self.type_params(&node.type_params)?);
                let arguments = node.arguments.as_deref();
                if let Some([ruff::Expr::Generator(generator)]) = arguments.map(|arguments| &*arguments.args)
                    && !generator.parenthesized
                {
                    return Err(self.source.error(&generator.generators[0], "invalid syntax"));
                }
                let (bases, keywords) =
                    arguments.map(|arguments| self.arguments(arguments)).transpose()?.unwrap_or_default();
                ClassDef { name, bases, keywords, body: self.body(&node.body)?, decorator_list, type_params }
            }
            ruff::Stmt::Return(node) => Return { value: self.optional(&node.value)? },
            ruff::Stmt::Delete(node) => Delete { targets: self.expressions(&node.targets)? },
            ruff::Stmt::TypeAlias(node) => TypeAlias {
                name: self.boxed(&node.name)?,
                type_params: self.type_params(&node.type_params)?,
                value: self.boxed(&node.value)?,
            },
            ruff::Stmt::Assign(node) => {
                Assign { targets: self.expressions(&node.targets)?, value: self.boxed(&node.value)?, type_comment }
            }
            ruff::Stmt::AugAssign(node) => AugAssign {
                target: self.boxed(&node.target)?,
                op: super::expressions::operator(node.op),
                value: self.boxed(&node.value)?,
            },
            ruff::Stmt::AnnAssign(node) => AnnAssign {
                target: self.boxed(&node.target)?,
                annotation: self.boxed(&node.annotation)?,
                value: self.optional(&node.value)?,
                simple: node.simple.into(),
            },
            ruff::Stmt::For(node) => {
                let (target, iter) = (self.boxed(&node.target)?, self.boxed(&node.iter)?);
                let (body, orelse) = (self.body(&node.body)?, self.body(&node.orelse)?);
                match node.is_async {
                    true => AsyncFor { target, iter, body, orelse, type_comment },
                    false => For { target, iter, body, orelse, type_comment },
                }
            }
            ruff::Stmt::While(node) => {
                While { test: self.boxed(&node.test)?, body: self.body(&node.body)?, orelse: self.body(&node.orelse)? }
            }
            ruff::Stmt::If(node) => If {
                test: self.boxed(&node.test)?,
                body: self.body(&node.body)?,
                orelse: self.else_clauses(&node.elif_else_clauses, range)?,
            },
            ruff::Stmt::With(node) => {
                let items = self.each(&node.items, |this, item| {
                    let context_expr = this.expression(&item.context_expr)?;
                    Ok(WithItem { context_expr, optional_vars: this.optional(&item.optional_vars)? })
                })?;
                let body = self.body(&node.body)?;
                if node.is_async { AsyncWith { items, body, type_comment } } else { With { items, body, type_comment } }
            }
            ruff::Stmt::Match(node) => Match {
                subject: self.boxed(&node.subject)?,
                cases: self.each(&node.cases, |this, case| {
                    let (pattern, guard) = (this.pattern(&case.pattern)?, this.optional(&case.guard)?);
                    Ok(MatchCase { pattern, guard, body: this.body(&case.body)? })
                })?,
            },
            ruff::Stmt::Raise(node) => Raise { exc: self.optional(&node.exc)?, cause: self.optional(&node.cause)? },
            ruff::Stmt::Try(node) => {
                let (body, handlers) = (self.body(&node.body)?, self.each(&node.handlers, Self::handler)?);
                let (orelse, finalbody) = (self.body(&node.orelse)?, self.body(&node.finalbody)?);
                match node.is_star {
                    true => TryStar { body, handlers, orelse, finalbody },
                    false => Try { body, handlers, orelse, finalbody },
                }
            }
            ruff::Stmt::Assert(node) => Assert { test: self.boxed(&node.test)?, msg: self.optional(&node.msg)? },
            ruff::Stmt::Import(node) => Import { names: self.aliases(&node.names)? },
            ruff::Stmt::ImportFrom(node) => ImportFrom {
                module: self.optional_name(&node.module),
                names: self.aliases(&node.names)?,
                level: Some(node.level as i32),
            },
            ruff::Stmt::Global(node) => Global { names: node.names.iter().map(|name| self.name(name)).collect() },
            ruff::Stmt::Nonlocal(node) => Nonlocal { names: node.names.iter().map(|name| self.name(name)).collect() },
            ruff::Stmt::Expr(node) => Expr { value: self.boxed(&node.value)? },
            ruff::Stmt::Pass(_) => Pass {},
            ruff::Stmt::Break(_) => Break {},
            ruff::Stmt::Continue(_) => Continue {},
            ruff::Stmt::IpyEscapeCommand(_) => return Err(self.source.error(range, "invalid syntax")),
        };
        Ok(Stmt {
            kind,
            position: if is_compound(statement) { self.block_position(range) } else { self.source.position(range) },
        })
    }

    /// A semicolon after the last statement of a block belongs to the block.
    fn block_position(&self, range: TextRange) -> Position {
        let rest = self.source.text[range.end().to_usize()..].trim_start_matches([' ', '\t']);
        let end = rest.strip_prefix(';').map_or(range.end().to_usize(), |rest| self.source.text.len() - rest.len());
        self.source.position(super::source::span(range.start().to_usize(), end))
    }

    /// Python starts a definition at its keyword, Ruff at its first decorator.
    fn without_decorators(&self, range: TextRange, decorators: &[ruff::Decorator]) -> TextRange {
        let Some(last) = decorators.last() else { return range };
        let following = &self.tokens[self.tokens.partition_point(|token| token.start() < last.end())..];
        let keyword =
            following.iter().find(|token| matches!(token.kind(), TokenKind::Def | TokenKind::Async | TokenKind::Class));
        TextRange::new(keyword.map_or(range.start(), Ranged::start), range.end())
    }

    fn decorators(&mut self, decorators: &[ruff::Decorator]) -> Result<Vec<Expr>> {
        self.each(decorators, |this, decorator| this.expression(&decorator.expression))
    }

    fn else_clauses(&mut self, clauses: &[ruff::ElifElseClause], whole: TextRange) -> Result<Vec<Stmt>> {
        let [clause, rest @ ..] = clauses else { return Ok(Vec::new()) };
        let Some(test) = &clause.test else { return self.body(&clause.body) };
        self.nested(|this| {
            let (test, body) = (this.boxed(test)?, this.body(&clause.body)?);
            let kind = StmtKind::If { test, body, orelse: this.else_clauses(rest, whole)? };
            Ok(vec![Stmt { kind, position: this.block_position(TextRange::new(clause.start(), whole.end())) }])
        })
    }

    fn handler(&mut self, ruff::ExceptHandler::ExceptHandler(node): &ruff::ExceptHandler) -> Result<Handler> {
        let (r#type, name) = (self.optional(&node.type_)?, self.optional_name(&node.name));
        let kind = HandlerKind::ExceptHandler { r#type, name, body: self.body(&node.body)? };
        Ok(Handler { kind, position: self.block_position(node.range) })
    }

    fn aliases(&mut self, aliases: &[ruff::Alias]) -> Result<Vec<Alias>> {
        self.each(aliases, |this, alias| {
            let position = this.source.position(alias);
            Ok(Alias { name: this.name(&alias.name), asname: this.optional_name(&alias.asname), position })
        })
    }

    fn type_params(&mut self, params: &Option<Box<ruff::TypeParams>>) -> Result<Vec<TypeParam>> {
        let Some(params) = params else { return Ok(Vec::new()) };
        self.each(&params.type_params, |this, param| {
            let name = this.name(param.name());
            if let Some(default) = param.default().filter(|_| this.options.feature_version < 13) {
                return Err(this
                    .source
                    .error(default, "Type parameter defaults are only supported in Python 3.13 and greater"));
            }
            let kind = match param {
                ruff::TypeParam::TypeVar(node) => TypeParamKind::TypeVar {
                    name,
                    bound: this.optional(&node.bound)?,
                    default_value: this.optional(&node.default)?,
                },
                ruff::TypeParam::TypeVarTuple(node) => {
                    TypeParamKind::TypeVarTuple { name, default_value: this.optional(&node.default)? }
                }
                ruff::TypeParam::ParamSpec(node) => {
                    TypeParamKind::ParamSpec { name, default_value: this.optional(&node.default)? }
                }
            };
            Ok(TypeParam { kind, position: this.source.position(param) })
        })
    }

    fn pattern(&mut self, pattern: &ruff::Pattern) -> Result<Pattern> {
        let kind = self.nested(|this| this.pattern_kind(pattern))?;
        Ok(Pattern { kind, position: self.source.position(pattern) })
    }

    fn pattern_kind(&mut self, pattern: &ruff::Pattern) -> Result<PatternKind> {
        use PatternKind::*;
        Ok(match pattern {
            ruff::Pattern::MatchValue(node) => MatchValue { value: self.boxed(&node.value)? },
            ruff::Pattern::MatchSingleton(node) => MatchSingleton {
                value: match node.value {
                    ruff::Singleton::None => Constant::None,
                    value => Constant::Bool(value == ruff::Singleton::True),
                },
            },
            ruff::Pattern::MatchSequence(node) => MatchSequence { patterns: self.each(&node.patterns, Self::pattern)? },
            ruff::Pattern::MatchMapping(node) => {
                if let Some(rest) = node.rest.as_ref().filter(|rest| rest.as_str() == "_") {
                    return Err(self.source.error(rest, "invalid syntax"));
                }
                MatchMapping {
                    keys: self.expressions(&node.keys)?,
                    patterns: self.each(&node.patterns, Self::pattern)?,
                    rest: self.optional_name(&node.rest),
                }
            }
            ruff::Pattern::MatchClass(node) => MatchClass {
                cls: self.boxed(&node.cls)?,
                patterns: self.each(&node.arguments.patterns, Self::pattern)?,
                kwd_attrs: node.arguments.keywords.iter().map(|keyword| self.name(&keyword.attr)).collect(),
                kwd_patterns: self.each(&node.arguments.keywords, |this, keyword| this.pattern(&keyword.pattern))?,
            },
            ruff::Pattern::MatchStar(node) => MatchStar { name: self.optional_name(&node.name) },
            ruff::Pattern::MatchAs(node) => MatchAs {
                pattern: node.pattern.as_ref().map(|inner| self.pattern(inner).map(Box::new)).transpose()?,
                name: self.optional_name(&node.name),
            },
            ruff::Pattern::MatchOr(node) => MatchOr { patterns: self.each(&node.patterns, Self::pattern)? },
        })
    }
}
