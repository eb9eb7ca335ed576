//! Value numbering: removes repeated computations, guards and loads, and counting of known immediates.
//!
//! The builder checks an instance's shape at each attribute and a list's bounds at each subscript. This pass
//! is why it can: a check survives only if something that might change its answer lies between.

use foldhash::HashMap;

use crate::ir::{BlockId, Cfg, Graph, Id, Node, Op, Region, Rep, Terminator, Width};

/// How many loads are remembered along a path. It bounds the cost of each store and merge.
const MAX_LOADS: usize = 48;

/// Loads whose value is known, each as the node that would perform it.
type Memory = Vec<(Node, Id)>;

struct Numbering<'a> {
    graph: &'a mut Graph,
    cfg: &'a Cfg,
    replacement: Vec<Id>,
    computed: HashMap<Node, Vec<(BlockId, Id)>>,
    /// The conditions that guards and branches have settled, and from which block on.
    settled: HashMap<Id, Vec<(BlockId, bool)>>,
}

pub fn number_values(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    let loops = cfg.loops();
    let replacement = (0..graph.nodes.len() as u32).map(Id).collect();
    let mut memory_after: Vec<Memory> = vec![Memory::new(); graph.blocks.len()];
    let mut pass =
        Numbering { graph, cfg: &cfg, replacement, computed: HashMap::default(), settled: HashMap::default() };
    for &block in &cfg.order {
        let mut incoming = cfg.forward_predecessors(block).map(|predecessor| &memory_after[predecessor.index()]);
        let mut memory = incoming.next().cloned().unwrap_or_default();
        incoming.for_each(|other| memory.retain(|known| other.contains(known)));
        for inside in loops.iter().filter(|found| found.header == block).flat_map(|found| &found.blocks) {
            pass.graph[*inside].nodes.iter().for_each(|&id| memory.retain(|(load, _)| !pass.graph[id].clobbers(load)));
        }
        let mut nodes = std::mem::take(&mut pass.graph[block].nodes);
        nodes.retain(|&id| pass.visit(block, id, &mut memory));
        pass.graph[block].nodes = nodes;
        pass.visit_terminator(block);
        memory_after[block.index()] = memory;
    }
    let replacement = pass.replacement;
    graph.rewrite_uses(|id| replacement.get(id.index()).copied().unwrap_or(id));
}

impl Numbering<'_> {
    fn resolved(&self, id: Id) -> Id {
        self.replacement.get(id.index()).copied().unwrap_or(id)
    }

    fn available(&self, block: BlockId, node: &Node) -> Option<Id> {
        self.computed.get(node)?.iter().rev().find(|(home, _)| self.cfg.dominates(*home, block)).map(|&(_, id)| id)
    }

    fn truth_of(&self, block: BlockId, condition: Id) -> Option<bool> {
        if self.graph[condition].op == Op::Not {
            return self.truth_of(block, self.graph[condition].arguments[0]).map(|truth| !truth);
        }
        let settled = || {
            self.settled
                .get(&condition)?
                .iter()
                .find(|(from, _)| self.cfg.dominates(*from, block))
                .map(|&(_, truth)| truth)
        };
        self.graph.constant_of(condition).map(|constant| constant != 0).or_else(settled)
    }

    fn settle(&mut self, from: BlockId, condition: Id, truth: bool) {
        let node = self.graph[condition].clone();
        match (node.op, truth) {
            (Op::Not, _) => return self.settle(from, node.arguments[0], !truth),
            (Op::And, true) | (Op::Or, false) => node.arguments.iter().for_each(|&part| self.settle(from, part, truth)),
            _ => {}
        }
        self.settled.entry(condition).or_default().push((from, truth));
    }

    /// Whether `value` is known to be an object, or known not to be.
    fn is_object(&mut self, block: BlockId, value: Id) -> Option<bool> {
        let mut holds = |op| {
            let test = Node::new(op, Rep::Condition, &[value]);
            let condition = self.graph.fold(&test).or_else(|| self.available(block, &test))?;
            self.truth_of(block, condition)
        };
        if holds(Op::IsInt) == Some(true) || holds(Op::IsFloat) == Some(true) {
            Some(false)
        } else {
            holds(Op::IsObject)
        }
    }

    /// Returns whether the node stays.
    fn visit(&mut self, block: BlockId, id: Id, memory: &mut Memory) -> bool {
        let replacement = &self.replacement;
        self.graph[id]
            .arguments
            .iter_mut()
            .for_each(|argument| *argument = replacement.get(argument.index()).copied().unwrap_or(*argument));
        let node = Node { site: None, ..self.graph[id].clone() };
        let known = match node.op {
            Op::Guard if self.truth_of(block, node.arguments[0]) == Some(true) => return false,
            Op::Guard => {
                self.settle(block, node.arguments[0], true);
                return true;
            }
            Op::Retain | Op::Release | Op::ReleaseOften => match self.is_object(block, node.arguments[0]) {
                Some(false) => return false,
                known => {
                    self.graph[id].number |= i64::from(known.is_some());
                    None
                }
            },
            Op::Select if let Some(truth) = self.truth_of(block, node.arguments[0]) => {
                Some(node.arguments[if truth { 1 } else { 2 }])
            }
            Op::Load if node.region != Region::Fixed => {
                memory.iter().find(|(load, _)| *load == node).map(|&(_, value)| value)
            }
            op if op.is_repeatable() || op == Op::Load => {
                self.graph.fold(&node).or_else(|| self.available(block, &node))
            }
            _ => None,
        };
        if let Some(known) = known {
            self.replacement[id.index()] = known;
            return false;
        }
        memory.retain(|(load, _)| !node.clobbers(load));
        let (key, value) = match (node.op, &node.arguments[..]) {
            // A narrow store of a constant is only made with one that fits.
            (Op::Store, &[address, value])
                if matches!(node.width, Width::Word | Width::Float) || node.region == Region::Shape =>
            {
                (
                    Node {
                        op: Op::Load,
                        rep: self.graph[value].rep,
                        arguments: [address].into_iter().collect(),
                        ..node
                    },
                    value,
                )
            }
            _ => (node, id),
        };
        match (key.op, key.region) {
            (Op::Load, Region::Volatile) => {}
            (Op::Load, region) if region != Region::Fixed => {
                memory.drain(..memory.len().saturating_sub(MAX_LOADS));
                memory.push((key, value));
            }
            (op, _) if op.is_repeatable() || op == Op::Load => {
                self.computed.entry(key).or_default().push((block, value))
            }
            _ => {}
        }
        true
    }

    fn visit_terminator(&mut self, block: BlockId) {
        let Terminator::Branch(condition, then, otherwise) = self.graph[block].terminator else { return };
        let condition = self.resolved(condition);
        match self.truth_of(block, condition) {
            Some(truth) => {
                self.graph[block].terminator = Terminator::Jump(if truth { then } else { otherwise }, Vec::new())
            }
            None => {
                self.settle(then, condition, true);
                self.settle(otherwise, condition, false);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{assert_keeps, assert_rewrites};
    use super::number_values;

    const CHECK_SHAPE: &str = "b0(v0):\n v1 = Load.Shape v0\n v2 = Equal v1, 3\n Guard v2 []\n";
    const CHECK_AGAIN: &str = "v3 = Load.Shape v0\n v4 = Equal v3, 3\n Guard v4 []\n Return v3";

    #[test]
    fn a_repeated_shape_guard_goes() {
        assert_rewrites(number_values, &format!("{CHECK_SHAPE}{CHECK_AGAIN}"), &format!("{CHECK_SHAPE}Return v1"));
    }

    #[test]
    fn a_shape_guard_stays_after_python_code_has_run() {
        assert_keeps(number_values, &format!("{CHECK_SHAPE}v9 = Call.Everything 1 []\n{CHECK_AGAIN}"));
    }

    #[test]
    fn a_stored_value_is_forwarded_past_a_store_to_another_slot() {
        let stores = "b0(v0, v1, v2):\n Store.Slot v0, v1 +16\n Store.Slot v2, 7 +24\n";
        assert_rewrites(
            number_values,
            &format!("{stores}v3 = Load.Slot v0 +16\n Return v3"),
            &format!("{stores}Return v1"),
        );
    }

    #[test]
    fn a_store_through_a_possible_alias_stops_forwarding() {
        assert_keeps(
            number_values,
            "b0(v0, v1, v2):\n Store.Slot v0, v1 +16\n Store.Slot v2, 7 +16\n v3 = Load.Slot v0 +16\n Return v3",
        );
    }

    #[test]
    fn a_load_from_before_a_loop_is_not_reused_if_the_loop_stores() {
        assert_keeps(
            number_values,
            "b0(v0):\n v1 = Load.Items v0\n Jump b1()\n b1():\n v2 = Load.Items v0\n v3 = Add v2, v1\n Store.Items v0, v3\n Jump b1()",
        );
    }

    #[test]
    fn a_guarded_int_is_not_counted() {
        let guard = "b0(v0):\n v1 = IsInt v0\n Guard v1 []\n";
        assert_rewrites(
            number_values,
            &format!("{guard}Retain v0\n Release v0 []\n Return v0"),
            &format!("{guard}Return v0"),
        );
    }

    #[test]
    fn a_test_on_one_side_of_a_branch_says_nothing_after_the_merge() {
        assert_keeps(
            number_values,
            "b0(v0):\n v1 = IsInt v0\n Branch v1 b1 b2\n b1():\n Jump b3()\n b2():\n Jump b3()\n b3():\n Retain v0\n Return v0",
        );
    }

    #[test]
    fn constants_fold_unless_they_overflow() {
        assert_rewrites(
            number_values,
            "b0():\n v1 = CheckedAdd 2, 3 []\n v2 = Tag v1\n Return v2",
            "b0():\n Return 11",
        );
        assert_keeps(number_values, "b0():\n v1 = CheckedAdd 9223372036854775807, 2 []\n Return v1");
    }
}
