//! Displays, slices and formatted strings.

use scoria_object::Set;
use scoria_object::builtin::template::{Interpolation, Template};
use scoria_object::prelude::*;

use super::{argument, helpers, malformed, operand};
use crate::run::items::iterate_to_unpack;

/// The positions that `[start:stop]` selects, if both are immediate ints or `None`.
#[inline]
fn simple_range(start: &Value, stop: &Value, length: usize) -> Option<std::ops::Range<usize>> {
    let bound = |value: &Value, default| {
        if value.is_none() { Some(default) } else { value.as_small_int().map(|int| int as isize) }
    };
    scoria_object::builtin::slice::Bounds { start: bound(start, 0)?, stop: bound(stop, isize::MAX)?, step: 1 }
        .clamp(length)
        .as_range()
}

fn slice(start: &Value, stop: &Value) -> Value {
    Slice::new(start.clone(), stop.clone(), Value::none()).into()
}

/// Passes each item of a mapping to `store`. `None` if it has no `keys` method.
pub(super) fn for_each_item(
    vm: &Vm,
    mapping: &Value,
    mut store: impl FnMut(&Value, Value) -> PyResult<()>,
) -> PyResult<Option<()>> {
    if let Some(dict) = mapping.downcast::<Dict>().filter(|_| mapping.class().shares_slot(Dict::class(), slots::ITER)) {
        return dict.items().try_for_each(|(key, value)| store(&key, value)).map(Some);
    }
    let Some(keys) = vm.lookup_attr(mapping, intern!("keys"))? else { return Ok(None) };
    vm.collect(&vm.call(&keys, &[])?)?.iter().try_for_each(|key| store(key, vm.get_item(mapping, key)?)).map(Some)
}

fn extend(vm: &Vm, list: &List, iterable: &Value) -> PyResult<()> {
    if !iterable.is_iterable() {
        return raise!(vm, TypeError, "Value after * must be an iterable, not {}", iterable.type_name());
    }
    list.extend(vm, iterable)
}

helpers! {
    GET_SLICE(vm, _, [container, start, stop]) {
        if let Some((list, range)) = container.downcast_exact::<List>().and_then(|list| Some((list, simple_range(start, stop, list.len())?))) {
            vm.ensure_room(8 * range.len())?;
            return Ok(list.with_items(|items| List::from_slice(&items[range])).into());
        }
        if let Some((string, range)) = container.downcast_exact::<Str>().and_then(|string| Some((string, simple_range(start, stop, string.len())?))) {
            vm.ensure_room(range.len() * string.text().width())?;
            return Ok(string.substring(range).into());
        }
        vm.get_item(container, &slice(start, stop))
    }

    SET_SLICE(vm, _, [value, container, start, stop]) {
        if let Some((list, source)) = container.downcast_exact::<List>().zip(value.downcast_exact::<List>())
            && let Some(range) = simple_range(start, stop, list.len())
            && list.overwrite_immediates(range, source)
        {
            return Ok(());
        }
        vm.set_item(container, &slice(start, stop), value)
    }

    DELETE_ITEM(vm, _, [container, key]) {
        vm.del_item(container, key)
    }

    SLICE(vm, _, [start, stop, step]) {
        Ok(Slice::new(start.clone(), stop.clone(), step.clone()))
    }

    DICT(vm, _, keys_and_values) {
        let dict = Dict::with_capacity(keys_and_values.len() / 2);
        keys_and_values.chunks_exact(2).try_for_each(|item| dict.set(vm, &item[0], item[1].clone()))?;
        Ok(dict)
    }

    SET(vm, _, items) {
        let set = Set::new();
        items.iter().try_for_each(|item| set.add(vm, item).map(drop))?;
        Ok(set)
    }

    TUPLE(vm, _, [list]) {
        Tuple::from_iterable(vm, list)
    }

    STRING(vm, _, parts) {
        if !parts.iter().all(Value::is_a::<Str>) {
            return Err(malformed(vm));
        }
        Str::concat(vm, parts.iter().filter_map(Value::downcast))
    }

    FORMAT(vm, _, [value, spec @ ..]) {
        vm.format(value, spec.first().map_or(Ok(Str::empty()), |spec| operand(vm, spec))?)
    }

    CONVERT(vm, _, [value, conversion]) {
        match argument(conversion) {
            1 => vm.str(value),
            2 => vm.repr(value),
            _ => vm.ascii(value),
        }
    }

    TEMPLATE(vm, _, [strings, interpolations]) {
        Ok(Template::new(operand::<Tuple>(vm, strings)?.to_ref(), operand::<Tuple>(vm, interpolations)?.to_ref()))
    }

    INTERPOLATION(vm, _, [value, expression, spec @ .., conversion]) {
        let conversion = ["s", "r", "a"].get((argument(conversion) as usize).wrapping_sub(1)).copied().into_value();
        let spec = spec.first().cloned().unwrap_or_else(|| Str::empty().to_value());
        Ok(Interpolation::new(value.clone(), expression.clone(), conversion, spec))
    }

    POSITIVE(vm, _, [value]) {
        vm.positive(value)
    }

    LIST_EXTEND(vm, _, [iterable, list]) { extend(vm, operand(vm, list)?, iterable) }

    /// `(*leading, *iterable)`
    TUPLE_WITH_REST(vm, _, [leading @ .., iterable]) {
        if let Some(rest) = iterable.downcast_exact::<Tuple>() {
            return Tuple::try_from_exact_iter(vm, leading.len() + rest.len(), leading.iter().chain(rest.iter()).cloned());
        }
        let list = List::from_slice(leading);
        extend(vm, &list, iterable).and_then(|()| Tuple::from_iterable(vm, list.value()))
    }

    SET_ADD(vm, _, [item, set]) {
        // A module can rebind the `__conditional_annotations__` that its annotated assignments add to.
        let Some(set) = set.downcast::<Set>() else { return raise!(vm, TypeError, "'{}' object is not a set", set.type_name()) };
        set.add(vm, item).map(drop)
    }

    SET_UPDATE(vm, _, [iterable, set]) {
        operand::<Set>(vm, set)?.update(vm, iterable)
    }

    DICT_ADD(vm, _, [key, value, dict]) {
        operand::<Dict>(vm, dict)?.set(vm, key, value.clone())
    }

    DICT_UPDATE(vm, _, [mapping, dict]) {
        let dict = operand::<Dict>(vm, dict)?;
        if let Some(other) = mapping.downcast_exact::<Dict>() {
            return dict.update_from_dict(vm, other);
        }
        for_each_item(vm, mapping, |key, value| dict.set(vm, key, value))?
            .map_or_else(|| raise!(vm, TypeError, "'{}' object is not a mapping", mapping.type_name()), Ok)
    }

    /// The values for `a, *b, c = iterable`, as a tuple.
    UNPACK_STARRED(vm, _, [iterable, before, after]) {
        let (before, after) = (argument(before) as usize, argument(after) as usize);
        let mut items = vm.collect(&iterate_to_unpack(vm, iterable)?)?;
        if items.len() < before + after {
            return raise!(vm, ValueError, "not enough values to unpack (expected at least {}, got {})", before + after, items.len());
        }
        let starred = List::new();
        starred.reserve(vm, items.len() - before - after)?;
        starred.fill_spare_capacity(items.drain(before..items.len() - after));
        items.insert(before, starred.into());
        Ok(Tuple::from_vec(items))
    }
}
