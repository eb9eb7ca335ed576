//! Comparison, hashing and truth.

use std::cmp::Ordering;

use crate::{PyResult, Str, Tuple, Value, Vm, raise, slots};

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
        [0b001, 0b011, 0b010, 0b101, 0b100, 0b110][self as usize] >> (ordering as i8 + 1) & 1 != 0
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
            Some(compare) => {
                compare(self, left, right, op).map(|answer| Some(answer).filter(|answer| !answer.is_not_implemented()))
            }
            None => Ok(None),
        };
        let subclass_first = !right.class().is(left.class()) && right.class().is_subtype_of(left.class());
        let mut attempts = [(left, right, op), (right, left, op.swapped())];
        if subclass_first {
            attempts.reverse();
        }
        for (left, right, op) in attempts {
            if let Some(answer) = attempt(left, right, op)? {
                return Ok(answer);
            }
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
        if let Some((left, right)) = left.downcast_exact::<Tuple>().zip(right.downcast_exact::<Tuple>()) {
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
        if left.word() == right.word() { Ok(true) } else { self.compare_bool(left, right, CompareOp::Eq) }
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
        if let Some(tuple) = value.downcast_exact::<Tuple>().filter(|tuple| tuple.hash.get() != -1) {
            return Ok(tuple.hash.get());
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

impl Value {
    /// The hash of an object that is equal only to itself.
    #[inline]
    pub fn identity_hash(&self) -> i64 {
        self.id().rotate_right(3) as i64
    }
}
