//! Method tables and parts that many native classes share.

use crate::{Class, OptField, PyResult, Ref, TextBuf, Trace, Tuple, Value, Vm, methods};

/// For iterators, which are their own iterators.
#[methods]
pub mod self_iterator {
    #[slot]
    fn __iter__(iterator: Value) -> Value {
        iterator
    }
}

/// For classes that can be subscripted in annotations.
#[methods]
pub mod generic {
    /// Return the generic alias for this class with the given parameters.
    #[classmethod("(item, /)")]
    fn __class_getitem__(class: &Value, item: &Value) -> Value {
        crate::HOOKS.generic_alias.get()(class, item)
    }
}

/// The tuple that an iterator gave last, to be filled again if nothing else has kept it.
#[derive(Default, Trace)]
pub struct ReusedTuple(OptField<Ref<Tuple>>);

impl ReusedTuple {
    /// A tuple of `items`, which are left holding values for the caller to release. Their number never varies.
    #[inline]
    pub fn fill(&self, items: &mut [Value]) -> Ref<Tuple> {
        let tuple = match self.0.take() {
            Some(tuple) if tuple.header().is_unique() && !tuple.header().is_exposed() && tuple.len() == items.len() => {
                for (index, item) in items.iter_mut().enumerate() {
                    *item = Tuple::replace_if_unique(&tuple, index, std::mem::take(item)).unwrap_or_else(|item| item);
                }
                tuple
            }
            _ => Tuple::from_exact_iter(items.len(), items.iter_mut().map(std::mem::take)),
        };
        self.0.set(tuple.clone());
        tuple
    }

    #[inline]
    pub fn pair(&self, pair: Option<(Value, Value)>) -> Option<Value> {
        pair.map(|(first, second)| self.fill(&mut [first, second]).into())
    }
}

impl Vm {
    /// `open`, the items' reprs with commas between them, and `close`.
    pub fn repr_items(&self, open: &str, items: impl IntoIterator<Item = Value>, close: &str) -> PyResult<TextBuf> {
        let mut text = TextBuf::from(open);
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                text.push_str(", ");
            }
            self.push_repr(&mut text, &item)?;
        }
        text.push_str(close);
        Ok(text)
    }

    /// `object.__getstate__()`, for the `__reduce__` of a class that can be subclassed.
    pub fn state_of(&self, object: &Value) -> PyResult {
        self.call_method(object, crate::intern!("__getstate__"), &[])
    }
}
