//! `types.SimpleNamespace`.

use crate::prelude::*;

/// An object that holds nothing but its attributes.
#[class(name = "types.SimpleNamespace", subclassable, dict, methods(namespace_methods))]
pub struct Namespace(Object);

impl Namespace {
    pub fn new() -> Ref<Self> {
        Self(Object::NEW).create()
    }

    pub fn dict(&self) -> Ref<Dict> {
        self.0.instance_dict().expect("a namespace has a dict")
    }
}

#[methods]
mod namespace_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args<'_>) -> Ref<Namespace> {
        Namespace(Object::NEW).create_as(class)
    }

    #[init("(mapping_or_iterable=(), /, **kwargs)")]
    fn init(vm: &Vm, this: &Namespace, initial: Option<&Value>, keywords: Kwargs<'_>) -> PyResult<()> {
        if let Some(initial) = initial {
            let initial = vm.call_one(&Dict::class().as_value(), initial)?;
            let initial = initial.downcast::<Dict>().expect("`dict` makes a dict");
            if !initial.keys().all(|key| key.is_a::<Str>()) {
                return raise!(vm, TypeError, "keywords must be strings");
            }
            this.dict().update_from_dict(vm, initial)?;
        }
        keywords.iter().for_each(|(name, value)| this.dict().set_str(name, value.clone()));
        Ok(())
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Namespace) -> PyResult<String> {
        let name = if this.is_exact() { "namespace".into() } else { this.0.class().name() };
        let contents = vm.guard_repr(this, || {
            let mut parts = Vec::new();
            for (key, value) in this.dict().copy().items() {
                if let Some(key) = key.downcast::<Str>().filter(|key| !key.is_empty()) {
                    parts.push(format!("{key}={}", vm.repr(&value)?));
                }
            }
            Ok(parts.join(", "))
        })?;
        Ok(format!("{name}({})", contents.as_deref().unwrap_or("...")))
    }

    #[slot]
    fn compare(vm: &Vm, this: &Namespace, other: &Namespace, op: CompareOp) -> PyResult {
        if op.is_equality() {
            vm.compare(this.dict().value(), other.dict().value(), op)
        } else {
            Ok(Value::not_implemented())
        }
    }

    #[method]
    fn __reduce__(this: &Namespace) -> Ref<Tuple> {
        tuple![this.0.class(), Tuple::empty(), this.dict()]
    }

    /// Return a copy in which the named attributes have new values.
    #[method("(**changes)")]
    fn __replace__(vm: &Vm, this: &Namespace, changes: Kwargs<'_>) -> PyResult {
        let copy = vm.call(&this.0.class().to_value(), &[])?;
        let Some(namespace) = copy.downcast::<Namespace>() else {
            let (class, found) = (this.0.class().full_name(), copy.class().full_name());
            return raise!(vm, TypeError, "expect types.SimpleNamespace type, but {class}() returned '{found}' object");
        };
        namespace.dict().update_from_dict(vm, &this.dict())?;
        namespace.dict().update_from_dict(vm, &changes.to_dict())?;
        Ok(copy)
    }
}
