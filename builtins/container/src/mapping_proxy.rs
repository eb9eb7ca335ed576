//! The methods of `mappingproxy`, which pass on to the mapping.

use scoria_object::builtin::mapping_proxy::MappingProxy;
use scoria_object::prelude::*;

fn unwrapped(value: &Value) -> &Value {
    value.downcast::<MappingProxy>().map_or(value, |proxy| &proxy.mapping)
}

/// The mapping, once it is known that there is stack to spare: proxies can be nested to any depth.
fn inner<'a>(vm: &Vm, proxy: &'a MappingProxy) -> PyResult<&'a Value> {
    vm.check_stack(" in a mapping proxy").map(|()| &proxy.mapping)
}

#[methods]
pub mod proxy_methods {
    #[new("(mapping)")]
    fn new(vm: &Vm, _: &Type, mapping: Value) -> PyResult<Ref<MappingProxy>> {
        if mapping.class().slot(slots::GETITEM).is_none() || mapping.is_a::<List>() || mapping.is_a::<Tuple>() {
            return raise!(vm, TypeError, "mappingproxy() argument must be a mapping, not {}", mapping.type_name());
        }
        Ok(MappingProxy::new(mapping))
    }

    #[slot]
    fn __len__(vm: &Vm, proxy: &MappingProxy) -> PyResult<usize> {
        vm.len(inner(vm, proxy)?)
    }

    #[slot]
    fn __getitem__(vm: &Vm, proxy: &MappingProxy, key: &Value) -> PyResult {
        vm.get_item(inner(vm, proxy)?, key)
    }

    #[slot]
    fn __contains__(vm: &Vm, proxy: &MappingProxy, key: &Value) -> PyResult<bool> {
        vm.contains(inner(vm, proxy)?, key)
    }

    #[slot]
    fn __iter__(vm: &Vm, proxy: &MappingProxy) -> PyResult {
        vm.iter(inner(vm, proxy)?)
    }

    #[slot]
    fn __hash__(vm: &Vm, proxy: &MappingProxy) -> PyResult<i64> {
        vm.hash(&proxy.mapping)
    }

    #[slot]
    fn compare(vm: &Vm, proxy: &MappingProxy, other: &Value, op: CompareOp) -> PyResult {
        vm.compare(&proxy.mapping, other, op)
    }

    #[slot]
    fn __or__(vm: &Vm, proxy: &MappingProxy, right: &Value) -> PyResult {
        vm.binary(inner(vm, proxy)?, unwrapped(right), BinaryOp::Or)
    }

    #[slot]
    fn __ror__(vm: &Vm, proxy: &MappingProxy, left: &Value) -> PyResult {
        vm.binary(unwrapped(left), inner(vm, proxy)?, BinaryOp::Or)
    }

    #[slot]
    fn __ior__(vm: &Vm, _: &MappingProxy, _: &Value) -> PyResult {
        raise!(vm, TypeError, "'|=' is not supported by mappingproxy; use '|' instead")
    }

    #[slot]
    fn __repr__(vm: &Vm, proxy: &MappingProxy) -> PyResult<TextBuf> {
        vm.repr_items("mappingproxy(", [proxy.mapping.clone()], ")")
    }

    #[slot]
    fn __str__(vm: &Vm, proxy: &MappingProxy) -> PyResult<Ref<Str>> {
        vm.str(&proxy.mapping)
    }

    /// Return the value for `key`, or `default` if there is none.
    #[method("(key, default=None, /)")]
    fn get(vm: &Vm, proxy: &MappingProxy, key: Value, default: Option<Value>) -> PyResult {
        match proxy.mapping.downcast_exact::<Dict>() {
            Some(dict) => Ok(dict.get(vm, &key)?.or(default).unwrap_or_default()),
            None => vm.call_method(&proxy.mapping, intern!("get"), &[key, default.unwrap_or_default()]),
        }
    }

    /// Return a view of the mapping's keys.
    #[method]
    fn keys(vm: &Vm, proxy: &MappingProxy) -> PyResult {
        vm.call_method(&proxy.mapping, intern!("keys"), &[])
    }

    /// Return a view of the mapping's values.
    #[method]
    fn values(vm: &Vm, proxy: &MappingProxy) -> PyResult {
        vm.call_method(&proxy.mapping, intern!("values"), &[])
    }

    /// Return a view of the mapping's (key, value) pairs.
    #[method]
    fn items(vm: &Vm, proxy: &MappingProxy) -> PyResult {
        vm.call_method(&proxy.mapping, intern!("items"), &[])
    }

    /// Return a copy of the mapping.
    #[method]
    fn copy(vm: &Vm, proxy: &MappingProxy) -> PyResult {
        vm.call_method(&proxy.mapping, intern!("copy"), &[])
    }

    /// Return an iterator over the keys, last first.
    #[method]
    fn __reversed__(vm: &Vm, proxy: &MappingProxy) -> PyResult {
        vm.call_method(&proxy.mapping, intern!("__reversed__"), &[])
    }
}
