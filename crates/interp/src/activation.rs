//! The interpreter's view of an activation: its registers, its site and how it is linked.
//!
//! The functions here take raw state on trust. Each asks for the same thing, which is not repeated on it:
//! the activation is alive and owned by the interpreter, and registers are within its record's count.
#![allow(clippy::missing_safety_doc)]

use std::cell::Cell;
use std::mem::MaybeUninit;

use scoria_object::thread::frame::{Activation, FrameData, Kind, Owner, ShadowFrame};
use scoria_object::{Borrowed, CellObject, Class, Function, Value, Vm, heap};

use crate::Frame;
use crate::code::{Instruction, Operand, Record, Register, Source, own, seen};

/// An unbound local, or a dead temporary. It has the float tag, so it needs no counting, but it decodes to a
/// NaN, which no immediate does, and to one that no arithmetic makes.
pub const EMPTY: u64 = 0x7f8e_5c0e_1a00_000a;

const _: () = assert!(scoria_object::value::decode_float(EMPTY).is_nan() && EMPTY & 3 != 0);

pub const HEADER_WORDS: usize = size_of::<Activation>() / 8;

/// The low bits of [`Activation::link`]. Above them, compiled code that has taken over the activation keeps
/// the address of its values.
pub mod link {
    /// The caller is native code, so the dispatch loop returns when this activation ends.
    pub const ENTRY: usize = 1;
    /// It runs `__init__`, and the caller's callee register holds the instance.
    pub const CONSTRUCTOR: usize = 2;
    pub const FIRST_IN_CHUNK: usize = 4;
    /// Deoptimization made it, in a block of its own.
    pub const ALLOCATED: usize = 8;
    /// It is not counted against the recursion limit here, because compiled code does that or did not.
    pub const UNCOUNTED: usize = 16;
    pub const GENERATOR: usize = 32;
    pub const FLAG_BITS: u32 = 16;
}

/// A running activation.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Running(pub *mut Activation);

impl std::ops::Deref for Running {
    type Target = Activation;

    #[inline(always)]
    fn deref(&self) -> &Activation {
        // SAFETY: a `Running` is only made for, and only used while there is, a live activation.
        unsafe { &*self.0 }
    }
}

impl Running {
    #[inline(always)]
    pub unsafe fn top(vm: &Vm) -> Self {
        Self(vm.top_frame.get())
    }

    #[inline(always)]
    pub unsafe fn caller(self) -> Self {
        Self(self.shadow.previous.get())
    }

    /// Writes the header of an activation that is not yet linked. It takes over the function.
    #[inline(always)]
    pub unsafe fn initialize(self, record: &Record, function: *const Function, flags: usize) {
        let data = FrameData::new(std::ptr::from_ref(record) as usize, Kind::Record, Owner::Interpreter);
        self.0.write(Activation {
            shadow: ShadowFrame { previous: Cell::new(std::ptr::null_mut()), data: Cell::new(data) },
            site: Cell::new(record.instructions.as_ptr() as usize),
            function: Cell::new(function),
            link: Cell::new(flags),
        });
    }

    /// Empties the registers after the parameters, and sets up cells and free variables.
    #[inline(always)]
    pub unsafe fn prepare_registers(self, record: &Record, function: &Function) {
        for register in record.parameter_count..record.register_count {
            // Volatile, because a call of `memset` costs more than these few stores.
            self.place(register).write_volatile(EMPTY);
        }
        if record.has_cells {
            self.prepare_cells(record, function);
        }
    }

    #[inline(never)]
    unsafe fn prepare_cells(self, record: &Record, function: &Function) {
        for &register in &record.cells {
            let cell = CellObject::new(self.take_bound(register));
            self.set(register, cell.into());
        }
        let closure = function.closure.peek().map_or(&[][..], |closure| closure.as_slice());
        for (position, register) in record.free_variables.clone().enumerate() {
            self.set(register, closure.get(position).cloned().unwrap_or_else(|| CellObject::new(None).into()));
        }
    }

    /// The frame object, if one has been made. This works in either tier.
    #[inline(always)]
    pub unsafe fn frame_object<'a>(self) -> Option<&'a Frame> {
        let data = self.shadow.data.get();
        (data.kind() == Kind::Frame).then(|| &*(data.pointer() as *const Frame))
    }

    /// This works in either tier.
    #[inline(always)]
    pub unsafe fn record<'a>(self) -> &'a Record {
        self.frame_object().map_or_else(|| &*(self.shadow.data.get().pointer() as *const Record), Frame::record)
    }

    #[inline(always)]
    pub unsafe fn function<'a>(self) -> &'a Function {
        &*self.function.get()
    }

    #[inline(always)]
    pub unsafe fn instruction<'a>(self) -> &'a Instruction {
        &*(self.site.get() as *const Instruction)
    }

    #[inline(always)]
    pub fn go_to(self, instruction: &Instruction) {
        self.site.set(std::ptr::from_ref(instruction) as usize);
    }

    #[inline(always)]
    pub fn has(self, flag: usize) -> bool {
        self.link.get() & flag != 0
    }

    #[inline(always)]
    pub unsafe fn place(self, register: Register) -> *mut u64 {
        self.0.add(1).cast::<u64>().add(register.into())
    }

    #[inline(always)]
    pub unsafe fn word(self, register: Register) -> u64 {
        self.place(register).read()
    }

    /// Valid until the register is written.
    #[inline(always)]
    pub unsafe fn get<'a>(self, register: Register) -> Borrowed<'a> {
        Borrowed::from_word(self.word(register))
    }

    #[inline(always)]
    pub unsafe fn take(self, register: Register) -> Value {
        Value::from_word(self.place(register).replace(EMPTY))
    }

    #[inline(always)]
    pub unsafe fn take_bound(self, register: Register) -> Option<Value> {
        Some(self.take(register)).filter(|value| value.word() != EMPTY)
    }

    #[inline(always)]
    pub unsafe fn set(self, register: Register, value: Value) {
        self.set_word(register, value.into_word());
    }

    /// Stores an owned word, and then releases the old one.
    #[inline(always)]
    pub unsafe fn set_word(self, register: Register, word: u64) {
        self.release(Value::from_word(self.place(register).replace(word)));
    }

    #[inline(always)]
    pub unsafe fn clear(self, register: Register) {
        self.set_word(register, EMPTY);
    }

    /// Drops a value, and tells the JIT if that freed it.
    #[inline(always)]
    pub unsafe fn release(self, value: Value) {
        let value = std::mem::ManuallyDrop::new(value);
        if value.as_object().is_some_and(scoria_object::Object::release_is_last) {
            self.free(value.word());
        }
    }

    #[inline(never)]
    unsafe fn free(self, object: u64) {
        self.instruction().note(seen::FREES);
        heap::dealloc(object as *mut _);
    }

    /// The second operand: `c`, or the constant.
    #[inline(always)]
    pub unsafe fn second<'a>(self, instruction: &'a Instruction) -> Borrowed<'a> {
        if instruction.own & own::CONSTANT != 0 { instruction.constant() } else { self.get(instruction.c.get()) }
    }

    /// An owned copy of a register, which is emptied if the instruction consumes it.
    #[inline(always)]
    pub unsafe fn acquire(self, instruction: &Instruction, register: Register, bit: u8) -> Value {
        if instruction.own & bit != 0 { self.take(register) } else { self.get(register).to_value() }
    }

    #[inline(always)]
    pub unsafe fn release_first(self, instruction: &Instruction) {
        if instruction.own & own::B != 0 {
            self.clear(instruction.b);
        }
    }

    /// Releases `b` and `c`, if the instruction consumes them.
    #[inline(always)]
    pub unsafe fn release_both(self, instruction: &Instruction) {
        if instruction.own & own::C != 0 {
            self.clear(instruction.c.get());
        }
        self.release_first(instruction);
    }

    #[inline(always)]
    pub unsafe fn borrow_operand<'a>(self, operand: &Operand) -> Borrowed<'a> {
        let is_constant = matches!(operand.source(), Source::Constant(_));
        let register = self.0.add(1).cast::<u64>().wrapping_add(operand.register().into());
        Borrowed::from_word(*std::hint::select_unpredictable(is_constant, operand.0.as_ptr(), register))
    }

    /// Passes `work` the operands' values, borrowed and side by side.
    #[inline(always)]
    pub unsafe fn with_operands<T>(self, operands: &[Operand], work: impl FnOnce(&[Value]) -> T) -> T {
        let (mut nearby, many): ([MaybeUninit<Borrowed<'_>>; 8], Vec<_>);
        work(Borrowed::as_values(if operands.len() <= 8 {
            nearby = [MaybeUninit::uninit(); 8];
            nearby.iter_mut().zip(operands).for_each(|(slot, operand)| _ = slot.write(self.borrow_operand(operand)));
            std::slice::from_raw_parts(nearby.as_ptr().cast(), operands.len())
        } else {
            many = self.borrow_many(operands);
            &many
        }))
    }

    #[cold]
    unsafe fn borrow_many<'a>(self, operands: &[Operand]) -> Vec<Borrowed<'a>> {
        operands.iter().map(|operand| self.borrow_operand(operand)).collect()
    }

    #[inline(always)]
    pub unsafe fn acquire_operand(self, operand: &Operand) -> Value {
        match operand.source() {
            Source::Consumed(register) => self.take(register),
            Source::Borrowed(register) => self.get(register).to_value(),
            Source::Constant(word) => Borrowed::from_word(word).to_value(),
        }
    }

    #[inline(always)]
    pub unsafe fn release_operands(self, operands: &[Operand]) {
        for operand in operands.iter().rev() {
            if let Source::Consumed(register) = operand.source() {
                self.clear(register);
            }
        }
    }

    /// Releases the first `count` registers, last first, and the function, of an activation that is unlinked.
    #[inline(always)]
    pub unsafe fn release_all(self, count: Register) {
        (0..count).rev().for_each(|register| drop(self.take(register)));
        drop(Value::from_word(self.function.replace(std::ptr::null()) as u64));
    }

    /// Visits the function and the registers of an activation that is not running.
    pub unsafe fn trace(self, record: &Record, visitor: &mut scoria_object::Visitor<'_>) {
        visitor.visit(&self.function().as_value());
        let bound = (0..record.register_count).filter(|&register| self.word(register) != EMPTY);
        bound.for_each(|register| visitor.visit(&self.get(register)));
    }

    /// Room for an activation that belongs to no thread's stack.
    pub fn allocate(record: &Record) -> Self {
        Self(heap::alloc::allocate(8 * (HEADER_WORDS + usize::from(record.register_count))).as_ptr().cast())
    }

    /// Room on the thread's stack, with the flag that says how to give it back.
    #[inline(always)]
    pub unsafe fn reserve(vm: &Vm, record: &Record) -> (Self, usize) {
        let words = HEADER_WORDS + usize::from(record.register_count);
        let fits = vm.data_top.get().wrapping_add(words) <= vm.data_limit.get();
        let (start, flags) = if fits { (vm.data_top.get(), 0) } else { (vm.push_chunk(words), link::FIRST_IN_CHUNK) };
        vm.data_top.set(start.add(words));
        (Self(start.cast()), flags)
    }

    /// Gives back the room from [`Running::reserve`] or [`Running::allocate`].
    #[inline(always)]
    pub unsafe fn give_back(self, vm: &Vm, flags: usize) {
        match flags & (link::FIRST_IN_CHUNK | link::ALLOCATED) {
            0 => vm.data_top.set(self.0.cast()),
            link::FIRST_IN_CHUNK => vm.pop_chunk(),
            _ => heap::alloc::free(self.0.cast()),
        }
    }

    #[inline(always)]
    pub unsafe fn link_on_top(self, vm: &Vm) {
        self.shadow.previous.set(vm.top_frame.get());
        scoria_object::thread::frame::before_publishing();
        vm.top_frame.set(self.0);
        vm.calls_left.set(vm.calls_left.get() - 1);
    }

    #[inline(always)]
    pub unsafe fn unlink(self, vm: &Vm) {
        vm.top_frame.set(self.shadow.previous.get());
        vm.calls_left.set(vm.calls_left.get() + isize::from(!self.has(link::UNCOUNTED)));
    }
}
