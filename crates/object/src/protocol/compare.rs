//! Comparison, hashing and truth.

use std::cmp::Ordering;

use crate::value::INT_TAG;
use crate::{Bytes, Class, PyResult, Str, Tuple, Value, Vm, raise, slots};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum CompareOp {
    Lt,
    Le,
    Eq,
    Ne,
    Gt,
    Ge,
}

impl CompareOp {
    pub const ALL: [Self; 6] = [Self::Lt, Self::Le, Self::Eq, Self::Ne, Self::Gt, Self::Ge];

    /// The operator that gives the same answer with the operands exchanged.
    #[inline]
    pub fn swapped(self) -> Self {
        [Self::Gt, Self::Ge, Self::Eq, Self::Ne, Self::Lt, Self::Le][self as usize]
    }

    pub fn symbol(self) -> &'static str {
        ["<", "<=", "==", "!=", ">", ">="][self as usize]
    }

    pub fn method_name(self) -> &'static Str {
        use crate::builtin::string::Name;
        static NAMES: [Name; 6] = [
            Name::new("__lt__"),
            Name::new("__le__"),
            Name::new("__eq__"),
            Name::new("__ne__"),
            Name::new("__gt__"),
            Name::new("__ge__"),
        ];
        NAMES[self as usize].get()
    }

    #[inline]
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    /// Whether operands in this order satisfy the operator.
    #[inline(always)]
    pub fn holds(self, ordering: Ordering) -> bool {
        // An octal digit for each operator, the first lowest, with a bit for each ordering.
        0o645_231 >> (3 * self as i8 + ordering as i8 + 1) & 1 != 0
    }

    /// As [`CompareOp::holds`], where `None` is unordered, as NaN is.
    #[inline(always)]
    pub fn holds_partial(self, ordering: Option<Ordering>) -> bool {
        ordering.map_or(self == Self::Ne, |ordering| self.holds(ordering))
    }
}

impl Vm {
    pub fn compare(&self, left: &Value, right: &Value, op: CompareOp) -> PyResult {
        self.take_step(" in comparison")?;
        let attempt = |left: &Value, right: &Value, op| match left.class().slot(slots::COMPARE) {
            Some(compare) => compare(self, left, right, op),
            None => Ok(Value::not_implemented()),
        };
        let subclass_first = !right.class().is(left.class()) && right.class().is_subtype_of(left.class());
        let (first, second, asked) = if subclass_first { (right, left, op.swapped()) } else { (left, right, op) };
        let mut answer = attempt(first, second, asked)?;
        if answer.is_not_implemented() {
            answer = attempt(second, first, asked.swapped())?;
        }
        if !answer.is_not_implemented() {
            return Ok(answer);
        }
        if op.is_equality() {
            return Ok(Value::bool(left.is(right) == (op == CompareOp::Eq)));
        }
        let (symbol, left, right) = (op.symbol(), left.type_name(), right.type_name());
        raise!(self, TypeError, "'{symbol}' not supported between instances of '{left}' and '{right}'")
    }

    /// `bool(left op right)`.
    #[inline]
    pub fn compare_bool(&self, left: &Value, right: &Value, op: CompareOp) -> PyResult<bool> {
        match left.as_small_int().zip(right.as_small_int()) {
            Some((left, right)) => Ok(op.holds(left.cmp(&right))),
            None => self.compare_objects(left, right, op),
        }
    }

    fn compare_objects(&self, left: &Value, right: &Value, op: CompareOp) -> PyResult<bool> {
        if let Some((left, right)) = left.downcast_exact::<Str>().zip(right.downcast_exact::<Str>()) {
            return Ok(if op.is_equality() {
                (left == right) == (op == CompareOp::Eq)
            } else {
                op.holds(left.text().cmp(&right.text()))
            });
        }
        if let Some((left, right)) = left.as_small_float().zip(right.as_small_float()) {
            return Ok(op.holds_partial(left.partial_cmp(&right)));
        }
        if let Some((left, right)) =
            left.as_plain_tuple().zip(right.downcast::<Tuple>()).filter(|_| left.class().is(right.class()))
        {
            self.take_step(" in comparison")?;
            return match self.first_difference(left, right)? {
                None => Ok(op.holds(left.len().cmp(&right.len()))),
                Some(_) if op.is_equality() => Ok(op == CompareOp::Ne),
                Some((left, right)) => self.compare_bool(left, right, op),
            };
        }
        self.truth(&self.compare(left, right, op)?)
    }

    /// The first pair of corresponding items that are not equal.
    #[inline]
    pub fn first_difference<'a>(
        &self,
        left: &'a [Value],
        right: &'a [Value],
    ) -> PyResult<Option<(&'a Value, &'a Value)>> {
        for (left, right) in left.iter().zip(right) {
            if !self.is_or_equals(left, right)? {
                return Ok(Some((left, right)));
            }
        }
        Ok(None)
    }

    /// Equality as containers use it: identity comes first.
    #[inline]
    pub fn is_or_equals(&self, left: &Value, right: &Value) -> PyResult<bool> {
        left.plainly_equals(right).map_or_else(|| self.compare_objects(left, right, CompareOp::Eq), Ok)
    }

    /// Never -1.
    #[inline(always)]
    pub fn hash(&self, value: &Value) -> PyResult<i64> {
        if let Some(int) = value.as_small_int() {
            return Ok(scoria_numeric::hash::of_i64(int));
        }
        value.downcast_exact::<Str>().map_or_else(|| self.hash_object(value), |string| Ok(string.hash()))
    }

    fn hash_object(&self, value: &Value) -> PyResult<i64> {
        if let Some(hash) = value.plain_hash() {
            return Ok(hash);
        }
        self.take_step(" while hashing")?;
        match value.class().slot(slots::HASH) {
            Some(hash) => hash(self, value).map(|hash| if hash == -1 { -2 } else { hash }),
            None => raise!(self, TypeError, "unhashable type: '{}'", value.type_name()),
        }
    }

    #[inline(always)]
    pub fn truth(&self, value: &Value) -> PyResult<bool> {
        value.as_bool().map_or_else(|| self.truth_of_object(value), Ok)
    }

    fn truth_of_object(&self, value: &Value) -> PyResult<bool> {
        if let Some(int) = value.as_small_int() {
            return Ok(int != 0);
        }
        if value.is_none() {
            return Ok(false);
        }
        match (value.class().slot(slots::BOOL), value.class().slot(slots::LEN)) {
            (Some(truth), _) => truth(self, value),
            (None, Some(length)) => Ok(length(self, value)? != 0),
            (None, None) => Ok(true),
        }
    }
}

/// [`Value::plainly_equals`] for distinct words, looking into tuples `depth` deep.
fn plain_equality(left: &Value, right: &Value, depth: u32) -> Option<bool> {
    let is_aloof = |value: &Value| value.class().slot(slots::COMPARE).is_none();
    // These answer `NotImplemented` to all but their own kind.
    let is_inert = |value: &Value| value.is_exactly::<Str>() || value.is_exactly::<Tuple>() || is_aloof(value);
    if left.is_immediate() || right.is_immediate() {
        return match left.as_small_float().zip(right.as_small_float()) {
            Some((left, right)) => Some(left == right),
            None => (is_inert(left) || is_inert(right)).then_some(false),
        };
    }
    if let Some((left, right)) = left.downcast_exact::<Str>().zip(right.downcast_exact::<Str>()) {
        Some(left == right)
    } else if let Some((left, right)) = left.as_plain_tuple().zip(right.as_plain_tuple()) {
        // Signals go unheard here, so the work is kept short.
        if left.len() > 32 {
            return None;
        }
        for (left, right) in left.iter().zip(right.iter()).filter(|(left, right)| left.word() != right.word()) {
            if left.word() & right.word() & INT_TAG != 0 || !plain_equality(left, right, depth.checked_sub(1)?)? {
                return Some(false);
            }
        }
        Some(left.len() == right.len())
    } else if let Some((left, right)) = left.downcast_exact::<Bytes>().zip(right.downcast_exact::<Bytes>()) {
        Some(scoria_text::short::same(left, right))
    } else {
        (is_inert(left) && is_inert(right)).then_some(false)
    }
}

impl Value {
    /// [`Vm::is_or_equals`] for the values whose comparison runs no code and changes nothing, and otherwise `None`.
    #[inline(always)]
    pub fn plainly_equals(&self, other: &Self) -> Option<bool> {
        if self.word() == other.word() {
            Some(true)
        } else if self.word() & other.word() & INT_TAG != 0 {
            Some(false)
        } else {
            plain_equality(self, other, 3)
        }
    }

    /// The tuple, if this is one that compares as tuples do.
    #[inline(always)]
    pub fn as_plain_tuple(&self) -> Option<&Tuple> {
        self.downcast::<Tuple>()
            .filter(|tuple| tuple.is_exact() || self.class().shares_slot(Tuple::class(), slots::COMPARE))
    }

    /// The hash of an object that is equal only to itself.
    #[inline]
    pub fn identity_hash(&self) -> i64 {
        // Objects are at least 16 bytes apart, and bits that never differ would crowd a table's slots.
        self.id().rotate_right(4) as i64
    }
}
