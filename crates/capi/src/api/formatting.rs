//! The `printf`-like formats of `PyUnicode_FromFormat`.

use std::fmt::Write;

use crate::prelude::*;

/// What comes between a `%` and its letter.
#[derive(Default)]
struct Options {
    is_left: bool,
    pads_with_zeros: bool,
    is_alternate: bool,
    width: usize,
    precision: Option<usize>,
    is_long: bool,
}

unsafe fn number(rest: &mut &[u8], list: &mut VaList) -> isize {
    if let Some(after) = rest.strip_prefix(b"*") {
        *rest = after;
        return list.int() as isize;
    }
    let digits = rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()).unwrap_or_default();
    digits.iter().fold(0, |total: isize, digit| total.saturating_mul(10).saturating_add((digit - b'0').into()))
}

unsafe fn read_options(rest: &mut &[u8], list: &mut VaList) -> Options {
    if let [b'd' | b's' | b'U', ..] = rest {
        return Options::default();
    }
    let marks = rest.split_off(..rest.iter().take_while(|byte| b"-0#".contains(byte)).count()).unwrap_or_default();
    let width = number(rest, list);
    let precision = rest.strip_prefix(b".").and_then(|after| {
        *rest = after;
        usize::try_from(number(rest, list)).ok()
    });
    let size = rest.split_off(..rest.iter().take_while(|byte| b"lztj".contains(byte)).count());
    Options {
        is_left: marks.contains(&b'-') || width < 0,
        pads_with_zeros: marks.contains(&b'0'),
        is_alternate: marks.contains(&b'#'),
        width: width.unsigned_abs(),
        precision,
        is_long: size.is_some_and(|size| !size.is_empty()),
    }
}

fn push_integer(out: &mut TextBuf, options: &Options, letter: u8, word: u64) {
    let int = match (matches!(letter, b'd' | b'i'), options.is_long) {
        (true, true) => i128::from(word as i64),
        (true, false) => (word as i32).into(),
        (false, true) => word.into(),
        (false, false) => (word as u32).into(),
    };
    let (sign, magnitude) = (if int < 0 { "-" } else { "" }, int.unsigned_abs());
    let zeros = if options.pads_with_zeros && !options.is_left { options.width.saturating_sub(sign.len()) } else { 0 };
    let least = options.precision.unwrap_or(0).max(zeros).min(u16::MAX.into());
    _ = match (letter, i64::try_from(int)) {
        (b'o', _) => write!(out, "{magnitude:0least$o}"),
        (b'x', _) => write!(out, "{magnitude:0least$x}"),
        (b'X', _) => write!(out, "{magnitude:0least$X}"),
        (_, Ok(int)) if least == 0 => return out.push_int(int),
        _ => write!(out, "{sign}{magnitude:0least$}"),
    };
}

unsafe fn c_bytes<'a>(options: &Options, text: *const c_char) -> &'a [u8] {
    items(text.cast(), libc::strnlen(text, options.precision.unwrap_or(isize::MAX as usize)))
}

unsafe fn convert(vm: &Vm, options: &Options, letter: u8, list: &mut VaList) -> PyResult<Ref<Str>> {
    let c_text = |text: *mut c_char| match options.is_long {
        true => super::strings::exported::PyUnicode_FromWideChar(vm, text.cast(), -1),
        false => Ok(Str::new(&String::from_utf8_lossy(c_bytes(options, text)))),
    };
    let object = |list: &mut VaList| list.object().map_or_else(|| "<NULL>".into_value(), Obj::to_value);
    let class_name = |class: &Type| {
        let (name, qualname) = (class.full_name(), class.qualname().to_string());
        let module = name.strip_suffix(&format!(".{qualname}")).filter(|_| options.is_alternate);
        Str::new(&module.map_or_else(|| name.clone(), |module| format!("{module}:{qualname}")))
    };
    let text = match letter {
        b'c' => return super::strings::exported::PyUnicode_FromOrdinal(vm, list.int() as u32),
        b'p' => return Ok(Str::new(&format!("{:#x}", list.word()))),
        b's' => return c_text(list.pointer()),
        b'V' => match (list.object(), list.pointer()) {
            (Some(string), _) => vm.str(&string)?,
            (None, fallback) => return c_text(fallback),
        },
        b'U' => object(list).into_ref().or_else(|_| bad_call(vm))?,
        b'S' => vm.str(&object(list))?,
        b'R' => vm.repr(&object(list))?,
        b'A' => vm.ascii(&object(list))?,
        b'T' => class_name(object(list).class()),
        b'N' => {
            class_name(object(list).downcast().ok_or_else(|| vm.error(&exc::TypeError, "%N argument must be a type"))?)
        }
        _ => return raise!(vm, SystemError, "invalid format string: %{}", char::from(letter)),
    };
    Ok(text.substring(0..text.len().min(options.precision.unwrap_or(usize::MAX))))
}

/// Expands a template, where for bytes `%s` stands for raw ones, each as the character of its number.
unsafe fn expand(vm: &Vm, template: &CStr, list: &mut VaList, is_bytes: bool) -> PyResult<TextBuf> {
    let (mut rest, mut out) = (template.to_bytes(), TextBuf::with_capacity(template.count_bytes() + 40));
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        out.push_text(Text::Latin1(&rest[..percent]));
        rest = &rest[percent + 1..];
        let options = read_options(&mut rest, list);
        let start = out.len();
        match rest.split_off_first().copied().unwrap_or(0) {
            b'%' => out.push(b'%'.into()),
            letter @ (b'd' | b'i' | b'u' | b'o' | b'x' | b'X') => push_integer(&mut out, &options, letter, list.word()),
            b's' if !options.is_long || is_bytes => match c_bytes(&options, list.pointer()) {
                text if is_bytes || text.is_ascii() => out.push_text(Text::Latin1(text)),
                text => out.push_str(&String::from_utf8_lossy(text)),
            },
            letter => out.push_text(convert(vm, &options, letter, list)?.text()),
        }
        if let padding @ 1.. = options.width.saturating_sub(out.len() - start) {
            out.try_reserve(padding).or_raise(vm)?;
            let moved = TextBuf::from(out.as_text().slice(if options.is_left { out.len() } else { start }..out.len()));
            out.truncate(out.len() - moved.len());
            out.push_repeated(b' '.into(), padding);
            out.push_text(moved.as_text());
        }
    }
    out.push_text(Text::Latin1(rest));
    Ok(out)
}

pub unsafe fn format(vm: &Vm, template: &CStr, list: &mut VaList) -> PyResult<Ref<Str>> {
    expand(vm, template, list, false).map(|text| Str::from_text(text.as_text()))
}

unsafe extern "C" {
    pub fn vsnprintf(buffer: *mut c_char, size: usize, template: *const c_char, list: *mut VaList) -> c_int;
}

#[exports]
mod exported {
    #[variadic(PyUnicode_FromFormat)]
    pub fn PyUnicode_FromFormatV(vm: &Vm, template: &CStr, list: &mut VaList) -> PyResult<Ref<Str>> {
        format(vm, template, &mut list.clone())
    }

    #[variadic(PyBytes_FromFormat)]
    pub fn PyBytes_FromFormatV(vm: &Vm, template: &CStr, list: &mut VaList) -> PyResult<Ref<Bytes>> {
        let text = expand(vm, template, &mut list.clone(), true)?;
        Ok(Bytes::new(&text.as_text().chars().map(|code| code as u8).collect::<Vec<_>>()))
    }

    #[variadic(PyOS_snprintf)]
    pub fn PyOS_vsnprintf(buffer: *mut c_char, size: usize, template: *const c_char, list: *mut VaList) -> c_int {
        vsnprintf(buffer, size, template, list)
    }
}
