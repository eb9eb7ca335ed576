//! Writing JSON.

use scoria_numeric::float;
use scoria_object::BuiltinFunction;
use scoria_object::prelude::*;
use scoria_text::{Unit, with_units};

use crate::add_note;

/// Writes one value, with the settings of a `JSONEncoder`.
#[class(name = "_json.Encoder", methods(encoder_methods))]
pub struct Encoder {
    head: Object,
    /// None if cycles are not looked for.
    #[member(readonly)]
    markers: Value,
    #[member(readonly)]
    default: Value,
    #[member(readonly)]
    encoder: Value,
    #[member(readonly)]
    indent: Value,
    #[member(readonly)]
    key_separator: Ref<Str>,
    #[member(readonly)]
    item_separator: Ref<Str>,
    #[member(readonly)]
    sort_keys: bool,
    #[member(readonly)]
    skipkeys: bool,
    allow_nan: bool,
    /// Whether `encoder` escapes everything beyond ASCII, if it is one of this module's functions.
    ascii_only: Option<bool>,
}

fn write_quoted(out: &mut TextBuf, text: Text, ascii_only: bool) {
    let highest = if ascii_only { 0x7e } else { u32::MAX };
    out.push(b'"'.into());
    // Most strings need no escape, which a loop with no exit finds out many characters at a time.
    let is_plain = |unit: u8| (unit.wrapping_sub(0x20) < 0x5f) & (unit != 0x22) & (unit != 0x5c);
    if let Text::Latin1(units) = text
        && units.len() >= 16
        && units.iter().fold(true, |all, &unit| all & is_plain(unit))
    {
        out.push_text(text);
        return out.push(b'"'.into());
    }
    let needs_escape = |code| matches!(code, ..0x20 | 0x22 | 0x5c) || code > highest;
    with_units!(text, units => {
        let mut rest = units;
        while let Some(plain) = rest.iter().position(|unit| needs_escape(unit.code())) {
            out.push_text(Unit::text(&rest[..plain]));
            write_escape(out, rest[plain].code());
            rest = &rest[plain + 1..];
        }
        out.push_text(Unit::text(rest));
    });
    out.push(b'"'.into());
}

fn write_escape(out: &mut TextBuf, code: u32) {
    if let Some(index) = b"\"\\\x08\x0c\n\r\t".iter().position(|&known| u32::from(known) == code) {
        out.push_text(Text::Latin1(&[b'\\', b"\"\\bfnrt"[index]]));
    } else if let Some(offset) = code.checked_sub(0x1_0000) {
        write_escape(out, 0xd800 | offset >> 10);
        write_escape(out, 0xdc00 | offset & 0x3ff);
    } else {
        let [a, b, c, d] = [12, 8, 4, 0].map(|shift| b"0123456789abcdef"[code as usize >> shift & 15]);
        out.push_text(Text::Latin1(&[b'\\', b'u', a, b, c, d]));
    }
}

struct Writer<'a> {
    vm: &'a Vm,
    settings: &'a Encoder,
    out: TextBuf,
    level: usize,
    /// The addresses of the values that are being written, outermost first.
    open: Vec<u64>,
}

impl Writer<'_> {
    fn string(&mut self, string: &Str) -> PyResult<()> {
        let vm = self.vm;
        self.out.try_reserve(string.len() + 2).or_raise(vm)?;
        match self.settings.ascii_only {
            Some(ascii_only) => write_quoted(&mut self.out, string.text(), ascii_only),
            None => match vm.call_one(&self.settings.encoder, &string.as_value())?.into_ref::<Str>() {
                Ok(quoted) => self.out.push_text(quoted.text()),
                Err(other) => {
                    return raise!(vm, TypeError, "encoder() must return a string, not {}", other.type_name());
                }
            },
        }
        Ok(())
    }

    /// Writes a number, a bool or None, and tells whether the value was one.
    fn scalar(&mut self, value: &Value) -> PyResult<bool> {
        if let Some(int) = value.as_small_int() {
            self.out.push_int(int);
        } else if let Some(number) = value.as_f64() {
            match number {
                _ if number.is_finite() => self.out.push_str(&float::repr(number)),
                _ if !self.settings.allow_nan => {
                    return raise!(
                        self.vm,
                        ValueError,
                        "Out of range float values are not JSON compliant: {}",
                        self.vm.repr(value)?
                    );
                }
                f64::INFINITY => self.out.push_str("Infinity"),
                f64::NEG_INFINITY => self.out.push_str("-Infinity"),
                _ => self.out.push_str("NaN"),
            }
        } else if value.is_none() || value.as_bool().is_some() {
            self.out.push_str(value.as_bool().map_or("null", |truth| if truth { "true" } else { "false" }));
        } else if value.is_a::<Int>() {
            self.out.push_text(self.vm.repr(&self.vm.index(value)?)?.text());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn value(&mut self, value: &Value) -> PyResult<()> {
        if let Some(string) = value.downcast::<Str>() {
            return self.string(string);
        }
        self.out.try_reserve(64).or_raise(self.vm)?;
        if self.scalar(value)? {
            return Ok(());
        }
        let vm = self.vm;
        vm.take_step(" while encoding a JSON object")?;
        if !self.settings.markers.is_none() && self.open.contains(&value.word()) {
            return raise!(vm, ValueError, "Circular reference detected");
        }
        self.open.push(value.word());
        if value.is_a::<List>() || value.is_a::<Tuple>() {
            self.array(value)?;
        } else if let Some(dict) = value.downcast::<Dict>() {
            self.object(dict)?;
        } else {
            let substitute = vm.call_one(&self.settings.default, value)?;
            self.value(&substitute)
                .map_err(|_| add_note(vm, || Ok(format!("when serializing {} object", value.class().full_name()))))?;
        }
        self.open.pop();
        Ok(())
    }

    #[inline(always)]
    fn new_line(&mut self) -> PyResult<()> {
        self.settings.indent.non_none().map_or(Ok(()), |indent| self.indented_line(indent))
    }

    fn indented_line(&mut self, indent: &Value) -> PyResult<()> {
        let Some(indent) = indent.downcast::<Str>() else {
            return raise!(self.vm, TypeError, "indent must be a string or None");
        };
        self.out.try_reserve(indent.len().saturating_mul(self.level)).or_raise(self.vm)?;
        self.out.push(b'\n'.into());
        (0..self.level).for_each(|_| self.out.push_text(indent.text()));
        Ok(())
    }

    #[inline]
    fn begin_item(&mut self, count: &mut usize) -> PyResult<()> {
        match std::mem::replace(count, *count + 1) {
            0 => self.level += 1,
            _ => self.out.push_text(self.settings.item_separator.text()),
        }
        self.new_line()
    }

    fn close(&mut self, count: usize, bracket: u8) -> PyResult<()> {
        if count > 0 {
            self.level -= 1;
            self.new_line()?;
        }
        self.out.push(bracket.into());
        Ok(())
    }

    fn array(&mut self, sequence: &Value) -> PyResult<()> {
        let (vm, mut count) = (self.vm, 0);
        self.out.push(b'['.into());
        for item in vm.iterate(sequence)? {
            self.begin_item(&mut count)?;
            self.value(&item?).map_err(|_| {
                add_note(vm, || Ok(format!("when serializing {} item {}", sequence.class().full_name(), count - 1)))
            })?;
        }
        self.close(count, b']')
    }

    fn object(&mut self, dict: &Dict) -> PyResult<()> {
        let (vm, mut count) = (self.vm, 0);
        self.out.push(b'{'.into());
        if dict.is_empty() || dict.is_exact() && !self.settings.sort_keys {
            dict.items().try_for_each(|(key, value)| self.member(dict, &key, &value, &mut count))?;
        } else {
            let items = List::from_iterable(vm, &vm.call_method(&dict.as_value(), intern!("items"), &[])?)?;
            if self.settings.sort_keys {
                vm.call_method(items.value(), intern!("sort"), &[])?;
            }
            items.iter().try_for_each(|item| match item.downcast::<Tuple>().map(Tuple::as_slice) {
                Some([key, value]) => self.member(dict, key, value, &mut count),
                _ => raise!(vm, ValueError, "items must return 2-tuples"),
            })?;
        }
        self.close(count, b'}')
    }

    fn member(&mut self, dict: &Dict, key: &Value, value: &Value, count: &mut usize) -> PyResult<()> {
        let vm = self.vm;
        if let Some(string) = key.downcast::<Str>() {
            self.begin_item(count)?;
            self.string(string)?;
        } else if key.is_a::<Int>() || key.is_a::<Float>() || key.is_none() {
            self.begin_item(count)?;
            self.out.push(b'"'.into());
            self.scalar(key)?;
            self.out.push(b'"'.into());
        } else if self.settings.skipkeys {
            return Ok(());
        } else {
            return raise!(
                vm,
                TypeError,
                "keys must be str, int, float, bool or None, not {}",
                key.class().short_name()
            );
        }
        self.out.push_text(self.settings.key_separator.text());
        let note = || Ok(format!("when serializing {} item {}", dict.header().class().full_name(), vm.repr(key)?));
        self.value(value).map_err(|_| add_note(vm, note))
    }
}

#[methods]
mod encoder_methods {
    #[new("(markers, default, encoder, indent, key_separator, item_separator, sort_keys, skipkeys, allow_nan)")]
    fn new(
        vm: &Vm,
        _: &Type,
        markers: Value,
        default: Value,
        encoder: Value,
        indent: Value,
        key_separator: Ref<Str>,
        item_separator: Ref<Str>,
        sort_keys: bool,
        skipkeys: bool,
        allow_nan: bool,
    ) -> PyResult<Ref<Encoder>> {
        if !markers.is_none() && !markers.is_a::<Dict>() {
            return raise!(
                vm,
                TypeError,
                "make_encoder() argument 1 must be dict or None, not {}",
                markers.type_name()
            );
        }
        let definition = encoder.downcast::<BuiltinFunction>().map(|function| function.definition);
        let own =
            definition.filter(|&definition| functions::TABLE.functions.iter().any(|own| std::ptr::eq(own, definition)));
        let (head, ascii_only) = (Object::NEW, own.map(|own| own.name.ends_with("ascii")));
        Ok(Encoder {
            head,
            markers,
            default,
            encoder,
            indent,
            key_separator,
            item_separator,
            sort_keys,
            skipkeys,
            allow_nan,
            ascii_only,
        }
        .create())
    }

    #[call("(obj, _current_indent_level)")]
    fn call(vm: &Vm, settings: &Encoder, value: &Value, level: isize) -> PyResult<Ref<Tuple>> {
        let mut writer =
            Writer { vm, settings, out: TextBuf::with_capacity(1000), level: level.max(0) as usize, open: Vec::new() };
        writer.value(value)?;
        Ok(tuple![Str::try_from_buf(vm, &writer.out)?])
    }
}

fn quoted(vm: &Vm, string: &Value, ascii_only: bool) -> PyResult<TextBuf> {
    let text = super::first_argument(vm, string)?.text();

    let mut out = TextBuf::with_capacity(text.len() + 2);
    write_quoted(&mut out, text, ascii_only);
    Ok(out)
}

#[methods]
pub mod functions {
    /// Return a string as a JSON literal.
    #[function("(string, /)")]
    fn encode_basestring(vm: &Vm, string: &Value) -> PyResult<TextBuf> {
        quoted(vm, string, false)
    }

    /// Return a string as a JSON literal that is all ASCII.
    #[function("(string, /)")]
    fn encode_basestring_ascii(vm: &Vm, string: &Value) -> PyResult<TextBuf> {
        quoted(vm, string, true)
    }
}
