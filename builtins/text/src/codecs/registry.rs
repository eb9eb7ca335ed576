//! The codecs and the error handlers that are known by name.

use std::cell::OnceCell;

use scoria_object::BuiltinFunction;
use scoria_object::prelude::*;

use super::handlers::standard;

pub struct Registry {
    /// The functions that find a codec by its name.
    pub search_path: Ref<List>,
    pub cache: Ref<Dict>,
    pub error_handlers: Ref<Dict>,
}

static REGISTRY: Global<OnceCell<Registry>> = Global::new(OnceCell::new());

pub fn registry() -> &'static Registry {
    REGISTRY.get_or_init(|| {
        let error_handlers = Dict::new();
        for handler in standard::TABLE.functions {
            let function = BuiltinFunction::new(handler, Value::none(), Value::none());
            error_handlers.define(handler.name.trim_end_matches("_errors"), function);
        }
        Registry { search_path: List::new(), cache: Dict::new(), error_handlers }
    })
}

pub fn is_standard_handler(name: &str) -> bool {
    standard::TABLE.functions.iter().any(|handler| handler.name.trim_end_matches("_errors") == name)
}

pub fn lookup_error(vm: &Vm, name: &str) -> PyResult {
    vm.ensure_room(8 * name.len())?;
    let handler = registry().error_handlers.get_str(&Str::intern(name));
    handler.ok_or_else(|| vm.error(&exc::LookupError, format_args!("unknown error handler name '{name}'")))
}

/// Done on first need, which keeps it out of start-up.
pub fn register_standard_search(vm: &Vm) -> PyResult<()> {
    if registry().search_path.is_empty() { vm.import("encodings").map(drop) } else { Ok(()) }
}

/// `codecs.lookup`.
pub fn lookup(vm: &Vm, encoding: &str) -> PyResult<Ref<Tuple>> {
    // The name is copied, in words and then whole.
    vm.ensure_room(32 * encoding.len())?;
    let words = encoding.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter(|word| !word.is_empty());
    let name = Str::intern(&words.collect::<Vec<_>>().join("_").to_ascii_lowercase());
    if let Some(Ok(known)) = registry().cache.get_str(&name).map(Value::into_ref) {
        return Ok(known);
    }
    register_standard_search(vm)?;
    for search in registry().search_path.iter() {
        match vm.call_one(&search, name.value())?.into_ref::<Tuple>() {
            Err(nothing) if nothing.is_none() => {}
            Ok(codec) if codec.len() == 4 => {
                registry().cache.set_str(&name, codec.clone());
                return Ok(codec);
            }
            _ => return raise!(vm, TypeError, "codec search functions must return 4-tuples"),
        }
    }
    raise!(vm, LookupError, "unknown encoding: {encoding}")
}

/// A codec between strings and bytes. `alternative` is what to suggest for any other.
pub fn lookup_text(vm: &Vm, encoding: &str, alternative: Option<&str>) -> PyResult<Ref<Tuple>> {
    let codec = lookup(vm, encoding)?;
    match vm.lookup_attr(codec.value(), intern!("_is_text_encoding"))? {
        Some(is_text) if !vm.truth(&is_text)? => {
            let advice = alternative.map(|function| format!("; use {function} to handle arbitrary codecs"));
            raise!(vm, LookupError, "'{encoding}' is not a text encoding{}", advice.unwrap_or_default())
        }
        _ => Ok(codec),
    }
}

#[derive(Clone, Copy)]
pub enum Direction {
    Encode,
    Decode,
}

/// Calls one of a codec's two functions, and returns what it made.
pub fn apply(
    vm: &Vm,
    codec: &Tuple,
    direction: Direction,
    input: &Value,
    encoding: &str,
    errors: Option<&str>,
) -> PyResult {
    let (activity, function) = [("encoding", "encoder"), ("decoding", "decoder")][direction as usize];
    let arguments = [input.clone(), errors.try_into_value(vm)?];
    let Ok(result) = vm.call(&codec[direction as usize], &arguments[..1 + usize::from(errors.is_some())]) else {
        let (error, note) = (vm.take_error(), format!("{activity} with '{encoding}' codec failed"));
        vm.call_method(error.value(), intern!("add_note"), &[note.into_value()])?;
        return Err(vm.restore_error(error));
    };
    match result.downcast::<Tuple>().map(Tuple::as_slice) {
        Some([output, _]) => Ok(output.clone()),
        _ => raise!(vm, TypeError, "{function} must return a tuple (object, integer)"),
    }
}
