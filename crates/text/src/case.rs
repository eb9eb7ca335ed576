//! Case conversions and tests.

use crate::unicode::{self, Mapped};
use crate::{Flavor, Text, TextBuf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Lower,
    Upper,
    Fold,
    Swap,
    Capitalize,
    Title,
}

pub fn convert(text: Text, case: Case, flavor: Flavor) -> TextBuf {
    match text {
        Text::Latin1(units) if flavor == Flavor::Bytes || units.is_ascii() => {
            TextBuf::edited(units, |copy| convert_ascii(copy, case))
        }
        _ => convert_unicode(text, case),
    }
}

/// Converts in place, leaving bytes above ASCII alone.
#[inline]
fn convert_ascii(units: &mut [u8], case: Case) {
    match case {
        Case::Lower | Case::Fold => units.make_ascii_lowercase(),
        Case::Upper => units.make_ascii_uppercase(),
        Case::Swap => units.iter_mut().for_each(|unit| *unit ^= u8::from(unit.is_ascii_alphabetic()) << 5),
        Case::Capitalize | Case::Title => {
            let mut in_word = false;
            for unit in units {
                *unit = if in_word { unit.to_ascii_lowercase() } else { unit.to_ascii_uppercase() };
                in_word = case == Case::Capitalize || unit.is_ascii_alphabetic();
            }
        }
    }
}

fn convert_unicode(text: Text, case: Case) -> TextBuf {
    let mut buf = TextBuf::with_capacity(text.len());
    for (index, code) in text.chars().enumerate() {
        if code < 0x80 && matches!(case, Case::Lower | Case::Fold | Case::Upper) {
            let byte = code as u8;
            buf.push(if case == Case::Upper { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() }.into());
            continue;
        }
        let mapped = match case {
            Case::Upper => unicode::to_upper_full(code),
            Case::Fold => unicode::to_folded_full(code),
            Case::Swap if unicode::is_lower(code) => unicode::to_upper_full(code),
            Case::Swap if !unicode::is_upper(code) => Mapped::single(code),
            Case::Capitalize | Case::Title if index == 0 => unicode::to_title_full(code),
            Case::Title if !unicode::is_cased(text.get(index - 1)) => unicode::to_title_full(code),
            _ if code == 'Σ'.into() && ends_word(text, index) => Mapped::single('ς'.into()),
            _ => unicode::to_lower_full(code),
        };
        match mapped.only() {
            Some(code) => buf.push(code),
            None => buf.extend(mapped.chars()),
        }
    }
    buf
}

/// Unicode's Final_Sigma condition.
fn ends_word(text: Text, index: usize) -> bool {
    let matters = |&code: &u32| !unicode::is_case_ignorable(code);
    text.slice(0..index).chars().rfind(matters).is_some_and(unicode::is_cased)
        && !text.slice_from(index + 1).chars().find(matters).is_some_and(unicode::is_cased)
}

/// Whether there are cased characters, and all of them satisfy `wanted`.
#[inline]
pub fn all_cased(text: Text, flavor: Flavor, wanted: impl Fn(u32) -> bool) -> bool {
    let mut cased = text.chars().filter(|&code| flavor.test(code, unicode::is_cased));
    cased.next().is_some_and(&wanted) && cased.all(wanted)
}

pub fn is_title(text: Text, flavor: Flavor) -> bool {
    let (mut any_cased, mut in_word) = (false, false);
    for code in text.chars() {
        let cased = flavor.test(code, unicode::is_cased);
        if cased && unicode::is_lower(code) != in_word {
            return false;
        }
        in_word = cased;
        any_cased |= cased;
    }
    any_cased
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_use_context_and_may_grow() {
        let converted = |text, case| convert(TextBuf::from(text).as_text(), case, Flavor::Str).to_string();
        assert_eq!(converted("ΣΑΣ. Σ", Case::Lower), "σας. σ");
        assert_eq!(converted("straße", Case::Upper), "STRASSE");
        assert_eq!(converted("ǆa it's", Case::Title), "ǅa It'S");
        assert_eq!(convert(Text::Latin1(b"\xe9a"), Case::Title, Flavor::Bytes).into_latin1(), b"\xe9A");
    }
}
