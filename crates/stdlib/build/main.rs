//! Compiles the standard library, and the additions in `lib`, into the image that this crate embeds.

#[path = "../src/format.rs"]
mod format;
mod patches;
mod repairs;
mod writer;

use scoria_compiler::{Code, Options};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io, thread};

/// What every program imports comes first in the image, so that start-up touches few pages.
const EARLY: &[&str] = &[
    "importlib/_bootstrap.py",
    "importlib/_bootstrap_external.py",
    "codecs.py",
    "encodings/__init__.py",
    "encodings/aliases.py",
    "encodings/utf_8.py",
    "abc.py",
    "site.py",
    "_sitebuiltins.py",
    "os.py",
    "stat.py",
    "_collections_abc.py",
    "posixpath.py",
    "genericpath.py",
];

pub struct File {
    path: String,
    compressed: Vec<u8>,
    code: Option<Code>,
}

fn list(directory: &Path, prefix: &str, files: &mut BTreeMap<String, PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().display());
        if patches::is_left_out(&path) {
            continue;
        }
        if entry.file_type()?.is_dir() {
            list(&entry.path(), &format!("{path}/"), files)?;
        } else {
            files.insert(path, entry.path());
        }
    }
    Ok(())
}

fn prepare(path: &str, location: &Path) -> File {
    let mut contents = fs::read(location).unwrap_or_else(|error| panic!("{path}: {error}"));
    let code = path.ends_with(".py").then(|| {
        let source = patches::undo(path, str::from_utf8(&contents).unwrap_or_else(|error| panic!("{path}: {error}")));
        let code = scoria_compiler::compile(&source, &Options::default(), &mut Vec::new());
        contents = source.into_bytes();
        code.unwrap_or_else(|error| panic!("{path}: {error}"))
    });
    File { path: path.to_owned(), compressed: miniz_oxide::deflate::compress_to_vec(&contents, 3), code }
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=lib");
    let mut locations = BTreeMap::new();
    list(Path::new(rustpython_pylib::LIB_PATH), "", &mut locations)?;
    list(Path::new("lib"), "", &mut locations)?;

    let workers = thread::available_parallelism().map_or(1, usize::from);
    let share = |worker| locations.iter().skip(worker).step_by(workers).map(|(path, location)| prepare(path, location));
    let mut files: Vec<File> = thread::scope(|scope| {
        let running: Vec<_> =
            (0..workers).map(|worker| scope.spawn(move || share(worker).collect::<Vec<_>>())).collect();
        running.into_iter().flat_map(|worker| worker.join().expect("the library compiles")).collect()
    });
    files.sort_by_cached_key(|file| (!EARLY.contains(&&*file.path), file.path.clone()));
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("library.image"), writer::image(&files))
}
