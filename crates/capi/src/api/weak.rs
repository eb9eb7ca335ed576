//! Weak references.

use scoria_object::builtin::weakref::WeakRef;

use crate::prelude::*;

fn referent(vm: &Vm, reference: &Value) -> PyResult<Option<Value>> {
    WeakRef::of(reference).map(WeakRef::get).ok_or_else(|| vm.error(&exc::TypeError, "expected a weakref"))
}

#[exports]
mod exported {
    pub fn PyWeakref_NewRef(vm: &Vm, object: Obj, callback: Option<Obj>) -> PyResult<Ref<WeakRef>> {
        WeakRef::new(vm, WeakRef::class(), &object, callback.filter(|callback| !callback.is_none()).map(Obj::to_value))
    }

    pub fn PyWeakref_NewProxy(vm: &Vm, object: Obj, callback: Option<Obj>) -> PyResult {
        call_in(vm, "_weakref", "proxy", &tuple![object, callback])
    }

    pub fn PyWeakref_GetRef(vm: &Vm, reference: Obj, result: &mut Ptr) -> PyResult<bool> {
        *result = null();
        Ok(store(result, referent(vm, &reference)?))
    }

    pub fn PyWeakref_GetObject(vm: &Vm, reference: Obj) -> PyResult<Ptr> {
        Ok(expose(referent(vm, &reference)?.unwrap_or_default()).word() as Ptr)
    }

    pub fn PyWeakref_IsDead(vm: &Vm, reference: Obj) -> PyResult<bool> {
        Ok(referent(vm, &reference)?.is_none())
    }
}
