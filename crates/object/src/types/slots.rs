//! A type's special methods, as Rust functions on tagged values.
//!
//! Each special method has a slot of its own, reflected and in-place operators included. A slot is only
//! ever called with an instance of its type.

use std::marker::PhantomData;

use crate::{Args, BinaryOp, CompareOp, PyResult, Str, Type, Value, Vm};

pub type Unary = fn(&Vm, &Value) -> PyResult;
pub type Binary = fn(&Vm, &Value, &Value) -> PyResult;
pub type Compare = fn(&Vm, &Value, &Value, CompareOp) -> PyResult;
/// Three-argument `pow`: the receiver, the other operand and the modulus.
pub type Ternary = fn(&Vm, &Value, &Value, &Value) -> PyResult;
pub type Repeat = fn(&Vm, &Value, isize) -> PyResult;
pub type Length = fn(&Vm, &Value) -> PyResult<usize>;
pub type Hash = fn(&Vm, &Value) -> PyResult<i64>;
pub type Truth = fn(&Vm, &Value) -> PyResult<bool>;
pub type Contains = fn(&Vm, &Value, &Value) -> PyResult<bool>;
/// Exhaustion is `None`, or a raised `StopIteration` if one exists anyway.
pub type Next = fn(&Vm, &Value) -> PyResult<Option<Value>>;
/// The next item of an iterator of pairs, without the tuple.
pub type NextPair = fn(&Vm, &Value) -> PyResult<Option<(Value, Value)>>;
pub type Store = fn(&Vm, &Value, &Value, &Value) -> PyResult<()>;
pub type Delete = fn(&Vm, &Value, &Value) -> PyResult<()>;
/// The name is interned.
pub type GetAttr = fn(&Vm, &Value, &Str) -> PyResult;
/// The name is interned. No value means deletion.
pub type SetAttr = fn(&Vm, &Value, &Str, Option<&Value>) -> PyResult<()>;
/// The descriptor, the instance if any, and the owning class.
pub type Get = fn(&Vm, &Value, Option<&Value>, &Value) -> PyResult;
/// The descriptor, the instance and the value. No value means deletion.
pub type Set = fn(&Vm, &Value, &Value, Option<&Value>) -> PyResult<()>;
pub type Call = fn(&Vm, &Value, Args<'_>) -> PyResult;
pub type New = fn(&Vm, &Type, Args<'_>) -> PyResult;
pub type Init = fn(&Vm, &Value, Args<'_>) -> PyResult<()>;
pub type Finalize = fn(&Vm, &Value) -> PyResult<()>;
/// Takes flags from `buffer::request`, which a contiguous exporter may ignore.
pub type Export = fn(&Vm, &Value, i32) -> PyResult<crate::buffer::View>;

/// A slot's function with its signature erased.
pub type Erased = unsafe fn();

/// Names a slot whose function has the type `F`.
#[derive(Clone, Copy)]
pub struct Slot<F>(pub usize, PhantomData<F>);

/// A slot with the function to put in it.
#[derive(Clone, Copy)]
pub struct SlotDef {
    pub index: usize,
    pub function: Erased,
}

impl<F: Copy> Slot<F> {
    pub const fn define(self, function: F) -> SlotDef {
        // SAFETY: every slot's `F` is a function pointer.
        SlotDef { index: self.0, function: unsafe { std::mem::transmute_copy(&function) } }
    }

    /// # Safety
    /// `function` was defined for this slot.
    #[inline(always)]
    pub unsafe fn restore(self, function: Erased) -> F {
        std::mem::transmute_copy(&function)
    }
}

macro_rules! slots {
    ($($(#[$doc:meta])* $($name:ident)+: $signature:ty;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($($name,)+)* Count }
        pub const COUNT: usize = Index::Count as usize;
        $($(pub const $name: Slot<$signature> = Slot(Index::$name as usize, PhantomData);)+)*
    };
}

slots! {
    // In the order of `BinaryOp`, three times.
    ADD AND FLOORDIV LSHIFT MATMUL MUL MOD OR POW RSHIFT SUB TRUEDIV XOR DIVMOD: Binary;
    RADD RAND RFLOORDIV RLSHIFT RMATMUL RMUL RMOD ROR RPOW RRSHIFT RSUB RTRUEDIV RXOR RDIVMOD: Binary;
    IADD IAND IFLOORDIV ILSHIFT IMATMUL IMUL IMOD IOR IPOW IRSHIFT ISUB ITRUEDIV IXOR: Binary;
    POW_MOD RPOW_MOD: Ternary;
    // A native sequence's `+` and `*`, tried after both operands' numeric slots. They raise for a wrong operand.
    CONCAT INPLACE_CONCAT: Binary;
    REPEAT INPLACE_REPEAT: Repeat;
    REPR STR ITER NEG POS ABS INVERT INT FLOAT INDEX AWAIT AITER ANEXT: Unary;
    COMPARE: Compare;
    // Empty if the type is unhashable, which a native type is when it defines `compare` alone.
    HASH: Hash;
    BOOL: Truth;
    LEN: Length;
    CONTAINS: Contains;
    GETITEM: Binary;
    SETITEM: Store;
    DELITEM: Delete;
    NEXT: Next;
    // Never inherited, because a subclass may override `__next__`.
    NEXT_PAIR: NextPair;
    // An empty `GETATTRIBUTE` or `SETATTR` is `object`'s. `GETATTR` is the fallback after an `AttributeError`.
    GETATTRIBUTE GETATTR: GetAttr;
    SETATTR: SetAttr;
    GET: Get;
    SET: Set;
    CALL: Call;
    NEW: New;
    // Empty for `object.__init__`.
    INIT: Init;
    DEL: Finalize;
    // Native classes only: `View::acquire` finds a Python `__buffer__` by name.
    BUFFER: Export;
    // Native classes only: three-argument `pow`, given the modulus, the base and the exponent.
    POW_BY: Ternary;
}

impl BinaryOp {
    #[inline(always)]
    pub const fn slot(self) -> Slot<Binary> {
        Slot(ADD.0 + self as usize, PhantomData)
    }

    #[inline(always)]
    pub const fn reflected_slot(self) -> Slot<Binary> {
        Slot(RADD.0 + self as usize, PhantomData)
    }

    /// `divmod` has none.
    #[inline(always)]
    pub const fn in_place_slot(self) -> Slot<Binary> {
        assert!(!matches!(self, Self::DivMod));
        Slot(IADD.0 + self as usize, PhantomData)
    }
}
