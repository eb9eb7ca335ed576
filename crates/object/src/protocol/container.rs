//! Length, subscripts and membership.

use crate::{Catch, Class, Int, PyResult, Type, Value, Vm, exc, intern, raise, slots};

impl Vm {
    #[inline]
    pub fn len(&self, container: &Value) -> PyResult<usize> {
        match container.class().slot(slots::LEN) {
            Some(length) => length(self, container),
            None => raise!(self, TypeError, "object of type '{}' has no len()", container.type_name()),
        }
    }

    /// `operator.length_hint(iterable, default)`.
    pub fn length_hint(&self, iterable: &Value, default: usize) -> PyResult<usize> {
        if let Some(length) = iterable.class().slot(slots::LEN)
            && let Some(length) = length(self, iterable).catch(self, &exc::TypeError)?
        {
            return Ok(length);
        }
        let hint = self.call_special(iterable, intern!("__length_hint__"), &[]).catch(self, &exc::TypeError)?;
        let Some(hint) = hint.flatten().filter(|hint| !hint.is_not_implemented()) else { return Ok(default) };
        if !hint.is_a::<Int>() {
            return raise!(self, TypeError, "__length_hint__ must be an integer, not {}", hint.type_name());
        }
        usize::try_from(self.to_integer::<isize>(&hint, "ssize_t")?)
            .or_else(|_| raise!(self, ValueError, "__length_hint__() should return >= 0"))
    }

    #[inline]
    pub fn get_item(&self, container: &Value, key: &Value) -> PyResult {
        match container.class().slot(slots::GETITEM) {
            Some(get) => get(self, container, key),
            None => self.subscript_class(container, key),
        }
    }

    fn subscript_class(&self, container: &Value, key: &Value) -> PyResult {
        let Some(class) = container.downcast::<Type>() else {
            return raise!(self, TypeError, "'{}' object is not subscriptable", container.type_name());
        };
        if class.is(Type::class()) {
            return Ok(crate::HOOKS.generic_alias.get()(container, key));
        }
        match self.lookup_attr(container, intern!("__class_getitem__"))?.filter(|method| !method.is_none()) {
            Some(method) => self.call_one(&method, key),
            None => raise!(self, TypeError, "type '{}' is not subscriptable", class.name()),
        }
    }

    #[inline]
    pub fn set_item(&self, container: &Value, key: &Value, value: &Value) -> PyResult<()> {
        match container.class().slot(slots::SETITEM) {
            Some(set) => set(self, container, key, value),
            None => raise!(self, TypeError, "'{}' object does not support item assignment", container.type_name()),
        }
    }

    pub fn del_item(&self, container: &Value, key: &Value) -> PyResult<()> {
        let verb =
            if key.is_a::<Int>() && container.class().slot(slots::LEN).is_some() { "doesn't" } else { "does not" };
        match container.class().slot(slots::DELITEM) {
            Some(delete) => delete(self, container, key),
            None => raise!(self, TypeError, "'{}' object {verb} support item deletion", container.type_name()),
        }
    }

    /// `mapping[key]`, with `None` in place of `KeyError`.
    pub fn lookup_item(&self, mapping: &Value, key: &Value) -> PyResult<Option<Value>> {
        match mapping.downcast_exact::<crate::Dict>() {
            Some(dict) => dict.get(self, key),
            None => self.get_item(mapping, key).catch(self, &exc::KeyError),
        }
    }

    /// `item in container`.
    #[inline]
    pub fn contains(&self, container: &Value, item: &Value) -> PyResult<bool> {
        match container.class().slot(slots::CONTAINS) {
            Some(contains) => contains(self, container, item),
            None => self.contains_by_iterating(container, item),
        }
    }

    pub fn contains_by_iterating(&self, container: &Value, item: &Value) -> PyResult<bool> {
        let Some(members) = self.iterate(container).catch(self, &exc::TypeError)? else {
            return raise!(
                self,
                TypeError,
                "argument of type '{}' is not a container or iterable",
                container.type_name()
            );
        };
        for member in members {
            if self.is_or_equals(&member?, item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
