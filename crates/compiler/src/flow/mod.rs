//! From labelled instructions to a code object, by way of a graph of basic blocks.
//!
//! Tracers and coverage tools see which lines run and in what order, so every pass keeps an instruction for each line
//! that Python would report, if need be a `NOP`.

mod analysis;
mod assembly;
mod jumps;
mod lines;
mod peephole;

use crate::opcode::{self, *};
use crate::tables::Position;
use crate::{Code, Constant, Name};
use indexmap::IndexSet;
use pseudo::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// Instructions that exist only inside the compiler.
pub mod pseudo {
    pub const LABEL: u8 = 200;
    /// Jumps that do not know their direction yet.
    pub const JUMP: u8 = 201;
    pub const JUMP_NO_INTERRUPT: u8 = 202;
    /// Branches that leave the tested value on the stack.
    pub const JUMP_IF_FALSE: u8 = 203;
    pub const JUMP_IF_TRUE: u8 = 204;
    /// These open a region with a handler, which `POP_BLOCK` closes. The handler of `SETUP_FINALLY` receives the
    /// exception; the others also receive its offset, which for `SETUP_WITH` replaces the top of the stack.
    pub const SETUP_FINALLY: u8 = 205;
    pub const SETUP_CLEANUP: u8 = 206;
    pub const SETUP_WITH: u8 = 207;
    pub const POP_BLOCK: u8 = 208;
    pub const LOAD_CLOSURE: u8 = 209;
    pub const STORE_FAST_MAYBE_NULL: u8 = 210;
}

/// Stands for the position of the instruction that ends up next.
pub const AS_NEXT: Position = Position { line: -2, ..Position::NONE };

pub const MAX_OPERANDS: usize = 30;

/// A label, or once the graph is built, the index of a block.
pub type Label = u32;

type Table<T> = IndexSet<T, FxBuildHasher>;

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    op: u8,
    arg: u32,
    position: Position,
    handler: Option<Label>,
}

impl Instruction {
    pub fn new(op: u8, arg: u32, position: Position) -> Self {
        Instruction { op, arg, position, handler: None }
    }

    fn set(&mut self, op: u8, arg: u32) {
        (self.op, self.arg) = (op, arg);
    }

    fn is_jump(&self) -> bool {
        opcode::is_jump(self.op) || matches!(self.op, JUMP..=JUMP_IF_TRUE)
    }

    fn is_unconditional_jump(&self) -> bool {
        matches!(self.op, JUMP | JUMP_NO_INTERRUPT)
    }

    fn opens_region(&self) -> bool {
        matches!(self.op, SETUP_FINALLY..=SETUP_WITH)
    }

    fn has_target(&self) -> bool {
        self.is_jump() || self.opens_region()
    }

    fn exits(&self) -> bool {
        matches!(self.op, RETURN_VALUE | RAISE_VARARGS | RERAISE)
    }

    fn has_no_line(&self) -> bool {
        self.position.line == Position::NONE.line
    }
}

/// What the code generator knows about one code object.
#[derive(Default)]
pub struct Routine {
    pub name: Name,
    pub qualname: Name,
    pub first_line: i32,
    pub flags: u32,
    pub argcount: u32,
    pub posonlyargcount: u32,
    pub kwonlyargcount: u32,
    pub instructions: Vec<Instruction>,
    pub label_count: u32,
    pub consts: Table<Constant>,
    pub names: Table<Name>,
    pub locals: Table<Name>,
    pub cells: Table<Name>,
    pub frees: Table<Name>,
    pub hidden: FxHashSet<Name>,
}

impl Routine {
    fn parameter_count(&self) -> usize {
        (self.argcount
            + self.kwonlyargcount
            + (self.flags & (crate::flags::VARARGS | crate::flags::VARKEYWORDS)).count_ones()) as usize
    }
}

#[derive(Clone, Default)]
struct Block {
    code: Vec<Instruction>,
    /// The block that follows in the layout.
    next: Option<usize>,
    predecessors: u32,
    is_labelled: bool,
    is_handler: bool,
    /// As a handler, it receives the offset of the instruction that raised.
    wants_offset: bool,
}

impl Block {
    fn falls_through(&self) -> bool {
        self.code.last().is_none_or(|last| !last.exits() && !last.is_unconditional_jump())
    }

    fn fallthrough(&self) -> Option<usize> {
        self.next.filter(|_| self.falls_through())
    }

    fn jump_target(&self) -> Option<usize> {
        self.code.last().filter(|last| last.is_jump()).map(|last| last.arg as usize)
    }

    fn has_no_lines(&self) -> bool {
        self.code.iter().all(|instruction| instruction.position.line < 0)
    }
}

/// The entry is block 0.
struct Graph {
    blocks: Vec<Block>,
}

impl Graph {
    fn new(instructions: Vec<Instruction>, label_count: u32) -> Graph {
        let mut targets = vec![None; label_count as usize];
        for instruction in instructions.iter().filter(|instruction| instruction.has_target()) {
            targets[instruction.arg as usize] = Some(0);
        }
        let mut graph = Graph { blocks: vec![Block::default()] };
        for instruction in instructions {
            let mut current = graph.blocks.len() - 1;
            let is_label = instruction.op == LABEL;
            if is_label && targets[instruction.arg as usize].is_none() {
                continue;
            }
            if graph.blocks[current].code.last().is_some_and(|last| is_label || last.is_jump() || last.exits()) {
                current = graph.insert_after(current, Vec::new());
            }
            if is_label {
                targets[instruction.arg as usize] = Some(current as Label);
                graph.blocks[current].is_labelled = true;
            } else {
                graph.blocks[current].code.push(instruction);
            }
        }
        for instruction in graph.instructions().filter(|instruction| instruction.has_target()) {
            instruction.arg = targets[instruction.arg as usize].expect("marked above");
        }
        graph
    }

    fn insert_after(&mut self, previous: usize, code: Vec<Instruction>) -> usize {
        let id = self.blocks.len();
        let next = self.blocks[previous].next.replace(id);
        self.blocks.push(Block { code, next, predecessors: 1, ..Block::default() });
        id
    }

    fn onward(&self, first: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(first, |&id| self.blocks[id].next)
    }

    fn layout(&self) -> Vec<usize> {
        self.onward(Some(0)).collect()
    }

    fn first_filled(&self, first: Option<usize>) -> Option<usize> {
        self.onward(first).find(|&id| !self.blocks[id].code.is_empty())
    }

    /// Every instruction, in no particular order.
    fn instructions(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.blocks.iter_mut().flat_map(|block| &mut block.code)
    }
}

pub fn assemble(mut routine: Routine) -> Code {
    let mut graph = Graph::new(std::mem::take(&mut routine.instructions), routine.label_count);
    graph.assign_handlers();
    graph.inline_small_exits();
    graph.remove_unreachable();
    graph.resolve_lines();
    graph.peephole(&mut routine.consts);
    graph.remove_dropped_values();
    graph.remove_unreachable();
    graph.remove_idle_instructions();
    graph.check_unbound_locals(routine.parameter_count(), routine.locals.len());
    graph.move_handlers_to_end();
    graph.resolve_lines();
    graph.expand_keeping_branches();
    assembly::finish(graph, routine)
}
