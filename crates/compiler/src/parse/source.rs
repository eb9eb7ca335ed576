//! Byte offsets to lines and columns.

use crate::Error;
use crate::tables::Position;
use ruff_text_size::{Ranged, TextRange, TextSize};
use std::cell::Cell;

pub struct Source<'a> {
    pub text: &'a str,
    line_starts: Vec<u32>,
    /// Consecutive look-ups are mostly on one line.
    last_line: Cell<usize>,
}

pub fn span(start: usize, end: usize) -> TextRange {
    TextRange::new(TextSize::new(start as u32), TextSize::new(end as u32))
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        let starts = text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
        let line_starts = std::iter::once(0).chain(starts).chain([u32::MAX]).collect();
        Source { text, line_starts, last_line: Cell::new(0) }
    }

    /// The line, from 1, and the byte column.
    pub fn locate(&self, offset: TextSize) -> (i32, i32) {
        let (offset, mut line) = (offset.to_u32(), self.last_line.get());
        if !(self.line_starts[line]..self.line_starts[line + 1]).contains(&offset) {
            line = self.line_starts.partition_point(|&start| start <= offset) - 1;
            self.last_line.set(line);
        }
        (line as i32 + 1, (offset - self.line_starts[line]) as i32)
    }

    pub fn position(&self, node: impl Ranged) -> Position {
        let ((line, column), (end_line, end_column)) = (self.locate(node.start()), self.locate(node.end()));
        Position { line, end_line, column, end_column }
    }

    /// The text of a line, with its line ending.
    pub fn line(&self, line: i32) -> &'a str {
        let start = self.line_starts[line as usize - 1] as usize;
        &self.text[start..self.text.len().min(self.line_starts[line as usize] as usize)]
    }

    /// A parser's error, whose offsets count characters.
    pub fn error(&self, node: impl Ranged, message: impl Into<String>) -> Box<Error> {
        let mut position = self.position(node);
        let characters =
            |line, column| self.line(line).char_indices().take_while(|&(at, _)| (at as i32) < column).count() as i32;
        position.column = characters(position.line, position.column);
        position.end_column = characters(position.end_line, position.end_column);
        let mut error = Error::at(position, message);
        error.text = Some(self.line(position.line).to_owned());
        error
    }
}
