//! Facts that follow the flow of control: handlers, reachability, unbound locals and stack depth.

use super::*;

/// Set in the operand of a `RESUME` whose `yield` has no handler of its own, so closing it need not run it.
const RESUME_WITHOUT_HANDLER: u32 = 4;

impl Graph {
    /// Gives each instruction its innermost handler.
    pub(super) fn assign_handlers(&mut self) {
        let mut seen = vec![false; self.blocks.len()];
        let mut pending = vec![(0, Vec::new())];
        while let Some((id, mut open)) = pending.pop() {
            if std::mem::replace(&mut seen[id], true) {
                continue;
            }
            let (mut code, mut open_at_yield) = (std::mem::take(&mut self.blocks[id].code), 0);
            for instruction in &mut code {
                instruction.handler = open.last().copied();
                if instruction.has_target() && instruction.op != END_ASYNC_FOR {
                    pending.push((instruction.arg as usize, open.clone()));
                }
                match instruction.op {
                    SETUP_FINALLY..=SETUP_WITH => {
                        let handler = &mut self.blocks[instruction.arg as usize];
                        (handler.is_handler, handler.wants_offset) = (true, instruction.op != SETUP_FINALLY);
                        open.push(instruction.arg);
                    }
                    POP_BLOCK => {
                        open.pop();
                        instruction.set(NOP, 0);
                    }
                    YIELD_VALUE => open_at_yield = open.len(),
                    RESUME if open_at_yield == 1 => instruction.arg |= RESUME_WITHOUT_HANDLER,
                    _ => {}
                }
            }
            self.blocks[id].code = code;
            pending.extend(self.blocks[id].fallthrough().map(|next| (next, open)));
        }
    }

    /// Empties the blocks that cannot run, and counts the ways into the others.
    pub(super) fn remove_unreachable(&mut self) {
        let mut counts = vec![0; self.blocks.len()];
        let mut pending = vec![0];
        while let Some(id) = pending.pop() {
            counts[id] += 1;
            if counts[id] == 1 {
                let block = &self.blocks[id];
                pending.extend(block.fallthrough());
                pending.extend(
                    block.code.iter().filter(|instruction| instruction.has_target()).map(|jump| jump.arg as usize),
                );
            }
        }
        for (block, count) in self.blocks.iter_mut().zip(counts) {
            block.predecessors = count;
            if count == 0 {
                (block.code, block.is_handler) = (Vec::new(), false);
            }
        }
    }

    /// Turns `LOAD_FAST` into `LOAD_FAST_CHECK` exactly where some path leaves the local unbound.
    pub(super) fn check_unbound_locals(&mut self, parameters: usize, locals: usize) {
        for first in (0..locals).step_by(64) {
            let bit = |local: usize| if (first..first + 64).contains(&local) { 1u64 << (local - first) } else { 0 };
            let mut unbound_at = vec![0; self.blocks.len()];
            unbound_at[0] = (parameters.max(first)..locals.min(first + 64)).map(bit).sum();
            let mut pending = self.layout();
            pending.reverse();
            while let Some(id) = pending.pop() {
                let (block, mut unbound) = (&mut self.blocks[id], unbound_at[id]);
                let mut flow_to = |target: usize, unbound: u64| {
                    if unbound & !unbound_at[target] != 0 {
                        unbound_at[target] |= unbound;
                        pending.push(target);
                    }
                };
                for instruction in &mut block.code {
                    instruction.handler.into_iter().for_each(|handler| flow_to(handler as usize, unbound));
                    let local = bit(instruction.arg as usize);
                    match instruction.op {
                        DELETE_FAST | LOAD_FAST_AND_CLEAR | STORE_FAST_MAYBE_NULL => unbound |= local,
                        LOAD_FAST if unbound & local != 0 => {
                            (instruction.op, unbound) = (LOAD_FAST_CHECK, unbound & !local)
                        }
                        STORE_FAST | LOAD_FAST_CHECK => unbound &= !local,
                        _ => {}
                    }
                }
                block.fallthrough().into_iter().chain(block.jump_target()).for_each(|target| flow_to(target, unbound));
            }
        }
    }

    /// The stack depth on entry to each block, and the greatest depth anywhere.
    pub(super) fn stack_depths(&self) -> (Vec<Option<i32>>, u32) {
        let (mut depths, mut deepest) = (vec![None; self.blocks.len()], 0);
        let mut pending = vec![(0, 0)];
        while let Some((id, mut depth)) = pending.pop() {
            if let Some(known) = depths[id].replace(depth) {
                debug_assert_eq!(known, depth, "two paths disagree about the stack");
                continue;
            }
            deepest = deepest.max(depth);
            for instruction in &self.blocks[id].code {
                depth += match instruction.op {
                    LOAD_CLOSURE => 1,
                    STORE_FAST_MAYBE_NULL => -1,
                    op => stack_effect(op, instruction.arg),
                };
                deepest = deepest.max(depth);
                let target = instruction.arg as usize;
                match instruction.op {
                    SETUP_FINALLY | SETUP_WITH => pending.push((target, depth + 1)),
                    SETUP_CLEANUP => pending.push((target, depth + 2)),
                    op if op != END_ASYNC_FOR && instruction.is_jump() => pending.push((target, depth)),
                    _ => {}
                }
            }
            pending.extend(self.blocks[id].fallthrough().map(|next| (next, depth)));
        }
        (depths, deepest as u32)
    }
}
