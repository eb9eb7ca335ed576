//! The C slots: where each is, what it means, and which of the runtime's slots stand for it.

use scoria_object::slots::{self as runtime, Binary, Repeat, Slot, SlotDef, Unary};

use super::from_c as adapt;
use crate::prelude::*;

/// A slot, by its offset in a heap type, where the tables of slots lie inside the type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place(pub usize);

pub const ASYNC: usize = 416;
pub const NUMBER: usize = 448;
pub const MAPPING: usize = 736;
pub const SEQUENCE: usize = 760;
pub const BUFFER: usize = 840;
/// Each table's start and end in a heap type, and the offset of the pointer to it.
pub const TABLES: [(usize, usize, usize); 5] =
    [(ASYNC, NUMBER, 80), (NUMBER, MAPPING, 96), (MAPPING, SEQUENCE, 112), (SEQUENCE, BUFFER, 104), (BUFFER, 856, 160)];

pub const HASH: usize = 120;
pub const CALL: usize = 128;
pub const GETATTR: usize = 144;
pub const SETATTR: usize = 152;
pub const COMPARE: usize = 200;
pub const INIT: usize = 296;
pub const NEW: usize = 312;
pub const FINALIZE: usize = 392;
pub const SEND: usize = ASYNC + 24;
pub const SUBSCRIPT: usize = MAPPING + 8;
pub const ITEM: usize = SEQUENCE + 24;
pub const STORE_ITEM: usize = SEQUENCE + 40;
pub const RELEASE_BUFFER: usize = BUFFER + 8;

const fn number(index: usize) -> usize {
    NUMBER + 8 * index
}

impl Place {
    #[inline(always)]
    fn table(self) -> Option<(usize, usize, usize)> {
        TABLES.into_iter().find(|&(start, end, _)| (start..end).contains(&self.0))
    }

    /// The slot itself, unless it is in a table that the class lacks.
    #[inline(always)]
    pub fn cell(self, class: &Type) -> Option<&Cell<usize>> {
        // SAFETY: the offsets are those of a slot in the static part, or of a pointer to a table and a slot in that.
        unsafe {
            let Some((start, _, pointer)) = self.table() else { return Some(class.c_field(self.0)) };
            let table = class.c_field(pointer).get();
            (table != 0).then(|| &*((table + self.0 - start) as *const Cell<usize>))
        }
    }

    #[inline(always)]
    pub fn get(self, class: &Type) -> usize {
        self.cell(class).map_or(0, Cell::get)
    }

    /// Sets the slot, first giving the class its own table if it has none or shares one.
    pub fn set(self, class: &Type, function: usize) {
        if self.get(class) == function {
            return;
        }
        // SAFETY: the offsets are those of a table, and what replaces it is as large and lives as long as the class.
        unsafe {
            if let Some((start, end, pointer)) = self.table() {
                let current = class.c_field(pointer).get() as *mut u8;
                let own = match class.base().map(|base| base.c_field(pointer).get()) {
                    _ if class.is_heap_type() => (class.address() + start) as *mut u8,
                    inherited if !current.is_null() && inherited != Some(current as usize) => current,
                    _ => vec![0_usize; (end - start) / 8].leak().as_mut_ptr().cast(),
                };
                if !current.is_null() {
                    own.copy_from(current, end - start);
                }
                class.c_field(pointer).set(own as usize);
            }
        }
        self.cell(class).expect("the class has the table now").set(function);
    }

    /// The slot that has this number in a `PyType_Slot`.
    pub fn numbered(id: c_int) -> Option<Self> {
        const fn sequence(index: usize) -> usize {
            SEQUENCE + 8 * index
        }
        #[rustfmt::skip]
        const BY_ID: [usize; 83] = [
            BUFFER, RELEASE_BUFFER, MAPPING + 16, MAPPING, SUBSCRIPT, number(8), number(0), number(13), number(9), number(4),
            number(18), number(29), number(33), number(19), number(26), number(31), number(24), number(21), number(28),
            number(23), number(22), number(25), number(20), number(32), number(27), number(16), number(10), number(11),
            number(2), number(6), number(15), number(7), number(5), number(3), number(12), number(1), number(30), number(14),
            STORE_ITEM, sequence(1), sequence(7), sequence(8), sequence(9), ITEM, SEQUENCE, sequence(2), offsets::ALLOC,
            offsets::BASE, offsets::BASES, CALL, offsets::CLEAR, offsets::DEALLOC, 376, 272, 280, offsets::DOC, 64, GETATTR,
            HASH, INIT, offsets::IS_GC, 216, 224, offsets::METHODS, NEW, 88, COMPARE, 72, SETATTR, 136, offsets::TRAVERSE,
            offsets::MEMBERS, offsets::GETSET, offsets::FREE, number(34), number(35), ASYNC, ASYNC + 8, ASYNC + 16, FINALIZE,
            SEND, offsets::VECTORCALL, offsets::HEAP_TOKEN,
        ];
        BY_ID.get(usize::try_from(id - 1).ok()?).copied().map(Self)
    }
}

/// The signature and the meaning of a slot.
#[derive(Clone, Copy)]
pub enum Kind {
    Unary(Slot<Unary>),
    /// Either operand may be the one whose slot it is.
    Operator(BinaryOp),
    Power,
    /// The first operand is the receiver.
    Binary(Slot<Binary>),
    InPlacePower,
    Repeat(Slot<Repeat>),
    Compare,
    Hash,
    Bool,
    Length,
    Store,
    Item,
    StoreItem,
    Contains,
    Next,
    GetAttr,
    SetAttr,
    Get,
    Set,
    Call,
    New,
    Init,
    Finalize,
}

pub struct Row {
    pub place: Place,
    pub kind: Kind,
    /// The special methods. Rows that have the same first one are a family, whose first row lists them all and wins.
    pub names: &'static [&'static str],
    /// The runtime's slots, each with a function that calls the receiver's C slot.
    pub adapters: &'static [SlotDef],
}

impl Row {
    pub fn family(&'static self) -> impl DoubleEndedIterator<Item = &'static Self> + Clone {
        let first = ROWS.iter().position(|row| row.names[0] == self.names[0]).expect("a row is in its own family");
        let count = ROWS[first..].iter().take_while(|row| row.names[0] == self.names[0]).count();
        ROWS[first..first + count].iter()
    }
}

macro_rules! row {
    ($place:expr, $kind:expr, [$($name:literal),*], $($slot:ident = $adapter:ident),*) => {
        Row {
            place: Place($place),
            kind: $kind,
            names: &[$($name),*],
            adapters: &[$(runtime::$slot.define(adapt::$adapter::<{ $place }>)),*],
        }
    };
}

macro_rules! unary {
    ($place:expr, $name:literal, $slot:ident) => {
        row!($place, Kind::Unary(runtime::$slot), [$name], $slot = unary)
    };
}

macro_rules! binary {
    ($place:expr, $name:literal, $slot:ident) => {
        row!($place, Kind::Binary(runtime::$slot), [$name], $slot = binary)
    };
}

macro_rules! operator {
    ($index:literal, $op:ident, $name:literal $slot:ident, $reflected:literal $reflected_slot:ident) => {
        row!(
            number($index),
            Kind::Operator(BinaryOp::$op),
            [$name, $reflected],
            $slot = binary,
            $reflected_slot = reflected
        )
    };
}

#[rustfmt::skip]
pub static ROWS: &[Row] = &[
    unary!(88, "__repr__", REPR),
    unary!(136, "__str__", STR),
    unary!(216, "__iter__", ITER),
    row!(224, Kind::Next, ["__next__"], NEXT = next),
    row!(HASH, Kind::Hash, ["__hash__"], HASH = hash),
    row!(CALL, Kind::Call, ["__call__"], CALL = call),
    row!(GETATTR, Kind::GetAttr, ["__getattribute__", "__getattr__"], GETATTRIBUTE = get_attribute),
    row!(SETATTR, Kind::SetAttr, ["__setattr__", "__delattr__"], SETATTR = set_attribute),
    row!(COMPARE, Kind::Compare, ["__lt__", "__le__", "__eq__", "__ne__", "__gt__", "__ge__"], COMPARE = compare),
    row!(272, Kind::Get, ["__get__"], GET = get),
    row!(280, Kind::Set, ["__set__", "__delete__"], SET = set),
    row!(INIT, Kind::Init, ["__init__"], INIT = init),
    row!(NEW, Kind::New, ["__new__"], NEW = new),
    row!(FINALIZE, Kind::Finalize, ["__del__"], DEL = finalize),
    unary!(ASYNC, "__await__", AWAIT),
    unary!(ASYNC + 8, "__aiter__", AITER),
    unary!(ASYNC + 16, "__anext__", ANEXT),
    operator!(0, Add, "__add__" ADD, "__radd__" RADD),
    binary!(SEQUENCE + 8, "__add__", CONCAT),
    operator!(1, Sub, "__sub__" SUB, "__rsub__" RSUB),
    operator!(2, Mul, "__mul__" MUL, "__rmul__" RMUL),
    row!(SEQUENCE + 16, Kind::Repeat(runtime::REPEAT), ["__mul__", "__rmul__"], REPEAT = repeat),
    operator!(3, Mod, "__mod__" MOD, "__rmod__" RMOD),
    operator!(4, DivMod, "__divmod__" DIVMOD, "__rdivmod__" RDIVMOD),
    row!(number(5), Kind::Power, ["__pow__", "__rpow__"], POW = power, RPOW = reflected_power, POW_MOD = modular_power, RPOW_MOD = reflected_modular_power, POW_BY = power_by),
    operator!(11, LShift, "__lshift__" LSHIFT, "__rlshift__" RLSHIFT),
    operator!(12, RShift, "__rshift__" RSHIFT, "__rrshift__" RRSHIFT),
    operator!(13, And, "__and__" AND, "__rand__" RAND),
    operator!(14, Xor, "__xor__" XOR, "__rxor__" RXOR),
    operator!(15, Or, "__or__" OR, "__ror__" ROR),
    operator!(29, FloorDiv, "__floordiv__" FLOORDIV, "__rfloordiv__" RFLOORDIV),
    operator!(30, TrueDiv, "__truediv__" TRUEDIV, "__rtruediv__" RTRUEDIV),
    operator!(34, MatMul, "__matmul__" MATMUL, "__rmatmul__" RMATMUL),
    unary!(number(6), "__neg__", NEG),
    unary!(number(7), "__pos__", POS),
    unary!(number(8), "__abs__", ABS),
    unary!(number(10), "__invert__", INVERT),
    unary!(number(16), "__int__", INT),
    unary!(number(18), "__float__", FLOAT),
    unary!(number(33), "__index__", INDEX),
    row!(number(9), Kind::Bool, ["__bool__"], BOOL = truth),
    binary!(number(19), "__iadd__", IADD),
    binary!(SEQUENCE + 64, "__iadd__", INPLACE_CONCAT),
    binary!(number(20), "__isub__", ISUB),
    binary!(number(21), "__imul__", IMUL),
    row!(SEQUENCE + 72, Kind::Repeat(runtime::INPLACE_REPEAT), ["__imul__"], INPLACE_REPEAT = repeat),
    binary!(number(22), "__imod__", IMOD),
    row!(number(23), Kind::InPlacePower, ["__ipow__"], IPOW = power),
    binary!(number(24), "__ilshift__", ILSHIFT),
    binary!(number(25), "__irshift__", IRSHIFT),
    binary!(number(26), "__iand__", IAND),
    binary!(number(27), "__ixor__", IXOR),
    binary!(number(28), "__ior__", IOR),
    binary!(number(31), "__ifloordiv__", IFLOORDIV),
    binary!(number(32), "__itruediv__", ITRUEDIV),
    binary!(number(35), "__imatmul__", IMATMUL),
    row!(MAPPING, Kind::Length, ["__len__"], LEN = length),
    row!(SEQUENCE, Kind::Length, ["__len__"], LEN = length),
    binary!(SUBSCRIPT, "__getitem__", GETITEM),
    row!(ITEM, Kind::Item, ["__getitem__"], GETITEM = item),
    row!(MAPPING + 16, Kind::Store, ["__setitem__", "__delitem__"], SETITEM = set_subscript, DELITEM = delete_subscript),
    row!(STORE_ITEM, Kind::StoreItem, ["__setitem__", "__delitem__"], SETITEM = set_item, DELITEM = delete_item),
    row!(SEQUENCE + 56, Kind::Contains, ["__contains__"], CONTAINS = contains),
];
