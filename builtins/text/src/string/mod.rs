//! The methods that only `str` has.

mod format;
mod translate;

use scoria_numeric::format::Spec;
use scoria_object::Buffer;
use scoria_object::builtin::slice::wrap_index;
use scoria_object::prelude::*;
use scoria_text::case::{self, Case};
use scoria_text::{Flavor, repr, unicode};

use crate::codecs::{self, Name};
use crate::iterators::{AsciiIterator, StrIterator};

use crate::shared::{Subject, replaced};

#[inline]
pub fn or_value_error<T>(vm: &Vm, parsed: Result<T, &str>) -> PyResult<T> {
    parsed.map_err(|message| vm.error(&exc::ValueError, message))
}

/// Appends `text`, cut to the spec's precision and padded to its width.
#[inline]
pub fn push_padded(out: &mut TextBuf, text: Text, spec: &Spec) {
    let text = spec.precision.map_or(text, |precision| text.slice(0..precision.min(text.len())));

    let (before, after) = spec.padding(text.len());
    out.push_repeated(spec.fill, before);
    out.push_text(text);
    out.push_repeated(spec.fill, after);
}

/// Appends `str(value)` if the value is an exact string or a small int, and says whether it is.
#[inline(always)]
pub fn push_plain(out: &mut TextBuf, value: &Value) -> bool {
    match (value.as_small_int(), value.downcast_exact::<Str>()) {
        (Some(int), _) => out.push_int(int),
        (_, Some(string)) => out.push_text(string.text()),
        _ => return false,
    }
    true
}

fn join_items(vm: &Vm, separator: &Str, items: &[Value]) -> PyResult<Ref<Str>> {
    if let Some(index) = items.iter().position(|item| !item.is_a::<Str>()) {
        let found = items[index].type_name();
        return raise!(vm, TypeError, "sequence item {index}: expected str instance, {found} found");
    }
    match items {
        [only] if let Some(only) = only.downcast::<Str>() => only.try_exact(vm),
        _ => Str::join(vm, Some(separator), items.iter().filter_map(Value::downcast)),
    }
}

/// Passes on the items to join, without copying those of a list or a tuple. `join` must not run Python.
#[inline]
pub fn with_join_items<R>(vm: &Vm, iterable: &Value, join: impl FnOnce(&[Value]) -> PyResult<R>) -> PyResult<R> {
    if let Some(list) = iterable.downcast_exact::<List>() {
        list.with_items(join)
    } else if let Some(tuple) = iterable.downcast_exact::<Tuple>() {
        join(tuple)
    } else if iterable.is_iterable() {
        join(&vm.collect(iterable)?)
    } else {
        raise!(vm, TypeError, "can only join an iterable")
    }
}

/// `str(object, encoding, errors)`.
#[inline(never)]
fn decoded(vm: &Vm, object: &Value, encoding: &str, errors: Option<Name>) -> PyResult<Ref<Str>> {
    if object.is_a::<Str>() {
        return raise!(vm, TypeError, "decoding str is not supported");
    }
    match Buffer::try_new(vm, object)? {
        Some(bytes) => codecs::decode(vm, &bytes, encoding, errors.map(|name| name.0)),
        None => raise!(vm, TypeError, "decoding to str: need a bytes-like object, {} found", object.type_name()),
    }
}

#[methods]
pub mod str_methods {
    #[new("(object='', encoding='utf-8', errors='strict')")]
    fn new(
        vm: &Vm,
        class: &Type,
        object: Option<&Value>,
        encoding: Option<Name>,
        errors: Option<Name>,
    ) -> PyResult<Ref<Str>> {
        let string = match object {
            None => Str::empty().to_ref(),
            Some(object) if encoding.is_none() && errors.is_none() => vm.str(object)?,
            Some(object) => decoded(vm, object, Name::or_utf8(encoding), errors)?,
        };
        if class.is(Str::class()) {
            return Ok(string);
        }
        vm.ensure_room(string.text().room_needed()).map(|()| Str::new_as(class, string.text()))
    }

    #[slot]
    fn __len__(string: &Str) -> usize {
        string.len()
    }

    #[slot]
    fn __hash__(string: &Str) -> i64 {
        string.hash()
    }

    #[slot]
    fn compare(left: &Str, right: &Str, op: CompareOp) -> bool {
        if op.is_equality() {
            (left == right) == (op == CompareOp::Eq)
        } else {
            op.holds(left.text().cmp(&right.text()))
        }
    }

    #[slot]
    fn __str__(vm: &Vm, string: &Str) -> PyResult<Ref<Str>> {
        string.try_exact(vm)
    }

    #[slot]
    fn __repr__(string: &Str) -> TextBuf {
        repr::repr(string.text(), Flavor::Str)
    }

    #[slot]
    fn __iter__(string: &Str) -> Value {
        if string.is_ascii() {
            AsciiIterator::new(string.to_ref()).into()
        } else {
            StrIterator::new(string.to_ref()).into()
        }
    }

    #[slot]
    fn __getitem__(vm: &Vm, string: &Str, key: &Value) -> PyResult<Ref<Str>> {
        match key.as_small_int().and_then(|index| wrap_index(index as isize, string.len())) {
            Some(index) => Ok(Str::from_char(string.text().get(index))),
            None => subscript(vm, string, key),
        }
    }

    #[inline(never)]
    fn subscript(vm: &Vm, string: &Str, key: &Value) -> PyResult<Ref<Str>> {
        if let Some(slice) = key.downcast_exact::<Slice>() {
            let (text, selection) = (string.text(), slice.bounds(vm)?.clamp(string.len()));
            if let Some(range) = selection.as_range() {
                return string.try_substring(vm, range);
            }

            let picked = match text {
                Text::Latin1(units) => TextBuf::from_latin1(crate::binary::select(vm, units, selection)?.into_owned()),
                _ => selection.positions().map(|index| text.get(index)).collect(),
            };
            return Str::try_from_buf(vm, &picked);
        }
        if key.as_small_int().is_none() && key.class().slot(slots::INDEX).is_none() {
            return raise!(vm, TypeError, "string indices must be integers, not '{}'", key.type_name());
        }
        match wrap_index(vm.to_index(key, &exc::IndexError)?, string.len()) {
            Some(index) => Ok(Str::from_char(string.text().get(index))),
            None => raise!(vm, IndexError, "string index out of range"),
        }
    }

    #[slot]
    fn concat(vm: &Vm, left: &Str, right: &Value) -> PyResult<Ref<Str>> {
        match right.downcast::<Str>() {
            Some(right) if right.is_empty() => left.try_exact(vm),
            Some(right) if left.is_empty() => right.try_exact(vm),
            Some(right) => Str::concat(vm, [left, right].into_iter()),
            None => raise!(vm, TypeError, "can only concatenate str (not \"{}\") to str", right.type_name()),
        }
    }

    #[slot]
    fn repeat(vm: &Vm, string: &Str, count: isize) -> PyResult<Ref<Str>> {
        if count == 1 { string.try_exact(vm) } else { string.repeat(vm, count.max(0) as usize) }
    }

    #[slot]
    fn __rmod__(vm: &Vm, argument: &Value, template: &Str) -> PyResult<TextBuf> {
        crate::percent::format(vm, &Subject::Str(template), argument)
    }

    /// Return the string laid out as `format_spec` says.
    #[method("(format_spec, /)")]
    fn __format__(vm: &Vm, string: &Str, spec: Text) -> PyResult<Ref<Str>> {
        if spec.is_empty() {
            return vm.str(&string.as_value());
        }
        let mut out = TextBuf::with_capacity(string.len() + 32);
        format::push_string(vm, &mut out, string, spec)?;
        Str::try_from_buf(vm, &out)
    }

    #[method]
    fn __getnewargs__(vm: &Vm, string: &Str) -> PyResult<Ref<Tuple>> {
        Ok(tuple![Str::try_from_text(vm, string.text())?])
    }

    /// Return the size of the string in memory, in bytes.
    #[method]
    fn __sizeof__(string: &Str) -> usize {
        let header = if !string.is_exact() { 64 } else { 56 - 16 * usize::from(string.is_ascii()) };
        header + (string.len() + 1) * string.text().width()
    }

    /// Return the string as bytes in `encoding`. `errors` names the handler for characters that it lacks.
    #[method("(encoding='utf-8', errors='strict')")]
    fn encode(vm: &Vm, string: &Str, encoding: Option<Name>, errors: Option<Name>) -> PyResult<Ref<Bytes>> {
        codecs::encode(vm, string, Name::or_utf8(encoding), errors.map(|name| name.0))
    }

    /// Return the strings of `iterable` in a row, with this one between them.
    #[method("(iterable, /)")]
    fn join(vm: &Vm, separator: &Str, iterable: &Value) -> PyResult<Ref<Str>> {
        with_join_items(vm, iterable, |items| join_items(vm, separator, items))
    }

    /// Return a copy with `new` in place of `old`, at most `count` times unless that is negative.
    #[method("(old, new, /, count=-1)")]
    fn replace(vm: &Vm, string: &Str, old: &Str, new: &Str, count: isize) -> PyResult {
        if std::ptr::eq(old, new) || old.len() == 1 && !string.contains_char(old.text().get(0)) {
            return string.try_exact(vm).map(Value::from);
        }
        if let Some(replaced) = (count < 0).then(|| string.replace_ascii(old, new)).flatten() {
            return Ok(replaced.into());
        }
        replaced(vm, &Subject::Str(string), old.text(), new.text(), count)
    }

    /// Return a copy for comparisons that ignore case.
    #[method]
    fn casefold(string: &Str) -> TextBuf {
        case::convert(string.text(), Case::Fold, Flavor::Str)
    }

    /// Return whether there is at least one character, and all are decimal digits.
    #[method]
    fn isdecimal(string: &Str) -> bool {
        Flavor::Str.all(string.text(), unicode::is_decimal)
    }

    /// Return whether there is at least one character, and all have a numeric value.
    #[method]
    fn isnumeric(string: &Str) -> bool {
        Flavor::Str.all(string.text(), unicode::is_numeric)
    }

    /// Return whether the string has the form of a Python name. Keywords have it too.
    #[method]
    fn isidentifier(string: &Str) -> bool {
        unicode::is_identifier(string.text())
    }

    /// Return whether `repr` would show every character as it is.
    #[method]
    fn isprintable(string: &Str) -> bool {
        string.text().chars().all(unicode::is_printable)
    }

    /// Return the string with each field in braces replaced by an argument.
    #[method("(*args, **kwargs)")]
    fn format(vm: &Vm, template: &Str, args: Args) -> PyResult<Ref<Str>> {
        format::expand(vm, template, format::Source::Call(args))
    }

    /// Return the string with each field in braces replaced by an item of `mapping`.
    #[method("(mapping, /)")]
    fn format_map(vm: &Vm, template: &Str, mapping: &Value) -> PyResult<Ref<Str>> {
        format::expand(vm, template, format::Source::Mapping(mapping))
    }

    /// Return a copy with each character replaced by `table[ord(character)]`, if there is one. None deletes it.
    #[method("(table, /)")]
    fn translate(vm: &Vm, string: &Str, table: &Value) -> PyResult<TextBuf> {
        translate::translate(vm, string.text(), table)
    }

    /// Return a table for `translate`: from a dict, or mapping the characters of `x` to those of `y` and deleting `z`.
    #[staticmethod("(x, y=<unrepresentable>, z=<unrepresentable>, /)")]
    fn maketrans(vm: &Vm, x: &Value, y: Option<Text>, z: Option<Text>) -> PyResult<Ref<Dict>> {
        match y {
            Some(to) => translate::table_from_strings(vm, x, to, z.unwrap_or(Text::EMPTY)),
            None => translate::table_from_dict(vm, x),
        }
    }
}
