//! Trace and profile functions that are written in C.

use super::family;
use crate::calling::{call_c, show, show_optional, status};
use crate::prelude::*;

/// The events, in the order of their numbers in C.
const EVENTS: [&str; 8] = ["call", "exception", "line", "return", "c_call", "c_exception", "c_return", "opcode"];

/// Stands for a C function as `sys.settrace` and `sys.setprofile` want it.
#[class(name = "c_tracer", methods(tracer))]
struct Tracer {
    head: Object,
    function: usize,
    argument: Option<Value>,
}

#[methods]
mod tracer {
    #[call("(frame, event, detail, /)")]
    fn call(vm: &Vm, tracer: &Tracer, frame: &Value, event: &str, detail: &Value) -> PyResult {
        let event = EVENTS.iter().position(|&name| name == event).unwrap_or(0) as c_int;
        let argument = show_optional(tracer.argument.as_ref());
        // SAFETY: the function was given as a `Py_tracefunc` for this argument.
        status(vm, unsafe { call_c!(tracer.function; argument.0, show(frame).0, event, show(detail).0 => c_int) })?;
        Ok(tracer.to_value())
    }
}

fn install(vm: &Vm, setter: &str, function: usize, argument: Option<Obj>) -> PyResult<Void> {
    let tracer =
        (function != 0).then(|| Tracer { head: Object::NEW, function, argument: argument.map(Obj::to_value) }.create());
    call_in(vm, "sys", setter, &tuple![tracer]).map(|_| Void)
}

family! { (vm: &Vm, function: usize, argument: Option<Obj>) -> Void, |setter| install(vm, setter, function, argument);
    PyEval_SetTrace = "settrace", PyEval_SetProfile = "setprofile",
    PyEval_SetTraceAllThreads = "_settraceallthreads", PyEval_SetProfileAllThreads = "_setprofileallthreads",
}

// The headers call these only for an event that `PyMonitoring_EnterScope` has marked as active.
super::family! { (vm: &Vm) -> (), |refuse| refuse(vm);
    _PyMonitoring_FirePyStartEvent = bad_call,
    _PyMonitoring_FirePyResumeEvent = bad_call,
    _PyMonitoring_FirePyReturnEvent = bad_call,
    _PyMonitoring_FirePyYieldEvent = bad_call,
    _PyMonitoring_FireCallEvent = bad_call,
    _PyMonitoring_FireLineEvent = bad_call,
    _PyMonitoring_FireJumpEvent = bad_call,
    _PyMonitoring_FireBranchEvent = bad_call,
    _PyMonitoring_FireBranchRightEvent = bad_call,
    _PyMonitoring_FireBranchLeftEvent = bad_call,
    _PyMonitoring_FireCReturnEvent = bad_call,
    _PyMonitoring_FirePyThrowEvent = bad_call,
    _PyMonitoring_FireRaiseEvent = bad_call,
    _PyMonitoring_FireReraiseEvent = bad_call,
    _PyMonitoring_FireExceptionHandledEvent = bad_call,
    _PyMonitoring_FireCRaiseEvent = bad_call,
    _PyMonitoring_FirePyUnwindEvent = bad_call,
    _PyMonitoring_FireStopIterationEvent = bad_call,
}

#[exports(inert)]
mod exported {
    /// `sys.monitoring` has no events from C code, so each is inactive. A state is a flag and a private byte.
    pub fn PyMonitoring_EnterScope(
        states: *mut [u8; 2],
        _version: *mut u64,
        _events: *const u8,
        count: usize,
    ) -> c_int {
        states.write_bytes(0, count);
        0
    }

    pub fn PyMonitoring_ExitScope() -> c_int {
        0
    }

    pub fn PyThreadState_EnterTracing(thread: *const Vm) {
        (*thread).in_monitor_callback.set(true);
    }

    pub fn PyThreadState_LeaveTracing(thread: *const Vm) {
        (*thread).in_monitor_callback.set(false);
    }
}
