//! `_bisect`.

use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_bisect",
    doc: "Searching and inserting in sorted sequences.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

#[inline(always)]
fn search(
    vm: &Vm,
    sequence: &Value,
    item: &Value,
    low: isize,
    high: Option<isize>,
    key: Option<&Value>,
    after_equals: bool,
) -> PyResult<isize> {
    if low < 0 {
        return raise!(vm, ValueError, "lo must be non-negative");
    }
    let (mut low, mut high) =
        (low, high.filter(|&high| high != -1).map_or_else(|| vm.len(sequence).map(|length| length as isize), Ok)?);
    let list = sequence.downcast_exact::<List>();
    while low < high {
        let middle = low + (high - low) / 2;
        let mut probe = list
            .and_then(|list| list.get(middle as usize))
            .map_or_else(|| vm.get_item(sequence, &middle.into_value()), Ok)?;
        if let Some(key) = key {
            probe = vm.call_one(key, &probe)?;
        }
        let goes_after = if after_equals {
            !vm.compare_bool(item, &probe, CompareOp::Lt)?
        } else {
            vm.compare_bool(&probe, item, CompareOp::Lt)?
        };
        (low, high) = if goes_after { (middle + 1, high) } else { (low, middle) };
    }
    Ok(low)
}

fn insert(
    vm: &Vm,
    sequence: &Value,
    item: Value,
    low: isize,
    high: Option<isize>,
    key: Option<&Value>,
    after_equals: bool,
) -> PyResult<()> {
    let rank = key.map(|key| vm.call_one(key, &item)).transpose()?;
    let index = search(vm, sequence, rank.as_ref().unwrap_or(&item), low, high, key, after_equals)?;
    match sequence.downcast_exact::<List>() {
        Some(list) => list.insert(vm, list.len().min(index as usize), item),
        None => vm.call_method(sequence, intern!("insert"), &[index.into_value(), item]).map(drop),
    }
}

#[methods]
mod functions {
    /// Return where x belongs in the sorted sequence a, before any equal items.
    #[function("(a, x, lo=0, hi=None, *, key=None)")]
    fn bisect_left(
        vm: &Vm,
        sequence: &Value,
        item: &Value,
        low: isize,
        high: Option<isize>,
        key: Option<&Value>,
    ) -> PyResult<isize> {
        search(vm, sequence, item, low, high, key, false)
    }

    /// Return where x belongs in the sorted sequence a, after any equal items.
    #[function("(a, x, lo=0, hi=None, *, key=None)")]
    fn bisect_right(
        vm: &Vm,
        sequence: &Value,
        item: &Value,
        low: isize,
        high: Option<isize>,
        key: Option<&Value>,
    ) -> PyResult<isize> {
        search(vm, sequence, item, low, high, key, true)
    }

    /// Put x into the sorted sequence a, before any equal items.
    #[function("(a, x, lo=0, hi=None, *, key=None)")]
    fn insort_left(
        vm: &Vm,
        sequence: &Value,
        item: Value,
        low: isize,
        high: Option<isize>,
        key: Option<&Value>,
    ) -> PyResult<()> {
        insert(vm, sequence, item, low, high, key, false)
    }

    /// Put x into the sorted sequence a, after any equal items.
    #[function("(a, x, lo=0, hi=None, *, key=None)")]
    fn insort_right(
        vm: &Vm,
        sequence: &Value,
        item: Value,
        low: isize,
        high: Option<isize>,
        key: Option<&Value>,
    ) -> PyResult<()> {
        insert(vm, sequence, item, low, high, key, true)
    }
}
