//! The pure-Python standard library, precompiled. Everything is read in place: nothing is parsed or copied up front.

mod format;

use format::{CodeField, FileField, Header, TAG_BITS, tag};

static IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.image"));

/// The word at `index` of the record at `offset`.
fn word(offset: u32, index: usize) -> u32 {
    u32::from_le_bytes(IMAGE[offset as usize..].as_chunks().0[index])
}

fn bytes(run: u32) -> &'static [u8] {
    &IMAGE[run as usize + 4..][..word(run, 0) as usize]
}

/// A length and an offset.
fn distant_bytes(record: u32) -> &'static [u8] {
    &IMAGE[word(record, 1) as usize..][..word(record, 0) as usize]
}

fn words(run: u32) -> &'static [[u8; 4]] {
    &IMAGE[run as usize + 4..].as_chunks().0[..word(run, 0) as usize]
}

/// Changes whenever any file does.
pub fn fingerprint() -> u64 {
    u64::from(word(0, Header::FingerprintHigh as usize)) << 32 | u64::from(word(0, Header::FingerprintLow as usize))
}

/// An identifier, or a string that looks like one. Each has one index in the whole library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name(u32);

impl Name {
    pub fn count() -> usize {
        words(word(0, Header::Names as usize)).len()
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// UTF-8.
    pub fn text(self) -> &'static [u8] {
        bytes(word(word(0, Header::Names as usize), 1 + self.index()))
    }
}

#[derive(Clone, Copy)]
pub struct File(u32);

impl File {
    fn table() -> &'static [[u8; 4]] {
        words(word(0, Header::Files as usize))
    }

    fn at(entry: &[u8; 4]) -> File {
        File(u32::from_le_bytes(*entry))
    }

    /// Sorted by path.
    pub fn all() -> impl Iterator<Item = File> {
        File::table().iter().map(File::at)
    }

    /// `path` is relative to the library's directory, such as `json/decoder.py`.
    pub fn find(path: &str) -> Option<File> {
        let index = File::table().binary_search_by(|entry| File::at(entry).path_bytes().cmp(path.as_bytes())).ok()?;
        Some(File::at(&File::table()[index]))
    }

    /// Whether any file lies under `directory`.
    pub fn any_in(directory: &str) -> bool {
        let prefix = format!("{directory}/");
        let first = File::table().partition_point(|entry| File::at(entry).path_bytes() < prefix.as_bytes());
        File::table().get(first).is_some_and(|entry| File::at(entry).path().starts_with(&prefix))
    }

    fn path_bytes(self) -> &'static [u8] {
        bytes(word(self.0, FileField::Path as usize))
    }

    pub fn path(self) -> &'static str {
        str::from_utf8(self.path_bytes()).expect("the build script wrote a string")
    }

    pub fn contents(self) -> Vec<u8> {
        let compressed = bytes(word(self.0, FileField::Contents as usize));
        miniz_oxide::inflate::decompress_to_vec(compressed).expect("the build script compressed it")
    }

    /// The module's code, compiled without `-O`.
    pub fn code(self) -> Option<Code> {
        Some(Code(word(self.0, FileField::Code as usize))).filter(|code| code.0 != 0)
    }
}

#[derive(Clone, Copy)]
pub enum Constant {
    None,
    Ellipsis,
    Bool(bool),
    Int(i32),
    /// Little-endian two's complement.
    WideInt(&'static [u8]),
    Float(f64),
    Complex(f64, f64),
    Name(Name),
    /// UTF-8 that may encode surrogates.
    Str(&'static [u8]),
    Bytes(&'static [u8]),
    Tuple(Constants),
    FrozenSet(Constants),
    Slice(Constants),
    Code(Code),
}

#[derive(Clone, Copy)]
pub struct Constants(u32);

impl Constants {
    pub fn iter(self) -> impl ExactSizeIterator<Item = Constant> {
        words(self.0).iter().map(|encoded| decode(u32::from_le_bytes(*encoded)))
    }
}

fn decode(encoded: u32) -> Constant {
    let payload = encoded >> TAG_BITS;
    let float = |index: usize| f64::from_le_bytes(bytes(payload).as_chunks().0[index]);
    match encoded & ((1 << TAG_BITS) - 1) {
        tag::NONE => Constant::None,
        tag::ELLIPSIS => Constant::Ellipsis,
        tag::BOOL => Constant::Bool(payload != 0),
        tag::SMALL_INT => Constant::Int(encoded as i32 >> TAG_BITS),
        tag::NAME => Constant::Name(Name(payload)),
        tag::INT => Constant::WideInt(bytes(payload)),
        tag::FLOAT => Constant::Float(float(0)),
        tag::COMPLEX => Constant::Complex(float(0), float(1)),
        tag::STR => Constant::Str(bytes(payload)),
        tag::BYTES => Constant::Bytes(bytes(payload)),
        tag::TUPLE => Constant::Tuple(Constants(payload)),
        tag::FROZENSET => Constant::FrozenSet(Constants(payload)),
        tag::SLICE => Constant::Slice(Constants(payload)),
        tag::CODE => Constant::Code(Code(payload)),
        _ => unreachable!("the build script writes no other tag"),
    }
}

/// The fields of the code object at an offset of the image, each read when it is asked for.
#[derive(Clone, Copy)]
pub struct Code(pub u32);

macro_rules! code_fields {
    ($($method:ident: $field:ident -> $type:ty = $read:expr;)*) => {
        impl Code {
            $(pub fn $method(self) -> $type {
                $read(word(self.0, CodeField::$field as usize))
            })*
        }
    };
}

fn names(run: u32) -> impl ExactSizeIterator<Item = Name> {
    words(run).iter().map(|index| Name(u32::from_le_bytes(*index)))
}

code_fields! {
    name: Name -> Name = Name;
    qualname: Qualname -> &'static [u8] = bytes;
    first_line: FirstLine -> u32 = u32::from;
    flags: Flags -> u32 = u32::from;
    argcount: Argcount -> u32 = u32::from;
    posonlyargcount: Posonlyargcount -> u32 = u32::from;
    kwonlyargcount: Kwonlyargcount -> u32 = u32::from;
    stacksize: Stacksize -> u32 = u32::from;
    consts: Consts -> Constants = Constants;
    names: Names -> impl ExactSizeIterator<Item = Name> = names;
    localsplus_names: LocalsplusNames -> impl ExactSizeIterator<Item = Name> = names;
    localsplus_kinds: LocalsplusKinds -> &'static [u8] = bytes;
    bytecode: Bytecode -> &'static [u8] = bytes;
    linetable: Linetable -> &'static [u8] = distant_bytes;
    exceptiontable: Exceptiontable -> &'static [u8] = bytes;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_has_its_code_and_its_source() {
        let file = File::find("json/decoder.py").unwrap();
        assert!(file.code().unwrap().names().any(|name| name.text() == b"JSONDecoder"));
        assert!(String::from_utf8(file.contents()).unwrap().contains("class JSONDecoder"));
        assert!(File::find("json/missing.py").is_none());
    }

    #[test]
    fn installation_paths_are_those_of_python() {
        for path in ["site.py", "sysconfig/__init__.py"] {
            let source = String::from_utf8(File::find(path).unwrap().contents()).unwrap();
            assert!(!source.to_lowercase().contains("rustpython"), "{path}");
        }
    }
}
