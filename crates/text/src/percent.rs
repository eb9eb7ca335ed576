//! The template language of the `%` operator.
//!
//! A directive is read in steps, because looking up its key or a `*` may fail before a later part does.
//! Errors are the messages of `ValueError`s.

use crate::fields::Parsed;
use crate::{Text, search};

#[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
pub struct Flags {
    pub left: bool,
    pub sign: bool,
    pub blank: bool,
    pub alternate: bool,
    pub zero: bool,
}

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Given(usize),
    FromArgument,
}

pub struct Template<'a> {
    text: Text<'a>,
    pub position: usize,
}

impl<'a> Template<'a> {
    #[inline]
    pub fn new(text: Text<'a>) -> Self {
        Self { text, position: 0 }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.position == self.text.len()
    }

    #[inline]
    fn peek(&self) -> u8 {
        self.text.try_get(self.position).map_or(0, |code| code.min(0xff) as u8)
    }

    #[inline]
    pub fn eat(&mut self, expected: u8) -> bool {
        let found = self.peek() == expected;
        // Not `+= usize::from(found)`, which Rust 1.95 miscompiles: see `.ci/check_mir.py`.
        if found {
            self.position += 1;
        }
        found
    }

    /// The next literal text, and whether a directive follows it.
    #[inline]
    pub fn literal(&mut self) -> (Text<'a>, bool) {
        let rest = self.text.slice_from(self.position);
        let Some(percent) = search::find_char(rest, b'%'.into()) else {
            self.position = self.text.len();
            return (rest, false);
        };
        self.position += percent + 1;
        let doubled = self.eat(b'%');
        (rest.slice(0..percent + usize::from(doubled)), !doubled)
    }

    /// The mapping key, after its opening parenthesis has been eaten.
    #[inline]
    pub fn key(&mut self) -> Parsed<Text<'a>> {
        let (start, mut depth) = (self.position, 1);
        while depth > 0 {
            let code = self.text.try_get(self.position).ok_or("incomplete format key")?;
            depth += isize::from(code == 0x28) - isize::from(code == 0x29);
            self.position += 1;
        }
        Ok(self.text.slice(start..self.position - 1))
    }

    #[inline]
    pub fn flags(&mut self) -> Flags {
        let mut flags = Flags::default();
        loop {
            match self.peek() {
                b'-' => flags.left = true,
                b'+' => flags.sign = true,
                b' ' => flags.blank = true,
                b'#' => flags.alternate = true,
                b'0' => flags.zero = true,
                _ => return flags,
            }
            self.position += 1;
        }
    }

    #[inline]
    fn count(&mut self, limit: usize, too_big: &'static str) -> Parsed<Count> {
        if self.eat(b'*') {
            return Ok(Count::FromArgument);
        }
        let mut count = 0usize;
        while let digit @ b'0'..=b'9' = self.peek() {
            count = count.saturating_mul(10).saturating_add((digit - b'0').into());
            self.position += 1;
        }
        if count <= limit { Ok(Count::Given(count)) } else { Err(too_big) }
    }

    #[inline]
    pub fn width(&mut self) -> Parsed<Count> {
        self.count(isize::MAX as usize, "width too big")
    }

    #[inline]
    pub fn precision(&mut self) -> Parsed<Option<Count>> {
        self.eat(b'.').then(|| self.count(i32::MAX as usize, "precision too big")).transpose()
    }

    /// The conversion character. C's length modifiers are accepted and mean nothing.
    #[inline]
    pub fn conversion(&mut self) -> Parsed<u32> {
        self.position += usize::from(matches!(self.peek(), b'h' | b'l' | b'L'));
        let code = self.text.try_get(self.position).ok_or("incomplete format")?;
        self.position += 1;
        Ok(code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_directive() {
        let mut template = Template::new(Text::Latin1(b"a%%%(k(1))-012.*ld"));
        assert_eq!(template.literal(), (Text::Latin1(b"a%"), false));
        assert_eq!(template.literal(), (Text::EMPTY, true));
        assert!(template.eat(b'('));
        assert_eq!(template.key().unwrap(), "k(1)");
        assert_eq!(template.flags(), Flags { left: true, zero: true, ..Flags::default() });
        assert_eq!((template.width(), template.precision()), (Ok(Count::Given(12)), Ok(Some(Count::FromArgument))));
        assert_eq!(template.conversion(), Ok(0x64));
        assert!(template.is_done());
    }
}
