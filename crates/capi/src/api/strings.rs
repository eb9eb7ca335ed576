//! Strings.

use scoria_text::unicode;

use super::family;
use super::memory::exported::PyMem_Malloc;
use crate::prelude::*;

family! { (code: u32) -> bool, |test| Ok(test(code));
    _PyUnicode_IsWhitespace = unicode::is_space, _PyUnicode_IsAlpha = unicode::is_alpha,
    _PyUnicode_IsDecimalDigit = unicode::is_decimal, _PyUnicode_IsDigit = unicode::is_digit,
    _PyUnicode_IsNumeric = unicode::is_numeric, _PyUnicode_IsLowercase = unicode::is_lower,
    _PyUnicode_IsUppercase = unicode::is_upper, _PyUnicode_IsTitlecase = unicode::is_title,
    _PyUnicode_IsPrintable = unicode::is_printable, _PyUnicode_IsLinebreak = unicode::is_line_break,
}

family! { (code: u32) -> u32, |map| Ok(map(code));
    _PyUnicode_ToLowercase = unicode::to_lower, _PyUnicode_ToUppercase = unicode::to_upper,
    _PyUnicode_ToTitlecase = unicode::to_title,
}

family! { (code: u32) -> c_int, |value| Ok(value(code).map_or(-1, |digit| digit as c_int));
    _PyUnicode_ToDecimalDigit = unicode::decimal_value, _PyUnicode_ToDigit = unicode::digit_value,
}

family! { (vm: &Vm, string: &Str, other: Obj) -> Value, |name| method_of(vm, string, name, &[other.to_value()]);
    PyUnicode_Partition = intern!("partition"), PyUnicode_RPartition = intern!("rpartition"),
    PyUnicode_Format = intern!("__mod__"), PyUnicode_Translate = intern!("translate"),
}

family! { (vm: &Vm, string: &Str, separator: Option<Obj>, most: isize) -> Value, |name| method_of(vm, string, name, &tuple![separator, most]);
    PyUnicode_Split = intern!("split"), PyUnicode_RSplit = intern!("rsplit"),
}

/// The result of a search, for which -1 is an answer.
pub struct Position(isize);

impl IntoC for Position {
    type Raw = isize;
    const ERROR: isize = -2;

    fn into_c(self) -> isize {
        self.0
    }
}

fn search(vm: &Vm, string: &Str, name: &Str, part: Value, start: isize, stop: isize) -> PyResult<isize> {
    vm.to_index(&method_of(vm, string, name, &[part, start.into_value(), stop.into_value()])?, &exc::OverflowError)
}

/// Writes the code points, and then a zero if there is room.
unsafe fn write_wide(string: &Str, target: *mut u32, room: usize) -> *mut u32 {
    string.text().chars().chain([0]).take(room).enumerate().for_each(|(index, code)| target.add(index).write(code));
    target
}

fn from_wide(vm: &Vm, codes: &[u32]) -> PyResult<Ref<Str>> {
    match codes.iter().find(|&&code| code > u32::from(char::MAX)) {
        Some(code) => raise!(vm, ValueError, "character U+{code:x} is not in range [U+0000; U+10ffff]"),
        None => Ok(Str::from_text(Text::Ucs4(codes))),
    }
}

#[exports]
pub mod exported {
    pub fn PyUnicode_New(vm: &Vm, length: isize, widest: u32) -> PyResult<Ref<Str>> {
        Str::unfilled(size(vm, length)?, widest).ok_or_else(|| vm.memory_error())
    }

    pub fn PyUnicode_FromString(text: &str) -> Ref<Str> {
        Str::new(text)
    }

    pub fn PyUnicode_FromStringAndSize(vm: &Vm, data: *const u8, length: isize) -> PyResult<Ref<Str>> {
        utf8(items(data, size(vm, length)?)).map(Str::new)
    }

    pub fn PyUnicode_FromKindAndData(vm: &Vm, width: c_int, data: *const u8, length: isize) -> PyResult<Ref<Str>> {
        match (width, size(vm, length)?) {
            (1, length) => Ok(Str::from_text(Text::Latin1(items(data, length)))),
            (2, length) => Ok(Str::from_text(Text::Ucs2(items(data.cast(), length)))),
            (4, length) => from_wide(vm, items(data.cast(), length)),
            _ => raise!(vm, SystemError, "invalid kind"),
        }
    }

    pub fn PyUnicode_FromWideChar(vm: &Vm, data: *const u32, length: isize) -> PyResult<Ref<Str>> {
        from_wide(vm, items(data, usize::try_from(length).unwrap_or_else(|_| libc::wcslen(data.cast()))))
    }

    pub fn PyUnicode_FromOrdinal(vm: &Vm, code: u32) -> PyResult<Ref<Str>> {
        if code <= char::MAX.into() {
            Ok(Str::from_char(code))
        } else {
            raise!(vm, ValueError, "chr() arg not in range(0x110000)")
        }
    }

    pub fn PyUnicode_FromObject(string: &Str) -> Ref<Str> {
        string.to_exact()
    }

    pub fn PyUnicode_InternFromString(text: &str) -> Ref<Str> {
        Str::intern(text)
    }

    #[alias(PyUnicode_InternImmortal)]
    pub fn PyUnicode_InternInPlace(place: &mut Value) {
        if let Some(string) = place.downcast_exact::<Str>() {
            *place = string.interned().into();
        }
    }

    #[alias(PyUnicode_GetSize)]
    pub fn PyUnicode_GetLength(string: &Str) -> usize {
        string.len()
    }

    pub fn PyUnicode_DATA(string: &Str) -> *mut u8 {
        string.data()
    }

    pub fn PyUnicode_KIND(string: &Str) -> c_int {
        string.text().width() as c_int
    }

    pub fn PyUnicode_AsUTF8AndSize(vm: &Vm, string: &Str, length: Option<&mut isize>) -> PyResult<*const u8> {
        let text = string.to_str(vm);
        length.into_iter().for_each(|length| *length = text.as_ref().map_or(-1, |text| text.len() as isize));
        text.map(str::as_ptr)
    }

    pub fn PyUnicode_AsUTF8(vm: &Vm, string: &Str) -> PyResult<*const u8> {
        PyUnicode_AsUTF8AndSize(vm, string, None)
    }

    pub fn PyUnicode_AsUCS4(
        vm: &Vm,
        string: &Str,
        target: *mut u32,
        room: usize,
        terminates: bool,
    ) -> PyResult<*mut u32> {
        let needed = string.len() + usize::from(terminates);
        if room < needed {
            raise!(vm, SystemError, "string is longer than the buffer")
        } else {
            Ok(write_wide(string, target, needed))
        }
    }

    pub fn PyUnicode_AsUCS4Copy(vm: &Vm, string: &Str) -> PyResult<*mut u32> {
        let copy = PyMem_Malloc(4 * (string.len() + 1));
        if copy.is_null() { Err(vm.memory_error()) } else { Ok(write_wide(string, copy.cast(), usize::MAX)) }
    }

    pub fn PyUnicode_AsWideChar(string: &Str, target: *mut u32, room: usize) -> usize {
        if target.is_null() {
            return string.len() + 1;
        }
        write_wide(string, target, room);
        string.len().min(room)
    }

    pub fn PyUnicode_AsWideCharString(vm: &Vm, string: &Str, length: Option<&mut usize>) -> PyResult<*mut u32> {
        match length {
            Some(length) => *length = string.len(),
            None if string.text().chars().any(|code| code == 0) => {
                return raise!(vm, ValueError, "embedded null character");
            }
            None => {}
        }
        PyUnicode_AsUCS4Copy(vm, string)
    }

    pub fn PyUnicode_ReadChar(vm: &Vm, string: &Str, index: usize) -> PyResult<u32> {
        string.text().try_get(index).ok_or_else(|| vm.error(&exc::IndexError, "string index out of range"))
    }

    fn write(vm: &Vm, string: &Str, start: usize, text: Text<'_>) -> PyResult<usize> {
        if start > string.len() || text.len() > string.len() - start {
            return raise!(vm, IndexError, "string index out of range");
        }
        if text.char_bound() > string.char_bound() {
            return raise!(vm, ValueError, "character out of range");
        }
        string.overwrite(start, text);
        Ok(text.len())
    }

    pub fn PyUnicode_WriteChar(vm: &Vm, string: &Str, index: usize, code: u32) -> PyResult<()> {
        write(vm, string, index, Text::Ucs4(&[code])).map(drop)
    }

    pub fn PyUnicode_Fill(vm: &Vm, string: &Str, start: usize, count: usize, code: u32) -> PyResult<usize> {
        write(vm, string, start, Text::Ucs4(&vec![code; count.min(string.len().saturating_sub(start))]))
    }

    #[alias(_PyUnicode_FastCopyCharacters)]
    pub fn PyUnicode_CopyCharacters(
        vm: &Vm,
        target: &Str,
        at: usize,
        source: &Str,
        start: usize,
        count: usize,
    ) -> PyResult<usize> {
        let start = start.min(source.len());
        write(vm, target, at, source.text().slice(start..start + count.min(source.len() - start)))
    }

    pub fn PyUnicode_Resize(vm: &Vm, place: &mut Ref<Str>, length: isize) -> PyResult<()> {
        Str::resize(vm, place, size(vm, length)?)
    }

    pub fn PyUnicode_Substring(vm: &Vm, string: &Str, start: isize, stop: isize) -> PyResult<Ref<Str>> {
        if start < 0 || stop < 0 {
            return raise!(vm, IndexError, "string index out of range");
        }
        let stop = string.len().min(stop as usize);
        Ok(string.substring(stop.min(start as usize)..stop))
    }

    pub fn PyUnicode_Concat(vm: &Vm, left: &Str, right: Obj) -> PyResult<Ref<Str>> {
        let refuse = || raise!(vm, TypeError, "can only concatenate str (not \"{}\") to str", right.type_name());
        right.downcast().map_or_else(refuse, |right| Str::concat(vm, [left, right].into_iter()))
    }

    pub fn PyUnicode_Append(vm: &Vm, place: &mut Option<Value>, tail: Option<Obj>) {
        let append = |head: Value, tail: Obj| match head.into_ref::<Str>().ok().zip(tail.downcast()) {
            Some((mut head, tail)) => Str::append(vm, &mut head, tail).map(|()| head.into()),
            None => bad_call(vm),
        };
        *place = place.take().zip(tail).and_then(|(head, tail)| append(head, tail).ok());
    }

    pub fn PyUnicode_AppendAndDel(vm: &Vm, place: &mut Option<Value>, tail: Option<Value>) {
        PyUnicode_Append(vm, place, tail.as_ref().map(|tail| Obj::from_word(tail.word())));
    }

    pub fn PyUnicode_Join(vm: &Vm, separator: Option<&Str>, parts: Obj) -> PyResult {
        method_of(vm, separator.unwrap_or(Str::latin1_char(b' ')), intern!("join"), &[parts.to_value()])
    }

    pub fn PyUnicode_Splitlines(vm: &Vm, string: &Str, keeps_ends: bool) -> PyResult {
        method_of(vm, string, intern!("splitlines"), &[Value::bool(keeps_ends)])
    }

    pub fn PyUnicode_Replace(vm: &Vm, string: &Str, old: Obj, new: Obj, most: isize) -> PyResult {
        method_of(vm, string, intern!("replace"), &[old.to_value(), new.to_value(), most.into_value()])
    }

    pub fn PyUnicode_Contains(vm: &Vm, string: &Str, part: Obj) -> PyResult<bool> {
        Str::class().slot(slots::CONTAINS).map_or(Ok(false), |contains| contains(vm, &string.as_value(), &part))
    }

    pub fn PyUnicode_Count(vm: &Vm, string: &Str, part: Obj, start: isize, stop: isize) -> PyResult<isize> {
        search(vm, string, intern!("count"), part.to_value(), start, stop)
    }

    pub fn PyUnicode_Tailmatch(
        vm: &Vm,
        string: &Str,
        part: &Str,
        start: isize,
        stop: isize,
        direction: c_int,
    ) -> PyResult<isize> {
        search(
            vm,
            string,
            if direction > 0 { intern!("endswith") } else { intern!("startswith") },
            part.to_value(),
            start,
            stop,
        )
    }

    pub fn PyUnicode_Find(
        vm: &Vm,
        string: &Str,
        part: &Str,
        start: isize,
        stop: isize,
        direction: c_int,
    ) -> PyResult<Position> {
        search(vm, string, if direction > 0 { intern!("find") } else { intern!("rfind") }, part.to_value(), start, stop)
            .map(Position)
    }

    pub fn PyUnicode_FindChar(
        vm: &Vm,
        string: &Str,
        code: u32,
        start: isize,
        stop: isize,
        direction: c_int,
    ) -> PyResult<Position> {
        PyUnicode_Find(vm, string, &Str::from_char(code), start, stop, direction)
    }

    pub fn PyUnicode_Compare(left: &Str, right: &Str) -> c_int {
        left.text().cmp(&right.text()) as c_int
    }

    pub fn PyUnicode_CompareWithASCIIString(left: &Str, right: &CStr) -> c_int {
        left.text().cmp(&Text::Latin1(right.to_bytes())) as c_int
    }

    #[alias(_PyUnicode_Equal)]
    pub fn PyUnicode_Equal(left: &Str, right: &Str) -> bool {
        left == right
    }

    pub fn PyUnicode_EqualToUTF8AndSize(string: &Str, data: *const u8, length: usize) -> bool {
        string.as_str().is_some_and(|text| text.as_bytes() == items(data, length))
    }

    #[alias(_PyUnicode_EqualToASCIIString)]
    pub fn PyUnicode_EqualToUTF8(string: &Str, text: &CStr) -> bool {
        PyUnicode_EqualToUTF8AndSize(string, text.as_ptr().cast(), text.count_bytes())
    }

    pub fn PyUnicode_IsIdentifier(string: &Str) -> bool {
        unicode::is_identifier(string.text())
    }
}
