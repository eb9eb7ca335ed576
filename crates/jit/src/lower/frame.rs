//! The shadow frame of compiled code, and the ways out of it.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, MemFlagsData, types};
use scoria_interp::activation::link;
use scoria_interp::run::calls;
use scoria_object::thread::frame::{Activation, FrameData, Kind, Owner};
use scoria_object::thread::poll;
use scoria_object::{Function, Vm};

use super::Lowering;
use crate::ir::{Id, Op, SiteId};
use crate::runtime::{NativeFrame, slow_paths};
use crate::unit::SITE_BITS;

const PREVIOUS: usize = offset_of!(Activation, shadow.previous);
const DATA: usize = offset_of!(Activation, shadow.data);
const SITE: usize = offset_of!(Activation, site);
const LINK: usize = offset_of!(Activation, link);
const IN_CHARGE: usize = offset_of!(NativeFrame, in_charge);

impl Lowering<'_> {
    /// Where the prologue puts the thread state, and the function or the activation that is taken over.
    pub(super) const ARGUMENT_HOMES: [usize; 2] = [offset_of!(NativeFrame, vm), offset_of!(Activation, function)];

    fn argument(&mut self, position: usize) -> clif::Value {
        self.frame_word(Self::ARGUMENT_HOMES[position], types::I64)
    }

    pub(super) fn frame_address(&mut self, offset: usize) -> clif::Value {
        self.builder.ins().stack_addr(types::I64, self.frame, offset as i32)
    }

    pub(super) fn load(&mut self, ty: clif::Type, base: clif::Value, offset: usize) -> clif::Value {
        self.builder.ins().load(ty, MemFlagsData::trusted(), base, offset as i32)
    }

    pub(super) fn store(&mut self, value: clif::Value, base: clif::Value, offset: usize) {
        self.builder.ins().store(MemFlagsData::trusted(), value, base, offset as i32);
    }

    /// Replaces the word at `base + offset` with `operation` of it and a constant.
    fn update(&mut self, base: clif::Value, offset: usize, operation: clif::Opcode, operand: i64) {
        let (old, operand) = (self.load(types::I64, base, offset), self.constant(operand));
        let (instruction, graph) = self.builder.ins().Binary(operation, types::I64, old, operand);
        let new = graph.first_result(instruction);
        self.store(new, base, offset);
    }

    fn store_in_frame(&mut self, value: clif::Value, offset: usize) {
        let frame = self.frame_address(0);
        self.store(value, frame, offset);
    }

    fn load_from_frame(&mut self, offset: usize) -> clif::Value {
        let frame = self.frame_address(0);
        self.load(types::I64, frame, offset)
    }

    pub(super) fn pending_requests(&mut self) -> clif::Value {
        let address = self.constant(&raw const poll::PENDING as usize);
        self.load(types::I32, address, 0)
    }

    /// Goes to `target` if `condition` is not zero, and otherwise on in a new block.
    pub(super) fn divert_if(&mut self, condition: clif::Value, target: clif::Block, arguments: &[BlockArg]) {
        let next = self.builder.create_block();
        self.builder.ins().brif(condition, target, arguments, next, &[]);
        self.switch_to(next, self.is_cold);
    }

    /// The prologue, which ends by jumping to `first`.
    pub(super) fn enter(&mut self, first: clif::Block) {
        let entry = self.builder.create_block();
        self.builder.append_block_params_for_function_params(entry);
        self.builder.switch_to_block(entry);
        self.arguments = self.builder.block_params(entry).to_vec();
        let refused = (!self.target.is_resume).then(|| self.link_new_activation());
        if refused.is_none() {
            let (activation, frame, shift) = (self.arguments[1], self.frame_address(0), self.constant(link::FLAG_BITS));
            self.update(activation, DATA, clif::Opcode::Band, !(Owner::Interpreter as i64));
            let (flags, address) = (self.load(types::I64, activation, LINK), self.builder.ins().ishl(frame, shift));
            let link = self.builder.ins().bor(flags, address);
            self.store(link, activation, LINK);
        }
        let ones = self.constant(-1);
        self.store_in_frame(ones, IN_CHARGE);
        for position in 0..2 {
            let (offset, argument) = (Self::ARGUMENT_HOMES[position], self.arguments[position]);
            // A new activation has its function already.
            if position == 0 || self.target.is_resume {
                self.store_in_frame(argument, offset);
            }
            self.loaded.push((offset, argument));
        }
        self.builder.ins().jump(first, &[]);
        if let Some(refused) = refused {
            self.switch_to(refused, true);
            let result = self.call_runtime(calls::interpret as *const (), &self.arguments.clone(), Some(types::I64));
            self.builder.ins().return_(result.as_slice());
        }
    }

    /// Returns the block for calls that the interpreter must take: it polls, raises `RecursionError`, needs no more
    /// native stack, and works with any globals.
    fn link_new_activation(&mut self) -> clif::Block {
        let (vm, function, refused) = (self.arguments[0], self.arguments[1], self.builder.create_block());
        let (frame, limit) = (self.frame_address(0), self.load(types::I64, vm, offset_of!(Vm, compiled_stack_limit)));
        let is_low = self.builder.ins().icmp(IntCC::UnsignedLessThan, frame, limit);
        self.divert_if(is_low, refused, &[]);
        let pending = self.pending_requests();
        let pending = self.without_stress(pending);
        self.divert_if(pending, refused, &[]);
        let (expected, globals) =
            (self.constant(self.target.globals), self.load(types::I64, function, Function::GLOBALS_OFFSET as usize));
        let is_foreign = self.builder.ins().icmp(IntCC::NotEqual, expected, globals);
        self.divert_if(is_foreign, refused, &[]);
        let (calls_left, zero) = (self.load(types::I64, vm, offset_of!(Vm, calls_left)), self.constant(0));
        let is_too_deep = self.builder.ins().icmp(IntCC::SignedLessThanOrEqual, calls_left, zero);
        self.divert_if(is_too_deep, refused, &[]);

        let one = self.constant(1);
        let calls_left = self.builder.ins().isub(calls_left, one);
        self.store(calls_left, vm, offset_of!(Vm, calls_left));
        let (previous, data) = (
            self.load(types::I64, vm, offset_of!(Vm, top_frame)),
            self.constant(FrameData::new(self.target.record, Kind::Record, Owner::Jit).0),
        );
        for (value, offset) in [(previous, PREVIOUS), (data, DATA), (function, offset_of!(Activation, function))] {
            self.store_in_frame(value, offset);
        }
        let frame = self.frame_address(0);
        self.store(frame, vm, offset_of!(Vm, top_frame));
        refused
    }

    pub(super) fn unlink(&mut self) {
        if self.target.is_resume {
            let activation = self.argument(1);
            self.update(activation, DATA, clif::Opcode::Bor, Owner::Interpreter as i64);
            return self.update(activation, LINK, clif::Opcode::Band, (1 << link::FLAG_BITS) - 1);
        }
        let (vm, previous) = (self.argument(0), self.load_from_frame(PREVIOUS));
        self.store(previous, vm, offset_of!(Vm, top_frame));
        self.update(vm, offset_of!(Vm, calls_left), clif::Opcode::Iadd, 1);
    }

    /// Whether the value is the called function, which the prologue has put in the activation.
    fn is_own_function(&self, id: Id) -> bool {
        !self.target.is_resume && self.graph[id].op == Op::Parameter && self.graph[id].number == 1
    }

    pub(super) fn spill_offset(&self, id: Id) -> usize {
        let slot = || self.spills[id.index()].expect("a value in a snapshot has a slot").slot as usize;
        if self.is_own_function(id) {
            offset_of!(Activation, function)
        } else {
            size_of::<NativeFrame>() + 8 * (self.graph.scratch_words + slot())
        }
    }

    fn spill(&mut self, id: Id, at_definition: bool) {
        if self.spills[id.index()].is_some_and(|spill| spill.at_definition == at_definition)
            && !self.is_own_function(id)
        {
            let (value, offset) =
                (self.values[id.index()].expect("a spilled value has been lowered"), self.spill_offset(id));
            self.store_in_frame(value, offset);
            self.loaded.extend(at_definition.then_some((offset, value)));
        }
    }

    pub(super) fn spill_if_early(&mut self, id: Id) {
        self.spill(id, true);
    }

    /// Completes the frame for a site, and returns the site's id.
    pub(super) fn prepare_site(&mut self, site: SiteId) -> clif::Value {
        self.is_site_used[site.index()] = true;
        self.builder.set_srcloc(clif::SourceLoc::new(site.0));
        let mut values: Vec<_> = self.graph.spilled_at(site).collect();
        values.sort_unstable();
        values.dedup();
        values.into_iter().for_each(|id| self.spill(id, false));
        self.constant(self.target.unit << SITE_BITS | site.0)
    }

    /// Names the site in the activation, before something that can run Python code.
    pub(super) fn announce_site(&mut self, site: SiteId) {
        let id = self.prepare_site(site);
        let activation = if self.target.is_resume { self.argument(1) } else { self.frame_address(0) };
        self.store(id, activation, SITE);
    }

    pub(super) fn exit_for(&mut self, site: SiteId) -> clif::Block {
        self.builder.set_srcloc(clif::SourceLoc::new(site.0));
        let known = self.exits.iter().rev().take(8).find(|(other, _)| *other == site).map(|&(_, block)| block);
        known.unwrap_or_else(|| self.exits.push_mut((site, self.builder.create_block())).1)
    }

    fn after_call(&mut self) -> clif::Block {
        *self.after_call.get_or_insert_with(|| {
            let block = self.builder.create_block();
            self.builder.append_block_param(block, types::I64);
            block
        })
    }

    /// Continues in the interpreter if the frame has been deoptimized, or if the call that gave `result` raised.
    pub(super) fn check_after_call(&mut self, result: Option<clif::Value>) {
        let (after_call, next) = (self.after_call(), self.builder.create_block());
        let in_charge = self.load_from_frame(IN_CHARGE);
        let goes_on = result.map_or(in_charge, |result| self.builder.ins().band(result, in_charge));
        let passed = [BlockArg::Value(result.unwrap_or_else(|| self.constant(1)))];
        self.builder.ins().brif(goes_on, next, &[], after_call, &passed);
        self.switch_to(next, self.is_cold);
    }

    pub(super) fn lower_exits(&mut self) {
        let exits = std::mem::take(&mut self.exits);
        let common = (!exits.is_empty()).then(|| {
            let common = self.builder.create_block();
            self.builder.append_block_param(common, types::I64);
            for (site, block) in exits {
                self.switch_to(block, true);
                let id = self.prepare_site(site);
                self.builder.ins().jump(common, &[id.into()]);
            }
            common
        });
        for (block, function) in [
            (common, slow_paths::exit as *const ()),
            (self.after_call, slow_paths::continue_in_interpreter as *const ()),
        ] {
            let Some(block) = block else { continue };
            self.switch_to(block, true);
            let arguments = [self.frame_address(0), self.builder.block_params(block)[0]];
            let result = self.call_runtime(function, &arguments, Some(types::I64));
            self.builder.ins().return_(result.as_slice());
        }
    }
}
