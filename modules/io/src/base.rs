//! The abstract streams, and what they provide in terms of a few methods.

use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray, WritableBuffer};

use crate::buffered::pair::BufferedPair;
use crate::buffered::{BufferedRandom, BufferedReader, BufferedWriter};
use crate::bytes_io::BytesIo;
use crate::file::FileIo;
use crate::text::TextIoWrapper;
use crate::text::string_io::StringIo;
use crate::{DEFAULT_BUFFER_SIZE, Size, ask, call_uninterrupted, limit, unsupported};

/// The base of every stream.
#[class(name = "_io._IOBase", subclassable, dict, weakref, methods(constructor, io_base))]
#[derive(Default)]
pub struct IoBase {
    head: Object,
    pub is_closed: Cell<bool>,
    /// Whether `close` is being called because the stream is garbage.
    pub finalizing: Cell<bool>,
    /// Whether a buffered or text stream owns this one, and will close it.
    is_wrapped: Cell<bool>,
}

/// The base of unbuffered byte streams.
#[class(name = "_io._RawIOBase", subclassable, methods(constructor, raw_base))]
#[derive(Default)]
pub struct RawIoBase(pub IoBase);

/// The base of buffered byte streams.
#[class(name = "_io._BufferedIOBase", subclassable, methods(constructor, buffered_base))]
#[derive(Default)]
pub struct BufferedIoBase(pub IoBase);

/// The base of text streams.
#[class(name = "_io._TextIOBase", subclassable, methods(constructor, text_base))]
#[derive(Default)]
pub struct TextIoBase(pub IoBase);

pub fn set_wrapped(stream: &Value, is_wrapped: bool) {
    stream.downcast::<IoBase>().inspect(|base| base.is_wrapped.set(is_wrapped));
}

#[cold]
pub fn closed_error<T>(vm: &Vm) -> PyResult<T> {
    raise!(vm, ValueError, "I/O operation on closed file.")
}

pub fn check_closed(vm: &Vm, stream: &Value) -> PyResult<()> {
    match vm.lookup_attr(stream, intern!("closed"))? {
        Some(closed) if vm.truth(&closed)? => closed_error(vm),
        _ => Ok(()),
    }
}

/// Raises unless the stream says that it is `readable`, `writable` or `seekable`.
pub fn require(vm: &Vm, stream: &Value, ability: &Str) -> PyResult<()> {
    match vm.call_method(stream, ability, &[])?.as_bool() {
        Some(true) => Ok(()),
        _ => unsupported(vm, &format!("File or stream is not {ability}.")),
    }
}

/// Has the stream below warn that `owner` was never closed.
pub fn warn_unclosed(vm: &Vm, stream: &Value, owner: &Value) {
    if vm.call_method(stream, intern!("_dealloc_warn"), std::slice::from_ref(owner)).is_err() {
        vm.clear_error();
    }
}

fn expect_bytes(vm: &Vm, result: Value, method: &str) -> PyResult<Ref<Bytes>> {
    result.into_ref().or_else(|other| {
        raise!(vm, OSError, "{method}() should have returned a bytes object, not '{}'", other.type_name())
    })
}

fn read_into(vm: &Vm, stream: &Value, method: &Str, mut target: WritableBuffer) -> PyResult<usize> {
    let (room, data) = (target.len(), vm.call_method(stream, method, &[target.len().into_value()])?);
    match data.downcast::<Bytes>() {
        None => raise!(vm, TypeError, "read() should return bytes"),
        Some(data) if data.len() > room => {
            raise!(vm, ValueError, "read() returned too much data: {room} bytes requested, {} returned", data.len())
        }
        Some(data) => {
            target.bytes_mut()[..data.len()].copy_from_slice(data);
            Ok(data.len())
        }
    }
}

/// A native class with fields of its own does not inherit `__new__`, so each stream lists this.
#[methods]
pub mod constructor {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args) -> Value {
        // With several bases, any stream class may supply the layout.
        macro_rules! by_layout {
            ($($layout:ident)*) => {$(
                if class.has_layout_of::<$layout>() {
                    return $layout::default().create_as(class).into();
                }
            )*};
        }
        by_layout!(BytesIo StringIo FileIo BufferedReader BufferedWriter BufferedRandom BufferedPair TextIoWrapper);
        by_layout!(RawIoBase BufferedIoBase TextIoBase);
        IoBase::default().create_as(class).into()
    }
}

#[methods]
pub mod io_base {

    #[slot]
    fn __del__(vm: &Vm, base: &IoBase) -> PyResult<()> {
        // A cycle is finalized in no particular order, and the wrapper must flush before this stream closes.
        if base.is_wrapped.get() && !base.head.is_unique() {
            return Ok(());
        }
        let stream = base.as_value();
        if stream.is_exactly::<BytesIo>() || stream.is_exactly::<StringIo>() {
            return Ok(());
        }
        let closed = vm.get_attr(&stream, intern!("closed")).and_then(|closed| vm.truth(&closed));
        if closed.catch(vm, &exc::Exception)? == Some(false) {
            base.finalizing.set(true);
            if vm.call_method(&stream, intern!("close"), &[]).is_err() {
                vm.report_unraisable("Exception ignored while finalizing file", Some(&stream));
            }
        }
        Ok(())
    }

    /// Flush the stream and close it. Closing it again does nothing.
    #[method]
    pub fn close(vm: &Vm, base: &IoBase) -> PyResult<()> {
        if base.is_closed.get() {
            return Ok(());
        }
        let flushed = vm.call_method(&base.as_value(), intern!("flush"), &[]);
        base.is_closed.set(true);
        flushed.map(drop)
    }

    #[getter]
    fn closed(base: &IoBase) -> bool {
        base.is_closed.get()
    }

    /// Pass on whatever has been written and is still held back.
    #[method]
    fn flush(vm: &Vm, base: &IoBase) -> PyResult<()> {
        if base.is_closed.get() { closed_error(vm) } else { Ok(()) }
    }

    /// Move to `offset` from the start, the current position or the end, and return the new position.
    #[method("(offset, whence=0, /)")]
    fn seek(vm: &Vm, _: &Value, _: i64, _: i32) -> PyResult {
        unsupported(vm, "seek")
    }

    /// Return the current position.
    #[method]
    fn tell(vm: &Vm, stream: &Value) -> PyResult {
        vm.call_method(stream, intern!("seek"), &[Value::int(0), Value::int(1)])
    }

    /// Cut the stream at `size`, or at the current position, and return the new size.
    #[method("(size=None, /)")]
    fn truncate(vm: &Vm, _: &Value, _: Option<&Value>) -> PyResult {
        unsupported(vm, "truncate")
    }

    /// Return the underlying file descriptor.
    #[method]
    fn fileno(vm: &Vm, _: &Value) -> PyResult {
        unsupported(vm, "fileno")
    }

    /// Return whether the stream can be used in this way.
    #[method]
    #[method("()", name = "readable")]
    #[method("()", name = "writable")]
    fn seekable(_: &Value) -> bool {
        false
    }

    /// Return whether the stream is a terminal.
    #[method]
    fn isatty(vm: &Vm, stream: &Value) -> PyResult<bool> {
        check_closed(vm, stream).map(|()| false)
    }

    #[method("(*args)", name = "_checkClosed")]
    fn check_is_open(vm: &Vm, stream: &Value, _: &[Value]) -> PyResult<()> {
        check_closed(vm, stream)
    }

    #[method("(*args)", name = "_checkSeekable")]
    fn check_seekable(vm: &Vm, stream: &Value, _: &[Value]) -> PyResult<bool> {
        require(vm, stream, intern!("seekable")).map(|()| true)
    }

    #[method("(*args)", name = "_checkReadable")]
    fn check_readable(vm: &Vm, stream: &Value, _: &[Value]) -> PyResult<bool> {
        require(vm, stream, intern!("readable")).map(|()| true)
    }

    #[method("(*args)", name = "_checkWritable")]
    fn check_writable(vm: &Vm, stream: &Value, _: &[Value]) -> PyResult<bool> {
        require(vm, stream, intern!("writable")).map(|()| true)
    }

    #[slot]
    #[method("()", name = "__enter__")]
    fn __iter__(vm: &Vm, stream: Value) -> PyResult {
        check_closed(vm, &stream).map(|()| stream)
    }

    #[method("(*exc_info)")]
    fn __exit__(vm: &Vm, stream: &Value, _: &[Value]) -> PyResult {
        vm.call_method(stream, intern!("close"), &[])
    }

    #[slot]
    pub fn __next__(vm: &Vm, stream: &Value) -> PyResult<Option<Value>> {
        let line = vm.call_method(stream, intern!("readline"), &[])?;
        Ok((vm.len(&line)? > 0).then_some(line))
    }

    /// Return the next line, or at most `size` bytes of it.
    #[method("(size=-1, /)")]
    fn readline(vm: &Vm, stream: &Value, size: Option<Size>) -> PyResult<Vec<u8>> {
        let (limit, can_peek, mut line) = (limit(size), vm.lookup_attr(stream, intern!("peek"))?.is_some(), Vec::new());
        while line.len() < limit && line.last() != Some(&b'\n') {
            let mut wanted = 1;
            if can_peek {
                let ahead =
                    expect_bytes(vm, call_uninterrupted(vm, stream, intern!("peek"), &[Value::int(1)])?, "peek")?;
                wanted = memchr::memchr(b'\n', &ahead).map_or(ahead.len(), |end| end + 1).clamp(1, limit - line.len());
            }
            let part =
                expect_bytes(vm, call_uninterrupted(vm, stream, intern!("read"), &[wanted.into_value()])?, "read")?;
            if part.is_empty() {
                break;
            }
            line.try_extend(vm, &part)?;
        }
        Ok(line)
    }

    /// Return the remaining lines, stopping once their total size exceeds a positive `hint`.
    #[method("(hint=-1, /)")]
    fn readlines(vm: &Vm, stream: &Value, hint: Option<Size>) -> PyResult<Ref<List>> {
        let (lines, hint, mut total) = (List::new(), limit(hint), 0_usize);
        for line in vm.iterate(stream)? {
            let line = line?;
            if !matches!(hint, 0 | usize::MAX) {
                total = total.saturating_add(vm.len(&line)?);
            }
            lines.append(vm, line)?;
            if total > hint {
                break;
            }
        }
        Ok(lines)
    }

    /// Write each item of `lines`, adding no line endings.
    #[method("(lines, /)")]
    fn writelines(vm: &Vm, stream: &Value, lines: &Value) -> PyResult<()> {
        check_closed(vm, stream)?;
        vm.iterate(lines)?.try_for_each(|line| call_uninterrupted(vm, stream, intern!("write"), &[line?]).map(drop))
    }
}

#[methods]
mod raw_base {
    /// Return up to `size` bytes from one call of `readinto`, or None if that would block.
    #[method("(size=-1, /)")]
    fn read(vm: &Vm, stream: &Value, size: isize) -> PyResult {
        if size < 0 {
            return vm.call_method(stream, intern!("readall"), &[]);
        }
        let room = ByteArray::new(&[]);
        room.resize(vm, size as usize)?;
        let count = vm.call_method(stream, intern!("readinto"), std::slice::from_ref(room.value()))?;
        let Some(count) = count.non_none().map(|count| vm.to_index(count, &exc::ValueError)).transpose()? else {
            return Ok(count);
        };
        room.with_bytes(|bytes| match bytes.get(..count as usize) {
            Some(read) => read.try_into_value(vm),
            None => raise!(vm, ValueError, "readinto returned {count} outside buffer size {}", bytes.len()),
        })
    }

    /// Return everything up to the end of the stream.
    #[method]
    fn readall(vm: &Vm, stream: &Value) -> PyResult<Option<Vec<u8>>> {
        crate::buffered::read_to_end(vm, stream, Vec::new(), &[DEFAULT_BUFFER_SIZE.into_value()])
    }

    #[method("(*args)")]
    #[method("(*args)", name = "write")]
    fn readinto(vm: &Vm, _: &Value, _: &[Value]) -> PyResult {
        Err(vm.error_with(&exc::NotImplementedError, &[]))
    }
}

#[methods]
mod buffered_base {
    /// Return the raw stream, and make this one unusable.
    #[method]
    fn detach(vm: &Vm, _: &Value) -> PyResult {
        unsupported(vm, "detach")
    }

    /// Return `size` bytes, or all that remain.
    #[method("(size=-1, /)")]
    fn read(vm: &Vm, _: &Value, _: Option<Size>) -> PyResult {
        unsupported(vm, "read")
    }

    /// Return up to `size` bytes, reading the raw stream at most once.
    #[method("(size=-1, /)")]
    fn read1(vm: &Vm, _: &Value, _: isize) -> PyResult {
        unsupported(vm, "read1")
    }

    /// Like `read`, into a buffer. Return the number of bytes.
    #[method("(buffer, /)")]
    fn readinto(vm: &Vm, stream: &Value, target: WritableBuffer) -> PyResult<usize> {
        read_into(vm, stream, intern!("read"), target)
    }

    /// Like `read1`, into a buffer. Return the number of bytes.
    #[method("(buffer, /)")]
    fn readinto1(vm: &Vm, stream: &Value, target: WritableBuffer) -> PyResult<usize> {
        read_into(vm, stream, intern!("read1"), target)
    }

    /// Write all of a bytes-like object, and return its size.
    #[method("(b, /)")]
    fn write(vm: &Vm, _: &Value, _: Buffer) -> PyResult {
        unsupported(vm, "write")
    }
}

#[methods]
mod text_base {
    /// Return the byte stream, and make this one unusable.
    #[method]
    fn detach(vm: &Vm, _: &Value) -> PyResult {
        unsupported(vm, "detach")
    }

    /// Return `size` characters, or all that remain.
    #[method("(size=-1, /)")]
    fn read(vm: &Vm, _: &Value, _: Option<Size>) -> PyResult {
        unsupported(vm, "read")
    }

    /// Return the next line, or at most `size` characters of it.
    #[method("(size=-1, /)")]
    fn readline(vm: &Vm, _: &Value, _: Option<Size>) -> PyResult {
        unsupported(vm, "readline")
    }

    /// Write a string, and return its length.
    #[method("(s, /)")]
    fn write(vm: &Vm, _: &Value, _: &Str) -> PyResult {
        unsupported(vm, "write")
    }

    #[getter]
    #[getter(name = "errors")]
    #[getter(name = "newlines")]
    fn encoding(_: &Value) {}
}

/// Whether a stream is closed, by its `closed` attribute.
pub fn reports_closed(vm: &Vm, stream: &Value) -> PyResult<bool> {
    vm.truth(&vm.get_attr(stream, intern!("closed"))?)
}

/// Whether a stream can seek, and is somewhere after its start.
pub fn is_past_start(vm: &Vm, stream: &Value) -> PyResult<bool> {
    Ok(ask(vm, stream, intern!("seekable"))? && ask(vm, stream, intern!("tell"))?)
}
