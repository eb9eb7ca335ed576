//! `_warnings`: filtering warnings. Showing them is left to the `warnings` module.

use std::cell::LazyCell;

use scoria_interp::frames::{CallSite, call_stack};
use scoria_object::RUNTIME;
use scoria_object::prelude::*;

use crate::context::Variable;
use crate::thread::lock::Reentrant;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_warnings",
    doc: "The filtering of warnings.",
    tables: &[&functions::TABLE],
    classes: &[],
    initialize: |_, module| {
        module.add("filters", STATE.filters.get());
        module.add("_onceregistry", STATE.once_registry.get());
        module.add("_defaultaction", STATE.default_action.get());
        module.add("_warnings_context", &STATE.context);
        Ok(())
    },
};

/// The first three follow the attributes of `warnings` once that has been imported.
struct State {
    filters: Field,
    once_registry: Field,
    default_action: Field,
    context: Ref<Variable>,
    filters_version: Cell<i64>,
}

static LOCK: Global<Reentrant> = Global::new(Reentrant::new());
static STATE: Global<LazyCell<State>> = Global::new(LazyCell::new(|| {
    let ignored =
        [&exc::DeprecationWarning, &exc::PendingDeprecationWarning, &exc::ImportWarning, &exc::ResourceWarning];
    let filters = List::from_slice(&[tuple!["default", (), &exc::DeprecationWarning, "__main__", 0].into()]);
    ignored.into_iter().for_each(|category| filters.push(tuple!["ignore", (), category, (), 0]));
    State {
        filters: Field::new(filters),
        once_registry: Field::new(Dict::new()),
        default_action: Field::new(Str::intern("default")),
        context: Variable::new(Str::new("_warnings_context"), None),
        filters_version: Cell::new(0),
    }
}));

pub(crate) fn release_after_fork() {
    LOCK.release_if_held_elsewhere();
}

fn setting<T: Class>(vm: &Vm, name: &Str, kept: &Field) -> PyResult<Result<Ref<T>, Value>> {
    if let Some(module) = RUNTIME.modules().get_str(intern!("warnings"))
        && let Some(current) = vm.lookup_attr(&module, name)?
    {
        kept.set(current);
    }
    Ok(kept.get().into_ref())
}

fn current_filters(vm: &Vm) -> PyResult<Ref<List>> {
    if let Some(context) = STATE.context.value_now(vm)?.filter(|context| !context.is_none()) {
        let filters = vm.get_attr(&context, intern!("_filters"))?;
        return filters
            .into_ref()
            .or_else(|_| raise!(vm, ValueError, "_filters of warnings._warnings_context must be a list"));
    }
    setting(vm, intern!("filters"), &STATE.filters)?
        .or_else(|_| raise!(vm, ValueError, "_warnings.filters must be a list"))
}

fn pattern_matches(vm: &Vm, pattern: &Value, text: &Value) -> PyResult<bool> {
    match pattern.downcast_exact::<Str>() {
        _ if pattern.is_none() => Ok(true),
        Some(literal) => text.downcast::<Str>().map_or_else(
            || raise!(vm, TypeError, "Can't compare str and {}", text.type_name()),
            |text| Ok(text == literal),
        ),
        None => vm.truth(&vm.call_method(pattern, intern!("match"), std::slice::from_ref(text))?),
    }
}

/// Whether `key` is in the registry, which is first emptied if the filters have changed since it was used.
fn is_registered(vm: &Vm, registry: &Dict, key: &Value) -> PyResult<bool> {
    if registry.get_str(intern!("version")).and_then(|version| version.as_i64()) != Some(STATE.filters_version.get()) {
        registry.clear();
        registry.define("version", STATE.filters_version.get());
    }
    registry.get(vm, key)?.map_or(Ok(false), |seen| vm.truth(&seen))
}

/// Where a warning is said to come from.
pub struct Place {
    pub filename: Ref<Str>,
    pub line: i64,
    pub module: Value,
    pub registry: Option<Ref<Dict>>,
}

impl Place {
    /// A place in a file, in the module that has the file's name.
    pub fn in_file(filename: &Str, line: i64) -> Self {
        let module = match filename.len() {
            0 => Str::new("<unknown>"),
            length @ 3.. if filename.text().slice(length - 3..length) == ".py" => filename.substring(0..length - 3),
            _ => filename.to_ref(),
        };
        Self { filename: filename.to_ref(), line, module: module.into(), registry: None }
    }

    /// The frame `level` calls up, not counting the import machinery or files that start with one of `skipped`.
    fn of_caller(vm: &Vm, level: isize, skipped: &[&Str]) -> PyResult<Self> {
        let is_machinery = |site: &CallSite| {
            site.code.filename().as_str().is_some_and(|name| name.contains("importlib") && name.contains("_bootstrap"))
        };
        let is_skipped = |site: &CallSite| {
            let name = site.code.filename();
            skipped.iter().any(|prefix| name.text().chars().take(prefix.len()).eq(prefix.text().chars()))
        };
        let mut stack = call_stack(vm);
        let site = match stack.next() {
            innermost if level <= 1 => innermost,
            Some(innermost) if is_machinery(&innermost) => stack.nth(level as usize - 2),
            _ => stack.filter(|site| !is_machinery(site) && !is_skipped(site)).nth(level as usize - 2),
        };
        let (globals, filename, line) = match site {
            Some(site) => (site.globals.clone(), site.code.filename(), site.line().into()),
            None => (RUNTIME.sys().to_ref(), Str::new("<sys>"), 0),
        };
        let registry = globals.set_default(vm, &intern!("__warningregistry__").as_value(), Dict::new().value())?;
        let module = globals.get_str(intern!("__name__")).filter(|name| name.is_none() || name.is_a::<Str>());
        Ok(Self {
            filename,
            line,
            module: module.unwrap_or_else(|| "<string>".into_value()),
            registry: as_registry(vm, &registry)?,
        })
    }

    /// The action of the first filter that applies, and that filter.
    fn action(&self, vm: &Vm, category: &Value, text: &Value) -> PyResult<(Ref<Str>, Value)> {
        for (index, filter) in current_filters(vm)?.iter().enumerate() {
            let Some([action, message, class, module, line]) = filter.downcast::<Tuple>().map(Tuple::as_slice) else {
                return raise!(vm, ValueError, "_warnings.filters item {index} isn't a 5-tuple");
            };
            let Some(action) = action.downcast::<Str>() else {
                return raise!(vm, TypeError, "action must be a string, not '{}'", action.type_name());
            };
            if pattern_matches(vm, message, text)?
                && pattern_matches(vm, module, &self.module)?
                && vm.is_subclass(category, class)?
                && [0, self.line].contains(&vm.to_integer(line, "ssize_t")?)
            {
                return Ok((action.to_ref(), filter.clone()));
            }
        }
        let refuse = |other: Value| {
            raise!(vm, TypeError, "_warnings.defaultaction must be a string, not '{}'", other.type_name())
        };
        Ok((setting(vm, intern!("defaultaction"), &STATE.default_action)?.or_else(refuse)?, Value::none()))
    }

    /// Applies the filters and the registries, and says whether the warning is to be shown.
    fn admits(&self, vm: &Vm, warning: &Value, category: &Value, text: &Value) -> PyResult<bool> {
        let key = tuple![text, category, self.line];
        if self.registry.as_ref().map_or(Ok(false), |registry| is_registered(vm, registry, key.value()))? {
            return Ok(false);
        }
        let (action, filter) = self.action(vm, category, text)?;
        let registry = match action.as_str().unwrap_or_default() {
            "ignore" => return Ok(false),
            "always" | "all" => return Ok(true),
            "error" => {
                return Err(warning.clone().into_ref().map_or_else(
                    |_| vm.error(&exc::TypeError, "a warning must be an exception"),
                    |error| vm.throw(error),
                ));
            }
            "default" => None,
            "module" => self.registry.clone(),
            "once" if self.registry.is_some() => self.registry.clone(),
            "once" => {
                let refuse = |other: Value| {
                    raise!(vm, TypeError, "_warnings.onceregistry must be a dict, not '{}'", other.type_name())
                };
                Some(setting(vm, intern!("onceregistry"), &STATE.once_registry)?.or_else(refuse)?)
            }
            _ => {
                return raise!(
                    vm,
                    RuntimeError,
                    "Unrecognized action ({}) in warnings.filters:\n {}",
                    vm.repr(action.value())?,
                    vm.repr(&filter)?
                );
            }
        };
        self.registry.iter().try_for_each(|registry| registry.set(vm, key.value(), Value::bool(true)))?;
        let (Some(registry), key) = (registry, tuple![text, category]) else { return Ok(true) };
        let is_new = !is_registered(vm, &registry, key.value())?;
        registry.set(vm, key.value(), Value::bool(true)).map(|()| is_new)
    }

    /// Issues a warning from here. `message` is a `Warning`, or the argument for one of `category`.
    pub fn warn(&self, vm: &Vm, category: &Value, message: &Value, source: Option<&Value>) -> PyResult<()> {
        // A module's name is `None` only while the runtime is being torn down.
        if self.module.is_none() {
            return Ok(());
        }
        let (warning, category, text) = match message.class().is_subtype_of(&exc::Warning) {
            true => (message.clone(), message.class().to_value(), vm.str(message)?.into()),
            false => (vm.call_one(category, message)?, category.clone(), message.clone()),
        };
        LOCK.acquire_uninterrupted(vm);
        let admitted = self.admits(vm, &warning, &category, &text);
        LOCK.release(vm);
        if admitted? { self.show(vm, &warning, &category, source) } else { Ok(()) }
    }

    fn show(&self, vm: &Vm, warning: &Value, category: &Value, source: Option<&Value>) -> PyResult<()> {
        let mut module = RUNTIME.modules().get_str(intern!("warnings"));
        if module.is_none() && !RUNTIME.finalizing.get() {
            module = vm.import("warnings").catch(vm, &exc::ImportError)?;
        }
        let module = module.unwrap_or_default();
        if let Some(show) = vm.lookup_attr(&module, intern!("_showwarnmsg"))? {
            if !show.is_callable() {
                return raise!(vm, TypeError, "warnings._showwarnmsg() must be set to a callable");
            }
            let details = tuple![warning, category, &self.filename, self.line, (), (), source];
            return vm.call_one(&show, &vm.call_method(&module, intern!("WarningMessage"), &details)?).map(drop);
        }
        let name = vm.str(&vm.get_attr(category, intern!("__name__"))?)?;
        let line = format!("{}:{}: {name}: {}\n", self.filename, self.line, vm.str(warning)?);
        let stream = vm.sys_attribute(intern!("stderr")).unwrap_or_default();
        vm.call_method(&stream, intern!("write"), &[line.into_value()]).catch(vm, &exc::Exception).map(drop)
    }
}

fn as_registry(vm: &Vm, registry: &Value) -> PyResult<Option<Ref<Dict>>> {
    registry
        .non_none()
        .map(|given| given.clone().into_ref().or_else(|_| raise!(vm, TypeError, "'registry' must be a dict or None")))
        .transpose()
}

pub(crate) fn warn_from_runtime(
    vm: &Vm,
    category: &Type,
    message: &str,
    level: usize,
    source: Option<&Value>,
) -> PyResult<()> {
    Place::of_caller(vm, level as isize, &[])?.warn(vm, &category.as_value(), &message.into_value(), source)
}

#[methods]
mod functions {
    /// Issue a warning, which the filters may ignore, show or raise.
    #[function("(message, category=None, stacklevel=1, source=None, *, skip_file_prefixes=())")]
    fn warn(
        vm: &Vm,
        message: &Value,
        category: Option<Value>,
        level: isize,
        source: Option<&Value>,
        skipped: Option<&Tuple>,
    ) -> PyResult<()> {
        let own = message.class().is_subtype_of(&exc::Warning).then(|| message.class().to_value());
        let category = own.or(category).unwrap_or_else(|| exc::UserWarning.to_value());
        if !category.downcast::<Type>().is_some_and(|class| class.is_subtype_of(&exc::Warning)) {
            return raise!(vm, TypeError, "category must be a Warning subclass, not '{}'", category.type_name());
        }
        let refuse =
            |other: &Value| raise!(vm, TypeError, "Found non-str '{}' in skip_file_prefixes.", other.type_name());
        let prefixes = skipped.iter().flat_map(|prefixes| prefixes.iter());
        let skipped: Vec<_> = prefixes
            .map(|prefix| prefix.downcast::<Str>().map_or_else(|| refuse(prefix), Ok))
            .collect::<PyResult<_>>()?;
        Place::of_caller(vm, if skipped.is_empty() { level } else { level.max(2) }, &skipped)?
            .warn(vm, &category, message, source)
    }

    /// Issue a warning from a given place.
    #[function(
        "(message, category, filename, lineno, module=<unrepresentable>, registry=None, module_globals=None, source=None)"
    )]
    fn warn_explicit(
        vm: &Vm,
        message: &Value,
        category: &Value,
        filename: &Str,
        line: i32,
        module: Option<Value>,
        registry: Option<Value>,
        globals: Option<&Value>,
        source: Option<&Value>,
    ) -> PyResult<()> {
        if let Some(other) = globals.filter(|globals| !globals.is_a::<Dict>()) {
            return raise!(vm, TypeError, "module_globals must be a dict, not '{}'", other.type_name());
        }
        if let Some(globals) = globals {
            // Lets the line be shown even if only the module's loader can find the source.
            vm.call_one(&vm.import_from("_frozen_importlib_external", "_bless_my_loader")?, globals)?;
            vm.call(&vm.import_from("linecache", "lazycache")?, &tuple![filename, globals])?;
        }
        let place = Place::in_file(filename, line.into());
        let registry = as_registry(vm, &registry.unwrap_or_default())?;
        Place { module: module.unwrap_or(place.module), registry, ..place }.warn(vm, category, message, source)
    }

    #[function]
    fn _filters_mutated_lock_held(vm: &Vm) -> PyResult<()> {
        if !LOCK.is_owned(vm) {
            return raise!(vm, RuntimeError, "warnings lock is not held");
        }
        STATE.filters_version.set(STATE.filters_version.get() + 1);
        Ok(())
    }

    #[function]
    fn _acquire_lock(vm: &Vm) {
        LOCK.acquire_uninterrupted(vm);
    }

    #[function]
    fn _release_lock(vm: &Vm) -> PyResult<()> {
        if LOCK.release(vm) { Ok(()) } else { raise!(vm, RuntimeError, "cannot release un-acquired lock") }
    }
}
