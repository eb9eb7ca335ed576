//! Undoes what `rustpython-pylib` changed for its own interpreter, where programs could see it.

use crate::repairs::{CONCURRENCY, RESULTS, SAFETY};

/// That interpreter's own files, and the programs that need Tk.
const LEFT_OUT: &[&str] = &[
    "README.md",
    "_dummy_os.py",
    "_dummy_thread.py",
    "_pycodecs.py",
    "dummy_threading.py",
    "idlelib",
    "test",
    "turtledemo",
];

/// In a file, the text from the start of one marker to the end of the next, and what replaces it.
pub type Edit = (&'static str, &'static str, &'static str, &'static str);

const EDITS: &[Edit] = &[
    ("site.py", "'RustPython'", "site-packages", "'Python'"),
    ("site.py", "    # XXX: RUSTPYTHON", "\n", ""),
    ("site.py", "lib/rustpython", "", "lib/python"),
    ("sysconfig/__init__.py", "'RustPython'", "site-packages", "'Python'"),
    ("json/decoder.py", "    # RUSTPYTHON SPECIFIC", "return cls(msg, doc, pos)\n\n", ""),
    ("_compat_pickle.py", "try:\n    JitError", "(\"JitError\",)\n", ""),
    ("io.py", "# XXX: RUSTPYTHON; FileIO", "FileIO = None\n", "from _io import FileIO\n"),
    ("io.py", "if FileIO is not None:", "\n    ", ""),
    ("platform.py", "# XXX: RUSTPYTHON support", "name = 'CPython'", "name = 'CPython'"),
    // The asyncio prompt imports this file, and needs no reader of other processes' tasks.
    ("asyncio/tools.py", "from _remote_debugging import", "\n", ""),
    (
        "asyncio/tools.py",
        "unwinder = RemoteUnwinder",
        "",
        "from _remote_debugging import RemoteUnwinder\n    unwinder = RemoteUnwinder",
    ),
    ("unittest/__init__.py", "\n\n\n# XXX: RUSTPYTHON", "    return test_item\n", ""),
];

pub fn is_left_out(path: &str) -> bool {
    LEFT_OUT.contains(&path) || path.ends_with("__pycache__")
}

pub fn undo(path: &str, source: &str) -> String {
    let mut source = source.to_owned();
    for (_, first, last, replacement) in
        [EDITS, SAFETY, CONCURRENCY, RESULTS].into_iter().flatten().filter(|edit| edit.0 == path)
    {
        let range = source.find(first).and_then(|start| {
            let rest = start + first.len();
            Some(start..rest + source[rest..].find(last)? + last.len())
        });
        source.replace_range(range.unwrap_or_else(|| panic!("{path} no longer contains {first:?}")), replacement);
    }
    source
}
