//! The layout of the image, shared by the build script that writes it and the library that reads it.
//!
//! Everything is a little-endian 32-bit word or is found through one. A *run* is a count followed by that many bytes or
//! words. A constant is one word: a [`tag`] in the low bits, and above it the value itself or its offset.

pub const TAG_BITS: u32 = 4;

pub mod tag {
    pub const NONE: u32 = 0;
    pub const ELLIPSIS: u32 = 1;
    pub const BOOL: u32 = 2;
    pub const SMALL_INT: u32 = 3;
    /// An index into the table of names.
    pub const NAME: u32 = 4;
    /// These point at a run of bytes.
    pub const INT: u32 = 5;
    pub const FLOAT: u32 = 6;
    pub const COMPLEX: u32 = 7;
    pub const STR: u32 = 8;
    pub const BYTES: u32 = 9;
    /// These point at a run of constants.
    pub const TUPLE: u32 = 10;
    pub const FROZENSET: u32 = 11;
    pub const SLICE: u32 = 12;
    /// Points at one word for each [`super::CodeField`].
    pub const CODE: u32 = 13;
}

/// The words that start the image.
pub enum Header {
    /// A run of offsets of runs of bytes.
    Names,
    /// A run of offsets of one word for each [`FileField`], sorted by path.
    Files,
    FingerprintLow,
    FingerprintHigh,
}

pub enum FileField {
    Path,
    /// Compressed with Deflate.
    Contents,
    /// Zero unless the file is a module.
    Code,
}

pub enum CodeField {
    Name,
    Qualname,
    FirstLine,
    Flags,
    Argcount,
    Posonlyargcount,
    Kwonlyargcount,
    Stacksize,
    Consts,
    Names,
    LocalsplusNames,
    LocalsplusKinds,
    Bytecode,
    Linetable,
    Exceptiontable,
}
