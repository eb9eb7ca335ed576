//! Python functions that C can call.

#![expect(unsafe_code)]

use std::ffi::c_void;

use libffi_sys::*;
use scoria_object::prelude::*;
use scoria_object::thread::with_gil;

use crate::call::{prepare, with_errno};
use crate::ctype::CType;
use crate::function::Prototype;
use crate::memory::{Place, Room};
use crate::scalar::Scalar;

/// The machine code that C calls, and what it needs.
#[class(name = "_ctypes.CThunkObject")]
pub struct Callback {
    head: Object,
    callable: Field,
    parameters: Vec<Ref<CType>>,
    #[untraced]
    result: Option<Scalar>,
    flags: i32,
    #[untraced]
    interface: Box<(ffi_cif, Vec<*mut ffi_type>)>,
    #[untraced]
    closure: *mut ffi_closure,
    #[untraced]
    entry: Place,
}

impl Callback {
    pub fn new(vm: &Vm, prototype: &Prototype, callable: &Value) -> PyResult<Ref<Self>> {
        let Some(classes) = prototype.argument_types.get() else {
            return raise!(vm, TypeError, "cannot construct instance of this class: no argtypes");
        };
        let parameters = vm.collect(&classes)?.into_iter().map(|class| match CType::of_value(&class) {
            Some(ctype) => Ok(ctype),
            None => raise!(vm, TypeError, "cannot build parameter of type {}", vm.repr(&class)?),
        });
        let parameters = parameters.collect::<PyResult<Vec<_>>>()?;
        let result = prototype.result.get_or_none().non_none().map(|result| {
            let scalar = result.downcast::<CType>().and_then(CType::scalar);
            scalar.ok_or_else(|| vm.error(&exc::TypeError, "invalid result type for callback function"))
        });
        let result = result.transpose()?;
        let mut interface =
            Box::new((ffi_cif::default(), parameters.iter().map(|ctype| ctype.ffi_type()).collect::<Vec<_>>()));
        prepare(vm, &mut interface.0, result.map_or(&raw mut ffi_type_void, Scalar::ffi_type), &mut interface.1)?;
        let mut entry = std::ptr::null_mut();
        // SAFETY: the call writes only to `entry`.
        let closure = unsafe { ffi_closure_alloc(size_of::<ffi_closure>(), &mut entry) }.cast::<ffi_closure>();
        if closure.is_null() {
            return Err(vm.memory_error());
        }
        let (callable, flags) = (Field::new(callable.clone()), prototype.flags.get());
        let callback = Self {
            head: Object::NEW,
            callable,
            parameters,
            result,
            flags,
            interface,
            closure,
            entry: Place::of(entry),
        }
        .create();
        let (interface, this) = (Place::of(&callback.interface.0), Place(callback.address()));
        // SAFETY: the object owns the closure and the interface, and neither it nor they move.
        match unsafe { ffi_prep_closure_loc(closure, interface.pointer(), Some(enter), this.pointer(), entry) } {
            0 => Ok(callback),
            status => raise!(vm, RuntimeError, "ffi_prep_closure failed with {status}"),
        }
    }

    pub fn entry(&self) -> Place {
        self.entry
    }

    /// Leaves the result zero if the function fails.
    fn run(&self, vm: &Vm, result: Place, arguments: Place) {
        let callable = self.callable.get();
        let load = |(index, ctype): (usize, &Ref<CType>)| ctype.load_copy(vm, arguments.plus(8 * index).read());
        let arguments = self.parameters.iter().enumerate().map(load).collect::<PyResult<smallvec::SmallVec<[_; 6]>>>();
        let (room, answer) = (Room::default(), arguments.and_then(|arguments| vm.call(&callable, &arguments)));
        match (answer, self.result) {
            (Err(Raised), _) => {
                vm.report_unraisable("Exception ignored while calling ctypes callback function", Some(&callable))
            }
            (Ok(answer), Some(scalar)) if deliver(vm, scalar, room.place(), &answer).is_err() => {
                vm.report_unraisable(
                    "Exception ignored while converting result of ctypes callback function",
                    Some(&callable),
                );
            }
            _ => {}
        }
        // libffi gives a small result a whole word.
        self.result.inspect(|scalar| result.copy_from(room.place(), scalar.size().max(8)));
    }
}

fn deliver(vm: &Vm, scalar: Scalar, place: Place, answer: &Value) -> PyResult<()> {
    let kept = scalar.store(vm, place, answer)?;
    // C gets a reference to an object. Nothing says when it has finished with a string.
    let leaks = scalar.code != b'O' && !kept.is_none();
    std::mem::forget(kept);
    if leaks { vm.warn(&exc::RuntimeWarning, "memory leak in callback function.", 1) } else { Ok(()) }
}

unsafe extern "C" fn enter(_: *mut ffi_cif, result: *mut c_void, arguments: *mut *mut c_void, this: *mut c_void) {
    let callback = &*this.cast::<Callback>();
    with_errno(callback.flags, || {
        // The function may drop the last other reference to its own callback.
        with_gil(|vm| vm.run_aside(|| callback.to_ref().run(vm, Place::of(result), Place::of(arguments))));
    });
}

impl Drop for Callback {
    fn drop(&mut self) {
        // SAFETY: the closure is this object's own.
        unsafe { ffi_closure_free(self.closure.cast()) }
    }
}
