//! `Decimal`: its construction, its operators and its conversions.

use std::borrow::Cow;

use dashu_int::UBig;
use dashu_int::ops::Gcd;
use scoria_numeric::hash;
use scoria_object::Complex;
use scoria_object::prelude::*;

use crate::arithmetic::{Rounding, has_room_for_digits};
use crate::context::Context;
use crate::convert::{self, int_value, operand, to_int};
use crate::number::{Kind, Number, power_of_ten};
use crate::operations::{self, context_operations, decimal_operations, radix};
use crate::short::Short;
use crate::signals::{FLOAT_OPERATION, INVALID_OPERATION};

/// A decimal floating-point number. Making one keeps every digit; arithmetic rounds to the current context.
#[class(name = "decimal.Decimal", subclassable, methods(decimal_methods, operators, decimal_operations, radix))]
pub struct Decimal {
    head: Object,
    #[untraced]
    pub number: Number,
}

impl Decimal {
    #[inline(always)]
    pub fn new(number: Number) -> Ref<Self> {
        Self { head: Object::NEW, number }.create()
    }

    /// The number, once there is known to be room to work on it.
    #[inline(always)]
    pub fn workable(&self, vm: &Vm) -> PyResult<&Number> {
        vm.ensure_room(self.number.working_room()).map(|()| &self.number)
    }

    /// An instance of `class`, through a subclass's constructor.
    fn build(vm: &Vm, class: &Type, number: Number) -> PyResult {
        let exact = Self::new(number).into();
        if class.is(Self::class()) { Ok(exact) } else { vm.call_one(&class.as_value(), &exact) }
    }
}

#[inline(always)]
fn is_operand(value: &Value) -> bool {
    value.is_a::<Int>() || value.is_a::<Decimal>()
}

fn power(vm: &Vm, context: &Context, base: &Value, exponent: &Value) -> PyResult {
    context_operations::power(vm, context, base, exponent, None)
}

macro_rules! operators {
    ($($plain:ident $reflected:ident $operation:path;)*) => {
        #[methods]
        mod operators {$(
            #[slot]
            fn $plain(vm: &Vm, left: &Value, right: &Value) -> PyResult {
                if !is_operand(left) || !is_operand(right) {
                    return Ok(Value::not_implemented());
                }
                $operation(vm, &*Context::current(vm)?, left, right)
            }

            #[slot]
            fn $reflected(vm: &Vm, right: &Value, left: &Value) -> PyResult {
                $plain(vm, left, right)
            }
        )*}
    };
}

operators! {
    __add__ __radd__ context_operations::add;
    __sub__ __rsub__ context_operations::subtract;
    __mul__ __rmul__ context_operations::multiply;
    __truediv__ __rtruediv__ context_operations::divide;
    __floordiv__ __rfloordiv__ context_operations::divide_int;
    __mod__ __rmod__ context_operations::remainder;
    __divmod__ __rdivmod__ context_operations::divmod;
    __pow__ __rpow__ power;
}

/// Two numbers that compare as a decimal and some other value do. `None` if it is not a number.
fn comparable<'a>(
    vm: &Vm,
    number: &'a Number,
    other: &'a Value,
    op: CompareOp,
) -> PyResult<Option<[Cow<'a, Number>; 2]>> {
    if let Some(other) = operand(vm, other)? {
        return Ok(Some([Cow::Borrowed(number), other]));
    }
    let real_part = || {
        other
            .downcast::<Complex>()
            .filter(|complex| op.is_equality() && complex.imag == 0.0)
            .map(|complex| complex.real)
    };
    if let Some(float) = other.as_f64().or_else(real_part) {
        let context = Context::current(vm)?;
        if op.is_equality() {
            context.note(FLOAT_OPERATION)
        } else {
            context.signal(vm, FLOAT_OPERATION)?
        }
        return Ok(Some([Cow::Borrowed(number), Cow::Owned(convert::from_f64(float))]));
    }
    if other.is_none() || !vm.is_instance(other, &vm.import_from("numbers", "Rational")?)? {
        return Ok(None);
    }
    let part = |name| convert::required(vm, &vm.get_attr(other, name)?).map(Cow::into_owned);
    let scaled =
        Number { coefficient: &number.coefficient * part(intern!("denominator"))?.coefficient, ..number.clone() };
    Ok(Some([Cow::Owned(scaled), Cow::Owned(part(intern!("numerator"))?)]))
}

#[methods]
mod decimal_methods {
    #[new("(value='0', context=None)")]
    fn new(vm: &Vm, class: &Type, value: Option<&Value>, context: Option<&Value>) -> PyResult {
        let find_context = || Context::given_or_current(vm, context);
        context.map(|_| find_context()).transpose()?;
        let number = match value {
            Some(same) if same.is_exactly::<Decimal>() && class.is(Decimal::class()) => return Ok(same.clone()),
            Some(value) => convert::from_any(vm, value, true, find_context)?,
            None => Number::default(),
        };
        Ok(Decimal { head: Object::NEW, number }.create_as(class).into())
    }

    /// Return the exact value of a float or an int.
    #[classmethod("(f, /)")]
    fn from_float(vm: &Vm, class: &Type, value: &Value) -> PyResult {
        Decimal::build(vm, class, convert::from_real(vm, value)?)
    }

    /// Return the exact value of a float, an int or a decimal.
    #[classmethod("(number, /)")]
    fn from_number(vm: &Vm, class: &Type, value: &Value) -> PyResult {
        Decimal::build(
            vm,
            class,
            value.as_f64().map_or_else(
                || convert::required(vm, value).map(Cow::into_owned),
                |float| Ok(convert::from_f64(float)),
            )?,
        )
    }

    #[slot]
    fn __str__(vm: &Vm, decimal: &Decimal) -> PyResult<String> {
        let number = decimal.workable(vm)?;
        Ok(number.to_text(if number.needs_exponent() { Context::current(vm)?.exponent_mark() } else { 'E' }))
    }

    #[slot]
    fn __repr__(vm: &Vm, decimal: &Decimal) -> PyResult<String> {
        Ok(format!("Decimal('{}')", __str__(vm, decimal)?))
    }

    #[method("(format_spec, override=<unrepresentable>, /)")]
    fn __format__(vm: &Vm, decimal: &Decimal, spec: &Str, locale: Option<&Dict>) -> PyResult {
        let (context, number) = (Context::current(vm)?, decimal.workable(vm)?);
        match spec.as_ascii().and_then(|spec| convert::format(number, spec, context.settings.get())) {
            Some(text) => text.try_into_value(vm),
            None => {
                operations::delegate(vm, "__format__", &context, context.settings.get(), &tuple![decimal, spec, locale])
            }
        }
    }

    #[slot]
    fn compare(vm: &Vm, decimal: &Decimal, other: &Value, op: CompareOp) -> PyResult {
        if let Some(order) = Short::of(other).and_then(|other| Short::of_number(&decimal.number)?.compare(other)) {
            return Ok(Value::bool(op.holds(order)));
        }
        let Some([left, right]) = comparable(vm, decimal.workable(vm)?, other, op)? else {
            return Ok(Value::not_implemented());
        };
        let order = left.compare(&right);
        if order.is_none() && (!op.is_equality() || [left.kind, right.kind].contains(&Kind::SignalingNan)) {
            Context::current(vm)?.signal(vm, INVALID_OPERATION)?;
        }
        Ok(Value::bool(op.holds_partial(order)))
    }

    #[slot]
    fn __hash__(vm: &Vm, decimal: &Decimal) -> PyResult<i64> {
        let number = &decimal.number;
        let magnitude = match number.kind {
            Kind::SignalingNan => return raise!(vm, TypeError, "Cannot hash a signaling NaN value"),
            Kind::QuietNan => return Ok(decimal.as_value().identity_hash()),
            Kind::Infinite => hash::INFINITY,
            Kind::Finite => {
                // The inverse of ten, for a negative exponent.
                let base = if number.exponent < 0 { hash::MODULUS - hash::MODULUS / 10 } else { 10 };
                let times =
                    |left: u64, right: u64| (u128::from(left) * u128::from(right) % u128::from(hash::MODULUS)) as u64;
                let (mut product, mut square, mut bits) =
                    (&number.coefficient % hash::MODULUS, base, number.exponent.unsigned_abs());
                while bits > 0 {
                    product = if bits & 1 == 1 { times(product, square) } else { product };
                    (square, bits) = (times(square, square), bits >> 1);
                }
                product as i64
            }
        };
        Ok(hash::of_i64(if number.negative { -magnitude } else { magnitude }))
    }

    #[slot]
    fn __bool__(decimal: &Decimal) -> bool {
        !decimal.number.is_zero()
    }

    #[slot]
    fn __neg__(vm: &Vm, decimal: &Value) -> PyResult {
        context_operations::minus(vm, &*Context::current(vm)?, decimal)
    }

    #[slot]
    fn __pos__(vm: &Vm, decimal: &Value) -> PyResult {
        context_operations::plus(vm, &*Context::current(vm)?, decimal)
    }

    #[slot]
    fn __abs__(vm: &Vm, decimal: &Value) -> PyResult {
        context_operations::abs(vm, &*Context::current(vm)?, decimal)
    }

    #[slot]
    fn pow_mod(vm: &Vm, base: &Value, exponent: &Value, modulus: &Value) -> PyResult {
        if ![base, exponent, modulus].into_iter().all(is_operand) {
            return Ok(Value::not_implemented());
        }
        context_operations::power(vm, &*Context::current(vm)?, base, exponent, Some(modulus))
    }

    #[slot]
    fn rpow_mod(vm: &Vm, exponent: &Value, base: &Value, modulus: &Value) -> PyResult {
        pow_mod(vm, base, exponent, modulus)
    }

    #[slot]
    fn pow_by(vm: &Vm, modulus: &Value, base: &Value, exponent: &Value) -> PyResult {
        pow_mod(vm, base, exponent, modulus)
    }

    #[slot]
    #[method(name = "__trunc__")]
    fn __int__(vm: &Vm, decimal: &Decimal) -> PyResult {
        to_int(vm, &decimal.number, Rounding::Down)
    }

    #[method]
    fn __floor__(vm: &Vm, decimal: &Decimal) -> PyResult {
        to_int(vm, &decimal.number, Rounding::Floor)
    }

    #[method]
    fn __ceil__(vm: &Vm, decimal: &Decimal) -> PyResult {
        to_int(vm, &decimal.number, Rounding::Ceiling)
    }

    #[method("(ndigits=<unrepresentable>, /)")]
    fn __round__(vm: &Vm, decimal: &Decimal, places: Option<&Value>) -> PyResult {
        let Some(places) = places else { return to_int(vm, &decimal.number, Rounding::HalfEven) };
        if !places.is_a::<Int>() {
            return raise!(vm, TypeError, "optional arg must be an integer");
        }
        let model =
            Number::finite(false, UBig::ONE, -vm.to_integer::<i64>(places, "ssize_t")?.clamp(-1 << 62, 1 << 62));
        let context = Context::current(vm)?;
        operations::quantize(
            vm,
            &context,
            context.settings.get(),
            [Cow::Borrowed(decimal.workable(vm)?), Cow::Owned(model)],
        )
    }

    #[slot]
    fn __float__(vm: &Vm, decimal: &Decimal) -> PyResult<f64> {
        let number = decimal.workable(vm)?;
        let magnitude = match number.kind {
            Kind::SignalingNan => return raise!(vm, ValueError, "cannot convert signaling NaN to float"),
            Kind::QuietNan => f64::NAN,
            _ => number.to_text('e').parse::<f64>().expect("a decimal's text is a float's").abs(),
        };
        Ok(if number.negative { -magnitude } else { magnitude })
    }

    #[method]
    fn __complex__(vm: &Vm, decimal: &Decimal) -> PyResult<scoria_numeric::Complex> {
        Ok(scoria_numeric::Complex::new(__float__(vm, decimal)?, 0.0))
    }

    /// Return the exponent of the first digit.
    #[method]
    fn adjusted(vm: &Vm, decimal: &Decimal) -> PyResult<i64> {
        Ok(if decimal.number.is_finite() { decimal.workable(vm)?.adjusted() } else { 0 })
    }

    /// Return the sign, the digits and the exponent.
    #[method]
    fn as_tuple(vm: &Vm, decimal: &Decimal) -> PyResult {
        let number = decimal.workable(vm)?;
        let digits = if number.is_nan() && number.coefficient.is_zero() { String::new() } else { number.digits() };
        let digits =
            Tuple::try_from_exact_iter(vm, digits.len(), digits.bytes().map(|digit| (digit - b'0').into_value()))?;
        let exponent = match number.kind {
            Kind::Finite => number.exponent.into_value(),
            Kind::Infinite => "F".into_value(),
            Kind::QuietNan => "n".into_value(),
            Kind::SignalingNan => "N".into_value(),
        };
        vm.call(&crate::DECIMAL_TUPLE.get_or_none(), &tuple![u8::from(number.negative), digits, exponent])
    }

    /// Return the exact value as a numerator and a positive denominator, in lowest terms.
    #[method]
    fn as_integer_ratio(vm: &Vm, decimal: &Decimal) -> PyResult<(Value, Value)> {
        let number = decimal.workable(vm)?;
        match number.kind {
            Kind::Infinite => raise!(vm, OverflowError, "cannot convert Infinity to integer ratio"),
            Kind::QuietNan | Kind::SignalingNan => raise!(vm, ValueError, "cannot convert NaN to integer ratio"),
            Kind::Finite if number.exponent >= 0 || number.is_zero() => Ok((__int__(vm, decimal)?, Value::int(1))),
            Kind::Finite if !has_room_for_digits(-number.exponent) => Err(vm.memory_error()),
            Kind::Finite => {
                let denominator = power_of_ten(number.exponent.unsigned_abs());
                let common = (&denominator).gcd(&number.coefficient);
                Ok((
                    int_value(number.negative, &(&number.coefficient / &common)),
                    int_value(false, &(denominator / common)),
                ))
            }
        }
    }

    /// Return the number itself.
    #[method]
    #[method(name = "conjugate")]
    #[method(name = "__copy__")]
    #[getter(name = "real")]
    fn canonical(decimal: Value) -> Value {
        decimal
    }

    #[method("(memo, /)")]
    fn __deepcopy__(decimal: Value, _: &Value) -> Value {
        decimal
    }

    /// Always zero.
    #[getter]
    fn imag(_: &Value) -> Ref<Decimal> {
        Decimal::new(Number::default())
    }

    /// Return True, as every decimal is canonical.
    #[method]
    fn is_canonical(_: &Value) -> bool {
        true
    }

    #[method]
    fn __reduce__(vm: &Vm, decimal: &Decimal) -> PyResult<Ref<Tuple>> {
        Ok(tuple![decimal.head.class(), tuple![decimal.workable(vm)?.to_text('E')]])
    }
}
