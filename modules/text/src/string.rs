//! `_string`: the parser behind `str.format`, for `string.Formatter`.

use scoria_builtins_text::or_value_error;
use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;
use scoria_text::fields::{Accessor, Accessors, Key, Template, split_field_name};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_string",
    doc: "The parser of format strings.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

/// Parses the next item from the front of the text, and leaves the rest.
type Step = fn(&Vm, &mut Text) -> PyResult<Option<Value>>;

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
        let item = (parser.step)(vm, &mut rest)?;
        parser.left.set(rest.len());
        Ok(item)
    }
}

/// Moves on to `rest`, if there is room to copy what comes before it.
fn advance<'a>(vm: &Vm, text: &mut Text<'a>, rest: Text<'a>) -> PyResult<()> {
    vm.ensure_room((text.len() - rest.len()) * text.width()).map(|()| *text = rest)
}

fn next_piece(vm: &Vm, text: &mut Text) -> PyResult<Option<Value>> {
    let mut template = Template(*text);
    let piece = or_value_error(vm, template.next_piece())?;
    advance(vm, text, template.0)?;
    Ok(piece.map(|piece| match piece.field {
        Some(field) => tuple![piece.literal, field.name, field.spec, field.conversion.map(Str::from_char)].into(),
        None => tuple![piece.literal, (), (), ()].into(),
    }))
}

fn next_accessor(vm: &Vm, text: &mut Text) -> PyResult<Option<Value>> {
    let mut accessors = Accessors(*text);
    let accessor = or_value_error(vm, accessors.next_accessor())?;
    advance(vm, text, accessors.0)?;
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
        let (first, rest) = or_value_error(vm, split_field_name(source.text()))?;
        advance(vm, &mut source.text(), rest.0)?;
        let (first, left) = (key_value(first), Cell::new(rest.0.len()));
        Ok((first, Parser { head: Object::NEW, source, left, step: next_accessor }.create()))
    }
}
