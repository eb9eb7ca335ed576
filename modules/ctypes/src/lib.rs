//! The `_ctypes` module: C's data and functions, for Python programs.

#![deny(unsafe_code)]

mod aggregate;
mod argument;
mod call;
mod callback;
mod classes;
mod ctype;
mod data;
mod field;
mod function;
mod library;
mod memory;
mod outputs;
mod scalar;
mod sequence;

use scoria_object::MemoryView;
use scoria_object::buffer::View;
use scoria_object::prelude::*;

use crate::argument::{Argument, Converted};
use crate::ctype::{CType, Kind};
use crate::data::Data;
use crate::memory::Place;

pub static MODULES: &[&ModuleDef] = &[&ModuleDef {
    name: "_ctypes",
    doc: "C data types and calls of C functions, for the ctypes package.",
    tables: &[&functions::TABLE, &library::functions::TABLE],
    classes: &[field::CField::class],
    initialize: |vm, module| {
        classes::add_to(module);
        module.add_class(call::ARGUMENT_ERROR.class(vm)?);
        module.add("__version__", "1.1.0");
        module.add("RTLD_LOCAL", libc::RTLD_LOCAL);
        module.add("RTLD_GLOBAL", libc::RTLD_GLOBAL);
        module.add("SIZEOF_TIME_T", size_of::<libc::time_t>());
        module.add("CTYPES_MAX_ARGCOUNT", call::MAX_ARGUMENTS);
        module.add("FUNCFLAG_CDECL", function::FLAG_CDECL);
        module.add("FUNCFLAG_PYTHONAPI", function::FLAG_PYTHON_API);
        module.add("FUNCFLAG_USE_ERRNO", function::FLAG_USE_ERRNO);
        module.add("FUNCFLAG_USE_LASTERROR", function::FLAG_USE_LAST_ERROR);
        module.add("_memmove_addr", libc::memmove as *const () as usize);
        module.add("_memset_addr", libc::memset as *const () as usize);
        module.add("_cast_addr", cast as *const () as usize);
        module.add("_string_at_addr", string_at as *const () as usize);
        module.add("_wstring_at_addr", wide_string_at as *const () as usize);
        module.add("_memoryview_at_addr", memoryview_at as *const () as usize);
        Ok(())
    },
}];

/// The body of a function that `ctypes` calls as it would one of the C API.
fn answer(body: impl FnOnce(&Vm) -> PyResult) -> Place {
    scoria_object::thread::with_gil(|vm| body(vm).map_or(Place::NULL, Place::from_object))
}

extern "C" fn cast(address: Place, origin: Place, class: Place) -> Place {
    answer(|vm| {
        let class = class.object();
        let points = |ctype: Ref<CType>| {
            matches!(ctype.kind, Kind::Pointer | Kind::Function)
                || ctype.scalar().is_some_and(|scalar| scalar.is_pointer())
        };
        if !CType::of_value(&class).is_some_and(points) {
            let name = class.downcast().unwrap_or(class.class()).name();
            return raise!(vm, TypeError, "cast() argument 2 must be a pointer type, not {name}");
        }
        let result = vm.call(&class, &[])?;
        let Some(pointer) = result.downcast::<Data>().filter(|data| data.size() >= size_of::<Place>()) else {
            return raise!(vm, TypeError, "cast() argument 2 made a '{}', which is not a pointer", result.type_name());
        };
        pointer.share_keeping(vm, &origin.object())?;
        pointer.place().write(address);
        Ok(result)
    })
}

/// Checks the arguments of a function that reads text. `None` is a size of -1, which means up to the first NUL.
fn text_size(vm: &Vm, event: &str, start: Place, size: i32) -> PyResult<Option<usize>> {
    vm.audit(event, || tuple![start.0, size])?;
    match size {
        ..-1 => raise!(vm, SystemError, "Negative size passed to {event}"),
        _ if size != 0 && start == Place::NULL => raise!(vm, ValueError, "NULL pointer access"),
        _ => Ok(size.try_into().ok()),
    }
}

extern "C" fn string_at(start: Place, size: i32) -> Place {
    answer(|vm| {
        text_size(vm, "ctypes.string_at", start, size)?
            .map_or_else(|| start.c_string(), |size| start.bytes(size))
            .try_into_value(vm)
    })
}

extern "C" fn wide_string_at(start: Place, size: i32) -> Place {
    answer(|vm| match text_size(vm, "ctypes.wstring_at", start, size)? {
        Some(size) => scalar::wide_text(vm, start.wide_units().take(size)),
        None => scalar::wide_text(vm, start.wide_units().take_while(|&unit| unit != 0)),
    })
}

#[expect(unsafe_code)]
extern "C" fn memoryview_at(start: Place, size: isize, is_readonly: i32) -> Place {
    answer(|vm| {
        vm.audit("ctypes.memoryview_at", || tuple![start.0, size, is_readonly])?;
        let Ok(size) = size.try_into() else {
            return raise!(vm, ValueError, "memoryview_at: size is negative (or overflowed): {size}");
        };
        let nobody = Value::none();
        // SAFETY: the program vouches for the memory, as for every address that it names.
        let view = unsafe { View::new(nobody.as_object().expect("None is an object"), None, start.pointer(), size) };
        Ok(MemoryView::new(if is_readonly == 0 { view } else { view.into_readonly() }).into())
    })
}

fn ctype_of(class_or_instance: &Value) -> Option<Ref<CType>> {
    CType::of_value(class_or_instance).or_else(|| class_or_instance.downcast().map(Data::ctype))
}

#[methods]
mod functions {
    /// Return the size in bytes of a C type or object.
    #[function("(obj, /)")]
    fn sizeof(vm: &Vm, subject: &Value) -> PyResult<usize> {
        let size = subject.downcast().map(Data::size).or_else(|| Some(CType::of_value(subject)?.size.get()));
        size.ok_or_else(|| vm.error(&exc::TypeError, "this type has no size"))
    }

    /// Return the alignment in bytes of a C type or object.
    #[function("(obj, /)")]
    fn alignment(vm: &Vm, subject: &Value) -> PyResult<usize> {
        ctype_of(subject)
            .map(|ctype| ctype.alignment.get())
            .ok_or_else(|| vm.error(&exc::TypeError, "no alignment info"))
    }

    /// Return the address of an object's memory.
    #[function("(obj, /)")]
    fn addressof(vm: &Vm, data: &Data) -> PyResult<usize> {
        vm.audit("ctypes.addressof", || tuple![data]).map(|()| data.place().0)
    }

    /// Return a light pointer to an object, which serves only as an argument.
    #[function("(obj, offset=0, /)")]
    fn byref(data: &Data, offset: isize) -> Converted {
        Converted::Ready(Argument::of_address(data.place().plus(offset as usize), data.to_value()))
    }

    /// Give an object more memory than its type needs.
    #[function("(obj, size, /)")]
    fn resize(vm: &Vm, data: &Data, size: isize) -> PyResult<()> {
        data.resize(vm, size)
    }

    /// Return the format, the number of dimensions and the shape that a type's buffer has.
    #[function("(obj, /)")]
    fn buffer_info(vm: &Vm, subject: &Value) -> PyResult<(String, usize, Ref<Tuple>)> {
        let (shape, element) =
            ctype_of(subject).ok_or_else(|| vm.error(&exc::TypeError, "not a ctypes type or object"))?.shape();
        let format = element.format.borrow().clone();
        Ok((format, shape.len(), Tuple::from_exact_iter(shape.len(), shape.into_iter().map(usize::into_value))))
    }

    /// Return this thread's private copy of errno.
    #[function]
    fn get_errno(vm: &Vm) -> PyResult<i32> {
        vm.audit("ctypes.get_errno", Tuple::empty).map(|()| call::PRIVATE_ERRNO.get())
    }

    /// Set this thread's private copy of errno, and return what it was.
    #[function("(value, /)")]
    fn set_errno(vm: &Vm, code: i32) -> PyResult<i32> {
        vm.audit("ctypes.set_errno", || tuple![code]).map(|()| call::PRIVATE_ERRNO.replace(code))
    }

    #[function("(type, state, /)")]
    fn _unpickle(vm: &Vm, class: &Value, state: &Tuple) -> PyResult {
        let object = vm.call_method(class, intern!("__new__"), std::slice::from_ref(class))?;
        vm.call_method(&object, intern!("__setstate__"), state).map(|_| object)
    }

    /// Call the function at an address, for an `int` result.
    #[function("(func, arguments, /)")]
    #[function("(func, arguments, /)", name = "call_cdeclfunction")]
    fn call_function(vm: &Vm, address: usize, arguments: &Tuple) -> PyResult {
        call::call(vm, Place(address), 0, &[], arguments, &function::Prototype::default())
    }

    /// Return the object at an address.
    #[function("(address, /)", name = "PyObj_FromPtr")]
    fn object_at(vm: &Vm, address: usize) -> PyResult {
        let object = scalar::Scalar::new(b'O').load(vm, Place::of(&address))?;
        vm.audit("ctypes.PyObj_FromPtr", || tuple![&object]).map(|()| object)
    }

    /// Add a reference to an object, and return it.
    #[function("(obj, /)", name = "Py_INCREF")]
    fn retain(object: &Value) -> Value {
        std::mem::forget(object.clone());
        object.clone()
    }

    /// Take a reference from an object, and return it.
    #[function("(obj, /)", name = "Py_DECREF")]
    fn release(object: &Value) -> Value {
        Place(object.word() as usize).into_object()
    }
}
