//! `greenlet._C_API`, through which gevent reaches the built-in `greenlet`.

use std::cell::OnceCell;

use crate::calling::from_dict;
use crate::prelude::*;
use crate::slots::address;

struct Interface {
    class: Ref<Type>,
    /// The class, `error`, `GreenletExit`, and then the functions.
    table: [usize; 12],
}

static INTERFACE: Global<OnceCell<Interface>> = Global::new(OnceCell::new());

pub fn capsule([class, error, exit]: [&Type; 3]) -> Value {
    use exported::c::*;
    let interface = INTERFACE.get_or_init(|| Interface {
        class: class.to_ref(),
        table: [
            give(class) as usize,
            give(error) as usize,
            give(exit) as usize,
            address!(new_greenlet),
            address!(current_greenlet),
            address!(throw_into),
            address!(switch_to),
            address!(set_parent),
            address!(is_main),
            address!(has_started),
            address!(is_active),
            address!(parent_of),
        ],
    });
    super::capsules::new(interface.table.as_ptr().cast_mut().cast(), c"greenlet._C_API".as_ptr(), None).into()
}

fn class() -> &'static Type {
    &INTERFACE.get().expect("C found these functions in the capsule").class
}

/// An attribute of the class itself. gevent overrides most of them, with code that calls back here.
fn own(name: &Str) -> Value {
    class().lookup(name).expect("a native class keeps its attributes")
}

fn property(vm: &Vm, greenlet: &Value, name: &Str) -> PyResult {
    vm.bind(own(name), Some(greenlet), greenlet.class())
}

#[exports]
mod exported {
    pub fn new_greenlet(vm: &Vm, run: Option<Obj>, parent: Option<Obj>) -> PyResult {
        let keywords = Dict::new();
        for (name, value) in [("run", run), ("parent", parent)] {
            value.inspect(|value| keywords.define(name, *value));
        }
        vm.call_with_dict(&class().as_value(), &[], Some(&keywords))
    }

    pub fn current_greenlet(vm: &Vm) -> PyResult {
        vm.call(&own(intern!("getcurrent")), &[])
    }

    pub fn throw_into(vm: &Vm, greenlet: Obj, kind: Obj, value: Option<Obj>, traceback: Option<Obj>) -> PyResult {
        vm.call(&own(intern!("throw")), &tuple![greenlet, kind, value, traceback])
    }

    pub fn switch_to(vm: &Vm, greenlet: Obj, positional: Option<&Tuple>, keywords: Option<Obj>) -> PyResult {
        let keywords = keywords.as_ref().and_then(|keywords| keywords.downcast());
        from_dict(vm, positional.map_or(&[], Tuple::as_slice), keywords, |args| {
            vm.call_with_receiver(&own(intern!("switch")), &greenlet, args)
        })
    }

    pub fn set_parent(vm: &Vm, greenlet: Obj, parent: Obj) -> PyResult<()> {
        vm.call_method(&own(intern!("parent")), intern!("__set__"), &tuple![greenlet, parent]).map(drop)
    }

    pub fn parent_of(vm: &Vm, greenlet: Obj) -> PyResult<Option<Value>> {
        Ok(property(vm, &greenlet, intern!("parent"))?.non_none().cloned())
    }

    pub fn is_main(vm: &Vm, greenlet: Obj) -> PyResult<bool> {
        Ok(parent_of(vm, greenlet)?.is_none())
    }

    pub fn is_active(vm: &Vm, greenlet: Obj) -> PyResult<bool> {
        vm.truth(&vm.call_one(&own(intern!("__bool__")), &greenlet)?)
    }

    pub fn has_started(vm: &Vm, greenlet: Obj) -> PyResult<bool> {
        Ok(is_active(vm, greenlet)? || vm.truth(&property(vm, &greenlet, intern!("dead"))?)?)
    }
}
