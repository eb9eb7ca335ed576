//! Hashing where it is sure to run no code and raise nothing. Compiled code looks up such keys without
//! saving its state first.

use crate::{Bytes, Class, Object, Str, Tuple, Type, Value, slots};

impl Type {
    /// Whether [`Value::plain_hash`] is likely to work on instances.
    pub fn hashes_plainly(&self) -> bool {
        self.is(Str::class()) || self.is(crate::Int::class()) || self.hashes_by_identity()
    }

    #[inline]
    fn hashes_by_identity(&self) -> bool {
        self.shares_slot(<Object as Class>::class(), slots::HASH)
    }
}

impl Value {
    /// `hash(self)`, or `None` if that takes a call.
    #[inline(always)]
    pub fn plain_hash(&self) -> Option<i64> {
        if let Some(string) = self.downcast_exact::<Str>() {
            return Some(string.hash());
        }
        if let Some(int) = self.as_small_int() {
            return Some(scoria_numeric::hash::of_i64(int));
        }
        match self.downcast_exact::<Tuple>() {
            Some(tuple) => Some(tuple.hash.get()).filter(|&hash| hash != -1),
            None if let Some(bytes) = self.downcast_exact::<Bytes>() => Some(bytes.hash()),
            None => self.as_object()?.class().hashes_by_identity().then(|| self.identity_hash()),
        }
    }
}
