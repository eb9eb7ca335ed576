//! Scheduling and timers.

use scoria_object::prelude::*;
use scoria_object::{StructSequence, struct_sequence};

use crate::arguments::{Descriptor, convert, convert_all};
use crate::sys::{self, Plain};
use crate::waiting::{NANOSECONDS, blocking, to_nanoseconds, to_timespec};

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
    /// Let other threads and processes run.
    #[function]
    fn sched_yield(vm: &Vm) -> PyResult<()> {
        blocking(vm, sys::sched_yield)
    }

    /// Return the set of processors that a process may run on.
    #[function("(pid, /)")]
    fn sched_getaffinity(vm: &Vm, pid: i32) -> PyResult {
        let mut mask = vec![0_u64; 1024];
        sys::sched_getaffinity(pid, &mut mask).or_raise(vm)?;
        let set = scoria_object::Set::new();
        let mut allowed = (0..mask.len() * 64).filter(|cpu| mask[cpu / 64] >> (cpu % 64) & 1 != 0);
        allowed.try_for_each(|cpu| set.add(vm, &cpu.into_value()).map(drop))?;
        Ok(set.into())
    }

    /// Restrict a process to some processors.
    #[function("(pid, mask, /)")]
    fn sched_setaffinity(vm: &Vm, pid: i32, processors: &Value) -> PyResult<()> {
        let mut mask = vec![0_u64; 1024];
        for cpu in convert_all::<i32>(vm, processors)? {
            let cpu = usize::try_from(cpu).or_else(|_| raise!(vm, ValueError, "negative CPU number"))?;
            mask.iter_mut().skip(cpu / 64).take(1).for_each(|word| *word |= 1 << (cpu % 64));
        }
        sys::sched_setaffinity(pid, &mask).or_raise(vm)
    }

    /// Return a process's scheduling parameters.
    #[function("(pid, /)")]
    fn sched_getparam(vm: &Vm, pid: i32) -> PyResult {
        let mut parameters = libc::sched_param { sched_priority: 0 };
        sys::sched_getparam(pid, &mut parameters).or_raise(vm)?;
        Ok(PARAMETERS.create([parameters.sched_priority.into_value()]))
    }

    /// Set a process's scheduling parameters.
    #[function("(pid, param, /)")]
    fn sched_setparam(vm: &Vm, pid: i32, parameters: &Value) -> PyResult<()> {
        sys::sched_setparam(pid, &parse_parameters(vm, parameters)?).or_raise(vm)
    }

    /// Set a process's scheduling policy and its parameters.
    #[function("(pid, policy, param, /)")]
    fn sched_setscheduler(vm: &Vm, pid: i32, policy: i32, parameters: &Value) -> PyResult<()> {
        sys::sched_setscheduler(pid, policy, &parse_parameters(vm, parameters)?).or_raise(vm)
    }

    /// Return a process's round-robin time slice in seconds.
    #[function("(pid, /)")]
    fn sched_rr_get_interval(vm: &Vm, pid: i32) -> PyResult<f64> {
        let mut slice = libc::timespec::zeroed();
        sys::sched_rr_get_interval(pid, &mut slice).or_raise(vm).map(|()| nanoseconds(slice) as f64 / 1e9)
    }

    /// Return the descriptor of a new timer.
    #[function("(clockid, /, *, flags=0)")]
    fn timerfd_create(vm: &Vm, clock: i32, flags: i32) -> PyResult<i32> {
        sys::timerfd_create(clock, flags | libc::TFD_CLOEXEC).or_raise(vm)
    }

    /// Return the nanoseconds until a timer next expires, and its interval.
    #[function("(fd, /)")]
    fn timerfd_gettime_ns(vm: &Vm, fd: Descriptor) -> PyResult<(i64, i64)> {
        let mut timer = libc::itimerspec::zeroed();
        sys::timerfd_gettime(fd.0, &mut timer).or_raise(vm)?;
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
        sys::timerfd_settime(fd.0, flags, &new, &mut old).or_raise(vm)?;
        Ok((nanoseconds(old.it_value), nanoseconds(old.it_interval)))
    }

    /// Like `timerfd_settime_ns`, in seconds.
    #[function("(fd, /, *, flags=0, initial=0.0, interval=0.0)")]
    fn timerfd_settime(vm: &Vm, fd: Descriptor, flags: i32, initial: f64, interval: f64) -> PyResult<(f64, f64)> {
        let exact = |seconds| to_nanoseconds(vm, &Value::float(seconds), f64::floor);
        timerfd_settime_ns(vm, fd, flags, exact(initial)?, exact(interval)?).map(in_seconds)
    }
}
