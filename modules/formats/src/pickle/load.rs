//! The stack machine that runs a pickle.

use scoria_builtins_number::int;
use scoria_numeric::{Big, float};
use scoria_object::buffer::{View, request};
use scoria_object::native::OwnedArgs;
use scoria_object::prelude::*;
use scoria_object::{ByteArray, FrozenSet, MemoryView, Set};

use super::input::Input;
use super::opcodes::*;
use super::unpickler::{Memo, Options, find_global, no_persistent_load};
use super::{HIGHEST_PROTOCOL, Shared, cannot_unpickle};

pub struct Loader<'a> {
    pub vm: &'a Vm,
    pub input: Input<'a>,
    pub memo: &'a RefCell<Memo>,
    pub options: &'a Options,
    /// The `Unpickler`, whose methods a subclass may override.
    pub owner: Option<Value>,
    pub protocol: &'a Cell<u8>,
    pub stack: Vec<Value>,
    /// Heights of the stack. Only the instruction that takes a mark may reach below it.
    pub marks: Vec<usize>,
}

fn decode(vm: &Vm, bytes: &[u8], encoding: &str, errors: &str) -> PyResult {
    vm.call_method(Bytes::try_new(vm, bytes)?.value(), intern!("decode"), &[encoding.into_value(), errors.into_value()])
}

#[inline]
fn utf8(vm: &Vm, bytes: &[u8], errors: &str) -> PyResult {
    if scoria_text::short::is_ascii(bytes) {
        return Text::Latin1(bytes).try_into_value(vm);
    }
    str::from_utf8(bytes).map_or_else(|_| decode(vm, bytes, "utf-8", errors), |text| text.try_into_value(vm))
}

fn parse_int(vm: &Vm, text: &[u8]) -> PyResult {
    int::parse(vm, &Text::Latin1(text).try_into_value(vm)?, text, 10)
}

fn old_string(vm: &Vm, options: &Options, bytes: &[u8]) -> PyResult {
    if *options.encoding == *"bytes" {
        bytes.try_into_value(vm)
    } else {
        decode(vm, bytes, options.encoding.to_str(vm)?, options.errors.to_str(vm)?)
    }
}

impl Loader<'_> {
    pub fn run(mut self) -> PyResult {
        loop {
            match self.input.opcode()? {
                STOP => return self.input.settle().and_then(|_| self.pop()),
                op => {
                    if let Some(value) = self.step(op)? {
                        self.stack.try_push(self.vm, value)?;
                        self.vm.check_signals()?;
                    }
                }
            }
        }
    }

    /// The height at which the top `count` values start.
    #[inline]
    fn top(&self, count: usize) -> PyResult<usize> {
        match self.stack.len().checked_sub(count) {
            Some(start) if start >= self.marks.last().copied().unwrap_or(0) => Ok(start),
            _ => cannot_unpickle(
                self.vm,
                if self.marks.is_empty() { "unpickling stack underflow" } else { "unexpected MARK found" },
            ),
        }
    }

    #[inline]
    fn peek(&self) -> PyResult {
        Ok(self.stack[self.top(1)?].clone())
    }

    fn pop(&mut self) -> PyResult {
        Ok(self.stack.swap_remove(self.top(1)?))
    }

    fn mark(&mut self) -> PyResult<usize> {
        self.marks.pop().map_or_else(|| cannot_unpickle(self.vm, "could not find MARK"), Ok)
    }

    #[inline]
    fn tuple_from(&mut self, start: usize) -> PyResult<Ref<Tuple>> {
        Tuple::try_from_exact_iter(self.vm, self.stack.len() - start, self.stack.drain(start..))
    }

    fn list_from(&mut self, start: usize) -> PyResult {
        let list = List::new();
        self.move_to(&list, start).map(|()| list.into())
    }

    fn move_to(&mut self, list: &List, start: usize) -> PyResult<()> {
        list.reserve(self.vm, self.stack.len() - start).map(|()| list.fill_spare_capacity(self.stack.drain(start..)))
    }

    /// Remembers the top value, under the next number if none is given.
    #[inline]
    fn memoize(&self, number: Option<usize>) -> PyResult<()> {
        let (object, mut memo) = (self.peek()?, self.memo.borrow_mut());
        let number = number.unwrap_or(memo.len());
        let replaced = memo.put(self.vm, number, object);
        drop(memo);
        replaced.map(drop)
    }

    /// The container just below the values from `start` on.
    fn target(&self, start: usize) -> PyResult {
        Ok(self.stack[self.top(self.stack.len() - start + 1)?].clone())
    }

    /// Runs an instruction, and gives what it pushes.
    #[inline(always)]
    fn step(&mut self, op: u8) -> PyResult<Option<Value>> {
        let (vm, input) = (self.vm, &mut self.input);
        Ok(Some(match op {
            NONE => Value::none(),
            NEWTRUE | NEWFALSE => Value::bool(op == NEWTRUE),
            BININT1 => input.number::<1>()?.into_value(),
            BININT2 => input.number::<2>()?.into_value(),
            BININT => (input.number::<4>()? as i32).into_value(),
            LONG1 => Big::from_bytes(input.counted::<1>()?, true, true).into_value(),
            BINFLOAT => Value::float(f64::from_bits((input.number::<8>()? as u64).swap_bytes())),
            SHORT_BINUNICODE => utf8(vm, input.counted::<1>()?, "surrogatepass")?,
            BINUNICODE => utf8(vm, input.counted::<4>()?, "surrogatepass")?,
            BINUNICODE8 => utf8(vm, input.counted::<8>()?, "surrogatepass")?,
            SHORT_BINBYTES => input.counted::<1>()?.into_value(),
            BINBYTES => input.counted::<4>()?.try_into_value(vm)?,
            BINBYTES8 => input.counted::<8>()?.try_into_value(vm)?,
            BYTEARRAY8 => {
                let array = ByteArray::new(&[]);
                array.extend(vm, input.counted::<8>()?)?;
                array.into()
            }
            EMPTY_TUPLE => Tuple::empty().into(),
            EMPTY_LIST => List::new().into(),
            EMPTY_DICT => Dict::new().into(),
            EMPTY_SET => Set::new().into(),
            TUPLE1..=TUPLE3 => self.top(usize::from(op - TUPLE1) + 1).and_then(|start| self.tuple_from(start))?.into(),
            TUPLE => self.mark().and_then(|start| self.tuple_from(start))?.into(),
            GET | BINGET | LONG_BINGET => {
                let number = self.memo_number(op)?;
                let found = self.memo.borrow().get(number as usize);
                found.map_or_else(|| cannot_unpickle(vm, format_args!("Memo value not found at index {number}")), Ok)?
            }
            MEMOIZE => return self.memoize(None).map(|()| None),
            MARK => return self.marks.try_push(vm, self.stack.len()).map(|()| None),
            APPEND | APPENDS | SETITEM | SETITEMS | ADDITEMS => return self.fill(op).map(|()| None),
            PUT | BINPUT | LONG_BINPUT | POP | POP_MARK | BUILD | PROTO | FRAME => return self.act(op).map(|()| None),
            _ => self.make(op)?,
        }))
    }

    fn memo_number(&mut self, op: u8) -> PyResult<isize> {
        match op {
            BINGET | BINPUT => Ok(self.input.number::<1>()? as isize),
            LONG_BINGET | LONG_BINPUT => Ok(self.input.number::<4>()? as isize),
            _ => self.vm.to_integer(&parse_int(self.vm, self.input.line()?)?, "ssize_t"),
        }
    }

    /// The instructions that push nothing.
    fn act(&mut self, op: u8) -> PyResult<()> {
        match op {
            POP if self.marks.last() == Some(&self.stack.len()) => self.mark().map(drop),
            POP => self.pop().map(drop),
            POP_MARK => self.mark().map(|start| self.stack.truncate(start)),
            BUILD => self.pop().and_then(|state| self.set_state(&self.peek()?, &state)),
            PROTO => match self.input.number::<1>()? as u8 {
                protocol @ ..=HIGHEST_PROTOCOL => {
                    self.protocol.set(protocol);
                    Ok(())
                }
                protocol => raise!(self.vm, ValueError, "unsupported pickle protocol: {protocol}"),
            },
            FRAME => self.input.start_frame(),
            _ => match usize::try_from(self.memo_number(op)?) {
                Ok(number) => self.memoize(Some(number)),
                Err(_) => raise!(self.vm, ValueError, "negative PUT argument"),
            },
        }
    }

    /// The instructions that add to a container.
    #[inline(never)]
    fn fill(&mut self, op: u8) -> PyResult<()> {
        let start = match op {
            APPEND => self.top(1)?,
            SETITEM => self.top(2)?,
            _ => self.mark()?,
        };
        let (vm, target) = (self.vm, self.target(start)?);
        match (op, target.downcast_exact::<List>()) {
            _ if start == self.stack.len() => Ok(()),
            (SETITEM | SETITEMS, _) => self.set_items(&target, start, "SETITEMS"),
            (ADDITEMS, _) => self.stack.drain(start..).try_for_each(|item| match target.downcast::<Set>() {
                Some(set) => set.add(vm, &item),
                None => vm.call_method(&target, intern!("add"), &[item]).map(drop),
            }),
            (_, Some(list)) => self.move_to(list, start),
            _ => match vm.lookup_attr(&target, intern!("extend"))? {
                Some(extend) => vm.call_one(&extend, &self.list_from(start)?).map(drop),
                None => self
                    .stack
                    .drain(start..)
                    .try_for_each(|item| vm.call_method(&target, intern!("append"), &[item]).map(drop)),
            },
        }
    }

    fn set_items(&mut self, target: &Value, start: usize, instruction: &str) -> PyResult<()> {
        let (pairs, []) = self.stack[start..].as_chunks() else {
            return cannot_unpickle(self.vm, format_args!("odd number of items for {instruction}"));
        };
        match target.downcast_exact::<Dict>() {
            Some(dict) => {
                // A dict that is already filled grows by itself, which can report a lack of memory.
                if dict.is_empty() {
                    self.vm.ensure_room(pairs.len() * crate::ROOM_PER_PAIR)?;
                    dict.expect(pairs.len());
                }
                pairs.iter().try_for_each(|[key, value]| dict.set(self.vm, key, value.clone()))?;
            }
            None => pairs.iter().try_for_each(|[key, value]| self.vm.set_item(target, key, value))?,
        }
        self.stack.truncate(start);
        Ok(())
    }

    fn set_state(&self, object: &Value, state: &Value) -> PyResult<()> {
        let vm = self.vm;
        if let Some(method) = vm.lookup_attr(object, intern!("__setstate__"))? {
            return vm.call_one(&method, state).map(drop);
        }
        let (attributes, slots) = match state.downcast::<Tuple>().map(Tuple::as_slice) {
            Some([attributes, slots]) => (attributes, slots.non_none()),
            _ => (state, None),
        };
        if let Some(attributes) = attributes.non_none() {
            let Some(attributes) = attributes.downcast::<Dict>() else {
                return cannot_unpickle(vm, "state is not a dictionary");
            };
            // Storing directly keeps the instance's compact layout, which asking for `__dict__` would give up.
            let plain = object
                .as_object()
                .filter(|object| object.has_instance_dict() && object.class().slot(slots::GETATTRIBUTE).is_none());
            attributes.items().try_for_each(|(name, value)| {
                match (name.downcast_exact::<Str>().map(Str::interned), plain) {
                    (Some(name), Some(plain)) if plain.set_own_attribute(&name, value.clone()) => Ok(()),
                    (interned, _) => vm.set_item(
                        &vm.get_attr(object, intern!("__dict__"))?,
                        &interned.map_or(name, Value::from),
                        &value,
                    ),
                }
            })?;
        }
        match slots.map(Value::downcast::<Dict>) {
            Some(Some(slots)) => {
                slots.items().try_for_each(|(name, value)| vm.set_attr(object, &*vm.attribute_name(&name)?, &value))
            }
            Some(None) => cannot_unpickle(vm, "slot state is not a dictionary"),
            None => Ok(()),
        }
    }

    fn find_class(&self, module: Value, name: Value) -> PyResult {
        match &self.owner {
            Some(owner) => self.vm.call_method(owner, intern!("find_class"), &[module, name]),
            None => find_global(self.vm, module, name, self.protocol.get(), self.options.fix_imports),
        }
    }

    fn named_global(&mut self, encoding: &str) -> PyResult {
        let mut line = || match self.input.line()? {
            [] => cannot_unpickle(self.vm, "pickle data was truncated"),
            line => decode(self.vm, line, encoding, "strict"),
        };
        let (module, name) = (line()?, line()?);
        self.find_class(module, name)
    }

    fn extension(&mut self, code: i32) -> PyResult {
        let (vm, shared, key) = (self.vm, Shared::get(), code.into_value());
        if code <= 0 {
            return cannot_unpickle(vm, "EXT specifies code <= 0");
        }
        if let Some(known) = vm.lookup_item(&shared.extension_cache, &key)? {
            return Ok(known);
        }
        let Some(pair) = vm.lookup_item(&shared.extension_names, &key)? else {
            return raise!(vm, ValueError, "unregistered extension code {code}");
        };
        let Some([module, name]) = pair.downcast::<Tuple>().map(Tuple::as_slice) else {
            return raise!(vm, ValueError, "_inverted_registry[{code}] isn't a 2-tuple of strings");
        };
        let object = self.find_class(module.clone(), name.clone())?;
        vm.set_item(&shared.extension_cache, &key, &object).map(|()| object)
    }

    fn instantiate(&self, class: &Value, arguments: &[Value]) -> PyResult {
        if arguments.is_empty()
            && class.is_a::<Type>()
            && self.vm.lookup_attr(class, intern!("__getinitargs__"))?.is_none()
        {
            return self.vm.call_method(class, intern!("__new__"), std::slice::from_ref(class));
        }
        self.vm.call(class, arguments)
    }

    fn new_object(&mut self, op: u8) -> PyResult {
        let (vm, instruction) = (self.vm, if op == NEWOBJ { "NEWOBJ" } else { "NEWOBJ_EX" });
        let keywords = if op == NEWOBJ { Dict::new().into() } else { self.pop()? };
        let (arguments, class) = (self.pop()?, self.pop()?);
        let misfit = |part, wanted, found: &Value| {
            cannot_unpickle(
                vm,
                format_args!("{instruction} {part} argument must be a {wanted}, not {}", found.type_name()),
            )
        };
        match (class.downcast::<Type>(), arguments.downcast::<Tuple>(), keywords.downcast::<Dict>()) {
            (None, ..) => misfit("class", "type", &class),
            (_, None, _) => misfit("args", "tuple", &arguments),
            (.., None) => misfit("kwargs", "dict", &keywords),
            (Some(class), Some(arguments), Some(keywords)) => match class.slot(slots::NEW) {
                Some(new) => new(vm, class, OwnedArgs::from_dict(vm, arguments, keywords)?.as_args()),
                None => cannot_unpickle(
                    vm,
                    format_args!("{instruction} class argument '{}' doesn't have __new__", class.name()),
                ),
            },
        }
    }

    /// The less common instructions that push something.
    #[inline(never)]
    fn make(&mut self, op: u8) -> PyResult {
        let (vm, input) = (self.vm, &mut self.input);
        match op {
            INT => match input.line()? {
                b"00" => Ok(Value::bool(false)),
                b"01" => Ok(Value::bool(true)),
                text => parse_int(vm, text),
            },
            LONG => input.line().and_then(|text| parse_int(vm, text.strip_suffix(b"L").unwrap_or(text))),
            FLOAT => input.line().and_then(|text| match float::parse_prefix(text) {
                Some((number, length)) if length == text.len() => Ok(Value::float(number)),
                _ => raise!(vm, ValueError, "could not convert string to float"),
            }),
            LONG4 | BINSTRING => match usize::try_from(input.number::<4>()? as i32) {
                Ok(length) if op == LONG4 => {
                    let bytes = input.take(length)?;
                    vm.ensure_room(3 * length).map(|()| Big::from_bytes(bytes, true, true).into_value())
                }
                Ok(length) => old_string(vm, self.options, input.take(length)?),
                Err(_) => cannot_unpickle(
                    vm,
                    format_args!("{} pickle has negative byte count", if op == LONG4 { "LONG" } else { "BINSTRING" }),
                ),
            },
            SHORT_BINSTRING => old_string(vm, self.options, input.counted::<1>()?),
            STRING => match input.line()? {
                [opening @ (b'"' | b'\''), body @ .., closing] if opening == closing => {
                    let decoded = vm.call_native("_codecs", "escape_decode", &[body.try_into_value(vm)?])?;
                    old_string(
                        vm,
                        self.options,
                        &scoria_object::Buffer::new(vm, &vm.get_item(&decoded, &Value::int(0))?)?,
                    )
                }
                _ => cannot_unpickle(vm, "the STRING opcode argument must be quoted"),
            },
            UNICODE => decode(vm, input.line()?, "raw-unicode-escape", "strict"),
            DUP => self.peek(),
            LIST => self.mark().and_then(|start| self.list_from(start)),
            DICT => {
                let (dict, start) = (Dict::new().into(), self.mark()?);
                self.set_items(&dict, start, "DICT").map(|()| dict)
            }
            FROZENSET => self
                .mark()
                .and_then(|start| FrozenSet::from_iterable(vm, self.tuple_from(start)?.value()))
                .map(Value::from),
            GLOBAL => self.named_global("utf-8"),
            STACK_GLOBAL => match (self.pop()?, self.pop()?) {
                (name, module) if name.is_exactly::<Str>() && module.is_exactly::<Str>() => {
                    self.find_class(module, name)
                }
                _ => cannot_unpickle(vm, "STACK_GLOBAL requires str"),
            },
            EXT1 => input.number::<1>().and_then(|code| self.extension(code as i32)),
            EXT2 => input.number::<2>().and_then(|code| self.extension(code as i32)),
            EXT4 => input.number::<4>().and_then(|code| self.extension(code as i32)),
            REDUCE => match (self.pop()?.into_ref::<Tuple>(), self.pop()?) {
                (Ok(arguments), function) => vm.call(&function, &arguments),
                _ => raise!(vm, TypeError, "argument list must be a tuple"),
            },
            NEWOBJ | NEWOBJ_EX => self.new_object(op),
            INST => {
                let (start, class) = (self.mark()?, self.named_global("ascii")?);
                let arguments = self.tuple_from(start)?;
                self.instantiate(&class, &arguments)
            }
            OBJ => match self.mark().and_then(|start| self.tuple_from(start))?.split_first() {
                Some((class, arguments)) => self.instantiate(class, arguments),
                None => cannot_unpickle(vm, "unpickling stack underflow"),
            },
            PERSID | BINPERSID => {
                let id = match op {
                    BINPERSID => self.pop()?,
                    _ => match input.line()? {
                        text if text.is_ascii() => Text::Latin1(text).try_into_value(vm)?,
                        _ => return cannot_unpickle(vm, "persistent IDs in protocol 0 must be ASCII strings"),
                    },
                };
                self.owner.as_ref().map_or_else(
                    || no_persistent_load(vm),
                    |owner| vm.call_method(owner, intern!("persistent_load"), &[id]),
                )
            }
            NEXT_BUFFER => match &self.options.buffers {
                Some(buffers) => {
                    vm.next(buffers)?.map_or_else(|| cannot_unpickle(vm, "not enough out-of-band buffers"), Ok)
                }
                None => {
                    cannot_unpickle(vm, "pickle stream refers to out-of-band data but no *buffers* argument was given")
                }
            },
            READONLY_BUFFER => match self.pop()? {
                buffer if View::acquire(vm, &buffer, request::FULL_READONLY)?.is_readonly() => Ok(buffer),
                buffer => {
                    vm.call_method(&vm.call_one(&MemoryView::class().as_value(), &buffer)?, intern!("toreadonly"), &[])
                }
            },
            b' '..=b'~' if op != b'\'' && op != b'\\' => {
                cannot_unpickle(vm, format_args!("invalid load key, '{}'.", char::from(op)))
            }
            _ => cannot_unpickle(vm, format_args!("invalid load key, '\\x{op:02x}'.")),
        }
    }
}
