//! Writing rows.

use scoria_object::Complex;
use scoria_object::prelude::*;

use super::ERROR;
use super::dialect::{Dialect, Quoting, SPACE, is_line_end};

/// Writes rows, each an iterable of fields.
#[class(name = "_csv.writer", methods(writer_methods))]
pub struct Writer {
    pub head: Object,
    pub write: Value,
    #[member(readonly)]
    pub dialect: Ref<Dialect>,
}

fn is_number(value: &Value) -> bool {
    value.is_a::<Complex>()
        || [slots::INDEX, slots::INT, slots::FLOAT].iter().any(|&slot| value.class().slot(slot).is_some())
}

impl Dialect {
    #[inline]
    fn is_special(&self, code: u32) -> bool {
        code == self.delimiter
            || is_line_end(code)
            || [self.quote, self.escape].contains(&Some(code))
            || self.lineterminator.text().chars().any(|ending| ending == code)
    }

    /// Whether a special character gets the escape before it, and not quotes around its field.
    fn escapes(&self, code: u32) -> bool {
        self.quoting == Quoting::None || Some(code) == self.escape || Some(code) == self.quote && !self.doublequote
    }

    /// An empty field needs quotes where it would otherwise vanish.
    fn check_can_quote(&self, vm: &Vm, is_null: bool, complaint: &str) -> PyResult<()> {
        if self.quoting == Quoting::None || is_null && self.quoting.has_nulls() {
            ERROR.raise(vm, complaint)
        } else {
            Ok(())
        }
    }

    fn write_field(&self, vm: &Vm, out: &mut TextBuf, field: &Value) -> PyResult<()> {
        let string = field
            .non_none()
            .map(|field| field.clone().into_ref::<Str>().or_else(|other| vm.str(&other)))
            .transpose()?;
        let text = string.as_deref().unwrap_or(Str::empty()).text();
        let mut quoted = match self.quoting {
            Quoting::All => true,
            Quoting::NonNumeric => !is_number(field),
            Quoting::Strings => field.is_a::<Str>(),
            Quoting::NotNull => !field.is_none(),
            Quoting::Minimal | Quoting::None => false,
        };
        if text.is_empty() && self.delimiter == SPACE && self.skipinitialspace {
            self.check_can_quote(
                vm,
                field.is_none(),
                "empty field must be quoted if delimiter is a space and skipinitialspace is true",
            )?;
            quoted = true;
        }
        let is_plain = !text.chars().any(|code| self.is_special(code));
        let quote = self
            .quote
            .filter(|_| quoted || !is_plain && text.chars().any(|code| self.is_special(code) && !self.escapes(code)));
        out.extend(quote);
        if is_plain {
            out.push_text(text);
        }
        for code in text.chars().take_while(|_| !is_plain) {
            if self.is_special(code) && self.escapes(code) {
                out.push(self.escape.map_or_else(|| ERROR.raise(vm, "need to escape, but no escapechar set"), Ok)?);
            } else if Some(code) == self.quote {
                out.push(code);
            }
            out.push(code);
        }
        out.extend(quote);
        Ok(())
    }
}

#[methods]
mod writer_methods {
    /// Write one row, and return what the file's `write` does.
    #[method("(row, /)")]
    fn writerow(vm: &Vm, writer: &Writer, row: &Value) -> PyResult {
        let Some(fields) = vm.iterate(row).catch(vm, &exc::TypeError)? else {
            return ERROR.raise(vm, format_args!("iterable expected, not {}", row.type_name()));
        };
        let (dialect, mut out, mut last) = (&writer.dialect, TextBuf::with_capacity(128), None);
        for field in fields {
            out.extend(last.as_ref().map(|_| dialect.delimiter));
            dialect.write_field(vm, &mut out, last.insert(field?))?;
        }
        if let Some(only) = last.filter(|_| out.is_empty()) {
            dialect.check_can_quote(vm, only.is_none(), "single empty field record must be quoted")?;
            out.extend([dialect.quote; 2].into_iter().flatten());
        }
        out.push_text(dialect.lineterminator.text());
        vm.call_one(&writer.write, &out.try_into_value(vm)?)
    }

    /// Write each row of an iterable.
    #[method("(rows, /)")]
    fn writerows(vm: &Vm, writer: &Writer, rows: &Value) -> PyResult<()> {
        vm.iterate(rows)?.try_for_each(|row| writerow(vm, writer, &row?).map(drop))
    }
}
