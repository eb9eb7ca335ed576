//! Turning values into strings.

use crate::slots::{self, Slot, Unary};
use crate::{Class, PyResult, Ref, Str, Value, Vm, intern, raise};

impl Vm {
    fn describe(&self, value: &Value, slot: Slot<Unary>, method: &str) -> PyResult<Ref<Str>> {
        let describe = value.class().slot(slot).expect("`object` has both `__repr__` and `__str__`");
        describe(self, value)?
            .into_ref()
            .or_else(|other| raise!(self, TypeError, "{method} returned non-string (type {})", other.type_name()))
    }

    pub fn repr(&self, value: &Value) -> PyResult<Ref<Str>> {
        self.take_step(" while getting the repr of an object")?;
        self.describe(value, slots::REPR, "__repr__")
    }

    #[inline]
    pub fn str(&self, value: &Value) -> PyResult<Ref<Str>> {
        if let Some(string) = value.downcast_exact::<Str>() {
            return Ok(string.to_ref());
        }
        self.check_stack(" while getting the str of an object")?;
        self.describe(value, slots::STR, "__str__")
    }

    /// `ascii(value)`.
    pub fn ascii(&self, value: &Value) -> PyResult<Ref<Str>> {
        let repr = self.repr(value)?;
        if repr.is_ascii() {
            return Ok(repr);
        }
        let escape = |code: u32| match code {
            0..0x80 => char::from(code as u8).to_string(),
            0x80..0x100 => format!("\\x{code:02x}"),
            0x100..0x1_0000 => format!("\\u{code:04x}"),
            _ => format!("\\U{code:08x}"),
        };
        Ok(Str::new(&repr.text().chars().map(escape).collect::<String>()))
    }

    /// `format(value, spec)`.
    pub fn format(&self, value: &Value, spec: &Str) -> PyResult<Ref<Str>> {
        if spec.is_empty() && (value.is_immediate() || value.is_exactly::<Str>()) {
            return self.str(value);
        }
        let Some(result) = self.call_special(value, intern!("__format__"), std::slice::from_ref(&spec.as_value()))?
        else {
            return raise!(self, TypeError, "Type {} doesn't define __format__", value.type_name());
        };
        result
            .into_ref()
            .or_else(|other| raise!(self, TypeError, "__format__ must return a str, not {}", other.type_name()))
    }
}
