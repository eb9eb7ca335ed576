//! Pickling the streams that are in memory, and refusing the others.

use scoria_object::prelude::*;

/// For streams that stand for something outside the process.
#[methods]
pub mod unpicklable {
    /// The first two protocols would rebuild a subclass by calling this class, so it is reduced as for the third.
    #[method("(protocol, /)")]
    fn __reduce_ex__(vm: &Vm, stream: &Value, protocol: i32) -> PyResult {
        vm.call_method(&Type::object().as_value(), intern!("__reduce_ex__"), &tuple![stream, protocol.max(2)])
    }

    #[method]
    fn __getstate__(vm: &Vm, stream: &Value) -> PyResult {
        raise!(vm, TypeError, "cannot pickle '{}' instances", stream.class().short_name())
    }
}

/// The attributes of an in-memory stream, for pickling.
pub fn copy_of_attributes(vm: &Vm, stream: &Object) -> PyResult<Option<Ref<Dict>>> {
    let attributes = vm.get_attr(&stream.as_value(), intern!("__dict__"))?;
    Ok(attributes.downcast::<Dict>().filter(|dict| !dict.is_empty()).map(Dict::copy))
}

/// The items of a pickled state, of which there must be at least `N`.
pub fn state_items<'a, const N: usize>(vm: &Vm, stream: &Object, state: &'a Value) -> PyResult<&'a [Value; N]> {
    state.downcast::<Tuple>().and_then(|items| items.first_chunk()).ok_or_else(|| {
        let (class, found) = (stream.class().name(), state.type_name());
        vm.error(&exc::TypeError, format_args!("{class}.__setstate__ argument should be {N}-tuple, got {found}"))
    })
}

/// Restores the attributes of an in-memory stream, and returns its position.
pub fn restore_state(vm: &Vm, stream: &Object, position: &Value, attributes: &Value) -> PyResult<usize> {
    if !position.is_a::<Int>() {
        return raise!(vm, TypeError, "the position in the state must be an integer, not {}", position.type_name());
    }
    let position = vm.to_index(position, &exc::OverflowError)?.try_into();
    let position = position.or_else(|_| raise!(vm, ValueError, "position value cannot be negative"))?;
    if attributes.is_a::<Dict>() {
        let own = vm.get_attr(&stream.as_value(), intern!("__dict__"))?;
        vm.call_method(&own, intern!("update"), std::slice::from_ref(attributes))?;
    } else if !attributes.is_none() {
        return raise!(vm, TypeError, "the attributes in the state should be a dict, got a {}", attributes.type_name());
    }
    Ok(position)
}
