//! The methods that only `bytes` has.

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

#[methods]
pub mod bytes_methods {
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
            let copy = |view: &View| Bytes::try_new(vm, &view.try_bytes(vm, Order::C)?);
            return match source.downcast_exact::<MemoryView>() {
                Some(memory) => memory.with_view(vm, copy)?,
                None => copy(&View::acquire(vm, source, request::FULL_READONLY)?),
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
                Contents::Of(source) => Bytes::try_new(vm, &collect_bytes(vm, source, "bytes")?)?,
            },
        };
        if class.is(Bytes::class()) {
            Ok(bytes)
        } else {
            vm.ensure_room(bytes.len()).map(|()| Bytes::new_as(class, &bytes))
        }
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
    fn __repr__(bytes: &Bytes) -> TextBuf {
        repr::repr(Text::Latin1(bytes), Flavor::Bytes)
    }

    #[slot]
    fn __str__(vm: &Vm, bytes: &Bytes) -> PyResult<TextBuf> {
        warn_about_bytes(vm, "str() on a bytes instance")?;
        Ok(__repr__(bytes))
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
                None => select(vm, bytes, selection)?.as_ref().try_into_value(vm),
            };
        }
        match wrap_index(subscript(vm, key, "byte")?, bytes.len()) {
            Some(index) => Ok(bytes[index].into_value()),
            None => raise!(vm, IndexError, "index out of range"),
        }
    }

    /// Return the same bytes as an exact `bytes`.
    #[method]
    fn __bytes__(vm: &Vm, bytes: &Bytes) -> PyResult {
        Subject::Bytes(bytes).whole(vm)
    }

    #[method]
    fn __getnewargs__(vm: &Vm, bytes: &Bytes) -> PyResult<Ref<Tuple>> {
        Ok(tuple![Bytes::try_new(vm, bytes)?])
    }
}
