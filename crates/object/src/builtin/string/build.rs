//! Making strings.

use std::cell::Cell;
use std::ops::Range;

use scoria_text::{Text, TextBuf, Unit, search, short, with_units};

use super::{ASCII, COMPACT, Str, WIDTH_SHIFT};
use crate::heap::{self, alloc};
use crate::{Class, Object, PyResult, Ref, Type, Value, Vm};

/// Strings of fewer characters are edited without a buffer in between.
const SHORT: usize = 1 << 10;

/// The state bits and the width for characters up to `bound`.
#[inline(always)]
fn storage_for(bound: u32) -> (u32, usize) {
    let width = match bound {
        0..0x100 => 1,
        0x100..0x1_0000 => 2,
        _ => 4,
    };
    (width << WIDTH_SHIFT | if bound < 0x80 { ASCII } else { 0 }, width as usize)
}

impl Str {
    #[inline(always)]
    fn header_for(length: usize, state: u32) -> Self {
        Self { head: Object::NEW, length: Cell::new(length), hash: Cell::new(-1), state: Cell::new(state) }
    }

    /// A string of `length` characters that the caller must write, the widest of which needs `bound`'s storage.
    #[inline(always)]
    fn allocate(length: usize, bound: u32) -> Option<Ref<Self>> {
        let (state, width) = storage_for(bound);
        let cache = if bound < 0x80 { 0 } else { Self::WIDE_DATA_OFFSET - size_of::<Self>() };
        let tail = length.checked_add(1)?.checked_mul(width)?.checked_add(cache)?;
        let string = heap::try_create_with_tail(Self::header_for(length, state | COMPACT), Self::class(), tail)?;
        // SAFETY: the tail has room for the cache and for a terminator after the characters.
        unsafe {
            if cache != 0 {
                ((string.address() + size_of::<Self>()) as *mut [usize; 2]).write([0; 2]);
            }
            string.terminate();
        }
        Some(string)
    }

    /// A string whose widest character needs `bound`'s storage.
    ///
    /// # Safety
    /// The caller writes the characters before anything reads them.
    #[inline]
    pub unsafe fn unfilled(length: usize, bound: u32) -> Option<Ref<Self>> {
        if length == 0 { Some(Self::empty().to_ref()) } else { Self::allocate(length, bound) }
    }

    /// Overwrites characters with ones that fit the string's storage.
    ///
    /// # Safety
    /// The string is still being built: nothing has hashed or borrowed it.
    pub unsafe fn overwrite(&self, start: usize, text: Text<'_>) {
        self.write(start, text);
    }

    /// # Safety
    /// There is room for one character after the last.
    #[inline(always)]
    unsafe fn terminate(&self) {
        match self.width() {
            1 => self.data().add(self.len()).write(0),
            2 => self.data().cast::<u16>().add(self.len()).write(0),
            _ => self.data().cast::<u32>().add(self.len()).write(0),
        }
    }

    /// Writes `text` at `start`, in a string that no other code has seen yet.
    #[inline(always)]
    fn write(&self, start: usize, text: Text<'_>) {
        assert!(start + text.len() <= self.len());
        // SAFETY: the range is inside the characters, and nothing has borrowed them.
        unsafe {
            let data = self.data().add(start * self.width());
            match (self.width(), text) {
                (1, Text::Latin1(bytes)) => short::copy(std::slice::from_raw_parts_mut(data, bytes.len()), bytes),
                (1, _) => text.copy_to(std::slice::from_raw_parts_mut(data, text.len())),
                (2, _) => text.copy_to(std::slice::from_raw_parts_mut(data.cast::<u16>(), text.len())),
                _ => text.copy_to(std::slice::from_raw_parts_mut(data.cast::<u32>(), text.len())),
            }
        }
    }

    pub fn new(text: &str) -> Ref<Self> {
        if short::is_ascii(text.as_bytes()) {
            return Self::of_ascii(text.as_bytes());
        }
        let mut decoded = TextBuf::with_capacity(text.len());
        decoded.push_str(text);
        Self::from_text(decoded.as_text())
    }

    #[inline(always)]
    pub fn from_text(text: Text<'_>) -> Ref<Self> {
        // A slice travels in registers, which a `Text` does not.
        with_units!(text, units => Self::of_units(units))
    }

    #[inline(never)]
    fn of_units<U: Unit>(units: &[U]) -> Ref<Self> {
        #[inline(always)]
        fn copy<U: Unit, Stored: Unit>(units: &[U], bound: u32) -> Ref<Str> {
            let string = Str::allocate(units.len(), bound).unwrap_or_else(|| alloc::out_of_memory());
            let offset = if bound < 0x80 { size_of::<Str>() } else { Str::WIDE_DATA_OFFSET };
            // SAFETY: the characters are there, of the width that `bound` needs, and no other code has seen the string.
            U::text(units).copy_to(unsafe {
                std::slice::from_raw_parts_mut((string.address() + offset) as *mut Stored, units.len())
            });
            string
        }
        match (U::text(units), U::text(units).char_bound()) {
            (Text::Latin1(ascii), 0x7f) => Self::of_ascii(ascii),
            (_, ..0x100) if units.len() <= 1 => {
                units.first().map_or(Self::empty(), |unit| Self::latin1_char(unit.code() as u8)).to_ref()
            }
            (_, 0x7f) => copy::<U, u8>(units, 0x7f),
            (_, 0xff) => copy::<U, u8>(units, 0xff),
            (_, 0xffff) => copy::<U, u16>(units, 0xffff),
            _ => copy::<U, u32>(units, 0x10_ffff),
        }
    }

    /// A new ASCII string of at least two characters, which `write` must fill in.
    #[inline(always)]
    fn build_ascii(length: usize, write: impl FnOnce(&mut [u8])) -> Option<Ref<Self>> {
        let header = Self::header_for(length, storage_for(0x7f).0 | COMPACT);
        let string = heap::try_create_with_tail(header, Self::class(), length.checked_add(1)?)?;
        // SAFETY: the characters and their terminator follow the header, and no other code has seen the string.
        unsafe {
            let data = (string.address() + size_of::<Self>()) as *mut u8;
            data.add(length).write(0);
            write(std::slice::from_raw_parts_mut(data, length));
        }
        Some(string)
    }

    #[inline(always)]
    fn of_ascii(units: &[u8]) -> Ref<Self> {
        match *units {
            [] => Self::empty().to_ref(),
            [only] => Self::latin1_char(only).to_ref(),
            _ => Self::build_ascii(units.len(), |data| short::copy(data, units))
                .unwrap_or_else(|| alloc::out_of_memory()),
        }
    }

    #[inline]
    pub fn from_char(code: u32) -> Ref<Self> {
        u8::try_from(code)
            .map_or_else(|_| Self::from_text(Text::Ucs4(&[code])), |byte| Self::latin1_char(byte).to_ref())
    }

    /// An exact string of these characters. It is `self` if that is exact and the range is all of it.
    #[inline]
    pub fn substring(&self, range: Range<usize>) -> Ref<Self> {
        if range.len() == self.len() && self.is_exact() {
            return self.to_ref();
        }
        match self.as_ascii() {
            Some(ascii) => Self::of_ascii(&ascii.as_bytes()[range]),
            None => Self::from_text(self.text().slice(range)),
        }
    }

    /// The same characters as an exact `str`.
    #[inline]
    pub fn to_exact(&self) -> Ref<Self> {
        if self.is_exact() { self.to_ref() } else { Self::from_text(self.text()) }
    }

    /// What `convert` makes of each character, less any eighth bit. `None` unless the string is ASCII and short.
    #[inline(always)]
    pub fn map_ascii(&self, convert: impl Fn(u8) -> u8) -> Option<Ref<Self>> {
        let source = self.as_ascii().filter(|ascii| (2..SHORT).contains(&ascii.len()))?.as_bytes();
        Self::build_ascii(source.len(), |data| short::map(data, source, |byte| convert(byte) & 0x7f))
    }

    /// `self.replace(old, new)`, written in place. `None` unless all three are ASCII and short, and matches are few.
    #[inline]
    pub fn replace_ascii(&self, old: &Self, new: &Self) -> Option<Ref<Self>> {
        let [source, old, new] =
            [self, old, new].map(|string| string.as_ascii().filter(|ascii| ascii.len() < SHORT).map(str::as_bytes));
        let (source, old, new) = (source?, old?, new?);
        if let (&[old], &[new]) = (old, new) {
            return self.map_ascii(|byte| if byte == old { new } else { byte });
        }
        let (mut places, mut count) = ([0_u16; 32], 0);
        search::for_each_match(Text::Latin1(source), Text::Latin1(old), places.len(), |found| {
            places[count] = found as u16;
            count += 1;
        });
        let length = source.len() + count * new.len() - count * old.len();
        if count == places.len() || count > 0 && length < 2 {
            return None;
        }
        if count == 0 {
            return Some(self.to_exact());
        }
        Self::build_ascii(length, |data| {
            let (mut copied, mut end) = (0, 0);
            for found in places[..count].iter().copied().map(usize::from) {
                short::copy(&mut data[end..], &source[copied..found]);
                end += found - copied;
                short::copy(&mut data[end..], new);
                (copied, end) = (found + old.len(), end + new.len());
            }
            data[end..].copy_from_slice(&source[copied..]);
        })
    }

    /// The parts in a row. Both passes over them must give the same strings.
    #[inline]
    pub fn concat<'a>(vm: &Vm, parts: impl Iterator<Item = &'a Self> + Clone) -> PyResult<Ref<Self>> {
        Self::join(vm, None, parts)
    }

    /// As [`Str::concat`], with a separator between the parts.
    #[inline(always)]
    pub fn join<'a>(
        vm: &Vm,
        separator: Option<&'a Self>,
        parts: impl Iterator<Item = &'a Self> + Clone,
    ) -> PyResult<Ref<Self>> {
        // The width bits of all the parts, and the bit for ASCII if any lacks it.
        let (mut length, mut states, mut count) = (0_usize, 0, 0_usize);
        for part in parts.clone() {
            (length, states, count) = (length.saturating_add(part.len()), states | part.state.get() ^ ASCII, count + 1);
        }
        let separator = separator.filter(|separator| count > 1 && !separator.is_empty());
        if let Some(separator) = separator {
            length = length.saturating_add(separator.len().saturating_mul(count - 1));
            states |= separator.state.get() ^ ASCII;
        }
        if length <= 1 {
            return Ok(parts.chain(separator).find(|part| !part.is_empty()).unwrap_or(Self::empty()).to_exact());
        }
        let string = if states & ASCII == 0 {
            Self::build_ascii(length, |data| {
                let (between, mut end) = (separator.map(Self::storage), 0);
                for (index, part) in parts.enumerate() {
                    if let Some(between) = between.filter(|_| index > 0) {
                        short::copy(&mut data[end..], between);
                        end += between.len();
                    }
                    short::copy(&mut data[end..], part.as_ascii().unwrap_or_default().as_bytes());
                    end += part.len();
                }
                assert!(end == length);
            })
        } else {
            Self::join_wide(length, states >> WIDTH_SHIFT & 7, separator, parts)
        };
        string.ok_or_else(|| vm.memory_error())
    }

    #[inline(never)]
    fn join_wide<'a>(
        length: usize,
        widths: u32,
        separator: Option<&Self>,
        parts: impl Iterator<Item = &'a Self>,
    ) -> Option<Ref<Self>> {
        let string = Self::allocate(length, [0xff, 0xffff, 0x10_ffff][widths.ilog2() as usize])?;
        let (width, mut end) = (string.width(), 0);
        // SAFETY: the characters take that many bytes, and no other code has seen the string.
        let bytes = || unsafe { std::slice::from_raw_parts_mut(string.data(), length * width) };
        for (index, part) in parts.enumerate() {
            for piece in [separator.filter(|_| index > 0), Some(part)] {
                match piece {
                    Some(piece) if piece.width() == width => short::copy(&mut bytes()[end * width..], piece.storage()),
                    Some(piece) => string.write(end, piece.text()),
                    None => {}
                }
                end += piece.map_or(0, Self::len);
            }
        }
        assert!(end == length);
        Some(string)
    }

    pub fn repeat(&self, vm: &Vm, count: usize) -> PyResult<Ref<Self>> {
        if self.is_empty() || count <= 1 {
            return Ok(self.substring(0..self.len() * count.min(1)));
        }
        let Some(length) = self.len().checked_mul(count).filter(|&length| isize::try_from(length).is_ok()) else {
            return crate::raise!(vm, OverflowError, "repeated string is too long");
        };
        let string = Self::allocate(length, self.char_bound()).ok_or_else(|| vm.memory_error())?;
        string.write(0, self.text());
        let (mut done, total) = (self.storage().len(), length * self.width());
        while done < total {
            let step = done.min(total - done);
            // SAFETY: the written part is copied to just after itself, within the characters.
            unsafe { string.data().copy_to_nonoverlapping(string.data().add(done), step) };
            done += step;
        }
        Ok(string)
    }

    /// `left + right`, in place if nothing else refers to `left`. On failure `left` is unchanged.
    pub fn append(vm: &Vm, left: &mut Ref<Self>, right: &Self) -> PyResult<()> {
        if !left.can_change() || std::ptr::eq(&**left, right) || right.char_bound() > left.char_bound() {
            *left = Self::concat(vm, [&**left, right].into_iter())?;
            return Ok(());
        }
        let start = left.len();
        // SAFETY: the new characters are written next.
        unsafe { Self::resize(vm, left, start + right.len()) }?;
        left.write(start, right.text());
        Ok(())
    }

    #[inline(always)]
    fn can_change(&self) -> bool {
        self.head.is_unique() && self.is_exact() && !self.is_interned()
    }

    /// Gives a string another length and the same storage, in place if nothing else refers to it.
    ///
    /// # Safety
    /// The caller writes any new characters, and leaves one that needs that storage.
    #[inline(always)]
    pub unsafe fn resize(vm: &Vm, string: &mut Ref<Self>, length: usize) -> PyResult<()> {
        if !string.can_change() || length == 0 {
            let copy = Self::unfilled(length, string.char_bound()).ok_or_else(|| vm.memory_error())?;
            copy.write(0, string.text().slice(0..length.min(string.len())));
            *string = copy;
            return Ok(());
        }
        let block = string.address() as *mut u8;
        let size = (length + 1).saturating_mul(string.width()).saturating_add(string.data() as usize - block as usize);
        string.free_utf8_cache();
        // An exact string is one block with no prefix. This is the only reference, so it may move.
        if size > alloc::usable_size(block) {
            let moved = alloc::reallocate(block, size.saturating_add(size / 4)).ok_or_else(|| vm.memory_error())?;
            std::ptr::write(string, Ref::from_value(Value::from_word(moved.as_ptr() as u64)));
        }
        string.length.set(length);
        string.terminate();
        string.hash.set(-1);
        Ok(())
    }

    /// An instance of `str` or a subclass.
    pub fn new_as(class: &Type, text: Text<'_>) -> Ref<Self> {
        if class.is(Self::class()) {
            return Self::from_text(text);
        }
        let (state, width) = storage_for(text.char_bound());
        let string = heap::create_instance(Self::header_for(text.len(), state), class, 0);
        // SAFETY: an instance of a subclass has the pointer field, and the block has room for a terminator.
        unsafe {
            let data = alloc::allocate((text.len() + 1) * width).as_ptr();
            string.head.at::<Cell<*mut u8>>(Self::WIDE_DATA_OFFSET as isize).set(data);
            string.terminate();
        }
        string.write(0, text);
        string
    }
}
