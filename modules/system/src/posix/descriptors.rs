//! Operations on file descriptors.

use std::io::{IoSlice, IoSliceMut};

use scoria_object::prelude::*;
use scoria_object::{Buffer, WritableBuffer};

use crate::arguments::{Descriptor, Encoded, Unsigned, convert_all};
use crate::path::{Directory, Path, at};
use crate::sys::{self, Room, check_code, read_bytes};
use crate::waiting::{blocking, blocking_on};

pub fn io_slices<'a>(vm: &Vm, buffers: &'a [Buffer]) -> PyResult<Vec<IoSlice<'a>>> {
    vm.ensure_room(buffers.len() * size_of::<IoSlice>())?;
    Ok(buffers.iter().map(|buffer| IoSlice::new(buffer)).collect())
}

pub fn io_slices_mut<'a>(vm: &Vm, buffers: &'a mut [WritableBuffer]) -> PyResult<Vec<IoSliceMut<'a>>> {
    vm.ensure_room(buffers.len() * size_of::<IoSliceMut>())?;
    Ok(buffers.iter_mut().map(|buffer| IoSliceMut::new(buffer.bytes_mut())).collect())
}

fn buffers<B: for<'a> scoria_object::FromArg<'a>>(vm: &Vm, sequence: &Value) -> PyResult<Vec<B>> {
    if sequence.is_sequence() { convert_all(vm, sequence) } else { raise!(vm, TypeError, "buffers must be a sequence") }
}

fn byte_count(vm: &Vm, count: isize) -> PyResult<usize> {
    count.try_into().or_else(|_| raise!(vm, ValueError, "negative value not allowed"))
}

#[methods]
pub mod functions {
    /// Open a file and return its descriptor, which child processes do not inherit.
    #[function("(path, flags, mode=511, *, dir_fd=None)")]
    fn open(vm: &Vm, path: &Value, flags: i32, mode: i32, directory: Option<Directory>) -> PyResult<i32> {
        let (path, flags) = (Path::new(vm, path, "open: path")?, flags | libc::O_CLOEXEC);
        vm.audit("open", || tuple![&path.object, (), flags])?;
        blocking_on(vm, [&path], || sys::openat(at(directory), &path.name, flags, mode as u32))
    }

    /// Close a descriptor.
    #[function("(fd)")]
    fn close(vm: &Vm, fd: i32) -> PyResult<()> {
        // Not retried: the descriptor is gone even after an interruption.
        vm.allow_threads(|| sys::close(fd)).or_raise(vm)
    }

    /// Close the descriptors from `fd_low` up to but not including `fd_high`, ignoring errors.
    #[function("(fd_low, fd_high, /)")]
    fn closerange(low: i32, high: i32) {
        sys::close_range(low.max(0), high.saturating_sub(1));
    }

    /// Return a copy of a descriptor.
    #[function("(fd, /)")]
    fn dup(vm: &Vm, fd: i32) -> PyResult<i32> {
        sys::duplicate(fd, 0).or_raise(vm)
    }

    /// Make `fd2` a copy of `fd`, and return it.
    #[function("(fd, fd2, inheritable=True)")]
    fn dup2(vm: &Vm, fd: i32, copy: i32, inheritable: bool) -> PyResult<i32> {
        if inheritable {
            blocking(vm, || sys::dup2(fd, copy))
        } else {
            blocking(vm, || sys::dup3(fd, copy, libc::O_CLOEXEC))
        }
    }

    /// Return up to `length` bytes, or none at the end of the file.
    #[function("(fd, length, /)")]
    fn read(vm: &Vm, fd: i32, length: isize) -> PyResult<Ref<Bytes>> {
        read_bytes(vm, length, |room| blocking(vm, || sys::read(fd, room))).map(|(bytes, _)| bytes)
    }

    /// Read into a buffer, and return how many bytes came.
    #[function("(fd, buffer, /)")]
    fn readinto(vm: &Vm, fd: i32, mut buffer: WritableBuffer) -> PyResult<usize> {
        let mut room = Room::of(buffer.bytes_mut());
        blocking(vm, || sys::read(fd, &mut room))
    }

    /// Return up to `length` bytes from `offset`, without moving the file's position.
    #[function("(fd, length, offset, /)")]
    fn pread(vm: &Vm, fd: i32, length: isize, offset: i64) -> PyResult<Ref<Bytes>> {
        read_bytes(vm, length, |room| blocking(vm, || sys::pread(fd, room, offset))).map(|(bytes, _)| bytes)
    }

    /// Read into each buffer in turn, and return how many bytes came.
    #[function("(fd, buffers, /)")]
    fn readv(vm: &Vm, fd: i32, targets: &Value) -> PyResult<usize> {
        preadv(vm, fd, targets, -1, 0)
    }

    /// Like `readv`, from `offset`.
    #[function("(fd, buffers, offset, flags=0, /)")]
    fn preadv(vm: &Vm, fd: i32, targets: &Value, offset: i64, flags: i32) -> PyResult<usize> {
        let mut targets = buffers(vm, targets)?;
        let mut parts = io_slices_mut(vm, &mut targets)?;
        blocking(vm, || sys::preadv2(fd, &mut parts, offset, flags))
    }

    /// Write bytes, and return how many were taken.
    #[function("(fd, data, /)")]
    fn write(vm: &Vm, fd: i32, data: Buffer) -> PyResult<usize> {
        let data: &[u8] = &data;
        let written = blocking(vm, || sys::write(fd, data))?;
        // A signal may be what cut the write short.
        if written == data.len() { Ok(written) } else { vm.check_signals().map(|()| written) }
    }

    /// Write bytes at `offset`, without moving the file's position.
    #[function("(fd, data, offset, /)")]
    fn pwrite(vm: &Vm, fd: i32, data: Buffer, offset: i64) -> PyResult<usize> {
        let data: &[u8] = &data;
        blocking(vm, || sys::pwrite(fd, data, offset))
    }

    /// Write each buffer in turn, and return how many bytes were taken.
    #[function("(fd, buffers, /)")]
    fn writev(vm: &Vm, fd: i32, sources: &Value) -> PyResult<usize> {
        pwritev(vm, fd, sources, -1, 0)
    }

    /// Like `writev`, at `offset`.
    #[function("(fd, buffers, offset, flags=0, /)")]
    fn pwritev(vm: &Vm, fd: i32, sources: &Value, offset: i64, flags: i32) -> PyResult<usize> {
        let sources = buffers(vm, sources)?;
        let parts = io_slices(vm, &sources)?;
        blocking(vm, || sys::pwritev2(fd, &parts, offset, flags))
    }

    /// Copy up to `count` bytes between descriptors inside the kernel, and return how many.
    #[function("(out_fd, in_fd, offset, count)")]
    fn sendfile(vm: &Vm, target: i32, source: i32, mut offset: Option<i64>, count: isize) -> PyResult<usize> {
        blocking(vm, || sys::sendfile(target, source, offset.as_mut(), count as usize))
    }

    /// Copy up to `count` bytes between files inside the kernel, and return how many.
    #[function("(src, dst, count, offset_src=None, offset_dst=None)")]
    fn copy_file_range(
        vm: &Vm,
        source: i32,
        target: i32,
        count: isize,
        mut from: Option<i64>,
        mut to: Option<i64>,
    ) -> PyResult<usize> {
        let count = byte_count(vm, count)?;
        blocking(vm, || sys::copy_file_range(source, from.as_mut(), target, to.as_mut(), count, 0))
    }

    /// Move up to `count` bytes to or from a pipe inside the kernel, and return how many.
    #[function("(src, dst, count, offset_src=None, offset_dst=None, flags=0)")]
    fn splice(
        vm: &Vm,
        source: i32,
        target: i32,
        count: isize,
        mut from: Option<i64>,
        mut to: Option<i64>,
        flags: u32,
    ) -> PyResult<usize> {
        let count = byte_count(vm, count)?;
        blocking(vm, || sys::splice(source, from.as_mut(), target, to.as_mut(), count, flags))
    }

    /// Move a file's position, and return the new one.
    #[function("(fd, position, whence, /)")]
    fn lseek(vm: &Vm, fd: i32, position: i64, whence: i32) -> PyResult<i64> {
        sys::lseek(fd, position, whence).or_raise(vm)
    }

    /// Wait until a file is on disk.
    #[function("(fd)")]
    fn fsync(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        blocking(vm, || sys::fsync(fd.0))
    }

    /// Wait until a file's contents are on disk.
    #[function("(fd)")]
    fn fdatasync(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        blocking(vm, || sys::fdatasync(fd.0))
    }

    /// Lock, unlock or test `length` bytes from a file's position.
    #[function("(fd, command, length, /)")]
    fn lockf(vm: &Vm, fd: i32, command: i32, length: i64) -> PyResult<()> {
        vm.audit("os.lockf", || tuple![fd, command, length])?;
        blocking(vm, || sys::lockf(fd, command, length))
    }

    /// Reserve disk space for part of a file.
    #[function("(fd, offset, length, /)")]
    fn posix_fallocate(vm: &Vm, fd: i32, offset: i64, length: i64) -> PyResult<()> {
        vm.blocking_call(|| check_code(sys::posix_fallocate(fd, offset, length)))?.or_raise(vm)
    }

    /// Tell the kernel how part of a file will be used.
    #[function("(fd, offset, length, advice, /)")]
    fn posix_fadvise(vm: &Vm, fd: i32, offset: i64, length: i64, advice: i32) -> PyResult<()> {
        vm.blocking_call(|| check_code(sys::posix_fadvise(fd, offset, length, advice)))?.or_raise(vm)
    }

    /// Return the reading and the writing end of a new pipe.
    #[function]
    fn pipe(vm: &Vm) -> PyResult<(i32, i32)> {
        pipe2(vm, libc::O_CLOEXEC)
    }

    /// Like `pipe`, with O_NONBLOCK and O_CLOEXEC as given.
    #[function("(flags, /)")]
    fn pipe2(vm: &Vm, flags: i32) -> PyResult<(i32, i32)> {
        let mut ends = [0; 2];
        sys::pipe2(&mut ends, flags).or_raise(vm).map(|()| ends.into())
    }

    /// Return the descriptor of a new file that lives in memory.
    #[function("(name, flags=1)")]
    fn memfd_create(vm: &Vm, name: Encoded, flags: u32) -> PyResult<i32> {
        sys::memfd_create(&name, flags).or_raise(vm)
    }

    /// Return the descriptor of a new event counter.
    #[function("(initval, flags=524288)")]
    fn eventfd(vm: &Vm, initial: Unsigned<u32>, flags: i32) -> PyResult<i32> {
        sys::eventfd(initial.0, flags).or_raise(vm)
    }

    /// Take the value of an event counter.
    #[function("(fd)")]
    fn eventfd_read(vm: &Vm, fd: Descriptor) -> PyResult<u64> {
        let mut value = 0;
        blocking(vm, || sys::eventfd_read(fd.0, &mut value)).map(|_| value)
    }

    /// Add to an event counter.
    #[function("(fd, value)")]
    fn eventfd_write(vm: &Vm, fd: Descriptor, value: Unsigned<u64>) -> PyResult<()> {
        blocking(vm, || sys::eventfd_write(fd.0, value.0))
    }

    /// Return whether child processes inherit a descriptor.
    #[function("(fd, /)")]
    fn get_inheritable(vm: &Vm, fd: i32) -> PyResult<bool> {
        Ok(sys::descriptor_flags(fd).or_raise(vm)? & libc::FD_CLOEXEC == 0)
    }

    /// Choose whether child processes inherit a descriptor.
    #[function("(fd, inheritable, /)")]
    fn set_inheritable(vm: &Vm, fd: i32, inheritable: i32) -> PyResult<()> {
        sys::set_inheritable(fd, inheritable != 0).or_raise(vm)
    }

    /// Return whether reads and writes on a descriptor wait.
    #[function("(fd, /)")]
    fn get_blocking(vm: &Vm, fd: i32) -> PyResult<bool> {
        Ok(sys::status_flags(fd).or_raise(vm)? & libc::O_NONBLOCK == 0)
    }

    /// Choose whether reads and writes on a descriptor wait.
    #[function("(fd, blocking, /)")]
    fn set_blocking(vm: &Vm, fd: i32, blocking: bool) -> PyResult<()> {
        sys::set_blocking(fd, blocking).or_raise(vm)
    }

    /// Write everything that is cached to disk.
    #[function]
    fn sync(vm: &Vm) {
        vm.allow_threads(sys::sync);
    }
}
