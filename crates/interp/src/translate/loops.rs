//! Translating loops, unpacking and generators' steps.

use scoria_compiler::opcode as op;

use super::decode::{Decoded, Step};
use super::{Fault, MAX_REGISTERS, Outcome, Slot, Translator};
use crate::code::{Instruction, NO_REGISTER, Op, Register, Source};
use crate::tier;

/// The registers that a loop keeps its state in, besides its own.
const LOOP_STATE: usize = 3;

/// The first register of each stack depth, and one past the last.
pub fn assign_temporaries(decoded: &Decoded, local_count: usize) -> Outcome<Vec<Register>> {
    let mut sizes = vec![1; decoded.max_depth + 2];
    for step in decoded.steps.iter().filter(|step| step.op == op::FOR_ITER) {
        if let Some(depth) = step.depth {
            sizes[usize::from(depth.checked_sub(1).ok_or(Fault::Malformed)?)] = 1 + LOOP_STATE;
        }
    }
    if local_count + sizes.iter().sum::<usize>() > MAX_REGISTERS {
        return Err(Fault::TooLarge);
    }
    Ok(sizes.iter().scan(local_count, |next, size| Some(std::mem::replace(next, *next + size) as Register)).collect())
}

fn unpacks_pair(step: &Step) -> bool {
    step.op == op::UNPACK_SEQUENCE && step.arg == 2
}

impl Translator<'_> {
    /// The `FOR_ITER` that takes what the `GET_ITER` before `position` made, if nothing else sees that.
    /// A comprehension shuffles the stack in between.
    pub(super) fn loop_fed_from(&self, position: usize) -> Option<usize> {
        let steps = &self.decoded.steps;
        let mut depth = steps.get(position)?.depth?.checked_sub(1)?;
        for (index, step) in steps.iter().enumerate().skip(position) {
            let top = step.depth?.checked_sub(1)?;
            match step.op {
                op::FOR_ITER => return (depth == top).then_some(index),
                _ if step.is_target => return None,
                op::SWAP => {
                    let other = top.checked_sub(u16::try_from(step.arg).ok()?.checked_sub(1)?)?;
                    depth = if depth == top {
                        other
                    } else if depth == other {
                        top
                    } else {
                        depth
                    };
                }
                op::LOAD_FAST_AND_CLEAR | op::MAKE_CELL => {}
                op::BUILD_LIST | op::BUILD_SET | op::BUILD_MAP if step.arg == 0 => {}
                _ => return None,
            }
        }
        None
    }

    pub(super) fn get_iter(&mut self) -> Outcome {
        let iterable = self.pop_register()?;
        let result = self.push_temporary()?;
        let (mut state, mut flags) = (NO_REGISTER, 0);
        if let Some(index) = self.loop_fed_from(self.position) {
            let steps = &self.decoded.steps;
            state = self.temporaries[usize::from(steps[index].depth.ok_or(Fault::Malformed)?) - 1] + 1;
            flags = u8::from(steps.get(index + 1).is_some_and(|step| unpacks_pair(step) && !step.is_target))
                * Instruction::PAIRS;
            self.stateful_loops.push(index);
        }
        self.emit(Op::GetIter).result(result).first(iterable).flags(flags).c.set(state);
        Ok(())
    }

    pub(super) fn for_iter(&mut self, exhausted: u32) -> Outcome {
        self.flush_below(self.stack.len());
        let iterator = self.flush(self.depth_of(1)?);
        let state = if self.stateful_loops.contains(&(self.position - 1)) { iterator + 1 } else { NO_REGISTER };
        let (op, targets) = match self.take_if(unpacks_pair) {
            Some(_) => (Op::ForIterPair, self.unpack_targets(2)?),
            None => (Op::ForIter, vec![self.destination()?, NO_REGISTER]),
        };
        let instruction = self.emit(op).result(targets[0]).first(Source::Borrowed(iterator));
        instruction.c.set(state);
        instruction.k.set(targets[1].into());
        instruction.x.set(exhausted as i32);
        Ok(())
    }

    /// The registers for `count` unpacked items, first item first. Leading ones go straight to their locals.
    fn unpack_targets(&mut self, count: u32) -> Outcome<Vec<Register>> {
        let mut targets: Vec<_> = (0..count).map_while(|_| self.take_store()).collect();
        let stored = targets.len();
        for _ in stored..count as usize {
            targets.push(self.push_temporary()?);
        }
        targets[stored..].reverse();
        Ok(targets)
    }

    pub(super) fn unpack(&mut self, sequence: Source, count: u32) -> Outcome {
        let targets: Vec<_> = self.unpack_targets(count)?.into_iter().map(Source::Borrowed).collect();
        self.emit_list(Op::Unpack, 0, &targets).first(sequence);
        Ok(())
    }

    /// Emits an instruction after which compiled code can take over, with the stack's depth as it now is.
    pub(super) fn emit_resume_point(&mut self, op: Op) -> &mut Instruction {
        let first_dead = self.temporaries[self.stack.len()];
        let instruction = self.emit(op);
        instruction.c.set(first_dead);
        instruction.feedback.set(tier::resume_threshold());
        instruction
    }

    pub(super) fn yield_value(&mut self, delegating: bool) -> Outcome {
        let value = self.pop_register()?;
        self.flush_below(self.stack.len());
        let follows_send = self.instructions.last().is_some_and(|last| last.op.get() == Op::Send);
        if delegating != follows_send {
            return Err(Fault::Malformed);
        }
        let sent = self.push_temporary()?;
        self.emit_resume_point(Op::Yield)
            .result(sent)
            .first(value)
            .flags(u8::from(delegating) * Instruction::DELEGATING);
        Ok(())
    }

    pub(super) fn send(&mut self, finished: u32) -> Outcome {
        if self.upcoming(0).is_none_or(|step| step.op != op::YIELD_VALUE) {
            return Err(Fault::Malformed);
        }
        self.flush_below(self.stack.len());
        let (receiver, value) = (self.flush(self.depth_of(2)?), self.flush(self.depth_of(1)?));
        self.emit_resume_point(Op::Send).result(value).first(Source::Borrowed(receiver)).x.set(finished as i32);
        Ok(())
    }

    pub(super) fn swap(&mut self, distance: u32) -> Outcome {
        let (top, other) = (self.depth_of(1)?, self.depth_of(distance)?);
        let [top_register, other_register] = [top, other].map(|depth| self.temporaries[depth]);
        match (self.stack[top], self.stack[other]) {
            (Slot::Temporary, Slot::Temporary) => {
                _ = self.emit(Op::Swap).result(top_register).first(Source::Borrowed(other_register))
            }
            (Slot::Temporary, _) => self.redirect_or_move(other_register, top_register),
            (_, Slot::Temporary) => self.redirect_or_move(top_register, other_register),
            _ => {}
        }
        self.stack.swap(top, other);
        Ok(())
    }

    /// Moves a temporary to a dead one, by having the arithmetic that has just made it write there instead.
    fn redirect_or_move(&mut self, destination: Register, source: Register) {
        // A jump that lands after the arithmetic would leave its own value in `source`.
        let since = |last: &Instruction| {
            self.decoded.steps[..self.position]
                .iter()
                .rev()
                .take_while(|step| step.offset > last.offset)
                .any(|step| step.is_target)
        };
        match self.instructions.last().is_some_and(|last| last.a == source && last.op.get().is_binary() && !since(last))
        {
            true => self.instructions.last_mut().expect("it was just seen").a = destination,
            false => self.assign(destination, Source::Consumed(source)),
        }
    }
}
