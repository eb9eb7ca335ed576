//! The stateless encodings, which are tables under `data`. `generate.py` there describes the format.

use std::sync::OnceLock;

use foldhash::HashMap;
use scoria_text::{Text, TextBuf, Unit};

/// One code point and a zero, or the two that some sequences stand for.
pub type Characters = [u32; 2];

/// Sequences of up to three bytes are numbers, with the first byte highest.
#[derive(Clone)]
pub struct Table {
    pub name: &'static str,
    /// The length of a sequence, by its first byte.
    lengths: [u8; 256],
    decoding: HashMap<u32, Characters>,
    encoding: HashMap<Characters, u32>,
    /// The first index, the first code point and the length of each run of GB 18030's four-byte sequences.
    spans: Vec<[u32; 3]>,
    /// The characters that may combine with the next into one sequence.
    pair_starts: Vec<u32>,
    /// Both maps again, for sequences and characters of up to 16 bits that stand alone. The rest are zero.
    plain_decoding: Vec<u16>,
    plain_encoding: Vec<u16>,
}

macro_rules! sources {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../data/", $name, ".txt")))),*] };
}

pub static SOURCES: [(&str, &str); 16] = sources!(
    "gb2312" "gbk" "gb18030" "big5" "cp950" "big5hkscs" "euc_kr" "cp949" "johab" "shift_jis" "cp932" "shift_jis_2004"
    "shift_jisx0213" "euc_jp" "euc_jis_2004" "euc_jisx0213"
);

/// One of [`SOURCES`], parsed on first use.
pub fn table(name: &str) -> &'static Table {
    static TABLES: [OnceLock<Table>; 16] = [const { OnceLock::new() }; 16];
    let index = SOURCES.iter().position(|source| source.0 == name).expect("the name is that of a table");
    TABLES[index].get_or_init(|| Table::parse(SOURCES[index]))
}

/// How decoding one sequence went.
pub enum Step {
    Used(usize),
    Incomplete,
    /// This many bytes are wrong.
    Illegal(usize),
}

/// EUC-KR spells the syllables that it lacks as a filler and three of these letters, of which the last may be a filler.
const JAMO: [&str; 3] = [
    "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ",
    "ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ",
    "\u{3164}ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ",
];
const FILLER: [u8; 2] = [0xa4, 0xd4];
const FIRST_SYLLABLE: u32 = 0xac00;

fn jamo_bytes(letter: char) -> [u8; 2] {
    [0xa4, (u32::from(letter) - u32::from('ㄱ') + 0xa1) as u8]
}

/// The least value and the number of values of each byte of a four-byte sequence.
const FOUR_BYTES: [(u32, u32); 4] = [(0x81, 126), (0x30, 10), (0x81, 126), (0x30, 10)];

impl Table {
    fn ascii() -> Self {
        let (decoding, encoding) = (0..0x80).map(|code| ((code, [code, 0]), ([code, 0], code))).unzip();
        let lengths = std::array::from_fn(|byte| if byte < 0x80 { 1 } else { 2 });
        let (spans, pair_starts, plain_decoding, plain_encoding) = Default::default();
        Self { name: "", lengths, decoding, encoding, spans, pair_starts, plain_decoding, plain_encoding }
    }

    fn parse((name, source): (&'static str, &str)) -> Self {
        let mut parsed = Self::ascii();
        for line in source.lines() {
            let words: Vec<_> = line.split(' ').collect();
            let number = |index: usize| words.get(index).and_then(|word| u32::from_str_radix(word, 16).ok());
            let [first, second, third] = [1, 2, 3].map(|index| number(index).unwrap_or(0));
            match words[0] {
                "base" => parsed = table(words[1]).clone(),
                "lead" => parsed.lengths[first as usize] = second as u8,
                "span" => parsed.spans.push([first, second, third]),
                "decode" if number(2).is_none() => _ = parsed.decoding.remove(&first),
                "decode" => _ = parsed.decoding.insert(first, [second, third]),
                "encode" if number(1).is_none() => _ = parsed.encoding.remove(&[second, third]),
                "encode" => _ = parsed.encoding.insert([second, third], first),
                _ => {
                    let run = (first..).zip(words[2].chars().map(|character| [character.into(), 0]));
                    parsed.decoding.extend(run.clone());
                    parsed.encoding.extend(run.map(|(sequence, characters)| (characters, sequence)));
                }
            }
        }
        let pair_starts: Vec<_> = parsed.encoding.keys().filter(|pair| pair[1] != 0).map(|pair| pair[0]).collect();
        let composed = (name == "euc_kr").then_some(u16::from_be_bytes(FILLER).into());
        let decoded = parsed.decoding.iter().filter(|(sequence, pair)| pair[1] == 0 && Some(**sequence) != composed);
        let encoded = parsed.encoding.iter().filter(|(pair, _)| pair[1] == 0 && !pair_starts.contains(&pair[0]));
        let plain_decoding = plain_map(decoded.map(|(&sequence, pair)| (sequence, pair[0])));
        let plain_encoding = plain_map(encoded.map(|(pair, &sequence)| (pair[0], sequence)));
        Self { name, pair_starts, plain_decoding, plain_encoding, ..parsed }
    }

    /// Decodes the leading sequences that need only a look-up, and returns their length.
    pub fn decode_plain(&self, input: &[u8], out: &mut TextBuf) -> usize {
        let (mut rest, mut block) = (input, [0; 64]);
        loop {
            let mut count = 0;
            while count < block.len() {
                let (sequence, after) = match rest {
                    [only, after @ ..] if self.lengths[usize::from(*only)] == 1 => (usize::from(*only), after),
                    [lead, trail, after @ ..] if self.lengths[usize::from(*lead)] == 2 => {
                        (u16::from_be_bytes([*lead, *trail]).into(), after)
                    }
                    _ => break,
                };
                let code @ 1.. = self.plain_decoding[sequence] else { break };
                (block[count], count, rest) = (code, count + 1, after);
            }
            out.push_text(Text::Ucs2(&block[..count]));
            if count < block.len() {
                return input.len() - rest.len();
            }
        }
    }

    /// Encodes the leading characters that need only a look-up, and returns their number.
    pub fn encode_plain<U: Unit>(&self, units: &[U], out: &mut Vec<u8>) -> usize {
        for (index, unit) in units.iter().enumerate() {
            match self.plain_encoding.get(unit.code() as usize) {
                Some(&byte @ 1..0x100) => out.push(byte as u8),
                Some(sequence @ 0x100..) => out.extend(sequence.to_be_bytes()),
                _ => return index,
            }
        }
        units.len()
    }

    pub fn may_start_pair(&self, code: u32) -> bool {
        self.pair_starts.contains(&code)
    }

    /// Appends what a sequence stands for, if anything.
    pub fn push_decoded(&self, sequence: u32, out: &mut TextBuf) -> bool {
        let found = self.decoding.get(&sequence);
        found
            .inspect(|&&[first, second]| out.extend([first].into_iter().chain((second != 0).then_some(second))))
            .is_some()
    }

    /// The sequence for the start of `text`, and how many characters it covers.
    pub fn sequence_for(&self, text: Text) -> Option<(u32, usize)> {
        let second = text.try_get(1).filter(|&second| second != 0 && self.may_start_pair(text.get(0)));
        let pair = second.and_then(|second| self.encoding.get(&[text.get(0), second])).map(|&sequence| (sequence, 2));
        pair.or_else(|| Some((*self.encoding.get(&[text.get(0), 0])?, 1)))
    }

    pub fn decode_one(&self, input: &[u8], out: &mut TextBuf) -> Step {
        let is_composed = input.starts_with(&FILLER) && self.name == "euc_kr";
        let has_four = !self.spans.is_empty() && matches!(input, [0x80..=0xff, b'0'..=b'9', ..]);
        let length = if is_composed {
            8
        } else if has_four {
            4
        } else {
            self.lengths[usize::from(input[0])].into()
        };
        let Some(bytes) = input.get(..length) else { return Step::Incomplete };
        let is_valid = match length {
            8 => decode_syllable(&bytes[2..]).map(|code| out.push(code)).is_some(),
            4 => self.decode_four(bytes).map(|code| out.push(code)).is_some(),
            _ => self.push_decoded(bytes.iter().fold(0, |sequence, &byte| sequence << 8 | u32::from(byte)), out),
        };
        if is_valid { Step::Used(length) } else { Step::Illegal(1) }
    }

    fn decode_four(&self, bytes: &[u8]) -> Option<u32> {
        let digit = |index: u32, (&byte, (least, count)): (&u8, (u32, u32))| {
            u32::from(byte).checked_sub(least).filter(|&digit| digit < count).map(|digit| index * count + digit)
        };
        let index = bytes.iter().zip(FOUR_BYTES).try_fold(0, digit)?;
        let [first, code, _] = self.spans.iter().find(|span| index.wrapping_sub(span[0]) < span[2])?;
        Some(code + index - first)
    }

    /// Returns how many characters it encoded.
    pub fn encode_one(&self, text: Text, out: &mut Vec<u8>) -> Option<usize> {
        if let Some((sequence, used)) = self.sequence_for(text) {
            out.extend(&sequence.to_be_bytes()[((sequence | 1).leading_zeros() / 8) as usize..]);
            return Some(used);
        }
        let code = text.get(0);
        if let (syllable @ ..11172, "euc_kr") = (code.wrapping_sub(FIRST_SYLLABLE) as usize, self.name) {
            let letters = JAMO.iter().zip([syllable / 588, syllable / 28 % 21, syllable % 28]);
            out.extend(
                FILLER
                    .into_iter()
                    .chain(letters.filter_map(|(letters, index)| letters.chars().nth(index)).flat_map(jamo_bytes)),
            );
            return Some(1);
        }
        let [first, first_code, _] = self.spans.iter().find(|span| code.wrapping_sub(span[1]) < span[2])?;
        let index = first + code - first_code;
        out.extend(
            FOUR_BYTES
                .iter()
                .zip([12600, 1260, 10, 1])
                .map(|(&(least, count), weight)| (least + index / weight % count) as u8),
        );
        Some(1)
    }
}

fn plain_map(pairs: impl Iterator<Item = (u32, u32)>) -> Vec<u16> {
    let mut map = vec![0; 1 << 16];
    for (key, value) in pairs {
        if let (Some(place), Ok(value)) = (map.get_mut(key as usize), value.try_into()) {
            *place = value;
        }
    }
    map
}

fn decode_syllable(letters: &[u8]) -> Option<u32> {
    let digit = |syllable: usize, (choices, bytes): (&&str, &[u8])| {
        Some(syllable * choices.chars().count() + choices.chars().position(|letter| jamo_bytes(letter) == bytes)?)
    };
    JAMO.iter().zip(letters.chunks(2)).try_fold(0, digit).map(|syllable| FIRST_SYLLABLE + syllable as u32)
}
