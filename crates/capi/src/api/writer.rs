//! `PyUnicodeWriter`, which is a [`TextBuf`].

use super::family;
use super::formatting::format;
use super::strings::exported::{PyUnicode_FromOrdinal, PyUnicode_FromWideChar, PyUnicode_Substring};
use crate::prelude::*;

family! { (vm: &Vm, writer: &mut TextBuf, object: Obj) -> (), |show| show(vm, &object).map(|text| writer.push_text(text.text()));
    PyUnicodeWriter_WriteStr = Vm::str, PyUnicodeWriter_WriteRepr = Vm::repr,
}

#[exports]
mod exported {
    pub fn PyUnicodeWriter_Create(vm: &Vm, capacity: isize) -> PyResult<*mut TextBuf> {
        let mut writer = Box::<TextBuf>::default();
        writer.try_reserve(size(vm, capacity)?).or_raise(vm).map(|()| Box::into_raw(writer))
    }

    pub fn PyUnicodeWriter_Finish(writer: *mut TextBuf) -> Value {
        Box::from_raw(writer).into_value()
    }

    pub fn PyUnicodeWriter_Discard(writer: *mut TextBuf) {
        drop((!writer.is_null()).then(|| Box::from_raw(writer)));
    }

    pub fn PyUnicodeWriter_WriteChar(vm: &Vm, writer: &mut TextBuf, code: u32) -> PyResult<()> {
        PyUnicode_FromOrdinal(vm, code).map(|_| writer.push(code))
    }

    #[alias(PyUnicodeWriter_WriteASCII)]
    pub fn PyUnicodeWriter_WriteUTF8(writer: &mut TextBuf, data: *const u8, length: isize) -> PyResult<()> {
        let length = usize::try_from(length).unwrap_or_else(|_| libc::strlen(data.cast()));
        utf8(items(data, length)).map(|text| writer.push_str(text))
    }

    #[alias(PyUnicodeWriter_WriteUCS4)]
    pub fn PyUnicodeWriter_WriteWideChar(
        vm: &Vm,
        writer: &mut TextBuf,
        data: *const u32,
        length: isize,
    ) -> PyResult<()> {
        PyUnicode_FromWideChar(vm, data, length).map(|text| writer.push_text(text.text()))
    }

    pub fn PyUnicodeWriter_WriteSubstring(
        vm: &Vm,
        writer: &mut TextBuf,
        string: &Str,
        start: isize,
        stop: isize,
    ) -> PyResult<()> {
        PyUnicode_Substring(vm, string, start, stop).map(|text| writer.push_text(text.text()))
    }

    #[variadic(PyUnicodeWriter_Format)]
    pub fn write_formatted(vm: &Vm, writer: &mut TextBuf, template: &CStr, list: &mut VaList) -> PyResult<()> {
        format(vm, template, list).map(|text| writer.push_text(text.text()))
    }
}
