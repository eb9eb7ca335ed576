//! Register allocation, in the same pass that emits the code.
//!
//! A value goes to its word of the frame only when its register is needed, or before a call. The first path to reach a
//! merge decides what is where, and the others move their values to match.
//!
//! Invariant: a live value that is not in a register is in the frame.

use smallvec::SmallVec;

use super::Lowering;
use super::assembler::{Operand, RBP, RDI, RDX, RSI, Register, SCRATCH};
use super::frame::{FRAME_BIAS, FUNCTION, VM, in_frame};
use super::plan::Plan;
use crate::ir::{BlockId, Graph, Id, Op, Rep};

/// `RAX`, `RCX`, `RDX`, `RSI`, `RDI` and `R8` to `R10`.
const CHANGED_BY_CALLS: u32 = 0b111_1100_0111;
const FLOATS: u32 = 0x7fff << 16;
/// `RBX` and `R12` to `R15`, which a unit must save before it uses them.
const KEPT_BY_CALLS: [u8; 5] = [3, 12, 13, 14, 15];
/// How many registers of each kind a loop leaves for its temporaries.
const SPARE: u32 = 3;

pub fn members(mut set: u32) -> impl DoubleEndedIterator<Item = Register> {
    let mut members = SmallVec::<[Register; 32]>::new();
    while set != 0 {
        members.push(Register(set.trailing_zeros() as u8));
        set &= set - 1;
    }
    members.into_iter()
}

/// The registers that calls keep which the unit's loops have a use for.
pub fn worth_saving(graph: &Graph, plan: &Plan<'_>) -> u32 {
    let wanted = plan.loops.iter().filter(|(_, found)| !found.makes_calls).map(|(&header, found)| {
        let values = graph[header].parameters.iter().chain(&plan.blocks[header.index()].live);
        values.filter(|&&id| graph[id].rep != Rep::Float && plan.uses_in(id, found) > 0).count()
    });
    let missing = wanted
        .max()
        .map_or(0, |wanted| (wanted + 1 + SPARE as usize).saturating_sub(CHANGED_BY_CALLS.count_ones() as usize));
    KEPT_BY_CALLS.iter().take(missing).fold(0, |set, &number| set | Register(number).bit())
}

/// What is in the registers at one point.
#[derive(Clone, Copy)]
pub struct Contents {
    values: [Id; 32],
    occupied: u32,
    /// The registers whose value is in the frame too.
    stored: u32,
}

impl Contents {
    pub const EMPTY: Self = Self { values: [Id(0); 32], occupied: 0, stored: 0 };

    pub fn register_of(&self, id: Id) -> Option<Register> {
        let mut rest = self.occupied;
        while rest != 0 && self.values[rest.trailing_zeros() as usize] != id {
            rest &= rest - 1;
        }
        (rest != 0).then(|| Register(rest.trailing_zeros() as u8))
    }

    /// The registers that alone have their value.
    pub fn unstored(&self) -> impl Iterator<Item = (Register, Id)> + use<> {
        let values = self.values;
        members(self.occupied & !self.stored).map(move |register| (register, values[usize::from(register.0)]))
    }

    fn put(&mut self, register: Register, id: Id, is_stored: bool) {
        self.values[usize::from(register.0)] = id;
        self.occupied |= register.bit();
        self.stored = self.stored & !register.bit() | u32::from(is_stored) << register.0;
    }

    fn retain(&mut self, keep: impl Fn(Id) -> bool) {
        let mut rest = self.occupied;
        while rest != 0 {
            self.occupied &= !(u32::from(!keep(self.values[rest.trailing_zeros() as usize])) << rest.trailing_zeros());
            rest &= rest - 1;
        }
    }
}

impl Lowering<'_> {
    /// The offset of a value's word in the frame. Values that are never live together share one.
    pub(super) fn home_offset(&mut self, id: Id) -> u32 {
        if self.homes[id.index()] == 0 {
            let span = &self.plan.values[id.index()].span;
            let free = self.slots.iter().position(|taken| taken.end <= span.start || span.end <= taken.start);
            let slot = free.unwrap_or(self.slots.len());
            self.slots.extend(free.is_none().then(|| span.clone()));
            self.slots[slot] = self.slots[slot].start.min(span.start)..self.slots[slot].end.max(span.end);
            self.homes[id.index()] = self.first_slot() + 8 * slot as u32;
        }
        self.homes[id.index()]
    }

    fn home(&mut self, id: Id) -> Operand {
        in_frame(self.home_offset(id) as usize)
    }

    /// Says where the prologue has left the arguments.
    pub(super) fn receive_arguments(&mut self) {
        for &id in self.graph[BlockId(0)].nodes.iter().filter(|&&id| self.graph[id].op == Op::Parameter) {
            let (register, home) = [(RDI, VM), (RSI, FUNCTION), (RDX, 0)][self.graph[id].number as usize];
            self.homes[id.index()] = home as u32;
            self.contents.put(register, id, home != 0);
        }
    }

    /// Where a value is now. It changes no register.
    pub(super) fn operand(&mut self, id: Id) -> Operand {
        let node = &self.graph[id];
        let scratch = size_of::<crate::runtime::NativeFrame>() as i32 - FRAME_BIAS;
        match node.op {
            Op::Constant => Operand::Immediate(node.number),
            Op::Scratch => Operand::FrameAddress(scratch),
            Op::Add if self.plan.values[id.index()].is_folded => {
                Operand::FrameAddress(scratch + self.graph[node.arguments[1]].number as i32)
            }
            Op::Load if self.plan.values[id.index()].is_folded => self.address(node),
            _ => self.contents.register_of(id).map_or_else(|| self.home(id), Operand::Register),
        }
    }

    /// The memory that a load or a store names. Its parts are put in registers, unless they are there already.
    pub(super) fn address(&mut self, access: &crate::ir::Node) -> Operand {
        let super::plan::Address { base, index, offset } = self.plan.address_of(access);
        let index = index.map(|(index, shift)| (self.register(index), shift));
        match self.operand(base) {
            Operand::FrameAddress(start) => Operand::Memory { base: RBP, index, offset: start + offset as i32 },
            Operand::Immediate(start) if index.is_none() && self.space.is_near(start.wrapping_add(offset) as usize) => {
                Operand::Static(start.wrapping_add(offset) as usize)
            }
            _ => Operand::Memory { base: self.register(base), index, offset: offset as i32 },
        }
    }

    fn allocatable(&self, rep: Rep) -> u32 {
        if rep == Rep::Float { FLOATS } else { CHANGED_BY_CALLS | self.saved_registers }
    }

    pub(super) fn has_free(&self, rep: Rep) -> bool {
        self.allocatable(rep) & !(self.contents.occupied | self.pinned) != 0
    }

    /// The position of the next instruction that reads the value, or a large number.
    pub(super) fn next_use(&self, id: Id) -> u32 {
        let uses = &self.plan.values[id.index()].uses;
        let later = uses.partition_point(|&position| position > self.position);
        later.checked_sub(1).map_or(u32::MAX - u32::from(!uses.is_empty()), |index| uses[index])
    }

    /// Writes a register's value to the frame, unless it is there.
    pub(super) fn store_register(&mut self, register: Register) {
        if self.contents.occupied & !self.contents.stored & register.bit() != 0 {
            let home = self.home(self.contents.values[usize::from(register.0)]);
            self.assembler.copy(home, register);
            self.contents.stored |= register.bit();
        }
    }

    /// Empties a particular register, for the rest of the current node.
    pub(super) fn vacate(&mut self, register: Register) {
        self.store_register(register);
        self.contents.occupied &= !register.bit();
        self.pinned |= register.bit();
    }

    /// An empty register, for the rest of the current node.
    pub(super) fn temporary(&mut self, rep: Rep) -> Register {
        let candidates = self.allocatable(rep) & !self.pinned;
        let register = match candidates & !self.contents.occupied {
            0 => {
                members(candidates).max_by_key(|register| self.next_use(self.contents.values[usize::from(register.0)]))
            }
            free => Some(Register(free.trailing_zeros() as u8)),
        };
        let register = register.expect("no node needs every register");
        self.vacate(register);
        register
    }

    /// An empty register for a node's result.
    pub(super) fn destination(&mut self, id: Id) -> Register {
        let awaited = self.plan.values[id.index()]
            .passed_to
            .and_then(|(block, parameter)| self.entries[block.index()].as_ref()?.register_of(parameter));
        match awaited.filter(|register| (self.contents.occupied | self.pinned) & register.bit() == 0) {
            Some(register) => {
                self.vacate(register);
                register
            }
            None => self.temporary(self.graph[id].rep),
        }
    }

    /// The register of a value that nothing needs after the current node.
    pub(super) fn expiring(&self, id: Id) -> Option<Register> {
        self.contents.register_of(id).filter(|_| self.last_uses[id.index()] <= self.position)
    }

    /// Keeps a value in its register, if it has one, for the rest of the current node.
    pub(super) fn pin(&mut self, id: Id) {
        self.pinned |= self.contents.register_of(id).map_or(0, Register::bit);
    }

    /// Puts a value in a register for the rest of the current node, at least.
    pub(super) fn register(&mut self, id: Id) -> Register {
        let source = self.operand(id);
        let register =
            if let Operand::Register(register) = source { register } else { self.temporary(self.graph[id].rep) };
        self.assembler.copy(register, source);
        if source != register.into() && !self.plan.values[id.index()].is_folded {
            self.contents.put(register, id, true);
        }
        self.pinned |= register.bit();
        register
    }

    /// Ends a node: notes where its result is, and frees the registers of the values that it used last.
    pub(super) fn finish_node(&mut self, id: Id, result: Option<Register>) {
        result.inspect(|&register| self.contents.put(register, id, false));
        self.contents.retain(|id| self.last_uses[id.index()] > self.position);
        self.pinned = 0;
    }

    /// Stores what a call would lose, and the values in `saved`.
    pub(super) fn store_for_call(&mut self, saved: &[Id]) {
        for (register, id) in self.contents.unstored() {
            let is_lost = register.bit() & self.saved_registers == 0 && self.last_uses[id.index()] > self.position;
            if is_lost || saved.binary_search(&id).is_ok() {
                self.store_register(register);
            }
        }
    }

    pub(super) fn forget_after_call(&mut self) {
        self.contents.occupied &= self.saved_registers;
    }

    /// After a call that only some paths make: brings back the registers as they were before `store_for_call`.
    pub(super) fn restore_after_call(&mut self, before: Contents) {
        for register in members(before.occupied & !self.saved_registers) {
            let id = before.values[usize::from(register.0)];
            if self.last_uses[id.index()] > self.position {
                let home = self.home(id);
                self.assembler.copy(register, home);
            }
        }
        self.contents = before;
    }

    /// Makes all of the copies, each `(destination, source)`, as if at once.
    pub(super) fn copy_all(&mut self, mut copies: SmallVec<[(Operand, Operand); 16]>) {
        let is_constant = |source| matches!(source, Operand::Immediate(_) | Operand::FrameAddress(_));
        let constants: SmallVec<[_; 8]> = copies.iter().copied().filter(|&(_, source)| is_constant(source)).collect();
        copies.retain(|&mut (destination, source)| destination != source && !is_constant(source));
        while let Some(&(_, blocked)) = copies.first() {
            match copies.iter().position(|(destination, _)| copies.iter().all(|(_, source)| source != destination)) {
                Some(ready) => {
                    let (destination, source) = copies.swap_remove(ready);
                    self.assembler.copy(destination, source);
                }
                // Only cycles are left. This one is finished before another needs the scratch register.
                None => {
                    self.assembler.copy(SCRATCH, blocked);
                    copies
                        .iter_mut()
                        .filter(|(_, source)| *source == blocked)
                        .for_each(|(_, source)| *source = SCRATCH.into());
                }
            }
        }
        constants.into_iter().for_each(|(destination, source)| self.assembler.copy(destination, source));
    }

    /// Takes up the registers that a block starts with, and finds where in it each value is used last.
    pub(super) fn start_block(&mut self, block: BlockId) {
        let (graph, plan) = (self.graph, self.plan);
        let (contents, live) = (&graph[block], &plan.blocks[block.index()].live);
        self.contents = self.entries[block.index()].expect("a predecessor has been lowered");
        (self.position, self.pinned) = (plan.blocks[block.index()].positions.start, 0);
        live.iter().chain(&contents.parameters).chain(&contents.nodes).for_each(|id| self.last_uses[id.index()] = 0);
        let mut positions = self.position + 1..;
        for (&id, position) in contents.nodes.iter().zip(&mut positions).filter(|&(&id, _)| plan.is_emitted(id)) {
            let mut note = |id: Id| self.last_uses[id.index()] = position;
            plan.for_each_input(&graph[id], &mut note);
            graph[id].site.into_iter().flat_map(|site| plan.saved_at(site)).copied().for_each(note);
        }
        let mut note = |id: Id| self.last_uses[id.index()] = u32::MAX;
        contents.terminator.operands().iter().for_each(|&id| plan.for_each_part(id, &mut note));
        contents.terminator.site().into_iter().flat_map(|site| plan.saved_at(site)).copied().for_each(&mut note);
        contents
            .terminator
            .successors()
            .iter()
            .flat_map(|next| &plan.blocks[next.index()].live)
            .copied()
            .for_each(note);
        self.contents.retain(|id| self.last_uses[id.index()] > 0);
    }

    /// Hands the registers as they are to a block that has no other predecessor.
    pub(super) fn pass_registers_to(&mut self, block: BlockId) {
        let mut contents = self.contents;
        contents.retain(|id| self.plan.blocks[block.index()].live.binary_search(&id).is_ok());
        self.entries[block.index()] = Some(contents);
    }

    /// Chooses what a merge or a loop starts with in registers. Each of `incoming` is a value of the block's, and what
    /// the current path has for it.
    fn choose_entry(&self, block: BlockId, incoming: &[(Id, Id)]) -> Contents {
        let (found, is_parameter) = (self.plan.loops.get(&block), |id: Id| self.graph[block].parameters.contains(&id));
        let priority = |&(id, source): &(Id, Id)| match found {
            None => usize::from(is_parameter(id)) + 2 * usize::from(self.contents.register_of(source).is_some()),
            Some(found) if is_parameter(id) => 1 + 8 * self.plan.uses_in(id, found),
            Some(found) => 2 * self.plan.uses_in(id, found) * usize::from(!found.makes_calls),
        };
        let mut chosen: SmallVec<[_; 16]> =
            incoming.iter().map(|pair| (priority(pair), *pair)).filter(|&(priority, _)| priority > 0).collect();
        chosen.sort_by_key(|&(priority, _)| std::cmp::Reverse(priority));
        let mut room =
            [Rep::Word, Rep::Float].map(|rep| self.allocatable(rep).count_ones() - found.map_or(0, |_| SPARE));
        chosen.retain(|(_, (id, _))| {
            let room = &mut room[usize::from(self.graph[*id].rep == Rep::Float)];
            std::mem::replace(room, room.saturating_sub(1)) > 0
        });
        let mut entry = Contents::EMPTY;
        // What a loop does not change is stored before it, so that giving up its register inside costs nothing.
        let is_stored = |id, register: Register| {
            !is_parameter(id) && (found.is_some() || self.contents.stored & register.bit() != 0)
        };
        chosen.retain(|&mut (_, (id, source))| {
            let kept = self.contents.register_of(source).filter(|register| entry.occupied & register.bit() == 0);
            kept.inspect(|&register| entry.put(register, id, is_stored(id, register))).is_none()
        });
        for (_, (id, _)) in chosen {
            let free = self.allocatable(self.graph[id].rep) & !entry.occupied;
            entry.put(Register(free.trailing_zeros() as u8), id, !is_parameter(id));
        }
        entry
    }

    /// Moves every value that a block needs to where it expects it.
    pub(super) fn move_for(&mut self, block: BlockId, arguments: &[Id]) {
        let parameters = self.graph[block].parameters.iter().copied().zip(arguments.iter().copied());
        let live = self.plan.blocks[block.index()].live.iter().map(|&id| (id, id));
        let first_parameter = live.len();
        let incoming: SmallVec<[_; 32]> = live.chain(parameters.filter(|&(id, _)| self.plan.is_needed(id))).collect();
        let entry = self.entries[block.index()].unwrap_or_else(|| self.choose_entry(block, &incoming));
        self.entries[block.index()] = Some(entry);
        let mut copies = SmallVec::new();
        for (position, (id, source)) in incoming.into_iter().enumerate() {
            let (register, now) = (entry.register_of(id), self.operand(source));
            copies.extend(register.map(|register| (register.into(), now)));
            let is_stored = position < first_parameter
                && self.contents.register_of(id).is_none_or(|now| self.contents.stored & now.bit() != 0);
            if !is_stored && register.is_none_or(|register| entry.stored & register.bit() != 0) {
                copies.push((self.home(id), now));
            }
        }
        self.copy_all(copies);
    }
}
