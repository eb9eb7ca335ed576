//! Changing the order of a dict's items, for ordered dicts and caches.

use super::{Dict, Hashed};
use crate::{PyResult, Value, Vm};

impl Dict {
    #[inline(always)]
    pub fn reorderings(&self) -> u16 {
        self.reorderings.get()
    }

    /// Removes the oldest item.
    pub fn pop_first(&self) -> Option<(Value, Value)> {
        self.take(self.next_entry(&mut 0)?)
    }

    /// Makes a key the newest, or the oldest, and returns its value.
    pub fn move_to_end(&self, vm: &Vm, key: Hashed<'_>, newest: bool) -> PyResult<Option<Value>> {
        let Some(entry) = self.find(vm, key)? else { return Ok(None) };
        let end = if newest { self.table().entries().last() } else { self.next_entry(&mut 0) };
        if end.is_some_and(|end| std::ptr::eq(end, entry)) {
            return Ok(Some(entry.value()));
        }
        let Some((stored, value)) = self.take(entry) else { return Ok(None) };
        self.reorderings.update(|count| count.wrapping_add(1));
        if newest {
            self.insert_new(Hashed { key: &stored, ..key }, value.clone()).ok_or_else(|| vm.memory_error())?;
        } else {
            if self.table().first.get() == 0 || self.table().room.get() == 0 {
                let gap = self.len() / 2 + 1;
                self.resize_with_gap(self.len() + 2 * gap, gap).ok_or_else(|| vm.memory_error())?;
            }
            self.table().push_front(key.hash, stored, value.clone());
            self.length.set(self.len() + 1);
        }
        Ok(Some(value))
    }
}
