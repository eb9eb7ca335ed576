//! `co_linetable` and `co_exceptiontable`, in both directions.
//!
//! Offsets are in bytes. Python code can supply any bytes as a table, so the decoders stop at damage and never panic.

/// A source range, as `co_positions` reports it. A negative field is unknown; columns count UTF-8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: i32,
    pub end_line: i32,
    pub column: i32,
    pub end_column: i32,
}

impl Position {
    pub const NONE: Position = Position { line: -1, end_line: -1, column: -1, end_column: -1 };
}

/// The bytecode in `start..end` comes from `position`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineEntry {
    pub start: usize,
    pub end: usize,
    pub position: Position,
}

const FORM_ONE_LINE: u8 = 10;
const FORM_NO_COLUMNS: u8 = 13;
const FORM_LONG: u8 = 14;
const FORM_NONE: u8 = 15;

struct LineReader<'a> {
    bytes: std::slice::Iter<'a, u8>,
    line: i32,
    offset: usize,
}

impl LineReader<'_> {
    fn byte(&mut self) -> Option<i32> {
        self.bytes.next().map(|&byte| i32::from(byte))
    }

    fn unsigned(&mut self) -> Option<i32> {
        let (mut value, mut shift) = (0i32, 0u32);
        loop {
            let byte = self.byte()?;
            value |= (byte & 63).wrapping_shl(shift);
            if byte & 64 == 0 {
                return Some(value);
            }
            shift = shift.wrapping_add(6);
        }
    }

    fn advance_line(&mut self) -> Option<i32> {
        let raw = self.unsigned()?;
        let magnitude = (raw as u32 >> 1) as i32;
        self.line = self.line.wrapping_add(if raw & 1 == 1 { -magnitude } else { magnitude });
        Some(self.line)
    }
}

impl Iterator for LineReader<'_> {
    type Item = LineEntry;

    fn next(&mut self) -> Option<LineEntry> {
        let head = *self.bytes.next()?;
        let position = match head >> 3 & 15 {
            FORM_NONE => Position::NONE,
            FORM_LONG => {
                let line = self.advance_line()?;
                let end_line = line.wrapping_add(self.unsigned()?);
                let column = self.unsigned()?.wrapping_sub(1);
                Position { line, end_line, column, end_column: self.unsigned()?.wrapping_sub(1) }
            }
            FORM_NO_COLUMNS => {
                let line = self.advance_line()?;
                Position { line, end_line: line, ..Position::NONE }
            }
            form @ FORM_ONE_LINE.. => {
                self.line = self.line.wrapping_add(i32::from(form - FORM_ONE_LINE));
                Position { line: self.line, end_line: self.line, column: self.byte()?, end_column: self.byte()? }
            }
            form => {
                let packed = self.byte()?;
                let column = i32::from(form) << 3 | packed >> 4 & 7;
                Position { line: self.line, end_line: self.line, column, end_column: column + (packed & 15) }
            }
        };
        let start = self.offset;
        self.offset += (usize::from(head & 7) + 1) * 2;
        Some(LineEntry { start, end: self.offset, position })
    }
}

/// The entries of a line table, in order. Neighbours may repeat a position.
pub fn line_entries(table: &[u8], first_line: i32) -> impl Iterator<Item = LineEntry> {
    LineReader { bytes: table.iter(), line: first_line, offset: 0 }
}

/// One position for each two-byte code unit, caches included, like `co_positions`.
pub fn positions(table: &[u8], first_line: i32) -> impl Iterator<Item = Position> {
    line_entries(table, first_line).flat_map(|entry| std::iter::repeat_n(entry.position, (entry.end - entry.start) / 2))
}

/// The position of the instruction at a byte offset.
pub fn position_at(table: &[u8], first_line: i32, offset: usize) -> Position {
    line_entries(table, first_line).find(|entry| offset < entry.end).map_or(Position::NONE, |entry| entry.position)
}

/// The line of the instruction at a byte offset, if it has one.
pub fn line_at(table: &[u8], first_line: i32, offset: usize) -> Option<i32> {
    Some(position_at(table, first_line, offset).line).filter(|&line| line >= 0)
}

/// Builds a line table.
pub struct LineWriter {
    pub bytes: Vec<u8>,
    line: i32,
}

impl LineWriter {
    pub fn new(first_line: i32) -> Self {
        LineWriter { bytes: Vec::new(), line: first_line }
    }

    /// Gives the next `units` code units this position.
    pub fn push(&mut self, position: Position, mut units: usize) {
        while units > 0 {
            let length = units.min(8);
            self.entry(position, length as u8);
            units -= length;
        }
    }

    fn entry(&mut self, Position { line, end_line, column, end_column }: Position, length: u8) {
        let head = |form: u8| 0x80 | form << 3 | (length - 1);
        if line < 0 {
            return self.bytes.push(head(FORM_NONE));
        }
        let delta = line - std::mem::replace(&mut self.line, line);
        let signed_delta = delta.unsigned_abs() << 1 | u32::from(delta < 0);
        let has_columns = column >= 0 && end_column >= 0;
        if !has_columns && (end_line == line || end_line < 0) {
            self.bytes.push(head(FORM_NO_COLUMNS));
            return self.unsigned(signed_delta);
        }
        if has_columns && end_line == line {
            let width = end_column - column;
            if delta == 0 && column < 80 && (0..16).contains(&width) {
                return self.bytes.extend([head((column >> 3) as u8), ((column & 7) << 4 | width) as u8]);
            }
            if (0..3).contains(&delta) && column < 128 && end_column < 128 {
                return self.bytes.extend([head(FORM_ONE_LINE + delta as u8), column as u8, end_column as u8]);
            }
        }
        self.bytes.push(head(FORM_LONG));
        self.unsigned(signed_delta);
        for value in [end_line.wrapping_sub(line), column.wrapping_add(1), end_column.wrapping_add(1)] {
            self.unsigned(value as u32);
        }
    }

    fn unsigned(&mut self, mut value: u32) {
        while value >= 64 {
            self.bytes.push(64 | (value & 63) as u8);
            value >>= 6;
        }
        self.bytes.push(value as u8);
    }
}

/// An exception in `start..end` cuts the stack to `depth`, pushes the offset of the raising instruction if `lasti`,
/// pushes the exception, and continues at `target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: usize,
    pub end: usize,
    pub target: usize,
    pub depth: usize,
    pub lasti: bool,
}

impl Handler {
    /// Appends this entry to an exception table.
    pub fn encode(&self, table: &mut Vec<u8>) {
        let first = table.len();
        let depth_and_lasti = self.depth << 1 | usize::from(self.lasti);
        for value in [self.start / 2, (self.end - self.start) / 2, self.target / 2, depth_and_lasti] {
            for shift in [24, 18, 12, 6].into_iter().filter(|&shift| value >> shift != 0) {
                table.push(64 | (value >> shift & 63) as u8);
            }
            table.push((value & 63) as u8);
        }
        table[first] |= 0x80;
    }
}

/// The entries of an exception table: sorted and disjoint.
pub fn handlers(table: &[u8]) -> impl Iterator<Item = Handler> {
    let mut bytes = table.iter();
    let mut number = move || {
        let mut value = 0u32;
        loop {
            let byte = bytes.next()?;
            value = value << 6 | u32::from(byte & 63);
            if byte & 64 == 0 {
                return Some(value as usize);
            }
        }
    };
    std::iter::from_fn(move || {
        let (start, length, target, packed) = (number()?, number()?, number()?, number()?);
        let (start, end) = (start * 2, (start + length) * 2);
        Some(Handler { start, end, target: target * 2, depth: packed >> 1, lasti: packed & 1 == 1 })
    })
}

/// The handler that covers the instruction at a byte offset.
pub fn handler_at(table: &[u8], offset: usize) -> Option<Handler> {
    handlers(table).take_while(|handler| handler.start <= offset).find(|handler| offset < handler.end)
}
