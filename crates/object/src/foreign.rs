//! What the core knows about C extensions: their definitions of functions, and the services that `scoria-capi` installs.
//!
//! "Foreign" means defined in C. Until the first extension loads there is no bridge, and nothing here costs anything.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};

use crate::builtin::descriptor::{GetSet, SlotMember};
use crate::native::FunctionDef;
use crate::types::wrapper::SlotWrapper;
use crate::{Args, Class, Global, Object, PyResult, Type, Value, Vm, class};

type Store<D> = fn(&Vm, &D, &Value, Option<&Value>) -> PyResult<()>;

pub struct Bridge {
    /// Gives a new native or Python class the C slots that it starts with.
    pub class_made: fn(&Type),
    /// Brings the C slots behind one special method up to date.
    pub special_changed: fn(&Type, &'static str),
    /// Readies a C type that its extension has let out unready.
    pub ready: fn(&Type),
    /// Fills in the fields of an object that only C reads.
    pub prepare: fn(&Object),
    /// `PySequence_GetItem`, for an object whose class has a part from C.
    pub sequence_item: fn(&Vm, &Value, isize) -> PyResult,
    pub call_class: fn(&Vm, &Type, Args<'_>) -> PyResult,
    pub call_wrapper: fn(&Vm, &SlotWrapper, &Value, Args<'_>) -> PyResult,
    pub get_property: fn(&Vm, &GetSet, &Value) -> PyResult,
    pub set_property: Store<GetSet>,
    pub get_member: fn(&Vm, &SlotMember, &Value) -> PyResult,
    pub set_member: Store<SlotMember>,
}

pub static BRIDGE: Global<Cell<Option<&'static Bridge>>> = Global::new(Cell::new(None));

/// For code that has met a foreign object, which only the bridge can have made.
#[inline]
pub fn bridge() -> &'static Bridge {
    BRIDGE.get().expect("the bridge is installed before any foreign object exists")
}

/// `PyMethodDef`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MethodDef {
    pub name: *const c_char,
    pub function: usize,
    pub flags: c_int,
    pub doc: *const c_char,
}

/// `PyGetSetDef`.
#[repr(C)]
pub struct GetSetDef {
    pub name: *const c_char,
    pub get: usize,
    pub set: usize,
    pub doc: *const c_char,
    pub closure: *mut c_void,
}

/// `PyMemberDef`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MemberDef {
    pub name: *const c_char,
    pub kind: c_int,
    pub offset: isize,
    pub flags: c_int,
    pub doc: *const c_char,
}

impl MemberDef {
    /// The kind of a `__slots__` entry: an object, or null if it is unset.
    pub const OPTIONAL_OBJECT: c_int = 16;
}

macro_rules! documented {
    ($($definition:ident),*) => {$(
        impl $definition {
            pub fn documentation(&self) -> Option<String> {
                // SAFETY: the field is null or a C string.
                (!self.doc.is_null()).then(|| unsafe { CStr::from_ptr(self.doc) }.to_string_lossy().into_owned())
            }
        }
    )*};
}

documented!(GetSetDef, MemberDef);

/// The definition of a function that is written in C. Its `signature` is empty, which no native one's is.
#[repr(C)]
pub struct ForeignFunction {
    pub definition: FunctionDef,
    /// The extension's own struct, whose docstring it may still change.
    pub method: *const MethodDef,
    pub function: usize,
    /// The class that defines it, if the function asks to be told.
    pub class: *const Type,
}

impl FunctionDef {
    #[inline]
    pub fn as_foreign(&self) -> Option<&ForeignFunction> {
        // SAFETY: only the first field of a `ForeignFunction` has an empty signature.
        self.signature.is_empty().then(|| unsafe { &*std::ptr::from_ref(self).cast() })
    }
}

impl ForeignFunction {
    pub fn documentation(&self) -> Documentation {
        // SAFETY: an extension keeps a method's definition for as long as any function is made from it.
        unsafe { Documentation::split(self.definition.name, (*self.method).doc) }
    }
}

/// A C docstring, which may start with `name(signature)\n--\n\n`.
#[derive(Default)]
pub struct Documentation {
    pub signature: Option<String>,
    pub text: Option<String>,
}

impl Documentation {
    /// # Safety
    /// `doc` is null or a C string.
    pub unsafe fn split(name: &str, doc: *const c_char) -> Self {
        if doc.is_null() {
            return Self::default();
        }
        let (doc, name) = (CStr::from_ptr(doc).to_string_lossy(), name.rsplit('.').next().unwrap_or_default());
        let parts = doc.strip_prefix(name).and_then(|rest| rest.split_once(")\n--\n\n"));
        let parts = parts.filter(|(line, _)| line.starts_with('(') && !line.contains("\n\n"));
        let text = parts.map_or(&*doc, |(_, text)| text);
        Self { signature: parts.map(|(line, _)| format!("{line})")), text: (!text.is_empty()).then(|| text.to_owned()) }
    }
}

pub type CapsuleDestructor = Option<unsafe extern "C" fn(*const Capsule)>;

/// An opaque pointer that one extension module hands to another.
#[class(name = "PyCapsule", methods(capsule_methods))]
pub struct Capsule {
    pub head: Object,
    pub pointer: Cell<*mut c_void>,
    pub name: Cell<*const c_char>,
    pub context: Cell<*mut c_void>,
    pub destructor: Cell<CapsuleDestructor>,
}

impl Capsule {
    pub fn name(&self) -> Option<&CStr> {
        // SAFETY: the name is null or a C string that outlives the capsule.
        (!self.name.get().is_null()).then(|| unsafe { CStr::from_ptr(self.name.get()) })
    }
}

impl Drop for Capsule {
    fn drop(&mut self) {
        // SAFETY: the extension gave this function to be called now, with the capsule still whole.
        self.destructor.get().inspect(|destroy| unsafe { destroy(&raw const *self) });
    }
}

#[crate::methods]
mod capsule_methods {
    #[slot]
    fn __repr__(capsule: &Capsule) -> String {
        let name = capsule.name().map_or_else(|| "NULL".into(), |name| format!("\"{}\"", name.to_string_lossy()));
        format!("<capsule object {name} at {:#x}>", capsule.address())
    }
}
