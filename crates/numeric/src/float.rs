//! Python's rules for floats: division, powers, rounding and parsing. Printing is in `format`.

use crate::{Error, Result, UNINTERRUPTED, split_sign, trim, without_underscores};
use std::cmp::Ordering;

pub use crate::format::{float_repr as repr, write_float_repr as write_repr};

const FRACTION_BITS: u32 = 52;
const MIN_EXPONENT: i32 = -1074;

/// The magnitude of a finite float as `mantissa * 2^exponent`.
#[inline]
pub fn decompose(value: f64) -> (u64, i32) {
    let bits = value.abs().to_bits();
    let fraction = bits & ((1 << FRACTION_BITS) - 1);
    match (bits >> FRACTION_BITS) as i32 {
        0 => (fraction, MIN_EXPONENT),
        biased => (fraction | 1 << FRACTION_BITS, biased - 1 + MIN_EXPONENT),
    }
}

/// The float nearest to `mantissa * 2^exponent`, or `None` if that overflows.
pub fn compose(mantissa: u64, exponent: i64) -> Option<f64> {
    if mantissa == 0 {
        return Some(0.0);
    }
    let exponent = exponent.clamp(-2000, 2000) as i32;
    let last_place = (exponent + mantissa.ilog2() as i32 - FRACTION_BITS as i32).max(MIN_EXPONENT);
    let rounded = match u32::try_from(exponent - last_place) {
        Ok(count) => mantissa << count,
        Err(_) => shift_right_to_even(mantissa.into(), (last_place - exponent) as u32) as u64,
    };
    // The implicit bit, and any carry out of the rounding, add themselves to the exponent field.
    let bits = (((last_place - MIN_EXPONENT) as u64) << FRACTION_BITS) + rounded;
    (bits < f64::INFINITY.to_bits()).then(|| f64::from_bits(bits))
}

/// Divides a value below 2^127 by `2^count`, rounding half to even. The count is not zero.
fn shift_right_to_even(value: u128, count: u32) -> u128 {
    if count >= 128 { 0 } else { (value + (1 << (count - 1)) - 1 + (value >> count & 1)) >> count }
}

/// `|value| * 10^places` rounded exactly to an integer, for the everyday cases where 128 bits can do it.
#[inline]
pub(crate) fn scaled_by_power_of_ten(value: f64, places: usize) -> Option<u64> {
    let (mantissa, exponent) = decompose(value);
    if places > 19 || exponent >= 0 {
        return None;
    }
    let product = u128::from(mantissa) * u128::from(10u64.pow(places as u32));
    shift_right_to_even(product, exponent.unsigned_abs()).try_into().ok()
}

/// `value * 2^exponent`, which is infinite on overflow.
pub fn ldexp(value: f64, exponent: i64) -> f64 {
    if !value.is_finite() {
        return value;
    }
    let (mantissa, scale) = decompose(value);
    compose(mantissa, exponent.saturating_add(scale.into())).unwrap_or(f64::INFINITY).copysign(value)
}

/// A fraction with magnitude in [0.5, 1) and a power of two; zeros, infinities and NaN give themselves and 0.
pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (mantissa, exponent) = decompose(value);
    let length = mantissa.ilog2() + 1;
    ((mantissa as f64 / (1u64 << length) as f64).copysign(value), exponent + length as i32)
}

/// Compares exactly; `None` for NaN.
#[inline]
pub fn compare_i64(left: i64, right: f64) -> Option<Ordering> {
    match (left as f64).partial_cmp(&right)? {
        Ordering::Equal => Some(i128::from(left).cmp(&(right as i128))),
        order => Some(order),
    }
}

#[inline]
pub fn true_div(dividend: f64, divisor: f64) -> Result<f64> {
    if divisor == 0.0 { Err(Error::DIVISION_BY_ZERO) } else { Ok(dividend / divisor) }
}

/// `dividend % divisor`, which has the divisor's sign.
#[inline]
pub fn modulo(dividend: f64, divisor: f64) -> Result<f64> {
    Ok(div_mod(dividend, divisor)?.1)
}

#[inline]
pub fn floor_div(dividend: f64, divisor: f64) -> Result<f64> {
    Ok(div_mod(dividend, divisor)?.0)
}

#[inline]
pub fn div_mod(dividend: f64, divisor: f64) -> Result<(f64, f64)> {
    let ratio = true_div(dividend, divisor)?;
    let remainder = dividend % divisor;
    let truncated = (dividend - remainder) / divisor;
    let (quotient, remainder) = if remainder == 0.0 {
        (truncated, 0f64.copysign(divisor))
    } else if (remainder < 0.0) != (divisor < 0.0) {
        (truncated - 1.0, remainder + divisor)
    } else {
        (truncated, remainder)
    };
    // The quotient is within rounding error of an integer.
    let floor = quotient.floor();
    let nearest = if quotient - floor > 0.5 { floor + 1.0 } else { floor };
    Ok((if quotient == 0.0 { 0f64.copysign(ratio) } else { nearest }, remainder))
}

/// `base ** exponent`, or `None` when the result is complex.
#[inline]
pub fn pow(base: f64, exponent: f64) -> Result<Option<f64>> {
    let power = base.powf(exponent);
    if power.is_finite() && base >= 0.0 || !base.is_finite() || !exponent.is_finite() {
        Ok(Some(power))
    } else if base == 0.0 {
        Err(Error::ZeroDivision("zero to a negative power"))
    } else if power.is_infinite() {
        Err(Error::OutOfRange)
    } else {
        Ok((!power.is_nan()).then_some(power))
    }
}

/// `round(value, places)`: the exact binary value is rounded half to even in decimal.
pub fn round(value: f64, places: i64) -> Result<f64> {
    if !value.is_finite() || places > 323 {
        return Ok(value);
    }
    let decimal = match usize::try_from(places) {
        Ok(places) => match scaled_by_power_of_ten(value, places) {
            // Both operands are exact, so the division rounds correctly.
            Some(scaled) if scaled < 1 << 53 => {
                return Ok((scaled as f64 / 10u64.pow(places as u32) as f64).copysign(value));
            }
            _ => format!("{value:.places$}"),
        },
        Err(_) => {
            // One more digit, set if there is any fraction, keeps ties apart from near ties.
            let whole = crate::Big::from_f64(value.abs())?;
            let tenths = whole.view().times(crate::Big::from(10u64).view(), UNINTERRUPTED)?;
            let tenths = tenths.view() + crate::Big::from(u64::from(value.fract() != 0.0)).view();
            let rounded =
                tenths.view().round_to_power_of_ten(places.unsigned_abs().saturating_add(1), UNINTERRUPTED)?;
            format!("{}e-1", rounded.view())
        }
    };
    let rounded = decimal.parse::<f64>().ok().filter(|rounded| rounded.is_finite());
    Ok(rounded.ok_or(Error::Overflow("rounded value too large to represent"))?.copysign(value))
}

/// `float(text)`. Unicode digits and spaces must have been made ASCII.
pub fn parse(text: &[u8]) -> Option<f64> {
    let parse_plain = |text: &[u8]| str::from_utf8(text).ok()?.parse().ok();
    let text = trim(text);
    parse_plain(text).or_else(|| parse_plain(&without_underscores(text, u8::is_ascii_digit)?))
}

/// Parses the longest prefix that is a float, with no spaces or underscores, and returns its length too.
pub fn parse_prefix(text: &[u8]) -> Option<(f64, usize)> {
    let skip_digits = |at: usize| at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let skip_sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let start = skip_sign(0);
    let spelled =
        |word: &&str| text[start..].get(..word.len()).is_some_and(|head| head.eq_ignore_ascii_case(word.as_bytes()));
    let mut end = skip_digits(start);
    if let Some(word) = ["infinity", "inf", "nan"].into_iter().find(spelled) {
        end = start + word.len();
    } else {
        if text.get(end) == Some(&b'.') {
            end = skip_digits(end + 1);
        }
        if matches!(text.get(end), Some(b'e' | b'E')) && text.get(skip_sign(end + 1)).is_some_and(u8::is_ascii_digit) {
            end = skip_digits(skip_sign(end + 1));
        }
    }
    Some((str::from_utf8(&text[..end]).ok()?.parse().ok()?, end))
}

/// `value.hex()`.
pub fn to_hex(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match decompose(value) {
        _ if !value.is_finite() => repr(value),
        (0, _) => format!("{sign}0x0.0p+0"),
        (mantissa, exponent) => {
            let (whole, fraction) = (mantissa >> FRACTION_BITS, mantissa & ((1 << FRACTION_BITS) - 1));
            format!("{sign}0x{whole}.{fraction:013x}p{:+}", exponent + FRACTION_BITS as i32)
        }
    }
}

/// `float.fromhex(text)`.
pub fn from_hex(text: &[u8]) -> Result<f64> {
    let text = trim(text);
    let (negative, unsigned) = split_sign(text);
    let invalid = || Error::value("invalid hexadecimal floating-point string");
    if matches!(unsigned.first(), Some(b'i' | b'I' | b'n' | b'N')) {
        return parse(text).ok_or_else(invalid);
    }
    let (mantissa, exponent) = parse_hex_magnitude(unsigned).ok_or_else(invalid)?;
    let magnitude = compose(mantissa, exponent);
    let magnitude = magnitude.ok_or(Error::Overflow("hexadecimal value too large to represent as a float"))?;
    Ok(if negative { -magnitude } else { magnitude })
}

fn parse_hex_magnitude(text: &[u8]) -> Option<(u64, i64)> {
    let text = text.strip_prefix(b"0x").or(text.strip_prefix(b"0X")).unwrap_or(text);
    let mut halves = text.splitn(2, |byte| byte.eq_ignore_ascii_case(&b'p'));
    let mut parts = halves.next()?.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    let (negative, power) = split_sign(halves.next().unwrap_or(b"0"));
    if power.is_empty() || whole.len() + fraction.len() == 0 {
        return None;
    }
    let power = power
        .iter()
        .try_fold(0i64, |power, &byte| Some((power * 10 + i64::from(char::from(byte).to_digit(10)?)).min(1 << 56)))?;
    let (mut mantissa, mut exponent) = (0u64, if negative { -power } else { power } - 4 * fraction.len() as i64);
    for &byte in whole.iter().chain(fraction) {
        let digit = u64::from(char::from(byte).to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    Some((mantissa, exponent))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_uses_the_exact_value() {
        let cases =
            [(2.675, 2, 2.67), (0.125, 2, 0.12), (25.0, -1, 20.0), (25.000001, -1, 30.0), (1.26e-30, 31, 1.3e-30)];
        for (value, places, expected) in cases {
            assert_eq!(round(value, places), Ok(expected));
        }
        assert!(round(1.7e308, -308).is_err());
        assert!(round(-1.0, i64::MIN).unwrap().is_sign_negative());
    }

    #[test]
    fn division_and_powers_follow_python() {
        assert_eq!(div_mod(-7.0, 2.0), Ok((-4.0, 1.0)));
        assert_eq!(div_mod(-1.0, f64::INFINITY), Ok((-1.0, f64::INFINITY)));
        assert_eq!((pow(-8.0, 0.5), pow(-2.0, 3.0)), (Ok(None), Ok(Some(-8.0))));
        assert_eq!(pow(1e300, 2.0), Err(Error::OutOfRange));
        assert_eq!(pow(0.0, f64::NEG_INFINITY), Ok(Some(f64::INFINITY)));
    }

    #[test]
    fn text_round_trips() {
        for value in [0.0, -1.5, 5e-324, f64::MAX, f64::MIN_POSITIVE, 0.1, f64::NEG_INFINITY] {
            assert_eq!(from_hex(to_hex(value).as_bytes()), Ok(value));
            assert_eq!(parse(repr(value).as_bytes()), Some(value));
        }
        assert_eq!(from_hex(b"0x1.00000000000008000000001"), Ok(1f64.next_up()));
        assert_eq!([&b" 1_0.2_5\x0b"[..], b"1_.0", b".", b"1e"].map(parse), [Some(10.25), None, None, None]);
    }
}
