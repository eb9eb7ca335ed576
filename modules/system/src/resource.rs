//! `resource`.

use scoria_object::prelude::*;
use scoria_object::{StructSequence, struct_sequence};

use crate::constants::add_constants;
use crate::sys::{self, Plain};

static USAGE: StructSequence = struct_sequence!(
    c"resource.struct_rusage",
    "The resources that a process has used.",
    [
        "ru_utime",
        "ru_stime",
        "ru_maxrss",
        "ru_ixrss",
        "ru_idrss",
        "ru_isrss",
        "ru_minflt",
        "ru_majflt",
        "ru_nswap",
        "ru_inblock",
        "ru_oublock",
        "ru_msgsnd",
        "ru_msgrcv",
        "ru_nsignals",
        "ru_nvcsw",
        "ru_nivcsw"
    ]
);

pub fn to_usage(usage: &libc::rusage) -> Value {
    let times =
        [usage.ru_utime, usage.ru_stime].map(|time| Value::float(time.tv_sec as f64 + time.tv_usec as f64 * 1e-6));
    let memory = [
        usage.ru_maxrss,
        usage.ru_ixrss,
        usage.ru_idrss,
        usage.ru_isrss,
        usage.ru_minflt,
        usage.ru_majflt,
        usage.ru_nswap,
    ];
    let events = [
        usage.ru_inblock,
        usage.ru_oublock,
        usage.ru_msgsnd,
        usage.ru_msgrcv,
        usage.ru_nsignals,
        usage.ru_nvcsw,
        usage.ru_nivcsw,
    ];
    USAGE.create(times.into_iter().chain(memory.into_iter().chain(events).map(Value::int)))
}

pub static MODULE: ModuleDef = ModuleDef {
    name: "resource",
    doc: "The use of system resources, and the limits on it.",
    tables: &[&functions::TABLE],
    classes: &[|| USAGE.class()],
    initialize: |_, module| {
        let constants = constants!(
            RLIMIT_CPU RLIMIT_FSIZE RLIMIT_DATA RLIMIT_STACK RLIMIT_CORE RLIMIT_RSS RLIMIT_NPROC RLIMIT_NOFILE
            RLIMIT_OFILE = 7 RLIMIT_MEMLOCK RLIMIT_AS RLIMIT_SIGPENDING RLIMIT_MSGQUEUE RLIMIT_NICE RLIMIT_RTPRIO
            RLIMIT_RTTIME RLIM_INFINITY RUSAGE_SELF RUSAGE_CHILDREN RUSAGE_THREAD
        );
        add_constants(module, constants);
        module.add("error", &exc::OSError);
        Ok(())
    },
};

/// No limit is -1.
fn to_limit(vm: &Vm, limit: &Value) -> PyResult<u64> {
    match vm.to_saturated_index(limit)? {
        -1 => Ok(libc::RLIM_INFINITY),
        ..-1 => raise!(vm, ValueError, "Cannot convert negative int"),
        _ => vm.to_integer(limit, "rlim_t"),
    }
}

fn from_limit(limit: u64) -> i128 {
    if limit == libc::RLIM_INFINITY { -1 } else { limit.into() }
}

fn exchange_limits(vm: &Vm, pid: i32, resource: i32, limits: Option<&Value>) -> PyResult<(i128, i128)> {
    let resource @ 0..16 = resource as u32 else { return raise!(vm, ValueError, "invalid resource specified") };
    let new = match limits.map(|limits| vm.collect(limits)).transpose()?.as_deref() {
        Some([soft, hard]) => Some(libc::rlimit { rlim_cur: to_limit(vm, soft)?, rlim_max: to_limit(vm, hard)? }),
        Some(_) => return raise!(vm, ValueError, "expected a tuple of 2 integers"),
        None => None,
    };
    let mut old = libc::rlimit::zeroed();
    match sys::prlimit(pid, resource, new.as_ref(), &mut old) {
        Err(error) if error.raw_os_error() == Some(libc::EINVAL) => {
            raise!(vm, ValueError, "current limit exceeds maximum limit")
        }
        outcome => outcome.map(|_| (from_limit(old.rlim_cur), from_limit(old.rlim_max))).or_raise(vm),
    }
}

#[methods]
mod functions {
    /// Return the resources that this process, this thread or the finished children have used.
    #[function("(who, /)")]
    fn getrusage(vm: &Vm, who: i32) -> PyResult {
        let mut usage = libc::rusage::zeroed();
        sys::getrusage(who, &mut usage).or_else(|_| raise!(vm, ValueError, "invalid who parameter"))?;
        Ok(to_usage(&usage))
    }

    /// Return the soft and the hard limit on a resource.
    #[function("(resource, /)")]
    fn getrlimit(vm: &Vm, resource: i32) -> PyResult<(i128, i128)> {
        exchange_limits(vm, 0, resource, None)
    }

    /// Set the soft and the hard limit on a resource.
    #[function("(resource, limits, /)")]
    fn setrlimit(vm: &Vm, resource: i32, limits: &Value) -> PyResult<()> {
        vm.audit("resource.setrlimit", || tuple![resource, limits])?;
        let outcome = exchange_limits(vm, 0, resource, Some(limits)).catch(vm, &exc::PermissionError)?;
        outcome.map(drop).ok_or_else(|| vm.error(&exc::ValueError, "not allowed to raise maximum limit"))
    }

    /// Return a process's limits on a resource, and set new ones if they are given.
    #[function("(pid, resource, limits=None, /)")]
    fn prlimit(vm: &Vm, pid: i32, resource: i32, limits: Option<&Value>) -> PyResult<(i128, i128)> {
        vm.audit("resource.prlimit", || tuple![pid, resource, limits])?;
        exchange_limits(vm, pid, resource, limits)
    }

    /// Return the size of a memory page.
    #[function]
    fn getpagesize() -> i64 {
        sys::sysconf(libc::_SC_PAGESIZE)
    }
}
