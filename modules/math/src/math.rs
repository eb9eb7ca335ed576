//! `math`: the functions of floats.

use std::f64::consts;

use scoria_builtins_number::int;
use scoria_numeric::float;
use scoria_numeric::math::real;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "math",
    doc: "Mathematical functions of real numbers.",
    tables: &[&elementary::TABLE, &functions::TABLE, &crate::integer::functions::TABLE, &crate::sums::functions::TABLE],
    initialize: add_constants,
    ..ModuleDef::EMPTY
};

pub fn add_constants(_: &Vm, module: &Module) -> PyResult<()> {
    for (name, value) in
        [("pi", consts::PI), ("e", consts::E), ("tau", consts::TAU), ("inf", f64::INFINITY), ("nan", f64::NAN)]
    {
        module.add(name, value);
    }
    Ok(())
}

fn domain_error<T>(vm: &Vm) -> PyResult<T> {
    raise!(vm, ValueError, "math domain error")
}

fn range_error<T>(vm: &Vm) -> PyResult<T> {
    raise!(vm, OverflowError, "math range error")
}

#[cold]
fn outside_domain<T>(vm: &Vm, expected: &str, argument: f64) -> PyResult<T> {
    raise!(vm, ValueError, "expected {expected}, got {}", float::repr(argument))
}

/// Raises if finite operands gave a result that is not, or if any but a NaN gave NaN.
#[inline]
fn checked(vm: &Vm, result: f64, operands: &[f64]) -> PyResult<f64> {
    match result {
        _ if result.is_finite() => Ok(result),
        _ if result.is_nan() && !operands.iter().any(|operand| operand.is_nan()) => domain_error(vm),
        _ if operands.iter().all(|operand| operand.is_finite()) => range_error(vm),
        _ => Ok(result),
    }
}

/// Each function may name the arguments that it refuses, and what it expected instead.
macro_rules! elementary {
    ($($name:ident = $function:expr, $doc:literal $(, $refused:expr => $expected:expr)?;)*) => {
        #[methods]
        mod elementary {$(
            #[doc = $doc]
            #[function("(x, /)")]
            fn $name(vm: &Vm, x: f64) -> PyResult<f64> {
                $(let refused: fn(f64) -> bool = $refused;
                if refused(x) {
                    return outside_domain(vm, $expected, x);
                })?
                checked(vm, $function(x), &[x])
            }
        )*}
    };
}

const FINITE: &str = "a finite input";
const UNIT_RANGE: &str = "a number in range from -1 up to 1";
const NOT_A_POLE: &str = "a noninteger or positive integer";

elementary! {
    sqrt = f64::sqrt, "Return the square root.", |x| x < 0.0 => "a nonnegative input";
    cbrt = real::cbrt, "Return the cube root.";
    exp = f64::exp, "Return e ** x.";
    exp2 = f64::exp2, "Return 2 ** x.";
    expm1 = f64::exp_m1, "Return e ** x - 1, accurately even for small x.";
    log1p = f64::ln_1p, "Return log(1 + x), accurately even for small x.", |x| x <= -1.0 => "argument value > -1";
    sin = f64::sin, "Return the sine of an angle in radians.", f64::is_infinite => FINITE;
    cos = f64::cos, "Return the cosine of an angle in radians.", f64::is_infinite => FINITE;
    tan = f64::tan, "Return the tangent of an angle in radians.", f64::is_infinite => FINITE;
    asin = f64::asin, "Return the angle from -pi/2 to pi/2 whose sine is x.", |x| x.abs() > 1.0 => UNIT_RANGE;
    acos = f64::acos, "Return the angle from 0 to pi whose cosine is x.", |x| x.abs() > 1.0 => UNIT_RANGE;
    atan = f64::atan, "Return the angle from -pi/2 to pi/2 whose tangent is x.";
    sinh = f64::sinh, "Return the hyperbolic sine.";
    cosh = f64::cosh, "Return the hyperbolic cosine.";
    tanh = f64::tanh, "Return the hyperbolic tangent.";
    asinh = real::asinh, "Return the number whose hyperbolic sine is x.";
    acosh = real::acosh, "Return the number whose hyperbolic cosine is x.", |x| x < 1.0 => "argument value not less than 1";
    atanh = real::atanh, "Return the number whose hyperbolic tangent is x.", |x| x.abs() >= 1.0 => "a number between -1 and 1";
    erf = real::erf, "Return the error function of x.";
    erfc = real::erfc, "Return 1 - erf(x), accurately even for large x.";
    gamma = real::gamma, "Return the gamma function of x.", |x| x <= 0.0 && x == x.floor() => NOT_A_POLE;
    lgamma = real::log_gamma, "Return log(abs(gamma(x))).", |x| x <= 0.0 && x.fract() == 0.0 => NOT_A_POLE;
    fabs = f64::abs, "Return the magnitude, as a float.";
}

/// A logarithm, which works for ints beyond the range of floats too.
#[inline]
fn logarithm(vm: &Vm, number: &Value, function: fn(f64) -> f64) -> PyResult<f64> {
    let Some(int) = number.as_int() else {
        let x = vm.to_f64(number)?;
        return if x <= 0.0 { outside_domain(vm, "a positive input", x) } else { Ok(function(x)) };
    };
    let int = int.view();
    if int.negative || int.is_zero() {
        return raise!(vm, ValueError, "expected a positive input");
    }
    Ok(int.to_f64().map(function).unwrap_or_else(|_| {
        let (fraction, exponent) = int.frexp();
        function(fraction) + function(2.0) * exponent as f64
    }))
}

#[inline]
fn to_int(vm: &Vm, number: &Value, method: &Str, round: fn(f64) -> f64) -> PyResult {
    match number.as_small_float() {
        Some(float) => int::from_f64(vm, round(float)),
        None => vm.call_special(number, method, &[])?.map_or_else(|| int::from_f64(vm, round(vm.to_f64(number)?)), Ok),
    }
}

pub fn check_tolerances(vm: &Vm, relative: f64, absolute: f64) -> PyResult<()> {
    if relative < 0.0 || absolute < 0.0 { raise!(vm, ValueError, "tolerances must be non-negative") } else { Ok(()) }
}

#[methods]
mod functions {
    /// Return the largest int that is at most x.
    #[function("(x, /)")]
    fn floor(vm: &Vm, number: &Value) -> PyResult {
        to_int(vm, number, intern!("__floor__"), f64::floor)
    }

    /// Return the smallest int that is at least x.
    #[function("(x, /)")]
    fn ceil(vm: &Vm, number: &Value) -> PyResult {
        to_int(vm, number, intern!("__ceil__"), f64::ceil)
    }

    /// Return the int that is left when the fraction is dropped.
    #[function("(x, /)")]
    fn trunc(vm: &Vm, number: &Value) -> PyResult {
        let whole = vm.call_special(number, intern!("__trunc__"), &[])?;
        whole.map_or_else(|| raise!(vm, TypeError, "type {} doesn't define __trunc__ method", number.type_name()), Ok)
    }

    /// Return the logarithm to a base, which is e by default.
    #[function("(x, base=<unrepresentable>, /)")]
    fn log(vm: &Vm, number: &Value, base: Option<&Value>) -> PyResult<f64> {
        let natural = logarithm(vm, number, f64::ln)?;
        base.map_or(Ok(natural), |base| float::true_div(natural, logarithm(vm, base, f64::ln)?).or_raise(vm))
    }

    /// Return the logarithm to base 2.
    #[function("(x, /)")]
    fn log2(vm: &Vm, number: &Value) -> PyResult<f64> {
        logarithm(vm, number, f64::log2)
    }

    /// Return the logarithm to base 10.
    #[function("(x, /)")]
    fn log10(vm: &Vm, number: &Value) -> PyResult<f64> {
        logarithm(vm, number, f64::log10)
    }

    /// Return x ** y, as a float.
    #[function("(x, y, /)")]
    fn pow(vm: &Vm, base: f64, exponent: f64) -> PyResult<f64> {
        if base == 0.0 && exponent < 0.0 && exponent.is_finite() {
            domain_error(vm)
        } else {
            checked(vm, base.powf(exponent), &[base, exponent])
        }
    }

    /// Return the angle of the point (x, y), from -pi to pi.
    #[function("(y, x, /)")]
    fn atan2(y: f64, x: f64) -> f64 {
        y.atan2(x)
    }

    /// Return the magnitude of x with the sign of y.
    #[function("(x, y, /)")]
    fn copysign(magnitude: f64, sign: f64) -> f64 {
        magnitude.copysign(sign)
    }

    /// Return the remainder of x / y that has the sign of x.
    #[function("(x, y, /)")]
    fn fmod(vm: &Vm, dividend: f64, divisor: f64) -> PyResult<f64> {
        checked(vm, dividend % divisor, &[dividend, divisor])
    }

    /// Return x minus the nearest multiple of y. A tie goes to the even multiple.
    #[function("(x, y, /)")]
    fn remainder(vm: &Vm, dividend: f64, divisor: f64) -> PyResult<f64> {
        checked(vm, real::remainder(dividend, divisor), &[dividend, divisor])
    }

    /// Return x * y + z, rounded only once.
    #[function("(x, y, z, /)")]
    fn fma(vm: &Vm, x: f64, y: f64, z: f64) -> PyResult<f64> {
        match x.mul_add(y, z) {
            result if result.is_nan() && ![x, y, z].into_iter().any(f64::is_nan) => {
                raise!(vm, ValueError, "invalid operation in fma")
            }
            result if result.is_infinite() && [x, y, z].into_iter().all(f64::is_finite) => {
                raise!(vm, OverflowError, "overflow in fma")
            }
            result => Ok(result),
        }
    }

    /// Return (m, e) such that x == m * 2 ** e, where 0.5 <= abs(m) < 1 unless x is zero or not finite.
    #[function("(x, /)")]
    fn frexp(x: f64) -> (f64, i32) {
        float::frexp(x)
    }

    /// Return x * 2 ** i.
    #[function("(x, i, /)")]
    fn ldexp(vm: &Vm, x: f64, exponent: &Value) -> PyResult<f64> {
        if !exponent.is_a::<Int>() {
            return raise!(vm, TypeError, "Expected an int as second argument to ldexp.");
        }
        checked(vm, float::ldexp(x, vm.to_saturated_index(exponent)? as i64), &[x])
    }

    /// Return the fraction and the whole part, both as floats with the sign of x.
    #[function("(x, /)")]
    fn modf(x: f64) -> (f64, f64) {
        (if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x), x.trunc())
    }

    /// Convert an angle in radians to degrees.
    #[function("(x, /)")]
    fn degrees(x: f64) -> f64 {
        x * (180.0 / consts::PI)
    }

    /// Convert an angle in degrees to radians.
    #[function("(x, /)")]
    fn radians(x: f64) -> f64 {
        x * (consts::PI / 180.0)
    }

    /// Return whether x is neither infinite nor NaN.
    #[function("(x, /)")]
    fn isfinite(x: f64) -> bool {
        x.is_finite()
    }

    /// Return whether x is an infinity of either sign.
    #[function("(x, /)")]
    fn isinf(x: f64) -> bool {
        x.is_infinite()
    }

    /// Return whether x is NaN.
    #[function("(x, /)")]
    fn isnan(x: f64) -> bool {
        x.is_nan()
    }

    /// Return whether the difference is within `abs_tol`, or within `rel_tol` of the larger magnitude.
    #[function("(a, b, *, rel_tol=1e-09, abs_tol=0.0)")]
    fn isclose(vm: &Vm, a: f64, b: f64, relative: f64, absolute: f64) -> PyResult<bool> {
        check_tolerances(vm, relative, absolute)?;
        Ok(a == b || a.is_finite() && b.is_finite() && (a - b).abs() <= absolute.max(relative * a.abs().max(b.abs())))
    }

    /// Return the float that is `steps` places from x, or one by default, in the direction of y.
    #[function("(x, y, /, *, steps=None)")]
    fn nextafter(vm: &Vm, start: f64, target: f64, steps: Option<&Value>) -> PyResult<f64> {
        let steps = steps.map_or(Ok(Value::int(1)), |steps| vm.index(steps))?;
        let steps = int::digits(&steps);
        if steps.view().negative {
            return raise!(vm, ValueError, "steps must be a non-negative integer");
        }
        Ok(real::step_toward(start, target, steps.view().to_u64().unwrap_or(u64::MAX)))
    }

    /// Return the worth of the last bit of x.
    #[function("(x, /)")]
    fn ulp(x: f64) -> f64 {
        if x.is_finite() { float::ldexp(1.0, float::decompose(x).1.into()) } else { x.abs() }
    }
}
