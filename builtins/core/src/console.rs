//! `print` and `input`.

use scoria_object::prelude::*;

pub fn required_from_sys(vm: &Vm, name: &Str) -> PyResult {
    vm.sys_attribute(name).map_or_else(|| raise!(vm, RuntimeError, "lost sys.{name}"), Ok)
}

fn write(vm: &Vm, file: &Value, value: &Value) -> PyResult<()> {
    let method = vm.get_method(file, intern!("write"))?;
    method.call(vm, file, Args::new(&[vm.str(value)?.into()])).map(drop)
}

fn flush(vm: &Vm, file: &Value) -> PyResult<()> {
    vm.call_method(file, intern!("flush"), &[]).map(drop)
}

/// A line typed with editing, if `readline` has been imported and the streams are the terminal's.
fn edited_line(vm: &Vm, [stdin, stdout]: [&Value; 2], prompt: Option<&Value>) -> PyResult<Option<Value>> {
    let module = scoria_object::RUNTIME.modules().get_str(intern!("readline"));
    let read = module.as_ref().and_then(|module| module.downcast::<Module>()?.dict().get_str(intern!("_read_line")));
    let Some(read) = read else { return Ok(None) };
    let prompt = prompt.cloned().unwrap_or_else(|| "".into_value());
    Ok(Some(vm.call(&read, &[stdin.clone(), stdout.clone(), prompt])?).filter(|line| !line.is_none()))
}

#[methods]
pub mod functions {
    /// Write the values to a file, by default `sys.stdout`, with `sep` between them and `end` after them.
    #[function("(*args, sep=' ', end='\\n', file=None, flush=False)")]
    fn print(
        vm: &Vm,
        values: &[Value],
        sep: Option<&Value>,
        end: Option<&Value>,
        file: Option<Value>,
        flush: bool,
    ) -> PyResult<()> {
        let file = file.map_or_else(|| required_from_sys(vm, intern!("stdout")), Ok)?;
        if file.is_none() {
            return Ok(());
        }
        let text = |name, given: Option<&Value>, default| match given.and_then(Value::non_none) {
            Some(other) if !other.is_a::<Str>() => {
                raise!(vm, TypeError, "{name} must be None or a string, not {}", other.type_name())
            }
            given => Ok(given.map_or_else(|| Str::latin1_char(default).to_value(), Value::clone)),
        };
        let (sep, end) = (text("sep", sep, b' ')?, text("end", end, b'\n')?);
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                write(vm, &file, &sep)?;
            }
            write(vm, &file, value)?;
        }
        write(vm, &file, &end)?;
        if flush { super::flush(vm, &file) } else { Ok(()) }
    }

    /// Show the prompt, and return a line from `sys.stdin` without its newline.
    #[function("(prompt='', /)")]
    fn input(vm: &Vm, prompt: Option<&Value>) -> PyResult {
        let stream = |name: &Str| {
            vm.sys_attribute(name)
                .filter(|stream| !stream.is_none())
                .map_or_else(|| raise!(vm, RuntimeError, "lost sys.{name}"), Ok)
        };
        let (stdin, stdout, stderr) =
            (stream(intern!("stdin"))?, stream(intern!("stdout"))?, stream(intern!("stderr"))?);
        vm.audit("builtins.input", || tuple![prompt])?;
        flush(vm, &stderr).catch(vm, &exc::Exception)?;
        if let Some(line) = edited_line(vm, [&stdin, &stdout], prompt)? {
            return vm.audit("builtins.input/result", || tuple![&line]).map(|()| line);
        }
        prompt.map(|prompt| write(vm, &stdout, prompt)).transpose()?;
        flush(vm, &stdout).catch(vm, &exc::Exception)?;
        let line = vm.call_method(&stdin, intern!("readline"), &[])?;
        match (line.downcast::<Str>(), line.downcast::<Bytes>()) {
            (None, None) => raise!(vm, TypeError, "object.readline() returned non-string"),
            _ if !vm.truth(&line)? => raise!(vm, EOFError, "EOF when reading a line"),
            (Some(text), _) if text.text().chars().next_back() == Some(b'\n'.into()) => {
                Ok(text.substring(0..text.len() - 1).into())
            }
            (_, Some(bytes)) => Ok(bytes.strip_suffix(b"\n").unwrap_or(bytes).into_value()),
            _ => Ok(line),
        }
    }
}
