//! Scoria's object core: values, layouts, memory, the type system and the thread state.
//!
//! It knows what objects are, but not how code runs: the interpreter, the import system and the methods
//! of the builtin types are installed from above, through [`Type::extend`] and [`HOOKS`].

extern crate self as scoria_object;

pub mod buffer;
pub mod builtin;
mod error;
mod field;
pub mod foreign;
mod grow;
pub mod heap;
pub mod native;
mod object;
pub mod protocol;
pub mod stats;
pub mod thread;
pub mod types;
pub mod value;
pub mod watch;

pub use buffer::{Buffer, MemoryView, WritableBuffer};
pub use builtin::bytearray::ByteArray;
pub use builtin::bytes::Bytes;
pub use builtin::code::Code;
pub use builtin::descriptor::{BuiltinFunction, MethodDescriptor};
pub use builtin::dict::Dict;
pub use builtin::enumerate::Enumerate;
pub use builtin::exceptions::{self as exc, BaseException, Traceback};
pub use builtin::function::{CellObject, Function, Method};
pub use builtin::list::List;
pub use builtin::module::{Module, ModuleDef};
pub use builtin::namespace::Namespace;
pub use builtin::number::{Bool, Complex, Float, Int};
pub use builtin::set::{FrozenSet, Set};
pub use builtin::slice::{Range, Slice};
pub use builtin::string::Str;
pub use builtin::struct_sequence::StructSequence;
pub use builtin::template::{Interpolation, Template};
pub use builtin::tuple::Tuple;
pub use error::{Catch, OrRaise, PyResult, Raised};
pub use field::{Field, Global, Handle, OptField};
pub use grow::Grow;
pub use heap::{Trace, Visitor};
pub use native::{Args, FromArg, IntoValue, Kwargs};
pub use object::{Class, Object, Ref};
pub use protocol::{BinaryOp, CompareOp};
pub use scoria_macros::{Trace, class, exports, methods};
pub use scoria_text::{Text, TextBuf};
pub use thread::{HOOKS, RUNTIME, Vm};
pub use types::{Type, flags, new_class, new_exception_class, slots};
pub use value::{Borrowed, Value};

/// What nearly every file of builtins needs.
pub mod prelude {
    pub use std::cell::{Cell, RefCell};

    pub use crate::{
        Args, BaseException, BinaryOp, Borrowed, Bytes, Catch, Class, CompareOp, Dict, Field, Float, Function, Global,
        Grow, Int, IntoValue, Kwargs, List, Module, ModuleDef, Object, OptField, OrRaise, PyResult, Raised, Ref, Slice,
        Str, Text, TextBuf, Trace, Tuple, Type, Value, Vm, class, exc, flags, intern, methods, raise, slots, tuple,
    };
}
mod fallible;
