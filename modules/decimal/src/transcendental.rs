//! Exponentials, logarithms and powers, correctly rounded.
//!
//! Each is computed in binary fixed point, to more digits than are wanted and with an error under one unit of the last.
//! If the bounds that this gives round alike, that is the answer. If not, it is computed again with more digits.

use std::cell::RefCell;

use dashu_int::ops::{BitTest, DivRemEuclid, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

use crate::arithmetic::{Calculation, Rounding};
use crate::number::{Number, digit_count, power_of_ten};

/// Operands are left to the general implementation past this many digits either side of the point.
const MAX_DIGITS: i64 = 1 << 20;
/// Covers the truncations in a series, and multiplying a logarithm by an exponent below `MAX_DIGITS`.
const GUARD_BITS: usize = 56;

/// Fixed-point arithmetic with this many bits after the point.
#[derive(Clone, Copy)]
struct Scale(usize);

impl Scale {
    fn for_digits(digits: i64) -> Self {
        Self(digits as usize * 10 / 3 + GUARD_BITS)
    }

    /// `value * number`.
    fn times(value: IBig, number: &Number) -> IBig {
        let (product, shift) = (value * &number.coefficient, power_of_ten(number.exponent.unsigned_abs()));
        let magnitude = if number.exponent < 0 { product / shift } else { product * shift };
        if number.negative { -magnitude } else { magnitude }
    }

    fn one(self) -> IBig {
        IBig::ONE << self.0
    }

    /// For `x` from 0 to 3. The series converges quickly on a fraction of `x`, and squaring undoes the halving.
    fn exp(self, x: UBig) -> UBig {
        let halvings = self.0.isqrt() / 2 + 2;
        let bits = self.0 + halvings;
        let (mut sum, mut term, mut index) = ((UBig::ONE << bits) + &x, x.clone(), 1_u32);
        while !term.is_zero() {
            index += 1;
            term = ((term * &x) >> bits) / index;
            sum += &term;
        }
        (0..halvings).fold(sum, |power, _| power.sqr() >> bits) >> halvings
    }

    /// For `x` from 1 to 10. A float gives the first bits, and leaves a ratio near 1 whose series is short.
    fn ln(self, x: UBig) -> IBig {
        let leading = u64::try_from(&x >> (self.0 - 52)).unwrap_or_default() as f64 / 2_f64.powi(52);
        let guess = UBig::from((leading.ln() * 2_f64.powi(52)) as u64) << (self.0 - 52);
        let reached = self.exp(guess.clone());
        let ratio = ((IBig::from(x.clone()) - &reached) << self.0) / (x + reached);
        let (square, mut power, mut sum) = (ratio.sqr() >> self.0, (&ratio).unsigned_abs(), UBig::ZERO);
        for odd in (1_u32..).step_by(2) {
            if power.is_zero() {
                break;
            }
            sum += &power / odd;
            power = (power * &square) >> self.0;
        }
        IBig::from_parts(ratio.sign(), sum << 1) + guess
    }

    fn ln_10(self) -> IBig {
        thread_local!(static KNOWN: RefCell<(usize, IBig)> = const { RefCell::new((0, IBig::ZERO)) });
        KNOWN.with_borrow_mut(|(bits, known)| {
            if *bits < self.0 {
                (*bits, *known) = (self.0, self.ln(UBig::from(10u8) << self.0));
            }
            &*known >> (*bits - self.0)
        })
    }

    fn ln_of(self, number: &Number) -> IBig {
        let mantissa = (&number.coefficient << self.0) / power_of_ten(digit_count(&number.coefficient) as u64 - 1);
        self.ln(mantissa) + self.ln_10() * number.adjusted()
    }

    /// `value * 10 ** exponent`, with `digits` digits after the point of `value`.
    fn to_decimal(self, value: IBig, digits: i64, exponent: i64) -> Number {
        let (sign, magnitude) = value.into_parts();
        Number::finite(sign == Sign::Negative, (magnitude * power_of_ten(digits as u64)) >> self.0, exponent - digits)
    }

    fn exp_to_decimal(self, x: IBig, digits: i64) -> Option<Number> {
        let (tens, rest) = x.div_rem_euclid(self.ln_10());
        let tens = i64::try_from(tens).ok().filter(|tens| tens.abs() < MAX_DIGITS)?;
        Some(self.to_decimal(self.exp(rest).into(), digits, tens))
    }
}

fn is_ordinary(number: &Number) -> bool {
    !number.is_zero() && number.exponent.abs() < MAX_DIGITS && number.adjusted().abs() < MAX_DIGITS
}

fn is_power_of_ten(number: &Number) -> bool {
    !number.coefficient.bit(0) && number.coefficient == power_of_ten(digit_count(&number.coefficient) as u64 - 1)
        || number.coefficient.is_one()
}

/// Whether the logarithm exists, and is not zero.
fn has_logarithm(number: &Number) -> bool {
    is_ordinary(number) && !number.negative && !(number.adjusted() == 0 && is_power_of_ten(number))
}

impl Calculation {
    /// Rounds an inexact result, given a way to get it to any number of digits.
    fn settle(&mut self, approximate: impl Fn(i64) -> Option<Number>) -> Option<Number> {
        let precision = Some(self.settings.precision).filter(|&precision| precision < MAX_DIGITS)?;
        for extra in [6, 24, 96] {
            let near = approximate(precision + extra)?;
            if digit_count(&near.coefficient) < precision + 3 {
                continue;
            }
            // The final 1 stands for the digits that follow.
            let bound = |coefficient: UBig| Number::finite(near.negative, coefficient * 10u8 + 1u8, near.exponent - 1);
            let low = Self::new(self.settings).fit(bound(&near.coefficient - 2u8))?;
            let high = self.fit(bound(&near.coefficient + 2u8))?;
            if (&low.coefficient, low.exponent) == (&high.coefficient, high.exponent) {
                return Some(high);
            }
        }
        None
    }

    pub fn exp(&mut self, x: &Number) -> Option<Number> {
        self.settings.rounding = Rounding::HalfEven;
        (is_ordinary(x) && x.adjusted() < 7).then_some(())?;
        self.settle(|digits| {
            let scale = Scale::for_digits(digits);
            scale.exp_to_decimal(Scale::times(scale.one(), x), digits)
        })
    }

    pub fn ln(&mut self, x: &Number) -> Option<Number> {
        self.settings.rounding = Rounding::HalfEven;
        has_logarithm(x).then_some(())?;
        self.settle(|digits| {
            let scale = Scale::for_digits(digits);
            Some(scale.to_decimal(scale.ln_of(x), digits, 0))
        })
    }

    pub fn log10(&mut self, x: &Number) -> Option<Number> {
        self.settings.rounding = Rounding::HalfEven;
        (is_ordinary(x) && !x.negative).then_some(())?;
        if is_power_of_ten(x) {
            return self.fit(Number::finite(x.adjusted() < 0, x.adjusted().unsigned_abs().into(), 0));
        }
        self.settle(|digits| {
            let scale = Scale::for_digits(digits);
            Some(scale.to_decimal((scale.ln_of(x) << scale.0) / scale.ln_10(), digits, 0))
        })
    }

    /// A power that is too long to be exact, or whose exponent is not whole, which the specification calls inexact too.
    pub fn inexact_power(&mut self, base: &Number, exponent: &Number) -> Option<Number> {
        (has_logarithm(base) && is_ordinary(exponent) && exponent.adjusted() < 20).then_some(())?;
        self.settle(|digits| {
            let scale = Scale::for_digits(digits + exponent.adjusted().max(0) + 1);
            scale.exp_to_decimal(Scale::times(scale.ln_of(base), exponent), digits)
        })
    }
}
