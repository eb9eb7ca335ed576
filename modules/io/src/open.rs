//! `open`, which stacks the three layers.

use scoria_builtins_text::codecs::{Name, fspath};
use scoria_object::prelude::*;

use crate::buffered::Stream;
use crate::file::{FileIo, Mode};
use crate::text::newlines::Newline;
use crate::text::{Settings, TextIoWrapper, flag_is_set, resolve_encoding};
use crate::{DEFAULT_BUFFER_SIZE, then_always};

fn text_layer(vm: &Vm, buffer: &Value, mode: &str, settings: &Settings) -> PyResult {
    let stream = TextIoWrapper::default().create();
    stream.attach(vm, buffer, settings)?;
    vm.set_attr(stream.value(), intern!("mode"), &mode.into_value())?;
    Ok(stream.into())
}

/// `sys.stdin`, `sys.stdout` or `sys.stderr`, or `None` if the descriptor is closed.
pub fn standard_stream(vm: &Vm, fd: i32, encoding: &str, errors: &str, unbuffered: bool) -> PyResult {
    let (letters, raw) = (if fd == 0 { "r" } else { "w" }, FileIo::default().create());
    let mode = Mode::from_letters(letters);
    if raw.open(vm, &fd.into_value(), mode, false, None).catch(vm, &exc::OSError)?.is_none() {
        return Ok(Value::none());
    }
    let name = ["<stdin>", "<stdout>", "<stderr>"][fd as usize];
    vm.set_attr(raw.value(), intern!("name"), &name.into_value())?;
    let line_buffering = !unbuffered && (fd == 2 || raw.is_terminal(vm)?);
    let buffer = match unbuffered && mode.writes {
        true => raw.into(),
        false => Stream::create(vm, raw.value(), mode.reads, mode.writes, DEFAULT_BUFFER_SIZE as isize)?,
    };
    let (encoding, errors) = (&*Str::new(encoding), &*Str::new(errors));
    text_layer(
        vm,
        &buffer,
        letters,
        &Settings { encoding, errors, newline: Newline::Lf, line_buffering, write_through: unbuffered },
    )
}

fn check_mode(vm: &Vm, mode: &str, text_options: [Option<&Str>; 3]) -> PyResult<()> {
    let count = |letters: &str| mode.matches(|letter| letters.contains(letter)).count();
    if mode.chars().any(|letter| !"rwxabt+".contains(letter) || mode.matches(letter).count() > 1) {
        return raise!(vm, ValueError, "invalid mode: '{mode}'");
    }
    let text_option =
        text_options.iter().zip(["an encoding", "an errors", "a newline"]).find(|option| option.0.is_some());
    match (count("rwxa"), text_option) {
        _ if count("tb") > 1 => raise!(vm, ValueError, "can't have text and binary mode at once"),
        (2.., _) => raise!(vm, ValueError, "must have exactly one of create/read/write/append mode"),
        (_, Some((_, option))) if count("b") > 0 => {
            raise!(vm, ValueError, "binary mode doesn't take {option} argument")
        }
        (0, _) => raise!(vm, ValueError, "Must have exactly one of create/read/write/append mode and at most one plus"),
        _ => Ok(()),
    }
}

#[methods]
pub mod functions {
    /// Open a file by its path or its descriptor, and return a stream.
    ///
    /// `mode` has one of r (read), w (write over), x (create) and a (append), then + to both read and write, and b for
    /// bytes instead of text. `buffering` is 0 for none, 1 for lines, or a size.
    #[function("(file, mode='r', buffering=-1, encoding=None, errors=None, newline=None, closefd=True, opener=None)")]
    fn open(
        vm: &Vm,
        file: &Value,
        letters: Option<Name>,
        buffering: i32,
        encoding: Option<&Str>,
        errors: Option<&Str>,
        newline: Option<&Str>,
        closefd: bool,
        opener: Option<&Value>,
    ) -> PyResult {
        let file = if file.class().slot(slots::INDEX).is_some() { file.clone() } else { fspath(vm, file)? };
        let letters = letters.map_or("r", |letters| letters.0);
        check_mode(vm, letters, [encoding, errors, newline])?;
        let (mode, is_binary, raw) = (Mode::from_letters(letters), letters.contains('b'), FileIo::default().create());
        if is_binary && buffering == 1 {
            let message =
                "line buffering (buffering=1) isn't supported in binary mode, the default buffer size will be used";
            vm.warn(&exc::RuntimeWarning, message, 1)?;
        }
        raw.open(vm, &file, mode, closefd, opener)?;
        let mut outermost = raw.to_value();
        let mut stack_layers = || {
            let size = match buffering {
                0 if is_binary => return Ok(()),
                0 => return raise!(vm, ValueError, "can't have unbuffered text I/O"),
                2.. => buffering as usize,
                _ => raw.block_size().clamp(DEFAULT_BUFFER_SIZE, 8 << 20),
            };
            outermost = Stream::create(vm, raw.value(), mode.reads, mode.writes, size as isize)?;
            if !is_binary {
                let line_buffering = buffering == 1 || buffering < 0 && raw.is_terminal(vm)?;
                let (encoding, errors) = (&*resolve_encoding(vm, encoding)?, errors.unwrap_or(intern!("strict")));
                let settings = Settings {
                    encoding,
                    errors,
                    newline: Newline::parse(vm, newline)?,
                    line_buffering,
                    write_through: false,
                };
                outermost = text_layer(vm, &outermost, letters, &settings)?;
            }
            Ok(())
        };
        match stack_layers() {
            Ok(()) => Ok(outermost),
            failed => then_always(vm, failed, || vm.call_method(&outermost, intern!("close"), &[])),
        }
    }

    /// Open a file of code to be run, as bytes.
    #[function("(path)")]
    fn open_code(vm: &Vm, path: &Str) -> PyResult {
        open(vm, &path.as_value(), Some(Name("rb")), -1, None, None, None, true, None)
    }

    /// Return `encoding`, or if it is None the name that asks for the default. That may warn, `stacklevel` calls up.
    #[function("(encoding, stacklevel=2, /)")]
    fn text_encoding(vm: &Vm, encoding: Value, stack_level: i32) -> PyResult {
        if !encoding.is_none() {
            return Ok(encoding);
        }
        if flag_is_set(vm, intern!("warn_default_encoding"))? {
            vm.warn(&exc::EncodingWarning, "'encoding' argument not specified", stack_level.max(1) as usize)?;
        }
        Ok(if flag_is_set(vm, intern!("utf8_mode"))? { "utf-8" } else { "locale" }.into_value())
    }
}
