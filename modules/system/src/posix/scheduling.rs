//! Scheduling parameters and timers.

use scoria_object::prelude::*;
use scoria_object::{StructSequence, struct_sequence};

use crate::call::{Descriptor, NANOSECONDS, Plain, convert, to_nanoseconds, to_timespec};

pub static PARAMETERS: StructSequence = struct_sequence!(
    c"posix.sched_param",
    "The parameters of a scheduling policy.",
    ["sched_priority"],
    constructor = parameters::TABLE
);

#[methods]
mod parameters {
    #[new("(sched_priority)")]
    fn new(_: &Type, priority: Value) -> Value {
        PARAMETERS.create([priority])
    }

    #[method]
    fn __reduce__(parameters: &Tuple) -> Ref<Tuple> {
        tuple![PARAMETERS.class(), Tuple::from_slice(parameters)]
    }
}

pub fn parse_parameters(vm: &Vm, parameters: &Value) -> PyResult<libc::sched_param> {
    if !parameters.class().is(PARAMETERS.class()) {
        return raise!(vm, TypeError, "must have a sched_param object");
    }
    Ok(libc::sched_param { sched_priority: convert(vm, &StructSequence::all_fields(parameters)[0])? })
}

fn nanoseconds(time: libc::timespec) -> i64 {
    time.tv_sec.saturating_mul(NANOSECONDS).saturating_add(time.tv_nsec)
}

fn in_seconds((left, interval): (i64, i64)) -> (f64, f64) {
    (left as f64 / 1e9, interval as f64 / 1e9)
}

#[methods]
pub mod functions {
    /// Return a process's scheduling parameters.
    #[function("(pid, /)")]
    fn sched_getparam(vm: &Vm, pid: i32) -> PyResult {
        let mut parameters = libc::sched_param { sched_priority: 0 };
        quick!(vm, sched_getparam(pid, &mut parameters))?;
        Ok(PARAMETERS.create([parameters.sched_priority.into_value()]))
    }

    /// Set a process's scheduling parameters.
    #[function("(pid, param, /)")]
    fn sched_setparam(vm: &Vm, pid: i32, parameters: &Value) -> PyResult<()> {
        quick!(vm, sched_setparam(pid, &parse_parameters(vm, parameters)?)).map(drop)
    }

    /// Set a process's scheduling policy and its parameters.
    #[function("(pid, policy, param, /)")]
    fn sched_setscheduler(vm: &Vm, pid: i32, policy: i32, parameters: &Value) -> PyResult<()> {
        quick!(vm, sched_setscheduler(pid, policy, &parse_parameters(vm, parameters)?)).map(drop)
    }

    /// Return a process's round-robin time slice in seconds.
    #[function("(pid, /)")]
    fn sched_rr_get_interval(vm: &Vm, pid: i32) -> PyResult<f64> {
        let mut slice = libc::timespec::zeroed();
        quick!(vm, sched_rr_get_interval(pid, &mut slice)).map(|_| nanoseconds(slice) as f64 / 1e9)
    }

    /// Return the descriptor of a new timer.
    #[function("(clockid, /, *, flags=0)")]
    fn timerfd_create(vm: &Vm, clock: i32, flags: i32) -> PyResult<i32> {
        quick!(vm, timerfd_create(clock, flags | libc::TFD_CLOEXEC))
    }

    /// Return the nanoseconds until a timer next expires, and its interval.
    #[function("(fd, /)")]
    fn timerfd_gettime_ns(vm: &Vm, fd: Descriptor) -> PyResult<(i64, i64)> {
        let mut timer = libc::itimerspec::zeroed();
        quick!(vm, timerfd_gettime(fd.0, &mut timer))?;
        Ok((nanoseconds(timer.it_value), nanoseconds(timer.it_interval)))
    }

    /// Like `timerfd_gettime_ns`, in seconds.
    #[function("(fd, /)")]
    fn timerfd_gettime(vm: &Vm, fd: Descriptor) -> PyResult<(f64, f64)> {
        timerfd_gettime_ns(vm, fd).map(in_seconds)
    }

    /// Set a timer in nanoseconds, and return its previous setting.
    #[function("(fd, /, *, flags=0, initial=0, interval=0)")]
    fn timerfd_settime_ns(vm: &Vm, fd: Descriptor, flags: i32, initial: i128, interval: i128) -> PyResult<(i64, i64)> {
        let new = libc::itimerspec { it_value: to_timespec(initial), it_interval: to_timespec(interval) };
        let mut old = libc::itimerspec::zeroed();
        quick!(vm, timerfd_settime(fd.0, flags, &new, &mut old))?;
        Ok((nanoseconds(old.it_value), nanoseconds(old.it_interval)))
    }

    /// Like `timerfd_settime_ns`, in seconds.
    #[function("(fd, /, *, flags=0, initial=0.0, interval=0.0)")]
    fn timerfd_settime(vm: &Vm, fd: Descriptor, flags: i32, initial: f64, interval: f64) -> PyResult<(f64, f64)> {
        let exact = |seconds| to_nanoseconds(vm, &Value::float(seconds), f64::floor);
        timerfd_settime_ns(vm, fd, flags, exact(initial)?, exact(interval)?).map(in_seconds)
    }
}
