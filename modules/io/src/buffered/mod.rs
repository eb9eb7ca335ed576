//! The buffered streams' Python classes.

mod lock;
pub mod pair;
mod raw;
mod stream;

pub use raw::read_to_end;
use scoria_object::native::Mismatch;
use scoria_object::prelude::*;
use scoria_object::{Buffer, FromArg, WritableBuffer};
use stream::Buffers;
pub use stream::Stream;

use crate::base::{BufferedIoBase, IoBase, constructor, io_base, set_wrapped, warn_unclosed};
use crate::pickling::unpicklable;
use crate::{Size, describe_attribute, limit, then_always, unsupported};

/// A buffer over a raw stream that is read.
#[class(name = "_io.BufferedReader", subclassable, methods(constructor, common, reading, unpicklable))]
#[derive(Default)]
pub struct BufferedReader(BufferedIoBase, Buffers);

/// A buffer over a raw stream that is written.
#[class(name = "_io.BufferedWriter", subclassable, methods(constructor, common, writing, unpicklable))]
#[derive(Default)]
pub struct BufferedWriter(BufferedIoBase, Buffers);

/// A buffer over a raw stream that can seek, and is both read and written.
#[class(name = "_io.BufferedRandom", subclassable, methods(constructor, common, reading, writing, unpicklable))]
#[derive(Default)]
pub struct BufferedRandom(BufferedIoBase, Buffers);

impl<'a> Stream<'a> {
    #[inline]
    pub fn of(object: &'a Value) -> Option<Self> {
        let reader = || object.downcast::<BufferedReader>().map(|stream| (&stream.1, true, false));
        let writer = || object.downcast::<BufferedWriter>().map(|stream| (&stream.1, false, true));
        let random = || object.downcast::<BufferedRandom>().map(|stream| (&stream.1, true, true));
        let found =
            if object.is_exactly::<BufferedWriter>() { writer() } else { reader().or_else(random).or_else(writer) };
        found.map(|(buffers, reads, writes)| Self { object, buffers, reads, writes })
    }

    /// `None` for a subclass, which may override methods.
    #[inline]
    pub fn of_exact(object: &'a Value) -> Option<Self> {
        Self::of(object).filter(|_| !object.class().is_heap_type())
    }

    /// A new stream that reads, writes or does both.
    pub fn create(vm: &Vm, raw: &Value, reads: bool, writes: bool, size: isize) -> PyResult {
        let object: Value = match (reads, writes) {
            (true, true) => BufferedRandom::default().create().into(),
            (true, false) => BufferedReader::default().create().into(),
            _ => BufferedWriter::default().create().into(),
        };
        Stream::of(&object).map_or(Ok(()), |stream| stream.attach(vm, raw, size))?;
        Ok(object)
    }

    fn forward(self, vm: &Vm, method: &Str) -> PyResult {
        vm.call_method(&self.raw(vm)?.0, method, &[])
    }
}

impl<'a> FromArg<'a> for Stream<'a> {
    #[inline]
    fn from_arg(_: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        Self::of(value).ok_or(Mismatch::Expected("a buffered stream"))
    }
}

fn fill(mut target: WritableBuffer, bytes: &[u8]) -> usize {
    target.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
    bytes.len()
}

#[methods]
mod common {
    #[init("(raw, buffer_size=131072)")]
    fn init(vm: &Vm, stream: Stream, raw: &Value, size: isize) -> PyResult<()> {
        stream.attach(vm, raw, size)
    }

    /// Flush the stream and close the raw one.
    #[method]
    fn close(vm: &Vm, stream: Stream) -> PyResult<()> {
        let raw = stream.raw(vm)?;
        if stream.lock(vm).and_then(|_guard| raw.is_closed(vm))? {
            return Ok(());
        }
        if stream.object.downcast::<IoBase>().is_some_and(|base| base.finalizing.get()) {
            warn_unclosed(vm, &raw.0, stream.object);
        }
        then_always(vm, vm.call_method(stream.object, intern!("flush"), &[]).map(drop), || {
            let _guard = stream.lock(vm)?;
            stream.discard();
            vm.call_method(&raw.0, intern!("close"), &[]).map(drop)
        })
    }

    /// Flush, return the raw stream, and make this one unusable.
    #[method]
    fn detach(vm: &Vm, stream: Stream) -> PyResult {
        let raw = stream.raw(vm)?;
        vm.call_method(stream.object, intern!("flush"), &[])?;
        let _guard = stream.lock(vm)?;
        stream.discard();
        stream.buffers.was_detached.set(true);
        stream.buffers.raw.clear();
        set_wrapped(&raw.0, false);
        Ok(raw.0)
    }

    /// Write whatever is held back to the raw stream.
    #[method]
    fn flush(vm: &Vm, stream: Stream) -> PyResult {
        if stream.writes {
            stream.flush(vm, "flush of").map(IntoValue::into_value)
        } else {
            stream.forward(vm, intern!("flush"))
        }
    }

    /// Move to `target` from the start, the current position or the end, and return the new position.
    #[method("(target, whence=0, /)")]
    fn seek(vm: &Vm, stream: Stream, target: &Value, whence: i32) -> PyResult<i64> {
        stream.seek(vm, target, whence)
    }

    /// Return the current position.
    #[method]
    fn tell(vm: &Vm, stream: Stream) -> PyResult<i64> {
        stream.tell(vm)
    }

    /// Cut the stream at `pos`, or at the current position, and return the new size.
    #[method("(pos=None, /)")]
    fn truncate(vm: &Vm, stream: Stream, size: Option<Value>) -> PyResult {
        let raw = stream.open_raw(vm, "truncate of")?;
        if !stream.writes {
            return unsupported(vm, "truncate");
        }
        stream.flush(vm, "truncate of")?;
        vm.call_method(&raw.0, intern!("truncate"), &[size.unwrap_or_default()])
    }

    #[method]
    fn seekable(vm: &Vm, stream: Stream) -> PyResult {
        stream.forward(vm, intern!("seekable"))
    }

    #[method]
    fn fileno(vm: &Vm, stream: Stream) -> PyResult {
        stream.forward(vm, intern!("fileno"))
    }

    #[method]
    fn isatty(vm: &Vm, stream: Stream) -> PyResult {
        stream.forward(vm, intern!("isatty"))
    }

    #[method("(source, /)")]
    fn _dealloc_warn(vm: &Vm, stream: Stream, source: &Value) {
        stream.buffers.raw.get().inspect(|raw| warn_unclosed(vm, raw, source));
    }

    #[getter]
    fn raw(stream: Stream) -> Value {
        stream.buffers.raw.get_or_none()
    }

    #[getter]
    fn closed(vm: &Vm, stream: Stream) -> PyResult {
        vm.get_attr(&stream.raw(vm)?.0, intern!("closed"))
    }

    #[getter]
    fn name(vm: &Vm, stream: Stream) -> PyResult {
        vm.get_attr(&stream.raw(vm)?.0, intern!("name"))
    }

    #[getter]
    fn mode(vm: &Vm, stream: Stream) -> PyResult {
        vm.get_attr(&stream.raw(vm)?.0, intern!("mode"))
    }

    #[slot]
    fn __repr__(vm: &Vm, stream: &Object) -> PyResult<String> {
        Ok(format!("<{}{}>", stream.class().name(), describe_attribute(vm, stream, intern!("name"))?))
    }
}

#[methods]
mod reading {
    #[method]
    fn readable(vm: &Vm, stream: Stream) -> PyResult {
        stream.forward(vm, intern!("readable"))
    }

    /// Return `size` bytes, or all that remain.
    #[method("(size=-1, /)")]
    fn read(vm: &Vm, stream: Stream, size: Option<Size>) -> PyResult<Option<Ref<Bytes>>> {
        if let Some(Size(..-1)) = size {
            return raise!(vm, ValueError, "read length must be non-negative or -1");
        }
        stream.read(vm, limit(size), |bytes| Bytes::try_new(vm, bytes))
    }

    /// Return up to `size` bytes, reading the raw stream at most once.
    #[method("(size=-1, /)")]
    fn read1(vm: &Vm, stream: Stream, size: isize) -> PyResult<Vec<u8>> {
        Ok(stream.read_once(vm, size.try_into().unwrap_or(stream.buffers.size.get()))?.unwrap_or_default())
    }

    /// Like `read`, into a buffer. Return the number of bytes.
    #[method("(buffer, /)")]
    fn readinto(vm: &Vm, stream: Stream, target: WritableBuffer) -> PyResult<Option<usize>> {
        stream.read(vm, target.len(), |bytes| Ok(fill(target, bytes)))
    }

    /// Like `read1`, into a buffer. Return the number of bytes.
    #[method("(buffer, /)")]
    fn readinto1(vm: &Vm, stream: Stream, target: WritableBuffer) -> PyResult<Option<usize>> {
        Ok(stream.read_once_generously(vm, target.len())?.map(|bytes| fill(target, &bytes)))
    }

    /// Return some of the next bytes, without consuming them.
    #[method("(size=0, /)")]
    fn peek(vm: &Vm, stream: Stream, _: isize) -> PyResult<Ref<Bytes>> {
        stream.peek(vm)
    }

    /// Return the next line, or at most `size` bytes of it.
    #[method("(size=-1, /)")]
    fn readline(vm: &Vm, stream: Stream, size: Option<Size>) -> PyResult<Ref<Bytes>> {
        stream.read_line(vm, limit(size))
    }

    #[slot]
    fn __next__(vm: &Vm, stream: Stream) -> PyResult<Option<Value>> {
        if stream.object.class().is_heap_type() {
            return io_base::__next__(vm, stream.object);
        }
        Ok(Some(stream.read_line(vm, usize::MAX)?).filter(|line| !line.is_empty()).map(Value::from))
    }
}

#[methods]
mod writing {
    #[method]
    fn writable(vm: &Vm, stream: Stream) -> PyResult {
        stream.forward(vm, intern!("writable"))
    }

    /// Write all of a bytes-like object, and return its size.
    #[method("(buffer, /)")]
    fn write(vm: &Vm, stream: Stream, bytes: Buffer) -> PyResult<usize> {
        stream.write(vm, &bytes)
    }
}
