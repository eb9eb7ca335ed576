//! The iterators that need not end.

use scoria_object::Complex;
use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;

/// Gives start, start + step, start + 2 * step and so on.
#[class(name = "itertools.count", subclassable, methods(count, self_iterator))]
pub struct Count {
    head: Object,
    next: Field,
    step: Value,
}

#[methods]
mod count {
    #[new("(start=0, step=1)")]
    fn new(vm: &Vm, class: &Type, start: Option<Value>, step: Option<Value>) -> PyResult<Ref<Count>> {
        let (mut start, step) = (start.unwrap_or(Value::int(0)), step.unwrap_or(Value::int(1)));
        let is_number = |value: &Value| {
            value.is_a::<Complex>()
                || [slots::INDEX, slots::INT, slots::FLOAT].iter().any(|&slot| value.class().slot(slot).is_some())
        };
        if !is_number(&start) || !is_number(&step) {
            return raise!(vm, TypeError, "a number is required");
        }
        if start.is_a::<Int>() && step.as_i64() == Some(1) {
            start = vm.index(&start)?;
        }
        Ok(Count { head: Object::NEW, next: Field::new(start), step }.create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, count: &Count) -> PyResult<Option<Value>> {
        let current = count.next.get();
        count.next.set(match current.as_small_int().zip(count.step.as_small_int()) {
            Some((current, step)) => Value::int(current + step),
            None => vm.binary(&current, &count.step, BinaryOp::Add)?,
        });
        Ok(Some(current))
    }

    #[slot]
    fn __repr__(vm: &Vm, count: &Count) -> PyResult<TextBuf> {
        let step = (count.step.as_i64() != Some(1)).then(|| count.step.clone());
        vm.repr_items(
            &format!("{}(", count.head.class().short_name()),
            std::iter::once(count.next.get()).chain(step),
            ")",
        )
    }
}

/// Gives the items of an iterable, and then the same items over and over.
#[class(name = "itertools.cycle", subclassable, methods(cycle, self_iterator))]
pub struct Cycle {
    head: Object,
    source: OptField,
    saved: Ref<List>,
    index: Cell<usize>,
}

#[methods]
mod cycle {
    #[new("(iterable, /, **kwargs)")]
    fn new(vm: &Vm, class: &Type, iterable: &Value, keywords: Kwargs) -> PyResult<Ref<Cycle>> {
        keywords.reject_in_new::<Cycle>(vm, class)?;
        Ok(Cycle {
            head: Object::NEW,
            source: OptField::new(vm.iter(iterable)?),
            saved: List::new(),
            index: Cell::new(0),
        }
        .create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, cycle: &Cycle) -> PyResult<Option<Value>> {
        if let Some(source) = cycle.source.get() {
            if let Some(item) = vm.next(&source)? {
                return cycle.saved.append(vm, item.clone()).map(|()| Some(item));
            }
            cycle.source.clear();
        }
        let index = cycle.index.get();
        cycle.index.set(if index + 1 < cycle.saved.len() { index + 1 } else { 0 });
        Ok(cycle.saved.get(index))
    }
}

/// Gives one object a number of times, or without end.
#[class(name = "itertools.repeat", subclassable, methods(repeat, self_iterator))]
pub struct Repeat {
    head: Object,
    item: Value,
    remaining: Cell<Option<usize>>,
}

#[methods]
mod repeat {
    #[new("(object, times=<unrepresentable>)")]
    fn new(class: &Type, item: Value, times: Option<isize>) -> Ref<Repeat> {
        Repeat { head: Object::NEW, item, remaining: Cell::new(times.map(|times| times.max(0) as usize)) }
            .create_as(class)
    }

    #[slot]
    fn __next__(repeat: &Repeat) -> Option<Value> {
        if let Some(remaining) = repeat.remaining.get() {
            repeat.remaining.set(Some(remaining.checked_sub(1)?));
        }
        Some(repeat.item.clone())
    }

    #[method]
    fn __length_hint__(vm: &Vm, repeat: &Repeat) -> PyResult<usize> {
        repeat.remaining.get().ok_or_else(|| vm.error(&exc::TypeError, "len() of unsized object"))
    }

    #[slot]
    fn __repr__(vm: &Vm, repeat: &Repeat) -> PyResult<TextBuf> {
        let arguments = std::iter::once(repeat.item.clone()).chain(repeat.remaining.get().map(usize::into_value));
        vm.repr_items(&format!("{}(", repeat.head.class().short_name()), arguments, ")")
    }
}
