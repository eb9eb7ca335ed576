//! Parsing `[[fill]align][sign][z][#][0][width][grouping][.[precision][grouping]][type]`.

use super::Locale;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    Center,
    /// Between the sign and the digits.
    AfterSign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Minus,
    Plus,
    Space,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spec<'a> {
    pub fill: u32,
    pub align: Align,
    pub sign: Option<Sign>,
    pub no_negative_zero: bool,
    pub alternate: bool,
    pub width: usize,
    /// `b','` or `b'_'`.
    pub grouping: Option<u8>,
    pub precision: Option<usize>,
    pub fraction_grouping: Option<u8>,
    /// The presentation type's code point, or zero for none.
    pub kind: u32,
    /// Integers get leading zeros up to this many digits, as `%.5d` asks.
    pub min_digits: usize,
    /// Set by the caller when the type is `n`; `None` is the C locale.
    pub locale: Option<&'a Locale>,
}

impl Default for Spec<'_> {
    #[inline]
    fn default() -> Self {
        Spec {
            fill: b' '.into(),
            align: Align::Right,
            sign: None,
            no_negative_zero: false,
            alternate: false,
            width: 0,
            grouping: None,
            precision: None,
            fraction_grouping: None,
            kind: 0,
            min_digits: 0,
            locale: None,
        }
    }
}

struct Cursor<'a, Unit> {
    rest: &'a [Unit],
    decimal_value: fn(u32) -> Option<u32>,
}

impl<Unit: Copy + Into<u32>> Cursor<'_, Unit> {
    fn take<T>(&mut self, recognize: impl Fn(u32) -> Option<T>) -> Option<T> {
        let (&first, rest) = self.rest.split_first()?;
        recognize(first.into()).inspect(|_| self.rest = rest)
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.take(|unit| (unit == byte.into()).then_some(())).is_some()
    }

    fn number(&mut self) -> Result<Option<usize>> {
        let decimal_value = self.decimal_value;
        let mut number = None;
        while let Some(digit) =
            self.take(|unit| if unit < 128 { (unit as u8 as char).to_digit(10) } else { decimal_value(unit) })
        {
            let next = number.unwrap_or(0isize).checked_mul(10).and_then(|tens| tens.checked_add(digit as isize));
            number = Some(next.ok_or(Error::value("Too many decimal digits in format string"))?);
        }
        Ok(number.map(isize::cast_unsigned))
    }

    fn grouping(&mut self) -> Result<Option<u8>> {
        let Some(found) = b",_".iter().position(|&separator| self.eat(separator)) else { return Ok(None) };
        if self.eat(b"_,"[found]) {
            return Err(Error::value("Cannot specify both ',' and '_'."));
        }
        Ok(Some(b",_"[found]))
    }
}

fn alignment(unit: u32) -> Option<Align> {
    match char::from_u32(unit)? {
        '<' => Some(Align::Left),
        '>' => Some(Align::Right),
        '^' => Some(Align::Center),
        '=' => Some(Align::AfterSign),
        _ => None,
    }
}

impl Spec<'_> {
    /// Parses code points. `default_kind` is `b's'` for strings, `b'd'` for integers and zero for other numbers.
    /// `decimal_value` gives the value of digits outside ASCII, and `type_name` is for error messages.
    pub fn parse<Unit: Copy + Into<u32>>(
        text: &[Unit],
        default_kind: u8,
        type_name: &str,
        decimal_value: fn(u32) -> Option<u32>,
    ) -> Result<Spec<'static>> {
        let mut cursor = Cursor { rest: text, decimal_value };
        let has_fill = text.get(1).is_some_and(|&unit| alignment(unit.into()).is_some());
        let fill = if has_fill { cursor.take(Some) } else { None };
        let align = cursor.take(alignment);
        let sign = cursor.take(|unit| match char::from_u32(unit)? {
            '-' => Some(Sign::Minus),
            '+' => Some(Sign::Plus),
            ' ' => Some(Sign::Space),
            _ => None,
        });
        let (no_negative_zero, alternate) = (cursor.eat(b'z'), cursor.eat(b'#'));
        let zero_padded = !has_fill && cursor.eat(b'0');
        let mut spec = Spec {
            fill: fill.unwrap_or(if zero_padded { b'0' } else { b' ' }.into()),
            align: align.unwrap_or(match (default_kind, zero_padded) {
                (b's', _) => Align::Left,
                (_, true) => Align::AfterSign,
                (_, false) => Align::Right,
            }),
            sign,
            no_negative_zero,
            alternate,
            width: cursor.number()?.unwrap_or(0),
            grouping: cursor.grouping()?,
            ..Spec::default()
        };
        if cursor.eat(b'.') {
            (spec.precision, spec.fraction_grouping) = (cursor.number()?, cursor.grouping()?);
            if spec.precision.is_none() && spec.fraction_grouping.is_none() {
                return Err(Error::value("Format specifier missing precision"));
            }
        }
        spec.kind = cursor.take(Some).unwrap_or(default_kind.into());
        if !cursor.rest.is_empty() {
            let shown = text.iter().map(|&unit| char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER));
            let shown: String = shown.take(1 << 16).collect();
            return Err(Error::value(format!("Invalid format specifier '{shown}' for object of type '{type_name}'")));
        }
        if spec.grouping.or(spec.fraction_grouping).is_some() {
            spec.check_grouping()?;
        }
        Ok(spec)
    }

    fn check_grouping(&self) -> Result<()> {
        let separator = match (self.grouping, self.fraction_grouping, self.ascii_kind()) {
            (Some(b'_'), _, b'b' | b'o' | b'x' | b'X') | (_, _, 0 | b'd' | b'e'..=b'g' | b'E'..=b'G' | b'%') => {
                return Ok(());
            }
            (Some(separator), ..) | (_, Some(separator), b'n') => char::from(separator),
            _ => return Ok(()),
        };
        Err(Error::value(format!("Cannot specify '{separator}' with '{}'.", self.shown_kind())))
    }

    /// The presentation type, with every code point past Latin-1 as `0xff`.
    #[inline]
    pub fn ascii_kind(&self) -> u8 {
        self.kind.min(0xff) as u8
    }

    fn shown_kind(&self) -> String {
        match self.ascii_kind() {
            kind @ 33..128 => char::from(kind).into(),
            _ => format!("\\x{:x}", self.kind),
        }
    }

    pub fn unknown_kind(&self, type_name: &str) -> Error {
        Error::value(format!("Unknown format code '{}' for object of type '{type_name}'", self.shown_kind()))
    }

    /// Refuses the options that do not apply to strings.
    pub fn check_for_str(&self, type_name: &str) -> Result<()> {
        let option = match self.sign {
            _ if self.ascii_kind() != b's' => return Err(self.unknown_kind(type_name)),
            Some(Sign::Space) => "Space",
            Some(_) => "Sign",
            None if self.no_negative_zero => "Negative zero coercion (z)",
            None if self.alternate => "Alternate form (#)",
            None if self.align == Align::AfterSign => "'=' alignment",
            None => return Ok(()),
        };
        Err(Error::value(format!("{option} not allowed in string format specifier")))
    }

    /// How many fill characters go before and after `length` characters of content.
    #[inline]
    pub fn padding(&self, length: usize) -> (usize, usize) {
        let total = self.width.saturating_sub(length);
        match self.align {
            Align::Left => (0, total),
            Align::Center => (total / 2, total - total / 2),
            Align::Right | Align::AfterSign => (total, 0),
        }
    }
}
