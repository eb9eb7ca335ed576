//! Encoding and decoding.

use scoria_builtins_text::codecs::{Everyday, decode, encode, fs_decode, fs_encode, fspath};
use scoria_object::Buffer;

use super::family;
use crate::prelude::*;

family! { (vm: &Vm, data: *const u8, length: usize, errors: Option<&str>) -> Ref<Str>, |name| decode(vm, items(data, length), name, errors);
    PyUnicode_DecodeUTF8 = "utf-8", PyUnicode_DecodeASCII = "ascii", PyUnicode_DecodeLatin1 = "latin-1",
    PyUnicode_DecodeUTF7 = "utf-7", PyUnicode_DecodeUnicodeEscape = "unicode_escape",
    PyUnicode_DecodeRawUnicodeEscape = "raw_unicode_escape", PyUnicode_DecodeLocaleAndSize = "utf-8",
}

family! { (vm: &Vm, string: &Str) -> Ref<Bytes>, |name| encode(vm, string, name, None);
    PyUnicode_AsUTF8String = "utf-8", PyUnicode_AsASCIIString = "ascii", PyUnicode_AsLatin1String = "latin-1",
    PyUnicode_AsUTF16String = "utf-16", PyUnicode_AsUTF32String = "utf-32",
    PyUnicode_AsUnicodeEscapeString = "unicode_escape", PyUnicode_AsRawUnicodeEscapeString = "raw_unicode_escape",
}

family! { (vm: &Vm, data: *const u8, length: usize, errors: Option<&str>, order: Option<&mut c_int>) -> Value,
    |name| decode_wide(vm, name, items(data, length), errors, order, None);
    PyUnicode_DecodeUTF16 = "utf_16_ex_decode", PyUnicode_DecodeUTF32 = "utf_32_ex_decode",
}

family! { (vm: &Vm, data: *const u8, length: usize, errors: Option<&str>, order: Option<&mut c_int>, used: Option<&mut usize>) -> Value,
    |name| decode_wide(vm, name, items(data, length), errors, order, used);
    PyUnicode_DecodeUTF16Stateful = "utf_16_ex_decode", PyUnicode_DecodeUTF32Stateful = "utf_32_ex_decode",
}

family! { (vm: &Vm, object: Obj, encoding: Option<&str>, errors: Option<&str>) -> Value,
    |name| call_in(vm, "_codecs", name, &tuple![object, encoding.unwrap_or("utf-8"), errors.unwrap_or("strict")]);
    PyCodec_Encode = "encode", PyCodec_Decode = "decode", PyUnicode_AsEncodedObject = "encode",
    PyUnicode_AsEncodedUnicode = "encode", PyUnicode_AsDecodedObject = "decode", PyUnicode_AsDecodedUnicode = "decode",
}

family! { (vm: &Vm, encoding: &str) -> Value, |name| call_in(vm, "codecs", name, &tuple![encoding]);
    PyCodec_Encoder = "getencoder", PyCodec_Decoder = "getdecoder",
}

family! { (vm: &Vm, encoding: &str, errors: Option<&str>) -> Value,
    |name| vm.call(&call_in(vm, "codecs", name, &tuple![encoding])?, &tuple![errors.unwrap_or("strict")]);
    PyCodec_IncrementalEncoder = "getincrementalencoder", PyCodec_IncrementalDecoder = "getincrementaldecoder",
}

family! { (vm: &Vm, encoding: &str, stream: Obj, errors: Option<&str>) -> Value,
    |name| vm.call(&call_in(vm, "codecs", name, &tuple![encoding])?, &tuple![stream, errors.unwrap_or("strict")]);
    PyCodec_StreamReader = "getreader", PyCodec_StreamWriter = "getwriter",
}

family! { (vm: &Vm, error: Obj) -> Value, |name| vm.call_one(&call_in(vm, "_codecs", "lookup_error", &tuple![name])?, &error);
    PyCodec_StrictErrors = "strict", PyCodec_IgnoreErrors = "ignore", PyCodec_ReplaceErrors = "replace",
    PyCodec_XMLCharRefReplaceErrors = "xmlcharrefreplace", PyCodec_BackslashReplaceErrors = "backslashreplace",
    PyCodec_NameReplaceErrors = "namereplace",
}

family! { (vm: &Vm, search: Obj) -> (), |name| call_in(vm, "_codecs", name, &tuple![search]).map(drop);
    PyCodec_Register = "register", PyCodec_Unregister = "unregister",
}

/// The parts of what a function of `_codecs` returns.
fn run_codec(vm: &Vm, name: &str, arguments: &[Value]) -> PyResult<Ref<Tuple>> {
    Tuple::from_iterable(vm, &call_in(vm, "_codecs", name, arguments)?)
}

fn decode_wide(
    vm: &Vm,
    name: &str,
    input: &[u8],
    errors: Option<&str>,
    order: Option<&mut c_int>,
    used: Option<&mut usize>,
) -> PyResult {
    let parts = run_codec(vm, name, &tuple![input, errors, order.as_deref().copied().unwrap_or(0), used.is_none()])?;
    used.into_iter().for_each(|used| *used = parts[1].as_i64().unwrap_or(0) as usize);
    order.into_iter().for_each(|order| *order = parts[2].as_i64().unwrap_or(0) as c_int);
    Ok(parts[0].clone())
}

/// A converter's answer that asks to be called again, with no object, if the parsing fails later.
const WANTS_CLEANUP: PyResult<Converted> = Ok(Converted(0x2_0000));

#[exports]
mod exported {
    pub fn PyUnicode_Decode(
        vm: &Vm,
        data: *const u8,
        length: usize,
        encoding: Option<&str>,
        errors: Option<&str>,
    ) -> PyResult<Ref<Str>> {
        decode(vm, items(data, length), encoding.unwrap_or("utf-8"), errors)
    }

    pub fn PyUnicode_DecodeUTF8Stateful(
        vm: &Vm,
        data: *const u8,
        length: usize,
        errors: Option<&str>,
        used: Option<&mut usize>,
    ) -> PyResult<Ref<Str>> {
        let (text, count) = Everyday::Utf8.decode(vm, items(data, length), errors, used.is_none())?;
        used.into_iter().for_each(|used| *used = count);
        Ok(text)
    }

    pub fn PyUnicode_DecodeUTF7Stateful(
        vm: &Vm,
        data: *const u8,
        length: usize,
        errors: Option<&str>,
        used: Option<&mut usize>,
    ) -> PyResult {
        let parts = run_codec(vm, "utf_7_decode", &tuple![items(data, length), errors, used.is_none()])?;
        used.into_iter().for_each(|used| *used = parts[1].as_i64().unwrap_or(0) as usize);
        Ok(parts[0].clone())
    }

    pub fn PyUnicode_DecodeCharmap(
        vm: &Vm,
        data: *const u8,
        length: usize,
        table: Option<Obj>,
        errors: Option<&str>,
    ) -> PyResult {
        Ok(run_codec(vm, "charmap_decode", &tuple![items(data, length), errors, table])?[0].clone())
    }

    pub fn PyUnicode_AsCharmapString(vm: &Vm, string: Obj, table: Obj) -> PyResult {
        Ok(run_codec(vm, "charmap_encode", &tuple![string, (), table])?[0].clone())
    }

    pub fn PyUnicode_BuildEncodingMap(vm: &Vm, table: Obj) -> PyResult {
        call_in(vm, "_codecs", "charmap_build", &tuple![table])
    }

    pub fn PyUnicode_FromEncodedObject(
        vm: &Vm,
        object: Obj,
        encoding: Option<&str>,
        errors: Option<&str>,
    ) -> PyResult<Ref<Str>> {
        match Buffer::try_new(vm, &object)? {
            _ if object.is_a::<Str>() => raise!(vm, TypeError, "decoding str is not supported"),
            Some(bytes) => decode(vm, &bytes, encoding.unwrap_or("utf-8"), errors),
            None => raise!(vm, TypeError, "decoding to str: need a bytes-like object, {} found", object.type_name()),
        }
    }

    pub fn PyUnicode_AsEncodedString(
        vm: &Vm,
        string: &Str,
        encoding: Option<&str>,
        errors: Option<&str>,
    ) -> PyResult<Ref<Bytes>> {
        encode(vm, string, encoding.unwrap_or("utf-8"), errors)
    }

    pub fn PyUnicode_GetDefaultEncoding() -> *const c_char {
        c"utf-8".as_ptr()
    }

    pub fn PyUnicode_DecodeLocale(vm: &Vm, text: &CStr, errors: Option<&str>) -> PyResult<Ref<Str>> {
        decode(vm, text.to_bytes(), "utf-8", errors)
    }

    pub fn PyUnicode_EncodeLocale(vm: &Vm, string: &Str, errors: Option<&str>) -> PyResult<Ref<Bytes>> {
        encode(vm, string, "utf-8", errors)
    }

    pub fn PyUnicode_DecodeFSDefault(text: &CStr) -> Ref<Str> {
        fs_decode(text.to_bytes())
    }

    pub fn PyUnicode_DecodeFSDefaultAndSize(data: *const u8, length: usize) -> Ref<Str> {
        fs_decode(items(data, length))
    }

    pub fn PyUnicode_EncodeFSDefault(vm: &Vm, string: &Str) -> PyResult<Ref<Bytes>> {
        Ok(Bytes::new(&fs_encode(vm, string)?))
    }

    pub fn PyOS_FSPath(vm: &Vm, path: Obj) -> PyResult {
        fspath(vm, &path)
    }

    fn convert_path(vm: &Vm, path: Option<Obj>, result: &mut Ptr, make: fn(&[u8]) -> Value) -> PyResult<Converted> {
        match path {
            Some(path) => *result = give(make(scoria_builtins_text::codecs::fs_c_string(vm, &path)?.to_bytes())),
            None => drop(std::mem::transmute::<Ptr, Option<Value>>(std::mem::take(result))),
        }
        WANTS_CLEANUP
    }

    pub fn PyUnicode_FSConverter(vm: &Vm, path: Option<Obj>, result: &mut Ptr) -> PyResult<Converted> {
        convert_path(vm, path, result, |path| Bytes::new(path).into())
    }

    pub fn PyUnicode_FSDecoder(vm: &Vm, path: Option<Obj>, result: &mut Ptr) -> PyResult<Converted> {
        convert_path(vm, path, result, |path| fs_decode(path).into())
    }

    pub fn PyCodec_KnownEncoding(vm: &Vm, encoding: &str) -> bool {
        vm.run_aside(|| call_in(vm, "_codecs", "lookup", &tuple![encoding]).is_ok())
    }

    pub fn PyCodec_LookupError(vm: &Vm, name: Option<&str>) -> PyResult {
        call_in(vm, "_codecs", "lookup_error", &tuple![name.unwrap_or("strict")])
    }

    pub fn PyCodec_RegisterError(vm: &Vm, name: &str, handler: Obj) -> PyResult<()> {
        call_in(vm, "_codecs", "register_error", &tuple![name, handler]).map(drop)
    }
}
