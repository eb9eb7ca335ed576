//! Inline caches for attributes and globals.

mod access;
mod attributes;
mod globals;
mod shared;

use std::cell::{Cell, RefCell};

pub use access::{Access, Receiver, Store, resolve_load, resolve_store};
pub(crate) use attributes::{
    append, has_room, load_attr_slowly, load_method_slowly, load_super_slowly, store_attr_slowly,
};
pub use attributes::{
    get_attribute, load_attribute, load_method, load_super_attribute, look_up_attribute, store_attribute,
};
pub use globals::{load_global, load_name, name_of, store_name};
pub(crate) use globals::{load_global_slowly, store_name_slowly, undefined};
use scoria_object::{Ref, Str};

/// A site that has met more receivers than this is megamorphic.
pub const MAX_RECEIVERS: usize = 6;

/// What an instruction knows about the attribute that it names.
pub struct AttributeSite {
    pub name: Ref<Str>,
    /// The method, dict entry or next shape that the instruction's own cache stands for.
    pub(crate) data: Cell<u64>,
    /// The receivers met so far, each with what to do for it.
    pub(crate) known: RefCell<Vec<(Receiver, Resolved)>>,
    pub is_megamorphic: Cell<bool>,
}

#[derive(Clone, Copy)]
pub(crate) enum Resolved {
    Load(Access),
    Store(Store),
}

impl AttributeSite {
    pub(crate) fn new(name: Ref<Str>) -> Self {
        Self { name, data: Cell::new(0), known: RefCell::default(), is_megamorphic: Cell::new(false) }
    }

    pub fn receivers(&self) -> Vec<Receiver> {
        self.known.borrow().iter().map(|&(receiver, _)| receiver).collect()
    }
}
