//! Bytecode as a list of simple steps, each with the depth of the stack before it.

use scoria_compiler::opcode::{self as op, cache_entries, is_backward_jump, is_jump, stack_effect};
use scoria_compiler::tables::{self, Handler};
use scoria_object::builtin::code::CodeBody;

use super::Fault;

#[derive(Clone, Copy)]
pub struct Step {
    pub op: u8,
    /// For a jump, the index of the step that it leads to.
    pub arg: u32,
    pub offset: u32,
    /// `None` if nothing reaches the step.
    pub depth: Option<u16>,
    pub is_target: bool,
    /// An index into [`Decoded::handlers`].
    pub handler: Option<u32>,
}

pub struct Decoded {
    pub steps: Vec<Step>,
    /// Their `target`s are indices of steps.
    pub handlers: Vec<Handler>,
    pub max_depth: usize,
}

impl Step {
    /// The steps that can follow this one, which is at `index`, without an exception.
    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        jumps(self.op).then_some(self.arg as usize).into_iter().chain(falls_through(self.op).then_some(index + 1))
    }
}

const fn falls_through(opcode: u8) -> bool {
    use op::{JUMP_BACKWARD, JUMP_BACKWARD_NO_INTERRUPT, JUMP_FORWARD, RAISE_VARARGS, RERAISE, RETURN_VALUE};
    !matches!(
        opcode,
        JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT | JUMP_FORWARD | RAISE_VARARGS | RERAISE | RETURN_VALUE
    )
}

const fn jumps(opcode: u8) -> bool {
    is_jump(opcode) && opcode != op::END_ASYNC_FOR
}

/// What decoding needs to know about an opcode. A table costs none of the wrong guesses that a `match` for each would.
#[derive(Clone, Copy)]
struct Traits {
    size: u8,
    /// It is one step, with its argument as it stands.
    is_plain: bool,
    jumps: bool,
    falls_through: bool,
    /// `None` if that depends on the argument.
    stack_effect: Option<i8>,
}

static TRAITS: [Traits; 256] = {
    let mut table = [Traits { size: 0, is_plain: false, jumps: false, falls_through: false, stack_effect: None }; 256];
    let mut index = 0;
    while index < 256 {
        let opcode = index as u8;
        let is_rewritten = matches!(
            opcode,
            op::EXTENDED_ARG
                | op::NOP
                | op::NOT_TAKEN
                | op::LOAD_FAST_LOAD_FAST
                | op::LOAD_FAST_BORROW_LOAD_FAST_BORROW
                | op::STORE_FAST_LOAD_FAST
                | op::STORE_FAST_STORE_FAST
                | op::LOAD_FAST_BORROW
                | op::POP_ITER
        );
        let effect = stack_effect(opcode, 0);
        let is_fixed = jumps(opcode) || effect == stack_effect(opcode, 1) && effect == stack_effect(opcode, 0x303);
        table[index] = Traits {
            size: 2 + 2 * cache_entries(opcode) as u8,
            is_plain: op::name(opcode).is_some() && !jumps(opcode) && !is_rewritten,
            jumps: jumps(opcode),
            falls_through: falls_through(opcode),
            stack_effect: if is_fixed { Some(effect as i8) } else { None },
        };
        index += 1;
    }
    table
};

/// Splits superinstructions and drops what does nothing. Jump arguments become byte offsets.
fn read_steps(bytecode: &[u8]) -> Result<Vec<Step>, Fault> {
    let mut steps = Vec::with_capacity(bytecode.len() / 3);
    let (mut offset, mut high) = (0, 0_u32);
    while let Some(&[opcode, low]) = bytecode.get(offset..offset + 2) {
        let arg = high << 8 | u32::from(low);
        let traits = TRAITS[usize::from(opcode)];
        let end = offset + usize::from(traits.size);
        let mut push =
            |op, arg| steps.push(Step { op, arg, offset: offset as u32, depth: None, is_target: false, handler: None });
        let mut push_two =
            |first, second| [(first, arg >> 4), (second, arg & 15)].into_iter().for_each(|(op, arg)| push(op, arg));
        high = if opcode == op::EXTENDED_ARG { arg } else { 0 };
        match opcode {
            _ if traits.is_plain => push(opcode, arg),
            op::EXTENDED_ARG | op::NOP | op::NOT_TAKEN => {}
            op::LOAD_FAST_LOAD_FAST | op::LOAD_FAST_BORROW_LOAD_FAST_BORROW => push_two(op::LOAD_FAST, op::LOAD_FAST),
            op::STORE_FAST_LOAD_FAST => push_two(op::STORE_FAST, op::LOAD_FAST),
            op::STORE_FAST_STORE_FAST => push_two(op::STORE_FAST, op::STORE_FAST),
            op::LOAD_FAST_BORROW => push(op::LOAD_FAST, arg),
            op::POP_ITER => push(op::POP_TOP, 0),
            _ if traits.jumps => {
                let distance = 2 * i64::from(arg);
                let target = end as i64 + if is_backward_jump(opcode) { -distance } else { distance };
                // An exhausted loop skips its `END_FOR`.
                push(
                    opcode,
                    u32::try_from(target + 2 * i64::from(opcode == op::FOR_ITER)).map_err(|_| Fault::Malformed)?,
                );
            }
            _ => return Err(Fault::UnknownOpcode(opcode)),
        }
        offset = end;
    }
    Ok(steps)
}

pub fn decode(body: &CodeBody) -> Result<Decoded, Fault> {
    let mut steps = read_steps(&body.bytecode)?;
    let step_at = |steps: &[Step], offset: usize| steps.partition_point(|step| (step.offset as usize) < offset);
    for index in 0..steps.len() {
        if TRAITS[usize::from(steps[index].op)].jumps {
            steps[index].arg = step_at(&steps, steps[index].arg as usize) as u32;
        }
    }
    let mut handlers: Vec<_> = tables::handlers(&body.exception_table).collect();
    for (number, handler) in handlers.iter_mut().enumerate() {
        handler.target = step_at(&steps, handler.target);
        let covered = step_at(&steps, handler.start)..step_at(&steps, handler.end);
        steps.get_mut(covered).ok_or(Fault::Malformed)?.iter_mut().for_each(|step| step.handler = Some(number as u32));
    }

    let (mut pending, mut max_depth) = (vec![(0, 0_i64, false)], 0);
    while let Some((mut index, mut depth, is_target)) = pending.pop() {
        steps.get_mut(index).ok_or(Fault::Malformed)?.is_target |= is_target;
        loop {
            let step = steps.get_mut(index).ok_or(Fault::Malformed)?;
            let checked =
                u16::try_from(depth).map_err(|_| if depth < 0 { Fault::Malformed } else { Fault::TooLarge })?;
            match step.depth.replace(checked) {
                Some(known) if known == checked => break,
                Some(_) => return Err(Fault::Malformed),
                None => max_depth = max_depth.max(usize::from(checked)),
            }
            let Step { op: opcode, arg, handler, .. } = *step;
            if let Some(handler) = handler.map(|number| &handlers[number as usize])
                && steps.get(handler.target).is_none_or(|target| target.depth.is_none() || !target.is_target)
            {
                pending.push((handler.target, (handler.depth + usize::from(handler.lasti) + 1) as i64, true));
            }
            let traits = TRAITS[usize::from(opcode)];
            depth += traits.stack_effect.map_or_else(|| stack_effect(opcode, arg.min(1 << 24)).into(), i64::from);
            if traits.jumps {
                pending.push((arg as usize, depth - i64::from(opcode == op::FOR_ITER), true));
            }
            if !traits.falls_through {
                break;
            }
            index += 1;
        }
    }
    Ok(Decoded { steps, handlers, max_depth })
}
