//! The formats of `PyArg_ParseTuple` and its relatives.

use scoria_builtins_text::codecs::encode;
use scoria_object::buffer::{RawBuffer, request};
use scoria_object::{Buffer, ByteArray};

use super::buffers::exported::{PyBuffer_FillInfo, PyObject_GetBuffer};
use super::ints::{to_integer, wrapping};
use super::memory::exported::{PyMem_Malloc, PyObject_Free};
use crate::calling::{call_c, failure};
use crate::functions::entries;
use crate::prelude::*;

/// What to undo if a later argument fails.
enum Cleanup {
    Buffer(*mut RawBuffer),
    Block(*mut *mut u8),
    Converter(usize, u64),
}

enum Refusal {
    Raised,
    /// What the argument must be.
    Expected(String),
}

impl From<Raised> for Refusal {
    fn from(_: Raised) -> Self {
        Self::Raised
    }
}

fn expected<T>(description: &str) -> Result<T, Refusal> {
    Err(Refusal::Expected(description.to_owned()))
}

/// The first unit of a format, and what follows it.
fn split_unit(format: &[u8]) -> (&[u8], &[u8]) {
    let mut depth = 0;
    let length = match format {
        [b'(', ..] => format
            .iter()
            .position(|&byte| {
                depth += i32::from(byte == b'(') - i32::from(byte == b')');
                depth == 0
            })
            .map_or(format.len(), |last| last + 1),
        [b'e', _, b'#', ..] => 3,
        [b'e', _, ..] | [_, b'#' | b'*' | b'!' | b'&', ..] => 2,
        _ => 1,
    };
    format.split_at(length)
}

fn units(mut format: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || {
        let (unit, rest) = Some(format).filter(|format| !format.is_empty()).map(split_unit)?;
        format = rest;
        Some(unit)
    })
}

struct Parser<'a> {
    vm: &'a Vm,
    list: VaList,
    /// The units, with the marks `|` and `$` among them.
    format: &'a [u8],
    /// `:name`, `;message` or nothing.
    ending: &'a [u8],
    cleanups: Vec<Cleanup>,
}

impl<'a> Parser<'a> {
    fn new(vm: &'a Vm, format: &'a CStr, list: &VaList) -> Self {
        let all = format.to_bytes();
        let (format, ending) = all.split_at(all.iter().position(|byte| b":;".contains(byte)).unwrap_or(all.len()));
        Self { vm, list: list.clone(), format, ending, cleanups: Vec::new() }
    }

    fn parameters(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        units(self.format).filter(|unit| !matches!(unit, [b'|' | b'$']))
    }

    /// How many parameters there are in all, before `|`, and before `$`.
    fn counts(&self) -> (usize, usize, usize) {
        let (mut all, mut required, mut positional) = (0, None, None);
        units(self.format).for_each(|unit| match unit {
            b"|" => required = Some(all),
            b"$" => positional = Some(all),
            _ => all += 1,
        });
        (all, required.unwrap_or(all), positional.unwrap_or(all))
    }

    fn name(&self, anonymous: &str) -> String {
        self.ending
            .strip_prefix(b":")
            .map_or_else(|| anonymous.to_owned(), |name| format!("{}()", String::from_utf8_lossy(name)))
    }

    fn complain<T>(&self, message: std::fmt::Arguments<'_>) -> PyResult<T> {
        match self.ending.strip_prefix(b";") {
            Some(own) => Err(self.vm.error(&exc::TypeError, String::from_utf8_lossy(own))),
            None => Err(self.vm.error(&exc::TypeError, message)),
        }
    }

    unsafe fn put<T>(&mut self, value: T) {
        self.list.pointer::<T>().write(value);
    }

    /// Passes over the places of an argument that was not given.
    unsafe fn skip(&mut self, unit: &[u8]) {
        match unit {
            [b'(', inner @ .., _] => units(inner).for_each(|unit| self.skip(unit)),
            [_, b'*'] => _ = self.list.word(),
            _ => unit.iter().for_each(|_| _ = self.list.word()),
        }
    }

    unsafe fn bounded<T: TryFrom<i64>>(&mut self, value: &Value, description: &str) -> PyResult<()> {
        let int: i64 = to_integer(self.vm, value, "long")?;
        let side = if int < 0 { "less than minimum" } else { "greater than maximum" };
        T::try_from(int).map(|int| self.put(int)).or_else(|_| raise!(self.vm, OverflowError, "{description} is {side}"))
    }

    /// The bytes of a string, or of an object that needs no telling when they are no longer used.
    unsafe fn borrowed_bytes<'v>(&self, value: &'v Value, letter: u8) -> Result<&'v [u8], Refusal> {
        if let Some(string) = value.downcast::<Str>().filter(|_| letter != b'y') {
            return Ok(string.to_str(self.vm)?.as_bytes());
        }
        if crate::slots::table::Place(crate::slots::table::RELEASE_BUFFER).get(value.class()) != 0 {
            return expected("read-only bytes-like object");
        }
        Ok(Buffer::new(self.vm, value).map(|buffer| items(buffer.as_ptr(), buffer.len()))?)
    }

    unsafe fn text(&mut self, unit: &[u8], value: Obj) -> Result<(), Refusal> {
        let (vm, is_absent) = (self.vm, unit[0] == b'z' && value.is_none());
        if let [_, b'*'] = unit {
            let buffer = self.list.pointer::<RawBuffer>();
            match value
                .downcast::<Str>()
                .filter(|_| matches!(unit[0], b's' | b'z'))
                .map(|string| string.to_str(vm))
                .transpose()?
            {
                _ if is_absent => PyBuffer_FillInfo(vm, buffer, None, null_mut(), 0, true, 0)?,
                Some(text) => {
                    PyBuffer_FillInfo(vm, buffer, Some(value), text.as_ptr().cast_mut(), text.len() as isize, true, 0)?
                }
                None if unit[0] != b'w' => PyObject_GetBuffer(vm, value, buffer, request::SIMPLE)?,
                None if PyObject_GetBuffer(vm, value, buffer, request::WRITABLE).is_err() => {
                    return expected("read-write bytes-like object");
                }
                None => {}
            }
            self.cleanups.push(Cleanup::Buffer(buffer));
            return Ok(());
        }
        if let ([letter @ (b's' | b'z')], false) = (unit, is_absent || value.is_a::<Str>()) {
            return expected(if *letter == b's' { "str" } else { "str or None" });
        }
        let bytes = (!is_absent).then(|| self.borrowed_bytes(&value, unit[0])).transpose()?;
        self.put(bytes.map_or(null(), <[u8]>::as_ptr));
        match unit {
            [_, b'#'] => self.put(bytes.map_or(0, <[u8]>::len)),
            _ if bytes.is_some_and(|bytes| bytes.contains(&0)) => {
                return Ok(raise!(
                    vm,
                    ValueError,
                    "embedded null {}",
                    if unit[0] == b'y' { "byte" } else { "character" }
                )?);
            }
            _ => {}
        }
        Ok(())
    }

    unsafe fn encoded(&mut self, unit: &[u8], value: Obj) -> Result<(), Refusal> {
        let (vm, encoding, place) =
            (self.vm, <Option<&str>>::from_c(self.list.pointer())?, self.list.pointer::<*mut u8>());
        let bytes = match value.downcast::<Str>() {
            Some(string) => Buffer::new(vm, encode(vm, string, encoding.unwrap_or("utf-8"), None)?.value())?,
            None if unit[1] == b't' && (value.is_a::<Bytes>() || value.is_a::<ByteArray>()) => Buffer::new(vm, &value)?,
            None => return expected(if unit[1] == b't' { "str, bytes or bytearray" } else { "str" }),
        };
        match (unit.len() == 3).then(|| &mut *self.list.pointer::<usize>()) {
            Some(room) if !place.read().is_null() && bytes.len() >= *room => {
                return Ok(raise!(vm, ValueError, "encoded string too long")?);
            }
            None if bytes.contains(&0) => return expected("encoded string without null bytes"),
            length => {
                if length.map(|length| *length = bytes.len()).is_none() || place.read().is_null() {
                    place.write(std::ptr::from_mut(
                        PyMem_Malloc(bytes.len() + 1).as_mut().ok_or_else(|| vm.memory_error())?,
                    ));
                    self.cleanups.push(Cleanup::Block(place));
                }
            }
        }
        place.read().copy_from(bytes.as_ptr(), bytes.len());
        place.read().add(bytes.len()).write(0);
        Ok(())
    }

    unsafe fn instance(&mut self, class: &Type, value: Obj) -> Result<(), Refusal> {
        if !value.class().is_subtype_of(class) {
            return expected(&class.name());
        }
        self.put(value);
        Ok(())
    }

    unsafe fn convert(&mut self, unit: &[u8], value: Obj) -> Result<(), Refusal> {
        let vm = self.vm;
        match unit {
            b"O" => self.put(value),
            b"O!" => return self.list.pointer::<Type>().as_ref().map_or(Ok(()), |class| self.instance(class, value)),
            b"O&" => {
                let (convert, place) = (self.list.word() as usize, self.list.word());
                match call_c!(convert; value, place => c_int) {
                    0 => return Err(failure(vm).into()),
                    0x2_0000 => self.cleanups.push(Cleanup::Converter(convert, place)),
                    _ => {}
                }
            }
            b"b" => self.bounded::<u8>(&value, "unsigned byte integer")?,
            b"h" => self.bounded::<i16>(&value, "signed short integer")?,
            b"i" => self.bounded::<i32>(&value, "signed integer")?,
            b"l" | b"L" => self.put(to_integer::<i64>(vm, &value, "long")?),
            b"n" => self.put(to_integer::<isize>(vm, &value, "ssize_t")?),
            b"B" => self.put(wrapping(vm, &value)? as u8),
            b"H" => self.put(wrapping(vm, &value)? as u16),
            b"I" => self.put(wrapping(vm, &value)? as u32),
            b"k" | b"K" if value.class().slot(slots::INDEX).is_none() => return expected("int"),
            b"k" | b"K" => self.put(wrapping(vm, &value)?),
            b"f" => self.put(vm.to_f64(&value)? as f32),
            b"d" => self.put(vm.to_f64(&value)?),
            b"D" => {
                self.put(scoria_builtins_number::complex::to_complex(vm, &value).map(|number| [number.re, number.im])?)
            }
            b"p" => self.put(c_int::from(vm.truth(&value)?)),
            b"c" => match (value.is_a::<Bytes>() || value.is_a::<ByteArray>())
                .then(|| Buffer::new(vm, &value))
                .transpose()?
                .as_deref()
            {
                Some(&[byte]) => self.put(byte),
                _ => return expected("a byte string of length 1"),
            },
            b"C" => match value.downcast::<Str>().filter(|string| string.len() == 1) {
                Some(string) => self.put(string.text().get(0)),
                None => return expected("a unicode character"),
            },
            b"S" => return self.instance(Bytes::class(), value),
            b"Y" => return self.instance(ByteArray::class(), value),
            b"U" => return self.instance(Str::class(), value),
            [b's' | b'z' | b'y' | b'w', ..] => return self.text(unit, value),
            [b'e', b's' | b't', ..] => return self.encoded(unit, value),
            [b'(', inner @ .., b')'] => {
                let (count, is_text) = (units(inner).count(), value.is_a::<Str>() || value.is_a::<Bytes>());
                if is_text || !value.is_sequence() || vm.len(&value)? != count {
                    return expected(&format!("{count}-item tuple"));
                }
                // As in CPython, what is borrowed from an item lasts only if the sequence holds that item.
                for (index, unit) in units(inner).enumerate() {
                    self.convert(unit, Obj::from_word(expose(vm.get_item(&value, &index.into_value())?).word()))?;
                }
            }
            _ => {
                return Ok(raise!(vm, SystemError, "bad format char in the arguments of {}", self.name("a function"))?);
            }
        }
        Ok(())
    }

    unsafe fn argument(&mut self, index: usize, unit: &[u8], value: &Value) -> PyResult<()> {
        match self.convert(unit, Obj::from_word(value.word())) {
            Ok(()) => Ok(()),
            Err(Refusal::Raised) => Err(Raised),
            Err(Refusal::Expected(wanted)) => {
                let (name, found) = (self.name(""), if value.is_none() { "None".into() } else { value.type_name() });
                let space = if name.is_empty() { "" } else { " " };
                self.complain(format_args!("{name}{space}argument {} must be {wanted}, not {found}", index + 1))
            }
        }
    }

    unsafe fn positional(&mut self, given: &[Value]) -> PyResult<()> {
        let (all, required, _) = self.counts();
        if !(required..=all).contains(&given.len()) {
            let (bound, count) = if given.len() < required { ("at least", required) } else { ("at most", all) };
            let (bound, name) = (if required == all { "exactly" } else { bound }, self.name("function"));
            return self.complain(format_args!(
                "{name} takes {bound} {count} argument{} ({} given)",
                plural(count),
                given.len()
            ));
        }
        self.parameters()
            .zip(given)
            .enumerate()
            .try_for_each(|(index, (unit, value))| self.argument(index, unit, value))
    }

    unsafe fn with_keywords(
        &mut self,
        given: &[Value],
        keywords: Option<&Dict>,
        names: *const *const c_char,
    ) -> PyResult<()> {
        let (vm, (all, required, positional), mut unused) = (self.vm, self.counts(), keywords.map_or(0, Dict::len));
        let names = || entries(names).map(|&name| CStr::from_ptr(name).to_str().unwrap_or_default());
        if given.len() + unused > all {
            let (name, kind) = (self.name("function"), if given.is_empty() { "keyword " } else { "" });
            return raise!(
                vm,
                TypeError,
                "{name} takes at most {all} {kind}argument{} ({} given)",
                plural(all),
                given.len() + unused
            );
        }
        let wrong_count = |name: String, bound, count| {
            raise!(
                vm,
                TypeError,
                "{name} takes {bound} {count} positional argument{} ({} given)",
                plural(count),
                given.len()
            )
        };
        if given.len() > positional {
            return wrong_count(
                self.name("function"),
                if required < positional { "at most" } else { "exactly" },
                positional,
            );
        }
        for (index, (unit, name)) in self.parameters().zip(names()).enumerate() {
            let by_name = || keywords.filter(|_| unused > 0 && !name.is_empty())?.entry_for_str(&Str::new(name));
            if let Some(value) = given.get(index) {
                self.argument(index, unit, value)?;
            } else if let Some(entry) = by_name() {
                unused -= 1;
                self.argument(index, unit, &Obj::from_word(entry.lend_value() as u64))?;
            } else if index < required && name.is_empty() {
                let count = names().take_while(|name| name.is_empty()).count().min(required);
                return wrong_count(
                    self.name("function"),
                    if count < positional { "at least" } else { "exactly" },
                    count,
                );
            } else if index < required {
                return raise!(
                    vm,
                    TypeError,
                    "{} missing required argument '{name}' (pos {})",
                    self.name("function"),
                    index + 1
                );
            } else if unused == 0 {
                return Ok(());
            } else {
                self.skip(unit);
            }
        }
        for key in keywords.iter().filter(|_| unused > 0).flat_map(|keywords| keywords.keys()) {
            let Some(key) = key.downcast::<Str>() else { return raise!(vm, TypeError, "keywords must be strings") };
            match names().position(|name| !name.is_empty() && key == name) {
                Some(index) if index >= given.len() => {}
                Some(index) => {
                    return raise!(
                        vm,
                        TypeError,
                        "argument for {} given by name ('{key}') and position ({})",
                        self.name("function"),
                        index + 1
                    );
                }
                None => {
                    return raise!(
                        vm,
                        TypeError,
                        "{} got an unexpected keyword argument '{key}'",
                        self.name("this function")
                    );
                }
            }
        }
        Ok(())
    }

    unsafe fn run(mut self, parse: impl FnOnce(&mut Self) -> PyResult<()>) -> PyResult<Converted> {
        if parse(&mut self).is_ok() {
            return SUCCESS;
        }
        for cleanup in self.cleanups {
            match cleanup {
                Cleanup::Buffer(buffer) => (*buffer).release(),
                Cleanup::Block(place) => PyObject_Free(place.replace(null_mut())),
                Cleanup::Converter(convert, place) => _ = call_c!(convert; 0_usize, place => c_int),
            }
        }
        Err(Raised)
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

pub fn check_count(
    vm: &Vm,
    name: Option<&str>,
    given: usize,
    allowed: std::ops::RangeInclusive<usize>,
) -> PyResult<Converted> {
    if allowed.contains(&given) {
        return SUCCESS;
    }
    let (least, most) = allowed.into_inner();
    let (bound, count) = if given < least { ("at least ", least) } else { ("at most ", most) };
    let (bound, name) = (if least == most { "" } else { bound }, name.unwrap_or("unpacked tuple"));
    raise!(vm, TypeError, "{name} expected {bound}{count} argument{}, got {given}", plural(count))
}

#[exports]
mod exported {
    #[alias(_PyArg_VaParse_SizeT)]
    #[variadic(PyArg_ParseTuple, _PyArg_ParseTuple_SizeT)]
    pub fn PyArg_VaParse(vm: &Vm, given: &Tuple, format: &CStr, list: &mut VaList) -> PyResult<Converted> {
        Parser::new(vm, format, list).run(|parser| parser.positional(given))
    }

    #[variadic(PyArg_Parse, _PyArg_Parse_SizeT)]
    pub fn parse_one(vm: &Vm, given: Option<Obj>, format: &CStr, list: &mut VaList) -> PyResult<Converted> {
        Parser::new(vm, format, list).run(|parser| parser.positional(Obj::as_values(given.as_slice())))
    }

    #[alias(_PyArg_VaParseTupleAndKeywords_SizeT)]
    #[variadic(PyArg_ParseTupleAndKeywords, _PyArg_ParseTupleAndKeywords_SizeT)]
    pub fn PyArg_VaParseTupleAndKeywords(
        vm: &Vm,
        given: &Tuple,
        keywords: Option<&Dict>,
        format: &CStr,
        names: *const *const c_char,
        list: &mut VaList,
    ) -> PyResult<Converted> {
        Parser::new(vm, format, list).run(|parser| parser.with_keywords(given, keywords, names))
    }

    #[variadic(PyArg_UnpackTuple)]
    pub fn unpack(
        vm: &Vm,
        given: &Tuple,
        name: Option<&str>,
        least: usize,
        most: usize,
        list: &mut VaList,
    ) -> PyResult<Converted> {
        check_count(vm, name, given.len(), least..=most)?;
        given.iter().for_each(|value| list.pointer::<u64>().write(value.word()));
        SUCCESS
    }

    pub fn PyArg_ValidateKeywordArguments(vm: &Vm, keywords: &Dict) -> PyResult<Converted> {
        if keywords.keys().all(|key| key.is_a::<Str>()) {
            SUCCESS
        } else {
            raise!(vm, TypeError, "keywords must be strings")
        }
    }
}
