//! `zlib`.

mod stream;

use std::sync::Arc;

use libz_rs_sys as z;
use scoria_object::Buffer;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use crate::streaming::{Backlog, Exclusive, backlog_attributes, pump};
use stream::Stream;

macro_rules! add_constants {
    ($module:ident: $($name:ident)*) => { $($module.add(stringify!($name), z::$name);)* };
}

pub static MODULE: ModuleDef = ModuleDef {
    name: "zlib",
    doc: "Deflate compression, and its checksums.",
    tables: &[&functions::TABLE],
    classes: &[BufferedDecompressor::class],
    initialize: |vm, module| {
        add_constants!(module: Z_NO_COMPRESSION Z_BEST_SPEED Z_BEST_COMPRESSION Z_DEFAULT_COMPRESSION);
        add_constants!(module: Z_FILTERED Z_HUFFMAN_ONLY Z_RLE Z_FIXED Z_DEFAULT_STRATEGY);
        add_constants!(module: Z_NO_FLUSH Z_PARTIAL_FLUSH Z_SYNC_FLUSH Z_FULL_FLUSH Z_FINISH Z_BLOCK Z_TREES);
        for (name, value) in
            [("MAX_WBITS", 15), ("DEFLATED", z::Z_DEFLATED), ("DEF_MEM_LEVEL", 8), ("DEF_BUF_SIZE", 16384)]
        {
            module.add(name, value);
        }
        module.add("ZLIB_VERSION", stream::version());
        module.add("ZLIB_RUNTIME_VERSION", stream::version());
        ERROR.class(vm).map(|class| module.add_class(class))
    },
};

static ERROR: ModuleError = ModuleError::new("zlib.error", &exc::Exception);

/// The error for a stream that a flush has ended.
fn ended(vm: &Vm, activity: &str) -> Raised {
    failure(vm, stream::Error { code: z::Z_STREAM_ERROR, message: None }, activity)
}

fn failure(vm: &Vm, error: stream::Error, activity: &str) -> Raised {
    if error.code == z::Z_MEM_ERROR {
        return vm.memory_error();
    }
    let reason = error.message.as_deref().unwrap_or(match error.code {
        z::Z_BUF_ERROR => "incomplete or truncated stream",
        z::Z_STREAM_ERROR => "inconsistent stream state",
        z::Z_DATA_ERROR => "invalid input data",
        _ => "",
    });
    let message = format!("Error {} while {activity}{}{reason}", error.code, if reason.is_empty() { "" } else { ": " });
    ERROR.class(vm).map_or_else(|raised| raised, |class| vm.error(class, message))
}

/// Why a stream could not be made: for want of memory, or else as `message` says.
fn refusal(vm: &Vm, error: stream::Error, message: &str) -> Raised {
    if error.code == z::Z_MEM_ERROR { vm.memory_error() } else { vm.error(&exc::ValueError, message) }
}

const BAD_OPTION: &str = "Invalid initialization option";
const BAD_STATE: &str = "Inconsistent stream state";

fn deflate(vm: &Vm, stream: &mut Stream, mut input: &[u8], flush: i32) -> PyResult<Vec<u8>> {
    let step = |input: &[u8], output: &mut [u8]| stream.step(input, output, flush, None);
    Ok(pump(vm, &mut input, usize::MAX, step, |error| failure(vm, error, "compressing data"))?.0)
}

struct Inflater {
    stream: Stream,
    dictionary: Option<Arc<[u8]>>,
}

impl Inflater {
    fn new(vm: &Vm, window_bits: i32, dictionary: Option<Buffer>) -> PyResult<Self> {
        let mut stream = Stream::inflater(window_bits).map_err(|error| refusal(vm, error, BAD_OPTION))?;
        // A raw stream has no header to ask for its dictionary.
        if let Some(dictionary) = dictionary.as_ref().filter(|_| window_bits < 0) {
            stream.set_dictionary(dictionary).map_err(|error| failure(vm, error, "setting zdict"))?;
        }
        vm.ensure_room(dictionary.as_deref().map_or(0, <[u8]>::len))?;
        Ok(Self { stream, dictionary: dictionary.as_deref().map(Arc::from) })
    }

    fn inflate(&mut self, vm: &Vm, input: &mut &[u8], limit: usize) -> PyResult<(Vec<u8>, bool)> {
        let step = |input: &[u8], output: &mut [u8]| {
            self.stream.step(input, output, z::Z_SYNC_FLUSH, self.dictionary.as_deref())
        };
        pump(vm, input, limit, step, |error| failure(vm, error, "decompressing data"))
    }
}

#[class(name = "zlib.Compress", methods(compressor))]
struct Compressor {
    head: Object,
    /// Empty once the stream has been finished.
    #[untraced]
    stream: Exclusive<Option<Stream>>,
}

impl Compressor {
    fn run(&self, vm: &Vm, input: &[u8], flush: i32) -> PyResult<Vec<u8>> {
        let mut state = self.stream.lock(vm);
        let Some(stream) = &mut *state else {
            return Err(ended(vm, "compressing data"));
        };
        deflate(vm, stream, input, flush).inspect(|_| drop(state.take_if(|_| flush == z::Z_FINISH)))
    }
}

#[methods]
mod compressor {
    /// Take more data, and return whatever output is ready.
    #[method("(data, /)")]
    fn compress(vm: &Vm, this: &Compressor, data: Buffer) -> PyResult<Vec<u8>> {
        this.run(vm, &data, z::Z_NO_FLUSH)
    }

    /// Return the output that is pending. By default this ends the stream.
    #[method("(mode=4, /)")]
    fn flush(vm: &Vm, this: &Compressor, mode: i32) -> PyResult<Vec<u8>> {
        if mode == z::Z_NO_FLUSH { Ok(Vec::new()) } else { this.run(vm, &[], mode) }
    }

    /// Return an independent compressor in the same state.
    #[method]
    #[method(name = "__copy__")]
    fn copy(vm: &Vm, this: &Compressor) -> PyResult<Ref<Compressor>> {
        match this.stream.lock(vm).as_mut().map(Stream::duplicate) {
            Some(Ok(stream)) => Ok(Compressor { head: Object::NEW, stream: Exclusive::new(Some(stream)) }.create()),
            Some(Err(error)) => Err(refusal(vm, error, BAD_STATE)),
            None => raise!(vm, ValueError, "{BAD_STATE}"),
        }
    }

    #[method("(memo, /)")]
    fn __deepcopy__(vm: &Vm, this: &Compressor, _: &Value) -> PyResult<Ref<Compressor>> {
        copy(vm, this)
    }
}

/// Hands back the input that it has not reached, for the caller to offer again.
#[class(name = "zlib.Decompress", methods(decompressor))]
struct Decompressor {
    head: Object,
    #[untraced]
    inflater: Exclusive<Inflater>,
    #[member(readonly)]
    #[untraced]
    unused_data: Field,
    #[member(readonly)]
    #[untraced]
    unconsumed_tail: Field,
    #[member(readonly)]
    eof: Cell<bool>,
    closed: Cell<bool>,
}

impl Decompressor {
    fn new(inflater: Inflater, unused_data: Value, tail: Value, eof: bool) -> Ref<Self> {
        let (unused_data, unconsumed_tail) = (Field::new(unused_data), Field::new(tail));
        Self {
            head: Object::NEW,
            inflater: Exclusive::new(inflater),
            unused_data,
            unconsumed_tail,
            eof: Cell::new(eof),
            closed: Cell::new(false),
        }
        .create()
    }

    fn run(&self, vm: &Vm, mut input: &[u8], limit: usize) -> PyResult<Vec<u8>> {
        let (output, finished) =
            if self.eof.get() { (Vec::new(), true) } else { self.inflater.lock(vm).inflate(vm, &mut input, limit)? };
        if finished {
            self.unused_data.set(vm.binary(
                &self.unused_data.get(),
                &std::mem::take(&mut input).try_into_value(vm)?,
                BinaryOp::Add,
            )?);
        }
        self.unconsumed_tail.set(Bytes::try_new(vm, input)?);
        self.eof.set(finished);
        Ok(output)
    }
}

#[methods]
mod decompressor {
    /// Take more data, and return output, of at most `max_length` bytes unless that is zero.
    #[method("(data, /, max_length=0)")]
    fn decompress(vm: &Vm, this: &Decompressor, data: Buffer, limit: isize) -> PyResult<Vec<u8>> {
        match limit {
            ..0 => raise!(vm, ValueError, "max_length must be non-negative"),
            _ if this.closed.get() => Err(ended(vm, "decompressing data")),
            _ => this.run(vm, &data, if limit == 0 { usize::MAX } else { limit as usize }),
        }
    }

    /// Return all the output that is pending.
    #[method("(length=16384, /)")]
    fn flush(vm: &Vm, this: &Decompressor, initial_size: isize) -> PyResult<Vec<u8>> {
        if initial_size <= 0 {
            return raise!(vm, ValueError, "length must be greater than zero");
        }
        let output = this.run(vm, &Buffer::new(vm, &this.unconsumed_tail.get())?, usize::MAX)?;
        this.closed.set(this.eof.get());
        Ok(output)
    }

    /// Return an independent decompressor in the same state.
    #[method]
    #[method(name = "__copy__")]
    fn copy(vm: &Vm, this: &Decompressor) -> PyResult<Ref<Decompressor>> {
        let mut inflater = this.inflater.lock(vm);
        if this.closed.get() {
            return raise!(vm, ValueError, "{BAD_STATE}");
        }
        let stream = inflater.stream.duplicate().map_err(|error| refusal(vm, error, BAD_STATE))?;
        Ok(Decompressor::new(
            Inflater { stream, dictionary: inflater.dictionary.clone() },
            this.unused_data.get(),
            this.unconsumed_tail.get(),
            this.eof.get(),
        ))
    }

    #[method("(memo, /)")]
    fn __deepcopy__(vm: &Vm, this: &Decompressor, _: &Value) -> PyResult<Ref<Decompressor>> {
        copy(vm, this)
    }
}

/// Decompresses data a piece at a time, keeping the input that it has not reached.
#[class(name = "zlib._ZlibDecompressor", methods(buffered_decompressor, buffered_attributes))]
struct BufferedDecompressor {
    head: Object,
    #[untraced]
    state: Exclusive<(Inflater, Backlog)>,
}

backlog_attributes!(buffered_attributes for BufferedDecompressor);

#[methods]
mod buffered_decompressor {
    #[new("(wbits=15, zdict=b'')")]
    fn new(vm: &Vm, _: &Type, window_bits: i32, dictionary: Option<Buffer>) -> PyResult<Ref<BufferedDecompressor>> {
        Ok(BufferedDecompressor {
            head: Object::NEW,
            state: Exclusive::new((Inflater::new(vm, window_bits, dictionary)?, Backlog::default())),
        }
        .create())
    }

    /// Take more data, and return output, of at most `max_length` bytes unless that is negative.
    #[method("(data, max_length=-1)")]
    fn decompress(vm: &Vm, this: &BufferedDecompressor, data: Buffer, limit: isize) -> PyResult<Vec<u8>> {
        let (inflater, backlog) = &mut *this.state.lock(vm);
        backlog.feed(vm, &data, limit, |input, limit| inflater.inflate(vm, input, limit))
    }
}

/// The low 32 bits of an int.
fn wrapped(vm: &Vm, value: Option<&Value>, default: u32) -> PyResult<u32> {
    value.map_or(Ok(default), |value| Ok(vm.index(value)?.as_int().map_or(0, |int| int.view().wrapping_u64() as u32)))
}

#[methods]
mod functions {
    /// Compress data all at once.
    #[function("(data, /, level=-1, wbits=15)")]
    fn compress(vm: &Vm, data: Buffer, level: i32, window_bits: i32) -> PyResult<Vec<u8>> {
        match Stream::deflater(level, z::Z_DEFLATED, window_bits, 8, z::Z_DEFAULT_STRATEGY) {
            Ok(mut stream) => deflate(vm, &mut stream, &data, z::Z_FINISH),
            Err(error) if error.code == z::Z_MEM_ERROR => Err(vm.memory_error()),
            Err(_) => ERROR.raise(vm, "Bad compression level"),
        }
    }

    /// Decompress a whole stream.
    #[function("(data, /, wbits=15, bufsize=16384)")]
    fn decompress(vm: &Vm, data: Buffer, window_bits: i32, initial_size: isize) -> PyResult<Vec<u8>> {
        if initial_size < 0 {
            return raise!(vm, ValueError, "bufsize must be non-negative");
        }
        let stream =
            Stream::inflater(window_bits).map_err(|error| failure(vm, error, "preparing to decompress data"))?;
        match (Inflater { stream, dictionary: None }).inflate(vm, &mut &*data, usize::MAX)? {
            (output, true) => Ok(output),
            _ => Err(failure(vm, stream::Error { code: z::Z_BUF_ERROR, message: None }, "decompressing data")),
        }
    }

    /// Return an object that compresses data a piece at a time.
    #[function("(level=-1, method=8, wbits=15, memLevel=8, strategy=0, zdict=<unrepresentable>)")]
    fn compressobj(
        vm: &Vm,
        level: i32,
        method: i32,
        window_bits: i32,
        memory_level: i32,
        strategy: i32,
        dictionary: Option<Buffer>,
    ) -> PyResult<Ref<Compressor>> {
        let mut stream = Stream::deflater(level, method, window_bits, memory_level, strategy)
            .map_err(|error| refusal(vm, error, BAD_OPTION))?;
        if dictionary.is_some_and(|dictionary| stream.set_dictionary(&dictionary).is_err()) {
            return raise!(vm, ValueError, "Invalid dictionary");
        }
        Ok(Compressor { head: Object::NEW, stream: Exclusive::new(Some(stream)) }.create())
    }

    /// Return an object that decompresses data a piece at a time.
    #[function("(wbits=15, zdict=b'')")]
    fn decompressobj(vm: &Vm, window_bits: i32, dictionary: Option<Buffer>) -> PyResult<Ref<Decompressor>> {
        Ok(Decompressor::new(
            Inflater::new(vm, window_bits, dictionary)?,
            Bytes::new(b"").into(),
            Bytes::new(b"").into(),
            false,
        ))
    }

    /// Continue a CRC-32 checksum.
    #[function("(data, value=0, /)")]
    fn crc32(vm: &Vm, data: Buffer, start: Option<&Value>) -> PyResult<u32> {
        Ok(zlib_rs::crc32::crc32(wrapped(vm, start, 0)?, &data))
    }

    /// Continue an Adler-32 checksum.
    #[function("(data, value=1, /)")]
    fn adler32(vm: &Vm, data: Buffer, start: Option<&Value>) -> PyResult<u32> {
        Ok(zlib_rs::adler32::adler32(wrapped(vm, start, 1)?, &data))
    }
}
