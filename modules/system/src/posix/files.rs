//! Making, changing and removing files by their paths.

use std::os::unix::ffi::OsStringExt;

use scoria_builtins_text::codecs::{self, fs_decode};

use scoria_object::prelude::*;

use crate::arguments::{Descriptor, Id, convert};
use crate::path::{Directory, Path, at, audited};
use crate::sys;
use crate::waiting::{blocking, blocking_on, to_nanoseconds, to_timespec};

fn rename_as(
    vm: &Vm,
    function: &str,
    paths: [&Value; 2],
    from: Option<Directory>,
    to: Option<Directory>,
) -> PyResult<()> {
    let (old, new) =
        (Path::new(vm, paths[0], &format!("{function}: src"))?, Path::new(vm, paths[1], &format!("{function}: dst"))?);
    vm.audit("os.rename", || tuple![&old.object, &new.object, audited(from), audited(to)])?;
    blocking_on(vm, [&old, &new], || sys::renameat(at(from), &old.name, at(to), &new.name))
}

fn remove_as(vm: &Vm, role: &str, path: &Value, directory: Option<Directory>, flags: i32) -> PyResult<()> {
    let path = Path::new(vm, path, role)?;
    vm.audit(if flags == 0 { "os.remove" } else { "os.rmdir" }, || tuple![&path.object, audited(directory)])?;
    blocking_on(vm, [&path], || sys::unlinkat(at(directory), &path.name, flags))
}

#[methods]
pub mod functions {
    /// Return the str or bytes that a path-like object stands for.
    #[function("(path)")]
    fn fspath(vm: &Vm, path: &Value) -> PyResult {
        codecs::fspath(vm, path)
    }

    /// Return the current directory as bytes.
    #[function]
    fn getcwdb(vm: &Vm) -> PyResult<Vec<u8>> {
        Ok(std::env::current_dir().or_raise(vm)?.into_os_string().into_vec())
    }

    /// Return the current directory.
    #[function]
    fn getcwd(vm: &Vm) -> PyResult<Ref<Str>> {
        Ok(fs_decode(&getcwdb(vm)?))
    }

    /// Change the current directory.
    #[function("(path)")]
    fn chdir(vm: &Vm, path: &Value) -> PyResult<()> {
        let path = Path::or_fd(vm, path, "chdir: path")?;
        vm.audit("os.chdir", || tuple![&path.object])?;
        match path.fd {
            Some(fd) => blocking_on(vm, [&path], || sys::fchdir(fd)),
            None => blocking_on(vm, [&path], || sys::chdir(&path.name)),
        }
    }

    /// Change to a directory that is open.
    #[function("(fd)")]
    fn fchdir(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        chdir(vm, &fd.0.into_value())
    }

    /// Change the root directory.
    #[function("(path)")]
    fn chroot(vm: &Vm, path: &Value) -> PyResult<()> {
        let path = Path::new(vm, path, "chroot: path")?;
        blocking_on(vm, [&path], || sys::chroot(&path.name))
    }

    /// Change a file's permissions.
    #[function("(path, mode, *, dir_fd=None, follow_symlinks=True)")]
    fn chmod(vm: &Vm, path: &Value, mode: i32, directory: Option<Directory>, follow_symlinks: bool) -> PyResult<()> {
        let path = Path::or_fd(vm, path, "chmod: path")?;
        let flags = path.at_flags(vm, "chmod", directory, follow_symlinks)?;
        vm.audit("os.chmod", || tuple![&path.object, mode, audited(directory)])?;
        match path.fd {
            Some(fd) => vm.blocking_call(|| sys::fchmod(fd, mode as u32))?,
            None => vm.blocking_call(|| sys::fchmodat(at(directory), &path.name, mode as u32, flags))?,
        }
        .or_else(|error| match error.raw_os_error() {
            Some(libc::ENOTSUP) if !follow_symlinks => {
                raise!(vm, NotImplementedError, "chmod: follow_symlinks unavailable on this platform")
            }
            _ => Err(vm.os_error(&error, &[&path.object])),
        })
    }

    /// Change an open file's permissions.
    #[function("(fd, mode)")]
    fn fchmod(vm: &Vm, fd: i32, mode: i32) -> PyResult<()> {
        chmod(vm, &fd.into_value(), mode, None, true)
    }

    /// Change a file's owner and group. -1 leaves either as it is.
    #[function("(path, uid, gid, *, dir_fd=None, follow_symlinks=True)")]
    fn chown(
        vm: &Vm,
        path: &Value,
        user: Id,
        group: Id,
        directory: Option<Directory>,
        follow_symlinks: bool,
    ) -> PyResult<()> {
        let path = Path::or_fd(vm, path, "chown: path")?;
        let flags = path.at_flags(vm, "chown", directory, follow_symlinks)?;
        vm.audit("os.chown", || tuple![&path.object, user, group, audited(directory)])?;
        match path.fd {
            Some(fd) => blocking_on(vm, [&path], || sys::fchown(fd, user.0, group.0)),
            None => blocking_on(vm, [&path], || sys::fchownat(at(directory), &path.name, user.0, group.0, flags)),
        }
    }

    /// Change an open file's owner and group.
    #[function("(fd, uid, gid)")]
    fn fchown(vm: &Vm, fd: i32, user: Id, group: Id) -> PyResult<()> {
        chown(vm, &fd.into_value(), user, group, None, true)
    }

    /// Change the owner and group of a file, or of a symbolic link itself.
    #[function("(path, uid, gid)")]
    fn lchown(vm: &Vm, path: &Value, user: Id, group: Id) -> PyResult<()> {
        chown(vm, &Path::new(vm, path, "lchown: path")?.object, user, group, None, false)
    }

    /// Make a directory.
    #[function("(path, mode=511, *, dir_fd=None)")]
    fn mkdir(vm: &Vm, path: &Value, mode: i32, directory: Option<Directory>) -> PyResult<()> {
        let path = Path::new(vm, path, "mkdir: path")?;
        vm.audit("os.mkdir", || tuple![&path.object, mode, audited(directory)])?;
        blocking_on(vm, [&path], || sys::mkdirat(at(directory), &path.name, mode as u32))
    }

    /// Make a named pipe.
    #[function("(path, mode=438, *, dir_fd=None)")]
    fn mkfifo(vm: &Vm, path: &Value, mode: i32, directory: Option<Directory>) -> PyResult<()> {
        let path = Path::new(vm, path, "mkfifo: path")?;
        blocking(vm, || sys::mkfifoat(at(directory), &path.name, mode as u32))
    }

    /// Make a file, a device or a named pipe, as `mode` says.
    #[function("(path, mode=384, device=0, *, dir_fd=None)")]
    fn mknod(vm: &Vm, path: &Value, mode: i32, device: u64, directory: Option<Directory>) -> PyResult<()> {
        let path = Path::new(vm, path, "mknod: path")?;
        blocking(vm, || sys::mknodat(at(directory), &path.name, mode as u32, device))
    }

    /// Remove an empty directory.
    #[function("(path, *, dir_fd=None)")]
    fn rmdir(vm: &Vm, path: &Value, directory: Option<Directory>) -> PyResult<()> {
        remove_as(vm, "rmdir: path", path, directory, libc::AT_REMOVEDIR)
    }

    /// Remove a file.
    #[function("(path, *, dir_fd=None)")]
    fn unlink(vm: &Vm, path: &Value, directory: Option<Directory>) -> PyResult<()> {
        remove_as(vm, "unlink: path", path, directory, 0)
    }

    /// Remove a file.
    #[function("(path, *, dir_fd=None)")]
    fn remove(vm: &Vm, path: &Value, directory: Option<Directory>) -> PyResult<()> {
        remove_as(vm, "remove: path", path, directory, 0)
    }

    /// Move a file or a directory.
    #[function("(src, dst, *, src_dir_fd=None, dst_dir_fd=None)")]
    fn rename(vm: &Vm, old: &Value, new: &Value, from: Option<Directory>, to: Option<Directory>) -> PyResult<()> {
        rename_as(vm, "rename", [old, new], from, to)
    }

    /// Move a file or a directory, over whatever is at `dst`.
    #[function("(src, dst, *, src_dir_fd=None, dst_dir_fd=None)")]
    fn replace(vm: &Vm, old: &Value, new: &Value, from: Option<Directory>, to: Option<Directory>) -> PyResult<()> {
        rename_as(vm, "replace", [old, new], from, to)
    }

    /// Make `dst` a hard link to `src`.
    #[function("(src, dst, *, src_dir_fd=None, dst_dir_fd=None, follow_symlinks=True)")]
    fn link(
        vm: &Vm,
        old: &Value,
        new: &Value,
        from: Option<Directory>,
        to: Option<Directory>,
        follow: Option<bool>,
    ) -> PyResult<()> {
        let (old, new) = (Path::new(vm, old, "link: src")?, Path::new(vm, new, "link: dst")?);
        vm.audit("os.link", || tuple![&old.object, &new.object, audited(from), audited(to)])?;
        let flags = if follow.unwrap_or(true) { libc::AT_SYMLINK_FOLLOW } else { 0 };
        blocking_on(vm, [&old, &new], || sys::linkat(at(from), &old.name, at(to), &new.name, flags))
    }

    /// Make `dst` a symbolic link to `src`.
    #[function("(src, dst, target_is_directory=False, *, dir_fd=None)")]
    fn symlink(vm: &Vm, target: &Value, link: &Value, _: bool, directory: Option<Directory>) -> PyResult<()> {
        let (target, link) = (Path::new(vm, target, "symlink: src")?, Path::new(vm, link, "symlink: dst")?);
        vm.audit("os.symlink", || tuple![&target.object, &link.object, audited(directory)])?;
        blocking_on(vm, [&target, &link], || sys::symlinkat(&target.name, at(directory), &link.name))
    }

    /// Return the path that a symbolic link holds.
    #[function("(path, *, dir_fd=None)")]
    fn readlink(vm: &Vm, path: &Value, directory: Option<Directory>) -> PyResult {
        let (path, mut target) = (Path::new(vm, path, "readlink: path")?, [0_u8; libc::PATH_MAX as usize]);
        let length = blocking_on(vm, [&path], || sys::readlinkat(at(directory), &path.name, &mut target))?;
        Ok(path.like(&target[..length]))
    }

    /// Cut or extend a file to `length` bytes.
    #[function("(path, length)")]
    fn truncate(vm: &Vm, path: &Value, length: i64) -> PyResult<()> {
        let path = Path::or_fd(vm, path, "truncate: path")?;
        vm.audit("os.truncate", || tuple![&path.object, length])?;
        match path.fd {
            Some(fd) => blocking(vm, || sys::ftruncate(fd, length)),
            None => blocking_on(vm, [&path], || sys::truncate(&path.name, length)),
        }
    }

    /// Cut or extend an open file to `length` bytes.
    #[function("(fd, length, /)")]
    fn ftruncate(vm: &Vm, fd: i32, length: i64) -> PyResult<()> {
        truncate(vm, &fd.into_value(), length)
    }

    /// Set a file's times of access and modification: in seconds, in nanoseconds, or else to now.
    #[function("(path, times=None, *, ns=<unrepresentable>, dir_fd=None, follow_symlinks=True)")]
    fn utime(
        vm: &Vm,
        path: &Value,
        times: Option<&Value>,
        ns: Option<&Value>,
        directory: Option<Directory>,
        follow: bool,
    ) -> PyResult<()> {
        let path = Path::or_fd(vm, path, "utime: path")?;
        let one = |time: &Value| match times {
            Some(_) => to_nanoseconds(vm, time, f64::floor).map(to_timespec),
            None => match convert::<i128>(vm, time)? {
                time if time.unsigned_abs() / 1_000_000_000 > i64::MAX as u128 => {
                    raise!(vm, OverflowError, "timestamp out of range for platform time_t")
                }
                time => Ok(to_timespec(time)),
            },
        };
        let pair = match times.or(ns).map(|pair| pair.downcast_exact::<Tuple>().map(Tuple::as_slice)) {
            _ if times.is_some() && ns.is_some() => {
                return raise!(vm, ValueError, "utime: you may specify either 'times' or 'ns' but not both");
            }
            None => [libc::timespec { tv_sec: 0, tv_nsec: libc::UTIME_NOW }; 2],
            Some(Some([accessed, modified])) => [one(accessed)?, one(modified)?],
            _ if ns.is_some() => return raise!(vm, TypeError, "utime: 'ns' must be a tuple of two ints"),
            _ => return raise!(vm, TypeError, "utime: 'times' must be either a tuple of two ints or None"),
        };
        let flags = path.at_flags(vm, "utime", directory, follow)?;
        vm.audit("os.utime", || tuple![&path.object, times, ns, audited(directory)])?;
        match path.fd {
            Some(fd) => blocking_on(vm, [&path], || sys::futimens(fd, &pair)),
            None => blocking_on(vm, [&path], || sys::utimensat(at(directory), &path.name, &pair, flags)),
        }
    }
}
