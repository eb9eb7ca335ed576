//! The methods that only `bytes` has.
#![allow(clippy::module_inception)]

use scoria_object::buffer::{Order, View, request};
use scoria_object::builtin::slice::wrap_index;
use scoria_object::prelude::*;
use scoria_object::{ByteArray, MemoryView};
use scoria_text::{Flavor, repr};

use super::{Contents, call_bytes_method, collect_bytes, select, subscript};
use crate::codecs::Name;
use crate::iterators::BytesIterator;
use crate::shared::Subject;
use crate::warn_about_bytes;

#[inline]
pub fn copy_of_view(vm: &Vm, view: &View, order: Order) -> PyResult<Ref<Bytes>> {
    let copies = if view.is_contiguous(order) { 1 } else { 2 };
    vm.ensure_room(copies * view.size_in_bytes()).map(|()| Bytes::new(&view.bytes(order)))
}

#[methods]
pub mod bytes {
    #[new("(source=b'', encoding='utf-8', errors='strict')")]
    fn new(
        vm: &Vm,
        class: &Type,
        source: Option<&Value>,
        encoding: Option<Name>,
        errors: Option<Name>,
    ) -> PyResult<Ref<Bytes>> {
        if let (Some(source), None, None) = (source, encoding, errors)
            && (source.is_exactly::<ByteArray>() || source.is_exactly::<MemoryView>())
            && class.is(Bytes::class())
        {
            return match source.downcast_exact::<MemoryView>() {
                Some(memory) => memory.with_view(vm, |view| copy_of_view(vm, view, Order::C))?,
                None => copy_of_view(vm, &View::acquire(vm, source, request::FULL_READONLY)?, Order::C),
            };
        }
        let own = source.filter(|_| encoding.is_none() && errors.is_none()).map(|source| call_bytes_method(vm, source));
        let bytes = match own.transpose()?.flatten() {
            Some(bytes) => bytes,
            None => match Contents::parse(vm, source, encoding, errors)? {
                Contents::Zeros(count) if count > isize::MAX as usize - 33 => {
                    return raise!(vm, OverflowError, "byte string is too large");
                }
                Contents::Zeros(count) => Bytes::build(vm, count, |_| ())?,
                Contents::Encoded(bytes) => bytes,
                Contents::Of(source) => Bytes::new(&collect_bytes(vm, source, "bytes")?),
            },
        };
        Ok(if class.is(Bytes::class()) { bytes } else { Bytes::new_as(class, &bytes) })
    }

    #[slot]
    fn __len__(bytes: &Bytes) -> usize {
        bytes.len()
    }

    #[slot]
    fn __hash__(bytes: &Bytes) -> i64 {
        bytes.hash()
    }

    #[slot]
    fn compare(vm: &Vm, left: &Bytes, right: &Value, op: CompareOp) -> PyResult {
        match right.downcast::<Bytes>() {
            Some(right) if op.is_equality() => {
                return Ok(Value::bool(scoria_text::short::same(left, right) == (op == CompareOp::Eq)));
            }
            Some(right) => return Ok(Value::bool(op.holds(left.as_slice().cmp(right)))),
            None if op.is_equality() && right.is_a::<Str>() => {
                warn_about_bytes(vm, "Comparison between bytes and string")?
            }
            None if op.is_equality() && right.is_a::<Int>() => {
                warn_about_bytes(vm, "Comparison between bytes and int")?
            }
            None => {}
        }
        Ok(Value::not_implemented())
    }

    #[slot]
    fn __repr__(vm: &Vm, bytes: &Bytes) -> PyResult<TextBuf> {
        // Each byte may take four characters, in a buffer and then in the string.
        vm.ensure_room(8 * bytes.len()).map(|()| repr::repr(Text::Latin1(bytes), Flavor::Bytes))
    }

    #[slot]
    fn __str__(vm: &Vm, bytes: &Bytes) -> PyResult<TextBuf> {
        warn_about_bytes(vm, "str() on a bytes instance")?;
        __repr__(vm, bytes)
    }

    #[slot]
    fn __iter__(bytes: &Bytes) -> Value {
        BytesIterator::new(bytes.to_ref()).into()
    }

    #[slot]
    fn __getitem__(vm: &Vm, bytes: &Bytes, key: &Value) -> PyResult {
        if let Some(slice) = key.downcast_exact::<Slice>() {
            let selection = slice.bounds(vm)?.clamp(bytes.len());
            return match selection.as_range() {
                Some(range) => Subject::Bytes(bytes).try_piece(vm, range),
                None => vm.ensure_room(2 * selection.length).map(|()| Bytes::new(&select(bytes, selection)).into()),
            };
        }
        match wrap_index(subscript(vm, key, "byte")?, bytes.len()) {
            Some(index) => Ok(bytes[index].into_value()),
            None => raise!(vm, IndexError, "index out of range"),
        }
    }

    /// Return the same bytes as an exact `bytes`.
    #[method]
    fn __bytes__(bytes: &Bytes) -> Value {
        Subject::Bytes(bytes).whole()
    }

    #[method]
    fn __getnewargs__(bytes: &Bytes) -> Ref<Tuple> {
        tuple![bytes.as_slice()]
    }
}
