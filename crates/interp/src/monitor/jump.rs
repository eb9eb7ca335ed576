//! Assigning `f_lineno`, with which a debugger sends a frame to another line.
//!
//! The stack at the destination must be a prefix of the current one. At the start of a statement the stack
//! holds only the state of the enclosing blocks, and all of that is in its own registers.

use scoria_compiler::opcode as op;
use scoria_object::builtin::code::local_kinds;
use scoria_object::prelude::*;

use super::{Arrival, Event, Walk, Watched, marks};
use crate::Frame;
use crate::activation::EMPTY;
use crate::code::Register;
use crate::run::Flow;
use crate::translate::{Decoded, stack_layout};

/// What a stack slot holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Object,
    Null,
    Iterator,
    /// The exception that was being handled before the current one.
    Handling,
    Exception,
    Origin,
}

type Stack = Vec<Kind>;

/// The stack before each step that can be reached.
fn stacks(decoded: &Decoded) -> Vec<Option<Stack>> {
    let (mut stacks, mut pending) = (vec![None; decoded.steps.len()], vec![(0, Stack::new())]);
    while let Some((index, mut stack)) = pending.pop() {
        let Some((step, depth)) =
            decoded.steps.get(index).and_then(|step| Some((step, step.depth?))).filter(|_| stacks[index].is_none())
        else {
            continue;
        };
        stack.resize(depth.into(), Kind::Object);
        stacks[index] = Some(stack.clone());
        if let Some(handler) = step.handler.map(|number| &decoded.handlers[number as usize]) {
            let kept = stack.iter().copied().take(handler.depth);
            pending.push((
                handler.target,
                kept.chain(handler.lasti.then_some(Kind::Origin)).chain([Kind::Exception]).collect(),
            ));
        }
        match (step.op, stack.last_mut()) {
            (op::GET_ITER | op::GET_AITER, Some(top)) => *top = Kind::Iterator,
            (op::PUSH_EXC_INFO, Some(top)) => {
                *top = Kind::Handling;
                stack.push(Kind::Exception);
            }
            (op::LOAD_GLOBAL, _) if step.arg & 1 != 0 => stack.extend([Kind::Object, Kind::Null]),
            (op::LOAD_ATTR, _) if step.arg & 1 != 0 => stack.push(Kind::Null),
            (op::PUSH_NULL, _) => stack.push(Kind::Null),
            (op::SWAP, _) => {
                let length = stack.len();
                stack.swap(length - 1, length - step.arg as usize);
            }
            _ => {}
        }
        pending.extend(step.successors(index).map(|next| (next, stack.clone())));
    }
    stacks
}

fn can_become(from: Kind, to: Kind) -> bool {
    from == to || to == Kind::Null || to == Kind::Object && from != Kind::Null
}

fn obstacle(stack: &[Kind]) -> &'static str {
    match stack.last() {
        Some(Kind::Handling | Kind::Exception) => "can't jump into an 'except' block as there's no exception",
        Some(Kind::Origin) => "can't jump into a re-raising block as there's no location",
        Some(Kind::Iterator) => "can't jump into the body of a for loop",
        _ => "incompatible stacks",
    }
}

fn step_at(decoded: &Decoded, offset: u32) -> usize {
    decoded.steps.partition_point(|step| step.offset < offset).min(decoded.steps.len() - 1)
}

/// Whether the whole stack is sure to be in its own registers at `offset`.
fn is_settled(decoded: &Decoded, offset: u32) -> bool {
    let step = &decoded.steps[step_at(decoded, offset)];
    let depth = usize::from(step.depth.unwrap_or(0));
    let is_loop = |index: usize| {
        decoded.steps[..index].iter().any(|step| step.op == op::FOR_ITER && step.depth == Some(depth as u16))
    };
    depth == 0
        || step.is_target
        || is_loop(step_at(decoded, offset))
        || step.handler.is_some_and(|number| decoded.handlers[number as usize].depth >= depth)
}

/// Checks the jump, and leaves it for the current step to make.
pub(crate) fn jump_to_line(vm: &Vm, frame: &Frame, line: &Value) -> PyResult<()> {
    if !line.is_exactly::<Int>() {
        return raise!(vm, ValueError, "lineno must be an integer");
    }
    let offset = match frame.progress.current.get() {
        None => return raise!(vm, ValueError, "f_lineno can only be set in a trace function"),
        Some((
            Event::Line | Event::Jump | Event::BranchLeft | Event::BranchRight | Event::Resume | Event::Yield,
            offset,
        )) => offset,
        Some((Event::Start, _)) => {
            return raise!(vm, ValueError, "can't jump from the 'call' trace event of a new frame");
        }
        Some(_) => return raise!(vm, ValueError, "can only jump from a 'line' trace event"),
    };
    let (record, plan) = (frame.record(), frame.record().plan());
    let Some(line) = line.as_i64().and_then(|line| i32::try_from(line).ok()) else {
        return raise!(vm, ValueError, "lineno out of range");
    };
    if line < record.code().first_line {
        return raise!(vm, ValueError, "line {line} comes before the current code block");
    }
    let Some(wanted) = plan.bytecodes.iter().filter_map(|bytecode| bytecode.line).filter(|&other| other >= line).min()
    else {
        return raise!(vm, ValueError, "line {line} comes after the current code block");
    };
    let (decoded, _) = stack_layout(record.code());
    let stacks = stacks(&decoded);
    let stack_at = |offset| stacks[step_at(&decoded, offset)].as_deref();
    let current = stack_at(offset).unwrap_or_default();
    let (mut best, mut problem) = (None::<(usize, usize)>, "cannot find bytecode for specified line");
    let starts = plan
        .bytecodes
        .iter()
        .enumerate()
        .skip(plan.start())
        .filter(|(_, bytecode)| bytecode.starts_line || bytecode.op == op::RESUME);
    for (index, bytecode) in starts.filter(|(_, bytecode)| bytecode.line == Some(wanted)) {
        let Some(stack) = stack_at(bytecode.offset) else { continue };
        if stack.len() > current.len() || !current.iter().zip(stack).all(|(&from, &to)| can_become(from, to)) {
            problem = obstacle(stack);
        } else if stack.last() != Some(&Kind::Exception) && !is_settled(&decoded, bytecode.offset) {
            problem = "can't jump into the middle of an expression";
        } else if best.is_none_or(|(depth, _)| stack.len() > depth) {
            best = Some((stack.len(), index));
        }
    }
    let Some((_, target)) = best else { return raise!(vm, ValueError, "{problem}") };
    bind_all_locals(vm, frame)?;
    frame.progress.jump.set(Some(target as u32));
    frame.progress.current.update(|current| current.map(|(event, _)| (event, plan.bytecodes[target].offset)));
    Ok(())
}

/// The code reads a local without a check wherever every ordinary path has bound it.
fn bind_all_locals(vm: &Vm, frame: &Frame) -> PyResult<()> {
    let code = frame.code();
    let is_plain = |&register: &Register| {
        code.body().local_kinds[usize::from(register)] & (local_kinds::CELL | local_kinds::FREE) == 0
    };
    let unbound: Vec<_> = (0..code.body().local_kinds.len() as Register)
        .filter(is_plain)
        .filter(|&register| frame.variable(register).is_none())
        .collect();
    if !unbound.is_empty() {
        let plural = if unbound.len() == 1 { "" } else { "s" };
        vm.warn(&exc::RuntimeWarning, format_args!("assigning None to {} unbound local{plural}", unbound.len()), 0)?;
    }
    unbound.into_iter().for_each(|register| frame.set_variable(register, Value::none()));
    Ok(())
}

/// Leaves the blocks that the bytecode with the index `target` is outside of, and goes there.
pub(super) unsafe fn land(watched: &Watched<'_>, target: u32) -> Flow {
    let (record, running, progress) = (watched.frame.record(), watched.running, &watched.frame.progress);
    let ((decoded, registers), offset) = (stack_layout(record.code()), watched.plan.bytecodes[target as usize].offset);
    let stacks = stacks(&decoded);
    let stack_at = |offset| stacks[step_at(&decoded, offset)].as_deref().unwrap_or_default();
    let (current, kept) = (stack_at(watched.plan.bytecodes[watched.position()].offset), stack_at(offset).len());
    for (depth, _) in current.iter().enumerate().skip(kept).rev().filter(|(_, kind)| **kind == Kind::Handling) {
        if running.word(registers[depth]) != EMPTY {
            watched.vm.innermost_handling().exception.set(running.take(registers[depth]).into_ref().ok());
        }
    }
    (registers[kept]..record.register_count).rev().for_each(|register| running.clear(register));
    let first = record
        .instructions
        .iter()
        .skip(usize::from(record.is_generator))
        .find(|instruction| instruction.offset >= offset);
    running.go_to(first.unwrap_or(&record.instructions[record.instructions.len() - 1]));
    marks::expect_landing(running.instruction());
    progress.bytecode.set(target);
    progress.arrival.set(Arrival::Landing(target));
    Flow::Resume
}
