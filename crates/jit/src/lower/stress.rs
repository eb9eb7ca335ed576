//! What the stress modes add to machine code.

use std::cell::Cell;

use scoria_object::Global;
use scoria_object::thread::stress::Stress;

use super::Lowering;
use super::assembler::{Arithmetic, Flags, Operand, SCRATCH, Size};
use crate::ir::{Id, Node, Op};
use crate::runtime::NativeFrame;

/// Set for an exit that no wrong guess caused. Learning from it would soon leave no guards to test.
pub static IS_EXIT_FORCED: Global<Cell<bool>> = Global::new(Cell::new(false));

/// A guard fails on its first, second, fourth pass and so on. If it always did, the guards after it would never run.
pub extern "C" fn count_pass(_: &NativeFrame, passes: &Cell<u16>) {
    passes.set(passes.get().wrapping_add(1));
    IS_EXIT_FORCED.set(passes.get().is_power_of_two());
}

impl Lowering<'_> {
    /// Whether the condition is a helper's answer that it has done its work, which the interpreter must not repeat.
    fn is_helper_answer(&self, condition: Id) -> bool {
        let node = &self.graph[condition];
        match node.op {
            Op::Not | Op::Equal => self.is_helper_answer(node.arguments[0]),
            op => op == Op::Call && node.site.is_none(),
        }
    }

    pub(super) fn stress_guard(&mut self, node: &Node) {
        let may_fail = || match node.op {
            Op::Guard => !self.is_helper_answer(node.arguments[0]),
            op => matches!(op, Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul),
        };
        if let Some(site) = node.site.filter(|_| Stress::Deopt.is_on() && may_fail()) {
            self.assembler.copy(SCRATCH, Operand::Immediate(Box::into_raw(Box::new(Cell::new(0_u16))) as i64));
            self.assembler.call_address(self.stubs.count_pass);
            let is_forced = Operand::Static(IS_EXIT_FORCED.as_ptr() as usize);
            self.assembler.arithmetic(Arithmetic::Compare, Size::Byte, is_forced, Operand::Immediate(0));
            let exit = self.exit_for(site);
            self.assembler.jump_if(Flags::NOT_ZERO, exit);
        }
    }
}
