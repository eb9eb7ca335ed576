//! The common operations on finite numbers. Each gives `None` for a case that it leaves to the general implementation.

use std::cmp::Ordering;

use dashu_int::UBig;
use dashu_int::ops::{BitTest, DivRem, SquareRootRem};
use scoria_object::heap::alloc::has_room_for;

use crate::number::{Kind, Number, ROOM_PER_DIGIT, digit_count, power_of_ten};
use crate::signals::{DIVISION_IMPOSSIBLE, DIVISION_UNDEFINED, INEXACT, OUT_OF_MEMORY, ROUNDED};

/// No coefficient is lengthened by more digits than this.
const MAX_SHIFT: i64 = 1 << 30;

/// Whether a coefficient of this many digits can be made and worked on. The library cannot report a lack of memory.
#[inline]
pub fn has_room_for_digits(digits: i64) -> bool {
    digits < 1 << 18 || digits <= MAX_SHIFT && has_room_for(digits as usize * ROOM_PER_DIGIT)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Up,
    Down,
    Ceiling,
    Floor,
    HalfUp,
    HalfDown,
    HalfEven,
    ZeroFiveUp,
}

impl Rounding {
    pub const ALL: [(Self, &str); 8] = [
        (Self::Up, "ROUND_UP"),
        (Self::Down, "ROUND_DOWN"),
        (Self::Ceiling, "ROUND_CEILING"),
        (Self::Floor, "ROUND_FLOOR"),
        (Self::HalfUp, "ROUND_HALF_UP"),
        (Self::HalfDown, "ROUND_HALF_DOWN"),
        (Self::HalfEven, "ROUND_HALF_EVEN"),
        (Self::ZeroFiveUp, "ROUND_05UP"),
    ];

    /// Whether dropping something that is not zero adds one to the magnitude that is kept.
    #[inline(always)]
    pub fn goes_away(
        self,
        negative: bool,
        against_half: Ordering,
        is_odd: bool,
        ends_in_0_or_5: impl Fn() -> bool,
    ) -> bool {
        match self {
            Self::Up => true,
            Self::Down => false,
            Self::Ceiling => !negative,
            Self::Floor => negative,
            Self::HalfUp => against_half.is_ge(),
            Self::HalfDown => against_half.is_gt(),
            Self::HalfEven => against_half.then(is_odd.cmp(&false)).is_gt(),
            Self::ZeroFiveUp => ends_in_0_or_5(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub precision: i64,
    pub rounding: Rounding,
    pub min_exponent: i64,
    pub max_exponent: i64,
    pub clamp: bool,
    pub capitals: bool,
}

impl Settings {
    /// Whether a result whose first digit has this exponent is clear of overflow, underflow and clamping.
    #[inline(always)]
    pub fn is_ordinary(&self, first: i64) -> bool {
        (self.min_exponent..self.max_exponent - if self.clamp { self.precision } else { 0 }).contains(&first)
    }
}

/// One operation's settings, and the signals that it has raised.
pub struct Calculation {
    pub settings: Settings,
    pub signals: u32,
}

impl Calculation {
    #[inline]
    pub fn new(settings: Settings) -> Self {
        Self { settings, signals: 0 }
    }

    fn fail(&mut self, signal: u32) -> Option<Number> {
        self.signals |= signal;
        Some(Number::special(false, Kind::QuietNan))
    }

    /// `coefficient * 10 ** places`.
    #[inline]
    fn lengthened(&mut self, coefficient: &UBig, places: i64) -> UBig {
        if places == 0 || coefficient.is_zero() {
            return coefficient.clone();
        }
        if !has_room_for_digits(places) {
            self.signals |= OUT_OF_MEMORY;
            return coefficient.clone();
        }
        coefficient * power_of_ten(places as u64)
    }

    /// The number with another exponent, rounded if that is greater.
    pub fn rescale(&mut self, number: &Number, exponent: i64) -> Number {
        let dropped = exponent - number.exponent;
        if dropped <= 0 || number.coefficient.is_zero() {
            return Number::finite(number.negative, self.lengthened(&number.coefficient, (-dropped).max(0)), exponent);
        }
        let unit = power_of_ten(dropped.min(number.coefficient.bit_len() as i64 / 3 + 2) as u64);
        let (kept, rest) = (&number.coefficient).div_rem(&unit);
        let (rounding, against_half) = (self.settings.rounding, (&rest << 1).cmp(&unit));
        let away =
            !rest.is_zero() && rounding.goes_away(number.negative, against_half, kept.bit(0), || &kept % 5u8 == 0);
        self.signals |= if rest.is_zero() { ROUNDED } else { ROUNDED | INEXACT };
        Number::finite(number.negative, if away { kept + 1u8 } else { kept }, exponent)
    }

    /// Rounds to the precision.
    #[inline]
    pub fn fit(&mut self, mut number: Number) -> Option<Number> {
        let (precision, digits) = (self.settings.precision, digit_count(&number.coefficient));
        if !self.settings.is_ordinary(number.exponent + digits - 1) {
            return None;
        }
        if digits > precision {
            number = self.rescale(&number, number.exponent + digits - precision);
            if digit_count(&number.coefficient) > precision {
                number = self.rescale(&number, number.exponent + 1);
            }
        }
        Some(number)
    }

    fn signed(&mut self, number: &Number, negative: bool) -> Option<Number> {
        self.fit(number.with_sign(negative && (!number.is_zero() || self.settings.rounding == Rounding::Floor)))
    }

    pub fn plus(&mut self, number: &Number) -> Option<Number> {
        self.signed(number, number.negative)
    }

    pub fn minus(&mut self, number: &Number) -> Option<Number> {
        self.signed(number, !number.negative)
    }

    pub fn abs(&mut self, number: &Number) -> Option<Number> {
        self.signed(number, false)
    }

    pub fn add(&mut self, left: &Number, right: &Number) -> Option<Number> {
        self.sum((left, left.negative), (right, right.negative))
    }

    pub fn subtract(&mut self, left: &Number, right: &Number) -> Option<Number> {
        self.sum((left, left.negative), (right, !right.negative))
    }

    #[inline]
    fn sum(&mut self, left: (&Number, bool), right: (&Number, bool)) -> Option<Number> {
        let ((coarse, coarse_sign), (mut fine, fine_sign)) =
            if left.0.exponent >= right.0.exponent { (left, right) } else { (right, left) };
        // A term far below the precision only decides the rounding, as any tiny one would.
        let floor = coarse.exponent - self.settings.precision - 2;
        let stand_in;
        if fine.exponent < floor && !coarse.is_zero() && fine.adjusted() < floor {
            stand_in = Number::finite(fine_sign, u8::from(!fine.is_zero()).into(), floor);
            fine = &stand_in;
        }
        let aligned =
            self.lengthened(&coarse.coefficient, if coarse.is_zero() { 0 } else { coarse.exponent - fine.exponent });
        let (negative, coefficient) = match aligned.cmp(&fine.coefficient) {
            _ if coarse_sign == fine_sign => (fine_sign, aligned + &fine.coefficient),
            Ordering::Greater => (coarse_sign, aligned - &fine.coefficient),
            Ordering::Less => (fine_sign, &fine.coefficient - aligned),
            Ordering::Equal => (self.settings.rounding == Rounding::Floor, UBig::ZERO),
        };
        self.fit(Number::finite(negative, coefficient, fine.exponent))
    }

    pub fn multiply(&mut self, left: &Number, right: &Number) -> Option<Number> {
        self.fit(Number::finite(
            left.negative != right.negative,
            &left.coefficient * &right.coefficient,
            left.exponent + right.exponent,
        ))
    }

    /// Rounds a truncated result, which has digits to spare. An exact one is brought as near as it goes to `ideal`.
    fn fit_truncated(&mut self, mut number: Number, exact: bool, ideal: i64) -> Option<Number> {
        if exact {
            strip_zeros(&mut number, ideal);
        } else if &number.coefficient % 5u8 == 0 {
            number.coefficient += 1u8;
        }
        self.fit(number)
    }

    pub fn divide(&mut self, dividend: &Number, divisor: &Number) -> Option<Number> {
        if divisor.is_zero() {
            return dividend.is_zero().then(|| self.fail(DIVISION_UNDEFINED))?;
        }
        let needed =
            (digit_count(&divisor.coefficient) - digit_count(&dividend.coefficient) + self.settings.precision + 1)
                .max(0);
        // A quotient that ends does so within as many places as the divisor has bits, which matters at huge precisions.
        let enough_if_exact = if needed > 1000 { needed.min(divisor.coefficient.bit_len() as i64) } else { needed };
        let mut attempt =
            |places| (places, self.lengthened(&dividend.coefficient, places).div_rem(&divisor.coefficient));
        let (places, (quotient, rest)) = Some(attempt(enough_if_exact))
            .filter(|(places, (_, rest))| *places == needed || rest.is_zero())
            .unwrap_or_else(|| attempt(needed));
        let ideal = dividend.exponent - divisor.exponent;
        self.fit_truncated(
            Number::finite(dividend.negative != divisor.negative, quotient, ideal - places),
            rest.is_zero(),
            ideal,
        )
    }

    /// The truncated quotient and the remainder, both still to be fitted.
    fn whole_division(&mut self, dividend: &Number, divisor: &Number) -> Option<(Number, Number)> {
        let (exponent, excess) = (dividend.exponent.min(divisor.exponent), dividend.adjusted() - divisor.adjusted());
        if divisor.is_zero() || excess < -10_000 || dividend.is_zero() && excess > 10_000 {
            return None;
        }
        if excess <= self.settings.precision || dividend.is_zero() {
            let [top, bottom] =
                [dividend, divisor].map(|number| self.lengthened(&number.coefficient, number.exponent - exponent));
            let (quotient, rest) = top.div_rem(bottom);
            if digit_count(&quotient) <= self.settings.precision {
                return Some((
                    Number::finite(dividend.negative != divisor.negative, quotient, 0),
                    Number::finite(dividend.negative, rest, exponent),
                ));
            }
        }
        self.fail(DIVISION_IMPOSSIBLE).map(|nan| (nan.clone(), nan))
    }

    pub fn divide_int(&mut self, dividend: &Number, divisor: &Number) -> Option<Number> {
        self.whole_division(dividend, divisor).and_then(|(quotient, _)| self.fit(quotient))
    }

    pub fn remainder(&mut self, dividend: &Number, divisor: &Number) -> Option<Number> {
        self.whole_division(dividend, divisor).and_then(|(_, rest)| self.fit(rest))
    }

    pub fn fma(&mut self, left: &Number, right: &Number, addend: &Number) -> Option<Number> {
        let exponent = Some(left.exponent + right.exponent).filter(|exponent| exponent.abs() < MAX_SHIFT)?;
        self.add(
            &Number::finite(left.negative != right.negative, &left.coefficient * &right.coefficient, exponent),
            addend,
        )
    }

    pub fn power(&mut self, base: &Number, exponent: &Number) -> Option<Number> {
        if base.is_zero() || exponent.exponent.abs() > 1 << 10 {
            return None;
        }
        let unit = power_of_ten(exponent.exponent.unsigned_abs());
        let (whole, fraction) = if exponent.exponent < 0 {
            (&exponent.coefficient).div_rem(unit)
        } else {
            (&exponent.coefficient * unit, UBig::ZERO)
        };
        if !fraction.is_zero() {
            return self.inexact_power(base, exponent);
        }
        let count = u32::try_from(whole).ok().filter(|_| base.exponent.abs() <= 1 << 20)?;
        let length = i64::from(count).saturating_mul(digit_count(&base.coefficient));
        // Without trailing zeros, a power or its reciprocal has at least 0.3 digits a factor, which cannot all fit.
        if length > 1000
            && i64::from(count) > self.settings.precision.saturating_mul(4)
            && &base.coefficient % 10u8 != 0
            && !base.coefficient.is_one()
            && !base.negative
        {
            return self.inexact_power(base, exponent);
        }
        if length > 20_000.max(self.settings.precision) || !has_room_for_digits(length) {
            return None;
        }
        let exact = Number::finite(
            base.negative && count % 2 == 1,
            base.coefficient.pow(count as usize),
            base.exponent * i64::from(count),
        );
        if exponent.negative { self.divide(&Number::finite(false, UBig::ONE, 0), &exact) } else { self.fit(exact) }
    }

    pub fn sqrt(&mut self, number: &Number) -> Option<Number> {
        if number.negative || number.is_zero() || self.settings.precision > MAX_SHIFT / 4 {
            return None;
        }
        let (ideal, extra) =
            (number.exponent >> 1, (self.settings.precision + 2 - digit_count(&number.coefficient) / 2).max(0));
        let (root, rest) = self.lengthened(&number.coefficient, 2 * extra + (number.exponent & 1)).sqrt_rem();
        self.settings.rounding = Rounding::HalfEven;
        self.fit_truncated(Number::finite(false, root, ideal - extra), rest.is_zero(), ideal)
    }

    pub fn quantize(&mut self, number: &Number, model: &Number) -> Option<Number> {
        let precision = self.settings.precision;
        if number.adjusted() - model.exponent >= precision {
            return None;
        }
        let result = self.rescale(number, model.exponent);
        if digit_count(&result.coefficient) > precision { None } else { self.fit(result) }
    }

    pub fn round_signalling(&mut self, number: &Number) -> Option<Number> {
        Some(self.rescale(number, number.exponent.max(0)))
    }

    pub fn round_quietly(&mut self, number: &Number) -> Option<Number> {
        self.round_signalling(number).inspect(|_| self.signals = 0)
    }

    pub fn normalize(&mut self, number: &Number) -> Option<Number> {
        let mut number = self.fit(number.clone()).filter(|_| !self.settings.clamp)?;
        let ideal = if number.is_zero() { 0 } else { i64::MAX };
        number.exponent = number.exponent.min(ideal);
        strip_zeros(&mut number, ideal);
        Some(number)
    }

    pub fn scaleb(&mut self, number: &Number, scale: &Number) -> Option<Number> {
        let places = i64::try_from(&scale.coefficient)
            .ok()
            .filter(|&places| scale.exponent == 0 && places <= self.settings.max_exponent)?;
        self.fit(Number { exponent: number.exponent + if scale.negative { -places } else { places }, ..number.clone() })
    }

    /// Equal numbers are told apart by their signs and exponents.
    fn pick(&mut self, left: &Number, right: &Number, wanted: Ordering) -> Option<Number> {
        let by_exponent =
            if left.negative { right.exponent.cmp(&left.exponent) } else { left.exponent.cmp(&right.exponent) };
        let order = left.compare(right)?.then(right.negative.cmp(&left.negative)).then(by_exponent);
        self.fit(if order == wanted { left } else { right }.clone())
    }

    pub fn max(&mut self, left: &Number, right: &Number) -> Option<Number> {
        self.pick(left, right, Ordering::Greater)
    }

    pub fn min(&mut self, left: &Number, right: &Number) -> Option<Number> {
        self.pick(left, right, Ordering::Less)
    }

    pub fn copy_sign(&mut self, number: &Number, sign: &Number) -> Option<Number> {
        Some(number.with_sign(sign.negative))
    }

    pub fn compare(&mut self, left: &Number, right: &Number) -> Option<Number> {
        left.compare(right).map(|order| Number::finite(order.is_lt(), u8::from(order.is_ne()).into(), 0))
    }
}

/// Drops trailing zeros, raising the exponent as far as `ideal`.
fn strip_zeros(number: &mut Number, ideal: i64) {
    let Some(twos) = number.coefficient.trailing_zeros() else {
        number.exponent = ideal;
        return;
    };
    // Each zero needs a factor of two. Their number is found a bit at a time, so a long run takes few divisions.
    let most = ideal.saturating_sub(number.exponent).min(twos as i64);
    if most <= 0 || &number.coefficient % 5u8 != 0 {
        return;
    }
    for places in (0..=most.ilog2()).rev().map(|bit| 1 << bit) {
        if number.exponent + places <= ideal
            && let (shorter, rest) = (&number.coefficient).div_rem(power_of_ten(places as u64))
            && rest.is_zero()
        {
            (number.coefficient, number.exponent) = (shorter, number.exponent + places);
        }
    }
}
