//! The methods of modules.

use std::path::Path;

use scoria_object::prelude::*;

use crate::function::{call_annotate, check_annotate};
use crate::has_true_attribute;

fn origin_of(vm: &Vm, spec: &Value) -> PyResult<Option<Ref<Str>>> {
    let origin =
        has_true_attribute(vm, spec, intern!("has_location"))?.then(|| vm.lookup_attr(spec, intern!("origin")));
    Ok(origin.transpose()?.flatten().and_then(|origin| origin.into_ref().ok()))
}

/// Whether the module at `origin` lies beside the script, where it may hide one of the same name.
fn is_beside_script(vm: &Vm, origin: &Str) -> PyResult<bool> {
    let safe_path =
        vm.sys_attribute(intern!("flags")).map(|flags| has_true_attribute(vm, &flags, intern!("safe_path")));
    let first =
        vm.sys_attribute(intern!("path")).and_then(|path| path.downcast::<List>()?.get(0)?.into_ref::<Str>().ok());
    let (Some(first), false) = (first.map(|first| first.to_string()), safe_path.transpose()?.unwrap_or(false)) else {
        return Ok(false);
    };
    let (origin, script) =
        (origin.to_string(), if first.is_empty() { std::env::current_dir().unwrap_or_default() } else { first.into() });
    Ok(Path::new(&origin).ancestors().nth(if origin.ends_with("/__init__.py") { 2 } else { 1 }) == Some(&script))
}

#[cold]
fn missing_message(vm: &Vm, module: &Module, attribute: &Str) -> PyResult<String> {
    let Some(name) = module.dict().get_str(intern!("__name__")).and_then(|name| name.into_ref::<Str>().ok()) else {
        return Ok(format!("module has no attribute '{attribute}'"));
    };
    let missing = format!("module '{name}' has no attribute '{attribute}'");
    let Some(spec) = module.dict().get_str(intern!("__spec__")) else { return Ok(missing) };
    let origin = origin_of(vm, &spec)?;
    let may_hide = origin.as_ref().map_or(Ok(false), |origin| is_beside_script(vm, origin))?;
    let standard =
        vm.sys_attribute(intern!("stdlib_module_names")).filter(|names| may_hide && names.as_set().is_some());
    let hides_standard = standard.map_or(Ok(false), |names| vm.contains(&names, name.value()))?;
    let circular = "(most likely due to a circular import)";
    Ok(match (origin, has_true_attribute(vm, &spec, intern!("_initializing"))?) {
        (Some(origin), _) if hides_standard => format!(
            "{missing} (consider renaming '{origin}' since it has the same name as the standard library module named '{name}' \
             and prevents importing that standard library module)"
        ),
        (Some(origin), true) if may_hide => {
            format!(
                "{missing} (consider renaming '{origin}' if it has the same name as a library you intended to import)"
            )
        }
        (Some(origin), true) => {
            format!("partially initialized module '{name}' from '{origin}' has no attribute '{attribute}' {circular}")
        }
        (None, true) => format!("partially initialized {missing} {circular}"),
        _ => match vm.lookup_attr(&spec, intern!("_uninitialized_submodules"))? {
            Some(pending) if vm.contains(&pending, &attribute.as_value())? => {
                format!("cannot access submodule '{attribute}' of module '{name}' {circular}")
            }
            _ => missing,
        },
    })
}

/// `__dict__`, which a subclass may have replaced.
fn namespace(vm: &Vm, module: &Value) -> PyResult<Ref<Dict>> {
    vm.get_attr(module, intern!("__dict__"))?
        .into_ref()
        .or_else(|_| raise!(vm, TypeError, "<module>.__dict__ is not a dictionary"))
}

#[methods]
pub mod module_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args<'_>) -> Ref<Module> {
        Module::with_dict(class, Dict::new())
    }

    #[init("(name, doc=None)")]
    fn init(module: &Module, name: &Str, doc: Option<Value>) {
        module.set_up(name, doc.unwrap_or_default());
    }

    #[slot]
    fn __repr__(vm: &Vm, module: &Value) -> PyResult {
        vm.call_one(&vm.import_from("_frozen_importlib", "_module_repr")?, module)
    }

    #[slot]
    fn __getattribute__(vm: &Vm, module: &Module, name: &Str) -> PyResult {
        if let Some(found) = vm.generic_get_attr(&module.as_value(), name).catch(vm, &exc::AttributeError)?.flatten() {
            return Ok(found);
        }
        match module.dict().get_str(intern!("__getattr__")) {
            Some(fallback) => vm.call_one(&fallback, &name.as_value()),
            None => Err(vm.attribute_error(&module.as_value(), name, missing_message(vm, module, name)?)),
        }
    }

    /// Return the names in the module, or what its own `__dir__` returns.
    #[method]
    fn __dir__(vm: &Vm, module: &Value) -> PyResult {
        let dict = namespace(vm, module)?;
        dict.get_str(intern!("__dir__"))
            .map_or_else(|| Ok(dict.keys().collect::<Vec<_>>().into_value()), |list| vm.call(&list, &[]))
    }

    #[getter]
    fn __annotate__(vm: &Vm, module: &Value) -> PyResult {
        namespace(vm, module)?.set_default(vm, &intern!("__annotate__").as_value(), &Value::none())
    }

    #[setter]
    fn set___annotate__(vm: &Vm, module: &Value, annotate: Option<&Value>) -> PyResult<()> {
        let (dict, annotate) = (namespace(vm, module)?, check_annotate(vm, annotate)?);
        dict.set_str(intern!("__annotate__"), annotate.clone());
        annotate.non_none().and_then(|_| dict.remove_str(intern!("__annotations__")));
        Ok(())
    }

    #[getter]
    fn __annotations__(vm: &Vm, module: &Value) -> PyResult {
        let dict = namespace(vm, module)?;
        if let Some(annotations) = dict.get_str(intern!("__annotations__")) {
            return Ok(annotations);
        }
        let is_running =
            has_true_attribute(vm, &dict.get_str(intern!("__spec__")).unwrap_or_default(), intern!("_initializing"))?;
        let annotations = call_annotate(vm, &dict.get_str(intern!("__annotate__")).unwrap_or_default())?;
        if !is_running {
            dict.set_str(intern!("__annotations__"), annotations.clone());
        }
        Ok(annotations.into())
    }

    #[setter]
    fn set___annotations__(vm: &Vm, module: &Value, annotations: Option<&Value>) -> PyResult<()> {
        let (dict, name) = (namespace(vm, module)?, intern!("__annotations__"));
        match annotations {
            Some(annotations) => dict.set_str(name, annotations.clone()),
            None => drop(dict.remove_str(name).ok_or_else(|| vm.error(&exc::AttributeError, name))?),
        }
        dict.remove_str(intern!("__annotate__"));
        Ok(())
    }
}
