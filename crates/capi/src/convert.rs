//! The C forms of parameters and results.

use scoria_object::heap::expose::expose_in_place;
use scoria_object::thread::note_interruption;

use crate::prelude::*;

/// `PyObject *`. As a result, a borrowed reference.
pub type Ptr = *const Object;
/// A borrowed argument that is not null. A `Value` parameter is one that the function steals.
pub type Obj = Borrowed<'static>;
/// `PyTypeObject *`, which may not be ready.
pub type TypePtr = *const Type;
/// The result of a function that returns nothing, even if it fails.
pub struct Void;

#[inline(always)]
pub fn enter<'a>(is_inert: bool) -> &'a Vm {
    // The caller may be a deallocator, under compiled code that has to know if anything changed.
    if !is_inert {
        note_interruption();
    }
    Vm::current()
}

#[inline(always)]
pub fn leave<T: IntoC>(result: PyResult<T>) -> T::Raw {
    result.map_or_else(
        |Raised| {
            expose_error();
            T::ERROR
        },
        T::into_c,
    )
}

/// Cython takes the exception straight from the thread state, and reads its fields.
#[cold]
pub fn expose_error() {
    Vm::current().error.get().inspect(|error| error.header().expose());
}

/// A new reference for C.
#[inline]
pub fn give(value: impl IntoValue) -> Ptr {
    expose(value.into_value()).into_word() as Ptr
}

/// A borrowed reference to an object that something else keeps alive.
#[inline]
pub fn lend(object: &impl Class) -> Ptr {
    object.header().expose();
    object.header()
}

/// A borrowed reference to what a field holds, or null.
pub fn lend_field<H: scoria_object::Handle>(field: &OptField<H>) -> Ptr {
    // SAFETY: the field is an optional value, and only numbers change their form.
    unsafe { expose_in_place(std::ptr::from_ref(field).cast()) }
}

/// Stores a new reference, or null, through a pointer, and says which it was.
#[inline]
pub fn store(place: &mut Ptr, value: Option<Value>) -> bool {
    *place = value.map_or(null(), give);
    !place.is_null()
}

#[cold]
pub fn bad_call<T>(vm: &Vm) -> PyResult<T> {
    raise!(vm, SystemError, "bad argument to internal function")
}

/// A null argument usually stands for the failure of the call that should have made it.
#[cold]
fn null_argument() -> Raised {
    let vm = Vm::current();
    if vm.has_error() { Raised } else { vm.error(&exc::SystemError, "null argument to internal routine") }
}

#[cold]
fn wrong_class(wanted: &Type, found: &Value) -> Raised {
    let vm = Vm::current();
    if [List::class(), Tuple::class(), Dict::class()].iter().any(|class| class.is(wanted)) {
        return vm.error(&exc::SystemError, "bad argument to internal function");
    }
    vm.error(&exc::TypeError, format_args!("expected {}, {} found", wanted.name(), found.type_name()))
}

pub fn size(vm: &Vm, size: isize) -> PyResult<usize> {
    usize::try_from(size).or_else(|_| raise!(vm, SystemError, "negative size passed to the C API"))
}

/// # Safety
/// `data` has `length` items, unless that is zero.
#[inline]
pub unsafe fn items<'a, T>(data: *const T, length: usize) -> &'a [T] {
    if length == 0 { &[] } else { std::slice::from_raw_parts(data, length) }
}

/// Calls a method of the builtin class `T` itself, whatever the receiver's class has made of it.
pub fn method_of<T: Class>(vm: &Vm, receiver: &T, name: &Str, arguments: &[Value]) -> PyResult {
    let method = T::class().lookup(name).expect("a builtin class keeps its methods");
    vm.call_with_receiver(&method, &receiver.as_value(), Args::new(arguments))
}

/// `module.name(*arguments)`.
pub fn call_in(vm: &Vm, module: &str, name: &str, arguments: &[Value]) -> PyResult {
    vm.call(&vm.import_from(module, name)?, arguments)
}

/// A C string that lasts as long as the process.
pub fn leak_string(text: impl Into<Vec<u8>>) -> *const c_char {
    CString::new(text).unwrap_or_default().into_raw()
}

pub trait FromC: Sized {
    type Raw;

    /// # Safety
    /// `raw` is what the C API's documentation asks for.
    unsafe fn from_c(raw: Self::Raw) -> PyResult<Self>;
}

pub trait IntoC {
    type Raw;
    /// What C takes for "an exception is set".
    const ERROR: Self::Raw;

    fn into_c(self) -> Self::Raw;
}

macro_rules! from_c {
    ($($({$($generic:tt)*})? $ty:ty: $raw:ty = |$value:ident| $body:expr;)*) => {$(
        impl$(<$($generic)*>)? FromC for $ty {
            type Raw = $raw;

            #[inline(always)]
            unsafe fn from_c($value: $raw) -> PyResult<Self> {
                $body
            }
        }
    )*};
}

from_c! {
    Obj: Option<Obj> = |raw| raw.ok_or_else(null_argument);
    Option<Obj>: Self = |raw| Ok(raw);
    Value: Option<Value> = |raw| raw.ok_or_else(null_argument);
    Option<Value>: Self = |raw| Ok(raw);
    {T: Class} &T: Ptr = |raw| <Option<&T>>::from_c(raw)?.ok_or_else(null_argument);
    {T: Class} Option<&T>: Ptr = |raw| match raw.as_ref() {
        Some(object) if !object.class().extends::<T>() => Err(wrong_class(T::class(), &object.as_value())),
        _ => Ok(raw.cast::<T>().as_ref()),
    };
    &CStr: *const c_char = |raw| <Option<&CStr>>::from_c(raw)?.ok_or_else(null_argument);
    Option<&CStr>: *const c_char = |raw| Ok((!raw.is_null()).then(|| CStr::from_ptr(raw)));
    &str: *const c_char = |raw| utf8(<&CStr>::from_c(raw)?.to_bytes());
    Option<&str>: *const c_char = |raw| <Option<&CStr>>::from_c(raw)?.map(|text| utf8(text.to_bytes())).transpose();
    {T} &mut T: *mut T = |raw| raw.as_mut().ok_or_else(null_argument);
    {T} Option<&mut T>: *mut T = |raw| Ok(raw.as_mut());
    {T} *const T: Self = |raw| Ok(raw);
    {T} *mut T: Self = |raw| Ok(raw);
    bool: c_int = |raw| Ok(raw != 0);
}

#[inline]
pub fn utf8(bytes: &[u8]) -> PyResult<&str> {
    std::str::from_utf8(bytes).map_err(|_| {
        scoria_builtins_text::codecs::decode(Vm::current(), bytes, "utf-8", None).err().unwrap_or_else(null_argument)
    })
}

macro_rules! into_c {
    ($($({$($generic:tt)*})? $ty:ty: $raw:ty, $error:expr, |$value:pat_param| $body:expr;)*) => {$(
        impl$(<$($generic)*>)? IntoC for $ty {
            type Raw = $raw;
            const ERROR: $raw = $error;

            #[inline(always)]
            fn into_c(self) -> $raw {
                let $value = self;
                $body
            }
        }
    )*};
}

into_c! {
    Value: Ptr, null(), |value| give(value);
    {T: Class} Ref<T>: Ptr, null(), |object| give(object);
    {T: IntoValue} Option<T>: Ptr, null(), |value| value.map_or(null(), give);
    (): c_int, -1, |()| 0;
    bool: c_int, -1, |truth| truth.into();
    Void: (), (), |_| ();
    {T} *const T: Self, null(), |pointer| pointer;
    {T} *mut T: Self, null_mut(), |pointer| pointer;
    Converted: c_int, 0, |Converted(answer)| answer;
}

/// The result of the functions for which zero means failure.
pub struct Converted(pub c_int);
pub const SUCCESS: PyResult<Converted> = Ok(Converted(1));

/// `Py_complex`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawComplex(pub f64, pub f64);

macro_rules! plain {
    ($($ty:ty = $error:expr),*) => {
        from_c! { $($ty: Self = |raw| Ok(raw);)* }
        into_c! { $($ty: Self, $error, |value| value;)* }
    };
}

plain!(u8 = 0, i32 = -1, i64 = -1, isize = -1, u32 = u32::MAX, u64 = u64::MAX, usize = usize::MAX, f64 = -1.0);
plain!(RawComplex = RawComplex(-1.0, 0.0));
