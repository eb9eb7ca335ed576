//! Code objects from the compiler's output and from the embedded library.

mod methods;

use std::borrow::Cow;
use std::cell::OnceCell;

pub use methods::{TABLE as METHODS, checked};
use rustc_hash::FxHashMap;
use scoria_compiler::{self as compiler, Constant, tables};
use scoria_numeric::Big;
use scoria_object::builtin::code::{CodeBody, CodeHeader};
use scoria_object::prelude::*;
use scoria_object::{Code, Complex, FrozenSet};
use scoria_stdlib as library;

use crate::config::Config;

fn string(utf8: &[u8]) -> Ref<Str> {
    crate::text::decode(utf8).expect("the compiler writes well-formed text")
}

fn big_int(little_endian: &[u8]) -> Value {
    Big::from_bytes(little_endian, true, true).into_value()
}

fn complex(re: f64, im: f64) -> Value {
    Complex::new(scoria_numeric::Complex { re, im }).into()
}

fn frozen_set(items: Ref<Tuple>) -> Value {
    FrozenSet::from_iterable(Vm::current(), items.value()).expect("constants are hashable").into()
}

fn slice(bounds: &[Value]) -> Value {
    Slice::new(bounds[0].clone(), bounds[1].clone(), bounds[2].clone()).into()
}

/// A line table, without its columns under `-X no_debug_ranges`.
pub fn line_table(table: Cow<'static, [u8]>, first_line: i32) -> Cow<'static, [u8]> {
    if !Config::get().no_debug_ranges {
        return table;
    }
    let mut writer = tables::LineWriter::new(first_line);
    for entry in tables::line_entries(&table, first_line) {
        let position = tables::Position { line: entry.position.line, ..tables::Position::NONE };
        writer.push(position, (entry.end - entry.start) / 2);
    }
    writer.bytes.into()
}

/// Makes objects of the compiler's constants. Equal ones become one object.
pub struct Constants<'a> {
    filename: &'a Str,
    made: FxHashMap<Constant, Value>,
}

impl<'a> Constants<'a> {
    pub fn new(filename: &'a Str) -> Self {
        Constants { filename, made: FxHashMap::default() }
    }

    pub fn object(&mut self, constant: &Constant) -> Value {
        match constant {
            Constant::None => Value::none(),
            Constant::Ellipsis => Value::ellipsis(),
            Constant::Bool(value) => Value::bool(*value),
            Constant::Int(value) => Value::int(*value),
            Constant::Float(value) => Value::float(*value),
            Constant::Str(text) if compiler::looks_like_name(text) => string(text).interned().into(),
            Constant::Code(code) => compiler::recurse(|| self.code(code).into()),
            _ => self.made.get(constant).cloned().unwrap_or_else(|| {
                let made = compiler::recurse(|| self.shared_object(constant));
                self.made.insert(constant.clone(), made.clone());
                made
            }),
        }
    }

    fn shared_object(&mut self, constant: &Constant) -> Value {
        match constant {
            Constant::BigInt(value) => big_int(&value.to_signed_bytes_le()),
            Constant::Complex(real, imaginary) => complex(*real, *imaginary),
            Constant::Str(text) => string(text).into(),
            Constant::Bytes(bytes) => Bytes::new(bytes).into(),
            Constant::Tuple(items) => self.tuple(items).into(),
            Constant::FrozenSet(items) => frozen_set(self.tuple(items)),
            Constant::Slice(bounds) => slice(&self.tuple(bounds)),
            _ => self.object(constant),
        }
    }

    fn tuple(&mut self, items: &[Constant]) -> Ref<Tuple> {
        Tuple::from_vec(items.iter().map(|item| self.object(item)).collect())
    }

    pub fn code(&mut self, code: &compiler::Code) -> Ref<Code> {
        let names =
            |names: &[compiler::Name]| Tuple::from_vec(names.iter().map(|name| Str::intern(name).into()).collect());
        let header = CodeHeader {
            flags: code.flags,
            arg_count: code.argcount,
            positional_only_count: code.posonlyargcount,
            keyword_only_count: code.kwonlyargcount,
            stack_size: code.stacksize,
            first_line: code.first_line,
            filename: self.filename.to_ref(),
            name: Str::intern(&code.name),
            qualname: Str::intern(&code.qualname),
        };
        let body = CodeBody {
            bytecode: code.bytecode.clone().into(),
            constants: self.tuple(&code.consts),
            names: names(&code.names),
            local_names: names(&code.localsplus_names),
            local_kinds: code.localsplus_kinds.clone().into(),
            line_table: line_table(code.linetable.clone().into(), code.first_line),
            exception_table: code.exceptiontable.clone().into(),
        };
        Code::new(header, body)
    }
}

/// The library's names by index, each interned when it is first used.
static NAMES: Global<OnceCell<&[Cell<Option<&Str>>]>> = Global::new(OnceCell::new());

fn library_name(name: library::Name) -> &'static Str {
    let names = NAMES.get_or_init(|| Cell::from_mut(vec![None; library::Name::count()].leak()).as_slice_of_cells());
    let known = &names[name.index()];
    known.get().unwrap_or_else(|| {
        let interned = Str::intern(str::from_utf8(name.text()).expect("names are text")).leak();
        known.set(Some(interned));
        interned
    })
}

fn library_names(names: impl ExactSizeIterator<Item = library::Name>) -> Ref<Tuple> {
    Tuple::from_exact_iter(names.len(), names.map(|name| library_name(name).to_value()))
}

fn library_constants(constants: library::Constants, filename: &Str) -> Ref<Tuple> {
    let objects = constants.iter().map(|constant| match constant {
        library::Constant::None => Value::none(),
        library::Constant::Ellipsis => Value::ellipsis(),
        library::Constant::Bool(value) => Value::bool(value),
        library::Constant::Int(value) => Value::int(value.into()),
        library::Constant::WideInt(bytes) => big_int(bytes),
        library::Constant::Float(value) => Value::float(value),
        library::Constant::Complex(real, imaginary) => complex(real, imaginary),
        library::Constant::Name(name) => library_name(name).to_value(),
        library::Constant::Str(text) => string(text).into(),
        library::Constant::Bytes(bytes) => Bytes::new(bytes).into(),
        library::Constant::Tuple(items) => library_constants(items, filename).into(),
        library::Constant::FrozenSet(items) => frozen_set(library_constants(items, filename)),
        library::Constant::Slice(bounds) => slice(&library_constants(bounds, filename)),
        library::Constant::Code(code) => from_library(code, filename).into(),
    });
    Tuple::from_exact_iter(objects.len(), objects)
}

/// A code object whose body stays in the image until something needs it.
pub fn from_library(code: library::Code, filename: &Str) -> Ref<Code> {
    let name = library_name(code.name());
    let header = CodeHeader {
        flags: code.flags(),
        arg_count: code.argcount(),
        positional_only_count: code.posonlyargcount(),
        keyword_only_count: code.kwonlyargcount(),
        stack_size: code.stacksize(),
        first_line: code.first_line() as i32,
        filename: filename.to_ref(),
        name: name.to_ref(),
        qualname: if code.qualname().len() == name.len() { name.to_ref() } else { string(code.qualname()) },
    };
    Code::new_lazy(header, (library_body, code.0 as usize))
}

fn library_body(owner: &Code, offset: usize) -> CodeBody {
    let code = library::Code(offset as u32);
    CodeBody {
        bytecode: code.bytecode().into(),
        constants: library_constants(code.consts(), &owner.filename()),
        names: library_names(code.names()),
        local_names: library_names(code.localsplus_names()),
        local_kinds: code.localsplus_kinds().into(),
        line_table: line_table(code.linetable().into(), owner.first_line),
        exception_table: code.exceptiontable().into(),
    }
}
