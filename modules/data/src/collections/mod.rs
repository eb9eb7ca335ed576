//! `_collections`.

mod deque;
mod ordered_dict;

use scoria_object::builtin::dict::Hashed;
use scoria_object::builtin::tuple_getter::TupleGetter;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_collections",
    doc: "Specialized containers.",
    tables: &[&functions::TABLE],
    classes: &[
        deque::Deque::class,
        deque::DequeIterator::class,
        deque::ReverseDequeIterator::class,
        DefaultDict::class,
        ordered_dict::OrderedDict::class,
        TupleGetter::class,
    ],
    ..ModuleDef::EMPTY
};

/// What `dict.__repr__` gives.
fn plain_repr(vm: &Vm, dict: &Dict) -> PyResult {
    Dict::class().slot(slots::REPR).expect("`dict` has a repr")(vm, &dict.as_value())
}

fn iterate_items(vm: &Vm, mapping: &Value) -> PyResult {
    vm.iter(&vm.call_method(mapping, intern!("items"), &[])?)
}

/// A dict that calls `default_factory` to make the value of a key that is looked up and missing.
#[class(name = "collections.defaultdict", subclassable, methods(default_dict))]
#[derive(Default)]
struct DefaultDict {
    dict: Dict,
    #[member]
    default_factory: Field,
}

impl DefaultDict {
    /// An instance of the same class with the same factory, and the items of `source`.
    fn like(&self, vm: &Vm, source: &Dict) -> PyResult {
        vm.call(&self.header().class().to_value(), &[self.default_factory.get(), source.to_value()])
    }

    fn union(&self, vm: &Vm, left: &Dict, right: &Dict) -> PyResult {
        let union = self.like(vm, left)?;
        union.downcast::<Dict>().map_or(Ok(()), |union| union.update(vm, &right.as_value())).map(|()| union)
    }
}

#[methods]
mod default_dict {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<DefaultDict> {
        DefaultDict::default().create_as(class)
    }

    #[init("(default_factory=None, /, *args, **kwargs)")]
    fn init(vm: &Vm, this: &DefaultDict, args: Args) -> PyResult<()> {
        let (factory, args) =
            args.split_first().map_or((Value::none(), args), |(factory, rest)| (factory.clone(), rest));
        if !factory.is_none() && !factory.is_callable() {
            return raise!(vm, TypeError, "first argument must be callable or None");
        }
        this.default_factory.set(factory);
        Dict::class().slot(slots::INIT).expect("`dict` has an `__init__`")(vm, &this.as_value(), args)
    }

    /// Make a value with the factory, store it and return it. With no factory, raise KeyError.
    #[method("(key, /)")]
    fn __missing__(vm: &Vm, this: &DefaultDict, key: &Value) -> PyResult {
        if this.default_factory.is_none() {
            return Err(vm.key_error(key));
        }
        let value = vm.call(&this.default_factory.get(), &[])?;
        if this.is_exact() {
            return this.dict.set_default(vm, key, &value);
        }
        vm.set_item(&this.as_value(), key, &value).map(|()| value)
    }

    /// Return an instance with the same factory and items.
    #[method]
    #[method(name = "__copy__")]
    fn copy(vm: &Vm, this: &DefaultDict) -> PyResult {
        this.like(vm, &this.dict)
    }

    #[slot]
    fn __or__(vm: &Vm, this: &DefaultDict, right: &Dict) -> PyResult {
        this.union(vm, &this.dict, right)
    }

    #[slot]
    fn __ror__(vm: &Vm, this: &DefaultDict, left: &Dict) -> PyResult {
        this.union(vm, left, &this.dict)
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &DefaultDict) -> PyResult<TextBuf> {
        let (items, factory) = (vm.str(&plain_repr(vm, &this.dict)?)?, this.default_factory.get());
        let shown = factory
            .as_object()
            .map_or_else(|| vm.repr(&factory).map(Some), |object| vm.guard_repr(object, || vm.repr(&factory)))?;
        let mut text = TextBuf::from(this.header().class().short_name().text());
        for part in [intern!("("), shown.as_deref().unwrap_or(intern!("...")), intern!(", "), &items, intern!(")")] {
            text.push_text(part.text());
        }
        Ok(text)
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &DefaultDict) -> PyResult<Ref<Tuple>> {
        let arguments =
            if this.default_factory.is_none() { Tuple::empty() } else { tuple![this.default_factory.get()] };
        let items = iterate_items(vm, &this.as_value())?;
        Ok(tuple![this.header().class(), arguments, (), (), items])
    }
}

#[methods]
mod functions {
    /// Add one to the mapping's count for each item.
    #[function("(mapping, iterable, /)")]
    fn _count_elements(vm: &Vm, mapping: &Value, iterable: &Value) -> PyResult<()> {
        let inherits = |name| {
            mapping.class().lookup(name).map(|found| found.word())
                == Dict::class().lookup(name).map(|found| found.word())
        };
        let dict = mapping.downcast::<Dict>().filter(|_| inherits(intern!("get")) && inherits(intern!("__setitem__")));
        let increment = |count: Value| match count.as_small_int() {
            Some(count) => Ok(Value::int(count + 1)),
            None => vm.binary(&count, &Value::int(1), BinaryOp::Add),
        };
        vm.iterate(iterable)?.try_for_each(|item| {
            let item = item?;
            let Some(dict) = dict else {
                let count = vm.call_method(mapping, intern!("get"), &[item.clone(), Value::int(0)])?;
                return vm.set_item(mapping, &item, &increment(count)?);
            };
            let key = Hashed::new(vm, &item)?;
            dict.set_hashed(vm, key, dict.get_hashed(vm, key)?.map_or(Ok(Value::int(1)), increment)?)
        })
    }
}
