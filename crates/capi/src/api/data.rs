//! The exported variables.

use scoria_object::builtin::string::HashSeed;
use scoria_object::{Bool, Complex};

use crate::prelude::*;

macro_rules! exceptions {
    ($($name:ident $(= $class:ident)?)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("PyExc_", stringify!($name)))]
            static POINTER: &Type = exceptions!(@class $($class)? $name);
        };
    )*};
    (@class $class:ident $($name:ident)?) => { &exc::$class };
}

exceptions! {
    BaseException = BaseExceptionType IOError = OSError EnvironmentError = OSError BaseExceptionGroup Exception
    GeneratorExit KeyboardInterrupt SystemExit ArithmeticError AssertionError AttributeError BufferError EOFError
    ImportError LookupError MemoryError NameError OSError ReferenceError RuntimeError StopAsyncIteration StopIteration
    SyntaxError SystemError TypeError ValueError Warning FloatingPointError OverflowError ZeroDivisionError BytesWarning
    DeprecationWarning EncodingWarning FutureWarning ImportWarning PendingDeprecationWarning ResourceWarning
    RuntimeWarning SyntaxWarning UnicodeWarning UserWarning BlockingIOError ChildProcessError ConnectionError
    FileExistsError FileNotFoundError InterruptedError IsADirectoryError NotADirectoryError PermissionError
    ProcessLookupError TimeoutError IndentationError IndexError KeyError ModuleNotFoundError PythonFinalizationError
    NotImplementedError RecursionError UnboundLocalError UnicodeError BrokenPipeError ConnectionAbortedError
    ConnectionRefusedError ConnectionResetError TabError UnicodeDecodeError UnicodeEncodeError UnicodeTranslateError
}

/// Readies the classes that C can reach by symbol, and whose slots it reads, before the runtime has used them.
pub fn ready_exported_classes() {
    let builtins = scoria_object::RUNTIME.builtins().values().filter_map(|value| value.into_ref::<Type>().ok());
    builtins.for_each(|class| _ = class.data());
    let others =
        [Bool::class(), Complex::class(), scoria_object::Method::class(), scoria_object::BuiltinFunction::class()];
    let singletons = [Value::none(), Value::ellipsis(), Value::not_implemented()];
    others.into_iter().chain(singletons.iter().map(Value::class)).for_each(|class| _ = class.data());
}

/// numba hashes strings by itself, with the same keys.
pub fn publish_hash_keys(seed: HashSeed) {
    if let HashSeed::Fixed([first, second]) = seed {
        _Py_HashSecret.set([first, second, 0]);
    }
}

const fn byte_table<const KIND: u8>() -> [u8; 256] {
    let (mut table, mut byte) = ([0; 256], 0_u8);
    loop {
        table[byte as usize] = match KIND {
            b'l' => byte.to_ascii_lowercase(),
            b'u' => byte.to_ascii_uppercase(),
            _ => matches!(byte, 9..=13 | 0x1c..=0x20) as u8,
        };
        if byte == u8::MAX {
            return table;
        }
        byte += 1;
    }
}

const fn character_classes() -> [u32; 256] {
    let (mut table, mut byte) = ([0; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_lowercase() as u32
            | (byte.is_ascii_uppercase() as u32) << 1
            | (byte.is_ascii_digit() as u32) << 2
            | (matches!(byte, 9..=13 | b' ') as u32) << 3
            | (byte.is_ascii_hexdigit() as u32) << 4;
        byte += 1;
    }
    table
}

macro_rules! variables {
    ($($name:ident: $ty:ty = $value:expr;)*) => {$(
        #[unsafe(no_mangle)]
        static $name: $ty = $value;
    )*};
}

variables! {
    Py_Version: u64 = 0x030E_08F0;
    _Py_ctype_table: [u32; 256] = character_classes();
    _Py_ctype_tolower: [u8; 256] = byte_table::<b'l'>();
    _Py_ctype_toupper: [u8; 256] = byte_table::<b'u'>();
    _Py_ascii_whitespace: [u8; 256] = byte_table::<b' '>();
    _Py_SwappedOp: [c_int; 6] = [4, 5, 2, 3, 0, 1];
    _PyByteArray_empty_string: Global<Cell<u8>> = Global::new(Cell::new(0));
    Py_FileSystemDefaultEncoding: &u8 = &b"utf-8\0"[0];
    Py_FileSystemDefaultEncodeErrors: &u8 = &b"surrogateescape\0"[0];
    Py_HasFileSystemDefaultEncoding: c_int = 1;
    Py_UTF8Mode: c_int = 0;
    _Py_HashSecret: Global<Cell<[u64; 3]>> = Global::new(Cell::new([0; 3]));
    PyOS_InputHook: Global<Cell<usize>> = Global::new(Cell::new(0));
}
