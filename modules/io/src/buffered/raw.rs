//! The raw stream under a buffered one.

use scoria_object::prelude::*;
use scoria_object::{ByteArray, MemoryView};

use crate::call_uninterrupted;
use crate::file::FileIo;

/// What `readinto` was last given, cleared again. A short read takes less time than clearing a whole buffer.
static SPARE_ROOM: Global<Cell<Option<Ref<ByteArray>>>> = Global::new(Cell::new(None));

pub struct Raw(pub Value);

impl Raw {
    #[inline]
    pub fn is_closed(&self, vm: &Vm) -> PyResult<bool> {
        self.0
            .downcast_exact::<FileIo>()
            .map_or_else(|| crate::base::reports_closed(vm, &self.0), |file| Ok(file.is_closed()))
    }

    /// Passes `memory` to `readinto` or `write`, and checks the count that comes back.
    fn transfer(&self, vm: &Vm, method: &Str, memory: &Value, size: usize) -> PyResult<Option<usize>> {
        let result = call_uninterrupted(vm, &self.0, method, &[MemoryView::of(vm, memory)?.into()])?;
        let Some(result) = result.non_none() else { return Ok(None) };
        match vm.to_index(result, &exc::ValueError) {
            Ok(count) if (0..=size as isize).contains(&count) => Ok(Some(count as usize)),
            Ok(count) => raise!(
                vm,
                OSError,
                "raw {method}() returned invalid length {count} (should have been between 0 and {size})"
            ),
            Err(_) => Err(vm.error_from_cause(&exc::OSError, format_args!("raw {method}() failed"))),
        }
    }

    /// Reads once, adding up to `size` bytes to `out`. `None` if that would block.
    pub fn read_onto(&self, vm: &Vm, out: &mut Vec<u8>, size: usize) -> PyResult<Option<usize>> {
        if let Some(file) = self.0.downcast_exact::<FileIo>() {
            return file.read_onto(vm, out, size);
        }
        let room = SPARE_ROOM.take().filter(|room| room.header().is_unique()).unwrap_or_else(|| ByteArray::new(&[]));
        room.resize(vm, size)?;
        let fixed_size = room.view();
        let count = self.transfer(vm, intern!("readinto"), room.value(), size)?;
        drop(fixed_size);
        room.with_bytes_mut(|bytes| {
            let read = &mut bytes[..count.unwrap_or(0)];
            out.try_extend(vm, read).map(|()| read.fill(0))
        })?;
        SPARE_ROOM.set((size <= 1 << 17).then_some(room));
        Ok(count)
    }

    /// Adds the rest of the stream to `out`. `None` if there is nothing because reading would block.
    pub fn read_to_end(&self, vm: &Vm, mut out: Vec<u8>) -> PyResult<Option<Vec<u8>>> {
        if let Some(file) = self.0.downcast_exact::<FileIo>() {
            return file.read_to_end(vm, out);
        }
        let Some(readall) = vm.lookup_attr(&self.0, intern!("readall"))? else {
            return read_to_end(vm, &self.0, out, &[]);
        };
        let rest = vm.call(&readall, &[])?;
        match rest.downcast::<Bytes>() {
            Some(rest) => out.try_extend(vm, rest)?,
            None if !rest.is_none() => return raise!(vm, TypeError, "readall() should return bytes"),
            None if out.is_empty() => return Ok(None),
            None => {}
        }
        Ok(Some(out))
    }

    /// Writes `bytes` until at most `leave` remain or that would block. `bytes` is left with the rest.
    pub fn write_down_to(&self, vm: &Vm, bytes: &mut &[u8], leave: usize) -> PyResult<()> {
        // Python code may keep what it is given, so it gets a copy, and views of the same one after short writes.
        let (whole, mut copy) = (bytes.len(), None);
        while bytes.len() > leave {
            let written = match (self.0.downcast_exact::<FileIo>(), &copy) {
                (Some(file), _) => file.write(vm, bytes)?,
                (None, None) => self.transfer(vm, intern!("write"), copy.insert(bytes.try_into_value(vm)?), whole)?,
                (None, Some(copy)) => {
                    let unwritten = vm.call(&Slice::class().as_value(), &tuple![whole - bytes.len(), whole])?;
                    let rest = vm.get_item(MemoryView::of(vm, copy)?.value(), &unwritten)?;
                    self.transfer(vm, intern!("write"), &rest, bytes.len())?
                }
            };
            let Some(count) = written else { break };
            *bytes = &bytes[count..];
            // A signal may have cut the write short, and the next could block for good.
            vm.check_signals()?;
        }
        Ok(())
    }

    pub fn seek(&self, vm: &Vm, offset: i64, whence: i32) -> PyResult<i64> {
        match self.0.downcast_exact::<FileIo>() {
            Some(file) => file.seek(vm, offset, whence),
            None => position(vm, &vm.call_method(&self.0, intern!("seek"), &tuple![offset, whence])?),
        }
    }

    pub fn tell(&self, vm: &Vm) -> PyResult<i64> {
        match self.0.downcast_exact::<FileIo>() {
            Some(file) => file.seek(vm, 0, libc::SEEK_CUR),
            None => position(vm, &vm.call_method(&self.0, intern!("tell"), &[])?),
        }
    }
}

fn position(vm: &Vm, reported: &Value) -> PyResult<i64> {
    match vm.to_index(reported, &exc::ValueError)? {
        position @ ..0 => raise!(vm, OSError, "Raw stream returned invalid position {position}"),
        position => Ok(position as i64),
    }
}

/// Calls `stream.read(*arguments)` until it gives nothing, adding to `out`.
pub fn read_to_end(vm: &Vm, stream: &Value, mut out: Vec<u8>, arguments: &[Value]) -> PyResult<Option<Vec<u8>>> {
    loop {
        let part = call_uninterrupted(vm, stream, intern!("read"), arguments)?;
        match part.downcast::<Bytes>() {
            Some(part) if part.is_empty() => return Ok(Some(out)),
            Some(part) => out.try_extend(vm, part)?,
            None if part.is_none() => return Ok((!out.is_empty()).then_some(out)),
            None => return raise!(vm, TypeError, "read() should return bytes"),
        }
    }
}
