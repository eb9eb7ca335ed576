//! What bytes and bytearray share with each other but not with str.

pub mod bytearray;
pub mod bytes;
mod hex;

use std::borrow::Cow;

pub use hex::{from_hex_pairs, to_hex, to_hex_bytes};
use scoria_object::buffer::{Order, View, request};
use scoria_object::builtin::slice::Selection;
use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray};

use crate::codecs::{self, Name};
use crate::shared::{Subject, replaced};

#[inline]
fn to_byte(vm: &Vm, value: &Value, noun: &str) -> PyResult<u8> {
    if let Some(byte @ 0..256) = value.as_small_int() {
        return Ok(byte as u8);
    }
    u8::try_from(vm.to_saturated_index(value)?).or_else(|_| raise!(vm, ValueError, "{noun} must be in range(0, 256)"))
}

#[inline]
pub fn byte_value(vm: &Vm, value: &Value) -> PyResult<u8> {
    to_byte(vm, value, "byte")
}

pub fn call_bytes_method(vm: &Vm, value: &Value) -> PyResult<Option<Ref<Bytes>>> {
    let result = vm.call_special(value, intern!("__bytes__"), &[])?.map(Value::into_ref).transpose();
    result.or_else(|other| raise!(vm, TypeError, "__bytes__ returned non-bytes (type {})", other.type_name()))
}

/// The contents of a buffer, or the ints of an iterable, for an object of the type named `target`.
pub fn collect_bytes(vm: &Vm, source: &Value, target: &str) -> PyResult<Vec<u8>> {
    if source.is_buffer() {
        let view = View::acquire(vm, source, request::FULL_READONLY)?;
        return vm.ensure_room(view.size_in_bytes()).map(|()| view.bytes(Order::C).into_owned());
    }
    let plain = |items: &[Value]| {
        let are_bytes = items.iter().all(|item| matches!(item.as_small_int(), Some(0..256)));
        are_bytes.then(|| items.iter().map(|item| item.as_small_int().unwrap_or(0) as u8).collect())
    };
    if let Some(list) = source.downcast_exact::<List>()
        && let Some(bytes) = vm.ensure_room(list.len()).map(|()| list.with_items(plain))?
    {
        return Ok(bytes);
    }
    let items = if source.is_a::<Str>() { None } else { vm.iterate(source).catch(vm, &exc::TypeError)? };
    let Some(items) = items else {
        return raise!(vm, TypeError, "cannot convert '{}' object to {target}", source.type_name());
    };
    let (mut bytes, noun) = (Vec::new(), if target == "bytes" { "bytes" } else { "byte" });
    for item in items {
        bytes.try_push(vm, to_byte(vm, &item?, noun)?)?;
    }
    Ok(bytes)
}

/// What the arguments of a constructor ask for.
enum Contents<'a> {
    Zeros(usize),
    Encoded(Ref<Bytes>),
    Of(&'a Value),
}

impl<'a> Contents<'a> {
    fn parse(vm: &Vm, source: Option<&'a Value>, encoding: Option<Name>, errors: Option<Name>) -> PyResult<Self> {
        match (source.and_then(Value::downcast::<Str>), encoding, source) {
            (Some(string), Some(encoding), _) => {
                codecs::encode(vm, string, encoding.0, errors.map(|name| name.0)).map(Self::Encoded)
            }
            (Some(_), None, _) => raise!(vm, TypeError, "string argument without an encoding"),
            (None, Some(_), _) => raise!(vm, TypeError, "encoding without a string argument"),
            _ if errors.is_some() => raise!(vm, TypeError, "errors without a string argument"),
            (.., None) => Ok(Self::Zeros(0)),
            (.., Some(source)) if source.class().slot(slots::INDEX).is_none() => Ok(Self::Of(source)),
            (.., Some(source)) => match vm.to_index(source, &exc::OverflowError).catch(vm, &exc::TypeError)? {
                Some(..0) => raise!(vm, ValueError, "negative count"),
                Some(count) => Ok(Self::Zeros(count as usize)),
                None => Ok(Self::Of(source)),
            },
        }
    }
}

/// An index into a bytes or a bytearray, named by `kind`.
#[inline]
fn subscript(vm: &Vm, key: &Value, kind: &str) -> PyResult<isize> {
    if key.as_small_int().is_none() && key.class().slot(slots::INDEX).is_none() {
        return raise!(vm, TypeError, "{kind} indices must be integers or slices, not {}", key.type_name());
    }
    vm.to_index(key, &exc::IndexError)
}

pub fn select<'a>(vm: &Vm, bytes: &'a [u8], selection: Selection) -> PyResult<Cow<'a, [u8]>> {
    if let Some(range) = selection.as_range() {
        return Ok(bytes[range].into());
    }
    vm.ensure_room(selection.length)?;
    let (start, step) = (selection.start as usize, selection.step.unsigned_abs());
    Ok(match selection.length {
        // All but the last item are followed by a whole step, so these loops need no check of bounds.
        length @ 2.. if selection.step > 0 => {
            let (mut picked, last) = (Vec::with_capacity(length), start + (length - 1) * step);
            match step {
                2 => picked.extend(bytes[start..last].as_chunks::<2>().0.iter().map(|pair| pair[0])),
                _ => picked.extend(bytes[start..last].chunks_exact(step).map(|chunk| chunk[0])),
            }
            picked.push(bytes[last]);
            picked.into()
        }
        length @ 2.. if selection.step == -1 => {
            let (source, mut reversed) = (&bytes[start + 1 - length..=start], Vec::with_capacity(length));
            let (first, words) = source.as_rchunks();
            reversed.extend(words.iter().rev().flat_map(|&word| u64::from_le_bytes(word).to_be_bytes()));
            reversed.extend(first.iter().rev());
            reversed.into()
        }
        _ => selection.positions().map(|index| bytes[index]).collect(),
    })
}

/// Fills `target` with copies of its first `period` bytes.
fn fill_repeating(target: &mut [u8], mut period: usize) {
    while period < target.len() {
        let step = period.min(target.len() - period);
        target.copy_within(..step, period);
        period += step;
    }
}

fn concat_operand(vm: &Vm, left: &Type, right: &Value) -> PyResult<Buffer> {
    Buffer::new(vm, right).or_else(|_| raise!(vm, TypeError, "can't concat {} to {}", right.type_name(), left.name()))
}

impl Subject<'_> {
    /// An object of the receiver's base type, whose `length` bytes `fill` writes.
    #[inline]
    fn build(&self, vm: &Vm, length: usize, fill: impl FnOnce(&mut [u8])) -> PyResult {
        if let Self::Bytes(_) = self {
            return Bytes::build(vm, length, fill).map(Value::from);
        }
        let array = ByteArray::new(&[]);
        array.resize(vm, length)?;
        array.with_bytes_mut(fill);
        Ok(array.into())
    }

    fn joined<'a>(&self, vm: &Vm, separator: &[u8], parts: impl Iterator<Item = &'a [u8]> + Clone) -> PyResult {
        let total = parts.clone().fold(0_usize, |total, part| total.saturating_add(part.len() + separator.len()));
        self.build(vm, total.saturating_sub(separator.len()), |target| {
            let mut end = 0;
            let mut push = |piece: &[u8]| {
                scoria_text::short::copy(&mut target[end..], piece);
                end += piece.len();
            };
            for (index, part) in parts.enumerate() {
                if index > 0 && !separator.is_empty() {
                    push(separator);
                }
                push(part);
            }
        })
    }
}

#[methods]
pub mod common {
    #[slot]
    fn concat(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        if let Some((left, right)) = left.downcast::<Bytes>().zip(right.downcast_exact::<Bytes>())
            && !(left.is_empty() || right.is_empty())
        {
            return Bytes::concat(vm, left, right).map(Value::from);
        }
        let right = concat_operand(vm, left.class(), right)?;
        match scoria_object::native::receiver(vm, left)? {
            left @ Subject::Bytes(_) if right.is_empty() => left.whole(vm),
            Subject::Bytes(left) if left.is_empty() && right.owner().is_exactly::<Bytes>() => Ok(right.owner().clone()),
            left => left.joined(vm, &[], [left.bytes(), &right].into_iter()),
        }
    }

    #[slot]
    fn repeat(vm: &Vm, subject: Subject, count: isize) -> PyResult {
        let bytes = subject.bytes();
        match (bytes.len() as isize).checked_mul(count.max(0)) {
            _ if count == 1 => subject.whole(vm),
            Some(0) => Ok(subject.piece(0..0)),
            Some(length) => subject.build(vm, length as usize, |target| {
                target[..bytes.len()].copy_from_slice(bytes);
                fill_repeating(target, bytes.len());
            }),
            None if matches!(subject, Subject::Bytes(_)) => raise!(vm, OverflowError, "repeated bytes are too long"),
            None => Err(vm.memory_error()),
        }
    }

    #[slot]
    fn __rmod__(vm: &Vm, argument: &Value, template: &Value) -> PyResult {
        match Subject::of(vm, template)? {
            Some(subject) if !template.is_a::<Str>() && template.is_a::<Bytes>() == argument.is_a::<Bytes>() => {
                subject.make(vm, &crate::percent::format(vm, &subject, argument)?)
            }
            _ => Ok(Value::not_implemented()),
        }
    }

    /// Return the string that the bytes spell in `encoding`. `errors` names the handler for invalid ones.
    #[method("(encoding='utf-8', errors='strict')")]
    fn decode(vm: &Vm, subject: Subject, encoding: Option<Name>, errors: Option<Name>) -> PyResult<Ref<Str>> {
        codecs::decode(vm, subject.bytes(), Name::or_utf8(encoding), errors.map(|name| name.0))
    }

    /// Return the bytes-like objects of an iterable in a row, with this one between them.
    #[method("(iterable_of_bytes, /)")]
    fn join(vm: &Vm, separator: Subject, iterable: &Value) -> PyResult {
        let plain = crate::string::with_join_items(vm, iterable, |items| match (&separator, items) {
            (Subject::Bytes(_), [only]) if only.is_exactly::<Bytes>() => Ok(Ok(only.clone())),
            _ if items.iter().all(Value::is_exactly::<Bytes>) => {
                let parts = items.iter().filter_map(Value::downcast_exact).map(Bytes::as_slice);
                separator.joined(vm, separator.bytes(), parts).map(Ok)
            }
            // Asking other objects for their memory can run Python.
            _ => vm.ensure_room(size_of_val(items)).map(|()| Err(items.to_vec())),
        })?;
        let items = match plain {
            Ok(joined) => return Ok(joined),
            Err(items) => items,
        };
        let mut parts = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let part = Buffer::new(vm, item).or_else(|_| {
                raise!(vm, TypeError, "sequence item {index}: expected a bytes-like object, {} found", item.type_name())
            });
            parts.try_push(vm, part?)?;
        }
        if iterable.downcast_exact::<List>().is_some_and(|list| list.len() != parts.len()) {
            return raise!(vm, RuntimeError, "sequence changed size during iteration");
        }
        separator.joined(vm, separator.bytes(), parts.iter().map(|part| &**part))
    }

    /// Return a copy with `new` in place of `old`, at most `count` times unless that is negative.
    #[method("(old, new, count=-1, /)")]
    fn replace(vm: &Vm, subject: Subject, old: Buffer, new: Buffer, count: isize) -> PyResult {
        replaced(vm, &subject, Text::Latin1(&old), Text::Latin1(&new), count)
    }

    /// Return a copy without the bytes in `delete`, and with the others mapped through a table of 256 bytes.
    #[method("(table, /, delete=b'')")]
    fn translate(vm: &Vm, subject: Subject, table: Option<Buffer>, delete: Option<Buffer>) -> PyResult {
        let table: [u8; 256] = match table.as_deref().map(TryInto::try_into) {
            None => std::array::from_fn(|byte| byte as u8),
            Some(Ok(table)) => table,
            Some(Err(_)) => return raise!(vm, ValueError, "translation table must be 256 characters long"),
        };
        let mut kept = [true; 256];
        delete.iter().flat_map(|delete| delete.iter()).for_each(|&byte| kept[usize::from(byte)] = false);
        vm.ensure_room(subject.bytes().len())?;
        let mut bytes = subject.bytes().to_vec();
        if delete.is_some() {
            bytes.retain(|&byte| kept[usize::from(byte)]);
        }
        bytes.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
        if bytes == subject.bytes() { subject.whole(vm) } else { subject.make(vm, &TextBuf::from_latin1(bytes)) }
    }

    /// Return a table for `translate` that maps each byte of `frm` to the byte of `to` at the same place.
    #[staticmethod("(frm, to, /)")]
    fn maketrans(vm: &Vm, from: Buffer, to: Buffer) -> PyResult<Vec<u8>> {
        if from.len() != to.len() {
            return raise!(vm, ValueError, "maketrans arguments must have same length");
        }
        let mut table: Vec<u8> = (0..=u8::MAX).collect();
        from.iter().zip(to.iter()).for_each(|(&from, &to)| table[usize::from(from)] = to);
        Ok(table)
    }

    /// Return two hexadecimal digits for each byte, with `sep` between groups counted from the right, or from the
    /// left if `bytes_per_sep` is negative.
    #[method("(sep=<unrepresentable>, bytes_per_sep=1)")]
    fn hex(vm: &Vm, subject: Subject, separator: Option<&Value>, group: i32) -> PyResult<TextBuf> {
        to_hex(vm, subject.bytes(), separator, group)
    }

    /// Return the bytes that pairs of hexadecimal digits spell. Whitespace may come between pairs.
    #[classmethod("(string, /)")]
    fn fromhex(vm: &Vm, class: &Type, digits: &Value) -> PyResult {
        let bytes = hex::from_hex(vm, digits)?;
        vm.ensure_room(bytes.len())?;
        let base: Value =
            if class.extends::<Bytes>() { Bytes::new(&bytes).into() } else { ByteArray::new(&bytes).into() };
        if class.is(base.class()) { Ok(base) } else { vm.call_one(&class.as_value(), &base) }
    }
}
