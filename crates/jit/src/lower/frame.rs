//! The shadow frame of compiled code, and the ways out of it.
//!
//! ```text
//! RSP -> [ NativeFrame ][ scratch words ][ values ][ saved registers ][ return address ]
//! ```

use std::mem::offset_of;

use scoria_interp::activation::link;
use scoria_interp::run::calls;
use scoria_object::thread::frame::{Activation, FrameData, Kind, Owner};
use scoria_object::thread::poll::{self, Request};
use scoria_object::thread::stress;
use scoria_object::{Function, Vm};

use super::Lowering;
use super::assembler::Operand::{Immediate, Static};
use super::assembler::{Arithmetic, Flags, Label, Operand, RAX, RBP, RDI, RSI, RSP, SCRATCH, Shift, Size};
use super::registers::members;
use super::tables::SavedSite;
use crate::ir::{Rep, SiteId};
use crate::runtime::{NativeFrame, slow_paths};
use crate::unit::SITE_BITS;

/// `RBP` points this far into the frame, so that a one-byte offset reaches twice as much of it.
pub const FRAME_BIAS: i32 = 128;
pub const FRAME: Operand = Operand::FrameAddress(-FRAME_BIAS);

const PREVIOUS: usize = offset_of!(Activation, shadow.previous);
const DATA: usize = offset_of!(Activation, shadow.data);
const SITE: usize = offset_of!(Activation, site);
const LINK: usize = offset_of!(Activation, link);
/// Code that has taken over an activation keeps the address of that here.
pub const FUNCTION: usize = offset_of!(Activation, function);
pub const VM: usize = offset_of!(NativeFrame, vm);
pub const IN_CHARGE: usize = offset_of!(NativeFrame, in_charge);

pub fn in_frame(offset: usize) -> Operand {
    RBP.at(offset as i32 - FRAME_BIAS)
}

/// Code that is out of line. It returns to `end`, which is still to be bound.
#[derive(Clone, Copy)]
pub struct SlowPath {
    pub start: Label,
    pub end: Label,
}

/// The ways back to the interpreter that all of a unit's sites share.
#[derive(Clone, Copy)]
pub struct Ways {
    /// With the site's id in the scratch register.
    pub exit: Label,
    /// With a call's result in `RAX`.
    pub after_call: Label,
    pub after_interruption: Label,
}

impl Lowering<'_> {
    pub(super) fn first_slot(&self) -> u32 {
        (size_of::<NativeFrame>() + 8 * self.graph.scratch_words) as u32
    }

    pub(super) fn prologue(&mut self) {
        if !self.target.is_resume {
            self.admit_call();
        }
        let assembler = &mut self.assembler;
        members(self.saved_registers | RBP.bit()).for_each(|register| assembler.push(register));
        self.stack_moves.push(assembler.move_stack(Arithmetic::Sub));
        assembler.load_address(RBP, RSP.at(FRAME_BIAS));
        for (offset, value) in [(IN_CHARGE, Immediate(-1)), (VM, RDI.into()), (FUNCTION, RSI.into())] {
            assembler.copy(in_frame(offset), value);
        }
        if self.target.is_resume {
            assembler.arithmetic(Arithmetic::And, Size::Word, RSI.at(DATA), Immediate(!(Owner::Interpreter as i64)));
            assembler.copy(RAX, RSP);
            assembler.shift(Shift::Left, RAX, Some(link::FLAG_BITS as u8));
            assembler.arithmetic(Arithmetic::Or, Size::Word, RSI.at(LINK), RAX);
        } else {
            let top = RDI.at(offset_of!(Vm, top_frame));
            assembler.copy(RAX, top);
            assembler.copy(in_frame(PREVIOUS), RAX);
            assembler
                .copy(in_frame(DATA), Immediate(FrameData::new(self.target.record, Kind::Record, Owner::Jit).0 as i64));
            assembler.copy(top, RSP);
        }
    }

    /// Counts the call, or passes it to the interpreter, which polls, raises `RecursionError`, needs no more native stack,
    /// and works with any globals.
    fn admit_call(&mut self) {
        let assembler = &mut self.assembler;
        let (refused, calls_left) = (assembler.label(), RDI.at(offset_of!(Vm, calls_left)));
        let mut pending = Static(&raw const poll::PENDING as usize);
        if stress::acts_at_polls() {
            // That request is always pending, and no function would ever run its compiled code.
            assembler.load(Size::Half, RAX, pending);
            assembler.arithmetic(Arithmetic::And, Size::Half, RAX, Immediate((!(Request::Stress as u32)).into()));
            pending = RAX.into();
        }
        for (size, left, right, flags) in [
            (Size::Half, pending, Immediate(0), Flags::NOT_ZERO),
            (Size::Word, RSP.into(), RDI.at(offset_of!(Vm, compiled_stack_limit)), Flags::BELOW),
            (Size::Word, RSI.at(Function::GLOBALS_OFFSET), Immediate(self.target.globals as i64), Flags::NOT_ZERO),
            (Size::Word, calls_left, Immediate(1), Flags::LESS),
        ] {
            assembler.arithmetic(Arithmetic::Compare, size, left, right);
            assembler.jump_if(flags, refused);
        }
        assembler.step(Size::Word, calls_left, false);
        assembler.set_out_of_line(true);
        assembler.bind(refused);
        assembler.jump_to_address(calls::interpret as *const () as usize);
        assembler.set_out_of_line(false);
    }

    pub(super) fn epilogue(&mut self) {
        self.stack_moves.push(self.assembler.move_stack(Arithmetic::Add));
        members(self.saved_registers | RBP.bit()).rev().for_each(|register| self.assembler.pop(register));
        self.assembler.ret();
    }

    pub(super) fn unlink(&mut self) {
        if self.target.is_resume {
            let assembler = &mut self.assembler;
            assembler.copy(SCRATCH, in_frame(FUNCTION));
            assembler.arithmetic(Arithmetic::Or, Size::Word, SCRATCH.at(DATA), Immediate(Owner::Interpreter as i64));
            return assembler.arithmetic(
                Arithmetic::And,
                Size::Word,
                SCRATCH.at(LINK),
                Immediate((1 << link::FLAG_BITS) - 1),
            );
        }
        let (previous, assembler) = (self.temporary(Rep::Word), &mut self.assembler);
        assembler.copy(SCRATCH, in_frame(VM));
        assembler.copy(previous, in_frame(PREVIOUS));
        assembler.copy(SCRATCH.at(offset_of!(Vm, top_frame)), previous);
        assembler.step(Size::Word, SCRATCH.at(offset_of!(Vm, calls_left)), true);
    }

    /// Records where a site's values are now, and returns the id that stands for that.
    fn record_site(&mut self, site: SiteId) -> Operand {
        let saved = self.plan.saved_at(site);
        saved.iter().for_each(|&id| _ = self.home_offset(id));
        let unstored = self.contents.unstored().filter(|(_, id)| saved.binary_search(id).is_ok());
        let in_registers = unstored.map(|(register, id)| ((self.homes[id.index()] / 8) as u16, register.0)).collect();
        let record = SavedSite { site: self.graph[site], in_registers };
        if self.sites.last() != Some(&record) {
            self.sites.push(record);
            self.site_starts.push(self.node_start);
        }
        Immediate(i64::from(self.target.site_prefix << SITE_BITS) | (self.sites.len() as i64 - 1))
    }

    /// Names the site in the activation, before a call that can run Python code. Its values must be in the frame.
    pub(super) fn announce_site(&mut self, site: SiteId) {
        let id = self.record_site(site);
        if self.target.is_resume {
            self.assembler.copy(SCRATCH, in_frame(FUNCTION));
        }
        self.assembler.copy(if self.target.is_resume { SCRATCH.at(SITE) } else { in_frame(SITE) }, id);
    }

    /// Leaves compiled code, with the registers as they are now.
    pub(super) fn exit(&mut self, site: SiteId) {
        let id = self.record_site(site);
        self.leave_with(id);
    }

    fn leave_with(&mut self, id: Operand) {
        self.assembler.copy(SCRATCH, id);
        self.assembler.jump(self.ways.exit);
    }

    /// Where to jump to leave compiled code, for as long as the registers stay as they are now.
    pub(super) fn exit_for(&mut self, site: SiteId) -> Label {
        let id = self.record_site(site);
        if let Some((_, label)) = self.last_exit.filter(|&(last, _)| last == id) {
            return label;
        }
        let (label, was_out_of_line) = (self.assembler.label(), self.assembler.set_out_of_line(true));
        self.assembler.bind(label);
        self.leave_with(id);
        self.assembler.set_out_of_line(was_out_of_line);
        self.last_exit = Some((id, label));
        label
    }

    pub(super) fn slow_path(&mut self, body: impl FnOnce(&mut Self)) -> SlowPath {
        let path = SlowPath { start: self.assembler.label(), end: self.assembler.label() };
        self.assembler.set_out_of_line(true);
        self.assembler.bind(path.start);
        body(self);
        self.assembler.jump(path.end);
        self.assembler.set_out_of_line(false);
        path
    }

    /// Calls a stub whose function may run Python code.
    pub(super) fn interrupt(&mut self, site: SiteId, stub: usize) {
        let id = self.record_site(site);
        self.assembler.copy(in_frame(SITE), id);
        self.assembler.call_address(stub);
        self.assembler.jump_if(Flags::ZERO, self.ways.after_interruption);
    }

    /// Continues in the interpreter if a call has raised, or the frame has been deoptimized during it.
    pub(super) fn check_result(&mut self) {
        self.assembler.test(in_frame(IN_CHARGE), RAX);
        self.assembler.jump_if(Flags::ZERO, self.ways.after_call);
    }

    /// Likewise, after a call that has no result.
    pub(super) fn check_in_charge(&mut self) {
        self.assembler.arithmetic(Arithmetic::Compare, Size::Half, in_frame(IN_CHARGE), Immediate(0));
        self.assembler.jump_if(Flags::ZERO, self.ways.after_interruption);
    }

    /// Adds the shared ways out, and gives the frame its size.
    pub(super) fn finish_frame(&mut self) {
        let (assembler, done) = (&mut self.assembler, self.ways.exit);
        assembler.set_out_of_line(true);
        assembler.bind(done);
        assembler.call_address(self.stubs.exit);
        self.epilogue();
        let assembler = &mut self.assembler;
        assembler.bind(self.ways.after_interruption);
        assembler.copy(RAX, Immediate(1));
        assembler.bind(self.ways.after_call);
        assembler.copy(RDI, RSP);
        assembler.copy(RSI, RAX);
        assembler.call_address(slow_paths::continue_in_interpreter as *const () as usize);
        self.epilogue();
        // The return address and `RBP` are 16 bytes, and calls need the stack aligned to that.
        let pushed = 8 * self.saved_registers.count_ones();
        let size = (self.first_slot() + 8 * self.slots.len() as u32 + pushed).next_multiple_of(16) - pushed;
        self.stack_moves.iter().for_each(|&position| self.assembler.fill_in(position, size));
    }
}
