//! Memory for the kernel to fill, which need not be initialized.

use std::io;
use std::mem::MaybeUninit;

use scoria_object::prelude::*;

use super::check;

pub struct Room<'a> {
    /// Only the kernel writes to it, so what was initialized stays so.
    bytes: &'a mut [MaybeUninit<u8>],
    filled: usize,
    is_initialized: bool,
}

impl<'a> Room<'a> {
    pub fn of(bytes: &'a mut [u8]) -> Self {
        // SAFETY: the layouts are the same, and a room never makes a byte uninitialized.
        Self {
            bytes: unsafe { std::slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), bytes.len()) },
            filled: 0,
            is_initialized: true,
        }
    }

    pub fn is_full(&self) -> bool {
        self.filled == self.bytes.len()
    }

    /// Passes `call` the part that is left. A datagram's length, which it returns, may exceed that.
    ///
    /// # Safety
    /// `call` returns -1, or writes as many bytes as it returns and as fit.
    #[inline]
    pub(super) unsafe fn fill(&mut self, call: impl FnOnce(*mut libc::c_void, usize) -> isize) -> io::Result<usize> {
        let rest = &mut self.bytes[self.filled..];
        let count = check(call(rest.as_mut_ptr().cast(), rest.len()))?.cast_unsigned();
        self.filled += count.min(rest.len());
        Ok(count)
    }

    /// For a call that may count bytes which it has not written.
    pub(super) fn initialize(&mut self) {
        if !std::mem::replace(&mut self.is_initialized, true) {
            self.bytes[self.filled..].fill(MaybeUninit::new(0));
        }
    }
}

/// The bytes that `read` puts in room for `size`, and what it returns.
pub fn read_bytes<T>(vm: &Vm, size: isize, read: impl FnOnce(&mut Room) -> PyResult<T>) -> PyResult<(Ref<Bytes>, T)> {
    let size = usize::try_from(size).map_err(|_| io::Error::from_raw_os_error(libc::EINVAL)).or_raise(vm)?;
    let mut memory = Vec::<u8>::new();
    memory.try_reserve_exact(size).or_raise(vm)?;
    let mut room = Room { bytes: &mut memory.spare_capacity_mut()[..size], filled: 0, is_initialized: false };
    let result = read(&mut room)?;
    // SAFETY: `fill` has counted only bytes that were written.
    let bytes = unsafe { room.bytes[..room.filled].assume_init_ref() };
    Ok((Bytes::try_new(vm, bytes)?, result))
}

pub fn read(fd: i32, room: &mut Room) -> io::Result<usize> {
    // SAFETY: the call is told the size, and returns how much it wrote.
    unsafe { room.fill(|start, size| libc::read(fd, start, size)) }
}

pub fn pread(fd: i32, room: &mut Room, offset: i64) -> io::Result<usize> {
    // SAFETY: the call is told the size, and returns how much it wrote.
    unsafe { room.fill(|start, size| libc::pread(fd, start, size, offset)) }
}

pub fn getrandom(room: &mut Room, flags: u32) -> io::Result<usize> {
    // SAFETY: the call is told the size, and returns how much it wrote.
    unsafe { room.fill(|start, size| libc::getrandom(start, size, flags)) }
}
