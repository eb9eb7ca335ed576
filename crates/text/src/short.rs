//! Copying and comparing bytes that are mostly few. Two overlapping pieces cover a run in less time than a call takes.

#[inline(always)]
fn ends<const N: usize>(bytes: &[u8]) -> ([u8; N], [u8; N]) {
    let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) else { unreachable!() };
    (first, last)
}

/// Copies `source` to the start of `target`.
#[inline(always)]
pub fn copy(target: &mut [u8], source: &[u8]) {
    #[inline(always)]
    fn copy_ends<const N: usize>(target: &mut [u8], source: &[u8]) {
        let (first, last) = ends::<N>(source);
        target[..N].copy_from_slice(&first);
        target[source.len() - N..].copy_from_slice(&last);
    }
    let (length, target) = (source.len(), &mut target[..source.len()]);
    if length >= 8 {
        if length <= 16 { copy_ends::<8>(target, source) } else { target.copy_from_slice(source) }
    } else if length >= 4 {
        copy_ends::<4>(target, source);
    } else if length > 0 {
        (target[0], target[length / 2], target[length - 1]) = (source[0], source[length / 2], source[length - 1]);
    }
}

/// Writes what `convert` makes of each byte of `source` to the start of `target`.
#[inline(always)]
pub fn map(target: &mut [u8], source: &[u8], convert: impl Fn(u8) -> u8) {
    #[inline(always)]
    fn map_ends<const N: usize>(target: &mut [u8], source: &[u8], convert: impl Fn(u8) -> u8) {
        let (mut first, mut last) = ends::<N>(source);
        first.iter_mut().for_each(|byte| *byte = convert(*byte));
        last.iter_mut().for_each(|byte| *byte = convert(*byte));
        target[..N].copy_from_slice(&first);
        target[source.len() - N..][..N].copy_from_slice(&last);
    }
    match source.len() {
        8..=16 => map_ends::<8>(target, source, convert),
        17..=32 => map_ends::<16>(target, source, convert),
        length => target[..length].iter_mut().zip(source).for_each(|(place, &byte)| *place = convert(byte)),
    }
}

#[inline(always)]
pub fn same(left: &[u8], right: &[u8]) -> bool {
    let length = left.len();
    if length != right.len() {
        false
    } else if length >= 8 {
        ends::<8>(left) == ends::<8>(right) && (length <= 16 || left == right)
    } else if length >= 4 {
        ends::<4>(left) == ends::<4>(right)
    } else {
        length == 0 || [0, length / 2, length - 1].into_iter().all(|index| left[index] == right[index])
    }
}

#[inline(always)]
pub fn is_ascii(bytes: &[u8]) -> bool {
    let length = bytes.len();
    let bits = if length >= 64 {
        return bytes.is_ascii();
    } else if length >= 8 {
        let last = u64::from_ne_bytes(ends(bytes).1);
        bytes.as_chunks().0.iter().fold(last, |bits, &word| bits | u64::from_ne_bytes(word))
    } else if length >= 4 {
        let (first, last) = ends(bytes);
        (u32::from_ne_bytes(first) | u32::from_ne_bytes(last)).into()
    } else {
        return length == 0 || (bytes[0] | bytes[length / 2] | bytes[length - 1]).is_ascii();
    };
    bits & u64::from_ne_bytes([0x80; 8]) == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_counts_at_every_length() {
        for length in 0..70 {
            let source: Vec<u8> = (1..=length).collect();
            let mut target = vec![0; source.len() + 1];
            map(&mut target, &source, |byte| byte + 1);
            assert!(target.iter().copied().eq((2..length + 2).chain([0])));
            copy(&mut target, &source);
            assert_eq!(target.pop(), Some(0));
            assert!(target == source && same(&target, &source) && is_ascii(&source));
            for index in 0..source.len() {
                target[index] ^= 0x80;
                assert!(!same(&target, &source) && !is_ascii(&target));
                target[index] ^= 0x80;
            }
        }
    }
}
