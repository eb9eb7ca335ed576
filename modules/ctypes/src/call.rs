//! Calling C through libffi.

#![expect(unsafe_code)]

use libffi_sys::*;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;
use smallvec::SmallVec;

use crate::argument::{Argument, Converted, convert};
use crate::ctype::{CType, Kind, reword};
use crate::data::Data;
use crate::function::{FLAG_PYTHON_API, FLAG_USE_ERRNO, Prototype};
use crate::memory::{Place, Room};
use crate::scalar::Scalar;

pub const MAX_ARGUMENTS: usize = 1024;
pub static ARGUMENT_ERROR: ModuleError = ModuleError::new("ctypes.ArgumentError", &exc::Exception);

thread_local! {
    /// What `errno` was after the last call that asked for it, and will be before the next.
    pub static PRIVATE_ERRNO: Cell<i32> = const { Cell::new(0) };
}

pub fn too_many_arguments<T>(vm: &Vm, count: usize) -> PyResult<T> {
    ARGUMENT_ERROR.raise(vm, format_args!("too many arguments ({count}), maximum is {MAX_ARGUMENTS}"))
}

/// Runs `body` with the private `errno` and the real one exchanged, if the flags ask for that.
pub fn with_errno<R>(flags: i32, body: impl FnOnce() -> R) -> R {
    let exchange = || {
        if flags & FLAG_USE_ERRNO != 0 {
            // SAFETY: the call has no preconditions, and gives this thread's own `errno`.
            let errno = Place::of(unsafe { libc::__errno_location() });
            errno.write(PRIVATE_ERRNO.replace(errno.read()));
        }
    };
    exchange();
    let result = body();
    exchange();
    result
}

/// `types` and what they point to must outlive the interface.
pub fn prepare(vm: &Vm, interface: &mut ffi_cif, result: *mut ffi_type, types: &mut [*mut ffi_type]) -> PyResult<()> {
    // SAFETY: the types are libffi's own or a living `CType`'s, and the count is the slice's.
    match unsafe { ffi_prep_cif(interface, ffi_abi_FFI_DEFAULT_ABI, types.len() as u32, result, types.as_mut_ptr()) } {
        0 => Ok(()),
        _ => raise!(vm, RuntimeError, "ffi_prep_cif failed"),
    }
}

fn to_argument(vm: &Vm, converter: Option<&Value>, value: &Value, position: usize) -> PyResult<Argument> {
    let converted = match converter.map(|converter| (converter, converter.downcast_exact::<CType>())) {
        None => return Argument::guess(vm, value, position),
        Some((_, Some(ctype))) => convert(vm, ctype, value)?,
        Some((converter, None)) => Converted::Suitable(vm.call_one(converter, value)?),
    };
    match converted {
        Converted::Ready(argument) => Ok(argument),
        Converted::Suitable(value) => Argument::guess(vm, &value, position).map(|argument| argument.keeping(value)),
    }
}

pub fn call(
    vm: &Vm,
    function: Place,
    flags: i32,
    converters: &[Value],
    values: &[Value],
    returning: &Prototype,
) -> PyResult {
    let (needed, given) = (converters.len(), values.len());
    if given < needed {
        let plural = if needed == 1 { "" } else { "s" };
        return raise!(vm, TypeError, "this function takes at least {needed} argument{plural} ({given} given)");
    }
    if given > MAX_ARGUMENTS {
        return too_many_arguments(vm, given);
    }
    if function == Place::NULL {
        return raise!(vm, ValueError, "NULL pointer access");
    }
    vm.check_stack(" while calling a C function")?;
    let mut arguments = SmallVec::<[Argument; 6]>::new();
    for (index, value) in values.iter().enumerate() {
        match to_argument(vm, converters.get(index), value, index + 1) {
            Ok(argument) => arguments.push(argument),
            Err(Raised) => return Err(reword(vm, ARGUMENT_ERROR.class(vm)?, format!("argument {}: ", index + 1))),
        }
    }
    vm.audit("ctypes.call_function", || tuple![function.0, Tuple::from_slice(values)])?;
    let (mut types, mut places): (SmallVec<[_; 8]>, SmallVec<[_; 8]>) = arguments.iter().map(Argument::for_ffi).unzip();

    let (declared, room) = (returning.result.get(), Room::default());
    let ctype = declared.as_ref().and_then(Value::downcast_exact::<CType>);
    let is_void = declared.as_ref().is_some_and(Value::is_none);
    let large = ctype.filter(|ctype| ctype.kind != Kind::Array && ctype.size.get() > size_of::<Room>());
    let large = large.map(|ctype| Data::zeroed(vm, ctype)).transpose()?;
    let result_type =
        if is_void { &raw mut ffi_type_void } else { ctype.map_or(&raw mut ffi_type_sint32, CType::ffi_type) };
    let mut interface = ffi_cif::default();
    prepare(vm, &mut interface, result_type, &mut types)?;
    let (interface, places) = (Place::of(&raw mut interface), Place::of(places.as_mut_ptr()));
    let result = large.as_ref().map_or(room.place(), |large| large.place());
    // SAFETY: the interface describes the arguments and the room for the result, all of which outlive the call.
    // That it describes the function is the program's word.
    let run = || {
        with_errno(flags, || unsafe {
            ffi_call(
                interface.pointer(),
                std::mem::transmute::<Place, Option<unsafe extern "C" fn()>>(function),
                result.pointer(),
                places.pointer(),
            )
        })
    };
    if flags & FLAG_PYTHON_API == 0 {
        vm.allow_threads(run);
    } else {
        run();
        if vm.has_error() {
            return Err(Raised);
        }
    }

    let value = match (ctype, large, &declared) {
        _ if is_void => return Ok(Value::none()),
        (_, Some(large), _) => large.into(),
        // The function has given us its reference.
        (Some(ctype), ..)
            if ctype.code() == Some(b'O') && ctype.is_fundamental.get() && result.read::<usize>() != 0 =>
        {
            result.read::<Place>().into_object()
        }
        (Some(ctype), ..) => ctype.load_copy(vm, result)?,
        (.., Some(callable)) => vm.call_one(callable, &Scalar::new(b'i').load(vm, result)?)?,
        _ => Scalar::new(b'i').load(vm, result)?,
    };
    returning.result_check.get().map_or(Ok(value.clone()), |check| vm.call_one(&check, &value))
}
