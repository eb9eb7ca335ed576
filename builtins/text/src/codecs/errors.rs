//! `UnicodeEncodeError`, `UnicodeDecodeError` and `UnicodeTranslateError`.

use std::ops::Range;

use scoria_object::Buffer;
use scoria_object::exc::UnicodeFailure;

use scoria_object::prelude::*;

pub fn install() {
    for (class, table) in [
        (&exc::UnicodeEncodeError, &encode_error::TABLE),
        (&exc::UnicodeDecodeError, &decode_error::TABLE),
        (&exc::UnicodeTranslateError, &translate_error::TABLE),
    ] {
        class.extend(table);
    }
}

/// What was being converted, which Python code may have replaced.
pub fn subject_of<T: Class>(vm: &Vm, failure: &UnicodeFailure) -> PyResult<Ref<T>> {
    let Some(object) = failure.object.get() else {
        return raise!(vm, TypeError, "UnicodeError 'object' attribute is not set");
    };
    let kind = if T::class().is(Bytes::class()) { "bytes" } else { "string" };
    object.into_ref().or_else(|_| raise!(vm, TypeError, "UnicodeError 'object' attribute must be a {kind}"))
}

/// The failure's positions, moved inside a subject of `length` items.
pub fn clamped_range(failure: &UnicodeFailure, length: usize) -> Range<usize> {
    let end = (failure.end.get().max(1) as usize).min(length);
    (failure.start.get().max(0) as usize).min(length.saturating_sub(1)).min(end)..end
}

fn set_up(failure: &UnicodeFailure, encoding: Option<&Str>, object: Value, start: isize, end: isize, reason: &Str) {
    failure.encoding.set(encoding.map(Class::to_value));
    failure.object.set(object);
    failure.start.set(start);
    failure.end.set(end);
    failure.reason.set(reason.to_value());
}

fn describe(vm: &Vm, failure: &UnicodeFailure, verb: &str) -> PyResult<TextBuf> {
    if !failure.object.is_set() {
        return Ok(TextBuf::new());
    }
    let reason = vm.str(&failure.reason.get_or_none())?;
    let mut text = match verb {
        "translate" => TextBuf::new(),
        _ => TextBuf::concat([
            Text::Latin1(b"'"),
            vm.str(&failure.encoding.get_or_none())?.text(),
            Text::Latin1(b"' codec "),
        ]),
    };
    let (start, end) = (failure.start.get(), failure.end.get());
    let single = usize::try_from(start).ok().filter(|_| start.checked_add(1) == Some(end));
    let (one, many) = if verb == "decode" {
        let bytes = subject_of::<Bytes>(vm, failure)?;
        (single.and_then(|index| bytes.get(index)).map(|byte| format!("byte {byte:#04x}")), "bytes")
    } else {
        let string = subject_of::<Str>(vm, failure)?;
        let shown = single.and_then(|index| string.text().try_get(index)).map(|code| {
            let mut escape = TextBuf::new();
            scoria_text::repr::push_hex_escape(&mut escape, code);
            format!("character '{escape}'")
        });
        (shown, "characters")
    };
    text.push_str(&match one {
        Some(one) => format!("can't {verb} {one} in position {start}: "),
        None => format!("can't {verb} {many} in position {start}-{}: ", end.wrapping_sub(1)),
    });
    text.push_text(reason.text());
    Ok(text)
}

#[methods]
mod encode_error {
    #[init("(encoding, object, start, end, reason, /)")]
    fn init(failure: &UnicodeFailure, encoding: &Str, object: &Str, start: isize, end: isize, reason: &Str) {
        failure.base.args.set(tuple![encoding, object, start, end, reason]);
        set_up(failure, Some(encoding), object.to_value(), start, end, reason);
    }

    #[slot]
    fn __str__(vm: &Vm, failure: &UnicodeFailure) -> PyResult<TextBuf> {
        describe(vm, failure, "encode")
    }
}

#[methods]
mod decode_error {
    #[init("(encoding, object, start, end, reason, /)")]
    fn init(
        vm: &Vm,
        failure: &UnicodeFailure,
        encoding: &Str,
        object: &Value,
        start: isize,
        end: isize,
        reason: &Str,
    ) -> PyResult<()> {
        failure.base.args.set(tuple![encoding, object, start, end, reason]);
        let bytes =
            if object.is_a::<Bytes>() { object.clone() } else { Bytes::try_new(vm, &Buffer::new(vm, object)?)?.into() };
        set_up(failure, Some(encoding), bytes, start, end, reason);
        Ok(())
    }

    #[slot]
    fn __str__(vm: &Vm, failure: &UnicodeFailure) -> PyResult<TextBuf> {
        describe(vm, failure, "decode")
    }
}

#[methods]
mod translate_error {
    #[init("(object, start, end, reason, /)")]
    fn init(failure: &UnicodeFailure, object: &Str, start: isize, end: isize, reason: &Str) {
        failure.base.args.set(tuple![object, start, end, reason]);
        set_up(failure, None, object.to_value(), start, end, reason);
    }

    #[slot]
    fn __str__(vm: &Vm, failure: &UnicodeFailure) -> PyResult<TextBuf> {
        describe(vm, failure, "translate")
    }
}
