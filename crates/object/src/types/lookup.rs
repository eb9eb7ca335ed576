//! Finding an attribute along the MRO, and the versions that let the answer be cached.
//!
//! Invariant: if a type has a version, so do all of its bases, so a change need only be passed down
//! through subclasses that have one.

use std::cell::{Cell, LazyCell, RefCell};
use std::ptr::null;
use std::rc::Weak;

use super::{Type, slots};
use crate::builtin::dict::Entry;
use crate::watch::{self, Aspect, Dependent};
use crate::{Class, Global, OptField, Ref, Str, Value};

struct Cached {
    version: Cell<u32>,
    name: OptField<Ref<Str>>,
    /// Null if the type has no such attribute.
    entry: Cell<*const Entry>,
}

const CACHE_SIZE: usize = 4096;

static CACHE: Global<[Cached; CACHE_SIZE]> = Global::new(
    [const { Cached { version: Cell::new(0), name: OptField::empty(), entry: Cell::new(null()) } }; CACHE_SIZE],
);
static LAST_VERSION: Global<Cell<u32>> = Global::new(Cell::new(0));

/// The type that has each version, so that feedback can name types without keeping them alive.
static BY_VERSION: Global<LazyCell<RefCell<foldhash::HashMap<u32, *const Type>>>> =
    Global::new(LazyCell::new(RefCell::default));

/// Whether a class attribute is no descriptor. One such value can replace another without a new version.
#[inline]
pub fn is_plain_data(value: &Value) -> bool {
    value.class().slot(slots::GET).is_none() && value.class().slot(slots::SET).is_none()
}

impl Type {
    /// The attribute of this class or its bases, unbound. `name` must be interned.
    #[inline]
    pub fn lookup(&self, name: &Str) -> Option<Value> {
        self.lookup_entry(name).map(Entry::value)
    }

    /// The dict entry behind [`Type::lookup`]. It stays in place while the type keeps its version.
    #[inline]
    pub fn lookup_entry(&self, name: &Str) -> Option<&Entry> {
        let cached = self.cache_line(name);
        // SAFETY: only the address is compared.
        let same_name = unsafe { cached.name.peek() }.is_some_and(|other| other.address() == name.address());
        let entry = if same_name && cached.version.get() == self.version.get() {
            cached.entry.get()
        } else {
            self.search_mro(name)
        };
        // SAFETY: moving or removing an entry of a class's dict takes away the version first.
        unsafe { entry.as_ref() }
    }

    #[inline(always)]
    fn cache_line(&self, name: &Str) -> &'static Cached {
        &CACHE[(self.version.get() as usize).wrapping_mul(37).wrapping_add(name.address() >> 3) % CACHE_SIZE]
    }

    #[inline(never)]
    fn search_mro(&self, name: &Str) -> *const Entry {
        let mro = self.mro();
        let mut classes = mro.iter().filter_map(|class| class.downcast::<Self>());
        let found = classes.find_map(|class| class.dict().entry_for_str(name).map(Entry::watch));
        if self.ensure_version() != 0 {
            let cached = self.cache_line(name);
            cached.version.set(self.version.get());
            cached.entry.set(found.unwrap_or(null()));
            cached.name.set(name.to_ref());
        }
        found.unwrap_or(null())
    }

    #[inline(always)]
    pub fn version(&self) -> u32 {
        self.version.get()
    }

    /// The version, assigning one if need be. Zero if the type cannot have one.
    #[inline]
    pub fn ensure_version(&self) -> u32 {
        if self.version.get() != 0 { self.version.get() } else { self.assign_version() }
    }

    fn assign_version(&self) -> u32 {
        if self.is_heap_type() && !self.mro.is_set() {
            return 0;
        }
        for class in self.mro().iter().rev().filter_map(|class| class.downcast::<Self>()) {
            // A made-up MRO can name a class that does not know this one as a subclass.
            let Some(next) = LAST_VERSION.get().checked_add(1).filter(|_| self.descends_from(class)) else { return 0 };
            if class.version.get() == 0 {
                LAST_VERSION.set(next);
                class.version.set(next);
                BY_VERSION.borrow_mut().insert(next, class);
            }
        }
        self.version.get()
    }

    /// The type that has `version` now, if any does.
    pub fn with_version(version: u32) -> Option<Ref<Self>> {
        // SAFETY: a type gives up its version before it is freed.
        let class = unsafe { &**BY_VERSION.borrow().get(&version)? };
        (class.header().count() > 0).then(|| class.to_ref())
    }

    fn descends_from(&self, ancestor: &Self) -> bool {
        let through = |base: &Value| base.downcast::<Self>().is_some_and(|base| base.is_subtype_of(ancestor));
        self.is(ancestor) || self.bases().iter().any(through)
    }

    /// Invalidates everything that was cached or assumed about this type and its subclasses.
    pub fn modified(&self) {
        if self.version.get() == 0 {
            return;
        }
        let mut pending = vec![std::ptr::from_ref(self)];
        while let Some(class) = pending.pop() {
            // SAFETY: a subclass stays allocated while it is on its base's list, and no code runs here.
            let class = unsafe { &*class };
            if BY_VERSION.borrow_mut().remove(&class.version.replace(0)).is_some() {
                if class.watched.replace(false) {
                    watch::notify(class.address(), Aspect::Whole);
                }
                pending.extend_from_slice(&class.data().subclasses.borrow());
            }
        }
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.watched.get()
    }

    /// Whether the type is watched and has no subclasses. If so, `dependent` is told of the first.
    pub fn watch_as_leaf(&self, dependent: Weak<dyn Dependent>) -> bool {
        let is_leaf = self.watched.get() && self.data().subclasses.borrow().is_empty();
        if is_leaf {
            watch::add(self.address(), Aspect::Subclasses, dependent);
        }
        is_leaf
    }

    /// Tells `dependent` of the next modification. False if the type cannot be watched.
    pub fn watch(&self, dependent: Weak<dyn Dependent>) -> bool {
        let versioned = self.ensure_version() != 0;
        if versioned {
            self.watched.set(true);
            watch::add(self.address(), Aspect::Whole, dependent);
        }
        versioned
    }
}
