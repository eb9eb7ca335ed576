//! Line endings, and the incremental decoder that a text stream reads through.

use scoria_builtins_text::codecs::Everyday;
use scoria_object::Buffer;
use scoria_object::prelude::*;
use scoria_text::search::{find, find_char};

const CR: u32 = 0x0d;
const LF: u32 = 0x0a;
const ENDINGS: [&str; 3] = ["\r", "\n", "\r\n"];

/// A `newline` argument.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Newline {
    /// Any ending ends a line, and is read as `\n`.
    Translated,
    /// Any ending ends a line, and is left as it is.
    Any,
    #[default]
    Lf,
    Cr,
    CrLf,
}

impl Newline {
    pub fn parse(vm: &Vm, newline: Option<&Str>) -> PyResult<Self> {
        let Some(newline) = newline else { return Ok(Self::Translated) };
        let known = [Self::Any, Self::Lf, Self::Cr, Self::CrLf]
            .into_iter()
            .find(|known| known.argument() == newline.as_ascii());
        known.ok_or_else(|| vm.error(&exc::ValueError, format_args!("illegal newline value: {newline}")))
    }

    pub fn argument(self) -> Option<&'static str> {
        [None, Some(""), Some("\n"), Some("\r"), Some("\r\n")][self as usize]
    }

    pub fn is_universal(self) -> bool {
        matches!(self, Self::Translated | Self::Any)
    }

    /// The length of the first line with its ending, if it has one.
    #[inline]
    pub fn line_length(self, text: Text) -> Option<usize> {
        Some(match self {
            Self::Translated | Self::Lf => find_char(text, LF)? + 1,
            Self::Cr => find_char(text, CR)? + 1,
            Self::CrLf => find(text, Text::Latin1(b"\r\n"))? + 2,
            Self::Any => {
                let end = match text {
                    Text::Latin1(bytes) => memchr::memchr2(b'\r', b'\n', bytes)?,
                    _ => text.chars().position(|code| code == CR || code == LF)?,
                };
                end + 1 + usize::from(text.get(end) == CR && text.try_get(end + 1) == Some(LF))
            }
        })
    }

    /// `string` with each `\n` as it is to be written.
    #[inline]
    pub fn for_writing(self, vm: &Vm, string: &Str) -> PyResult<Ref<Str>> {
        let (Self::Cr | Self::CrLf, Some(ending)) = (self, self.argument()) else { return Ok(string.to_ref()) };
        let replaced =
            scoria_text::edit::replace(string.text(), Text::Latin1(b"\n"), Text::Latin1(ending.as_bytes()), usize::MAX);
        replaced
            .map_err(|_| vm.memory_error())?
            .map_or_else(|| Ok(string.to_ref()), |text| Str::try_from_buf(vm, &text))
    }
}

/// Which endings have occurred, as a bit for each of [`ENDINGS`].
#[derive(Default, Trace)]
pub struct Seen(pub Cell<u8>);

impl Seen {
    /// Notes the endings in `string`, and returns it with each as `\n` if `translate` is set.
    pub fn scan(&self, vm: &Vm, string: Ref<Str>, translate: bool) -> PyResult<Ref<Str>> {
        let (mut rest, mut out) = (string.text(), TextBuf::new());
        if find_char(rest, CR).is_none() {
            self.0.update(|seen| if seen & 2 == 0 && find_char(rest, LF).is_none() { seen } else { seen | 2 });
            return Ok(string);
        }
        while let Some(length) = Newline::Any.line_length(rest) {
            let is_pair = length >= 2 && rest.get(length - 2) == CR;
            self.0.update(|seen| seen | if is_pair { 4 } else { 1 + u8::from(rest.get(length - 1) == LF) });
            if translate {
                out.push_text(rest.slice(0..length - 1 - usize::from(is_pair)));
                out.push(LF);
            }
            rest = rest.slice_from(length);
        }
        if !translate {
            return Ok(string);
        }
        out.push_text(rest);
        Str::try_from_buf(vm, &out)
    }

    /// The value of `newlines`.
    pub fn report(&self) -> Value {
        let seen = ENDINGS.into_iter().enumerate().filter(|(bit, _)| self.0.get() >> bit & 1 != 0);
        let mut seen: Vec<_> = seen.map(|(_, ending)| ending.into_value()).collect();
        if seen.len() > 1 { Tuple::from_vec(seen).into() } else { seen.pop().unwrap_or_default() }
    }
}

/// An incremental decoder that notes line endings, can translate them, and never splits `\r\n` between two results.
#[class(name = "_io.IncrementalNewlineDecoder", subclassable, methods(table))]
#[derive(Default)]
pub struct NewlineDecoder {
    head: Object,
    /// A Python incremental decoder, or `None` if the input is already text or `everyday` is set.
    decoder: OptField,
    everyday: Cell<Option<Everyday>>,
    errors: OptField<Ref<Str>>,
    /// The start of a character that `everyday` has yet to finish.
    unfinished: RefCell<Vec<u8>>,
    newline: Cell<Newline>,
    holds_cr: Cell<bool>,
    pub seen: Seen,
}

impl NewlineDecoder {
    /// With a `newline` that is not universal, it only decodes.
    pub fn new(everyday: Option<Everyday>, decoder: Value, errors: &Str, newline: Newline) -> Ref<Self> {
        let (decoder, errors) = (OptField::new(decoder), OptField::new(errors.to_ref()));
        Self { decoder, errors, everyday: Cell::new(everyday), newline: Cell::new(newline), ..Self::default() }.create()
    }

    fn inner(&self, vm: &Vm) -> PyResult<Option<Value>> {
        match self.decoder.get() {
            Some(decoder) => Ok(decoder.non_none().cloned()),
            None => raise!(vm, ValueError, "IncrementalNewlineDecoder.__init__() not called"),
        }
    }

    pub fn decode(&self, vm: &Vm, input: &[u8], last: bool) -> PyResult<Ref<Str>> {
        let Some(everyday) = self.everyday.get() else {
            return table::decode(vm, self, &input.try_into_value(vm)?, last);
        };
        let (errors, mut joined) = (self.errors.get(), self.unfinished.borrow().clone());
        if !joined.is_empty() {
            joined.try_extend(vm, input)?;
        }
        let input = if joined.is_empty() { input } else { &joined };
        let (decoded, used) = everyday.decode(vm, input, errors.as_deref().and_then(Str::as_str), last)?;
        self.unfinished.replace(input.get(used..).unwrap_or_default().to_vec());
        self.settle_endings(vm, decoded, last)
    }

    fn settle_endings(&self, vm: &Vm, mut string: Ref<Str>, last: bool) -> PyResult<Ref<Str>> {
        if !self.newline.get().is_universal() {
            return Ok(string);
        }
        if (last || !string.is_empty()) && self.holds_cr.take() {
            string = Str::concat(vm, [Str::latin1_char(b'\r'), &string].into_iter())?;
        }
        if !last && string.text().chars().next_back() == Some(CR) {
            self.holds_cr.set(true);
            string = string.try_substring(vm, 0..string.len() - 1)?;
        }
        self.seen.scan(vm, string, self.newline.get() == Newline::Translated)
    }

    /// The input that is held back, and a number for the rest of the state.
    pub fn state(&self, vm: &Vm) -> PyResult<(Vec<u8>, u64)> {
        let (held, flags) = match self.inner(vm)? {
            Some(decoder) => parse_state(vm, &vm.call_method(&decoder, intern!("getstate"), &[])?)?,
            None => (self.unfinished.borrow().clone(), 0),
        };
        Ok((held, if self.newline.get().is_universal() { flags << 1 | u64::from(self.holds_cr.get()) } else { flags }))
    }

    pub fn set_state(&self, vm: &Vm, held: &[u8], mut flags: u64) -> PyResult<()> {
        if self.newline.get().is_universal() {
            self.holds_cr.set(flags & 1 != 0);
            flags >>= 1;
        }
        self.unfinished.replace(held.to_vec());
        self.inner(vm)?.map_or(Ok(()), |decoder| {
            vm.call_method(&decoder, intern!("setstate"), &[(held, flags).into_value()]).map(drop)
        })
    }

    pub fn reset(&self, vm: &Vm) -> PyResult<()> {
        self.seen.0.set(0);
        self.holds_cr.set(false);
        self.unfinished.take();
        self.inner(vm)?.map_or(Ok(()), |decoder| vm.call_method(&decoder, intern!("reset"), &[]).map(drop))
    }
}

fn parse_state(vm: &Vm, state: &Value) -> PyResult<(Vec<u8>, u64)> {
    match state.downcast::<Tuple>().map(Tuple::as_slice) {
        Some([held, flags]) => Ok((Buffer::new(vm, held)?.to_vec(), vm.to_integer(flags, "unsigned long")?)),
        _ => raise!(vm, TypeError, "illegal decoder state"),
    }
}

#[methods]
mod table {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args) -> Ref<NewlineDecoder> {
        NewlineDecoder::default().create_as(class)
    }

    #[init("(decoder, translate, errors='strict')")]
    fn init(this: &NewlineDecoder, decoder: Value, translate: bool, _: Option<&Value>) {
        this.decoder.set(decoder);
        this.newline.set(if translate { Newline::Translated } else { Newline::Any });
        this.holds_cr.set(false);
        this.seen.0.set(0);
    }

    #[method("(input, final=False)")]
    pub fn decode(vm: &Vm, this: &NewlineDecoder, input: &Value, last: bool) -> PyResult<Ref<Str>> {
        let decoded = match this.inner(vm)? {
            Some(decoder) => vm.call_method(&decoder, intern!("decode"), &[input.clone(), Value::bool(last)])?,
            None => input.clone(),
        };
        let decoded = decoded.into_ref().or_else(|other| {
            raise!(vm, TypeError, "decoder should return a string result, not '{}'", other.type_name())
        })?;
        this.settle_endings(vm, decoded, last)
    }

    #[method]
    fn getstate(vm: &Vm, this: &NewlineDecoder) -> PyResult<(Vec<u8>, u64)> {
        this.state(vm)
    }

    #[method("(state, /)")]
    fn setstate(vm: &Vm, this: &NewlineDecoder, state: &Value) -> PyResult<()> {
        this.inner(vm)?;
        let (held, flags) = parse_state(vm, state)?;
        this.set_state(vm, &held, flags)
    }

    #[method]
    fn reset(vm: &Vm, this: &NewlineDecoder) -> PyResult<()> {
        this.reset(vm)
    }

    /// The line endings that have occurred so far.
    #[getter]
    fn newlines(vm: &Vm, this: &NewlineDecoder) -> PyResult {
        this.inner(vm).map(|_| this.seen.report())
    }
}
