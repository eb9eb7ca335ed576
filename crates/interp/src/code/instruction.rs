//! The instruction set.
//!
//! A register holds an owned value, or [`crate::activation::EMPTY`]. An operand is either borrowed from a
//! local or consumed from a temporary, which the instruction's `own` bits say.
//!
//! Invariant: a dead temporary never holds a pointer. Writing any register can therefore release its old
//! value, unwinding needs no liveness, and an operation on immediates need not clear its operands.

use std::cell::Cell;

use scoria_object::{BinaryOp, Borrowed, CompareOp, Tuple, Value};

use crate::cache::AttributeSite;
use crate::helpers::Helper;

pub type Register = u16;
pub const NO_REGISTER: Register = Register::MAX;

/// `a`, `b` and `c` are registers, `k` is a constant, and `ops` is a list of operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Op {
    /// `a = b`, leaving `b` empty.
    Move,
    /// `a = b`
    Copy,
    /// `a = k`
    Constant,
    /// Empties `b`.
    Clear,
    Swap,
    /// Raises unless the local `b` is bound.
    CheckBound,

    /// `a = b OP c`, where `aux` gives the operator. The first three only have shorter fast paths.
    Add,
    Subtract,
    Multiply,
    Binary,
    /// `a = b OP k`
    AddConstant,
    SubtractConstant,
    MultiplyConstant,
    BinaryConstant,
    /// `a = -b`
    Negate,
    /// `a = ~b`
    Invert,
    /// `a = b OP c`, made a bool if `aux` says so.
    Compare,
    /// `a = (b is c) == sense`
    Is,
    /// `a = (b in c) == sense`
    Contains,
    /// `a = bool(b) == sense`
    Truth,

    Jump,
    /// A back edge. It polls, counts, and enters the compiled code in `k`. Registers from `c` on are dead.
    Loop,
    /// Jumps if `bool(b) == sense`.
    JumpIf,
    /// Jumps if `(b is c) == sense`, or `k` in place of `c`.
    JumpIfIs,
    JumpIfIsConstant,
    /// Jumps if `bool(b OP c) == sense`, or `k` in place of `c`.
    JumpIfCompare,
    JumpIfCompareConstant,

    /// `a = b[c]`, or `k` in place of `c`.
    GetItem,
    GetItemConstant,
    /// `b[c] = a`, where `k` may stand for `c`.
    SetItem,

    /// `a = b.name`, for the site in `k`. It rewrites itself to a form that has a cache in `x` and `feedback`.
    LoadAttr,
    /// The attribute is at offset `c` of an instance with one type and shape.
    LoadAttrSlot,
    /// The attribute is one of `__slots__`, at offset `c`.
    LoadAttrMember,
    LoadAttrModule,
    /// The attribute is plain data of a class whose metaclass is `type`.
    LoadAttrOfClass,
    /// The attribute is plain data of the class of an instance with one type and shape.
    LoadAttrInherited,
    /// The attribute is in the dict of an instance with one type.
    LoadAttrInDict,
    /// `a, c = function, b` if `b.name` is a method, and otherwise `a, c = b.name, EMPTY`.
    LoadMethod,
    LoadMethodShaped,
    /// For a type whose instances have no attributes of their own.
    LoadMethodFixed,
    /// `b.name = a`
    StoreAttr,
    StoreAttrSlot,
    /// The attribute is new, and goes in the next slot.
    StoreAttrAppend,
    StoreAttrMember,
    /// `a = a(c, b).name`, where `a` is probably `super`. With `METHOD`, it sets `c` as `LoadMethod` does.
    LoadSuperAttr,

    /// `a = globals[names[c]]`. It rewrites itself to one of the next two, with the dict entry in `k`.
    LoadGlobal,
    LoadGlobalCached,
    LoadBuiltinCached,
    /// `a = names[c]` from the namespace `b`, or else as `LoadGlobal`.
    LoadName,
    /// `names[c] = a` in the namespace `b`, or in the globals if `b` is no register.
    StoreName,
    /// `a = b.cell_contents`
    LoadCell,
    /// `b.cell_contents = a`
    StoreCell,

    /// `a = b(*ops)`. The first operand may be empty with `MAYBE_SELF`; with `KEYWORDS` the last is their names.
    Call,
    /// `a = helper(ops)`: everything too rare to have an instruction of its own.
    Helper,
    /// `a = (*ops,)`
    BuildTuple,
    /// `a = [*ops]`
    BuildList,
    /// `*ops = b`
    Unpack,
    /// `b.append(a)`, on a list that is being built.
    ListAppend,

    /// `a = iter(b)`. Unless `c` is no register, it starts the loop whose state is in `c`, `c + 1` and `c + 2`.
    GetIter,
    /// `a = next(b)`, or jumps when there is none. `c` is as for `GetIter`.
    ForIter,
    /// `a, k = next(b)`
    ForIterPair,

    /// Where a generator waits before its first step. Like `Yield`, it has compiled code in `k`.
    Start,
    /// `a = yield b`. With `DELEGATING` it follows a `Send`. Registers from `c` on are dead.
    Yield,
    /// `a = b.send(a)`, and jumps if `b` has finished.
    Send,
    /// Returns `b`, or `k`.
    Return,
    /// Raises `b` without adding to its traceback, unless it is an instance of a class in `k`. `c` may hold the
    /// index of the instruction where it first arose.
    Reraise,
    /// Follows a helper that always raises.
    Unreachable,
}

impl Op {
    fn is_between(self, first: Self, last: Self) -> bool {
        (first as u8..=last as u8).contains(&(self as u8))
    }

    pub fn jumps(self) -> bool {
        self.is_between(Self::Jump, Self::JumpIfCompareConstant)
            || matches!(self, Self::ForIter | Self::ForIterPair | Self::Send)
    }

    pub fn is_binary(self) -> bool {
        self.is_between(Self::Add, Self::BinaryConstant)
    }

    /// Whether `a` is a value to store, and not a result.
    pub fn is_store(self) -> bool {
        self.is_between(Self::StoreAttr, Self::StoreAttrMember)
            || matches!(self, Self::SetItem | Self::StoreName | Self::StoreCell)
    }
}

/// The bits of [`Instruction::own`].
pub mod own {
    pub const A: u8 = 1;
    pub const B: u8 = 2;
    pub const C: u8 = 4;
    /// The last source is the constant `k`.
    pub const CONSTANT: u8 = 8;
}

/// The bits of [`Instruction::marks`]. All but the first say where a monitoring tool may want an event.
pub mod mark {
    /// A jump leads here.
    pub const TARGET: u8 = 1;
    /// For what the instruction itself does, such as calling or returning.
    pub const OWN: u8 = 2;
    /// On the way to the next instruction.
    pub const NEXT: u8 = 4;
    /// On the way to the jump's target.
    pub const TAKEN: u8 = 8;
    /// On the way into the code, which starts here.
    pub const ENTRY: u8 = 16;
    /// A marked instruction leads here.
    pub const FOLLOWS: u8 = 32;
    pub const ARMED: u8 = OWN | NEXT | TAKEN | ENTRY;
}

/// The bits of [`Instruction::seen`]: what an instruction has met so far.
pub mod seen {
    /// Immediate ints, with an immediate result.
    pub const INT: u16 = 1;
    pub const FLOAT: u16 = 1 << 1;
    pub const INT_FLOAT: u16 = 1 << 2;
    pub const FLOAT_INT: u16 = 1 << 3;
    /// A float that was not an immediate, or an index that was negative.
    pub const WIDE: u16 = 1 << 4;
    pub const STR: u16 = 1 << 5;
    pub const LIST: u16 = 1 << 6;
    pub const TUPLE: u16 = 1 << 7;
    pub const BOOL: u16 = 1 << 8;
    pub const NONE: u16 = 1 << 9;
    /// Something else, whose type's version (or callee's id) is in `feedback`.
    pub const OTHER: u16 = 1 << 10;
    /// More than one such thing.
    pub const POLYMORPHIC: u16 = 1 << 11;
    /// A search could have run code, a dict lacked the key, or a string was not ASCII.
    pub const IRREGULAR: u16 = 1 << 12;
    /// Releasing an operand freed it.
    pub const FREES: u16 = 1 << 13;
    pub const TAKEN: u16 = 1 << 14;
    pub const NOT_TAKEN: u16 = 1 << 15;
    /// The bits that describe operands.
    pub const KINDS: u16 = IRREGULAR - 1;

    // Calls use the low bits for the kind of callee.
    pub const FUNCTION: u16 = 1;
    pub const BOUND_FUNCTION: u16 = 1 << 1;
    pub const BUILTIN: u16 = 1 << 2;
    pub const DESCRIPTOR: u16 = 1 << 3;
    pub const CLASS: u16 = 1 << 4;
    /// A function whose globals are not the caller's.
    pub const FOREIGN: u16 = 1 << 5;
    pub const WITH_SELF: u16 = 1 << 6;
    pub const WITHOUT_SELF: u16 = 1 << 7;
}

/// How a `for` loop keeps its place. The common iterables need no iterator object.
///
/// The loop's own register holds the iterator or the sequence, or a range's step. Three more hold the mode,
/// the position (a range's next value), and a range's stop or the count that `enumerate` started at.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum LoopMode {
    Iterator,
    Range,
    List,
    Tuple,
    Str,
    EnumerateList,
    EnumerateTuple,
}

impl LoopMode {
    pub const ALL: [Self; 7] =
        [Self::Iterator, Self::Range, Self::List, Self::Tuple, Self::Str, Self::EnumerateList, Self::EnumerateTuple];

    /// The mode as a register holds it.
    #[inline(always)]
    pub const fn word(self) -> u64 {
        (self as u64) << 1 | 1
    }

    /// Its bit in the `seen` of `GetIter` and `ForIter`.
    #[inline(always)]
    pub const fn seen(self) -> u16 {
        1 << self as u16
    }

    pub const SEEN_MASK: u16 = (1 << Self::ALL.len()) - 1;
}

/// An item of an operand list: a constant's word, or a register, tagged so that it is no value.
#[repr(transparent)]
pub struct Operand(pub Cell<u64>);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Source {
    Borrowed(Register),
    Consumed(Register),
    /// The word of a value that the code object keeps alive.
    Constant(u64),
}

impl Operand {
    const REGISTER_TAG: u64 = 0b100;
    const CONSUMED: u64 = 0b1000;

    pub fn new(source: Source) -> Self {
        Self(Cell::new(match source {
            Source::Borrowed(register) => u64::from(register) << 16 | Self::REGISTER_TAG,
            Source::Consumed(register) => u64::from(register) << 16 | Self::REGISTER_TAG | Self::CONSUMED,
            Source::Constant(word) => word,
        }))
    }

    #[inline(always)]
    pub fn source(&self) -> Source {
        match self.0.get() & 0b1111 {
            Self::REGISTER_TAG => Source::Borrowed(self.register()),
            0b1100 => Source::Consumed(self.register()),
            _ => Source::Constant(self.0.get()),
        }
    }

    #[inline(always)]
    pub fn register(&self) -> Register {
        (self.0.get() >> 16) as Register
    }
}

#[repr(C)]
pub struct Instruction {
    pub op: Cell<Op>,
    pub own: u8,
    pub aux: u8,
    pub marks: Cell<u8>,
    pub seen: Cell<u16>,
    pub a: Register,
    pub b: Register,
    pub c: Cell<Register>,
    /// The distance of a jump in bytes, or part of a cache.
    pub x: Cell<i32>,
    pub k: Cell<u64>,
    /// The version or id that was last seen, or a countdown to compilation.
    pub feedback: Cell<u32>,
    /// The offset of the bytecode that this came from.
    pub offset: u32,
}

const _: () = assert!(size_of::<Instruction>() == 32);

impl Instruction {
    // The bits of `aux`. Operators take the low four.
    pub const SENSE: u8 = 0x10;
    pub const IN_PLACE: u8 = 0x10;
    pub const TO_BOOL: u8 = 0x20;
    pub const METHOD: u8 = 1;
    pub const ZERO_ARGUMENTS: u8 = 2;
    pub const MAYBE_SELF: u8 = 1;
    pub const KEYWORDS: u8 = 2;
    /// The next instruction starts a loop over this call's result.
    pub const FEEDS_LOOP: u8 = 4;
    /// On a `GetIter`: the loop unpacks pairs.
    pub const PAIRS: u8 = 1;
    pub const DELEGATING: u8 = 1;

    #[inline(always)]
    pub fn has(&self, flag: u8) -> bool {
        self.aux & flag != 0
    }

    #[inline(always)]
    pub fn is_marked(&self, bits: u8) -> bool {
        self.marks.get() & bits != 0
    }

    pub fn is_target(&self) -> bool {
        self.is_marked(mark::TARGET)
    }

    #[inline(always)]
    pub fn binary_op(&self) -> BinaryOp {
        // SAFETY: the translator put a `BinaryOp` in the low bits.
        unsafe { std::mem::transmute::<u8, BinaryOp>(self.aux & 0xf) }
    }

    #[inline(always)]
    pub fn compare_op(&self) -> CompareOp {
        // SAFETY: the translator put a `CompareOp` in the low bits.
        unsafe { std::mem::transmute::<u8, CompareOp>(self.aux & 0x7) }
    }

    #[inline(always)]
    pub fn note(&self, bits: u16) {
        self.seen.set(self.seen.get() | bits);
    }

    #[inline(always)]
    pub fn has_seen(&self, bits: u16) -> bool {
        self.seen.get() & bits != 0
    }

    /// Records the version or id of what was met.
    #[inline(always)]
    pub fn note_identity(&self, identity: u32) {
        if self.feedback.get() != identity {
            self.note(if self.feedback.replace(identity) == 0 { 0 } else { seen::POLYMORPHIC });
        }
    }

    #[inline(always)]
    pub fn note_type_of(&self, value: &Value) {
        self.note(seen::OTHER);
        self.note_identity(value.class().ensure_version());
    }

    /// Records, in a call's `x`, the type of its first argument after any receiver.
    #[inline(always)]
    pub fn note_argument(&self, argument: &Value) {
        let version = argument.class().ensure_version() as i32;
        if self.x.get() != version {
            self.x.set(if self.x.get() == 0 { version } else { -1 });
        }
    }

    /// The version of the one type that a native callee's first argument has had.
    pub fn argument_version(&self) -> Option<u32> {
        (self.x.get() > 0).then(|| self.x.get() as u32)
    }

    #[inline(always)]
    fn at_distance(&self, bytes: isize) -> &Self {
        // SAFETY: the translator ends code with an instruction that has no next one, and checks every jump.
        unsafe { &*((std::ptr::from_ref(self) as usize).wrapping_add_signed(bytes) as *const Self) }
    }

    #[inline(always)]
    pub fn next(&self) -> &Self {
        self.at_distance(size_of::<Self>() as isize)
    }

    /// For an instruction that is known to have one before it.
    #[inline(always)]
    pub fn previous(&self) -> &Self {
        self.at_distance(-(size_of::<Self>() as isize))
    }

    #[inline(always)]
    pub fn target(&self) -> &Self {
        self.at_distance(self.x.get() as isize)
    }

    /// How the instruction takes `b`.
    pub fn source_b(&self) -> Source {
        if self.own & own::B != 0 { Source::Consumed(self.b) } else { Source::Borrowed(self.b) }
    }

    /// How it takes `c`, or the constant that stands for it.
    pub fn source_c(&self) -> Source {
        match self.own {
            flags if flags & own::CONSTANT != 0 => Source::Constant(self.k.get()),
            flags if flags & own::C != 0 => Source::Consumed(self.c.get()),
            _ => Source::Borrowed(self.c.get()),
        }
    }

    /// How a store takes `a`.
    pub fn source_a(&self) -> Source {
        if self.own & own::A != 0 { Source::Consumed(self.a) } else { Source::Borrowed(self.a) }
    }
}

/// Views of `k`. Each may be used only on the instructions whose `k` it is.
#[allow(clippy::missing_safety_doc)]
impl Instruction {
    #[inline(always)]
    pub unsafe fn constant(&self) -> Borrowed<'_> {
        Borrowed::from_word(self.k.get())
    }

    #[inline(always)]
    pub unsafe fn attribute_site(&self) -> &AttributeSite {
        &*(self.k.get() as *const AttributeSite)
    }

    #[inline(always)]
    pub unsafe fn operands(&self) -> &[Operand] {
        std::slice::from_raw_parts(self.k.get() as *const Operand, self.c.get().into())
    }

    /// The word before the operands: a `Helper`'s function, or the native function that a `Call` last called.
    #[inline(always)]
    pub unsafe fn list_header(&self) -> &Cell<u64> {
        &(*(self.k.get() as *const Operand).sub(1)).0
    }

    #[inline(always)]
    pub unsafe fn helper(&self) -> &'static Helper {
        &*(self.list_header().get() as *const Helper)
    }

    /// A `Call`'s arguments, and the names of those that are keywords.
    #[inline(always)]
    pub unsafe fn arguments(&self) -> (&[Operand], Option<&Tuple>) {
        match self.operands().split_last() {
            Some((names, arguments)) if self.has(Self::KEYWORDS) => {
                (arguments, Some(&*(names.0.get() as *const Tuple)))
            }
            _ => (self.operands(), None),
        }
    }
}
