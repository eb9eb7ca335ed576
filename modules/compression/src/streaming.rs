//! Driving a compressor or a decompressor, whatever its library.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use scoria_object::prelude::*;

/// State that threads take turns with, and keep while they release the GIL.
pub struct Exclusive<T>(Mutex<T>);

impl<T: Send> Exclusive<T> {
    pub fn new(state: T) -> Self {
        Self(Mutex::new(state))
    }

    pub fn lock(&self, vm: &Vm) -> MutexGuard<'_, T> {
        loop {
            match self.0.try_lock() {
                Ok(guard) => return guard,
                Err(TryLockError::Poisoned(poisoned)) => return PoisonError::into_inner(poisoned),
                Err(TryLockError::WouldBlock) => vm.allow_threads(|| drop(self.0.lock())),
            }
        }
    }
}

/// What one call into a library did.
pub struct Progress {
    pub read: usize,
    pub written: usize,
    pub finished: bool,
}

enum Failure<E> {
    Memory,
    Library(E),
}

/// Calls `step` until the stream ends, there are `limit` bytes of output, or nothing more can be done with the input,
/// which is advanced past what was used. Returns the output and whether the stream ended.
pub fn pump<E: Send>(
    vm: &Vm,
    input: &mut &[u8],
    limit: usize,
    step: impl FnMut(&[u8], &mut [u8]) -> Result<Progress, E> + Send,
    describe: impl FnOnce(E) -> Raised,
) -> PyResult<(Vec<u8>, bool)> {
    pump_expecting(vm, input, 0, limit, step, describe)
}

/// [`pump`], starting with room for at least `expected` bytes of output.
pub fn pump_expecting<E: Send>(
    vm: &Vm,
    input: &mut &[u8],
    expected: usize,
    limit: usize,
    mut step: impl FnMut(&[u8], &mut [u8]) -> Result<Progress, E> + Send,
    describe: impl FnOnce(E) -> Raised,
) -> PyResult<(Vec<u8>, bool)> {
    let run = || {
        let (mut out, mut length) = (Vec::new(), 0);
        loop {
            if length == out.len() {
                let room = length.max(expected).max(input.len().clamp(1 << 10, 1 << 20)).min(limit - length);
                out.try_reserve_exact(room).map_err(|_| Failure::Memory)?;
                out.resize(length + room, 0);
            }
            let Progress { read, written, finished } = step(input, &mut out[length..]).map_err(Failure::Library)?;
            (*input, length) = (&input[read..], length + written);
            if finished || length == limit || length < out.len() && (input.is_empty() || read + written == 0) {
                out.truncate(length);
                return Ok((out, finished));
            }
        }
    };
    vm.allow_threads(run).map_err(|failure| match failure {
        Failure::Memory => vm.memory_error(),
        Failure::Library(error) => describe(error),
    })
}

/// The part of a decompressor that keeps the input that it has not reached yet.
#[derive(Default)]
pub struct Backlog {
    input: Vec<u8>,
    start: usize,
    pub finished: bool,
    /// There may be more output even without more input.
    stopped_short: bool,
    failed: bool,
}

impl Backlog {
    pub fn unused(&self) -> &[u8] {
        if self.finished { &self.input[self.start..] } else { &[] }
    }

    pub fn needs_input(&self) -> bool {
        !(self.finished || self.stopped_short || self.failed)
    }

    /// Has `decompress` work on the old input and the new, for at most `limit` bytes of output unless that is negative.
    pub fn feed(
        &mut self,
        vm: &Vm,
        data: &[u8],
        limit: isize,
        decompress: impl FnOnce(&mut &[u8], usize) -> PyResult<(Vec<u8>, bool)>,
    ) -> PyResult<Vec<u8>> {
        if self.finished {
            return raise!(vm, EOFError, "End of stream already reached");
        }
        if self.failed {
            return raise!(vm, ValueError, "Decompressor is unusable after a previous error");
        }
        let is_behind = self.start < self.input.len();
        if is_behind && !data.is_empty() {
            self.input.drain(..std::mem::take(&mut self.start));
            self.input.try_extend(vm, data)?;
        }
        let limit = usize::try_from(limit).unwrap_or(usize::MAX);
        let mut rest = if is_behind { &self.input[self.start..] } else { data };
        let (output, finished) = decompress(&mut rest, limit).inspect_err(|_| self.failed = true)?;
        (self.finished, self.stopped_short) = (finished, !rest.is_empty() || output.len() == limit);
        if is_behind {
            self.start = self.input.len() - rest.len();
        } else {
            let mut kept = Vec::new();
            kept.try_extend(vm, rest).inspect_err(|_| self.failed = true)?;
            (self.input, self.start) = (kept, 0);
        }
        Ok(output)
    }
}

/// Defines `$table`, the attributes of a class whose `state` field locks a pair that ends with a [`Backlog`].
macro_rules! backlog_attributes {
    ($table:ident for $class:ident) => {
        #[methods]
        mod $table {
            /// Whether the end of the stream has been reached.
            #[getter]
            fn eof(vm: &Vm, this: &$class) -> bool {
                this.state.lock(vm).1.finished
            }

            /// Whether more output is possible only with more input.
            #[getter]
            fn needs_input(vm: &Vm, this: &$class) -> bool {
                this.state.lock(vm).1.needs_input()
            }

            /// The input that came after the end of the stream.
            #[getter]
            fn unused_data(vm: &Vm, this: &$class) -> PyResult<Ref<Bytes>> {
                Bytes::try_new(vm, this.state.lock(vm).1.unused())
            }
        }
    };
}

/// Defines `$table`, the methods of a class whose `stream` field locks a compressor until that has been flushed.
/// `$run(vm, stream, input, is_last)` gives the output.
macro_rules! single_stream_methods {
    ($table:ident for $class:ident by $run:ident) => {
        #[methods]
        mod $table {
            /// Take more data, and return whatever output is ready.
            #[method("(data, /)")]
            fn compress(vm: &Vm, this: &$class, data: Buffer) -> PyResult<Vec<u8>> {
                match &mut *this.stream.lock(vm) {
                    Some(stream) => $run(vm, stream, &data, false),
                    None => raise!(vm, ValueError, "Compressor has been flushed"),
                }
            }

            /// End the stream, and return the rest of the output.
            #[method]
            fn flush(vm: &Vm, this: &$class) -> PyResult<Vec<u8>> {
                match this.stream.lock(vm).take() {
                    Some(mut stream) => $run(vm, &mut stream, &[], true),
                    None => raise!(vm, ValueError, "Repeated call to flush()"),
                }
            }
        }
    };
}

pub(crate) use {backlog_attributes, single_stream_methods};
