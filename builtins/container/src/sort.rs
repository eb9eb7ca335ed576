//! `list.sort`.
//!
//! Where the keys are numbers, strings, bytes, or tuples or lists that begin with one, each gets a 64-bit *rank* that
//! orders them as far as it can, and the library sorts by that without touching any object. Only ties of rank, and keys
//! of other types, reach the merge sort here, which asks `<` alone and survives any answers.

use scoria_object::prelude::*;

/// A key's rank and its original position.
type Ranked = (u64, usize);

/// Shorter runs are lengthened by binary insertion, which makes the fewest comparisons.
const MIN_RUN: usize = 64;

pub fn sort_list(vm: &Vm, list: &List, key: Option<&Value>, reverse: bool) -> PyResult<()> {
    if key.is_none() && list.len() < 2 {
        return Ok(());
    }
    if key.is_none() && list.with_items(|items| items.iter().all(|item| item.as_small_int().is_some())) {
        list.permute(|items| {
            items.sort_unstable_by_key(|item| item.word() as i64);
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

fn sort_aside(vm: &Vm, list: &List, key: Option<&Value>, reverse: bool) -> PyResult<()> {
    let Some(key) = key else {
        // A copy, since a comparison could find the list through the collector.
        return sort_by_keys(vm, list, &list.to_vec(), reverse);
    };
    let mut keys = Vec::with_capacity(list.len());
    list.iter().try_for_each(|item| vm.call_one(key, &item).map(|key| keys.push(key)))?;
    sort_by_keys(vm, list, &keys, reverse)
}

fn sort_by_keys(vm: &Vm, list: &List, keys: &[Value], reverse: bool) -> PyResult<()> {
    let (mut order, ranks_decide) =
        rank_all(keys).unwrap_or_else(|| ((0..keys.len()).map(|index| (0, index)).collect(), false));
    // Reversing before and after keeps equal items in their order.
    if reverse {
        order.reverse();
    }
    order.sort_by_key(|&(rank, _)| rank);
    if !ranks_decide && keys.iter().all(Value::is_exactly::<Str>) {
        let text = |ranked: &Ranked| keys[ranked.1].downcast_exact().map(Str::text);
        order.chunk_by_mut(|left, right| left.0 == right.0).for_each(|tied| tied.sort_by_key(text));
    } else if !ranks_decide {
        let direct = shared_comparison(keys);
        let less = |left: Ranked, right: Ranked| {
            let (left, right) = (&keys[left.1], &keys[right.1]);
            match direct.map(|compare| compare(vm, left, right, CompareOp::Lt)).transpose()? {
                Some(answer) if !answer.is_not_implemented() => vm.truth(&answer),
                _ => vm.compare_bool(left, right, CompareOp::Lt),
            }
        };
        for tied in order.chunk_by_mut(|left, right| left.0 == right.0).filter(|tied| tied.len() > 1) {
            merge_sort(tied, &less)?;
        }
    }
    if reverse {
        order.reverse();
    }
    list.permute(|items| {
        if items.len() == order.len() {
            let mut sorted: Vec<Value> = order.iter().map(|&(_, index)| std::mem::take(&mut items[index])).collect();
            items.swap_with_slice(&mut sorted);
        }
    });
    Ok(())
}

/// The `<` of the keys, if they are all of one native class, which cannot change, and are not tuples.
fn shared_comparison(keys: &[Value]) -> Option<slots::Compare> {
    let kind = keys.first()?.class();
    let is_fixed = kind.spec().is_some() && !kind.extends::<Tuple>();
    kind.slot(slots::COMPARE).filter(|_| is_fixed && keys.iter().all(|key| key.class().is(kind)))
}

/// The keys' ranks, and whether equal ranks mean equal keys. `None` if the keys are not all of a kind that has ranks.
fn rank_all(keys: &[Value]) -> Option<(Vec<Ranked>, bool)> {
    #[inline(always)]
    fn rank_with(keys: &[Value], rank: impl Fn(&Value) -> Option<u64>) -> Option<Vec<Ranked>> {
        let kind = keys[0].class();
        let rank = |key: &Value| with_leader(key, kind, &rank);
        rank(&keys[0])?;
        let mut ranked = Vec::with_capacity(keys.len());
        for (index, key) in keys.iter().enumerate() {
            ranked.push((rank(key)?, index));
        }
        Some(ranked)
    }
    let is_nested = is_sequence_kind(keys.first()?.class());
    if let Some(ranked) = rank_with(keys, int_rank).or_else(|| rank_with(keys, float_rank)) {
        return Some((ranked, !is_nested));
    }
    if let Some(ranked) = rank_with(keys, |key| Some(leading_bytes(key.downcast_exact::<Bytes>()?))) {
        return Some((ranked, false));
    }
    let skipped = shared_prefix(keys)?;
    Some((rank_with(keys, |key| string_rank(key, skipped))?, false))
}

fn is_sequence_kind(kind: &Type) -> bool {
    kind.extends::<Tuple>() || kind.is(List::class())
}

/// Passes on the key, or its first item if keys are tuples or lists. `kind` is the class of the first key.
#[inline(always)]
fn with_leader<R>(key: &Value, kind: &Type, look: impl FnOnce(&Value) -> Option<R>) -> Option<R> {
    if kind.extends::<Tuple>() {
        look(key.as_plain_tuple()?.first()?)
    } else if kind.is(List::class()) {
        key.downcast_exact::<List>()?.with_items(|items| look(items.first()?))
    } else {
        look(key)
    }
}

/// How many characters all the keys' strings begin with alike, as paths and numbered names do.
fn shared_prefix(keys: &[Value]) -> Option<usize> {
    let kind = keys[0].class();
    let model = with_leader(&keys[0], kind, |leader| leader.downcast_exact::<Str>().map(Str::to_ref))?;
    let Some(mut prefix) = model.as_ascii().map(str::as_bytes) else { return Some(0) };
    for key in &keys[1..] {
        let alike = |leader: &Value| {
            let own = leader.downcast_exact::<Str>()?.as_ascii().unwrap_or_default().as_bytes();
            Some(if own.starts_with(prefix) {
                prefix.len()
            } else {
                own.iter().zip(prefix).take_while(|(a, b)| a == b).count()
            })
        };
        prefix = &prefix[..with_leader(key, kind, alike)?];
        if prefix.is_empty() {
            break;
        }
    }
    Some(prefix.len())
}

fn int_rank(key: &Value) -> Option<u64> {
    key.as_small_int().map(|int| int as u64 ^ 1 << 63)
}

fn float_rank(key: &Value) -> Option<u64> {
    let float = match key.as_small_int() {
        Some(int) => (int.unsigned_abs() < 1 << 53).then_some(int as f64)?,
        None => key.as_f64().filter(|float| key.is_exactly::<Float>() && !float.is_nan())?,
    };
    // Adding zero makes both zeros one.
    let bits = (float + 0.0).to_bits();
    Some(if bits >> 63 == 1 { !bits } else { bits | 1 << 63 })
}

fn leading_bytes(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(&first) => u64::from_be_bytes(first),
        None => bytes.iter().zip((0..8).rev()).fold(0, |rank, (&byte, place)| rank | u64::from(byte) << (8 * place)),
    }
}

/// The eight characters after `skipped`, a byte each. Nothing counts after one that does not fit in a byte.
fn string_rank(key: &Value, skipped: usize) -> Option<u64> {
    let string = key.downcast_exact::<Str>()?;
    if let Some(ascii) = string.as_ascii() {
        return Some(leading_bytes(&ascii.as_bytes()[skipped..]));
    }
    let mut bytes = [0; 8];
    for (byte, code) in bytes.iter_mut().zip(string.text().slice_from(skipped).chars()) {
        *byte = code.min(0xff) as u8;
        if *byte == 0xff {
            break;
        }
    }
    Some(u64::from_be_bytes(bytes))
}

/// A stable natural merge sort.
fn merge_sort(items: &mut [Ranked], less: &impl Fn(Ranked, Ranked) -> PyResult<bool>) -> PyResult<()> {
    let (mut starts, mut scratch, mut end) = (smallvec::SmallVec::<[usize; 32]>::new(), Vec::new(), 0);
    while end < items.len() {
        starts.push(end);
        end += next_run(&mut items[end..], less)?;
        // Merging while a run is under twice the length of the next keeps the merges balanced.
        while let [.., start, middle] = starts[..]
            && (end == items.len() || middle - start < 2 * (end - middle))
        {
            merge(&mut items[start..end], middle - start, &mut scratch, less)?;
            starts.pop();
        }
    }
    Ok(())
}

/// Sorts a prefix of `items`, taking all that are already in order or in reverse, and returns its length.
fn next_run(items: &mut [Ranked], less: &impl Fn(Ranked, Ranked) -> PyResult<bool>) -> PyResult<usize> {
    let mut length = ascending_end(items, 1, less)?;
    if length < items.len() && (length == 1 || !less(items[0], items[length - 1])?) {
        // All so far are equal, so this is a descent. Each stretch of equals is reversed twice, and keeps its order.
        items[..length].reverse();
        let mut equals_from = length;
        length += 1;
        while length < items.len() {
            if less(items[length], items[length - 1])? {
                items[equals_from..length].reverse();
                equals_from = length;
            } else if less(items[length - 1], items[length])? {
                break;
            }
            length += 1;
        }
        items[equals_from..length].reverse();
        items[..length].reverse();
        length = ascending_end(items, length, less)?;
    }
    while length < items.len().min(MIN_RUN) {
        let place = partition_point(&items[..length], |item| Ok(!less(items[length], item)?))?;
        let item = items[length];
        items.copy_within(place..length, place + 1);
        items[place] = item;
        length += 1;
    }
    Ok(length)
}

/// The first position from `start` on whose item is less than the one before it.
fn ascending_end(
    items: &[Ranked],
    mut start: usize,
    less: &impl Fn(Ranked, Ranked) -> PyResult<bool>,
) -> PyResult<usize> {
    while start < items.len() && !less(items[start], items[start - 1])? {
        start += 1;
    }
    Ok(start)
}

fn partition_point(items: &[Ranked], goes_before: impl Fn(Ranked) -> PyResult<bool>) -> PyResult<usize> {
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if goes_before(items[middle])? { (middle + 1, high) } else { (low, middle) };
    }
    Ok(low)
}

fn merge(
    items: &mut [Ranked],
    middle: usize,
    left: &mut Vec<Ranked>,
    less: &impl Fn(Ranked, Ranked) -> PyResult<bool>,
) -> PyResult<()> {
    /// After one side wins this many times running, the rest of its streak is found by bisection.
    const STREAK: usize = 8;
    left.clear();
    left.extend_from_slice(&items[..middle]);
    let (mut left, mut right, mut streaks) = (&left[..], middle, (0, 0));
    while !left.is_empty() && right < items.len() {
        let out = right - left.len();
        let (from_left, from_right) = match streaks {
            (STREAK, _) => (partition_point(left, |item| Ok(!less(items[right], item)?))?, 0),
            (_, STREAK) => (0, partition_point(&items[right..], |item| less(item, left[0]))?),
            _ if less(items[right], left[0])? => {
                (items[out], right, streaks) = (items[right], right + 1, (0, streaks.1 + 1));
                continue;
            }
            _ => {
                (items[out], left, streaks) = (left[0], &left[1..], (streaks.0 + 1, 0));
                continue;
            }
        };
        items[out..out + from_left].copy_from_slice(&left[..from_left]);
        items.copy_within(right..right + from_right, out);
        (left, right, streaks) = (&left[from_left..], right + from_right, (0, 0));
    }
    items[right - left.len()..right].copy_from_slice(left);
    Ok(())
}
