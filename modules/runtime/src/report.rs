//! Printing exceptions that nothing caught.

use std::fmt::Write as _;
use std::io::Write as _;

use scoria_interp::{Frame, traceback_line};
use scoria_object::prelude::*;
use scoria_object::{RUNTIME, StructSequence, Traceback, struct_sequence};

pub(crate) use hooks::TABLE as HOOKS;

static UNRAISABLE: StructSequence = struct_sequence!(
    c"UnraisableHookArgs",
    "What `sys.unraisablehook` is told about an exception.",
    ["exc_type", "exc_value", "exc_traceback", "err_msg", "object"]
);

fn stream(vm: &Vm, name: &Str) -> Option<Value> {
    vm.sys_attribute(name).filter(|file| !file.is_none())
}

/// Writes to `sys.stderr`, or to the process's own if that fails.
pub fn write_error(vm: &Vm, text: &str) {
    vm.run_aside(|| {
        let written = stream(vm, intern!("stderr"))
            .is_some_and(|file| vm.call_method(&file, intern!("write"), &[text.into_value()]).is_ok());
        if !written {
            std::io::stderr().write_all(text.as_bytes()).ok();
        }
    });
}

/// Flushes `sys.stderr` and `sys.stdout`, ignoring errors.
pub fn flush_streams(vm: &Vm) {
    for file in [intern!("stderr"), intern!("stdout")].into_iter().filter_map(|name| stream(vm, name)) {
        vm.run_aside(|| vm.call_method(&file, intern!("flush"), &[]).ok());
    }
}

fn or_placeholder(vm: &Vm, text: PyResult<Ref<Str>>, placeholder: &str) -> String {
    // The report is copied a few times on its way out.
    let text = text.and_then(|text| vm.ensure_room(12 * text.len()).map(|()| text));
    text.inspect_err(|_| vm.clear_error()).map_or_else(|_| placeholder.to_owned(), |text| text.to_string())
}

fn source_line(path: &Str, line: i32) -> Option<String> {
    let on_disk = || std::fs::read(path.as_str().filter(|path| std::path::Path::new(path).is_file())?).ok();
    let contents = crate::import::library::contents(path).or_else(on_disk)?;
    let text = contents.split(|&byte| byte == b'\n').nth(usize::try_from(line - 1).ok()?)?;
    Some(String::from_utf8_lossy(text).trim().to_owned())
}

/// A traceback and the exception's own line, made without running the `traceback` module.
fn plain_report(vm: &Vm, class: &Value, exception: &Value, traceback: Option<Ref<Traceback>>) -> String {
    let entries: Vec<_> = std::iter::successors(traceback, |entry| entry.next.get()).collect();
    let limit = vm.sys_attribute(intern!("tracebacklimit")).and_then(|limit| limit.as_i64()).unwrap_or(1000).max(0);
    let entries = &entries[entries.len().saturating_sub(limit as usize)..];
    let mut text = String::from(if entries.is_empty() { "" } else { "Traceback (most recent call last):\n" });
    for entry in entries {
        let Some(code) = entry.frame.downcast::<Frame>().map(Frame::code) else { continue };
        let (file, line) = (code.filename(), traceback_line(entry));
        let source = source_line(&file, line).map_or_else(String::new, |source| format!("    {source}\n"));
        write!(text, "  File \"{file}\", line {line}, in {}\n{source}", code.name).ok();
    }
    let Some(class) = class.downcast::<Type>() else { return text };
    let message =
        exception.non_none().map(|exception| or_placeholder(vm, vm.str(exception), "<exception str() failed>"));
    text + class.full_name().trim_start_matches("__main__.")
        + &message.map_or_else(String::new, |message| format!(": {message}"))
        + "\n"
}

/// Prints an exception with its traceback and causes.
pub fn display(vm: &Vm, exception: &Value) {
    if vm.sys_attribute(intern!("stderr")).is_some_and(|file| file.is_none()) {
        return;
    }
    let printer = vm.import_from("traceback", "_print_exception_bltin");
    if printer.and_then(|printer| vm.call_one(&printer, exception)).is_err() {
        vm.clear_error();
        let traceback = exception.downcast::<BaseException>().and_then(|exception| exception.traceback.get());
        write_error(vm, &plain_report(vm, &exception.class().as_value(), exception, traceback));
    }
    flush_streams(vm);
}

pub fn exception_triple(exception: &BaseException) -> [Value; 3] {
    [exception.header().class().to_value(), exception.to_value(), exception.traceback.get_or_none()]
}

/// Passes an exception to `sys.excepthook`. Fails only if the hook raises `SystemExit`.
pub fn uncaught(vm: &Vm, exception: &BaseException) -> PyResult<()> {
    let triple = exception_triple(exception);
    for (name, value) in
        ["last_type", "last_value", "last_traceback", "last_exc"].into_iter().zip(triple.iter().chain([&triple[1]]))
    {
        RUNTIME.sys().define(name, value);
    }
    let hook = vm.sys_attribute(intern!("excepthook"));
    if vm.audit("sys.excepthook", || tuple![hook.clone(), &triple[0], &triple[1], &triple[2]]).is_err() {
        vm.report_unraisable("Exception ignored in audit hook", None);
    }
    match hook.map(|hook| vm.call(&hook, &triple)) {
        Some(Ok(_)) => return Ok(()),
        Some(Err(raised)) if vm.error_is(&exc::SystemExit) => return Err(raised),
        Some(Err(_)) => {
            let failure = vm.take_error();
            write_error(vm, "Error in sys.excepthook:\n");
            display(vm, failure.value());
            write_error(vm, "\nOriginal exception was:\n");
        }
        None => write_error(vm, "sys.excepthook is missing\n"),
    }
    display(vm, &exception.as_value());
    Ok(())
}

pub(crate) fn unraisable(vm: &Vm, exception: Ref<BaseException>, message: &str, subject: Option<&Value>) {
    let arguments = |exception: &BaseException, message: &str, subject: Option<&Value>| {
        UNRAISABLE.create(exception_triple(exception).into_iter().chain([message.into_value(), subject.into_value()]))
    };
    let subject = subject.map(|subject| format!(" {}", or_placeholder(vm, vm.repr(subject), "<object repr() failed>")));
    let mut report = arguments(&exception, &(message.to_owned() + &subject.unwrap_or_default()), None);
    if let Some(hook) = stream(vm, intern!("unraisablehook")) {
        if vm.audit("sys.unraisablehook", || tuple![&hook, &report]).and_then(|()| vm.call_one(&hook, &report)).is_ok()
        {
            return;
        }
        report = arguments(&vm.take_error(), "Exception ignored in sys.unraisablehook", Some(&hook));
    }
    if hooks::unraisablehook(vm, &report).is_err() {
        vm.clear_error();
    }
}

#[methods]
mod hooks {
    /// Print an exception and its traceback to `sys.stderr`.
    #[function("(exctype, value, traceback, /)")]
    fn excepthook(vm: &Vm, _class: &Value, value: &Value, traceback: &Value) {
        if let Some(exception) = value.downcast::<BaseException>().filter(|exception| !exception.traceback.is_set()) {
            exception.traceback.set(traceback.downcast().map(Traceback::to_ref));
        }
        match value.is_a::<BaseException>() || value.is_none() {
            true => display(vm, value),
            false => write_error(
                vm,
                &format!("TypeError: print_exception(): Exception expected for value, {} found\n", value.type_name()),
            ),
        }
    }

    /// Print an exception that could not be raised, such as one from `__del__`.
    #[function("(unraisable, /)")]
    pub fn unraisablehook(vm: &Vm, unraisable: &Value) -> PyResult<()> {
        let (true, [class, exception, traceback, message, subject]) =
            (unraisable.class().is(UNRAISABLE.class()), StructSequence::all_fields(unraisable))
        else {
            return raise!(vm, TypeError, "sys.unraisablehook argument type must be UnraisableHookArgs");
        };
        let Some(file) = stream(vm, intern!("stderr")) else { return Ok(()) };
        let message = message.non_none().map(|message| vm.str(message)).transpose()?;
        let heading = match (
            message,
            subject.non_none().map(|subject| or_placeholder(vm, vm.repr(subject), "<object repr() failed>")),
        ) {
            (Some(message), Some(subject)) => format!("{message}: {subject}\n"),
            (None, Some(subject)) => format!("Exception ignored in: {subject}\n"),
            (Some(message), None) => format!("{message}:\n"),
            (None, None) => String::new(),
        };
        let text = heading + &plain_report(vm, class, exception, traceback.downcast().map(Traceback::to_ref));
        vm.call_method(&file, intern!("write"), &[text.into_value()])?;
        vm.call_method(&file, intern!("flush"), &[]).map(drop)
    }

    /// Print the value of an interactive statement, unless it is `None`, and keep it in `builtins._`.
    #[function("(object, /)")]
    fn displayhook(vm: &Vm, value: &Value) -> PyResult<()> {
        if value.is_none() {
            return Ok(());
        }
        RUNTIME.builtins().set_str(intern!("_"), Value::none());
        let Some(file) = stream(vm, intern!("stdout")) else { return raise!(vm, RuntimeError, "lost sys.stdout") };
        let (text, write) = (vm.repr(value)?, |text: Value| vm.call_method(&file, intern!("write"), &[text]));
        if write(text.to_value()).catch(vm, &exc::UnicodeEncodeError)?.is_none() {
            let encoding = vm.get_attr(&file, intern!("encoding"))?;
            let escaped =
                vm.call_method(text.value(), intern!("encode"), &[encoding.clone(), "backslashreplace".into_value()])?;
            write(vm.call_method(&escaped, intern!("decode"), &[encoding])?)?;
        }
        write("\n".into_value())?;
        RUNTIME.builtins().set_str(intern!("_"), value.clone());
        Ok(())
    }

    /// What `breakpoint()` calls: the function that `PYTHONBREAKPOINT` names, or `pdb.set_trace`.
    #[function("(*args, **kwargs)")]
    fn breakpointhook(vm: &Vm, args: Args<'_>) -> PyResult {
        let setting = crate::config::Config::get().variable("PYTHONBREAKPOINT");
        let name = setting.map_or_else(|| "pdb.set_trace".to_owned(), |name| name.to_string_lossy().into_owned());
        if name == "0" {
            return Ok(Value::none());
        }
        let (module, function) = name.rsplit_once('.').unwrap_or(("builtins", &name));
        let found = (!module.is_empty())
            .then(|| vm.import_from(module, function).catch(vm, &exc::ImportError).catch(vm, &exc::AttributeError));
        match found.transpose()?.flatten().flatten() {
            Some(function) => vm.call_with(&function, args),
            None => vm
                .warn(&exc::RuntimeWarning, format!("Ignoring unimportable $PYTHONBREAKPOINT: \"{name}\""), 1)
                .map(|()| Value::none()),
        }
    }
}
