//! The charmap codec, over a table or any Python mapping.

use std::borrow::Cow;

use scoria_builtins_text::codecs::{Everyday, Name, Recovery, run_decoder, run_encoder};
use scoria_object::Buffer;
use scoria_object::prelude::*;
use scoria_text::codecs::{Charmap, Fault, Replacement, ReverseCharmap};

/// The inverse of a decoding table.
#[class(methods(encoding_map))]
struct EncodingMap {
    head: Object,
    #[untraced]
    map: ReverseCharmap,
}

#[methods]
mod encoding_map {
    /// Return the size of the map in bytes.
    #[method]
    fn size(map: &EncodingMap) -> usize {
        size_of::<EncodingMap>() + map.map.size_in_bytes()
    }
}

fn undefined(range: std::ops::Range<usize>) -> Fault {
    Fault { range, reason: "character maps to <undefined>" }
}

fn look_up(vm: &Vm, mapping: &Value, code: u32) -> PyResult<Option<Value>> {
    Ok(vm.get_item(mapping, &code.into_value()).catch(vm, &exc::LookupError)?.filter(|mapped| !mapped.is_none()))
}

/// Appends what `mapping` has for a byte, or returns false.
fn decode_byte(vm: &Vm, mapping: &Value, byte: u8, out: &mut TextBuf) -> PyResult<bool> {
    let Some(mapped) = look_up(vm, mapping, byte.into())? else { return Ok(false) };
    match (mapped.downcast::<Str>(), mapped.as_i64()) {
        (Some(string), _) if string == "\u{fffe}" => return Ok(false),
        (Some(string), _) => out.push_text(string.text()),
        (_, Some(0xfffe)) => return Ok(false),
        (_, Some(code @ 0..0x11_0000)) => out.push(code as u32),
        _ if mapped.is_a::<Int>() => return raise!(vm, TypeError, "character mapping must be in range(0x110000)"),
        _ => return raise!(vm, TypeError, "character mapping must return integer, None or str"),
    }
    Ok(true)
}

/// Appends what `mapping` has for each character until one is missing, and returns how many were not.
fn encode_prefix(vm: &Vm, mapping: &Value, text: Text, out: &mut Vec<u8>) -> PyResult<usize> {
    for (index, code) in text.chars().enumerate() {
        let Some(mapped) = look_up(vm, mapping, code)? else { return Ok(index) };
        match (mapped.downcast::<Bytes>(), mapped.as_i64()) {
            (Some(bytes), _) => out.try_extend(vm, bytes)?,
            (_, Some(byte @ 0..256)) => out.try_push(vm, byte as u8)?,
            _ if mapped.is_a::<Int>() => return raise!(vm, TypeError, "character mapping must be in range(256)"),
            _ => {
                return raise!(
                    vm,
                    TypeError,
                    "character mapping must return integer, bytes or None, not {}",
                    mapped.type_name()
                );
            }
        }
    }
    Ok(text.len())
}

fn encode_with_mapping(vm: &Vm, mapping: &Value, string: &Str, errors: Option<&str>) -> PyResult<Vec<u8>> {
    let (text, mut recovery, mut out, mut at) = (string.text(), Recovery::new(vm, errors), Vec::new(), 0);
    loop {
        at += encode_prefix(vm, mapping, text.slice_from(at), &mut out)?;
        if at == text.len() {
            return Ok(out);
        }
        let mut fault = undefined(at..at + 1);
        while fault.range.end < text.len() && look_up(vm, mapping, text.get(fault.range.end))?.is_none() {
            fault.range.end += 1;
        }
        let replacement;
        (replacement, at) = recovery.encoding("charmap", string, &fault)?;
        match replacement {
            Replacement::Bytes(bytes) => out.try_extend(vm, &bytes)?,
            Replacement::Text(text) if encode_prefix(vm, mapping, text.as_text(), &mut out)? == text.len() => {}
            Replacement::Text(_) => return recovery.give_up("charmap", string, &fault),
        }
    }
}

#[methods]
pub mod functions {
    /// Return the map that encodes what a table of 256 characters decodes.
    #[function("(map, /)")]
    fn charmap_build(vm: &Vm, table: Text) -> PyResult<Ref<EncodingMap>> {
        if table.is_empty() {
            return raise!(vm, TypeError, "bad argument type for built-in operation");
        }
        Ok(EncodingMap { head: Object::NEW, map: ReverseCharmap::new(table) }.create())
    }

    #[function("(data, errors=None, mapping=None, /)")]
    fn charmap_decode(
        vm: &Vm,
        data: Buffer,
        errors: Option<Name>,
        mapping: Option<&Value>,
    ) -> PyResult<(Ref<Str>, usize)> {
        let errors = errors.map(|name| name.0);
        let Some(mapping) = mapping else { return Everyday::Latin1.decode(vm, &data, errors, true) };
        if let Some(table) = mapping.downcast_exact::<Str>() {
            return Ok((run_decoder(vm, &mut Charmap(table.text()), &data, errors, true)?.0, data.len()));
        }
        let (mut input, mut recovery, mut out, mut at) =
            (Cow::Borrowed(&*data), Recovery::new(vm, errors), TextBuf::new(), 0);
        while let Some(&byte) = input.get(at) {
            let is_defined = decode_byte(vm, mapping, byte, &mut out)?;
            at = if is_defined {
                at + 1
            } else {
                recovery.decoding("charmap", &mut input, &undefined(at..at + 1), &mut out)?
            };
        }
        Ok((Str::try_from_buf(vm, &out)?, data.len()))
    }

    #[function("(str, errors=None, mapping=None, /)")]
    fn charmap_encode(
        vm: &Vm,
        string: &Str,
        errors: Option<Name>,
        mapping: Option<&Value>,
    ) -> PyResult<(Vec<u8>, usize)> {
        let errors = errors.map(|name| name.0);
        vm.ensure_room(string.len())?;
        let bytes = match (mapping, mapping.and_then(Value::downcast::<EncodingMap>)) {
            (_, Some(map)) => run_encoder(vm, &map.map, string, errors, Vec::new())?,
            (Some(mapping), _) => encode_with_mapping(vm, mapping, string, errors)?,
            (None, _) => Everyday::Latin1.encode(vm, string, errors)?.into_owned(),
        };
        Ok((bytes, string.len()))
    }
}
