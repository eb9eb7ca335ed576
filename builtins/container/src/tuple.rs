//! The methods of `tuple`.

use scoria_object::builtin::slice::wrap_index;
use scoria_object::prelude::*;

use crate::sequence::{Subscript, plainly_differ, repeated_length, search_range};
use crate::sequence_iterators::TupleIterator;

fn position(vm: &Vm, items: &[Value], wanted: &Value) -> PyResult<Option<usize>> {
    for (index, item) in items.iter().enumerate() {
        if !plainly_differ(item, wanted) && vm.is_or_equals(item, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// A round of xxHash for each item, with CPython's constants: compiled extensions have the same function built in.
fn hash_items(vm: &Vm, items: &[Value]) -> PyResult<i64> {
    const PRIMES: [u64; 3] = [11_400_714_785_074_694_791, 14_029_467_366_897_019_727, 2_870_177_450_012_600_261];
    let mut state = PRIMES[2];
    for item in items {
        let known = item.downcast_exact::<Tuple>().map(|tuple| tuple.hash.get()).filter(|&hash| hash != -1);
        let hash = known.map_or_else(|| vm.hash(item), Ok)?;
        state = state.wrapping_add((hash as u64).wrapping_mul(PRIMES[1])).rotate_left(31).wrapping_mul(PRIMES[0]);
    }
    let hash = state.wrapping_add(items.len() as u64 ^ PRIMES[2] ^ 3_527_539) as i64;
    Ok(if hash == -1 { 1_546_275_796 } else { hash })
}

#[methods]
pub mod tuple_methods {
    #[new("(iterable=(), /, **kwargs)")]
    fn new(vm: &Vm, class: &Type, iterable: Option<&Value>, keywords: Kwargs) -> PyResult<Ref<Tuple>> {
        keywords.reject_in_new::<Tuple>(vm, class)?;
        let exact = iterable.map_or_else(|| Ok(Tuple::empty()), |iterable| Tuple::from_iterable(vm, iterable))?;
        if class.is(Tuple::class()) {
            Ok(exact)
        } else {
            vm.ensure_room(8 * exact.len()).map(|()| Tuple::new_as(class, &exact))
        }
    }

    #[slot]
    fn __len__(tuple: &Tuple) -> usize {
        tuple.len()
    }

    #[slot]
    fn __getitem__(vm: &Vm, tuple: &Tuple, key: &Value) -> PyResult {
        match Subscript::parse(vm, key, "tuple")? {
            Subscript::Index(index) => match wrap_index(index, tuple.len()) {
                Some(index) => Ok(tuple[index].clone()),
                None => raise!(vm, IndexError, "tuple index out of range"),
            },
            Subscript::Slice(bounds) => {
                let selection = bounds.clamp(tuple.len());
                if selection.step == 1 && selection.length == tuple.len() && tuple.is_exact() {
                    return Ok(tuple.to_value());
                }
                vm.ensure_room(8 * selection.length)?;
                Ok(match selection.as_range() {
                    Some(range) => Tuple::from_slice(&tuple[range]).into(),
                    None => Tuple::from_exact_iter(
                        selection.length,
                        selection.positions().map(|index| tuple[index].clone()),
                    )
                    .into(),
                })
            }
        }
    }

    #[slot]
    fn __contains__(vm: &Vm, tuple: &Tuple, item: &Value) -> PyResult<bool> {
        Ok(position(vm, tuple, item)?.is_some())
    }

    #[slot]
    fn __iter__(tuple: Ref<Tuple>) -> Ref<TupleIterator> {
        TupleIterator::new(tuple)
    }

    #[slot]
    fn __hash__(vm: &Vm, tuple: &Tuple) -> PyResult<i64> {
        if tuple.hash.get() == -1 {
            tuple.hash.set(hash_items(vm, tuple)?);
        }
        Ok(tuple.hash.get())
    }

    #[slot]
    fn compare(vm: &Vm, left: &Tuple, right: &Tuple, op: CompareOp) -> PyResult {
        match vm.first_difference(left, right)? {
            None => Ok(Value::bool(op.holds(left.len().cmp(&right.len())))),
            Some(_) if op.is_equality() => Ok(Value::bool(op == CompareOp::Ne)),
            Some((left, right)) => vm.compare(left, right, op),
        }
    }

    #[slot]
    fn concat(vm: &Vm, left: &Tuple, right: &Value) -> PyResult<Ref<Tuple>> {
        match right.downcast::<Tuple>() {
            None => raise!(vm, TypeError, "can only concatenate tuple (not \"{}\") to tuple", right.type_name()),
            Some(right) if left.is_empty() && right.is_exact() => Ok(right.to_ref()),
            Some(right) if right.is_empty() && left.is_exact() => Ok(left.to_ref()),
            Some(right) => {
                Tuple::try_from_exact_iter(vm, left.len() + right.len(), left.iter().chain(right.iter()).cloned())
            }
        }
    }

    #[slot]
    fn repeat(vm: &Vm, tuple: &Tuple, count: isize) -> PyResult<Ref<Tuple>> {
        if count == 1 && tuple.is_exact() {
            return Ok(tuple.to_ref());
        }
        Tuple::try_from_exact_iter(vm, repeated_length(vm, tuple.len(), count)?, tuple.iter().cycle().cloned())
    }

    #[slot]
    fn __repr__(vm: &Vm, tuple: &Tuple) -> PyResult<TextBuf> {
        let close = if tuple.len() == 1 { ",)" } else { ")" };
        Ok(vm.guard_repr(tuple, || vm.repr_items("(", tuple.iter().cloned(), close))?.unwrap_or_else(|| "(...)".into()))
    }

    /// Return the position of the first item equal to `value`, or raise ValueError.
    #[method("(value, start=0, stop=sys.maxsize, /)")]
    fn index(vm: &Vm, tuple: &Tuple, value: &Value, start: Option<&Value>, stop: Option<&Value>) -> PyResult<usize> {
        let range = search_range(vm, [start, stop], || tuple.len())?;
        match position(vm, tuple.get(range.start..range.end.min(tuple.len())).unwrap_or_default(), value)? {
            Some(offset) => Ok(range.start + offset),
            None => raise!(vm, ValueError, "tuple.index(x): x not in tuple"),
        }
    }

    /// Return the number of items equal to `value`.
    #[method("(value, /)")]
    fn count(vm: &Vm, tuple: &Tuple, value: &Value) -> PyResult<usize> {
        tuple.iter().map(|item| vm.is_or_equals(item, value).map(usize::from)).sum()
    }

    #[method]
    fn __getnewargs__(vm: &Vm, tuple: &Tuple) -> PyResult<Ref<Tuple>> {
        Ok(tuple![Tuple::try_from_exact_iter(vm, tuple.len(), tuple.iter().cloned())?])
    }
}
