//! Source code as Python hands it over, and the compiler's complaints as Python exceptions.

use std::borrow::Cow;

use scoria_compiler::ast::Mod;
use scoria_compiler::tokens::{Kind, Tokenizer};
use scoria_compiler::{Error, ErrorKind, Options, Warning};
use scoria_object::heap::alloc::has_room_for;
use scoria_object::prelude::*;

/// The encoding that a comment on one of the first two lines declares.
pub fn declared_encoding(source: &[u8]) -> Option<&str> {
    let lines = source
        .split_inclusive(|&byte| byte == b'\n')
        .flat_map(|line| line.trim_ascii_end().split(|&byte| byte == b'\r'));
    let comments = lines.take(2).map(<[u8]>::trim_ascii_start).take_while(|line| line.is_empty() || line[0] == b'#');
    comments.flat_map(|line| (0..line.len()).map(|start| &line[start..])).find_map(|rest| {
        let rest = rest.strip_prefix(b"coding:").or_else(|| rest.strip_prefix(b"coding="))?.trim_ascii_start();
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)).count();
        str::from_utf8(&rest[..length]).ok().filter(|name| !name.is_empty())
    })
}

/// Editors add suffixes such as `-unix` to these two.
fn normal_name(encoding: &str) -> &str {
    let lower = encoding.to_ascii_lowercase().replace('_', "-") + "-";
    match lower {
        _ if lower.starts_with("utf-8-") => "utf-8",
        _ if ["latin-1-", "iso-8859-1-", "iso-latin-1-"].iter().any(|name| lower.starts_with(name)) => "iso-8859-1",
        _ => encoding,
    }
}

/// Decodes a script. Its errors differ a little from those of an imported file.
pub fn decode_script<'a>(vm: &Vm, source: &'a [u8], filename: &Str) -> PyResult<Cow<'a, str>> {
    let mut pieces = source.splitn(2, |&byte| byte == 0);
    let text = decode_from(vm, pieces.next().unwrap_or_default(), filename, &format!("in file {filename} "))?;
    if pieces.next().is_none() {
        return Ok(text);
    }
    let (line, text) = (text.split('\n').count() as i32, text.rsplit('\n').next().map(str::to_owned));
    let error = Error::new(ErrorKind::Syntax, "source code cannot contain null bytes");
    Err(raise(vm, &Error { line, end_line: line, offset: 0, end_offset: 0, text, ..*error }, filename))
}

/// Decodes the bytes of a source file by its byte order mark and its coding comment.
pub fn decode<'a>(vm: &Vm, source: &'a [u8], filename: &Str) -> PyResult<Cow<'a, str>> {
    if source.contains(&0) {
        return raise!(vm, SyntaxError, "source code string cannot contain null bytes");
    }
    decode_from(vm, source, filename, "")
}

/// A byte order mark is left for the parser to skip.
fn decode_from<'a>(vm: &Vm, marked: &'a [u8], filename: &Str, place: &str) -> PyResult<Cow<'a, str>> {
    // For a decoded copy, or the line that an error shows.
    vm.ensure_room(6 * marked.len())?;
    let unmarked = marked.strip_prefix(b"\xef\xbb\xbf");
    let source = unmarked.unwrap_or(marked);
    let declared = declared_encoding(source).map(normal_name);
    let reject_at = |message: String, line: i32, offset: i32| {
        let text = source.split_inclusive(|&byte| byte == b'\n').nth((line - 1) as usize);
        let text = text.map(|text| String::from_utf8_lossy(text).into_owned());
        let error =
            Error { line, offset, end_line: line, end_offset: offset, text, ..*Error::new(ErrorKind::Syntax, message) };
        Err(raise(vm, &error, filename))
    };
    let reject = |message, line| reject_at(message, line, 0);
    match declared.unwrap_or("utf-8") {
        "utf-8" => str::from_utf8(marked).map(Cow::from).or_else(|error| {
            let (before, byte) =
                (&marked[marked.len() - source.len()..error.valid_up_to()], marked[error.valid_up_to()]);
            let mut lines = before.split(|&byte| byte == b'\n');
            let (line, start) =
                (lines.clone().count() as i32, String::from_utf8_lossy(lines.next_back().unwrap_or_default()));
            let advice = "but no encoding declared; see https://peps.python.org/pep-0263/ for details";
            let message = match declared.is_some() && !place.is_empty() {
                true => {
                    format!("(unicode error) 'utf-8' codec can't decode byte {byte:#04x} in position {}", start.len())
                }
                false => format!("Non-UTF-8 code starting with '\\x{byte:02x}' {place}on line {line}, {advice}"),
            };
            reject_at(message, line, start.chars().count() as i32 + 1)
        }),
        encoding if unmarked.is_some() => reject(format!("encoding problem: {encoding} with BOM"), 1),
        encoding => {
            let decoded = vm.call_method(&source.into_value(), intern!("decode"), &[encoding.into_value()]);
            match decoded.and_then(|text| Ok(vm.str(&text)?.to_str(vm)?.to_owned())) {
                Ok(text) => Ok(text.into()),
                Err(_) if vm.error_is(&exc::LookupError) || vm.error_is(&exc::ValueError) => {
                    reject(vm.str(vm.take_error().value())?.to_string(), 0)
                }
                Err(raised) => Err(raised),
            }
        }
    }
}

/// A line of a file, for an error found after parsing.
fn line_of_file(vm: &Vm, filename: &Str, line: i32) -> Option<String> {
    let path = filename.as_str().filter(|path| std::path::Path::new(path).is_file())?;
    let (index, contents) = (usize::try_from(line - 1).ok()?, std::fs::read(path).ok()?);
    let encoding = declared_encoding(&contents).map_or("utf-8", normal_name);
    let text = vm.run_aside(|| {
        vm.str(&vm.call_method(&contents.as_slice().into_value(), intern!("decode"), &tuple![encoding, "replace"])?)
    });
    let text = text.ok()?.to_string().replace("\r\n", "\n").replace('\r', "\n");
    text.trim_start_matches('\u{feff}').split_inclusive('\n').nth(index).map(str::to_owned)
}

pub fn class_of(kind: ErrorKind) -> &'static Type {
    match kind {
        ErrorKind::Syntax => &exc::SyntaxError,
        ErrorKind::Indentation => &exc::IndentationError,
        ErrorKind::Tab => &exc::TabError,
        ErrorKind::IncompleteInput => &exc::_IncompleteInputError,
        ErrorKind::Recursion => &exc::RecursionError,
        ErrorKind::Value => &exc::ValueError,
        ErrorKind::Type => &exc::TypeError,
        ErrorKind::System => &exc::SystemError,
    }
}

pub fn raise(vm: &Vm, error: &Error, filename: &Str) -> Raised {
    let class = class_of(error.kind);
    if error.line < 0 {
        return vm.error(class, &error.message);
    }
    let text = error.text.clone().or_else(|| line_of_file(vm, filename, error.line));
    let place = tuple![filename, error.line, error.offset, text, error.end_line, error.end_offset];
    vm.error_with(class, &[error.message.as_str().into_value(), place.into()])
}

/// Raises `MemoryError` unless there is room to compile the text, since the compiler's allocations cannot fail.
pub fn ensure_room_to_compile(vm: &Vm, text: &str) -> PyResult<()> {
    // Measured on sources made to be costly: dense tokens, and one long literal.
    const MOST_PER_BYTE: usize = 2048;
    const PER_TOKEN: usize = 600;
    const PER_LITERAL_BYTE: usize = 12;
    // Asking for less than 32 MiB would raise the size from which `malloc` returns freed blocks to the system.
    let most = text.len().saturating_mul(MOST_PER_BYTE);
    if most <= 32 << 20 || has_room_for(most) {
        return Ok(());
    }
    vm.ensure_room(text.len() * PER_LITERAL_BYTE)?;
    let (mut tokenizer, mut tokens) = (Tokenizer::new(text.replace('\r', "\n") + "\n", true), 0);
    loop {
        match tokenizer.next(&mut |_| false) {
            Ok(token) if token.kind != Kind::End => tokens += 1,
            _ => return vm.ensure_room(text.len() * PER_LITERAL_BYTE + tokens * PER_TOKEN),
        }
    }
}

/// Parses text. A syntax error carries what `traceback` needs to look for a misspelt keyword.
pub fn parse(vm: &Vm, text: &str, filename: &Str, options: &Options) -> PyResult<Mod> {
    ensure_room_to_compile(vm, text)?;
    let mut line = 0;
    let parsed = report(vm, filename, |warnings| {
        scoria_compiler::parse(text, options, warnings).inspect_err(|error| line = error.line)
    });
    parsed.map_err(|Raised| {
        let exception = vm.take_error();
        if let Some(failure) = exception.value().downcast::<exc::SyntaxFailure>() {
            failure.metadata.set(tuple![previous_statement(text, line), 0, text]);
        }
        vm.restore_error(exception)
    })
}

/// Where the code can be parsed again from: the last whole statement before the one that `line` is in, which is not
/// indented further. Zero if there is none.
fn previous_statement(text: &str, line: i32) -> usize {
    let end = text.split_inclusive('\n').take(line.max(0) as usize).map(str::len).sum();
    let (mut tokenizer, mut starts, mut is_first) =
        (Tokenizer::new(text[..end].replace('\r', " ") + "\n", false), Vec::new(), true);
    while let Ok(token) = tokenizer.next(&mut |_| false)
        && token.kind != Kind::End
    {
        let is_layout = matches!(token.kind, Kind::Newline | Kind::Indent | Kind::Dedent);
        if std::mem::replace(&mut is_first, is_layout) && !is_layout {
            starts.extend(text.get(..token.start).zip(text.get(token.start..token.end)));
        }
    }
    let column = |before: &str| before.rsplit('\n').next().map_or(0, str::len);
    let Some(((failed, _), earlier)) = starts.split_last() else { return 0 };
    let is_whole = |(before, word): &&(&str, &str)| {
        column(before) <= column(failed) && !matches!(*word, "elif" | "else" | "except" | "finally" | "case")
    };
    earlier.iter().rfind(is_whole).map_or(0, |(before, _)| before.matches('\n').count() + 1)
}

/// Runs a stage of the compiler, issues its warnings and raises its error.
pub fn report<T>(
    vm: &Vm,
    filename: &Str,
    stage: impl FnOnce(&mut Vec<Warning>) -> scoria_compiler::Result<T>,
) -> PyResult<T> {
    let mut warnings = Vec::new();
    let result = stage(&mut warnings);
    for Warning { message, error } in warnings {
        let arguments =
            [message.into_value(), exc::SyntaxWarning.to_value(), filename.to_value(), error.line.into_value()];
        if vm.call_native("_warnings", "warn_explicit", &arguments).catch(vm, &exc::SyntaxWarning)?.is_none() {
            return Err(raise(vm, &error, filename));
        }
    }
    result.map_err(|error| raise(vm, &error, filename))
}
