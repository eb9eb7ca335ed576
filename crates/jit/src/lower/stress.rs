//! What the stress modes add to machine code.

use std::cell::Cell;

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use scoria_object::Global;
use scoria_object::thread::poll::Request;
use scoria_object::thread::stress::{self, Stress};

use super::Lowering;
use crate::ir::{Id, Node, Op};

/// Set for an exit that no wrong guess caused. Learning from it would soon leave no guards to test.
pub static IS_EXIT_FORCED: Global<Cell<bool>> = Global::new(Cell::new(false));

/// A guard fails on its first, second, fourth pass and so on. If it always did, the guards after it would never run.
extern "C" fn is_due(passes: &Cell<u16>) -> u64 {
    passes.set(passes.get().wrapping_add(1));
    IS_EXIT_FORCED.set(passes.get().is_power_of_two());
    IS_EXIT_FORCED.get().into()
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
            let passes = self.constant(Box::into_raw(Box::new(Cell::new(0_u16))) as usize);
            let is_due = self.call_runtime(is_due as *const (), &[passes], Some(types::I64));
            let exit = self.exit_for(site);
            self.divert_if(is_due.expect("the function has a result"), exit, &[]);
        }
    }

    /// A call is left to the interpreter while a request is pending. For the one that always is, no function would ever
    /// run its compiled code.
    pub(super) fn without_stress(&mut self, requests: clif::Value) -> clif::Value {
        if !stress::acts_at_polls() {
            return requests;
        }
        let others = self.builder.ins().iconst(types::I32, i64::from(!(Request::Stress as u32)));
        self.builder.ins().band(requests, others)
    }
}
