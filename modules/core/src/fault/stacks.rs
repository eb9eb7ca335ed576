//! Describing the Python stacks and the extension modules, without running Python code.

use std::fmt::Write;
use std::sync::mpsc;
use std::time::Duration;

use scoria_interp::frames::call_stack;
use scoria_object::RUNTIME;
use scoria_object::heap::collector::COLLECTOR;
use scoria_object::prelude::*;
use scoria_object::thread::{run_thread, threads};

use crate::thread::identity::{current_ident, name_of};

const MAX_FRAMES: usize = 100;
const MAX_NAME: usize = 500;
/// Python code hands the GIL over much sooner than this.
const GIL_PATIENCE: Duration = Duration::from_millis(500);

/// In ASCII, since the file's encoding is unknown.
fn escaped(name: &Str) -> String {
    let shown = name.text().chars().take(MAX_NAME).map(|code| match code {
        0x20..0x7f => char::from(code as u8).to_string(),
        ..0x100 => format!("\\x{code:02x}"),
        0x100..0x1_0000 => format!("\\u{code:04x}"),
        _ => format!("\\U{code:08x}"),
    });
    shown.collect::<String>() + if name.len() > MAX_NAME { "..." } else { "" }
}

fn describe_stack(text: &mut String, thread: &Vm) -> std::fmt::Result {
    let sites: Vec<_> = call_stack(thread).take(MAX_FRAMES + 1).collect();
    for site in sites.iter().take(MAX_FRAMES) {
        let (file, function) = (escaped(&site.code.filename()), escaped(&site.code.name));
        writeln!(text, "  File \"{file}\", line {} in {function}", site.line())?;
    }
    match sites.len() {
        0 => writeln!(text, "  <no Python frame>"),
        1..=MAX_FRAMES => Ok(()),
        _ => writeln!(text, "  ..."),
    }
}

fn thread_title(thread: &Vm, is_current: bool) -> String {
    let name = String::from_utf8_lossy(&name_of(thread)).into_owned();
    format!("{} {:#018x} [{name}]", if is_current { "Current thread" } else { "Thread" }, thread.ident.get())
}

/// The stack of the calling thread, or those of all that are running Python code.
pub fn describe(all_threads: bool) -> String {
    let (mut text, own) = (String::new(), current_ident());
    let is_shown = |thread: &&Vm| thread.ident.get() == own || all_threads && !thread.top_frame.get().is_null();
    for thread in threads().filter(is_shown).collect::<Vec<_>>().into_iter().rev() {
        let title = if all_threads { thread_title(thread, thread.ident.get() == own) } else { "Stack".to_owned() };
        text += &format!("{}{title} (most recent call first):\n", if text.is_empty() { "" } else { "\n" });
        if all_threads && COLLECTOR.running.get() && std::ptr::eq(thread, Vm::current()) {
            text += "  Garbage-collecting\n";
        }
        describe_stack(&mut text, thread).expect("writing to a string succeeds");
    }
    text
}

/// Every thread's stack, for a thread that is not a Python one.
pub fn describe_from_outside() -> String {
    let (sender, receiver) = mpsc::channel();
    let with_gil = move || run_thread(|_| sender.send(describe(true)).is_ok());
    let described =
        std::thread::Builder::new().spawn(with_gil).ok().and_then(|_| receiver.recv_timeout(GIL_PATIENCE).ok());
    // The newest thread comes first, and is the one that was started here.
    described.map_or_else(|| describe(true), |text| text.split_once("\n\n").unwrap_or_default().1.to_owned())
}

/// The native modules that are not Python's own, which are the likeliest cause of a crash.
pub fn describe_extensions() -> String {
    let standard = RUNTIME.sys().get_str(intern!("stdlib_module_names"));
    let standard = standard.as_ref().and_then(Value::downcast::<scoria_object::FrozenSet>);
    let native =
        RUNTIME.sys().get_str(intern!("builtin_module_names")).and_then(|names| names.into_ref::<Tuple>().ok());
    let extension = |(name, module): (Value, Value)| {
        let (name, file) =
            (name.into_ref::<Str>().ok()?, module.downcast::<Module>()?.dict().get_str(intern!("__file__")));
        let is_named = |other: &Value| other.downcast() == Some(&*name);
        let is_native =
            file.as_ref().and_then(Value::downcast::<Str>).is_some_and(|file| file.to_string().ends_with(".so"))
                || native.as_ref().is_some_and(|native| native.iter().any(is_named));
        (is_native && !standard.is_some_and(|standard| standard.iter().any(|other| is_named(&other))))
            .then(|| escaped(&name))
    };
    match &RUNTIME.modules().items().filter_map(extension).collect::<Vec<_>>()[..] {
        [] => String::new(),
        names => format!("\nExtension modules: {} (total: {})\n", names.join(", "), names.len()),
    }
}
