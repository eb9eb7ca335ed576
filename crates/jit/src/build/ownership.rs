//! The abstract registers, who holds a count for what, and snapshots of both.
//!
//! Copying a value, or loading it from a container, takes no count. One is taken when the value is stored, or
//! before anything that could free it: a call, or a release that is expected to free. An unexpected free finds
//! the borrowed values through its snapshot, and deoptimizes if one of them depended on it.

use scoria_interp::code::{NO_REGISTER, Register, Source, seen};
use scoria_object::Class;

use super::{Builder, Kind, Path};
use crate::history::Mistake;
use crate::ir::{Call, Entry, Id, Node, Op, Place, Reason, Region, Rep, Resume, Site, SiteId};

/// A register's value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Held {
    pub id: Id,
    pub is_owned: bool,
    /// The activation that compiled code took over still has this value in this register.
    pub is_in_place: bool,
}

impl Held {
    pub fn owned(id: Id) -> Self {
        Self { id, is_owned: true, is_in_place: false }
    }

    pub fn borrowed(id: Id) -> Self {
        Self { id, is_owned: false, is_in_place: false }
    }
}

#[derive(Clone, Default)]
pub struct State {
    /// The registers of every context, end to end.
    pub registers: Vec<Held>,
    /// Values that the current instruction has finished with, to be released in order when it ends.
    pub finished: Vec<Held>,
    /// Kinds that guards have established on this path.
    pub facts: Vec<(Id, Kind)>,
}

impl State {
    pub fn holders(&mut self) -> impl Iterator<Item = &mut Held> {
        self.registers.iter_mut().chain(&mut self.finished)
    }

    /// Leaves only owners in `finished`, since a release may free what a later snapshot would borrow. An object still
    /// dies with its last holder.
    fn forget_finished_borrowers(&mut self) {
        for index in 0..self.finished.len() {
            if let [held, later @ ..] = &mut self.finished[index..]
                && let Some(heir) = later.iter_mut().find(|other| other.id == held.id && !other.is_owned)
            {
                std::mem::swap(&mut held.is_owned, &mut heir.is_owned);
            }
        }
        self.finished.retain(|held| held.is_owned);
    }
}

impl Builder<'_> {
    pub(super) fn empty(&mut self) -> Held {
        Held::borrowed(self.empty)
    }

    fn position(&self, register: Register) -> usize {
        self.context().base + usize::from(register)
    }

    pub(super) fn register(&self, register: Register) -> Id {
        self.state.registers[self.position(register)].id
    }

    /// An operand, in whatever representation it has.
    pub(super) fn value(&mut self, source: Source) -> Id {
        match source {
            Source::Borrowed(register) | Source::Consumed(register) => self.register(register),
            Source::Constant(word) => self.word(word),
        }
    }

    /// An operand as a word. It stays in its register.
    pub(super) fn tagged(&mut self, source: Source) -> Id {
        let id = self.value(source);
        self.make_word(id)
    }

    /// Boxes a float, or allocates a tuple or an instance. A new object replaces the value everywhere, so it has one identity.
    pub(super) fn make_word(&mut self, id: Id) -> Id {
        let made = match self.kind(id) {
            kind if kind.is_unallocated() => {
                let items = self.graph[id].arguments.clone();
                let items: Vec<_> = items.into_iter().map(|item| self.make_word(item)).collect();
                items.iter().for_each(|&item| self.retain(item));
                Held::owned(match self.template_of(id) {
                    Some((class, shape)) => self.allocate_instance(class, shape, &items),
                    None => self.allocate_tuple(&items),
                })
            }
            kind if kind.is_unboxed() => self.box_float(id),
            _ => return id,
        };
        if made.is_owned {
            let mut owner = Some(made);
            self.state
                .holders()
                .filter(|held| held.id == id)
                .for_each(|held| *held = owner.take().unwrap_or(Held::borrowed(made.id)));
            self.state.finished.extend(owner);
        }
        made.id
    }

    /// Takes an operand out of its register if it is consumed, and otherwise borrows it.
    pub(super) fn take(&mut self, source: Source) -> Held {
        let Source::Consumed(register) = source else { return Held::borrowed(self.value(source)) };
        let (position, empty) = (self.position(register), self.empty());
        Held { is_in_place: false, ..std::mem::replace(&mut self.state.registers[position], empty) }
    }

    /// Takes an operand, which must be a word by now, with a count that the caller passes on.
    pub(super) fn take_owned(&mut self, source: Source, word: Id) -> Id {
        let held = self.take(source);
        if !held.is_owned {
            self.retain(word);
        }
        word
    }

    /// Whether the value needs counting at all.
    pub(super) fn is_counted(&self, id: Id) -> bool {
        let is_immortal = |constant: scoria_object::Borrowed<'_>| {
            constant.as_object().is_none_or(|object| object.header().is_immortal())
        };
        self.kind(id).is_counted() && !self.constant(id).is_some_and(is_immortal)
    }

    /// Whether the value can be part of something unallocated, which holds no count and no box.
    pub(super) fn needs_no_holder(&self, id: Id) -> bool {
        let is_owned = || self.state.registers.iter().any(|held| held.id == id && held.is_owned);
        (!self.is_counted(id) || self.constant(id).is_some() && !is_owned())
            && !self.kind(id).is_unallocated()
            && !(self.kind(id).is_unboxed() && self.has_wide_floats())
    }

    fn counting_node(&self, op: Op, id: Id) -> Node {
        Node::new(op, Rep::Nothing, &[id]).with_number(matches!(self.kind(id), Kind::Object(_)).into())
    }

    pub(super) fn retain(&mut self, id: Id) {
        if self.is_counted(id) {
            self.emit(self.counting_node(Op::Retain, id));
        }
    }

    /// Takes a count for each borrowed value that `is_at_risk`, given its position and its origin.
    fn secure(&mut self, is_at_risk: impl Fn(usize, Option<(Region, i64)>) -> bool) {
        for position in 0..self.state.registers.len() {
            let Held { id, is_owned, .. } = self.state.registers[position];
            if is_owned || id == self.empty || self.graph[id].op == Op::Constant || !self.is_counted(id) {
                continue;
            }
            let info = *self.info(id);
            if !info.is_stable
                && is_at_risk(position, info.origin)
                && !self.state.registers.iter().any(|held| held.id == id && held.is_owned)
            {
                self.retain(id);
                self.state.registers[position].is_owned = true;
            }
        }
    }

    pub(super) fn secure_all(&mut self) {
        self.secure(|_, _| true);
    }

    /// Stores an owned word over a reference, which is released when the instruction ends.
    pub(super) fn overwrite(&mut self, region: Region, base: Id, offset: i64, value: Id) {
        self.secure(|_, origin| {
            origin.is_some_and(|origin| origin.0 == region && (region != Region::Slot || origin.1 == offset))
        });
        let old = self.load(region, base, offset);
        self.store(region, base, offset, value);
        self.state.finished.push(Held::owned(old));
    }

    /// Marks operands as finished with, last first.
    pub(super) fn consume(&mut self, sources: &[Source]) {
        for &source in sources.iter().rev().filter(|source| matches!(source, Source::Consumed(_))) {
            let held = self.take(source);
            self.state.finished.push(held);
        }
    }

    pub(super) fn assign(&mut self, register: Register, value: Held) {
        let old = match register {
            NO_REGISTER => value,
            _ => {
                let position = self.position(register);
                std::mem::replace(&mut self.state.registers[position], value)
            }
        };
        self.state.finished.push(old);
    }

    /// Ends an instruction that consumes `sources` and writes its result to `a`.
    pub(super) fn produce(&mut self, sources: &[Source], result: Held) -> Path {
        self.consume(sources);
        self.assign(self.instruction().a, result);
        self.finish()
    }

    /// Ends an instruction that falls through.
    pub(super) fn finish(&mut self) -> Path {
        self.release_finished(self.next_index());
        Path::Continues
    }

    /// Releases what the instruction has finished with. The interpreter would go on at `next`.
    pub(super) fn release_finished(&mut self, next: usize) {
        self.state.forget_finished_borrowers();
        while !self.state.finished.is_empty() {
            let held = self.state.finished.remove(0);
            if !self.is_counted(held.id) {
                continue;
            }
            if let Some(heir) = self.state.registers.iter_mut().find(|other| other.id == held.id && !other.is_owned) {
                heir.is_owned = true;
                continue;
            }
            let (resume, finalizes) = (Resume::At(next as u32), self.mistakes(Mistake::Finalizer) > 0);
            let frees = finalizes
                || self.info(held.id).often_dies
                || self.instruction().has_seen(seen::FREES)
                || self.mistakes(Mistake::Borrow) > 0;
            if frees {
                self.secure_all();
            }
            let node = self.counting_node(if frees { Op::ReleaseOften } else { Op::Release }, held.id);
            let site = self.site(resume, Reason::Borrow);
            self.emit(node.in_region(if finalizes { Region::Everything } else { Region::Fixed }).at(site));
        }
    }

    /// Releases a value after the frame has been unlinked.
    pub(super) fn release_unlinked(&mut self, held: Held) {
        if held.is_owned && self.is_counted(held.id) {
            self.emit(self.counting_node(Op::Release, held.id));
        }
    }

    /// The site for running the current instruction again in the interpreter.
    pub(super) fn site_here(&mut self, reason: Reason) -> SiteId {
        self.site(Resume::At(self.context().at as u32), reason)
    }

    pub(super) fn site(&mut self, resume: Resume, reason: Reason) -> SiteId {
        // The graph is going to be built again, so any site will do.
        if self.hints_changed && !self.graph.sites.is_empty() {
            return SiteId(0);
        }
        let (mut draft, overwritten) = (std::mem::take(&mut self.draft), self.start.live_registers());
        let entry = |place, held: &Held| Entry { place, value: held.id, is_owned: held.is_owned };
        draft.entries.clear();
        for (held, position) in self.state.registers.iter().zip(0..) {
            if !held.is_in_place && (held.id != self.empty || position < overwritten) {
                draft.entries.push(entry(Place::Register(position), held));
            }
        }
        draft.entries.extend(
            self.state.finished.iter().filter(|held| self.is_counted(held.id)).map(|held| entry(Place::Pending, held)),
        );
        draft.calls.clear();
        draft.calls.extend(self.contexts.iter().map(|context| Call {
            record: std::ptr::from_ref(context.record) as usize,
            globals: context.globals.address(),
            instruction: context.at as u32,
            is_constructor: context.is_constructor,
        }));
        if self.graph.snapshots.last() != Some(&draft) {
            self.graph.snapshots.push(draft.clone());
        }
        self.draft = draft;
        let site = Site { snapshot: self.graph.snapshots.len() - 1, resume, reason };
        if self
            .graph
            .sites
            .last()
            .is_none_or(|last| (last.snapshot, last.resume, last.reason) != (site.snapshot, resume, reason))
        {
            self.graph.sites.push(site);
        }
        SiteId(self.graph.sites.len() as u32 - 1)
    }
}
