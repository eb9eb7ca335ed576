//! `_string`: the parser behind `str.format`, for `string.Formatter`.

use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;
use scoria_text::fields::{Accessor, Accessors, Key, Parsed, Template, split_field_name};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_string",
    doc: "The parser of format strings.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

/// Parses the next item from the front of the text, and leaves the rest.
type Step = fn(&mut Text) -> Parsed<Option<Value>>;

#[class(name = "formatteriterator", methods(iterator, self_iterator))]
struct Parser {
    head: Object,
    #[untraced]
    source: Ref<Str>,
    /// How many characters at the end are still to be parsed.
    left: Cell<usize>,
    #[untraced]
    step: Step,
}

#[methods]
mod iterator {
    #[slot]
    fn __next__(vm: &Vm, parser: &Parser) -> PyResult<Option<Value>> {
        let mut rest = parser.source.text().slice_from(parser.source.len() - parser.left.take());
        let item = (parser.step)(&mut rest).map_err(|message| vm.error(&exc::ValueError, message))?;
        parser.left.set(rest.len());
        Ok(item)
    }
}

fn next_piece(text: &mut Text) -> Parsed<Option<Value>> {
    let mut template = Template(*text);
    let piece = template.next_piece()?;
    *text = template.0;
    Ok(piece.map(|piece| match piece.field {
        Some(field) => tuple![piece.literal, field.name, field.spec, field.conversion.map(Str::from_char)].into(),
        None => tuple![piece.literal, (), (), ()].into(),
    }))
}

fn next_accessor(text: &mut Text) -> Parsed<Option<Value>> {
    let mut accessors = Accessors(*text);
    let accessor = accessors.next_accessor()?;
    *text = accessors.0;
    Ok(accessor.map(|accessor| match accessor {
        Accessor::Attribute(name) => (true, name).into_value(),
        Accessor::Item(key) => (false, key_value(key)).into_value(),
    }))
}

fn key_value(key: Key) -> Value {
    match key {
        Key::Index(index) => index.into_value(),
        Key::Name(name) => name.into_value(),
    }
}

fn expect_string(vm: &Vm, value: Value) -> PyResult<Ref<Str>> {
    value.into_ref().or_else(|other| raise!(vm, TypeError, "expected str, got {}", other.type_name()))
}

#[methods]
mod functions {
    /// Iterate over a template's pieces, as (literal, field name, spec, conversion).
    #[function("(template, /)")]
    fn formatter_parser(vm: &Vm, template: Value) -> PyResult<Ref<Parser>> {
        let source = expect_string(vm, template)?;
        Ok(Parser { head: Object::NEW, left: Cell::new(source.len()), source, step: next_piece }.create())
    }

    /// Return a field name's first part, and an iterator over the others as (is attribute, name or index).
    #[function("(name, /)")]
    fn formatter_field_name_split(vm: &Vm, name: Value) -> PyResult<(Value, Ref<Parser>)> {
        let source = expect_string(vm, name)?;
        let (first, rest) = split_field_name(source.text()).map_err(|message| vm.error(&exc::ValueError, message))?;
        let (first, left) = (key_value(first), Cell::new(rest.0.len()));
        Ok((first, Parser { head: Object::NEW, source, left, step: next_accessor }.create()))
    }
}
