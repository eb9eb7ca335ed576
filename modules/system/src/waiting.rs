//! Calls that block, and the times that limit them.

use std::io;
use std::time::{Duration, Instant};

use scoria_object::prelude::*;

use crate::path::Path;

/// Makes a call without the GIL, and again after `EINTR`.
#[inline]
pub fn blocking<T>(vm: &Vm, call: impl FnMut() -> io::Result<T> + Send) -> PyResult<T> {
    vm.blocking_call(call)?.or_raise(vm)
}

/// Like [`blocking`], with an `OSError` that names the paths.
#[inline]
pub fn blocking_on<T, const N: usize>(
    vm: &Vm,
    paths: [&Path; N],
    call: impl FnMut() -> io::Result<T> + Send,
) -> PyResult<T> {
    vm.blocking_call(call)?.map_err(|error| vm.os_error(&error, &paths.map(|path| &path.object)))
}

pub const NANOSECONDS: i64 = 1_000_000_000;

/// An int or a float of seconds, as nanoseconds. `round` settles what is finer.
pub fn to_nanoseconds(vm: &Vm, seconds: &Value, round: fn(f64) -> f64) -> PyResult<i128> {
    let limit = i128::from(i64::MAX) * i128::from(NANOSECONDS);
    let total = match seconds.as_f64().filter(|_| seconds.is_a::<Float>()) {
        Some(float) if float.is_nan() => return raise!(vm, ValueError, "Invalid value NaN (not a number)"),
        Some(float) => (float.trunc() as i128)
            .saturating_mul(NANOSECONDS.into())
            .saturating_add(round(float.fract() * 1e9) as i128),
        None if seconds.class().slot(slots::INDEX).is_none() => {
            return raise!(
                vm,
                TypeError,
                "'{}' object cannot be interpreted as an integer or float",
                seconds.type_name()
            );
        }
        None => vm.index(seconds)?.as_i64().map_or(i128::MAX, |whole| i128::from(whole) * i128::from(NANOSECONDS)),
    };
    if (-limit..=limit).contains(&total) {
        Ok(total)
    } else {
        raise!(vm, OverflowError, "timestamp out of range for platform time_t")
    }
}

pub fn to_timespec(nanoseconds: i128) -> libc::timespec {
    let second = NANOSECONDS.into();
    libc::timespec { tv_sec: nanoseconds.div_euclid(second) as i64, tv_nsec: nanoseconds.rem_euclid(second) as i64 }
}

/// A timeout in seconds, rounded up. `None` if it is negative.
pub fn to_duration(vm: &Vm, seconds: &Value) -> PyResult<Option<Duration>> {
    match i64::try_from(to_nanoseconds(vm, seconds, |part| part.abs().ceil().copysign(part))?) {
        Ok(nanoseconds) => Ok(u64::try_from(nanoseconds).ok().map(Duration::from_nanos)),
        Err(_) => raise!(vm, OverflowError, "timestamp out of range for C PyTime_t"),
    }
}

/// When a wait must end, so that one that a signal interrupted goes on only for what is left.
#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(timeout: Option<Duration>) -> Self {
        Self(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    pub fn left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    /// Rounded up, or -1 for no limit.
    pub fn milliseconds_left(self) -> i32 {
        self.left().map_or(-1, |left| left.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(i32::MAX))
    }
}
