//! The embedded library's place in the file system.
//!
//! Its modules have paths under [`Config::home`] from the start, but importing them never looks there. The files are
//! written when a program first hands such a path to the system. Each version of the library has a home of its own,
//! and all of them share one `site-packages` and one `bin`.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Once};
use std::{fs, io};

use scoria_object::prelude::*;
use scoria_stdlib::File;

use crate::config::Config;

const LIBRARY: &str = "lib/python3.14";

/// No embedded file has a longer path, so a longer name need not be copied to look for one.
pub(super) const MAX_PATH: usize = 256;

static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| Config::get().home.join(LIBRARY));

/// Until the program starts, only `site` looks at the home, to see whether it has a `site-packages`.
static PROGRAM_HAS_STARTED: AtomicBool = AtomicBool::new(false);

static HAS_PACKAGES: LazyLock<bool> = LazyLock::new(|| {
    fs::read_dir(Config::get().home.with_file_name("site-packages"))
        .is_ok_and(|mut installed| installed.next().is_some())
});

pub fn directory() -> &'static Path {
    &DIRECTORY
}

pub fn default_home() -> PathBuf {
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let user = || std::env::home_dir().filter(|path| path.is_absolute()).unwrap_or_else(|| "/nonexistent".into());
    let home = data
        .unwrap_or_else(|| user().join(".local/share"))
        .join(format!("scoria/3.14-{:016x}", scoria_stdlib::fingerprint()));
    home.components().collect()
}

pub(super) fn relative_path(path: &Str) -> Option<String> {
    static PREFIX: Global<OptField<Ref<Str>>> = Global::new(OptField::empty());
    let prefix = PREFIX.get_or_init(|| crate::os_str(directory()));
    if !(prefix.len()..prefix.len() + MAX_PATH).contains(&path.len())
        || !path.text().slice(0..prefix.len()).chars().eq(prefix.text().chars())
    {
        return None;
    }
    let rest = path.substring(prefix.len()..path.len());
    let rest = rest.as_ascii()?;
    (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_matches('/').to_owned())
}

pub(super) fn file(path: &Str) -> Option<File> {
    File::find(&relative_path(path)?)
}

/// The module at a path without a suffix, and whether it is a package.
pub(super) fn find_module(stem: &str) -> Option<(File, bool)> {
    [(".py", false), ("/__init__.py", true)]
        .into_iter()
        .find_map(|(suffix, is_package)| Some((File::find(&format!("{stem}{suffix}"))?, is_package)))
}

/// Whether the code is part of the standard library.
pub fn is_embedded(code: &scoria_object::Code) -> bool {
    let filename = code.filename();
    filename.as_ascii().is_some_and(|name| name.starts_with("<frozen ")) || file(&filename).is_some()
}

pub fn program_has_started() {
    PROGRAM_HAS_STARTED.store(true, Ordering::Relaxed);
}

/// Called with every path that Python code passes to the system.
pub fn unpack_if_needed_for(path: &[u8]) {
    static UNPACK: Once = Once::new();
    let home = &Config::get().home;
    if UNPACK.is_completed() || !path.starts_with(home.as_os_str().as_bytes()) {
        return;
    }
    if PROGRAM_HAS_STARTED.load(Ordering::Relaxed) || *HAS_PACKAGES {
        // If this fails, the system call itself reports what is missing.
        UNPACK.call_once(|| _ = directory().exists() || unpack(home).is_ok());
    }
}

fn unpack(home: &Path) -> io::Result<()> {
    const STAGING: &str = ".unpacking-";
    let homes = home.with_file_name("");
    fs::create_dir_all(&homes)?;
    // Whoever holds the lock knows that any other staging folder was left by a process that was killed.
    let lock = fs::File::open(&homes)?;
    if lock.lock().is_ok() {
        for entry in fs::read_dir(&homes)?.flatten() {
            if entry.file_name().as_bytes().starts_with(STAGING.as_bytes()) {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
    }
    if directory().exists() {
        return Ok(());
    }
    let staging = homes.join(format!("{STAGING}{}", std::process::id()));
    write_home(&staging).and_then(|()| fs::rename(&staging, home)).inspect_err(|_| _ = fs::remove_dir_all(&staging))
}

fn write_home(home: &Path) -> io::Result<()> {
    for file in File::all() {
        let path = home.join(LIBRARY).join(file.path());
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, file.contents())?;
    }
    for (shared, link, back) in [("bin", "", ".."), ("site-packages", LIBRARY, "../../..")] {
        fs::create_dir_all(home.with_file_name(shared))?;
        symlink(Path::new(back).join(shared), home.join(link).join(shared))?;
    }
    Ok(())
}

pub(crate) fn contents(path: &Str) -> Option<Vec<u8>> {
    file(path).map(File::contents)
}
