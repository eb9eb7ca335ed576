//! Values known at compile time.

use crate::Code;
use num_bigint::BigInt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub type Name = Arc<str>;

/// Equal constants are interchangeable, so `1`, `1.0` and `True` differ, as do `0.0` and `-0.0`.
#[derive(Clone, Debug)]
pub enum Constant {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    /// Never in the range of `Int`.
    BigInt(Arc<BigInt>),
    Float(f64),
    Complex(f64, f64),
    /// UTF-8 in which surrogates are encoded like any other code point, as in the marshal format.
    Str(Arc<[u8]>),
    Bytes(Arc<[u8]>),
    Tuple(Arc<[Constant]>),
    /// May hold items that Python considers equal; the first of them counts.
    FrozenSet(Arc<[Constant]>),
    /// Start, stop and step.
    Slice(Arc<[Constant]>),
    Code(Arc<Code>),
}

impl Constant {
    pub fn str(text: &str) -> Constant {
        Constant::Str(text.as_bytes().into())
    }

    pub fn int(value: BigInt) -> Constant {
        i64::try_from(&value).map_or_else(|_| Constant::BigInt(Arc::new(value)), Constant::Int)
    }

    pub(crate) fn names<'a>(names: impl IntoIterator<Item = &'a Name>) -> Constant {
        Constant::Tuple(names.into_iter().map(Constant::from).collect())
    }

    pub fn is_true(&self) -> bool {
        match self {
            Constant::None => false,
            Constant::Bool(value) => *value,
            Constant::Int(value) => *value != 0,
            Constant::Float(value) => *value != 0.0,
            Constant::Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
            Constant::Str(bytes) | Constant::Bytes(bytes) => !bytes.is_empty(),
            Constant::Tuple(items) | Constant::FrozenSet(items) => !items.is_empty(),
            Constant::Ellipsis | Constant::BigInt(_) | Constant::Slice(_) | Constant::Code(_) => true,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Constant::None => "NoneType",
            Constant::Ellipsis => "ellipsis",
            Constant::Bool(_) => "bool",
            Constant::Int(_) | Constant::BigInt(_) => "int",
            Constant::Float(_) => "float",
            Constant::Complex(..) => "complex",
            Constant::Str(_) => "str",
            Constant::Bytes(_) => "bytes",
            Constant::Tuple(_) => "tuple",
            Constant::FrozenSet(_) => "frozenset",
            Constant::Slice(_) => "slice",
            Constant::Code(_) => "code",
        }
    }
}

impl From<&Name> for Constant {
    fn from(name: &Name) -> Constant {
        Constant::Str(name.clone().into())
    }
}

impl PartialEq for Constant {
    fn eq(&self, other: &Constant) -> bool {
        use Constant::*;
        match (self, other) {
            (None, None) | (Ellipsis, Ellipsis) => true,
            (Bool(a), Bool(b)) => a == b,
            (Int(a), Int(b)) => a == b,
            (BigInt(a), BigInt(b)) => a == b,
            (Float(a), Float(b)) => a.to_bits() == b.to_bits(),
            (Complex(a, b), Complex(c, d)) => a.to_bits() == c.to_bits() && b.to_bits() == d.to_bits(),
            (Str(a), Str(b)) | (Bytes(a), Bytes(b)) => a == b,
            (Tuple(a), Tuple(b)) | (FrozenSet(a), FrozenSet(b)) | (Slice(a), Slice(b)) => a == b,
            (Code(a), Code(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Constant::None | Constant::Ellipsis => {}
            Constant::Bool(value) => value.hash(state),
            Constant::Int(value) => value.hash(state),
            Constant::BigInt(value) => value.hash(state),
            Constant::Float(value) | Constant::Complex(_, value) => value.to_bits().hash(state),
            Constant::Str(bytes) | Constant::Bytes(bytes) => bytes.hash(state),
            Constant::Tuple(items) | Constant::FrozenSet(items) | Constant::Slice(items) => items.hash(state),
            Constant::Code(code) => (code.first_line, &code.linetable).hash(state),
        }
    }
}

/// The code points of a [`Constant::Str`].
pub(crate) fn code_points(text: &[u8]) -> impl Iterator<Item = u32> {
    text.chunk_by(|_, next| next & 0xc0 == 0x80).map(|bytes| {
        let lead = if bytes.len() == 1 { bytes[0] } else { bytes[0] & 0x7f >> bytes.len().min(7) };
        bytes[1..].iter().fold(u32::from(lead), |point, byte| point << 6 | u32::from(byte & 63))
    })
}

/// Whether a string constant is interned, as those that could be attribute or variable names are.
pub fn looks_like_name(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}
