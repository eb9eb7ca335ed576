//! Looking at the call stack, and making frame objects for it on request.
//!
//! A frame object always stands for an interpreter's activation. Asking for the frame of a compiled one
//! deoptimizes it first, so identity, `f_back`, `f_lineno` and reads and writes of `f_locals` have one
//! implementation. The compiled code notices when control returns to it, and a hot loop soon enters it again.
//!
//! Rejected: frame objects that read a compiled activation in place. Every access would need a side table,
//! a write would have to deoptimize anyway, and inlined calls would have nowhere to keep their objects.

mod awaiters;
mod frame;
mod locals;
pub mod sample;
mod traceback;

pub use awaiters::{Awaiters, TASK_CHAIN, await_stack};
pub use frame::Frame;
pub use locals::FrameLocalsProxy;
use scoria_object::builtin::code::local_kinds;
use scoria_object::prelude::*;
use scoria_object::thread::frame::{FrameData, Kind, Owner, before_publishing};
use scoria_object::{CellObject, Code, RUNTIME, Traceback};
pub use traceback::{traceback_line, traceback_methods};

use crate::activation::{EMPTY, Running};
use crate::code::{Instruction, Record};
use crate::tier::{self, Link};

/// A call in progress.
pub struct CallSite {
    pub code: Ref<Code>,
    pub globals: Ref<Dict>,
    /// The offset of the current bytecode.
    pub offset: usize,
}

impl CallSite {
    pub fn position(self) -> Position {
        Position { code: self.code, offset: self.offset }
    }

    pub fn line(&self) -> i32 {
        Position { code: self.code.clone(), offset: self.offset }.line()
    }
}

/// A place in the bytecode, whether or not anything is running there.
pub struct Position {
    pub code: Ref<Code>,
    pub offset: usize,
}

impl Position {
    pub fn of(record: &Record, instruction: &Instruction) -> Self {
        Self { code: record.code().to_ref(), offset: instruction.offset as usize }
    }

    pub fn line(&self) -> i32 {
        line_at(&self.code, self.offset).unwrap_or(self.code.first_line)
    }
}

fn line_at(code: &Code, offset: usize) -> Option<i32> {
    let last = Record::existing(code).map(|record| &record.last_line);
    if let Some((_, line)) = last.and_then(Cell::get).filter(|&(known, _)| known as usize == offset) {
        return Some(line);
    }
    let line = scoria_compiler::tables::line_at(&code.body().line_table, code.first_line, offset)?;
    last.inspect(|last| last.set(u32::try_from(offset).ok().map(|offset| (offset, line))));
    Some(line)
}

/// The thread's calls, innermost first, inlined ones included. It makes no frame objects and deoptimizes
/// nothing. Running Python code between two steps may deoptimize the rest, so it must not.
pub fn call_stack(vm: &Vm) -> impl Iterator<Item = CallSite> + use<> {
    activations(vm).flat_map(calls_of)
}

/// Innermost first.
fn activations(vm: &Vm) -> impl Iterator<Item = Running> + use<> {
    let linked = |activation: *mut _| (!<*mut _>::is_null(activation)).then_some(Running(activation));
    std::iter::successors(linked(vm.top_frame.get()), move |frame| linked(frame.shadow.previous.get()))
}

/// The calls that a linked activation stands for, innermost first.
fn calls_of(frame: Running) -> smallvec::SmallVec<[CallSite; 2]> {
    let mut sites = smallvec::SmallVec::new();
    let mut add = |record: &Record, instruction: &Instruction, globals: &Dict| {
        sites.push(CallSite {
            code: record.code().to_ref(),
            globals: globals.to_ref(),
            offset: instruction.offset as usize,
        });
    };
    // SAFETY: the activation is linked, and is read by the tier that owns it.
    unsafe {
        match frame.shadow.data.get().owner() {
            Owner::Interpreter => add(frame.record(), frame.instruction(), &frame.function().globals),
            Owner::Jit => (tier::installed().describe)(&frame, &mut add),
        }
    }
    sites
}

pub fn globals(vm: &Vm) -> Option<Ref<Dict>> {
    call_stack(vm).next().map(|site| site.globals)
}

pub fn builtins(vm: &Vm) -> Value {
    let builtins = globals(vm).and_then(|globals| globals.get_str(intern!("__builtins__")));
    let builtins = builtins
        .map(|builtins| builtins.downcast::<Module>().map(|module| module.dict().to_value()).unwrap_or(builtins));
    builtins.unwrap_or_else(|| RUNTIME.builtins().to_value())
}

/// What `locals()` returns.
pub fn locals(vm: &Vm) -> PyResult {
    frame_at(vm, 0)
        .map_or_else(|| raise!(vm, SystemError, "frame does not exist"), |frame| frame.snapshot_of_locals(vm))
}

/// The activation in `link`, after deoptimizing it if it is compiled.
///
/// # Safety
/// `link` belongs to a thread's list of shadow frames.
pub unsafe fn interpreted(link: &Link) -> Option<Running> {
    if link.get().as_ref()?.shadow.data.get().owner() == Owner::Jit {
        (tier::installed().deoptimize)(link);
    }
    Some(Running(link.get()))
}

/// The link that points to a running activation, whichever thread has it.
unsafe fn link_to<'a>(wanted: Running) -> Option<&'a Link> {
    let links =
        |vm: &'a Vm| std::iter::successors(Some(&vm.top_frame), |link| Some(&link.get().as_ref()?.shadow.previous));
    scoria_object::thread::stacks().flat_map(links).find(|link| link.get() == wanted.0)
}

/// Takes an activation back from compiled code, if that has taken it over.
pub(crate) unsafe fn reclaim(frame: Running) {
    if frame.shadow.data.get().owner() == Owner::Jit {
        link_to(frame).and_then(|link| interpreted(link));
    }
}

/// The frame object of an interpreter's activation, which need not be linked.
pub(crate) unsafe fn frame_of(activation: Running) -> Ref<Frame> {
    activation.frame_object().map(Class::to_ref).unwrap_or_else(|| {
        let frame = Frame::new(activation);
        before_publishing();
        activation.shadow.data.set(FrameData::new(
            frame.to_value().into_word() as usize,
            Kind::Frame,
            Owner::Interpreter,
        ));
        frame
    })
}

/// The frame object of the activation in `link`, if there is one.
pub(crate) unsafe fn materialize(link: &Link) -> Option<Ref<Frame>> {
    interpreted(link).map(|activation| frame_of(activation))
}

/// `sys._getframe(depth)` for a thread.
pub fn frame_at(vm: &Vm, mut depth: usize) -> Option<Ref<Frame>> {
    let mut link = &vm.top_frame;
    // SAFETY: each link is the thread's own or that of a linked activation.
    unsafe {
        loop {
            let activation = link.get().as_ref()?;
            let mut calls = 1;
            if activation.shadow.data.get().owner() == Owner::Jit {
                calls = 0;
                (tier::installed().describe)(activation, &mut |_, _, _| calls += 1);
            }
            if depth < calls {
                interpreted(link);
                return materialize((0..depth).fold(link, |link, _| &(*link.get()).shadow.previous));
            }
            depth -= calls;
            link = &activation.shadow.previous;
        }
    }
}

/// Whether the innermost call holds `object` in a variable, and once more as the receiver or an argument of the call
/// that it is making. CPython counts those as one reference.
pub fn is_lending(vm: &Vm, object: &Object) -> bool {
    // SAFETY: the link is the thread's own, and the registers are those of the activation's own code.
    unsafe {
        interpreted(&vm.top_frame).is_some_and(|frame| {
            let (record, holds) = (frame.record(), |register| frame.word(register) == object.address() as u64);
            (0..record.local_count).any(holds) && (record.local_count..record.register_count).any(holds)
        })
    }
}

/// A traceback of just the innermost frame.
pub(crate) fn traceback_here(vm: &Vm) -> Option<Ref<Traceback>> {
    let frame = frame_at(vm, 0)?;
    let last_instruction = frame.offset() as i32;
    Some(
        Traceback {
            head: Object::NEW,
            next: OptField::empty(),
            frame: frame.into(),
            last_instruction,
            line: Cell::new(-1),
        }
        .create(),
    )
}

/// Ends an activation that has been unlinked: hands its contents to its frame object if that is still in use,
/// and otherwise releases them. `was_running` says that the thread's innermost activation was its caller.
#[inline(always)]
pub(crate) unsafe fn retire(vm: &Vm, activation: Running, was_running: bool) {
    let record = activation.record();
    if let Some(frame) = activation.frame_object() {
        let frame = Ref::<Frame>::from_value(Value::from_word(frame.address() as u64));
        activation.shadow.data.set(FrameData::new(
            std::ptr::from_ref(record) as usize,
            Kind::Record,
            Owner::Interpreter,
        ));
        if !frame.header().is_unique() {
            let has_caller = was_running && !activation.has(crate::activation::link::GENERATOR);
            return frame.take_over(activation, has_caller.then(|| materialize(&vm.top_frame)).flatten());
        }
        frame.detach();
    }
    activation.release_all(if was_running { record.local_count } else { record.register_count });
}

/// The class and the instance that `super()` with no arguments stands for.
pub fn implicit_super_arguments(vm: &Vm) -> PyResult<(Value, Value)> {
    // SAFETY: the link is the thread's own, and the registers are those of the activation's own code.
    unsafe {
        let Some(frame) = interpreted(&vm.top_frame) else {
            return raise!(vm, RuntimeError, "super(): no current frame");
        };
        let (record, body) = (frame.record(), frame.record().code().body());
        if record.code().arg_count == 0 {
            return raise!(vm, RuntimeError, "super(): no arguments");
        }
        let contents = |register: u16| match frame.get(register) {
            value if value.word() == EMPTY => None,
            value if body.local_kinds[usize::from(register)] & (local_kinds::CELL | local_kinds::FREE) == 0 => {
                Some(value.to_value())
            }
            value => value.downcast::<CellObject>().map_or_else(|| Some(value.to_value()), |cell| cell.contents.get()),
        };
        let Some(instance) = contents(0) else { return raise!(vm, RuntimeError, "super(): arg[0] deleted") };
        let is_class_cell =
            |&register: &u16| body.local_names[usize::from(register)].downcast() == Some(intern!("__class__"));
        match record.free_variables.clone().find(is_class_cell).map(contents) {
            Some(Some(class)) if class.is_a::<Type>() => Ok((class, instance)),
            Some(Some(other)) => raise!(vm, RuntimeError, "super(): __class__ is not a type ({})", other.type_name()),
            Some(None) => raise!(vm, RuntimeError, "super(): empty __class__ cell"),
            None => raise!(vm, RuntimeError, "super(): __class__ cell not found"),
        }
    }
}
