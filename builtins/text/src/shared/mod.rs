//! The methods that str, bytes and bytearray have in common, written once.

mod cutting;
mod finding;
mod shaping;

use std::ops::Range;

use scoria_object::native::{MethodTable, Mismatch};
use scoria_object::prelude::*;
use scoria_object::{Buffer, ByteArray, FromArg};
use scoria_text::Flavor;
use scoria_text::edit::TooLong;
pub use shaping::replaced;

pub static TABLES: [&MethodTable; 3] = [&finding::table::TABLE, &cutting::table::TABLE, &shaping::table::TABLE];

/// A receiver or an operand of a shared method.
pub enum Subject<'a> {
    Str(&'a Str),
    Bytes(&'a Bytes),
    /// A bytearray, or as an operand any bytes-like object.
    Buffer(Buffer),
}

impl<'a> FromArg<'a> for Subject<'a> {
    #[inline(always)]
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        Self::of(vm, value)?.ok_or(Mismatch::Expected("str, bytes or bytearray"))
    }
}

impl<'a> Subject<'a> {
    #[inline(always)]
    pub fn of(vm: &Vm, value: &'a Value) -> PyResult<Option<Self>> {
        match value.downcast() {
            Some(string) => Ok(Some(Self::Str(string))),
            None if let Some(bytes) = value.downcast() => Ok(Some(Self::Bytes(bytes))),
            None => Self::of_array(vm, value),
        }
    }

    fn of_array(vm: &Vm, value: &'a Value) -> PyResult<Option<Self>> {
        value.downcast::<ByteArray>().map(|array| array.view().into_buffer(vm).map(Self::Buffer)).transpose()
    }

    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        match self {
            Self::Str(string) => string.text(),
            Self::Bytes(bytes) => Text::Latin1(bytes),
            Self::Buffer(buffer) => Text::Latin1(buffer),
        }
    }

    #[inline(always)]
    pub fn as_ascii(&self) -> Option<(&Str, &[u8])> {
        let Self::Str(string) = self else { return None };
        Some((string, string.as_ascii()?.as_bytes()))
    }

    /// The contents of a subject that is not a string.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        if let Text::Latin1(bytes) = self.text() { bytes } else { &[] }
    }

    #[inline(always)]
    pub fn flavor(&self) -> Flavor {
        if matches!(self, Self::Str(_)) { Flavor::Str } else { Flavor::Bytes }
    }

    /// An argument of the receiver's kind. `complaint` has `{}` for the type of one that is not a string.
    #[inline(always)]
    pub fn operand<'b>(&self, vm: &Vm, value: &'b Value, complaint: &str) -> PyResult<Subject<'b>> {
        match (self, value.downcast()) {
            (Self::Str(_), Some(string)) => Ok(Subject::Str(string)),
            (Self::Bytes(_), _) if let Some(bytes) = value.downcast_exact() => Ok(Subject::Bytes(bytes)),
            _ => self.other_operand(vm, value, complaint),
        }
    }

    fn other_operand<'b>(&self, vm: &Vm, value: &'b Value, complaint: &str) -> PyResult<Subject<'b>> {
        match (self, value.downcast_exact()) {
            (Self::Str(_), _) => {
                let found = if value.is_none() && complaint.contains("()") { "None".into() } else { value.type_name() };
                raise!(vm, TypeError, "{}", complaint.replace("{}", &found))
            }
            (_, Some(bytes)) => Ok(Subject::Bytes(bytes)),
            _ => Buffer::new(vm, value).map(Subject::Buffer),
        }
    }

    /// An object of the receiver's base type.
    #[inline]
    pub fn make(&self, text: Text<'_>) -> Value {
        match (self, text) {
            (Self::Bytes(_), Text::Latin1(bytes)) => Bytes::new(bytes).into(),
            (Self::Buffer(_), Text::Latin1(bytes)) => ByteArray::new(bytes).into(),
            _ => Str::from_text(text).into(),
        }
    }

    #[inline(always)]
    pub fn piece(&self, range: Range<usize>) -> Value {
        match self {
            Self::Str(string) => string.substring(range).into(),
            Self::Bytes(bytes) if range.len() == bytes.len() && bytes.is_exact() => bytes.to_value(),
            Self::Bytes(bytes) => Bytes::new(&bytes[range]).into(),
            Self::Buffer(buffer) => ByteArray::new(&buffer[range]).into(),
        }
    }

    /// As [`Subject::piece`], where the piece may be too long for the memory that is left.
    #[inline(always)]
    pub fn try_piece(&self, vm: &Vm, range: Range<usize>) -> PyResult {
        let is_same = range.len() == self.text().len() && !matches!(self, Self::Buffer(_));
        vm.ensure_room(if is_same { 0 } else { range.len() * self.text().width() }).map(|()| self.piece(range))
    }

    #[inline]
    pub fn try_whole(&self, vm: &Vm) -> PyResult {
        self.try_piece(vm, 0..self.text().len())
    }

    #[inline]
    fn try_make(&self, vm: &Vm, text: Text<'_>) -> PyResult {
        ensure_copies(vm, text, 1).map(|()| self.make(text))
    }

    #[inline]
    pub fn whole(&self) -> Value {
        self.piece(0..self.text().len())
    }

    #[inline]
    fn make_or_raise(&self, vm: &Vm, built: Result<TextBuf, TooLong>) -> PyResult {
        match built {
            Ok(built) => self.try_make(vm, built.as_text()),
            Err(TooLong::Overflow) => raise!(vm, OverflowError, "new string is too long"),
            Err(TooLong::NoMemory) => Err(vm.memory_error()),
        }
    }
}

/// Raises `MemoryError` unless there is room for that many copies of the text.
#[inline(always)]
pub fn ensure_copies(vm: &Vm, text: Text<'_>, copies: usize) -> PyResult<()> {
    vm.ensure_room(copies * text.len() * text.width())
}

/// A count in which a negative number means no limit.
#[inline]
fn limit(count: isize) -> usize {
    count.try_into().unwrap_or(usize::MAX)
}
