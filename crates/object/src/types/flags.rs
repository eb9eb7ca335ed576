//! Type flags. The values are CPython's, since C tests them inline.

use crate::Class;

pub const STATIC_BUILTIN: u64 = 1 << 1;
pub const MANAGED_WEAKREF: u64 = 1 << 3;
pub const MANAGED_DICT: u64 = 1 << 4;
pub const SEQUENCE: u64 = 1 << 5;
pub const MAPPING: u64 = 1 << 6;
pub const DISALLOW_INSTANTIATION: u64 = 1 << 7;
pub const IMMUTABLETYPE: u64 = 1 << 8;
pub const HEAPTYPE: u64 = 1 << 9;
pub const BASETYPE: u64 = 1 << 10;
pub const HAVE_VECTORCALL: u64 = 1 << 11;
pub const READY: u64 = 1 << 12;
pub const HAVE_GC: u64 = 1 << 14;
/// Binding an instance and calling the result is the same as calling it with the receiver first.
pub const METHOD_DESCRIPTOR: u64 = 1 << 17;
pub const IS_ABSTRACT: u64 = 1 << 20;
/// A class pattern with one positional subpattern matches the subject itself.
pub const MATCH_SELF: u64 = 1 << 22;
pub const LONG_SUBCLASS: u64 = 1 << 24;
pub const LIST_SUBCLASS: u64 = 1 << 25;
pub const TUPLE_SUBCLASS: u64 = 1 << 26;
pub const BYTES_SUBCLASS: u64 = 1 << 27;
pub const UNICODE_SUBCLASS: u64 = 1 << 28;
pub const DICT_SUBCLASS: u64 = 1 << 29;
pub const BASE_EXC_SUBCLASS: u64 = 1 << 30;
pub const TYPE_SUBCLASS: u64 = 1 << 31;

// The high half is the runtime's own.
/// Defined in C.
pub const FOREIGN: u64 = 1 << 32;
/// The class, a base or the metaclass is defined in C, so instances are freed and traced through the C slots.
pub const FOREIGN_LAYOUT: u64 = 1 << 33;
/// C reads fields of the instances, which each exposure has to prepare.
pub const SHOWS_FIELDS: u64 = 1 << 34;
/// A flag of native classes whose subscripts are keys, so that iteration must not fall back on them.
pub const KEYED_ONLY: u64 = 1 << 35;
pub const PUBLIC: u64 = u32::MAX as u64;

pub const MANAGED: u64 = MANAGED_DICT | MANAGED_WEAKREF;
pub const FAST_SUBCLASS: u64 = 0xff << 24;
/// What a subclass takes from the base that gives it its layout.
pub const INHERITED: u64 =
    MANAGED | FAST_SUBCLASS | HAVE_GC | MATCH_SELF | SEQUENCE | MAPPING | FOREIGN_LAYOUT | SHOWS_FIELDS;

/// The flags of the native class `T`, from its own and its base's.
pub const fn inherit<Base: Class, T: Class>(own: u64) -> u64 {
    let flags = own | Base::FLAGS & INHERITED;
    if T::HOLDS_REFERENCES || flags & MANAGED != 0 { flags | HAVE_GC } else { flags }
}
