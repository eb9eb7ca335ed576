//! The methods of the builtin numbers, and the builtin functions on them.

#![forbid(unsafe_code)]

pub mod complex;
mod float;
pub mod int;
mod text;

use scoria_object::prelude::*;
use scoria_object::{Bool, Complex};

/// Defines `$table`, with the plain and the reflected slot of each operator. `$function(vm, left, right)` answers
/// `NotImplemented` for operands that it does not know.
macro_rules! operator_table {
    ($table:ident: $($slot:ident $reflected:ident $function:expr;)*) => {
        pub static $table: scoria_object::native::MethodTable = scoria_object::native::MethodTable {
            functions: &[],
            properties: &[],
            slots: &[$(
                slots::$slot.define($function),
                slots::$reflected.define(|vm, right, left| {
                    let function: slots::Binary = $function;
                    function(vm, left, right)
                }),
            )*],
            constructor_signature: "",
        };
    };
}
pub(crate) use operator_table;

pub fn install() {
    Int::class().extend(&int::operators::OPERATORS);
    Int::class().extend(&int::int_methods::TABLE);
    Bool::class().extend(&int::operators::LOGICAL_OPERATORS);
    Bool::class().extend(&int::bool_methods::TABLE);
    Float::class().extend(&float::OPERATORS);
    Float::class().extend(&float::float_methods::TABLE);
    Complex::class().extend(&complex::OPERATORS);
    Complex::class().extend(&complex::complex_methods::TABLE);
}

pub fn populate(_: &Vm, builtins: &Module) {
    [Int::class, Bool::class, Float::class, Complex::class].iter().for_each(|class| builtins.add_class(class()));
    builtins.add_functions("builtins", &functions::TABLE);
}

/// `value` itself if `class` is its builtin type, and otherwise `class(value)`, as alternative constructors do.
fn construct(vm: &Vm, class: &Type, value: Value) -> PyResult {
    if class.is(value.class()) { Ok(value) } else { vm.call_one(&class.as_value(), &value) }
}

fn prefixed(vm: &Vm, number: &Value, radix: u32) -> PyResult<String> {
    int::digits(&vm.index(number)?).view().to_prefixed(radix).or_raise(vm)
}

#[methods]
mod functions {
    /// Return the magnitude of a number.
    #[function("(x, /)")]
    fn abs(vm: &Vm, number: &Value) -> PyResult {
        vm.absolute(number)
    }

    /// Return the pair (x // y, x % y).
    #[function("(x, y, /)")]
    fn divmod(vm: &Vm, dividend: &Value, divisor: &Value) -> PyResult {
        vm.binary(dividend, divisor, BinaryOp::DivMod)
    }

    /// Return base ** exp, reduced modulo `mod` if that is given.
    #[function("(base, exp, mod=None)")]
    fn pow(vm: &Vm, base: &Value, exponent: &Value, modulus: Option<&Value>) -> PyResult {
        vm.power(base, exponent, modulus.unwrap_or(&Value::none()))
    }

    /// Round to `ndigits` decimal places, or to an int. Ties go to the even neighbour.
    #[function("(number, ndigits=None)")]
    fn round(vm: &Vm, number: &Value, places: Option<&Value>) -> PyResult {
        if let Some(float) = number.as_small_float() {
            return float::round(vm, float, places);
        }
        match vm.call_special(number, intern!("__round__"), places.map_or(&[], std::slice::from_ref))? {
            Some(rounded) => Ok(rounded),
            None => raise!(vm, TypeError, "type {} doesn't define __round__ method", number.type_name()),
        }
    }

    /// Write an integer in binary, as in '0b101'.
    #[function("(integer, /)")]
    fn bin(vm: &Vm, number: &Value) -> PyResult<String> {
        prefixed(vm, number, 2)
    }

    /// Write an integer in octal, as in '0o17'.
    #[function("(integer, /)")]
    fn oct(vm: &Vm, number: &Value) -> PyResult<String> {
        prefixed(vm, number, 8)
    }

    /// Write an integer in hexadecimal, as in '0xff'.
    #[function("(integer, /)")]
    fn hex(vm: &Vm, number: &Value) -> PyResult<String> {
        prefixed(vm, number, 16)
    }
}
