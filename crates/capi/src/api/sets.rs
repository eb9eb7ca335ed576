//! Sets.

use scoria_object::builtin::set::{SetTable, element_hash};
use scoria_object::{FrozenSet, Set};

use crate::prelude::*;

fn table<'a>(vm: &Vm, set: &'a Value) -> PyResult<&'a SetTable> {
    set.as_set().map_or_else(|| bad_call(vm), Ok)
}

#[exports]
mod exported {
    pub fn PySet_New(vm: &Vm, iterable: Option<Obj>) -> PyResult<Ref<Set>> {
        iterable.map_or_else(|| Ok(Set::new()), |iterable| Set::from_iterable(vm, &iterable))
    }

    /// Always a new object, since C may go on to fill it.
    pub fn PyFrozenSet_New(vm: &Vm, iterable: Option<Obj>) -> PyResult<Ref<FrozenSet>> {
        let set = FrozenSet::new_as(FrozenSet::class(), SetTable::default());
        iterable.map_or(Ok(()), |iterable| set.update(vm, &iterable)).map(|()| set)
    }

    pub fn PySet_Size(vm: &Vm, set: Obj) -> PyResult<usize> {
        Ok(table(vm, &set)?.len())
    }

    pub fn PySet_Contains(vm: &Vm, set: Obj, key: Obj) -> PyResult<bool> {
        table(vm, &set)?.contains(vm, &key.unboxed())
    }

    pub fn PySet_Add(vm: &Vm, set: Obj, key: Obj) -> PyResult<()> {
        table(vm, &set)?.add(vm, &key)
    }

    pub fn PySet_Discard(vm: &Vm, set: &Set, key: Obj) -> PyResult<bool> {
        set.discard_hashed(vm, &key, element_hash(vm, &key)?)
    }

    pub fn PySet_Pop(vm: &Vm, set: &Set) -> PyResult {
        set.pop().ok_or_else(|| vm.error(&exc::KeyError, "pop from an empty set"))
    }

    pub fn PySet_Clear(_vm: &Vm, set: &Set) -> c_int {
        set.clear();
        0
    }

    /// Callers take the key or look at it at once, so a boxed number is kept only until the next call.
    pub fn _PySet_NextEntry(vm: &Vm, set: Obj, position: &mut usize, key: &mut Ptr, hash: &mut i64) -> PyResult<bool> {
        static BOXED: Global<OptField> = Global::new(OptField::empty());
        let Some((found, found_hash)) = table(vm, &set)?.next_entry(position) else { return Ok(false) };
        let shown = expose(found.clone());
        (*key, *hash) = (shown.word() as Ptr, found_hash);
        if found.is_immediate() {
            BOXED.set(shown);
        }
        Ok(true)
    }

    pub fn _PySet_Update(vm: &Vm, set: Obj, iterable: Obj) -> PyResult<()> {
        table(vm, &set)?.update(vm, &iterable)
    }
}
