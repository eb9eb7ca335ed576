//! Complex elementary functions. Finite arguments use Kahan's formulas ("Branch Cuts for Complex Elementary Functions"),
//! and the others follow Annex G of the C standard.

use super::real::asinh as asinh_real;
use crate::{Complex, Error, Result};
use std::f64::consts::{E, FRAC_PI_2, LN_2, LN_10};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;
/// Past this, sums of parts may overflow.
const HUGE: f64 = f64::MAX / 4.0;
/// Past this, an exponential overflows even though its product with a sine may not.
const HUGE_EXPONENT: f64 = 1022.0 * LN_2;
pub const DOMAIN_ERROR: Error = Error::Value(std::borrow::Cow::Borrowed("math domain error"));
pub const RANGE_ERROR: Error = Error::Overflow("math range error");

fn times_i(z: Complex) -> Complex {
    Complex::new(-z.im, z.re)
}

fn over_i(z: Complex) -> Complex {
    Complex::new(z.im, -z.re)
}

/// The logarithm of half the magnitude, which cannot overflow.
fn log_of_half(z: Complex) -> f64 {
    (z.re / 2.0).hypot(z.im / 2.0).ln()
}

fn is_huge(z: Complex) -> bool {
    !(z.re.abs() <= HUGE && z.im.abs() <= HUGE)
}

/// The sign to give a result's part: that of `part`, except that a NaN's sign means nothing.
fn with_sign_of(magnitude: f64, part: f64) -> f64 {
    if part.is_nan() || magnitude.is_nan() { magnitude.abs() } else { magnitude.copysign(part) }
}

pub fn phase(z: Complex) -> f64 {
    z.im.atan2(z.re)
}

pub fn sqrt(z: Complex) -> Complex {
    if z.im.is_infinite() {
        return Complex::new(INF, z.im);
    }
    let (x, y) = (z.re.abs(), z.im.abs());
    let large = if x < f64::MIN_POSITIVE && y < f64::MIN_POSITIVE {
        let scale = 2f64.powi(53);
        (x * scale + (x * scale).hypot(y * scale)).sqrt() * 2f64.powi(-27)
    } else {
        2.0 * (x / 8.0 + (x / 8.0).hypot(y / 8.0)).sqrt()
    };
    let small = if large == 0.0 { 0.0 } else { y / (2.0 * large) };
    let (re, im) = if z.re >= 0.0 { (large, small) } else { (small, large) };
    Complex::new(re, with_sign_of(im, z.im))
}

pub fn log(z: Complex) -> Result<Complex> {
    let (large, small) = (z.re.abs().max(z.im.abs()), z.re.abs().min(z.im.abs()));
    let length = z.re.hypot(z.im);
    let re = if is_huge(z) {
        log_of_half(z) + LN_2
    } else if large == 0.0 {
        return Err(DOMAIN_ERROR);
    } else if large < f64::MIN_POSITIVE {
        (large * 2f64.powi(53)).hypot(small * 2f64.powi(53)).ln() - 53.0 * LN_2
    } else if (0.71..=1.73).contains(&length) {
        ((large - 1.0) * (large + 1.0) + small * small).ln_1p() / 2.0
    } else {
        length.ln()
    };
    Ok(Complex::new(re, phase(z)))
}

pub fn log10(z: Complex) -> Result<Complex> {
    log(z)?.divide_by_real(LN_10)
}

/// `even(x) cos y + i odd(x) sin y`, the shape shared by `exp`, `cosh` and `sinh`.
fn exponential(z: Complex, with_cos: fn(f64) -> f64, with_sin: fn(f64) -> f64) -> Result<Complex> {
    let (x, boost) =
        if z.re.abs() > HUGE_EXPONENT && with_cos(z.re).abs() > 1.0 { (z.re - z.re.signum(), E) } else { (z.re, 1.0) };
    let (first, second) = (with_cos(x), with_sin(x));
    if z.im.is_finite() {
        let im = if z.im == 0.0 { z.im * with_sign_of(1.0, second) } else { z.im.sin() * second * boost };
        let result = Complex::new(z.im.cos() * first * boost, im);
        return if z.is_finite() && result.is_infinite() { Err(RANGE_ERROR) } else { Ok(result) };
    }
    let vanishes = x == -INF && first == 0.0;
    if z.im.is_infinite() && !x.is_nan() && !vanishes {
        return Err(DOMAIN_ERROR);
    }
    // With the angle unknown, only a part that is zero or infinite at every angle is known.
    let known = |part: f64| if part == 0.0 && (x == 0.0 || vanishes) { 0.0 } else { NAN };
    Ok(Complex::new(if x.is_infinite() && !vanishes { INF } else { known(first) }, known(second)))
}

pub fn exp(z: Complex) -> Result<Complex> {
    exponential(z, f64::exp, f64::exp)
}

pub fn cosh(z: Complex) -> Result<Complex> {
    exponential(z, f64::cosh, f64::sinh)
}

pub fn sinh(z: Complex) -> Result<Complex> {
    exponential(z, f64::sinh, f64::cosh)
}

pub fn tanh(z: Complex) -> Result<Complex> {
    if z.im.is_infinite() && z.re.is_finite() {
        return Err(DOMAIN_ERROR);
    }
    if z.re.abs() > HUGE_EXPONENT && (z.im.is_finite() || z.re.is_infinite()) {
        let im = 4.0 * z.im.sin() * z.im.cos() * (-2.0 * z.re.abs()).exp();
        return Ok(Complex::new(z.re.signum(), if im.is_nan() { 0.0 } else { im }));
    }
    let (tanh_x, tan_y, sech_x) = (z.re.tanh(), z.im.tan(), 1.0 / z.re.cosh());
    let denominator = 1.0 + (tanh_x * tan_y) * (tanh_x * tan_y);
    let re = if z.re == 0.0 { z.re } else { tanh_x * (1.0 + tan_y * tan_y) / denominator };
    Ok(Complex::new(re, if z.im == 0.0 { z.im } else { tan_y / denominator * sech_x * sech_x }))
}

pub fn cos(z: Complex) -> Result<Complex> {
    cosh(times_i(z))
}

pub fn sin(z: Complex) -> Result<Complex> {
    sinh(times_i(z)).map(over_i)
}

pub fn tan(z: Complex) -> Result<Complex> {
    tanh(times_i(z)).map(over_i)
}

pub fn acos(z: Complex) -> Complex {
    if is_huge(z) {
        let re = if z.re == 0.0 { FRAC_PI_2 } else { z.im.abs().atan2(z.re) };
        return Complex::new(re, with_sign_of(log_of_half(z) + 2.0 * LN_2, -z.im));
    }
    let (below, above) = (sqrt(1.0 - z), sqrt(z + 1.0));
    Complex::new(2.0 * below.re.atan2(above.re), asinh_real(above.re * below.im - above.im * below.re))
}

pub fn acosh(z: Complex) -> Complex {
    if is_huge(z) {
        return Complex::new(
            log_of_half(z) + 2.0 * LN_2,
            if z.re == 0.0 { with_sign_of(FRAC_PI_2, z.im) } else { phase(z) },
        );
    }
    let (below, above) = (sqrt(z - 1.0), sqrt(z + 1.0));
    Complex::new(asinh_real(below.re * above.re + below.im * above.im), 2.0 * below.im.atan2(above.re))
}

pub fn asinh(z: Complex) -> Complex {
    if is_huge(z) {
        let im = if z.im == 0.0 { z.im } else { z.im.atan2(z.re.abs()) };
        return Complex::new(with_sign_of(log_of_half(z) + 2.0 * LN_2, z.re), im);
    }
    let (below, above) = (sqrt(1.0 - times_i(z)), sqrt(times_i(z) + 1.0));
    let re = asinh_real(below.re * above.im - above.re * below.im);
    Complex::new(re, z.im.atan2(below.re * above.re - below.im * above.im))
}

pub fn asin(z: Complex) -> Complex {
    over_i(asinh(times_i(z)))
}

pub fn atanh(z: Complex) -> Result<Complex> {
    let (x, y) = (z.re.abs(), z.im.abs());
    let (re, im) = if z.is_infinite() {
        (0.0, if y.is_nan() { NAN } else { FRAC_PI_2 })
    } else if !z.is_finite() {
        (if x == 0.0 { 0.0 } else { NAN }, NAN)
    } else if x.max(y) > HUGE.sqrt() {
        let half_length = (x / 2.0).hypot(y / 2.0);
        (x / 4.0 / half_length / half_length, FRAC_PI_2)
    } else if x == 1.0 && y == 0.0 {
        return Err(DOMAIN_ERROR);
    } else if x == 1.0 && y < f64::MIN_POSITIVE.sqrt() {
        (-(y.sqrt() / y.hypot(2.0).sqrt()).ln(), 2f64.atan2(-y) / 2.0)
    } else {
        (
            (4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)).ln_1p() / 4.0,
            (2.0 * y).atan2((1.0 - x) * (1.0 + x) - y * y) / 2.0,
        )
    };
    Ok(Complex::new(with_sign_of(re, z.re), with_sign_of(im, z.im)))
}

pub fn atan(z: Complex) -> Result<Complex> {
    atanh(times_i(z)).map(over_i)
}

/// The number with the given polar coordinates.
pub fn rect(length: f64, angle: f64) -> Result<Complex> {
    Ok(if angle == 0.0 {
        Complex::new(length, if length.is_nan() { 0.0 } else { angle * length.signum() })
    } else if angle.is_finite() {
        Complex::new(angle.cos(), angle.sin()) * length
    } else if length == 0.0 {
        Complex::ZERO
    } else if angle.is_infinite() && !length.is_nan() {
        return Err(DOMAIN_ERROR);
    } else {
        Complex::new(if length.is_infinite() { INF } else { NAN }, NAN)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_of_zero_picks_the_side_of_a_cut() {
        assert_eq!(sqrt(Complex::new(-4.0, 0.0)), Complex::new(0.0, 2.0));
        assert_eq!(sqrt(Complex::new(-4.0, -0.0)), Complex::new(0.0, -2.0));
        assert_eq!(atanh(Complex::new(2.0, -0.0)).map(|z| z.im), Ok(-FRAC_PI_2));
        assert_eq!((log(Complex::ZERO), exp(Complex::new(710.0, 0.0))), (Err(DOMAIN_ERROR), Err(RANGE_ERROR)));
    }
}
