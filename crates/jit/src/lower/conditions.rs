//! Testing conditions. They are computed where they are used, straight into the flags.

use scoria_object::value::{FLOAT_TAG, INT_TAG, TAG_MASK};

use super::Lowering;
use super::assembler::{Arithmetic, Flags, Label, Operand, Register, SCRATCH, Size};
use crate::ir::{Id, Node, Op, Rep, Width};

pub fn size_of_access(width: Width) -> Size {
    match width {
        Width::U8 => Size::Byte,
        Width::U32 => Size::Half,
        Width::Word | Width::Float => Size::Word,
    }
}

impl Lowering<'_> {
    /// The node that computes a condition here. `None` if it is a number that was computed earlier.
    fn computation(&self, condition: Id) -> Option<&Node> {
        self.plan.values[condition.index()].is_folded.then(|| &self.graph[condition])
    }

    /// Loads what is worth having in a register for a test. The test itself has several ends, and so can change none.
    pub(super) fn prepare_test(&mut self, condition: Id) {
        let node = &self.graph[condition];
        if !self.plan.values[condition.index()].is_folded {
            if self.next_use(condition) < self.plan.values[condition.index()].span.end && self.has_free(node.rep) {
                let pinned = self.pinned;
                self.register(condition);
                self.pinned = pinned;
            }
        } else if node.op == Op::Load {
            self.address(node);
        } else {
            node.arguments.iter().for_each(|&argument| self.prepare_test(argument));
        }
    }

    /// Whether one test of the flags decides the condition.
    fn is_simple(&self, condition: Id) -> bool {
        self.computation(condition).is_none_or(|node| match (node.op, &node.arguments[..]) {
            (Op::Not, &[inner]) => self.is_simple(inner),
            (Op::FloatEqual, &[left, right]) => left == right,
            (op, _) => !matches!(op, Op::And | Op::Or | Op::Select | Op::Constant),
        })
    }

    fn compare(&mut self, left: Operand, right: Operand, size: Size) {
        match (left, right) {
            (Operand::Register(register), Operand::Immediate(0)) => self.assembler.test(register, register),
            (Operand::Immediate(_) | Operand::FrameAddress(_), _) => {
                self.assembler.copy(SCRATCH, left);
                let right = match right {
                    Operand::Immediate(word) => Operand::Pooled(word),
                    // The frame's address is only ever compared in code that cannot run.
                    Operand::FrameAddress(_) => SCRATCH.into(),
                    _ => right,
                };
                self.assembler.arithmetic(Arithmetic::Compare, size, SCRATCH, right);
            }
            _ => self.assembler.arithmetic(Arithmetic::Compare, size, left, right),
        }
    }

    /// Sets the flags for a simple condition, and returns the test of them that means true.
    fn set_flags(&mut self, condition: Id) -> Flags {
        if self.computation(condition).is_some() {
            return self.set_flags_for(&self.graph[condition]);
        }
        let number = self.operand(condition);
        self.compare(number, Operand::Immediate(0), Size::Word);
        Flags::NOT_ZERO
    }

    fn set_flags_for(&mut self, node: &Node) -> Flags {
        if node.op == Op::Not {
            return self.set_flags(node.arguments[0]).with_sense(false);
        }
        let [left, right] = [0, node.arguments.len() - 1].map(|position| self.operand(node.arguments[position]));
        match node.op {
            Op::IsInt | Op::IsObject => {
                self.assembler.test_low_byte(left, if node.op == Op::IsInt { INT_TAG } else { TAG_MASK });
                Flags::NOT_ZERO.with_sense(node.op == Op::IsInt)
            }
            Op::IsFloat => {
                let register = if let Operand::Register(register) = left { register } else { SCRATCH };
                self.assembler.copy(register, left);
                self.assembler.load_address(SCRATCH, register.at(-(FLOAT_TAG as i32)));
                self.assembler.test_low_byte(SCRATCH, TAG_MASK);
                Flags::ZERO
            }
            Op::FloatEqual | Op::FloatLess | Op::FloatLessOrEqual => {
                self.assembler.compare_floats(right, left);
                match node.op {
                    Op::FloatEqual => Flags::UNORDERED.with_sense(false),
                    Op::FloatLess => Flags::ABOVE,
                    _ => Flags::ABOVE_OR_EQUAL,
                }
            }
            op => {
                let first = node.arguments[0];
                let size = if self.plan.values[first.index()].is_folded {
                    size_of_access(self.graph[first].width)
                } else {
                    Size::Word
                };
                let is_swapped = matches!(left, Operand::Immediate(_));
                if is_swapped {
                    self.compare(right, left, Size::Word)
                } else {
                    self.compare(left, right, size)
                }
                match (op, is_swapped) {
                    (Op::Equal, _) => Flags::ZERO,
                    (Op::Less, false) => Flags::LESS,
                    (Op::Less, true) => Flags::GREATER,
                    (Op::Below, false) => Flags::BELOW,
                    (Op::Below, true) => Flags::ABOVE,
                    _ => unreachable!("{op:?} is not a comparison"),
                }
            }
        }
    }

    /// Jumps if the condition's truth is `sense`, and otherwise goes on.
    pub(super) fn jump_if(&mut self, condition: Id, sense: bool, label: Label) {
        if !self.is_simple(condition) {
            return self.jump_if_compound(&self.graph[condition], sense, label);
        }
        let flags = self.set_flags(condition);
        self.assembler.jump_if(flags.with_sense(sense), label);
    }

    fn jump_if_compound(&mut self, node: &Node, sense: bool, label: Label) {
        let past = self.assembler.label();
        match (node.op, &node.arguments[..]) {
            (Op::Constant, _) if (node.number != 0) == sense => self.assembler.jump(label),
            (Op::Constant, _) => {}
            (Op::Not, &[inner]) => self.jump_if(inner, !sense, label),
            (Op::And | Op::Or, &[first, second]) => {
                let deciding = node.op == Op::Or;
                self.jump_if(first, deciding, if deciding == sense { label } else { past });
                self.jump_if(second, sense, label);
            }
            (Op::Select, &[choice, then, otherwise]) => {
                let other = self.assembler.label();
                self.jump_if(choice, false, other);
                self.jump_if(then, sense, label);
                self.assembler.jump(past);
                self.assembler.bind(other);
                self.jump_if(otherwise, sense, label);
            }
            (op, _) => {
                let mut flags = self.set_flags_for(node);
                if op == Op::FloatEqual {
                    self.assembler.jump_if(Flags::UNORDERED, if sense { past } else { label });
                    flags = Flags::ZERO;
                }
                self.assembler.jump_if(flags.with_sense(sense), label);
            }
        }
        self.assembler.bind(past);
    }

    /// Makes a condition a number, for a block that takes it as a parameter.
    pub(super) fn condition_as_number(&mut self, id: Id) -> Register {
        let (node, register) = (&self.graph[id], self.destination(id));
        if matches!(node.op, Op::Equal | Op::Less | Op::Below) {
            let flags = self.set_flags_for(node);
            self.assembler.set_if(flags, register);
        } else {
            let done = self.assembler.label();
            self.assembler.copy(register, Operand::Immediate(1));
            self.jump_if_compound(node, true, done);
            self.assembler.copy(register, Operand::Immediate(0));
            self.assembler.bind(done);
        }
        register
    }

    pub(super) fn select(&mut self, id: Id) -> Register {
        let [condition, then, otherwise] = self.graph[id].arguments[..] else {
            unreachable!("a select has three arguments")
        };
        self.prepare_test(condition);
        let register = self.destination(id);
        let [then, otherwise] = [then, otherwise].map(|id| self.operand(id));
        self.assembler.copy(register, otherwise);
        if self.is_simple(condition) && self.graph[id].rep != Rep::Float {
            let flags = self.set_flags(condition);
            self.assembler.copy_if(flags, register, then);
        } else {
            let done = self.assembler.label();
            self.jump_if(condition, false, done);
            self.assembler.copy(register, then);
            self.assembler.bind(done);
        }
        register
    }
}
