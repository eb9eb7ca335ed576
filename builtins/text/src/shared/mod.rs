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

/// Copies and pieces of a longer text than this may not fit in memory.
const LONG: usize = 1 << 16;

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

    /// An operand to search for, which is copied if it is of another width.
    #[inline(always)]
    pub fn needle<'b>(&self, vm: &Vm, value: &'b Value, complaint: &str) -> PyResult<Subject<'b>> {
        let needle = self.operand(vm, value, complaint)?;
        self.ensure_search(vm, needle.text()).map(|()| needle)
    }

    #[inline(always)]
    fn ensure_search(&self, vm: &Vm, needle: Text) -> PyResult<()> {
        if needle.len() > LONG { vm.ensure_room(scoria_text::search::room_needed(self.text(), needle)) } else { Ok(()) }
    }

    /// An object of the receiver's base type.
    #[inline]
    pub fn make(&self, vm: &Vm, built: &TextBuf) -> PyResult {
        let text = built.try_text().ok_or_else(|| vm.memory_error())?;
        vm.ensure_room(text.room_needed())?;
        Ok(match (self, text) {
            (Self::Bytes(_), Text::Latin1(bytes)) => Bytes::new(bytes).into(),
            (Self::Buffer(_), Text::Latin1(bytes)) => ByteArray::new(bytes).into(),
            _ => Str::from_text(text).into(),
        })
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
        if range.len() > LONG && !(range.len() == self.text().len() && self.is_its_own_copy()) {
            vm.ensure_room(range.len() * self.text().width())?;
        }
        Ok(self.piece(range))
    }

    fn is_its_own_copy(&self) -> bool {
        match self {
            Self::Str(string) => string.is_exact(),
            Self::Bytes(bytes) => bytes.is_exact(),
            Self::Buffer(_) => false,
        }
    }

    #[inline]
    pub fn whole(&self, vm: &Vm) -> PyResult {
        self.try_piece(vm, 0..self.text().len())
    }

    #[inline]
    fn make_or_raise(&self, vm: &Vm, built: Result<TextBuf, TooLong>) -> PyResult {
        match built {
            Ok(built) => self.make(vm, &built),
            Err(TooLong) => raise!(vm, OverflowError, "new string is too long"),
        }
    }
}

/// A count in which a negative number means no limit.
#[inline]
fn limit(count: isize) -> usize {
    count.try_into().unwrap_or(usize::MAX)
}
