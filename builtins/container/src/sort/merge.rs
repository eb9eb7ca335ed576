//! A stable natural merge sort that asks `<` alone, survives any answers, and stops at the first error.

use scoria_object::PyResult;

use super::Ranked;

/// Shorter runs are lengthened by binary insertion, which makes the fewest comparisons.
const MIN_RUN: usize = 64;

pub fn merge_sort(items: &mut [Ranked], less: &impl Fn(Ranked, Ranked) -> PyResult<bool>) -> PyResult<()> {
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
