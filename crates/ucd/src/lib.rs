//! The Unicode Character Database, as the `unicodedata` module presents it.
//!
//! Properties that no light crate carries are tables under `data`, parsed when first asked for.

#![forbid(unsafe_code)]

mod stable;

use std::sync::LazyLock;

use scoria_text::{Text, TextBuf, unicode};
use stable::{passes_quick_check, unstable_runs};
use unicode_normalization::{self as normalization, UnicodeNormalization};

/// Values by the first code point that has them.
struct Table(Vec<(u32, &'static str)>);

fn parse_code(hex: &str) -> u32 {
    u32::from_str_radix(hex, 16).expect("the tables hold hexadecimal code points")
}

/// These are named by their code points, which the crate does only for CJK ideographs.
fn tangut_ideograph(name: &str) -> Option<u32> {
    let (_, hex) =
        name.split_once('-').filter(|(kind, hex)| kind.eq_ignore_ascii_case("TANGUT IDEOGRAPH") && hex.len() == 5)?;
    u32::from_str_radix(hex, 16).ok().filter(|code| matches!(code, 0x17000..=0x187f7 | 0x18d00..=0x18d08))
}

impl Table {
    fn parse(source: &'static str) -> Self {
        let rows = source.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        Self(rows.map(|(code, value)| (parse_code(code), value)).collect())
    }

    fn get(&self, code: u32) -> &'static str {
        self.0[self.0.partition_point(|row| row.0 <= code) - 1].1
    }
}

macro_rules! look_up {
    ($file:literal, $code:expr) => {{
        static TABLE: LazyLock<Table> =
            LazyLock::new(|| Table::parse(include_str!(concat!("../data/", $file, ".txt"))));
        TABLE.get($code)
    }};
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Current,
    /// Unicode 3.2, on which IDNA is frozen.
    Old,
}

impl Version {
    pub fn number(self) -> &'static str {
        if self == Version::Old { "3.2.0" } else { "16.0.0" }
    }

    fn is_too_new(self, code: u32) -> bool {
        self == Version::Old && look_up!("assigned-3.2", code) == "0" && Version::Current.category(code) != "Cn"
    }

    /// The old version's value where it differs; `unassigned` is that of a character it lacks.
    fn changed(self, code: u32, unassigned: &'static str, table: fn(u32) -> &'static str) -> Option<&'static str> {
        match self {
            Version::Current => None,
            _ if self.is_too_new(code) => Some(unassigned),
            _ => Some(table(code)).filter(|value| !value.is_empty()),
        }
    }

    /// The character, if it is one that this version has.
    fn assigned(self, code: u32) -> Option<char> {
        char::from_u32(code).filter(|_| self.category(code) != "Cn")
    }

    pub fn category(self, code: u32) -> &'static str {
        let old = self.changed(code, "Cn", |code| look_up!("category-3.2", code));
        old.unwrap_or_else(|| unicode::category(code).abbreviation())
    }

    pub fn bidirectional(self, code: u32) -> &'static str {
        let old = self.changed(code, "", |code| look_up!("bidirectional-3.2", code));
        old.unwrap_or_else(|| look_up!("bidirectional", code))
    }

    pub fn east_asian_width(self, code: u32) -> &'static str {
        let old = self.changed(code, "N", |code| look_up!("east_asian_width-3.2", code));
        old.unwrap_or_else(|| look_up!("east_asian_width", code))
    }

    pub fn is_mirrored(self, code: u32) -> bool {
        let old = self.changed(code, "0", |code| look_up!("mirrored-3.2", code));
        old.unwrap_or_else(|| look_up!("mirrored", code)) == "1"
    }

    pub fn decimal(self, code: u32) -> Option<u32> {
        let old = self.changed(code, "none", |code| look_up!("decimal-3.2", code));
        old.map_or_else(|| unicode::decimal_value(code), |value| value.parse().ok())
    }

    pub fn numeric(self, code: u32) -> Option<f64> {
        let old = self.changed(code, "none", |code| look_up!("numeric-3.2", code));
        old.map_or_else(|| unicode::numeric_value(code), |value| value.parse().ok())
    }

    pub fn combining(self, code: u32) -> u8 {
        self.assigned(code).map_or(0, unicode_normalization::char::canonical_combining_class)
    }

    /// One step of decomposition, with its tag, as UnicodeData.txt writes it.
    pub fn decomposition(self, code: u32) -> String {
        let Some(character) = self.assigned(code) else { return String::new() };
        let full: Vec<_> = character.nfkd().map(|part| format!("{:04X}", u32::from(part))).collect();
        look_up!("decomposition", code).replace('*', &full.join(" "))
    }

    pub fn name(self, code: u32) -> Option<String> {
        unicode_names2::name(self.assigned(code)?).map(|name| name.to_string())
    }

    /// The character with this name or alias, in any case.
    pub fn char_named(self, name: &str) -> Option<u32> {
        let Some(code) = unicode_names2::character(name).map(u32::from) else {
            return tangut_ideograph(name).filter(|_| self == Version::Current);
        };
        // The crate also accepts leading zeros in the names of ideographs, and knows nothing of versions.
        let is_exact = || self.name(code).is_some_and(|exact| exact.eq_ignore_ascii_case(name));
        let may_be_alias = self == Version::Current && !name.to_ascii_uppercase().starts_with("CJK UNIFIED");
        (may_be_alias || is_exact()).then_some(code)
    }

    /// The character or the named sequence with this name.
    pub fn text_named(self, name: &str) -> Option<TextBuf> {
        if let Some(code) = self.char_named(name) {
            return Some([code].into_iter().collect());
        }
        let mut rows = include_str!("../data/named-sequences.txt").lines().filter_map(|line| line.split_once(';'));
        let (_, codes) = rows.find(|row| self == Version::Current && row.0.eq_ignore_ascii_case(name))?;
        Some(codes.split(' ').map(parse_code).collect())
    }

    /// Whether Unicode's quick check shows that normalizing would change nothing, at any version.
    pub fn is_surely_normal(text: Text, form: Form) -> bool {
        let characters =
            |run| text.slice(run).chars().map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
        // Seeing that Latin-1 needs no decomposing would take as long as doing it.
        if text.width() == 1 && form != Form::Nfkc {
            return form == Form::Nfc;
        }
        unstable_runs(text, form).all(|run| passes_quick_check(characters(run), form))
    }

    pub fn normalize(self, text: Text, form: Form) -> TextBuf {
        let (mut out, mut done) = (TextBuf::with_capacity(text.len() + text.len() / 4), 0);
        for run in unstable_runs(text, form) {
            // The character before a run may be composed with it.
            let start = if matches!(form, Form::Nfc | Form::Nfkc) { run.start.saturating_sub(1) } else { run.start };
            out.push_text(text.slice(done..start));
            let lone =
                (run.len() == 1).then(|| self.normalizable(self.before_corrigendum(text.get(run.start)))).flatten();
            match (lone, form) {
                (Some(lone), Form::Nfd) => normalization::char::decompose_canonical(lone, |part| out.push(part.into())),
                (Some(lone), Form::Nfkd) => {
                    normalization::char::decompose_compatible(lone, |part| out.push(part.into()))
                }
                _ => self.push_normalized(text.slice(start..run.end), form, &mut out),
            }
            done = run.end;
        }
        out.push_text(text.slice_from(done));
        out
    }

    fn push_normalized(self, text: Text, form: Form, out: &mut TextBuf) {
        let mut chars = text.chars().map(|code| self.before_corrigendum(code));
        // What cannot be normalized separates runs that are normalized alone.
        while chars.len() > 0 {
            let mut separator = None;
            let run =
                chars.by_ref().map_while(|code| self.normalizable(code).or_else(|| separator.replace(code).and(None)));
            match form {
                Form::Nfc => out.extend(run.fuse().nfc().map(u32::from)),
                Form::Nfd => out.extend(run.fuse().nfd().map(u32::from)),
                Form::Nfkc => out.extend(run.fuse().nfkc().map(u32::from)),
                Form::Nfkd => out.extend(run.fuse().nfkd().map(u32::from)),
            }
            out.extend(separator);
        }
    }

    /// A character that is too new for this version still combines, but does not decompose.
    fn normalizable(self, code: u32) -> Option<char> {
        if let Ok(byte) = u8::try_from(code) {
            return Some(byte.into());
        }
        Version::Current.assigned(code).filter(|&character| !self.is_too_new(code) || character.nfkd().eq([character]))
    }

    /// Unicode 4.0 corrected five decompositions.
    fn before_corrigendum(self, code: u32) -> u32 {
        match (self, code) {
            (Version::Old, 0x2f868) => 0x2136a,
            (Version::Old, 0x2f874) => 0x5f33,
            (Version::Old, 0x2f91f) => 0x43ab,
            (Version::Old, 0x2f95f) => 0x7aae,
            (Version::Old, 0x2f9bf) => 0x4d57,
            _ => code,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Version::{Current, Old};
    use super::*;

    #[test]
    fn properties_depend_on_the_version() {
        assert_eq!((Current.east_asian_width(0x1f600), Old.east_asian_width(0x1f600)), ("W", "N"));
        assert_eq!((Current.category(0xad), Old.category(0xad)), ("Cf", "Pd"));
        assert_eq!(Current.decomposition(0xbc), "<fraction> 0031 2044 0034");
        assert_eq!(Current.decomposition(0x1ea4), "00C2 0301");
    }

    #[test]
    fn names_include_aliases_and_sequences() {
        assert_eq!(Current.char_named("latin capital letter gha"), Some(0x1a2));
        assert_eq!(Old.char_named("latin capital letter gha"), None);
        assert_eq!(Current.text_named("KEYCAP DIGIT ONE").unwrap().as_text(), "1\u{fe0f}\u{20e3}");
    }

    #[test]
    fn surrogates_pass_through_normalization() {
        let normal = Current.normalize(Text::Ucs2(&[0x65, 0x301, 0xd800, 0xfb01]), Form::Nfkc);
        assert_eq!(normal.as_text(), Text::Ucs2(&[0xe9, 0xd800, 0x66, 0x69]));
    }
}
