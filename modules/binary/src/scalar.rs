//! Numbers of up to eight bytes, in either byte order.

use std::ops::RangeInclusive;

use scoria_numeric::float;

pub const NATIVE_IS_LITTLE: bool = cfg!(target_endian = "little");

#[inline(always)]
pub fn read_bits(bytes: &[u8], little_endian: bool) -> u64 {
    let bits = match *bytes {
        [byte] => return byte.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => u64::from_le_bytes(bytes.try_into().expect("a scalar has 1, 2, 4 or 8 bytes")),
    };
    if little_endian { bits } else { bits.swap_bytes() >> (64 - 8 * bytes.len()) }
}

#[inline(always)]
pub fn write_bits(out: &mut [u8], bits: u64, little_endian: bool) {
    let bytes = if little_endian { bits } else { (bits << (64 - 8 * out.len())).swap_bytes() }.to_le_bytes();
    // Copies of a known length are single stores.
    match out.len() {
        1 => out[0] = bytes[0],
        2 => out.copy_from_slice(&bytes[..2]),
        4 => out.copy_from_slice(&bytes[..4]),
        _ => out.copy_from_slice(&bytes),
    }
}

#[inline(always)]
pub fn sign_extend(bits: u64, size: usize) -> i64 {
    (bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)
}

#[inline(always)]
pub fn int_range(size: usize, signed: bool) -> RangeInclusive<i128> {
    if signed { -(1 << (8 * size - 1))..=(1 << (8 * size - 1)) - 1 } else { 0..=(1 << (8 * size)) - 1 }
}

/// The number of fraction bits in a float of two or four bytes.
fn fraction_bits(size: usize) -> u32 {
    if size == 2 { 10 } else { 23 }
}

#[inline]
pub fn float_from_bits(bits: u64, size: usize) -> f64 {
    let magnitude = match (size, bits >> 10 & 31, bits & 1023) {
        (8, ..) => return f64::from_bits(bits),
        (4, ..) if !f32::from_bits(bits as u32).is_nan() => return f32::from_bits(bits as u32).into(),
        // Moving the bits by hand keeps a signalling NaN from being quieted.
        (4, ..) | (_, 31, _) => f64::from_bits(f64::INFINITY.to_bits() | bits << (64 - fraction_bits(size)) >> 12),
        (_, 0, fraction) => float::ldexp(fraction as f64, -24),
        (_, exponent, fraction) => float::ldexp((1024 + fraction) as f64, exponent as i64 - 25),
    };
    if sign_extend(bits, size) < 0 { -magnitude } else { magnitude }
}

/// `None` if a finite value is too large.
#[inline]
pub fn float_to_bits(value: f64, size: usize) -> Option<u64> {
    let infinity: u64 = if size == 2 { 0x7c00 } else { f32::INFINITY.to_bits().into() };
    let magnitude = match size {
        8 => return Some(value.to_bits()),
        _ if value.is_infinite() => infinity,
        _ if value.is_nan() => match value.to_bits() << 12 >> (64 - fraction_bits(size)) {
            0 => infinity | 1 << (fraction_bits(size) - 1),
            payload => infinity | payload,
        },
        4 => (value.abs() as f32).to_bits().into(),
        _ => {
            let exponent = if value == 0.0 { -14 } else { (float::frexp(value).1 - 1).max(-14) };
            ((exponent as i64 + 14) << 10) as u64
                + float::ldexp(value.abs(), (10 - exponent).into()).round_ties_even() as u64
        }
    };
    (magnitude < infinity || !value.is_finite())
        .then(|| magnitude | u64::from(value.is_sign_negative()) << (8 * size - 1))
}
