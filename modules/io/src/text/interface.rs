//! The Python methods of `TextIOWrapper`.

use scoria_object::prelude::*;

use super::newlines::Newline;
use super::{Settings, TextIoWrapper, resolve_encoding};
use crate::base::{io_base, reports_closed, set_wrapped, warn_unclosed};
use crate::{Size, describe_attribute, limit, then_always, unsupported};

fn forward(vm: &Vm, stream: &TextIoWrapper, method: &Str) -> PyResult {
    vm.call_method(&stream.attached(vm)?, method, &[])
}

fn flush_itself(vm: &Vm, stream: &TextIoWrapper) -> PyResult<()> {
    vm.call_method(&stream.as_value(), intern!("flush"), &[]).map(drop)
}

#[methods]
pub mod table {
    #[init("(buffer, encoding=None, errors=None, newline=None, line_buffering=False, write_through=False)")]
    fn init(
        vm: &Vm,
        stream: &TextIoWrapper,
        buffer: &Value,
        encoding: Option<&Str>,
        errors: Option<&Str>,
        newline: Option<&Str>,
        line_buffering: bool,
        write_through: bool,
    ) -> PyResult<()> {
        stream.buffer.clear();
        stream.was_detached.set(false);
        let (encoding, errors) = (&*resolve_encoding(vm, encoding)?, errors.unwrap_or(intern!("strict")));
        stream.attach(
            vm,
            buffer,
            &Settings { encoding, errors, newline: Newline::parse(vm, newline)?, line_buffering, write_through },
        )
    }

    /// Flush, and change the given settings. The first three cannot change once text has been read.
    #[method("(*, encoding=None, errors=None, newline=<unrepresentable>, line_buffering=None, write_through=None)")]
    fn reconfigure(
        vm: &Vm,
        stream: &TextIoWrapper,
        encoding: Option<&Str>,
        errors: Option<&Str>,
        newline: Option<Option<&Str>>,
        line_buffering: Option<i64>,
        write_through: Option<i64>,
    ) -> PyResult<()> {
        let (buffer, changes_codec) = (stream.attached(vm)?, encoding.or(errors).is_some() || newline.is_some());
        if changes_codec && stream.decoded.is_set() {
            return unsupported(vm, "It is not possible to set the encoding or newline of stream after the first read");
        }
        let newline = newline.map_or(Ok(stream.newline.get()), |newline| Newline::parse(vm, newline))?;
        let line_buffering = line_buffering.map_or(stream.line_buffering.get(), |flag| flag != 0);
        let write_through = write_through.map_or(stream.write_through.get(), |flag| flag != 0);
        flush_itself(vm, stream)?;
        if changes_codec {
            let (old_encoding, old_errors) =
                (stream.encoding.get(), stream.errors.get().filter(|_| encoding.is_none()));
            let errors = errors.or(old_errors.as_deref()).unwrap_or(intern!("strict"));
            let encoding = &*resolve_encoding(vm, encoding.or(old_encoding.as_deref()))?;
            return stream.configure(
                vm,
                &buffer,
                &Settings { encoding, errors, newline, line_buffering, write_through },
            );
        }
        stream.line_buffering.set(line_buffering);
        stream.write_through.set(write_through);
        Ok(())
    }

    /// Write a string, and return its length.
    #[method("(text, /)")]
    fn write(vm: &Vm, stream: &TextIoWrapper, string: &Str) -> PyResult<usize> {
        stream.write(vm, string).map(|()| string.len())
    }

    /// Return `size` characters, or all that remain.
    #[method("(size=-1, /)")]
    fn read(vm: &Vm, stream: &TextIoWrapper, size: Option<Size>) -> PyResult<Ref<Str>> {
        match limit(size) {
            usize::MAX => stream.read_all(vm),
            size => stream.read_text(vm, size, None),
        }
    }

    /// Return the next line, or at most `size` characters of it.
    #[method("(size=-1, /)")]
    fn readline(vm: &Vm, stream: &TextIoWrapper, size: isize) -> PyResult<Ref<Str>> {
        stream.read_text(vm, size.try_into().unwrap_or(usize::MAX), Some(stream.newline.get()))
    }

    #[slot]
    fn __next__(vm: &Vm, stream: &TextIoWrapper) -> PyResult<Option<Value>> {
        stream.is_telling.set(false);
        let line = if stream.is_exact() {
            Some(readline(vm, stream, -1)?).filter(|line| !line.is_empty()).map(Value::from)
        } else {
            io_base::__next__(vm, &stream.as_value())?
        };
        if line.is_none() {
            stream.snapshot.take();
            stream.is_telling.set(stream.is_seekable.get());
        }
        Ok(line)
    }

    /// Pass what has been written to the buffer, and flush that.
    #[method]
    fn flush(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        let buffer = stream.open_buffer(vm)?;
        stream.is_telling.set(stream.is_seekable.get());
        stream.hand_over(vm, &buffer)?;
        vm.call_method(&buffer, intern!("flush"), &[])
    }

    /// Flush the stream and close the buffer.
    #[method]
    fn close(vm: &Vm, stream: &TextIoWrapper) -> PyResult<()> {
        let buffer = stream.attached(vm)?;
        if reports_closed(vm, &buffer)? || stream.was_detached.get() {
            return Ok(());
        }
        if stream.base.0.finalizing.get() {
            warn_unclosed(vm, &buffer, &stream.as_value());
        }
        then_always(vm, flush_itself(vm, stream), || vm.call_method(&buffer, intern!("close"), &[]).map(drop))
    }

    /// Flush, return the buffer, and make this stream unusable.
    #[method]
    fn detach(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        let buffer = stream.attached(vm)?;
        flush_itself(vm, stream)?;
        stream.was_detached.set(true);
        stream.buffer.clear();
        set_wrapped(&buffer, false);
        Ok(buffer)
    }

    /// Move to a position that `tell` gave, to the start or to the end.
    #[method("(cookie, whence=0, /)")]
    fn seek(vm: &Vm, stream: &TextIoWrapper, cookie: &Value, whence: i32) -> PyResult {
        stream.seek(vm, cookie, whence)
    }

    /// Return the current position, as a number that only `seek` understands.
    #[method]
    fn tell(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        stream.tell(vm)
    }

    /// Flush, and truncate the buffer.
    #[method("(pos=None, /)")]
    fn truncate(vm: &Vm, stream: &TextIoWrapper, size: Option<Value>) -> PyResult {
        flush_itself(vm, stream)?;
        vm.call_method(&stream.attached(vm)?, intern!("truncate"), &[size.unwrap_or_default()])
    }

    #[method]
    fn seekable(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        forward(vm, stream, intern!("seekable"))
    }

    #[method]
    fn readable(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        forward(vm, stream, intern!("readable"))
    }

    #[method]
    fn writable(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        forward(vm, stream, intern!("writable"))
    }

    #[method]
    fn fileno(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        forward(vm, stream, intern!("fileno"))
    }

    #[method]
    fn isatty(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        forward(vm, stream, intern!("isatty"))
    }

    #[getter]
    fn buffer(stream: &TextIoWrapper) -> Value {
        stream.buffer.get_or_none()
    }

    #[getter]
    fn name(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        vm.get_attr(&stream.attached(vm)?, intern!("name"))
    }

    #[getter]
    fn closed(vm: &Vm, stream: &TextIoWrapper) -> PyResult {
        vm.get_attr(&stream.attached(vm)?, intern!("closed"))
    }

    /// The line endings that have been read so far.
    #[getter]
    fn newlines(stream: &TextIoWrapper) -> Option<Value> {
        stream.decoder.get().map(|decoder| decoder.seen.report())
    }

    #[getter(name = "_CHUNK_SIZE")]
    fn chunk_size(vm: &Vm, stream: &TextIoWrapper) -> PyResult<usize> {
        stream.attached(vm).map(|_| stream.chunk_size.get())
    }

    #[setter(name = "_CHUNK_SIZE")]
    fn set_chunk_size(vm: &Vm, stream: &TextIoWrapper, size: Option<&Value>) -> PyResult<()> {
        stream.attached(vm)?;
        match size.map(|size| vm.to_index(size, &exc::ValueError)).transpose()? {
            Some(size @ 1..) => stream.chunk_size.set(size as usize),
            Some(_) => return raise!(vm, ValueError, "a strictly positive integer is required"),
            None => return raise!(vm, AttributeError, "attribute '_CHUNK_SIZE' cannot be deleted"),
        }
        Ok(())
    }

    #[slot]
    fn __repr__(vm: &Vm, stream: &TextIoWrapper) -> PyResult<String> {
        if !stream.was_detached.get() {
            stream.attached(vm)?;
        }
        let describe = |name| describe_attribute(vm, stream.header(), name);
        let (name, mode, encoding) =
            (describe(intern!("name"))?, describe(intern!("mode"))?, describe(intern!("encoding"))?);
        Ok(format!("<{}{name}{mode}{encoding}>", stream.header().class().name()))
    }
}
