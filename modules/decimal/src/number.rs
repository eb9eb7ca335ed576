//! A decimal number as plain data, and its text.

use std::cmp::Ordering;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Kind {
    #[default]
    Finite,
    Infinite,
    QuietNan,
    SignalingNan,
}

/// `coefficient * 10 ** exponent`. A NaN's coefficient is its payload.
#[derive(Clone, Default)]
pub struct Number {
    pub negative: bool,
    pub kind: Kind,
    pub coefficient: UBig,
    pub exponent: i64,
}

/// Covers the scratch space of arithmetic, or a few copies of the text.
pub const ROOM_PER_DIGIT: usize = 8;

pub const SMALL_POWERS: [u128; 39] = {
    let (mut powers, mut index) = ([1; 39], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

#[inline]
pub fn power_of_ten(exponent: u64) -> UBig {
    match exponent as usize {
        exponent @ ..=38 => SMALL_POWERS[exponent].into(),
        exponent @ ..=76 => UBig::from(SMALL_POWERS[38]) * UBig::from(SMALL_POWERS[exponent - 38]),
        exponent => UBig::from(10u8).pow(exponent),
    }
}

/// Zero has one digit.
#[inline(always)]
pub fn digit_count(value: &UBig) -> i64 {
    small(value).map_or_else(|| large_digit_count(value), small_digit_count)
}

#[inline(always)]
pub fn small_digit_count(value: u128) -> i64 {
    // 1233 / 4096 is just below the logarithm of two.
    let estimate = ((u128::BITS - (value | 1).leading_zeros()) as usize * 1233) >> 12;
    estimate as i64 + i64::from(value | 1 >= SMALL_POWERS[estimate])
}

/// The value, if it fits in two words, as any does at the default precision.
#[inline(always)]
pub fn small(value: &UBig) -> Option<u128> {
    match *value.as_words() {
        [] => Some(0),
        [low] => Some(low.into()),
        [low, high] => Some(u128::from(high) << 64 | u128::from(low)),
        _ => None,
    }
}

fn large_digit_count(value: &UBig) -> i64 {
    let estimate = |bits: usize| (bits as f64 * std::f64::consts::LOG10_2) as u64;
    let (fewest, most) = (estimate(value.bit_len().saturating_sub(1)), estimate(value.bit_len()));
    1 + if fewest < most && *value >= power_of_ten(most) { most } else { fewest } as i64
}

impl Number {
    #[inline]
    pub fn finite(negative: bool, coefficient: UBig, exponent: i64) -> Self {
        Self { negative, kind: Kind::Finite, coefficient, exponent }
    }

    pub fn special(negative: bool, kind: Kind) -> Self {
        Self { negative, kind, ..Self::default() }
    }

    #[inline]
    pub fn is_finite(&self) -> bool {
        self.kind == Kind::Finite
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.is_finite() && self.coefficient.is_zero()
    }

    pub fn is_nan(&self) -> bool {
        matches!(self.kind, Kind::QuietNan | Kind::SignalingNan)
    }

    /// About how much memory any work on the number may take.
    #[inline]
    pub fn working_room(&self) -> usize {
        const DIGITS_PER_WORD: usize = 20;
        self.coefficient.as_words().len() * DIGITS_PER_WORD * ROOM_PER_DIGIT
    }

    /// The exponent of the first digit.
    #[inline]
    pub fn adjusted(&self) -> i64 {
        self.exponent + digit_count(&self.coefficient) - 1
    }

    pub fn with_sign(&self, negative: bool) -> Self {
        Self { negative, ..self.clone() }
    }

    /// `None` if either is a NaN.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        if self.is_nan() || other.is_nan() {
            return None;
        }
        let sign = |number: &Self| if number.is_zero() { 0 } else { 1 - 2 * i32::from(number.negative) };
        if sign(self) != sign(other) || self.is_zero() {
            return Some(sign(self).cmp(&sign(other)));
        }
        let magnitudes = other.is_finite().cmp(&self.is_finite()).then_with(|| match self.exponent - other.exponent {
            0 => self.coefficient.cmp(&other.coefficient),
            _ if self.adjusted() != other.adjusted() => self.adjusted().cmp(&other.adjusted()),
            gap @ 1.. => (&self.coefficient * power_of_ten(gap as u64)).cmp(&other.coefficient),
            gap => self.coefficient.cmp(&(&other.coefficient * power_of_ten(gap.unsigned_abs()))),
        });
        Some(if self.negative { magnitudes.reverse() } else { magnitudes })
    }

    /// Parses ASCII with no spaces or underscores. A huge exponent is cut down to one that is still out of range.
    pub fn parse(text: &str) -> Option<Self> {
        let (negative, text) =
            text.strip_prefix('-').map_or((false, text.strip_prefix('+').unwrap_or(text)), |rest| (true, rest));
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        if text.starts_with(|first: char| first.is_ascii_alphabetic()) {
            let text = text.to_ascii_lowercase();
            let (kind, payload) = match (text.strip_prefix("nan"), text.strip_prefix("snan")) {
                (Some(payload), _) => (Kind::QuietNan, payload),
                (_, Some(payload)) => (Kind::SignalingNan, payload),
                _ => return matches!(&*text, "inf" | "infinity").then(|| Self::special(negative, Kind::Infinite)),
            };
            return is_digits(payload).then(|| Self {
                negative,
                kind,
                coefficient: payload.parse().unwrap_or_default(),
                exponent: 0,
            });
        }
        let (mantissa, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let power_digits = power.strip_prefix(['+', '-']).unwrap_or(power);
        if whole.len() + fraction.len() == 0
            || power_digits.is_empty()
            || ![whole, fraction, power_digits].into_iter().all(is_digits)
        {
            return None;
        }
        let magnitude = power_digits.parse().unwrap_or(i64::MAX).min(1 << 62);
        let coefficient = match whole.len() + fraction.len() {
            ..=38 => whole
                .bytes()
                .chain(fraction.bytes())
                .fold(0, |value, digit| value * 10 + u128::from(digit - b'0'))
                .into(),
            _ => [whole, fraction].concat().parse().ok()?,
        };
        Some(Self::finite(
            negative,
            coefficient,
            if power.starts_with('-') { -magnitude } else { magnitude } - fraction.len() as i64,
        ))
    }

    pub fn digits(&self) -> String {
        let Some(value) = small(&self.coefficient) else { return self.coefficient.to_string() };
        let (mut text, mut buffer) = (String::with_capacity(56), itoa::Buffer::new());
        text.push_str(match u64::try_from(value) {
            Ok(word) => buffer.format(word),
            Err(_) => buffer.format(value),
        });
        text
    }

    /// The magnitude without an exponent, which must not be positive.
    pub fn positional(&self) -> String {
        let (mut text, places) = (self.digits(), self.exponent.unsigned_abs() as usize);
        if text.len() <= places {
            text.insert_str(0, &"0".repeat(places + 1 - text.len()));
        }
        if places > 0 {
            text.insert(text.len() - places, '.');
        }
        text
    }

    /// The magnitude with one digit before the point, and an exponent.
    pub fn scientific(&self, exponent_mark: char) -> String {
        let scaled = Self { exponent: self.exponent - self.adjusted(), ..self.clone() };
        format!("{}{exponent_mark}{:+}", scaled.positional(), self.adjusted())
    }

    pub fn to_text(&self, exponent_mark: char) -> String {
        let payload = || if self.coefficient.is_zero() { String::new() } else { self.digits() };
        let mut text = match self.kind {
            Kind::Infinite => "Infinity".into(),
            Kind::QuietNan => format!("NaN{}", payload()),
            Kind::SignalingNan => format!("sNaN{}", payload()),
            Kind::Finite if self.needs_exponent() => self.scientific(exponent_mark),
            Kind::Finite => self.positional(),
        };
        if self.negative {
            text.insert(0, '-');
        }
        text
    }

    pub fn needs_exponent(&self) -> bool {
        self.exponent > 0 || self.adjusted() < -6
    }
}
