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

/// The image starts with what every program imports, and goes on with what many do, so that they touch few pages.
const EARLY: [&str; 2] = [
    "importlib/_bootstrap importlib/_bootstrap_external codecs encodings/__init__ encodings/aliases encodings/utf_8 abc site
    _sitebuiltins os stat _collections_abc posixpath genericpath",
    "types enum operator keyword reprlib functools copyreg collections re contextlib warnings _py_warnings typing annotationlib
    ast inspect dis opcode _opcode_metadata linecache token tokenize dataclasses copy weakref _weakrefset threading importlib
    traceback _colorize textwrap string logging/__init__ json io argparse gettext locale shutil fnmatch glob pathlib ntpath random
    bisect heapq hashlib struct datetime numbers decimal base64 signal tempfile pickle _compat_pickle __future__ urllib/parse",
];

/// `EARLY` names a module by its path, and all of a package by its folder.
fn rank(path: &str) -> usize {
    let names = |list: &&str| {
        list.split_whitespace()
            .any(|name| path.strip_prefix(name).is_some_and(|rest| rest == ".py" || rest.starts_with('/')))
    };
    EARLY.iter().position(names).unwrap_or(EARLY.len())
}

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
    files.sort_by_cached_key(|file| (rank(&file.path), file.path.clone()));
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("library.image"), writer::image(&files))
}
