//! The methods of `int` and `bool`.

pub(crate) mod operators;

use scoria_numeric::big::ParseError;
use scoria_numeric::{Big, BigRef, hash};
use scoria_object::builtin::number::IntDigits;
use scoria_object::prelude::*;
use scoria_object::{ByteArray, RUNTIME};

use crate::text;

/// The digits of a value that is known to be an int.
#[inline]
pub fn digits(int: &Value) -> IntDigits<'_> {
    int.as_int().expect("the value is an int")
}

/// `int(float)`.
#[inline]
pub fn from_f64(vm: &Vm, float: f64) -> PyResult {
    if float.abs() < 4e18 {
        Ok(Value::int(float as i64))
    } else {
        Big::from_f64(float).or_raise(vm).map(Big::into_value)
    }
}

/// `int(source, base)`, where `literal` is the source's text in ASCII.
pub fn parse(vm: &Vm, source: &Value, literal: &[u8], base: u32) -> PyResult {
    // So few digits cannot overflow. A prefix such as `0b` is no number in its own base, and is left for below.
    let digit = |sum: i64, &byte: &u8| Some(sum * i64::from(base) + i64::from(char::from(byte).to_digit(base)?));
    let (sign, magnitude) = literal.strip_prefix(b"-").map_or((1, literal), |rest| (-1, rest));
    if base != 0
        && (1..=if base <= 10 { 18 } else { 12 }).contains(&magnitude.len())
        && let Some(small) = magnitude.iter().try_fold(0, digit)
    {
        return Ok(Value::int(sign * small));
    }
    let limit = RUNTIME.int_max_str_digits.get();
    match Big::parse(literal, base, limit) {
        Ok(int) => int.try_into_value(vm),
        Err(ParseError::NoMemory) => Err(vm.memory_error()),
        Err(ParseError::Invalid) => {
            let shown = vm.repr(&if source.is_a::<Str>() {
                source.clone()
            } else {
                literal[..literal.len().min(200)].into_value()
            })?;
            raise!(
                vm,
                ValueError,
                "invalid literal for int() with base {base}: {}",
                shown.text().slice(0..shown.len().min(200))
            )
        }
        Err(ParseError::TooManyDigits(count)) => raise!(
            vm,
            ValueError,
            "Exceeds the limit ({limit} digits) for integer string conversion: value has {count} digits; \
             use sys.set_int_max_str_digits() to increase the limit"
        ),
    }
}

/// `int(value)`.
pub fn convert(vm: &Vm, value: &Value) -> PyResult {
    if let Some(float) = value.as_small_float() {
        return from_f64(vm, float);
    }
    if let Some(method) = value.class().slot(slots::INT) {
        let int = method(vm, value)?;
        return vm.check_conversion::<Int>(&int, "__int__").and_then(|()| vm.index(&int));
    }
    if value.class().slot(slots::INDEX).is_some() {
        return vm.index(value);
    }
    let Some(literal) = text::literal(vm, value)? else {
        let found = value.type_name();
        return raise!(
            vm,
            TypeError,
            "int() argument must be a string, a bytes-like object or a real number, not '{found}'"
        );
    };
    parse(vm, value, &literal, 10)
}

fn convert_with_base(vm: &Vm, value: &Value, base: &Value) -> PyResult {
    let base @ (0 | 2..=36) = vm.to_saturated_index(base)? else {
        return raise!(vm, ValueError, "int() base must be >= 2 and <= 36, or 0");
    };
    let is_text = value.is_a::<Str>() || value.is_a::<Bytes>() || value.is_a::<ByteArray>();
    match is_text.then(|| text::literal(vm, value)).transpose()?.flatten() {
        Some(literal) => parse(vm, value, &literal, base as u32),
        None => raise!(vm, TypeError, "int() can't convert non-string with explicit base"),
    }
}

fn is_little_endian(vm: &Vm, order: Option<&Str>) -> PyResult<bool> {
    match order.map_or(Some("big"), Str::as_ascii) {
        Some("big") => Ok(false),
        Some("little") => Ok(true),
        _ => raise!(vm, ValueError, "byteorder must be either 'little' or 'big'"),
    }
}

fn decimal(vm: &Vm, int: &Value) -> PyResult<Ref<Str>> {
    match int.as_small_int() {
        Some(small) => Ok(Str::new(itoa::Buffer::new().format(small))),
        None => {
            let text = digits(int).view().to_decimal(RUNTIME.int_max_str_digits.get()).or_raise(vm)?;
            Str::try_from_text(vm, Text::Latin1(text.as_bytes()))
        }
    }
}

#[methods]
pub(crate) mod int_methods {
    #[new("(x=0, /, base=10)")]
    fn new(vm: &Vm, class: &Type, value: Option<&Value>, base: Option<&Value>) -> PyResult {
        let int = match (value, base) {
            (None, None) => Value::int(0),
            (None, Some(_)) => return raise!(vm, TypeError, "int() missing string argument"),
            (Some(value), None) => convert(vm, value)?,
            (Some(value), Some(base)) => convert_with_base(vm, value, base)?,
        };
        if class.is(Int::class()) {
            return Ok(int);
        }
        vm.ensure_room(digits(&int).view().room_needed()).map(|()| Int::new_as(class, digits(&int).view()).into())
    }

    #[slot]
    fn __repr__(vm: &Vm, int: &Value) -> PyResult<Ref<Str>> {
        decimal(vm, int)
    }

    #[method("(format_spec, /)")]
    fn __format__(vm: &Vm, int: &Value, spec: &Str) -> PyResult<Ref<Str>> {
        text::format(vm, int, spec, b'd', |spec, out, name| match int.as_small_int() {
            Some(small) => spec.write_i64(out, small, name),
            None => spec.write_int(out, digits(int).view(), name, RUNTIME.int_max_str_digits.get()),
        })
    }

    #[slot]
    fn __hash__(int: &Value) -> i64 {
        int.as_small_int().map_or_else(|| hash::of_big(digits(int).view()), hash::of_i64)
    }

    #[slot]
    fn compare(left: &Value, right: &Value, op: CompareOp) -> Value {
        if let Some((left, right)) = left.as_small_int().zip(right.as_small_int()) {
            return Value::bool(op.holds(left.cmp(&right)));
        }
        right
            .as_int()
            .map_or_else(Value::not_implemented, |right| Value::bool(op.holds(digits(left).view().cmp(&right.view()))))
    }

    #[slot]
    fn __bool__(int: &Value) -> bool {
        int.as_i64() != Some(0)
    }

    #[slot]
    fn __neg__(vm: &Vm, int: &Value) -> PyResult {
        int.as_small_int().map_or_else(|| (-digits(int).view()).try_into_value(vm), |small| Ok(Value::int(-small)))
    }

    #[slot]
    fn __abs__(vm: &Vm, int: &Value) -> PyResult {
        int.as_small_int()
            .map_or_else(|| digits(int).view().abs().try_into_value(vm), |small| Ok(Value::int(small.abs())))
    }

    #[slot]
    fn __invert__(vm: &Vm, int: &Value) -> PyResult {
        int.as_small_int().map_or_else(
            || vm.ensure_room(2 * digits(int).view().room_needed()).map(|()| (!digits(int).view()).into_value()),
            |small| Ok(Value::int(!small)),
        )
    }

    /// Return the same number as an exact int.
    #[slot]
    #[slot(name = "__index__")]
    #[slot(name = "__pos__")]
    #[method(name = "conjugate")]
    #[method(name = "__trunc__")]
    #[method(name = "__floor__")]
    #[method(name = "__ceil__")]
    #[getter(name = "real")]
    #[getter(name = "numerator")]
    fn __int__(vm: &Vm, int: &Value) -> PyResult {
        vm.index(int)
    }

    #[slot]
    fn __float__(vm: &Vm, int: &Value) -> PyResult<f64> {
        int.as_small_int().map_or_else(|| digits(int).view().to_f64().or_raise(vm), |small| Ok(small as f64))
    }

    /// Always zero.
    #[getter]
    fn imag(_: &Value) -> i64 {
        0
    }

    /// Always one.
    #[getter]
    fn denominator(_: &Value) -> i64 {
        1
    }

    #[slot]
    fn pow_mod(vm: &Vm, base: &Value, exponent: &Value, modulus: &Value) -> PyResult {
        match [base, exponent, modulus].map(Value::as_int) {
            [Some(base), Some(exponent), Some(modulus)] => base
                .view()
                .pow_mod(exponent.view(), modulus.view(), &vm.numeric_poll())
                .or_raise(vm)?
                .try_into_value(vm),
            _ => Ok(Value::not_implemented()),
        }
    }

    #[slot]
    fn rpow_mod(vm: &Vm, exponent: &Value, base: &Value, modulus: &Value) -> PyResult {
        pow_mod(vm, base, exponent, modulus)
    }

    /// Round to a multiple of 10 ** -ndigits. Ties go to the even multiple.
    #[method("(ndigits=None, /)")]
    fn __round__(vm: &Vm, int: &Value, places: Option<&Value>) -> PyResult {
        match places.map(|places| vm.to_saturated_index(places)).transpose()? {
            Some(places @ -18..0) if let Some(int) = int.as_small_int() => {
                let unit = 10i64.pow(places.unsigned_abs() as u32);
                let (units, rest) = (int.div_euclid(unit), int.rem_euclid(unit));
                Ok(Value::int((units + i64::from(2 * rest + (units & 1) > unit)) * unit))
            }
            Some(places @ ..0) => digits(int)
                .view()
                .round_to_power_of_ten(places.unsigned_abs() as u64, &vm.numeric_poll())
                .or_raise(vm)?
                .try_into_value(vm),
            _ => vm.index(int),
        }
    }

    /// Return the number of bits in the magnitude, without leading zeros.
    #[method]
    fn bit_length(int: &Value) -> u64 {
        int.as_small_int()
            .map_or_else(|| digits(int).view().bit_length(), |small| (64 - small.abs().leading_zeros()).into())
    }

    /// Return the number of ones in the binary form of the magnitude.
    #[method]
    fn bit_count(int: &Value) -> u64 {
        int.as_small_int().map_or_else(|| digits(int).view().bit_count(), |small| small.abs().count_ones().into())
    }

    /// Return the pair (self, 1).
    #[method]
    fn as_integer_ratio(vm: &Vm, int: &Value) -> PyResult<(Value, i64)> {
        Ok((vm.index(int)?, 1))
    }

    /// Return True, as every int is whole.
    #[method]
    fn is_integer(_: &Value) -> bool {
        true
    }

    /// Return the number as `length` bytes, in two's complement if `signed`.
    #[method("(length=1, byteorder='big', *, signed=False)")]
    fn to_bytes(vm: &Vm, int: &Value, length: isize, order: Option<&Str>, signed: bool) -> PyResult<Ref<Bytes>> {
        let (little_endian, int) = (is_little_endian(vm, order)?, digits(int));
        let Ok(length) = usize::try_from(length) else {
            return raise!(vm, ValueError, "length argument must be non-negative");
        };
        if int.view().negative && !signed {
            return raise!(vm, OverflowError, "can't convert negative int to unsigned");
        }
        let mut fits = false;
        let bytes = Bytes::build(vm, length, |out| fits = int.view().to_bytes(out, little_endian, signed))?;
        if fits { Ok(bytes) } else { raise!(vm, OverflowError, "int too big to convert") }
    }

    /// Return the number that some bytes stand for, in two's complement if `signed`.
    #[classmethod("(bytes, byteorder='big', *, signed=False)")]
    fn from_bytes(vm: &Vm, class: &Type, source: &Value, order: Option<&Str>, signed: bool) -> PyResult {
        let little_endian = is_little_endian(vm, order)?;
        let bytes = match source.downcast_exact::<Bytes>() {
            Some(bytes) => bytes.to_value(),
            None if source.class().lookup(intern!("__bytes__")).is_some() => {
                vm.call_one(&Bytes::class().as_value(), source)?
            }
            None if source.is_a::<Str>() || !(source.is_buffer() || source.is_iterable()) => {
                return raise!(vm, TypeError, "cannot convert '{}' object to bytes", source.type_name());
            }
            None => vm.call_one(&Bytes::class().as_value(), source)?,
        };
        let bytes = bytes.downcast::<Bytes>().expect("`bytes` makes bytes");
        vm.ensure_room(3 * bytes.len())?;
        crate::construct(vm, class, Big::from_bytes(bytes, little_endian, signed).into_value())
    }

    #[method]
    fn __getnewargs__(vm: &Vm, int: &Value) -> PyResult<Ref<Tuple>> {
        Ok(tuple![vm.index(int)?])
    }

    /// Return the number of bytes that the int occupies when it is on the heap.
    #[method]
    fn __sizeof__(int: &Value) -> usize {
        let int_digits = digits(int);
        let BigRef { digits, .. } = int_digits.view();
        int.class().basic_size() + size_of::<u32>() * digits.len().max(1)
    }
}

#[methods]
pub(crate) mod bool_methods {
    #[new("(object=False, /)")]
    fn new(_: &Type, truth: bool) -> bool {
        truth
    }

    #[slot]
    fn __repr__(truth: bool) -> &'static Str {
        if truth { intern!("True") } else { intern!("False") }
    }

    #[slot]
    fn __invert__(vm: &Vm, truth: bool) -> PyResult<i64> {
        let message = "Bitwise inversion '~' on bool is deprecated and will be removed in Python 3.16. This returns the \
            bitwise inversion of the underlying int object and is usually not what you expect from negating a bool. Use the \
            'not' operator for boolean negation or ~int(x) if you really want the bitwise inversion of the underlying int.";
        vm.warn(&exc::DeprecationWarning, message, 1).map(|()| !i64::from(truth))
    }
}
