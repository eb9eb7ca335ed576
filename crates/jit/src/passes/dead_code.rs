//! Removes values that nothing needs, block parameters included. A snapshot counts as a use.

use crate::ir::{BlockId, Cfg, Graph, Id, Op, SiteId, Terminator};

pub fn remove_dead_code(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    let mut parameter_of: Vec<Option<(BlockId, usize)>> = vec![None; graph.nodes.len()];
    let (mut pending, mut is_live): (Vec<Id>, _) = (Vec::new(), vec![false; graph.nodes.len()]);
    let mut is_visited = vec![false; graph.snapshots.len()];
    let mut in_snapshot = |site: Option<SiteId>| {
        let site = site.filter(|&site| !std::mem::replace(&mut is_visited[graph[site].snapshot], true));
        site.map_or(&[][..], |site| &graph.snapshot_of(site).entries).iter().map(|entry| entry.value)
    };
    for &block in &cfg.order {
        let contents = &graph[block];
        contents
            .parameters
            .iter()
            .enumerate()
            .for_each(|(position, id)| parameter_of[id.index()] = Some((block, position)));
        let has_effect = |id: &&Id| !graph[**id].op.is_pure() && !matches!(graph[**id].op, Op::Load | Op::Divide);
        pending.extend(contents.nodes.iter().filter(has_effect));
        match &contents.terminator {
            Terminator::Jump(..) => {}
            terminator => pending.extend(terminator.operands().iter().copied().chain(in_snapshot(terminator.site()))),
        }
    }
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut is_live[id.index()], true) {
            continue;
        }
        pending.extend(graph[id].arguments.iter().copied().chain(in_snapshot(graph[id].site)));
        if let Some((block, position)) = parameter_of[id.index()] {
            pending.extend(
                cfg.predecessors[block.index()]
                    .iter()
                    .map(|&predecessor| graph[predecessor].terminator.operands()[position]),
            );
        }
    }

    for &block in &cfg.order {
        graph[block].nodes.retain(|id| is_live[id.index()]);
        graph[block].loop_entry = None;
        if let Terminator::Jump(target, arguments) = &graph[block].terminator {
            let kept =
                arguments.iter().zip(&graph[*target].parameters).filter(|(_, parameter)| is_live[parameter.index()]);
            graph[block].terminator = Terminator::Jump(*target, kept.map(|(&argument, _)| argument).collect());
        }
    }
    cfg.order[1..].iter().for_each(|&block| graph[block].parameters.retain(|id| is_live[id.index()]));
}

#[cfg(test)]
mod tests {
    use super::super::{assert_keeps, assert_rewrites};
    use super::remove_dead_code;

    #[test]
    fn a_value_that_only_feeds_itself_around_a_loop_goes() {
        assert_rewrites(
            remove_dead_code,
            "b0(v0):\n Jump b1(0, v0)\n b1(v1, v2):\n v3 = Add v1, 1\n v4 = Load.Slot v2\n Retain v4\n Jump b1(v3, v4)",
            "b0(v0):\n Jump b1(v0)\n b1(v2):\n v4 = Load.Slot v2\n Retain v4\n Jump b1(v4)",
        );
    }

    #[test]
    fn a_value_that_only_a_snapshot_uses_stays() {
        assert_keeps(remove_dead_code, "b0(v0):\n v1 = Add v0, 2\n Poll [v1]\n Return 1");
    }

    #[test]
    fn an_unused_overflow_check_stays() {
        assert_keeps(remove_dead_code, "b0(v0):\n v1 = CheckedAdd v0, 2 []\n Return 1");
    }
}
