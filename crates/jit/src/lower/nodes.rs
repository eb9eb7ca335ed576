//! Lowering each kind of node.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;
use scoria_object::heap::tracking::{CollectorWord, TABLE, Table};
use scoria_object::heap::{self, alloc};
use scoria_object::value::{FLOAT_OFFSET, FLOAT_ROTATION, FLOAT_TAG, INT_TAG, TAG_MASK};

use super::{Lowering, clif_type};
use crate::ir::{BlockId, Id, Node, Op, Region, Rep, Terminator, Width};
use crate::runtime::slow_paths;

fn memory_type(width: Width) -> clif::Type {
    match width {
        Width::Word => types::I64,
        Width::U32 => types::I32,
        Width::U8 => types::I8,
        Width::Float => types::F64,
    }
}

impl Lowering<'_> {
    fn masked(&mut self, word: clif::Value, mask: u64) -> clif::Value {
        let (low, mask) =
            (self.builder.ins().ireduce(types::I32, word), self.builder.ins().iconst(types::I32, mask as i64));
        self.builder.ins().band(low, mask)
    }

    /// A value that is not zero exactly when a condition has the truth that is returned with it.
    fn test(&mut self, condition: Id) -> (clif::Value, bool) {
        let node = &self.graph[condition];
        let is_zero = |id: &Id| self.graph.constant_of(*id) == Some(0);
        let (bias, mask, sense) = match node.op {
            Op::Not => {
                let (value, sense) = self.test(node.arguments[0]);
                return (value, !sense);
            }
            Op::Equal if is_zero(&node.arguments[1]) => return (self.value(node.arguments[0]), false),
            Op::IsInt => (0, INT_TAG, true),
            Op::IsObject => (0, TAG_MASK, false),
            Op::IsFloat => (FLOAT_TAG, TAG_MASK, false),
            _ => return (self.value(condition), true),
        };
        let mut word = self.value(node.arguments[0]);
        if bias != 0 {
            let bias = self.constant(bias);
            word = self.builder.ins().iadd(word, bias);
        }
        (self.masked(word, mask), sense)
    }

    /// Ends the current block. `And` and `Or` become a branch for each side.
    fn branch(&mut self, condition: Id, then: clif::Block, otherwise: clif::Block) {
        let node = &self.graph[condition];
        match node.op {
            Op::Not => self.branch(node.arguments[0], otherwise, then),
            Op::And | Op::Or => {
                let second = self.builder.create_block();
                let (if_true, if_false) = if node.op == Op::And { (second, otherwise) } else { (then, second) };
                self.branch(node.arguments[0], if_true, if_false);
                self.switch_to(second, self.is_cold);
                self.branch(node.arguments[1], then, otherwise);
            }
            _ => {
                let (value, sense) = self.test(condition);
                let (nonzero, zero) = if sense { (then, otherwise) } else { (otherwise, then) };
                self.builder.ins().brif(value, nonzero, &[], zero, &[]);
            }
        }
    }

    pub(super) fn lower_terminator(&mut self, terminator: &Terminator, lowered: impl Fn(BlockId) -> clif::Block) {
        match terminator {
            Terminator::Open => unreachable!("every reachable block is finished"),
            Terminator::Jump(target, arguments) => {
                let arguments: Vec<BlockArg> = arguments.iter().map(|&argument| self.value(argument).into()).collect();
                self.builder.ins().jump(lowered(*target), &arguments);
            }
            Terminator::Branch(condition, then, otherwise) => {
                self.branch(*condition, lowered(*then), lowered(*otherwise))
            }
            Terminator::Exit(site) => {
                let exit = self.exit_for(*site);
                self.builder.ins().jump(exit, &[]);
            }
            Terminator::Return(value) => {
                let value = self.value(*value);
                self.builder.ins().return_(&[value]);
            }
        }
    }

    /// A pure node's value.
    pub(super) fn compute(&mut self, node: &Node) -> clif::Value {
        if let (Op::Select, &[condition, then, otherwise]) = (node.op, &node.arguments[..]) {
            let ((test, sense), then, otherwise) = (self.test(condition), self.value(then), self.value(otherwise));
            return if sense {
                self.builder.ins().select(test, then, otherwise)
            } else {
                self.builder.ins().select(test, otherwise, then)
            };
        }
        let first = self.value(node.arguments[0]);
        let second = match (node.op, node.arguments.get(1)) {
            (_, Some(&second)) => self.value(second),
            (Op::Tag | Op::Untag, _) => self.constant(1),
            (Op::Encode | Op::Decode, _) => self.constant(FLOAT_OFFSET),
            (Op::Not, _) => self.builder.ins().iconst(types::I8, 1),
            _ => first,
        };
        let ins = self.builder.ins();
        match node.op {
            Op::Add => ins.iadd(first, second),
            Op::Sub => ins.isub(first, second),
            Op::Mul => ins.imul(first, second),
            Op::And => ins.band(first, second),
            Op::Or => ins.bor(first, second),
            Op::Xor | Op::Not => ins.bxor(first, second),
            Op::ShiftLeft => ins.ishl(first, second),
            Op::ShiftRight | Op::Untag => ins.sshr(first, second),
            Op::Equal => ins.icmp(IntCC::Equal, first, second),
            Op::Less => ins.icmp(IntCC::SignedLessThan, first, second),
            Op::Below => ins.icmp(IntCC::UnsignedLessThan, first, second),
            Op::FloatAdd => ins.fadd(first, second),
            Op::FloatSub => ins.fsub(first, second),
            Op::FloatMul => ins.fmul(first, second),
            Op::FloatDiv => ins.fdiv(first, second),
            Op::FloatNegate => ins.fneg(first),
            Op::FloatAbs => ins.fabs(first),
            Op::SquareRoot => ins.sqrt(first),
            Op::FloatEqual => ins.fcmp(if first == second { FloatCC::Ordered } else { FloatCC::Equal }, first, second),
            Op::FloatLess => ins.fcmp(FloatCC::LessThan, first, second),
            Op::FloatLessOrEqual => ins.fcmp(FloatCC::LessThanOrEqual, first, second),
            Op::IntToFloat => ins.fcvt_from_sint(types::F64, first),
            Op::FloatToInt => ins.fcvt_to_sint_sat(types::I64, first),
            Op::Tag => {
                let doubled = ins.iadd(first, first);
                self.builder.ins().iadd(doubled, second)
            }
            Op::Encode => {
                let bits = ins.bitcast(types::I64, MemFlagsData::new(), first);
                let (offset, rotation) = (self.builder.ins().iadd(bits, second), self.constant(FLOAT_ROTATION));
                self.builder.ins().rotl(offset, rotation)
            }
            Op::Decode => {
                let rotation = self.constant(FLOAT_ROTATION);
                let rotated = self.builder.ins().rotr(first, rotation);
                let bits = self.builder.ins().isub(rotated, second);
                self.builder.ins().bitcast(types::F64, MemFlagsData::new(), bits)
            }
            Op::Divide => self.divide(first, second, self.graph.constant_of(node.arguments[1])),
            _ => {
                let (tag, mask) = match node.op {
                    Op::IsInt => (INT_TAG, INT_TAG),
                    Op::IsFloat => (FLOAT_TAG, TAG_MASK),
                    _ => (0, TAG_MASK),
                };
                let (actual, tag) = (self.masked(first, mask), self.builder.ins().iconst(types::I32, tag as i64));
                self.builder.ins().icmp(IntCC::Equal, actual, tag)
            }
        }
    }

    /// Divides a number below 2^63 by a positive one. A constant divisor becomes a multiplication by its reciprocal,
    /// rounded up, which is exact with one more bit than the dividend has.
    fn divide(&mut self, dividend: clif::Value, divisor: clif::Value, constant: Option<i64>) -> clif::Value {
        let Some(divisor @ 2..) = constant.map(|divisor| divisor as u128) else {
            return self.builder.ins().udiv(dividend, divisor);
        };
        let shift = (divisor - 1).ilog2();
        let (reciprocal, shift) = (self.constant((1_u128 << (64 + shift)).div_ceil(divisor)), self.constant(shift));
        let high = self.builder.ins().umulhi(dividend, reciprocal);
        self.builder.ins().ushr(high, shift)
    }

    /// The node's value, unless it has none or is made at each use.
    pub(super) fn lower_node(&mut self, id: Id) -> Option<clif::Value> {
        let node = &self.graph[id];
        let site = || node.site.expect("the node can exit");
        match node.op {
            Op::Scratch | Op::Pair => {}
            Op::Parameter => return Some(self.arguments[node.number as usize]),
            op if op.is_pure() || op == Op::Divide => return (node.rep != Rep::Condition).then(|| self.compute(node)),
            Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul => {
                let (first, second, exit) =
                    (self.value(node.arguments[0]), self.value(node.arguments[1]), self.exit_for(site()));
                let (result, has_overflowed) = match node.op {
                    Op::CheckedAdd => self.builder.ins().sadd_overflow(first, second),
                    Op::CheckedSub => self.builder.ins().ssub_overflow(first, second),
                    _ => self.builder.ins().smul_overflow(first, second),
                };
                self.divert_if(has_overflowed, exit, &[]);
                return Some(result);
            }
            Op::Guard => {
                let (next, exit) = (self.builder.create_block(), self.exit_for(site()));
                self.branch(node.arguments[0], next, exit);
                self.switch_to(next, self.is_cold);
            }
            Op::Load => {
                let (base, ty) = (self.value(node.arguments[0]), memory_type(node.width));
                let value = self.load(ty, base, node.number as usize);
                return Some(if ty.bits() < 64 { self.builder.ins().uextend(types::I64, value) } else { value });
            }
            Op::Store => {
                let (base, value, ty) =
                    (self.value(node.arguments[0]), self.value(node.arguments[1]), memory_type(node.width));
                let value = if ty.bits() < 64 { self.builder.ins().ireduce(ty, value) } else { value };
                self.store(value, base, node.number as usize);
            }
            Op::Retain | Op::Release | Op::ReleaseOften => self.count(node),
            Op::Call => {
                node.site.inspect(|&site| self.announce_site(site));
                let arguments: Vec<_> = node.arguments.iter().map(|&argument| self.value(argument)).collect();
                let result = self.call(CallConv::SystemV, arguments[0], &arguments[1..], clif_type(node.rep));
                node.site.inspect(|_| self.check_after_call(result));
                return result;
            }
            Op::Allocate => return Some(self.allocate(node.number as usize)),
            Op::Track => self.track(node.arguments[0]),
            Op::Poll => {
                let pending = self.pending_requests();
                self.rarely(pending, true, |lowering| {
                    let arguments = [lowering.frame_address(0), lowering.prepare_site(site())];
                    lowering.call_stub(lowering.stubs.poll, &arguments);
                    lowering.check_after_call(None);
                });
            }
            Op::Unlink => self.unlink(),
            _ => unreachable!("a {:?} is in no block's list of nodes", node.op),
        }
        None
    }

    /// Runs `body` if whether `test` is not zero equals `sense`.
    fn only_if(&mut self, test: clif::Value, sense: bool, is_cold: bool, body: impl FnOnce(&mut Self)) {
        let (inside, next, was_cold) = (self.builder.create_block(), self.builder.create_block(), self.is_cold);
        let (nonzero, zero) = if sense { (inside, next) } else { (next, inside) };
        self.builder.ins().brif(test, nonzero, &[], zero, &[]);
        self.is_cold |= is_cold;
        self.switch_to(inside, self.is_cold);
        body(self);
        self.builder.ins().jump(next, &[]);
        self.is_cold = was_cold;
        self.switch_to(next, was_cold);
    }

    fn rarely(&mut self, test: clif::Value, sense: bool, body: impl FnOnce(&mut Self)) {
        self.only_if(test, sense, true, body);
    }

    fn count(&mut self, node: &Node) {
        let object = self.value(node.arguments[0]);
        let count = |lowering: &mut Self| {
            let change = lowering.builder.ins().iconst(types::I32, 1);
            let old = lowering.load(types::I32, object, 0);
            let new = if node.op == Op::Retain {
                lowering.builder.ins().iadd(old, change)
            } else {
                lowering.builder.ins().isub(old, change)
            };
            lowering.store(new, object, 0);
            if node.op != Op::Retain {
                lowering.only_if(new, false, node.op == Op::Release && node.site.is_some(), |lowering| {
                    lowering.free(node, object)
                });
            }
        };
        if node.number != 0 {
            return count(self);
        }
        let tag = self.masked(object, TAG_MASK);
        self.only_if(tag, false, false, count);
    }

    fn free(&mut self, node: &Node, object: clif::Value) {
        let Some(site) = node.site else {
            self.call_runtime(heap::dealloc as *const (), &[object], None);
            return;
        };
        let frame = self.frame_address(0);
        if node.op == Op::Release {
            let site = self.prepare_site(site);
            self.call_stub(self.stubs.free_rarely, &[frame, site, object]);
        } else {
            self.announce_site(site);
            match node.region {
                Region::Everything => self.call_runtime(heap::dealloc as *const (), &[object], None),
                _ => self.call_runtime(slow_paths::free_often as *const (), &[frame, object], None),
            };
        }
        self.check_after_call(None);
    }

    /// Loads a word of a static, after running `make_room` if `is_full` says so of it.
    fn load_with_room(
        &mut self,
        address: usize,
        is_full: impl FnOnce(&mut Self, clif::Value) -> (clif::Value, bool),
        make_room: impl FnOnce(&mut Self),
    ) -> clif::Value {
        let (slow, next, place) = (self.builder.create_block(), self.builder.create_block(), self.constant(address));
        let (result, word) = (self.builder.append_block_param(next, types::I64), self.load(types::I64, place, 0));
        match is_full(self, word) {
            (test, true) => self.builder.ins().brif(test, slow, &[], next, &[word.into()]),
            (test, false) => self.builder.ins().brif(test, next, &[word.into()], slow, &[]),
        };
        self.switch_to(slow, true);
        make_room(self);
        let place = self.constant(address);
        let word = self.load(types::I64, place, 0);
        self.builder.ins().jump(next, &[word.into()]);
        self.switch_to(next, self.is_cold);
        result
    }

    fn allocate(&mut self, size: usize) -> clif::Value {
        let list = alloc::free_list(size).as_ptr() as usize;
        let block = self.load_with_room(
            list,
            |_, head| (head, false),
            |lowering| {
                let size = lowering.constant(size);
                lowering.call_stub(lowering.stubs.refill, &[size]);
            },
        );
        let (next, list) = (self.load(types::I64, block, 0), self.constant(list));
        self.store(next, list, 0);
        block
    }

    fn track(&mut self, object: Id) {
        let table = &raw const TABLE as usize;
        let is_full = |lowering: &mut Self, top| {
            let table = lowering.constant(table);
            let limit = lowering.load(types::I64, table, offset_of!(Table, limit));
            (lowering.builder.ins().icmp(IntCC::Equal, top, limit), true)
        };
        let top = self.load_with_room(table + offset_of!(Table, top), is_full, |lowering| {
            lowering.call_stub(lowering.stubs.make_room_to_track, &[])
        });
        let (table, object, one, three) =
            (self.constant(table), self.value(object), self.constant(1), self.constant(3));
        let (entries, offset) =
            (self.load(types::I64, table, offset_of!(Table, entries)), self.builder.ins().ishl(top, three));
        let (entry, index, top) = (
            self.builder.ins().iadd(entries, offset),
            self.builder.ins().ireduce(types::I32, top),
            self.builder.ins().iadd(top, one),
        );
        self.store(object, entry, 0);
        self.store(index, object, CollectorWord::INDEX_OFFSET as usize);
        self.store(top, table, offset_of!(Table, top));
    }
}
