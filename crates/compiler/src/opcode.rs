//! CPython 3.14's instruction set: numbers, inline cache sizes, stack effects and operand encodings.

macro_rules! opcodes {
    ($($name:ident = $number:literal $(+ $caches:literal)?,)*) => {
        $(pub const $name: u8 = $number;)*

        /// The name `dis` shows, or `None` for an unassigned number.
        pub const fn name(op: u8) -> Option<&'static str> {
            match op {
                $($number => Some(stringify!($name)),)*
                _ => None,
            }
        }

        /// How many two-byte `CACHE` units follow the instruction.
        pub const fn cache_entries(op: u8) -> usize {
            match op {
                $($($number => $caches,)?)*
                _ => 0,
            }
        }
    };
}

opcodes! {
    CACHE = 0, BINARY_SLICE = 1, BUILD_TEMPLATE = 2, CALL_FUNCTION_EX = 4, CHECK_EG_MATCH = 5, CHECK_EXC_MATCH = 6,
    CLEANUP_THROW = 7, DELETE_SUBSCR = 8, END_FOR = 9, END_SEND = 10, EXIT_INIT_CHECK = 11, FORMAT_SIMPLE = 12,
    FORMAT_WITH_SPEC = 13, GET_AITER = 14, GET_ANEXT = 15, GET_ITER = 16, RESERVED = 17, GET_LEN = 18,
    GET_YIELD_FROM_ITER = 19, INTERPRETER_EXIT = 20, LOAD_BUILD_CLASS = 21, LOAD_LOCALS = 22, MAKE_FUNCTION = 23,
    MATCH_KEYS = 24, MATCH_MAPPING = 25, MATCH_SEQUENCE = 26, NOP = 27, NOT_TAKEN = 28, POP_EXCEPT = 29,
    POP_ITER = 30, POP_TOP = 31, PUSH_EXC_INFO = 32, PUSH_NULL = 33, RETURN_GENERATOR = 34, RETURN_VALUE = 35,
    SETUP_ANNOTATIONS = 36, STORE_SLICE = 37, STORE_SUBSCR = 38 + 1, TO_BOOL = 39 + 3, UNARY_INVERT = 40,
    UNARY_NEGATIVE = 41, UNARY_NOT = 42, WITH_EXCEPT_START = 43, BINARY_OP = 44 + 5, BUILD_INTERPOLATION = 45,
    BUILD_LIST = 46, BUILD_MAP = 47, BUILD_SET = 48, BUILD_SLICE = 49, BUILD_STRING = 50, BUILD_TUPLE = 51,
    CALL = 52 + 3, CALL_INTRINSIC_1 = 53, CALL_INTRINSIC_2 = 54, CALL_KW = 55 + 3, COMPARE_OP = 56 + 1,
    CONTAINS_OP = 57 + 1, CONVERT_VALUE = 58, COPY = 59, COPY_FREE_VARS = 60, DELETE_ATTR = 61, DELETE_DEREF = 62,
    DELETE_FAST = 63, DELETE_GLOBAL = 64, DELETE_NAME = 65, DICT_MERGE = 66, DICT_UPDATE = 67, END_ASYNC_FOR = 68,
    EXTENDED_ARG = 69, FOR_ITER = 70 + 1, GET_AWAITABLE = 71, IMPORT_FROM = 72, IMPORT_NAME = 73, IS_OP = 74,
    JUMP_BACKWARD = 75 + 1, JUMP_BACKWARD_NO_INTERRUPT = 76, JUMP_FORWARD = 77, LIST_APPEND = 78, LIST_EXTEND = 79,
    LOAD_ATTR = 80 + 9, LOAD_COMMON_CONSTANT = 81, LOAD_CONST = 82, LOAD_DEREF = 83, LOAD_FAST = 84,
    LOAD_FAST_AND_CLEAR = 85, LOAD_FAST_BORROW = 86, LOAD_FAST_BORROW_LOAD_FAST_BORROW = 87, LOAD_FAST_CHECK = 88,
    LOAD_FAST_LOAD_FAST = 89, LOAD_FROM_DICT_OR_DEREF = 90, LOAD_FROM_DICT_OR_GLOBALS = 91, LOAD_GLOBAL = 92 + 4,
    LOAD_NAME = 93, LOAD_SMALL_INT = 94, LOAD_SPECIAL = 95, LOAD_SUPER_ATTR = 96 + 1, MAKE_CELL = 97, MAP_ADD = 98,
    MATCH_CLASS = 99, POP_JUMP_IF_FALSE = 100 + 1, POP_JUMP_IF_NONE = 101 + 1, POP_JUMP_IF_NOT_NONE = 102 + 1,
    POP_JUMP_IF_TRUE = 103 + 1, RAISE_VARARGS = 104, RERAISE = 105, SEND = 106 + 1, SET_ADD = 107,
    SET_FUNCTION_ATTRIBUTE = 108, SET_UPDATE = 109, STORE_ATTR = 110 + 4, STORE_DEREF = 111, STORE_FAST = 112,
    STORE_FAST_LOAD_FAST = 113, STORE_FAST_STORE_FAST = 114, STORE_GLOBAL = 115, STORE_NAME = 116, SWAP = 117,
    UNPACK_EX = 118, UNPACK_SEQUENCE = 119 + 1, YIELD_VALUE = 120, RESUME = 128, INSTRUMENTED_END_FOR = 234,
    INSTRUMENTED_POP_ITER = 235, INSTRUMENTED_END_SEND = 236, INSTRUMENTED_FOR_ITER = 237,
    INSTRUMENTED_INSTRUCTION = 238, INSTRUMENTED_JUMP_FORWARD = 239, INSTRUMENTED_NOT_TAKEN = 240,
    INSTRUMENTED_POP_JUMP_IF_TRUE = 241, INSTRUMENTED_POP_JUMP_IF_FALSE = 242, INSTRUMENTED_POP_JUMP_IF_NONE = 243,
    INSTRUMENTED_POP_JUMP_IF_NOT_NONE = 244, INSTRUMENTED_RESUME = 245, INSTRUMENTED_RETURN_VALUE = 246,
    INSTRUMENTED_YIELD_VALUE = 247, INSTRUMENTED_END_ASYNC_FOR = 248, INSTRUMENTED_LOAD_SUPER_ATTR = 249,
    INSTRUMENTED_CALL = 250, INSTRUMENTED_CALL_KW = 251, INSTRUMENTED_CALL_FUNCTION_EX = 252,
    INSTRUMENTED_JUMP_BACKWARD = 253, INSTRUMENTED_LINE = 254, ENTER_EXECUTOR = 255,
}

/// Operands of `BINARY_OP`.
pub mod binary {
    pub const ADD: u32 = 0;
    pub const AND: u32 = 1;
    pub const FLOOR_DIVIDE: u32 = 2;
    pub const LSHIFT: u32 = 3;
    pub const MATRIX_MULTIPLY: u32 = 4;
    pub const MULTIPLY: u32 = 5;
    pub const REMAINDER: u32 = 6;
    pub const OR: u32 = 7;
    pub const POWER: u32 = 8;
    pub const RSHIFT: u32 = 9;
    pub const SUBTRACT: u32 = 10;
    pub const TRUE_DIVIDE: u32 = 11;
    pub const XOR: u32 = 12;
    /// The in-place forms follow, in the same order.
    pub const INPLACE_ADD: u32 = 13;
    pub const SUBSCR: u32 = 26;
}

/// Operands of `CALL_INTRINSIC_1`.
pub mod intrinsic1 {
    pub const PRINT: u32 = 1;
    pub const IMPORT_STAR: u32 = 2;
    pub const STOPITERATION_ERROR: u32 = 3;
    pub const ASYNC_GEN_WRAP: u32 = 4;
    pub const UNARY_POSITIVE: u32 = 5;
    pub const LIST_TO_TUPLE: u32 = 6;
    pub const TYPEVAR: u32 = 7;
    pub const PARAMSPEC: u32 = 8;
    pub const TYPEVARTUPLE: u32 = 9;
    pub const SUBSCRIPT_GENERIC: u32 = 10;
    pub const TYPEALIAS: u32 = 11;
}

/// Operands of `CALL_INTRINSIC_2`.
pub mod intrinsic2 {
    pub const PREP_RERAISE_STAR: u32 = 1;
    pub const TYPEVAR_WITH_BOUND: u32 = 2;
    pub const TYPEVAR_WITH_CONSTRAINTS: u32 = 3;
    pub const SET_FUNCTION_TYPE_PARAMS: u32 = 4;
    pub const SET_TYPEPARAM_DEFAULT: u32 = 5;
}

/// Operands of `LOAD_COMMON_CONSTANT`.
pub mod common_constant {
    pub const ASSERTION_ERROR: u32 = 0;
    pub const NOT_IMPLEMENTED_ERROR: u32 = 1;
    pub const TUPLE: u32 = 2;
    pub const ALL: u32 = 3;
    pub const ANY: u32 = 4;
}

/// Operands of `LOAD_SPECIAL`.
pub mod special {
    pub const ENTER: u32 = 0;
    pub const EXIT: u32 = 1;
    pub const AENTER: u32 = 2;
    pub const AEXIT: u32 = 3;
}

/// Operands of `SET_FUNCTION_ATTRIBUTE`.
pub mod function_attribute {
    pub const DEFAULTS: u32 = 1;
    pub const KWDEFAULTS: u32 = 2;
    pub const ANNOTATIONS: u32 = 4;
    pub const CLOSURE: u32 = 8;
    pub const ANNOTATE: u32 = 16;
}

/// The comparison in `COMPARE_OP`'s operand, from bit 5 up. Bit 4 asks for a `bool` result.
pub mod compare {
    pub const LT: u32 = 0;
    pub const LE: u32 = 1;
    pub const EQ: u32 = 2;
    pub const NE: u32 = 3;
    pub const GT: u32 = 4;
    pub const GE: u32 = 5;
}

/// Whether the operand is a distance in code units, counted from the end of the instruction's caches.
pub const fn is_jump(op: u8) -> bool {
    is_backward_jump(op) || matches!(op, FOR_ITER | SEND | JUMP_FORWARD | POP_JUMP_IF_FALSE..=POP_JUMP_IF_TRUE)
}

/// `END_ASYNC_FOR` never jumps, but its operand points back like a jump's.
pub const fn is_backward_jump(op: u8) -> bool {
    matches!(op, JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT | END_ASYNC_FOR)
}

/// The net change in stack depth, which is the same on both sides of every branch.
pub const fn stack_effect(op: u8, arg: u32) -> i32 {
    let count = arg as i32;
    match op {
        STORE_SLICE => -4,
        CALL_FUNCTION_EX | STORE_SUBSCR => -3,
        BINARY_SLICE | DELETE_SUBSCR | END_ASYNC_FOR | MAP_ADD | MATCH_CLASS | STORE_ATTR | STORE_FAST_STORE_FAST => -2,
        BINARY_OP
        | BUILD_TEMPLATE
        | CALL_INTRINSIC_2
        | CLEANUP_THROW
        | COMPARE_OP
        | CONTAINS_OP
        | DELETE_ATTR
        | DICT_MERGE
        | DICT_UPDATE
        | END_FOR
        | END_SEND
        | EXIT_INIT_CHECK
        | FORMAT_WITH_SPEC
        | IMPORT_NAME
        | INTERPRETER_EXIT
        | IS_OP
        | LIST_APPEND
        | LIST_EXTEND
        | POP_EXCEPT
        | POP_ITER
        | POP_JUMP_IF_FALSE
        | POP_JUMP_IF_NONE
        | POP_JUMP_IF_NOT_NONE
        | POP_JUMP_IF_TRUE
        | POP_TOP
        | RERAISE
        | SET_ADD
        | SET_FUNCTION_ATTRIBUTE
        | SET_UPDATE
        | STORE_DEREF
        | STORE_FAST
        | STORE_GLOBAL
        | STORE_NAME => -1,
        COPY | FOR_ITER | GET_ANEXT | GET_LEN | IMPORT_FROM | LOAD_BUILD_CLASS | LOAD_COMMON_CONSTANT | LOAD_CONST
        | LOAD_DEREF | LOAD_FAST | LOAD_FAST_AND_CLEAR | LOAD_FAST_BORROW | LOAD_FAST_CHECK | LOAD_LOCALS
        | LOAD_NAME | LOAD_SMALL_INT | LOAD_SPECIAL | MATCH_KEYS | MATCH_MAPPING | MATCH_SEQUENCE | PUSH_EXC_INFO
        | PUSH_NULL | RETURN_GENERATOR | WITH_EXCEPT_START => 1,
        LOAD_FAST_BORROW_LOAD_FAST_BORROW | LOAD_FAST_LOAD_FAST => 2,
        BUILD_INTERPOLATION => -1 - (count & 1),
        BUILD_LIST | BUILD_SET | BUILD_SLICE | BUILD_STRING | BUILD_TUPLE => 1 - count,
        BUILD_MAP => 1 - count.wrapping_mul(2),
        CALL => -1 - count,
        CALL_KW => -2 - count,
        LOAD_ATTR => count & 1,
        LOAD_GLOBAL => 1 + (count & 1),
        LOAD_SUPER_ATTR => -2 + (count & 1),
        RAISE_VARARGS => -count,
        UNPACK_EX => (count & 0xff) + (count >> 8),
        UNPACK_SEQUENCE => count - 1,
        _ => 0,
    }
}
