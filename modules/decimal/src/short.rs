//! The everyday operations on coefficients of up to 38 digits, which stay in registers. Each gives `None` for a case that
//! it leaves to [`Calculation`]'s own.

use dashu_int::UBig;
use scoria_object::prelude::*;

use crate::arithmetic::{Calculation, Rounding};
use crate::context::Context;
use crate::decimal::Decimal;
use crate::number::{Number, SMALL_POWERS, small, small_digit_count};
use crate::signals::{INEXACT, ROUNDED};

/// The most digits that are sure to leave room for a sum.
const DIGITS: i64 = 38;

#[derive(Clone, Copy)]
pub struct Short {
    negative: bool,
    coefficient: u128,
    exponent: i64,
}

/// Division in one word is a single instruction.
#[inline(always)]
fn div_rem(dividend: u128, divisor: u128) -> (u128, u128) {
    let quotient = match (u64::try_from(dividend), u64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => (dividend / divisor).into(),
        _ => dividend / divisor,
    };
    (quotient, dividend - quotient * divisor)
}

/// 2 ** 64 is one more than a multiple of five, so the words can simply be added.
#[inline(always)]
fn is_multiple_of_five(value: u128) -> bool {
    (value as u64 % 5 + (value >> 64) as u64 % 5).is_multiple_of(5)
}

/// A truncated value that, once a digit or more is dropped, rounds as the whole one would.
#[inline(always)]
fn marked((truncated, rest): (u128, u128)) -> u128 {
    truncated + u128::from(rest != 0 && is_multiple_of_five(truncated))
}

impl Short {
    #[inline(always)]
    pub fn of_number(number: &Number) -> Option<Self> {
        let coefficient = small(&number.coefficient).filter(|&value| value < SMALL_POWERS[DIGITS as usize])?;
        number.is_finite().then_some(Self { negative: number.negative, coefficient, exponent: number.exponent })
    }

    #[inline(always)]
    pub fn of(value: &Value) -> Option<Self> {
        match value.as_small_int() {
            Some(int) => Some(Self { negative: int < 0, coefficient: int.unsigned_abs().into(), exponent: 0 }),
            None => Self::of_number(&value.downcast_exact::<Decimal>()?.number),
        }
    }

    /// The coefficient at an exponent that is no greater.
    #[inline(always)]
    fn at(self, exponent: i64) -> Option<u128> {
        match self.exponent - exponent {
            0 => Some(self.coefficient),
            places @ ..DIGITS if self.coefficient < SMALL_POWERS[(DIGITS - places) as usize] => {
                Some(self.coefficient * SMALL_POWERS[places as usize])
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn compare(self, other: Self) -> Option<std::cmp::Ordering> {
        let exponent = self.exponent.min(other.exponent);
        let signed =
            |short: Self| short.at(exponent).map(|size| if short.negative { -(size as i128) } else { size as i128 });
        Some(signed(self)?.cmp(&signed(other)?))
    }

    /// Drops from 1 to 38 digits.
    #[inline(always)]
    fn shortened(self, calculation: &mut Calculation, dropped: i64) -> Self {
        let unit = SMALL_POWERS[dropped as usize];
        let (kept, rest) = div_rem(self.coefficient, unit);
        let (rounding, against_half) = (calculation.settings.rounding, rest.cmp(&(unit / 2)));
        let away =
            rest != 0 && rounding.goes_away(self.negative, against_half, kept % 2 == 1, || is_multiple_of_five(kept));
        calculation.signals |= if rest == 0 { ROUNDED } else { ROUNDED | INEXACT };
        Self { coefficient: kept + u128::from(away), exponent: self.exponent + dropped, ..self }
    }

    /// Rounds to the precision.
    #[inline(always)]
    fn fit(self, calculation: &mut Calculation) -> Option<Self> {
        let (precision, digits) = (calculation.settings.precision, small_digit_count(self.coefficient));
        if !calculation.settings.is_ordinary(self.exponent + digits - 1) {
            return None;
        }
        if digits <= precision {
            return Some(self);
        }
        let rounded = self.shortened(calculation, digits - precision);
        let has_carried = rounded.coefficient == SMALL_POWERS[precision as usize];
        Some(if has_carried { rounded.shortened(calculation, 1) } else { rounded })
    }
}

#[inline(always)]
pub fn add(calculation: &mut Calculation, left: Short, right: Short) -> Option<Short> {
    let (coarse, fine) = if left.exponent >= right.exponent { (left, right) } else { (right, left) };
    let (first, second, exponent) = match coarse.at(fine.exponent) {
        Some(aligned) => (aligned, fine.coefficient, fine.exponent),
        None => {
            // The sum has too many digits, and the last of them only decide the rounding.
            let places = DIGITS - small_digit_count(coarse.coefficient);
            let exponent = coarse.exponent - places;
            let unit = SMALL_POWERS[(exponent - fine.exponent).clamp(0, DIGITS) as usize];
            let tail = marked(div_rem(fine.coefficient, unit));
            let has_digits_to_spare =
                calculation.settings.precision < DIGITS - 2 && tail < SMALL_POWERS[DIGITS as usize - 2];
            if coarse.coefficient == 0 || places == 0 || !has_digits_to_spare {
                return None;
            }
            (coarse.at(exponent)?, tail, exponent)
        }
    };
    let (negative, coefficient) = match coarse.negative == fine.negative {
        true => (fine.negative, first + second),
        false if first == second => (calculation.settings.rounding == Rounding::Floor, 0),
        false => (if first > second { coarse.negative } else { fine.negative }, first.abs_diff(second)),
    };
    Short { negative, coefficient, exponent }.fit(calculation)
}

#[inline(always)]
pub fn subtract(calculation: &mut Calculation, left: Short, right: Short) -> Option<Short> {
    add(calculation, left, Short { negative: !right.negative, ..right })
}

#[inline(always)]
pub fn multiply(calculation: &mut Calculation, left: Short, right: Short) -> Option<Short> {
    let coefficient = left.coefficient.checked_mul(right.coefficient)?;
    Short { negative: left.negative != right.negative, coefficient, exponent: left.exponent + right.exponent }
        .fit(calculation)
}

#[inline(always)]
pub fn divide(calculation: &mut Calculation, dividend: Short, divisor: Short) -> Option<Short> {
    let excess = small_digit_count(dividend.coefficient) - small_digit_count(divisor.coefficient);
    let mut places = (calculation.settings.precision + 1 - excess).max(0);
    let top = dividend.at(dividend.exponent - places).filter(|_| divisor.coefficient != 0)?;
    let (mut quotient, rest) = div_rem(top, divisor.coefficient);
    // An exact quotient keeps only the added places that it needs.
    for step in [32, 16, 8, 4, 2, 1] {
        if rest == 0
            && places >= step
            && quotient.trailing_zeros() >= step as u32
            && let (shorter, 0) = div_rem(quotient, SMALL_POWERS[step as usize])
        {
            (quotient, places) = (shorter, places - step);
        }
    }
    let exponent = dividend.exponent - divisor.exponent - places;
    Short { negative: dividend.negative != divisor.negative, coefficient: marked((quotient, rest)), exponent }
        .fit(calculation)
}

#[inline(always)]
pub fn quantize(calculation: &mut Calculation, number: Short, model: Short) -> Option<Short> {
    let result = match model.exponent - number.exponent {
        _ if number.coefficient == 0 => return None,
        ..=0 => Short { coefficient: number.at(model.exponent)?, exponent: model.exponent, ..number },
        dropped @ ..=DIGITS => number.shortened(calculation, dropped),
        _ => return None,
    };
    (small_digit_count(result.coefficient) <= calculation.settings.precision).then(|| result.fit(calculation))?
}

/// Runs one of the operations above, if it applies.
#[inline(always)]
pub fn operate(
    vm: &Vm,
    context: &Context,
    mut calculation: Calculation,
    [left, right]: [&Value; 2],
    operation: impl FnOnce(&mut Calculation, Short, Short) -> Option<Short>,
) -> Option<PyResult> {
    let Short { negative, coefficient, exponent } = operation(&mut calculation, Short::of(left)?, Short::of(right)?)?;
    let result = || Decimal::new(Number::finite(negative, UBig::from_dword(coefficient), exponent)).into();
    Some(context.signal(vm, calculation.signals).map(|()| result()))
}
