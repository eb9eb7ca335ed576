//! What a failed import tells the programmer.

use std::path::Path;

use scoria_interp::Frame;
use scoria_object::Traceback;
use scoria_object::prelude::*;

use crate::config::Config;

/// Drops from the current traceback the runs of `importlib` frames that say nothing about the error.
pub fn hide_importlib_frames(vm: &Vm) {
    let exception = vm.take_error();
    let always = exception.header().class().is_subtype_of(&exc::ImportError);
    let (mut kept, mut run_start) = (Vec::<Ref<Traceback>>::new(), 0);
    for entry in std::iter::successors(exception.traceback.get(), |entry| entry.next.get()) {
        let code = entry.frame.downcast::<Frame>().map(Frame::code).filter(|code| {
            ["<frozen importlib._bootstrap>", "<frozen importlib._bootstrap_external>"]
                .iter()
                .any(|name| *code.filename() == **name)
        });
        kept.push(entry);
        match code.filter(|_| Config::get().verbose == 0) {
            Some(code) if always || *code.name == *"_call_with_frames_removed" => kept.truncate(run_start),
            Some(_) => {}
            None => run_start = kept.len(),
        }
    }
    exception.traceback.set(kept.into_iter().rev().fold(None, |next, entry| {
        entry.next.set(next);
        Some(entry)
    }));
    let Raised = vm.restore_error(exception);
}

/// Whether a file beside the main script could be hiding another module of its name.
fn may_shadow(vm: &Vm, origin: &Str) -> bool {
    let origin = origin.to_string();
    let origin = Path::new(origin.strip_suffix("/__init__.py").unwrap_or(&origin));
    let first =
        vm.sys_attribute(intern!("path")).and_then(|path| path.downcast::<List>()?.get(0)?.into_ref::<Str>().ok());
    let first = first
        .and_then(|first| if first.is_empty() { std::env::current_dir().ok() } else { Some(first.to_string().into()) });
    !Config::get().safe_path && first.is_some() && origin.parent() == first.as_deref()
}

pub fn cannot_import(vm: &Vm, module: &Value, package: Option<Ref<Str>>, name: &Str) -> PyResult {
    let string =
        |object: &Value, name| Ok(vm.lookup_attr(object, name)?.and_then(|value| value.into_ref::<Str>().ok()));
    let spec = vm.lookup_attr(module, intern!("__spec__"))?;
    let mut origin = None;
    if let Some(spec) = &spec
        && vm.truth(&vm.lookup_attr(spec, intern!("has_location"))?.unwrap_or_default())?
    {
        origin = string(spec, intern!("origin"))?;
    }
    let shadows = origin.as_ref().is_some_and(|origin| may_shadow(vm, origin));
    if origin.is_none() && module.is_a::<Module>() {
        origin = string(module, intern!("__file__"))?;
    }
    let title = package.clone().unwrap_or_else(|| Str::new("<unknown module name>"));
    let in_library =
        match vm.sys_attribute(intern!("stdlib_module_names")).filter(|names| shadows && names.as_set().is_some()) {
            Some(names) => vm.contains(&names, title.value())?,
            None => false,
        };
    let (wanted, title, is_partial) =
        (vm.repr(&name.as_value())?, vm.repr(title.value())?, super::is_initializing(vm, spec.as_ref())?);
    let circular = format!("partially initialized module {title} (most likely due to a circular import)");
    let source = match &origin {
        Some(origin) if in_library => format!(
            "{title} (consider renaming '{origin}' since it has the same name as the standard library module named \
             {title} and prevents importing that standard library module)"
        ),
        Some(origin) if is_partial && shadows => format!(
            "{title} (consider renaming '{origin}' if it has the same name as a library you intended to import)"
        ),
        Some(origin) if is_partial => format!("{circular} ({origin})"),
        Some(origin) => format!("{title} ({origin})"),
        None if is_partial => circular,
        None => format!("{title} (unknown location)"),
    };
    let exception =
        vm.new_exception(&exc::ImportError, &[format!("cannot import name {wanted} from {source}").into_value()])?;
    if let Some(failure) = exception.value().downcast::<exc::ImportFailure>() {
        failure.name.set(package.into_value());
        failure.path.set(origin.into_value());
        failure.name_from.set(name.to_value());
    }
    Err(vm.throw(exception))
}
