//! The builtin functions that consume a whole iterable.

use scoria_object::Complex;
use scoria_object::prelude::*;

/// A float sum that carries its rounding error along, by Neumaier's method.
#[derive(Clone, Copy)]
struct CompensatedSum {
    sum: f64,
    error: f64,
}

impl CompensatedSum {
    fn new(sum: f64) -> Self {
        Self { sum, error: 0.0 }
    }

    #[inline]
    fn add(&mut self, term: f64) {
        let (large, small) = if self.sum.abs() >= term.abs() { (self.sum, term) } else { (term, self.sum) };
        self.sum += term;
        self.error += (large - self.sum) + small;
    }

    fn total(self) -> f64 {
        if self.error != 0.0 && self.error.is_finite() { self.sum + self.error } else { self.sum }
    }
}

/// The value of a term that can join a float sum without calling any method.
#[inline]
fn real_term(vm: &Vm, term: &Value) -> PyResult<Option<f64>> {
    if term.is_immediate() || term.is_exactly::<Float>() {
        return vm.to_f64(term).map(Some);
    }
    term.as_int().map(|int| int.view().to_f64().or_raise(vm)).transpose()
}

/// Adds terms for as long as `absorb` takes them, and returns the first one that it does not.
#[inline(always)]
fn absorb_all(
    terms: &mut impl Iterator<Item = PyResult>,
    mut absorb: impl FnMut(&Value) -> PyResult<bool>,
) -> PyResult<Option<Value>> {
    for term in terms {
        let term = term?;
        if !absorb(&term)? {
            return Ok(Some(term));
        }
    }
    Ok(None)
}

fn sum_of(vm: &Vm, mut total: Value, terms: &mut impl Iterator<Item = PyResult>) -> PyResult {
    loop {
        let unusual = if let Some(start) = total.as_small_int() {
            let mut sum = i128::from(start);
            let term = absorb_all(terms, |term| {
                Ok(term.as_small_int().or(term.as_bool().map(i64::from)).map(|term| sum += i128::from(term)).is_some())
            })?;
            total = sum.into_value();
            term
        } else if let Some(start) = total.as_f64().filter(|_| total.is_exactly::<Float>()) {
            let mut sum = CompensatedSum::new(start);
            let term = absorb_all(terms, |term| Ok(real_term(vm, term)?.map(|term| sum.add(term)).is_some()))?;
            total = Value::float(sum.total());
            term
        } else if let Some(start) = total.downcast_exact::<Complex>() {
            let (mut real, mut imaginary) = (CompensatedSum::new(start.real), CompensatedSum::new(start.imag));
            let term = absorb_all(terms, |term| {
                let complex = term.downcast_exact::<Complex>().inspect(|term| imaginary.add(term.imag));
                Ok(complex.map(|term| term.real).or(real_term(vm, term)?).map(|term| real.add(term)).is_some())
            })?;
            total = scoria_numeric::Complex::new(real.total(), imaginary.total()).into_value();
            term
        } else {
            terms.next().transpose()?
        };
        let Some(term) = unusual else { return Ok(total) };
        total = vm.binary(&total, &term, BinaryOp::Add)?;
    }
}

/// The sum of a builtin container that holds only immediate ints.
#[inline]
fn sum_of_small_ints(container: &Value) -> Option<i128> {
    let add = |sum: i128, item: &Value| Some(sum + i128::from(item.as_small_int()?));
    if let Some(list) = container.downcast_exact::<List>() {
        list.with_items(|items| items.iter().try_fold(0, add))
    } else if let Some(view) = container.downcast_exact::<crate::dict_views::DictValues>() {
        view.dict.values().try_fold(0, |sum, item| add(sum, &item))
    } else if let Some(tuple) = container.downcast_exact::<Tuple>() {
        tuple.iter().try_fold(0, add)
    } else {
        Some(container.downcast_exact::<Bytes>()?.iter().map(|&byte| u64::from(byte)).sum::<u64>().into())
    }
}

/// The first item whose key `beats` all the earlier ones.
#[inline]
fn best_of(
    vm: &Vm,
    items: impl Iterator<Item = PyResult>,
    key: Option<&Value>,
    beats: CompareOp,
) -> PyResult<Option<Value>> {
    let mut best: Option<(Value, Option<Value>)> = None;
    for item in items {
        let item = item?;
        let rank = key.map(|key| vm.call_one(key, &item)).transpose()?;
        let wins = |(best, best_rank): &(Value, Option<Value>)| {
            vm.compare_bool(rank.as_ref().unwrap_or(&item), best_rank.as_ref().unwrap_or(best), beats)
        };
        if best.as_ref().map_or(Ok(true), wins)? {
            best = Some((item, rank));
        }
    }
    Ok(best.map(|(item, _)| item))
}

/// The extreme of a list, a tuple or a set that holds only immediate ints, and at least one.
#[inline]
fn extreme_small_int(container: &Value, beats: CompareOp) -> Option<i64> {
    // Negated for `max`, so that one loop serves both.
    let sign = if beats == CompareOp::Lt { 1 } else { -1 };
    let least = |least: i64, item: &Value| Some(least.min(item.as_small_int()? * sign));
    let of_items = |items: &[Value]| items.iter().try_fold(i64::MAX, least);
    let found = match (container.downcast_exact::<List>(), container.downcast_exact::<Tuple>()) {
        (Some(list), _) => list.with_items(of_items),
        (_, Some(tuple)) => of_items(tuple),
        _ => container.as_set().filter(|_| !container.class().is_heap_type())?.try_fold_keys(i64::MAX, least),
    };
    found.filter(|&least| least != i64::MAX).map(|least| least * sign)
}

fn extreme(vm: &Vm, arguments: &[Value], default: Option<Value>, key: Option<&Value>, beats: CompareOp) -> PyResult {
    let name = if beats == CompareOp::Lt { "min" } else { "max" };
    let best = match arguments {
        [] => return raise!(vm, TypeError, "{name} expected at least 1 argument, got 0"),
        [iterable]
            if key.is_none()
                && let Some(int) = extreme_small_int(iterable, beats) =>
        {
            Some(Value::int(int))
        }
        [iterable] => best_of(vm, vm.iterate(iterable)?, key, beats)?,
        _ if default.is_some() => {
            return raise!(vm, TypeError, "Cannot specify a default for {name}() with multiple positional arguments");
        }
        [first, second] if key.is_none() => {
            return Ok(if vm.compare_bool(second, first, beats)? { second } else { first }.clone());
        }
        _ => best_of(vm, arguments.iter().cloned().map(Ok), key, beats)?,
    };
    best.or(default).ok_or_else(|| vm.error(&exc::ValueError, format_args!("{name}() iterable argument is empty")))
}

#[methods]
pub mod functions {
    /// Return the number of items that a container holds.
    #[function("(obj, /)")]
    fn len(vm: &Vm, container: &Value) -> PyResult<usize> {
        vm.len(container)
    }

    /// Return whether some item is true.
    #[function("(iterable, /)")]
    fn any(vm: &Vm, iterable: &Value) -> PyResult<bool> {
        Ok(absorb_all(&mut vm.iterate(iterable)?, |item| Ok(!vm.truth(item)?))?.is_some())
    }

    /// Return whether no item is false.
    #[function("(iterable, /)")]
    fn all(vm: &Vm, iterable: &Value) -> PyResult<bool> {
        Ok(absorb_all(&mut vm.iterate(iterable)?, |item| vm.truth(item))?.is_none())
    }

    /// Return `start` plus all the items.
    #[function("(iterable, /, start=0)")]
    fn sum(vm: &Vm, iterable: &Value, start: Option<Value>) -> PyResult {
        if let Some(total) = start.is_none().then(|| sum_of_small_ints(iterable)).flatten() {
            return Ok(total.into_value());
        }
        let (mut terms, start) = (vm.iterate(iterable)?, start.unwrap_or(Value::int(0)));
        if start.is_a::<Str>() {
            raise!(vm, TypeError, "sum() can't sum strings [use ''.join(seq) instead]")
        } else if start.is_a::<Bytes>() {
            raise!(vm, TypeError, "sum() can't sum bytes [use b''.join(seq) instead]")
        } else if start.is_a::<scoria_object::ByteArray>() {
            raise!(vm, TypeError, "sum() can't sum bytearray [use b''.join(seq) instead]")
        } else {
            sum_of(vm, start, &mut terms)
        }
    }

    /// min(iterable, *, default=..., key=None)
    /// min(a, b, ..., *, key=None)
    ///
    /// Return the smallest item of an iterable, or the smallest of several arguments.
    #[function("(*args, default=<unrepresentable>, key=None)")]
    fn min(vm: &Vm, arguments: &[Value], default: Option<Value>, key: Option<&Value>) -> PyResult {
        extreme(vm, arguments, default, key, CompareOp::Lt)
    }

    /// max(iterable, *, default=..., key=None)
    /// max(a, b, ..., *, key=None)
    ///
    /// Return the largest item of an iterable, or the largest of several arguments.
    #[function("(*args, default=<unrepresentable>, key=None)")]
    fn max(vm: &Vm, arguments: &[Value], default: Option<Value>, key: Option<&Value>) -> PyResult {
        extreme(vm, arguments, default, key, CompareOp::Gt)
    }

    /// Return a new list of the items in ascending order, of `key(item)` if a key is given.
    #[function("(iterable, /, *, key=None, reverse=False)")]
    fn sorted(vm: &Vm, iterable: &Value, key: Option<&Value>, reverse: bool) -> PyResult<Ref<List>> {
        let list = List::new();
        crate::list::extend_list(vm, &list, iterable)?;
        crate::sort::sort_list(vm, &list, key, reverse).map(|()| list)
    }
}
