//! Copies and growth whose size the program chooses, and which therefore raise `MemoryError`.

use crate::{Bytes, Class, IntoValue, PyResult, Ref, Str, Text, TextBuf, Vm};

impl Bytes {
    #[inline]
    pub fn try_new(vm: &Vm, contents: &[u8]) -> PyResult<Ref<Self>> {
        vm.ensure_room(contents.len()).map(|()| Self::new(contents))
    }
}

impl Str {
    #[inline(always)]
    pub fn try_from_text(vm: &Vm, text: Text<'_>) -> PyResult<Ref<Self>> {
        vm.ensure_room(text.room_needed()).map(|()| Self::from_text(text))
    }

    #[inline(always)]
    pub fn try_from_buf(vm: &Vm, buf: &TextBuf) -> PyResult<Ref<Self>> {
        Self::try_from_text(vm, buf.try_text().ok_or_else(|| vm.memory_error())?)
    }

    /// As [`Str::to_exact`].
    #[inline]
    pub fn try_exact(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        if self.is_exact() { Ok(self.to_ref()) } else { Self::try_from_text(vm, self.text()) }
    }

    /// As [`Str::substring`].
    #[inline(always)]
    pub fn try_substring(&self, vm: &Vm, range: std::ops::Range<usize>) -> PyResult<Ref<Self>> {
        if range.len() >= 1 << 16 && !(range.len() == self.len() && self.is_exact()) {
            vm.ensure_room(range.len() * self.text().width())?;
        }
        Ok(self.substring(range))
    }
}
