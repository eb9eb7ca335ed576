//! `sys.settrace` and `sys.setprofile`.

use scoria_object::prelude::*;
use scoria_object::thread::threads;
use scoria_object::{BuiltinFunction, MethodDescriptor};

pub use functions::TABLE;

use super::{Event, Walk, Watched, tools, update, with_pause};

fn trace_name(watched: &Watched<'_>, event: Event) -> Option<&'static Str> {
    let frame = watched.frame;
    Some(match event {
        _ if !watched.vm.trace_function.is_set() => return None,
        Event::Start | Event::Resume | Event::Throw => intern!("call"),
        _ if frame.trace.is_none() => return None,
        Event::Return | Event::Yield | Event::Unwind => intern!("return"),
        Event::Raise | Event::StopIteration => intern!("exception"),
        Event::Line | Event::Jump if frame.trace_lines.get() => intern!("line"),
        Event::Instruction if frame.trace_opcodes.get() => intern!("opcode"),
        _ => return None,
    })
}

fn profile_name(vm: &Vm, event: Event) -> Option<&'static Str> {
    Some(match event {
        _ if !vm.profile_function.is_set() => return None,
        Event::Start | Event::Resume | Event::Throw => intern!("call"),
        Event::Return | Event::Yield | Event::Unwind => intern!("return"),
        Event::Call => intern!("c_call"),
        Event::NativeReturn => intern!("c_return"),
        Event::NativeRaise => intern!("c_exception"),
        _ => return None,
    })
}

pub(super) fn listens(watched: &Watched<'_>, event: Event) -> bool {
    trace_name(watched, event).or(profile_name(watched.vm, event)).is_some()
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
    if let Some(name) = trace_name(watched, event) {
        let function = if name == "call" { vm.trace_function.get_or_none() } else { frame.trace.get() };
        let local = vm.call(&function, &[frame.to_value(), name.to_value(), argument.clone()]).inspect_err(|_| {
            vm.trace_function.clear();
            frame.trace.set(Value::none());
        })?;
        local.non_none().inspect(|&local| frame.trace.set(local.clone()));
    }
    if let Some((name, function)) = profile_name(vm, event).zip(vm.profile_function.get()) {
        vm.call(&function, &[frame.to_value(), name.to_value(), argument])
            .inspect_err(|_| vm.profile_function.clear())?;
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
