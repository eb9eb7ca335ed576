//! `timedelta`.

use scoria_numeric::Big;
use scoria_object::assert_offsets;
use scoria_object::prelude::*;

use crate::calendar::{Clock, DAY, SECOND};

const MAX_DAYS: i128 = 999_999_999;
/// In microseconds.
pub const MIN: i128 = -MAX_DAYS * DAY as i128;
pub const MAX: i128 = (MAX_DAYS + 1) * DAY as i128 - 1;

/// A duration. Only `days` can be negative.
#[class(name = "datetime.timedelta", subclassable, methods(delta_methods))]
pub struct Delta {
    head: Object,
    c_hash: i64,
    #[member(readonly)]
    pub days: i32,
    #[member(readonly)]
    seconds: i32,
    #[member(readonly)]
    microseconds: i32,
}

assert_offsets!(Delta: days @ 24, seconds @ 28, microseconds @ 32);

impl Delta {
    #[inline]
    pub fn new(vm: &Vm, micros: i128) -> PyResult<Ref<Self>> {
        Self::new_as(vm, Self::class(), micros)
    }

    #[inline(always)]
    fn new_as(vm: &Vm, class: &Type, micros: i128) -> PyResult<Ref<Self>> {
        let days = i64::try_from(micros)
            .map_or_else(|_| micros.div_euclid(DAY.into()), |micros| micros.div_euclid(DAY).into());
        if days.abs() > MAX_DAYS {
            return raise!(vm, OverflowError, "days={days}; must have magnitude <= {MAX_DAYS}");
        }
        let rest = (micros - days * i128::from(DAY)) as i64;
        Ok(Self {
            head: Object::NEW,
            c_hash: -1,
            days: days as i32,
            seconds: (rest / SECOND) as i32,
            microseconds: (rest % SECOND) as i32,
        }
        .create_as(class))
    }

    #[inline]
    pub fn micros(&self) -> i128 {
        i128::from(self.days) * i128::from(DAY)
            + i128::from(i64::from(self.seconds) * SECOND + i64::from(self.microseconds))
    }

    fn from_int(vm: &Vm, micros: &Value) -> PyResult {
        Self::new(vm, vm.to_integer(micros, "int")?).map(Value::from)
    }

    /// Multiplies or divides by an int or a float, rounding half to even.
    fn scale(&self, vm: &Vm, number: &Value, divide: bool) -> PyResult {
        if let Some(product) =
            number.as_small_int().filter(|_| !divide).and_then(|factor| self.micros().checked_mul(factor.into()))
        {
            return Self::new(vm, product).map(Value::from);
        }
        let ratio = match number {
            _ if number.is_a::<Int>() => tuple![number, 1].into(),
            _ if number.is_a::<Float>() => vm.call_method(number, intern!("as_integer_ratio"), &[])?,
            _ => return Ok(Value::not_implemented()),
        };
        let Some([top, bottom]) = ratio.downcast::<Tuple>().map(Tuple::as_slice) else {
            let class = if ratio.is_a::<Tuple>() { &exc::ValueError } else { &exc::TypeError };
            return Err(vm.error(class, "as_integer_ratio() must return a 2-tuple"));
        };
        let (factor, divisor) = if divide { (bottom, top) } else { (top, bottom) };
        let Some((factor, divisor)) = factor.as_int().zip(divisor.as_int()) else {
            return raise!(vm, TypeError, "as_integer_ratio() must return ints");
        };
        let scaled = Big::from(self.micros())
            .view()
            .times(factor.view(), &vm.numeric_poll())
            .and_then(|product| product.view().div_mod_nearest(divisor.view(), &vm.numeric_poll()));
        Self::from_int(vm, &scaled.or_raise(vm)?.0.into_value())
    }

    fn combine(&self, vm: &Vm, other: &Self, op: BinaryOp) -> PyResult {
        vm.binary(&self.micros().into_value(), &other.micros().into_value(), op)
    }
}

#[methods]
mod delta_methods {
    #[new("(days=0, seconds=0, microseconds=0, milliseconds=0, minutes=0, hours=0, weeks=0)")]
    fn new(
        vm: &Vm,
        class: &Type,
        days: Option<&Value>,
        seconds: Option<&Value>,
        microseconds: Option<&Value>,
        milliseconds: Option<&Value>,
        minutes: Option<&Value>,
        hours: Option<&Value>,
        weeks: Option<&Value>,
    ) -> PyResult<Ref<Delta>> {
        let parts = [
            ("microseconds", microseconds, 1),
            ("milliseconds", milliseconds, 1000),
            ("seconds", seconds, SECOND),
            ("minutes", minutes, 60 * SECOND),
            ("hours", hours, 3600 * SECOND),
            ("days", days, DAY),
            ("weeks", weeks, 7 * DAY),
        ];
        let (mut total, mut leftover) = (0i128, 0.0);
        for (name, amount, unit) in parts.into_iter().filter_map(|(name, amount, unit)| Some((name, amount?, unit))) {
            let whole: i128 = match amount.as_f64() {
                Some(float) => {
                    let micros = float.fract() * unit as f64;
                    (total, leftover) = (total.saturating_add(micros as i128), leftover + micros.fract());
                    vm.to_integer(&Big::from_f64(float).or_raise(vm)?.into_value(), "int")?
                }
                None if amount.is_a::<Int>() => vm.to_integer(amount, "int")?,
                None => {
                    return raise!(
                        vm,
                        TypeError,
                        "unsupported type for timedelta {name} component: {}",
                        amount.type_name()
                    );
                }
            };
            total = total.saturating_add(whole.saturating_mul(unit.into()));
        }
        // Moving an odd total's last unit into the leftover makes a tie go to the even total.
        Delta::new_as(vm, class, (total & !1).saturating_add((leftover + (total & 1) as f64).round_ties_even() as i128))
    }

    /// Return the duration in seconds.
    #[method]
    fn total_seconds(vm: &Vm, delta: &Delta) -> PyResult {
        vm.binary(&delta.micros().into_value(), &Value::int(SECOND), BinaryOp::TrueDiv)
    }

    #[slot]
    #[slot(name = "__radd__")]
    fn __add__(vm: &Vm, left: &Delta, right: &Delta) -> PyResult<Ref<Delta>> {
        Delta::new(vm, left.micros() + right.micros())
    }

    #[slot]
    fn __sub__(vm: &Vm, left: &Delta, right: &Delta) -> PyResult<Ref<Delta>> {
        Delta::new(vm, left.micros() - right.micros())
    }

    #[slot]
    fn __rsub__(vm: &Vm, right: &Delta, left: &Delta) -> PyResult<Ref<Delta>> {
        __sub__(vm, left, right)
    }

    #[slot]
    #[slot(name = "__rmul__")]
    fn __mul__(vm: &Vm, delta: &Delta, factor: &Value) -> PyResult {
        delta.scale(vm, factor, false)
    }

    #[slot]
    fn __rtruediv__(vm: &Vm, right: &Delta, left: &Delta) -> PyResult {
        left.combine(vm, right, BinaryOp::TrueDiv)
    }

    #[slot]
    fn __rfloordiv__(vm: &Vm, right: &Delta, left: &Delta) -> PyResult {
        left.combine(vm, right, BinaryOp::FloorDiv)
    }

    #[slot]
    fn __rmod__(vm: &Vm, right: &Delta, left: &Delta) -> PyResult {
        __mod__(vm, left, right)
    }

    #[slot]
    fn __rdivmod__(vm: &Vm, right: &Delta, left: &Delta) -> PyResult {
        __divmod__(vm, left, right).map(IntoValue::into_value)
    }

    #[slot]
    fn __truediv__(vm: &Vm, delta: &Delta, divisor: &Value) -> PyResult {
        divisor
            .downcast()
            .map_or_else(|| delta.scale(vm, divisor, true), |divisor| delta.combine(vm, divisor, BinaryOp::TrueDiv))
    }

    #[slot]
    fn __floordiv__(vm: &Vm, delta: &Delta, divisor: &Value) -> PyResult {
        match divisor.downcast() {
            Some(divisor) => delta.combine(vm, divisor, BinaryOp::FloorDiv),
            None if divisor.is_a::<Int>() => {
                Delta::from_int(vm, &vm.binary(&delta.micros().into_value(), divisor, BinaryOp::FloorDiv)?)
            }
            None => Ok(Value::not_implemented()),
        }
    }

    #[slot]
    fn __mod__(vm: &Vm, delta: &Delta, divisor: &Delta) -> PyResult {
        Delta::from_int(vm, &delta.combine(vm, divisor, BinaryOp::Mod)?)
    }

    #[slot]
    fn __divmod__(vm: &Vm, delta: &Delta, divisor: &Delta) -> PyResult<(Value, Value)> {
        Ok((delta.combine(vm, divisor, BinaryOp::FloorDiv)?, __mod__(vm, delta, divisor)?))
    }

    #[slot]
    fn __neg__(vm: &Vm, delta: &Delta) -> PyResult<Ref<Delta>> {
        Delta::new(vm, -delta.micros())
    }

    #[slot]
    fn __pos__(vm: &Vm, delta: &Delta) -> PyResult<Ref<Delta>> {
        Delta::new(vm, delta.micros())
    }

    #[slot]
    fn __abs__(vm: &Vm, delta: &Delta) -> PyResult<Ref<Delta>> {
        Delta::new(vm, delta.micros().abs())
    }

    #[slot]
    fn __bool__(delta: &Delta) -> bool {
        delta.micros() != 0
    }

    #[slot]
    fn compare(left: &Delta, right: &Delta, op: CompareOp) -> bool {
        op.holds(left.micros().cmp(&right.micros()))
    }

    #[slot]
    fn __hash__(delta: &Delta) -> i64 {
        // Whole seconds and days have their low bits clear, so the high ones are folded in.
        let micros = delta.micros() as i64;
        scoria_numeric::hash::of_i64(micros ^ micros >> 17 ^ micros >> 37)
    }

    #[slot]
    fn __repr__(delta: &Delta) -> String {
        let parts = [("days", delta.days), ("seconds", delta.seconds), ("microseconds", delta.microseconds)];
        let shown: Vec<_> =
            parts.iter().filter(|part| part.1 != 0).map(|(name, amount)| format!("{name}={amount}")).collect();
        format!("{}({})", delta.head.class().name(), if shown.is_empty() { "0".into() } else { shown.join(", ") })
    }

    #[slot]
    fn __str__(delta: &Delta) -> String {
        let Clock { hour, minute, second, .. } = Clock::from_micros(i64::from(delta.seconds) * SECOND);
        let days = match delta.days {
            0 => String::new(),
            days => format!("{days} day{}, ", if days.abs() == 1 { "" } else { "s" }),
        };
        let fraction = if delta.microseconds == 0 { String::new() } else { format!(".{:06}", delta.microseconds) };
        format!("{days}{hour}:{minute:02}:{second:02}{fraction}")
    }

    #[method]
    fn __reduce__(delta: &Delta) -> Ref<Tuple> {
        tuple![delta.head.class(), (delta.days, delta.seconds, delta.microseconds)]
    }
}

pub fn hash_micros(micros: i64) -> i64 {
    scoria_object::builtin::string::hash_bytes(&micros.to_ne_bytes())
}
