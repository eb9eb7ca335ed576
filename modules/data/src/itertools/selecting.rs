//! The iterators that pass items on one at a time.

use scoria_builtins_container::adapters::{satisfies, step};
use scoria_object::builtin::mixins::{generic, self_iterator};
use scoria_object::prelude::*;

use super::{Step, next_or_release};

/// An iterator made from a function and an iterable. `$next` may use the `switched` flag.
macro_rules! with_function {
    ($(#[$doc:meta])* $class:ident, $name:literal, $table:ident, |$vm:ident, $this:ident| $next:block) => {
        $(#[$doc])*
        #[class(name = $name, subclassable, methods($table, self_iterator))]
        pub struct $class {
            head: Object,
            function: Value,
            source: Value,
            switched: Cell<bool>,
        }

        #[methods]
        mod $table {
            #[new("(function, iterable, /, **kwargs)")]
            fn new(vm: &Vm, class: &Type, function: Value, iterable: &Value, keywords: Kwargs) -> PyResult {
                keywords.reject_in_new::<$class>(vm, class)?;
                let (source, switched) = (vm.iter(iterable)?, Cell::new(false));
                Ok($class { head: Object::NEW, function, source, switched }.create_as(class).into())
            }

            #[slot]
            fn __next__($vm: &Vm, $this: &$class) -> PyResult<Option<Value>> $next
        }
    };
}

/// The next item that `accept` takes.
#[inline]
fn find(vm: &Vm, source: &Value, accept: impl Fn(&Value) -> PyResult<bool>) -> Step {
    while let Some(item) = step(vm, source)? {
        if accept(&item)? {
            return Ok(Some(item));
        }
        vm.check_signals()?;
    }
    Ok(None)
}

with_function! {
    /// Skips items while a predicate holds, and then gives all the rest.
    DropWhile, "itertools.dropwhile", drop_while, |vm, this| {
        let is_kept = |item: &Value| Ok(this.switched.get() || !satisfies(vm, Some(&this.function), item)?);
        Ok(find(vm, &this.source, is_kept)?.inspect(|_| this.switched.set(true)))
    }
}

with_function! {
    /// Gives items for as long as a predicate holds.
    TakeWhile, "itertools.takewhile", take_while, |vm, this| {
        let Some(item) = (if this.switched.get() { None } else { step(vm, &this.source)? }) else { return Ok(None) };
        this.switched.set(!satisfies(vm, Some(&this.function), &item)?);
        Ok((!this.switched.get()).then_some(item))
    }
}

with_function! {
    /// Gives the items for which a function returns something false, or, with no function, the items that are false.
    FilterFalse, "itertools.filterfalse", filter_false, |vm, this| {
        find(vm, &this.source, |item| Ok(!satisfies(vm, this.function.non_none(), item)?))
    }
}

with_function! {
    /// Gives `function(*item)` for each item.
    StarMap, "itertools.starmap", star_map, |vm, this| {
        step(vm, &this.source)?.map(|item| vm.call(&this.function, &Tuple::from_iterable(vm, &item)?)).transpose()
    }
}

/// An iterator, or in its stead an exact list or tuple and a place in that.
#[derive(Default, Trace)]
struct Walk {
    source: OptField,
    index: Cell<usize>,
}

impl Walk {
    #[inline(always)]
    fn start(&self, vm: &Vm, iterable: Value) -> PyResult<()> {
        let is_indexed = iterable.is_exactly::<List>() || iterable.is_exactly::<Tuple>();
        let source = if is_indexed { iterable } else { vm.iter(&iterable)? };
        self.index.set(0);
        self.source.set(source);
        Ok(())
    }

    #[inline(always)]
    fn next(&self, vm: &Vm) -> Step {
        let Some(source) = self.source.get() else { return Ok(None) };
        let item = match (source.downcast_exact::<List>(), source.downcast_exact::<Tuple>()) {
            (Some(list), _) => list.get(self.index.get()),
            (_, Some(tuple)) => tuple.get(self.index.get()).cloned(),
            _ => return vm.next(&source),
        };
        self.index.update(|index| index + 1);
        Ok(item)
    }
}

/// Gives the items of each iterable in turn.
#[class(name = "itertools.chain", subclassable, methods(chain, self_iterator, generic))]
#[derive(Default)]
pub struct Chain {
    head: Object,
    iterables: Walk,
    current: Walk,
}

#[methods]
mod chain {
    #[new("(*iterables, **kwargs)")]
    fn new(vm: &Vm, class: &Type, iterables: &[Value], keywords: Kwargs) -> PyResult<Ref<Chain>> {
        keywords.reject_in_new::<Chain>(vm, class)?;
        from_iterable(vm, class, crate::tuple_of(vm, iterables)?.value())
    }

    /// Chain the iterables that one iterable gives, taking each only when it is needed.
    #[classmethod("(iterable, /)")]
    fn from_iterable(vm: &Vm, class: &Type, iterables: &Value) -> PyResult<Ref<Chain>> {
        let chain = Chain::default().create_as(class);
        chain.iterables.start(vm, iterables.clone()).map(|()| chain)
    }

    #[slot]
    fn __next__(vm: &Vm, chain: &Chain) -> PyResult<Option<Value>> {
        loop {
            if let Some(item) = chain.current.next(vm)? {
                return Ok(Some(item));
            }
            chain.current.source.clear();
            let started =
                chain.iterables.next(vm).and_then(|next| next.map(|next| chain.current.start(vm, next)).transpose());
            if !matches!(started, Ok(Some(()))) {
                chain.iterables.source.clear();
                return started.map(|_| None);
            }
            vm.check_signals()?;
        }
    }
}

/// Gives the items of `data` whose corresponding selectors are true.
#[class(name = "itertools.compress", subclassable, methods(compress, self_iterator))]
pub struct Compress {
    head: Object,
    data: Value,
    selectors: Value,
}

#[methods]
mod compress {
    #[new("(data, selectors)")]
    fn new(vm: &Vm, class: &Type, data: &Value, selectors: &Value) -> PyResult<Ref<Compress>> {
        Ok(Compress { head: Object::NEW, data: vm.iter(data)?, selectors: vm.iter(selectors)? }.create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, this: &Compress) -> PyResult<Option<Value>> {
        while let Some(item) = vm.next(&this.data)?
            && let Some(selector) = vm.next(&this.selectors)?
        {
            if vm.truth(&selector)? {
                return Ok(Some(item));
            }
            vm.check_signals()?;
        }
        Ok(None)
    }
}

/// Gives the items of an iterable at the positions that `[stop]` or `[start:stop:step]` selects.
#[class(name = "itertools.islice", subclassable, methods(islice, self_iterator))]
pub struct IteratorSlice {
    head: Object,
    source: OptField,
    taken: Cell<usize>,
    /// The position of the next item to give.
    wanted: Cell<usize>,
    stop: usize,
    step: usize,
}

#[methods]
mod islice {
    #[new("(iterable, first, second=<unrepresentable>, step=None, /, **kwargs)")]
    fn new(
        vm: &Vm,
        class: &Type,
        iterable: &Value,
        first: &Value,
        second: Option<&Value>,
        step: Option<&Value>,
        keywords: Kwargs,
    ) -> PyResult<Ref<IteratorSlice>> {
        const RANGE: &str = "must be None or an integer: 0 <= x <= sys.maxsize.";
        keywords.reject_in_new::<IteratorSlice>(vm, class)?;
        let read = |bound: Option<&Value>, default: usize| match bound.and_then(Value::non_none) {
            Some(bound) => {
                usize::try_from(vm.to_index(bound, &exc::OverflowError).inspect_err(|_| vm.clear_error()).ok()?).ok()
            }
            None => Some(default),
        };
        let Some(stop) = read(second.or(Some(first)), usize::MAX) else {
            return raise!(vm, ValueError, "Stop argument for islice() {RANGE}");
        };
        let Some(start) = read(second.and(Some(first)), 0) else {
            return raise!(vm, ValueError, "Indices for islice() {RANGE}");
        };
        let Some(step @ 1..) = read(step, 1) else {
            return raise!(vm, ValueError, "Step for islice() must be a positive integer or None.");
        };
        let source = OptField::new(vm.iter(iterable)?);
        Ok(IteratorSlice { head: Object::NEW, source, taken: Cell::new(0), wanted: Cell::new(start), stop, step }
            .create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, slice: &IteratorSlice) -> PyResult<Option<Value>> {
        while slice.taken.get() < slice.wanted.get() && next_or_release(vm, &slice.source)?.is_some() {
            slice.taken.update(|taken| taken + 1);
            vm.check_signals()?;
        }
        if slice.taken.get() >= slice.stop {
            slice.source.clear();
        }
        let item = next_or_release(vm, &slice.source)?;
        slice.taken.update(|taken| taken.saturating_add(1));
        slice.wanted.update(|wanted| wanted.saturating_add(slice.step).min(slice.stop));
        Ok(item)
    }
}
