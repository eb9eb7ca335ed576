//! Passes that shorten jumps and arrange blocks.

use super::*;

/// The longest exit that is copied to the jumps that lead to it.
const MAX_COPIED_EXIT: usize = 4;

impl Graph {
    pub(super) fn inline_small_exits(&mut self) {
        // A tree without positions can make a cycle of artificial jumps, which would never settle.
        for _ in 0..self.blocks.len() {
            let inlined = self.layout().into_iter().filter(|&id| self.inline_target(id)).count();
            if inlined == 0 {
                break;
            }
        }
    }

    fn inline_target(&mut self, id: usize) -> bool {
        let Some(&jump) = self.blocks[id].code.last().filter(|last| last.is_unconditional_jump()) else { return false };
        let target = &self.blocks[jump.arg as usize];
        let is_small_exit = target.code.len() <= MAX_COPIED_EXIT && target.code.last().is_some_and(Instruction::exits);
        let is_artificial =
            !target.falls_through() && target.has_no_lines() && target.jump_target() != Some(jump.arg as usize);
        if !is_small_exit && !is_artificial {
            return false;
        }
        let mut copy = target.code.clone();
        if let Some(last) = copy.last_mut().filter(|last| last.op == JUMP_NO_INTERRUPT) {
            last.op = jump.op;
        }
        let code = &mut self.blocks[id].code;
        code.last_mut().expect("the block ends in a jump").set(NOP, 0);
        code.extend(copy);
        true
    }

    /// Makes the jump that ends a block skip the jumps that it lands on.
    pub(super) fn thread_jump(&mut self, id: usize) {
        for _ in 0..self.blocks.len() {
            let Some(target) = self.blocks[id].jump_target() else { return };
            let Some(&landing) = self.blocks[target].code.first() else { return };
            let after_landing = self.blocks[target].next;
            let code = &mut self.blocks[id].code;
            let jump = code.last_mut().expect("the block ends in a jump");
            let op = match (jump.op, landing.op, after_landing) {
                (JUMP_IF_FALSE, JUMP_IF_TRUE, Some(next)) | (JUMP_IF_TRUE, JUMP_IF_FALSE, Some(next)) => {
                    jump.arg = next as Label;
                    continue;
                }
                _ if landing.arg == jump.arg => return,
                (JUMP | JUMP_NO_INTERRUPT, JUMP, _) => JUMP,
                (JUMP | JUMP_NO_INTERRUPT, JUMP_NO_INTERRUPT, _)
                | (POP_JUMP_IF_FALSE..=POP_JUMP_IF_TRUE | JUMP_IF_FALSE | JUMP_IF_TRUE, JUMP, _)
                | (JUMP_IF_FALSE, JUMP_IF_FALSE, _)
                | (JUMP_IF_TRUE, JUMP_IF_TRUE, _) => jump.op,
                _ => return,
            };
            let threaded = Instruction { op, handler: jump.handler, ..landing };
            jump.set(NOP, 0);
            code.push(threaded);
        }
    }

    /// Removes the `NOP`s that no line needs, and jumps to the next instruction.
    pub(super) fn remove_idle_instructions(&mut self) {
        loop {
            let mut changed = self.remove_nops();
            for id in self.layout() {
                let block = &self.blocks[id];
                if block.code.last().is_some_and(Instruction::is_unconditional_jump)
                    && self.first_filled(block.jump_target()) == self.first_filled(block.next)
                {
                    self.blocks[id].code.last_mut().expect("the block ends in a jump").set(NOP, 0);
                    changed = true;
                }
            }
            if !changed {
                return;
            }
        }
    }

    /// Marks what can be reached from `pending` without an exception, stopping at blocks already marked.
    fn mark_reachable(&self, mut pending: Vec<usize>, marks: &mut [Option<bool>], mark: bool) {
        while let Some(id) = pending.pop() {
            if marks[id].is_none() {
                marks[id] = Some(mark);
                pending.extend(self.blocks[id].fallthrough().into_iter().chain(self.blocks[id].jump_target()));
            }
        }
    }

    /// Moves the blocks that only run after an exception out of the way.
    pub(super) fn move_handlers_to_end(&mut self) {
        let handlers: Vec<_> = (0..self.blocks.len()).filter(|&id| self.blocks[id].is_handler).collect();
        if handlers.is_empty() {
            return;
        }
        let mut is_cold = vec![None; self.blocks.len()];
        self.mark_reachable(vec![0], &mut is_cold, false);
        self.mark_reachable(handlers, &mut is_cold, true);
        let (mut warm, mut cold) = (Vec::new(), Vec::new());
        for id in self.layout() {
            if is_cold[id] != Some(true) {
                warm.push(id);
                continue;
            }
            cold.push(id);
            if let Some(next) = self.blocks[id].fallthrough().filter(|&next| is_cold[next] == Some(false)) {
                cold.push(
                    self.insert_after(id, vec![Instruction::new(JUMP_NO_INTERRUPT, next as Label, Position::NONE)]),
                );
            }
        }
        let mut next = None;
        for id in warm.into_iter().chain(cold).rev() {
            self.blocks[id].next = next.replace(id);
        }
        self.remove_idle_instructions();
    }

    pub(super) fn expand_keeping_branches(&mut self) {
        for code in self.blocks.iter_mut().map(|block| &mut block.code) {
            if let Some(branch) = code.pop_if(|last| matches!(last.op, JUMP_IF_FALSE | JUMP_IF_TRUE)) {
                let op = if branch.op == JUMP_IF_FALSE { POP_JUMP_IF_FALSE } else { POP_JUMP_IF_TRUE };
                code.extend([(COPY, 1), (TO_BOOL, 0), (op, branch.arg)].map(|(op, arg)| Instruction {
                    op,
                    arg,
                    ..branch
                }));
            }
        }
    }

    /// Gives every jump its direction. Branches only go forward, and are followed by `NOT_TAKEN`.
    pub(super) fn orient_jumps(&mut self) {
        let mut is_behind = vec![false; self.blocks.len()];
        for id in self.layout() {
            is_behind[id] = true;
            let Block { code, next, .. } = &mut self.blocks[id];
            let Some(jump) = code.last_mut().filter(|last| last.is_jump()) else { continue };
            let (original, not_taken) = (*jump, Instruction { op: NOT_TAKEN, arg: 0, ..*jump });
            match (jump.op, is_behind[jump.arg as usize]) {
                (JUMP | JUMP_NO_INTERRUPT, false) => jump.op = JUMP_FORWARD,
                (JUMP, true) => jump.op = JUMP_BACKWARD,
                (JUMP_NO_INTERRUPT, true) => jump.op = JUMP_BACKWARD_NO_INTERRUPT,
                (POP_JUMP_IF_FALSE..=POP_JUMP_IF_TRUE, false) => code.push(not_taken),
                (op @ POP_JUMP_IF_FALSE..=POP_JUMP_IF_TRUE, true) => {
                    // The four branches are numbered so that opposites lie at equal distances from the ends.
                    jump.set(
                        POP_JUMP_IF_TRUE - (op - POP_JUMP_IF_FALSE),
                        next.expect("a branch falls through") as Label,
                    );
                    code.extend([not_taken, Instruction { op: JUMP_BACKWARD, ..original }]);
                }
                _ => {}
            }
        }
    }
}
