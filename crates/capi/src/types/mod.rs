//! Readying the types that C defines.

mod spec;
mod struct_sequence;

pub use spec::SpecSlot;

use scoria_object::buffer::exporter_methods;
use scoria_object::foreign::{GetSetDef, MemberDef, MethodDef};
use scoria_object::heap::WEAK_LIST_OFFSET;
use scoria_object::types::special::Special;
use scoria_object::types::wrapper::SlotWrapper;
use scoria_object::{BuiltinFunction, MethodDescriptor};

use crate::api::memory::exported::c as memory;
use crate::api::object::exported::c as generic;
use crate::calling::{call_c, receive, show, show_optional, status};
use crate::functions::{self, entries};
use crate::members::exported as members;
use crate::prelude::*;
use crate::slots::table::{self, Kind, Place, ROWS, TABLES};
use crate::slots::{self as c_slots, address, from_c::foreign_new};

const READYING: u64 = 1 << 13;
const LEGACY_GETATTR: usize = 64;
const LEGACY_SETATTR: usize = 72;

/// The types that have been readied since the extension that is loading began to.
pub static RECENT: Global<RefCell<Vec<Ref<Type>>>> = Global::new(RefCell::new(Vec::new()));

pub fn ready_or_abort(class: &Type) {
    // SAFETY: only a type struct from C can be unready without being native.
    if unsafe { ready(Vm::current(), class) }.is_err() {
        crate::api::system::fatal(&format!("the type {} cannot be readied", class.c_name().to_string_lossy()));
    }
}

unsafe fn change_flags(class: &Type, added: u64, removed: u64) {
    class.c_field(offsets::FLAGS).update(|all| (all | added as usize) & !removed as usize);
}

pub unsafe fn ready(vm: &Vm, class: &Type) -> PyResult<()> {
    crate::activate();
    if class.spec().is_some() {
        class.data();
    }
    if class.is_ready() || class.has_flag(READYING) {
        return Ok(());
    }
    if class.c_field(offsets::NAME).get() == 0 {
        return raise!(vm, SystemError, "Type does not define the tp_name field.");
    }
    // Cython passes off a static type as a heap type for the length of this call.
    let is_static =
        !class.is_heap_type() || *class.header().at::<u32>(Object::BITS_OFFSET as isize) & Object::STATIC != 0;
    change_flags(
        class,
        READYING | if is_static { flags::IMMUTABLETYPE } else { 0 },
        if is_static { flags::HEAPTYPE } else { 0 },
    );
    let base = (class.c_field(offsets::BASE).get() as TypePtr).as_ref().unwrap_or(Type::object());
    ready(vm, base)?;
    let metaclass = class.c_field(Object::CLASS_OFFSET as usize);
    metaclass.update(|given| if given == 0 { base.header().class().address() } else { given });
    ready(vm, class.header().class())?;
    let bases =
        (class.c_field(offsets::BASES).get() as *const Tuple).as_ref().map_or_else(|| tuple![base], Class::to_ref);
    bases.iter().try_for_each(|base| ready(vm, &*(base.word() as TypePtr)))?;

    inherit_layout(class, base);
    class.adopt(base, bases);
    change_flags(class, flags::READY, READYING);
    class.finish_adoption(vm)?;
    fill_dict(vm, class, base)?;
    inherit_slots(class, base);
    if Place(table::HASH).get(class) == 0 && class.dict().entry_for_str(intern!("__hash__")).is_none() {
        class.dict().set_str(intern!("__hash__"), Value::none());
        Place(table::HASH).set(class, address!(generic::PyObject_HashNotImplemented));
    }
    c_slots::adopt_slots(class);
    RECENT.borrow_mut().push(class.to_ref());
    Ok(())
}

unsafe fn inherit_field(class: &Type, offset: usize, source: &Type) {
    class.c_field(offset).update(|own| if own == 0 { source.c_field(offset).get() } else { own });
}

unsafe fn inherit_layout(class: &Type, base: &Type) {
    let is_unset = |offset| class.c_field(offset).get() == 0;
    if is_unset(offsets::TRAVERSE) && is_unset(offsets::CLEAR) && base.has_flag(flags::HAVE_GC) {
        change_flags(class, flags::HAVE_GC, 0);
        [offsets::TRAVERSE, offsets::CLEAR].into_iter().for_each(|offset| inherit_field(class, offset, base));
    }
    change_flags(class, base.flags() & flags::MANAGED, 0);
    [offsets::BASIC_SIZE, offsets::ITEM_SIZE].into_iter().for_each(|offset| inherit_field(class, offset, base));
    let offsets = [
        (&class.dict_offset, &base.dict_offset, flags::MANAGED_DICT, -1),
        (&class.weak_list_offset, &base.weak_list_offset, flags::MANAGED_WEAKREF, WEAK_LIST_OFFSET),
    ];
    for (own, inherited, flag, managed) in offsets.into_iter().filter(|(own, ..)| own.get() <= 0) {
        own.set(if class.has_flag(flag) { managed } else { inherited.get() });
    }
}

unsafe extern "C" fn get_by_c_string(this: Obj, name: &Str) -> Ptr {
    let (vm, function) = (enter(false), this.class().c_field(LEGACY_GETATTR).get());
    leave(
        name.to_str(vm).and_then(|name| receive(vm, call_c!(function; show(&this).0, name.as_ptr() => Option<Value>))),
    )
}

unsafe extern "C" fn set_by_c_string(this: Obj, name: &Str, value: Option<Obj>) -> c_int {
    let (vm, function) = (enter(false), this.class().c_field(LEGACY_SETATTR).get());
    let set = |name: &str| call_c!(function; show(&this).0, name.as_ptr(), show_optional(value.as_deref()).0 => c_int);
    leave(name.to_str(vm).and_then(|name| status(vm, set(name))))
}

/// Adds a special method for each slot that the type itself fills, and then its methods, members and properties.
unsafe fn fill_dict(vm: &Vm, class: &Type, base: &Type) -> PyResult<()> {
    let dict = class.dict();
    let add = |name: &Str, value: Value| {
        if dict.entry_for_str(name).is_none() {
            dict.set_str(name, value);
        }
    };
    for (old, new, shim) in [
        (LEGACY_GETATTR, table::GETATTR, address!(get_by_c_string)),
        (LEGACY_SETATTR, table::SETATTR, address!(set_by_c_string)),
    ] {
        class.c_field(new).update(|own| if own == 0 && class.c_field(old).get() != 0 { shim } else { own });
    }
    let new = class.c_field(table::NEW);
    if class.has_flag(flags::DISALLOW_INSTANTIATION)
        || new.get() == 0 && base.is(Type::object()) && !class.is_heap_type()
    {
        change_flags(class, flags::DISALLOW_INSTANTIATION, 0);
        new.set(0);
    } else if new.get() == 0 || new.get() == base.c_field(table::NEW).get() {
        new.set(base.c_field(table::NEW).get());
    } else {
        add(
            intern!("__new__"),
            BuiltinFunction::new(&foreign_new::TABLE.functions[0], class.to_value(), Value::none()).into(),
        );
    }
    for (index, row) in ROWS.iter().enumerate().filter(|(_, row)| !matches!(row.kind, Kind::New)) {
        let function = row.place.get(class);
        if function == address!(generic::PyObject_HashNotImplemented) {
            add(intern!("__hash__"), Value::none());
        }
        for special in row
            .names
            .iter()
            .filter(|&&name| function != 0 && name != "__getattr__")
            .filter_map(|name| Special::called(name))
        {
            let wrapper = SlotWrapper::new(class, special);
            wrapper.foreign.set((function, index));
            add(special.name.get(), wrapper.into());
        }
    }
    if Place(table::BUFFER).get(class) != 0 {
        let count = 1 + usize::from(Place(table::RELEASE_BUFFER).get(class) != 0);
        exporter_methods::TABLE.functions[..count]
            .iter()
            .for_each(|method| add(&Str::intern(method.name), MethodDescriptor::new(class, method).into()));
    }
    for method in entries(class.c_field(offsets::METHODS).get() as *const MethodDef) {
        let (name, descriptor) =
            (Str::intern(<&str>::from_c(method.name)?), functions::descriptor_for(vm, class, method)?);
        if method.flags & functions::COEXIST != 0 { dict.set_str(&name, descriptor) } else { add(&name, descriptor) }
    }
    for member in entries(class.c_field(offsets::MEMBERS).get() as *const MemberDef) {
        let member = members::PyDescr_NewMember(class, member)?;
        add(&member.name, member.to_value());
    }
    for property in entries(class.c_field(offsets::GETSET).get() as *const GetSetDef) {
        let property = members::PyDescr_NewGetSet(class, property)?;
        add(&property.name, property.to_value());
    }
    add(intern!("__doc__"), class.foreign_documentation().text.into_value());
    Ok(())
}

/// Fills the empty slots from the first class of the MRO that defines each.
unsafe fn inherit_slots(class: &Type, base: &Type) {
    let mro = class.mro();
    let overrides_equality =
        [intern!("__eq__"), intern!("__hash__")].iter().any(|name| class.dict().entry_for_str(name).is_some());
    let in_tables = TABLES.into_iter().flat_map(|(start, end, _)| (start..end).step_by(8));
    let paired = [table::HASH, table::COMPARE, table::NEW];
    let own = ROWS.iter().map(|row| row.place.0).filter(|offset| *offset < table::ASYNC && !paired.contains(offset));
    let others =
        [offsets::DEALLOC, offsets::VECTORCALL_OFFSET, offsets::ALLOC, offsets::IS_GC, LEGACY_GETATTR, LEGACY_SETATTR];
    let places: Vec<_> = in_tables.chain(own).chain(others).map(Place).collect();
    for source in mro.iter().skip(1).filter_map(Value::downcast::<Type>) {
        let is_unset = |offset| Place(offset).get(class) == 0;
        let mut taken = 0;
        taken |= if is_unset(table::CALL) { flags::HAVE_VECTORCALL } else { 0 };
        taken |= if is_unset(272) && class.has_flag(flags::IMMUTABLETYPE) { flags::METHOD_DESCRIPTOR } else { 0 };
        taken |= if class.has_flag(flags::SEQUENCE | flags::MAPPING) { 0 } else { flags::SEQUENCE | flags::MAPPING };
        change_flags(class, source.flags() & taken, 0);
        for (place, cell) in places.iter().filter_map(|place| Some((place, place.cell(class)?))) {
            let function = place.get(source);
            if cell.get() == 0 && function != 0 && source.base().is_none_or(|further| place.get(further) != function) {
                cell.set(function);
            }
        }
        if is_unset(table::HASH) && is_unset(table::COMPARE) && !overrides_equality {
            [table::HASH, table::COMPARE].into_iter().for_each(|offset| inherit_field(class, offset, source));
        }
    }
    TABLES.into_iter().for_each(|(.., pointer)| inherit_field(class, pointer, base));
    // The generic function is right for any prefix, and a base's own only for the same one.
    let prefix = |class: &Type| class.flags() & (flags::HAVE_GC | flags::MANAGED);
    let inherited = if prefix(base) == prefix(class) {
        base.c_field(offsets::FREE).get()
    } else {
        address!(memory::PyObject_GC_Del)
    };
    class.c_field(offsets::FREE).update(|own| if own == 0 { inherited } else { own });
}

#[exports]
pub mod exported {
    pub fn PyType_Ready(vm: &Vm, class: TypePtr) -> PyResult<()> {
        ready(vm, &*class)
    }

    pub fn PyType_Modified(class: TypePtr) {
        if (*class).is_ready() && (*class).has_flag(flags::FOREIGN_LAYOUT) {
            c_slots::adopt_slots(&*class)
        } else {
            (*class).modified()
        }
    }

    pub fn PyType_IsSubtype(class: TypePtr, other: TypePtr) -> bool {
        let mut chain = std::iter::successors(Some(class), |&class| {
            Some((*class).c_field(offsets::BASE).get() as TypePtr).filter(|base| !base.is_null())
        });
        if (*class).is_ready() || (*class).spec().is_some() {
            (*class).is_subtype_of(&*other)
        } else {
            chain.any(|base| base == other)
        }
    }

    pub fn PyType_GetFlags(class: TypePtr) -> u64 {
        (*class).flags() & flags::PUBLIC
    }

    pub fn PyType_GetSlot(vm: &Vm, class: &Type, id: c_int) -> PyResult<*const c_void> {
        crate::activate();
        class.data();
        Ok(match Place::numbered(id) {
            // The runtime keeps something else in `tp_del`.
            Some(Place(376)) if !class.is_foreign() => 0,
            Some(Place(offsets::HEAP_TOKEN)) if !class.is_heap_type() => 0,
            Some(place) => place.get(class),
            None => return bad_call(vm),
        } as _)
    }

    pub fn PyType_GetName(class: &Type) -> Ref<Str> {
        class.short_name()
    }

    pub fn PyType_GetQualName(class: &Type) -> Ref<Str> {
        class.qualname()
    }

    pub fn PyType_GetModuleName(vm: &Vm, class: &Type) -> PyResult {
        vm.bind(Type::class().lookup(intern!("__module__")).unwrap_or_default(), Some(&class.as_value()), Type::class())
    }

    pub fn PyType_GetFullyQualifiedName(class: &Type) -> Ref<Str> {
        Str::new(&class.full_name())
    }

    pub fn PyType_GetDict(class: &Type) -> Ref<Dict> {
        class.dict()
    }

    pub fn PyType_Freeze(class: &Type) -> c_int {
        class.set_flag(flags::IMMUTABLETYPE, true);
        0
    }

    pub fn PyType_ClearCache() -> u32 {
        Type::object().modified();
        Type::object().ensure_version()
    }

    pub fn PyUnstable_Type_AssignVersionTag(class: &Type) -> bool {
        class.ensure_version() != 0
    }

    pub fn PyType_SUPPORTS_WEAKREFS(class: &Type) -> bool {
        class.weak_list_offset.get() != 0
    }

    pub fn _PyType_Lookup(class: TypePtr, name: &Str) -> Ptr {
        (*class).data();
        (*class).lookup_entry(&name.interned()).map_or(null(), |entry| entry.lend_value())
    }

    pub fn _PyType_LookupRef(class: &Type, name: &Str) -> Option<Value> {
        class.lookup(&name.interned())
    }

    #[alias(PyExceptionClass_Name)]
    pub fn _PyType_Name(class: &Type) -> *const c_char {
        class.c_name().as_ptr()
    }

    pub fn PyType_GenericNew(vm: &Vm, class: &Type, _positional: Ptr, _keywords: Ptr) -> PyResult {
        call_c!(class.c_field(offsets::ALLOC).get(); class, 0_isize => Option<Value>)
            .ok_or_else(|| crate::calling::failure(vm))
    }

    pub fn Py_GenericAlias(origin: Obj, arguments: Obj) -> Value {
        scoria_object::HOOKS.generic_alias.get()(&origin, &arguments)
    }
}
