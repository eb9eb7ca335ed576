//! Lowering of string, bytes, formatted and template literals.

use super::Lowering;
use crate::Result;
use crate::ast::*;
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{self as ruff};
use ruff_text_size::{Ranged, TextRange, TextSize};

const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;

/// The values of a formatted or template string, with adjacent text joined.
#[derive(Default)]
struct Pieces {
    values: Vec<Expr>,
    text: Vec<u8>,
    text_start: Option<(Position, Option<String>)>,
}

impl Pieces {
    fn push_text(&mut self, text: &[u8], position: Position, kind: Option<String>) {
        self.text.extend(text);
        let (joined, _) = self.text_start.get_or_insert((position, kind));
        (joined.end_line, joined.end_column) = (position.end_line, position.end_column);
    }

    fn flush(&mut self) {
        if let Some((position, kind)) = self.text_start.take().filter(|_| !self.text.is_empty()) {
            let value = Constant::Str(std::mem::take(&mut self.text).into());
            self.values.push(Expr { kind: ExprKind::Constant { value, kind }, position });
        }
    }

    fn finish(mut self) -> Vec<Expr> {
        self.flush();
        self.values
    }
}

fn kind_of(literal: &ruff::StringLiteral) -> Option<String> {
    literal.flags.prefix().is_unicode().then(|| "u".to_owned())
}

impl Lowering<'_> {
    pub(super) fn string(&mut self, value: &ruff::StringLiteralValue) -> ExprKind {
        let mut text = Vec::new();
        for part in value {
            self.decode(&part.value, part.range, part.flags.prefix().is_raw(), &mut text);
        }
        ExprKind::Constant { value: Constant::Str(text.into()), kind: value.iter().next().and_then(kind_of) }
    }

    /// Appends Ruff's reading of a literal, putting back the surrogates that it replaced.
    fn decode(&self, value: &str, range: TextRange, raw: bool, text: &mut Vec<u8>) {
        let written = &self.source.text[range];
        if raw || !written.contains('\\') {
            return text.extend(value.as_bytes());
        }
        let mut originals = replaced_code_points(written);
        let mut runs = value.split(REPLACEMENT);
        text.extend(runs.next().unwrap_or_default().as_bytes());
        for run in runs {
            let point = originals.next().unwrap_or(REPLACEMENT.into());
            text.extend([0xe0 | (point >> 12) as u8, 0x80 | (point >> 6 & 63) as u8, 0x80 | (point & 63) as u8]);
            text.extend(run.as_bytes());
        }
    }

    pub(super) fn f_string(&mut self, value: &ruff::FStringValue) -> Result<Vec<Expr>> {
        let mut pieces = Pieces::default();
        for part in value {
            match part {
                ruff::FStringPart::Literal(literal) => {
                    let mut text = Vec::new();
                    self.decode(&literal.value, literal.range, literal.flags.prefix().is_raw(), &mut text);
                    pieces.push_text(&text, self.source.position(literal), kind_of(literal));
                }
                ruff::FStringPart::FString(part) => {
                    self.elements(&part.elements, part.flags.prefix().is_raw(), false, &mut pieces)?
                }
            }
        }
        Ok(pieces.finish())
    }

    pub(super) fn t_string(&mut self, value: &ruff::TStringValue) -> Result<Vec<Expr>> {
        let mut pieces = Pieces::default();
        for part in value {
            self.elements(&part.elements, part.flags.prefix().is_raw(), true, &mut pieces)?;
        }
        Ok(pieces.finish())
    }

    fn elements(
        &mut self,
        elements: &[ruff::InterpolatedStringElement],
        raw: bool,
        template: bool,
        pieces: &mut Pieces,
    ) -> Result<()> {
        for element in elements {
            match element {
                ruff::InterpolatedStringElement::Literal(literal) => {
                    let mut text = Vec::new();
                    self.decode(&literal.value, literal.range, raw, &mut text);
                    pieces.push_text(&text, self.source.position(literal), None);
                }
                ruff::InterpolatedStringElement::Interpolation(field) => {
                    self.nested(|this| this.field(field, raw, template, pieces))?
                }
            }
        }
        Ok(())
    }

    fn field(
        &mut self,
        field: &ruff::InterpolatedElement,
        raw: bool,
        template: bool,
        pieces: &mut Pieces,
    ) -> Result<()> {
        let value = self.boxed(&field.expression)?;
        let mut conversion = field.conversion as i32;
        let one = TextSize::new(1);
        if field.debug_text.is_some() {
            let range = self.expression_range(field);
            pieces.push_text(self.without_comments(range).as_bytes(), self.source.position(range), None);
            if conversion < 0 && field.format_spec.is_none() {
                conversion = b'r'.into();
            }
        }
        let mut format_spec = None;
        if let Some(spec) = &field.format_spec {
            let mut inner = Pieces::default();
            self.elements(&spec.elements, raw, false, &mut inner)?;
            let position = self.source.position(TextRange::new(spec.start() - one, spec.end()));
            format_spec = Some(Box::new(Expr { kind: ExprKind::JoinedStr { values: inner.finish() }, position }));
        }
        let kind = if template {
            let text = self.without_comments(self.expression_range(field));
            let str = Constant::str(if field.debug_text.is_some() {
                text.rsplit_once('=').map_or(&*text, |halves| halves.0)
            } else {
                &text
            });
            ExprKind::Interpolation { value, str, conversion, format_spec }
        } else {
            ExprKind::FormattedValue { value, conversion, format_spec }
        };
        pieces.flush();
        pieces.values.push(Expr { kind, position: self.source.position(field) });
        Ok(())
    }

    /// From the opening brace of a replacement field to its conversion, format or closing brace.
    fn expression_range(&self, field: &ruff::InterpolatedElement) -> TextRange {
        let following = &self.tokens[self.tokens.partition_point(|token| token.start() < field.expression.end())..];
        let end = following
            .iter()
            .find(|token| matches!(token.kind(), TokenKind::Exclamation | TokenKind::Colon | TokenKind::Rbrace));
        TextRange::new(field.start() + TextSize::new(1), end.map_or(field.end(), Ranged::start))
    }

    fn without_comments(&self, range: TextRange) -> String {
        let following = &self.tokens[self.tokens.partition_point(|token| token.start() < range.start())..];
        let (mut text, mut start) = (String::new(), range.start());
        for token in following.iter().take_while(|token| token.end() <= range.end()) {
            if token.kind() == TokenKind::Comment {
                text += &self.source.text[TextRange::new(start, token.start())];
                start = token.end();
            }
        }
        text + &self.source.text[TextRange::new(start, range.end())]
    }
}

/// What was written for each U+FFFD in Ruff's reading of a literal.
fn replaced_code_points(written: &str) -> impl Iterator<Item = u32> {
    let mut characters = written.chars();
    let points = std::iter::from_fn(move || {
        let first = characters.next()?;
        if first != '\\' {
            return Some(first.into());
        }
        let escape = characters.next()?;
        let rest = characters.as_str();
        let hexadecimal = |digits| u32::from_str_radix(rest.get(..digits)?, 16).ok();
        match escape {
            'u' => hexadecimal(4),
            'U' => hexadecimal(8),
            'N' if rest.get(..23).is_some_and(|name| name.eq_ignore_ascii_case("{REPLACEMENT CHARACTER}")) => {
                Some(REPLACEMENT.into())
            }
            _ => Some(escape.into()),
        }
    });
    points.filter(|point| matches!(point, 0xd800..0xe000 | 0xfffd))
}
