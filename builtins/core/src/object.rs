//! The methods of `object`.

use scoria_object::prelude::*;

/// `module.qualname`, as the `repr` of a class or an instance shows it.
pub fn display_name(class: &Type) -> String {
    match crate::class::module_of(class).as_ref().and_then(Value::downcast::<Str>) {
        Some(module) if module != "builtins" => format!("{module}.{}", class.qualname()),
        _ => class.name().into_owned(),
    }
}

/// Adds the attributes of `class` and of its bases to `names`.
pub fn merge_class_attributes(vm: &Vm, names: &Dict, class: &Value) -> PyResult<()> {
    vm.check_stack(" while listing attributes")?;
    if let Some(namespace) = vm.lookup_attr(class, intern!("__dict__"))? {
        let keys = vm.call_method(&namespace, intern!("keys"), &[])?;
        vm.iterate(&keys)?.try_for_each(|key| names.set(vm, &key?, Value::none()))?;
    }
    let Some(bases) = vm.lookup_attr(class, intern!("__bases__"))? else { return Ok(()) };
    vm.iterate(&bases)?.try_for_each(|base| merge_class_attributes(vm, names, &base?))
}

#[cold]
fn refuse_abstract(vm: &Vm, class: &Type) -> PyResult {
    let methods = List::from_iterable(vm, &vm.get_attr(&class.as_value(), intern!("__abstractmethods__"))?)?;
    vm.call_method(methods.value(), intern!("sort"), &[])?;
    let names = vm.str(&vm.call_method(&"', '".into_value(), intern!("join"), &[methods.to_value()])?)?;
    let (class, plural) = (class.name(), if methods.len() > 1 { "s" } else { "" });
    raise!(
        vm,
        TypeError,
        "Can't instantiate abstract class {class} without an implementation for abstract method{plural} '{names}'"
    )
}

#[methods]
pub mod object_methods {
    #[new("()")]
    fn new(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult {
        if !args.all().is_empty() {
            if !class.shares_slot(Type::object(), slots::NEW) {
                return raise!(vm, TypeError, "object.__new__() takes exactly one argument (the type to instantiate)");
            }
            if class.slot(slots::INIT).is_none() {
                return raise!(vm, TypeError, "{}() takes no arguments", class.name());
            }
        }
        if class.has_flag(flags::IS_ABSTRACT) { refuse_abstract(vm, class) } else { Ok(class.allocate_plain().into()) }
    }

    #[slot]
    fn __repr__(this: &Value) -> String {
        format!("<{} object at {:#x}>", display_name(this.class()), this.id())
    }

    #[slot]
    fn __str__(vm: &Vm, this: &Value) -> PyResult {
        this.class().slot(slots::REPR).expect("`object` has a `__repr__`")(vm, this)
    }

    #[slot]
    fn __hash__(this: &Value) -> i64 {
        this.identity_hash()
    }

    #[getter]
    fn __class__(this: &Value) -> Value {
        this.class().to_value()
    }

    #[setter]
    fn set___class__(vm: &Vm, this: &Value, class: Option<&Value>) -> PyResult<()> {
        let Some(class) = class else { return raise!(vm, TypeError, "can't delete __class__ attribute") };
        match class.downcast() {
            Some(class) => {
                vm.audit("object.__setattr__", || tuple![this, "__class__", class as &Type])?;
                this.assign_class(vm, class)
            }
            None => raise!(vm, TypeError, "__class__ must be set to a class, not '{}' object", class.type_name()),
        }
    }

    /// Return `str(self)`. The specification must be empty.
    #[method("(format_spec, /)")]
    fn __format__(vm: &Vm, this: &Value, spec: &Str) -> PyResult<Ref<Str>> {
        if spec.is_empty() {
            vm.str(this)
        } else {
            raise!(vm, TypeError, "unsupported format string passed to {}.__format__", this.type_name())
        }
    }

    /// Return the bytes that the object itself occupies.
    #[method]
    fn __sizeof__(this: &Value) -> usize {
        let items =
            this.downcast::<Tuple>().map(|tuple| tuple.len()).or_else(|| Some(this.downcast::<Bytes>()?.len() + 1));
        this.class().basic_size() + this.class().item_size() * items.unwrap_or(0)
    }

    /// Return the names of the attributes of the object and its class.
    #[method]
    fn __dir__(vm: &Vm, this: &Value) -> PyResult<Vec<Value>> {
        let own = vm.lookup_attr(this, intern!("__dict__"))?;
        let names = own.as_ref().and_then(Value::downcast::<Dict>).map_or_else(Dict::new, Dict::copy);
        if let Some(class) = vm.lookup_attr(this, intern!("__class__"))? {
            merge_class_attributes(vm, &names, &class)?;
        }
        Ok(names.keys().collect())
    }

    /// Called on a base when a class derives from it. This one does nothing.
    #[classmethod("()")]
    fn __init_subclass__(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult<()> {
        match args.len() {
            _ if args.has_keywords() => {
                raise!(vm, TypeError, "{}.__init_subclass__() takes no keyword arguments", class.qualname())
            }
            0 => Ok(()),
            given => {
                raise!(vm, TypeError, "{}.__init_subclass__() takes no arguments ({given} given)", class.qualname())
            }
        }
    }

    /// Let an abstract class decide `issubclass`. This one leaves it undecided.
    #[classmethod("(object, /)")]
    fn __subclasshook__(_: &Value, _: &Value) -> Value {
        Value::not_implemented()
    }
}
