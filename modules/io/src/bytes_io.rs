//! `BytesIO`.

use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray, MemoryView, WritableBuffer};

use crate::base::{BufferedIoBase, closed_error, constructor};
use crate::pickling::{copy_of_attributes, restore_state, state_items};
use crate::{Size, limit};

/// A stream of bytes in memory.
#[class(name = "_io.BytesIO", subclassable, methods(constructor, table))]
#[derive(Default)]
pub struct BytesIo {
    base: BufferedIoBase,
    /// The initial `bytes` until the first change, and then a bytearray.
    contents: OptField,
    position: Cell<usize>,
}

impl BytesIo {
    #[inline]
    fn check_open(&self, vm: &Vm) -> PyResult<()> {
        if self.base.0.is_closed.get() { closed_error(vm) } else { Ok(()) }
    }

    /// `read` must not run Python.
    #[inline(always)]
    fn with_contents<R>(&self, vm: &Vm, read: impl FnOnce(&[u8]) -> R) -> PyResult<R> {
        self.check_open(vm)?;
        let contents = self.contents.get_or_none();
        Ok(match contents.downcast_exact::<ByteArray>() {
            Some(array) => array.with_bytes(read),
            None => read(contents.downcast_exact::<Bytes>().map_or(&[], Bytes::as_slice)),
        })
    }

    /// Consumes as many bytes as `measure` counts in the rest, and passes them to `receive`.
    #[inline(always)]
    fn take<R>(
        &self,
        vm: &Vm,
        measure: impl FnOnce(&[u8]) -> usize,
        receive: impl FnOnce(&[u8]) -> PyResult<R>,
    ) -> PyResult<R> {
        self.with_contents(vm, |contents| {
            let rest = contents.get(self.position.get()..).unwrap_or_default();
            let taken = &rest[..measure(rest).min(rest.len())];
            receive(taken).inspect(|_| self.position.update(|position| position + taken.len()))
        })?
    }

    #[inline]
    fn array(&self, vm: &Vm) -> PyResult<Ref<ByteArray>> {
        match self.contents.get().map(Value::into_ref) {
            Some(Ok(array)) => Ok(array),
            _ => self
                .with_contents(vm, |bytes| array_of(vm, bytes))?
                .inspect(|array| self.contents.set(array.to_value())),
        }
    }

    fn check_no_views(&self, vm: &Vm) -> PyResult<()> {
        self.contents.get_or_none().downcast_exact::<ByteArray>().map_or(Ok(()), |array| array.check_resizable(vm))
    }
}

fn array_of(vm: &Vm, bytes: &[u8]) -> PyResult<Ref<ByteArray>> {
    let array = ByteArray::new(&[]);
    array.extend(vm, bytes).map(|()| array)
}

#[methods]
mod table {
    #[init("(initial_bytes=None)")]
    fn init(vm: &Vm, stream: &BytesIo, initial: Option<Buffer>) -> PyResult<()> {
        stream.check_no_views(vm)?;
        let share = |bytes: Buffer| {
            if bytes.owner().is_exactly::<Bytes>() {
                Ok(bytes.owner().clone())
            } else {
                array_of(vm, &bytes).map(Value::from)
            }
        };
        stream.contents.set(initial.map(share).transpose()?);
        stream.position.set(0);
        stream.base.0.is_closed.set(false);
        Ok(())
    }

    /// Return all the bytes, wherever the position is.
    #[method]
    fn getvalue(vm: &Vm, stream: &BytesIo) -> PyResult<Ref<Bytes>> {
        stream
            .contents
            .get()
            .and_then(|contents| contents.into_ref().ok())
            .map_or_else(|| stream.with_contents(vm, |all| Bytes::try_new(vm, all))?, Ok)
    }

    /// Return a writable view of the bytes. While it exists, the stream cannot be written or closed.
    #[method]
    fn getbuffer(vm: &Vm, stream: &BytesIo) -> PyResult<Ref<MemoryView>> {
        Ok(MemoryView::new(stream.array(vm)?.view()))
    }

    /// Return `size` bytes, or all that remain.
    #[method("(size=-1, /)")]
    #[method("(size=-1, /)", name = "read1")]
    fn read(vm: &Vm, stream: &BytesIo, size: Option<Size>) -> PyResult<Ref<Bytes>> {
        stream.take(vm, |_| limit(size), |bytes| Bytes::try_new(vm, bytes))
    }

    /// Like `read`, into a buffer. Return the number of bytes.
    #[method("(buffer, /)")]
    fn readinto(vm: &Vm, stream: &BytesIo, mut target: WritableBuffer) -> PyResult<usize> {
        let room = target.len();
        let mut fill = |bytes: &[u8]| {
            target.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
            Ok(bytes.len())
        };
        // The target may be a view of this very stream, and then the bytes go by way of a copy.
        if stream.contents.get_or_none().downcast().is_some_and(ByteArray::is_exported) {
            return fill(&stream.take(vm, |_| room, |bytes| Bytes::try_new(vm, bytes))?);
        }
        stream.take(vm, |_| room, fill)
    }

    /// Return the next line, or at most `size` bytes of it.
    #[method("(size=-1, /)")]
    fn readline(vm: &Vm, stream: &BytesIo, size: Option<Size>) -> PyResult<Ref<Bytes>> {
        let limit = limit(size);
        stream.take(
            vm,
            |rest| memchr::memchr(b'\n', &rest[..limit.min(rest.len())]).map_or(limit, |end| end + 1),
            |line| Bytes::try_new(vm, line),
        )
    }

    /// Return the remaining lines, stopping once their total size reaches a positive `size`.
    #[method("(size=None, /)")]
    fn readlines(vm: &Vm, stream: &BytesIo, size: Option<Size>) -> PyResult<Ref<List>> {
        let (hint, lines, mut total) = (limit(size), List::new(), 0);
        while hint == 0 || total < hint {
            let line = readline(vm, stream, None)?;
            if line.is_empty() {
                break;
            }
            total += line.len();
            lines.append(vm, line.into())?;
            vm.check_signals()?;
        }
        Ok(lines)
    }

    #[slot]
    fn __next__(vm: &Vm, stream: &BytesIo) -> PyResult<Option<Value>> {
        Ok(Some(readline(vm, stream, None)?).filter(|line| !line.is_empty()).map(Value::from))
    }

    /// Write a bytes-like object, and return its size.
    #[method("(b, /)")]
    fn write(vm: &Vm, stream: &BytesIo, bytes: Buffer) -> PyResult<usize> {
        let (array, start) = (stream.array(vm)?, stream.position.get());
        array.check_resizable(vm)?;
        if start == array.len() {
            array.extend(vm, &bytes)?;
        } else if !bytes.is_empty() {
            let Ok(end) = isize::try_from(start + bytes.len()) else {
                return raise!(vm, OverflowError, "new buffer size too large");
            };
            array.resize(vm, array.len().max(end as usize))?;
            array.splice(vm, start..end as usize, &bytes)?;
        }
        stream.position.set(start + bytes.len());
        Ok(bytes.len())
    }

    /// Move to `pos` from the start, the current position or the end, and return the new position.
    #[method("(pos, whence=0, /)")]
    fn seek(vm: &Vm, stream: &BytesIo, offset: isize, whence: i32) -> PyResult<usize> {
        let origin = match (whence, stream.with_contents(vm, <[u8]>::len)?) {
            (0, _) if offset < 0 => return raise!(vm, ValueError, "negative seek value {offset}"),
            (0, _) => 0,
            (1, _) => stream.position.get(),
            (2, length) => length,
            _ => return raise!(vm, ValueError, "invalid whence ({whence}, should be 0, 1 or 2)"),
        };
        let Some(position) = offset.checked_add(origin as isize) else {
            return raise!(vm, OverflowError, "new position too large");
        };
        stream.position.set(position.max(0) as usize);
        Ok(stream.position.get())
    }

    /// Return the current position.
    #[method]
    fn tell(vm: &Vm, stream: &BytesIo) -> PyResult<usize> {
        stream.check_open(vm).map(|()| stream.position.get())
    }

    /// Drop what lies after `size`, or after the current position.
    #[method("(size=None, /)")]
    fn truncate(vm: &Vm, stream: &BytesIo, size: Option<Size>) -> PyResult<isize> {
        let (array, size) = (stream.array(vm)?, size.map_or(stream.position.get() as isize, |size| size.0));
        array.check_resizable(vm)?;
        if size < 0 {
            return raise!(vm, ValueError, "negative size value {size}");
        }
        array.resize(vm, array.len().min(size as usize)).map(|()| size)
    }

    /// Discard the bytes.
    #[method]
    fn close(vm: &Vm, stream: &BytesIo) -> PyResult<()> {
        // Views keep the memory alive by themselves, so garbage can always close.
        if !stream.base.0.finalizing.get() {
            stream.check_no_views(vm)?;
        }
        stream.base.0.is_closed.set(true);
        stream.contents.clear();
        Ok(())
    }

    /// Return True, unless the stream is closed.
    #[method]
    #[method("()", name = "readable")]
    #[method("()", name = "writable")]
    fn seekable(vm: &Vm, stream: &BytesIo) -> PyResult<bool> {
        stream.check_open(vm).map(|()| true)
    }

    #[method]
    fn __sizeof__(stream: &BytesIo) -> usize {
        stream.header().class().basic_size() + stream.contents.get_or_none().downcast().map_or(0, ByteArray::allocated)
    }

    #[method]
    fn __getstate__(vm: &Vm, stream: &BytesIo) -> PyResult<Ref<Tuple>> {
        Ok(tuple![getvalue(vm, stream)?, stream.position.get(), copy_of_attributes(vm, stream.header())?])
    }

    #[method("(state, /)")]
    fn __setstate__(vm: &Vm, stream: &BytesIo, state: &Value) -> PyResult<()> {
        let [contents, position, attributes] = state_items(vm, stream.header(), state)?;
        stream.check_open(vm)?;
        init(vm, stream, Some(Buffer::new(vm, contents)?))?;
        stream.position.set(restore_state(vm, stream.header(), position, attributes)?);
        Ok(())
    }
}
