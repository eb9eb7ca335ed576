//! `template % arguments`, for strings and bytes.

use scoria_numeric::format::{Align, Sign, Spec};
use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray};
use scoria_text::percent::{Count, Flags, Template};
use scoria_text::{Flavor, unicode};

use crate::shared::Subject;
use crate::string::{or_value_error, push_padded, push_plain};

struct Formatter<'a> {
    vm: &'a Vm,
    flavor: Flavor,
    out: TextBuf,
    /// Where numbers are rendered.
    digits: Vec<u8>,
}

pub fn format(vm: &Vm, subject: &Subject, arguments: &Value) -> PyResult<TextBuf> {
    let flavor = subject.flavor();
    let is_text = arguments.is_a::<Str>()
        || flavor == Flavor::Bytes && (arguments.is_a::<Bytes>() || arguments.is_a::<ByteArray>());
    let tuple = arguments.downcast::<Tuple>();
    let is_mapping = tuple.is_none() && !is_text && arguments.class().slot(slots::GETITEM).is_some();
    let mut unused = tuple.map_or(std::slice::from_ref(arguments), Tuple::as_slice).iter();
    let mut template = Template::new(subject.text());
    let out = TextBuf::with_capacity(subject.text().len() + 96);
    let mut formatter = Formatter { vm, flavor, out, digits: Vec::new() };
    while !template.is_done() {
        let (literal, has_directive) = template.literal();
        formatter.out.push_text(literal);
        if !has_directive {
            continue;
        }
        if !template.eat(b'(') {
            formatter.directive(&mut template, &mut unused)?;
            continue;
        }
        if !is_mapping {
            return raise!(vm, TypeError, "format requires a mapping");
        }
        let key = match or_value_error(vm, template.key())? {
            Text::Latin1(key) if flavor == Flavor::Bytes => key.try_into_value(vm)?,
            key => key.try_into_value(vm)?,
        };
        formatter.directive(&mut template, &mut [vm.get_item(arguments, &key)?].iter())?;
        unused = [].iter();
    }
    if unused.len() > 0 && !is_mapping {
        let kind = if flavor == Flavor::Str { "string" } else { "bytes" };
        return raise!(vm, TypeError, "not all arguments converted during {kind} formatting");
    }
    Ok(formatter.out)
}

type Arguments<'a> = std::slice::Iter<'a, Value>;

fn next<'a>(vm: &Vm, arguments: &mut Arguments<'a>) -> PyResult<&'a Value> {
    arguments.next().ok_or_else(|| vm.error(&exc::TypeError, "not enough arguments for format string"))
}

fn star<'a>(vm: &Vm, arguments: &mut Arguments<'a>) -> PyResult<&'a Value> {
    let count = next(vm, arguments)?;
    if count.is_a::<Int>() { Ok(count) } else { raise!(vm, TypeError, "* wants int") }
}

impl Formatter<'_> {
    #[inline(always)]
    fn directive(&mut self, template: &mut Template, arguments: &mut Arguments) -> PyResult<()> {
        if let Some(value) = arguments.as_slice().first() {
            let is_int = value.as_small_int().is_some();
            let is_text = self.flavor == Flavor::Str && (is_int || value.is_exactly::<Str>());
            if is_text && template.eat(b's') || is_int && template.eat(b'd') {
                push_plain(&mut self.out, value);
                arguments.next();
                return Ok(());
            }
        }
        self.any_directive(template, arguments)
    }

    fn any_directive(&mut self, template: &mut Template, arguments: &mut Arguments) -> PyResult<()> {
        let (vm, mut flags) = (self.vm, template.flags());
        let width = match or_value_error(vm, template.width())? {
            Count::Given(width) => width,
            Count::FromArgument => {
                let width: isize = vm.to_integer(star(vm, arguments)?, "ssize_t")?;
                flags.left |= width < 0;
                width.unsigned_abs()
            }
        };
        let precision = match or_value_error(vm, template.precision())? {
            None => None,
            Some(Count::Given(precision)) => Some(precision),
            Some(Count::FromArgument) => Some(vm.to_integer::<i32>(star(vm, arguments)?, "int")?.max(0) as usize),
        };
        let kind = or_value_error(vm, template.conversion())?;
        let value = next(vm, arguments)?;
        let align = if flags.left { Align::Left } else { Align::Right };
        let spec = Spec { width, precision, align, kind, ..Spec::default() };
        let string = match (kind.min(0xff) as u8, self.flavor) {
            (b's', Flavor::Str) => vm.str(value)?,
            (b'r', Flavor::Str) => vm.repr(value)?,
            (b'a' | b'r', _) => vm.ascii(value)?,
            (b's' | b'b', Flavor::Bytes) => {
                push_padded(&mut self.out, Text::Latin1(&bytes_of(vm, value)?), &spec);
                return Ok(());
            }
            (b'c', flavor) => {
                let code = if flavor == Flavor::Str { character(vm, value)? } else { byte(vm, value)? };
                push_padded(&mut self.out, Text::Ucs4(&[code]), &Spec { precision: None, ..spec });
                return Ok(());
            }
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'e'..=b'g' | b'E'..=b'G', _) => {
                return self.number(value, spec, flags);
            }
            (letter, _) => {
                let (shown, index) =
                    (if (31..127).contains(&letter) { letter.into() } else { '?' }, template.position - 1);
                return raise!(vm, ValueError, "unsupported format character '{shown}' ({kind:#x}) at index {index}");
            }
        };
        push_padded(&mut self.out, string.text(), &spec);
        Ok(())
    }

    fn number(&mut self, value: &Value, mut spec: Spec, flags: Flags) -> PyResult<()> {
        let (vm, kind) = (self.vm, spec.kind as u8);
        spec.alternate = flags.alternate;
        spec.sign = if flags.sign { Some(Sign::Plus) } else { flags.blank.then_some(Sign::Space) };
        if flags.zero && !flags.left {
            (spec.fill, spec.align) = (b'0'.into(), Align::AfterSign);
        }
        self.digits.clear();
        if matches!(kind, b'e'..=b'g' | b'E'..=b'G') {
            let float = vm.to_f64(value);
            if float.is_err() && self.flavor == Flavor::Bytes {
                return raise!(vm, TypeError, "float argument required, not {}", value.type_name());
            }
            spec.write_float(&mut self.digits, float?, "float").or_raise(vm)?;
        } else {
            let int = integer(vm, value, kind)?;
            spec.min_digits = spec.precision.take().unwrap_or(0);
            if spec.min_digits > i32::MAX as usize - 3 {
                return raise!(vm, OverflowError, "precision too large");
            }
            spec.kind = if matches!(kind, b'i' | b'u') { b'd' } else { kind }.into();
            let limit = scoria_object::RUNTIME.int_max_str_digits.get();
            match (int.as_i64(), int.as_int()) {
                (None, Some(big)) => spec.write_int(&mut self.digits, big.view(), "int", limit),
                (small, _) => spec.write_i64(&mut self.digits, small.unwrap_or_default(), "int"),
            }
            .or_raise(vm)?;
        }
        self.out.push_text(Text::Latin1(&self.digits));
        Ok(())
    }
}

fn integer(vm: &Vm, value: &Value, kind: u8) -> PyResult {
    if value.is_a::<Int>() {
        return Ok(value.clone());
    }
    let is_decimal = !matches!(kind, b'o' | b'x' | b'X');
    let truncates = is_decimal && value.class().slot(slots::INT).is_some();
    let int = if truncates { vm.call_one(&Int::class().as_value(), value) } else { vm.index(value) };
    int.catch(vm, &exc::TypeError)?.ok_or_else(|| {
        let wanted = if is_decimal { "a real number" } else { "an integer" };
        vm.error(
            &exc::TypeError,
            format_args!("%{} format: {wanted} is required, not {}", kind as char, value.type_name()),
        )
    })
}

fn character(vm: &Vm, value: &Value) -> PyResult<u32> {
    let found = match value.downcast::<Str>() {
        Some(string) if string.len() == 1 => return Ok(string.text().get(0)),
        Some(string) => format!("a string of length {}", string.len()),
        None => match vm.to_saturated_index(value).catch(vm, &exc::TypeError)?.map(u32::try_from) {
            Some(Ok(code @ ..=unicode::MAX_CHAR)) => return Ok(code),
            Some(_) => return raise!(vm, OverflowError, "%c arg not in range(0x110000)"),
            None => value.class().full_name(),
        },
    };
    raise!(vm, TypeError, "%c requires an int or a unicode character, not {found}")
}

fn byte(vm: &Vm, value: &Value) -> PyResult<u32> {
    let found = match Subject::of(vm, value)?.filter(|given| given.flavor() == Flavor::Bytes) {
        Some(given) if given.text().len() == 1 => return Ok(given.text().get(0)),
        Some(Subject::Bytes(bytes)) => format!("a bytes object of length {}", bytes.len()),
        Some(array) => format!("a bytearray object of length {}", array.text().len()),
        None if value.class().slot(slots::INDEX).is_none() => value.class().full_name(),
        None => {
            let byte = u8::try_from(vm.to_saturated_index(value)?);
            return byte.map(u32::from).or_else(|_| raise!(vm, OverflowError, "%c arg not in range(256)"));
        }
    };
    raise!(vm, TypeError, "%c requires an integer in range(256) or a single byte, not {found}")
}

fn bytes_of(vm: &Vm, value: &Value) -> PyResult<Buffer> {
    if value.is_a::<Bytes>() || value.is_a::<ByteArray>() {
        return Buffer::new(vm, value);
    }
    let bytes = match crate::binary::call_bytes_method(vm, value)? {
        Some(bytes) => bytes,
        None if value.is_buffer() => Bytes::try_new(vm, &crate::binary::collect_bytes(vm, value, "bytes")?)?,
        None => {
            let found = value.type_name();
            return raise!(
                vm,
                TypeError,
                "%b requires a bytes-like object, or an object that implements __bytes__, not '{found}'"
            );
        }
    };
    Buffer::new(vm, bytes.value())
}
