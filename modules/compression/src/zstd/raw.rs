//! A safe face for libzstd.

#![expect(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use zstd_sys::*;

use crate::streaming::Progress;

// The bindings give these a Rust enum, but the library checks any number, and programs may pass any.
unsafe extern "C" {
    safe fn ZSTD_cParam_getBounds(parameter: c_int) -> ZSTD_bounds;
    safe fn ZSTD_dParam_getBounds(parameter: c_int) -> ZSTD_bounds;
    fn ZSTD_CCtx_setParameter(context: *mut ZSTD_CCtx, parameter: c_int, value: c_int) -> usize;
    fn ZSTD_DCtx_setParameter(context: *mut ZSTD_DCtx, parameter: c_int, value: c_int) -> usize;
}

/// The library's description of a failure.
pub type Outcome<T = ()> = Result<T, &'static str>;

fn check(result: usize) -> Outcome<usize> {
    // SAFETY: both take any number, and the name is a static C string.
    unsafe {
        match ZSTD_isError(result) {
            0 => Ok(result),
            _ => Err(CStr::from_ptr(ZSTD_getErrorName(result)).to_str().unwrap_or_default()),
        }
    }
}

pub fn bounds(parameter: i32, is_compression: bool) -> Outcome<(i32, i32)> {
    let bounds = if is_compression { ZSTD_cParam_getBounds(parameter) } else { ZSTD_dParam_getBounds(parameter) };
    check(bounds.error).map(|_| (bounds.lowerBound, bounds.upperBound))
}

pub fn frame_size(frame: &[u8]) -> Outcome<usize> {
    // SAFETY: the pointer and the length are a slice's.
    check(unsafe { ZSTD_findFrameCompressedSize(frame.as_ptr().cast(), frame.len()) })
}

pub const UNKNOWN_SIZE: u64 = u64::MAX;
pub const BAD_SIZE: u64 = u64::MAX - 1;

/// The size of a frame's content, and the id of its dictionary.
pub fn frame_info(frame: &[u8]) -> (u64, u32) {
    let (start, length) = (frame.as_ptr().cast(), frame.len());
    // SAFETY: the pointer and the length are a slice's.
    unsafe { (ZSTD_getFrameContentSize(start, length), ZSTD_getDictID_fromFrame(start, length)) }
}

/// Pieces of data, one after another.
pub struct Samples<'a> {
    data: &'a [u8],
    sizes: Vec<usize>,
}

impl<'a> Samples<'a> {
    pub fn new(data: &'a [u8], sizes: Vec<usize>) -> Option<Self> {
        let total = sizes.iter().try_fold(0_usize, |total, &size| total.checked_add(size));
        (total == Some(data.len()) && u32::try_from(sizes.len()).is_ok()).then_some(Self { data, sizes })
    }

    /// Writes a dictionary, from scratch or around given content for a level, and returns its size.
    pub fn train(&self, output: &mut [u8], basis: Option<(&[u8], i32)>) -> Outcome<usize> {
        let (start, room) = (output.as_mut_ptr().cast(), output.len());
        let (data, sizes, count) = (self.data.as_ptr().cast(), self.sizes.as_ptr(), self.sizes.len() as u32);
        // SAFETY: all are slices, and `new` saw that the sizes add up to the data's length.
        check(unsafe {
            let Some((content, level)) = basis else {
                return check(ZDICT_trainFromBuffer(start, room, data, sizes, count));
            };
            let settings = ZDICT_params_t { compressionLevel: level, notificationLevel: 0, dictID: 0 };
            ZDICT_finalizeDictionary(start, room, content.as_ptr().cast(), content.len(), data, sizes, count, settings)
        })
    }
}

/// Something that the library allocated, with the function that frees it.
struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T) -> usize);

// SAFETY: the library keeps no state per thread. Contexts are used only through `&mut`, and digested dictionaries
// are read-only.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { self.1(self.0.as_ptr()) };
    }
}

/// A dictionary's content, and the digested forms made from it so far, which last as long as it does.
pub struct Dictionary {
    pub content: Box<[u8]>,
    by_level: Mutex<Vec<(i32, Owned<ZSTD_CDict>)>>,
    for_decoding: OnceLock<Option<Owned<ZSTD_DDict>>>,
}

#[derive(Clone, Copy)]
pub enum Usage {
    Digested,
    Undigested,
    Prefix,
}

pub enum LoadError {
    Indigestible,
    Library(&'static str),
}

impl Dictionary {
    pub fn new(content: &[u8]) -> Arc<Self> {
        Arc::new(Self { content: content.into(), by_level: Mutex::default(), for_decoding: OnceLock::new() })
    }

    pub fn id(&self) -> u32 {
        // SAFETY: the pointer and the length are a slice's.
        unsafe { ZSTD_getDictID_fromDict(self.content.as_ptr().cast(), self.content.len()) }
    }

    fn for_level(&self, level: i32) -> Option<*const ZSTD_CDict> {
        let mut known = self.by_level.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.iter().any(|entry| entry.0 == level) {
            // SAFETY: the pointer and the length are a slice's, which the library copies.
            let digested = unsafe { ZSTD_createCDict(self.content.as_ptr().cast(), self.content.len(), level) };
            known.push((level, Owned(NonNull::new(digested)?, ZSTD_freeCDict)));
        }
        known.iter().find(|entry| entry.0 == level).map(|entry| entry.1.0.as_ptr().cast_const())
    }

    fn for_decoding(&self) -> Option<*const ZSTD_DDict> {
        let digested = self.for_decoding.get_or_init(|| {
            // SAFETY: the pointer and the length are a slice's, which the library copies.
            let digested = unsafe { ZSTD_createDDict(self.content.as_ptr().cast(), self.content.len()) };
            Some(Owned(NonNull::new(digested)?, ZSTD_freeDDict))
        });
        digested.as_ref().map(|owned| owned.0.as_ptr().cast_const())
    }
}

fn buffers(input: &[u8], output: &mut [u8]) -> (ZSTD_inBuffer, ZSTD_outBuffer) {
    (
        ZSTD_inBuffer { src: input.as_ptr().cast(), size: input.len(), pos: 0 },
        ZSTD_outBuffer { dst: output.as_mut_ptr().cast(), size: output.len(), pos: 0 },
    )
}

/// The context comes first, so that it is freed before the dictionary that it points into.
pub struct Coder<T>(Owned<T>, Option<Arc<Dictionary>>);

pub type Encoder = Coder<ZSTD_CCtx>;
pub type Decoder = Coder<ZSTD_DCtx>;
pub type Directive = ZSTD_EndDirective;

impl<T> Coder<T> {
    fn context(&mut self) -> *mut T {
        self.0.0.as_ptr()
    }
}

impl Encoder {
    pub fn new() -> Option<Self> {
        // SAFETY: it takes nothing, and returns null on failure.
        Some(Self(Owned(NonNull::new(unsafe { ZSTD_createCCtx() })?, ZSTD_freeCCtx), None))
    }

    pub fn set(&mut self, parameter: i32, value: i32) -> Outcome {
        // SAFETY: the context is live, and the library checks both numbers.
        check(unsafe { ZSTD_CCtx_setParameter(self.context(), parameter, value) }).map(drop)
    }

    pub fn pledge(&mut self, size: u64) -> Outcome {
        // SAFETY: the context is live.
        check(unsafe { ZSTD_CCtx_setPledgedSrcSize(self.context(), size) }).map(drop)
    }

    pub fn load(mut self, dictionary: &Arc<Dictionary>, usage: Usage, level: i32) -> Result<Self, LoadError> {
        let (context, start, length) = (self.context(), dictionary.content.as_ptr().cast(), dictionary.content.len());
        // SAFETY: `self` keeps the dictionary, with its content and digested forms, for as long as the context.
        let result = unsafe {
            match usage {
                Usage::Digested => {
                    ZSTD_CCtx_refCDict(context, dictionary.for_level(level).ok_or(LoadError::Indigestible)?)
                }
                Usage::Undigested => ZSTD_CCtx_loadDictionary(context, start, length),
                Usage::Prefix => ZSTD_CCtx_refPrefix(context, start, length),
            }
        };
        self.1 = Some(dictionary.clone());
        check(result).map(|_| self).map_err(LoadError::Library)
    }

    /// Goes on until the output is full or the directive is met. A failure abandons the frame.
    pub fn step(&mut self, input: &[u8], output: &mut [u8], directive: Directive) -> Outcome<Progress> {
        let (context, (mut input, mut output)) = (self.context(), buffers(input, output));
        loop {
            // SAFETY: the context is live, and the buffers describe slices.
            let pending = unsafe {
                check(ZSTD_compressStream2(context, &mut output, &mut input, directive))
                    .inspect_err(|_| _ = ZSTD_CCtx_reset(context, ZSTD_ResetDirective::ZSTD_reset_session_only))?
            };
            let finished = input.pos == input.size && (pending == 0 || directive == Directive::ZSTD_e_continue);
            if finished || output.pos == output.size {
                return Ok(Progress { read: input.pos, written: output.pos, finished });
            }
        }
    }
}

impl Decoder {
    pub fn new() -> Option<Self> {
        // SAFETY: it takes nothing, and returns null on failure.
        Some(Self(Owned(NonNull::new(unsafe { ZSTD_createDCtx() })?, ZSTD_freeDCtx), None))
    }

    pub fn set(&mut self, parameter: i32, value: i32) -> Outcome {
        // SAFETY: the context is live, and the library checks both numbers.
        check(unsafe { ZSTD_DCtx_setParameter(self.context(), parameter, value) }).map(drop)
    }

    pub fn load(mut self, dictionary: &Arc<Dictionary>, usage: Usage) -> Result<Self, LoadError> {
        let (context, start, length) = (self.context(), dictionary.content.as_ptr().cast(), dictionary.content.len());
        // SAFETY: `self` keeps the dictionary, with its content and digested forms, for as long as the context.
        let result = unsafe {
            match usage {
                Usage::Digested => {
                    ZSTD_DCtx_refDDict(context, dictionary.for_decoding().ok_or(LoadError::Indigestible)?)
                }
                Usage::Undigested => ZSTD_DCtx_loadDictionary(context, start, length),
                Usage::Prefix => ZSTD_DCtx_refPrefix(context, start, length),
            }
        };
        self.1 = Some(dictionary.clone());
        check(result).map(|_| self).map_err(LoadError::Library)
    }

    /// A failure abandons the frame.
    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> Outcome<Progress> {
        let (context, (mut input, mut output)) = (self.context(), buffers(input, output));
        // SAFETY: the context is live, and the buffers describe slices.
        let pending = unsafe {
            check(ZSTD_decompressStream(context, &mut output, &mut input))
                .inspect_err(|_| _ = ZSTD_DCtx_reset(context, ZSTD_ResetDirective::ZSTD_reset_session_only))?
        };
        Ok(Progress { read: input.pos, written: output.pos, finished: pending == 0 })
    }
}
