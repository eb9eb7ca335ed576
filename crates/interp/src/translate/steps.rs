//! Translating the steps that have instructions of their own.

use scoria_compiler::opcode::{self as op, binary, intrinsic1};
use scoria_object::{BinaryOp, Tuple, Value};

use super::decode::Step;
use super::{Fault, Outcome, Slot, Translator};
use crate::activation::EMPTY;
use crate::cache::AttributeSite;
use crate::code::{Instruction, NO_REGISTER, Op, Register, Source};

fn is_truth_jump(step: &Step) -> bool {
    matches!(step.op, op::POP_JUMP_IF_TRUE | op::POP_JUMP_IF_FALSE)
}

fn sense(is_true: bool) -> u8 {
    u8::from(is_true) * Instruction::SENSE
}

fn is_constant(source: Source) -> bool {
    matches!(source, Source::Constant(_))
}

impl Translator<'_> {
    pub(super) fn translate_step(&mut self, step: Step) -> Outcome {
        let arg = step.arg;
        match step.op {
            op::RESUME => {}
            op::LOAD_CONST => {
                self.push(Slot::Constant(self.body.constants.get(arg as usize).ok_or(Fault::Malformed)?.word()))?
            }
            op::LOAD_SMALL_INT => self.push(Slot::Constant(Value::int(arg.into()).word()))?,
            op::PUSH_NULL => self.push_empty()?,
            op::LOAD_FAST => self.push(Slot::Local(self.local(arg)?))?,
            op::LOAD_FAST_CHECK => {
                let local = self.local(arg)?;
                self.emit(Op::CheckBound).first(Source::Borrowed(local));
                self.push(Slot::Local(local))?;
            }
            op::LOAD_FAST_AND_CLEAR => {
                let local = self.local(arg)?;
                self.flush_uses_of(local);
                let saved = self.push_temporary()?;
                self.assign(saved, Source::Consumed(local));
            }
            op::STORE_FAST => {
                let (local, value) = (self.local(arg)?, self.pop()?);
                self.flush_uses_of(local);
                self.assign(local, value);
            }
            op::DELETE_FAST => {
                let local = self.local(arg)?;
                self.flush_uses_of(local);
                self.emit(Op::CheckBound).first(Source::Borrowed(local));
                self.emit(Op::Clear).first(Source::Consumed(local));
            }
            op::POP_TOP => self.discard()?,
            op::END_SEND => {
                // Writing the receiver's temporary releases it.
                let (value, _) = (self.pop()?, self.pop()?);
                let result = self.push_temporary()?;
                self.assign(result, value);
            }
            op::COPY => self.copy(arg)?,
            op::SWAP => self.swap(arg)?,

            op::BINARY_OP => self.binary(arg)?,
            op::UNARY_NEGATIVE => self.unary(Op::Negate, 0)?,
            op::UNARY_INVERT => self.unary(Op::Invert, 0)?,
            op::UNARY_NOT => self.unary(Op::Truth, sense(false))?,
            op::TO_BOOL if self.upcoming(0).is_some_and(|next| is_truth_jump(&next) || next.op == op::UNARY_NOT) => {
                // The next step tests the value itself, and an error in that belongs here.
                let next = self.take_if(|_| true).ok_or(Fault::Malformed)?;
                self.translate_step(next)?;
            }
            op::TO_BOOL => self.unary(Op::Truth, sense(true))?,
            op::COMPARE_OP => self.compare(arg)?,
            op::IS_OP => self.identity(arg == 0)?,
            op::CONTAINS_OP => {
                let (container, item) = (self.pop_register()?, self.pop_register()?);
                let result = self.destination()?;
                self.emit(Op::Contains).result(result).first(item).second(container).flags(sense(arg == 0));
            }

            op::JUMP_FORWARD | op::JUMP_BACKWARD_NO_INTERRUPT => _ = self.jump(Op::Jump, arg),
            op::JUMP_BACKWARD => {
                self.flush_below(self.stack.len());
                self.emit_resume_point(Op::Loop).x.set(arg as i32);
            }
            op::POP_JUMP_IF_TRUE | op::POP_JUMP_IF_FALSE => {
                let condition = self.pop_register()?;
                self.jump(Op::JumpIf, arg).first(condition).flags(sense(step.op == op::POP_JUMP_IF_TRUE));
            }
            op::POP_JUMP_IF_NONE | op::POP_JUMP_IF_NOT_NONE => {
                let (value, none) = (self.pop_register()?, Source::Constant(Value::none().into_word()));
                self.jump(Op::JumpIfIsConstant, arg)
                    .first(value)
                    .second(none)
                    .flags(sense(step.op == op::POP_JUMP_IF_NONE));
            }
            op::RETURN_VALUE => {
                let (value, local_count) = (self.pop()?, self.temporaries[0]);
                while !self.stack.is_empty() {
                    self.discard()?;
                }
                self.emit(Op::Return).first(value).c.set(local_count);
            }

            op::STORE_SUBSCR => {
                let (key, container, value) = (self.pop()?, self.pop_register()?, self.pop_register()?);
                self.emit(Op::SetItem).stored(value).first(container).second(key);
            }
            op::LOAD_ATTR => self.load_attribute(arg)?,
            op::STORE_ATTR => {
                let (object, value, site) = (self.pop_register()?, self.pop_register()?, self.attribute_site(arg)?);
                self.emit(Op::StoreAttr).stored(value).first(object).k.set(site);
            }
            op::LOAD_SUPER_ATTR => self.load_super_attribute(arg)?,
            op::LOAD_GLOBAL => self.load_name(Op::LoadGlobal, arg >> 1, arg & 1 != 0)?,
            op::LOAD_NAME => self.load_name(Op::LoadName, arg, false)?,
            op::STORE_GLOBAL => self.store_name(NO_REGISTER, arg)?,
            op::STORE_NAME => self.store_name(self.required_namespace()?, arg)?,
            op::LOAD_DEREF => {
                let (cell, result) = (self.local(arg)?, self.destination()?);
                self.emit(Op::LoadCell).result(result).first(Source::Borrowed(cell));
            }
            op::STORE_DEREF => {
                let (cell, value) = (self.local(arg)?, self.pop_register()?);
                self.emit(Op::StoreCell).stored(value).first(Source::Borrowed(cell));
            }

            op::CALL => self.call(arg, false)?,
            op::CALL_KW => self.call(arg, true)?,
            op::BUILD_LIST
                if self.is_followed_by(&[op::LIST_EXTEND, op::CALL_INTRINSIC_1])
                    && self.upcoming(2).is_some_and(|last| last.arg == intrinsic1::LIST_TO_TUPLE) =>
            {
                self.tuple_with_rest(arg)?
            }
            op::BUILD_TUPLE | op::BUILD_LIST => {
                let (items, result) = (self.pop_many(arg)?, self.destination()?);
                self.emit_list(if step.op == op::BUILD_TUPLE { Op::BuildTuple } else { Op::BuildList }, 0, &items)
                    .result(result);
            }
            op::UNPACK_SEQUENCE => {
                let sequence = self.pop_register()?;
                self.unpack(sequence, arg)?;
            }
            op::LIST_APPEND => {
                let item = self.pop_register()?;
                let list = self.flush(self.depth_of(arg)?);
                self.emit(Op::ListAppend).stored(item).first(Source::Borrowed(list));
            }

            op::GET_ITER => self.get_iter()?,
            op::FOR_ITER => self.for_iter(arg)?,
            op::RETURN_GENERATOR if self.instructions.is_empty() => {
                let sent = self.push_temporary()?;
                self.emit_resume_point(Op::Start).result(sent);
            }
            op::YIELD_VALUE if self.instructions.first().is_some_and(|first| first.op.get() == Op::Start) => {
                self.yield_value(arg != 0)?
            }
            op::SEND => self.send(arg)?,
            op::RERAISE => {
                let exception = self.pop_register()?;
                let origin = if arg == 0 { NO_REGISTER } else { self.flush(self.depth_of(arg)?) };
                self.emit(Op::Reraise).first(exception).c.set(origin);
                self.stack.clear();
            }
            _ => self.translate_rare_step(step)?,
        }
        Ok(())
    }

    pub(super) fn discard(&mut self) -> Outcome {
        if let source @ Source::Consumed(_) = self.pop()? {
            self.emit(Op::Clear).first(source);
        }
        Ok(())
    }

    fn copy(&mut self, distance: u32) -> Outcome {
        let depth = self.depth_of(distance)?;
        match self.stack[depth] {
            Slot::Temporary => {
                let copy = self.destination()?;
                self.assign(copy, self.source_at(depth));
                Ok(())
            }
            deferred => self.push(deferred),
        }
    }

    fn jump(&mut self, op: Op, target: u32) -> &mut Instruction {
        self.flush_below(self.stack.len());
        let instruction = self.emit(op);
        instruction.x.set(target as i32);
        instruction
    }

    fn unary(&mut self, op: Op, flags: u8) -> Outcome {
        let (operand, result) = (self.pop_register()?, self.destination()?);
        self.emit(op).result(result).first(operand).flags(flags);
        Ok(())
    }

    fn binary(&mut self, number: u32) -> Outcome {
        let (right, left, result) = (self.pop()?, self.pop_register()?, self.destination()?);
        let operator = BinaryOp::ALL[(number % binary::INPLACE_ADD) as usize];
        let forms = match operator {
            _ if number == binary::SUBSCR => [Op::GetItem, Op::GetItemConstant],
            BinaryOp::Add => [Op::Add, Op::AddConstant],
            BinaryOp::Sub => [Op::Subtract, Op::SubtractConstant],
            BinaryOp::Mul => [Op::Multiply, Op::MultiplyConstant],
            _ => [Op::Binary, Op::BinaryConstant],
        };
        let flags = operator as u8 | if number >= binary::INPLACE_ADD { Instruction::IN_PLACE } else { 0 };
        self.emit(forms[usize::from(is_constant(right))]).result(result).first(left).second(right).flags(flags);
        Ok(())
    }

    /// A test of two operands: fused with the jump that follows if there is one, and otherwise for its value.
    fn test(&mut self, jumps: [Op; 2], value: Op, flags: u8, negated: bool) -> Outcome {
        if let Some(jump) = self.take_if(is_truth_jump) {
            let (right, left) = (self.pop()?, self.pop_register()?);
            let flags = flags | sense((jump.op == op::POP_JUMP_IF_TRUE) != negated);
            self.jump(jumps[usize::from(is_constant(right))], jump.arg).first(left).second(right).flags(flags);
        } else {
            let (right, left, result) = (self.pop_register()?, self.pop_register()?, self.destination()?);
            self.emit(value).result(result).first(left).second(right).flags(flags | sense(!negated));
        }
        Ok(())
    }

    fn compare(&mut self, arg: u32) -> Outcome {
        let operator = u8::try_from(arg >> 5).ok().filter(|&operator| operator < 6).ok_or(Fault::Malformed)?;
        let flags = operator | if arg & 16 != 0 { Instruction::TO_BOOL } else { 0 };
        self.test([Op::JumpIfCompare, Op::JumpIfCompareConstant], Op::Compare, flags, false)
    }

    fn identity(&mut self, is_same: bool) -> Outcome {
        self.test([Op::JumpIfIs, Op::JumpIfIsConstant], Op::Is, 0, !is_same)
    }

    fn attribute_site(&mut self, name: u32) -> Outcome<u64> {
        self.attribute_sites.push(AttributeSite::new(self.name(name)?.interned()));
        Ok(self.attribute_sites.len() as u64 - 1)
    }

    fn load_attribute(&mut self, arg: u32) -> Outcome {
        let (object, site) = (self.pop_register()?, self.attribute_site(arg >> 1)?);
        if arg & 1 == 0 {
            let result = self.destination()?;
            self.emit(Op::LoadAttr).result(result).first(object).k.set(site);
        } else {
            let (method, receiver) = (self.push_temporary()?, self.push_temporary()?);
            self.emit(Op::LoadMethod).result(method).first(object).second(Source::Borrowed(receiver)).k.set(site);
        }
        Ok(())
    }

    fn load_super_attribute(&mut self, arg: u32) -> Outcome {
        let (instance, site) = (self.pop_register()?, self.attribute_site(arg >> 2)?);
        let (callable, class) = (self.flush(self.depth_of(2)?), self.flush(self.depth_of(1)?));
        let is_method = arg & 1 != 0;
        self.stack.truncate(self.stack.len() - usize::from(!is_method));
        let flags =
            (u8::from(is_method) * Instruction::METHOD) | (u8::from(arg & 2 == 0) * Instruction::ZERO_ARGUMENTS);
        self.emit(Op::LoadSuperAttr)
            .result(callable)
            .first(instance)
            .second(Source::Consumed(class))
            .flags(flags)
            .k
            .set(site);
        Ok(())
    }

    pub(super) fn required_namespace(&self) -> Outcome<Register> {
        if self.namespace == NO_REGISTER { Err(Fault::Malformed) } else { Ok(self.namespace) }
    }

    /// A name's index has 24 bits: `c`, with `aux` above it.
    fn with_name(&mut self, op: Op, name: u32) -> Outcome<&mut Instruction> {
        self.name(name)?;
        let high = u8::try_from(name >> 16).map_err(|_| Fault::TooLarge)?;
        let instruction = self.emit(op).flags(high);
        instruction.c.set(name as Register);
        instruction.feedback.set(u32::MAX);
        Ok(instruction)
    }

    fn load_name(&mut self, op: Op, name: u32, then_empty: bool) -> Outcome {
        let namespace = if op == Op::LoadName { self.required_namespace()? } else { NO_REGISTER };
        let result = if then_empty { self.push_temporary()? } else { self.destination()? };
        self.with_name(op, name)?.result(result).b = namespace;
        if then_empty { self.push_empty() } else { Ok(()) }
    }

    fn store_name(&mut self, namespace: Register, name: u32) -> Outcome {
        let value = self.pop_register()?;
        self.with_name(Op::StoreName, name)?.stored(value).b = namespace;
        Ok(())
    }

    fn call(&mut self, count: u32, has_keywords: bool) -> Outcome {
        let callee = self.flush(self.depth_of(count.saturating_add(2 + u32::from(has_keywords)))?);
        let mut operands = self.pop_many(count + 1 + u32::from(has_keywords))?;
        self.stack.pop();
        let mut flags = match operands[0] {
            Source::Consumed(_) => Instruction::MAYBE_SELF,
            Source::Constant(EMPTY) => {
                operands.remove(0);
                0
            }
            _ => 0,
        };
        if has_keywords {
            let names =
                self.body.constants.iter().find(|names| operands.last() == Some(&Source::Constant(names.word())));
            let names = names.and_then(Value::downcast_exact::<Tuple>).ok_or(Fault::Malformed)?;
            if !(1..=count as usize).contains(&names.len())
                || !names.iter().all(Value::is_exactly::<scoria_object::Str>)
            {
                return Err(Fault::Malformed);
            }
            flags |= Instruction::KEYWORDS;
        } else if self.upcoming(0).is_some_and(|next| next.op == op::GET_ITER)
            && self.loop_fed_from(self.position + 1).is_some()
        {
            flags |= Instruction::FEEDS_LOOP;
        }
        let result = self.destination()?;
        self.emit_list(Op::Call, 0, &operands).result(result).first(Source::Consumed(callee)).flags(flags);
        Ok(())
    }
}
