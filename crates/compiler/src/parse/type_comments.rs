//! `# type:` comments, which are read only on request.

use super::Lowering;
use crate::ast::{Expr, ExprKind, Mod, TypeIgnore};
use crate::{Result, flags};
use ruff_python_ast::token::{Token, TokenKind};
use ruff_text_size::{Ranged, TextSize};

/// What follows `ignore`, if that is what a type comment says.
fn ignore_tag(comment: &str) -> Option<&str> {
    comment.strip_prefix("ignore").filter(|tag| !tag.starts_with(|next: char| next.is_alphanumeric()))
}

impl<'a> Lowering<'a> {
    fn type_comment_in(&self, token: &Token) -> Option<&'a str> {
        let comment =
            self.source.text[token.range()].strip_prefix('#').filter(|_| token.kind() == TokenKind::Comment)?;
        Some(comment.trim_start_matches([' ', '\t']).strip_prefix("type:")?.trim_start_matches([' ', '\t']))
    }

    fn commented_tokens(&self) -> &'a [Token] {
        if self.options.flags & flags::TYPE_COMMENTS == 0 { &[] } else { self.tokens }
    }

    pub(super) fn type_ignores(&self) -> Vec<TypeIgnore> {
        let ignore = |token: &Token| {
            Some(TypeIgnore::TypeIgnore {
                tag: ignore_tag(self.type_comment_in(token)?)?.to_owned(),
                lineno: self.source.position(token).line,
            })
        };
        self.commented_tokens().iter().filter_map(ignore).collect()
    }

    /// The type comment that comes after an offset, with only tokens of the `skipped` kinds before it.
    pub(super) fn type_comment(&self, after: TextSize, skipped: &[TokenKind]) -> Option<String> {
        let tokens = self.commented_tokens();
        let following = tokens[tokens.partition_point(|token| token.start() < after)..].iter();
        let mut near =
            following.take_while(|token| token.kind() == TokenKind::Comment || skipped.contains(&token.kind()));
        near.find_map(|token| self.type_comment_in(token).filter(|comment| ignore_tag(comment).is_none()))
            .map(str::to_owned)
    }
}

/// Rewrites `(a, *b) -> c` as `[a,  b] ,  c`, which is an expression with everything in the same columns.
pub fn signature_as_expression(text: &str) -> Option<String> {
    let (parameters, returns) = text.rsplit_once("->")?;
    let inside = parameters.trim_end().strip_prefix('(')?.strip_suffix(')')?;
    let stars = |part: &str| part.trim_start().len() - part.trim_start().trim_start_matches('*').len();
    let plain: Vec<_> = inside.split(',').map(|part| part.replacen('*', " ", stars(part))).collect();
    let order: Vec<_> = inside.split(',').map(stars).skip_while(|&stars| stars == 0).collect();
    order
        .is_sorted_by(|first, second| first < second)
        .then(|| format!("[{}]{}, {returns}", plain.join(","), &parameters[parameters.trim_end().len()..]))
}

pub fn expression_as_signature(expression: Expr) -> Result<Mod> {
    if let ExprKind::Tuple { elts, .. } = expression.kind
        && let Ok([Expr { kind: ExprKind::List { elts: argtypes, .. }, .. }, returns]) = <[Expr; 2]>::try_from(elts)
    {
        return Ok(Mod::FunctionType { argtypes, returns: Box::new(returns) });
    }
    crate::error::fail(expression.position, "invalid syntax")
}
