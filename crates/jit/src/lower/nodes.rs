//! Lowering memory accesses, calls, counting and allocation.

use std::mem::offset_of;

use scoria_object::heap::tracking::{CollectorWord, TABLE, Table};
use scoria_object::heap::{self, alloc};
use scoria_object::thread::poll;
use scoria_object::value::TAG_MASK;
use smallvec::SmallVec;

use super::Lowering;
use super::assembler::Operand::{Immediate, Static};
use super::assembler::{Arithmetic, Flags, Operand, RAX, RCX, RDI, RDX, RSI, Register, SCRATCH, Size, XMM0};
use super::conditions::size_of_access;
use super::frame::FRAME;
use crate::ir::{Id, Node, Op, Region, Rep};
use crate::runtime::slow_paths;

const ARGUMENT_REGISTERS: [Register; 6] = [RDI, RSI, RDX, RCX, Register(8), Register(9)];

impl Lowering<'_> {
    /// Returns the register that has the node's value, if it has one.
    pub(super) fn lower_node(&mut self, id: Id) -> Option<Register> {
        let node = &self.graph[id];
        let site = || node.site.expect("the node can exit");
        if node.op != Op::Call {
            node.arguments.iter().for_each(|&argument| self.pin(argument));
        }
        match node.op {
            Op::Parameter => {}
            _ if node.rep == Rep::Condition => return Some(self.condition_as_number(id)),
            Op::Select => return Some(self.select(id)),
            Op::Guard => {
                self.prepare_test(node.arguments[0]);
                let exit = self.exit_for(site());
                self.jump_if(node.arguments[0], false, exit);
            }
            Op::Load => {
                let source = self.address(node);
                let expiring = self.expiring(self.plan.address_of(node).base).filter(|_| node.rep != Rep::Float);
                let register = expiring.unwrap_or_else(|| self.destination(id));
                self.assembler.load(size_of_access(node.width), register, source);
                return Some(register);
            }
            Op::Store => {
                let destination = self.address(node);
                let source = match self.operand(node.arguments[1]) {
                    Operand::Memory { .. } => self.register(node.arguments[1]).into(),
                    source => source,
                };
                self.assembler.store(size_of_access(node.width), destination, source);
            }
            Op::Retain => {
                let object = self.register(node.arguments[0]);
                self.if_object(node, object, |assembler| assembler.step(Size::Half, object.at(0), true));
            }
            Op::Release => self.release(node),
            Op::ReleaseOften => self.release_often(node),
            Op::Call => return self.call(node),
            Op::Allocate => return Some(self.allocate(id)),
            Op::Track => self.track(node.arguments[0]),
            Op::Poll => {
                self.assembler.arithmetic(
                    Arithmetic::Compare,
                    Size::Half,
                    Static(&raw const poll::PENDING as usize),
                    Immediate(0),
                );
                let slow = self.slow_path(|lowering| lowering.interrupt(site(), lowering.stubs.poll));
                self.assembler.jump_if(Flags::NOT_ZERO, slow.start);
                self.assembler.bind(slow.end);
            }
            Op::Unlink => self.unlink(),
            _ => return Some(self.compute(id)),
        }
        None
    }

    fn call(&mut self, node: &Node) -> Option<Register> {
        self.store_for_call(node.site.map_or(&[], |site| self.plan.saved_at(site)));
        let (mut words, mut floats) = (ARGUMENT_REGISTERS.into_iter(), (XMM0.0..).map(Register));
        let mut copies = SmallVec::new();
        for &argument in &node.arguments[1..] {
            let register = if self.graph[argument].rep == Rep::Float { floats.next() } else { words.next() };
            copies.push((register.expect("arguments fit the registers").into(), self.operand(argument)));
        }
        let direct = self
            .graph
            .constant_of(node.arguments[0])
            .map(|address| address as usize)
            .filter(|&address| self.space.is_near(address));
        if direct.is_none() {
            copies.push((RAX.into(), self.operand(node.arguments[0])));
        }
        node.site.inspect(|&site| self.announce_site(site));
        self.copy_all(copies);
        match direct {
            Some(address) => self.assembler.call_address(address),
            None => self.assembler.call(RAX),
        }
        self.forget_after_call();
        node.site.inspect(|_| self.check_result());
        (node.rep != Rep::Nothing).then_some(if node.rep == Rep::Float { XMM0 } else { RAX })
    }

    /// Runs `count` unless the node's value turns out to be an immediate.
    fn if_object(&mut self, node: &Node, object: Register, count: impl FnOnce(&mut super::Assembler)) {
        if node.number != 0 {
            return count(&mut self.assembler);
        }
        self.assembler.test_low_byte(object, TAG_MASK);
        self.assembler.unless(Flags::NOT_ZERO, count);
    }

    fn release(&mut self, node: &Node) {
        let object = self.register(node.arguments[0]);
        let slow = self.slow_path(|lowering| match node.site {
            Some(site) => {
                lowering.assembler.copy(SCRATCH, object);
                lowering.interrupt(site, lowering.stubs.free_rarely);
            }
            None => {
                let before = lowering.contents;
                lowering.store_for_call(&[]);
                lowering.free(node, object);
                lowering.restore_after_call(before);
            }
        });
        self.if_object(node, object, |assembler| {
            assembler.step(Size::Half, object.at(0), false);
            assembler.jump_if(Flags::ZERO, slow.start);
        });
        self.assembler.bind(slow.end);
    }

    fn release_often(&mut self, node: &Node) {
        let (object, done) = (self.register(node.arguments[0]), self.assembler.label());
        let saved = node.site.map_or(&[][..], |site| self.plan.saved_at(site));
        // Elsewhere the next call would take the registers anyway.
        let keeps_registers = self.is_in_loop_without_calls;
        if !keeps_registers {
            self.store_for_call(saved);
        }
        if node.number == 0 {
            self.assembler.test_low_byte(object, TAG_MASK);
            self.assembler.jump_if(Flags::NOT_ZERO, done);
        }
        self.assembler.step(Size::Half, object.at(0), false);
        self.assembler.jump_if(Flags::NOT_ZERO, done);
        let before = self.contents;
        self.store_for_call(saved);
        self.free(node, object);
        if keeps_registers {
            self.restore_after_call(before)
        } else {
            self.forget_after_call()
        }
        self.assembler.bind(done);
    }

    /// Frees an object that nothing is borrowed from.
    fn free(&mut self, node: &Node, object: Register) {
        node.site.inspect(|&site| self.announce_site(site));
        self.assembler.copy(RDI, object);
        if node.site.is_none() || node.region == Region::Everything {
            self.assembler.call_address(heap::dealloc as *const () as usize);
        } else {
            self.assembler.copy(RSI, FRAME);
            self.assembler.call_address(slow_paths::free_often as *const () as usize);
        }
        node.site.inspect(|_| self.check_in_charge());
    }

    fn allocate(&mut self, id: Id) -> Register {
        let (block, size) = (self.destination(id), self.graph[id].number);
        let list = Static(alloc::free_list(size as usize).as_ptr() as usize);
        let slow = self.slow_path(|lowering| {
            lowering.assembler.copy(SCRATCH, Immediate(size));
            lowering.assembler.call_address(lowering.stubs.refill);
            lowering.assembler.copy(block, list);
        });
        self.assembler.copy(block, list);
        self.assembler.test(block, block);
        self.assembler.jump_if(Flags::ZERO, slow.start);
        self.assembler.bind(slow.end);
        self.assembler.copy(SCRATCH, block.at(0));
        self.assembler.copy(list, SCRATCH);
        block
    }

    fn track(&mut self, object: Id) {
        let (object, index) = (self.register(object), self.temporary(Rep::Word));
        let [top, limit, entries] = [offset_of!(Table, top), offset_of!(Table, limit), offset_of!(Table, entries)]
            .map(|offset| Static(&raw const TABLE as usize + offset));
        let slow = self.slow_path(|lowering| {
            lowering.assembler.call_address(lowering.stubs.make_room_to_track);
            lowering.assembler.copy(index, top);
        });
        let assembler = &mut self.assembler;
        assembler.copy(index, top);
        assembler.arithmetic(Arithmetic::Compare, Size::Word, index, limit);
        assembler.jump_if(Flags::ZERO, slow.start);
        assembler.bind(slow.end);
        assembler.copy(SCRATCH, entries);
        assembler.copy(Operand::Memory { base: SCRATCH, index: Some((index, 3)), offset: 0 }, object);
        assembler.store(Size::Half, object.at(CollectorWord::INDEX_OFFSET), index.into());
        assembler.step(Size::Word, index, true);
        assembler.copy(top, index);
    }
}
