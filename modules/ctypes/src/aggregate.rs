//! Structures and unions passed by value.
//!
//! libffi knows nothing of unions, arrays, bit fields or packing. The x86-64 System V convention asks only which kind
//! of register each eight bytes belong in, so libffi is shown a structure of the same size with those answers.

use std::ptr::null_mut;

use libffi_sys::{FFI_TYPE_STRUCT, ffi_type};
use scoria_object::prelude::*;

use crate::ctype::{CType, Kind};
use crate::scalar::Scalar;

/// Anything larger travels on the stack.
const REGISTER_BYTES: usize = 16;

/// A later class wins when two share eight bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Passing {
    Padding,
    Float,
    Integer,
    LongDouble,
    Stack,
}

pub struct ByValue {
    whole: Cell<ffi_type>,
    members: Cell<[*mut ffi_type; 3]>,
    /// A member too large for registers, which sends the whole to the stack.
    oversized: Cell<ffi_type>,
    oversized_members: Cell<[*mut ffi_type; 2]>,
}

fn classify(ctype: &CType, words: &mut [Passing; 2]) {
    let mut pending = vec![(ctype.to_ref(), 0)];
    while let Some((ctype, offset)) = pending.pop() {
        let size = ctype.size.get();
        let class = match (ctype.kind, ctype.item.get()) {
            _ if size == 0 => continue,
            (Kind::Structure | Kind::Union, _) => {
                pending.extend(ctype.fields.borrow().iter().map(|field| (field.ctype.clone(), offset + field.offset)));
                continue;
            }
            (Kind::Array, Some(item)) => {
                pending.extend((0..ctype.length.get()).map(|index| (item.clone(), offset + index * item.size.get())));
                continue;
            }
            _ if offset % ctype.alignment.get() != 0 => Passing::Stack,
            (Kind::Simple(Scalar { code: b'f' | b'd' | b'F' | b'D', .. }), _) => Passing::Float,
            (Kind::Simple(Scalar { code: b'g', .. }), _) => Passing::LongDouble,
            _ => Passing::Integer,
        };
        for word in words.iter_mut().take((offset + size).div_ceil(8)).skip(offset / 8) {
            let mixes_long_double =
                class != *word && class.max(*word) == Passing::LongDouble && *word != Passing::Padding;
            *word = if mixes_long_double { Passing::Stack } else { class.max(*word) };
        }
    }
}

impl ByValue {
    pub fn of(ctype: &CType) -> Box<Self> {
        ctype.is_final.set(true);
        let (size, scalar) = (ctype.size.get(), |code| Scalar::new(code).ffi_type());
        let mut words = [if size > REGISTER_BYTES { Passing::Stack } else { Passing::Padding }; 2];
        if size <= REGISTER_BYTES {
            classify(ctype, &mut words);
        }
        let described = Box::new(Self {
            whole: Cell::default(),
            members: Cell::new([null_mut(); 3]),
            oversized: Cell::default(),
            oversized_members: Cell::new([scalar(b'B'), null_mut()]),
        });
        let member = |index: usize| match words[index] {
            _ if size <= 8 * index => null_mut(),
            Passing::Float if size <= 8 * index + 4 => scalar(b'f'),
            Passing::Float => scalar(b'd'),
            _ => scalar(b'Q'),
        };
        described.members.set(match words[0].max(words[1]) {
            Passing::Stack => [described.oversized.as_ptr(), null_mut(), null_mut()],
            Passing::LongDouble => [scalar(b'g'), null_mut(), null_mut()],
            _ => [member(0), member(1), null_mut()],
        });
        let structure = |size, alignment, elements| ffi_type { size, alignment, type_: FFI_TYPE_STRUCT, elements };
        described.oversized.set(structure(128, 1, described.oversized_members.as_ptr().cast()));
        let alignment = ctype.alignment.get().clamp(1, 1 << 15) as u16;
        described.whole.set(structure(size, alignment, described.members.as_ptr().cast()));
        described
    }

    pub fn ffi_type(&self) -> *mut ffi_type {
        self.whole.as_ptr()
    }
}
