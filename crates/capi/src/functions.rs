//! Functions written in C, and native functions as C sees them.

use std::cell::LazyCell;

use foldhash::HashMap;
use scoria_object::builtin::descriptor::{ClassMethod, ClassMethodDescriptor, StaticMethod};
use scoria_object::foreign::{ForeignFunction, MethodDef};
use scoria_object::native::{FunctionDef, FunctionKind, NativeEntry};
use scoria_object::{BuiltinFunction, MemoryView, Method, MethodDescriptor};

use crate::calling::{self, as_tuple, as_vector, call_c, show};
use crate::closures::{self, Closure};
use crate::prelude::*;

const VARARGS: c_int = 1;
const KEYWORDS: c_int = 2;
const NO_ARGUMENTS: c_int = 4;
const ONE_ARGUMENT: c_int = 8;
pub const CLASS: c_int = 0x10;
pub const STATIC: c_int = 0x20;
pub const COEXIST: c_int = 0x40;
const FAST: c_int = 0x80;
const WITH_CLASS: c_int = 0x200;

#[cold]
fn refuse(vm: &Vm, definition: &FunctionDef, receiver: &Value, complaint: std::fmt::Arguments<'_>) -> PyResult {
    let owner = match definition.kind {
        FunctionKind::Method => format!("{}.", receiver.class().native_base().short_name()),
        _ => String::new(),
    };
    raise!(vm, TypeError, "{owner}{}() takes {complaint}", definition.name)
}

unsafe extern "C" fn enter_c<const CONVENTION: c_int>(
    vm: &Vm,
    receiver: &Value,
    values: *const Value,
    count: usize,
    names: Option<&Tuple>,
    definition: &FunctionDef,
) -> PyResult {
    let (args, foreign) = (Args::from_raw(values, count, names), definition.as_foreign().unwrap_unchecked());
    if CONVENTION & KEYWORDS == 0 && args.has_keywords() {
        return refuse(vm, definition, receiver, format_args!("no keyword arguments"));
    }
    let (function, receiver_shown) = (foreign.function, show(receiver));
    let this = if definition.kind == FunctionKind::StaticMethod { null() } else { receiver_shown.0 };
    let result = match CONVENTION & !KEYWORDS {
        NO_ARGUMENTS if count != 0 => {
            return refuse(vm, definition, receiver, format_args!("no arguments ({count} given)"));
        }
        ONE_ARGUMENT if count != 1 => {
            return refuse(vm, definition, receiver, format_args!("exactly one argument ({count} given)"));
        }
        NO_ARGUMENTS => call_c!(function; this, 0_usize => Option<Value>),
        ONE_ARGUMENT => call_c!(function; this, show(&args[0]).0 => Option<Value>),
        VARARGS => {
            as_tuple(args, |positional, keywords| call_c!(function; this, positional, keywords => Option<Value>))
        }
        FAST => as_vector(args, |values, names| call_c!(function; this, values, count, names => Option<Value>)),
        _ => as_vector(
            args,
            |values, names| call_c!(function; this, foreign.class, values, count, names => Option<Value>),
        ),
    };
    calling::receive_from_call(vm, result, || format!("<built-in function {}>", definition.name))
}

type Key = (*const MethodDef, usize, *const c_char, c_int, TypePtr, u8);

/// Call sites and compiled code remember definitions by address, so each is made once and kept.
static DEFINITIONS: Global<LazyCell<RefCell<HashMap<Key, &ForeignFunction>>>> =
    Global::new(LazyCell::new(RefCell::default));

unsafe fn definition_of(
    vm: &Vm,
    method: &MethodDef,
    kind: FunctionKind,
    class: TypePtr,
) -> PyResult<&'static FunctionDef> {
    let (class, name) = (if method.flags & WITH_CLASS != 0 { class } else { null() }, <&str>::from_c(method.name)?);
    let key = (std::ptr::from_ref(method), method.function, method.name, method.flags, class, kind as u8);
    if let Some(known) = DEFINITIONS.borrow().get(&key).filter(|known| known.definition.name == name) {
        return Ok(&known.definition);
    }
    macro_rules! conventions {
        ($($flags:expr),*) => { [$(($flags, enter_c::<{ $flags }> as NativeEntry)),*] };
    }
    let conventions = conventions!(
        VARARGS,
        VARARGS | KEYWORDS,
        NO_ARGUMENTS,
        ONE_ARGUMENT,
        FAST,
        FAST | KEYWORDS,
        FAST | KEYWORDS | WITH_CLASS
    );
    let wanted = method.flags & (VARARGS | KEYWORDS | NO_ARGUMENTS | ONE_ARGUMENT | FAST | WITH_CLASS);
    let Some(&(_, entry)) = conventions.iter().find(|(flags, _)| *flags == wanted) else {
        return raise!(vm, SystemError, "{name}() method: bad call flags");
    };
    crate::activate();
    let definition = FunctionDef { name: name.to_owned().leak(), signature: "", doc: "", kind, entry };
    let foreign: &_ = Box::leak(Box::new(ForeignFunction { definition, method, function: method.function, class }));
    DEFINITIONS.borrow_mut().insert(key, foreign);
    Ok(&foreign.definition)
}

/// The entries of a table that ends with one whose first word is null.
pub unsafe fn entries<'a, T: 'a>(table: *const T) -> impl Iterator<Item = &'a T> {
    let all = (0..).map_while(move |index| table.as_ref().map(|_| &*table.add(index)));
    all.take_while(|&entry| *std::ptr::from_ref(entry).cast::<usize>() != 0)
}

/// What goes in a class's dict for one of its `tp_methods`.
pub unsafe fn descriptor_for(vm: &Vm, class: &Type, method: &MethodDef) -> PyResult {
    Ok(match method.flags & (CLASS | STATIC) {
        0 => exported::PyDescr_NewMethod(vm, class, method)?.into(),
        CLASS => exported::PyDescr_NewClassMethod(vm, class, method)?.into(),
        STATIC => {
            let definition = definition_of(vm, method, FunctionKind::StaticMethod, class)?;
            StaticMethod::new(BuiltinFunction::new(definition, class.to_value(), Value::none()).into()).into()
        }
        _ => return raise!(vm, ValueError, "method cannot be both class and static"),
    })
}

static NATIVE_METHODS: Global<LazyCell<RefCell<HashMap<*const FunctionDef, &MethodDef>>>> =
    Global::new(LazyCell::new(RefCell::default));

/// The `PyMethodDef` of any function.
fn c_definition(definition: &'static FunctionDef) -> *const MethodDef {
    unsafe extern "C" fn enter_native(
        this: Obj,
        values: *const Ptr,
        count: usize,
        names: Option<&Tuple>,
        _: usize,
        closure: &Closure,
    ) -> Ptr {
        let (vm, definition) = (enter(false), closure.method.unwrap_unchecked());
        leave(calling::unboxed(calling::from_vector(values, count, names), |args| definition.call(vm, &this, args)))
    }
    if let Some(foreign) = definition.as_foreign() {
        return foreign.method;
    }
    *NATIVE_METHODS.borrow_mut().entry(definition).or_insert_with(|| {
        let closure = Closure { entry: enter_native as *const () as usize, method: Some(definition), ..Closure::EMPTY };
        let (name, doc) = (leak_string(definition.name), leak_string(definition.doc));
        Box::leak(Box::new(MethodDef { name, function: closures::make(closure), flags: FAST | KEYWORDS, doc }))
    })
}

/// The vectorcall function of every callable of the runtime's own.
pub fn native_vectorcall() -> usize {
    unsafe extern "C" fn vectorcall(callee: Obj, values: *const Ptr, count: usize, names: Option<&Tuple>) -> Ptr {
        leave(calling::call(enter(false), &callee, calling::from_vector(values, count, names)))
    }
    vectorcall as *const () as usize
}

pub fn prepare(object: &Object) {
    let value = object.as_value();
    let fill = |c_field: &Cell<*const MethodDef>, definition, vectorcall: &Cell<usize>| {
        if vectorcall.replace(native_vectorcall()) == 0 {
            c_field.set(c_definition(definition));
        }
    };
    if let Some(class) = value.downcast::<Type>() {
        class.data();
    } else if let Some(function) = value.downcast_exact::<Function>() {
        function.c_vectorcall.set(native_vectorcall());
    } else if let Some(method) = value.downcast_exact::<Method>() {
        method.c_vectorcall.set(native_vectorcall());
    } else if let Some(function) = value.downcast_exact::<BuiltinFunction>() {
        fill(&function.c_definition, function.definition, &function.c_vectorcall);
    } else if let Some(method) = value.downcast_exact::<MethodDescriptor>() {
        fill(&method.c_definition, method.definition, &method.c_vectorcall);
    } else if let Some(method) = value.downcast_exact::<ClassMethodDescriptor>() {
        fill(&method.c_definition, method.definition, &method.c_vectorcall);
    } else if let Some(memory) = value.downcast_exact::<MemoryView>() {
        crate::api::buffers::prepare_memoryview(memory);
    }
}

/// Makes any callable bind as a Python function does.
#[class(name = "instancemethod", methods(instance_method))]
struct InstanceMethod {
    head: Object,
    #[member(readonly, name = "__func__")]
    function: Value,
}

#[methods]
mod instance_method {
    #[new("(function, /)")]
    fn new(_: &Type, function: Value) -> Ref<InstanceMethod> {
        InstanceMethod { head: Object::NEW, function: expose(function) }.create()
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, method: &InstanceMethod, args: Args<'_>) -> PyResult {
        vm.call_with(&method.function, args)
    }

    #[slot]
    fn __get__(method: &InstanceMethod, instance: Option<&Value>, _: &Value) -> Value {
        let function = method.function.clone();
        instance.map_or_else(|| function.clone(), |instance| Method::new(function.clone(), instance.clone()).into())
    }

    #[slot]
    fn __getattr__(vm: &Vm, method: &InstanceMethod, name: &Str) -> PyResult {
        vm.get_attr(&method.function, name)
    }

    #[getter]
    fn __doc__(vm: &Vm, method: &InstanceMethod) -> PyResult {
        vm.get_attr(&method.function, intern!("__doc__"))
    }
}

#[exports]
pub mod exported {
    pub fn PyCMethod_New(
        vm: &Vm,
        method: *const MethodDef,
        this: Option<Obj>,
        module: Option<Obj>,
        class: TypePtr,
    ) -> PyResult<Ref<BuiltinFunction>> {
        let kind = if this.is_some() && (*method).flags & STATIC == 0 {
            FunctionKind::Function
        } else {
            FunctionKind::StaticMethod
        };
        Ok(BuiltinFunction::new(definition_of(vm, &*method, kind, class)?, this.into_value(), module.into_value()))
    }

    pub fn PyCFunction_NewEx(
        vm: &Vm,
        method: *const MethodDef,
        this: Option<Obj>,
        module: Option<Obj>,
    ) -> PyResult<Ref<BuiltinFunction>> {
        PyCMethod_New(vm, method, this, module, null())
    }

    pub fn PyCFunction_New(vm: &Vm, method: *const MethodDef, this: Option<Obj>) -> PyResult<Ref<BuiltinFunction>> {
        PyCMethod_New(vm, method, this, None, null())
    }

    pub fn PyCFunction_GetFunction(function: &BuiltinFunction) -> *const c_void {
        (*c_definition(function.definition)).function as _
    }

    pub fn PyCFunction_GetFlags(function: &BuiltinFunction) -> c_int {
        (*c_definition(function.definition)).flags
    }

    pub fn PyCFunction_GetSelf(function: &BuiltinFunction) -> Ptr {
        if function.definition.kind == FunctionKind::StaticMethod { null() } else { function.receiver.word() as Ptr }
    }

    pub fn PyDescr_NewMethod(vm: &Vm, class: TypePtr, method: *const MethodDef) -> PyResult<Ref<MethodDescriptor>> {
        Ok(MethodDescriptor::new(&*class, definition_of(vm, &*method, FunctionKind::Method, class)?))
    }

    pub fn PyDescr_NewClassMethod(
        vm: &Vm,
        class: TypePtr,
        method: *const MethodDef,
    ) -> PyResult<Ref<ClassMethodDescriptor>> {
        Ok(ClassMethodDescriptor::new(&*class, definition_of(vm, &*method, FunctionKind::ClassMethod, class)?))
    }

    pub fn PyClassMethod_New(callable: Obj) -> Ref<ClassMethod> {
        ClassMethod::new(callable.to_value())
    }

    pub fn PyStaticMethod_New(callable: Obj) -> Ref<StaticMethod> {
        StaticMethod::new(callable.to_value())
    }

    pub fn PyInstanceMethod_New(function: Obj) -> Value {
        InstanceMethod { head: Object::NEW, function: function.to_value() }.create().into()
    }

    pub fn PyInstanceMethod_Function(method: Obj) -> Ptr {
        method.downcast::<InstanceMethod>().map_or(null(), |method| method.function.word() as Ptr)
    }

    pub fn PyMethod_New(function: Obj, receiver: Obj) -> Ref<Method> {
        Method::new(function.to_value(), receiver.to_value())
    }

    pub fn PyMethod_Function(method: &Method) -> Ptr {
        method.function.word() as Ptr
    }

    pub fn PyMethod_Self(method: &Method) -> Ptr {
        method.receiver.word() as Ptr
    }

    pub fn PyWrapper_New(vm: &Vm, descriptor: Obj, this: Obj) -> PyResult {
        vm.bind(descriptor.to_value(), Some(&this), this.class())
    }

    pub fn PyFunction_GetCode(function: &Function) -> Ptr {
        lend(function.code())
    }

    pub fn PyFunction_GetGlobals(function: &Function) -> Ptr {
        lend(&*function.globals)
    }

    pub fn PyFunction_GetDefaults(function: &Function) -> Ptr {
        function.defaults().as_deref().map_or(null(), lend)
    }

    pub fn PyFunction_GetAnnotations(vm: &Vm, function: &Function) -> PyResult<Ptr> {
        vm.get_attr(&function.as_value(), intern!("__annotations__"))?;
        Ok(lend_field(&function.annotations))
    }

    pub fn PyCell_New(contents: Option<Obj>) -> Value {
        scoria_object::CellObject::new(contents.map(Obj::to_value)).into()
    }

    pub fn PyCell_Get(cell: &scoria_object::CellObject) -> Option<Value> {
        cell.contents.get()
    }

    pub fn PyCell_Set(cell: &scoria_object::CellObject, contents: Option<Obj>) -> c_int {
        cell.contents.set(contents.map(Obj::to_value));
        0
    }
}
