//! The memory of a mapping, which stays where it is while any view of it exists.

#![expect(unsafe_code)]

use std::io;
use std::ops::Range;
use std::ptr::null_mut;

use scoria_object::buffer::{Exports, View, exporter_methods};
use scoria_object::prelude::*;

use crate::sys;
use crate::waiting::blocking;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Access {
    Default,
    Read,
    Write,
    Copy,
}

/// Mapped memory, which works both as a bytearray and as a file.
#[class(name = "mmap.mmap", subclassable, weakref, methods(super::mapping, exporter_methods))]
pub struct Mapping {
    head: Object,
    /// Null once it is closed.
    data: Cell<*mut libc::c_void>,
    length: Cell<usize>,
    exports: Exports,
    pub position: Cell<usize>,
    pub offset: i64,
    /// A copy of the file's descriptor, or -1.
    pub fd: Cell<i32>,
    pub tracks_fd: bool,
    pub flags: i32,
    #[untraced]
    pub access: Access,
}

fn mapped(address: *mut libc::c_void) -> io::Result<*mut libc::c_void> {
    if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address) }
}

fn check(result: i32) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl Mapping {
    pub fn new(
        class: &Type,
        length: usize,
        protection: i32,
        flags: i32,
        access: Access,
        fd: i32,
        offset: i64,
        tracks_fd: bool,
    ) -> io::Result<Ref<Self>> {
        // SAFETY: without `MAP_FIXED` the kernel chooses addresses that nothing else uses.
        let data = mapped(unsafe { libc::mmap(null_mut(), length, protection, flags & !libc::MAP_FIXED, fd, offset) })?;
        let (data, length, fd, (exports, position)) = (data.into(), length.into(), Cell::new(-1), Default::default());
        Ok(Self { head: Object::NEW, data, length, exports, position, offset, fd, tracks_fd, flags, access }
            .create_as(class))
    }

    pub fn length(&self) -> usize {
        self.length.get()
    }

    pub fn is_closed(&self) -> bool {
        self.data.get().is_null()
    }

    pub fn is_exported(&self) -> bool {
        self.exports.count() > 0
    }

    pub fn view(&self, vm: &Vm) -> PyResult<View> {
        if self.is_closed() {
            return raise!(vm, ValueError, "mmap closed or invalid");
        }
        // SAFETY: `close` and `remap` refuse while there are exports.
        let view = unsafe { View::new(self, Some(&self.exports), self.data.get().cast(), self.length()) };
        Ok(if self.access == Access::Read { view.into_readonly() } else { view })
    }

    fn start_of(&self, span: &Range<usize>) -> *mut libc::c_void {
        assert!(!self.is_closed() && span.end <= self.length());
        self.data.get().wrapping_byte_add(span.start)
    }

    pub fn write_back(&self, vm: &Vm, span: Range<usize>) -> PyResult<()> {
        let (_export, start) = (self.view(vm)?, self.start_of(&span) as usize);
        // SAFETY: the export keeps the span mapped while other threads run.
        blocking(vm, || check(unsafe { libc::msync(start as *mut _, span.len(), libc::MS_SYNC) }))
    }

    pub fn advise(&self, span: Range<usize>, advice: i32) -> io::Result<()> {
        // SAFETY: the span is in this mapping, so advice that discards pages loses only the program's own bytes.
        check(unsafe { libc::madvise(self.start_of(&span), span.len(), advice) })
    }

    pub fn remap(&self, length: usize) -> io::Result<()> {
        assert!(!self.is_closed() && !self.is_exported());
        // SAFETY: the range is this mapping, of which there is no view.
        self.data.set(mapped(unsafe { libc::mremap(self.data.get(), self.length(), length, libc::MREMAP_MAYMOVE) })?);
        self.length.set(length);
        Ok(())
    }

    pub fn close(&self, vm: &Vm) -> PyResult<()> {
        if self.is_exported() {
            return raise!(vm, BufferError, "cannot close exported pointers exist");
        }
        self.unmap();
        Ok(())
    }

    fn unmap(&self) {
        if let fd @ 0.. = self.fd.replace(-1) {
            _ = sys::close(fd);
        }
        if !self.is_closed() {
            // SAFETY: there is no view: `close` has checked, and a view would keep this object from being dropped.
            unsafe { libc::munmap(self.data.replace(null_mut()), self.length()) };
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        self.unmap();
    }
}
