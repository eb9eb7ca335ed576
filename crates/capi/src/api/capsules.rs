//! Capsules.

use scoria_object::foreign::{Capsule, CapsuleDestructor};

use crate::prelude::*;

fn checked<'a>(vm: &Vm, object: &'a Option<Obj>, function: &str) -> PyResult<&'a Capsule> {
    let invalid = || raise!(vm, ValueError, "PyCapsule_{function} called with invalid PyCapsule object");
    object.as_ref().and_then(|object| object.downcast_exact()).map_or_else(invalid, Ok)
}

/// The names are nearly always one literal, so the pointers are equal.
unsafe fn has_name(capsule: &Capsule, name: *const c_char) -> bool {
    let own = capsule.name.get();
    own == name || !own.is_null() && !name.is_null() && libc::strcmp(own, name) == 0
}

pub fn new(pointer: *mut c_void, name: *const c_char, destructor: CapsuleDestructor) -> Ref<Capsule> {
    let (pointer, name, destructor) = (Cell::new(pointer), Cell::new(name), Cell::new(destructor));
    Capsule { head: Object::NEW, pointer, name, context: Cell::default(), destructor }.create()
}

#[exports(inert)]
mod exported {
    pub fn PyCapsule_New(
        vm: &Vm,
        pointer: *mut c_void,
        name: *const c_char,
        destructor: usize,
    ) -> PyResult<Ref<Capsule>> {
        if pointer.is_null() {
            return raise!(vm, ValueError, "PyCapsule_New called with null pointer");
        }
        Ok(new(pointer, name, std::mem::transmute::<usize, CapsuleDestructor>(destructor)))
    }

    pub fn PyCapsule_IsValid(object: Option<Obj>, name: *const c_char) -> bool {
        object.is_some_and(|object| object.downcast_exact::<Capsule>().is_some_and(|capsule| has_name(capsule, name)))
    }

    pub fn PyCapsule_GetPointer(vm: &Vm, object: Option<Obj>, name: *const c_char) -> PyResult<*mut c_void> {
        let capsule = checked(vm, &object, "GetPointer")?;
        if has_name(capsule, name) {
            Ok(capsule.pointer.get())
        } else {
            raise!(vm, ValueError, "PyCapsule_GetPointer called with incorrect name")
        }
    }

    pub fn PyCapsule_GetName(vm: &Vm, object: Option<Obj>) -> PyResult<*const c_char> {
        Ok(checked(vm, &object, "GetName")?.name.get())
    }

    pub fn PyCapsule_GetContext(vm: &Vm, object: Option<Obj>) -> PyResult<*mut c_void> {
        Ok(checked(vm, &object, "GetContext")?.context.get())
    }

    pub fn PyCapsule_GetDestructor(vm: &Vm, object: Option<Obj>) -> PyResult<*const ()> {
        Ok(checked(vm, &object, "GetDestructor")?.destructor.get().map_or(null(), |function| function as *const ()))
    }

    pub fn PyCapsule_SetPointer(vm: &Vm, object: Option<Obj>, pointer: *mut c_void) -> PyResult<()> {
        checked(vm, &object, "SetPointer").map(|capsule| capsule.pointer.set(pointer))
    }

    pub fn PyCapsule_SetName(vm: &Vm, object: Option<Obj>, name: *const c_char) -> PyResult<()> {
        checked(vm, &object, "SetName").map(|capsule| capsule.name.set(name))
    }

    pub fn PyCapsule_SetContext(vm: &Vm, object: Option<Obj>, context: *mut c_void) -> PyResult<()> {
        checked(vm, &object, "SetContext").map(|capsule| capsule.context.set(context))
    }

    pub fn PyCapsule_SetDestructor(vm: &Vm, object: Option<Obj>, destructor: usize) -> PyResult<()> {
        checked(vm, &object, "SetDestructor")
            .map(|capsule| capsule.destructor.set(std::mem::transmute::<usize, CapsuleDestructor>(destructor)))
    }

    pub fn PyCapsule_Import(vm: &Vm, name: &CStr) -> PyResult<*mut c_void> {
        let path = utf8(name.to_bytes())?;
        let mut parts = path.split('.');
        let module = vm.import(parts.next().unwrap_or_default())?;
        let found = parts.try_fold(module, |object, part| vm.get_attr(&object, &Str::intern(part)))?;
        match found.downcast_exact::<Capsule>().filter(|capsule| capsule.name() == Some(name)) {
            Some(capsule) => Ok(capsule.pointer.get()),
            None => raise!(vm, AttributeError, "PyCapsule_Import \"{path}\" is not valid"),
        }
    }
}
