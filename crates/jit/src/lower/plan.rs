//! What lowering must know in advance: the order of the blocks, which nodes need no register, and where each value is live.

use std::ops::Range;

use smallvec::SmallVec;

use crate::ir::{BlockId, Cfg, Graph, Id, NaturalLoop, Node, Op, Rep, SiteId, Terminator, Width};

pub struct Loop {
    pub positions: Range<u32>,
    /// Whether a usual path through it has a call, after which nothing is in a register.
    pub makes_calls: bool,
}

#[derive(Default, Clone)]
pub struct BlockPlan {
    /// The first is its parameters', then comes one for each node, and the last is its terminator's.
    pub positions: Range<u32>,
    /// The values that it needs from earlier blocks, in order.
    pub live: Vec<Id>,
    pub is_in_loop_without_calls: bool,
}

#[derive(Default, Clone)]
pub struct ValuePlan {
    /// It is made anew as part of each instruction that uses it.
    pub is_folded: bool,
    /// Where instructions read it, last first. Snapshots do not count, since they can do without a register.
    pub uses: SmallVec<[u32; 4]>,
    /// Covers every position at which it is live. Empty if nothing needs it.
    pub span: Range<u32>,
    /// The block and the parameter that it is passed to, whose register it should have.
    pub passed_to: Option<(BlockId, Id)>,
}

/// `base + (index << shift) + offset`
pub struct Address {
    pub base: Id,
    pub index: Option<(Id, u8)>,
    pub offset: i64,
}

impl Address {
    fn parts(&self) -> impl Iterator<Item = Id> + use<> {
        [Some(self.base), self.index.map(|(index, _)| index)].into_iter().flatten()
    }
}

pub struct Plan<'a> {
    graph: &'a Graph,
    /// As they are laid out. Each comes after its dominators.
    pub order: Vec<BlockId>,
    pub blocks: Vec<BlockPlan>,
    pub values: Vec<ValuePlan>,
    pub loops: foldhash::HashMap<BlockId, Loop>,
    /// For each snapshot that is used, the values that it needs, in order.
    saved: Vec<Option<Vec<Id>>>,
}

/// Reverse postorder, with what leaves a loop after the loop.
fn loops_together(graph: &Graph, loops: &[NaturalLoop]) -> Vec<BlockId> {
    let mut depth = vec![0; graph.blocks.len()];
    loops.iter().flat_map(|found| &found.blocks).for_each(|block| depth[block.index()] += 1);
    let successors = |block: BlockId| {
        let mut successors = graph[block].terminator.successors();
        successors.sort_by_key(|next| std::cmp::Reverse(depth[next.index()]));
        successors
    };
    Cfg::reverse_postorder(graph, successors)
}

impl<'a> Plan<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let cfg = Cfg::of(graph);
        let loops = cfg.loops();
        let mut plan = Self {
            graph,
            order: loops_together(graph, &loops),
            blocks: vec![BlockPlan::default(); graph.blocks.len()],
            values: vec![ValuePlan::default(); graph.nodes.len()],
            loops: foldhash::HashMap::default(),
            saved: vec![None; graph.snapshots.len()],
        };
        let (mut start, mut is_rare) = (0, vec![false; graph.blocks.len()]);
        for &block in &plan.order {
            let end = start + graph[block].nodes.len() as u32 + 2;
            plan.blocks[block.index()].positions = std::mem::replace(&mut start, end)..end;
            is_rare[block.index()] = block.index() > 0
                && (graph[block].is_cold || cfg.forward_predecessors(block).all(|other| is_rare[other.index()]));
        }
        // Outer loops first, so that a block is left with its innermost one's answer.
        loops.iter().rev().for_each(|found| plan.add_loop(found, &is_rare));
        plan.choose_folded();
        plan.find_liveness(&cfg);
        // A merge takes its registers from the first path that reaches it, which must be a usual one.
        plan.order.sort_by_key(|block| is_rare[block.index()]);
        plan
    }

    fn add_loop(&mut self, found: &NaturalLoop, is_rare: &[bool]) {
        let usual = found.blocks.iter().filter(|block| !is_rare[block.index()]);
        let makes_calls = usual.flat_map(|&block| &self.graph[block].nodes).any(|&id| self.graph[id].op == Op::Call);
        let end = found.blocks.iter().map(|block| self.blocks[block.index()].positions.end).max().unwrap_or(0);
        found.blocks.iter().for_each(|block| self.blocks[block.index()].is_in_loop_without_calls = !makes_calls);
        self.loops.insert(
            found.header,
            Loop { positions: self.blocks[found.header.index()].positions.start..end, makes_calls },
        );
    }

    fn choose_folded(&mut self) {
        let graph = self.graph;
        // How often each value is used at all, and how often as the address of a load or a store.
        let (mut uses, mut as_address) = (vec![0_u32; graph.nodes.len()], vec![0_u32; graph.nodes.len()]);
        let mut is_counted = vec![false; graph.snapshots.len()];
        for &block in &self.order {
            let (nodes, terminator) = (|| graph[block].nodes.iter().map(|&id| &graph[id]), &graph[block].terminator);
            nodes().flat_map(|node| &node.arguments).chain(terminator.operands()).for_each(|id| uses[id.index()] += 1);
            nodes()
                .filter(|node| matches!(node.op, Op::Load | Op::Store))
                .for_each(|node| as_address[node.arguments[0].index()] += 1);
            for site in nodes().filter_map(|node| node.site).chain(terminator.site()) {
                if !std::mem::replace(&mut is_counted[graph[site].snapshot], true) {
                    graph.snapshot_of(site).entries.iter().for_each(|entry| uses[entry.value.index()] += 1);
                }
            }
            if let Terminator::Jump(target, arguments) = terminator {
                arguments
                    .iter()
                    .zip(&graph[*target].parameters)
                    .for_each(|(id, &parameter)| self.values[id.index()].passed_to = Some((*target, parameter)));
            }
        }
        for (index, node) in graph.nodes.iter().enumerate() {
            self.values[index].is_folded = match node.op {
                Op::Constant | Op::Scratch | Op::Pair | Op::Instance => true,
                Op::Add => {
                    uses[index] == as_address[index]
                        || graph[node.arguments[0]].op == Op::Scratch && graph.constant_of(node.arguments[1]).is_some()
                }
                op => node.rep == Rep::Condition && op != Op::Phi && self.values[index].passed_to.is_none(),
            };
        }
        for block in self.order.clone() {
            self.fold_loads(block, &uses);
        }
    }

    /// Folds each load whose only use is a comparison that is tested next.
    fn fold_loads(&mut self, block: BlockId, uses: &[u32]) {
        let graph = self.graph;
        let mut tested =
            if let Terminator::Branch(condition, ..) = graph[block].terminator { Some(condition) } else { None };
        for &id in graph[block].nodes.iter().rev() {
            if self.values[id.index()].is_folded {
                continue;
            }
            let is_sole = |id: &Id| uses[id.index()] == 1 && self.values[id.index()].is_folded;
            let comparison = tested
                .take()
                .filter(is_sole)
                .map(|id| if graph[id].op == Op::Not { graph[id].arguments[0] } else { id })
                .filter(is_sole);
            let node = &graph[id];
            if node.op == Op::Guard {
                tested = Some(node.arguments[0]);
            } else if let Some(comparison) =
                comparison.map(|id| &graph[id]).filter(|_| node.op == Op::Load && uses[id.index()] == 1)
            {
                let limit = if node.width == Width::U8 { u8::MAX.into() } else { i64::from(i32::MAX) };
                let is_against_small = || {
                    graph.constant_of(comparison.arguments[1]).is_some_and(|constant| (0..=limit).contains(&constant))
                };
                self.values[id.index()].is_folded = comparison.arguments.contains(&id)
                    && self.address_of(node).parts().all(|part| graph[part].op != Op::Constant)
                    && match node.width {
                        Width::Word => matches!(comparison.op, Op::Equal | Op::Less | Op::Below),
                        width => width != Width::Float && comparison.op == Op::Equal && is_against_small(),
                    };
            }
        }
    }

    /// The address that a load or a store names.
    pub fn address_of(&self, access: &Node) -> Address {
        let (graph, sum, offset) = (self.graph, access.arguments[0], access.number);
        if graph[sum].op != Op::Add || !self.values[sum.index()].is_folded {
            return Address { base: sum, index: None, offset };
        }
        let (base, index) = (graph[sum].arguments[0], graph[sum].arguments[1]);
        let shift = || graph.constant_of(graph[index].arguments[1]).filter(|shift| (0..4).contains(shift));
        match graph[index].op {
            Op::Constant if i32::try_from(offset.wrapping_add(graph[index].number)).is_ok() => {
                Address { base, index: None, offset: offset + graph[index].number }
            }
            Op::ShiftLeft if let Some(shift) = shift() => {
                Address { base, index: Some((graph[index].arguments[0], shift as u8)), offset }
            }
            _ => Address { base, index: Some((index, 0)), offset },
        }
    }

    /// Visits the values that must be at hand to use `id`.
    pub fn for_each_part(&self, id: Id, visit: &mut impl FnMut(Id)) {
        if self.values[id.index()].is_folded { self.for_each_input(&self.graph[id], visit) } else { visit(id) }
    }

    /// Visits the values that a node's instructions read.
    pub fn for_each_input(&self, node: &Node, visit: &mut impl FnMut(Id)) {
        let mut arguments = &node.arguments[..];
        if matches!(node.op, Op::Load | Op::Store) {
            self.address_of(node).parts().for_each(|id| self.for_each_part(id, visit));
            arguments = &arguments[1..];
        }
        arguments.iter().for_each(|&id| self.for_each_part(id, visit));
    }

    /// The values that a site's snapshot needs.
    pub fn saved_at(&self, site: SiteId) -> &[Id] {
        self.saved[self.graph[site].snapshot].as_deref().unwrap_or_default()
    }

    pub fn is_needed(&self, id: Id) -> bool {
        self.values[id.index()].span.end > 0
    }

    /// Whether a node has instructions of its own.
    pub fn is_emitted(&self, id: Id) -> bool {
        let op = self.graph[id].op;
        !self.values[id.index()].is_folded && (self.is_needed(id) || !op.is_pure() && op != Op::Load)
    }

    /// Records the uses in a block, from last to first, and adds the block to the list of each value that it uses.
    fn note_uses(&mut self, block: BlockId, users: &mut [SmallVec<[BlockId; 2]>]) {
        let (graph, mut inputs) = (self.graph, Vec::new());
        let (contents, positions) = (&graph[block], self.blocks[block.index()].positions.clone());
        for (position, id) in (positions.start + 1..positions.end)
            .rev()
            .zip([None].into_iter().chain(contents.nodes.iter().rev().map(Some)))
        {
            let site = match id {
                Some(&id) if !self.is_emitted(id) => continue,
                Some(&id) => {
                    self.for_each_input(&graph[id], &mut |input| inputs.push(input));
                    graph[id].site
                }
                None => {
                    contents
                        .terminator
                        .operands()
                        .iter()
                        .for_each(|&id| self.for_each_part(id, &mut |input| inputs.push(input)));
                    contents.terminator.site()
                }
            };
            inputs.iter().for_each(|input| self.values[input.index()].uses.push(position));
            if let Some(site) = site {
                if self.saved[graph[site].snapshot].is_none() {
                    let mut saved = Vec::new();
                    graph
                        .snapshot_of(site)
                        .entries
                        .iter()
                        .for_each(|entry| self.for_each_part(entry.value, &mut |id| saved.push(id)));
                    saved.sort_unstable();
                    saved.dedup();
                    self.saved[graph[site].snapshot] = Some(saved);
                }
                inputs.extend(self.saved_at(site));
            }
            for input in inputs.drain(..) {
                let (span, users) = (&mut self.values[input.index()].span, &mut users[input.index()]);
                span.end = span.end.max(position + 1);
                users.extend((users.last() != Some(&block)).then_some(block));
            }
        }
    }

    fn find_liveness(&mut self, cfg: &Cfg) {
        let graph = self.graph;
        let (mut users, mut home) = (vec![SmallVec::new(); graph.nodes.len()], vec![BlockId(0); graph.nodes.len()]);
        for block in self.order.clone().into_iter().rev() {
            self.note_uses(block, &mut users);
            let start = self.blocks[block.index()].positions.start;
            let parameters = graph[block].parameters.iter().map(|id| (start, id));
            for (position, id) in parameters.chain((start + 1..).zip(&graph[block].nodes)) {
                (home[id.index()], self.values[id.index()].span.start) = (block, position);
            }
        }
        // A value is live in every block on a way back from a use to its definition.
        let mut pending = Vec::new();
        for (id, users) in (0..).map(Id).zip(users) {
            pending.extend(users);
            while let Some(block) = pending.pop() {
                if block != home[id.index()] && self.blocks[block.index()].live.last() != Some(&id) {
                    self.blocks[block.index()].live.push(id);
                    for &earlier in &cfg.predecessors[block.index()] {
                        let span = &mut self.values[id.index()].span;
                        span.end = span.end.max(self.blocks[earlier.index()].positions.end);
                        pending.push(earlier);
                    }
                }
            }
        }
    }

    /// How often instructions in a loop read the value.
    pub fn uses_in(&self, id: Id, found: &Loop) -> usize {
        self.values[id.index()].uses.iter().filter(|position| found.positions.contains(position)).count()
    }
}
