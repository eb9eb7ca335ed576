//! Arithmetic on ints: on immediates if possible, then in 128 bits, and then on digits.

use scoria_numeric::{BigRef, Error};
use scoria_object::prelude::*;

use crate::operator_table;

/// `word` handles operands of up to 120 bits, and gives `None` to leave the work to `big`.
#[inline(always)]
fn apply<W: IntoValue, B: IntoValue>(
    vm: &Vm,
    left: &Value,
    right: &Value,
    word: impl Fn(i128, i128) -> Option<W>,
    big: impl Fn(BigRef, BigRef) -> scoria_numeric::Result<B>,
) -> PyResult {
    dispatch(left, right, word, |left, right| {
        vm.ensure_room(8 * (left.digits.len() + right.digits.len()))?;
        big(left, right).or_raise(vm)?.try_into_value(vm)
    })
}

/// As [`apply`], where `big` makes the object itself.
#[inline(always)]
fn dispatch<W: IntoValue>(
    left: &Value,
    right: &Value,
    word: impl Fn(i128, i128) -> Option<W>,
    big: impl Fn(BigRef, BigRef) -> PyResult,
) -> PyResult {
    if let Some(result) = narrow(left).zip(narrow(right)).and_then(|(left, right)| word(left, right)) {
        return Ok(result.into_value());
    }
    match left.as_int().zip(right.as_int()) {
        Some((left, right)) => big(left.view(), right.view()),
        None => Ok(Value::not_implemented()),
    }
}

#[inline(always)]
fn narrow(int: &Value) -> Option<i128> {
    match int.as_small_int() {
        Some(small) => Some(small.into()),
        None => int.downcast::<Int>().map(Int::view).filter(|int| int.digits.len() <= 4)?.to_i128(),
    }
}

#[inline(always)]
fn floor_div_mod(dividend: i128, divisor: i128) -> Option<(i128, i128)> {
    let quotient = match (i64::try_from(dividend), i64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => dividend.checked_div(divisor)?.into(),
        _ => dividend.checked_div(divisor)?,
    };
    let remainder = dividend - quotient * divisor;
    Some(if remainder != 0 && (remainder < 0) != (divisor < 0) {
        (quotient - 1, remainder + divisor)
    } else {
        (quotient, remainder)
    })
}

#[inline(never)]
fn sum(vm: &Vm, left: BigRef, right: BigRef) -> PyResult {
    Int::build(vm, left.sum_length(right), |digits| left.add_into(right, digits))
}

#[inline(never)]
fn product(vm: &Vm, left: BigRef, right: BigRef) -> PyResult {
    match left.short_product_length(right) {
        Some(length) => Int::build(vm, length, |digits| left.multiply_into(right, digits)),
        None => left.times(right, &vm.numeric_poll()).or_raise(vm)?.try_into_value(vm),
    }
}

fn shift_count(count: BigRef) -> scoria_numeric::Result<u64> {
    if count.negative {
        Err(Error::Value("negative shift count".into()))
    } else {
        Ok(count.to_u64().unwrap_or(u64::MAX))
    }
}

fn shift_left(vm: &Vm, int: &Value, count: &Value) -> PyResult {
    let word = |int: i128, count| (0..int.unsigned_abs().leading_zeros().into()).contains(&count).then(|| int << count);
    apply(vm, int, count, word, |int, count| int.shift_left(shift_count(count)?))
}

fn shift_right(vm: &Vm, int: &Value, count: &Value) -> PyResult {
    apply(
        vm,
        int,
        count,
        |int, count| (count >= 0).then(|| int >> count.min(127)),
        |int, count| Ok(int.shift_right(shift_count(count)?)),
    )
}

fn true_divide(vm: &Vm, dividend: &Value, divisor: &Value) -> PyResult {
    let exact = |int: i128| (int.unsigned_abs() <= 1 << 53).then_some(int as i64 as f64);
    let word = |dividend: i128, divisor: i128| match (exact(dividend), exact(divisor)) {
        _ if divisor == 0 => None,
        (Some(dividend), Some(divisor)) => Some(dividend / divisor),
        _ => {
            let [magnitude, by] = [dividend, divisor].map(i128::unsigned_abs);
            let by = u64::try_from(by).ok().filter(|_| magnitude != 0)?;
            // Scaled so, the quotient has 62 or 63 bits. With a sticky bit for the rest, they decide the rounding.
            let shift = (62 + by.ilog2()).checked_sub(magnitude.ilog2())?;
            let quotient = (magnitude << shift) / u128::from(by);
            let bits = quotient as i64 | i64::from(quotient * u128::from(by) != magnitude << shift);
            let scale = f64::from_bits(u64::from(1023 - shift) << 52);
            Some(bits as f64 * if (dividend < 0) == (divisor < 0) { scale } else { -scale })
        }
    };
    apply(vm, dividend, divisor, word, |dividend, divisor| dividend.true_div(divisor))
}

fn power(vm: &Vm, base: &Value, exponent: &Value) -> PyResult {
    if base.is_a::<Int>() && exponent.as_int().is_some_and(|exponent| exponent.view().negative) {
        return crate::float::power(vm, base, exponent);
    }
    apply(
        vm,
        base,
        exponent,
        |base, exponent| base.checked_pow(exponent.try_into().ok()?),
        |base, exponent| base.pow(exponent, &vm.numeric_poll()),
    )
}

fn and(vm: &Vm, left: &Value, right: &Value) -> PyResult {
    // Hashes and random generators cut wide products down to a word like this.
    if let Some((wide, mask)) = left.downcast::<Int>().zip(right.as_int().and_then(|mask| mask.view().to_u64())) {
        return Ok((wide.view().wrapping_u64() & mask).into_value());
    }
    apply(vm, left, right, |left, right| Some(left & right), |left, right| Ok(left & right))
}

fn or(vm: &Vm, left: &Value, right: &Value) -> PyResult {
    apply(vm, left, right, |left, right| Some(left | right), |left, right| Ok(left | right))
}

fn xor(vm: &Vm, left: &Value, right: &Value) -> PyResult {
    apply(vm, left, right, |left, right| Some(left ^ right), |left, right| Ok(left ^ right))
}

operator_table! { OPERATORS:
    ADD RADD |vm, left, right| dispatch(left, right, i128::checked_add, |left, right| sum(vm, left, right));
    SUB RSUB |vm, left, right| dispatch(left, right, i128::checked_sub, |left, right| sum(vm, left, -right));
    MUL RMUL |vm, left, right| dispatch(left, right, i128::checked_mul, |left, right| product(vm, left, right));
    FLOORDIV RFLOORDIV |vm, left, right| apply(vm, left, right, |left, right| Some(floor_div_mod(left, right)?.0), |left, right| left.floor_div(right, &vm.numeric_poll()));
    MOD RMOD |vm, left, right| apply(vm, left, right, |left, right| Some(floor_div_mod(left, right)?.1), |left, right| left.modulo(right, &vm.numeric_poll()));
    DIVMOD RDIVMOD |vm, left, right| apply(vm, left, right, floor_div_mod, |left, right| left.div_mod(right, &vm.numeric_poll()));
    TRUEDIV RTRUEDIV true_divide;
    POW RPOW power;
    LSHIFT RLSHIFT shift_left;
    RSHIFT RRSHIFT shift_right;
    AND RAND and;
    OR ROR or;
    XOR RXOR xor;
}

/// A bitwise operator, which gives a bool when both operands are.
fn logical(vm: &Vm, left: &Value, right: &Value, operator: slots::Binary) -> PyResult {
    let bits = operator(vm, left, right)?;
    Ok(if left.as_bool().and(right.as_bool()).is_some() { Value::bool(bits.as_small_int() == Some(1)) } else { bits })
}

operator_table! { LOGICAL_OPERATORS:
    AND RAND |vm, left, right| logical(vm, left, right, and);
    OR ROR |vm, left, right| logical(vm, left, right, or);
    XOR RXOR |vm, left, right| logical(vm, left, right, xor);
}
