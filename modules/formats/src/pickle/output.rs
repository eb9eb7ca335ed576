//! The bytes of a pickle, gathered into frames from protocol 4 on.

use scoria_object::prelude::*;

use super::opcodes::FRAME;

const FRAME_HEADER: usize = 9;
const FRAME_TARGET: usize = 64 * 1024;
/// A shorter frame is not worth its header.
const FRAME_MINIMUM: usize = 4;

pub struct Output {
    pub bytes: Vec<u8>,
    /// Where the open frame's header is.
    frame: Option<usize>,
    /// A file's `write`, which is given each finished frame.
    write: Option<Value>,
}

impl Output {
    pub fn new(write: Option<Value>) -> Self {
        Self { bytes: Vec::with_capacity(1000), frame: None, write }
    }

    #[inline]
    pub fn op(&mut self, op: u8) {
        self.bytes.push(op);
    }

    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// An instruction with a little-endian operand.
    #[inline]
    pub fn op_with<const WIDTH: usize>(&mut self, op: u8, operand: usize) {
        self.op(op);
        self.extend(&operand.to_le_bytes()[..WIDTH]);
    }

    pub fn line(&mut self, op: u8, text: impl std::fmt::Display) {
        self.op(op);
        self.extend(format!("{text}\n").as_bytes());
    }

    pub fn open_frame(&mut self) {
        self.frame = Some(self.bytes.len());
        self.op_with::<8>(FRAME, 0);
    }

    /// Tells whether there was a frame.
    fn close_frame(&mut self) -> bool {
        let Some(start) = self.frame.take() else { return false };
        match self.bytes.len() - start - FRAME_HEADER {
            ..FRAME_MINIMUM => drop(self.bytes.drain(start..start + FRAME_HEADER)),
            length => self.bytes[start + 1..start + FRAME_HEADER].copy_from_slice(&length.to_le_bytes()),
        }
        true
    }

    /// Ends the frame, and hands everything so far to the file, if there is one.
    pub fn flush(&mut self, vm: &Vm) -> PyResult<()> {
        self.close_frame();
        if let Some(write) = &self.write {
            vm.call_one(write, Bytes::try_new(vm, &self.bytes)?.value())?;
            self.bytes.clear();
        }
        Ok(())
    }

    /// Ends a full frame, and keeps room ahead for the short instructions, which are written unchecked.
    #[inline]
    pub fn between_objects(&mut self, vm: &Vm) -> PyResult<()> {
        if self.bytes.len() < FRAME_TARGET {
            return Ok(());
        }
        self.bytes.try_reserve(FRAME_TARGET).or_raise(vm)?;
        if self.frame.is_some_and(|start| self.bytes.len() - start - FRAME_HEADER >= FRAME_TARGET) {
            self.flush(vm)?;
            self.open_frame();
        }
        Ok(())
    }

    /// Writes bytes after their length, with whichever of the instructions for 1, 4 and 8 bytes of length comes first and
    /// fits. Large ones stay outside frames.
    #[inline(always)]
    pub fn counted(&mut self, vm: &Vm, ops: [Option<u8>; 3], payload: &[u8]) -> PyResult<()> {
        let (Some(op), Ok(length)) = (ops[0], u8::try_from(payload.len())) else { return self.long(vm, ops, payload) };
        self.extend(&[op, length]);
        self.extend(payload);
        Ok(())
    }

    fn long(&mut self, vm: &Vm, ops: [Option<u8>; 3], payload: &[u8]) -> PyResult<()> {
        let (length, is_large) = (payload.len(), payload.len() >= FRAME_TARGET);
        let was_framed = is_large && self.close_frame();
        match ops {
            [_, Some(op), _] if length <= 0xffff_ffff => self.op_with::<4>(op, length),
            [.., Some(op)] => self.op_with::<8>(op, length),
            _ => {
                return raise!(
                    vm,
                    OverflowError,
                    "serializing an object larger than 4 GiB requires pickle protocol 4 or higher"
                );
            }
        }
        if let Some(write) = self.write.as_ref().filter(|_| is_large).cloned() {
            let payload = Bytes::try_new(vm, payload)?;
            self.flush(vm)?;
            vm.call_one(&write, payload.value())?;
        } else {
            self.bytes.try_reserve(length + if is_large { 2 * FRAME_TARGET } else { 0 }).or_raise(vm)?;
            self.extend(payload);
        }
        if was_framed {
            self.open_frame();
        }
        Ok(())
    }
}
