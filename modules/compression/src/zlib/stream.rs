//! A safe handle on a zlib stream. The library's own safe interface cannot copy one.

#![expect(unsafe_code)]

use std::ffi::CStr;
use std::sync::Mutex;

use libz_rs_sys::{self as z, z_stream};

use crate::streaming::Progress;

pub struct Error {
    pub code: i32,
    pub message: Option<String>,
}

/// Invariant: `raw` is initialized for its direction, or is blank, which the library refuses. It never moves.
pub struct Stream {
    raw: Box<z_stream>,
    deflating: bool,
    /// What it was made with, if it is to be kept for another use.
    settings: Option<Settings>,
}

type Settings = [i32; 5];

/// The last inflater and the last deflater that were dropped. Setting one up costs more than a short input does.
static SPARES: [Mutex<Option<(Settings, Stream)>>; 2] = [const { Mutex::new(None) }; 2];

// SAFETY: a stream owns all that it points to, except during a call.
unsafe impl Send for Stream {}

const STREAM_SIZE: i32 = size_of::<z_stream>() as i32;

impl Stream {
    fn set_up(deflating: bool, initialize: impl FnOnce(&mut z_stream) -> i32) -> Result<Self, Error> {
        let mut stream = Self { raw: Box::default(), deflating, settings: None };
        let code = initialize(&mut stream.raw);
        stream.check(code).map(|()| stream)
    }

    /// The spare stream, after `reset`, if it has these settings, and otherwise a new one.
    fn recycled(
        deflating: bool,
        settings: Settings,
        reset: impl FnOnce(&mut z_stream) -> i32,
        initialize: impl FnOnce(&mut z_stream) -> i32,
    ) -> Result<Self, Error> {
        let spare = SPARES[usize::from(deflating)].try_lock().ok().and_then(|mut spare| spare.take());
        let spare = spare.filter(|spare| spare.0 == settings).map(|spare| spare.1);
        let spare = spare.and_then(|mut stream| (reset(&mut stream.raw) == z::Z_OK).then_some(stream));
        let mut stream = spare.map_or_else(|| Self::set_up(deflating, initialize), Ok)?;
        stream.settings = Some(settings);
        Ok(stream)
    }

    pub fn deflater(
        level: i32,
        method: i32,
        window_bits: i32,
        memory_level: i32,
        strategy: i32,
    ) -> Result<Self, Error> {
        // SAFETY: a spare stream meets the invariant.
        let reset = |raw: &mut z_stream| unsafe { z::deflateReset(raw) };
        // SAFETY: the stream is blank, and the library checks the parameters.
        Self::recycled(true, [level, method, window_bits, memory_level, strategy], reset, |raw| unsafe {
            z::deflateInit2_(raw, level, method, window_bits, memory_level, strategy, z::zlibVersion(), STREAM_SIZE)
        })
    }

    pub fn inflater(window_bits: i32) -> Result<Self, Error> {
        // SAFETY: a spare stream meets the invariant.
        let reset = |raw: &mut z_stream| unsafe { z::inflateReset2(raw, window_bits) };
        // SAFETY: the stream is blank, and the library checks the parameter.
        Self::recycled(false, [window_bits; 5], reset, |raw| unsafe {
            z::inflateInit2_(raw, window_bits, z::zlibVersion(), STREAM_SIZE)
        })
    }

    pub fn duplicate(&mut self) -> Result<Self, Error> {
        let (deflating, source) = (self.deflating, &mut *self.raw);
        // The library refuses to copy a stream that has never been given an output buffer.
        source.next_out = std::ptr::dangling_mut();
        // SAFETY: the source meets the invariant, and the destination is blank.
        Self::set_up(deflating, |raw| unsafe {
            if deflating { z::deflateCopy(raw, source) } else { z::inflateCopy(raw, source) }
        })
    }

    pub fn set_dictionary(&mut self, dictionary: &[u8]) -> Result<(), Error> {
        let (raw, start, length) =
            (&mut *self.raw, dictionary.as_ptr(), u32::try_from(dictionary.len()).unwrap_or(u32::MAX));
        // SAFETY: the invariant, and the dictionary has at least `length` bytes, which are copied.
        let code = unsafe {
            if self.deflating {
                z::deflateSetDictionary(raw, start, length)
            } else {
                z::inflateSetDictionary(raw, start, length)
            }
        };
        self.check(code)
    }

    fn check(&self, code: i32) -> Result<(), Error> {
        // SAFETY: a message is a static C string.
        let message = || {
            (!self.raw.msg.is_null()).then(|| unsafe { CStr::from_ptr(self.raw.msg) }.to_string_lossy().into_owned())
        };
        if code == z::Z_OK { Ok(()) } else { Err(Error { code, message: message() }) }
    }

    /// `dictionary` is used if the input asks for one.
    pub fn step(
        &mut self,
        input: &[u8],
        output: &mut [u8],
        flush: i32,
        dictionary: Option<&[u8]>,
    ) -> Result<Progress, Error> {
        let (raw, [offered, room]) =
            (&mut *self.raw, [input.len(), output.len()].map(|length| u32::try_from(length).unwrap_or(u32::MAX)));
        let flush = if offered as usize == input.len() { flush } else { z::Z_NO_FLUSH };
        (raw.next_in, raw.avail_in, raw.next_out, raw.avail_out) = (input.as_ptr(), offered, output.as_mut_ptr(), room);
        // SAFETY: the invariant, and both buffers have the stated lengths.
        let code = unsafe { if self.deflating { z::deflate(raw, flush) } else { z::inflate(raw, flush) } };
        let (read, written) = (
            (offered - std::mem::take(&mut raw.avail_in)) as usize,
            (room - std::mem::take(&mut raw.avail_out)) as usize,
        );
        match (code, dictionary) {
            (z::Z_STREAM_END | z::Z_BUF_ERROR, _) => {}
            (z::Z_NEED_DICT, Some(dictionary)) => self.set_dictionary(dictionary)?,
            _ => self.check(code)?,
        }
        Ok(Progress { read, written, finished: code == z::Z_STREAM_END })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(settings) = self.settings
            && let Ok(mut spare) = SPARES[usize::from(self.deflating)].try_lock()
        {
            *spare = Some((settings, Self { raw: std::mem::take(&mut self.raw), settings: None, ..*self }));
            return;
        }
        // SAFETY: the invariant, and the stream is not used again.
        unsafe { if self.deflating { z::deflateEnd(&mut *self.raw) } else { z::inflateEnd(&mut *self.raw) } };
    }
}

pub fn version() -> &'static str {
    // SAFETY: the version is a static C string.
    unsafe { CStr::from_ptr(z::zlibVersion()) }.to_str().unwrap_or_default()
}
