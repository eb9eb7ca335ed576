//! Reading rows. Ordinary characters are taken a run at a time.

use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;
use scoria_text::{Unit, with_units};

use super::dialect::{Dialect, Quoting, SPACE, is_line_end};
use super::{ERROR, FIELD_LIMIT};

/// An iterator over rows, each a list of fields.
#[class(name = "_csv.reader", methods(reader_methods, self_iterator))]
pub struct Reader {
    head: Object,
    lines: Value,
    #[member(readonly)]
    dialect: Ref<Dialect>,
    #[member(readonly)]
    line_num: Cell<usize>,
}

impl Reader {
    pub fn new(lines: Value, dialect: Ref<Dialect>) -> Ref<Self> {
        Self { head: Object::NEW, lines, dialect, line_num: Cell::new(0) }.create()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    FieldStart,
    Unquoted,
    Quoted,
    AfterQuote,
}

/// A row that is being read, which may span lines.
struct Row<'a> {
    vm: &'a Vm,
    dialect: &'a Dialect,
    fields: Ref<List>,
    /// The part of the current field that had to be copied.
    field: TextBuf,
    place: Place,
    was_quoted: bool,
}

impl Row<'_> {
    fn check_length(&self, additional: usize) -> PyResult<()> {
        let limit = FIELD_LIMIT.get();
        if self.field.len() + additional <= limit.max(0) as usize {
            Ok(())
        } else {
            ERROR.raise(self.vm, format_args!("field larger than field limit ({limit})"))
        }
    }

    fn add(&mut self, text: Text) -> PyResult<()> {
        self.check_length(text.len())?;
        self.field.push_text(text);
        self.field.try_text().map(drop).ok_or_else(|| self.vm.memory_error())
    }

    /// Ends the field with the text `tail`.
    fn end_field(&mut self, tail: Text) -> PyResult<()> {
        let text = if self.field.is_empty() {
            self.check_length(tail.len()).map(|()| tail)?
        } else {
            self.add(tail).map(|()| self.field.as_text())?
        };
        let value = match self.dialect.quoting {
            quoting if !self.was_quoted && text.is_empty() && quoting.has_nulls() => Value::none(),
            Quoting::NonNumeric | Quoting::Strings if !self.was_quoted && !text.is_empty() => {
                self.vm.call_one(&Float::class().as_value(), &text.try_into_value(self.vm)?)?
            }
            _ => text.try_into_value(self.vm)?,
        };
        self.field.clear();
        (self.place, self.was_quoted) = (Place::FieldStart, false);
        self.vm.check_signals()?;
        self.fields.append(self.vm, value)
    }

    /// Takes the character after an escape, or a newline if the line ends there. Returns the rest.
    fn add_escaped<'u, U: Unit>(&mut self, after: &'u [U]) -> PyResult<&'u [U]> {
        self.add(after.get(..1).map_or(Text::Latin1(b"\n"), U::text))?;
        Ok(after.get(1..).unwrap_or_default())
    }

    /// Reads a line, and tells whether it ends the row.
    fn read<U: Unit>(&mut self, mut rest: &[U]) -> PyResult<bool> {
        let Dialect { delimiter, escape, .. } = *self.dialect;
        let quote = self.dialect.quote.filter(|_| self.dialect.quoting != Quoting::None);
        if self.place == Place::FieldStart && rest.first().is_none_or(|unit| is_line_end(unit.code())) {
            return self.end_row(rest);
        }
        loop {
            let next = rest.first().map(|unit| unit.code());
            let is = |special: Option<u32>| next.is_some() && next == special;
            match self.place {
                Place::FieldStart if is(quote) => {
                    (self.place, self.was_quoted, rest) = (Place::Quoted, true, &rest[1..])
                }
                Place::FieldStart if is(Some(SPACE)) && self.dialect.skipinitialspace => rest = &rest[1..],
                Place::AfterQuote if is(quote) => (self.place, rest) = (Place::Quoted, self.add_escaped(rest)?),
                Place::AfterQuote if next.is_some_and(|code| code != delimiter && !is_line_end(code)) => {
                    if self.dialect.strict {
                        let [delimiter, quote] = [delimiter, quote.unwrap_or_default()].map(Str::from_char);
                        return ERROR.raise(self.vm, format_args!("'{delimiter}' expected after '{quote}'"));
                    }
                    (self.place, rest) = (Place::Unquoted, self.add_escaped(rest)?);
                }
                Place::Quoted => {
                    let (run, after) = rest.split_at(
                        rest.iter().position(|unit| [quote, escape].contains(&Some(unit.code()))).unwrap_or(rest.len()),
                    );
                    self.add(U::text(run))?;
                    match after {
                        [] => return Ok(false),
                        [first, after @ ..] if Some(first.code()) == escape => rest = self.add_escaped(after)?,
                        [_, after @ ..] => {
                            (self.place, rest) =
                                (if self.dialect.doublequote { Place::AfterQuote } else { Place::Unquoted }, after)
                        }
                    }
                }
                _ => {
                    let is_special =
                        |unit: &U| unit.code() == delimiter || is_line_end(unit.code()) || Some(unit.code()) == escape;
                    let (run, after) = rest.split_at(rest.iter().position(is_special).unwrap_or(rest.len()));
                    match after {
                        [first, after @ ..] if Some(first.code()) == escape => {
                            self.add(U::text(run))?;
                            (self.place, rest) = (Place::Unquoted, self.add_escaped(after)?);
                            if rest.is_empty() && after.first().is_none_or(|unit| is_line_end(unit.code())) {
                                return Ok(false);
                            }
                        }
                        [first, after @ ..] if first.code() == delimiter => {
                            rest = self.end_field(U::text(run)).map(|()| after)?
                        }
                        _ => return self.end_field(U::text(run)).and_then(|()| self.end_row(after)),
                    }
                }
            }
        }
    }

    fn end_row<U: Unit>(&self, rest: &[U]) -> PyResult<bool> {
        if rest.iter().all(|unit| is_line_end(unit.code())) {
            return Ok(true);
        }
        ERROR
            .raise(self.vm, "new-line character seen in unquoted field - do you need to open the file with newline=''?")
    }
}

#[methods]
mod reader_methods {
    #[slot]
    fn __next__(vm: &Vm, reader: &Reader) -> PyResult<Option<Value>> {
        let (dialect, field) = (&*reader.dialect, TextBuf::default());
        let mut row = Row { vm, dialect, fields: List::new(), field, place: Place::FieldStart, was_quoted: false };
        while let Some(line) = vm.next(&reader.lines)? {
            let Some(line) = line.downcast::<Str>() else {
                let found = line.type_name();
                return ERROR.raise(
                    vm,
                    format_args!(
                        "iterator should return strings, not {found} (the file should be opened in text mode)"
                    ),
                );
            };
            reader.line_num.update(|count| count + 1);
            if with_units!(line.text(), units => row.read(units))? {
                return Ok(Some(row.fields.into()));
            }
        }
        match row.place {
            Place::FieldStart => Ok(None),
            _ if dialect.strict => ERROR.raise(vm, "unexpected end of data"),
            _ => row.end_field(Text::Latin1(b"")).map(|()| Some(row.fields.into())),
        }
    }
}
