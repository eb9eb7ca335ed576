//! Raising, catching and reporting exceptions.

use scoria_builtins_text::codecs::fs_decode;
use scoria_object::{Traceback, new_class};

use super::formatting::format;
use crate::prelude::*;

/// The instance that raising `class` with `value` stands for.
fn normalize(vm: &Vm, class: &Value, value: Option<&Value>) -> PyResult<Ref<BaseException>> {
    vm.clear_error();
    let Some(class) = class.downcast::<Type>().filter(|class| class.extends::<BaseException>()) else {
        return raise!(vm, SystemError, "exception {} is not a BaseException subclass", vm.repr(class)?);
    };
    match value.and_then(Value::non_none) {
        Some(value)
            if let Some(instance) = value.downcast::<BaseException>()
                && value.class().is_subtype_of(class) =>
        {
            Ok(instance.to_ref())
        }
        Some(value) => {
            vm.new_exception(class, value.downcast::<Tuple>().map_or(std::slice::from_ref(value), Tuple::as_slice))
        }
        None => vm.new_exception(class, &[]),
    }
}

/// Always an error, so that a function which returns null can end with it.
fn set<T>(vm: &Vm, class: &Value, value: Option<&Value>) -> PyResult<T> {
    Err(vm.throw(normalize(vm, class, value)?))
}

fn matches(given: &Value, wanted: &Value) -> bool {
    if let Some(alternatives) = wanted.downcast::<Tuple>() {
        return alternatives.iter().any(|wanted| matches(given, wanted));
    }
    let class = if given.is_a::<BaseException>() { Some(given.class()) } else { given.downcast::<Type>() };
    class.zip(wanted.downcast()).map_or(given.word() == wanted.word(), |(class, wanted)| class.is_subtype_of(wanted))
}

/// Gives C the class, the instance and the traceback of an exception.
fn split(exception: Option<Ref<BaseException>>, [class, value, traceback]: [&mut Ptr; 3]) {
    store(class, exception.as_ref().map(|exception| exception.header().class().to_value()));
    store(traceback, exception.as_ref().and_then(|exception| exception.traceback.get()).map(Value::from));
    store(value, exception.map(Value::from));
}

#[exports]
pub mod raising {
    pub fn PyErr_SetObject(vm: &Vm, class: Obj, value: Option<Obj>) -> PyResult<Void> {
        set(vm, &class, value.as_deref())
    }

    pub fn PyErr_SetNone(vm: &Vm, class: Obj) -> PyResult<Void> {
        set(vm, &class, None)
    }

    pub fn PyErr_SetString(vm: &Vm, class: Obj, message: &str) -> PyResult<Void> {
        set(vm, &class, Some(&message.into_value()))
    }

    #[variadic(PyErr_Format)]
    pub fn PyErr_FormatV(vm: &Vm, class: Obj, template: &CStr, list: &mut VaList) -> PyResult {
        vm.clear_error();
        set(vm, &class, Some(format(vm, template, list)?.value()))
    }

    #[variadic(_PyErr_FormatFromCause)]
    pub fn format_from_cause(vm: &Vm, class: &Type, template: &CStr, list: &mut VaList) -> PyResult {
        let cause = vm.error.take();
        let message = format(vm, template, list)?;
        vm.error.set(cause);
        Err(if vm.has_error() { vm.error_from_cause(class, message) } else { vm.error(class, message) })
    }

    pub fn _PyErr_SetKeyError(vm: &Vm, key: Obj) -> PyResult<Void> {
        Err(vm.key_error(&key))
    }

    pub fn PyErr_NoMemory(vm: &Vm) -> PyResult {
        Err(vm.memory_error())
    }

    pub fn PyErr_BadArgument(vm: &Vm) -> PyResult<Converted> {
        raise!(vm, TypeError, "bad argument type for built-in operation")
    }

    #[alias(_PyErr_BadInternalCall)]
    pub fn PyErr_BadInternalCall(vm: &Vm) -> PyResult<Void> {
        bad_call(vm)
    }

    pub fn PyErr_SetFromErrnoWithFilenameObjects(
        vm: &Vm,
        class: Obj,
        first: Option<Obj>,
        second: Option<Obj>,
    ) -> PyResult {
        let code = *libc::__errno_location();
        if code == libc::EINTR {
            vm.check_signals()?;
        }
        let text = if code == 0 { "Error".into() } else { CStr::from_ptr(libc::strerror(code)).to_string_lossy() };
        let all = tuple![code, &*text, first, (), second];
        let count = if second.is_some() { 5 } else { 2 + usize::from(first.is_some()) };
        set(vm, &class, Some(Tuple::from_slice(&all[..count]).value()))
    }

    pub fn PyErr_SetFromErrnoWithFilenameObject(vm: &Vm, class: Obj, path: Option<Obj>) -> PyResult {
        PyErr_SetFromErrnoWithFilenameObjects(vm, class, path, None)
    }

    pub fn PyErr_SetFromErrnoWithFilename(vm: &Vm, class: Obj, path: Option<&CStr>) -> PyResult {
        let (code, path) = (*libc::__errno_location(), path.map(|path| fs_decode(path.to_bytes())));
        *libc::__errno_location() = code;
        PyErr_SetFromErrnoWithFilenameObjects(
            vm,
            class,
            path.as_ref().map(|path| Obj::from_word(path.value().word())),
            None,
        )
    }

    pub fn PyErr_SetFromErrno(vm: &Vm, class: Obj) -> PyResult {
        PyErr_SetFromErrnoWithFilenameObjects(vm, class, None, None)
    }

    pub fn PyErr_SetImportErrorSubclass(
        vm: &Vm,
        class: &Type,
        message: Obj,
        name: Option<Obj>,
        path: Option<Obj>,
    ) -> PyResult {
        let (class, values, names) = (class.as_value(), tuple![message, name, path], tuple!["name", "path"]);
        set(vm, &class, Some(&vm.call_with(&class, Args::with_keywords(&values, Some(&names)))?))
    }

    pub fn PyErr_SetImportError(vm: &Vm, message: Obj, name: Option<Obj>, path: Option<Obj>) -> PyResult {
        PyErr_SetImportErrorSubclass(vm, &exc::ImportError, message, name, path)
    }

    pub fn PyErr_Restore(
        vm: &Vm,
        class: Option<Value>,
        value: Option<Value>,
        traceback: Option<Value>,
    ) -> PyResult<Void> {
        vm.clear_error();
        let Some(class) = class else { return Ok(Void) };
        let exception = normalize(vm, &class, value.as_ref())?;
        exception.traceback.set(traceback.and_then(|traceback| traceback.into_ref().ok()));
        Err(vm.restore_error(exception))
    }

    pub fn PyErr_NormalizeException(vm: &Vm, class: &mut Option<Value>, value: &mut Option<Value>) {
        let Some(given) = class else { return };
        let exception = vm.run_aside(|| normalize(vm, given, value.as_ref()).unwrap_or_else(|Raised| vm.take_error()));
        (*class, *value) = (Some(exception.header().class().to_value()), Some(expose(exception.into())));
    }

    pub fn _PyErr_ChainExceptions1(vm: &Vm, earlier: Option<Value>) {
        match (vm.error.get(), earlier.and_then(|earlier| earlier.into_ref().ok())) {
            (Some(current), Some(earlier)) => current.context.set(earlier),
            (None, earlier) => vm.error.set(earlier),
            _ => {}
        }
    }

    pub fn _PyGen_FetchStopIterationValue(vm: &Vm, result: &mut Ptr) -> PyResult<()> {
        if vm.has_error() && !vm.error_is(&exc::StopIteration) {
            return Err(Raised);
        }
        *result = give(vm.error.take().and_then(|stop| Some(stop.value().downcast::<exc::Stop>()?.value.get())));
        Ok(())
    }

    pub fn PyErr_NewExceptionWithDoc(
        vm: &Vm,
        name: &str,
        doc: Option<&str>,
        bases: Option<Obj>,
        namespace: Option<&Dict>,
    ) -> PyResult<Ref<Type>> {
        if !name.contains('.') {
            return raise!(vm, SystemError, "PyErr_NewException: name must be module.class");
        }
        let bases = bases
            .map_or(exc::Exception.to_value(), Obj::to_value)
            .into_ref::<Tuple>()
            .unwrap_or_else(|only| tuple![only]);
        let bases: Vec<_> = bases.iter().filter_map(Value::downcast).collect();
        new_class(vm, name, &bases, |dict| {
            namespace.iter().flat_map(|given| given.items()).for_each(|(key, value)| _ = dict.set(vm, &key, value));
            doc.inspect(|&doc| dict.define("__doc__", doc));
        })
    }

    pub fn PyErr_NewException(
        vm: &Vm,
        name: &str,
        bases: Option<Obj>,
        namespace: Option<&Dict>,
    ) -> PyResult<Ref<Type>> {
        PyErr_NewExceptionWithDoc(vm, name, None, bases, namespace)
    }

    pub fn PyErr_WriteUnraisable(vm: &Vm, subject: Option<Obj>) {
        if vm.has_error() {
            vm.report_unraisable(if subject.is_some() { "Exception ignored in:" } else { "" }, subject.as_deref());
        }
    }

    #[variadic(PyErr_FormatUnraisable)]
    pub fn format_unraisable(vm: &Vm, template: Option<&CStr>, list: &mut VaList) {
        let message = vm.run_aside(|| format(vm, template?, list).ok()).map(|message| message.to_string());
        if vm.has_error() {
            vm.report_unraisable(&message.unwrap_or_default(), None);
        }
    }

    pub fn PyErr_PrintEx(vm: &Vm, remembers: bool) -> PyResult<Void> {
        let Some(exception) = vm.error.take() else { return Ok(Void) };
        let triple = tuple![exception.header().class(), &exception, exception.traceback.get()];
        if remembers {
            let names = ["last_type", "last_value", "last_traceback", "last_exc"];
            names
                .into_iter()
                .zip(triple.iter().chain([&triple[1]]))
                .for_each(|(name, part)| scoria_object::RUNTIME.sys().define(name, part));
        }
        vm.run_aside(|| drop(call_in(vm, "sys", "excepthook", &triple)));
        Ok(Void)
    }

    pub fn PyErr_Print(vm: &Vm) -> PyResult<Void> {
        PyErr_PrintEx(vm, true)
    }

    pub fn PyErr_DisplayException(vm: &Vm, exception: &BaseException) {
        vm.run_aside(|| {
            drop(call_in(
                vm,
                "sys",
                "__excepthook__",
                &tuple![exception.header().class(), exception, exception.traceback.get()],
            ))
        });
    }

    pub fn PyErr_Display(vm: &Vm, _class: Ptr, exception: &BaseException) {
        PyErr_DisplayException(vm, exception);
    }

    pub fn PyTraceBack_Print(vm: &Vm, traceback: &Traceback, file: Obj) -> PyResult<()> {
        vm.call_method(&file, intern!("write"), &tuple!["Traceback (most recent call last):\n"])?;
        call_in(vm, "traceback", "print_tb", &tuple![traceback, (), file]).map(drop)
    }

    pub fn PyErr_SyntaxLocationEx(vm: &Vm, file: Option<&str>, line: c_int, column: c_int) {
        let Some(error) = vm.error.get() else { return };
        let parts = [
            (intern!("filename"), file.into_value()),
            (intern!("lineno"), line.into_value()),
            (intern!("offset"), (column >= 0).then_some(column).into_value()),
        ];
        vm.run_aside(|| parts.iter().for_each(|(name, value)| _ = vm.set_attr(error.value(), name, value)));
    }

    pub fn PyErr_SyntaxLocation(vm: &Vm, file: Option<&str>, line: c_int) {
        PyErr_SyntaxLocationEx(vm, file, line, -1);
    }

    pub fn PyErr_ProgramText(vm: &Vm, file: &str, line: c_int) -> Option<Value> {
        vm.run_aside(|| {
            call_in(vm, "linecache", "getline", &tuple![file, line]).ok().filter(|text| vm.truth(text).unwrap_or(false))
        })
    }
}

#[exports(inert)]
mod state {
    pub fn PyErr_Occurred(vm: &Vm) -> TypePtr {
        vm.error.peek().map_or(null(), |error| error.header().class())
    }

    pub fn PyErr_Clear(vm: &Vm) {
        vm.clear_error();
    }

    pub fn PyErr_GivenExceptionMatches(given: Option<Obj>, wanted: Option<Obj>) -> bool {
        given.zip(wanted).is_some_and(|(given, wanted)| matches(&given, &wanted))
    }

    pub fn PyErr_ExceptionMatches(vm: &Vm, wanted: Option<Obj>) -> bool {
        vm.error.peek().zip(wanted).is_some_and(|(error, wanted)| matches(error.value(), &wanted))
    }

    pub fn PyErr_GetRaisedException(vm: &Vm) -> Option<Ref<BaseException>> {
        vm.error.take()
    }

    pub fn PyErr_SetRaisedException(vm: &Vm, exception: Option<Value>) {
        vm.error.set(exception.and_then(|exception| exception.into_ref().ok()));
    }

    pub fn PyErr_Fetch(vm: &Vm, class: &mut Ptr, value: &mut Ptr, traceback: &mut Ptr) {
        split(vm.error.take(), [class, value, traceback]);
    }

    pub fn PyErr_GetHandledException(vm: &Vm) -> Option<Ref<BaseException>> {
        vm.handled_exception()
    }

    pub fn PyErr_SetHandledException(vm: &Vm, exception: Option<Obj>) {
        vm.innermost_handling().exception.set(exception.and_then(|exception| exception.to_value().into_ref().ok()));
    }

    pub fn PyErr_GetExcInfo(vm: &Vm, class: &mut Ptr, value: &mut Ptr, traceback: &mut Ptr) {
        split(vm.handled_exception(), [class, value, traceback]);
    }

    pub fn PyErr_SetExcInfo(vm: &Vm, _class: Option<Value>, value: Option<Value>, _traceback: Option<Value>) {
        vm.innermost_handling().exception.set(value.and_then(|value| value.into_ref().ok()));
    }

    pub fn PyException_GetTraceback(exception: &BaseException) -> Option<Ref<Traceback>> {
        exception.traceback.get()
    }

    pub fn PyException_SetTraceback(vm: &Vm, exception: &BaseException, traceback: Obj) -> PyResult<()> {
        if !traceback.is_none() && !traceback.is_a::<Traceback>() {
            return raise!(vm, TypeError, "__traceback__ must be a traceback or None");
        }
        exception.traceback.set(traceback.downcast::<Traceback>().map(Class::to_ref));
        Ok(())
    }

    pub fn PyException_GetCause(exception: &BaseException) -> Option<Ref<BaseException>> {
        exception.cause.get()
    }

    pub fn PyException_SetCause(exception: &BaseException, cause: Option<Value>) {
        exception.suppress_context.set(true);
        exception.cause.set(cause.and_then(|cause| cause.into_ref().ok()));
    }

    pub fn PyException_GetContext(exception: &BaseException) -> Option<Ref<BaseException>> {
        exception.context.get()
    }

    pub fn PyException_SetContext(exception: &BaseException, context: Option<Value>) {
        exception.context.set(context.and_then(|context| context.into_ref().ok()));
    }

    pub fn PyException_GetArgs(exception: &BaseException) -> Ref<Tuple> {
        exception.args()
    }

    pub fn PyException_SetArgs(exception: &BaseException, arguments: &Tuple) {
        exception.args.set(arguments.to_ref());
    }
}
