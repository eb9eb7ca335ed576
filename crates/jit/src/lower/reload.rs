//! Keeps values out of registers across calls.
//!
//! Most values that outlive a call are in the frame already, for the call's snapshot. Loading them from there again
//! leaves the register allocator nothing to split or spill, which was most of its time and memory.

use cranelift_codegen::ir::{self as clif, types};

use super::{Lowering, clif_type};
use crate::ir::{BlockId, Cfg, Graph, Id, NaturalLoop, Node, Op, Rep};

/// The words of the frame that are in registers too, by offset.
pub type Loaded = Vec<(usize, clif::Value)>;

/// Whether the node's usual path can make a call that keeps few registers.
pub fn makes_call(node: &Node) -> bool {
    matches!(node.op, Op::Call | Op::ReleaseOften) || node.op == Op::Release && node.site.is_none()
}

/// For each loop's header: the values that the loop uses if it can keep them in registers, and `None` if it makes calls.
pub fn loop_operands(graph: &Graph, cfg: &Cfg) -> foldhash::HashMap<BlockId, Option<Vec<Id>>> {
    let operands = |found: NaturalLoop| {
        let usual = || found.blocks.iter().map(|&block| &graph[block]).filter(|block| !block.is_cold);
        let nodes = || usual().flat_map(|block| &block.nodes).map(|&id| &graph[id]);
        let used = || {
            let mut is_inside = vec![false; graph.nodes.len()];
            let defined =
                found.blocks.iter().flat_map(|&block| graph[block].parameters.iter().chain(&graph[block].nodes));
            defined.for_each(|id| is_inside[id.index()] = true);
            let in_terminators = usual().flat_map(|block| block.terminator.operands());
            let used = nodes().flat_map(|node| &node.arguments).chain(in_terminators);
            used.copied().filter(|id| !is_inside[id.index()]).collect()
        };
        (found.header, (!nodes().any(makes_call)).then(used))
    };
    cfg.loops().into_iter().map(operands).collect()
}

impl Lowering<'_> {
    /// Where the value is in the frame, if it is there from its definition on.
    pub(super) fn home(&self, id: Id) -> Option<usize> {
        match self.graph[id].op {
            Op::Parameter => Self::ARGUMENT_HOMES.get(self.graph[id].number as usize).copied(),
            _ => self.spills[id.index()].filter(|spill| spill.at_definition).map(|_| self.spill_offset(id)),
        }
    }

    /// The word of the frame at `offset`, from a register if it is in one.
    pub(super) fn frame_word(&mut self, offset: usize, ty: clif::Type) -> clif::Value {
        let loaded = self.loaded.iter().find(|(other, _)| *other == offset).map(|&(_, value)| value);
        loaded.unwrap_or_else(|| {
            let frame = self.frame_address(0);
            self.load(ty, frame, offset)
        })
    }

    /// Puts values in registers until the next call. The current block must dominate the rest of the graph's block.
    pub(super) fn preload(&mut self, ids: &[Id]) {
        for &id in ids {
            let node = &self.graph[id];
            match self.home(id) {
                Some(offset) if self.loaded.iter().all(|(other, _)| *other != offset) => {
                    let value = self.frame_word(offset, clif_type(node.rep).unwrap_or(types::I64));
                    self.loaded.push((offset, value));
                }
                // A condition is computed where it is used.
                None if node.rep == Rep::Condition => self.preload(&node.arguments),
                _ => {}
            }
        }
    }
}
