//! The builtin functions on text.

use scoria_object::prelude::*;
use scoria_text::unicode::MAX_CHAR;

use crate::shared::Subject;

#[methods]
pub mod builtin_functions {
    /// Return the one-character string for a code point.
    #[function("(i, /)")]
    fn chr(vm: &Vm, code: &Value) -> PyResult<Ref<Str>> {
        match u32::try_from(vm.to_saturated_index(code)?) {
            Ok(code @ ..=MAX_CHAR) => Ok(Str::from_char(code)),
            _ => raise!(vm, ValueError, "chr() arg not in range(0x110000)"),
        }
    }

    /// Return the code point of a one-character string, or the value of a single byte.
    #[function("(character, /)")]
    fn ord(vm: &Vm, character: &Value) -> PyResult<u32> {
        match character.downcast::<Str>().filter(|string| string.len() == 1) {
            Some(string) => Ok(string.text().get(0)),
            None => ord_of_other(vm, character),
        }
    }

    #[inline(never)]
    fn ord_of_other(vm: &Vm, character: &Value) -> PyResult<u32> {
        let Some(subject) = Subject::of(vm, character)? else {
            return raise!(vm, TypeError, "ord() expected string of length 1, but {} found", character.type_name());
        };
        match subject.text().len() {
            1 => Ok(subject.text().get(0)),
            length => raise!(vm, TypeError, "ord() expected a character, but string of length {length} found"),
        }
    }

    /// Return `repr(obj)` with every character outside ASCII escaped.
    #[function("(obj, /)")]
    fn ascii(vm: &Vm, object: &Value) -> PyResult<Ref<Str>> {
        vm.ascii(object)
    }

    /// Return `type(value).__format__(value, format_spec)`.
    #[function("(value, format_spec='', /)")]
    fn format(vm: &Vm, value: &Value, spec: Option<&Str>) -> PyResult<Ref<Str>> {
        vm.format(value, spec.unwrap_or(Str::empty()))
    }
}
