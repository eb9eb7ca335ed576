//! The packed bytes that dates and times are pickled as.

use scoria_object::prelude::*;

use crate::zone;

/// The bytes of a pickled object, if a constructor's first argument is that. Python 2's pickles give a string.
pub fn pickled_state<const N: usize>(
    vm: &Vm,
    args: Args,
    plausible: impl Fn(&[u32]) -> bool,
) -> PyResult<Option<[u8; N]>> {
    let ([first] | [first, _]) = args.positional() else { return Ok(None) };
    let Some(text) =
        first.downcast::<Bytes>().map(|bytes| Text::Latin1(bytes)).or(first.downcast::<Str>().map(Str::text))
    else {
        return Ok(None);
    };
    let codes = (text.len() == N).then(|| std::array::from_fn::<_, N, _>(|index| text.get(index)));
    let Some(codes) = codes.filter(|codes| plausible(codes)) else { return Ok(None) };
    if codes.iter().any(|&code| code > 0xff) {
        return raise!(
            vm,
            ValueError,
            "Failed to encode latin1 string when unpickling a date or time. pickle.load(data, encoding='latin1') is assumed."
        );
    }
    Ok(Some(codes.map(|code| code as u8)))
}

/// The `__reduce_ex__` of a time or a datetime. From protocol 4, the fold is the top bit of byte `fold_at`.
pub fn reduce(
    class: &Type,
    state: &mut [u8],
    fold_at: usize,
    fold: i32,
    protocol: i32,
    zone: &Option<Value>,
) -> Ref<Tuple> {
    state[fold_at] |= u8::from(protocol > 3 && fold == 1) << 7;
    tuple![class, zone.as_ref().map_or_else(|| tuple![&*state], |zone| tuple![&*state, zone])]
}

pub fn unpickled_zone(vm: &Vm, args: Args) -> PyResult<Option<Value>> {
    zone::checked(vm, args.get(1)).or_else(|_| raise!(vm, TypeError, "bad tzinfo state arg"))
}
