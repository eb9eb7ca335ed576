//! The order, dominators and loops of a graph's blocks. The builder only makes reducible graphs.

use smallvec::SmallVec;

use super::{BlockId, Graph};

pub struct Cfg {
    /// The reachable blocks, each after its dominators.
    pub order: Vec<BlockId>,
    pub predecessors: Vec<Vec<BlockId>>,
    position: Vec<usize>,
    dominator: Vec<BlockId>,
}

pub struct NaturalLoop {
    pub header: BlockId,
    /// In the graph's order, the header first.
    pub blocks: Vec<BlockId>,
    /// The blocks that jump back to the header.
    pub latches: Vec<BlockId>,
}

impl Cfg {
    pub fn of(graph: &Graph) -> Self {
        let count = graph.blocks.len();
        let order = Self::reverse_postorder(graph, |block| graph[block].terminator.successors());
        let mut predecessors = vec![Vec::new(); count];
        for &block in &order {
            graph[block].terminator.successors().iter().for_each(|next| predecessors[next.index()].push(block));
        }
        let mut position = vec![usize::MAX; count];
        order.iter().enumerate().for_each(|(index, block)| position[block.index()] = index);

        let mut cfg = Self { order, predecessors, position, dominator: vec![BlockId(0); count] };
        for index in 1..cfg.order.len() {
            let block = cfg.order[index];
            let dominator = cfg.forward_predecessors(block).reduce(|first, second| cfg.common_dominator(first, second));
            cfg.dominator[block.index()] = dominator.expect("a reachable block has a predecessor before it");
        }
        cfg
    }

    /// The reachable blocks. Where it can, a block's first successor comes next.
    pub fn reverse_postorder(graph: &Graph, successors_of: impl Fn(BlockId) -> SmallVec<[BlockId; 2]>) -> Vec<BlockId> {
        let (mut order, mut visited) = (Vec::new(), vec![false; graph.blocks.len()]);
        let mut path = vec![(BlockId(0), successors_of(BlockId(0)))];
        while let Some((_, successors)) = path.last_mut() {
            match successors.pop() {
                None => order.extend(path.pop().map(|(block, _)| block)),
                Some(next) if std::mem::replace(&mut visited[next.index()], true) => {}
                Some(next) => path.push((next, successors_of(next))),
            }
        }
        order.reverse();
        order
    }

    pub fn forward_predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.predecessors[block.index()]
            .iter()
            .copied()
            .filter(move |other| self.position[other.index()] < self.position[block.index()])
    }

    fn common_dominator(&self, mut first: BlockId, mut second: BlockId) -> BlockId {
        while first != second {
            let later =
                if self.position[first.index()] > self.position[second.index()] { &mut first } else { &mut second };
            *later = self.dominator[later.index()];
        }
        first
    }

    pub fn dominates(&self, dominator: BlockId, mut block: BlockId) -> bool {
        while self.position[block.index()] > self.position[dominator.index()] {
            block = self.dominator[block.index()];
        }
        block == dominator
    }

    /// The loops, inner ones before those around them.
    pub fn loops(&self) -> Vec<NaturalLoop> {
        let natural_loop = |&header: &BlockId| {
            let goes_back = |block: &BlockId| self.position[block.index()] >= self.position[header.index()];
            let latches: Vec<_> = self.predecessors[header.index()].iter().copied().filter(goes_back).collect();
            if latches.is_empty() {
                return None;
            }
            let (mut inside, mut pending) = (vec![false; self.position.len()], latches.clone());
            inside[header.index()] = true;
            while let Some(block) = pending.pop() {
                if !std::mem::replace(&mut inside[block.index()], true) {
                    pending.extend(&self.predecessors[block.index()]);
                }
            }
            Some(NaturalLoop {
                header,
                blocks: self.order.iter().copied().filter(|block| inside[block.index()]).collect(),
                latches,
            })
        };
        self.order.iter().rev().filter_map(natural_loop).collect()
    }
}
