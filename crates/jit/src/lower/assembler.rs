//! The few x86-64 instructions that compiled code needs, all of which every such processor has.

use Operand::{Immediate, Memory, Pooled, Static};

/// The general registers by their numbers, and then the floating-point ones.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Register(pub u8);

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
pub const XMM0: Register = Register(16);
/// These two never hold a value. An instruction whose operands have no direct encoding goes through them.
pub const SCRATCH: Register = Register(11);
pub const FLOAT_SCRATCH: Register = Register(31);

impl Register {
    pub fn is_float(self) -> bool {
        self.0 >= XMM0.0
    }

    pub const fn bit(self) -> u32 {
        1 << self.0
    }

    pub fn at(self, offset: impl TryInto<i32>) -> Operand {
        Memory { base: self, index: None, offset: offset.try_into().ok().expect("an offset fits 32 bits") }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    Register(Register),
    /// The index is shifted left by up to 3.
    Memory {
        base: Register,
        index: Option<(Register, u8)>,
        offset: i32,
    },
    /// The memory at an address within 2 GiB of the code.
    Static(usize),
    /// A word that is kept after the code.
    Pooled(i64),
    Immediate(i64),
    /// The address that is this far from `RBP`.
    FrameAddress(i32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl Operand {
    fn is_memory(self) -> bool {
        matches!(self, Memory { .. } | Static(_) | Pooled(_))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Byte,
    Half,
    Word,
}

/// Each is its number in the instruction set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Compare = 7,
}

#[derive(Clone, Copy)]
pub enum Shift {
    RotateLeft = 0,
    RotateRight = 1,
    Left = 4,
    RightUnsigned = 5,
    Right = 7,
}

#[derive(Clone, Copy)]
pub enum FloatArithmetic {
    SquareRoot = 0x51,
    Add = 0x58,
    Multiply = 0x59,
    Subtract = 0x5c,
    Divide = 0x5e,
}

/// A test of the flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flags(u8);

impl Flags {
    pub const OVERFLOW: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const ABOVE_OR_EQUAL: Self = Self(3);
    pub const ZERO: Self = Self(4);
    pub const NOT_ZERO: Self = Self(5);
    pub const ABOVE: Self = Self(7);
    pub const UNORDERED: Self = Self(10);
    pub const LESS: Self = Self(12);
    pub const GREATER: Self = Self(15);

    pub fn with_sense(self, sense: bool) -> Self {
        Self(self.0 ^ u8::from(!sense))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Label(u32);

/// A place in the code. Slow paths are gathered after all the rest.
#[derive(Clone, Copy, Default)]
pub struct Position {
    is_out_of_line: bool,
    offset: u32,
}

#[derive(Clone, Copy)]
enum Destination {
    Label(Label),
    Address(usize),
    Pooled(usize),
}

/// A 32-bit distance, which counts from the end of its instruction.
struct Reference {
    at: Position,
    trailing_bytes: u8,
    destination: Destination,
}

#[derive(Default)]
pub struct Assembler {
    sections: [Vec<u8>; 2],
    is_out_of_line: bool,
    labels: Vec<Option<Position>>,
    references: Vec<Reference>,
    pool: Vec<i64>,
}

impl Assembler {
    fn code(&mut self) -> &mut Vec<u8> {
        &mut self.sections[usize::from(self.is_out_of_line)]
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.code().extend_from_slice(bytes);
    }

    pub fn position(&self) -> Position {
        Position {
            is_out_of_line: self.is_out_of_line,
            offset: self.sections[usize::from(self.is_out_of_line)].len() as u32,
        }
    }

    /// Chooses where what follows goes, and returns the previous choice.
    pub fn set_out_of_line(&mut self, is_out_of_line: bool) -> bool {
        std::mem::replace(&mut self.is_out_of_line, is_out_of_line)
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.position());
    }

    fn refer(&mut self, destination: Destination, trailing_bytes: usize) {
        self.references.push(Reference { at: self.position(), trailing_bytes: trailing_bytes as u8, destination });
        self.bytes(&[0; 4]);
    }

    /// One instruction. `field` is a register's number or part of the opcode, and `place` is a register or memory.
    fn encode(&mut self, prefix: Option<u8>, size: Size, opcode: &[u8], field: u8, place: Operand, immediate: &[u8]) {
        let (base, index) = match place {
            Operand::Register(register) => (register.0, 0),
            Memory { base, index, .. } => (base.0, index.map_or(0, |(index, _)| index.0)),
            _ => (0, 0),
        };
        let extension = u8::from(size == Size::Word) << 3 | (field & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3;
        // Without this prefix, the low bytes of registers 4 to 7 would mean the second bytes of 0 to 3.
        let needs_prefix = size == Size::Byte && (field >= 4 || matches!(place, Operand::Register(_)) && base >= 4);
        self.code().extend(prefix);
        self.code().extend((extension != 0 || needs_prefix).then_some(0x40 | extension));
        self.bytes(opcode);
        let (field, base) = ((field & 7) << 3, base & 7);
        match place {
            Operand::Register(_) => self.bytes(&[0xc0 | field | base]),
            Memory { index, offset, .. } => {
                let (mode, length) = match i8::try_from(offset) {
                    Ok(0) if base != RBP.0 => (0, 0),
                    Ok(_) => (0x40, 1),
                    Err(_) => (0x80, 4),
                };
                match index.or((base == RSP.0).then_some((RSP, 0))) {
                    Some((index, shift)) => self.bytes(&[mode | field | 4, shift << 6 | (index.0 & 7) << 3 | base]),
                    None => self.bytes(&[mode | field | base]),
                }
                self.bytes(&offset.to_le_bytes()[..length]);
            }
            Static(address) => {
                self.bytes(&[field | 5]);
                self.refer(Destination::Address(address), immediate.len());
            }
            Pooled(word) => {
                let known = self.pool.iter().position(|&other| other == word);
                let position = known.unwrap_or(self.pool.len());
                self.pool.extend(known.is_none().then_some(word));
                self.bytes(&[field | 5]);
                self.refer(Destination::Pooled(position), immediate.len());
            }
            Immediate(_) | Operand::FrameAddress(_) => unreachable!("{place:?} is not a place"),
        }
        self.bytes(immediate);
    }

    /// `source`, or the scratch register with its value if it is neither a register nor allowed as memory.
    fn place_of(&mut self, source: Operand, may_be_memory: bool) -> Operand {
        if matches!(source, Operand::Register(_)) || may_be_memory && source.is_memory() {
            return source;
        }
        self.copy(SCRATCH, source);
        SCRATCH.into()
    }

    /// Copies a word or a float between any two operands, and leaves the flags alone. Between two places in memory it goes
    /// through `FLOAT_SCRATCH`.
    pub fn copy(&mut self, destination: impl Into<Operand>, source: impl Into<Operand>) {
        let (destination, source) = (destination.into(), source.into());
        let Operand::Register(register) = destination else { return self.store(Size::Word, destination, source) };
        let (number, is_float) = (register.0, register.is_float());
        match source {
            _ if source == destination => {}
            Operand::Register(other) if other.is_float() && is_float => {
                self.encode(None, Size::Half, &[0x0f, 0x28], number, source, &[])
            }
            Operand::Register(other) if other.is_float() => {
                self.encode(Some(0x66), Size::Word, &[0x0f, 0x7e], other.0, destination, &[])
            }
            Operand::Register(_) if is_float => self.encode(Some(0x66), Size::Word, &[0x0f, 0x6e], number, source, &[]),
            Immediate(0) if is_float => self.encode(None, Size::Half, &[0x0f, 0x57], number, destination, &[]),
            Immediate(word) if is_float => self.copy(register, Pooled(word)),
            Immediate(word) if i32::try_from(word).is_ok_and(i32::is_negative) => {
                self.encode(None, Size::Word, &[0xc7], 0, destination, &word.to_le_bytes()[..4])
            }
            Immediate(word) => {
                let is_long = u32::try_from(word).is_err();
                self.code().extend(Some(0x40 | u8::from(is_long) << 3 | number >> 3).filter(|&prefix| prefix != 0x40));
                self.bytes(&[0xb8 | number & 7]);
                self.bytes(&word.to_le_bytes()[..if is_long { 8 } else { 4 }]);
            }
            Operand::FrameAddress(offset) => self.load_address(register, RBP.at(offset)),
            _ if is_float => self.encode(Some(0xf2), Size::Half, &[0x0f, 0x10], number, source, &[]),
            _ => self.encode(None, Size::Word, &[0x8b], number, source, &[]),
        }
    }

    /// Loads from memory, and fills the rest of the register with zeros.
    pub fn load(&mut self, size: Size, register: Register, source: Operand) {
        match size {
            Size::Word => self.copy(register, source),
            Size::Half => self.encode(None, size, &[0x8b], register.0, source, &[]),
            Size::Byte => self.encode(None, size, &[0x0f, 0xb6], register.0, source, &[]),
        }
    }

    pub fn store(&mut self, size: Size, destination: Operand, source: Operand) {
        let is_wide = u8::from(size != Size::Byte);
        match source {
            Operand::Register(register) if register.is_float() => {
                self.encode(Some(0xf2), Size::Half, &[0x0f, 0x11], register.0, destination, &[])
            }
            Operand::Register(register) => self.encode(None, size, &[0x88 | is_wide], register.0, destination, &[]),
            Immediate(word) if size != Size::Word || i32::try_from(word).is_ok() => self.encode(
                None,
                size,
                &[0xc6 | is_wide],
                0,
                destination,
                &word.to_le_bytes()[..if size == Size::Byte { 1 } else { 4 }],
            ),
            _ => {
                let through = if source.is_memory() && size == Size::Word { FLOAT_SCRATCH } else { SCRATCH };
                self.copy(through, source);
                self.store(size, destination, through.into());
            }
        }
    }

    pub fn load_address(&mut self, register: Register, place: Operand) {
        self.encode(None, Size::Word, &[0x8d], register.0, place, &[]);
    }

    /// A size of less than a word needs a source that fits it.
    pub fn arithmetic(
        &mut self,
        op: Arithmetic,
        size: Size,
        destination: impl Into<Operand>,
        source: impl Into<Operand>,
    ) {
        let (op, destination, source) = (op as u8, destination.into(), source.into());
        match source {
            Immediate(byte) if size == Size::Byte => self.encode(None, size, &[0x80], op, destination, &[byte as u8]),
            Immediate(small) if i8::try_from(small).is_ok() => {
                self.encode(None, size, &[0x83], op, destination, &[small as u8])
            }
            Immediate(word) if size == Size::Half || i32::try_from(word).is_ok() => {
                self.encode(None, size, &[0x81], op, destination, &word.to_le_bytes()[..4])
            }
            _ => match (destination, self.place_of(source, !destination.is_memory())) {
                (Operand::Register(register), source) => {
                    self.encode(None, size, &[op << 3 | 3], register.0, source, &[])
                }
                (_, Operand::Register(register)) => {
                    self.encode(None, size, &[op << 3 | 1], register.0, destination, &[])
                }
                _ => unreachable!("one of the operands is a register by now"),
            },
        }
    }

    /// Adds or subtracts one.
    pub fn step(&mut self, size: Size, place: impl Into<Operand>, is_up: bool) {
        self.encode(None, size, &[0xff], u8::from(!is_up), place.into(), &[]);
    }

    /// Sets the flags from the bits that `place` and `register` have in common.
    pub fn test(&mut self, place: impl Into<Operand>, register: Register) {
        self.encode(None, Size::Word, &[0x85], register.0, place.into(), &[]);
    }

    pub fn test_low_byte(&mut self, source: impl Into<Operand>, mask: u64) {
        let place = self.place_of(source.into(), true);
        self.encode(None, Size::Byte, &[0xf6], 0, place, &[mask as u8]);
    }

    pub fn multiply(&mut self, register: Register, source: Operand) {
        match source {
            Immediate(word) if i32::try_from(word).is_ok() => {
                self.encode(None, Size::Word, &[0x69], register.0, register.into(), &word.to_le_bytes()[..4])
            }
            _ => {
                let place = self.place_of(source, true);
                self.encode(None, Size::Word, &[0x0f, 0xaf], register.0, place, &[]);
            }
        }
    }

    /// `RDX:RAX = RAX * factor`, unsigned.
    pub fn multiply_wide(&mut self, factor: Register) {
        self.encode(None, Size::Word, &[0xf7], 4, factor.into(), &[]);
    }

    /// `RAX = RDX:RAX / divisor`, unsigned.
    pub fn divide_wide(&mut self, divisor: Register) {
        self.encode(None, Size::Word, &[0xf7], 6, divisor.into(), &[]);
    }

    /// With no count, by that in `RCX`.
    pub fn shift(&mut self, op: Shift, register: Register, count: Option<u8>) {
        self.encode(
            None,
            Size::Word,
            &[if count.is_some() { 0xc1 } else { 0xd3 }],
            op as u8,
            register.into(),
            count.as_slice(),
        );
    }

    pub fn copy_if(&mut self, flags: Flags, register: Register, source: Operand) {
        let place = self.place_of(source, true);
        self.encode(None, Size::Word, &[0x0f, 0x40 | flags.0], register.0, place, &[]);
    }

    /// Sets the register to one or zero.
    pub fn set_if(&mut self, flags: Flags, register: Register) {
        self.copy(register, Immediate(0));
        self.encode(None, Size::Byte, &[0x0f, 0x90 | flags.0], 0, register.into(), &[]);
    }

    fn float_place(source: Operand) -> Operand {
        if let Immediate(bits) = source { Pooled(bits) } else { source }
    }

    pub fn float_arithmetic(&mut self, op: FloatArithmetic, register: Register, source: Operand) {
        self.encode(Some(0xf2), Size::Half, &[0x0f, op as u8], register.0, Self::float_place(source), &[]);
    }

    /// Flips the sign, or else clears it.
    pub fn change_sign(&mut self, register: Register, flips: bool) {
        self.copy(FLOAT_SCRATCH, Immediate(if flips { i64::MIN } else { i64::MAX }));
        self.encode(None, Size::Half, &[0x0f, if flips { 0x57 } else { 0x54 }], register.0, FLOAT_SCRATCH.into(), &[]);
    }

    /// Sets the flags as for unsigned numbers. A NaN gives `UNORDERED`, `ZERO` and `BELOW`.
    pub fn compare_floats(&mut self, left: Operand, right: Operand) {
        let register = if let Operand::Register(register) = left { register } else { FLOAT_SCRATCH };
        self.copy(register, left);
        self.encode(Some(0x66), Size::Half, &[0x0f, 0x2e], register.0, Self::float_place(right), &[]);
    }

    pub fn int_to_float(&mut self, register: Register, source: Operand) {
        let place = self.place_of(source, true);
        // The conversion keeps the register's upper half, and would otherwise wait for it.
        self.copy(register, Immediate(0));
        self.encode(Some(0xf2), Size::Word, &[0x0f, 0x2a], register.0, place, &[]);
    }

    pub fn truncate_float(&mut self, register: Register, source: Operand) {
        self.encode(Some(0xf2), Size::Word, &[0x0f, 0x2c], register.0, Self::float_place(source), &[]);
    }

    pub fn push(&mut self, register: Register) {
        self.code().extend((register.0 >= 8).then_some(0x41));
        self.bytes(&[0x50 | register.0 & 7]);
    }

    pub fn pop(&mut self, register: Register) {
        self.code().extend((register.0 >= 8).then_some(0x41));
        self.bytes(&[0x58 | register.0 & 7]);
    }

    /// Moves the stack pointer by an amount that [`Assembler::fill_in`] gives later.
    pub fn move_stack(&mut self, op: Arithmetic) -> Position {
        self.arithmetic(op, Size::Word, RSP, Immediate(i32::MAX.into()));
        self.position()
    }

    pub fn fill_in(&mut self, end: Position, amount: u32) {
        self.sections[usize::from(end.is_out_of_line)][end.offset as usize - 4..][..4]
            .copy_from_slice(&amount.to_le_bytes());
    }

    pub fn jump(&mut self, label: Label) {
        self.bytes(&[0xe9]);
        self.refer(Destination::Label(label), 0);
    }

    pub fn jump_if(&mut self, flags: Flags, label: Label) {
        self.bytes(&[0x0f, 0x80 | flags.0]);
        self.refer(Destination::Label(label), 0);
    }

    /// Runs the few instructions of `body` unless `flags` holds.
    pub fn unless(&mut self, flags: Flags, body: impl FnOnce(&mut Self)) {
        self.bytes(&[0x70 | flags.0, 0]);
        let start = self.code().len();
        body(self);
        self.code()[start - 1] = i8::try_from(self.code().len() - start).expect("the body is short") as u8;
    }

    /// `address` is within 2 GiB of the code.
    pub fn jump_to_address(&mut self, address: usize) {
        self.bytes(&[0xe9]);
        self.refer(Destination::Address(address), 0);
    }

    /// `address` is within 2 GiB of the code.
    pub fn call_address(&mut self, address: usize) {
        self.bytes(&[0xe8]);
        self.refer(Destination::Address(address), 0);
    }

    pub fn call(&mut self, register: Register) {
        self.encode(None, Size::Half, &[0xff], 2, register.into(), &[]);
    }

    pub fn ret(&mut self) {
        self.bytes(&[0xc3]);
    }

    /// Pads with instructions that do nothing, up to a multiple of `alignment`.
    pub fn align(&mut self, alignment: usize) {
        while let missing @ 1.. = self.code().len().next_multiple_of(alignment) - self.code().len() {
            self.bytes(match missing {
                8.. => &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
                4.. => &[0x0f, 0x1f, 0x40, 0],
                2.. => &[0x66, 0x90],
                _ => &[0x90],
            });
        }
    }

    /// Where a position is in the finished code.
    pub fn offset_of(&self, position: Position) -> usize {
        position.offset as usize + usize::from(position.is_out_of_line) * self.sections[0].len()
    }

    fn pool_offset(&self) -> usize {
        (self.sections[0].len() + self.sections[1].len()).next_multiple_of(8)
    }

    pub fn size(&self) -> usize {
        self.pool_offset() + 8 * self.pool.len()
    }

    /// The code, as it must be to run at `address`.
    pub fn link(&self, address: usize) -> Vec<u8> {
        let mut code = self.sections.concat();
        code.resize(self.pool_offset(), 0);
        code.extend(self.pool.iter().flat_map(|word| word.to_le_bytes()));
        for &Reference { at, trailing_bytes, destination } in &self.references {
            let destination = match destination {
                Destination::Label(label) => {
                    address + self.offset_of(self.labels[label.0 as usize].expect("a label that is used is bound"))
                }
                Destination::Pooled(position) => address + self.pool_offset() + 8 * position,
                Destination::Address(other) => other,
            };
            let at = self.offset_of(at);
            let distance = destination.wrapping_sub(address + at + 4 + usize::from(trailing_bytes)) as isize;
            code[at..at + 4].copy_from_slice(&i32::try_from(distance).expect("the destination is near").to_le_bytes());
        }
        code
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const R12: Register = Register(12);
    const R13: Register = Register(13);

    #[track_caller]
    fn assert_encodes(expected: &[u8], emit: impl FnOnce(&mut Assembler)) {
        let mut assembler = Assembler::default();
        emit(&mut assembler);
        assert_eq!(&assembler.link(0x1000)[..assembler.offset_of(assembler.position())], expected);
    }

    #[test]
    fn the_bases_that_have_no_short_form() {
        assert_encodes(&[0x49, 0x8b, 0x04, 0x24], |assembler| assembler.copy(RAX, R12.at(0)));
        assert_encodes(&[0x49, 0x8b, 0x45, 0x00], |assembler| assembler.copy(RAX, R13.at(0)));
        let indexed = Memory { base: RBP, index: Some((R12, 3)), offset: 128 };
        assert_encodes(&[0x4a, 0x89, 0x8c, 0xe5, 0x80, 0, 0, 0], |assembler| assembler.copy(indexed, RCX));
    }

    #[test]
    fn the_low_byte_of_rsi_needs_a_prefix() {
        assert_encodes(&[0x40, 0xf6, 0xc6, 3], |assembler| assembler.test_low_byte(RSI, 3));
        assert_encodes(&[0xf6, 0xc2, 3], |assembler| assembler.test_low_byte(RDX, 3));
    }

    #[test]
    fn a_constant_takes_its_shortest_form() {
        assert_encodes(&[0xb8, 0, 0, 0, 0x80], |assembler| assembler.copy(RAX, Immediate(1 << 31)));
        assert_encodes(&[0x48, 0xc7, 0xc0, 0xff, 0xff, 0xff, 0xff], |assembler| assembler.copy(RAX, Immediate(-1)));
        assert_encodes(&[0x49, 0xbc, 0, 0, 0, 0, 1, 0, 0, 0], |assembler| assembler.copy(R12, Immediate(1 << 32)));
    }

    #[test]
    fn a_word_that_would_be_sign_extended_goes_through_the_scratch_register() {
        assert_encodes(&[0x41, 0xbb, 0, 0, 0, 0x80, 0x49, 0x23, 0xc3], |assembler| {
            assembler.arithmetic(Arithmetic::And, Size::Word, RAX, Immediate(1 << 31))
        });
    }

    #[test]
    fn the_distance_to_a_static_counts_the_immediate_after_it() {
        assert_encodes(&[0x83, 0x3d, 0xf9, 0x0f, 0, 0, 0], |assembler| {
            assembler.arithmetic(Arithmetic::Compare, Size::Half, Static(0x2000), Immediate(0))
        });
    }
}
