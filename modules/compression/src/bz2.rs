//! `_bz2`.

use bzip2::{Action, Compress, Compression, Decompress, Status};
use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::streaming::{Backlog, Exclusive, Progress, backlog_attributes, pump, single_stream_methods};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_bz2",
    doc: "bzip2 compression.",
    classes: &[Compressor::class, Decompressor::class],
    ..ModuleDef::EMPTY
};

/// Compresses data a piece at a time.
#[class(name = "_bz2.BZ2Compressor", methods(compressor, compressor_methods))]
struct Compressor {
    head: Object,
    /// Empty once it has been flushed.
    #[untraced]
    stream: Exclusive<Option<Compress>>,
}

fn progress(before: (u64, u64), after: (u64, u64), status: Status) -> Progress {
    Progress {
        read: (after.0 - before.0) as usize,
        written: (after.1 - before.1) as usize,
        finished: status == Status::StreamEnd,
    }
}

fn compress_with(vm: &Vm, stream: &mut Compress, mut input: &[u8], is_last: bool) -> PyResult<Vec<u8>> {
    let action = if is_last { Action::Finish } else { Action::Run };
    let step = |input: &[u8], output: &mut [u8]| {
        let before = (stream.total_in(), stream.total_out());
        stream
            .compress(input, output, action)
            .map(|status| progress(before, (stream.total_in(), stream.total_out()), status))
    };
    Ok(pump(vm, &mut input, usize::MAX, step, |error| vm.error(&exc::RuntimeError, error))?.0)
}

single_stream_methods!(compressor_methods for Compressor by compress_with);

#[methods]
mod compressor {
    #[new("(compresslevel=9, /)")]
    fn new(vm: &Vm, _: &Type, level: i32) -> PyResult<Ref<Compressor>> {
        let Some(level) = Compression::try_new(level as u32) else {
            return raise!(vm, ValueError, "compresslevel must be between 1 and 9");
        };
        // The library panics if it cannot have its tables, which take about this much for each level.
        vm.ensure_room(level.level() as usize * 900_000)?;
        Ok(Compressor { head: Object::NEW, stream: Exclusive::new(Some(Compress::new(level, 0))) }.create())
    }
}

/// Decompresses data a piece at a time.
#[class(name = "_bz2.BZ2Decompressor", methods(decompressor, decompressor_attributes))]
struct Decompressor {
    head: Object,
    #[untraced]
    state: Exclusive<(Decompress, Backlog)>,
}

enum Fault {
    Memory,
    Data,
}

backlog_attributes!(decompressor_attributes for Decompressor);

#[methods]
mod decompressor {
    #[new]
    fn new(_: &Type) -> Ref<Decompressor> {
        Decompressor { head: Object::NEW, state: Exclusive::new((Decompress::new(false), Backlog::default())) }.create()
    }

    /// Take more data, and return output, of at most `max_length` bytes unless that is negative.
    #[method("(data, max_length=-1)")]
    fn decompress(vm: &Vm, this: &Decompressor, data: Buffer, limit: isize) -> PyResult<Vec<u8>> {
        let (stream, backlog) = &mut *this.state.lock(vm);
        let step = |input: &[u8], output: &mut [u8]| {
            let before = (stream.total_in(), stream.total_out());
            match stream.decompress(input, output) {
                Ok(Status::MemNeeded) => Err(Fault::Memory),
                Ok(status) => Ok(progress(before, (stream.total_in(), stream.total_out()), status)),
                Err(_) => Err(Fault::Data),
            }
        };
        let describe = |fault| match fault {
            Fault::Memory => vm.memory_error(),
            Fault::Data => vm.error(&exc::OSError, "Invalid data stream"),
        };
        backlog.feed(vm, &data, limit, |input, limit| pump(vm, input, limit, step, describe))
    }
}
