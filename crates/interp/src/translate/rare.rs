//! Translating the steps that become calls of helpers.

use scoria_compiler::opcode::{self as op, common_constant, intrinsic1, intrinsic2};
use scoria_object::{Class, Tuple, Value, exc};

use super::decode::Step;
use super::{Fault, Outcome, Slot, Translator};
use crate::activation::EMPTY;
use crate::code::{NO_REGISTER, Op, Source};
use crate::helpers::{Helper, awaiting, building, exceptions, functions, matching, names};

fn int(number: u32) -> Source {
    Source::Constant(Value::int(number.into()).into_word())
}

impl Translator<'_> {
    fn pop_with(&mut self, count: u32, extra: &[Source]) -> Outcome<smallvec::SmallVec<[Source; 8]>> {
        let mut operands = self.pop_many(count)?;
        operands.extend_from_slice(extra);
        Ok(operands)
    }

    /// Replaces the top `count` values with the helper's result. `extra` operands follow them.
    fn compute(&mut self, helper: &'static Helper, count: u32, extra: &[Source]) -> Outcome {
        let (operands, result) = (self.pop_with(count, extra)?, self.destination()?);
        self.emit_helper(helper, &operands, result);
        Ok(())
    }

    /// As `compute`, for a helper whose result means nothing.
    fn perform(&mut self, helper: &'static Helper, count: u32, extra: &[Source]) -> Outcome {
        let operands = self.pop_with(count, extra)?;
        self.emit_helper(helper, &operands, NO_REGISTER);
        Ok(())
    }

    /// Passes the top `count` values to a helper that adds them to the container `distance` below them.
    fn add_to(&mut self, helper: &'static Helper, count: u32, distance: u32) -> Outcome {
        self.perform(helper, count, &[self.peek(distance.saturating_add(count))?])
    }

    /// Pushes the `count` items of the tuple that a helper makes of the top `popped` values, first item on top.
    fn compute_several(&mut self, helper: &'static Helper, popped: u32, extra: &[Source], count: u32) -> Outcome {
        let (operands, items) = (self.pop_with(popped, extra)?, self.push_temporary()?);
        self.emit_helper(helper, &operands, items);
        let items = self.pop()?;
        self.unpack(items, count)
    }

    /// Whether the next steps load a local, add it to the container that the current step makes, and use that container.
    pub(super) fn is_followed_by(&self, [add, last]: &[u8; 2]) -> bool {
        let steps = [0, 1, 2].map(|ahead| self.upcoming(ahead).filter(|step| step.handler == self.current.handler));
        matches!(steps, [Some(load), Some(added), Some(used)] if load.op == op::LOAD_FAST && (added.op, added.arg) == (*add, 1) && used.op == *last)
    }

    /// Pushes the local that [`Translator::is_followed_by`] found, and passes over `skipped` steps after it.
    pub(super) fn push_local_and_skip(&mut self, skipped: usize) -> Outcome {
        let load = self.decoded.steps[self.position];
        self.position += 1 + skipped;
        self.push(Slot::Local(self.local(load.arg)?))
    }

    /// `(a, b, *local)`, without the list that the bytecode builds it in.
    pub(super) fn tuple_with_rest(&mut self, leading: u32) -> Outcome {
        // An error belongs to the step that unpacks.
        self.current = self.decoded.steps[self.position + 1];
        self.push_local_and_skip(2)?;
        self.compute(&building::TUPLE_WITH_REST, leading + 1, &[])
    }

    fn namespace_operand(&self) -> Outcome<Source> {
        self.required_namespace().map(Source::Borrowed)
    }

    fn cell_operands(&self, index: u32) -> Outcome<[Source; 2]> {
        Ok([Source::Borrowed(self.local(index)?), int(index)])
    }

    pub(super) fn translate_rare_step(&mut self, step: Step) -> Outcome {
        let arg = step.arg;
        match step.op {
            op::BINARY_SLICE => self.compute(&building::GET_SLICE, 3, &[]),
            op::STORE_SLICE => self.perform(&building::SET_SLICE, 4, &[]),
            op::DELETE_SUBSCR => self.perform(&building::DELETE_ITEM, 2, &[]),
            op::BUILD_SLICE if arg == 2 => {
                self.compute(&building::SLICE, 2, &[Source::Constant(Value::none().into_word())])
            }
            op::BUILD_SLICE => self.compute(&building::SLICE, 3, &[]),
            op::BUILD_MAP if arg == 0 && self.is_followed_by(&[op::DICT_MERGE, op::CALL_FUNCTION_EX]) => {
                // The call copies the keywords anyway, so `f(**local)` needs no dict of its own.
                self.push_local_and_skip(1)
            }
            op::BUILD_MAP => self.compute(&building::DICT, arg.saturating_mul(2), &[]),
            op::BUILD_SET => self.compute(&building::SET, arg, &[]),
            op::BUILD_STRING => self.compute(&building::STRING, arg, &[]),
            op::BUILD_TEMPLATE => self.compute(&building::TEMPLATE, 2, &[]),
            op::BUILD_INTERPOLATION => self.compute(&building::INTERPOLATION, 2 + (arg & 1), &[int(arg >> 2)]),
            op::FORMAT_SIMPLE => self.compute(&building::FORMAT, 1, &[]),
            op::FORMAT_WITH_SPEC => self.compute(&building::FORMAT, 2, &[]),
            op::CONVERT_VALUE => self.compute(&building::CONVERT, 1, &[int(arg)]),
            op::LIST_EXTEND => self.add_to(&building::LIST_EXTEND, 1, arg),
            op::SET_ADD => self.add_to(&building::SET_ADD, 1, arg),
            op::SET_UPDATE => self.add_to(&building::SET_UPDATE, 1, arg),
            op::MAP_ADD => self.add_to(&building::DICT_ADD, 2, arg),
            op::DICT_UPDATE => self.add_to(&building::DICT_UPDATE, 1, arg),
            op::DICT_MERGE => {
                let context = [self.peek(arg.saturating_add(1))?, self.peek(arg.saturating_add(4))?];
                self.perform(&functions::MERGE_KEYWORDS, 1, &context)
            }
            op::UNPACK_EX => self.compute_several(
                &building::UNPACK_STARRED,
                1,
                &[int(arg & 0xff), int(arg >> 8)],
                (arg & 0xff) + (arg >> 8) + 1,
            ),

            op::DELETE_ATTR => self.perform(&names::DELETE_ATTRIBUTE, 1, &[self.name_constant(arg)?]),
            op::DELETE_GLOBAL => self.perform(&names::DELETE_NAME, 0, &[self.name_constant(arg)?]),
            op::DELETE_NAME => {
                self.perform(&names::DELETE_NAME, 0, &[self.name_constant(arg)?, self.namespace_operand()?])
            }
            op::DELETE_DEREF => self.perform(&names::DELETE_CELL, 0, &self.cell_operands(arg)?),
            op::LOAD_FROM_DICT_OR_DEREF => {
                self.compute(&names::LOAD_FROM_MAPPING_OR_CELL, 1, &self.cell_operands(arg)?)
            }
            op::LOAD_FROM_DICT_OR_GLOBALS => {
                self.compute(&names::LOAD_FROM_MAPPING_OR_GLOBALS, 1, &[self.name_constant(arg)?])
            }
            op::LOAD_LOCALS => self.push(Slot::Local(self.required_namespace()?)),
            op::SETUP_ANNOTATIONS => self.perform(&names::SET_UP_ANNOTATIONS, 0, &[self.namespace_operand()?]),
            op::LOAD_BUILD_CLASS => self.compute(&names::BUILD_CLASS, 0, &[]),
            op::LOAD_COMMON_CONSTANT => match arg {
                common_constant::ASSERTION_ERROR => self.push(Slot::Constant(exc::AssertionError.address() as u64)),
                common_constant::NOT_IMPLEMENTED_ERROR => {
                    self.push(Slot::Constant(exc::NotImplementedError.address() as u64))
                }
                common_constant::TUPLE => self.push(Slot::Constant(Tuple::class().address() as u64)),
                _ => self.push(Slot::Constant(names::original_builtin(arg == common_constant::ALL))),
            },
            op::IMPORT_NAME => {
                let locals = self.namespace_operand().unwrap_or(Source::Constant(Value::none().into_word()));
                self.compute(&names::IMPORT, 2, &[self.name_constant(arg)?, locals])
            }
            op::IMPORT_FROM => self.compute(&names::IMPORT_FROM, 0, &[self.peek(1)?, self.name_constant(arg)?]),
            op::MAKE_CELL => {
                let local = self.local(arg)?;
                self.flush_uses_of(local);
                self.emit_helper(&functions::CELL, &[Source::Borrowed(local)], local);
                Ok(())
            }

            op::MAKE_FUNCTION => self.compute(&functions::FUNCTION, 1, &[]),
            op::SET_FUNCTION_ATTRIBUTE => self.compute(&functions::SET_ATTRIBUTE, 2, &[int(arg)]),
            op::CALL_FUNCTION_EX => self.compute(&functions::CALL_UNPACKED, 4, &[]),
            op::CALL_INTRINSIC_1 => self.intrinsic(arg),
            op::CALL_INTRINSIC_2 if arg == intrinsic2::PREP_RERAISE_STAR => {
                self.compute(&exceptions::PREPARE_RERAISE_STAR, 2, &[])
            }
            op::CALL_INTRINSIC_2 if arg == intrinsic2::SET_FUNCTION_TYPE_PARAMS => {
                self.compute(&functions::SET_TYPE_PARAMETERS, 2, &[])
            }
            op::CALL_INTRINSIC_2 => self.compute(&functions::TYPING, 2, &[int(arg)]),

            op::RAISE_VARARGS => {
                if arg == 0 {
                    let exception = self.push_temporary()?;
                    self.emit_helper(&exceptions::HANDLED, &[], exception);
                    self.emit(Op::Reraise).first(Source::Consumed(exception));
                } else {
                    self.perform(&exceptions::RAISE, arg.min(2), &[])?;
                    self.emit(Op::Unreachable);
                }
                self.stack.clear();
                Ok(())
            }
            op::PUSH_EXC_INFO => {
                let (exception, previous) = (self.peek(1)?, self.push_temporary()?);
                self.emit_helper(&exceptions::BEGIN_HANDLING, &[exception], previous);
                self.swap(2)
            }
            op::POP_EXCEPT => self.perform(&exceptions::END_HANDLING, 1, &[]),
            op::CHECK_EXC_MATCH => self.compute(&exceptions::MATCHES, 1, &[self.peek(2)?]),
            op::CHECK_EG_MATCH => self.compute_several(&exceptions::SPLIT_GROUP, 2, &[], 2),
            op::LOAD_SPECIAL => {
                // A plain function stays unbound, so that entering a `with` makes no method objects.
                let manager = self.flush(self.depth_of(1)?);
                let receiver = self.push_temporary()?;
                self.assign(receiver, Source::Consumed(manager));
                self.emit_helper(&exceptions::CONTEXT_METHOD, &[Source::Borrowed(receiver), int(arg)], manager);
                self.emit_helper(&exceptions::CONTEXT_RECEIVER, &[Source::Consumed(receiver), int(arg)], receiver);
                Ok(())
            }
            op::WITH_EXCEPT_START => {
                self.compute(&exceptions::EXIT_WITH_EXCEPTION, 0, &[self.peek(5)?, self.peek(4)?, self.peek(1)?])
            }

            op::GET_YIELD_FROM_ITER => self.compute(&awaiting::DELEGATE, 1, &[]),
            op::GET_AWAITABLE => self.compute(&awaiting::AWAITABLE, 1, &[int(arg)]),
            op::GET_AITER => self.compute(&awaiting::ASYNC_ITERATOR, 1, &[]),
            op::GET_ANEXT => self.compute(&awaiting::ASYNC_NEXT, 0, &[self.peek(1)?]),
            op::END_ASYNC_FOR => {
                self.reraise_unless(exc::StopAsyncIteration.address())?;
                self.discard().and_then(|()| self.discard())
            }
            op::CLEANUP_THROW => {
                self.reraise_unless(exc::StopIteration.address())?;
                let (operands, _) = (self.pop_many(3)?, self.push(Slot::Constant(EMPTY))?);
                let result = self.push_temporary()?;
                self.emit_helper(&awaiting::STOP_VALUE, &operands, result);
                Ok(())
            }

            op::GET_LEN => self.compute(&matching::LENGTH, 0, &[self.peek(1)?]),
            op::MATCH_MAPPING => self.compute(&matching::IS_MAPPING, 0, &[self.peek(1)?]),
            op::MATCH_SEQUENCE => self.compute(&matching::IS_SEQUENCE, 0, &[self.peek(1)?]),
            op::MATCH_KEYS => self.compute(&matching::KEYS, 0, &[self.peek(2)?, self.peek(1)?]),
            op::MATCH_CLASS => self.compute(&matching::CLASS, 3, &[int(arg)]),
            _ => Err(Fault::Malformed),
        }
    }

    /// Raises the exception on top of the stack again, unless it is an instance of `class`.
    fn reraise_unless(&mut self, class: usize) -> Outcome {
        let exception = self.flush(self.depth_of(1)?);
        let instruction = self.emit(Op::Reraise).first(Source::Borrowed(exception));
        instruction.k.set(class as u64);
        Ok(())
    }

    fn intrinsic(&mut self, number: u32) -> Outcome {
        match number {
            intrinsic1::PRINT => self.compute(&names::DISPLAY, 1, &[]),
            intrinsic1::IMPORT_STAR => self.compute(&names::IMPORT_STAR, 1, &[self.namespace_operand()?]),
            intrinsic1::STOPITERATION_ERROR => self.compute(&awaiting::REPLACE_STOP, 1, &[]),
            intrinsic1::ASYNC_GEN_WRAP => self.compute(&awaiting::WRAP_YIELDED, 1, &[]),
            intrinsic1::UNARY_POSITIVE => self.compute(&building::POSITIVE, 1, &[]),
            intrinsic1::LIST_TO_TUPLE => self.compute(&building::TUPLE, 1, &[]),
            _ => self.compute(&functions::TYPING, 1, &[int(number)]),
        }
    }
}
