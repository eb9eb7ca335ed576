//! The methods of `type`.

use scoria_object::builtin::mapping_proxy::MappingProxy;
use scoria_object::prelude::*;
use scoria_object::protocol::call_type;
use scoria_object::types::{check_class_name, create_class, most_derived_metaclass};

use crate::function::{call_annotate, check_annotate};

pub fn install() {
    for table in [&behaviour::TABLE, &attributes::TABLE, &annotations::TABLE, &crate::union::operand::TABLE] {
        Type::class().extend(table);
    }
}

pub fn module_of(class: &Type) -> Option<Value> {
    if class.is_heap_type() {
        return class.dict().get_str(intern!("__module__"));
    }
    Some(Str::intern(class.name().rsplit_once('.').map_or("builtins", |(module, _)| module)).into())
}

fn check_mutable(vm: &Vm, class: &Type, name: impl std::fmt::Display) -> PyResult<()> {
    if class.has_flag(flags::IMMUTABLETYPE) {
        return raise!(vm, TypeError, "cannot set '{name}' attribute of immutable type '{}'", class.name());
    }
    Ok(())
}

/// The value given to an attribute that cannot be deleted.
fn assigned<'a>(vm: &Vm, class: &Type, name: &str, value: Option<&'a Value>) -> PyResult<&'a Value> {
    check_mutable(vm, class, name)?;
    value.map_or_else(
        || raise!(vm, TypeError, "cannot delete '{name}' attribute of immutable type '{}'", class.name()),
        |value| vm.audit("object.__setattr__", || tuple![class, name, value]).map(|()| value),
    )
}

fn assigned_as<T: Class>(vm: &Vm, class: &Type, name: &str, kind: &str, value: Option<&Value>) -> PyResult<Ref<T>> {
    let value = assigned(vm, class, name, value)?.clone();
    value.into_ref().or_else(|other| {
        raise!(vm, TypeError, "can only assign {kind} to {}.{name}, not '{}'", class.name(), other.type_name())
    })
}

fn argument<'a, T: Class>(vm: &Vm, args: &'a [Value], index: usize) -> PyResult<&'a T> {
    let (position, wanted, value) = (index + 1, T::class(), &args[index]);
    let refuse = || {
        raise!(vm, TypeError, "type.__new__() argument {position} must be {}, not {}", wanted.name(), value.type_name())
    };
    value.downcast().map_or_else(refuse, Ok)
}

#[methods]
mod behaviour {
    #[new("(*args, **kwargs)")]
    fn new(vm: &Vm, metaclass: &Type, args: Args<'_>) -> PyResult {
        match args.len() {
            3 => {}
            given if given == 1 || !metaclass.is(Type::class()) => {
                return raise!(vm, TypeError, "type.__new__() takes exactly 3 arguments ({given} given)");
            }
            _ => return raise!(vm, TypeError, "type() takes 1 or 3 arguments"),
        }
        let (name, bases, namespace) =
            (argument(vm, &args, 0)?, argument::<Tuple>(vm, &args, 1)?, argument(vm, &args, 2)?);
        for base in bases.iter().filter(|base| !base.is_a::<Type>()) {
            if vm.lookup_attr(base, intern!("__mro_entries__"))?.is_some() {
                return raise!(vm, TypeError, "type() doesn't support MRO entry resolution; use types.new_class()");
            }
        }
        let winner = most_derived_metaclass(vm, metaclass, bases)?;
        if let Some(new) =
            winner.slot(slots::NEW).filter(|_| !winner.is(metaclass) && !winner.shares_slot(Type::class(), slots::NEW))
        {
            return new(vm, &winner, args);
        }
        let keywords = Args::with_keywords(&args.all()[3..], args.keyword_names());
        create_class(vm, &winner, name, bases, namespace, keywords).map(Value::from)
    }

    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, _: &Type, args: Args<'_>) -> PyResult<()> {
        match args.len() {
            1 if args.has_keywords() => raise!(vm, TypeError, "type.__init__() takes no keyword arguments"),
            1 | 3 => Ok(()),
            _ => raise!(vm, TypeError, "type.__init__() takes 1 or 3 arguments"),
        }
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult {
        call_type(vm, class, args)
    }

    #[slot]
    fn __repr__(class: &Type) -> String {
        format!("<class '{}'>", crate::object::display_name(class))
    }

    #[slot]
    fn __getattribute__(vm: &Vm, class: &Type, name: &Str) -> PyResult {
        vm.type_get_attr(class, name)?.ok_or_else(|| vm.no_attribute(&class.as_value(), name))
    }

    #[slot]
    fn __setattr__(vm: &Vm, class: &Type, name: &Str, value: Option<&Value>) -> PyResult<()> {
        check_mutable(vm, class, name)?;
        // Its finalizer must not run until the slots are up to date.
        let _replaced = class.dict().get_str(name);
        vm.generic_set_attr(&class.as_value(), name, value)?;
        class.attribute_changed(name);
        Ok(())
    }

    /// Return the order in which the class and its bases are searched.
    #[method]
    fn mro(vm: &Vm, class: &Type) -> PyResult<Vec<Value>> {
        class.linearize(vm)
    }

    /// Return the classes that derive directly from this one.
    #[method]
    fn __subclasses__(class: &Type) -> Vec<Value> {
        class.subclasses().into_iter().map(Value::from).collect()
    }

    /// Return the namespace in which a class body runs.
    #[classmethod("(name, bases, /, **kwds)")]
    fn __prepare__(_: &Value, _: Args<'_>) -> Ref<Dict> {
        Dict::new()
    }

    /// Say whether an object is an instance of the class.
    #[method("(instance, /)")]
    fn __instancecheck__(vm: &Vm, class: &Value, instance: &Value) -> PyResult<bool> {
        vm.is_real_instance(instance, class)
    }

    /// Say whether another class derives from this one.
    #[method("(subclass, /)")]
    fn __subclasscheck__(vm: &Vm, class: &Value, subclass: &Value) -> PyResult<bool> {
        vm.is_real_subclass(subclass, class)
    }

    /// Return the names of the attributes of the class and its bases.
    #[method]
    fn __dir__(vm: &Vm, class: &Value) -> PyResult<Vec<Value>> {
        let names = Dict::new();
        crate::object::merge_class_attributes(vm, &names, class)?;
        Ok(names.keys().collect())
    }

    /// Return the bytes that the class itself occupies.
    #[method]
    fn __sizeof__(class: &Type) -> usize {
        if class.is_heap_type() { class.header().class().basic_size() } else { size_of::<Type>() }
    }
}

#[methods]
mod attributes {
    #[getter]
    fn __name__(class: &Type) -> Ref<Str> {
        class.short_name()
    }

    #[setter]
    fn set___name__(vm: &Vm, class: &Type, name: Option<&Value>) -> PyResult<()> {
        let name = assigned_as(vm, class, "__name__", "string", name)?;
        check_class_name(vm, &name)?;
        class.set_name(name);
        Ok(())
    }

    #[getter]
    fn __qualname__(class: &Type) -> Ref<Str> {
        class.qualname()
    }

    #[setter]
    fn set___qualname__(vm: &Vm, class: &Type, name: Option<&Value>) -> PyResult<()> {
        assigned_as::<Str>(vm, class, "__qualname__", "string", name).map(|name| class.set_qualname(name))
    }

    #[getter]
    fn __module__(vm: &Vm, class: &Type) -> PyResult {
        module_of(class).ok_or_else(|| vm.error(&exc::AttributeError, "__module__"))
    }

    #[setter]
    fn set___module__(vm: &Vm, class: &Type, module: Option<&Value>) -> PyResult<()> {
        let module = assigned(vm, class, "__module__", module)?;
        class.dict().remove_str(intern!("__firstlineno__"));
        class.dict().set_str(intern!("__module__"), module.clone());
        Ok(())
    }

    #[getter]
    fn __bases__(class: &Type) -> Ref<Tuple> {
        class.bases()
    }

    #[setter]
    fn set___bases__(vm: &Vm, class: &Type, bases: Option<&Value>) -> PyResult<()> {
        let bases: Ref<Tuple> = assigned_as(vm, class, "__bases__", "tuple", bases)?;
        if bases.is_empty() {
            return raise!(vm, TypeError, "can only assign non-empty tuple to {}.__bases__, not ()", class.name());
        }
        if let Some(other) = bases.iter().find(|base| !base.is_a::<Type>()) {
            return raise!(
                vm,
                TypeError,
                "{}.__bases__ must be tuple of classes, not '{}'",
                class.name(),
                other.type_name()
            );
        }
        class.assign_bases(vm, bases)
    }

    #[getter]
    fn __base__(class: &Type) -> Value {
        class.base().into_value()
    }

    #[getter]
    fn __mro__(class: &Type) -> Option<Ref<Tuple>> {
        class.has_mro().then(|| class.mro())
    }

    #[getter]
    fn __dict__(class: &Type) -> Ref<MappingProxy> {
        MappingProxy::new(class.dict().into())
    }

    #[getter]
    fn __doc__(vm: &Vm, class: &Type) -> PyResult {
        match class.spec() {
            Some(spec) => Ok(Some(spec.doc).filter(|doc| !doc.is_empty()).into_value()),
            None if let Some(text) = (!class.is_heap_type()).then(|| class.foreign_documentation().text).flatten() => {
                Ok(text.into_value())
            }
            None => vm.bind(class.dict().get_str(intern!("__doc__")).unwrap_or_default(), None, class),
        }
    }

    #[setter]
    fn set___doc__(vm: &Vm, class: &Type, doc: Option<&Value>) -> PyResult<()> {
        assigned(vm, class, "__doc__", doc).map(|doc| class.dict().set_str(intern!("__doc__"), doc.clone()))
    }

    #[getter]
    fn __text_signature__(class: &Type) -> Option<String> {
        if class.is_foreign() {
            return class.foreign_documentation().signature;
        }
        if class.is_heap_type() {
            let doc = class.dict().get_str(intern!("__doc__"))?.into_ref::<Str>().ok()?;
            let (line, _) = doc.as_str()?.strip_prefix(&*class.name())?.split_once(")\n--\n\n")?;
            return (line.starts_with('(') && !line.contains("\n\n")).then(|| format!("{line})"));
        }
        let mut signatures = class.method_tables().into_iter().map(|table| table.constructor_signature);
        let declared = signatures.rfind(|signature| !signature.is_empty() && !signature.contains("<unrepresentable>"));
        match &*class.full_name() {
            // These have several forms, which their docstrings give.
            "bytearray" | "bytes" | "dict" | "int" | "str" => None,
            "map" => Some("(function, iterable, /, *iterables, strict=False)".to_owned()),
            // These take other keywords only for a subclass's `__init__`.
            "filter" | "float" | "frozenset" | "list" | "reversed" | "tuple" | "zip" => {
                declared.map(|declared| declared.replace(", **kwargs", ""))
            }
            _ => declared.map(str::to_owned),
        }
    }

    #[getter]
    fn __abstractmethods__(vm: &Vm, class: &Type) -> PyResult {
        let name = intern!("__abstractmethods__");
        class
            .dict()
            .get_str(name)
            .filter(|_| !class.is(Type::class()))
            .ok_or_else(|| vm.error(&exc::AttributeError, name))
    }

    #[setter]
    fn set___abstractmethods__(vm: &Vm, class: &Type, methods: Option<&Value>) -> PyResult<()> {
        let (name, is_abstract) =
            (intern!("__abstractmethods__"), methods.map_or(Ok(false), |methods| vm.truth(methods))?);
        check_mutable(vm, class, name)?;
        match methods {
            Some(methods) => class.dict().set_str(name, methods.clone()),
            None => drop(class.dict().remove_str(name).ok_or_else(|| vm.error(&exc::AttributeError, name))?),
        }
        class.set_flag(flags::IS_ABSTRACT, is_abstract);
        Ok(())
    }

    #[getter]
    fn __type_params__(class: &Type) -> Value {
        let own = class.dict().get_str(intern!("__type_params__")).filter(|_| !class.is(Type::class()));
        own.unwrap_or_else(|| Tuple::empty().into())
    }

    #[setter]
    fn set___type_params__(vm: &Vm, class: &Type, parameters: Option<&Value>) -> PyResult<()> {
        assigned(vm, class, "__type_params__", parameters)
            .map(|value| class.dict().set_str(intern!("__type_params__"), value.clone()))
    }

    #[getter]
    fn __flags__(class: &Type) -> u64 {
        class.data();
        class.flags() & flags::PUBLIC | if class.slot(slots::NEW).is_none() { flags::DISALLOW_INSTANTIATION } else { 0 }
    }

    #[getter]
    fn __basicsize__(class: &Type) -> usize {
        class.basic_size()
    }

    #[getter]
    fn __itemsize__(class: &Type) -> usize {
        class.item_size()
    }

    #[getter]
    fn __weakrefoffset__(class: &Type) -> isize {
        class.weak_list_offset.get()
    }

    #[getter]
    fn __dictoffset__(class: &Type) -> isize {
        class.data();
        if class.has_flag(flags::MANAGED_DICT) { -1 } else { class.dict_offset.get() }
    }
}

/// The first of two names in the namespace of a Python class, bound.
fn stored(vm: &Vm, class: &Type, name: &Str, hidden: &Str) -> PyResult<Option<Value>> {
    if !class.is_heap_type() {
        return Err(vm.no_attribute(&class.as_value(), name));
    }
    class
        .dict()
        .get_str(name)
        .or_else(|| class.dict().get_str(hidden))
        .map(|value| vm.bind(value, None, class))
        .transpose()
}

#[methods]
mod annotations {
    #[getter]
    fn __annotate__(vm: &Vm, class: &Type) -> PyResult {
        let found = stored(vm, class, intern!("__annotate__"), intern!("__annotate_func__"))?;
        if found.is_none() {
            class.dict().set_str(intern!("__annotate_func__"), Value::none());
        }
        Ok(found.unwrap_or_default())
    }

    #[setter]
    fn set___annotate__(vm: &Vm, class: &Type, annotate: Option<&Value>) -> PyResult<()> {
        check_mutable(vm, class, "__annotate__")?;
        let annotate = check_annotate(vm, annotate)?;
        class.dict().set_str(intern!("__annotate_func__"), annotate.clone());
        if !annotate.is_none() {
            class.dict().remove_str(intern!("__annotations_cache__"));
        }
        Ok(())
    }

    #[getter]
    fn __annotations__(vm: &Vm, class: &Type) -> PyResult {
        if let Some(annotations) = stored(vm, class, intern!("__annotations__"), intern!("__annotations_cache__"))? {
            return Ok(annotations);
        }
        let annotations = call_annotate(vm, &vm.get_attr(&class.as_value(), intern!("__annotate__"))?)?;
        class.dict().set_str(intern!("__annotations_cache__"), annotations.clone());
        Ok(annotations.into())
    }

    #[setter]
    fn set___annotations__(vm: &Vm, class: &Type, annotations: Option<&Value>) -> PyResult<()> {
        let (dict, name, cache) = (class.dict(), intern!("__annotations__"), intern!("__annotations_cache__"));
        check_mutable(vm, class, name)?;
        let had_cache = dict.remove_str(cache).is_some();
        match annotations {
            Some(annotations) => {
                dict.set_str(if dict.entry_for_str(name).is_some() { name } else { cache }, annotations.clone())
            }
            None if dict.remove_str(name).is_none() && !had_cache => return Err(vm.error(&exc::AttributeError, name)),
            None => {}
        }
        dict.remove_str(intern!("__annotate_func__"));
        dict.remove_str(intern!("__annotate__"));
        Ok(())
    }
}
