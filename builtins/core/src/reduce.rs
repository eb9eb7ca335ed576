//! How `pickle` and `copy` take an ordinary object apart.

use scoria_object::prelude::*;

fn slot_names(vm: &Vm, class: &Type) -> PyResult<Vec<Value>> {
    let own = class.dict().get_str(intern!("__slotnames__"));
    let names =
        own.clone().map_or_else(|| vm.call_one(&vm.import_from("copyreg", "_slotnames")?, &class.to_value()), Ok)?;
    match names.downcast::<List>() {
        Some(names) => Ok(names.to_vec()),
        None if names.is_none() => Ok(Vec::new()),
        None if own.is_none() => raise!(vm, TypeError, "copyreg._slotnames didn't return a list or None"),
        None => {
            raise!(vm, TypeError, "{}.__slotnames__ should be a list or None, not {}", class.name(), names.type_name())
        }
    }
}

/// With `must_be_whole`, an object that has native fields is refused, since the state would miss them.
fn default_state(vm: &Vm, this: &Value, must_be_whole: bool) -> PyResult {
    let class = this.class().to_ref();
    let attributes = this.as_object().and_then(Object::copy_of_attributes).filter(|dict| !dict.is_empty()).into_value();
    let names = slot_names(vm, &class)?;
    let own_fields = [&class.dict_offset, &class.weak_list_offset].iter().filter(|offset| offset.get() > 0).count();
    let accounted =
        size_of::<Object>() + 8 * (names.len() + if class.has_flag(flags::FOREIGN_LAYOUT) { own_fields } else { 0 });
    if must_be_whole && (class.item_size() != 0 || class.basic_size() > accounted) {
        return raise!(vm, TypeError, "cannot pickle '{}' object", class.name());
    }
    if names.is_empty() {
        return Ok(attributes);
    }
    let slots = Dict::new();
    for name in names {
        if let Some(value) = vm.lookup_attr(this, &*vm.attribute_name(&name)?)? {
            slots.set(vm, &name, value)?;
        }
    }
    Ok(if slots.is_empty() { attributes } else { (attributes, slots).into_value() })
}

fn is_inherited_from_object(this: &Value, method: &Value, name: &str) -> bool {
    let own = |definition| {
        reduce_methods::TABLE.functions.iter().any(|own| own.name == name && std::ptr::eq(own, definition))
    };
    method
        .downcast::<scoria_object::BuiltinFunction>()
        .is_some_and(|method| method.receiver.is(this) && own(method.definition))
}

type NewArguments = (Ref<Tuple>, Option<Ref<Dict>>);

fn new_arguments(vm: &Vm, this: &Value) -> PyResult<Option<NewArguments>> {
    let Some(both) = vm.call_special(this, intern!("__getnewargs_ex__"), &[])? else {
        let Some(positional) = vm.call_special(this, intern!("__getnewargs__"), &[])? else { return Ok(None) };
        let refuse =
            |other: Value| raise!(vm, TypeError, "__getnewargs__ should return a tuple, not '{}'", other.type_name());
        return Ok(Some((positional.into_ref().or_else(refuse)?, None)));
    };
    let Some(both) = both.downcast::<Tuple>() else {
        return raise!(vm, TypeError, "__getnewargs_ex__ should return a tuple, not '{}'", both.type_name());
    };
    let [positional, keywords] = both.as_slice() else {
        return raise!(vm, ValueError, "__getnewargs_ex__ should return a tuple of len 2, not {}", both.len());
    };
    let subject = "item of the tuple returned by __getnewargs_ex__ must be a";
    match (positional.downcast::<Tuple>(), keywords.downcast::<Dict>()) {
        (Some(positional), Some(keywords)) => Ok(Some((positional.to_ref(), Some(keywords.to_ref())))),
        (None, _) => raise!(vm, TypeError, "first {subject} tuple, not '{}'", positional.type_name()),
        (_, None) => raise!(vm, TypeError, "second {subject} dict, not '{}'", keywords.type_name()),
    }
}

fn reduce_with(vm: &Vm, this: &Value, protocol: i32) -> PyResult {
    if protocol < 2 {
        return vm.call(&vm.import_from("copyreg", "_reduce_ex")?, &[this.clone(), protocol.into_value()]);
    }
    if this.class().slot(slots::NEW).is_none() {
        return raise!(vm, TypeError, "cannot pickle '{}' object", this.type_name());
    }
    let (given, class) = (new_arguments(vm, this)?, this.class().to_value());
    let must_be_whole = given.is_none() && !this.is_a::<List>() && !this.is_a::<Dict>();
    let (maker, arguments) = match given.unwrap_or_else(|| (Tuple::empty(), None)) {
        (positional, Some(keywords)) if !keywords.is_empty() => {
            (intern!("__newobj_ex__"), tuple![class, positional, keywords])
        }
        (positional, _) => (
            intern!("__newobj__"),
            Tuple::from_exact_iter(positional.len() + 1, std::iter::once(class).chain(positional.iter().cloned())),
        ),
    };
    let (maker, get_state) = (vm.get_attr(&vm.import("copyreg")?, maker)?, vm.get_attr(this, intern!("__getstate__"))?);
    let is_default = is_inherited_from_object(this, &get_state, "__getstate__");
    let state = if is_default { default_state(vm, this, must_be_whole)? } else { vm.call(&get_state, &[])? };
    let items = this.is_a::<List>().then(|| vm.iter(this)).transpose()?;
    let pairs = this.is_a::<Dict>().then(|| vm.iter(&vm.call_method(this, intern!("items"), &[])?)).transpose()?;
    Ok(tuple![maker, arguments, state, items, pairs].into())
}

#[methods]
pub mod reduce_methods {
    /// Return the attributes that pickling saves.
    #[method]
    fn __getstate__(vm: &Vm, this: &Value) -> PyResult {
        default_state(vm, this, false)
    }

    /// Return what pickling needs to rebuild the object.
    #[method]
    fn __reduce__(vm: &Vm, this: &Value) -> PyResult {
        reduce_with(vm, this, 0)
    }

    /// Return what the given version of pickling needs to rebuild the object.
    #[method("(protocol, /)")]
    fn __reduce_ex__(vm: &Vm, this: &Value, protocol: i32) -> PyResult {
        let name = intern!("__reduce__");
        if let Some(reduce) = vm.lookup_attr(this, name)?
            && !vm.get_attr(&this.class().to_value(), name)?.is(&Type::object().lookup(name).unwrap_or_default())
        {
            return vm.call(&reduce, &[]);
        }
        reduce_with(vm, this, protocol)
    }
}
