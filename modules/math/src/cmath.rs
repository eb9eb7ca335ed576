//! `cmath`.

use scoria_builtins_number::complex::to_complex;
use scoria_numeric::Complex;
use scoria_numeric::math::complex;
use scoria_object::native::{FromArg, Mismatch};
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "cmath",
    doc: "Mathematical functions of complex numbers.",
    tables: &[&elementary::TABLE, &functions::TABLE],
    initialize: |vm, module| {
        module.add("infj", Complex::new(0.0, f64::INFINITY));
        module.add("nanj", Complex::new(0.0, f64::NAN));
        crate::math::add_constants(vm, module)
    },
    ..ModuleDef::EMPTY
};

struct Number(Complex);

impl FromArg<'_> for Number {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(Self(to_complex(vm, value)?))
    }
}

macro_rules! elementary {
    (total { $($total:ident $total_doc:literal,)* } partial { $($partial:ident $partial_doc:literal,)* }) => {
        #[methods]
        mod elementary {
            $(#[doc = $total_doc]
            #[function("(z, /)")]
            fn $total(z: Number) -> Complex {
                complex::$total(z.0)
            })*

            $(#[doc = $partial_doc]
            #[function("(z, /)")]
            fn $partial(vm: &Vm, z: Number) -> PyResult<Complex> {
                complex::$partial(z.0).or_raise(vm)
            })*
        }
    };
}

elementary! {
    total {
        sqrt "Return the square root whose real part is not negative.",
        asin "Return the principal inverse sine.",
        acos "Return the principal inverse cosine.",
        asinh "Return the principal inverse hyperbolic sine.",
        acosh "Return the principal inverse hyperbolic cosine.",
    }
    partial {
        exp "Return e ** z.",
        log10 "Return the principal logarithm to base 10.",
        sin "Return the sine.",
        cos "Return the cosine.",
        tan "Return the tangent.",
        sinh "Return the hyperbolic sine.",
        cosh "Return the hyperbolic cosine.",
        tanh "Return the hyperbolic tangent.",
        atan "Return the principal inverse tangent.",
        atanh "Return the principal inverse hyperbolic tangent.",
    }
}

#[methods]
mod functions {
    /// Return the principal logarithm to a base, which is e by default.
    #[function("(z, base=<unrepresentable>, /)")]
    fn log(vm: &Vm, z: Number, base: Option<Number>) -> PyResult<Complex> {
        let natural = complex::log(z.0).or_raise(vm)?;
        let Some(base) = base else { return Ok(natural) };
        natural.divide(complex::log(base.0).or_raise(vm)?).or(Err(complex::DOMAIN_ERROR)).or_raise(vm)
    }

    /// Return the angle from the positive real axis, from -pi to pi.
    #[function("(z, /)")]
    fn phase(z: Number) -> f64 {
        complex::phase(z.0)
    }

    /// Return the magnitude and the phase.
    #[function("(z, /)")]
    fn polar(vm: &Vm, z: Number) -> PyResult<(f64, f64)> {
        Ok((z.0.abs().or(Err(complex::RANGE_ERROR)).or_raise(vm)?, complex::phase(z.0)))
    }

    /// Return the number with the given magnitude and phase.
    #[function("(r, phi, /)")]
    fn rect(vm: &Vm, length: f64, angle: f64) -> PyResult<Complex> {
        complex::rect(length, angle).or_raise(vm)
    }

    /// Return whether both parts are finite.
    #[function("(z, /)")]
    fn isfinite(z: Number) -> bool {
        z.0.is_finite()
    }

    /// Return whether either part is infinite.
    #[function("(z, /)")]
    fn isinf(z: Number) -> bool {
        z.0.is_infinite()
    }

    /// Return whether either part is NaN.
    #[function("(z, /)")]
    fn isnan(z: Number) -> bool {
        z.0.re.is_nan() || z.0.im.is_nan()
    }

    /// Return whether the distance is within `abs_tol`, or within `rel_tol` of the larger magnitude.
    #[function("(a, b, *, rel_tol=1e-09, abs_tol=0.0)")]
    fn isclose(vm: &Vm, a: Number, b: Number, relative: f64, absolute: f64) -> PyResult<bool> {
        crate::math::check_tolerances(vm, relative, absolute)?;
        let (a, b, size) = (a.0, b.0, |z: Complex| z.re.hypot(z.im));
        Ok(a == b || a.is_finite() && b.is_finite() && size(a - b) <= absolute.max(relative * size(a).max(size(b))))
    }
}
