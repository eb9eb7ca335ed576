//! A backtracking matcher for the code that Python's `re` compiler emits.
//!
//! The code is not run as it stands. `decode` checks it and recovers the pattern's tree, `program` turns that into
//! instructions that know which characters can come next, and `machine` runs them with explicit stacks. Knowing the
//! next character's options means that most alternatives are never tried and most loops leave no choice behind.
//! `prefilter` finds the places where a search is worth starting the machine.
#![forbid(unsafe_code)]

mod class;
mod decode;
mod machine;
mod prefilter;
mod program;
mod symbols;
#[cfg(test)]
mod tests;

pub use class::Locale;
pub use machine::State;

use prefilter::Prefilter;
use program::Program;
use scoria_text::{Text, with_units};

/// The version of the code format, which `re` checks.
pub const MAGIC: u32 = 20_230_612;
/// A repeat count that means "no limit".
pub const MAX_REPEAT: u32 = u32::MAX;
pub const MAX_GROUPS: usize = i32::MAX as usize / 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CompileError {
    InvalidCode,
    TooDeep,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatchError {
    /// The poll callback asked to stop.
    Interrupted,
    Memory,
}

/// A code unit of the subject.
trait Unit: Copy + Into<u32> {
    /// The text itself, if its units are bytes.
    #[inline(always)]
    fn as_bytes(_text: &[Self]) -> Option<&[u8]> {
        None
    }
}

impl Unit for u8 {
    #[inline(always)]
    fn as_bytes(text: &[u8]) -> Option<&[u8]> {
        Some(text)
    }
}

impl Unit for u16 {}
impl Unit for u32 {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Match,
    FullMatch,
    Search,
}

#[derive(Debug, Clone, Copy)]
pub struct Request {
    pub mode: Mode,
    pub start: usize,
    /// Refuse an empty match at `start`, as iteration does after an empty match.
    pub must_advance: bool,
}

pub struct Regex {
    program: Program,
    prefilter: Prefilter,
}

impl Regex {
    /// `groups` does not count the whole match.
    pub fn new(code: &[u32], groups: usize, locale: Locale) -> Result<Regex, CompileError> {
        let tree = decode::decode(code, groups)?;
        let prefilter = Prefilter::new(&tree);
        Ok(Regex { program: Program::new(tree, groups, locale), prefilter })
    }

    /// False if no match begins with this character, or, for `None`, at the end. A lexer's attempts mostly stop here.
    #[inline(always)]
    pub fn may_begin_with(&self, code: Option<u32>) -> bool {
        self.program.first.contains(code.map_or(symbols::END, symbols::symbol_of))
    }

    /// Looks for a match and leaves it in `state`. `text` ends at `endpos`, but begins at the subject's true start.
    /// `poll` is called now and then, and returns whether to go on.
    #[inline]
    pub fn run(
        &self,
        text: Text,
        request: Request,
        state: &mut State,
        poll: &mut dyn FnMut() -> bool,
    ) -> Result<bool, MatchError> {
        with_units!(text, units => machine::run(self, units, request, state, poll))
    }
}
