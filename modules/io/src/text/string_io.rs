//! `StringIO`.

use std::collections::TryReserveError;

use scoria_object::prelude::*;

use super::newlines::{Newline, Seen};
use crate::base::{TextIoBase, constructor, io_base};
use crate::pickling::{copy_of_attributes, restore_state, state_items};
use crate::{Size, limit};

/// A stream of text in memory.
#[class(name = "_io.StringIO", subclassable, methods(constructor, table))]
#[derive(Default)]
pub struct StringIo {
    base: TextIoBase,
    #[untraced]
    contents: RefCell<TextBuf>,
    position: Cell<usize>,
    /// Unset until `__init__` has run.
    newline: Cell<Option<Newline>>,
    seen: Seen,
}

impl StringIo {
    #[inline]
    fn check_open(&self, vm: &Vm) -> PyResult<Newline> {
        match self.newline.get() {
            None => raise!(vm, ValueError, "I/O operation on uninitialized object"),
            Some(_) if self.base.0.is_closed.get() => raise!(vm, ValueError, "I/O operation on closed file"),
            Some(newline) => Ok(newline),
        }
    }

    /// Consumes as much of the next `size` characters as `measure` says, or all of them.
    #[inline]
    fn take(&self, vm: &Vm, size: Option<Size>, measure: impl FnOnce(Text) -> Option<usize>) -> PyResult<Ref<Str>> {
        let contents = self.contents.borrow();
        let rest = contents.as_text().slice_from(self.position.get().min(contents.len()));
        let rest = rest.slice(0..limit(size).min(rest.len()));
        let taken = rest.slice(0..measure(rest).unwrap_or(rest.len()));
        Str::try_from_text(vm, taken).inspect(|_| self.position.update(|position| position + taken.len()))
    }
}

/// Makes room for `additional` characters as wide as those of `coming`. A failure leaves `contents` as they were.
#[inline]
fn make_room(contents: &mut TextBuf, additional: usize, coming: Text) -> Result<(), TryReserveError> {
    if coming.width() <= contents.as_text().width() {
        return contents.try_reserve(additional);
    }
    let mut wider = TextBuf::from_iter([coming.max_char()]);
    wider.truncate(0);
    wider.try_reserve(additional.saturating_add(contents.len()))?;
    wider.push_text(contents.as_text());
    *contents = wider;
    Ok(())
}

#[methods]
mod table {
    #[init("(initial_value='', newline='\\n')")]
    fn init(vm: &Vm, stream: &StringIo, initial: Option<Option<&Str>>, newline: Option<Option<&Str>>) -> PyResult<()> {
        stream.newline.set(Some(newline.map_or(Ok(Newline::Lf), |newline| Newline::parse(vm, newline))?));
        stream.base.0.is_closed.set(false);
        stream.contents.take();
        stream.seen.0.set(0);
        stream.position.set(0);
        initial.flatten().map_or(Ok(0), |initial| write(vm, stream, &initial.as_value()))?;
        stream.position.set(0);
        Ok(())
    }

    /// Return all the text, wherever the position is.
    #[method]
    fn getvalue(vm: &Vm, stream: &StringIo) -> PyResult<Ref<Str>> {
        stream.check_open(vm)?;
        Str::try_from_text(vm, stream.contents.borrow().as_text())
    }

    /// Return `size` characters, or all that remain.
    #[method("(size=-1, /)")]
    fn read(vm: &Vm, stream: &StringIo, size: Option<Size>) -> PyResult<Ref<Str>> {
        stream.check_open(vm).and_then(|_| stream.take(vm, size, |_| None))
    }

    /// Return the next line, or at most `size` characters of it.
    #[method("(size=-1, /)")]
    fn readline(vm: &Vm, stream: &StringIo, size: Option<Size>) -> PyResult<Ref<Str>> {
        stream.check_open(vm).and_then(|newline| stream.take(vm, size, |rest| newline.line_length(rest)))
    }

    #[slot]
    fn __next__(vm: &Vm, stream: &StringIo) -> PyResult<Option<Value>> {
        if !stream.is_exact() {
            return io_base::__next__(vm, &stream.as_value());
        }
        Ok(Some(readline(vm, stream, None)?).filter(|line| !line.is_empty()).map(Value::from))
    }

    /// Write a string, and return its length.
    #[method("(s, /)")]
    fn write(vm: &Vm, stream: &StringIo, string: &Value) -> PyResult<usize> {
        let Some(string) = string.downcast::<Str>() else {
            return raise!(vm, TypeError, "string argument expected, got '{}'", string.type_name());
        };
        let written = match stream.check_open(vm)? {
            _ if string.is_empty() => return Ok(0),
            newline if newline.is_universal() => {
                stream.seen.scan(vm, string.to_ref(), newline == Newline::Translated)?
            }
            newline => newline.for_writing(vm, string)?,
        };
        let (start, mut contents) = (stream.position.get(), stream.contents.borrow_mut());
        let gap = start.saturating_sub(contents.len());
        make_room(&mut contents, gap + written.len(), written.text()).or_raise(vm)?;
        contents.push_repeated(0, gap);
        contents.overwrite(start, written.text());
        stream.position.set(start + written.len());
        Ok(string.len())
    }

    /// Move to `pos` from the start, or to the end, and return the new position.
    #[method("(pos, whence=0, /)")]
    fn seek(vm: &Vm, stream: &StringIo, offset: isize, whence: i32) -> PyResult<usize> {
        stream.check_open(vm)?;
        match (whence, offset) {
            (0, 0..) => stream.position.set(offset as usize),
            (0, _) => return raise!(vm, ValueError, "Negative seek position {offset}"),
            (1, 0) => {}
            (2, 0) => stream.position.set(stream.contents.borrow().len()),
            (1 | 2, _) => return raise!(vm, OSError, "Can't do nonzero cur-relative seeks"),
            _ => return raise!(vm, ValueError, "Invalid whence ({whence}, should be 0, 1 or 2)"),
        }
        Ok(stream.position.get())
    }

    /// Return the current position.
    #[method]
    fn tell(vm: &Vm, stream: &StringIo) -> PyResult<usize> {
        stream.check_open(vm).map(|_| stream.position.get())
    }

    /// Drop what lies after `pos`, or after the current position.
    #[method("(pos=None, /)")]
    fn truncate(vm: &Vm, stream: &StringIo, size: Option<Size>) -> PyResult<isize> {
        stream.check_open(vm)?;
        let size = size.map_or(stream.position.get() as isize, |size| size.0);
        if size < 0 {
            return raise!(vm, ValueError, "Negative size value {size}");
        }
        stream.contents.borrow_mut().truncate(size as usize);
        Ok(size)
    }

    /// Discard the text.
    #[method]
    fn close(stream: &StringIo) {
        stream.base.0.is_closed.set(true);
        stream.contents.take();
    }

    /// Do nothing: nothing is held back.
    #[method]
    fn flush(_: &StringIo) {}

    /// Return True, unless the stream is closed.
    #[method]
    #[method("()", name = "readable")]
    #[method("()", name = "writable")]
    fn seekable(vm: &Vm, stream: &StringIo) -> PyResult<bool> {
        stream.check_open(vm).map(|_| true)
    }

    #[getter]
    fn line_buffering(vm: &Vm, stream: &StringIo) -> PyResult<bool> {
        stream.check_open(vm).map(|_| false)
    }

    #[getter]
    fn newlines(vm: &Vm, stream: &StringIo) -> PyResult {
        stream.check_open(vm).map(|_| stream.seen.report())
    }

    #[method]
    fn __getstate__(vm: &Vm, stream: &StringIo) -> PyResult<Ref<Tuple>> {
        let newline = stream.check_open(vm)?.argument();
        Ok(tuple![getvalue(vm, stream)?, newline, stream.position.get(), copy_of_attributes(vm, stream.header())?])
    }

    #[method("(state, /)")]
    fn __setstate__(vm: &Vm, stream: &StringIo, state: &Value) -> PyResult<()> {
        if stream.base.0.is_closed.get() {
            return crate::base::closed_error(vm);
        }
        let [contents, newline, position, attributes] = state_items(vm, stream.header(), state)?;
        let string = |name, value| scoria_object::native::assigned::<Option<&Str>>(vm, name, Some(value));
        let (contents, newline) = (string("initial_value", contents)?, string("newline", newline)?);
        // The text was translated when it was first written, so writing it only notes its line endings.
        init(vm, stream, Some(contents), Some(newline))?;
        let (text, mut restored) = (contents.map_or(Text::EMPTY, Str::text), stream.contents.take());
        restored.truncate(0);
        make_room(&mut restored, text.len(), text).or_raise(vm)?;
        restored.push_text(text);
        stream.contents.replace(restored);
        stream.position.set(restore_state(vm, stream.header(), position, attributes)?);
        Ok(())
    }
}
