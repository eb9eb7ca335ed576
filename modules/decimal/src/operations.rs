//! The operations of the specification, each of which is a method of both contexts and decimals.

use std::borrow::Cow;

use scoria_object::prelude::*;

use crate::arithmetic::{Calculation, Settings};
use crate::context::{Context, parse_rounding};
use crate::convert::{self, required};
use crate::decimal::Decimal;
use crate::number::{Kind, Number, digit_count};
use crate::short;
use crate::signals::CONVERSION_SYNTAX;

/// Has the general implementation run the context method `name`.
#[cold]
pub fn delegate(vm: &Vm, name: &str, context: &Context, settings: Settings, arguments: &[Value]) -> PyResult {
    let leading = [name.into_value(), Context::with(settings, 0).create().into()];
    let outcome = vm.call(&vm.import_from("_decimal_support", "compute")?, &[&leading, arguments].concat())?;
    context.signal(vm, vm.to_integer(&vm.get_item(&outcome, &Value::int(1))?, "unsigned int")?)?;
    vm.get_item(&outcome, &Value::int(0))
}

/// Runs `native` if all the operands are finite, and the general implementation if not or if that declines.
#[inline(always)]
pub fn operate<const N: usize>(
    vm: &Vm,
    name: &str,
    context: &Context,
    settings: Settings,
    operands: [Cow<Number>; N],
    native: impl FnOnce(&mut Calculation, [&Number; N]) -> Option<Number>,
) -> PyResult {
    let mut calculation = Calculation::new(settings);
    match operands
        .iter()
        .all(|operand| operand.is_finite())
        .then(|| native(&mut calculation, operands.each_ref().map(|operand| &**operand)))
        .flatten()
    {
        Some(result) => context.signal(vm, calculation.signals).map(|()| Decimal::new(result).into()),
        None => {
            delegate(vm, name, context, settings, &operands.map(|operand| Decimal::new(operand.into_owned()).into()))
        }
    }
}

/// Runs an operation that is only ever delegated.
pub fn general(vm: &Vm, name: &str, context: &Context, operands: &[&Value]) -> PyResult {
    let operands = operands.iter().map(|operand| Ok(Decimal::new(required(vm, operand)?.into_owned()).into()));
    delegate(vm, name, context, context.settings.get(), &operands.collect::<PyResult<Vec<_>>>()?)
}

pub fn quantize(vm: &Vm, context: &Context, settings: Settings, operands: [Cow<Number>; 2]) -> PyResult {
    operate(vm, "quantize", context, settings, operands, |calculation, [number, model]| {
        calculation.quantize(number, model)
    })
}

#[inline(always)]
fn with_rounding(vm: &Vm, context: &Context, rounding: Option<&Value>) -> PyResult<Settings> {
    let settings = context.settings.get();
    Ok(Settings { rounding: rounding.map_or(Ok(settings.rounding), |name| parse_rounding(vm, name))?, ..settings })
}

/// Rounds a new number to the context.
fn create(vm: &Vm, context: &Context, number: Number) -> PyResult {
    let settings = context.settings.get();
    if number.is_nan()
        && !number.coefficient.is_zero()
        && digit_count(&number.coefficient) > settings.precision - i64::from(settings.clamp)
    {
        return context
            .signal(vm, CONVERSION_SYNTAX)
            .map(|()| Decimal::new(Number::special(false, Kind::QuietNan)).into());
    }
    operate(vm, "create_decimal", context, settings, [Cow::Owned(number)], |calculation, [number]| {
        calculation.fit(number.clone())
    })
}

/// What contexts and decimals answer alike.
#[methods]
pub mod radix {
    /// Return 10.
    #[method]
    fn radix(_: &Value) -> Ref<Decimal> {
        Decimal::new(Number::finite(false, 10u8.into(), 0))
    }
}

/// The operation `$name`, natively if `$native` is given.
macro_rules! run {
    ($vm:ident, add, $($rest:tt)*) => { run!(@short $vm, add, $($rest)*) };
    ($vm:ident, subtract, $($rest:tt)*) => { run!(@short $vm, subtract, $($rest)*) };
    ($vm:ident, multiply, $($rest:tt)*) => { run!(@short $vm, multiply, $($rest)*) };
    ($vm:ident, divide, $($rest:tt)*) => { run!(@short $vm, divide, $($rest)*) };
    ($vm:ident, quantize, $($rest:tt)*) => { run!(@short $vm, quantize, $($rest)*) };
    (@short $vm:ident, $name:ident, $context:expr, $settings:expr, [$left:ident, $right:ident] $native:ident) => {{
        #[inline(never)]
        fn long(vm: &Vm, context: &Context, settings: Settings, left: &Value, right: &Value) -> PyResult {
            let operands = [required(vm, left)?, required(vm, right)?];
            operate(vm, stringify!($name), context, settings, operands, |calculation, [left, right]| {
                calculation.$native(left, right)
            })
        }
        let settings = $settings;
        short::operate($vm, $context, Calculation::new(settings), [$left, $right], short::$name)
            .unwrap_or_else(|| long($vm, $context, settings, $left, $right))
    }};
    ($vm:ident, $name:ident, $context:expr, $settings:expr, [$($operand:ident),*] $native:ident) => {{
        let (settings, operands) = ($settings, [$(required($vm, $operand)?),*]);
        operate($vm, stringify!($name), $context, settings, operands, |calculation, [$($operand),*]| {
            calculation.$native($($operand),*)
        })
    }};
    ($vm:ident, $name:ident, $context:expr, $settings:expr, [$($operand:ident),*]) => {
        general($vm, stringify!($name), $context, &[$($operand),*])
    };
}

macro_rules! operations {
    (
        unary { $($unary:ident $(= $unary_native:ident)? : $unary_doc:literal,)* }
        binary { $($binary:ident $(= $binary_native:ident)? : $binary_doc:literal,)* }
        integral { $($integral:ident = $integral_native:ident : $integral_doc:literal,)* }
        operators {$(
            $operator:ident [$($operand:ident),*] $signature:literal = $operator_native:ident : $operator_doc:literal,
        )*}
        simple { $($simple:ident |$number:ident| $result:expr => $simple_doc:literal,)* }
    ) => {
        #[methods]
        pub mod decimal_operations {
            $(#[doc = $unary_doc]
            #[method("(context=None)")]
            fn $unary(vm: &Vm, x: &Value, context: Option<&Value>) -> PyResult {
                context_operations::$unary(vm, &*Context::given_or_current(vm, context)?, x)
            })*

            $(#[doc = $binary_doc]
            #[method("(other, context=None)")]
            fn $binary(vm: &Vm, x: &Value, y: &Value, context: Option<&Value>) -> PyResult {
                context_operations::$binary(vm, &*Context::given_or_current(vm, context)?, x, y)
            })*

            $(#[doc = $integral_doc]
            #[method("(rounding=None, context=None)")]
            fn $integral(vm: &Vm, x: &Value, rounding: Option<&Value>, context: Option<&Value>) -> PyResult {
                let context = Context::given_or_current(vm, context)?;
                run!(vm, $integral, &context, with_rounding(vm, &context, rounding)?, [x] $integral_native)
            })*

            $(#[doc = $simple_doc]
            #[method]
            fn $simple(vm: &Vm, decimal: &Decimal) -> PyResult {
                let $number = decimal.workable(vm)?;
                Ok(IntoValue::into_value($result))
            })*

            /// Return the number rounded to the exponent of `exp`.
            #[method("(exp, rounding=None, context=None)", name = "quantize")]
            fn quantize_to(
                vm: &Vm,
                x: &Value,
                model: &Value,
                rounding: Option<&Value>,
                context: Option<&Value>,
            ) -> PyResult {
                let context = Context::given_or_current(vm, context)?;
                run!(vm, quantize, &context, with_rounding(vm, &context, rounding)?, [x, model] quantize)
            }

            /// Return self * other + third, rounded only once.
            #[method("(other, third, context=None)")]
            fn fma(vm: &Vm, x: &Value, y: &Value, z: &Value, context: Option<&Value>) -> PyResult {
                context_operations::fma(vm, &*Context::given_or_current(vm, context)?, x, y, z)
            }
        }

        #[methods]
        pub mod context_operations {
            $(#[doc = $unary_doc]
            #[method("(x, /)")]
            pub fn $unary(vm: &Vm, context: &Context, x: &Value) -> PyResult {
                run!(vm, $unary, context, context.settings.get(), [x] $($unary_native)?)
            })*

            $(#[doc = $binary_doc]
            #[method("(x, y, /)")]
            pub fn $binary(vm: &Vm, context: &Context, x: &Value, y: &Value) -> PyResult {
                run!(vm, $binary, context, context.settings.get(), [x, y] $($binary_native)?)
            })*

            $(#[doc = $integral_doc]
            #[method("(x, /)")]
            fn $integral(vm: &Vm, context: &Context, x: &Value) -> PyResult {
                run!(vm, $integral, context, context.settings.get(), [x] $integral_native)
            })*

            $(#[doc = $operator_doc]
            #[method($signature)]
            pub fn $operator(vm: &Vm, context: &Context, $($operand: &Value),*) -> PyResult {
                run!(vm, $operator, context, context.settings.get(), [$($operand),*] $operator_native)
            })*

            $(#[doc = $simple_doc]
            #[method("(x, /)")]
            fn $simple(vm: &Vm, _: &Context, x: &Value) -> PyResult {
                let $number = &*required(vm, x)?;
                Ok(IntoValue::into_value($result))
            })*

            /// Return a ** b, reduced by `modulo` if that is given.
            #[method("(a, b, modulo=None)")]
            pub fn power(vm: &Vm, context: &Context, x: &Value, y: &Value, modulus: Option<&Value>) -> PyResult {
                match modulus {
                    Some(modulus) => general(vm, "power", context, &[x, y, modulus]),
                    None => run!(vm, power, context, context.settings.get(), [x, y] power),
                }
            }

            /// Return the whole quotient and the remainder.
            #[method("(x, y, /)")]
            pub fn divmod(vm: &Vm, context: &Context, x: &Value, y: &Value) -> PyResult {
                let (dividend, divisor) = (required(vm, x)?, required(vm, y)?);
                if dividend.is_finite() && divisor.is_finite() && !divisor.is_zero() {
                    return Ok((divide_int(vm, context, x, y)?, remainder(vm, context, x, y)?).into_value());
                }
                general(vm, "divmod", context, &[x, y])
            }

            /// Return a decimal that is rounded to this context.
            #[method("(num='0', /)")]
            #[method("(num='0', /)", name = "_apply")]
            fn create_decimal(vm: &Vm, context: &Context, value: Option<&Value>) -> PyResult {
                let number = value.map(|value| convert::from_any(vm, value, false, || Ok(context.to_ref())));
                create(vm, context, number.transpose()?.unwrap_or_default())
            }

            /// Return a float's value, rounded to this context.
            #[method("(f, /)")]
            fn create_decimal_from_float(vm: &Vm, context: &Context, value: &Value) -> PyResult {
                create(vm, context, convert::from_real(vm, value)?)
            }

            /// Return the number as a decimal, unrounded.
            #[method("(x, /)")]
            fn copy_decimal(vm: &Vm, _: &Context, x: &Value) -> PyResult<Ref<Decimal>> {
                Ok(Decimal::new(required(vm, x)?.into_owned()))
            }

            /// Return the number as `str` writes it.
            #[method("(x, /)")]
            fn to_sci_string(vm: &Vm, context: &Context, x: &Value) -> PyResult<String> {
                Ok(required(vm, x)?.to_text(context.exponent_mark()))
            }

            /// Return the decimal itself.
            #[method("(x, /)")]
            fn canonical(_: &Context, decimal: Ref<Decimal>) -> Ref<Decimal> {
                decimal
            }

            /// Return True, as every decimal is canonical.
            #[method("(x, /)")]
            fn is_canonical(_: &Context, _: &Decimal) -> bool {
                true
            }
        }
    };
}

operations! {
    unary {
        sqrt = sqrt: "Return the square root.",
        normalize = normalize: "Return the number rounded, and without trailing zeros.",
        exp = exp: "Return e to the power of the number.",
        ln = ln: "Return the natural logarithm.",
        log10 = log10: "Return the logarithm to base 10.",
        logb: "Return the exponent of the first digit.",
        logical_invert: "Swap the zeros and ones.",
        next_minus: "Return the next smaller number that the context can hold.",
        next_plus: "Return the next larger number that the context can hold.",
        number_class: "Name the kind of number, as in '+Normal'.",
        is_normal: "Return whether the number is finite, not zero and not subnormal.",
        is_subnormal: "Return whether the number is too small for the context's full precision.",
        to_eng_string: "Write the number with an exponent that is a multiple of 3.",
    }
    binary {
        compare = compare: "Return -1, 0 or 1 for the order of two numbers, or NaN.",
        compare_signal = compare: "As `compare`, but any NaN signals.",
        scaleb = scaleb: "Multiply by a power of ten.",
        max = max: "Return the greater of two numbers, rounded.",
        min = min: "Return the lesser of two numbers, rounded.",
        copy_sign = copy_sign: "Return the first number with the sign of the second.",
        compare_total: "Return -1, 0 or 1 for an order in which every representation has a place.",
        compare_total_mag: "As `compare_total`, ignoring signs.",
        max_mag: "Return the number of greater magnitude, rounded.",
        min_mag: "Return the number of lesser magnitude, rounded.",
        next_toward: "Return the number next to the first, in the direction of the second.",
        remainder_near: "Return the first number minus the nearest multiple of the second.",
        logical_and: "Combine digits that are 0 or 1 by 'and'.",
        logical_or: "Combine digits that are 0 or 1 by 'or'.",
        logical_xor: "Combine digits that are 0 or 1 by 'exclusive or'.",
        rotate: "Rotate the digits to the left.",
        shift: "Shift the digits to the left.",
        same_quantum: "Return whether two numbers have the same exponent.",
    }
    integral {
        to_integral = round_quietly: "Round to a whole number, without signalling.",
        to_integral_value = round_quietly: "Round to a whole number, without signalling.",
        to_integral_exact = round_signalling: "Round to a whole number, signalling if digits are lost.",
    }
    operators {
        plus [x] "(x, /)" = plus: "Return +x.",
        minus [x] "(x, /)" = minus: "Return -x.",
        abs [x] "(x, /)" = abs: "Return abs(x).",
        add [x, y] "(x, y, /)" = add: "Return x + y.",
        subtract [x, y] "(x, y, /)" = subtract: "Return x - y.",
        multiply [x, y] "(x, y, /)" = multiply: "Return x * y.",
        divide [x, y] "(x, y, /)" = divide: "Return x / y.",
        divide_int [x, y] "(x, y, /)" = divide_int: "Return x // y.",
        remainder [x, y] "(x, y, /)" = remainder: "Return x % y.",
        quantize [x, y] "(x, y, /)" = quantize: "Return x rounded to the exponent of y.",
        fma [x, y, z] "(x, y, z, /)" = fma: "Return x * y + z, rounded only once.",
    }
    simple {
        is_finite |number| number.is_finite() => "Return whether the number is neither infinite nor a NaN.",
        is_infinite |number| number.kind == Kind::Infinite => "Return whether the number is an infinity.",
        is_nan |number| number.is_nan() => "Return whether the number is a NaN of either kind.",
        is_qnan |number| number.kind == Kind::QuietNan => "Return whether the number is a quiet NaN.",
        is_snan |number| number.kind == Kind::SignalingNan => "Return whether the number is a signalling NaN.",
        is_signed |number| number.negative => "Return whether the sign is minus, as it can be for zeros and NaNs too.",
        is_zero |number| number.is_zero() => "Return whether the number is a zero.",
        copy_abs |number| Decimal::new(number.with_sign(false)) => "Return the number with a plus sign, unrounded.",
        copy_negate |number| Decimal::new(number.with_sign(!number.negative))
            => "Return the number with the other sign, unrounded.",
    }
}
