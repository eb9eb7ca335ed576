//! `zip`, `map`, `filter`, `iter` and `next`.

use scoria_object::builtin::mixins::{ReusedTuple, self_iterator};
use scoria_object::prelude::*;
use smallvec::SmallVec;

use crate::sequence_iterators::next_of_list;

type Row = SmallVec<[Value; 8]>;

/// [`Vm::next_or_stop`], with no call while a list has items left.
#[inline(always)]
pub fn step(vm: &Vm, iterator: &Value) -> PyResult<Option<Value>> {
    next_of_list(iterator).map_or_else(|| vm.next_or_stop(iterator), |item| Ok(Some(item)))
}

/// Whether `predicate(item)` is true, or with no predicate the item itself.
#[inline(always)]
pub fn satisfies(vm: &Vm, predicate: Option<&Value>, item: &Value) -> PyResult<bool> {
    match predicate.filter(|predicate| predicate.word() != Value::bool(true).class().address() as u64) {
        Some(predicate) => vm.truth(&vm.call_one(predicate, item)?),
        None => vm.truth(item),
    }
}

/// Iterators that advance together.
#[derive(Trace)]
struct Lockstep {
    iterators: Box<[Value]>,
    strict: Cell<bool>,
}

impl Lockstep {
    #[inline]
    fn new(vm: &Vm, class: &Type, base: &Type, iterables: &[Value], strict: bool, others: Kwargs) -> PyResult<Self> {
        if let Some((name, _)) = others.iter().next().filter(|_| class.shares_slot(base, slots::INIT)) {
            return raise!(vm, TypeError, "{}() got an unexpected keyword argument '{name}'", base.name());
        }
        // For each iterator and its place, as nothing here polls.
        vm.ensure_room(72 * iterables.len())?;
        let mut iterators = Vec::with_capacity(iterables.len());
        for iterable in iterables {
            iterators.push(vm.iter(iterable)?);
        }
        Ok(Self { iterators: iterators.into(), strict: Cell::new(strict) })
    }

    #[inline(always)]
    fn item(&self, vm: &Vm, index: usize, function: &str) -> PyResult<Option<Value>> {
        if !self.strict.get() {
            return step(vm, &self.iterators[index]);
        }
        vm.next(&self.iterators[index])?.map_or_else(|| self.check_lengths(vm, index, function), |item| Ok(Some(item)))
    }

    /// Raises unless all the iterators have run out along with the one at `ended`.
    #[cold]
    fn check_lengths(&self, vm: &Vm, ended: usize, function: &str) -> PyResult<Option<Value>> {
        let mismatch = |index: usize, how: &str| {
            let earlier = if index == 1 { "argument 1".to_owned() } else { format!("arguments 1-{index}") };
            raise!(vm, ValueError, "{function}() argument {} is {how} than {earlier}", index + 1)
        };
        if ended > 0 {
            return mismatch(ended, "shorter");
        }
        for (index, iterator) in self.iterators.iter().enumerate().skip(1) {
            if vm.next(iterator)?.is_some() {
                return mismatch(index, "longer");
            }
        }
        Ok(None)
    }

    /// Whether there was another row.
    #[inline]
    fn fill_row(&self, vm: &Vm, function: &str, row: &mut Row) -> PyResult<bool> {
        // For the row, which doubles, and for a tuple of it.
        vm.ensure_room(3 * size_of_val(&*self.iterators))?;
        for index in 0..self.iterators.len() {
            let Some(item) = self.item(vm, index, function)? else { return Ok(false) };
            row.push(item);
        }
        Ok(!row.is_empty())
    }

    fn reduce(&self, class: &Type, function: Option<&Value>) -> Ref<Tuple> {
        let arguments = Tuple::from_vec(function.into_iter().chain(&self.iterators).cloned().collect());
        if self.strict.get() { tuple![class, arguments, true] } else { tuple![class, arguments] }
    }
}

/// Gives tuples of one item from each iterable, until the shortest ends. With `strict`, all must end together.
#[class(name = "zip", subclassable, methods(zip, self_iterator))]
pub struct Zip {
    head: Object,
    sources: Lockstep,
    result: ReusedTuple,
}

#[methods]
mod zip {
    #[new("(*iterables, strict=False, **kwargs)")]
    fn new(vm: &Vm, class: &Type, iterables: &[Value], strict: bool, others: Kwargs) -> PyResult<Ref<Zip>> {
        let sources = Lockstep::new(vm, class, Zip::class(), iterables, strict, others)?;
        Ok(Zip { head: Object::NEW, sources, result: ReusedTuple::default() }.create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, zip: &Zip) -> PyResult<Option<Value>> {
        if zip.sources.iterators.len() == 2 {
            return Ok(zip.result.pair(next_pair(vm, zip)?));
        }
        let mut row = Row::new();
        Ok(zip.sources.fill_row(vm, "zip", &mut row)?.then(|| zip.result.fill(&mut row).into()))
    }

    #[slot]
    #[inline(always)]
    fn next_pair(vm: &Vm, zip: &Zip) -> PyResult<Option<(Value, Value)>> {
        match zip.sources.iterators.len() {
            2 => {
                let Some(first) = zip.sources.item(vm, 0, "zip")? else { return Ok(None) };
                Ok(zip.sources.item(vm, 1, "zip")?.map(|second| (first, second)))
            }
            _ if !zip.sources.fill_row(vm, "zip", &mut Row::new())? => Ok(None),
            1 => raise!(vm, ValueError, "not enough values to unpack (expected 2, got 1)"),
            count => raise!(vm, ValueError, "too many values to unpack (expected 2, got {count})"),
        }
    }

    #[method]
    fn __reduce__(zip: &Zip) -> Ref<Tuple> {
        zip.sources.reduce(zip.head.class(), None)
    }

    #[method("(strict, /)")]
    fn __setstate__(zip: &Zip, strict: bool) {
        zip.sources.strict.set(strict);
    }
}

/// Calls a function with one item from each iterable, until the shortest ends. With `strict`, all must end together.
#[class(name = "map", subclassable, methods(map, self_iterator))]
pub struct Map {
    head: Object,
    function: Value,
    sources: Lockstep,
}

#[methods]
mod map {
    #[new("(*args, strict=False, **kwargs)")]
    fn new(vm: &Vm, class: &Type, arguments: &[Value], strict: bool, others: Kwargs) -> PyResult<Ref<Map>> {
        let [function, _, ..] = arguments else {
            return raise!(vm, TypeError, "map() must have at least two arguments.");
        };
        let sources = Lockstep::new(vm, class, Map::class(), &arguments[1..], strict, others)?;
        Ok(Map { head: Object::NEW, function: function.clone(), sources }.create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, map: &Map) -> PyResult<Option<Value>> {
        match &*map.sources.iterators {
            [only] => step(vm, only)?.map(|item| vm.call_one(&map.function, &item)).transpose(),
            _ => {
                let mut row = Row::new();
                map.sources.fill_row(vm, "map", &mut row)?.then(|| vm.call(&map.function, &row)).transpose()
            }
        }
    }

    #[method]
    fn __reduce__(map: &Map) -> Ref<Tuple> {
        map.sources.reduce(map.head.class(), Some(&map.function))
    }

    #[method("(strict, /)")]
    fn __setstate__(map: &Map, strict: bool) {
        map.sources.strict.set(strict);
    }
}

/// Gives the items for which a function returns something true, or, with no function, the items that are true.
#[class(name = "filter", subclassable, methods(filter, self_iterator))]
pub struct Filter {
    head: Object,
    function: Value,
    iterator: Value,
}

#[methods]
mod filter {
    #[new("(function, iterable, /, **kwargs)")]
    fn new(vm: &Vm, class: &Type, function: Value, iterable: &Value, keywords: Kwargs) -> PyResult<Ref<Filter>> {
        keywords.reject_in_new::<Filter>(vm, class)?;
        Ok(Filter { head: Object::NEW, function, iterator: vm.iter(iterable)? }.create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, filter: &Filter) -> PyResult<Option<Value>> {
        while let Some(item) = step(vm, &filter.iterator)? {
            if satisfies(vm, filter.function.non_none(), &item)? {
                return Ok(Some(item));
            }
            vm.check_signals()?;
        }
        Ok(None)
    }

    #[method]
    fn __reduce__(filter: &Filter) -> Ref<Tuple> {
        tuple![filter.head.class(), (&filter.function, &filter.iterator)]
    }
}

#[class(name = "callable_iterator", methods(callable_iterator, self_iterator))]
struct CallableIterator {
    head: Object,
    /// Both are empty once it is exhausted.
    function: OptField,
    sentinel: OptField,
}

#[methods]
mod callable_iterator {
    #[slot]
    fn __next__(vm: &Vm, iterator: &CallableIterator) -> PyResult<Option<Value>> {
        let Some(function) = iterator.function.get() else { return Ok(None) };
        if let Some(item) = vm.call(&function, &[]).catch(vm, &exc::StopIteration)?
            && let Some(sentinel) = iterator.sentinel.get()
            && !vm.is_or_equals(&sentinel, &item)?
        {
            return Ok(Some(item));
        }
        iterator.break_cycles();
        Ok(None)
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &CallableIterator) -> PyResult<Ref<Tuple>> {
        let iter = vm.builtin(intern!("iter"))?;
        Ok(match iterator.function.get().zip(iterator.sentinel.get()) {
            Some(arguments) => tuple![iter, arguments],
            None => tuple![iter, tuple![Tuple::empty()]],
        })
    }
}

#[methods]
pub mod functions {
    /// Return an iterator over an object. With a sentinel, the iterator calls the object until it returns that.
    #[function("(object, sentinel=<unrepresentable>, /)")]
    fn iter(vm: &Vm, object: &Value, sentinel: Option<Value>) -> PyResult {
        if sentinel.is_none() {
            return vm.iter(object);
        }
        if !object.is_callable() {
            return raise!(vm, TypeError, "iter(v, w): v must be callable");
        }
        Ok(CallableIterator {
            head: Object::NEW,
            function: OptField::new(object.clone()),
            sentinel: OptField::new(sentinel),
        }
        .create()
        .into())
    }

    /// Return an iterator's next item. If there is none, return `default` or raise StopIteration.
    #[function("(iterator, default=<unrepresentable>, /)")]
    fn next(vm: &Vm, iterator: &Value, default: Option<&Value>) -> PyResult {
        match default {
            Some(default) if iterator.is_iterator() => Ok(vm.next(iterator)?.unwrap_or_else(|| default.clone())),
            _ => vm.next_or_stop(iterator)?.ok_or_else(|| vm.stop_iteration(Value::none())),
        }
    }
}
