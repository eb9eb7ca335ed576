//! The digit loops, checked against `dashu` on operands rich in carries.

use super::*;
use crate::UNINTERRUPTED;
use dashu_int::IBig;

fn samples() -> Vec<Big> {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut next = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as u32
    };
    let lengths = [0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 11, 12, 40, 41].repeat(8);
    let sample = |length| {
        let digit = |_| [0, 1, DIGIT_MASK, DIGIT_MASK, next() & DIGIT_MASK][next() as usize % 5];
        let digits = (0..length).map(digit).collect();
        Big::new(next() % 2 == 0, digits)
    };
    lengths.into_iter().map(sample).collect()
}

fn oracle(value: &Big) -> IBig {
    assert!(value.digits.iter().all(|&digit| digit <= DIGIT_MASK) && value.digits.last() != Some(&0));
    let magnitude = value.digits.iter().rev().fold(IBig::ZERO, |sum, &digit| (sum << 30) + digit);
    if value.negative { -magnitude } else { magnitude }
}

fn big(text: &str) -> Big {
    Big::parse(text.as_bytes(), 0, 0).unwrap()
}

#[test]
fn binary_operations_agree_with_the_oracle() {
    let samples: Vec<_> = samples().into_iter().map(|value| (oracle(&value), value)).collect();
    for ((x, left), (y, right)) in samples.iter().flat_map(|left| samples.iter().map(move |right| (left, right))) {
        let (left, right) = (left.view(), right.view());
        assert_eq!(left.cmp(&right), x.cmp(y));
        assert_eq!([left + right, left - right].each_ref().map(oracle), [x + y, x - y]);
        assert_eq!([left & right, left | right, left ^ right].each_ref().map(oracle), [x & y, x | y, x ^ y]);
        assert_eq!(oracle(&left.times(right, UNINTERRUPTED).unwrap()), x * y);
        if let Ok((quotient, remainder)) = left.div_mod(right, UNINTERRUPTED) {
            assert_eq!(oracle(&quotient) * y + oracle(&remainder), *x);
            assert!(remainder.view().abs() < right.abs());
            assert!(remainder.view().is_zero() || remainder.negative == right.negative);
            assert_eq!(left.floor_div(right, UNINTERRUPTED), Ok(quotient));
        }
    }
}

#[test]
fn shifts_text_and_bytes_agree_with_the_oracle() {
    for value in samples() {
        let (view, expected) = (value.view(), oracle(&value));
        for count in [0, 1, 29, 30, 31, 95] {
            assert_eq!(oracle(&view.shift_left(count).unwrap()), &expected << count as usize);
            assert_eq!(oracle(&view.shift_right(count)), &expected >> count as usize);
        }
        assert_eq!(view.to_string(), expected.to_string());
        for text in [2, 8, 16].map(|radix| view.to_prefixed(radix).unwrap()).into_iter().chain([view.to_string()]) {
            assert_eq!(big(&text), value);
        }
        let mut bytes = vec![0; view.bit_length() as usize / 8 + 1];
        for little_endian in [false, true] {
            assert!(view.to_bytes(&mut bytes, little_endian, true));
            assert_eq!(Big::from_bytes(&bytes, little_endian, true), value);
        }
    }
}

#[test]
fn floats_round_half_to_even() {
    let power = |exponent| BigRef::ONE.shift_left(exponent).unwrap();
    assert_eq!(big("0x20000000000001_0000000000").view().to_f64(), Ok(2f64.powi(93)));
    assert_eq!(big("0x20000000000001_0000000001").view().to_f64(), Ok(2f64.powi(93).next_up()));
    assert!((power(1024).view() - BigRef::ONE).view().to_f64().is_err());
    assert_eq!(BigRef::ONE.true_div(power(1075).view()), Ok(0.0));
    assert_eq!(big("3").view().true_div(power(1075).view()), Ok(1e-323));
    assert_eq!(big("-1").view().true_div(big("3").view()), Ok(-1.0 / 3.0));
    assert_eq!(big("0x20000000000001").view().compare_f64(2f64.powi(53)), Some(Ordering::Greater));
}

#[test]
fn number_theory() {
    let pow_mod =
        |base, exponent, modulus| big(base).view().pow_mod(big(exponent).view(), big(modulus).view(), UNINTERRUPTED);
    assert_eq!(pow_mod("38", "-1", "97"), Ok(big("23")));
    assert_eq!(pow_mod("-2", "3", "-5"), Ok(big("-3")));
    assert_eq!(pow_mod("3", "0x1fffffffffffffffffffffe", "0x1ffffffffffffffffffffff"), Ok(big("1")));
    assert!(pow_mod("2", "-1", "4").is_err() && pow_mod("0", "-1", "4").is_err());
    let huge = big("-6").view().pow_u64(200).unwrap();
    assert_eq!(huge.view().isqrt(UNINTERRUPTED), big("6").view().pow_u64(100));
    assert_eq!(huge.view().gcd(big("-1500").view(), UNINTERRUPTED), Ok(big("12")));
    assert_eq!(big("-250").view().round_to_power_of_ten(2, UNINTERRUPTED), Ok(big("-200")));
}

#[test]
fn work_in_steps_agrees_with_the_oracle() {
    use dashu_int::ops::{Gcd, SquareRoot, UnsignedAbs};
    let power = |value: &Big, exponent| value.view().abs().pow_u64(exponent).unwrap();
    let bases: Vec<_> = samples().into_iter().filter(|value| value.digits.len() > 6).take(12).collect();
    let mut operands: Vec<_> = bases.iter().flat_map(|base| [1, 3, 8].map(|exponent| power(base, exponent))).collect();
    operands.extend([0, 1, 2].map(|less| power(&big("2"), 5000).view() - Big::from(less as u64).view()));
    for (left, right) in operands.iter().flat_map(|left| operands.iter().map(move |right| (left.view(), right.view())))
    {
        let [x, y] = [left, right].map(|operand| oracle(&operand.to_big()));
        let product = left.times(right, UNINTERRUPTED).unwrap();
        assert_eq!(oracle(&product), &x * &y);
        for dividend in [left.to_big(), product.view() - BigRef::ONE, product] {
            let ((quotient, remainder), whole) =
                (dividend.view().div_mod(right, UNINTERRUPTED).unwrap(), oracle(&dividend));
            assert_eq!((oracle(&quotient), oracle(&remainder)), (&whole / &y, &whole % &y));
            assert_eq!(oracle(&dividend.view().isqrt(UNINTERRUPTED).unwrap()).unsigned_abs(), whole.sqrt());
        }
        let divisor = (&x).gcd(&y);
        assert_eq!(oracle(&left.gcd(right, UNINTERRUPTED).unwrap()).unsigned_abs(), divisor);
        let inverse = left.inverse_mod(right, UNINTERRUPTED).ok().map(|inverse| oracle(&inverse));
        assert_eq!(
            inverse.map(|inverse| inverse < y && (inverse * &x % &y).is_one()),
            divisor.is_one().then_some(true)
        );
    }
}

#[test]
fn bad_input_is_refused() {
    for text in ["", "-", "1_", "_1", "1__0", "0x", "0x__1", "010", "1 2", "0b2", "+-1"] {
        assert_eq!(Big::parse(text.as_bytes(), 0, 0), Err(ParseError::Invalid), "{text}");
    }
    assert_eq!(Big::parse(b"12345", 10, 4), Err(ParseError::TooManyDigits(5)));
    assert_eq!(BigRef::ONE.shift_left(1 << 50), Err(Error::Memory));
    assert_eq!(big("3").view().pow_u64(u64::MAX), Err(Error::Memory));
}
