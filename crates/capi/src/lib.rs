//! CPython's C API, and the loading of extension modules.
//!
//! Objects cross the boundary as they are, after [`expose`](scoria_object::heap::expose) has boxed the numbers that C
//! can see in them. Each exported function is a thin entry to the runtime's one implementation.
//!
//! The whole crate has one safety argument: an extension keeps the rules of the C API's documentation. It passes live
//! objects and valid pointers, holds the GIL where it must, and puts functions of the right signature in its slots.
#![allow(non_snake_case, non_upper_case_globals, clippy::missing_safety_doc)]

mod api;
mod calling;
mod closures;
mod convert;
mod functions;
mod loading;
mod members;
mod slots;
mod types;
mod variadic;

pub use api::greenlet::capsule as greenlet_capsule;
use scoria_object::HOOKS;
use scoria_object::builtin::string::HashSeed;
use scoria_object::foreign::{BRIDGE, Bridge};

/// What nearly every file of this crate needs.
mod prelude {
    pub use std::ffi::{CStr, CString, c_char, c_int, c_void};
    pub use std::ptr::{null, null_mut};

    pub use scoria_object::exports;
    pub use scoria_object::heap::expose::expose;
    pub use scoria_object::prelude::*;
    pub use scoria_object::types::offsets;

    pub use crate::convert::*;
    pub use crate::variadic::VaList;
}

pub fn install(seed: HashSeed) {
    api::data::publish_hash_keys(seed);
    HOOKS.create_extension.install(loading::create);
    HOOKS.run_extension.install(loading::run);
    HOOKS.datetime_capsule.install(api::datetime::capsule);
}

static THE_BRIDGE: Bridge = Bridge {
    class_made: slots::class_made,
    special_changed: slots::special_changed,
    ready: types::ready_or_abort,
    prepare: functions::prepare,
    sequence_item: slots::from_c::sequence_item,
    call_class: slots::from_c::call_class,
    call_wrapper: slots::from_c::call_wrapper,
    get_property: members::get_property,
    set_property: members::set_property,
    get_member: members::get_member,
    set_member: members::set_member,
};

/// Gives every class its C slots. A program that loads no extension never pays for them.
fn activate() {
    if BRIDGE.replace(Some(&THE_BRIDGE)).is_none() {
        scoria_object::heap::expose::has_boxed_numbers().set(true);
        HOOKS.run_pending_calls.install(api::threads::run_pending_calls);
        slots::fill_existing_classes();
    }
}
