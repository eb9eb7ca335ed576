//! `mmap`.

mod memory;

use std::ops::Range;

use memory::{Access, Mapping};
use scoria_object::buffer::{Order, View};
use scoria_object::builtin::slice::wrap_index;
use scoria_object::prelude::*;
use scoria_object::{Buffer, WritableBuffer};

use crate::constants::add_constants;
use crate::sys::{self, Plain};

pub static MODULE: ModuleDef = ModuleDef {
    name: "mmap",
    doc: "Files and anonymous memory, mapped into the process.",
    classes: &[Mapping::class],
    initialize: |_, module| {
        let constants = constants!(
            ACCESS_DEFAULT = 0 ACCESS_READ = 1 ACCESS_WRITE = 2 ACCESS_COPY = 3 PROT_READ PROT_WRITE PROT_EXEC MAP_SHARED
            MAP_PRIVATE MAP_ANON MAP_ANONYMOUS MAP_DENYWRITE MAP_EXECUTABLE MAP_POPULATE MAP_STACK MAP_NORESERVE
            MADV_NORMAL MADV_RANDOM MADV_SEQUENTIAL MADV_WILLNEED MADV_DONTNEED MADV_FREE MADV_REMOVE MADV_DONTFORK
            MADV_DOFORK MADV_MERGEABLE MADV_UNMERGEABLE MADV_HUGEPAGE MADV_NOHUGEPAGE MADV_DONTDUMP MADV_DODUMP
            MADV_HWPOISON MAP_32BIT = 64
        );
        add_constants(module, constants);
        for name in ["PAGESIZE", "ALLOCATIONGRANULARITY"] {
            module.add(name, sys::sysconf(libc::_SC_PAGESIZE));
        }
        module.add("error", &exc::OSError);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

impl Mapping {
    fn bytes(&self, vm: &Vm) -> PyResult<Buffer> {
        self.view(vm)?.into_buffer(vm)
    }

    fn writable(&self, vm: &Vm) -> PyResult<WritableBuffer> {
        let view = self.view(vm)?;
        if view.is_readonly() {
            return raise!(vm, TypeError, "mmap can't modify a readonly memory map.");
        }
        WritableBuffer::from_view(vm, view)
    }

    /// Consumes as many bytes as `measure` counts in the rest.
    fn take(&self, vm: &Vm, measure: impl FnOnce(&[u8]) -> usize) -> PyResult<Ref<Bytes>> {
        let bytes = self.bytes(vm)?;
        let rest = bytes.get(self.position.get()..).unwrap_or_default();
        let taken = &rest[..measure(rest).min(rest.len())];
        Bytes::try_new(vm, taken).inspect(|_| self.position.update(|position| position + taken.len()))
    }

    /// `count` bytes from `start`, if they are all inside.
    fn span(&self, start: isize, count: isize) -> Option<Range<usize>> {
        let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
        (start + count <= self.length()).then_some(start..start + count)
    }

    fn search(
        &self,
        vm: &Vm,
        start: Option<isize>,
        end: Option<isize>,
        find: impl FnOnce(&[u8]) -> Option<usize>,
    ) -> PyResult<isize> {
        let bytes = self.bytes(vm)?;
        let place = |index: isize| {
            if index < 0 { bytes.len().saturating_add_signed(index) } else { bytes.len().min(index as usize) }
        };
        let start = place(start.unwrap_or(self.position.get() as isize));
        Ok(bytes.get(start..end.map_or(bytes.len(), place)).and_then(find).map_or(-1, |found| (start + found) as isize))
    }

    fn index(&self, vm: &Vm, key: &Value) -> PyResult<isize> {
        if key.class().slot(slots::INDEX).is_none() {
            return raise!(vm, TypeError, "mmap indices must be integers");
        }
        vm.to_index(key, &exc::IndexError)
    }
}

fn inside(vm: &Vm, index: isize, length: usize) -> PyResult<usize> {
    wrap_index(index, length).ok_or_else(|| vm.error(&exc::IndexError, "mmap index out of range"))
}

/// How much of a file to map, when `length` was asked for. Zero asks for all of it.
fn length_in_file(vm: &Vm, fd: i32, length: i64, offset: i64) -> PyResult<i64> {
    let mut status = libc::stat::zeroed();
    if fd == -1 || sys::fstat(fd, &mut status).is_err() || status.st_mode & libc::S_IFMT != libc::S_IFREG {
        return Ok(length);
    }
    match (length, status.st_size - offset) {
        (0, _) if status.st_size == 0 => raise!(vm, ValueError, "cannot mmap an empty file"),
        (0, ..=0) => raise!(vm, ValueError, "mmap offset is greater than file size"),
        (0, rest) => Ok(rest),
        (_, rest) if length > rest => raise!(vm, ValueError, "mmap length is greater than file size"),
        _ => Ok(length),
    }
}

#[methods]
pub mod mapping {
    #[new("(fileno, length, flags=1, prot=3, access=0, offset=0, *, trackfd=True)")]
    fn new(
        vm: &Vm,
        class: &Type,
        fd: i32,
        length: i64,
        flags: i32,
        protection: i32,
        access: i32,
        offset: i64,
        tracks_fd: bool,
    ) -> PyResult<Ref<Mapping>> {
        const BOTH: i32 = libc::PROT_READ | libc::PROT_WRITE;
        if length < 0 || offset < 0 {
            return raise!(
                vm,
                OverflowError,
                "memory mapped {} must be positive",
                if length < 0 { "length" } else { "offset" }
            );
        }
        vm.audit("mmap.__new__", || tuple![fd, length, access, offset])?;
        let (access, flags, protection) = match (access, protection & BOTH) {
            (0, BOTH) => (Access::Default, flags, protection),
            (0, libc::PROT_WRITE) => (Access::Write, flags, protection),
            (0, _) => (Access::Read, flags, protection),
            _ if (flags, protection) != (libc::MAP_SHARED, BOTH) => {
                return raise!(vm, ValueError, "mmap can't specify both access and flags, prot.");
            }
            (1, _) => (Access::Read, flags, libc::PROT_READ),
            (2, _) => (Access::Write, flags, BOTH),
            (3, _) => (Access::Copy, libc::MAP_PRIVATE, BOTH),
            _ => return raise!(vm, ValueError, "mmap invalid access parameter."),
        };
        let (length, flags) =
            (length_in_file(vm, fd, length, offset)? as usize, flags | if fd == -1 { libc::MAP_ANONYMOUS } else { 0 });
        let map = Mapping::new(class, length, protection, flags, access, fd, offset, tracks_fd).or_raise(vm)?;
        if fd != -1 && tracks_fd {
            map.fd.set(sys::duplicate(fd, 0).or_raise(vm)?);
        }
        Ok(map)
    }

    #[slot]
    fn buffer(vm: &Vm, map: &Mapping, _flags: i32) -> PyResult<View> {
        map.view(vm)
    }

    #[slot]
    fn __len__(vm: &Vm, map: &Mapping) -> PyResult<usize> {
        Ok(map.bytes(vm)?.len())
    }

    #[slot]
    fn __getitem__(vm: &Vm, map: &Mapping, key: &Value) -> PyResult {
        if let Some(slice) = key.downcast::<Slice>() {
            let (bounds, view) = (slice.bounds(vm)?, map.view(vm)?);
            return view.slice(bounds.clamp(map.length())).try_bytes(vm, Order::C)?.as_ref().try_into_value(vm);
        }
        let (index, bytes) = (map.index(vm, key)?, map.bytes(vm)?);
        Ok(bytes[inside(vm, index, bytes.len())?].into_value())
    }

    /// Iteration gives bytes of length one, unlike indexing.
    #[slot]
    fn __iter__(vm: &Vm, map: &Mapping) -> PyResult {
        let characters = map.view(vm)?.cast("c", 1, &[map.length()]).map(scoria_object::MemoryView::new);
        vm.iter(&characters.into_value())
    }

    #[slot]
    fn __setitem__(vm: &Vm, map: &Mapping, key: &Value, value: &Value) -> PyResult<()> {
        map.writable(vm)?;
        if let Some(slice) = key.downcast::<Slice>() {
            let (bounds, source) = (slice.bounds(vm)?, View::acquire(vm, value, 0)?);
            let target = map.view(vm)?.slice(bounds.clamp(map.length()));
            if target.size_in_bytes() != source.size_in_bytes() {
                return raise!(vm, IndexError, "mmap slice assignment is wrong size");
            }
            vm.ensure_room(if target.is_contiguous(Order::C) { 0 } else { source.size_in_bytes() })?;
            target.copy_from(&source);
            return Ok(());
        }
        let index = map.index(vm, key)?;
        let byte = u8::try_from(vm.to_saturated_index(value)?)
            .or_else(|_| raise!(vm, ValueError, "mmap item value must be in range(0, 256)"))?;
        map.writable(vm)?.bytes_mut()[inside(vm, index, map.length())?] = byte;
        Ok(())
    }

    #[slot]
    fn __repr__(map: &Mapping) -> String {
        let (class, access) = (map.header().class().name(), format!("{:?}", map.access).to_uppercase());
        if closed(map) {
            return format!("<{class} closed=True>");
        }
        format!(
            "<{class} closed=False, access=ACCESS_{access}, length={}, pos={}, offset={}>",
            map.length(),
            map.position.get(),
            map.offset
        )
    }

    #[getter]
    fn closed(map: &Mapping) -> bool {
        map.is_closed()
    }

    /// Unmap the memory. The file stays open.
    #[method]
    fn close(vm: &Vm, map: &Mapping) -> PyResult<()> {
        map.close(vm)
    }

    #[method]
    fn __enter__(vm: &Vm, map: &Mapping) -> PyResult {
        map.view(vm).map(|_| map.to_value())
    }

    #[method("(*exc_info)")]
    fn __exit__(vm: &Vm, map: &Mapping, _: &[Value]) -> PyResult<()> {
        close(vm, map)
    }

    /// Return `n` bytes from the position, or all that remain.
    #[method("(n=None, /)")]
    fn read(vm: &Vm, map: &Mapping, count: Option<isize>) -> PyResult<Ref<Bytes>> {
        map.take(vm, |_| count.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX))
    }

    /// Return the next byte, as an int.
    #[method]
    fn read_byte(vm: &Vm, map: &Mapping) -> PyResult<u8> {
        map.take(vm, |_| 1)?.first().copied().ok_or_else(|| vm.error(&exc::ValueError, "read byte out of range"))
    }

    /// Return the next line.
    #[method]
    fn readline(vm: &Vm, map: &Mapping) -> PyResult<Ref<Bytes>> {
        map.take(vm, |rest| memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1))
    }

    /// Write bytes at the position, and return their number.
    #[method("(bytes, /)")]
    fn write(vm: &Vm, map: &Mapping, bytes: Buffer) -> PyResult<usize> {
        let target = map.writable(vm)?;
        let Some(span) = map.span(map.position.get() as isize, bytes.len() as isize) else {
            return raise!(vm, ValueError, "data out of range");
        };
        target.write(span.start, &bytes);
        map.position.set(span.end);
        Ok(span.len())
    }

    /// Write one byte, given as an int.
    #[method("(byte, /)")]
    fn write_byte(vm: &Vm, map: &Mapping, byte: u8) -> PyResult<()> {
        *map.writable(vm)?
            .bytes_mut()
            .get_mut(map.position.get())
            .ok_or_else(|| vm.error(&exc::ValueError, "write byte out of range"))? = byte;
        map.position.update(|position| position + 1);
        Ok(())
    }

    /// Return the first index of `sub` within `[start:end]`, or -1. It starts at the position by default.
    #[method("(sub, start=None, end=None, /)")]
    fn find(vm: &Vm, map: &Mapping, needle: Buffer, start: Option<isize>, end: Option<isize>) -> PyResult<isize> {
        map.search(vm, start, end, |haystack| memchr::memmem::find(haystack, &needle))
    }

    /// Like `find`, for the last index.
    #[method("(sub, start=None, end=None, /)")]
    fn rfind(vm: &Vm, map: &Mapping, needle: Buffer, start: Option<isize>, end: Option<isize>) -> PyResult<isize> {
        map.search(vm, start, end, |haystack| memchr::memmem::rfind(haystack, &needle))
    }

    /// Copy `count` bytes from one place to another.
    #[method("(dest, src, count, /)")]
    fn r#move(vm: &Vm, map: &Mapping, target: isize, source: isize, count: isize) -> PyResult<()> {
        let mut bytes = map.writable(vm)?;
        let spans = map.span(source, count).zip(map.span(target, count));
        let (source, target) =
            spans.ok_or_else(|| vm.error(&exc::ValueError, "source, destination, or count out of range"))?;
        bytes.bytes_mut().copy_within(source, target.start);
        Ok(())
    }

    /// Move to `pos` from the start, the current position or the end, and return the new position.
    #[method("(pos, whence=0, /)")]
    fn seek(vm: &Vm, map: &Mapping, offset: isize, whence: i32) -> PyResult<usize> {
        let origins = [0, map.position.get(), map.bytes(vm)?.len()];
        let Some(origin) = origins.get(whence as usize) else { return raise!(vm, ValueError, "unknown seek type") };
        let position = origin.checked_add_signed(offset).filter(|&position| position <= map.length());
        position
            .inspect(|&position| map.position.set(position))
            .ok_or_else(|| vm.error(&exc::ValueError, "seek out of range"))
    }

    #[method]
    fn seekable(_: &Mapping) -> bool {
        true
    }

    #[method]
    fn tell(vm: &Vm, map: &Mapping) -> PyResult<usize> {
        map.view(vm).map(|_| map.position.get())
    }

    /// Return the size of the file, which may exceed that of the mapping.
    #[method]
    fn size(vm: &Vm, map: &Mapping) -> PyResult<i64> {
        let (_open, mut status) = (map.view(vm)?, libc::stat::zeroed());
        sys::fstat(map.fd.get(), &mut status).or_raise(vm).map(|()| status.st_size)
    }

    /// Write changes back to the file.
    #[method("(offset=0, size=None, /)")]
    fn flush(vm: &Vm, map: &Mapping, offset: isize, size: Option<isize>) -> PyResult<()> {
        let bytes = map.bytes(vm)?;
        let Some(span) = map.span(offset, size.unwrap_or(bytes.len() as isize)) else {
            return raise!(vm, ValueError, "flush values out of range");
        };
        if matches!(map.access, Access::Read | Access::Copy) { Ok(()) } else { map.write_back(vm, span) }
    }

    /// Tell the kernel how part of the memory will be used.
    #[method("(option, start=0, length=None, /)")]
    fn madvise(vm: &Vm, map: &Mapping, advice: i32, start: isize, length: Option<isize>) -> PyResult<()> {
        let bytes = map.bytes(vm)?;
        let Some(rest @ 1..) = bytes.len().checked_sub(start as usize) else {
            return raise!(vm, ValueError, "madvise start out of bounds");
        };
        match length.unwrap_or(bytes.len() as isize) {
            ..0 => raise!(vm, ValueError, "madvise length invalid"),
            length if length.checked_add(start).is_none() => raise!(vm, OverflowError, "madvise length too large"),
            length => map.advise(start as usize..start as usize + rest.min(length as usize), advice).or_raise(vm),
        }
    }

    /// Change the size of the mapping, and of the file.
    #[method("(newsize, /)")]
    fn resize(vm: &Vm, map: &Mapping, size: isize) -> PyResult<()> {
        let old = map.bytes(vm)?.len();
        let end = map.offset.checked_add(size as i64).filter(|_| size >= 0);
        match (end, map.fd.get()) {
            _ if map.is_exported() => {
                return raise!(vm, BufferError, "mmap can't resize with extant buffers exported.");
            }
            _ if !map.tracks_fd => return raise!(vm, ValueError, "mmap can't resize with trackfd=False."),
            _ if matches!(map.access, Access::Read | Access::Copy) => {
                return raise!(vm, TypeError, "mmap can't resize a readonly or copy-on-write memory map.");
            }
            (None, _) => return raise!(vm, ValueError, "new size out of range"),
            (_, -1) if map.flags & libc::MAP_PRIVATE == 0 && size as usize > old => {
                return raise!(vm, ValueError, "mmap: can't expand a shared anonymous mapping on Linux");
            }
            (_, -1) => {}
            (Some(end), fd) => sys::ftruncate(fd, end).or_raise(vm)?,
        }
        map.remap(size as usize).or_raise(vm)
    }
}
