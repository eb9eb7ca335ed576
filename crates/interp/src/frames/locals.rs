//! `frame.f_locals` for a function: a mapping that reads and writes the variables themselves.

use scoria_object::builtin::code::local_kinds;
use scoria_object::prelude::*;

use super::Frame;
use crate::code::Register;

/// A live view of a function's variables.
#[class(flags = flags::MAPPING, methods(proxy_methods))]
pub struct FrameLocalsProxy {
    head: Object,
    frame: Ref<Frame>,
}

impl FrameLocalsProxy {
    pub(super) fn new(frame: &Frame) -> Ref<Self> {
        Self { head: Object::NEW, frame: frame.to_ref() }.create()
    }

    /// The variable that `key` names, among those that `is_usable` accepts given their register and kind.
    fn find(&self, vm: &Vm, key: &Value, is_usable: impl Fn(Register, u8) -> bool) -> PyResult<Option<Register>> {
        let (code, hash) = (self.frame.code(), vm.hash(key)?);
        let body = code.body();
        for ((name, &kind), register) in body.local_names.iter().zip(body.local_kinds.iter()).zip(0..) {
            if vm.hash(name)? == hash && vm.is_or_equals(name, key)? && is_usable(register, kind) {
                return Ok(Some(register));
            }
        }
        Ok(None)
    }

    fn find_writable(&self, vm: &Vm, key: &Value) -> PyResult<Option<Register>> {
        self.find(vm, key, |_, kind| kind & local_kinds::HIDDEN == 0)
    }

    fn get(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        match self.find(vm, key, |register, _| self.frame.variable(register).is_some())? {
            Some(register) => Ok(self.frame.variable(register)),
            None => self.frame.extra_locals.get().map_or(Ok(None), |extra| extra.get(vm, key)),
        }
    }

    fn set(&self, vm: &Vm, key: &Value, value: Value) -> PyResult<()> {
        match self.find_writable(vm, key)? {
            Some(register) => self.frame.set_variable(register, value),
            None => self.frame.extra_locals.get_or_init(Dict::new).set(vm, key, value)?,
        }
        Ok(())
    }

    fn remove(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        if self.find_writable(vm, key)?.is_some() {
            return raise!(vm, ValueError, "cannot remove local variables from FrameLocalsProxy");
        }
        self.frame.extra_locals.get().map_or(Ok(None), |extra| extra.remove(vm, key))
    }
}

/// A copy of a dict's or a proxy's items.
fn items_of(mapping: &Value) -> Option<Ref<Dict>> {
    mapping
        .downcast::<Dict>()
        .map(Dict::copy)
        .or_else(|| Some(mapping.downcast::<FrameLocalsProxy>()?.frame.variables()))
}

fn union(vm: &Vm, left: &Value, right: &Value) -> PyResult {
    let Some((merged, added)) = items_of(left).zip(items_of(right)) else { return Ok(Value::not_implemented()) };
    merged.update_from_dict(vm, &added)?;
    Ok(merged.into())
}

#[methods]
mod proxy_methods {
    #[new("(frame, /)")]
    fn new(_class: &Type, frame: &Frame) -> Ref<FrameLocalsProxy> {
        FrameLocalsProxy::new(frame)
    }

    #[slot]
    fn __getitem__(vm: &Vm, proxy: &FrameLocalsProxy, key: &Value) -> PyResult {
        proxy
            .get(vm, key)?
            .map_or_else(|| raise!(vm, KeyError, "local variable '{}' is not defined", vm.repr(key)?), Ok)
    }

    #[slot]
    fn __setitem__(vm: &Vm, proxy: &FrameLocalsProxy, key: &Value, value: &Value) -> PyResult<()> {
        proxy.set(vm, key, value.clone())
    }

    #[slot]
    fn __delitem__(vm: &Vm, proxy: &FrameLocalsProxy, key: &Value) -> PyResult<()> {
        proxy.remove(vm, key)?.map(drop).ok_or_else(|| vm.key_error(key))
    }

    #[slot]
    fn __contains__(vm: &Vm, proxy: &FrameLocalsProxy, key: &Value) -> PyResult<bool> {
        Ok(proxy.get(vm, key)?.is_some())
    }

    #[slot]
    fn __len__(proxy: &FrameLocalsProxy) -> usize {
        proxy.frame.variables().len()
    }

    #[slot]
    fn __iter__(vm: &Vm, proxy: &FrameLocalsProxy) -> PyResult {
        vm.iter(&keys(proxy).into_value())
    }

    #[slot]
    fn __repr__(vm: &Vm, proxy: &FrameLocalsProxy) -> PyResult<Ref<Str>> {
        Ok(vm
            .guard_repr(&*proxy.frame, || vm.repr(proxy.frame.variables().value()))?
            .unwrap_or_else(|| Str::new("{...}")))
    }

    #[slot]
    fn compare(vm: &Vm, proxy: &FrameLocalsProxy, other: &Value, op: CompareOp) -> PyResult {
        match other.downcast::<FrameLocalsProxy>() {
            Some(other) if op.is_equality() => {
                Ok(Value::bool(proxy.frame.value().is(other.frame.value()) == (op == CompareOp::Eq)))
            }
            _ if other.is_a::<Dict>() => vm.compare(proxy.frame.variables().value(), other, op),
            _ => Ok(Value::not_implemented()),
        }
    }

    #[slot]
    fn __or__(vm: &Vm, proxy: &Value, other: &Value) -> PyResult {
        union(vm, proxy, other)
    }

    #[slot]
    fn __ror__(vm: &Vm, proxy: &Value, other: &Value) -> PyResult {
        union(vm, other, proxy)
    }

    #[slot]
    fn __ior__(vm: &Vm, proxy: &FrameLocalsProxy, other: &Value) -> PyResult {
        let Some(items) = items_of(other) else { return Ok(Value::not_implemented()) };
        items.items().try_for_each(|(key, value)| proxy.set(vm, &key, value))?;
        Ok(proxy.to_value())
    }

    #[method("(other, /)")]
    fn update(vm: &Vm, proxy: &FrameLocalsProxy, other: &Value) -> PyResult<()> {
        if __ior__(vm, proxy, other)?.is_not_implemented() {
            return raise!(vm, TypeError, "update() argument must be dict or another FrameLocalsProxy");
        }
        Ok(())
    }

    #[method]
    fn keys(proxy: &FrameLocalsProxy) -> Vec<Value> {
        proxy.frame.variables().keys().collect()
    }

    #[method]
    fn values(proxy: &FrameLocalsProxy) -> Vec<Value> {
        proxy.frame.variables().values().collect()
    }

    #[method]
    fn items(proxy: &FrameLocalsProxy) -> Vec<Value> {
        proxy.frame.variables().items().map(IntoValue::into_value).collect()
    }

    #[method]
    fn __reversed__(proxy: &FrameLocalsProxy) -> Vec<Value> {
        keys(proxy).into_iter().rev().collect()
    }

    #[method]
    fn copy(proxy: &FrameLocalsProxy) -> Ref<Dict> {
        proxy.frame.variables()
    }

    #[method("(key, default=None, /)")]
    fn get(vm: &Vm, proxy: &FrameLocalsProxy, key: &Value, default: Option<Value>) -> PyResult<Option<Value>> {
        Ok(proxy.get(vm, key)?.or(default))
    }

    #[method("(key, default=<unrepresentable>, /)")]
    fn pop(vm: &Vm, proxy: &FrameLocalsProxy, key: &Value, default: Option<Value>) -> PyResult {
        proxy.remove(vm, key)?.or(default).ok_or_else(|| vm.key_error(key))
    }

    #[method("(key, default=None, /)")]
    fn setdefault(vm: &Vm, proxy: &FrameLocalsProxy, key: &Value, default: Option<Value>) -> PyResult {
        let default = default.unwrap_or_default();
        proxy.get(vm, key)?.map_or_else(|| proxy.set(vm, key, default.clone()).map(|()| default), Ok)
    }
}
