//! The iterators that combine items, group them or share them out.

use scoria_object::builtin::mixins::{ReusedTuple, self_iterator};
use scoria_object::prelude::*;
use smallvec::SmallVec;

use super::{Step, next_or_release};

/// Gives running totals, or the running results of another function of two arguments.
#[class(name = "itertools.accumulate", subclassable, methods(accumulate, self_iterator))]
pub struct Accumulate {
    head: Object,
    source: Value,
    function: Option<Value>,
    initial: OptField,
    total: OptField,
}

#[methods]
mod accumulate {
    #[new("(iterable, func=None, *, initial=None)")]
    fn new(
        vm: &Vm,
        class: &Type,
        iterable: &Value,
        function: Option<Value>,
        initial: Option<Value>,
    ) -> PyResult<Ref<Accumulate>> {
        let (source, initial) = (vm.iter(iterable)?, OptField::new(initial));
        Ok(Accumulate { head: Object::NEW, source, function, initial, total: OptField::empty() }.create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, this: &Accumulate) -> PyResult<Option<Value>> {
        let Some(item) =
            this.initial.take().map_or_else(|| vm.next_or_stop(&this.source), |initial| Ok(Some(initial)))?
        else {
            return Ok(None);
        };
        let total = match (this.total.get(), &this.function) {
            (None, _) => item,
            (Some(total), None) => vm.binary(&total, &item, BinaryOp::Add)?,
            (Some(total), Some(function)) => vm.call(function, &[total, item])?,
        };
        this.total.set(total.clone());
        Ok(Some(total))
    }
}

/// Gives tuples of n items. The last may be shorter, unless `strict` is true.
#[class(name = "itertools.batched", subclassable, methods(batched, self_iterator))]
pub struct Batched {
    head: Object,
    source: OptField,
    size: usize,
    strict: bool,
}

#[methods]
mod batched {
    #[new("(iterable, n, *, strict=False)")]
    fn new(vm: &Vm, class: &Type, iterable: &Value, size: isize, strict: bool) -> PyResult<Ref<Batched>> {
        let Ok(size @ 1..) = usize::try_from(size) else { return raise!(vm, ValueError, "n must be at least one") };
        Ok(Batched { head: Object::NEW, source: OptField::new(vm.iter(iterable)?), size, strict }.create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, this: &Batched) -> PyResult<Option<Value>> {
        let mut batch = Vec::with_capacity(this.size.min(1024));
        while batch.len() < this.size
            && let Some(item) = next_or_release(vm, &this.source)?
        {
            batch.try_push(vm, item)?;
            vm.check_signals()?;
        }
        if this.strict && (1..this.size).contains(&batch.len()) {
            return raise!(vm, ValueError, "batched(): incomplete batch");
        }
        (!batch.is_empty())
            .then(|| Tuple::try_from_exact_iter(vm, batch.len(), batch.into_iter()).map(Value::from))
            .transpose()
    }
}

/// Gives each item paired with the one after it.
#[class(name = "itertools.pairwise", subclassable, methods(pairwise, self_iterator))]
pub struct Pairwise {
    head: Object,
    source: OptField,
    previous: OptField,
    result: ReusedTuple,
}

#[methods]
mod pairwise {
    #[new("(iterable, /)")]
    fn new(vm: &Vm, class: &Type, iterable: &Value) -> PyResult<Ref<Pairwise>> {
        let source = OptField::new(vm.iter(iterable)?);
        Ok(Pairwise { head: Object::NEW, source, previous: OptField::empty(), result: ReusedTuple::default() }
            .create_as(class))
    }

    #[slot]
    fn next_pair(vm: &Vm, this: &Pairwise) -> PyResult<Option<(Value, Value)>> {
        if !this.previous.is_set() {
            this.previous.set(next_or_release(vm, &this.source)?);
        }
        let (first, second) = (this.previous.get(), next_or_release(vm, &this.source)?);
        this.previous.set(second.clone());
        Ok(first.zip(second))
    }

    #[slot]
    fn __next__(vm: &Vm, this: &Pairwise) -> PyResult<Option<Value>> {
        Ok(this.result.pair(next_pair(vm, this)?))
    }
}

/// Gives tuples of one item from each iterable, with `fillvalue` for those that have ended, until all have.
#[class(name = "itertools.zip_longest", subclassable, methods(zip_longest, self_iterator))]
pub struct ZipLongest {
    head: Object,
    sources: Box<[OptField]>,
    filler: Value,
    result: ReusedTuple,
}

#[methods]
mod zip_longest {
    #[new("(*iterables, fillvalue=None)")]
    fn new(vm: &Vm, class: &Type, iterables: &[Value], filler: Option<Value>) -> PyResult<Ref<ZipLongest>> {
        crate::ensure_copies(vm, iterables.len())?;
        let start = |iterable| vm.check_signals().and_then(|()| vm.iter(iterable)).map(OptField::new);
        let sources = iterables.iter().map(start).collect::<PyResult<_>>()?;
        Ok(ZipLongest {
            head: Object::NEW,
            sources,
            filler: filler.unwrap_or_default(),
            result: ReusedTuple::default(),
        }
        .create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, this: &ZipLongest) -> PyResult<Option<Value>> {
        crate::ensure_copies(vm, this.sources.len())?;
        let (mut row, mut any) = (SmallVec::<[Value; 4]>::new(), false);
        for source in &this.sources {
            let item = next_or_release(vm, source).inspect_err(|_| this.sources.break_cycles())?;
            any |= item.is_some();
            row.push(item.unwrap_or_else(|| this.filler.clone()));
        }
        Ok(any.then(|| this.result.fill(&mut row).into()))
    }
}

/// Gives a key and an iterator for each run of consecutive items with equal keys.
#[class(name = "itertools.groupby", subclassable, methods(group_by, self_iterator))]
pub struct GroupBy {
    head: Object,
    source: Value,
    key_function: Option<Value>,
    /// The item that has been read and not yet given out, and its key.
    item: OptField,
    item_key: OptField,
    group_key: OptField,
    /// Only the newest group can give items.
    groups_made: Cell<u64>,
}

impl GroupBy {
    /// The key of the pending item, after reading one if there is none.
    fn pending_key(&self, vm: &Vm) -> Step {
        if !self.item_key.is_set() {
            let Some(item) = vm.next_or_stop(&self.source)? else { return Ok(None) };
            self.item_key.set(
                self.key_function.as_ref().map_or_else(|| Ok(item.clone()), |function| vm.call_one(function, &item))?,
            );
            self.item.set(item);
        }
        Ok(self.item_key.get())
    }
}

#[methods]
mod group_by {
    #[new("(iterable, key=None)")]
    fn new(vm: &Vm, class: &Type, iterable: &Value, key_function: Option<Value>) -> PyResult<Ref<GroupBy>> {
        let (source, (item, item_key, group_key, groups_made)) = (vm.iter(iterable)?, Default::default());
        Ok(GroupBy { head: Object::NEW, source, key_function, item, item_key, group_key, groups_made }.create_as(class))
    }

    #[slot]
    fn next_pair(vm: &Vm, this: &GroupBy) -> PyResult<Option<(Value, Value)>> {
        this.groups_made.update(|count| count + 1);
        while let Some(key) = this.pending_key(vm)? {
            if !this.group_key.get().map_or(Ok(false), |group_key| vm.is_or_equals(&group_key, &key))? {
                this.group_key.set(key.clone());
                let group = Group {
                    head: Object::NEW,
                    parent: this.to_ref(),
                    key: key.clone(),
                    number: this.groups_made.get(),
                };
                return Ok(Some((key, group.create().into())));
            }
            this.item_key.clear();
            vm.check_signals()?;
        }
        Ok(None)
    }

    #[slot]
    fn __next__(vm: &Vm, this: &GroupBy) -> PyResult<Option<Value>> {
        Ok(next_pair(vm, this)?.map(IntoValue::into_value))
    }
}

#[class(name = "itertools._grouper", methods(group, self_iterator))]
pub struct Group {
    head: Object,
    parent: Ref<GroupBy>,
    key: Value,
    number: u64,
}

#[methods]
mod group {
    #[slot]
    fn __next__(vm: &Vm, group: &Group) -> PyResult<Option<Value>> {
        if group.number == group.parent.groups_made.get()
            && let Some(key) = group.parent.pending_key(vm)?
            && vm.is_or_equals(&group.key, &key)?
        {
            group.parent.item_key.clear();
            return Ok(group.parent.item.take());
        }
        Ok(None)
    }
}

/// A stretch of the items that tees share. It is freed once every tee has passed it.
#[class(name = "itertools._tee_dataobject")]
struct Stretch {
    head: Object,
    source: Value,
    items: RefCell<Vec<Value>>,
    following: OptField<Ref<Stretch>>,
    reading: Cell<bool>,
}

impl Stretch {
    const LENGTH: usize = 64;

    fn new(source: Value) -> Ref<Self> {
        Self {
            head: Object::NEW,
            source,
            items: RefCell::default(),
            following: OptField::empty(),
            reading: Cell::new(false),
        }
        .create()
    }
}

/// One of several independent iterators over the same items.
#[class(name = "itertools._tee", weakref, methods(tee_methods, self_iterator))]
pub struct Tee {
    head: Object,
    stretch: OptField<Ref<Stretch>>,
    index: Cell<usize>,
}

#[methods]
mod tee_methods {
    #[new("(iterable, /)")]
    pub fn new(vm: &Vm, _: &Type, iterable: &Value) -> PyResult<Ref<Tee>> {
        Ok(match vm.iter(iterable)?.into_ref::<Tee>() {
            Ok(tee) => __copy__(&tee),
            Err(source) => {
                Tee { head: Object::NEW, stretch: OptField::new(Stretch::new(source)), index: Cell::new(0) }.create()
            }
        })
    }

    #[method]
    pub fn __copy__(tee: &Tee) -> Ref<Tee> {
        Tee { head: Object::NEW, stretch: OptField::new(tee.stretch.get()), index: tee.index.clone() }.create()
    }

    #[slot]
    fn __next__(vm: &Vm, tee: &Tee) -> PyResult<Option<Value>> {
        if tee.index.get() >= Stretch::LENGTH {
            tee.index.set(0);
            tee.stretch.set(
                tee.stretch.get().map(|passed| passed.following.get_or_init(|| Stretch::new(passed.source.clone()))),
            );
        }
        let (Some(stretch), index) = (tee.stretch.get(), tee.index.get()) else { return Ok(None) };
        if index >= stretch.items.borrow().len() {
            if stretch.reading.replace(true) {
                return raise!(vm, RuntimeError, "cannot re-enter the tee iterator");
            }
            let item = scoria_builtins_container::adapters::step(vm, &stretch.source);
            stretch.reading.set(false);
            stretch.items.borrow_mut().extend(item?);
        }
        Ok(stretch.items.borrow().get(index).cloned().inspect(|_| tee.index.set(index + 1)))
    }
}

#[methods]
pub mod functions {
    /// Return n independent iterators over the items of one iterable.
    #[function("(iterable, n=2, /)")]
    fn tee(vm: &Vm, iterable: &Value, count: isize) -> PyResult<Ref<Tuple>> {
        let Ok(count) = usize::try_from(count) else { return raise!(vm, ValueError, "n must be >= 0") };
        if count == 0 {
            return Ok(Tuple::empty());
        }
        let (model, mut copies) = (tee_methods::new(vm, Tee::class(), iterable)?, Vec::new());
        copies.try_reserve(count).or_raise(vm)?;
        while copies.len() < count {
            copies.push(tee_methods::__copy__(&model).into());
            vm.check_signals()?;
        }
        Tuple::try_from_exact_iter(vm, count, copies.into_iter())
    }
}
