//! `_zstd`.

mod parameters;
mod raw;

use std::sync::Arc;

use scoria_object::Buffer;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use crate::streaming::{Backlog, Exclusive, backlog_attributes, pump, pump_expecting};
use parameters::{COMPRESSION, DECOMPRESSION, LEVEL};
use raw::{Decoder, Dictionary, Directive, Encoder, LoadError, Samples, Usage};

static ERROR: ModuleError = ModuleError::new("compression.zstd.ZstdError", &exc::Exception);

const DEFAULT_LEVEL: i32 = zstd_sys::ZSTD_CLEVEL_DEFAULT as i32;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_zstd",
    doc: "Zstandard compression.",
    tables: &[&functions::TABLE],
    classes: &[Compressor::class, Decompressor::class, ZstdDict::class],
    initialize: |vm, module| {
        use zstd_sys::{ZSTD_VERSION_MAJOR as MAJOR, ZSTD_VERSION_MINOR as MINOR, ZSTD_VERSION_RELEASE as RELEASE};
        module.add("ZstdError", ERROR.class(vm)?);
        module.add("zstd_version", format!("{MAJOR}.{MINOR}.{RELEASE}"));
        module.add("zstd_version_number", zstd_sys::ZSTD_VERSION_NUMBER);
        module.add("ZSTD_CLEVEL_DEFAULT", DEFAULT_LEVEL);
        module.add("ZSTD_DStreamOutSize", zstd_sys::ZSTD_BLOCKSIZE_MAX);
        parameters::add_constants(module);
        for (mode, name) in ["CONTINUE", "FLUSH_BLOCK", "FLUSH_FRAME"].into_iter().enumerate() {
            Compressor::class().dict().define(name, mode);
        }
        Ok(())
    },
};

fn failure(vm: &Vm, task: &str, reason: &str) -> Raised {
    ERROR.class(vm).map_or_else(|raised| raised, |class| vm.error(class, format_args!("Unable to {task}: {reason}")))
}

fn train(vm: &Vm, data: &Bytes, sizes: &Tuple, size: isize, basis: Option<(&[u8], i32)>) -> PyResult<Vec<u8>> {
    if size <= 0 {
        return raise!(vm, ValueError, "dict_size argument should be positive number.");
    }
    vm.ensure_room(2 * size_of::<usize>() * sizes.len())?;
    let sizes = sizes.iter().map(|size| Ok(vm.to_saturated_index(size)? as usize)).collect::<PyResult<_>>()?;
    let Some(samples) = Samples::new(data, sizes) else {
        return raise!(vm, ValueError, "The samples size tuple doesn't match the concatenation's size.");
    };
    let mut output = Vec::new();
    output.try_reserve_exact(size as usize).or_raise(vm)?;
    output.resize(size as usize, 0);
    let task = if basis.is_some() { "finalize the Zstandard dictionary" } else { "train the Zstandard dictionary" };
    let size = vm.allow_threads(|| samples.train(&mut output, basis)).map_err(|reason| failure(vm, task, reason))?;
    output.truncate(size);
    Ok(output)
}

#[methods]
mod functions {
    /// Make the content of a dictionary from joined samples and their sizes.
    #[function("(samples_bytes, samples_sizes, dict_size, /)")]
    fn train_dict(vm: &Vm, data: &Bytes, sizes: &Tuple, size: isize) -> PyResult<Vec<u8>> {
        train(vm, data, sizes, size, None)
    }

    /// Make the content of a dictionary from chosen content, and statistics of joined samples.
    #[function("(custom_dict_bytes, samples_bytes, samples_sizes, dict_size, compression_level, /)")]
    fn finalize_dict(
        vm: &Vm,
        content: &Bytes,
        data: &Bytes,
        sizes: &Tuple,
        size: isize,
        level: i32,
    ) -> PyResult<Vec<u8>> {
        train(vm, data, sizes, size, Some((content, level)))
    }

    /// The least and the greatest value of a parameter.
    #[function("(parameter, is_compress)")]
    fn get_param_bounds(vm: &Vm, parameter: i32, is_compression: bool) -> PyResult<(i32, i32)> {
        raw::bounds(parameter, is_compression).map_err(|reason| failure(vm, "get zstd parameter bounds", reason))
    }

    /// The size of the whole frame that starts the buffer.
    #[function("(frame_buffer)")]
    fn get_frame_size(vm: &Vm, frame: Buffer) -> PyResult<usize> {
        raw::frame_size(&frame).or_else(|reason| {
            let message = format_args!(
                "Error when finding the compressed size of a Zstandard frame. Ensure the frame_buffer argument starts from \
                 the beginning of a frame, and its length is not less than this complete frame. Zstd error message: {reason}."
            );
            ERROR.raise(vm, message)
        })
    }

    /// The size of a frame's content if it is recorded, and the id of its dictionary.
    #[function("(frame_buffer)")]
    fn get_frame_info(vm: &Vm, frame: Buffer) -> PyResult<(Option<u64>, u32)> {
        match raw::frame_info(&frame) {
            (raw::BAD_SIZE, _) => ERROR.raise(
                vm,
                "Error when getting information from the header of a Zstandard frame. Ensure the frame_buffer argument \
                 starts from the beginning of a frame, and its length is not less than the frame header (6~18 bytes).",
            ),
            (size, id) => Ok(((size != raw::UNKNOWN_SIZE).then_some(size), id)),
        }
    }

    /// Name the enumerations of parameters, so that one is not taken for the other.
    #[function("(c_parameter_type, d_parameter_type)")]
    fn set_parameter_types(compression: Ref<Type>, decompression: Ref<Type>) {
        COMPRESSION.class.set(compression);
        DECOMPRESSION.class.set(decompression);
    }
}

/// A dictionary, which helps to compress small pieces of data that are alike.
#[class(name = "compression.zstd.ZstdDict", methods(dictionary))]
struct ZstdDict {
    head: Object,
    #[untraced]
    shared: Arc<Dictionary>,
}

/// A `zstd_dict` argument: a dictionary, or one paired with the way to use it.
fn chosen_dictionary(vm: &Vm, given: &Value, default: Usage) -> PyResult<(Arc<Dictionary>, Usage)> {
    let (dictionary, usage) = match given.downcast_exact::<Tuple>().map(Tuple::as_slice) {
        Some([dictionary, usage]) if usage.as_int().is_some() => {
            let index = vm.to_integer::<i32>(usage, "int")? as usize;
            (dictionary, [Usage::Digested, Usage::Undigested, Usage::Prefix].get(index).copied())
        }
        _ => (given, Some(default)),
    };
    let chosen = dictionary.downcast::<ZstdDict>().map(|dictionary| dictionary.shared.clone()).zip(usage);
    chosen.ok_or_else(|| vm.error(&exc::TypeError, "zstd_dict argument should be a ZstdDict object."))
}

fn loaded<T>(vm: &Vm, kind: &str, result: Result<T, LoadError>) -> PyResult<T> {
    result.or_else(|error| match error {
        LoadError::Library(reason) => Err(failure(vm, "load Zstandard dictionary or prefix", reason)),
        LoadError::Indigestible => {
            ERROR.raise(vm, format_args!("Failed to create a {kind} instance from Zstandard dictionary content."))
        }
    })
}

#[methods]
mod dictionary {
    #[new("(dict_content, /, *, is_raw=False)")]
    fn new(vm: &Vm, _: &Type, content: Buffer, is_raw: bool) -> PyResult<Ref<ZstdDict>> {
        if content.len() < 8 {
            return raise!(vm, ValueError, "Zstandard dictionary content too short (must have at least eight bytes)");
        }
        vm.ensure_room(content.len())?;
        let shared = Dictionary::new(&content);
        if !is_raw && shared.id() == 0 {
            return raise!(vm, ValueError, "invalid Zstandard dictionary");
        }
        Ok(ZstdDict { head: Object::NEW, shared }.create())
    }

    /// The id that frames record, or 0 for raw content.
    #[getter]
    fn dict_id(this: &ZstdDict) -> u32 {
        this.shared.id()
    }

    /// The dictionary as bytes.
    #[getter]
    fn dict_content(vm: &Vm, this: &ZstdDict) -> PyResult<Ref<Bytes>> {
        Bytes::try_new(vm, &this.shared.content)
    }

    /// As a `zstd_dict` argument, prepares the dictionary once for each level.
    #[getter]
    fn as_digested_dict(this: &ZstdDict) -> Ref<Tuple> {
        tuple![this, Usage::Digested as i32]
    }

    /// As a `zstd_dict` argument, prepares the dictionary anew, for the given parameters.
    #[getter]
    fn as_undigested_dict(this: &ZstdDict) -> Ref<Tuple> {
        tuple![this, Usage::Undigested as i32]
    }

    /// As a `zstd_dict` argument, treats the content as text that came before the first frame.
    #[getter]
    fn as_prefix(this: &ZstdDict) -> Ref<Tuple> {
        tuple![this, Usage::Prefix as i32]
    }

    #[slot]
    fn __len__(this: &ZstdDict) -> usize {
        this.shared.content.len()
    }

    #[slot]
    fn __repr__(this: &ZstdDict) -> String {
        format!("<ZstdDict dict_id={} dict_size={}>", this.shared.id(), this.shared.content.len())
    }
}

/// Compresses data a piece at a time, into any number of frames.
#[class(name = "compression.zstd.ZstdCompressor", methods(compressor))]
struct Compressor {
    head: Object,
    /// With the last directive that it met.
    #[untraced]
    state: Exclusive<(Encoder, Directive)>,
}

#[methods]
mod compressor {
    #[new("(level=None, options=None, zstd_dict=None)")]
    fn new(
        vm: &Vm,
        _: &Type,
        level: Option<&Value>,
        options: Option<&Value>,
        dictionary: Option<&Value>,
    ) -> PyResult<Ref<Compressor>> {
        let (mut encoder, mut chosen_level) = (Encoder::new().ok_or_else(|| vm.memory_error())?, DEFAULT_LEVEL);
        let mut set = |key, value| {
            chosen_level = if key == LEVEL { value } else { chosen_level };
            encoder.set(key, value)
        };
        match (level, options) {
            (Some(_), Some(_)) => return raise!(vm, TypeError, "Only one of level or options should be used."),
            (Some(level), None) => set(LEVEL, parameters::checked_level(vm, level)?)
                .map_err(|reason| failure(vm, "set zstd compression level", reason))?,
            (None, Some(options)) => COMPRESSION.apply(vm, options, set)?,
            (None, None) => {}
        }
        if let Some(dictionary) = dictionary {
            let (dictionary, usage) = chosen_dictionary(vm, dictionary, Usage::Undigested)?;
            encoder = loaded(vm, "ZSTD_CDict", vm.allow_threads(|| encoder.load(&dictionary, usage, chosen_level)))?;
        }
        Ok(Compressor { head: Object::NEW, state: Exclusive::new((encoder, Directive::ZSTD_e_end)) }.create())
    }

    /// Take more data, and return whatever output is ready. `mode` can also end the block or the frame.
    #[method("(data, mode=0)")]
    fn compress(vm: &Vm, this: &Compressor, data: Buffer, mode: i32) -> PyResult<Vec<u8>> {
        let message = "mode argument wrong value, it should be one of ZstdCompressor.CONTINUE, \
                       ZstdCompressor.FLUSH_BLOCK, ZstdCompressor.FLUSH_FRAME.";
        this.run(vm, &data, directive(mode).ok_or_else(|| vm.error(&exc::ValueError, message))?)
    }

    /// End the frame or only the block, and return the output.
    #[method("(mode=2)")]
    fn flush(vm: &Vm, this: &Compressor, mode: i32) -> PyResult<Vec<u8>> {
        let message =
            "mode argument wrong value, it should be ZstdCompressor.FLUSH_FRAME or ZstdCompressor.FLUSH_BLOCK.";
        this.run(vm, &[], directive(mode).filter(|_| mode != 0).ok_or_else(|| vm.error(&exc::ValueError, message))?)
    }

    /// Promise the size of the next frame's content, so that its header can record it.
    #[method("(size, /)")]
    fn set_pledged_input_size(vm: &Vm, this: &Compressor, size: &Value) -> PyResult<()> {
        let given = size.non_none().map(|size| vm.to_integer::<u64>(size, "size").catch(vm, &exc::OverflowError));
        let size = match given.transpose()? {
            None => raw::UNKNOWN_SIZE,
            Some(Some(size)) if size < raw::BAD_SIZE => size,
            Some(_) => {
                return raise!(vm, ValueError, "size argument should be a positive int less than {}", raw::BAD_SIZE);
            }
        };
        let (encoder, last) = &mut *this.state.lock(vm);
        if *last != Directive::ZSTD_e_end {
            return raise!(
                vm,
                ValueError,
                "set_pledged_input_size() method must be called when last_mode == FLUSH_FRAME"
            );
        }
        encoder.pledge(size).map_err(|reason| failure(vm, "set pledged uncompressed content size", reason))
    }

    /// The mode of the latest call.
    #[getter]
    fn last_mode(vm: &Vm, this: &Compressor) -> u32 {
        this.state.lock(vm).1 as u32
    }
}

fn directive(mode: i32) -> Option<Directive> {
    [Directive::ZSTD_e_continue, Directive::ZSTD_e_flush, Directive::ZSTD_e_end].get(mode as usize).copied()
}

impl Compressor {
    fn run(&self, vm: &Vm, mut input: &[u8], directive: Directive) -> PyResult<Vec<u8>> {
        let (encoder, last) = &mut *self.state.lock(vm);
        let step = |input: &[u8], output: &mut [u8]| encoder.step(input, output, directive);
        let result = pump(vm, &mut input, usize::MAX, step, |reason| failure(vm, "compress Zstandard data", reason));
        *last = if result.is_ok() { directive } else { Directive::ZSTD_e_end };
        Ok(result?.0)
    }
}

/// Decompresses one frame, a piece at a time.
#[class(name = "compression.zstd.ZstdDecompressor", methods(decompressor, decompressor_attributes))]
struct Decompressor {
    head: Object,
    #[untraced]
    state: Exclusive<(Decoder, Backlog)>,
}

backlog_attributes!(decompressor_attributes for Decompressor);

#[methods]
mod decompressor {
    #[new("(zstd_dict=None, options=None)")]
    fn new(vm: &Vm, _: &Type, dictionary: Option<&Value>, options: Option<&Value>) -> PyResult<Ref<Decompressor>> {
        let mut decoder = Decoder::new().ok_or_else(|| vm.memory_error())?;
        if let Some(dictionary) = dictionary {
            let (dictionary, usage) = chosen_dictionary(vm, dictionary, Usage::Digested)?;
            decoder = loaded(vm, "ZSTD_DDict", decoder.load(&dictionary, usage))?;
        }
        if let Some(options) = options {
            DECOMPRESSION.apply(vm, options, |key, value| decoder.set(key, value))?;
        }
        Ok(Decompressor { head: Object::NEW, state: Exclusive::new((decoder, Backlog::default())) }.create())
    }

    /// Take more data, and return output, of at most `max_length` bytes unless that is negative.
    #[method("(data, max_length=-1)")]
    fn decompress(vm: &Vm, this: &Decompressor, data: Buffer, limit: isize) -> PyResult<Vec<u8>> {
        let (decoder, backlog) = &mut *this.state.lock(vm);
        if backlog.finished {
            return raise!(vm, EOFError, "Already at the end of a Zstandard frame.");
        }
        // With room for the whole frame, the library skips its own buffer. A header can lie, so trust it only so far.
        let expected = Some(raw::frame_info(&data).0).filter(|&size| size <= 64 * data.len() as u64).unwrap_or(0);
        let step = |input: &[u8], output: &mut [u8]| decoder.step(input, output);
        let describe = |reason| failure(vm, "decompress Zstandard data", reason);
        backlog
            .feed(vm, &data, limit, |input, limit| pump_expecting(vm, input, expected as usize, limit, step, describe))
            .inspect_err(|_| *backlog = Backlog::default())
    }
}
