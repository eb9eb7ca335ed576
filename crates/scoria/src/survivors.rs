//! The finalizers of what is still alive once the modules have gone.
//!
//! Hooks, registries and thread state hold a program's functions, and through their globals its unflushed files.
//! CPython empties each such place at exit. Here they stay as they are, and what they hold is finalized in place.

use std::collections::HashSet;

use scoria_interp::frames;
use scoria_interp::generator::Resumable;
use scoria_object::heap::collector::{self, Generation};
use scoria_object::heap::{self, Visitor};
use scoria_object::prelude::*;
use scoria_object::{RUNTIME, thread};

/// Leaves out the objects in `spared`, those of C extensions, and those that a stopped thread was using.
pub fn finalize(vm: &Vm, spared: &[Value]) {
    let mut pending = collector::tracked_objects(Generation::All);
    pending.retain(|object| {
        let class = object.value().class();
        class.slot(slots::DEL).is_some()
            && !class.native_base().is_foreign()
            && !spared.iter().any(|other| other.is(object.value()))
    });
    if pending.is_empty() {
        return;
    }
    let in_use = held_by_other_threads(vm);
    pending.retain(|object| !in_use.contains(&object.address()));
    // A program's finalizers may still write to files, and a wrapper is younger than what it writes to.
    let (scripted, native): (Vec<_>, Vec<_>) = pending
        .into_iter()
        .partition(|object| object.value().class().is_python_class() || Resumable::of(object.value()).is_some());
    scripted.iter().chain(native.iter().rev()).for_each(|object| heap::finalize_once(object));
}

/// The addresses of what the other threads' frames reach, other than through `sys` and the builtins.
fn held_by_other_threads(vm: &Vm) -> HashSet<usize> {
    let mut reached = HashSet::from([RUNTIME.sys().address(), RUNTIME.builtins().address()]);
    let mut unvisited = Vec::new();
    for other in thread::threads().filter(|other| !std::ptr::eq(*other, vm)) {
        for frame in std::iter::successors(frames::frame_at(other, 0), |frame| frame.back()) {
            unvisited.push(frame.globals().to_value());
            unvisited.extend(vm.run_aside(|| frame.snapshot_of_locals(vm).ok()));
        }
    }
    while let Some(value) = unvisited.pop() {
        if let Some(object) = value.as_object().filter(|object| reached.insert(object.address())) {
            heap::trace_object(object, &mut Visitor::new(&mut |child| unvisited.push(child.to_value())));
        }
    }
    reached
}
