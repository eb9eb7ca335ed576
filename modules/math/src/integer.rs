//! `math`: the functions of ints.

use scoria_builtins_number::int::digits;
use scoria_numeric::math::combinatorics;
use scoria_numeric::{Big, BigRef};
use scoria_object::prelude::*;

fn natural(vm: &Vm, number: &Value, name: &str) -> PyResult<Big> {
    let int = vm.index(number)?;
    // For this copy, and for those of the factors.
    vm.ensure_room(4 * digits(&int).view().room_needed())?;
    let int = digits(&int).view().to_big();
    if int.view().negative { raise!(vm, ValueError, "{name} must be a non-negative integer") } else { Ok(int) }
}

fn as_count(vm: &Vm, count: BigRef, description: &str) -> PyResult<u64> {
    count.to_i64().map_or_else(|| raise!(vm, OverflowError, "{description} {}", i64::MAX), |count| Ok(count as u64))
}

fn greatest_common_divisor(vm: &Vm, left: &Value, right: &Value) -> PyResult {
    let Some((left, right)) = left.as_small_int().zip(right.as_small_int()) else {
        return digits(left).view().gcd(digits(right).view(), &vm.numeric_poll()).or_raise(vm)?.try_into_value(vm);
    };
    let (mut left, mut right) = (left.abs(), right.abs());
    while right != 0 {
        (left, right) = (right, left % right);
    }
    Ok(Value::int(left))
}

#[methods]
pub mod functions {
    /// Return the largest int that divides all the arguments.
    #[function("(*integers)")]
    fn gcd(vm: &Vm, numbers: &[Value]) -> PyResult {
        numbers
            .iter()
            .try_fold(Value::int(0), |divisor, number| greatest_common_divisor(vm, &vm.index(number)?, &divisor))
    }

    /// Return the smallest positive int that all the arguments divide, or zero if one of them is zero.
    #[function("(*integers)")]
    fn lcm(vm: &Vm, numbers: &[Value]) -> PyResult {
        numbers.iter().try_fold(Value::int(1), |multiple, number| {
            let number = vm.index(number)?;
            if !vm.truth(&number)? {
                return Ok(number);
            }
            let missing = vm.binary(&number, &greatest_common_divisor(vm, &multiple, &number)?, BinaryOp::FloorDiv)?;
            vm.binary(&multiple, &vm.absolute(&missing)?, BinaryOp::Mul)
        })
    }

    /// Return the largest int whose square is at most n.
    #[function("(n, /)")]
    fn isqrt(vm: &Vm, number: &Value) -> PyResult {
        let number = vm.index(number)?;
        match number.as_small_int() {
            Some(small @ 0..) => Ok(Value::int(small.isqrt())),
            _ if digits(&number).view().negative => raise!(vm, ValueError, "isqrt() argument must be nonnegative"),
            _ => digits(&number).view().isqrt(&vm.numeric_poll()).or_raise(vm)?.try_into_value(vm),
        }
    }

    /// Return the product of the ints from 1 to n.
    #[function("(n, /)")]
    fn factorial(vm: &Vm, number: &Value) -> PyResult<Big> {
        if let Some(number @ 0..=20) = number.as_small_int() {
            return Ok((1..=number).product::<i64>().into());
        }
        let number = vm.index(number)?;
        if digits(&number).view().negative {
            return raise!(vm, ValueError, "factorial() not defined for negative values");
        }
        combinatorics::factorial(
            as_count(vm, digits(&number).view(), "factorial() argument should not exceed")?,
            &vm.numeric_poll(),
        )
        .or_raise(vm)
    }

    /// Return the number of ways to arrange k of n things, or all of them.
    #[function("(n, k=None, /)")]
    fn perm(vm: &Vm, total: &Value, count: Option<&Value>) -> PyResult<Big> {
        let Some(count) = count else { return factorial(vm, total) };
        let (total, count) = (natural(vm, total, "n")?, natural(vm, count, "k")?);
        if count.view() > total.view() {
            return Ok(Big::default());
        }
        combinatorics::falling_factorial(
            total.view(),
            as_count(vm, count.view(), "k must not exceed")?,
            &vm.numeric_poll(),
        )
        .or_raise(vm)
    }

    /// Return the number of ways to choose k of n things, in no order.
    #[function("(n, k, /)")]
    fn comb(vm: &Vm, total: &Value, count: &Value) -> PyResult<Big> {
        if let (Some(total @ 0..), Some(count @ 0..)) = (total.as_small_int(), count.as_small_int())
            && let Some(ways) = combinatorics::small_binomial(total as usize, count as usize)
        {
            return Ok(ways.into());
        }
        let (total, count) = (natural(vm, total, "n")?, natural(vm, count, "k")?);
        let others = total.view() - count.view();
        if others.view().negative {
            return Ok(Big::default());
        }
        combinatorics::binomial(
            total.view(),
            as_count(vm, count.view().min(others.view()), "min(n - k, k) must not exceed")?,
            &vm.numeric_poll(),
        )
        .or_raise(vm)
    }
}
