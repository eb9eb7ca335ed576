//! Hashing and equality where they are sure to run no code and raise nothing. Compiled code looks up such keys without
//! saving its state first.

use crate::{Class, Object, Str, Tuple, Type, Value, slots};

/// Deeper tuples are left to the generic operations, which check the stack.
const MAX_DEPTH: u32 = 3;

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
            None => self.as_object()?.class().hashes_by_identity().then(|| self.identity_hash()),
        }
    }

    /// Equality as containers use it, or `None` if that takes a call.
    #[inline(always)]
    pub fn plainly_equals(&self, other: &Self) -> Option<bool> {
        if self.word() == other.word() { Some(true) } else { self.equals_by_value(other, 0) }
    }

    fn equals_by_value(&self, other: &Self, depth: u32) -> Option<bool> {
        if let Some((left, right)) = self.downcast_exact::<Str>().zip(other.downcast_exact::<Str>()) {
            return Some(left == right);
        }
        if let Some((left, right)) = self.downcast_exact::<Tuple>().zip(other.downcast_exact::<Tuple>()) {
            for (left, right) in left.iter().zip(right.iter()).filter(|(left, right)| left.word() != right.word()) {
                if depth == MAX_DEPTH || !left.equals_by_value(right, depth + 1)? {
                    return (depth < MAX_DEPTH).then_some(false);
                }
            }
            return Some(left.len() == right.len());
        }
        // No two of these that differ as words are equal, unless both are strings.
        let is_simple = |value: &Self| value.as_small_int().is_some() || value.is_none() || value.is_exactly::<Str>();
        (is_simple(self) && is_simple(other)).then_some(false)
    }
}
