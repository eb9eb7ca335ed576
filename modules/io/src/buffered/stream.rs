//! Buffering.
//!
//! A stream holds either bytes that were read ahead or bytes that are still to be written. Reading first writes the
//! latter, and writing first moves the raw stream back over the former.

use scoria_object::prelude::*;

use super::lock::{Guard, Lock};
use super::raw::Raw;
use crate::base::{require, set_wrapped};

#[derive(Default, Trace)]
pub struct Buffers {
    pub raw: OptField,
    pub was_detached: Cell<bool>,
    pub size: Cell<usize>,
    lock: Lock,
    /// The last bytes that the raw stream gave, of which the first `consumed` have been passed on.
    ahead: RefCell<Vec<u8>>,
    consumed: Cell<usize>,
    pending: RefCell<Vec<u8>>,
}

/// A `BufferedReader`, a `BufferedWriter` or a `BufferedRandom`.
#[derive(Clone, Copy)]
pub struct Stream<'a> {
    pub object: &'a Value,
    pub buffers: &'a Buffers,
    pub reads: bool,
    pub writes: bool,
}

impl Stream<'_> {
    pub fn attach(self, vm: &Vm, raw: &Value, size: isize) -> PyResult<()> {
        let _guard = self.lock(vm)?;
        self.buffers.raw.clear();
        self.buffers.was_detached.set(false);
        let abilities = [
            (self.reads && self.writes, intern!("seekable")),
            (self.reads, intern!("readable")),
            (self.writes, intern!("writable")),
        ];
        abilities.into_iter().filter(|ability| ability.0).try_for_each(|ability| require(vm, raw, ability.1))?;
        if size <= 0 {
            return raise!(vm, ValueError, "buffer size must be strictly positive");
        }
        // The buffers grow on demand, so a size that cannot be had would otherwise go unnoticed.
        if size > 1 << 24 {
            Vec::<u8>::new().try_reserve(size as usize).or_raise(vm)?;
        }
        self.discard();
        self.buffers.size.set(size as usize);
        set_wrapped(raw, true);
        self.buffers.raw.set(raw.clone());
        Ok(())
    }

    pub fn lock(&self, vm: &Vm) -> PyResult<Guard<'_>> {
        self.buffers.lock.acquire(vm, self.object)
    }

    #[inline]
    pub fn raw(self, vm: &Vm) -> PyResult<Raw> {
        self.buffers.raw.get().map(Raw).ok_or_else(|| {
            let detached = self.buffers.was_detached.get();
            vm.error(
                &exc::ValueError,
                if detached { "raw stream has been detached" } else { "I/O operation on uninitialized object" },
            )
        })
    }

    /// The raw stream, unless it is closed and nothing remains to be read.
    #[inline]
    pub fn open_raw(self, vm: &Vm, action: &str) -> PyResult<Raw> {
        let raw = self.raw(vm)?;
        if self.unread() == 0 && raw.is_closed(vm)? { raise!(vm, ValueError, "{action} closed file") } else { Ok(raw) }
    }

    #[inline]
    fn unread(self) -> usize {
        self.buffers.ahead.borrow().len() - self.buffers.consumed.get()
    }

    pub fn discard(self) {
        self.buffers.ahead.take();
        self.buffers.consumed.set(0);
        self.buffers.pending.take();
    }

    /// Passes on up to `limit` of the bytes that were read ahead. `receive` must not run Python.
    #[inline]
    fn consume<R>(self, limit: usize, receive: impl FnOnce(&[u8]) -> PyResult<R>) -> PyResult<R> {
        let (start, count) = (self.buffers.consumed.get(), limit.min(self.unread()));
        receive(&self.buffers.ahead.borrow()[start..start + count])
            .inspect(|_| self.buffers.consumed.set(start + count))
    }

    fn consume_onto(self, vm: &Vm, limit: usize, out: &mut Vec<u8>) -> PyResult<()> {
        self.consume(limit, |bytes| out.try_extend(vm, bytes))
    }

    /// Reads ahead once, when nothing is unread.
    fn fill(self, vm: &Vm, raw: &Raw) -> PyResult<Option<usize>> {
        let mut ahead = self.buffers.ahead.take();
        ahead.clear();
        self.buffers.consumed.set(0);
        let count = raw.read_onto(vm, &mut ahead, self.buffers.size.get());
        self.buffers.ahead.replace(ahead);
        count
    }

    fn forget_ahead(self) {
        self.buffers.ahead.borrow_mut().clear();
        self.buffers.consumed.set(0);
    }

    /// Makes the raw stream's position the one that the program sees.
    fn rewind(self, vm: &Vm, raw: &Raw) -> PyResult<()> {
        if self.unread() > 0 {
            raw.seek(vm, -(self.unread() as i64), libc::SEEK_CUR)?;
        }
        self.forget_ahead();
        Ok(())
    }

    /// Writes what is pending, and says whether all of it went.
    fn try_drain(self, vm: &Vm, raw: &Raw) -> PyResult<bool> {
        let mut pending = self.buffers.pending.take();
        let mut rest = &pending[..];
        let written = raw.write_down_to(vm, &mut rest, 0);
        let left = rest.len();
        pending.drain(..pending.len() - left);
        self.buffers.pending.replace(pending);
        written.map(|()| left == 0)
    }

    fn drain(self, vm: &Vm, raw: &Raw) -> PyResult<()> {
        if self.try_drain(vm, raw)? { Ok(()) } else { Err(would_block(vm, 0)) }
    }

    pub fn flush(self, vm: &Vm, action: &str) -> PyResult<()> {
        let (raw, _guard) = (self.open_raw(vm, action)?, self.lock(vm)?);
        self.drain(vm, &raw)?;
        self.rewind(vm, &raw)
    }

    /// Adds to what is pending as much of `bytes` as fits, and returns how much that was.
    #[inline]
    fn keep(self, vm: &Vm, bytes: &[u8]) -> PyResult<usize> {
        let mut pending = self.buffers.pending.borrow_mut();
        let count = bytes.len().min(self.buffers.size.get().saturating_sub(pending.len()));
        pending.try_extend(vm, &bytes[..count]).map(|()| count)
    }

    #[inline]
    pub fn write(self, vm: &Vm, bytes: &[u8]) -> PyResult<usize> {
        let raw = self.open_raw(vm, "write to")?;
        let fits = || self.buffers.pending.borrow().len() + bytes.len() < self.buffers.size.get();
        if self.buffers.lock.is_free() && self.buffers.ahead.borrow().is_empty() && fits() {
            return self.keep(vm, bytes);
        }
        // The stream may have been closed during the wait for the lock.
        let (_guard, mut rest) = (self.lock(vm)?, bytes);
        self.open_raw(vm, "write to")?;
        self.rewind(vm, &raw)?;
        let size = self.buffers.size.get();
        if !fits() && self.try_drain(vm, &raw)? {
            raw.write_down_to(vm, &mut rest, if bytes.len() == size { 0 } else { size })?;
        }
        match bytes.len() - rest.len() + self.keep(vm, rest)? {
            taken if taken < bytes.len() => Err(would_block(vm, taken)),
            taken => Ok(taken),
        }
    }

    /// Locks the stream for reading.
    fn begin_reading(&self, vm: &Vm, action: &str) -> PyResult<(Raw, Guard<'_>)> {
        let (raw, guard) = (self.open_raw(vm, action)?, self.lock(vm)?);
        self.drain(vm, &raw)?;
        Ok((raw, guard))
    }

    /// Passes on `size` bytes, or fewer at the end. `None` if there are none because reading would block.
    #[inline]
    pub fn read<R>(self, vm: &Vm, size: usize, receive: impl FnOnce(&[u8]) -> PyResult<R>) -> PyResult<Option<R>> {
        if (1..=self.unread()).contains(&size) && self.buffers.lock.is_free() {
            return self.consume(size, receive).map(Some);
        }
        self.gather(vm, size)?.as_deref().map(receive).transpose()
    }

    fn gather(self, vm: &Vm, size: usize) -> PyResult<Option<Vec<u8>>> {
        let ((raw, _guard), mut out) = (self.begin_reading(vm, "read of")?, Vec::new());
        self.consume_onto(vm, size, &mut out)?;
        if size == usize::MAX {
            self.forget_ahead();
            return raw.read_to_end(vm, out);
        }
        // Room costs time to clear, so a raw stream that gives little at once is not offered all that is missing again.
        let (block, mut most) = (self.buffers.size.get(), usize::MAX);
        while out.len() < size {
            let missing = size - out.len();
            let count = match missing.min(most) / block * block {
                0 => self.fill(vm, &raw)?,
                whole_blocks => {
                    self.forget_ahead();
                    raw.read_onto(vm, &mut out, whole_blocks)?
                }
            };
            match count {
                None if out.is_empty() => return Ok(None),
                None | Some(0) => break,
                Some(count) => most = block.max(count.saturating_mul(2)),
            }
            self.consume_onto(vm, missing, &mut out)?;
        }
        Ok(Some(out))
    }

    /// Up to `size` bytes from the buffer, or else from one read. `None` if that would block.
    pub fn read_once(self, vm: &Vm, size: usize) -> PyResult<Option<Vec<u8>>> {
        let ((raw, _guard), mut out) = (self.begin_reading(vm, "read of")?, Vec::new());
        self.consume_onto(vm, size, &mut out)?;
        if out.is_empty() && size > 0 {
            self.forget_ahead();
            return Ok(raw.read_onto(vm, &mut out, size)?.map(|_| out));
        }
        Ok(Some(out))
    }

    /// Like [`Stream::read_once`], but it also reads when the buffer leaves room for more than a buffer's worth.
    pub fn read_once_generously(self, vm: &Vm, size: usize) -> PyResult<Option<Vec<u8>>> {
        let ((raw, _guard), mut out) = (self.begin_reading(vm, "readinto of")?, Vec::new());
        self.consume_onto(vm, size, &mut out)?;
        let count = match size - out.len() {
            missing if missing > self.buffers.size.get() => {
                self.forget_ahead();
                raw.read_onto(vm, &mut out, missing)?
            }
            1.. if out.is_empty() => {
                let count = self.fill(vm, &raw)?;
                self.consume_onto(vm, size, &mut out).map(|()| count)?
            }
            _ => Some(0),
        };
        Ok((count.is_some() || !out.is_empty()).then_some(out))
    }

    pub fn peek(self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        let (raw, _guard) = self.begin_reading(vm, "peek of")?;
        if self.unread() == 0 {
            self.fill(vm, &raw)?;
        }
        Bytes::try_new(vm, &self.buffers.ahead.borrow()[self.buffers.consumed.get()..])
    }

    /// The length of the line that is unread, if it ends or reaches `limit` within the buffer.
    #[inline]
    fn line_length(self, limit: usize) -> Option<usize> {
        let unread = &self.buffers.ahead.borrow()[self.buffers.consumed.get()..];
        let end = memchr::memchr(b'\n', &unread[..limit.min(unread.len())]);
        end.map(|end| end + 1).or((limit <= unread.len()).then_some(limit))
    }

    #[inline]
    pub fn read_line(self, vm: &Vm, limit: usize) -> PyResult<Ref<Bytes>> {
        if let Some(length @ 1..) = self.line_length(limit).filter(|_| self.buffers.lock.is_free()) {
            return self.consume(length, |line| Bytes::try_new(vm, line));
        }
        let ((raw, _guard), mut line) = (self.begin_reading(vm, "readline of")?, Vec::new());
        loop {
            let length = self.line_length(limit - line.len());
            self.consume_onto(vm, length.unwrap_or(usize::MAX), &mut line)?;
            if length.is_some() || self.fill(vm, &raw)?.unwrap_or(0) == 0 {
                return Bytes::try_new(vm, &line);
            }
            vm.take_step(" while reading a line")?;
        }
    }

    pub fn tell(self, vm: &Vm) -> PyResult<i64> {
        let position = self.raw(vm)?.tell(vm)?;
        Ok(position.saturating_add(self.buffers.pending.borrow().len() as i64 - self.unread() as i64).max(0))
    }

    pub fn seek(self, vm: &Vm, offset: &Value, whence: i32) -> PyResult<i64> {
        let raw = self.raw(vm)?;
        if !(libc::SEEK_SET..=libc::SEEK_HOLE).contains(&whence) {
            return raise!(vm, ValueError, "whence value {whence} unsupported");
        }
        self.open_raw(vm, "seek of")?;
        require(vm, &raw.0, intern!("seekable"))?;
        let (mut offset, _guard) = (vm.to_index(offset, &exc::ValueError)? as i64, self.lock(vm)?);
        self.drain(vm, &raw)?;
        if whence == libc::SEEK_CUR {
            offset = offset.saturating_sub(self.unread() as i64);
        }
        if whence <= libc::SEEK_CUR && self.unread() > 0 {
            let (end, held) = (raw.tell(vm)?, self.buffers.ahead.borrow().len() as i64);
            let from_end = if whence == libc::SEEK_SET { offset.saturating_sub(end) } else { offset };
            if (-held..=0).contains(&from_end) {
                self.buffers.consumed.set((held + from_end) as usize);
                return Ok((end + from_end).max(0));
            }
        }
        raw.seek(vm, offset, whence).inspect(|_| self.forget_ahead())
    }
}

fn would_block(vm: &Vm, written: usize) -> Raised {
    vm.error_with(&exc::BlockingIOError, &tuple![libc::EAGAIN, "write could not complete without blocking", written])
}
