//! Products, permutations and combinations. Each steps a vector of positions through its lexicographic order.

use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;

#[derive(Trace)]
struct Positions {
    /// Empty once there are no more.
    current: RefCell<Option<Vec<usize>>>,
    started: Cell<bool>,
}

impl Positions {
    fn new(vm: &Vm, exists: bool, length: usize, initial: fn(usize) -> usize) -> PyResult<Self> {
        let mut positions = Vec::new();
        positions.try_reserve_exact(length).or_raise(vm)?;
        let current = exists.then(|| {
            positions.extend((0..length).map(initial));
            positions
        });
        Ok(Self { current: RefCell::new(current), started: Cell::new(false) })
    }

    /// Moves on with `advance`, except the first time, and picks `item(place, position)` for the first `width` places.
    #[inline(always)]
    fn next<'a>(
        &self,
        vm: &Vm,
        width: usize,
        advance: impl FnOnce(&mut [usize]) -> Option<()>,
        item: impl Fn(usize, usize) -> &'a Value,
    ) -> PyResult<Option<Value>> {
        let mut current = self.current.borrow_mut();
        if self.started.replace(true) && current.as_deref_mut().and_then(advance).is_none() {
            *current = None;
        }
        let Some(positions) = &*current else { return Ok(None) };
        let items = positions.iter().enumerate().map(|(place, &position)| item(place, position).clone());
        Ok(Some(Tuple::try_from_exact_iter(vm, width, items)?.into()))
    }
}

fn width(vm: &Vm, width: isize) -> PyResult<usize> {
    usize::try_from(width).or_else(|_| raise!(vm, ValueError, "r must be non-negative"))
}

/// Gives every tuple of one item from each iterable, as nested loops would.
#[class(name = "itertools.product", subclassable, methods(product, self_iterator))]
pub struct Product {
    head: Object,
    pools: Vec<Ref<Tuple>>,
    positions: Positions,
}

#[methods]
mod product {
    #[new("(*iterables, repeat=1)")]
    fn new(vm: &Vm, class: &Type, iterables: &[Value], repeat: isize) -> PyResult<Ref<Product>> {
        let Ok(repeat) = usize::try_from(repeat) else {
            return raise!(vm, ValueError, "repeat argument cannot be negative");
        };
        let Some(width) = iterables.len().checked_mul(repeat).filter(|&width| width <= isize::MAX as usize / 8) else {
            return raise!(vm, OverflowError, "repeat argument too large");
        };
        crate::ensure_copies(vm, width.min(isize::MAX as usize / 32))?;
        let distinct = iterables
            .iter()
            .take(width)
            .map(|iterable| Tuple::from_iterable(vm, iterable))
            .collect::<PyResult<Vec<_>>>()?;
        let positions = Positions::new(vm, distinct.iter().all(|pool| !pool.is_empty()), width, |_| 0)?;
        Ok(Product { head: Object::NEW, pools: distinct.iter().cycle().take(width).cloned().collect(), positions }
            .create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, this: &Product) -> PyResult<Option<Value>> {
        let advance = |positions: &mut [usize]| {
            let place = positions.iter().zip(&this.pools).rposition(|(position, pool)| position + 1 < pool.len())?;
            positions[place] += 1;
            if place + 1 < positions.len() {
                positions[place + 1..].fill(0);
            }
            Some(())
        };
        this.positions.next(vm, this.pools.len(), advance, |place, position| &this.pools[place][position])
    }
}

/// Gives every ordering of r of the items, or of all of them.
#[class(name = "itertools.permutations", subclassable, methods(permutations, self_iterator))]
pub struct Permutations {
    head: Object,
    pool: Ref<Tuple>,
    width: usize,
    /// Past `width` come the unused positions, in ascending order.
    positions: Positions,
    /// How many of those are less than the last one that shows.
    smaller: Cell<usize>,
}

#[methods]
mod permutations {
    #[new("(iterable, r=None)")]
    fn new(vm: &Vm, class: &Type, iterable: &Value, count: Option<&Value>) -> PyResult<Ref<Permutations>> {
        let pool = Tuple::from_iterable(vm, iterable)?;
        let width = match count {
            Some(count) if count.is_a::<Int>() => width(vm, vm.to_integer(count, "ssize_t")?)?,
            Some(_) => return raise!(vm, TypeError, "Expected int as r"),
            None => pool.len(),
        };
        let positions = Positions::new(vm, width <= pool.len(), pool.len(), |place| place)?;
        Ok(Permutations { head: Object::NEW, pool, width, positions, smaller: Cell::new(0) }.create_as(class))
    }

    #[slot]
    fn __next__(vm: &Vm, this: &Permutations) -> PyResult<Option<Value>> {
        let advance = |positions: &mut [usize]| {
            // Mostly the last place just takes the next greater of the unused positions.
            let (shown, unused) = positions.split_at_mut(this.width);
            let last = shown.last_mut()?;
            if let Some(greater) = unused.get_mut(this.smaller.get()) {
                std::mem::swap(last, greater);
                this.smaller.update(|smaller| smaller + 1);
                return Some(());
            }
            // With the unused ones in their last order, the next whole permutation differs in the part that shows.
            positions[this.width..].reverse();
            let pivot = positions.windows(2).rposition(|pair| pair[0] < pair[1])?;
            positions.swap(pivot, positions.iter().rposition(|&position| position > positions[pivot])?);
            positions[pivot + 1..].reverse();
            let (shown, unused) = positions.split_at(this.width);
            this.smaller.set(unused.partition_point(|&position| position < shown[this.width - 1]));
            Some(())
        };
        this.positions.next(vm, this.width, advance, |_, position| &this.pool[position])
    }
}

/// `$gap(n)` is the least difference between positions that are `n` places apart.
macro_rules! combinations {
    ($(#[$doc:meta])* $class:ident, $name:literal, $table:ident, $gap:ident) => {
        $(#[$doc])*
        #[class(name = $name, subclassable, methods($table, self_iterator))]
        pub struct $class {
            head: Object,
            pool: Ref<Tuple>,
            width: usize,
            positions: Positions,
        }

        #[methods]
        mod $table {
            #[new("(iterable, r)")]
            fn new(vm: &Vm, class: &Type, iterable: &Value, count: isize) -> PyResult<Ref<$class>> {
                let (pool, width) = (Tuple::from_iterable(vm, iterable)?, width(vm, count)?);
                let positions = Positions::new(vm, width == 0 || $gap(width - 1) < pool.len(), width, $gap)?;
                Ok($class { head: Object::NEW, pool, width, positions }.create_as(class))
            }

            #[slot]
            fn __next__(vm: &Vm, this: &$class) -> PyResult<Option<Value>> {
                let advance = |positions: &mut [usize]| {
                    let least_last = |place: usize| positions[place] + $gap(this.width - 1 - place);
                    let place = (0..this.width).rfind(|&place| least_last(place) + 1 < this.pool.len())?;
                    let first = positions[place] + 1;
                    for (offset, position) in positions[place..].iter_mut().enumerate() {
                        *position = first + $gap(offset);
                    }
                    Some(())
                };
                this.positions.next(vm, this.width, advance, |_, position| &this.pool[position])
            }
        }
    };
}

fn distinct(places: usize) -> usize {
    places
}

fn repeatable(_: usize) -> usize {
    0
}

combinations! {
    /// Gives every choice of r of the items, in their original order.
    Combinations, "itertools.combinations", combinations, distinct
}

combinations! {
    /// Gives every choice of r of the items, in their original order, allowing each to be chosen more than once.
    CombinationsWithReplacement, "itertools.combinations_with_replacement", with_replacement, repeatable
}
