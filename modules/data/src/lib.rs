//! Containers, iterators and functional tools.

#![forbid(unsafe_code)]

mod bisect;
mod collections;
mod functools;
mod heapq;
mod itertools;
mod operator;
mod queue;

use scoria_object::prelude::*;

pub static MODULES: &[&ModuleDef] = &[
    &bisect::MODULE,
    &collections::MODULE,
    &functools::MODULE,
    &heapq::MODULE,
    &itertools::MODULE,
    &operator::MODULE,
    &queue::MODULE,
];

fn tuple_of(vm: &Vm, items: &[Value]) -> PyResult<Ref<Tuple>> {
    Tuple::try_from_exact_iter(vm, items.len(), items.iter().cloned())
}

/// Checks that `count` values can be gathered in a vector that doubles, and then copied.
#[inline(always)]
fn ensure_copies(vm: &Vm, count: usize) -> PyResult<()> {
    vm.ensure_room(3 * count * size_of::<Value>())
}

/// `name(positional, key=value, ...)`.
fn repr_call(vm: &Vm, name: &str, positional: &[Value], keywords: &Dict) -> PyResult<TextBuf> {
    let mut text = vm.repr_items(&format!("{name}("), positional.iter().cloned(), "")?;
    for (index, (key, value)) in keywords.items().enumerate() {
        text.push_str(if index + positional.len() > 0 { ", " } else { "" });
        text.push_text(vm.str(&key)?.text());
        text.push_str("=");
        text.push_text(vm.repr(&value)?.text());
    }
    text.push_str(")");
    Ok(text)
}
