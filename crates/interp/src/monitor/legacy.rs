//! `sys.settrace` and `sys.setprofile`.

use scoria_object::prelude::*;
use scoria_object::thread::threads;
use scoria_object::{BuiltinFunction, MethodDescriptor};

pub use functions::TABLE;

use super::{Event, Walk, Watched, tools, update, with_pause};
use crate::Frame;

const fn bits<const N: usize>(events: [Event; N]) -> u32 {
    let (mut bits, mut index) = (0, 0);
    while index < N {
        (bits, index) = (bits | events[index].bit(), index + 1);
    }
    bits
}

const ENTERING: u32 = bits([Event::Start, Event::Resume, Event::Throw]);
const LEAVING: u32 = bits([Event::Return, Event::Yield, Event::Unwind]);
const RAISING: u32 = bits([Event::Raise, Event::StopIteration]);
const LINES: u32 = bits([Event::Line, Event::Jump]);
const NATIVE_CALLS: u32 = bits([Event::Call, Event::NativeReturn, Event::NativeRaise]);

fn traced_events(vm: &Vm, frame: &Frame) -> u32 {
    match (vm.trace_function.is_set(), frame.trace.is_none()) {
        (false, _) => 0,
        (true, true) => ENTERING,
        (true, false) => {
            let opcodes = u32::from(frame.trace_opcodes.get()) * Event::Instruction.bit();
            ENTERING | LEAVING | RAISING | opcodes | (u32::from(frame.trace_lines.get()) * LINES)
        }
    }
}

fn profiled_events(vm: &Vm) -> u32 {
    u32::from(vm.profile_function.is_set()) * (ENTERING | LEAVING | NATIVE_CALLS)
}

/// A bit for each event that the thread's trace or profile function hears from the frame.
#[inline]
pub(super) fn wanted_events(vm: &Vm, frame: &Frame) -> u32 {
    traced_events(vm, frame) | profiled_events(vm)
}

fn name(event: Event) -> Value {
    let name = match event {
        Event::Start | Event::Resume | Event::Throw => intern!("call"),
        Event::Return | Event::Yield | Event::Unwind => intern!("return"),
        Event::Line | Event::Jump => intern!("line"),
        Event::Instruction => intern!("opcode"),
        Event::Call => intern!("c_call"),
        Event::NativeReturn => intern!("c_return"),
        Event::NativeRaise => intern!("c_exception"),
        _ => intern!("exception"),
    };
    name.to_value()
}

/// The third argument of the callback, or `None` if the event is not one that it hears of after all.
fn argument(watched: &Watched<'_>, event: Event, details: &[Value]) -> Option<Value> {
    match (event, details) {
        (Event::Return | Event::Yield, [value]) => Some(value.clone()),
        (Event::Raise | Event::StopIteration, [exception]) => {
            Some(tuple![exception.class(), exception, exception.downcast::<BaseException>()?.traceback.get()].into())
        }
        // A loop that goes back within one line runs that line again.
        (Event::Jump, _) => {
            let source = &watched.plan.bytecodes[watched.position()];
            let target = &watched.plan.bytecodes[source.target? as usize];
            (target.offset <= source.offset && target.line == source.line && target.line.is_some()).then(Value::none)
        }
        (_, [callable, first]) => match callable.downcast_exact::<MethodDescriptor>() {
            Some(method) if !first.is(&tools::missing()) && first.class().is_subtype_of(&method.owner) => {
                Some(BuiltinFunction::new(method.definition, first.clone(), Value::none()).into())
            }
            _ => callable.is_exactly::<BuiltinFunction>().then(|| callable.clone()),
        },
        _ => Some(Value::none()),
    }
}

/// Calls the trace function and then the profile function. One that raises is uninstalled.
pub(super) fn report(watched: &Watched<'_>, event: Event, details: &[Value]) -> PyResult<()> {
    let (vm, frame) = (watched.vm, watched.frame);
    let Some(argument) = argument(watched, event, details) else { return Ok(()) };
    if traced_events(vm, frame) & event.bit() != 0 {
        let function = if event.bit() & ENTERING != 0 { vm.trace_function.get_or_none() } else { frame.trace.get() };
        let local = vm.call(&function, &[frame.to_value(), name(event), argument.clone()]).inspect_err(|_| {
            vm.trace_function.clear();
            frame.trace.set(Value::none());
        })?;
        local.non_none().inspect(|&local| frame.trace.set(local.clone()));
    }
    if let Some(function) = vm.profile_function.get().filter(|_| profiled_events(vm) & event.bit() != 0) {
        vm.call(&function, &[frame.to_value(), name(event), argument]).inspect_err(|_| vm.profile_function.clear())?;
    }
    Ok(())
}

fn install<'a>(
    vm: &Vm,
    event: &str,
    targets: impl Iterator<Item = &'a Vm>,
    field: fn(&Vm) -> &OptField,
    function: Option<Value>,
) -> PyResult<()> {
    vm.audit(event, Tuple::empty)?;
    let replace = |thread| (field(thread).replace(function.clone()), update(thread));
    // The old functions go last, since their finalizers may let a thread end.
    drop(targets.map(replace).collect::<Vec<_>>());
    Ok(())
}

#[methods]
mod functions {
    /// Have a function told of this thread's calls, lines, returns and exceptions.
    #[function("(function, /)")]
    fn settrace(vm: &Vm, function: Option<Value>) -> PyResult<()> {
        install(vm, "sys.settrace", [vm].into_iter(), |thread| &thread.trace_function, function)
    }

    /// Have a function told of this thread's calls and returns.
    #[function("(function, /)")]
    fn setprofile(vm: &Vm, function: Option<Value>) -> PyResult<()> {
        install(vm, "sys.setprofile", [vm].into_iter(), |thread| &thread.profile_function, function)
    }

    /// Set the trace function of every running thread.
    #[function("(function, /)")]
    fn _settraceallthreads(vm: &Vm, function: Option<Value>) -> PyResult<()> {
        install(vm, "sys.settrace", std::iter::once_with(threads).flatten(), |thread| &thread.trace_function, function)
    }

    /// Set the profile function of every running thread.
    #[function("(function, /)")]
    fn _setprofileallthreads(vm: &Vm, function: Option<Value>) -> PyResult<()> {
        install(
            vm,
            "sys.setprofile",
            std::iter::once_with(threads).flatten(),
            |thread| &thread.profile_function,
            function,
        )
    }

    /// Return this thread's trace function.
    #[function]
    fn gettrace(vm: &Vm) -> Option<Value> {
        vm.trace_function.get()
    }

    /// Return this thread's profile function.
    #[function]
    fn getprofile(vm: &Vm) -> Option<Value> {
        vm.profile_function.get()
    }

    /// Call a function with tracing on, from inside a trace function.
    #[function("(func, args, /)")]
    fn call_tracing(vm: &Vm, function: &Value, arguments: &Tuple) -> PyResult {
        with_pause(vm, false, || vm.call(function, arguments))
    }
}
