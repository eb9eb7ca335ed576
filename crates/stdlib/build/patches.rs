//! Undoes what `rustpython-pylib` changed for its own interpreter, where programs could see it, and mends its faults.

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
const EDITS: &[(&str, &str, &str, &str)] = &[
    ("site.py", "'RustPython'", "site-packages", "'Python'"),
    ("site.py", "    # XXX: RUSTPYTHON", "\n", ""),
    ("site.py", "lib/rustpython", "", "lib/python"),
    ("sysconfig/__init__.py", "'RustPython'", "site-packages", "'Python'"),
    ("json/decoder.py", "    # RUSTPYTHON SPECIFIC", "return cls(msg, doc, pos)\n\n", ""),
    // A table's name goes inside a string literal of the query, where its quotes must be doubled.
    (
        "sqlite3/dump.py",
        "INTO {0} VALUES('{1}')' FROM",
        "table_name_ident,",
        "INTO {1} VALUES('{2}')' FROM {0};\".format(\n            table_name_ident, table_name_ident.replace(\"'\", \"''\"),",
    ),
    // A namespace's URI is an attribute's value, and needs the same escaping.
    ("xml/sax/saxutils.py", "xmlns:%s=", "uri))", "xmlns:%s=%s' % (prefix, quoteattr(uri)))"),
    ("xml/sax/saxutils.py", " xmlns=", "uri)", " xmlns=%s' % quoteattr(uri))"),
    // Source that is nested too deeply fails to compile with other errors than these, which must not end a session.
    ("code.py", "except (OverflowError, SyntaxError, ValueError)", "", "except Exception"),
    (
        "pdb.py",
        "compile(expr, \"<stdin>\", \"eval\")\n",
        "SyntaxError",
        "compile(expr, \"<stdin>\", \"eval\")\n        except Exception",
    ),
    ("_pyrepl/console.py", "except (SyntaxError, OverflowError, ValueError)", "", "except Exception"),
    ("_pyrepl/console.py", "except (OverflowError, ValueError)", "", "except Exception"),
    ("_pyrepl/simple_interact.py", "except (OverflowError, SyntaxError, ValueError)", "", "except Exception"),
    ("unittest/__init__.py", "\n\n\n# XXX: RUSTPYTHON", "    return test_item\n", ""),
];

pub fn is_left_out(path: &str) -> bool {
    LEFT_OUT.contains(&path) || path.ends_with("__pycache__")
}

pub fn undo(path: &str, source: &str) -> String {
    let mut source = source.to_owned();
    for (_, first, last, replacement) in EDITS.iter().filter(|edit| edit.0 == path) {
        let range = source.find(first).and_then(|start| {
            let rest = start + first.len();
            Some(start..rest + source[rest..].find(last)? + last.len())
        });
        source.replace_range(range.unwrap_or_else(|| panic!("{path} no longer contains {first:?}")), replacement);
    }
    source
}
