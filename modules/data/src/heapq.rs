//! `_heapq`. Items end up just where the Python version in `heapq` would put them.

use std::cmp::Ordering;

use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_heapq",
    doc: "Binary heaps kept in lists.",
    tables: &[&min_heap::TABLE, &max_heap::TABLE],
    ..ModuleDef::EMPTY
};

/// The order of two immediates of one kind, or of two exact strings.
#[inline(always)]
fn plain_order(left: &Value, right: &Value) -> Option<Ordering> {
    match left.as_small_int().zip(right.as_small_int()) {
        Some((left, right)) => Some(left.cmp(&right)),
        None if let Some(left) = left.as_small_float() => left.partial_cmp(&right.as_small_float()?),
        None => Some(left.downcast_exact::<Str>()?.text().cmp(&right.downcast_exact::<Str>()?.text())),
    }
}

/// The items of a tuple whose class compares as `tuple` does, such as a named one.
#[inline(always)]
fn plain_items(value: &Value) -> Option<&Tuple> {
    let inherits = |tuple: &&Tuple| tuple.header().class().shares_slot(Tuple::class(), slots::COMPARE);
    value.downcast::<Tuple>().filter(|tuple| tuple.is_exact() || inherits(tuple))
}

/// `left < right`, if numbers and strings alone decide it, as they do for most priorities.
#[inline(always)]
fn plainly_less(left: &Value, right: &Value) -> Option<bool> {
    let Some((left, right)) = plain_items(left).and_then(|left| Some((left, plain_items(right)?))) else {
        return plain_order(left, right).map(Ordering::is_lt);
    };
    let (left, right) = left.iter().zip(right.iter()).find(|(left, right)| left.word() != right.word())?;
    plain_order(left, right).filter(|order| order.is_ne()).map(Ordering::is_lt)
}

struct Heap<'a, const MAX: bool> {
    vm: &'a Vm,
    list: &'a List,
}

impl<const MAX: bool> Heap<'_, MAX> {
    /// Whether the item at `first` belongs strictly nearer the top than the one at `second`.
    #[inline(always)]
    fn precedes(&self, first: usize, second: usize) -> PyResult<bool> {
        let (left, right) = if MAX { (second, first) } else { (first, second) };
        self.list
            .with_items(|items| plainly_less(&items[left], &items[right]))
            .map_or_else(|| self.less(left, right), Ok)
    }

    fn less(&self, left: usize, right: usize) -> PyResult<bool> {
        let (length, [left, right]) =
            (self.list.len(), self.list.with_items(|items| [items[left].clone(), items[right].clone()]));
        let less = self.vm.compare_bool(&left, &right, CompareOp::Lt)?;
        drop((left, right));
        if self.list.len() == length {
            Ok(less)
        } else {
            raise!(self.vm, RuntimeError, "list changed size during iteration")
        }
    }

    fn bubble_up(&self, mut index: usize, top: usize) -> PyResult<()> {
        while index > top && self.precedes(index, (index - 1) / 2)? {
            self.list.permute(|items| items.swap(index, (index - 1) / 2));
            index = (index - 1) / 2;
        }
        Ok(())
    }

    /// Takes an item all the way down and then back up, since it most likely belongs near the bottom.
    fn settle(&self, top: usize) -> PyResult<()> {
        let (mut index, length) = (top, self.list.len());
        while index < length / 2 {
            let left = 2 * index + 1;
            let child = left + usize::from(left + 1 < length && !self.precedes(left, left + 1)?);
            self.list.permute(|items| items.swap(index, child));
            index = child;
        }
        self.bubble_up(index, top)
    }

    fn replace_top(&self, item: Value) -> PyResult {
        let Some(top) = self.list.replace(0, item) else { return raise!(self.vm, IndexError, "index out of range") };
        self.settle(0).map(|()| top)
    }
}

macro_rules! functions {
    ($table:ident, $max:literal, $push:ident, $pop:ident, $replace:ident, $push_pop:ident, $heapify:ident) => {
        #[methods]
        mod $table {
            /// Add an item to the heap.
            #[function("(heap, item, /)")]
            fn $push(vm: &Vm, list: &List, item: Value) -> PyResult<()> {
                list.append(vm, item)?;
                Heap::<$max> { vm, list }.bubble_up(list.len() - 1, 0)
            }

            /// Take out the item at the top of the heap and return it.
            #[function("(heap, /)")]
            fn $pop(vm: &Vm, list: &List) -> PyResult {
                let Some(last) = list.pop() else { return raise!(vm, IndexError, "index out of range") };
                if list.is_empty() { Ok(last) } else { Heap::<$max> { vm, list }.replace_top(last) }
            }

            /// Pop and then push, in one step.
            #[function("(heap, item, /)")]
            fn $replace(vm: &Vm, list: &List, item: Value) -> PyResult {
                Heap::<$max> { vm, list }.replace_top(item)
            }

            /// Push and then pop, in one step.
            #[function("(heap, item, /)")]
            fn $push_pop(vm: &Vm, list: &List, item: Value) -> PyResult {
                let Some(top) = list.get(0) else { return Ok(item) };
                let (left, right) = if $max { (&item, &top) } else { (&top, &item) };
                if vm.compare_bool(left, right, CompareOp::Lt)? {
                    Heap::<$max> { vm, list }.replace_top(item)
                } else {
                    Ok(item)
                }
            }

            /// Rearrange a list into a heap, in linear time.
            #[function("(heap, /)")]
            fn $heapify(vm: &Vm, list: &List) -> PyResult<()> {
                (0..list.len() / 2).rev().try_for_each(|index| Heap::<$max> { vm, list }.settle(index))
            }
        }
    };
}

functions!(min_heap, false, heappush, heappop, heapreplace, heappushpop, heapify);
functions!(max_heap, true, heappush_max, heappop_max, heapreplace_max, heappushpop_max, heapify_max);
