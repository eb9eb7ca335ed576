//! `_io`: raw, buffered and text streams.
//!
//! Each layer reaches the one below by its Python methods, unless that is exactly one of these classes, in which case
//! it calls the Rust directly. No `RefCell` stays borrowed across a call that can run Python or release the GIL.

#![deny(unsafe_code)]

mod base;
mod buffered;
mod bytes_io;
mod descriptor;
mod file;
mod open;
mod pickling;
mod text;

use std::cell::OnceCell;

pub use open::standard_stream;
use scoria_object::native::Mismatch;
use scoria_object::prelude::*;
use scoria_object::{FromArg, new_exception_class};

pub static MODULES: &[&ModuleDef] = &[&MODULE];

const DEFAULT_BUFFER_SIZE: usize = 128 * 1024;

static MODULE: ModuleDef = ModuleDef {
    name: "_io",
    doc: "Raw, buffered and text streams. Use them through the `io` module.",
    tables: &[&open::functions::TABLE],
    classes: &[
        base::IoBase::class,
        base::RawIoBase::class,
        base::BufferedIoBase::class,
        base::TextIoBase::class,
        file::FileIo::class,
        buffered::BufferedReader::class,
        buffered::BufferedWriter::class,
        buffered::BufferedRandom::class,
        buffered::pair::BufferedPair::class,
        bytes_io::BytesIo::class,
        text::string_io::StringIo::class,
        text::TextIoWrapper::class,
        text::newlines::NewlineDecoder::class,
        || &exc::BlockingIOError,
    ],
    initialize: |vm, module| {
        module.add("DEFAULT_BUFFER_SIZE", DEFAULT_BUFFER_SIZE);
        module.add("UnsupportedOperation", unsupported_class(vm)?);
        Ok(())
    },
};

fn unsupported_class(vm: &Vm) -> PyResult<&'static Type> {
    static CLASS: Global<OnceCell<&Type>> = Global::new(OnceCell::new());
    if let Some(class) = CLASS.get() {
        return Ok(class);
    }
    let class = new_exception_class(vm, "io.UnsupportedOperation", &[&exc::OSError, &exc::ValueError])?;
    Ok(CLASS.get_or_init(|| class.leak()))
}

#[cold]
fn unsupported<T>(vm: &Vm, message: &str) -> PyResult<T> {
    Err(vm.error(unsupported_class(vm)?, message))
}

/// A number of bytes or characters, where `None` and negative numbers mean no limit.
struct Size(isize);

impl FromArg<'_> for Size {
    #[inline(always)]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        value.as_small_int().map_or_else(|| Self::of_object(vm, value), |size| Ok(Self(size as isize)))
    }
}

impl Size {
    #[inline(never)]
    fn of_object(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        if !value.is_none() && value.class().slot(slots::INDEX).is_none() {
            let message = format_args!("argument should be integer or None, not '{}'", value.type_name());
            return Err(vm.error(&exc::TypeError, message).into());
        }
        Ok(Self(value.non_none().map_or(Ok(-1), |size| vm.to_index(size, &exc::OverflowError))?))
    }
}

#[inline]
fn limit(size: Option<Size>) -> usize {
    size.and_then(|size| size.0.try_into().ok()).unwrap_or(usize::MAX)
}

/// Runs `second` whether or not `first` failed. If both do, the first error is the second's context.
fn then_always<T>(vm: &Vm, first: PyResult<()>, second: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let Err(Raised) = first else { return second() };
    let earlier = vm.take_error();
    if second().is_ok() {
        return Err(vm.restore_error(earlier));
    }
    let later = vm.take_error();
    later.set_context_without_cycle(earlier);
    Err(vm.restore_error(later))
}

/// Calls a stream's method again for as long as a signal interrupts it.
fn call_uninterrupted(vm: &Vm, stream: &Value, name: &Str, arguments: &[Value]) -> PyResult {
    loop {
        vm.take_step(" while using a stream")?;
        if let Some(result) = vm.call_method(stream, name, arguments).catch(vm, &exc::InterruptedError)? {
            return Ok(result);
        }
    }
}

/// Asks a stream a question such as `seekable()`.
fn ask(vm: &Vm, stream: &Value, question: &Str) -> PyResult<bool> {
    vm.truth(&vm.call_method(stream, question, &[])?)
}

/// ` name=...` for a `repr`, or nothing if the stream has no such attribute or is detached.
fn describe_attribute(vm: &Vm, stream: &Object, name: &Str) -> PyResult<String> {
    let Some(value) = vm.lookup_attr(&stream.as_value(), name).catch(vm, &exc::ValueError)?.flatten() else {
        return Ok(String::new());
    };
    match vm.guard_repr(stream, || vm.repr(&value))? {
        Some(shown) => Ok(format!(" {name}={shown}")),
        None => raise!(vm, RuntimeError, "reentrant call inside {}.__repr__", stream.class().name()),
    }
}
