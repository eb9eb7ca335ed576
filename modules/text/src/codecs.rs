//! `_codecs`: the registry and the built-in codecs, as the `codecs` and `encodings` modules call them.

use scoria_builtins_text::codecs::registry::{self, Direction, registry};
use scoria_builtins_text::codecs::{Everyday, Name, encode_wide, run_decoder, run_encoder};
use scoria_object::Buffer;
use scoria_object::prelude::*;
use scoria_text::codecs::ByteOrder::{self, Big, Little};
use scoria_text::codecs::{BadEscape, UnicodeEscape, Utf7, Wide, decode_bytes_escapes};
use scoria_text::{Flavor, repr};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_codecs",
    doc: "The codec registry and the built-in codecs. Use them through the `codecs` module.",
    tables: &[&functions::TABLE, &conversions::TABLE, &wide::TABLE, &crate::charmap::functions::TABLE],
    ..ModuleDef::EMPTY
};

type Encoded = (Ref<Bytes>, usize);
type Decoded = (Ref<Str>, usize);

fn handler<'a>(errors: Option<Name<'a>>) -> Option<&'a str> {
    errors.map(|name| name.0)
}

/// The bytes of a bytes-like object, or the UTF-8 of a string.
pub fn text_or_bytes(vm: &Vm, data: &Value) -> PyResult<Buffer> {
    match data.downcast::<Str>() {
        Some(string) => Buffer::new(vm, &string.to_str(vm)?.as_bytes().try_into_value(vm)?),
        None => Buffer::new(vm, data),
    }
}

fn encode_everyday(vm: &Vm, encoding: Everyday, string: &Str, errors: Option<Name>) -> PyResult<Encoded> {
    Ok((Bytes::try_new(vm, &encoding.encode(vm, string, handler(errors))?)?, string.len()))
}

fn encode_with(
    vm: &Vm,
    encoder: &dyn scoria_text::codecs::Encoder,
    string: &Str,
    errors: Option<Name>,
) -> PyResult<Encoded> {
    Ok((Bytes::try_new(vm, &run_encoder(vm, encoder, string, handler(errors), Vec::new())?)?, string.len()))
}

fn byte_order(number: i32) -> Option<ByteOrder> {
    (number != 0).then_some(if number < 0 { Little } else { Big })
}

/// `prefix` is that of the literal which the escape would be in.
fn warn_about_escape(vm: &Vm, escape: Option<BadEscape>, prefix: &str) -> PyResult<()> {
    let (spelling, kind) = match escape {
        Some(BadEscape::Unknown(letter)) => (char::from(letter).to_string(), ""),
        Some(BadEscape::Octal(code)) => (format!("{code:o}"), "octal "),
        None => return Ok(()),
    };
    let message = format!(
        "{prefix}\"\\{spelling}\" is an invalid {kind}escape sequence. Such sequences will not work in the future. "
    );
    vm.warn(&exc::DeprecationWarning, message, 1)
}

#[methods]
mod functions {
    /// Add a function that takes an encoding's name and returns its CodecInfo or None.
    #[function("(search_function, /)")]
    fn register(vm: &Vm, search: Value) -> PyResult<()> {
        if !search.is_callable() {
            return raise!(vm, TypeError, "argument must be callable");
        }
        // The standard search function goes first. If this call is its registration, the import returns at once.
        registry::register_standard_search(vm)?;
        registry().search_path.append(vm, search)
    }

    /// Remove a search function, if it is registered, and forget what was found so far.
    #[function("(search_function, /)")]
    fn unregister(search: &Value) {
        if let Some(index) = registry().search_path.iter().position(|other| other.is(search)) {
            registry().cache.clear();
            registry().search_path.remove(index);
        }
    }

    /// Return the CodecInfo of an encoding.
    #[function("(encoding, /)")]
    fn lookup(vm: &Vm, encoding: Name) -> PyResult<Ref<Tuple>> {
        registry::lookup(vm, encoding.0)
    }

    /// Encode an object with any registered codec.
    #[function("(obj, encoding='utf-8', errors='strict')")]
    fn encode(vm: &Vm, object: &Value, encoding: Option<Name>, errors: Option<Name>) -> PyResult {
        let encoding = Name::or_utf8(encoding);
        registry::apply(vm, &*registry::lookup(vm, encoding)?, Direction::Encode, object, encoding, handler(errors))
    }

    /// Decode an object with any registered codec.
    #[function("(obj, encoding='utf-8', errors='strict')")]
    fn decode(vm: &Vm, object: &Value, encoding: Option<Name>, errors: Option<Name>) -> PyResult {
        let encoding = Name::or_utf8(encoding);
        registry::apply(vm, &*registry::lookup(vm, encoding)?, Direction::Decode, object, encoding, handler(errors))
    }

    /// Name a function that takes a Unicode error and returns a replacement and the position to resume at.
    #[function("(errors, handler, /)")]
    fn register_error(vm: &Vm, name: Name, handler: Value) -> PyResult<()> {
        if !handler.is_callable() {
            return raise!(vm, TypeError, "handler must be callable");
        }
        registry().error_handlers.define(name.0, handler);
        Ok(())
    }

    /// Remove an error handler, and return whether there was one.
    #[function("(errors, /)")]
    fn _unregister_error(vm: &Vm, name: Name) -> PyResult<bool> {
        if registry::is_standard_handler(name.0) {
            return raise!(vm, ValueError, "cannot un-register built-in error handler '{}'", name.0);
        }
        Ok(registry().error_handlers.remove_str(&Str::intern(name.0)).is_some())
    }

    /// Return the error handler that has this name.
    #[function("(name, /)")]
    fn lookup_error(vm: &Vm, name: Name) -> PyResult {
        registry::lookup_error(vm, name.0)
    }
}

#[methods]
mod conversions {
    #[function("(str, errors=None, /)")]
    fn utf_8_encode(vm: &Vm, string: &Str, errors: Option<Name>) -> PyResult<Encoded> {
        encode_everyday(vm, Everyday::Utf8, string, errors)
    }

    #[function("(data, errors=None, final=False, /)")]
    fn utf_8_decode(vm: &Vm, data: Buffer, errors: Option<Name>, last: bool) -> PyResult<Decoded> {
        Everyday::Utf8.decode(vm, &data, handler(errors), last)
    }

    #[function("(str, errors=None, /)")]
    fn ascii_encode(vm: &Vm, string: &Str, errors: Option<Name>) -> PyResult<Encoded> {
        encode_everyday(vm, Everyday::Ascii, string, errors)
    }

    #[function("(data, errors=None, /)")]
    fn ascii_decode(vm: &Vm, data: Buffer, errors: Option<Name>) -> PyResult<Decoded> {
        Everyday::Ascii.decode(vm, &data, handler(errors), true)
    }

    #[function("(str, errors=None, /)")]
    fn latin_1_encode(vm: &Vm, string: &Str, errors: Option<Name>) -> PyResult<Encoded> {
        encode_everyday(vm, Everyday::Latin1, string, errors)
    }

    #[function("(data, errors=None, /)")]
    fn latin_1_decode(vm: &Vm, data: Buffer, errors: Option<Name>) -> PyResult<Decoded> {
        Everyday::Latin1.decode(vm, &data, handler(errors), true)
    }

    #[function("(str, errors=None, /)")]
    fn utf_7_encode(vm: &Vm, string: &Str, errors: Option<Name>) -> PyResult<Encoded> {
        encode_with(vm, &Utf7, string, errors)
    }

    #[function("(data, errors=None, final=False, /)")]
    fn utf_7_decode(vm: &Vm, data: Buffer, errors: Option<Name>, last: bool) -> PyResult<Decoded> {
        run_decoder(vm, &mut Utf7, &data, handler(errors), last)
    }

    #[function("(str, errors=None, /)")]
    fn unicode_escape_encode(vm: &Vm, string: &Str, errors: Option<Name>) -> PyResult<Encoded> {
        encode_with(vm, &UnicodeEscape::new(|_| None), string, errors)
    }

    #[function("(data, errors=None, final=True, /)")]
    fn unicode_escape_decode(vm: &Vm, data: &Value, errors: Option<Name>, last: bool) -> PyResult<Decoded> {
        let mut codec = UnicodeEscape::new(|name| scoria_ucd::Version::Current.char_named(name));
        let decoded = run_decoder(vm, &mut codec, &text_or_bytes(vm, data)?, handler(errors), last)?;
        warn_about_escape(vm, codec.first_bad, "").map(|()| decoded)
    }

    #[function("(str, errors=None, /)")]
    fn raw_unicode_escape_encode(vm: &Vm, string: &Str, errors: Option<Name>) -> PyResult<Encoded> {
        encode_with(vm, &UnicodeEscape::raw(), string, errors)
    }

    #[function("(data, errors=None, final=True, /)")]
    fn raw_unicode_escape_decode(vm: &Vm, data: &Value, errors: Option<Name>, last: bool) -> PyResult<Decoded> {
        run_decoder(vm, &mut UnicodeEscape::raw(), &text_or_bytes(vm, data)?, handler(errors), last)
    }

    #[function("(data, errors=None, /)")]
    fn escape_encode(vm: &Vm, data: &Bytes, _: Option<Name>) -> PyResult<(Vec<u8>, usize)> {
        let mut out = TextBuf::with_capacity(data.len());
        repr::push_escaped(&mut out, Text::Latin1(data), Some(b'\''), Flavor::Bytes);
        Ok((out.try_into_latin1().ok_or_else(|| vm.memory_error())?, data.len()))
    }

    #[function("(data, errors=None, /)")]
    fn escape_decode(vm: &Vm, data: &Value, errors: Option<Name>) -> PyResult<(Vec<u8>, usize)> {
        let data = text_or_bytes(vm, data)?;
        let decoded = decode_bytes_escapes(&data, handler(errors).unwrap_or("strict"));
        let (bytes, first_bad) = decoded.map_err(|message| vm.error(&exc::ValueError, message))?;
        let bytes = bytes.try_into_latin1().ok_or_else(|| vm.memory_error())?;
        warn_about_escape(vm, first_bad, "b").map(|()| (bytes, data.len()))
    }

    #[function("(data, errors=None, /)")]
    fn readbuffer_encode(vm: &Vm, data: &Value, _: Option<Name>) -> PyResult<Encoded> {
        let data = text_or_bytes(vm, data)?;
        Ok((Bytes::try_new(vm, &data)?, data.len()))
    }
}

/// Declares the functions of UTF-16 and UTF-32. A byte order is -1 for little-endian, 1 for big and 0 for a mark.
macro_rules! wide {
    ($($codec:ident: $encode:ident $decode:ident $decode_ex:ident $(, $order:ident $encode_fixed:ident $decode_fixed:ident)*;)*) => {
        #[methods]
        mod wide {$(
            #[function("(str, errors=None, byteorder=0, /)")]
            fn $encode(vm: &Vm, string: &Str, errors: Option<Name>, order: i32) -> PyResult<Encoded> {
                Ok((encode_wide(vm, Wide::$codec(byte_order(order)), string, handler(errors))?, string.len()))
            }

            #[function("(data, errors=None, final=False, /)")]
            fn $decode(vm: &Vm, data: Buffer, errors: Option<Name>, last: bool) -> PyResult<Decoded> {
                run_decoder(vm, &mut Wide::$codec(None), &data, handler(errors), last)
            }

            #[function("(data, errors=None, byteorder=0, final=False, /)")]
            fn $decode_ex(vm: &Vm, data: Buffer, errors: Option<Name>, order: i32, last: bool) -> PyResult<(Ref<Str>, usize, i32)> {
                let mut codec = Wide::$codec(byte_order(order));
                let (string, used) = run_decoder(vm, &mut codec, &data, handler(errors), last)?;
                Ok((string, used, codec.order.map_or(0, |order| if order == Little { -1 } else { 1 })))
            }

            $(
                #[function("(str, errors=None, /)")]
                fn $encode_fixed(vm: &Vm, string: &Str, errors: Option<Name>) -> PyResult<Encoded> {
                    Ok((encode_wide(vm, Wide::$codec(Some($order)), string, handler(errors))?, string.len()))
                }

                #[function("(data, errors=None, final=False, /)")]
                fn $decode_fixed(vm: &Vm, data: Buffer, errors: Option<Name>, last: bool) -> PyResult<Decoded> {
                    run_decoder(vm, &mut Wide::$codec(Some($order)), &data, handler(errors), last)
                }
            )*
        )*}
    };
}

wide! {
    utf16: utf_16_encode utf_16_decode utf_16_ex_decode,
        Little utf_16_le_encode utf_16_le_decode, Big utf_16_be_encode utf_16_be_decode;
    utf32: utf_32_encode utf_32_decode utf_32_ex_decode,
        Little utf_32_le_encode utf_32_le_decode, Big utf_32_be_encode utf_32_be_decode;
}
