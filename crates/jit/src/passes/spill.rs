//! Decides when each value that a snapshot needs is written to the frame.
//!
//! An exit passes only its site's id, and a callee finds its caller's variables through that id, so such
//! values need a word of the frame each. A variable that many exits need is stored once, where it is made. A
//! temporary that only a few need is stored on their cold paths, which keeps it off the hot one.

use crate::ir::{Cfg, Graph, Id, Op, SiteId};

/// More cold stores than this cost more compile time and code than the one hot store saves.
const MAX_COLD_STORES: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Spill {
    pub slot: u32,
    pub at_definition: bool,
}

impl Graph {
    /// The values that must be in the frame at a site.
    pub fn spilled_at(&self, site: SiteId) -> impl Iterator<Item = Id> {
        let values = self.snapshot_of(site).entries.iter().flat_map(|entry| match self[entry.value].op {
            Op::Pair => &self[entry.value].arguments[..],
            _ => std::slice::from_ref(&entry.value),
        });
        values.copied().filter(|&value| self[value].op != Op::Constant)
    }
}

/// The spill of each value that has one, and the number of slots.
pub fn plan_spills(graph: &Graph) -> (Vec<Option<Spill>>, u32) {
    let (mut cold_stores, mut counted) = (vec![0_u32; graph.nodes.len()], vec![false; graph.sites.len()]);
    for block in Cfg::of(graph).order {
        let in_nodes = graph[block]
            .nodes
            .iter()
            .filter_map(|&id| Some((graph[id].site?, matches!(graph[id].op, Op::Call | Op::ReleaseOften))));
        for (site, is_hot) in in_nodes.chain(graph[block].terminator.site().map(|site| (site, false))) {
            let weight = if is_hot {
                MAX_COLD_STORES + 1
            } else {
                u32::from(!std::mem::replace(&mut counted[site.index()], true))
            };
            graph.spilled_at(site).for_each(|value| cold_stores[value.index()] += weight);
        }
    }
    let mut slots = 0..;
    let plan = |&stores: &u32| {
        (stores > 0).then(|| Spill { slot: slots.next().unwrap_or_default(), at_definition: stores > MAX_COLD_STORES })
    };
    (cold_stores.iter().map(plan).collect(), slots.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(text: &str) -> Vec<Option<bool>> {
        plan_spills(&Graph::parse(text)).0[..3].iter().map(|spill| spill.map(|spill| spill.at_definition)).collect()
    }

    #[test]
    fn what_a_callee_can_see_is_stored_where_it_is_made() {
        let text = "b0(v0, v1):\n v2 = IsInt v1\n Guard v2 [v1, 5]\n v3 = Call.Everything 1 [v0]\n Return v3";
        assert_eq!(timing(text), [Some(true), Some(false), None]);
    }

    #[test]
    fn what_many_exits_need_is_stored_once() {
        let text = format!("b0(v0):\n v1 = IsInt v0\n{}Return v0", "Guard v1 [v0]\n".repeat(4));
        assert_eq!(timing(&text), [Some(true), None, None]);
    }
}
