//! `_json`.

mod decode;
mod encode;

use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_json",
    doc: "The scanner and the encoder behind the json module.",
    tables: &[&decode::functions::TABLE, &encode::functions::TABLE],
    initialize: |_, module| {
        module.add("make_scanner", decode::Scanner::class());
        module.add("make_encoder", encode::Encoder::class());
        Ok(())
    },
    ..ModuleDef::EMPTY
};

fn first_argument<'a>(vm: &Vm, value: &'a Value) -> PyResult<&'a Str> {
    value
        .downcast()
        .map_or_else(|| raise!(vm, TypeError, "first argument must be a string, not {}", value.type_name()), Ok)
}
