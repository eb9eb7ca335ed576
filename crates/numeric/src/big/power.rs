//! Powers, modular powers and square roots.

use super::{Big, BigRef, DIGIT_BITS, check_size, wide};
use crate::{Error, Poll, Result};
use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::modular::Reduced;

/// A power of more bits than this is computed in steps, with a poll between them.
const BITS_AT_ONCE: u64 = 1 << 21;
/// Likewise a modular power that takes more products of digits than this.
const PRODUCTS_AT_ONCE: u64 = 1 << 30;

impl BigRef<'_> {
    /// The exponent's sign is ignored: Python gives a float for a negative one.
    pub fn pow(self, exponent: BigRef, poll: Poll) -> Result<Big> {
        // Any stand-in of the same parity serves for a huge exponent: only 0, 1 and -1 survive it.
        let exponent = exponent.abs().to_u64().unwrap_or(u64::MAX - u64::from(!exponent.is_odd()));
        let bits = self.bit_length().saturating_mul(exponent);
        if bits <= BITS_AT_ONCE || exponent <= 1 || self.bit_count() <= 1 {
            return self.pow_u64(exponent);
        }
        check_size(bits)?;
        // Factors of two are cheaper shifted in than multiplied.
        let (base, mut power) = (wide::pack(self.digits), UBig::ONE);
        let twos = base.trailing_zeros().unwrap_or(0);
        let odd = base >> twos;
        for bit in (0..=exponent.ilog2()).rev() {
            poll()?;
            power = wide::multiply(&power, &power, poll)?;
            if exponent >> bit & 1 == 1 {
                power = wide::multiply(&power, &odd, poll)?;
            }
        }
        Ok(wide::to_big(&(power << (twos * exponent as usize))).with_sign(self.negative && exponent % 2 == 1))
    }

    pub(crate) fn pow_u64(self, exponent: u64) -> Result<Big> {
        let negative = self.negative && exponent % 2 == 1;
        if exponent == 0 {
            return Ok(Big::from(1u64));
        }
        if self.bit_length() <= 1 {
            return Ok(self.to_big().with_sign(negative));
        }
        let small = self.magnitude_u128().zip(u32::try_from(exponent).ok());
        if let Some(power) = small.and_then(|(base, exponent)| base.checked_pow(exponent)) {
            return Ok(Big::from(power).with_sign(negative));
        }
        check_size(self.bit_length().saturating_mul(exponent))?;
        if self.bit_count() == 1 {
            return Ok(BigRef::ONE.shift_left((self.bit_length() - 1) * exponent)?.with_sign(negative));
        }
        Ok(wide::to_big(&wide::pack(self.digits).pow(exponent as usize)).with_sign(negative))
    }

    /// `pow(self, exponent, modulus)`.
    pub fn pow_mod(self, exponent: BigRef, modulus: BigRef, poll: Poll) -> Result<Big> {
        if modulus.is_zero() {
            return Err(Error::value("pow() 3rd argument cannot be 0"));
        }
        if modulus.digits == [1] {
            return Ok(Big::default());
        }
        // Room for the table of small powers.
        check_size(8 * modulus.bit_length() + exponent.bit_length())?;
        let base =
            if exponent.negative { self.inverse_mod(modulus.abs(), poll)? } else { self.modulo(modulus.abs(), poll)? };
        if exponent.digits == [1] {
            return base.view().modulo(modulus, poll);
        }
        let power = match base.view().to_u64().zip(modulus.abs().to_u64()) {
            Some((base, modulus)) => Big::from(word_pow_mod(base, exponent, modulus)),
            None => {
                let ring = ConstDivisor::new(wide::pack(modulus.digits));
                let base = ring.reduce(wide::pack(&base.digits));
                let products = (modulus.digits.len() as u64).saturating_pow(2).saturating_mul(exponent.bit_length());
                let power = match products > PRODUCTS_AT_ONCE {
                    true => pow_mod_in_steps(ring.reduce(1u8), &base, exponent, poll)?,
                    false => base.pow(&wide::pack(exponent.digits)),
                };
                wide::to_big(&power.residue())
            }
        };
        Ok(if modulus.negative && !power.digits.is_empty() { power.view() + modulus } else { power })
    }

    /// The floor of the magnitude's square root.
    pub fn isqrt(self, poll: Poll) -> Result<Big> {
        check_size(self.bit_length())?;
        Ok(match self.magnitude_u128() {
            Some(value) => Big::from(value.isqrt()),
            None => wide::to_big(&wide::square_root(&wide::pack(self.digits), poll)?),
        })
    }
}

/// Takes the exponent five bits at a time.
fn pow_mod_in_steps<'a>(one: Reduced<'a>, base: &Reduced<'a>, exponent: BigRef, poll: Poll) -> Result<Reduced<'a>> {
    const WINDOW: u32 = 5;
    let (mut powers, mut power) = (vec![one.clone()], one);
    for digit in exponent.digits.iter().rev() {
        for shift in (0..DIGIT_BITS).step_by(WINDOW as usize).rev() {
            let window = (digit >> shift) as usize % (1 << WINDOW);
            while powers.len() <= window {
                poll()?;
                powers.push(&powers[powers.len() - 1] * base);
            }
            for _ in 0..WINDOW {
                poll()?;
                power = power.sqr();
            }
            power *= &powers[window];
        }
    }
    Ok(power)
}

fn word_pow_mod(mut base: u64, exponent: BigRef, modulus: u64) -> u64 {
    let times = |left: u64, right: u64| match left.checked_mul(right) {
        Some(product) => product % modulus,
        None => (u128::from(left) * u128::from(right) % u128::from(modulus)) as u64,
    };
    let mut power = 1;
    for bit in 0..exponent.bit_length() as usize {
        if exponent.digits[bit / DIGIT_BITS as usize] >> (bit % DIGIT_BITS as usize) & 1 == 1 {
            power = times(power, base);
        }
        base = times(base, base);
    }
    power
}
