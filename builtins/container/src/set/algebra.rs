//! The operations on whole sets. Which operand one copies or walks decides the order of its result, and follows CPython.

use scoria_object::builtin::set::{SetTable, element_hash};
use scoria_object::prelude::*;

#[inline(always)]
pub fn collect(vm: &Vm, iterable: &Value) -> PyResult<SetTable> {
    let table = SetTable::default();
    add_all(vm, &table, iterable).map(|()| table)
}

#[inline(always)]
pub fn copied(vm: &Vm, set: &SetTable) -> PyResult<SetTable> {
    let copy = SetTable::default();
    copy.merge(vm, set).map(|()| copy)
}

/// Passes `visit` each item with its hash, until it returns false. Tells whether it never did.
pub fn all_hashed(vm: &Vm, iterable: &Value, mut visit: impl FnMut(&Value, i64) -> PyResult<bool>) -> PyResult<bool> {
    if let Some(set) = iterable.as_set() {
        return all_entries(set, visit);
    }
    for item in vm.iterate(iterable)? {
        let item = item?;
        if !visit(&item, element_hash(vm, &item)?)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn all_entries(set: &SetTable, mut visit: impl FnMut(&Value, i64) -> PyResult<bool>) -> PyResult<bool> {
    for (key, hash) in set.entries() {
        if !visit(&key, hash)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn is_subset(vm: &Vm, part: &SetTable, whole: &SetTable) -> PyResult<bool> {
    let by_comparing = || all_entries(part, |key, hash| whole.contains_hashed(vm, key, hash));
    Ok(part.len() <= whole.len() && part.is_plainly_within(whole).map_or_else(by_comparing, Ok)?)
}

pub fn intersect(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<SetTable> {
    if let Some(other) = other.as_set().filter(|other| !std::ptr::eq(*other, set)) {
        let (walked, searched) = if other.len() > set.len() { (set, other) } else { (other, set) };
        if let Some(common) = walked.plainly_filtered(vm, searched, true)? {
            return Ok(common);
        }
    }
    let common = SetTable::default();
    let keep_if_in = |container: &SetTable, key: &Value, hash| {
        if container.contains_hashed(vm, key, hash)? {
            common.add_hashed(vm, key, hash)?;
        }
        Ok(common.len() < container.len() || container.is_empty())
    };
    match other.as_set() {
        Some(same) if std::ptr::eq(same, set) => return copied(vm, set),
        Some(larger) if larger.len() > set.len() => all_entries(set, |key, hash| keep_if_in(larger, key, hash))?,
        _ => all_hashed(vm, other, |key, hash| keep_if_in(set, key, hash))?,
    };
    Ok(common)
}

pub fn unite(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<SetTable> {
    let union = copied(vm, set)?;
    if !other.as_set().is_some_and(|same| std::ptr::eq(same, set)) {
        union.update(vm, other)?;
    }
    Ok(union)
}

pub fn remove_all(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<()> {
    let discard = |key: &Value, hash| set.discard_hashed(vm, key, hash).map(|_| true);
    match other.as_set() {
        Some(same) if std::ptr::eq(same, set) => set.clear(),
        Some(huge) if huge.len() / 8 > set.len() => all_entries(&intersect(vm, set, other)?, discard).map(drop)?,
        _ => all_hashed(vm, other, discard).map(drop)?,
    }
    set.tidy(vm)
}

pub fn subtract(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<SetTable> {
    let (other_set, other_dict) = (other.as_set(), other.downcast_exact::<Dict>());
    if other_set.map(SetTable::len).or(other_dict.map(Dict::len)).is_none_or(|length| set.len() / 4 > length) {
        let rest = copied(vm, set)?;
        return remove_all(vm, &rest, other).map(|()| rest);
    }
    if let Some(rest) = other_set.map(|other| set.plainly_filtered(vm, other, false)).transpose()?.flatten() {
        return Ok(rest);
    }
    let rest = SetTable::default();
    for (key, hash) in set.entries() {
        if !other_set.map_or_else(|| vm.contains(other, &key), |other| other.contains_hashed(vm, &key, hash))? {
            rest.add_hashed(vm, &key, hash)?;
        }
    }
    Ok(rest)
}

fn toggle_entries(vm: &Vm, set: &SetTable, other: &SetTable) -> PyResult<()> {
    other.entries().try_for_each(|(key, hash)| {
        if set.discard_hashed(vm, &key, hash)? { Ok(()) } else { set.add_hashed(vm, &key, hash) }
    })
}

pub fn toggle_all(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<()> {
    match other.as_set() {
        Some(same) if std::ptr::eq(same, set) => remove_all(vm, set, other),
        Some(other) => toggle_entries(vm, set, other),
        None => toggle_entries(vm, set, &collect(vm, other)?),
    }
}

pub fn exclusive_or(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<SetTable> {
    let result = collect(vm, other)?;
    toggle_entries(vm, &result, set).map(|()| result)
}

pub fn keep_common(vm: &Vm, set: &SetTable, other: &Value) -> PyResult<()> {
    intersect(vm, set, other).map(|common| set.swap_contents(&common))
}

pub fn add_all(vm: &Vm, set: &SetTable, iterable: &Value) -> PyResult<()> {
    let Some(Text::Latin1(units)) = iterable.downcast_exact::<Str>().map(Str::text) else {
        return set.update(vm, iterable);
    };
    let mut seen = [false; 256];
    let mut fresh = units.iter().filter(|&&unit| !std::mem::replace(&mut seen[usize::from(unit)], true));
    fresh.try_for_each(|&unit| set.add(vm, &Str::latin1_char(unit).as_value()))
}
