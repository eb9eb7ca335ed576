//! `FileIO`: a file descriptor as a stream.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::MetadataExt;

use scoria_builtins_text::codecs::fs_c_string;
use scoria_object::prelude::*;
use scoria_object::{Buffer, WritableBuffer};

use crate::base::{RawIoBase, constructor, io_base};
use crate::pickling::unpicklable;
use crate::{DEFAULT_BUFFER_SIZE, Size, describe_attribute, descriptor, limit, then_always, unsupported};

#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub reads: bool,
    pub writes: bool,
    pub appends: bool,
    pub creates: bool,
    pub truncates: bool,
}

impl Mode {
    fn parse(vm: &Vm, mode: &str) -> PyResult<Self> {
        let count = |letters: &str| mode.matches(|letter| letters.contains(letter)).count();
        if count("rwxab+") != mode.len() {
            return raise!(vm, ValueError, "invalid mode: {mode}");
        } else if count("rwxa") != 1 || count("+") > 1 {
            return raise!(
                vm,
                ValueError,
                "Must have exactly one of create/read/write/append mode and at most one plus"
            );
        }
        Ok(Self::from_letters(mode))
    }

    pub fn from_letters(mode: &str) -> Self {
        let has = |letters: &str| mode.contains(|letter| letters.contains(letter));
        Self { reads: has("r+"), writes: has("wxa+"), appends: has("a"), creates: has("x"), truncates: has("w") }
    }

    fn flags(self) -> i32 {
        let options = [
            (self.reads && self.writes, libc::O_RDWR),
            (!self.reads, libc::O_WRONLY),
            (self.appends, libc::O_APPEND | libc::O_CREAT),
            (self.creates, libc::O_EXCL | libc::O_CREAT),
            (self.truncates, libc::O_TRUNC | libc::O_CREAT),
        ];
        options.into_iter().filter(|option| option.0).fold(libc::O_CLOEXEC, |flags, option| flags | option.1)
    }

    fn name(self) -> &'static str {
        let names = match self {
            Self { creates: true, .. } => ["xb", "xb+"],
            Self { appends: true, .. } => ["ab", "ab+"],
            Self { writes: false, .. } => ["rb", "rb"],
            _ => ["wb", "rb+"],
        };
        names[usize::from(self.reads)]
    }
}

/// A file opened for unbuffered reading and writing of bytes.
#[class(name = "_io.FileIO", subclassable, methods(constructor, file_io, unpicklable))]
#[derive(Default)]
pub struct FileIo {
    base: RawIoBase,
    fd: Cell<Option<i32>>,
    mode: Cell<Mode>,
    #[member(readonly)]
    closefd: Cell<bool>,
    is_seekable: Cell<Option<bool>>,
    /// As they were when the file was opened.
    status: Cell<Status>,
}

#[derive(Clone, Copy, Default)]
struct Status {
    is_regular: bool,
    size: u64,
    block_size: usize,
}

fn close_descriptor(vm: &Vm, fd: i32) -> io::Result<()> {
    vm.allow_threads(|| descriptor::close(fd))
}

/// `None` if the call would block.
fn unless_blocked<T>(vm: &Vm, result: io::Result<T>) -> PyResult<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some).or_raise(vm),
    }
}

impl FileIo {
    pub fn open(&self, vm: &Vm, file: &Value, mode: Mode, closefd: bool, opener: Option<&Value>) -> PyResult<()> {
        self.release_descriptor(vm)?;
        let is_descriptor = file.class().slot(slots::INDEX).is_some();
        if file.as_bool().is_some() {
            vm.warn(&exc::RuntimeWarning, "bool is used as a file descriptor", 1)?;
        }
        let given = is_descriptor
            .then(|| vm.to_integer::<i32>(file, "int"))
            .transpose()
            .catch(vm, &exc::OverflowError)?
            .flatten();
        let path = given.is_none().then(|| fs_c_string(vm, file)).transpose()?;
        let flags = mode.flags();
        vm.audit("open", || tuple![file, mode.name().replace('b', ""), flags])?;
        let fd = match (given, path, opener) {
            (Some(..0), ..) => return raise!(vm, ValueError, "negative file descriptor"),
            (Some(fd), ..) => fd,
            _ if !closefd => return raise!(vm, ValueError, "Cannot use closefd=False with file name"),
            (_, _, Some(opener)) => open_with(vm, opener, file, flags)?,
            (_, path, None) => {
                let path = path.unwrap_or_default();
                let opened = vm.blocking_call(|| descriptor::open(&path, flags))?;
                opened.map_err(|error| vm.os_error(&error, &[file]))?
            }
        };
        self.fd.set(Some(fd));
        self.mode.set(mode);
        self.closefd.set(closefd);
        self.is_seekable.set(None);
        self.base.0.is_closed.set(false);
        self.examine(vm, file).inspect_err(|_| {
            if self.fd.take().is_some() && given.is_none() {
                drop(close_descriptor(vm, fd));
            }
        })
    }

    fn examine(&self, vm: &Vm, name: &Value) -> PyResult<()> {
        let mut file = self.file(vm)?;
        match file.metadata() {
            Ok(status) if status.is_dir() => {
                return Err(vm.os_error(&io::Error::from_raw_os_error(libc::EISDIR), &[name]));
            }
            Ok(status) => self.status.set(Status {
                is_regular: status.is_file(),
                size: status.len(),
                block_size: status.blksize() as usize,
            }),
            Err(error) if error.raw_os_error() == Some(libc::EBADF) => return Err(error).or_raise(vm),
            Err(_) => self.status.set(Status::default()),
        }
        vm.set_attr(&self.as_value(), intern!("name"), name)?;
        match self.mode.get().appends.then(|| file.seek(io::SeekFrom::End(0))) {
            Some(Err(error)) if error.raw_os_error() != Some(libc::ESPIPE) => Err(error).or_raise(vm),
            _ => Ok(()),
        }
    }

    fn release_descriptor(&self, vm: &Vm) -> PyResult<()> {
        self.fd.take().filter(|_| self.closefd.get()).map_or(Ok(()), |fd| close_descriptor(vm, fd).or_raise(vm))
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.fd.get().is_none()
    }

    fn descriptor(&self, vm: &Vm) -> PyResult<i32> {
        self.fd.get().ok_or_else(|| vm.error(&exc::ValueError, "I/O operation on closed file"))
    }

    fn file(&self, vm: &Vm) -> PyResult<ManuallyDrop<File>> {
        self.descriptor(vm).map(descriptor::borrow)
    }

    fn for_reading(&self, vm: &Vm) -> PyResult<i32> {
        let fd = self.descriptor(vm)?;
        if self.mode.get().reads { Ok(fd) } else { unsupported(vm, "File not open for reading") }
    }

    fn for_writing(&self, vm: &Vm) -> PyResult<ManuallyDrop<File>> {
        let file = self.file(vm)?;
        if self.mode.get().writes { Ok(file) } else { unsupported(vm, "File not open for writing") }
    }

    pub fn is_terminal(&self, vm: &Vm) -> PyResult<bool> {
        Ok(!self.status.get().is_regular && file_io::isatty(vm, self)?)
    }

    pub fn block_size(&self) -> usize {
        Some(self.status.get().block_size).filter(|&size| size > 1).unwrap_or(DEFAULT_BUFFER_SIZE)
    }

    /// Reads once, adding up to `size` bytes to `out`. `None` if that would block.
    pub fn read_onto(&self, vm: &Vm, out: &mut Vec<u8>, size: usize) -> PyResult<Option<usize>> {
        let fd = self.for_reading(vm)?;
        out.try_reserve(size).or_raise(vm)?;
        unless_blocked(vm, vm.blocking_call(|| descriptor::read_onto(fd, out, size))?)
    }

    /// Adds the rest of the file to `out`. `None` if nothing came because reading would block.
    pub fn read_to_end(&self, vm: &Vm, mut out: Vec<u8>) -> PyResult<Option<Vec<u8>>> {
        let mut expected = self.status.get().size;
        if expected > 1 << 16 {
            expected = expected.saturating_sub(self.file(vm)?.stream_position().unwrap_or(0));
        }
        // One more byte lets the read that finds the end use the same room.
        out.try_reserve_exact(expected as usize + 1).or_raise(vm)?;
        loop {
            let spare = out.capacity() - out.len();
            let size = if spare > 0 && expected > 0 { spare } else { out.len().max(8192) };
            match self.read_onto(vm, &mut out, size)? {
                None if out.is_empty() => return Ok(None),
                None | Some(0) => return Ok(Some(out)),
                Some(_) => vm.check_signals()?,
            }
        }
    }

    pub fn write(&self, vm: &Vm, bytes: &[u8]) -> PyResult<Option<usize>> {
        let mut file = self.for_writing(vm)?;
        unless_blocked(vm, vm.blocking_call(|| file.write(bytes))?)
    }

    pub fn seek(&self, vm: &Vm, offset: i64, whence: i32) -> PyResult<i64> {
        let fd = self.descriptor(vm)?;
        let position = descriptor::seek(fd, offset, whence);
        self.is_seekable.set(self.is_seekable.get().or(Some(position.is_ok())));
        position.or_raise(vm)
    }
}

fn open_with(vm: &Vm, opener: &Value, name: &Value, flags: i32) -> PyResult<i32> {
    let fd = vm.call(opener, &tuple![name, flags])?;
    if !fd.is_a::<Int>() {
        return raise!(vm, TypeError, "expected integer from opener");
    }
    match vm.to_integer(&fd, "int")? {
        fd @ ..0 => raise!(vm, ValueError, "opener returned {fd}"),
        fd => descriptor::close_on_exec(fd).map(|()| fd).or_raise(vm),
    }
}

#[methods]
mod file_io {
    #[init("(file, mode='r', closefd=True, opener=None)")]
    fn init(vm: &Vm, stream: &FileIo, file: &Value, mode: &str, closefd: bool, opener: Option<&Value>) -> PyResult<()> {
        stream.open(vm, file, Mode::parse(vm, mode)?, closefd, opener)
    }

    /// Close the file. Closing it again does nothing.
    #[method]
    fn close(vm: &Vm, stream: &FileIo) -> PyResult<()> {
        then_always(vm, io_base::close(vm, &stream.base.0), || {
            if stream.base.0.finalizing.get() {
                _dealloc_warn(vm, stream, &stream.as_value());
            }
            stream.release_descriptor(vm)
        })
    }

    #[method("(source, /)")]
    fn _dealloc_warn(vm: &Vm, stream: &FileIo, source: &Value) {
        if stream.is_closed() || !stream.closefd.get() {
            return;
        }
        let warned = vm.warn_unclosed("unclosed file", source);
        if warned.is_err() && vm.error_is(&exc::Warning) {
            vm.report_unraisable("Exception ignored while finalizing file", Some(&stream.as_value()));
        }
        vm.clear_error();
    }

    /// Return up to `size` bytes from one system call, or None if that would block.
    #[method("(size=-1, /)")]
    fn read(vm: &Vm, stream: &FileIo, size: Option<Size>) -> PyResult<Option<Vec<u8>>> {
        let mut out = Vec::new();
        match limit(size) {
            usize::MAX => stream.read_to_end(vm, out),
            size => Ok(stream.read_onto(vm, &mut out, size)?.map(|_| out)),
        }
    }

    /// Return the rest of the file, or None if nothing can be read without blocking.
    #[method]
    fn readall(vm: &Vm, stream: &FileIo) -> PyResult<Option<Vec<u8>>> {
        stream.read_to_end(vm, Vec::new())
    }

    /// Like `read`, into a buffer. Return the number of bytes.
    #[method("(buffer, /)")]
    fn readinto(vm: &Vm, stream: &FileIo, mut target: WritableBuffer) -> PyResult<Option<usize>> {
        let (mut file, target) = (descriptor::borrow(stream.for_reading(vm)?), target.bytes_mut());
        unless_blocked(vm, vm.blocking_call(|| file.read(target))?)
    }

    /// Write with one system call. Return the number of bytes taken, or None if that would block.
    #[method("(b, /)")]
    fn write(vm: &Vm, stream: &FileIo, bytes: Buffer) -> PyResult<Option<usize>> {
        let written = stream.write(vm, &bytes)?;
        // A signal may be what cut the write short.
        if written == Some(bytes.len()) { Ok(written) } else { vm.check_signals().map(|()| written) }
    }

    /// Move to `pos` from the start, the current position or the end, and return the new position.
    #[method("(pos, whence=0, /)")]
    fn seek(vm: &Vm, stream: &FileIo, offset: i64, whence: i32) -> PyResult<i64> {
        stream.seek(vm, offset, whence)
    }

    /// Return the current position.
    #[method]
    fn tell(vm: &Vm, stream: &FileIo) -> PyResult<i64> {
        stream.seek(vm, 0, libc::SEEK_CUR)
    }

    /// Cut or extend the file to `size`, or to the current position, and return the new size.
    #[method("(size=None, /)")]
    fn truncate(vm: &Vm, stream: &FileIo, size: Option<i64>) -> PyResult<i64> {
        let file = stream.for_writing(vm)?;
        let size = size.map_or_else(|| tell(vm, stream), Ok)?;
        let length = u64::try_from(size).map_err(|_| io::Error::from_raw_os_error(libc::EINVAL)).or_raise(vm)?;
        vm.blocking_call(|| file.set_len(length))?.or_raise(vm)?;
        stream.status.update(|status| Status { size: length, ..status });
        Ok(size)
    }

    #[method]
    fn seekable(vm: &Vm, stream: &FileIo) -> PyResult<bool> {
        if stream.descriptor(vm).map(|_| stream.is_seekable.get())?.is_none() {
            tell(vm, stream).catch(vm, &exc::OSError)?;
        }
        Ok(stream.is_seekable.get() == Some(true))
    }

    #[method]
    fn readable(vm: &Vm, stream: &FileIo) -> PyResult<bool> {
        stream.descriptor(vm).map(|_| stream.mode.get().reads)
    }

    #[method]
    fn writable(vm: &Vm, stream: &FileIo) -> PyResult<bool> {
        stream.descriptor(vm).map(|_| stream.mode.get().writes)
    }

    #[method]
    fn fileno(vm: &Vm, stream: &FileIo) -> PyResult<i32> {
        stream.descriptor(vm)
    }

    #[method]
    pub fn isatty(vm: &Vm, stream: &FileIo) -> PyResult<bool> {
        Ok(io::IsTerminal::is_terminal(&*stream.file(vm)?))
    }

    #[method]
    fn _isatty_open_only(vm: &Vm, stream: &FileIo) -> PyResult<bool> {
        stream.is_terminal(vm)
    }

    #[getter]
    fn closed(stream: &FileIo) -> bool {
        stream.is_closed()
    }

    #[getter]
    fn mode(stream: &FileIo) -> &'static str {
        stream.mode.get().name()
    }

    #[getter]
    fn _finalizing(stream: &FileIo) -> bool {
        stream.base.0.finalizing.get()
    }

    #[setter(name = "_finalizing")]
    fn set_finalizing(vm: &Vm, stream: &FileIo, value: Option<&Value>) -> PyResult<()> {
        match value.map(Value::as_bool) {
            Some(Some(finalizing)) => stream.base.0.finalizing.set(finalizing),
            Some(None) => return raise!(vm, TypeError, "attribute value type must be bool"),
            None => return raise!(vm, TypeError, "can't delete numeric/char attribute"),
        }
        Ok(())
    }

    #[getter]
    fn _blksize(stream: &FileIo) -> usize {
        stream.block_size()
    }

    #[slot]
    fn __repr__(vm: &Vm, stream: &FileIo) -> PyResult<String> {
        let class = stream.header().class().name();
        let Some(fd) = stream.fd.get() else { return Ok(format!("<{class} [closed]>")) };
        let name = describe_attribute(vm, stream.header(), intern!("name"))?;
        let name = if name.is_empty() { format!(" fd={fd}") } else { name };
        Ok(format!(
            "<{class}{name} mode='{}' closefd={}>",
            mode(stream),
            if stream.closefd.get() { "True" } else { "False" }
        ))
    }
}
