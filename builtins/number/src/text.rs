//! Numbers from and to strings.

use std::borrow::Cow;

use scoria_numeric::format::{Locale, Spec};
use scoria_object::Buffer;
use scoria_object::prelude::*;
use scoria_text::codecs::{self, Handler, Utf8};
use scoria_text::{unicode, with_units};

/// A string with its Unicode digits and spaces made ASCII, and `?` for any other character that is not ASCII.
fn to_ascii(string: &Str) -> Cow<'_, [u8]> {
    let narrow = |code: u32| match unicode::decimal_value(code) {
        _ if code < 127 => code as u8,
        Some(digit) => b'0' + digit as u8,
        None if unicode::is_space(code) => b' ',
        None => b'?',
    };
    string.as_ascii().map_or_else(|| string.text().chars().map(narrow).collect(), |ascii| ascii.as_bytes().into())
}

/// A literal may be copied, copied again without its underscores in a buffer that doubles, and made into digits.
fn ensure_parsing(vm: &Vm, length: usize) -> PyResult<()> {
    vm.ensure_room(4 * length)
}

/// The text of a string or a bytes-like object. `None` for anything else.
pub fn literal<'a>(vm: &Vm, value: &'a Value) -> PyResult<Option<Cow<'a, [u8]>>> {
    if let Some(string) = value.downcast::<Str>() {
        return ensure_parsing(vm, string.len()).map(|()| Some(to_ascii(string)));
    }
    let Some(buffer) = Buffer::try_new(vm, value)? else { return Ok(None) };
    ensure_parsing(vm, buffer.len()).map(|()| Some(buffer.to_vec().into()))
}

fn current_locale(vm: &Vm) -> PyResult<Locale> {
    let conventions = vm.call_native("_locale", "localeconv", &[])?;
    let field = |name: &str| vm.get_item(&conventions, &name.into_value());
    let sizes = vm.collect(&field("grouping")?)?;
    Ok(Locale {
        decimal_point: vm.str(&field("decimal_point")?)?.to_string(),
        thousands_separator: vm.str(&field("thousands_sep")?)?.to_string(),
        grouping: sizes.iter().map(|size| size.as_i64().unwrap_or(0) as u8).collect(),
    })
}

/// A number's `__format__`. `write` is given the parsed specification, the output and the type's name.
#[inline]
pub fn format(
    vm: &Vm,
    number: &Value,
    spec: &Str,
    default_kind: u8,
    write: impl FnOnce(&Spec, &mut Vec<u8>, &str) -> scoria_numeric::Result<()>,
) -> PyResult<Ref<Str>> {
    if spec.is_empty() {
        return vm.str(number);
    }
    let name = number.class().name();
    let parsed = with_units!(spec.text(), units => Spec::parse(units, default_kind, &name, unicode::decimal_value))
        .or_raise(vm)?;
    let locale = (parsed.ascii_kind() == b'n').then(|| current_locale(vm)).transpose()?;
    let mut out = Vec::with_capacity(32);
    write(&Spec { locale: locale.as_ref(), ..parsed }, &mut out, &name).or_raise(vm)?;
    if out.is_ascii() {
        return Str::try_from_text(vm, Text::Latin1(&out));
    }
    Str::try_from_buf(vm, &codecs::decode(&mut Utf8, &out, Handler::SurrogatePass).expect("only surrogates are amiss"))
}
