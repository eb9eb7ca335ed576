//! Frame objects.

use std::ptr::null_mut;

use scoria_object::builtin::code::local_kinds;
use scoria_object::prelude::*;
use scoria_object::thread::frame::Activation;
use scoria_object::{CellObject, Code, Visitor, assert_offsets, heap, stats};

use super::{FrameLocalsProxy, line_at, materialize, reclaim};
use crate::activation::{EMPTY, HEADER_WORDS, Running, link};
use crate::code::{Instruction, NO_REGISTER, Record, Register};
use crate::generator::Resumable;
use crate::monitor::{Progress, jump_to_line};

/// One call of a function, in progress or finished.
#[class(name = "frame", manual_trace, methods(frame_methods))]
pub struct Frame {
    head: Object,
    /// The caller, once the call has finished. Until then the shadow frames say.
    back: OptField<Ref<Frame>>,
    /// The live activation, or the frame's own copy after the call has finished.
    activation: Cell<*mut Activation>,
    #[member(name = "f_trace")]
    pub(crate) trace: Field,
    /// For C to write. Zero means that the line follows from the site.
    c_line: Cell<i32>,
    owns_activation: Cell<bool>,
    #[member(name = "f_trace_lines")]
    pub(crate) trace_lines: Cell<bool>,
    #[member(name = "f_trace_opcodes")]
    pub(crate) trace_opcodes: Cell<bool>,
    code: Ref<Code>,
    /// What has been written to `f_locals` under names that are not variables.
    pub(super) extra_locals: OptField<Ref<Dict>>,
    /// Values that `f_locals` has replaced, which a call in progress may have borrowed from their variable.
    overwritten: OptField<Ref<List>>,
    #[untraced]
    pub(crate) progress: Progress,
    /// The callable and the first argument of the monitored call in progress.
    pub(crate) native_call: OptField<Ref<Tuple>>,
}

assert_offsets!(Frame: back @ 16, c_line @ 40);

impl Frame {
    pub(super) unsafe fn new(activation: Running) -> Ref<Self> {
        stats::count(&stats::STATS.frames_materialized);
        Self {
            head: Object::NEW,
            back: OptField::empty(),
            activation: Cell::new(activation.0),
            trace: Field::default(),
            c_line: Cell::new(0),
            owns_activation: Cell::new(false),
            trace_lines: Cell::new(true),
            trace_opcodes: Cell::new(false),
            code: activation.record().code().to_ref(),
            extra_locals: OptField::empty(),
            overwritten: OptField::empty(),
            progress: Progress::default(),
            native_call: OptField::empty(),
        }
        .create()
    }

    /// A frame that never runs, as C makes them for its tracebacks.
    pub fn unstarted(vm: &Vm, function: Ref<Function>) -> PyResult<Ref<Self>> {
        let record = Record::of(vm, function.code())?;
        let activation = Running::allocate(record);
        // SAFETY: the activation is new, takes a count of the function, and has all its registers emptied.
        unsafe {
            activation.initialize(record, function.to_value().into_word() as *const Function, 0);
            (0..record.register_count).for_each(|register| activation.place(register).write(EMPTY));
            let frame = Self::new(activation);
            frame.owns_activation.set(true);
            Ok(frame)
        }
    }

    /// Moves the contents of an activation that is ending into the frame.
    pub(super) unsafe fn take_over(&self, activation: Running, back: Option<Ref<Self>>) {
        let copy = Running::allocate(self.record());
        copy.0
            .cast::<u64>()
            .copy_from_nonoverlapping(activation.0.cast(), HEADER_WORDS + usize::from(self.record().register_count));
        copy.shadow.previous.set(null_mut());
        copy.link.set(0);
        self.activation.set(copy.0);
        self.owns_activation.set(true);
        self.back.set(back);
    }

    /// For a frame that nothing refers to, when its activation ends.
    pub(super) fn detach(&self) {
        self.activation.set(null_mut());
    }

    #[inline]
    pub fn record(&self) -> &Record {
        Record::existing(&self.code).expect("code that has a frame has run")
    }

    /// The activation, taken back from compiled code if need be.
    fn running(&self) -> Running {
        let activation = Running(self.activation.get());
        // SAFETY: an activation hands itself over to its frame object before it ends.
        unsafe { reclaim(activation) };
        activation
    }

    pub fn code(&self) -> Ref<Code> {
        self.code.clone()
    }

    fn function(&self) -> &Function {
        // SAFETY: the activation holds its function for as long as it has a frame.
        unsafe { Running(self.activation.get()).function() }
    }

    pub fn globals(&self) -> Ref<Dict> {
        self.function().globals.clone()
    }

    /// The offset of the current bytecode.
    pub fn offset(&self) -> usize {
        self.progress.current.get().map_or_else(|| self.instruction().offset, |(_, offset)| offset) as usize
    }

    pub(crate) fn instruction(&self) -> &Instruction {
        // SAFETY: the interpreter owns the activation now.
        unsafe { self.running().instruction() }
    }

    pub fn line(&self) -> i32 {
        self.known_line().unwrap_or(self.code.first_line)
    }

    fn known_line(&self) -> Option<i32> {
        // Trace functions ask at every event, and monitoring has a quicker table than the code's own.
        Some(self.c_line.get()).filter(|&line| line != 0).or_else(|| match self.record().existing_plan() {
            Some(plan) => plan.bytecodes[plan.index_at(self.offset() as u32)].line,
            None => line_at(&self.code, self.offset()),
        })
    }

    pub fn back(&self) -> Option<Ref<Self>> {
        // SAFETY: a suspended generator's link is null, and any other live activation's is in its thread's list.
        self.back.get().or_else(|| unsafe { materialize(&Running(self.activation.get()).shadow.previous) })
    }

    fn generator(&self) -> Option<&Resumable> {
        let activation = Running(self.activation.get());
        // SAFETY: the flag marks an activation that is inside a generator.
        activation.has(link::GENERATOR).then(|| unsafe { Resumable::around(activation) })
    }

    /// A register, unless it is empty.
    fn register(&self, register: Register) -> Option<Value> {
        assert!(register < self.record().local_count);
        // SAFETY: the register is in range, and the interpreter owns the activation now.
        Some(unsafe { self.running().get(register) }).filter(|value| value.word() != EMPTY).map(Borrowed::to_value)
    }

    /// The cell that a variable is kept in, if it is kept in one.
    fn cell(&self, register: Register) -> Option<Ref<CellObject>> {
        let kind = self.code.body().local_kinds.get(usize::from(register))?;
        self.register(register).filter(|_| kind & (local_kinds::CELL | local_kinds::FREE) != 0)?.into_ref().ok()
    }

    pub(crate) fn variable(&self, register: Register) -> Option<Value> {
        self.cell(register).map_or_else(|| self.register(register), |cell| cell.contents.get())
    }

    pub(crate) fn set_variable(&self, register: Register, value: Value) {
        if let Some(cell) = self.cell(register) {
            return cell.contents.set(value);
        }
        if let Some(old) = self.register(register).filter(|old| !old.is_immediate() && !old.is(&value)) {
            self.overwritten.get_or_init(List::new).push(old);
        }
        // SAFETY: reading the register checked its range, and the old value is kept alive.
        drop(unsafe { Value::from_word(self.running().place(register).replace(value.into_word())) });
    }

    /// The mapping of a module or a class, unless an inlined comprehension is running and hides it.
    fn namespace(&self) -> Option<Value> {
        let kinds = self.code.body().local_kinds.iter().zip(0..);
        let in_comprehension = || {
            kinds
                .into_iter()
                .any(|(kind, register)| kind & local_kinds::HIDDEN != 0 && self.variable(register).is_some())
        };
        let register =
            Some(self.record().namespace).filter(|&register| register != NO_REGISTER && !in_comprehension())?;
        Some(self.register(register).unwrap_or_else(|| Dict::new().into()))
    }

    pub fn snapshot_of_locals(&self, vm: &Vm) -> PyResult {
        if let Some(namespace) = self.namespace() {
            return Ok(namespace);
        }
        let hidden = Some(self.record().namespace)
            .filter(|&register| register != NO_REGISTER)
            .and_then(|register| self.register(register));
        let locals = hidden.as_ref().and_then(Value::downcast::<Dict>).map_or_else(Dict::new, Dict::copy);
        locals.update_from_dict(vm, &self.variables())?;
        Ok(locals.into())
    }

    /// A dict of the bound variables and the extra locals.
    pub(super) fn variables(&self) -> Ref<Dict> {
        let variables = Dict::new();
        for (name, register) in self.code.body().local_names.iter().zip(0..) {
            if let Some((name, value)) = name.downcast().zip(self.variable(register)) {
                variables.set_str(name, value);
            }
        }
        if let Some(extra) = self.extra_locals.get() {
            let vm = Vm::current();
            variables.update_from_dict(vm, &extra).unwrap_or_else(|_| vm.clear_error());
        }
        variables
    }

    fn clear_finished(&self) {
        if self.owns_activation.get() {
            // SAFETY: the frame owns the activation, and the registers are within its count.
            (0..self.record().register_count).rev().for_each(|register| drop(unsafe { self.running().take(register) }));
        }
        self.trace.set(Value::none());
        self.extra_locals.clear();
    }
}

impl Trace for Frame {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.back.trace(visitor);
        self.trace.trace(visitor);
        self.extra_locals.trace(visitor);
        self.overwritten.trace(visitor);
        self.native_call.trace(visitor);
        if self.owns_activation.get() {
            // SAFETY: the frame owns the activation, which is not running.
            unsafe { Running(self.activation.get()).trace(self.record(), visitor) };
        }
    }

    fn break_cycles(&self) {
        self.clear_finished();
        self.back.clear();
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        if self.owns_activation.get() {
            // SAFETY: the frame owns the activation and its block.
            unsafe {
                Running(self.activation.get()).release_all(self.record().register_count);
                heap::alloc::free(self.activation.get().cast());
            }
        }
    }
}

#[methods]
mod frame_methods {
    /// The frame that called this one.
    #[getter]
    fn f_back(frame: &Frame) -> Option<Ref<Frame>> {
        frame.back()
    }

    #[getter]
    fn f_code(vm: &Vm, frame: &Frame) -> PyResult<Ref<Code>> {
        vm.audit("object.__getattr__", || tuple![frame, "f_code"]).map(|()| frame.code())
    }

    #[getter]
    fn f_globals(frame: &Frame) -> Ref<Dict> {
        frame.globals()
    }

    #[getter]
    fn f_builtins(frame: &Frame) -> Value {
        frame.function().builtins.clone()
    }

    #[getter]
    fn f_lasti(frame: &Frame) -> usize {
        frame.offset()
    }

    #[getter]
    fn f_lineno(frame: &Frame) -> Option<i32> {
        frame.known_line()
    }

    #[setter]
    fn set_f_lineno(vm: &Vm, frame: &Frame, line: Option<&Value>) -> PyResult<()> {
        line.map_or_else(|| raise!(vm, AttributeError, "cannot delete attribute"), |line| jump_to_line(vm, frame, line))
    }

    /// The frame's variables. Writing to them changes the running function.
    #[getter]
    fn f_locals(frame: &Frame) -> Value {
        frame.namespace().unwrap_or_else(|| FrameLocalsProxy::new(frame).into())
    }

    #[getter]
    fn f_generator(frame: &Frame) -> Option<Value> {
        frame.generator().map(Resumable::owner)
    }

    /// Drop the frame's references to its variables.
    #[method]
    fn clear(vm: &Vm, frame: &Frame) -> PyResult<()> {
        match frame.generator() {
            Some(generator) if generator.is_suspended() => {
                return raise!(vm, RuntimeError, "cannot clear a suspended frame");
            }
            Some(generator) if generator.is_waiting() => {
                heap::finalize_once(&generator.owner().into_ref::<Object>().expect("a generator is an object"))
            }
            _ if !frame.owns_activation.get() => return raise!(vm, RuntimeError, "cannot clear an executing frame"),
            _ => {}
        }
        frame.generator().inspect(|generator| generator.abandon(vm));
        frame.clear_finished();
        Ok(())
    }

    #[slot]
    fn __repr__(vm: &Vm, frame: &Frame) -> PyResult<String> {
        let file = vm.repr(frame.code.filename().value())?;
        Ok(format!("<frame at {:#x}, file {file}, line {}, code {}>", frame.address(), frame.line(), frame.code.name))
    }
}
