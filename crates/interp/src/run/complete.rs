//! Finishing an instruction whose work was done elsewhere: by a Python function that has now returned, or by a
//! call that compiled code had begun when it was deoptimized.

use scoria_object::prelude::*;

use super::Flow;
use crate::activation::{EMPTY, Running};
use crate::code::{Instruction, LoopMode, NO_REGISTER, Op, Register, own};

/// Releases the instruction's operands, stores its result and moves on. An instruction with several results finds
/// the others, owned, at `more`.
pub unsafe fn complete(
    vm: &Vm,
    frame: Running,
    instruction: &Instruction,
    mut result: Value,
    more: *const u64,
) -> Flow {
    let (op, mut jumps) = (instruction.op.get(), false);
    let holds = |result: &Value| (result.as_bool() == Some(true)) == instruction.has(Instruction::SENSE);
    let mut destination = instruction.a;
    match op {
        Op::Call | Op::Helper => frame.release_operands(instruction.operands()),
        // An inlined method may leave the operator to the right operand.
        _ if op.is_binary() && result.is_not_implemented() => {
            let (left, right) = (frame.get(instruction.b), frame.second(instruction));
            let Ok(reflected) =
                vm.reflected(&left, &right, instruction.binary_op(), instruction.has(Instruction::IN_PLACE))
            else {
                return Flow::Raised;
            };
            result = reflected;
        }
        Op::Truth | Op::Contains => result = Value::bool(holds(&result)),
        Op::JumpIf | Op::JumpIfCompare | Op::JumpIfCompareConstant => jumps = holds(&result),
        Op::Send => jumps = more.read() != 0,
        Op::ForIter | Op::ForIterPair if result.word() == EMPTY => (jumps, destination) = (true, NO_REGISTER),
        Op::GetIter if instruction.c.get() != NO_REGISTER => {
            frame.place(instruction.c.get()).write(LoopMode::Iterator.word())
        }
        _ if op.is_store() => {
            destination = NO_REGISTER;
            if instruction.own & own::A != 0 {
                frame.clear(instruction.a);
            }
        }
        _ => {}
    }
    frame.release_both(instruction);
    if destination != NO_REGISTER {
        frame.set(destination, result);
    }
    match op {
        Op::LoadMethod | Op::LoadMethodShaped | Op::LoadMethodFixed | Op::LoadSuperAttr => {
            frame.set_word(instruction.c.get(), more.read())
        }
        Op::ForIterPair if !jumps => frame.set_word(instruction.k.get() as Register, more.read()),
        Op::Unpack => instruction
            .operands()
            .iter()
            .enumerate()
            .for_each(|(index, target)| frame.set_word(target.register(), more.add(index).read())),
        _ => {}
    }
    frame.go_to(if jumps { instruction.target() } else { instruction.next() });
    Flow::Resume
}
