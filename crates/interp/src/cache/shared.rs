//! One table of what attributes come down to, for megamorphic sites and for `getattr`.

use scoria_object::OptField;
use scoria_object::prelude::*;

use super::access::{Access, Receiver, Store, resolve_in_module, resolve_load, resolve_store};

const INDEX_BITS: u32 = 12;

/// An empty line is all zeros, so the pages of a table cost nothing until they are used.
#[repr(align(32))]
struct Line<T: Copy> {
    receiver: Cell<Receiver>,
    name: OptField<Ref<Str>>,
    action: Cell<std::mem::MaybeUninit<T>>,
}

struct Table<T: Copy, const LINES: usize>([Line<T>; LINES]);

static LOADS: Global<Table<Access, { 1 << INDEX_BITS }>> = Global::new(Table::new());
static STORES: Global<Table<Store, { 1 << (INDEX_BITS - 2) }>> = Global::new(Table::new());

impl<T: Copy, const LINES: usize> Table<T, LINES> {
    const fn new() -> Self {
        Self(
            [const {
                Line {
                    receiver: Cell::new(Receiver { version: 0, form: 0 }),
                    name: OptField::empty(),
                    action: Cell::new(std::mem::MaybeUninit::zeroed()),
                }
            }; LINES],
        )
    }

    /// `None` for a receiver that has no version.
    #[inline(always)]
    fn get(&self, receiver: Receiver, name: &Str, resolve: impl FnOnce() -> T) -> Option<T> {
        let mixed = (receiver.bits() ^ name.address() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let line = &self.0[(mixed >> (64 - INDEX_BITS)) as usize % LINES];
        // SAFETY: only the name's address is compared, and a line that has a name has an action.
        unsafe {
            let same_name = line.name.peek().is_some_and(|other| other.address() == name.address());
            if same_name && line.receiver.get().bits() == receiver.bits() {
                return Some(line.action.get().assume_init());
            }
        }
        line.fill(receiver, name, resolve)
    }
}

impl<T: Copy> Line<T> {
    #[cold]
    #[inline(never)]
    fn fill(&self, receiver: Receiver, name: &Str, resolve: impl FnOnce() -> T) -> Option<T> {
        let action = (receiver.version != 0).then(resolve)?;
        self.receiver.set(receiver);
        self.action.set(std::mem::MaybeUninit::new(action));
        self.name.set(name.to_ref());
        Some(action)
    }
}

/// The type that the version in an object's [`Receiver`] belongs to.
fn versioned_class(object: &Value) -> &Type {
    object.downcast::<Type>().unwrap_or(object.class())
}

pub(super) fn resolve_load_on(object: &Value, receiver: Receiver, name: &Str) -> Access {
    match object.downcast_exact::<Module>() {
        Some(module) => resolve_in_module(module, name),
        None => resolve_load(versioned_class(object), receiver, name),
    }
}

pub(super) fn resolve_store_on(object: &Value, receiver: Receiver, name: &Str) -> Store {
    if object.is_exactly::<Module>() { Store::Generic } else { resolve_store(versioned_class(object), receiver, name) }
}

#[inline(always)]
pub(super) fn access(object: &Value, receiver: Receiver, name: &Str) -> Access {
    LOADS.get(receiver, name, || resolve_load_on(object, receiver, name)).unwrap_or(Access::Generic)
}

#[inline(always)]
pub(super) fn store(object: &Value, receiver: Receiver, name: &Str) -> Store {
    STORES.get(receiver, name, || resolve_store_on(object, receiver, name)).unwrap_or(Store::Generic)
}
