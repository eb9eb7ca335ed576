//! Type objects.
//!
//! A native class is a static [`Type`] that readies itself on first use: its slots are filled in then, and
//! its dict is built later still, when an attribute is first looked up.

pub mod attributes;
mod create;
pub mod flags;
mod foreign;
mod hierarchy;
mod lookup;
mod native_dict;
mod ready;
pub mod shape;
pub mod slots;
pub mod special;
pub mod wrapper;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ffi::c_char;
use std::mem::offset_of;
use std::ptr::null;

pub use create::{INSTANCE_PROPERTIES, check_class_name, create_class, new_class, new_exception_class};
pub use foreign::offsets;
pub use hierarchy::{best_base, most_derived_metaclass};
pub use lookup::is_plain_data;
pub use ready::Layout;

use self::shape::Shapes;
use self::slots::{Erased, Slot, SlotDef};
use crate::builtin::weakref::WeakRef;
use crate::native::ClassSpec;
use crate::{Class, Dict, Object, OptField, Ref, Str, Trace, Tuple, Visitor, class, heap};

/// A class. The layout is CPython's `PyTypeObject`; the `c_` fields are the slots that only C calls.
#[class(name = "type", subclassable, manual_trace, flags = flags::TYPE_SUBCLASS | flags::SHOWS_FIELDS, symbol = TYPE)]
pub struct Type {
    head: Object,
    c_size: Cell<usize>,
    c_name: Cell<*const c_char>,
    basic_size: Cell<usize>,
    item_size: Cell<usize>,
    pub(crate) dealloc: Cell<unsafe extern "C" fn(*mut Object)>,
    c_slots_56: Cell<[usize; 14]>,
    flags: Cell<u64>,
    c_slots_176: Cell<[usize; 4]>,
    /// Where instances keep their first weak reference, or zero.
    pub weak_list_offset: Cell<isize>,
    c_slots_216: Cell<[usize; 5]>,
    /// The base that gives instances their layout.
    base: OptField<Ref<Type>>,
    dict: OptField<Ref<Dict>>,
    c_slots_272: Cell<[usize; 2]>,
    /// Where instances keep their `__dict__` if it is a field of their own. Otherwise zero.
    pub dict_offset: Cell<isize>,
    c_slots_296: Cell<[usize; 5]>,
    bases: OptField<Ref<Tuple>>,
    mro: OptField<Ref<Tuple>>,
    /// Null until the type is ready.
    data: Cell<*const TypeData>,
    spec: Option<&'static ClassSpec>,
    weak_list: Cell<*const WeakRef>,
    /// The layout of a native class. Readying copies it to `data`.
    native_layout: Option<&'static Layout>,
    /// Changes when any attribute of the type or its bases does. Zero means that nothing is cached.
    version: Cell<u32>,
    c_slots_392: Cell<[usize; 2]>,
    watched: Cell<bool>,
}

const _: () = assert!(size_of::<Type>() == 416 && offset_of!(Type, c_name) == 24 && offset_of!(Type, dealloc) == 48);
const _: () = assert!(offset_of!(Type, basic_size) == 32 && offset_of!(Type, item_size) == 40);
const _: () = assert!(offset_of!(Type, flags) == 168 && offset_of!(Type, weak_list_offset) == 208);
const _: () = assert!(offset_of!(Type, base) == 256 && offset_of!(Type, dict) == 264);
const _: () = assert!(offset_of!(Type, dict_offset) == 288 && offset_of!(Type, bases) == 336);
const _: () =
    assert!(offset_of!(Type, mro) == 344 && offset_of!(Type, data) == 352 && offset_of!(Type, version) == 384);

/// The size of CPython's `PyHeapTypeObject`, after which a metaclass from C puts its fields.
pub const HEAP_TYPE_SIZE: usize = 936;

// SAFETY: types are touched only under the GIL.
unsafe impl Sync for Type {}

/// The runtime's own data about a type.
pub struct TypeData {
    slots: [Cell<Option<Erased>>; slots::COUNT],
    /// The fields of the nearest native class.
    pub layout: &'static Layout,
    pub shapes: Shapes,
    /// The last version at which the type was found to leave `__class__` alone.
    pub(crate) plain_class_version: Cell<u32>,
    /// The offsets of the instances' `__slots__`, inherited ones included.
    pub member_offsets: Box<[u32]>,
    /// The interned names of the `__slots__` that this class adds.
    slot_names: RefCell<Vec<Ref<Str>>>,
    /// Direct subclasses, uncounted. Each takes itself out when it is freed.
    pub subclasses: RefCell<Vec<*const Type>>,
    /// `__name__` and `__qualname__`. Empty for a native class, whose spec has its name.
    pub name: OptField<Ref<Str>>,
    pub qualname: OptField<Ref<Str>>,
}

impl Trace for Type {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.base.trace(visitor);
        self.dict.trace(visitor);
        self.bases.trace(visitor);
        self.mro.trace(visitor);
    }

    /// The base stays, since instances in the same garbage still need their layout.
    fn break_cycles(&self) {
        self.modified();
        self.dict.get().inspect(|dict| dict.clear());
        self.mro.clear();
    }
}

impl Type {
    /// The class `object`.
    #[inline(always)]
    pub fn object() -> &'static Self {
        <Object as Class>::class()
    }

    #[inline(always)]
    pub fn data(&self) -> &TypeData {
        // SAFETY: once set, the data lives as long as the type.
        unsafe { self.data.get().as_ref() }.unwrap_or_else(|| self.ready())
    }

    #[inline(always)]
    pub fn slot<F: Copy>(&self, slot: Slot<F>) -> Option<F> {
        // SAFETY: a slot is only written through a `SlotDef` made for its index.
        self.data().slots[slot.0].get().map(|function| unsafe { slot.restore(function) })
    }

    #[inline]
    pub fn slot_def(&self, index: usize) -> Option<SlotDef> {
        self.data().slots[index].get().map(|function| SlotDef { index, function })
    }

    /// Whether both types have the same function in a slot, or both have none.
    #[inline]
    pub fn shares_slot<F>(&self, other: &Self, slot: Slot<F>) -> bool {
        let address = |class: &Self| class.data().slots[slot.0].get().map(|function| function as usize);
        address(self) == address(other)
    }

    pub fn set_slot(&self, definition: SlotDef) {
        self.data().slots[definition.index].set(Some(definition.function));
    }

    pub fn clear_slot(&self, index: usize) {
        self.data().slots[index].set(None);
    }

    #[inline(always)]
    pub fn flags(&self) -> u64 {
        self.flags.get()
    }

    /// Whether any of the flags in `mask` is set.
    #[inline(always)]
    pub fn has_flag(&self, mask: u64) -> bool {
        self.flags.get() & mask != 0
    }

    /// Sets or clears flags that do not affect the layout of instances.
    pub fn set_flag(&self, mask: u64, on: bool) {
        assert!(mask & (flags::MANAGED | flags::HAVE_GC | flags::FAST_SUBCLASS | flags::HEAPTYPE) == 0);
        self.modified();
        self.flags.set(if on { self.flags() | mask } else { self.flags() & !mask });
    }

    #[inline(always)]
    pub fn is_heap_type(&self) -> bool {
        self.has_flag(flags::HEAPTYPE)
    }

    #[inline(always)]
    pub fn basic_size(&self) -> usize {
        self.basic_size.get()
    }

    #[inline(always)]
    pub fn item_size(&self) -> usize {
        self.item_size.get()
    }

    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// Whether instances start with the layout of `T`.
    #[inline(always)]
    pub fn extends<T: Class>(&self) -> bool {
        if T::FAST_SUBCLASS != 0 {
            self.has_flag(T::FAST_SUBCLASS)
        } else {
            self.is(T::class()) || self.has_base(T::class())
        }
    }

    /// Goes by layout and not by the MRO, which a metaclass can make up.
    #[inline(never)]
    fn has_base(&self, wanted: &Self) -> bool {
        std::iter::successors(self.base(), |class| class.base()).any(|class| class.is(wanted))
            || self.has_flag(flags::FOREIGN_LAYOUT) && self.builtin_base().is_subtype_of(wanted)
    }

    /// The nearest native class. For a type from C it need not be on the chain of `__base__`.
    pub fn builtin_base(&self) -> &Self {
        let is_it = |class: &&Self| class.spec.is_some() && class.data().layout.is(self.data().layout);
        // SAFETY: the result is a static, and the MRO is borrowed only to find it.
        let mro =
            unsafe { self.mro.peek() }.map_or(&[][..], |mro| mro.as_slice()).iter().filter_map(crate::Value::downcast);
        std::iter::successors(Some(self), |class| class.base()).chain(mro).find(is_it).unwrap_or(Self::object())
    }

    /// Whether the native part of instances is exactly a `T`.
    #[inline]
    pub fn has_layout_of<T: Class>(&self) -> bool {
        self.data().layout.class_is::<T>()
    }

    #[inline]
    pub fn is_subtype_of(&self, other: &Self) -> bool {
        // SAFETY: only addresses are compared while the MRO is borrowed.
        self.is(other)
            || match unsafe { self.mro.peek() } {
                Some(mro) => mro.iter().any(|class| class.word() == other.address() as u64),
                None => self.has_base(other),
            }
    }

    /// `__base__`. Do not keep it across a call: `__bases__` can be assigned.
    #[inline]
    pub fn base(&self) -> Option<&Self> {
        self.data();
        // SAFETY: the caller runs no code while it holds the reference.
        unsafe { self.base.peek() }.map(|base| &**base)
    }

    pub fn bases(&self) -> Ref<Tuple> {
        self.bases.get_or_init(|| self.base().map_or_else(Tuple::empty, |base| crate::tuple![base]))
    }

    pub fn mro(&self) -> Ref<Tuple> {
        let chain = || std::iter::successors(Some(self), |class| class.base()).map(Class::to_value).collect();
        match self.mro.get() {
            Some(mro) => mro,
            None if self.is_heap_type() => Tuple::from_vec(chain()),
            None => self.mro.get_or_init(|| Tuple::from_vec(chain())),
        }
    }

    /// The namespace. Writing to it invalidates caches, but does not update slots.
    #[inline]
    pub fn dict(&self) -> Ref<Dict> {
        self.dict.get().unwrap_or_else(|| self.build_native_dict())
    }

    /// The declaration of a native class.
    pub fn spec(&self) -> Option<&'static ClassSpec> {
        self.spec
    }

    /// The name that error messages use: `tp_name`, which for a native class includes its module.
    pub fn name(&self) -> Cow<'static, str> {
        match self.spec {
            Some(spec) => spec.name.to_string_lossy(),
            None if !self.is_python_class() => self.c_name().to_string_lossy().into_owned().into(),
            None => self.data().name.get().map(|name| name.to_string()).unwrap_or_default().into(),
        }
    }

    /// `__name__`.
    pub fn short_name(&self) -> Ref<Str> {
        self.data().name.get_or_init(|| Str::intern(self.name().rsplit('.').next().unwrap_or_default()))
    }

    /// `__qualname__`.
    pub fn qualname(&self) -> Ref<Str> {
        self.data().qualname.get().unwrap_or_else(|| self.short_name())
    }

    /// `module.qualname`, without the module if it is `builtins` or `__main__`.
    pub fn full_name(&self) -> String {
        let module = self.is_heap_type().then(|| self.dict().get_str(crate::intern!("__module__"))).flatten();
        match module.as_ref().and_then(|module| module.downcast::<Str>()) {
            Some(module) if module != "builtins" && module != "__main__" => format!("{module}.{}", self.qualname()),
            _ if self.is_heap_type() => self.qualname().to_string(),
            _ => self.name().into_owned(),
        }
    }

    pub fn subclasses(&self) -> Vec<Ref<Self>> {
        // SAFETY: a subclass leaves the list when it is freed; one with a zero count is about to.
        let live = |&class: &*const Self| Some(unsafe { &*class }).filter(|class| class.head.count() > 0);
        self.data().subclasses.borrow().iter().filter_map(live).map(Class::to_ref).collect()
    }

    /// # Safety
    /// `instance` is an instance of this type.
    #[inline]
    pub(crate) unsafe fn member_slots<'a>(&'a self, instance: &'a Object) -> impl Iterator<Item = &'a OptField> {
        self.data().member_offsets.iter().map(|&offset| instance.at(offset as isize))
    }

    /// A new instance with nothing set, of a class that has no native fields.
    #[inline]
    pub fn allocate_plain(&self) -> Ref<Object> {
        heap::create_instance(Object::NEW, self, 0)
    }

    const fn blank(head: Object, dealloc: unsafe extern "C" fn(*mut Object)) -> Self {
        Self {
            head,
            c_size: Cell::new(0),
            c_name: Cell::new(null()),
            basic_size: Cell::new(0),
            item_size: Cell::new(0),
            dealloc: Cell::new(dealloc),
            c_slots_56: Cell::new([0; _]),
            flags: Cell::new(0),
            c_slots_176: Cell::new([0; _]),
            weak_list_offset: Cell::new(0),
            c_slots_216: Cell::new([0; _]),
            base: OptField::empty(),
            dict: OptField::empty(),
            c_slots_272: Cell::new([0; _]),
            dict_offset: Cell::new(0),
            c_slots_296: Cell::new([0; _]),
            bases: OptField::empty(),
            mro: OptField::empty(),
            data: Cell::new(null()),
            spec: None,
            weak_list: Cell::new(null()),
            native_layout: None,
            version: Cell::new(0),
            c_slots_392: Cell::new([0; _]),
            watched: Cell::new(false),
        }
    }
}
