//! `_opcode`: facts about instructions, for `opcode` and `dis`.

use scoria_compiler::opcode::*;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_opcode",
    doc: "Facts about bytecode instructions.",
    tables: &[&functions::TABLE],
    initialize: |_, module| {
        // Scoria specializes its own private code, never the bytecode.
        module.add("ENABLE_SPECIALIZATION", 0);
        module.add("ENABLE_SPECIALIZATION_FT", 0);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

/// `opcode.opmap` also numbers the pseudo-instructions of CPython's compiler.
const ANNOTATIONS_PLACEHOLDER: i32 = 256;
const PSEUDO_JUMPS: std::ops::RangeInclusive<i32> = 257..=260;
const LOAD_CLOSURE: i32 = 261;
const POP_BLOCK: i32 = 262;
const SETUP_CLEANUP: i32 = 263;
const SETUP_WITH: i32 = 265;
const STORE_FAST_MAYBE_NULL: i32 = 266;

/// The instruction itself, or the one that it is the instrumented form of.
fn plain(op: i32) -> Option<u8> {
    let op = u8::try_from(op).ok()?;
    let base = name(op)?.strip_prefix("INSTRUMENTED_");
    Some((0..=RESUME).find(|&other| base.is_some() && name(other) == base).unwrap_or(op))
}

fn is_one_of(op: i32, ops: &[u8]) -> bool {
    plain(op).is_some_and(|op| ops.contains(&op))
}

fn strings(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| name.into_value()).collect()
}

fn intrinsic_names(names: &str) -> Vec<Value> {
    names.split_whitespace().map(|name| format!("INTRINSIC_{name}").into_value()).collect()
}

#[methods]
mod functions {
    /// Return how an instruction changes the depth of the stack.
    #[function("(opcode, oparg=None, /, *, jump=None)", name = "stack_effect")]
    fn effect(vm: &Vm, op: i32, arg: Option<i32>, jump: Option<&Value>) -> PyResult<i32> {
        let Some(jumps) = jump.map_or(Some(true), Value::as_bool) else {
            return raise!(vm, ValueError, "stack_effect: jump must be False, True or None");
        };
        Ok(match op {
            LOAD_CLOSURE => 1,
            STORE_FAST_MAYBE_NULL => -1,
            SETUP_CLEANUP..=SETUP_WITH => i32::from(jumps) * if op == SETUP_CLEANUP { 2 } else { 1 },
            ANNOTATIONS_PLACEHOLDER..=POP_BLOCK => 0,
            _ => match plain(op) {
                Some(op) => stack_effect(op, arg.unwrap_or(0).clamp(0, 1 << 29) as u32),
                None => return raise!(vm, ValueError, "invalid opcode or oparg"),
            },
        })
    }

    #[function("(opcode)")]
    fn is_valid(op: i32) -> bool {
        plain(op).is_some() || (ANNOTATIONS_PLACEHOLDER..=STORE_FAST_MAYBE_NULL).contains(&op)
    }

    #[function("(opcode)")]
    fn has_arg(op: i32) -> bool {
        let is_pseudo = op > ANNOTATIONS_PLACEHOLDER && op != POP_BLOCK && is_valid(op);
        is_pseudo || plain(op).is_some_and(|op| matches!(op, BINARY_OP..=RESUME | ENTER_EXECUTOR))
    }

    #[function("(opcode)")]
    fn has_const(op: i32) -> bool {
        is_one_of(op, &[LOAD_CONST])
    }

    #[function("(opcode)")]
    fn has_name(op: i32) -> bool {
        is_one_of(
            op,
            &[LOAD_ATTR, STORE_ATTR, DELETE_ATTR, LOAD_SUPER_ATTR, LOAD_NAME, STORE_NAME, DELETE_NAME, IMPORT_NAME],
        ) || is_one_of(op, &[LOAD_GLOBAL, STORE_GLOBAL, DELETE_GLOBAL, LOAD_FROM_DICT_OR_GLOBALS, IMPORT_FROM])
    }

    #[function("(opcode)")]
    fn has_jump(op: i32) -> bool {
        PSEUDO_JUMPS.contains(&op)
            || u8::try_from(op)
                .is_ok_and(|op| is_jump(op) || matches!(op, INSTRUMENTED_FOR_ITER | INSTRUMENTED_END_ASYNC_FOR))
    }

    #[function("(opcode)")]
    fn has_free(op: i32) -> bool {
        is_one_of(op, &[DELETE_DEREF, LOAD_FROM_DICT_OR_DEREF, MAKE_CELL, STORE_DEREF])
    }

    #[function("(opcode)")]
    fn has_local(op: i32) -> bool {
        matches!(op, LOAD_CLOSURE | STORE_FAST_MAYBE_NULL)
            || matches!(
                plain(op),
                Some(DELETE_FAST | LOAD_DEREF..=LOAD_FAST_LOAD_FAST | STORE_FAST..=STORE_FAST_STORE_FAST)
            )
    }

    #[function("(opcode)")]
    fn has_exc(op: i32) -> bool {
        (SETUP_CLEANUP..=SETUP_WITH).contains(&op)
    }

    #[function("()")]
    fn get_nb_ops() -> Vec<Value> {
        let names =
            "ADD AND FLOOR_DIVIDE LSHIFT MATRIX_MULTIPLY MULTIPLY REMAINDER OR POWER RSHIFT SUBTRACT TRUE_DIVIDE XOR";
        let operators = || names.split(' ').zip("+ & // << @ * % | ** >> - / ^".split(' '));
        let plain = operators().map(|(name, symbol)| (format!("NB_{name}"), symbol.to_owned()));
        let in_place = operators().map(|(name, symbol)| (format!("NB_INPLACE_{name}"), format!("{symbol}=")));
        plain.chain(in_place).chain([("NB_SUBSCR".into(), "[]".into())]).map(IntoValue::into_value).collect()
    }

    #[function("()")]
    fn get_intrinsic1_descs() -> Vec<Value> {
        intrinsic_names(
            "1_INVALID PRINT IMPORT_STAR STOPITERATION_ERROR ASYNC_GEN_WRAP UNARY_POSITIVE LIST_TO_TUPLE TYPEVAR PARAMSPEC
             TYPEVARTUPLE SUBSCRIPT_GENERIC TYPEALIAS",
        )
    }

    #[function("()")]
    fn get_intrinsic2_descs() -> Vec<Value> {
        intrinsic_names(
            "2_INVALID PREP_RERAISE_STAR TYPEVAR_WITH_BOUND TYPEVAR_WITH_CONSTRAINTS SET_FUNCTION_TYPE_PARAMS SET_TYPEPARAM_DEFAULT",
        )
    }

    #[function("()")]
    fn get_special_method_names() -> Vec<Value> {
        strings(&["__enter__", "__exit__", "__aenter__", "__aexit__"])
    }

    #[function("()")]
    fn get_specialization_stats() {}

    #[function("(code, offset)")]
    fn get_executor(vm: &Vm, _code: &Value, _offset: i32) -> PyResult<()> {
        raise!(vm, RuntimeError, "Executors not available in this build")
    }
}
