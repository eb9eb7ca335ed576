//! The machine's instructions, and their generation from a tree.
//!
//! Code is generated from the end of the pattern to its start, so that each instruction is written knowing which
//! symbols the rest of the pattern accepts. It is left in that order: execution steps *down* through it.

use crate::MAX_REPEAT;
use crate::class::{CharSet, Class, Locale, Rules};
use crate::decode::{Anchor, Bounds, Greed, Node, Tree};
use crate::symbols::{self, END, HIGH, Symbols};

/// An index into `Program::guards`: the symbols at which some path can possibly succeed.
pub type Guard = u32;
/// An index into `Program::code`.
pub type Label = u32;

/// A way to go on, and the symbols that make it worth trying.
#[derive(Clone, Copy)]
pub struct Path {
    pub target: Label,
    pub guard: Guard,
}

#[derive(Clone, Copy)]
pub enum Instruction {
    Accept,
    Fail,
    Char(u32),
    /// A stretch of `Program::literals`.
    Literal {
        start: u32,
        length: u32,
    },
    Class(u32),
    LocaleSet(u32),
    Anchor(Anchor),
    Open(u32),
    Close(u32),
    Jump(Label),
    /// Takes the first path, leaving a choice of the second if both are viable.
    Fork(Path, Path),
    /// Jumps by the current symbol through one of `Program::switches`.
    Switch(u32),
    /// The longest run of a class. Giving characters back may help only in text whose units have `retreat_from` bytes
    /// or more; that choice resumes at the `Retreat` just below, which exists unless this is `u8::MAX`.
    Run {
        class: u32,
        bounds: Bounds,
        retreat_from: u8,
    },
    Retreat {
        follow: Guard,
    },
    /// Starts a lazy run, which the `Advance` just below carries on.
    LazyRun {
        class: u32,
        bounds: Bounds,
    },
    Advance {
        class: u32,
        follow: Guard,
    },
    /// Clears a loop's two registers: its count, and where its last optional iteration began.
    EnterLoop(u32),
    /// Skips the `Fork` just below when the count or an empty iteration leaves only one way.
    CheckLoop {
        register: u32,
        bounds: Bounds,
        body: Label,
        exit: Label,
    },
    BeginIteration {
        register: u32,
        min: u32,
    },
    /// Saves the number of choices and the position in two registers.
    Remember(u32),
    /// Drops the choices made since `Remember`.
    Cut(u32),
    Rewind(u32),
    StepBack(u32),
    Backreference {
        slot: u32,
        fold: Option<Rules>,
    },
    JumpUnlessGroup {
        slot: u32,
        target: Label,
    },
}

pub struct Program {
    pub code: Vec<Instruction>,
    pub entry: Label,
    /// The symbols at which a match can begin.
    pub first: Symbols,
    pub classes: Vec<Class>,
    pub guards: Vec<Symbols>,
    pub literals: Vec<u32>,
    pub locale_sets: Vec<CharSet>,
    pub switches: Vec<[Label; symbols::COUNT]>,
    /// Two capture slots for each group from zero, then the loops' and assertions' registers.
    pub registers: usize,
    pub locale: Locale,
}

const FAIL: Label = 0;

impl Program {
    pub fn new(tree: Tree, groups: usize, locale: Locale) -> Program {
        let program = Program {
            code: vec![Instruction::Fail, Instruction::Accept],
            entry: FAIL,
            first: Symbols::ALL,
            classes: Vec::new(),
            guards: vec![Symbols::ALL],
            literals: Vec::new(),
            locale_sets: Vec::new(),
            switches: Vec::new(),
            registers: 2 * groups + 2,
            locale,
        };
        let mut generator = Generator { tree: &tree, program };
        let first = generator.sequence(&tree.root, Symbols::ALL);
        let (entry, program) = (generator.here(), generator.program);
        Program { entry, first, classes: tree.classes, ..program }
    }
}

struct Generator<'a> {
    tree: &'a Tree,
    program: Program,
}

/// Each method puts code in front of what exists. It is told the symbols that can `follow`, and returns those that
/// can come first.
impl Generator<'_> {
    fn here(&self) -> Label {
        self.program.code.len() as Label - 1
    }

    fn emit(&mut self, instruction: Instruction) -> Label {
        self.program.code.push(instruction);
        self.here()
    }

    fn jump(&mut self, target: Label) {
        if target != self.here() {
            self.emit(Instruction::Jump(target));
        }
    }

    fn guard(&mut self, symbols: Symbols) -> Guard {
        if symbols == Symbols::ALL {
            return 0;
        }
        self.program.guards.push(symbols);
        self.program.guards.len() as Guard - 1
    }

    fn fork(&mut self, first: (Label, Symbols), second: (Label, Symbols)) -> Instruction {
        let [first, second] = [first, second].map(|(target, symbols)| Path { target, guard: self.guard(symbols) });
        Instruction::Fork(first, second)
    }

    fn register_pair(&mut self) -> u32 {
        self.program.registers += 2;
        self.program.registers as u32 - 2
    }

    fn sequence(&mut self, nodes: &[Node], mut follow: Symbols) -> Symbols {
        for chunk in nodes.chunk_by(|left, right| matches!((left, right), (Node::Char(_), Node::Char(_)))).rev() {
            follow = if let [node] = chunk {
                self.node(node, follow)
            } else {
                let start = self.program.literals.len() as u32;
                let codes = chunk.iter().filter_map(|node| if let Node::Char(code) = node { Some(code) } else { None });
                self.program.literals.extend(codes);
                self.emit(Instruction::Literal { start, length: chunk.len() as u32 });
                self.tree.first(chunk, follow)
            };
        }
        follow
    }

    fn node(&mut self, node: &Node, follow: Symbols) -> Symbols {
        let instruction = match *node {
            Node::Fail => Instruction::Fail,
            Node::Char(code) => Instruction::Char(code),
            Node::Class(class) => Instruction::Class(class),
            Node::LocaleSet(ref set) => {
                self.program.locale_sets.push(CharSet::clone(set));
                Instruction::LocaleSet(self.program.locale_sets.len() as u32 - 1)
            }
            Node::Anchor(anchor @ (Anchor::End | Anchor::LineEnd | Anchor::TextEnd)) => {
                self.emit(Instruction::Anchor(anchor));
                return follow & Symbols::of([END, b'\n'.into()]);
            }
            Node::Anchor(anchor) => Instruction::Anchor(anchor),
            Node::Mark(slot) if slot % 2 == 0 => Instruction::Open(slot),
            Node::Mark(slot) => Instruction::Close(slot),
            Node::Backreference { slot, fold } => Instruction::Backreference { slot, fold },
            Node::Run { class, bounds, greed } => self.run(class, bounds, greed, follow),
            Node::Branch(ref arms) => return self.branch(arms, follow),
            Node::Loop { ref body, bounds, lazy } => return self.repeat(body, bounds, lazy, follow),
            Node::Look { ref body, behind, negated } => return self.look(body, behind, negated, follow),
            Node::Atomic(ref body) => {
                let register = self.register_pair();
                self.emit(Instruction::Cut(register));
                // The body commits to its first match, so it must not be steered by what comes after.
                self.sequence(body, Symbols::ALL);
                Instruction::Remember(register)
            }
            Node::IfGroup { slot, ref then, ref otherwise } => {
                let exit = self.here();
                self.sequence(otherwise, follow);
                let target = self.here();
                self.jump(exit);
                self.sequence(then, follow);
                Instruction::JumpUnlessGroup { slot, target }
            }
        };
        self.emit(instruction);
        self.tree.first(std::slice::from_ref(node), follow)
    }

    /// Returns the run's first instruction, for the caller to emit.
    #[inline(never)]
    fn run(&mut self, class: u32, bounds: Bounds, greed: Greed, follow: Symbols) -> Instruction {
        let overlap = self.tree.classes[class as usize].symbols & follow;
        if greed == Greed::Possessive || bounds.min == bounds.max || overlap == Symbols::NONE {
            return Instruction::Run { class, bounds, retreat_from: u8::MAX };
        }
        let follow = self.guard(follow);
        if greed == Greed::Lazy {
            self.emit(Instruction::Advance { class, follow });
            return Instruction::LazyRun { class, bounds };
        }
        self.emit(Instruction::Retreat { follow });
        Instruction::Run { class, bounds, retreat_from: if overlap == Symbols::of([HIGH]) { 2 } else { 1 } }
    }

    #[inline(never)]
    fn branch(&mut self, arms: &[Vec<Node>], follow: Symbols) -> Symbols {
        let exit = self.here();
        let mut later = (FAIL, Symbols::NONE);
        // For each symbol, the earliest arm that can begin with it.
        let mut switch = vec![FAIL; symbols::COUNT];
        for arm in arms.iter().rev() {
            self.jump(exit);
            let first = self.sequence(arm, follow);
            let body = self.here();
            if later.0 != FAIL {
                let fork = self.fork((body, first), later);
                self.emit(fork);
            }
            first.iter().for_each(|symbol| switch[symbol] = if later.1.contains(symbol) { self.here() } else { body });
            later = (self.here(), later.1 | first);
        }
        if arms.len() > 2 {
            self.program.switches.extend_from_slice(switch.as_chunks().0);
            self.emit(Instruction::Switch(self.program.switches.len() as u32 - 1));
        }
        later.1
    }

    #[inline(never)]
    fn repeat(&mut self, body: &[Node], bounds: Bounds, lazy: bool, follow: Symbols) -> Symbols {
        let exit = (self.here(), follow);
        let fork =
            |generator: &mut Self, body| if lazy { generator.fork(exit, body) } else { generator.fork(body, exit) };
        if (bounds.min, bounds.max) == (0, 1) {
            let first = self.sequence(body, follow);
            let fork = fork(self, (self.here(), first));
            self.emit(fork);
            return first | follow;
        }
        let needs_registers = bounds.min > 1 || bounds.max != MAX_REPEAT || self.tree.may_be_empty(body);
        let fork_label = self.emit(Instruction::Fail);
        let head = if needs_registers { self.emit(Instruction::Fail) } else { fork_label };
        let first = self.sequence(body, self.tree.first(body, follow) | follow);
        let register = needs_registers.then(|| self.register_pair());
        if let Some(register) = register {
            let body = self.emit(Instruction::BeginIteration { register, min: bounds.min });
            self.program.code[head as usize] = Instruction::CheckLoop { register, bounds, body, exit: exit.0 };
        }
        let fork = fork(self, (self.here(), first));
        self.program.code[fork_label as usize] = fork;
        if let Some(register) = register {
            if bounds.min == 0 {
                self.emit(Instruction::Jump(head));
            }
            self.emit(Instruction::EnterLoop(register));
        } else if bounds.min == 0 {
            self.emit(fork);
        }
        if bounds.min == 0 { first | follow } else { first }
    }

    #[inline(never)]
    fn look(&mut self, body: &[Node], behind: u32, negated: bool, follow: Symbols) -> Symbols {
        let (exit, register) = (self.here(), self.register_pair());
        self.emit(if negated { Instruction::Fail } else { Instruction::Rewind(register) });
        self.emit(Instruction::Cut(register));
        let mut first = self.sequence(body, Symbols::ALL);
        if behind > 0 {
            self.emit(Instruction::StepBack(behind));
            first = Symbols::ALL;
        }
        if negated {
            let fork = self.fork((self.here(), first), (exit, follow));
            self.emit(fork);
        }
        self.emit(Instruction::Remember(register));
        if negated { follow } else { first & follow }
    }
}
