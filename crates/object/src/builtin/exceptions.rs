//! The builtin exceptions and their layouts. Each class is a static that has its Python name.
#![allow(non_upper_case_globals)]

use std::cell::Cell;

use crate::native::ClassSpec;
use crate::{Class, Dict, Field, Object, OptField, Ref, Tuple, Type, assert_offsets, class, flags};

/// The base of every exception.
#[class(subclassable, flags = flags::BASE_EXC_SUBCLASS, symbol = BaseExceptionType)]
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
    #[member(readonly, name = "tb_frame")]
    pub frame: crate::Value,
    #[member(readonly, name = "tb_lasti")]
    pub last_instruction: i32,
    /// -1 until it has been computed from `last_instruction`.
    pub line: Cell<i32>,
}

assert_offsets!(Traceback: next @ 16, frame @ 24, last_instruction @ 32, line @ 36);

/// Declares the exceptions that add fields, each as `PythonName: Layout(Base) { fields }`.
macro_rules! with_fields {
    ($($symbol:ident: $layout:ident($base:ident) { $($(#[$mark:meta])* $field:ident: $ty:ty),* })*) => {$(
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

        with_layout!($layout: $symbol($base));
    )*};
}

/// Declares classes, each as `PythonName(Base)`, whose instances have one layout.
macro_rules! with_layout {
    ($layout:ident: $($symbol:ident($base:ident))*) => {$(
        pub static $symbol: Type = {
            const NAME: &[u8] = concat!(stringify!($symbol), "\0").as_bytes();
            static SPEC: ClassSpec = ClassSpec {
                name: match std::ffi::CStr::from_bytes_with_nul(NAME) {
                    Ok(name) => name,
                    Err(_) => unreachable!(),
                },
                doc: "",
                base: Some(|| &$base),
                tables: &[],
                members: &[],
            };
            Type::native::<$layout>(&SPEC, flags::BASETYPE, 0)
        };
    )*};
}

with_fields! {
    StopIteration: Stop(Exception) { value: Field }
    SystemExit: Exit(BaseExceptionType) { code: Field }
    BaseExceptionGroup: Group(BaseExceptionType) { message: Field, exceptions: Field, exceptions_repr: Field }
    AttributeError: MissingAttribute(Exception) { name: Field, obj: Field }
    NameError: MissingName(Exception) { name: Field }
    ImportError: ImportFailure(Exception) { msg: Field, name: Field, path: Field, name_from: Field }
    OSError: OsFailure(Exception) {
        errno: OptField, strerror: OptField, filename: OptField, filename2: OptField, written: OptField
    }
    SyntaxError: SyntaxFailure(Exception) {
        msg: Field, filename: Field, lineno: Field, offset: Field, end_lineno: Field, end_offset: Field, text: Field,
        print_file_and_line: Field, metadata: Field
    }
    UnicodeError: UnicodeFailure(ValueError) {
        encoding: OptField, object: OptField, start: Cell<isize>, end: Cell<isize>, reason: OptField
    }
}

assert_offsets!(Stop: value @ 72);
const _: () = assert!(size_of::<OsFailure>() == 112);

with_layout! { BaseException:
    Exception(BaseExceptionType) GeneratorExit(BaseExceptionType) KeyboardInterrupt(BaseExceptionType)
    ArithmeticError(Exception) FloatingPointError(ArithmeticError) OverflowError(ArithmeticError)
    ZeroDivisionError(ArithmeticError) AssertionError(Exception) BufferError(Exception) EOFError(Exception)
    LookupError(Exception) IndexError(LookupError) KeyError(LookupError) MemoryError(Exception)
    ReferenceError(Exception) RuntimeError(Exception) NotImplementedError(RuntimeError)
    PythonFinalizationError(RuntimeError) RecursionError(RuntimeError) StopAsyncIteration(Exception)
    SystemError(Exception) TypeError(Exception) ValueError(Exception) Warning(Exception) BytesWarning(Warning)
    DeprecationWarning(Warning) EncodingWarning(Warning) FutureWarning(Warning) ImportWarning(Warning)
    PendingDeprecationWarning(Warning) ResourceWarning(Warning) RuntimeWarning(Warning) SyntaxWarning(Warning)
    UnicodeWarning(Warning) UserWarning(Warning)
}
with_layout! { MissingName: UnboundLocalError(NameError) }
with_layout! { ImportFailure: ModuleNotFoundError(ImportError) }
with_layout! { SyntaxFailure: IndentationError(SyntaxError) TabError(IndentationError) _IncompleteInputError(SyntaxError) }
with_layout! { UnicodeFailure:
    UnicodeDecodeError(UnicodeError) UnicodeEncodeError(UnicodeError) UnicodeTranslateError(UnicodeError)
}
with_layout! { OsFailure:
    BlockingIOError(OSError) ChildProcessError(OSError) ConnectionError(OSError) BrokenPipeError(ConnectionError)
    ConnectionAbortedError(ConnectionError) ConnectionRefusedError(ConnectionError)
    ConnectionResetError(ConnectionError) FileExistsError(OSError) FileNotFoundError(OSError)
    InterruptedError(OSError) IsADirectoryError(OSError) NotADirectoryError(OSError) PermissionError(OSError)
    ProcessLookupError(OSError) TimeoutError(OSError)
}
