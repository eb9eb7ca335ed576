//! The bytes of a pickle, from memory or from a file. A file is left just after the pickle.

use scoria_object::Buffer;
use scoria_object::prelude::*;

use super::cannot_unpickle;

#[derive(Clone, Trace)]
pub struct File {
    read: Value,
    readline: Value,
    peek: Option<Value>,
}

impl File {
    pub fn new(vm: &Vm, file: &Value) -> PyResult<Self> {
        let method = |name| vm.lookup_attr(file, name);
        let (peek, Some(read), Some(readline)) =
            (method(intern!("peek"))?, method(intern!("read"))?, method(intern!("readline"))?)
        else {
            return raise!(vm, TypeError, "file must have 'read' and 'readline' attributes");
        };
        Ok(Self { read, readline, peek })
    }
}

pub struct Input<'a> {
    vm: &'a Vm,
    file: Option<File>,
    window: Buffer,
    position: usize,
    /// The window was only peeked at, so the file is still at its start.
    peeked: bool,
    /// How much of the current frame is left. No operand may run past its end.
    frame_rest: usize,
}

impl<'a> Input<'a> {
    pub fn new(vm: &'a Vm, window: Buffer, file: Option<File>) -> Self {
        Self { vm, file, window, position: 0, peeked: false, frame_rest: 0 }
    }

    fn truncated<T>(&self) -> PyResult<T> {
        cannot_unpickle(self.vm, "pickle data was truncated")
    }

    /// Moves the file past what has been used, and gives what is left of the window that the file no longer has.
    pub fn settle(&mut self) -> PyResult<Vec<u8>> {
        let mut rest = Vec::new();
        if !self.peeked && self.file.is_some() {
            rest.try_extend(self.vm, &self.window[self.position..])?;
        }
        if let Some(file) = self.file.as_ref().filter(|_| self.peeked && self.position > 0) {
            self.vm.call_one(&file.read, &self.position.into_value())?;
        }
        (self.position, self.peeked) = (self.window.len(), false);
        Ok(rest)
    }

    fn replace_window(&mut self, rest: &[u8], more: &Value) -> PyResult<()> {
        let more = Buffer::new(self.vm, more)?;
        self.window =
            if rest.is_empty() { more } else { Buffer::new(self.vm, Bytes::concat(self.vm, rest, &more)?.value())? };
        self.position = 0;
        Ok(())
    }

    /// Tries to have `count` bytes at hand, and tells whether there are.
    #[inline]
    pub fn has(&mut self, count: usize) -> PyResult<bool> {
        if count <= self.window.len() - self.position { Ok(true) } else { self.refill(count) }
    }

    #[cold]
    fn refill(&mut self, count: usize) -> PyResult<bool> {
        const PREFETCH: usize = 64 * 1024;
        let (vm, Some(file)) = (self.vm, self.file.clone()) else { return Ok(false) };
        let rest = self.settle()?;
        if let Some(peek) = file.peek.filter(|_| rest.is_empty() && count < PREFETCH)
            && let Some(ahead) = vm.call_one(&peek, &PREFETCH.into_value()).catch(vm, &exc::NotImplementedError)?
        {
            self.replace_window(&[], &ahead)?;
            self.peeked = self.window.len() >= count;
            if self.peeked {
                return Ok(true);
            }
        }
        self.replace_window(&rest, &vm.call_one(&file.read, &(count - rest.len()).into_value())?)?;
        Ok(self.window.len() >= count)
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> PyResult<&[u8]> {
        if !self.has(count)? {
            return self.truncated();
        }
        if self.frame_rest > 0 {
            let Some(rest) = self.frame_rest.checked_sub(count) else {
                return cannot_unpickle(self.vm, "pickle exhausted before end of frame");
            };
            self.frame_rest = rest;
        }
        self.position += count;
        Ok(&self.window[self.position - count..self.position])
    }

    #[inline(always)]
    pub fn opcode(&mut self) -> PyResult<u8> {
        loop {
            if let Some(&opcode) = self.window.get(self.position) {
                (self.position, self.frame_rest) = (self.position + 1, self.frame_rest.saturating_sub(1));
                return Ok(opcode);
            }
            if !self.refill(1)? {
                return raise!(self.vm, EOFError, "Ran out of input");
            }
        }
    }

    pub fn start_frame(&mut self) -> PyResult<()> {
        let length = self.length::<8>()?;
        if std::mem::replace(&mut self.frame_rest, length) > 0 {
            return cannot_unpickle(self.vm, "beginning of a new frame before end of current frame");
        }
        if self.has(length)? { Ok(()) } else { self.truncated() }
    }

    /// A little-endian unsigned operand.
    #[inline]
    pub fn number<const WIDTH: usize>(&mut self) -> PyResult<usize> {
        let mut bytes = [0; 8];
        bytes[..WIDTH].copy_from_slice(self.take(WIDTH)?);
        Ok(usize::from_le_bytes(bytes))
    }

    fn length<const WIDTH: usize>(&mut self) -> PyResult<usize> {
        match self.number::<WIDTH>()? {
            length if length <= isize::MAX as usize => Ok(length),
            _ => raise!(self.vm, OverflowError, "length exceeds system's maximum size of {} bytes", isize::MAX),
        }
    }

    /// Bytes that follow their length.
    #[inline]
    pub fn counted<const WIDTH: usize>(&mut self) -> PyResult<&[u8]> {
        let length = self.length::<WIDTH>()?;
        self.take(length)
    }

    /// Without its newline.
    pub fn line(&mut self) -> PyResult<&[u8]> {
        let end = |input: &Self| input.window[input.position..].iter().position(|&byte| byte == b'\n');
        if let (None, Some(file)) = (end(self), self.file.clone()) {
            let rest = self.settle()?;
            self.replace_window(&rest, &self.vm.call(&file.readline, &[])?)?;
        }
        let Some(length) = end(self) else { return self.truncated() };
        Ok(&self.take(length + 1)?[..length])
    }
}
