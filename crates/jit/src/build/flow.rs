//! The order of translation, and merging paths at labels and loop headers.

use std::collections::BTreeMap;

use scoria_interp::code::{Op as Bytecode, Record, Source, mark, seen};
use scoria_object::Dict;
use smallvec::SmallVec;

use super::{Builder, Context, Held, Kind, Path, State};
use crate::history::{History, Mistake};
use crate::ir::{BlockId, Id, Op, Reason, Rep, Resume, Terminator};

/// A loop of at most this many instructions may have its first iteration peeled.
const MAX_PEELED: usize = 24;

/// A path that has stopped in an open block.
pub struct Edge {
    block: BlockId,
    state: State,
}

/// What a merge block expects in one register.
#[derive(Clone, Copy, PartialEq)]
struct Expected {
    /// The value that all paths have, or else the block's parameter.
    held: Held,
    is_parameter: bool,
    kind: Kind,
}

pub struct Header {
    index: usize,
    block: BlockId,
    expected: Vec<Expected>,
}

/// What back edges have brought to a register.
#[derive(Clone, Copy, Default, PartialEq)]
struct Hint {
    /// The kind of its new values, if the loop assigns it.
    assigned: Option<Kind>,
    is_owned: bool,
}

/// A loop, by its record, its header and where its registers start.
type LoopKey = (u32, usize, usize);

#[derive(Default)]
pub struct LoopHints {
    registers: foldhash::HashMap<(LoopKey, usize), Hint>,
    peeled: foldhash::HashSet<LoopKey>,
    entered: foldhash::HashSet<LoopKey>,
}

impl<'a> Builder<'a> {
    pub(super) fn push_context(&mut self, record: &'a Record, globals: &'a Dict, base: usize) {
        let back_edges =
            record.instructions.iter().enumerate().filter(|(_, instruction)| instruction.op.get() == Bytecode::Loop);
        let mut loop_ends: BTreeMap<_, _> =
            back_edges.map(|(index, instruction)| (record.index_of(instruction.target()), index)).collect();
        // A `break` from an inner loop can be the outer one's last back edge, so the outer one is widened to hold it.
        for header in loop_ends.keys().rev().copied().collect::<Vec<_>>() {
            let end = loop_ends.range(header..=loop_ends[&header]).map(|(_, &end)| end).max();
            loop_ends.extend(end.map(|end| (header, end)));
        }
        record.is_in_compiled_code.set(true);
        let had_wide_floats = self.has_wide_floats();
        History::of(self.start.record()).learn_from(record);
        // What has been built so far assumed that boxing allocates nothing.
        self.hints_changed |= !self.contexts.is_empty() && self.has_wide_floats() != had_wide_floats;
        let (waiting, open_loops, restarting) = Default::default();
        self.contexts.push(Context {
            record,
            globals,
            base,
            at: 0,
            is_constructor: false,
            waiting,
            loop_ends,
            open_loops,
            restarting,
        });
    }

    fn pause(&mut self) -> Edge {
        Edge { block: self.block, state: std::mem::take(&mut self.state) }
    }

    fn resume(&mut self, edge: Edge) {
        (self.block, self.state) = (edge.block, edge.state);
    }

    /// Whether a tool wants an event between the current instruction and that one, which the interpreter must report.
    fn is_monitored_on_way_to(&self, index: usize) -> bool {
        let is_jump = self.instruction().op.get().jumps() && index == self.target_index();
        index != self.context().at && self.instruction().is_marked(if is_jump { mark::TAKEN } else { mark::NEXT })
    }

    /// Ends the current path at instruction `index`.
    pub(super) fn go_to(&mut self, index: usize) -> Path {
        self.release_finished(index);
        if self.is_monitored_on_way_to(index) {
            let site = self.site(Resume::At(index as u32), Reason::Unreached);
            self.graph[self.block].terminator = Terminator::Exit(site);
            return Path::Ended;
        }
        let edge = self.pause();
        self.context_mut().waiting.entry(index).or_default().push(edge);
        Path::Ended
    }

    /// Ends the current path at the next instruction, unless it has ended already.
    pub(super) fn join_next(&mut self, path: Path) -> Path {
        if path == Path::Continues { self.go_to(self.next_index()) } else { path }
    }

    /// Translates the current context from instruction `first`, until all of its paths have ended.
    pub(super) fn translate_from(&mut self, first: usize) {
        let _ = self.go_to(first);
        while !self.is_too_large() {
            let context = self.context_mut();
            let next = context.waiting.keys().next().copied();
            let restart = context
                .restarting
                .keys()
                .next_back()
                .copied()
                .filter(|header| next.is_none_or(|next| next > context.loop_ends[header]));
            let (index, edges) = match restart {
                Some(_) => context.restarting.pop_last(),
                None => context.waiting.pop_first(),
            }
            .unwrap_or_default();
            if edges.is_empty() {
                return;
            }
            let loop_ends = &context.loop_ends;
            context.open_loops.retain(|header| (header.index + 1..=loop_ends[&header.index]).contains(&index));
            context.at = index;
            self.merge(edges);
            if self.context().loop_ends.contains_key(&index)
                && (restart.is_some() || !self.hints.peeled.contains(&self.loop_key()))
            {
                self.open_loop();
            }
            self.translate_straight(None);
        }
    }

    /// Translates from the current instruction until the path ends or meets others. With `last`, it goes on alone
    /// through that instruction.
    pub(super) fn translate_straight(&mut self, last: Option<usize>) {
        while self.translate_instruction() == Path::Continues {
            let next = self.next_index();
            let meets = last.map_or_else(|| self.context().waiting.contains_key(&next), |last| next > last);
            if meets || self.instruction().next().is_target() || self.is_monitored_on_way_to(next) {
                let _ = self.go_to(next);
                return;
            }
            self.context_mut().at = next;
        }
    }

    /// Ends a conditional jump, which consumes `sources`. A side that has never run becomes an exit.
    pub(super) fn jump_if(&mut self, condition: Id, sources: &[Source], is_repeatable: bool) -> Path {
        let (instruction, target) = (self.instruction(), self.target_index());
        let taken = self.with_sense(condition, instruction.has(scoria_interp::code::Instruction::SENSE));
        let leave = |builder: &mut Self, index: usize, bit: u16| {
            if !instruction.has_seen(bit) && is_repeatable && builder.graph.constant_of(taken).is_none() {
                return builder.exit(Reason::Unreached);
            }
            builder.consume(sources);
            builder.go_to(index)
        };
        match (instruction.has_seen(seen::TAKEN), instruction.has_seen(seen::NOT_TAKEN)) {
            (is_taken, is_passed)
                if is_taken != is_passed && is_repeatable && self.graph.constant_of(taken).is_none() =>
            {
                let usual = self.with_sense(taken, is_taken);
                self.guard(usual, Reason::Unreached);
                self.consume(sources);
                if is_taken { self.go_to(target) } else { self.finish() }
            }
            _ => match self.case(taken, |builder| leave(builder, target, seen::TAKEN)) {
                Path::Continues => leave(self, self.next_index(), seen::NOT_TAKEN),
                ended => ended,
            },
        }
    }

    fn kind_in(&mut self, state: &mut State, id: Id) -> Kind {
        std::mem::swap(&mut self.state, state);
        let kind = self.kind(id);
        std::mem::swap(&mut self.state, state);
        kind
    }

    /// Makes the current path's registers what a block expects, and jumps to it.
    fn jump_to(&mut self, block: BlockId, expected: &[Expected]) {
        // Boxing can exit, so it comes before any count is taken.
        let mut arguments = Vec::new();
        for (position, wanted) in expected.iter().enumerate().filter(|(_, wanted)| wanted.is_parameter) {
            let id = self.state.registers[position].id;
            arguments.push(if wanted.kind.is_unboxed() { self.unbox(id) } else { self.make_word(id) });
        }
        for (position, wanted) in expected.iter().enumerate() {
            let held = self.state.registers[position];
            if wanted.held.is_owned && !held.is_owned {
                self.retain(held.id);
            }
        }
        self.graph[self.block].terminator = Terminator::Jump(block, arguments);
    }

    fn parameter(&mut self, block: BlockId, kind: Kind, is_owned: bool) -> Expected {
        let id = self.graph.add_parameter(block, if kind.is_unboxed() { Rep::Float } else { Rep::Word });
        let held = Held { id: self.typed(id, kind), is_owned: is_owned && kind.is_counted(), is_in_place: false };
        Expected { held, is_parameter: true, kind }
    }

    /// Whether turning a value of `kind` into one of `wanted` makes an object.
    fn allocates(&self, kind: Kind, wanted: Kind) -> bool {
        kind.is_unallocated() || kind.is_unboxed() && !wanted.is_unboxed() && self.has_wide_floats()
    }

    /// Whether a value must be an object before it becomes a loop's parameter of the `wanted` kind.
    fn needs_object(&self, id: Id, wanted: Kind) -> bool {
        self.allocates(self.kind(id), wanted) || self.has_wide_floats() && self.is_aliased(&self.state, id)
    }

    fn merge(&mut self, mut edges: Vec<Edge>) {
        if edges.len() == 1 {
            return edges.pop().into_iter().for_each(|edge| self.resume(edge));
        }
        let (block, wide) = (self.graph.new_block(), self.has_wide_floats());
        self.graph[block].is_cold = edges.iter().all(|edge| self.graph[edge.block].is_cold);
        let column = |edges: &[Edge], position: usize| -> SmallVec<[Held; 8]> {
            edges.iter().map(|edge| edge.state.registers[position]).collect()
        };
        let count = edges[0].state.registers.len();
        let differs = |edges: &[Edge], position: usize| {
            edges[1..].iter().any(|edge| edge.state.registers[position].id != edges[0].state.registers[position].id)
        };
        // A value that one register needs allocated changes in every register that has it.
        let differing: Vec<_> = (0..count)
            .filter(|&position| differs(&edges, position))
            .flat_map(|position| column(&edges, position))
            .collect();
        let mut expected: Vec<Expected> = Vec::with_capacity(count);
        for position in 0..count {
            let first = edges[0].state.registers[position];
            if edges[1..].iter().all(|edge| edge.state.registers[position] == first)
                && (first.id == self.empty || differing.iter().all(|held| held.id != first.id))
            {
                expected.push(Expected { held: first, is_parameter: false, kind: Kind::Unknown });
                continue;
            }
            let column = column(&edges, position);
            let kinds: SmallVec<[_; 8]> =
                edges.iter_mut().zip(&column).map(|(edge, held)| self.kind_in(&mut edge.state, held.id)).collect();
            let is_owned = column.iter().any(|held| held.is_owned);
            let is_shared = column.iter().all(|held| held.id == column[0].id);
            if is_shared
                && !(self.allocates(kinds[0], Kind::Unknown) && differing.iter().any(|held| held.id == column[0].id))
            {
                let held = Held { id: column[0].id, is_owned, is_in_place: column.iter().all(|held| held.is_in_place) };
                expected.push(Expected { held, is_parameter: false, kind: kinds[0] });
                continue;
            }
            let kind = kinds.iter().copied().reduce(|first, second| first.join(second, wide)).unwrap_or(Kind::Unknown);
            let is_aliased = || edges.iter().zip(&column).any(|(edge, held)| self.is_aliased(&edge.state, held.id));
            let kind = if wide && kind.is_unboxed() && is_aliased() { Kind::Unknown } else { kind };
            let is_owned = is_owned || kinds.iter().any(|&other| self.allocates(other, kind));
            expected.push(self.parameter(block, kind, is_owned));
        }

        // The paths have the facts from before they parted in the same places.
        let mut facts = edges[0].state.facts.clone();
        for edge in &edges[1..] {
            let shared = facts.iter().zip(&edge.state.facts).take_while(|(fact, other)| fact == other).count();
            facts.extract_if(shared.., |fact| !edge.state.facts[shared..].contains(fact)).for_each(drop);
        }
        for edge in edges {
            self.resume(edge);
            self.jump_to(block, &expected);
        }
        self.block = block;
        self.state =
            State { registers: expected.iter().map(|wanted| wanted.held).collect(), finished: Vec::new(), facts };
    }

    /// Whether an unboxed float is in two registers, which would get a box each if it went through two parameters.
    fn is_aliased(&self, state: &State, id: Id) -> bool {
        self.graph[id].rep == Rep::Float && state.registers.iter().filter(|held| held.id == id).count() > 1
    }

    fn loop_key(&self) -> LoopKey {
        (self.context().record.id, self.context().at, self.context().base)
    }

    /// Guards that a variable already has the kind that its loop gives it, if that is likely and worth knowing.
    fn speculate_on_entry(&mut self, position: usize, assigned: Kind) {
        let id = self.state.registers[position].id;
        let current = self.start.initial_kind(position).filter(|_| self.state.registers[position].is_in_place);
        let (test, kind) = match (assigned, current) {
            _ if self.kind(id) != Kind::Unknown || self.mistakes(Mistake::LoopEntry) > 0 => return,
            (Kind::Unboxed | Kind::UnboxedOrEmpty, None | Some(Kind::Float | Kind::Empty)) => {
                (Op::IsFloat, Kind::UnboxedOrEmpty)
            }
            // It may be unbound another time, so all that is asked is that it needs no counting.
            (Kind::Int, Some(Kind::Int | Kind::Empty)) => (Op::IsObject, Kind::Uncounted),
            _ => return,
        };
        let holds = self.op(test, &[id]);
        let holds = self.with_sense(holds, test == Op::IsFloat);
        self.guard(holds, Reason::LoopEntry);
        if kind == Kind::Uncounted {
            return self.learn(id, kind);
        }
        let float = self.op(Op::Decode, &[id]);
        self.state.registers[position] = Held::borrowed(self.typed(float, kind));
    }

    fn open_loop(&mut self) {
        let (key, block, wide) = (self.loop_key(), self.graph.new_block(), self.has_wide_floats());
        let hints: Vec<_> = (0..self.state.registers.len())
            .map(|position| self.hints.registers.get(&(key, position)).copied().unwrap_or_default())
            .collect();
        for (position, hint) in hints.iter().enumerate() {
            let Some(assigned) = hint.assigned else { continue };
            self.speculate_on_entry(position, assigned);
            let id = self.state.registers[position].id;
            if self.needs_object(id, self.kind(id).join(assigned, wide)) {
                self.make_word(id);
            }
            // A sum that starts at `0` is a float from its second iteration on.
            let is_small = self.context().loop_ends[&key.1] - key.1 <= MAX_PEELED
                && self.context().loop_ends.range(key.1 + 1..self.context().loop_ends[&key.1]).next().is_none();
            if self.kind(id) == Kind::Int && assigned == Kind::Unboxed && is_small {
                self.hints_changed |= self.hints.peeled.insert(key);
            }
        }
        let mut expected = Vec::with_capacity(hints.len());
        for (position, hint) in hints.iter().enumerate() {
            let held = self.state.registers[position];
            let (kind, is_owned) = (self.kind(held.id), held.is_owned || hint.is_owned);
            expected.push(match hint.assigned {
                Some(assigned) => self.parameter(block, kind.join(assigned, wide), is_owned),
                None => Expected { held: Held { is_owned, ..held }, is_parameter: false, kind },
            });
        }
        // A loop assigns something, so one that is met for the first time is sure to be built again.
        self.hints_changed |= self.hints.entered.insert(key);
        let entry = self.block;
        self.jump_to(block, &expected);
        self.state
            .registers
            .iter_mut()
            .zip(&expected)
            .for_each(|(held, wanted)| held.is_owned = wanted.held.is_owned || held.is_owned && wanted.is_parameter);
        if self.mistakes(Mistake::Hoisting) == 0 && self.block == entry {
            self.graph[entry].loop_entry = Some(self.site_here(Reason::Hoisted));
        }
        (self.block, self.state.registers) = (block, expected.iter().map(|wanted| wanted.held).collect());
        self.context_mut().open_loops.push(Header { index: key.1, block, expected });
    }

    /// `Loop`.
    pub(super) fn back_edge(&mut self) -> Path {
        let (header, first_dead) = (self.target_index(), self.context().base + usize::from(self.instruction().c.get()));
        let (last, empty) = (self.context().base + usize::from(self.context().record.register_count), self.empty);
        self.state.registers[first_dead..last]
            .iter_mut()
            .filter(|held| held.id != empty)
            .for_each(|held| *held = Held::borrowed(empty));
        self.poll(self.context().at);
        self.context_mut().at = header;

        let Some(open) = self.context().open_loops.iter().rfind(|open| open.index == header) else {
            let edge = self.pause();
            self.context_mut().restarting.entry(header).or_default().push(edge);
            return Path::Ended;
        };
        let (block, expected, key, wide) = (open.block, open.expected.clone(), self.loop_key(), self.has_wide_floats());
        // What goes round in one register is allocated, and so changes in the others that have it.
        for (position, wanted) in expected.iter().enumerate() {
            let id = self.state.registers[position].id;
            let needs_object =
                self.kind(id).is_unallocated() || wanted.is_parameter && self.needs_object(id, wanted.kind);
            if id != wanted.held.id && needs_object {
                self.make_word(id);
            }
        }
        for (position, wanted) in expected.iter().enumerate() {
            let held = self.state.registers[position];
            if held == wanted.held {
                continue;
            }
            let (kind, old) =
                (self.kind(held.id), self.hints.registers.get(&(key, position)).copied().unwrap_or_default());
            let mut hint = old;
            let is_unchanged = held.id == wanted.held.id && (held.is_in_place || !wanted.held.is_in_place);
            if !is_unchanged && (!wanted.is_parameter || wanted.kind.join(kind, wide) != wanted.kind) {
                // It may have been an int on entry and a float since, so the header's own kind is not part of this.
                hint.assigned = Some(old.assigned.map_or(kind.join(kind, wide), |assigned| assigned.join(kind, wide)));
            }
            hint.is_owned |= !wanted.held.is_owned
                && (held.is_owned && self.is_counted(held.id) || !is_unchanged && self.allocates(kind, wanted.kind));
            if hint != old {
                self.hints.registers.insert((key, position), hint);
                self.hints_changed = true;
            }
        }
        if !self.hints_changed {
            self.jump_to(block, &expected);
        }
        Path::Ended
    }
}
