//! Reading a directory.

use std::ffi::CStr;
use std::io;
use std::ptr::{NonNull, null_mut};

use super::check_errno;

pub struct Listing(NonNull<libc::DIR>);

// SAFETY: a `DIR` belongs to no thread, and this is its only owner.
unsafe impl Send for Listing {}

pub struct Entry {
    pub name: Vec<u8>,
    pub kind: u8,
    pub inode: u64,
}

impl Listing {
    /// Takes over the descriptor.
    pub fn new(fd: i32) -> io::Result<Self> {
        // SAFETY: the call takes a plain number.
        let stream = NonNull::new(unsafe { libc::fdopendir(fd) });
        stream.map(Self).ok_or_else(io::Error::last_os_error).inspect_err(|_| _ = super::close(fd))
    }
}

/// Leaves out `.` and `..`.
impl Iterator for Listing {
    type Item = io::Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        // SAFETY: the stream is open. An entry is valid until the next read, and its name is a C string. It may be
        // shorter than its type, so only its fields are read.
        unsafe {
            loop {
                let entry = match check_errno(null_mut(), || libc::readdir(self.0.as_ptr())) {
                    Ok(entry) => NonNull::new(entry)?.as_ptr(),
                    Err(error) => return Some(Err(error)),
                };
                let name = CStr::from_ptr((&raw const (*entry).d_name).cast()).to_bytes();
                if !matches!(name, b"." | b"..") {
                    return Some(Ok(Entry { name: name.to_vec(), kind: (*entry).d_type, inode: (*entry).d_ino }));
                }
            }
        }
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        // SAFETY: the stream is open, and is not used again.
        unsafe {
            // A descriptor that the program gave shares its position with ours.
            libc::rewinddir(self.0.as_ptr());
            libc::closedir(self.0.as_ptr());
        }
    }
}
