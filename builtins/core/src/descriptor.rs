//! `property`, `classmethod` and `staticmethod`.
//!
//! Caches read the functions inside these objects, so replacing one must invalidate them all.

use scoria_object::Method;
use scoria_object::builtin::descriptor::{ClassMethod, Property, StaticMethod};
use scoria_object::builtin::mixins::generic;
use scoria_object::prelude::*;

use crate::has_true_attribute;

pub fn install() {
    Property::class().extend(&property::TABLE);
    for (class, table) in [(ClassMethod::class(), &class_method::TABLE), (StaticMethod::class(), &static_method::TABLE)]
    {
        [table, &wrapping::TABLE, &generic::TABLE].into_iter().for_each(|table| class.extend(table));
    }
}

fn name_of(vm: &Vm, property: &Property) -> PyResult<Option<Value>> {
    match (property.name.get(), property.fget.get()) {
        (None, Some(getter)) => vm.lookup_attr(&getter, intern!("__name__")),
        (name, _) => Ok(name),
    }
}

#[cold]
fn lacks<T>(vm: &Vm, property: &Property, instance: &Value, accessor: &str) -> PyResult<T> {
    let name = name_of(vm, property)?.map(|name| Ok(format!(" {}", vm.repr(&name)?))).transpose()?.unwrap_or_default();
    raise!(
        vm,
        AttributeError,
        "property{name} of {} object has no {accessor}",
        vm.repr(instance.class().qualname().value())?
    )
}

/// A copy of `old` in which one of the three functions is replaced.
fn copy_with(vm: &Vm, old: &Property, index: usize, function: &Value) -> PyResult {
    let mut arguments = [&old.fget, &old.fset, &old.fdel, &old.doc].map(OptField::get_or_none);
    if !function.is_none() {
        arguments[index] = function.clone();
    }
    if old.doc_is_getters.get() && !arguments[0].is_none() {
        arguments[3] = Value::none();
    }
    let copy = vm.call(&old.header().class().to_value(), &arguments)?;
    copy.downcast::<Property>().inspect(|copy| copy.name.set(old.name.get()));
    Ok(copy)
}

#[methods]
mod property {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args<'_>) -> Ref<Property> {
        Property::default().create_as(class)
    }

    #[init("(fget=None, fset=None, fdel=None, doc=None)")]
    fn init(
        vm: &Vm,
        this: &Property,
        get: Option<Value>,
        set: Option<Value>,
        delete: Option<Value>,
        doc: Option<Value>,
    ) -> PyResult<()> {
        if this.fget.is_set() || this.fset.is_set() || this.fdel.is_set() {
            Type::object().modified();
        }
        let _replaced =
            [this.fget.replace(get.clone()), this.fset.replace(set), this.fdel.replace(delete), this.name.take()];
        let inherited =
            get.filter(|_| doc.is_none()).map(|get| vm.lookup_attr(&get, intern!("__doc__"))).transpose()?;
        let inherited = inherited.flatten().filter(|doc| !doc.is_none());
        this.doc_is_getters.set(inherited.is_some());
        let doc = doc.or(inherited);
        if this.is_exact() {
            this.doc.set(doc);
            return Ok(());
        }
        // A subclass has a `__doc__` of its own, which would hide the field.
        let stored = vm.set_attr(&this.as_value(), intern!("__doc__"), &doc.unwrap_or_default());
        if this.doc_is_getters.get() { stored } else { stored.catch(vm, &exc::AttributeError).map(drop) }
    }

    #[slot]
    fn __get__(vm: &Vm, this: &Property, instance: Option<&Value>, _: &Value) -> PyResult {
        match (instance, this.fget.get()) {
            (None, _) => Ok(this.to_value()),
            (Some(instance), Some(get)) => vm.call_one(&get, instance),
            (Some(instance), None) => lacks(vm, this, instance, "getter"),
        }
    }

    #[slot]
    fn __set__(vm: &Vm, this: &Property, instance: &Value, value: Option<&Value>) -> PyResult<()> {
        let (function, accessor) = if value.is_some() { (&this.fset, "setter") } else { (&this.fdel, "deleter") };
        let Some(function) = function.get() else { return lacks(vm, this, instance, accessor) };
        vm.call_with_receiver(&function, instance, Args::new(value.map_or(&[], std::slice::from_ref))).map(drop)
    }

    /// Return a copy of the property with another getter.
    #[method("(object, /)")]
    fn getter(vm: &Vm, this: &Property, function: &Value) -> PyResult {
        copy_with(vm, this, 0, function)
    }

    /// Return a copy of the property with another setter.
    #[method("(object, /)")]
    fn setter(vm: &Vm, this: &Property, function: &Value) -> PyResult {
        copy_with(vm, this, 1, function)
    }

    /// Return a copy of the property with another deleter.
    #[method("(object, /)")]
    fn deleter(vm: &Vm, this: &Property, function: &Value) -> PyResult {
        copy_with(vm, this, 2, function)
    }

    /// Record the name that the property has in its class.
    #[method("(owner, name, /)")]
    fn __set_name__(vm: &Vm, this: &Property, args: Args<'_>) -> PyResult<()> {
        args.reject_keywords(vm, "property.__set_name__")?;
        let [_, name] = args.positional() else {
            return raise!(vm, TypeError, "__set_name__() takes 2 positional arguments but {} were given", args.len());
        };
        this.name.set(name.clone());
        Ok(())
    }

    #[getter]
    fn __name__(vm: &Vm, this: &Property) -> PyResult {
        name_of(vm, this)?
            .ok_or_else(|| vm.error(&exc::AttributeError, "'property' object has no attribute '__name__'"))
    }

    #[setter]
    fn set___name__(this: &Property, name: Option<&Value>) {
        this.name.set(name.cloned());
    }

    #[getter]
    fn __doc__(this: &Property) -> Option<Value> {
        this.doc.get()
    }

    #[setter]
    fn set___doc__(this: &Property, doc: Option<&Value>) {
        this.doc.set(doc.cloned());
    }

    #[getter]
    fn __isabstractmethod__(vm: &Vm, this: &Property) -> PyResult<bool> {
        let mut functions = [&this.fget, &this.fset, &this.fdel].into_iter().filter_map(OptField::get);
        functions.try_fold(false, |found, function| {
            Ok(found || has_true_attribute(vm, &function, intern!("__isabstractmethod__"))?)
        })
    }
}

/// The function of a `classmethod` or a `staticmethod`.
fn wrapped(wrapper: &Value) -> &Field {
    let of_class = wrapper.downcast::<ClassMethod>().map(|method| &method.callable);
    of_class.or_else(|| Some(&wrapper.downcast::<StaticMethod>()?.callable)).expect("only these two have the methods")
}

/// An attribute of the wrapped function, which the wrapper then keeps.
fn borrowed_attribute(vm: &Vm, this: &Object, name: &Str) -> PyResult {
    let fetch = || {
        vm.get_attr(&wrapped(&this.as_value()).get(), name)
            .inspect(|value| _ = this.set_own_attribute(name, value.clone()))
    };
    this.own_attribute(name).map_or_else(fetch, Ok)
}

fn store_own(vm: &Vm, this: &Object, name: &Str, value: Option<&Value>) -> PyResult<()> {
    let done = value
        .map_or_else(|| this.remove_own_attribute(name).is_some(), |value| this.set_own_attribute(name, value.clone()));
    if done { Ok(()) } else { Err(vm.no_attribute(&this.as_value(), name)) }
}

#[methods]
mod wrapping {
    #[init("(function, /)")]
    fn init(vm: &Vm, this: &Value, function: &Value) -> PyResult<()> {
        if !wrapped(this).is_none() {
            Type::object().modified();
        }
        wrapped(this).set(function.clone());
        for name in [intern!("__module__"), intern!("__name__"), intern!("__qualname__"), intern!("__doc__")] {
            if let Some(value) = vm.lookup_attr(function, name)? {
                vm.set_attr(this, name, &value)?;
            }
        }
        Ok(())
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Value) -> PyResult<TextBuf> {
        vm.repr_items(&format!("<{}(", this.class().native_base().name()), [wrapped(this).get()], ")>")
    }

    #[getter]
    fn __wrapped__(this: &Value) -> Value {
        wrapped(this).get()
    }

    #[getter]
    fn __isabstractmethod__(vm: &Vm, this: &Value) -> PyResult<bool> {
        has_true_attribute(vm, &wrapped(this).get(), intern!("__isabstractmethod__"))
    }

    #[getter]
    fn __annotations__(vm: &Vm, this: &Object) -> PyResult {
        borrowed_attribute(vm, this, intern!("__annotations__"))
    }

    #[setter]
    fn set___annotations__(vm: &Vm, this: &Object, value: Option<&Value>) -> PyResult<()> {
        store_own(vm, this, intern!("__annotations__"), value)
    }

    #[getter]
    fn __annotate__(vm: &Vm, this: &Object) -> PyResult {
        borrowed_attribute(vm, this, intern!("__annotate__"))
    }

    #[setter]
    fn set___annotate__(vm: &Vm, this: &Object, value: Option<&Value>) -> PyResult<()> {
        store_own(vm, this, intern!("__annotate__"), value)
    }
}

#[methods]
mod class_method {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args<'_>) -> Ref<ClassMethod> {
        ClassMethod::default().create_as(class)
    }

    #[slot]
    fn __get__(this: &ClassMethod, _: Option<&Value>, class: &Value) -> Ref<Method> {
        Method::new(this.callable.get(), class.clone())
    }
}

#[methods]
mod static_method {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args<'_>) -> Ref<StaticMethod> {
        StaticMethod::default().create_as(class)
    }

    #[slot]
    fn __get__(this: &StaticMethod, _: Option<&Value>, _: &Value) -> Value {
        this.callable.get()
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, this: &StaticMethod, args: Args<'_>) -> PyResult {
        vm.call_with(&this.callable.get(), args)
    }
}
