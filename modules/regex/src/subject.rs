//! Strings and bytes-like objects, treated alike.

use scoria_object::Buffer;
use scoria_object::prelude::*;

pub type Span = (usize, usize);

#[derive(Trace)]
pub struct Subject {
    pub object: Value,
    /// None for a string.
    buffer: Option<Buffer>,
}

impl Subject {
    #[inline(always)]
    pub fn new(vm: &Vm, object: &Value) -> PyResult<Self> {
        if object.is_a::<Str>() {
            return Ok(Self { object: object.clone(), buffer: None });
        }
        Self::of_buffer(vm, object)
    }

    fn of_buffer(vm: &Vm, object: &Value) -> PyResult<Self> {
        match Buffer::try_new(vm, object) {
            Ok(buffer @ Some(_)) => Ok(Self { object: object.clone(), buffer }),
            _ => raise!(vm, TypeError, "expected string or bytes-like object, got '{}'", object.class().name()),
        }
    }

    #[inline]
    pub fn is_bytes(&self) -> bool {
        self.buffer.is_some()
    }

    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        self.object
            .downcast::<Str>()
            .map_or_else(|| Text::Latin1(self.buffer.as_deref().unwrap_or_default()), Str::text)
    }

    /// A part of the text, as much of it as is left if the object has shrunk.
    #[inline(always)]
    pub fn part(&self, (start, end): Span) -> Text<'_> {
        let text = self.text();
        text.slice(start.min(text.len())..end.min(text.len()))
    }

    #[inline]
    pub fn slice(&self, span: Span) -> Value {
        if let Some(string) = self.object.downcast::<Str>() {
            return string.substring(span.0..span.1).into();
        }
        let is_whole = span == (0, self.text().len()) && self.object.is_exactly::<Bytes>();
        if is_whole { self.object.clone() } else { self.like(self.part(span)) }
    }

    /// A `str` or a `bytes`, whichever suits the subject.
    #[inline]
    pub fn like(&self, text: Text) -> Value {
        match text {
            Text::Latin1(bytes) if self.is_bytes() => bytes.into_value(),
            _ => text.into_value(),
        }
    }

    /// Appends a piece of a replacement, which must be of the subject's kind.
    #[inline(always)]
    pub fn append(&self, vm: &Vm, out: &mut TextBuf, piece: &Value) -> PyResult<()> {
        match piece.downcast::<Str>().filter(|_| !self.is_bytes()) {
            Some(string) => out.try_reserve(string.len()).or_raise(vm).map(|()| out.push_text(string.text())),
            None => self.append_other(vm, out, piece),
        }
    }

    fn append_other(&self, vm: &Vm, out: &mut TextBuf, piece: &Value) -> PyResult<()> {
        let buffer = if self.is_bytes() { Buffer::try_new(vm, piece)? } else { None };
        let Some(text) = buffer.as_deref().map(Text::Latin1) else {
            let expected = if self.is_bytes() { "a bytes-like object" } else { "str instance" };
            return raise!(
                vm,
                TypeError,
                "sequence item {}: expected {expected}, {} found",
                usize::from(!out.is_empty()),
                piece.type_name()
            );
        };
        out.try_reserve(text.len()).or_raise(vm)?;
        out.push_text(text);
        Ok(())
    }
}
