//! Code objects, in CPython's format. The part that only running or inspecting the code needs can be
//! decoded on first use, so that importing a module does not pay for the functions it never calls.

use std::any::Any;
use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use crate::{Class, Object, OptField, Ref, Str, Tuple, Value, assert_offsets, class};

pub use scoria_codeflags::{flags as code_flags, local_kind as local_kinds};

pub struct CodeBody {
    pub bytecode: Cow<'static, [u8]>,
    pub constants: Ref<Tuple>,
    /// Interned strings.
    pub names: Ref<Tuple>,
    /// The interned names of the locals, cells and free variables, with a kind for each.
    pub local_names: Ref<Tuple>,
    pub local_kinds: Cow<'static, [u8]>,
    pub line_table: Cow<'static, [u8]>,
    pub exception_table: Cow<'static, [u8]>,
}

/// Makes the body of a code object from the key that the object was given.
pub type BodyDecoder = (fn(&Code, usize) -> CodeBody, usize);

/// What a code object has from the start.
pub struct CodeHeader {
    pub flags: u32,
    pub arg_count: u32,
    pub positional_only_count: u32,
    pub keyword_only_count: u32,
    pub stack_size: u32,
    pub first_line: i32,
    pub filename: Ref<Str>,
    pub name: Ref<Str>,
    pub qualname: Ref<Str>,
}

/// Compiled Python code.
#[class(name = "code", weakref)]
pub struct Code {
    head: Object,
    /// The address of the interpreter's record for this code, or zero before its first run.
    pub record: Cell<usize>,
    #[untraced]
    record_owner: OnceCell<Box<dyn Any>>,
    #[untraced]
    body: OnceCell<Box<CodeBody>>,
    #[member(readonly, name = "co_flags")]
    pub flags: u32,
    #[member(readonly, name = "co_argcount")]
    pub arg_count: u32,
    #[member(readonly, name = "co_posonlyargcount")]
    pub positional_only_count: u32,
    #[member(readonly, name = "co_kwonlyargcount")]
    pub keyword_only_count: u32,
    #[member(readonly, name = "co_stacksize")]
    pub stack_size: u32,
    #[member(readonly, name = "co_firstlineno")]
    pub first_line: i32,
    #[untraced]
    decoder: Option<BodyDecoder>,
    #[untraced]
    c_reserved_88: [usize; 3],
    #[member(readonly, name = "co_filename")]
    filename: OptField<Ref<Str>>,
    #[member(readonly, name = "co_name")]
    pub name: Ref<Str>,
    #[member(readonly, name = "co_qualname")]
    pub qualname: Ref<Str>,
    /// Cython writes an int at 192.
    #[untraced]
    c_reserved_136: [u32; 15],
    /// Whether any function has had this code with other builtins than the interpreter's.
    #[untraced]
    pub has_own_builtins: Cell<bool>,
}

assert_offsets!(Code: flags @ 48, arg_count @ 52, first_line @ 68, filename @ 112, name @ 120, has_own_builtins @ 196);

impl Code {
    pub const RECORD_OFFSET: i32 = 16;

    pub fn new(header: CodeHeader, body: CodeBody) -> Ref<Self> {
        Self::assemble(header, Box::new(body).into(), None)
    }

    pub fn new_lazy(header: CodeHeader, decoder: BodyDecoder) -> Ref<Self> {
        Self::assemble(header, OnceCell::new(), Some(decoder))
    }

    fn assemble(header: CodeHeader, body: OnceCell<Box<CodeBody>>, decoder: Option<BodyDecoder>) -> Ref<Self> {
        Self {
            head: Object::NEW,
            record: Cell::new(0),
            record_owner: OnceCell::new(),
            body,
            flags: header.flags,
            arg_count: header.arg_count,
            positional_only_count: header.positional_only_count,
            keyword_only_count: header.keyword_only_count,
            stack_size: header.stack_size,
            first_line: header.first_line,
            decoder,
            c_reserved_88: [0; _],
            filename: OptField::new(header.filename),
            name: header.name,
            qualname: header.qualname,
            c_reserved_136: [0; _],
            has_own_builtins: Cell::new(false),
        }
        .create()
    }

    #[inline]
    pub fn body(&self) -> &CodeBody {
        self.body.get_or_init(|| {
            let (decode, key) = self.decoder.expect("a code object has a body or a decoder");
            Box::new(decode(self, key))
        })
    }

    pub fn filename(&self) -> Ref<Str> {
        self.filename.get_or_init(|| Str::empty().to_ref())
    }

    /// For the import system, when a cached file has been moved.
    pub fn set_filename(&self, filename: Ref<Str>) {
        self.filename.set(filename);
    }

    #[inline]
    pub fn has_flag(&self, mask: u32) -> bool {
        self.flags & mask != 0
    }

    /// The names of the locals of any of the kinds in `mask`.
    pub fn names_of_kind(&self, mask: u8) -> impl Iterator<Item = &Value> {
        let body = self.body();
        body.local_names
            .iter()
            .zip(body.local_kinds.iter())
            .filter(move |(_, kind)| *kind & mask != 0)
            .map(|(name, _)| name)
    }

    pub fn docstring(&self) -> Option<&Value> {
        self.has_flag(code_flags::HAS_DOCSTRING).then(|| self.body().constants.first()).flatten()
    }

    /// Keeps the interpreter's record for as long as the code lives.
    pub fn attach_record(&self, record: Box<dyn Any>) {
        let record = self.record_owner.get_or_init(|| record);
        self.record.set(std::ptr::from_ref(&**record).cast::<()>() as usize);
    }
}
