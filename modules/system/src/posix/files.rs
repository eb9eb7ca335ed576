//! Making, changing and removing files by their paths.

use std::os::unix::ffi::OsStringExt;

use scoria_builtins_text::codecs::{self, fs_decode};
use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::call::{Descriptor, Id, convert, to_nanoseconds, to_timespec};
use crate::path::{Directory, Path, at, audited};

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
    blocking!(vm, renameat(at(from), old.as_ptr(), at(to), new.as_ptr()), old, new).map(drop)
}

fn remove_as(vm: &Vm, role: &str, path: &Value, directory: Option<Directory>, flags: i32) -> PyResult<()> {
    let path = Path::new(vm, path, role)?;
    vm.audit(if flags == 0 { "os.remove" } else { "os.rmdir" }, || tuple![&path.object, audited(directory)])?;
    blocking!(vm, unlinkat(at(directory), path.as_ptr(), flags), path).map(drop)
}

/// The path of an extended-attribute call, and the attribute's name.
fn attribute_of(vm: &Vm, function: &str, path: &Value, name: &Value, follow_symlinks: bool) -> PyResult<(Path, Path)> {
    let path = Path::or_fd(vm, path, &format!("{function}: path"))?;
    path.at_flags(vm, function, None, follow_symlinks)?;
    Ok((path, Path::new(vm, name, &format!("{function}: attribute"))?))
}

/// Calls the form of an extended-attribute function that suits a descriptor, a path or a symbolic link.
macro_rules! on_attributes {
    ($vm:ident, $path:ident, $follow:ident, $by_fd:ident $by_path:ident $by_link:ident, $($argument:expr),*) => {
        match $path.fd {
            Some(fd) => blocking!($vm, $by_fd(fd, $($argument),*), $path),
            None if $follow => blocking!($vm, $by_path($path.as_ptr(), $($argument),*), $path),
            None => blocking!($vm, $by_link($path.as_ptr(), $($argument),*), $path),
        }
    };
}

/// The kernel's limit on an attribute and on the list of their names.
const ATTRIBUTE_LIMIT: usize = 65536;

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
            Some(fd) => blocking!(vm, fchdir(fd), path).map(drop),
            None => blocking!(vm, chdir(path.as_ptr()), path).map(drop),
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
        blocking!(vm, chroot(path.as_ptr()), path).map(drop)
    }

    /// Change a file's permissions.
    #[function("(path, mode, *, dir_fd=None, follow_symlinks=True)")]
    fn chmod(vm: &Vm, path: &Value, mode: i32, directory: Option<Directory>, follow_symlinks: bool) -> PyResult<()> {
        let path = Path::or_fd(vm, path, "chmod: path")?;
        let flags = path.at_flags(vm, "chmod", directory, follow_symlinks)?;
        vm.audit("os.chmod", || tuple![&path.object, mode, audited(directory)])?;
        match path.fd {
            Some(fd) => try_blocking!(vm, fchmod(fd, mode as u32))?,
            None => try_blocking!(vm, fchmodat(at(directory), path.as_ptr(), mode as u32, flags))?,
        }
        .map(drop)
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
            Some(fd) => blocking!(vm, fchown(fd, user.0, group.0), path).map(drop),
            None => blocking!(vm, fchownat(at(directory), path.as_ptr(), user.0, group.0, flags), path).map(drop),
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
        blocking!(vm, mkdirat(at(directory), path.as_ptr(), mode as u32), path).map(drop)
    }

    /// Make a named pipe.
    #[function("(path, mode=438, *, dir_fd=None)")]
    fn mkfifo(vm: &Vm, path: &Value, mode: i32, directory: Option<Directory>) -> PyResult<()> {
        let path = Path::new(vm, path, "mkfifo: path")?;
        blocking!(vm, mkfifoat(at(directory), path.as_ptr(), mode as u32)).map(drop)
    }

    /// Make a file, a device or a named pipe, as `mode` says.
    #[function("(path, mode=384, device=0, *, dir_fd=None)")]
    fn mknod(vm: &Vm, path: &Value, mode: i32, device: u64, directory: Option<Directory>) -> PyResult<()> {
        let path = Path::new(vm, path, "mknod: path")?;
        blocking!(vm, mknodat(at(directory), path.as_ptr(), mode as u32, device)).map(drop)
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
        blocking!(vm, linkat(at(from), old.as_ptr(), at(to), new.as_ptr(), flags), old, new).map(drop)
    }

    /// Make `dst` a symbolic link to `src`.
    #[function("(src, dst, target_is_directory=False, *, dir_fd=None)")]
    fn symlink(vm: &Vm, target: &Value, link: &Value, _: bool, directory: Option<Directory>) -> PyResult<()> {
        let (target, link) = (Path::new(vm, target, "symlink: src")?, Path::new(vm, link, "symlink: dst")?);
        vm.audit("os.symlink", || tuple![&target.object, &link.object, audited(directory)])?;
        blocking!(vm, symlinkat(target.as_ptr(), at(directory), link.as_ptr()), target, link).map(drop)
    }

    /// Return the path that a symbolic link holds.
    #[function("(path, *, dir_fd=None)")]
    fn readlink(vm: &Vm, path: &Value, directory: Option<Directory>) -> PyResult {
        let (path, mut target) = (Path::new(vm, path, "readlink: path")?, [0_u8; libc::PATH_MAX as usize]);
        let length =
            blocking!(vm, readlinkat(at(directory), path.as_ptr(), target.as_mut_ptr().cast(), target.len()), path)?;
        Ok(path.like(&target[..length as usize]))
    }

    /// Cut or extend a file to `length` bytes.
    #[function("(path, length)")]
    fn truncate(vm: &Vm, path: &Value, length: i64) -> PyResult<()> {
        let path = Path::or_fd(vm, path, "truncate: path")?;
        vm.audit("os.truncate", || tuple![&path.object, length])?;
        match path.fd {
            Some(fd) => blocking!(vm, ftruncate(fd, length)).map(drop),
            None => blocking!(vm, truncate(path.as_ptr(), length), path).map(drop),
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
            Some(fd) => blocking!(vm, futimens(fd, pair.as_ptr()), path).map(drop),
            None => blocking!(vm, utimensat(at(directory), path.as_ptr(), pair.as_ptr(), flags), path).map(drop),
        }
    }

    /// Return the value of an extended attribute.
    #[function("(path, attribute, *, follow_symlinks=True)")]
    fn getxattr(vm: &Vm, path: &Value, name: &Value, follow: bool) -> PyResult<Ref<Bytes>> {
        vm.audit("os.getxattr", || tuple![path, name])?;
        let ((path, name), mut value) = (attribute_of(vm, "getxattr", path, name, follow)?, vec![0; ATTRIBUTE_LIMIT]);
        let length = on_attributes!(vm, path, follow, fgetxattr getxattr lgetxattr, name.as_ptr(), value.as_mut_ptr().cast(), value.len())?;
        Ok(Bytes::new(&value[..length as usize]))
    }

    /// Set an extended attribute.
    #[function("(path, attribute, value, flags=0, *, follow_symlinks=True)")]
    fn setxattr(vm: &Vm, path: &Value, name: &Value, value: Buffer, flags: i32, follow: bool) -> PyResult<()> {
        vm.audit("os.setxattr", || tuple![path, name, value.to_vec().as_slice(), flags])?;
        let (path, name) = attribute_of(vm, "setxattr", path, name, follow)?;
        on_attributes!(vm, path, follow, fsetxattr setxattr lsetxattr, name.as_ptr(), value.as_ptr().cast(), value.len(), flags).map(drop)
    }

    /// Remove an extended attribute.
    #[function("(path, attribute, *, follow_symlinks=True)")]
    fn removexattr(vm: &Vm, path: &Value, name: &Value, follow: bool) -> PyResult<()> {
        vm.audit("os.removexattr", || tuple![path, name])?;
        let (path, name) = attribute_of(vm, "removexattr", path, name, follow)?;
        on_attributes!(vm, path, follow, fremovexattr removexattr lremovexattr, name.as_ptr()).map(drop)
    }

    /// Return the names of a file's extended attributes.
    #[function("(path=None, *, follow_symlinks=True)")]
    fn listxattr(vm: &Vm, path: Option<&Value>, follow: bool) -> PyResult<Vec<Value>> {
        vm.audit("os.listxattr", || tuple![path])?;
        let (path, mut names) = (Path::or_current(vm, path, "listxattr: path")?, vec![0_u8; ATTRIBUTE_LIMIT]);
        path.at_flags(vm, "listxattr", None, follow)?;
        let length =
            on_attributes!(vm, path, follow, flistxattr listxattr llistxattr, names.as_mut_ptr().cast(), names.len())?;
        Ok(names[..length as usize]
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty())
            .map(|name| fs_decode(name).into())
            .collect())
    }

    /// Return the path without redundant separators, `.` and `..`.
    #[function("(path)")]
    fn _path_normpath(vm: &Vm, path: &Value) -> PyResult {
        edit_path(vm, path, |text, make| {
            let (root, mut parts) = (root_length(text), Vec::new());
            let cuts = (0..=text.len()).filter(|&index| text.try_get(index).is_none_or(|code| code == b'/'.into()));
            for part in cuts.scan(0, |start, end| Some(text.slice(std::mem::replace(start, end + 1)..end))) {
                if part == ".." && parts.last().map_or(root > 0, |last| *last != "..") {
                    parts.pop();
                } else if !part.is_empty() && part != "." {
                    parts.push(part);
                }
            }
            let mut out = TextBuf::from(if root == 0 && parts.is_empty() { "." } else { &"//"[..root] });
            for (index, part) in parts.into_iter().enumerate() {
                out.push_repeated(b'/'.into(), index.min(1));
                out.push_text(part);
            }
            make(out.as_text())
        })
    }

    /// Return the path's drive, which is empty, its root and the rest.
    #[function("(p)")]
    fn _path_splitroot_ex(vm: &Vm, path: &Value) -> PyResult {
        edit_path(vm, path, |text, make| {
            let root = root_length(text);
            Tuple::new([0..0, 0..root, root..text.len()].map(|range| make(text.slice(range)))).into()
        })
    }
}

/// POSIX gives exactly two leading slashes a meaning of their own.
fn root_length(path: Text) -> usize {
    match path.chars().take(3).take_while(|&code| code == b'/'.into()).count() {
        3 => 1,
        slashes => slashes,
    }
}

/// Passes `edit` the text of a path, and a way to make a result of the path's type.
fn edit_path(vm: &Vm, path: &Value, edit: impl FnOnce(Text, fn(Text) -> Value) -> Value) -> PyResult {
    let path = codecs::fspath(vm, path)?;
    Ok(match path.downcast::<Bytes>() {
        Some(bytes) => edit(Text::Latin1(bytes), |text| TextBuf::from(text).into_latin1().into_value()),
        None => edit(convert(vm, &path)?, |text| text.into_value()),
    })
}
