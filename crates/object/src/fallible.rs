//! Copies and growth whose size the program chooses, and which therefore raise `MemoryError`.

use crate::{Bytes, IntoValue, PyResult, Ref, Str, Text, Vm};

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
}
