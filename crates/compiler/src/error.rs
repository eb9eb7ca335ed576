//! What the compiler reports.

use crate::tables::Position;

pub type Result<T> = std::result::Result<T, Box<Error>>;

/// The Python exception to raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    Indentation,
    Tab,
    IncompleteInput,
    Recursion,
    Value,
    Type,
    System,
}

/// The location fields are those of a `SyntaxError`: offsets count from 1.
#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// Negative when there is no location.
    pub line: i32,
    pub offset: i32,
    pub end_line: i32,
    pub end_offset: i32,
    /// The offending line. Only the parser has it; later stages leave it to be read from the file.
    pub text: Option<String>,
}

impl Error {
    pub fn at(position: Position, message: impl Into<String>) -> Box<Error> {
        Box::new(Error {
            kind: ErrorKind::Syntax,
            message: message.into(),
            line: position.line,
            offset: position.column.saturating_add(1),
            end_line: position.end_line,
            end_offset: position.end_column.saturating_add(1),
            text: None,
        })
    }

    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Box<Error> {
        let mut error = Error::at(Position::NONE, message);
        error.kind = kind;
        error
    }

    pub fn too_deep() -> Box<Error> {
        Error::new(ErrorKind::Recursion, "maximum recursion depth exceeded during compilation")
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} (line {})", self.message, self.line)
    }
}

impl std::error::Error for Error {}

pub(crate) fn fail<T>(position: Position, message: impl Into<String>) -> Result<T> {
    Err(Error::at(position, message))
}

/// A `SyntaxWarning`.
#[derive(Clone, Debug)]
pub struct Warning {
    pub message: String,
    /// Where it points, and what to raise instead if the filters turn it into an error.
    pub error: Box<Error>,
}

impl Warning {
    pub(crate) fn at(position: Position, message: impl Into<String>) -> Warning {
        let error = Error::at(position, message);
        Warning { message: error.message.clone(), error }
    }
}
