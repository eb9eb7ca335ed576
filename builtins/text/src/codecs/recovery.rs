//! Running a codec, and consulting an error handler about its faults.

use std::borrow::Cow;
use std::cell::OnceCell;

use scoria_object::exc::UnicodeFailure;
use scoria_object::prelude::*;
use scoria_text::codecs::{Decoder, Encoder, Fault, Handler, Replacement};

use super::errors::subject_of;
use super::registry::lookup_error;

/// The error handling of one conversion.
pub struct Recovery<'a> {
    vm: &'a Vm,
    errors: &'a str,
    /// Found at the first fault.
    standard: OnceCell<Option<Handler>>,
    /// Made once, since it holds a copy of the input.
    exception: Option<Ref<UnicodeFailure>>,
}

impl<'a> Recovery<'a> {
    pub fn new(vm: &'a Vm, errors: Option<&'a str>) -> Self {
        Self { vm, errors: errors.unwrap_or("strict"), standard: OnceCell::new(), exception: None }
    }

    #[inline]
    fn standard(&self) -> Option<Handler> {
        *self.standard.get_or_init(|| Handler::from_name(self.errors))
    }

    fn describe(
        &mut self,
        class: &Type,
        encoding: &str,
        input: impl FnOnce() -> PyResult,
        fault: &Fault,
    ) -> PyResult<Ref<UnicodeFailure>> {
        let Fault { range, reason } = fault.clone();
        if let Some(exception) = &self.exception {
            exception.start.set(range.start as isize);
            exception.end.set(range.end as isize);
            exception.reason.set(reason.into_value());
            return Ok(exception.clone());
        }
        let exception = self.vm.call(&class.as_value(), &tuple![encoding, input()?, range.start, range.end, reason])?;
        Ok(self.exception.insert(exception.into_ref().expect("the class is a Unicode error")).clone())
    }

    /// Calls the handler, and returns its replacement and its position.
    fn consult(&self, exception: &UnicodeFailure, complaint: &str) -> PyResult<(Value, isize)> {
        let vm = self.vm;
        let answer = vm.call_one(&lookup_error(vm, self.errors)?, &exception.as_value())?;
        match answer.downcast::<Tuple>().map(Tuple::as_slice) {
            Some([replacement, position]) => Ok((replacement.clone(), vm.to_saturated_index(position)?)),
            _ => raise!(vm, TypeError, "{complaint}"),
        }
    }

    fn resume_at(&self, position: isize, length: usize) -> PyResult<usize> {
        match if position < 0 { position + length as isize } else { position } {
            position if (0..=length as isize).contains(&position) => Ok(position as usize),
            position => raise!(self.vm, IndexError, "position {position} from error handler out of bounds"),
        }
    }

    /// Appends what stands in for a fault and returns where to resume. The handler may replace the input.
    pub fn decoding(
        &mut self,
        encoding: &str,
        input: &mut Cow<[u8]>,
        fault: &Fault,
        out: &mut TextBuf,
    ) -> PyResult<usize> {
        const COMPLAINT: &str = "decoding error handler must return (str, int) tuple";
        let (vm, standard) = (self.vm, self.standard());
        if let Some(end) =
            standard.and_then(|handler| handler.repair_decoding(encoding, input, fault.range.clone(), out))
        {
            return Ok(end);
        }
        let exception = self.describe(&exc::UnicodeDecodeError, encoding, || (&**input).try_into_value(vm), fault)?;
        let before = exception.object.get_or_none();
        let (replacement, position) = self.consult(&exception, COMPLAINT)?;
        let Some(replacement) = replacement.downcast::<Str>() else { return raise!(self.vm, TypeError, "{COMPLAINT}") };
        let after = subject_of::<Bytes>(self.vm, &exception)?;
        if !after.value().is(&before) {
            *input = vm.ensure_room(after.len()).map(|()| after.to_vec())?.into();
        }
        out.push_text(replacement.text());
        self.resume_at(position, input.len())
    }

    /// What stands in for a fault, and where to resume.
    pub fn encoding(&mut self, encoding: &str, string: &Str, fault: &Fault) -> PyResult<(Replacement, usize)> {
        const COMPLAINT: &str = "encoding error handler must return (str/bytes, int) tuple";
        if let Some(handler) = self.standard() {
            // What can be escaped is, so that an error points at the first character that cannot.
            let end = if handler == Handler::SurrogateEscape { fault.range.start + 1 } else { fault.range.end };
            let bad = string.text().slice(fault.range.clone());
            let escapable = bad.chars().take_while(|code| (0xdc80..=0xdcff).contains(code)).count();
            let end = end.max(fault.range.start + escapable);
            ensure_repair(self.vm, handler, end - fault.range.start)?;
            if let Some(replacement) = handler.repair_encoding(encoding, string.text().slice(fault.range.start..end)) {
                return Ok((self.complete(replacement)?, end));
            }
        }
        let exception = self.describe(&exc::UnicodeEncodeError, encoding, || Ok(string.to_value()), fault)?;
        let (replacement, position) = self.consult(&exception, COMPLAINT)?;
        let replacement = match (replacement.downcast::<Str>(), replacement.downcast::<Bytes>()) {
            (Some(text), _) => self.complete(Replacement::Text(text.text().into()))?,
            (_, Some(bytes)) => Replacement::Bytes(self.vm.ensure_room(bytes.len()).map(|()| bytes.to_vec())?),
            _ => return raise!(self.vm, TypeError, "{COMPLAINT}"),
        };
        Ok((replacement, self.resume_at(position, string.len())?))
    }

    fn complete(&self, replacement: Replacement) -> PyResult<Replacement> {
        match &replacement {
            Replacement::Text(text) if text.try_text().is_none() => Err(self.vm.memory_error()),
            _ => Ok(replacement),
        }
    }

    /// Raises the fault itself, when its replacement cannot be encoded either.
    pub fn give_up<T>(&mut self, encoding: &str, string: &Str, fault: &Fault) -> PyResult<T> {
        let exception = self.describe(&exc::UnicodeEncodeError, encoding, || Ok(string.to_value()), fault)?;
        Err(self.vm.throw(exception.base.to_ref()))
    }
}

/// Also returns how many bytes were used.
pub fn run_decoder(
    vm: &Vm,
    decoder: &mut dyn Decoder,
    input: &[u8],
    errors: Option<&str>,
    last: bool,
) -> PyResult<(Ref<Str>, usize)> {
    let (mut out, mut input, mut start) = (TextBuf::with_capacity(input.len()), Cow::Borrowed(input), 0);
    let (mut recovery, given) = (Recovery::new(vm, errors), input.len());
    loop {
        match decoder.decode(&input, start, last, &mut out) {
            Ok(used) => return Ok((Str::try_from_buf(vm, &out)?, if last { given } else { used })),
            Err(fault)
                if let Some(handler) = recovery.standard().filter(|_| last)
                    && decoder.decode_handling(&input[fault.range.start..], handler, &mut out) =>
            {
                return Ok((Str::try_from_buf(vm, &out)?, given));
            }
            Err(fault) => start = recovery.decoding(decoder.name(), &mut input, &fault, &mut out)?,
        }
    }
}

/// Raises `MemoryError` unless there is room for the bytes that stand in for `count` surrogates, in a buffer that doubles.
pub(super) fn ensure_repair(vm: &Vm, handler: Handler, count: usize) -> PyResult<()> {
    vm.ensure_room(if matches!(handler, Handler::SurrogateEscape | Handler::SurrogatePass) { 8 * count } else { 0 })
}

pub(super) fn room_to_encode(encoder: &dyn Encoder, text: Text) -> usize {
    text.len() * encoder.most_bytes_per_char(text.width()) + 8
}

/// Appends to `out`.
pub fn run_encoder(
    vm: &Vm,
    encoder: &dyn Encoder,
    string: &Str,
    errors: Option<&str>,
    mut out: Vec<u8>,
) -> PyResult<Vec<u8>> {
    let (mut recovery, mut start) = (Recovery::new(vm, errors), 0);
    out.try_reserve(room_to_encode(encoder, string.text())).or_raise(vm)?;
    let mut is_first_fault = true;
    while let Err(fault) = encoder.encode(string.text(), start, &mut out) {
        if std::mem::take(&mut is_first_fault)
            && let Some(handler) = recovery.standard()
            && encoder.encode_handling(string.text().slice_from(fault.range.start), handler, &mut out)
        {
            break;
        }
        let is_settled = match recovery.standard() {
            Some(Handler::Ignore) => true,
            Some(Handler::Replace) => {
                fault.range.clone().all(|_| encoder.encode_replacement(Text::Latin1(b"?"), &mut out))
            }
            _ => false,
        };
        if is_settled {
            start = fault.range.end;
            continue;
        }
        let replacement;
        (replacement, start) = recovery.encoding(encoder.name(), string, &fault)?;
        let size = match &replacement {
            Replacement::Text(text) => room_to_encode(encoder, text.as_text()),
            Replacement::Bytes(bytes) => bytes.len(),
        };
        out.try_reserve(size + room_to_encode(encoder, string.text().slice_from(start))).or_raise(vm)?;
        if !replacement.write(encoder, &mut out) {
            return recovery.give_up(encoder.name(), string, &fault);
        }
    }
    Ok(out)
}
