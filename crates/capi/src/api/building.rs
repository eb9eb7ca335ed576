//! The formats of `Py_BuildValue`.

use super::strings::exported::PyUnicode_FromWideChar;
use crate::calling::{call_c, failure};
use crate::prelude::*;

struct Builder<'a> {
    vm: &'a Vm,
    rest: &'a [u8],
    list: &'a mut VaList,
    /// The first failure. Building goes on after it, so that every stolen reference is released.
    error: Option<Ref<BaseException>>,
}

impl Builder<'_> {
    fn skip(&mut self, mark: u8) -> bool {
        self.rest.first() == Some(&mark) && self.rest.split_off_first().is_some()
    }

    unsafe fn values_until(&mut self, end: Option<u8>) -> Vec<Value> {
        let mut values = Vec::new();
        loop {
            let value = match self.rest.split_off_first().copied() {
                letter if letter == end => return values,
                Some(b' ' | b'\t' | b',' | b':') => continue,
                Some(letter) => self.value(letter),
                None => raise!(self.vm, SystemError, "unmatched paren in format"),
            };
            match value {
                Ok(value) => values.push(value),
                Err(Raised) => _ = self.error.get_or_insert(self.vm.take_error()),
            }
            if self.rest.is_empty() && self.error.is_some() {
                return values;
            }
        }
    }

    /// A pointer, and the length that follows it if the format has one.
    unsafe fn string(&mut self) -> Option<(*const u8, isize)> {
        let (data, length) = (self.list.pointer::<u8>(), if self.skip(b'#') { self.list.word() as isize } else { -1 });
        (!data.is_null()).then_some((data, length))
    }

    unsafe fn value(&mut self, letter: u8) -> PyResult {
        let (vm, bytes) = (self.vm, |(data, length): (*const u8, isize)| {
            items(data, length.try_into().unwrap_or_else(|_| libc::strlen(data.cast())))
        });
        Ok(match letter {
            b'(' => Tuple::from_vec(self.values_until(Some(b')'))).into(),
            b'[' => self.values_until(Some(b']')).into_value(),
            b'{' => {
                let (dict, parts) = (Dict::new(), self.values_until(Some(b'}')));
                parts.chunks_exact(2).try_for_each(|pair| dict.set(vm, &pair[0], pair[1].clone()))?;
                dict.into()
            }
            b'b' | b'B' | b'h' | b'i' => self.list.int().into_value(),
            b'H' | b'I' => (self.list.word() as u32).into_value(),
            b'l' | b'L' | b'n' => Value::int(self.list.word() as i64),
            b'k' | b'K' => self.list.word().into_value(),
            b'p' => Value::bool(self.list.int() != 0),
            b'f' | b'd' => Value::float(self.list.float()),
            b'D' => self
                .list
                .pointer::<[f64; 2]>()
                .as_ref()
                .map(|&[re, im]| scoria_numeric::Complex { re, im })
                .into_value(),
            b'c' => [self.list.int() as u8].as_slice().into_value(),
            b'C' => super::strings::exported::PyUnicode_FromOrdinal(vm, self.list.int() as u32)?.into(),
            b's' | b'z' | b'U' => self.string().map(bytes).map(utf8).transpose()?.into_value(),
            b'y' => self.string().map(bytes).into_value(),
            b'u' => self
                .string()
                .map(|(data, length)| PyUnicode_FromWideChar(vm, data.cast(), length))
                .transpose()?
                .into_value(),
            b'O' | b'S' | b'N' if self.skip(b'&') => {
                let (convert, argument) = (self.list.word() as usize, self.list.word());
                call_c!(convert; argument => Option<Value>).ok_or_else(|| failure(vm))?
            }
            b'O' | b'S' => self.list.object().ok_or_else(|| failure(vm))?.to_value(),
            b'N' => Value::from_word(self.list.object().ok_or_else(|| failure(vm))?.word()),
            _ => return raise!(vm, SystemError, "bad format char passed to Py_BuildValue"),
        })
    }
}

/// One value for each unit at the top of the format.
pub unsafe fn build_values(vm: &Vm, format: &CStr, list: &mut VaList) -> PyResult<Vec<Value>> {
    let mut builder = Builder { vm, rest: format.to_bytes(), list, error: None };
    let values = builder.values_until(None);
    builder.error.map_or(Ok(values), |error| Err(vm.restore_error(error)))
}

#[exports]
mod exported {
    #[alias(_Py_VaBuildValue_SizeT)]
    #[variadic(Py_BuildValue, _Py_BuildValue_SizeT)]
    pub fn Py_VaBuildValue(vm: &Vm, format: &CStr, list: &mut VaList) -> PyResult {
        let mut values = build_values(vm, format, &mut list.clone())?;
        Ok(if values.len() < 2 { values.pop().unwrap_or_default() } else { Tuple::from_vec(values).into() })
    }
}
