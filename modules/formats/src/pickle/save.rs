//! Writing the types that the format has instructions for.

use scoria_numeric::float;
use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray, FrozenSet, Set};
use scoria_text::codecs::{self, Handler, Utf8};

use super::buffer::{PickleBuffer, memory_order};
use super::cannot_pickle;
use super::opcodes::*;
use super::output::Output;
use super::pickler::{Memo, Options};

/// How many items go under one mark.
const BATCH: usize = 1000;

pub struct Saver<'a> {
    pub vm: &'a Vm,
    pub out: Output,
    pub memo: &'a RefCell<Memo>,
    pub options: Options,
    /// Keep no memo.
    pub fast: bool,
    pub persistent_id: Option<Value>,
    pub reducer_override: Option<Value>,
    pub dispatch_table: Option<Value>,
}

/// Notes on the current exception which part of `owner` was being written.
#[cold]
pub fn while_saving(vm: &Vm, owner: &Value, part: impl std::fmt::Display) -> Raised {
    crate::add_note(vm, || Ok(format!("when serializing {} {part}", owner.class().full_name())))
}

impl Saver<'_> {
    pub fn dump(mut self, object: &Value) -> PyResult<Vec<u8>> {
        if self.options.protocol >= 2 {
            self.out.extend(&[PROTO, self.options.protocol]);
        }
        if self.options.protocol >= 4 {
            self.out.open_frame();
        }
        self.save(object)?;
        self.out.op(STOP);
        self.out.flush(self.vm).map(|()| self.out.bytes)
    }

    #[inline]
    pub fn since(&self, protocol: u8) -> bool {
        self.options.protocol >= protocol
    }

    #[inline]
    pub fn save(&mut self, object: &Value) -> PyResult<()> {
        self.out.between_objects(self.vm)?;
        match self.persistent_id.as_ref().map(|hook| self.vm.call_one(hook, object)).transpose()? {
            Some(id) if !id.is_none() => self.save_persistent_id(&id),
            _ => self.save_itself(object),
        }
    }

    fn save_persistent_id(&mut self, id: &Value) -> PyResult<()> {
        if self.since(1) {
            return self.save_itself(id).map(|()| self.out.op(BINPERSID));
        }
        let text = self.vm.str(id)?;
        if !text.is_ascii() {
            return cannot_pickle(self.vm, "persistent IDs in protocol 0 must be ASCII strings");
        }
        self.vm.ensure_room(4 * text.len())?;
        self.out.line(PERSID, text);
        Ok(())
    }

    fn save_itself(&mut self, object: &Value) -> PyResult<()> {
        if object.is_exactly::<Int>() {
            return self.save_int(object);
        }
        if let Some(string) = object.downcast_exact::<Str>() {
            return if self.refer_to(object) {
                Ok(())
            } else {
                self.save_string(string).and_then(|()| self.remember(object))
            };
        }
        if self.save_atom(object) || self.refer_to(object) { Ok(()) } else { self.save_compound(object) }
    }

    #[inline(never)]
    fn save_compound(&mut self, object: &Value) -> PyResult<()> {
        self.vm.take_step(" while pickling an object")?;
        if let Some(dict) = object.downcast_exact::<Dict>() {
            self.out.extend(if self.since(1) { &[EMPTY_DICT] } else { &[MARK, DICT] });
            self.remember(object)?;
            let (vm, length) = (self.vm, dict.len());
            let check = |pair| {
                if dict.len() == length {
                    Ok(pair)
                } else {
                    raise!(vm, RuntimeError, "dictionary changed size during iteration")
                }
            };
            self.save_pairs(object, dict.items().map(check), length > 1)?;
            check(Default::default()).map(drop)
        } else if let Some(list) = object.downcast_exact::<List>() {
            self.out.extend(if self.since(1) { &[EMPTY_LIST] } else { &[MARK, LIST] });
            self.remember(object)?;
            self.save_items(object, list.iter().map(Ok), list.len() > 1)
        } else if let Some(tuple) = object.downcast_exact::<Tuple>() {
            self.save_tuple(tuple)
        } else if object.is_exactly::<Set>() || object.is_exactly::<FrozenSet>() {
            self.save_set(object)
        } else if let Some(bytes) = object.downcast_exact::<Bytes>() {
            self.save_bytes(object, bytes)
        } else if object.is_exactly::<ByteArray>() {
            self.save_byte_array(object, &Buffer::new(self.vm, object)?)
        } else if let Some(buffer) = object.downcast_exact::<PickleBuffer>() {
            self.save_buffer(buffer)
        } else {
            self.save_instance(object)
        }
    }

    /// Writes None, a bool or a float, and tells whether the object was one.
    #[inline]
    fn save_atom(&mut self, object: &Value) -> bool {
        match (object.as_bool(), object.is_exactly::<Float>().then(|| object.as_f64()).flatten()) {
            (Some(truth), _) if self.since(2) => self.out.op(if truth { NEWTRUE } else { NEWFALSE }),
            (Some(truth), _) => self.out.line(INT, if truth { "01" } else { "00" }),
            (_, Some(number)) if self.since(1) => {
                self.out.op_with::<8>(BINFLOAT, number.to_bits().swap_bytes() as usize)
            }
            (_, Some(number)) => self.out.line(FLOAT, float::repr(number)),
            _ if object.is_none() => self.out.op(NONE),
            _ => return false,
        }
        true
    }

    #[inline]
    fn save_int(&mut self, int: &Value) -> PyResult<()> {
        match int.as_small_int().or_else(|| int.as_i64()).and_then(|int| i32::try_from(int).ok()) {
            Some(small) if !self.since(1) => self.out.line(INT, small),
            Some(small @ 0..=0xff) => self.out.op_with::<1>(BININT1, small as usize),
            Some(small @ 0..=0xffff) => self.out.op_with::<2>(BININT2, small as usize),
            Some(small) => self.out.op_with::<4>(BININT, small as usize),
            None if !self.since(2) => self.out.line(LONG, format_args!("{}L", self.vm.repr(int)?)),
            None => {
                let digits = scoria_builtins_number::int::digits(int);
                let int = digits.view();
                self.vm.ensure_room(int.bit_length() as usize / 4)?;
                let bits = if int.negative { (!int).view().bit_length() } else { int.bit_length() };
                let mut bytes = vec![0; bits as usize / 8 + 1];
                int.to_bytes(&mut bytes, true, true);
                return self.out.counted(self.vm, [Some(LONG1), Some(LONG4), None], &bytes);
            }
        }
        Ok(())
    }

    /// Writes a reference to an object that has been written before, and tells whether it had been.
    #[inline]
    pub fn refer_to(&mut self, object: &Value) -> bool {
        let Some(number) = self.memo.borrow().0.get(&object.word()).map(|entry| entry.0) else { return false };
        self.write_memo_number([GET, BINGET, LONG_BINGET], number);
        true
    }

    pub fn knows(&self, object: &Value) -> bool {
        self.memo.borrow().0.contains_key(&object.word())
    }

    #[inline]
    pub fn remember(&mut self, object: &Value) -> PyResult<()> {
        if self.fast {
            return Ok(());
        }
        let memo = &mut self.memo.borrow_mut().0;
        let number = memo.len();
        memo.try_reserve(1).or_raise(self.vm)?;
        memo.insert(object.word(), (number, object.clone()));
        if self.since(4) {
            self.out.op(MEMOIZE)
        } else {
            self.write_memo_number([PUT, BINPUT, LONG_BINPUT], number)
        }
        Ok(())
    }

    fn write_memo_number(&mut self, [text, short, long]: [u8; 3], number: usize) {
        match number {
            _ if !self.since(1) => self.out.line(text, number),
            ..=0xff => self.out.op_with::<1>(short, number),
            _ => self.out.op_with::<4>(long, number),
        }
    }

    #[inline]
    fn save_string(&mut self, string: &Str) -> PyResult<()> {
        if !self.since(1) {
            return self.save_escaped_string(string);
        }
        let ops = [self.since(4).then_some(SHORT_BINUNICODE), Some(BINUNICODE), self.since(4).then_some(BINUNICODE8)];
        if let Some(ascii) = string.as_ascii() {
            return self.out.counted(self.vm, ops, ascii.as_bytes());
        }
        // A character takes at most one more byte than it does in the string, in a vector that doubles.
        self.vm.ensure_room(2 * string.len() * (string.text().width() + 1))?;
        let encoded = codecs::encode(&Utf8, string.text(), Handler::SurrogatePass).expect("UTF-8 can pass any text");
        self.out.counted(self.vm, ops, &encoded)
    }

    #[inline(never)]
    fn save_escaped_string(&mut self, string: &Str) -> PyResult<()> {
        self.out.op(UNICODE);
        for code in string.text().chars() {
            self.out.between_objects(self.vm)?;
            match code {
                0x1_0000.. => self.out.extend(format!("\\U{code:08x}").as_bytes()),
                0x100.. | 0 | 0x0a | 0x0d | 0x1a | 0x5c => self.out.extend(format!("\\u{code:04x}").as_bytes()),
                _ => self.out.op(code as u8),
            }
        }
        self.out.op(b'\n');
        Ok(())
    }

    fn save_bytes(&mut self, object: &Value, bytes: &[u8]) -> PyResult<()> {
        if self.since(3) {
            let ops = [Some(SHORT_BINBYTES), Some(BINBYTES), self.since(4).then_some(BINBYTES8)];
            self.out.counted(self.vm, ops, bytes).and_then(|()| self.remember(object))
        } else if bytes.is_empty() {
            self.save_reduction(&tuple![Bytes::class(), Tuple::empty()], Some(object))
        } else {
            let arguments = (Text::Latin1(bytes), intern!("latin1")).try_into_value(self.vm)?;
            self.save_reduction(&tuple![self.vm.import_from("_codecs", "encode")?, arguments], Some(object))
        }
    }

    fn save_byte_array(&mut self, object: &Value, bytes: &[u8]) -> PyResult<()> {
        if self.since(5) {
            return self
                .out
                .counted(self.vm, [None, None, Some(BYTEARRAY8)], bytes)
                .and_then(|()| self.remember(object));
        }
        let arguments = if bytes.is_empty() { Tuple::empty() } else { tuple![Bytes::try_new(self.vm, bytes)?] };
        self.save_reduction(&tuple![ByteArray::class(), arguments], Some(object))
    }

    fn save_buffer(&mut self, buffer: &PickleBuffer) -> PyResult<()> {
        let (vm, object) = (self.vm, buffer.as_value());
        if !self.since(5) {
            return cannot_pickle(vm, "PickleBuffer can only be pickled with protocol >= 5");
        }
        let view = buffer.view(vm)?;
        let Some(order) = memory_order(&view) else {
            return cannot_pickle(vm, "PickleBuffer can not be pickled when pointing to a non-contiguous buffer");
        };
        let in_band = self
            .options
            .buffer_callback
            .as_ref()
            .map_or(Ok(true), |callback| vm.truth(&vm.call_one(callback, &object)?))?;
        match (in_band, view.is_readonly()) {
            (true, true) => self.save_bytes(&object, &view.bytes(order))?,
            (true, false) => self.save_byte_array(&object, &view.bytes(order))?,
            (false, true) => self.out.extend(&[NEXT_BUFFER, READONLY_BUFFER]),
            (false, false) => self.out.op(NEXT_BUFFER),
        }
        Ok(())
    }

    fn save_tuple(&mut self, tuple: &Tuple) -> PyResult<()> {
        let (object, length) = (tuple.as_value(), tuple.len());
        if length == 0 {
            self.out.extend(if self.since(1) { &[EMPTY_TUPLE] } else { &[MARK, TUPLE] });
            return Ok(());
        }
        let marked = length > 3 || !self.since(2);
        if marked {
            self.out.op(MARK);
        }
        for (index, item) in tuple.iter().enumerate() {
            self.save(item).map_err(|_| while_saving(self.vm, &object, format_args!("item {index}")))?;
        }
        if !self.knows(&object) {
            self.out.op(if marked { TUPLE } else { TUPLE1 + length as u8 - 1 });
            self.remember(&object)?;
            return Ok(());
        }
        // The tuple contains itself, and writing its items has already built it.
        if marked && self.since(1) {
            self.out.op(POP_MARK)
        } else {
            self.out.extend(&vec![POP; length + usize::from(marked)])
        }
        self.refer_to(&object);
        Ok(())
    }

    fn save_set(&mut self, set: &Value) -> PyResult<()> {
        let (vm, elements) = (self.vm, self.vm.collect(set)?);
        if !self.since(4) {
            return self.save_reduction(&tuple![set.class(), tuple![elements.try_into_value(vm)?]], Some(set));
        }
        let save =
            |saver: &mut Self, element: Value| saver.save(&element).map_err(|_| while_saving(vm, set, "element"));
        if set.is_exactly::<Set>() {
            self.out.op(EMPTY_SET);
            self.remember(set)?;
            let length = elements.len();
            self.save_batches(elements.into_iter().map(Ok), [ADDITEMS; 2], true, save)?;
            return if vm.len(set)? == length {
                Ok(())
            } else {
                raise!(vm, RuntimeError, "set changed size during iteration")
            };
        }
        self.out.op(MARK);
        elements.into_iter().try_for_each(|element| save(self, element))?;
        self.out.op(if self.knows(set) { POP_MARK } else { FROZENSET });
        if !self.refer_to(set) {
            self.remember(set)?;
        }
        Ok(())
    }

    /// Writes marked batches, each followed by `many`. Unless `always_mark`, a batch of one is followed by `one` instead.
    #[inline]
    fn save_batches<T>(
        &mut self,
        items: impl Iterator<Item = PyResult<T>>,
        [one, many]: [u8; 2],
        always_mark: bool,
        mut save: impl FnMut(&mut Self, T) -> PyResult<()>,
    ) -> PyResult<()> {
        let mut items = items.fuse().peekable();
        while let Some(first) = items.next().transpose()? {
            if !self.since(1) || !always_mark && items.peek().is_none() {
                save(self, first)?;
                self.out.op(one);
                continue;
            }
            self.out.op(MARK);
            save(self, first)?;
            items.by_ref().take(BATCH - 1).try_for_each(|item| save(self, item?))?;
            self.out.op(many);
        }
        Ok(())
    }

    pub fn save_items(
        &mut self,
        owner: &Value,
        items: impl Iterator<Item = PyResult>,
        always_mark: bool,
    ) -> PyResult<()> {
        self.save_batches(
            items.zip(0usize..).map(|(item, index)| Ok((item?, index))),
            [APPEND, APPENDS],
            always_mark,
            |saver, (item, index)| {
                saver.save(&item).map_err(|_| while_saving(saver.vm, owner, format_args!("item {index}")))
            },
        )
    }

    pub fn save_pairs(
        &mut self,
        owner: &Value,
        pairs: impl Iterator<Item = PyResult<(Value, Value)>>,
        always_mark: bool,
    ) -> PyResult<()> {
        let vm = self.vm;
        self.save_batches(pairs, [SETITEM, SETITEMS], always_mark, |saver, (key, value)| {
            saver.save(&key)?;
            let note = || Ok(format!("when serializing {} item {}", owner.class().full_name(), vm.repr(&key)?));
            saver.save(&value).map_err(|_| crate::add_note(vm, note))
        })
    }
}
