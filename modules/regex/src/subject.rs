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
    pub fn slice(&self, vm: &Vm, span: Span) -> PyResult {
        if span.1 - span.0 >= 1 << 16 && !self.is_its_own_copy(span) {
            vm.ensure_room(self.part(span).room_needed())?;
        }
        Ok(self.copy(span))
    }

    fn is_its_own_copy(&self, span: Span) -> bool {
        span == (0, self.text().len()) && (self.object.is_exactly::<Bytes>() || self.object.is_exactly::<Str>())
    }

    #[inline]
    fn copy(&self, span: Span) -> Value {
        match (self.object.downcast::<Str>(), self.buffer.as_deref().unwrap_or_default()) {
            (Some(string), _) => string.substring(span.0..span.1).into(),
            _ if self.is_its_own_copy(span) => self.object.clone(),
            (_, bytes) => bytes[span.0.min(bytes.len())..span.1.min(bytes.len())].into_value(),
        }
    }

    /// A `str` or a `bytes`, whichever suits the subject.
    #[inline]
    pub fn like(&self, vm: &Vm, built: &TextBuf) -> PyResult {
        match built.try_text() {
            Some(Text::Latin1(bytes)) if self.is_bytes() => bytes.try_into_value(vm),
            Some(text) => text.try_into_value(vm),
            None => Err(vm.memory_error()),
        }
    }

    /// The texts of groups 1 to `count`, with `default` for those that have no span.
    #[inline]
    pub fn groups(
        &self,
        vm: &Vm,
        count: usize,
        span: impl Fn(usize) -> Option<Span>,
        default: &Value,
    ) -> PyResult<Ref<Tuple>> {
        let length = |group| span(group).map_or(0, |(start, end)| end - start);
        if self.text().len() * count >= 1 << 16 {
            vm.ensure_room((1..=count).map(length).sum::<usize>() * self.text().width())?;
        }
        let text = |group| span(group).map_or_else(|| default.clone(), |span| self.copy(span));
        Ok(Tuple::from_exact_iter(count, (1..=count).map(text)))
    }

    /// Appends a piece of a replacement, which must be of the subject's kind.
    #[inline(always)]
    pub fn append(&self, vm: &Vm, out: &mut TextBuf, piece: &Value) -> PyResult<()> {
        match piece.downcast::<Str>().filter(|_| !self.is_bytes()) {
            Some(string) => {
                out.push_text(string.text());
                Ok(())
            }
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

        out.push_text(text);
        Ok(())
    }
}
