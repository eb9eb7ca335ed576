//! `_lzma`.

mod raw;

use liblzma_sys as sys;
use scoria_object::Buffer;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use crate::streaming::{Backlog, Exclusive, backlog_attributes, pump, single_stream_methods};
use raw::{FILTERS_MAX, Filter, Options, Setup, Status, Stream};

static ERROR: ModuleError = ModuleError::new("_lzma.LZMAError", &exc::Exception);

const FORMAT_AUTO: i32 = 0;
const FORMAT_XZ: i32 = 1;
const FORMAT_ALONE: i32 = 2;
const FORMAT_RAW: i32 = 3;
const CHECK_ID_MAX: u32 = 15;
const CHECK_UNKNOWN: u32 = 16;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_lzma",
    doc: "LZMA and XZ compression.",
    tables: &[&functions::TABLE],
    classes: &[Compressor::class, Decompressor::class],
    initialize: |vm, module| {
        macro_rules! add {
            ($($name:path)*) => { $(module.add(stringify!($name).rsplit("LZMA_").next().unwrap_or_default(), $name);)* };
        }
        add!(FORMAT_AUTO FORMAT_XZ FORMAT_ALONE FORMAT_RAW CHECK_ID_MAX CHECK_UNKNOWN);
        add!(sys::LZMA_CHECK_NONE sys::LZMA_CHECK_CRC32 sys::LZMA_CHECK_CRC64 sys::LZMA_CHECK_SHA256);
        add!(sys::LZMA_FILTER_LZMA1 sys::LZMA_FILTER_LZMA2 sys::LZMA_FILTER_DELTA sys::LZMA_FILTER_X86);
        add!(sys::LZMA_FILTER_IA64 sys::LZMA_FILTER_ARM sys::LZMA_FILTER_ARMTHUMB sys::LZMA_FILTER_SPARC);
        add!(sys::LZMA_FILTER_POWERPC sys::LZMA_MF_HC3 sys::LZMA_MF_HC4 sys::LZMA_MF_BT2 sys::LZMA_MF_BT3);
        add!(sys::LZMA_MF_BT4 sys::LZMA_MODE_FAST sys::LZMA_MODE_NORMAL);
        add!(sys::LZMA_PRESET_DEFAULT sys::LZMA_PRESET_EXTREME);
        module.add("LZMAError", ERROR.class(vm)?);
        Ok(())
    },
};

fn failure(vm: &Vm, status: Status) -> Raised {
    let message = match status {
        sys::LZMA_MEM_ERROR => return vm.memory_error(),
        sys::LZMA_UNSUPPORTED_CHECK => "Unsupported integrity check",
        sys::LZMA_MEMLIMIT_ERROR => "Memory usage limit was exceeded",
        sys::LZMA_FORMAT_ERROR => "Input format not supported by decoder",
        sys::LZMA_OPTIONS_ERROR => "Invalid or unsupported options",
        sys::LZMA_DATA_ERROR => "Corrupt input data",
        _ => "Internal error",
    };
    ERROR.class(vm).map_or_else(|raised| raised, |class| vm.error(class, message))
}

fn default_filter(vm: &Vm, id: u64) -> PyResult<Filter> {
    Filter::new(id).ok_or_else(|| vm.error(&exc::ValueError, format_args!("Invalid filter ID: {id}")))
}

fn apply_preset(vm: &Vm, filter: &mut Filter, preset: u32) -> PyResult<()> {
    filter
        .apply_preset(preset)
        .map_or_else(|| ERROR.raise(vm, format_args!("Invalid compression preset: {preset}")), Ok)
}

fn parse_filter(vm: &Vm, given: &Value) -> PyResult<Filter> {
    if given.class().slot(slots::GETITEM).is_none() {
        return raise!(vm, TypeError, "Filter specifier must be a dict or dict-like object");
    }
    let Some(id) = vm.lookup_item(given, &"id".into_value())? else {
        return raise!(vm, ValueError, "Filter specifier must have an \"id\" entry");
    };
    let mut filter = default_filter(vm, vm.to_integer(&id, "unsigned long long")?)?;
    let kind = match filter.options() {
        Options::Lzma(_) => "LZMA",
        Options::Delta(_) => "delta",
        Options::Branch(_) => "BCJ",
    };
    if let Some(preset) = vm.lookup_item(given, &"preset".into_value())? {
        apply_preset(vm, &mut filter, vm.to_integer(&preset, "uint32_t")?)?;
    }
    for key in vm.collect(given)? {
        let name = key.downcast::<Str>().and_then(Str::as_ascii).unwrap_or_default();
        if name == "id" || name == "preset" && kind == "LZMA" {
            continue;
        }
        match (filter.option(name), vm.get_item(given, &key)?.as_i64().and_then(|value| value.try_into().ok())) {
            (Some(option), Some(value)) => *option = value,
            _ => return raise!(vm, ValueError, "Invalid filter specifier for {kind} filter"),
        }
    }
    Ok(filter)
}

fn parse_chain(vm: &Vm, given: &Value) -> PyResult<Vec<Filter>> {
    if given.is_a::<Dict>() {
        return raise!(vm, TypeError, "dict is not a sequence");
    }
    let length = vm.len(given)?;
    if length > FILTERS_MAX {
        return ERROR.raise(vm, format_args!("Too many filters - liblzma supports a maximum of {FILTERS_MAX}"));
    }
    (0..length).map(|index| parse_filter(vm, &vm.get_item(given, &index.into_value())?)).collect()
}

#[methods]
mod functions {
    /// Whether this kind of integrity check can be used.
    #[function("(check_id, /)")]
    fn is_check_supported(check: i32) -> bool {
        raw::supports_check(check as u32)
    }

    /// The bytes that store a filter's options, without its id.
    #[function("(filter, /)")]
    fn _encode_filter_properties(vm: &Vm, filter: &Value) -> PyResult<Vec<u8>> {
        parse_filter(vm, filter)?.encode_properties().map_err(|status| failure(vm, status))
    }

    /// The filter that has this id and these stored options.
    #[function("(filter_id, encoded_props, /)")]
    fn _decode_filter_properties(vm: &Vm, id: u64, encoded: Buffer) -> PyResult<Ref<Dict>> {
        let mut filter = Filter::new(id).ok_or_else(|| failure(vm, sys::LZMA_OPTIONS_ERROR))?;
        let described = Dict::new();
        described.define("id", id);
        for name in filter.decode_properties(&encoded).map_err(|status| failure(vm, status))? {
            described.define(name, filter.option(name).copied());
        }
        Ok(described)
    }
}

/// Compresses data a piece at a time.
#[class(name = "_lzma.LZMACompressor", methods(compressor, compressor_methods))]
struct Compressor {
    head: Object,
    /// Empty once it has been flushed.
    #[untraced]
    stream: Exclusive<Option<Stream>>,
}

fn compress_with(vm: &Vm, stream: &mut Stream, mut input: &[u8], is_last: bool) -> PyResult<Vec<u8>> {
    let step = |input: &[u8], output: &mut [u8]| stream.step(input, output, is_last);
    Ok(pump(vm, &mut input, usize::MAX, step, |status| failure(vm, status))?.0)
}

single_stream_methods!(compressor_methods for Compressor by compress_with);

#[methods]
mod compressor {
    #[new("(format=1, check=-1, preset=None, filters=None)")]
    fn new(
        vm: &Vm,
        _: &Type,
        format: i32,
        check: i32,
        preset: Option<i64>,
        filters: Option<&Value>,
    ) -> PyResult<Ref<Compressor>> {
        if format != FORMAT_XZ && check != -1 && check != 0 {
            return raise!(vm, ValueError, "Integrity checks are only supported by FORMAT_XZ");
        }
        if preset.is_some_and(|preset| preset < 0) {
            return raise!(vm, ValueError, "Cannot convert negative int");
        }
        let preset = preset.map(|preset| vm.to_integer(&preset.into_value(), "uint32_t")).transpose()?;
        let filters = match filters {
            Some(_) if preset.is_some() => {
                return raise!(vm, ValueError, "Cannot specify both preset and filter chain");
            }
            Some(filters) => parse_chain(vm, filters)?,
            None if format == FORMAT_RAW => return raise!(vm, ValueError, "Must specify filters for FORMAT_RAW"),
            None => {
                let id = if format == FORMAT_XZ { sys::LZMA_FILTER_LZMA2 } else { sys::LZMA_FILTER_LZMA1 };
                let (mut filter, preset) = (default_filter(vm, id)?, preset.unwrap_or(sys::LZMA_PRESET_DEFAULT));
                if format == FORMAT_XZ {
                    filter.apply_preset(preset).ok_or_else(|| failure(vm, sys::LZMA_OPTIONS_ERROR))?;
                }
                apply_preset(vm, &mut filter, preset)?;
                vec![filter]
            }
        };
        let check = if check == -1 { sys::LZMA_CHECK_CRC64 } else { check as u32 };
        let setup = match (format, &*filters) {
            (FORMAT_XZ, filters) => Setup::XzEncoder { filters, check },
            (FORMAT_RAW, filters) => Setup::RawEncoder(filters),
            (FORMAT_ALONE, [only])
                if let (sys::LZMA_FILTER_LZMA1, Options::Lzma(options)) = (only.id(), only.options()) =>
            {
                Setup::AloneEncoder(options)
            }
            (FORMAT_ALONE, _) => {
                return raise!(vm, ValueError, "Invalid filter chain for FORMAT_ALONE - must be a single LZMA1 filter");
            }
            _ => return raise!(vm, ValueError, "Invalid container format: {format}"),
        };
        let stream = Stream::new(setup).map_err(|status| failure(vm, status))?;
        Ok(Compressor { head: Object::NEW, stream: Exclusive::new(Some(stream)) }.create())
    }
}

/// Decompresses data a piece at a time.
#[class(name = "_lzma.LZMADecompressor", methods(decompressor, decompressor_attributes))]
struct Decompressor {
    head: Object,
    #[untraced]
    state: Exclusive<(Stream, Backlog)>,
}

backlog_attributes!(decompressor_attributes for Decompressor);

#[methods]
mod decompressor {
    #[new("(format=0, memlimit=None, filters=None)")]
    fn new(vm: &Vm, _: &Type, format: i32, limit: Option<u64>, filters: Option<&Value>) -> PyResult<Ref<Decompressor>> {
        let memory = limit.unwrap_or(u64::MAX);
        let chain;
        let setup = match (format, filters) {
            (FORMAT_RAW, _) if limit.is_some() => {
                return raise!(vm, ValueError, "Cannot specify memory limit with FORMAT_RAW");
            }
            (FORMAT_RAW, None) => return raise!(vm, ValueError, "Must specify filters for FORMAT_RAW"),
            (FORMAT_RAW, Some(filters)) => {
                chain = parse_chain(vm, filters)?;
                Setup::RawDecoder(&chain)
            }
            (_, Some(_)) => return raise!(vm, ValueError, "Cannot specify filters except with FORMAT_RAW"),
            (FORMAT_AUTO, _) => Setup::AutoDecoder { memory },
            (FORMAT_XZ, _) => Setup::XzDecoder { memory },
            (FORMAT_ALONE, _) => Setup::AloneDecoder { memory },
            _ => return raise!(vm, ValueError, "Invalid container format: {format}"),
        };
        let mut stream = Stream::new(setup).map_err(|status| failure(vm, status))?;
        stream.check = matches!(format, FORMAT_ALONE | FORMAT_RAW).then_some(sys::LZMA_CHECK_NONE);
        Ok(Decompressor { head: Object::NEW, state: Exclusive::new((stream, Backlog::default())) }.create())
    }

    /// Take more data, and return output, of at most `max_length` bytes unless that is negative.
    #[method("(data, max_length=-1)")]
    fn decompress(vm: &Vm, this: &Decompressor, data: Buffer, limit: isize) -> PyResult<Vec<u8>> {
        let (stream, backlog) = &mut *this.state.lock(vm);
        if backlog.finished {
            return raise!(vm, EOFError, "Already at end of stream");
        }
        let step = |input: &[u8], output: &mut [u8]| stream.step(input, output, false);
        backlog
            .feed(vm, &data, limit, |input, limit| pump(vm, input, limit, step, |status| failure(vm, status)))
            .inspect_err(|_| *backlog = Backlog::default())
    }

    /// The kind of integrity check that the stream uses.
    #[getter]
    fn check(vm: &Vm, this: &Decompressor) -> u32 {
        this.state.lock(vm).0.check.unwrap_or(CHECK_UNKNOWN)
    }
}
