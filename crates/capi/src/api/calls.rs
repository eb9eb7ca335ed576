//! Calling.

use scoria_object::protocol::BoundMethod;
use smallvec::SmallVec;

use super::building::build_values;
use crate::calling::{self, call, call_method, from_dict, from_vector};
use crate::prelude::*;

unsafe fn until_null(list: &mut VaList) -> SmallVec<[Obj; 8]> {
    std::iter::from_fn(|| list.object()).collect()
}

/// The arguments that a format gives. A single tuple is all of them.
unsafe fn formatted(vm: &Vm, format: Option<&CStr>, list: &mut VaList) -> PyResult<Vec<Value>> {
    let values = build_values(vm, format.unwrap_or_default(), list)?;
    Ok(
        if let [only] = &values[..]
            && let Some(tuple) = only.downcast::<Tuple>()
        {
            tuple.to_vec()
        } else {
            values
        },
    )
}

#[exports]
mod exported {
    pub fn PyCallable_Check(object: Option<Obj>) -> bool {
        object.is_some_and(|object| object.is_callable())
    }

    #[alias(PyCFunction_Call, PyEval_CallObjectWithKeywords)]
    pub fn PyObject_Call(vm: &Vm, callee: Obj, positional: Option<&Tuple>, keywords: Option<&Dict>) -> PyResult {
        from_dict(vm, positional.map_or(&[], Tuple::as_slice), keywords, |args| call(vm, &callee, args))
    }

    pub fn PyObject_CallObject(vm: &Vm, callee: Obj, positional: Option<&Tuple>) -> PyResult {
        PyObject_Call(vm, callee, positional, None)
    }

    pub fn PyObject_CallNoArgs(vm: &Vm, callee: Obj) -> PyResult {
        vm.call(&callee, &[])
    }

    pub fn PyObject_CallOneArg(vm: &Vm, callee: Obj, argument: Obj) -> PyResult {
        call(vm, &callee, Args::new(std::slice::from_ref(&argument)))
    }

    pub fn PyObject_Vectorcall(
        vm: &Vm,
        callee: Obj,
        values: *const Ptr,
        count: usize,
        names: Option<&Tuple>,
    ) -> PyResult<Ptr> {
        match calling::own_vectorcall(&callee) {
            Some(function) => {
                vm.check_stack(" while calling a Python object")?;
                Ok(function(callee.word() as Ptr, values, count, names.map_or(null(), lend)).map_or(null(), give))
            }
            None => call(vm, &callee, from_vector(values, count, names)).map(give),
        }
    }

    pub fn PyObject_VectorcallDict(
        vm: &Vm,
        callee: Obj,
        values: *const Ptr,
        count: usize,
        keywords: Option<&Dict>,
    ) -> PyResult {
        from_dict(vm, from_vector(values, count, None).positional(), keywords, |args| call(vm, &callee, args))
    }

    pub fn PyObject_VectorcallMethod(
        vm: &Vm,
        name: Obj,
        values: *const Ptr,
        count: usize,
        names: Option<&Tuple>,
    ) -> PyResult {
        let all = from_vector(values, count, names);
        let Some((receiver, args)) = all.split_first() else { return bad_call(vm) };
        let method = match name.downcast_exact::<Str>() {
            Some(name) => vm.get_method(receiver, name)?,
            None => vm.get_method(receiver, &*vm.attribute_name(&name)?)?,
        };
        // The receiver already stands before the arguments.
        match method {
            BoundMethod::Unbound(function) => call(vm, &function, all),
            BoundMethod::Callable(callable) => call(vm, &callable, args),
        }
    }

    pub fn PyVectorcall_Call(vm: &Vm, callee: Obj, positional: &Tuple, keywords: Option<&Dict>) -> PyResult {
        let Some(function) = PyVectorcall_Function(callee).as_ref() else {
            return raise!(vm, TypeError, "'{}' object does not support vectorcall", callee.type_name());
        };
        let function = std::mem::transmute::<&u8, calling::Vectorcall>(function);
        from_dict(vm, positional, keywords, |args| crate::slots::from_c::call_vector(vm, function, &callee, args))
    }

    pub fn PyVectorcall_Function(callee: Obj) -> *const u8 {
        match callee.class().c_field(offsets::VECTORCALL_OFFSET).get() {
            0 => null(),
            offset => *((callee.word() as usize + offset) as *const *const u8),
        }
    }

    pub fn PyVectorcall_NARGS(count: usize) -> usize {
        count & !calling::SPARE_SLOT
    }

    #[variadic(PyObject_CallFunctionObjArgs)]
    pub fn call_with_objects(vm: &Vm, callee: Obj, list: &mut VaList) -> PyResult {
        call(vm, &callee, Args::new(Obj::as_values(&until_null(list))))
    }

    #[variadic(PyObject_CallMethodObjArgs)]
    pub fn call_method_with_objects(vm: &Vm, receiver: Obj, name: Obj, list: &mut VaList) -> PyResult {
        call_method(vm, &receiver, &*vm.attribute_name(&name)?, Args::new(Obj::as_values(&until_null(list))))
    }

    #[variadic(PyObject_CallFunction, _PyObject_CallFunction_SizeT, PyEval_CallFunction)]
    pub fn call_with_format(vm: &Vm, callee: Obj, format: Option<&CStr>, list: &mut VaList) -> PyResult {
        call(vm, &callee, Args::new(&formatted(vm, format, list)?))
    }

    #[variadic(PyObject_CallMethod, _PyObject_CallMethod_SizeT, PyEval_CallMethod)]
    pub fn call_method_with_format(
        vm: &Vm,
        receiver: Obj,
        name: &str,
        format: Option<&CStr>,
        list: &mut VaList,
    ) -> PyResult {
        call_method(vm, &receiver, &Str::intern(name), Args::new(&formatted(vm, format, list)?))
    }

    #[variadic(PyTuple_Pack)]
    pub fn pack(count: usize, list: &mut VaList) -> Ref<Tuple> {
        Tuple::from_exact_iter(count, std::iter::repeat_with(|| list.object().into_value()))
    }
}
