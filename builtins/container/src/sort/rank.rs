//! Ranks: 64-bit numbers that order keys as far as they can.

use scoria_object::prelude::*;

use super::Ranked;

/// The keys' ranks, and whether equal ranks mean equal keys. `None` if the keys are not all of a kind that has ranks.
pub fn rank_all(keys: &[Value]) -> Option<(Vec<Ranked>, bool)> {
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
