//! A safe face for liblzma.

#![expect(unsafe_code)]

use std::ptr::{null, null_mut};

use liblzma_sys::*;

use crate::streaming::Progress;

/// What liblzma returned instead of `LZMA_OK`.
pub type Status = lzma_ret;

pub const FILTERS_MAX: usize = 4;

fn check(status: Status) -> Result<(), Status> {
    if status == LZMA_OK { Ok(()) } else { Err(status) }
}

pub fn supports_check(check: u32) -> bool {
    // SAFETY: the function takes any number.
    unsafe { lzma_check_is_supported(check) != 0 }
}

/// The options have no preset dictionary, so they point at nothing.
fn preset(preset: u32) -> Option<lzma_options_lzma> {
    // SAFETY: the struct holds only numbers and raw pointers, for which zero is valid.
    unsafe {
        let mut options = std::mem::zeroed();
        (lzma_lzma_preset(&mut options, preset) == 0).then_some(options)
    }
}

/// `lzma_options_delta`, which the bindings leave out.
#[derive(Default)]
#[repr(C)]
pub struct DeltaOptions {
    kind: u32,
    pub distance: u32,
    reserved: [u32; 4],
    reserved_pointers: [usize; 2],
}

pub enum Options {
    Lzma(lzma_options_lzma),
    Delta(DeltaOptions),
    Branch(lzma_options_bcj),
}

/// An id with the kind of options that liblzma reads for it.
pub struct Filter {
    id: u64,
    options: Options,
}

impl Filter {
    /// With the default options, or nothing for an unknown id.
    pub fn new(id: u64) -> Option<Self> {
        let options = match id {
            LZMA_FILTER_LZMA1 | LZMA_FILTER_LZMA2 => Options::Lzma(preset(LZMA_PRESET_DEFAULT)?),
            LZMA_FILTER_DELTA => Options::Delta(DeltaOptions { distance: 1, ..DeltaOptions::default() }),
            LZMA_FILTER_X86..=LZMA_FILTER_SPARC => Options::Branch(lzma_options_bcj { start_offset: 0 }),
            _ => return None,
        };
        Some(Self { id, options })
    }

    pub fn apply_preset(&mut self, number: u32) -> Option<()> {
        if let Options::Lzma(options) = &mut self.options {
            *options = preset(number)?;
        }
        Some(())
    }

    /// The option that Python calls `name`.
    pub fn option(&mut self, name: &str) -> Option<&mut u32> {
        Some(match (&mut self.options, name) {
            (Options::Lzma(options), "dict_size") => &mut options.dict_size,
            (Options::Lzma(options), "lc") => &mut options.lc,
            (Options::Lzma(options), "lp") => &mut options.lp,
            (Options::Lzma(options), "pb") => &mut options.pb,
            (Options::Lzma(options), "mode") => &mut options.mode,
            (Options::Lzma(options), "nice_len") => &mut options.nice_len,
            (Options::Lzma(options), "mf") => &mut options.mf,
            (Options::Lzma(options), "depth") => &mut options.depth,
            (Options::Delta(options), "dist") => &mut options.distance,
            (Options::Branch(options), "start_offset") => &mut options.start_offset,
            _ => return None,
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    /// Points into `self`, which liblzma only reads.
    fn borrowed(&self) -> lzma_filter {
        let options = match &self.options {
            Options::Lzma(options) => std::ptr::from_ref(options).cast_mut().cast(),
            Options::Delta(options) => std::ptr::from_ref(options).cast_mut().cast(),
            Options::Branch(options) => std::ptr::from_ref(options).cast_mut().cast(),
        };
        lzma_filter { id: self.id, options }
    }

    pub fn encode_properties(&self) -> Result<Vec<u8>, Status> {
        let (filter, mut size) = (self.borrowed(), 0);
        // SAFETY: the options suit the id, and the buffer has the size that liblzma asked for.
        unsafe {
            check(lzma_properties_size(&mut size, &filter))?;
            let mut encoded = vec![0; size as usize];
            check(lzma_properties_encode(&filter, encoded.as_mut_ptr())).map(|()| encoded)
        }
    }

    /// Takes the options that `encoded` stores, and returns their names.
    pub fn decode_properties(&mut self, encoded: &[u8]) -> Result<&'static [&'static str], Status> {
        let mut filter = lzma_filter { id: self.id, options: null_mut() };
        // SAFETY: on success `options` is null or a block from `malloc` of the kind that suits the id. Only the
        // fields that the format stores are initialized, and only those are read.
        unsafe {
            check(lzma_properties_decode(&mut filter, null(), encoded.as_ptr(), encoded.len()))?;
            let names: &[&str] = match &mut self.options {
                _ if filter.options.is_null() => &[],
                Options::Lzma(options) => {
                    let decoded = filter.options.cast::<lzma_options_lzma>();
                    options.dict_size = (*decoded).dict_size;
                    if self.id == LZMA_FILTER_LZMA1 {
                        (options.lc, options.lp, options.pb) = ((*decoded).lc, (*decoded).lp, (*decoded).pb);
                        &["lc", "lp", "pb", "dict_size"]
                    } else {
                        &["dict_size"]
                    }
                }
                Options::Delta(options) => {
                    options.distance = (*filter.options.cast::<DeltaOptions>()).distance;
                    &["dist"]
                }
                Options::Branch(options) => {
                    options.start_offset = (*filter.options.cast::<lzma_options_bcj>()).start_offset;
                    &["start_offset"]
                }
            };
            libc::free(filter.options);
            Ok(names)
        }
    }
}

pub enum Setup<'a> {
    XzEncoder { filters: &'a [Filter], check: u32 },
    AloneEncoder(&'a lzma_options_lzma),
    RawEncoder(&'a [Filter]),
    AutoDecoder { memory: u64 },
    XzDecoder { memory: u64 },
    AloneDecoder { memory: u64 },
    RawDecoder(&'a [Filter]),
}

pub struct Stream {
    raw: lzma_stream,
    /// The kind of integrity check, once a decoder has read it.
    pub check: Option<u32>,
}

// SAFETY: the stream owns all that it points at between calls, and liblzma keeps no state per thread.
unsafe impl Send for Stream {}

impl Stream {
    pub fn new(setup: Setup<'_>) -> Result<Self, Status> {
        const TELL: u32 = LZMA_TELL_ANY_CHECK | LZMA_TELL_NO_CHECK;
        let chain = |filters: &[Filter]| -> Vec<_> {
            let end = lzma_filter { id: LZMA_VLI_UNKNOWN, options: null_mut() };
            filters.iter().map(Filter::borrowed).chain([end]).collect()
        };
        // SAFETY: zero is a new stream's documented state. Each chain is terminated, and liblzma copies what it keeps.
        unsafe {
            let mut stream = Self { raw: std::mem::zeroed(), check: None };
            let raw = &raw mut stream.raw;
            check(match setup {
                Setup::XzEncoder { filters, check } => lzma_stream_encoder(raw, chain(filters).as_ptr(), check),
                Setup::AloneEncoder(options) => lzma_alone_encoder(raw, options),
                Setup::RawEncoder(filters) => lzma_raw_encoder(raw, chain(filters).as_ptr()),
                Setup::AutoDecoder { memory } => lzma_auto_decoder(raw, memory, TELL),
                Setup::XzDecoder { memory } => lzma_stream_decoder(raw, memory, TELL),
                Setup::AloneDecoder { memory } => lzma_alone_decoder(raw, memory),
                Setup::RawDecoder(filters) => lzma_raw_decoder(raw, chain(filters).as_ptr()),
            })
            .map(|()| stream)
        }
    }

    pub fn step(&mut self, input: &[u8], output: &mut [u8], is_last: bool) -> Result<Progress, Status> {
        (self.raw.next_in, self.raw.avail_in) = (input.as_ptr(), input.len());
        (self.raw.next_out, self.raw.avail_out) = (output.as_mut_ptr(), output.len());
        let finished = loop {
            // SAFETY: the stream is initialized, and points at the two slices.
            match unsafe { lzma_code(&mut self.raw, if is_last { LZMA_FINISH } else { LZMA_RUN }) } {
                // SAFETY: these are the two results after which the check may be asked for.
                LZMA_GET_CHECK | LZMA_NO_CHECK => self.check = Some(unsafe { lzma_get_check(&self.raw) }),
                LZMA_OK | LZMA_BUF_ERROR => break false,
                LZMA_STREAM_END => break true,
                status => return Err(status),
            }
        };
        Ok(Progress { read: input.len() - self.raw.avail_in, written: output.len() - self.raw.avail_out, finished })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: `lzma_end` takes a stream in any state, even one whose set-up failed.
        unsafe { lzma_end(&mut self.raw) }
    }
}
