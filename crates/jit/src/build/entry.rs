//! Entering and leaving compiled code.

use std::mem::offset_of;

use scoria_interp::activation::{EMPTY, Running};
use scoria_interp::code::{LoopMode, NO_REGISTER, Op as Bytecode, Record, Source};
use scoria_object::thread::frame::Activation;
use scoria_object::{CellObject, Function, List, Str, Tuple};

use super::emit::address;
use super::{Builder, Held, Kind, Path};
use crate::ir::{Id, Node, Op, Reason, Region, Rep, Terminator};
use crate::runtime::leaves;

const REGISTERS_OFFSET: i64 = size_of::<Activation>() as i64;

/// What is being compiled.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    Call(&'a Function, &'a Record),
    /// The rest of an interpreter's activation, from its site, where this many registers are live. It serves as a
    /// sample of what they will hold.
    Resume(Running, u16),
}

impl<'a> Start<'a> {
    pub fn record(self) -> &'a Record {
        match self {
            Self::Call(_, record) => record,
            // SAFETY: the activation is the one that asked for compilation, so it is alive.
            Self::Resume(sample, _) => unsafe { sample.record() },
        }
    }

    pub fn function(self) -> &'a Function {
        match self {
            Self::Call(function, _) => function,
            // SAFETY: as in `record`.
            Self::Resume(sample, _) => unsafe { sample.function() },
        }
    }

    /// The index of the first instruction.
    pub fn index(self) -> usize {
        match self {
            Self::Call(..) => 0,
            // SAFETY: as in `record`, and the interpreter owns it.
            Self::Resume(sample, _) => self.record().index_of(unsafe { sample.instruction() }),
        }
    }

    pub fn live_registers(self) -> u32 {
        if let Self::Resume(_, live) = self { live.into() } else { 0 }
    }

    pub(super) fn initial_word(self, position: usize) -> Option<u64> {
        let Self::Resume(sample, live) = self else { return None };
        // SAFETY: the register is one of the sample's.
        (position < live.into()).then(|| unsafe { sample.word(position as u16) })
    }

    pub(super) fn initial_kind(self, position: usize) -> Option<Kind> {
        // SAFETY: the word is the value of a live register.
        self.initial_word(position).map(|word| Kind::of_value(&*unsafe { scoria_object::Borrowed::from_word(word) }))
    }
}

impl Builder<'_> {
    fn argument(&mut self, position: i64) -> Id {
        self.emit(Node::new(Op::Parameter, Rep::Word, &[]).with_number(position))
    }

    pub(super) fn build_function(&mut self) {
        let (record, function) = (self.start.record(), self.start.function());
        self.vm = self.argument(0);
        self.push_context(record, &function.globals, 0);
        self.context_mut().at = self.start.index();
        match self.start {
            Start::Call(..) => {
                let (function, parameters) = (self.argument(1), self.argument(2));
                self.info(function).is_stable = true;
                let parameters = (0..record.parameter_count)
                    .map(|index| Held::owned(self.load(Region::Volatile, parameters, 8 * i64::from(index))));
                let parameters = parameters.collect();
                self.enter_registers(parameters, Held::borrowed(function));
            }
            Start::Resume(_, live) => self.take_over_registers(live),
        }
        self.translate_from(self.start.index());
    }

    /// Adds the current context's registers to the state, as a call leaves them.
    pub(super) fn enter_registers(&mut self, parameters: Vec<Held>, function: Held) {
        let (record, base, empty) = (self.context().record, self.context().base, self.empty());
        self.learn(function.id, Kind::object::<Function>());
        self.state.registers.extend(parameters);
        self.state.registers.resize(base + usize::from(record.register_count), empty);
        self.state.registers.push(function);
        for &register in &record.cells {
            let contents = self.register(register);
            let contents = self.take_owned(Source::Consumed(register), contents);
            let cell = self.call_leaf(address!(leaves::new_cell), &[contents], Rep::Word, Region::Fixed);
            self.state.registers[base + usize::from(register)] =
                Held::owned(self.typed(cell, Kind::object::<CellObject>()));
        }
        for (register, position) in record.free_variables.clone().zip(0..) {
            let closure = self.load(Region::Fixed, function.id, Function::CLOSURE_OFFSET);
            let cell = self.load(Region::Fixed, closure, Tuple::ITEMS_OFFSET + 8 * position);
            self.info(cell).is_stable = self.contexts.len() == 1 || self.graph[function.id].op == Op::Constant;
            self.state.registers[base + usize::from(register)] =
                Held::borrowed(self.typed(cell, Kind::object::<CellObject>()));
        }
    }

    fn take_over_registers(&mut self, live: u16) {
        let (record, start) = (self.start.record(), self.start.index());
        self.activation = self.argument(1);
        for register in 0..record.register_count {
            let held = match register < live {
                true => Held {
                    is_in_place: true,
                    ..Held::owned(self.load(Region::Fixed, self.activation, REGISTERS_OFFSET + 8 * i64::from(register)))
                },
                false => self.empty(),
            };
            self.state.registers.push(held);
        }
        let function = self.load(Region::Fixed, self.activation, offset_of!(Activation, function) as i64);
        self.state.registers.push(Held { is_in_place: true, ..Held::owned(function) });

        let globals = self.load(Region::Fixed, function, Function::GLOBALS_OFFSET);
        self.guard_equal(globals, std::ptr::from_ref(self.context().globals) as usize, Reason::Callee);
        let is_around = |(index, instruction): &(usize, &scoria_interp::code::Instruction)| {
            matches!(instruction.op.get(), Bytecode::ForIter | Bytecode::ForIterPair)
                && instruction.c.get() != NO_REGISTER
                && instruction.c.get() < live
                && (*index..record.index_of(instruction.target())).contains(&start)
        };
        for (_, instruction) in record.instructions.iter().enumerate().filter(is_around) {
            self.take_over_loop(instruction.b, instruction.c.get());
        }
    }

    /// Guards that a loop in progress has the mode that it has in the sample, which settles its state's kinds.
    fn take_over_loop(&mut self, held: u16, state: u16) {
        let word = self.start.initial_word(state.into()).unwrap_or(EMPTY);
        let Some(&mode) = LoopMode::ALL.iter().find(|mode| mode.word() == word) else { return };
        self.guard_equal(self.register(state), word, Reason::Type);
        self.state.registers[usize::from(state)].id = self.word(word);
        let kind = match mode {
            LoopMode::Iterator => return,
            LoopMode::Range => Kind::Int,
            LoopMode::List | LoopMode::EnumerateList => Kind::object::<List>(),
            LoopMode::Tuple | LoopMode::EnumerateTuple => Kind::object::<Tuple>(),
            LoopMode::Str => Kind::object::<Str>(),
        };
        for (register, kind) in [(held, kind), (state + 1, Kind::Int), (state + 2, Kind::Int)] {
            self.learn(self.register(register), kind);
        }
        let one = scoria_object::Value::int(1).into_word();
        if mode == LoopMode::Range && self.start.initial_word(held.into()) == Some(one) && self.may_exit() {
            self.guard_equal(self.register(held), one, Reason::Type);
            self.state.registers[usize::from(held)].id = self.word(one);
        }
    }

    /// `Return`.
    pub(super) fn return_value(&mut self, source: Source) -> Path {
        if self.contexts.len() > 1 {
            return self.return_from_inlined(source);
        }
        if let Start::Resume(..) = self.start {
            return self.hand_back();
        }
        let value = self.tagged(source);
        match self.state.registers.iter_mut().rfind(|held| held.id == value && held.is_owned) {
            Some(owner) => owner.is_owned = false,
            None => self.retain(value),
        }
        self.emit(Node::new(Op::Unlink, Rep::Nothing, &[]));
        let state = self.state.clone();
        state.finished.iter().chain(state.registers.iter().rev()).for_each(|&held| self.release_unlinked(held));
        self.graph[self.block].terminator = Terminator::Return(value);
        Path::Ended
    }

    /// Gives the activation back to the interpreter at the current instruction, a yield or a return.
    pub(super) fn hand_back(&mut self) -> Path {
        let count = usize::from(self.context().record.register_count);
        let changed: Vec<_> = (0..count).filter(|&position| !self.state.registers[position].is_in_place).collect();
        let words: Vec<_> = changed.iter().map(|&position| self.make_word(self.state.registers[position].id)).collect();
        let empty = self.word(EMPTY);
        for (position, word) in changed.into_iter().zip(words) {
            if !self.state.registers[position].is_owned {
                self.retain(word);
            }
            if word != empty || position < self.start.live_registers().max(self.instruction().c.get().into()) as usize {
                self.store(Region::Volatile, self.activation, REGISTERS_OFFSET + 8 * position as i64, word);
            }
        }
        let (site, success) = (self.pointer(self.instruction()), self.word(0));
        self.store(Region::Volatile, self.activation, offset_of!(Activation, site) as i64, site);
        self.emit(Node::new(Op::Unlink, Rep::Nothing, &[]));
        self.graph[self.block].terminator = Terminator::Return(success);
        Path::Ended
    }
}
