//! `str.format`.

use scoria_numeric::format::Spec;
use scoria_object::prelude::*;
use scoria_text::fields::{Accessor, Field, Key, Template, split_field_name};
use scoria_text::{unicode, with_units};

use super::{or_value_error, push_padded, push_plain};

/// Where the fields' values come from.
pub enum Source<'a> {
    Call(Args<'a>),
    Mapping(&'a Value),
}

#[derive(Clone, Copy)]
enum Numbering {
    Undecided,
    Manual,
    /// With the next number.
    Automatic(usize),
}

struct Expander<'a> {
    vm: &'a Vm,
    source: Source<'a>,
    numbering: Numbering,
    /// Where numbers are rendered.
    digits: Vec<u8>,
}

pub fn expand(vm: &Vm, template: &Str, source: Source) -> PyResult<Ref<Str>> {
    let mut out = TextBuf::with_capacity(template.len() + 96);
    Expander { vm, source, numbering: Numbering::Undecided, digits: Vec::new() }.expand(
        &mut out,
        template.text(),
        2,
    )?;
    if out.try_text() == Some(template.text()) { template.try_exact(vm) } else { Str::try_from_buf(vm, &out) }
}

fn parse_spec(vm: &Vm, spec: Text, default_kind: u8, type_name: &str) -> PyResult<Spec<'static>> {
    with_units!(spec, units => Spec::parse(units, default_kind, type_name, unicode::decimal_value)).or_raise(vm)
}

/// Appends `format(string, spec)`.
pub fn push_string(vm: &Vm, out: &mut TextBuf, string: &Str, spec: Text) -> PyResult<()> {
    let name = if string.is_exact() { "str".into() } else { string.header().class().name() };
    let spec = parse_spec(vm, spec, b's', &name)?;
    spec.check_for_str(&name).or_raise(vm)?;
    push_padded(out, string.text(), &spec);
    Ok(())
}

impl Expander<'_> {
    /// `depth` is how many levels of templates may still open, this one included.
    fn expand(&mut self, out: &mut TextBuf, template: Text, depth: u32) -> PyResult<()> {
        if depth == 0 {
            return raise!(self.vm, ValueError, "Max string recursion exceeded");
        }
        let mut template = Template(template);
        while let Some(piece) = or_value_error(self.vm, template.next_piece())? {
            out.push_text(piece.literal);
            let Some(field) = piece.field else { continue };
            let value = self.converted(&field)?;
            if field.nested {
                let mut spec = TextBuf::new();
                self.expand(&mut spec, field.spec, depth - 1)?;
                self.render(out, &value, spec.try_text().ok_or_else(|| self.vm.memory_error())?)?;
            } else {
                self.render(out, &value, field.spec)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn render(&mut self, out: &mut TextBuf, value: &Value, spec: Text) -> PyResult<()> {
        if spec.is_empty() && push_plain(out, value) { Ok(()) } else { self.render_with_spec(out, value, spec) }
    }

    fn render_with_spec(&mut self, out: &mut TextBuf, value: &Value, spec: Text) -> PyResult<()> {
        let vm = self.vm;
        if let Some(string) = value.downcast_exact::<Str>() {
            return push_string(vm, out, string, spec);
        }
        // These types give UTF-8, or need the locale.
        let is_plain = spec.is_ascii() && !spec.chars().next_back().is_some_and(|kind| b"cn".contains(&(kind as u8)));
        self.digits.clear();
        match (value.as_small_int(), value.as_small_float()) {
            (Some(int), _) if is_plain => parse_spec(vm, spec, b'd', "int")?.write_i64(&mut self.digits, int, "int"),
            (_, Some(float)) if is_plain => {
                parse_spec(vm, spec, 0, "float")?.write_float(&mut self.digits, float, "float")
            }
            _ => {
                return vm
                    .format(value, &*Str::try_from_text(vm, spec)?)
                    .map(|formatted| out.push_text(formatted.text()));
            }
        }
        .or_raise(vm)?;
        out.push_text(Text::Latin1(&self.digits));
        Ok(())
    }

    #[inline(always)]
    fn converted(&mut self, field: &Field) -> PyResult {
        let vm = self.vm;
        let (first, mut accessors) = or_value_error(vm, split_field_name(field.name))?;
        let mut value = self.argument(first)?;
        while let Some(accessor) = or_value_error(vm, accessors.next_accessor())? {
            value = match accessor {
                Accessor::Attribute(name) => vm.get_attr(&value, &Str::try_from_text(vm, name)?.interned())?,
                Accessor::Item(Key::Index(index)) => vm.get_item(&value, &index.into_value())?,
                Accessor::Item(Key::Name(name)) => vm.get_item(&value, &name.try_into_value(vm)?)?,
            };
        }
        let Some(conversion) = field.conversion else { return Ok(value) };
        Ok(match conversion.min(0xff) as u8 {
            b's' => vm.str(&value)?.into(),
            b'r' => vm.repr(&value)?.into(),
            b'a' => vm.ascii(&value)?.into(),
            letter @ 33..127 => return raise!(vm, ValueError, "Unknown conversion specifier {}", letter as char),
            _ => return raise!(vm, ValueError, "Unknown conversion specifier \\x{conversion:x}"),
        })
    }

    #[inline(always)]
    fn argument(&mut self, key: Key) -> PyResult {
        const MANUAL: &str = "manual field specification";
        const AUTOMATIC: &str = "automatic field numbering";
        let vm = self.vm;
        let index;
        (index, self.numbering) = match (key, self.numbering) {
            (Key::Name(name), _) if !name.is_empty() => return self.named(name),
            (Key::Name(_), Numbering::Manual) => {
                return raise!(vm, ValueError, "cannot switch from {MANUAL} to {AUTOMATIC}");
            }
            (Key::Name(_), Numbering::Undecided) => (0, Numbering::Automatic(1)),
            (Key::Name(_), Numbering::Automatic(next)) => (next, Numbering::Automatic(next + 1)),
            (_, Numbering::Automatic(_)) => {
                return raise!(vm, ValueError, "cannot switch from {AUTOMATIC} to {MANUAL}");
            }
            (Key::Index(index), _) => (index, Numbering::Manual),
        };
        match &self.source {
            Source::Call(args) if index < args.len() => Ok(args[index].clone()),
            Source::Call(_) => {
                raise!(vm, IndexError, "Replacement index {index} out of range for positional args tuple")
            }
            Source::Mapping(_) => raise!(vm, ValueError, "Format string contains positional fields"),
        }
    }

    fn named(&self, name: Text) -> PyResult {
        match self.source {
            Source::Mapping(mapping) => self.vm.get_item(mapping, &name.try_into_value(self.vm)?),
            Source::Call(args) => {
                let found = args.keywords().find(|(keyword, _)| keyword.text() == name);
                found.map_or_else(
                    || Err(self.vm.key_error(&name.try_into_value(self.vm)?)),
                    |(_, value)| Ok(value.clone()),
                )
            }
        }
    }
}
