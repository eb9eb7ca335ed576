//! The methods of `float`.

use scoria_numeric::{Big, BigRef, float, hash};
use scoria_object::prelude::*;

use crate::{int, operator_table, text};

/// The value of a float or an int. `None` for anything else.
#[inline(always)]
pub fn operand(vm: &Vm, value: &Value) -> PyResult<Option<f64>> {
    match value.as_small_int().map(|int| int as f64).or_else(|| value.as_f64()) {
        None => value.downcast::<Int>().map(|int| int.view().to_f64().or_raise(vm)).transpose(),
        found => Ok(found),
    }
}

#[inline(always)]
fn apply<T: IntoValue>(
    vm: &Vm,
    left: &Value,
    right: &Value,
    operation: impl Fn(f64, f64) -> scoria_numeric::Result<T>,
) -> PyResult {
    match operand(vm, left)?.zip(operand(vm, right)?) {
        Some((left, right)) => operation(left, right).or_raise(vm).map(T::into_value),
        None => Ok(Value::not_implemented()),
    }
}

pub fn power(vm: &Vm, base: &Value, exponent: &Value) -> PyResult {
    apply(vm, base, exponent, |base, exponent| {
        let complex = |re| scoria_numeric::Complex::new(re, 0.0);
        float::pow(base, exponent)?
            .map_or_else(|| Ok(complex(base).pow(complex(exponent))?.into_value()), |power| Ok(Value::float(power)))
    })
}

operator_table! { OPERATORS:
    ADD RADD |vm, left, right| apply(vm, left, right, |left, right| Ok(left + right));
    SUB RSUB |vm, left, right| apply(vm, left, right, |left, right| Ok(left - right));
    MUL RMUL |vm, left, right| apply(vm, left, right, |left, right| Ok(left * right));
    TRUEDIV RTRUEDIV |vm, left, right| apply(vm, left, right, float::true_div);
    FLOORDIV RFLOORDIV |vm, left, right| apply(vm, left, right, float::floor_div);
    MOD RMOD |vm, left, right| apply(vm, left, right, float::modulo);
    DIVMOD RDIVMOD |vm, left, right| apply(vm, left, right, float::div_mod);
    POW RPOW power;
}

pub fn round(vm: &Vm, value: f64, places: Option<&Value>) -> PyResult {
    match places {
        Some(places) => float::round(value, vm.to_saturated_index(places)? as i64).or_raise(vm).map(Value::float),
        None => int::from_f64(vm, value.round_ties_even()),
    }
}

/// `float(value)`.
fn convert(vm: &Vm, value: &Value) -> PyResult {
    if value.is_exactly::<Float>() {
        return Ok(value.clone());
    }
    if let Some(method) = value.class().slot(slots::FLOAT).filter(|_| value.is_a::<Float>()) {
        let float = method(vm, value)?;
        vm.check_conversion::<Float>(&float, &format!("{}.__float__", value.type_name()))?;
        return vm.to_f64(&float).map(Value::float);
    }
    if value.class().slot(slots::FLOAT).is_some() || value.class().slot(slots::INDEX).is_some() {
        return vm.to_f64(value).map(Value::float);
    }
    let Some(literal) = text::literal(vm, value)? else {
        return raise!(
            vm,
            TypeError,
            "float() argument must be a string or a real number, not '{}'",
            value.type_name()
        );
    };
    match float::parse(&literal) {
        Some(float) => Ok(Value::float(float)),
        None => raise!(vm, ValueError, "could not convert string to float: {}", vm.repr(value)?),
    }
}

#[methods]
pub mod float_methods {
    #[new("(x=0, /, **kwargs)")]
    fn new(vm: &Vm, class: &Type, value: Option<&Value>, keywords: Kwargs) -> PyResult {
        keywords.reject_in_new::<Float>(vm, class)?;
        let float = value.map_or(Ok(Value::float(0.0)), |value| convert(vm, value))?;
        Ok(if class.is(Float::class()) { float } else { Float::new_as(class, vm.to_f64(&float)?).into() })
    }

    /// Convert a real number, but not a string.
    #[classmethod("(number, /)")]
    fn from_number(vm: &Vm, class: &Type, number: &Value) -> PyResult {
        crate::construct(
            vm,
            class,
            if number.is_exactly::<Float>() { number.clone() } else { Value::float(vm.to_f64(number)?) },
        )
    }

    /// Read a float written in hexadecimal, as in '0x1.8p1'.
    #[classmethod("(string, /)")]
    fn fromhex(vm: &Vm, class: &Type, string: &str) -> PyResult {
        crate::construct(vm, class, Value::float(float::from_hex(string.as_bytes()).or_raise(vm)?))
    }

    /// Write the exact value in hexadecimal.
    #[method]
    fn hex(value: f64) -> String {
        float::to_hex(value)
    }

    #[slot]
    fn __repr__(value: f64) -> String {
        float::repr(value)
    }

    #[method("(format_spec, /)")]
    fn __format__(vm: &Vm, number: &Value, spec: &Str) -> PyResult<Ref<Str>> {
        let value = vm.to_f64(number)?;
        text::format(vm, number, spec, 0, |spec, out, name| spec.write_float(out, value, name))
    }

    #[slot]
    fn __hash__(number: &Value) -> i64 {
        number.as_f64().and_then(hash::of_f64).unwrap_or_else(|| number.identity_hash())
    }

    #[slot]
    fn compare(left: f64, right: &Value, op: CompareOp) -> Value {
        let answer = match (right.as_f64(), right.as_small_int(), right.downcast::<Int>()) {
            (Some(right), ..) => op.holds_partial(left.partial_cmp(&right)),
            (_, Some(right), _) => op.swapped().holds_partial(float::compare_i64(right, left)),
            (.., Some(right)) => op.swapped().holds_partial(right.view().compare_f64(left)),
            _ => return Value::not_implemented(),
        };
        Value::bool(answer)
    }

    #[slot]
    #[slot(name = "rpow_mod")]
    fn pow_mod(vm: &Vm, _: &Value, _: &Value, _: &Value) -> PyResult {
        raise!(vm, TypeError, "pow() 3rd argument not allowed unless all arguments are integers")
    }

    #[slot]
    fn __bool__(value: f64) -> bool {
        value != 0.0
    }

    #[slot]
    fn __neg__(value: f64) -> f64 {
        -value
    }

    #[slot]
    fn __abs__(value: f64) -> f64 {
        value.abs()
    }

    /// Return the same number as an exact float.
    #[slot]
    #[slot(name = "__pos__")]
    #[method(name = "conjugate")]
    #[getter(name = "real")]
    fn __float__(vm: &Vm, number: &Value) -> PyResult {
        if number.is_exactly::<Float>() { Ok(number.clone()) } else { vm.to_f64(number).map(Value::float) }
    }

    /// Always zero.
    #[getter]
    fn imag(_: &Value) -> f64 {
        0.0
    }

    /// Return the int that is left when the fraction is dropped.
    #[slot]
    #[method(name = "__trunc__")]
    fn __int__(vm: &Vm, value: f64) -> PyResult {
        int::from_f64(vm, value)
    }

    /// Return the largest int that is not greater.
    #[method]
    fn __floor__(vm: &Vm, value: f64) -> PyResult {
        int::from_f64(vm, value.floor())
    }

    /// Return the smallest int that is not less.
    #[method]
    fn __ceil__(vm: &Vm, value: f64) -> PyResult {
        int::from_f64(vm, value.ceil())
    }

    /// Round to `ndigits` decimal places, or to an int. Ties go to the even neighbour.
    #[method("(ndigits=None, /)")]
    fn __round__(vm: &Vm, value: f64, places: Option<&Value>) -> PyResult {
        round(vm, value, places)
    }

    /// Return whether the number is finite and whole.
    #[method]
    fn is_integer(value: f64) -> bool {
        value.fract() == 0.0
    }

    /// Return the exact value as a numerator and a positive denominator, in lowest terms.
    #[method]
    fn as_integer_ratio(vm: &Vm, value: f64) -> PyResult<(Big, Big)> {
        if value.is_nan() {
            return raise!(vm, ValueError, "cannot convert NaN to integer ratio");
        }
        if value.is_infinite() {
            return raise!(vm, OverflowError, "cannot convert Infinity to integer ratio");
        }
        let (mantissa, exponent) = float::decompose(value);
        let doublings = if mantissa == 0 { 0 } else { (-exponent - mantissa.trailing_zeros() as i32).max(0) };
        let numerator = Big::from_f64(float::ldexp(value, doublings.into()));
        Ok((numerator.or_raise(vm)?, BigRef::ONE.shift_left(doublings as u64).or_raise(vm)?))
    }

    #[method]
    fn __getnewargs__(value: f64) -> Ref<Tuple> {
        tuple![value]
    }

    /// Describe how C's 'double' or 'float' is stored.
    #[classmethod("(typestr, /)")]
    fn __getformat__(vm: &Vm, _: &Type, name: &str) -> PyResult<&'static str> {
        match name {
            "double" | "float" if cfg!(target_endian = "little") => Ok("IEEE, little-endian"),
            "double" | "float" => Ok("IEEE, big-endian"),
            _ => raise!(vm, ValueError, "__getformat__() argument 1 must be 'double' or 'float'"),
        }
    }
}
