//! The methods of `list`.

use scoria_object::builtin::slice::{Bounds, wrap_index};
use scoria_object::prelude::*;
use scoria_object::{FrozenSet, Set};

use crate::dict_views::{DictItems, DictKeys, DictValues};
use crate::sequence::{Subscript, plainly_differ, repeated_length, search_range};
use crate::sequence_iterators::{ListIterator, ReverseListIterator};

/// The first position in `range` whose item equals `wanted`. A comparison may resize the list.
fn position(vm: &Vm, list: &List, wanted: &Value, mut range: std::ops::Range<usize>) -> PyResult<Option<usize>> {
    loop {
        let candidate = list.with_items(|items| {
            let rest = items.get(range.start..range.end.min(items.len()))?;
            rest.iter()
                .position(|item| !plainly_differ(item, wanted))
                .map(|offset| (range.start + offset, rest[offset].clone()))
        });
        let Some((index, item)) = candidate else { return Ok(None) };
        if vm.is_or_equals(&item, wanted)? {
            return Ok(Some(index));
        }
        range.start = index + 1;
    }
}

fn assigned_position(vm: &Vm, list: &List, index: isize) -> PyResult<usize> {
    wrap_index(index, list.len()).ok_or_else(|| vm.error(&exc::IndexError, "list assignment index out of range"))
}

fn assign_slice(vm: &Vm, list: &List, bounds: Bounds, source: &Value) -> PyResult<()> {
    if !source.is_iterable() {
        return raise!(vm, TypeError, "must assign iterable to extended slice");
    }
    if let Some(other) = source.downcast_exact::<List>().filter(|other| !std::ptr::eq(*other, list))
        && let Some(range) = bounds.clamp(list.len()).as_range()
        && list.with_items(|items| items[range.clone()].iter().all(Value::is_immediate))
    {
        // Releasing immediates runs nothing, so the source can be read in place.
        return other.with_items(|items| list.splice(vm, range, items));
    }
    let items = Tuple::from_iterable(vm, source)?;
    let selection = bounds.clamp(list.len());
    if let Some(range) = selection.as_range() {
        return list.splice(vm, range, &items);
    }
    let (given, wanted) = (items.len(), selection.length);
    if given != wanted {
        return raise!(vm, ValueError, "attempt to assign sequence of size {given} to extended slice of size {wanted}");
    }
    vm.ensure_room(16 * given)?;
    let replaced =
        selection.positions().zip(items.iter()).filter_map(|(index, item)| list.replace(index, item.clone()));
    // Finalizers must wait until every item is in place.
    drop(replaced.filter(|old| !old.is_immediate()).collect::<Vec<_>>());
    Ok(())
}

fn delete_slice(vm: &Vm, list: &List, bounds: Bounds) -> PyResult<()> {
    let selection = bounds.clamp(list.len());
    if let Some(range) = selection.as_range() {
        return list.splice(vm, range, &[]);
    }
    let ends = selection.positions().next().zip(selection.positions().next_back());
    let Some((first, last)) = ends.map(|(one, other)| (one.min(other), one.max(other))) else { return Ok(()) };
    let (mut kept, mut doomed) = (first, first);
    list.permute(|items| {
        for index in first..items.len() {
            if index == doomed && index <= last {
                doomed = doomed.saturating_add(selection.step.unsigned_abs());
            } else {
                items.swap(kept, index);
                kept += 1;
            }
        }
    });
    list.splice(vm, kept..list.len(), &[])
}

/// `list.extend(iterable)`, without an iterator for the builtin types that need none.
#[inline]
pub fn extend_list(vm: &Vm, list: &List, iterable: &Value) -> PyResult<()> {
    /// Making a pair or a wide character cannot fail, so the room for them all is checked first.
    const NEW_ITEM_SIZE: usize = 80;
    fn fill(vm: &Vm, list: &List, length: usize, items: impl Iterator<Item = Value>) -> PyResult<()> {
        list.reserve(vm, length).map(|()| list.fill_spare_capacity(items))
    }
    if let Some(other) = iterable.downcast_exact::<List>() {
        list.reserve(vm, other.len())?;
        other.with_items(|items| list.fill_spare_capacity(items.iter().cloned()));
        Ok(())
    } else if let Some(view) = iterable.downcast_exact::<DictValues>() {
        fill(vm, list, view.dict.len(), view.dict.values())
    } else if let Some(view) = iterable.downcast_exact::<DictKeys>() {
        list.extend_with_keys(vm, &view.dict)
    } else if let Some(view) = iterable.downcast_exact::<DictItems>() {
        vm.ensure_room(NEW_ITEM_SIZE * view.dict.len())?;
        fill(vm, list, view.dict.len(), view.dict.items().map(IntoValue::into_value))
    } else if let Some(string) = iterable.downcast_exact::<Str>() {
        vm.ensure_room(if string.text().width() == 1 { 0 } else { NEW_ITEM_SIZE * string.len() })?;
        fill(vm, list, string.len(), string.text().chars().map(|code| Str::from_char(code).into()))
    } else if (iterable.is_exactly::<Set>() || iterable.is_exactly::<FrozenSet>())
        && let Some(set) = iterable.as_set()
    {
        set.append_to(vm, list)
    } else if let Some(iterator) = iterable.downcast_exact::<ReverseListIterator>() {
        iterator.drain_into(vm, list)
    } else {
        list.extend(vm, iterable)
    }
}

fn append_copies(vm: &Vm, list: &List, items: &[Value], count: isize) -> PyResult<()> {
    let length = repeated_length(vm, items.len(), count)?;
    list.reserve(vm, length)?;
    match items {
        [item] if let Some(int) = item.as_small_int() => list.fill_spare_capacity((0..length).map(|_| Value::int(int))),
        [item] if item.is_none() => list.fill_spare_capacity((0..length).map(|_| Value::none())),
        [item] if let Some(truth) = item.as_bool() => list.fill_spare_capacity((0..length).map(|_| Value::bool(truth))),
        [item] => list.fill_spare_capacity((0..length).map(|_| item.clone())),
        _ => list.fill_spare_capacity(items.iter().cycle().take(length).cloned()),
    }
    Ok(())
}

#[methods]
pub mod list_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<List> {
        List::new_as(class)
    }

    #[init("(iterable=(), /, **kwargs)")]
    fn init(vm: &Vm, list: &List, iterable: Option<&Value>, keywords: Kwargs) -> PyResult<()> {
        if !keywords.is_empty() && list.header().class().shares_slot(List::class(), slots::NEW) {
            return raise!(vm, TypeError, "list() takes no keyword arguments");
        }
        list.clear();
        iterable.map_or(Ok(()), |iterable| extend_list(vm, list, iterable))
    }

    #[slot]
    fn __len__(list: &List) -> usize {
        list.len()
    }

    #[slot]
    fn __getitem__(vm: &Vm, list: &List, key: &Value) -> PyResult {
        match Subscript::parse(vm, key, "list")? {
            Subscript::Index(index) => match wrap_index(index, list.len()).and_then(|index| list.get(index)) {
                Some(item) => Ok(item),
                None => raise!(vm, IndexError, "list index out of range"),
            },
            Subscript::Slice(bounds) => list.with_items(|items| {
                let selection = bounds.clamp(items.len());
                vm.ensure_room(8 * selection.length)?;
                Ok(match selection.as_range() {
                    Some(range) => List::from_slice(&items[range]).into(),
                    None => {
                        List::from_exact_iter(selection.length, selection.positions().map(|index| items[index].clone()))
                            .into()
                    }
                })
            }),
        }
    }

    #[slot]
    fn __setitem__(vm: &Vm, list: &List, key: &Value, value: &Value) -> PyResult<()> {
        match Subscript::parse(vm, key, "list")? {
            Subscript::Index(index) => {
                assigned_position(vm, list, index).map(|index| drop(list.replace(index, value.clone())))
            }
            Subscript::Slice(bounds) => assign_slice(vm, list, bounds, value),
        }
    }

    #[slot]
    fn __delitem__(vm: &Vm, list: &List, key: &Value) -> PyResult<()> {
        match Subscript::parse(vm, key, "list")? {
            Subscript::Index(index) => assigned_position(vm, list, index).map(|index| drop(list.remove(index))),
            Subscript::Slice(bounds) => delete_slice(vm, list, bounds),
        }
    }

    #[slot]
    fn __contains__(vm: &Vm, list: &List, item: &Value) -> PyResult<bool> {
        Ok(position(vm, list, item, 0..usize::MAX)?.is_some())
    }

    #[slot]
    fn __iter__(list: Ref<List>) -> Ref<ListIterator> {
        ListIterator::new(list)
    }

    /// Return an iterator that runs from the last item to the first.
    #[method]
    fn __reversed__(list: Ref<List>) -> Ref<ReverseListIterator> {
        ReverseListIterator::new(list)
    }

    #[slot]
    fn compare(vm: &Vm, left: &List, right: &List, op: CompareOp) -> PyResult {
        if op.is_equality() && left.len() != right.len() {
            return Ok(Value::bool(op == CompareOp::Ne));
        }
        let identical = |left: &[Value], right: &[Value]| {
            left.iter().zip(right).take_while(|(left, right)| left.word() == right.word()).count()
        };
        let start = left.with_items(|left| right.with_items(|right| identical(left, right)));
        for (index, first, second) in (start..).map_while(|index| Some((index, left.get(index)?, right.get(index)?))) {
            if !vm.is_or_equals(&first, &second)? {
                if index >= left.len().min(right.len()) {
                    break;
                }
                return if op.is_equality() {
                    Ok(Value::bool(op == CompareOp::Ne))
                } else {
                    vm.compare(&first, &second, op)
                };
            }
        }
        Ok(Value::bool(op.holds(left.len().cmp(&right.len()))))
    }

    #[slot]
    fn concat(vm: &Vm, left: &List, right: &Value) -> PyResult<Ref<List>> {
        let Some(right) = right.downcast::<List>() else {
            return raise!(vm, TypeError, "can only concatenate list (not \"{}\") to list", right.type_name());
        };
        let joined = List::new();
        joined.reserve(vm, left.len() + right.len())?;
        for part in [left, right] {
            part.with_items(|items| joined.fill_spare_capacity(items.iter().cloned()));
        }
        Ok(joined)
    }

    #[slot]
    fn inplace_concat(vm: &Vm, list: Ref<List>, iterable: &Value) -> PyResult<Ref<List>> {
        extend_list(vm, &list, iterable).map(|()| list)
    }

    #[slot]
    fn repeat(vm: &Vm, list: &List, count: isize) -> PyResult<Ref<List>> {
        let repeated = List::new();
        list.with_items(|items| append_copies(vm, &repeated, items, count)).map(|()| repeated)
    }

    #[slot]
    fn inplace_repeat(vm: &Vm, list: Ref<List>, count: isize) -> PyResult<Ref<List>> {
        match count {
            ..1 => list.clear(),
            _ => {
                // With the room reserved, the items stay where they are.
                list.reserve(vm, repeated_length(vm, list.len(), count - 1)?)?;
                list.with_items(|items| append_copies(vm, &list, items, count - 1))?;
            }
        }
        Ok(list)
    }

    #[slot]
    fn __repr__(vm: &Vm, list: &List) -> PyResult<TextBuf> {
        Ok(vm.guard_repr(list, || vm.repr_items("[", list.iter(), "]"))?.unwrap_or_else(|| "[...]".into()))
    }

    /// Add one item at the end.
    #[method("(object, /)")]
    fn append(vm: &Vm, list: &List, item: Value) -> PyResult<()> {
        list.append(vm, item)
    }

    /// Add each item of an iterable at the end.
    #[method("(iterable, /)")]
    fn extend(vm: &Vm, list: &List, iterable: &Value) -> PyResult<()> {
        extend_list(vm, list, iterable)
    }

    /// Add an item in front of the one at `index`.
    #[method("(index, object, /)")]
    fn insert(vm: &Vm, list: &List, index: isize, item: Value) -> PyResult<()> {
        list.insert(
            vm,
            if index < 0 { list.len().saturating_add_signed(index) } else { list.len().min(index as usize) },
            item,
        )
    }

    /// Take out the item at `index` and return it.
    #[method("(index=-1, /)")]
    fn pop(vm: &Vm, list: &List, index: isize) -> PyResult {
        match if index == -1 { list.pop() } else { wrap_index(index, list.len()).and_then(|index| list.remove(index)) }
        {
            Some(item) => Ok(item),
            None if list.is_empty() => raise!(vm, IndexError, "pop from empty list"),
            None => raise!(vm, IndexError, "pop index out of range"),
        }
    }

    /// Take out the first item equal to `value`, or raise ValueError.
    #[method("(value, /)")]
    fn remove(vm: &Vm, list: &List, value: &Value) -> PyResult<()> {
        let index = position(vm, list, value, 0..usize::MAX)?;
        index
            .map(|index| drop(list.remove(index)))
            .ok_or_else(|| vm.error(&exc::ValueError, "list.remove(x): x not in list"))
    }

    /// Return the position of the first item equal to `value`, or raise ValueError.
    #[method("(value, start=0, stop=sys.maxsize, /)")]
    fn index(vm: &Vm, list: &List, value: &Value, start: Option<&Value>, stop: Option<&Value>) -> PyResult<usize> {
        let index = position(vm, list, value, search_range(vm, [start, stop], || list.len())?)?;
        index.ok_or_else(|| vm.error(&exc::ValueError, "list.index(x): x not in list"))
    }

    /// Return the number of items equal to `value`.
    #[method("(value, /)")]
    fn count(vm: &Vm, list: &List, value: &Value) -> PyResult<usize> {
        list.iter().map(|item| vm.is_or_equals(&item, value).map(usize::from)).sum()
    }

    /// Make the list empty.
    #[method]
    fn clear(list: &List) {
        list.clear();
    }

    /// Return a new list of the same items.
    #[method]
    fn copy(vm: &Vm, list: &List) -> PyResult<Ref<List>> {
        vm.ensure_room(8 * list.len()).map(|()| list.with_items(List::from_slice))
    }

    /// Put the items in the opposite order.
    #[method]
    fn reverse(list: &List) {
        list.permute(<[Value]>::reverse);
    }

    /// Put the items in ascending order, of `key(item)` if a key is given. Equal items keep their order.
    #[method("(*, key=None, reverse=False)")]
    fn sort(vm: &Vm, list: &List, key: Option<&Value>, reverse: bool) -> PyResult<()> {
        crate::sort::sort_list(vm, list, key, reverse)
    }

    /// Return the number of bytes that the list occupies.
    #[method]
    fn __sizeof__(list: &List) -> usize {
        list.header().class().basic_size() + list.capacity() * size_of::<Value>()
    }
}
