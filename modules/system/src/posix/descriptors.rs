//! Operations on file descriptors.

use std::ptr::{null, null_mut};

use scoria_builtins_text::codecs::fs_decode;
use scoria_object::prelude::*;
use scoria_object::{Buffer, StructSequence, WritableBuffer, struct_sequence};

use crate::call::{Descriptor, Plain, WithoutGil, check, check_code, convert_all, until_nul};
use crate::path::{Directory, Encoded, Path, at};

pub static TERMINAL_SIZE: StructSequence =
    struct_sequence!(c"os.terminal_size", "The size of a terminal.", ["columns", "lines"]);

/// The bytes that `read` puts in room for `size`. It returns how many it wrote.
pub fn read_bytes(
    vm: &Vm,
    size: isize,
    read: impl FnOnce(*mut libc::c_void, usize) -> PyResult<isize>,
) -> PyResult<Ref<Bytes>> {
    let size = usize::try_from(size).map_err(|_| std::io::Error::from_raw_os_error(libc::EINVAL)).or_raise(vm)?;
    let mut bytes = Vec::<u8>::new();
    bytes.try_reserve_exact(size).or_raise(vm)?;
    let length = read(bytes.as_mut_ptr().cast(), size)?;
    // SAFETY: that many bytes were just written. A datagram's length may exceed the room, hence the limit.
    unsafe { bytes.set_len(size.min(length as usize)) };
    Ok(Bytes::new(&bytes))
}

pub fn io_vectors<B: std::ops::Deref<Target = [u8]>>(buffers: &[B]) -> Vec<libc::iovec> {
    buffers
        .iter()
        .map(|buffer| libc::iovec { iov_base: buffer.as_ptr().cast_mut().cast(), iov_len: buffer.len() })
        .collect()
}

fn buffers<B: for<'a> scoria_object::FromArg<'a>>(vm: &Vm, sequence: &Value) -> PyResult<Vec<B>> {
    if sequence.is_sequence() { convert_all(vm, sequence) } else { raise!(vm, TypeError, "buffers must be a sequence") }
}

fn pointer_to(offset: &mut Option<i64>) -> *mut i64 {
    offset.as_mut().map_or(null_mut(), std::ptr::from_mut)
}

/// Closes the descriptors from `first` to `last`. It is safe between `fork` and `exec`.
pub fn close_range(first: i32, last: i32) {
    if first <= last && raw!(syscall(libc::SYS_close_range, first, last, 0)) != 0 {
        let most = raw!(sysconf(libc::_SC_OPEN_MAX)).try_into().unwrap_or(i32::MAX);
        (first..=last.min(most)).for_each(|fd| _ = raw!(close(fd)));
    }
}

pub fn set_inheritable_flag(fd: i32, inheritable: bool) -> std::io::Result<()> {
    check(raw!(fcntl(fd, libc::F_SETFD, if inheritable { 0 } else { libc::FD_CLOEXEC }))).map(drop)
}

fn terminal_name(
    vm: &Vm,
    fd: i32,
    look_up: unsafe extern "C" fn(i32, *mut libc::c_char, usize) -> i32,
) -> PyResult<Ref<Str>> {
    let mut name = [0; libc::PATH_MAX as usize];
    // SAFETY: the function is told the size of the array.
    check_code(unsafe { look_up(fd, name.as_mut_ptr(), name.len()) }).or_raise(vm)?;
    Ok(fs_decode(&until_nul(&name)))
}

#[methods]
pub mod functions {
    /// Open a file and return its descriptor, which child processes do not inherit.
    #[function("(path, flags, mode=511, *, dir_fd=None)")]
    fn open(vm: &Vm, path: &Value, flags: i32, mode: i32, directory: Option<Directory>) -> PyResult<i32> {
        let (path, flags) = (Path::new(vm, path, "open: path")?, flags | libc::O_CLOEXEC);
        vm.audit("open", || tuple![&path.object, (), flags])?;
        blocking!(vm, openat(at(directory), path.as_ptr(), flags, mode), path)
    }

    /// Close a descriptor.
    #[function("(fd)")]
    fn close(vm: &Vm, fd: i32) -> PyResult<()> {
        // Not retried: the descriptor is gone even after an interruption.
        vm.allow_threads(|| check(raw!(close(fd)))).map(drop).or_raise(vm)
    }

    /// Close the descriptors from `fd_low` up to but not including `fd_high`, ignoring errors.
    #[function("(fd_low, fd_high, /)")]
    fn closerange(low: i32, high: i32) {
        close_range(low.max(0), high.saturating_sub(1));
    }

    /// Return a copy of a descriptor.
    #[function("(fd, /)")]
    fn dup(vm: &Vm, fd: i32) -> PyResult<i32> {
        quick!(vm, fcntl(fd, libc::F_DUPFD_CLOEXEC, 0))
    }

    /// Make `fd2` a copy of `fd`, and return it.
    #[function("(fd, fd2, inheritable=True)")]
    fn dup2(vm: &Vm, fd: i32, copy: i32, inheritable: bool) -> PyResult<i32> {
        if inheritable { blocking!(vm, dup2(fd, copy)) } else { blocking!(vm, dup3(fd, copy, libc::O_CLOEXEC)) }
    }

    /// Return up to `length` bytes, or none at the end of the file.
    #[function("(fd, length, /)")]
    fn read(vm: &Vm, fd: i32, length: isize) -> PyResult<Ref<Bytes>> {
        read_bytes(vm, length, |room, size| blocking!(vm, read(fd, room, size)))
    }

    /// Read into a buffer, and return how many bytes came.
    #[function("(fd, buffer, /)")]
    fn readinto(vm: &Vm, fd: i32, mut buffer: WritableBuffer) -> PyResult<isize> {
        blocking!(vm, read(fd, buffer.bytes_mut().as_mut_ptr().cast(), buffer.len()))
    }

    /// Return up to `length` bytes from `offset`, without moving the file's position.
    #[function("(fd, length, offset, /)")]
    fn pread(vm: &Vm, fd: i32, length: isize, offset: i64) -> PyResult<Ref<Bytes>> {
        read_bytes(vm, length, |room, size| blocking!(vm, pread(fd, room, size, offset)))
    }

    /// Read into each buffer in turn, and return how many bytes came.
    #[function("(fd, buffers, /)")]
    fn readv(vm: &Vm, fd: i32, targets: &Value) -> PyResult<isize> {
        preadv(vm, fd, targets, -1, 0)
    }

    /// Like `readv`, from `offset`.
    #[function("(fd, buffers, offset, flags=0, /)")]
    fn preadv(vm: &Vm, fd: i32, targets: &Value, offset: i64, flags: i32) -> PyResult<isize> {
        let targets = buffers::<WritableBuffer>(vm, targets)?;
        let vectors = io_vectors(&targets);
        blocking!(vm, preadv2(fd, vectors.as_ptr(), vectors.len() as i32, offset, flags))
    }

    /// Write bytes, and return how many were taken.
    #[function("(fd, data, /)")]
    fn write(vm: &Vm, fd: i32, data: Buffer) -> PyResult<isize> {
        let written = blocking!(vm, write(fd, data.as_ptr().cast(), data.len()))?;
        // A signal may be what cut the write short.
        if written as usize == data.len() { Ok(written) } else { vm.check_signals().map(|()| written) }
    }

    /// Write bytes at `offset`, without moving the file's position.
    #[function("(fd, data, offset, /)")]
    fn pwrite(vm: &Vm, fd: i32, data: Buffer, offset: i64) -> PyResult<isize> {
        blocking!(vm, pwrite(fd, data.as_ptr().cast(), data.len(), offset))
    }

    /// Write each buffer in turn, and return how many bytes were taken.
    #[function("(fd, buffers, /)")]
    fn writev(vm: &Vm, fd: i32, sources: &Value) -> PyResult<isize> {
        pwritev(vm, fd, sources, -1, 0)
    }

    /// Like `writev`, at `offset`.
    #[function("(fd, buffers, offset, flags=0, /)")]
    fn pwritev(vm: &Vm, fd: i32, sources: &Value, offset: i64, flags: i32) -> PyResult<isize> {
        let sources = buffers::<Buffer>(vm, sources)?;
        let vectors = io_vectors(&sources);
        blocking!(vm, pwritev2(fd, vectors.as_ptr(), vectors.len() as i32, offset, flags))
    }

    /// Copy up to `count` bytes between descriptors inside the kernel, and return how many.
    #[function("(out_fd, in_fd, offset, count)")]
    fn sendfile(vm: &Vm, target: i32, source: i32, mut offset: Option<i64>, count: isize) -> PyResult<isize> {
        blocking!(vm, sendfile(target, source, pointer_to(&mut offset), count as usize))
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
    ) -> PyResult<isize> {
        let count = count.try_into().or_else(|_| raise!(vm, ValueError, "negative value not allowed"))?;
        blocking!(vm, copy_file_range(source, pointer_to(&mut from), target, pointer_to(&mut to), count, 0))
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
    ) -> PyResult<isize> {
        let count = count.try_into().or_else(|_| raise!(vm, ValueError, "negative value not allowed"))?;
        blocking!(vm, splice(source, pointer_to(&mut from), target, pointer_to(&mut to), count, flags))
    }

    /// Move a file's position, and return the new one.
    #[function("(fd, position, whence, /)")]
    fn lseek(vm: &Vm, fd: i32, position: i64, whence: i32) -> PyResult<i64> {
        quick!(vm, lseek(fd, position, whence))
    }

    /// Wait until a file is on disk.
    #[function("(fd)")]
    fn fsync(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        blocking!(vm, fsync(fd.0)).map(drop)
    }

    /// Wait until a file's contents are on disk.
    #[function("(fd)")]
    fn fdatasync(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        blocking!(vm, fdatasync(fd.0)).map(drop)
    }

    /// Lock, unlock or test `length` bytes from a file's position.
    #[function("(fd, command, length, /)")]
    fn lockf(vm: &Vm, fd: i32, command: i32, length: i64) -> PyResult<()> {
        vm.audit("os.lockf", || tuple![fd, command, length])?;
        blocking!(vm, lockf(fd, command, length)).map(drop)
    }

    /// Reserve disk space for part of a file.
    #[function("(fd, offset, length, /)")]
    fn posix_fallocate(vm: &Vm, fd: i32, offset: i64, length: i64) -> PyResult<()> {
        vm.blocking_call(|| check_code(raw!(posix_fallocate(fd, offset, length))))?.or_raise(vm)
    }

    /// Tell the kernel how part of a file will be used.
    #[function("(fd, offset, length, advice, /)")]
    fn posix_fadvise(vm: &Vm, fd: i32, offset: i64, length: i64, advice: i32) -> PyResult<()> {
        vm.blocking_call(|| check_code(raw!(posix_fadvise(fd, offset, length, advice))))?.or_raise(vm)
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
        quick!(vm, pipe2(ends.as_mut_ptr(), flags)).map(|_| ends.into())
    }

    /// Return the descriptor of a new file that lives in memory.
    #[function("(name, flags=1)")]
    fn memfd_create(vm: &Vm, name: Encoded, flags: u32) -> PyResult<i32> {
        quick!(vm, memfd_create(name.0.as_ptr(), flags))
    }

    /// Return the descriptor of a new event counter.
    #[function("(initval, flags=524288)")]
    fn eventfd(vm: &Vm, initial: u32, flags: i32) -> PyResult<i32> {
        quick!(vm, eventfd(initial, flags))
    }

    /// Take the value of an event counter.
    #[function("(fd)")]
    fn eventfd_read(vm: &Vm, fd: Descriptor) -> PyResult<u64> {
        let mut value = 0;
        blocking!(vm, eventfd_read(fd.0, &mut value)).map(|_| value)
    }

    /// Add to an event counter.
    #[function("(fd, value)")]
    fn eventfd_write(vm: &Vm, fd: Descriptor, value: u64) -> PyResult<()> {
        blocking!(vm, eventfd_write(fd.0, value)).map(drop)
    }

    /// Return whether child processes inherit a descriptor.
    #[function("(fd, /)")]
    fn get_inheritable(vm: &Vm, fd: i32) -> PyResult<bool> {
        Ok(quick!(vm, fcntl(fd, libc::F_GETFD))? & libc::FD_CLOEXEC == 0)
    }

    /// Choose whether child processes inherit a descriptor.
    #[function("(fd, inheritable, /)")]
    fn set_inheritable(vm: &Vm, fd: i32, inheritable: i32) -> PyResult<()> {
        set_inheritable_flag(fd, inheritable != 0).or_raise(vm)
    }

    /// Return whether reads and writes on a descriptor wait.
    #[function("(fd, /)")]
    fn get_blocking(vm: &Vm, fd: i32) -> PyResult<bool> {
        Ok(quick!(vm, fcntl(fd, libc::F_GETFL))? & libc::O_NONBLOCK == 0)
    }

    /// Choose whether reads and writes on a descriptor wait.
    #[function("(fd, blocking, /)")]
    fn set_blocking(vm: &Vm, fd: i32, blocking: bool) -> PyResult<()> {
        let others = quick!(vm, fcntl(fd, libc::F_GETFL))? & !libc::O_NONBLOCK;
        quick!(vm, fcntl(fd, libc::F_SETFL, others | if blocking { 0 } else { libc::O_NONBLOCK })).map(drop)
    }

    /// Return whether a descriptor is a terminal.
    #[function("(fd, /)")]
    fn isatty(fd: i32) -> bool {
        raw!(isatty(fd)) == 1
    }

    /// Return the encoding of a terminal, or None for any other descriptor.
    #[function("(fd)")]
    fn device_encoding(fd: i32) -> Option<Ref<Str>> {
        isatty(fd).then(crate::locale::locale_encoding)
    }

    /// Return the size of a terminal, by default that of standard output.
    #[function("(fd=1, /)")]
    fn get_terminal_size(vm: &Vm, fd: i32) -> PyResult {
        let mut size = libc::winsize::zeroed();
        quick!(vm, ioctl(fd, libc::TIOCGWINSZ, &mut size))?;
        Ok(TERMINAL_SIZE.create([size.ws_col, size.ws_row].map(IntoValue::into_value)))
    }

    /// Return the path of a terminal.
    #[function("(fd, /)")]
    fn ttyname(vm: &Vm, fd: i32) -> PyResult<Ref<Str>> {
        terminal_name(vm, fd, libc::ttyname_r)
    }

    /// Return the path of the other end of a pseudo-terminal.
    #[function("(fd, /)")]
    fn ptsname(vm: &Vm, fd: Descriptor) -> PyResult<Ref<Str>> {
        terminal_name(vm, fd.0, libc::ptsname_r)
    }

    /// Return the path of the controlling terminal.
    #[function]
    fn ctermid() -> &'static str {
        "/dev/tty"
    }

    /// Return the two ends of a new pseudo-terminal.
    #[function]
    fn openpty(vm: &Vm) -> PyResult<(i32, i32)> {
        let (mut main, mut other) = (0, 0);
        quick!(vm, openpty(&mut main, &mut other, null_mut(), null(), null()))?;
        set_inheritable_flag(main, false).and(set_inheritable_flag(other, false)).or_raise(vm)?;
        Ok((main, other))
    }

    /// Return the main end of a new pseudo-terminal.
    #[function("(oflag, /)")]
    fn posix_openpt(vm: &Vm, flags: i32) -> PyResult<i32> {
        quick!(vm, posix_openpt(flags | libc::O_CLOEXEC))
    }

    /// Give this user access to the other end of a pseudo-terminal.
    #[function("(fd, /)")]
    fn grantpt(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        quick!(vm, grantpt(fd.0)).map(drop)
    }

    /// Allow the other end of a pseudo-terminal to be opened.
    #[function("(fd, /)")]
    fn unlockpt(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        quick!(vm, unlockpt(fd.0)).map(drop)
    }

    /// Start a session whose controlling terminal and standard streams are this terminal.
    #[function("(fd, /)")]
    fn login_tty(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        quick!(vm, login_tty(fd.0)).map(drop)
    }

    /// Write everything that is cached to disk.
    #[function]
    fn sync(vm: &Vm) {
        let mut sync = WithoutGil(|| raw!(sync()));
        vm.allow_threads(move || sync.run());
    }
}
