//! `_bisect`.

use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_bisect",
    doc: "Searching and inserting in sorted sequences.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

/// A sorted sequence, and which side of its equals an item belongs on.
struct Search<'a> {
    sequence: &'a Value,
    key: Option<&'a Value>,
    after_equals: bool,
}

impl Search<'_> {
    #[inline(always)]
    fn place(&self, vm: &Vm, rank: &Value, mut low: isize, high: Option<isize>) -> PyResult<isize> {
        if low < 0 {
            return raise!(vm, ValueError, "lo must be non-negative");
        }
        let mut high = match high {
            None | Some(-1) => vm.len(self.sequence)? as isize,
            Some(high) => high,
        };
        let list = self.sequence.downcast_exact::<List>();
        while low < high {
            let middle = low + (high - low) / 2;
            let listed = list.and_then(|list| list.get(middle as usize));
            let mut probe = listed.map_or_else(|| vm.get_item(self.sequence, &middle.into_value()), Ok)?;
            if let Some(key) = self.key {
                probe = vm.call_one(key, &probe)?;
            }
            let goes_after = if self.after_equals {
                !vm.compare_bool(rank, &probe, CompareOp::Lt)?
            } else {
                vm.compare_bool(&probe, rank, CompareOp::Lt)?
            };
            (low, high) = if goes_after { (middle + 1, high) } else { (low, middle) };
        }
        Ok(low)
    }

    fn insert(&self, vm: &Vm, item: Value, low: isize, high: Option<isize>) -> PyResult<()> {
        let rank = self.key.map(|key| vm.call_one(key, &item)).transpose()?;
        let index = self.place(vm, rank.as_ref().unwrap_or(&item), low, high)?;
        match self.sequence.downcast_exact::<List>() {
            Some(list) => list.insert(vm, list.len().min(index as usize), item),
            None => vm.call_method(self.sequence, intern!("insert"), &[index.into_value(), item]).map(drop),
        }
    }
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($item:ty) -> $result:ty = $method:ident, after_equals: $after:literal;)*) => {
        #[methods]
        mod functions {$(
            $(#[$doc])*
            #[function("(a, x, lo=0, hi=None, *, key=None)")]
            fn $name(
                vm: &Vm,
                sequence: &Value,
                item: $item,
                low: isize,
                high: Option<isize>,
                key: Option<&Value>,
            ) -> PyResult<$result> {
                Search { sequence, key, after_equals: $after }.$method(vm, item, low, high)
            }
        )*}
    };
}

functions! {
    /// Return where x belongs in the sorted sequence a, before any equal items.
    bisect_left(&Value) -> isize = place, after_equals: false;
    /// Return where x belongs in the sorted sequence a, after any equal items.
    bisect_right(&Value) -> isize = place, after_equals: true;
    /// Put x into the sorted sequence a, before any equal items.
    insort_left(Value) -> () = insert, after_equals: false;
    /// Put x into the sorted sequence a, after any equal items.
    insort_right(Value) -> () = insert, after_equals: true;
}
