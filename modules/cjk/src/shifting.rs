//! The encodings that switch between character sets: ISO 2022 and HZ.
//!
//! Their two-byte sets are those of the EUC tables, with the high bits clear.

use scoria_text::{Text, TextBuf};

use crate::table::{Step, table};

const ESCAPE: u8 = 0x1b;
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
/// Added to the letter that names a set, if its characters take two bytes.
const WIDE: u8 = 0x80;

/// The letter of the set in each of three slots, where zero is ASCII, and whether the second is in use.
#[derive(Clone, Copy, Default)]
pub struct State {
    sets: [u8; 3],
    is_shifted: bool,
}

impl From<u32> for State {
    fn from(number: u32) -> Self {
        let [shifted, sets @ ..] = number.to_le_bytes();
        Self { sets, is_shifted: shifted != 0 }
    }
}

impl From<State> for u32 {
    fn from(State { sets: [first, second, third], is_shifted }: State) -> Self {
        Self::from_le_bytes([is_shifted.into(), first, second, third])
    }
}

/// The table that holds a set, and the bits that its sequences have there.
fn home_of(set: u8) -> Option<(&'static str, u32)> {
    Some(match (set & WIDE != 0, set & !WIDE) {
        (true, b'B' | b'@') => ("euc_jp", 0x8080),
        (true, b'D') => ("euc_jp", 0x8f_8080),
        (true, b'A') => ("gb2312", 0x8080),
        (true, b'C') => ("cp949", 0x8080),
        (true, b'O') => ("euc_jisx0213", 0x8080),
        (true, b'Q') => ("euc_jis_2004", 0x8080),
        (true, b'P') => ("euc_jis_2004", 0x8f_8080),
        (false, b'I') => ("euc_jp", 0x8e80),
        _ => return None,
    })
}

/// Where JIS X 0201's Roman set differs from ASCII.
const ROMAN: [(u32, u32); 2] = [(0x5c, 0xa5), (0x7e, 0x203e)];

/// The sequence for the start of `text` in a set, and how many characters it covers.
fn sequence_in(set: u8, text: Text) -> Option<(u32, usize)> {
    if set == b'J' {
        return ROMAN.iter().find(|pair| pair.1 == text.get(0)).map(|pair| (pair.0, 1));
    }
    let ((name, bits), mask) = (home_of(set)?, if set & WIDE == 0 { 0x7f } else { 0x7f7f });
    let (sequence, used) = table(name).sequence_for(text)?;
    // The second plane of JIS X 0213 shares its prefix with JIS X 0212, and has the rows that that leaves free.
    let is_foreign = set == WIDE | b'P' && table("euc_jp").sequence_for(text).is_some_and(|other| other.0 == sequence);
    (sequence & !mask == bits
        && (set & WIDE == 0 || sequence & 0xff00 > 0xa000 && sequence & 0xff > 0xa0)
        && !is_foreign)
        .then_some((sequence & mask, used))
}

fn decode_in(set: u8, input: &[u8], out: &mut TextBuf) -> Step {
    let Some((name, bits)) = home_of(set) else {
        let code = input[0].into();
        out.push(ROMAN.iter().find(|pair| set == b'J' && pair.0 == code).map_or(code, |pair| pair.1));
        return Step::Used(1);
    };
    let Some(bytes) = input.get(..1 + usize::from(set & WIDE != 0)) else { return Step::Incomplete };
    let sequence = bytes.iter().fold(0, |sequence, &byte| sequence << 8 | u32::from(byte));
    if bytes.iter().all(u8::is_ascii_graphic) && table(name).push_decoded(sequence | bits, out) {
        Step::Used(bytes.len())
    } else {
        Step::Illegal(bytes.len())
    }
}

/// A variant of ISO 2022.
#[derive(Clone, Copy)]
pub struct Iso2022 {
    /// The letters of its two-byte sets and then of its one-byte sets, in the order in which the encoder tries them.
    pub wide: &'static [u8],
    pub narrow: &'static [u8],
}

impl Iso2022 {
    fn sets(self) -> impl Iterator<Item = u8> {
        self.wide.iter().map(|letter| letter | WIDE).chain(self.narrow.iter().copied())
    }

    /// The Korean variant keeps its set in the second slot, and shifts to it.
    fn shifts(self) -> bool {
        self.wide == b"C"
    }

    /// The set that has sequences for pairs of characters.
    fn set_with_pairs(self) -> Option<u8> {
        self.sets().find(|set| b"OQ".contains(&(set & !WIDE)))
    }

    pub fn may_start_pair(self, code: u32) -> bool {
        self.set_with_pairs().and_then(home_of).is_some_and(|(name, _)| table(name).may_start_pair(code))
    }

    /// Returns to ASCII.
    pub fn finish(state: &mut State, out: &mut Vec<u8>) {
        if std::mem::take(&mut state.is_shifted) {
            out.push(SHIFT_IN);
        }
        if std::mem::take(&mut state.sets[0]) != 0 {
            out.extend(b"\x1b(B");
        }
    }

    pub fn encode_one(self, state: &mut State, text: Text, out: &mut Vec<u8>) -> Option<usize> {
        if let code @ ..0x80 = text.get(0) {
            Self::finish(state, out);
            out.push(code as u8);
            return Some(1);
        }
        let attempt = |set| sequence_in(set, text).map(|(sequence, used)| (set, sequence, used));
        let pair = self.set_with_pairs().and_then(attempt).filter(|found| found.2 == 2);
        let (set, sequence, used) = pair.or_else(|| self.sets().find_map(attempt))?;
        if std::mem::replace(&mut state.sets[usize::from(self.shifts())], set) != set {
            let introducer: &[u8] = match set {
                _ if self.shifts() => b"\x1b$)",
                _ if set == WIDE | b'B' => b"\x1b$",
                WIDE.. => b"\x1b$(",
                _ => b"\x1b(",
            };
            out.extend(introducer.iter().chain(&[set & !WIDE]));
        }
        if self.shifts() && !std::mem::replace(&mut state.is_shifted, true) {
            out.push(SHIFT_OUT);
        }
        out.extend(&sequence.to_be_bytes()[if set & WIDE == 0 { 3 } else { 2 }..]);
        Some(used)
    }

    fn designate(self, state: &mut State, input: &[u8]) -> Step {
        const LONGEST: usize = 16;
        // JIS X 0208 may be announced by its revision first.
        let start = if !self.shifts() && input.starts_with(b"\x1b&@") { 3 } else { 0 };
        let Some(end) = input.iter().take(LONGEST).skip(start).position(|byte| matches!(byte, b'@'..=b'Z')) else {
            return if input.len() < LONGEST { Step::Incomplete } else { Step::Illegal(1) };
        };
        let (slot, set) = match input[start..=start + end] {
            [ESCAPE, b'$', letter] | [ESCAPE, b'$', b'(', letter] => (0, letter | WIDE),
            [ESCAPE, b'$', b')', letter] => (1, letter | WIDE),
            [ESCAPE, b'(', letter] => (0, letter),
            [ESCAPE, b')', letter] => (1, letter),
            [ESCAPE, b'.', letter] if self.narrow.contains(&b'F') => (2, letter),
            _ => return Step::Illegal(start + end + 1),
        };
        match set {
            b'B' => state.sets[slot] = 0,
            _ if self.sets().any(|known| known == set) => state.sets[slot] = set,
            _ => return Step::Illegal(start + end + 1),
        }
        Step::Used(start + end + 1)
    }

    pub fn decode_one(self, state: &mut State, input: &[u8], out: &mut TextBuf) -> Step {
        match *input {
            [ESCAPE] => return Step::Incomplete,
            [ESCAPE, b'(' | b')' | b'$' | b'.' | b'&', ..] => return self.designate(state, input),
            [ESCAPE, b'N', ref rest @ ..] if self.narrow.contains(&b'F') => {
                let Some(&byte) = rest.first() else { return Step::Incomplete };
                return upper_half(state.sets[2], byte)
                    .map(|code| out.push(code))
                    .map_or(Step::Illegal(3), |()| Step::Used(3));
            }
            [shift @ (SHIFT_IN | SHIFT_OUT), ..] if self.shifts() => state.is_shifted = shift == SHIFT_OUT,
            [control @ ..0x20, ..] => {
                state.is_shifted &= control != b'\n';
                out.push(control.into());
            }
            [0x80..=0xff, ..] => return Step::Illegal(1),
            _ => return decode_in(state.sets[usize::from(state.is_shifted)], input, out),
        }
        Step::Used(1)
    }
}

/// A character of the third slot: ASCII, or the upper half of ISO 8859-1 or of ISO 8859-7.
fn upper_half(set: u8, byte: u8) -> Option<u32> {
    let code = u32::from(byte) + 0x80;
    match (set, code) {
        (_, 0x100..) => None,
        (0, _) => Some(byte.into()),
        (b'A', _) | (b'F', ..=0xa0 | 0xa3 | 0xa6..=0xa9 | 0xab..=0xad | 0xb0..=0xb3 | 0xb7 | 0xbb | 0xbd) => Some(code),
        (b'F', 0xa1 | 0xa2) => Some(code - 0xa1 + 0x2018),
        (b'F', 0xaf) => Some(0x2015),
        (b'F', 0xb4..=0xd1 | 0xd3..=0xfe) => Some(code + 0x2d0),
        _ => None,
    }
}

/// HZ (RFC 1843): GB 2312 between `~{` and `~}`.
pub mod hz {
    use super::*;

    const GB_2312: u8 = WIDE | b'A';

    pub fn shift(state: &mut State, is_shifted: bool, out: &mut Vec<u8>) {
        if std::mem::replace(&mut state.is_shifted, is_shifted) != is_shifted {
            out.extend(if is_shifted { b"~{" } else { b"~}" });
        }
    }

    pub fn encode_one(state: &mut State, text: Text, out: &mut Vec<u8>) -> Option<usize> {
        if let code @ ..0x80 = text.get(0) {
            shift(state, false, out);
            out.extend(std::iter::repeat_n(code as u8, if code as u8 == b'~' { 2 } else { 1 }));
        } else {
            let (sequence, _) = sequence_in(GB_2312, text)?;
            shift(state, true, out);
            out.extend((sequence as u16).to_be_bytes());
        }
        Some(1)
    }

    pub fn decode_one(state: &mut State, input: &[u8], out: &mut TextBuf) -> Step {
        match (input, state.is_shifted) {
            ([b'~'], _) => return Step::Incomplete,
            ([b'~', b'~', ..], false) => out.push(b'~'.into()),
            ([b'~', b'\n', ..], false) => {}
            ([b'~', b'{', ..], false) | ([b'~', b'}', ..], true) => state.is_shifted ^= true,
            ([b'~' | 0x80..=0xff, ..], _) => return Step::Illegal(1),
            (_, is_shifted) => {
                return match decode_in(if is_shifted { GB_2312 } else { 0 }, input, out) {
                    Step::Illegal(_) => Step::Illegal(1),
                    step => step,
                };
            }
        }
        Step::Used(2)
    }
}
