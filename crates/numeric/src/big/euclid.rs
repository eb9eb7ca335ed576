//! Greatest common divisors and modular inverses.
//!
//! The library takes quadratic time and cannot be stopped, so huge operands are first reduced here. The early steps of
//! Euclid's algorithm depend only on the leading bits: they are found from those, recursively, and then applied to the
//! whole numbers as one matrix. Its determinant is 1 or -1, so the divisors are kept even if its last steps are amiss.

use super::wide::{self, divide, multiply_signed};
use super::{Big, BigRef, check_size};
use crate::{Error, Poll, Result};
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::{BitTest, Gcd, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

/// The most bits that the library is given. The tests take steps of a size that they can check.
const BITS_AT_ONCE: usize = if cfg!(test) { 1 << 8 } else { 1 << 20 };

impl BigRef<'_> {
    pub fn gcd(self, other: BigRef, poll: Poll) -> Result<Big> {
        check_size(2 * (self.bit_length() + other.bit_length()))?;
        match (self.magnitude_u128(), other.magnitude_u128()) {
            (Some(0), _) => return Ok(other.abs().to_big()),
            (_, Some(0)) => return Ok(self.abs().to_big()),
            (Some(left), Some(right)) => return Ok(Big::from(left.gcd(right))),
            _ => {}
        }
        let [left, right] = [self, other].map(|int| wide::pack(int.digits));
        if left.bit_len().max(right.bit_len()) <= BITS_AT_ONCE {
            return Ok(wide::to_big(&left.gcd(right)));
        }
        let [large, small] = reduce([left, right].map(|value| Row { value, cofactors: [] }), BITS_AT_ONCE, poll)?;
        let (large, small) = (large.value, small.value);
        Ok(wide::to_big(&if small.is_zero() { large } else { divide(large, &small, poll)?.1.gcd(small) }))
    }

    /// The inverse modulo a `modulus` greater than one.
    pub(super) fn inverse_mod(self, modulus: BigRef, poll: Poll) -> Result<Big> {
        let (value, refusal) =
            (self.modulo(modulus, poll)?, || Error::value("base is not invertible for the given modulus"));
        if let Some((value, modulus)) = value.view().to_i64().zip(modulus.to_i64()) {
            return word_inverse(value, modulus).map(Big::from).ok_or_else(refusal);
        }
        let (value, modulus) = (wide::pack(&value.digits), wide::pack(modulus.digits));
        let inverse = if modulus.bit_len() <= BITS_AT_ONCE {
            ConstDivisor::new(modulus).reduce(value).inv().map(|inverse| inverse.residue())
        } else {
            let rows = [Row { value: modulus.clone(), cofactors: [IBig::ZERO] }, Row { value, cofactors: [IBig::ONE] }];
            let [Row { value: divisor, cofactors: [cofactor] }, _] = reduce(rows, 0, poll)?;
            let (sign, magnitude) = cofactor.into_parts();
            let (_, rest) = divide(magnitude, &modulus, poll)?;
            divisor.is_one().then(|| if sign == Sign::Negative { modulus - rest } else { rest })
        };
        inverse.as_ref().map(wide::to_big).ok_or_else(refusal)
    }
}

/// `value` is below the modulus, and no cofactor grows beyond that.
fn word_inverse(value: i64, modulus: i64) -> Option<i64> {
    let (mut large, mut small) = ((modulus, 0), (value, 1));
    while small.0 > 1 {
        (large, small) = (small, (large.0 % small.0, large.1 - large.0 / small.0 * small.1));
    }
    (small.0 == 1).then(|| if small.1 < 0 { small.1 + modulus } else { small.1 })
}

/// A remainder, and the multiples of the original numbers that add up to it, as many as are wanted.
struct Row<const N: usize> {
    value: UBig,
    cofactors: [IBig; N],
}

/// Takes Euclid's steps until the smaller value, which is returned last, has at most `target` bits.
fn reduce<const N: usize>(mut rows: [Row<N>; 2], target: usize, poll: Poll) -> Result<[Row<N>; 2]> {
    loop {
        rows.sort_by(|left, right| right.value.cmp(&left.value));
        let [large, small] = rows.each_ref().map(|row| row.value.bit_len());
        if small <= target {
            return Ok(rows);
        }
        poll()?;
        // To remove `step` bits, twice as many must be looked at.
        let step = (large - target).min(large / 4);
        if step < 8 || large - small >= step / 2 {
            let [mut first, second] = rows;
            let (quotient, remainder) = divide(first.value, &second.value, poll)?;
            let quotient = IBig::from(quotient);
            for (cofactor, other) in first.cofactors.iter_mut().zip(&second.cofactors) {
                *cofactor -= multiply_signed(&quotient, other, poll)?;
            }
            rows = [second, Row { value: remainder, ..first }];
        } else {
            let [first, second] = steps_of(rows.each_ref().map(|row| &row.value >> (large - 2 * step)), step, poll)?;
            rows = [combine(&rows, &first, poll)?, combine(&rows, &second, poll)?];
        }
    }
}

/// The matrix of the steps that take two values down to `target` bits.
fn steps_of([large, small]: [UBig; 2], target: usize, poll: Poll) -> Result<[[IBig; 2]; 2]> {
    if let (Ok(large), Ok(small)) = (i128::try_from(&large), i128::try_from(&small)) {
        let (mut first, mut second) = ([large, 1, 0], [small, 0, 1]);
        while second[0] >> target != 0 {
            let quotient = first[0] / second[0];
            (first, second) = (second, [0, 1, 2].map(|column| first[column] - quotient * second[column]));
        }
        return Ok([first, second].map(|[_, cofactors @ ..]| cofactors.map(IBig::from)));
    }
    let rows = [
        Row { value: large, cofactors: [IBig::ONE, IBig::ZERO] },
        Row { value: small, cofactors: [IBig::ZERO, IBig::ONE] },
    ];
    Ok(reduce(rows, target, poll)?.map(|row| row.cofactors))
}

/// The sum of multiples of two rows, negated if its value would be negative.
fn combine<const N: usize>([first, second]: &[Row<N>; 2], factors: &[IBig; 2], poll: Poll) -> Result<Row<N>> {
    let mix = |left: &IBig, right: &IBig| {
        poll()?;
        Ok(multiply_signed(left, &factors[0], poll)? + multiply_signed(right, &factors[1], poll)?)
    };
    let (value, mut cofactors) = (mix(first.value.as_ibig(), second.value.as_ibig())?, [IBig::ZERO; N]);
    for (column, cofactor) in cofactors.iter_mut().enumerate() {
        *cofactor = mix(&first.cofactors[column], &second.cofactors[column])? * value.sign();
    }
    Ok(Row { value: value.unsigned_abs(), cofactors })
}
