//! Calls of slow paths that keep every register, so that the usual path saves nothing on their account.
//!
//! A stub puts the registers just below the caller's frame, where deoptimization finds them. It passes its function the
//! frame and the scratch register.

use super::assembler::{Arithmetic, Assembler, Operand, RBP, RDI, RSI, RSP, Register, SCRATCH, Size};
use super::frame::{FRAME, IN_CHARGE, in_frame};
use super::memory::CodeSpace;
use super::registers::members;
use crate::runtime::slow_paths;

/// Register `n` is saved at `8 * n` bytes after the address that is this far below the frame.
pub const SAVED_REGISTERS_DISTANCE: usize = 8 * 34;

#[derive(Clone, Copy)]
pub struct Stubs {
    /// Keeps no register, and has the unit's result in `RAX`.
    pub exit: usize,
    /// These two return with the flags saying zero if the frame has been deoptimized.
    pub poll: usize,
    pub free_rarely: usize,
    pub refill: usize,
    pub make_room_to_track: usize,
    pub count_pass: usize,
}

fn stub(space: CodeSpace, function: *const (), restores: bool) -> Option<usize> {
    let mut assembler = Assembler::default();
    let saved = || {
        members(!(RSP.bit() | RBP.bit() | SCRATCH.bit()))
            .map(|register: Register| (register, RSP.at(8 * i32::from(register.0))))
    };
    // The return address is the first word below the frame.
    let room = Operand::Immediate(SAVED_REGISTERS_DISTANCE as i64 - 8);
    assembler.arithmetic(Arithmetic::Sub, Size::Word, RSP, room);
    saved().for_each(|(register, place)| assembler.copy(place, register));
    assembler.copy(RDI, FRAME);
    assembler.copy(RSI, SCRATCH);
    assembler.call_address(function as usize);
    saved().filter(|_| restores).for_each(|(register, place)| assembler.copy(register, place));
    assembler.arithmetic(Arithmetic::Add, Size::Word, RSP, room);
    assembler.arithmetic(Arithmetic::Compare, Size::Half, in_frame(IN_CHARGE), Operand::Immediate(0));
    assembler.ret();
    space.publish(&assembler)
}

impl Stubs {
    pub fn new(space: CodeSpace) -> Option<Self> {
        Some(Self {
            exit: stub(space, slow_paths::exit as *const (), false)?,
            poll: stub(space, slow_paths::poll as *const (), true)?,
            free_rarely: stub(space, slow_paths::free_rarely as *const (), true)?,
            refill: stub(space, slow_paths::refill as *const (), true)?,
            make_room_to_track: stub(space, slow_paths::make_room_to_track as *const (), true)?,
            count_pass: stub(space, super::stress::count_pass as *const (), true)?,
        })
    }
}
