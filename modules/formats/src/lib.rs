//! Data formats.

#![forbid(unsafe_code)]

mod csv;
mod json;
mod pickle;

use scoria_object::prelude::*;

pub static MODULES: &[&ModuleDef] = &[&csv::MODULE, &json::MODULE, &pickle::MODULE];

/// The most that a key and its value add to a dict that is sized for them, or to a list of pairs.
const ROOM_PER_PAIR: usize = 96;

/// Adds a note to the current exception.
#[cold]
fn add_note(vm: &Vm, note: impl FnOnce() -> PyResult<String>) -> Raised {
    let error = vm.take_error();
    // The error being reported matters more than any in describing it.
    let _ = note().and_then(|note| vm.call_method(error.value(), intern!("add_note"), &[note.into_value()]));
    vm.restore_error(error)
}
