//! Tests on one character. Each is tabulated for Latin-1, unless it depends on the locale.

use crate::Unit;
use crate::symbols::{HIGH, Symbols};
use scoria_text::unicode;

/// The C library's view of bytes, asked at match time for `re.LOCALE`.
#[derive(Clone, Copy)]
pub struct Locale {
    pub is_alphanumeric: fn(u8) -> bool,
    pub to_lower: fn(u8) -> u8,
    pub to_upper: fn(u8) -> u8,
}

impl Locale {
    pub const C: Locale = Locale {
        is_alphanumeric: |byte| byte.is_ascii_alphanumeric(),
        to_lower: |byte| byte.to_ascii_lowercase(),
        to_upper: |byte| byte.to_ascii_uppercase(),
    };
}

/// Whose rules say what a letter, a digit or a lower-case form is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rules {
    Ascii,
    Locale,
    Unicode,
}

fn map_byte(code: u32, map: impl Fn(u8) -> u8) -> u32 {
    u8::try_from(code).map_or(code, |byte| map(byte).into())
}

impl Rules {
    #[inline]
    pub fn lower(self, code: u32, locale: &Locale) -> u32 {
        match self {
            Rules::Ascii => map_byte(code, |byte| byte.to_ascii_lowercase()),
            Rules::Locale => map_byte(code, locale.to_lower),
            Rules::Unicode => unicode::to_lower(code),
        }
    }

    #[inline]
    pub fn is_word(self, code: u32, locale: &Locale) -> bool {
        code == b'_'.into()
            || match self {
                Rules::Locale => u8::try_from(code).is_ok_and(locale.is_alphanumeric),
                Rules::Unicode if code >= 128 => unicode::is_alnum(code),
                _ => code < 128 && (code as u8).is_ascii_alphanumeric(),
            }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Category {
    Digit,
    Space,
    Word,
    LineBreak,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Item {
    Range(u32, u32),
    /// A range that may also hold the character's upper-case form.
    CaselessRange(u32, u32),
    Category {
        category: Category,
        rules: Rules,
        negated: bool,
    },
    /// One bit for each of the first 256 code points.
    Bitmap(Box<[u32]>),
    /// 256 one-byte block numbers, then a 256-bit bitmap for each block.
    BlockBitmap(Box<[u32]>),
}

impl Item {
    #[inline(always)]
    fn contains(&self, code: u32, locale: &Locale) -> bool {
        let bit = |words: &[u32]| words[(code as usize & 255) / 32] >> (code % 32) & 1 != 0;
        match *self {
            Item::Range(low, high) => (low..=high).contains(&code),
            Item::CaselessRange(low, high) => {
                [code, unicode::to_upper(code)].iter().any(|code| (low..=high).contains(code))
            }
            Item::Bitmap(ref words) => code < 256 && bit(words),
            Item::BlockBitmap(ref words) => {
                let page = code as usize >> 8;
                page < 256 && bit(&words[64 + 8 * usize::from(words[page / 4].to_ne_bytes()[page % 4])..])
            }
            Item::Category { category, rules, negated } => {
                let holds = match (category, rules) {
                    (Category::Word, _) => rules.is_word(code, locale),
                    (Category::Digit, Rules::Unicode) => unicode::is_decimal(code),
                    (Category::Space, Rules::Unicode) => unicode::is_space(code),
                    (Category::LineBreak, Rules::Unicode) => unicode::is_line_break(code),
                    (Category::Digit, _) => matches!(code, 0x30..=0x39),
                    (Category::Space, _) => matches!(code, 0x09..=0x0d | 0x20),
                    (Category::LineBreak, _) => code == 0x0a,
                };
                holds != negated
            }
        }
    }

    fn is_within_latin1(&self) -> bool {
        matches!(
            self,
            Item::Range(_, ..256) | Item::Bitmap(_) | Item::Category { rules: Rules::Ascii, negated: false, .. }
        )
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CharSet {
    pub items: Vec<Item>,
    pub negated: bool,
    /// How to fold case before looking among the items.
    pub fold: Option<Rules>,
}

impl CharSet {
    #[inline(never)]
    pub fn contains(&self, code: u32, locale: &Locale) -> bool {
        let holds = |code| self.items.iter().any(|item| item.contains(code, locale));
        let found = holds(self.fold.map_or(code, |rules| rules.lower(code, locale)))
            || self.fold == Some(Rules::Locale) && holds(map_byte(code, locale.to_upper));
        found != self.negated
    }

    /// [`CharSet::contains`] for all of Latin-1, an item at a time.
    fn tabulate(&self) -> [bool; 256] {
        let mut listed = [false; 256];
        for item in &self.items {
            match *item {
                Item::Range(low, high) => {
                    listed.get_mut(low as usize..=high.min(255) as usize).unwrap_or_default().fill(true)
                }
                _ => listed.iter_mut().zip(0..).for_each(|(listed, code)| *listed |= item.contains(code, &Locale::C)),
            }
        }
        // Latin-1 holds the lower-case forms of all its letters.
        let folded = |code: u32| self.fold.map_or(code, |rules| rules.lower(code, &Locale::C));
        std::array::from_fn(|code| listed[folded(code as u32) as usize] != self.negated)
    }

    pub fn depends_on_locale(&self) -> bool {
        self.fold == Some(Rules::Locale)
            || self.items.iter().any(|item| matches!(item, Item::Category { rules: Rules::Locale, .. }))
    }
}

/// The bytes that end a run of a class, when there are few enough to search for.
#[derive(Clone, Copy)]
enum Stops {
    Nothing,
    One(u8),
    Two(u8, u8),
    Many,
}

/// A set that does not depend on the locale, ready for fast tests.
pub struct Class {
    latin1: [bool; 256],
    stops: Stops,
    set: CharSet,
    /// Includes `HIGH` unless nothing past Latin-1 can match.
    pub symbols: Symbols,
}

impl Class {
    pub fn new(set: CharSet) -> Class {
        let latin1 = set.tabulate();
        let reaches_high =
            set.negated || set.fold == Some(Rules::Unicode) || !set.items.iter().all(Item::is_within_latin1);
        let symbols = Symbols::of((0..256).filter(|&code| latin1[code]).chain(reaches_high.then_some(HIGH)));
        let mut excluded = (0..=255).filter(|&byte| !latin1[usize::from(byte)]);
        let stops = match [excluded.next(), excluded.next(), excluded.next()] {
            [None, ..] => Stops::Nothing,
            [Some(only), None, _] => Stops::One(only),
            [Some(first), Some(second), None] => Stops::Two(first, second),
            _ => Stops::Many,
        };
        Class { latin1, stops, set, symbols }
    }

    #[inline(always)]
    pub fn contains(&self, code: u32) -> bool {
        self.latin1.get(code as usize).copied().unwrap_or_else(|| self.set.contains(code, &Locale::C))
    }

    /// How many leading units of `text` belong to the class.
    #[inline(always)]
    pub(crate) fn run_length<U: Unit>(&self, text: &[U]) -> usize {
        match (U::as_bytes(text), self.stops) {
            (Some(_), Stops::Nothing) => None,
            (Some(bytes), Stops::One(stop)) => memchr::memchr(stop, bytes),
            (Some(bytes), Stops::Two(first, second)) => memchr::memchr2(first, second, bytes),
            _ => text.iter().position(|&unit| !self.contains(unit.into())),
        }
        .unwrap_or(text.len())
    }
}
