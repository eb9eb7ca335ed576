//! Complex arithmetic. As in Annex G of the C standard, a real operand is not widened to a complex one first,
//! and a product or quotient involving infinities does not decay to NaN.

use crate::{Error, Result, float, trim, without_underscores};
use std::ops::{Add, Mul, Neg, Sub};

/// Laid out as C's `Py_complex`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Complex {
    pub re: f64,
    pub im: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParseError {
    MisplacedUnderscore,
    Malformed,
}

impl Complex {
    pub const ZERO: Complex = Complex::new(0.0, 0.0);
    pub const ONE: Complex = Complex::new(1.0, 0.0);

    #[inline]
    pub const fn new(re: f64, im: f64) -> Complex {
        Complex { re, im }
    }

    pub fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    pub fn is_infinite(self) -> bool {
        self.re.is_infinite() || self.im.is_infinite()
    }

    #[inline]
    fn is_all_nan(self) -> bool {
        self.re.is_nan() && self.im.is_nan()
    }

    #[inline]
    pub fn conjugate(self) -> Complex {
        Complex::new(self.re, -self.im)
    }

    #[inline]
    fn map(self, function: impl Fn(f64) -> f64) -> Complex {
        Complex::new(function(self.re), function(self.im))
    }

    /// Which way an infinite number points, with parts of magnitude one or zero.
    fn direction(self) -> Complex {
        self.map(|part| f64::from(part.is_infinite()).copysign(part))
    }

    #[inline]
    fn plain_product(self, other: Complex) -> Complex {
        Complex::new(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)
    }

    #[cold]
    fn infinite_product(self, other: Complex) -> Option<Complex> {
        let overflowed = (other * self.re).is_infinite() || (other * self.im).is_infinite();
        let tame = |factor: Complex| match factor.is_infinite() {
            true => factor.direction(),
            false => factor.map(|part| if part.is_nan() { 0f64.copysign(part) } else { part }),
        };
        (self.is_infinite() || other.is_infinite() || overflowed)
            .then(|| tame(self).plain_product(tame(other)) * f64::INFINITY)
    }

    /// Smith's scaling of a divisor: whether its real part is the larger, the ratio of its parts, and the denominator.
    fn as_divisor(self) -> Result<(bool, f64, f64)> {
        if self == Complex::ZERO {
            return Err(Error::DIVISION_BY_ZERO);
        }
        let mostly_real = self.re.abs() >= self.im.abs();
        let (large, small) = if mostly_real { (self.re, self.im) } else { (self.im, self.re) };
        Ok((mostly_real, small / large, large + small * (small / large)))
    }

    pub fn divide(self, divisor: Complex) -> Result<Complex> {
        let (mostly_real, ratio, denominator) = divisor.as_divisor()?;
        let Complex { re, im } = self;
        let numerator = match mostly_real {
            true => Complex::new(re + im * ratio, im - re * ratio),
            false => Complex::new(re * ratio + im, im * ratio - re),
        };
        Ok(match numerator.map(|part| part / denominator) {
            quotient if !quotient.is_all_nan() => quotient,
            _ if self.is_infinite() && divisor.is_finite() => {
                self.direction().plain_product(divisor.conjugate()) * f64::INFINITY
            }
            _ if divisor.is_infinite() && self.is_finite() => self.plain_product(divisor.direction().conjugate()) * 0.0,
            quotient => quotient,
        })
    }

    pub fn divide_by_real(self, divisor: f64) -> Result<Complex> {
        Ok(Complex::new(float::true_div(self.re, divisor)?, self.im / divisor))
    }

    /// `dividend / self`.
    pub fn divide_real(self, dividend: f64) -> Result<Complex> {
        let (mostly_real, ratio, denominator) = self.as_divisor()?;
        let numerator = if mostly_real { Complex::new(1.0, -ratio) } else { Complex::new(ratio, -1.0) } * dividend;
        let quotient = numerator.map(|part| part / denominator);
        let vanishes = quotient.is_all_nan() && dividend.is_finite() && self.is_infinite();
        Ok(if vanishes { self.direction().conjugate() * dividend * 0.0 } else { quotient })
    }

    pub fn pow(self, exponent: Complex) -> Result<Complex> {
        const ZERO_BASE: Error = Error::ZeroDivision("zero to a negative or complex power");
        let power = if exponent.im == 0.0 && exponent.re.fract() == 0.0 && exponent.re.abs() <= 100.0 {
            let power = self.pow_by_squaring(exponent.re.abs() as u32);
            if exponent.re > 0.0 { power } else { Complex::ONE.divide(power).map_err(|_| ZERO_BASE)? }
        } else if self != Complex::ZERO {
            let (radius, angle) = (self.re.hypot(self.im), self.im.atan2(self.re));
            let (mut length, mut phase) = (radius.powf(exponent.re), angle * exponent.re);
            if exponent.im != 0.0 {
                length *= (-angle * exponent.im).exp();
                phase += exponent.im * radius.ln();
            }
            Complex::new(phase.cos(), phase.sin()) * length
        } else if exponent.im != 0.0 || exponent.re < 0.0 {
            return Err(ZERO_BASE);
        } else {
            Complex::ZERO
        };
        if power.is_infinite() { Err(Error::Overflow("complex exponentiation")) } else { Ok(power) }
    }

    fn pow_by_squaring(mut self, mut exponent: u32) -> Complex {
        let mut power = Complex::ONE;
        while exponent != 0 {
            if exponent & 1 == 1 {
                power = power * self;
            }
            (self, exponent) = (self * self, exponent >> 1);
        }
        power
    }

    pub fn abs(self) -> Result<f64> {
        let length = self.re.hypot(self.im);
        if length.is_infinite() && self.is_finite() {
            Err(Error::Overflow("absolute value too large"))
        } else {
            Ok(length)
        }
    }

    pub fn repr(self) -> String {
        crate::format::complex_repr(self)
    }

    /// `complex(text)`. Unicode digits and spaces must have been made ASCII.
    pub fn parse(text: &[u8]) -> std::result::Result<Complex, ParseError> {
        let text = without_underscores(text, u8::is_ascii_digit).ok_or(ParseError::MisplacedUnderscore)?;
        let text = match trim(&text) {
            [b'(', inner @ .., b')'] => trim(inner),
            bare => bare,
        };
        let imaginary = |text: &[u8]| match text {
            [b'j' | b'J'] | [b'+', b'j' | b'J'] => Some(1.0),
            [b'-', b'j' | b'J'] => Some(-1.0),
            [number @ .., b'j' | b'J'] => {
                float::parse_prefix(number).filter(|found| found.1 == number.len()).map(|found| found.0)
            }
            _ => None,
        };
        match float::parse_prefix(text).map(|(re, length)| (re, &text[length..])) {
            Some((re, [])) => Some(Complex::new(re, 0.0)),
            Some((re, rest @ [b'+' | b'-', ..])) => imaginary(rest).map(|im| Complex::new(re, im)),
            _ => imaginary(text).map(|im| Complex::new(0.0, im)),
        }
        .ok_or(ParseError::Malformed)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident($left:ident: $left_type:ty, $right:ident: $right_type:ty) $body:block)*) => {$(
        impl $trait<$right_type> for $left_type {
            type Output = Complex;

            #[inline]
            fn $method(self, $right: $right_type) -> Complex {
                let $left = self;
                $body
            }
        }
    )*};
}

operators! {
    Add add(z: Complex, w: Complex) { Complex::new(z.re + w.re, z.im + w.im) }
    Add add(z: Complex, x: f64) { Complex::new(z.re + x, z.im) }
    Sub sub(z: Complex, w: Complex) { Complex::new(z.re - w.re, z.im - w.im) }
    Sub sub(z: Complex, x: f64) { Complex::new(z.re - x, z.im) }
    Sub sub(x: f64, z: Complex) { Complex::new(x - z.re, -z.im) }
    Mul mul(z: Complex, x: f64) { Complex::new(z.re * x, z.im * x) }
    Mul mul(z: Complex, w: Complex) {
        let product = z.plain_product(w);
        if product.is_all_nan() { z.infinite_product(w).unwrap_or(product) } else { product }
    }
}

impl Neg for Complex {
    type Output = Complex;

    fn neg(self) -> Complex {
        self.map(f64::neg)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn infinities_survive() {
        let infinity = Complex::new(f64::INFINITY, f64::NAN);
        assert!((infinity * Complex::new(1.0, 1.0)).is_infinite());
        assert_eq!(Complex::ONE.divide(infinity), Ok(Complex::ZERO));
        assert_eq!(Complex::new(1.0, 1.0).pow(Complex::new(-2.0, 0.0)), Ok(Complex::new(0.0, -0.5)));
    }

    #[test]
    fn parses_and_prints() {
        for (text, repr) in [(" ( j ) ", "1j"), ("1-j", "(1-1j)"), ("-0+1e1_6J", "(-0+1e+16j)"), ("infj", "infj")] {
            assert_eq!(Complex::parse(text.as_bytes()).unwrap().repr(), repr);
        }
        for text in ["", "1+", "1+1", "(1", "1 j", "1j+1", "1e+j"] {
            assert_eq!(Complex::parse(text.as_bytes()), Err(ParseError::Malformed), "{text}");
        }
    }
}
