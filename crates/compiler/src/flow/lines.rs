//! Positions for artificial instructions, and removal of the `NOP`s that no line needs.

use super::*;

impl Graph {
    pub(super) fn resolve_lines(&mut self) {
        self.unshare_artificial_exits();
        for id in self.layout() {
            let mut position = Position::NONE;
            for instruction in &mut self.blocks[id].code {
                if instruction.has_no_line() {
                    instruction.position = position;
                }
                position = instruction.position;
            }
            for successor in [self.blocks[id].fallthrough(), self.blocks[id].jump_target()].into_iter().flatten() {
                let successor = &mut self.blocks[successor];
                if let Some(first) =
                    successor.code.first_mut().filter(|first| successor.predecessors == 1 && first.has_no_line())
                {
                    first.position = position;
                }
            }
        }
    }

    /// An implicit return or loop jump reports the line that led to it, so each way there gets its own copy.
    fn unshare_artificial_exits(&mut self) {
        let is_artificial_exit = |block: &Block| {
            block.code.last().is_some_and(|last| last.exits() || last.op == JUMP) && block.has_no_lines()
        };
        let mut current = Some(0);
        while let Some(id) = current {
            if let Some(target) = self.first_filled(self.blocks[id].jump_target())
                && self.blocks[target].predecessors > 1
                && is_artificial_exit(&self.blocks[target])
            {
                let copy = self.insert_after(target, self.blocks[target].code.clone());
                self.blocks[target].predecessors -= 1;
                let jump = self.blocks[id].code.last_mut().expect("the block ends in a jump");
                jump.arg = copy as Label;
                self.blocks[copy].code[0].position = jump.position;
                self.blocks[copy].is_labelled = true;
            }
            current = self.blocks[id].next;
        }
        for id in self.layout() {
            if let (Some(next), Some(&last)) = (self.blocks[id].fallthrough(), self.blocks[id].code.last())
                && is_artificial_exit(&self.blocks[next])
            {
                self.blocks[next].code[0].position = last.position;
            }
        }
    }

    /// Returns whether it removed any.
    pub(super) fn remove_nops(&mut self) -> bool {
        let mut changed = false;
        for id in self.layout() {
            if !self.blocks[id].code.iter().any(|instruction| instruction.op == NOP) {
                continue;
            }
            let following = self.first_filled(self.blocks[id].next).map_or(&[][..], |next| &self.blocks[next].code);
            let following = following.iter().find(|instruction| instruction.op != NOP || !instruction.has_no_line());
            let following_line = following.map(|instruction| instruction.position.line);
            let code = &mut self.blocks[id].code;
            let mut kept = 0;
            for index in 0..code.len() {
                let Instruction { op, position, .. } = code[index];
                let is_idle = op == NOP
                    && (position.line < 0
                        || kept > 0 && code[kept - 1].position.line == position.line
                        || match code.get_mut(index + 1) {
                            Some(next) if next.position.line < 0 => {
                                next.position = position;
                                true
                            }
                            next => next.map(|next| next.position.line).or(following_line) == Some(position.line),
                        });
                if !is_idle {
                    code[kept] = code[index];
                    kept += 1;
                }
            }
            changed |= kept < code.len();
            code.truncate(kept);
        }
        changed
    }
}
