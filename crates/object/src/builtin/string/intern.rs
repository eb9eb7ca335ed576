//! Interned strings, which are equal only if they are the same object, and the static one-character strings.

use std::cell::{Cell, RefCell};

use hashbrown::HashTable;

use super::{ASCII, COMPACT, STR, Str, WIDTH_SHIFT, hash_bytes};
use crate::{Class, Global, Object, Ref};

/// An interned, immortal `&'static Str` for a literal, made when the line first runs.
#[macro_export]
macro_rules! intern {
    ($text:expr) => {{
        static NAME: $crate::builtin::string::Name = $crate::builtin::string::Name::new($text);
        NAME.get()
    }};
}

pub struct Name(Global<Cell<Option<&'static Str>>>, &'static str);

impl Name {
    pub const fn new(text: &'static str) -> Self {
        Self(Global::new(Cell::new(None)), text)
    }

    #[inline(always)]
    pub fn get(&self) -> &'static Str {
        self.0.get().unwrap_or_else(|| self.make())
    }

    #[cold]
    fn make(&self) -> &'static Str {
        let name = Str::intern(self.1).leak();
        self.0.set(Some(name));
        name
    }
}

/// A string of at most one Latin-1 character, with its tail.
#[repr(C)]
struct Short(Str, [u8; 24]);

pub const CHARACTER_STRIDE: usize = size_of::<Short>();

impl Short {
    const fn new(character: Option<u8>) -> Self {
        let (length, byte) = if let Some(byte) = character { (1, byte) } else { (0, 0) };
        let mut tail = [0; 24];
        tail[if byte < 0x80 { 0 } else { Str::WIDE_DATA_OFFSET - size_of::<Str>() }] = byte;
        let state = 3 | 1 << WIDTH_SHIFT | COMPACT | if byte < 0x80 { ASCII } else { 0 };
        let head = Object::new_static(&raw const STR);
        Self(Str { head, length: Cell::new(length), hash: Cell::new(-1), state: Cell::new(state) }, tail)
    }
}

/// The 256 characters, and then the empty string.
static SHORT: Global<[Short; 257]> = Global::new({
    let mut strings = [const { Short::new(None) }; 257];
    let mut byte = 0;
    while byte < 256 {
        std::mem::forget(std::mem::replace(&mut strings[byte], Short::new(Some(byte as u8))));
        byte += 1;
    }
    strings
});

/// The entries are not counted: a string takes itself out when it is freed.
static TABLE: Global<RefCell<HashTable<&Str>>> = Global::new(RefCell::new(HashTable::new()));

/// The address of the string for character 0. The others follow, [`CHARACTER_STRIDE`] apart.
pub fn characters_address() -> usize {
    SHORT.as_ptr() as usize
}

pub(crate) fn initialize() {
    for short in SHORT.iter() {
        short.0.hash();
    }
    TABLE.borrow_mut().reserve(3500, |string| string.hash() as u64);
}

pub(super) fn forget(string: &Str) {
    if let Ok(entry) = TABLE.borrow_mut().find_entry(string.hash() as u64, |other| std::ptr::eq(*other, string)) {
        entry.remove();
    }
}

impl Str {
    #[inline]
    pub fn empty() -> &'static Self {
        &SHORT[256].0
    }

    #[inline]
    pub fn latin1_char(byte: u8) -> &'static Self {
        &SHORT[usize::from(byte)].0
    }

    pub fn intern(text: &str) -> Ref<Self> {
        if text.len() > 1 && text.is_ascii() {
            let hash = hash_bytes(text.as_bytes());
            let known = TABLE.borrow().find(hash as u64, |other| *other == text).map(|known| known.to_ref());
            return known.unwrap_or_else(|| {
                let string = Self::new(text);
                string.hash.set(hash);
                string.enter_table()
            });
        }
        Self::new(text).interned()
    }

    /// The interned string that equals this one.
    #[inline]
    pub fn interned(&self) -> Ref<Self> {
        if self.is_interned() { self.to_ref() } else { self.find_or_intern() }
    }

    fn find_or_intern(&self) -> Ref<Self> {
        if self.len() <= 1 && self.width() == 1 {
            return Self::from_text(self.text());
        }
        let known = TABLE.borrow().find(self.hash() as u64, |other| *other == self).map(|known| known.to_ref());
        known.unwrap_or_else(|| self.to_exact().enter_table())
    }

    fn enter_table(&self) -> Ref<Self> {
        self.state.set(self.state.get() | 1);
        // SAFETY: the string leaves the table before it is freed.
        let entry = unsafe { &*std::ptr::from_ref(self) };
        TABLE.borrow_mut().insert_unique(self.hash() as u64, entry, |string| string.hash() as u64);
        self.to_ref()
    }
}
