//! The operators, and conversions between kinds of number.

use scoria_object::Complex;

use super::family;
use crate::prelude::*;

family! { (vm: &Vm, left: Obj, right: Obj) -> Value, |op| vm.binary(&left.unboxed(), &right.unboxed(), op);
    PyNumber_Add = BinaryOp::Add, PyNumber_Subtract = BinaryOp::Sub, PyNumber_Multiply = BinaryOp::Mul,
    PyNumber_MatrixMultiply = BinaryOp::MatMul, PyNumber_FloorDivide = BinaryOp::FloorDiv,
    PyNumber_TrueDivide = BinaryOp::TrueDiv, PyNumber_Remainder = BinaryOp::Mod, PyNumber_Divmod = BinaryOp::DivMod,
    PyNumber_Lshift = BinaryOp::LShift, PyNumber_Rshift = BinaryOp::RShift, PyNumber_And = BinaryOp::And,
    PyNumber_Xor = BinaryOp::Xor, PyNumber_Or = BinaryOp::Or,
}

family! { (vm: &Vm, left: Obj, right: Obj) -> Value, |op| vm.in_place(&left.unboxed(), &right.unboxed(), op);
    PyNumber_InPlaceAdd = BinaryOp::Add, PyNumber_InPlaceSubtract = BinaryOp::Sub, PyNumber_InPlaceMultiply = BinaryOp::Mul,
    PyNumber_InPlaceMatrixMultiply = BinaryOp::MatMul, PyNumber_InPlaceFloorDivide = BinaryOp::FloorDiv,
    PyNumber_InPlaceTrueDivide = BinaryOp::TrueDiv, PyNumber_InPlaceRemainder = BinaryOp::Mod,
    PyNumber_InPlaceLshift = BinaryOp::LShift, PyNumber_InPlaceRshift = BinaryOp::RShift,
    PyNumber_InPlaceAnd = BinaryOp::And, PyNumber_InPlaceXor = BinaryOp::Xor, PyNumber_InPlaceOr = BinaryOp::Or,
}

family! { (vm: &Vm, operand: Obj) -> Value, |operation| operation(vm, &operand.unboxed());
    PyNumber_Negative = Vm::negative, PyNumber_Positive = Vm::positive, PyNumber_Absolute = Vm::absolute,
    PyNumber_Invert = Vm::invert,
}

/// `T(value)`, which for an exact `T` is the object that C already has.
fn convert<T: Class>(vm: &Vm, value: &Value) -> PyResult {
    if value.is_exactly::<T>() { Ok(value.clone()) } else { vm.call_one(&T::class().as_value(), value) }
}

#[exports]
mod exported {
    pub fn PyNumber_Power(vm: &Vm, base: Obj, exponent: Obj, modulus: Obj) -> PyResult {
        vm.power(&base.unboxed(), &exponent.unboxed(), &modulus.unboxed())
    }

    pub fn PyNumber_InPlacePower(vm: &Vm, base: Obj, exponent: Obj, modulus: Obj) -> PyResult {
        if modulus.is_none() {
            vm.in_place(&base.unboxed(), &exponent.unboxed(), BinaryOp::Pow)
        } else {
            PyNumber_Power(vm, base, exponent, modulus)
        }
    }

    pub fn PyNumber_Check(object: Option<Obj>) -> bool {
        let converts = |object: &Value| {
            [slots::INDEX, slots::INT, slots::FLOAT].into_iter().any(|slot| object.class().slot(slot).is_some())
        };
        object.is_some_and(|object| converts(&object) || object.is_a::<Complex>())
    }

    pub fn PyIndex_Check(object: Obj) -> bool {
        object.class().slot(slots::INDEX).is_some()
    }

    pub fn PyNumber_Index(vm: &Vm, object: Obj) -> PyResult {
        if object.is_exactly::<Int>() { Ok(object.to_value()) } else { vm.index(&object) }
    }

    pub fn PyNumber_AsSsize_t(vm: &Vm, object: Obj, overflow: Option<&Type>) -> PyResult<isize> {
        overflow.map_or_else(
            || vm.to_saturated_index(&object.unboxed()),
            |overflow| vm.to_index(&object.unboxed(), overflow),
        )
    }

    pub fn PyNumber_Long(vm: &Vm, object: Obj) -> PyResult {
        convert::<Int>(vm, &object)
    }

    #[alias(PyFloat_FromString)]
    pub fn PyNumber_Float(vm: &Vm, object: Obj) -> PyResult {
        convert::<Float>(vm, &object)
    }

    pub fn PyNumber_ToBase(vm: &Vm, object: Obj, base: c_int) -> PyResult {
        let function = match base {
            2 => "bin",
            8 => "oct",
            10 => "str",
            16 => "hex",
            _ => return raise!(vm, SystemError, "PyNumber_ToBase: base must be 2, 8, 10 or 16"),
        };
        call_in(vm, "builtins", function, &[vm.index(&object)?])
    }

    pub fn PyBool_FromLong(truth: i64) -> Value {
        Value::bool(truth != 0)
    }
}
