//! `OrderedDict`. A dict already keeps its order, so this adds no storage and inherits lookup and iteration.

use scoria_builtins_container::dict_views::{DictItems, DictKeys, DictValues};
use scoria_object::builtin::dict::{Hashed, for_each_pair};
use scoria_object::prelude::*;

/// A dict whose order can be rearranged, and counts in comparisons.
#[class(name = "collections.OrderedDict", subclassable, dict, weakref, methods(ordered_methods))]
pub struct OrderedDict {
    dict: Dict,
}

#[class(name = "odict_keys")]
struct OrderedKeys(DictKeys);

#[class(name = "odict_values")]
struct OrderedValues(DictValues);

#[class(name = "odict_items")]
struct OrderedItems(DictItems);

/// The keys or the items of `dict`, for a loop that may change it.
fn snapshot<T>(vm: &Vm, dict: &Dict, parts: impl Iterator<Item = T>) -> PyResult<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(dict.len()).or_raise(vm)?;
    all.extend(parts);
    Ok(all)
}

/// Unlike `dict.update`, this goes through any `__setitem__` that a subclass has.
fn update_from(vm: &Vm, target: &Value, source: &Value) -> PyResult<()> {
    let mut store = |key: &Value, value: Value| vm.set_item(target, key, &value);
    if let Some(dict) = source.downcast_exact::<Dict>() {
        return snapshot(vm, dict, dict.items())?.into_iter().try_for_each(|(key, value)| store(&key, value));
    }
    match vm.lookup_attr(source, intern!("items"))? {
        Some(items) if vm.lookup_attr(source, intern!("keys"))?.is_none() => {
            for_each_pair(vm, &vm.call(&items, &[])?, &mut store)
        }
        _ => for_each_pair(vm, source, &mut store),
    }
}

/// Whether the keys are still these very objects.
fn has_keys(dict: &Dict, keys: &[Value]) -> bool {
    dict.keys().map(|key| key.word()).eq(keys.iter().map(Value::word))
}

fn union(vm: &Vm, model: &OrderedDict, left: &Dict, right: &Dict) -> PyResult {
    let union = vm.call_one(&model.header().class().to_value(), &left.as_value())?;
    update_from(vm, &union, &right.as_value()).map(|()| union)
}

#[methods]
mod ordered_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<OrderedDict> {
        OrderedDict { dict: Dict::default() }.create_as(class)
    }

    /// Store the items of a mapping or an iterable of pairs, and then the keywords.
    #[init("(source=(), /, **kwargs)")]
    #[method("(source=(), /, **kwargs)")]
    fn update(vm: &Vm, this: &Value, source: Option<&Value>, keywords: Kwargs) -> PyResult<()> {
        source.map_or(Ok(()), |source| update_from(vm, this, source))?;
        keywords.iter().try_for_each(|(name, value)| vm.set_item(this, &name.as_value(), value))
    }

    /// Make an instance in which each key from `iterable` has the same value.
    #[classmethod("(iterable, value=None)")]
    fn fromkeys(vm: &Vm, class: &Value, keys: &Value, value: Option<Value>) -> PyResult {
        let (dict, value) = (vm.call(class, &[])?, value.unwrap_or_default());
        vm.iterate(keys)?.try_for_each(|key| vm.set_item(&dict, &key?, &value)).map(|()| dict)
    }

    /// Move a key to the end, or to the beginning if `last` is false.
    #[method("(key, last=True)")]
    fn move_to_end(vm: &Vm, this: &OrderedDict, key: &Value, last: bool) -> PyResult<()> {
        this.dict.move_to_end(vm, Hashed::new(vm, key)?, last)?.map(drop).ok_or_else(|| vm.key_error(key))
    }

    /// Take out the last item, or the first if `last` is false, and return it as a pair.
    #[method("(last=True)")]
    fn popitem(vm: &Vm, this: &OrderedDict, last: bool) -> PyResult<(Value, Value)> {
        if last { this.dict.pop_last() } else { this.dict.pop_first() }
            .ok_or_else(|| vm.error(&exc::KeyError, "dictionary is empty"))
    }

    /// Take out `key` and return its value. If it is absent, return `default` or raise KeyError.
    #[method("(key, default=<unrepresentable>)")]
    fn pop(vm: &Vm, this: &OrderedDict, key: &Value, default: Option<Value>) -> PyResult {
        this.dict.remove(vm, key)?.or(default).ok_or_else(|| vm.key_error(key))
    }

    /// Return the value for `key`, first storing `default` if there is none.
    #[method("(key, default=None)")]
    fn setdefault(vm: &Vm, this: &Value, key: &Value, default: Option<Value>) -> PyResult {
        let default = default.unwrap_or_default();
        if vm.contains(this, key)? {
            vm.get_item(this, key)
        } else {
            vm.set_item(this, key, &default).map(|()| default)
        }
    }

    /// Return an instance of the same class with the same items.
    #[method]
    fn copy(vm: &Vm, this: &OrderedDict) -> PyResult {
        let copy = vm.call(&this.header().class().to_value(), &[])?;
        let keys = snapshot(vm, &this.dict, this.dict.keys())?;
        for key in &keys {
            let value = vm.get_item(&this.as_value(), key);
            if this.dict.len() != keys.len() {
                return raise!(vm, RuntimeError, "OrderedDict mutated during iteration");
            }
            vm.set_item(&copy, key, &value?)?;
        }
        if has_keys(&this.dict, &keys) {
            Ok(copy)
        } else {
            raise!(vm, RuntimeError, "OrderedDict mutated during iteration")
        }
    }

    /// Return a live view of the keys.
    #[method]
    fn keys(dict: &Dict) -> Ref<OrderedKeys> {
        OrderedKeys(DictKeys::of(dict)).create()
    }

    /// Return a live view of the values.
    #[method]
    fn values(dict: &Dict) -> Ref<OrderedValues> {
        OrderedValues(DictValues::of(dict)).create()
    }

    /// Return a live view of the (key, value) pairs.
    #[method]
    fn items(dict: &Dict) -> Ref<OrderedItems> {
        OrderedItems(DictItems::of(dict)).create()
    }

    #[slot]
    fn compare(vm: &Vm, this: &OrderedDict, other: &Value, op: CompareOp) -> PyResult {
        let answer = Dict::class().slot(slots::COMPARE).expect("dicts compare")(vm, &this.as_value(), other, op)?;
        let Some(other) = other.downcast::<OrderedDict>().filter(|_| answer.as_bool() == Some(op == CompareOp::Eq))
        else {
            return Ok(answer);
        };
        if this.dict.keys().zip(other.dict.keys()).all(|(ours, theirs)| ours.plainly_equals(&theirs) == Some(true)) {
            return Ok(answer);
        }
        let ours = snapshot(vm, &this.dict, this.dict.keys())?;
        let theirs = snapshot(vm, &other.dict, other.dict.keys())?;
        let same_order = vm.first_difference(&ours, &theirs)?.is_none();
        if !has_keys(&this.dict, &ours) || !has_keys(&other.dict, &theirs) {
            return raise!(vm, RuntimeError, "OrderedDict mutated during iteration");
        }
        Ok(Value::bool(same_order == (op == CompareOp::Eq)))
    }

    #[slot]
    fn __or__(vm: &Vm, this: &OrderedDict, right: &Dict) -> PyResult {
        union(vm, this, &this.dict, right)
    }

    #[slot]
    fn __ror__(vm: &Vm, this: &OrderedDict, left: &Dict) -> PyResult {
        union(vm, this, left, &this.dict)
    }

    #[slot]
    fn __ior__(vm: &Vm, this: Value, source: &Value) -> PyResult {
        update_from(vm, &this, source).map(|()| this)
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &OrderedDict) -> PyResult<TextBuf> {
        let describe = || {
            let items = Dict::new();
            items.update(vm, &this.as_value())?;
            vm.repr_items(
                &format!("{}(", this.header().class().short_name()),
                (!items.is_empty()).then(|| items.into()),
                ")",
            )
        };
        Ok(vm.guard_repr(this, describe)?.unwrap_or_else(|| "...".into()))
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Value) -> PyResult<Ref<Tuple>> {
        let (state, items) = (vm.state_of(this)?, crate::collections::iterate_items(vm, this)?);
        Ok(tuple![this.class(), Tuple::empty(), state, (), items])
    }
}
