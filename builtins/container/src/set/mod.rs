//! The methods of `set` and `frozenset`.

mod algebra;
mod iterator;

use algebra::{
    add_all, all_entries, all_hashed, collect, copied, exclusive_or, intersect, is_subset, keep_common, remove_all,
    subtract, toggle_all, unite,
};
use iterator::SetIterator;
use scoria_object::builtin::set::{SetTable, element_hash};
use scoria_object::prelude::*;
use scoria_object::{FrozenSet, Set};

type Operation = fn(&Vm, &SetTable, &Value) -> PyResult<SetTable>;
type Update = fn(&Vm, &SetTable, &Value) -> PyResult<()>;

fn table_of(set: &Value) -> &SetTable {
    set.as_set().expect("the receiver is a set")
}

/// A `frozenset` if `model` is one, and otherwise a `set`.
fn like(model: &Value, table: SetTable) -> Value {
    match model.is_a::<FrozenSet>() {
        true => FrozenSet::new_as(FrozenSet::class(), table).into(),
        false => Set::new_as(Set::class(), table).into(),
    }
}

fn operator(vm: &Vm, left: &Value, right: &Value, operation: Operation) -> PyResult {
    match left.as_set().filter(|_| right.as_set().is_some()) {
        Some(set) => Ok(like(left, operation(vm, set, right)?)),
        None => Ok(Value::not_implemented()),
    }
}

fn in_place_operator(vm: &Vm, set: &Set, other: &Value, update: Update) -> PyResult {
    if other.as_set().is_some() {
        update(vm, set, other).map(|()| set.to_value())
    } else {
        Ok(Value::not_implemented())
    }
}

/// Applies `operation` to the first of `others`, and `update` to the result for each of the rest.
fn fold(vm: &Vm, set: &SetTable, others: &[Value], operation: Operation, update: Update) -> PyResult<SetTable> {
    let Some((first, rest)) = others.split_first() else { return copied(vm, set) };
    let result = operation(vm, set, first)?;
    rest.iter().try_for_each(|other| update(vm, &result, other)).map(|()| result)
}

/// The hash to look a key up by. A `set` stands for the equal `frozenset`.
#[inline(always)]
fn lookup_hash(vm: &Vm, key: &Value) -> PyResult<i64> {
    element_hash(vm, key).or_else(|raised| match key.downcast::<Set>() {
        Some(set) if vm.error_is(&exc::TypeError) => {
            vm.clear_error();
            Ok(set.content_hash())
        }
        _ => Err(raised),
    })
}

#[methods]
pub mod shared_methods {
    #[slot]
    fn __len__(set: &SetTable) -> usize {
        set.len()
    }

    /// Return whether the set has the item.
    #[slot]
    #[method("(object, /)")]
    fn __contains__(vm: &Vm, set: &SetTable, key: &Value) -> PyResult<bool> {
        set.contains_hashed(vm, key, lookup_hash(vm, key)?)
    }

    #[slot]
    fn __iter__(set: Value) -> Ref<SetIterator> {
        SetIterator::new(set)
    }

    #[slot]
    fn compare(vm: &Vm, left: &SetTable, right: &Value, op: CompareOp) -> PyResult {
        let Some(right) = right.as_set() else { return Ok(Value::not_implemented()) };
        let (part, whole) = if matches!(op, CompareOp::Gt | CompareOp::Ge) { (right, left) } else { (left, right) };
        let asked = if op == CompareOp::Ne { CompareOp::Eq } else { op };
        let holds = asked.holds(left.len().cmp(&right.len())) && is_subset(vm, part, whole)?;
        Ok(Value::bool(holds != (op == CompareOp::Ne)))
    }

    #[slot]
    fn __repr__(vm: &Vm, set: &Value) -> PyResult<TextBuf> {
        let (name, Some(object)) = (set.class().name(), set.as_object()) else { unreachable!("a set is on the heap") };
        let snapshot = || {
            let items = List::new();
            table_of(set).append_to(vm, &items).map(|()| items)
        };
        let describe = || match table_of(set).is_empty() {
            true => Ok(format!("{name}()").as_str().into()),
            false if set.is_exactly::<Set>() => vm.repr_items("{", snapshot()?.iter(), "}"),
            false => vm.repr_items(&format!("{name}({{"), snapshot()?.iter(), "})"),
        };
        Ok(vm.guard_repr(object, describe)?.unwrap_or_else(|| format!("{name}(...)").as_str().into()))
    }

    #[slot]
    fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        operator(vm, left, right, unite)
    }

    #[slot]
    fn __ror__(vm: &Vm, right: &Value, left: &Value) -> PyResult {
        operator(vm, left, right, unite)
    }

    #[slot]
    fn __and__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        operator(vm, left, right, intersect)
    }

    #[slot]
    fn __rand__(vm: &Vm, right: &Value, left: &Value) -> PyResult {
        operator(vm, left, right, intersect)
    }

    #[slot]
    fn __sub__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        operator(vm, left, right, subtract)
    }

    #[slot]
    fn __rsub__(vm: &Vm, right: &Value, left: &Value) -> PyResult {
        operator(vm, left, right, subtract)
    }

    #[slot]
    fn __xor__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        operator(vm, left, right, exclusive_or)
    }

    #[slot]
    fn __rxor__(vm: &Vm, right: &Value, left: &Value) -> PyResult {
        operator(vm, left, right, exclusive_or)
    }

    /// Return a set of the elements that are in this one or in any of the others.
    #[method("(*others)")]
    fn union(vm: &Vm, set: &Value, others: &[Value]) -> PyResult {
        Ok(like(set, fold(vm, table_of(set), others, unite, add_all)?))
    }

    /// Return a set of the elements that are in this one and in all of the others.
    #[method("(*others)")]
    fn intersection(vm: &Vm, set: &Value, others: &[Value]) -> PyResult {
        Ok(like(set, fold(vm, table_of(set), others, intersect, keep_common)?))
    }

    /// Return a set of the elements that are in this one and in none of the others.
    #[method("(*others)")]
    fn difference(vm: &Vm, set: &Value, others: &[Value]) -> PyResult {
        Ok(like(set, fold(vm, table_of(set), others, subtract, remove_all)?))
    }

    /// Return a set of the elements that are in exactly one of the two.
    #[method("(other, /)")]
    fn symmetric_difference(vm: &Vm, set: &Value, other: &Value) -> PyResult {
        Ok(like(set, exclusive_or(vm, table_of(set), other)?))
    }

    /// Return whether every element is also in `other`.
    #[method("(other, /)")]
    fn issubset(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<bool> {
        other
            .as_set()
            .map_or_else(|| Ok(intersect(vm, set, other)?.len() == set.len()), |other| is_subset(vm, set, other))
    }

    /// Return whether every element of `other` is in this set.
    #[method("(other, /)")]
    fn issuperset(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<bool> {
        all_hashed(vm, other, |key, hash| set.contains_hashed(vm, key, hash))
    }

    /// Return whether no element of `other` is in this set.
    #[method("(other, /)")]
    fn isdisjoint(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<bool> {
        match other.as_set().filter(|other| other.len() > set.len()) {
            Some(larger) => all_entries(set, |key, hash| Ok(!larger.contains_hashed(vm, key, hash)?)),
            None => all_hashed(vm, other, |key, hash| Ok(!set.contains_hashed(vm, key, hash)?)),
        }
    }

    /// Return a set of the same elements.
    #[method]
    fn copy(vm: &Vm, set: &Value) -> PyResult {
        Ok(if set.is_exactly::<FrozenSet>() { set.clone() } else { like(set, copied(vm, table_of(set))?) })
    }

    #[method]
    fn __reduce__(vm: &Vm, set: &Value) -> PyResult<Ref<Tuple>> {
        let (elements, state) = (List::from_iterable(vm, set)?, vm.state_of(set)?);
        Ok(tuple![set.class(), tuple![elements], state])
    }

    /// Return the number of bytes that the set occupies.
    #[method]
    fn __sizeof__(set: &Value) -> usize {
        set.class().basic_size() + table_of(set).size_in_bytes()
    }
}

#[methods]
pub mod frozen_methods {
    #[new("(iterable=(), /, **kwargs)")]
    fn new(vm: &Vm, class: &Type, iterable: Option<&Value>, keywords: Kwargs) -> PyResult {
        keywords.reject_in_new::<FrozenSet>(vm, class)?;
        Ok(match iterable {
            Some(same) if same.is_exactly::<FrozenSet>() && class.is(FrozenSet::class()) => same.clone(),
            Some(iterable) => FrozenSet::new_as(class, collect(vm, iterable)?).into(),
            None => FrozenSet::new_as(class, SetTable::default()).into(),
        })
    }

    #[slot]
    fn __hash__(set: &FrozenSet) -> i64 {
        if set.hash.get() == -1 {
            set.hash.set(set.content_hash());
        }
        set.hash.get()
    }
}

#[methods]
pub mod mutable_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Set> {
        Set::new_as(class, SetTable::default())
    }

    #[init("(iterable=(), /)")]
    fn init(vm: &Vm, set: &Set, iterable: Option<&Value>) -> PyResult<()> {
        set.clear();
        iterable.map_or(Ok(()), |iterable| add_all(vm, set, iterable))
    }

    #[slot]
    fn __ior__(vm: &Vm, set: &Set, other: &Value) -> PyResult {
        in_place_operator(vm, set, other, add_all)
    }

    #[slot]
    fn __iand__(vm: &Vm, set: &Set, other: &Value) -> PyResult {
        in_place_operator(vm, set, other, keep_common)
    }

    #[slot]
    fn __isub__(vm: &Vm, set: &Set, other: &Value) -> PyResult {
        in_place_operator(vm, set, other, remove_all)
    }

    #[slot]
    fn __ixor__(vm: &Vm, set: &Set, other: &Value) -> PyResult {
        in_place_operator(vm, set, other, toggle_all)
    }

    /// Put an element in the set, unless an equal one is there.
    #[method("(object, /)")]
    fn add(vm: &Vm, set: &Set, key: &Value) -> PyResult<()> {
        set.add(vm, key)
    }

    /// Take an element out, if it is there.
    #[method("(object, /)")]
    fn discard(vm: &Vm, set: &Set, key: &Value) -> PyResult<()> {
        set.discard_hashed(vm, key, lookup_hash(vm, key)?).map(drop)
    }

    /// Take an element out, or raise KeyError.
    #[method("(object, /)")]
    fn remove(vm: &Vm, set: &Set, key: &Value) -> PyResult<()> {
        if set.discard_hashed(vm, key, lookup_hash(vm, key)?)? { Ok(()) } else { Err(vm.key_error(key)) }
    }

    /// Take out some element and return it.
    #[method]
    fn pop(vm: &Vm, set: &Set) -> PyResult {
        set.pop().ok_or_else(|| vm.error(&exc::KeyError, "pop from an empty set"))
    }

    /// Make the set empty.
    #[method]
    fn clear(set: &Set) {
        set.clear();
    }

    /// Add the elements of each of the others.
    #[method("(*others)")]
    fn update(vm: &Vm, set: &Set, others: &[Value]) -> PyResult<()> {
        others.iter().try_for_each(|other| set.update(vm, other))
    }

    /// Keep only the elements that are in all of the others.
    #[method("(*others)")]
    fn intersection_update(vm: &Vm, set: &Set, others: &[Value]) -> PyResult<()> {
        fold(vm, set, others, intersect, keep_common).map(|common| set.swap_contents(&common))
    }

    /// Take out the elements that are in any of the others.
    #[method("(*others)")]
    fn difference_update(vm: &Vm, set: &Set, others: &[Value]) -> PyResult<()> {
        others.iter().try_for_each(|other| remove_all(vm, set, other))
    }

    /// Keep the elements that are in exactly one of the two.
    #[method("(other, /)")]
    fn symmetric_difference_update(vm: &Vm, set: &Set, other: &Value) -> PyResult<()> {
        toggle_all(vm, set, other)
    }
}
