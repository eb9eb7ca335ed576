//! The standard error handlers, as Python functions of an exception.

use scoria_object::exc::UnicodeFailure;
use scoria_object::prelude::*;
use scoria_text::codecs::{Handler, Replacement};

use super::errors::{clamped_range, subject_of};
use super::recovery::ensure_repair;

fn unhandled<T>(vm: &Vm, exception: &Value) -> PyResult<T> {
    raise!(vm, TypeError, "don't know how to handle {} in error callback", exception.type_name())
}

fn failure<'a>(exception: &'a Value, class: &Type) -> Option<&'a UnicodeFailure> {
    exception.downcast().filter(|_| exception.class().is_subtype_of(class))
}

fn handle(vm: &Vm, handler: Handler, exception: &Value) -> PyResult<(Value, usize)> {
    let encoding = |failure: &UnicodeFailure| {
        failure.encoding.get_or_none().downcast::<Str>().map(Str::to_string).unwrap_or_default()
    };
    let stands = |failure: &UnicodeFailure| vm.throw(failure.base.to_ref());
    if let Some(failure) =
        failure(exception, &exc::UnicodeDecodeError).filter(|_| handler != Handler::XmlCharRefReplace)
    {
        let (bytes, mut out) = (subject_of::<Bytes>(vm, failure)?, TextBuf::new());
        let end = handler.repair_decoding(&encoding(failure), &bytes, clamped_range(failure, bytes.len()), &mut out);
        return Ok((out.try_into_value(vm)?, end.ok_or_else(|| stands(failure))?));
    }
    let translates = matches!(handler, Handler::Ignore | Handler::Replace | Handler::BackslashReplace);
    let translating = failure(exception, &exc::UnicodeTranslateError).filter(|_| translates);
    let Some(failure) = translating.or(failure(exception, &exc::UnicodeEncodeError)) else {
        return unhandled(vm, exception);
    };
    let string = subject_of::<Str>(vm, failure)?;
    let range = clamped_range(failure, string.len());
    ensure_repair(vm, handler, range.len())?;
    let replacement = match handler.repair_encoding(&encoding(failure), string.text().slice(range.clone())) {
        _ if translating.is_some() && handler == Handler::Replace => {
            Str::from_char(0xfffd).repeat(vm, range.len())?.into()
        }
        Some(Replacement::Text(text)) => text.try_into_value(vm)?,
        Some(Replacement::Bytes(bytes)) => bytes.try_into_value(vm)?,
        None => return Err(stands(failure)),
    };
    Ok((replacement, range.end))
}

#[methods]
pub mod standard {
    /// Raise the error.
    #[function("(exc, /)")]
    fn strict_errors(vm: &Vm, exception: &Value) -> PyResult {
        match exception.downcast::<BaseException>() {
            Some(exception) => Err(vm.throw(exception.to_ref())),
            None => raise!(vm, TypeError, "codec must pass exception instance"),
        }
    }

    /// Leave out what cannot be converted.
    #[function("(exc, /)")]
    fn ignore_errors(vm: &Vm, exception: &Value) -> PyResult<(Value, usize)> {
        handle(vm, Handler::Ignore, exception)
    }

    /// Put `?` or U+FFFD in place of what cannot be converted.
    #[function("(exc, /)")]
    fn replace_errors(vm: &Vm, exception: &Value) -> PyResult<(Value, usize)> {
        handle(vm, Handler::Replace, exception)
    }

    /// Put XML character references in place of what cannot be encoded.
    #[function("(exc, /)")]
    fn xmlcharrefreplace_errors(vm: &Vm, exception: &Value) -> PyResult<(Value, usize)> {
        handle(vm, Handler::XmlCharRefReplace, exception)
    }

    /// Put hexadecimal escapes in place of what cannot be converted.
    #[function("(exc, /)")]
    fn backslashreplace_errors(vm: &Vm, exception: &Value) -> PyResult<(Value, usize)> {
        handle(vm, Handler::BackslashReplace, exception)
    }

    /// Put escapes with character names in place of what cannot be encoded.
    #[function("(exc, /)")]
    fn namereplace_errors(vm: &Vm, exception: &Value) -> PyResult<(TextBuf, usize)> {
        let Some(failure) = failure(exception, &exc::UnicodeEncodeError) else { return unhandled(vm, exception) };
        let (string, name_of) = (subject_of::<Str>(vm, failure)?, vm.import_from("unicodedata", "name")?);
        let (range, mut out) = (clamped_range(failure, string.len()), TextBuf::new());
        for code in string.text().slice(range.clone()).chars() {
            match vm.call(&name_of, &tuple![Str::from_char(code), ()])?.downcast::<Str>() {
                Some(name) => out.push_str(&format!("\\N{{{name}}}")),
                None => scoria_text::repr::push_hex_escape(&mut out, code),
            }
        }
        Ok((out, range.end))
    }

    /// Convert surrogates as if they were ordinary characters.
    #[function("(exc, /)")]
    fn surrogatepass(vm: &Vm, exception: &Value) -> PyResult<(Value, usize)> {
        handle(vm, Handler::SurrogatePass, exception)
    }

    /// Turn invalid bytes into lone surrogates, and back again.
    #[function("(exc, /)")]
    fn surrogateescape(vm: &Vm, exception: &Value) -> PyResult<(Value, usize)> {
        handle(vm, Handler::SurrogateEscape, exception)
    }
}
