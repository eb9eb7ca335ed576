//! `sqlite3.Blob`.

use std::rc::Rc;

use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::connection::Connection;
use crate::errors::Kind::ProgrammingError;
use crate::raw::BlobHandle;

/// Shared with the connection, which empties it on closing.
pub type OpenBlob = RefCell<Option<Rc<BlobHandle>>>;

/// A stored blob, read and written like a file of fixed size.
#[class(name = "sqlite3.Blob", methods(blob_methods), weakref)]
pub struct Blob {
    head: Object,
    #[untraced]
    handle: Rc<OpenBlob>,
    connection: Ref<Connection>,
    offset: Cell<usize>,
}

impl Blob {
    pub fn new(connection: &Connection, handle: Rc<OpenBlob>) -> Ref<Self> {
        Self { head: Object::NEW, handle, connection: connection.to_ref(), offset: Cell::new(0) }.create()
    }

    fn open(&self, vm: &Vm) -> PyResult<Rc<BlobHandle>> {
        self.connection.database(vm)?;
        let handle = self.handle.borrow().clone();
        handle.map_or_else(|| ProgrammingError.raise(vm, "Cannot operate on a closed blob."), Ok)
    }
}

fn position(vm: &Vm, key: &Value, size: usize) -> PyResult<usize> {
    if vm.index(key).catch(vm, &exc::TypeError)?.is_none() {
        return raise!(vm, TypeError, "Blob indices must be integers");
    }
    let index = vm.to_index(key, &exc::IndexError)?;
    let index = size.checked_add_signed(index).filter(|_| index < 0).unwrap_or(index as usize);
    if index < size { Ok(index) } else { raise!(vm, IndexError, "Blob index out of range") }
}

/// The stretch that covers a slice, and the slice's positions within it.
fn span(vm: &Vm, slice: &Slice, size: usize) -> PyResult<(usize, usize, impl ExactSizeIterator<Item = usize> + use<>)> {
    let positions = slice.bounds(vm)?.clamp(size).positions();
    let ends = positions.clone().next().zip(positions.clone().next_back());
    let (start, length) = ends.map_or((0, 0), |(first, last)| (first.min(last), first.abs_diff(last) + 1));
    Ok((start, length, positions.map(move |position| position - start)))
}

#[methods]
mod blob_methods {
    /// Close the blob.
    #[method]
    fn close(vm: &Vm, this: &Blob) -> PyResult<()> {
        this.connection.database(vm)?;
        this.handle.take();
        Ok(())
    }

    /// Read up to `length` bytes, or to the end.
    #[method("(length=-1, /)")]
    fn read(vm: &Vm, this: &Blob, length: i32) -> PyResult<Ref<Bytes>> {
        let (handle, offset) = (this.open(vm)?, this.offset.get());
        let data = handle.read(vm, offset, handle.size().saturating_sub(offset).min(length as usize))?;
        Bytes::try_new(vm, &data).inspect(|_| this.offset.set(offset + data.len()))
    }

    /// Overwrite bytes at the current position.
    #[method("(data, /)")]
    fn write(vm: &Vm, this: &Blob, data: Buffer) -> PyResult<()> {
        let (handle, offset) = (this.open(vm)?, this.offset.get());
        if offset + data.len() > handle.size() {
            return raise!(vm, ValueError, "data longer than blob length");
        }
        handle.write(vm, offset, &data)?;
        this.offset.set(offset + data.len());
        Ok(())
    }

    /// Move the current position.
    #[method("(offset, origin=0, /)")]
    fn seek(vm: &Vm, this: &Blob, offset: i32, origin: i32) -> PyResult<()> {
        let size = this.open(vm)?.size();
        let Some(&base) = [0, this.offset.get(), size].get(origin as usize) else {
            return raise!(vm, ValueError, "'origin' should be os.SEEK_SET, os.SEEK_CUR, or os.SEEK_END");
        };
        match offset.checked_add(base as i32) {
            None => return raise!(vm, OverflowError, "seek offset results in overflow"),
            Some(offset) if offset as usize > size => return raise!(vm, ValueError, "offset out of blob range"),
            Some(offset) => this.offset.set(offset as usize),
        }
        Ok(())
    }

    /// The current position.
    #[method]
    fn tell(vm: &Vm, this: &Blob) -> PyResult<usize> {
        this.open(vm).map(|_| this.offset.get())
    }

    #[method]
    fn __enter__(vm: &Vm, this: &Blob) -> PyResult {
        this.open(vm).map(|_| this.to_value())
    }

    #[method("(type, val, tb, /)")]
    fn __exit__(vm: &Vm, this: &Blob, _class: &Value, _error: &Value, _traceback: &Value) -> PyResult<bool> {
        this.open(vm)?;
        this.handle.take();
        Ok(false)
    }

    #[slot]
    fn __len__(vm: &Vm, this: &Blob) -> PyResult<usize> {
        Ok(this.open(vm)?.size())
    }

    #[slot]
    fn __iter__(vm: &Vm, _: &Blob) -> PyResult {
        raise!(vm, TypeError, "'sqlite3.Blob' object is not iterable")
    }

    #[slot]
    fn __getitem__(vm: &Vm, this: &Blob, key: &Value) -> PyResult {
        let handle = this.open(vm)?;
        let Some(slice) = key.downcast::<Slice>() else {
            return Ok(handle.read(vm, position(vm, key, handle.size())?, 1)?[0].into_value());
        };
        let (start, length, positions) = span(vm, slice, handle.size())?;
        let data = handle.read(vm, start, length)?;
        Bytes::build(vm, positions.len(), |out| out.iter_mut().zip(positions).for_each(|(byte, at)| *byte = data[at]))
            .map(Value::from)
    }

    #[slot]
    fn __setitem__(vm: &Vm, this: &Blob, key: &Value, value: &Value) -> PyResult<()> {
        let handle = this.open(vm)?;
        let Some(slice) = key.downcast::<Slice>() else {
            let position = position(vm, key, handle.size())?;
            let Ok(byte) = u8::try_from(vm.to_saturated_index(value)?) else {
                return raise!(vm, ValueError, "byte must be in range(0, 256)");
            };
            return handle.write(vm, position, &[byte]);
        };
        let ((start, length, positions), source) = (span(vm, slice, handle.size())?, Buffer::new(vm, value)?);
        if positions.len() != source.len() {
            return raise!(vm, IndexError, "Blob slice assignment is wrong size");
        }
        let mut data = handle.read(vm, start, length)?;
        positions.zip(source.iter()).for_each(|(position, &byte)| data[position] = byte);
        if length == 0 { Ok(()) } else { handle.write(vm, start, &data) }
    }

    #[slot]
    fn __delitem__(vm: &Vm, this: &Blob, key: &Value) -> PyResult<()> {
        this.open(vm)?;
        raise!(vm, TypeError, "Blob doesn't support {} deletion", if key.is_a::<Slice>() { "slice" } else { "item" })
    }
}
