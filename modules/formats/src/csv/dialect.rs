//! The settings of a reader or a writer.

use scoria_object::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Minimal,
    All,
    NonNumeric,
    None,
    Strings,
    NotNull,
}

impl Quoting {
    pub const ALL: [(Self, &str); 6] = [
        (Self::Minimal, "QUOTE_MINIMAL"),
        (Self::All, "QUOTE_ALL"),
        (Self::NonNumeric, "QUOTE_NONNUMERIC"),
        (Self::None, "QUOTE_NONE"),
        (Self::Strings, "QUOTE_STRINGS"),
        (Self::NotNull, "QUOTE_NOTNULL"),
    ];

    /// Whether an empty field without quotes stands for None.
    pub fn has_nulls(self) -> bool {
        matches!(self, Self::Strings | Self::NotNull)
    }
}

/// How fields are separated, quoted and escaped.
#[class(name = "_csv.Dialect", subclassable, methods(dialect_methods))]
pub struct Dialect {
    head: Object,
    pub delimiter: u32,
    pub quote: Option<u32>,
    pub escape: Option<u32>,
    #[untraced]
    pub quoting: Quoting,
    #[member(readonly)]
    pub doublequote: bool,
    #[member(readonly)]
    pub skipinitialspace: bool,
    #[member(readonly)]
    pub strict: bool,
    #[member(readonly)]
    pub lineterminator: Ref<Str>,
}

pub const SPACE: u32 = b' ' as u32;

#[inline]
pub fn is_line_end(code: u32) -> bool {
    matches!(code, 0x0a | 0x0d)
}

fn character(vm: &Vm, name: &str, value: Option<Value>, default: Option<u8>) -> PyResult<Option<u32>> {
    let Some(value) = value else { return Ok(default.map(u32::from)) };
    let or_none = if name == "delimiter" { "" } else { " or None" };
    let found = match value.downcast::<Str>() {
        Some(string) if string.len() == 1 => return Ok(Some(string.text().get(0))),
        Some(string) => format!("a string of length {}", string.len()),
        None if value.is_none() && !or_none.is_empty() => return Ok(None),
        None => value.class().full_name(),
    };
    raise!(vm, TypeError, "\"{name}\" must be a unicode character{or_none}, not {found}")
}

impl Dialect {
    fn check_characters(&self, vm: &Vm) -> PyResult<()> {
        let special = [("delimiter", Some(self.delimiter)), ("escapechar", self.escape), ("quotechar", self.quote)];
        for (index, (name, code)) in special.into_iter().enumerate() {
            let Some(code) = code else { continue };
            if is_line_end(code) || code == SPACE && index > 0 && self.skipinitialspace {
                return raise!(vm, ValueError, "bad {name} value");
            }
            let clash = special[index + 1..].iter().find(|other| other.1 == Some(code)).map(|other| other.0);
            if let Some(other) =
                self.lineterminator.text().chars().any(|ending| ending == code).then_some("lineterminator").or(clash)
            {
                return raise!(vm, ValueError, "bad {name} or {other} value");
            }
        }
        Ok(())
    }
}

#[methods]
mod dialect_methods {
    #[new("(dialect=<unrepresentable>, **fmtparams)")]
    fn new(vm: &Vm, class: &Type, base: Option<Value>, overrides: Kwargs) -> PyResult {
        const SETTINGS: [&str; 8] = [
            "delimiter",
            "doublequote",
            "escapechar",
            "lineterminator",
            "quotechar",
            "quoting",
            "skipinitialspace",
            "strict",
        ];
        if let Some((name, _)) = overrides.iter().find(|(name, _)| !SETTINGS.iter().any(|setting| *name == *setting)) {
            return raise!(vm, TypeError, "this function got an unexpected keyword argument '{name}'");
        }
        let base = base
            .map(|base| if base.is_a::<Str>() { crate::csv::functions::get_dialect(vm, &base) } else { Ok(base) })
            .transpose()?;
        if let Some(same) = base.as_ref().filter(|base| base.is_a::<Dialect>() && overrides.is_empty()) {
            return Ok(same.clone());
        }
        let inherited = |name| vm.get_attr(base.as_ref()?, &Str::intern(name)).inspect_err(|_| vm.clear_error()).ok();
        let [delimiter, doublequote, escape, terminator, quote, quoting, skip_space, strict] =
            SETTINGS.map(|name| overrides.get(name).cloned().or_else(|| inherited(name)));
        let flag = |value: Option<Value>, default| value.map_or(Ok(default), |value| vm.truth(&value));
        let (delimiter, quote) =
            (character(vm, "delimiter", delimiter, Some(b','))?, character(vm, "quotechar", quote, Some(b'"'))?);
        let quoting = match quoting {
            None if quote.is_none() => Quoting::None,
            None => Quoting::Minimal,
            Some(number) if !number.is_exactly::<Int>() => {
                return raise!(vm, TypeError, "\"quoting\" must be an integer");
            }
            Some(number) => match Quoting::ALL.get(vm.to_integer::<i32>(&number, "int")? as usize) {
                Some(&(quoting, _)) => quoting,
                None => return raise!(vm, TypeError, "bad \"quoting\" value"),
            },
        };
        if quote.is_none() && quoting != Quoting::None {
            return raise!(vm, TypeError, "quotechar must be set if quoting enabled");
        }
        let terminator = terminator.unwrap_or_else(|| "\r\n".into_value()).into_ref();
        let dialect = Dialect {
            head: Object::NEW,
            delimiter: delimiter.unwrap_or_default(),
            quote,
            escape: character(vm, "escapechar", escape, None)?,
            quoting,
            doublequote: flag(doublequote, true)?,
            skipinitialspace: flag(skip_space, false)?,
            strict: flag(strict, false)?,
            lineterminator: terminator.or_else(|other| {
                raise!(vm, TypeError, "\"lineterminator\" must be a string, not {}", other.type_name())
            })?,
        };
        dialect.check_characters(vm).map(|()| dialect.create_as(class).into())
    }

    #[getter]
    fn delimiter(dialect: &Dialect) -> Ref<Str> {
        Str::from_char(dialect.delimiter)
    }

    #[getter]
    fn quotechar(dialect: &Dialect) -> Option<Ref<Str>> {
        dialect.quote.map(Str::from_char)
    }

    #[getter]
    fn escapechar(dialect: &Dialect) -> Option<Ref<Str>> {
        dialect.escape.map(Str::from_char)
    }

    #[getter]
    fn quoting(dialect: &Dialect) -> i32 {
        dialect.quoting as i32
    }

    #[method("(*args)")]
    #[method("(*args)", name = "__reduce_ex__")]
    fn __reduce__(vm: &Vm, dialect: &Value, _: &[Value]) -> PyResult {
        raise!(vm, TypeError, "cannot pickle '{}' instances", dialect.class().short_name())
    }
}
