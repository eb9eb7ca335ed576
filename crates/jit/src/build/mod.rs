//! From register code and its feedback to IR, by abstract interpretation.
//!
//! The builder walks the instructions that have run, in order, with an abstract value in each register. It
//! speculates on what the interpreter saw, inlines calls, keeps floats unboxed, and places the counting: a
//! loaded value is borrowed until something could free it.
//!
//! A loop's header starts from the most hopeful assumptions. When a back edge contradicts one, it is weakened
//! and the whole graph is built again, which costs far less than compiling it.

mod arithmetic;
mod attributes;
mod calls;
mod containers;
mod emit;
mod entry;
mod flow;
mod helpers;
mod instances;
mod instructions;
mod intrinsics;
mod kinds;
mod lookups;
mod loops;
mod names;
mod ownership;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Weak;

pub use entry::Start;
use flow::{Edge, Header, LoopHints};
use kinds::Kind;
use ownership::{Held, State};
use scoria_interp::code::{Instruction, Record};
use scoria_object::watch::Dependent;
use scoria_object::{Dict, Value};

use crate::history::{History, Mistake};
use crate::ir::{BlockId, Graph, Id, Region};

/// A function whose graph grows past this is left to the interpreter.
const MAX_NODES: usize = 40_000;
const MAX_SITES: usize = 1 << crate::unit::SITE_BITS;
const MAX_ATTEMPTS: usize = 12;

/// An operation that was compiled to a generic call, and where it is.
type Fallback<'a> = (&'static str, &'a Record, &'a Instruction);

pub struct Built<'a> {
    pub graph: Graph,
    /// Code that was inlined on the strength of a guard, and not of a watched constant.
    pub keep_alive: Vec<Value>,
    pub fallbacks: Vec<Fallback<'a>>,
}

/// A call whose instructions are being translated: the compiled function, or one inlined into it.
struct Context<'a> {
    record: &'a Record,
    globals: &'a Dict,
    /// Where its registers start in the state. Its function follows them.
    base: usize,
    /// The index of the current instruction.
    at: usize,
    is_constructor: bool,
    /// The paths that have reached each instruction and wait to be continued.
    waiting: BTreeMap<usize, Vec<Edge>>,
    /// Each loop's header, with its last back edge.
    loop_ends: BTreeMap<usize, usize>,
    open_loops: Vec<Header>,
    /// Back edges to loops that were entered from the side, or whose first iteration was peeled.
    restarting: BTreeMap<usize, Vec<Edge>>,
}

/// What is known about an SSA value wherever it is used.
#[derive(Clone, Copy)]
struct Info {
    kind: Kind,
    /// Something that outlives the frame keeps it alive.
    is_stable: bool,
    /// Releasing it is expected to free it, whatever the feedback says.
    often_dies: bool,
    /// Where it was borrowed from.
    origin: Option<(Region, i64)>,
}

pub struct Builder<'a> {
    graph: Graph,
    info: Vec<Info>,
    block: BlockId,
    state: State,
    contexts: Vec<Context<'a>>,
    start: Start<'a>,
    vm: Id,
    /// The constant for an unbound register.
    empty: Id,
    /// The activation that compiled code has taken over, if it has.
    activation: Id,
    dependent: Weak<dyn Dependent>,
    hints: LoopHints,
    hints_changed: bool,
    /// The classes that the code has been made dependent on.
    watched: RefCell<foldhash::HashSet<usize>>,
    /// Room to put a snapshot together, which is most often the same as the last.
    draft: crate::ir::Snapshot,
    /// Instructions translated so far, which limits inlining.
    translated: usize,
    keep_alive: Vec<Value>,
    fallbacks: Vec<Fallback<'a>>,
}

/// Whether the path goes on to the next instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
enum Path {
    Continues,
    Ended,
}

/// Registers what the graph assumes with `dependent`. `None` if it is too large.
pub fn build<'a>(start: Start<'a>, dependent: &Weak<dyn Dependent>) -> Option<Built<'a>> {
    let (mut hints, mut watched) = (LoopHints::default(), RefCell::default());
    for _ in 0..MAX_ATTEMPTS {
        let mut graph = Graph::default();
        let mut builder = Builder {
            block: graph.new_block(),
            empty: graph.constant(crate::ir::Rep::Word, scoria_interp::activation::EMPTY as i64),
            graph,
            info: Vec::new(),
            state: State::default(),
            contexts: Vec::new(),
            start,
            vm: Id(0),
            activation: Id(0),
            dependent: dependent.clone(),
            hints,
            hints_changed: false,
            watched,
            draft: Default::default(),
            translated: 0,
            keep_alive: Vec::new(),
            fallbacks: Vec::new(),
        };
        builder.build_function();
        if builder.is_too_large() {
            return None;
        }
        if !builder.hints_changed {
            return Some(Built { graph: builder.graph, keep_alive: builder.keep_alive, fallbacks: builder.fallbacks });
        }
        (hints, watched) = (builder.hints, builder.watched);
    }
    None
}

impl<'a> Builder<'a> {
    fn is_too_large(&self) -> bool {
        self.graph.nodes.len() > MAX_NODES || self.graph.sites.len() >= MAX_SITES
    }

    fn context(&self) -> &Context<'a> {
        self.contexts.last().expect("the compiled function's own context is never left")
    }

    fn context_mut(&mut self) -> &mut Context<'a> {
        self.contexts.last_mut().expect("the compiled function's own context is never left")
    }

    fn instruction(&self) -> &'a Instruction {
        &self.context().record.instructions[self.context().at]
    }

    fn next_index(&self) -> usize {
        self.context().at + 1
    }

    fn target_index(&self) -> usize {
        self.context().record.index_of(self.instruction().target())
    }

    /// How often earlier versions of the code have made this mistake at the current instruction.
    fn mistakes(&self, mistake: Mistake) -> u8 {
        History::of(self.context().record).mistakes(self.context().at, mistake)
    }

    /// Whether the current instruction's feedback is still worth guarding on.
    fn may_speculate(&self) -> bool {
        self.mistakes(Mistake::Guard) < 2
    }

    /// Whether a case that the feedback has not shown should exit, rather than get generic code.
    fn may_exit(&self) -> bool {
        self.mistakes(Mistake::Guard) == 0 && !History::of(self.start.record()).is_cautious()
    }

    fn function(&self) -> Held {
        self.state.registers[self.context().base + usize::from(self.context().record.register_count)]
    }
}
