//! Passing arguments to C and taking its results, and the other way round.

use scoria_object::native::OwnedArgs;
use scoria_object::{BuiltinFunction, MethodDescriptor};
use smallvec::SmallVec;

use crate::prelude::*;

pub type Vectorcall = unsafe extern "C" fn(Ptr, *const Ptr, usize, Ptr) -> Option<Value>;
/// The bit of a vectorcall's count that lets the callee use the word before the arguments.
pub const SPARE_SLOT: usize = 1 << 63;

/// A value in the form that C may borrow. An object's count is left as it is, since C reads it.
pub struct Shown(pub Ptr, Option<Value>);

#[inline(always)]
pub fn show(value: &Value) -> Shown {
    match value.as_object() {
        Some(object) => Shown(lend(object), None),
        None => {
            let boxed = expose(value.clone());
            Shown(boxed.word() as Ptr, Some(boxed))
        }
    }
}

#[inline]
pub fn show_optional(value: Option<&Value>) -> Shown {
    value.map_or(Shown(null(), None), show)
}

/// Calls a C function of pointer-sized arguments.
macro_rules! call_c {
    ($function:expr; $($argument:expr),* => $result:ty) => {
        std::mem::transmute::<usize, unsafe extern "C" fn($(call_c!(@any $argument)),*) -> $result>($function)($($argument),*)
    };
    (@any $argument:expr) => { _ };
}
pub(crate) use call_c;

#[cold]
pub fn failure(vm: &Vm) -> Raised {
    if vm.has_error() { Raised } else { vm.error(&exc::SystemError, "error return without exception set") }
}

/// A new reference that C has returned, as an immediate if it can be one.
#[inline(always)]
pub fn receive(vm: &Vm, result: Option<Value>) -> PyResult {
    let result = result.ok_or_else(|| failure(vm))?;
    Ok(if result.unboxed().word() == result.word() { result } else { result.unboxed().to_value() })
}

/// As [`receive`], for the result of a call, which must not leave an exception set.
#[inline(always)]
pub fn receive_from_call(vm: &Vm, result: Option<Value>, name: impl FnOnce() -> String) -> PyResult {
    #[cold]
    fn inconsistent(vm: &Vm, name: &str) -> Raised {
        if vm.has_error() {
            vm.error_from_cause(&exc::SystemError, format_args!("{name} returned a result with an exception set"))
        } else {
            vm.error(&exc::SystemError, format_args!("{name} returned NULL without setting an exception"))
        }
    }
    if result.is_some() == vm.has_error() { Err(inconsistent(vm, &name())) } else { receive(vm, result) }
}

#[inline(always)]
pub fn status(vm: &Vm, status: c_int) -> PyResult<bool> {
    if status < 0 { Err(failure(vm)) } else { Ok(status != 0) }
}

/// Passes `call` the arguments as a vector, and the tuple of keywords' names or null.
#[inline(always)]
pub fn as_vector<R>(args: Args<'_>, call: impl FnOnce(*const Ptr, Ptr) -> R) -> R {
    let (values, names) = (args.all(), args.keyword_names().map_or(null(), lend));
    if values.iter().all(|value| value.as_object().inspect(|object| object.expose()).is_some()) {
        return call(values.as_ptr().cast(), names);
    }
    let (mut pointers, mut boxes) = (SmallVec::<[Ptr; 8]>::new(), SmallVec::<[Value; 4]>::new());
    for value in values {
        let Shown(pointer, boxed) = show(value);
        pointers.push(pointer);
        boxed.into_iter().for_each(|boxed| boxes.push(boxed));
    }
    call(pointers.as_ptr(), names)
}

/// A tuple that is exposed from the start, and so need not be walked.
#[inline]
fn exposed_tuple(items: &[Value]) -> Ref<Tuple> {
    // SAFETY: each item is written, as a pointer, before anything else sees the tuple.
    unsafe {
        let tuple = Tuple::of_nulls(items.len()).unwrap_or_else(|| scoria_object::heap::alloc::out_of_memory());
        for (index, item) in items.iter().enumerate() {
            tuple.items_pointer().add(index).write(expose(item.clone()));
        }
        tuple
    }
}

/// Passes `call` the arguments as a tuple, and a dict or null.
#[inline]
pub fn as_tuple<R>(args: Args<'_>, call: impl FnOnce(Ptr, Ptr) -> R) -> R {
    let positional = if args.is_empty() { Tuple::empty() } else { exposed_tuple(args.positional()) };
    let keywords = args.has_keywords().then(|| args.kwargs().to_dict());
    call(lend(&*positional), keywords.as_deref().map_or(null(), lend))
}

/// Passes `call` the same arguments with their numbers as immediates, which is what the fast paths look for.
#[inline]
pub fn unboxed<R>(args: Args<'_>, call: impl FnOnce(Args<'_>) -> R) -> R {
    if args.all().iter().all(|value| value.unboxed().word() == value.word()) {
        return call(args);
    }
    let values: SmallVec<[Borrowed<'_>; 8]> = args.all().iter().map(Value::unboxed).collect();
    call(Args::with_keywords(Borrowed::as_values(&values), args.keyword_names()))
}

/// The arguments of a vectorcall.
#[inline]
pub unsafe fn from_vector<'a>(values: *const Ptr, count: usize, names: Option<&'a Tuple>) -> Args<'a> {
    let all = items(values.cast::<Value>(), (count & !SPARE_SLOT) + names.map_or(0, |names| names.len()));
    Args::with_keywords(all, names)
}

/// Passes `call` the arguments of `f(*positional, **keywords)`.
#[inline]
pub fn from_dict<T>(
    vm: &Vm,
    positional: &[Value],
    keywords: Option<&Dict>,
    call: impl FnOnce(Args<'_>) -> PyResult<T>,
) -> PyResult<T> {
    match keywords.filter(|keywords| !keywords.is_empty()) {
        Some(keywords) => call(OwnedArgs::from_dict(vm, positional, keywords)?.as_args()),
        None => call(Args::new(positional)),
    }
}

/// The vectorcall function of an instance of a class that has a foreign layout.
#[inline]
pub fn own_vectorcall(callee: &Value) -> Option<Vectorcall> {
    let (object, wanted) = (callee.as_object()?, flags::HAVE_VECTORCALL | flags::FOREIGN_LAYOUT);
    // SAFETY: the flag says that instances have a function or null at that offset.
    (object.class().flags() & wanted == wanted).then(|| unsafe {
        *object.at::<Option<Vectorcall>>(object.class().c_field(offsets::VECTORCALL_OFFSET).get() as isize)
    })?
}

fn is_written_in_c(callee: &Value) -> bool {
    let builtin = callee.downcast_exact::<BuiltinFunction>().map(|function| function.definition);
    match builtin.or_else(|| Some(callee.downcast_exact::<MethodDescriptor>()?.definition)) {
        Some(definition) => definition.as_foreign().is_some(),
        None => callee.downcast::<Type>().unwrap_or(callee.class()).has_flag(flags::FOREIGN_LAYOUT),
    }
}

/// Makes a call for C. Numbers stay boxed if the callee is C too.
#[inline]
pub fn call(vm: &Vm, callee: &Value, args: Args<'_>) -> PyResult {
    if let Some(function) = own_vectorcall(callee) {
        vm.check_stack(" while calling a Python object")?;
        // SAFETY: it is the callee's own vectorcall function.
        return unsafe { crate::slots::from_c::call_vector(vm, function, callee, args) };
    }
    if is_written_in_c(callee) { vm.call_with(callee, args) } else { unboxed(args, |args| vm.call_with(callee, args)) }
}

pub fn call_method(vm: &Vm, receiver: &Value, name: &Str, args: Args<'_>) -> PyResult {
    let receiver = receiver.unboxed();
    unboxed(args, |args| vm.get_method(&receiver, name)?.call(vm, &receiver, args))
}
