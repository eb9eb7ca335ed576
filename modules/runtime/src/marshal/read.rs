//! Making objects from marshal data.

use scoria_numeric::BigRef;
use scoria_object::builtin::code::{CodeBody, CodeHeader};
use scoria_object::builtin::tuple::TuplePromise;
use scoria_object::prelude::*;
use scoria_object::{Complex, FrozenSet, Set};

use super::{MAX_DEPTH, REMEMBER};

pub enum Input<'a> {
    Memory(&'a [u8]),
    /// A file, and what was read from it last.
    File(&'a Value, Vec<u8>),
}

pub fn object(vm: &Vm, input: Input<'_>, allow_code: bool) -> PyResult {
    Reader { vm, input, allow_code, remembered: Vec::new(), open_tuples: Vec::new(), mutable_depth: 0, depth: 0 }
        .object("object")
}

struct Reader<'a> {
    vm: &'a Vm,
    input: Input<'a>,
    allow_code: bool,
    /// An object that is still being read is here only if it is mutable.
    remembered: Vec<Option<Value>>,
    open_tuples: Vec<OpenTuple>,
    /// The depth of the innermost list or dict that is being read.
    mutable_depth: usize,
    depth: usize,
}

/// A remembered tuple whose items are being read.
struct OpenTuple {
    number: usize,
    length: usize,
    depth: usize,
    /// Made only if something inside the tuple refers to it.
    promise: Option<TuplePromise>,
}

impl Reader<'_> {
    fn bad<T>(&self, what: &str) -> PyResult<T> {
        raise!(self.vm, ValueError, "bad marshal data ({what})")
    }

    #[inline(always)]
    fn bytes(&mut self, count: usize) -> PyResult<&[u8]> {
        if let Input::Memory(rest) = &mut self.input
            && let Some(bytes) = rest.split_off(..count)
        {
            return Ok(bytes);
        }
        self.bytes_not_at_hand(count)
    }

    #[inline(never)]
    fn bytes_not_at_hand(&mut self, count: usize) -> PyResult<&[u8]> {
        let vm = self.vm;
        match &mut self.input {
            Input::Memory(_) => raise!(vm, EOFError, "marshal data too short"),
            Input::File(file, last) => {
                let buffer = vm.call_one(&scoria_object::ByteArray::class().as_value(), &count.into_value())?;
                let read = vm.call_method(file, intern!("readinto"), std::slice::from_ref(&buffer))?;
                let read = vm.to_index(&read, &exc::ValueError)?;
                vm.ensure_room(count)?;
                *last = scoria_object::Buffer::new(vm, &buffer)?.to_vec();
                match read.cmp(&(count as isize)) {
                    std::cmp::Ordering::Equal if last.len() == count => Ok(last),
                    std::cmp::Ordering::Greater => raise!(
                        vm,
                        ValueError,
                        "read() returned too much data: {count} bytes requested, {read} returned"
                    ),
                    _ => raise!(vm, EOFError, "EOF read where not expected"),
                }
            }
        }
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> PyResult<[u8; N]> {
        Ok(self.bytes(N)?.try_into().expect("that many were read"))
    }

    fn word(&mut self) -> PyResult<i32> {
        self.array().map(i32::from_le_bytes)
    }

    fn length(&mut self, is_short: bool, of: &str) -> PyResult<usize> {
        if is_short {
            return self.array().map(|[length]| length.into());
        }
        usize::try_from(self.word()?).or_else(|_| self.bad(&format!("{of} size out of range")))
    }

    fn object(&mut self, within: &str) -> PyResult {
        self.object_or_end()?.map_or_else(|| raise!(self.vm, TypeError, "NULL object in marshal data for {within}"), Ok)
    }

    fn objects(&mut self, count: usize, within: &str) -> PyResult<Vec<Value>> {
        let mut items = Vec::with_capacity(count.min(1 << 12));
        for _ in 0..count {
            items.try_push(self.vm, self.object(within)?)?;
        }
        Ok(items)
    }

    fn object_or_end(&mut self) -> PyResult<Option<Value>> {
        let Some([byte]) = self.array().catch(self.vm, &exc::EOFError)? else {
            return raise!(self.vm, EOFError, "EOF read where object expected");
        };
        Ok(Some(match byte & !REMEMBER {
            b'0' => return Ok(None),
            b'N' => Value::none(),
            b'T' => Value::bool(true),
            b'F' => Value::bool(false),
            b'.' => Value::ellipsis(),
            b'S' => exc::StopIteration.to_value(),
            b'r' => {
                let number = self.word()? as usize;
                self.remembered.get(number).cloned().flatten().map_or_else(|| self.open_tuple(number), Ok)?
            }
            _ if self.depth >= MAX_DEPTH => return raise!(self.vm, ValueError, "recursion limit exceeded"),
            tag => {
                let number = (byte & REMEMBER != 0).then_some(self.remembered.len());
                if number.is_some() {
                    self.remembered.try_push(self.vm, None)?;
                }
                self.depth += 1;
                let outer = self.mutable_depth;
                self.mutable_depth = if matches!(tag, b'[' | b'{') { self.depth } else { outer };
                let value = match tag {
                    b'i' | b'g' | b's' | b'z' | b'Z' | b'u' => self.contents(tag, number)?,
                    _ => scoria_compiler::recurse(|| self.contents(tag, number))?,
                };
                (self.depth, self.mutable_depth) = (self.depth - 1, outer);
                self.remember(number, &value);
                value
            }
        }))
    }

    /// A tuple can contain itself only by way of a list or a dict.
    fn open_tuple(&mut self, number: usize) -> PyResult {
        let open = self.open_tuples.iter_mut().rfind(|open| open.number == number && open.depth < self.mutable_depth);
        let Some(open) = open else { return self.bad("invalid reference") };
        let promise = open.promise.take().map_or_else(|| Tuple::promise(self.vm, open.length), Ok)?;
        Ok(open.promise.insert(promise).tuple().to_value())
    }

    #[expect(unsafe_code)]
    fn tuple(&mut self, is_short: bool, number: Option<usize>) -> PyResult<Ref<Tuple>> {
        let (length, depth) = (self.length(is_short, "tuple")?, self.depth);
        if matches!(self.input, Input::Memory(rest) if rest.len() < length) {
            return raise!(self.vm, EOFError, "EOF read where object expected");
        }
        self.open_tuples.extend(number.map(|number| OpenTuple { number, length, depth, promise: None }));
        let items = self.objects(length, "tuple")?;
        Ok(match number.and_then(|_| self.open_tuples.pop()?.promise) {
            // SAFETY: the tuple has only been stored in objects that this reader made, and none of them is in use.
            Some(promise) => unsafe { promise.fulfil(items) },
            None => self.to_tuple(items)?,
        })
    }

    fn to_tuple(&self, items: Vec<Value>) -> PyResult<Ref<Tuple>> {
        self.vm.ensure_room(size_of_val(&*items)).map(|()| Tuple::from_vec(items))
    }

    fn remember(&mut self, number: Option<usize>, value: &Value) {
        if let Some(number) = number {
            self.remembered[number] = Some(value.clone());
        }
    }

    fn contents(&mut self, tag: u8, number: Option<usize>) -> PyResult {
        let vm = self.vm;
        Ok(match tag {
            b'i' => self.word()?.into_value(),
            b'I' => i64::from_le_bytes(self.array()?).into_value(),
            b'l' => self.big_int()?,
            b'f' | b'g' => Value::float(self.float(tag == b'f')?),
            b'x' | b'y' => {
                Complex::new(scoria_numeric::Complex { re: self.float(tag == b'x')?, im: self.float(tag == b'x')? })
                    .into()
            }
            b's' => self.length(false, "bytes object").and_then(|length| self.bytes(length))?.try_into_value(vm)?,
            b'a' | b'A' | b'z' | b'Z' | b'u' | b't' => {
                let bytes = self.length(matches!(tag, b'z' | b'Z'), "string").and_then(|length| self.bytes(length))?;
                vm.ensure_room(bytes.len() * if matches!(tag, b'u' | b't') { 8 } else { 1 })?;
                let is_interned = matches!(tag, b'A' | b'Z' | b't');
                if !matches!(tag, b'u' | b't') && !bytes.is_ascii() {
                    let text = Str::from_text(Text::Latin1(bytes));
                    return Ok(if is_interned { text.interned() } else { text }.into());
                }
                if is_interned && let Ok(text) = str::from_utf8(bytes) {
                    return Ok(Str::intern(text).into());
                }
                match crate::text::decode(bytes) {
                    Some(text) => text.into(),
                    None => vm.call_method(&bytes.into_value(), intern!("decode"), &[])?,
                }
            }
            b'(' | b')' => self.tuple(tag == b')', number)?.into(),
            b'[' => {
                let list = List::new();
                self.remember(number, list.value());
                (0..self.length(false, "list")?).try_for_each(|_| list.append(vm, self.object("list")?))?;
                list.into()
            }
            b'{' => {
                let dict = Dict::new();
                self.remember(number, dict.value());
                while let Some(key) = self.object_or_end()?
                    && let Some(value) = self.object_or_end()?
                {
                    dict.set(vm, &key, value)?;
                }
                dict.into()
            }
            b'<' | b'>' => {
                let set = (tag == b'<').then(|| Set::from_iterable(vm, Tuple::empty().value())).transpose()?;
                set.iter().for_each(|set| self.remember(number, set.value()));
                let items = self.length(false, "set").and_then(|count| self.objects(count, "set"))?;
                let items = self.to_tuple(items)?;
                if let Some(set) = set {
                    set.update(vm, items.value())?;
                    set.into()
                } else {
                    FrozenSet::from_iterable(vm, items.value())?.into()
                }
            }
            b':' => Slice::new(self.object("slice")?, self.object("slice")?, self.object("slice")?).into(),
            b'c' if self.allow_code => self.code()?,
            b'c' => return raise!(vm, ValueError, "unmarshalling code objects is disallowed"),
            _ => return self.bad("unknown type code"),
        })
    }

    fn float(&mut self, as_text: bool) -> PyResult<f64> {
        if !as_text {
            return self.array().map(f64::from_le_bytes);
        }
        let text = self.length(true, "float").and_then(|length| self.bytes(length))?;
        scoria_numeric::float::parse(text).map_or_else(|| self.bad("invalid float"), Ok)
    }

    fn big_int(&mut self) -> PyResult {
        let (vm, count) = (self.vm, self.word()?);
        let halves = self.bytes(count.unsigned_abs() as usize * 2)?.as_chunks().0;
        vm.ensure_room(8 * halves.len())?;
        let halves: Vec<u32> = halves.iter().map(|half| u16::from_le_bytes(*half).into()).collect();
        if halves.iter().any(|half| half >> 15 != 0) {
            return self.bad("digit out of range in long");
        }
        if halves.last() == Some(&0) {
            return self.bad("unnormalized long data");
        }
        let digits: Vec<_> = halves.chunks(2).map(|pair| pair[0] | pair.get(1).map_or(0, |high| high << 15)).collect();
        Ok(Int::from_big(BigRef { negative: count < 0, digits: &digits }))
    }

    fn field<T: Class>(&mut self) -> PyResult<Ref<T>> {
        self.object("code")?.into_ref().or_else(|_| self.bad("invalid code object"))
    }

    fn table(&mut self) -> PyResult<std::borrow::Cow<'static, [u8]>> {
        let table = self.field::<Bytes>()?;
        self.vm.ensure_room(table.len()).map(|()| table.to_vec().into())
    }

    fn code(&mut self) -> PyResult {
        let mut counts = [0; 5];
        for count in &mut counts {
            *count = self.length(false, "code")? as u32;
        }
        let [arg_count, positional_only_count, keyword_only_count, stack_size, flags] = counts;
        let (bytecode, constants, names) = (self.table()?, self.field()?, self.field()?);
        let (local_names, local_kinds) = (self.field()?, self.table()?);
        let (filename, name, qualname, first_line) = (self.field()?, self.field()?, self.field()?, self.word()?);
        let (line_table, exception_table) = (self.table()?, self.table()?);
        let header = CodeHeader {
            flags,
            arg_count,
            positional_only_count,
            keyword_only_count,
            stack_size,
            first_line,
            filename,
            name,
            qualname,
        };
        let line_table = crate::code::line_table(line_table, header.first_line);
        let body = CodeBody { bytecode, constants, names, local_names, local_kinds, line_table, exception_table };
        crate::code::checked(self.vm, header, body).map(Into::into)
    }
}
