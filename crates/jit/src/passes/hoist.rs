//! Moves guards and loads that are the same on every iteration to before their loop.
//!
//! Only blocks that every iteration runs are searched, in order, so a load moves only after the guards that
//! make it safe have. A guard that has moved exits to the start of the loop.

use crate::ir::{Cfg, Graph, Id, NaturalLoop, Node, Op, Region, Terminator};

pub fn hoist_invariants(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    cfg.loops().iter().for_each(|natural_loop| hoist(graph, &cfg, natural_loop));
}

fn hoist(graph: &mut Graph, cfg: &Cfg, natural_loop: &NaturalLoop) {
    let entries: Vec<_> = cfg.forward_predecessors(natural_loop.header).collect();
    let (&[entry], blocks) = (&entries[..], &natural_loop.blocks) else { return };
    let Some(exit) = graph[entry].loop_entry else { return };

    let mut varies = vec![false; graph.nodes.len()];
    let defined = || blocks.iter().flat_map(|&block| graph[block].parameters.iter().chain(&graph[block].nodes));
    defined().for_each(|id| varies[id.index()] = true);
    let writes: Vec<Node> = defined()
        .map(|&id| graph[id].clone())
        .filter(|node| node.op != Op::Load && node.region != Region::Fixed)
        .collect();
    // Whether a slot exists depends on the shape, so it must stay below a shape guard that cannot move.
    let reshapes = writes.iter().any(|write| write.region == Region::Shape);
    let is_stable = |load: &Node| {
        load.region != Region::Volatile
            && !(reshapes && load.region == Region::Slot)
            && !writes.iter().any(|write| write.clobbers(load))
    };

    let mut guarded_in_loop = Vec::new();
    for &block in blocks.iter().filter(|&&block| natural_loop.latches.iter().all(|&latch| cfg.dominates(block, latch)))
    {
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        let moves = |id: &mut Id| {
            let node = &graph[*id];
            let can_move =
                if node.op == Op::Load { is_stable(node) } else { node.op.is_repeatable() && node.op != Op::Divide };
            varies[id.index()] = !can_move || node.arguments.iter().any(|argument| varies[argument.index()]);
            if node.op == Op::Load {
                varies[id.index()] |= guarded_in_loop.contains(&node.arguments[0]);
                guarded_in_loop.extend(vouched_for(graph, node).filter(|_| !can_move));
            }
            !varies[id.index()]
        };
        let moved: Vec<_> = nodes.extract_if(.., moves).collect();
        graph[block].nodes = nodes;
        moved.iter().for_each(|&id| graph[id].site = graph[id].site.map(|_| exit));
        graph[entry].nodes.extend(moved);
        // What follows may be safe only because of which way this branch goes.
        if matches!(graph[block].terminator, Terminator::Branch(condition, ..) if !varies[condition.index()]) {
            return;
        }
    }
}

/// The object whose other fields may be safe to read only because of a guard on what `load` gives: on a function's code,
/// say, or on a shape that is read from a decoy unless the object has the right class.
fn vouched_for(graph: &Graph, load: &Node) -> Option<Id> {
    let base = &graph[load.arguments[0]];
    match load.region {
        Region::Header => Some(load.arguments[0]),
        Region::Shape if base.op == Op::Select => Some(base.arguments[1]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::{assert_keeps, assert_rewrites};
    use super::hoist_invariants;

    #[test]
    fn an_invariant_guard_moves_and_takes_the_loop_entry_as_its_exit() {
        assert_rewrites(
            hoist_invariants,
            "b0(v0):\n Jump b1(0) [v0]\n b1(v1):\n v2 = IsObject v0\n Guard v2 [v1]\n v3 = Load.Slot v0 +16\n v4 = Add v1, v3\n Jump b1(v4)",
            "b0(v0):\n v2 = IsObject v0\n Guard v2 [v0]\n v3 = Load.Slot v0 +16\n Jump b1(0) [v0]\n b1(v1):\n v4 = Add v1, v3\n Jump b1(v4)",
        );
    }

    #[test]
    fn a_load_stays_if_the_loop_can_run_python_code() {
        assert_keeps(
            hoist_invariants,
            "b0(v0):\n Jump b1() [v0]\n b1():\n v1 = Load.Slot v0 +16\n v2 = Call.Everything v1 []\n Jump b1()",
        );
    }

    #[test]
    fn a_fixed_field_stays_below_a_guard_on_the_header_that_cannot_move() {
        let guard = "v1 = Load.Header v0 +48\n v2 = Equal v1, 8\n Guard v2 []\n";
        let rest = "v3 = Load.Fixed v0 +72\n v4 = Call.Everything v3 []\n Jump b1()";
        assert_keeps(hoist_invariants, &format!("b0(v0):\n Jump b1() []\n b1():\n{guard}{rest}"));
    }

    #[test]
    fn a_fixed_field_stays_below_a_guard_on_the_shape_of_the_object_or_its_decoy() {
        let entry = "b0(v0):\n v1 = IsObject v0\n v2 = Select v1, v0, 64\n Jump b1() []\n b1():\n";
        let guard = "v3 = Load.Shape v2\n v4 = Equal v3, 3\n Guard v4 []\n";
        let rest = "v5 = Load.Fixed v0 +16\n v6 = Call.Everything v5 []\n Jump b1()";
        assert_keeps(hoist_invariants, &format!("{entry}{guard}{rest}"));
    }

    #[test]
    fn a_load_that_only_some_iterations_perform_stays() {
        assert_keeps(
            hoist_invariants,
            "b0(v0):\n Jump b1(0) []\n b1(v1):\n v2 = Less v1, 9\n Branch v2 b2 b3\n b2():\n v3 = Load.Fixed v0\n Jump b1(v3)\n b3():\n Jump b1(v1)",
        );
    }

    #[test]
    fn a_load_stays_below_an_invariant_branch() {
        assert_keeps(
            hoist_invariants,
            "b0(v0):\n v1 = IsObject v0\n Jump b1() []\n b1():\n Branch v1 b2 b3\n b2():\n v2 = Load.Fixed v0\n Jump b1()\n b3():\n Return 1",
        );
    }
}
