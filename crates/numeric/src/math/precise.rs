//! Sums and norms that lose nothing, or nearly nothing, to intermediate rounding.

use crate::{Error, Result, float};

/// The rounded sum and its exact error.
#[inline]
fn two_sum(left: f64, right: f64) -> (f64, f64) {
    let sum = left + right;
    let right_part = sum - left;
    (sum, (left - (sum - right_part)) + (right - right_part))
}

/// The rounded product and its exact error.
#[inline]
fn two_product(left: f64, right: f64) -> (f64, f64) {
    let product = left * right;
    (product, left.mul_add(right, -product))
}

/// `math.fsum`, by Shewchuk's method: the total is held as floats that do not overlap, smallest first.
#[derive(Default)]
pub struct ExactSum {
    parts: Vec<f64>,
    infinities: f64,
    nan: Option<f64>,
}

impl ExactSum {
    #[inline]
    pub fn add(&mut self, mut value: f64) -> Result<()> {
        if !value.is_finite() {
            match value.is_nan() {
                true => self.nan = Some(value),
                false => self.infinities += value,
            }
            self.parts.clear();
            return Ok(());
        }
        let (parts, mut kept) = (&mut self.parts[..], 0);
        for index in 0..parts.len() {
            let part = parts[index];
            let sum = value + part;
            let error = if value.abs() < part.abs() { value - (sum - part) } else { part - (sum - value) };
            value = sum;
            if error != 0.0 {
                (parts[kept], kept) = (error, kept + 1);
            }
        }
        self.parts.truncate(kept);
        if value != 0.0 {
            self.parts.push(value);
        }
        if value.is_finite() { Ok(()) } else { Err(Error::Overflow("intermediate overflow in fsum")) }
    }

    pub fn total(&self) -> Result<f64> {
        if self.infinities.is_nan() {
            return Err(Error::value("-inf + inf in fsum"));
        }
        if let Some(special) = self.nan.or((self.infinities != 0.0).then_some(self.infinities)) {
            return Ok(special);
        }
        let (mut total, mut parts) = (0.0, self.parts.iter().rev());
        while let Some(&part) = parts.next() {
            let sum = total + part;
            let error = part - (sum - total);
            if error != 0.0 {
                // If the sum fell on a tie, whatever remains decides which way it should have gone.
                let pulled = parts.next().is_some_and(|&rest| (rest < 0.0) == (error < 0.0));
                let other_way = sum + 2.0 * error;
                return Ok(if pulled && other_way - sum == 2.0 * error { other_way } else { sum });
            }
            total = sum;
        }
        Ok(total)
    }
}

/// A sum of products carried in threefold precision (Ogita, Rump and Oishi's K-fold summation).
#[derive(Clone, Copy, Default)]
pub struct DotProduct {
    high: f64,
    middle: f64,
    low: f64,
}

impl DotProduct {
    /// Adds `left * right`, unless the total would not be finite.
    #[inline]
    pub fn plus(self, left: f64, right: f64) -> Option<DotProduct> {
        let (product, product_error) = two_product(left, right);
        let (high, sum_error) = two_sum(self.high, product);
        let (middle, first_error) = two_sum(self.middle, product_error);
        let (middle, second_error) = two_sum(middle, sum_error);
        high.is_finite().then_some(DotProduct { high, middle, low: self.low + first_error + second_error })
    }

    pub fn total(self) -> f64 {
        let (sum, error) = two_sum(self.middle, self.high);
        self.low + error + sum
    }
}

/// The Euclidean norm, almost always correctly rounded.
pub fn norm(coordinates: &[f64]) -> f64 {
    let largest = coordinates.iter().fold(0.0, |largest, coordinate| coordinate.abs().max(largest));
    if largest.is_finite() && coordinates.iter().any(|coordinate| coordinate.is_nan()) {
        return f64::NAN;
    }
    if largest.is_infinite() || largest == 0.0 {
        return largest;
    }
    // Powers of two, which scale exactly, keep the squares and their errors in range.
    let scale = match largest {
        ..1e-100 => float::ldexp(1.0, 700),
        1e100.. => float::ldexp(1.0, -700),
        _ => 1.0,
    };
    let (sum, error) = coordinates.iter().fold((0.0, 0.0), |(sum, error), coordinate| {
        let (square, square_error) = two_product(coordinate * scale, coordinate * scale);
        let (sum, sum_error) = two_sum(sum, square);
        (sum, error + (square_error + sum_error))
    });
    let root = (sum + error).sqrt();
    // One Newton step against the unrounded sum.
    (root + (root.mul_add(-root, sum) + error) / (2.0 * root)) / scale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_lost() {
        let mut sum = ExactSum::default();
        [1e16, 1.0, 1e-16].into_iter().try_for_each(|value| sum.add(value)).unwrap();
        assert_eq!(sum.total(), Ok(10000000000000002.0));
        let dot = [1e100, 1.0, -1e100].into_iter().try_fold(DotProduct::default(), |dot, value| dot.plus(value, 0.1));
        assert_eq!(dot.map(DotProduct::total), Some(0.1));
        for exponent in [-1074, 0, 1020] {
            assert_eq!(norm(&[3.0, -4.0].map(|side| float::ldexp(side, exponent))), float::ldexp(5.0, exponent));
        }
    }
}
