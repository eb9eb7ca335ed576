//! Arithmetic on constants. `None` leaves the operation to run time: it would raise, grow large, or is not worth it.

use crate::Constant;
use crate::ast::UnaryOperator;
use crate::opcode::binary::*;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};

const MAX_INT_BITS: u64 = 128;
const MAX_TUPLE_LENGTH: usize = 256;
const MAX_TEXT_LENGTH: usize = 4096;
const MAX_NESTED_ITEMS: usize = 1024;

fn as_int(value: &Constant) -> Option<BigInt> {
    match value {
        Constant::Bool(value) => Some(u8::from(*value).into()),
        Constant::Int(value) => Some((*value).into()),
        Constant::BigInt(value) => Some((**value).clone()),
        _ => None,
    }
}

/// The value as a float, if that is exact.
fn as_float(value: &Constant) -> Option<f64> {
    match value {
        Constant::Float(value) => Some(*value),
        _ => as_int(value)
            .filter(|int| int.bits() - int.trailing_zeros().unwrap_or(0) <= 53)?
            .to_f64()
            .filter(|float| float.is_finite()),
    }
}

/// Python's `==`, for the constants that can be keys of a mapping pattern.
pub fn equal(left: &Constant, right: &Constant) -> bool {
    let parts = |value: &Constant| match value {
        Constant::Complex(real, imaginary) => Some((*real, *imaginary)),
        _ => Some((as_float(value)?, 0.0)),
    };
    left == right || parts(left).is_some_and(|left| Some(left) == parts(right))
}

pub fn unary(op: UnaryOperator, operand: &Constant) -> Option<Constant> {
    Some(match (op, operand) {
        (UnaryOperator::Not, _) => Constant::Bool(!operand.is_true()),
        (UnaryOperator::UAdd, Constant::Float(_) | Constant::Complex(..)) => operand.clone(),
        (UnaryOperator::UAdd, _) => Constant::int(as_int(operand)?),
        (UnaryOperator::USub, Constant::Float(value)) => Constant::Float(-value),
        (UnaryOperator::USub, Constant::Complex(real, imaginary)) => Constant::Complex(-real, -imaginary),
        (UnaryOperator::USub, _) => Constant::int(-as_int(operand)?),
        // Inverting a bool warns at run time.
        (UnaryOperator::Invert, Constant::Bool(_)) => return None,
        (UnaryOperator::Invert, _) => Constant::int(!as_int(operand)?),
    })
}

/// `op` is an operand of `BINARY_OP`.
pub fn binary(op: u32, left: &Constant, right: &Constant) -> Option<Constant> {
    use Constant::*;
    match (op, left, right) {
        (SUBSCR, ..) => subscript(left, right),
        (AND, Bool(a), Bool(b)) => Some(Bool(a & b)),
        (OR, Bool(a), Bool(b)) => Some(Bool(a | b)),
        (XOR, Bool(a), Bool(b)) => Some(Bool(a ^ b)),
        (ADD, Str(a), Str(b)) => Some(Str([&**a, b].concat().into())),
        (ADD, Bytes(a), Bytes(b)) => Some(Bytes([&**a, b].concat().into())),
        (ADD, Tuple(a), Tuple(b)) => Some(Tuple([&**a, b].concat().into())),
        (MULTIPLY, Int(count), sequence @ (Str(_) | Bytes(_) | Tuple(_)))
        | (MULTIPLY, sequence @ (Str(_) | Bytes(_) | Tuple(_)), Int(count)) => {
            repeat(sequence, usize::try_from(*count).ok()?)
        }
        (ADD | SUBTRACT, Complex(a, b), Complex(c, d)) => Some(Complex(float(op, *a, *c)?, float(op, *b, *d)?)),
        (ADD | SUBTRACT, Complex(a, b), _) => Some(Complex(float(op, *a, rounded(right)?)?, *b)),
        (ADD | SUBTRACT, _, Complex(c, d)) => {
            Some(Complex(float(op, rounded(left)?, *c)?, if op == ADD { *d } else { -d }))
        }
        (_, Float(_), _) | (_, _, Float(_)) => float(op, rounded(left)?, rounded(right)?).map(Float),
        (TRUE_DIVIDE, ..) => float(op, as_float(left)?, as_float(right)?).map(Float),
        (POWER, _, Int(..0)) => float(op, rounded(left)?, rounded(right)?).map(Float),
        _ => integer(op, as_int(left)?, as_int(right)?).map(Constant::int),
    }
}

/// The value as mixed arithmetic converts it.
fn rounded(value: &Constant) -> Option<f64> {
    as_float(value).or_else(|| as_int(value)?.to_f64().filter(|float| float.is_finite()))
}

fn integer(op: u32, a: BigInt, b: BigInt) -> Option<BigInt> {
    Some(match op {
        ADD => a + b,
        SUBTRACT => a - b,
        AND => a & b,
        OR => a | b,
        XOR => a ^ b,
        MULTIPLY if a.bits() + b.bits() <= MAX_INT_BITS => a * b,
        FLOOR_DIVIDE if !b.is_zero() => a.div_floor(&b),
        REMAINDER if !b.is_zero() => a.mod_floor(&b),
        POWER if !b.is_negative() && a.bits().checked_mul(b.to_u64()?)? <= MAX_INT_BITS => a.pow(b.to_u32()?),
        LSHIFT if a.bits().checked_add(b.to_u64()?)? <= MAX_INT_BITS => a << b.to_u64()?,
        RSHIFT => a >> b.to_u32()?,
        _ => return None,
    })
}

fn float(op: u32, a: f64, b: f64) -> Option<f64> {
    let result = match op {
        ADD => a + b,
        SUBTRACT => a - b,
        MULTIPLY => a * b,
        TRUE_DIVIDE if b != 0.0 => a / b,
        POWER => Some(a.powf(b)).filter(|power| power.is_finite())?,
        _ => return None,
    };
    // Equal constants are shared, and two NaNs must not be.
    Some(result).filter(|result| !result.is_nan())
}

fn nested_items(value: &Constant) -> usize {
    if let Constant::Tuple(items) = value { items.len() + items.iter().map(nested_items).sum::<usize>() } else { 0 }
}

fn repeat(sequence: &Constant, count: usize) -> Option<Constant> {
    let fits = |length: usize, limit: usize| count <= limit / length.max(1);
    match sequence {
        Constant::Str(text) if fits(text.len(), MAX_TEXT_LENGTH) => Some(Constant::Str(text.repeat(count).into())),
        Constant::Bytes(text) if fits(text.len(), MAX_TEXT_LENGTH) => Some(Constant::Bytes(text.repeat(count).into())),
        Constant::Tuple(items)
            if fits(items.len(), MAX_TUPLE_LENGTH) && fits(nested_items(sequence), MAX_NESTED_ITEMS) =>
        {
            Some(Constant::Tuple(items.iter().cycle().take(items.len() * count).cloned().collect()))
        }
        _ => None,
    }
}

fn subscript(sequence: &Constant, index: &Constant) -> Option<Constant> {
    let &Constant::Int(index) = index else { return None };
    let within = |length: usize| {
        usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|&at| at < length)
    };
    match sequence {
        Constant::Tuple(items) => Some(items[within(items.len())?].clone()),
        Constant::Bytes(bytes) => Some(Constant::Int(bytes[within(bytes.len())?].into())),
        Constant::Str(text) if text.is_ascii() => Some(Constant::Str([text[within(text.len())?]].into())),
        _ => None,
    }
}
