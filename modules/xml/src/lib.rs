//! `pyexpat`: an incremental, non-validating XML 1.0 parser with Expat's interface.

#![forbid(unsafe_code)]

mod declarations;
mod document;
mod dtd;
mod element;
mod errors;
mod input;
mod parser;
mod scan;
mod tree;

use scoria_object::prelude::*;

use crate::errors::CODES;
use crate::parser::{ERROR, Parser};

pub static MODULES: &[&ModuleDef] = &[&MODULE, &tree::MODULE];

/// The release of Expat whose interface this offers.
const VERSION: [i32; 3] = [2, 6, 0];

static MODULE: ModuleDef = ModuleDef {
    name: "pyexpat",
    doc: "Event-driven XML parsing.",
    tables: &[&functions::TABLE],
    initialize,
    ..ModuleDef::EMPTY
};

fn submodule(parent: &Module, name: &str) -> Ref<Module> {
    let full_name = Str::new(&format!("pyexpat.{name}"));
    let module = Module::new(&full_name);
    scoria_object::RUNTIME.modules().set_str(&full_name, module.to_value());
    parent.add(name, module.to_value());
    module
}

fn add_numbered(module: &Module, prefix: &str, names: &[&str]) {
    for (number, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        module.add(&format!("{prefix}_{name}"), number);
    }
}

fn initialize(vm: &Vm, module: &Module) -> PyResult<()> {
    module.add("error", ERROR.class(vm)?.to_value());
    module.add("ExpatError", ERROR.class(vm)?.to_value());
    module.add("XMLParserType", Parser::class().to_value());
    let [major, minor, micro] = VERSION;
    module.add("EXPAT_VERSION", format!("expat_{major}.{minor}.{micro}"));
    module.add("version_info", tuple![major, minor, micro]);
    module.add("native_encoding", "UTF-8");
    let features = [tuple!["sizeof(XML_Char)", 1], tuple!["XML_DTD", 0], tuple!["XML_NS", 0], tuple!["XML_GE", 0]];
    module.add("features", List::from_vec(features.map(Value::from).into()));
    add_numbered(module, "XML_PARAM_ENTITY_PARSING", &["NEVER", "UNLESS_STANDALONE", "ALWAYS"]);

    let model = submodule(module, "model");
    add_numbered(&model, "XML_CTYPE", &["", "EMPTY", "ANY", "MIXED", "NAME", "CHOICE", "SEQ"]);
    add_numbered(&model, "XML_CQUANT", &["NONE", "OPT", "REP", "PLUS"]);

    let (errors, codes, messages) = (submodule(module, "errors"), Dict::new(), Dict::new());
    for &(code, name, message) in CODES {
        errors.add(&format!("XML_ERROR_{name}"), message);
        codes.define(message, code.number());
        messages.set(vm, &Value::int(code.number() as i64), Str::new(message).into())?;
    }
    errors.add("codes", codes);
    errors.add("messages", messages);
    Ok(())
}

#[methods]
mod functions {
    /// Make a parser for one document.
    #[function("(encoding=None, namespace_separator=None, intern=...)", name = "ParserCreate")]
    fn create(
        vm: &Vm,
        encoding: Option<&str>,
        separator: Option<&Value>,
        intern: Option<&Value>,
    ) -> PyResult<Ref<Parser>> {
        let separator = match separator.map(|given| (given, given.downcast::<Str>())) {
            None => None,
            Some((_, Some(text))) if text.to_str(vm)?.len() <= 1 => Some(text.to_str(vm)?.to_owned()),
            Some((_, Some(_))) => {
                return raise!(vm, ValueError, "namespace_separator must be at most one character, omitted, or None");
            }
            Some((given, None)) => {
                let kind = given.type_name();
                return raise!(
                    vm,
                    TypeError,
                    "ParserCreate() argument 'namespace_separator' must be str or None, not {kind}"
                );
            }
        };
        let intern = intern.cloned().unwrap_or_else(|| Dict::new().into());
        if !intern.is_none() && !intern.is_a::<Dict>() {
            return raise!(vm, TypeError, "intern must be a dictionary");
        }
        Ok(Parser::new(document::State::new(vm, encoding)?, Default::default(), separator, intern))
    }

    /// The message for an error code.
    #[function("(code, /)", name = "ErrorString")]
    fn error_string(code: i64) -> Value {
        parser::text(CODES.iter().find(|entry| entry.0.number() as i64 == code).map(|entry| entry.2))
    }
}
