//! Ruff's errors in Python's words.
use super::source::Source;
use crate::{Options, Result, Warning};
pub fn check(
    source: &Source,
    parsed: &ruff_python_parser::Parsed<ruff_python_ast::Mod>,
    _options: &Options,
    _warnings: &mut Vec<Warning>,
) -> Result<()> {
    if let Some(error) = parsed.errors().first() {
        return Err(source.error(error.location, error.error.to_string()));
    }
    parsed.unsupported_syntax_errors().first().map_or(Ok(()), |error| Err(source.error(error.range, error.to_string())))
}
