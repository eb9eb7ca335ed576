//! Dicts, and mappings in general.

use scoria_object::builtin::dict::for_each_pair;
use scoria_object::builtin::mapping_proxy::MappingProxy;

use super::family;
use super::object::ignoring_errors;
use crate::prelude::*;

family! { (vm: &Vm, mapping: Obj) -> Value, |name| List::from_iterable(vm, &vm.call_method(&mapping, name, &[])?).map(Value::from);
    PyMapping_Keys = intern!("keys"), PyMapping_Values = intern!("values"), PyMapping_Items = intern!("items"),
}

/// The borrowed value for a key, or null.
#[inline]
fn lend_value(vm: &Vm, dict: &Dict, key: &Value) -> PyResult<Ptr> {
    Ok(dict.entry(vm, &key.unboxed())?.map_or(null(), |entry| entry.lend_value()))
}

#[exports]
mod exported {
    pub fn PyDict_New() -> Ref<Dict> {
        Dict::new()
    }

    pub fn _PyDict_NewPresized(capacity: isize) -> Ref<Dict> {
        Dict::with_capacity(capacity.clamp(0, 1 << 17) as usize)
    }

    pub fn PyDictProxy_New(mapping: Obj) -> Ref<MappingProxy> {
        MappingProxy::new(mapping.to_value())
    }

    pub fn PyDict_Size(dict: &Dict) -> usize {
        dict.len()
    }

    #[alias(_PyDict_GetItem_KnownHash)]
    pub fn PyDict_GetItemWithError(vm: &Vm, dict: &Dict, key: Obj) -> PyResult<Ptr> {
        lend_value(vm, dict, &key)
    }

    /// It leaves any exception as it was, and sets none.
    pub fn PyDict_GetItem(vm: &Vm, dict: Obj, key: Obj) -> Ptr {
        dict.downcast().and_then(|dict| vm.run_aside(|| lend_value(vm, dict, &key).ok())).unwrap_or(null())
    }

    pub fn PyDict_GetItemString(dict: Obj, key: &str) -> Ptr {
        dict.downcast::<Dict>()
            .and_then(|dict| dict.entry_for_str(&Str::new(key)))
            .map_or(null(), |entry| entry.lend_value())
    }

    pub fn PyDict_GetItemRef(vm: &Vm, dict: &Dict, key: Obj, result: &mut Ptr) -> PyResult<bool> {
        *result = null();
        Ok(store(result, dict.get(vm, &key.unboxed())?))
    }

    pub fn PyDict_GetItemStringRef(dict: &Dict, key: &str, result: &mut Ptr) -> bool {
        store(result, dict.get_str(&Str::new(key)))
    }

    pub fn PyDict_Contains(vm: &Vm, dict: &Dict, key: Obj) -> PyResult<bool> {
        dict.contains(vm, &key.unboxed())
    }

    pub fn PyDict_ContainsString(dict: &Dict, key: &str) -> bool {
        dict.entry_for_str(&Str::new(key)).is_some()
    }

    #[alias(_PyDict_SetItem_KnownHash, _PyDict_SetItem_KnownHash_LockHeld)]
    pub fn PyDict_SetItem(vm: &Vm, dict: &Dict, key: Obj, value: Obj) -> PyResult<()> {
        dict.set(vm, &key, value.to_value())
    }

    pub fn PyDict_SetItemString(_vm: &Vm, dict: &Dict, key: &str, value: Obj) -> c_int {
        dict.define(key, value);
        0
    }

    pub fn PyDict_SetDefault(vm: &Vm, dict: &Dict, key: Obj, default: Obj) -> PyResult<Ptr> {
        match dict.set_default(vm, &key, &default)?.as_object() {
            Some(object) => Ok(lend(object)),
            None => lend_value(vm, dict, &key),
        }
    }

    pub fn PyDict_SetDefaultRef(
        vm: &Vm,
        dict: &Dict,
        key: Obj,
        default: Obj,
        mut result: Option<&mut Ptr>,
    ) -> PyResult<bool> {
        result.iter_mut().for_each(|result| **result = null());
        let (before, value) = (dict.len(), dict.set_default(vm, &key, &default)?);
        result.map(|result| store(result, Some(value)));
        Ok(dict.len() == before)
    }

    pub fn PyDict_DelItem(vm: &Vm, dict: &Dict, key: Obj) -> PyResult<()> {
        dict.remove(vm, &key.unboxed())?.map(drop).ok_or_else(|| vm.key_error(&key))
    }

    pub fn PyDict_DelItemString(vm: &Vm, dict: &Dict, key: &str) -> PyResult<()> {
        dict.remove_str(&Str::new(key)).map(drop).ok_or_else(|| vm.key_error(&key.into_value()))
    }

    pub fn PyDict_Pop(vm: &Vm, dict: &Dict, key: Obj, mut result: Option<&mut Ptr>) -> PyResult<bool> {
        result.iter_mut().for_each(|result| **result = null());
        let removed = if dict.is_empty() { None } else { dict.remove(vm, &key.unboxed())? };
        Ok(match result {
            Some(result) => store(result, removed),
            None => removed.is_some(),
        })
    }

    pub fn PyDict_PopString(vm: &Vm, dict: &Dict, key: &str, result: Option<&mut Ptr>) -> PyResult<bool> {
        PyDict_Pop(vm, dict, Obj::from_word(Str::new(key).value().word()), result)
    }

    pub fn PyDict_Clear(_vm: &Vm, dict: Obj) {
        dict.downcast::<Dict>().inspect(|dict| dict.clear());
    }

    pub fn PyDict_Copy(dict: &Dict) -> Ref<Dict> {
        dict.copy()
    }

    pub fn PyDict_Next(dict: Obj, position: &mut usize, key: Option<&mut Ptr>, value: Option<&mut Ptr>) -> bool {
        let Some(entry) = dict.downcast::<Dict>().and_then(|dict| dict.next_entry(position)) else { return false };
        key.into_iter().for_each(|key| *key = entry.lend_key());
        value.into_iter().for_each(|value| *value = entry.lend_value());
        true
    }

    pub fn PyDict_Keys(dict: &Dict) -> Ref<List> {
        List::from_exact_iter(dict.len(), dict.keys())
    }

    pub fn PyDict_Values(dict: &Dict) -> Ref<List> {
        List::from_exact_iter(dict.len(), dict.values())
    }

    pub fn PyDict_Items(dict: &Dict) -> Ref<List> {
        List::from_exact_iter(dict.len(), dict.items().map(IntoValue::into_value))
    }

    pub fn PyDict_Update(vm: &Vm, dict: &Dict, mapping: Obj) -> PyResult<()> {
        PyDict_Merge(vm, dict, mapping, true)
    }

    pub fn PyDict_Merge(vm: &Vm, dict: &Dict, mapping: Obj, overwrites: bool) -> PyResult<()> {
        if !mapping.is_a::<Dict>() {
            vm.get_attr(&mapping, intern!("keys"))?;
        }
        PyDict_MergeFromSeq2(vm, dict, mapping, overwrites)
    }

    pub fn PyDict_MergeFromSeq2(vm: &Vm, dict: &Dict, source: Obj, overwrites: bool) -> PyResult<()> {
        if overwrites {
            dict.update(vm, &source)
        } else {
            for_each_pair(vm, &source, &mut |key, value| dict.set_default(vm, key, &value).map(drop))
        }
    }

    pub fn PyMapping_Check(object: Option<Obj>) -> bool {
        crate::activate();
        object.is_some_and(|object| crate::slots::table::Place(crate::slots::table::SUBSCRIPT).get(object.class()) != 0)
    }

    #[alias(PyMapping_Length)]
    pub fn PyMapping_Size(vm: &Vm, mapping: Obj) -> PyResult<usize> {
        vm.len(&mapping)
    }

    pub fn PyMapping_GetItemString(vm: &Vm, mapping: Obj, key: &str) -> PyResult {
        vm.get_item(&mapping, &key.into_value())
    }

    pub fn PyMapping_SetItemString(vm: &Vm, mapping: Obj, key: &str, value: Obj) -> PyResult<()> {
        vm.set_item(&mapping, &key.into_value(), &value)
    }

    pub fn PyMapping_GetOptionalItem(vm: &Vm, mapping: Obj, key: Obj, result: &mut Ptr) -> PyResult<bool> {
        *result = null();
        Ok(store(result, vm.lookup_item(&mapping, &key.unboxed())?))
    }

    pub fn PyMapping_GetOptionalItemString(vm: &Vm, mapping: Obj, key: &str, result: &mut Ptr) -> PyResult<bool> {
        *result = null();
        Ok(store(result, vm.lookup_item(&mapping, &key.into_value())?))
    }

    pub fn PyMapping_HasKeyWithError(vm: &Vm, mapping: Obj, key: Obj) -> PyResult<bool> {
        Ok(vm.lookup_item(&mapping, &key)?.is_some())
    }

    pub fn PyMapping_HasKeyStringWithError(vm: &Vm, mapping: Obj, key: &str) -> PyResult<bool> {
        Ok(vm.lookup_item(&mapping, &key.into_value())?.is_some())
    }

    pub fn PyMapping_HasKey(vm: &Vm, mapping: Obj, key: Obj) -> bool {
        ignoring_errors(vm, "PyMapping_HasKey", PyMapping_HasKeyWithError(vm, mapping, key))
    }

    pub fn PyMapping_HasKeyString(vm: &Vm, mapping: Obj, key: &str) -> bool {
        ignoring_errors(vm, "PyMapping_HasKeyString", PyMapping_HasKeyStringWithError(vm, mapping, key))
    }
}
