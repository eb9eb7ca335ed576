//! From stack bytecode to register code.
//!
//! Each stack slot has a temporary. Loading a local or a constant emits nothing: the slot just remembers
//! it, and the consumer reads it in place. A result that is stored at once goes straight to its local.
//!
//! Invariant: at a jump, at a jump's target, and below the depth of the active exception handler, every slot
//! is in its own temporary.

mod decode;
mod loops;
mod rare;
mod steps;

use std::cell::Cell;
use std::ops::Range;

pub use decode::Decoded;
use decode::Step;
use scoria_compiler::opcode;
use scoria_object::builtin::code::{CodeBody, code_flags};
use scoria_object::{Code, Raised, Str, Value, Vm, exc, stats};
use smallvec::SmallVec;

use crate::activation::EMPTY;
use crate::cache::AttributeSite;
use crate::code::{Handler, Instruction, NO_REGISTER, Op, Operand, Register, Source, own};
use crate::helpers::Helper;

pub enum Fault {
    Malformed,
    UnknownOpcode(u8),
    TooLarge,
}

impl Fault {
    pub fn raise(self, vm: &Vm, code: &Code) -> Raised {
        match self {
            Self::Malformed => {
                vm.error(&exc::SystemError, format_args!("the bytecode of {} is malformed", code.qualname))
            }
            Self::UnknownOpcode(opcode) => {
                vm.error(&exc::SystemError, format_args!("unknown opcode {opcode} in {}", code.qualname))
            }
            Self::TooLarge => vm.error(
                &exc::OverflowError,
                format_args!("{} needs more than 65000 locals and temporaries", code.qualname),
            ),
        }
    }
}

type Outcome<T = ()> = Result<T, Fault>;

pub struct Translation {
    pub instructions: Box<[Instruction]>,
    pub operands: Box<[Operand]>,
    pub attribute_sites: Box<[AttributeSite]>,
    pub handlers: Box<[Handler]>,
    pub cells: Box<[Register]>,
    pub free_variables: Range<Register>,
    pub namespace: Register,
    pub local_count: Register,
    pub register_count: Register,
}

/// Where the value of a stack slot is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Temporary,
    Local(Register),
    Constant(u64),
}

struct Translator<'a> {
    body: &'a CodeBody,
    decoded: &'a Decoded,
    /// The next step to translate. Fusing steps moves it on.
    position: usize,
    current: Step,
    stack: Vec<Slot>,
    /// The temporary of each stack depth. One that may be a loop's is followed by the loop's state.
    temporaries: Vec<Register>,
    /// The `FOR_ITER` steps whose state a `GetIter` sets up.
    stateful_loops: Vec<usize>,
    namespace: Register,
    instructions: Vec<Instruction>,
    operands: Vec<Operand>,
    attribute_sites: Vec<AttributeSite>,
    /// The handler of each instruction.
    covering: Vec<Option<u32>>,
}

const MAX_REGISTERS: usize = 65_000;

pub fn translate(code: &Code) -> Outcome<Translation> {
    stats::count(&stats::STATS.code_translated);
    let body = code.body();
    let decoded = decode::decode(body)?;
    let named_count = body.local_names.len();
    let has_namespace = !code.has_flag(code_flags::OPTIMIZED);
    let local_count = named_count + usize::from(has_namespace);
    let temporaries = loops::assign_temporaries(&decoded, local_count)?;

    let mut translator = Translator {
        body,
        decoded: &decoded,
        position: 0,
        current: decoded.steps[0],
        stack: Vec::with_capacity(decoded.max_depth + 1),
        temporaries,
        stateful_loops: Vec::new(),
        namespace: if has_namespace { named_count as Register } else { NO_REGISTER },
        instructions: Vec::with_capacity(decoded.steps.len()),
        operands: Vec::with_capacity(decoded.steps.len()),
        attribute_sites: Vec::new(),
        covering: Vec::with_capacity(decoded.steps.len()),
    };
    let (cells, free_count) = translator.prologue()?;
    let first_free = named_count.checked_sub(free_count).ok_or(Fault::Malformed)?;
    let starts = translator.translate_steps()?;
    let handlers = translator.handlers(&starts);
    let (operands, attribute_sites) =
        (translator.operands.into_boxed_slice(), translator.attribute_sites.into_boxed_slice());
    link(&mut translator.instructions, &starts, &operands, &attribute_sites);
    Ok(Translation {
        instructions: translator.instructions.into(),
        operands,
        attribute_sites,
        handlers,
        cells,
        free_variables: first_free as Register..named_count as Register,
        namespace: translator.namespace,
        local_count: local_count as Register,
        register_count: translator.temporaries[decoded.max_depth + 1],
    })
}

/// The steps of code that has been translated, and the register of each stack depth.
pub fn stack_layout(code: &Code) -> (Decoded, Vec<Register>) {
    let local_count = code.body().local_names.len() + usize::from(!code.has_flag(code_flags::OPTIMIZED));
    let layout = decode::decode(code.body())
        .and_then(|decoded| Ok((loops::assign_temporaries(&decoded, local_count)?, decoded)));
    let Ok((registers, decoded)) = layout else { unreachable!("the same steps succeeded before") };
    (decoded, registers)
}

/// Turns the indices in instructions into distances and addresses.
fn link(instructions: &mut [Instruction], starts: &[u32], operands: &[Operand], sites: &[AttributeSite]) {
    for index in 0..instructions.len() {
        let instruction = &instructions[index];
        let k = instruction.k.get() as usize;
        match instruction.op.get() {
            Op::Call | Op::Helper | Op::BuildTuple | Op::BuildList | Op::Unpack => {
                instruction.k.set(operands[k..].as_ptr() as u64)
            }
            Op::LoadAttr | Op::LoadMethod | Op::StoreAttr | Op::LoadSuperAttr => {
                instruction.k.set(&raw const sites[k] as u64)
            }
            op if op.jumps() => {
                let target = starts[instruction.x.get() as usize] as usize;
                instruction.x.set((target as i32 - index as i32) * size_of::<Instruction>() as i32);
                instructions[target].marks.set(crate::code::mark::TARGET);
            }
            _ => {}
        }
    }
}

impl Translator<'_> {
    /// Reads the steps that entering a frame does for itself: the cells to make and the number of free variables.
    fn prologue(&mut self) -> Outcome<(Box<[Register]>, usize)> {
        let (mut cells, mut free_count) = (Vec::new(), 0);
        while let Some(step) = self.take_if(|step| matches!(step.op, opcode::MAKE_CELL | opcode::COPY_FREE_VARS)) {
            if step.op == opcode::MAKE_CELL {
                cells.push(self.local(step.arg)?)
            } else {
                free_count = step.arg as usize
            }
        }
        Ok((cells.into(), free_count))
    }

    /// Returns the index of the first instruction of each step.
    fn translate_steps(&mut self) -> Outcome<Vec<u32>> {
        let mut starts = vec![0; self.decoded.steps.len()];
        while let Some(&step) = self.decoded.steps.get(self.position) {
            self.position += 1;
            let Some(depth) = step.depth else { continue };
            if step.is_target {
                self.flush_below(self.stack.len());
                self.stack.resize(depth.into(), Slot::Temporary);
            }
            starts[self.position - 1] = self.instructions.len() as u32;
            self.current = step;
            if let Some(handler) = step.handler {
                self.flush_below(self.decoded.handlers[handler as usize].depth);
            }
            self.translate_step(step)?;
        }
        self.emit(Op::Unreachable);
        Ok(starts)
    }

    fn handlers(&self, starts: &[u32]) -> Box<[Handler]> {
        let mut end = 0;
        let runs = self.covering.chunk_by(|first, second| first == second).filter_map(|run| {
            let instructions = end..end + run.len() as u32;
            end = instructions.end;
            let handler = &self.decoded.handlers[run[0]? as usize];
            let first_dead = self.temporaries[handler.depth];
            let origin = if handler.lasti { first_dead } else { NO_REGISTER };
            let exception = self.temporaries[handler.depth + usize::from(handler.lasti)];
            Some(Handler { instructions, target: starts[handler.target], first_dead, origin, exception })
        });
        runs.collect()
    }

    /// The step `ahead` after the next, if no jump leads to it.
    fn upcoming(&self, ahead: usize) -> Option<Step> {
        self.decoded.steps.get(self.position + ahead).copied().filter(|step| !step.is_target)
    }

    /// Takes the next step, to fuse it with the current one.
    fn take_if(&mut self, wanted: impl FnOnce(&Step) -> bool) -> Option<Step> {
        self.upcoming(0).filter(wanted).inspect(|_| self.position += 1)
    }

    fn emit(&mut self, op: Op) -> &mut Instruction {
        self.covering.push(self.current.handler);
        self.instructions.push_mut(Instruction {
            op: Cell::new(op),
            own: 0,
            aux: 0,
            marks: 0.into(),
            seen: Cell::new(0),
            a: NO_REGISTER,
            b: NO_REGISTER,
            c: Cell::new(NO_REGISTER),
            x: Cell::new(0),
            k: Cell::new(0),
            feedback: Cell::new(0),
            offset: self.current.offset,
        })
    }

    fn local(&self, index: u32) -> Outcome<Register> {
        ((index as usize) < self.body.local_names.len()).then_some(index as Register).ok_or(Fault::Malformed)
    }

    fn name(&self, index: u32) -> Outcome<&Str> {
        self.body.names.get(index as usize).and_then(Value::downcast).ok_or(Fault::Malformed)
    }

    fn name_constant(&self, index: u32) -> Outcome<Source> {
        self.name(index).map(|name| Source::Constant(std::ptr::from_ref(name) as u64))
    }

    /// The depth of the slot that is `distance` from the top, where the top is 1.
    fn depth_of(&self, distance: u32) -> Outcome<usize> {
        self.stack.len().checked_sub(distance as usize).filter(|_| distance > 0).ok_or(Fault::Malformed)
    }

    /// Emits `destination = source`.
    fn assign(&mut self, destination: Register, source: Source) {
        match source {
            Source::Consumed(register) if register == destination => {}
            Source::Consumed(_) => _ = self.emit(Op::Move).result(destination).first(source),
            Source::Borrowed(_) => _ = self.emit(Op::Copy).result(destination).first(source),
            Source::Constant(word) => self.emit(Op::Constant).result(destination).k.set(word),
        }
    }

    fn source_at(&self, depth: usize) -> Source {
        match self.stack[depth] {
            Slot::Temporary => Source::Borrowed(self.temporaries[depth]),
            Slot::Local(register) => Source::Borrowed(register),
            Slot::Constant(word) => Source::Constant(word),
        }
    }

    /// Puts a slot in its own temporary, and returns that.
    fn flush(&mut self, depth: usize) -> Register {
        if self.stack[depth] != Slot::Temporary {
            self.assign(self.temporaries[depth], self.source_at(depth));
            self.stack[depth] = Slot::Temporary;
        }
        self.temporaries[depth]
    }

    fn flush_below(&mut self, depth: usize) {
        (0..depth.min(self.stack.len())).for_each(|depth| _ = self.flush(depth));
    }

    /// Copies out the slots that stand for a local which is about to change.
    fn flush_uses_of(&mut self, local: Register) {
        for depth in 0..self.stack.len() {
            if self.stack[depth] == Slot::Local(local) {
                self.flush(depth);
            }
        }
    }

    fn peek(&self, distance: u32) -> Outcome<Source> {
        Ok(self.source_at(self.depth_of(distance)?))
    }

    fn pop(&mut self) -> Outcome<Source> {
        let source = self.peek(1)?;
        Ok(match (self.stack.pop(), source) {
            (Some(Slot::Temporary), Source::Borrowed(register)) => Source::Consumed(register),
            _ => source,
        })
    }

    /// Pops a value that has to be in a register.
    fn pop_register(&mut self) -> Outcome<Source> {
        if let Some(Slot::Constant(_)) = self.stack.last() {
            self.flush(self.stack.len() - 1);
        }
        self.pop()
    }

    /// The top `count` values, deepest first.
    fn pop_many(&mut self, count: u32) -> Outcome<SmallVec<[Source; 8]>> {
        let mut sources = SmallVec::new();
        for _ in 0..count {
            sources.push(self.pop()?);
        }
        sources.reverse();
        Ok(sources)
    }

    fn push(&mut self, slot: Slot) -> Outcome {
        self.stack.push(slot);
        if self.stack.len() < self.temporaries.len() { Ok(()) } else { Err(Fault::Malformed) }
    }

    fn push_empty(&mut self) -> Outcome {
        self.push(Slot::Constant(EMPTY))
    }

    fn push_temporary(&mut self) -> Outcome<Register> {
        self.push(Slot::Temporary)?;
        Ok(self.temporaries[self.stack.len() - 1])
    }

    /// The local that the next step stores to, if the current one can write it directly.
    fn take_store(&mut self) -> Option<Register> {
        let step = self.upcoming(0).filter(|step| step.op == opcode::STORE_FAST)?;
        let local = self.local(step.arg).ok().filter(|&local| !self.stack.contains(&Slot::Local(local)))?;
        self.position += 1;
        Some(local)
    }

    /// The register for the current step's result.
    fn destination(&mut self) -> Outcome<Register> {
        self.take_store().map_or_else(|| self.push_temporary(), Ok)
    }

    /// Emits an instruction with a list of operands, which `header` precedes.
    fn emit_list(&mut self, op: Op, header: u64, sources: &[Source]) -> &mut Instruction {
        self.operands.push(Operand(Cell::new(header)));
        let start = self.operands.len();
        self.operands.extend(sources.iter().copied().map(Operand::new));
        let instruction = self.emit(op);
        instruction.k.set(start as u64);
        instruction.c.set(sources.len() as Register);
        instruction
    }

    fn emit_helper(&mut self, helper: &'static Helper, sources: &[Source], result: Register) {
        self.emit_list(Op::Helper, std::ptr::from_ref(helper) as u64, sources).result(result);
    }
}

/// Filling in an instruction.
impl Instruction {
    fn result(&mut self, register: Register) -> &mut Self {
        self.a = register;
        self
    }

    fn flags(&mut self, aux: u8) -> &mut Self {
        self.aux = aux;
        self
    }

    fn take(&mut self, source: Source, bit: u8) -> Register {
        match source {
            Source::Borrowed(register) => register,
            Source::Consumed(register) => {
                self.own |= bit;
                register
            }
            Source::Constant(word) => {
                self.own |= own::CONSTANT;
                self.k.set(word);
                NO_REGISTER
            }
        }
    }

    fn stored(&mut self, source: Source) -> &mut Self {
        self.a = self.take(source, own::A);
        self
    }

    fn first(&mut self, source: Source) -> &mut Self {
        self.b = self.take(source, own::B);
        self
    }

    fn second(&mut self, source: Source) -> &mut Self {
        let register = self.take(source, own::C);
        self.c.set(register);
        self
    }
}
