//! Calling and returning.

use std::mem::MaybeUninit;

use scoria_object::prelude::*;
use scoria_object::thread::frame::Kind;
use scoria_object::thread::{poll, stack_pointer};
use scoria_object::{BuiltinFunction, Method, MethodDescriptor};
use smallvec::SmallVec;

use super::bind::bind;
use super::{Flow, loops, run};
use crate::activation::{EMPTY, Running, link};
use crate::code::{Instruction, NO_REGISTER, Record, own, seen};
use crate::{frames, generator, tier};

/// Room for the operands of nearly every call.
pub(crate) type Scratch<'a> = SmallVec<[Borrowed<'a>; 12]>;

/// The call that an activation's registers have been bound for, before it starts.
struct Prepared<'a> {
    frame: Running,
    flags: usize,
    function: &'a Function,
    record: &'a Record,
}

impl<'a> Prepared<'a> {
    #[inline(always)]
    unsafe fn new(vm: &Vm, function: &'a Function, receiver: Option<&Value>, args: Args<'_>) -> PyResult<Self> {
        let record = Record::of(vm, function.code())?;
        let (frame, flags) = Running::reserve(vm, record);
        bind(vm, function, record, receiver, args, frame.place(0)).inspect_err(|_| frame.give_back(vm, flags))?;
        Ok(Self { frame, flags, function, record })
    }

    /// Whether the call goes through the record's entry, and not to the dispatch loop.
    #[inline(always)]
    fn has_native_entry(&self, vm: &Vm) -> bool {
        self.record.is_generator || self.record.is_compiled.get() && stack_pointer() > vm.compiled_stack_limit.get()
    }

    #[inline(always)]
    unsafe fn call_entry(self, vm: &Vm) -> PyResult {
        let result = self.record.entry.get()(vm, self.function, self.frame.place(0));
        self.frame.give_back(vm, self.flags);
        result
    }

    /// Makes it the innermost activation.
    #[inline(always)]
    unsafe fn push(self, vm: &Vm, flags: usize) -> PyResult<Running> {
        let Self { frame, function, record, .. } = self;
        frame.initialize(record, function.to_value().into_word() as *const Function, self.flags | flags);
        frame.prepare_registers(record, function);
        if vm.calls_left.get() <= 0 {
            frame.release_all(record.local_count);
            frame.give_back(vm, self.flags);
            return vm.recursion_error("");
        }
        if record.namespace != NO_REGISTER {
            frame.set(record.namespace, function.globals.to_value());
        }
        frame.link_on_top(vm);
        if tier::count_down(&record.countdown) {
            request_compilation(function);
        }
        Ok(frame)
    }
}

#[cold]
fn request_compilation(function: &Function) {
    if let Some(tier) = tier::TIER.get() {
        (tier.compile_function)(function);
    }
}

/// Calls a Python function from native code.
pub fn call_function(vm: &Vm, function: &Function, receiver: Option<&Value>, args: Args<'_>) -> PyResult {
    vm.check_stack("")?;
    // SAFETY: the call is prepared and started here, and the loop leaves when its activation does.
    unsafe {
        let call = Prepared::new(vm, function, receiver, args)?;
        if call.has_native_entry(vm) {
            return call.call_entry(vm);
        }
        call.push(vm, link::ENTRY)?;
        run(vm, vm.poll().into())
    }
}

/// Runs a function that takes no arguments, with `locals` as its namespace if it has one.
pub fn run_with_locals(vm: &Vm, function: &Function, locals: &Value) -> PyResult {
    vm.check_stack("")?;
    // SAFETY: the call is prepared and started here, and the loop leaves when its activation does.
    unsafe {
        let call = Prepared::new(vm, function, None, Args::NONE)?;
        let namespace = call.record.namespace;
        if call.record.is_generator {
            return call.call_entry(vm).inspect(|generator| generator::set_namespace(generator, locals));
        }
        let frame = call.push(vm, link::ENTRY)?;
        if namespace != NO_REGISTER {
            frame.set(namespace, locals.clone());
        }
        run(vm, Flow::Resume)
    }
}

/// The [`tier::FunctionEntry`] of code that is not compiled.
pub unsafe extern "C" fn interpret(vm: &Vm, function: &Function, parameters: *const u64) -> PyResult {
    let record = Record::existing(function.code()).expect("an entry is reached through its record");
    let (frame, flags) = Running::reserve(vm, record);
    (0..record.parameter_count)
        .for_each(|index| frame.place(index).write_volatile(parameters.add(index.into()).read()));
    Prepared { frame, flags, function, record }.push(vm, link::ENTRY)?;
    run(vm, vm.check_stack("").and_then(|()| vm.poll()).into())
}

#[inline(always)]
unsafe fn note_function(frame: Running, instruction: &Instruction, function: &Function, record: &Record, kind: u16) {
    instruction.note(kind);
    if instruction.feedback.get() != record.id {
        let is_foreign = function.globals.address() != frame.function().globals.address();
        instruction.note(if is_foreign { seen::FOREIGN } else { 0 });
        instruction.note_identity(record.id);
    }
}

/// Pushes the callee, if it is an interpreted function that takes the arguments as they stand. Returns its
/// activation and its first instruction.
#[inline(always)]
pub unsafe fn push_exact_call<'a>(
    vm: &Vm,
    frame: Running,
    instruction: &Instruction,
) -> Option<(Running, &'a Instruction)> {
    let callee = frame.get(instruction.b);
    let function = &*std::ptr::from_ref(callee.downcast_exact::<Function>()?);
    let record = Record::existing(function.code())?;
    let mut operands = instruction.operands();
    if instruction.has(Instruction::MAYBE_SELF) && frame.word(operands.get_unchecked(0).register()) == EMPTY {
        operands = operands.get_unchecked(1..);
    }
    let form = if operands.len() == usize::from(instruction.c.get()) { seen::WITH_SELF } else { seen::WITHOUT_SELF };
    let is_special =
        instruction.has(Instruction::KEYWORDS) | record.is_generator | record.is_compiled.get() | poll::is_pending();
    if operands.len() != record.exact_arguments as usize
        || is_special
        || vm.calls_left.get() <= 0
        || record.countdown.get() == 1
    {
        return None;
    }
    note_function(frame, instruction, function, record, seen::FUNCTION | form);
    tier::count_down(&record.countdown);
    let (pushed, flags) = Running::reserve(vm, record);
    for (index, operand) in operands.iter().enumerate() {
        pushed.place(index as u16).write(frame.acquire_operand(operand).into_word());
    }
    pushed.initialize(record, frame.take(instruction.b).into_word() as *const Function, flags);
    pushed.prepare_registers(record, function);
    pushed.link_on_top(vm);
    Some((pushed, &*record.instructions.as_ptr()))
}

/// Ends a call instruction that has its result.
#[inline(always)]
unsafe fn finish(frame: Running, instruction: &Instruction, result: PyResult) -> Flow {
    let Ok(result) = result else { return Flow::Raised };
    frame.release_operands(instruction.operands());
    frame.clear(instruction.b);
    frame.set(instruction.a, result);
    frame.go_to(instruction.next());
    Flow::Resume
}

/// Calls a Python function for a call instruction. With `CONSTRUCTOR`, the callee register holds the instance.
#[inline(always)]
unsafe fn call_python(
    vm: &Vm,
    frame: Running,
    instruction: &Instruction,
    call: PyResult<Prepared<'_>>,
    flags: usize,
) -> Flow {
    let Ok(call) = call else { return Flow::Raised };
    frame.release_operands(instruction.operands());
    if call.has_native_entry(vm) {
        let result = call.call_entry(vm);
        let result =
            if flags == 0 { result } else { result.and_then(|result| constructed(vm, frame, instruction, &result)) };
        return finish(frame, instruction, result);
    }
    if call.push(vm, flags).is_err() {
        return Flow::Raised;
    }
    if flags == 0 {
        drop(frame.take(instruction.b));
    }
    vm.poll().into()
}

pub fn check_init_result(vm: &Vm, result: &Value) -> PyResult<()> {
    if result.is_none() {
        Ok(())
    } else {
        raise!(vm, TypeError, "__init__() should return None, not '{}'", result.type_name())
    }
}

/// The instance that a call instruction made, now that its `__init__` has returned.
pub unsafe fn constructed(vm: &Vm, frame: Running, instruction: &Instruction, result: &Value) -> PyResult {
    check_init_result(vm, result).map(|()| frame.take(instruction.b))
}

/// The `__init__` of a class whose call just allocates a plain instance and passes it to that Python function.
#[inline]
pub fn plain_initializer(class: &Type) -> Option<Ref<Function>> {
    let is_plain = class.shares_slot(<Object as Class>::class(), slots::NEW)
        && class.has_layout_of::<Object>()
        && !class.has_flag(flags::IS_ABSTRACT);
    let is_called_plainly = class.header().class().shares_slot(Type::class(), slots::CALL);
    (is_plain && is_called_plainly).then(|| class.lookup(intern!("__init__"))?.into_ref().ok()).flatten()
}

#[inline(always)]
unsafe fn note_native(instruction: &Instruction, definition: &'static scoria_object::native::FunctionDef, kind: u16) {
    let address = std::ptr::from_ref(definition) as u64;
    let previous = instruction.list_header().replace(address);
    instruction.note(if previous == address || previous == 0 { kind } else { seen::POLYMORPHIC });
}

#[inline(never)]
pub unsafe fn call(vm: &Vm, frame: Running, instruction: &Instruction) -> Flow {
    let ((operands, names), callee) = (instruction.arguments(), frame.get(instruction.b));
    let mut nearby = [MaybeUninit::uninit(); 12];
    let many: Vec<_>;
    let mut values: &[Borrowed<'_>] = if operands.len() <= nearby.len() {
        nearby.iter_mut().zip(operands).for_each(|(slot, operand)| _ = slot.write(frame.borrow_operand(operand)));
        std::slice::from_raw_parts(nearby.as_ptr().cast(), operands.len())
    } else {
        many = operands.iter().map(|operand| frame.borrow_operand(operand)).collect();
        &many
    };
    if instruction.has(Instruction::MAYBE_SELF) && values[0].word() == EMPTY {
        values = &values[1..];
    }
    instruction.note(if values.len() == operands.len() { seen::WITH_SELF } else { seen::WITHOUT_SELF });
    let args = Args::from_raw(values.as_ptr().cast(), values.len() - names.map_or(0, |names| names.len()), names);

    if let Some(builtin) = callee.downcast_exact::<BuiltinFunction>() {
        note_native(instruction, builtin.definition, seen::BUILTIN);
        args.first().inspect(|first| instruction.note_argument(first));
        return finish(frame, instruction, builtin.definition.call(vm, &builtin.receiver, args));
    }
    if let Some((method, (receiver, rest))) = callee.downcast_exact::<MethodDescriptor>().zip(args.split_first())
        && receiver.class().is_subtype_of(&method.owner)
    {
        note_native(instruction, method.definition, seen::DESCRIPTOR);
        return finish(frame, instruction, method.definition.call(vm, receiver, rest));
    }
    let (function, receiver, kind) = match callee.downcast_exact::<Method>() {
        Some(method) => (method.function.downcast_exact::<Function>(), Some(&method.receiver), seen::BOUND_FUNCTION),
        None => (callee.downcast_exact::<Function>(), None, seen::FUNCTION),
    };
    if let Some(function) = function {
        let call = Prepared::new(vm, function, receiver, args)
            .inspect(|call| note_function(frame, instruction, function, call.record, kind));
        return call_python(vm, frame, instruction, call, 0);
    }
    let Some(class) = callee.downcast::<Type>() else {
        instruction.note_type_of(&callee);
        return finish(frame, instruction, vm.call_with(&callee, args));
    };
    instruction.note(seen::CLASS);
    args.first().inspect(|first| instruction.note_argument(first));
    instruction.note_identity(class.ensure_version());
    if instruction.has(Instruction::FEEDS_LOOP)
        && let Some(held) = loops::try_start_without_call(frame, instruction.next(), class, &args)
    {
        let flow = finish(frame, instruction, Ok(held));
        frame.go_to(instruction.next().next());
        return flow;
    }
    let Some(initializer) = class.is_heap_type().then(|| plain_initializer(class)).flatten() else {
        return finish(frame, instruction, vm.call_with(&callee, args));
    };
    // The instance keeps its class alive.
    frame.set(instruction.b, class.allocate_plain().into());
    let call = Prepared::new(vm, &initializer, Some(&frame.get(instruction.b)), args);
    call_python(vm, frame, instruction, call, link::CONSTRUCTOR)
}

#[inline(always)]
pub(crate) unsafe fn returned_value(frame: Running, instruction: &Instruction) -> Value {
    if instruction.own & own::CONSTANT != 0 {
        instruction.constant().to_value()
    } else {
        frame.acquire(instruction, instruction.b, own::B)
    }
}

/// Returns to an interpreted caller, if there is nothing else to do. The caller's site is still its call.
#[inline(always)]
pub unsafe fn pop_plain_call(vm: &Vm, frame: Running, instruction: &Instruction) -> Option<Running> {
    if frame.link.get() != 0 || frame.shadow.data.get().kind() != Kind::Record {
        return None;
    }
    let (value, caller) = (returned_value(frame, instruction), frame.caller());
    frame.unlink(vm);
    frame.release_all(instruction.c.get());
    frame.give_back(vm, 0);
    caller.set(caller.instruction().a, value);
    Some(caller)
}

/// Unlinks the innermost activation and releases what it holds. Returns its flags.
#[inline]
pub(super) unsafe fn pop(vm: &Vm, frame: Running) -> usize {
    let flags = frame.link.get();
    if flags & link::GENERATOR != 0 {
        generator::finish(vm, frame);
    } else {
        frame.unlink(vm);
        frames::retire(vm, frame, true);
        frame.give_back(vm, flags);
    }
    flags
}

#[inline(never)]
pub unsafe fn return_from(vm: &Vm, frame: Running, instruction: &Instruction) -> Flow {
    let mut value = returned_value(frame, instruction);
    let flags = pop(vm, frame);
    if flags & link::ENTRY != 0 {
        return Flow::Leave(Ok(value));
    }
    let caller = Running::top(vm);
    let site = caller.instruction();
    if flags & link::GENERATOR != 0 {
        return generator::deliver_result(vm, caller, site, value);
    }
    if flags & link::CONSTRUCTOR != 0 {
        let Ok(instance) = constructed(vm, caller, site, &value) else { return Flow::Raised };
        value = instance;
    }
    super::complete(vm, caller, site, value, std::ptr::null())
}
