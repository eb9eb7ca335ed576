//! Register code, and the record that the interpreter keeps for each code object that has run.

mod instruction;

use std::any::Any;
use std::cell::{Cell, LazyCell, OnceCell, RefCell};
use std::ops::Range;

pub use instruction::{Instruction, LoopMode, NO_REGISTER, Op, Operand, Register, Source, mark, own, seen};
use scoria_object::builtin::code::code_flags;
use scoria_object::{Code, Global, PyResult, Vm};

use crate::cache::AttributeSite;
use crate::monitor::Plan;
use crate::tier::{self, FunctionEntry};

/// Where an exception in a range of instructions goes.
pub struct Handler {
    pub instructions: Range<u32>,
    pub target: u32,
    /// The temporaries from this one on are released.
    pub first_dead: Register,
    /// Receives the index of the instruction that raised, unless it is [`NO_REGISTER`].
    pub origin: Register,
    pub exception: Register,
}

/// The registers are the locals, then the namespace if the code has one, then the temporaries.
#[repr(C)]
pub struct Record {
    /// Where a call goes once its arguments are bound: compiled code, or else back into the interpreter.
    pub entry: Cell<FunctionEntry>,
    /// The number of positional arguments that are the bound parameters as they stand, or `u32::MAX`.
    pub exact_arguments: u32,
    /// Names the record in feedback without keeping it alive.
    pub id: u32,
    /// Calls left before the function is compiled.
    pub countdown: Cell<u32>,
    pub register_count: Register,
    /// The locals and the namespace.
    pub local_count: Register,
    pub parameter_count: Register,
    pub is_compiled: Cell<bool>,
    pub is_generator: bool,
    /// Whether there are cells to make or free variables to copy on entry.
    pub has_cells: bool,
    pub instructions: Box<[Instruction]>,
    code: *const Code,
    /// The locals that are put in new cells on entry.
    pub cells: Box<[Register]>,
    pub free_variables: Range<Register>,
    /// The mapping that holds a module's or a class's variables, or [`NO_REGISTER`].
    pub namespace: Register,
    pub handlers: Box<[Handler]>,
    /// What the instructions point into.
    pub(crate) _operands: Box<[Operand]>,
    pub(crate) _attribute_sites: Box<[AttributeSite]>,
    /// The JIT's state for this code.
    pub compiled: OnceCell<Box<dyn Any>>,
    /// Whether any compiled code may have been made from it.
    pub is_in_compiled_code: Cell<bool>,
    /// Whether tools have asked for more events since the instructions' marks were worked out.
    pub(crate) has_stale_marks: Cell<bool>,
    plan: OnceCell<Box<Plan>>,
    /// The offset that was last asked for its line, and the answer. Loggers ask for the same one over and over.
    pub(crate) last_line: Cell<Option<(u32, i32)>>,
}

static BY_ID: Global<LazyCell<RefCell<foldhash::HashMap<u32, *const Record>>>> =
    Global::new(LazyCell::new(RefCell::default));
static LAST_ID: Global<Cell<u32>> = Global::new(Cell::new(0));

impl Record {
    /// The record of code that has run before.
    #[inline(always)]
    pub fn existing(code: &Code) -> Option<&Self> {
        // SAFETY: the field is zero or the address of the record that the code owns.
        unsafe { (code.record.get() as *const Self).as_ref() }
    }

    #[inline(always)]
    pub fn of<'a>(vm: &Vm, code: &'a Code) -> PyResult<&'a Self> {
        Self::existing(code).map_or_else(|| Self::create(vm, code), Ok)
    }

    #[cold]
    fn create<'a>(vm: &Vm, code: &'a Code) -> PyResult<&'a Self> {
        let translation = crate::translate::translate(code).map_err(|fault| fault.raise(vm, code))?;
        let extras = [code_flags::VARARGS, code_flags::VARKEYWORDS].map(|flag| u32::from(code.has_flag(flag)));
        let parameter_count = code.arg_count + code.keyword_only_count + extras[0] + extras[1];
        if parameter_count > translation.local_count.into() {
            return Err(crate::translate::Fault::Malformed.raise(vm, code));
        }
        let is_plain = parameter_count == code.arg_count && translation.namespace == NO_REGISTER;
        LAST_ID.set(LAST_ID.get().wrapping_add(1).max(1));
        let record = Box::new(Self {
            entry: Cell::new(crate::run::calls::interpret),
            exact_arguments: if is_plain { code.arg_count } else { u32::MAX },
            id: LAST_ID.get(),
            countdown: Cell::new(tier::call_threshold()),
            register_count: translation.register_count,
            local_count: translation.local_count,
            parameter_count: parameter_count as Register,
            is_compiled: Cell::new(false),
            is_generator: translation.instructions[0].op.get() == Op::Start,
            has_cells: !translation.cells.is_empty() || !translation.free_variables.is_empty(),
            instructions: translation.instructions,
            code,
            cells: translation.cells,
            free_variables: translation.free_variables,
            namespace: translation.namespace,
            handlers: translation.handlers,
            _operands: translation.operands,
            _attribute_sites: translation.attribute_sites,
            compiled: OnceCell::new(),
            is_in_compiled_code: Cell::new(false),
            has_stale_marks: Cell::new(false),
            plan: OnceCell::new(),
            last_line: Cell::new(None),
        });
        crate::monitor::adopt(&record);
        record.reset_entry();
        BY_ID.borrow_mut().insert(record.id, &raw const *record);
        code.attach_record(record);
        Self::of(vm, code)
    }

    /// The record with an id, if its code is still alive.
    pub fn with_id<'a>(id: u32) -> Option<&'a Self> {
        // SAFETY: a record leaves the map when it is dropped.
        let record = unsafe { &**BY_ID.borrow().get(&id)? };
        (scoria_object::Class::header(record.code()).count() > 0).then_some(record)
    }

    /// `visit` must not run Python code or release references.
    pub(crate) fn for_each(mut visit: impl FnMut(&Self)) {
        // SAFETY: a record leaves the map when it is dropped.
        BY_ID.borrow().values().for_each(|&record| visit(unsafe { &*record }));
    }

    /// False while it keeps reporting events, each of which would be an exit from compiled code.
    pub fn is_worth_compiling(&self) -> bool {
        !self.instructions[0].is_marked(mark::ENTRY) && self.plan.get().is_none_or(|plan| !plan.is_noisy.get())
    }

    #[inline(always)]
    pub fn code(&self) -> &Code {
        // SAFETY: the code owns the record.
        unsafe { &*self.code }
    }

    pub(crate) fn plan(&self) -> &Plan {
        self.plan.get_or_init(|| Box::new(Plan::new(self)))
    }

    pub(crate) fn existing_plan(&self) -> Option<&Plan> {
        self.plan.get().map(|plan| &**plan)
    }

    /// Sends calls to the interpreter.
    pub fn reset_entry(&self) {
        self.entry.set(if self.is_generator { crate::generator::create } else { crate::run::calls::interpret });
        self.is_compiled.set(false);
    }

    #[inline]
    pub fn index_of(&self, instruction: &Instruction) -> usize {
        (std::ptr::from_ref(instruction) as usize - self.instructions.as_ptr() as usize) / size_of::<Instruction>()
    }

    pub fn handler_for(&self, instruction: &Instruction) -> Option<&Handler> {
        let index = self.index_of(instruction) as u32;
        let position = self.handlers.partition_point(|handler| handler.instructions.end <= index);
        self.handlers.get(position).filter(|handler| handler.instructions.contains(&index))
    }

    /// Whether an exception at the instruction would run an `except`, a `finally` or an `__exit__` of this code.
    pub fn is_protected(&self, instruction: &Instruction) -> bool {
        // A generator's outermost handler, which only replaces `StopIteration`, is its last code.
        let is_implicit =
            |handler: &Handler| self.is_generator && self.handlers.iter().all(|other| other.target <= handler.target);
        self.handler_for(instruction).is_some_and(|handler| !is_implicit(handler))
    }

    /// The loops, yields and sends after which an activation can enter compiled code at `index`.
    pub fn resume_points(&self, index: usize) -> impl Iterator<Item = &Instruction> {
        let leads_there = move |(position, instruction): &(usize, &Instruction)| match instruction.op.get() {
            Op::Loop | Op::Send => self.index_of(instruction.target()) == index,
            Op::Start | Op::Yield => position + 1 == index,
            _ => false,
        };
        self.instructions.iter().enumerate().filter(leads_there).map(|(_, instruction)| instruction)
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        BY_ID.borrow_mut().remove(&self.id);
    }
}
