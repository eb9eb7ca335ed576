//! From the IR to x86-64 machine code, in one pass.
//!
//! The passes have done the optimizing, and most units are a chain of guards and calls, so a general back end has little
//! to add. An exit here costs the usual path nothing: its site records which registers hold what.
//!
//! Rejected: Cranelift. Its code was no faster, and it took four times as long and about 350 bytes of memory for each byte of
//! code, which made the largest unit decide a program's peak size.

mod arithmetic;
mod assembler;
mod conditions;
mod frame;
mod memory;
mod nodes;
mod plan;
mod registers;
mod stress;
mod stubs;
mod tables;

use std::ops::Range;
use std::sync::OnceLock;

use assembler::{Assembler, Label, Operand, Position, RAX};
use frame::Ways;
use memory::CodeSpace;
pub use memory::{guard_forks, unpublish};
use plan::Plan;
use registers::Contents;
pub use stress::IS_EXIT_FORCED;
pub use stubs::SAVED_REGISTERS_DISTANCE;
use stubs::Stubs;
pub use tables::{Location, SavedSite, SavedState, SavedValue, Tables};

use crate::ir::{BlockId, Graph, Terminator};
use crate::unit::SITE_BITS;

/// What a graph is compiled for.
#[derive(Clone, Copy)]
pub struct Target {
    /// What the ids of its sites have above their index.
    pub site_prefix: u32,
    pub record: usize,
    pub globals: usize,
    pub is_resume: bool,
}

pub struct Compiled {
    pub address: usize,
    pub size: usize,
    pub tables: Tables,
}

/// The state of lowering one graph.
struct Lowering<'a> {
    graph: &'a Graph,
    plan: &'a Plan<'a>,
    target: Target,
    space: CodeSpace,
    stubs: Stubs,
    assembler: Assembler,
    labels: Vec<Label>,
    ways: Ways,
    /// The instructions that wait for the frame's size.
    stack_moves: Vec<Position>,

    /// The registers that calls keep, of those that the unit uses.
    saved_registers: u32,
    contents: Contents,
    /// The registers that the current node must not lose.
    pinned: u32,
    /// What each block starts with, once a path has reached it.
    entries: Vec<Option<Contents>>,
    position: u32,
    /// The last position in the current block that needs each value. It is past the block for one that lives on.
    last_uses: Vec<u32>,
    is_in_loop_without_calls: bool,
    /// Each value's offset in the frame, or zero while it has none.
    homes: Vec<u32>,
    /// The positions at which each word for values is taken.
    slots: Vec<Range<u32>>,

    sites: Vec<SavedSite>,
    /// Where the node of each site starts.
    site_starts: Vec<Position>,
    node_start: Position,
    last_exit: Option<(Operand, Label)>,
}

/// `None` if the unit has too many sites, or executable memory is full or refused.
pub fn compile(graph: &Graph, target: Target) -> Option<Compiled> {
    static STUBS: OnceLock<Stubs> = OnceLock::new();
    let space = CodeSpace::get()?;
    // Not `get_or_init`, in the middle of which a fork would leave the child waiting for ever.
    let stubs = STUBS.get().copied().or_else(|| Stubs::new(space).inspect(|&stubs| _ = STUBS.set(stubs)))?;
    let (plan, mut assembler) = (Plan::new(graph), Assembler::default());
    let mut lowering = Lowering {
        graph,
        plan: &plan,
        target,
        space,
        stubs,
        labels: graph.blocks.iter().map(|_| assembler.label()).collect(),
        ways: Ways { exit: assembler.label(), after_call: assembler.label(), after_interruption: assembler.label() },
        assembler,
        stack_moves: Vec::new(),
        saved_registers: registers::worth_saving(graph, &plan),
        contents: Contents::EMPTY,
        pinned: 0,
        entries: vec![None; graph.blocks.len()],
        position: 0,
        last_uses: vec![0; graph.nodes.len()],
        is_in_loop_without_calls: false,
        homes: vec![0; graph.nodes.len()],
        slots: Vec::new(),
        sites: Vec::new(),
        site_starts: Vec::new(),
        node_start: Position::default(),
        last_exit: None,
    };
    lowering.lower_graph();
    let Lowering { assembler, sites, site_starts, homes, .. } = lowering;
    let starts = site_starts.into_iter().map(|start| assembler.offset_of(start) as u32).collect();
    let tables = Tables::of(graph, sites, starts, &homes).filter(|tables| tables.sites.len() <= 1 << SITE_BITS)?;
    Some(Compiled { address: space.publish(&assembler)?, size: assembler.size(), tables })
}

impl Lowering<'_> {
    fn lower_graph(&mut self) {
        let (graph, plan) = (self.graph, self.plan);
        self.prologue();
        self.receive_arguments();
        self.entries[0] = Some(self.contents);
        for (index, &block) in plan.order.iter().enumerate() {
            self.start_block(block);
            self.is_in_loop_without_calls = plan.blocks[block.index()].is_in_loop_without_calls;
            if self.is_in_loop_without_calls && plan.loops.contains_key(&block) {
                self.assembler.align(memory::ALIGNMENT);
            }
            self.assembler.bind(self.labels[block.index()]);
            for &id in &graph[block].nodes {
                self.position += 1;
                if plan.is_emitted(id) {
                    self.node_start = self.assembler.position();
                    self.stress_guard(&graph[id]);
                    let result = self.lower_node(id);
                    self.finish_node(id, result);
                }
            }
            (self.position, self.node_start) = (self.position + 1, self.assembler.position());
            self.lower_terminator(&graph[block].terminator, plan.order.get(index + 1).copied());
        }
        self.finish_frame();
    }

    /// `next` is the block that is laid out after this one.
    fn lower_terminator(&mut self, terminator: &Terminator, next: Option<BlockId>) {
        let onward = match *terminator {
            Terminator::Open => unreachable!("every reachable block is finished"),
            Terminator::Exit(site) => return self.exit(site),
            Terminator::Return(value) => {
                let value = self.operand(value);
                self.assembler.copy(RAX, value);
                return self.epilogue();
            }
            Terminator::Jump(target, ref arguments) => {
                self.move_for(target, arguments);
                target
            }
            Terminator::Branch(condition, then, otherwise) => {
                let (taken, onward) = if next == Some(then) { (otherwise, then) } else { (then, otherwise) };
                self.prepare_test(condition);
                self.jump_if(condition, taken == then, self.labels[taken.index()]);
                [then, otherwise].into_iter().for_each(|block| self.pass_registers_to(block));
                onward
            }
        };
        if next != Some(onward) {
            self.assembler.jump(self.labels[onward.index()]);
        }
    }
}
