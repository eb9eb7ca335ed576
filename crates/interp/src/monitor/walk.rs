//! Walking the bytecode between two instructions, and meeting the events that lie there.

use scoria_compiler::opcode as op;
use scoria_object::prelude::*;

use super::Event;
use super::plan::{Bytecode, Plan};
use crate::code::{Instruction, Op};

pub fn calls(instruction: &Instruction) -> bool {
    match instruction.op.get() {
        Op::Call => true,
        // SAFETY: the instruction is a `Helper`.
        Op::Helper => std::ptr::eq(unsafe { instruction.helper() }, &crate::helpers::functions::CALL_UNPACKED),
        _ => false,
    }
}

/// Whether it is a conditional jump that ends up at the same instruction either way.
pub fn is_ambiguous(instruction: &Instruction) -> bool {
    is_conditional(instruction) && std::ptr::eq(instruction.target(), instruction.next())
}

fn is_conditional(instruction: &Instruction) -> bool {
    instruction.op.get().jumps() && !matches!(instruction.op.get(), Op::Jump | Op::Loop)
}

/// The instructions that can run next if it does not jump.
pub fn successors(instruction: &Instruction) -> impl Iterator<Item = &Instruction> {
    let (first, count) = match instruction.op.get() {
        Op::Jump | Op::Loop | Op::Return | Op::Unreachable => (instruction, 0),
        Op::Reraise if instruction.k.get() == 0 => (instruction, 0),
        Op::Yield if instruction.has(Instruction::DELEGATING) => (instruction.previous(), 1),
        // The call may start the loop itself.
        Op::Call if instruction.has(Instruction::FEEDS_LOOP) => (instruction.next(), 2),
        _ => (instruction.next(), 1),
    };
    (0..count).map(move |skipped| if skipped == 0 { first } else { first.next() })
}

pub fn leads_to(previous: &Instruction, at: &Instruction) -> bool {
    previous.op.get().jumps() && std::ptr::eq(previous.target(), at)
        || successors(previous).any(|next| std::ptr::eq(next, at))
}

pub trait Walk {
    fn plan(&self) -> &Plan;

    /// The index of the last bytecode passed.
    fn cursor(&self) -> &Cell<u32>;

    /// Meets an event at the last bytecode passed.
    fn fire(&self, event: Event, details: &[Value]) -> PyResult<()>;

    /// Whether a callback has sent the frame elsewhere, which ends the walk.
    fn has_jumped(&self) -> bool;

    fn position(&self) -> usize {
        self.cursor().get() as usize
    }

    /// Moves on to a bytecode.
    fn pass(&self, index: usize) -> PyResult<()> {
        let plan = self.plan();
        let (previous, bytecode) = (&plan.bytecodes[self.position()], &plan.bytecodes[index]);
        // An `async for` branches where its `await` ends.
        if let (op::NOT_TAKEN, op::END_SEND, Some(next)) = (bytecode.op, previous.op, plan.bytecodes.get(index + 1)) {
            self.fire(Event::BranchLeft, &[next.offset.into_value()])?;
        } else if let (Some(source), Some(next)) = (bytecode.loop_start, plan.bytecodes.get(index + 1)) {
            self.cursor().set(plan.index_at(source) as u32);
            self.fire(Event::BranchRight, &[next.offset.into_value()])?;
        }
        self.cursor().set(index as u32);
        if bytecode.starts_line
            && bytecode.line.is_some()
            && (bytecode.line != previous.line || previous.op == op::RESUME)
        {
            self.fire(Event::Line, &[])?;
        }
        if self.has_jumped() || bytecode.op == op::RESUME { Ok(()) } else { self.fire(Event::Instruction, &[]) }
    }

    fn pass_until(&self, is_end: impl Fn(&Bytecode) -> bool) -> PyResult<()> {
        let bytecodes = &self.plan().bytecodes;
        while !self.has_jumped() && !is_end(&bytecodes[self.position()]) && self.position() + 1 < bytecodes.len() {
            self.pass(self.position() + 1)?;
        }
        Ok(())
    }

    fn reach(&self, at: &Instruction) -> PyResult<()> {
        self.pass_until(|bytecode| bytecode.offset >= at.offset)
    }

    /// Goes from the start of the call to `at`.
    fn start(&self, at: &Instruction) -> PyResult<()> {
        self.cursor().set(self.plan().start() as u32);
        self.fire(Event::Start, &[])?;
        self.reach(at)
    }

    /// Goes from where a generator was waiting to `at`.
    fn resume(&self, waiting: &Instruction, at: &Instruction) -> PyResult<()> {
        if waiting.op.get() == Op::Start {
            return self.start(at);
        }
        self.cursor().set(self.plan().index_at(waiting.offset + 1) as u32);
        self.fire(Event::Resume, &[])?;
        if waiting.has(Instruction::DELEGATING) {
            self.cursor().set(self.plan().index_at(at.offset) as u32);
        }
        self.reach(at)
    }

    /// Goes from `previous`, which has run, to `at`.
    fn advance(&self, previous: &Instruction, at: &Instruction, is_taken: bool) -> PyResult<()> {
        if previous.op.get().jumps() {
            self.follow_jump(is_conditional(previous), is_taken)?;
        }
        self.reach(at)
    }

    fn follow_jump(&self, is_conditional: bool, is_taken: bool) -> PyResult<()> {
        self.pass_until(|bytecode| bytecode.target.is_some())?;
        let plan = self.plan();
        let source = &plan.bytecodes[self.position()];
        let (Some(target), false) = (source.target, self.has_jumped()) else { return Ok(()) };
        let next = if is_taken { target as usize } else { (self.position() + 1).min(plan.bytecodes.len() - 1) };
        let skipped = usize::from(
            matches!(plan.bytecodes[next].op, op::NOT_TAKEN | op::POP_ITER) && is_taken == (source.op == op::FOR_ITER),
        );
        let destination = plan.bytecodes.get(next + skipped).map_or(0, |bytecode| bytecode.offset).into_value();
        match source.op {
            op::SEND | op::JUMP_BACKWARD_NO_INTERRUPT => {}
            _ if !is_conditional => self.fire(Event::Jump, &[destination])?,
            _ => self.fire(if is_taken { Event::BranchRight } else { Event::BranchLeft }, &[destination])?,
        }
        if is_taken && !self.has_jumped() { self.pass(next) } else { Ok(()) }
    }
}
