//! `TextIOWrapper`: text over a buffered byte stream.

mod interface;
pub mod newlines;
mod position;
pub mod string_io;

use newlines::{Newline, NewlineDecoder};
use scoria_builtins_text::codecs::{Everyday, registry};
use scoria_object::Buffer;
use scoria_object::prelude::*;
use scoria_text::search::find_char;

use crate::base::{TextIoBase, check_closed, closed_error, constructor, is_past_start, set_wrapped};
use crate::buffered::Stream;
use crate::pickling::unpicklable;
use crate::{ask, call_uninterrupted, unsupported};

/// Text over a buffered byte stream, with an encoding and a treatment of line endings.
#[class(name = "_io.TextIOWrapper", subclassable, methods(constructor, interface::table, unpicklable))]
#[derive(Default)]
pub struct TextIoWrapper {
    base: TextIoBase,
    buffer: OptField,
    was_detached: Cell<bool>,
    #[member(readonly)]
    encoding: OptField<Ref<Str>>,
    #[member(readonly)]
    errors: OptField<Ref<Str>>,
    #[member(readonly)]
    line_buffering: Cell<bool>,
    #[member(readonly)]
    write_through: Cell<bool>,
    newline: Cell<Newline>,
    chunk_size: Cell<usize>,
    is_seekable: Cell<bool>,
    has_read1: Cell<bool>,
    /// Whether reads keep the snapshot that `tell` needs. Iteration turns it off.
    is_telling: Cell<bool>,
    /// A writable stream has one of these two.
    everyday_encoder: Cell<Option<Everyday>>,
    encoder: OptField,
    /// Encoded text that the buffer has not been given yet.
    pending: RefCell<Vec<u8>>,
    /// Empty if the stream cannot be read.
    decoder: OptField<Ref<NewlineDecoder>>,
    /// The last chunk of text, of which the first `consumed` characters have been passed on.
    decoded: OptField<Ref<Str>>,
    consumed: Cell<usize>,
    /// The decoder's flags before that chunk, and the bytes that it came from.
    snapshot: RefCell<Option<(u64, Vec<u8>)>>,
}

pub struct Settings<'a> {
    pub encoding: &'a Str,
    pub errors: &'a Str,
    pub newline: Newline,
    pub line_buffering: bool,
    pub write_through: bool,
}

/// What `encoding=None` and `encoding="locale"` stand for.
pub fn resolve_encoding(vm: &Vm, encoding: Option<&Str>) -> PyResult<Ref<Str>> {
    if encoding.is_none() && flag_is_set(vm, intern!("warn_default_encoding"))? {
        vm.warn(&exc::EncodingWarning, "'encoding' argument not specified", 1)?;
    }
    match encoding {
        Some(encoding) if encoding != "locale" => Ok(encoding.to_ref()),
        None if flag_is_set(vm, intern!("utf8_mode"))? => Ok(intern!("utf-8").to_ref()),
        _ => vm.str(&vm.call_native("_locale", "getencoding", &[])?),
    }
}

/// One of `sys.flags`.
pub fn flag_is_set(vm: &Vm, name: &Str) -> PyResult<bool> {
    let flag = vm.sys_attribute(intern!("flags")).map(|flags| vm.lookup_attr(&flags, name)).transpose()?;
    flag.flatten().map_or(Ok(false), |flag| vm.truth(&flag))
}

#[inline]
fn write_bytes(vm: &Vm, buffer: &Value, bytes: &[u8]) -> PyResult<()> {
    match Stream::of_exact(buffer).filter(|stream| stream.writes) {
        Some(stream) => stream.write(vm, bytes).map(drop),
        None => call_uninterrupted(vm, buffer, intern!("write"), &[bytes.try_into_value(vm)?]).map(drop),
    }
}

impl TextIoWrapper {
    pub fn attach(&self, vm: &Vm, buffer: &Value, settings: &Settings) -> PyResult<()> {
        if [settings.encoding, settings.errors].iter().any(|name| find_char(name.text(), 0).is_some()) {
            return raise!(vm, ValueError, "embedded null character");
        }
        self.chunk_size.set(8192);
        self.pending.take();
        self.configure(vm, buffer, settings)?;
        self.is_seekable.set(ask(vm, buffer, intern!("seekable"))?);
        self.is_telling.set(self.is_seekable.get());
        self.has_read1.set(vm.lookup_attr(buffer, intern!("read1"))?.is_some());
        set_wrapped(buffer, true);
        self.buffer.set(buffer.clone());
        Ok(())
    }

    fn configure(&self, vm: &Vm, buffer: &Value, settings: &Settings) -> PyResult<()> {
        let &Settings { encoding, errors, newline, .. } = settings;
        let name = encoding.to_str(vm)?;
        scoria_builtins_text::codecs::check_names(vm, name, Some(errors.to_str(vm)?))?;
        let everyday = Everyday::named(name);
        let codec = everyday.is_none().then(|| registry::lookup_text(vm, name, None)).transpose()?;
        let incremental =
            |kind| codec.as_ref().map(|codec| vm.call_method(codec.value(), kind, &[errors.to_value()])).transpose();
        let (reads, writes) = (ask(vm, buffer, intern!("readable"))?, ask(vm, buffer, intern!("writable"))?);
        let decoder = reads.then(|| incremental(intern!("incrementaldecoder"))).transpose()?;
        let encoder = writes.then(|| incremental(intern!("incrementalencoder"))).transpose()?.flatten();
        self.decoder
            .set(decoder.map(|decoder| NewlineDecoder::new(everyday, decoder.unwrap_or_default(), errors, newline)));
        self.everyday_encoder.set(everyday.filter(|_| writes));
        self.encoder.set(encoder);
        self.encoding.set(encoding.to_ref());
        self.errors.set(errors.to_ref());
        self.newline.set(newline);
        self.line_buffering.set(settings.line_buffering);
        self.write_through.set(settings.write_through);
        self.forget_decoded();
        if self.encoder.is_set() && is_past_start(vm, buffer)? { self.restart_encoder(vm, false) } else { Ok(()) }
    }

    /// Only at the start of the stream does an encoder write a byte order mark.
    fn restart_encoder(&self, vm: &Vm, at_start: bool) -> PyResult<()> {
        match self.encoder.get() {
            Some(encoder) if at_start => vm.call_method(&encoder, intern!("reset"), &[]).map(drop),
            Some(encoder) => vm.call_method(&encoder, intern!("setstate"), &[Value::int(0)]).map(drop),
            None => Ok(()),
        }
    }

    #[inline]
    fn attached(&self, vm: &Vm) -> PyResult {
        self.buffer.get().ok_or_else(|| {
            let detached = self.was_detached.get();
            vm.error(
                &exc::ValueError,
                if detached { "underlying buffer has been detached" } else { "I/O operation on uninitialized object" },
            )
        })
    }

    #[inline]
    fn open_buffer(&self, vm: &Vm) -> PyResult {
        let buffer = self.attached(vm)?;
        match Stream::of_exact(&buffer).filter(|_| self.is_exact()) {
            Some(stream) if stream.raw(vm)?.is_closed(vm)? => return closed_error(vm),
            Some(_) => {}
            None => check_closed(vm, &self.as_value())?,
        }
        Ok(buffer)
    }

    #[inline]
    fn forget_decoded(&self) {
        self.decoded.clear();
        self.consumed.set(0);
        self.snapshot.take();
    }

    /// Gives the buffer what is pending.
    #[inline]
    fn hand_over(&self, vm: &Vm, buffer: &Value) -> PyResult<()> {
        if self.pending.borrow().is_empty() {
            return Ok(());
        }
        let mut pending = self.pending.take();
        write_bytes(vm, buffer, &pending)?;
        // The room is kept for the next writes, unless another thread has begun them or the chunks have shrunk.
        if self.pending.borrow().is_empty() && pending.capacity() / 4 <= self.chunk_size.get() {
            pending.clear();
            self.pending.replace(pending);
        }
        Ok(())
    }

    fn write(&self, vm: &Vm, string: &Str) -> PyResult<()> {
        let buffer = self.open_buffer(vm)?;
        // Most writes are short, and only add to what is pending.
        if let (Some(ascii), Some(_)) = (string.as_ascii(), self.everyday_encoder.get())
            && !(self.line_buffering.get() || self.write_through.get() || self.decoder.is_set())
            && !matches!(self.newline.get(), Newline::Cr | Newline::CrLf)
            && self.pending.borrow().len() + ascii.len() < self.chunk_size.get()
        {
            return self.pending.borrow_mut().try_extend(vm, ascii.as_bytes());
        }
        let written = self.newline.get().for_writing(vm, string)?;
        let (errors, by_python) = (self.errors.get(), self.encoder.get());
        let by_python =
            by_python.map(|encoder| vm.call_method(&encoder, intern!("encode"), &[written.to_value()])).transpose()?;
        let bytes = match (self.everyday_encoder.get(), &by_python) {
            (Some(everyday), _) => everyday.encode(vm, &written, errors.as_deref().and_then(Str::as_str))?,
            (_, Some(encoded)) => match encoded.downcast::<Bytes>() {
                Some(bytes) => bytes.as_slice().into(),
                None => {
                    return raise!(
                        vm,
                        TypeError,
                        "encoder should return a bytes object, not '{}'",
                        encoded.type_name()
                    );
                }
            },
            _ => return unsupported(vm, "not writable"),
        };
        if bytes.len() < self.chunk_size.get() {
            self.pending.borrow_mut().try_extend(vm, &bytes)?;
        } else {
            // Another thread may add to what is pending while that is written.
            while !self.pending.borrow().is_empty() {
                self.hand_over(vm, &buffer)?;
            }
            write_bytes(vm, &buffer, &bytes)?;
        }
        let ends_line = self.line_buffering.get()
            && b"\n\r".iter().any(|&ending| find_char(string.text(), ending.into()).is_some());
        if ends_line || self.write_through.get() || self.pending.borrow().len() >= self.chunk_size.get() {
            self.hand_over(vm, &buffer)?;
        }
        if ends_line {
            vm.call_method(&buffer, intern!("flush"), &[])?;
        }
        if let Some(decoder) = self.decoder.get() {
            // Without a snapshot the two directions are separate streams, such as those of a socket.
            if self.snapshot.borrow().is_some() {
                self.forget_decoded();
            }
            decoder.reset(vm)?;
        }
        Ok(())
    }

    /// The buffer and the decoder, with nothing left to write.
    #[inline]
    fn begin_reading(&self, vm: &Vm) -> PyResult<(Value, Ref<NewlineDecoder>)> {
        let buffer = self.open_buffer(vm)?;
        let Some(decoder) = self.decoder.get() else { return unsupported(vm, "not readable") };
        self.hand_over(vm, &buffer)?;
        Ok((buffer, decoder))
    }

    fn read_bytes(vm: &Vm, buffer: &Value, method: &Str, arguments: &[Value]) -> PyResult<Buffer> {
        let bytes = call_uninterrupted(vm, buffer, method, arguments)?;
        if bytes.is_none() {
            return raise!(vm, BlockingIOError, "Read returned None.");
        }
        Buffer::new(vm, &bytes).or_else(|_| {
            raise!(
                vm,
                TypeError,
                "underlying {method}() should have returned a bytes-like object, not '{}'",
                bytes.type_name()
            )
        })
    }

    /// Decodes the next chunk, of at least `size` bytes if they are at hand. Returns false at the end.
    fn read_chunk(&self, vm: &Vm, buffer: &Value, decoder: &NewlineDecoder, size: usize) -> PyResult<bool> {
        let before = self.is_telling.get().then(|| decoder.state(vm)).transpose()?;
        let method = if self.has_read1.get() { intern!("read1") } else { intern!("read") };
        let bytes = Self::read_bytes(vm, buffer, method, &[size.min(1 << 24).max(self.chunk_size.get()).into_value()])?;
        let decoded = decoder.decode(vm, &bytes, bytes.is_empty())?;
        let more = !bytes.is_empty() || !decoded.is_empty();
        self.consumed.set(0);
        self.decoded.set(decoded);
        let snapshot = before.map(|(mut input, flags)| input.try_extend(vm, &bytes).map(|()| (flags, input)));
        self.snapshot.replace(snapshot.transpose()?);
        Ok(more)
    }

    /// Reads up to `limit` characters, and no further than the end of the line if there is a `newline`.
    #[inline]
    fn read_text(&self, vm: &Vm, limit: usize, newline: Option<Newline>) -> PyResult<Ref<Str>> {
        let ((buffer, decoder), mut out) = (self.begin_reading(vm)?, TextBuf::new());
        loop {
            if let Some(decoded) = self.decoded.get() {
                let (start, room) = (self.consumed.get().min(decoded.len()), limit - out.len());
                let rest = decoded.text().slice(start..decoded.len().min(start.saturating_add(room)));
                // A `\r\n` may straddle two chunks.
                let completes_pair = newline == Some(Newline::CrLf)
                    && (out.as_text().chars().next_back(), rest.try_get(0)) == (Some(0x0d), Some(0x0a));
                let length =
                    if completes_pair { Some(1) } else { newline.and_then(|newline| newline.line_length(rest)) };
                let (is_done, end) = (length.is_some() || rest.len() == room, start + length.unwrap_or(rest.len()));
                self.consumed.set(end);
                if is_done && out.is_empty() {
                    return decoded.try_substring(vm, start..end);
                }
                out.push_text(decoded.text().slice(start..end));
                if is_done || out.try_text().is_none() {
                    break;
                }
            }
            let wanted = if newline.is_some() { 0 } else { limit - out.len() };
            if limit == 0 || !self.read_chunk(vm, &buffer, &decoder, wanted)? {
                self.forget_decoded();
                break;
            }
        }
        Str::try_from_buf(vm, &out)
    }

    fn read_all(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let (buffer, decoder) = self.begin_reading(vm)?;
        let rest = decoder.decode(vm, &Self::read_bytes(vm, &buffer, intern!("read"), &[])?, true)?;
        let unread = self
            .decoded
            .get()
            .map(|decoded| decoded.try_substring(vm, self.consumed.get().min(decoded.len())..decoded.len()));
        self.forget_decoded();
        match unread.transpose()? {
            Some(unread) if !unread.is_empty() => Str::concat(vm, [&*unread, &*rest].into_iter()),
            _ => Ok(rest),
        }
    }
}
