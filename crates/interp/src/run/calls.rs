//! Calling and returning.

use scoria_object::prelude::*;
use scoria_object::thread::frame::Kind;
use scoria_object::thread::{poll, stack_pointer};
use scoria_object::{BuiltinFunction, Method, MethodDescriptor};

use super::bind::bind;
use super::{Flow, loops, run};
use crate::activation::{EMPTY, Running, link};
use crate::code::{Instruction, NO_REGISTER, Operand, Record, own, seen};
use crate::{frames, generator, tier};

/// Whether a call goes through the record's entry, and not to the dispatch loop.
#[inline(always)]
fn has_native_entry(vm: &Vm, record: &Record) -> bool {
    record.is_generator || record.is_compiled.get() && stack_pointer() > vm.compiled_stack_limit.get()
}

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

    #[inline(always)]
    fn has_native_entry(&self, vm: &Vm) -> bool {
        has_native_entry(vm, self.record)
    }

    #[inline(always)]
    unsafe fn call_entry(self, vm: &Vm) -> PyResult {
        let result = self.record.entry.get()(vm, self.function, self.frame.place(0));
        self.frame.give_back(vm, self.flags);
        result
    }

    /// As [`Prepared::call_entry`], for the interpreter. Compiled code answers signals after a call only where it has a
    /// handler itself.
    #[inline(always)]
    unsafe fn call_entry_for_instruction(self, vm: &Vm) -> PyResult {
        let result = self.call_entry(vm)?;
        vm.check_signals().map(|()| result)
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

/// The operands of a call, without a first one that is empty, and the feedback that says which it was.
#[inline(always)]
unsafe fn present_operands(frame: Running, instruction: &Instruction) -> (&[Operand], u16) {
    let operands = instruction.operands();
    if instruction.has(Instruction::MAYBE_SELF) && frame.word(operands.get_unchecked(0).register()) == EMPTY {
        return (operands.get_unchecked(1..), seen::WITHOUT_SELF);
    }
    (operands, seen::WITH_SELF)
}

/// Where a call instruction has got to after its fast paths.
pub enum Called<'a> {
    /// The callee's activation and its first instruction.
    Pushed(Running, &'a Instruction),
    Finished(PyResult<()>),
    Neither,
}

/// Makes a call without keywords, if it is of a native function or of a Python one that takes the arguments as they stand.
#[inline(always)]
pub unsafe fn call_directly<'a>(vm: &Vm, frame: Running, instruction: &Instruction) -> Called<'a> {
    let callee = frame.get(instruction.b);
    if instruction.has(Instruction::KEYWORDS) {
        return Called::Neither;
    }
    let Some(function) = callee.downcast_exact::<Function>() else {
        let is_native = callee.is_exactly::<BuiltinFunction>() || callee.is_exactly::<MethodDescriptor>();
        return if is_native { Called::Finished(call_native(vm, frame, instruction)) } else { Called::Neither };
    };
    let (operands, form) = present_operands(frame, instruction);
    let is_exact = |record: &&Record| operands.len() == record.exact_arguments as usize;
    let Some(record) = Record::existing(function.code()).filter(is_exact) else { return Called::Neither };
    note_function(frame, instruction, function, record, seen::FUNCTION | form);
    let has_entry = has_native_entry(vm, record);
    if !has_entry && (poll::is_pending() || vm.calls_left.get() <= 0 || record.countdown.get() == 1) {
        return Called::Neither;
    }
    let (pushed, flags) = Running::reserve(vm, record);
    for (index, operand) in operands.iter().enumerate() {
        pushed.place(index as u16).write(frame.acquire_operand(operand).into_word());
    }
    if has_entry {
        let result = Prepared { frame: pushed, flags, function, record }.call_entry_for_instruction(vm);
        return Called::Finished(result.map(|result| {
            frame.clear(instruction.b);
            frame.set(instruction.a, result);
        }));
    }
    tier::count_down(&record.countdown);
    pushed.initialize(record, frame.take(instruction.b).into_word() as *const Function, flags);
    pushed.prepare_registers(record, function);
    pushed.link_on_top(vm);
    Called::Pushed(pushed, &*record.instructions.as_ptr())
}

#[inline(never)]
unsafe fn call_native(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (operands, form) = present_operands(frame, instruction);
    let result = frame.with_operands(
        operands,
        #[inline(always)]
        |values| call_other(vm, instruction, &frame.get(instruction.b), Args::new(values), form),
    )?;
    frame.release_operands(operands);
    frame.clear(instruction.b);
    frame.set(instruction.a, result);
    Ok(())
}

/// Calls anything that is neither a Python function nor a class.
#[inline(always)]
unsafe fn call_other(vm: &Vm, instruction: &Instruction, callee: &Value, args: Args<'_>, form: u16) -> PyResult {
    let result = note_and_call(vm, instruction, callee, args, form)?;
    // The call may have been long, and the next poll could be inside the `finally` that is to clean up after Ctrl-C.
    vm.check_signals().map(|()| result)
}

#[inline(always)]
unsafe fn note_and_call(vm: &Vm, instruction: &Instruction, callee: &Value, args: Args<'_>, form: u16) -> PyResult {
    if let Some(builtin) = callee.downcast_exact::<BuiltinFunction>() {
        note_native(instruction, builtin.definition, seen::BUILTIN | form);
        args.first().inspect(|first| instruction.note_argument(first));
        return builtin.definition.call(vm, &builtin.receiver, args);
    }
    if let Some((method, (receiver, rest))) = callee.downcast_exact::<MethodDescriptor>().zip(args.split_first())
        && receiver.class().is_subtype_of(&method.owner)
    {
        note_native(instruction, method.definition, seen::DESCRIPTOR | form);
        rest.first().inspect(|first| instruction.note_argument(first));
        return method.definition.call(vm, receiver, rest);
    }
    instruction.note_type_of(callee);
    vm.call_with(callee, args)
}

/// Calls the Python function behind a property or a subscript, with the instruction's operands.
pub(crate) unsafe fn call_for_operands(
    vm: &Vm,
    frame: Running,
    instruction: &Instruction,
    function: &Function,
    arguments: &[Value],
) -> Flow {
    let Ok(call) = Prepared::new(vm, function, Some(&frame.get(instruction.b)), Args::new(arguments)) else {
        return Flow::Raised;
    };
    if !call.has_native_entry(vm) {
        let caller_released = |_| {
            [(own::C, instruction.c.get()), (own::B, instruction.b)]
                .into_iter()
                .filter(|(bit, _)| instruction.own & bit != 0)
                .for_each(|(_, register)| drop(frame.take(register)))
        };
        return call.push(vm, 0).map(caller_released).into();
    }
    match call.call_entry(vm) {
        Ok(result) => super::complete(vm, frame, instruction, result, std::ptr::null()),
        Err(Raised) => Flow::Raised,
    }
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
        let result = call.call_entry_for_instruction(vm);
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
        && !class.has_flag(flags::IS_ABSTRACT | flags::FOREIGN_LAYOUT);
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
    let (names, (operands, form)) = (instruction.arguments().1, present_operands(frame, instruction));
    instruction.note(form);
    frame.with_operands(&operands[..operands.len() - usize::from(names.is_some())], |values| {
        call_with(
            vm,
            frame,
            instruction,
            Args::from_raw(values.as_ptr(), values.len() - names.map_or(0, |names| names.len()), names),
        )
    })
}

#[inline(always)]
unsafe fn call_with(vm: &Vm, frame: Running, instruction: &Instruction, args: Args<'_>) -> Flow {
    let callee = frame.get(instruction.b);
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
        return finish(frame, instruction, call_other(vm, instruction, &callee, args, 0));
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
