//! The methods of `super`.

use scoria_object::builtin::descriptor::Super;
use scoria_object::prelude::*;

/// The class whose MRO `super(class, instance)` searches.
fn searched_class(vm: &Vm, class: &Type, instance: &Value) -> PyResult<Ref<Type>> {
    let as_class = instance.downcast::<Type>();
    if let Some(found) = as_class.into_iter().chain([instance.class()]).find(|candidate| candidate.is_subtype_of(class))
    {
        return Ok(found.to_ref());
    }
    let claimed = vm.lookup_attr(instance, intern!("__class__"))?.and_then(|claimed| claimed.into_ref::<Type>().ok());
    claimed.filter(|claimed| claimed.is_subtype_of(class)).ok_or_else(|| {
        let found = as_class
            .map_or_else(|| format!("instance of {}", instance.type_name()), |class| format!("type {}", class.name()));
        let message =
            format!("super(type, obj): obj ({found}) is not an instance or subtype of type ({}).", class.name());
        vm.error(&exc::TypeError, message)
    })
}

fn bind(vm: &Vm, this: &Super, class: Ref<Type>, instance: Option<Value>) -> PyResult<()> {
    this.instance_class.set(instance.as_ref().map(|instance| searched_class(vm, &class, instance)).transpose()?);
    this.this_class.set(class);
    this.instance.set(instance);
    Ok(())
}

#[methods]
pub mod super_object_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args<'_>) -> Ref<Super> {
        Super::default().create_as(class)
    }

    #[init("(*args)")]
    fn init(vm: &Vm, this: &Super, args: &[Value]) -> PyResult<()> {
        let (class, instance) = match args {
            [] => scoria_interp::frames::implicit_super_arguments(vm)?,
            [class] => (class.clone(), Value::none()),
            [class, instance] => (class.clone(), instance.clone()),
            _ => return raise!(vm, TypeError, "super() expected at most 2 arguments, got {}", args.len()),
        };
        match class.into_ref() {
            Ok(class) => bind(vm, this, class, instance.non_none().cloned()),
            Err(other) if args.is_empty() => {
                raise!(vm, RuntimeError, "super(): __class__ is not a type ({})", other.type_name())
            }
            Err(other) => raise!(vm, TypeError, "super() argument 1 must be a type, not {}", other.type_name()),
        }
    }

    #[slot]
    fn __getattribute__(vm: &Vm, this: &Super, name: &Str) -> PyResult {
        if let (Some(after), Some(class), Some(instance)) =
            (this.this_class.get(), this.instance_class.get(), this.instance.get())
            && name != "__class__"
            && let Some(attribute) = class.lookup_after(&after, name)
        {
            return vm.bind(attribute, (!instance.is(class.value())).then_some(&instance), &class);
        }
        crate::plain_attribute(vm, &this.as_value(), name)
    }

    #[slot]
    fn __get__(vm: &Vm, this: &Super, instance: Option<&Value>, _: &Value) -> PyResult {
        match instance.filter(|_| !this.instance.is_set()) {
            Some(instance) => {
                vm.call(&this.header().class().to_value(), &[this.this_class.get_or_none(), instance.clone()])
            }
            None => Ok(this.to_value()),
        }
    }

    #[slot]
    fn __repr__(this: &Super) -> String {
        let class = this.this_class.get().map_or("NULL".into(), |class| class.name());
        let instance =
            this.instance_class.get().map_or_else(|| "NULL".to_owned(), |class| format!("<{} object>", class.name()));
        format!("<super: <class '{class}'>, {instance}>")
    }
}
