//! Parsing JSON.

use scoria_builtins_number::int;
use scoria_numeric::float;
use scoria_object::prelude::*;
use scoria_text::{Unit, with_units};

/// Parses one value, with the settings of a `JSONDecoder`.
#[class(name = "_json.Scanner", methods(scanner_methods))]
pub struct Scanner {
    head: Object,
    #[member(readonly)]
    strict: bool,
    #[member(readonly)]
    object_hook: Value,
    #[member(readonly)]
    object_pairs_hook: Value,
    #[member(readonly)]
    parse_float: Value,
    #[member(readonly)]
    parse_int: Value,
    #[member(readonly)]
    parse_constant: Value,
}

struct Cursor<'a, U> {
    vm: &'a Vm,
    document: &'a Str,
    units: &'a [U],
    position: usize,
    strict: bool,
}

impl<U: Unit> Cursor<'_, U> {
    /// The character at a position, or 0xff for any beyond Latin-1 and for the end.
    #[inline(always)]
    fn at(&self, position: usize) -> u8 {
        self.units.get(position).map_or(0xff, |unit| unit.code().min(0xff) as u8)
    }

    #[inline(always)]
    fn skip(&mut self, skipped: impl Fn(u8) -> bool) {
        while skipped(self.at(self.position)) {
            self.position += 1;
        }
    }

    /// The next character that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        self.skip(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
        self.at(self.position)
    }

    #[inline]
    fn eat(&mut self, word: &str) -> bool {
        let found = word.bytes().enumerate().all(|(offset, byte)| self.at(self.position + offset) == byte);
        self.position += if found { word.len() } else { 0 };
        found
    }

    #[cold]
    fn fail<T>(&self, message: &str, position: usize) -> PyResult<T> {
        let class = self.vm.import_from("json.decoder", "JSONDecodeError")?;
        let class = class.downcast::<Type>().unwrap_or(&exc::ValueError);
        Err(self.vm.error_with(class, &[message.into_value(), self.document.to_value(), position.into_value()]))
    }

    fn text(&self, range: std::ops::Range<usize>) -> Text<'_> {
        U::text(&self.units[range])
    }

    /// Reads the rest of a string, and passes it to `finish`.
    #[inline(always)]
    fn string(&mut self, finish: impl FnOnce(Text) -> Ref<Str>) -> PyResult<Ref<Str>> {
        let (opening, mut unescaped) = (self.position.saturating_sub(1), TextBuf::default());
        loop {
            let (start, lowest) = (self.position, if self.strict { 0x20 } else { 0 });
            let Some(length) =
                self.units[start..].iter().position(|unit| matches!(unit.code(), 0x22 | 0x5c) || unit.code() < lowest)
            else {
                return self.fail("Unterminated string starting at", opening);
            };
            let end = start + length;
            self.position = end + 1;
            if self.at(end) == b'"' && unescaped.is_empty() {
                return self.vm.ensure_room(length * size_of::<U>()).map(|()| finish(self.text(start..end)));
            }
            unescaped.push_text(self.text(start..end));
            match self.at(end) {
                b'"' => {
                    let text = unescaped.try_text().ok_or_else(|| self.vm.memory_error())?;
                    return self.vm.ensure_room(text.room_needed()).map(|()| finish(text));
                }
                b'\\' if self.position == self.units.len() => {
                    return self.fail("Unterminated string starting at", opening);
                }
                b'\\' => unescaped.push(self.escape()?),
                _ => return self.fail("Invalid control character at", end),
            }
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> PyResult<u32> {
        let letter = self.position;
        let hex = |letter: usize| match (1..5)
            .try_fold(0, |code, offset| Some(code << 4 | char::from(self.at(letter + offset)).to_digit(16)?))
        {
            Some(code) => Ok(code),
            None => self.fail("Invalid \\uXXXX escape", letter),
        };
        let (code, length) = match self.at(letter) {
            b'u' => match hex(letter)? {
                high @ 0xd800..0xdc00 if [self.at(letter + 5), self.at(letter + 6)] == *b"\\u" => {
                    match hex(letter + 6)? {
                        low @ 0xdc00..0xe000 => (0x1_0000 + ((high & 0x3ff) << 10 | low & 0x3ff), 11),
                        _ => (high, 5),
                    }
                }
                code => (code, 5),
            },
            byte => match b"\"\\/bfnrt".iter().position(|&known| known == byte) {
                Some(index) => (b"\"\\/\x08\x0c\n\r\t"[index].into(), 1),
                None => return self.fail("Invalid \\escape", letter - 1),
            },
        };
        self.position += length;
        Ok(code)
    }
}

struct Parser<'a, U> {
    cursor: Cursor<'a, U>,
    scanner: &'a Scanner,
    /// Recent keys, by a cheap hash, so that repeated ones share one string and its real hash.
    keys: Vec<Option<Ref<Str>>>,
    /// The items of the arrays that are open, so that each list is allocated once, at its final size.
    pending: Vec<Value>,
}

impl<U: Unit> Parser<'_, U> {
    fn value(&mut self) -> PyResult {
        let (vm, cursor) = (self.cursor.vm, &mut self.cursor);
        let start = cursor.position;
        match cursor.at(start) {
            b'"' => {
                cursor.position += 1;
                cursor.string(Str::from_text).map(Value::from)
            }
            b'{' => self.object(),
            b'[' => self.array(),
            b'n' if cursor.eat("null") => Ok(Value::none()),
            b't' if cursor.eat("true") => Ok(Value::bool(true)),
            b'f' if cursor.eat("false") => Ok(Value::bool(false)),
            first if cursor.at(start + usize::from(first == b'-')).is_ascii_digit() => self.number(),
            _ => match ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| cursor.eat(word)) {
                Some(word) => vm.call_one(&self.scanner.parse_constant, &word.into_value()),
                None => Err(vm.stop_iteration(start.into_value())),
            },
        }
    }

    fn number(&mut self) -> PyResult {
        let (start, vm, cursor) = (self.cursor.position, self.cursor.vm, &mut self.cursor);
        let is_digit = |byte: u8| byte.is_ascii_digit();
        let (negative, digits) = (cursor.eat("-"), cursor.position);
        if !cursor.eat("0") {
            cursor.skip(is_digit);
        }
        let whole_end = cursor.position;
        for markers in [&b"."[..], b"eE"] {
            let signed = markers != b"." && b"+-".contains(&cursor.at(cursor.position + 1));
            let first_digit = cursor.position + 1 + usize::from(signed);
            if markers.contains(&cursor.at(cursor.position)) && is_digit(cursor.at(first_digit)) {
                cursor.position = first_digit;
                cursor.skip(is_digit);
            }
        }
        let (is_whole, text) = (cursor.position == whole_end, cursor.text(start..cursor.position));
        let (convert, default) = if is_whole {
            (&self.scanner.parse_int, Int::class())
        } else {
            (&self.scanner.parse_float, Float::class())
        };
        if convert.word() != default.address() as u64 {
            return vm.call_one(convert, &text.try_into_value(vm)?);
        }
        if is_whole && text.len() < 19 {
            let magnitude =
                (digits..whole_end).fold(0, |value, position| value * 10 + i64::from(cursor.at(position) - b'0'));
            return Ok(Value::int(if negative { -magnitude } else { magnitude }));
        }
        vm.ensure_room(text.len())?;
        let ascii: std::borrow::Cow<[u8]> =
            if let Text::Latin1(bytes) = text { bytes.into() } else { text.chars().map(|code| code as u8).collect() };
        if is_whole { int::parse(vm, &Value::none(), &ascii, 10) } else { Ok(float::parse(&ascii).into_value()) }
    }

    /// Steps into a container, and tells whether it has any items.
    #[inline]
    fn open(&mut self, closing: u8, activity: &'static str) -> PyResult<bool> {
        self.cursor.vm.check_stack(activity)?;
        self.cursor.position += 1;
        let is_empty = self.cursor.peek() == closing;
        self.cursor.position += usize::from(is_empty);
        Ok(!is_empty)
    }

    /// Reads what follows an item, and tells whether another comes.
    #[inline]
    fn more(&mut self, closing: u8, container: &str) -> PyResult<bool> {
        self.cursor.vm.check_signals()?;
        let (found, place) = (self.cursor.peek(), self.cursor.position);
        self.cursor.position += 1;
        match found {
            b',' if self.cursor.peek() == closing => {
                self.cursor.fail(&format!("Illegal trailing comma before end of {container}"), place)
            }
            b',' => Ok(true),
            _ if found == closing => Ok(false),
            _ => self.cursor.fail("Expecting ',' delimiter", place),
        }
    }

    fn array(&mut self) -> PyResult {
        let (base, mut more) =
            (self.pending.len(), self.open(b']', " while decoding a JSON array from a unicode string")?);
        while more {
            let item = self.value()?;
            self.pending.try_push(self.cursor.vm, item)?;
            more = self.more(b']', "array")?;
        }
        let count = self.pending.len() - base;
        self.cursor.vm.ensure_room(count * size_of::<Value>())?;
        Ok(List::from_exact_iter(count, self.pending.drain(base..)).into())
    }

    fn key(&mut self) -> PyResult<Ref<Str>> {
        if !self.cursor.eat("\"") {
            return self.cursor.fail("Expecting property name enclosed in double quotes", self.cursor.position);
        }
        if self.keys.is_empty() {
            self.keys.resize((self.cursor.units.len() / 8).next_power_of_two().clamp(16, 1024), None);
        }
        let key = self.cursor.string(|text| {
            let mix = |hash: usize, code: u32| hash.wrapping_mul(33) ^ code as usize;
            let hash = with_units!(text, units => units.iter().map(|unit| unit.code()).fold(0, mix));
            let index = hash & self.keys.len().wrapping_sub(1);
            match &mut self.keys[index] {
                Some(known) if known.text() == text => known.clone(),
                slot => slot.insert(Str::from_text(text)).clone(),
            }
        })?;
        if self.cursor.peek() != b':' {
            return self.cursor.fail("Expecting ':' delimiter", self.cursor.position);
        }
        self.cursor.position += 1;
        self.cursor.peek();
        Ok(key)
    }

    fn object(&mut self) -> PyResult {
        let (vm, scanner) = (self.cursor.vm, self.scanner);
        let (base, mut more) =
            (self.pending.len(), self.open(b'}', " while decoding a JSON object from a unicode string")?);
        while more {
            let pair = [self.key()?.into(), self.value()?];
            self.pending.try_reserve(pair.len()).or_raise(vm)?;
            self.pending.extend(pair);
            more = self.more(b'}', "object")?;
        }
        let (count, mut parts) = ((self.pending.len() - base) / 2, self.pending.drain(base..));
        vm.ensure_room(count * crate::ROOM_PER_PAIR)?;
        let mut pairs = std::iter::from_fn(|| parts.next().zip(parts.next()));
        if !scanner.object_pairs_hook.is_none() {
            return vm.call_one(
                &scanner.object_pairs_hook,
                List::from_exact_iter(count, pairs.map(IntoValue::into_value)).value(),
            );
        }
        let dict = Dict::with_capacity(count);
        pairs.try_for_each(|(key, value)| dict.set(vm, &key, value))?;
        if scanner.object_hook.is_none() { Ok(dict.into()) } else { vm.call_one(&scanner.object_hook, dict.value()) }
    }
}

#[methods]
mod scanner_methods {
    #[new("(context)")]
    fn new(vm: &Vm, _: &Type, context: &Value) -> PyResult<Ref<Scanner>> {
        let setting = |name| vm.get_attr(context, name);
        let scanner = Scanner {
            head: Object::NEW,
            strict: vm.truth(&setting(intern!("strict"))?)?,
            object_hook: setting(intern!("object_hook"))?,
            object_pairs_hook: setting(intern!("object_pairs_hook"))?,
            parse_float: setting(intern!("parse_float"))?,
            parse_int: setting(intern!("parse_int"))?,
            parse_constant: setting(intern!("parse_constant"))?,
        };
        Ok(scanner.create())
    }

    #[call("(string, idx)")]
    fn call(vm: &Vm, scanner: &Scanner, document: &Value, start: isize) -> PyResult<(Value, usize)> {
        let document = crate::json::first_argument(vm, document)?;
        let Ok(position) = usize::try_from(start) else { return raise!(vm, ValueError, "idx cannot be negative") };

        with_units!(document.text(), units => {
            let cursor = Cursor { vm, document, units, position, strict: scanner.strict };
            let mut parser = Parser { cursor, scanner, keys: Vec::new(), pending: Vec::new() };
            Ok((parser.value()?, parser.cursor.position))
        })
    }
}

#[methods]
pub mod functions {
    /// Read the JSON string whose opening quote is just before `end`. Return it and the position after it.
    #[function("(string, end, strict=True, /)")]
    fn scanstring(vm: &Vm, document: &Value, start: isize, strict: bool) -> PyResult<(Ref<Str>, usize)> {
        let document = crate::json::first_argument(vm, document)?;
        let Some(position) = usize::try_from(start).ok().filter(|&start| start <= document.len()) else {
            return raise!(vm, ValueError, "end is out of bounds");
        };
        with_units!(document.text(), units => {
            let mut cursor = Cursor { vm, document, units, position, strict };
            Ok((cursor.string(Str::from_text)?, cursor.position))
        })
    }
}
