//! The Chinese, Japanese and Korean codecs. The incremental and stream classes over them are in `_multibytecodec`.

#![forbid(unsafe_code)]

mod shifting;
mod table;

use scoria_builtins_text::codecs::{Name, run_decoder, run_encoder};
use scoria_object::Buffer;
use scoria_object::prelude::*;
use scoria_text::codecs::{Decoder, Encoder, Fault};
use shifting::{Iso2022, State, hz};
use table::{SOURCES, Step, Table, table};

macro_rules! modules {
    ($($name:literal)*) => {
        &[$(&ModuleDef { name: $name, doc: "Multibyte codecs.", tables: &[&functions::TABLE], ..ModuleDef::EMPTY }),*]
    };
}

pub static MODULES: &[&ModuleDef] =
    modules!("_codecs_cn" "_codecs_hk" "_codecs_iso2022" "_codecs_jp" "_codecs_kr" "_codecs_tw");

#[derive(Clone, Copy)]
enum Scheme {
    Table(&'static Table),
    Iso2022(Iso2022),
    Hz,
}

const fn iso2022(wide: &'static [u8], narrow: &'static [u8]) -> Scheme {
    Scheme::Iso2022(Iso2022 { wide, narrow })
}

static SHIFTING: [(&str, Scheme); 8] = [
    ("hz", Scheme::Hz),
    ("iso2022_kr", iso2022(b"C", b"")),
    ("iso2022_jp", iso2022(b"B@", b"J")),
    ("iso2022_jp_1", iso2022(b"BD@", b"J")),
    ("iso2022_jp_2", iso2022(b"BDCA@", b"JAF")),
    ("iso2022_jp_2004", iso2022(b"BQP", b"")),
    ("iso2022_jp_3", iso2022(b"BOP", b"")),
    ("iso2022_jp_ext", iso2022(b"BD@", b"JI")),
];

/// An encoding with more than one byte for some characters.
#[class(name = "_multibytecodec.MultibyteCodec", methods(codec))]
struct Codec {
    head: Object,
    name: &'static str,
    #[untraced]
    scheme: Scheme,
}

/// A conversion in progress.
struct Conversion<'a>(&'a Codec, Cell<State>);

const ILLEGAL: &str = "illegal multibyte sequence";

impl Decoder for Conversion<'_> {
    fn name(&self) -> &'static str {
        self.0.name
    }

    fn decode(&mut self, input: &[u8], mut at: usize, last: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        while at < input.len() {
            let step = match self.0.scheme {
                Scheme::Table(table) => match table.decode_plain(&input[at..], out) {
                    0 => table.decode_one(&input[at..], out),
                    length => Step::Used(length),
                },
                Scheme::Iso2022(variant) => variant.decode_one(self.1.get_mut(), &input[at..], out),
                Scheme::Hz => hz::decode_one(self.1.get_mut(), &input[at..], out),
            };
            match step {
                Step::Used(length) => at += length,
                Step::Illegal(length) => return Err(Fault { range: at..at + length, reason: ILLEGAL }),
                Step::Incomplete if last => {
                    return Err(Fault { range: at..input.len(), reason: "incomplete multibyte sequence" });
                }
                Step::Incomplete => break,
            }
        }
        Ok(at)
    }
}

impl Encoder for Conversion<'_> {
    fn name(&self) -> &'static str {
        self.0.name
    }

    fn encode(&self, text: Text, mut at: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        while at < text.len() {
            let (mut state, rest) = (self.1.get(), text.slice_from(at));
            let used = match self.0.scheme {
                Scheme::Table(table) => match scoria_text::with_units!(rest, units => table.encode_plain(units, out)) {
                    0 => table.encode_one(rest, out),
                    count => Some(count),
                },
                Scheme::Iso2022(variant) => variant.encode_one(&mut state, rest, out),
                Scheme::Hz => hz::encode_one(&mut state, rest, out),
            };
            self.1.set(state);
            at += used.ok_or(Fault { range: at..at + 1, reason: ILLEGAL })?;
        }
        Ok(())
    }
}

#[methods]
mod codec {
    /// Return the bytes for a string, and its length.
    #[method("(input, errors=None)")]
    fn encode(vm: &Vm, codec: &Codec, input: &Value, errors: Option<Name>) -> PyResult<(Vec<u8>, usize)> {
        encode_part(vm, codec, &*vm.str(input)?, errors, 0, true).map(|(bytes, used, _)| (bytes, used))
    }

    /// Return the string that bytes spell, and their number.
    #[method("(input, errors=None)")]
    fn decode(vm: &Vm, codec: &Codec, input: Buffer, errors: Option<Name>) -> PyResult<(Ref<Str>, usize)> {
        decode_part(vm, codec, input, errors, 0, true).map(|(string, used, _)| (string, used))
    }

    /// Like `encode`, from a state that starts as 0. Also return the next state.
    #[method("(input, errors, state, final, /)")]
    fn encode_part(
        vm: &Vm,
        codec: &Codec,
        string: &Str,
        errors: Option<Name>,
        state: u32,
        last: bool,
    ) -> PyResult<(Vec<u8>, usize, u32)> {
        let waits = !last
            && string.text().chars().next_back().is_some_and(|code| match codec.scheme {
                Scheme::Table(table) => table.may_start_pair(code),
                Scheme::Iso2022(variant) => variant.may_start_pair(code),
                Scheme::Hz => false,
            });
        let (ready, conversion) = (
            string.try_substring(vm, 0..string.len() - usize::from(waits))?,
            Conversion(codec, Cell::new(state.into())),
        );
        let mut bytes = run_encoder(vm, &conversion, &ready, errors.map(|name| name.0), Vec::new())?;
        let mut state = conversion.1.get();
        match codec.scheme {
            Scheme::Iso2022(_) if last => Iso2022::finish(&mut state, &mut bytes),
            Scheme::Hz if last => hz::shift(&mut state, false, &mut bytes),
            _ => {}
        }
        Ok((bytes, ready.len(), state.into()))
    }

    /// Like `decode`, from a state that starts as 0. Also return the next state.
    #[method("(input, errors, state, final, /)")]
    fn decode_part(
        vm: &Vm,
        codec: &Codec,
        input: Buffer,
        errors: Option<Name>,
        state: u32,
        last: bool,
    ) -> PyResult<(Ref<Str>, usize, u32)> {
        let mut conversion = Conversion(codec, Cell::new(state.into()));
        let (string, used) = run_decoder(vm, &mut conversion, &input, errors.map(|name| name.0), last)?;
        Ok((string, used, conversion.1.get().into()))
    }
}

#[methods]
mod functions {
    /// Return the codec that has this name.
    #[function("(name, /)")]
    fn getcodec(vm: &Vm, name: &str) -> PyResult<Ref<Codec>> {
        let stateless =
            || SOURCES.iter().find(|source| source.0 == name).map(|source| (source.0, Scheme::Table(table(name))));
        match SHIFTING.iter().copied().find(|codec| codec.0 == name).or_else(stateless) {
            Some((name, scheme)) => Ok(Codec { head: Object::NEW, name, scheme }.create()),
            None => raise!(vm, LookupError, "no such codec is supported."),
        }
    }
}
