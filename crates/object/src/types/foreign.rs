//! Types as C sees them, and types that C defines.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use super::{HEAP_TYPE_SIZE, Type, TypeData, flags};
use crate::foreign::{Documentation, MemberDef};
use crate::{Class, Dict, Object, Ref, Str, Tuple};

/// Byte offsets in `PyTypeObject` and `PyHeapTypeObject`.
pub mod offsets {
    pub const SIZE: usize = 16;
    pub const NAME: usize = 24;
    pub const BASIC_SIZE: usize = 32;
    pub const ITEM_SIZE: usize = 40;
    pub const DEALLOC: usize = 48;
    pub const VECTORCALL_OFFSET: usize = 56;
    pub const AS_SEQUENCE: usize = 104;
    pub const FLAGS: usize = 168;
    pub const DOC: usize = 176;
    pub const TRAVERSE: usize = 184;
    pub const CLEAR: usize = 192;
    pub const METHODS: usize = 232;
    pub const MEMBERS: usize = 240;
    pub const GETSET: usize = 248;
    pub const BASE: usize = 256;
    pub const DICT: usize = 264;
    pub const ALLOC: usize = 304;
    pub const FREE: usize = 320;
    pub const IS_GC: usize = 328;
    pub const BASES: usize = 336;
    pub const VECTORCALL: usize = 400;
    pub const HEAP_NAME: usize = 856;
    pub const HEAP_QUALNAME: usize = 872;
    pub const HEAP_MODULE: usize = 888;
    pub const HEAP_TOKEN: usize = 904;
}

impl Type {
    /// The word at one of [`offsets`].
    ///
    /// # Safety
    /// An offset past the static part is in a heap type. What is written suits the field.
    #[inline(always)]
    pub unsafe fn c_field(&self, offset: usize) -> &Cell<usize> {
        debug_assert!(offset < HEAP_TYPE_SIZE);
        self.head.at(offset as isize)
    }

    /// Whether C defined the type.
    #[inline(always)]
    pub fn is_foreign(&self) -> bool {
        self.has_flag(flags::FOREIGN)
    }

    /// Whether a class statement, or a call of `type`, made it.
    #[inline(always)]
    pub fn is_python_class(&self) -> bool {
        self.flags() & (flags::HEAPTYPE | flags::FOREIGN) == flags::HEAPTYPE
    }

    #[inline(always)]
    pub fn is_ready(&self) -> bool {
        !self.data.get().is_null()
    }

    pub fn c_name(&self) -> &CStr {
        // SAFETY: every type has a name that is a C string, and keeps it.
        unsafe { CStr::from_ptr(self.c_name.get()) }
    }

    /// What `tp_doc` says now.
    pub fn foreign_documentation(&self) -> Documentation {
        // SAFETY: the field is null or a C string.
        unsafe { Documentation::split(&self.name(), self.c_field(offsets::DOC).get() as *const c_char) }
    }

    /// Whether C's `sq_item` is set, which is what makes a type from C a sequence.
    pub(crate) fn has_c_item_slot(&self) -> bool {
        // SAFETY: the field is null or a `PySequenceMethods`, whose fourth word that slot is.
        unsafe { (self.c_field(offsets::AS_SEQUENCE).get() as *const [usize; 4]).as_ref() }
            .is_some_and(|table| table[3] != 0)
    }

    /// Assigns `__name__`, which has no NUL or surrogate.
    pub fn set_name(&self, name: Ref<Str>) {
        self.c_name.set(name.as_str().map_or(c"?".as_ptr(), |text| text.as_ptr().cast()));
        self.data().name.set(name);
        self.show_names();
    }

    pub fn set_qualname(&self, qualname: Ref<Str>) {
        self.data().qualname.set(qualname);
        self.show_names();
    }

    /// Copies the names, uncounted, to where C reads them in a heap type.
    fn show_names(&self) {
        if self.is_heap_type() {
            for (offset, name) in [(offsets::HEAP_NAME, self.short_name()), (offsets::HEAP_QUALNAME, self.qualname())] {
                // SAFETY: a heap type has these fields, and its data keeps the strings alive.
                unsafe { self.c_field(offset) }.set(name.address());
            }
        }
    }

    /// Lists the class's own `__slots__` after it, as a metaclass from C expects. There is room if that is what it has.
    pub(super) fn list_members_for_c(&self, first_offset: usize) {
        let names = self.data().slot_names.borrow();
        if !self.head.class().has_flag(flags::FOREIGN_LAYOUT) {
            return;
        }
        let table = (self.address() + self.head.class().basic_size()) as *mut MemberDef;
        // SAFETY: `allocate_heap_type` left room for a definition of each slot, and for a null one after them.
        unsafe {
            table.write_bytes(0, names.len() + 1);
            for (index, name) in names.iter().enumerate() {
                (*table.add(index)).name = name.as_str().unwrap_or_default().as_ptr().cast();
                (*table.add(index)).kind = MemberDef::OPTIONAL_OBJECT;
                (*table.add(index)).offset = (first_offset + 8 * index) as isize;
            }
            self.c_field(offsets::SIZE).set(names.len());
            self.c_field(offsets::MEMBERS).set(table as usize);
        }
    }

    /// Makes a type struct that C has filled in one of the runtime's, with empty slots and as yet no MRO. It lives for
    /// ever, as the extension's code and data do.
    ///
    /// # Safety
    /// The struct is not ready, and its size suits `base` and each of `bases`, which are ready.
    pub unsafe fn adopt(&self, base: &Self, bases: Ref<Tuple>) {
        // numpy's scalars have an abstract type as their base, and `float` as another of their bases.
        let candidates = std::iter::once(base).chain(bases.iter().filter_map(|base| base.downcast()));
        let solid = candidates.into_iter().find(|base| !base.has_layout_of::<Object>()).unwrap_or(base);
        let data = TypeData::leak(solid.data().layout, base.data().member_offsets.clone());
        self.data.set(data);
        self.head.make_immortal();
        if self.is_heap_type() {
            let given = |offset| self.head.at::<Option<Ref<Str>>>(offset as isize).clone();
            data.name.set(given(offsets::HEAP_NAME));
            data.qualname.set(given(offsets::HEAP_QUALNAME));
        } else {
            self.head.bits.set(self.head.bits.get() | Object::STATIC);
        }
        let inherited =
            (base.flags() | solid.flags()) & (flags::FAST_SUBCLASS | flags::SHOWS_FIELDS | flags::MATCH_SELF);
        self.flags.set(self.flags() | inherited | flags::FOREIGN | flags::FOREIGN_LAYOUT);
        // The extension's references here are not counted.
        std::mem::forget((self.base.take(), self.bases.take()));
        self.set_bases(bases, base);
        self.dict.get_or_init(Dict::new).set_owner(Some(self));
    }

    /// Computes the MRO of an adopted type.
    pub fn finish_adoption(&self, vm: &crate::Vm) -> crate::PyResult<()> {
        self.refresh_mro(vm).map(drop)
    }
}
