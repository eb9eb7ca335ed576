//! The views of a dict, and their iterators.

use scoria_object::Set;
use scoria_object::builtin::mapping_proxy::MappingProxy;
use scoria_object::builtin::mixins::{ReusedTuple, self_iterator};
use scoria_object::native::{FromArg, Mismatch};
use scoria_object::prelude::*;

/// An iterator's place in a dict.
#[derive(Trace)]
pub struct Cursor {
    dict: OptField<Ref<Dict>>,
    position: Cell<usize>,
    /// The dict's length at the start, or `usize::MAX` once it has been seen to change.
    length: Cell<usize>,
    remaining: Cell<usize>,
    reorderings: u16,
}

fn is_ordered(dict: &Dict) -> bool {
    let classes = dict.header().class().mro();
    classes.iter().filter_map(Value::downcast::<Type>).any(|class| class.name() == "collections.OrderedDict")
}

#[cold]
fn changed<T>(vm: &Vm, dict: &Dict, what: &str) -> PyResult<T> {
    let what = if is_ordered(dict) { "OrderedDict mutated" } else { what };
    raise!(vm, RuntimeError, "{what} during iteration")
}

impl Cursor {
    #[inline]
    fn new(dict: &Dict, position: usize) -> Self {
        let (length, reorderings) = (Cell::new(dict.len()), dict.reorderings());
        Self {
            dict: OptField::new(dict.to_ref()),
            position: Cell::new(position),
            remaining: length.clone(),
            length,
            reorderings,
        }
    }

    #[inline(always)]
    fn advance<T>(&self, vm: &Vm, step: impl Fn(&Dict, &mut usize) -> Option<T>) -> PyResult<Option<T>> {
        let Some(dict) = self.dict.get() else { return Ok(None) };
        if dict.len() != self.length.get() || dict.reorderings() != self.reorderings {
            return self.after_change(vm, &dict).map(|()| None);
        }
        let mut position = self.position.get();
        let item = step(&dict, &mut position);
        self.position.set(position);
        if item.is_none() || self.remaining.get() == 0 {
            self.dict.clear();
            return item.map_or(Ok(None), |_| changed(vm, &dict, "dictionary keys changed"));
        }
        self.remaining.set(self.remaining.get() - 1);
        Ok(item)
    }

    /// An ordered dict may change once its last item has been given.
    #[cold]
    fn after_change(&self, vm: &Vm, dict: &Dict) -> PyResult<()> {
        if self.remaining.get() == 0 && is_ordered(dict) {
            self.dict.clear();
            return Ok(());
        }
        self.length.set(usize::MAX);
        changed(vm, dict, "dictionary changed size")
    }

    fn length_hint(&self) -> usize {
        self.dict.get().filter(|dict| dict.len() == self.length.get()).map_or(0, |_| self.remaining.get())
    }

    fn reduce<T: IntoValue>(&self, vm: &Vm, step: impl Fn(&Dict, &mut usize) -> Option<T>) -> PyResult<Ref<Tuple>> {
        let (dict, mut position) = (self.dict.get(), self.position.get());
        crate::reduce_to_list(vm, std::iter::from_fn(|| step(dict.as_ref()?, &mut position).map(T::into_value)))
    }
}

fn previous_key(dict: &Dict, position: &mut usize) -> Option<Value> {
    dict.previous_item(position).map(|(key, _)| key)
}

fn previous_value(dict: &Dict, position: &mut usize) -> Option<Value> {
    dict.previous_item(position).map(|(_, value)| value)
}

/// With `$result`, the iterator gives pairs, and keeps its tuple in a field of that name.
macro_rules! iterator {
    ($class:ident, $name:literal, $table:ident, $start:expr, $step:path $(, $result:ident)?) => {
        #[class(name = $name, methods($table, self_iterator))]
        pub struct $class {
            head: Object,
            cursor: Cursor,
            $($result: ReusedTuple,)?
        }

        impl $class {
            #[inline]
            pub fn new(dict: &Dict) -> Ref<Self> {
                Self { head: Object::NEW, cursor: Cursor::new(dict, $start), $($result: ReusedTuple::default())? }.create()
            }
        }

        #[methods]
        mod $table {
            #[slot]
            fn __next__(vm: &Vm, iterator: &$class) -> PyResult<Option<Value>> {
                iterator.cursor.advance(vm, $step)$(.map(|pair| iterator.$result.pair(pair)))?
            }

            $(#[slot]
            fn next_pair(vm: &Vm, $result: &$class) -> PyResult<Option<(Value, Value)>> {
                $result.cursor.advance(vm, $step)
            })?

            #[method]
            fn __length_hint__(iterator: &$class) -> usize {
                iterator.cursor.length_hint()
            }

            #[method]
            fn __reduce__(vm: &Vm, iterator: &$class) -> PyResult<Ref<Tuple>> {
                iterator.cursor.reduce(vm, $step)
            }
        }
    };
}

iterator!(KeyIterator, "dict_keyiterator", key_iterator, 0, Dict::next_key);
iterator!(ValueIterator, "dict_valueiterator", value_iterator, 0, Dict::next_value);
iterator!(ItemIterator, "dict_itemiterator", item_iterator, 0, Dict::next_item, result);
iterator!(ReverseKeyIterator, "dict_reversekeyiterator", reverse_key_iterator, usize::MAX, previous_key);
iterator!(ReverseValueIterator, "dict_reversevalueiterator", reverse_value_iterator, usize::MAX, previous_value);
iterator!(
    ReverseItemIterator,
    "dict_reverseitemiterator",
    reverse_item_iterator,
    usize::MAX,
    Dict::previous_item,
    result
);

macro_rules! view {
    ($class:ident, $name:literal, $table:ident, $forward:ident, $backward:ident $(, $others:ident)*) => {
        #[class(name = $name, methods($table $(, $others)*))]
        pub struct $class {
            head: Object,
            pub dict: Ref<Dict>,
        }

        impl $class {
            #[inline]
            pub fn of(dict: &Dict) -> Self {
                Self { head: Object::NEW, dict: dict.to_ref() }
            }
        }

        #[methods]
        mod $table {
            #[slot]
            fn __len__(view: &$class) -> usize {
                view.dict.len()
            }

            #[slot]
            fn __iter__(view: &$class) -> Ref<$forward> {
                $forward::new(&view.dict)
            }

            /// Return an iterator that starts with the newest item.
            #[method]
            fn __reversed__(view: &$class) -> Ref<$backward> {
                $backward::new(&view.dict)
            }

            #[slot]
            fn __repr__(vm: &Vm, view: &$class) -> PyResult<TextBuf> {
                let describe = || vm.repr_items(&format!("{}([", view.head.class().name()), vm.collect(&view.as_value())?, "])");
                Ok(vm.guard_repr(view, describe)?.unwrap_or_else(|| "...".into()))
            }

            /// A read-only proxy of the dict that this is a view of.
            #[getter]
            fn mapping(view: &$class) -> Ref<MappingProxy> {
                MappingProxy::new(view.dict.to_value())
            }
        }
    };
}

view!(DictKeys, "dict_keys", keys_methods, KeyIterator, ReverseKeyIterator, set_like);
view!(DictValues, "dict_values", values_methods, ValueIterator, ReverseValueIterator);
view!(DictItems, "dict_items", items_methods, ItemIterator, ReverseItemIterator, set_like);

/// A view of keys or of items.
enum SetView<'a> {
    Keys(&'a Dict),
    Items(&'a Dict),
}

impl<'a> SetView<'a> {
    fn of(value: &'a Value) -> Option<Self> {
        let keys = value.downcast::<DictKeys>().map(|view| Self::Keys(&view.dict));
        keys.or_else(|| value.downcast::<DictItems>().map(|view| Self::Items(&view.dict)))
    }
}

impl<'a> FromArg<'a> for SetView<'a> {
    fn from_arg(_: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        Self::of(value).ok_or(Mismatch::Expected("a view of keys or items"))
    }
}

fn is_set_like(value: &Value) -> bool {
    value.as_set().is_some() || SetView::of(value).is_some()
}

/// Whether some item of `items` is in `container`, or, if `present` is false, is not.
fn any_item(vm: &Vm, items: &Value, container: &Value, present: bool) -> PyResult<bool> {
    for item in vm.iterate(items)? {
        if vm.contains(container, &item?)? == present {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `set(left)`, after calling one of its updating methods with `right`.
fn updated_set(vm: &Vm, left: &Value, method: &Str, right: &Value) -> PyResult {
    let set = match SetView::of(left) {
        Some(SetView::Keys(dict)) if dict.is_exact() => Set::from_iterable(vm, &dict.as_value())?,
        _ => Set::from_iterable(vm, left)?,
    };
    vm.call_method(set.value(), method, std::slice::from_ref(right)).map(|_| set.into())
}

/// The items of `items` that are in `container`, or, if `present` is false, are not.
fn add_filtered(vm: &Vm, set: &Set, items: &Value, container: &Value, present: bool) -> PyResult<()> {
    let keys = container.downcast_exact::<DictKeys>();
    vm.iterate(items)?.try_for_each(|item| {
        let item = item?;
        if keys.map_or_else(|| vm.contains(container, &item), |keys| keys.dict.contains(vm, &item))? == present {
            set.add(vm, &item)
        } else {
            Ok(())
        }
    })
}

#[methods]
mod set_like {
    #[slot]
    fn __contains__(vm: &Vm, view: SetView, item: &Value) -> PyResult<bool> {
        match (view, item.downcast::<Tuple>().map(Tuple::as_slice)) {
            (SetView::Keys(dict), _) => dict.contains(vm, item),
            (SetView::Items(dict), Some([key, value])) => {
                dict.get(vm, key)?.map_or(Ok(false), |found| vm.is_or_equals(&found, value))
            }
            _ => Ok(false),
        }
    }

    #[slot]
    fn compare(vm: &Vm, view: &Value, other: &Value, op: CompareOp) -> PyResult {
        if !is_set_like(other) {
            return Ok(Value::not_implemented());
        }
        let (part, whole) = if matches!(op, CompareOp::Gt | CompareOp::Ge) { (other, view) } else { (view, other) };
        let asked = if op == CompareOp::Ne { CompareOp::Eq } else { op };
        let holds = asked.holds(vm.len(view)?.cmp(&vm.len(other)?)) && !any_item(vm, part, whole, false)?;
        Ok(Value::bool(holds != (op == CompareOp::Ne)))
    }

    #[slot]
    #[slot(name = "__rand__")]
    fn __and__(vm: &Vm, view: &Value, other: &Value) -> PyResult {
        if other.is_exactly::<Set>() && vm.len(view)? <= vm.len(other)? {
            return vm.call_method(other, intern!("intersection"), std::slice::from_ref(view));
        }
        let other_is_larger = SetView::of(other).is_some() && vm.len(other)? > vm.len(view)?;
        let ((items, container), set) = (if other_is_larger { (view, other) } else { (other, view) }, Set::new());
        add_filtered(vm, &set, items, container, true).map(|()| set.into())
    }

    #[slot]
    fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        updated_set(vm, left, intern!("update"), right)
    }

    #[slot]
    fn __ror__(vm: &Vm, right: &Value, left: &Value) -> PyResult {
        __or__(vm, left, right)
    }

    #[slot]
    fn __sub__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        updated_set(vm, left, intern!("difference_update"), right)
    }

    #[slot]
    fn __rsub__(vm: &Vm, right: &Value, left: &Value) -> PyResult {
        __sub__(vm, left, right)
    }

    #[slot]
    fn __xor__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        if !(left.is_a::<DictItems>() && right.is_a::<DictItems>()) {
            return updated_set(vm, left, intern!("symmetric_difference_update"), right);
        }
        // The items that both have are never hashed, so their values need not be hashable.
        let set = Set::new();
        add_filtered(vm, &set, right, left, false)?;
        add_filtered(vm, &set, left, right, false).map(|()| set.into())
    }

    #[slot]
    fn __rxor__(vm: &Vm, right: &Value, left: &Value) -> PyResult {
        __xor__(vm, left, right)
    }

    /// Return whether no item of `other` is in the view.
    #[method("(other, /)")]
    fn isdisjoint(vm: &Vm, view: &Value, other: &Value) -> PyResult<bool> {
        let other_is_larger = is_set_like(other) && vm.len(other)? > vm.len(view)?;
        Ok(!if other_is_larger { any_item(vm, view, other, true)? } else { any_item(vm, other, view, true)? })
    }
}
