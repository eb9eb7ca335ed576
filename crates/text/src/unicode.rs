//! Python's character properties, at Unicode 16.0.

pub use unicode_general_category::GeneralCategory;
use unicode_general_category::GeneralCategory::*;

use crate::Text;

mod numeric;

pub const MAX_CHAR: u32 = 0x10_ffff;

pub fn category(code: u32) -> GeneralCategory {
    char::from_u32(code).map_or(Surrogate, unicode_general_category::get_general_category)
}

/// Asks a table that may know a later Unicode version, about characters that 16.0 has.
fn assigned_and(code: u32, test: fn(char) -> bool) -> bool {
    char::from_u32(code).is_some_and(test) && category(code) != Unassigned
}

#[inline]
pub fn is_surrogate(code: u32) -> bool {
    (0xd800..0xe000).contains(&code)
}

#[inline]
pub fn is_alpha(code: u32) -> bool {
    if code < 0x80 {
        return (code as u8).is_ascii_alphabetic();
    }
    matches!(category(code), UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter)
}

#[inline]
pub fn is_decimal(code: u32) -> bool {
    if code < 0x80 { (code as u8).is_ascii_digit() } else { category(code) == DecimalNumber }
}

#[inline]
pub fn is_digit(code: u32) -> bool {
    digit_value(code).is_some()
}

#[inline]
pub fn is_numeric(code: u32) -> bool {
    if code < 0x80 { (code as u8).is_ascii_digit() } else { numeric::run_of(code).is_some() }
}

#[inline]
pub fn is_alnum(code: u32) -> bool {
    if code < 0x80 {
        return (code as u8).is_ascii_alphanumeric();
    }
    is_alpha(code) || matches!(category(code), DecimalNumber | LetterNumber | OtherNumber)
}

#[inline]
pub fn is_space(code: u32) -> bool {
    if code < 0x80 {
        return matches!(code, 0x09..=0x0d | 0x1c..=0x20);
    }
    char::from_u32(code).is_some_and(char::is_whitespace)
}

#[inline]
pub fn is_line_break(code: u32) -> bool {
    matches!(code, 0x0a..=0x0d | 0x1c..=0x1e | 0x85 | 0x2028 | 0x2029)
}

#[inline]
pub fn is_printable(code: u32) -> bool {
    if code < 0x80 {
        return (0x20..0x7f).contains(&code);
    }
    !matches!(
        category(code),
        Control | Format | Surrogate | PrivateUse | Unassigned | LineSeparator | ParagraphSeparator | SpaceSeparator
    )
}

#[inline]
pub fn is_lower(code: u32) -> bool {
    if code < 0x80 {
        return (code as u8).is_ascii_lowercase();
    }
    category(code) == LowercaseLetter || assigned_and(code, char::is_lowercase)
}

#[inline]
pub fn is_upper(code: u32) -> bool {
    if code < 0x80 { (code as u8).is_ascii_uppercase() } else { assigned_and(code, char::is_uppercase) }
}

#[inline]
pub fn is_title(code: u32) -> bool {
    code >= 0x80 && category(code) == TitlecaseLetter
}

#[inline]
pub fn is_cased(code: u32) -> bool {
    is_lower(code) || is_upper(code) || is_title(code)
}

pub fn is_case_ignorable(code: u32) -> bool {
    const INSIDE_WORDS: &str = "'.:\u{b7}\u{387}\u{55f}\u{5f4}\u{2018}\u{2019}\u{2024}\u{2027}\u{fe13}\u{fe52}\u{fe55}\u{ff07}\u{ff0e}\u{ff1a}";
    matches!(category(code), NonspacingMark | EnclosingMark | Format | ModifierLetter | ModifierSymbol)
        || char::from_u32(code).is_some_and(|character| INSIDE_WORDS.contains(character))
}

#[inline]
fn is_identifier_start(code: u32) -> bool {
    if code < 0x80 { code == 0x5f || is_alpha(code) } else { assigned_and(code, unicode_ident::is_xid_start) }
}

#[inline]
fn is_identifier_continue(code: u32) -> bool {
    if code < 0x80 { code == 0x5f || is_alnum(code) } else { assigned_and(code, unicode_ident::is_xid_continue) }
}

pub fn is_identifier(text: Text) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(is_identifier_start) && chars.all(is_identifier_continue)
}

#[inline]
pub fn decimal_value(code: u32) -> Option<u32> {
    if is_decimal(code) { digit_value(code) } else { None }
}

#[inline]
pub fn digit_value(code: u32) -> Option<u32> {
    if code < 0x80 {
        return (code as u8 as char).to_digit(10);
    }
    numeric::run_of(code).filter(|run| run.is_digit).map(|run| run.value_of(code) as u32)
}

pub fn numeric_value(code: u32) -> Option<f64> {
    numeric::run_of(code).map(|run| run.value_of(code))
}

/// The one to three code points that a character maps to.
#[derive(Clone, Copy)]
pub struct Mapped([u32; 3]);

impl Mapped {
    #[inline]
    pub fn single(code: u32) -> Self {
        Self([code, 0, 0])
    }

    /// The character, unless there are several.
    #[inline]
    pub fn only(self) -> Option<u32> {
        (self.0[1] == 0).then_some(self.0[0])
    }

    #[inline]
    pub fn chars(self) -> impl Iterator<Item = u32> {
        self.0.into_iter().take(1 + usize::from(self.0[1] != 0) + usize::from(self.0[2] != 0))
    }

    /// The tables give zeros for a character that maps to itself.
    #[inline(always)]
    fn look_up(code: u32, table: fn(char) -> [u32; 3]) -> Self {
        char::from_u32(code).map(table).filter(|mapped| mapped[0] != 0).map_or(Self::single(code), Self)
    }
}

#[inline]
pub fn to_lower_full(code: u32) -> Mapped {
    if code < 0x80 {
        return Mapped::single((code as u8).to_ascii_lowercase().into());
    }
    Mapped::look_up(code, |character| {
        let [first, second] = unicode_case_mapping::to_lowercase(character);
        [first, second, 0]
    })
}

#[inline]
pub fn to_upper_full(code: u32) -> Mapped {
    if code < 0x80 {
        return Mapped::single((code as u8).to_ascii_uppercase().into());
    }
    Mapped::look_up(code, unicode_case_mapping::to_uppercase)
}

#[inline]
pub fn to_title_full(code: u32) -> Mapped {
    if code < 0x80 { to_upper_full(code) } else { Mapped::look_up(code, unicode_case_mapping::to_titlecase) }
}

pub fn to_folded_full(code: u32) -> Mapped {
    // A character folds to several exactly when one of its cases is spelled with several.
    let lower = to_lower_full(code);
    if code < 0x80 || lower.0[1] != 0 {
        return lower;
    }
    let upper = to_upper_full(lower.0[0]);
    if upper.0[1] != 0 {
        return Mapped(upper.0.map(to_lower));
    }
    Mapped::single(char::from_u32(code).and_then(unicode_case_mapping::case_folded).map_or(code, u32::from))
}

/// The one-character mappings, which `re` and the C API use, are the first character of the full ones.
#[inline]
pub fn to_lower(code: u32) -> u32 {
    to_lower_full(code).0[0]
}

#[inline]
pub fn to_upper(code: u32) -> u32 {
    to_upper_full(code).0[0]
}

#[inline]
pub fn to_title(code: u32) -> u32 {
    to_title_full(code).0[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_three_grades() {
        let grades = |c: char| (decimal_value(c.into()), digit_value(c.into()), numeric_value(c.into()));
        assert_eq!(grades('٧'), (Some(7), Some(7), Some(7.0)));
        assert_eq!(grades('²'), (None, Some(2), Some(2.0)));
        assert_eq!(grades('¾'), (None, None, Some(0.75)));
        assert_eq!(grades('万'), (None, None, Some(10_000.0)));
        assert_eq!(grades('x'), (None, None, None));
    }

    #[test]
    fn folding_expands() {
        assert!(to_folded_full('ẞ'.into()).chars().eq([115, 115]));
        assert!(to_folded_full('ı'.into()).chars().eq([0x131]));
    }
}
