//! The `class` statement.

use scoria_object::CellObject;
use scoria_object::native::OwnedArgs;
use scoria_object::prelude::*;
use scoria_object::types::most_derived_metaclass;

/// The bases with each `__mro_entries__` applied, or `None` if no base has one.
fn resolve_bases(vm: &Vm, written: &Ref<Tuple>) -> PyResult<Option<Ref<Tuple>>> {
    let mut resolved: Option<Vec<Value>> = None;
    for (index, base) in written.iter().enumerate() {
        let hook = if base.is_a::<Type>() { None } else { vm.lookup_attr(base, intern!("__mro_entries__"))? };
        let Some(hook) = hook else {
            resolved.iter_mut().for_each(|resolved| resolved.push(base.clone()));
            continue;
        };
        let Ok(entries) = vm.call_one(&hook, written.value())?.into_ref::<Tuple>() else {
            return raise!(vm, TypeError, "__mro_entries__ must return a tuple");
        };
        resolved.get_or_insert_with(|| written[..index].to_vec()).extend_from_slice(&entries);
    }
    Ok(resolved.map(Tuple::from_vec))
}

fn prepare(vm: &Vm, metaclass: &Value, arguments: Args<'_>) -> PyResult {
    let hook =
        if metaclass.is(&Type::class().as_value()) { None } else { vm.lookup_attr(metaclass, intern!("__prepare__"))? };
    let namespace = hook.map_or_else(|| Ok(Dict::with_capacity(10).into()), |hook| vm.call_with(&hook, arguments))?;
    if namespace.class().slot(slots::GETITEM).is_none() {
        let name = metaclass.downcast::<Type>().map_or("<metaclass>".into(), Type::name);
        return raise!(vm, TypeError, "{name}.__prepare__() must return a mapping, not {}", namespace.type_name());
    }
    Ok(namespace)
}

/// Checks that the metaclass passed on the cell through which methods see `__class__`.
fn check_class_cell(vm: &Vm, cell: &CellObject, name: &Value, class: &Value) -> PyResult<()> {
    let subject = || Ok(format!("defining {} as {}", vm.repr(name)?, vm.repr(class)?));
    match cell.contents.get() {
        Some(seen) if seen.is(class) => Ok(()),
        Some(seen) => raise!(vm, TypeError, "__class__ set to {} {}", vm.repr(&seen)?, subject()?),
        None => {
            raise!(vm, RuntimeError, "__class__ not set {}. Was __classcell__ propagated to type.__new__?", subject()?)
        }
    }
}

#[methods]
pub mod functions {
    /// Run a class body and make the class.
    #[function("(func, name, /, *bases, metaclass=<unrepresentable>, **kwds)")]
    fn __build_class__(vm: &Vm, args: Args<'_>) -> PyResult {
        let [body, name, written @ ..] = args.positional() else {
            return raise!(vm, TypeError, "__build_class__: not enough arguments");
        };
        let Some(body) = body.downcast::<Function>() else {
            return raise!(vm, TypeError, "__build_class__: func must be a function");
        };
        if !name.is_a::<Str>() {
            return raise!(vm, TypeError, "__build_class__: name is not a string");
        }
        let written = Tuple::from_slice(written);
        let resolved = resolve_bases(vm, &written)?;
        let bases = resolved.as_ref().unwrap_or(&written);
        let implied = || bases.first().map_or(Type::class(), Value::class).to_value();
        let mut metaclass = args.kwargs().get("metaclass").cloned().unwrap_or_else(implied);
        if let Some(class) = metaclass.downcast() {
            metaclass = most_derived_metaclass(vm, class, bases)?.into();
        }
        let with_keywords =
            |positional: &[Value]| OwnedArgs::new(positional, args.keywords().filter(|(name, _)| *name != "metaclass"));
        let namespace = prepare(vm, &metaclass, with_keywords(&[name.clone(), bases.to_value()]).as_args())?;
        let cell = scoria_interp::run_with_locals(vm, body, &namespace)?;
        if resolved.is_some() {
            vm.set_item(&namespace, &intern!("__orig_bases__").as_value(), written.value())?;
        }
        let class = vm.call_with(&metaclass, with_keywords(&[name.clone(), bases.to_value(), namespace]).as_args())?;
        if let Some(cell) = cell.downcast().filter(|_| class.is_a::<Type>()) {
            check_class_cell(vm, cell, name, &class)?;
        }
        Ok(class)
    }
}
