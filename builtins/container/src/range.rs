//! The methods of `range`, and its iterators.

use scoria_object::builtin::iterators::RangeIterator;
use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;
use scoria_object::{Bool, Range};

pub(crate) fn is_negative(int: &Value) -> bool {
    int.as_small_int().map_or_else(|| int.as_int().is_some_and(|int| int.view().negative), |int| int < 0)
}

pub(crate) fn add(vm: &Vm, left: &Value, right: &Value) -> PyResult {
    vm.binary(left, right, BinaryOp::Add)
}

fn subtract(vm: &Vm, left: &Value, right: &Value) -> PyResult {
    vm.binary(left, right, BinaryOp::Sub)
}

/// `start + count * step`.
fn advance(vm: &Vm, start: &Value, count: &Value, step: &Value) -> PyResult {
    match [start, count, step].map(Value::as_small_int) {
        [Some(start), Some(count), Some(step)] => {
            Ok((i128::from(start) + i128::from(count) * i128::from(step)).into_value())
        }
        _ => add(vm, start, &vm.binary(count, step, BinaryOp::Mul)?),
    }
}

/// A range of exact ints, with a step that is not zero.
fn new_range(vm: &Vm, start: Value, stop: Value, step: Value) -> PyResult<Ref<Range>> {
    let length = match [&start, &stop, &step].map(Value::as_small_int) {
        [Some(start), Some(stop), Some(1)] => Value::int((stop - start).max(0)),
        [Some(start), Some(stop), Some(step)] => {
            (((stop - start) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs()).into_value()
        }
        _ => {
            let negated = vm.binary(&subtract(vm, &start, &stop)?, &step, BinaryOp::FloorDiv)?;
            if is_negative(&negated) { vm.negative(&negated)? } else { Value::int(0) }
        }
    };
    Ok(Range { head: Object::NEW, start, stop, step, length }.create())
}

fn iterator(start: &Value, step: &Value, length: &Value) -> Value {
    if let [Some(next), Some(step), Some(remaining)] = [start, step, length].map(Value::as_i64)
        && remaining.checked_mul(step).and_then(|span| next.checked_add(span)).is_some()
    {
        return RangeIterator { head: Object::NEW, next: Cell::new(next), step, remaining: Cell::new(remaining) }
            .create()
            .into();
    }
    let (next, remaining) = (Field::new(start.clone()), Field::new(length.clone()));
    LongRangeIterator { head: Object::NEW, next, step: step.clone(), remaining }.create().into()
}

/// The position of an int in a range.
fn position_of_int(vm: &Vm, range: &Range, int: &Value) -> PyResult<Option<Value>> {
    let offset = subtract(vm, int, &range.start)?;
    let position = vm.binary(&offset, &range.step, BinaryOp::FloorDiv)?;
    let within = !is_negative(&position) && vm.compare_bool(&position, &range.length, CompareOp::Lt)?;
    Ok((within && !vm.truth(&vm.binary(&offset, &range.step, BinaryOp::Mod)?)?).then_some(position))
}

fn is_plain_int(value: &Value) -> bool {
    value.is_exactly::<Int>() || value.is_exactly::<Bool>()
}

/// What decides equality: ranges are equal when they hold the same ints.
fn identity(range: &Range) -> Ref<Tuple> {
    match range.length.as_small_int() {
        Some(0) => tuple![0, (), ()],
        Some(1) => tuple![1, &range.start, ()],
        _ => tuple![&range.length, &range.start, &range.step],
    }
}

#[methods]
pub mod range_methods {
    #[new("(*args)")]
    fn new(vm: &Vm, _: &Type, arguments: &[Value]) -> PyResult<Ref<Range>> {
        let (start, stop, step) = match arguments {
            [] => return raise!(vm, TypeError, "range expected at least 1 argument, got 0"),
            [stop] => (Value::int(0), vm.index(stop)?, Value::int(1)),
            [start, stop] => (vm.index(start)?, vm.index(stop)?, Value::int(1)),
            [start, stop, step] => (vm.index(start)?, vm.index(stop)?, vm.index(step)?),
            _ => return raise!(vm, TypeError, "range expected at most 3 arguments, got {}", arguments.len()),
        };
        if step.as_small_int() == Some(0) {
            return raise!(vm, ValueError, "range() arg 3 must not be zero");
        }
        new_range(vm, start, stop, step)
    }

    #[slot]
    fn __len__(vm: &Vm, range: &Range) -> PyResult<usize> {
        range.length.as_i64().map_or_else(
            || vm.to_integer::<isize>(&range.length, "ssize_t").map(|length| length as usize),
            |length| Ok(length as usize),
        )
    }

    #[slot]
    fn __bool__(range: &Range) -> bool {
        range.length.as_small_int() != Some(0)
    }

    #[slot]
    fn __getitem__(vm: &Vm, range: &Range, key: &Value) -> PyResult {
        let item_at = |position: &Value| advance(vm, &range.start, position, &range.step);
        if let Some(slice) = key.downcast::<Slice>() {
            let [start, stop, step] = crate::slice::resolve(vm, slice, &range.length)?;
            return Ok(new_range(
                vm,
                item_at(&start)?,
                item_at(&stop)?,
                vm.binary(&range.step, &step, BinaryOp::Mul)?,
            )?
            .into());
        }
        if key.class().slot(slots::INDEX).is_none() {
            return raise!(vm, TypeError, "range indices must be integers or slices, not {}", key.type_name());
        }
        let index = vm.index(key)?;
        let position = if is_negative(&index) { add(vm, &index, &range.length)? } else { index };
        if is_negative(&position) || vm.compare_bool(&position, &range.length, CompareOp::Ge)? {
            return raise!(vm, IndexError, "range object index out of range");
        }
        item_at(&position)
    }

    #[slot]
    fn __contains__(vm: &Vm, range: &Range, item: &Value) -> PyResult<bool> {
        match [item, &range.start, &range.stop, &range.step].map(Value::as_small_int) {
            [Some(item), Some(start), Some(stop), Some(1)] => Ok((start..stop).contains(&item)),
            _ if is_plain_int(item) => Ok(position_of_int(vm, range, item)?.is_some()),
            _ => vm.contains_by_iterating(&range.as_value(), item),
        }
    }

    #[slot]
    fn __iter__(range: &Range) -> Value {
        iterator(&range.start, &range.step, &range.length)
    }

    /// Return an iterator that runs from the last int to the first.
    #[method]
    fn __reversed__(vm: &Vm, range: &Range) -> PyResult {
        let last = advance(vm, &range.start, &subtract(vm, &range.length, &Value::int(1))?, &range.step)?;
        Ok(iterator(&last, &vm.negative(&range.step)?, &range.length))
    }

    #[slot]
    fn compare(vm: &Vm, left: &Range, right: &Range, op: CompareOp) -> PyResult {
        if op.is_equality() {
            vm.compare(identity(left).value(), identity(right).value(), op)
        } else {
            Ok(Value::not_implemented())
        }
    }

    #[slot]
    fn __hash__(vm: &Vm, range: &Range) -> PyResult<i64> {
        vm.hash(identity(range).value())
    }

    #[slot]
    fn __repr__(vm: &Vm, range: &Range) -> PyResult<TextBuf> {
        let shown = if range.step.as_small_int() == Some(1) { 2 } else { 3 };
        vm.repr_items("range(", [&range.start, &range.stop, &range.step].into_iter().take(shown).cloned(), ")")
    }

    /// Return the number of ints in the range that equal `value`.
    #[method("(value, /)")]
    fn count(vm: &Vm, range: &Range, value: &Value) -> PyResult<usize> {
        if is_plain_int(value) {
            return __contains__(vm, range, value).map(usize::from);
        }
        vm.iterate(&range.as_value())?.map(|item| vm.is_or_equals(&item?, value).map(usize::from)).sum()
    }

    /// Return the position of `value`, or raise ValueError.
    #[method("(value, /)")]
    fn index(vm: &Vm, range: &Range, value: &Value) -> PyResult {
        if is_plain_int(value) {
            return position_of_int(vm, range, value)?
                .ok_or_else(|| vm.error(&exc::ValueError, "range.index(x): x not in range"));
        }
        for (position, item) in vm.iterate(&range.as_value())?.enumerate() {
            if vm.is_or_equals(&item?, value)? {
                return Ok(position.into_value());
            }
        }
        raise!(vm, ValueError, "sequence.index(x): x not in sequence")
    }

    #[method]
    fn __reduce__(range: &Range) -> Ref<Tuple> {
        tuple![Range::class(), (&range.start, &range.stop, &range.step)]
    }
}

#[class(name = "longrange_iterator", methods(long_range_iterator, self_iterator))]
struct LongRangeIterator {
    head: Object,
    #[untraced]
    next: Field,
    #[untraced]
    step: Value,
    #[untraced]
    remaining: Field,
}

fn reduce_iterator(vm: &Vm, next: Value, step: Value, remaining: &Value) -> PyResult<Ref<Tuple>> {
    let stop = advance(vm, &next, remaining, &step)?;
    Ok(tuple![vm.builtin(intern!("iter"))?, tuple![new_range(vm, next, stop, step)?], ()])
}

#[methods]
pub(crate) mod range_iterator {
    #[slot]
    fn __next__(iterator: &RangeIterator) -> Option<Value> {
        (iterator.remaining.get() > 0).then(|| {
            iterator.remaining.set(iterator.remaining.get() - 1);
            Value::int(iterator.next.replace(iterator.next.get() + iterator.step))
        })
    }

    #[method]
    fn __length_hint__(iterator: &RangeIterator) -> i64 {
        iterator.remaining.get()
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &RangeIterator) -> PyResult<Ref<Tuple>> {
        reduce_iterator(
            vm,
            Value::int(iterator.next.get()),
            Value::int(iterator.step),
            &Value::int(iterator.remaining.get()),
        )
    }

    #[method("(index, /)")]
    fn __setstate__(iterator: &RangeIterator, skipped: i64) {
        let skipped = skipped.clamp(0, iterator.remaining.get());
        iterator.next.set(iterator.next.get() + skipped * iterator.step);
        iterator.remaining.set(iterator.remaining.get() - skipped);
    }
}

impl LongRangeIterator {
    /// Moves on by up to `count` ints, and returns the first of them.
    fn skip(&self, vm: &Vm, count: Value) -> PyResult {
        let remaining = self.remaining.get();
        let count = if vm.compare_bool(&count, &remaining, CompareOp::Gt)? { remaining.clone() } else { count };
        self.remaining.set(subtract(vm, &remaining, &count)?);
        Ok(self.next.replace(advance(vm, &self.next.get(), &count, &self.step)?))
    }
}

#[methods]
mod long_range_iterator {
    #[slot]
    fn __next__(vm: &Vm, iterator: &LongRangeIterator) -> PyResult<Option<Value>> {
        vm.truth(&iterator.remaining.get())?.then(|| iterator.skip(vm, Value::int(1))).transpose()
    }

    #[method]
    fn __length_hint__(iterator: &LongRangeIterator) -> Value {
        iterator.remaining.get()
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &LongRangeIterator) -> PyResult<Ref<Tuple>> {
        reduce_iterator(vm, iterator.next.get(), iterator.step.clone(), &iterator.remaining.get())
    }

    #[method("(index, /)")]
    fn __setstate__(vm: &Vm, iterator: &LongRangeIterator, skipped: Value) -> PyResult<()> {
        if !skipped.is_exactly::<Int>() {
            return raise!(vm, TypeError, "state must be an int, not {}", skipped.type_name());
        }
        if is_negative(&skipped) { Ok(()) } else { iterator.skip(vm, skipped).map(drop) }
    }
}
