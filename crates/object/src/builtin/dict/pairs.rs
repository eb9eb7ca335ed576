//! Reading the argument of `dict()` and `update`.

use crate::{Class, PyResult, Str, Tuple, Value, Vm, exc, intern, raise, slots};

/// Passes `store` each item of a mapping, which is anything with `keys`, or each pair of an iterable.
pub fn for_each_pair(vm: &Vm, source: &Value, store: &mut impl FnMut(&Value, Value) -> PyResult<()>) -> PyResult<()> {
    if let Some(keys) = vm.lookup_attr(source, intern!("keys"))? {
        let keys = vm.call(&keys, &[])?;
        if !keys.is_iterable() {
            let (source, keys) = (source.type_name(), keys.type_name());
            return raise!(vm, TypeError, "{source}.keys() returned a non-iterable (type {keys})");
        }
        return vm.collect(&keys)?.iter().try_for_each(|key| store(key, vm.get_item(source, key)?));
    }
    // The items of a dict come from an iterator of pairs, as those of `zip` do.
    let is_view = source.class().slot(slots::CONTAINS).is_some()
        && source.class().spec().is_some_and(|spec| spec.name == c"dict_items");
    let iterator = is_view.then(|| vm.iter(source)).transpose()?;
    let source = iterator.as_ref().unwrap_or(source);
    if let Some(next_pair) = source.class().slot(slots::NEXT_PAIR) {
        while let Some((key, value)) = crate::Catch::catch(next_pair(vm, source), vm, &exc::StopIteration)?.flatten() {
            store(&key, value)?;
            vm.check_signals()?;
        }
        return Ok(());
    }
    for (index, item) in vm.iterate(source)?.enumerate() {
        let item = item?;
        if let Some([key, value]) = item.downcast_exact::<Tuple>().map(Tuple::as_slice) {
            store(key, value.clone())?;
            continue;
        }
        let pair = if item.is_iterable() {
            Tuple::from_iterable(vm, &item)
        } else {
            raise!(vm, TypeError, "object is not iterable")
        };
        if pair.is_err() && vm.error_is(&exc::TypeError) {
            let error = vm.take_error();
            let note = Str::new(&format!("Cannot convert dictionary update sequence element #{index} to a sequence"));
            vm.call_method(error.value(), intern!("add_note"), &[note.to_value()])?;
            return Err(vm.restore_error(error));
        }
        match &pair?[..] {
            [key, value] => store(key, value.clone())?,
            other => {
                let length = other.len();
                return raise!(
                    vm,
                    ValueError,
                    "dictionary update sequence element #{index} has length {length}; 2 is required"
                );
            }
        }
    }
    Ok(())
}
