//! Real functions that Rust's library lacks, or computes less accurately than C's.

pub use c::{acosh, asinh, atanh, cbrt, erf, erfc, remainder};

#[allow(unsafe_code)]
mod c {
    // SAFETY: these are the functions' C signatures, and they are defined for every argument.
    unsafe extern "C" {
        pub safe fn acosh(value: f64) -> f64;
        pub safe fn asinh(value: f64) -> f64;
        pub safe fn atanh(value: f64) -> f64;
        // Rust links its own function under the plain name.
        #[link_name = "cbrtf64"]
        pub safe fn cbrt(value: f64) -> f64;
        pub safe fn erf(value: f64) -> f64;
        pub safe fn erfc(value: f64) -> f64;
        pub safe fn remainder(dividend: f64, divisor: f64) -> f64;
        pub safe fn tgamma(value: f64) -> f64;
        pub safe fn lgamma_r(value: f64, sign: &mut std::ffi::c_int) -> f64;
    }
}

/// Exact on integers as far as floats allow. Poles give NaN, except that zero gives an infinity.
pub fn gamma(value: f64) -> f64 {
    if value.fract() == 0.0 && (1.0..=23.0).contains(&value) {
        return (1..value as u32).map(f64::from).product();
    }
    c::tgamma(value)
}

/// The logarithm of the gamma function's magnitude. Poles give infinity.
pub fn log_gamma(value: f64) -> f64 {
    c::lgamma_r(value, &mut 0)
}

/// The float `steps` places from `start` in the direction of `target`, stopping there.
pub fn step_toward(start: f64, target: f64, steps: u64) -> f64 {
    if steps == 0 || start.is_nan() || target.is_nan() {
        return if steps == 0 || start.is_nan() { start } else { target };
    }
    let rank = |value: f64| i128::from(value.abs().to_bits()) * if value < 0.0 { -1 } else { 1 };
    let distance = rank(target) - rank(start);
    if distance.abs() < steps.into() {
        return target;
    }
    let reached = rank(start) + distance.signum() * i128::from(steps);
    f64::from_bits(reached.unsigned_abs() as u64).copysign(if reached == 0 { start } else { reached as f64 })
}
