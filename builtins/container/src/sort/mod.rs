//! `list.sort`.
//!
//! Where the keys are numbers, strings, bytes, or tuples or lists that begin with one, each gets a 64-bit *rank* that
//! orders them as far as it can, and the library sorts by that without touching any object. Only ties of rank, and keys
//! of other types, reach the merge sort that compares objects.

mod merge;
mod rank;

use std::ops::Range;

use merge::merge_sort;
use rank::rank_all;
use scoria_object::prelude::*;

/// A key's rank and its original position.
type Ranked = (u64, usize);

/// The library's sorts cannot be stopped, so they are given at most this many numbers at once, or this many strings.
const NUMBERS_AT_ONCE: usize = 1 << 22;
const STRINGS_AT_ONCE: usize = 1 << 15;
const SORTING: &str = " while sorting";

pub fn sort_list(vm: &Vm, list: &List, key: Option<&Value>, reverse: bool) -> PyResult<()> {
    if key.is_none() && list.len() < 2 {
        return Ok(());
    }
    if key.is_none() && list.len() <= NUMBERS_AT_ONCE && list.with_items(are_small_ints) {
        list.permute(|items| {
            items.sort_unstable_by_key(int_order);
            if reverse {
                items.reverse();
            }
        });
        return Ok(());
    }
    // The list looks empty to keys and comparisons, so that nothing they do to it can reach the items.
    let aside = List::new();
    aside.swap_contents(list);
    let outcome = sort_aside(vm, &aside, key, reverse);
    aside.swap_contents(list);
    outcome?;
    if aside.capacity() > 0 { raise!(vm, ValueError, "list modified during sort") } else { Ok(()) }
}

fn are_small_ints(items: &[Value]) -> bool {
    items.iter().all(|item| item.as_small_int().is_some())
}

fn int_order(item: &Value) -> i64 {
    item.word() as i64
}

/// Has `sort` order short parts of `range`, and then each pair of ordered parts, which a stable sort just merges.
fn in_steps(vm: &Vm, range: Range<usize>, item_size: usize, sort: &mut dyn FnMut(Range<usize>)) -> PyResult<()> {
    if range.len() > NUMBERS_AT_ONCE {
        let middle = range.start.midpoint(range.end);
        for half in [range.start..middle, middle..range.end] {
            in_steps(vm, half, item_size, sort)?;
            vm.check_signals()?;
        }
    }
    vm.ensure_room(range.len() * item_size).map(|()| sort(range))
}

fn sort_many_ints(vm: &Vm, list: &List, reverse: bool) -> PyResult<()> {
    in_steps(vm, 0..list.len(), size_of::<Value>(), &mut |range| {
        // A signal's handler could find the list through the collector, and shorten it.
        list.permute(|items| match items.get_mut(range).unwrap_or_default() {
            part if part.len() <= NUMBERS_AT_ONCE => part.sort_unstable_by_key(int_order),
            part => part.sort_by_key(int_order),
        })
    })?;
    if reverse {
        list.permute(<[Value]>::reverse);
    }
    Ok(())
}

fn sort_aside(vm: &Vm, list: &List, key: Option<&Value>, reverse: bool) -> PyResult<()> {
    let Some(key) = key else {
        if list.len() > NUMBERS_AT_ONCE && list.with_items(are_small_ints) {
            return sort_many_ints(vm, list, reverse);
        }
        // A copy, since a comparison could find the list through the collector.
        return sort_by_keys(vm, list, &vm.collect(&list.as_value())?, reverse);
    };
    let mut keys = Vec::new();
    keys.try_reserve_exact(list.len()).or_raise(vm)?;
    for item in list.iter() {
        keys.push(vm.call_one(key, &item)?);
        vm.take_step(SORTING)?;
    }
    sort_by_keys(vm, list, &keys, reverse)
}

fn sort_by_keys(vm: &Vm, list: &List, keys: &[Value], reverse: bool) -> PyResult<()> {
    vm.ensure_room(keys.len() * size_of::<Ranked>())?;
    let (mut order, ranks_decide) =
        rank_all(keys).unwrap_or_else(|| ((0..keys.len()).map(|index| (0, index)).collect(), false));
    // Reversing before and after keeps equal items in their order.
    if reverse {
        order.reverse();
    }
    in_steps(vm, 0..order.len(), size_of::<Ranked>(), &mut |range| order[range].sort_by_key(|&(rank, _)| rank))?;
    if !ranks_decide {
        settle_ties(vm, &mut order, keys)?;
    }
    if reverse {
        order.reverse();
    }
    vm.ensure_room(size_of_val(keys))?;
    list.permute(|items| {
        if items.len() == order.len() {
            let mut sorted: Vec<Value> = order.iter().map(|&(_, index)| std::mem::take(&mut items[index])).collect();
            items.swap_with_slice(&mut sorted);
        }
    });
    Ok(())
}

/// Orders each stretch of equal ranks by the keys themselves.
fn settle_ties(vm: &Vm, order: &mut [Ranked], keys: &[Value]) -> PyResult<()> {
    let (are_strings, direct) = (keys.iter().all(Value::is_exactly::<Str>), shared_comparison(keys));
    let text = |ranked: &Ranked| keys[ranked.1].downcast_exact().map(Str::text);
    let less = |left: Ranked, right: Ranked| {
        vm.take_step(SORTING)?;
        if are_strings {
            return Ok(text(&left) < text(&right));
        }
        let (left, right) = (&keys[left.1], &keys[right.1]);
        match direct.map(|compare| compare(vm, left, right, CompareOp::Lt)).transpose()? {
            Some(answer) if !answer.is_not_implemented() => vm.truth(&answer),
            _ => vm.compare_bool(left, right, CompareOp::Lt),
        }
    };
    for tied in order.chunk_by_mut(|left, right| left.0 == right.0).filter(|tied| tied.len() > 1) {
        if are_strings && tied.len() <= STRINGS_AT_ONCE {
            tied.sort_by_key(text);
            vm.take_step(SORTING)?;
        } else {
            // For the merges' scratch space, which doubles.
            vm.ensure_room(2 * size_of_val(tied))?;
            merge_sort(tied, &less)?;
        }
    }
    Ok(())
}

/// The `<` of the keys, if they are all of one native class, which cannot change, and are not tuples.
fn shared_comparison(keys: &[Value]) -> Option<slots::Compare> {
    let kind = keys.first()?.class();
    let is_fixed = kind.spec().is_some() && !kind.extends::<Tuple>();
    kind.slot(slots::COMPARE).filter(|_| is_fixed && keys.iter().all(|key| key.class().is(kind)))
}
