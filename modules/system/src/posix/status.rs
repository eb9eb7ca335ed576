//! The status of files and file systems.

use scoria_object::builtin::struct_sequence::StructSequence;
use scoria_object::prelude::*;
use scoria_object::struct_sequence;

use crate::arguments::Id;
use crate::path::{Directory, Path, at};
use crate::sys::{self, Plain};
use crate::waiting::{NANOSECONDS, blocking, blocking_on};

pub static STAT: StructSequence = struct_sequence!(
    c"os.stat_result",
    "The status of a file. Its last three items are its times in whole seconds.",
    ["st_mode", "st_ino", "st_dev", "st_nlink", "st_uid", "st_gid", "st_size", "", "", ""],
    hidden = [
        "st_atime",
        "st_mtime",
        "st_ctime",
        "st_atime_ns",
        "st_mtime_ns",
        "st_ctime_ns",
        "st_blksize",
        "st_blocks",
        "st_rdev"
    ],
    constructor = stat_constructor::TABLE
);

pub static STATVFS: StructSequence = struct_sequence!(
    c"os.statvfs_result",
    "The status of a file system.",
    ["f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_files", "f_ffree", "f_favail", "f_flag", "f_namemax"],
    hidden = ["f_fsid"]
);

#[methods]
mod stat_constructor {
    #[new("(sequence, dict={})")]
    fn new(vm: &Vm, _: &Type, sequence: &Value, dict: Option<&Value>) -> PyResult {
        let mut fields = STAT.parse(vm, sequence, dict)?;
        fields.resize(fields.len().max(13), Value::none());
        for time in 7..10 {
            if fields[time + 3].is_none() {
                fields[time + 3] = fields[time].clone();
            }
        }
        Ok(STAT.create(fields))
    }
}

pub fn to_stat_result(status: &libc::stat) -> Value {
    let times = [
        (status.st_atime, status.st_atime_nsec),
        (status.st_mtime, status.st_mtime_nsec),
        (status.st_ctime, status.st_ctime_nsec),
    ];
    let head = [
        status.st_mode.into_value(),
        status.st_ino.into_value(),
        status.st_dev.into_value(),
        status.st_nlink.into_value(),
    ];
    let fields = (head.into_iter())
        .chain([Id(status.st_uid).into_value(), Id(status.st_gid).into_value(), status.st_size.into_value()])
        .chain(times.map(|(whole, _)| Value::int(whole)))
        .chain(times.map(|(whole, part)| Value::float(whole as f64 + part as f64 * 1e-9)))
        .chain(times.map(|(whole, part)| (i128::from(whole) * i128::from(NANOSECONDS) + i128::from(part)).into_value()))
        .chain([status.st_blksize.into_value(), status.st_blocks.into_value(), status.st_rdev.into_value()]);
    STAT.create(fields)
}

pub fn status_of(vm: &Vm, path: &Path, directory: Option<Directory>, follow_symlinks: bool) -> PyResult<libc::stat> {
    let (mut status, flags) = (libc::stat::zeroed(), path.at_flags(vm, "stat", directory, follow_symlinks)?);
    let name = &path.name;
    match path.fd {
        Some(fd) => blocking_on(vm, [path], || sys::fstat(fd, &mut status))?,
        None => blocking_on(vm, [path], || sys::fstatat(at(directory), name, &mut status, flags))?,
    };
    Ok(status)
}

#[methods]
pub mod functions {
    /// Return the status of a file, given by path or by descriptor.
    #[function("(path, *, dir_fd=None, follow_symlinks=True)")]
    fn stat(vm: &Vm, path: &Value, directory: Option<Directory>, follow_symlinks: bool) -> PyResult {
        Ok(to_stat_result(&status_of(vm, &Path::or_fd(vm, path, "stat: path")?, directory, follow_symlinks)?))
    }

    /// Return the status of a file, or of a symbolic link itself.
    #[function("(path, *, dir_fd=None)")]
    fn lstat(vm: &Vm, path: &Value, directory: Option<Directory>) -> PyResult {
        Ok(to_stat_result(&status_of(vm, &Path::new(vm, path, "lstat: path")?, directory, false)?))
    }

    /// Return the status of an open file.
    #[function("(fd)")]
    fn fstat(vm: &Vm, fd: i32) -> PyResult {
        let mut status = libc::stat::zeroed();
        blocking(vm, || sys::fstat(fd, &mut status))?;
        Ok(to_stat_result(&status))
    }

    /// Return the status of the file system that holds a file.
    #[function("(path)")]
    #[function("(fd, /)", name = "fstatvfs")]
    fn statvfs(vm: &Vm, path: &Value) -> PyResult {
        let (path, mut status) = (Path::or_fd(vm, path, "statvfs: path")?, libc::statvfs::zeroed());
        match path.fd {
            Some(fd) => blocking_on(vm, [&path], || sys::fstatvfs(fd, &mut status))?,
            None => blocking_on(vm, [&path], || sys::statvfs(&path.name, &mut status))?,
        };
        let libc::statvfs { f_bsize, f_frsize, f_blocks, f_bfree, f_bavail, f_files, f_ffree, f_favail, .. } = status;
        let sizes = [f_bsize, f_frsize, f_blocks, f_bfree, f_bavail, f_files, f_ffree, f_favail];
        Ok(STATVFS.create(
            sizes.into_iter().chain([status.f_flag, status.f_namemax, status.f_fsid]).map(IntoValue::into_value),
        ))
    }

    /// Return whether this process may use a file in the ways that `mode` combines.
    #[function("(path, mode, *, dir_fd=None, effective_ids=False, follow_symlinks=True)")]
    fn access(
        vm: &Vm,
        path: &Value,
        mode: i32,
        directory: Option<Directory>,
        effective_ids: bool,
        follow_symlinks: bool,
    ) -> PyResult<bool> {
        let path = Path::new(vm, path, "access: path")?;
        let flags =
            path.at_flags(vm, "access", directory, follow_symlinks)? | if effective_ids { libc::AT_EACCESS } else { 0 };
        Ok(vm.blocking_call(|| sys::faccessat(at(directory), &path.name, mode, flags))?.is_ok())
    }
}
