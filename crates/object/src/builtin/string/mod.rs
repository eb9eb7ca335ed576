//! Strings, at the narrowest of one, two or four bytes for each code point, and NUL-terminated.
//!
//! | Form | After the 40-byte header |
//! |---|---|
//! | ASCII | the characters |
//! | other | the UTF-8 cache, then the characters |
//! | instance of a subclass | the UTF-8 cache, then a pointer to the characters |

mod build;
mod intern;

use std::cell::Cell;
use std::fmt;
use std::hash::{BuildHasher, Hasher};
use std::ptr::null_mut;

pub(crate) use intern::initialize;
pub use intern::{CHARACTER_STRIDE, Name, characters_address};
use scoria_text::{Text, short};

use crate::heap::alloc;
use crate::{Class, Global, Object, PyResult, Vm, assert_offsets, class, exc, flags};

/// str(object) or str(buffer, encoding, errors) is an immutable sequence of Unicode code points.
#[class(name = "str", subclassable, flags = flags::UNICODE_SUBCLASS | flags::MATCH_SELF, symbol = STR)]
pub struct Str {
    head: Object,
    length: Cell<usize>,
    /// -1 until it has been computed, which it has for an interned string.
    hash: Cell<i64>,
    state: Cell<u32>,
}

assert_offsets!(Str: length @ 16, hash @ 24, state @ 32);

/// The UTF-8 form of a string that is not ASCII, made on demand.
#[repr(C)]
struct Utf8Cache {
    length: Cell<usize>,
    bytes: Cell<*mut u8>,
}

const INTERNED: u32 = 0x3;
const WIDTH_SHIFT: u32 = 2;
const COMPACT: u32 = 0x20;
const ASCII: u32 = 0x40;

/// How strings and bytes are hashed.
#[derive(Clone, Copy)]
pub enum HashSeed {
    /// No program can expect particular values, so a faster function serves.
    Random(u64),
    /// The keys of SipHash-1-3, for the values that CPython gives under `PYTHONHASHSEED`.
    Fixed([u64; 2]),
}

impl HashSeed {
    /// The keys come from a linear congruential generator, a byte at a time, and are zero for the seed 0.
    pub fn fixed(seed: u32) -> Self {
        let mut state = seed;
        let mut next = |_| {
            state = state.wrapping_mul(214_013).wrapping_add(2_531_011);
            if seed == 0 { 0 } else { (state >> 16) as u8 }
        };
        Self::Fixed([(); 2].map(|()| u64::from_le_bytes(std::array::from_fn(&mut next))))
    }
}

static HASH_SEED: Global<Cell<HashSeed>> = Global::new(Cell::new(HashSeed::Random(0)));

/// Sets the seed of string hashes. It must be called before the first thread starts.
pub fn set_hash_seed(seed: HashSeed) {
    HASH_SEED.set(seed);
}

/// The name and the seed's size in bits, for `sys.hash_info`.
pub fn hash_algorithm() -> (&'static str, u32) {
    if matches!(HASH_SEED.get(), HashSeed::Fixed(_)) { ("siphash13", 128) } else { ("foldhash", 64) }
}

#[inline(never)]
fn sip_hash([first, second]: [u64; 2], bytes: &[u8]) -> u64 {
    siphasher::sip::SipHasher13::new_with_keys(first, second).hash(bytes)
}

/// The hash of `bytes` objects, and of strings by their storage.
#[inline]
pub fn hash_bytes(bytes: &[u8]) -> i64 {
    if bytes.is_empty() {
        return 0;
    }
    let hash = match HASH_SEED.get() {
        HashSeed::Random(seed) => {
            let mut hasher = foldhash::quality::FixedState::with_seed(seed).build_hasher();
            hasher.write(bytes);
            hasher.finish()
        }
        HashSeed::Fixed(keys) => sip_hash(keys, bytes),
    };
    match hash as i64 {
        -1 => -2,
        hash => hash,
    }
}

impl Str {
    pub const LENGTH_OFFSET: i32 = 16;
    pub const STATE_OFFSET: i32 = 32;
    pub const ASCII_DATA_OFFSET: i32 = 40;
    /// The state bits of a string whose characters are at [`Str::ASCII_DATA_OFFSET`].
    pub const COMPACT_ASCII: u32 = COMPACT | ASCII;
    const WIDE_DATA_OFFSET: usize = 56;
    pub(crate) const SUBCLASS_SIZE: usize = 64;

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.state.get() & ASCII != 0
    }

    #[inline(always)]
    pub fn is_interned(&self) -> bool {
        self.state.get() & INTERNED != 0
    }

    /// Bytes for each character.
    #[inline(always)]
    fn width(&self) -> usize {
        (self.state.get() >> WIDTH_SHIFT & 7) as usize
    }

    /// A code point that needs the same storage as the string's largest.
    #[inline]
    pub fn char_bound(&self) -> u32 {
        match self.width() {
            1 if self.is_ascii() => 0x7f,
            1 => 0xff,
            2 => 0xffff,
            _ => 0x10_ffff,
        }
    }

    #[inline(always)]
    pub fn data(&self) -> *mut u8 {
        match self.state.get() & Self::COMPACT_ASCII {
            Self::COMPACT_ASCII => (self.address() + size_of::<Self>()) as *mut u8,
            COMPACT => (self.address() + Self::WIDE_DATA_OFFSET) as *mut u8,
            // SAFETY: a string that is not compact has the pointer there.
            _ => unsafe { *self.head.at(Self::WIDE_DATA_OFFSET as isize) },
        }
    }

    #[inline(always)]
    fn storage(&self) -> &[u8] {
        // SAFETY: the data holds `length` characters of that width.
        unsafe { std::slice::from_raw_parts(self.data(), self.len() * self.width()) }
    }

    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        let (data, length) = (self.data(), self.len());
        // SAFETY: the data holds `length` characters of that width, aligned to 8.
        unsafe {
            match self.width() {
                1 => Text::Latin1(std::slice::from_raw_parts(data, length)),
                2 => Text::Ucs2(std::slice::from_raw_parts(data.cast(), length)),
                _ => Text::Ucs4(std::slice::from_raw_parts(data.cast(), length)),
            }
        }
    }

    #[inline(always)]
    pub fn as_ascii(&self) -> Option<&str> {
        // SAFETY: ASCII is UTF-8.
        self.is_ascii()
            .then(|| unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(self.data(), self.len())) })
    }

    #[inline]
    pub fn contains_char(&self, code: u32) -> bool {
        scoria_text::search::find_char(self.text(), code).is_some()
    }

    fn utf8_cache(&self) -> Option<&Utf8Cache> {
        // SAFETY: every form but compact ASCII has the cache after the header.
        (self.state.get() & Self::COMPACT_ASCII != Self::COMPACT_ASCII)
            .then(|| unsafe { self.head.at(size_of::<Self>() as isize) })
    }

    /// The string as UTF-8, unless it holds a surrogate.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        self.as_ascii().or_else(|| self.cached_utf8())
    }

    fn cached_utf8(&self) -> Option<&str> {
        let cache = self.utf8_cache()?;
        if cache.bytes.get().is_null() {
            let utf8: String = self.text().chars().map(char::from_u32).chain([Some('\0')]).collect::<Option<_>>()?;
            let bytes = alloc::allocate(utf8.len()).as_ptr();
            // SAFETY: the block was allocated with that length.
            unsafe { bytes.copy_from_nonoverlapping(utf8.as_ptr(), utf8.len()) };
            cache.length.set(utf8.len() - 1);
            cache.bytes.set(bytes);
        }
        // SAFETY: the cache was filled from a `String`, and lives as long as the string.
        Some(unsafe {
            std::str::from_utf8_unchecked(std::slice::from_raw_parts(cache.bytes.get(), cache.length.get()))
        })
    }

    /// The string as UTF-8, or `UnicodeEncodeError`.
    #[inline]
    pub fn to_str(&self, vm: &Vm) -> PyResult<&str> {
        if !self.is_ascii() && self.utf8_cache().is_some_and(|cache| cache.bytes.get().is_null()) {
            // The encoding is collected in a buffer that doubles, and then copied.
            vm.ensure_room(3 * self.len() * (self.width() + 1))?;
        }
        self.as_str().ok_or_else(|| {
            let start = self.text().chars().take_while(|&code| char::from_u32(code).is_some()).count();
            vm.error_with(
                &exc::UnicodeEncodeError,
                &crate::tuple!["utf-8", self, start, start + 1, "surrogates not allowed"],
            )
        })
    }

    #[inline(always)]
    pub fn hash(&self) -> i64 {
        if self.hash.get() == -1 { self.compute_hash() } else { self.hash.get() }
    }

    #[inline(never)]
    fn compute_hash(&self) -> i64 {
        self.hash.set(hash_bytes(self.storage()));
        self.hash.get()
    }

    fn free_utf8_cache(&self) {
        if let Some(cache) = self.utf8_cache().filter(|cache| !cache.bytes.get().is_null()) {
            let bytes = cache.bytes.replace(null_mut());
            if bytes != self.data() {
                // SAFETY: the cache owns the block, unless C has pointed it at ASCII characters.
                unsafe { alloc::free(bytes) };
            }
        }
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.len() == other.len()
                && self.width() == other.width()
                && short::same(self.storage(), other.storage())
    }
}

impl PartialEq<str> for Str {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        match self.as_ascii() {
            Some(ascii) => short::same(ascii.as_bytes(), other.as_bytes()),
            None => self.text() == other,
        }
    }
}

/// Surrogates are shown as U+FFFD.
impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_ascii() {
            Some(ascii) => formatter.pad(ascii),
            None if formatter.width().or(formatter.precision()).is_none() => fmt::Display::fmt(&self.text(), formatter),
            None => formatter.pad(&self.text().to_string()),
        }
    }
}

impl Drop for Str {
    #[inline]
    fn drop(&mut self) {
        if self.state.get() & (INTERNED | Self::COMPACT_ASCII) == Self::COMPACT_ASCII {
            return;
        }
        if self.is_interned() {
            intern::forget(self);
        }
        self.free_utf8_cache();
        if self.state.get() & COMPACT == 0 && !self.data().is_null() {
            // SAFETY: a string that is not compact owns its characters' block.
            unsafe { alloc::free(self.data()) };
        }
    }
}
