//! Translating one instruction.

use scoria_interp::activation::EMPTY;
use scoria_interp::code::{Instruction, Op as Bytecode, Operand, Source, mark, own};

use super::emit::address;
use super::{Builder, Held, Kind, Path};
use crate::ir::{Id, Op, Reason, Region};
use crate::runtime::operations;

impl Builder<'_> {
    pub(super) fn translate_instruction(&mut self) -> Path {
        let instruction = self.instruction();
        let (first, second) = (instruction.source_b(), instruction.source_c());
        self.translated += 1;
        if instruction.is_marked(mark::OWN) {
            return self.exit(Reason::Unreached);
        }
        match instruction.op.get() {
            Bytecode::Move | Bytecode::Copy => {
                let value = self.take(first);
                self.produce(&[], value)
            }
            Bytecode::Constant => {
                let constant = self.word(instruction.k.get());
                self.produce(&[], Held::borrowed(constant))
            }
            Bytecode::Clear => {
                self.consume(&[first]);
                self.finish()
            }
            Bytecode::Swap => {
                let [a, b] = [instruction.a, instruction.b].map(|register| self.take(Source::Consumed(register)));
                self.assign(instruction.b, a);
                self.produce(&[], b)
            }
            Bytecode::CheckBound => self.check_bound(first),

            Bytecode::Add | Bytecode::Subtract | Bytecode::Multiply | Bytecode::Binary => self.binary(first, second),
            Bytecode::AddConstant
            | Bytecode::SubtractConstant
            | Bytecode::MultiplyConstant
            | Bytecode::BinaryConstant => self.binary(first, second),
            Bytecode::Negate | Bytecode::Invert => self.unary(first),
            Bytecode::Compare | Bytecode::JumpIfCompare | Bytecode::JumpIfCompareConstant => {
                self.compare(first, second)
            }
            Bytecode::Is | Bytecode::JumpIfIs | Bytecode::JumpIfIsConstant => self.identity(first, second),
            Bytecode::Truth | Bytecode::JumpIf => self.test_truth(first),
            Bytecode::Contains => self.contains(first, second),

            Bytecode::Jump if self.target_index() > self.context().at => self.go_to(self.target_index()),
            Bytecode::Loop => self.back_edge(),

            Bytecode::GetItem | Bytecode::GetItemConstant => self.get_item(first, second),
            Bytecode::SetItem => self.set_item(first, second, instruction.source_a()),
            Bytecode::BuildTuple => self.build_tuple(&self.operands()),
            Bytecode::BuildList => self.build_list(&self.operands()),
            Bytecode::Unpack => self.unpack(first),
            Bytecode::ListAppend => {
                let list = self.value(first);
                self.append(list, instruction.source_a());
                self.finish()
            }

            Bytecode::LoadAttr
            | Bytecode::LoadAttrSlot
            | Bytecode::LoadAttrMember
            | Bytecode::LoadAttrModule
            | Bytecode::LoadAttrInDict
            | Bytecode::LoadAttrOfClass
            | Bytecode::LoadAttrInherited => self.load_attribute(first, false),
            Bytecode::LoadMethod | Bytecode::LoadMethodShaped | Bytecode::LoadMethodFixed => {
                self.load_attribute(first, true)
            }
            Bytecode::StoreAttr | Bytecode::StoreAttrSlot | Bytecode::StoreAttrAppend | Bytecode::StoreAttrMember => {
                self.store_attribute(first, instruction.source_a())
            }
            Bytecode::LoadSuperAttr => self.load_super_attribute(first),
            Bytecode::LoadGlobal | Bytecode::LoadGlobalCached | Bytecode::LoadBuiltinCached | Bytecode::LoadName => {
                self.load_name()
            }
            Bytecode::StoreName => self.store_name(instruction.source_a()),
            Bytecode::LoadCell => self.load_cell(first),
            Bytecode::StoreCell => self.store_cell(first, instruction.source_a()),

            Bytecode::Call => self.translate_call(),
            Bytecode::Helper => self.helper(),
            Bytecode::Return => self.return_value(if instruction.own & own::CONSTANT != 0 { second } else { first }),

            Bytecode::GetIter => self.get_iter(first),
            Bytecode::ForIter | Bytecode::ForIterPair => self.for_iter(),
            Bytecode::Send => self.send(first),
            Bytecode::Yield => self.hand_back(),
            Bytecode::Jump | Bytecode::Start | Bytecode::Reraise | Bytecode::Unreachable => {
                self.exit(Reason::Interpreted)
            }
        }
    }

    /// The operand list of an instruction that has one.
    pub(super) fn operands(&self) -> Vec<Source> {
        // SAFETY: only the translations of such instructions call this.
        unsafe { self.instruction().operands() }.iter().map(Operand::source).collect()
    }

    pub(super) fn all_tagged(&mut self, sources: &[Source]) -> Vec<Id> {
        sources.iter().map(|&source| self.tagged(source)).collect()
    }

    pub(super) fn note_fallback(&mut self, name: &'static str) {
        self.fallbacks.push((name, self.context().record, self.instruction()));
    }

    /// Calls the runtime's `function(vm, instruction, operands...)`, and counts that as a fallback.
    pub(super) fn fall_back(&mut self, name: &'static str, function: usize, sources: &[Source]) -> Id {
        self.note_fallback(name);
        let arguments = [vec![self.pointer(self.instruction())], self.all_tagged(sources)].concat();
        self.call(function, &arguments)
    }

    /// Ends an instruction that tests something: as a jump, or with a bool.
    pub(super) fn conclude(&mut self, condition: Id, sources: &[Source], is_repeatable: bool) -> Path {
        if self.instruction().op.get().jumps() {
            return self.jump_if(condition, sources, is_repeatable);
        }
        let result = self.with_sense(condition, self.instruction().has(Instruction::SENSE));
        let result = self.bool_of(result);
        self.produce(sources, Held::borrowed(result))
    }

    fn check_bound(&mut self, source: Source) -> Path {
        let id = self.value(source);
        match self.kind(id) {
            Kind::Empty => return self.exit(Reason::Unbound),
            Kind::Unknown | Kind::Uncounted => self.guard_not_equal(id, EMPTY, Reason::Unbound),
            Kind::UnboxedOrEmpty => {
                let word = self.op(Op::Encode, &[id]);
                self.guard_not_equal(word, EMPTY, Reason::Unbound);
            }
            _ => {}
        }
        Path::Continues
    }

    fn send(&mut self, receiver: Source) -> Path {
        let (value, target) = (Source::Consumed(self.instruction().a), self.target_index());
        let arguments = [self.tagged(receiver), self.tagged(value), self.scratch(1)];
        let result = self.call(address!(operations::send), &arguments);
        let has_finished = self.load(Region::Volatile, arguments[2], 0);
        let has_finished = self.op_with(Op::Equal, has_finished, 1);
        self.assign(self.instruction().a, Held::owned(result));
        let _ = self.case(has_finished, |builder| builder.go_to(target));
        self.finish()
    }
}
