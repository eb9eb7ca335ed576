//! The builtin exceptions and their layouts. Each class is a static that has its Python name.
#![allow(non_upper_case_globals)]

use std::cell::Cell;

use crate::native::ClassSpec;
use crate::{Class, Dict, Field, Object, OptField, Ref, Tuple, Type, assert_offsets, class, flags};

/// The base of every exception.
#[class(subclassable, flags = flags::BASE_EXC_SUBCLASS | flags::SHOWS_FIELDS, symbol = BaseExceptionType)]
#[derive(Default)]
pub struct BaseException {
    head: Object,
    pub(crate) dict: OptField<Ref<Dict>>,
    pub args: OptField<Ref<Tuple>>,
    c_notes: usize,
    pub traceback: OptField<Ref<Traceback>>,
    pub context: OptField<Ref<BaseException>>,
    pub cause: OptField<Ref<BaseException>>,
    #[member(name = "__suppress_context__")]
    pub suppress_context: Cell<bool>,
}

assert_offsets!(BaseException: dict @ 16, args @ 24, traceback @ 40, context @ 48, cause @ 56, suppress_context @ 64);

impl BaseException {
    #[inline]
    pub fn with_args(args: Ref<Tuple>) -> Self {
        Self { args: OptField::new(args), ..Self::default() }
    }

    pub fn args(&self) -> Ref<Tuple> {
        self.args.get().unwrap_or_else(Tuple::empty)
    }

    /// Makes `context` the context, first cutting `self` out of its chain.
    pub fn set_context_without_cycle(&self, context: Ref<Self>) {
        if context.address() == self.address() {
            return;
        }
        // The chain may already be a loop, which the pointer that moves at half speed detects.
        let (mut link, mut trailing, mut steps) = (context.clone(), context.clone(), 0_usize);
        while let Some(next) = link.context.get().filter(|next| next.address() != trailing.address()) {
            if next.address() == self.address() {
                link.context.clear();
                break;
            }
            link = next;
            steps += 1;
            if steps.is_multiple_of(2) {
                trailing = trailing.context.get().unwrap_or(trailing);
            }
        }
        self.context.set(context);
    }
}

/// One frame of the path that an exception has taken.
#[class(name = "traceback")]
pub struct Traceback {
    pub head: Object,
    pub next: OptField<Ref<Traceback>>,
    pub frame: crate::Value,
    #[member(readonly, name = "tb_lasti")]
    pub last_instruction: i32,
    /// -1 until it has been computed from `last_instruction`.
    pub line: Cell<i32>,
}

assert_offsets!(Traceback: next @ 16, frame @ 24, last_instruction @ 32, line @ 36);

/// Declares the exceptions that add fields, each as `PythonName: Layout(Base) "doc" { fields }`.
macro_rules! with_fields {
    ($($symbol:ident: $layout:ident($base:ident) $doc:literal { $($(#[$mark:meta])* $field:ident: $ty:ty),* })*) => {$(
        #[derive(Default, crate::Trace)]
        #[repr(C)]
        pub struct $layout {
            pub base: BaseException,
            $($(#[$mark])* pub $field: $ty,)*
        }

        // SAFETY: the struct is `repr(C)` and starts with `BaseException`, which is the layout of its base.
        unsafe impl Class for $layout {
            const FLAGS: u64 = BaseException::FLAGS;
            const FAST_SUBCLASS: u64 = 0;

            fn class() -> &'static Type {
                &$symbol
            }
        }

        with_layout!($layout: $symbol($base) $doc);
    )*};
}

/// Declares classes, each as `PythonName(Base) "doc"`, whose instances have one layout.
macro_rules! with_layout {
    ($layout:ident: $($symbol:ident($base:ident) $doc:literal)*) => {$(
        pub static $symbol: Type = {
            const NAME: &[u8] = concat!(stringify!($symbol), "\0").as_bytes();
            static SPEC: ClassSpec = ClassSpec {
                name: match std::ffi::CStr::from_bytes_with_nul(NAME) {
                    Ok(name) => name,
                    Err(_) => unreachable!(),
                },
                doc: $doc,
                base: Some(|| &$base),
                tables: &[],
                members: &[],
            };
            Type::native::<$layout>(&SPEC, flags::BASETYPE, 0)
        };
    )*};
}

with_fields! {
    StopIteration: Stop(Exception) "An iterator has no more items." { value: Field }
    SystemExit: Exit(BaseExceptionType) "The program has asked to end." { code: Field }
    BaseExceptionGroup: Group(BaseExceptionType) "Several unrelated exceptions, raised together." { message: Field, exceptions: Field, exceptions_repr: Field }
    AttributeError: MissingAttribute(Exception) "An attribute is missing or cannot be set." { name: Field, obj: Field }
    NameError: MissingName(Exception) "A name is not defined." { name: Field }
    ImportError: ImportFailure(Exception) "A module, or a name in one, could not be imported." { msg: Field, name: Field, path: Field, name_from: Field }
    OSError: OsFailure(Exception) "A system call failed." {
        errno: OptField, strerror: OptField, filename: OptField, filename2: OptField, written: OptField
    }
    SyntaxError: SyntaxFailure(Exception) "Source code could not be parsed." {
        msg: Field, filename: Field, lineno: Field, offset: Field, end_lineno: Field, end_offset: Field, text: Field,
        print_file_and_line: Field, metadata: Field
    }
    UnicodeError: UnicodeFailure(ValueError) "Text could not be encoded, decoded or translated." {
        encoding: OptField, object: OptField, start: Cell<isize>, end: Cell<isize>, reason: OptField
    }
}

assert_offsets!(Stop: value @ 72);
const _: () = assert!(size_of::<OsFailure>() == 112);

with_layout! { BaseException:
    Exception(BaseExceptionType) "The base of every error that a program is expected to handle."
    GeneratorExit(BaseExceptionType) "A generator is being closed."
    KeyboardInterrupt(BaseExceptionType) "The user pressed the interrupt key."
    ArithmeticError(Exception) "The base of the errors of arithmetic."
    FloatingPointError(ArithmeticError) "An operation on floats failed."
    OverflowError(ArithmeticError) "A number is too large for its use."
    ZeroDivisionError(ArithmeticError) "A divisor is zero."
    AssertionError(Exception) "An assertion does not hold."
    BufferError(Exception) "A buffer cannot be exported or changed."
    EOFError(Exception) "The input ended too soon."
    LookupError(Exception) "The base of the errors for a bad key or index."
    IndexError(LookupError) "An index is outside the sequence."
    KeyError(LookupError) "A mapping has no such key."
    MemoryError(Exception) "There is not enough memory."
    ReferenceError(Exception) "The object behind a weak proxy is gone."
    RuntimeError(Exception) "An error that fits no other class."
    NotImplementedError(RuntimeError) "A method has yet to be written or overridden."
    PythonFinalizationError(RuntimeError) "The operation is not possible while the runtime shuts down."
    RecursionError(RuntimeError) "Calls are nested too deeply."
    StopAsyncIteration(Exception) "An async iterator has no more items."
    SystemError(Exception) "The runtime has met a fault of its own."
    TypeError(Exception) "An object has the wrong type for an operation."
    ValueError(Exception) "An object has the right type and an unsuitable value."
    Warning(Exception) "The base of every category of warning."
    BytesWarning(Warning) "Bytes were mixed with text."
    DeprecationWarning(Warning) "A feature is going to be removed."
    EncodingWarning(Warning) "A default encoding was used."
    FutureWarning(Warning) "A feature is going to change its meaning."
    ImportWarning(Warning) "Something about an import looks wrong."
    PendingDeprecationWarning(Warning) "A feature is going to be deprecated."
    ResourceWarning(Warning) "A resource was not released."
    RuntimeWarning(Warning) "Something that happened looks wrong."
    SyntaxWarning(Warning) "Source code looks wrong."
    UnicodeWarning(Warning) "A conversion of text looks wrong."
    UserWarning(Warning) "The default category of a program's own warnings."
}
with_layout! { MissingName:
    UnboundLocalError(NameError) "A local variable was read before it had a value."
}
with_layout! { ImportFailure:
    ModuleNotFoundError(ImportError) "No module has that name."
}
with_layout! { SyntaxFailure:
    IndentationError(SyntaxError) "Source code is indented wrongly."
    TabError(IndentationError) "Indentation mixes tabs and spaces ambiguously."
    _IncompleteInputError(SyntaxError) "Source code stops in the middle of a statement."
}
with_layout! { UnicodeFailure:
    UnicodeDecodeError(UnicodeError) "Bytes are not valid in their encoding."
    UnicodeEncodeError(UnicodeError) "An encoding cannot represent a character."
    UnicodeTranslateError(UnicodeError) "A character cannot be translated."
}
with_layout! { OsFailure:
    BlockingIOError(OSError) "The operation would have had to wait."
    ChildProcessError(OSError) "There is no such child process."
    ConnectionError(OSError) "The base of the errors of connections."
    BrokenPipeError(ConnectionError) "The other end has stopped reading."
    ConnectionAbortedError(ConnectionError) "The connection was aborted."
    ConnectionRefusedError(ConnectionError) "The peer refused the connection."
    ConnectionResetError(ConnectionError) "The peer reset the connection."
    FileExistsError(OSError) "The path exists already."
    FileNotFoundError(OSError) "The path does not exist."
    InterruptedError(OSError) "A signal interrupted the call."
    IsADirectoryError(OSError) "The path is a directory."
    NotADirectoryError(OSError) "The path is not a directory."
    PermissionError(OSError) "The process lacks the right to do that."
    ProcessLookupError(OSError) "There is no such process."
    TimeoutError(OSError) "The time allowed has passed."
}
