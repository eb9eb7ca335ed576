//! Turning objects into marshal data.

use rustc_hash::FxHashMap;
use scoria_numeric::BigRef;
use scoria_object::prelude::*;
use scoria_object::{Buffer, Code, Complex, FrozenSet, Set};

use super::{MAX_DEPTH, REMEMBER};

pub fn object(vm: &Vm, value: &Value, version: i32, allow_code: bool) -> PyResult<Vec<u8>> {
    let mut writer = Writer {
        vm,
        version,
        allow_code,
        output: Vec::with_capacity(256),
        remembered: FxHashMap::with_capacity_and_hasher(14, Default::default()),
        unfinished: Vec::new(),
        depth: 0,
    };
    writer.object(value)?;
    vm.ensure_room(writer.output.len()).map(|()| writer.output)
}

struct Writer<'a> {
    vm: &'a Vm,
    version: i32,
    allow_code: bool,
    output: Vec<u8>,
    /// By address. Holding the object keeps the address from being reused.
    remembered: FxHashMap<u64, (usize, Value)>,
    /// The objects being written that a reader can make only after their contents.
    unfinished: Vec<u64>,
    depth: usize,
}

impl Writer<'_> {
    fn word(&mut self, word: i32) {
        self.output.extend(word.to_le_bytes());
    }

    fn length(&mut self, length: usize) -> PyResult<()> {
        i32::try_from(length)
            .map(|length| self.word(length))
            .or_else(|_| raise!(self.vm, ValueError, "unmarshallable object"))
    }

    fn sized(&mut self, tag: u8, bytes: &[u8]) -> PyResult<()> {
        self.output.try_reserve(bytes.len() + 32).or_raise(self.vm)?;
        self.output.push(tag);
        self.length(bytes.len()).map(|()| self.output.extend(bytes))
    }

    fn sequence(&mut self, tag: u8, items: &[Value]) -> PyResult<()> {
        self.output.push(tag);
        self.length(items.len())?;
        self.objects(items)
    }

    fn objects(&mut self, items: &[Value]) -> PyResult<()> {
        items.iter().try_for_each(|item| self.object(item))
    }

    fn object(&mut self, value: &Value) -> PyResult<()> {
        self.output.try_reserve(300).or_raise(self.vm)?;
        let singleton = match value.as_bool() {
            Some(truth) => Some(if truth { b'T' } else { b'F' }),
            None if value.is_none() => Some(b'N'),
            None if value.word() == Value::ellipsis().word() => Some(b'.'),
            None => (value.word() == exc::StopIteration.address() as u64).then_some(b'S'),
        };
        if let Some(tag) = singleton {
            self.output.push(tag);
            return Ok(());
        }
        if let Some(&(number, _)) = self.remembered.get(&value.word()) {
            if self.unfinished.contains(&value.word()) {
                return raise!(self.vm, ValueError, "cannot marshal recursion {} objects", value.type_name());
            }
            self.output.push(b'r');
            return self.length(number);
        }
        self.vm.check_signals()?;
        if self.depth >= MAX_DEPTH {
            return raise!(self.vm, ValueError, "object too deeply nested to marshal");
        }
        // Remembering every object, shared or not, keeps the output independent of reference counts.
        let (start, remember) = (self.output.len(), self.version >= 3 && !value.is_immediate());
        if remember {
            self.remembered.try_reserve(1).or_raise(self.vm)?;
            self.remembered.insert(value.word(), (self.remembered.len(), value.clone()));
        }
        let is_built_last = value.is_exactly::<Code>() || value.is_exactly::<Slice>();
        self.unfinished.extend(is_built_last.then(|| value.word()));
        self.depth += 1;
        match value.downcast_exact::<Str>() {
            Some(text) => self.text(text)?,
            None if value.is_immediate() => self.contents(value)?,
            None => scoria_compiler::recurse(|| self.contents(value))?,
        }
        self.depth -= 1;
        self.unfinished.pop_if(|_| is_built_last);
        self.output[start] |= if remember { REMEMBER } else { 0 };
        Ok(())
    }

    fn contents(&mut self, value: &Value) -> PyResult<()> {
        if let Some(int) = value.as_int().filter(|_| value.is_exactly::<Int>()) {
            self.int(int.view())
        } else if let Some(float) = value.as_f64().filter(|_| value.is_exactly::<Float>()) {
            self.floats([b'f', b'g'], &[float])
        } else if let Some(complex) = value.downcast_exact::<Complex>() {
            self.floats([b'x', b'y'], &[complex.value().re, complex.value().im])
        } else if let Some(tuple) = value.downcast_exact::<Tuple>() {
            let Some(length) = u8::try_from(tuple.len()).ok().filter(|_| self.version >= 4) else {
                return self.sequence(b'(', tuple);
            };
            self.output.extend([b')', length]);
            self.objects(tuple)
        } else if let Some(list) = value.downcast_exact::<List>() {
            self.vm.ensure_room(list.len() * size_of::<Value>())?;
            self.sequence(b'[', &list.to_vec())
        } else if let Some(dict) = value.downcast_exact::<Dict>() {
            self.output.push(b'{');
            dict.items().try_for_each(|pair| self.objects(&<[Value; 2]>::from(pair))).map(|()| self.output.push(b'0'))
        } else if let Some(set) =
            value.as_set().filter(|_| value.is_exactly::<Set>() || value.is_exactly::<FrozenSet>())
        {
            self.vm.ensure_room(set.len() * 128)?;
            // Sorted, so that the output does not depend on the hash seed.
            let keyed = set.iter().map(|item| Ok((self.sort_key(&item)?, item)));
            let mut items = keyed.collect::<PyResult<Vec<_>>>()?;
            items.sort_by(|first, second| first.0.cmp(&second.0));
            let items: Vec<_> = items.into_iter().map(|(_, item)| item).collect();
            self.sequence(if value.is_exactly::<Set>() { b'<' } else { b'>' }, &items)
        } else if let Some(code) = value.downcast::<Code>() {
            self.code(code)
        } else if let Some(slice) = value.downcast::<Slice>().filter(|_| self.version >= 5) {
            self.output.push(b':');
            [&slice.start, &slice.stop, &slice.step].into_iter().try_for_each(|bound| self.object(bound))
        } else if let Ok(Some(buffer)) = Buffer::try_new(self.vm, value) {
            self.sized(b's', &buffer)
        } else {
            raise!(self.vm, ValueError, "unmarshallable object")
        }
    }

    fn sort_key(&self, item: &Value) -> PyResult<Vec<u8>> {
        let mut writer =
            Writer { output: Vec::new(), remembered: FxHashMap::default(), unfinished: Vec::new(), ..*self };
        writer.object(item)?;
        writer.output.shrink_to_fit();
        Ok(writer.output)
    }

    fn int(&mut self, int: BigRef<'_>) -> PyResult<()> {
        if let Some(small) = int.to_i64().and_then(|int| i32::try_from(int).ok()) {
            self.output.push(b'i');
            self.word(small);
            return Ok(());
        }
        self.vm.ensure_room(16 * int.digits.len())?;
        let mut halves: Vec<_> = int.digits.iter().flat_map(|digit| [digit & 0x7fff, digit >> 15]).collect();
        halves.pop_if(|top| *top == 0);
        let count = i32::try_from(halves.len()).or_else(|_| raise!(self.vm, ValueError, "unmarshallable object"))?;
        self.output.push(b'l');
        self.word(if int.negative { -count } else { count });
        self.output.extend(halves.into_iter().flat_map(|half| (half as u16).to_le_bytes()));
        Ok(())
    }

    fn floats(&mut self, [as_text, as_binary]: [u8; 2], parts: &[f64]) -> PyResult<()> {
        self.output.push(if self.version > 1 { as_binary } else { as_text });
        for part in parts {
            if self.version > 1 {
                self.output.extend(part.to_le_bytes());
            } else {
                let text = self.vm.repr(&Value::float(*part))?.to_string();
                self.output.push(text.len() as u8);
                self.output.extend(text.as_bytes());
            }
        }
        Ok(())
    }

    fn text(&mut self, text: &Str) -> PyResult<()> {
        self.vm.ensure_room(if text.is_ascii() { 0 } else { 4 * text.len() })?;
        let (bytes, interned) = (crate::text::encode(text), usize::from(text.is_interned() && self.version >= 3));
        match u8::try_from(bytes.len()) {
            _ if self.version < 4 || !text.is_ascii() => self.sized(b"ut"[interned], &bytes),
            Err(_) => self.sized(b"aA"[interned], &bytes),
            Ok(length) => {
                self.output.extend([b"zZ"[interned], length]);
                self.output.extend(&*bytes);
                Ok(())
            }
        }
    }

    fn code(&mut self, code: &Code) -> PyResult<()> {
        if !self.allow_code {
            return raise!(self.vm, ValueError, "marshalling code objects is disallowed");
        }
        let body = code.body();
        self.output.push(b'c');
        for word in [code.arg_count, code.positional_only_count, code.keyword_only_count, code.stack_size, code.flags] {
            self.word(word as i32);
        }
        self.sized(b's', &body.bytecode)?;
        [&body.constants, &body.names, &body.local_names]
            .into_iter()
            .try_for_each(|tuple| self.object(tuple.value()))?;
        self.sized(b's', &body.local_kinds)?;
        [&code.filename(), &code.name, &code.qualname].into_iter().try_for_each(|text| self.object(text.value()))?;
        self.word(code.first_line);
        self.sized(b's', &body.line_table)?;
        self.sized(b's', &body.exception_table)
    }
}
