//! Making types: readying native classes, and allocating and freeing heap types.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::mem::offset_of;

use super::{HEAP_TYPE_SIZE, TYPE, Type, TypeData, flags, slots};
use crate::foreign::{BRIDGE, MemberDef};
use crate::heap::{self, WEAK_LIST_OFFSET};
use crate::native::{ClassSpec, MethodTable};
use crate::{Class, Dict, Global, Object, OptField, Ref, Str, Tuple, Visitor};

/// How to handle the native fields of an object.
pub struct Layout {
    id: TypeId,
    pub size: usize,
    /// For exact instances of a native class that has no finalizer.
    dealloc: unsafe extern "C" fn(*mut Object),
    pub(crate) drop: Option<unsafe fn(*mut Object)>,
    pub(crate) trace: Option<unsafe fn(&Object, &mut Visitor<'_>)>,
    pub(crate) break_cycles: Option<unsafe fn(&Object)>,
}

impl Layout {
    const fn of<T: Class>() -> Self {
        // SAFETY (all three): a layout is only applied to instances of a type that has it.
        let drop: unsafe fn(*mut Object) = |object| unsafe { object.cast::<T>().drop_in_place() };
        let trace: unsafe fn(&Object, &mut Visitor<'_>) =
            |object, visitor| unsafe { object.cast::<T>() }.trace(visitor);
        let break_cycles: unsafe fn(&Object) = |object| unsafe { object.cast::<T>() }.break_cycles();
        Self {
            id: TypeId::of::<T>(),
            size: size_of::<T>(),
            dealloc: match T::FLAGS & (flags::MANAGED | flags::TYPE_SUBCLASS) {
                0 => heap::dealloc_plain::<T>,
                flags::TYPE_SUBCLASS => heap::dealloc_general,
                _ => heap::dealloc_managed::<T>,
            },
            drop: if std::mem::needs_drop::<T>() { Some(drop) } else { None },
            trace: if T::HOLDS_REFERENCES { Some(trace) } else { None },
            break_cycles: if T::HOLDS_REFERENCES { Some(break_cycles) } else { None },
        }
    }

    #[inline]
    pub fn class_is<T: Class>(&self) -> bool {
        self.id == TypeId::of::<T>()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// Method tables that higher crates have added to the core's classes.
static EXTENSIONS: Global<RefCell<Vec<(&Type, &MethodTable)>>> = Global::new(RefCell::new(Vec::new()));

impl TypeData {
    pub(super) fn leak(layout: &'static Layout, member_offsets: Box<[u32]>) -> &'static Self {
        Box::leak(Box::new(Self {
            slots: [const { Cell::new(None) }; slots::COUNT],
            layout,
            shapes: Default::default(),
            plain_class_version: Cell::new(u32::MAX),
            member_offsets,
            slot_names: RefCell::default(),
            subclasses: RefCell::default(),
            name: OptField::empty(),
            qualname: OptField::empty(),
        }))
    }
}

impl Type {
    /// The static type object of a native class whose instances are `T`s.
    pub const fn native<T: Class>(spec: &'static ClassSpec, own_flags: u64, item_size: usize) -> Self {
        let flags = own_flags | T::FLAGS & flags::INHERITED | flags::IMMUTABLETYPE | flags::STATIC_BUILTIN;
        let (basic_size, weak_list_offset) = match T::FAST_SUBCLASS {
            flags::TYPE_SUBCLASS => (HEAP_TYPE_SIZE, offset_of!(Self, weak_list) as isize),
            flags::UNICODE_SUBCLASS => (Str::SUBCLASS_SIZE, 0),
            _ => (size_of::<T>(), if flags & flags::MANAGED_WEAKREF != 0 { WEAK_LIST_OFFSET } else { 0 }),
        };
        let mut class = Self::blank(Object::new_static(&raw const TYPE), heap::dealloc_after_readying);
        class.c_name = Cell::new(spec.name.as_ptr());
        class.basic_size = Cell::new(basic_size);
        class.item_size = Cell::new(item_size);
        class.flags = Cell::new(flags);
        class.weak_list_offset = Cell::new(weak_list_offset);
        class.spec = Some(spec);
        class.native_layout = Some(const { &Layout::of::<T>() });
        class
    }

    /// Adds methods to one of the core's classes. All are added at start-up, before any class is used.
    pub fn extend(&'static self, table: &'static MethodTable) {
        assert!(self.data.get().is_null(), "`{}` was used before it had all its methods", self.name());
        EXTENSIONS.borrow_mut().push((self, table));
    }

    /// The tables that a native class itself defines. A later one overrides an earlier one.
    pub fn method_tables(&self) -> Vec<&'static MethodTable> {
        let extensions = EXTENSIONS.borrow();
        let added = extensions.iter().filter(|(class, _)| class.is(self)).map(|&(_, table)| table);
        self.spec.iter().flat_map(|spec| spec.tables.iter().copied()).chain(added).collect()
    }

    /// Replaces the deallocation of exact instances with a faster equivalent.
    ///
    /// # Safety
    /// `dealloc` does all that the type's current deallocation does.
    pub unsafe fn replace_dealloc(&self, dealloc: unsafe extern "C" fn(*mut Object)) {
        self.data();
        self.dealloc.set(dealloc);
    }

    #[cold]
    pub(super) fn ready(&self) -> &TypeData {
        let (Some(spec), Some(layout)) = (self.spec, self.native_layout) else {
            (crate::foreign::bridge().ready)(self);
            return self.data();
        };
        let data = TypeData::leak(layout, Box::default());
        if let Some(base) = spec.base.map(|base| base()) {
            data.slots.iter().zip(&base.data().slots).for_each(|(slot, inherited)| slot.set(inherited.get()));
            data.slots[slots::NEXT_PAIR.0].set(None);
            // Otherwise the base's `__new__` would make an instance without this class's fields.
            if !base.data().layout.is(layout) || self.has_flag(flags::DISALLOW_INSTANTIATION) {
                data.slots[slots::NEW.0].set(None);
            }
            base.data().subclasses.borrow_mut().push(self);
            self.base.set(base.to_ref());
            self.dict_offset.set(base.dict_offset.get());
        }
        let tables = self.method_tables();
        let own = || tables.iter().flat_map(|table| table.slots);
        if own().any(|slot| slot.index == slots::COMPARE.0) {
            data.slots[slots::HASH.0].set(None);
        }
        own().for_each(|slot| data.slots[slot.index].set(Some(slot.function)));
        self.dealloc.set(if data.slots[slots::DEL.0].get().is_some() { heap::dealloc_general } else { layout.dealloc });
        if self.is(&crate::exc::BaseExceptionType) {
            self.dict_offset.set(offset_of!(crate::BaseException, dict) as isize);
        } else if self.is(&TYPE) {
            self.dict_offset.set(offset_of!(Self, dict) as isize);
        } else if self.is(crate::Module::class()) {
            self.dict_offset.set(crate::Module::DICT_OFFSET);
        }
        self.flags.set(self.flags() | flags::READY);
        self.data.set(data);
        BRIDGE.get().inspect(|bridge| (bridge.class_made)(self));
        data
    }

    /// A heap type with the layout of `base` and `extra_slots` more `__slots__`, which start at the base's
    /// size. `added_flags` may add a dict and a weak list. It has the base's slots, and as yet no MRO.
    pub fn allocate_heap_type(
        metaclass: &Self,
        name: Ref<Str>,
        base: &Self,
        dict: Ref<Dict>,
        extra_slots: usize,
        added_flags: u64,
    ) -> Ref<Self> {
        assert!(extra_slots == 0 || base.item_size() == 0);
        let own_offsets = (0..extra_slots).map(|index| (base.basic_size() + 8 * index) as u32);
        let offsets = base.data().member_offsets.iter().copied().chain(own_offsets).collect();
        let data = TypeData::leak(base.data().layout, offsets);
        data.slots.iter().zip(&base.data().slots).for_each(|(slot, inherited)| slot.set(inherited.get()));
        data.slots[slots::NEXT_PAIR.0].set(None);

        let class = Self::blank(Object::NEW, heap::dealloc_general);
        class.basic_size.set(base.basic_size() + 8 * extra_slots);
        class.item_size.set(base.item_size());
        let always = flags::HEAPTYPE | flags::BASETYPE | flags::HAVE_GC | flags::READY;
        class.flags.set(base.flags() & flags::INHERITED | added_flags | always);
        let adds_weak_list = added_flags & flags::MANAGED_WEAKREF != 0;
        class.weak_list_offset.set(if adds_weak_list { WEAK_LIST_OFFSET } else { base.weak_list_offset.get() });
        if class.basic_size() == size_of::<Object>() && class.flags() & flags::MANAGED == flags::MANAGED {
            class.dealloc.set(heap::dealloc_instance);
        }
        if class.has_flag(flags::FOREIGN_LAYOUT) {
            class.dealloc.set(heap::foreign::dealloc_subtype);
        }
        class.dict_offset.set(base.dict_offset.get());
        class.base.set(base.to_ref());
        class.data.set(data);
        let members = if metaclass.has_flag(flags::FOREIGN_LAYOUT) { extra_slots + 1 } else { 0 };
        let class = heap::create_instance(class, metaclass, members * size_of::<MemberDef>());
        class.set_name(name);
        BRIDGE.get().inspect(|bridge| (bridge.class_made)(&class));
        dict.set_owner(Some(&class));
        class.dict.set(dict);
        class
    }

    /// Sets `__bases__` and `__base__`, which must have the same layout as before, and updates their subclasses.
    pub fn set_bases(&self, bases: Ref<Tuple>, base: &Self) {
        self.modified();
        self.leave_bases();
        let classes = bases.iter().filter_map(|base| base.downcast::<Self>());
        for base in classes {
            if base.watched.get() && base.data().subclasses.borrow().is_empty() {
                crate::watch::notify(base.address(), crate::watch::Aspect::Subclasses);
            }
            base.data().subclasses.borrow_mut().push(self);
        }
        let previous = (self.base.replace(base.to_ref()), self.bases.replace(bases));
        drop(previous);
    }

    /// Sets `__mro__`, a tuple of classes.
    pub fn set_mro(&self, mro: Ref<Tuple>) {
        self.modified();
        self.mro.set(mro);
    }

    fn leave_bases(&self) {
        let Some(bases) = self.bases.get() else { return };
        for base in bases.iter().filter_map(|base| base.downcast::<Self>()) {
            let mut subclasses = base.data().subclasses.borrow_mut();
            if let Some(position) = subclasses.iter().rposition(|&class| std::ptr::eq(class, self)) {
                subclasses.remove(position);
            }
        }
    }
}

impl Object {
    /// Assigns `__class__`.
    ///
    /// # Safety
    /// Both classes have the same native layout, size, `__slots__` offsets and prefix.
    pub unsafe fn set_class(&self, class: &Type) {
        let old = self.class();
        // Compiled code takes an object's type as fixed for as long as the type is unmodified.
        old.modified();
        if old.has_flag(flags::MANAGED_DICT) {
            self.instance_dict();
        }
        self.class.set(class.to_value().into_word() as *const Type);
        drop(crate::Value::from_word(old.address() as u64));
    }
}

impl Drop for Type {
    fn drop(&mut self) {
        // C has allocated it and given up.
        if !self.is_ready() {
            return;
        }
        self.modified();
        self.leave_bases();
        self.dict.get().inspect(|dict| dict.set_owner(None));
        // SAFETY: only heap types are dropped, and their data is the box that `TypeData::leak` made.
        drop(unsafe { Box::from_raw(self.data.get().cast_mut()) });
    }
}
