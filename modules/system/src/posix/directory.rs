//! Listing directories.

use std::ffi::CString;

use scoria_object::builtin::mixins::{generic, self_iterator};
use scoria_object::prelude::*;

use super::status::{status_of, to_stat_result};
use crate::path::{Directory, Path};
use crate::sys::{self, Entry, Listing};
use crate::waiting::blocking_on;

fn open(vm: &Vm, path: &Path) -> PyResult<Listing> {
    const FLAGS: i32 = libc::O_DIRECTORY | libc::O_CLOEXEC | libc::O_NONBLOCK;
    let (fd, name) = (path.fd, &path.name);
    blocking_on(vm, [path], || {
        Listing::new(match fd {
            Some(fd) => sys::duplicate(fd, 0)?,
            None => sys::openat(libc::AT_FDCWD, name, FLAGS, 0)?,
        })
    })
}

/// The next entries of the listing of `path`, which are none only at its end.
fn read_some(vm: &Vm, path: &Path, listing: &mut Listing, most: usize) -> PyResult<Vec<Entry>> {
    vm.allow_threads(|| listing.take(most).collect::<Result<_, _>>())
        .map_err(|error| vm.os_error(&error, &[&path.object]))
}

/// A file in a directory, with what listing it revealed.
#[class(name = "posix.DirEntry", methods(dir_entry, generic))]
pub struct DirEntry {
    head: Object,
    #[member(readonly)]
    #[untraced]
    name: Value,
    #[untraced]
    location: Path,
    #[untraced]
    directory: Option<Directory>,
    kind: u8,
    inode: u64,
    /// The mode and the status of the entry itself, and of what it leads to.
    #[untraced]
    statuses: [std::cell::OnceCell<(u32, Value)>; 2],
}

impl DirEntry {
    fn status(&self, vm: &Vm, follow_symlinks: bool) -> PyResult<&(u32, Value)> {
        let follows = follow_symlinks && self.is(vm, libc::DT_LNK, false)?;
        let cache = &self.statuses[usize::from(follows)];
        if let Some(known) = cache.get() {
            return Ok(known);
        }
        let status = status_of(vm, &self.location, self.directory, follows)?;
        Ok(cache.get_or_init(|| (status.st_mode, to_stat_result(&status))))
    }

    fn is(&self, vm: &Vm, kind: u8, follow_symlinks: bool) -> PyResult<bool> {
        if self.kind != libc::DT_UNKNOWN && !(follow_symlinks && self.kind == libc::DT_LNK) {
            return Ok(self.kind == kind);
        }
        let status = self.status(vm, follow_symlinks).catch(vm, &exc::FileNotFoundError)?;
        Ok(status.is_some_and(|(mode, _)| (mode & libc::S_IFMT) >> 12 == kind.into()))
    }
}

#[methods]
mod dir_entry {
    /// The name, joined to the path that was scanned.
    #[getter]
    #[method("()", name = "__fspath__")]
    fn path(entry: &DirEntry) -> Value {
        entry.location.object.clone()
    }

    /// Return whether the entry is a directory.
    #[method("(*, follow_symlinks=True)")]
    fn is_dir(vm: &Vm, entry: &DirEntry, follow_symlinks: bool) -> PyResult<bool> {
        entry.is(vm, libc::DT_DIR, follow_symlinks)
    }

    /// Return whether the entry is a regular file.
    #[method("(*, follow_symlinks=True)")]
    fn is_file(vm: &Vm, entry: &DirEntry, follow_symlinks: bool) -> PyResult<bool> {
        entry.is(vm, libc::DT_REG, follow_symlinks)
    }

    /// Return whether the entry is a symbolic link.
    #[method]
    fn is_symlink(vm: &Vm, entry: &DirEntry) -> PyResult<bool> {
        entry.is(vm, libc::DT_LNK, false)
    }

    /// Return False: only Windows has junctions.
    #[method]
    fn is_junction(_: &DirEntry) -> bool {
        false
    }

    /// Return the entry's status, which is fetched once.
    #[method("(*, follow_symlinks=True)")]
    fn stat(vm: &Vm, entry: &DirEntry, follow_symlinks: bool) -> PyResult {
        Ok(entry.status(vm, follow_symlinks)?.1.clone())
    }

    #[method]
    fn inode(entry: &DirEntry) -> u64 {
        entry.inode
    }

    #[slot]
    fn __repr__(vm: &Vm, entry: &DirEntry) -> PyResult<String> {
        Ok(format!("<DirEntry {}>", vm.repr(&entry.name)?))
    }
}

#[class(name = "posix.ScandirIterator", methods(scandir_iterator, self_iterator))]
struct ScandirIterator {
    head: Object,
    #[untraced]
    path: Path,
    /// Taken out while it is read, so that no other thread can close it meanwhile.
    #[untraced]
    stream: Cell<Option<Listing>>,
    /// What has been read and not yet given out, last first.
    #[untraced]
    ready: RefCell<Vec<Entry>>,
    is_open: Cell<bool>,
}

#[methods]
mod scandir_iterator {
    #[slot]
    fn __next__(vm: &Vm, scan: &ScandirIterator) -> PyResult<Option<Value>> {
        if scan.ready.borrow().is_empty()
            && let Some(mut stream) = scan.stream.take()
        {
            let entries = read_some(vm, &scan.path, &mut stream, 64);
            if scan.is_open.replace(false) {
                let entries = entries?;
                scan.is_open.set(!entries.is_empty());
                scan.stream.set(scan.is_open.get().then_some(stream));
                scan.ready.borrow_mut().extend(entries.into_iter().rev());
            }
        }
        let Some(Entry { name, kind, inode }) = scan.ready.borrow_mut().pop() else { return Ok(None) };
        let parent = scan.path.name.as_bytes();
        let joined = [parent, if parent.last().is_none_or(|&last| last == b'/') { b"" } else { b"/" }, &name].concat();
        let location =
            Path { object: scan.path.like(&joined), name: CString::new(joined).unwrap_or_default(), fd: None };
        let (name, directory) = (scan.path.like(&name), scan.path.fd.map(Directory));
        Ok(Some(
            DirEntry { head: Object::NEW, name, location, directory, kind, inode, statuses: Default::default() }
                .create()
                .into(),
        ))
    }

    #[method]
    fn close(scan: &ScandirIterator) {
        scan.is_open.set(false);
        scan.stream.take();
        scan.ready.take();
    }

    #[method]
    fn __enter__(scan: Value) -> Value {
        scan
    }

    #[method("(*exc_info)")]
    fn __exit__(scan: &ScandirIterator, _: &[Value]) {
        close(scan);
    }

    #[slot]
    fn __del__(vm: &Vm, scan: &ScandirIterator) -> PyResult<()> {
        if !scan.is_open.get() {
            return Ok(());
        }
        close(scan);
        vm.warn_unclosed("unclosed scandir iterator", &scan.as_value())
    }
}

#[methods]
pub mod functions {
    /// Return the names in a directory, in no particular order and without `.` and `..`.
    #[function("(path=None)")]
    fn listdir(vm: &Vm, path: Option<&Value>) -> PyResult<Vec<Value>> {
        let path = Path::or_current(vm, path, "listdir: path")?;
        vm.audit("os.listdir", || tuple![&path.object])?;
        let (mut listing, mut names) = (open(vm, &path)?, Vec::new());
        loop {
            const BATCH: usize = 4096;
            let entries = read_some(vm, &path, &mut listing, BATCH)?;
            names.try_reserve(entries.len()).or_raise(vm)?;
            names.extend(entries.iter().map(|entry| path.like(&entry.name)));
            if entries.len() < BATCH {
                return Ok(names);
            }
        }
    }

    /// Return an iterator over the `DirEntry` of each file in a directory.
    #[function("(path=None)")]
    fn scandir(vm: &Vm, path: Option<&Value>) -> PyResult<Ref<ScandirIterator>> {
        let path = Path::or_current(vm, path, "scandir: path")?;
        vm.audit("os.scandir", || tuple![&path.object])?;
        let stream = Cell::new(Some(open(vm, &path)?));
        Ok(ScandirIterator { head: Object::NEW, path, stream, ready: RefCell::default(), is_open: Cell::new(true) }
            .create())
    }
}
