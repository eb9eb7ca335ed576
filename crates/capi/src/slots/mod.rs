//! Keeping a class's two sets of slots in step: the runtime's, on tagged values, and C's.
//!
//! For a native or Python class the runtime's slots are the truth, and the C slots are thunks. For a type from C it is
//! the other way round, and the runtime's slots are adapters. A function that is inherited across the boundary is
//! recognized and called directly, so no call crosses twice.

pub mod from_c;
pub mod table;
mod to_c;

use std::cell::LazyCell;

use scoria_interp::generator::{Coroutine, Generator};
use scoria_object::heap::foreign as subtype;
use scoria_object::types::special::Special;
use scoria_object::types::wrapper::{SlotWrapper, is_native_new};
use scoria_object::{BuiltinFunction, Method, MethodDescriptor};
use table::{Kind, Place, ROWS, Row, TABLES};

use crate::api::buffers;
use crate::api::memory::exported::c as memory;
use crate::api::object::exported::c as generic;
use crate::closures::{self, Closure};
use crate::prelude::*;

/// The address of a function, to put in a slot.
macro_rules! address {
    ($function:expr) => {
        $function as *const () as usize
    };
}
pub(crate) use address;

/// The C function that means what an empty slot of the runtime's does, if null does not.
fn for_empty(row: &Row) -> usize {
    match row.kind {
        Kind::GetAttr => address!(generic::PyObject_GenericGetAttr),
        Kind::SetAttr => address!(generic::PyObject_GenericSetAttr),
        Kind::Hash => address!(generic::PyObject_HashNotImplemented),
        _ => 0,
    }
}

fn thunk(row: &'static Row, owner: Option<&'static Type>) -> usize {
    closures::make(Closure { entry: to_c::entry(row.kind), row: Some(row), owner, method: None })
}

/// For each row, the function that goes by the receiver's class. All Python classes share it.
static LOOKING_UP: Global<LazyCell<Vec<usize>>> =
    Global::new(LazyCell::new(|| ROWS.iter().map(|row| thunk(row, None)).collect()));

pub fn index_of(row: &Row) -> usize {
    (std::ptr::from_ref(row) as usize - ROWS.as_ptr() as usize) / size_of::<Row>()
}

/// The indices of the runtime's slots that stand for a row.
fn runtime_slots(row: &Row) -> impl Iterator<Item = usize> + Clone {
    row.adapters
        .iter()
        .map(|adapter| adapter.index)
        .chain(matches!(row.kind, Kind::GetAttr).then_some(slots::GETATTR.0))
}

fn is_filled(class: &Type, row: &Row) -> bool {
    runtime_slots(row).any(|index| class.slot_def(index).is_some())
}

fn copy_runtime_slots(class: &Type, row: &Row, source: &Type) {
    runtime_slots(row).filter_map(|index| source.slot_def(index)).for_each(|slot| class.set_slot(slot));
}

pub fn class_made(class: &Type) {
    // SAFETY: each offset is that of a field of the static part, which gets a function or a table of the right kind.
    unsafe {
        let set = |offset, value| class.c_field(offset).set(value);
        if let Some(base) = class.base() {
            let own_slots = ROWS.iter().map(|row| row.place.0).filter(|&offset| offset < table::ASYNC);
            own_slots.chain([offsets::VECTORCALL_OFFSET]).for_each(|offset| set(offset, base.c_field(offset).get()));
            for (start, end, pointer) in TABLES {
                set(pointer, base.c_field(pointer).get());
                // A base that is a heap type can change or die.
                if class.is_heap_type() {
                    (start..end).step_by(8).for_each(|offset| set(offset, Place(offset).get(base)));
                    set(pointer, class.address() + start);
                }
            }
            set(offsets::FLAGS, (class.flags() | base.flags() & flags::HAVE_VECTORCALL) as usize);
        }
        let is_collected = class.has_flag(flags::HAVE_GC);
        set(offsets::ALLOC, address!(memory::PyType_GenericAlloc));
        set(
            offsets::FREE,
            if is_collected { address!(memory::PyObject_GC_Del) } else { address!(memory::PyObject_Free) },
        );
        if class.is_heap_type() {
            set(offsets::TRAVERSE, address!(subtype::traverse_subtype));
            set(offsets::CLEAR, address!(subtype::clear_subtype));
        } else if is_collected {
            set(offsets::TRAVERSE, address!(subtype::traverse_native));
            set(offsets::CLEAR, address!(subtype::clear_native));
        }
        if !class.has_flag(flags::FOREIGN_LAYOUT) {
            set(offsets::VECTORCALL, crate::functions::native_vectorcall());
        }
        if class.has_flag(flags::MANAGED_DICT) {
            class.dict_offset.set(-1);
        }
        if !class.is_heap_type() {
            fill_native(&*std::ptr::from_ref(class));
        }
    }
}

unsafe fn fill_native(class: &'static Type) {
    let function = |class: &Type, index| class.slot_def(index).map(|slot| slot.function as usize);
    let has = |slot: usize| function(class, slot).is_some();
    let is_sequence = has(slots::LEN.0) && !class.has_flag(flags::MAPPING | flags::DICT_SUBCLASS | flags::KEYED_ONLY);
    for row in ROWS {
        if class
            .base()
            .is_some_and(|base| runtime_slots(row).all(|index| function(base, index) == function(class, index)))
        {
            continue;
        }
        let applies = match row.place.0 {
            table::COMPARE | table::INIT => true,
            table::ITEM | table::STORE_ITEM | table::SEQUENCE => is_sequence && is_filled(class, row),
            table::MAPPING => has(slots::GETITEM.0) && is_filled(class, row),
            _ => is_filled(class, row),
        };
        row.place.set(class, if applies { thunk(row, Some(class)) } else { for_empty(row) });
    }
    if has(slots::BUFFER.0) {
        Place(table::BUFFER).set(class, address!(buffers::exported::c::export_native));
        Place(table::RELEASE_BUFFER)
            .set(class, if class.is(Bytes::class()) { 0 } else { address!(buffers::release_native) });
    }
    if class.is(Generator::class()) || class.is(Coroutine::class()) {
        Place(table::SEND).set(class, address!(generic::PyIter_Send));
    }
    let vectorcall_offsets = [
        (Type::class(), offsets::VECTORCALL),
        (Function::class(), std::mem::offset_of!(Function, c_vectorcall)),
        (Method::class(), std::mem::offset_of!(Method, c_vectorcall)),
        (BuiltinFunction::class(), std::mem::offset_of!(BuiltinFunction, c_vectorcall)),
        (MethodDescriptor::class(), std::mem::offset_of!(MethodDescriptor, c_vectorcall)),
    ];
    if let Some((_, offset)) = vectorcall_offsets.into_iter().find(|(other, _)| other.is(class)) {
        class.c_field(offsets::VECTORCALL_OFFSET).set(offset);
        class.c_field(offsets::FLAGS).update(|all| all | flags::HAVE_VECTORCALL as usize);
    }
    // C reads both fields, which a native class otherwise fills on demand.
    drop((class.mro(), class.bases()));
}

/// Where a class's methods for one family of slots come from.
enum Source {
    Nowhere,
    /// All are the slots of this native or foreign class.
    Class(Ref<Type>),
    Elsewhere,
}

fn source_of(class: &Type, first: &Row) -> Source {
    let mut source = Source::Nowhere;
    for special in first.names.iter().filter_map(|name| Special::called(name)) {
        let Some(method) = class.lookup(special.name.get()) else { continue };
        let is_foreign_new =
            |function: &BuiltinFunction| std::ptr::eq(function.definition, &from_c::foreign_new::TABLE.functions[0]);
        let owner = match (method.downcast_exact::<SlotWrapper>(), first.kind) {
            (Some(wrapper), _) if std::ptr::eq(wrapper.special, special) && class.is_subtype_of(&wrapper.owner) => {
                &*wrapper.owner
            }
            (_, Kind::New) if is_native_new(&method) || method.downcast_exact().is_some_and(is_foreign_new) => {
                from_c::first_with_own_new(class.base().filter(|_| class.is_python_class()).unwrap_or(class))
            }
            (_, Kind::Hash) if method.is_none() => continue,
            _ => return Source::Elsewhere,
        };
        match &source {
            Source::Class(other) if !other.is(owner) => return Source::Elsewhere,
            _ => source = Source::Class(owner.to_ref()),
        }
    }
    source
}

fn derive_by_name(class: &Type, first: &Row) {
    first.names.iter().filter_map(|name| Special::called(name)).for_each(|special| class.derive_runtime_slots(special));
}

pub fn special_changed(class: &Type, name: &'static str) {
    let Some(first) = ROWS.iter().find(|row| row.names.contains(&name)) else { return };
    match source_of(class, first) {
        Source::Class(owner) => {
            if !owner.is(class) {
                first.family().for_each(|row| row.place.set(class, row.place.get(&owner)));
            }
            if owner.has_flag(flags::FOREIGN_LAYOUT) {
                adopt_family(class, first);
            }
        }
        Source::Nowhere => first.family().for_each(|row| row.place.set(class, for_empty(row))),
        Source::Elsewhere => {
            // No adapter may be left, since it would call the thunk that calls it.
            if class.has_flag(flags::FOREIGN_LAYOUT) {
                derive_by_name(class, first);
            }
            for row in first.family() {
                row.place.set(class, if is_filled(class, row) { LOOKING_UP[index_of(row)] } else { for_empty(row) });
            }
        }
    }
    if first.place.0 == table::CALL && class.base().is_some_and(|base| first.place.get(base) != first.place.get(class))
    {
        class.set_flag(flags::HAVE_VECTORCALL, false);
    }
}

/// Makes the runtime's slots for one family follow the C slots.
fn adopt_family(class: &Type, first: &'static Row) {
    first.family().flat_map(runtime_slots).for_each(|index| class.clear_slot(index));
    for row in first.family().rev() {
        let function = row.place.get(class);
        match closures::behind(function).filter(|closure| closure.row.is_some_and(|other| std::ptr::eq(other, row))) {
            _ if function == 0 || function == for_empty(row) => {}
            Some(Closure { owner: Some(owner), .. }) => copy_runtime_slots(class, row, owner),
            Some(_) => derive_by_name(class, first),
            None => row.adapters.iter().for_each(|&adapter| class.set_slot(adapter)),
        }
    }
}

/// Makes all the runtime's slots follow the C slots, which C has just written.
pub fn adopt_slots(class: &Type) {
    class.modified();
    for (index, row) in ROWS.iter().enumerate() {
        if index == 0 || ROWS[index - 1].names[0] != row.names[0] {
            adopt_family(class, row);
        }
    }
    match Place(table::BUFFER).get(class) {
        0 => {}
        function if function == address!(buffers::exported::c::export_native) => {
            class.builtin_base().slot_def(slots::BUFFER.0).into_iter().for_each(|slot| class.set_slot(slot));
        }
        _ => class.set_slot(slots::BUFFER.define(buffers::acquire_from_c)),
    }
}

/// Fills the C slots of the classes that were made before the first extension loaded, each after its bases.
pub fn fill_existing_classes() {
    let mut classes = Type::object().with_descendants();
    classes.sort_by_cached_key(|class| class.mro().len());
    // Filling one class may ready another, which the bridge then fills from a base that has had its turn.
    for class in &classes {
        class_made(class);
        let (mro, Some(base)) = (class.mro(), class.base().filter(|_| class.is_heap_type())) else { continue };
        for source in mro.iter().filter_map(Value::downcast::<Type>).filter(|source| !base.is_subtype_of(source)) {
            let dict = source.dict();
            dict.keys()
                .filter_map(|key| Special::named(key.downcast()?))
                .for_each(|special| special_changed(class, special.text));
        }
    }
    crate::api::data::ready_exported_classes();
}
