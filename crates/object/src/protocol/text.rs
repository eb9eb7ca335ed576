//! Turning values into strings.

use crate::slots::{self, Slot, Unary};
use crate::{Class, OrRaise, PyResult, Ref, Str, TextBuf, Value, Vm, intern, raise};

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

    /// Appends `repr(value)`, without making a string for the commonest items.
    #[inline]
    pub fn push_repr(&self, out: &mut TextBuf, value: &Value) -> PyResult<()> {
        // This stops a loop over items as soon as the buffer is exhausted.
        out.try_reserve(32).or_raise(self)?;
        match (value.as_small_int(), value.downcast_exact::<Str>().filter(|string| string.len() < 1 << 16)) {
            (Some(int), _) => out.push_int(int),
            (_, Some(string)) => scoria_text::repr::push_repr(out, string.text(), scoria_text::Flavor::Str),
            _ => out.push_text(self.repr(value)?.text()),
        }
        Ok(())
    }

    /// `ascii(value)`.
    pub fn ascii(&self, value: &Value) -> PyResult<Ref<Str>> {
        let repr = self.repr(value)?;
        if repr.is_ascii() {
            return Ok(repr);
        }
        let mut escaped = TextBuf::with_capacity(repr.len());
        scoria_text::repr::push_escaped_above(&mut escaped, repr.text(), 0x7f);
        Str::try_from_buf(self, &escaped)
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
