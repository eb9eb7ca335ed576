//! Calls on files by their paths, with their forms for a descriptor.

use std::ffi::CStr;
use std::io::Result;

use libc::timespec;

use super::Status;

calls! {
    fn openat(at: i32, path: &CStr, flags: i32, mode: u32) -> Result<i32> as (at, path.as_ptr(), flags, mode);
    fn shm_open(name: &CStr, flags: i32, mode: u32) -> Result<i32>;
    fn shm_unlink(name: &CStr) -> Status;
    fn chdir(path: &CStr) -> Status;
    fn fchdir(fd: i32) -> Status;
    fn chroot(path: &CStr) -> Status;
    fn fchmod(fd: i32, mode: u32) -> Status;
    fn fchmodat(at: i32, path: &CStr, mode: u32, flags: i32) -> Status;
    fn fchown(fd: i32, user: u32, group: u32) -> Status;
    fn fchownat(at: i32, path: &CStr, user: u32, group: u32, flags: i32) -> Status;
    fn mkdirat(at: i32, path: &CStr, mode: u32) -> Status;
    fn mkfifoat(at: i32, path: &CStr, mode: u32) -> Status;
    fn mknodat(at: i32, path: &CStr, mode: u32, device: u64) -> Status;
    fn unlinkat(at: i32, path: &CStr, flags: i32) -> Status;
    fn renameat(from: i32, old: &CStr, to: i32, new: &CStr) -> Status;
    fn linkat(from: i32, old: &CStr, to: i32, new: &CStr, flags: i32) -> Status;
    fn symlinkat(target: &CStr, at: i32, link: &CStr) -> Status;
    fn readlinkat(at: i32, path: &CStr, room: &mut [u8]) -> Result<usize>
        as (at, path.as_ptr(), room.as_mut_ptr().cast(), room.len());
    fn truncate(path: &CStr, length: i64) -> Status;
    fn ftruncate(fd: i32, length: i64) -> Status;
    fn futimens(fd: i32, times: &[timespec; 2]) -> Status as (fd, times.as_ptr());
    fn utimensat(at: i32, path: &CStr, times: &[timespec; 2], flags: i32) -> Status
        as (at, path.as_ptr(), times.as_ptr(), flags);
    fn faccessat(at: i32, path: &CStr, mode: i32, flags: i32) -> Status;
    fn fstat(fd: i32, status: &mut libc::stat) -> Status;
    fn fstatat(at: i32, path: &CStr, status: &mut libc::stat, flags: i32) -> Status;
    fn statvfs(path: &CStr, status: &mut libc::statvfs) -> Status;
    fn fstatvfs(fd: i32, status: &mut libc::statvfs) -> Status;
    fn pathconf(path: &CStr, key: i32) -> i64;
    fn fpathconf(fd: i32, key: i32) -> i64;
}

/// The file whose extended attributes are meant.
#[derive(Clone, Copy)]
pub enum Attributes<'a> {
    Descriptor(i32),
    Path(&'a CStr),
    /// Of a symbolic link itself.
    Link(&'a CStr),
}

macro_rules! attribute_calls {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty as $by_fd:ident $by_path:ident $by_link:ident($($argument:expr),*);)*) => {
        impl Attributes<'_> {$(
            pub fn $name(self, $($parameter: $ty),*) -> $result {
                // SAFETY: as for a row of `calls!`.
                unsafe {
                    super::FromC::from_c(match self {
                        Self::Descriptor(fd) => libc::$by_fd(fd, $($argument),*),
                        Self::Path(path) => libc::$by_path(path.as_ptr(), $($argument),*),
                        Self::Link(path) => libc::$by_link(path.as_ptr(), $($argument),*),
                    })
                }
            }
        )*}
    };
}

attribute_calls! {
    fn get(name: &CStr, room: &mut [u8]) -> Result<usize>
        as fgetxattr getxattr lgetxattr(name.as_ptr(), room.as_mut_ptr().cast(), room.len());
    fn set(name: &CStr, value: &[u8], flags: i32) -> Status
        as fsetxattr setxattr lsetxattr(name.as_ptr(), value.as_ptr().cast(), value.len(), flags);
    fn remove(name: &CStr) -> Status as fremovexattr removexattr lremovexattr(name.as_ptr());
    fn list(room: &mut [u8]) -> Result<usize> as flistxattr listxattr llistxattr(room.as_mut_ptr().cast(), room.len());
}
