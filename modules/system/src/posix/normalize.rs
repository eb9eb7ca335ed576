//! The parts of `os.path` that are native, which work on the text of a path alone.

use scoria_builtins_text::codecs;
use scoria_object::prelude::*;

use crate::arguments::convert;

#[methods]
pub mod functions {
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
    // At worst a slice for every two characters, in a vector that has just doubled, and two copies of wide text.
    vm.ensure_room(
        path.downcast::<Str>().map(Str::len).or(path.downcast::<Bytes>().map(|bytes| bytes.len())).unwrap_or(0)
            * (size_of::<Text>() + 12),
    )?;
    Ok(match path.downcast::<Bytes>() {
        Some(bytes) => edit(Text::Latin1(bytes), |text| TextBuf::from(text).into_latin1().into_value()),
        None => edit(convert(vm, &path)?, |text| text.into_value()),
    })
}
