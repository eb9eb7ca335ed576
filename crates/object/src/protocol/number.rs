//! Arithmetic operators, and conversions to machine numbers.

use crate::builtin::string::Name;
use crate::slots::{self, Slot, Unary};
use crate::{Class, Float, Int, OrRaise, PyResult, Str, Type, Value, Vm, exc, flags, raise};

/// In the order of the bytecode's `BINARY_OP` argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum BinaryOp {
    Add,
    And,
    FloorDiv,
    LShift,
    MatMul,
    Mul,
    Mod,
    Or,
    Pow,
    RShift,
    Sub,
    TrueDiv,
    Xor,
    DivMod,
}

macro_rules! operators {
    ($($op:ident $symbol:literal $name:literal,)*) => {
        impl BinaryOp {
            pub const ALL: [Self; 14] = [$(Self::$op),*];

            pub fn symbol(self) -> &'static str {
                [$($symbol),*][self as usize]
            }

            /// The names of the plain, the reflected and the in-place method.
            pub fn method_names(self) -> [&'static Str; 3] {
                static NAMES: [[Name; 3]; 14] = [$([
                    Name::new(concat!("__", $name, "__")),
                    Name::new(concat!("__r", $name, "__")),
                    Name::new(concat!("__i", $name, "__")),
                ]),*];
                NAMES[self as usize].each_ref().map(Name::get)
            }
        }
    };
}

operators! {
    Add "+" "add", And "&" "and", FloorDiv "//" "floordiv", LShift "<<" "lshift", MatMul "@" "matmul", Mul "*" "mul",
    Mod "%" "mod", Or "|" "or", Pow "**" "pow", RShift ">>" "rshift", Sub "-" "sub", TrueDiv "/" "truediv",
    Xor "^" "xor", DivMod "divmod()" "divmod",
}

/// Whether the right operand's type is a subclass that overrides the reflected method, and so goes first.
fn reflects_first(left: &Type, right: &Type, op: BinaryOp) -> bool {
    let method = |class: &Type| class.lookup_entry(op.method_names()[1]).map(|entry| entry.value().word());
    right.is_subtype_of(left)
        && (!right.shares_slot(left, op.reflected_slot())
            || left.has_flag(flags::HEAPTYPE | flags::FOREIGN) && method(right) != method(left))
}

impl Vm {
    /// Both operands' numeric methods in turn. `None` if neither knows the operation.
    #[inline]
    fn try_binary(&self, left: &Value, right: &Value, op: BinaryOp) -> PyResult<Option<Value>> {
        let mut attempts = [(left.class().slot(op.slot()), left, right), (None, right, left)];
        if !left.class().is(right.class()) {
            attempts[1].0 = right.class().slot(op.reflected_slot());
            if attempts[0].0.is_some() && attempts[1].0.is_some() && reflects_first(left.class(), right.class(), op) {
                attempts.reverse();
            }
        }
        for (method, receiver, other) in attempts {
            let Some(method) = method else { continue };
            let result = method(self, receiver, other)?;
            if !result.is_not_implemented() {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    pub fn binary(&self, left: &Value, right: &Value, op: BinaryOp) -> PyResult {
        self.try_binary(left, right, op)?.map_or_else(|| self.sequence_operator(left, right, op, false), Ok)
    }

    /// `left op= right`.
    pub fn in_place(&self, left: &Value, right: &Value, op: BinaryOp) -> PyResult {
        if let Some(method) = left.class().slot(op.in_place_slot()) {
            let result = method(self, left, right)?;
            if !result.is_not_implemented() {
                return Ok(result);
            }
        }
        self.try_binary(left, right, op)?.map_or_else(|| self.sequence_operator(left, right, op, true), Ok)
    }

    /// The rest of an operator, once the left operand's own method has answered `NotImplemented`.
    pub fn reflected(&self, left: &Value, right: &Value, op: BinaryOp, in_place: bool) -> PyResult {
        let method = right.class().slot(op.reflected_slot()).filter(|_| !left.class().is(right.class()));
        match method.map(|method| method(self, right, left)).transpose()? {
            Some(result) if !result.is_not_implemented() => Ok(result),
            _ => self.sequence_operator(left, right, op, in_place),
        }
    }

    /// The last resort of an operator: a sequence's `+` and `*`.
    fn sequence_operator(&self, left: &Value, right: &Value, op: BinaryOp, in_place: bool) -> PyResult {
        let class = left.class();
        if op == BinaryOp::Add
            && let Some(concat) = class.slot(slots::INPLACE_CONCAT).filter(|_| in_place).or(class.slot(slots::CONCAT))
        {
            return concat(self, left, right);
        }
        if op == BinaryOp::Mul {
            if let Some(repeat) = class.slot(slots::INPLACE_REPEAT).filter(|_| in_place).or(class.slot(slots::REPEAT)) {
                return repeat(self, left, self.repeat_count(right)?);
            }
            if let Some(repeat) = right.class().slot(slots::REPEAT) {
                return repeat(self, right, self.repeat_count(left)?);
            }
        }
        let suffix = match op {
            _ if in_place => "=",
            BinaryOp::Pow => " or pow()",
            _ => "",
        };
        let (symbol, left, right) = (op.symbol(), left.type_name(), right.type_name());
        raise!(self, TypeError, "unsupported operand type(s) for {symbol}{suffix}: '{left}' and '{right}'")
    }

    pub fn repeat_count(&self, count: &Value) -> PyResult<isize> {
        if count.class().slot(slots::INDEX).is_none() {
            return raise!(self, TypeError, "can't multiply sequence by non-int of type '{}'", count.type_name());
        }
        self.to_index(count, &exc::OverflowError)
    }

    /// `pow(base, exponent, modulus)`.
    pub fn power(&self, base: &Value, exponent: &Value, modulus: &Value) -> PyResult {
        if modulus.is_none() {
            return self.binary(base, exponent, BinaryOp::Pow);
        }
        let reflected = exponent.class().slot(slots::RPOW_MOD).filter(|_| !base.class().is(exponent.class()));
        let mut attempts = [(base.class().slot(slots::POW_MOD), base, exponent), (reflected, exponent, base)];
        if reflected.is_some() && reflects_first(base.class(), exponent.class(), BinaryOp::Pow) {
            attempts.reverse();
        }
        let attempt = |method: Option<slots::Ternary>, receiver, second, third| -> PyResult<Option<Value>> {
            let result = method.map(|method| method(self, receiver, second, third)).transpose()?;
            Ok(result.filter(|result| !result.is_not_implemented()))
        };
        for (method, receiver, other) in attempts {
            if let Some(result) = attempt(method, receiver, other, modulus)? {
                return Ok(result);
            }
        }
        if let Some(result) = attempt(modulus.class().native_base().slot(slots::POW_BY), modulus, base, exponent)? {
            return Ok(result);
        }
        let [base, exponent, modulus] = [base, exponent, modulus].map(Value::type_name);
        raise!(self, TypeError, "unsupported operand type(s) for ** or pow(): '{base}', '{exponent}', '{modulus}'")
    }

    fn unary(&self, operand: &Value, slot: Slot<Unary>, description: &str) -> PyResult {
        match operand.class().slot(slot) {
            Some(method) => method(self, operand),
            None => raise!(self, TypeError, "bad operand type for {description}: '{}'", operand.type_name()),
        }
    }

    pub fn negative(&self, operand: &Value) -> PyResult {
        self.unary(operand, slots::NEG, "unary -")
    }

    pub fn positive(&self, operand: &Value) -> PyResult {
        self.unary(operand, slots::POS, "unary +")
    }

    pub fn invert(&self, operand: &Value) -> PyResult {
        self.unary(operand, slots::INVERT, "unary ~")
    }

    pub fn absolute(&self, operand: &Value) -> PyResult {
        self.unary(operand, slots::ABS, "abs()")
    }

    /// `operator.index(value)`: always an exact int, and an immediate if it fits.
    pub fn index(&self, value: &Value) -> PyResult {
        if value.as_small_int().is_some() {
            return Ok(value.clone());
        }
        if let Some(int) = value.downcast::<Int>() {
            return Ok(if int.is_exact() && int.view().digits.len() > 3 {
                value.clone()
            } else {
                crate::IntoValue::try_into_value(int.view(), self)?
            });
        }
        let Some(index) = value.class().slot(slots::INDEX) else {
            return raise!(self, TypeError, "'{}' object cannot be interpreted as an integer", value.type_name());
        };
        let result = index(self, value)?;
        self.check_conversion::<Int>(&result, "__index__")?;
        self.index(&result)
    }

    /// Checks what a method such as `__index__` returned: a subclass is deprecated, and anything else is an error.
    pub fn check_conversion<T: Class>(&self, result: &Value, method: &str) -> PyResult<()> {
        if result.is_exactly::<T>() {
            return Ok(());
        }
        let wanted = T::class().name();
        let problem = format!("{method} returned non-{wanted} (type {})", result.type_name());
        if !result.is_a::<T>() {
            return raise!(self, TypeError, "{problem}");
        }
        let advice = "is deprecated, and may be removed in a future version of Python.";
        self.warn(
            &exc::DeprecationWarning,
            format_args!("{problem}.  The ability to return an instance of a strict subclass of {wanted} {advice}"),
            1,
        )
    }

    /// Through `__index__`, raising `overflow` if it does not fit.
    #[inline]
    pub fn to_index(&self, value: &Value, overflow: &Type) -> PyResult<isize> {
        if let Some(small) = value.as_small_int() {
            return Ok(small as isize);
        }
        let too_big =
            || self.error(overflow, format_args!("cannot fit '{}' into an index-sized integer", value.type_name()));
        self.index(value)?.as_i64().map(|int| int as isize).ok_or_else(too_big)
    }

    /// Through `__index__`, with the nearest `isize` for one that does not fit.
    pub fn to_saturated_index(&self, value: &Value) -> PyResult<isize> {
        if let Some(int) = value.as_i64() {
            return Ok(int as isize);
        }
        let int = self.index(value)?;
        let negative = || int.as_int().is_some_and(|int| int.view().negative);
        Ok(int.as_i64().map_or_else(|| if negative() { isize::MIN } else { isize::MAX }, |int| int as isize))
    }

    /// Through `__index__`, to the Rust type for the C type `c_name`.
    pub fn to_integer<T: TryFrom<i128>>(&self, value: &Value, c_name: &str) -> PyResult<T> {
        let int = self.index(value)?;
        let digits = int.as_int().expect("`index` gives an int");
        match digits.view().to_i128().and_then(|int| T::try_from(int).ok()) {
            Some(int) => Ok(int),
            None if digits.view().negative && T::try_from(-1).is_err() => {
                raise!(self, OverflowError, "can't convert negative value to {c_name}")
            }
            None => raise!(self, OverflowError, "Python int too large to convert to C {c_name}"),
        }
    }

    /// Through `__float__` or `__index__`.
    #[inline]
    pub fn to_f64(&self, value: &Value) -> PyResult<f64> {
        match value.as_small_int() {
            Some(int) => Ok(int as f64),
            None => value.as_f64().map_or_else(|| self.convert_to_f64(value), Ok),
        }
    }

    fn convert_to_f64(&self, value: &Value) -> PyResult<f64> {
        if let Some(float) = value.class().slot(slots::FLOAT) {
            let result = float(self, value)?;
            if !result.is_exactly::<Float>() {
                self.check_conversion::<Float>(&result, &format!("{}.__float__", value.type_name()))?;
            }
            return self.to_f64(&result);
        }
        if value.class().slot(slots::INDEX).is_none() {
            return raise!(self, TypeError, "must be real number, not {}", value.type_name());
        }
        self.index(value)?.as_int().expect("`index` gives an int").view().to_f64().or_raise(self)
    }
}
