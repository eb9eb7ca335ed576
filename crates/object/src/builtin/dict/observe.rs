//! Dicts that caches rely on: globals, builtins and the namespaces of classes.

use std::cell::Cell;
use std::rc::Weak;

use super::Dict;
use super::table::{Entry, shorten};
use crate::types::is_plain_data;
use crate::watch::{self, Aspect, Dependent};
use crate::{Class, Global, Str, Type, Value};

static LAST_VERSION: Global<Cell<u32>> = Global::new(Cell::new(0));

impl Dict {
    /// While this is unchanged and not zero, the dict has the same keys in the same entries.
    #[inline(always)]
    pub fn keys_version(&self) -> u32 {
        self.keys_version.get()
    }

    /// The keys' version, assigning one if need be. Zero if they have run out.
    pub fn ensure_keys_version(&self) -> u32 {
        if self.keys_version.get() == 0
            && let Some(next) = LAST_VERSION.get().checked_add(1)
        {
            LAST_VERSION.set(next);
            self.keys_version.set(next);
            self.observed.set(true);
        }
        self.keys_version.get()
    }

    pub(crate) fn set_owner(&self, owner: Option<&Type>) {
        self.owner.set(owner.map_or(std::ptr::null(), std::ptr::from_ref));
        self.observed.set(true);
    }

    fn owner(&self) -> Option<&Type> {
        // SAFETY: a class disowns its dict before it is freed.
        unsafe { self.owner.get().as_ref() }
    }

    fn add_watcher(&self, aspect: Aspect, dependent: Weak<dyn Dependent>) {
        self.observed.set(true);
        self.has_watchers.set(true);
        watch::add(self.address(), aspect, dependent);
    }

    /// Tells `dependent` when `name` is added or removed, and, if `value_too`, when its value is replaced.
    pub fn watch_key(&self, name: &Str, value_too: bool, dependent: Weak<dyn Dependent>) {
        if let Some(entry) = self.entry_for_str(name).filter(|_| value_too) {
            entry.watch();
        }
        self.add_watcher(Aspect::Key(shorten(name.hash()) as i64), dependent);
    }

    /// Tells `dependent` when the entries move.
    pub fn watch_layout(&self, dependent: Weak<dyn Dependent>) {
        self.add_watcher(Aspect::Layout, dependent);
    }

    #[inline(always)]
    pub(super) fn key_will_change(&self, hash: u64) {
        if self.observed.get() {
            self.tell_observers(Aspect::Key(hash as i64));
        }
    }

    #[inline(always)]
    pub(super) fn layout_will_change(&self) {
        if self.observed.get() {
            self.tell_observers(Aspect::Layout);
        }
    }

    #[inline(always)]
    pub(super) fn all_will_change(&self) {
        if self.observed.get() {
            self.tell_observers(Aspect::Whole);
        }
    }

    #[inline(never)]
    fn tell_observers(&self, changed: Aspect) {
        self.keys_version.set(0);
        self.owner().inspect(|class| class.modified());
        if self.has_watchers.get() {
            watch::notify(self.address(), changed);
        }
    }

    #[cold]
    pub(super) fn value_will_change(&self, entry: &Entry, new: &Value) {
        let old = entry.value();
        if old.word() == new.word() {
            return;
        }
        match self.owner() {
            // Caches read a class's plain data through the entry, so a counter kept there costs no versions.
            Some(_) if entry.is_rebound() && is_plain_data(&old) && is_plain_data(new) => {}
            Some(class) => class.modified(),
            None => entry.unwatch(),
        }
        entry.mark_rebound();
        if self.has_watchers.get() {
            watch::notify(self.address(), Aspect::Key(entry.hash() as i64));
        }
    }
}
