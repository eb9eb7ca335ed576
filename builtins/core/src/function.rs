//! The methods of Python functions, bound methods and cells.

use scoria_object::builtin::code::{code_flags, local_kinds};
use scoria_object::prelude::*;
use scoria_object::{CellObject, Code, Method};

use crate::ascii;

pub fn install() {
    Function::class().extend(&function_methods::TABLE);
    Method::class().extend(&method::TABLE);
    CellObject::class().extend(&cell::TABLE);
}

/// The annotations that an `__annotate__` gives. Anything that cannot be called gives none.
pub fn call_annotate(vm: &Vm, annotate: &Value) -> PyResult<Ref<Dict>> {
    if !annotate.is_callable() {
        return Ok(Dict::new());
    }
    let refuse = |other: Value| raise!(vm, TypeError, "__annotate__ returned non-dict of type '{}'", other.type_name());
    vm.call_one(annotate, &Value::int(1))?.into_ref().or_else(refuse)
}

pub fn check_annotate<'a>(vm: &Vm, annotate: Option<&'a Value>) -> PyResult<&'a Value> {
    match annotate {
        Some(annotate) if annotate.is_none() || annotate.is_callable() => Ok(annotate),
        Some(_) => raise!(vm, TypeError, "__annotate__ must be callable or None"),
        None => raise!(vm, TypeError, "cannot delete __annotate__ attribute"),
    }
}

fn required<T: Class>(vm: &Vm, value: Option<&Value>, name: &str, kind: &str) -> PyResult<Ref<T>> {
    let value = value.and_then(|value| value.clone().into_ref().ok());
    value.map_or_else(|| raise!(vm, TypeError, "{name} must be set to a {kind}"), Ok)
}

fn optional<T: Class>(vm: &Vm, value: Option<&Value>, name: &str, kind: &str) -> PyResult<Option<Ref<T>>> {
    value.and_then(Value::non_none).map(|value| required(vm, Some(value), name, kind)).transpose()
}

fn audit_read(vm: &Vm, function: &Function, name: &str) -> PyResult<()> {
    vm.audit("object.__getattr__", || tuple![function, name])
}

fn audit_write(vm: &Vm, function: &Function, name: &str, value: Option<&Value>) -> PyResult<()> {
    match value.and_then(Value::non_none) {
        Some(value) => vm.audit("object.__setattr__", || tuple![function, name, value]),
        None => vm.audit("object.__delattr__", || tuple![function, name]),
    }
}

fn free_count(code: &Code) -> usize {
    code.names_of_kind(local_kinds::FREE).count()
}

fn optional_argument<T: Class>(vm: &Vm, value: Option<&Value>, complaint: &str) -> PyResult<Option<Ref<T>>> {
    value.map(|value| value.clone().into_ref().or_else(|_| raise!(vm, TypeError, "{complaint}"))).transpose()
}

#[methods]
mod function_methods {
    #[new("(code, globals, name=None, argdefs=None, closure=None, kwdefaults=None)")]
    fn new(
        vm: &Vm,
        _: &Type,
        code: Ref<Code>,
        globals: Ref<Dict>,
        name: Option<&Value>,
        defaults: Option<&Value>,
        closure: Option<&Value>,
        keyword_defaults: Option<&Value>,
    ) -> PyResult<Ref<Function>> {
        let name = optional_argument(vm, name, "arg 3 (name) must be None or string")?;
        let defaults = optional_argument(vm, defaults, "arg 4 (defaults) must be None or tuple")?;
        let closure = optional_argument::<Tuple>(vm, closure, "arg 5 (closure) must be None or tuple")?;
        let keyword_defaults = optional_argument(vm, keyword_defaults, "arg 6 (kwdefaults) must be None or dict")?;
        let (wanted, cells) = (free_count(&code), closure.as_deref().map_or(&[][..], Tuple::as_slice));
        if closure.is_none() && wanted > 0 {
            return raise!(vm, TypeError, "arg 5 (closure) must be tuple");
        }
        if cells.len() != wanted {
            return raise!(vm, ValueError, "{} requires closure of length {wanted}, not {}", code.name, cells.len());
        }
        if let Some(other) = cells.iter().find(|cell| !cell.is_a::<CellObject>()) {
            return raise!(vm, TypeError, "arg 5 (closure) expected cell, found {}", other.type_name());
        }
        vm.audit("function.__new__", || tuple![&code])?;
        let function = match globals.get_str(intern!("__builtins__")) {
            Some(_) => Function::new(code, globals),
            None => Function::with_builtins(code, globals, scoria_interp::frames::builtins(vm)),
        };
        name.into_iter().for_each(|name| function.set_name(name));
        function.set_defaults(defaults);
        function.set_keyword_defaults(keyword_defaults);
        function.closure.set(closure);
        Ok(function)
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, function: &Value, args: Args<'_>) -> PyResult {
        vm.call_with(function, args)
    }

    #[slot]
    fn __get__(function: Value, instance: Option<&Value>, _: &Value) -> Value {
        match instance {
            Some(instance) => Method::new(function, instance.clone()).into(),
            None => function,
        }
    }

    #[slot]
    fn __repr__(function: &Function) -> TextBuf {
        TextBuf::concat([
            ascii("<function "),
            function.qualname().text(),
            ascii(&format!(" at {:#x}>", function.address())),
        ])
    }

    #[getter]
    fn __code__(vm: &Vm, function: &Function) -> PyResult<Ref<Code>> {
        audit_read(vm, function, "__code__").map(|()| function.code().to_ref())
    }

    #[setter]
    fn set___code__(vm: &Vm, function: &Function, code: Option<&Value>) -> PyResult<()> {
        let code: Ref<Code> = required(vm, code, "__code__", "code object")?;
        vm.audit("object.__setattr__", || tuple![function, "__code__", &code])?;
        let (cells, wanted) = (function.closure.get().map_or(0, |closure| closure.len()), free_count(&code));
        if cells != wanted {
            return raise!(
                vm,
                ValueError,
                "{}() requires a code object with {cells} free vars, not {wanted}",
                function.name()
            );
        }
        if (code.flags ^ function.code().flags) & code_flags::ANY_GENERATOR != 0 {
            let message = "Assigning a code object of non-matching type is deprecated (e.g., from a generator to a plain function)";
            vm.warn(&exc::DeprecationWarning, message, 1)?;
        }
        function.set_code(code);
        Ok(())
    }

    #[getter]
    fn __name__(function: &Function) -> Ref<Str> {
        function.name()
    }

    #[setter]
    fn set___name__(vm: &Vm, function: &Function, name: Option<&Value>) -> PyResult<()> {
        required(vm, name, "__name__", "string object").map(|name| function.set_name(name))
    }

    #[getter]
    fn __qualname__(function: &Function) -> Ref<Str> {
        function.qualname()
    }

    #[setter]
    fn set___qualname__(vm: &Vm, function: &Function, name: Option<&Value>) -> PyResult<()> {
        required(vm, name, "__qualname__", "string object").map(|name| function.set_qualname(name))
    }

    #[getter]
    fn __doc__(function: &Function) -> Value {
        function.docstring()
    }

    #[setter]
    fn set___doc__(function: &Function, doc: Option<&Value>) {
        function.doc.set(doc.cloned().unwrap_or_default());
    }

    #[getter]
    fn __defaults__(vm: &Vm, function: &Function) -> PyResult<Option<Ref<Tuple>>> {
        audit_read(vm, function, "__defaults__").map(|()| function.defaults())
    }

    #[setter]
    fn set___defaults__(vm: &Vm, function: &Function, defaults: Option<&Value>) -> PyResult<()> {
        audit_write(vm, function, "__defaults__", defaults)?;
        optional(vm, defaults, "__defaults__", "tuple object").map(|defaults| function.set_defaults(defaults))
    }

    #[getter]
    fn __kwdefaults__(vm: &Vm, function: &Function) -> PyResult<Option<Ref<Dict>>> {
        audit_read(vm, function, "__kwdefaults__").map(|()| function.keyword_defaults())
    }

    #[setter]
    fn set___kwdefaults__(vm: &Vm, function: &Function, defaults: Option<&Value>) -> PyResult<()> {
        audit_write(vm, function, "__kwdefaults__", defaults)?;
        optional(vm, defaults, "__kwdefaults__", "dict object").map(|defaults| function.set_keyword_defaults(defaults))
    }

    #[getter]
    fn __annotations__(vm: &Vm, function: &Function) -> PyResult<Ref<Dict>> {
        let evaluate = || {
            call_annotate(vm, &function.annotate.get_or_none()).inspect(|dict| function.annotations.set(dict.clone()))
        };
        function.annotations.get().map_or_else(evaluate, Ok)
    }

    #[setter]
    fn set___annotations__(vm: &Vm, function: &Function, annotations: Option<&Value>) -> PyResult<()> {
        function.annotations.set(optional::<Dict>(vm, annotations, "__annotations__", "dict object")?);
        function.annotate.clear();
        Ok(())
    }

    #[getter]
    fn __annotate__(function: &Function) -> Option<Value> {
        function.annotate.get()
    }

    #[setter]
    fn set___annotate__(vm: &Vm, function: &Function, annotate: Option<&Value>) -> PyResult<()> {
        if annotate.is_none() {
            return raise!(vm, TypeError, "__annotate__ cannot be deleted");
        }
        let annotate = check_annotate(vm, annotate)?.non_none();
        function.annotate.set(annotate.cloned());
        annotate.inspect(|_| function.annotations.clear());
        Ok(())
    }

    #[getter]
    fn __type_params__(function: &Function) -> Ref<Tuple> {
        function.type_params.get().unwrap_or_else(Tuple::empty)
    }

    #[setter]
    fn set___type_params__(vm: &Vm, function: &Function, parameters: Option<&Value>) -> PyResult<()> {
        required::<Tuple>(vm, parameters, "__type_params__", "tuple")
            .map(|parameters| function.type_params.set(parameters))
    }
}

#[methods]
mod method {
    #[new("(function, instance, /)")]
    fn new(vm: &Vm, _: &Type, function: Value, instance: Value) -> PyResult<Ref<Method>> {
        if !function.is_callable() {
            return raise!(vm, TypeError, "first argument must be callable");
        }
        if instance.is_none() {
            raise!(vm, TypeError, "instance must not be None")
        } else {
            Ok(Method::new(function, instance))
        }
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, method: &Value, args: Args<'_>) -> PyResult {
        vm.call_with(method, args)
    }

    /// A bound method stays bound to what it was.
    #[slot]
    fn __get__(method: Value, _: Option<&Value>, _: &Value) -> Value {
        method
    }

    #[slot]
    fn __getattribute__(vm: &Vm, method: &Method, name: &Str) -> PyResult {
        vm.generic_get_attr(&method.as_value(), name)?.map_or_else(|| vm.get_attr(&method.function, name), Ok)
    }

    #[getter]
    fn __doc__(vm: &Vm, method: &Method) -> PyResult {
        vm.get_attr(&method.function, intern!("__doc__"))
    }

    #[slot]
    fn __repr__(vm: &Vm, method: &Method) -> PyResult<TextBuf> {
        let name = match vm.lookup_attr(&method.function, intern!("__qualname__"))? {
            None => vm.lookup_attr(&method.function, intern!("__name__"))?,
            found => found,
        };
        let name = name.as_ref().and_then(Value::downcast::<Str>).unwrap_or(intern!("?"));
        Ok(TextBuf::concat([
            ascii("<bound method "),
            name.text(),
            ascii(" of "),
            vm.repr(&method.receiver)?.text(),
            ascii(">"),
        ]))
    }

    #[slot]
    fn compare(vm: &Vm, left: &Method, right: &Method, op: CompareOp) -> PyResult {
        crate::equality(op, || {
            Ok(vm.is_or_equals(&left.function, &right.function)? && left.receiver.is(&right.receiver))
        })
    }

    #[slot]
    fn __hash__(vm: &Vm, method: &Method) -> PyResult<i64> {
        Ok(method.receiver.identity_hash() ^ vm.hash(&method.function)?)
    }

    #[method]
    fn __reduce__(vm: &Vm, method: &Method) -> PyResult<Ref<Tuple>> {
        Ok(tuple![
            vm.builtin(intern!("getattr"))?,
            (&method.receiver, vm.get_attr(&method.function, intern!("__name__"))?)
        ])
    }
}

#[methods]
mod cell {
    #[new("(contents=<unrepresentable>, /)")]
    fn new(_: &Type, contents: Option<Value>) -> Ref<CellObject> {
        CellObject::new(contents)
    }

    #[getter]
    fn cell_contents(vm: &Vm, cell: &CellObject) -> PyResult {
        cell.contents.get().ok_or_else(|| vm.error(&exc::ValueError, "Cell is empty"))
    }

    #[setter]
    fn set_cell_contents(cell: &CellObject, contents: Option<&Value>) {
        cell.contents.set(contents.cloned());
    }

    #[slot]
    fn compare(vm: &Vm, left: &CellObject, right: &CellObject, op: CompareOp) -> PyResult {
        match (left.contents.get(), right.contents.get()) {
            (Some(left), Some(right)) => vm.compare(&left, &right, op),
            (left, right) => Ok(Value::bool(op.holds(left.is_some().cmp(&right.is_some())))),
        }
    }

    #[slot]
    fn __repr__(cell: &CellObject) -> String {
        let describe = |contents: Value| format!("{} object at {:#x}", contents.type_name(), contents.id());
        format!("<cell at {:#x}: {}>", cell.address(), cell.contents.get().map_or_else(|| "empty".to_owned(), describe))
    }
}
