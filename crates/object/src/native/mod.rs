//! What the `#[class]` and `#[methods]` macros expand to.

mod args;
mod convert;
mod member;
mod signature;

use std::ffi::CStr;

pub use args::{Args, Kwargs, OwnedArgs};
pub use convert::{FromArg, IntoValue, Mismatch};
pub use member::{LoadMember, StoreMember};
pub use signature::{Parser, Signature};

use crate::slots::SlotDef;
use crate::{PyResult, Tuple, Type, Value, Vm, raise};

/// A native function: the receiver, then the parts of an [`Args`] and its own definition. Compiled code calls it directly.
#[allow(improper_ctypes_definitions)]
pub type NativeEntry = unsafe extern "C" fn(&Vm, &Value, *const Value, usize, Option<&Tuple>, &FunctionDef) -> PyResult;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Function,
    Method,
    ClassMethod,
    StaticMethod,
}

pub struct FunctionDef {
    pub name: &'static str,
    /// In parentheses, without the receiver.
    pub signature: &'static str,
    pub doc: &'static str,
    pub kind: FunctionKind,
    pub entry: NativeEntry,
}

impl FunctionDef {
    #[inline(always)]
    pub fn call(&self, vm: &Vm, receiver: &Value, args: Args<'_>) -> PyResult {
        // SAFETY: these are the parts of an `Args`.
        unsafe { (self.entry)(vm, receiver, args.all().as_ptr(), args.len(), args.keyword_names(), self) }
    }
}

pub type Setter = fn(&Vm, &Value, Option<&Value>) -> PyResult<()>;

pub struct PropertyDef {
    pub name: &'static str,
    pub doc: &'static str,
    /// A plain field, whose access runs no Python code.
    pub is_member: bool,
    pub get: fn(&Vm, &Value) -> PyResult,
    pub set: Option<Setter>,
}

pub struct MethodTable {
    pub functions: &'static [FunctionDef],
    pub properties: &'static [PropertyDef],
    pub slots: &'static [SlotDef],
    /// The signature of `#[new]` or `#[init]`, or nothing.
    pub constructor_signature: &'static str,
}

pub struct ClassSpec {
    /// With the module before it, unless that is `builtins`.
    pub name: &'static CStr,
    pub doc: &'static str,
    pub base: Option<fn() -> &'static Type>,
    pub tables: &'static [&'static MethodTable],
    pub members: &'static [PropertyDef],
}

/// Converts the receiver of a method.
#[inline(always)]
pub fn receiver<'a, T: FromArg<'a>>(vm: &Vm, value: &'a Value) -> PyResult<T> {
    T::from_arg(vm, value).map_err(|mismatch| mismatch.raise(vm, format_args!("the receiver"), value))
}

/// Converts the value given to a setter that does not allow deletion.
#[inline]
pub fn assigned<'a, T: FromArg<'a>>(vm: &Vm, name: &str, value: Option<&'a Value>) -> PyResult<T> {
    let Some(value) = value else { return raise!(vm, TypeError, "cannot delete attribute '{name}'") };
    T::from_arg(vm, value).map_err(|mismatch| mismatch.raise(vm, format_args!("{name}"), value))
}
