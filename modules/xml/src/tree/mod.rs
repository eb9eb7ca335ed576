//! `_elementtree`: the tree, and the parser and builder that make one.

mod builder;
mod element;
mod parser;
mod walk;

use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use builder::{FACTORIES, TreeBuilder};
use element::Element;

pub static PARSE_ERROR: ModuleError = ModuleError::new("xml.etree.ElementTree.ParseError", &exc::SyntaxError);

pub static MODULE: ModuleDef = ModuleDef {
    name: "_elementtree",
    doc: "The classes behind xml.etree.ElementTree.",
    tables: &[&functions::TABLE],
    classes: &[Element::class, TreeBuilder::class, parser::TreeParser::class],
    initialize: |vm, module| PARSE_ERROR.class(vm).map(|class| module.add("ParseError", class)),
};

#[methods]
mod functions {
    /// Make an element, and append it to `parent`.
    #[function("(parent, tag, attrib=<unrepresentable>, /, **extra)", name = "SubElement")]
    fn sub_element(
        vm: &Vm,
        parent: &Element,
        tag: Value,
        given: Option<&Dict>,
        extra: Kwargs,
    ) -> PyResult<Ref<Element>> {
        let child = Element::new(tag, element::merged_attributes(vm, given, extra)?);
        parent.children().append(vm, child.to_value()).map(|()| child)
    }

    /// Choose what makes comments and processing instructions by default, and return the previous choice.
    #[function("(comment_factory, pi_factory, /)")]
    fn _set_factories(vm: &Vm, comment: &Value, instruction: &Value) -> PyResult<(Value, Value)> {
        for (kind, factory) in [("Comment", comment), ("PI", instruction)] {
            if !factory.is_none() && !factory.is_callable() {
                return raise!(vm, TypeError, "{kind} factory must be callable, not {}", factory.type_name());
            }
        }
        let swap = |index: usize, factory: &Value| FACTORIES[index].replace(factory.non_none().cloned()).into_value();
        Ok((swap(0, comment), swap(1, instruction)))
    }
}
