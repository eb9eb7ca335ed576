//! Lowering the nodes that compute numbers.

use scoria_object::value::{FLOAT_OFFSET, FLOAT_ROTATION};

use super::Lowering;
use super::assembler::{Arithmetic, Flags, FloatArithmetic, Operand, RAX, RCX, RDX, Register, SCRATCH, Shift, Size};
use crate::ir::{Id, Op};

impl Lowering<'_> {
    /// The register for a node's result, with `first` in it.
    fn start_from(&mut self, id: Id, first: Id) -> Register {
        // An exit needs the operands as they were.
        self.expiring(first).filter(|_| self.graph[id].site.is_none()).unwrap_or_else(|| {
            let (register, source) = (self.destination(id), self.operand(first));
            self.assembler.copy(register, source);
            register
        })
    }

    /// The register for the result of a node with two arguments, with one of them in it, and the other.
    fn two_operands(&mut self, id: Id, commutes: bool) -> (Register, Operand) {
        let (mut first, mut second) = (self.graph[id].arguments[0], self.graph[id].arguments[1]);
        if commutes
            && self.expiring(first).is_none()
            && (self.expiring(second).is_some() || self.graph[first].op == Op::Constant)
        {
            (first, second) = (second, first);
        }
        (self.start_from(id, first), self.operand(second))
    }

    /// `base + (index << shift) + offset`, without changing either unless it is finished with.
    fn sum(&mut self, id: Id, base: Id, index: Option<Id>, offset: i32) -> Register {
        let (expiring, base, index) =
            (self.expiring(base), self.register(base), index.map(|index| (self.register(index), 0)));
        let register = expiring.unwrap_or_else(|| self.destination(id));
        self.assembler.load_address(register, Operand::Memory { base, index, offset });
        register
    }

    fn shift(&mut self, id: Id, op: Shift) -> Register {
        let (value, count) = (self.graph[id].arguments[0], self.graph[id].arguments[1]);
        if let Some(count) = self.graph.constant_of(count) {
            let register = self.start_from(id, value);
            self.assembler.shift(op, register, Some(count as u8 & 63));
            return register;
        }
        let [value, count] = [value, count].map(|id| self.operand(id));
        self.vacate(RCX);
        self.assembler.copy(SCRATCH, value);
        self.assembler.copy(RCX, count);
        self.assembler.shift(op, SCRATCH, None);
        self.assembler.copy(RCX, SCRATCH);
        RCX
    }

    /// Divides a number below 2^63 by a positive one. A constant divisor becomes a multiplication by its reciprocal,
    /// rounded up, which is exact with one more bit than the dividend has.
    fn divide(&mut self, id: Id) -> Register {
        let [dividend, divisor] = [0, 1].map(|position| self.operand(self.graph[id].arguments[position]));
        [RAX, RDX].into_iter().for_each(|register| self.vacate(register));
        let Operand::Immediate(divisor @ 2..) = divisor else {
            self.assembler.copy(SCRATCH, divisor);
            self.assembler.copy(RAX, dividend);
            self.assembler.copy(RDX, Operand::Immediate(0));
            self.assembler.divide_wide(SCRATCH);
            return RAX;
        };
        let shift = (divisor - 1).ilog2();
        self.assembler.copy(RAX, dividend);
        self.assembler.copy(SCRATCH, Operand::Immediate((1_u128 << (64 + shift)).div_ceil(divisor as u128) as i64));
        self.assembler.multiply_wide(SCRATCH);
        self.assembler.shift(Shift::RightUnsigned, RDX, Some(shift as u8));
        RDX
    }

    fn int_arithmetic(&mut self, id: Id) -> Register {
        let node = &self.graph[id];
        let op = match node.op {
            Op::Add | Op::CheckedAdd => Some(Arithmetic::Add),
            Op::Sub | Op::CheckedSub => Some(Arithmetic::Sub),
            Op::And => Some(Arithmetic::And),
            Op::Or => Some(Arithmetic::Or),
            Op::Xor => Some(Arithmetic::Xor),
            _ => None,
        };
        let (register, other) = self.two_operands(id, op != Some(Arithmetic::Sub));
        match op {
            Some(op) => self.assembler.arithmetic(op, Size::Word, register, other),
            None => self.assembler.multiply(register, other),
        }
        if let Some(site) = node.site {
            let exit = self.exit_for(site);
            self.assembler.jump_if(Flags::OVERFLOW, exit);
        }
        register
    }

    fn float_arithmetic(&mut self, id: Id, op: FloatArithmetic) -> Register {
        let (register, other) = self.two_operands(id, matches!(op, FloatArithmetic::Add | FloatArithmetic::Multiply));
        self.assembler.float_arithmetic(op, register, other);
        register
    }

    /// Between an int and a float, or a float and the word that it has as an immediate.
    fn convert(&mut self, id: Id) -> Register {
        let (register, source) = (self.destination(id), self.operand(self.graph[id].arguments[0]));
        let (offset, rotation) = (Operand::Pooled(FLOAT_OFFSET as i64), Some(FLOAT_ROTATION as u8));
        match self.graph[id].op {
            Op::IntToFloat => self.assembler.int_to_float(register, source),
            Op::FloatToInt => self.assembler.truncate_float(register, source),
            Op::Encode => {
                self.assembler.copy(register, source);
                self.assembler.arithmetic(Arithmetic::Add, Size::Word, register, offset);
                self.assembler.shift(Shift::RotateLeft, register, rotation);
            }
            _ => {
                self.assembler.copy(SCRATCH, source);
                self.assembler.shift(Shift::RotateRight, SCRATCH, rotation);
                self.assembler.arithmetic(Arithmetic::Sub, Size::Word, SCRATCH, offset);
                self.assembler.copy(register, SCRATCH);
            }
        }
        register
    }

    pub(super) fn compute(&mut self, id: Id) -> Register {
        let (op, arguments) = (self.graph[id].op, &self.graph[id].arguments);
        let small =
            arguments.get(1).and_then(|&second| i16::try_from(self.graph.constant_of(second)?).ok()).map(i32::from);
        match op {
            Op::Add if let Some(offset) = small => self.sum(id, arguments[0], None, offset),
            Op::Sub if let Some(offset) = small => self.sum(id, arguments[0], None, -offset),
            Op::Tag => self.sum(id, arguments[0], Some(arguments[0]), 1),
            Op::ShiftLeft => self.shift(id, Shift::Left),
            Op::ShiftRight => self.shift(id, Shift::Right),
            Op::Divide => self.divide(id),
            Op::FloatAdd => self.float_arithmetic(id, FloatArithmetic::Add),
            Op::FloatSub => self.float_arithmetic(id, FloatArithmetic::Subtract),
            Op::FloatMul => self.float_arithmetic(id, FloatArithmetic::Multiply),
            Op::FloatDiv => self.float_arithmetic(id, FloatArithmetic::Divide),
            Op::IntToFloat | Op::FloatToInt | Op::Encode | Op::Decode => self.convert(id),
            Op::Untag | Op::FloatNegate | Op::FloatAbs | Op::SquareRoot => {
                let register = self.start_from(id, arguments[0]);
                match op {
                    Op::Untag => self.assembler.shift(Shift::Right, register, Some(1)),
                    Op::SquareRoot => {
                        self.assembler.float_arithmetic(FloatArithmetic::SquareRoot, register, register.into())
                    }
                    _ => self.assembler.change_sign(register, op == Op::FloatNegate),
                }
                register
            }
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::CheckedAdd
            | Op::CheckedSub
            | Op::CheckedMul => self.int_arithmetic(id),
            _ => unreachable!("{op:?} computes no number"),
        }
    }
}
