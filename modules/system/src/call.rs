//! Calling the C library.
//!
//! The call macros hold this crate's `unsafe`, on one condition that each use must show: every argument is a plain
//! number, or a pointer borrowed from a value that outlives the call and has the size that the call is told.

use std::ffi::{CStr, c_char};
use std::io;
use std::time::{Duration, Instant};

use scoria_builtins_text::codecs::fs_decode;
use scoria_object::FromArg;
use scoria_object::native::Mismatch;
use scoria_object::prelude::*;

/// A call that does not fail, or whose failure the caller inspects.
macro_rules! raw {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the condition in this module's documentation.
        unsafe { libc::$function($($argument),*) }
    };
}

/// A quick call that returns -1 on failure.
macro_rules! quick {
    ($vm:expr, $function:ident($($argument:expr),*)) => {
        $crate::call::check(raw!($function($($argument),*))).or_raise($vm)
    };
}

/// A call that may block, as a `PyResult<io::Result<_>>`. It runs without the GIL, and again after `EINTR`, so its
/// arguments must touch no reference count.
macro_rules! try_blocking {
    ($vm:expr, $function:ident($($argument:expr),*)) => {{
        let mut call = $crate::call::WithoutGil(|| $crate::call::check(raw!($function($($argument),*))));
        $vm.blocking_call(move || call.run())
    }};
}

/// A call that may block. Its `OSError` names the paths that follow.
macro_rules! blocking {
    ($vm:expr, $function:ident($($argument:expr),*) $(, $path:expr)*) => {
        try_blocking!($vm, $function($($argument),*))
            .and_then(|result| result.map_err(|error| $vm.os_error(&error, &[$(&$path.object),*])))
    };
}

/// The C library's constants of these names, and others given as `NAME = value`.
macro_rules! constants {
    ($($name:ident $(= $value:literal)?)*) => {
        const { &[$((stringify!($name), constants!(@value $name $($value)?) as i64)),*] }
    };
    (@value $name:ident) => { libc::$name };
    (@value $name:ident $value:literal) => { $value };
}

pub type Constants = &'static [(&'static str, i64)];

pub fn add_constants(module: &Module, constants: Constants) {
    constants.iter().for_each(|&(name, value)| module.add(name, value));
}

pub struct WithoutGil<F>(pub F);

// SAFETY: the closure stays on its thread. The bound exists to keep objects out, which the call macros ask of their users.
unsafe impl<F> Send for WithoutGil<F> {}

impl<R, F: FnMut() -> R> WithoutGil<F> {
    pub fn run(&mut self) -> R {
        self.0()
    }
}

pub fn check<T: PartialEq + TryFrom<i8>>(result: T) -> io::Result<T> {
    if T::try_from(-1).is_ok_and(|failure| failure == result) { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// For the calls that return an error number instead of setting `errno`.
pub fn check_code(code: i32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

fn clear_errno() {
    // SAFETY: the location is this thread's own `errno`.
    unsafe { *libc::__errno_location() = 0 }
}

/// For the calls that may return -1 and yet succeed.
pub fn check_errno<T>(call: impl FnOnce() -> T) -> io::Result<T> {
    clear_errno();
    let result = call();
    check_code(io::Error::last_os_error().raw_os_error().unwrap_or(0)).map(|()| result)
}

/// A C struct of numbers and pointers.
///
/// # Safety
/// All zeros is a value of the type.
pub unsafe trait Plain: Sized {
    fn zeroed() -> Self {
        // SAFETY: the trait's condition.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! plain {
    ($($name:ident)*) => {$(
        // SAFETY: the struct holds only numbers, arrays of them, raw pointers and optional functions.
        unsafe impl Plain for libc::$name {}
    )*};
}

plain!(stat statvfs timespec tm tms utsname winsize rusage siginfo_t cpu_set_t termios flock rlimit fd_set);
plain!(sigset_t posix_spawnattr_t posix_spawn_file_actions_t);
plain!(sigaction itimerspec addrinfo msghdr);

/// The bytes before the first NUL.
pub fn until_nul(chars: &[c_char]) -> Vec<u8> {
    chars.iter().map(|&char| char.to_ne_bytes()[0]).take_while(|&byte| byte != 0).collect()
}

/// # Safety
/// `text` is null or a C string.
pub unsafe fn decode_c_string(text: *const c_char) -> Option<Ref<Str>> {
    (!text.is_null()).then(|| fs_decode(CStr::from_ptr(text).to_bytes()))
}

/// # Safety
/// `array` is a null-terminated array of C strings.
pub unsafe fn decode_c_strings(array: *const *mut c_char) -> Vec<Value> {
    (0..).map_while(|index| decode_c_string(*array.add(index))).map(Value::from).collect()
}

/// A file descriptor, or an object with a `fileno` method.
#[derive(Clone, Copy)]
pub struct Descriptor(pub i32);

impl Descriptor {
    pub fn of(vm: &Vm, value: &Value) -> PyResult<i32> {
        if value.as_bool().is_some() {
            vm.warn(&exc::RuntimeWarning, "bool is used as a file descriptor", 1)?;
        }
        let number = match if value.is_a::<Int>() { None } else { Some(vm.lookup_attr(value, intern!("fileno"))?) } {
            None => value.clone(),
            Some(Some(fileno)) => vm.call(&fileno, &[])?,
            Some(None) => return raise!(vm, TypeError, "argument must be an int, or have a fileno() method."),
        };
        if !number.is_a::<Int>() {
            return raise!(vm, TypeError, "fileno() returned a non-integer");
        }
        match vm.to_integer(&number, "int")? {
            fd @ ..0 => raise!(vm, ValueError, "file descriptor cannot be a negative integer ({fd})"),
            fd => Ok(fd),
        }
    }
}

impl FromArg<'_> for Descriptor {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(Self(Self::of(vm, value)?))
    }
}

/// A user or group id, where -1 means "no change".
#[derive(Clone, Copy)]
pub struct Id(pub u32);

impl FromArg<'_> for Id {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        match vm.to_saturated_index(value)? {
            id @ -1..0xffff_ffff => Ok(Self(id as u32)),
            ..-1 => Err(vm.error(&exc::OverflowError, "id is less than minimum").into()),
            _ => Err(vm.error(&exc::OverflowError, "id is greater than maximum").into()),
        }
    }
}

impl IntoValue for Id {
    fn into_value(self) -> Value {
        Value::int(if self.0 == u32::MAX { -1 } else { self.0.into() })
    }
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

/// Converts each item of an iterable.
pub fn convert_all<T: for<'a> FromArg<'a>>(vm: &Vm, items: &Value) -> PyResult<Vec<T>> {
    vm.collect(items)?.iter().map(|item| convert(vm, item)).collect()
}

pub fn convert<'a, T: FromArg<'a>>(vm: &Vm, value: &'a Value) -> PyResult<T> {
    T::from_arg(vm, value).map_err(|mismatch| mismatch.raise(vm, format_args!("argument"), value))
}
