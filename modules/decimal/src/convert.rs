//! Numbers from and to other Python values.

use std::borrow::Cow;

use dashu_int::UBig;
use scoria_numeric::format::{Align, Spec};
use scoria_numeric::{Big, BigRef, float};
use scoria_object::prelude::*;
use scoria_text::unicode;

use crate::arithmetic::{Calculation, Rounding, Settings};
use crate::context::{Context, LIMIT, MIN_ETINY};
use crate::decimal::Decimal;
use crate::number::{Kind, Number, ROOM_PER_DIGIT, digit_count};
use crate::signals::{CONVERSION_SYNTAX, FLOAT_OPERATION, INVALID_OPERATION, OUT_OF_MEMORY};

#[inline]
fn from_int(vm: &Vm, int: BigRef) -> PyResult<Number> {
    vm.ensure_room(int.bit_length() as usize / 3 * ROOM_PER_DIGIT)?;
    let coefficient = int.magnitude_u128().map_or_else(
        || {
            let mut bytes = vec![0; int.bit_length() as usize / 8 + 1];
            int.abs().to_bytes(&mut bytes, true, false);
            UBig::from_le_bytes(&bytes)
        },
        UBig::from,
    );
    Ok(Number::finite(int.negative, coefficient, 0))
}

pub fn int_value(negative: bool, magnitude: &UBig) -> Value {
    u128::try_from(magnitude)
        .map_or_else(|_| Big::from_bytes(&magnitude.to_le_bytes(), true, false), Big::from)
        .with_sign(negative)
        .into_value()
}

pub fn to_int(vm: &Vm, number: &Number, rounding: Rounding) -> PyResult {
    match number.kind {
        Kind::Finite => {
            let settings = Settings {
                precision: LIMIT,
                rounding,
                min_exponent: -LIMIT,
                max_exponent: LIMIT,
                clamp: false,
                capitals: true,
            };
            vm.ensure_room(number.working_room())?;
            let mut calculation = Calculation::new(settings);
            let whole = calculation.rescale(number, 0);
            if calculation.signals & OUT_OF_MEMORY != 0 {
                return Err(vm.memory_error());
            }
            Ok(int_value(number.negative, &whole.coefficient))
        }
        Kind::Infinite => raise!(vm, OverflowError, "cannot convert Infinity to integer"),
        _ => raise!(vm, ValueError, "cannot convert NaN to integer"),
    }
}

/// The exact value.
pub fn from_f64(value: f64) -> Number {
    if !value.is_finite() {
        return Number::special(value < 0.0, if value.is_nan() { Kind::QuietNan } else { Kind::Infinite });
    }
    let (mantissa, exponent) = float::decompose(value);
    let (odd, exponent) = if mantissa == 0 {
        (0, 0)
    } else {
        (mantissa >> mantissa.trailing_zeros(), exponent + mantissa.trailing_zeros() as i32)
    };
    let scale = UBig::from(if exponent < 0 { 5u8 } else { 2 }).pow(exponent.unsigned_abs() as usize);
    Number::finite(value.is_sign_negative(), scale * odd, exponent.min(0).into())
}

pub fn from_real(vm: &Vm, value: &Value) -> PyResult<Number> {
    match (value.as_f64(), value.as_int()) {
        (Some(float), _) => Ok(from_f64(float)),
        (_, Some(int)) => from_int(vm, int.view()),
        _ => raise!(vm, TypeError, "argument must be int or float"),
    }
}

/// A decimal or an int, which are what arithmetic accepts, once there is known to be room to work on it.
#[inline(always)]
pub fn operand<'a>(vm: &Vm, value: &'a Value) -> PyResult<Option<Cow<'a, Number>>> {
    match value.as_small_int() {
        Some(int) => Ok(Some(Cow::Owned(Number::finite(int < 0, int.unsigned_abs().into(), 0)))),
        None if let Some(decimal) = value.downcast::<Decimal>() => Ok(Some(Cow::Borrowed(decimal.workable(vm)?))),
        None => value.downcast::<Int>().map(|int| from_int(vm, int.view()).map(Cow::Owned)).transpose(),
    }
}

#[inline(always)]
pub fn required<'a>(vm: &Vm, value: &'a Value) -> PyResult<Cow<'a, Number>> {
    operand(vm, value)?
        .map_or_else(|| raise!(vm, TypeError, "conversion from {} to Decimal is not supported", value.type_name()), Ok)
}

fn from_parts(vm: &Vm, parts: &[Value]) -> PyResult<String> {
    let [sign, digits, exponent] = parts else {
        return raise!(vm, ValueError, "argument must be a sequence of length 3");
    };
    let Some(sign @ 0..=1) = sign.as_i64() else {
        return raise!(vm, ValueError, "sign must be an integer with the value 0 or 1");
    };
    if !digits.is_a::<Tuple>() && !digits.is_a::<List>() {
        return raise!(vm, ValueError, "coefficient must be a tuple of digits");
    }
    vm.ensure_room(vm.len(digits)?.saturating_mul(size_of::<Value>() + ROOM_PER_DIGIT))?;
    let digit = |digit: &Value| char::from_digit(digit.as_i64()?.try_into().ok()?, 10);
    let Some(digits) = vm.collect(digits)?.iter().map(digit).collect::<Option<String>>() else {
        return raise!(vm, ValueError, "coefficient must be a tuple of digits");
    };
    let sign = if sign == 1 { "-" } else { "" };
    match exponent.downcast::<Str>().map(Str::as_ascii) {
        Some(Some("F")) => Ok(format!("{sign}Inf")),
        Some(Some("n")) => Ok(format!("{sign}NaN{digits}")),
        Some(Some("N")) => Ok(format!("{sign}sNaN{digits}")),
        Some(_) => raise!(vm, ValueError, "string argument in the third position must be 'F', 'n' or 'N'"),
        None if exponent.is_a::<Int>() => Ok(format!("{sign}0{digits}E{}", vm.to_integer::<i64>(exponent, "ssize_t")?)),
        None => raise!(vm, ValueError, "exponent must be an integer"),
    }
}

/// The exact value of a constructor's argument. `lenient` allows underscores and surrounding spaces in a string.
pub fn from_any(
    vm: &Vm,
    value: &Value,
    lenient: bool,
    context: impl Fn() -> PyResult<Ref<Context>>,
) -> PyResult<Number> {
    let parsed = if let Some(string) = value.downcast::<Str>() {
        vm.ensure_room(string.len() * ROOM_PER_DIGIT)?;
        string.as_ascii().and_then(Number::parse).or_else(|| {
            let narrow = |code| match unicode::decimal_value(code) {
                Some(digit) => char::from_digit(digit, 10),
                None if unicode::is_space(code) => Some(' '),
                None => char::from_u32(code).filter(char::is_ascii),
            };
            let text: String = string.text().chars().map(narrow).collect::<Option<_>>()?;
            Number::parse(&if lenient { text.trim().replace('_', "") } else { text })
        })
    } else if let Some(float) = value.as_f64() {
        return context()?.signal(vm, FLOAT_OPERATION).map(|()| from_f64(float));
    } else if value.is_a::<Tuple>() || value.is_a::<List>() {
        Number::parse(&from_parts(vm, &vm.collect(value)?)?)
    } else {
        return required(vm, value).map(Cow::into_owned);
    };
    match parsed {
        Some(number) if !lenient || number.exponent >= MIN_ETINY && number.adjusted() <= LIMIT => Ok(number),
        other => context()?
            .signal(vm, if other.is_some() { INVALID_OPERATION } else { CONVERSION_SYNTAX })
            .map(|()| Number::special(false, Kind::QuietNan)),
    }
}

/// Formats a finite number of ordinary size. `None` for rarer requests, such as those that need the locale.
pub fn format(number: &Number, spec: &str, settings: Settings) -> Option<String> {
    let spec =
        Spec::parse(spec.as_bytes(), 0, "", |_| None).ok().filter(|spec| !spec.alternate && !spec.no_negative_zero)?;
    let is_odd_fill = spec.fill == b'0'.into() && spec.align != Align::AfterSign;
    if !number.is_finite() || number.exponent.abs() > 10_000 || spec.precision > Some(10_000) || is_odd_fill {
        return None;
    }
    let (kind, precision) = (spec.ascii_kind(), spec.precision.map(|precision| precision as i64));
    let rescale = |number: &Number, exponent| Calculation::new(settings).rescale(number, exponent);
    let fixed =
        |number: &Number| rescale(number, precision.map_or(number.exponent.min(0), |places| -places)).positional();
    // Rounding up can add a digit, which the second pass removes.
    let to_digits =
        |count: i64| (0..2).fold(number.clone(), |number, _| rescale(&number, number.adjusted() + 1 - count));
    let mark = if kind.is_ascii_uppercase() || kind == 0 && settings.capitals { 'E' } else { 'e' };
    let text = match (kind, precision.map(|count| count.max(1))) {
        (b'f' | b'F', _) => fixed(number),
        (b'%', _) => fixed(&Number { exponent: number.exponent + 2, ..number.clone() }) + "%",
        (b'e' | b'E', _) if !number.is_zero() => {
            precision.map_or(number.clone(), |places| to_digits(places + 1)).scientific(mark)
        }
        (0 | b'g' | b'G', Some(count)) if count < digit_count(&number.coefficient) => {
            to_digits(count).with_sign(false).to_text(mark)
        }
        (0 | b'g' | b'G', _) => number.with_sign(false).to_text(mark),
        _ => return None,
    };
    let (whole, tail) = text.as_bytes().split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let mut out = Vec::new();
    spec.write_number(&mut out, number.negative, "", whole, tail).ok()?;
    String::from_utf8(out).ok()
}
