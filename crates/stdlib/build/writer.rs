//! Serializes compiled modules in the layout of `format`.

use crate::File;
use crate::format::{CodeField, FileField, Header, TAG_BITS, tag};
use rustc_hash::FxHashMap;
use scoria_compiler::{Code, Constant, Name};
use std::hash::{DefaultHasher, Hasher};

#[derive(Default)]
struct Writer<'a> {
    image: Vec<u8>,
    names: Vec<&'a [u8]>,
    name_indices: FxHashMap<&'a [u8], u32>,
    /// Bytes that go after all the code, each with the offset of the word that is to point to them.
    distant: Vec<(usize, &'a [u8])>,
}

pub fn image(files: &[File]) -> Vec<u8> {
    let mut writer = Writer::default();
    writer.record(&[0; 4]);
    let codes: Vec<_> = files.iter().map(|file| file.code.as_ref().map_or(0, |code| writer.code(code))).collect();
    let names: Vec<_> = writer.names.clone().into_iter().map(|name| writer.bytes(name)).collect();
    let names = writer.words(&names);

    for (field, bytes) in std::mem::take(&mut writer.distant) {
        let offset = writer.image.len() as u32;
        writer.image.extend(bytes);
        writer.image[field..field + 4].copy_from_slice(&offset.to_le_bytes());
    }

    let mut hasher = DefaultHasher::new();
    let contents: Vec<_> = files.iter().map(|file| writer.bytes(&file.compressed)).collect();
    let mut order: Vec<_> = (0..files.len()).collect();
    order.sort_by_key(|&index| &files[index].path);
    let entries = order.into_iter().map(|index| {
        let File { path, compressed, .. } = &files[index];
        hasher.write(path.as_bytes());
        hasher.write(compressed);
        let mut fields = [0; 3];
        fields[FileField::Path as usize] = writer.bytes(path.as_bytes());
        fields[FileField::Contents as usize] = contents[index];
        fields[FileField::Code as usize] = codes[index];
        writer.record(&fields)
    });
    let entries: Vec<_> = entries.collect();
    let (entries, fingerprint) = (writer.words(&entries), hasher.finish());
    let header = [
        (Header::Names, names),
        (Header::Files, entries),
        (Header::FingerprintLow, fingerprint as u32),
        (Header::FingerprintHigh, (fingerprint >> 32) as u32),
    ];
    for (field, value) in header {
        writer.image.as_chunks_mut().0[field as usize] = value.to_le_bytes();
    }
    assert!(writer.image.len() < 1 << (32 - TAG_BITS), "offsets must fit beside a tag");
    writer.image
}

impl<'a> Writer<'a> {
    fn record(&mut self, words: &[u32]) -> u32 {
        let offset = self.image.len() as u32;
        self.image.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        offset
    }

    fn bytes(&mut self, bytes: &[u8]) -> u32 {
        let offset = self.record(&[bytes.len() as u32]);
        self.image.extend(bytes);
        offset
    }

    /// For what is seldom read: a length and an offset, so that making a slice of it maps none of its pages.
    fn distant_bytes(&mut self, bytes: &'a [u8]) -> u32 {
        let offset = self.record(&[bytes.len() as u32, 0]);
        self.distant.push((offset as usize + 4, bytes));
        offset
    }

    fn words(&mut self, words: &[u32]) -> u32 {
        let offset = self.record(&[words.len() as u32]);
        self.record(words);
        offset
    }

    fn name(&mut self, text: &'a [u8]) -> u32 {
        *self.name_indices.entry(text).or_insert_with(|| {
            self.names.push(text);
            self.names.len() as u32 - 1
        })
    }

    fn names(&mut self, names: &'a [Name]) -> u32 {
        let indices: Vec<_> = names.iter().map(|name| self.name(name.as_bytes())).collect();
        self.words(&indices)
    }

    fn constants(&mut self, constants: &'a [Constant]) -> u32 {
        let encoded: Vec<_> = constants.iter().map(|constant| self.constant(constant)).collect();
        self.words(&encoded)
    }

    fn constant(&mut self, constant: &'a Constant) -> u32 {
        const SMALL: i64 = 1 << (31 - TAG_BITS);
        let (tag, payload) = match constant {
            Constant::None => (tag::NONE, 0),
            Constant::Ellipsis => (tag::ELLIPSIS, 0),
            Constant::Bool(value) => (tag::BOOL, u32::from(*value)),
            Constant::Int(value) if (-SMALL..SMALL).contains(value) => (tag::SMALL_INT, *value as u32),
            Constant::Int(value) => (tag::INT, self.bytes(&value.to_le_bytes())),
            Constant::BigInt(value) => (tag::INT, self.bytes(&value.to_signed_bytes_le())),
            Constant::Float(value) => (tag::FLOAT, self.bytes(&value.to_le_bytes())),
            Constant::Complex(real, imaginary) => {
                (tag::COMPLEX, self.bytes([real.to_le_bytes(), imaginary.to_le_bytes()].as_flattened()))
            }
            Constant::Str(text) if scoria_compiler::looks_like_name(text) => (tag::NAME, self.name(text)),
            Constant::Str(text) => (tag::STR, self.bytes(text)),
            Constant::Bytes(bytes) => (tag::BYTES, self.bytes(bytes)),
            Constant::Tuple(items) => (tag::TUPLE, self.constants(items)),
            Constant::FrozenSet(items) => (tag::FROZENSET, self.constants(items)),
            Constant::Slice(bounds) => (tag::SLICE, self.constants(bounds)),
            Constant::Code(code) => (tag::CODE, self.code(code)),
        };
        payload << TAG_BITS | tag
    }

    fn code(&mut self, code: &'a Code) -> u32 {
        let fields = [
            (CodeField::Consts, self.constants(&code.consts)),
            (CodeField::Name, self.name(code.name.as_bytes())),
            (CodeField::Qualname, self.bytes(code.qualname.as_bytes())),
            (CodeField::FirstLine, code.first_line as u32),
            (CodeField::Flags, code.flags),
            (CodeField::Argcount, code.argcount),
            (CodeField::Posonlyargcount, code.posonlyargcount),
            (CodeField::Kwonlyargcount, code.kwonlyargcount),
            (CodeField::Stacksize, code.stacksize),
            (CodeField::Names, self.names(&code.names)),
            (CodeField::LocalsplusNames, self.names(&code.localsplus_names)),
            (CodeField::LocalsplusKinds, self.bytes(&code.localsplus_kinds)),
            (CodeField::Bytecode, self.bytes(&code.bytecode)),
            (CodeField::Linetable, self.distant_bytes(&code.linetable)),
            (CodeField::Exceptiontable, self.bytes(&code.exceptiontable)),
        ];
        let mut record = vec![0; fields.len()];
        for (field, value) in fields {
            record[field as usize] = value;
        }
        self.record(&record)
    }
}
