//! `enumerate`, which counts in a machine word and moves to an int object when that would overflow.

use std::cell::Cell;

use super::mixins::{ReusedTuple, generic, self_iterator};
use crate::{BinaryOp, Class, Object, OptField, PyResult, Ref, Tuple, Type, Value, Vm, class, methods, tuple};

/// Pairs each item of an iterable with a count that begins at `start`.
#[class(name = "enumerate", subclassable, methods(enumerate_methods, self_iterator, generic))]
pub struct Enumerate {
    head: Object,
    /// The next count. At `i64::MAX` it stays there, and `big_count` takes over.
    pub count: Cell<i64>,
    pub iterator: Value,
    big_count: OptField,
    result: ReusedTuple,
}

impl Enumerate {
    fn peek_count(&self) -> Value {
        self.big_count.get().unwrap_or_else(|| Value::int(self.count.get()))
    }

    /// The count for an item that has just been taken from the iterator.
    #[inline]
    pub fn take_count(&self, vm: &Vm) -> PyResult {
        if self.count.get() < i64::MAX {
            return Ok(Value::int(self.count.replace(self.count.get() + 1)));
        }
        let count = self.peek_count();
        self.big_count.set(vm.binary(&count, &Value::int(1), BinaryOp::Add)?);
        Ok(count)
    }
}

#[methods]
mod enumerate_methods {
    #[new("(iterable, start=0)")]
    fn new(vm: &Vm, class: &Type, iterable: &Value, start: Option<&Value>) -> PyResult<Ref<Enumerate>> {
        let start = start.map_or(Ok(Value::int(0)), |start| vm.index(start))?;
        let count = start.as_i64();
        let (count, big_count) =
            (Cell::new(count.unwrap_or(i64::MAX)), OptField::new(count.is_none().then_some(start)));
        let iterator = vm.iter(iterable)?;
        Ok(Enumerate { head: Object::NEW, count, iterator, big_count, result: ReusedTuple::default() }.create_as(class))
    }

    #[slot]
    fn next_pair(vm: &Vm, this: &Enumerate) -> PyResult<Option<(Value, Value)>> {
        let Some(item) = vm.next_or_stop(&this.iterator)? else { return Ok(None) };
        Ok(Some((this.take_count(vm)?, item)))
    }

    #[slot]
    fn __next__(vm: &Vm, this: &Enumerate) -> PyResult<Option<Value>> {
        Ok(this.result.pair(next_pair(vm, this)?))
    }

    #[method]
    fn __reduce__(this: &Enumerate) -> Ref<Tuple> {
        tuple![this.header().class(), (&this.iterator, this.peek_count())]
    }
}
