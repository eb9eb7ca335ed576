//! Dict operations that run no code. Each gives `None`, with nothing changed, for a key that would need a call.

use super::table::{Probe, shorten};
use super::{Dict, Entry, Hashed};
use crate::Value;

impl Dict {
    #[inline(always)]
    fn find_plainly(&self, wanted: Hashed<'_>) -> Option<Option<&Entry>> {
        let (table, mut probe) = (self.table(), Probe::new(wanted.hash));
        while let Some(entry) = probe.next(table) {
            // SAFETY: a plain comparison writes nothing.
            let key = || unsafe { entry.key.peek() }.filter(|_| entry.hash() == wanted.hash);
            if entry.key_word() == wanted.key.word()
                || key().map_or(Some(false), |key| key.plainly_equals(wanted.key))?
            {
                return Some(Some(entry));
            }
        }
        Some(None)
    }

    /// The entry for a key, if it has one. Any insertion or call into Python may move it.
    #[inline(always)]
    pub fn plain_entry(&self, key: &Value) -> Option<Option<&Entry>> {
        self.find_plainly(Hashed { key, hash: shorten(key.plain_hash()?) })
    }

    /// Stores an item in a dict that no cache relies on, and returns the value that it replaces.
    #[inline(always)]
    pub fn plainly_replace(&self, key: &Value, value: &Value) -> Option<Option<Value>> {
        let key = Hashed { key, hash: shorten(key.plain_hash().filter(|_| !self.observed.get())?) };
        match self.find_plainly(key)? {
            Some(entry) => Some(entry.value.replace(value.clone())),
            None => self.insert_new(key, value.clone()).map(|()| None),
        }
    }
}
