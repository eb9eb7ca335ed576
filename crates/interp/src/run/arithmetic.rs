//! Operators past their fastest paths, with the feedback that they leave for the JIT.

use scoria_numeric::float;
use scoria_object::prelude::*;
use scoria_object::value::{INT_TAG, encode_float};

use crate::activation::Running;
use crate::code::{Instruction, Op, own, seen};

/// The result of an operator on two immediate ints, if it is an immediate too.
#[inline(always)]
pub fn on_small_ints(op: BinaryOp, left: i64, right: i64) -> Option<u64> {
    const EXACT_AS_FLOAT: u64 = 1 << 53;
    let int = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left.checked_mul(right)?,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::RShift if right >= 0 => left >> right.min(63),
        BinaryOp::LShift if (0..63).contains(&right) => left.checked_mul(1 << right)?,
        BinaryOp::FloorDiv if right != 0 => left / right - i64::from(left % right != 0 && (left ^ right) < 0),
        BinaryOp::Mod if right != 0 => left % right + if left % right != 0 && (left ^ right) < 0 { right } else { 0 },
        BinaryOp::Pow => left.checked_pow(u32::try_from(right).ok()?)?,
        BinaryOp::TrueDiv if right != 0 && left.unsigned_abs().max(right.unsigned_abs()) <= EXACT_AS_FLOAT => {
            return encode_float(left as f64 / right as f64);
        }
        _ => return None,
    };
    int.checked_mul(2).map(|word| word as u64 | INT_TAG)
}

/// The result of an operator on two floats, unless it raises or is complex.
#[inline]
pub fn on_floats(op: BinaryOp, left: f64, right: f64) -> Option<f64> {
    match op {
        BinaryOp::Add => Some(left + right),
        BinaryOp::Sub => Some(left - right),
        BinaryOp::Mul => Some(left * right),
        BinaryOp::TrueDiv => (right != 0.0).then(|| left / right),
        BinaryOp::FloorDiv => float::floor_div(left, right).ok(),
        BinaryOp::Mod => float::modulo(left, right).ok(),
        BinaryOp::Pow => float::pow(left, right).ok()?,
        _ => None,
    }
}

/// Both operands as floats, if one is an exact float and the other is that or an immediate int, with the
/// feedback that says so.
#[inline(always)]
fn as_floats(left: &Value, right: &Value) -> Option<(f64, f64, u16)> {
    let exact = |value: &Value| match value.as_small_float() {
        Some(float) => Some((float, 0)),
        None => value.downcast_exact::<Float>().map(|float| (float.value, seen::WIDE)),
    };
    match (left.as_small_int(), right.as_small_int()) {
        (Some(int), _) => exact(right).map(|(float, wide)| (int as f64, float, seen::INT_FLOAT | wide)),
        (_, Some(int)) => exact(left).map(|(float, wide)| (float, int as f64, seen::FLOAT_INT | wide)),
        _ => exact(left).zip(exact(right)).map(|(left, right)| (left.0, right.0, seen::FLOAT | left.1 | right.1)),
    }
}

pub fn generic(vm: &Vm, instruction: &Instruction, left: &Value, right: &Value) -> PyResult {
    let op = instruction.binary_op();
    if instruction.has(Instruction::IN_PLACE) { vm.in_place(left, right, op) } else { vm.binary(left, right, op) }
}

#[inline(never)]
pub unsafe fn binary(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (left, right, op) = (frame.get(instruction.b), frame.second(instruction), instruction.binary_op());
    let floats = as_floats(&left, &right).and_then(|(left, right, kinds)| Some((on_floats(op, left, right)?, kinds)));
    let result = if let Some((float, kinds)) = floats {
        let result = Value::float(float);
        instruction.note(if result.is_immediate() { kinds } else { kinds | seen::WIDE });
        result
    } else if let Some(suffix) =
        right.downcast_exact::<Str>().filter(|_| op == BinaryOp::Add && left.is_exactly::<Str>())
    {
        instruction.note(seen::STR);
        // The result replaces the left operand, so that may be extended in place.
        if instruction.own & own::B != 0 || instruction.a == instruction.b {
            Str::append(vm, &mut *frame.place(instruction.b).cast::<Ref<Str>>(), suffix)?;
            frame.take(instruction.b)
        } else {
            Str::concat(vm, [&*(left.word() as *const Str), suffix].into_iter())?.into()
        }
    } else {
        instruction.note_type_of(&left);
        generic(vm, instruction, &left, &right)?
    };
    frame.release_both(instruction);
    frame.set(instruction.a, result);
    Ok(())
}

#[inline(never)]
pub unsafe fn unary(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (operand, negates) = (frame.get(instruction.b), instruction.op.get() == Op::Negate);
    let (result, kind) = match (operand.as_small_int(), operand.as_small_float()) {
        (Some(int), _) => (Value::int(if negates { -int } else { !int }), seen::INT),
        (_, Some(float)) if negates => (Value::float(-float), seen::FLOAT),
        _ => (if negates { vm.negative(&operand)? } else { vm.invert(&operand)? }, seen::OTHER),
    };
    instruction.note(if result.is_immediate() { kind } else { seen::OTHER });
    frame.release_first(instruction);
    frame.set(instruction.a, result);
    Ok(())
}

/// A comparison of numbers or of strings, which cannot fail.
#[inline(always)]
fn compare_simple(instruction: &Instruction, left: &Value, right: &Value) -> Option<bool> {
    const EXACT_AS_FLOAT: f64 = (1_u64 << 53) as f64;
    let op = instruction.compare_op();
    let (answer, kinds) = if let Some((left, right)) = left.as_small_int().zip(right.as_small_int()) {
        (op.holds(left.cmp(&right)), seen::INT)
    } else if let Some((left, right)) = left.downcast_exact::<Str>().zip(right.downcast_exact::<Str>()) {
        (
            if op.is_equality() {
                (left == right) == (op == CompareOp::Eq)
            } else {
                op.holds(left.text().cmp(&right.text()))
            },
            seen::STR,
        )
    } else {
        let (left, right, kinds) = as_floats(left, right)?;
        let int = if kinds & seen::INT_FLOAT != 0 {
            left
        } else if kinds & seen::FLOAT_INT != 0 {
            right
        } else {
            0.0
        };
        (int.abs() < EXACT_AS_FLOAT).then(|| (op.holds_partial(left.partial_cmp(&right)), kinds))?
    };
    instruction.note(kinds);
    Some(answer)
}

#[inline(never)]
pub unsafe fn compare_to_bool(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<bool> {
    let (left, right) = (frame.get(instruction.b), frame.second(instruction));
    let answer = match compare_simple(instruction, &left, &right) {
        Some(answer) => answer,
        None => {
            instruction.note_type_of(&left);
            vm.truth(&vm.compare(&left, &right, instruction.compare_op())?)?
        }
    };
    frame.release_both(instruction);
    Ok(answer)
}

#[inline(never)]
pub unsafe fn compare(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (left, right) = (frame.get(instruction.b), frame.second(instruction));
    let result = match compare_simple(instruction, &left, &right) {
        Some(answer) => Value::bool(answer),
        None => {
            instruction.note_type_of(&left);
            let result = vm.compare(&left, &right, instruction.compare_op())?;
            if instruction.has(Instruction::TO_BOOL) { Value::bool(vm.truth(&result)?) } else { result }
        }
    };
    frame.release_both(instruction);
    frame.set(instruction.a, result);
    Ok(())
}

#[inline(never)]
pub unsafe fn truth(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<bool> {
    let value = frame.get(instruction.b);
    let (truth, kind) = if let Some(int) = value.as_small_int() {
        (int != 0, seen::INT)
    } else if let Some(truth) = value.as_bool() {
        (truth, seen::BOOL)
    } else if value.is_none() {
        (false, seen::NONE)
    } else if let Some(list) = value.downcast_exact::<List>() {
        (!list.is_empty(), seen::LIST)
    } else if let Some(string) = value.downcast_exact::<Str>() {
        (!string.is_empty(), seen::STR)
    } else {
        instruction.note_type_of(&value);
        (vm.truth(&value)?, 0)
    };
    instruction.note(kind);
    frame.release_first(instruction);
    Ok(truth)
}
