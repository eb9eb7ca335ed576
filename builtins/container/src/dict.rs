//! The methods of `dict`.

use scoria_object::builtin::dict::Hashed;
use scoria_object::prelude::*;

use crate::dict_views::{DictItems, DictKeys, DictValues, KeyIterator, ReverseKeyIterator};

fn update_with(vm: &Vm, dict: &Dict, source: Option<&Value>, keywords: Kwargs) -> PyResult<()> {
    if let Some(view) = source.and_then(Value::downcast_exact::<DictItems>) {
        dict.expect(view.dict.len());
    }
    source.map_or(Ok(()), |source| dict.update(vm, source))?;
    keywords.iter().try_for_each(|(name, value)| dict.set(vm, &name.as_value(), value.clone()))
}

fn equal(vm: &Vm, left: &Dict, right: &Dict) -> PyResult<bool> {
    if left.len() != right.len() {
        return Ok(false);
    }
    let outcome = left.try_for_each(|key, value| match right.get_hashed(vm, key).map_err(Some)? {
        Some(other) if vm.is_or_equals(&value, &other).map_err(Some)? => Ok(()),
        _ => Err(None),
    });
    outcome.map(|()| true).or_else(|raised| raised.map_or(Ok(false), Err))
}

/// An exact dict with the items that `dict` shows, through any `__iter__` that its class overrides.
fn copy_of(vm: &Vm, dict: &Dict) -> PyResult<Ref<Dict>> {
    let copy = Dict::new();
    copy.update(vm, &dict.as_value()).map(|()| copy)
}

#[methods]
pub mod dict_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Dict> {
        Dict::default().create_as(class)
    }

    #[init("(source=(), /, **kwargs)")]
    fn init(vm: &Vm, dict: &Dict, source: Option<&Value>, keywords: Kwargs) -> PyResult<()> {
        update_with(vm, dict, source, keywords)
    }

    #[slot]
    fn __len__(dict: &Dict) -> usize {
        dict.len()
    }

    #[slot]
    fn __getitem__(vm: &Vm, dict: &Dict, key: &Value) -> PyResult {
        let found = match dict.get(vm, key)? {
            None if !dict.is_exact() => {
                vm.call_special(&dict.as_value(), intern!("__missing__"), std::slice::from_ref(key))?
            }
            found => found,
        };
        found.ok_or_else(|| vm.key_error(key))
    }

    #[slot]
    fn __setitem__(vm: &Vm, dict: &Dict, key: &Value, value: &Value) -> PyResult<()> {
        dict.set(vm, key, value.clone())
    }

    #[slot]
    fn __delitem__(vm: &Vm, dict: &Dict, key: &Value) -> PyResult<()> {
        dict.remove(vm, key)?.map(drop).ok_or_else(|| vm.key_error(key))
    }

    #[slot]
    fn __contains__(vm: &Vm, dict: &Dict, key: &Value) -> PyResult<bool> {
        dict.contains(vm, key)
    }

    #[slot]
    fn __iter__(dict: &Dict) -> Ref<KeyIterator> {
        KeyIterator::new(dict)
    }

    /// Return an iterator over the keys, newest first.
    #[method]
    fn __reversed__(dict: &Dict) -> Ref<ReverseKeyIterator> {
        ReverseKeyIterator::new(dict)
    }

    #[slot]
    fn compare(vm: &Vm, left: &Dict, right: &Dict, op: CompareOp) -> PyResult {
        Ok(if op.is_equality() {
            Value::bool(equal(vm, left, right)? == (op == CompareOp::Eq))
        } else {
            Value::not_implemented()
        })
    }

    #[slot]
    fn __or__(vm: &Vm, left: &Dict, right: &Dict) -> PyResult<Ref<Dict>> {
        let union = copy_of(vm, left)?;
        union.update(vm, &right.as_value()).map(|()| union)
    }

    #[slot]
    fn __ror__(vm: &Vm, right: &Dict, left: &Dict) -> PyResult<Ref<Dict>> {
        __or__(vm, left, right)
    }

    #[slot]
    fn __ior__(vm: &Vm, dict: Ref<Dict>, source: &Value) -> PyResult<Ref<Dict>> {
        dict.update(vm, source).map(|()| dict)
    }

    #[slot]
    fn __repr__(vm: &Vm, dict: &Dict) -> PyResult<TextBuf> {
        let describe = || {
            let mut text = TextBuf::from("{");
            for (index, (key, value)) in dict.items().enumerate() {
                if index > 0 {
                    text.push_str(", ");
                }
                vm.push_repr(&mut text, &key)?;
                text.push_str(": ");
                vm.push_repr(&mut text, &value)?;
            }
            text.push_str("}");
            Ok(text)
        };
        Ok(vm.guard_repr(dict, describe)?.unwrap_or_else(|| "{...}".into()))
    }

    /// Return the value for `key`, or `default` if there is none.
    #[method("(key, default=None, /)")]
    fn get(vm: &Vm, dict: &Dict, key: &Value, default: Option<&Value>) -> PyResult {
        Ok(dict.get(vm, key)?.or_else(|| default.cloned()).unwrap_or_default())
    }

    /// Return the value for `key`, first storing `default` if there is none.
    #[method("(key, default=None, /)")]
    fn setdefault(vm: &Vm, dict: &Dict, key: &Value, default: Option<&Value>) -> PyResult {
        dict.set_default(vm, key, default.unwrap_or(&Value::none()))
    }

    /// Take out `key` and return its value. If it is absent, return `default` or raise KeyError.
    #[method("(key, default=<unrepresentable>, /)")]
    fn pop(vm: &Vm, dict: &Dict, key: &Value, default: Option<&Value>) -> PyResult {
        let found = if dict.is_empty() { None } else { dict.remove(vm, key)? };
        found.or_else(|| default.cloned()).ok_or_else(|| vm.key_error(key))
    }

    /// Take out the newest item and return it as a pair.
    #[method]
    fn popitem(vm: &Vm, dict: &Dict) -> PyResult<(Value, Value)> {
        dict.pop_last().ok_or_else(|| vm.error(&exc::KeyError, "popitem(): dictionary is empty"))
    }

    /// Store the items of a mapping or an iterable of pairs, and then the keywords.
    #[method("(source=(), /, **kwargs)")]
    fn update(vm: &Vm, dict: &Dict, source: Option<&Value>, keywords: Kwargs) -> PyResult<()> {
        update_with(vm, dict, source, keywords)
    }

    /// Make an instance in which each key from `iterable` has the same value.
    #[classmethod("(iterable, value=None, /)")]
    fn fromkeys(vm: &Vm, class: &Value, keys: &Value, value: Option<Value>) -> PyResult {
        let (dict, value) = (vm.call(class, &[])?, value.unwrap_or_default());
        match dict.downcast_exact::<Dict>().zip(keys.as_set().filter(|_| !keys.class().is_heap_type())) {
            Some((dict, set)) => {
                set.entries().try_for_each(|(key, hash)| dict.set_hashed(vm, Hashed::known(&key, hash), value.clone()))
            }
            None if let Some(dict) = dict.downcast_exact::<Dict>() => {
                dict.expect(keys.downcast_exact::<List>().map_or(0, List::len));
                vm.iterate(keys)?.try_for_each(|key| dict.set(vm, &key?, value.clone()))
            }
            None => vm.iterate(keys)?.try_for_each(|key| vm.set_item(&dict, &key?, &value)),
        }
        .map(|()| dict)
    }

    /// Return a live view of the keys.
    #[method]
    fn keys(dict: &Dict) -> Ref<DictKeys> {
        DictKeys::of(dict).create()
    }

    /// Return a live view of the values.
    #[method]
    fn values(dict: &Dict) -> Ref<DictValues> {
        DictValues::of(dict).create()
    }

    /// Return a live view of the (key, value) pairs.
    #[method]
    fn items(dict: &Dict) -> Ref<DictItems> {
        DictItems::of(dict).create()
    }

    /// Make the dict empty.
    #[method]
    fn clear(dict: &Dict) {
        dict.clear();
    }

    /// Return a new dict of the same items.
    #[method]
    fn copy(vm: &Vm, dict: &Dict) -> PyResult<Ref<Dict>> {
        copy_of(vm, dict)
    }

    /// Return the number of bytes that the dict occupies.
    #[method]
    fn __sizeof__(dict: &Dict) -> usize {
        dict.header().class().basic_size() + dict.table_size_in_bytes()
    }
}
