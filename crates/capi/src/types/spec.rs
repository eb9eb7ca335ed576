//! Heap types that are made from a `PyType_Spec`.

use scoria_object::foreign::MemberDef;
use scoria_object::heap::foreign::dealloc_subtype;
use scoria_object::types::{best_base, most_derived_metaclass};

use super::ready;
use crate::calling::call_c;
use crate::functions::entries;
use crate::members::RELATIVE;
use crate::prelude::*;
use crate::slots::address;
use crate::slots::table::{Place, TABLES};

#[repr(C)]
pub struct Spec {
    pub name: *const c_char,
    /// Negative for the size of the type's own fields alone.
    pub basic_size: c_int,
    pub item_size: c_int,
    pub flags: u32,
    pub slots: *const SpecSlot,
}

#[repr(C)]
pub struct SpecSlot {
    pub id: c_int,
    pub value: usize,
}

/// Where the fields that a class adds to its base begin.
fn own_fields_offset(base: &Type) -> usize {
    base.basic_size().next_multiple_of(16)
}

/// Keeps a copy of the members, without those that only say where an instance has its dict and the like.
unsafe fn add_members(class: &Type, members: *const MemberDef, own_fields: usize) {
    let mut kept = Vec::new();
    for &(mut member) in entries(members) {
        if member.flags & RELATIVE != 0 {
            (member.offset, member.flags) = (member.offset + own_fields as isize, member.flags & !RELATIVE);
        }
        match CStr::from_ptr(member.name).to_bytes() {
            b"__dictoffset__" => class.dict_offset.set(member.offset),
            b"__weaklistoffset__" => class.weak_list_offset.set(member.offset),
            b"__vectorcalloffset__" => class.c_field(offsets::VECTORCALL_OFFSET).set(member.offset as usize),
            _ => kept.push(member),
        }
    }
    kept.push(std::mem::zeroed());
    class.c_field(offsets::MEMBERS).set(kept.leak().as_ptr() as usize);
}

unsafe fn module_of<'a>(class: &Type) -> Option<&'a Module> {
    class.is_heap_type().then(|| (class.c_field(offsets::HEAP_MODULE).get() as *const Module).as_ref())?
}

#[exports]
pub mod exported {
    pub fn PyType_FromMetaclass(
        vm: &Vm,
        metaclass: TypePtr,
        module: Option<Obj>,
        spec: *const Spec,
        bases: Ptr,
    ) -> PyResult<Ref<Type>> {
        crate::activate();
        let (spec, name) = (&*spec, <&str>::from_c((*spec).name)?);
        let mut given = Vec::new();
        for slot in (0..).map(|index| &*spec.slots.add(index)).take_while(|slot| slot.id != 0) {
            let Some(Place(offset)) = Place::numbered(slot.id) else {
                return raise!(vm, RuntimeError, "invalid slot offset");
            };
            given.push((offset, slot.value));
        }
        let find = |wanted| {
            given.iter().find(|&&(offset, value)| offset == wanted && value != 0).map(|&(_, value)| value as Ptr)
        };
        let bases = Some(bases).filter(|bases| !bases.is_null()).or(find(offsets::BASES)).or(find(offsets::BASE));
        let bases = bases.unwrap_or(Type::object().header());
        let is_tuple = *bases.cast::<usize>().add(1) != 0 && (*bases).class().extends::<Tuple>();
        let bases = if is_tuple { (*bases).cast::<Tuple>().to_ref() } else { tuple![&*bases] };
        for base in bases.iter().map(|base| &*(base.word() as TypePtr)) {
            if base.c_field(Object::CLASS_OFFSET as usize).get() == 0 || base.as_value().is_a::<Type>() {
                ready(vm, base)?;
            }
        }
        let metaclass = most_derived_metaclass(vm, metaclass.as_ref().unwrap_or(Type::class()), &bases)?;
        if metaclass.slot(slots::NEW).is_some() && !metaclass.shares_slot(Type::class(), slots::NEW) {
            return raise!(vm, TypeError, "Metaclasses with custom tp_new are not supported.");
        }
        let base = best_base(vm, &bases)?;
        let class = call_c!(metaclass.c_field(offsets::ALLOC).get(); &*metaclass, 0_isize => Option<Ref<Type>>)
            .ok_or(Raised)?;
        let (module_name, short_name) =
            name.rsplit_once('.').map_or((None, name), |(module, name)| (Some(module), name));
        let basic_size = match usize::try_from(spec.basic_size) {
            Ok(size) => size,
            Err(_) => own_fields_offset(base) + (spec.basic_size.unsigned_abs() as usize).next_multiple_of(16),
        };
        let set = |offset, value| class.c_field(offset).set(value);
        set(offsets::NAME, leak_string(name) as usize);
        set(offsets::FLAGS, spec.flags as usize | flags::HEAPTYPE as usize);
        set(offsets::BASIC_SIZE, basic_size);
        set(offsets::ITEM_SIZE, spec.item_size as usize);
        set(offsets::DEALLOC, address!(dealloc_subtype));
        set(offsets::BASE, give(base) as usize);
        set(offsets::BASES, give(&bases) as usize);
        set(offsets::HEAP_MODULE, module.map_or(null(), give) as usize);
        [offsets::HEAP_NAME, offsets::HEAP_QUALNAME]
            .into_iter()
            .for_each(|offset| set(offset, give(short_name) as usize));
        TABLES.into_iter().for_each(|(start, _, pointer)| set(pointer, class.address() + start));
        for &(offset, value) in &given {
            match offset {
                offsets::HEAP_TOKEN if value == 0 => set(offset, std::ptr::from_ref(spec) as usize),
                _ if value == 0 => {}
                offsets::BASE | offsets::BASES => {}
                offsets::DOC => set(offset, libc::strdup(value as _) as usize),
                offsets::MEMBERS => add_members(&class, value as _, own_fields_offset(base)),
                _ => set(offset, value),
            }
        }
        ready(vm, &class)?;
        if let Some(module) = module_name.filter(|_| class.dict().entry_for_str(intern!("__module__")).is_none()) {
            class.dict().define("__module__", module);
        }
        Ok(class)
    }

    pub fn PyType_FromModuleAndSpec(
        vm: &Vm,
        module: Option<Obj>,
        spec: *const Spec,
        bases: Ptr,
    ) -> PyResult<Ref<Type>> {
        PyType_FromMetaclass(vm, null(), module, spec, bases)
    }

    pub fn PyType_FromSpecWithBases(vm: &Vm, spec: *const Spec, bases: Ptr) -> PyResult<Ref<Type>> {
        PyType_FromMetaclass(vm, null(), None, spec, bases)
    }

    pub fn PyType_FromSpec(vm: &Vm, spec: *const Spec) -> PyResult<Ref<Type>> {
        PyType_FromMetaclass(vm, null(), None, spec, null())
    }

    pub fn PyObject_GetTypeData(object: *mut u8, class: &Type) -> *mut u8 {
        object.add(class.base().map_or(0, own_fields_offset))
    }

    pub fn PyType_GetTypeDataSize(class: &Type) -> usize {
        class.basic_size().saturating_sub(class.base().map_or(0, own_fields_offset))
    }

    pub fn PyObject_GetItemData(object: Ptr) -> *const u8 {
        object.cast::<u8>().add((*object).class().basic_size())
    }

    pub fn PyType_GetModule(vm: &Vm, class: &Type) -> PyResult<*const Module> {
        let missing = || raise!(vm, TypeError, "PyType_GetModule: Type '{}' has no associated module", class.name());
        module_of(class).map_or_else(missing, |module| Ok(std::ptr::from_ref(module)))
    }

    pub fn PyType_GetModuleState(vm: &Vm, class: &Type) -> PyResult<*const c_void> {
        Ok((*PyType_GetModule(vm, class)?).c_state.get() as _)
    }

    pub fn PyType_GetModuleByDef(vm: &Vm, class: &Type, definition: usize) -> PyResult<*const Module> {
        let mro = class.mro();
        let mut modules = mro.iter().filter_map(|class| module_of(class.downcast()?));
        let missing =
            || raise!(vm, TypeError, "PyType_GetModuleByDef: No superclass of '{}' has the given module", class.name());
        modules
            .find(|module| module.c_definition.get() == definition)
            .map_or_else(missing, |module| Ok(std::ptr::from_ref(module)))
    }

    pub fn PyType_GetBaseByToken(class: &Type, token: usize, result: Option<&mut Ptr>) -> bool {
        let has_token = |class: &Type| class.is_heap_type() && class.c_field(offsets::HEAP_TOKEN).get() == token;
        let found = class.mro().iter().find(|class| class.downcast().is_some_and(has_token)).cloned();
        match result {
            Some(result) => store(result, found),
            None => found.is_some(),
        }
    }
}
