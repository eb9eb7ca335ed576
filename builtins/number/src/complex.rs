//! The methods of `complex`.

use scoria_numeric::complex::ParseError;
use scoria_numeric::{Complex as Number, hash};
use scoria_object::Complex;
use scoria_object::prelude::*;

use crate::{operator_table, text};

/// A real operand is kept real, so that its missing imaginary part cannot disturb signed zeros and infinities.
#[derive(Clone, Copy)]
enum Operand {
    Real(f64),
    Both(Number),
}

use Operand::{Both, Real};

impl Operand {
    #[inline]
    fn of(vm: &Vm, value: &Value) -> PyResult<Option<Self>> {
        match value.downcast_exact::<Complex>().or_else(|| value.as_object().and(value.downcast())) {
            Some(complex) => Ok(Some(Both(complex.value()))),
            None => Ok(crate::float::operand(vm, value)?.map(Real)),
        }
    }

    fn widened(self) -> Number {
        match self {
            Real(real) => Number::new(real, 0.0),
            Both(number) => number,
        }
    }
}

#[inline(always)]
fn apply(
    vm: &Vm,
    left: &Value,
    right: &Value,
    operation: impl Fn(Operand, Operand) -> scoria_numeric::Result<Number>,
) -> PyResult {
    match Operand::of(vm, left)?.zip(Operand::of(vm, right)?) {
        Some((left, right)) => operation(left, right).or_raise(vm).map(Number::into_value),
        None => Ok(Value::not_implemented()),
    }
}

operator_table! { OPERATORS:
    ADD RADD |vm, left, right| apply(vm, left, right, |left, right| Ok(match (left, right) {
        (other, Real(real)) | (Real(real), other) => other.widened() + real,
        (Both(left), Both(right)) => left + right,
    }));
    SUB RSUB |vm, left, right| apply(vm, left, right, |left, right| Ok(match (left, right) {
        (left, Real(right)) => left.widened() - right,
        (Real(left), Both(right)) => left - right,
        (Both(left), Both(right)) => left - right,
    }));
    MUL RMUL |vm, left, right| apply(vm, left, right, |left, right| Ok(match (left, right) {
        (other, Real(real)) | (Real(real), other) => other.widened() * real,
        (Both(left), Both(right)) => left * right,
    }));
    TRUEDIV RTRUEDIV |vm, left, right| apply(vm, left, right, |left, right| match (left, right) {
        (left, Real(right)) => left.widened().divide_by_real(right),
        (Real(left), Both(right)) => right.divide_real(left),
        (Both(left), Both(right)) => left.divide(right),
    });
    POW RPOW |vm, left, right| apply(vm, left, right, |base, exponent| base.widened().pow(exponent.widened()));
}

/// The result of `value.__complex__()`, if there is such a method.
fn through_method(vm: &Vm, value: &Value) -> PyResult<Option<Number>> {
    let Some(result) = vm.call_special(value, intern!("__complex__"), &[])? else { return Ok(None) };
    vm.check_conversion::<Complex>(&result, "__complex__")?;
    Ok(result.downcast::<Complex>().map(Complex::value))
}

/// Through `__complex__`, `__float__` or `__index__`.
pub fn to_complex(vm: &Vm, value: &Value) -> PyResult<Number> {
    match value.downcast::<Complex>() {
        Some(complex) => Ok(complex.value()),
        None => through_method(vm, value)?.map_or_else(|| Ok(Number::new(vm.to_f64(value)?, 0.0)), Ok),
    }
}

fn is_real(value: &Value) -> bool {
    value.class().slot(slots::FLOAT).is_some() || value.class().slot(slots::INDEX).is_some()
}

/// `complex(value)`.
fn convert(vm: &Vm, value: &Value) -> PyResult<Number> {
    if value.is_a::<Str>()
        && let Some(literal) = text::literal(vm, value)?
    {
        return Number::parse(&literal).or_else(|error| match error {
            ParseError::MisplacedUnderscore => {
                raise!(vm, ValueError, "could not convert string to complex: {}", vm.repr(value)?)
            }
            ParseError::Malformed => raise!(vm, ValueError, "complex() arg is a malformed string"),
        });
    }
    match through_method(vm, value)? {
        Some(number) => Ok(number),
        None if is_real(value) => Ok(Number::new(vm.to_f64(value)?, 0.0)),
        None => raise!(vm, TypeError, "complex() argument must be a string or a number, not {}", value.type_name()),
    }
}

/// One of the two arguments of `complex(real, imag)`, for which a complex number is deprecated.
fn part(vm: &Vm, name: &str, value: Option<&Value>) -> PyResult<Operand> {
    let Some(value) = value else { return Ok(Real(0.0)) };
    if value.is_immediate() {
        return vm.to_f64(value).map(Real);
    }
    let converted =
        if name == "real" { through_method(vm, value)? } else { value.downcast::<Complex>().map(Complex::value) };
    let complaint = || format!("complex() argument '{name}' must be a real number, not {}", value.class().full_name());
    match converted {
        Some(number) if is_real(value) && !value.is_a::<Complex>() => Ok(Both(number)),
        Some(number) => vm.warn(&exc::DeprecationWarning, complaint(), 1).map(|()| Both(number)),
        None if is_real(value) => vm.to_f64(value).map(Real),
        None => raise!(vm, TypeError, "{}", complaint()),
    }
}

#[methods]
pub(crate) mod complex_methods {
    #[new("(real=0, imag=0)")]
    fn new(vm: &Vm, class: &Type, args: Args) -> PyResult {
        let number = match (args.positional(), args.has_keywords()) {
            ([same], false) if same.is_exactly::<Complex>() && class.is(Complex::class()) => return Ok(same.clone()),
            ([value], false) => convert(vm, value)?,
            _ => return from_parts::TABLE.functions[0].call(vm, &class.as_value(), args),
        };
        Ok(Complex::new_as(class, number).into())
    }

    /// Convert a number, but not a string.
    #[classmethod("(number, /)")]
    fn from_number(vm: &Vm, class: &Type, number: &Value) -> PyResult {
        crate::construct(
            vm,
            class,
            if number.is_exactly::<Complex>() { number.clone() } else { to_complex(vm, number)?.into_value() },
        )
    }

    #[slot]
    fn __repr__(complex: &Complex) -> String {
        complex.value().repr()
    }

    #[method("(format_spec, /)")]
    fn __format__(vm: &Vm, complex: &Complex, spec: &Str) -> PyResult<Ref<Str>> {
        text::format(vm, &complex.as_value(), spec, 0, |spec, out, name| spec.write_complex(out, complex.value(), name))
    }

    #[slot]
    fn __hash__(complex: &Complex) -> i64 {
        let part = |part| hash::of_f64(part).unwrap_or_else(|| complex.as_value().identity_hash());
        hash::of_complex_parts(part(complex.real), part(complex.imag))
    }

    #[slot]
    fn compare(left: &Complex, right: &Value, op: CompareOp) -> Value {
        let equal = match (right.downcast::<Complex>(), right.as_f64(), right.as_int()) {
            _ if !op.is_equality() => return Value::not_implemented(),
            (Some(right), ..) => left.value() == right.value(),
            (_, Some(right), _) => left.value() == Number::new(right, 0.0),
            (.., Some(right)) => {
                left.imag == 0.0 && right.view().compare_f64(left.real).is_some_and(|order| order.is_eq())
            }
            _ => return Value::not_implemented(),
        };
        Value::bool(equal == (op == CompareOp::Eq))
    }

    #[slot]
    #[slot(name = "rpow_mod")]
    fn pow_mod(vm: &Vm, _: &Value, other: &Value, _: &Value) -> PyResult {
        Operand::of(vm, other)?.map_or(Ok(Value::not_implemented()), |_| raise!(vm, ValueError, "complex modulo"))
    }

    #[slot]
    fn __bool__(complex: &Complex) -> bool {
        complex.value() != Number::ZERO
    }

    #[slot]
    fn __neg__(complex: &Complex) -> Number {
        -complex.value()
    }

    #[slot]
    fn __abs__(vm: &Vm, complex: &Complex) -> PyResult<f64> {
        complex.value().abs().or_raise(vm)
    }

    /// Return the same number as an exact complex.
    #[slot(name = "__pos__")]
    #[method]
    fn __complex__(complex: &Complex) -> Ref<Complex> {
        if complex.is_exact() { complex.to_ref() } else { Complex::new(complex.value()) }
    }

    /// Return the number with the sign of its imaginary part reversed.
    #[method]
    fn conjugate(complex: &Complex) -> Number {
        complex.value().conjugate()
    }

    #[method]
    fn __getnewargs__(complex: &Complex) -> (f64, f64) {
        (complex.real, complex.imag)
    }
}

/// The constructor's other form. One positional argument means something else than `real=` does.
#[methods]
mod from_parts {
    #[classmethod("(real=0, imag=0)")]
    fn complex(vm: &Vm, class: &Type, real: Option<&Value>, imag: Option<&Value>) -> PyResult<Ref<Complex>> {
        let number = match (part(vm, "real", real)?, part(vm, "imag", imag)?) {
            (real, _) if imag.is_none() => real.widened(),
            (Real(re), Real(im)) => Number::new(re, im),
            (Real(re), Both(imag)) => Number::new(re - imag.im, imag.re),
            (Both(real), Real(im)) => Number::new(real.re, real.im + im),
            (Both(real), Both(imag)) => Number::new(real.re - imag.im, real.im + imag.re),
        };
        Ok(Complex::new_as(class, number))
    }
}
